/* Buffers. They live in the device's own memory, and the host reaches them through a staging buffer unless that memory
 * is also the host's. A reserved buffer is a sparse one. */
#include "devices/vulkan/resources/resources.h"

#include <string.h>

enum { STAGING_BYTES = 32 << 20 };

typedef struct binding_tiles {
    vk_context *vk;
    VkBuffer buffer;
    VkSparseMemoryBind range;
} binding_tiles;

static void bind_tiles(rf_job *job, void *arg)
{
    const binding_tiles *tiles = arg;
    VkSparseBufferMemoryBindInfo buffer = {tiles->buffer, 1, &tiles->range};
    vk_bind_sparse(job, tiles->vk,
                   &(VkBindSparseInfo){VK_TYPE(BIND_SPARSE_INFO), .bufferBindCount = 1, .pBufferBinds = &buffer});
}

static vk_buffer reserve(rf_job *job, vk_context *vk, uint64_t size, uint64_t mapped)
{
    vk_need(job, vk, vk->has.core.features.sparseResidencyBuffer,
            "sparseResidencyBuffer, which a reserved buffer needs");
    VkBufferCreateFlags sparse = VK_BUFFER_CREATE_SPARSE_BINDING_BIT | VK_BUFFER_CREATE_SPARSE_RESIDENCY_BIT;
    vk_buffer buffer = {vk_unbound_buffer(job, vk, size, sparse), size};
    VkMemoryRequirements needs;
    vk->GetBufferMemoryRequirements(vk->device, buffer.handle, &needs);
    vk_need(job, vk, RF_TILE_BYTES % needs.alignment == 0, "sparse blocks of 64 KiB");
    needs.size = mapped;
    if (mapped) {
        VkSparseMemoryBind range = {.size = mapped, .memory = vk_allocate(job, vk, &needs, VK_ON_DEVICE, NULL)};
        rf_run_apart(job, bind_tiles, &(binding_tiles){vk, buffer.handle, range});
    }
    return buffer;
}

static void clear(rf_job *job, void *arg)
{
    const rf_resource *resource = arg;
    const vk_resource *r = resource->state;
    vk_batch batch = vk_begin(job, resource->device->state);
    batch.vk->CmdFillBuffer(batch.commands, r->buffer.handle, 0,
                            rf_align_up(device_mapped_bytes(&resource->desc), vk_constant_block(batch.vk)), 0);
    vk_finish(&batch);
}

void vk_buffer_create(rf_job *job, rf_resource *resource)
{
    vk_context *vk = resource->device->state;
    vk_resource *r = resource->state = RF_NEW(job, vk_resource, 1);
    uint64_t size = resource->desc.size, mapped = device_mapped_bytes(&resource->desc);
    r->buffer = mapped < size ? reserve(job, vk, rf_align_up(size, RF_TILE_BYTES), mapped)
                              : vk_new_buffer(job, vk, rf_align_up(size, vk_constant_block(vk)), VK_ON_DEVICE);
    if (r->buffer.mapped)
        memset(r->buffer.mapped, 0, r->buffer.size);
    else if (mapped)
        rf_run_apart(job, clear, resource);
}

/* One of `from` and `to` is set. */
typedef struct transfer {
    rf_resource *resource;
    uint64_t offset, size;
    const uint8_t *from;
    uint8_t *to;
} transfer;

static void copy_staged(rf_job *job, void *arg)
{
    const transfer *t = arg;
    vk_context *vk = t->resource->device->state;
    VkBuffer buffer = ((const vk_resource *)t->resource->state)->buffer.handle;
    vk_buffer staging = vk_new_buffer(job, vk, RF_MIN(t->size, STAGING_BYTES), VK_ON_HOST);
    for (uint64_t done = 0; done < t->size; done += staging.size) {
        uint64_t size = RF_MIN(t->size - done, staging.size), at = t->offset + done;
        vk_batch batch = vk_begin(job, vk);
        if (t->from) {
            memcpy(staging.mapped, t->from + done, size);
            vk->CmdCopyBuffer(batch.commands, staging.handle, buffer, 1, &(VkBufferCopy){0, at, size});
            vk_finish(&batch);
        } else {
            vk->CmdCopyBuffer(batch.commands, buffer, staging.handle, 1, &(VkBufferCopy){at, 0, size});
            vk_finish(&batch);
            memcpy(t->to + done, staging.mapped, size);
        }
    }
}

void vk_buffer_write(rf_job *job, rf_resource *resource, uint64_t offset, const void *data, size_t size)
{
    const vk_resource *r = resource->state;
    if (r->buffer.mapped)
        memcpy(r->buffer.mapped + offset, data, size);
    else
        rf_run_apart(job, copy_staged, &(transfer){resource, offset, size, .from = data});
}

void vk_buffer_read(rf_job *job, rf_resource *resource, uint64_t offset, void *data, size_t size)
{
    const vk_resource *r = resource->state;
    if (r->buffer.mapped)
        memcpy(data, r->buffer.mapped + offset, size);
    else
        rf_run_apart(job, copy_staged, &(transfer){resource, offset, size, .to = data});
}
