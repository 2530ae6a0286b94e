/* Halves on a processor that can only convert them. An op is done on floats and its result rounded to a half, which
 * gives the same as doing it on halves. An op that only picks among its operands needs no rounding, so a chain of
 * those stays in floats. */
#include "ir/emit.h"
#include "targets/cpu/cpu.h"

/* The context has, for each old value of type f16, the same number as an f32, or RF_NONE if that takes a conversion. */
static rf_val widened(const ir_rewrite *r, rf_val old)
{
    const rf_val *wide = r->context;
    if (r->old->insts[old].type != RF_F16)
        return r->map[old];
    return wide[old] ? wide[old] : rf_f2f(r->b, RF_F32, r->map[old]);
}

/* These keep even the bits of a NaN, which a conversion may change. */
static bool keeps_bits(const ir_inst *in)
{
    return in->op == RF_OP_fneg || in->op == RF_OP_fabs || in->op == RF_OP_select;
}

static bool gives_a_half_exactly(const ir_inst *in)
{
    switch (in->op) {
    case RF_OP_fmin:
    case RF_OP_fmax:
    case RF_OP_fsat:
    case RF_OP_ffloor:
    case RF_OP_fceil:
    case RF_OP_ftrunc:
    case RF_OP_fround: return true;
    default: return keeps_bits(in);
    }
}

static bool takes_halves(const ir_function *fn, const ir_inst *in)
{
    return ir_is_alu(in->op) && fn->insts[in->src[in->n_src - 1]].type == RF_F16;
}

/* A fused multiply-add would be rounded twice. */
static bool works_on_floats(const ir_inst *in)
{
    const bool is_arithmetic = in->op == RF_OP_fadd || in->op == RF_OP_fsub || in->op == RF_OP_fmul;
    const bool only_reads = ir_is(in, IR_COMPARES) || in->op == RF_OP_f2i || in->op == RF_OP_f2u;
    return is_arithmetic || in->op == RF_OP_fdiv || in->op == RF_OP_fsqrt || only_reads || gives_a_half_exactly(in);
}

/* Both forms are built, and the sweep takes away the one that nothing uses. */
static bool widen(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    rf_val *wide = r->context;
    if (!takes_halves(r->old, in))
        return false;
    if (in->op == RF_OP_f2f && in->type == RF_F32) {
        *out = widened(r, in->src[0]);
        return true;
    }
    if (!works_on_floats(in))
        return false;
    rf_val operands[3];
    for (uint32_t i = 0; i < in->n_src; i++)
        operands[i] = widened(r, in->src[i]);
    *out = ir_build_like(r->b, in, operands);
    if (in->type != RF_F16)
        return true;
    if (gives_a_half_exactly(in))
        wide[r->at] = *out;
    *out = keeps_bits(in) ? ir_build_like(r->b, in, src) : rf_f2f(r->b, RF_F16, *out);
    return true;
}

static bool is_half(const ir_inst *in)
{
    return in->type == RF_F16;
}

void cpu_widen_halves(ir_module *module)
{
    if (!ir_module_has(module, is_half))
        return;
    for (uint32_t f = 0; f < module->functions.count; f++)
        ir_rewrite_function(module, f, widen, RF_NEW(module->job, rf_val, module->functions.at[f].n_insts));
}
