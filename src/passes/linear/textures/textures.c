/* The texture and typed-buffer ops that take no sampler: loads, stores, atomics and queries. */
#include "passes/linear/textures/texels.h"

typedef struct texel_place {
    rf_val offset;
    rf_val inside, enable; /* it is in the view; it also has memory */
    rf_val coord[3], level;
} texel_place;

static texel_place locate(const texel_view *view, const rf_tex_args *args)
{
    rf_builder *b = view->b;
    const descriptor *d = view->descriptor;
    bool multisampled = rf_kind_describe(view->kind)->is_multisampled;
    rf_val level = multisampled ? RF_NONE : args->level;
    rf_val sample = !multisampled ? RF_NONE : args->level ? args->level : rf_u32(b, 0);
    texel_mip mip = texel_view_mip(view, level);

    /* These conditions are often uniform. They empty the first axis, so that each axis costs one comparison. */
    rf_val exists = view->valid, coord[3] = {0};
    if (level && !known_to_be(b, level, 0))
        exists = rf_iand(b, exists, rf_ult(b, level, view->mips));
    rf_val inside = imm_bool(b, true);
    for (unsigned axis = 0; axis < view->dimensions; axis++) {
        coord[axis] = texel_add_offset(b, args->coord[axis], args->offset[axis], 4);
        rf_val size = axis ? mip.size[axis] : zero_unless(b, exists, mip.size[0]);
        inside = rf_iand(b, inside, rf_ult(b, coord[axis], size));
    }
    if (args->layer)
        inside = rf_iand(b, inside, rf_ult(b, args->layer, view->layers));
    if (sample)
        inside = rf_iand(b, inside, rf_ult(b, sample, VIEW_FIELD(d, samples)));

    texel_place place = {
        texel_offset(view, &mip, coord, args->layer, sample), inside, inside, {coord[0], coord[1], coord[2]}, level};
    if (view->kind == RF_KIND_TYPED_BUFFER && !d->facts->all_mapped) {
        rf_val end = rf_iadd(b, place.offset, view->bytes);
        place.enable = rf_iand(b, inside, rf_ule(b, end, VIEW_FIELD(d, mapped)));
    }
    return place;
}

/* Stores `raw` in the mip's surface, or loads it from there. A texel that is outside the view is put outside the
 * surface, so that only a null descriptor needs a branch. */
static void access_surface(const texel_view *view, const texture_op *op, const texel_place *place, rf_val raw[4])
{
    rf_builder *b = view->b;
    const uint32_t bytes = view->format->bytes, count = (bytes + 3) / 4;
    const rf_type unit = texel_unit_type(bytes);
    rf_val mip = place->level ? rf_umin(b, place->level, INT_OP(b, isub, view->mips, 1)) : rf_u32(b, 0);
    rf_val x = rf_select(b, place->inside, place->coord[0], rf_u32(b, UINT32_MAX));
    rf_val operands[7] = {INT_OP(b, imul, x, bytes), place->coord[1], place->coord[2]};
    rf_val layer = op->args.layer ? zero_unless(b, place->inside, op->args.layer) : RF_NONE;
    rf_val zero = rf_u32(b, 0), loaded[4] = {zero, zero, zero, zero};

    rf_label done = rf_block(b);
    rf_if(b, rf_inot(b, view->valid));
    rf_break(b, done, loaded, 4);
    rf_end(b, NULL);
    rf_val surface = rf_global_load(b, view->address, INT_OP(b, imul, mip, sizeof(uint64_t)), imm_bool(b, true),
                                    RF_WITH(.type = RF_I64, .access = RF_ACCESS_CAN_REORDER));
    if (op->op == RF_OP_tex_store) {
        for (uint32_t i = 0; i < count; i++)
            operands[view->dimensions + i] = rf_u2u(b, unit, raw[i]);
        rf_surface_store(b, surface, layer, operands, view->dimensions + count, RF_WITH(.component = view->kind));
    } else {
        rf_val first = rf_surface_load(b, surface, layer, operands, view->dimensions,
                                       RF_WITH(.type = unit, .count = count, .component = view->kind));
        for (uint32_t i = 0; i < count; i++)
            loaded[i] = rf_u2u(b, RF_I32, first + i);
    }
    rf_break(b, done, loaded, 4);
    rf_end(b, raw);
}

static rf_val lower_load(const texel_view *view, const texture_op *op, rf_val out[4])
{
    rf_builder *b = view->b;
    texel_place place = locate(view, &op->args);
    rf_val raw[4], words[4];
    if (view->descriptor->facts->in_image)
        access_surface(view, op, &place, raw);
    else
        texel_load(view, place.offset, place.enable, raw);
    texel_decode(view, raw, words);
    words[3] = zero_unless(b, view->valid, words[3]); /* the null descriptor has no default alpha */
    for (unsigned c = 0; c < 4; c++) {
        if (ir_bits(op->type) == 64)
            out[c] = rf_bitcast(b, op->type, c ? rf_imm(b, RF_I64, 0) : rf_make_u64(b, words[0], words[1]));
        else
            out[c] = texel_result(b, op->type, words[c]);
    }
    return place.enable == place.inside ? imm_bool(b, true) : rf_ieq(b, place.enable, place.inside);
}

static rf_val word_to_store(const texel_view *view, const rf_val values[4], unsigned channel)
{
    rf_builder *b = view->b;
    rf_type type = rf_type_of(b, values[0]);
    if (ir_bits(type) == 64 && channel < 2)
        return rf_u2u(b, RF_I32, INT_OP(b, ushr, bits_of(b, values[0]), 32 * channel));
    if (ir_bits(type) == 64 || !values[channel])
        return rf_u32(b, 0);
    if (ir_is_float(type))
        return bits_of(b, rf_f2f(b, RF_F32, values[channel]));
    rf_val is_signed = INT_OP(b, ieq, view->encoding, RF_ENCODING_SINT), extended = rf_i2i(b, RF_I32, values[channel]);
    return rf_select(b, is_signed, extended, rf_u2u(b, RF_I32, values[channel]));
}

static void lower_store(const texel_view *view, const texture_op *op)
{
    texel_place place = locate(view, &op->args);
    rf_val words[4], raw[4];
    for (unsigned c = 0; c < 4; c++)
        words[c] = word_to_store(view, op->args.value, c);
    texel_encode(view, words, raw);
    if (view->descriptor->facts->in_image)
        access_surface(view, op, &place, raw);
    else
        texel_store(view, place.offset, place.enable, raw);
}

static rf_val lower_atomic(const texel_view *view, const texture_op *op)
{
    rf_builder *b = view->b;
    texel_view sized = *view;
    sized.bytes = rf_u32(b, ir_bytes(op->type));
    sized.valid = rf_iand(b, view->valid, rf_ieq(b, view->bytes, sized.bytes));
    texel_place place = locate(&sized, &op->args);
    rf_attrs attrs = op->attrs;
    attrs.access = view->access;
    return rf_global_atomic(b, view->address, place.offset, place.enable, op->args.value[0], op->args.value[1], &attrs);
}

static void lower_size(const texel_view *view, rf_val level, rf_val out[4])
{
    rf_builder *b = view->b;
    bool multisampled = rf_kind_describe(view->kind)->is_multisampled;
    texel_mip mip = texel_view_mip(view, level);
    rf_val exists = level && !multisampled ? rf_iand(b, view->valid, rf_ult(b, level, view->mips)) : view->valid;
    rf_val layers = rf_kind_describe(view->kind)->is_cube ? INT_OP(b, udiv, view->layers, 6) : view->layers;
    for (unsigned i = 0; i < 3; i++) {
        bool is_layers = i == view->dimensions && rf_kind_describe(view->kind)->is_array;
        out[i] = zero_unless(b, exists, i < view->dimensions ? mip.size[i] : is_layers ? layers : rf_u32(b, 0));
    }
    out[3] = zero_unless(b, view->valid, multisampled ? VIEW_FIELD(view->descriptor, samples) : view->mips);
}

enum { POSITION_BYTES = 2 * sizeof(float) };

/* The pattern of n samples starts at item n. */
static void fill_sample_positions(void *bytes)
{
    float(*table)[2] = bytes;
    for (uint32_t samples = 1; samples <= RF_MAX_SAMPLES; samples *= 2) {
        for (uint32_t i = 0; i < samples; i++) {
            int32_t position[2];
            rf_sample_position(samples, i, position);
            for (unsigned axis = 0; axis < 2; axis++)
                table[samples + i][axis] = (float)position[axis] / 16;
        }
    }
}

static void lower_sample_position(const texel_view *view, rf_val index, rf_val out[2])
{
    rf_builder *b = view->b;
    rf_val table = resource_table(b, &view->descriptor->tables->sample_positions, "sample_positions",
                                  2 * RF_MAX_SAMPLES * POSITION_BYTES, fill_sample_positions);
    rf_val samples = zero_unless(b, view->valid, VIEW_FIELD(view->descriptor, samples));
    rf_val exists = rf_ult(b, index, samples), item = zero_unless(b, exists, rf_iadd(b, samples, index));
    out[0] = rf_load(b, table, INT_OP(b, imul, item, POSITION_BYTES), RF_WITH(.type = RF_F32, .count = 2));
    out[1] = out[0] + 1;
}

rf_val lower_texel_op(const texture_op *op, rf_val out[4])
{
    texel_view view = texel_view_open(&op->texture, op->attrs.access);
    switch (op->op) {
    case RF_OP_tex_load: return lower_load(&view, op, out);
    case RF_OP_tex_store: lower_store(&view, op); break;
    case RF_OP_tex_atomic: out[0] = lower_atomic(&view, op); break;
    case RF_OP_tex_size: lower_size(&view, op->args.level, out); break;
    default: lower_sample_position(&view, op->args.level, out);
    }
    return imm_bool(view.b, true);
}
