/* Acceleration structures on the devices with linear memory: plain bytes, addressed by offsets.
 *
 * A level is a tree of 64-byte records with its root first. Every record says what it is in its `tag`, so that one
 * step of a traversal is one load of one cache line, whatever each lane finds there. A node has up to eight children,
 * which are consecutive records; their boxes are quantised to bytes, as in Ylitie, Karras and Laine, "Efficient
 * Incoherent Ray Traversal on GPUs Through Compressed Wide BVHs". Each leaf is a child of its own.
 *
 * A bottom level is a header, a level, and the bytes of its opacity micromaps. A scene is a header, a level of
 * instances, each instance's object-to-world matrix, and a copy of each bottom level that it uses, without the header.
 */
#ifndef RF_BVH_LAYOUT_H
#define RF_BVH_LAYOUT_H

#include "base/job.h"

#include <refract/rays.h>

enum {
    BVH_WIDTH = 8,
    BVH_MAX_DEPTH = 20,        /* of the nodes of one level */
    BVH_MAX_RECORDS = 1 << 24, /* of one level */
};

/* The low byte of a tag. Any greater value is a node's. */
enum { BVH_TRIANGLES = 1, BVH_BOX, BVH_INSTANCE, BVH_LAST_LEAF = BVH_INSTANCE };

/* The other bits of a leaf's tag. An instance has BVH_OF_BOXES, and its rf_instance_flags from BVH_FLAGS_SHIFT. */
enum {
    BVH_OPAQUE = 1 << 8,
    BVH_PAIR = 1 << 9,
    BVH_OF_BOXES = 1 << 10,
    BVH_MICROMAP = 1 << 11, /* a triangle, never of a pair, with the level and bits of an rf_micromap: */
    BVH_LEVEL_SHIFT = 16,
    BVH_BITS_SHIFT = 20,
    BVH_TURN_SHIFT = 12, /* two bits for each triangle: its own vertex k is corner (k + turn) % 3 */
    BVH_FLAGS_SHIFT = 16,
    BVH_MASK_SHIFT = 24,
};

typedef struct bvh_header {
    uint32_t records;  /* of the level that follows; 0 if nothing in it is active */
    uint32_t is_scene; /* otherwise it is a bottom level */
    uint32_t of_boxes; /* a bottom level of procedural primitives */
    float low[3], high[3];
    uint32_t micromap_records; /* after the level */
    uint32_t unused[6];
} bvh_header;

/* Child c spans origin + low[axis][c] * scale to origin + high[axis][c] * scale. */
typedef struct bvh_node {
    uint8_t low[3][BVH_WIDTH], high[3][BVH_WIDTH];
    float origin[3]; /* the low three bits of the first are also the number of the last child */
    uint32_t tag;    /* the first child's number in the level << 8 | the biased exponent of the scale */
} bvh_node;

/* A triangle with the corners p0 p1 p2 and, in a pair, the next primitive, with the corners p2 p1 p3.
 * Or a box from p0 to p1. */
typedef struct bvh_primitive {
    float p[4][3];
    uint32_t primitive, geometry;
    uint32_t micromap; /* the offset of its states from this record */
    uint32_t tag;
} bvh_primitive;

typedef struct bvh_instance {
    float world_to_object[12];
    uint32_t level;     /* the offset in the scene of its bottom level's root */
    uint32_t placement; /* the offset of its bvh_placement */
    uint32_t hit_group_offset, tag;
} bvh_instance;

/* What only shaders ask of an instance. */
typedef struct bvh_placement {
    float object_to_world[12];
    uint32_t id, index, records /* of its bottom level */, unused;
} bvh_placement;

typedef union bvh_record {
    bvh_header header;
    bvh_node node;
    bvh_primitive primitive;
    bvh_instance instance;
    bvh_placement placement;
} bvh_record;

_Static_assert(sizeof(bvh_record) == 64, "a record is a cache line");

/* HLSL's RAY_FLAG, COMMITTED_STATUS, CANDIDATE_TYPE and HIT_KIND. */
enum {
    RAY_FORCE_OPAQUE = 1,
    RAY_FORCE_NON_OPAQUE = 2,
    RAY_ACCEPT_FIRST = 4,
    RAY_SKIP_CLOSEST_HIT = 8,
    RAY_CULL_BACK = 0x10,
    RAY_CULL_FRONT = 0x20,
    RAY_CULL_OPAQUE = 0x40,
    RAY_CULL_NON_OPAQUE = 0x80,
    RAY_SKIP_TRIANGLES = 0x100,
    RAY_SKIP_PROCEDURAL = 0x200,
    RAY_FORCE_TWO_STATES = 0x400,
};
enum { RAY_COMMITTED_NOTHING, RAY_COMMITTED_TRIANGLE, RAY_COMMITTED_PROCEDURAL };
enum { RAY_CANDIDATE_TRIANGLE, RAY_CANDIDATE_PROCEDURAL };
enum { RAY_KIND_FRONT = 0xfe, RAY_KIND_BACK = 0xff };

/* The bits of a micromap's state. */
enum { MICROMAP_OPAQUE = 1, MICROMAP_UNKNOWN = 2, MICROMAP_STATES = 4, MICROMAP_MAX_LEVEL = 12 };

/* A procedural box is a candidate if the ray's interval in it is not empty once its ends have moved apart by this
 * fraction of their values. */
#define BVH_BOX_SLACK 0x1p-21f

/* Primitives with their indices, format and transform applied. An inactive one has a NaN first coordinate. */
typedef struct bvh_geometry {
    bool boxes, opaque;
    uint32_t count;
    const float *coordinates;        /* 9 for each triangle; 6 for each box, which is never inverted */
    const rf_micromap *micromaps;    /* these four are as in rf_geometry */
    const int32_t *micromap_indices; /* NULL if the triangles have no micromaps */
    const void *micromap_data;
    size_t micromap_data_size;
} bvh_geometry;

#endif
