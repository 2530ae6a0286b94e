/* Vulkan lets a shader use a ray query only as its state allows, and lavapipe follows a null pointer to the instance of
 * a hit that there is not. So each query's state is kept beside it. An op that does not suit it does nothing, and gives
 * zero. */
#include "devices/vulkan/adapt/control.h"

typedef enum query_state { UNUSED, ENDED, SEARCHING, AT_CANDIDATE } query_state;

typedef struct query {
    rf_builder *b;
    rf_val ref, slot;
    rf_val states, offset; /* a slot outside its variable stays UNUSED */
} query;

static query find_query(const ir_rewrite *r, const ir_inst *in, const rf_val *src)
{
    const vk_adapting *a = r->context;
    uint32_t variable = IR_ATTR(&r->old->insts[in->src[0]], index);
    uint32_t count = a->module->variables.at[variable].size;
    if (!a->query_states[variable])
        a->query_states[variable] =
            1 + rf_add_variable(a->b, RF_DESC(rf_variable_desc, "query_states", RF_SPACE_LOCAL, 4 * count));
    query q = {.b = a->b, .ref = src[0], .slot = src[1]};
    q.states = rf_variable(q.b, RF_WITH(.index = a->query_states[variable] - 1));
    q.offset = rf_umin(q.b, q.slot, rf_u32(q.b, count));
    q.offset = rf_imul(q.b, q.offset, rf_u32(q.b, 4));
    return q;
}

static void set_state(const query *q, query_state state)
{
    rf_store(q->b, q->states, q->offset, (rf_val[]){rf_u32(q->b, state)}, 1, NULL);
}

static void if_at_least(const query *q, query_state least)
{
    rf_val state = rf_load(q->b, q->states, q->offset, RF_WITH(.type = RF_I32));
    rf_if(q->b, rf_ule(q->b, rf_u32(q->b, least), state));
}

static rf_val ask(const query *q, rf_sysval_id what, bool committed)
{
    return rf_query_get(q->b, q->ref, q->slot, RF_WITH(.sysval = what, .committed = committed));
}

static rf_val proceed(const query *q)
{
    rf_builder *b = q->b;
    rf_label done = rf_block(b);
    if_at_least(q, SEARCHING);
    rf_if(b, rf_query_proceed(b, q->ref, q->slot, NULL));
    set_state(q, AT_CANDIDATE);
    rf_break(b, done, (rf_val[]){rf_imm(b, RF_BOOL, true)}, 1);
    rf_end(b, NULL);
    set_state(q, ENDED);
    rf_end(b, NULL);
    rf_val found = rf_imm(b, RF_BOOL, false);
    rf_break(b, done, &found, 1);
    rf_end(b, &found);
    return found;
}

/* A candidate stays one until the next query_proceed. */
static void abort_search(const query *q)
{
    if_at_least(q, AT_CANDIDATE);
    rf_query_abort(q->b, q->ref, q->slot, NULL);
    rf_else(q->b);
    if_at_least(q, SEARCHING);
    set_state(q, ENDED);
    rf_end(q->b, NULL);
    rf_end(q->b, NULL);
}

/* The candidate must be of the op's kind, and `t` in what is left of the ray. */
static void commit(const query *q, rf_val t)
{
    rf_builder *b = q->b;
    if_at_least(q, AT_CANDIDATE);
    rf_val kind = ask(q, RF_SV_hit_status, false);
    rf_val suits = rf_ieq(b, kind, rf_u32(b, t ? RAY_CANDIDATE_PROCEDURAL : RAY_CANDIDATE_TRIANGLE));
    if (t) {
        suits = rf_iand(b, suits, rf_fle(b, ask(q, RF_SV_ray_t_min, false), t));
        suits = rf_iand(b, suits, rf_fle(b, t, ask(q, RF_SV_hit_t, true)));
    }
    rf_if(b, suits);
    rf_query_commit(b, q->ref, q->slot, t, NULL);
    rf_end(b, NULL);
    rf_end(b, NULL);
}

static bool is_of_ray(rf_sysval_id what)
{
    return what == RF_SV_ray_flags || what == RF_SV_ray_t_min || what == RF_SV_world_ray_origin ||
           what == RF_SV_world_ray_direction;
}

static rf_val get(const query *q, const ir_inst *in, const rf_val *src)
{
    rf_builder *b = q->b;
    rf_sysval_id what = (rf_sysval_id)IR_ATTR(in, sysval);
    bool committed = IR_ATTR(in, committed);
    bool needs_hit = !is_of_ray(what) && !(committed && (what == RF_SV_hit_status || what == RF_SV_hit_t));
    rf_label done = rf_block(b);
    if_at_least(q, needs_hit && !committed ? AT_CANDIDATE : ENDED);
    rf_val exists = rf_imm(b, RF_BOOL, true);
    if (needs_hit && committed) {
        rf_val status = ask(q, RF_SV_hit_status, true);
        exists = rf_ine(b, status, rf_u32(b, RAY_COMMITTED_NOTHING));
    }
    rf_if(b, exists);
    rf_break(b, done, (rf_val[]){ir_build_like(b, in, src)}, 1);
    rf_end(b, NULL);
    rf_end(b, NULL);
    rf_val answer = rf_imm(b, (rf_type)in->type, 0);
    rf_break(b, done, &answer, 1);
    rf_end(b, &answer);
    return answer;
}

bool vk_adapt_query_op(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    const ir_inst *ref = in->n_src ? &r->old->insts[in->src[0]] : NULL;
    if (!ref || ref->op != RF_OP_variable || r->module->variables.at[IR_ATTR(ref, index)].space != RF_SPACE_RAY_QUERY)
        return false;
    query q = find_query(r, in, src);
    switch (in->op) {
    case RF_OP_query_begin:
        set_state(&q, SEARCHING);
        if_at_least(&q, SEARCHING);
        ir_build_like(q.b, in, src);
        rf_end(q.b, NULL);
        break;
    case RF_OP_query_proceed: *out = proceed(&q); break;
    case RF_OP_query_abort: abort_search(&q); break;
    case RF_OP_query_commit: commit(&q, src[2]); break;
    case RF_OP_query_get: *out = get(&q, in, src); break;
    default: return false;
    }
    return true;
}
