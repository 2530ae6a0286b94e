/* What a ray tracing pipeline keeps for its dispatches. */
#ifndef RF_RUNTIME_RAYS_PIPELINE_H
#define RF_RUNTIME_RAYS_PIPELINE_H

#include "base/map.h"
#include "devices/rays.h"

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
} ray_pipeline;

/* For rf_compile: all the ray tracing shaders of a library, numbered in its order, as a compute shader of this name. */
ir_module *ray_library_as_compute(rf_job *job, const rf_shader *library, const char *name);

#endif
