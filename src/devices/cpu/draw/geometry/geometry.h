/* The stages between the vertex shader and the rasteriser, stream output, and mesh pipelines, on the cpu device. */
#ifndef RF_DEVICES_CPU_DRAW_GEOMETRY_GEOMETRY_H
#define RF_DEVICES_CPU_DRAW_GEOMETRY_GEOMETRY_H

#include "devices/cpu/draw/vertices.h"

typedef struct cpu_geometry cpu_geometry;

/* All the stages of a pipeline but its pixel shader. */
cpu_geometry *cpu_geometry_create(rf_job *job, rf_device *device, const raster_state *state);

/* Their primitives in one draw. Running them also fills in the draw's stream output. */
tiler_source cpu_geometry_source(rf_job *job, const cpu_geometry *geometry, device_draw *draw);

#endif
