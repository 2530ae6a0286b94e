/* Ray tracing libraries, linked for a pipeline or for rf_compile. */
#ifndef RF_SHADER_RAY_LINK_H
#define RF_SHADER_RAY_LINK_H

#include "abi/rays.h"
#include "base/map.h"
#include "ir/ir.h"
#include "shader/shader.h"

#include <refract/rays.h>

/* Names, numbered from 0 as they are added. */
typedef struct name_index {
    RF_ARRAY(const char *) names;
    rf_map map;
} name_index;

/* The name's number, or RAY_NONE. */
uint32_t name_index_find(const name_index *index, const char *name);

typedef struct ray_pipeline {
    ray_program program;
    name_index groups;
    ir_module *module;          /* with an entry for each shader */
    rf_root_signature samplers; /* the static ones, of all signatures */
    bool is_kernel;             /* the runtime has made it one, and the device's ray ops do not run it */
} ray_pipeline;

/* `marks_unknown_ids` is as in ir_module. */
ray_pipeline *ray_link(rf_job *job, const rf_ray_pipeline_desc *desc, bool marks_unknown_ids, shader_detail detail);

/* For rf_compile: all the ray tracing shaders of a library, numbered in its order, as a compute shader of this name. */
ir_module *ray_library_as_compute(rf_job *job, const rf_shader *library, const char *name);

#endif
