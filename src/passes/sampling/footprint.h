/* Where a sample falls, as IR: what the generated sampler and sampler feedback must agree on. */
#ifndef RF_PASSES_SAMPLING_FOOTPRINT_H
#define RF_PASSES_SAMPLING_FOOTPRINT_H

#include "ir/emit.h"

enum { WEIGHT_BITS = 8, WEIGHT_ONE = 1 << WEIGHT_BITS };

/* An rf_address_mode, as bools. */
typedef struct axis_mode {
    rf_val wraps, mirrors, repeats, mirrors_once, borders;
} axis_mode;

axis_mode axis_decode_mode(rf_builder *b, rf_val mode);

/* The first texel, with WEIGHT_BITS of fraction. A repeating coordinate is reduced to one period first. */
rf_val axis_fixed_position(rf_builder *b, const axis_mode *mode, rf_val coord, rf_val size, rf_val linear, bool cube);

/* From here to twice as far, floats have WEIGHT_BITS of fraction. */
enum { AXIS_ORIGIN = 1 << (23 - WEIGHT_BITS) };

/* The same position for a linear filter, in three ops: the bits of its sum with AXIS_ORIGIN + `margin`, which is 0 or
 * 1. It is at least the first texel's centre, or with a margin its edge, and so is NaN. Past twice the largest extent
 * it only stays large. */
rf_val axis_place_from_origin(rf_builder *b, rf_val coord, rf_val size, int margin);

/* For a repeating mode, the index is within one period of its range. */
rf_val axis_apply_mode(rf_builder *b, const axis_mode *mode, rf_val index, rf_val size, rf_val period);

/* The length of the minor axis, for gradients in texels of which the longer has the length `major`. */
rf_val footprint_minor_axis(rf_builder *b, const rf_val dx[2], const rf_val dy[2], rf_val major, rf_val max_anisotropy);

rf_val footprint_probe_count(rf_builder *b, rf_val major, rf_val minor);

/* Where a probe lies along the longer gradient, between -0.5 and 0.5. */
rf_val footprint_probe_place(rf_builder *b, rf_val probe, rf_val count);

#endif
