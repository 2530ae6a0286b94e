/* What the hip device and its model share. */
#ifndef RF_DEVICES_HIP_HIP_H
#define RF_DEVICES_HIP_HIP_H

#include "devices/gpu/gpu.h"
#include "targets/amdgcn/amdgcn.h"

/* The start of either one's gpu_device.state. */
typedef struct hip_common {
    const amdgcn_chip *chip;
} hip_common;

static inline const hip_common *hip_common_of(const rf_device *device)
{
    return ((const gpu_device *)device->state)->state;
}

extern const gpu_compiler hip_compiler;

#endif
