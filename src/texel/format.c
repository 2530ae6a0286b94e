/* The format table, and Direct3D's conversions of one texel (functional specification 11.3, section 3.2). */
#include "texel/format.h"

#include "base/job.h"
#include "base/number.h"
#include "texel/layout.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#define FIRST(first, ...) first
#define ROW(depth, stencil, name, number, bytes, encoding, channels, ...)                                     \
    [number] = {#name,                                                                                        \
                RF_FORMAT_##name,                                                                             \
                bytes,                                                                                        \
                RF_ENCODING_##encoding,                                                                       \
                channels,                                                                                     \
                {__VA_ARGS__},                                                                                \
                .block_extent = FIRST(__VA_ARGS__, 0) ? 1 : 4,                                                \
                .is_compressed = !FIRST(__VA_ARGS__, 0),                                                      \
                .is_integer =                                                                                 \
                    RF_ENCODING_##encoding == RF_ENCODING_UINT || RF_ENCODING_##encoding == RF_ENCODING_SINT, \
                .is_depth = (depth),                                                                          \
                .stencil_bits = (stencil)},

static const rf_format_info formats[RF_FORMAT_LIMIT] = {
#define RF_FORMAT(...) ROW(false, 0, __VA_ARGS__)
#define RF_DEPTH_FORMAT(...) ROW(true, __VA_ARGS__)
#include <refract/formats.def>
};

const rf_format_info *rf_format_describe(rf_format format)
{
    return (size_t)format < RF_COUNT(formats) && formats[format].name ? &formats[format] : NULL;
}

const rf_format_info *texel_format(rf_format format)
{
    return &formats[(size_t)format < RF_COUNT(formats) ? format : RF_FORMAT_NONE];
}

const rf_format_info *rf_format_find(const char *name)
{
    static const char prefix[] = "DXGI_FORMAT_";
    if (!name)
        return NULL;
    if (strncasecmp(name, prefix, sizeof prefix - 1) == 0)
        name += sizeof prefix - 1;
    for (size_t i = 0; i < RF_COUNT(formats); i++)
        if (formats[i].name && strcasecmp(name, formats[i].name) == 0)
            return &formats[i];
    return NULL;
}

rf_channel rf_format_channel(const rf_format_info *info, unsigned channel)
{
    rf_encoding encoding = info->encoding == RF_ENCODING_SRGB && channel == 3 ? RF_ENCODING_UNORM : info->encoding;
    unsigned shift = 0;
    for (unsigned i = 0; info->channels[i]; shift += info->bits[i++])
        if (info->channels[i] == "RGBA"[channel])
            return (rf_channel){shift, info->bits[i], encoding};
    return (rf_channel){0, 0, encoding};
}

/* NaN becomes zero. */
static float clamp(float x, float low, float high)
{
    return isnan(x) ? 0 : x <= low ? low : x > high ? high : x;
}

static double srgb_to_linear(double x)
{
    return x <= 0.04045 ? x / 12.92 : pow((x + 0.055) / 1.055, 2.4);
}

static double linear_to_srgb(double x)
{
    return x <= 0.0031308 ? x * 12.92 : 1.055 * pow(x, 1 / 2.4) - 0.055;
}

static inline __attribute__((always_inline)) uint32_t decode_channel(rf_channel channel, uint32_t code,
                                                                     int shared_exponent)
{
    uint32_t max = (uint32_t)rf_low_bits(channel.bits);
    int32_t signed_code = (int32_t)rf_sign_extend(code, channel.bits);
    switch (channel.encoding) {
    case RF_ENCODING_UNORM: return rf_float_bits((float)code / (float)max);
    case RF_ENCODING_SNORM: return rf_float_bits(fmaxf((float)signed_code / (float)(max >> 1), -1));
    case RF_ENCODING_SINT: return (uint32_t)signed_code;
    case RF_ENCODING_FLOAT: return channel.bits == 32 ? code : rf_float_bits(rf_half_to_float((uint16_t)code));
    case RF_ENCODING_UFLOAT: return rf_float_bits(rf_half_to_float((uint16_t)(code << (15 - channel.bits))));
    case RF_ENCODING_SRGB: return rf_float_bits((float)srgb_to_linear((double)code / max));
    case RF_ENCODING_SHARED_EXPONENT: return rf_float_bits(ldexpf((float)code, shared_exponent - 24));
    default: return code;
    }
}

static uint32_t encode_unorm(float x, uint32_t max)
{
    /* From 2^23 a float is whole already, and adding a half would round it to even. */
    const float scaled = clamp(x, 0, 1) * (float)max;
    return (uint32_t)(scaled < 0x1p23f ? scaled + 0.5f : scaled);
}

static const float SHARED_EXPONENT_MAX = 511 * 128;

static uint32_t encode_mantissa(float x, int shared_exponent)
{
    return (uint32_t)(ldexpf(clamp(x, 0, SHARED_EXPONENT_MAX), 24 - shared_exponent) + 0.5f);
}

/* The smallest exponent with which the largest channel, once rounded, fits nine bits. */
static int choose_shared_exponent(const uint32_t words[3])
{
    float largest = 0;
    for (unsigned c = 0; c < 3; c++)
        largest = fmaxf(largest, clamp(rf_bits_float(words[c]), 0, SHARED_EXPONENT_MAX));
    int exponent = RF_MAX((int)(rf_float_bits(largest) >> 23) - 111, 0);
    return exponent + (encode_mantissa(largest, exponent) == 512);
}

static uint32_t encode_channel(rf_channel channel, uint32_t word, int shared_exponent)
{
    uint32_t max = (uint32_t)rf_low_bits(channel.bits);
    int32_t signed_max = (int32_t)(max >> 1);
    float x = rf_bits_float(word);
    switch (channel.encoding) {
    case RF_ENCODING_UNORM: return encode_unorm(x, max);
    case RF_ENCODING_SNORM: return (uint32_t)(int32_t)(clamp(x, -1, 1) * (float)signed_max + (x < 0 ? -0.5f : 0.5f));
    case RF_ENCODING_SINT: return (uint32_t)RF_MAX(RF_MIN((int32_t)word, signed_max), -signed_max - 1);
    case RF_ENCODING_FLOAT: return channel.bits == 32 ? word : rf_double_to_half(x, true);
    case RF_ENCODING_UFLOAT:
        return isnan(x) ? max : x > 0 ? (uint32_t)rf_double_to_half(x, true) >> (15 - channel.bits) : 0;
    case RF_ENCODING_SRGB: return encode_unorm((float)linear_to_srgb(x), max);
    case RF_ENCODING_SHARED_EXPONENT: return encode_mantissa(x, shared_exponent);
    default: return RF_MIN(word, max);
    }
}

texel_layout texel_layout_of(const rf_format_info *info)
{
    texel_layout layout = {.format = info};
    for (unsigned c = 0; c < 4; c++)
        layout.channels[c] = rf_format_channel(info, c);
    return layout;
}

const texel_layout *texel_layout_create(rf_job *job, const rf_format_info *info)
{
    enum { CODES = 256 };
    texel_layout layout = texel_layout_of(info);
    if (info->encoding == RF_ENCODING_SRGB) {
        uint32_t *table = RF_NEW(job, uint32_t, CODES);
        for (uint32_t code = 0; code < CODES; code++)
            table[code] = decode_channel(layout.channels[0], code, 0);
        layout.srgb = table;
    }
    return rf_memdup(job, &layout, sizeof layout);
}

/* Such a texel is what a shader sees. */
static bool has_four_words(const rf_format_info *info)
{
    return info->bits[3] == 32;
}

/* This and the next are inlined where the size or the encoding is a constant, so that their loops decide nothing. */
static inline __attribute__((always_inline)) void fetch(const uint8_t *const *texels, unsigned count, size_t bytes,
                                                        uint32_t (*raw)[4])
{
    for (unsigned i = 0; i < count; i++) {
        memset(raw[i], 0, sizeof raw[i]);
        if (texels[i])
            memcpy(raw[i], texels[i], bytes);
    }
}

static inline __attribute__((always_inline)) void decode_all(const texel_layout *layout, unsigned c,
                                                             rf_encoding encoding, uint32_t (*raw)[4], unsigned count,
                                                             uint32_t (*words)[4])
{
    const rf_channel channel = {layout->channels[c].shift, layout->channels[c].bits, encoding};
    const uint32_t *table = encoding == RF_ENCODING_SRGB ? layout->srgb : NULL;
    for (unsigned i = 0; i < count; i++) {
        const uint32_t code = raw[i][channel.shift / 32] >> channel.shift % 32 & (uint32_t)rf_low_bits(channel.bits);
        words[i][c] = table ? table[code] : decode_channel(channel, code, (int)(raw[i][0] >> 27));
    }
}

void texel_read_many(const texel_layout *layout, const uint8_t *const *texels, unsigned count, uint32_t (*words)[4])
{
    const rf_format_info *info = layout->format;
    if (has_four_words(info)) {
        fetch(texels, count, sizeof *words, words);
        return;
    }
    uint32_t raw[TEXEL_MOST_AT_ONCE][4];
    switch (info->bytes) {
    case 1: fetch(texels, count, 1, raw); break;
    case 2: fetch(texels, count, 2, raw); break;
    case 4: fetch(texels, count, 4, raw); break;
    case 8: fetch(texels, count, 8, raw); break;
    default: fetch(texels, count, info->bytes, raw);
    }
    for (unsigned c = 0; c < 4; c++) {
        const rf_channel channel = layout->channels[c];
        if (!channel.bits) {
            const uint32_t missing = c < 3 ? 0 : info->is_integer ? 1 : rf_float_bits(1);
            for (unsigned i = 0; i < count; i++)
                words[i][c] = missing;
        } else if (channel.encoding == RF_ENCODING_UNORM) {
            decode_all(layout, c, RF_ENCODING_UNORM, raw, count, words);
        } else if (channel.bits == 32) { /* integers and floats, which are what they seem */
            for (unsigned i = 0; i < count; i++)
                words[i][c] = raw[i][channel.shift / 32];
        } else if (channel.encoding == RF_ENCODING_FLOAT) {
            decode_all(layout, c, RF_ENCODING_FLOAT, raw, count, words);
        } else {
            decode_all(layout, c, channel.encoding, raw, count, words);
        }
    }
}

void texel_write(const texel_layout *layout, const uint32_t words[4], void *texel)
{
    const rf_format_info *info = layout->format;
    if (has_four_words(info)) {
        memcpy(texel, words, 4 * sizeof *words);
        return;
    }
    int shared_exponent = info->encoding == RF_ENCODING_SHARED_EXPONENT ? choose_shared_exponent(words) : 0;
    uint32_t raw[4] = {(uint32_t)shared_exponent << 27};
    for (unsigned c = 0; c < 4; c++) {
        const rf_channel channel = layout->channels[c];
        if (channel.bits) {
            uint32_t code = encode_channel(channel, words[c], shared_exponent) & (uint32_t)rf_low_bits(channel.bits);
            raw[channel.shift / 32] |= code << channel.shift % 32;
        }
    }
    memcpy(texel, raw, info->bytes);
}

void rf_texel_read(const rf_format_info *info, const void *texel, uint32_t words[4])
{
    const texel_layout layout = texel_layout_of(info);
    texel_read_many(&layout, (const uint8_t *const[]){texel}, 1, (uint32_t(*)[4])words);
}

void rf_texel_write(const rf_format_info *info, const uint32_t words[4], void *texel)
{
    const texel_layout layout = texel_layout_of(info);
    texel_write(&layout, words, texel);
}

/* A float as the word of the same value, saturated in an integer format. */
static uint32_t word_from_float(const rf_format_info *info, float x)
{
    if (!info->is_integer)
        return rf_float_bits(x);
    if (info->encoding == RF_ENCODING_UINT)
        return x >= 0x1p32f ? UINT32_MAX : (uint32_t)clamp(x, 0, 0x1p32f);
    return x >= 0x1p31f ? INT32_MAX : (uint32_t)(int32_t)clamp(x, -0x1p31f, 0x1p31f);
}

static float float_from_word(const rf_format_info *info, uint32_t word)
{
    if (!info->is_integer)
        return rf_bits_float(word);
    return info->encoding == RF_ENCODING_UINT ? (float)word : (float)(int32_t)word;
}

void rf_texel_border(const rf_format_info *info, const float border[4], uint32_t words[4])
{
    rf_texel_read(info, NULL, words);
    for (unsigned c = 0; c < 4; c++) {
        rf_channel channel = rf_format_channel(info, c);
        if (!channel.bits)
            continue;
        switch (channel.encoding) {
        case RF_ENCODING_UNORM:
        case RF_ENCODING_SRGB: words[c] = rf_float_bits(clamp(border[c], 0, 1)); break;
        case RF_ENCODING_SNORM: words[c] = rf_float_bits(clamp(border[c], -1, 1)); break;
        case RF_ENCODING_UFLOAT:
        case RF_ENCODING_SHARED_EXPONENT: words[c] = rf_float_bits(clamp(border[c], 0, INFINITY)); break;
        default: words[c] = word_from_float(info, border[c]);
        }
    }
}

float rf_texel_reference(const rf_format_info *info, float reference)
{
    rf_channel red = rf_format_channel(info, 0);
    if (red.encoding != RF_ENCODING_UNORM || !red.bits)
        return reference;
    return rf_bits_float(decode_channel(red, encode_channel(red, rf_float_bits(reference), 0), 0));
}

const rf_format_info *rf_format_decompressed(const rf_format_info *info)
{
    if (!info->is_compressed)
        return info;
    bool is_signed = info->encoding == RF_ENCODING_SNORM;
    switch (strlen(info->channels)) {
    case 1: return &formats[is_signed ? RF_FORMAT_R16_SNORM : RF_FORMAT_R16_UNORM];
    case 2: return &formats[is_signed ? RF_FORMAT_R16G16_SNORM : RF_FORMAT_R16G16_UNORM];
    case 3: return &formats[RF_FORMAT_R32G32B32_FLOAT]; /* a format with alpha would read differently out of bounds */
    default:
        return &formats[info->encoding == RF_ENCODING_SRGB ? RF_FORMAT_R8G8B8A8_UNORM_SRGB : RF_FORMAT_R8G8B8A8_UNORM];
    }
}

void rf_sample_position(uint32_t samples, uint32_t index, int32_t position[2])
{
    /* The pattern of n samples starts at item n. */
    static const int8_t patterns[32][2] = {
        {0, 0},   {0, 0},  {4, 4},   {-4, -4}, {-2, -6}, {6, -2}, {-6, 2},  {2, 6},  {1, -3}, {-1, 3},  {5, 1},
        {-3, -5}, {-5, 5}, {-7, -1}, {3, 7},   {7, -7},  {1, 1},  {-1, -3}, {-3, 2}, {4, -1}, {-5, -2}, {2, 5},
        {5, 3},   {3, -5}, {-2, 6},  {0, -7},  {-4, -6}, {-6, 4}, {-8, 0},  {7, -4}, {6, 7},  {-7, -8}};
    bool valid = samples <= 16 && (samples & (samples - 1)) == 0 && index < samples;
    for (unsigned axis = 0; axis < 2; axis++)
        position[axis] = valid ? patterns[samples + index][axis] : 0;
}

/* ---- Whole images ---- */

typedef struct conversion {
    rf_format format;
    uint32_t width, height;
    const void *from;
    void *to;
} conversion;

static const rf_format_info *check_conversion(rf_job *job, const conversion *image)
{
    const rf_format_info *info = rf_format_describe(image->format);
    if (!info)
        rf_fail(job, RF_ERR_ARGUMENT, "format %u is unknown", (unsigned)image->format);
    if (!image->from || !image->to)
        rf_fail(job, RF_ERR_ARGUMENT, "the texels or the floats of a %s image are NULL", info->name);
    return info;
}

static void decode_image(rf_job *job, void *arg)
{
    const conversion *image = arg;
    const rf_format_info *info = check_conversion(job, image), *plain = rf_format_decompressed(info);
    size_t count = (size_t)image->width * image->height;
    const char *texels = image->from;
    if (plain != info) {
        char *decompressed = rf_zalloc(job, count, plain->bytes);
        rf_format_decompress(info, image->width, image->height, texels, decompressed);
        texels = decompressed;
    }
    float *rgba = image->to;
    for (size_t i = 0; i < count; i++) {
        uint32_t words[4];
        rf_texel_read(plain, texels + i * plain->bytes, words);
        for (unsigned c = 0; c < 4; c++)
            rgba[4 * i + c] = float_from_word(plain, words[c]);
    }
}

static void encode_image(rf_job *job, void *arg)
{
    const conversion *image = arg;
    const rf_format_info *info = check_conversion(job, image);
    if (info->is_compressed)
        rf_fail(job, RF_ERR_UNSUPPORTED, "%s is block-compressed, and can only be decoded", info->name);
    const float *rgba = image->from;
    for (size_t i = 0; i < (size_t)image->width * image->height; i++) {
        uint32_t words[4];
        for (unsigned c = 0; c < 4; c++)
            words[c] = word_from_float(info, rgba[4 * i + c]);
        rf_texel_write(info, words, (char *)image->to + i * info->bytes);
    }
}

rf_status rf_format_decode(rf_format format, uint32_t width, uint32_t height, const void *texels, float *rgba,
                           rf_error *error)
{
    return rf_run_job(NULL, error, decode_image, &(conversion){format, width, height, texels, rgba});
}

rf_status rf_format_encode(rf_format format, uint32_t width, uint32_t height, const float *rgba, void *texels,
                           rf_error *error)
{
    return rf_run_job(NULL, error, encode_image, &(conversion){format, width, height, rgba, texels});
}
