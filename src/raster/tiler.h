/* The tiled rasteriser, as the stages before it see it.
 *
 * A draw is a sequence of items. Threads claim them in order and run them side by side; an item submits any number of
 * batches. The targets end as if the primitives were drawn by item, then by batch. */
#ifndef RF_RASTER_TILER_H
#define RF_RASTER_TILER_H

#include "abi/stages.h"

/* One thread of a draw. */
typedef struct tiler_worker tiler_worker;

/* `scratch` is the thread's own, aligned to 64 bytes, and zeros at the start of the draw. Neither function may fail.
 * Where items begin must not depend on the threads, since a shader can see which others share its wave. */
typedef struct tiler_source {
    /* Notes the next item in `scratch`, or returns false. One thread at a time calls it, so it should be quick. */
    bool (*claim)(void *context, void *scratch);
    void (*run)(void *context, void *scratch, tiler_worker *worker);
    void *context;
    size_t scratch_size;
    size_t kernel_scratch_size; /* the largest stage_scratch_size of the kernels that it runs */
} tiler_source;

enum { TILER_MOST_VERTICES = 8192 };

/* Primitives as lists: each has its leading vertex first, and its others in winding order. */
typedef struct tiler_batch {
    const char *vertices;  /* records, in the stage's layout */
    uint32_t vertex_count; /* at most TILER_MOST_VERTICES, when it is submitted */
    uint32_t primitive_count;
    const uint32_t *indices;       /* `corners` for each primitive, all below vertex_count */
    uint32_t corners;              /* 1, 2 or 3, when it is submitted */
    const uint32_t *primitive_ids; /* for each, unless a stage writes SV_PrimitiveID; NULL: all have primitive_id */
    uint32_t primitive_id;
    const char *primitives; /* of a mesh shader: a record for each, with SV_CullPrimitive still to be heeded */
} tiler_batch;

/* Clips, sets up and bins a batch, and copies what it needs. While memory is short, the thread draws tiles here. */
void tiler_submit(tiler_worker *worker, const tiler_batch *batch);

/* Returns once all earlier items have ended, or the draw has stopped: for what else must happen in order. */
void tiler_wait_for_turn(tiler_worker *worker);

/* Whether the draw has been cancelled or has timed out. Kernels then return early and leave anything in their outputs,
 * and an item should end soon. */
bool tiler_stopped(const tiler_worker *worker);

/* Runs the groups from 0 to groups - 1, of which there may be none. */
void tiler_run_kernel(tiler_worker *worker, const stage_kernel *kernel, const void *parameters, uint32_t groups);

#endif
