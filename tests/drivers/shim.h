/* A Vulkan driver that passes calls on to another, $REFRACT_REAL_DRIVER, but for those that it stands in for.
 * It lies below the loader, so the validation layer holds Refract to what it reports. scripts/as-driver selects one. */
#ifndef TEST_DRIVERS_SHIM_H
#define TEST_DRIVERS_SHIM_H

#define VK_NO_PROTOTYPES
#include <vulkan/vk_icd.h>

#include <stdbool.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

typedef struct shim_function {
    const char *name; /* a pattern as for files; NULL ends the list */
    PFN_vkVoidFunction ours;
    void *theirs; /* where the real driver's goes, or NULL */
} shim_function;

/* Each driver defines it. */
extern const shim_function shim_functions[];

#endif
