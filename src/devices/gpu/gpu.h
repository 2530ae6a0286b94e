/* What the devices that run the GPU emitter's kernels share. Resources, argument blocks and code variants are the same
 * on all of them; a driver moves bytes and launches, on real hardware or on a model of it. */
#ifndef RF_DEVICES_GPU_GPU_H
#define RF_DEVICES_GPU_GPU_H

#include "abi/kernel_image.h"
#include "devices/variants.h"

#include <pthread.h>

typedef struct gpu_device gpu_device;

/* A heap's form on these devices: its descriptors, and a copy of them in the device's memory. */
typedef struct gpu_heap {
    heap_form form;
    const rf_heap *heap;
    char *descriptors; /* linear_heap_descriptors */
    struct gpu_memory *memory;

    /* For bind_textures: up to when it has set the `hardware` fields, and what else it keeps in the form's job. */
    heap_mark bound;
    void *textures;
} gpu_heap;

typedef struct gpu_launch {
    const device_kernel *kernel;
    device_dispatch *dispatch; /* the driver sets its elapsed_ms */
    void *code;                /* what the driver's `compile` gave */
    uint64_t arguments;        /* the kernel's two parameters */
    void *direct;
    void **descriptors;         /* of each binding, on the host: in the argument block or in a heap */
    gpu_heap *heaps[2];         /* of views and of samplers; NULL where no range lies in one */
    const binding_facts *facts; /* that the code was compiled for; may be NULL */
    unsigned lost_images;       /* the device's, when those were found */
} gpu_launch;

/* How a vendor's code is made. */
typedef struct gpu_compiler {
    /* The architectures whose code the device runs, from index 0 until NULL. It compiles for the first. */
    const char *(*arch)(const rf_device *device, uint32_t index);
    /* It may heed only the module, the facts, the kernel's wave size and that architecture. */
    kernel_image (*make_image)(const device_kernel *kernel, ir_module *module, const binding_facts *facts);
} gpu_compiler;

/* Threads may call the first five at once. */
typedef struct gpu_driver {
    uint64_t (*allocate)(rf_job *job, gpu_device *gpu, uint64_t size); /* zeros, aligned to 16 bytes; size is not 0 */
    void (*release)(gpu_device *gpu, uint64_t address);
    void (*write)(rf_job *job, gpu_device *gpu, uint64_t address, const void *data, size_t size);
    void (*read)(rf_job *job, gpu_device *gpu, uint64_t address, void *data, size_t size);
    variant_compiler *compile;
    void (*launch)(rf_job *job, gpu_device *gpu, const gpu_launch *launch);

    /* May be NULL. Fails unless kernels can reach a caller's memory. */
    void (*check_memory)(rf_job *job, gpu_device *gpu, const void *memory);

    /* May be NULL. Sets the descriptors' `hardware` fields, and uploads those that it changes in a heap. */
    void (*bind_textures)(rf_job *job, gpu_device *gpu, const gpu_launch *launch);

    bool stops; /* `launch` heeds time-outs and rf_device_cancel */

    const struct gpu_image_ops *images; /* may be NULL; see images.h */
    const gpu_compiler *compiler;
} gpu_driver;

/* Device memory that grows on demand, and loses its contents when it does. */
typedef struct gpu_memory {
    gpu_device *gpu;
    uint64_t address, size;
} gpu_memory;

/* An rf_device's state. */
struct gpu_device {
    const gpu_driver *driver;
    void *state;          /* the driver's */
    pthread_mutex_t lock; /* dispatches take turns */
    gpu_memory *arguments;
    struct kernel_pack *pack; /* the precompiled kernels, or NULL */
    uint64_t heap_writes;     /* launches that could write any texture in a heap */
};

/* An rf_resource's state. */
typedef struct gpu_resource {
    void *blocks; /* the contents of a block-compressed texture, on the host */

    /* For images.c. */
    struct gpu_image_copy *_Atomic images;
    uint32_t stale;        /* bit m: mip m is newer in an image than in linear memory */
    atomic_bool was_stale; /* some mip has been */
    atomic_bool in_heap;   /* a launch has found it in one */
    uint64_t heap_writes;  /* the device's, when its images last took account of them */
} gpu_resource;

/* Runs body while no other thread launches. */
void gpu_run_locked(rf_job *job, rf_device *device, void (*body)(rf_job *job, void *arg), void *arg);

/* Copies a heap's descriptors from `first` to `end` to the device. */
void gpu_upload_slots(rf_job *job, const gpu_heap *heap, uint32_t first, uint32_t end);

/* The first of the libraries that loads, for as long as the job lasts; and one of its functions. Both fail with
 * RF_ERR_UNSUPPORTED. */
void *gpu_load_library(rf_job *job, const char *const *names, size_t count, const char *what);
void gpu_find_function(rf_job *job, void *library, const char *name, void *slot);

/* For a device's `open`. What `state` needs in order to release memory must have been deferred already. */
gpu_device *gpu_open(rf_job *job, rf_device *device, const gpu_driver *driver, void *state);

/* Empty, and released with its owner. */
gpu_memory *gpu_memory_create(rf_job *owner, gpu_device *gpu);
uint64_t gpu_memory_reserve(rf_job *job, gpu_memory *memory, uint64_t size);

/* For a driver's `compile`: the image from the precompiled kernels, the disk cache or else the target. */
kernel_image gpu_find_image(rf_job *job, const device_kernel *kernel, ir_module *module, const binding_facts *facts);

/* The rest of device_ops. */
void gpu_create_resource(rf_job *job, rf_resource *resource);
void gpu_write(rf_job *job, rf_resource *resource, uint64_t offset, const void *data, size_t size);
void gpu_read(rf_job *job, rf_resource *resource, uint64_t offset, void *data, size_t size);
void gpu_expose(rf_job *job, rf_resource *resource);
rf_blob *gpu_save_kernels(rf_job *job, rf_device *device);
void gpu_create_kernel(rf_job *job, device_kernel *kernel);
void gpu_launch_kernel(rf_job *job, const device_kernel *kernel, device_dispatch *dispatch);

/* The first takes the four ops on resources from another prefix. */
#define GPU_DEVICE_OPS_WITH(resources, name, open)                                                   \
    name, open, resources##_create_resource, resources##_write, resources##_read, gpu_create_kernel, \
        gpu_launch_kernel, .takes_memory = true, .expose = resources##_expose, .save_kernels = gpu_save_kernels
#define GPU_DEVICE_OPS(name, open) GPU_DEVICE_OPS_WITH(gpu, name, open)

#endif
