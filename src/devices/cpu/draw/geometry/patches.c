/* Tessellation. An item is a wave of patches: the hull shader runs on them all, then the tessellator and the domain
 * shader on each. */
#include "devices/cpu/draw/geometry/chain.h"
#include "tessellator/tessellator.h"

#include <string.h>

enum { FACTORS = sizeof(tess_factors) / sizeof(float) };

struct chain_patches {
    const rf_entry_info *entry; /* the hull shader's */
    cpu_stage *hull, *domain;
    uint32_t hull_width, domain_width;
    uint32_t point_stride, constant_stride, vertex_stride;
    uint32_t factor_offsets[FACTORS]; /* of the words of a tess_factors among the constants, or STAGE_ABSENT */
};

/* A thread's last pattern. Neighbouring patches often have the same factors. At first they are zeros, which cull. */
typedef struct known_pattern {
    uint32_t factors[FACTORS];
    tess_pattern pattern;
} known_pattern;

typedef struct patch_draw {
    const chain_patches *p;
    stage_kernel hull, domain;
    cpu_vertex_sink next;
    uint32_t view_id;
    size_t points, constants, known; /* in scratch memory */
    chain_room room;
} patch_draw;

static const tess_pattern *find_pattern(const chain_patches *p, const char *constants, known_pattern *known)
{
    uint32_t words[FACTORS] = {0};
    for (uint32_t i = 0; i < FACTORS; i++)
        if (p->factor_offsets[i] != STAGE_ABSENT)
            memcpy(&words[i], constants + p->factor_offsets[i], sizeof words[i]);
    if (memcmp(words, known->factors, sizeof words)) {
        tess_factors factors;
        memcpy(&factors, words, sizeof words);
        memcpy(known->factors, words, sizeof words);
        tessellate(p->entry, &factors, &known->pattern);
    }
    return &known->pattern;
}

static void add_pattern(chain_batch *out, const tess_pattern *pattern, uint32_t id)
{
    const uint32_t first = out->vertex_count, count = pattern->n_primitives, corners = count * out->corners;
    uint32_t *indices = out->indices + (size_t)out->primitive_count * out->corners;
    uint32_t *ids = out->ids + out->primitive_count;
    for (uint32_t i = 0; i < corners; i++)
        indices[i] = first + pattern->indices[i];
    for (uint32_t i = 0; i < count; i++)
        ids[i] = id;
    out->vertex_count += pattern->n_points;
    out->primitive_count += count;
}

static void take(void *context, void *memory, tiler_worker *worker, const tiler_batch *patches)
{
    const patch_draw *d = context;
    const chain_patches *p = d->p;
    char *scratch = memory;
    stage_hull_call hull = {
        .in = {patches->vertices, patches->indices, patches->primitive_ids, d->view_id},
        .count = patches->primitive_count,
        .points = scratch + d->points,
        .constants = scratch + d->constants,
    };
    tiler_run_kernel(worker, &d->hull, &hull, p->entry->output_control_points);
    hull.makes_constants = true;
    tiler_run_kernel(worker, &d->hull, &hull, 1);

    chain_batch out = chain_open(&d->room, scratch);
    for (size_t i = 0; i < hull.count && !tiler_stopped(worker); i++) {
        const char *constants = hull.constants + i * p->constant_stride;
        const tess_pattern *pattern = find_pattern(p, constants, (known_pattern *)(scratch + d->known));
        if (out.primitive_count + pattern->n_primitives > CHAIN_PRIMITIVES)
            chain_flush(&out, &d->next, scratch, worker);
        const stage_domain_call domain = {
            .points = hull.points + i * p->point_stride,
            .constants = constants,
            .u = pattern->u,
            .v = pattern->v,
            .records = out.vertices + (size_t)out.vertex_count * p->vertex_stride,
            .count = pattern->n_points,
            .primitive_id = patches->primitive_ids[i],
            .view_id = d->view_id,
        };
        tiler_run_kernel(worker, &d->domain, &domain, (domain.count + p->domain_width - 1) / p->domain_width);
        add_pattern(&out, pattern, domain.primitive_id);
    }
    chain_flush(&out, &d->next, scratch, worker);
}

cpu_vertex_sink chain_patches_sink(rf_job *job, const chain_patches *p, const device_draw *draw, cpu_vertex_sink next)
{
    /* A batch is one patch of any size, or several with few primitives in all. */
    _Static_assert(3 * CHAIN_PRIMITIVES <= TESS_MAX_POINTS, "the points of several patches fit");
    _Static_assert((int)TESS_MAX_POINTS <= TILER_MOST_VERTICES, "the tiler takes the largest patch");
    const chain_needs needs = {TESS_MAX_POINTS, TESS_MAX_PRIMITIVES, tess_corners(p->entry), p->vertex_stride};
    patch_draw *d = RF_NEW(job, patch_draw, 1);
    *d = (patch_draw){.p = p, .next = next, .view_id = draw->view_id};
    d->hull = cpu_stage_bind(job, p->hull, draw);
    d->domain = cpu_stage_bind(job, p->domain, draw);
    size_t size = next.scratch_size;
    d->points = chain_reserve(job, &size, (size_t)p->hull_width * p->entry->output_control_points, p->point_stride);
    d->constants = chain_reserve(job, &size, p->hull_width, p->constant_stride);
    d->known = chain_reserve(job, &size, 1, sizeof(known_pattern));
    d->room = chain_reserve_room(job, &size, needs);
    const size_t for_kernels = RF_MAX(stage_scratch_size(&d->hull), stage_scratch_size(&d->domain));
    return (cpu_vertex_sink){
        .take = take,
        .context = d,
        .scratch_size = size,
        .kernel_scratch_size = RF_MAX(for_kernels, next.kernel_scratch_size),
        .most_primitives = p->hull_width,
    };
}

static void find_factors(chain_patches *p, const stage_layout *constants)
{
    enum { EDGES = offsetof(tess_factors, inside) / sizeof(float) };
    memset(p->factor_offsets, 0xff, sizeof p->factor_offsets);
    for (uint32_t i = 0; i < constants->element_count; i++) {
        const rf_element_info *element = &constants->elements[i];
        const bool inside = element->system_value == RF_SEMANTIC_INSIDE_TESS_FACTOR;
        if (element->stream || (!inside && element->system_value != RF_SEMANTIC_TESS_FACTOR))
            continue;
        for (uint32_t row = 0; row < element->rows; row++) {
            const uint32_t index = element->semantic_index + row;
            if (index < (inside ? FACTORS - EDGES : EDGES))
                p->factor_offsets[inside ? EDGES + index : index] = stage_offset(constants, i, row, 0);
        }
    }
}

chain_patches *chain_patches_create(rf_job *job, rf_device *device, const raster_state *state, uint32_t index)
{
    chain_patches *p = RF_NEW(job, chain_patches, 1);
    p->entry = cpu_stage_entry(state, index);
    p->hull_width = cpu_stage_width(device, state, index);
    p->domain_width = cpu_stage_width(device, state, index + 1);
    const stage_layout constant_layout = chain_layout(job, state, index, RF_SIGNATURE_PATCH, 0);
    find_factors(p, &constant_layout);

    const wrap_links inputs = chain_links(job, state, index, RF_SIGNATURE_INPUT, state->patch_control_points);
    ir_module *hull = ir_module_copy(job, state->stages[index].module);
    pass_wrap_hull(hull, &inputs, p->hull_width);
    p->hull = cpu_stage_create(job, device, state, index, hull, p->hull_width);

    wrap_links points = chain_links(job, state, index + 1, RF_SIGNATURE_INPUT, p->entry->output_control_points);
    const wrap_links constants = chain_links(job, state, index + 1, RF_SIGNATURE_PATCH, 1);
    p->point_stride = points.stride;
    p->constant_stride = constants.stride;
    p->vertex_stride = chain_layout(job, state, index + 1, RF_SIGNATURE_OUTPUT, 0).stride;
    points.stride *= p->hull_width;
    ir_module *domain = ir_module_copy(job, state->stages[index + 1].module);
    pass_wrap_domain(domain, &points, &constants, p->domain_width);
    p->domain = cpu_stage_create(job, device, state, index + 1, domain, p->domain_width);
    return p;
}
