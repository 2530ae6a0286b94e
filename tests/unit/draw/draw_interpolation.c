/* Interpolation through the clipper (16.4), on seeded random triangles. */
#include "support/draw.h"

#include <math.h>

static float between(uint64_t *seed, float low, float high)
{
    return low + (high - low) * (float)(test_random(seed) % 4096) / 4096;
}

/* A third of the vertices lie behind the eye, and some far outside the guard band. cpu measures a value from the first
 * vertex's, so it would lose the digits of a small one if that vertex were far. */
static void add_triangle(test_scene *s, uint64_t *seed)
{
    for (int i = 0; i < 3; i++) {
        const float reach = test_random(seed) % 8 || (i == 0 && test_is_on(s, "cpu")) ? 2 : 20000;
        const float w = test_random(seed) % 3 ? between(seed, 0.5f, 3) : between(seed, -2, -0.5f);
        test_vertex v = {.position[3] = w};
        v.position[0] = between(seed, -reach, reach);
        v.position[1] = between(seed, -reach, reach);
        v.position[2] = between(seed, -1, 2) * w;
        RF_PUSH(s->job, &s->vertices, v);
    }
}

/* Snapping moves a corner by a 512th of a pixel, which the tolerance allows several times over. */
static void values_come_through_the_clipper(test_scene *s)
{
    enum { SIDE = 16, DRAWS = 100 };
    uint64_t seed = 1;
    uint32_t covered = 0;
    s->width = s->height = SIDE;
    test_stage(s, "interpolation.vertex");
    test_stage(s, "interpolation.pixel");
    rf_resource *target = test_add_target(s, 0, RF_FORMAT_R32G32B32A32_FLOAT);
    for (int draw = 0; draw < DRAWS; draw++) {
        test_clear(target, 9, 9, 9, 9);
        s->state.no_depth_clip = draw >= DRAWS / 2;
        for (int i = 0; i < 4; i++)
            add_triangle(s, &seed);
        test_draw(s);
        const float *texels = test_texels(s, target);
        for (int i = 0; i < 4 * SIDE * SIDE; i++) {
            const int x = i / 4 % SIDE, y = i / 4 / SIDE;
            const float want = i % 2 ? 1 - (2.0f * y + 1) / SIDE : (2.0f * x + 1) / SIDE - 1;
            covered += texels[i] != 9;
            if (texels[i] != 9 && !(fabsf(texels[i] - want) < 0.004f))
                fail_msg("draw %d: channel %d of (%d, %d) is %g, not %g", draw, i % 4, x, y, texels[i], want);
        }
    }
    assert_true(covered > DRAWS * SIDE * SIDE / 2);
}
DRAW_TEST_ON(values_come_through_the_clipper, ref)
DRAW_TEST_ON(values_come_through_the_clipper, cpu)
