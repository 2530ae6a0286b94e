/* Finds a part of a texture among its bytes. */
#include "runtime/draw/parts.h"

texture_part part_locate(rf_job *job, const char *field, rf_resource *texture, rf_subresources part)
{
    if (!texture || !rf_kind_describe(texture->desc.kind)->is_texture)
        rf_fail(job, RF_ERR_ARGUMENT, "%s is %s, but must be a texture", field, texture ? texture->job.file : "NULL");
    const rf_resource_desc *desc = &texture->desc;
    if (part.mip >= desc->mips)
        rf_fail(job, RF_ERR_ARGUMENT, "%s is mip %u of %s, which has %u", field, part.mip, texture->job.file,
                desc->mips);
    if (part.first_layer >= desc->layers || part.layer_count > desc->layers - part.first_layer)
        rf_fail(job, RF_ERR_ARGUMENT, "%s is %u layers from layer %u of %s, which has %u", field,
                RF_MAX(part.layer_count, 1u), part.first_layer, texture->job.file, desc->layers);
    const rf_format_info *format = texel_format(desc->format);
    texture_part found = {
        .at = {texture, part.mip, part.first_layer, .layer_pitch = texel_mip_offset(desc, desc->format, desc->mips)},
        .width = texel_mip_extent(desc->width, part.mip),
        .height = texel_mip_extent(desc->height, part.mip),
        .depth = texel_mip_extent(desc->depth, part.mip),
        .layers = part.layer_count ? part.layer_count : desc->layers - part.first_layer,
        .element_bytes = format->bytes * desc->samples,
    };
    found.at.offset = part.first_layer * found.at.layer_pitch + texel_mip_offset(desc, desc->format, part.mip);
    found.at.row_pitch = (found.width + format->block_extent - 1) / format->block_extent * found.element_bytes;
    found.slice_pitch = texel_mip_bytes(desc, desc->format, part.mip) / found.depth;
    return found;
}

uint64_t part_span(const texture_part *part)
{
    return (part->layers - 1) * part->at.layer_pitch + part->depth * part->slice_pitch;
}

rf_rect rect_intersect(rf_rect a, rf_rect b)
{
    const rf_rect both = {RF_MAX(a.left, b.left), RF_MAX(a.top, b.top), RF_MIN(a.right, b.right),
                          RF_MIN(a.bottom, b.bottom)};
    return both.left < both.right && both.top < both.bottom ? both : (rf_rect){0};
}
