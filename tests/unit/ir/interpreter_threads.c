/* The interpreter's results and the checker's findings are those of one thread, however many run. The dispatches here
 * are long enough for other threads to be started. */
#include "support/compute.h"
#include "support/objects.h"

#include "base/array.h"
#include "interp/interp.h"
#include "ir/builder.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* A group is one wave, so that a model can take an instruction at a time. */
enum { LANES = 4, GROUPS = 16000, THREADS = LANES * GROUPS };

static void close_device(void *device)
{
    rf_device_close(device);
}

static const test_target *ref_with(rf_job *job, uint32_t threads, uint32_t wave_size)
{
    test_target *t = RF_NEW(job, test_target, 1);
    rf_error error;
    *t = (test_target){.wave_size = wave_size, .name = "ref"};
    CHECK_OK(rf_device_open(RF_DESC(rf_device_desc, .name = "ref", .threads = threads), &t->device, &error), error);
    rf_defer(job, close_device, t->device);
    return t;
}

static rf_val group_of(rf_builder *b, rf_val id)
{
    return rf_udiv(b, id, rf_u32(b, LANES));
}

/* Goes round so many times, at least once. */
static void count_to(rf_builder *b, rf_val limit)
{
    const rf_label loop = rf_loop(b, (rf_val[]){rf_u32(b, 0)}, 1);
    const rf_val next = rf_iadd(b, loop, rf_u32(b, 1));
    rf_if(b, rf_ult(b, next, limit));
    rf_continue(b, loop, &next, 1);
    rf_end(b, NULL);
    rf_end(b, NULL);
}

/* ---- Random traffic, against a model in C ---- */

typedef enum verb { STORE, LOAD, ADD, EXCHANGE, TICKET, VERBS } verb;

typedef struct action {
    verb verb;
    uint32_t period; /* only every so many groups do it */
    uint32_t scale, shift, range;
} action;

enum { ACTIONS = 5 };

static action random_action(uint64_t *state)
{
    action a = {.verb = (verb)(test_random(state) % VERBS), .scale = 1, .range = THREADS};
    a.period = (uint32_t[]){1, 1, 700, 5000}[test_random(state) % 4];
    if (a.verb == TICKET)
        a.period = RF_MAX(a.period, 3000u);
    switch (test_random(state) % 4) {
    case 0: break;                            /* its own word */
    case 1: a.shift = THREADS - LANES; break; /* that of the group before */
    case 2: a.scale = 7919; break;
    default: a.range = 61;
    }
    return a;
}

static void build_action(rf_builder *b, const action *a, rf_val words, rf_val id, rf_val sum)
{
    const rf_val zero = rf_u32(b, 0);
    rf_if(b, rf_ieq(b, rf_urem(b, group_of(b, id), rf_u32(b, a->period)), rf_u32(b, a->period / 2)));
    const rf_val index =
        rf_urem(b, rf_iadd(b, rf_imul(b, id, rf_u32(b, a->scale)), rf_u32(b, a->shift)), rf_u32(b, a->range));
    rf_val value = rf_load(b, sum, zero, RF_WITH(.type = RF_I32)), got = zero;
    if (a->verb == STORE) {
        test_store(b, words, index, value);
    } else if (a->verb == LOAD) {
        got = test_load(b, words, index, RF_I32);
    } else {
        const rf_attrs *attrs = RF_WITH(.atomic = a->verb == EXCHANGE ? RF_ATOMIC_EXCHANGE : RF_ATOMIC_ADD);
        const rf_val old = rf_buf_atomic(b, words, RF_NONE, rf_imul(b, index, rf_u32(b, 4)), value, RF_NONE, attrs);
        got = a->verb == TICKET ? old : zero;
    }
    value = rf_iadd(b, rf_imul(b, value, rf_u32(b, 31)), got);
    rf_store(b, sum, zero, &value, 1, NULL);
    rf_end(b, NULL);
}

static rf_shader *build_traffic(const action actions[ACTIONS])
{
    rf_builder *b = test_begin_kernel(LANES, 1, 1);
    const rf_val words = test_buffer_handle(b, 0), sums = test_buffer_handle(b, 1), id = test_thread_id(b);
    const rf_val sum = rf_variable(b, RF_WITH(.index = rf_add_variable(b, RF_DESC(rf_variable_desc, .size = 4))));
    rf_store(b, sum, rf_u32(b, 0), &id, 1, NULL);
    for (int i = 0; i < ACTIONS; i++)
        build_action(b, &actions[i], words, id, sum);
    test_store(b, sums, id, rf_load(b, sum, rf_u32(b, 0), RF_WITH(.type = RF_I32)));
    return test_end_kernel(b);
}

static void model_action(const action *a, uint32_t group, uint32_t *words, uint32_t *sums)
{
    if (group % a->period != a->period / 2)
        return;
    for (uint32_t id = group * LANES; id < (group + 1) * LANES; id++) {
        uint32_t *word = &words[(id * a->scale + a->shift) % a->range];
        const uint32_t got = a->verb == LOAD || a->verb == TICKET ? *word : 0;
        if (a->verb != LOAD)
            *word = sums[id] + (a->verb == ADD || a->verb == TICKET ? *word : 0);
        sums[id] = sums[id] * 31 + got;
    }
}

static uint32_t *counting(rf_job *job)
{
    uint32_t *words = RF_NEW(job, uint32_t, THREADS);
    for (uint32_t i = 0; i < THREADS; i++)
        words[i] = i;
    return words;
}

JOB_TEST(groups_that_race_give_the_results_of_ascending_order)
{
    for (uint64_t seed = 1; seed <= 24; seed++) {
        uint64_t state = seed;
        action actions[ACTIONS];
        for (int i = 0; i < ACTIONS; i++)
            actions[i] = random_action(&state);
        uint32_t *want[2] = {counting(job), counting(job)}, *got[2] = {counting(job), counting(job)};
        for (uint32_t group = 0; group < GROUPS; group++)
            for (int i = 0; i < ACTIONS; i++)
                model_action(&actions[i], group, want[0], want[1]);
        const test_target *t = ref_with(job, 2 + seed % 6, LANES);
        const test_buffer buffers[] = {{got[0], 4 * THREADS}, {got[1], 4 * THREADS}};
        test_run(t, test_own_shader(job, build_traffic(actions)), GROUPS, buffers, 2);
        CHECK_WORDS(t, got[0], want[0], THREADS);
        CHECK_WORDS(t, got[1], want[1], THREADS);
    }
}

/* ---- Groups that depend on earlier ones ---- */

JOB_TEST(a_group_may_wait_for_the_one_before)
{
    rf_builder *b = test_begin_kernel(LANES, 1, 1);
    const rf_val flags = test_buffer_handle(b, 0), group = group_of(b, test_thread_id(b)), one = rf_u32(b, 1);
    const rf_label loop = rf_loop(b, NULL, 0);
    rf_if(b, rf_ieq(b, test_load(b, flags, group, RF_I32), rf_u32(b, 0)));
    rf_continue(b, loop, NULL, 0);
    rf_end(b, NULL);
    rf_end(b, NULL);
    count_to(b, rf_u32(b, 3));
    test_store(b, flags, rf_iadd(b, group, one), rf_iadd(b, test_load(b, flags, group, RF_I32), one));
    uint32_t *got = RF_NEW(job, uint32_t, GROUPS + 1);
    got[0] = 1;
    test_run(ref_with(job, 4, LANES), test_own_shader(job, test_end_kernel(b)), GROUPS,
             &(test_buffer){got, 4 * (GROUPS + 1)}, 1);
    assert_int_equal(got[GROUPS], GROUPS + 1);
}

/* Ahead of its turn, a group would go round four billion times. */
JOB_TEST(a_stale_bound_of_a_loop_does_not_hang)
{
    rf_builder *b = test_begin_kernel(LANES, 1, 1);
    const rf_val bounds = test_buffer_handle(b, 0), group = group_of(b, test_thread_id(b));
    count_to(b, test_load(b, bounds, group, RF_I32));
    test_store(b, bounds, rf_iadd(b, group, rf_u32(b, 1)), rf_u32(b, 4));
    uint32_t *got = memset(RF_NEW(job, uint32_t, GROUPS + 1), 0xff, 4 * (GROUPS + 1));
    got[0] = 4;
    test_run(ref_with(job, 4, LANES), test_own_shader(job, test_end_kernel(b)), GROUPS,
             &(test_buffer){got, 4 * (GROUPS + 1)}, 1);
    assert_int_equal(got[GROUPS], 4);
}

/* Each group adds 1 to the texel that the one before has written, which it reads as an SRV. */
JOB_TEST(a_view_that_only_reads_sees_what_another_has_written)
{
    rf_builder *b = test_begin_kernel(1, 1, 1);
    rf_val handles[2];
    for (int i = 0; i < 2; i++) {
        const uint32_t index = rf_add_binding(
            b, RF_DESC(rf_binding_info, .reg_class = i ? RF_CLASS_UAV : RF_CLASS_SRV, .kind = RF_KIND_2D, .count = 1));
        handles[i] = rf_handle(b, rf_u32(b, 0), RF_WITH(.index = index));
    }
    const rf_val id = test_thread_id(b), next = rf_iadd(b, id, rf_u32(b, 1)), width = rf_u32(b, 256);
    count_to(b, rf_u32(b, 3));
    const rf_tex_args read = {.texture = handles[0], .coord = {rf_urem(b, id, width), rf_udiv(b, id, width)}};
    const rf_val sum = rf_iadd(b, rf_tex_load(b, &read, RF_WITH(.type = RF_I32)), rf_u32(b, 1));
    const rf_tex_args write = {.texture = handles[1],
                               .coord = {rf_urem(b, next, width), rf_udiv(b, next, width)},
                               .value = {sum, sum, sum, sum}};
    rf_tex_store(b, &write, NULL);

    const test_target *t = ref_with(job, 4, LANES);
    rf_resource *texture = test_new_resource(
        job, t->device,
        RF_DESC(rf_resource_desc, .kind = RF_KIND_2D, .format = RF_FORMAT_R32_UINT, .width = 256, .height = 64));
    rf_bindings *bindings = test_new_bindings(job, t->device);
    test_bind(bindings, RF_CLASS_SRV, 0, 0, RF_DESC(rf_view, .resource = texture));
    test_bind(bindings, RF_CLASS_UAV, 0, 0, RF_DESC(rf_view, .resource = texture));
    test_dispatch(t, test_own_shader(job, test_end_kernel(b)), (uint32_t[]){GROUPS, 1, 1}, bindings);
    CHECK_WORDS(t, test_contents(job, texture), counting(job), GROUPS + 1);
}

/* ---- Threads, time-outs and forks ---- */

static rf_builder *busy_kernel(void)
{
    rf_builder *b = test_begin_kernel(LANES, 1, 1);
    count_to(b, rf_u32(b, 10));
    return b;
}

typedef struct census {
    pthread_t caller;
    atomic_uint own, others;
} census;

static void count_poll(rf_job *job, void *context)
{
    (void)job;
    census *c = context;
    atomic_fetch_add(pthread_equal(pthread_self(), c->caller) ? &c->own : &c->others, 1);
}

JOB_TEST(other_threads_do_most_of_a_long_dispatch_and_none_of_a_short_one)
{
    rf_builder *b = busy_kernel();
    rf_end_function(b);
    const interp_program *program = interp_prepare_compute(job, ir_builder_module(b));
    for (uint32_t groups = 500; groups < 100000; groups *= 100) {
        census c = {pthread_self()};
        const interp_stage *stage = interp_compute_stage(job, program, (uint32_t[]){groups, 1, 1});
        interp_run(
            job, program,
            &(interp_launch){.stage = stage, .wave_size = LANES, .poll = count_poll, .context = &c, .threads = 3});
        assert_true(groups == 500 ? c.own && !c.others : c.others > 4 * c.own);
    }
    rf_builder_destroy(b);
}

JOB_TEST(a_time_out_stops_an_endless_group_among_short_ones)
{
    rf_builder *b = busy_kernel();
    const rf_label loop = rf_loop(b, NULL, 0);
    rf_if(b, rf_ieq(b, test_thread_id(b), rf_u32(b, THREADS / 2)));
    rf_continue(b, loop, NULL, 0);
    rf_end(b, NULL);
    rf_end(b, NULL);
    rf_device *device = ref_with(job, 4, LANES)->device;
    rf_pipeline *pipeline = test_new_pipeline(job, device, test_own_shader(job, test_end_kernel(b)));
    const rf_dispatch_desc *desc = RF_DESC(rf_dispatch_desc, .bindings = test_new_bindings(job, device),
                                           .groups = {GROUPS, 1, 1}, .timeout_ms = 200);
    rf_error error;
    CHECK_FAILS(rf_dispatch(pipeline, desc, &error), error, RF_ERR_CANCELLED, "its time-out of 200 ms");
}

JOB_TEST(the_child_of_a_fork_has_threads_of_its_own)
{
    rf_builder *b = busy_kernel();
    const rf_val id = test_thread_id(b);
    test_store(b, test_buffer_handle(b, 0), id, id);
    const rf_shader *shader = test_own_shader(job, test_end_kernel(b));
    const test_target *t = ref_with(job, 3, LANES);
    uint32_t *got = RF_NEW(job, uint32_t, THREADS);
    test_run(t, shader, GROUPS, &(test_buffer){got, 4 * THREADS}, 1);
    const pid_t child = fork();
    if (!child) {
        test_run(t, shader, GROUPS, &(test_buffer){memset(got, 0, 4 * THREADS), 4 * THREADS}, 1);
        _exit(memcmp(got, counting(job), 4 * THREADS) != 0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

/* ---- The checker's other wave sizes ---- */

enum { CHECKED_GROUP = 64, CHECKED_GROUPS = 200, CHECKED = CHECKED_GROUP * CHECKED_GROUPS };

typedef enum flaw {
    READS_PAST_THE_END = 1, /* a note at every wave size */
    STORES_WAVE_SIZE = 2,
    RACES_AT_8 = 4, /* in the last group alone */
    LOOPS_AT_16 = 8,
    FLAWS = 16,
} flaw;

/* Adds 1 to each word, in a way that could notice the wave size. */
static rf_shader *flawed_shader(unsigned flaws)
{
    rf_builder *b = test_begin_kernel(CHECKED_GROUP, 1, 1);
    const rf_val words = test_buffer_handle(b, 0), id = test_thread_id(b);
    const rf_val size = rf_sysval(b, RF_WITH(.sysval = RF_SV_wave_size));
    const rf_val is_last = rf_ule(b, rf_u32(b, CHECKED - CHECKED_GROUP), id);
    count_to(b, rf_u32(b, 10));
    rf_val sum = rf_iadd(b, test_load(b, words, id, RF_I32), rf_umin(b, size, rf_u32(b, 1)));
    if (flaws & READS_PAST_THE_END)
        sum = rf_iadd(b, sum, test_load(b, words, rf_u32(b, CHECKED + 1), RF_I32));
    if (flaws & STORES_WAVE_SIZE)
        sum = rf_select(b, is_last, size, sum);
    test_store(b, words, id, sum);
    if (flaws & RACES_AT_8) {
        rf_if(b, rf_iand(b, is_last, rf_ieq(b, size, rf_u32(b, 8))));
        test_store(b, words, rf_u32(b, CHECKED), rf_isub(b, rf_u32(b, CHECKED - 1), id));
        rf_end(b, NULL);
    }
    if (flaws & LOOPS_AT_16)
        count_to(b, rf_select(b, rf_ieq(b, size, rf_u32(b, 16)), rf_u32(b, UINT32_MAX), rf_u32(b, 1)));
    return test_end_kernel(b);
}

/* Of two dispatches. `kinds` gets a bit for each that is found. */
static const char *findings_with(rf_job *job, uint32_t threads, const rf_shader *shader, uint32_t *kinds)
{
    const test_target *t = ref_with(job, threads, 32);
    rf_checker *checker;
    rf_error error;
    CHECK_OK(rf_checker_create(t->device, RF_DESC(rf_checker_desc, .max_steps = 10000), &checker, &error), error);
    uint32_t *words = counting(job);
    for (int i = 0; i < 2; i++)
        test_run(t, shader, CHECKED_GROUPS, &(test_buffer){words, 4 * (CHECKED + 1)}, 1);
    CHECK_WORDS(t, words, counting(job) + 2, CHECKED - CHECKED_GROUP);
    rf_text text = {0};
    rf_appendf(job, &text, "findings:\n");
    const rf_finding *f;
    for (uint32_t i = 0; (f = rf_checker_finding(checker, i)); i++) {
        *kinds |= 1u << f->kind;
        rf_appendf(job, &text, "%s, in thread %u at %u, %llu times\n", f->message, f->side->thread[0], f->wave_size,
                   (unsigned long long)f->count);
    }
    rf_checker_destroy(checker);
    return text.at;
}

/* The first `culprits` threads read past the end, and the first five store the wave size. */
static rf_shader *counted_shader(uint32_t culprits)
{
    rf_builder *b = test_begin_kernel(CHECKED_GROUP, 1, 1);
    const rf_val words = test_buffer_handle(b, 0), id = test_thread_id(b);
    const rf_val size = rf_sysval(b, RF_WITH(.sysval = RF_SV_wave_size));
    count_to(b, rf_u32(b, 10));
    const rf_val index = rf_select(b, rf_ult(b, id, rf_u32(b, culprits)), rf_u32(b, CHECKED), id);
    const rf_val zero = rf_f2u(b, RF_I32, rf_relax(b, test_load(b, test_buffer_handle(b, 1), index, RF_F32)));
    test_store(b, words, id, rf_select(b, rf_ult(b, id, rf_u32(b, 5)), size, zero));
    return test_end_kernel(b);
}

static void check_counts(rf_job *job, uint32_t threads, uint32_t culprits, bool sweeps)
{
    enum { DISPATCHES = 3 };
    const test_target *t = ref_with(job, threads, 32);
    const rf_shader *shader = test_own_shader(job, counted_shader(culprits));
    rf_checker *checker;
    rf_error error;
    const rf_checker_desc *desc = RF_DESC(rf_checker_desc, .one_wave_size = !sweeps, .one_precision = !sweeps);
    CHECK_OK(rf_checker_create(t->device, desc, &checker, &error), error);
    const test_buffer buffers[] = {{counting(job), 4 * CHECKED}, {RF_NEW(job, float, CHECKED), 4 * CHECKED}};
    for (int i = 0; i < DISPATCHES; i++)
        test_run(t, shader, CHECKED_GROUPS, buffers, 2);
    uint64_t counts[RF_FINDING_KIND_COUNT] = {0};
    const rf_finding *f;
    for (uint32_t i = 0; (f = rf_checker_finding(checker, i)); i++)
        counts[f->kind] += f->count;
    rf_checker_destroy(checker);
    assert_int_equal(counts[RF_FINDING_OUT_OF_BOUNDS], DISPATCHES * culprits);
    assert_int_equal(counts[RF_FINDING_WAVE_SIZE], sweeps ? DISPATCHES * 5 : 0);
}

JOB_TEST(a_thread_counts_once_in_each_dispatch_however_often_that_is_run_again)
{
    for (uint32_t culprits = 1; culprits <= 100; culprits *= 100) {
        check_counts(job, 1, culprits, false);
        check_counts(job, 1, culprits, true);
        check_counts(job, 3, culprits, true);
    }
}

JOB_TEST(findings_do_not_depend_on_the_threads)
{
    static const rf_finding_kind kind_of_flaw[] = {RF_FINDING_OUT_OF_BOUNDS, RF_FINDING_WAVE_SIZE, RF_FINDING_DATA_RACE,
                                                   RF_FINDING_ENDLESS_LOOP};
    static const unsigned cases[] = {0,           READS_PAST_THE_END, STORES_WAVE_SIZE, RACES_AT_8 | STORES_WAVE_SIZE,
                                     LOOPS_AT_16, FLAWS - 1};
    for (size_t i = 0; i < RF_COUNT(cases); i++) {
        const rf_shader *shader = test_own_shader(job, flawed_shader(cases[i]));
        uint32_t want = 0, got = 0;
        for (unsigned k = 0; k < RF_COUNT(kind_of_flaw); k++)
            want |= (cases[i] >> k & 1) << kind_of_flaw[k];
        const char *alone = findings_with(job, 1, shader, &(uint32_t){0});
        assert_string_equal(findings_with(job, 3, shader, &got), alone);
        assert_int_equal(got, want);
    }
}
