/* Input assembly: from a draw's indices and instances to batches of vertices and primitives. */
#ifndef RF_RASTER_ASSEMBLY_H
#define RF_RASTER_ASSEMBLY_H

#include <refract/graphics.h>

typedef struct assembly {
    rf_topology topology;
    uint32_t control_points; /* of a patch */
    bool keeps_adjacency;
    const void *indices; /* the draw's first; NULL without any */
    uint32_t index_bytes;
    bool cuts;
    uint32_t count, instances; /* neither is 0 */
} assembly;

/* The vertices that each primitive is given. */
uint32_t assembly_corners(const assembly *a);

/* A place between two primitives. Zeros are the draw's start. */
typedef struct assembly_cursor {
    uint32_t instance;
    uint32_t begin, end; /* the indices between two cuts */
    uint32_t done;       /* primitives of those */
    uint32_t id;         /* primitives of the instance */
    bool has_begun;
} assembly_cursor;

enum { ASSEMBLY_CACHE = 2048 };

/* The vertices that a thread has listed lately, numbered through all its batches. Zeros are an empty one. */
typedef struct assembly_cache {
    uint32_t listed;
    struct cached_vertex {
        uint32_t id, number;
    } at[ASSEMBLY_CACHE];
} assembly_cache;

/* The caller provides the arrays. A vertex that is used twice is listed once, unless the cache has lost it. */
typedef struct assembly_batch {
    uint32_t vertex_count, primitive_count;
    uint32_t *vertex_ids, *instance_ids;
    uint32_t *indices, *primitive_ids;
    assembly_cache *cache;
} assembly_batch;

/* Moves over at most `most` primitives, and lists them unless the batch is NULL. It may stop sooner, even with none, so
 * that it never takes long. Returns false if the draw had ended. */
bool assembly_advance(const assembly *a, assembly_cursor *cursor, uint32_t most, assembly_batch *batch);

#endif
