/* The BC1 to BC7 decoders (Direct3D functional specification 11.3, section 19.5). Every bit pattern is a valid block;
 * the reserved modes of BC6H and BC7 decode to black. */
#include "texel/format.h"

#include "base/job.h"
#include "base/number.h"

/* Sixteen texels, in the codes of the decompressed format. */
typedef uint32_t block_texels[16][4];

typedef struct bit_reader {
    const uint8_t *block;
    unsigned at;
} bit_reader;

static unsigned take(bit_reader *r, unsigned count)
{
    unsigned value = 0;
    for (unsigned got = 0; got < count;) {
        unsigned skip = r->at % 8, n = RF_MIN(8 - skip, count - got);
        value |= (r->block[r->at / 8] >> skip & ((1u << n) - 1)) << got;
        got += n;
        r->at += n;
    }
    return value;
}

/* Widens a code of 4 to 8 bits to 8 by repeating its top bits. */
static unsigned widen(unsigned code, unsigned bits)
{
    return code << (8 - bits) | code >> (2 * bits - 8);
}

/* ---- BC1 to BC5 ---- */

static void decode_colours(bit_reader *r, bool may_cut_out, block_texels out)
{
    unsigned ends[2], palette[4][4];
    for (unsigned e = 0; e < 2; e++) {
        ends[e] = take(r, 16);
        palette[e][0] = widen(ends[e] >> 11, 5);
        palette[e][1] = widen(ends[e] >> 5 & 63, 6);
        palette[e][2] = widen(ends[e] & 31, 5);
        palette[e][3] = 255;
    }
    bool cut_out = may_cut_out && ends[0] <= ends[1];
    for (unsigned c = 0; c < 4; c++) {
        unsigned first = palette[0][c], second = palette[1][c];
        palette[2][c] = cut_out ? (first + second + 1) / 2 : (2 * first + second + 1) / 3;
        palette[3][c] = cut_out ? 0 : (first + 2 * second + 1) / 3;
    }
    for (unsigned i = 0; i < 16; i++) {
        const unsigned *colour = palette[take(r, 2)];
        for (unsigned c = 0; c < (may_cut_out ? 4u : 3u); c++)
            out[i][c] = colour[c];
    }
}

/* One channel from two 8-bit ends and 3-bit indices, scaled so that 1.0 becomes `one`. */
static void decode_ramp(bit_reader *r, bool is_signed, int one, unsigned channel, block_texels out)
{
    int ends[2], max = is_signed ? 127 : 255, palette[8];
    for (unsigned e = 0; e < 2; e++)
        ends[e] = is_signed ? (int)rf_sign_extend(take(r, 8), 8) : (int)take(r, 8);
    int steps = ends[0] > ends[1] ? 7 : 5;
    palette[6] = is_signed ? -one : 0;
    palette[7] = one;
    for (int i = 0; i <= steps; i++) {
        int along = i == 0 ? 0 : i == 1 ? steps : i - 1, divisor = steps * max;
        int sum = (RF_MAX(ends[0], -max) * (steps - along) + RF_MAX(ends[1], -max) * along) * one;
        palette[i] = (sum + (sum < 0 ? -divisor : divisor) / 2) / divisor;
    }
    for (unsigned i = 0; i < 16; i++)
        out[i][channel] = (uint32_t)palette[take(r, 3)];
}

/* ---- What BC6H and BC7 share ---- */

/* For each shape, the subset of each texel in one bit or two, and the anchor texels of the subsets after the first. */
static const uint16_t shapes2[64] = {
    0xcccc, 0x8888, 0xeeee, 0xecc8, 0xc880, 0xfeec, 0xfec8, 0xec80, 0xc800, 0xffec, 0xfe80, 0xe800, 0xffe8,
    0xff00, 0xfff0, 0xf000, 0xf710, 0x008e, 0x7100, 0x08ce, 0x008c, 0x7310, 0x3100, 0x8cce, 0x088c, 0x3110,
    0x6666, 0x366c, 0x17e8, 0x0ff0, 0x718e, 0x399c, 0xaaaa, 0xf0f0, 0x5a5a, 0x33cc, 0x3c3c, 0x55aa, 0x9696,
    0xa55a, 0x73ce, 0x13c8, 0x324c, 0x3bdc, 0x6996, 0xc33c, 0x9966, 0x0660, 0x0272, 0x04e4, 0x4e40, 0x2720,
    0xc936, 0x936c, 0x39c6, 0x639c, 0x9336, 0x9cc6, 0x817e, 0xe718, 0xccf0, 0x0fcc, 0x7744, 0xee22};
static const uint32_t shapes3[64] = {
    0xaa685050, 0x6a5a5040, 0x5a5a4200, 0x5450a0a8, 0xa5a50000, 0xa0a05050, 0x5555a0a0, 0x5a5a5050,
    0xaa550000, 0xaa555500, 0xaaaa5500, 0x90909090, 0x94949494, 0xa4a4a4a4, 0xa9a59450, 0x2a0a4250,
    0xa5945040, 0x0a425054, 0xa5a5a500, 0x55a0a0a0, 0xa8a85454, 0x6a6a4040, 0xa4a45000, 0x1a1a0500,
    0x0050a4a4, 0xaaa59090, 0x14696914, 0x69691400, 0xa08585a0, 0xaa821414, 0x50a4a450, 0x6a5a0200,
    0xa9a58000, 0x5090a0a8, 0xa8a09050, 0x24242424, 0x00aa5500, 0x24924924, 0x24499224, 0x50a50a50,
    0x500aa550, 0xaaaa4444, 0x66660000, 0xa5a0a5a0, 0x50a050a0, 0x69286928, 0x44aaaa44, 0x66666600,
    0xaa444444, 0x54a854a8, 0x95809580, 0x96969600, 0xa85454a8, 0x80959580, 0xaa141414, 0x96960000,
    0xaaaa1414, 0xa05050a0, 0xa0a5a5a0, 0x96000000, 0x40804080, 0xa9a8a9a8, 0xaaaaaa44, 0x2a4a5254};
static const uint8_t anchors2[64] = {15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 2,  8, 2, 2, 8,
                                     8,  15, 2,  8,  2,  2,  8,  8,  2,  2,  15, 15, 6,  8,  2,  8,  15, 15, 2, 8, 2, 2,
                                     2,  15, 15, 6,  6,  2,  6,  8,  15, 15, 2,  2,  15, 15, 15, 15, 15, 2,  2, 15};
static const uint8_t anchors3[2][64] = {
    {3,  3,  15, 15, 8, 3,  15, 15, 8,  8,  6, 6,  6, 5,  3, 3,  3,  3,  8,  15, 3,  3,
     6,  10, 5,  8,  8, 6,  8,  5,  15, 15, 8, 15, 3, 5,  6, 10, 8,  15, 15, 3,  15, 5,
     15, 15, 15, 15, 3, 15, 5,  5,  5,  8,  5, 10, 5, 10, 8, 13, 15, 12, 3,  3},
    {15, 8, 8, 3,  15, 15, 3,  8,  15, 15, 15, 15, 15, 15, 15, 8,  15, 8,  15, 3,  15, 8,
     15, 8, 3, 15, 6,  10, 15, 15, 10, 8,  15, 3,  15, 10, 10, 8,  9,  10, 6,  15, 8,  15,
     3,  6, 6, 8,  15, 3,  15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 3,  15, 15, 8}};

static unsigned subset_of(unsigned subsets, unsigned shape, unsigned texel)
{
    return subsets == 1 ? 0 : subsets == 2 ? shapes2[shape] >> texel & 1 : shapes3[shape] >> 2 * texel & 3;
}

/* Reads sixteen indices as weights out of 64. The anchor texel of each subset lacks its top bit. */
static void take_weights(bit_reader *r, unsigned bits, unsigned subsets, unsigned shape, int weights[16])
{
    unsigned anchors = 1, max = (1u << bits) - 1;
    if (subsets == 2)
        anchors |= 1u << anchors2[shape];
    if (subsets == 3)
        anchors |= 1u << anchors3[0][shape] | 1u << anchors3[1][shape];
    for (unsigned i = 0; i < 16; i++)
        weights[i] = (int)((take(r, bits - (anchors >> i & 1)) * 64 + max / 2) / max);
}

static int interpolate(int first, int second, int weight)
{
    return (first * (64 - weight) + second * weight + 32) >> 6;
}

/* ---- BC7 ---- */

typedef struct bc7_mode {
    uint8_t subsets, shape_bits, rotation_bits, swap_bits, colour_bits, alpha_bits;
    uint8_t ends_per_low_bit; /* how many ends share one further low bit; 0 for none */
    uint8_t index_bits[2];
} bc7_mode;

static const bc7_mode bc7_modes[8] = {
    {3, 4, 0, 0, 4, 0, 1, {3}}, {2, 6, 0, 0, 6, 0, 2, {3}},    {3, 6, 0, 0, 5, 0, 0, {2}},
    {2, 6, 0, 0, 7, 0, 1, {2}}, {1, 0, 2, 1, 5, 6, 0, {2, 3}}, {1, 0, 2, 0, 7, 8, 0, {2, 2}},
    {1, 0, 0, 0, 7, 7, 1, {4}}, {2, 6, 0, 0, 5, 5, 1, {2}},
};

static void take_bc7_ends(bit_reader *r, const bc7_mode *mode, unsigned ends[6][4])
{
    unsigned count = 2u * mode->subsets, extra = mode->ends_per_low_bit != 0, low = 0;
    for (unsigned c = 0; c < 4; c++)
        for (unsigned e = 0; e < count; e++)
            ends[e][c] = take(r, c < 3 ? mode->colour_bits : mode->alpha_bits);
    for (unsigned e = 0; e < count; e++) {
        if (extra && e % mode->ends_per_low_bit == 0)
            low = take(r, 1);
        for (unsigned c = 0; c < 4; c++) {
            unsigned bits = c < 3 ? mode->colour_bits : mode->alpha_bits;
            ends[e][c] = bits ? widen(ends[e][c] << extra | low, bits + extra) : 255;
        }
    }
}

static void decode_bc7(bit_reader *r, block_texels out)
{
    if (r->block[0] == 0)
        return;
    r->at = (unsigned)__builtin_ctz(r->block[0]) + 1;
    const bc7_mode *mode = &bc7_modes[r->at - 1];
    unsigned shape = take(r, mode->shape_bits), rotation = take(r, mode->rotation_bits);
    unsigned swap = take(r, mode->swap_bits), two_sets = mode->index_bits[1] != 0, ends[6][4] = {0};
    take_bc7_ends(r, mode, ends);
    int weights[2][16];
    for (unsigned set = 0; set <= two_sets; set++)
        take_weights(r, mode->index_bits[set], mode->subsets, shape, weights[set]);
    for (unsigned i = 0; i < 16; i++) {
        unsigned first = 2 * subset_of(mode->subsets, shape, i);
        for (unsigned c = 0; c < 4; c++) {
            int weight = weights[two_sets && (c == 3) != swap][i];
            unsigned to = rotation && c == 3 ? rotation - 1 : c + 1 == rotation ? 3 : c;
            out[i][to] = (uint32_t)interpolate((int)ends[first][c], (int)ends[first + 1][c], weight);
        }
    }
}

/* ---- BC6H ---- */

typedef struct bc6_mode {
    uint8_t bits, delta_bits[3]; /* of the first end and of the others, which are whole where they are as wide */
    /* The fields after the mode, in order: channel, end, then the first and last bit in hexadecimal. */
    const char *layout;
} bc6_mode;

static const bc6_mode bc6_modes[32] = {
    [0] = {10,
           {5, 5, 5},
           "g244 b244 b344 r009 g009 b009 r104 g344 g203 g104 b300 g303 b104 b311 b203 r204 b322 r304 b333"},
    [1] = {7,
           {6, 6, 6},
           "g255 g345 r006 b301 b244 g006 b255 b322 g244 b006 b333 b354 r105 g203 g105 g303 b105 b203 r205 r305"},
    [2] = {11, {5, 4, 4}, "r009 g009 b009 r104 r0aa g203 g103 g0aa b300 g303 b103 b0aa b311 b203 r204 b322 r304 b333"},
    [6] = {11,
           {4, 5, 4},
           "r009 g009 b009 r103 r0aa g344 g203 g104 g0aa g303 b103 b0aa b311 b203 r203 b300 b322 r303 g244 b333"},
    [10] = {11, {4, 4, 5}, "r009 g009 b009 r103 r0aa b244 g203 g103 g0aa b300 g303 b104 b0aa b203 r203 b312 r303 b343"},
    [14] = {9,
            {5, 5, 5},
            "r008 b244 g008 g244 b008 b344 r104 g344 g203 g104 b300 g303 b104 b311 b203 r204 b322 r304 b333"},
    [18] = {8, {6, 5, 5}, "r007 g344 b244 g007 b322 g244 b007 b334 r105 g203 g104 b300 g303 b104 b311 b203 r205 r305"},
    [22] = {8,
            {5, 6, 5},
            "r007 b300 b244 g007 g254 b007 g355 b344 r104 g344 g203 g105 g303 b104 b311 b203 r204 b322 r304 b333"},
    [26] = {8,
            {5, 5, 6},
            "r007 b311 b244 g007 b255 g244 b007 b354 r104 g344 g203 g104 b300 g303 b105 b203 r204 b322 r304 b333"},
    [30] = {6,
            {6, 6, 6},
            "r005 g344 b301 b244 g005 g255 b255 b322 g244 b005 g355 b333 b354 r105 g203 g105 g303 b105 b203 r205 r305"},
    [3] = {10, {10, 10, 10}, "r009 g009 b009 r109 g109 b109"},
    [7] = {11, {9, 9, 9}, "r009 g009 b009 r108 r0aa g108 g0aa b108 b0aa"},
    [11] = {12, {8, 8, 8}, "r009 g009 b009 r107 r0ba g107 g0ba b107 b0ba"},
    [15] = {16, {4, 4, 4}, "r009 g009 b009 r103 r0fa g103 g0fa b103 b0fa"},
};

static int hex_digit(char digit)
{
    return digit <= '9' ? digit - '0' : digit - 'a' + 10;
}

static void take_bc6_fields(bit_reader *r, const char *layout, unsigned codes[4][3])
{
    for (const char *field = layout;; field += 5) {
        unsigned *code = &codes[field[1] - '0'][field[0] == 'r' ? 0 : field[0] == 'g' ? 1 : 2];
        int first = hex_digit(field[2]), last = hex_digit(field[3]), step = first <= last ? 1 : -1;
        for (int bit = first; bit != last + step; bit += step)
            *code |= take(r, 1) << bit;
        if (!field[4])
            return;
    }
}

/* Stretches a code to 16 bits, or to 15 and a sign. */
static int unquantize(unsigned code, unsigned bits, bool is_signed)
{
    int value = is_signed ? (int)rf_sign_extend(code, bits) : (int)code, size = value < 0 ? -value : value;
    if (bits == 16 || size == 0)
        return value;
    unsigned from = bits - is_signed, to = 16u - is_signed;
    size = size >= (1 << from) - 1 ? (1 << to) - 1 : ((size << to) + (1 << (to - 1))) >> from;
    return value < 0 ? -size : size;
}

static void decode_bc6(bit_reader *r, bool is_signed, block_texels out)
{
    enum { HALF_SIGN = 0x8000 };
    unsigned number = take(r, r->block[0] & 2 ? 5 : 2), subsets = (number & 3) == 3 ? 1 : 2, codes[4][3] = {0};
    const bc6_mode *mode = &bc6_modes[number];
    if (!mode->layout)
        return;
    take_bc6_fields(r, mode->layout, codes);
    unsigned shape = take(r, subsets == 2 ? 5 : 0);
    int ends[4][3], weights[16];
    for (unsigned e = 0; e < 4; e++) {
        for (unsigned c = 0; c < 3; c++) {
            unsigned code = codes[e][c];
            if (e && mode->delta_bits[c] != mode->bits)
                code = (codes[0][c] + (unsigned)rf_sign_extend(code, mode->delta_bits[c])) & ((1u << mode->bits) - 1);
            ends[e][c] = unquantize(code, mode->bits, is_signed);
        }
    }
    take_weights(r, subsets == 2 ? 3 : 4, subsets, shape, weights);
    for (unsigned i = 0; i < 16; i++) {
        unsigned first = 2 * subset_of(subsets, shape, i);
        for (unsigned c = 0; c < 3; c++) {
            int value = interpolate(ends[first][c], ends[first + 1][c], weights[i]);
            int size = (value < 0 ? -value : value) * 31 >> (is_signed ? 5 : 6);
            out[i][c] = rf_float_bits(rf_half_to_float((uint16_t)(value < 0 && size ? HALF_SIGN | size : size)));
        }
    }
}

/* ---- Images ---- */

static void decode_block(const rf_format_info *info, const uint8_t *block, block_texels out)
{
    bit_reader r = {block, 0};
    bool is_signed = info->encoding == RF_ENCODING_SNORM || info->encoding == RF_ENCODING_FLOAT;
    switch (info->name[2]) { /* the n of BCn */
    case '1': decode_colours(&r, true, out); break;
    case '2':
        for (unsigned i = 0; i < 16; i++)
            out[i][3] = widen(take(&r, 4), 4);
        decode_colours(&r, false, out);
        break;
    case '3':
        decode_ramp(&r, false, UINT8_MAX, 3, out);
        decode_colours(&r, false, out);
        break;
    case '6': decode_bc6(&r, is_signed, out); break;
    case '7': decode_bc7(&r, out); break;
    default:
        for (unsigned c = 0; info->channels[c]; c++)
            decode_ramp(&r, is_signed, is_signed ? INT16_MAX : UINT16_MAX, c, out);
    }
}

void rf_format_decompress(const rf_format_info *info, uint32_t width, uint32_t height, const void *blocks, void *texels)
{
    const rf_format_info *plain = rf_format_decompressed(info);
    unsigned channel_bytes = plain->bits[0] / 8;
    const uint8_t *block = blocks;
    for (size_t top = 0; top < height; top += 4) {
        for (size_t left = 0; left < width; left += 4, block += info->bytes) {
            block_texels decoded = {0};
            decode_block(info, block, decoded);
            for (unsigned i = 0; i < 16; i++) {
                size_t x = left + i % 4, y = top + i / 4;
                if (x >= width || y >= height)
                    continue;
                uint8_t *texel = (uint8_t *)texels + (y * width + x) * plain->bytes;
                for (unsigned at = 0; at < plain->bytes; at++)
                    texel[at] = (uint8_t)(decoded[i][at / channel_bytes] >> 8 * (at % channel_bytes));
            }
        }
    }
}
