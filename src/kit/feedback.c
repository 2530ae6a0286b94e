/* The size of a sampler feedback map, and its two decoded forms. */
#include <refract/kit.h>

#include "base/arguments.h"
#include "base/object.h"

#include <string.h>

enum { SMALLEST_REGION = 4, NO_MIP = 0xff, USED = 0xff };

/* One axis of a map. */
typedef struct map_axis {
    uint32_t texels; /* of the paired texture */
    uint32_t shift;  /* log2 of a region's */
    uint32_t extent; /* of the map */
} map_axis;

typedef struct map_shape {
    map_axis x, y;
    uint32_t layers, mips;
} map_shape;

static uint32_t regions_in(map_axis axis, uint32_t mip)
{
    return ((RF_MAX(axis.texels >> mip, 1u) - 1) >> axis.shift) + 1;
}

static map_axis read_axis(rf_job *job, const char *name, uint32_t texels, uint32_t region)
{
    if (texels > RF_MAX_EXTENT)
        rf_fail(job, RF_ERR_LIMIT, "the texture's %s is %u; the limit is %u", name, texels, RF_MAX_EXTENT);
    if (region < SMALLEST_REGION || region & (region - 1) || region > texels / 2)
        rf_fail(job, RF_ERR_ARGUMENT,
                "a mip region's %s is %u, but must be a power of two from %d to half of the texture's %u", name, region,
                SMALLEST_REGION, texels);
    map_axis axis = {texels, (uint32_t)__builtin_ctz(region)};
    const uint32_t regions = regions_in(axis, 0);
    axis.extent = regions + ((axis.shift - regions) & RF_FEEDBACK_SHIFT_MASK);
    return axis;
}

static map_shape read_shape(rf_job *job, const rf_feedback_desc *given)
{
    rf_feedback_desc desc;
    RF_READ_DESC(job, rf_feedback_desc, &desc, given);
    map_shape shape = {.layers = RF_MAX(desc.layers, 1u), .mips = RF_MAX(desc.mips, 1u)};
    shape.x = read_axis(job, "width", desc.width, desc.region_width);
    shape.y = read_axis(job, "height", desc.height, desc.region_height);
    const uint32_t full_chain = 32 - (uint32_t)__builtin_clz(desc.width | desc.height);
    if (shape.mips > full_chain)
        rf_fail(job, RF_ERR_ARGUMENT, "a texture of %ux%u has at most %u mips, not %u", desc.width, desc.height,
                full_chain, shape.mips);
    if (shape.layers > RF_MAX_LAYERS)
        rf_fail(job, RF_ERR_LIMIT, "the texture has %u layers; the limit is %u", shape.layers, RF_MAX_LAYERS);
    return shape;
}

typedef struct measuring {
    const rf_feedback_desc *desc;
    uint32_t *width, *height;
} measuring;

static void measure(rf_job *job, void *arg)
{
    const measuring *m = arg;
    const map_shape shape = read_shape(job, m->desc);
    *m->width = shape.x.extent;
    *m->height = shape.y.extent;
}

rf_status rf_feedback_measure(const rf_feedback_desc *desc, uint32_t *width, uint32_t *height, rf_error *error)
{
    if (MISSING(error, width) || MISSING(error, height) || MISSING(error, desc))
        return RF_ERR_ARGUMENT;
    *width = *height = 0;
    return rf_run_job(NULL, error, measure, &(measuring){desc, width, height});
}

/* ---- Decoding ---- */

static bool is_marked(const map_shape *shape, const uint8_t *layer, uint32_t mip, uint32_t x, uint32_t y)
{
    uint64_t texel;
    memcpy(&texel, layer + ((size_t)y * shape->x.extent + x) * sizeof texel, sizeof texel);
    return texel >> mip * RF_FEEDBACK_BITS_PER_MIP & 1;
}

/* An odd size is rounded down in the next mip, whose last region then stands for what is left over too. */
static uint8_t finest_mip(const map_shape *shape, const uint8_t *layer, uint32_t x, uint32_t y)
{
    for (uint32_t mip = 0; mip < shape->mips; mip++) {
        const uint32_t across = RF_MIN(x >> mip, regions_in(shape->x, mip) - 1);
        const uint32_t down = RF_MIN(y >> mip, regions_in(shape->y, mip) - 1);
        if (is_marked(shape, layer, mip, across, down))
            return (uint8_t)mip;
    }
    return NO_MIP;
}

typedef struct decoding {
    const rf_feedback_desc *desc;
    rf_feedback_form form;
    const uint8_t *map;
    size_t size;
    rf_blob **bytes;
} decoding;

/* Returns the end of what it wrote. */
static uint8_t *decode_mip(const map_shape *shape, rf_feedback_form form, const uint8_t *layer, uint32_t mip,
                           uint8_t *out)
{
    for (uint32_t y = 0; y < regions_in(shape->y, mip); y++) {
        for (uint32_t x = 0; x < regions_in(shape->x, mip); x++) {
            if (form == RF_FEEDBACK_MIN_MIP)
                *out++ = finest_mip(shape, layer, x, y);
            else
                *out++ = is_marked(shape, layer, mip, x, y) ? USED : 0;
        }
    }
    return out;
}

static void decode(rf_job *job, void *arg)
{
    const decoding *d = arg;
    const map_shape shape = read_shape(job, d->desc);
    if ((unsigned)d->form > RF_FEEDBACK_MIP_REGION_USED)
        rf_fail(job, RF_ERR_ARGUMENT, "%u is no form of feedback", d->form);
    const size_t layer_bytes = (size_t)shape.x.extent * shape.y.extent * sizeof(uint64_t);
    if (d->size != layer_bytes * shape.layers)
        rf_fail(job, RF_ERR_ARGUMENT, "the map has %zu bytes, but one of that description has %zu", d->size,
                layer_bytes * shape.layers);
    const uint32_t mips = d->form == RF_FEEDBACK_MIN_MIP ? 1 : shape.mips;
    size_t regions = 0;
    for (uint32_t mip = 0; mip < mips; mip++)
        regions += (size_t)regions_in(shape.x, mip) * regions_in(shape.y, mip);
    *d->bytes = rf_blob_create(job, NULL, regions * shape.layers);
    uint8_t *out = (uint8_t *)(*d->bytes)->data;
    for (uint32_t layer = 0; layer < shape.layers; layer++)
        for (uint32_t mip = 0; mip < mips; mip++)
            out = decode_mip(&shape, d->form, d->map + layer * layer_bytes, mip, out);
}

rf_status rf_feedback_decode(const rf_feedback_desc *desc, rf_feedback_form form, const void *map, size_t size,
                             rf_blob **bytes, rf_error *error)
{
    if (NO_RESULT(error, bytes) || MISSING(error, desc) || MISSING(error, map))
        return RF_ERR_ARGUMENT;
    return rf_run_job(NULL, error, decode, &(decoding){desc, form, map, size, bytes});
}
