/* The shaders of a graphics pipeline: which may go together, and the limits of each. */
#include "spec/stages.h"
#include "passes/stages/pixels.h"
#include "runtime/draw/state.h"
#include "shader/shader.h"

enum {
    MOST_CONTROL_POINTS = 32,
    MOST_GEOMETRY_INSTANCES = 32,
    MOST_GEOMETRY_VERTICES = 1024,
    MOST_MESH_OUTPUTS = 256, /* vertices, and primitives */
};

const rf_entry_info *state_find_stage(const raster_state *state, rf_stage stage)
{
    for (uint32_t i = 0; i < state->stage_count; i++)
        if (stage_entry(&state->stages[i])->stage == stage)
            return stage_entry(&state->stages[i]);
    return NULL;
}

static void check_range(rf_job *job, const rf_entry_info *entry, const char *what, uint32_t value, uint32_t least,
                        uint32_t most)
{
    if (value < least || value > most)
        rf_fail(job, RF_ERR_MALFORMED, "the %s shader's %s is %u; it must be from %u to %u",
                rf_stage_name(entry->stage), what, value, least, most);
}

static void check_signatures(rf_job *job, const rf_entry_info *entry)
{
    for (rf_signature signature = 0; signature <= RF_SIGNATURE_PATCH; signature++) {
        for (uint32_t i = 0; i < entry->element_count[signature]; i++) {
            const rf_element_info *e = &entry->elements[signature][i];
            if (e->rows - 1 >= RF_MAX_SIGNATURE_ROWS || e->columns - 1 >= 4 || e->stream >= RF_MAX_STREAMS)
                rf_fail(job, RF_ERR_MALFORMED, "%.100s%u has %u rows of %u columns in stream %u", e->semantic,
                        e->semantic_index, e->rows, e->columns, e->stream);
        }
    }
}

/* What the devices size their memory by, or switch on. */
static void check_declarations(rf_job *job, const rf_entry_info *e)
{
    check_signatures(job, e);
    if (e->stage == RF_STAGE_HULL || e->stage == RF_STAGE_DOMAIN) {
        check_range(job, e, "count of input control points", e->input_control_points, 0, MOST_CONTROL_POINTS);
        check_range(job, e, "domain", e->domain, RF_DOMAIN_ISOLINE, RF_DOMAIN_QUAD);
    }
    if (e->stage == RF_STAGE_HULL) {
        check_range(job, e, "count of output control points", e->output_control_points, 0, MOST_CONTROL_POINTS);
        check_range(job, e, "partitioning", e->partitioning, RF_PARTITIONING_INTEGER, RF_PARTITIONING_FRACTIONAL_EVEN);
        check_range(job, e, "output topology", e->output_primitive, RF_TESSELLATOR_POINTS,
                    RF_TESSELLATOR_TRIANGLES_CCW);
        if (e->output_primitive != RF_TESSELLATOR_POINTS &&
            (e->output_primitive == RF_TESSELLATOR_LINES) != (e->domain == RF_DOMAIN_ISOLINE))
            rf_fail(job, RF_ERR_MALFORMED, "the hull shader's output topology does not suit its domain");
    }
    if (e->stage == RF_STAGE_GEOMETRY) {
        check_range(job, e, "instance count", e->instances, 0, MOST_GEOMETRY_INSTANCES);
        check_range(job, e, "maxvertexcount", e->max_vertices, 0, MOST_GEOMETRY_VERTICES);
        check_range(job, e, "output topology", e->output_topology, 0, RF_STREAM_TRIANGLE_STRIP);
    }
    if (e->stage == RF_STAGE_MESH) {
        check_range(job, e, "count of vertices", e->max_vertices, 0, MOST_MESH_OUTPUTS);
        check_range(job, e, "count of primitives", e->max_primitives, 0, MOST_MESH_OUTPUTS);
        check_range(job, e, "output topology", e->output_topology, RF_MESH_LINES, RF_MESH_TRIANGLES);
    }
}

static void load_stages(rf_job *job, const rf_device *device, raster_state *state)
{
    static const rf_stage order[] = {RF_STAGE_AMPLIFICATION, RF_STAGE_MESH,     RF_STAGE_VERTEX, RF_STAGE_HULL,
                                     RF_STAGE_DOMAIN,        RF_STAGE_GEOMETRY, RF_STAGE_PIXEL};
    device_shader found[RF_COUNT(order)] = {0};
    for (uint32_t i = 0; i < state->desc.stage_count; i++) {
        const rf_graphics_stage *given = state->desc.stages ? &state->desc.stages[i] : NULL;
        if (!given || !given->shader)
            rf_fail(job, RF_ERR_ARGUMENT, "stage %u of the pipeline has no shader", i);
        job->file = shader_name(given->shader);
        const device_shader stage = pipeline_lower(job, device, given->shader, given->entry);
        const rf_entry_info *entry = stage_entry(&stage);
        size_t place = 0;
        while (place < RF_COUNT(order) && order[place] != entry->stage)
            place++;
        if (place == RF_COUNT(order) || found[place].module)
            rf_fail(job, RF_ERR_ARGUMENT, "'%.100s' is a %s shader, %s", entry->name, rf_stage_name(entry->stage),
                    place == RF_COUNT(order) ? "which does not draw" : "and the pipeline has one already");
        check_declarations(job, entry);
        found[place] = stage;
    }
    job->file = NULL;

    uint32_t has = 0;
    for (size_t i = 0; i < RF_COUNT(order); i++)
        has |= found[i].module ? 1u << order[i] : 0;
    uint32_t core = has & ~(has & STAGE(MESH) ? STAGE(AMPLIFICATION) | STAGE(PIXEL) : STAGE(GEOMETRY) | STAGE(PIXEL));
    state->pixels_alone = has == STAGE(PIXEL);
    if (!state->pixels_alone && core != STAGE(MESH) && core != STAGE(VERTEX) &&
        core != (STAGE(VERTEX) | STAGE(HULL) | STAGE(DOMAIN)))
        rf_fail(job, RF_ERR_ARGUMENT,
                "a pipeline's stages are vertex [hull domain] [geometry] [pixel], [amplification] mesh [pixel], "
                "or pixel alone");
    state->mesh = core == STAGE(MESH);
    for (size_t i = 0; i < RF_COUNT(order); i++)
        if (found[i].module)
            state->stages[state->stage_count++] = found[i];
}

/* A pipeline has one root signature, which any of its stages may carry. */
static void share_root_signature(raster_state *state)
{
    const rf_root_signature *first = NULL;
    for (uint32_t i = 0; i < state->stage_count && !first; i++)
        first = state->stages[i].root_signature;
    for (uint32_t i = 0; i < state->stage_count; i++)
        if (!state->stages[i].root_signature)
            state->stages[i].root_signature = first;
}

static void add_covering_triangle(rf_job *job, raster_state *state)
{
    ir_module *module = pass_covering_triangle(job, stage_entry(&state->stages[0]));
    state->stages[state->stage_count++] = state->stages[0];
    state->stages[0] = pipeline_shader(job, module, NULL);
    state->desc.cull = RF_CULL_NONE;
    state->desc.front_counter_clockwise = false;
    state->desc.topology = RF_TRIANGLE_LIST;
}

void state_load_stages(rf_job *job, const rf_device *device, raster_state *state)
{
    load_stages(job, device, state);
    share_root_signature(state);
    if (state->pixels_alone) {
        job->file = shader_name(state->desc.stages[0].shader);
        add_covering_triangle(job, state);
    }
    state->last_vertex_stage = state->stage_count - (state_find_stage(state, RF_STAGE_PIXEL) ? 2 : 1);
}
