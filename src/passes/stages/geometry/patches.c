/* The hull and domain kernels. */
#include "passes/stages/geometry/inputs.h"

typedef struct patch_kernel {
    wrapper w;
    wrap_primitive inputs[RF_SIGNATURE_PATCH + 1]; /* without links, a signature reads as zeros */
    rf_signature written;
    wrap_outputs outputs;
    rf_val view_id, control_point, location[3];
} patch_kernel;

static rf_val load_input(const patch_kernel *k, const ir_inst *in, const rf_val *src)
{
    const rf_signature signature = IR_ATTR(in, signature);
    if (k->inputs[signature].links)
        return wrap_load_input(&k->w, &k->inputs[signature], in, src);
    if (signature == k->written)
        return wrap_outputs_load(&k->w, &k->outputs, in, src);
    return rf_imm(k->w.b, (rf_type)in->type, 0);
}

static rf_val sysval(const patch_kernel *k, const ir_inst *in)
{
    switch (IR_ATTR(in, sysval)) {
    case RF_SV_primitive_id: return k->inputs[RF_SIGNATURE_INPUT].id;
    case RF_SV_view_id: return k->view_id;
    case RF_SV_control_point: return k->control_point;
    case RF_SV_domain_location: return k->location[IR_ATTR(in, component)];
    default: return RF_NONE;
    }
}

static bool lower(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    const patch_kernel *k = r->context;
    switch (in->op) {
    case RF_OP_load_input: *out = load_input(k, in, src); return true;
    case RF_OP_store_output:
        if (IR_ATTR(in, signature) == k->written)
            wrap_outputs_store(&k->w, &k->outputs, in, src);
        return true;
    case RF_OP_sysval: return (*out = sysval(k, in));
    default: return false;
    }
}

/* ---- The hull shader ---- */

#define HULL_CALL(k, field) WRAP_PARAMETER(&(k)->w, stage_hull_call, field)

/* The control points as the patch function reads them back. */
static const wrap_links *own_links(rf_job *job, const stage_layout *layout, uint32_t count, uint32_t width)
{
    const uint32_t **offsets = RF_NEW(job, const uint32_t *, layout->element_count);
    for (uint32_t i = 0; i < layout->element_count; i++) {
        uint32_t *rows = RF_NEW(job, uint32_t, layout->elements[i].rows);
        for (uint32_t row = 0; row < layout->elements[i].rows; row++)
            rows[row] = layout->offsets[i] == STAGE_ABSENT ? STAGE_ABSENT : stage_offset(layout, i, row, 0);
        offsets[i] = rows;
    }
    return rf_memdup(job, &(wrap_links){offsets, count, width * layout->stride}, sizeof(wrap_links));
}

/* Runs one of the two functions for the lanes that have a patch. */
static void run_phase(patch_kernel *k, const ir_function *code, const wrap_links *inputs, rf_signature written)
{
    rf_builder *b = k->w.b;
    rf_val lane = rf_sysval(b, RF_WITH(.sysval = RF_SV_local_index));
    k->written = written;
    k->outputs = wrap_outputs_begin(&k->w, written, 0);
    rf_if(b, rf_ult(b, lane, HULL_CALL(k, count)));
    k->inputs[RF_SIGNATURE_INPUT] = wrap_find_primitive(&k->w, inputs, lane);
    wrap_replay(&k->w, code, lower, k);
    rf_end(b, NULL);
}

void pass_wrap_hull(ir_module *module, const wrap_links *inputs, uint32_t width)
{
    patch_kernel k = {.w = wrap_begin(module, width)};
    rf_builder *b = k.w.b;
    const uint32_t patch_index = k.w.entry.patch_function;
    const bool is_apart = patch_index != k.w.entry.function;
    const ir_function patch_function = is_apart ? module->functions.at[patch_index] : k.w.old;
    const uint32_t count = k.w.entry.info.output_control_points;
    k.view_id = HULL_CALL(&k, in.view_id);
    k.control_point = rf_sysval(b, RF_WITH(.sysval = RF_SV_group_id));
    rf_val lane = rf_sysval(b, RF_WITH(.sysval = RF_SV_local_index));
    rf_val points = HULL_CALL(&k, points);

    rf_if(b, INT_OP(b, ieq, HULL_CALL(&k, makes_constants), 0));
    run_phase(&k, &k.w.old, inputs, RF_SIGNATURE_OUTPUT);
    const stage_layout layout = k.outputs.layout;
    rf_val record = scaled_sum(b, k.control_point, width, lane);
    wrap_outputs_write(&k.w, &k.outputs, points, INT_OP(b, imul, record, layout.stride));

    rf_else(b);
    const wrap_links *own = own_links(module->job, &layout, count, width);
    k.inputs[RF_SIGNATURE_OUTPUT] = (wrap_primitive){own, points, INT_OP(b, imul, lane, layout.stride)};
    run_phase(&k, &patch_function, inputs, RF_SIGNATURE_PATCH);
    rf_val constants = HULL_CALL(&k, constants);
    wrap_outputs_write(&k.w, &k.outputs, constants, INT_OP(b, imul, lane, k.outputs.layout.stride));
    rf_end(b, NULL);

    if (is_apart)
        module->functions.at[patch_index].n_insts = 0;
    wrap_end(&k.w);
}

/* ---- The domain shader ---- */

#define DOMAIN_CALL(k, field) WRAP_PARAMETER(&(k)->w, stage_domain_call, field)

void pass_wrap_domain(ir_module *module, const wrap_links *points, const wrap_links *constants, uint32_t width)
{
    patch_kernel k = {.w = wrap_begin(module, width), .written = RF_SIGNATURE_OUTPUT};
    rf_builder *b = k.w.b;
    rf_val zero = rf_u32(b, 0);
    rf_val id = DOMAIN_CALL(&k, primitive_id);
    k.inputs[RF_SIGNATURE_INPUT] = (wrap_primitive){points, DOMAIN_CALL(&k, points), zero, .id = id};
    k.inputs[RF_SIGNATURE_PATCH] = (wrap_primitive){constants, DOMAIN_CALL(&k, constants), zero, .id = id};
    k.view_id = DOMAIN_CALL(&k, view_id);
    k.outputs = wrap_outputs_begin(&k.w, RF_SIGNATURE_OUTPUT, 0);
    rf_val thread = rf_sysval(b, RF_WITH(.sysval = RF_SV_thread_id));
    rf_val item = INT_OP(b, imul, thread, sizeof(float));

    rf_if(b, rf_ult(b, thread, DOMAIN_CALL(&k, count)));
    k.location[0] = wrap_load(b, RF_F32, DOMAIN_CALL(&k, u), item);
    k.location[1] = wrap_load(b, RF_F32, DOMAIN_CALL(&k, v), item);
    k.location[2] = rf_f32(b, 0);
    if (k.w.entry.info.domain == RF_DOMAIN_TRIANGLE)
        k.location[2] = rf_fsub(b, FLOAT_ROP(b, fsub, 1, k.location[0]), k.location[1]);
    wrap_replay(&k.w, &k.w.old, lower, &k);
    rf_end(b, NULL);

    rf_val records = DOMAIN_CALL(&k, records);
    wrap_outputs_write(&k.w, &k.outputs, records, INT_OP(b, imul, thread, k.outputs.layout.stride));
    wrap_end(&k.w);
}
