/* The frame of a kernel around a raster stage, and the records of its inputs and outputs. */
#include "passes/stages/wrap.h"

wrapper wrap_begin(ir_module *module, uint32_t threads)
{
    wrapper w = {.b = ir_builder_create(module), .module = module, .entry = module->entries.at[0]};
    w.old = module->functions.at[w.entry.function];
    module->entries.at[0] = (ir_entry){
        .info = {sizeof w.entry.info, w.entry.info.name, RF_STAGE_COMPUTE, {threads, 1, 1}},
        .function = w.entry.function,
    };
    rf_begin_function(w.b, w.entry.function);
    rf_val low = rf_sysval(w.b, RF_WITH(.sysval = RF_SV_group_id, .component = 1));
    w.parameters = rf_make_u64(w.b, low, rf_sysval(w.b, RF_WITH(.sysval = RF_SV_group_id, .component = 2)));
    return w;
}

typedef struct replay {
    ir_lowering *lower;
    void *context;
    rf_label body;
} replay;

static bool lower_or_leave(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    const replay *outer = r->context;
    if (in->op == RF_OP_return) {
        rf_break(r->b, outer->body, NULL, 0);
        return true;
    }
    if (in->op == RF_OP_call)
        ir_fail(r->b, RF_ERR_UNSUPPORTED, "a shader that draws on the cpu device cannot keep its calls");
    ir_rewrite inner = *r;
    inner.context = outer->context;
    return outer->lower(&inner, in, src, out);
}

void wrap_replay(const wrapper *w, const ir_function *old, ir_lowering *lower, void *context)
{
    ir_replay(w->b, old, lower_or_leave, &(replay){lower, context, rf_block(w->b)});
    rf_end(w->b, NULL);
}

void wrap_end(const wrapper *w)
{
    rf_end_function(w->b);
    pass_promote_variables(w->module, w->entry.function, false);
}

rf_val wrap_load(rf_builder *b, rf_type type, rf_val base, rf_val offset)
{
    return rf_global_load(b, base, offset, imm_bool(b, true), RF_WITH(.type = type, .access = RF_ACCESS_CAN_REORDER));
}

rf_val wrap_parameter(const wrapper *w, rf_type type, size_t offset)
{
    return wrap_load(w->b, type, w->parameters, rf_u32(w->b, (uint32_t)offset));
}

const rf_element_info *wrap_element(const wrapper *w, const ir_inst *in)
{
    const rf_entry_info *info = &w->entry.info;
    const uint32_t signature = IR_ATTR(in, signature), index = IR_ATTR(in, index);
    if (index >= info->element_count[signature] || IR_ATTR(in, component) >= info->elements[signature][index].columns)
        ir_fail(w->b, RF_ERR_MALFORMED, "%s names an element that the %s shader lacks", ir_ops[in->op].name,
                rf_stage_name(info->stage));
    return &info->elements[signature][index];
}

void wrap_require_signature(const wrapper *w, const ir_inst *in, rf_signature signature)
{
    if (IR_ATTR(in, signature) != signature)
        ir_fail(w->b, RF_ERR_MALFORMED, "a %s shader has no %s of that signature", rf_stage_name(w->entry.info.stage),
                ir_ops[in->op].name);
}

rf_val wrap_to_word(rf_builder *b, const rf_element_info *element, rf_val value)
{
    const rf_type type = rf_type_of(b, value);
    if (ir_is_float(type))
        return bits_of(b, rf_f2f(b, RF_F32, value));
    return element->is_signed && type != RF_BOOL ? rf_i2i(b, RF_I32, value) : rf_u2u(b, RF_I32, value);
}

rf_val wrap_from_word(rf_builder *b, rf_type type, rf_val word)
{
    if (type == RF_BOOL)
        return INT_OP(b, ine, word, 0);
    return ir_is_float(type) ? rf_f2f(b, type, as_f32(b, word)) : rf_u2u(b, type, word);
}

rf_val wrap_pick(rf_builder *b, const rf_val *values, uint32_t count, rf_val index)
{
    rf_val picked = imm_like(b, values[0], 0);
    for (uint32_t i = 0; i < count; i++)
        picked = rf_select(b, INT_OP(b, ieq, index, i), values[i], picked);
    return picked;
}

/* ---- Outputs ---- */

wrap_outputs wrap_outputs_begin(const wrapper *w, rf_signature signature, uint32_t stream)
{
    rf_builder *b = w->b;
    wrap_outputs outputs = {stage_lay_out(w->module->job, &w->entry.info, signature, stream)};
    const uint32_t size = RF_MAX(outputs.layout.stride, 4u);
    const uint32_t index = rf_add_variable(b, RF_DESC(rf_variable_desc, .name = "outputs", .size = size));
    outputs.variable = rf_variable(b, RF_WITH(.index = index));
    wrap_outputs_clear(w, &outputs);
    return outputs;
}

void wrap_outputs_clear(const wrapper *w, const wrap_outputs *outputs)
{
    const rf_val zero = rf_u32(w->b, 0);
    for (uint32_t at = 0; at < outputs->layout.stride; at += 4)
        rf_store(w->b, outputs->variable, rf_u32(w->b, at), &zero, 1, NULL);
}

void wrap_outputs_store(const wrapper *w, const wrap_outputs *outputs, const ir_inst *in, const rf_val *src)
{
    rf_builder *b = w->b;
    const rf_element_info *element = wrap_element(w, in);
    const uint32_t first = stage_offset(&outputs->layout, IR_ATTR(in, index), 0, IR_ATTR(in, component));
    const rf_val word = wrap_to_word(b, element, src[2]);
    const rf_val offset = scaled_sum(b, src[0], 4 * (uint64_t)element->columns, rf_u32(b, first));
    rf_if(b, INT_OP(b, ult, src[0], element->rows));
    rf_store(b, outputs->variable, offset, &word, 1, NULL);
    rf_end(b, NULL);
}

rf_val wrap_outputs_load(const wrapper *w, const wrap_outputs *outputs, const ir_inst *in, const rf_val *src)
{
    rf_builder *b = w->b;
    const rf_element_info *element = wrap_element(w, in);
    const uint32_t first = stage_offset(&outputs->layout, IR_ATTR(in, index), 0, IR_ATTR(in, component));
    const rf_val offset = scaled_sum(b, src[0], 4 * (uint64_t)element->columns, rf_u32(b, first));
    const rf_val word = rf_load(b, outputs->variable, offset, RF_WITH(.type = RF_I32));
    return wrap_from_word(b, (rf_type)in->type, zero_unless(b, INT_OP(b, ult, src[0], element->rows), word));
}

rf_val wrap_outputs_word(const wrapper *w, const wrap_outputs *outputs, uint32_t offset)
{
    return rf_load(w->b, outputs->variable, rf_u32(w->b, offset), RF_WITH(.type = RF_I32));
}

void wrap_outputs_write(const wrapper *w, const wrap_outputs *outputs, rf_val base, rf_val offset)
{
    enum { MOST_BYTES = 64 }; /* of one store that the target keeps whole */
    rf_builder *b = w->b;
    for (uint32_t first = 0; first < outputs->layout.stride; first += MOST_BYTES) {
        const uint32_t count = RF_MIN(outputs->layout.stride - first, (uint32_t)MOST_BYTES) / 4;
        rf_val words[MOST_BYTES / 4];
        for (uint32_t k = 0; k < count; k++)
            words[k] = wrap_outputs_word(w, outputs, first + 4 * k);
        const rf_val at = INT_OP(b, iadd, offset, first);
        rf_global_store(b, base, at, imm_bool(b, true), words, count, NULL);
    }
}

rf_val wrap_pixel_offset(rf_builder *b, rf_val offset, rf_val size)
{
    rf_val across = rf_i2f(b, RF_F32, size);
    rf_val turns = rf_ffloor(b, FLOAT_OP(b, fadd, rf_fdiv(b, offset, across), 0.5));
    return rf_fsub(b, offset, rf_fmul(b, turns, across));
}
