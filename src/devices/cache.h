/* The disk cache of kernel images. Trouble with it is never an error. */
#ifndef RF_DEVICES_CACHE_H
#define RF_DEVICES_CACHE_H

#include "abi/binding_facts.h"
#include "abi/kernel_image.h"
#include "devices/device.h"

typedef struct cache_place {
    const char *folder; /* NULL if there is no cache */
    rf_text key;
} cache_place;

/* Where the device's image of a module is kept. The module and the facts, which may be NULL, are those that the target
 * is about to be given; `settings` must spell all else that shapes the image. */
cache_place cache_locate(rf_job *job, const rf_device *device, const ir_module *module, const binding_facts *facts,
                         const char *settings);

/* Returns whether the image was there. It lives in the job. */
bool cache_read(rf_job *job, const cache_place *place, kernel_image *image);
void cache_write(rf_job *job, const cache_place *place, const kernel_image *image);

#endif
