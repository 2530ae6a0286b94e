/* Opens the device: loads the Vulkan loader, chooses a physical device, and listens to the validation layer. */
#include "devices/vulkan/context.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *result_text(rf_job *job, VkResult result)
{
    switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY: return "out of host memory";
    case VK_ERROR_OUT_OF_DEVICE_MEMORY: return "out of device memory";
    case VK_ERROR_INITIALIZATION_FAILED: return "initialization failed";
    case VK_ERROR_DEVICE_LOST: return "the device was lost";
    case VK_ERROR_LAYER_NOT_PRESENT: return "the validation layer is not installed";
    case VK_ERROR_INCOMPATIBLE_DRIVER: return "no driver is installed";
    default: return rf_sprintf(job, "VkResult %d", result);
    }
}

void vk_check(rf_job *job, vk_context *vk, VkResult result, const char *what)
{
    if (vk->messenger) {
        pthread_mutex_lock(&vk->report_lock);
        rf_error report = vk->report;
        vk->report.status = RF_OK;
        pthread_mutex_unlock(&vk->report_lock);
        if (report.status)
            rf_fail(job, report.status, "vulkan: %s: validation layer: %s", what, report.message);
    }
    bool memory = result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY;
    if (result < 0)
        rf_fail(job, memory ? RF_ERR_MEMORY : RF_ERR_DEVICE, "vulkan: %s: %s", what, result_text(job, result));
}

/* Returning true keeps the faulty call from the driver. */
static VkBool32 VKAPI_CALL on_message(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                                      VkDebugUtilsMessageTypeFlagsEXT type,
                                      const VkDebugUtilsMessengerCallbackDataEXT *data, void *context)
{
    (void)type;
    vk_context *vk = context;
    /* An output with no target is harmless, and usual in Direct3D. */
    if (data->pMessageIdName && strstr(data->pMessageIdName, "ShaderOutputNotConsumed"))
        return false;
    if (data->pMessageIdName && strstr(data->pMessageIdName, "shaderDenormPreserveFloat32") &&
        vk_understates_denormals(vk))
        return false;
    pthread_mutex_lock(&vk->report_lock);
    if (!vk->report.status) {
        vk->report.status = RF_ERR_DEVICE;
        snprintf(vk->report.message, sizeof vk->report.message, "%s: %s",
                 data->pMessageIdName ? data->pMessageIdName : "", data->pMessage);
        for (char *c = vk->report.message; (c = strchr(c, '\n'));)
            *c = ' ';
    }
    pthread_mutex_unlock(&vk->report_lock);
    return severity == VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT;
}

static void close_context(void *object)
{
    vk_context *vk = object;
    if (vk->device)
        vk->DestroyDevice(vk->device, NULL);
    if (vk->messenger)
        vk->DestroyDebugUtilsMessengerEXT(vk->instance, vk->messenger, NULL);
    if (vk->instance)
        vk->DestroyInstance(vk->instance, NULL);
    if (vk->loader)
        dlclose(vk->loader);
    pthread_mutex_destroy(&vk->queue_lock);
    pthread_mutex_destroy(&vk->report_lock);
}

static void create_instance(rf_job *job, vk_context *vk, bool validate)
{
    const char *path = secure_getenv("REFRACT_VULKAN_LOADER");
    vk->loader = dlopen(path && *path ? path : "libvulkan.so.1", RTLD_NOW | RTLD_LOCAL);
    PFN_vkGetInstanceProcAddr find =
        vk->loader ? (PFN_vkGetInstanceProcAddr)dlsym(vk->loader, "vkGetInstanceProcAddr") : NULL;
    if (!find)
        rf_fail(job, RF_ERR_UNSUPPORTED, "vulkan: cannot load the Vulkan loader: %s", dlerror());

    VkApplicationInfo application = {VK_TYPE(APPLICATION_INFO), .pEngineName = "Refract",
                                     .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo info = {
        VK_TYPE(INSTANCE_CREATE_INFO),
        .pApplicationInfo = &application,
        .enabledLayerCount = validate,
        .ppEnabledLayerNames = (const char *[]){"VK_LAYER_KHRONOS_validation"},
        .enabledExtensionCount = validate,
        .ppEnabledExtensionNames = (const char *[]){VK_EXT_DEBUG_UTILS_EXTENSION_NAME},
    };
    VkInstance instance;
    VkResult result = ((PFN_vkCreateInstance)find(NULL, "vkCreateInstance"))(&info, NULL, &instance);
    if (result)
        rf_fail(job, RF_ERR_UNSUPPORTED, "vulkan: %s", result_text(job, result));
    vk->instance = instance;
#define VK_INSTANCE(name) vk->name = (PFN_vk##name)find(instance, "vk" #name);
#include "functions.def"

    VkDebugUtilsMessengerCreateInfoEXT listener = {
        VK_TYPE(DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT),
        .messageSeverity =
            VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
        .pfnUserCallback = on_message,
        .pUserData = vk,
    };
    if (validate)
        vk_check(job, vk, vk->CreateDebugUtilsMessengerEXT(instance, &listener, NULL, &vk->messenger),
                 "listening to the validation layer");
}

static int preference(VkPhysicalDeviceType type)
{
    return type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU     ? 3
           : type == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU ? 2
                                                            : type != VK_PHYSICAL_DEVICE_TYPE_CPU;
}

/* The first of the best kind that has what we need, and whose name holds `wanted` if that is set. */
static void choose_physical_device(rf_job *job, vk_context *vk, const char *wanted)
{
    VkPhysicalDevice all[64], best = VK_NULL_HANDLE;
    uint32_t count = RF_COUNT(all);
    if (vk->EnumeratePhysicalDevices(vk->instance, &count, all) < 0 || !count)
        rf_fail(job, RF_ERR_UNSUPPORTED, "vulkan: the drivers find no device");

    rf_text refusals = {0};
    int best_rank = -1;
    for (uint32_t i = 0; i < count; i++) {
        VkPhysicalDeviceProperties properties;
        vk->physical = all[i];
        vk->GetPhysicalDeviceProperties(all[i], &properties);
        const char *lack = properties.apiVersion < VK_API_VERSION_1_3 ? "Vulkan 1.3" : vk_read_features(job, vk);
        if (wanted && !strcasestr(properties.deviceName, wanted)) {
            rf_appendf(job, &refusals, "; %s has no '%s' in its name", properties.deviceName, wanted);
        } else if (lack) {
            rf_appendf(job, &refusals, "; %s lacks %s", properties.deviceName, lack);
        } else if (preference(properties.deviceType) > best_rank) {
            best = all[i];
            best_rank = preference(properties.deviceType);
        }
    }
    if (!best)
        rf_fail(job, RF_ERR_UNSUPPORTED, "vulkan: no device will do%s", refusals.at);
    vk->physical = best;
    vk_read_features(job, vk);
    vk->GetPhysicalDeviceMemoryProperties(best, &vk->memory);
}

/* One queue runs all commands: the first that can draw, or else the first that can compute. RADV binds sparse memory on
 * another. */
static void choose_queue(vk_context *vk)
{
    VkQueueFamilyProperties families[32];
    uint32_t count = RF_COUNT(families), best = 0;
    vk->GetPhysicalDeviceQueueFamilyProperties(vk->physical, &count, families);
    for (uint32_t i = 0; i < count; i++) {
        VkQueueFlags flags = families[i].queueFlags;
        uint32_t rank = flags & VK_QUEUE_COMPUTE_BIT ? 1 + !!(flags & VK_QUEUE_GRAPHICS_BIT) : 0;
        if (rank > best) {
            best = rank;
            vk->family = i;
            vk->queue_properties = families[i];
        }
    }
    vk->sparse_family = vk->family;
    for (uint32_t i = 0; i < count; i++)
        if (families[i].queueFlags & ~families[vk->sparse_family].queueFlags & VK_QUEUE_SPARSE_BINDING_BIT)
            vk->sparse_family = i;
}

static void create_device(rf_job *job, vk_context *vk)
{
    VkDeviceQueueCreateInfo queues[2] = {{VK_TYPE(DEVICE_QUEUE_CREATE_INFO), .queueFamilyIndex = vk->family,
                                          .queueCount = 1, .pQueuePriorities = &(float){1}}};
    queues[1] = queues[0];
    queues[1].queueFamilyIndex = vk->sparse_family;
    VkDeviceCreateInfo info = {
        VK_TYPE(DEVICE_CREATE_INFO),
        .pNext = &vk->has.core,
        .queueCreateInfoCount = vk->sparse_family == vk->family ? 1 : 2,
        .pQueueCreateInfos = queues,
        .enabledExtensionCount = vk->extensions.count,
        .ppEnabledExtensionNames = vk->extensions.at,
    };
    vk_check(job, vk, vk->CreateDevice(vk->physical, &info, NULL, &vk->device), "opening the device");
#define VK_DEVICE(name) vk->name = (PFN_vk##name)vk->GetDeviceProcAddr(vk->device, "vk" #name);
#include "functions.def"
    vk->GetDeviceQueue(vk->device, vk->family, 0, &vk->queue);
    vk->GetDeviceQueue(vk->device, vk->sparse_family, 0, &vk->sparse_queue);
}

void vk_open(rf_job *job, rf_device *device)
{
    vk_context *vk = device->state = RF_NEW(job, vk_context, 1);
    pthread_mutex_init(&vk->queue_lock, NULL);
    pthread_mutex_init(&vk->report_lock, NULL);
    rf_defer(job, close_context, vk);
    create_instance(job, vk, device->desc.validate);
    choose_physical_device(job, vk, device->desc.arch);
    choose_queue(vk);
    create_device(job, vk);

    const vk_properties *p = &vk->properties;
    bool can_choose =
        vk->has.v13.subgroupSizeControl && p->v13.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT;
    device->info.description = rf_sprintf(job, "%s, %s %s", vk->name, p->v12.driverName, p->v12.driverInfo);
    device->info.wave_default = p->v11.subgroupSize;
    device->info.wave_min = can_choose ? p->v13.minSubgroupSize : p->v11.subgroupSize;
    device->info.wave_max = can_choose ? p->v13.maxSubgroupSize : p->v11.subgroupSize;
}
