/* Running shaders: devices, resources, bindings and pipelines. Every call has finished when it returns.
 *
 * Threads may share a device and a pipeline. A resource or a set of bindings may be in several dispatches at once, but
 * may not be changed during one. Destroy an object before its device, and a resource after its last dispatch. */
#ifndef REFRACT_DEVICE_H
#define REFRACT_DEVICE_H

#include "format.h"
#include "shader.h"

typedef struct rf_device rf_device;
typedef struct rf_resource rf_resource;
typedef struct rf_bindings rf_bindings;
typedef struct rf_pipeline rf_pipeline;

/* ---- Devices ---- */

typedef struct rf_device_desc {
    uint32_t struct_size;
    const char *name; /* one that rf_device_kind lists; NULL: "cpu" */
    /* On cpu, "avx2" or "avx512" in place of the host's best; on a model device, the chip; on vulkan, a part of the
     * name of the GPU to use. */
    const char *arch;
    uint32_t threads;       /* 0: one for each core */
    bool validate;          /* on vulkan, turn the validation layer on, and fail where it complains */
    bool no_cache;          /* neither read nor write compiled code on disk */
    uint32_t min_precision; /* the bits in which min16float is computed: 16, or 0 or 32 */

    /* On cuda and hip: what rf_device_save_kernels gave, or several of those joined. Such kernels need no LLVM. */
    const void *kernels;
    size_t kernels_size;
    const char *kernels_name; /* for messages */
    bool compile_only;        /* on cuda and hip: need no GPU, and let a dispatch compile for `arch` but run nothing */
} rf_device_desc;

typedef struct rf_device_info {
    const char *name;
    const char *description; /* the processor or the driver */
    uint32_t wave_min, wave_max, wave_default;
} rf_device_info;

/* The names of the devices that this build knows, from index 0 until NULL. Opening one tells whether it is there. */
RF_API const char *rf_device_kind(uint32_t index);

RF_API rf_status rf_device_open(const rf_device_desc *desc, rf_device **device, rf_error *error);
RF_API void rf_device_close(rf_device *device);
RF_API const rf_device_info *rf_device_describe(const rf_device *device);

/* Of a device that is compile_only: the kernels of all the pipelines and dispatches so far. They serve only this
 * release of Refract; another compiles what it needs again. */
RF_API rf_status rf_device_save_kernels(rf_device *device, rf_blob **kernels, rf_error *error);

/* Makes the dispatches that are running end with RF_ERR_CANCELLED, but on cuda and hip. Safe in a signal handler.
 * On vulkan it interrupts a shader's loops only in a dispatch that has a time-out. */
RF_API void rf_device_cancel(rf_device *device);

/* ---- Resources ---- */

/* A buffer has a size; a texture has a kind, a format and extents, in which 0 means 1.
 * A texture's bytes are its layers in turn, each with its mips from the largest, rows packed tightly, as in a DDS
 * file. A cube is six layers. The samples of a texel are adjacent. */
typedef struct rf_resource_desc {
    uint32_t struct_size;
    const char *name; /* for messages */
    uint64_t size;
    rf_kind kind; /* RF_KIND_NONE for a buffer */
    rf_format format;
    uint32_t width, height, depth, layers, mips, samples;
    const void *data; /* the first contents; NULL for zeros */
    void *memory;     /* the caller's own, in place of a copy, as rf_resource_address would give it; 4-byte aligned */
    bool reserved;    /* a buffer of which only the first mapped_tiles tiles of 64 KiB have memory */
    uint32_t mapped_tiles;
} rf_resource_desc;

RF_API rf_status rf_resource_create(rf_device *device, const rf_resource_desc *desc, rf_resource **resource,
                                    rf_error *error);
RF_API void rf_resource_destroy(rf_resource *resource);

/* The description with its defaults and its size filled in. */
RF_API const rf_resource_desc *rf_resource_describe(const rf_resource *resource);

/* Where the resource's bytes are: a pointer on cpu, ref and the model devices, a device pointer on cuda and hip.
 * 0 on vulkan, and for a block-compressed texture. */
RF_API uint64_t rf_resource_address(rf_resource *resource);

/* How many bytes a resource of this description holds, or why there can be none. */
RF_API rf_status rf_resource_measure(const rf_resource_desc *desc, uint64_t *size, rf_error *error);

RF_API rf_status rf_resource_write(rf_resource *resource, uint64_t offset, const void *data, size_t size,
                                   rf_error *error);
RF_API rf_status rf_resource_read(rf_resource *resource, uint64_t offset, void *data, size_t size, rf_error *error);

/* ---- Bindings ---- */

/* How a shader sees a resource. A count or a size of 0 means all the rest. */
typedef struct rf_view {
    uint32_t struct_size;
    rf_resource *resource; /* NULL: the null descriptor, which reads zeros */
    rf_kind kind;     /* default: a texture's own; for a buffer, typed with a format, else whatever the shader says */
    rf_format format; /* default: a texture's own; another must have texels of the same size */
    uint64_t offset, size; /* of a buffer, in bytes */
    uint32_t stride;       /* of a structured buffer; 0: the shader's */
    uint32_t first_mip, mip_count, first_layer, layer_count;
    rf_resource *counter; /* a buffer that holds the view's 32-bit counter at counter_offset */
    uint64_t counter_offset;
    /* If set, the one type that a structured or constant buffer holds: the shader may take it for no other. */
    rf_type scalar;
} rf_view;

/* What the registers and the two descriptor heaps hold. Binding a place again replaces what was there. The static
 * samplers of a shader's own root signature need no binding. */
RF_API rf_status rf_bindings_create(rf_device *device, rf_bindings **bindings, rf_error *error);
RF_API void rf_bindings_destroy(rf_bindings *bindings);

/* As a space: `reg` is then a slot of ResourceDescriptorHeap or SamplerDescriptorHeap. */
#define RF_HEAP UINT32_MAX

RF_API rf_status rf_bind(rf_bindings *bindings, rf_class reg_class, uint32_t space, uint32_t reg, const rf_view *view,
                         rf_error *error);
RF_API rf_status rf_bind_sampler(rf_bindings *bindings, uint32_t space, uint32_t reg, const rf_sampler *sampler,
                                 rf_error *error);

/* Binds a copy of the bytes to a b register: root constants, or a small constant buffer. */
RF_API rf_status rf_bind_constants(rf_bindings *bindings, uint32_t space, uint32_t reg, const void *data, size_t size,
                                   rf_error *error);

/* ---- Pipelines ---- */

typedef struct rf_pipeline_desc {
    uint32_t struct_size;
    const rf_shader *shader; /* must outlive the pipeline */
    const char *entry;       /* NULL: the only one */
    uint32_t wave_size;      /* 0: what the shader asks for, or else the device's default */
} rf_pipeline_desc;

/* A compute pipeline. Code that depends on the formats and samplers bound is made at the first dispatch with them. */
RF_API rf_status rf_pipeline_create(rf_device *device, const rf_pipeline_desc *desc, rf_pipeline **pipeline,
                                    rf_error *error);
RF_API void rf_pipeline_destroy(rf_pipeline *pipeline);

typedef struct rf_dispatch_desc {
    uint32_t struct_size;
    const rf_bindings *bindings;
    uint32_t groups[3];
    rf_resource *indirect; /* if set, the group counts are its three words at indirect_offset */
    uint64_t indirect_offset;
    uint32_t timeout_ms; /* cancel after this long; 0: never, which is all that cuda and hip take */
    double *elapsed_ms;  /* if set, receives the time that the shader ran, without compiling or transfers */
} rf_dispatch_desc;

/* To use a register or a heap slot that holds nothing, or a view of the wrong kind, stride or format class, is
 * RF_ERR_ARGUMENT; so it is in a draw and a ray dispatch. docs/embedding/c-api.md has the rule. */
RF_API rf_status rf_dispatch(rf_pipeline *pipeline, const rf_dispatch_desc *desc, rf_error *error);

#endif
