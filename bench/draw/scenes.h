/* The scenes of bench_draw. Each is one draw to a target of WIDTH by HEIGHT. */
#ifndef SCENES_H
#define SCENES_H

#include <refract/refract.h>

enum { WIDTH = 1920, HEIGHT = 1080, TEXTURE_SIDE = 1024, TEXTURE_MIPS = 11, MOST_STAGES = 4, SCENE_COUNT = 7 };

/* These three are as in scenes.hlsl. */
typedef struct vertex {
    float position[3], normal[3], uv[2];
} vertex;

typedef struct meshlet {
    float centre[3], axis[3], cutoff;
    uint32_t vertices[64], triangles[98];
} meshlet;

typedef struct frame {
    float projection[4][4], lights[3][4];
} frame;

typedef struct model {
    vertex *vertices;
    uint32_t *indices;
    meshlet *meshlets;
    uint32_t vertex_count, index_count, meshlet_count;
} model;

typedef struct scene {
    const char *name;
    const char *entries[MOST_STAGES];
    void (*build)(model *m);
    rf_graphics_desc state; /* without the stages, the vertex layout and the colour format */
    bool instanced;         /* a vertex is an instance of four vertices */
    bool meshlets;
} scene;

extern const scene scenes[SCENE_COUNT];
extern const frame camera;

/* A model lasts until the next is built. */
model build_model(const scene *s);

/* RGBA8, with every mip. It lasts until the next call. */
const void *build_texture(double waves);

#endif
