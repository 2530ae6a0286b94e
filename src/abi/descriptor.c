/* Fills in the descriptors that need no device. */
#include "abi/descriptor.h"

rf_sampler_descriptor descriptor_of_sampler(const rf_sampler *s)
{
    if (!s)
        return (rf_sampler_descriptor){0};
    return (rf_sampler_descriptor){
        .present = 1,
        .min_filter = s->min_filter,
        .mag_filter = s->mag_filter,
        .mip_filter = s->mip_filter,
        .reduction = s->reduction,
        .address = {s->address[0], s->address[1], s->address[2]},
        .compare = s->compare,
        .max_anisotropy = s->max_anisotropy,
        .lod_bias = s->lod_bias,
        .min_lod = s->min_lod,
        .max_lod = s->max_lod,
        .border = {s->border[0], s->border[1], s->border[2], s->border[3]},
    };
}

sampler_border sampler_border_of(const rf_sampler_descriptor *s)
{
    const float *c = s->border;
    if (s->address[0] != RF_ADDRESS_BORDER && s->address[1] != RF_ADDRESS_BORDER && s->address[2] != RF_ADDRESS_BORDER)
        return SAMPLER_BORDER_TRANSPARENT;
    if (c[0] != c[1] || c[0] != c[2])
        return SAMPLER_BORDER_OTHER;
    if (c[0] == 0 && (c[3] == 0 || c[3] == 1))
        return c[3] == 0 ? SAMPLER_BORDER_TRANSPARENT : SAMPLER_BORDER_BLACK;
    return c[0] == 1 && c[3] == 1 ? SAMPLER_BORDER_WHITE : SAMPLER_BORDER_OTHER;
}
