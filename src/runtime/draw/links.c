/* Who takes what a stage puts out: the next stage, stream output and the rasteriser. All match by semantic. */
#include "runtime/draw/state.h"

/* One stream of a stage's outputs. */
typedef struct producer {
    const rf_entry_info *entry;
    uint32_t stream;
} producer;

static const rf_element_info *element_of(producer from, raster_source source)
{
    return &from.entry->elements[source.signature][source.element];
}

static producer rasterized(const raster_state *state)
{
    return (producer){stage_entry(&state->stages[state->last_vertex_stage]), state->desc.rasterized_stream};
}

/* ---- The next stage ---- */

static bool is_distance(uint32_t semantic)
{
    return semantic == RF_SEMANTIC_CLIP_DISTANCE || semantic == RF_SEMANTIC_CULL_DISTANCE;
}

/* The other system values are made by the pipeline, or have a default. */
static bool must_be_given(const raster_state *state, const rf_entry_info *to, const rf_element_info *input)
{
    if (input->system_value == RF_SEMANTIC_POSITION)
        return to->stage != RF_STAGE_PIXEL;
    return input->system_value == RF_SEMANTIC_ARBITRARY || (is_distance(input->system_value) && !state->pixels_alone);
}

static raster_source link_row(rf_job *job, const raster_state *state, producer from, const rf_entry_info *to,
                              rf_signature signature, const rf_element_info *input, uint32_t index)
{
    const char *taker = rf_stage_name(to->stage), *giver = rf_stage_name(from.entry->stage);
    const bool patch = signature == RF_SIGNATURE_PATCH;
    raster_source source =
        outputs_find(from.entry, patch ? signature : RF_SIGNATURE_OUTPUT, from.stream, input->semantic, index);
    if (!source.given && from.entry->stage == RF_STAGE_MESH)
        source = outputs_find(from.entry, RF_SIGNATURE_PATCH, 0, input->semantic, index);
    if (!source.given && must_be_given(state, to, input))
        rf_fail(job, RF_ERR_ARGUMENT, "the %s shader takes %.100s%u, which the %s shader does not give%s", taker,
                input->semantic, index, giver, from.stream ? " in rasterized_stream" : "");
    if (!source.given)
        return source;
    const rf_element_info *output = element_of(from, source);
    if (output->type == input->type && output->columns >= input->columns)
        return source;
    if (to->stage == RF_STAGE_PIXEL && input->system_value == RF_SEMANTIC_POSITION)
        return (raster_source){0}; /* the rasteriser makes it in any case */
    rf_fail(job, RF_ERR_ARGUMENT, "the %s shader takes %.100s%u as %u of %s, but the %s shader gives %u of %s", taker,
            input->semantic, index, input->columns, rf_type_name(input->type), giver, output->columns,
            rf_type_name(output->type));
}

static const raster_source *const *link_signature(rf_job *job, const raster_state *state, producer from,
                                                  const rf_entry_info *to, rf_signature signature)
{
    const raster_source **elements = RF_NEW(job, const raster_source *, to->element_count[signature]);
    for (uint32_t i = 0; i < to->element_count[signature]; i++) {
        const rf_element_info *input = &to->elements[signature][i];
        raster_source *rows = RF_NEW(job, raster_source, input->rows);
        for (uint32_t row = 0; row < input->rows; row++)
            rows[row] = link_row(job, state, from, to, signature, input, input->semantic_index + row);
        elements[i] = rows;
    }
    return elements;
}

static void check_rasterized_stream(rf_job *job, const raster_state *state)
{
    const producer last = rasterized(state);
    if (last.stream == RF_NO_STREAM && state_find_stage(state, RF_STAGE_PIXEL))
        rf_fail(job, RF_ERR_ARGUMENT, "rasterized_stream is RF_NO_STREAM, but there is a pixel shader");
    const uint32_t streams = last.entry->stage == RF_STAGE_GEOMETRY ? last.entry->stream_mask | 1 : 1;
    if (last.stream != RF_NO_STREAM && (last.stream >= RF_MAX_STREAMS || !(streams >> last.stream & 1)))
        rf_fail(job, RF_ERR_ARGUMENT, "rasterized_stream is %u, but the %s shader has no such stream", last.stream,
                rf_stage_name(last.entry->stage));
}

void state_link_stages(rf_job *job, raster_state *state)
{
    check_rasterized_stream(job, state);
    for (uint32_t i = 1; i < state->stage_count; i++) {
        const rf_entry_info *before = stage_entry(&state->stages[i - 1]), *to = stage_entry(&state->stages[i]);
        const producer from = to->stage == RF_STAGE_PIXEL ? rasterized(state) : (producer){before};
        state->links[i].of[RF_SIGNATURE_INPUT] = link_signature(job, state, from, to, RF_SIGNATURE_INPUT);
        if (to->stage == RF_STAGE_DOMAIN) {
            state->links[i].of[RF_SIGNATURE_PATCH] = link_signature(job, state, from, to, RF_SIGNATURE_PATCH);
            if (before->domain != to->domain || before->output_control_points < to->input_control_points)
                rf_fail(job, RF_ERR_ARGUMENT,
                        "the hull and domain shaders disagree on the domain or its control points");
        }
        if (to->stage == RF_STAGE_MESH && to->payload_size > before->payload_size)
            rf_fail(job, RF_ERR_ARGUMENT, "the mesh shader takes a payload of %u bytes, but is given %u",
                    to->payload_size, before->payload_size);
    }
}

/* ---- Stream output ---- */

void state_link_stream_output(rf_job *job, raster_state *state)
{
    rf_graphics_desc *desc = &state->desc;
    state->streams_out = desc->stream_entry_count;
    if (state->streams_out && state->pixels_alone)
        rf_fail(job, RF_ERR_ARGUMENT, "stream_entries are set, but a pixel shader has no stream output");
    outputs_lay_out_streams(job, rasterized(state).entry, desc->stream_entries, desc->stream_entry_count,
                            desc->stream_strides, state->stream_buffers);
    rf_stream_entry *entries = RF_NEW(job, rf_stream_entry, desc->stream_entry_count);
    for (uint32_t i = 0; i < desc->stream_entry_count; i++) {
        entries[i] = desc->stream_entries[i];
        if (entries[i].semantic)
            entries[i].semantic = rf_strdup(job, entries[i].semantic);
    }
    desc->stream_entries = entries;
}

/* ---- The rasteriser ---- */

static void add_distances(rf_job *job, raster_outputs *outputs, const rf_element_info *e, raster_source source)
{
    const bool clips = e->system_value == RF_SEMANTIC_CLIP_DISTANCE;
    if (outputs->clip_count + outputs->cull_count + e->rows * e->columns > RASTER_MOST_DISTANCES)
        rf_fail(job, RF_ERR_LIMIT, "with %.100s%u there are more than %d clip and cull distances", e->semantic,
                e->semantic_index, RASTER_MOST_DISTANCES);
    for (source.row = 0; source.row < e->rows; source.row++)
        for (source.component = 0; source.component < e->columns; source.component++)
            *(clips ? &outputs->clip[outputs->clip_count++] : &outputs->cull[outputs->cull_count++]) = source;
}

static void add_output(rf_job *job, raster_outputs *outputs, const rf_element_info *e, raster_source source)
{
    switch (e->system_value) {
    case RF_SEMANTIC_POSITION:
        if (e->columns != 4 || e->type != RF_F32)
            rf_fail(job, RF_ERR_MALFORMED, "SV_Position is %u of %s, not a float4", e->columns, rf_type_name(e->type));
        outputs->position = source;
        break;
    case RF_SEMANTIC_LAYER: outputs->layer = source; break;
    case RF_SEMANTIC_VIEWPORT: outputs->viewport = source; break;
    case RF_SEMANTIC_PRIMITIVE_ID: outputs->primitive_id = source; break;
    case RF_SEMANTIC_SHADING_RATE: outputs->shading_rate = source; break;
    case RF_SEMANTIC_CULL_PRIMITIVE: outputs->cull_primitive = source; break;
    case RF_SEMANTIC_CLIP_DISTANCE:
    case RF_SEMANTIC_CULL_DISTANCE: add_distances(job, outputs, e, source); break;
    default: break;
    }
}

void state_link_rasterizer(rf_job *job, raster_state *state)
{
    const rf_graphics_desc *desc = &state->desc;
    const producer last = rasterized(state);
    const bool has_effect = state_find_stage(state, RF_STAGE_PIXEL) || desc->depth_compare || state->stencil_test;
    state->rasterizes = has_effect && last.stream != RF_NO_STREAM; /* D3D11.3, 15.2 */
    for (rf_signature signature = RF_SIGNATURE_OUTPUT; signature <= RF_SIGNATURE_PATCH; signature++) {
        if (signature == RF_SIGNATURE_PATCH && !state->mesh)
            break;
        for (uint32_t i = 0; i < last.entry->element_count[signature]; i++) {
            const rf_element_info *e = &last.entry->elements[signature][i];
            if (e->stream == last.stream)
                add_output(job, &state->outputs, e, (raster_source){true, signature, i});
        }
    }
    if (state->rasterizes && !state->outputs.position.given)
        rf_fail(job, RF_ERR_ARGUMENT, "the rasteriser takes SV_Position, which the %s shader does not give",
                rf_stage_name(last.entry->stage));
}
