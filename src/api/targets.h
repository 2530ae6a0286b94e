/* The rows of rf_compile's table that have a file of their own. */
#ifndef RF_API_TARGETS_H
#define RF_API_TARGETS_H

#include "base/job.h"

#include <refract/shader.h>

rf_blob *compile_spirv(rf_job *job, const rf_shader *shader, const rf_compile_desc *desc);

#endif
