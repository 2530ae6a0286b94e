/* Finds libcuda and its first GPU. */
#include "devices/cuda/driver.h"

int cuda_leave(const cuda_driver *d, int result)
{
    cu_handle ours;
    d->CtxPopCurrent(&ours);
    return result;
}

static const char *error_text(const cuda_driver *d, int result)
{
    const char *text;
    return d->GetErrorString(result, &text) ? "unknown error" : text;
}

void cuda_check(rf_job *job, const cuda_driver *d, const char *what, int result)
{
    if (result)
        rf_fail(job, result == CU_OUT_OF_MEMORY ? RF_ERR_MEMORY : RF_ERR_DEVICE, "%s: %s (CUDA error %d)", what,
                error_text(d, result), result);
}

static void release_context(void *object)
{
    const cuda_driver *d = object;
    for (size_t i = 0; i < RF_COUNT(d->events); i++)
        if (d->events[i])
            CUDA_TRY(d, EventDestroy, d->events[i]);
    d->DevicePrimaryCtxRelease(d->device);
}

cuda_driver *cuda_driver_open(rf_job *job)
{
    void *library = gpu_load_library(job, (const char *[]){"libcuda.so.1"}, 1, "CUDA driver");
    cuda_driver *d = RF_NEW(job, cuda_driver, 1);
#define CUDA_FUNCTION(name, suffix, ...) gpu_find_function(job, library, "cu" #name suffix, &d->name);
#include "devices/cuda/driver.def"
    int result = d->Init(0);
    result = result ? result : d->DeviceGet(&d->device, 0);
    if (result)
        rf_fail(job, RF_ERR_UNSUPPORTED, "the CUDA driver has no GPU: %s (CUDA error %d)", error_text(d, result),
                result);
    cuda_check(job, d, "cuDevicePrimaryCtxRetain", d->DevicePrimaryCtxRetain(&d->context, d->device));
    rf_defer(job, release_context, d);
    for (size_t i = 0; i < RF_COUNT(d->events); i++)
        CUDA(job, d, EventCreate, &d->events[i], 0);
    return d;
}
