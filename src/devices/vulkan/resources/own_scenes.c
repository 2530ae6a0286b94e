/* Our own acceleration structures, for a driver without ray queries. A bottom level stays on the host until a scene
 * copies it. The builder works in a job of its own, and the resource's gets only the result. */
#include "devices/rays.h"
#include "devices/vulkan/resources/resources.h"

typedef struct building {
    rf_job *owner;
    rf_resource *resource;
    const void *items; /* geometries or instances */
    uint32_t count;
    const bvh_record *bottom;
    bvh_scene scene;
} building;

static void keep_result(rf_job *job, void *arg)
{
    const building *b = arg;
    vk_resource *r = b->resource->state;
    if (b->bottom) {
        r->bottom = rf_memdup(job, b->bottom, sizeof *b->bottom + bvh_bottom_size(b->bottom));
        return;
    }
    const vk_context *vk = b->resource->device->state;
    VK_LIMIT(job, vk, b->scene.size, vk->limits, maxStorageBufferRange);
    rf_resource buffer = {.device = b->resource->device};
    device_write_scene(job, &buffer, &b->scene);
    r->table = ((const vk_resource *)buffer.state)->buffer;
    b->resource->desc.size += b->scene.size;
}

static void build(rf_job *job, void *arg)
{
    building *b = arg;
    const uint32_t threads = device_thread_count(b->resource->device);
    if (b->resource->bottom_level) {
        b->bottom = bvh_build_bottom(job, b->items, b->count, threads);
    } else {
        const rf_instance *instances = b->items;
        const bvh_record **bottoms = RF_NEW(job, const bvh_record *, b->count);
        for (uint32_t i = 0; i < b->count; i++)
            bottoms[i] = instances[i].blas ? ((const vk_resource *)instances[i].blas->state)->bottom : NULL;
        b->scene = bvh_build_scene(job, instances, bottoms, b->count, threads);
    }
    rf_error error;
    rf_check(job, rf_try(b->owner, &error, keep_result, b), &error);
}

void vk_build_own_level(rf_job *job, rf_resource *resource, const void *items, uint32_t count)
{
    rf_run_apart(job, build, &(building){job, resource, items, count});
}
