/* The pass that gives samples and gathers to texture objects. */
#include "targets/ptx/textures.h"

#include "passes/derivatives.h"
#include "passes/linear/textures/texels.h"
#include "passes/sampling/footprint.h"

typedef struct sample {
    rf_builder *b;
    const ir_inst *in;
    rf_tex_args args;
    rf_kind kind;
    bool own;         /* the object is the program's */
    bool has_offset;  /* that may not be 0 */
    bool anisotropic; /* if the sampler is */
} sample;

/* ---- Descriptors ---- */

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

static rf_val view_word(const sample *s, size_t offset, rf_type type)
{
    return descriptor_field(s->b, s->args.texture, offset, type);
}

/* It is a constant where the facts have the sampler. */
static rf_val state_word(const sample *s, size_t offset)
{
    return rf_sampler_word(s->b, s->args.sampler, RF_WITH(.type = RF_I32, .index = (uint32_t)offset));
}

#define VIEW_AT(field) offsetof(rf_view_descriptor, field)
#define STATE_AT(field) offsetof(rf_sampler_descriptor, field)

static rf_val find_object(const sample *s)
{
    rf_builder *b = s->b;
    const ptx_object_use use = s->in->op == RF_OP_tex_gather ? PTX_GATHERS : PTX_FILTERS;
    rf_val table = view_word(s, VIEW_AT(hardware[PTX_VIEW_OBJECTS]), RF_I64);
    rf_val slot = descriptor_field(b, s->args.sampler, STATE_AT(hardware) + use * sizeof(uint64_t), RF_I32);
    rf_val of_kind = INT_OP(b, ieq, view_word(s, VIEW_AT(kind), RF_I32), s->kind);
    rf_val exists = rf_iand(b, of_kind, INT_OP(b, ine, table, 0));
    if (s->anisotropic)
        exists = rf_iand(b, exists, INT_OP(b, ult, state_word(s, STATE_AT(max_anisotropy)), 2));
    return load(b, table, INT_OP(b, imul, slot, sizeof(uint64_t)), exists, RF_I64);
}

/* ---- Operands ---- */

static rf_val top_size(const sample *s, unsigned axis)
{
    return view_word(s, VIEW_AT(width) + axis * sizeof(uint32_t), RF_I32);
}

static rf_val to_coordinate(const sample *s, rf_val texels, unsigned axis)
{
    rf_val step = FLOAT_ROP(s->b, fdiv, 1, rf_i2f(s->b, RF_F32, top_size(s, axis)));
    return rf_fmul(s->b, rf_i2f(s->b, RF_F32, texels), step);
}

static rf_val nearest_layer(const sample *s)
{
    return rf_f2u(s->b, RF_I32, rf_fround(s->b, s->args.layer));
}

/* CUDA does not say what a layer past the end gives. */
static rf_val layer_in_view(const sample *s)
{
    rf_builder *b = s->b;
    rf_val layers = view_word(s, VIEW_AT(layers), RF_I32);
    rf_val last = INT_OP(b, isub, INT_OP(b, udiv, layers, rf_kind_describe(s->kind)->is_cube ? 6 : 1), 1);
    return rf_umin(b, nearest_layer(s), last);
}

/* The generated sampler's own level, after every bias and clamp. An object blends mips, and so takes one alone only at
 * a whole level. */
static rf_val level_in_object(const sample *s)
{
    rf_builder *b = s->b;
    rf_tex_args query = s->args;
    query.offset[0] = query.offset[1] = query.offset[2] = RF_NONE;
    rf_val level = rf_tex_lod(b, &query, RF_WITH(.clamped = true));
    rf_val nearest = rf_ffloor(b, FLOAT_OP(b, fadd, level, 0.5));
    level = rf_select(b, INT_OP(b, ieq, state_word(s, STATE_AT(mip_filter)), RF_FILTER_LINEAR), level, nearest);
    return rf_fadd(b, level, view_word(s, VIEW_AT(hardware[PTX_VIEW_SHAPE]) + sizeof(uint32_t), RF_F32));
}

/* The corner that a gather's four texels share, from which no rounding can lead to others. */
static rf_val gather_coordinate(const sample *s, unsigned axis)
{
    rf_builder *b = s->b;
    const axis_mode mode = axis_decode_mode(b, state_word(s, STATE_AT(address) + axis * sizeof(uint32_t)));
    rf_val size = top_size(s, axis);
    rf_val fixed = axis_fixed_position(b, &mode, s->args.coord[axis], size, imm_bool(b, true), false);
    rf_val first = texel_add_offset(b, INT_OP(b, ishr, fixed, WEIGHT_BITS), s->args.offset[axis], 6);
    return to_coordinate(s, INT_OP(b, iadd, first, 1), axis);
}

/* ---- Ops ---- */

static rf_val sample_object(const sample *s, rf_val object, rf_val layer, const rf_tex_args *a)
{
    const rf_val all[] = {a->coord[0], a->coord[1], a->coord[2], a->level,  a->ddx[0],
                          a->ddx[1],   a->ddx[2],   a->ddy[0],   a->ddy[1], a->ddy[2]};
    rf_val operands[RF_COUNT(all)];
    uint32_t count = 0;
    for (size_t i = 0; i < RF_COUNT(all); i++)
        if (all[i])
            operands[count++] = all[i];
    return rf_object_sample(s->b, object, layer, operands, count, RF_WITH(.component = s->kind));
}

static rf_val sample_view(const sample *s, rf_val object)
{
    rf_builder *b = s->b;
    rf_tex_args at = {.level = level_in_object(s)};
    for (unsigned axis = 0; axis < 3; axis++) {
        at.coord[axis] = s->args.coord[axis];
        if (!s->has_offset || !s->args.offset[axis])
            continue;
        rf_val texels = texel_add_offset(b, rf_u32(b, 0), s->args.offset[axis], 4);
        at.coord[axis] = rf_fadd(b, at.coord[axis], to_coordinate(s, texels, axis));
    }
    return sample_object(s, object, s->args.layer ? layer_in_view(s) : RF_NONE, &at);
}

static rf_val gather_view(const sample *s, rf_val object)
{
    rf_val x = gather_coordinate(s, 0);
    rf_val y = gather_coordinate(s, 1);
    return rf_object_gather(s->b, object, x, y, RF_WITH(.component = IR_ATTR(s->in, component)));
}

/* CUDA does not say what a missing channel gives. */
static rf_val or_default(const sample *s, rf_val value, uint32_t channel)
{
    if (s->own || !channel)
        return value;
    rf_val present = INT_ROP(s->b, ult, channel, view_word(s, VIEW_AT(hardware[PTX_VIEW_SHAPE]), RF_I32));
    return rf_select(s->b, present, value, rf_f32(s->b, channel == 3));
}

static void ask_object(const sample *s, rf_val object, rf_val out[4])
{
    const bool gathers = s->in->op == RF_OP_tex_gather;
    rf_val first;
    if (s->own)
        first = sample_object(s, object, s->args.layer ? nearest_layer(s) : RF_NONE, &s->args);
    else
        first = gathers ? gather_view(s, object) : sample_view(s, object);
    for (uint32_t i = 0; i < 4; i++) {
        rf_val value = or_default(s, first + i, gathers ? IR_ATTR(s->in, component) : i);
        out[i] = texel_result(s->b, (rf_type)s->in->type, bits_of(s->b, value));
    }
}

/* Where the object is 0, the op is done on `fallback`, or without one it gives zeros. */
static void ask_either_way(const sample *s, rf_val object, const rf_val *fallback, rf_val out[4])
{
    rf_builder *b = s->b;
    rf_val values[4];
    rf_label done = rf_block(b);
    rf_if(b, INT_OP(b, ine, object, 0));
    ask_object(s, object, values);
    rf_break(b, done, values, 4);
    rf_end(b, NULL);
    rf_val generated = fallback ? ir_build_like(b, s->in, fallback) : RF_NONE;
    for (uint32_t i = 0; i < 4; i++)
        values[i] = generated ? generated + i : rf_imm(b, (rf_type)s->in->type, 0);
    rf_break(b, done, values, 4);
    rf_end(b, out);
}

/* Gradients are taken here, before the lanes of a quad can part. */
static sample begin_sample(const ir_rewrite *r, const ir_inst *in, const rf_val *src)
{
    sample s = {r->b, in, ir_get_tex_args(src), ir_binding_of(r->module, r->old, in->src[0])->kind};
    s.has_offset = ptx_has_offset(r->old, in);
    s.anisotropic = ptx_heeds_anisotropy(r->module, r->old, in);
    if (ir_needs_quad(in))
        pass_take_gradients(r->b, &s.args);
    return s;
}

/* ---- A program's own objects ---- */

static bool is_own_object(const ir_rewrite *r, rf_val value)
{
    return r->old->insts[value].type == RF_HANDLE && ir_binding_of(r->module, r->old, value)->cuda_object;
}

/* Nothing that needs the texture's size or the sampler's state. */
static bool is_plain_sample(const ir_function *fn, const ir_inst *in)
{
    if (in->op != RF_OP_tex_sample || (in->type != RF_F32 && in->type != RF_F16) ||
        IR_ATTR(in, access) & RF_ACCESS_SPARSE)
        return false;
    const rf_tex_args args = ir_get_tex_args(in->src);
    return !ptx_has_offset(fn, in) && !args.bias && !args.min_lod && !args.reference;
}

static void lower_own_object_op(const ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    const ir_inst *handle = &r->old->insts[in->src[0]];
    if (handle->op != RF_OP_handle_from_bits)
        rf_fail(r->module->job, RF_ERR_UNSUPPORTED,
                "function %s: '%s' is for CUDA texture objects, which come from handle_from_bits", r->old->desc.name,
                ir_binding_of(r->module, r->old, in->src[0])->name);
    rf_val object = r->map[handle->src[0]];
    if (in->op == RF_OP_handle_to_bits) {
        *out = object;
        return;
    }
    if (!is_plain_sample(r->old, in))
        rf_fail(r->module->job, RF_ERR_UNSUPPORTED,
                "function %s: this %s cannot be done with a CUDA texture object, which has only samples of floats "
                "with no offset, bias, clamp or comparison",
                r->old->desc.name, ir_ops[in->op].name);
    sample s = begin_sample(r, in, src);
    s.own = true;
    ask_either_way(&s, object, NULL, out);
}

/* ---- The pass ---- */

static bool lower(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    if (in->n_src && is_own_object(r, in->src[0])) {
        lower_own_object_op(r, in, src, out);
        return true;
    }
    const ptx_coverage coverage = ptx_objects_cover(r->module, r->old, in, r->context);
    if (coverage == PTX_NEVER)
        return false;
    const sample s = begin_sample(r, in, src);
    const union {
        rf_tex_args args;
        rf_val list[IR_TEX_OPERANDS];
    } fallback = {s.args};
    ask_either_way(&s, find_object(&s), coverage == PTX_ALWAYS ? NULL : fallback.list, out);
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
    module->free_gradients = true;
    ir_rewrite_module(module, lower, (void *)facts);
    for (uint32_t i = 0; i < module->bindings.count; i++)
        module->bindings.at[i].cuda_object = false;
}
