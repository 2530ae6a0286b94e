/* Built in place of the targets that need LLVM, when its headers are missing. */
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
