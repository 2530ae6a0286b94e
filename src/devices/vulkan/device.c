/* The vulkan device's operations. context.h and program.h say how it works. */
#include "devices/vulkan/program.h"

static void create_resource(rf_job *job, rf_resource *resource)
{
    (rf_kind_describe(resource->desc.kind)->is_texture ? vk_texture_create : vk_buffer_create)(job, resource);
}

static void write_resource(rf_job *job, rf_resource *resource, uint64_t offset, const void *data, size_t size)
{
    (rf_kind_describe(resource->desc.kind)->is_texture ? vk_texture_write : vk_buffer_write)(job, resource, offset,
                                                                                             data, size);
}

static void read_resource(rf_job *job, rf_resource *resource, uint64_t offset, void *data, size_t size)
{
    (rf_kind_describe(resource->desc.kind)->is_texture ? vk_texture_read : vk_buffer_read)(job, resource, offset, data,
                                                                                           size);
}

const device_ops vulkan_device = {
    .name = "vulkan",
    .open = vk_open,
    .create_resource = create_resource,
    .write = write_resource,
    .read = read_resource,
    .create_kernel = vk_create_kernel,
    .launch = vk_launch,
    .rays = &vk_ray_ops,
    .raster = &vk_raster_ops,
};
