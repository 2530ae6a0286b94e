/* Vulkan objects that a job owns, memory, and batches of commands. */
#include "base/number.h"
#include "devices/vulkan/context.h"

#include <string.h>
#include <time.h>

#define VK_OWNED(Type, destroy)                                     \
    typedef struct owned_##Type {                                   \
        const vk_context *vk;                                       \
        Vk##Type handle;                                            \
    } owned_##Type;                                                 \
    static void release_##Type(void *object)                        \
    {                                                               \
        const owned_##Type *owned = object;                         \
        owned->vk->destroy(owned->vk->device, owned->handle, NULL); \
    }                                                               \
    Vk##Type *vk_own_##Type(rf_job *job, const vk_context *vk)      \
    {                                                               \
        owned_##Type *owned = RF_NEW(job, owned_##Type, 1);         \
        owned->vk = vk;                                             \
        rf_defer(job, release_##Type, owned);                       \
        return &owned->handle;                                      \
    }
#include "functions.def"

#define VK_OWNED(Type, destroy)
#define VK_OBJECT(Type)                                                                        \
    Vk##Type vk_create_##Type(rf_job *job, vk_context *vk, const Vk##Type##CreateInfo *info)   \
    {                                                                                          \
        Vk##Type *handle = vk_own_##Type(job, vk);                                             \
        vk_check(job, vk, vk->Create##Type(vk->device, info, NULL, handle), "vkCreate" #Type); \
        return *handle;                                                                        \
    }
#include "functions.def"

/* ---- Memory ---- */

enum {
    LOCAL = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
    MAPPABLE = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
    CACHED = MAPPABLE | VK_MEMORY_PROPERTY_HOST_CACHED_BIT,
};

static uint32_t memory_type(rf_job *job, const vk_context *vk, uint32_t allowed, vk_placement placement)
{
    /* Memory that is both local and cached is the host's own, and needs no staging. */
    static const VkMemoryPropertyFlags choices[][3] = {
        [VK_ON_DEVICE] = {LOCAL | CACHED, LOCAL, 0},
        [VK_ON_HOST] = {CACHED, MAPPABLE, MAPPABLE},
        [VK_SHARED] = {LOCAL | MAPPABLE, MAPPABLE, MAPPABLE},
    };
    for (size_t k = 0; k < RF_COUNT(choices[0]); k++)
        for (uint32_t i = 0; i < vk->memory.memoryTypeCount; i++)
            if (allowed >> i & 1 && !(choices[placement][k] & ~vk->memory.memoryTypes[i].propertyFlags))
                return i;
    rf_fail(job, RF_ERR_DEVICE, "vulkan: no memory type suits the resource");
}

VkDeviceMemory vk_allocate(rf_job *job, vk_context *vk, const VkMemoryRequirements *needs, vk_placement placement,
                           uint8_t **mapped)
{
    VkMemoryAllocateFlagsInfo flags = {VK_TYPE(MEMORY_ALLOCATE_FLAGS_INFO),
                                       .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkMemoryAllocateInfo info = {VK_TYPE(MEMORY_ALLOCATE_INFO), .pNext = &flags, .allocationSize = needs->size,
                                 .memoryTypeIndex = memory_type(job, vk, needs->memoryTypeBits, placement)};
    VK_LIMIT(job, vk, needs->size, &vk->properties.v11, maxMemoryAllocationSize);
    VkDeviceMemory *memory = vk_own_DeviceMemory(job, vk);
    vk_check(job, vk, vk->AllocateMemory(vk->device, &info, NULL, memory), "allocating memory");
    bool cached = (vk->memory.memoryTypes[info.memoryTypeIndex].propertyFlags & CACHED) == CACHED;
    if (mapped && (cached || placement != VK_ON_DEVICE))
        vk_check(job, vk, vk->MapMemory(vk->device, *memory, 0, VK_WHOLE_SIZE, 0, (void **)mapped), "mapping memory");
    return *memory;
}

VkBuffer vk_unbound_buffer(rf_job *job, vk_context *vk, uint64_t size, VkBufferCreateFlags flags)
{
    VkBufferCreateInfo info = {
        VK_TYPE(BUFFER_CREATE_INFO),
        .flags = flags,
        .size = size,
        .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                 VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT |
                 VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                 VK_BUFFER_USAGE_INDEX_BUFFER_BIT | VK_BUFFER_USAGE_VERTEX_BUFFER_BIT |
                 VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT,
    };
    if (vk->has.scenes.accelerationStructure)
        info.usage |= VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_BIT_KHR |
                      VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR;
    if (vk->has.rays.rayTracingPipeline)
        info.usage |= VK_BUFFER_USAGE_SHADER_BINDING_TABLE_BIT_KHR;
    if (vk->has.streams.transformFeedback)
        info.usage |= VK_BUFFER_USAGE_TRANSFORM_FEEDBACK_BUFFER_BIT_EXT;
    VK_LIMIT(job, vk, size, &vk->properties.v13, maxBufferSize);
    return vk_create_Buffer(job, vk, &info);
}

vk_buffer vk_new_buffer(rf_job *job, vk_context *vk, uint64_t size, vk_placement placement)
{
    vk_buffer buffer = {vk_unbound_buffer(job, vk, size, 0), size};
    VkMemoryRequirements needs;
    vk->GetBufferMemoryRequirements(vk->device, buffer.handle, &needs);
    buffer.memory = vk_allocate(job, vk, &needs, placement, &buffer.mapped);
    vk_check(job, vk, vk->BindBufferMemory(vk->device, buffer.handle, buffer.memory, 0), "binding a buffer's memory");
    return buffer;
}

VkBuffer vk_alias_buffer(rf_job *job, vk_context *vk, const vk_buffer *buffer, VkBufferUsageFlags usage)
{
    const VkBufferCreateInfo info = {VK_TYPE(BUFFER_CREATE_INFO), .size = buffer->size, .usage = usage};
    VkBuffer alias = vk_create_Buffer(job, vk, &info);
    vk_check(job, vk, vk->BindBufferMemory(vk->device, alias, buffer->memory, 0), "binding a buffer's memory");
    return alias;
}

VkDeviceAddress vk_buffer_address(const vk_context *vk, const vk_buffer *buffer)
{
    VkBufferDeviceAddressInfo info = {VK_TYPE(BUFFER_DEVICE_ADDRESS_INFO), .buffer = buffer->handle};
    return vk->GetBufferDeviceAddress(vk->device, &info);
}

vk_region vk_new_region(rf_job *job, vk_context *vk, uint64_t size, uint64_t alignment, vk_placement placement)
{
    vk_buffer buffer = vk_new_buffer(job, vk, size + alignment, placement);
    VkDeviceAddress start = vk_buffer_address(vk, &buffer), address = rf_align_up(start, alignment);
    if (placement == VK_ON_DEVICE)
        return (vk_region){address};
    memset(buffer.mapped, 0, buffer.size);
    return (vk_region){address, buffer.mapped + (address - start)};
}

/* ---- Commands ---- */

void vk_barrier(const vk_batch *batch)
{
    VkMemoryBarrier barrier = {VK_TYPE(MEMORY_BARRIER), .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                               .dstAccessMask =
                                   VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT | VK_ACCESS_HOST_READ_BIT};
    batch->vk->CmdPipelineBarrier(batch->commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                  VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0,
                                  NULL, 0, NULL);
}

vk_batch vk_begin(rf_job *job, vk_context *vk)
{
    vk_batch batch = {job, vk};
    VkCommandPoolCreateInfo pool = {VK_TYPE(COMMAND_POOL_CREATE_INFO), .flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
                                    .queueFamilyIndex = vk->family};
    VkCommandBufferAllocateInfo one = {VK_TYPE(COMMAND_BUFFER_ALLOCATE_INFO),
                                       .commandPool = vk_create_CommandPool(job, vk, &pool), .commandBufferCount = 1};
    vk_check(job, vk, vk->AllocateCommandBuffers(vk->device, &one, &batch.commands), "allocating commands");
    VkCommandBufferBeginInfo begin = {VK_TYPE(COMMAND_BUFFER_BEGIN_INFO),
                                      .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    vk_check(job, vk, vk->BeginCommandBuffer(batch.commands, &begin), "recording commands");
    return batch;
}

void vk_start_clock(vk_batch *batch)
{
    vk_context *vk = batch->vk;
    if (!vk->queue_properties.timestampValidBits)
        return;
    VkQueryPoolCreateInfo info = {VK_TYPE(QUERY_POOL_CREATE_INFO), .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                  .queryCount = 2};
    batch->clock = vk_create_QueryPool(batch->job, vk, &info);
    vk->CmdResetQueryPool(batch->commands, batch->clock, 0, 2);
    vk->CmdWriteTimestamp(batch->commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, batch->clock, 0);
}

enum { TICK_NS = 2000000, SECOND_NS = 1000000000 }; /* how often a thread that waits looks at its watch */

static bool lock_within_a_tick(pthread_mutex_t *lock)
{
    struct timespec end;
    clock_gettime(CLOCK_REALTIME, &end);
    end.tv_sec += (end.tv_nsec + TICK_NS) / SECOND_NS;
    end.tv_nsec = (end.tv_nsec + TICK_NS) % SECOND_NS;
    return pthread_mutex_timedlock(lock, &end) == 0;
}

/* Commands cannot be taken back, so those that may be stopped wait for their turn here, and not in the queue. */
static void take_queue(rf_job *job, vk_context *vk, const vk_stopper *stopper)
{
    if (!stopper) {
        pthread_mutex_lock(&vk->queue_lock);
        return;
    }
    do
        device_watch_check(job, &stopper->watch);
    while (!lock_within_a_tick(&vk->queue_lock));
}

/* Gives the queue commands or, without them, sparse bindings, and waits. */
static void submit(rf_job *job, vk_context *vk, const VkSubmitInfo *commands, const VkBindSparseInfo *bindings,
                   const vk_stopper *stopper)
{
    VkFence fence = vk_create_Fence(job, vk, &(VkFenceCreateInfo){VK_TYPE(FENCE_CREATE_INFO)});
    take_queue(job, vk, stopper);
    VkResult result = commands ? vk->QueueSubmit(vk->queue, 1, commands, fence)
                               : vk->QueueBindSparse(vk->sparse_queue, 1, bindings, fence);
    bool stopped = false;
    for (bool running = result == VK_SUCCESS; running;) {
        result = vk->WaitForFences(vk->device, 1, &fence, true, stopper ? TICK_NS : UINT64_MAX);
        running = result == VK_TIMEOUT;
        if (running && stopper && !stopper->spares_commands && device_watch_expired(&stopper->watch)) {
            *stopper->word = VK_STOPPED;
            stopped = true;
        }
    }
    pthread_mutex_unlock(&vk->queue_lock);
    vk_check(job, vk, result, "running commands");
    if (stopped)
        device_watch_check(job, &stopper->watch);
}

double vk_finish(const vk_batch *batch)
{
    vk_context *vk = batch->vk;
    if (batch->clock)
        vk->CmdWriteTimestamp(batch->commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, batch->clock, 1);
    vk_barrier(batch);
    vk_check(batch->job, vk, vk->EndCommandBuffer(batch->commands), "recording commands");

    double start_ms = device_now_ms();
    VkSubmitInfo info = {VK_TYPE(SUBMIT_INFO), .commandBufferCount = 1, .pCommandBuffers = &batch->commands};
    submit(batch->job, vk, &info, NULL, batch->stopper);
    if (!batch->clock)
        return device_now_ms() - start_ms;

    uint64_t ticks[2];
    vk_check(batch->job, vk,
             vk->GetQueryPoolResults(vk->device, batch->clock, 0, 2, sizeof ticks, ticks, sizeof *ticks,
                                     VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
             "reading the clock");
    uint64_t elapsed = (ticks[1] - ticks[0]) & rf_low_bits(vk->queue_properties.timestampValidBits);
    return (double)elapsed * vk->limits->timestampPeriod / 1e6;
}

void vk_bind_sparse(rf_job *job, vk_context *vk, const VkBindSparseInfo *info)
{
    submit(job, vk, NULL, info, NULL);
}
