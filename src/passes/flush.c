/* Flushes f32 denormals by hand: the operands and the result of each op that computes with them. */
#include "passes/passes.h"

#include "ir/emit.h"

static bool computes(const ir_inst *in)
{
    switch (in->op) {
    case RF_OP_select: return false;
    case RF_OP_convert:
    case RF_OP_derivative:
    case RF_OP_wave_all_equal:
    case RF_OP_wave_reduce:
    case RF_OP_wave_prefix:
    case RF_OP_wave_multi_prefix: return true;
    default: return ir_is_alu(in->op) && !(ir_ops[in->op].flags & IR_MOVES);
    }
}

/* Given operands that are not denormal. */
static bool can_underflow(const ir_inst *in)
{
    switch (in->op) {
    case RF_OP_fmin:
    case RF_OP_fmax:
    case RF_OP_fsat:
    case RF_OP_ffloor:
    case RF_OP_fceil:
    case RF_OP_ftrunc:
    case RF_OP_fround:
    case RF_OP_fsqrt:
    case RF_OP_frsq:
    case RF_OP_flog2:
    case RF_OP_u2f:
    case RF_OP_i2f:
    case RF_OP_unpack_half: return false;
    default: return in->type == RF_F32;
    }
}

static rf_val flush(rf_builder *b, rf_val x)
{
    rf_val bits = bits_of(b, x), tiny = INT_OP(b, ieq, INT_OP(b, iand, bits, 0x7f800000), 0);
    return rf_select(b, tiny, as_f32(b, INT_OP(b, iand, bits, 0x80000000)), x);
}

static bool lower_flush(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    enum { MAX_OPERANDS = 5 };
    if (!computes(in))
        return false;
    rf_val flushed[MAX_OPERANDS] = {0};
    for (uint32_t i = 0; i < in->n_src; i++) {
        const ir_inst *from = &r->old->insts[in->src[i]];
        flushed[i] = from->type == RF_F32 && !computes(from) ? flush(r->b, src[i]) : src[i];
    }
    rf_val result = ir_build_like(r->b, in, flushed);
    out[0] = can_underflow(in) ? flush(r->b, result) : result;
    return true;
}

void pass_flush_denormals(ir_module *module)
{
    ir_rewrite_module(module, lower_flush, NULL);
}

void pass_flush_function(ir_module *module, uint32_t function)
{
    ir_rewrite_function(module, function, lower_flush, NULL);
}
