/* Textures: PNG files, and conversions between formats. */
#ifndef CLI_FORMATS_IMAGE_H
#define CLI_FORMATS_IMAGE_H

#include "files/files.h"

/* A texture is an rf_resource_desc with its data, its size and no extent of 0. Messages start with `path`. */
rf_resource_desc png_decode(task *t, bytes file, const char *path);

/* A PNG holds the top mip, with layers and slices one below the other, and the first sample of each texel. */
bytes png_encode(task *t, const rf_resource_desc *texture);

/* What png_decode gave, with its values in another format and a chain of box-filtered mips. */
rf_resource_desc picture_convert(task *t, const rf_resource_desc *picture, rf_format format, uint32_t mips,
                                 const char *path);

/* Gives what rf_dds_decode gave another format, in which each channel keeps its bits. Returns false if they would not.
 */
bool picture_retype(rf_resource_desc *picture, rf_format format);

/* Whether each channel has the same bits in both. */
bool formats_share_channels(const rf_format_info *a, const rf_format_info *b);

/* The bytes of one slice of a mip. */
size_t slice_size(rf_format format, uint32_t width, uint32_t height);

/* The format that has the same bytes and does not curve them. */
rf_format format_without_srgb(task *t, rf_format format);

static inline uint32_t mip_extent(uint32_t extent, uint32_t mip)
{
    return mip < 32 && extent >> mip ? extent >> mip : 1;
}

#endif
