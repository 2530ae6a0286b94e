/* The hardware's image and sampler descriptors, and the layout of the memory that an image descriptor describes.
 *
 * Images are linear (SW_LINEAR), not tiled, so that plain loads and stores can address their texels too. The words are
 * those that Mesa's RADV writes, and the layout is that of AMD's AddrLib; tests/unit/targets/amdgcn_descriptors.c has
 * figures from both. A `generation` is an amdgcn_chip's. */
#ifndef RF_DEVICES_HIP_DESCRIPTORS_H
#define RF_DEVICES_HIP_DESCRIPTORS_H

#include "abi/descriptor.h"
#include "texel/format.h"

enum { HIP_IMAGE_WORDS = 8, HIP_SAMPLER_WORDS = 4, HIP_IMAGE_ALIGNMENT = 256 };

/* ---- Memory ---- */

/* A slice is a layer, or one depth of a 3D texture. It has room for every mip, even for those that are less deep. */
typedef struct hip_layout {
    uint32_t row_bytes[RF_MAX_MIPS];
    uint32_t least_row_bytes; /* of any mip that there could be */
    uint32_t rows;            /* of all mips */
    uint64_t mip_offset[RF_MAX_MIPS];
    uint64_t slice_bytes;
} hip_layout;

/* A view, in the hardware's terms. */
typedef struct hip_image {
    uint64_t address; /* of its first slice */
    rf_kind kind;
    rf_format_info format;
    uint32_t width, height, mips; /* the whole texture's */
    uint32_t slices, first_mip, last_mip;
} hip_image;

/* It reads only the format's size, `width`, `height` and `mips`. */
hip_layout hip_lay_out(uint32_t generation, const hip_image *image);

/* ---- Descriptors ---- */

/* Whether an image can have the format. */
bool hip_has_format(const rf_format_info *format);

void hip_write_image(uint32_t generation, const hip_image *image, uint32_t words[HIP_IMAGE_WORDS]);
void hip_write_sampler(uint32_t generation, const rf_sampler_descriptor *sampler, uint32_t words[HIP_SAMPLER_WORDS]);

/* For the model: what the hardware makes of the words. False unless the functions above could have written them.
 * The format's `channels` will point to `letters`. A cube is RF_KIND_CUBE_ARRAY. */
bool hip_read_image(uint32_t generation, const uint32_t words[HIP_IMAGE_WORDS], hip_image *image, char letters[5]);
bool hip_read_sampler(uint32_t generation, const uint32_t words[HIP_SAMPLER_WORDS], rf_sampler_descriptor *sampler);

#endif
