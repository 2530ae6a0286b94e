/* Texels on the host, as a shader sees them: four 32-bit words, which are integers in a UINT or SINT format and the
 * bits of floats in any other. The floating-point mode must be the default, as under rf_try. */
#ifndef RF_TEXEL_FORMAT_H
#define RF_TEXEL_FORMAT_H

#include <refract/format.h>

enum { RF_FORMAT_LIMIT = 128 }; /* above every format's number */

/* Like rf_format_describe, but all zeros in place of NULL, so that one may ask a buffer's RF_FORMAT_NONE its class. */
const rf_format_info *texel_format(rf_format format);

/* Where a channel lies in a texel. A missing one has no bits. */
typedef struct rf_channel {
    unsigned shift, bits;
    rf_encoding encoding;
} rf_channel;

/* Channel 0 to 3 (red to alpha) of a format that is not block-compressed, as are those of the rf_texel functions. */
rf_channel rf_format_channel(const rf_format_info *info, unsigned channel);

/* Missing channels read 0, 0, 0, 1. With texel NULL, gives what a load out of bounds does. */
void rf_texel_read(const rf_format_info *info, const void *texel, uint32_t words[4]);

/* Clamps and rounds as Direct3D does. Padding becomes zero. */
void rf_texel_write(const rf_format_info *info, const uint32_t words[4], void *texel);

/* A sampler's border colour as a texel: in the format's range, with the defaults in its missing channels. */
void rf_texel_border(const rf_format_info *info, const float border[4], uint32_t words[4]);

/* What a comparison uses for `reference`: in a UNORM format, the nearest value that red can hold. */
float rf_texel_reference(const rf_format_info *info, float reference);

/* The plain format that holds a block-compressed one's texels within Direct3D's tolerance; any other is its own. */
const rf_format_info *rf_format_decompressed(const rf_format_info *info);

/* Decodes one slice of 4x4 blocks into tightly packed texels of rf_format_decompressed(info). */
void rf_format_decompress(const rf_format_info *info, uint32_t width, uint32_t height, const void *blocks,
                          void *texels);

/* Direct3D's standard pattern: sixteenths of a pixel from its centre. Zeros for a bad count or index. */
void rf_sample_position(uint32_t samples, uint32_t index, int32_t position[2]);

#endif
