/* The layout of a texture's bytes: its layers in turn, each with its mips from the largest. */
#ifndef RF_TEXEL_MIPS_H
#define RF_TEXEL_MIPS_H

#include "base/job.h"

#include <refract/device.h>

static inline uint32_t texel_mip_extent(uint32_t extent, uint32_t mip)
{
    return RF_MAX(extent >> mip, 1u);
}

/* In one layer of a texture whose texels are stored as `format`. The offset of mip desc->mips is a layer's size. */
uint64_t texel_mip_bytes(const rf_resource_desc *desc, rf_format format, uint32_t mip);
uint64_t texel_mip_offset(const rf_resource_desc *desc, rf_format format, uint32_t mip);

#endif
