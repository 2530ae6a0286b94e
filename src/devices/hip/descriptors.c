/* The one file that knows the hardware's descriptor words. Fields have the names of AMD's register specifications. */
#include "devices/hip/descriptors.h"

#include "base/job.h"
#include "base/number.h"

#include <math.h>
#include <string.h>

enum { OLDEST = 9, GENERATIONS = 4 };

/* ---- Memory ---- */

/* The layout rounds a mip's extents up, though the mip itself rounds them down. */
static uint32_t room_at(uint32_t extent, uint32_t mip)
{
    return ((extent - 1) >> mip) + 1;
}

/* On gfx9 the mips stand one below the other, with one pitch. Later each has its own, and the smallest comes first.
 * gfx12 aligns a row to 128 bytes only, but gives the mip as much room as before. */
hip_layout hip_lay_out(uint32_t generation, const hip_image *image)
{
    const uint32_t top_row = (uint32_t)rf_align_up((uint64_t)image->width * image->format.bytes, HIP_IMAGE_ALIGNMENT);
    const uint32_t alignment = generation >= 12 ? 128 : HIP_IMAGE_ALIGNMENT;
    hip_layout layout = {.least_row_bytes = generation == 9 ? top_row : alignment};
    for (uint32_t i = 0; i < image->mips; i++) {
        const uint32_t mip = generation == 9 ? i : image->mips - 1 - i;
        const uint64_t texels = (uint64_t)room_at(image->width, mip) * image->format.bytes;
        const uint32_t rows = room_at(image->height, mip);
        layout.row_bytes[mip] = RF_MAX((uint32_t)rf_align_up(texels, alignment), layout.least_row_bytes);
        layout.mip_offset[mip] = layout.slice_bytes;
        layout.slice_bytes += rf_align_up(layout.row_bytes[mip], HIP_IMAGE_ALIGNMENT) * rows;
        layout.rows += rows;
    }
    return layout;
}

/* ---- Fields ---- */

/* clang-format off */
typedef enum field {
    BASE_ADDRESS, FORMAT, NUM_FORMAT, WIDTH, HEIGHT, DEPTH, PITCH, DST_SEL, BC_SWIZZLE, TYPE, BASE_LEVEL, LAST_LEVEL,
    MAX_MIP, PERF_MOD, RESOURCE_LEVEL, MAX_UNCOMPRESSED_BLOCK_SIZE,

    CLAMP, MAX_ANISO_RATIO, DEPTH_COMPARE_FUNC, ANISO_THRESHOLD, ANISO_BIAS, FILTER_MODE, COMPAT_MODE, MIN_LOD, MAX_LOD,
    PERF_MIP, LOD_BIAS, XY_MAG_FILTER, XY_MIN_FILTER, MIP_FILTER, FILTER_PREC_FIX, BORDER_COLOR_TYPE, FIELDS
} field;

/* A field may go on in the next word. A generation that lacks it has no bits for it. */
typedef struct place {
    uint8_t word, shift, bits;
} place;

#define EVERYWHERE(...) {{__VA_ARGS__}, {__VA_ARGS__}, {__VA_ARGS__}, {__VA_ARGS__}}
static const place places[FIELDS][GENERATIONS] = {
    /*                                gfx9         gfx10        gfx11        gfx12 */
    [BASE_ADDRESS]                = EVERYWHERE(0, 0, 40),
    [FORMAT]                      = {{1, 20, 6},  {1, 20, 9},  {1, 20, 8},  {1, 17, 8}},
    [NUM_FORMAT]                  = {{1, 26, 4}},
    [WIDTH]                       = {{2, 0, 14},  {1, 30, 14}, {1, 30, 14}, {1, 30, 16}},
    [HEIGHT]                      = {{2, 14, 14}, {2, 14, 14}, {2, 14, 14}, {2, 14, 16}},
    [DEPTH]                       = {{4, 0, 13},  {4, 0, 13},  {4, 0, 13},  {4, 0, 14}},
    [PITCH]                       = {{4, 13, 16}},
    [DST_SEL]                     = EVERYWHERE(3, 0, 12),
    [BC_SWIZZLE]                  = {{4, 29, 3},  {3, 25, 3},  {3, 25, 3},  {3, 25, 3}},
    [TYPE]                        = EVERYWHERE(3, 28, 4),
    [BASE_LEVEL]                  = {{3, 12, 4},  {3, 12, 4},  {3, 12, 4},  {1, 25, 5}},
    [LAST_LEVEL]                  = {{3, 16, 4},  {3, 16, 4},  {3, 16, 4},  {3, 15, 5}},
    [MAX_MIP]                     = {{5, 28, 4},  {5, 4, 4},   {1, 16, 4},  {1, 12, 5}},
    [PERF_MOD]                    = {{2, 28, 3},  {5, 20, 3},  {5, 20, 3},  {5, 20, 3}},
    [RESOURCE_LEVEL]              = {{0},         {2, 31, 1}},
    [MAX_UNCOMPRESSED_BLOCK_SIZE] = {{0},         {0},         {0},         {6, 15, 1}},

    [CLAMP]                       = EVERYWHERE(0, 0, 9),
    [MAX_ANISO_RATIO]             = EVERYWHERE(0, 9, 3),
    [DEPTH_COMPARE_FUNC]          = EVERYWHERE(0, 12, 3),
    [ANISO_THRESHOLD]             = EVERYWHERE(0, 16, 3),
    [ANISO_BIAS]                  = EVERYWHERE(0, 21, 6),
    [FILTER_MODE]                 = EVERYWHERE(0, 29, 2),
    [COMPAT_MODE]                 = {{0, 31, 1}},
    [MIN_LOD]                     = {{1, 0, 12},  {1, 0, 12},  {1, 0, 12},  {1, 0, 13}},
    [MAX_LOD]                     = {{1, 12, 12}, {1, 12, 12}, {1, 12, 12}, {1, 13, 13}},
    [PERF_MIP]                    = {{1, 24, 4},  {1, 24, 4},  {1, 24, 4},  {2, 30, 4}},
    [LOD_BIAS]                    = EVERYWHERE(2, 0, 14),
    [XY_MAG_FILTER]               = EVERYWHERE(2, 20, 2),
    [XY_MIN_FILTER]               = EVERYWHERE(2, 22, 2),
    [MIP_FILTER]                  = EVERYWHERE(2, 26, 2),
    [FILTER_PREC_FIX]             = {{2, 30, 1}},
    [BORDER_COLOR_TYPE]           = EVERYWHERE(3, 30, 2),
};
/* clang-format on */

/* A descriptor's words, and one more, so that every field lies within a pair. */
typedef struct fields {
    uint32_t generation;
    uint32_t words[HIP_IMAGE_WORDS + 1];
} fields;

static uint64_t mask_of(place at)
{
    return ((uint64_t)1 << at.bits) - 1;
}

static void put(fields *f, field which, uint64_t value)
{
    const place at = places[which][f->generation - OLDEST];
    const uint64_t pair = (value & mask_of(at)) << at.shift;
    f->words[at.word] |= (uint32_t)pair;
    f->words[at.word + 1] |= (uint32_t)(pair >> 32);
}

static uint64_t get_wide(const fields *f, field which)
{
    const place at = places[which][f->generation - OLDEST];
    const uint64_t pair = (uint64_t)f->words[at.word + 1] << 32 | f->words[at.word];
    return pair >> at.shift & mask_of(at);
}

static uint32_t get(const fields *f, field which)
{
    return (uint32_t)get_wide(f, which);
}

/* The first place of a value in a table, or 0. */
static uint32_t index_in(const uint8_t *table, size_t count, uint32_t value)
{
    const uint8_t *found = memchr(table, (int)value, count);
    return found ? (uint32_t)(found - table) : 0;
}

/* ---- Formats ---- */

enum { UNORM, SNORM, UINT = 4, SINT, FLOAT = 7, SRGB = 9 };

/* gfx9 has a DATA_FORMAT for the widths of the channels, and a NUM_FORMAT. Later generations count the pairs of those,
 * and a row has the number of its first NUM_FORMAT. The others follow in order, without a gap before FLOAT. */
typedef struct format_row {
    uint8_t bits[4]; /* from the lowest, which is the reverse of AMD's names */
    uint8_t first, last;
    uint8_t numbers[3]; /* on gfx9, on gfx10, and since */
} format_row;

static const format_row format_rows[] = {
    {{8}, UNORM, SINT, {1, 1, 1}},
    {{16}, UNORM, FLOAT, {2, 7, 7}},
    {{8, 8}, UNORM, SINT, {3, 14, 14}},
    {{32}, UINT, FLOAT, {4, 20, 20}},
    {{16, 16}, UNORM, FLOAT, {5, 23, 23}},
    {{11, 11, 10}, FLOAT, FLOAT, {6, 36, 30}},
    {{10, 10, 10, 2}, UNORM, SINT, {9, 50, 36}},
    {{8, 8, 8, 8}, UNORM, SINT, {10, 56, 42}},
    {{8, 8, 8, 8}, SRGB, SRGB, {10, 130, 66}},
    {{32, 32}, UINT, FLOAT, {11, 62, 48}},
    {{16, 16, 16, 16}, UNORM, FLOAT, {12, 65, 51}},
    {{32, 32, 32, 32}, UINT, FLOAT, {14, 75, 61}},
    {{5, 6, 5}, UNORM, UNORM, {16, 133, 68}},
    {{5, 5, 5, 1}, UNORM, UNORM, {17, 134, 69}},
    {{4, 4, 4, 4}, UNORM, UNORM, {19, 136, 71}},
    {{24, 8}, UNORM, UNORM, {20, 141, 76}},
    {{9, 9, 9, 5}, FLOAT, FLOAT, {34, 132, 67}},
};

static const uint8_t num_formats[] = {
    [RF_ENCODING_UNORM] = UNORM, [RF_ENCODING_SNORM] = SNORM,           [RF_ENCODING_UINT] = UINT,
    [RF_ENCODING_SINT] = SINT,   [RF_ENCODING_FLOAT] = FLOAT,           [RF_ENCODING_UFLOAT] = FLOAT,
    [RF_ENCODING_SRGB] = SRGB,   [RF_ENCODING_SHARED_EXPONENT] = FLOAT,
};

static bool row_has(const format_row *row, uint32_t num_format)
{
    return row->first <= num_format && num_format <= row->last;
}

static const format_row *find_row(const rf_format_info *format)
{
    for (const format_row *row = format_rows; row < format_rows + RF_COUNT(format_rows); row++)
        if (!memcmp(row->bits, format->bits, sizeof row->bits) && row_has(row, num_formats[format->encoding]))
            return row;
    return NULL;
}

bool hip_has_format(const rf_format_info *format)
{
    return find_row(format) != NULL;
}

static uint32_t format_number(uint32_t generation, const format_row *row, uint32_t num_format)
{
    const uint32_t first = row->numbers[RF_MIN(generation, 11u) - OLDEST];
    const bool past_gap = num_format == FLOAT && row->first != FLOAT;
    return generation == 9 ? first : first + num_format - row->first - past_gap;
}

enum { SEL_0, SEL_1, SEL_X = 4, SEL_BITS = 3 };

static void put_format(fields *f, const rf_format_info *format)
{
    /* Where the border's alpha goes, by the channel that is first in memory. */
    enum { XYZW, XWYZ, WXYZ = 3, ZYXW };
    const uint32_t num_format = num_formats[format->encoding];
    put(f, FORMAT, format_number(f->generation, find_row(format), num_format));
    put(f, NUM_FORMAT, num_format);
    for (uint32_t c = 0; c < 4; c++) {
        const char *letter = strchr(format->channels, "RGBA"[c]);
        const uint32_t absent = c == 3 ? SEL_1 : SEL_0;
        put(f, DST_SEL, (letter ? SEL_X + (uint32_t)(letter - format->channels) : absent) << SEL_BITS * c);
    }
    const uint32_t red_first = format->channels[1] ? XYZW : XWYZ;
    put(f, BC_SWIZZLE, *format->channels == 'A' ? WXYZ : *format->channels == 'B' ? ZYXW : red_first);
}

static rf_format_info describe_row(const fields *f, const format_row *row, uint32_t num_format, char letters[5])
{
    rf_format_info format = {.channels = letters, .is_integer = num_format == UINT || num_format == SINT};
    format.encoding = (rf_encoding)index_in(num_formats, sizeof num_formats, num_format);
    if (row->first == FLOAT)
        format.encoding = row->bits[3] ? RF_ENCODING_SHARED_EXPONENT : RF_ENCODING_UFLOAT;
    memcpy(format.bits, row->bits, sizeof format.bits);
    format.bytes = (row->bits[0] + row->bits[1] + row->bits[2] + row->bits[3]) / 8u;
    memset(letters, 0, 5);
    for (uint32_t i = 0; i < 4 && row->bits[i]; i++) {
        letters[i] = 'X';
        for (uint32_t c = 0; c < 4; c++)
            if ((get(f, DST_SEL) >> SEL_BITS * c & 7) == SEL_X + i)
                letters[i] = "RGBA"[c];
    }
    return format;
}

static bool get_format(const fields *f, rf_format_info *format, char letters[5])
{
    const uint32_t number = get(f, FORMAT);
    for (const format_row *row = format_rows; row < format_rows + RF_COUNT(format_rows); row++)
        for (size_t i = 0; i < sizeof num_formats; i++) {
            const uint32_t num_format = f->generation == 9 ? get(f, NUM_FORMAT) : num_formats[i];
            if (row_has(row, num_format) && format_number(f->generation, row, num_format) == number) {
                *format = describe_row(f, row, num_format, letters);
                return true;
            }
        }
    return false;
}

/* ---- Images ---- */

static const uint8_t types[] = {
    [RF_KIND_1D] = 8,          [RF_KIND_2D] = 9,        [RF_KIND_3D] = 10,       [RF_KIND_CUBE] = 11,
    [RF_KIND_CUBE_ARRAY] = 11, [RF_KIND_1D_ARRAY] = 12, [RF_KIND_2D_ARRAY] = 13,
};

void hip_write_image(uint32_t generation, const hip_image *image, uint32_t words[HIP_IMAGE_WORDS])
{
    fields f = {generation};
    const hip_layout layout = hip_lay_out(generation, image);
    put(&f, BASE_ADDRESS, image->address / HIP_IMAGE_ALIGNMENT);
    put_format(&f, &image->format);
    put(&f, TYPE, types[image->kind]);
    put(&f, WIDTH, image->width - 1);
    put(&f, HEIGHT, image->height - 1);
    put(&f, DEPTH, image->slices - 1);
    /* With mips, this field is the height of their column instead. */
    put(&f, PITCH, (image->mips > 1 ? layout.rows : layout.row_bytes[0] / image->format.bytes) - 1);
    put(&f, BASE_LEVEL, image->first_mip);
    put(&f, LAST_LEVEL, image->last_mip);
    put(&f, MAX_MIP, image->mips - 1);
    put(&f, PERF_MOD, 4);
    put(&f, RESOURCE_LEVEL, 1);
    put(&f, MAX_UNCOMPRESSED_BLOCK_SIZE, 1);
    memcpy(words, f.words, HIP_IMAGE_WORDS * sizeof *words);
}

bool hip_read_image(uint32_t generation, const uint32_t words[HIP_IMAGE_WORDS], hip_image *image, char letters[5])
{
    fields f = {generation};
    memcpy(f.words, words, HIP_IMAGE_WORDS * sizeof *words);
    const rf_kind kind = (rf_kind)index_in(types, sizeof types, get(&f, TYPE));
    *image = (hip_image){
        .address = get_wide(&f, BASE_ADDRESS) * HIP_IMAGE_ALIGNMENT,
        .kind = kind == RF_KIND_CUBE ? RF_KIND_CUBE_ARRAY : kind,
        .width = get(&f, WIDTH) + 1,
        .height = get(&f, HEIGHT) + 1,
        .mips = get(&f, MAX_MIP) + 1,
        .slices = get(&f, DEPTH) + 1,
        .first_mip = get(&f, BASE_LEVEL),
        .last_mip = get(&f, LAST_LEVEL),
    };
    const bool has_mips = image->first_mip <= image->last_mip && image->last_mip < image->mips;
    if (!kind || !has_mips || image->mips > RF_MAX_MIPS || !get_format(&f, &image->format, letters))
        return false;
    hip_write_image(generation, image, f.words);
    return !memcmp(f.words, words, HIP_IMAGE_WORDS * sizeof *words);
}

/* ---- Samplers ---- */

enum { CLAMP_BITS = 3, ANISOTROPIC = 2, MIP_POINT = 1, LOD_ONE = 256 };

static const uint8_t clamps[] = {
    [RF_ADDRESS_WRAP] = 0,        [RF_ADDRESS_MIRROR] = 1, [RF_ADDRESS_CLAMP] = 2,
    [RF_ADDRESS_MIRROR_ONCE] = 3, [RF_ADDRESS_BORDER] = 6,
};

static uint64_t fixed_lod(float lod, float least, float most)
{
    return (uint64_t)(int64_t)(fminf(fmaxf(lod, least), most) * LOD_ONE);
}

/* TRUNC_COORD stays clear: that is the hardware's mode for Direct3D 10 and later. The orders of comparisons,
 * reductions and border colours are ours too. */
void hip_write_sampler(uint32_t generation, const rf_sampler_descriptor *s, uint32_t words[HIP_SAMPLER_WORDS])
{
    fields f = {generation};
    for (uint32_t i = 0; i < 3; i++)
        put(&f, CLAMP, (uint32_t)clamps[s->address[i]] << CLAMP_BITS * i);
    const uint32_t ratio = 31 - (uint32_t)__builtin_clz(s->max_anisotropy | 1);
    put(&f, MAX_ANISO_RATIO, ratio);
    put(&f, ANISO_THRESHOLD, ratio / 2);
    put(&f, ANISO_BIAS, ratio);
    put(&f, PERF_MIP, ratio ? ratio + 6 : 0);
    put(&f, XY_MAG_FILTER, s->mag_filter | (ratio ? ANISOTROPIC : 0));
    put(&f, XY_MIN_FILTER, s->min_filter | (ratio ? ANISOTROPIC : 0));
    put(&f, MIP_FILTER, MIP_POINT + s->mip_filter);
    put(&f, FILTER_MODE, s->reduction);
    put(&f, DEPTH_COMPARE_FUNC, s->compare ? s->compare - RF_COMPARE_NEVER : 0);
    const float last = generation >= 12 ? 17 : 15;
    put(&f, MIN_LOD, fixed_lod(s->min_lod, 0, last));
    put(&f, MAX_LOD, fixed_lod(fmaxf(s->min_lod, s->max_lod), 0, last));
    put(&f, LOD_BIAS, generation == 9 ? fixed_lod(s->lod_bias, -16, 16) : fixed_lod(s->lod_bias, -32, 31));
    put(&f, BORDER_COLOR_TYPE, sampler_border_of(s));
    put(&f, COMPAT_MODE, 1);
    put(&f, FILTER_PREC_FIX, 1);
    memcpy(words, f.words, HIP_SAMPLER_WORDS * sizeof *words);
}

bool hip_read_sampler(uint32_t generation, const uint32_t words[HIP_SAMPLER_WORDS], rf_sampler_descriptor *s)
{
    fields f = {generation};
    memcpy(f.words, words, HIP_SAMPLER_WORDS * sizeof *words);
    const uint32_t border = get(&f, BORDER_COLOR_TYPE);
    const float grey = border == SAMPLER_BORDER_WHITE;
    *s = (rf_sampler_descriptor){
        .present = 1,
        .min_filter = get(&f, XY_MIN_FILTER) % ANISOTROPIC,
        .mag_filter = get(&f, XY_MAG_FILTER) % ANISOTROPIC,
        .mip_filter = get(&f, MIP_FILTER) > MIP_POINT,
        .reduction = get(&f, FILTER_MODE),
        .compare = RF_COMPARE_NEVER + get(&f, DEPTH_COMPARE_FUNC),
        .max_anisotropy = 1u << get(&f, MAX_ANISO_RATIO),
        .lod_bias = (float)rf_sign_extend(get(&f, LOD_BIAS), places[LOD_BIAS][0].bits) / LOD_ONE,
        .min_lod = (float)get(&f, MIN_LOD) / LOD_ONE,
        .max_lod = (float)get(&f, MAX_LOD) / LOD_ONE,
        .border = {grey, grey, grey, border != SAMPLER_BORDER_TRANSPARENT},
    };
    for (uint32_t i = 0; i < 3; i++)
        s->address[i] = index_in(clamps, sizeof clamps, get(&f, CLAMP) >> CLAMP_BITS * i & 7);
    hip_write_sampler(generation, s, f.words);
    return !memcmp(f.words, words, HIP_SAMPLER_WORDS * sizeof *words);
}
