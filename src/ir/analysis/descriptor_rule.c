/* Whether a descriptor suits its use. The sign of an integer format is no part of the rule: the bits are the same. */
#include "ir/analysis/descriptor_rule.h"

#include "spec/kinds.h"
#include "texel/format.h"

#include <stdio.h>

static ir_need sampler_need(const ir_inst *in)
{
    if (in->op == RF_OP_tex_lod)
        return (ir_need){0};
    return (ir_need){.sampling = ir_get_tex_args(in->src).reference ? IR_COMPARISON_SAMPLER : IR_PLAIN_SAMPLER};
}

static ir_need texture_need(const rf_binding_info *binding, const ir_function *fn, const ir_inst *in)
{
    if (ir_ops[in->op].flags & IR_PURE || in->op == RF_OP_tex_lod || in->op == RF_OP_tex_gather_raw)
        return (ir_need){0};
    rf_type moved = ir_is(in, IR_STORE) ? ir_get_access(fn, in, in->src).type : (rf_type)in->type;
    rf_type declared = binding->type != RF_VOID ? binding->type : moved;
    ir_need need = {.atomic_bytes = in->op == RF_OP_tex_atomic ? (uint8_t)ir_bytes(moved) : 0};
    /* DXGI has no format of doubles, so they travel in any. */
    if (declared != RF_F64)
        need.texels = ir_is_float(declared) ? IR_FLOAT_TEXELS : IR_INTEGER_TEXELS;
    return need;
}

/* An atomic says nothing of the type, and nor does a raw buffer or a tbuffer: there DXIL moves floats as integers. */
static ir_need buffer_need(const rf_binding_info *binding, const ir_function *fn, const ir_inst *in)
{
    ir_need need = {.counter = in->op == RF_OP_buf_counter};
    if (binding->kind != RF_KIND_STRUCTURED_BUFFER && binding->kind != RF_KIND_CONSTANT_BUFFER)
        return need;
    if (ir_is(in, IR_LOAD | IR_STORE))
        need.scalar = (uint8_t)ir_get_access(fn, in, in->src).type;
    return need;
}

static ir_need feedback_need(const rf_binding_info *binding)
{
    if (rf_kind_describe(binding->kind)->is_feedback)
        return (ir_need){.texels = IR_INTEGER_TEXELS, .atomic_bytes = sizeof(uint64_t)};
    return (ir_need){0};
}

ir_need ir_need_of(const ir_module *module, const ir_function *fn, const ir_inst *in, rf_val handle)
{
    const rf_binding_info *binding = ir_binding_of(module, fn, handle);
    /* TraceRay takes its scene as bits, and that is its use. */
    if (in->op == RF_OP_handle_to_bits)
        return (ir_need){.any_view = binding->in_heap && binding->kind != RF_KIND_ACCELERATION_STRUCTURE};
    if (in->op == RF_OP_write_feedback)
        return feedback_need(binding);
    if (!(ir_ops[in->op].flags & IR_TEXTURE))
        return buffer_need(binding, fn, in);
    return binding->kind == RF_KIND_SAMPLER ? sampler_need(in) : texture_need(binding, fn, in);
}

/* A pipeline file has no kind for a tbuffer, so any buffer without a format serves as one. */
static bool has_kind(const ir_held *held, rf_kind kind)
{
    if (rf_kind_describe(held->kind)->is_untyped && (!held->strict || kind == RF_KIND_TEXTURE_BUFFER))
        return rf_kind_describe(kind)->is_untyped;
    return held->kind == view_kind_for(kind);
}

static ir_misfit format_misfit(ir_need need, const rf_format_info *format)
{
    if (need.atomic_bytes && format->bytes != need.atomic_bytes)
        return IR_MISFIT_ATOMIC;
    if (need.texels && (need.texels == IR_INTEGER_TEXELS) != format->is_integer)
        return IR_MISFIT_FORMAT;
    return IR_FITS;
}

ir_demand ir_demand_of(const rf_binding_info *binding, ir_need need)
{
    return (ir_demand){need, (uint8_t)binding->kind, (uint8_t)binding->reg_class, binding->stride, binding->samples};
}

ir_misfit ir_demand_misfit(const ir_demand *demand, const ir_held *held)
{
    const ir_need need = demand->need;
    if (!held->bound)
        return IR_MISFIT_UNBOUND;
    if (held->kind == RF_KIND_NONE || need.any_view)
        return IR_FITS;
    if (!has_kind(held, demand->kind))
        return IR_MISFIT_KIND;
    if (held->strict && held->reg_class != demand->reg_class && demand->kind != RF_KIND_TEXTURE_BUFFER)
        return IR_MISFIT_CLASS;
    if (demand->kind == RF_KIND_STRUCTURED_BUFFER && held->stride && held->stride != demand->stride)
        return IR_MISFIT_STRIDE;
    if (need.scalar && held->scalar && need.scalar != held->scalar)
        return IR_MISFIT_SCALAR;
    if (rf_kind_describe(demand->kind)->is_multisampled && demand->samples && held->samples != demand->samples)
        return IR_MISFIT_SAMPLES;
    if (need.counter && !held->has_counter)
        return IR_MISFIT_COUNTER;
    if (need.sampling && (need.sampling == IR_COMPARISON_SAMPLER) != held->compares)
        return IR_MISFIT_COMPARISON;
    return held->format ? format_misfit(need, rf_format_describe(held->format)) : IR_FITS;
}

ir_misfit ir_find_misfit(const rf_binding_info *binding, ir_need need, const ir_held *held)
{
    const ir_demand demand = ir_demand_of(binding, need);
    return ir_demand_misfit(&demand, held);
}

static RF_PRINTF(1, 2) ir_misfit_text say(const char *format, ...)
{
    ir_misfit_text out;
    va_list args;
    va_start(args, format);
    vsnprintf(out.text, sizeof out.text, format, args);
    va_end(args);
    return out;
}

ir_misfit_text ir_describe_misfit(const rf_binding_info *binding, ir_need need, const ir_held *held)
{
    static const char *const classes[] = {"an SRV (read-only)", "a UAV (RW)", "a CBV", "a sampler"};
    const char *format = held->format ? rf_format_describe(held->format)->name : "";
    switch (ir_find_misfit(binding, need, held)) {
    case IR_FITS: break;
    case IR_MISFIT_UNBOUND: return say("has nothing bound to it");
    case IR_MISFIT_KIND:
        return say("is a %s, but the shader takes it for a %s", rf_kind_name(held->kind), rf_kind_name(binding->kind));
    case IR_MISFIT_CLASS:
        return say("is of the kind of %s, but the shader takes it for %s", classes[held->reg_class],
                   classes[binding->reg_class]);
    case IR_MISFIT_STRIDE:
        return say("has a stride of %u bytes, but the shader's structure has %u", held->stride, binding->stride);
    case IR_MISFIT_SCALAR:
        return say("holds %s%u, but the shader takes it for %s%u", ir_is_float(held->scalar) ? "float" : "int",
                   ir_bits(held->scalar), ir_is_float(need.scalar) ? "float" : "int", ir_bits(need.scalar));
    case IR_MISFIT_SAMPLES:
        return say("has a sample count of %u, but the shader declares %u", held->samples, binding->samples);
    case IR_MISFIT_COUNTER: return say("has no counter");
    case IR_MISFIT_ATOMIC:
        return say("has the format %s, which a %u-bit atomic cannot use", format, 8u * need.atomic_bytes);
    case IR_MISFIT_FORMAT:
        return say("has the format %s, but the shader takes it for %s", format,
                   need.texels == IR_FLOAT_TEXELS ? "floats" : "integers");
    case IR_MISFIT_COMPARISON:
        return say(held->compares ? "is a comparison sampler, but nothing is compared" : "is not a comparison sampler");
    }
    return (ir_misfit_text){0};
}
