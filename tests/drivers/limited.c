/* Lavapipe with a real driver's profile. What breaks it in ways that the validation layer cannot see fails here. */
#include "profiles.h"

#include <spirv/unified1/spirv.h>

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FUNCTIONS(X)                           \
    X(AllocateMemory)                          \
    X(CmdSetRayTracingPipelineStackSizeKHR)    \
    X(CreateComputePipelines)                  \
    X(CreateDevice)                            \
    X(CreateShaderModule)                      \
    X(EnumerateDeviceExtensionProperties)      \
    X(GetBufferMemoryRequirements)             \
    X(GetDeviceQueue)                          \
    X(GetImageMemoryRequirements)              \
    X(GetPhysicalDeviceFeatures2)              \
    X(GetPhysicalDeviceFormatProperties2)      \
    X(GetPhysicalDeviceImageFormatProperties)  \
    X(GetPhysicalDeviceImageFormatProperties2) \
    X(GetPhysicalDeviceMemoryProperties)       \
    X(GetPhysicalDeviceProperties)             \
    X(GetPhysicalDeviceProperties2)            \
    X(GetPhysicalDeviceQueueFamilyProperties)  \
    X(GetRayTracingShaderGroupStackSizeKHR)    \
    X(QueueBindSparse)                         \
    X(UpdateDescriptorSets)

#define POINTER(name) PFN_vk##name name;
static struct {
    FUNCTIONS(POINTER)
} real;

static VkResult refuse(const char *what)
{
    fprintf(stderr, "the %s profile forbids %s\n", chosen_profile()->name, what);
    return VK_ERROR_UNKNOWN;
}

/* ---- What it reports ---- */

static VkResult EnumerateDeviceExtensionProperties(VkPhysicalDevice gpu, const char *layer, uint32_t *count,
                                                   VkExtensionProperties *list)
{
    VkExtensionProperties all[512];
    uint32_t total = COUNT(all), kept = 0;
    real.EnumerateDeviceExtensionProperties(gpu, layer, &total, all);
    for (uint32_t i = 0; i < total; i++) {
        const char *const *lacked = chosen_profile()->lacked_extensions;
        while (*lacked && fnmatch(*lacked, all[i].extensionName, 0))
            lacked++;
        if (!*lacked)
            all[kept++] = all[i];
    }
    *count = list && *count < kept ? *count : kept;
    if (list)
        memcpy(list, all, *count * sizeof *list);
    return *count < kept ? VK_INCOMPLETE : VK_SUCCESS;
}

static void GetPhysicalDeviceFeatures2(VkPhysicalDevice gpu, VkPhysicalDeviceFeatures2 *features)
{
    real.GetPhysicalDeviceFeatures2(gpu, features);
    if (chosen_profile()->features)
        chosen_profile()->features(features);
}

static void GetPhysicalDeviceProperties2(VkPhysicalDevice gpu, VkPhysicalDeviceProperties2 *p)
{
    const profile *as = chosen_profile();
    real.GetPhysicalDeviceProperties2(gpu, p);
    p->properties.apiVersion = VK_API_VERSION_1_3; /* 1.4 has some of the extensions in its core */
    snprintf(p->properties.deviceName, sizeof p->properties.deviceName, "llvmpipe as %s", as->name);
    if (as->id)
        FIND(p, Vulkan12Properties, VULKAN_1_2_PROPERTIES)->driverID = as->id;
    if (as->constant_block)
        FIND(p, Robustness2PropertiesEXT, ROBUSTNESS_2_PROPERTIES_EXT)->robustUniformBufferAccessSizeAlignment =
            as->constant_block;
    if (as->properties)
        as->properties(p);
}

static void GetPhysicalDeviceProperties(VkPhysicalDevice gpu, VkPhysicalDeviceProperties *properties)
{
    VkPhysicalDeviceProperties2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
    GetPhysicalDeviceProperties2(gpu, &all);
    *properties = all.properties;
}

static bool is_among(VkFormat format, const VkFormat *list)
{
    while (*list && *list != format)
        list++;
    return *list;
}

static bool lacks_images(VkFormat format)
{
    return is_among(format, chosen_profile()->lacked_images);
}

static void GetPhysicalDeviceFormatProperties2(VkPhysicalDevice gpu, VkFormat format, VkFormatProperties2 *p)
{
    VkFormatProperties3 *wide = find_in_chain(p, VK_STRUCTURE_TYPE_FORMAT_PROPERTIES_3);
    VkFormatFeatureFlags2 kept = ~(VkFormatFeatureFlags2)0;
    if (is_among(format, chosen_profile()->unwritable))
        kept &= ~(VK_FORMAT_FEATURE_2_STORAGE_IMAGE_BIT | VK_FORMAT_FEATURE_2_STORAGE_TEXEL_BUFFER_BIT);
    real.GetPhysicalDeviceFormatProperties2(gpu, format, p);
    p->formatProperties.bufferFeatures &= kept;
    wide->bufferFeatures &= kept;
    kept = lacks_images(format) ? 0 : kept;
    p->formatProperties.optimalTilingFeatures &= kept;
    wide->optimalTilingFeatures &= kept;
}

static VkResult GetPhysicalDeviceImageFormatProperties(VkPhysicalDevice gpu, VkFormat format, VkImageType type,
                                                       VkImageTiling tiling, VkImageUsageFlags usage,
                                                       VkImageCreateFlags flags, VkImageFormatProperties *p)
{
    return lacks_images(format)
               ? VK_ERROR_FORMAT_NOT_SUPPORTED
               : real.GetPhysicalDeviceImageFormatProperties(gpu, format, type, tiling, usage, flags, p);
}

static VkResult GetPhysicalDeviceImageFormatProperties2(VkPhysicalDevice gpu,
                                                        const VkPhysicalDeviceImageFormatInfo2 *info,
                                                        VkImageFormatProperties2 *p)
{
    return lacks_images(info->format) ? VK_ERROR_FORMAT_NOT_SUPPORTED
                                      : real.GetPhysicalDeviceImageFormatProperties2(gpu, info, p);
}

/* ---- Memory. Lavapipe's one type stands for both of a discrete GPU. ---- */

static void GetPhysicalDeviceMemoryProperties(VkPhysicalDevice gpu, VkPhysicalDeviceMemoryProperties *p)
{
    real.GetPhysicalDeviceMemoryProperties(gpu, p);
    p->memoryTypeCount = 2;
    p->memoryTypes[1] = p->memoryTypes[0];
    if (chosen_profile()->is_discrete) {
        p->memoryTypes[0].propertyFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
        p->memoryTypes[1].propertyFlags &= ~VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    }
}

static void GetBufferMemoryRequirements(VkDevice device, VkBuffer buffer, VkMemoryRequirements *needs)
{
    real.GetBufferMemoryRequirements(device, buffer, needs);
    needs->memoryTypeBits = 3;
}

static void GetImageMemoryRequirements(VkDevice device, VkImage image, VkMemoryRequirements *needs)
{
    real.GetImageMemoryRequirements(device, image, needs);
    needs->memoryTypeBits = 1;
}

static VkResult AllocateMemory(VkDevice device, const VkMemoryAllocateInfo *info,
                               const VkAllocationCallbacks *allocator, VkDeviceMemory *memory)
{
    VkMemoryAllocateInfo first_type = *info;
    first_type.memoryTypeIndex = 0;
    return real.AllocateMemory(device, &first_type, allocator, memory);
}

static void UpdateDescriptorSets(VkDevice device, uint32_t count, const VkWriteDescriptorSet *writes,
                                 uint32_t copy_count, const VkCopyDescriptorSet *copies)
{
    const uint32_t block = chosen_profile()->constant_block;
    real.UpdateDescriptorSets(device, count, writes, copy_count, copies);
    for (const VkWriteDescriptorSet *w = writes; block && w < writes + count; w++) {
        for (uint32_t i = 0; w->descriptorType == VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER && i < w->descriptorCount; i++) {
            VkDescriptorBufferInfo longer = w->pBufferInfo[i];
            VkWriteDescriptorSet again = *w;
            longer.range += longer.range == VK_WHOLE_SIZE ? 0 : -longer.range % block;
            again.dstArrayElement += i;
            again.descriptorCount = 1;
            again.pBufferInfo = &longer;
            real.UpdateDescriptorSets(device, 1, &again, 0, NULL);
        }
    }
}

/* ---- Queues. Likewise its one queue. ---- */

typedef struct sparse_queue {
    VK_LOADER_DATA loader;
    VkQueue real;
} sparse_queue;

static sparse_queue sparse_queues[256];

static void GetPhysicalDeviceQueueFamilyProperties(VkPhysicalDevice gpu, uint32_t *count, VkQueueFamilyProperties *p)
{
    real.GetPhysicalDeviceQueueFamilyProperties(gpu, count, p);
    if (!chosen_profile()->binds_apart)
        return;
    *count = 2;
    if (p) {
        p[0].queueFlags &= ~VK_QUEUE_SPARSE_BINDING_BIT;
        p[1] = (VkQueueFamilyProperties){VK_QUEUE_SPARSE_BINDING_BIT, 1};
    }
}

static VkResult CreateDevice(VkPhysicalDevice gpu, const VkDeviceCreateInfo *info,
                             const VkAllocationCallbacks *allocator, VkDevice *device)
{
    VkDeviceCreateInfo one_queue = *info;
    one_queue.queueCreateInfoCount = 1;
    return real.CreateDevice(gpu, &one_queue, allocator, device);
}

static void GetDeviceQueue(VkDevice device, uint32_t family, uint32_t index, VkQueue *queue)
{
    static _Atomic uint32_t made;
    real.GetDeviceQueue(device, 0, index, queue);
    if (!family)
        return;
    sparse_queue *own = &sparse_queues[made++ % COUNT(sparse_queues)];
    *own = (sparse_queue){{ICD_LOADER_MAGIC}, *queue};
    *queue = (VkQueue)own;
}

static VkResult QueueBindSparse(VkQueue queue, uint32_t count, const VkBindSparseInfo *info, VkFence fence)
{
    if (!chosen_profile()->binds_apart)
        return real.QueueBindSparse(queue, count, info, fence);
    if ((uintptr_t)queue - (uintptr_t)sparse_queues >= sizeof sparse_queues)
        return refuse("sparse binding on the queue that computes");
    return real.QueueBindSparse(((sparse_queue *)queue)->real, count, info, fence);
}

/* ---- Pipelines ---- */

static _Thread_local bool last_module_has_queries;

static VkResult CreateShaderModule(VkDevice device, const VkShaderModuleCreateInfo *info,
                                   const VkAllocationCallbacks *allocator, VkShaderModule *module)
{
    enum { HEADER_WORDS = 5 };
    last_module_has_queries = false;
    for (const uint32_t *in = info->pCode + HEADER_WORDS; (*in & SpvOpCodeMask) == SpvOpCapability; in += 2)
        last_module_has_queries |= in[1] == SpvCapabilityRayQueryKHR;
    return real.CreateShaderModule(device, info, allocator, module);
}

static VkResult CreateComputePipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
                                       const VkComputePipelineCreateInfo *info, const VkAllocationCallbacks *allocator,
                                       VkPipeline *pipelines)
{
    enum { WIDEST = 8 };
    const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo *wave =
        find_in_chain(&info->stage, VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO);
    if (chosen_profile()->queries_in_narrow && last_module_has_queries && wave->requiredSubgroupSize >= WIDEST)
        return refuse("ray queries in the widest subgroups");
    return real.CreateComputePipelines(device, cache, count, info, allocator, pipelines);
}

/* Lavapipe ignores a ray's stack, so this one gives each shader a frame, and tells the test the sum. */
static VkDeviceSize GetRayTracingShaderGroupStackSizeKHR(VkDevice device, VkPipeline pipeline, uint32_t group,
                                                         VkShaderGroupShaderKHR shader)
{
    return 1000;
}

static void CmdSetRayTracingPipelineStackSizeKHR(VkCommandBuffer commands, uint32_t bytes)
{
    if (getenv("REFRACT_PRINT_RAY_STACK"))
        fprintf(stderr, "ray stack: %u frames\n", bytes / 1000);
}

#define ROW(name) {"vk" #name, (PFN_vkVoidFunction)(name), &real.name},
const shim_function shim_functions[] = {FUNCTIONS(ROW){0}};
