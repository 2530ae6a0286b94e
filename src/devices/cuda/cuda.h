/* What the cuda device and its model share. */
#ifndef RF_DEVICES_CUDA_CUDA_H
#define RF_DEVICES_CUDA_CUDA_H

#include "devices/gpu/model.h"
#include "targets/ptx/ptx.h"

/* The start of either one's gpu_device.state. */
typedef struct cuda_common {
    const ptx_arch *arch;
} cuda_common;

static inline cuda_common *cuda_common_of(const rf_device *device)
{
    return ((const gpu_device *)device->state)->state;
}

extern const model_intrinsic cuda_model_intrinsics[];

#endif
