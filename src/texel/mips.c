/* The sizes of mips, in texels or in blocks of 4 x 4. */
#include "texel/mips.h"

uint64_t texel_mip_bytes(const rf_resource_desc *desc, rf_format format, uint32_t mip)
{
    const rf_format_info *info = rf_format_describe(format);
    uint64_t columns = (texel_mip_extent(desc->width, mip) + info->block_extent - 1) / info->block_extent;
    uint64_t rows = (texel_mip_extent(desc->height, mip) + info->block_extent - 1) / info->block_extent;
    return columns * rows * texel_mip_extent(desc->depth, mip) * desc->samples * info->bytes;
}

uint64_t texel_mip_offset(const rf_resource_desc *desc, rf_format format, uint32_t mip)
{
    uint64_t offset = 0;
    for (uint32_t i = 0; i < mip; i++)
        offset += texel_mip_bytes(desc, format, i);
    return offset;
}
