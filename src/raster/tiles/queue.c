/* The queue of quads, in draw order. The early tests run on its newest part, and what survives them closes up, so that
 * the shader gets full waves. Where the shader is opaque, quads wait: one that later ones cover is never shaded. */
#include "raster/tiles/tile.h"

static bool has_live_samples(int4 coverage)
{
    return int4_signs((coverage & PIXEL_LIVE_BITS) == 0) != 15;
}

/* Runs a kernel on the quads from `first` up to `end`. Those after them are lost, unless these fill their waves. */
static void run_kernel(tile *t, const stage_kernel *kernel, uint32_t width, uint32_t first, uint32_t end)
{
    const uint32_t in_wave = width / 4, waves = (end - first + in_wave - 1) / in_wave;
    for (uint32_t i = end; i < first + waves * in_wave; i++) {
        t->quads[i] = t->quads[end - 1];
        t->coverage[i] = int4_of(0);
    }
    t->call.quads = t->quads + first;
    t->call.coverage = (uint32_t *)(void *)(t->coverage + first);
    tiler_run_kernel(t->worker, kernel, &t->call, waves);
}

static void test_early(tile *t)
{
    cells_prefetch(t, (t->untested | t->filled) & ~t->touched);
    t->touched |= t->untested | t->filled;
    if (t->draw->early_tests.code && t->count > t->tested) {
        cells_load_depth(t, t->touched);
        run_kernel(t, &t->draw->early_tests, t->draw->early_width, t->tested, t->count);
        size_t kept = t->tested;
        for (size_t i = t->tested, end = t->plan->shades ? t->count : i; i < end; i++) {
            const int4 coverage = t->coverage[i];
            t->quads[kept] = t->quads[i];
            t->coverage[kept] = coverage;
            kept += has_live_samples(coverage);
        }
        t->count = (uint32_t)kept;
    }
    t->tested = t->count;
    if (t->plan->writes_depth)
        t->occlusion.measured &= ~t->untested;
    t->untested = t->filled = 0;
}

static void drop_front(tile *t, uint32_t count)
{
    t->count = t->tested = t->count - count;
    memmove(t->quads, t->quads + count, t->count * sizeof *t->quads);
    memmove(t->coverage, t->coverage + count, t->count * sizeof *t->coverage);
}

/* Takes from each quad the samples that a later one has. What survives gathers at the end. */
static void drop_hidden(tile *t)
{
    size_t first = t->count;
    for (size_t i = t->count; i-- > 0;) {
        int4 *later = &t->hidden[t->quads[i].place];
        const int4 coverage = t->coverage[i] & ~*later;
        if (!has_live_samples(coverage))
            continue;
        *later |= coverage & PIXEL_LIVE_BITS;
        t->quads[--first] = t->quads[i];
        t->coverage[first] = coverage;
    }
    for (size_t i = first; i < t->count; i++)
        t->hidden[t->quads[i].place] = int4_of(0);
    if (first)
        drop_front(t, (uint32_t)first);
}

static bool holds_quads(const tile *t)
{
    return t->plan->is_opaque && !t->is_coarse;
}

static void shade(tile *t, uint32_t count)
{
    if (count && t->plan->shades) {
        cells_load_colors(t, t->touched);
        if (t->plan->tests == PIXEL_TESTS_LATE)
            cells_load_depth(t, t->touched);
        run_kernel(t, &t->draw->shader, t->draw->shader_width, 0, count);
    }
    drop_front(t, count);
}

void queue_drain(tile *t)
{
    test_early(t);
    if (holds_quads(t)) {
        if (t->count < QUEUE_HELD)
            return;
        drop_hidden(t);
        if (t->count < QUEUE_HELD / 2)
            return;
    }
    shade(t, t->count - t->count % (t->draw->shader_width / 4));
}

void queue_finish(tile *t)
{
    test_early(t);
    if (holds_quads(t) && t->count && t->quads[0].primitive != t->quads[t->count - 1].primitive)
        drop_hidden(t);
    shade(t, t->count);
    t->touched = 0;
}
