/* What a device implements. The runtime checks and completes every description before a device sees it.
 * A function that takes a job reports failure with rf_fail. */
#ifndef RF_DEVICES_DEVICE_H
#define RF_DEVICES_DEVICE_H

#include "abi/descriptor.h"
#include "ir/analysis/descriptor_rule.h"
#include "ir/analysis/usage.h"
#include "texel/format.h"
#include "texel/mips.h"

#include <refract/device.h>

#include <pthread.h>
#include <stdatomic.h>

/* Each of these two objects owns a job, in which the device keeps its part; rf_defer releases what it holds. */
struct rf_device {
    rf_job job;
    const struct device_ops *ops;
    rf_device_desc desc;
    rf_device_info info;
    atomic_uint cancellations; /* a dispatch stops when this is no longer what it was at its start */
    bool has_driver;           /* which serves only the process that opened the device, */
    atomic_uint generation;    /* that of this rf_fork_generation; without a driver, the last to call device_lock */
    atomic_uint lockers;       /* threads between device_lock and device_unlock */
    void *state;
    pthread_mutex_t heaps_lock;        /* over which slots name which resources; see runtime/heap.c */
    atomic_uint lost_images;           /* grows when a texture has to do without an image, or part of one */
    atomic_uint_fast64_t heap_epochs;  /* how many its heaps have begun; see heap.h */
    atomic_uint_fast64_t copy_changes; /* grows when a copy that it keeps of a texture may have become stale */
};

struct rf_resource {
    rf_job job;
    rf_device *device;
    rf_resource_desc desc;
    uint64_t address;     /* on a device with linear memory */
    atomic_bool exposed;  /* the caller knows that address, and may write there at any time */
    atomic_bool is_image; /* the memory there is in a layout that the GPU's image instructions can read */
    bool bottom_level;    /* of an acceleration structure */
    void *state;

    atomic_bool ever_in_heap;
    struct heap_mention *mentions; /* the slots that name it */
    bool destroyed;                /* by the caller, so it goes with the last of those */
};

/* A module that is ready for a device, which only reads it. */
typedef struct device_shader {
    const ir_module *module;
    const rf_root_signature *root_signature; /* may be NULL */
    rf_stage stage;                          /* as the root signature sees it, even if a pass has made it a kernel */
    ir_usage usage;
    const char *name; /* of its file; may be NULL */
} device_shader;

/* One compute module on a device. It lasts as long as the job that create_kernel is given. */
typedef struct device_kernel {
    rf_device *device;
    device_shader shader; /* after pass_select_entry */
    uint32_t wave_size;
    bool wave_size_is_asked;                    /* by the caller */
    void *state;                                /* the device's: its code, or the variants of that */
    const struct precompiled_code *precompiled; /* see gpu/precompiled.c */
} device_kernel;

/* What one element of a binding holds: a complete view, a sampler, or neither for the null descriptor. */
typedef struct device_slot {
    const rf_view *view;
    const rf_sampler *sampler;
    bool null;   /* it was bound to the null descriptor, rather than left alone */
    bool strict; /* as in ir_held, with the class that the view was bound as */
    rf_class reg_class;
} device_slot;

ir_held device_slot_held(const device_slot *slot);

typedef struct device_range {
    uint32_t count;
    const device_slot *slots;
    const struct rf_heap *heap; /* if set, the slots are all of that heap's from `first` on; see heap.h */
    uint32_t first;
    bool in_root; /* a root descriptor or root constants, which have no bounds in Direct3D */
} device_range;

typedef struct device_dispatch {
    uint32_t groups[3];         /* none is 0 */
    const device_range *ranges; /* one for each binding of the module */
    uint32_t timeout_ms;
    double elapsed_ms; /* the device sets it */
    uint32_t fault;    /* likewise: rf_arguments.fault after the run */
} device_dispatch;

typedef struct device_ops {
    const char *name;
    void (*open)(rf_job *job, rf_device *device);                /* fills in info and state */
    void (*create_resource)(rf_job *job, rf_resource *resource); /* of zeros, unless desc.memory is set */
    void (*write)(rf_job *job, rf_resource *resource, uint64_t offset, const void *data, size_t size);
    void (*read)(rf_job *job, rf_resource *resource, uint64_t offset, void *data, size_t size);
    void (*create_kernel)(rf_job *job, device_kernel *kernel); /* fills in state */
    void (*launch)(rf_job *job, const device_kernel *kernel, device_dispatch *dispatch);
    const struct device_ray_ops *rays;      /* NULL unless the device traces rays itself; see rays.h */
    const struct device_raster_ops *raster; /* NULL unless it can draw; see raster.h */
    bool takes_memory;                      /* of the caller's, in desc.memory */
    void (*expose)(rf_job *job,
                   rf_resource *resource); /* may be NULL; the caller is about to learn a texture's address */
    rf_blob *(*save_kernels)(rf_job *job, rf_device *device); /* of one that can be compile_only */
} device_ops;

static inline rf_device_info device_info(const char *name, const char *description, wave_sizes waves)
{
    return (rf_device_info){name, description, waves.least, waves.most, waves.usual};
}

/* How many of a resource's first bytes have memory. */
uint64_t device_mapped_bytes(const rf_resource_desc *desc);

/* How many host threads the device may use. */
uint32_t device_thread_count(const rf_device *device);

/* For a lock that is held through a whole dispatch, and that a fork therefore cannot wait for. */
void device_lock(rf_device *device, pthread_mutex_t *lock);
void device_unlock(rf_device *device, pthread_mutex_t *lock);

/* Whether the device's driver, or a thread that had such a lock, was left behind in the parent of a fork. Then its
 * objects can be neither used, which the second of these refuses, nor destroyed. */
bool device_is_orphan(const rf_device *device);
void device_refuse_orphan(rf_job *job, const rf_device *device);

double device_now_ms(void);

/* Checking fails with RF_ERR_CANCELLED once the device has been cancelled or the time-out, unless 0, has passed. */
typedef struct device_watch {
    const rf_device *device;
    unsigned cancellations;
    uint32_t timeout_ms;
    double start_ms;
} device_watch;

device_watch device_watch_start(const rf_device *device, uint32_t timeout_ms);
bool device_watch_expired(const device_watch *watch);
void device_watch_check(rf_job *job, const device_watch *watch);

#endif
