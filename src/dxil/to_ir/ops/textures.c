/* The ops on textures and typed buffers. DXIL gives each op all the operands that any dimension needs; the IR takes
 * those of the binding's dimension. */
#include "dxil/to_ir/lowering.h"

static bool is_zero(const lowering *l, rf_val val)
{
    uint64_t bits = 0;
    return !val || (lower_is_constant(l, val, &bits) && !bits);
}

/* Fills in the coordinates and the layer from the `available` arguments that start at `first`. */
static rf_tex_args locate(lowering *l, const dxil_inst *in, const lower_resource *texture, uint32_t first,
                          uint32_t available)
{
    const rf_kind_info *kind = rf_kind_describe(texture->binding->kind);
    const uint32_t count = kind->is_cube ? 3 : kind->dimensions;
    rf_tex_args args = {.texture = texture->handle};
    for (uint32_t i = 0; i < count && i < available; i++)
        args.coord[i] = lower_arg(l, in, first + i);
    if (kind->is_array && count < available)
        args.layer = lower_arg(l, in, first + count);
    return args;
}

static void add_offsets(lowering *l, const dxil_inst *in, rf_kind kind, uint32_t first, rf_tex_args *args)
{
    const rf_kind_info *shape = rf_kind_describe(kind);
    const uint32_t count = shape->is_cube ? 0 : RF_MIN(shape->dimensions, in->count - first);
    bool any = false;
    for (uint32_t i = 0; i < count; i++)
        any |= !is_zero(l, lower_optional(l, in, first + i));
    for (uint32_t i = 0; any && i < count; i++) {
        rf_val offset = lower_optional(l, in, first + i);
        args->offset[i] = offset ? offset : rf_u32(l->b, 0);
    }
}

static rf_val read_texels(lowering *l, const dxil_inst *in, rf_op op, const rf_tex_args *args, uint32_t access,
                          uint32_t component)
{
    rf_val first = rf_build(
        l->b, op, &args->texture, IR_TEX_OPERANDS, NULL, 0,
        RF_WITH(.type = l->stored[in->overload], .access = access | lower_sparse(l, in), .component = component));
    return lower_loaded(l, in, first, 4);
}

/* ---- Loads, stores and atomics ---- */

rf_val lower_typed_load(lowering *l, const dxil_inst *in, const lower_resource *resource)
{
    rf_tex_args args = locate(l, in, resource, 1, 1);
    return read_texels(l, in, RF_OP_tex_load, &args, resource->access, 0);
}

LOWER_OP(load_texture)
{
    const lower_resource texture = lower_resource_arg(l, in, 0);
    const rf_kind kind = texture.binding->kind;
    rf_tex_args args = locate(l, in, &texture, 2, 3);
    if (texture.binding->reg_class == RF_CLASS_SRV || rf_kind_describe(kind)->is_multisampled) {
        rf_val level = lower_optional(l, in, 1);
        args.level = level ? level : rf_u32(l->b, 0);
    }
    add_offsets(l, in, kind, 5, &args);
    return read_texels(l, in, RF_OP_tex_load, &args, texture.access, 0);
}

void lower_typed_store(lowering *l, const dxil_inst *in, const lower_resource *resource, uint32_t first_value)
{
    rf_tex_args args = locate(l, in, resource, 1, first_value - 1);
    for (uint32_t i = 0; i < 4; i++)
        args.value[i] =
            lower_to_stored(l, in->overload, lower_arg(l, in, first_value + i), resource->binding->is_signed);
    if (rf_kind_describe(resource->binding->kind)->is_multisampled)
        args.level = in->sub == DXIL_OP_TextureStoreSample ? lower_arg(l, in, in->count - 1) : rf_u32(l->b, 0);
    rf_tex_store(l->b, &args, RF_WITH(.access = resource->access));
}

LOWER_OP(store_texture)
{
    const lower_resource texture = lower_resource_arg(l, in, 0);
    lower_typed_store(l, in, &texture, 4);
    return RF_NONE;
}

rf_val lower_typed_atomic(lowering *l, const dxil_inst *in, const lower_resource *resource, uint32_t first_coord,
                          const rf_val value[2], rf_atomic_op op)
{
    rf_tex_args args = locate(l, in, resource, first_coord, 3);
    args.value[0] = value[0];
    args.value[1] = value[1];
    return rf_tex_atomic(l->b, &args, RF_WITH(.atomic = op, .access = resource->access));
}

LOWER_OP(sample_position)
{
    rf_tex_args args = {.texture = lower_resource_arg(l, in, 0).handle};
    args.level = lower_arg(l, in, 1);
    return lower_results(l, in, rf_tex_sample_position(l->b, &args, NULL), 2);
}

/* ---- Sampling ---- */

/* What follows the offsets, in the order of the arguments. */
enum { CHANNEL = 1, REFERENCE = 2, BIAS = 4, LEVEL = 8, GRADIENTS = 16, CLAMP = 32, LEVEL_ZERO = 64 };

/* what: the IR op. how: its further arguments. */
LOWER_OP(sample)
{
    enum { COORDS = 2, OFFSETS = 6 };
    const lower_resource texture = lower_resource_arg(l, in, 0);
    const rf_kind kind = texture.binding->kind;
    rf_tex_args args = locate(l, in, &texture, COORDS, OFFSETS - COORDS);
    args.sampler = lower_resource_arg(l, in, 1).handle;
    add_offsets(l, in, kind, OFFSETS, &args);

    uint32_t next = OFFSETS + (rule->what == RF_OP_tex_sample ? 3 : 2);
    const uint32_t channel = rule->how & CHANNEL ? lower_immediate(l, in, next++, 4) : 0;
    if (rule->how & REFERENCE)
        args.reference = lower_arg(l, in, next++);
    if (rule->how & BIAS)
        args.bias = lower_arg(l, in, next++);
    if (rule->how & (LEVEL | LEVEL_ZERO))
        args.level = rule->how & LEVEL ? lower_arg(l, in, next) : rf_imm(l->b, RF_F32, 0);
    for (uint32_t i = 0; rule->how & GRADIENTS && i < 3 && args.coord[i]; i++) {
        args.ddx[i] = lower_arg(l, in, next + i);
        args.ddy[i] = lower_arg(l, in, next + 3 + i);
    }
    /* A clamp of zero changes nothing: every level of detail up to zero magnifies the top mip. */
    rf_val clamp = rule->how & CLAMP ? lower_optional(l, in, in->count - 1) : RF_NONE;
    args.min_lod = is_zero(l, clamp) ? RF_NONE : clamp;
    return read_texels(l, in, (rf_op)rule->what, &args, 0, channel);
}

LOWER_OP(calculate_lod)
{
    const lower_resource texture = lower_resource_arg(l, in, 0);
    rf_tex_args args = locate(l, in, &texture, 2, 3);
    args.sampler = lower_resource_arg(l, in, 1).handle;
    args.layer = RF_NONE;
    rf_val clamped = rf_tex_lod(l->b, &args, RF_WITH(.clamped = true)), unclamped = rf_tex_lod(l->b, &args, NULL);
    return rf_select(l->b, lower_arg(l, in, 5), clamped, unclamped);
}

/* how: its further arguments. The derivatives are ops of their own, since helper lanes take part in those but write
 * nothing. */
LOWER_OP(write_feedback)
{
    enum { COORDS = 3, FURTHER = 7 };
    rf_builder *b = l->b;
    const rf_val zero = rf_imm(b, RF_F32, 0);
    ir_feedback op = {.map = lower_resource_arg(l, in, 0).handle};
    const lower_resource texture = lower_resource_arg(l, in, 1);
    op.texture = texture.handle;
    op.sampler = lower_resource_arg(l, in, 2).handle;
    op.layer = rf_kind_describe(texture.binding->kind)->is_array ? lower_arg(l, in, COORDS + 2) : zero;
    op.lod = rule->how & (BIAS | LEVEL) ? lower_arg(l, in, FURTHER) : zero;
    const rf_val clamp = rule->how & CLAMP ? lower_optional(l, in, in->count - 1) : RF_NONE;
    op.min_lod = clamp ? clamp : zero;
    for (uint32_t i = 0; i < 2; i++) {
        op.coord[i] = lower_arg(l, in, COORDS + i);
        if (rule->how & GRADIENTS) {
            op.ddx[i] = lower_arg(l, in, FURTHER + i);
            op.ddy[i] = lower_arg(l, in, FURTHER + 3 + i);
        } else if (!(rule->how & LEVEL)) {
            op.ddx[i] = rf_derivative(b, op.coord[i], RF_WITH(.axis = RF_AXIS_X, .coarse = true));
            op.ddy[i] = rf_derivative(b, op.coord[i], RF_WITH(.axis = RF_AXIS_Y, .coarse = true));
        }
    }
    const uint32_t count = op.ddx[0] ? IR_FEEDBACK_WITH_GRADIENTS : IR_FEEDBACK_WITH_LEVEL;
    return rf_build(b, RF_OP_write_feedback, &op.map, count, NULL, 0, NULL);
}

const lower_rule lower_texture_rules[DXIL_OP_COUNT] = {
    [DXIL_OP_TextureLoad] = {load_texture},
    [DXIL_OP_TextureStore] = {store_texture},
    [DXIL_OP_TextureStoreSample] = {store_texture},
    [DXIL_OP_Texture2DMSGetSamplePosition] = {sample_position},
    [DXIL_OP_Sample] = {sample, RF_OP_tex_sample, CLAMP},
    [DXIL_OP_SampleBias] = {sample, RF_OP_tex_sample, BIAS | CLAMP},
    [DXIL_OP_SampleLevel] = {sample, RF_OP_tex_sample, LEVEL},
    [DXIL_OP_SampleGrad] = {sample, RF_OP_tex_sample, GRADIENTS | CLAMP},
    [DXIL_OP_SampleCmp] = {sample, RF_OP_tex_sample, REFERENCE | CLAMP},
    [DXIL_OP_SampleCmpBias] = {sample, RF_OP_tex_sample, REFERENCE | BIAS | CLAMP},
    [DXIL_OP_SampleCmpLevel] = {sample, RF_OP_tex_sample, REFERENCE | LEVEL},
    [DXIL_OP_SampleCmpLevelZero] = {sample, RF_OP_tex_sample, REFERENCE | LEVEL_ZERO},
    [DXIL_OP_SampleCmpGrad] = {sample, RF_OP_tex_sample, REFERENCE | GRADIENTS | CLAMP},
    [DXIL_OP_TextureGather] = {sample, RF_OP_tex_gather, CHANNEL},
    [DXIL_OP_TextureGatherCmp] = {sample, RF_OP_tex_gather, CHANNEL | REFERENCE},
    [DXIL_OP_TextureGatherRaw] = {sample, RF_OP_tex_gather_raw},
    [DXIL_OP_CalculateLOD] = {calculate_lod},
    [DXIL_OP_WriteSamplerFeedback] = {write_feedback, .how = CLAMP},
    [DXIL_OP_WriteSamplerFeedbackBias] = {write_feedback, .how = BIAS | CLAMP},
    [DXIL_OP_WriteSamplerFeedbackLevel] = {write_feedback, .how = LEVEL},
    [DXIL_OP_WriteSamplerFeedbackGrad] = {write_feedback, .how = GRADIENTS | CLAMP},
};
