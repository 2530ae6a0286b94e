/* What the driver can do: reads its extensions, features and limits, and compares them with what a shader needs. */
#include "devices/vulkan/context.h"

#include <spirv/unified1/spirv.h>

#include <inttypes.h>
#include <string.h>

#define VK_FEATURES(name, vendor) VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##name##_FEATURES_##vendor

/* Puts a zeroed struct second in the chain that starts at `head`. */
static void chain(void *head, void *item, int type)
{
    VkBaseOutStructure first, link = {.sType = (VkStructureType)type};
    memcpy(&first, head, sizeof first);
    link.pNext = first.pNext;
    first.pNext = item;
    memcpy(item, &link, sizeof link);
    memcpy(head, &first, sizeof first);
}

typedef RF_ARRAY(VkExtensionProperties) extension_list;

static bool take_extension(rf_job *job, vk_context *vk, const extension_list *offered, const char *name)
{
    for (uint32_t i = 0; i < offered->count; i++) {
        if (!strcmp(offered->at[i].extensionName, name)) {
            RF_PUSH(job, &vk->extensions, name);
            return true;
        }
    }
    return false;
}

static void read_properties(vk_context *vk)
{
    vk_properties *p = &vk->properties;
    *p = (vk_properties){.core = {VK_TYPE(PHYSICAL_DEVICE_PROPERTIES_2)}};
    chain(p, &p->v11, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES);
    chain(p, &p->v12, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES);
    chain(p, &p->v13, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES);
    if (vk->has.robustness.nullDescriptor)
        chain(p, &p->robustness, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ROBUSTNESS_2_PROPERTIES_EXT);
    if (vk->has.scenes.accelerationStructure)
        chain(p, &p->scenes, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ACCELERATION_STRUCTURE_PROPERTIES_KHR);
    if (vk->has.rays.rayTracingPipeline)
        chain(p, &p->rays, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_PROPERTIES_KHR);
    if (vk->has.streams.transformFeedback)
        chain(p, &p->streams, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TRANSFORM_FEEDBACK_PROPERTIES_EXT);
    if (vk->has.divisors.vertexAttributeInstanceRateDivisor)
        chain(p, &p->divisors, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VERTEX_ATTRIBUTE_DIVISOR_PROPERTIES_EXT);
    if (vk->has.conservative)
        chain(p, &p->conservative, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_CONSERVATIVE_RASTERIZATION_PROPERTIES_EXT);
    if (vk->has.shading_rate.pipelineFragmentShadingRate)
        chain(p, &p->shading_rate, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FRAGMENT_SHADING_RATE_PROPERTIES_KHR);
    vk->GetPhysicalDeviceProperties2(vk->physical, &p->core);
    vk->name = p->core.properties.deviceName;
    vk->limits = &p->core.properties.limits;
}

const char *vk_read_features(rf_job *job, vk_context *vk)
{
    extension_list offered = {0};
    vk->EnumerateDeviceExtensionProperties(vk->physical, NULL, &offered.count, NULL);
    offered.at = RF_NEW(job, VkExtensionProperties, offered.count);
    vk->EnumerateDeviceExtensionProperties(vk->physical, NULL, &offered.count, offered.at);

    vk_features *has = &vk->has;
    *has = (vk_features){.core = {VK_TYPE(PHYSICAL_DEVICE_FEATURES_2)}};
    vk->extensions.count = 0;
    chain(has, &has->v11, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES);
    chain(has, &has->v12, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
    chain(has, &has->v13, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES);
#define VK_EXTENSION(field, name, type, tag)     \
    if (take_extension(job, vk, &offered, name)) \
        chain(has, &has->field, tag);
#define VK_PLAIN_EXTENSION(field, name) has->field = take_extension(job, vk, &offered, name);
#include "extensions.def"
    vk->GetPhysicalDeviceFeatures2(vk->physical, &has->core);
    read_properties(vk);

    /* These serve capture tools and video players, and may cost something. */
    has->v11.protectedMemory = has->v12.bufferDeviceAddressCaptureReplay = false;
    has->scenes.accelerationStructureCaptureReplay = has->rays.rayTracingPipelineShaderGroupHandleCaptureReplay =
        has->rays.rayTracingPipelineShaderGroupHandleCaptureReplayMixed = false;

    return !has->robustness.nullDescriptor          ? "nullDescriptor"
           : !has->robustness.robustImageAccess2    ? "robustImageAccess2"
           : !has->v12.scalarBlockLayout            ? "scalarBlockLayout"
           : !has->v12.vulkanMemoryModelDeviceScope ? "vulkanMemoryModelDeviceScope"
                                                    : NULL;
}

void vk_need(rf_job *job, const vk_context *vk, bool present, const char *feature)
{
    if (!present)
        rf_fail(job, RF_ERR_UNSUPPORTED, "vulkan: %s lacks %s", vk->name, feature);
}

void vk_limit(rf_job *job, const vk_context *vk, uint64_t wanted, uint64_t most, const char *limit)
{
    if (wanted > most)
        rf_fail(job, RF_ERR_UNSUPPORTED, "vulkan: %" PRIu64 " is more than the %s of %s, which is %" PRIu64, wanted,
                limit, vk->name, most);
}

void vk_describe_features(const vk_context *vk, rf_spirv_desc *desc)
{
    const vk_features *has = &vk->has;
    const VkPhysicalDeviceFeatures *core = &has->core.features;
    const VkPhysicalDeviceVulkan12Properties *floats = &vk->properties.v12;
    /* The modes of f32 and of the other widths are set apart. */
    bool apart = floats->denormBehaviorIndependence != VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE;
    bool each = floats->denormBehaviorIndependence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL;
    bool preserve_16 = floats->shaderDenormPreserveFloat16, preserve_64 = floats->shaderDenormPreserveFloat64;
    bool preserve_both = apart && preserve_16 && preserve_64;

    const bool present[RF_SPIRV_FEATURE_COUNT] = {
        [RF_SPIRV_robust_buffers] = has->robustness.robustBufferAccess2,
        [RF_SPIRV_nan_preserve] = floats->shaderSignedZeroInfNanPreserveFloat32 &&
                                  (floats->shaderSignedZeroInfNanPreserveFloat16 || !has->v12.shaderFloat16) &&
                                  (floats->shaderSignedZeroInfNanPreserveFloat64 || !core->shaderFloat64),
        [RF_SPIRV_denorm_preserve_16] = preserve_both || (each && preserve_16),
        [RF_SPIRV_denorm_preserve_32] = apart && (floats->shaderDenormPreserveFloat32 || vk_understates_denormals(vk)),
        [RF_SPIRV_denorm_preserve_64] = preserve_both || (each && preserve_64),
        [RF_SPIRV_denorm_flush_32] = apart && floats->shaderDenormFlushToZeroFloat32,
        [RF_SPIRV_maximal_reconvergence] = has->reconvergence.on,
        [RF_SPIRV_quad_control] = has->quad_control.on,
        [RF_SPIRV_round_nearest_16] = floats->shaderRoundingModeRTEFloat16,
        [RF_SPIRV_dynamic_offsets] = has->maintenance8.on,
        [RF_SPIRV_int8] = has->v12.shaderInt8,
        [RF_SPIRV_int16] = core->shaderInt16,
        [RF_SPIRV_int64] = core->shaderInt64,
        [RF_SPIRV_float16] = has->v12.shaderFloat16,
        [RF_SPIRV_float64] = core->shaderFloat64,
        [RF_SPIRV_storage_8bit] = has->v12.storageBuffer8BitAccess,
        [RF_SPIRV_storage_16bit] = has->v11.storageBuffer16BitAccess,
        [RF_SPIRV_atomic_int64] = has->v12.shaderBufferInt64Atomics,
        [RF_SPIRV_shared_atomic_int64] = has->v12.shaderSharedInt64Atomics,
        [RF_SPIRV_image_int64] = has->image_int64.shaderImageInt64Atomics,
        [RF_SPIRV_device_address] = has->v12.bufferDeviceAddress,
        [RF_SPIRV_sparse] = core->shaderResourceResidency,
        [RF_SPIRV_min_lod] = core->shaderResourceMinLod,
        [RF_SPIRV_compute_derivatives] = has->derivatives.computeDerivativeGroupLinear,
        [RF_SPIRV_barycentrics] = has->barycentrics.fragmentShaderBarycentric,
        [RF_SPIRV_interlock] =
            has->interlock.fragmentShaderPixelInterlock && has->interlock.fragmentShaderSampleInterlock,
        [RF_SPIRV_stencil_export] = has->stencil_export,
        [RF_SPIRV_shading_rate] = has->shading_rate.primitiveFragmentShadingRate,
        [RF_SPIRV_inner_coverage] = vk->properties.conservative.fullyCoveredFragmentShaderInputVariable,
        [RF_SPIRV_mesh] = has->mesh.meshShader && has->mesh.taskShader,
        [RF_SPIRV_ray_query] = has->ray_query.rayQuery,
        [RF_SPIRV_ray_tracing] = has->rays.rayTracingPipeline,
        [RF_SPIRV_clock] = has->clock.shaderSubgroupClock,
    };
    for (uint32_t i = 0; i < RF_SPIRV_FEATURE_COUNT; i++)
        *(present[i] ? &desc->has : &desc->lacks) |= (uint64_t)1 << i;
}

bool vk_keeps_denormal_doubles(const vk_context *vk)
{
    rf_spirv_desc desc = {0};
    vk_describe_features(vk, &desc);
    return desc.has & RF_SPIRV_BIT(denorm_preserve_64) || vk_understates_denormals(vk);
}

#define NEEDS(capability, feature)                                          \
    {                                                                       \
        SpvCapability##capability, offsetof(vk_features, feature), #feature \
    }

static const struct {
    SpvCapability capability;
    size_t offset;
    const char *path;
} capability_features[] = {
    NEEDS(Geometry, core.features.geometryShader),
    NEEDS(Tessellation, core.features.tessellationShader),
    NEEDS(ClipDistance, core.features.shaderClipDistance),
    NEEDS(CullDistance, core.features.shaderCullDistance),
    NEEDS(SampleRateShading, core.features.sampleRateShading),
    NEEDS(InterpolationFunction, core.features.sampleRateShading),
    NEEDS(ImageGatherExtended, core.features.shaderImageGatherExtended),
    NEEDS(SampledCubeArray, core.features.imageCubeArray),
    NEEDS(StorageImageMultisample, core.features.shaderStorageImageMultisample),
    NEEDS(MultiViewport, core.features.multiViewport),
    NEEDS(StorageInputOutput16, v11.storageInputOutput16),
    NEEDS(UniformAndStorageBuffer16BitAccess, v11.uniformAndStorageBuffer16BitAccess),
    NEEDS(DrawParameters, v11.shaderDrawParameters),
    NEEDS(ShaderLayer, v12.shaderOutputLayer),
    NEEDS(ShaderViewportIndex, v12.shaderOutputViewportIndex),
    NEEDS(SampledImageArrayNonUniformIndexing, v12.shaderSampledImageArrayNonUniformIndexing),
    NEEDS(StorageImageArrayNonUniformIndexing, v12.shaderStorageImageArrayNonUniformIndexing),
    NEEDS(StorageBufferArrayNonUniformIndexing, v12.shaderStorageBufferArrayNonUniformIndexing),
    NEEDS(UniformBufferArrayNonUniformIndexing, v12.shaderUniformBufferArrayNonUniformIndexing),
    NEEDS(TransformFeedback, streams.transformFeedback),
    NEEDS(GeometryStreams, streams.geometryStreams),
};

void vk_check_capabilities(rf_job *job, const vk_context *vk, const rf_spirv_translation *spirv,
                           VkShaderStageFlagBits stage)
{
    const VkPhysicalDeviceVulkan11Properties *waves = &vk->properties.v11;
    for (uint32_t i = 0; i < spirv->capability_count; i++) {
        SpvCapability capability = spirv->capabilities[i];
        for (size_t k = 0; k < RF_COUNT(capability_features); k++)
            if (capability_features[k].capability == capability)
                vk_need(job, vk, *(const VkBool32 *)((const char *)&vk->has + capability_features[k].offset),
                        strrchr(capability_features[k].path, '.') + 1);
        if (capability == SpvCapabilityRayTraversalPrimitiveCullingKHR && !vk->has.ray_query.rayQuery)
            VK_NEED(job, vk, vk->has.rays, rayTraversalPrimitiveCulling);
        /* Lavapipe keeps denormal halves without promising to. */
        if (capability == SpvCapabilityFloat16 && !vk_is_lavapipe(vk))
            VK_NEED(job, vk, vk->properties.v12, shaderDenormPreserveFloat16);
        /* The subgroup feature bits are in the order of these capabilities. */
        if (capability >= SpvCapabilityGroupNonUniform && capability <= SpvCapabilityGroupNonUniformQuad) {
            vk_need(job, vk, waves->subgroupSupportedOperations >> (capability - SpvCapabilityGroupNonUniform) & 1,
                    "some of the subgroup operations that the shader uses");
            vk_need(job, vk, waves->subgroupSupportedStages & stage, "subgroup operations in this stage");
        }
    }
}
