/* The rows of rf_compile's table that have a file of their own. */
#ifndef RF_SHADER_COMPILE_TARGETS_H
#define RF_SHADER_COMPILE_TARGETS_H

#include "ir/ir.h"

#include <refract/shader.h>

/* The entry point for a target that has no other stage than compute. */
ir_module *lower_compute(rf_job *job, const rf_shader *shader, const rf_compile_desc *desc, const char *target);

rf_blob *compile_amdgcn(rf_job *job, const rf_shader *shader, const rf_compile_desc *desc);
rf_blob *compile_cpu(rf_job *job, const rf_shader *shader, const rf_compile_desc *desc);
rf_blob *compile_ptx(rf_job *job, const rf_shader *shader, const rf_compile_desc *desc);
rf_blob *compile_spirv(rf_job *job, const rf_shader *shader, const rf_compile_desc *desc);

#endif
