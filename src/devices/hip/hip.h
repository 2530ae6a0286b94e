/* What the hip device and its model share.
 *
 * A texture has one copy. Where the chip has image instructions, that is in the layout of descriptors.h, in which the
 * generated sampler can find texels too. So each op may take either way, whatever the others do. */
#ifndef RF_DEVICES_HIP_HIP_H
#define RF_DEVICES_HIP_HIP_H

#include "devices/gpu/gpu.h"
#include "devices/hip/descriptors.h"
#include "targets/amdgcn/amdgcn.h"

/* The start of either one's gpu_device.state. */
typedef struct hip_common {
    const amdgcn_chip *chip;
    gpu_memory *images; /* the image descriptors of a dispatch's views, but for those in heaps */
} hip_common;

static inline const hip_common *hip_common_of(const rf_device *device)
{
    return ((const gpu_device *)device->state)->state;
}

extern const gpu_compiler hip_compiler;

/* ---- textures.c ---- */

/* All of a texture. */
hip_image hip_whole_image(const rf_resource *texture);

void hip_create_resource(rf_job *job, rf_resource *resource);
void hip_write(rf_job *job, rf_resource *resource, uint64_t offset, const void *data, size_t size);
void hip_read(rf_job *job, rf_resource *resource, uint64_t offset, void *data, size_t size);
void hip_expose(rf_job *job, rf_resource *resource);

#define HIP_DEVICE_OPS(name, open) GPU_DEVICE_OPS_WITH(hip, name, open)

/* ---- binding.c ---- */

void hip_bind_textures(rf_job *job, gpu_device *gpu, const gpu_launch *launch);

#endif
