/* Resources in host memory, and the decoded copies of block-compressed textures. */
#include "devices/linear.h"

#include "texel/format.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

rf_format linear_format(rf_format format)
{
    return format == RF_FORMAT_NONE ? format : rf_format_decompressed(rf_format_describe(format))->format;
}

uint64_t linear_resource_size(const rf_resource_desc *desc)
{
    if (!rf_kind_describe(desc->kind)->is_texture)
        return device_mapped_bytes(desc);
    return texel_mip_offset(desc, linear_format(desc->format), desc->mips) * desc->layers;
}

uint64_t linear_decoded_size(rf_job *job, const rf_resource_desc *desc)
{
    uint64_t size = linear_resource_size(desc);
    if (size > RF_MAX_VIEW_BYTES)
        rf_fail(job, RF_ERR_LIMIT, "it holds %" PRIu64 " bytes once decoded; the limit is %u", size, RF_MAX_VIEW_BYTES);
    return size;
}

void linear_decode(const rf_resource_desc *desc, const void *blocks, uint64_t offset, uint64_t size, void *texels)
{
    const rf_format_info *format = rf_format_describe(desc->format);
    uint64_t from = 0, to = 0;
    for (uint32_t i = 0; i < desc->layers * desc->mips; i++) {
        uint32_t mip = i % desc->mips, slices = texel_mip_extent(desc->depth, mip);
        uint64_t from_bytes = texel_mip_bytes(desc, desc->format, mip) / slices;
        uint64_t to_bytes = texel_mip_bytes(desc, linear_format(desc->format), mip) / slices;
        for (uint32_t slice = 0; slice < slices; slice++, from += from_bytes, to += to_bytes)
            if (from < offset + size && offset < from + from_bytes)
                rf_format_decompress(format, texel_mip_extent(desc->width, mip), texel_mip_extent(desc->height, mip),
                                     (const char *)blocks + from, (char *)texels + to);
    }
}

/* Zeros whose pages are not touched until they are used. */
static void *allocate(rf_job *job, uint64_t size)
{
    enum { ALIGNMENT = 64, HUGE_PAGE = 2 << 20 };
    char *memory = size < SIZE_MAX / 2 ? calloc(1, (size_t)size + ALIGNMENT) : NULL;
    if (!memory)
        rf_fail(job, RF_ERR_MEMORY, "cannot allocate %" PRIu64 " bytes", size);
    rf_defer(job, free, memory);
    size_t to_huge_page = -(uintptr_t)memory % HUGE_PAGE;
    if (size >= to_huge_page + HUGE_PAGE)
        madvise(memory + to_huge_page, (size_t)(size - to_huge_page) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    return memory + -(uintptr_t)memory % ALIGNMENT;
}

/* The state is the contents as the API shows them. */
void host_create_resource(rf_job *job, rf_resource *resource)
{
    const rf_resource_desc *desc = &resource->desc;
    void *contents = desc->memory ? desc->memory : allocate(job, device_mapped_bytes(desc)), *texels = contents;
    if (texel_format(desc->format)->is_compressed) {
        texels = allocate(job, linear_decoded_size(job, desc));
        linear_decode(desc, contents, 0, desc->size, texels);
    }
    resource->state = contents;
    resource->address = (uintptr_t)texels;
}

void host_write(rf_job *job, rf_resource *resource, uint64_t offset, const void *data, size_t size)
{
    (void)job;
    memmove((char *)resource->state + offset, data, size);
    if (texel_format(resource->desc.format)->is_compressed)
        linear_decode(&resource->desc, resource->state, offset, size, (void *)(uintptr_t)resource->address);
}

void host_read(rf_job *job, rf_resource *resource, uint64_t offset, void *data, size_t size)
{
    (void)job;
    memmove(data, (const char *)resource->state + offset, size);
}
