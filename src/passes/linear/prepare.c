/* The order in which a compute entry point is lowered to linear memory and lanes. */
#include "ir/emit.h"
#include "passes/derivatives.h"
#include "passes/linear/linear.h"
#include "passes/sampling/feedback.h"
#include "passes/traversal/traversal.h"

/* LLVM has no code for these that vectorises, or that keeps within Direct3D's tolerance. frsq is a division. */
static bool needs_expanding(unsigned op)
{
    return (ir_ops[op].flags & IR_APPROX && op != RF_OP_frsq) || op == RF_OP_pack_half;
}

static void lower_maths(ir_module *module, const pass_op_set *native)
{
    pass_op_set expanded = {0};
    for (unsigned op = 0; op < RF_COUNT(expanded.has); op++)
        expanded.has[op] = needs_expanding(op) && !(native && native->has[op]);
    pass_lower_maths(module, &expanded);
}

/* Returns whether the flushing is left to the processor's mode. */
static bool lower_denormals(ir_module *module, pass_flush_mode mode)
{
    if (!ir_flushes_denormals(module))
        return false;
    if (mode == PASS_FLUSHES_F32)
        return true;
    /* Direct3D keeps the denormals of doubles. */
    if (mode == PASS_FLUSHES_ALL && !ir_find_usage(module->job, module).doubles)
        return true;
    pass_flush_denormals(module);
    return false;
}

bool pass_prepare_ops(ir_module *module, const pass_target *target)
{
    pass_lower_feedback(module, true);
    pass_hoist_derivatives(module);
    if (target->ray_packets)
        pass_lower_ray_queries_for_simd(module);
    else
        pass_lower_ray_queries(module);
    if (target->lower_textures)
        target->lower_textures(module, target->facts);
    pass_lower_resources(module, target);
    lower_maths(module, target->native);
    return lower_denormals(module, target->flush_mode);
}

/* The scopes now say all that opaque_true stood for, and the emitters keep them as they are. Only a pixel shader has
 * helpers, and its own pass has left no is_helper. */
static bool is_known_by_now(const ir_inst *in)
{
    return in->op == RF_OP_opaque_true || in->op == RF_OP_is_helper;
}

static bool lower_known(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    (void)src;
    if (!is_known_by_now(in))
        return false;
    *out = imm_bool(r->b, in->op == RF_OP_opaque_true);
    return true;
}

void pass_prepare_lanes(ir_module *module, pass_lanes lanes)
{
    pass_lower_waves(module, lanes.wave_size);
    pass_lower_thread_ids(module, lanes.wave_size, lanes.fused);
    if (lanes.lay_out_variables)
        lanes.lay_out_variables(module, lanes.wave_size);
    pass_lower_variables(module, lanes.interleaved);
    if (ir_module_has(module, is_known_by_now))
        ir_rewrite_module(module, lower_known, NULL);
}
