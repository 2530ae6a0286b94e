/* Copies cells between the targets, where pixels lie in rows, and a tile's regions; see pixel_region. */
#include "raster/tiles/tile.h"

typedef struct transfer {
    char *image, *quads; /* at the rectangle's top left */
    size_t row_pitch, quad_bytes;
    uint32_t width, height;
    uint32_t texel_bytes, samples;
} transfer;

ALWAYS_INLINE void move_bytes(char *in_image, char *in_tile, size_t size, bool stores)
{
    if (stores) {
        memcpy(in_image, in_tile, size);
    } else {
        uint32_t word = 0;
        memcpy(&word, in_image, size);
        memcpy(in_tile, &word, sizeof word);
    }
}

/* Any texels, in pieces of `size` bytes: a word, or a whole texel that is smaller. */
ALWAYS_INLINE void move_words(const transfer *m, size_t size, bool stores)
{
    const size_t words = (size_t)m->texel_bytes * m->samples / size;
    for (size_t y = 0; y < m->height; y++) {
        char *image = m->image + y * m->row_pitch;
        char *quads = m->quads + y / 2 * PIXEL_QUADS_ACROSS * m->quad_bytes + y % 2 * 2 * sizeof(uint32_t);
        for (size_t x = 0; x < m->width; x++)
            for (size_t k = 0; k < words; k++, image += size)
                move_bytes(image, quads + x / 2 * m->quad_bytes + x % 2 * sizeof(uint32_t) + k * STAGE_ROW, size,
                           stores);
    }
}

/* Pixels of one word: four of each row are two quads, and the same exchange turns them back. */
ALWAYS_INLINE void move_singles(char *const rows[2], char *quads, bool stores)
{
    char *const in_tile[] = {quads, quads + STAGE_ROW};
    char *const *from = stores ? in_tile : rows, *const *to = stores ? rows : in_tile;
    const int4 a = int4_load(from[0]), b = int4_load(from[1]);
    int4_store(to[0], SHUFFLE(a, b, 0, 1, 4, 5));
    int4_store(to[1], SHUFFLE(a, b, 2, 3, 6, 7));
}

/* One quad of pixels of two words. */
ALWAYS_INLINE void move_pairs(char *const rows[2], char *quad, bool stores)
{
    if (stores) {
        const int4 a = int4_load(quad), b = int4_load(quad + STAGE_ROW);
        int4_store(rows[0], SHUFFLE(a, b, 0, 4, 1, 5));
        int4_store(rows[1], SHUFFLE(a, b, 2, 6, 3, 7));
    } else {
        const int4 a = int4_load(rows[0]), b = int4_load(rows[1]);
        int4_store(quad, SHUFFLE(a, b, 0, 2, 4, 6));
        int4_store(quad + STAGE_ROW, SHUFFLE(a, b, 1, 3, 5, 7));
    }
}

/* Four words of each pixel of one quad, transposed. */
ALWAYS_INLINE void move_fours(char *const rows[2], size_t pixel_bytes, char *quad, bool stores)
{
    char *const pixels[] = {rows[0], rows[0] + pixel_bytes, rows[1], rows[1] + pixel_bytes};
    char *const in_tile[] = {quad, quad + STAGE_ROW, quad + 2 * sizeof(int4), quad + 3 * sizeof(int4)};
    char *const *from = stores ? in_tile : pixels, *const *to = stores ? pixels : in_tile;
    const int4 a = int4_load(from[0]), b = int4_load(from[1]), c = int4_load(from[2]), d = int4_load(from[3]);
    const int4 low_ab = SHUFFLE(a, b, 0, 4, 1, 5), high_ab = SHUFFLE(a, b, 2, 6, 3, 7);
    const int4 low_cd = SHUFFLE(c, d, 0, 4, 1, 5), high_cd = SHUFFLE(c, d, 2, 6, 3, 7);
    int4_store(to[0], SHUFFLE(low_ab, low_cd, 0, 1, 4, 5));
    int4_store(to[1], SHUFFLE(low_ab, low_cd, 2, 3, 6, 7));
    int4_store(to[2], SHUFFLE(high_ab, high_cd, 0, 1, 4, 5));
    int4_store(to[3], SHUFFLE(high_ab, high_cd, 2, 3, 6, 7));
}

/* `words` is 1, 2 or a multiple of 4. */
ALWAYS_INLINE void move_vectors(transfer m, size_t words, bool stores)
{
    const size_t pixel_bytes = words * sizeof(uint32_t), quad_bytes = words * STAGE_ROW;
    for (size_t y = 0; y < m.height; y += 2) {
        char *image = m.image + y * m.row_pitch, *quads = m.quads + y / 2 * PIXEL_QUADS_ACROSS * quad_bytes;
        for (size_t x = 0; x < m.width; x += words == 1 ? 4 : 2) {
            char *upper = image + x * pixel_bytes, *lower = upper + m.row_pitch, *quad = quads + x / 2 * quad_bytes;
            if (words == 1)
                move_singles((char *[]){upper, lower}, quad, stores);
            else if (words == 2)
                move_pairs((char *[]){upper, lower}, quad, stores);
            for (size_t k = 0; k < words / 4 * STAGE_ROW; k += STAGE_ROW)
                move_fours((char *[]){upper + k, lower + k}, pixel_bytes, quad + 4 * k, stores);
        }
    }
}

ALWAYS_INLINE void move(const transfer *m, bool stores)
{
    const size_t words = m->quad_bytes / STAGE_ROW;
    if (m->texel_bytes == 1)
        move_words(m, 1, stores);
    else if (m->texel_bytes == 2)
        move_words(m, 2, stores);
    else if (m->width % 4 || m->height % 2 || (words > 2 && words % 4))
        move_words(m, 4, stores);
    else if (words == 1)
        move_vectors(*m, 1, stores);
    else if (words == 2)
        move_vectors(*m, 2, stores);
    else if (words == 4)
        move_vectors(*m, 4, stores);
    else
        move_vectors(*m, words, stores);
}

/* Takes from a set its first cell, and those that follow it side by side. */
static transfer next_transfer(const tile *t, uint32_t index, uint32_t *cells)
{
    const pixel_region *region = &t->plan->regions[index];
    const tiler_image *target = &t->draw->targets[index];
    const uint32_t samples = t->draw->state->samples, first = (uint32_t)__builtin_ctz(*cells);
    const uint32_t count = RF_MIN((uint32_t)__builtin_ctz(~(*cells >> first)), CELLS_ACROSS - first % CELLS_ACROSS);
    *cells &= ~0u << (first + count);
    const rf_rect r = tile_cell(t, first);
    const size_t in_row = (size_t)r.left * samples * region->texel_bytes;
    return (transfer){
        .image = target->texels + t->layer * target->layer_pitch + (size_t)r.top * target->row_pitch + in_row,
        .quads = t->call.tile + region->offset + (size_t)quad_at(0, r.left, r.top)[1] * region->quad_bytes,
        .row_pitch = target->row_pitch,
        .quad_bytes = region->quad_bytes,
        .width = (uint32_t)(tile_cell(t, first + count - 1).right - r.left),
        .height = (uint32_t)(r.bottom - r.top),
        .texel_bytes = region->texel_bytes,
        .samples = samples,
    };
}

static void move_cells(tile *t, uint32_t index, uint32_t cells, bool stores)
{
    while (cells && t->plan->regions[index].texel_bytes) {
        const transfer m = next_transfer(t, index, &cells);
        if (stores)
            move(&m, true);
        else
            move(&m, false);
    }
}

/* A cell's rows are too short for the processor to see them coming. */
void cells_prefetch(const tile *t, uint32_t cells)
{
    enum { LINE = 64 };
    for (uint32_t index = PIXEL_DEPTH_REGION + 1; cells && index-- > 0;) {
        for (uint32_t left = t->plan->regions[index].texel_bytes ? cells : 0; left;) {
            const transfer m = next_transfer(t, index, &left);
            for (size_t y = 0; y < m.height; y++)
                for (size_t at = 0; at < (size_t)m.width * m.texel_bytes * m.samples; at += LINE)
                    __builtin_prefetch(m.image + y * m.row_pitch + at, 0, 2);
        }
    }
}

void cells_load_depth(tile *t, uint32_t cells)
{
    move_cells(t, PIXEL_DEPTH_REGION, cells & ~t->loaded_depth, false);
    t->loaded_depth |= cells;
}

void cells_load_colors(tile *t, uint32_t cells)
{
    for (uint32_t i = 0; cells & ~t->loaded_colors && i < RF_MAX_TARGETS; i++)
        move_cells(t, i, cells & ~t->loaded_colors, false);
    t->loaded_colors |= cells;
}

void cells_store(tile *t)
{
    for (uint32_t i = 0; t->loaded_colors && i < RF_MAX_TARGETS; i++)
        move_cells(t, i, t->loaded_colors, true);
    if (t->plan->writes_depth)
        move_cells(t, PIXEL_DEPTH_REGION, t->loaded_depth, true);
    t->loaded_colors = t->loaded_depth = 0;
}
