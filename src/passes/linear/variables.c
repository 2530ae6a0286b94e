/* Variables as plain memory, with their bounds checks written out. */
#include "passes/linear/linear.h"

typedef struct placement {
    uint32_t size;  /* for one thread */
    uint32_t grain; /* how many bytes of one thread are adjacent; 0 if it is not interleaved */
} placement;

typedef struct lowering {
    placement *variables;
    uint32_t lanes;
} lowering;

static uint32_t variable_of(ir_module *module, const ir_function *fn, const ir_inst *access)
{
    const ir_inst *ref = &fn->insts[access->src[0]];
    if (ref->op != RF_OP_variable)
        rf_fail(module->job, RF_ERR_UNSUPPORTED, "function %s cannot be inlined, but takes a reference", fn->desc.name);
    return IR_ATTR(ref, index);
}

static rf_val interleave(rf_builder *b, const lowering *l, uint32_t grain, rf_val offset, uint32_t bytes)
{
    rf_val lane = rf_sysval(b, RF_WITH(.sysval = RF_SV_lane));
    rf_val within = rf_imul(b, lane, rf_u32(b, grain));
    if (bytes < grain) {
        within = rf_iadd(b, within, rf_iand(b, offset, rf_u32(b, grain - 1)));
        offset = rf_iand(b, offset, rf_u32(b, ~(grain - 1)));
    }
    return rf_iadd(b, rf_imul(b, offset, rf_u32(b, l->lanes)), within);
}

static bool lower(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    if (!ir_is(in, IR_VARIABLE))
        return false;
    rf_builder *b = r->b;
    const lowering *l = r->context;
    const ir_access access = ir_get_access(r->old, in, src);
    const uint32_t index = variable_of(r->module, r->old, in);
    const uint32_t bytes = ir_bytes(access.type);
    const placement place = l->variables[index];
    rf_attrs attrs = ir_get_attrs(in);
    const uint32_t skipped = attrs.skip_mask;
    attrs.count = attrs.skip_mask = attrs.align = 0;
    rf_val base = rf_variable_address(b, RF_WITH(.index = index));
    rf_val first = rf_iand(b, access.offset, rf_u32(b, ~(bytes - 1)));
    for (uint32_t k = 0; k < access.count; k++) {
        uint32_t end = (k + 1) * bytes;
        rf_val inside = rf_ult(b, first, rf_u32(b, place.size >= end ? place.size - end + 1 : 0));
        rf_val offset = rf_iadd(b, first, rf_u32(b, k * bytes));
        if (place.grain)
            offset = interleave(b, l, place.grain, offset, bytes);
        if (in->op == RF_OP_load)
            out[k] = rf_global_load(b, base, offset, inside, &attrs);
        else if (in->op == RF_OP_atomic)
            out[k] = rf_global_atomic(b, base, offset, inside, access.values[0], access.expected, &attrs);
        else if (k >= 32 || !(skipped >> k & 1))
            rf_global_store(b, base, offset, inside, &access.values[k], 1, &attrs);
    }
    return true;
}

void pass_lower_variables(ir_module *module, uint32_t lanes)
{
    if (!ir_module_has_any(module, IR_VARIABLE))
        return;
    pass_initialise_private(module);
    lowering l = {RF_NEW(module->job, placement, module->variables.count), lanes};
    for (uint32_t f = 0; f < module->functions.count && lanes > 1; f++) {
        const ir_function *fn = &module->functions.at[f];
        for (const ir_inst *in = fn->insts; in < fn->insts + fn->n_insts; in++)
            if (ir_is(in, IR_VARIABLE)) {
                placement *place = &l.variables[variable_of(module, fn, in)];
                place->grain = RF_MAX(place->grain, ir_bytes(ir_get_access(fn, in, in->src).type));
            }
    }
    for (uint32_t i = 0; i < module->variables.count; i++) {
        rf_variable_desc *variable = &module->variables.at[i];
        placement *place = &l.variables[i];
        place->size = variable->size;
        if (variable->space != RF_SPACE_LOCAL && variable->space != RF_SPACE_PRIVATE)
            place->grain = 0;
        if (place->grain)
            variable->size = (uint32_t)rf_align_up(variable->size, place->grain) * lanes;
    }
    ir_rewrite_module(module, lower, &l);
}
