/* What a real driver lacks or demands, where lavapipe is more lenient. */
#ifndef TEST_DRIVERS_PROFILES_H
#define TEST_DRIVERS_PROFILES_H

#include "shim.h"

typedef struct profile {
    const char *name;
    VkDriverId id;                     /* 0: lavapipe's */
    const char *lacked_extensions[12]; /* patterns, to the first NULL */
    VkFormat lacked_images[8];         /* likewise */
    VkFormat unwritable[8];            /* likewise; a shader cannot store these, in an image or a buffer */
    void (*features)(VkPhysicalDeviceFeatures2 *features);
    void (*properties)(VkPhysicalDeviceProperties2 *properties);
    uint32_t constant_block; /* unless 0, a uniform buffer can be read up to a multiple of this */
    bool is_discrete;        /* the host cannot map the device's own memory */
    bool binds_apart;        /* sparse memory is bound on a queue family of its own */
    bool queries_in_narrow;  /* a shader with ray queries cannot have the widest subgroups */
} profile;

/* The one that $REFRACT_DRIVER_PROFILE names. */
const profile *chosen_profile(void);

/* The struct of a type in a chain, or else one that nobody reads. */
void *find_in_chain(const void *head, VkStructureType type);
#define FIND(head, Type, TYPE) ((VkPhysicalDevice##Type *)find_in_chain(head, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##TYPE))

#endif
