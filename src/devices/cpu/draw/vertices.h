/* Input assembly and the vertex shader, as the source of a draw's items. */
#ifndef RF_DEVICES_CPU_DRAW_VERTICES_H
#define RF_DEVICES_CPU_DRAW_VERTICES_H

#include "devices/cpu/draw/stage.h"
#include "raster/tiler.h"

/* What follows the vertex shader. It gets one batch for each item, with primitive_ids. A primitive has all its corners:
 * a patch its control points, and one with adjacency those of a geometry shader's input, if there is such a shader. */
typedef struct cpu_vertex_sink {
    void (*take)(void *context, void *scratch, tiler_worker *worker, const tiler_batch *batch);
    void *context;
    size_t scratch_size, kernel_scratch_size; /* as in tiler_source */
    uint32_t most_primitives;                 /* in a batch; best what comes to about a thousand triangles */
} cpu_vertex_sink;

cpu_stage *cpu_vertex_stage_create(rf_job *job, rf_device *device, const raster_state *state);

/* With a NULL sink, batches go to tiler_submit. */
tiler_source cpu_vertex_source(rf_job *job, const cpu_stage *stage, const raster_state *state, const device_draw *draw,
                               const cpu_vertex_sink *sink);

#endif
