/* What the tiled rasteriser hands to the kernels that test and shade its pixels.
 *
 * A wave takes a quad in each four lanes, of any primitives, all in one tile. What is kept for a quad or a primitive
 * comes in rows of four words, so that those lanes load a row at once and then pass its words round. Positions are in
 * 256ths of a pixel, and slopes are for such a step. */
#ifndef RF_ABI_PIXELS_H
#define RF_ABI_PIXELS_H

#include "abi/stages.h"

enum {
    PIXEL_SUB_BITS = 8,
    PIXEL_SUB = 1 << PIXEL_SUB_BITS,
    PIXEL_TILE_SIDE = 64,
    PIXEL_QUADS_ACROSS = PIXEL_TILE_SIDE / 2,
    PIXEL_TILE_QUADS = PIXEL_QUADS_ACROSS * PIXEL_QUADS_ACROSS,
    PIXEL_DEPTH_REGION = RF_MAX_TARGETS,
};

/* Three values that are linear on the screen: 1, and the weights of the corners 1 and 2, each over w if there is
 * perspective. The corners are those whose rows the record holds. */
typedef struct pixel_planes {
    float at_origin[3];
    int32_t origin_x;
    float dx[3];
    int32_t origin_y;
    float dy[3];
    float w_scale; /* w is this over the first value */
} pixel_planes;

/* A small triangle is neither conservative nor wider or higher than PIXEL_SMALL_SIDE. */
enum { PIXEL_FACES_BACK = 1, PIXEL_IS_LINE = 2, PIXEL_IS_SMALL = 4, PIXEL_IS_CLIPPED = 8 };
enum { PIXEL_RATE_SHIFT = 4, PIXEL_SMALL_SIDE = 12 };

/* A triangle or an aliased line, after set-up. The record holds as much of this as is read, and then copied rows. */
typedef struct pixel_primitive {
    int32_t x, y; /* the first corner */
    float z;
    uint32_t flags;
    float dzdx, dzdy, min_depth, max_depth;
    int32_t others[2][2]; /* the other corners, clockwise */
    uint16_t bounds[4];   /* left, top, right and bottom of the pixels that it may cover, within the scissor */
    uint32_t layer, id;
    pixel_planes perspective, linear;
} pixel_primitive;

enum { PIXEL_PLACE_RATE_SHIFT = 16 };

typedef struct pixel_quad {
    uint32_t primitive; /* the offset of its record */
    uint32_t place;     /* its top left quad in the tile, row by row; if it is coarse, its rate lies above that */
    int32_t x, y;       /* its top left corner */
} pixel_quad;

/* Each lane has a word of coverage. The low half has a bit for each sample that is still alive, in SV_Coverage's order.
 * The high half stays as it was rasterised: the same bits, or with `inner_coverage` those of pixels wholly inside. */
enum { PIXEL_RASTERISED_SHIFT = 16, PIXEL_LIVE_BITS = 0xffff };

/* A target's part of a tile. Each quad has a row for each word of each sample, with a lane for each of its pixels. */
typedef struct pixel_region {
    uint32_t offset;
    uint32_t texel_bytes; /* 0 if the target is not touched; a texel of less than a word takes a whole one */
    uint32_t quad_bytes;
} pixel_region;

/* When depth and stencil are tested. FILTER tests them early without writing, and then again. */
typedef enum pixel_tests { PIXEL_NO_TESTS, PIXEL_TESTS_EARLY, PIXEL_TESTS_FILTER, PIXEL_TESTS_LATE } pixel_tests;

/* Rows can also be copied from three more records, which hold each corner's barycentric coordinates: in one row to be
 * interpolated with perspective, and in the next without. */
enum { PIXEL_BARYCENTRICS = STAGE_OF_PRIMITIVE + 1, PIXEL_SOURCE_RECORDS = PIXEL_BARYCENTRICS + 3 };

/* A word that is interpolated. */
typedef struct pixel_varying {
    uint32_t at[3]; /* where a record has it for each corner */
    bool is_linear;
} pixel_varying;

/* What a pipeline's pixel shader and state ask of the rasteriser. */
typedef struct pixel_plan {
    uint32_t primitive_bytes; /* of the pixel_primitive in a record */
    uint32_t copy_count;
    const stage_source *copies; /* the rows that follow it */
    uint32_t varying_count;     /* 0 if the corners must stay those that the shader wrote */
    const pixel_varying *varyings;

    pixel_region regions[PIXEL_DEPTH_REGION + 1];
    uint32_t tile_bytes;

    pixel_tests tests;
    bool writes_depth;   /* or stencil */
    bool shades;         /* there is a kernel besides that of the early tests */
    bool is_opaque;      /* a sample that reaches that kernel leaves no trace of those before it */
    bool is_ordered;     /* the shader has a rasteriser-ordered view */
    bool sees_company;   /* it can tell which other pixels run with it */
    bool inner_coverage; /* it takes SV_InnerCoverage */
    bool may_be_coarse;
} pixel_plan;

/* The parameters of both kernels. A group is one wave, and the last is filled with quads that cover nothing. */
typedef struct pixel_call {
    const pixel_quad *quads;
    uint32_t *coverage; /* the early tests update it */
    const char *primitives;
    char *tile;
    float blend_constant[4], depth_bounds[2];
    uint32_t stencil_references[2]; /* front, back */
    uint32_t view_id;
} pixel_call;

#endif
