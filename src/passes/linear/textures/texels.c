/* Addressing and format conversion as IR. One code path serves every format: it is driven by a layout (size, encoding,
 * and each channel's place), which is constant for a known format and read from a table otherwise. */
#include "passes/linear/textures/texels.h"

#include "base/number.h"

#include <string.h>

/* ---- Layouts ---- */

enum { LAYOUT_BYTES, LAYOUT_ENCODING, LAYOUT_SHIFT = 4, LAYOUT_BITS = 8, LAYOUT_SIZE = 12 };

static bool describe_layout(unsigned format, uint8_t layout[LAYOUT_SIZE])
{
    const rf_format_info *info = rf_format_describe((rf_format)format);
    memset(layout, 0, LAYOUT_SIZE);
    if (!info || info->is_compressed)
        return false;
    layout[LAYOUT_BYTES] = (uint8_t)info->bytes;
    layout[LAYOUT_ENCODING] = (uint8_t)info->encoding;
    for (unsigned c = 0; c < 4; c++) {
        rf_channel channel = rf_format_channel(info, c);
        layout[LAYOUT_SHIFT + c] = (uint8_t)channel.shift;
        layout[LAYOUT_BITS + c] = (uint8_t)channel.bits;
    }
    return true;
}

static void fill_layouts(void *bytes)
{
    for (size_t format = 0; format < RF_FORMAT_LIMIT; format++)
        describe_layout((unsigned)format, (uint8_t *)bytes + format * LAYOUT_SIZE);
}

static rf_val load_layout_byte(const descriptor *d, unsigned at)
{
    rf_builder *b = d->b;
    rf_val table = resource_table(b, &d->tables->layouts, "texel_layouts", RF_FORMAT_LIMIT * LAYOUT_SIZE, fill_layouts);
    rf_val offset = INT_OP(b, iadd, INT_OP(b, imul, VIEW_FIELD(d, format), LAYOUT_SIZE), at / 4 * 4);
    rf_val word = rf_load(b, table, offset, RF_WITH(.type = RF_I32));
    return INT_OP(b, iand, INT_OP(b, ushr, word, at % 4 * 8), 255);
}

static void open_layout(texel_view *view)
{
    const uint64_t *formats = view->descriptor->facts->formats;
    bool any = !formats[0] && !formats[1], differs[LAYOUT_SIZE] = {0};
    uint8_t first[LAYOUT_SIZE] = {0}, layout[LAYOUT_SIZE];
    for (unsigned format = 0; format < RF_FORMAT_LIMIT; format++) {
        if (!(any || formats[format / 64] >> format % 64 & 1) || !describe_layout(format, layout))
            continue;
        view->format = view->sizes ? NULL : rf_format_describe((rf_format)format);
        if (view->format)
            memcpy(first, layout, sizeof first);
        for (unsigned i = 0; i < LAYOUT_SIZE; i++)
            differs[i] |= layout[i] != first[i];
        view->sizes |= 1u << layout[LAYOUT_BYTES];
        view->encodings |= 1u << layout[LAYOUT_ENCODING];
    }
    rf_val values[LAYOUT_SIZE];
    for (unsigned i = 0; i < LAYOUT_SIZE; i++)
        values[i] = differs[i] ? load_layout_byte(view->descriptor, i) : rf_u32(view->b, first[i]);
    view->bytes = values[LAYOUT_BYTES];
    view->encoding = values[LAYOUT_ENCODING];
    memcpy(view->shift, values + LAYOUT_SHIFT, sizeof view->shift);
    memcpy(view->bits, values + LAYOUT_BITS, sizeof view->bits);
}

/* ---- Addressing ---- */

texel_view texel_view_open(const descriptor *d, uint32_t access)
{
    rf_builder *b = d->b;
    rf_kind kind = d->binding->kind;
    texel_view view = {.b = b, .descriptor = d, .kind = kind, .dimensions = rf_kind_describe(kind)->dimensions};
    view.access = access & ~(uint32_t)(RF_ACCESS_SPARSE | RF_ACCESS_NONUNIFORM);
    view.valid = view_is(d, kind);
    view.address = VIEW_FIELD(d, address);
    view.layers = kind == RF_KIND_CUBE ? rf_u32(b, 6) : VIEW_FIELD(d, layers);
    bool one_mip = d->facts->one_mip || kind == RF_KIND_TYPED_BUFFER || rf_kind_describe(kind)->is_multisampled;
    view.mips = one_mip ? rf_u32(b, 1) : VIEW_FIELD(d, mips);
    open_layout(&view);
    return view;
}

texel_view texel_view_of_format(rf_builder *b, resource_tables *tables, rf_format format, rf_val address)
{
    rf_job *job = ir_builder_module(b)->job;
    binding_facts *facts = RF_NEW(job, binding_facts, 1);
    facts->formats[format / 64] = (uint64_t)1 << format % 64;
    const descriptor d = {.b = b, .tables = tables, .facts = facts};
    texel_view view = {.b = b, .descriptor = rf_memdup(job, &d, sizeof d), .address = address};
    open_layout(&view);
    return view;
}

static bool may_be_padded(const texel_view *view)
{
    const rf_kind_info *kind = rf_kind_describe(view->kind);
    return view->descriptor->padded && kind->is_texture && !kind->is_multisampled;
}

/* See VIEW_PADDING. Its two halves are lengths less one, so rounding up is setting the low bits. */
static void find_steps(const texel_view *view, rf_val level, texel_mip *mip)
{
    rf_builder *b = view->b;
    const descriptor *d = view->descriptor;
    rf_val padding = VIEW_FIELD(d, hardware[VIEW_PADDING]);
    rf_val padded = INT_OP(b, ine, padding, 0);
    rf_val row = rf_u2u(b, RF_I32, padding);
    if (level) {
        rf_val least = rf_u2u(b, RF_I32, INT_OP(b, ushr, padding, 32));
        rf_val halved = rf_ushr(b, row, level);
        row = rf_umax(b, rf_ior(b, halved, INT_OP(b, iand, least, 255)), least);
    }
    rf_val packed_row = rf_imul(b, mip->size[0], view->bytes);
    mip->steps[0] = rf_select(b, padded, INT_OP(b, iadd, row, 1), packed_row);
    if (view->dimensions == 3) {
        rf_val packed_plane = rf_imul(b, packed_row, mip->size[1]);
        mip->steps[1] = rf_select(b, padded, VIEW_FIELD(d, layer_bytes), packed_plane);
    }
}

texel_mip texel_view_mip(const texel_view *view, rf_val level)
{
    rf_builder *b = view->b;
    const descriptor *d = view->descriptor;
    bool top = !level || known_to_be(b, level, 0) || known_to_be(b, view->mips, 1);
    texel_mip mip = {.offset = rf_u32(b, 0)};
    for (unsigned axis = 0; axis < view->dimensions; axis++) {
        size_t field =
            offsetof(rf_view_descriptor, width) + (rf_kind_describe(view->kind)->is_cube ? 0 : axis) * sizeof(uint32_t);
        rf_val size = descriptor_load(d, RF_I32, rf_u32(b, (uint32_t)field));
        mip.size[axis] = top ? size : INT_OP(b, umax, rf_ushr(b, size, level), 1);
    }
    if (may_be_padded(view)) {
        mip.offset = VIEW_FIELD(d, mip_offset[0]);
        find_steps(view, top ? RF_NONE : level, &mip);
    }
    if (top)
        return mip;
    const size_t table = offsetof(rf_view_descriptor, mip_offset);
    rf_val item = INT_OP(b, umin, level, RF_MAX_MIPS - 1);
    if (view->picks)
        mip.offset =
            rf_pick_word(b, d->base, INT_OP(b, iadd, d->offset, table), item, RF_WITH(.access = RF_ACCESS_CAN_REORDER));
    else
        mip.offset = descriptor_load(d, RF_I32, INT_OP(b, iadd, INT_OP(b, imul, item, sizeof(uint32_t)), table));
    return mip;
}

static rf_val padded_offset(const texel_view *view, const texel_mip *mip, const rf_val coord[3], rf_val layer)
{
    rf_builder *b = view->b;
    rf_val offset = layer ? int_mad(b, layer, VIEW_FIELD(view->descriptor, layer_bytes), mip->offset) : mip->offset;
    for (unsigned axis = 1; axis < view->dimensions; axis++)
        offset = int_mad(b, coord[axis], mip->steps[axis - 1], offset);
    return int_mad(b, coord[0], view->bytes, offset);
}

rf_val texel_offset(const texel_view *view, const texel_mip *mip, const rf_val coord[3], rf_val layer, rf_val sample)
{
    if (mip->steps[0])
        return padded_offset(view, mip, coord, layer);
    rf_builder *b = view->b;
    rf_val index = coord[view->dimensions - 1];
    for (unsigned axis = view->dimensions - 1; axis--;)
        index = int_mad(b, index, mip->size[axis], coord[axis]);
    if (sample)
        index = int_mad(b, index, VIEW_FIELD(view->descriptor, samples), sample);
    rf_val start = layer ? int_mad(b, layer, VIEW_FIELD(view->descriptor, layer_bytes), mip->offset) : mip->offset;
    return int_mad(b, index, view->bytes, start);
}

rf_val texel_add_offset(rf_builder *b, rf_val coord, rf_val offset, unsigned bits)
{
    return offset ? rf_iadd(b, coord, INT_OP(b, ishr, INT_OP(b, ishl, offset, 32 - bits), 32 - bits)) : coord;
}

/* ---- Choosing among sizes and encodings ---- */

typedef struct texel_job {
    const texel_view *view;
    const rf_val *in;
    rf_val offset, enable;
} texel_job;

typedef void texel_case(const texel_job *job, unsigned which, rf_val out[4]);

/* Runs the case that `selector` names, of those whose bits are set; the last also serves any other value. */
static void choose(const texel_job *job, rf_val selector, uint32_t cases, texel_case *build, rf_val out[4])
{
    rf_builder *b = job->view->b;
    if ((cases & (cases - 1)) == 0) {
        build(job, (unsigned)__builtin_ctz(cases), out);
        return;
    }
    rf_label done = rf_block(b);
    rf_switch(b, selector);
    while (cases) {
        unsigned which = (unsigned)__builtin_ctz(cases);
        cases &= cases - 1;
        rf_val constant = rf_u32(b, which);
        rf_case(b, &constant, cases != 0);
        build(job, which, out);
        rf_break(b, done, out, out ? 4 : 0);
    }
    rf_end(b, NULL);
    rf_end(b, out);
}

/* ---- Memory ---- */

rf_type texel_unit_type(unsigned bytes)
{
    return bytes == 1 ? RF_I8 : bytes == 2 ? RF_I16 : RF_I32;
}

static uint32_t texel_alignment(const texel_view *view, unsigned bytes)
{
    return 1u << __builtin_ctz(bytes | view_alignment(view->descriptor));
}

static void load_case(const texel_job *job, unsigned bytes, rf_val raw[4])
{
    const texel_view *view = job->view;
    rf_builder *b = view->b;
    uint32_t count = (bytes + 3) / 4;
    rf_val loaded = rf_global_load(b, view->address, job->offset, job->enable,
                                   RF_WITH(.type = texel_unit_type(bytes), .count = count, .access = view->access,
                                           .align = texel_alignment(view, bytes)));
    for (uint32_t i = 0; i < 4; i++)
        raw[i] = i < count ? rf_u2u(b, RF_I32, loaded + i) : rf_u32(b, 0);
}

void texel_load(const texel_view *view, rf_val offset, rf_val enable, rf_val raw[4])
{
    choose(&(texel_job){view, NULL, offset, enable}, view->bytes, view->sizes, load_case, raw);
}

void texel_load_quad(const texel_view *view, rf_val offset, rf_val enable, rf_val right, rf_val down, rf_val (*raw)[4])
{
    rf_builder *b = view->b;
    const uint32_t bytes = view->format->bytes, row_words = (bytes + 1) / 2, rows = down ? 2 : 1;
    down = down ? down : rf_u32(b, 0);
    rf_val words = rf_texel_quad(b, view->address, offset, enable, right, down,
                                 RF_WITH(.count = rows * row_words, .access = view->access, .index = bytes));
    for (uint32_t texel = 0; texel < 2 * rows; texel++) {
        const uint32_t start = texel % 2 * bytes;
        rf_val first = words + texel / 2 * row_words + start / 4;
        for (uint32_t i = 0; i < 4; i++)
            raw[texel][i] = i < bytes / 4 ? first + i : rf_u32(b, 0);
        if (bytes < 4)
            raw[texel][0] = bits_at(b, first, 8 * start, rf_low_bits(8 * bytes));
    }
}

static void store_case(const texel_job *job, unsigned bytes, rf_val unused[4])
{
    (void)unused;
    const texel_view *view = job->view;
    rf_val values[4] = {rf_u2u(view->b, texel_unit_type(bytes), job->in[0]), job->in[1], job->in[2], job->in[3]};
    rf_global_store(view->b, view->address, job->offset, job->enable, values, (bytes + 3) / 4,
                    RF_WITH(.access = view->access, .align = texel_alignment(view, bytes)));
}

void texel_store(const texel_view *view, rf_val offset, rf_val enable, const rf_val raw[4])
{
    choose(&(texel_job){view, raw, offset, enable}, view->bytes, view->sizes, store_case, NULL);
}

/* ---- Reading ---- */

static rf_val largest_code(const texel_view *view, unsigned channel)
{
    return INT_ROP(view->b, ushr, UINT32_MAX, INT_ROP(view->b, isub, 32, view->bits[channel]));
}

/* Whether the channel lies in this word. It is in its own, in that of its pair, or in the first. */
static rf_val lies_in(const texel_view *view, unsigned channel, unsigned word)
{
    if (word != 0 && word != channel && word != channel / 2)
        return imm_bool(view->b, false);
    return INT_OP(view->b, ieq, INT_OP(view->b, ushr, view->shift[channel], 5), word);
}

rf_val texel_code(const texel_view *view, const rf_val raw[4], unsigned channel)
{
    rf_builder *b = view->b;
    rf_val word = raw[0];
    for (unsigned i = 1; i <= channel; i++)
        word = rf_select(b, lies_in(view, channel, i), raw[i], word);
    word = rf_ushr(b, word, INT_OP(b, iand, view->shift[channel], 31));
    return rf_iand(b, word, largest_code(view, channel));
}

/* For a known max = 2^n - 1 up to 16 bits, code * 2^-n is exact and a second product corrects it; a test tries every
 * code. */
rf_val texel_normalize(rf_builder *b, rf_val code, rf_val max)
{
    uint64_t known;
    if (!ir_get_constant(ir_builder_function(b), max, &known) || known > UINT16_MAX || known == 0)
        return rf_fdiv(b, code, rf_i2f(b, RF_F32, max));
    double high = 1 / ((double)known + 1);
    rf_val most = FLOAT_OP(b, fmul, code, high);
    return rf_ffma(b, code, rf_f32(b, 1 / (double)known - high), most);
}

static rf_val normalize(rf_builder *b, rf_val code, rf_val max)
{
    return texel_normalize(b, rf_i2f(b, RF_F32, code), max);
}

static void fill_srgb(void *bytes)
{
    for (size_t code = 0; code < 256; code++) {
        uint32_t words[4];
        rf_texel_read(rf_format_describe(RF_FORMAT_R8G8B8A8_UNORM_SRGB), (uint8_t[4]){(uint8_t)code}, words);
        ((uint32_t *)bytes)[code] = words[0];
    }
}

/* Every such format has four bytes, of which green is the second. */
static rf_val decode_srgb(const texel_view *view, const rf_val raw[4], unsigned channel)
{
    rf_builder *b = view->b;
    resource_tables *tables = view->descriptor->tables;
    if (!tables->unpacks_srgb) {
        rf_val table = resource_table(b, &tables->srgb, "srgb", 256 * sizeof(float), fill_srgb);
        rf_val offset = INT_OP(b, imul, texel_code(view, raw, channel), sizeof(float));
        return rf_load(b, table, offset, RF_WITH(.type = RF_I32));
    }
    rf_val pair = rf_unpack_srgb(b, INT_OP(b, ushr, raw[0], channel == 1 ? 8 : 0), NULL);
    return bits_of(b, rf_select(b, INT_OP(b, ieq, view->shift[channel], 16), pair + 1, pair));
}

static rf_val sign_extend(rf_builder *b, rf_val code, rf_val bits)
{
    rf_val unused = INT_ROP(b, isub, 32, bits);
    return rf_ishr(b, rf_ishl(b, code, unused), unused);
}

static rf_val decode_channel(const texel_view *view, rf_encoding encoding, const rf_val raw[4], unsigned channel)
{
    rf_builder *b = view->b;
    rf_val code = texel_code(view, raw, channel), bits = view->bits[channel], max = largest_code(view, channel);
    switch (encoding) {
    case RF_ENCODING_UNORM: return bits_of(b, normalize(b, code, max));
    case RF_ENCODING_SNORM:
        max = INT_OP(b, ushr, max, 1);
        code = sign_extend(b, code, bits);
        return bits_of(b, normalize(b, rf_imax(b, code, INT_ROP(b, isub, 0, max)), max));
    case RF_ENCODING_SINT: return sign_extend(b, code, bits);
    case RF_ENCODING_FLOAT: {
        rf_val whole = INT_OP(b, ieq, bits, 32);
        return rf_select(b, whole, code, bits_of(b, rf_unpack_half(b, code)));
    }
    case RF_ENCODING_UFLOAT: return bits_of(b, rf_unpack_half(b, rf_ishl(b, code, INT_ROP(b, isub, 15, bits))));
    case RF_ENCODING_SRGB: return decode_srgb(view, raw, channel);
    case RF_ENCODING_SHARED_EXPONENT: {
        rf_val scale = as_f32(b, INT_OP(b, ishl, INT_OP(b, iadd, INT_OP(b, ushr, raw[0], 27), 127 - 24), 23));
        return bits_of(b, rf_fmul(b, rf_i2f(b, RF_F32, code), scale));
    }
    default: return code;
    }
}

static rf_encoding channel_encoding(unsigned encoding, unsigned channel)
{
    return encoding == RF_ENCODING_SRGB && channel == 3 ? RF_ENCODING_UNORM : (rf_encoding)encoding;
}

static rf_val or_default(const texel_view *view, unsigned encoding, unsigned channel, rf_val word)
{
    bool integer = encoding == RF_ENCODING_UINT || encoding == RF_ENCODING_SINT;
    rf_val missing = INT_OP(view->b, ieq, view->bits[channel], 0);
    return rf_select(view->b, missing, rf_u32(view->b, channel < 3 ? 0 : integer ? 1 : rf_float_bits(1)), word);
}

static void decode_case(const texel_job *job, unsigned encoding, rf_val words[4])
{
    for (unsigned c = 0; c < 4; c++) {
        bool missing = known_to_be(job->view->b, job->view->bits[c], 0);
        rf_val word = missing ? job->in[0] : decode_channel(job->view, channel_encoding(encoding, c), job->in, c);
        words[c] = or_default(job->view, encoding, c, word);
    }
}

void texel_decode(const texel_view *view, const rf_val raw[4], rf_val words[4])
{
    choose(&(texel_job){view, raw}, view->encoding, view->encodings, decode_case, words);
}

void texel_decode_pair(const texel_view *view, rf_val (*raw)[4], rf_val (*words)[4])
{
    rf_builder *b = view->b;
    for (unsigned i = 0; i < 2; i++)
        texel_decode(view, raw[i], words[i]);
    if (view->format->encoding != RF_ENCODING_SRGB || !view->descriptor->tables->unpacks_srgb)
        return;
    rf_val first = bits_at(b, raw[0][0], 8, 0xffff);
    rf_val second = INT_OP(b, iand, INT_OP(b, ishl, raw[1][0], 8), 0xffff0000);
    rf_val greens = rf_unpack_srgb(b, rf_ior(b, first, second), NULL);
    for (unsigned i = 0; i < 2; i++)
        words[i][1] = bits_of(b, greens + i);
}

rf_val texel_result(rf_builder *b, rf_type type, rf_val word)
{
    return ir_is_float(type) ? rf_f2f(b, type, as_f32(b, word)) : rf_u2u(b, type, word);
}

/* ---- Writing ---- */

/* NaN becomes zero. */
static rf_val clamp_float(rf_builder *b, rf_val x, double low, double high)
{
    return FLOAT_OP(b, fmin, FLOAT_OP(b, fmax, zero_unless(b, rf_feq(b, x, x), x), low), high);
}

/* Rounds the product first, as Direct3D's rule does. */
static rf_val scale_and_round(rf_builder *b, rf_val x, rf_val scale, rf_val half)
{
    bool was_precise = rf_set_precise(b, true);
    rf_val code = rf_f2i(b, RF_I32, rf_fadd(b, rf_fmul(b, x, scale), half));
    rf_set_precise(b, was_precise);
    return code;
}

static rf_val encode_unorm(rf_builder *b, rf_val x, rf_val max)
{
    rf_val unit = rf_fsat(b, x), scale = rf_i2f(b, RF_F32, max);
    rf_val code = scale_and_round(b, unit, scale, rf_f32(b, 0.5));
    if (known_to_be(b, INT_OP(b, ule, max, UINT16_MAX), true))
        return code;
    /* From 2^23 a float is whole already, and adding a half would round it to even. */
    rf_val whole = rf_f2i(b, RF_I32, rf_fmul(b, unit, scale));
    return rf_select(b, INT_OP(b, ult, whole, 1 << 23), code, whole);
}

static rf_val linear_to_srgb(rf_builder *b, rf_val x)
{
    rf_val power = rf_fexp2(b, FLOAT_OP(b, fmul, rf_flog2(b, x), 1 / 2.4));
    rf_val curve = FLOAT_OP(b, fsub, FLOAT_OP(b, fmul, power, 1.055), 0.055), line = FLOAT_OP(b, fmul, x, 12.92);
    return rf_select(b, FLOAT_OP(b, fle, x, 0.0031308), line, curve);
}

static rf_val encode_channel(const texel_view *view, rf_encoding encoding, rf_val word, unsigned channel)
{
    rf_builder *b = view->b;
    rf_val x = as_f32(b, word), bits = view->bits[channel], max = largest_code(view, channel);
    rf_val signed_max = INT_OP(b, ushr, max, 1);
    switch (encoding) {
    case RF_ENCODING_UNORM: return encode_unorm(b, x, max);
    case RF_ENCODING_SRGB: return encode_unorm(b, linear_to_srgb(b, x), max);
    case RF_ENCODING_SNORM: {
        rf_val half = as_f32(b, INT_OP(b, ior, INT_OP(b, iand, word, 0x80000000), rf_float_bits(0.5f)));
        rf_val unit = clamp_float(b, x, -1, 1);
        return rf_iand(b, scale_and_round(b, unit, rf_i2f(b, RF_F32, signed_max), half), max);
    }
    case RF_ENCODING_SINT: return rf_iand(b, clamp_int(b, word, rf_inot(b, signed_max), signed_max), max);
    case RF_ENCODING_FLOAT: {
        rf_val whole = INT_OP(b, ieq, bits, 32);
        return rf_select(b, whole, word, rf_pack_half(b, x));
    }
    case RF_ENCODING_UFLOAT: {
        rf_val half = rf_pack_half(b, x), code = rf_ushr(b, half, INT_ROP(b, isub, 15, bits));
        code = zero_unless(b, FLOAT_ROP(b, flt, 0, x), code);
        return rf_select(b, rf_fne(b, x, x), max, code);
    }
    default: return rf_umin(b, word, max);
    }
}

static rf_val encode_mantissa(rf_builder *b, rf_val x, rf_val exponent)
{
    rf_val scale = as_f32(b, INT_OP(b, ishl, INT_ROP(b, isub, 127 + 24, exponent), 23));
    return scale_and_round(b, x, scale, rf_f32(b, 0.5));
}

static rf_val encode_shared_exponent(rf_builder *b, const rf_val words[3])
{
    rf_val rgb[3];
    for (unsigned c = 0; c < 3; c++)
        rgb[c] = clamp_float(b, as_f32(b, words[c]), 0, 511 * 128);
    rf_val largest = rf_fabs(b, rf_fmax(b, rf_fmax(b, rgb[0], rgb[1]), rgb[2]));
    rf_val exponent = INT_OP(b, imax, INT_OP(b, isub, INT_OP(b, ushr, bits_of(b, largest), 23), 111), 0);
    exponent = rf_iadd(b, exponent, INT_OP(b, ushr, encode_mantissa(b, largest, exponent), 9));
    rf_val raw = exponent;
    for (unsigned c = 3; c--;) {
        rf_val mantissa = encode_mantissa(b, rgb[c], exponent);
        raw = rf_ior(b, INT_OP(b, ishl, raw, 9), mantissa);
    }
    return raw;
}

static void encode_case(const texel_job *job, unsigned encoding, rf_val raw[4])
{
    const texel_view *view = job->view;
    rf_builder *b = view->b;
    raw[0] = raw[1] = raw[2] = raw[3] = rf_u32(b, 0);
    if (encoding == RF_ENCODING_SHARED_EXPONENT) {
        raw[0] = encode_shared_exponent(b, job->in);
        return;
    }
    for (unsigned c = 0; c < 4; c++) {
        rf_val code = encode_channel(view, channel_encoding(encoding, c), job->in[c], c);
        code = rf_ishl(b, code, INT_OP(b, iand, view->shift[c], 31));
        rf_val present = INT_OP(b, ine, view->bits[c], 0);
        for (unsigned i = 0; i <= c; i++)
            raw[i] = rf_ior(b, raw[i], zero_unless(b, rf_iand(b, present, lies_in(view, c, i)), code));
    }
}

void texel_encode(const texel_view *view, const rf_val words[4], rf_val raw[4])
{
    choose(&(texel_job){view, words}, view->encoding, view->encodings, encode_case, raw);
}

/* ---- What a sampler brings into the format's range ---- */

static void border_case(const texel_job *job, unsigned encoding, rf_val words[4])
{
    rf_builder *b = job->view->b;
    for (unsigned c = 0; c < 4; c++) {
        rf_val x = job->in[c];
        switch (encoding) {
        case RF_ENCODING_UNORM:
        case RF_ENCODING_SRGB: x = rf_fsat(b, x); break;
        case RF_ENCODING_SNORM: x = clamp_float(b, x, -1, 1); break;
        case RF_ENCODING_UINT: x = rf_f2u(b, RF_I32, x); break;
        case RF_ENCODING_SINT: x = rf_f2i(b, RF_I32, x); break;
        case RF_ENCODING_FLOAT: break;
        default: x = FLOAT_OP(b, fmax, x, 0);
        }
        words[c] = or_default(job->view, encoding, c, bits_of(b, x));
    }
}

void texel_border(const texel_view *view, const rf_val border[4], rf_val words[4])
{
    choose(&(texel_job){view, border}, view->encoding, view->encodings, border_case, words);
}

rf_val texel_reference(const texel_view *view, rf_val reference)
{
    rf_builder *b = view->b;
    rf_val max = largest_code(view, 0), quantized = normalize(b, encode_unorm(b, reference, max), max);
    rf_val unorm = INT_OP(b, ieq, view->encoding, RF_ENCODING_UNORM);
    return rf_select(b, rf_iand(b, unorm, INT_OP(b, ine, view->bits[0], 0)), quantized, reference);
}
