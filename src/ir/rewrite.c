/* The driver of passes: builds a function again, instruction by instruction, and lets a lowering replace any.
 *
 * There is nothing stronger, no lists of a value's uses and no language of patterns, since passes here only lower. DXC
 * has optimised what comes in, and LLVM or a Vulkan driver will optimise what goes out. */
#include "ir/build/building.h"

rf_val ir_build_like(rf_builder *b, const ir_inst *in, const rf_val *src)
{
    if (!ir_ops[in->op].attrs && !(ir_ops[in->op].flags & IR_CONVERTS))
        return rf_build(b, (rf_op)in->op, src, in->n_src, NULL, 0, NULL);
    rf_attrs attrs = ir_get_attrs(in);
    return rf_build(b, (rf_op)in->op, src, in->n_src, NULL, 0, &attrs);
}

/* Copies a constant or an op of control flow, other than a return. */
static bool replay_structure(rf_builder *b, const ir_inst *in, const rf_val *src, const rf_val *map, rf_val *out)
{
    switch (in->op) {
    case RF_OP_constant: *out = rf_imm(b, in->type, in->bits); break;
    case RF_OP_block: *out = rf_block(b); break;
    case RF_OP_loop:
        *out = rf_loop(b, src, in->n_src);
        for (uint32_t k = 1; k < in->n_src; k++)
            out[k] = *out + k;
        break;
    case RF_OP_if: rf_if(b, src[0]); break;
    case RF_OP_else: rf_else(b); break;
    case RF_OP_switch: rf_switch(b, src[0]); break;
    case RF_OP_case: rf_case(b, src, in->n_src); break;
    case RF_OP_end: rf_end(b, out); break;
    case RF_OP_break: rf_break(b, map[IR_ATTR(in, index)], src, in->n_src); break;
    case RF_OP_continue: rf_continue(b, map[IR_ATTR(in, index)], src, in->n_src); break;
    default: return false;
    }
    return true;
}

static void replay(rf_builder *b, const ir_function *old, ir_lowering *lower, void (*before)(ir_rewrite *r),
                   bool all_flow, void *context)
{
    rf_val *map = RF_NEW(b->job, rf_val, old->n_insts);
    ir_rewrite rewrite = {b, b->module, old, 0, map, context};
    rf_words src = {0};
    const uint32_t outer_location = b->location;
    const bool outer_precise = b->precise;
    ir_reserve(b, old->n_insts + old->n_insts / 8);
    for (uint32_t at = 1; at < old->n_insts; at++) {
        const ir_inst *in = &old->insts[at];
        if (in->op == RF_OP_nop || in->op == RF_OP_result)
            continue;
        rewrite.at = at;
        if (before && (all_flow ? ir_is(in, IR_FLOW) : ir_opens_scope(in)))
            before(&rewrite);
        RF_RESERVE(b->job, &src, (size_t)in->n_src + 1);
        for (uint32_t i = 0; i < in->n_src; i++)
            src.at[i] = map[in->src[i]];
        b->location = old->locations && old->locations[at] ? old->locations[at] : outer_location;
        b->precise = outer_precise || in->flags & IR_PRECISE;
        if (replay_structure(b, in, src.at, map, &map[at]) || (lower && lower(&rewrite, in, src.at, &map[at])))
            continue;
        if (in->op == RF_OP_return) {
            rf_return(b, src.at, in->n_src);
            continue;
        }
        rf_val first = ir_build_like(b, in, src.at);
        for (uint32_t k = 0, count = ir_result_count(old, at); k < count; k++)
            map[at + k] = first + k;
    }
    b->location = outer_location;
    b->precise = outer_precise;
}

void ir_replay(rf_builder *b, const ir_function *old, ir_lowering *lower, void *context)
{
    replay(b, old, lower, NULL, false, context);
}

void ir_replay_scopes(rf_builder *b, const ir_function *old, ir_lowering *lower, void (*before_scope)(ir_rewrite *r),
                      void *context)
{
    replay(b, old, lower, before_scope, false, context);
}

void ir_replay_flow(rf_builder *b, const ir_function *old, void (*before_flow)(ir_rewrite *r), void *context)
{
    replay(b, old, NULL, before_flow, true, context);
}

void ir_rewrite_function(ir_module *module, uint32_t function, ir_lowering *lower, void *context)
{
    const ir_function old = module->functions.at[function];
    if (!old.n_insts)
        return;
    rf_builder *b = ir_builder_create(module);
    rf_begin_function(b, function);
    ir_replay(b, &old, lower, context);
    rf_end_function(b);
}

void ir_rewrite_module(ir_module *module, ir_lowering *lower, void *context)
{
    for (uint32_t i = 0, count = module->functions.count; i < count; i++)
        ir_rewrite_function(module, i, lower, context);
}

bool ir_module_has_any(const ir_module *module, uint32_t flags)
{
    for (uint32_t f = 0; f < module->functions.count; f++)
        for (uint32_t i = 0; i < module->functions.at[f].n_insts; i++)
            if (ir_is(&module->functions.at[f].insts[i], flags))
                return true;
    return false;
}

bool ir_module_has(const ir_module *module, bool (*test)(const ir_inst *in))
{
    for (uint32_t f = 0; f < module->functions.count; f++)
        for (uint32_t i = 0; i < module->functions.at[f].n_insts; i++)
            if (test(&module->functions.at[f].insts[i]))
                return true;
    return false;
}

void ir_validate(const ir_module *module)
{
    ir_rewrite_module(ir_module_copy(module->job, module), NULL, NULL);
}
