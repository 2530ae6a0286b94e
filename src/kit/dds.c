/* DDS files: those with the DX10 header, and the older ones, whose texels are widened where DXGI has no such layout. */
#include <refract/kit.h>

#include "base/arguments.h"
#include "base/object.h"

#include <inttypes.h>
#include <string.h>

#define FOURCC(a, b, c, d) ((uint32_t)(a) | (uint32_t)(b) << 8 | (uint32_t)(c) << 16 | (uint32_t)(d) << 24)

typedef struct dds_header {
    uint32_t magic, size, flags, height, width, pitch, depth, mips, reserved[11];
    uint32_t format_size, format_flags, fourcc, bits, masks[4];
    uint32_t caps, caps2, unused[3];
    uint32_t dxgi_format, dimension, misc_flags, array_size, alpha_mode; /* only after the code DX10 */
} dds_header;

enum {
    HAS_BASICS = 0x1007, /* caps, height, width and pixel format */
    HAS_PITCH = 0x8,
    HAS_MIP_COUNT = 0x20000,
    HAS_DEPTH = 0x800000,
    FORMAT_HAS_ALPHA = 0x3,
    FORMAT_FOURCC = 0x4,
    FORMAT_LUMINANCE = 0x20000,
    FORMAT_SIGNED = 0x80000,
    FORMAT_NOT_RGB = 0x41A38, /* palettes, YUV, and bumps with luminance */
    CAPS_COMPLEX = 0x8,
    CAPS_TEXTURE = 0x1000,
    CAPS_MIPS = 0x400000,
    CAPS2_CUBE = 0x200,
    CAPS2_ALL_FACES = 0xFC00,
    CAPS2_VOLUME = 0x200000,
    DIMENSION_1D = 2,
    DIMENSION_2D = 3,
    DIMENSION_3D = 4,
    MISC_CUBE = 0x4,
    OLD_HEADER_SIZE = offsetof(dds_header, dxgi_format),
};

static const struct {
    rf_format format;
    uint32_t fourcc; /* or a number of Direct3D 9's; 0 where the masks tell the format */
    uint32_t masks[4];
    bool is_signed;
} old_formats[] = {
    {RF_FORMAT_BC1_UNORM, FOURCC('D', 'X', 'T', '1')},
    {RF_FORMAT_BC2_UNORM, FOURCC('D', 'X', 'T', '2')},
    {RF_FORMAT_BC2_UNORM, FOURCC('D', 'X', 'T', '3')},
    {RF_FORMAT_BC3_UNORM, FOURCC('D', 'X', 'T', '4')},
    {RF_FORMAT_BC3_UNORM, FOURCC('D', 'X', 'T', '5')},
    {RF_FORMAT_BC4_UNORM, FOURCC('A', 'T', 'I', '1')},
    {RF_FORMAT_BC4_UNORM, FOURCC('B', 'C', '4', 'U')},
    {RF_FORMAT_BC4_SNORM, FOURCC('B', 'C', '4', 'S')},
    {RF_FORMAT_BC5_UNORM, FOURCC('A', 'T', 'I', '2')},
    {RF_FORMAT_BC5_UNORM, FOURCC('B', 'C', '5', 'U')},
    {RF_FORMAT_BC5_SNORM, FOURCC('B', 'C', '5', 'S')},
    {RF_FORMAT_R16G16B16A16_UNORM, 36},
    {RF_FORMAT_D16_UNORM, 70},
    {RF_FORMAT_D16_UNORM, 80},
    {RF_FORMAT_D32_FLOAT, 82},
    {RF_FORMAT_R16G16B16A16_SNORM, 110},
    {RF_FORMAT_R16_FLOAT, 111},
    {RF_FORMAT_R16G16_FLOAT, 112},
    {RF_FORMAT_R16G16B16A16_FLOAT, 113},
    {RF_FORMAT_R32_FLOAT, 114},
    {RF_FORMAT_R32G32_FLOAT, 115},
    {RF_FORMAT_R32G32B32A32_FLOAT, 116},
    {RF_FORMAT_R8G8B8A8_UNORM, 0, {0xFF, 0xFF00, 0xFF0000, 0xFF000000}},
    {RF_FORMAT_B8G8R8A8_UNORM, 0, {0xFF0000, 0xFF00, 0xFF, 0xFF000000}},
    {RF_FORMAT_B8G8R8X8_UNORM, 0, {0xFF0000, 0xFF00, 0xFF}},
    {RF_FORMAT_R10G10B10A2_UNORM, 0, {0x3FF, 0xFFC00, 0x3FF00000, 0xC0000000}},
    {RF_FORMAT_R16G16_UNORM, 0, {0xFFFF, 0xFFFF0000}},
    {RF_FORMAT_B5G6R5_UNORM, 0, {0xF800, 0x7E0, 0x1F}},
    {RF_FORMAT_B5G5R5A1_UNORM, 0, {0x7C00, 0x3E0, 0x1F, 0x8000}},
    {RF_FORMAT_B4G4R4A4_UNORM, 0, {0xF00, 0xF0, 0xF, 0xF000}},
    {RF_FORMAT_R8G8_UNORM, 0, {0xFF, 0xFF00}},
    {RF_FORMAT_R8G8_UNORM, 0, {0xFF, 0, 0, 0xFF00}},
    {RF_FORMAT_R16_UNORM, 0, {0xFFFF}},
    {RF_FORMAT_R8_UNORM, 0, {0xFF}},
    {RF_FORMAT_A8_UNORM, 0, {0, 0, 0, 0xFF}},
    {RF_FORMAT_R8G8_SNORM, 0, {0xFF, 0xFF00}, true},
    {RF_FORMAT_R16G16_SNORM, 0, {0xFFFF, 0xFFFF0000}, true},
    {RF_FORMAT_R8G8B8A8_SNORM, 0, {0xFF, 0xFF00, 0xFF0000, 0xFF000000}, true},
};

/* DXGI's numbers for formats that Refract has only under another name. Those with a name leave the type open. */
typedef struct family {
    uint32_t number;
    rf_format member;
    const char *name;
} family;

static const family families[] = {
    {1, RF_FORMAT_R32G32B32A32_FLOAT, "R32G32B32A32_TYPELESS"},
    {5, RF_FORMAT_R32G32B32_FLOAT, "R32G32B32_TYPELESS"},
    {9, RF_FORMAT_R16G16B16A16_FLOAT, "R16G16B16A16_TYPELESS"},
    {15, RF_FORMAT_R32G32_FLOAT, "R32G32_TYPELESS"},
    {19, RF_FORMAT_D32_FLOAT_S8X24_UINT},
    {21, RF_FORMAT_D32_FLOAT_S8X24_UINT},
    {23, RF_FORMAT_R10G10B10A2_UNORM, "R10G10B10A2_TYPELESS"},
    {27, RF_FORMAT_R8G8B8A8_UNORM, "R8G8B8A8_TYPELESS"},
    {33, RF_FORMAT_R16G16_FLOAT, "R16G16_TYPELESS"},
    {39, RF_FORMAT_R32_FLOAT, "R32_TYPELESS"},
    {44, RF_FORMAT_D24_UNORM_S8_UINT},
    {46, RF_FORMAT_D24_UNORM_S8_UINT},
    {48, RF_FORMAT_R8G8_UNORM, "R8G8_TYPELESS"},
    {53, RF_FORMAT_R16_FLOAT, "R16_TYPELESS"},
    {60, RF_FORMAT_R8_UNORM, "R8_TYPELESS"},
    {70, RF_FORMAT_BC1_UNORM, "BC1_TYPELESS"},
    {73, RF_FORMAT_BC2_UNORM, "BC2_TYPELESS"},
    {76, RF_FORMAT_BC3_UNORM, "BC3_TYPELESS"},
    {79, RF_FORMAT_BC4_UNORM, "BC4_TYPELESS"},
    {82, RF_FORMAT_BC5_UNORM, "BC5_TYPELESS"},
    {90, RF_FORMAT_B8G8R8A8_UNORM, "B8G8R8A8_TYPELESS"},
    {92, RF_FORMAT_B8G8R8X8_UNORM, "B8G8R8X8_TYPELESS"},
    {94, RF_FORMAT_BC6H_UF16, "BC6H_TYPELESS"},
    {97, RF_FORMAT_BC7_UNORM, "BC7_TYPELESS"},
};

static const family *family_of(uint32_t number)
{
    for (size_t i = 0; i < RF_COUNT(families); i++)
        if (families[i].number == number)
            return &families[i];
    return NULL;
}

static bool is_modern(const dds_header *h)
{
    return h->format_flags & FORMAT_FOURCC && h->fourcc == FOURCC('D', 'X', '1', '0');
}

/* ---- Older headers ---- */

/* Luminance becomes red, and its alpha green, as in the formats that took their place in Direct3D 10. */
static void tidy_masks(dds_header *h)
{
    bool has_alpha = h->format_flags & FORMAT_HAS_ALPHA;
    if (!has_alpha && !(h->format_flags & FORMAT_SIGNED))
        h->masks[3] = 0;
    if (!(h->format_flags & FORMAT_LUMINANCE) || h->bits > 16)
        return;
    /* Pillow gives masks that lie outside the texel, for a byte of each. */
    uint32_t luminance = h->masks[0] >> h->bits ? 0xFF : h->masks[0];
    uint32_t alpha = h->masks[3] >> h->bits ? 0xFF00 : h->masks[3];
    memcpy(h->masks, (uint32_t[4]){luminance, alpha}, sizeof h->masks);
}

/* Pillow 9 gives a grey picture the header of a coloured one. Only the size of the file tells. */
static void mend_grey_header(dds_header *h, size_t stored)
{
    bool has_alpha = h->format_flags & FORMAT_HAS_ALPHA;
    uint32_t size = has_alpha ? 2 : 1;
    if (!(h->format_flags & FORMAT_LUMINANCE) || h->bits <= 16 || (uint64_t)h->width * h->height * size != stored)
        return;
    h->bits = size * 8;
    h->masks[0] = 0xFF;
    h->masks[3] = 0xFF00;
}

static rf_format old_format(const dds_header *h)
{
    bool is_signed = h->format_flags & FORMAT_SIGNED;
    for (size_t i = 0; i < RF_COUNT(old_formats); i++) {
        bool by_code = h->fourcc && old_formats[i].fourcc == h->fourcc;
        bool by_masks = !old_formats[i].fourcc && !memcmp(old_formats[i].masks, h->masks, sizeof h->masks) &&
                        old_formats[i].is_signed == is_signed && !(h->format_flags & FORMAT_NOT_RGB) &&
                        rf_format_describe(old_formats[i].format)->bytes * 8 == h->bits;
        if (h->format_flags & FORMAT_FOURCC ? by_code : by_masks)
            return old_formats[i].format;
    }
    return RF_FORMAT_NONE;
}

static uint32_t mask_shift(uint32_t mask)
{
    return mask ? (uint32_t)__builtin_ctz(mask) : 0;
}

/* Whether the texels are whole bytes of unsigned channels, each a run of bits of its own. */
static bool has_plain_masks(const dds_header *h)
{
    if (h->format_flags & (FORMAT_FOURCC | FORMAT_SIGNED | FORMAT_NOT_RGB) || h->bits % 8 || h->bits > 32)
        return false;
    uint64_t all = 0;
    for (size_t k = 0; k < 4; k++) {
        uint32_t most = h->masks[k] >> mask_shift(h->masks[k]);
        if (most & (most + 1) || all & h->masks[k])
            return false;
        all |= h->masks[k];
    }
    return all && !(all >> h->bits);
}

/* A UNORM channel holds every value of a narrower one exactly if its width is a multiple of that one's. */
static bool holds_exactly(const rf_format_info *info, const uint32_t masks[4])
{
    for (size_t k = 0; k < 4; k++) {
        int width = __builtin_popcount(masks[k]);
        if (width && info->bits[strchr(info->channels, "RGBA"[k]) - info->channels] % width)
            return false;
    }
    return true;
}

static rf_format widened_format(const dds_header *h)
{
    static const rf_format choices[] = {RF_FORMAT_R8G8B8A8_UNORM, RF_FORMAT_B5G5R5A1_UNORM, RF_FORMAT_R10G10B10A2_UNORM,
                                        RF_FORMAT_R16G16B16A16_UNORM};
    for (size_t i = 0; i < RF_COUNT(choices); i++)
        if (holds_exactly(rf_format_describe(choices[i]), h->masks))
            return choices[i];
    return RF_FORMAT_R32G32B32A32_FLOAT;
}

static void widen(rf_job *job, const dds_header *h, const uint8_t *from, size_t count, uint8_t *to)
{
    enum { BATCH = 1024 };
    const rf_format_info *info = rf_format_describe((rf_format)h->dxgi_format);
    for (size_t at = 0; at < count; at += BATCH) {
        float rgba[BATCH][4];
        size_t some = count - at < BATCH ? count - at : BATCH;
        for (size_t i = 0; i < some; i++) {
            uint32_t texel = 0;
            memcpy(&texel, from + (at + i) * (h->bits / 8), h->bits / 8);
            for (size_t k = 0; k < 4; k++)
                rgba[i][k] = h->masks[k] ? (float)((double)(texel & h->masks[k]) / h->masks[k]) : (float)(k == 3);
        }
        rf_error error;
        rf_check(job, rf_format_encode(info->format, (uint32_t)some, 1, rgba[0], to + at * info->bytes, &error),
                 &error);
    }
}

/* Fills in the DX10 part of an older header. Returns whether the texels must be widened to that format. */
static bool modernise(rf_job *job, dds_header *h)
{
    tidy_masks(h);
    rf_format same = old_format(h);
    if (!same && !has_plain_masks(h))
        rf_fail(job, RF_ERR_MALFORMED,
                "the pixel format (flags 0x%X, code 0x%08X, %u bits) is no DXGI format; save it as one",
                h->format_flags, h->fourcc, h->bits);
    if (h->caps2 & CAPS2_CUBE && (h->caps2 & CAPS2_ALL_FACES) != CAPS2_ALL_FACES)
        rf_fail(job, RF_ERR_MALFORMED, "the cube map lacks some of its faces");
    h->dxgi_format = same ? same : widened_format(h);
    h->dimension = h->caps2 & CAPS2_VOLUME ? DIMENSION_3D : DIMENSION_2D;
    h->misc_flags = h->caps2 & CAPS2_CUBE ? MISC_CUBE : 0;
    h->array_size = 1;
    return !same;
}

/* ---- Reading ---- */

typedef struct dds_object {
    rf_job job;
    rf_dds dds;
    rf_resource_desc texture;
} dds_object;

typedef struct dds_file {
    const uint8_t *data;
    size_t size;
    const char *name;
} dds_file;

static rf_kind kind_of(const dds_header *h, const rf_format_info *format)
{
    bool is_array = h->array_size > 1;
    if (h->dimension == DIMENSION_3D)
        return RF_KIND_3D;
    if (h->misc_flags & MISC_CUBE)
        return is_array ? RF_KIND_CUBE_ARRAY : RF_KIND_CUBE;
    if (h->dimension == DIMENSION_1D && h->height <= 1 && !format->is_compressed)
        return is_array ? RF_KIND_1D_ARRAY : RF_KIND_1D;
    return is_array ? RF_KIND_2D_ARRAY : RF_KIND_2D;
}

static rf_resource_desc describe(rf_job *job, const dds_header *h)
{
    const family *f = family_of(h->dxgi_format);
    const rf_format_info *format = rf_format_describe(f ? f->member : (rf_format)h->dxgi_format);
    if (!format)
        rf_fail(job, RF_ERR_MALFORMED, "unknown DXGI format %u", h->dxgi_format);
    if (!h->width || h->array_size > UINT32_MAX / 6)
        rf_fail(job, RF_ERR_MALFORMED, "the header gives a width of %u and %u layers", h->width, h->array_size);

    rf_resource_desc texture = *RF_DESC(rf_resource_desc, .kind = kind_of(h, format), .format = format->format);
    texture.width = h->width;
    texture.height = RF_MAX(h->height, 1u);
    texture.depth = texture.kind == RF_KIND_3D ? RF_MAX(h->depth, 1u) : 1;
    texture.layers = RF_MAX(h->array_size, 1u) * (h->misc_flags & MISC_CUBE ? 6 : 1);
    texture.mips = RF_MAX(h->mips, 1u);
    texture.samples = 1;
    rf_error error;
    rf_status status = rf_resource_measure(&texture, &texture.size, &error);
    if (status != RF_OK) /* the file is to blame, and not the caller */
        rf_fail(job, status == RF_ERR_ARGUMENT ? RF_ERR_MALFORMED : status, "%s", error.message);
    return texture;
}

/* `stored` bytes follow the header, and each texel or block takes `each` of them. */
static void check_length(rf_job *job, const dds_header *h, const rf_resource_desc *texture, uint64_t each,
                         size_t stored)
{
    const rf_format_info *info = rf_format_describe(texture->format);
    uint64_t needed = texture->size / info->bytes * each;
    if (needed > stored)
        rf_fail(job, RF_ERR_MALFORMED, "the header calls for %" PRIu64 " bytes of texels, but %zu follow it", needed,
                stored);
    bool pitched = h->flags & HAS_PITCH && !info->is_compressed && h->pitch > h->width * each;
    if (pitched && needed < stored && (uint64_t)h->pitch * texture->height <= stored)
        rf_fail(job, RF_ERR_MALFORMED, "the rows are padded to %u bytes, but those of a DDS file are packed", h->pitch);
}

static void decode(rf_job *job, void *arg)
{
    const dds_file *file = arg;
    job->file = file->name ? rf_strdup(job, file->name) : NULL;
    dds_header h = {0};
    if (file->size)
        memcpy(&h, file->data, RF_MIN(file->size, sizeof h));
    size_t header_size = is_modern(&h) ? sizeof h : OLD_HEADER_SIZE;
    if (h.magic != FOURCC('D', 'D', 'S', ' ') || file->size < header_size)
        rf_fail(job, RF_ERR_MALFORMED, "the file does not start with a whole DDS header");

    size_t stored = file->size - header_size;
    mend_grey_header(&h, stored);
    bool narrower = !is_modern(&h) && modernise(job, &h);
    rf_resource_desc texture = describe(job, &h);
    uint32_t texel_size = rf_format_describe(texture.format)->bytes;
    check_length(job, &h, &texture, narrower ? h.bits / 8 : texel_size, stored);

    uint8_t *texels = rf_alloc(job, texture.size);
    if (narrower)
        widen(job, &h, file->data + header_size, texture.size / texel_size, texels);
    else
        memcpy(texels, file->data + header_size, texture.size);
    texture.name = job->file;
    texture.data = texels;

    const family *f = family_of(h.dxgi_format);
    dds_object *object = (dds_object *)job;
    object->texture = texture;
    object->dds = (rf_dds){.texture = &object->texture, .typeless = f ? f->name : NULL};
}

rf_status rf_dds_decode(const void *data, size_t size, const char *name, rf_dds **dds, rf_error *error)
{
    if (NO_RESULT(error, dds) || (size && MISSING(error, data)))
        return RF_ERR_ARGUMENT;
    rf_status status;
    dds_object *object = object_create(sizeof *object, decode, &(dds_file){data, size, name}, &status, error);
    *dds = object ? &object->dds : NULL;
    return status;
}

void rf_dds_destroy(rf_dds *dds)
{
    if (dds)
        object_destroy((char *)dds - offsetof(dds_object, dds));
}

/* ---- Writing ---- */

static dds_header header_for(const rf_resource_desc *texture)
{
    const rf_kind_info *kind = rf_kind_describe(texture->kind);
    bool cube = kind->is_cube;
    bool volume = texture->kind == RF_KIND_3D;
    bool mips = texture->mips > 1;
    uint32_t flat = kind->dimensions == 1 ? DIMENSION_1D : DIMENSION_2D;
    return (dds_header){
        .magic = FOURCC('D', 'D', 'S', ' '),
        .size = OLD_HEADER_SIZE - offsetof(dds_header, size),
        .flags = HAS_BASICS | HAS_MIP_COUNT | (volume ? HAS_DEPTH : 0),
        .height = RF_MAX(texture->height, 1u),
        .width = RF_MAX(texture->width, 1u),
        .depth = RF_MAX(texture->depth, 1u),
        .mips = RF_MAX(texture->mips, 1u),
        .format_size = offsetof(dds_header, caps) - offsetof(dds_header, format_size),
        .format_flags = FORMAT_FOURCC,
        .fourcc = FOURCC('D', 'X', '1', '0'),
        .caps = CAPS_TEXTURE | (mips ? CAPS_MIPS : 0) | (mips || cube || volume ? CAPS_COMPLEX : 0),
        .caps2 = (cube ? CAPS2_CUBE | CAPS2_ALL_FACES : 0) | (volume ? CAPS2_VOLUME : 0),
        .dxgi_format = texture->format,
        .dimension = volume ? DIMENSION_3D : flat,
        .misc_flags = cube ? MISC_CUBE : 0,
        .array_size = RF_MAX(texture->layers / (cube ? 6 : 1), 1u),
    };
}

/* The file format has none of Direct3D's limits. */
static uint64_t size_of_texels(rf_job *job, const rf_resource_desc *texture)
{
    uint64_t size;
    rf_error error;
    rf_status status = rf_resource_measure(texture, &size, &error);
    if (status == RF_ERR_LIMIT && texture->size && texture->size <= PTRDIFF_MAX)
        return texture->size;
    rf_check(job, status, &error);
    return size;
}

typedef struct encoding {
    const rf_resource_desc *texture;
    rf_blob **file;
} encoding;

static void encode(rf_job *job, void *arg)
{
    const encoding *e = arg;
    rf_resource_desc texture;
    RF_READ_DESC(job, rf_resource_desc, &texture, e->texture);
    job->file = texture.name;
    if (texture.kind == RF_KIND_NONE || !texture.data)
        rf_fail(job, RF_ERR_ARGUMENT, "a DDS file needs a texture with its data");
    if (texture.samples > 1)
        rf_fail(job, RF_ERR_ARGUMENT, "a DDS file cannot hold a multisampled texture");
    uint64_t size = size_of_texels(job, &texture);

    dds_header h = header_for(&texture);
    *e->file = rf_blob_create(job, NULL, sizeof h + size);
    uint8_t *bytes = (uint8_t *)(*e->file)->data;
    memcpy(bytes, &h, sizeof h);
    memcpy(bytes + sizeof h, texture.data, size);
}

rf_status rf_dds_encode(const rf_resource_desc *texture, rf_blob **file, rf_error *error)
{
    if (NO_RESULT(error, file) || MISSING(error, texture))
        return RF_ERR_ARGUMENT;
    return rf_run_job(NULL, error, encode, &(encoding){texture, file});
}
