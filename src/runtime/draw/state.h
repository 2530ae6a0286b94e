/* The steps that check a graphics pipeline and complete its raster_state, in the order in which they run. */
#ifndef RF_RUNTIME_DRAW_STATE_H
#define RF_RUNTIME_DRAW_STATE_H

#include "devices/raster.h"
#include "runtime/pipeline.h"

static inline const rf_entry_info *stage_entry(const device_shader *stage)
{
    return &stage->module->entries.at[0].info;
}

/* NULL if the pipeline lacks the stage. */
const rf_entry_info *state_find_stage(const raster_state *state, rf_stage stage);

void state_load_stages(rf_job *job, const rf_device *device, raster_state *state); /* stages.c */
void state_link_stages(rf_job *job, raster_state *state);                          /* links.c */
void state_complete_assembly(rf_job *job, raster_state *state);                    /* assembly.c */
void state_link_stream_output(rf_job *job, raster_state *state);                   /* links.c */
void state_complete_merger(rf_job *job, raster_state *state);                      /* merger.c */
void state_link_rasterizer(rf_job *job, raster_state *state);                      /* links.c */

/* Fails unless the field, which holds an enumerator, is at most `last`. */
void state_check_enum(rf_job *job, const char *field, uint32_t value, uint32_t last);

#endif
