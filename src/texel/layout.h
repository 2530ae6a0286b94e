/* rf_texel_read and rf_texel_write for many texels of one format, which is then looked at only once. */
#ifndef RF_TEXEL_LAYOUT_H
#define RF_TEXEL_LAYOUT_H

#include "base/job.h"
#include "texel/format.h"

typedef struct texel_layout {
    const rf_format_info *format;
    rf_channel channels[4];
    const uint32_t *srgb; /* the 256 codes of such a channel, decoded; may be NULL */
} texel_layout;

/* The second takes longer, and is for a layout that will serve many reads. */
texel_layout texel_layout_of(const rf_format_info *info);
const texel_layout *texel_layout_create(rf_job *job, const rf_format_info *info);

enum { TEXEL_MOST_AT_ONCE = 128 };

/* Any of the texels may be NULL, as for rf_texel_read. */
void texel_read_many(const texel_layout *layout, const uint8_t *const *texels, unsigned count, uint32_t (*words)[4]);
void texel_write(const texel_layout *layout, const uint32_t words[4], void *texel);

#endif
