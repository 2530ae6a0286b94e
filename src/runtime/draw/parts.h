/* Parts of textures: where draws, clears, copies and resolves find their texels. */
#ifndef RF_RUNTIME_DRAW_PARTS_H
#define RF_RUNTIME_DRAW_PARTS_H

#include "devices/raster.h"

/* One mip of some layers. In a block-compressed texture, an element is a block and a row is a row of blocks. */
typedef struct texture_part {
    device_target at;
    uint32_t width, height, depth, layers; /* in texels */
    uint32_t element_bytes;                /* with all its samples */
    uint64_t slice_pitch;
} texture_part;

/* Fails, naming `field`, unless the resource is a texture that has the part. */
texture_part part_locate(rf_job *job, const char *field, rf_resource *texture, rf_subresources part);

/* The bytes from the part's first to its last. */
uint64_t part_span(const texture_part *part);

/* What both have; all 0 if that is nothing. */
rf_rect rect_intersect(rf_rect a, rf_rect b);

/* targets.c: fills in the draw's size, targets, viewports and scissors from its desc. */
void draw_complete_targets(rf_job *job, const rf_device *device, const raster_state *state, device_draw *draw);

/* Fails if the draw writes to what the binding holds. */
void draw_check_not_a_target(rf_job *job, const raster_state *state, const device_draw *draw,
                             const rf_binding_info *binding, device_range range);

#endif
