/* What a device implements if it can draw. The runtime has checked that the stages, the state and each draw agree. */
#ifndef RF_DEVICES_RASTER_H
#define RF_DEVICES_RASTER_H

#include "devices/device.h"

#include <refract/graphics.h>

enum { RASTER_MOST_STAGES = 5 };

/* An attribute that the vertex shader reads, and the row of its input signature that receives it. */
typedef struct raster_input {
    rf_vertex_attribute attribute;
    uint32_t row;
} raster_input;

typedef struct raster_state {
    rf_graphics_desc desc; /* with its defaults filled in; its arrays are replaced by those below */
    uint32_t stage_count, input_count;
    device_shader stages[RASTER_MOST_STAGES]; /* after pass_select_entry, in the order in which they run */
    raster_input inputs[RF_MAX_VERTEX_ATTRIBUTES];
    rf_vertex_layout layouts[RF_MAX_VERTEX_BUFFERS];
    uint32_t patch_control_points;
    bool mesh;
    bool pixels_alone; /* the caller gave only a pixel shader, which covers the targets */
} raster_state;

typedef struct device_draw {
    rf_draw_desc desc;
    uint32_t width, height, layers; /* of the targets */
    const device_range *ranges;     /* one for each binding of the first stage, then of the second, and so on */
    double elapsed_ms;              /* the device sets it */
} device_draw;

typedef struct device_raster_ops {
    /* The result, like the state, lasts as long as the job. */
    void *(*create_program)(rf_job *job, rf_device *device, const raster_state *state);
    void (*draw)(rf_job *job, void *program, device_draw *draw);
} device_raster_ops;

#endif
