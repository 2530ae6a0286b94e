/* Ray tracing pipelines on the interpreter. */
#ifndef RF_INTERP_RAYS_PIPELINE_H
#define RF_INTERP_RAYS_PIPELINE_H

#include "abi/rays.h"
#include "interp/interp.h"

typedef struct interp_record {
    const ray_group *group; /* NULL for the null record */
    uint32_t size;          /* of the arguments; zeros follow them */
    const void *arguments;
} interp_record;

typedef struct interp_table {
    uint32_t count;
    const interp_record *records;
} interp_table;

/* The module has an entry for each shader. Refuses what a shader's stage lacks. */
const interp_program *interp_prepare_rays(rf_job *job, const ir_module *module);

/* One DispatchRays, of at least one ray. A fault is left in the launch's arguments, as abi/rays.h says. */
const interp_stage *interp_ray_stage(rf_job *job, const ray_program *program, const uint32_t size[3],
                                     const interp_table tables[RAY_TABLE_COUNT]);

/* After a trace_ray or a hit_trace: whether the lane's ray has met an opacity micromap that the pipeline does not
 * allow. */
bool interp_trace_ignored_micromap(const struct machine *m, unsigned lane);

#endif
