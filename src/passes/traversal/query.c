/* Lowers ray queries to local variables and loads from the scene of bvh/layout.h. traversal/traverse.c makes the
 * search. */
#include "passes/traversal/query.h"

#include "base/map.h"

#include <math.h>

rf_val query_load(const query *q, size_t offset, rf_type type)
{
    rf_val at = rf_iadd(q->b, q->state_offset, rf_u32(q->b, (uint32_t)offset));
    return rf_load(q->b, q->state, at, RF_WITH(.type = type));
}

void query_store(const query *q, size_t offset, rf_val value)
{
    rf_val at = rf_iadd(q->b, q->state_offset, rf_u32(q->b, (uint32_t)offset));
    rf_store(q->b, q->state, at, &value, 1, NULL);
}

rf_val query_scene(const query *q)
{
    return rf_load(q->b, q->scene, q->scene_offset, RF_WITH(.type = RF_I64));
}

rf_val query_flags(const query *q)
{
    return q->flags_known ? rf_u32(q->b, q->flags) : GET(q, flags);
}

rf_val query_transform(rf_builder *b, const rf_val row[4], const rf_val vector[3], bool is_point)
{
    rf_val sum = rf_fmul(b, row[0], vector[0]);
    sum = rf_ffma(b, row[1], vector[1], sum);
    sum = rf_ffma(b, row[2], vector[2], sum);
    return is_point ? rf_fadd(b, sum, row[3]) : sum;
}

static rf_val is_finite(rf_builder *b, const rf_val vector[3])
{
    rf_val finite = rf_imm(b, RF_BOOL, 1);
    for (int k = 0; k < 3; k++) {
        rf_val size = rf_fabs(b, vector[k]);
        finite = rf_iand(b, finite, rf_flt(b, size, rf_f32(b, INFINITY)));
    }
    return finite;
}

/* Raising the smallest components bends the ray far less than the margin around every box allows. */
rf_val query_invert(rf_builder *b, const rf_val direction[3], rf_val inverse[3])
{
    rf_val sizes[3];
    for (int k = 0; k < 3; k++)
        sizes[k] = rf_fabs(b, direction[k]);
    rf_val longest = rf_fmax(b, rf_fmax(b, sizes[0], sizes[1]), sizes[2]);
    rf_val least = rf_fmul(b, longest, rf_f32(b, 0x1p-40));
    for (int k = 0; k < 3; k++) {
        rf_val raised = rf_select(b, rf_flt(b, sizes[k], least), least, direction[k]);
        inverse[k] = rf_fdiv(b, rf_f32(b, 1), raised);
    }
    rf_val moves = rf_flt(b, rf_f32(b, 0), longest);
    return rf_iand(b, moves, is_finite(b, direction));
}

void query_finish(const query *q)
{
    rf_val zero = rf_u32(q->b, 0);
    SET(q, next, zero);
    SET(q, top.children, zero);
    SET(q, stack_used, zero);
    SET(q, stack_floor, zero);
}

void query_commit(const query *q, rf_val t)
{
    SET(q, committed.leaf, GET(q, candidate.leaf));
    SET(q, committed.instance, GET(q, candidate.instance));
    SET(q, committed.bits, GET(q, candidate.bits));
    SET(q, committed.t, t);
    for (int k = 0; k < 2; k++)
        SET(q, committed.barycentrics[k], GET(q, candidate.barycentrics[k]));
    rf_if(q->b, ray_has(q->b, query_flags(q), RAY_ACCEPT_FIRST));
    query_finish(q);
    rf_end(q->b, NULL);
}

/* Anything but a scene is an empty one. */
static rf_val scene_of_descriptor(rf_builder *b, rf_val handle)
{
    rf_val descriptor = rf_handle_to_bits(b, handle, NULL);
    rf_val present = rf_ine(b, descriptor, rf_imm(b, RF_I64, 0));
    rf_val kind = rf_global_load(b, descriptor, rf_u32(b, offsetof(rf_view_descriptor, kind)), present,
                                 RF_WITH(.type = RF_I32, .access = RF_ACCESS_CAN_REORDER));
    present = rf_ieq(b, kind, rf_u32(b, RF_KIND_ACCELERATION_STRUCTURE));
    return rf_global_load(b, descriptor, rf_u32(b, offsetof(rf_view_descriptor, address)), present,
                          RF_WITH(.type = RF_I64, .access = RF_ACCESS_CAN_REORDER));
}

/* A ray with a NaN in it hits nothing. */
static void begin(const query *q, rf_val scene, rf_val flags, rf_val mask, const rf_val ray[8])
{
    rf_builder *b = q->b;
    rf_val zero = rf_u32(b, 0);
    rf_val present = rf_ine(b, scene, rf_imm(b, RF_I64, 0));
    rf_val records = rf_global_load(b, scene, rf_u32(b, offsetof(bvh_header, records)), present,
                                    RF_WITH(.type = RF_I32, .access = RF_ACCESS_CAN_REORDER));
    rf_val inverse[3], valid = query_invert(b, ray + 4, inverse);
    valid = rf_iand(b, valid, is_finite(b, ray));
    valid = rf_iand(b, valid, rf_fle(b, ray[3], ray[7]));
    valid = rf_iand(b, valid, rf_ine(b, records, zero));

    rf_store(b, q->scene, q->scene_offset, &scene, 1, NULL);
    SET(q, flags, flags);
    SET(q, mask, rf_ishl(b, mask, rf_u32(b, BVH_MASK_SHIFT)));
    for (int k = 0; k < 3; k++) {
        SET(q, origin[k], ray[k]);
        SET(q, level_origin[k], ray[k]);
        SET(q, direction[k], ray[4 + k]);
        SET(q, inverse[k], inverse[k]);
        SET(q, level_inverse[k], inverse[k]);
    }
    SET(q, t_min, ray[3]);
    for (size_t at = 0; at < sizeof(query_hit); at += 4) {
        rf_val blank = at < offsetof(query_hit, t) ? zero : rf_f32(b, 0);
        query_store(q, offsetof(query_state, committed) + at, blank);
        query_store(q, offsetof(query_state, candidate) + at, blank);
    }
    SET(q, committed.t, ray[7]);
    query_finish(q);
    rf_val root = rf_u32(b, sizeof(bvh_header));
    SET(q, next, rf_select(b, valid, root, zero));
    SET(q, level, root);
    SET(q, instance, zero);
}

/* A procedural hit has its t. One that is outside the ray's interval, or of the wrong kind, is not committed. */
static void commit(const query *q, rf_val t)
{
    rf_builder *b = q->b;
    rf_val procedural = ray_has(b, GET(q, candidate.bits), HIT_PROCEDURAL);
    rf_val valid = t ? procedural : rf_inot(b, procedural);
    t = t ? t : GET(q, candidate.t);
    valid = rf_iand(b, valid, ray_has(b, GET(q, candidate.leaf), UINT32_MAX));
    valid = rf_iand(b, valid, rf_fle(b, GET(q, t_min), t));
    valid = rf_iand(b, valid, rf_fle(b, t, GET(q, committed.t)));
    rf_if(b, valid);
    query_commit(q, t);
    rf_end(b, NULL);
}

/* Words of a record, or zeros if there is none. */
static rf_val read_record(const query *q, rf_val record, size_t offset, rf_type type, uint32_t count)
{
    rf_builder *b = q->b;
    rf_val scene = query_scene(q), present = ray_has(b, record, UINT32_MAX);
    rf_val at = rf_iadd(b, record, rf_u32(b, (uint32_t)offset));
    return rf_global_load(b, scene, at, present,
                          RF_WITH(.type = type, .count = count, .access = RF_ACCESS_CAN_REORDER));
}

static rf_val read_placement(const query *q, rf_val instance, size_t offset, rf_type type)
{
    return read_record(q, read_record(q, instance, offsetof(bvh_instance, placement), RF_I32, 1), offset, type, 1);
}

static rf_val object_ray(const query *q, rf_val instance, uint32_t axis, bool is_origin)
{
    rf_val row = read_record(q, instance, offsetof(bvh_instance, world_to_object[4 * axis]), RF_F32, 4), vector[3];
    for (int k = 0; k < 3; k++)
        vector[k] = is_origin ? GET(q, origin[k]) : GET(q, direction[k]);
    return query_transform(q->b, (rf_val[]){row, row + 1, row + 2, row + 3}, vector, is_origin);
}

static rf_val get(const query *q, rf_sysval_id what, uint32_t k, bool committed)
{
    rf_builder *b = q->b;
    size_t hit = committed ? offsetof(query_state, committed) : offsetof(query_state, candidate);
    rf_val leaf = query_load(q, hit + offsetof(query_hit, leaf), RF_I32);
    rf_val instance = query_load(q, hit + offsetof(query_hit, instance), RF_I32);
    rf_val bits = query_load(q, hit + offsetof(query_hit, bits), RF_I32);
    switch (what) {
    case RF_SV_ray_flags: return query_flags(q);
    case RF_SV_ray_t_min: return GET(q, t_min);
    case RF_SV_world_ray_origin: return GET(q, origin[k]);
    case RF_SV_world_ray_direction: return GET(q, direction[k]);
    case RF_SV_object_ray_origin: return object_ray(q, instance, k, true);
    case RF_SV_object_ray_direction: return object_ray(q, instance, k, false);
    case RF_SV_object_to_world: return read_placement(q, instance, offsetof(bvh_placement, object_to_world[k]), RF_F32);
    case RF_SV_world_to_object: return read_record(q, instance, offsetof(bvh_instance, world_to_object[k]), RF_F32, 1);
    case RF_SV_instance_id: return read_placement(q, instance, offsetof(bvh_placement, id), RF_I32);
    case RF_SV_instance_index: return read_placement(q, instance, offsetof(bvh_placement, index), RF_I32);
    case RF_SV_hit_group_offset: return read_record(q, instance, offsetof(bvh_instance, hit_group_offset), RF_I32, 1);
    case RF_SV_geometry_index: return read_record(q, leaf, offsetof(bvh_primitive, geometry), RF_I32, 1);
    case RF_SV_primitive_index: {
        rf_val first = read_record(q, leaf, offsetof(bvh_primitive, primitive), RF_I32, 1);
        return rf_iadd(b, first, rf_iand(b, bits, rf_u32(b, HIT_SECOND)));
    }
    case RF_SV_hit_kind: return rf_isub(b, rf_u32(b, RAY_KIND_BACK), rf_u2u(b, RF_I32, ray_has(b, bits, HIT_FRONT)));
    case RF_SV_hit_status: {
        rf_val procedural = rf_u2u(b, RF_I32, ray_has(b, bits, HIT_PROCEDURAL));
        return committed ? rf_iadd(b, procedural, rf_u2u(b, RF_I32, ray_has(b, leaf, UINT32_MAX))) : procedural;
    }
    case RF_SV_hit_t: return query_load(q, hit + offsetof(query_hit, t), RF_F32);
    case RF_SV_hit_barycentrics: return query_load(q, hit + offsetof(query_hit, barycentrics[k]), RF_F32);
    case RF_SV_hit_front_face: return ray_has(b, bits, HIT_FRONT);
    case RF_SV_hit_non_opaque: return ray_has(b, bits, HIT_NON_OPAQUE);
    default: rf_fail(ir_builder_module(b)->job, RF_ERR_MALFORMED, "a ray query has no %s", ir_sysvals[what].name);
    }
}

/* What becomes of a query, or of all those of a variable that is indexed at run time. The stacks are a variable apart,
 * so that a GPU can keep the state in registers. The scene's address is another, which is promoted to a value, so that
 * a CPU knows when all lanes share it. Promoting the state too would only add blends there; so it is private until the
 * promotion is over. */
typedef struct storage {
    uint32_t count, scenes, states, stacks;
    bool begun, flags_vary, micromaps;
    bool fresh; /* in the order of the code, no Proceed has followed its last beginning */
    uint32_t flags;
} storage;

typedef struct lowering {
    ir_module *module;
    bool packets;
    scene_finder *find_scene;
    bool *indexed; /* by variable */
    rf_map places; /* a variable and a slot to 1 + an index of `storages` */
    RF_ARRAY(storage) storages;
} lowering;

static uint32_t variable_of(const ir_module *module, const ir_function *fn, const ir_inst *in)
{
    const ir_inst *ref = &fn->insts[in->src[0]];
    if (ref->op != RF_OP_variable)
        rf_fail(module->job, RF_ERR_UNSUPPORTED, "function %s receives a ray query and is not inlined", fn->desc.name);
    return IR_ATTR(ref, index);
}

static uint32_t add_variable(ir_module *module, const char *name, rf_space space, size_t size)
{
    rf_variable_desc variable = {sizeof variable, name, space, (uint32_t)size};
    return RF_PUSH(module->job, &module->variables, variable);
}

static storage *storage_of(lowering *l, const ir_function *fn, const ir_inst *in)
{
    enum { MOST_QUERIES = 256 };
    rf_job *job = l->module->job;
    uint32_t variable = variable_of(l->module, fn, in);
    uint64_t slot = 0;
    if (!l->indexed[variable])
        ir_get_constant(fn, in->src[1], &slot);
    uint32_t *place = rf_map_slot(job, &l->places, slot << 32 | variable);
    if (!*place) {
        storage s = {l->indexed[variable] ? RF_MAX(l->module->variables.at[variable].size, 1u) : 1};
        if (s.count > MOST_QUERIES)
            rf_fail(job, RF_ERR_LIMIT, "an array has %u ray queries; the limit is %d", s.count, MOST_QUERIES);
        s.scenes = add_variable(l->module, "ray_scene", RF_SPACE_LOCAL, s.count * sizeof(uint64_t));
        s.states = add_variable(l->module, "ray_query", RF_SPACE_PRIVATE, s.count * sizeof(query_state));
        s.stacks = add_variable(l->module, "ray_stack", RF_SPACE_LOCAL, s.count * (size_t)QUERY_STACK_BYTES);
        *place = 1 + RF_PUSH(job, &l->storages, s);
    }
    return &l->storages.at[*place - 1];
}

static bool lower(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    if (!ir_is(in, IR_QUERY))
        return false;
    rf_builder *b = r->b;
    lowering *l = r->context;
    storage *s = storage_of(l, r->old, in);
    rf_val slot = s->count > 1 ? rf_umin(b, src[1], rf_u32(b, s->count - 1)) : rf_u32(b, 0);
    query q = {.b = b, .flags_known = !s->flags_vary, .flags = s->flags, .micromaps = s->micromaps};
    q.state = rf_variable(b, RF_WITH(.index = s->states));
    q.state_offset = rf_imul(b, slot, rf_u32(b, sizeof(query_state)));
    q.scene = rf_variable(b, RF_WITH(.index = s->scenes));
    q.scene_offset = rf_imul(b, slot, rf_u32(b, sizeof(uint64_t)));
    q.stack = rf_variable(b, RF_WITH(.index = s->stacks));
    q.stack_offset = rf_imul(b, slot, rf_u32(b, QUERY_STACK_BYTES));
    bool was_precise = rf_set_precise(b, true);
    switch (in->op) {
    case RF_OP_query_begin: begin(&q, l->find_scene(b, src[2]), src[3], src[4], src + 5); break;
    case RF_OP_query_proceed: *out = query_proceed(&q, l->packets && s->fresh); break;
    case RF_OP_query_abort: query_finish(&q); break;
    case RF_OP_query_commit: commit(&q, src[2]); break;
    default: *out = get(&q, IR_ATTR(in, sysval), IR_ATTR(in, component), IR_ATTR(in, committed));
    }
    s->fresh = in->op == RF_OP_query_begin || (s->fresh && in->op != RF_OP_query_proceed);
    rf_set_precise(b, was_precise);
    return true;
}

static void note_indexing(lowering *l, const ir_function *fn, const ir_inst *in)
{
    l->indexed[variable_of(l->module, fn, in)] |= fn->insts[in->src[1]].op != RF_OP_constant;
}

static void note_flags(lowering *l, const ir_function *fn, const ir_inst *in)
{
    storage *s = storage_of(l, fn, in);
    uint64_t flags = 0;
    if (in->op != RF_OP_query_begin)
        return;
    s->flags_vary |= !ir_get_constant(fn, in->src[3], &flags) || (s->begun && flags != s->flags);
    s->flags = (uint32_t)flags;
    s->begun = true;
    s->micromaps |= IR_ATTR(in, micromaps) != 0;
}

static void survey(lowering *l, void (*note)(lowering *, const ir_function *, const ir_inst *))
{
    for (uint32_t f = 0; f < l->module->functions.count; f++) {
        const ir_function *fn = &l->module->functions.at[f];
        for (uint32_t at = 0; at < fn->n_insts; at++)
            if (ir_is(&fn->insts[at], IR_QUERY))
                note(l, fn, &fn->insts[at]);
    }
}

static void lower_queries(ir_module *module, bool packets, scene_finder *find_scene)
{
    if (!ir_module_has_any(module, IR_QUERY))
        return;
    lowering l = {module, packets, find_scene, RF_NEW(module->job, bool, module->variables.count)};
    survey(&l, note_indexing);
    survey(&l, note_flags);
    ir_rewrite_module(module, lower, &l);
    for (uint32_t f = 0; f < module->functions.count; f++)
        pass_promote_variables(module, f, false);
    for (uint32_t i = 0; i < l.storages.count; i++)
        module->variables.at[l.storages.at[i].states].space = RF_SPACE_LOCAL;
    for (uint32_t v = 0; v < module->variables.count; v++)
        if (module->variables.at[v].space == RF_SPACE_RAY_QUERY) /* nothing names it any more */
            module->variables.at[v].space = RF_SPACE_LOCAL;
}

void pass_lower_ray_queries(ir_module *module)
{
    lower_queries(module, false, scene_of_descriptor);
}

void pass_lower_ray_queries_for_simd(ir_module *module)
{
    lower_queries(module, true, scene_of_descriptor);
}

void pass_lower_ray_queries_with(ir_module *module, scene_finder *find_scene)
{
    lower_queries(module, false, find_scene);
}
