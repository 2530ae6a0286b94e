/* A draw, as the device hands it to the tiled rasteriser. docs/using/rasterising.md has its arithmetic. */
#ifndef RF_RASTER_DRAW_H
#define RF_RASTER_DRAW_H

#include "abi/pixels.h"
#include "base/system/pool.h"
#include "raster/tiler.h"

enum { TILER_MOST_DISTANCES = 8 };

/* Where the records of a batch have what the rasteriser reads. */
typedef struct tiler_outputs {
    uint32_t vertex_stride, primitive_stride;
    uint32_t position;
    stage_source layer, viewport, id, rate, is_culled;
    uint32_t clip_count, cull_count;
    uint32_t clip[TILER_MOST_DISTANCES], cull[TILER_MOST_DISTANCES];
} tiler_outputs;

typedef struct tiler_image {
    char *texels;
    size_t row_pitch, layer_pitch;
} tiler_image;

typedef struct tiler_rates {
    bool may_be_coarse; /* if not, the rest does not count, and the kernels take only fine quads */
    rf_shading_rate of_draw;
    rf_rate_combiner combiners[2];
    tiler_image image;
    uint32_t width, height; /* of the image; 0 without one */
} tiler_rates;

typedef struct tiler_draw {
    const rf_graphics_desc *state;
    const pixel_plan *plan; /* NULL if nothing is rasterised */
    bool stencil_test;
    tiler_outputs outputs;

    uint32_t width, height, layers;
    tiler_image targets[PIXEL_DEPTH_REGION + 1];
    const rf_viewport *viewports; /* RF_MAX_VIEWPORTS of each */
    const rf_rect *scissors;      /* within the targets */
    rf_view_instance view;
    tiler_rates rates;

    stage_kernel early_tests, shader;
    uint32_t early_width, shader_width; /* the lanes of their waves */
    pixel_call call;                    /* but for its pointers */

    tiler_source source;
    bool (*should_stop)(void *context); /* asked every few milliseconds */
    void *context;
} tiler_draw;

/* Working memory, which one draw leaves for the next. It lasts as long as the job. */
typedef struct tiler_memory tiler_memory;

tiler_memory *tiler_memory_create(rf_job *job);

/* Returns false if the draw was stopped. Threads may call this at once. */
bool tiler_run(rf_job *job, const tiler_draw *draw, pool *threads, uint32_t thread_count, tiler_memory *memory);

#endif
