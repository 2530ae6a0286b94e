/* What the two halves of the hip-model device share. */
#ifndef RF_DEVICES_HIP_MODEL_H
#define RF_DEVICES_HIP_MODEL_H

#include "devices/gpu/model.h"
#include "devices/hip/hip.h"

/* Any llvm.amdgcn.image intrinsic. */
void hip_model_image(model_run *m, model_call *call);

/* cubesc, cubetc, cubema and cubeid, by the intrinsic's `detail`. */
enum { HIP_CUBE_S, HIP_CUBE_T, HIP_CUBE_MAJOR, HIP_CUBE_FACE };
void hip_model_cube(model_run *m, model_call *call);

/* ---- model_buffers.c ---- */

enum { HIP_BUFFER_LOAD, HIP_SCALAR_BUFFER_LOAD, HIP_BUFFER_STORE };

/* `detail` is one of those. */
void hip_model_buffer(model_run *m, model_call *call);

#endif
