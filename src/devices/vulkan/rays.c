/* Ray tracing pipelines and their shader tables. Vulkan's flags have Direct3D's values.
 *
 * A driver does not check an index into a table. So the tables of misses and of hit groups go on as far as a ray can
 * reach, with records of two further groups, whose shaders report the fault. */
#include "bvh/layout.h"
#include "devices/vulkan/adapt/control.h"
#include "ir/hit_object.h"
#include "passes/passes.h"

#include <inttypes.h>
#include <string.h>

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

static uint64_t frame_size(const vk_variant *variant, uint32_t group, uint32_t shader, VkShaderGroupShaderKHR role)
{
    const vk_context *vk = variant->program->device->state;
    return shader == RAY_NONE ? 0
                              : vk->GetRayTracingShaderGroupStackSizeKHR(vk->device, variant->pipeline, group, role);
}

/* A bound in the manner of Vulkan's "Ray Tracing Pipeline Stack", whose default lets callables nest only two deep. */
static uint64_t stack_size(const vk_variant *variant)
{
    const vk_program *program = variant->program;
    uint64_t largest[RAY_TABLE_COUNT] = {0}, intersection = 0, any_hit = 0;
    for (uint32_t i = 0; i < program->groups.count; i++) {
        const ray_group *group = &program->groups.at[i];
        const bool hit = group->table == RAY_HIT;
        uint64_t size = frame_size(variant, i, group->shader,
                                   hit ? VK_SHADER_GROUP_SHADER_CLOSEST_HIT_KHR : VK_SHADER_GROUP_SHADER_GENERAL_KHR);
        largest[group->table] = RF_MAX(largest[group->table], size);
        if (!hit)
            continue;
        size = frame_size(variant, i, group->intersection, VK_SHADER_GROUP_SHADER_INTERSECTION_KHR);
        intersection = RF_MAX(intersection, size);
        size = frame_size(variant, i, group->any_hit, VK_SHADER_GROUP_SHADER_ANY_HIT_KHR);
        any_hit = RF_MAX(any_hit, size);
    }
    const uint64_t traces = program->rays->max_recursion * RF_MAX(largest[RAY_HIT], largest[RAY_MISS]);
    return largest[RAY_GENERATION] + traces + intersection + any_hit + RAY_MAX_CALL_DEPTH * largest[RAY_CALLABLE];
}

static void link_rays(rf_job *job, vk_variant *variant)
{
    const ray_program *rays = variant->program->rays;
    vk_context *vk = variant->program->device->state;
    uint32_t count = variant->program->groups.count;
    VkRayTracingShaderGroupCreateInfoKHR *groups = RF_NEW(job, VkRayTracingShaderGroupCreateInfoKHR, count);
    for (uint32_t i = 0; i < count; i++)
        groups[i] = describe_group(&variant->program->groups.at[i]);
    const VkDynamicState stack = VK_DYNAMIC_STATE_RAY_TRACING_PIPELINE_STACK_SIZE_KHR;
    const VkPipelineDynamicStateCreateInfo dynamic = {VK_TYPE(PIPELINE_DYNAMIC_STATE_CREATE_INFO),
                                                      .dynamicStateCount = 1, .pDynamicStates = &stack};
    VkRayTracingPipelineCreateInfoKHR info = {
        VK_TYPE(RAY_TRACING_PIPELINE_CREATE_INFO_KHR),
        .stageCount = variant->program->stages.count,
        .pStages = variant->stages,
        .groupCount = count,
        .pGroups = groups,
        .maxPipelineRayRecursionDepth = rays->max_recursion,
        .pDynamicState = &dynamic,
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
    const uint64_t bytes = stack_size(variant);
    vk_limit(job, vk, bytes, UINT32_MAX, "most bytes of a ray's stack");
    variant->ray_stack = (uint32_t)bytes;
}

/* TraceRay takes four bits of each of its operands that choose a hit group. */
static uint32_t highest_nibble(const ir_function *fn, rf_val operand)
{
    uint64_t value = UINT64_MAX;
    ir_get_constant(fn, operand, &value);
    return value & 15;
}

static void note_traces(vk_program *program, const ir_module *module)
{
    enum { HIT_OFFSET = 3, HIT_STRIDE = 4 };
    for (const ir_function *fn = module->functions.at; fn < module->functions.at + module->functions.count; fn++) {
        for (uint32_t at = 0; at < fn->n_insts; at++) {
            const ir_inst *in = &fn->insts[at];
            if (in->op != RF_OP_trace_ray)
                continue;
            program->traces = true;
            program->hit_offset = RF_MAX(program->hit_offset, highest_nibble(fn, in->src[HIT_OFFSET]));
            program->hit_stride = RF_MAX(program->hit_stride, highest_nibble(fn, in->src[HIT_STRIDE]));
        }
    }
}

static uint32_t add_out_of_table_shader(rf_job *job, vk_program *program, rf_stage stage)
{
    RF_PUSH(job, &program->stages, (vk_stage){vk_out_of_table_shader(job, stage), .is_out_of_table = true});
    return program->stages.count - 1;
}

static void add_groups(rf_job *job, vk_program *program)
{
    bool has_boxes = false;
    for (uint32_t i = 0; i < program->rays->group_count; i++) {
        const ray_group *group = &program->rays->groups[i];
        RF_PUSH(job, &program->groups, *group);
        has_boxes |= group->table == RAY_HIT && group->intersection != RAY_NONE;
    }
    if (!program->traces)
        return;
    ray_group miss = {.table = RAY_MISS, .shader = add_out_of_table_shader(job, program, RF_STAGE_MISS)};
    ray_group hit = {.table = RAY_HIT, .any_hit = RAY_NONE};
    hit.shader = add_out_of_table_shader(job, program, RF_STAGE_CLOSEST_HIT);
    hit.intersection = has_boxes ? add_out_of_table_shader(job, program, RF_STAGE_INTERSECTION) : RAY_NONE;
    RF_PUSH(job, &program->groups, miss);
    RF_PUSH(job, &program->groups, hit);
}

static const ir_module *with_plain_traces(rf_job *job, const ir_module *module)
{
    ir_module *copy = ir_module_copy(job, module);
    pass_fuse_hit_objects(copy);
    return copy;
}

static void *create_program(rf_job *job, rf_device *device, const ray_state *state)
{
    const vk_context *vk = device->state;
    const ray_program *rays = state->program;
    vk_need(job, vk, !rays->flags || vk->has.rays.rayTraversalPrimitiveCulling, "rayTraversalPrimitiveCulling");
    VK_LIMIT(job, vk, rays->max_recursion, &vk->properties.rays, maxRayRecursionDepth);
    vk_program *program = RF_NEW(job, vk_program, 1);
    *program = (vk_program){device, VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR, link_rays, rays};
    const ir_module *all = with_plain_traces(job, state->shaders.module);
    for (uint32_t i = 0; i < all->entries.count; i++) {
        ir_module *module = ir_module_copy(job, all);
        pass_select_entry(module, i);
        vk_program_add(job, program, module, true);
        note_traces(program, module);
        program->payload_size = RF_MAX(program->payload_size, vk_largest_payload(module));
    }
    add_groups(job, program);
    vk_program_complete(job, program);
    return program;
}

/* ---- Dispatches ---- */

enum { MOST_TABLE_BYTES = 511 << 20 }; /* as on the other devices */

/* The last record that a slot's scene, if it has one, adds to a ray's own offset. */
static uint64_t last_hit_group(const device_slot *slot, uint32_t hit_stride)
{
    const vk_resource *scene = slot->view ? slot->view->resource->state : NULL;
    return scene ? scene->last_hit_offset + (uint64_t)hit_stride * scene->last_geometry : 0;
}

/* The greatest of those in a heap's epoch. The key is the stride. */
typedef struct heap_reach {
    heap_form form;
    uint64_t last;
} heap_reach;

static void update_reach(rf_job *owner, void *form, const void *key, heap_changes changes)
{
    (void)owner;
    heap_reach *reach = form;
    while (heap_next_change(&changes))
        for (uint32_t i = changes.first; i < changes.end; i++)
            reach->last = RF_MAX(reach->last, last_hit_group(&changes.heap->slots.at[i], *(const uint32_t *)key));
}

static uint64_t last_in_range(rf_job *job, const device_range *range, uint32_t hit_stride)
{
    static const heap_form_type type = {sizeof(heap_reach), sizeof hit_stride, update_reach};
    if (range->heap) {
        const heap_reach *reach = heap_find_form(job, range->heap, &type, &hit_stride);
        return reach->last;
    }
    uint64_t last = 0;
    for (uint32_t i = 0; i < range->count; i++)
        last = RF_MAX(last, last_hit_group(&range->slots[i], hit_stride));
    return last;
}

/* How many hit groups' records a ray can reach in the scenes that are bound. */
static uint64_t reachable_hit_groups(rf_job *job, const vk_program *program, const device_range *ranges)
{
    uint64_t last = 0;
    for (uint32_t r = 0; r < program->ranges.count; r++) {
        if (program->ranges.at[r]->kind != RF_KIND_ACCELERATION_STRUCTURE)
            continue;
        const uint64_t own = last_in_range(job, &ranges[r], program->hit_stride);
        last = RF_MAX(last, own);
    }
    return last + program->hit_offset + 1;
}

static uint64_t record_count(rf_job *job, const vk_program *program, const device_range *ranges, ray_table which,
                             uint32_t given)
{
    if (!program->traces || (which != RAY_MISS && which != RAY_HIT))
        return RF_MAX(given, 1u);
    return which == RAY_MISS ? given + UINT64_C(1)
                             : RF_MAX(reachable_hit_groups(job, program, ranges), (uint64_t)given);
}

/* A record is its group's handle and then its arguments. The null record's handle is zeros. */
static void write_record(rf_job *job, const vk_variant *variant, const device_record *record, uint8_t *at)
{
    vk_context *vk = variant->program->device->state;
    uint32_t handle_size = vk->properties.rays.shaderGroupHandleSize;
    if (record->group != RAY_NONE)
        vk_check(
            job, vk,
            vk->GetRayTracingShaderGroupHandlesKHR(vk->device, variant->pipeline, record->group, 1, handle_size, at),
            "reading a shader's handle");
    if (record->size)
        memcpy(at + handle_size, record->arguments, record->size);
}

static VkStridedDeviceAddressRegionKHR write_table(rf_job *job, const vk_variant *variant, const device_range *ranges,
                                                   ray_table which, const device_table *table)
{
    const vk_program *program = variant->program;
    vk_context *vk = program->device->state;
    const VkPhysicalDeviceRayTracingPipelinePropertiesKHR *p = &vk->properties.rays;
    uint32_t arguments = RF_MAX(program->rays->record_size, 4u);
    uint64_t stride = rf_align_up(p->shaderGroupHandleSize + arguments, p->shaderGroupHandleAlignment);
    uint64_t count = record_count(job, program, ranges, which, table->count);
    VK_LIMIT(job, vk, stride, p, maxShaderGroupStride);
    if (count > table->count && stride * count > MOST_TABLE_BYTES)
        rf_fail(job, RF_ERR_LIMIT,
                "vulkan: the instances' offsets reach index %" PRIu64 " of the hit group table, which has %u records",
                count - 1, table->count);
    vk_region records = vk_new_region(job, vk, stride * count, p->shaderGroupBaseAlignment, VK_ON_HOST);
    for (uint32_t i = 0; i < table->count; i++)
        write_record(job, variant, &table->records[i], records.mapped + i * stride);
    for (uint32_t i = table->count; program->traces && which != RAY_CALLABLE && i < count; i++) {
        device_record past_end = {program->rays->group_count + (which == RAY_HIT), sizeof i, &i};
        write_record(job, variant, &past_end, records.mapped + i * stride);
    }
    return (VkStridedDeviceAddressRegionKHR){records.address, stride, stride * count};
}

typedef struct trace {
    VkStridedDeviceAddressRegionKHR regions[RAY_TABLE_COUNT];
    uint32_t stack;
} trace;

static void record(const vk_batch *batch, const vk_work *work, const uint32_t first[3], const uint32_t count[3])
{
    (void)first;
    const trace *t = work->context;
    const VkStridedDeviceAddressRegionKHR *regions = t->regions;
    batch->vk->CmdSetRayTracingPipelineStackSizeKHR(batch->commands, t->stack);
    batch->vk->CmdTraceRaysKHR(batch->commands, &regions[RAY_GENERATION], &regions[RAY_MISS], &regions[RAY_HIT],
                               &regions[RAY_CALLABLE], count[0], count[1], count[2]);
}

static void dispatch_rays(rf_job *job, void *created, device_dispatch *dispatch,
                          const device_table tables[RAY_TABLE_COUNT])
{
    vk_program *program = created;
    const vk_context *vk = program->device->state;
    const uint32_t *size = dispatch->groups;
    for (int axis = 0; axis < 3; axis++)
        vk_limit(job, vk, size[axis],
                 (uint64_t)vk->limits->maxComputeWorkGroupCount[axis] * vk->limits->maxComputeWorkGroupSize[axis],
                 "most rays on one axis");
    trace t;
    vk_work work = {
        .ranges = dispatch->ranges,
        .watch = device_watch_start(program->device, dispatch->timeout_ms),
        .parameters.size = {size[0], size[1], size[2]},
        .record = record,
        .context = &t,
    };
    const vk_variant *variant = vk_find_variant(job, program, dispatch->ranges, dispatch->timeout_ms);
    t.stack = variant->ray_stack;
    for (ray_table i = 0; i < RAY_TABLE_COUNT; i++) {
        t.regions[i] = write_table(job, variant, dispatch->ranges, i, &tables[i]);
        work.parameters.records[i] = tables[i].count;
    }
    vk_run(job, variant, &work);
    dispatch->elapsed_ms = work.elapsed_ms;
    dispatch->fault = work.fault;
}

static bool reads_flags(const ir_inst *in)
{
    return in->op == RF_OP_sysval && IR_ATTR(in, sysval) == RF_SV_ray_flags;
}

/* The driver must not get the flag that forces two states, and so could not hand it on to RayFlags. */
static bool would_lose_flag(const ir_module *module, const ray_program *program)
{
    bool may_force = false;
    for (uint32_t f = 0; f < module->functions.count; f++) {
        const ir_function *fn = &module->functions.at[f];
        for (uint32_t at = 0; at < fn->n_insts; at++) {
            if (fn->insts[at].op != RF_OP_trace_ray)
                continue;
            uint64_t flags;
            const bool is_known = ir_get_constant(fn, fn->insts[at].src[1], &flags);
            may_force |= is_known ? (flags & RAY_FORCE_TWO_STATES) != 0 : program->knows_micromaps;
        }
    }
    return may_force && ir_module_has(module, reads_flags);
}

static bool needs_kernel(const rf_device *device, const ir_module *module, const ray_program *program)
{
    const vk_context *vk = device->state;
    module = with_plain_traces(module->job, module);
    return !vk->has.rays.rayTracingPipeline || program->micromaps || ir_module_has(module, ir_has_hit_object) ||
           would_lose_flag(module, program);
}

const device_ray_ops vk_ray_ops = {vk_build_blas, vk_build_tlas, create_program, dispatch_rays, needs_kernel};
