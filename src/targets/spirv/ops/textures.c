/* Textures and typed buffers. */
#include "targets/spirv/writer.h"

#include "base/number.h"
#include "texel/format.h"

enum { SAMPLE_OFFSET_BITS = 4, GATHER_OFFSET_BITS = 6 };

/* An image instruction on its way: the fixed operands, then a mask, then the optional ones in the order of its bits. */
typedef struct image_op {
    rf_tex_args args;
    const spirv_binding *binding;
    rf_kind kind;
    const rf_kind_info *shape;
    uint32_t dimensions, access;
    uint32_t operands[14], count, mask_at;
} image_op;

static void begin_image_op(spirv_writer *w, const ir_inst *in, image_op *op)
{
    op->args = ir_get_tex_args(in->src);
    op->binding = spirv_binding_of(w, op->args.texture);
    const rf_binding_info *info = op->binding->resource.binding;
    op->kind = info->kind;
    op->shape = rf_kind_describe(info->kind);
    op->dimensions = op->shape->is_cube && op->args.sampler ? 3 : op->shape->dimensions;
    op->access = IR_ATTR(in, access) | (info->rasterizer_ordered ? RF_ACCESS_COHERENT : 0);
    op->count = in->type != RF_VOID; /* room for the result's type */
    op->mask_at = 0;
    if (op->shape->is_cube && !op->args.sampler && in->op != RF_OP_tex_size)
        spirv_refuse(w, "Vulkan cannot address the texels of a cube without a sampler");
}

static void add_operand(image_op *op, SpvId id)
{
    op->operands[op->count++] = id;
}

static void add_optional(image_op *op, uint32_t mask, SpvId id)
{
    if (!op->mask_at)
        op->operands[op->mask_at = op->count++] = 0;
    op->operands[op->mask_at] |= mask;
    if (id)
        add_operand(op, id);
}

static bool is_uav(const image_op *op)
{
    return op->binding->resource.binding->reg_class == RF_CLASS_UAV;
}

static SpvId sign_extend(spirv_writer *w, rf_val offset, uint32_t bits)
{
    uint64_t value = 0;
    if (!offset || ir_get_constant(w->fn, offset, &value))
        return spirv_u32(w, (uint32_t)rf_sign_extend(value, bits));
    return SPV_OP(w, BitFieldSExtract, w->u32, spirv_value(w, offset), spirv_u32(w, 0), spirv_u32(w, bits));
}

static SpvId texel_coordinate(spirv_writer *w, const image_op *op)
{
    const rf_tex_args *args = &op->args;
    SpvId parts[4] = {0};
    uint32_t count = 0;
    for (; count < op->dimensions; count++) {
        parts[count] = spirv_value(w, args->coord[count]);
        uint64_t zero;
        rf_val offset = args->offset[count];
        if (offset && !(ir_get_constant(w->fn, offset, &zero) && !zero))
            parts[count] = SPV_OP(w, IAdd, w->u32, parts[count], spirv_value(w, offset));
    }
    if (op->binding->place.has_offsets) {
        SpvId size;
        SpvId moved = SPV_OP(w, IAdd, w->u32, parts[0], spirv_view_bounds(w, args->texture, &size));
        parts[0] =
            SPV_OP(w, Select, w->u32, SPV_OP(w, ULessThan, w->boolean, parts[0], size), moved, spirv_u32(w, INT32_MAX));
    }
    if (op->shape->is_array)
        parts[count++] = args->layer ? spirv_value(w, args->layer) : spirv_u32(w, 0);
    return spirv_compose(w, RF_I32, parts, count);
}

static SpvId level_or_zero(spirv_writer *w, const image_op *op)
{
    return op->args.level ? spirv_value(w, op->args.level) : spirv_u32(w, 0);
}

static bool has_mips(const image_op *op)
{
    return !is_uav(op) && op->kind != RF_KIND_TYPED_BUFFER && !op->shape->is_multisampled;
}

static void add_texel_operands(spirv_writer *w, image_op *op, bool write)
{
    if (has_mips(op))
        add_optional(op, SpvImageOperandsLodMask, level_or_zero(w, op));
    if (op->shape->is_multisampled)
        add_optional(op, SpvImageOperandsSampleMask, level_or_zero(w, op));
    if (is_uav(op))
        add_optional(op, spirv_texel_access(op->access, write),
                     op->access & RF_ACCESS_COHERENT ? spirv_u32(w, SpvScopeQueueFamily) : 0);
}

/* Runs an instruction that gives `lanes` channels, or its sparse form, which sets the op's fifth result. */
static SpvId read_image(spirv_writer *w, image_op *op, SpvOp plain, SpvOp sparse, uint32_t lanes)
{
    SpvId type = op->operands[0] = spirv_texel_vector_type(w, op->binding, lanes);
    SpvId texel;
    if (op->access & RF_ACCESS_SPARSE) {
        SPV_REQUIRE(w, SparseResidency);
        op->operands[0] = SPV_TYPE(w, Struct, w->u32, type);
        SpvId both = spirv_op(w, sparse, op->operands, op->count);
        w->ids[w->at + 4] =
            SPV_OP(w, ImageSparseTexelsResident, w->boolean, SPV_OP(w, CompositeExtract, w->u32, both, 0));
        texel = SPV_OP(w, CompositeExtract, type, both, 1);
    } else {
        texel = spirv_op(w, plain, op->operands, op->count);
    }
    if (!spirv_has_signed_texels(op->binding))
        return texel;
    return SPV_OP(w, Bitcast, spirv_vector_type(w, spirv_texel_type(op->binding), lanes), texel);
}

static void set_channels(spirv_writer *w, const image_op *op, SpvId texel, uint32_t lanes)
{
    rf_type stored = spirv_texel_type(op->binding);
    rf_type type = spirv_type_of(w, w->at);
    SpvId *results = w->ids + w->at;
    if (stored == RF_I64 && type == RF_I32) { /* DXC reads a 64-bit texel as two channels */
        SpvId whole = SPV_OP(w, CompositeExtract, spirv_type(w, RF_I64), texel, 0);
        spirv_set_results(w, SPV_OP(w, Bitcast, spirv_vector_type(w, RF_I32, 2), whole), RF_I32, 2);
        results[2] = spirv_u32(w, 0);
        results[3] = spirv_u32(w, 1);
        return;
    }
    for (uint32_t i = 0; i < lanes; i++) {
        if (lanes > 1 && !spirv_is_used(w, i))
            continue;
        SpvId channel = lanes > 1 ? SPV_OP(w, CompositeExtract, spirv_type(w, stored), texel, i) : texel;
        results[i] = spirv_resize(w, channel, stored, type, spirv_has_signed_texels(op->binding));
    }
    for (uint32_t i = lanes; i < 4; i++)
        results[i] = results[0];
}

void spirv_emit_texel_load(spirv_writer *w, const ir_inst *in)
{
    image_op op;
    begin_image_op(w, in, &op);
    add_operand(&op, spirv_descriptor(w, op.args.texture));
    add_operand(&op, texel_coordinate(w, &op));
    add_texel_operands(w, &op, false);
    SpvId texel = is_uav(&op) ? read_image(w, &op, SpvOpImageRead, SpvOpImageSparseRead, 4)
                              : read_image(w, &op, SpvOpImageFetch, SpvOpImageSparseFetch, 4);
    set_channels(w, &op, texel, 4);
}

static SpvId stored_channel(spirv_writer *w, const image_op *op, rf_val value)
{
    return spirv_resize(w, spirv_value(w, value), spirv_type_of(w, value), spirv_texel_type(op->binding),
                        spirv_has_signed_texels(op->binding));
}

static SpvId with_sign(spirv_writer *w, const image_op *op, SpvId x, uint32_t lanes)
{
    return spirv_has_signed_texels(op->binding) ? SPV_OP(w, Bitcast, spirv_texel_vector_type(w, op->binding, lanes), x)
                                                : x;
}

void spirv_emit_texel_store(spirv_writer *w, const ir_inst *in)
{
    image_op op;
    begin_image_op(w, in, &op);
    const rf_val *values = op.args.value;
    rf_type stored = spirv_texel_type(op.binding);
    SpvId channels[4];
    for (uint32_t i = 0; i < 4; i++)
        channels[i] = values[i] ? stored_channel(w, &op, values[i]) : spirv_constant(w, stored, 0);
    if (stored == RF_I64 && spirv_type_of(w, values[0]) == RF_I32 && values[1])
        channels[0] = SPV_OP(w, Bitcast, spirv_type(w, RF_I64), spirv_gather(w, values, 2));
    add_operand(&op, spirv_descriptor(w, op.args.texture));
    add_operand(&op, texel_coordinate(w, &op));
    add_operand(&op, with_sign(w, &op, spirv_compose(w, stored, channels, 4), 4));
    add_texel_operands(w, &op, true);
    spirv_put(w, &w->code, SpvOpImageWrite, op.operands, op.count);
}

void spirv_emit_texel_atomic(spirv_writer *w, const ir_inst *in)
{
    image_op op;
    begin_image_op(w, in, &op);
    rf_type stored = spirv_texel_type(op.binding);
    if (ir_bits((rf_type)in->type) != ir_bits(stored) ||
        (stored == RF_F32 && IR_ATTR(in, atomic) != RF_ATOMIC_EXCHANGE))
        spirv_refuse(w, "Vulkan has no such %s atomic on %s texels", rf_type_name((rf_type)in->type),
                     rf_type_name(stored));
    SpvId type = spirv_texel_vector_type(w, op.binding, 1);
    SpvId pointer = SPV_OP(w, ImageTexelPointer, spirv_pointer_type(w, SpvStorageClassImage, type),
                           spirv_descriptor_pointer(w, op.args.texture), texel_coordinate(w, &op),
                           op.shape->is_multisampled ? level_or_zero(w, &op) : spirv_u32(w, 0));
    spirv_mark_nonuniform(w, pointer, spirv_is_nonuniform(w, op.args.texture));
    SpvId value = with_sign(w, &op, stored_channel(w, &op, op.args.value[0]), 1);
    SpvId expected = op.args.value[1] ? with_sign(w, &op, stored_channel(w, &op, op.args.value[1]), 1) : 0;
    SpvId old = spirv_atomic_op(w, in, SpvStorageClassImage, type, pointer, value, expected);
    SpvId result_type = spirv_type(w, (rf_type)in->type);
    w->ids[w->at] = type == result_type ? old : SPV_OP(w, Bitcast, result_type, old);
}

/* ---- With a sampler ---- */

static void add_sampled_image(spirv_writer *w, image_op *op, bool with_layer)
{
    const rf_tex_args *args = &op->args;
    if (!has_mips(op))
        spirv_refuse(w, "Vulkan cannot sample a UAV");
    SpvId image = spirv_descriptor(w, args->texture);
    SpvId both = SPV_OP(w, SampledImage, SPV_TYPE(w, SampledImage, op->binding->type), image,
                        spirv_descriptor(w, args->sampler));
    add_operand(op, spirv_mark_nonuniform(
                        w, both, spirv_is_nonuniform(w, args->texture) || spirv_is_nonuniform(w, args->sampler)));
    SpvId parts[4] = {0};
    uint32_t count = 0;
    for (; count < op->dimensions; count++)
        parts[count] = spirv_value(w, args->coord[count]);
    if (with_layer && op->shape->is_array)
        parts[count++] = args->layer ? spirv_value(w, args->layer) : spirv_float(w, RF_F32, 0);
    add_operand(op, spirv_compose(w, RF_F32, parts, count));
}

static void add_offset(spirv_writer *w, image_op *op, uint32_t bits)
{
    bool constant = true;
    uint64_t values[3] = {0};
    for (uint32_t i = 0; i < op->dimensions; i++)
        constant &= !op->args.offset[i] || ir_get_constant(w->fn, op->args.offset[i], &values[i]);
    if (op->shape->is_cube || (constant && !(values[0] | values[1] | values[2])))
        return;
    uint32_t parts[4] = {spirv_signed_type(w, RF_I32, op->dimensions)};
    if (constant) {
        for (uint32_t i = 0; i < op->dimensions; i++)
            parts[1 + i] =
                SPV_CONSTANT(w, Constant, spirv_signed_type(w, RF_I32, 1), (uint32_t)rf_sign_extend(values[i], bits));
        add_optional(op, SpvImageOperandsConstOffsetMask,
                     op->dimensions > 1 ? spirv_intern(w, SpvOpConstantComposite, parts, 1 + op->dimensions)
                                        : parts[1]);
        return;
    }
    if (bits == SAMPLE_OFFSET_BITS)
        spirv_need_feature(w, RF_SPIRV_dynamic_offsets);
    SPV_REQUIRE(w, ImageGatherExtended);
    for (uint32_t i = 0; i < op->dimensions; i++)
        parts[1 + i] = sign_extend(w, op->args.offset[i], bits);
    add_optional(op, SpvImageOperandsOffsetMask,
                 SPV_OP(w, Bitcast, parts[0], spirv_compose(w, RF_I32, parts + 1, op->dimensions)));
}

void spirv_emit_sample(spirv_writer *w, const ir_inst *in)
{
    static const SpvOp ops[2][2][2] = {
        {{SpvOpImageSampleImplicitLod, SpvOpImageSparseSampleImplicitLod},
         {SpvOpImageSampleExplicitLod, SpvOpImageSparseSampleExplicitLod}},
        {{SpvOpImageSampleDrefImplicitLod, SpvOpImageSparseSampleDrefImplicitLod},
         {SpvOpImageSampleDrefExplicitLod, SpvOpImageSparseSampleDrefExplicitLod}},
    };
    image_op op;
    begin_image_op(w, in, &op);
    const rf_tex_args *args = &op.args;
    add_sampled_image(w, &op, true);
    if (args->reference)
        add_operand(&op, spirv_value(w, args->reference));
    bool is_explicit = args->level || args->ddx[0];
    if (args->level) {
        SpvId level = spirv_value(w, args->level);
        if (args->min_lod)
            level = SPV_GLSL(w, NMax, w->f32, level, spirv_value(w, args->min_lod));
        add_optional(&op, SpvImageOperandsLodMask, level);
    } else if (is_explicit) {
        add_optional(&op, SpvImageOperandsGradMask, spirv_gather(w, args->ddx, op.dimensions));
        add_operand(&op, spirv_gather(w, args->ddy, op.dimensions));
    } else {
        spirv_use_derivatives(w);
        if (args->bias)
            add_optional(&op, SpvImageOperandsBiasMask, spirv_value(w, args->bias));
    }
    add_offset(w, &op, SAMPLE_OFFSET_BITS);
    if (args->min_lod && !args->level) {
        SPV_REQUIRE(w, MinLod);
        add_optional(&op, SpvImageOperandsMinLodMask, spirv_value(w, args->min_lod));
    }
    const SpvOp *pair = ops[args->reference != RF_NONE][is_explicit];
    uint32_t lanes = args->reference ? 1 : 4;
    set_channels(w, &op, read_image(w, &op, pair[0], pair[1], lanes), lanes);
}

static SpvId gather(spirv_writer *w, const ir_inst *in, image_op *op, uint32_t component)
{
    begin_image_op(w, in, op);
    rf_val reference = op->args.reference;
    if (op->args.level)
        spirv_refuse(w, "Vulkan gathers only from the top mip");
    add_sampled_image(w, op, true);
    /* A comparison sampler needs a depth format, which has only one channel. */
    add_operand(op, reference ? spirv_value(w, reference) : spirv_u32(w, component));
    add_offset(w, op, GATHER_OFFSET_BITS);
    return reference ? read_image(w, op, SpvOpImageDrefGather, SpvOpImageSparseDrefGather, 4)
                     : read_image(w, op, SpvOpImageGather, SpvOpImageSparseGather, 4);
}

void spirv_emit_gather(spirv_writer *w, const ir_inst *in)
{
    image_op op;
    SpvId texels = gather(w, in, &op, IR_ATTR(in, component));
    if (in->op != RF_OP_tex_gather_raw || in->type != RF_I64 || spirv_texel_type(op.binding) != RF_I32) {
        set_channels(w, &op, texels, 4);
        return;
    }
    /* The view of 64-bit raw texels is R32G32_UINT. */
    SpvId high = gather(w, in, &op, 1);
    for (uint32_t i = 0; i < 4; i++) {
        SpvId halves = SPV_OP(w, VectorShuffle, spirv_vector_type(w, RF_I32, 2), texels, high, i, 4 + i);
        w->ids[w->at + i] = SPV_OP(w, Bitcast, spirv_type(w, RF_I64), halves);
    }
}

void spirv_emit_lod(spirv_writer *w, const ir_inst *in)
{
    image_op op;
    begin_image_op(w, in, &op);
    SPV_REQUIRE(w, ImageQuery);
    spirv_use_derivatives(w);
    add_sampled_image(w, &op, false);
    op.operands[0] = spirv_vector_type(w, RF_F32, 2);
    w->ids[w->at] = SPV_OP(w, CompositeExtract, w->f32, spirv_op(w, SpvOpImageQueryLod, op.operands, op.count),
                           !IR_ATTR(in, clamped));
}

/* ---- Queries ---- */

void spirv_emit_texture_size(spirv_writer *w, const ir_inst *in)
{
    image_op op;
    begin_image_op(w, in, &op);
    SpvId *results = w->ids + w->at;
    results[1] = results[2] = spirv_u32(w, 0);
    results[3] = spirv_u32(w, op.kind != RF_KIND_TYPED_BUFFER);
    if (op.binding->place.has_offsets) {
        spirv_view_bounds(w, op.args.texture, &results[0]);
        return;
    }
    SPV_REQUIRE(w, ImageQuery);
    SpvId image = spirv_descriptor(w, op.args.texture);
    uint32_t count = op.dimensions + op.shape->is_array;
    SpvId type = spirv_vector_type(w, RF_I32, count);
    SpvId sizes;
    if (has_mips(&op)) {
        results[3] = SPV_OP(w, ImageQueryLevels, w->u32, image);
        uint64_t level = 0;
        bool is_top = !op.args.level || (ir_get_constant(w->fn, op.args.level, &level) && !level);
        SpvId exists = is_top ? 0 : SPV_OP(w, ULessThan, w->boolean, level_or_zero(w, &op), results[3]);
        sizes = SPV_OP(w, ImageQuerySizeLod, type, image, level_or_zero(w, &op));
        if (exists)
            sizes = SPV_OP(w, Select, type, exists, sizes, SPV_CONSTANT(w, ConstantNull, type));
    } else {
        sizes = SPV_OP(w, ImageQuerySize, type, image);
    }
    if (op.shape->is_multisampled)
        results[3] = SPV_OP(w, ImageQuerySamples, w->u32, image);
    if (count > 1)
        spirv_set_results(w, sizes, RF_I32, count);
    else
        results[0] = sizes;
}

/* Pairs of floats. The pattern of n samples starts at pair n. */
static SpvId position_table(spirv_writer *w)
{
    SpvId *table = spirv_single_id(w, SPIRV_SAMPLE_POSITIONS, 0);
    if (*table)
        return *table;
    uint32_t parts[1 + 4 * RF_MAX_SAMPLES] = {spirv_array_type(w, w->f32, 4 * RF_MAX_SAMPLES)};
    for (uint32_t pair = 0, samples = 1; pair < 2 * RF_MAX_SAMPLES; pair++) {
        samples *= pair == 2 * samples ? 2 : 1;
        int32_t position[2];
        rf_sample_position(samples, pair - samples, position);
        for (uint32_t axis = 0; axis < 2; axis++)
            parts[1 + 2 * pair + axis] = spirv_float(w, RF_F32, position[axis] / 16.0);
    }
    SpvId values = spirv_intern(w, SpvOpConstantComposite, parts, RF_COUNT(parts));
    return *table = spirv_declare_variable(w, SpvStorageClassPrivate, parts[0], values, "sample_positions");
}

/* Vulkan cannot ask an image for its pattern, but its standard patterns are Direct3D's. */
void spirv_emit_sample_position(spirv_writer *w, const ir_inst *in)
{
    SpvId samples;
    SpvId sample;
    if (in->op == RF_OP_target_sample_position) {
        samples = spirv_sysval(w, RF_SV_sample_count, 0);
        sample = spirv_value(w, in->src[0]);
    } else {
        image_op op;
        begin_image_op(w, in, &op);
        SPV_REQUIRE(w, ImageQuery);
        samples = op.shape->is_multisampled ? SPV_OP(w, ImageQuerySamples, w->u32, spirv_descriptor(w, op.args.texture))
                                            : spirv_u32(w, 1);
        sample = level_or_zero(w, &op);
    }
    SpvId table = position_table(w);
    SpvId exists = SPV_OP(w, LogicalAnd, w->boolean, SPV_OP(w, ULessThan, w->boolean, sample, samples),
                          SPV_OP(w, ULessThanEqual, w->boolean, samples, spirv_u32(w, RF_MAX_SAMPLES)));
    SpvId row = SPV_OP(w, Select, w->u32, exists, SPV_OP(w, IAdd, w->u32, samples, sample), spirv_u32(w, 0));
    SpvId first = SPV_OP(w, IAdd, w->u32, row, row);
    for (uint32_t i = 0; i < 2; i++) {
        SpvId pointer = SPV_OP(w, AccessChain, spirv_pointer_type(w, SpvStorageClassPrivate, w->f32), table,
                               spirv_add(w, first, i));
        w->ids[w->at + i] = SPV_OP(w, Load, w->f32, pointer);
    }
}
