/* The layout of the records that raster stages hand on. */
#include "abi/stages.h"

stage_layout stage_lay_out(rf_job *job, const rf_entry_info *entry, rf_signature signature, uint32_t stream)
{
    stage_layout layout = {.element_count = entry->element_count[signature], .elements = entry->elements[signature]};
    uint32_t *offsets = RF_NEW(job, uint32_t, layout.element_count);
    uint32_t size = 0;
    for (uint32_t i = 0; i < layout.element_count; i++) {
        const rf_element_info *element = &layout.elements[i];
        offsets[i] = element->stream == stream ? size : STAGE_ABSENT;
        if (element->stream == stream)
            size += 4 * element->rows * element->columns;
    }
    layout.offsets = offsets;
    layout.stride = (uint32_t)rf_align_up(size, STAGE_ROW);
    return layout;
}
