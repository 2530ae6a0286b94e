/* Acceleration structures on the devices with linear memory. */
#ifndef RF_BASE_BVH_H
#define RF_BASE_BVH_H

#include "base/job.h"

/* Primitives with their indices, format and transform applied. An inactive one has a NaN first coordinate. */
typedef struct bvh_geometry {
    bool boxes, opaque;
    uint32_t count;
    const float *coordinates; /* 9 for each triangle; 6 for each box, which is never inverted */
} bvh_geometry;

#endif
