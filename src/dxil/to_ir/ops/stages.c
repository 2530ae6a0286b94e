/* System values, and the ops of the raster, mesh and ray tracing stages, with ray queries. */
#include "dxil/to_ir/lowering.h"
#include "ir/emit.h"

/* ---- System values ---- */

/* Builds `op`, a sysval or a query_get, for the component that the arguments from `first` on name: none, a column, or
 * a row and a column. */
static rf_val read_component(lowering *l, const dxil_inst *in, uint32_t first, rf_op op, const rf_val *query,
                             rf_attrs *attrs)
{
    enum { COLUMNS = 4 };
    rf_builder *b = l->b;
    const uint32_t operands = query ? 2 : 0;
    uint64_t component = 0;
    rf_val index = RF_NONE, result = RF_NONE;
    if (in->count == first + 1 && lower_source(l, in->args[first])->kind == DXIL_VALUE_SCALAR) {
        component = lower_source(l, in->args[first])->bits;
    } else if (in->count > first) {
        index = rf_u2u(b, RF_I32, lower_arg(l, in, in->count - 1));
        if (in->count == first + 2) {
            rf_val row = lower_arg(l, in, first);
            index = rf_iadd(b, rf_imul(b, row, rf_u32(b, COLUMNS)), index);
        }
    }
    if (!index || lower_is_constant(l, index, &component)) {
        attrs->component = (uint32_t)component;
        return rf_build(b, op, query, operands, NULL, 0, attrs);
    }
    for (; attrs->component < ir_sysvals[attrs->sysval].components; attrs->component++) {
        rf_val value = rf_build(b, op, query, operands, NULL, 0, attrs);
        result = result ? rf_select(b, rf_ieq(b, index, rf_u32(b, attrs->component)), value, result) : value;
    }
    return result;
}

/* what: the system value. */
LOWER_OP(system_value)
{
    const bool is_in_grid = in->sub == DXIL_OP_ThreadId || in->sub == DXIL_OP_GroupId;
    if (is_in_grid && l->self->entry && l->self->entry->info.node)
        return lower_node_position(l, in);
    return read_component(l, in, 0, RF_OP_sysval, NULL, RF_WITH(.sysval = rule->what));
}

/* ---- Signatures ---- */

static const rf_entry_info *entry_of(lowering *l, const dxil_inst *in)
{
    const dxil_entry *entry = l->self->entry;
    if (!entry || !(dxil_ops[in->sub].stages >> entry->info.stage & 1))
        LOWER_FAIL(l, MALFORMED, "it is not allowed in a %s shader",
                   rf_stage_name(entry ? entry->info.stage : RF_STAGE_LIBRARY));
    return &entry->info;
}

/* Steps through the runs of a dxil_element in which an op's row may be. Nearly always there is one. */
typedef struct element_place {
    const rf_element_info *runs;
    dxil_element element;
    uint32_t column;
    uint32_t next, rows_before; /* the run to come */
    rf_val whole_row;
    uint32_t index;    /* of the run in hand */
    rf_val row, is_in; /* the latter is RF_NONE if that is sure */
} element_place;

/* The first three arguments name an element, a row and a column. */
static element_place place_in(lowering *l, const dxil_inst *in, rf_signature signature)
{
    const rf_element_info *runs = entry_of(l, in)->elements[signature];
    const dxil_signature *declared = &l->self->entry->signatures[signature];
    const dxil_element element = declared->by_id[lower_immediate(l, in, 0, declared->count)];
    element_place place = {runs, element, lower_immediate(l, in, 2, element.columns), .next = element.first};
    place.whole_row = lower_arg(l, in, 1);
    uint64_t row;
    if (lower_is_constant(l, place.whole_row, &row))
        lower_immediate(l, in, 1, element.rows);
    return place;
}

static bool next_run(lowering *l, element_place *p)
{
    rf_builder *b = l->b;
    while (p->next < p->element.end) {
        p->index = p->next++;
        p->row = p->whole_row;
        const uint32_t rows = p->runs[p->index].rows;
        if (rows == p->element.rows)
            return true;
        const rf_val row = INT_OP(b, isub, p->whole_row, p->rows_before);
        p->rows_before += rows;
        p->is_in = INT_OP(b, ult, row, rows);
        if (known_to_be(b, p->is_in, false))
            continue;
        p->row = zero_unless(b, p->is_in, row);
        if (known_to_be(b, p->is_in, true))
            p->is_in = RF_NONE;
        return true;
    }
    return false;
}

/* `earlier` is what the runs before this one have given, if any. */
static rf_val of_run(lowering *l, const element_place *p, rf_val value, rf_val earlier)
{
    return earlier ? rf_select(l->b, p->is_in, value, earlier) : value;
}

/* what: the signature. A domain shader's input is the output control points. */
LOWER_OP(load_input)
{
    const rf_stage stage = entry_of(l, in)->stage;
    const rf_signature signature =
        rule->what == RF_SIGNATURE_OUTPUT && stage == RF_STAGE_DOMAIN ? RF_SIGNATURE_INPUT : rule->what;
    element_place place = place_in(l, in, signature);
    const bool per_vertex = in->sub == DXIL_OP_AttributeAtVertex || stage == RF_STAGE_GEOMETRY ||
                            stage == RF_STAGE_HULL || stage == RF_STAGE_DOMAIN;
    rf_val vertex = in->count > 3 && per_vertex ? lower_optional(l, in, 3) : RF_NONE;
    if (in->sub == DXIL_OP_AttributeAtVertex)
        vertex = rf_u2u(l->b, RF_I32, lower_arg(l, in, 3));
    rf_attrs *attrs = RF_WITH(.type = l->stored[in->overload], .signature = signature, .component = place.column);
    rf_val value = RF_NONE;
    while (next_run(l, &place)) {
        attrs->index = place.index;
        value = of_run(l, &place, rf_load_input(l->b, place.row, vertex, attrs), value);
    }
    return lower_from_stored(l, in->overload, value);
}

/* what: the signature. */
LOWER_OP(store_output)
{
    element_place place = place_in(l, in, rule->what);
    const rf_val value = lower_to_stored(l, in->overload, lower_arg(l, in, 3), place.runs[place.next].is_signed);
    const rf_val vertex = in->count > 4 ? lower_arg(l, in, 4) : RF_NONE;
    while (next_run(l, &place)) {
        if (place.is_in)
            rf_if(l->b, place.is_in);
        rf_store_output(l->b, place.row, vertex, value,
                        RF_WITH(.signature = rule->what, .index = place.index, .component = place.column));
        if (place.is_in)
            rf_end(l->b, NULL);
    }
    return RF_NONE;
}

/* The low bits are a signed number of sixteenths of a pixel: six for the largest coarse pixel. `interpolate` drops
 * those that a smaller one does not use. */
static rf_val snapped_offset(rf_builder *b, rf_val x)
{
    rf_val shift = rf_u32(b, 26), sixteenths = rf_i2f(b, RF_F32, rf_ishr(b, rf_ishl(b, x, shift), shift));
    return rf_fmul(b, sixteenths, rf_f32(b, 1.0 / 16));
}

LOWER_OP(evaluate)
{
    element_place place = place_in(l, in, RF_SIGNATURE_INPUT);
    rf_val sample = in->sub == DXIL_OP_EvalSampleIndex ? lower_arg(l, in, 3) : RF_NONE, offset[2] = {0};
    for (uint32_t i = 0; in->sub == DXIL_OP_EvalSnapped && i < 2; i++)
        offset[i] = snapped_offset(l->b, lower_arg(l, in, 3 + i));
    rf_attrs *attrs =
        RF_WITH(.type = l->computed[in->overload], .component = place.column, .coarse = in->sub == DXIL_OP_EvalSnapped);
    rf_val value = RF_NONE;
    while (next_run(l, &place)) {
        attrs->index = place.index;
        value = of_run(l, &place, rf_interpolate(l->b, place.row, sample, offset[0], offset[1], attrs), value);
    }
    return value;
}

/* ---- Pixel, geometry and mesh shaders ---- */

LOWER_OP(discard)
{
    rf_if(l->b, lower_arg(l, in, 0));
    rf_demote(l->b, NULL);
    rf_end(l->b, NULL);
    return RF_NONE;
}

/* what: whether it emits a vertex. how: whether it ends the strip. */
LOWER_OP(stream)
{
    const rf_attrs *attrs = RF_WITH(.stream = lower_immediate(l, in, 0, 4));
    if (rule->what)
        rf_emit_vertex(l->b, attrs);
    if (rule->how)
        rf_end_primitive(l->b, attrs);
    return RF_NONE;
}

LOWER_OP(emit_indices)
{
    rf_val x[4] = {0};
    for (uint32_t i = 0, count = entry_of(l, in)->output_topology == RF_MESH_LINES ? 3 : 4; i < count; i++)
        x[i] = lower_arg(l, in, i);
    return rf_set_mesh_indices(l->b, x[0], x[1], x[2], x[3], NULL);
}

LOWER_OP(get_mesh_payload)
{
    const uint32_t size = lower_layout_of(l, l->module->types[in->type].element)->size;
    if (!l->mesh_payload)
        l->mesh_payload = 1 + lower_add_variable(l, "payload", RF_SPACE_MESH_PAYLOAD, size);
    return lower_define(l, in, start_of(l, l->mesh_payload - 1));
}

/* ---- Ops that end with a pointer to a payload or attributes ---- */

/* what: the IR op. how: whether it may change what the pointer points to. */
LOWER_OP(with_payload)
{
    enum { RAY_VALUES = 8, MOST_OPERANDS = 15 };
    const uint32_t last = in->count - 1;
    const bool traces = in->sub == DXIL_OP_TraceRay;
    const lowered whole = lower_as_whole_variable(l, in->args[last], in->sub == DXIL_OP_DispatchMesh);
    const uint32_t payload_at = traces ? last - RAY_VALUES : last;
    rf_val x[MOST_OPERANDS];
    for (uint32_t i = 0; i < last; i++)
        x[i + (i >= payload_at)] = traces && !i ? lower_resource_arg(l, in, 0).handle : lower_arg(l, in, i);
    x[payload_at] = lower_reference(l, whole);
    rf_val result = rf_build(l->b, (rf_op)rule->what, x, in->count, NULL, 0, NULL);
    if (rule->how)
        lower_copy_back(l, in->args[last], whole);
    return result;
}

/* ---- Ray queries. DXIL names one by an i32, which here is its slot, with its constant flags above. ---- */

enum { QUERY_SLOT_BITS = 16, QUERY_MICROMAPS_SHIFT = 31 };

static uint32_t query_variable(lowering *l)
{
    uint32_t *variable = l->self->entry && !l->self->calls ? &l->queries : &l->shared_queries;
    if (!*variable)
        *variable = 1 + lower_add_variable(l, "queries", RF_SPACE_RAY_QUERY, 0);
    return *variable - 1;
}

LOWER_OP(allocate_query)
{
    const uint32_t flags = lower_immediate(l, in, 0, 1 << (QUERY_MICROMAPS_SHIFT - QUERY_SLOT_BITS));
    const uint32_t variable = query_variable(l);
    const uint32_t slot = l->ir->variables.at[variable].size++;
    if (slot >> QUERY_SLOT_BITS)
        LOWER_FAIL(l, LIMIT, "there are more than %d ray queries", 1 << QUERY_SLOT_BITS);
    const uint32_t micromaps = in->count > 1 ? lower_immediate(l, in, 1, 2) : 0;
    return rf_u32(l->b, micromaps << QUERY_MICROMAPS_SHIFT | flags << QUERY_SLOT_BITS | slot);
}

void lower_name_query(lowering *l, const dxil_inst *in, rf_val query[2])
{
    rf_val name = lower_arg(l, in, 0);
    query[0] = rf_variable(l->b, RF_WITH(.index = query_variable(l)));
    query[1] = rf_iand(l->b, name, rf_u32(l->b, (1 << QUERY_SLOT_BITS) - 1));
}

LOWER_OP(begin_query)
{
    enum { SCENE = 2, FLAGS = 3, OPERANDS = 13 };
    rf_val x[OPERANDS];
    lower_name_query(l, in, x);
    x[SCENE] = lower_resource_arg(l, in, SCENE - 1).handle;
    for (uint32_t i = FLAGS; i < OPERANDS; i++)
        x[i] = lower_arg(l, in, i - 1);
    rf_val name = lower_arg(l, in, 0);

    /* A query that does not allow micromaps must not meet any, so where it is not known it may as well look. */
    uint64_t known;
    const bool micromaps =
        lower_is_constant(l, name, &known) ? known >> QUERY_MICROMAPS_SHIFT : l->module->info.model_minor >= 9;
    name = micromaps ? rf_iand(l->b, name, rf_u32(l->b, ~(1u << QUERY_MICROMAPS_SHIFT))) : name;
    x[FLAGS] = rf_ior(l->b, x[FLAGS], rf_ushr(l->b, name, rf_u32(l->b, QUERY_SLOT_BITS)));
    return rf_build(l->b, (rf_op)RF_OP_query_begin, x, OPERANDS, NULL, 0, RF_WITH(.micromaps = micromaps));
}

/* what: the IR op. */
LOWER_OP(step_query)
{
    rf_val x[3] = {0};
    lower_name_query(l, in, x);
    if (in->count > 1)
        x[2] = lower_arg(l, in, 1);
    return rf_build(l->b, (rf_op)rule->what, x, rule->what == RF_OP_query_commit ? 3 : 2, NULL, 0, NULL);
}

/* what: the system value. how: whether of the committed hit. */
LOWER_OP(ask_query)
{
    rf_val query[2];
    lower_name_query(l, in, query);
    return read_component(l, in, 1, RF_OP_query_get, query, RF_WITH(.sysval = rule->what, .committed = rule->how));
}

#define SYSTEM_VALUE(name, id) [DXIL_OP_##name] = {system_value, RF_SV_##id}
#define OF_QUERY(name, id, committed) [DXIL_OP_RayQuery_##name] = {ask_query, RF_SV_##id, committed}
#define OF_HITS(name, id) OF_QUERY(Candidate##name, id, false), OF_QUERY(Committed##name, id, true)

const lower_rule lower_stage_rules[DXIL_OP_COUNT] = {
    SYSTEM_VALUE(ThreadId, thread_id),
    SYSTEM_VALUE(GroupId, group_id),
    SYSTEM_VALUE(ThreadIdInGroup, local_id),
    SYSTEM_VALUE(FlattenedThreadIdInGroup, local_index),
    SYSTEM_VALUE(WaveGetLaneIndex, lane),
    SYSTEM_VALUE(WaveGetLaneCount, wave_size),

    SYSTEM_VALUE(SampleIndex, sample_index),
    SYSTEM_VALUE(RenderTargetGetSampleCount, sample_count),
    SYSTEM_VALUE(Coverage, coverage),
    SYSTEM_VALUE(InnerCoverage, inner_coverage),
    SYSTEM_VALUE(ViewID, view_id),
    SYSTEM_VALUE(PrimitiveID, primitive_id),
    SYSTEM_VALUE(GSInstanceID, gs_instance),
    SYSTEM_VALUE(OutputControlPointID, control_point),
    SYSTEM_VALUE(DomainLocation, domain_location),
    SYSTEM_VALUE(StartVertexLocation, start_vertex),
    SYSTEM_VALUE(StartInstanceLocation, start_instance),
    [DXIL_OP_LoadInput] = {load_input, RF_SIGNATURE_INPUT},
    [DXIL_OP_AttributeAtVertex] = {load_input, RF_SIGNATURE_INPUT},
    [DXIL_OP_LoadOutputControlPoint] = {load_input, RF_SIGNATURE_OUTPUT},
    [DXIL_OP_LoadPatchConstant] = {load_input, RF_SIGNATURE_PATCH},
    [DXIL_OP_StoreOutput] = {store_output, RF_SIGNATURE_OUTPUT},
    [DXIL_OP_StoreVertexOutput] = {store_output, RF_SIGNATURE_OUTPUT},
    [DXIL_OP_StorePatchConstant] = {store_output, RF_SIGNATURE_PATCH},
    [DXIL_OP_StorePrimitiveOutput] = {store_output, RF_SIGNATURE_PATCH},
    [DXIL_OP_EvalSnapped] = {evaluate},
    [DXIL_OP_EvalSampleIndex] = {evaluate},
    [DXIL_OP_EvalCentroid] = {evaluate},
    [DXIL_OP_Discard] = {discard},
    [DXIL_OP_IsHelperLane] = {lower_direct, RF_OP_is_helper},
    [DXIL_OP_RenderTargetGetSamplePosition] = {lower_direct, RF_OP_target_sample_position, 2},
    [DXIL_OP_EmitStream] = {stream, true, false},
    [DXIL_OP_CutStream] = {stream, false, true},
    [DXIL_OP_EmitThenCutStream] = {stream, true, true},
    [DXIL_OP_SetMeshOutputCounts] = {lower_direct, RF_OP_set_mesh_counts},
    [DXIL_OP_EmitIndices] = {emit_indices},
    [DXIL_OP_GetMeshPayload] = {get_mesh_payload},
    [DXIL_OP_DispatchMesh] = {with_payload, RF_OP_dispatch_mesh},

    SYSTEM_VALUE(DispatchRaysIndex, ray_index),
    SYSTEM_VALUE(DispatchRaysDimensions, ray_dimensions),
    SYSTEM_VALUE(RayFlags, ray_flags),
    SYSTEM_VALUE(RayTMin, ray_t_min),
    SYSTEM_VALUE(WorldRayOrigin, world_ray_origin),
    SYSTEM_VALUE(WorldRayDirection, world_ray_direction),
    SYSTEM_VALUE(ObjectRayOrigin, object_ray_origin),
    SYSTEM_VALUE(ObjectRayDirection, object_ray_direction),
    SYSTEM_VALUE(ObjectToWorld, object_to_world),
    SYSTEM_VALUE(WorldToObject, world_to_object),
    SYSTEM_VALUE(InstanceID, instance_id),
    SYSTEM_VALUE(InstanceIndex, instance_index),
    SYSTEM_VALUE(GeometryIndex, geometry_index),
    SYSTEM_VALUE(PrimitiveIndex, primitive_index),
    SYSTEM_VALUE(HitKind, hit_kind),
    [DXIL_OP_RayTCurrent] = {lower_direct, RF_OP_ray_t_current},
    [DXIL_OP_IgnoreHit] = {lower_direct, RF_OP_ignore_hit},
    [DXIL_OP_AcceptHitAndEndSearch] = {lower_direct, RF_OP_accept_hit_and_end},
    [DXIL_OP_TraceRay] = {with_payload, RF_OP_trace_ray, true},
    [DXIL_OP_CallShader] = {with_payload, RF_OP_call_shader, true},
    [DXIL_OP_ReportHit] = {with_payload, RF_OP_report_hit},

    [DXIL_OP_AllocateRayQuery] = {allocate_query},
    [DXIL_OP_AllocateRayQuery2] = {allocate_query},
    [DXIL_OP_RayQuery_TraceRayInline] = {begin_query},
    [DXIL_OP_RayQuery_Proceed] = {step_query, RF_OP_query_proceed},
    [DXIL_OP_RayQuery_Abort] = {step_query, RF_OP_query_abort},
    [DXIL_OP_RayQuery_CommitNonOpaqueTriangleHit] = {step_query, RF_OP_query_commit},
    [DXIL_OP_RayQuery_CommitProceduralPrimitiveHit] = {step_query, RF_OP_query_commit},
    OF_QUERY(RayFlags, ray_flags, false),
    OF_QUERY(RayTMin, ray_t_min, false),
    OF_QUERY(WorldRayOrigin, world_ray_origin, false),
    OF_QUERY(WorldRayDirection, world_ray_direction, false),
    OF_QUERY(CandidateType, hit_status, false),
    OF_QUERY(CommittedStatus, hit_status, true),
    OF_QUERY(CandidateTriangleRayT, hit_t, false),
    OF_QUERY(CommittedRayT, hit_t, true),
    OF_QUERY(CandidateProceduralPrimitiveNonOpaque, hit_non_opaque, false),
    OF_HITS(ObjectToWorld3x4, object_to_world),
    OF_HITS(WorldToObject3x4, world_to_object),
    OF_HITS(TriangleFrontFace, hit_front_face),
    OF_HITS(TriangleBarycentrics, hit_barycentrics),
    OF_HITS(InstanceIndex, instance_index),
    OF_HITS(InstanceID, instance_id),
    OF_HITS(GeometryIndex, geometry_index),
    OF_HITS(PrimitiveIndex, primitive_index),
    OF_HITS(ObjectRayOrigin, object_ray_origin),
    OF_HITS(ObjectRayDirection, object_ray_direction),
    OF_HITS(InstanceContributionToHitGroupIndex, hit_group_offset),
};
