/* DDS files: those with the DX10 header, and the older ones whose layout is a DXGI format. */
#include "image.h"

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
    HAS_MIP_COUNT = 0x20000,
    HAS_DEPTH = 0x800000,
    FORMAT_HAS_ALPHA = 0x3,
    FORMAT_FOURCC = 0x4,
    FORMAT_SIGNED = 0x80000,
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

static rf_format old_format(dds_header h)
{
    bool is_signed = h.format_flags & FORMAT_SIGNED;
    if (!is_signed && !(h.format_flags & FORMAT_HAS_ALPHA))
        h.masks[3] = 0;
    for (size_t i = 0; i < COUNT_OF(old_formats); i++) {
        bool by_code = h.fourcc && old_formats[i].fourcc == h.fourcc;
        bool by_masks = !old_formats[i].fourcc && !memcmp(old_formats[i].masks, h.masks, sizeof h.masks) &&
                        old_formats[i].is_signed == is_signed &&
                        rf_format_describe(old_formats[i].format)->bytes * 8 == h.bits;
        if (h.format_flags & FORMAT_FOURCC ? by_code : by_masks)
            return old_formats[i].format;
    }
    return RF_FORMAT_NONE;
}

/* Fills in the DX10 part of an older header. */
static void modernise(task *t, dds_header *h, const char *path)
{
    h->dxgi_format = old_format(*h);
    if (!h->dxgi_format)
        fail_in(t, RF_ERR_MALFORMED, path, "the pixel format (code 0x%08X, %u bits) is no DXGI format; save it as one",
                h->fourcc, h->bits);
    if (h->caps2 & CAPS2_CUBE && (h->caps2 & CAPS2_ALL_FACES) != CAPS2_ALL_FACES)
        fail_in(t, RF_ERR_MALFORMED, path, "the cube map lacks some of its faces");
    h->dimension = h->caps2 & CAPS2_VOLUME ? DIMENSION_3D : DIMENSION_2D;
    h->misc_flags = h->caps2 & CAPS2_CUBE ? MISC_CUBE : 0;
    h->array_size = 1;
}

rf_resource_desc dds_decode(task *t, bytes file, const char *path)
{
    dds_header h = {0};
    memcpy(&h, file.data, file.size < sizeof h ? file.size : sizeof h);
    bool modern = h.format_flags & FORMAT_FOURCC && h.fourcc == FOURCC('D', 'X', '1', '0');
    size_t header_size = modern ? sizeof h : OLD_HEADER_SIZE;
    if (h.magic != FOURCC('D', 'D', 'S', ' ') || file.size < header_size)
        fail_in(t, RF_ERR_MALFORMED, path, "the file does not start with a whole DDS header");
    if (!modern)
        modernise(t, &h, path);
    if (!rf_format_describe((rf_format)h.dxgi_format))
        fail_in(t, RF_ERR_MALFORMED, path, "unknown DXGI format %u", h.dxgi_format);
    bool cube = h.misc_flags & MISC_CUBE, volume = h.dimension == DIMENSION_3D;
    if (!h.width || h.array_size > UINT32_MAX / 6)
        fail_in(t, RF_ERR_MALFORMED, path, "the header gives a width of %u and %u layers", h.width, h.array_size);
    rf_resource_desc texture =
        *RF_DESC(rf_resource_desc, .name = path, .format = (rf_format)h.dxgi_format, .width = h.width,
                 .height = mip_extent(h.height, 0), .depth = volume ? mip_extent(h.depth, 0) : 1,
                 .mips = mip_extent(h.mips, 0), .layers = mip_extent(h.array_size, 0) * (cube ? 6 : 1), .samples = 1);
    texture.kind = volume ? RF_KIND_3D : cube ? RF_KIND_CUBE_ARRAY : RF_KIND_2D_ARRAY;
    must(t, rf_resource_measure(&texture, &texture.size, task_error(t)));
    if (texture.size > file.size - header_size)
        fail_in(t, RF_ERR_MALFORMED, path, "the header calls for %" PRIu64 " bytes of texels, but %zu follow it",
                texture.size, file.size - header_size);
    texture.data = memcpy(allocate(t, texture.size, 1), file.data + header_size, texture.size);
    return texture;
}

bytes dds_encode(task *t, const rf_resource_desc *texture)
{
    rf_kind kind = texture->kind;
    bool cube = kind_is_cube(kind), volume = kind == RF_KIND_3D;
    bool line = kind_is_1d(kind), mips = texture->mips > 1;
    if (texture->samples > 1)
        fail(t, RF_ERR_ARGUMENT, "a DDS file cannot hold the multisampled '%s'; write it as .bin", texture->name);
    dds_header h = {
        .magic = FOURCC('D', 'D', 'S', ' '),
        .size = OLD_HEADER_SIZE - sizeof h.magic,
        .flags = HAS_BASICS | HAS_MIP_COUNT | (volume ? HAS_DEPTH : 0),
        .height = texture->height,
        .width = texture->width,
        .depth = texture->depth,
        .mips = texture->mips,
        .format_size = offsetof(dds_header, caps) - offsetof(dds_header, format_size),
        .format_flags = FORMAT_FOURCC,
        .fourcc = FOURCC('D', 'X', '1', '0'),
        .caps = CAPS_TEXTURE | (mips ? CAPS_MIPS : 0) | (mips || cube || volume ? CAPS_COMPLEX : 0),
        .caps2 = (cube ? CAPS2_CUBE | CAPS2_ALL_FACES : 0) | (volume ? CAPS2_VOLUME : 0),
        .dxgi_format = texture->format,
        .dimension = volume ? DIMENSION_3D
                     : line ? DIMENSION_1D
                            : DIMENSION_2D,
        .misc_flags = cube ? MISC_CUBE : 0,
        .array_size = texture->layers / (cube ? 6 : 1),
    };
    bytes file = {allocate(t, sizeof h + texture->size, 1), sizeof h + texture->size};
    memcpy(file.data, &h, sizeof h);
    memcpy(file.data + sizeof h, texture->data, texture->size);
    return file;
}
