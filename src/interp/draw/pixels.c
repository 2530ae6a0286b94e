/* A shape's quads, and the pixel shader (3.5, 16; VariableRateShading.md). A group has quads of one shape, so no two of
 * its threads share a sample, and ordered views need nothing more. */
#include "interp/draw/shapes.h"

#include <math.h>

enum { TILE = 8 }; /* a quad of the largest coarse pixels */

/* What one thread shades: a pixel, a coarse pixel or a sample. */
typedef struct fragment {
    int32_t x, y; /* of its top left pixel */
    rf_shading_rate rate;
    uint32_t sample;   /* if the shader runs for each */
    uint32_t coverage; /* as in SV_Coverage */
    uint32_t alive;    /* those of its samples that it may write */
    bool is_discarded;
} fragment;

typedef struct batch {
    const draw_shape *shape;
    fragment fragments[DRAW_GROUP];
    uint32_t count;
} batch;

static int32_t width_of(rf_shading_rate rate)
{
    return 1 << (rate >> 2);
}

static int32_t height_of(rf_shading_rate rate)
{
    return 1 << (rate & 3);
}

static uint32_t samples_of(const draw_shape *shape)
{
    return shape->job->p->state->desc.samples;
}

static uint32_t bits_of(const draw_shape *shape, const fragment *f)
{
    return (uint32_t)(width_of(f->rate) * height_of(f->rate)) * samples_of(shape);
}

/* The sample that a bit of the coverage stands for. */
static draw_sample sample_at(const draw_shape *shape, const fragment *f, uint32_t bit)
{
    const int32_t pixel = (int32_t)((bits_of(shape, f) - 1 - bit) / samples_of(shape));
    return (draw_sample){
        .shape = shape,
        .x = f->x + pixel % width_of(f->rate),
        .y = f->y + pixel / width_of(f->rate),
        .index = bit % samples_of(shape),
    };
}

/* A mask of one pixel's samples, for each pixel of the fragment. */
static uint32_t for_each_pixel(const draw_shape *shape, const fragment *f, uint32_t mask)
{
    uint32_t all = 0;
    for (uint32_t bit = 0; bit < bits_of(shape, f); bit++)
        all |= (mask >> bit % samples_of(shape) & 1) << bit;
    return all;
}

/* ---- Inputs ---- */

/* In pixels. */
typedef struct place {
    double x, y;
} place;

static place centre_of(const fragment *f)
{
    return (place){f->x + width_of(f->rate) / 2.0, f->y + height_of(f->rate) / 2.0};
}

static place sample_place(const draw_shape *shape, const fragment *f, uint32_t sample)
{
    int32_t sixteenths[2];
    rf_sample_position(samples_of(shape), sample, sixteenths);
    return (place){centre_of(f).x + sixteenths[0] / 16.0, centre_of(f).y + sixteenths[1] / 16.0};
}

/* 3.5.5 */
static place centroid_of(const draw_shape *shape, const fragment *f)
{
    const uint32_t enabled = for_each_pixel(shape, f, ~shape->job->p->state->desc.disabled_samples);
    const uint32_t chosen = f->coverage ? f->coverage : enabled;
    if (!chosen || chosen == rf_low_bits(bits_of(shape, f)) || shape->kind == SHAPE_CONSERVATIVE)
        return centre_of(f);
    const draw_sample first = sample_at(shape, f, (uint32_t)__builtin_ctz(chosen));
    const screen_point at = sample_point(first.x, first.y, samples_of(shape), first.index);
    return (place){(double)at.x / SUBPIXELS, (double)at.y / SUBPIXELS};
}

/* An offset wraps round at the edges of the pixel, which may be coarse. */
static double wrap_offset(double offset, double size)
{
    return offset - size * floor(offset / size + 0.5);
}

static place place_of(const draw_unit *unit, const draw_request *r, const rf_interpolation_info *mode)
{
    const batch *b = unit->own;
    const fragment *f = &b->fragments[r->position];
    const rf_val *src = r->in->src;
    if (r->in->op == RF_OP_load_input) {
        if (mode->at_sample)
            return sample_place(b->shape, f, f->sample);
        return mode->at_centroid ? centroid_of(b->shape, f) : centre_of(f);
    }
    if (src[1])
        return sample_place(b->shape, f, draw_operand(unit->m, src[1], r->lane));
    if (!src[2] && !src[3])
        return centroid_of(b->shape, f);
    const float dx = rf_bits_float(draw_operand(unit->m, src[2], r->lane));
    const float dy = rf_bits_float(draw_operand(unit->m, src[3], r->lane));
    if (!IR_ATTR(r->in, coarse))
        return (place){centre_of(f).x + dx, centre_of(f).y + dy};
    return (place){centre_of(f).x + wrap_offset(dx, width_of(f->rate)),
                   centre_of(f).y + wrap_offset(dy, height_of(f->rate))};
}

static draw_word real_word(double value)
{
    return word_of(rf_float_bits((float)value));
}

static draw_word position_at(const draw_shape *shape, place at, uint32_t column)
{
    if (column < 2)
        return real_word(column ? at.y : at.x);
    if (column == 2)
        return real_word(shape_depth(shape, (screen_point){llrint(at.x * SUBPIXELS), llrint(at.y * SUBPIXELS)}));
    return real_word(shape_weights_at(shape, at.x, at.y).w);
}

/* By differences from the leading vertex, so that a value that all the vertices have comes through unchanged. */
static draw_word interpolate(const draw_unit *unit, raster_source source, uint32_t column, const double weights[3])
{
    const draw_word lead = draw_read(unit->shader->before, unit->input, 0, source, column);
    double sum = rf_bits_float(lead.bits);
    bool is_set = lead.state == WORD_SET;
    for (uint32_t i = 1; i < unit->input->count; i++) {
        const draw_word other = draw_read(unit->shader->before, unit->input, i, source, column);
        if (other.bits != lead.bits)
            sum += weights[i] * ((double)rf_bits_float(other.bits) - rf_bits_float(lead.bits));
        is_set &= other.state == WORD_SET;
    }
    return (draw_word){real_word(sum).bits, is_set ? WORD_SET : WORD_UNDEFINED};
}

/* The part of a coarse pixel that is scissored away has none (VariableRateShading.md). */
static uint32_t inner_coverage(const draw_shape *shape, const fragment *f)
{
    const uint32_t samples = samples_of(shape);
    uint32_t inner = 0;
    for (uint32_t bit = 0; bit < bits_of(shape, f); bit++) {
        const draw_sample s = sample_at(shape, f, bit);
        const uint32_t of_pixel = f->coverage >> (bit - bit % samples) & ((1u << samples) - 1);
        inner |= (uint32_t)(of_pixel && shape_covers_wholly(shape, s.x, s.y)) << bit;
    }
    return f->rate == RF_RATE_1X1 ? inner & 1 : inner;
}

static uint32_t value(draw_unit *unit, uint32_t position, rf_sysval_id which, uint32_t component)
{
    (void)component;
    const batch *b = unit->own;
    const fragment *f = &b->fragments[position];
    const draw_pipeline *p = unit->p;
    switch (which) {
    case RF_SV_sample_index: return f->sample;
    case RF_SV_sample_count: return samples_of(b->shape);
    case RF_SV_coverage: return f->coverage;
    case RF_SV_inner_coverage: return inner_coverage(b->shape, f);
    default:
        if (p->state->mesh || p->units[RF_STAGE_GEOMETRY])
            return draw_read(p->last->shader, unit->input, 0, p->state->outputs.primitive_id, 0).bits;
        return unit->input->id;
    }
}

static draw_word input(draw_unit *unit, const draw_request *r)
{
    const batch *b = unit->own;
    const rf_element_info *element = r->port.element;
    const raster_source source = unit->shader->links->of[RF_SIGNATURE_INPUT][r->element][r->port.row];
    const rf_interpolation_info *mode = rf_interpolation_describe(element->interpolation);
    if (!mode)
        mode = rf_interpolation_describe(RF_INTERPOLATION_LINEAR);
    switch (element->system_value) {
    case RF_SEMANTIC_POSITION: return position_at(b->shape, place_of(unit, r, mode), r->port.column);
    case RF_SEMANTIC_SAMPLE_INDEX: return word_of(value(unit, r->position, RF_SV_sample_index, 0));
    case RF_SEMANTIC_COVERAGE: return word_of(value(unit, r->position, RF_SV_coverage, 0));
    case RF_SEMANTIC_INNER_COVERAGE: return word_of(value(unit, r->position, RF_SV_inner_coverage, 0));
    case RF_SEMANTIC_SHADING_RATE: return word_of(b->fragments[r->position].rate);
    case RF_SEMANTIC_FRONT_FACE: return source.given ? draw_linked_input(unit, r) : word_of(b->shape->is_front);
    case RF_SEMANTIC_BARYCENTRICS: break;
    default:
        if (!source.given || source.signature == RF_SIGNATURE_PATCH || mode->is_flat || !ir_is_float(element->type) ||
            (r->in->op == RF_OP_load_input && r->in->src[1])) {
            draw_request of_vertex = *r; /* a line or a point repeats its last */
            if (r->vertex < 3)
                of_vertex.vertex = RF_MIN(r->vertex, unit->input->count - 1);
            return draw_linked_input(unit, &of_vertex);
        }
    }
    const place at = place_of(unit, r, mode);
    const shape_weights both = shape_weights_at(b->shape, at.x, at.y);
    const double *weights = mode->no_perspective ? both.linear : both.perspective;
    if (element->system_value == RF_SEMANTIC_BARYCENTRICS)
        return real_word(r->port.column < 3 ? weights[r->port.column] : 0);
    return interpolate(unit, source, r->port.column, weights);
}

/* ---- Ops ---- */

static bool is_in_loop(const interp_frame *frame)
{
    const uint32_t open = frame->code->steps[frame->pc].depth + 1;
    for (uint32_t i = 0; i < open; i++)
        if (frame->code->fn->insts[frame->scopes[i].opener].op == RF_OP_loop)
            return true;
    return false;
}

/* A loop may count on a discard to end it, so lanes leave once no pixel of their quad needs their help. */
static void discard(draw_unit *unit)
{
    machine *m = unit->m;
    FOR_LANES (m, lane)
        ((batch *)unit->own)->fragments[draw_position(m, lane)].is_discarded = true;
    m->wave->helpers |= m->active;
    if (!m->frame->entry)
        return;
    if (!unit->shader->needs_helpers)
        interp_end_lanes(m, m->active);
    else if (is_in_loop(m->frame))
        interp_end_lanes(m, ~quads_of(m->wave->threads & ~m->wave->helpers));
}

static void op(draw_unit *unit, const ir_inst *in)
{
    const machine *m = unit->m;
    if (in->op == RF_OP_demote) {
        discard(unit);
        return;
    }
    FOR_LANES (m, lane) {
        int32_t sixteenths[2];
        rf_sample_position(unit->p->state->desc.samples, draw_operand(m, in->src[0], lane), sixteenths);
        for (uint32_t k = 0; k < 2; k++)
            interp_result(m, k)[lane] = rf_float_bits((float)sixteenths[k] / 16);
    }
}

static void start(draw_unit *unit)
{
    draw_create_outputs(unit, RF_SIGNATURE_OUTPUT, DRAW_GROUP);
}

const draw_kind draw_pixel_kind = {.start = start, .input = input, .value = value, .op = op};

/* ---- Shading ---- */

static bool tests_early(const draw_pipeline *p)
{
    return p->units[RF_STAGE_PIXEL] && p->units[RF_STAGE_PIXEL]->shader->info->early_depth_stencil;
}

/* The samples that the shader's coverage or its alpha lets through (16.9.4, 17.18). */
static uint32_t kept_samples(const draw_shape *shape, const fragment *f, const draw_word *results)
{
    const raster_state *state = shape->job->p->state;
    const draw_sample any = {.shape = shape, .results = results};
    if (results && state->results.coverage.given)
        return merge_result(&any, state->results.coverage, 0);
    if (!results || !state->desc.alpha_to_coverage)
        return UINT32_MAX;
    const float alpha = rf_bits_float(merge_result(&any, state->results.colors[0], 3));
    const float share = alpha > 0 ? fminf(alpha, 1) : 0;
    return for_each_pixel(shape, f, (1u << (uint32_t)(share * (float)samples_of(shape) + 0.5f)) - 1);
}

static void merge_fragment(const draw_shape *shape, const fragment *f, uint32_t position, const draw_word *results)
{
    const uint32_t kept = kept_samples(shape, f, results);
    for (uint32_t bit = 0; bit < bits_of(shape, f); bit++) {
        if (!(f->alive >> bit & 1))
            continue;
        draw_sample sample = sample_at(shape, f, bit);
        sample.position = position;
        sample.results = results;
        interp_sample told = {.depth = NAN};
        rf_sample_fate fate = RF_SAMPLE_PASSED;
        if (f->is_discarded)
            fate = RF_SAMPLE_DISCARDED;
        else if (!(kept >> bit & 1))
            fate = RF_SAMPLE_UNCOVERED;
        else if (!tests_early(shape->job->p))
            fate = merge_depth_stencil(&sample, &told);
        if (fate == RF_SAMPLE_PASSED && results)
            merge_colors(&sample);
        merge_tell(&sample, fate, &told);
    }
}

static void run_shader(draw_unit *unit, batch *b)
{
    const draw_job *job = b->shape->job;
    unit->own = b;
    unit->input = job->primitive;
    unit->helpers = 0;
    for (uint32_t i = 0; i < b->count; i++) {
        const fragment *f = &b->fragments[i];
        unit->threads[i] = (interp_thread){
            .id = {(uint32_t)f->x, (uint32_t)f->y, f->sample},
            .group = {job->primitive->id, job->p->instance, job->layer},
        };
        unit->helpers |= f->alive ? 0 : lane_bit(i);
    }
    draw_clear_outputs(unit, RF_SIGNATURE_OUTPUT, 0, b->count);
    draw_run_group(unit, b->count);
    unit->own = NULL;
}

static void shade(batch *b)
{
    const draw_pipeline *p = b->shape->job->p;
    draw_unit *unit = p->units[RF_STAGE_PIXEL];
    if (unit)
        run_shader(unit, b);
    for (uint32_t i = 0; i < b->count && !p->stopped; i++) {
        const fragment *f = &b->fragments[i];
        const draw_word *results = unit ? draw_record(unit, RF_SIGNATURE_OUTPUT, i) : NULL;
        if (!f->alive)
            continue;
        if (unit && !f->is_discarded)
            draw_check_record(unit, RF_SIGNATURE_OUTPUT, results, i, 0);
        merge_fragment(b->shape, f, i, results);
    }
    b->count = 0;
}

/* ---- Quads ---- */

static bool contains(rf_rect r, int32_t x, int32_t y)
{
    return x >= r.left && x < r.right && y >= r.top && y < r.bottom;
}

static rf_rect whole_target(const draw_pipeline *p)
{
    return (rf_rect){.right = (int32_t)p->draw->width, .bottom = (int32_t)p->draw->height};
}

/* What becomes of a covered sample before the shader. */
static rf_sample_fate first_fate(const draw_sample *s)
{
    if (s->shape->is_culled)
        return RF_SAMPLE_CULLED;
    if (!contains(s->shape->job->scissor, s->x, s->y))
        return RF_SAMPLE_SCISSORED;
    return s->shape->job->p->state->desc.disabled_samples >> s->index & 1 ? RF_SAMPLE_MASKED : RF_SAMPLE_PASSED;
}

static void cover(const draw_shape *shape, fragment *f)
{
    const draw_pipeline *p = shape->job->p;
    for (uint32_t first = 0; first < bits_of(shape, f); first += samples_of(shape)) {
        draw_sample s = sample_at(shape, f, first);
        const uint32_t covered = contains(whole_target(p), s.x, s.y) ? shape_coverage(shape, s.x, s.y) : 0;
        for (; covered >> s.index; s.index++) {
            if (!(covered >> s.index & 1))
                continue;
            interp_sample told = {.depth = NAN};
            rf_sample_fate fate = first_fate(&s);
            if (fate == RF_SAMPLE_PASSED)
                f->coverage |= 1u << (first + s.index);
            if (fate == RF_SAMPLE_PASSED && tests_early(p))
                fate = merge_depth_stencil(&s, &told);
            if (fate == RF_SAMPLE_PASSED)
                f->alive |= 1u << (first + s.index);
            else
                merge_tell(&s, fate, &told);
        }
    }
}

static void add_quad(batch *b, int32_t x, int32_t y, rf_shading_rate rate)
{
    const bool per_sample = b->shape->job->p->state->per_sample;
    fragment quad[4];
    uint32_t alive = 0;
    for (int i = 0; i < 4; i++) {
        quad[i] = (fragment){.x = x + i % 2 * width_of(rate), .y = y + i / 2 * height_of(rate), .rate = rate};
        cover(b->shape, &quad[i]);
        alive |= quad[i].alive;
    }
    for (uint32_t sample = 0; sample < (per_sample ? samples_of(b->shape) : 1); sample++) {
        const uint32_t shaded = per_sample ? 1u << sample : UINT32_MAX;
        for (int i = 0; alive & shaded && i < 4; i++) {
            fragment *f = &b->fragments[b->count++];
            *f = quad[i];
            f->sample = sample;
            f->alive &= shaded;
        }
        if (b->count == DRAW_GROUP)
            shade(b);
    }
}

/* ---- Shading rates ---- */

static rf_shading_rate nearest_rate(uint32_t across, uint32_t down)
{
    across = RF_MIN(across, down ? 2u : 1u);
    down = RF_MIN(down, across ? 2u : 1u);
    return (rf_shading_rate)(across << 2 | down);
}

static uint32_t combine_axis(rf_rate_combiner combiner, uint32_t a, uint32_t b)
{
    switch (combiner) {
    case RF_COMBINE_OVERRIDE: return b;
    case RF_COMBINE_MIN: return RF_MIN(a, b);
    case RF_COMBINE_MAX: return RF_MAX(a, b);
    case RF_COMBINE_SUM: return a + b;
    default: return a;
    }
}

static rf_shading_rate combine(rf_rate_combiner combiner, rf_shading_rate so_far, uint32_t given)
{
    const rf_shading_rate other = nearest_rate(given >> 2 & 3, given & 3);
    return nearest_rate(combine_axis(combiner, so_far >> 2, other >> 2), combine_axis(combiner, so_far & 3, other & 3));
}

static uint32_t image_rate(const rf_resource *image, int32_t x, int32_t y)
{
    const uint32_t column = (uint32_t)x / RF_SHADING_RATE_TILE, row = (uint32_t)y / RF_SHADING_RATE_TILE;
    if (!image || column >= image->desc.width || row >= image->desc.height)
        return RF_RATE_1X1;
    return ((const uint8_t *)(uintptr_t)image->address)[(size_t)row * image->desc.width + column];
}

static rf_shading_rate rate_at(const draw_job *job, int32_t x, int32_t y)
{
    const raster_state *state = job->p->state;
    const rf_draw_desc *desc = &job->p->draw->desc;
    if (state->per_sample || state->desc.samples >= 8 || state->results.depth.given ||
        state->results.stencil_reference.given)
        return RF_RATE_1X1;
    const uint32_t own = draw_read(job->p->last->shader, job->primitive, 0, state->outputs.shading_rate, 0).bits;
    rf_shading_rate rate = combine(desc->rate_combiners[0], desc->shading_rate, own);
    rate = combine(desc->rate_combiners[1], rate, image_rate(desc->shading_rate_image, x, y));
    while ((uint32_t)(width_of(rate) * height_of(rate)) * state->desc.samples > RF_MAX_SAMPLES)
        rate -= width_of(rate) >= height_of(rate) ? RF_RATE_2X1 : RF_RATE_1X2;
    return rate;
}

/* ---- A shape ---- */

static rf_rect overlap(rf_rect a, rf_rect b)
{
    return (rf_rect){RF_MAX(a.left, b.left), RF_MAX(a.top, b.top), RF_MIN(a.right, b.right),
                     RF_MIN(a.bottom, b.bottom)};
}

static void add_tile(batch *b, rf_rect area, int32_t left, int32_t top)
{
    const rf_shading_rate rate = rate_at(b->shape->job, left, top);
    const int32_t width = 2 * width_of(rate), height = 2 * height_of(rate);
    for (int32_t y = top; y < top + TILE; y += height)
        for (int32_t x = left; x < left + TILE; x += width)
            if (x < area.right && x + width > area.left && y < area.bottom && y + height > area.top)
                add_quad(b, x, y, rate);
}

void draw_pixels(const draw_shape *shape)
{
    draw_pipeline *p = shape->job->p;
    const rf_rect area = overlap(shape_bounds(shape), p->tells_samples ? whole_target(p) : shape->job->scissor);
    batch b;
    b.shape = shape;
    b.count = 0;
    for (int32_t y = area.top / TILE * TILE; y < area.bottom; y += TILE)
        for (int32_t x = area.left / TILE * TILE; x < area.right && !p->stopped; x += TILE) {
            add_tile(&b, area, x, y);
            draw_poll(p);
        }
    shade(&b);
}
