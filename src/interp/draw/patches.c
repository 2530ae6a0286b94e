/* One patch through the hull shader, the tessellator and the domain shader (10 to 12). */
#include "interp/draw/pipeline.h"

#include "tessellator/tessellator.h"

/* ---- The hull shader ---- */

static void start_hull(draw_unit *unit)
{
    draw_create_outputs(unit, RF_SIGNATURE_OUTPUT, unit->shader->info->output_control_points);
    draw_create_outputs(unit, RF_SIGNATURE_PATCH, 1);
}

static uint32_t hull_value(draw_unit *unit, uint32_t position, rf_sysval_id which, uint32_t component)
{
    (void)component;
    return which == RF_SV_primitive_id ? unit->input->id : position;
}

const draw_kind draw_hull_kind = {.start = start_hull, .value = hull_value};

/* The patch function's thread has the number after the last control point's. */
static draw_primitive run_hull(draw_unit *hull, const draw_primitive *patch)
{
    const uint32_t points = hull->shader->info->output_control_points;
    draw_primitive out = {.id = patch->id, .count = points, .own = hull->outputs[RF_SIGNATURE_PATCH]};
    for (uint32_t i = 0; i < points; i++) {
        hull->threads[i] = (interp_thread){.id = {patch->id, i, hull->p->instance}};
        out.vertices[i] = draw_record(hull, RF_SIGNATURE_OUTPUT, i);
    }
    draw_clear_outputs(hull, RF_SIGNATURE_OUTPUT, 0, points);
    draw_clear_outputs(hull, RF_SIGNATURE_PATCH, 0, 1);
    hull->input = patch;
    hull->entry = 0;
    draw_run_group(hull, points);

    hull->threads[0] = (interp_thread){.id = {patch->id, points, hull->p->instance}};
    hull->entry = 1;
    draw_run_group(hull, 1);
    draw_check_record(hull, RF_SIGNATURE_PATCH, out.own, 0, 0);
    return out;
}

static tess_factors factors_of(const draw_shader *hull, const draw_word *constants)
{
    const draw_layout *layout = &hull->layouts[RF_SIGNATURE_PATCH];
    tess_factors factors = {0};
    for (uint32_t i = 0; i < layout->words; i++) {
        const interp_port port = layout->slots[i].port;
        const uint32_t index = port.element->semantic_index + port.row;
        if (port.element->system_value == RF_SEMANTIC_TESS_FACTOR && index < RF_COUNT(factors.edge))
            factors.edge[index] = rf_bits_float(constants[i].bits);
        if (port.element->system_value == RF_SEMANTIC_INSIDE_TESS_FACTOR && index < RF_COUNT(factors.inside))
            factors.inside[index] = rf_bits_float(constants[i].bits);
    }
    return factors;
}

/* ---- The domain shader ---- */

typedef struct domain {
    tess_pattern pattern;
    draw_word *points; /* a record for each */
} domain;

static void start_domain(draw_unit *unit)
{
    domain *d = unit->own = rf_alloc(unit->p->job, sizeof(domain));
    const size_t words = (size_t)TESS_MAX_POINTS * unit->shader->layouts[RF_SIGNATURE_OUTPUT].words;
    d->points = rf_alloc(unit->p->job, words * sizeof(draw_word));
}

static uint32_t domain_value(draw_unit *unit, uint32_t position, rf_sysval_id which, uint32_t component)
{
    if (which == RF_SV_primitive_id)
        return unit->input->id;
    const tess_pattern *pattern = &((const domain *)unit->own)->pattern;
    const uint32_t point = unit->threads[position].id[1];
    const float u = pattern->u[point], v = pattern->v[point];
    const float location[3] = {u, v, unit->shader->info->domain == RF_DOMAIN_TRIANGLE ? 1 - u - v : 0};
    return component < 3 ? rf_float_bits(location[component]) : 0;
}

const draw_kind draw_domain_kind = {.start = start_domain, .value = domain_value};

static draw_word *point_record(const draw_unit *unit, uint32_t point)
{
    return ((domain *)unit->own)->points + (size_t)point * unit->shader->layouts[RF_SIGNATURE_OUTPUT].words;
}

static void run_domain(draw_unit *unit, const draw_primitive *patch, uint32_t points)
{
    unit->input = patch;
    for (uint32_t first = 0; first < points; first += DRAW_GROUP) {
        const uint32_t count = RF_MIN(points - first, (uint32_t)DRAW_GROUP);
        for (uint32_t i = 0; i < count; i++)
            unit->threads[i] = (interp_thread){.id = {patch->id, first + i, unit->p->instance}};
        unit->outputs[RF_SIGNATURE_OUTPUT] = point_record(unit, first);
        unit->room[RF_SIGNATURE_OUTPUT] = count;
        draw_clear_outputs(unit, RF_SIGNATURE_OUTPUT, 0, count);
        draw_run_group(unit, count);
        for (uint32_t i = 0; i < count; i++)
            draw_check_record(unit, RF_SIGNATURE_OUTPUT, point_record(unit, first + i), i, 0);
    }
}

void draw_patch(draw_pipeline *p, const draw_primitive *patch)
{
    draw_unit *hull = p->units[RF_STAGE_HULL], *unit = p->units[RF_STAGE_DOMAIN];
    tess_pattern *pattern = &((domain *)unit->own)->pattern;
    const draw_primitive shaded = run_hull(hull, patch);
    const tess_factors factors = factors_of(hull->shader, shaded.own);
    tessellate(hull->shader->info, &factors, pattern);
    run_domain(unit, &shaded, pattern->n_points);
    for (uint32_t i = 0; i < pattern->n_primitives && !p->stopped; i++) {
        draw_primitive primitive = {.id = patch->id, .count = pattern->corners};
        for (uint32_t k = 0; k < pattern->corners; k++)
            primitive.vertices[k] = point_record(unit, pattern->indices[i * pattern->corners + k]);
        draw_geometry(p, &primitive);
    }
}
