/* Raster and mesh pipelines: checks that stages, state and target formats fit together, as Direct3D does. */
#include "base/arguments.h"
#include "passes/stages/pixels.h"
#include "runtime/draw/pixels.h"
#include "shader/shader.h"
#include "spec/stages.h"
#include "texel/format.h"

#include <strings.h>

static const rf_entry_info *entry_of(const device_shader *stage)
{
    return &stage->module->entries.at[0].info;
}

static const rf_entry_info *find_stage(const raster_state *state, rf_stage stage)
{
    for (uint32_t i = 0; i < state->stage_count; i++)
        if (entry_of(&state->stages[i])->stage == stage)
            return entry_of(&state->stages[i]);
    return NULL;
}

/* ---- Stages ---- */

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
        const rf_entry_info *entry = entry_of(&stage);
        size_t place = 0;
        while (place < RF_COUNT(order) && order[place] != entry->stage)
            place++;
        if (place == RF_COUNT(order) || found[place].module)
            rf_fail(job, RF_ERR_ARGUMENT, "'%.100s' is a %s shader, %s", entry->name, rf_stage_name(entry->stage),
                    place == RF_COUNT(order) ? "which does not draw" : "and the pipeline has one already");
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
    ir_module *module = pass_covering_triangle(job, entry_of(&state->stages[0]));
    state->stages[state->stage_count++] = state->stages[0];
    state->stages[0] = pipeline_shader(job, module, NULL);
    state->desc.cull = RF_CULL_NONE;
    state->desc.front_counter_clockwise = false;
}

static bool has_semantic(const rf_entry_info *entry, rf_signature signature, const char *semantic, uint32_t index)
{
    for (uint32_t i = 0; i < entry->element_count[signature]; i++) {
        const rf_element_info *e = &entry->elements[signature][i];
        if (!e->stream && index - e->semantic_index < e->rows && !strcasecmp(e->semantic, semantic))
            return true;
    }
    return false;
}

static void check_signature(rf_job *job, const rf_entry_info *from, const rf_entry_info *to, rf_signature signature)
{
    for (uint32_t i = 0; i < to->element_count[signature]; i++) {
        const rf_element_info *e = &to->elements[signature][i];
        for (uint32_t row = 0; e->system_value == RF_SEMANTIC_ARBITRARY && row < e->rows; row++) {
            uint32_t index = e->semantic_index + row;
            bool patch = signature == RF_SIGNATURE_PATCH;
            if (!((!patch && has_semantic(from, RF_SIGNATURE_OUTPUT, e->semantic, index)) ||
                  ((patch || from->stage == RF_STAGE_MESH) &&
                   has_semantic(from, RF_SIGNATURE_PATCH, e->semantic, index))))
                rf_fail(job, RF_ERR_ARGUMENT, "the %s shader takes %.100s%u, which the %s shader does not give",
                        rf_stage_name(to->stage), e->semantic, index, rf_stage_name(from->stage));
        }
    }
}

static void check_links(rf_job *job, const raster_state *state)
{
    for (uint32_t i = 1; i < state->stage_count; i++) {
        const rf_entry_info *from = entry_of(&state->stages[i - 1]), *to = entry_of(&state->stages[i]);
        check_signature(job, from, to, RF_SIGNATURE_INPUT);
        if (to->stage == RF_STAGE_DOMAIN) {
            check_signature(job, from, to, RF_SIGNATURE_PATCH);
            if (from->domain != to->domain || from->output_control_points < to->input_control_points)
                rf_fail(job, RF_ERR_ARGUMENT,
                        "the hull and domain shaders disagree on the domain or its control points");
        }
        if (to->stage == RF_STAGE_MESH && to->payload_size > from->payload_size)
            rf_fail(job, RF_ERR_ARGUMENT, "the mesh shader takes a payload of %u bytes, but is given %u",
                    to->payload_size, from->payload_size);
    }
}

/* ---- State ---- */

static rf_primitive tessellated_primitive(const rf_entry_info *hull)
{
    switch (hull->output_primitive) {
    case RF_TESSELLATOR_POINTS: return RF_PRIMITIVE_POINT;
    case RF_TESSELLATOR_LINES: return RF_PRIMITIVE_LINE;
    default: return RF_PRIMITIVE_TRIANGLE;
    }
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
    const rf_entry_info *hull = find_stage(state, RF_STAGE_HULL), *geometry = find_stage(state, RF_STAGE_GEOMETRY);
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
}

static void check_targets(rf_job *job, rf_graphics_desc *desc)
{
    for (uint32_t i = 0; i < RF_MAX_TARGETS; i++) {
        rf_format format = desc->target_formats[i];
        const rf_format_info *info = rf_format_describe(format);
        if (format && (!info || info->is_depth || info->is_compressed))
            rf_fail(job, RF_ERR_ARGUMENT, "target %u cannot have the format %u", i, format);
    }
    if (desc->depth_format ? !texel_format(desc->depth_format)->is_depth : desc->depth_compare != RF_COMPARE_NONE)
        rf_fail(job, RF_ERR_ARGUMENT, "the depth target's format, %u, is not a depth format", desc->depth_format);
    desc->samples = RF_MAX(desc->samples, 1u);
    if (desc->samples & (desc->samples - 1) || (unsigned)desc->cull > RF_CULL_BACK ||
        (unsigned)desc->depth_compare > RF_COMPARE_ALWAYS)
        rf_fail(job, RF_ERR_ARGUMENT, "the pipeline's samples (%u), cull (%u) or depth_compare (%u) is not valid",
                desc->samples, desc->cull, desc->depth_compare);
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
    if (!format || a.buffer >= desc->vertex_layout_count || a.offset >= RF_MAX_VERTEX_BYTES)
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
    const rf_entry_info *vertex = find_stage(state, RF_STAGE_VERTEX);
    for (uint32_t i = 0; vertex && i < vertex->element_count[RF_SIGNATURE_INPUT]; i++) {
        const rf_element_info *e = &vertex->elements[RF_SIGNATURE_INPUT][i];
        for (uint32_t row = 0; e->system_value == RF_SEMANTIC_ARBITRARY && row < e->rows; row++) {
            if (state->input_count == RF_MAX_VERTEX_ATTRIBUTES)
                rf_fail(job, RF_ERR_LIMIT, "the vertex shader takes more than %d attributes", RF_MAX_VERTEX_ATTRIBUTES);
            state->inputs[state->input_count++] =
                (raster_input){find_attribute(job, desc, e, e->semantic_index + row), (uint32_t)e->start_row + row};
        }
    }
}

/* ---- Creation ---- */

static void *build_natively(rf_job *job, const rf_pipeline *pipeline, const device_shader *stages)
{
    raster_state *state = rf_memdup(job, pipeline->raster, sizeof *state);
    for (uint32_t i = 0; i < state->stage_count; i++)
        state->stages[i] = stages[i];
    return pipeline->device->ops->raster->create_program(job, pipeline->device, state);
}

typedef struct creation {
    rf_device *device;
    const rf_graphics_desc *desc;
} creation;

static void create(rf_job *job, void *arg)
{
    const creation *c = arg;
    rf_pipeline *pipeline = (rf_pipeline *)job;
    raster_state *state = RF_NEW(job, raster_state, 1);
    RF_READ_DESC(job, rf_graphics_desc, &state->desc, c->desc);
    load_stages(job, c->device, state);
    share_root_signature(state);
    const device_raster_ops *raster = c->device->ops->raster;
    if (!raster && !state->pixels_alone)
        rf_fail(job, RF_ERR_UNSUPPORTED, "the %s device cannot run raster or mesh pipelines; the vulkan device can",
                c->device->info.name);
    if (state->pixels_alone) {
        job->file = shader_name(state->desc.stages[0].shader);
        state->desc.topology = RF_TRIANGLE_LIST;
    }
    if (raster && state->pixels_alone)
        add_covering_triangle(job, state);
    check_links(job, state);
    check_topology(job, state);
    check_targets(job, &state->desc);
    match_attributes(job, state);
    pipeline->device = c->device;
    pipeline->wave_size = state->desc.wave_size;
    pipeline->raster = state;
    pipeline_build(pipeline, raster ? build_natively : pixels_build, state->stages, state->stage_count);
}

rf_status rf_graphics_pipeline_create(rf_device *device, const rf_graphics_desc *desc, rf_pipeline **pipeline,
                                      rf_error *error)
{
    if (NO_RESULT(error, pipeline) || MISSING(error, device))
        return RF_ERR_ARGUMENT;
    rf_status status;
    *pipeline = object_create(sizeof **pipeline, create, &(creation){device, desc}, &status, error);
    return status;
}
