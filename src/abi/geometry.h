/* The parameters of the kernels that make geometry on the CPU: hull, domain, geometry, amplification and mesh shaders.
 * Records are laid out as abi/stages.h says, and arrays of them have room for whole waves. */
#ifndef RF_ABI_GEOMETRY_H
#define RF_ABI_GEOMETRY_H

#include "abi/stages.h"

/* The primitives that a hull or a geometry shader takes. */
typedef struct stage_primitives {
    const char *vertices;
    const uint32_t *indices, *ids;
    uint32_t view_id;
} stage_primitives;

/* A lane is a patch. Group i makes control point i of each; then a call of one group makes the patch constants. */
typedef struct stage_hull_call {
    stage_primitives in;
    uint32_t count, makes_constants;
    char *points; /* record `point * the wave's width + lane` */
    char *constants;
} stage_hull_call;

/* A call is one patch, so that all lanes read it at one address. A thread is a point. */
typedef struct stage_domain_call {
    const char *points, *constants; /* the patch's first records in the hull shader's arrays */
    const float *u, *v;
    char *records;
    uint32_t count, primitive_id, view_id;
} stage_domain_call;

/* A call is one wave. Its lane 0 is thread `first` of `count`, of which each primitive has one for each instance.
 * A thread's nth vertex, of whatever stream, is record `n * the wave's width + lane`. Those past max_vertices all go to
 * one spare row. */
typedef struct stage_geometry_call {
    stage_primitives in;
    uint32_t first, count;
    char *records;     /* as far apart as the widest stream's */
    uint32_t *tags;    /* for each record: RF_MAX_STREAMS * how many came before it in its strip + its stream */
    uint32_t *emitted; /* for each lane */
} stage_geometry_call;

/* A call is one group of an amplification or a mesh shader. */
typedef struct stage_mesh_call {
    uint32_t group_id[3], group_count[3];
    uint32_t view_id;
    uint32_t *counts; /* receives those of DispatchMesh or SetMeshOutputCounts, unchecked */
    char *payload;
    char *vertices, *primitives;
    uint32_t *indices; /* three for each primitive, unchecked */
} stage_mesh_call;

#endif
