/* Where the elements of signatures are. An element's location and component are its register's row and column, so
 * stages that Direct3D links by register also link here, however they were compiled. The others need the previous
 * stage. */
#include "targets/spirv/writer.h"

#include <strings.h>

uint32_t spirv_rows_before(const rf_entry_info *entry, rf_signature signature, uint32_t stream)
{
    uint32_t rows[4] = {0};
    for (uint32_t i = 0; stream && i < entry->element_count[signature]; i++) {
        const rf_element_info *info = &entry->elements[signature][i];
        if (info->start_row >= 0 && info->stream < stream)
            rows[info->stream % 4] = RF_MAX(rows[info->stream % 4], (uint32_t)info->start_row + info->rows);
    }
    return rows[0] + rows[1] + rows[2] + rows[3];
}

static spirv_location locate_from(uint32_t first, const rf_element_info *info)
{
    return (spirv_location){first + (uint32_t)RF_MAX(info->start_row, 0), (uint32_t)RF_MAX(info->start_column, 0)};
}

spirv_varyings spirv_list_outputs(rf_job *job, const rf_entry_info *entry)
{
    RF_ARRAY(rf_spirv_varying) list = {0};
    RF_RESERVE(job, &list, 1);
    const rf_signature last = entry->stage == RF_STAGE_MESH ? RF_SIGNATURE_PATCH : RF_SIGNATURE_OUTPUT;
    for (rf_signature signature = RF_SIGNATURE_OUTPUT; signature <= last; signature++) {
        const bool per_primitive = signature == RF_SIGNATURE_PATCH;
        const uint32_t first = per_primitive ? spirv_rows_before(entry, RF_SIGNATURE_OUTPUT, 1) : 0;
        for (uint32_t i = 0; entry->stage != RF_STAGE_PIXEL && i < entry->element_count[signature]; i++) {
            const rf_element_info *info = &entry->elements[signature][i];
            const spirv_location at = locate_from(first, info);
            const uint32_t rows = info->stream ? 0 : RF_MIN(info->rows, (uint32_t)RF_MAX_SIGNATURE_ROWS);
            for (uint32_t row = 0; row < rows; row++)
                RF_PUSH(job, &list,
                        (rf_spirv_varying){info->semantic, info->semantic_index + row, at.row + row, at.column,
                                           per_primitive});
        }
    }
    return (spirv_varyings){list.at, list.count};
}

void spirv_link_stages(spirv_writer *w)
{
    const rf_spirv_desc *desc = w->desc;
    if (desc->previous_output_count && !desc->previous_outputs)
        rf_fail(w->job, RF_ERR_ARGUMENT, "previous_output_count is %u, but previous_outputs is NULL",
                desc->previous_output_count);
    if (desc->previous_stage && desc->previous_outputs)
        rf_fail(w->job, RF_ERR_ARGUMENT, "set previous_stage or previous_outputs, not both");
    for (uint32_t i = 0; i < desc->previous_output_count; i++)
        if (!desc->previous_outputs[i].semantic)
            rf_fail(w->job, RF_ERR_ARGUMENT, "previous_outputs[%u] has no semantic", i);
    w->previous_outputs = desc->previous_stage ? spirv_list_outputs(w->job, desc->previous_stage)
                                               : (spirv_varyings){desc->previous_outputs, desc->previous_output_count};
}

const rf_spirv_varying *spirv_previous_output(const spirv_writer *w, const rf_element_info *input)
{
    for (uint32_t i = 0; i < w->previous_outputs.count; i++) {
        const rf_spirv_varying *output = &w->previous_outputs.at[i];
        if (output->semantic_index == input->semantic_index && !strcasecmp(output->semantic, input->semantic))
            return output;
    }
    return NULL;
}

/* Patch constants and per-primitive values follow the per-vertex ones, of which a domain shader may declare fewer than
 * its hull shader. */
static uint32_t patch_location(const spirv_writer *w)
{
    const rf_entry_info *previous = w->desc->previous_stage;
    if (w->stage != RF_STAGE_DOMAIN)
        return spirv_rows_before(&w->entry->info, RF_SIGNATURE_OUTPUT, 1);
    if (w->desc->patch_location)
        return w->desc->patch_location;
    if (previous && previous->stage == RF_STAGE_HULL)
        return spirv_rows_before(previous, RF_SIGNATURE_OUTPUT, 1);
    return spirv_rows_before(&w->entry->info, RF_SIGNATURE_INPUT, 1);
}

spirv_location spirv_locate(spirv_writer *w, const spirv_element *element)
{
    const rf_element_info *info = element->info;
    if (element->signature == RF_SIGNATURE_PATCH)
        return locate_from(patch_location(w), info);
    if (element->signature == RF_SIGNATURE_OUTPUT || !w->previous_outputs.at)
        return locate_from(spirv_rows_before(&w->entry->info, element->signature, info->stream), info);
    const rf_spirv_varying *output = spirv_previous_output(w, info);
    if (!output)
        rf_fail(w->job, RF_ERR_ARGUMENT, "the input %s%u is not an output of %s", info->semantic, info->semantic_index,
                w->desc->previous_stage ? w->desc->previous_stage->name : "the previous stage");
    return (spirv_location){output->location, output->component, output->per_primitive};
}
