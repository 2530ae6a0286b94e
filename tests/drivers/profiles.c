/* The figures of RADV and of Intel's ANV are those of Mesa 25.0.7's source, for RDNA 3 and Arc. NVIDIA's are those of
 * driver 610.43 for an RTX 2070, from its gpuinfo report in KhronosGroup/Vulkan-Profiles. Ray queries are left out, as
 * in the report of a GTX 1060, which has no ray tracing cores. A profile can only take away: waves have lavapipe's 8
 * lanes, and its arithmetic and rasteriser. */
#include "profiles.h"

#include <stdlib.h>
#include <string.h>

#define RGB32 VK_FORMAT_R32G32B32_UINT, VK_FORMAT_R32G32B32_SINT, VK_FORMAT_R32G32B32_SFLOAT
#define FEATURES_11(head) FIND(head, Vulkan11Features, VULKAN_1_1_FEATURES)
#define FEATURES_12(head) FIND(head, Vulkan12Features, VULKAN_1_2_FEATURES)
#define PROPERTIES_12(head) FIND(head, Vulkan12Properties, VULKAN_1_2_PROPERTIES)
#define PROPERTIES_13(head) FIND(head, Vulkan13Properties, VULKAN_1_3_PROPERTIES)

void *find_in_chain(const void *head, VkStructureType type)
{
    static _Thread_local VkPhysicalDeviceProperties2 unread[2];
    for (const VkBaseInStructure *item = head; item; item = item->pNext)
        if (item->sType == type)
            return (void *)item;
    return memset(unread, 0, sizeof unread);
}

/* In bytes. A texel buffer may also start at any texel. */
typedef struct alignments {
    uint32_t uniform, storage, texel, scratch, table, record;
} alignments;

static void align(VkPhysicalDeviceProperties2 *p, alignments to)
{
    p->properties.limits.minUniformBufferOffsetAlignment = to.uniform;
    p->properties.limits.minStorageBufferOffsetAlignment = to.storage;
    p->properties.limits.minTexelBufferOffsetAlignment = to.texel;
    PROPERTIES_13(p)->storageTexelBufferOffsetAlignmentBytes = to.texel;
    PROPERTIES_13(p)->uniformTexelBufferOffsetAlignmentBytes = to.texel;
    FIND(p, AccelerationStructurePropertiesKHR, ACCELERATION_STRUCTURE_PROPERTIES_KHR)
        ->minAccelerationStructureScratchOffsetAlignment = to.scratch;
    VkPhysicalDeviceRayTracingPipelinePropertiesKHR *rays =
        FIND(p, RayTracingPipelinePropertiesKHR, RAY_TRACING_PIPELINE_PROPERTIES_KHR);
    rays->shaderGroupBaseAlignment = to.table;
    rays->shaderGroupHandleAlignment = to.record;
}

static void radv_features(VkPhysicalDeviceFeatures2 *f)
{
    FIND(f, PrimitiveTopologyListRestartFeaturesEXT, PRIMITIVE_TOPOLOGY_LIST_RESTART_FEATURES_EXT)
        ->primitiveTopologyPatchListRestart = false;
}

static void radv_properties(VkPhysicalDeviceProperties2 *p)
{
    align(p, (alignments){.uniform = 4, .storage = 4, .texel = 4, .scratch = 128, .table = 32, .record = 16});
}

static void nvidia_features(VkPhysicalDeviceFeatures2 *f)
{
    FEATURES_11(f)->storageInputOutput16 = false;
}

static void nvidia_properties(VkPhysicalDeviceProperties2 *p)
{
    align(p, (alignments){.uniform = 64, .storage = 16, .texel = 16, .scratch = 128, .table = 64, .record = 32});
    p->properties.limits.maxUniformBufferRange = 65536;
    p->properties.limits.maxSamplerAllocationCount = 4000;
    p->properties.limits.maxComputeWorkGroupSize[2] = 64;
    p->properties.limits.maxSamplerLodBias = 15;
    FIND(p, RayTracingPipelinePropertiesKHR, RAY_TRACING_PIPELINE_PROPERTIES_KHR)->maxShaderGroupStride = 4096;
    PROPERTIES_12(p)->shaderDenormPreserveFloat16 = true;
    PROPERTIES_12(p)->shaderDenormPreserveFloat32 = false;
    PROPERTIES_12(p)->shaderDenormPreserveFloat64 = false;
    PROPERTIES_12(p)->shaderDenormFlushToZeroFloat16 = false;
    PROPERTIES_12(p)->shaderDenormFlushToZeroFloat32 = false;
    PROPERTIES_12(p)->shaderDenormFlushToZeroFloat64 = false;
    PROPERTIES_12(p)->shaderRoundingModeRTZFloat16 = false;
}

static void intel_features(VkPhysicalDeviceFeatures2 *f)
{
    f->features.shaderFloat64 = false;
    f->features.shaderStorageImageMultisample = false;
    FEATURES_11(f)->storageInputOutput16 = false;
    FEATURES_12(f)->shaderSharedInt64Atomics = false;
}

/* As on ANV, there is a choice of subgroup sizes, and the default is the widest. */
static void intel_properties(VkPhysicalDeviceProperties2 *p)
{
    align(p, (alignments){.uniform = 64, .storage = 4, .texel = 16, .scratch = 64, .table = 16, .record = 16});
    p->properties.limits.storageImageSampleCounts = VK_SAMPLE_COUNT_1_BIT;
    p->properties.limits.maxPerStageDescriptorUniformBuffers = 64;
    p->properties.limits.maxVertexInputAttributes = 29;
    PROPERTIES_13(p)->minSubgroupSize = PROPERTIES_13(p)->maxSubgroupSize / 2;
    PROPERTIES_13(p)->requiredSubgroupSizeStages |= VK_SHADER_STAGE_COMPUTE_BIT;
}

static const profile profiles[] = {
    {.name = "radv",
     .id = VK_DRIVER_ID_MESA_RADV,
     .lacked_images = {VK_FORMAT_D24_UNORM_S8_UINT, RGB32},
     .features = radv_features,
     .properties = radv_properties,
     .is_discrete = true,
     .binds_apart = true},
    {.name = "nvidia",
     .id = VK_DRIVER_ID_NVIDIA_PROPRIETARY,
     .lacked_extensions = {"VK_EXT_shader_stencil_export", "VK_KHR_ray_query"},
     .lacked_images = {RGB32},
     .unwritable = {RGB32, VK_FORMAT_R8G8B8A8_SRGB, VK_FORMAT_E5B9G9R9_UFLOAT_PACK32, VK_FORMAT_R5G6B5_UNORM_PACK16,
                    VK_FORMAT_A1R5G5B5_UNORM_PACK16},
     .features = nvidia_features,
     .properties = nvidia_properties,
     .is_discrete = true},
    {.name = "intel",
     .id = VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA,
     .lacked_extensions = {"VK_EXT_shader_image_atomic_int64", "VK_KHR_fragment_shader_barycentric"},
     .features = intel_features,
     .properties = intel_properties,
     .constant_block = 64,
     .queries_in_narrow = true},
    /* The same driver on a GPU without ray tracing. */
    {.name = "iris",
     .id = VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA,
     .lacked_extensions = {"VK_KHR_acceleration_structure", "VK_KHR_ray_*", "VK_*_micromap"},
     .features = intel_features,
     .properties = intel_properties},
    {.name = "queries_only", .lacked_extensions = {"VK_KHR_ray_tracing_pipeline"}},
    /* Any driver from before these extensions, on a GPU without ray tracing. */
    {.name = "older",
     .lacked_extensions = {"VK_KHR_maintenance5", "VK_KHR_maintenance8", "VK_KHR_shader_float_controls2",
                           "VK_KHR_shader_maximal_reconvergence", "VK_KHR_shader_quad_control",
                           "VK_EXT_depth_bias_control", "VK_KHR_acceleration_structure", "VK_KHR_ray_*",
                           "VK_*_micromap"}},
};

const profile *chosen_profile(void)
{
    const char *name = getenv("REFRACT_DRIVER_PROFILE");
    for (size_t i = 0; name && i < COUNT(profiles); i++)
        if (!strcmp(profiles[i].name, name))
            return &profiles[i];
    abort();
}
