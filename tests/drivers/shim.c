/* The entry points that the loader looks for. */
#include "shim.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

static PFN_vkGetInstanceProcAddr find_for_instance;
static PFN_vkGetDeviceProcAddr find_for_device;

static PFN_vkVoidFunction stand_in(const char *name, PFN_vkVoidFunction real)
{
    for (const shim_function *f = shim_functions; real && f->name; f++) {
        if (fnmatch(f->name, name, 0))
            continue;
        if (f->theirs)
            memcpy(f->theirs, &real, sizeof real);
        return f->ours;
    }
    return real;
}

static PFN_vkVoidFunction VKAPI_CALL device_function(VkDevice device, const char *name)
{
    if (!strcmp(name, "vkGetDeviceProcAddr"))
        return (PFN_vkVoidFunction)device_function;
    return stand_in(name, find_for_device(device, name));
}

PFN_vkVoidFunction VKAPI_CALL vk_icdGetInstanceProcAddr(VkInstance instance, const char *name)
{
    PFN_vkVoidFunction real = find_for_instance(instance, name);
    if (!real || strcmp(name, "vkGetDeviceProcAddr"))
        return stand_in(name, real);
    find_for_device = (PFN_vkGetDeviceProcAddr)real;
    return (PFN_vkVoidFunction)device_function;
}

VkResult VKAPI_CALL vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *version)
{
    const char *path = getenv("REFRACT_REAL_DRIVER");
    void *real = path ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
    if (!real)
        return VK_ERROR_INCOMPATIBLE_DRIVER;
    find_for_instance = (PFN_vkGetInstanceProcAddr)dlsym(real, "vk_icdGetInstanceProcAddr");
    return ((PFN_vkNegotiateLoaderICDInterfaceVersion)dlsym(real, __func__))(version);
}
