/* A pipeline's input assembly: its topology, and the attributes that feed the vertex shader. */
#include "runtime/draw/state.h"

#include <strings.h>

static rf_primitive tessellated_primitive(const rf_entry_info *hull)
{
    switch (hull->output_primitive) {
    case RF_TESSELLATOR_POINTS: return RF_PRIMITIVE_POINT;
    case RF_TESSELLATOR_LINES: return RF_PRIMITIVE_LINE;
    default: return RF_PRIMITIVE_TRIANGLE;
    }
}

static rf_primitive last_primitive(const rf_entry_info *last, rf_primitive given)
{
    if (last->stage == RF_STAGE_MESH)
        return last->output_topology == RF_MESH_LINES ? RF_PRIMITIVE_LINE : RF_PRIMITIVE_TRIANGLE;
    if (last->stage == RF_STAGE_GEOMETRY && last->output_topology >= RF_STREAM_TRIANGLE_LIST)
        return RF_PRIMITIVE_TRIANGLE;
    if (last->stage == RF_STAGE_GEOMETRY)
        return last->output_topology >= RF_STREAM_LINE_LIST ? RF_PRIMITIVE_LINE : RF_PRIMITIVE_POINT;
    if (given == RF_PRIMITIVE_LINE_ADJACENCY)
        return RF_PRIMITIVE_LINE;
    return given == RF_PRIMITIVE_TRIANGLE_ADJACENCY ? RF_PRIMITIVE_TRIANGLE : given;
}

static void check_topology(rf_job *job, raster_state *state)
{
    static const rf_primitive primitives[] = {
        [RF_TRIANGLE_LIST] = RF_PRIMITIVE_TRIANGLE,
        [RF_TRIANGLE_STRIP] = RF_PRIMITIVE_TRIANGLE,
        [RF_POINT_LIST] = RF_PRIMITIVE_POINT,
        [RF_LINE_LIST] = RF_PRIMITIVE_LINE,
        [RF_LINE_STRIP] = RF_PRIMITIVE_LINE,
        [RF_TRIANGLE_LIST_ADJACENCY] = RF_PRIMITIVE_TRIANGLE_ADJACENCY,
        [RF_TRIANGLE_STRIP_ADJACENCY] = RF_PRIMITIVE_TRIANGLE_ADJACENCY,
        [RF_LINE_LIST_ADJACENCY] = RF_PRIMITIVE_LINE_ADJACENCY,
        [RF_LINE_STRIP_ADJACENCY] = RF_PRIMITIVE_LINE_ADJACENCY,
        [RF_PATCH_LIST] = 0,
    };
    rf_topology topology = state->desc.topology;
    const rf_entry_info *hull = state_find_stage(state, RF_STAGE_HULL),
                        *geometry = state_find_stage(state, RF_STAGE_GEOMETRY);
    if ((size_t)topology >= RF_COUNT(primitives))
        rf_fail(job, RF_ERR_ARGUMENT, "the topology, %u, is unknown", topology);
    if ((topology == RF_PATCH_LIST) != (hull != NULL))
        rf_fail(job, RF_ERR_ARGUMENT, "the topology is a patch list exactly when there is a hull shader");
    state->patch_control_points = hull ? RF_MAX(hull->input_control_points, 1u) : 0;
    const rf_primitive given = hull ? tessellated_primitive(hull) : primitives[topology];
    if (geometry && geometry->input_primitive != given)
        rf_fail(job, RF_ERR_ARGUMENT,
                "the geometry shader takes another kind of primitive than the %s that it is given",
                rf_primitive_describe(given)->name);
    state->primitive = last_primitive(stage_entry(&state->stages[state->last_vertex_stage]), given);
}

static rf_vertex_attribute find_attribute(rf_job *job, const rf_graphics_desc *desc, const rf_element_info *input,
                                          uint32_t index)
{
    const rf_vertex_attribute *found = NULL;
    for (uint32_t i = 0; desc->attributes && i < desc->attribute_count; i++) {
        const rf_vertex_attribute *a = &desc->attributes[i];
        if (!a->semantic || a->semantic_index != index || strcasecmp(a->semantic, input->semantic))
            continue;
        if (found)
            rf_fail(job, RF_ERR_ARGUMENT, "two attributes have the semantic %.100s%u", input->semantic, index);
        found = a;
    }
    if (!found)
        rf_fail(job, RF_ERR_ARGUMENT, "the vertex shader takes %.100s%u, but no attribute has that semantic",
                input->semantic, index);
    rf_vertex_attribute a = *found;
    const rf_format_info *format = rf_format_describe(a.format);
    if (!format || format->is_compressed || format->is_depth || a.buffer >= desc->vertex_layout_count ||
        a.offset >= RF_MAX_VERTEX_BYTES)
        rf_fail(job, RF_ERR_ARGUMENT, "the attribute %.100s%u has no valid format, buffer or offset", a.semantic,
                index);
    if (ir_is_float(input->type) == format->is_integer)
        rf_fail(job, RF_ERR_ARGUMENT, "the attribute %.100s%u is %s, but the vertex shader takes it as %s", a.semantic,
                index, format->name, rf_type_name(input->type));
    a.semantic = input->semantic;
    return a;
}

static void match_attributes(rf_job *job, raster_state *state)
{
    const rf_graphics_desc *desc = &state->desc;
    if (desc->vertex_layout_count > RF_MAX_VERTEX_BUFFERS || (desc->vertex_layout_count && !desc->vertex_layouts))
        rf_fail(job, RF_ERR_ARGUMENT, "a pipeline has an array of at most %d vertex layouts", RF_MAX_VERTEX_BUFFERS);
    for (uint32_t i = 0; i < desc->vertex_layout_count; i++) {
        state->layouts[i] = desc->vertex_layouts[i];
        if (state->layouts[i].stride > RF_MAX_VERTEX_BYTES)
            rf_fail(job, RF_ERR_LIMIT, "a vertex has %u bytes; the limit is %d", state->layouts[i].stride,
                    RF_MAX_VERTEX_BYTES);
    }
    const rf_entry_info *vertex = state_find_stage(state, RF_STAGE_VERTEX);
    for (uint32_t i = 0; vertex && i < vertex->element_count[RF_SIGNATURE_INPUT]; i++) {
        const rf_element_info *e = &vertex->elements[RF_SIGNATURE_INPUT][i];
        for (uint32_t row = 0; e->system_value == RF_SEMANTIC_ARBITRARY && row < e->rows; row++) {
            if (state->input_count == RF_MAX_VERTEX_ATTRIBUTES)
                rf_fail(job, RF_ERR_LIMIT, "the vertex shader takes more than %d attributes", RF_MAX_VERTEX_ATTRIBUTES);
            state->inputs[state->input_count++] = (raster_input){find_attribute(job, desc, e, e->semantic_index + row),
                                                                 (uint32_t)e->start_row + row, i, row};
        }
    }
}

static void complete_steps(rf_job *job, raster_state *state)
{
    for (uint32_t i = 0; i < RF_MAX_VERTEX_BUFFERS; i++) {
        uint32_t *rate = &state->desc.step_rates[i];
        if (*rate && !state->layouts[i].per_instance)
            rf_fail(job, RF_ERR_ARGUMENT, "step_rates[%u] is %u, but vertex layout %u is not per_instance", i, *rate,
                    i);
        *rate = RF_MAX(*rate, 1u);
    }
}

void state_complete_assembly(rf_job *job, raster_state *state)
{
    rf_graphics_desc *desc = &state->desc;
    check_topology(job, state);
    state_check_enum(job, "strip_cut", desc->strip_cut, RF_CUT_ALWAYS);
    if (desc->strip_cut == RF_CUT_IN_STRIPS)
        desc->strip_cut = raster_is_strip(desc->topology) ? RF_CUT_ALWAYS : RF_CUT_NEVER;
    match_attributes(job, state);
    complete_steps(job, state);
}
