/* What this folder's files share. A stage is a cpu_vertex_sink that hands batches to the next. Its scratch memory holds
 * the next one's first, and then its own arrays. */
#ifndef RF_DEVICES_CPU_DRAW_GEOMETRY_CHAIN_H
#define RF_DEVICES_CPU_DRAW_GEOMETRY_CHAIN_H

#include "devices/cpu/draw/geometry/geometry.h"
#include "passes/stages/geometry/geometry.h"

/* What a batch, and an item, should come to: enough to outweigh claiming it, and few enough to share out. */
enum { CHAIN_PRIMITIVES = 1024 };

/* ---- chain.c ---- */

/* The outputs of one signature of state->stages[index]. */
stage_layout chain_layout(rf_job *job, const raster_state *state, uint32_t index, rf_signature signature,
                          uint32_t stream);

/* The inputs of that stage, from `count` adjacent records of the one before it. */
wrap_links chain_links(rf_job *job, const raster_state *state, uint32_t index, rf_signature signature, uint32_t count);

/* Adds an array to scratch memory of *size bytes, and gives its offset. */
size_t chain_reserve(rf_job *job, size_t *size, size_t count, size_t item_size);

/* Where a batch is put together in scratch memory. */
typedef struct chain_room {
    size_t vertices, indices, ids, primitives;
    uint32_t corners;
} chain_room;

/* The first three are counts. A kernel may write a whole wave from the last vertex on. */
typedef struct chain_needs {
    uint32_t vertices, primitives, corners;
    uint32_t vertex_stride, primitive_stride;
} chain_needs;

chain_room chain_reserve_room(rf_job *job, size_t *size, chain_needs needs);

/* A batch that is growing. */
typedef struct chain_batch {
    char *vertices, *primitives;
    uint32_t *indices, *ids;
    uint32_t corners, vertex_count, primitive_count;
} chain_batch;

chain_batch chain_open(const chain_room *room, char *scratch);

/* Hands the batch on, and empties it. */
void chain_flush(chain_batch *batch, const cpu_vertex_sink *next, void *scratch, tiler_worker *worker);

/* ---- streams.c ---- */

/* The end of a chain: the rasteriser, stream output or both. Its `take` is NULL if the stream goes nowhere. */
cpu_vertex_sink chain_outlet(rf_job *job, const raster_state *state, device_draw *draw, uint32_t stream);

/* ---- patches.c, strips.c and meshes.c. Each is created with the index of its first stage. ---- */

typedef struct chain_patches chain_patches;
chain_patches *chain_patches_create(rf_job *job, rf_device *device, const raster_state *state, uint32_t index);
cpu_vertex_sink chain_patches_sink(rf_job *job, const chain_patches *p, const device_draw *draw, cpu_vertex_sink next);

typedef struct chain_strips chain_strips;
chain_strips *chain_strips_create(rf_job *job, rf_device *device, const raster_state *state, uint32_t index);
cpu_vertex_sink chain_strips_sink(rf_job *job, const chain_strips *s, device_draw *draw);

typedef struct chain_meshes chain_meshes;
chain_meshes *chain_meshes_create(rf_job *job, rf_device *device, const raster_state *state);
tiler_source chain_meshes_source(rf_job *job, const chain_meshes *m, device_draw *draw);

#endif
