/* Which texture ops become image instructions, and the arithmetic that the instructions leave to the shader. */
#include "passes/derivatives.h"
#include "passes/linear/resources.h"
#include "passes/linear/textures/cubes.h"
#include "targets/amdgcn/amdgcn.h"
#include "texel/format.h"

#include <string.h>

/* ---- What an op needs ---- */

/* The queries that stay in IR read no texel. image_get_lod would need whole-quad mode, which a kernel lacks. */
static bool is_image_op(rf_op op, rf_kind kind)
{
    const rf_kind_info *info = rf_kind_describe(kind);
    if (!info->is_texture || op == RF_OP_tex_lod || op == RF_OP_tex_sample_position)
        return false;
    return !(op == RF_OP_tex_size && info->is_multisampled);
}

/* `type` is that of the op's texels. */
static bool has_instruction(rf_op op, rf_kind kind, rf_type type, const rf_tex_args *args)
{
    if (ir_bits(type) < 16)
        return false;
    switch (op) {
    case RF_OP_tex_gather_raw: return false;
    case RF_OP_tex_sample: return !(args->level && args->min_lod);
    case RF_OP_tex_atomic: return ir_bits(type) >= 32 && (!args->level || rf_kind_describe(kind)->is_multisampled);
    default: return true;
    }
}

static rf_type texel_type(const texture_op *op)
{
    return op->args.value[0] ? rf_type_of(op->texture.b, op->args.value[0]) : op->type;
}

static bool fits_instruction(const texture_op *op)
{
    const rf_kind kind = op->texture.binding->kind;
    return is_image_op(op->op, kind) && has_instruction(op->op, kind, texel_type(op), &op->args);
}

/* No image has texels of three words, and none encodes sRGB, shared exponents or depth with stencil. A UAV's loads go
 * the way of its stores, which keeps them in order. An atomic on a texel of another size must do nothing. */
static bool suits_format(const texture_op *op, const rf_format_info *format)
{
    if (format->bytes == 12)
        return false;
    if (op->op == RF_OP_tex_atomic)
        return format->bytes == ir_bytes(op->type);
    const bool stores = format->encoding != RF_ENCODING_SRGB && !strchr(format->channels, 'X');
    return stores || op->op == RF_OP_tex_size || op->texture.binding->reg_class != RF_CLASS_UAV;
}

/* ---- What is bound ---- */

/* Sets of formats, as in binding_facts. */
typedef struct format_sets {
    uint64_t suited[2];    /* those that may occur, and that the instruction can do */
    uint64_t left_over[2]; /* those of which some view may need the generated code */
    bool all_suit;
} format_sets;

static format_sets sort_formats(const texture_op *op)
{
    const binding_facts *facts = op->texture.facts;
    const bool any_format = !facts->formats[0] && !facts->formats[1];
    format_sets sets = {.all_suit = true};
    for (unsigned f = 0; f < RF_FORMAT_LIMIT; f++) {
        const rf_format_info *format = rf_format_describe((rf_format)f);
        const uint64_t bit = (uint64_t)1 << f % 64;
        if (!format || format->is_compressed || !(any_format || facts->formats[f / 64] & bit))
            continue;
        const bool suits = suits_format(op, format);
        sets.suited[f / 64] |= suits ? bit : 0;
        sets.left_over[f / 64] |= suits && facts->image_formats[f / 64] & bit ? 0 : bit;
        sets.all_suit &= suits || format->bytes == 12; /* has_image tells those apart */
    }
    return sets;
}

static rf_val has_image(const descriptor *view)
{
    return INT_OP(view->b, ine, VIEW_FIELD(view, hardware[AMDGCN_VIEW_IMAGE]), 0);
}

static rf_val has_format_in(const descriptor *view, const uint64_t set[2])
{
    rf_builder *b = view->b;
    rf_val format = VIEW_FIELD(view, format);
    rf_val low = rf_imm(b, RF_I64, set[0]), high = rf_imm(b, RF_I64, set[1]);
    rf_val half = rf_select(b, INT_OP(b, ult, format, 64), low, high);
    rf_val bit = rf_u2u(b, RF_I64, INT_OP(b, iand, format, 63));
    return INT_OP(b, ine, INT_OP(b, iand, rf_ushr(b, half, bit), 1), 0);
}

static rf_val view_is_served(const descriptor *view, const format_sets *sets)
{
    rf_builder *b = view->b;
    const bool some = sets->suited[0] || sets->suited[1], others = sets->left_over[0] || sets->left_over[1];
    if (!some || !others)
        return imm_bool(b, some);
    rf_val served = has_image(view);
    return sets->all_suit ? served : rf_iand(b, served, has_format_in(view, sets->suited));
}

/* Any other border colour is in a table whose address only a graphics driver can set. The descriptor's last two bits
 * are the sampler_border. */
static rf_val sampler_is_served(const descriptor *sampler)
{
    rf_builder *b = sampler->b;
    if (sampler->facts->plain_borders || sampler->facts->one_sampler)
        return imm_bool(b, sampler->facts->plain_borders);
    rf_val last_word = sampler_word(sampler, sizeof(rf_sampler_descriptor) - sizeof(uint32_t), RF_I32);
    return INT_OP(b, ine, INT_OP(b, ushr, last_word, 30), SAMPLER_BORDER_OTHER);
}

/* ---- The three ways to choose ---- */

/* For the device, whose textures have one copy that both ways can reach. It has no image with samples. */
static rf_val serves_on_device(texture_op *op)
{
    rf_builder *b = op->texture.b;
    if (!fits_instruction(op) || rf_kind_describe(op->texture.binding->kind)->is_multisampled)
        return imm_bool(b, false);
    const format_sets sets = sort_formats(op);
    const rf_val by_view = view_is_served(&op->texture, &sets);
    const rf_val by_sampler = op->args.sampler ? sampler_is_served(&op->sampler) : imm_bool(b, true);
    /* So one odd texture in a heap does not bring the code for all the heap's formats. */
    if (known_to_be(b, by_sampler, true)) {
        binding_facts *narrowed = rf_memdup(ir_builder_module(b)->job, op->texture.facts, sizeof *narrowed);
        memcpy(narrowed->formats, sets.left_over, sizeof narrowed->formats);
        op->texture.facts = narrowed;
    }
    return rf_iand(b, by_view, by_sampler);
}

/* For a program that supplies an image for every texture. */
static rf_val serves_always(texture_op *op)
{
    return imm_bool(op->texture.b, fits_instruction(op));
}

/* For one that must supply linear memory too, so that an image is a second copy, which may only be read. */
static rf_val serves_reads(texture_op *op)
{
    if (!fits_instruction(op) || op->texture.binding->reg_class != RF_CLASS_SRV)
        return imm_bool(op->texture.b, false);
    return has_image(&op->texture);
}

/* ---- Operands ---- */

/* The hardware takes a cube's gradients on the face. They stand in for the first two of the direction's. */
static void project_gradients(rf_builder *b, rf_tex_args *args)
{
    const rf_tex_args given = *args;
    cube_project_change(b, given.coord, given.ddx, args->ddx);
    cube_project_change(b, given.coord, given.ddy, args->ddy);
    args->ddx[2] = args->ddy[2] = rf_f32(b, 0);
}

static rf_val signed_low_bits(rf_builder *b, rf_val x, unsigned bits)
{
    return INT_OP(b, ishr, INT_OP(b, ishl, x, 32 - bits), 32 - bits);
}

/* Only a gather's offsets have all the six bits of the instruction's fields, and a load has no such operand. */
static void apply_offsets(rf_builder *b, rf_tex_args *args, rf_op op)
{
    for (unsigned i = 0; i < 3 && op != RF_OP_tex_gather; i++) {
        if (args->offset[i])
            args->offset[i] = signed_low_bits(b, args->offset[i], 4);
        if (args->offset[i] && !args->sampler) {
            args->coord[i] = rf_iadd(b, args->coord[i], args->offset[i]);
            args->offset[i] = RF_NONE;
        }
    }
}

static void prepare(texture_op *op)
{
    rf_builder *b = op->texture.b;
    rf_tex_args *args = &op->args;
    /* Without whole-quad mode every sample has gradients or a level, and no form has both gradients and a bias. */
    pass_scale_gradients_by_bias(b, args);
    if (args->ddx[0] && rf_kind_describe(op->texture.binding->kind)->is_cube)
        project_gradients(b, args);
    apply_offsets(b, args, op->op);
    /* The hardware would truncate it; and a cube's shares an operand with the face, so it may not be negative. */
    if (args->sampler && args->layer)
        args->layer = FLOAT_OP(b, fmax, rf_fround(b, args->layer), 0);
}

/* ---- The module ---- */

amdgcn_textures amdgcn_choose_textures(const ir_module *module, const amdgcn_options *options)
{
    if (!options->chip->images || options->textures != AMDGCN_IMAGES)
        return options->chip->images ? options->textures : AMDGCN_LINEAR;
    bool all = true, any = false, reads = false;
    for (const ir_function *fn = module->functions.at; fn < module->functions.at + module->functions.count; fn++)
        for (const ir_inst *in = fn->insts; in < fn->insts + fn->n_insts; in++) {
            if (!ir_is(in, IR_TEXTURE))
                continue;
            const rf_tex_args args = ir_get_tex_args(in->src);
            const rf_binding_info *binding = ir_binding_of(module, fn, args.texture);
            if (!is_image_op((rf_op)in->op, binding->kind))
                continue;
            const rf_type type = (rf_type)(args.value[0] ? fn->insts[args.value[0]].type : in->type);
            const bool fits = has_instruction((rf_op)in->op, binding->kind, type, &args);
            any = true;
            all &= fits;
            reads |= fits && binding->reg_class == RF_CLASS_SRV;
        }
    if (any && all)
        return AMDGCN_IMAGES;
    return reads ? AMDGCN_OPTIONAL_IMAGES : AMDGCN_LINEAR;
}

const pass_texture_hardware *amdgcn_texture_hardware(amdgcn_textures textures)
{
    static const pass_texture_hardware ways[] = {
        [AMDGCN_DEVICE_IMAGES] = {serves_on_device, prepare, .padded = true},
        [AMDGCN_IMAGES] = {serves_always, prepare},
        [AMDGCN_OPTIONAL_IMAGES] = {serves_reads, prepare},
    };
    return textures == AMDGCN_LINEAR ? NULL : &ways[textures];
}
