/* The code of TraceRay, CallShader and the ops on hit objects. */
#include "passes/stages/rays/generator.h"

#include <string.h>

/* ---- TraceRay ---- */

rf_val rays_ask(const generator *g, const trace *t, rf_sysval_id what, uint32_t component, bool committed)
{
    return rf_query_get(g->b, t->query, rf_u32(g->b, 0),
                        RF_WITH(.sysval = what, .component = component, .committed = committed));
}

static uint32_t kind_offset(const generator *g)
{
    return (uint32_t)rf_align_up(RF_MAX(g->program->max_attribute_size, 8u), 8);
}

static rf_val hit_index(const generator *g, const trace *t, bool committed)
{
    rf_builder *b = g->b;
    rf_val four_bits = rf_u32(b, 15), stride = rf_iand(b, t->operands[HIT_STRIDE], four_bits);
    rf_val index = rf_imul(b, stride, rays_ask(g, t, RF_SV_geometry_index, 0, committed));
    index = rf_iadd(b, index, rf_iand(b, t->operands[HIT_OFFSET], four_bits));
    return rf_iadd(b, index, rays_ask(g, t, RF_SV_hit_group_offset, 0, committed));
}

static rf_val hit_record(const generator *g, const trace *t, bool committed)
{
    return rays_find_record(g, RAY_HIT, hit_index(g, t, committed));
}

static void store_barycentrics(const generator *g, const trace *t, rf_val attributes, bool committed)
{
    for (uint32_t k = 0; k < 2; k++)
        rays_store_at(g->b, attributes, 4 * k, rays_ask(g, t, RF_SV_hit_barycentrics, k, committed));
}

void rays_give_verdict(rf_builder *b, rf_label exit, uint32_t verdict)
{
    rf_val value = rf_u32(b, verdict);
    rf_break(b, exit, &value, 1);
}

/* Asks the record's any-hit shader about the candidate, unless it is opaque, and commits it or not. */
static rf_val offer_hit(invocation hit, rf_val non_opaque, bool procedural)
{
    const generator *g = hit.g;
    rf_builder *b = g->b;
    rf_val verdict, slot = rf_u32(b, 0);
    hit.exit = rf_block(b);
    rf_if(b, non_opaque);
    rays_choose_shader(hit, RF_STAGE_ANY_HIT, offsetof(ray_record, any_hit));
    rf_end(b, NULL);
    rays_give_verdict(b, hit.exit, VERDICT_ACCEPT);
    rf_end(b, &verdict);
    rf_if(b, rf_ine(b, verdict, rf_u32(b, VERDICT_IGNORE)));
    rf_query_commit(b, hit.trace->query, slot, procedural ? hit.t : RF_NONE, NULL);
    rf_end(b, NULL);
    rf_if(b, rf_ieq(b, verdict, rf_u32(b, VERDICT_END)));
    rf_query_abort(b, hit.trace->query, slot, NULL);
    rf_end(b, NULL);
    return verdict;
}

rf_val rays_report_hit(const invocation *in, rf_val t, rf_val kind, rf_val attributes, uint32_t size)
{
    const generator *g = in->g;
    rf_builder *b = g->b;
    rf_val accepted = rf_imm(b, RF_BOOL, 0), within = rf_fle(b, in->trace->operands[RAY + 3], t);
    within = rf_iand(b, within, rf_fle(b, t, rays_ask(g, in->trace, RF_SV_hit_t, 0, true)));
    rf_label done = rf_block(b);
    rf_if(b, within);
    invocation hit = {in->g, in->entry, in->trace, in->record, in->payload, attributes, in->depth, t, kind};
    rf_val verdict = offer_hit(hit, rays_ask(g, in->trace, RF_SV_hit_non_opaque, 0, false), true);
    rf_if(b, rf_ine(b, verdict, rf_u32(b, VERDICT_IGNORE)));
    rays_copy_bytes(b, in->trace->attributes, attributes, size);
    rays_store_at(b, in->trace->attributes, kind_offset(g), kind);
    rf_val first = rf_iand(b, in->trace->operands[FLAGS], rf_u32(b, RAY_ACCEPT_FIRST));
    rf_val ended = rf_ieq(b, verdict, rf_u32(b, VERDICT_END)), yes = rf_imm(b, RF_BOOL, 1);
    rf_if(b, rf_ior(b, ended, rf_ine(b, first, rf_u32(b, 0))));
    rf_break(b, in->exit, NULL, 0);
    rf_end(b, NULL);
    rf_break(b, done, &yes, 1);
    rf_end(b, NULL);
    rf_end(b, NULL);
    rf_break(b, done, &accepted, 1);
    rf_end(b, &accepted);
    return accepted;
}

static void handle_candidate(invocation in)
{
    generator *g = in.g;
    rf_builder *b = g->b;
    rf_val status = rays_ask(g, in.trace, RF_SV_hit_status, 0, false);
    in.record = hit_record(g, in.trace, false);
    rf_if(b, rf_ieq(b, status, rf_u32(b, RAY_CANDIDATE_PROCEDURAL)));
    rays_choose_shader(in, RF_STAGE_INTERSECTION, offsetof(ray_record, intersection));
    rf_else(b);
    in.attributes = rays_new_variable(g, "barycentrics", RF_SPACE_LOCAL, 8);
    store_barycentrics(g, in.trace, in.attributes, false);
    in.t = rays_ask(g, in.trace, RF_SV_hit_t, 0, false);
    in.kind = rays_ask(g, in.trace, RF_SV_hit_kind, 0, false);
    offer_hit(in, rf_imm(b, RF_BOOL, 1), false);
    rf_end(b, NULL);
}

static void handle_closest_hit(invocation in, rf_val status)
{
    const generator *g = in.g;
    rf_builder *b = g->b;
    in.record = hit_record(g, in.trace, true);
    in.attributes = in.trace->attributes;
    rf_if(b, rf_ieq(b, status, rf_u32(b, RAY_COMMITTED_TRIANGLE)));
    store_barycentrics(g, in.trace, in.attributes, true);
    rays_store_at(b, in.attributes, kind_offset(g), rays_ask(g, in.trace, RF_SV_hit_kind, 0, true));
    rf_end(b, NULL);
    in.t = rays_ask(g, in.trace, RF_SV_hit_t, 0, true);
    in.kind = rays_load_at(b, in.attributes, kind_offset(g), RF_I32);
    rays_choose_shader(in, RF_STAGE_CLOSEST_HIT, offsetof(ray_record, shader));
}

/* Fills in `t` and finds its closest hit. `depth` counts this call. */
static invocation search(generator *g, trace *t, const rf_val operands[TRACE_OPERANDS], rf_val depth)
{
    rf_builder *b = g->b;
    t->query = rays_new_variable(g, "ray", RF_SPACE_RAY_QUERY, 1);
    t->attributes = rays_new_variable(g, "attributes", RF_SPACE_LOCAL, kind_offset(g) + 4);
    memcpy(t->operands, operands, sizeof t->operands);
    invocation in = {g, .trace = t, .payload = operands[PAYLOAD], .depth = depth};
    rf_val zero = rf_u32(b, 0), flags = rf_ior(b, operands[FLAGS], rf_u32(b, g->program->flags));
    rf_query_begin(b, t->query, zero, operands[SCENE], flags, operands[MASK], operands + RAY, 8,
                   RF_WITH(.micromaps = g->program->micromaps));
    rf_label again = rf_loop(b, NULL, 0);
    rf_if(b, rf_query_proceed(b, t->query, zero, NULL));
    handle_candidate(in);
    rf_continue(b, again, NULL, 0);
    rf_end(b, NULL);
    rf_end(b, NULL);
    return in;
}

void rays_expand_trace(generator *g, const rf_val operands[TRACE_OPERANDS], rf_val depth)
{
    rf_builder *b = g->b;
    trace t;
    invocation in = search(g, &t, operands, depth);
    rf_val zero = rf_u32(b, 0), status = rays_ask(g, &t, RF_SV_hit_status, 0, true);
    rf_if(b, rf_ieq(b, status, rf_u32(b, RAY_COMMITTED_NOTHING)));
    in.record = rays_find_record(g, RAY_MISS, rf_iand(b, operands[MISS], rf_u32(b, 0xffff)));
    rays_choose_shader(in, RF_STAGE_MISS, offsetof(ray_record, shader));
    rf_else(b);
    rf_if(b, rf_ieq(b, rf_iand(b, operands[FLAGS], rf_u32(b, RAY_SKIP_CLOSEST_HIT)), zero));
    handle_closest_hit(in, status);
    rf_end(b, NULL);
    rf_end(b, NULL);
}

void rays_expand_call(generator *g, rf_val index, rf_val argument, rf_val depth)
{
    invocation in = {g, .record = rays_find_record(g, RAY_CALLABLE, index), .payload = argument, .depth = depth};
    rays_choose_shader(in, RF_STAGE_CALLABLE, offsetof(ray_record, shader));
}

/* ---- Hit objects ---- */

void rays_expand_hit_trace(generator *g, const rf_val *operands, rf_val depth)
{
    rf_builder *b = g->b;
    trace t;
    search(g, &t, operands, depth);
    const rf_val hit = operands[HIT_TRACE_OBJECT], status = rays_ask(g, &t, RF_SV_hit_status, 0, true);
    ir_store_no_hit(b, hit, operands[FLAGS], operands[MISS], operands + RAY);
    rf_if(b, INT_OP(b, ieq, status, RAY_COMMITTED_PROCEDURAL));
    rays_store_at(b, hit, HIT_AT(kind), rays_load_at(b, t.attributes, kind_offset(g), RF_I32));
    for (uint32_t at = 0; at < g->program->max_attribute_size; at += 4)
        rays_store_at(b, hit, HIT_AT(attributes) + at, rays_load_at(b, t.attributes, at, RF_I32));
    rf_end(b, NULL);
    rf_if(b, INT_OP(b, ine, status, RAY_COMMITTED_NOTHING));
    ir_store_committed_hit(b, hit, (rf_val[]){t.query, rf_u32(b, 0)});
    rays_store_at(b, hit, HIT_AT(flags), operands[FLAGS]); /* without the pipeline's */
    rays_store_at(b, hit, HIT_AT(record), INT_OP(b, iadd, hit_index(g, &t, true), 1));
    rf_end(b, NULL);
}

/* Opens an if for the objects that have a record in this table, and gives that. */
static rf_val if_record_in(const generator *g, rf_val hit, ray_table table, rf_val condition)
{
    rf_builder *b = g->b;
    const rf_val state = rays_load_at(b, hit, HIT_AT(state), RF_I32),
                 record = rays_load_at(b, hit, HIT_AT(record), RF_I32);
    condition = rf_iand(b, condition, INT_OP(b, ieq, state, table == RAY_MISS ? RF_HIT_MISS : RF_HIT_HIT));
    rf_if(b, rf_iand(b, condition, INT_OP(b, ine, record, 0)));
    return rays_find_record(g, table, INT_OP(b, isub, record, 1));
}

void rays_expand_invoke(generator *g, rf_val hit, rf_val payload, rf_val depth)
{
    rf_builder *b = g->b;
    invocation in = {g, .payload = payload, .depth = depth, .hit = hit};
    in.t = as_f32(b, rays_load_at(b, hit, HIT_AT(t), RF_I32));
    in.record = if_record_in(g, hit, RAY_MISS, imm_bool(b, true));
    rays_choose_shader(in, RF_STAGE_MISS, offsetof(ray_record, shader));
    rf_end(b, NULL);

    const rf_val skip = INT_OP(b, iand, rays_load_at(b, hit, HIT_AT(flags), RF_I32), RAY_SKIP_CLOSEST_HIT);
    in.record = if_record_in(g, hit, RAY_HIT, INT_OP(b, ieq, skip, 0));
    in.kind = rays_load_at(b, hit, HIT_AT(kind), RF_I32);
    in.attributes = rays_new_variable(g, "attributes", RF_SPACE_LOCAL, kind_offset(g));
    for (uint32_t at = 0; at < kind_offset(g); at += 4)
        rays_store_at(b, in.attributes, at, rays_load_at(b, hit, HIT_AT(attributes) + at, RF_I32));
    rays_choose_shader(in, RF_STAGE_CLOSEST_HIT, offsetof(ray_record, shader));
    rf_end(b, NULL);
}

rf_val rays_read_hit_record(const generator *g, rf_val hit, rf_val offset)
{
    rf_builder *b = g->b;
    const rf_val within = INT_OP(b, ult, offset, g->program->record_size);
    rf_val word = rf_u32(b, 0);
    const rf_label done = rf_block(b);
    for (ray_table table = RAY_MISS; table <= RAY_HIT; table++) {
        const rf_val record = if_record_in(g, hit, table, imm_bool(b, true));
        rf_if(b, within);
        rf_break(b, done, (rf_val[]){rays_table_word(g, rf_iadd(b, record, offset), sizeof(ray_record))}, 1);
        rf_end(b, NULL);
        rf_end(b, NULL);
    }
    rf_break(b, done, &word, 1);
    rf_end(b, &word);
    return word;
}
