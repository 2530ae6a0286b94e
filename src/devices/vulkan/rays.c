/* Acceleration structures, ray tracing pipelines and their shader tables. Vulkan's flags have Direct3D's values. */
#include "devices/vulkan/program.h"

#include <math.h>
#include <string.h>

/* ---- Memory at aligned addresses ---- */

typedef struct region {
    VkDeviceAddress address;
    uint8_t *mapped;
} region;

static region new_region(rf_job *job, vk_context *vk, uint64_t size, uint64_t alignment, vk_placement placement)
{
    vk_buffer buffer = vk_new_buffer(job, vk, size + alignment, placement);
    VkDeviceAddress start = vk_buffer_address(vk, &buffer), address = rf_align_up(start, alignment);
    if (placement == VK_ON_DEVICE)
        return (region){address};
    memset(buffer.mapped, 0, buffer.size);
    return (region){address, buffer.mapped + (address - start)};
}

/* ---- Acceleration structures ---- */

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
    vk_resource *r = b->resource->state = RF_NEW(job, vk_resource, 1);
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
        new_region(job, vk, b->sizes.buildScratchSize,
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

static bool is_lavapipe(const vk_context *vk)
{
    return vk->properties.v12.driverID == VK_DRIVER_ID_MESA_LLVMPIPE;
}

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

    region input = new_region(job, vk, size + INPUT_ALIGNMENT, INPUT_ALIGNMENT, VK_ON_HOST);
    VkAccelerationStructureGeometryKHR *geometries = RF_NEW(job, VkAccelerationStructureGeometryKHR, b->count);
    uint32_t *primitives = RF_NEW(job, uint32_t, b->count);
    for (uint64_t i = 0, at = 0; i < b->count; i++) {
        if (ours[i].count)
            memcpy(input.mapped + at, ours[i].coordinates, geometry_bytes(&ours[i]));
        if (ours[i].boxes && is_lavapipe(vk))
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
        .flags = instance->flags & 0xff,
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
    region input = new_region(job, vk, ((uint64_t)b->count + 1) * sizeof(VkAccelerationStructureInstanceKHR),
                              INPUT_ALIGNMENT, VK_ON_HOST);
    VkAccelerationStructureInstanceKHR *instances = (VkAccelerationStructureInstanceKHR *)input.mapped;
    for (uint32_t i = 0; i < b->count; i++)
        instances[i] = describe_instance(vk, (const rf_instance *)b->items + i);
    if (is_lavapipe(vk))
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
    vk_need(job, vk, vk->has.scenes.accelerationStructure, "accelerationStructure");
    vk_scratch(job, level, &(building){resource, job, items, count});
}

static void build_blas(rf_job *job, rf_resource *blas, const bvh_geometry *geometries, uint32_t count)
{
    build_level(job, blas, build_bottom, geometries, count);
}

static void build_tlas(rf_job *job, rf_resource *tlas, const rf_instance *instances, uint32_t count)
{
    build_level(job, tlas, build_top, instances, count);
}

/* ---- Pipelines ---- */

_Static_assert(RAY_NONE == VK_SHADER_UNUSED_KHR, "groups are handed over as they are");

static VkRayTracingShaderGroupCreateInfoKHR describe_group(const ray_group *group)
{
    bool hit = group->table == RAY_HIT;
    return (VkRayTracingShaderGroupCreateInfoKHR){
        VK_TYPE(RAY_TRACING_SHADER_GROUP_CREATE_INFO_KHR),
        .type = !hit                              ? VK_RAY_TRACING_SHADER_GROUP_TYPE_GENERAL_KHR
                : group->intersection != RAY_NONE ? VK_RAY_TRACING_SHADER_GROUP_TYPE_PROCEDURAL_HIT_GROUP_KHR
                                                  : VK_RAY_TRACING_SHADER_GROUP_TYPE_TRIANGLES_HIT_GROUP_KHR,
        .generalShader = hit ? RAY_NONE : group->shader,
        .closestHitShader = hit ? group->shader : RAY_NONE,
        .anyHitShader = hit ? group->any_hit : RAY_NONE,
        .intersectionShader = hit ? group->intersection : RAY_NONE,
    };
}

static void link_rays(rf_job *job, vk_variant *variant)
{
    const ray_program *rays = variant->program->rays;
    vk_context *vk = variant->program->pipeline->device->state;
    VkRayTracingShaderGroupCreateInfoKHR *groups = RF_NEW(job, VkRayTracingShaderGroupCreateInfoKHR, rays->group_count);
    for (uint32_t i = 0; i < rays->group_count; i++)
        groups[i] = describe_group(&rays->groups[i]);
    VkRayTracingPipelineCreateInfoKHR info = {
        VK_TYPE(RAY_TRACING_PIPELINE_CREATE_INFO_KHR),
        .stageCount = variant->program->stages.count,
        .pStages = variant->stages,
        .groupCount = rays->group_count,
        .pGroups = groups,
        .maxPipelineRayRecursionDepth = rays->max_recursion,
        .layout = variant->layout,
    };
    if (rays->flags & RF_RAY_PIPELINE_SKIP_TRIANGLES)
        info.flags |= VK_PIPELINE_CREATE_RAY_TRACING_SKIP_TRIANGLES_BIT_KHR;
    if (rays->flags & RF_RAY_PIPELINE_SKIP_PROCEDURAL)
        info.flags |= VK_PIPELINE_CREATE_RAY_TRACING_SKIP_AABBS_BIT_KHR;
    VkPipeline *handle = vk_own_Pipeline(job, vk);
    vk_check(job, vk,
             vk->CreateRayTracingPipelinesKHR(vk->device, VK_NULL_HANDLE, VK_NULL_HANDLE, 1, &info, NULL, handle),
             "compiling the shaders");
    variant->pipeline = *handle;
}

static void create_pipeline(rf_job *job, rf_pipeline *pipeline, const ray_program *rays)
{
    const vk_context *vk = pipeline->device->state;
    vk_need(job, vk, vk->has.rays.rayTracingPipeline, "rayTracingPipeline");
    vk_need(job, vk, !rays->flags || vk->has.rays.rayTraversalPrimitiveCulling, "rayTraversalPrimitiveCulling");
    VK_LIMIT(job, vk, rays->max_recursion, &vk->properties.rays, maxRayRecursionDepth);
    vk_program *program = pipeline->state = RF_NEW(job, vk_program, 1);
    *program = (vk_program){pipeline, VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR, link_rays, rays};
    for (uint32_t i = 0; i < pipeline->module->entries.count; i++) {
        ir_module *module = ir_module_copy(job, pipeline->module);
        pass_select_entry(module, i);
        vk_program_add(job, program, module, true);
    }
    vk_program_complete(job, program);
}

/* A record is its group's handle and then its arguments. The null record's handle is zeros. */
static VkStridedDeviceAddressRegionKHR write_table(rf_job *job, const vk_variant *variant, const device_table *table)
{
    vk_context *vk = variant->program->pipeline->device->state;
    const VkPhysicalDeviceRayTracingPipelinePropertiesKHR *p = &vk->properties.rays;
    uint32_t handle_size = p->shaderGroupHandleSize;
    uint64_t stride = rf_align_up(handle_size + variant->program->rays->record_size, p->shaderGroupHandleAlignment);
    uint64_t size = stride * RF_MAX(table->count, 1u); /* a ray that finds no table runs nothing */
    VK_LIMIT(job, vk, stride, p, maxShaderGroupStride);
    region records = new_region(job, vk, size, p->shaderGroupBaseAlignment, VK_ON_HOST);
    for (uint32_t i = 0; i < table->count; i++) {
        const device_record *record = &table->records[i];
        uint8_t *at = records.mapped + i * stride;
        if (record->group != RAY_NONE)
            vk_check(job, vk,
                     vk->GetRayTracingShaderGroupHandlesKHR(vk->device, variant->pipeline, record->group, 1,
                                                            handle_size, at),
                     "reading a shader's handle");
        if (record->size)
            memcpy(at + handle_size, record->arguments, record->size);
    }
    return (VkStridedDeviceAddressRegionKHR){records.address, stride, size};
}

static void dispatch_rays(rf_job *job, rf_pipeline *pipeline, device_dispatch *dispatch,
                          const device_table tables[RAY_TABLE_COUNT])
{
    const vk_variant *variant;
    vk_batch batch = vk_program_begin(job, pipeline->state, dispatch->ranges, &variant);
    const VkPhysicalDeviceLimits *limits = batch.vk->limits;
    const uint32_t *size = dispatch->groups;
    for (int axis = 0; axis < 3; axis++)
        vk_limit(job, batch.vk, size[axis],
                 (uint64_t)limits->maxComputeWorkGroupCount[axis] * limits->maxComputeWorkGroupSize[axis],
                 "most rays on one axis");
    VkStridedDeviceAddressRegionKHR regions[RAY_TABLE_COUNT];
    for (int i = 0; i < RAY_TABLE_COUNT; i++)
        regions[i] = write_table(job, variant, &tables[i]);
    vk_start_clock(&batch);
    batch.vk->CmdTraceRaysKHR(batch.commands, &regions[RAY_GENERATION], &regions[RAY_MISS], &regions[RAY_HIT],
                              &regions[RAY_CALLABLE], size[0], size[1], size[2]);
    dispatch->elapsed_ms = vk_finish(&batch);
}

const device_ray_ops vk_ray_ops = {build_blas, build_tlas, create_pipeline, dispatch_rays};
