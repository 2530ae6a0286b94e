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
    CU_JIT_MAX_REGISTERS = 0,
    CU_JIT_INFO_LOG = 3,
    CU_JIT_INFO_LOG_SIZE = 4,
    CU_JIT_ERROR_LOG = 5,
    CU_JIT_ERROR_LOG_SIZE = 6,
    CU_JIT_VERBOSE = 12,
    CU_JIT_INPUT_PTX = 1,
};

enum {
    CU_FORMAT_UINT8 = 1,
    CU_FORMAT_INT8 = 8,
    CU_FORMAT_HALF = 0x10,
    CU_FORMAT_FLOAT = 0x20
}; /* + 1: 16-bit integers */
enum { CU_ARRAY_LAYERED = 1, CU_ARRAY_SURFACE = 2, CU_ARRAY_CUBEMAP = 4, CU_ARRAY_GATHER = 8 };
enum { CU_MEMORY_DEVICE = 2, CU_MEMORY_ARRAY = 3 };
enum { CU_RESOURCE_ARRAY = 0, CU_RESOURCE_MIPMAPPED_ARRAY = 1 };
enum { CU_FILTER_LINEAR = 1 };
enum {
    CU_TEXTURE_NORMALIZED_COORDINATES = 2,
    CU_TEXTURE_SRGB = 0x10,
    CU_TEXTURE_EXACT_TRILINEAR = 0x20,
    CU_TEXTURE_SEAMLESS = 0x40
};

/* CUDA_ARRAY3D_DESCRIPTOR */
typedef struct cu_array_desc {
    size_t width, height, depth;
    int format;
    unsigned channels, flags;
} cu_array_desc;

typedef struct cu_copy_side {
    size_t x, y, z, mip;
    int memory;
    void *host;
    uint64_t address;
    cu_handle array, reserved;
    size_t pitch, height;
} cu_copy_side;

/* CUDA_MEMCPY3D */
typedef struct cu_copy {
    cu_copy_side from, to;
    size_t row_bytes, height, depth;
} cu_copy;

/* CUDA_RESOURCE_DESC */
typedef struct cu_resource_desc {
    int type;
    cu_handle image;
    int reserved[30];
    unsigned flags;
} cu_resource_desc;

/* CUDA_TEXTURE_DESC */
typedef struct cu_texture_desc {
    int address[3], filter;
    unsigned flags, max_anisotropy;
    int mip_filter;
    float level_bias, min_level, max_level;
    uint32_t border[4]; /* floats */
    int reserved[12];
} cu_texture_desc;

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

typedef struct cuda_module {
    const cuda_driver *driver;
    cu_handle handle, function;
    uint32_t threads;
    uint64_t stack_size; /* of a thread; 0 where the driver can work it out */
} cuda_module;

/* It lasts as long as `owner`. */
cuda_module *cuda_load_module(rf_job *job, rf_job *owner, const rf_device *device, const kernel_image *image);

/* For a launch. The context keeps the stack, for every thread that the GPU can hold. */
void cuda_reserve_stack(rf_job *job, const cuda_module *m);

#endif
