/* The part of the CUDA driver API that we use, declared here so that building needs no CUDA toolkit. */
#ifndef RF_DEVICES_CUDA_DRIVER_H
#define RF_DEVICES_CUDA_DRIVER_H

#include "devices/cuda/cuda.h"

typedef void *cu_handle;

enum {
    CU_OUT_OF_MEMORY = 2,
    CU_CAPABILITY_MAJOR = 75,
    CU_CAPABILITY_MINOR = 76,
    CU_LIMIT_STACK_SIZE = 0,
    CU_POINTER_DEVICE_POINTER = 3,
    CU_JIT_ERROR_LOG = 5,
    CU_JIT_ERROR_LOG_SIZE = 6,
};

/* The driver and the primary context of its first GPU. Each function returns 0 or an error's number. */
typedef struct cuda_driver {
    cuda_common common;
#define CUDA_FUNCTION(name, suffix, ...) int (*name)(__VA_ARGS__); /* NOLINT(bugprone-macro-parentheses) */
#include "devices/cuda/driver.def"
    int device;
    cu_handle context;
    cu_handle events[2]; /* around a launch */
} cuda_driver;

/* Lasts as long as the job. Fails with RF_ERR_UNSUPPORTED where there is no driver or no GPU. */
cuda_driver *cuda_driver_open(rf_job *job);

/* Calls a function in our context, and leaves the thread's own as it was. CUDA fails unless it succeeds. */
#define CUDA_TRY(d, name, ...) cuda_leave(d, ((d)->CtxPushCurrent((d)->context), (d)->name(__VA_ARGS__)))
#define CUDA(job, d, name, ...) cuda_check(job, d, "cu" #name, CUDA_TRY(d, name, __VA_ARGS__))

int cuda_leave(const cuda_driver *d, int result);
void cuda_check(rf_job *job, const cuda_driver *d, const char *what, int result);

#endif
