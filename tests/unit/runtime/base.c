/* Jobs, containers and half precision. */
#include "support/test.h"

#include "base/array.h"
#include "base/map.h"
#include "base/number.h"
#include "base/spares.h"

#include <math.h>
#include <stdlib.h>

static void count_release(void *counter)
{
    ++*(int *)counter;
}

static void defer_then_fail(rf_job *job, void *counter)
{
    rf_defer(job, count_release, counter);
    rf_fail(job, RF_ERR_MALFORMED, "bad name '%s'", "a\nb");
}

TEST(failure_releases_and_gives_one_line)
{
    int released = 0;
    rf_error error;
    CHECK_FAILS(rf_run_job("x.dxil", &error, defer_then_fail, &released), error, RF_ERR_MALFORMED,
                "x.dxil: bad name 'a?b'");
    assert_int_equal(released, 1);
}

JOB_TEST(map_and_array_keep_items_as_they_grow)
{
    rf_map map = {0};
    rf_words words = {0};
    for (uint32_t i = 0; i < 10000; i++)
        *rf_map_slot(job, &map, (uint64_t)i << 40) = RF_PUSH(job, &words, i * 3) + 1;
    for (uint32_t i = 0; i < 10000; i++)
        assert_int_equal(words.at[rf_map_get(&map, (uint64_t)i << 40) - 1], i * 3);
    assert_int_equal(rf_map_get(&map, 7), 0);
}

TEST(halves_round_trip_and_ties_go_to_even)
{
    for (uint16_t half = 0; half < 0x7bff; half++) {
        double low = rf_half_to_float(half), tie = (low + rf_half_to_float(half + 1)) / 2;
        assert_int_equal(rf_double_to_half(-low, false), half | 0x8000);
        assert_int_equal(rf_double_to_half(tie, false), half + (half & 1));
        assert_int_equal(rf_double_to_half(nextafter(tie, INFINITY), false), half + 1);
        assert_int_equal(rf_double_to_half(nextafter(tie, INFINITY), true), half);
    }
    assert_int_equal(rf_double_to_half(65520, false), 0x7c00);
    assert_int_equal(rf_double_to_half(100000, true), 0x7bff);
}

static void free_all_spares(void)
{
    for (size_t size = SMALLEST_SPARE; size <= LARGEST_SPARE; size *= 2)
        for (void *block; (block = spares_take(size));)
            free(block);
}

TEST(spares_come_back_once_and_within_their_bound)
{
    free_all_spares();
    void *block = malloc(SMALLEST_SPARE + 8);
    assert_false(spares_keep(block, SMALLEST_SPARE + 8));
    assert_true(spares_keep(block, SMALLEST_SPARE));
    assert_null(spares_take((size_t)2 * SMALLEST_SPARE));
    assert_ptr_equal(spares_take(SMALLEST_SPARE), block);
    assert_null(spares_take(SMALLEST_SPARE));
    free(block);

    size_t kept = 0;
    while (spares_keep(block = malloc(LARGEST_SPARE), LARGEST_SPARE))
        kept += LARGEST_SPARE;
    free(block);
    assert_int_equal(kept, 16 << 20);
    free_all_spares();
}
