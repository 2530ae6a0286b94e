/* What stands in for device_raster_ops on a device that has none, for a pipeline whose only stage is a pixel shader. */
#ifndef RF_RUNTIME_DRAW_PIXELS_H
#define RF_RUNTIME_DRAW_PIXELS_H

#include "devices/raster.h"
#include "runtime/pipeline.h"

/* The code that the first makes is the kernel that the second takes. */
pipeline_builder pixels_build;
void pixels_draw(rf_job *job, void *code, device_draw *draw);

#endif
