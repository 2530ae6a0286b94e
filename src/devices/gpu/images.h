/* Images: copies of a texture in the hardware's layout, beside its linear memory. This file owns which copies are
 * current, mip by mip, and which copy each binding of a launch uses.
 *
 * Linear memory lacks a mip only after a launch has written it in an image, and never if the texture lies in a heap or
 * the caller has its address. All of this state belongs to the device's lock. */
#ifndef RF_DEVICES_GPU_IMAGES_H
#define RF_DEVICES_GPU_IMAGES_H

#include "devices/gpu/gpu.h"

/* One for each kind, format and range of layers that views have. It has all the mips, and lasts as long as the texture.
 */
typedef struct gpu_image_copy {
    struct gpu_image_copy *next; /* of the same texture */
    rf_resource *resource;
    rf_view_descriptor whole; /* the same texels in linear memory */
    void *handle;             /* NULL if the driver refused it */
    atomic_uint uses;         /* the driver's: a bit for each thing that it can do with it */
    void *objects;            /* the driver's, in the resource's job */
    uint32_t current;         /* bit m: mip m is up to date */
} gpu_image_copy;

typedef struct gpu_image_ops {
    /* Sets `in_image` for each binding whose loads or stores should go to images, and which can then do without linear
     * memory. It runs outside the lock, and gpu_choose_images may overrule it. */
    void (*prefer)(rf_job *job, const device_kernel *kernel, const device_dispatch *dispatch, binding_facts *facts);

    void (*create)(rf_job *job, gpu_device *gpu, gpu_image_copy *image); /* sets `handle` and `uses`, if it can */
    /* All layers of one mip. A copy to linear memory is over when this returns. */
    void (*copy)(rf_job *job, gpu_device *gpu, const gpu_image_copy *image, uint32_t mip, bool to_image);
    void (*destroy)(gpu_device *gpu, gpu_image_copy *image); /* with its objects */
} gpu_image_ops;

/* ---- For drivers ---- */

/* For bind_textures, first of all: brings linear memory up to date for each binding that is neither `in_image` nor
 * `spared`, which the code only samples, and always through images. */
void gpu_use_linear(rf_job *job, const gpu_launch *launch, const bool *spared);

/* For bind_textures: the view's image, with the view's mips up to date. Once the device's copy_changes has grown, it
 * must be asked for again; and at each launch if the texture is the caller's. NULL if the driver has refused it. */
gpu_image_copy *gpu_use_image(rf_job *job, const rf_view *view);

/* For bind_textures, once for each thing that the driver refuses. The launch then starts again, and from then on all
 * code has the generated sampler too. */
void gpu_note_refusal(const gpu_image_copy *image);

/* Whether the module has a binding of textures. */
bool gpu_binds_textures(const ir_module *module);

/* Whether the caller may read and write the linear memory at any time. */
bool gpu_is_callers(const rf_resource *resource);

/* For `prefer`, of ops that linear memory does as well. Writes are best made in an image that launches already use, and
 * reads follow the writes. `use` is the bit of `uses` that the ops need. */
bool gpu_image_saves_copies(const rf_view *view, bool writes, unsigned use);

/* ---- For gpu.c ---- */

/* A copy of the facts, with `in_image` set. It sets `may_lack_objects` in both. */
const binding_facts *gpu_choose_images(rf_job *job, const device_kernel *kernel, const device_dispatch *dispatch,
                                       binding_facts *plain);

/* Steps of a launch: after bind_textures, and after the kernel has run. */
void gpu_note_launch_writes(const gpu_launch *launch);
void gpu_return_copies(rf_job *job, const gpu_launch *launch);

/* For a launch that finds the resource in a heap. */
void gpu_note_in_heap(rf_job *job, rf_resource *resource);

/* Brings linear memory up to date for the host, which may be about to write it. This one takes the lock. */
void gpu_claim_linear(rf_job *job, rf_resource *resource, bool writes);

#endif
