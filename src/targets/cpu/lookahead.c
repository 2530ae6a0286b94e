/* The way from a coordinate to a texel's address is one long chain, and the loads of a footprint are too many for the
 * processor to see past. So each footprint's address is worked out ahead of the loads of the one before it. */
#include "targets/cpu/cpu.h"

enum { FARTHEST = 400 /* in instructions */, MOST_OPERANDS = 3 };

/* Both are indexed by old values. */
typedef struct lookahead {
    rf_val *early; /* the new value, if it was built ahead of its place */
    bool *needed;
} lookahead;

static bool is_quad(const ir_inst *in)
{
    return in->op == RF_OP_texel_quad;
}

/* In the same straight run of code; 0 if there is none. */
static uint32_t find_next_quad(const ir_function *fn, uint32_t at)
{
    const uint32_t end = RF_MIN(at + FARTHEST, fn->n_insts);
    for (uint32_t i = at + 1; i < end && !ir_is(&fn->insts[i], IR_FLOW | IR_WRITES); i++)
        if (is_quad(&fn->insts[i]))
            return i;
    return 0;
}

/* Arithmetic, and the words of descriptors and constant buffers. */
static bool can_move(const ir_inst *in)
{
    if (in->op == RF_OP_global_load)
        return IR_ATTR(in, count) == 1 && IR_ATTR(in, access) & RF_ACCESS_CAN_REORDER;
    return ir_is_alu(in->op) || in->op == RF_OP_constant || in->op == RF_OP_pick_word;
}

/* Marks what the quad at `next` needs of the code from `at` on. Returns whether all that can move. */
static bool mark_needed(const ir_function *fn, uint32_t at, uint32_t next, bool *needed)
{
    for (uint32_t i = at; i <= next; i++)
        needed[i] = i == next;
    for (uint32_t i = next; i >= at; i--) {
        const ir_inst *in = &fn->insts[i];
        if (needed[i] && i < next && !can_move(in))
            return false;
        for (uint32_t k = 0; needed[i] && k < in->n_src; k++)
            needed[in->src[k]] = true;
    }
    return true;
}

static rf_val build_early(const ir_rewrite *r, const ir_inst *in)
{
    const lookahead *l = r->context;
    if (in->op == RF_OP_constant)
        return rf_imm(r->b, (rf_type)in->type, in->bits);
    rf_val src[MOST_OPERANDS];
    for (uint32_t k = 0; k < in->n_src; k++)
        src[k] = in->src[k] > r->at ? l->early[in->src[k]] : r->map[in->src[k]];
    return ir_build_like(r->b, in, src);
}

static bool look_ahead(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    (void)src;
    const lookahead *l = r->context;
    if (l->early[r->at]) {
        *out = l->early[r->at];
        return true;
    }
    const uint32_t next = is_quad(in) ? find_next_quad(r->old, r->at) : 0;
    if (!next || !mark_needed(r->old, r->at, next, l->needed))
        return false;
    for (uint32_t i = r->at + 1; i < next; i++)
        if (l->needed[i])
            l->early[i] = build_early(r, &r->old->insts[i]);
    return false;
}

void cpu_look_ahead(ir_module *module)
{
    if (!ir_module_has(module, is_quad))
        return;
    for (uint32_t f = 0; f < module->functions.count; f++) {
        const uint32_t count = module->functions.at[f].n_insts;
        lookahead l = {.early = RF_NEW(module->job, rf_val, count), .needed = RF_NEW(module->job, bool, count)};
        ir_rewrite_function(module, f, look_ahead, &l);
    }
}
