/* The rasteriser's part of a draw: what the clipper leaves of a primitive, on the screen. */
#ifndef RF_INTERP_DRAW_SHAPES_H
#define RF_INTERP_DRAW_SHAPES_H

#include "interp/draw/pipeline.h"

enum { SUBPIXELS = 256, HALF_PIXEL = SUBPIXELS / 2 };

/* A primitive, and where it goes. */
typedef struct draw_job {
    draw_pipeline *p;
    const draw_primitive *primitive;
    const rf_viewport *viewport;
    rf_rect scissor;
    uint32_t layer;
    double w[3]; /* of its vertices */
} draw_job;

/* In 256ths of a pixel. */
typedef struct screen_point {
    int64_t x, y;
} screen_point;

typedef struct screen_corner {
    screen_point at;
    float z, w;
    double weights[3]; /* of the primitive's vertices in it, in clip space */
    bool starts_edge;  /* the way to the next corner is part of the primitive's outline */
} screen_corner;

typedef enum shape_kind { SHAPE_TRIANGLE, SHAPE_CONSERVATIVE, SHAPE_LINE } shape_kind;

/* A triangle, or an aliased line. */
typedef struct draw_shape {
    const draw_job *job;
    shape_kind kind;
    screen_corner corners[3];
    int64_t area; /* twice a triangle's; above 0 if it is clockwise */
    float z, dzdx, dzdy;
    bool is_front;
    bool is_culled; /* it goes on only for observers to hear of */
} draw_shape;

/* A point, a line or a polygon. */
void draw_corners(const draw_job *job, const screen_corner *corners, uint32_t count);

screen_point sample_point(int32_t x, int32_t y, uint32_t samples, uint32_t sample);

/* The pixels outside it are not covered. */
rf_rect shape_bounds(const draw_shape *shape);

/* A bit for each sample of the pixel. */
uint32_t shape_coverage(const draw_shape *shape, int32_t x, int32_t y);
bool shape_covers_wholly(const draw_shape *shape, int32_t x, int32_t y);

float shape_depth(const draw_shape *shape, screen_point at);

/* How much each vertex of the primitive gives to a value at a point. */
typedef struct shape_weights {
    double perspective[3], linear[3];
    double w;
} shape_weights;

shape_weights shape_weights_at(const draw_shape *shape, double x, double y);

/* ---- Pixels ---- */

void draw_pixels(const draw_shape *shape);

/* One sample on its way through the output merger. */
typedef struct draw_sample {
    const draw_shape *shape;
    int32_t x, y;
    uint32_t index;
    uint32_t position;        /* of its thread */
    const draw_word *results; /* the pixel shader's, or NULL if it has not run */
} draw_sample;

/* An output of the pixel shader. */
uint32_t merge_result(const draw_sample *sample, raster_source source, uint32_t column);

/* Tests and writes depth and stencil. What observers are to hear goes in `told`. */
rf_sample_fate merge_depth_stencil(const draw_sample *sample, interp_sample *told);
void merge_colors(const draw_sample *sample);

/* Tells observers, with the depth and stencil values of `tests`. */
void merge_tell(const draw_sample *sample, rf_sample_fate fate, const interp_sample *tests);

#endif
