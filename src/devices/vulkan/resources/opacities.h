/* Opacity micromaps without the driver's help. A scene that has any comes with a table, from which adapt/micromaps.c
 * tells how opaque any of its primitives is at a point.
 *
 * The table is a vk_opacity_instance whose `level` is not 0, one for each instance, and a part for each bottom level.
 * That has a word for each geometry, the states, and lists of an rf_micromap for each triangle. A geometry's word is
 * the offset of its list, or 0, plus VK_GEOMETRY_IS_OPAQUE. Offsets within a part count from its start. */
#ifndef RF_DEVICES_VULKAN_RESOURCES_OPACITIES_H
#define RF_DEVICES_VULKAN_RESOURCES_OPACITIES_H

#include "bvh/layout.h"

enum { VK_GEOMETRY_IS_OPAQUE = 1 };

typedef struct vk_opacity_instance {
    uint32_t level; /* the offset of its bottom level's part */
    uint32_t flags; /* rf_instance_flags */
} vk_opacity_instance;

/* The job is the resource's. */
void vk_describe_opacities(rf_job *job, rf_resource *blas, const bvh_geometry *geometries, uint32_t count);
void vk_gather_opacities(rf_job *job, rf_resource *tlas, const rf_instance *instances, uint32_t count);

#endif
