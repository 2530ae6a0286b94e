/* Built in place of the targets and devices that need LLVM, when its headers are missing. */
#include "devices/device.h"
#include "shader/compile/targets.h"

#include <refract/amdgcn.h>

#define MISSING_LLVM "this needs LLVM 22, and Refract was built without it"

#define REFUSED_TARGET(name)                                                                   \
    rf_blob *compile_##name(rf_job *job, const rf_shader *shader, const rf_compile_desc *desc) \
    {                                                                                          \
        (void)shader, (void)desc;                                                              \
        rf_fail(job, RF_ERR_UNSUPPORTED, MISSING_LLVM);                                        \
    }
REFUSED_TARGET(cpu)
REFUSED_TARGET(ptx)
REFUSED_TARGET(amdgcn)

static void refuse(rf_job *job, rf_device *device)
{
    (void)device;
    rf_fail(job, RF_ERR_UNSUPPORTED, MISSING_LLVM "; the ref device runs shaders without LLVM");
}

const device_ops cpu_device = {.name = "cpu", .open = refuse};
const device_ops cuda_device = {.name = "cuda", .open = refuse};
const device_ops cuda_model_device = {.name = "cuda-model", .open = refuse};
const device_ops hip_device = {.name = "hip", .open = refuse};
const device_ops hip_model_device = {.name = "hip-model", .open = refuse};

const char *rf_amdgcn_chip(uint32_t index)
{
    (void)index;
    return NULL;
}

const char *rf_amdgcn_stat_name(uint32_t index)
{
    (void)index;
    return NULL;
}

rf_status rf_amdgcn_measure(const rf_shader *shader, const rf_compile_desc *desc, uint32_t *values, uint32_t count,
                            rf_error *error)
{
    (void)shader, (void)desc;
    for (uint32_t i = 0; values && i < count; i++)
        values[i] = 0;
    return rf_set_error(error, RF_ERR_UNSUPPORTED, MISSING_LLVM);
}
