/* Minimum precision at 16 bits. An f32 sum, product, quotient or root of halves, rounded to a half, is the correctly
 * rounded f16 result, so it is enough to round at each `relax`. */
#include "passes/passes.h"

static bool is_relaxed_float(const ir_inst *in)
{
    return in->op == RF_OP_relax && in->type == RF_F32;
}

static bool lower_relax(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    if (!is_relaxed_float(in))
        return false;
    const rf_val half = rf_f2f(r->b, RF_F16, src[0]);
    out[0] = rf_f2f(r->b, RF_F32, half);
    return true;
}

void pass_check_min_precision(rf_job *job, uint64_t bits)
{
    if (bits && bits != 16 && bits != 32)
        rf_fail(job, RF_ERR_ARGUMENT, "min_precision is 16 or 32 bits, not %llu", (unsigned long long)bits);
}

void pass_set_min_precision(ir_module *module, uint64_t bits)
{
    if (bits == 16 && ir_module_has(module, is_relaxed_float))
        ir_rewrite_module(module, lower_relax, NULL);
}
