/* The facts about ops and values that decide what a derivative reads; see quads.h. */
#include "ir/quads.h"

ir_differenced ir_get_differenced(const ir_inst *in)
{
    if (in->op == RF_OP_derivative)
        return (ir_differenced){in->src, 1};
    if (!(ir_ops[in->op].flags & IR_TEXTURE) || !ir_needs_quad(in))
        return (ir_differenced){0};
    ir_differenced coords = {in->src + offsetof(rf_tex_args, coord) / sizeof(rf_val)};
    while (coords.count < 3 && coords.at[coords.count])
        coords.count++;
    return coords;
}

bool ir_takes_derivatives(const ir_inst *in)
{
    return ir_get_differenced(in).count;
}

bool ir_is_repeatable(const ir_inst *in)
{
    const uint32_t flags = ir_ops[in->op].flags;
    if (ir_is_alu(in->op) || flags & IR_PURE || ir_takes_derivatives(in))
        return true;
    if (in->op == RF_OP_load_input || in->op == RF_OP_interpolate)
        return IR_ATTR(in, signature) == RF_SIGNATURE_INPUT;
    return !(flags & IR_WRITES) && IR_ATTR(in, access) & RF_ACCESS_CAN_REORDER;
}

static bool is_quad_uniform(const ir_inst *in, const bool *uniform)
{
    switch (in->op) {
    case RF_OP_sysval: return ir_sysvals[IR_ATTR(in, sysval)].uniform;
    case RF_OP_quad_read: return uniform[in->src[1]];
    case RF_OP_param:
    case RF_OP_load_input:
    case RF_OP_interpolate: return false;
    default: break;
    }
    bool agrees = ir_is_repeatable(in);
    for (uint32_t k = 0; agrees && k < in->n_src; k++)
        agrees = uniform[in->src[k]];
    return agrees || ir_ops[in->op].flags & IR_UNIFORM;
}

const bool *ir_find_quad_uniform(rf_job *job, const ir_function *fn)
{
    bool *uniform = RF_NEW(job, bool, fn->n_insts);
    uniform[RF_NONE] = true;
    for (uint32_t i = 1; i < fn->n_insts; i++)
        uniform[i] = fn->insts[i].op == RF_OP_result ? uniform[i - 1] : is_quad_uniform(&fn->insts[i], uniform);
    return uniform;
}
