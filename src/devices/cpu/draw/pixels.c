/* Finds the rasteriser's and the pixel shader's inputs in the records of the stage before, and makes their kernels. */
#include "devices/cpu/draw/pixels.h"

#include "passes/stages/pixel/pixel.h"

#include <string.h>

struct cpu_pixels {
    const raster_state *state;
    pixel_plan plan;
    tiler_outputs outputs;
    cpu_stage *early_tests[2], *shader[2]; /* for fine quads, and for any; NULL where there is no need */
};

/* ---- Records ---- */

typedef struct records {
    stage_layout vertex, primitive;
} records;

static records lay_out_records(rf_job *job, const raster_state *state)
{
    const rf_entry_info *entry = cpu_stage_entry(state, state->last_vertex_stage);
    records r = {.vertex = stage_lay_out(job, entry, RF_SIGNATURE_OUTPUT, state->desc.rasterized_stream)};
    if (state->mesh)
        r.primitive = stage_lay_out(job, entry, RF_SIGNATURE_PATCH, 0);
    return r;
}

static stage_source locate(const records *r, raster_source source)
{
    if (!source.given)
        return (stage_source){0, STAGE_ABSENT};
    const bool of_primitive = source.signature == RF_SIGNATURE_PATCH;
    const stage_layout *layout = of_primitive ? &r->primitive : &r->vertex;
    const uint32_t offset = stage_offset(layout, source.element, source.row, source.component);
    return (stage_source){of_primitive ? STAGE_OF_PRIMITIVE : 0, offset};
}

static tiler_outputs locate_outputs(const records *r, const raster_outputs *given)
{
    tiler_outputs outputs = {
        .vertex_stride = r->vertex.stride,
        .primitive_stride = r->primitive.stride,
        .position = locate(r, given->position).offset,
        .layer = locate(r, given->layer),
        .viewport = locate(r, given->viewport),
        .id = locate(r, given->primitive_id),
        .rate = locate(r, given->shading_rate),
        .is_culled = locate(r, given->cull_primitive),
        .clip_count = given->clip_count,
        .cull_count = given->cull_count,
    };
    for (uint32_t i = 0; i < TILER_MOST_DISTANCES; i++) {
        outputs.clip[i] = locate(r, given->clip[i]).offset;
        outputs.cull[i] = locate(r, given->cull[i]).offset;
    }
    return outputs;
}

static const stage_source *const *locate_inputs(rf_job *job, const records *r, const raster_state *state,
                                                uint32_t index)
{
    const rf_entry_info *entry = cpu_stage_entry(state, index);
    const stage_source **sources = RF_NEW(job, const stage_source *, entry->element_count[RF_SIGNATURE_INPUT]);
    for (uint32_t i = 0; i < entry->element_count[RF_SIGNATURE_INPUT]; i++) {
        const uint32_t rows = entry->elements[RF_SIGNATURE_INPUT][i].rows;
        stage_source *own = RF_NEW(job, stage_source, rows);
        for (uint32_t row = 0; row < rows; row++)
            own[row] = locate(r, state->links[index].of[RF_SIGNATURE_INPUT][i][row]);
        sources[i] = own;
    }
    return sources;
}

/* ---- Pipelines ---- */

/* A shader is mostly one long chain of dependent ops, so two registers to a value hide latency: a tenth of the time of
 * one that samples. A tiny shader has no such chain, a large one would take too long to compile, and loops diverge. */
static uint32_t shader_width(const rf_device *device, const raster_state *state, uint32_t index)
{
    enum { TINY = 64, LARGE = 1500 };
    const device_shader *shader = &state->stages[index];
    const uint32_t size = shader->module->functions.at[shader->module->entries.at[0].function].n_insts;
    const bool is_free = cpu_find_wave_needs(shader->module, &shader->usage) == CPU_NEEDS_NOTHING;
    const bool gains = (size > TINY || shader->usage.takes_derivatives) && size < LARGE && !shader->usage.loops;
    return cpu_stage_width(device, state, index) * (is_free && gains ? 2 : 1);
}

cpu_pixels *cpu_pixels_create(rf_job *job, rf_device *device, const raster_state *state)
{
    const cpu_state *cpu = device->state;
    const uint32_t index = state->last_vertex_stage + 1;
    const records r = lay_out_records(job, state);
    pixel_pipeline pipeline = {
        .state = &state->desc,
        .primitive = state->primitive,
        .per_sample = state->per_sample,
        .stencil_test = state->stencil_test,
        .logic_table = state->logic_table,
    };
    if (index < state->stage_count) {
        pipeline.shader = state->stages[index].module;
        pipeline.sources = locate_inputs(job, &r, state, index);
    }
    cpu_pixels *pixels = RF_NEW(job, cpu_pixels, 1);
    *pixels = (cpu_pixels){state, pass_plan_pixels(job, &pipeline), locate_outputs(&r, &state->outputs)};
    const pixel_plan *plan = &pixels->plan;
    for (uint32_t coarse = 0; coarse <= plan->may_be_coarse; coarse++) {
        pixel_variant variant = {&pipeline, plan, cpu->arch->lanes, coarse};
        if (plan->tests == PIXEL_TESTS_EARLY || plan->tests == PIXEL_TESTS_FILTER)
            pixels->early_tests[coarse] =
                cpu_stage_create(job, device, state, 0, pass_early_tests(job, &variant), variant.width);
        if (!plan->shades)
            continue;
        variant.width = shader_width(device, state, index);
        pixels->shader[coarse] =
            cpu_stage_create(job, device, state, index, pass_wrap_pixel(job, &variant), variant.width);
    }
    return pixels;
}

/* ---- Draws ---- */

static tiler_image image_of(const device_target *target)
{
    if (!target->resource)
        return (tiler_image){0};
    return (tiler_image){cpu_bytes_of(target->resource) + target->offset, target->row_pitch, target->layer_pitch};
}

static tiler_rates find_rates(const cpu_pixels *pixels, const rf_draw_desc *desc)
{
    const rf_resource *image = desc->shading_rate_image;
    const bool by_primitive = desc->rate_combiners[0] && pixels->state->outputs.shading_rate.given;
    const bool by_image = desc->rate_combiners[1] && image;
    tiler_rates rates = {
        .may_be_coarse = pixels->plan.may_be_coarse && (desc->shading_rate || by_primitive || by_image),
        .of_draw = desc->shading_rate,
        .combiners = {desc->rate_combiners[0], desc->rate_combiners[1]},
    };
    if (image) {
        rates.image = (tiler_image){.texels = cpu_bytes_of(image), .row_pitch = image->desc.width};
        rates.width = image->desc.width;
        rates.height = image->desc.height;
    }
    return rates;
}

static stage_kernel bind_kernel(rf_job *job, const cpu_stage *stage, const device_draw *draw, uint32_t *width)
{
    *width = stage ? cpu_stage_lanes(stage) : RF_MIN_WAVE_SIZE;
    return stage ? cpu_stage_bind(job, stage, draw) : (stage_kernel){0};
}

void cpu_pixels_bind(rf_job *job, const cpu_pixels *pixels, const device_draw *draw, tiler_draw *out)
{
    const rf_draw_desc *desc = &draw->desc;
    *out = (tiler_draw){
        .state = &pixels->state->desc,
        .plan = &pixels->plan,
        .stencil_test = pixels->state->stencil_test,
        .outputs = pixels->outputs,
        .width = draw->width,
        .height = draw->height,
        .layers = draw->layers,
        .viewports = draw->viewports,
        .scissors = draw->scissors,
        .view = draw->view,
        .rates = find_rates(pixels, desc),
        .call = {.stencil_references = {desc->stencil_reference_front, desc->stencil_reference_back},
                 .view_id = draw->view_id},
    };
    memcpy(out->call.blend_constant, desc->blend_constant, sizeof desc->blend_constant);
    memcpy(out->call.depth_bounds, desc->depth_bounds, sizeof desc->depth_bounds);
    for (uint32_t i = 0; i < RF_MAX_TARGETS; i++)
        out->targets[i] = image_of(&draw->targets[i]);
    out->targets[PIXEL_DEPTH_REGION] = image_of(&draw->depth);
    const bool coarse = out->rates.may_be_coarse;
    out->early_tests = bind_kernel(job, pixels->early_tests[coarse], draw, &out->early_width);
    out->shader = bind_kernel(job, pixels->shader[coarse], draw, &out->shader_width);
}
