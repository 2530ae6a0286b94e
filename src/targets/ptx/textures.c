/* The pass that chooses texture objects, and the intrinsics that sample them. */
#include "targets/ptx/textures.h"

#include "passes/derivatives.h"
#include "passes/linear/textures/texels.h"
#include "texel/format.h"

#include <string.h>

/* ---- What the hardware can do ---- */

/* Nothing that an object fixes, or that LLVM's intrinsics lack. */
static bool is_plain_sample(const ir_function *fn, const ir_inst *in)
{
    if (in->op != RF_OP_tex_sample || (in->type != RF_F32 && in->type != RF_F16) ||
        IR_ATTR(in, access) & RF_ACCESS_SPARSE)
        return false;
    const rf_tex_args args = ir_get_tex_args(in->src);
    for (unsigned i = 0; i < 3; i++) {
        uint64_t offset;
        if (args.offset[i] && (!ir_get_constant(fn, args.offset[i], &offset) || offset))
            return false;
    }
    return !args.bias && !args.min_lod && !args.reference;
}

/* The hardware's level from gradients is only near to the one that the other devices choose. */
bool ptx_object_serves_op(const ir_module *module, const ir_function *fn, const ir_inst *in)
{
    return is_plain_sample(fn, in) && ir_get_tex_args(in->src).level &&
           ir_binding_of(module, fn, in->src[0])->reg_class == RF_CLASS_SRV;
}

bool ptx_object_serves_format(rf_format format)
{
    const rf_format_info *info = rf_format_describe(format);
    if (!info || info->is_integer || info->is_compressed)
        return false;
    const size_t channels = strlen(info->channels);
    return channels != 3 && !strncmp(info->channels, "RGBA", channels) &&
           (size_t)info->bytes * 8 == channels * info->bits[0];
}

/* A point sample is one load, and the generated code picks exactly the texel that the other devices do. */
bool ptx_object_serves_sampler(const rf_sampler_descriptor *s)
{
    for (unsigned i = 0; i < 3; i++)
        if (s->address[i] == RF_ADDRESS_MIRROR_ONCE)
            return false;
    return s->present && s->min_filter == RF_FILTER_LINEAR && s->mag_filter == RF_FILTER_LINEAR &&
           s->reduction == RF_REDUCE_AVERAGE && s->compare == RF_COMPARE_NONE && s->lod_bias == 0 &&
           s->min_lod <= s->max_lod;
}

typedef enum coverage { NEVER, SOMETIMES, ALWAYS } coverage;

/* `facts` is NULL where nothing is known. */
static coverage formats_served(const binding_facts *facts)
{
    bool some = false, others = false;
    for (unsigned format = 0; facts && format < RF_FORMAT_LIMIT; format++)
        if (facts->formats[format / 64] >> format % 64 & 1)
            *(ptx_object_serves_format((rf_format)format) ? &some : &others) = true;
    return some == others ? SOMETIMES : some ? ALWAYS : NEVER;
}

static coverage samplers_served(const binding_facts *facts)
{
    return !facts || !facts->one_sampler ? SOMETIMES : ptx_object_serves_sampler(&facts->sampler) ? ALWAYS : NEVER;
}

/* ---- The pass ---- */

typedef struct sample {
    rf_builder *b;
    const ir_inst *in;
    rf_tex_args args;
    rf_kind kind;
} sample;

static const binding_facts *facts_of(const ir_rewrite *r, rf_val handle)
{
    const binding_facts *facts = r->context;
    const ir_inst *in = &r->old->insts[handle];
    return facts && in->op == RF_OP_handle ? &facts[IR_ATTR(in, index)] : NULL;
}

static rf_val load(rf_builder *b, rf_val base, rf_val offset, rf_val enable, rf_type type)
{
    return rf_global_load(b, base, offset, enable, RF_WITH(.type = type, .access = RF_ACCESS_CAN_REORDER));
}

static rf_val descriptor_field(rf_builder *b, rf_val handle, size_t offset, rf_type type)
{
    const bool from_bits = ir_builder_function(b)->insts[handle].op == RF_OP_handle_from_bits;
    rf_val address = rf_handle_to_bits(b, handle, NULL);
    rf_val readable = from_bits ? INT_OP(b, ine, address, 0) : imm_bool(b, true);
    return load(b, address, rf_u32(b, (uint32_t)offset), readable, type);
}

#define FIELD(b, handle, type, field) \
    descriptor_field(b, handle, offsetof(type, field), sizeof(((type *)NULL)->field) == 8 ? RF_I64 : RF_I32)

static rf_val nearest_layer(const sample *s)
{
    return rf_f2u(s->b, RF_I32, rf_fround(s->b, s->args.layer));
}

static void sample_object(const sample *s, rf_val object, rf_val layer, rf_val out[4])
{
    rf_builder *b = s->b;
    const rf_tex_args *a = &s->args;
    const rf_val all[] = {a->coord[0], a->coord[1], a->coord[2], a->level,  a->ddx[0],
                          a->ddx[1],   a->ddx[2],   a->ddy[0],   a->ddy[1], a->ddy[2]};
    rf_val operands[RF_COUNT(all)];
    uint32_t count = 0;
    for (size_t i = 0; i < RF_COUNT(all); i++)
        if (all[i])
            operands[count++] = all[i];
    rf_val first = rf_object_sample(b, object, layer, operands, count, RF_WITH(.component = s->kind));
    for (uint32_t i = 0; i < 4; i++)
        out[i] = texel_result(b, (rf_type)s->in->type, bits_of(b, first + i));
}

static rf_val find_object(const sample *s)
{
    rf_builder *b = s->b;
    rf_val table = FIELD(b, s->args.texture, rf_view_descriptor, hardware[PTX_VIEW_OBJECTS]);
    rf_val slot = rf_u2u(b, RF_I32, FIELD(b, s->args.sampler, rf_sampler_descriptor, hardware[PTX_SAMPLER_SLOT]));
    rf_val of_kind = INT_OP(b, ieq, FIELD(b, s->args.texture, rf_view_descriptor, kind), s->kind);
    rf_val exists = rf_iand(b, of_kind, INT_OP(b, ine, table, 0));
    return load(b, table, INT_OP(b, imul, slot, sizeof(uint64_t)), exists, RF_I64);
}

/* CUDA does not say what a missing channel or a layer past the end gives. */
static void sample_view(const sample *s, rf_val object, rf_val out[4])
{
    rf_builder *b = s->b;
    rf_val layer = RF_NONE;
    if (s->args.layer) {
        rf_val layers = FIELD(b, s->args.texture, rf_view_descriptor, layers);
        rf_val last = INT_OP(b, isub, INT_OP(b, udiv, layers, rf_kind_describe(s->kind)->is_cube ? 6 : 1), 1);
        layer = rf_umin(b, nearest_layer(s), last);
    }
    sample_object(s, object, layer, out);
    rf_val channels = rf_u2u(b, RF_I32, FIELD(b, s->args.texture, rf_view_descriptor, hardware[PTX_VIEW_CHANNELS]));
    for (uint32_t i = 1; i < 4; i++) {
        rf_val present = INT_ROP(b, ult, i, channels);
        out[i] = rf_select(b, present, out[i], rf_imm_float(b, (rf_type)s->in->type, i == 3));
    }
}

/* A program's own object, if the texture is one; the bits 0 are the null descriptor. */
static void sample_either_way(sample *s, const rf_val *src, rf_val own, bool can_fall_back, rf_val out[4])
{
    rf_builder *b = s->b;
    if (ir_needs_quad(s->in))
        pass_take_gradients(b, &s->args);
    rf_val object = own ? own : find_object(s), values[4];
    rf_label done = rf_block(b);
    rf_if(b, INT_OP(b, ine, object, 0));
    if (own)
        sample_object(s, object, s->args.layer ? nearest_layer(s) : RF_NONE, values);
    else
        sample_view(s, object, values);
    rf_break(b, done, values, 4);
    rf_end(b, NULL);
    rf_val generated = can_fall_back ? ir_build_like(b, s->in, src) : RF_NONE;
    for (uint32_t i = 0; i < 4; i++)
        values[i] = generated ? generated + i : rf_imm(b, (rf_type)s->in->type, 0);
    rf_break(b, done, values, 4);
    rf_end(b, out);
}

static bool is_own_object(const ir_rewrite *r, rf_val value)
{
    return r->old->insts[value].type == RF_HANDLE && ir_binding_of(r->module, r->old, value)->cuda_object;
}

static void lower_own_object_op(const ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    const ir_inst *handle = &r->old->insts[in->src[0]];
    const rf_binding_info *binding = ir_binding_of(r->module, r->old, in->src[0]);
    if (handle->op != RF_OP_handle_from_bits)
        rf_fail(r->module->job, RF_ERR_UNSUPPORTED,
                "function %s: '%s' is for CUDA texture objects, which come from handle_from_bits", r->old->desc.name,
                binding->name);
    rf_val object = r->map[handle->src[0]];
    if (in->op == RF_OP_handle_to_bits)
        *out = object;
    else if (is_plain_sample(r->old, in))
        sample_either_way(&(sample){r->b, in, ir_get_tex_args(src), binding->kind}, src, object, false, out);
    else
        rf_fail(r->module->job, RF_ERR_UNSUPPORTED,
                "function %s: this %s cannot be done with a CUDA texture object, which has only samples of floats "
                "with no offset, bias, clamp or comparison",
                r->old->desc.name, ir_ops[in->op].name);
}

static bool lower(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    if (in->n_src && is_own_object(r, in->src[0])) {
        lower_own_object_op(r, in, src, out);
        return true;
    }
    if (!ptx_object_serves_op(r->module, r->old, in))
        return false;
    const rf_tex_args old = ir_get_tex_args(in->src);
    const coverage formats = formats_served(facts_of(r, old.texture)),
                   samplers = samplers_served(facts_of(r, old.sampler));
    if (formats == NEVER || samplers == NEVER)
        return false;
    sample s = {r->b, in, ir_get_tex_args(src), ir_binding_of(r->module, r->old, old.texture)->kind};
    sample_either_way(&s, src, RF_NONE, formats != ALWAYS || samplers != ALWAYS, out);
    return true;
}

static bool makes_handle(const ir_inst *in)
{
    return in->type == RF_HANDLE;
}

void ptx_lower_textures(ir_module *module, const binding_facts *facts)
{
    if (!ir_module_has(module, makes_handle))
        return;
    ir_rewrite_module(module, lower, (void *)facts);
    for (uint32_t i = 0; i < module->bindings.count; i++)
        module->bindings.at[i].cuda_object = false;
}

/* ---- The instruction ---- */

void ptx_emit_sample(const gpu_kernel *k, const ir_inst *in, const LLVMValueRef *src, LLVMValueRef out[4])
{
    const llvm_unit *u = k->u;
    const rf_kind_info *kind = rf_kind_describe((rf_kind)IR_ATTR(in, component));
    const unsigned coordinates = kind->is_cube ? 3 : kind->dimensions;
    const char *shape = kind->is_cube ? "cube" : rf_sprintf(u->job, "%ud", coordinates);
    const char *name = rf_sprintf(u->job, "llvm.nvvm.tex.unified.%s%s.%s.v4f32.f32", shape, src[1] ? ".array" : "",
                                  in->n_src == 2 + coordinates + 1 ? "level" : "grad");
    LLVMValueRef args[IR_TEX_OPERANDS];
    unsigned count = 0;
    for (uint32_t i = 0; i < in->n_src; i++)
        if (src[i])
            args[count++] = src[i];
    LLVMValueRef texel = llvm_intrinsic(u, name, NULL, 0, args, count);
    for (unsigned i = 0; i < 4; i++)
        out[i] = llvm.BuildExtractValue(u->builder, texel, i, "");
}
