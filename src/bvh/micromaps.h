/* The states of all the opacity micromaps of a bottom level, as one run of bytes. */
#ifndef RF_BVH_MICROMAPS_H
#define RF_BVH_MICROMAPS_H

#include "bvh/layout.h"

typedef struct bvh_micromaps {
    const bvh_geometry *geometries;
    uint32_t count;
    uint32_t *starts; /* of each geometry's data */
    size_t size;      /* 0 if no geometry has micromaps */
} bvh_micromaps;

bvh_micromaps bvh_place_micromaps(rf_job *job, const bvh_geometry *geometries, uint32_t count);
void bvh_write_micromaps(const bvh_micromaps *maps, char *states);

/* Of a triangle whose geometry has them, with its offset in those bytes. */
rf_micromap bvh_micromap_of(const bvh_micromaps *maps, uint32_t geometry, uint32_t triangle);

#endif
