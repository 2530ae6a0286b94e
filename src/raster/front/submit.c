/* A batch: its vertices go to the screen, and each primitive is dropped, clipped or set up as it is. */
#include "raster/edges.h"
#include "raster/front/front.h"
#include "texel/format.h"

#include <float.h>

/* ---- The draw's state ---- */

static bool fits_guard_band(double start, double size, double band)
{
    return fabs(start + size / 2) + band * size / 2 <= 32768;
}

static viewport make_viewport(const rf_viewport *v, rf_rect scissor)
{
    float band = 32768;
    while (band > 1 && !(fits_guard_band(v->x, v->width, band) && fits_guard_band(v->y, v->height, band)))
        band /= 2;
    return (viewport){
        .scale = {v->width * 0.5f, v->height * 0.5f, v->max_depth - v->min_depth, 0},
        .offset = {v->x, v->y, v->min_depth, 0},
        .guard_band = band,
        .depth_range = {fminf(v->min_depth, v->max_depth), fmaxf(v->min_depth, v->max_depth)},
        .scissor_from = float4_from((int4){scissor.left, scissor.top, scissor.left, scissor.top}),
        .scissor_to = float4_from((int4){scissor.right, scissor.bottom, scissor.right, scissor.bottom}),
    };
}

static void find_sample_range(front *f)
{
    int32_t least = 0, most = 0;
    for (uint32_t i = 0; i < f->state->samples; i++) {
        int32_t position[2];
        rf_sample_position(f->state->samples, i, position);
        least = RF_MIN(least, RF_MIN(position[0], position[1]) * (PIXEL_SUB / 16));
        most = RF_MAX(most, RF_MAX(position[0], position[1]) * (PIXEL_SUB / 16));
    }
    if (f->state->conservative) {
        least = -CONSERVATIVE_REACH;
        most = CONSERVATIVE_REACH - 1;
    }
    f->reach = front_reach(PIXEL_SUB / 2 + least, PIXEL_SUB / 2 + most);
}

/* The counts are followed by room for one record. */
size_t front_size(const tiler *t)
{
    return sizeof(front) + t->bin_count * sizeof(uint32_t) + t->record_bytes;
}

void front_begin(tiler_worker *worker)
{
    front *f = worker->front;
    const tiler_draw *draw = worker->tiler->draw;
    const rf_graphics_desc *state = draw->state;
    memset(f, 0, offsetof(front, points));
    memset(f->counts, 0, worker->tiler->bin_count * sizeof *f->counts);
    f->worker = worker;
    f->tiler = worker->tiler;
    f->state = state;
    f->plan = draw->plan;
    for (uint32_t i = 0; i < RF_MAX_VIEWPORTS; i++)
        f->viewports[i] = make_viewport(&draw->viewports[i], draw->scissors[i]);
    find_sample_range(f);
    f->culls[0] = state->cull == RF_CULL_FRONT;
    f->culls[1] = state->cull == RF_CULL_BACK;
    f->is_biased = state->depth_bias != 0 || state->slope_scaled_depth_bias != 0;
}

/* ---- Vertices ---- */

static uint32_t distance_codes(const tiler_outputs *outputs, const char *record)
{
    uint32_t code = 0;
    for (uint32_t i = 0; i < outputs->clip_count; i++) {
        const float distance = front_read_float(record, outputs->clip[i]);
        code |= isfinite(distance) ? (uint32_t)(distance < 0) << (CLIP_SHIFT + i) : ODD;
    }
    for (uint32_t i = 0; i < outputs->cull_count; i++)
        code |= (uint32_t) !(front_read_float(record, outputs->cull[i]) >= 0) << (CULL_SHIFT + i);
    return code;
}

ALWAYS_INLINE uint32_t place_vertex(const front *f, const tiler_outputs *outputs, const viewport *v, const char *record,
                                    screen_point *point)
{
    const float4 position = (float4)int4_load(record + outputs->position), w = float4_of(position[3]);
    const float band = v->guard_band;
    const uint32_t planes = f->state->no_depth_clip ? 0x33 : 0x77;
    const uint32_t below = int4_signs(position < w * (float4){-band, -band, 0, 0});
    const uint32_t above = int4_signs(position > w * (float4){band, band, 1, 0});
    const float4 least = {-FLT_MAX, -FLT_MAX, -FLT_MAX, FLT_MIN};
    const uint32_t plain = int4_signs((position >= least) & (position <= float4_of(FLT_MAX)));
    uint32_t code = ((below | above << ABOVE_SHIFT) & planes) | (plain == 15 ? 0 : ODD);
    if (outputs->clip_count | outputs->cull_count)
        code |= distance_codes(outputs, record);
    *point = front_project(v, position);
    return code;
}

/* ---- Primitives ---- */

static uint32_t word_of(const primitive *p, stage_source source, uint32_t otherwise)
{
    if (source.offset != STAGE_ABSENT)
        memcpy(&otherwise, p->records[source.record] + source.offset, sizeof otherwise);
    return otherwise;
}

/* An index that is out of range means the first. */
static uint32_t index_below(uint32_t limit, uint32_t of_view, uint32_t of_shader)
{
    return (uint64_t)of_view + of_shader < limit ? of_view + of_shader : 0;
}

static bool has_own_state(const tiler_outputs *o)
{
    return (o->layer.offset & o->viewport.offset & o->id.offset & o->rate.offset & o->is_culled.offset) != STAGE_ABSENT;
}

/* What the records say of a primitive, or without them the draw. Returns whether it is drawn. */
static bool read_state(const front *f, primitive *p, const tiler_outputs *outputs)
{
    const tiler_draw *draw = f->tiler->draw;
    p->viewport = &f->viewports[index_below(RF_MAX_VIEWPORTS, draw->view.viewport, word_of(p, outputs->viewport, 0))];
    p->layer = index_below(draw->layers, draw->view.layer, word_of(p, outputs->layer, 0));
    p->first_bin = p->layer % f->tiler->binned_layers * f->tiler->tiles_in_layer;
    p->id = word_of(p, outputs->id, p->id);
    if (draw->rates.may_be_coarse)
        p->flags = rates_combine(&draw->rates, 0, draw->rates.of_draw, word_of(p, outputs->rate, 0))
                   << PIXEL_RATE_SHIFT;
    return !word_of(p, outputs->is_culled, 0);
}

ALWAYS_INLINE void set_up(front *f, const primitive *p, uint32_t corners, const screen_point points[3],
                          const uint32_t codes[3])
{
    if (codes[0] & codes[1] & codes[2] & ~(uint32_t)ODD)
        return;
    if ((codes[0] | codes[1] | codes[2]) & NEEDS_CLIPPING)
        front_clip(f, p, corners);
    else if (corners == 3)
        front_triangle(f, p, points, unclipped_weights, 7);
    else if (corners == 2)
        front_line(f, p, (screen_point[]){points[0], points[1]}, unclipped_weights);
    else
        front_point(f, p, points[0]);
}

/* Primitives that share a vertex may differ in their viewports. */
static void set_up_in_own_viewport(front *f, const primitive *p, uint32_t corners)
{
    screen_point points[3];
    uint32_t codes[3];
    for (uint32_t i = 0; i < 3; i++)
        codes[i] = place_vertex(f, &f->tiler->draw->outputs, p->viewport, p->records[i], &points[i]);
    set_up(f, p, corners, points, codes);
}

void tiler_submit(tiler_worker *worker, const tiler_batch *batch)
{
    front *f = worker->front;
    if (!f || tiler_stopped(worker))
        return;
    const tiler_outputs outputs = f->tiler->draw->outputs;
    const stage_source absent = {0, STAGE_ABSENT};
    static const float barycentrics[3][2][4] = {{{1}, {1}}, {{0, 1}, {0, 1}}, {{0, 0, 1}, {0, 0, 1}}};
    primitive p = {0};
    for (uint32_t i = 0; i < 3; i++)
        p.records[PIXEL_BARYCENTRICS + i] = (const char *)barycentrics[i];
    read_state(f, &p, &(tiler_outputs){.layer = absent, absent, absent, absent, absent});
    const viewport *usual = p.viewport;
    for (uint32_t i = 0; i < batch->vertex_count; i++) {
        const char *record = batch->vertices + (size_t)i * outputs.vertex_stride;
        f->outcodes[i] = place_vertex(f, &outputs, usual, record, &f->points[i]);
    }

    const bool reads_state = has_own_state(&outputs);
    for (uint32_t i = 0; i < batch->primitive_count; i++) {
        if (batch->corners == 3 && !reads_state &&
            (i = front_plain_triangles(f, &p, batch, i)) == batch->primitive_count)
            break;
        uint32_t at[3];
        front_find_primitive(&outputs, batch, batch->corners, i, &p, at);
        if (reads_state && !read_state(f, &p, &outputs))
            continue;
        if (p.viewport == usual)
            set_up(f, &p, batch->corners, (screen_point[]){f->points[at[0]], f->points[at[1]], f->points[at[2]]},
                   (uint32_t[]){f->outcodes[at[0]], f->outcodes[at[1]], f->outcodes[at[2]]});
        else
            set_up_in_own_viewport(f, &p, batch->corners);
    }
}
