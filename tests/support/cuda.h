/* The devices that run PTX: cuda-model, and cuda where there is a GPU. */
#ifndef TEST_CUDA_H
#define TEST_CUDA_H

#include "support/compute.h"

#include <string.h>

static inline const test_target *next_cuda(const test_target *t)
{
    while (t->device && strncmp(rf_device_describe(t->device)->name, "cuda", 4) != 0)
        t++;
    return t;
}

#define FOR_CUDA(t) for (const test_target *t = next_cuda(test_devices()); (t)->device; (t) = next_cuda((t) + 1))

#endif
