/* Textures in PNG and DDS files. */
#ifndef CLI_IMAGE_H
#define CLI_IMAGE_H

#include "files.h"

/* A texture is an rf_resource_desc with its data, its size and no extent of 0. Messages start with `path`. */
rf_resource_desc png_decode(task *t, bytes file, const char *path);
rf_resource_desc dds_decode(task *t, bytes file, const char *path);

/* A PNG holds the top mip, with layers and slices one below the other, and the first sample of each texel. */
bytes png_encode(task *t, const rf_resource_desc *texture);
bytes dds_encode(task *t, const rf_resource_desc *texture);

/* What png_decode gave, in another format and with a chain of box-filtered mips. */
rf_resource_desc picture_convert(task *t, const rf_resource_desc *picture, rf_format format, uint32_t mips);

/* The bytes of one slice of a mip. */
size_t slice_size(rf_format format, uint32_t width, uint32_t height);

static inline uint32_t mip_extent(uint32_t extent, uint32_t mip)
{
    return mip < 32 && extent >> mip ? extent >> mip : 1;
}

#endif
