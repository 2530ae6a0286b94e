/* Builds one level of bvh/layout.h over boxes. */
#ifndef RF_BVH_TREE_H
#define RF_BVH_TREE_H

#include "bvh/layout.h"

/* Three coordinates; the fourth lane is 0. */
typedef float bvh_point __attribute__((vector_size(16), aligned(4)));
typedef int32_t bvh_lanes __attribute__((vector_size(16), aligned(4)));

typedef struct bvh_box {
    bvh_point low, high;
} bvh_box;

/* No coordinate of a box in a tree is further from 0, so that extents are finite. */
#define BVH_FAR 0x1p125f

static inline bvh_box bvh_union(bvh_box a, bvh_box b)
{
    for (int k = 0; k < 4; k++) {
        a.low[k] = a.low[k] < b.low[k] ? a.low[k] : b.low[k];
        a.high[k] = a.high[k] > b.high[k] ? a.high[k] : b.high[k];
    }
    return a;
}

/* Half the surface. */
static inline float bvh_area(bvh_box box)
{
    bvh_point size = box.high - box.low;
    return size[0] * (size[1] + size[2]) + size[1] * size[2];
}

typedef struct bvh_tree bvh_tree;

/* The tree is the same for any number of threads. */
bvh_tree *bvh_tree_build(rf_job *job, const bvh_box *boxes, uint32_t count, uint32_t threads);

/* The number of records and the bounds. */
bvh_header bvh_tree_header(const bvh_tree *tree);

/* Writes the nodes into `level`, and gives for each box the number of the record that is left for it. */
const uint32_t *bvh_tree_write(rf_job *job, const bvh_tree *tree, bvh_record *level);

#endif
