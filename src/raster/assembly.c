/* Topologies, strip cuts and the reuse of vertices (Direct3D 11.3, 8.10 to 8.17). */
#include "raster/assembly.h"

#include "base/job.h"
#include "raster/lanes.h"

enum { MOST_CORNERS = 32, MOST_STRIPS = 1 << 16 /* in one advance, however empty */ };

/* A primitive takes `size` vertices, and starts `step` after the one before. */
typedef struct shape {
    uint32_t size, step;
} shape;

static shape shape_of(const assembly *a)
{
    static const shape shapes[] = {
        [RF_TRIANGLE_LIST] = {3, 3},
        [RF_TRIANGLE_STRIP] = {3, 1},
        [RF_POINT_LIST] = {1, 1},
        [RF_LINE_LIST] = {2, 2},
        [RF_LINE_STRIP] = {2, 1},
        [RF_TRIANGLE_LIST_ADJACENCY] = {6, 6},
        [RF_TRIANGLE_STRIP_ADJACENCY] = {6, 2},
        [RF_LINE_LIST_ADJACENCY] = {4, 4},
        [RF_LINE_STRIP_ADJACENCY] = {4, 1},
    };
    return a->topology == RF_PATCH_LIST ? (shape){a->control_points, a->control_points} : shapes[a->topology];
}

static bool drops_adjacency(const assembly *a)
{
    return a->topology != RF_PATCH_LIST && shape_of(a).size > 3 && !a->keeps_adjacency;
}

uint32_t assembly_corners(const assembly *a)
{
    return shape_of(a).size / (drops_adjacency(a) ? 2 : 1);
}

ALWAYS_INLINE uint32_t index_at(const void *indices, uint32_t bytes, uint32_t at)
{
    if (!bytes)
        return at;
    uint32_t wide;
    uint16_t narrow;
    if (bytes == sizeof wide)
        return *(uint32_t *)memcpy(&wide, (const char *)indices + at * sizeof wide, sizeof wide);
    return *(uint16_t *)memcpy(&narrow, (const char *)indices + at * sizeof narrow, sizeof narrow);
}

/* ---- Which of a strip's vertices a primitive has ---- */

/* The figures of 13.10: each corner is followed by the vertex across the edge to the next. */
static void triangle_with_neighbours(uint32_t i, bool is_last, uint32_t places[6])
{
    const uint32_t first = 2 * i, behind = i ? first - 2 : 1, ahead = is_last ? first + 5 : first + 6;
    const uint32_t even[] = {first, behind, first + 2, ahead, first + 4, first + 3};
    const uint32_t odd[] = {first, first + 3, first + 4, ahead, first + 2, behind};
    memcpy(places, i % 2 ? odd : even, sizeof even);
}

static void find_places(const assembly *a, shape s, uint32_t i, bool is_last, uint32_t *places)
{
    for (uint32_t k = 0; k < s.size; k++)
        places[k] = i * s.step + k;
    if (a->topology == RF_TRIANGLE_STRIP) {
        places[1] += i % 2;
        places[2] -= i % 2;
    } else if (a->topology == RF_TRIANGLE_STRIP_ADJACENCY) {
        triangle_with_neighbours(i, is_last, places);
    }
    if (!drops_adjacency(a))
        return;
    for (size_t k = 0; k < s.size / 2; k++)
        places[k] = places[s.size == 4 ? k + 1 : 2 * k];
}

/* ---- Vertices ---- */

/* Turns places into indices of the batch's vertices, of which those from `first_own` on are this instance's. With
 * `in_order` the places are not read: they count up from `first`. */
ALWAYS_INLINE void list_vertices(const void *indices, uint32_t bytes, bool in_order, uint32_t first,
                                 assembly_batch *batch, uint32_t first_own, uint32_t *places, uint32_t count)
{
    uint32_t *ids = batch->vertex_ids;
    struct cached_vertex *cache = batch->cache->at;
    const uint32_t base = batch->cache->listed + 1, oldest = base + first_own;
    uint32_t next = base + batch->vertex_count;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t id = index_at(indices, bytes, in_order ? first + i : places[i]);
        struct cached_vertex *cached = &cache[id % ASSEMBLY_CACHE];
        if (cached->id != id || cached->number < oldest) {
            *cached = (struct cached_vertex){id, next};
            ids[next++ - base] = id;
        }
        places[i] = cached->number - base;
    }
    batch->vertex_count = next - base;
}

ALWAYS_INLINE void list_any_vertices(const assembly *a, bool in_order, uint32_t first, assembly_batch *batch,
                                     uint32_t first_own, uint32_t *places, uint32_t count)
{
    if (!a->indices)
        list_vertices(NULL, 0, in_order, first, batch, first_own, places, count);
    else if (a->index_bytes == sizeof(uint16_t))
        list_vertices(a->indices, sizeof(uint16_t), in_order, first, batch, first_own, places, count);
    else
        list_vertices(a->indices, sizeof(uint32_t), in_order, first, batch, first_own, places, count);
}

static void list_primitives(const assembly *a, const assembly_cursor *at, uint32_t count, uint32_t total,
                            uint32_t first_own, assembly_batch *batch)
{
    const shape s = shape_of(a);
    const uint32_t corners = assembly_corners(a), first_new = batch->vertex_count;
    uint32_t *places = batch->indices + (size_t)batch->primitive_count * corners;
    if (corners == s.step && corners == s.size) {
        list_any_vertices(a, true, at->begin + at->done * corners, batch, first_own, places, count * corners);
    } else {
        for (uint32_t i = 0; i < count; i++) {
            uint32_t own[MOST_CORNERS];
            find_places(a, s, at->done + i, at->done + i + 1 == total, own);
            for (uint32_t k = 0; k < corners; k++)
                places[i * corners + k] = at->begin + own[k];
        }
        list_any_vertices(a, false, 0, batch, first_own, places, count * corners);
    }
    for (uint32_t i = first_new; i < batch->vertex_count; i++)
        batch->instance_ids[i] = at->instance;
    for (uint32_t i = 0; i < count; i++)
        batch->primitive_ids[batch->primitive_count + i] = at->id + i;
    batch->primitive_count += count;
}

/* ---- The cursor ---- */

static uint32_t find_cut(const assembly *a, uint32_t from)
{
    if (!a->indices || !a->cuts)
        return a->count;
    const uint32_t cut = UINT32_MAX >> (32 - 8 * a->index_bytes);
    while (from < a->count && index_at(a->indices, a->index_bytes, from) != cut)
        from++;
    return from;
}

/* An instance without primitives ends the draw, since all the others are like it. */
static void next_strip(const assembly *a, assembly_cursor *at)
{
    if (at->has_begun && at->end == a->count)
        *at = (assembly_cursor){.instance = at->id ? at->instance + 1 : a->instances};
    at->begin = at->has_begun ? at->end + 1 : 0;
    at->end = at->instance < a->instances ? find_cut(a, at->begin) : 0;
    at->done = 0;
    at->has_begun = true;
}

bool assembly_advance(const assembly *a, assembly_cursor *cursor, uint32_t most, assembly_batch *batch)
{
    const shape s = shape_of(a);
    if (!cursor->has_begun)
        next_strip(a, cursor);
    if (cursor->instance == a->instances)
        return false;
    if (batch && batch->cache->listed > INT32_MAX)
        memset(batch->cache, 0, sizeof *batch->cache);
    uint32_t first_own = 0;
    for (uint32_t strips = 0; most && strips < MOST_STRIPS && cursor->instance < a->instances; strips++) {
        const uint32_t length = cursor->end - cursor->begin;
        const uint32_t total = length < s.size ? 0 : (length - s.size) / s.step + 1;
        const uint32_t count = RF_MIN(total - cursor->done, most);
        if (batch)
            list_primitives(a, cursor, count, total, first_own, batch);
        most -= count;
        cursor->done += count;
        cursor->id += count;
        if (cursor->done < total)
            break;
        next_strip(a, cursor);
        if (batch && !cursor->begin)
            first_own = batch->vertex_count;
    }
    if (batch)
        batch->cache->listed += batch->vertex_count;
    return true;
}
