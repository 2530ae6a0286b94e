/* Built-in variables, and the system values that come from them. */
#include "targets/spirv/writer.h"

enum {
    HIT_STAGES = STAGE(INTERSECTION) | STAGE(ANY_HIT) | STAGE(CLOSEST_HIT),
    RAY_STAGES = HIT_STAGES | STAGE(MISS),
    TESSELLATION_STAGES = STAGE(HULL) | STAGE(DOMAIN),
    MATRIX_COMPONENTS = 12,
};

#define FROM(name, built_in, stages, ...) [RF_SV_##name] = {SpvBuiltIn##built_in, stages, __VA_ARGS__}

static const struct {
    SpvBuiltIn built_in;
    uint32_t stages;
    SpvCapability capability;
} sysvals[RF_SYSVAL_COUNT] = {
    FROM(thread_id, GlobalInvocationId, STAGES_WITH_GROUPS),
    FROM(group_id, WorkgroupId, STAGES_WITH_GROUPS),
    FROM(local_id, LocalInvocationId, STAGES_WITH_GROUPS),
    FROM(local_index, LocalInvocationIndex, STAGES_WITH_GROUPS),
    FROM(group_count, NumWorkgroups, STAGES_WITH_GROUPS),
    FROM(wave_size, SubgroupSize, SPIRV_ALL_STAGES, SpvCapabilityGroupNonUniform),
    FROM(lane, SubgroupLocalInvocationId, SPIRV_ALL_STAGES, SpvCapabilityGroupNonUniform),
    FROM(ray_index, LaunchIdKHR, STAGES_OF_RAYS),
    FROM(ray_dimensions, LaunchSizeKHR, STAGES_OF_RAYS),
    FROM(ray_flags, IncomingRayFlagsKHR, RAY_STAGES),
    FROM(ray_t_min, RayTminKHR, RAY_STAGES),
    FROM(world_ray_origin, WorldRayOriginKHR, RAY_STAGES),
    FROM(world_ray_direction, WorldRayDirectionKHR, RAY_STAGES),
    FROM(object_ray_origin, ObjectRayOriginKHR, HIT_STAGES),
    FROM(object_ray_direction, ObjectRayDirectionKHR, HIT_STAGES),
    FROM(object_to_world, ObjectToWorldKHR, HIT_STAGES),
    FROM(world_to_object, WorldToObjectKHR, HIT_STAGES),
    FROM(instance_id, InstanceCustomIndexKHR, HIT_STAGES),
    FROM(instance_index, InstanceId, HIT_STAGES),
    FROM(geometry_index, RayGeometryIndexKHR, HIT_STAGES),
    FROM(primitive_index, PrimitiveId, HIT_STAGES),
    FROM(hit_kind, HitKindKHR, STAGE(ANY_HIT) | STAGE(CLOSEST_HIT)),
    FROM(sample_index, SampleId, STAGE(PIXEL), SpvCapabilitySampleRateShading),
    FROM(sample_count, Max, STAGE(PIXEL) | STAGE(VERTEX) | STAGE(GEOMETRY) | TESSELLATION_STAGES),
    FROM(coverage, SampleMask, STAGE(PIXEL)),
    FROM(inner_coverage, FullyCoveredEXT, STAGE(PIXEL), SpvCapabilityFragmentFullyCoveredEXT),
    FROM(view_id, ViewIndex, STAGE(PIXEL) | STAGE(VERTEX) | STAGE(GEOMETRY) | TESSELLATION_STAGES | STAGE(MESH),
         SpvCapabilityMultiView),
    FROM(primitive_id, PrimitiveId, STAGE(PIXEL) | STAGE(GEOMETRY) | TESSELLATION_STAGES),
    FROM(gs_instance, InvocationId, STAGE(GEOMETRY)),
    FROM(control_point, InvocationId, STAGE(HULL)),
    FROM(domain_location, TessCoord, STAGE(DOMAIN)),
    FROM(start_vertex, BaseVertex, STAGE(VERTEX), SpvCapabilityDrawParameters),
    FROM(start_instance, BaseInstance, STAGE(VERTEX), SpvCapabilityDrawParameters),
};

SpvId spirv_built_in(spirv_writer *w, SpvStorageClass storage, SpvBuiltIn built_in, SpvId type, bool *fresh)
{
    SpvId *id =
        spirv_single_id(w, storage == SpvStorageClassInput ? SPIRV_INPUT_BUILT_IN : SPIRV_OUTPUT_BUILT_IN, built_in);
    if (fresh)
        *fresh = !*id;
    if (!*id) {
        *id = spirv_declare_variable(w, storage, type, 0, NULL);
        SPV_DECORATE(w, *id, BuiltIn, built_in);
    }
    return *id;
}

SpvId spirv_load_built_in(spirv_writer *w, SpvBuiltIn built_in, rf_type type, uint32_t count)
{
    SpvId type_id = spirv_vector_type(w, type, count);
    bool fresh;
    SpvId variable = spirv_built_in(w, SpvStorageClassInput, built_in, type_id, &fresh);
    if (fresh && w->stage == RF_STAGE_PIXEL && type == RF_I32)
        SPV_DECORATE(w, variable, Flat);
    /* A ray tracing shader may resume in another lane, and report_hit moves the end of the ray. */
    bool changes = built_in == SpvBuiltInSubgroupSize || built_in == SpvBuiltInSubgroupLocalInvocationId ||
                   built_in == SpvBuiltInRayTmaxKHR;
    if (changes && stage_is_of_rays(w->stage))
        return SPV_OP(w, Load, type_id, variable, SpvMemoryAccessVolatileMask);
    return SPV_OP(w, Load, type_id, variable);
}

SpvId spirv_transform_type(spirv_writer *w)
{
    return SPV_TYPE(w, Matrix, spirv_vector_type(w, RF_F32, 3), 4);
}

SpvId spirv_sysval_component(spirv_writer *w, rf_sysval_id sysval, SpvId whole, uint32_t component)
{
    const ir_sysval_info *info = &ir_sysvals[sysval];
    if (info->components == MATRIX_COMPONENTS)
        return SPV_OP(w, CompositeExtract, w->f32, whole, component % 4, component / 4);
    return info->components > 1 ? SPV_OP(w, CompositeExtract, spirv_type(w, info->type), whole, component) : whole;
}

/* Where quads are 2x2 blocks of ids, the group is declared flat, and its ids follow ir_local_id. */
static SpvId local_id_in_quads(spirv_writer *w, uint32_t axis)
{
    const uint32_t *size = w->entry->info.group_size;
    SpvId position = spirv_load_built_in(w, SpvBuiltInLocalInvocationIndex, RF_I32, 1);
    if (axis == 2)
        return SPV_OP(w, UDiv, w->u32, position, spirv_u32(w, size[0] * size[1]));
    SpvId quad = SPV_OP(w, UDiv, w->u32, position, spirv_u32(w, axis ? 2 * size[0] : 4));
    quad = SPV_OP(w, UMod, w->u32, quad, spirv_u32(w, size[axis] / 2));
    return SPV_OP(w, IAdd, w->u32, SPV_OP(w, IAdd, w->u32, quad, quad),
                  SPV_OP(w, BitFieldUExtract, w->u32, position, spirv_u32(w, axis), spirv_u32(w, 1)));
}

static SpvId thread_in_quads(spirv_writer *w, rf_sysval_id sysval, uint32_t axis)
{
    const uint32_t *size = w->entry->info.group_size;
    if (sysval == RF_SV_local_id)
        return local_id_in_quads(w, axis);
    if (sysval == RF_SV_thread_id) {
        SpvId group =
            SPV_OP(w, CompositeExtract, w->u32, spirv_load_built_in(w, SpvBuiltInWorkgroupId, RF_I32, 3), axis);
        return SPV_OP(w, IAdd, w->u32, SPV_OP(w, IMul, w->u32, group, spirv_u32(w, size[axis])),
                      local_id_in_quads(w, axis));
    }
    SpvId index = local_id_in_quads(w, 2);
    for (uint32_t i = 2; i--;)
        index = SPV_OP(w, IAdd, w->u32, SPV_OP(w, IMul, w->u32, index, spirv_u32(w, size[i])), local_id_in_quads(w, i));
    return index;
}

static SpvId coverage(spirv_writer *w)
{
    SpvId mask = spirv_built_in(w, SpvStorageClassInput, SpvBuiltInSampleMask, spirv_array_type(w, w->u32, 1), NULL);
    return SPV_OP(w, Load, w->u32,
                  SPV_OP(w, AccessChain, spirv_pointer_type(w, SpvStorageClassInput, w->u32), mask, spirv_u32(w, 0)));
}

SpvId spirv_sysval(spirv_writer *w, rf_sysval_id sysval, uint32_t component)
{
    const ir_sysval_info *info = &ir_sysvals[sysval];
    SpvBuiltIn built_in = sysvals[sysval].built_in;
    if (!(sysvals[sysval].stages >> w->stage & 1))
        spirv_refuse(w, "Vulkan gives a %s shader no %s", rf_stage_name(w->stage), info->name);
    if (sysvals[sysval].capability)
        spirv_require(w, sysvals[sysval].capability);
    switch (sysval) {
    case RF_SV_thread_id:
    case RF_SV_local_id:
    case RF_SV_local_index:
        if (w->entry->quad_2d)
            return thread_in_quads(w, sysval, component);
        break;
    case RF_SV_wave_size:
    case RF_SV_lane: w->uses_waves = true; break;
    case RF_SV_sample_index: w->per_sample = true; break;
    case RF_SV_primitive_id:
        if (w->stage == RF_STAGE_PIXEL)
            SPV_REQUIRE(w, Geometry);
        break;
    case RF_SV_sample_count: return spirv_specialized(w, 0, RF_MAX(w->desc->sample_count, 1u));
    case RF_SV_view_id: return spirv_view_id(w);
    case RF_SV_coverage: return coverage(w);
    case RF_SV_inner_coverage:
        return SPV_OP(w, Select, w->u32, spirv_load_built_in(w, built_in, RF_BOOL, 1), spirv_u32(w, 1),
                      spirv_u32(w, 0));
    default: break;
    }
    SpvId whole;
    if (info->components == MATRIX_COMPONENTS) {
        SpvId type = spirv_transform_type(w);
        whole = SPV_OP(w, Load, type, spirv_built_in(w, SpvStorageClassInput, built_in, type, NULL));
    } else {
        whole = spirv_load_built_in(w, built_in, info->type, info->components);
    }
    return spirv_sysval_component(w, sysval, whole, component);
}

void spirv_emit_sysval(spirv_writer *w, const ir_inst *in)
{
    w->ids[w->at] = spirv_sysval(w, (rf_sysval_id)IR_ATTR(in, sysval), IR_ATTR(in, component));
}

SpvId spirv_is_helper(spirv_writer *w)
{
    if (w->stage != RF_STAGE_PIXEL)
        return spirv_constant(w, RF_BOOL, false);
    SPV_REQUIRE(w, DemoteToHelperInvocation);
    spirv_extension(w, "SPV_EXT_demote_to_helper_invocation");
    return SPV_OP(w, IsHelperInvocationEXT, w->boolean);
}

/* What may change while the shader runs. */
void spirv_emit_state(spirv_writer *w, const ir_inst *in)
{
    if (in->op == RF_OP_is_helper) {
        w->ids[w->at] = spirv_is_helper(w);
    } else if (in->op == RF_OP_ray_t_current) {
        w->ids[w->at] = spirv_ray_t_current(w);
    } else {
        SPV_REQUIRE(w, ShaderClockKHR);
        w->ids[w->at] = SPV_OP(w, ReadClockKHR, spirv_type(w, RF_I64), spirv_u32(w, SpvScopeSubgroup));
    }
}
