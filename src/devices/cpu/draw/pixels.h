/* All of a pipeline that follows its last vertex stage, as the rasteriser takes it. */
#ifndef RF_DEVICES_CPU_DRAW_PIXELS_H
#define RF_DEVICES_CPU_DRAW_PIXELS_H

#include "devices/cpu/draw/stage.h"
#include "raster/draw.h"

typedef struct cpu_pixels cpu_pixels;

/* For a state that rasterizes. */
cpu_pixels *cpu_pixels_create(rf_job *job, rf_device *device, const raster_state *state);

/* Fills in all of `out` but its source and how it stops. */
void cpu_pixels_bind(rf_job *job, const cpu_pixels *pixels, const device_draw *draw, tiler_draw *out);

#endif
