/* For RADV's null device, which compiles for a chip but has no memory. Resources are the host's memory here, and
 * commands do nothing, so that a whole run makes its real pipelines and leaves its buffers as they were. */
#include "shim.h"

#include <stdlib.h>

static void VKAPI_CALL memory_types(VkPhysicalDevice gpu, VkPhysicalDeviceMemoryProperties *p)
{
    const VkMemoryPropertyFlags flags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT | VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
                                        VK_MEMORY_PROPERTY_HOST_COHERENT_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
    *p = (VkPhysicalDeviceMemoryProperties){1, {{flags}}, 1, {{UINT64_C(1) << 32, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT}}};
}

/* What any handle points to, but that of memory. */
typedef struct object {
    VkDeviceSize size;
    VkDeviceAddress address;
} object;

static VkResult VKAPI_CALL create(VkDevice device, const void *info, const void *allocator, object **handle)
{
    static _Atomic VkDeviceAddress made;
    const VkBufferCreateInfo *buffer = info;
    *handle = malloc(sizeof **handle);
    **handle = (object){buffer->sType == VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO ? buffer->size : 1, ++made << 32};
    return VK_SUCCESS;
}

static void VKAPI_CALL destroy(VkDevice device, void *handle, const void *allocator)
{
    free(handle);
}

static void VKAPI_CALL requirements(VkDevice device, const object *of, VkMemoryRequirements *needs)
{
    *needs = (VkMemoryRequirements){(of->size + 255) / 256 * 256, 256, 1};
}

/* The infos of other objects are laid out as a buffer's. */
static void VKAPI_CALL requirements_2(VkDevice device, const VkBufferMemoryRequirementsInfo2 *info,
                                      VkMemoryRequirements2 *needs)
{
    requirements(device, (const object *)info->buffer, &needs->memoryRequirements);
}

static VkDeviceAddress VKAPI_CALL address(VkDevice device, const VkBufferDeviceAddressInfo *info)
{
    return ((const object *)info->buffer)->address;
}

static VkResult VKAPI_CALL allocate(VkDevice device, const VkMemoryAllocateInfo *info, const void *allocator,
                                    void **memory)
{
    *memory = calloc(1, info->allocationSize);
    return VK_SUCCESS;
}

static VkResult VKAPI_CALL map(VkDevice device, char *memory, VkDeviceSize offset, VkDeviceSize size,
                               VkMemoryMapFlags flags, void **data)
{
    *data = memory + offset;
    return VK_SUCCESS;
}

static VkResult VKAPI_CALL allocate_set(VkDevice device, const VkDescriptorSetAllocateInfo *info, void **set)
{
    *set = info->descriptorPool;
    return VK_SUCCESS;
}

static void VKAPI_CALL build_sizes(VkDevice device, int type, const void *info, const uint32_t *counts,
                                   VkAccelerationStructureBuildSizesInfoKHR *sizes)
{
    sizes->accelerationStructureSize = sizes->buildScratchSize = 256;
}

/* Whatever its parameters, it gives VK_SUCCESS. */
static uint64_t VKAPI_CALL nothing(void)
{
    return 0;
}

#define FAKE(name, ours)                      \
    {                                         \
        "vk" name, (PFN_vkVoidFunction)(ours) \
    }
#define FAKE_OBJECT(type) FAKE("Create" type, create), FAKE("Destroy" type, destroy)

const shim_function shim_functions[] = {
    FAKE_OBJECT("AccelerationStructureKHR"),
    FAKE_OBJECT("Buffer"),
    FAKE_OBJECT("BufferView"),
    FAKE_OBJECT("DescriptorPool"),
    FAKE_OBJECT("Fence"),
    FAKE_OBJECT("Image"),
    FAKE_OBJECT("ImageView"),
    FAKE_OBJECT("QueryPool"),
    FAKE_OBJECT("Sampler"),
    FAKE("AllocateDescriptorSets", allocate_set),
    FAKE("AllocateMemory", allocate),
    FAKE("FreeMemory", destroy),
    FAKE("MapMemory", map),
    FAKE("GetPhysicalDeviceMemoryProperties", memory_types),
    FAKE("Get[BI]*MemoryRequirements", requirements),
    FAKE("Get[BI]*MemoryRequirements2*", requirements_2),
    FAKE("Get*DeviceAddress*", address),
    FAKE("GetAccelerationStructureBuildSizesKHR", build_sizes),
    FAKE("BeginCommandBuffer", nothing),
    FAKE("Bind*", nothing),
    FAKE("Cmd*", nothing),
    FAKE("EndCommandBuffer", nothing),
    FAKE("GetQueryPoolResults", nothing),
    FAKE("Queue*", nothing),
    FAKE("UpdateDescriptorSets", nothing),
    FAKE("WaitForFences", nothing),
    {0},
};
