/* The input assembler and the vertex shader (8). Each index is shaded once, whether or not it has come before. */
#include "interp/draw/pipeline.h"

#include <string.h>

enum { RING = DRAW_MOST_CORNERS };

typedef struct assembler {
    draw_word *inputs; /* a record for each thread */
    uint32_t waiting;  /* threads that have not run yet */
    bool starts_strip[DRAW_GROUP];

    draw_word *ring; /* the outputs of the strip's latest vertices */
    uint32_t length; /* of the strip */
    uint32_t primitives;
} assembler;

/* ---- The vertex shader ---- */

static void start(draw_unit *unit)
{
    rf_job *job = unit->p->job;
    const draw_layout *layouts = unit->shader->layouts;
    assembler *a = unit->own = RF_NEW(job, assembler, 1);
    a->inputs = RF_NEW(job, draw_word, (size_t)DRAW_GROUP * layouts[RF_SIGNATURE_INPUT].words);
    a->ring = RF_NEW(job, draw_word, (size_t)RING * layouts[RF_SIGNATURE_OUTPUT].words);
    draw_create_outputs(unit, RF_SIGNATURE_OUTPUT, DRAW_GROUP);
}

static uint32_t value(draw_unit *unit, uint32_t position, rf_sysval_id which, uint32_t component)
{
    (void)position, (void)component;
    const rf_draw_desc *desc = &unit->p->draw->desc;
    if (which == RF_SV_start_instance)
        return desc->first_instance;
    return desc->index_buffer ? (uint32_t)desc->base_vertex : desc->first_vertex;
}

static draw_word *inputs_of(const draw_unit *unit, uint32_t position)
{
    return ((assembler *)unit->own)->inputs + (size_t)position * unit->shader->layouts[RF_SIGNATURE_INPUT].words;
}

static draw_word input(draw_unit *unit, const draw_request *r)
{
    const uint32_t slot = slot_of_port(unit->shader, RF_SIGNATURE_INPUT, r->element, r->port.row, r->port.column);
    switch (r->port.element->system_value) {
    case RF_SEMANTIC_VERTEX_ID: return word_of(unit->threads[r->position].id[0]);
    case RF_SEMANTIC_INSTANCE_ID: return word_of(unit->p->instance);
    case RF_SEMANTIC_VIEW_ID: return word_of(unit->p->draw->view_id);
    case RF_SEMANTIC_START_VERTEX: return word_of(value(unit, r->position, RF_SV_start_vertex, 0));
    case RF_SEMANTIC_START_INSTANCE: return word_of(value(unit, r->position, RF_SV_start_instance, 0));
    default: return word_of(inputs_of(unit, r->position)[slot].bits);
    }
}

const draw_kind draw_vertex_kind = {.start = start, .input = input, .value = value};

/* ---- Fetching ---- */

/* NULL if they are not all there. */
static const uint8_t *bytes_at(const rf_resource *buffer, uint64_t offset, uint32_t size)
{
    if (!buffer || offset + size > device_mapped_bytes(&buffer->desc))
        return NULL;
    return (const uint8_t *)(uintptr_t)buffer->address + offset;
}

static uint32_t element_of(const draw_pipeline *p, uint32_t buffer, uint32_t vertex)
{
    const uint32_t rate = p->state->desc.step_rates[buffer];
    if (!p->state->layouts[buffer].per_instance)
        return vertex;
    return p->draw->desc.first_instance + (rate == RF_STEP_NEVER ? 0 : p->instance / rate);
}

static void fetch(const draw_unit *unit, uint32_t position, uint32_t vertex)
{
    const draw_pipeline *p = unit->p;
    const rf_draw_desc *desc = &p->draw->desc;
    for (const raster_input *in = p->state->inputs; in < p->state->inputs + p->state->input_count; in++) {
        const uint32_t buffer = in->attribute.buffer;
        const rf_format_info *format = rf_format_describe(in->attribute.format);
        const uint64_t start = (uint64_t)element_of(p, buffer, vertex) * p->state->layouts[buffer].stride;
        const uint64_t offset = desc->vertex_offsets[buffer] + start + in->attribute.offset;
        uint32_t words[4];
        rf_texel_read(format, bytes_at(desc->vertex_buffers[buffer], offset, format->bytes), words);
        const uint32_t columns = unit->shader->info->elements[RF_SIGNATURE_INPUT][in->element].columns;
        const uint32_t first = slot_of_port(unit->shader, RF_SIGNATURE_INPUT, in->element, in->element_row, 0);
        for (uint32_t k = 0; k < RF_MIN(columns, 4u); k++)
            inputs_of(unit, position)[first + k] = word_of(words[k]);
    }
}

/* ---- Topologies ---- */

static draw_word *ring_place(const draw_unit *unit, uint32_t vertex)
{
    return ((assembler *)unit->own)->ring + (size_t)(vertex % RING) * unit->shader->layouts[RF_SIGNATURE_OUTPUT].words;
}

/* `vertices` count from the strip's start. */
static void put_out(draw_unit *unit, const uint32_t *vertices, uint32_t count)
{
    draw_primitive primitive = {.id = ((assembler *)unit->own)->primitives++, .count = count};
    for (uint32_t i = 0; i < count; i++)
        primitive.vertices[i] = ring_place(unit, vertices[i]);
    if (unit->p->units[RF_STAGE_HULL])
        draw_patch(unit->p, &primitive);
    else
        draw_geometry(unit->p, &primitive);
}

static void put_out_latest(draw_unit *unit, uint32_t count)
{
    uint32_t vertices[RING];
    for (uint32_t i = 0; i < count; i++)
        vertices[i] = ((assembler *)unit->own)->length - count + i;
    put_out(unit, vertices, count);
}

/* Triangle i has the corners 2i, 2i + 2 and 2i + 4. Its neighbours are the triangles before and after it, where those
 * exist, and the odd vertices (13.10). */
static void put_out_with_adjacency(draw_unit *unit, uint32_t triangle, bool is_last)
{
    const uint32_t lead = 2 * triangle;
    const uint32_t behind = triangle ? lead - 2 : 1;
    const uint32_t ahead = is_last ? lead + 5 : lead + 6;
    if (triangle % 2)
        put_out(unit, (uint32_t[]){lead, lead + 3, lead + 4, ahead, lead + 2, behind}, 6);
    else
        put_out(unit, (uint32_t[]){lead, behind, lead + 2, ahead, lead + 4, lead + 3}, 6);
}

static uint32_t list_size(const raster_state *state)
{
    switch (state->desc.topology) {
    case RF_POINT_LIST: return 1;
    case RF_LINE_LIST: return 2;
    case RF_TRIANGLE_LIST: return 3;
    case RF_LINE_LIST_ADJACENCY: return 4;
    case RF_TRIANGLE_LIST_ADJACENCY: return 6;
    default: return state->patch_control_points;
    }
}

static void add_vertex(draw_unit *unit, const draw_word *record)
{
    assembler *a = unit->own;
    memcpy(ring_place(unit, a->length), record, unit->shader->layouts[RF_SIGNATURE_OUTPUT].words * sizeof *record);
    const uint32_t n = ++a->length;
    switch (unit->p->state->desc.topology) {
    case RF_LINE_STRIP:
        if (n >= 2)
            put_out_latest(unit, 2);
        break;
    case RF_LINE_STRIP_ADJACENCY:
        if (n >= 4)
            put_out_latest(unit, 4);
        break;
    case RF_TRIANGLE_STRIP:
        if (n >= 3)
            put_out(unit, n % 2 ? (uint32_t[]){n - 3, n - 2, n - 1} : (uint32_t[]){n - 3, n - 1, n - 2}, 3);
        break;
    case RF_TRIANGLE_STRIP_ADJACENCY:
        if (n >= 8 && n % 2 == 0) /* only now is it known not to be the last */
            put_out_with_adjacency(unit, n / 2 - 4, false);
        break;
    default:
        if (n % list_size(unit->p->state) == 0)
            put_out_latest(unit, list_size(unit->p->state));
    }
}

static void end_strip(draw_unit *unit)
{
    assembler *a = unit->own;
    if (unit->p->state->desc.topology == RF_TRIANGLE_STRIP_ADJACENCY && a->length >= 6)
        put_out_with_adjacency(unit, a->length / 2 - 3, true);
    a->length = 0;
}

/* ---- Instances ---- */

static void shade_waiting(draw_unit *unit)
{
    assembler *a = unit->own;
    draw_clear_outputs(unit, RF_SIGNATURE_OUTPUT, 0, a->waiting);
    draw_run_group(unit, a->waiting);
    for (uint32_t i = 0; i < a->waiting && !unit->p->stopped; i++) {
        const draw_word *record = draw_record(unit, RF_SIGNATURE_OUTPUT, i);
        draw_check_record(unit, RF_SIGNATURE_OUTPUT, record, i, 0);
        if (a->starts_strip[i])
            end_strip(unit);
        add_vertex(unit, record);
    }
    a->waiting = 0;
}

static void draw_instance(draw_unit *unit)
{
    draw_pipeline *p = unit->p;
    assembler *a = unit->own;
    const rf_draw_desc *desc = &p->draw->desc;
    const uint32_t size = desc->index_buffer ? rf_format_describe(desc->index_format)->bytes : 0;
    const bool has_cuts = size && p->state->desc.strip_cut == RF_CUT_ALWAYS;
    bool is_cut = false;
    a->primitives = 0;
    for (uint32_t i = 0; i < desc->vertex_count && !p->stopped; i++) {
        uint32_t index = size ? 0 : i;
        const uint8_t *bytes =
            bytes_at(desc->index_buffer, desc->index_offset + ((uint64_t)desc->first_vertex + i) * size, size);
        if (bytes)
            memcpy(&index, bytes, size);
        draw_poll(p);
        if (has_cuts && index == rf_low_bits(8 * size)) {
            is_cut = true;
            continue;
        }
        const uint32_t position = a->waiting++;
        unit->threads[position] = (interp_thread){.id = {index, p->instance}};
        a->starts_strip[position] = is_cut;
        is_cut = false;
        fetch(unit, position, index + value(unit, position, RF_SV_start_vertex, 0));
        if (a->waiting == DRAW_GROUP)
            shade_waiting(unit);
    }
    shade_waiting(unit);
    end_strip(unit);
}

void draw_vertices(draw_pipeline *p)
{
    for (p->instance = 0; p->instance < p->draw->desc.instance_count && !p->stopped; p->instance++)
        draw_instance(p->units[RF_STAGE_VERTEX]);
}
