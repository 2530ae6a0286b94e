/* Ray queries that allow opacity micromaps. In a scene with a table of opacities, the driver is told that nothing is
 * opaque, and query_proceed judges each of its candidates as interp/rays/query.c does. */
#include "devices/vulkan/adapt/control.h"
#include "devices/vulkan/resources/opacities.h"
#include "ir/emit.h"
#include "passes/traversal/traversal.h"

#include <string.h>

/* What is kept beside each query. */
typedef struct kept {
    uint32_t flags;          /* the shader's own */
    uint32_t table, element; /* 1 + a position in `tables`, or 0 if the driver judges; and the scene's element */
    uint32_t non_opaque;     /* of the candidate */
} kept;

typedef struct emulation {
    rf_words tables;     /* bindings */
    uint32_t *table_of;  /* by binding of scenes: 1 + a position in `tables` */
    uint32_t *variables; /* by variable of queries: 1 + that of what they keep */
} emulation;

typedef struct query {
    rf_builder *b;
    const emulation *e;
    rf_val ref, slot;
    rf_val kept, offset;
} query;

#define RECALL(q, field) \
    rf_load((q)->b, (q)->kept, INT_OP((q)->b, iadd, (q)->offset, offsetof(kept, field)), RF_WITH(.type = RF_I32))
#define KEEP(q, field, value) keep(q, offsetof(kept, field), value)

static void keep(const query *q, size_t offset, rf_val value)
{
    rf_store(q->b, q->kept, INT_OP(q->b, iadd, q->offset, offset), &value, 1, NULL);
}

static rf_val has(rf_builder *b, rf_val word, uint32_t bits)
{
    return INT_OP(b, ine, INT_OP(b, iand, word, bits), 0);
}

static rf_val ask(const query *q, rf_sysval_id what, uint32_t component)
{
    return rf_query_get(q->b, q->ref, q->slot, RF_WITH(.sysval = what, .component = component));
}

static rf_val load_from(rf_builder *b, uint32_t binding, rf_val element, rf_val offset)
{
    const rf_val table = rf_handle(b, element, RF_WITH(.index = binding, .access = RF_ACCESS_NONUNIFORM));
    return rf_buf_load(b, table, RF_NONE, offset, RF_WITH(.type = RF_I32, .access = RF_ACCESS_CAN_REORDER));
}

/* From the table of the scene with which the query has last begun. */
static rf_val load_word(const query *q, rf_val offset)
{
    rf_builder *b = q->b;
    const rf_val element = RECALL(q, element);
    rf_val word = load_from(b, q->e->tables.at[0], element, offset);
    for (uint32_t i = 1; i < q->e->tables.count; i++) {
        const rf_val other = load_from(b, q->e->tables.at[i], element, offset);
        word = rf_select(b, INT_OP(b, ieq, RECALL(q, table), i + 1), other, word);
    }
    return word;
}

/* ---- Judging a candidate ---- */

static rf_val state_in_micromap(const query *q, rf_val level, rf_val list)
{
    rf_builder *b = q->b;
    const rf_val first = rf_iadd(b, level, list);
    const rf_val map = scaled_sum(b, ask(q, RF_SV_primitive_index, 0), sizeof(rf_micromap), first);
    const rf_val shape = load_word(q, INT_OP(b, iadd, map, offsetof(rf_micromap, level)));
    const rf_val bits = INT_OP(b, ushr, shape, 16);
    rf_val point[2];
    for (uint32_t k = 0; k < 2; k++)
        point[k] = ask(q, RF_SV_hit_barycentrics, k);
    const rf_val first_bit = micromap_find(b, INT_OP(b, iand, shape, 0xffff), bits, point);
    rf_val at = rf_iadd(b, level, load_word(q, map));
    at = rf_iadd(b, at, INT_OP(b, ushr, first_bit, 3));
    return micromap_extract(b, load_word(q, INT_OP(b, iand, at, ~3u)), at, first_bit, bits);
}

/* Without a micromap, the state that the geometry amounts to. */
static rf_val state_of_candidate(const query *q, rf_val level, rf_val instance_flags)
{
    rf_builder *b = q->b;
    const rf_val geometry = load_word(q, scaled_sum(b, ask(q, RF_SV_geometry_index, 0), sizeof(uint32_t), level));
    const rf_val list = INT_OP(b, iand, geometry, ~(uint32_t)VK_GEOMETRY_IS_OPAQUE);
    const rf_val if_opaque = rf_u32(b, MICROMAP_OPAQUE), if_not = rf_u32(b, MICROMAP_UNKNOWN);
    rf_val state = rf_select(b, has(b, geometry, VK_GEOMETRY_IS_OPAQUE), if_opaque, if_not);
    const rf_val disabled = has(b, instance_flags, RF_INSTANCE_DISABLE_MICROMAPS);
    const rf_label done = rf_block(b);
    rf_if(b, and_not(b, INT_OP(b, ine, list, 0), disabled));
    rf_val two_states = has(b, RECALL(q, flags), RAY_FORCE_TWO_STATES);
    two_states = rf_ior(b, two_states, has(b, instance_flags, RF_INSTANCE_FORCE_TWO_STATES));
    const rf_val dropped = bits_if(b, two_states, MICROMAP_UNKNOWN);
    rf_break(b, done, (rf_val[]){and_not(b, state_in_micromap(q, level, list), dropped)}, 1);
    rf_end(b, NULL);
    rf_break(b, done, &state, 1);
    rf_end(b, &state);
    return state;
}

static rf_val forced(rf_builder *b, rf_val opaque, rf_val flags, uint32_t to_opaque, uint32_t to_non_opaque)
{
    opaque = and_not(b, opaque, has(b, flags, to_non_opaque));
    return rf_ior(b, opaque, has(b, flags, to_opaque));
}

/* Drops or commits the candidate, or else gives whether the shader is to see it. */
static rf_val judge(const query *q)
{
    rf_builder *b = q->b;
    const rf_val number = INT_OP(b, iadd, ask(q, RF_SV_instance_index, 0), 1);
    const rf_val instance = INT_OP(b, imul, number, sizeof(vk_opacity_instance));
    const rf_val instance_flags = load_word(q, INT_OP(b, iadd, instance, offsetof(vk_opacity_instance, flags)));
    const rf_val state = state_of_candidate(q, load_word(q, instance), instance_flags), flags = RECALL(q, flags);
    rf_val opaque = INT_OP(b, ieq, state, MICROMAP_OPAQUE);
    opaque = forced(b, opaque, instance_flags, RF_INSTANCE_FORCE_OPAQUE, RF_INSTANCE_FORCE_NON_OPAQUE);
    opaque = forced(b, opaque, flags, RAY_FORCE_OPAQUE, RAY_FORCE_NON_OPAQUE);
    KEEP(q, non_opaque, rf_u2u(b, RF_I32, rf_inot(b, opaque)));

    const rf_val culls_opaque = has(b, flags, RAY_CULL_OPAQUE);
    const rf_val culled = rf_select(b, opaque, culls_opaque, has(b, flags, RAY_CULL_NON_OPAQUE));
    const rf_val counts = and_not(b, INT_OP(b, ine, state, 0), culled);
    const rf_val is_triangle = INT_OP(b, ieq, ask(q, RF_SV_hit_status, 0), RAY_CANDIDATE_TRIANGLE);
    const rf_val is_sure = rf_iand(b, opaque, is_triangle);
    rf_if(b, rf_iand(b, counts, is_sure));
    rf_query_commit(b, q->ref, q->slot, RF_NONE, NULL);
    rf_end(b, NULL);
    return and_not(b, counts, is_sure);
}

/* ---- The ops ---- */

static rf_val proceed(const query *q)
{
    rf_builder *b = q->b;
    const rf_label done = rf_block(b), again = rf_loop(b, NULL, 0);
    rf_val found = rf_query_proceed(b, q->ref, q->slot, NULL);
    rf_if(b, rf_iand(b, found, INT_OP(b, ine, RECALL(q, table), 0)));
    rf_if(b, rf_inot(b, judge(q)));
    rf_continue(b, again, NULL, 0);
    rf_end(b, NULL);
    rf_end(b, NULL);
    rf_break(b, done, &found, 1);
    rf_end(b, NULL);
    rf_end(b, &found);
    return found;
}

enum { BEGIN_SCENE = 2, BEGIN_FLAGS, BEGIN_OPERANDS = 13 };

static void begin(const query *q, const ir_inst *in, const rf_val *src)
{
    enum { OF_OPACITY = RAY_FORCE_OPAQUE | RAY_CULL_OPAQUE | RAY_CULL_NON_OPAQUE };
    rf_builder *b = q->b;
    rf_val operands[BEGIN_OPERANDS], table = rf_u32(b, 0);
    memcpy(operands, src, sizeof operands);
    if (IR_ATTR(in, micromaps)) {
        const ir_inst *scene = &ir_builder_function(b)->insts[src[BEGIN_SCENE]];
        const uint32_t number = q->e->table_of[IR_ATTR(scene, index)];
        const rf_val element = rf_u2u(b, RF_I32, scene->src[0]);
        const rf_val has_table = INT_OP(b, ine, load_from(b, q->e->tables.at[number - 1], element, rf_u32(b, 0)), 0);
        const rf_val plain = INT_OP(b, iand, src[BEGIN_FLAGS], ~(uint32_t)OF_OPACITY);
        operands[BEGIN_FLAGS] = rf_select(b, has_table, INT_OP(b, ior, plain, RAY_FORCE_NON_OPAQUE), src[BEGIN_FLAGS]);
        table = bits_if(b, has_table, number);
        KEEP(q, element, element);
    }
    KEEP(q, table, table);
    KEEP(q, flags, src[BEGIN_FLAGS]);
    ir_build_like(b, in, operands);
}

static bool lower(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    const emulation *e = r->context;
    if (!ir_is(in, IR_QUERY) || !e->variables[IR_ATTR(&r->old->insts[in->src[0]], index)])
        return false;
    rf_builder *b = r->b;
    const uint32_t variable = e->variables[IR_ATTR(&r->old->insts[in->src[0]], index)] - 1;
    query q = {b, e, src[0], src[1], rf_variable(b, RF_WITH(.index = variable))};
    q.offset = INT_OP(b, imul, q.slot, sizeof(kept));
    if (in->op == RF_OP_query_begin) {
        begin(&q, in, src);
    } else if (in->op == RF_OP_query_proceed) {
        *out = proceed(&q);
    } else if (in->op == RF_OP_query_get && IR_ATTR(in, sysval) == RF_SV_ray_flags) {
        *out = RECALL(&q, flags);
    } else if (in->op == RF_OP_query_get && IR_ATTR(in, sysval) == RF_SV_hit_non_opaque) {
        const rf_val drivers = ir_build_like(b, in, src), ours = INT_OP(b, ine, RECALL(&q, non_opaque), 0);
        *out = rf_select(b, INT_OP(b, ine, RECALL(&q, table), 0), ours, drivers);
    } else {
        return false;
    }
    return true;
}

static void prepare(ir_module *module, emulation *e, const ir_function *fn, const ir_inst *in)
{
    rf_job *job = module->job;
    const uint32_t queries = IR_ATTR(&fn->insts[in->src[0]], index);
    const uint32_t scenes = IR_ATTR(&fn->insts[in->src[BEGIN_SCENE]], index);
    if (!e->variables[queries]) {
        const uint32_t size = module->variables.at[queries].size * (uint32_t)sizeof(kept);
        const rf_variable_desc variable = *RF_DESC(rf_variable_desc, "micromaps", RF_SPACE_LOCAL, size);
        e->variables[queries] = 1 + RF_PUSH(job, &module->variables, variable);
    }
    if (!e->table_of[scenes]) {
        const rf_binding_info table =
            *RF_DESC(rf_binding_info, "opacities", RF_CLASS_SRV, RF_KIND_RAW_BUFFER, .space = RAY_PRIVATE_SPACE,
                     .reg = scenes, .count = module->bindings.at[scenes].count);
        const uint32_t binding = RF_PUSH(job, &module->bindings, table);
        e->table_of[scenes] = 1 + RF_PUSH(job, &e->tables, binding);
    }
}

void vk_emulate_micromaps(ir_module *module)
{
    emulation e = {.table_of = RF_NEW(module->job, uint32_t, module->bindings.count),
                   .variables = RF_NEW(module->job, uint32_t, module->variables.count)};
    for (const ir_function *fn = module->functions.at; fn < module->functions.at + module->functions.count; fn++)
        for (uint32_t at = 0; at < fn->n_insts; at++)
            if (fn->insts[at].op == RF_OP_query_begin && IR_ATTR(&fn->insts[at], micromaps))
                prepare(module, &e, fn, &fn->insts[at]);
    if (e.tables.count)
        ir_rewrite_module(module, lower, &e);
}
