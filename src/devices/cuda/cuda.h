/* What the cuda device and its model share. */
#ifndef RF_DEVICES_CUDA_CUDA_H
#define RF_DEVICES_CUDA_CUDA_H

#include "devices/gpu/images.h"
#include "devices/gpu/model.h"
#include "targets/ptx/coverage.h"
#include "targets/ptx/ptx.h"

/* All that tells one object on an image from another. It has no padding. */
typedef struct cuda_object_desc {
    uint32_t use; /* ptx_object_use */
    uint32_t mip; /* its only one; 0 for an object that filters, which blends all of them */
    uint32_t address[3];
    float border[4];
} cuda_object_desc;

/* An object is a CUtexObject or a CUsurfObject, or 0 if the driver refuses it. An image's `uses` has a bit for each
 * ptx_object_use. */
typedef struct cuda_textures {
    gpu_image_ops images;
    uint64_t (*create_object)(rf_job *job, gpu_device *gpu, const gpu_image_copy *image, const cuda_object_desc *desc);
    void (*destroy_object)(gpu_device *gpu, uint64_t object, ptx_object_use use);
} cuda_textures;

/* The start of either one's gpu_device.state. */
typedef struct cuda_common {
    const ptx_arch *arch;
    const cuda_textures *textures;
    gpu_memory *tables; /* of a dispatch's objects */
} cuda_common;

static inline cuda_common *cuda_common_of(const rf_device *device)
{
    return ((const gpu_device *)device->state)->state;
}

/* Rows of a gpu_driver and of its gpu_image_ops. */
void cuda_bind_textures(rf_job *job, gpu_device *gpu, const gpu_launch *launch);
void cuda_prefer_images(rf_job *job, const device_kernel *kernel, const device_dispatch *dispatch,
                        binding_facts *facts);

/* For gpu_image_ops.destroy. */
void cuda_destroy_objects(gpu_device *gpu, gpu_image_copy *image);

extern const gpu_compiler cuda_compiler;
extern const cuda_textures cuda_driver_textures, cuda_model_textures;
extern const model_intrinsic cuda_model_intrinsics[];

/* The `detail` of a gather is its channel, and that of the others is the rf_kind. */
void cuda_model_tex(model_run *m, model_call *call);
void cuda_model_gather(model_run *m, model_call *call);
void cuda_model_surface(model_run *m, model_call *call);

#endif
