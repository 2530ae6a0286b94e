/* Copies between textures and the API's tightly packed bytes. */
#include "base/number.h"
#include "devices/raster.h"
#include "devices/vulkan/resources/resources.h"

#include <math.h>
#include <string.h>

/* In a staging buffer each mip of each layer starts at a multiple of 4 bytes, as copies of depth and stencil must.
 * Where depth and stencil share a texel, the buffer holds all the depths as words, and then all the stencils. */
typedef struct piece {
    uint32_t layer, mip;
    uint64_t offset, size; /* in the API's bytes */
    uint64_t staged;       /* the offset of its colours or depths */
} piece;

static bool has_stencil(const rf_resource_desc *desc)
{
    return texel_format(desc->format)->stencil_bits != 0;
}

/* Steps from a zeroed piece through all of them. At the end, `staged` is the size of the colours or depths. */
static bool next_piece(const rf_resource_desc *desc, piece *p)
{
    if (p->size) {
        p->offset += p->size;
        p->staged += rf_align_up(has_stencil(desc) ? texel_mip_bytes(desc, RF_FORMAT_R32_UINT, p->mip) : p->size, 4);
        p->mip = (p->mip + 1) % desc->mips;
        p->layer += !p->mip;
    }
    p->size = texel_mip_bytes(desc, desc->format, p->mip);
    return p->layer < desc->layers;
}

static uint64_t plane_size(const rf_resource_desc *desc)
{
    piece p = {0};
    while (next_piece(desc, &p))
        continue;
    return p.staged;
}

static void copy_planes(rf_job *job, rf_resource *resource, const rf_resource_desc *desc, const vk_buffer *staging,
                        bool to_texture)
{
    RF_ARRAY(VkBufferImageCopy) copies = {0};
    for (piece p = {0}; next_piece(desc, &p);) {
        VkBufferImageCopy copy = {
            .bufferOffset = p.staged,
            .imageSubresource = {vk_aspects(desc->format) & ~VK_IMAGE_ASPECT_STENCIL_BIT, p.mip, p.layer, 1},
            .imageExtent = {texel_mip_extent(desc->width, p.mip), texel_mip_extent(desc->height, p.mip),
                            texel_mip_extent(desc->depth, p.mip)},
        };
        RF_PUSH(job, &copies, copy);
        copy.bufferOffset += staging->size / 2;
        copy.imageSubresource.aspectMask = VK_IMAGE_ASPECT_STENCIL_BIT;
        if (has_stencil(desc))
            RF_PUSH(job, &copies, copy);
    }
    VkImage image = ((const vk_resource *)resource->state)->image;
    vk_batch batch = vk_begin(job, resource->device->state);
    if (to_texture)
        batch.vk->CmdCopyBufferToImage(batch.commands, staging->handle, image, VK_IMAGE_LAYOUT_GENERAL, copies.count,
                                       copies.at);
    else
        batch.vk->CmdCopyImageToBuffer(batch.commands, image, VK_IMAGE_LAYOUT_GENERAL, staging->handle, copies.count,
                                       copies.at);
    vk_finish(&batch);
}

static void move(uint8_t *ours, uint8_t *staged, uint64_t size, bool to_staging)
{
    memcpy(to_staging ? staged : ours, to_staging ? ours : staged, size);
}

/* Between the API's bytes, which are only read with `to_staging`, and the staging buffer. */
static void rearrange(const rf_resource_desc *desc, uint8_t *bytes, const vk_buffer *staging, bool to_staging)
{
    const rf_format_info *format = rf_format_describe(desc->format);
    for (piece p = {0}; next_piece(desc, &p);) {
        uint8_t *ours = bytes + p.offset, *staged = staging->mapped + p.staged;
        if (!has_stencil(desc)) {
            move(ours, staged, p.size, to_staging);
            continue;
        }
        for (uint64_t i = 0, depth_bytes = format->bits[0] / 8; i < p.size / format->bytes; i++) {
            uint8_t *texel = ours + i * format->bytes;
            if (!to_staging)
                memset(texel, 0, format->bytes);
            move(texel, staged + 4 * i, depth_bytes, to_staging);
            move(texel + depth_bytes, staged + staging->size / 2 + i, 1, to_staging);
        }
    }
}

/* `desc` is that of the bytes, whose format may be wider than the texture's. */
static void copy_staged(rf_job *job, rf_resource *resource, const rf_resource_desc *desc, uint8_t *bytes,
                        bool to_texture)
{
    vk_context *vk = resource->device->state;
    if (desc->samples > 1) {
        const vk_buffer samples = vk_new_buffer(job, vk, desc->size, VK_ON_HOST);
        if (to_texture)
            memcpy(samples.mapped, bytes, desc->size);
        vk_copy_samples(job, resource, desc->format, &samples, to_texture);
        if (!to_texture)
            memcpy(bytes, samples.mapped, desc->size);
        return;
    }
    const vk_buffer staging = vk_new_buffer(job, vk, plane_size(desc) * (has_stencil(desc) ? 2 : 1), VK_ON_HOST);
    if (to_texture && has_stencil(desc))
        memset(staging.mapped, 0, staging.size);
    if (to_texture)
        rearrange(desc, bytes, &staging, true);
    copy_planes(job, resource, desc, &staging, to_texture);
    if (!to_texture)
        rearrange(desc, bytes, &staging, false);
}

/* In doubles, since a float has no bit to spare for rounding 24. */
static double read_depth(const rf_format_info *format, const uint8_t *texel)
{
    uint32_t word = 0;
    memcpy(&word, texel, format->bits[0] / 8u);
    return format->bits[0] == 32 ? rf_bits_float(word) : word / (double)rf_low_bits(format->bits[0]);
}

static void write_depth(const rf_format_info *format, uint8_t *texel, double depth)
{
    const double steps = rint(fmin(fmax(depth, 0), 1) * (double)rf_low_bits(format->bits[0]));
    const uint32_t word = format->bits[0] == 32 ? rf_float_bits((float)depth) : (uint32_t)steps;
    memcpy(texel, &word, format->bits[0] / 8u);
}

/* Between a format and a wider one. A float tells all depths of 24 bits apart, so nothing is lost. */
static void convert(const rf_format_info *from, const uint8_t *source, const rf_format_info *to, uint8_t *dest,
                    uint64_t count)
{
    memset(dest, 0, count * to->bytes);
    for (uint64_t i = 0; i < count; i++, source += from->bytes, dest += to->bytes) {
        if (!from->is_depth) {
            memcpy(dest, source, RF_MIN(from->bytes, to->bytes));
            continue;
        }
        write_depth(to, dest, read_depth(from, source));
        if (to->stencil_bits)
            dest[to->bits[0] / 8] = from->stencil_bits ? source[from->bits[0] / 8] : 0;
    }
}

static void copy_whole(rf_job *job, rf_resource *resource, uint8_t *bytes, bool to_texture)
{
    const rf_format_info *own = texel_format(resource->desc.format);
    rf_resource_desc desc = resource->desc;
    desc.format = own->is_depth && desc.samples > 1 ? RF_FORMAT_D32_FLOAT_S8X24_UINT
                                                    : vk_kept_format(resource->device->state, desc.format);
    if (desc.format == resource->desc.format) {
        copy_staged(job, resource, &desc, bytes, to_texture);
        return;
    }
    const rf_format_info *wider = texel_format(desc.format);
    const uint64_t count = desc.size / own->bytes;
    desc.size = count * wider->bytes;
    uint8_t *widened = rf_alloc(job, desc.size);
    if (to_texture)
        convert(own, bytes, wider, widened, count);
    copy_staged(job, resource, &desc, widened, to_texture);
    if (!to_texture)
        convert(wider, widened, own, bytes, count);
}

typedef struct transfer {
    rf_resource *resource;
    uint64_t offset, size;
    uint8_t *data;
    bool to_texture;
} transfer;

/* A part of a texture goes by way of a copy of the whole. */
static void copy_part(rf_job *job, void *arg)
{
    const transfer *t = arg;
    if (t->size == t->resource->desc.size) {
        copy_whole(job, t->resource, t->data, t->to_texture);
        return;
    }
    uint8_t *whole = rf_alloc(job, t->resource->desc.size);
    copy_whole(job, t->resource, whole, false);
    move(t->data, whole + t->offset, t->size, t->to_texture);
    if (t->to_texture)
        copy_whole(job, t->resource, whole, true);
}

void vk_texture_write(rf_job *job, rf_resource *resource, uint64_t offset, const void *data, size_t size)
{
    rf_run_apart(job, copy_part, &(transfer){resource, offset, size, (uint8_t *)data, true});
}

void vk_texture_read(rf_job *job, rf_resource *resource, uint64_t offset, void *data, size_t size)
{
    rf_run_apart(job, copy_part, &(transfer){resource, offset, size, data, false});
}
