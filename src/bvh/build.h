/* Builds the two levels of bvh/layout.h in host memory. */
#ifndef RF_BVH_BUILD_H
#define RF_BVH_BUILD_H

#include "bvh/layout.h"

#include <refract/rays.h>

/* What follows a bottom level's header, in bytes. */
static inline size_t bvh_bottom_size(const bvh_record *bottom)
{
    return ((size_t)bottom->header.records + bottom->header.micromap_records) * sizeof *bottom;
}

/* The result starts with its header. */
const bvh_record *bvh_build_bottom(rf_job *job, const bvh_geometry *geometries, uint32_t count, uint32_t threads);

/* A scene is the head, and then the levels of these bottom levels, which follow their headers. */
typedef struct bvh_scene {
    const bvh_record *head;
    uint32_t head_records, bottom_count;
    const bvh_record **bottoms;
    uint64_t size; /* in bytes */
} bvh_scene;

/* bottoms[i] is what bvh_build_bottom gave for instances[i].blas, or NULL. */
bvh_scene bvh_build_scene(rf_job *job, const rf_instance *instances, const bvh_record *const *bottoms, uint32_t count,
                          uint32_t threads);

#endif
