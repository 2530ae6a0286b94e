/* The interpreter's sampler: one scalar lookup at a time, by Direct3D's rules and the choices of
 * docs/using/textures.md. It shares no logic with the sampler that is generated as IR, so that each tests the other. */
#ifndef RF_INTERP_TEXTURES_SAMPLER_H
#define RF_INTERP_TEXTURES_SAMPLER_H

#include "abi/descriptor.h"
#include "texel/layout.h"

typedef struct lookup {
    const rf_view_descriptor *view;
    const rf_sampler_descriptor *sampler;
    const rf_format_info *format; /* the view's */
    const texel_layout *layout;   /* of that format; NULL has it worked out for each footprint */
    float coord[3], layer;
    int32_t offset[3];
    bool has_gradients; /* otherwise the level is given */
    float gradients[2][3], level, bias;
    float min_lod; /* -INFINITY if the op has none */
    bool compares;
    float reference;
    bool integer; /* the shader asks for integers */

    /* NULL unless the texels are not where texel_address has them. */
    uint8_t *(*locate)(const struct lookup *l, uint32_t layer, uint32_t mip, const uint32_t position[3]);

    /* Unless it is NULL, it hears of each texel that counts; of a gather, with the number of its result. */
    void (*tell)(const void *listener, const uint8_t *texel, unsigned result);
    const void *listener;
} lookup;

/* Results are texels, as in texel/format.h. */
void lookup_sample(const lookup *l, uint32_t words[4]);
void lookup_gather(const lookup *l, unsigned component, uint32_t words[4]);
void lookup_gather_raw(const lookup *l, uint64_t bits[4]);
float lookup_lod(const lookup *l, bool clamped);

/* The extents of a mip of the view. */
static inline void mip_extents(const rf_view_descriptor *view, uint32_t mip, uint32_t extents[3])
{
    extents[0] = RF_MAX(view->width >> mip, 1u);
    extents[1] = RF_MAX(view->height >> mip, 1u);
    extents[2] = RF_MAX(view->depth >> mip, 1u);
}

/* The address of a texel that is inside the view. */
static inline uint8_t *texel_address(const rf_view_descriptor *view, const rf_format_info *format, uint32_t layer,
                                     uint32_t mip, const uint32_t position[3], uint32_t sample)
{
    uint32_t extents[3];
    mip_extents(view, mip, extents);
    uint64_t texel = ((uint64_t)position[2] * extents[1] + position[1]) * extents[0] + position[0];
    return (uint8_t *)(uintptr_t)(view->address + (uint64_t)layer * view->layer_bytes + view->mip_offset[mip] +
                                  (texel * view->samples + sample) * format->bytes);
}

typedef struct texel_position {
    uint32_t layer, mip, position[3];
} texel_position;

/* The inverse, for a view without samples. */
texel_position texel_at_address(const rf_view_descriptor *view, uint32_t texel_bytes, const uint8_t *address);

#endif
