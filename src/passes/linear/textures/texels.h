/* Generated code that finds, reads and writes the texels of a view. It mirrors texel/format.h: a texel is four words.
 */
#ifndef RF_PASSES_LINEAR_TEXTURES_TEXELS_H
#define RF_PASSES_LINEAR_TEXTURES_TEXELS_H

#include "passes/linear/resources.h"
#include "texel/format.h"

/* A texture or a typed buffer. Each part of its format is a constant where all the formats that may occur agree. */
typedef struct texel_view {
    rf_builder *b;
    const descriptor *descriptor;
    rf_kind kind;
    unsigned dimensions;
    uint32_t access;
    bool picks;   /* the target has pick_word */
    rf_val valid; /* it is of the kind that the shader expects; if not, nothing else here may be trusted */
    rf_val address, layers, mips;
    rf_val bytes, encoding, shift[4], bits[4];
    uint32_t sizes, encodings;    /* bit n: `bytes`, or `encoding`, may be n */
    const rf_format_info *format; /* NULL unless only one can occur */
} texel_view;

typedef struct texel_mip {
    rf_val size[3];
    rf_val offset;   /* in a layer */
    rf_val steps[2]; /* bytes to the next row and the next depth; RF_NONE where the view cannot be padded */
} texel_mip;

texel_view texel_view_open(const descriptor *d, uint32_t access);

/* Texels of one format that no descriptor describes, for all but texel_view_mip and texel_offset. */
texel_view texel_view_of_format(rf_builder *b, resource_tables *tables, rf_format format, rf_val address);

/* Any level is safe to ask for. */
texel_mip texel_view_mip(const texel_view *view, rf_val level);

/* The byte offset of a texel that is in range. `layer` and `sample` may be RF_NONE. */
rf_val texel_offset(const texel_view *view, const texel_mip *mip, const rf_val coord[3], rf_val layer, rf_val sample);

/* The type of the parts in which a texel of this size is moved. */
rf_type texel_unit_type(unsigned bytes);

/* A texel's bits, in i32s; zeros where it is not enabled. */
void texel_load(const texel_view *view, rf_val offset, rf_val enable, rf_val raw[4]);
void texel_store(const texel_view *view, rf_val offset, rf_val enable, const rf_val raw[4]);

/* Of a known format: the two texels of a row, and unless `down` is RF_NONE those of a second. See texel_quad. */
void texel_load_quad(const texel_view *view, rf_val offset, rf_val enable, rf_val right, rf_val down, rf_val (*raw)[4]);

rf_val texel_code(const texel_view *view, const rf_val raw[4], unsigned channel);
void texel_decode(const texel_view *view, const rf_val raw[4], rf_val words[4]);
void texel_decode_pair(const texel_view *view, rf_val (*raw)[4], rf_val (*words)[4]); /* of a known format */
void texel_encode(const texel_view *view, const rf_val words[4], rf_val raw[4]);

/* As rf_texel_border and rf_texel_reference. */
void texel_border(const texel_view *view, const rf_val border[4], rf_val words[4]);
rf_val texel_reference(const texel_view *view, rf_val reference);

/* code / max, for a float `code`; correctly rounded if that is a whole number. */
rf_val texel_normalize(rf_builder *b, rf_val code, rf_val max);

/* A word as a value of an op's type, up to 32 bits wide. */
rf_val texel_result(rf_builder *b, rf_type type, rf_val word);

/* The coordinate plus an offset, which may be RF_NONE, and of which only the low bits count, with their sign. */
rf_val texel_add_offset(rf_builder *b, rf_val coord, rf_val offset, unsigned bits);

#endif
