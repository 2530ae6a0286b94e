/* Acceleration structures. Vulkan's flags have Direct3D's values. */
#include "devices/vulkan/program.h"
#include "devices/vulkan/resources/opacities.h"

#include <math.h>
#include <string.h>

enum { INPUT_ALIGNMENT = 16 };

typedef struct building {
    rf_resource *resource;
    rf_job *owner;
    const void *items; /* geometries or instances */
    uint32_t count;
    VkAccelerationStructureBuildGeometryInfoKHR info;
    VkAccelerationStructureBuildSizesInfoKHR sizes;
} building;

/* In the resource's own job. */
static void create_scene(rf_job *job, void *arg)
{
    building *b = arg;
    vk_context *vk = b->resource->device->state;
    vk_resource *r = b->resource->state;
    b->resource->desc.size = b->sizes.accelerationStructureSize;
    r->buffer = vk_new_buffer(job, vk, b->sizes.accelerationStructureSize, VK_ON_DEVICE);
    VkAccelerationStructureCreateInfoKHR info = {VK_TYPE(ACCELERATION_STRUCTURE_CREATE_INFO_KHR),
                                                 .buffer = r->buffer.handle, .size = r->buffer.size,
                                                 .type = b->info.type};
    VkAccelerationStructureKHR *handle = vk_own_AccelerationStructureKHR(job, vk);
    vk_check(job, vk, vk->CreateAccelerationStructureKHR(vk->device, &info, NULL, handle),
             "creating an acceleration structure");
    b->info.dstAccelerationStructure = r->scene = *handle;
}

static void build(rf_job *job, building *b, const VkAccelerationStructureGeometryKHR *geometries,
                  const uint32_t *primitives, uint32_t count)
{
    vk_context *vk = b->resource->device->state;
    b->info.sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_BUILD_GEOMETRY_INFO_KHR;
    b->info.flags = VK_BUILD_ACCELERATION_STRUCTURE_PREFER_FAST_TRACE_BIT_KHR;
    b->info.geometryCount = count;
    b->info.pGeometries = geometries;
    b->sizes.sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_BUILD_SIZES_INFO_KHR;
    vk->GetAccelerationStructureBuildSizesKHR(vk->device, VK_ACCELERATION_STRUCTURE_BUILD_TYPE_DEVICE_KHR, &b->info,
                                              primitives, &b->sizes);
    rf_error error;
    rf_check(job, rf_try(b->owner, &error, create_scene, b), &error);
    b->info.scratchData.deviceAddress =
        vk_new_region(job, vk, b->sizes.buildScratchSize,
                      vk->properties.scenes.minAccelerationStructureScratchOffsetAlignment, VK_ON_DEVICE)
            .address;

    VkAccelerationStructureBuildRangeInfoKHR *ranges = RF_NEW(job, VkAccelerationStructureBuildRangeInfoKHR, count);
    for (uint32_t i = 0; i < count; i++)
        ranges[i].primitiveCount = primitives[i];
    vk_batch batch = vk_begin(job, vk);
    vk->CmdBuildAccelerationStructuresKHR(batch.commands, 1, &b->info,
                                          &(const VkAccelerationStructureBuildRangeInfoKHR *){ranges});
    vk_finish(&batch);
}

static size_t geometry_bytes(const bvh_geometry *geometry)
{
    return (size_t)geometry->count * (geometry->boxes ? 6 : 9) * sizeof(float);
}

static VkAccelerationStructureGeometryKHR describe_geometry(const bvh_geometry *geometry, VkDeviceAddress address)
{
    /* The other devices call an any-hit shader once for each hit, too. */
    VkAccelerationStructureGeometryKHR out = {
        VK_TYPE(ACCELERATION_STRUCTURE_GEOMETRY_KHR),
        .geometryType = geometry->boxes ? VK_GEOMETRY_TYPE_AABBS_KHR : VK_GEOMETRY_TYPE_TRIANGLES_KHR,
        .flags =
            VK_GEOMETRY_NO_DUPLICATE_ANY_HIT_INVOCATION_BIT_KHR | (geometry->opaque ? VK_GEOMETRY_OPAQUE_BIT_KHR : 0),
    };
    if (geometry->boxes)
        out.geometry.aabbs = (VkAccelerationStructureGeometryAabbsDataKHR){
            VK_TYPE(ACCELERATION_STRUCTURE_GEOMETRY_AABBS_DATA_KHR), .data = {address}, .stride = sizeof(float[6])};
    else
        out.geometry.triangles = (VkAccelerationStructureGeometryTrianglesDataKHR){
            VK_TYPE(ACCELERATION_STRUCTURE_GEOMETRY_TRIANGLES_DATA_KHR),
            .vertexFormat = VK_FORMAT_R32G32B32_SFLOAT,
            .vertexData = {address},
            .vertexStride = sizeof(float[3]),
            .maxVertex = geometry->count ? 3 * geometry->count - 1 : 0,
            .indexType = VK_INDEX_TYPE_NONE_KHR,
        };
    return out;
}

/* Lavapipe hits inactive boxes, and crashes where all instances but one are inactive. It gets them out of reach. */
static const float FAR_AWAY = 1e30f;

static void banish_boxes(float *coordinates, uint32_t count)
{
    for (float *box = coordinates; box < coordinates + 6 * (size_t)count; box += 6)
        for (int k = isnan(box[0]) ? 0 : 6; k < 6; k++)
            box[k] = FAR_AWAY;
}

/* Appends a second active instance where there is just one. Returns the new count. */
static uint32_t add_far_instance(VkAccelerationStructureInstanceKHR *instances, uint32_t count)
{
    uint32_t active = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (instances[i].mask && instances[i].accelerationStructureReference) {
            instances[count] = instances[i];
            active++;
        }
    }
    instances[count].transform =
        (VkTransformMatrixKHR){{{1, 0, 0, FAR_AWAY}, {0, 1, 0, FAR_AWAY}, {0, 0, 1, FAR_AWAY}}};
    return count + (active == 1 && count > 1);
}

static void build_bottom(rf_job *job, void *arg)
{
    building *b = arg;
    vk_context *vk = b->resource->device->state;
    const bvh_geometry *ours = b->items;
    uint64_t size = 0, total = 0;
    for (uint32_t i = 0; i < b->count; i++) {
        size += rf_align_up(geometry_bytes(&ours[i]), INPUT_ALIGNMENT);
        total += ours[i].count;
    }
    VK_LIMIT(job, vk, b->count, &vk->properties.scenes, maxGeometryCount);
    VK_LIMIT(job, vk, total, &vk->properties.scenes, maxPrimitiveCount);

    vk_region input = vk_new_region(job, vk, size + INPUT_ALIGNMENT, INPUT_ALIGNMENT, VK_ON_HOST);
    VkAccelerationStructureGeometryKHR *geometries = RF_NEW(job, VkAccelerationStructureGeometryKHR, b->count);
    uint32_t *primitives = RF_NEW(job, uint32_t, b->count);
    for (uint64_t i = 0, at = 0; i < b->count; i++) {
        if (ours[i].count)
            memcpy(input.mapped + at, ours[i].coordinates, geometry_bytes(&ours[i]));
        if (ours[i].boxes && vk_is_lavapipe(vk))
            banish_boxes((float *)(input.mapped + at), ours[i].count);
        geometries[i] = describe_geometry(&ours[i], input.address + at);
        primitives[i] = ours[i].count;
        at += rf_align_up(geometry_bytes(&ours[i]), INPUT_ALIGNMENT);
    }
    b->info.type = VK_ACCELERATION_STRUCTURE_TYPE_BOTTOM_LEVEL_KHR;
    build(job, b, geometries, primitives, b->count);
}

static VkAccelerationStructureInstanceKHR describe_instance(const vk_context *vk, const rf_instance *instance)
{
    VkAccelerationStructureInstanceKHR out = {
        .instanceCustomIndex = instance->id & 0xffffff,
        .mask = instance->mask & 0xff,
        .instanceShaderBindingTableRecordOffset = instance->hit_group_offset & 0xffffff,
        .flags = instance->flags & ~(RF_INSTANCE_FORCE_TWO_STATES | RF_INSTANCE_DISABLE_MICROMAPS) & 0xff,
    };
    memcpy(&out.transform, instance->transform, sizeof out.transform);
    if (instance->blas) {
        VkAccelerationStructureDeviceAddressInfoKHR blas = {VK_TYPE(ACCELERATION_STRUCTURE_DEVICE_ADDRESS_INFO_KHR),
                                                            .accelerationStructure =
                                                                ((const vk_resource *)instance->blas->state)->scene};
        out.accelerationStructureReference = vk->GetAccelerationStructureDeviceAddressKHR(vk->device, &blas);
    }
    return out;
}

static void build_top(rf_job *job, void *arg)
{
    building *b = arg;
    vk_context *vk = b->resource->device->state;
    VK_LIMIT(job, vk, b->count, &vk->properties.scenes, maxInstanceCount);
    vk_region input = vk_new_region(job, vk, ((uint64_t)b->count + 1) * sizeof(VkAccelerationStructureInstanceKHR),
                                    INPUT_ALIGNMENT, VK_ON_HOST);
    VkAccelerationStructureInstanceKHR *instances = (VkAccelerationStructureInstanceKHR *)input.mapped;
    for (uint32_t i = 0; i < b->count; i++)
        instances[i] = describe_instance(vk, (const rf_instance *)b->items + i);
    if (vk_is_lavapipe(vk))
        b->count = add_far_instance(instances, b->count);
    VkAccelerationStructureGeometryKHR geometry = {
        VK_TYPE(ACCELERATION_STRUCTURE_GEOMETRY_KHR),
        .geometryType = VK_GEOMETRY_TYPE_INSTANCES_KHR,
        .geometry.instances = {VK_TYPE(ACCELERATION_STRUCTURE_GEOMETRY_INSTANCES_DATA_KHR), .data = {input.address}},
    };
    b->info.type = VK_ACCELERATION_STRUCTURE_TYPE_TOP_LEVEL_KHR;
    build(job, b, &geometry, &b->count, 1);
}

static void build_level(rf_job *job, rf_resource *resource, void (*level)(rf_job *, void *), const void *items,
                        uint32_t count)
{
    const vk_context *vk = resource->device->state;
    resource->state = RF_NEW(job, vk_resource, 1);
    if (vk->has.scenes.accelerationStructure)
        rf_run_apart(job, level, &(building){resource, job, items, count});
    if (!vk->has.ray_query.rayQuery)
        vk_build_own_level(job, resource, items, count);
    else if (resource->bottom_level)
        vk_describe_opacities(job, resource, items, count);
    else
        vk_gather_opacities(job, resource, items, count);
}

void vk_build_blas(rf_job *job, rf_resource *blas, const bvh_geometry *geometries, uint32_t count)
{
    build_level(job, blas, build_bottom, geometries, count);
    ((vk_resource *)blas->state)->last_geometry = count ? count - 1 : 0;
}

void vk_build_tlas(rf_job *job, rf_resource *tlas, const rf_instance *instances, uint32_t count)
{
    build_level(job, tlas, build_top, instances, count);
    vk_resource *top = tlas->state;
    for (uint32_t i = 0; i < count; i++) {
        const rf_instance *instance = &instances[i];
        if (!instance->blas || !(instance->mask & 0xff))
            continue;
        const vk_resource *bottom = instance->blas->state;
        top->last_geometry = RF_MAX(top->last_geometry, bottom->last_geometry);
        top->last_hit_offset = RF_MAX(top->last_hit_offset, instance->hit_group_offset & 0xffffff);
    }
}
