/* What the cuda device and its model share. */
#ifndef RF_DEVICES_CUDA_CUDA_H
#define RF_DEVICES_CUDA_CUDA_H

#include "devices/gpu/model.h"
#include "targets/ptx/ptx.h"

typedef struct cuda_common cuda_common;

/* An image is a view's texels in the hardware's layout; an object, a CUtexObject, is an image with a sampler. */
typedef struct cuda_textures {
    void *(*create_image)(rf_job *job, const cuda_common *cuda, const rf_view_descriptor *view);
    void (*fill_image)(rf_job *job, const cuda_common *cuda, void *image, const rf_view_descriptor *view);
    void (*destroy_image)(const cuda_common *cuda, void *image);
    uint64_t (*create_object)(rf_job *job, const cuda_common *cuda, void *image, const rf_view_descriptor *view,
                              const rf_sampler_descriptor *sampler);
    void (*destroy_object)(const cuda_common *cuda, uint64_t object);
} cuda_textures;

/* The start of either one's gpu_device.state. */
struct cuda_common {
    const ptx_arch *arch;
    const cuda_textures *textures;
    gpu_memory *tables; /* of a dispatch's objects */
};

static inline cuda_common *cuda_common_of(const rf_device *device)
{
    return ((const gpu_device *)device->state)->state;
}

void cuda_bind_textures(rf_job *job, gpu_device *gpu, const gpu_launch *launch, const rf_arguments *block);

extern const cuda_textures cuda_driver_textures, cuda_model_textures;
extern const model_intrinsic cuda_model_intrinsics[];

/* Its `detail` is the rf_kind. */
void cuda_model_tex(model_run *m, model_call *call);

#endif
