/* The output merger for one colour target: blending (Direct3D 11.3, 17.5), logic ops and the write mask. */
#include "passes/stages/pixel/kernel.h"

typedef struct blending {
    rf_builder *b;
    bool is_normalized; /* so all its values are finite */
    rf_val source[4], second[4], dest[4], constant[4];
} blending;

static rf_val into_range(rf_builder *b, rf_encoding encoding, rf_val word)
{
    rf_val x = as_f32(b, word);
    if (encoding == RF_ENCODING_UNORM || encoding == RF_ENCODING_SRGB)
        return rf_fsat(b, x);
    if (encoding == RF_ENCODING_SNORM)
        return FLOAT_OP(b, fmin, FLOAT_OP(b, fmax, zero_unless(b, rf_feq(b, x, x), x), -1), 1);
    return x;
}

static rf_val factor_of(const blending *bl, rf_blend_factor factor, uint32_t channel)
{
    enum { SOURCE, SECOND, DEST, CONSTANT };
    static const struct {
        uint8_t of;
        bool alpha, inverted;
    } factors[] = {
        [RF_BLEND_SOURCE_COLOR] = {SOURCE, false, false},    [RF_BLEND_INV_SOURCE_COLOR] = {SOURCE, false, true},
        [RF_BLEND_SOURCE_ALPHA] = {SOURCE, true, false},     [RF_BLEND_INV_SOURCE_ALPHA] = {SOURCE, true, true},
        [RF_BLEND_SOURCE1_COLOR] = {SECOND, false, false},   [RF_BLEND_INV_SOURCE1_COLOR] = {SECOND, false, true},
        [RF_BLEND_SOURCE1_ALPHA] = {SECOND, true, false},    [RF_BLEND_INV_SOURCE1_ALPHA] = {SECOND, true, true},
        [RF_BLEND_DEST_COLOR] = {DEST, false, false},        [RF_BLEND_INV_DEST_COLOR] = {DEST, false, true},
        [RF_BLEND_DEST_ALPHA] = {DEST, true, false},         [RF_BLEND_INV_DEST_ALPHA] = {DEST, true, true},
        [RF_BLEND_CONSTANT] = {CONSTANT, false, false},      [RF_BLEND_INV_CONSTANT] = {CONSTANT, false, true},
        [RF_BLEND_CONSTANT_ALPHA] = {CONSTANT, true, false}, [RF_BLEND_INV_CONSTANT_ALPHA] = {CONSTANT, true, true},
    };
    rf_builder *b = bl->b;
    if (factor == RF_BLEND_ZERO || factor == RF_BLEND_ONE)
        return rf_f32(b, factor == RF_BLEND_ONE);
    if (factor == RF_BLEND_SOURCE_ALPHA_SATURATE)
        return channel == 3 ? rf_f32(b, 1) : rf_fmin(b, bl->source[3], FLOAT_ROP(b, fsub, 1, bl->dest[3]));
    const rf_val *const colors[] = {bl->source, bl->second, bl->dest, bl->constant};
    rf_val value = colors[factors[factor].of][factors[factor].alpha ? 3 : channel];
    return factors[factor].inverted ? FLOAT_ROP(b, fsub, 1, value) : value;
}

static rf_val weigh(const blending *bl, const rf_val color[4], rf_blend_factor factor, uint32_t channel)
{
    if (factor == RF_BLEND_ONE)
        return color[channel];
    rf_val weight = factor_of(bl, factor, channel);
    return factor == RF_BLEND_ZERO && bl->is_normalized ? weight : rf_fmul(bl->b, color[channel], weight);
}

static rf_val blend_channel(const blending *bl, const rf_blend_equation *equation, uint32_t channel)
{
    rf_builder *b = bl->b;
    rf_val source = weigh(bl, bl->source, equation->source, channel);
    rf_val dest = weigh(bl, bl->dest, equation->dest, channel);
    switch (equation->op) {
    case RF_BLEND_OP_SUBTRACT: return rf_fsub(b, source, dest);
    case RF_BLEND_OP_REVERSE_SUBTRACT: return rf_fsub(b, dest, source);
    case RF_BLEND_OP_MIN: return rf_fmin(b, source, dest);
    case RF_BLEND_OP_MAX: return rf_fmax(b, source, dest);
    default: return rf_fadd(b, dest, source);
    }
}

/* ---- UNORM targets, where no factor depends on them ---- */

static bool reads_dest(rf_blend_factor factor)
{
    return factor >= RF_BLEND_DEST_ALPHA && factor <= RF_BLEND_SOURCE_ALPHA_SATURATE;
}

static bool is_linear_in_dest(const rf_blend_equation *equation)
{
    return equation->op == RF_BLEND_OP_ADD && !reads_dest(equation->source) && !reads_dest(equation->dest);
}

/* Whether the sum cannot pass 1: the dest is dropped, or its weight is what the source's term leaves. */
static bool stays_in_range(const rf_blend_equation *equation, uint32_t channel)
{
    const rf_blend_factor dest = equation->dest;
    if (dest == RF_BLEND_ZERO || equation->source == RF_BLEND_ZERO || dest == RF_BLEND_INV_SOURCE_COLOR)
        return true;
    return dest == RF_BLEND_INV_SOURCE_ALPHA && (channel == 3 || equation->source == RF_BLEND_SOURCE_ALPHA);
}

/* The stored codes are weighed as they are, so all else is done once for all the samples of a pixel. */
static void blend_codes(const blending *bl, const texel_view *view, const rf_blend *how, const rf_val old[4],
                        rf_val raw[4])
{
    rf_builder *b = bl->b;
    raw[0] = raw[1] = raw[2] = raw[3] = rf_u32(b, 0);
    for (uint32_t c = 0; c < 4; c++) {
        const rf_channel channel = rf_format_channel(view->format, c);
        if (!channel.bits)
            continue;
        const rf_blend_equation *equation = c < 3 ? &how->color : &how->alpha;
        const uint32_t most = (1u << channel.bits) - 1;
        rf_val source = FLOAT_OP(b, fadd, FLOAT_OP(b, fmul, weigh(bl, bl->source, equation->source, c), most), 0.5);
        rf_val stored = rf_i2f(b, RF_F32, texel_code(view, old, c));
        rf_val code = rf_f2i(b, RF_I32, rf_fadd(b, source, rf_fmul(b, stored, factor_of(bl, equation->dest, c))));
        if (!stays_in_range(equation, c))
            code = INT_OP(b, imin, code, most);
        raw[channel.shift / 32] = rf_ior(b, raw[channel.shift / 32], INT_OP(b, ishl, code, channel.shift % 32));
    }
}

/* ---- Targets ---- */

static void blend(const pixel_kernel *k, const texel_view *view, const rf_blend *how, const rf_val old[4],
                  const rf_val first[4], const rf_val second[4], rf_val raw[4])
{
    rf_builder *b = k->b;
    const rf_encoding encoding = view->format->encoding;
    blending bl = {
        .b = b,
        .is_normalized = encoding == RF_ENCODING_UNORM || encoding == RF_ENCODING_SRGB || encoding == RF_ENCODING_SNORM,
    };
    texel_decode(view, old, bl.dest);
    for (size_t c = 0; c < 4; c++) {
        rf_val constant = wrap_parameter(&k->w, RF_I32, offsetof(pixel_call, blend_constant) + c * sizeof(float));
        bl.source[c] = into_range(b, encoding, first[c]);
        bl.second[c] = into_range(b, encoding, second[c]);
        bl.constant[c] = into_range(b, encoding, constant);
        bl.dest[c] = as_f32(b, bl.dest[c]);
    }
    if (encoding == RF_ENCODING_UNORM && is_linear_in_dest(&how->color) && is_linear_in_dest(&how->alpha)) {
        blend_codes(&bl, view, how, old, raw);
        return;
    }
    rf_val words[4];
    for (uint32_t c = 0; c < 4; c++)
        words[c] = bits_of(b, blend_channel(&bl, c < 3 ? &how->color : &how->alpha, c));
    texel_encode(view, words, raw);
}

/* Bit 2 s + d of the table is the result for those two bits. */
static rf_val logic_op(rf_builder *b, uint8_t table, rf_val source, rf_val dest)
{
    rf_val result = rf_u32(b, 0);
    for (uint32_t i = 0; i < 4; i++) {
        if (!(table >> i & 1))
            continue;
        rf_val s = i & 2 ? source : rf_inot(b, source);
        rf_val d = i & 1 ? dest : rf_inot(b, dest);
        result = rf_ior(b, result, rf_iand(b, s, d));
    }
    return result;
}

void pixel_merge(pixel_kernel *k, uint32_t target, const pixel_spot *spot, rf_val enable,
                 rf_val colors[RF_MAX_TARGETS][4])
{
    rf_builder *b = k->b;
    const rf_graphics_desc *state = k->state;
    uint32_t kept[4];
    if (!pixel_kept_bits(state, target, kept))
        return;
    const texel_view view = texel_view_of_format(b, &k->tables, state->target_formats[target], RF_NONE);
    rf_val old[4], raw[4];
    pixel_load(k, target, spot, old);
    if (state->blends[target].color.op)
        blend(k, &view, &state->blends[target], old, colors[target], colors[1], raw);
    else
        texel_encode(&view, colors[target], raw);
    for (uint32_t i = 0; i < 4; i++) {
        if (state->logic_op)
            raw[i] = logic_op(b, k->pipeline->logic_table, raw[i], old[i]);
        rf_val stays = INT_OP(b, iand, old[i], kept[i]);
        raw[i] = rf_ior(b, INT_OP(b, iand, raw[i], ~kept[i]), stays);
    }
    pixel_store(k, target, spot, enable, raw);
}
