/* A vertex buffer without an InputLayout holds just what the vertex shader takes. That is a guess, so whatever else the
 * file says about the buffer must bear it out. */
#include "matching/vertices.h"

#include <inttypes.h>

const scalar_format *element_format(const rf_element_info *e)
{
    return scalar_format_of(scalar_format_of_type(e->type, e->is_signed)->notation, 4);
}

attribute_list vertex_inputs(task *t, const rf_entry_info *vertex)
{
    attribute_list inputs = {0};
    uint32_t size = 0;
    for (uint32_t i = 0; i < vertex->element_count[RF_SIGNATURE_INPUT]; i++) {
        const rf_element_info *e = &vertex->elements[RF_SIGNATURE_INPUT][i];
        if (e->system_value || e->columns < 1 || e->columns > 4)
            continue;
        rf_format format = element_format(e)->texels[e->columns - 1];
        for (uint32_t row = 0; row < e->rows; row++, size += 4 * e->columns)
            *APPEND(t, inputs) = (rf_vertex_attribute){e->semantic, e->semantic_index + row, format, 0, size};
    }
    return inputs;
}

static uint32_t end_of(attribute_list attributes)
{
    uint32_t end = 0;
    FOR_EACH (a, attributes)
        if (a->offset + rf_format_describe(a->format)->bytes > end)
            end = a->offset + rf_format_describe(a->format)->bytes;
    return end;
}

static attribute_list guess_layout(task *t, const draw *d, const vertex_source *source, const rf_entry_info *vertex)
{
    const buffer *b = source->part.buffer;
    const node *at = source->part.at;
    if (d->vertex_sources.count > 1)
        fail_at(t, at, "'%s' needs an InputLayout, as the draw has several VertexBuffers", b->name);
    attribute_list inputs = vertex_inputs(t, vertex);
    if (!inputs.count)
        fail_at(t, at, "the vertex shader takes nothing from '%s'; give a VertexCount in its place", b->name);
    FOR_EACH (a, inputs) {
        const rf_format_info *format = rf_format_describe(a->format);
        bool is_bits = b->scalar->notation == NOTATION_HEX && scalar_format_find(b->format_name);
        if (!is_bits && (b->scalar->size != 4 || scalar_is_float(b->scalar) == format->is_integer))
            fail_at(t, at, "'%s' is %s, but the vertex shader takes %s%u as %s; give the buffer an InputLayout",
                    b->name, b->format_name, a->semantic, a->semantic_index, format->name);
    }
    uint32_t size = end_of(inputs);
    if (source->stride ? source->stride < size : (b->size - source->part.offset) % size != 0)
        fail_at(t, at, "'%s' does not hold vertices of the %u bytes that the shader takes; give it an InputLayout",
                b->name, size);
    return inputs;
}

void vertices_match(task *t, const draw *d, const rf_entry_info *vertex, rf_graphics_desc *state, rf_draw_desc *desc)
{
    attribute_list all = {0};
    rf_vertex_layout *layouts = NEW(t, rf_vertex_layout, d->vertex_sources.count);
    uint64_t fewest = UINT32_MAX;
    for (uint32_t slot = 0; slot < d->vertex_sources.count; slot++) {
        const vertex_source *source = &d->vertex_sources.items[slot];
        attribute_list own = source->attributes.count ? source->attributes : guess_layout(t, d, source, vertex);
        FOR_EACH (a, own) {
            *APPEND(t, all) = *a;
            all.items[all.count - 1].buffer = slot;
        }
        uint32_t end = end_of(own), stride = source->stride ? source->stride : end;
        if (stride < end)
            fail_at(t, source->part.at, "the InputLayout of '%s' ends at byte %u, past its stride of %u",
                    source->part.buffer->name, end, stride);
        layouts[slot].stride = stride;
        layouts[slot].per_instance = source->per_instance;

        uint64_t size = source->part.buffer->size - source->part.offset;
        uint64_t count = size < end ? 0 : (size - end) / stride + 1;
        if (!source->per_instance && count < fewest)
            fewest = count;
    }
    state->attributes = all.items;
    state->attribute_count = (uint32_t)all.count;
    state->vertex_layouts = d->vertex_sources.count ? layouts : NULL;
    state->vertex_layout_count = (uint32_t)d->vertex_sources.count;
    if (!d->takes_all_vertices)
        return;
    if (desc->first_vertex > fewest)
        fail_at(t, key_or_map(d->at, "StartVertexLocation"), "the VertexBuffers hold only %" PRIu64 " vertices",
                fewest);
    desc->vertex_count = (uint32_t)fewest - desc->first_vertex;
}
