/* A picture in another format than its file's, and its mips. Red stays red: no channel moves into another. */
#include "formats/image.h"
#include "formats/scalars.h"

#include <math.h>
#include <string.h>

size_t slice_size(rf_format format, uint32_t width, uint32_t height)
{
    const rf_format_info *info = rf_format_describe(format);
    size_t block = info->block_extent;
    return (width + block - 1) / block * ((height + block - 1) / block) * info->bytes;
}

rf_format format_without_srgb(task *t, rf_format format)
{
    const rf_format_info *info = rf_format_describe(format);
    if (info->encoding != RF_ENCODING_SRGB)
        return format;
    return rf_format_find(text_of(t, "%.*s", (int)(strlen(info->name) - strlen("_SRGB")), info->name))->format;
}

/* ---- The same bits ---- */

bool formats_share_channels(const rf_format_info *a, const rf_format_info *b)
{
    if (a->is_compressed || b->is_compressed)
        return !strncmp(a->name, b->name, strlen("BC1"));
    return !strcmp(a->channels, b->channels) && !memcmp(a->bits, b->bits, sizeof a->bits);
}

static bool has_four_colour_bytes(const rf_format_info *info)
{
    bool is_colour = info->encoding == RF_ENCODING_UNORM || info->encoding == RF_ENCODING_SRGB;
    return is_colour && info->bytes == 4 && info->bits[0] == 8;
}

/* An alpha that the file lacks is opaque. */
static void reorder_bytes(uint8_t *texels, size_t size, const char *from, const char *to)
{
    for (uint8_t *texel = texels; texel < texels + size; texel += 4) {
        uint8_t old[4];
        memcpy(old, texel, sizeof old);
        for (size_t k = 0; k < 4; k++) {
            const char *channel = strchr(from, to[k]);
            texel[k] = channel ? old[channel - from] : UINT8_MAX;
        }
    }
}

bool picture_retype(rf_resource_desc *picture, rf_format format)
{
    const rf_format_info *have = rf_format_describe(picture->format), *want = rf_format_describe(format);
    if (!formats_share_channels(have, want)) {
        if (!has_four_colour_bytes(have) || !has_four_colour_bytes(want))
            return false;
        reorder_bytes((uint8_t *)picture->data, picture->size, have->channels, want->channels);
    }
    picture->format = format;
    return true;
}

/* ---- The same values ---- */

/* Takes each value to the nearest that the format holds, where a shader's store would round toward zero. */
static void round_for(const rf_format_info *info, float *rgba, size_t texels)
{
    enum { EXPONENT_BITS = 5 };
    bool is_half = info->encoding == RF_ENCODING_FLOAT && info->bits[0] == 16;
    for (size_t i = 0; i < texels * 4; i++) {
        if (info->is_integer)
            rgba[i] = nearbyintf(rgba[i]);
        else if (is_half)
            rgba[i] = (float)small_float_nearest(rgba[i], HALF_FRACTION_BITS);
        else if (info->encoding == RF_ENCODING_UFLOAT && i % 4 < 3)
            rgba[i] = (float)small_float_nearest(rgba[i], info->bits[i % 4] - EXPONENT_BITS);
    }
}

static void encode(task *t, rf_format format, const float *rgba, size_t count, uint8_t *texels)
{
    enum { BATCH = 1024 };
    const rf_format_info *info = rf_format_describe(format);
    for (size_t at = 0; at < count; at += BATCH) {
        float rounded[BATCH * 4];
        size_t some = count - at < BATCH ? count - at : BATCH;
        memcpy(rounded, rgba + at * 4, some * 4 * sizeof *rgba);
        round_for(info, rounded, some);
        must(t, rf_format_encode(format, (uint32_t)some, 1, rounded, texels + at * info->bytes, task_error(t)));
    }
}

static void check_integers_fit(task *t, const rf_format_info *info, const float *rgba, size_t texels, const char *path)
{
    for (size_t k = 0; info->channels[k]; k++) {
        float limit = ldexpf(1, info->bits[k] - (info->encoding == RF_ENCODING_SINT));
        for (size_t i = 0; i < texels; i++)
            if (rgba[i * 4 + k] >= limit)
                fail_in(t, RF_ERR_MALFORMED, path, "the value %.0f does not fit the %c channel of %s", rgba[i * 4 + k],
                        info->channels[k], info->name);
    }
}

/* The texels of an axis that one texel of the next mip covers, and how much of it each makes up. Of an odd 2n + 1, each
 * of the n covers parts of three. */
typedef struct footprint {
    size_t count;
    float weights[3];
} footprint;

static footprint footprint_of(uint32_t length, uint32_t index)
{
    if (length == 1)
        return (footprint){1, {1}};
    if (length % 2 == 0)
        return (footprint){2, {0.5f, 0.5f}};
    uint32_t next = length / 2;
    float whole = (float)length;
    return (footprint){3, {(float)(next - index) / whole, (float)next / whole, (float)(index + 1) / whole}};
}

/* In place, since no texel is written before those that it is made from have been read. */
static void halve(float *rgba, uint32_t width, uint32_t height)
{
    float *out = rgba;
    for (uint32_t y = 0; y < mip_extent(height, 1); y++) {
        footprint down = footprint_of(height, y);
        for (uint32_t x = 0; x < mip_extent(width, 1); x++) {
            footprint across = footprint_of(width, x);
            const float *corner = rgba + ((size_t)y * width + x) * 2 * 4;
            double sums[4] = {0}, total = 0;
            for (size_t i = 0; i < down.count * across.count; i++) {
                size_t row = i / across.count, column = i % across.count;
                double weight = (double)down.weights[row] * across.weights[column];
                for (size_t k = 0; k < 4; k++)
                    sums[k] += weight * corner[(row * width + column) * 4 + k];
                total += weight;
            }
            for (size_t k = 0; k < 4; k++)
                *out++ = (float)(sums[k] / total);
        }
    }
}

rf_resource_desc picture_convert(task *t, const rf_resource_desc *picture, rf_format format, uint32_t mips,
                                 const char *path)
{
    rf_resource_desc texture = *picture;
    uint32_t width = picture->width, height = picture->height;
    size_t count = (size_t)width * height;
    texture.format = format;
    texture.mips = mips;
    texture.size = 0;
    must(t, rf_resource_measure(&texture, &texture.size, task_error(t)));
    uint8_t *texels = allocate(t, texture.size, 1);
    texture.data = texels;

    const rf_format_info *info = rf_format_describe(format);
    rf_format source = picture->format;
    if (info->is_integer)
        source = source == RF_FORMAT_R8G8B8A8_UNORM ? RF_FORMAT_R8G8B8A8_UINT : RF_FORMAT_R16G16B16A16_UINT;
    float *rgba = NEW(t, float, count * 4);
    must(t, rf_format_decode(source, width, height, picture->data, rgba, task_error(t)));
    if (info->is_integer)
        check_integers_fit(t, info, rgba, count, path);
    encode(t, format_without_srgb(t, format), rgba, count, texels);

    if (mips > 1) /* sRGB is averaged as light */
        must(t, rf_format_decode(format, width, height, texels, rgba, task_error(t)));
    for (uint32_t mip = 1; mip < mips; mip++) {
        texels += slice_size(format, width, height);
        halve(rgba, width, height);
        width = mip_extent(width, 1);
        height = mip_extent(height, 1);
        encode(t, format, rgba, (size_t)width * height, texels);
    }
    return texture;
}
