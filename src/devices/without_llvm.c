/* Built in place of the devices that need LLVM, when its headers are missing. */
#include "devices/device.h"

static void refuse(rf_job *job, rf_device *device)
{
    (void)device;
    rf_fail(job, RF_ERR_UNSUPPORTED,
            "this needs LLVM 22, and Refract was built without it; the ref device runs shaders without LLVM");
}

const device_ops cpu_device = {.name = "cpu", .open = refuse};
const device_ops cuda_device = {.name = "cuda", .open = refuse};
const device_ops cuda_model_device = {.name = "cuda-model", .open = refuse};
const device_ops hip_device = {.name = "hip", .open = refuse};
const device_ops hip_model_device = {.name = "hip-model", .open = refuse};
