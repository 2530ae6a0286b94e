#include "scenes.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_VERTICES = 1 << 20,
    MOST_INDICES = 4 << 20,
    MOST_MESHLETS = 1 << 14,
    MESHLET_SIDE = 7, /* in quads */
    ROCK_RINGS = 5 * MESHLET_SIDE,
    ROCK_STEPS = 8 * MESHLET_SIDE,
};

/* At a distance of z, the picture reaches z/2 up and down. Depths run from 1 to 100. */
#define ASPECT ((float)WIDTH / HEIGHT)
const frame camera = {
    .projection = {{2 / ASPECT}, {0, 2}, {0, 0, 100.0f / 99, 1}, {0, 0, -100.0f / 99}},
    .lights = {{-6, 9, 0, 160}, {7, -3, 2, 70}, {0, 1, 4, 20}},
};

static unsigned short seed[3];

static float between(float low, float high)
{
    return low + (high - low) * (float)erand48(seed);
}

/* The triangles of a grid's cell, which are clockwise if its rows run rightwards and follow each other downwards. */
static void cell_corners(uint32_t at, uint32_t row_length, uint32_t corners[6])
{
    const uint32_t offsets[6] = {0, 1, row_length, 1, row_length + 1, row_length};
    for (int k = 0; k < 6; k++)
        corners[k] = at + offsets[k];
}

static void add_cell(model *m, uint32_t at, uint32_t row_length)
{
    cell_corners(at, row_length, &m->indices[m->index_count]);
    m->index_count += 6;
}

/* ---- Rocks ---- */

/* The normals of a meshlet lie within about 45 degrees of its axis. */
static void add_meshlet(model *m, uint32_t first)
{
    enum { ROW = MESHLET_SIDE + 1 };
    meshlet *piece = &m->meshlets[m->meshlet_count++];
    *piece = (meshlet){.cutoff = 0.7f};
    for (uint32_t i = 0; i < ROW * ROW; i++) {
        piece->vertices[i] = first + i / ROW * (ROCK_STEPS + 1) + i % ROW;
        for (int k = 0; k < 3; k++) {
            piece->centre[k] += m->vertices[piece->vertices[i]].position[k] / (ROW * ROW);
            piece->axis[k] += m->vertices[piece->vertices[i]].normal[k] / (ROW * ROW);
        }
    }
    for (uint32_t i = 0; i < 2 * MESHLET_SIDE * MESHLET_SIDE; i++) {
        uint32_t cell = i / 2, corners[6];
        cell_corners(cell / MESHLET_SIDE * ROW + cell % MESHLET_SIDE, ROW, corners);
        const uint32_t *c = &corners[i % 2 * 3];
        piece->triangles[i] = c[0] | c[1] << 8 | c[2] << 16;
    }
}

static void add_rock(model *m, const float centre[3], float radius)
{
    uint32_t first = m->vertex_count;
    float phase = between(0, 6);
    for (uint32_t ring = 0; ring <= ROCK_RINGS; ring++)
        for (uint32_t step = 0; step <= ROCK_STEPS; step++) {
            float down = (float)M_PI * (float)ring / ROCK_RINGS;
            float turn = 2 * (float)M_PI * (float)(step % ROCK_STEPS) / ROCK_STEPS;
            vertex v = {.normal = {sinf(down) * cosf(turn), cosf(down), sinf(down) * sinf(turn)},
                        .uv = {phase / 6, down / 3.2f}};
            float height = 1 + 0.06f * sinf(4 * (v.normal[0] + v.normal[1]) + phase) * sinf(5 * v.normal[2] + phase);
            for (int k = 0; k < 3; k++)
                v.position[k] = centre[k] + radius * height * v.normal[k];
            m->vertices[m->vertex_count++] = v;
        }
    for (uint32_t ring = 0; ring < ROCK_RINGS; ring++)
        for (uint32_t step = 0; step < ROCK_STEPS; step++) {
            uint32_t at = first + ring * (ROCK_STEPS + 1) + step;
            add_cell(m, at, ROCK_STEPS + 1);
            if (ring % MESHLET_SIDE == 0 && step % MESHLET_SIDE == 0)
                add_meshlet(m, at);
        }
}

/* 1,003,520 triangles, of which those that face the eye have four pixels on average. */
static void build_rocks(model *m)
{
    for (int i = 0; i < 256; i++) {
        float z = between(8, 12);
        add_rock(m, (float[]){z * ASPECT * between(-0.47f, 0.47f), z * between(-0.45f, 0.45f), z},
                 between(0.35f, 0.6f));
    }
}

/* ---- Panels ---- */

/* Centred at (x, y) in halves of the picture, and turned about the vertical by the slope `lean`. */
static void add_panel(model *m, float x, float y, float z, float size, float lean)
{
    add_cell(m, m->vertex_count, 2);
    for (int i = 0; i < 4; i++) {
        float across = i % 2 ? size : -size, up = i / 2 ? -size : size;
        float right = z / 2 * ASPECT * across;
        m->vertices[m->vertex_count++] = (vertex){
            .position = {z / 2 * ASPECT * x + right, z / 2 * (y + up), z + lean * right},
            .normal = {lean, 0, -1},
            .uv = {(across + 1) / 2 * ASPECT + x, (up + 1) / 2 + y},
        };
    }
}

/* Four layers from the back to the front, so that every one is shaded. */
static void build_layers(model *m)
{
    for (int i = 0; i < 4; i++)
        add_panel(m, 0, 0, 16 - 3 * (float)i, 1.2f - 0.15f * (float)i, i % 2 ? 0.12f : -0.12f);
}

/* In no order, and about 50 deep. */
static void build_overdraw(model *m)
{
    for (int i = 0; i < 256; i++) {
        float x = between(-0.8f, 0.8f), y = between(-0.8f, 0.8f), z = between(5, 40);
        add_panel(m, x, y, z, 0.5f, between(-0.3f, 0.3f));
    }
}

/* ---- Particles ---- */

static void add_particles(model *m, uint32_t count, float pixels)
{
    while (m->vertex_count < count) {
        float z = between(5, 20);
        vertex *v = &m->vertices[m->vertex_count++];
        v->position[0] = z * ASPECT * between(-0.5f, 0.5f);
        v->position[1] = z * between(-0.5f, 0.5f);
        v->position[2] = z;
        for (int k = 0; k < 3; k++)
            v->normal[k] = between(0, 1);
        v->uv[0] = z / 2 / HEIGHT * pixels * between(0.5f, 1.5f);
        v->uv[1] = between(0.2f, 0.7f);
    }
}

/* About five deep. */
static void build_smoke(model *m)
{
    add_particles(m, 6000, 40);
}

static void build_dust(model *m)
{
    add_particles(m, 250000, 3);
}

/* ---- Terrain ---- */

/* An instance for each patch. With many in one, lavapipe takes quadratic time and its 16-bit indices overflow. */
static void build_terrain(model *m)
{
    enum { PATCHES = 40 };
    for (int row = 0; row < PATCHES; row++)
        for (int column = 0; column < PATCHES; column++)
            m->vertices[m->vertex_count++] = (vertex){{1.0f / PATCHES}, {0, 1, -1}, {(float)column, (float)row}};
}

/* ---- All ---- */

#define DEPTH .depth_format = RF_FORMAT_D32_FLOAT, .depth_compare = RF_COMPARE_LESS
#define BLEND .blends = {{.color = {RF_BLEND_OP_ADD, RF_BLEND_SOURCE_ALPHA, RF_BLEND_INV_SOURCE_ALPHA}}}

const scene scenes[SCENE_COUNT] = {
    {"triangles", {"mesh_vertex", "lit"}, build_rocks, {DEPTH, .cull = RF_CULL_BACK}},
    {"material", {"mesh_vertex", "material"}, build_layers, {DEPTH}},
    {"overdraw", {"mesh_vertex", "lit"}, build_overdraw, {DEPTH}},
    {"msaa_blend", {"particle", "smoke"}, build_smoke, {BLEND, .topology = RF_TRIANGLE_STRIP, .samples = 4}, true},
    {"tessellation",
     {"patch_corner", "hull", "terrain", "lit"},
     build_terrain,
     {DEPTH, .topology = RF_PATCH_LIST},
     true},
    {"meshlets", {"cull", "meshlet", "lit"}, build_rocks, {DEPTH, .cull = RF_CULL_BACK}, .meshlets = true},
    {"sprites", {"unchanged", "sprite", "smoke"}, build_dust, {DEPTH, .topology = RF_POINT_LIST}},
};

model build_model(const scene *s)
{
    static vertex vertices[MOST_VERTICES];
    static uint32_t indices[MOST_INDICES];
    static meshlet meshlets[MOST_MESHLETS];
    model m = {vertices, indices, meshlets};
    seed[0] = seed[1] = seed[2] = 1;
    s->build(&m);
    return m;
}

/* Smooth, so that a small difference in a coordinate or a mip level makes a small one in colour. */
const void *build_texture(double waves)
{
    static uint8_t texels[TEXTURE_SIDE * TEXTURE_SIDE * 4 / 3][4];
    size_t count = 0;
    for (int side = TEXTURE_SIDE; side; side /= 2) {
        double step = 2 * M_PI * waves / side;
        for (int y = 0; y < side; y++)
            for (int x = 0; x < side; x++, count++)
                for (int k = 0; k < 4; k++)
                    texels[count][k] = (uint8_t)(128 + 110 * sin(step * (x + 0.5) + k) * cos(step * (y + 0.5) - k));
    }
    return texels;
}
