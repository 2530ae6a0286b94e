/* Keeps helper lanes from having effects. A variable holds a word that is 1 in each. */
#include "passes/stages/helpers.h"

static bool notices_helpers(const ir_function *fn)
{
    for (const ir_inst *in = fn->insts; in < fn->insts + fn->n_insts; in++)
        if (in->op == RF_OP_is_helper || (ir_needs_quad(in) && in->op != RF_OP_interpolate))
            return true;
    return false;
}

static const bool *find_loops(rf_job *job, const ir_function *fn)
{
    const uint32_t *match = ir_match_scopes(job, fn);
    bool *in_loop = RF_NEW(job, bool, fn->n_insts);
    for (uint32_t i = 1, end = 0; i < fn->n_insts; i++) {
        if (fn->insts[i].op == RF_OP_loop)
            end = RF_MAX(end, match[i]);
        in_loop[i] = i < end;
    }
    return in_loop;
}

helper_lanes helpers_begin(rf_builder *b, const ir_entry *entry, const ir_function *old)
{
    const uint32_t index = rf_add_variable(b, RF_DESC(rf_variable_desc, .name = "helper", .size = sizeof(uint32_t)));
    return (helper_lanes){
        .b = b,
        .are_noticed = entry->helpers_in_waves || notices_helpers(old),
        .in_waves = entry->helpers_in_waves,
        .in_loop = find_loops(ir_builder_module(b)->job, old),
        .variable = rf_variable(b, RF_WITH(.index = index)),
    };
}

void helpers_set(const helper_lanes *h, rf_val is_helper)
{
    rf_val word = rf_u2u(h->b, RF_I32, is_helper);
    rf_store(h->b, h->variable, rf_u32(h->b, 0), &word, 1, NULL);
}

rf_val helpers_ask(const helper_lanes *h)
{
    return INT_OP(h->b, ine, rf_load(h->b, h->variable, rf_u32(h->b, 0), RF_WITH(.type = RF_I32)), 0);
}

/* A loop may count on a discard to end it, so a quad that is discarded together leaves. */
static void discard(const helper_lanes *h, bool in_loop)
{
    rf_builder *b = h->b;
    rf_val leaves = imm_bool(b, true);
    helpers_set(h, leaves);
    if (h->are_noticed && !in_loop)
        return;
    if (h->are_noticed)
        leaves = INT_OP(b, ieq, rf_wave_reduce(b, rf_u32(b, 1), RF_WITH(.op = RF_OP_iadd, .cluster = 4)), 4);
    rf_if(b, leaves);
    rf_break(b, h->body, NULL, 0);
    rf_end(b, NULL);
}

enum { MOST_RESULTS = 4 };

static void break_with_results(rf_builder *b, rf_label done, rf_val first, uint32_t count)
{
    rf_val values[MOST_RESULTS];
    for (uint32_t k = 0; k < count; k++)
        values[k] = first + k;
    rf_break(b, done, values, count);
}

static void break_with_zeros(rf_builder *b, rf_label done, const ir_inst *in, uint32_t count)
{
    rf_val values[MOST_RESULTS];
    for (uint32_t k = 0; k < count; k++)
        values[k] = rf_imm(b, (rf_type)in[k].type, 0);
    rf_break(b, done, values, count);
}

/* Builds the instruction apart for pixels and for helpers. Unless `helpers_too`, helpers skip it and get zeros. */
static void split(const helper_lanes *h, const ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out,
                  bool helpers_too)
{
    rf_builder *b = h->b;
    const uint32_t count = ir_result_count(r->old, r->at);
    rf_label done = rf_block(b);
    rf_if(b, helpers_ask(h));
    if (helpers_too)
        break_with_results(b, done, ir_build_like(b, in, src), count);
    else
        break_with_zeros(b, done, in, count);
    rf_end(b, NULL);
    break_with_results(b, done, ir_build_like(b, in, src), count);
    rf_end(b, out);
}

bool helpers_lower(const helper_lanes *h, const ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    if (in->op == RF_OP_is_helper) {
        *out = helpers_ask(h);
        return true;
    }
    if (in->op == RF_OP_demote) {
        discard(h, h->in_loop[r->at]);
        return true;
    }
    const bool writes = ir_is(in, IR_WRITES) && in->n_src && rf_type_of(h->b, src[0]) == RF_HANDLE;
    const bool in_wave = ir_is(in, IR_WAVE) && !h->in_waves;
    if (!h->are_noticed || !(writes || in_wave))
        return false;
    split(h, r, in, src, out, in_wave);
    return true;
}
