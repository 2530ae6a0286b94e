/* The tessellator, against values worked out from section 11.7 and the properties that it promises. */
#include "tessellator/tessellator.h"

#include "support/test.h"

#include <math.h>
#include <stdlib.h>

static tess_pattern pattern;

static void run(rf_domain domain, rf_partitioning partitioning, rf_tessellator_output output, tess_factors factors)
{
    rf_entry_info hull = {.domain = domain, .partitioning = partitioning, .output_primitive = output};
    tessellate(&hull, &factors, &pattern);
}

static int64_t fixed(float x)
{
    return (int64_t)(x * 65536);
}

static void check_line(rf_partitioning partitioning, float factor, const uint32_t *want, uint32_t count)
{
    run(RF_DOMAIN_ISOLINE, partitioning, RF_TESSELLATOR_LINES, (tess_factors){{1, factor}});
    assert_int_equal(pattern.n_points, count);
    assert_int_equal(pattern.n_primitives, count - 1);
    for (uint32_t i = 0; i < count; i++)
        assert_int_equal(fixed(pattern.u[i]), want[i]);
}

#define CHECK_LINE(partitioning, factor, ...) \
    check_line(RF_PARTITIONING_##partitioning, factor, (uint32_t[]){__VA_ARGS__}, RF_COUNT(((uint32_t[]){__VA_ARGS__})))

TEST(a_step_is_rounded_and_mirrored)
{
    CHECK_LINE(INTEGER, 2.01f, 0, 0x5555, 0xaaab, 0x10000);
    CHECK_LINE(POW2, 3, 0, 0x5555, 0xaaab, 0x10000);
    CHECK_LINE(INTEGER, 6, 0, 0x2aab, 0x5556, 0x8000, 0xaaaa, 0xd555, 0x10000);
    CHECK_LINE(FRACTIONAL_EVEN, 0.1f, 0, 0x8000, 0x10000);
    CHECK_LINE(FRACTIONAL_ODD, 0.1f, 0, 0x10000);
}

/* Halfway between two uniform divisions, each point is halfway between where it is in them. */
TEST(a_fraction_blends_two_divisions)
{
    CHECK_LINE(FRACTIONAL_ODD, 2, 0, 0x2aab, 0xd555, 0x10000);
    CHECK_LINE(FRACTIONAL_EVEN, 3, 0, 0x6000, 0x8000, 0xa000, 0x10000);
    /* From quarters to sixths it is the point at 1/4 that splits, and not the middle. */
    CHECK_LINE(FRACTIONAL_EVEN, 5, 0, 0x3556, 0x4aab, 0x8000, 0xb555, 0xcaaa, 0x10000);
}

TEST(only_an_edge_culls)
{
    const float bad[] = {0, -0.0f, -3, NAN};
    for (uint32_t i = 0; i < 4; i++) {
        tess_factors factors = {{2, 2, 2, 2}, {bad[i], bad[i]}};
        run(RF_DOMAIN_QUAD, RF_PARTITIONING_INTEGER, RF_TESSELLATOR_TRIANGLES_CW, factors);
        assert_int_equal(pattern.n_primitives, 8);
        factors.edge[i] = bad[i];
        run(RF_DOMAIN_QUAD, RF_PARTITIONING_INTEGER, RF_TESSELLATOR_TRIANGLES_CW, factors);
        assert_int_equal(pattern.n_points + pattern.n_primitives, 0);
        run(RF_DOMAIN_TRIANGLE, RF_PARTITIONING_INTEGER, RF_TESSELLATOR_TRIANGLES_CW, factors);
        assert_int_equal(pattern.n_primitives, i == 3 ? 6 : 0);
    }
}

TEST(factors_are_clamped)
{
    tess_factors huge = {{INFINITY, 1e9f, 65, 64}, {100, INFINITY}};
    run(RF_DOMAIN_QUAD, RF_PARTITIONING_FRACTIONAL_EVEN, RF_TESSELLATOR_TRIANGLES_CW, huge);
    assert_int_equal(pattern.n_primitives, 2 * 64 * 64);
    run(RF_DOMAIN_QUAD, RF_PARTITIONING_FRACTIONAL_ODD, RF_TESSELLATOR_POINTS, huge);
    assert_int_equal(pattern.n_primitives, 64 * 64);
    run(RF_DOMAIN_ISOLINE, RF_PARTITIONING_FRACTIONAL_ODD, RF_TESSELLATOR_LINES, huge);
    assert_int_equal(pattern.n_primitives, 64 * 63);
    assert_int_equal(fixed(pattern.v[pattern.n_points - 1]), 63 * 1024);

    rf_entry_info hull = {.domain = RF_DOMAIN_QUAD,
                          .partitioning = RF_PARTITIONING_INTEGER,
                          .output_primitive = RF_TESSELLATOR_TRIANGLES_CW,
                          .max_tess_factor = 5};
    tessellate(&hull, &huge, &pattern);
    assert_int_equal(pattern.n_primitives, 2 * 5 * 5);
}

/* Of a quad that is divided evenly, each diagonal lies on a line towards the nearest corner. */
TEST(diagonals_point_at_the_corners)
{
    run(RF_DOMAIN_QUAD, RF_PARTITIONING_INTEGER, RF_TESSELLATOR_TRIANGLES_CW, (tess_factors){{8, 8, 8, 8}, {8, 8}});
    uint32_t diagonals = 0;
    for (uint32_t i = 0; i < 3 * pattern.n_primitives; i++) {
        uint16_t from = pattern.indices[i], to = pattern.indices[i % 3 == 2 ? i - 2 : i + 1];
        float slope = (pattern.u[to] - pattern.u[from]) * (pattern.v[to] - pattern.v[from]);
        float quarter = (pattern.u[to] + pattern.u[from] - 1) * (pattern.v[to] + pattern.v[from] - 1);
        assert_true(slope * quarter >= 0);
        diagonals += slope != 0;
    }
    assert_int_equal(diagonals, 128);
}

static float random_factor(uint64_t *seed, float most)
{
    float factor = (float)(1 + test_random(seed) % 100000) / 100000 * most;
    return test_random(seed) % 4 ? factor : ceilf(factor);
}

static int compare_words(const void *x, const void *y)
{
    uint32_t a = *(const uint32_t *)x, b = *(const uint32_t *)y;
    return (a > b) - (a < b);
}

/* Which edge of the domain both points lie on, in the order of the factors. */
static int edge_under(uint16_t a, uint16_t b, bool quad)
{
    const float *u = pattern.u, *v = pattern.v;
    if (u[a] + u[b] == 0)
        return 0;
    if (v[a] + v[b] == 0)
        return 1;
    if (quad ? u[a] + u[b] == 2 : u[a] + v[a] + u[b] + v[b] == 2)
        return 2;
    return quad && v[a] + v[b] == 2 ? 3 : -1;
}

/* Triangles of one winding fill the domain, and each side is shared by two unless it lies on the domain's edge.
 * There the points are those of a line with that edge's factor, whatever the other factors are. */
TEST(random_patches_are_watertight)
{
    static uint32_t sides[3 * TESS_MAX_PRIMITIVES];
    uint64_t seed = 15;
    for (uint32_t trial = 0; trial < 1500; trial++) {
        bool quad = trial % 2, clockwise = trial / 2 % 2;
        rf_partitioning partitioning = (rf_partitioning)(1 + trial / 4 % 4);
        float most = trial % 17 ? (float)(1 + trial % 13) : 66;
        tess_factors factors;
        for (uint32_t i = 0; i < 6; i++)
            *(i < 4 ? &factors.edge[i] : &factors.inside[i - 4]) = random_factor(&seed, most);
        run(quad ? RF_DOMAIN_QUAD : RF_DOMAIN_TRIANGLE, partitioning,
            clockwise ? RF_TESSELLATOR_TRIANGLES_CW : RF_TESSELLATOR_TRIANGLES_CCW, factors);

        uint32_t count = 3 * pattern.n_primitives;
        int64_t area = 0;
        for (uint32_t i = 0; i < count; i++) {
            uint16_t a = pattern.indices[i], b = pattern.indices[i % 3 == 2 ? i - 2 : i + 1];
            assert_in_range(a, 0, pattern.n_points - 1);
            area += fixed(pattern.u[a]) * fixed(pattern.v[b]) - fixed(pattern.u[b]) * fixed(pattern.v[a]);
            sides[i] = (uint32_t)a << 16 | b;
        }
        assert_true(area == (clockwise ? 1 : -1) * ((int64_t)(quad + 1) << 32));

        uint32_t on_edge[4][TESS_MAX_FACTOR], edge_count[4] = {0};
        qsort(sides, count, sizeof *sides, compare_words);
        for (uint32_t i = 0; i < count; i++) {
            assert_true(!i || sides[i] != sides[i - 1]);
            uint32_t reversed = sides[i] << 16 | sides[i] >> 16;
            if (bsearch(&reversed, sides, count, sizeof *sides, compare_words))
                continue;
            uint16_t a = (uint16_t)sides[i], b = (uint16_t)reversed;
            int edge = edge_under(a, b, quad);
            assert_in_range(edge, 0, 3);
            const float *along = edge % 2 ? pattern.u : pattern.v;
            on_edge[edge][edge_count[edge]++] = (uint32_t)fixed(fminf(along[a], along[b]));
        }
        assert_int_equal(2 * pattern.n_points - pattern.n_primitives - 2,
                         edge_count[0] + edge_count[1] + edge_count[2] + edge_count[3]);
        for (uint32_t edge = 0; edge < 3u + quad; edge++) {
            run(RF_DOMAIN_ISOLINE, partitioning, RF_TESSELLATOR_LINES, (tess_factors){{1, factors.edge[edge]}});
            assert_int_equal(pattern.n_primitives, edge_count[edge]);
            qsort(on_edge[edge], edge_count[edge], sizeof(uint32_t), compare_words);
            for (uint32_t i = 0; i < edge_count[edge]; i++) {
                assert_int_equal(on_edge[edge][i], fixed(pattern.u[i]));
                assert_true(pattern.u[i] == 1 - pattern.u[edge_count[edge] - i]);
            }
        }
    }
}
