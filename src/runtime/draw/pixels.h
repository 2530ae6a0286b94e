/* What stands in for device_raster_ops on a device that has none, for a pipeline whose only stage is a pixel shader. */
#ifndef RF_RUNTIME_DRAW_PIXELS_H
#define RF_RUNTIME_DRAW_PIXELS_H

#include "devices/raster.h"

void pixels_create_pipeline(rf_job *job, rf_pipeline *pipeline);
void pixels_draw(rf_job *job, rf_pipeline *pipeline, device_draw *draw);

#endif
