/* Texel formats, and conversion between them and floats on the host. */
#ifndef REFRACT_FORMAT_H
#define REFRACT_FORMAT_H

#include "base.h"

typedef enum rf_format {
    RF_FORMAT_NONE,
#define RF_FORMAT(name, number, ...) RF_FORMAT_##name = (number),
#include "formats.def"
} rf_format;

typedef enum rf_encoding {
    RF_ENCODING_UNORM,
    RF_ENCODING_SNORM,
    RF_ENCODING_UINT,
    RF_ENCODING_SINT,
    RF_ENCODING_FLOAT,
    RF_ENCODING_UFLOAT,
    RF_ENCODING_SRGB,
    RF_ENCODING_SHARED_EXPONENT,
} rf_encoding;

/* A row of formats.def. A block-compressed format has bits[0] == 0. */
typedef struct rf_format_info {
    const char *name;
    rf_format format;
    uint32_t bytes;
    rf_encoding encoding;
    const char *channels;
    uint8_t bits[4];
    size_t block_extent; /* `bytes` hold a square of texels that is this wide: 4 if it is compressed, else 1 */
    bool is_compressed;
    bool is_integer;      /* a shader reads and writes it as integers */
    bool is_depth;        /* the depth is its red channel */
    uint8_t stencil_bits; /* the lowest of a depth format's X channel */
} rf_format_info;

/* NULL for an unknown format. A name may be in any letter case, with or without "DXGI_FORMAT_". */
RF_API const rf_format_info *rf_format_describe(rf_format format);
RF_API const rf_format_info *rf_format_find(const char *name);

/* Between a tightly packed image and four floats a texel, as a shader would read and write it. Integers become the
 * floats of the same value. Block-compressed formats can only be decoded. */
RF_API rf_status rf_format_decode(rf_format format, uint32_t width, uint32_t height, const void *texels, float *rgba,
                                  rf_error *error);
RF_API rf_status rf_format_encode(rf_format format, uint32_t width, uint32_t height, const float *rgba, void *texels,
                                  rf_error *error);

#endif
