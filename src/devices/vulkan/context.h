/* An open Vulkan 1.3 device, and what all parts of the vulkan device use: objects, memory and batches of commands.
 *
 * Every Vulkan object belongs to a job, which destroys it. Every batch has ended when its call returns, and every image
 * is in the general layout, so nothing tracks state. Threads share only the queue and the layer's report. */
#ifndef RF_DEVICES_VULKAN_CONTEXT_H
#define RF_DEVICES_VULKAN_CONTEXT_H

#include "devices/device.h"

#include <refract/spirv.h>

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include <pthread.h>

#define VK_TYPE(name) .sType = VK_STRUCTURE_TYPE_##name

typedef struct vk_flag {
    VkStructureType sType;
    void *pNext;
    VkBool32 on;
} vk_flag;

/* VkBufferUsageFlags2CreateInfo, of VK_KHR_maintenance5. */
#define VK_BUFFER_USAGE_TYPE ((VkStructureType)1000470006)
typedef struct vk_buffer_usage {
    VkStructureType sType;
    const void *pNext;
    VkFlags64 usage;
} vk_buffer_usage;

typedef struct vk_bias_features {
    VkStructureType sType;
    void *pNext;
    VkBool32 control, force_unorm, as_float, exact;
} vk_bias_features;

/* All that the driver has is turned on. A missing extension's features are false. */
typedef struct vk_features {
    VkPhysicalDeviceFeatures2 core;
    VkPhysicalDeviceVulkan11Features v11;
    VkPhysicalDeviceVulkan12Features v12;
    VkPhysicalDeviceVulkan13Features v13;
#define VK_EXTENSION(field, name, type, ...) type field;
#define VK_PLAIN_EXTENSION(field, name) bool field;
#include "extensions.def"
} vk_features;

typedef struct vk_properties {
    VkPhysicalDeviceProperties2 core;
    VkPhysicalDeviceVulkan11Properties v11;
    VkPhysicalDeviceVulkan12Properties v12;
    VkPhysicalDeviceVulkan13Properties v13;
    VkPhysicalDeviceRobustness2PropertiesEXT robustness;
    VkPhysicalDeviceAccelerationStructurePropertiesKHR scenes;
    VkPhysicalDeviceRayTracingPipelinePropertiesKHR rays;
    VkPhysicalDeviceTransformFeedbackPropertiesEXT streams;
    VkPhysicalDeviceVertexAttributeDivisorPropertiesEXT divisors;
    VkPhysicalDeviceConservativeRasterizationPropertiesEXT conservative;
    VkPhysicalDeviceFragmentShadingRatePropertiesKHR shading_rate;
} vk_properties;

typedef struct vk_context {
#define VK_INSTANCE(name) PFN_vk##name name;
#define VK_DEVICE(name) PFN_vk##name name;
#include "functions.def"
    void *loader;
    VkInstance instance;
    VkDebugUtilsMessengerEXT messenger;
    VkPhysicalDevice physical;
    VkDevice device;

    const char *name;
    vk_features has;
    vk_properties properties;
    const VkPhysicalDeviceLimits *limits;
    VkPhysicalDeviceMemoryProperties memory;
    RF_ARRAY(const char *) extensions;

    uint32_t family;
    VkQueueFamilyProperties queue_properties;
    pthread_mutex_t queue_lock; /* held until the queue is idle again */
    VkQueue queue;
    uint32_t sparse_family; /* `family` if that can bind sparse memory, or if none can */
    VkQueue sparse_queue;

    pthread_mutex_t report_lock;
    rf_error report; /* the validation layer's first complaint that no call has returned yet */
} vk_context;

/* Mesa's driver for Apple's GPUs has that vendor too. */
static inline bool vk_is_lavapipe(const vk_context *vk)
{
    const VkPhysicalDeviceProperties *p = &vk->properties.core.properties;
    return p->vendorID == VK_VENDOR_ID_MESA && p->deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
}

/* NVIDIA's driver reports neither shaderDenormPreserveFloat32 nor Float64. Yet it obeys the execution mode for floats,
 * which vkd3d-proton relies on too, and its chips have no way to flush a double. */
static inline bool vk_understates_denormals(const vk_context *vk)
{
    return vk->properties.v12.driverID == VK_DRIVER_ID_NVIDIA_PROPRIETARY;
}

/* ---- open.c and features.c ---- */

void vk_open(rf_job *job, rf_device *device);

/* Fails if the validation layer has complained, or if `result` is an error. `what` is what was being done. */
void vk_check(rf_job *job, vk_context *vk, VkResult result, const char *what);

/* Fills in `has`, `properties` and `extensions` for vk->physical. Returns the name of a feature that the device cannot
 * do without and the driver lacks, or NULL. */
const char *vk_read_features(rf_job *job, vk_context *vk);

/* Fails with RF_ERR_UNSUPPORTED, naming the feature or the limit. */
void vk_need(rf_job *job, const vk_context *vk, bool present, const char *feature);
void vk_limit(rf_job *job, const vk_context *vk, uint64_t wanted, uint64_t most, const char *limit);
#define VK_NEED(job, vk, features, feature) vk_need(job, vk, (features).feature, #feature)
#define VK_LIMIT(job, vk, wanted, properties, limit) vk_limit(job, vk, wanted, (properties)->limit, #limit)

bool vk_keeps_denormal_doubles(const vk_context *vk);

/* Sets `has` and `lacks`. */
void vk_describe_features(const vk_context *vk, rf_spirv_desc *desc);

/* Refuses a module that needs what rf_spirv_desc cannot speak of and the driver lacks. */
void vk_check_capabilities(rf_job *job, const vk_context *vk, const rf_spirv_translation *spirv,
                           VkShaderStageFlagBits stage);

/* ---- objects.c ---- */

/* vk_own_Pipeline gives a place, at first null, for a pipeline that the job will destroy. */
#define VK_OWNED(Type, destroy) Vk##Type *vk_own_##Type(rf_job *job, const vk_context *vk);
#include "functions.def"

/* vk_create_Image makes an image in such a place. */
#define VK_OBJECT(Type) Vk##Type vk_create_##Type(rf_job *job, vk_context *vk, const Vk##Type##CreateInfo *info);
#include "functions.def"

/* What is shared is near the device, and the host may write it while commands run. */
typedef enum vk_placement { VK_ON_DEVICE, VK_ON_HOST, VK_SHARED } vk_placement;

typedef struct vk_buffer {
    VkBuffer handle;
    uint64_t size;
    uint8_t *mapped;       /* on the host, and on a device whose memory is the host's; otherwise NULL */
    VkDeviceMemory memory; /* null if it is sparse */
} vk_buffer;

VkDeviceMemory vk_allocate(rf_job *job, vk_context *vk, const VkMemoryRequirements *needs, vk_placement placement,
                           uint8_t **mapped);

/* A buffer's handle alone, and a buffer with memory. Either serves every use. */
VkBuffer vk_unbound_buffer(rf_job *job, vk_context *vk, uint64_t size, VkBufferCreateFlags flags);
vk_buffer vk_new_buffer(rf_job *job, vk_context *vk, uint64_t size, vk_placement placement);

/* Another handle to the same memory, for one use. */
VkBuffer vk_alias_buffer(rf_job *job, vk_context *vk, const vk_buffer *buffer, VkBufferUsageFlags usage);
VkDeviceAddress vk_buffer_address(const vk_context *vk, const vk_buffer *buffer);

/* Memory at an aligned address. Unless it is on the device, it is mapped and holds zeros. */
typedef struct vk_region {
    VkDeviceAddress address;
    uint8_t *mapped;
} vk_region;

vk_region vk_new_region(rf_job *job, vk_context *vk, uint64_t size, uint64_t alignment, vk_placement placement);

#define VK_STOPPED UINT32_MAX

/* Once the watch expires, the word is set to VK_STOPPED, which makes the shaders end. */
typedef struct vk_stopper {
    device_watch watch;
    volatile uint32_t *word;
    bool spares_commands; /* it ends only the wait for the queue */
} vk_stopper;

/* Commands that see all earlier batches' writes, and whose own the host sees once vk_finish returns. */
typedef struct vk_batch {
    rf_job *job;
    vk_context *vk;
    VkCommandBuffer commands;
    VkQueryPool clock;
    const vk_stopper *stopper; /* may be NULL */
} vk_batch;

vk_batch vk_begin(rf_job *job, vk_context *vk);
void vk_barrier(const vk_batch *batch);
void vk_start_clock(vk_batch *batch);

/* Runs the batch. Returns the milliseconds since vk_start_clock, by the device's clock if it has one. Fails with
 * RF_ERR_CANCELLED if the stopper has stopped it. */
double vk_finish(const vk_batch *batch);

void vk_bind_sparse(rf_job *job, vk_context *vk, const VkBindSparseInfo *info);

#endif
