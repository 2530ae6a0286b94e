/* Ray tracing ops and ray queries. Ray flags, hit kinds and a query's status are numbered as in Direct3D. */
#include "targets/spirv/writer.h"

/* Appends a ray's origin, t_min, direction and t_max. */
static void add_ray(spirv_writer *w, const rf_val *ray, uint32_t *operands)
{
    operands[0] = spirv_gather(w, ray, 3);
    operands[1] = spirv_value(w, ray[3]);
    operands[2] = spirv_gather(w, ray + 4, 3);
    operands[3] = spirv_value(w, ray[7]);
}

bool spirv_may_force_two_states(const ir_function *fn, rf_val flags)
{
    uint64_t bits;
    return !ir_get_constant(fn, flags, &bits) || bits & SpvRayFlagsForceOpacityMicromap2StateEXTMask;
}

/* The flag that forces two states is invalid without its capability, and there it would change nothing. */
SpvId spirv_allowed_ray_flags(spirv_writer *w, SpvId flags)
{
    if (!(w->features & RF_SPIRV_BIT(opacity_micromap)))
        return SPV_OP(w, BitwiseAnd, w->u32, flags,
                      spirv_u32(w, ~(uint32_t)SpvRayFlagsForceOpacityMicromap2StateEXTMask));
    SPV_REQUIRE(w, RayTracingOpacityMicromapEXT);
    return flags;
}

static SpvId ray_flags(spirv_writer *w, rf_val flags)
{
    const SpvId given = spirv_value(w, flags);
    return spirv_may_force_two_states(w->fn, flags) ? spirv_allowed_ray_flags(w, given) : given;
}

enum { PAYLOAD = 6 };

void spirv_trace_operands(spirv_writer *w, const ir_inst *in, SpvId payload, uint32_t operands[SPIRV_TRACE_OPERANDS])
{
    SPV_REQUIRE(w, RayTraversalPrimitiveCullingKHR);
    operands[0] = spirv_descriptor(w, in->src[0]);
    operands[1] = ray_flags(w, in->src[1]);
    for (uint32_t i = 2; i < PAYLOAD; i++)
        operands[i] = spirv_value(w, in->src[i]);
    add_ray(w, in->src + PAYLOAD + 1, operands + PAYLOAD);
    operands[PAYLOAD + 4] = payload;
}

/* The payload is copied out and back, so one variable can serve any call, even the shader's own incoming payload. */
void spirv_emit_trace(spirv_writer *w, const ir_inst *in)
{
    bool traces = in->op == RF_OP_trace_ray;
    const spirv_variable *variable = spirv_declare_ref(w, in->src[traces ? PAYLOAD : 1]);
    SpvId outgoing =
        spirv_stage_data(w, traces ? SpvStorageClassRayPayloadKHR : SpvStorageClassCallableDataKHR, variable->length);
    SPV_DO(w, CopyMemory, outgoing, variable->id);
    if (traces) {
        uint32_t operands[SPIRV_TRACE_OPERANDS];
        spirv_trace_operands(w, in, outgoing, operands);
        spirv_put(w, &w->code, SpvOpTraceRayKHR, operands, RF_COUNT(operands));
    } else {
        SPV_DO(w, ExecuteCallableKHR, spirv_value(w, in->src[0]), outgoing);
    }
    SPV_DO(w, CopyMemory, variable->id, outgoing);
}

SpvId spirv_word_pointer(spirv_writer *w, SpvStorageClass storage, SpvId array, uint32_t index)
{
    return SPV_OP(w, AccessChain, spirv_pointer_type(w, storage, w->u32), array, spirv_u32(w, index));
}

/* The t of the last hit that this shader reported and had accepted, or -1, which no hit has. Lavapipe ignores that
 * RayTmaxKHR is volatile. */
static SpvId reported_t(spirv_writer *w)
{
    if (!w->reported_t)
        w->reported_t =
            spirv_declare_variable(w, SpvStorageClassPrivate, w->f32, spirv_float(w, RF_F32, -1), "reported_t");
    return w->reported_t;
}

SpvId spirv_ray_t_current(spirv_writer *w)
{
    SpvId end = spirv_load_built_in(w, SpvBuiltInRayTmaxKHR, RF_F32, 1);
    if (w->stage != RF_STAGE_INTERSECTION)
        return end;
    SpvId t = SPV_OP(w, Load, w->f32, reported_t(w));
    return SPV_OP(w, Select, w->f32, SPV_OP(w, FOrdLessThan, w->boolean, t, spirv_float(w, RF_F32, 0)), end, t);
}

/* An accepted hit ends the intersection shader of a ray that wants only the first. Lavapipe would go on with it. */
static void end_after_first_hit(spirv_writer *w, SpvId accepted)
{
    if (w->fn->desc.result_count)
        return;
    SpvId flags = spirv_load_built_in(w, SpvBuiltInIncomingRayFlagsKHR, RF_I32, 1);
    SpvId first = SPV_OP(w, BitwiseAnd, w->u32, flags, spirv_u32(w, SpvRayFlagsTerminateOnFirstHitKHRMask));
    SpvId wants_first = SPV_OP(w, INotEqual, w->boolean, first, spirv_u32(w, 0));
    spirv_guard guard = spirv_begin_guard(w, SPV_OP(w, LogicalAnd, w->boolean, accepted, wants_first));
    spirv_terminate(w, SpvOpReturn, NULL, 0);
    spirv_end_guard(w, guard, 0, 0);
}

/* Lavapipe keeps the committed hit's attributes in the variable that reports them, so a rejected hit puts them back. */
void spirv_emit_report_hit(spirv_writer *w, const ir_inst *in)
{
    enum { MAX_ATTRIBUTE_WORDS = RF_MAX_HIT_ATTRIBUTE_BYTES / 4 };
    const spirv_variable *variable = spirv_declare_ref(w, in->src[2]);
    const spirv_attributes attributes = spirv_hit_attributes(w, w->attribute_words);
    const uint32_t count = RF_MIN(variable->length, w->attribute_words);
    SpvId words[MAX_ATTRIBUTE_WORDS], committed[MAX_ATTRIBUTE_WORDS];
    for (uint32_t i = 0; i < count; i++) {
        words[i] = spirv_attribute_pointer(w, attributes, i);
        committed[i] = SPV_OP(w, Load, spirv_type(w, attributes.unit), words[i]);
        SpvId given = SPV_OP(w, Load, w->u32, spirv_word_pointer(w, variable->storage, variable->id, i));
        SPV_DO(w, Store, words[i], spirv_bitcast(w, given, RF_I32, attributes.unit));
    }
    SpvId t = spirv_value(w, in->src[0]);
    SpvId accepted = w->ids[w->at] = SPV_OP(w, ReportIntersectionKHR, w->boolean, t, spirv_value(w, in->src[1]));
    SpvId before = SPV_OP(w, Load, w->f32, reported_t(w));
    SPV_DO(w, Store, reported_t(w), SPV_OP(w, Select, w->f32, accepted, t, before));

    spirv_guard rejected = spirv_begin_guard(w, SPV_OP(w, LogicalNot, w->boolean, accepted));
    for (uint32_t i = 0; i < count; i++)
        SPV_DO(w, Store, words[i], committed[i]);
    spirv_end_guard(w, rejected, 0, 0);
    end_after_first_hit(w, accepted);
}

SpvId spirv_query(spirv_writer *w, rf_val ref, rf_val slot)
{
    if (w->fn->insts[ref].op != RF_OP_variable)
        rf_fail(w->job, RF_ERR_MALFORMED, "%s: a payload or attributes are not a ray query",
                ir_ops[w->fn->insts[w->at].op].name);
    SPV_REQUIRE(w, RayQueryKHR);
    const spirv_variable *queries = spirv_declare_ref(w, ref);
    if (queries->length <= 1)
        return queries->id;
    SpvId type = spirv_pointer_type(w, queries->storage, spirv_intern(w, SpvOpTypeRayQueryKHR, NULL, 0));
    return SPV_OP(w, AccessChain, type, queries->id, spirv_clamped_index(w, slot, queries->length, 1, 0));
}

/* Where the query's flags are as the shader gave them, if the driver gets fewer. */
static SpvId kept_flags(spirv_writer *w, const ir_inst *in)
{
    spirv_variable *queries = spirv_variable_of(w, w->fn, in->src[0]);
    const uint32_t count = RF_MAX(spirv_declare_ref(w, in->src[0])->length, 1u);
    if (!queries->flags)
        queries->flags =
            spirv_declare_variable(w, SpvStorageClassPrivate, spirv_array_type(w, w->u32, count), 0, "query_flags");
    const SpvId type = spirv_pointer_type(w, SpvStorageClassPrivate, w->u32);
    return SPV_OP(w, AccessChain, type, queries->flags, spirv_clamped_index(w, in->src[1], count, 1, 0));
}

void spirv_emit_query(spirv_writer *w, const ir_inst *in)
{
    SpvId query = spirv_query(w, in->src[0], in->src[1]);
    if (in->op == RF_OP_query_begin) {
        if (spirv_variable_of(w, w->fn, in->src[0])->keeps_flags) {
            const SpvId place = kept_flags(w, in);
            SPV_DO(w, Store, place, spirv_value(w, in->src[3]));
        }
        SPV_REQUIRE(w, RayTraversalPrimitiveCullingKHR);
        uint32_t operands[8] = {query, spirv_descriptor(w, in->src[2]), ray_flags(w, in->src[3]),
                                spirv_value(w, in->src[4])};
        add_ray(w, in->src + 5, operands + 4);
        spirv_put(w, &w->code, SpvOpRayQueryInitializeKHR, operands, RF_COUNT(operands));
    } else if (in->op == RF_OP_query_proceed) {
        w->ids[w->at] = SPV_OP(w, RayQueryProceedKHR, w->boolean, query);
    } else if (in->op == RF_OP_query_abort) {
        SPV_DO(w, RayQueryTerminateKHR, query);
    } else if (in->src[2]) {
        SPV_DO(w, RayQueryGenerateIntersectionKHR, query, spirv_value(w, in->src[2]));
    } else {
        SPV_DO(w, RayQueryConfirmIntersectionKHR, query);
    }
}

void spirv_emit_query_get(spirv_writer *w, const ir_inst *in)
{
#define OF_RAY(name, op) [RF_SV_##name] = { SpvOpRayQueryGet##op##KHR, false }
#define OF_HIT(name, op) [RF_SV_##name] = {SpvOpRayQueryGetIntersection##op##KHR, true}
    static const struct {
        uint16_t op;
        bool of_hit;
    } questions[RF_SYSVAL_COUNT] = {
        OF_RAY(ray_flags, RayFlags),
        OF_RAY(ray_t_min, RayTMin),
        OF_RAY(world_ray_origin, WorldRayOrigin),
        OF_RAY(world_ray_direction, WorldRayDirection),
        OF_RAY(hit_non_opaque, IntersectionCandidateAABBOpaque),
        OF_HIT(object_ray_origin, ObjectRayOrigin),
        OF_HIT(object_ray_direction, ObjectRayDirection),
        OF_HIT(object_to_world, ObjectToWorld),
        OF_HIT(world_to_object, WorldToObject),
        OF_HIT(instance_id, InstanceCustomIndex),
        OF_HIT(instance_index, InstanceId),
        OF_HIT(geometry_index, GeometryIndex),
        OF_HIT(primitive_index, PrimitiveIndex),
        OF_HIT(hit_status, Type),
        OF_HIT(hit_t, T),
        OF_HIT(hit_barycentrics, Barycentrics),
        OF_HIT(hit_front_face, FrontFace),
        OF_HIT(hit_kind, FrontFace),
        OF_HIT(hit_group_offset, InstanceShaderBindingTableRecordOffset),
    };
#undef OF_RAY
#undef OF_HIT
    rf_sysval_id sysval = (rf_sysval_id)IR_ATTR(in, sysval);
    const ir_sysval_info *info = &ir_sysvals[sysval == RF_SV_hit_kind ? RF_SV_hit_front_face : sysval];
    if (sysval == RF_SV_ray_flags && spirv_variable_of(w, w->fn, in->src[0])->keeps_flags) {
        w->ids[w->at] = SPV_OP(w, Load, w->u32, kept_flags(w, in));
        return;
    }
    if (!questions[sysval].op)
        spirv_refuse(w, "a ray query has no %s", info->name);
    const uint32_t operands[] = {info->components > 4 ? spirv_transform_type(w)
                                                      : spirv_vector_type(w, info->type, info->components),
                                 spirv_query(w, in->src[0], in->src[1]), spirv_u32(w, IR_ATTR(in, committed) != 0)};
    SpvId answer = spirv_op(w, questions[sysval].op, operands, questions[sysval].of_hit ? 3 : 2);
    if (sysval == RF_SV_hit_non_opaque)
        answer = SPV_OP(w, LogicalNot, w->boolean, answer);
    if (sysval == RF_SV_hit_kind) {
        enum { FRONT = 0xfe, BACK = 0xff };
        const SpvId front = spirv_u32(w, FRONT), back = spirv_u32(w, BACK);
        answer = SPV_OP(w, Select, w->u32, answer, front, back);
    }
    w->ids[w->at] = spirv_sysval_component(w, sysval, answer, IR_ATTR(in, component));
}
