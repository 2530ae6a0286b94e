/* The memory of textures that are images. Their rows are padded and their mips are in the hardware's order, so the
 * host's packed bytes are rearranged on their way in and out. A texture whose memory the caller sees is packed, and is
 * an image only if the two layouts happen to be the same. */
#include "devices/hip/hip.h"

#include "base/number.h"

#include <string.h>

hip_image hip_whole_image(const rf_resource *texture)
{
    const rf_resource_desc *desc = &texture->desc;
    return (hip_image){
        .address = texture->address,
        .kind = desc->kind,
        .format = *texel_format(linear_format(desc->format)),
        .width = desc->width,
        .height = desc->height,
        .mips = desc->mips,
        .slices = desc->layers * desc->depth,
        .last_mip = desc->mips - 1,
    };
}

static hip_layout layout_of(const rf_resource *texture)
{
    const hip_image whole = hip_whole_image(texture);
    return hip_lay_out(hip_common_of(texture->device)->chip->generation, &whole);
}

static uint64_t image_size(const rf_resource *texture)
{
    return layout_of(texture).slice_bytes * texture->desc.layers * texture->desc.depth;
}

/* The hardware has no linear image with samples. */
static bool can_be_image(const rf_resource *resource)
{
    const rf_kind_info *kind = rf_kind_describe(resource->desc.kind);
    return hip_common_of(resource->device)->chip->images && kind->is_texture && !kind->is_multisampled &&
           hip_has_format(texel_format(linear_format(resource->desc.format))) &&
           image_size(resource) <= RF_MAX_VIEW_BYTES;
}

static bool image_is_packed(const rf_resource *texture)
{
    return texture->desc.mips == 1 && image_size(texture) == linear_resource_size(&texture->desc);
}

static bool is_padded(const rf_resource *resource)
{
    return atomic_load(&resource->is_image) && !image_is_packed(resource);
}

/* ---- Transfers ---- */

/* Bytes from `offset` to `end` of the packed layout. Either `from` or `to` is set, and points to the first. */
typedef struct transfer {
    const rf_resource *texture;
    uint64_t offset, end;
    const char *from;
    char *to;
    char *staging;
} transfer;

/* One depth of one mip. */
typedef struct plane {
    uint64_t start, size; /* in the packed layout */
    uint64_t address;
    uint32_t packed_row, row;
} plane;

enum { STAGING_BYTES = 1 << 20 }; /* more than the longest row */

static uint64_t address_in(const plane *p, uint64_t at)
{
    return p->address + (at - p->start) / p->packed_row * p->row + (at - p->start) % p->packed_row;
}

/* The padding between the bytes goes with them, so that the driver copies once. */
static void move_rows(rf_job *job, const transfer *t, const plane *p, uint64_t first, uint64_t end)
{
    gpu_device *gpu = t->texture->device->state;
    const uint64_t address = address_in(p, first);
    const size_t span = (size_t)(address_in(p, end - 1) + 1 - address);
    if (t->to)
        gpu->driver->read(job, gpu, address, t->staging, span);
    for (uint64_t at = first; at < end;) {
        const size_t count = (size_t)RF_MIN(p->packed_row - (at - p->start) % p->packed_row, end - at);
        char *staged = t->staging + (address_in(p, at) - address);
        if (t->to)
            memcpy(t->to + (at - t->offset), staged, count);
        else
            memcpy(staged, t->from + (at - t->offset), count);
        at += count;
    }
    if (!t->to)
        gpu->driver->write(job, gpu, address, t->staging, span);
}

static void move_plane(rf_job *job, const transfer *t, const plane *p)
{
    const uint64_t end = RF_MIN(t->end, p->start + p->size);
    const uint64_t step = (uint64_t)(STAGING_BYTES / p->row - 1) * p->packed_row;
    for (uint64_t first = RF_MAX(t->offset, p->start); first < end; first += step)
        move_rows(job, t, p, first, RF_MIN(first + step, end));
}

static void move_planes(rf_job *job, void *arg)
{
    transfer *t = arg;
    const rf_resource_desc *desc = &t->texture->desc;
    const rf_format format = linear_format(desc->format);
    const hip_layout layout = layout_of(t->texture);
    t->staging = rf_zalloc(job, (size_t)RF_MIN(layout.slice_bytes, (uint64_t)STAGING_BYTES), 1);
    const uint64_t layer_bytes = texel_mip_offset(desc, format, desc->mips);
    plane p = {.start = t->offset - t->offset % layer_bytes};
    for (uint64_t layer = t->offset / layer_bytes; p.start < t->end; layer++)
        for (uint32_t mip = 0; mip < desc->mips; mip++) {
            p.row = layout.row_bytes[mip];
            p.packed_row = texel_mip_extent(desc->width, mip) * texel_format(format)->bytes;
            p.size = (uint64_t)p.packed_row * texel_mip_extent(desc->height, mip);
            for (uint32_t z = 0; z < texel_mip_extent(desc->depth, mip); z++, p.start += p.size) {
                p.address = t->texture->address + (layer + z) * layout.slice_bytes + layout.mip_offset[mip];
                move_plane(job, t, &p);
            }
        }
}

static void upload_decoded(rf_job *job, void *arg)
{
    const rf_resource *texture = arg;
    const uint64_t size = linear_resource_size(&texture->desc);
    char *texels = rf_alloc(job, (size_t)size);
    linear_decode(&texture->desc, ((gpu_resource *)texture->state)->blocks, 0, texture->desc.size, texels);
    move_planes(job, &(transfer){texture, .end = size, .from = texels});
}

/* ---- The device's ops ---- */

void hip_create_resource(rf_job *job, rf_resource *resource)
{
    const rf_resource_desc *desc = &resource->desc;
    const bool fits = can_be_image(resource);
    if (!fits || desc->memory || image_is_packed(resource)) {
        gpu_create_resource(job, resource);
        atomic_store(&resource->is_image,
                     fits && image_is_packed(resource) && resource->address % HIP_IMAGE_ALIGNMENT == 0);
        return;
    }
    gpu_resource *state = resource->state = RF_NEW(job, gpu_resource, 1);
    resource->address = gpu_memory_reserve(job, gpu_memory_create(job, resource->device->state), image_size(resource));
    atomic_store(&resource->is_image, true);
    if (texel_format(desc->format)->is_compressed) {
        state->blocks = rf_zalloc(job, (size_t)desc->size, 1);
        rf_run_apart(job, upload_decoded, resource);
    }
}

void hip_write(rf_job *job, rf_resource *resource, uint64_t offset, const void *data, size_t size)
{
    char *blocks = ((gpu_resource *)resource->state)->blocks;
    if (!is_padded(resource)) {
        gpu_write(job, resource, offset, data, size);
    } else if (blocks) {
        memcpy(blocks + offset, data, size);
        rf_run_apart(job, upload_decoded, resource);
    } else {
        rf_run_apart(job, move_planes, &(transfer){resource, offset, offset + size, .from = data});
    }
}

void hip_read(rf_job *job, rf_resource *resource, uint64_t offset, void *data, size_t size)
{
    if (!is_padded(resource) || ((gpu_resource *)resource->state)->blocks)
        gpu_read(job, resource, offset, data, size);
    else
        move_planes(job, &(transfer){resource, offset, offset + size, .to = data});
}

static void pack(rf_job *job, void *arg)
{
    rf_resource *texture = arg;
    if (!is_padded(texture))
        return;
    const size_t size = (size_t)texture->desc.size;
    void *texels = rf_alloc(job, size);
    hip_read(job, texture, 0, texels, size);
    gpu_write(job, texture, 0, texels, size);
    atomic_store(&texture->is_image, false);
    atomic_fetch_add(&texture->device->lost_images, 1);
}

/* The packed texels take the place of the image, for good. */
void hip_expose(rf_job *job, rf_resource *resource)
{
    if (is_padded(resource))
        gpu_run_locked(job, resource->device, pack, resource);
}
