/* Functions that the GPU targets cut into pieces give the right results, on the models and on any real GPU. */
#include "support/random/program.h"

#include <stdlib.h>
#include <string.h>

static bool is_gpu(const test_target *t)
{
    const char *name = rf_device_describe(t->device)->name;
    return !strncmp(name, "cuda", 4) || !strncmp(name, "hip", 3);
}

static bool is_cut(const rf_shader *shader)
{
    rf_blob *ptx;
    rf_error error;
    CHECK_OK(rf_compile(shader, RF_DESC(rf_compile_desc, .target = RF_TARGET_PTX), &ptx, &error), error);
    const bool cut = memmem(ptx->data, ptx->size, "piece_", strlen("piece_"));
    rf_blob_destroy(ptx);
    return cut;
}

TEST(random_programs_agree_with_ref)
{
    const char *more = getenv("REFRACT_TEST_TRIALS");
    const unsigned seeds = more ? (unsigned)strtoul(more, NULL, 10) : 2;
    for (unsigned seed = 1; seed <= seeds; seed++) {
        random_program program = random_program_create(seed, RANDOM_EVERYTHING | RANDOM_BALLAST);
        assert_true(seed > 1 || is_cut(program.shader));
        for (const test_target *t = test_devices(); t->device; t++)
            if (is_gpu(t))
                random_program_compare(&program, t);
        rf_shader_destroy(program.shader);
    }
}

/* ---- A huge switch in a loop, whose cases come in no order and leave it in every way ---- */

enum { THREADS = 61, CASES = 96, ROUNDS = 5, SELECTORS = 211, BALLAST = 20 };
enum { GO_ON, NEXT_ROUND, LEAVE_LOOP, RETURN, WAYS };

static uint32_t label_of(uint32_t index)
{
    return index * 37 % SELECTORS;
}

static uint32_t way_of(uint32_t index)
{
    return index % 11 < WAYS ? index % 11 : GO_ON;
}

/* Returns the case, or CASES for the default. */
static uint32_t case_for(uint32_t x)
{
    uint32_t index = 0;
    while (index < CASES && label_of(index) != x % SELECTORS)
        index++;
    return index;
}

/* Each case adds the number of lanes that came to it together. */
static void expect_switch(uint32_t wave_size, uint32_t want[THREADS])
{
    bool gone[THREADS] = {0};
    uint32_t x[THREADS];
    for (uint32_t id = 0; id < THREADS; id++)
        x[id] = id / 2 * 37;
    for (uint32_t round = 0; round < ROUNDS; round++) {
        uint32_t chosen[THREADS];
        for (uint32_t id = 0; id < THREADS; id++)
            chosen[id] = gone[id] ? UINT32_MAX : case_for(x[id]);
        for (uint32_t id = 0; id < THREADS; id++) {
            if (gone[id])
                continue;
            uint32_t together = 0;
            for (uint32_t other = 0; other < THREADS; other++)
                together += other / wave_size == id / wave_size && chosen[other] == chosen[id];
            const uint32_t way = chosen[id] < CASES ? way_of(chosen[id]) : GO_ON;
            if (chosen[id] < CASES)
                x[id] = x[id] * (2 * chosen[id] + 3) + together;
            x[id] += way == GO_ON;
            gone[id] = way == LEAVE_LOOP || way == RETURN;
            want[id] = way == RETURN ? ~x[id] : x[id];
        }
    }
}

static rf_val build_case(rf_builder *b, uint32_t index, rf_val x, rf_val one)
{
    for (uint32_t i = 0; i < BALLAST; i++)
        x = rf_udiv(b, x, one);
    const rf_val lanes = rf_wave_ballot(b, rf_imm(b, RF_BOOL, true), NULL);
    const rf_val low = rf_bit_count(b, lanes), high = rf_bit_count(b, lanes + 1);
    x = rf_imul(b, x, rf_u32(b, 2 * index + 3));
    return rf_iadd(b, x, rf_iadd(b, low, high));
}

static rf_shader *build_switch(void)
{
    rf_builder *b = test_begin_kernel(THREADS, 1, 1);
    const rf_val id = test_thread_id(b), out = test_buffer_handle(b, 0), unit = rf_u32(b, 1);
    const rf_val one = rf_iand(b, rf_ior(b, id, unit), unit), pair = rf_ushr(b, id, unit);
    const rf_val first = rf_imul(b, pair, rf_u32(b, 37));
    const rf_label done = rf_block(b), loop = rf_loop(b, (rf_val[]){first, rf_u32(b, 0)}, 2);
    const rf_val next = rf_iadd(b, loop + 1, unit);
    rf_val x = loop;
    rf_if(b, rf_ult(b, rf_u32(b, ROUNDS), next));
    rf_break(b, done, &x, 1);
    rf_end(b, NULL);
    const rf_label chosen = rf_block(b);
    rf_switch(b, rf_urem(b, x, rf_u32(b, SELECTORS)));
    for (uint32_t index = 0; index < CASES; index++) {
        rf_case(b, (rf_val[]){rf_u32(b, label_of(index))}, 1);
        const rf_val y = build_case(b, index, x, one);
        if (way_of(index) == NEXT_ROUND) {
            rf_continue(b, loop, (rf_val[]){y, next}, 2);
        } else if (way_of(index) == RETURN) {
            test_store(b, out, id, rf_inot(b, y));
            rf_return(b, NULL, 0);
        } else {
            rf_break(b, way_of(index) == LEAVE_LOOP ? done : chosen, &y, 1);
        }
    }
    rf_end(b, NULL);
    rf_break(b, chosen, &x, 1);
    rf_end(b, &x);
    rf_continue(b, loop, (rf_val[]){rf_iadd(b, x, unit), next}, 2);
    rf_end(b, NULL);
    rf_end(b, &x);
    test_store(b, out, id, x);
    return test_end_kernel(b);
}

TEST(lanes_that_take_one_case_of_a_huge_switch_stay_together)
{
    rf_shader *shader = build_switch();
    assert_true(is_cut(shader));
    for (const test_target *t = test_targets(); t->device; t++) {
        if (!is_gpu(t))
            continue;
        uint32_t got[THREADS] = {0}, want[THREADS];
        expect_switch(t->wave_size, want);
        test_run(t, shader, 1, &(test_buffer){got, sizeof got}, 1);
        CHECK_WORDS(t, got, want, THREADS);
    }
    rf_shader_destroy(shader);
}

/* ---- More live values than registers ---- */

enum { VALUES = 450 };

static const rf_type kinds[] = {RF_I32, RF_I64, RF_BOOL, RF_I16};

/* Reverses each thread's words, which it holds in values of several types meanwhile. */
static rf_shader *build_reversal(void)
{
    rf_builder *b = test_begin_kernel(THREADS, 1, 1);
    const rf_val id = test_thread_id(b), words = test_buffer_handle(b, 0);
    rf_val places[VALUES], values[VALUES];
    for (uint32_t i = 0; i < VALUES; i++) {
        const rf_type type = kinds[i % RF_COUNT(kinds)];
        places[i] = rf_iadd(b, id, rf_u32(b, i * THREADS));
        const rf_val word = test_load(b, words, places[i], RF_I32);
        values[i] = type == RF_BOOL ? rf_ilt(b, word, rf_u32(b, 0)) : rf_u2u(b, type, word);
    }
    for (uint32_t i = 0; i < VALUES; i++) {
        const bool is_bool = rf_type_of(b, values[i]) == RF_BOOL;
        test_store(b, words, places[VALUES - 1 - i], is_bool ? values[i] : rf_u2u(b, RF_I32, values[i]));
    }
    return test_end_kernel(b);
}

TEST(values_outlive_the_pieces_that_made_them)
{
    static uint32_t given[VALUES * THREADS], got[VALUES * THREADS], want[VALUES * THREADS];
    uint64_t seed = 1;
    for (uint32_t i = 0; i < VALUES; i++)
        for (uint32_t id = 0; id < THREADS; id++) {
            const rf_type type = kinds[i % RF_COUNT(kinds)];
            const uint32_t word = given[i * THREADS + id] = (uint32_t)test_random(&seed);
            want[(VALUES - 1 - i) * THREADS + id] = type == RF_BOOL  ? word >> 31
                                                    : type == RF_I16 ? word & 0xffff
                                                                     : word;
        }
    rf_shader *shader = build_reversal();
    for (const test_target *t = test_devices(); t->device; t++) {
        if (!is_gpu(t))
            continue;
        memcpy(got, given, sizeof got);
        test_run(t, shader, 1, &(test_buffer){got, sizeof got}, 1);
        CHECK_WORDS(t, got, want, RF_COUNT(want));
    }
    rf_shader_destroy(shader);
}

/* ---- A loop that carries more values than there are registers ---- */

enum { MOST_ROUNDS = 4, STRIDE = 7 };

/* Which of its own parameters a loop passes on as parameter `i`: earlier and later ones, of the same type. */
static uint32_t source_of(uint32_t i)
{
    return (i + 2 * STRIDE * (i % 3)) % VALUES;
}

/* Every tenth also gains the round. The ballast puts the break inside a piece. */
static rf_shader *build_shuffling_loop(void)
{
    rf_builder *b = test_begin_kernel(THREADS, 1, 1);
    const rf_val id = test_thread_id(b), words = test_buffer_handle(b, 0), unit = rf_u32(b, 1);
    const rf_val one = rf_iand(b, rf_ior(b, id, unit), unit), rounds = rf_urem(b, id, rf_u32(b, MOST_ROUNDS));
    rf_val values[VALUES + 1];
    for (uint32_t i = 0; i < VALUES; i++)
        values[i] = rf_u2u(b, i % 2 ? RF_I64 : RF_I32, rf_iadd(b, id, rf_u32(b, i * THREADS)));
    values[VALUES] = rf_u32(b, 0);
    const rf_label done = rf_block(b), loop = rf_loop(b, values, VALUES + 1);
    for (uint32_t i = 0; i < VALUES; i++) {
        values[i] = loop + source_of(i);
        if (i % 10 == 0)
            values[i] = rf_iadd(b, values[i], loop + VALUES);
    }
    rf_val round = loop + VALUES;
    for (uint32_t i = 0; i < 10 * BALLAST; i++) {
        round = rf_udiv(b, round, one);
        if (i != BALLAST)
            continue;
        rf_if(b, rf_ieq(b, round, rounds));
        rf_break(b, done, values, VALUES);
        rf_end(b, NULL);
    }
    values[VALUES] = rf_iadd(b, round, unit);
    rf_continue(b, loop, values, VALUES + 1);
    rf_end(b, NULL);
    rf_end(b, values);
    for (uint32_t i = 0; i < VALUES; i++) {
        const rf_val place = rf_iadd(b, id, rf_u32(b, i * THREADS));
        test_store(b, words, place, rf_u2u(b, RF_I32, values[i]));
    }
    return test_end_kernel(b);
}

TEST(a_loop_passes_on_hundreds_of_values_all_at_once)
{
    static uint32_t got[VALUES * THREADS], want[VALUES * THREADS];
    for (uint32_t id = 0; id < THREADS; id++) {
        uint32_t before[VALUES];
        for (uint32_t round = 0; round <= id % MOST_ROUNDS; round++) {
            for (uint32_t i = 0; i < VALUES; i++)
                before[i] = round ? want[i * THREADS + id] : i * THREADS + id;
            for (uint32_t i = 0; i < VALUES; i++)
                want[i * THREADS + id] = before[source_of(i)] + (i % 10 ? 0 : round);
        }
    }
    rf_shader *shader = build_shuffling_loop();
    assert_true(is_cut(shader));
    for (const test_target *t = test_devices(); t->device; t++) {
        if (!is_gpu(t))
            continue;
        memset(got, 0, sizeof got);
        test_run(t, shader, 1, &(test_buffer){got, sizeof got}, 1);
        CHECK_WORDS(t, got, want, RF_COUNT(want));
    }
    rf_shader_destroy(shader);
}
