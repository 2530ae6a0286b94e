/* Heaps that change between runs, and root arguments, on every device. */
#include "support/compute.h"
#include "support/objects.h"

#include "runtime/bindings.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 5 };

static rf_error error;

#define WORDS(...) ((uint32_t[THREADS]){__VA_ARGS__})
#define OK(call) CHECK_OK(call, error)
#define REFUSED(call, text) CHECK_FAILS(call, error, RF_ERR_ARGUMENT, text)

static const rf_shader *parse(rf_job *job, const char *text)
{
    return test_own_shader(job, test_parse_shader(rf_sprintf(job, "refract-ir 1\n%s\n", text)));
}

/* Each thread finds %i in its word of u0, and replaces it by the %x that the body makes. */
static const rf_shader *kernel(rf_job *job, const char *declarations, const char *body)
{
    return parse(job, rf_sprintf(job,
                                 "binding @Out class=uav kind=structured_buffer stride=4\n%s\n"
                                 "entry @main stage=compute group_size=%d\nfunction @main() {\n"
                                 "%%id = sysval thread_id\n%%out = handle @Out, 0\n%%i:i32 = buf_load %%out, %%id, 0\n"
                                 "%s\nbuf_store %%out, %%id, 0, %%x\n}",
                                 declarations, THREADS, body));
}

#define ARRAY(count) "binding @In class=srv kind=structured_buffer stride=4 reg=10 count=" count
#define HEAP "binding @In class=srv kind=structured_buffer stride=4 in_heap"
#define LOAD_AT_I "%in = handle @In, %i access=nonuniform\n%x:i32 = buf_load %in, 0, 0"

typedef struct rig {
    rf_job *job;
    const test_target *target;
    rf_pipeline *pipeline;
    rf_bindings *bindings;
    rf_resource *out; /* u0 */
} rig;

static rig new_rig(rf_job *job, const test_target *t, const rf_shader *shader, const rf_heap *views)
{
    rig r = {job, t, shader ? test_new_pipeline(job, t->device, shader) : NULL, test_new_bindings(job, t->device)};
    r.out = test_new_buffer(job, t->device, NULL, THREADS * sizeof(uint32_t));
    test_bind(r.bindings, RF_CLASS_UAV, 0, 0, RF_DESC(rf_view, r.out));
    OK(rf_bind_heaps(r.bindings, views, NULL, &error));
    return r;
}

static rf_status run(const rig *r, const uint32_t indices[THREADS])
{
    OK(rf_resource_write(r->out, 0, indices, THREADS * sizeof *indices, &error));
    return rf_dispatch(r->pipeline, RF_DESC(rf_dispatch_desc, r->bindings, {1, 1, 1}), &error);
}

#define GIVES(r, indices, want)                                                     \
    do {                                                                            \
        OK(run(r, indices));                                                        \
        CHECK_WORDS((r)->target, test_contents((r)->job, (r)->out), want, THREADS); \
    } while (0)

/* Word n is 1000 + n. */
static rf_resource *counting_buffer(rf_job *job, rf_device *device)
{
    uint32_t words[1024];
    for (uint32_t i = 0; i < RF_COUNT(words); i++)
        words[i] = 1000 + i;
    return test_new_buffer(job, device, words, sizeof words);
}

/* The caller destroys it. */
static rf_resource *one_word(rf_device *device, uint32_t word)
{
    rf_resource *buffer;
    OK(rf_resource_create(device, RF_DESC(rf_resource_desc, .size = sizeof word, .data = &word), &buffer, &error));
    return buffer;
}

static void write_word(rf_heap *heap, uint32_t slot, rf_resource *buffer, uint32_t word)
{
    OK(rf_heap_write(heap, slot, RF_CLASS_SRV, RF_DESC(rf_view, buffer, .offset = word * sizeof word), &error));
}

/* Slot n shows 1000 + n. */
static rf_heap *counting_heap(rf_job *job, rf_device *device, uint32_t slots)
{
    rf_resource *buffer = counting_buffer(job, device);
    rf_heap *heap = test_new_heap(job, device, false);
    for (uint32_t slot = 0; slot < slots; slot++)
        write_word(heap, slot, buffer, slot);
    return heap;
}

static const rf_root_range unbounded_range = {RF_CLASS_SRV, .reg = 10, .count = RF_UNBOUNDED};
static const rf_root_signature unbounded_table = {
    .parameter_count = 1,
    .parameters = &(const rf_root_parameter){RF_ROOT_TABLE, .count = 1, .ranges = &unbounded_range}};

/* ---- A heap follows its writes ---- */

enum { MODEL_SLOTS = 240, UNWRITTEN = 1, MISFIT = 2 };

/* What a shader reads in each slot, or one of the two reasons why it may not. */
typedef struct model {
    rf_heap *heap;
    rf_resource *buffer;
    uint32_t values[MODEL_SLOTS];
    uint32_t recent[THREADS];
    uint64_t seed;
} model;

static uint32_t pick(model *m, uint32_t count)
{
    return (uint32_t)(test_random(&m->seed) % count);
}

static void write_at_random(model *m, uint32_t slot)
{
    const uint32_t word = pick(m, 1024);
    const uint32_t choice = pick(m, 12);
    if (choice == 0)
        OK(rf_heap_write(m->heap, slot, RF_CLASS_SRV, NULL, &error));
    else if (choice == 1)
        OK(rf_heap_write(m->heap, slot, RF_CLASS_SRV, RF_DESC(rf_view, m->buffer, .stride = 8), &error));
    else
        write_word(m->heap, slot, m->buffer, word);
    m->values[slot] = choice == 0 ? 0 : choice == 1 ? MISFIT : 1000 + word;
    m->recent[pick(m, THREADS)] = slot;
}

/* The rig sees the heap from the slot `start` on. Of several slots that do not suit, the least is named. */
static void check_model(const model *m, const rig *r, uint32_t start)
{
    uint32_t indices[THREADS], want[THREADS], misused = UINT32_MAX;
    for (uint32_t i = 0; i < THREADS; i++) {
        indices[i] = RF_MAX(m->recent[i], start) - start;
        want[i] = m->values[start + indices[i]];
        if (want[i] == UNWRITTEN || want[i] == MISFIT)
            misused = RF_MIN(misused, indices[i]);
    }
    if (misused == UINT32_MAX) {
        GIVES(r, indices, want);
        return;
    }
    REFUSED(run(r, indices), rf_sprintf(r->job, "[%u]", misused));
    assert_non_null(strstr(error.message, m->values[start + misused] == MISFIT ? "stride of 8" : "nothing bound"));
}

JOB_TEST(bindings_that_share_a_heap_see_each_write)
{
    const rf_shader *direct = kernel(job, HEAP, LOAD_AT_I), *tabled = kernel(job, ARRAY("unbounded"), LOAD_AT_I);
    for (const test_target *t = test_devices(); t->device; t++) {
        model m = {test_new_heap(job, t->device, false), counting_buffer(job, t->device), .seed = 14};
        const rig first = new_rig(job, t, direct, m.heap), second = new_rig(job, t, tabled, m.heap);
        OK(rf_bind_root_signature(second.bindings, &unbounded_table, &error));
        for (uint32_t slot = 0; slot < MODEL_SLOTS; slot++) {
            m.values[slot] = UNWRITTEN;
            if (slot < MODEL_SLOTS / 2 + 20 && slot % 50 != 49)
                write_at_random(&m, slot);
        }
        for (uint32_t round = 0; round < 90; round++) {
            const uint32_t slot = pick(&m, MODEL_SLOTS / 2 + 25 + round);
            for (uint32_t i = pick(&m, 4); i > 0; i--)
                write_at_random(&m, round % 2 ? slot + 3 - i : pick(&m, slot + 1));
            m.recent[0] = pick(&m, MODEL_SLOTS / 2 + 25);
            check_model(&m, &first, 0);
            const uint32_t start = round / 30 * 37;
            OK(rf_bind_root_table(second.bindings, 0, start, &error));
            if (round % 3)
                check_model(&m, &second, start);
        }
    }
}

JOB_TEST(a_pipeline_follows_the_heap_that_the_bindings_have_now)
{
    const rf_shader *shader = kernel(job, HEAP, LOAD_AT_I);
    for (const test_target *t = test_devices(); t->device; t++) {
        rf_heap *one = counting_heap(job, t->device, 40), *other = counting_heap(job, t->device, 40);
        const rig r = new_rig(job, t, shader, NULL);
        OK(rf_bind_constants(r.bindings, RF_HEAP, 0, WORDS(6), 4, &error));
        rf_resource *brief = one_word(t->device, 7);
        write_word(other, 1, brief, 0);
        OK(rf_bind_heaps(r.bindings, one, NULL, &error));
        GIVES(&r, WORDS(1, 39), WORDS(1001, 1039, 1000, 1000, 1000));
        OK(rf_bind_heaps(r.bindings, other, NULL, &error));
        GIVES(&r, WORDS(1, 39), WORDS(7, 1039, 1000, 1000, 1000));
        rf_resource_destroy(brief);
        write_word(other, 1, counting_buffer(job, t->device), 8);
        GIVES(&r, WORDS(1, 39), WORDS(1008, 1039, 1000, 1000, 1000));
        OK(rf_bind_heaps(r.bindings, NULL, NULL, &error));
        REFUSED(run(&r, WORDS(0)), "is a constant_buffer");
    }
}

JOB_TEST(destroying_a_resource_empties_the_slots_that_name_it)
{
    const rf_shader *shader = kernel(job, HEAP, LOAD_AT_I);
    for (const test_target *t = test_devices(); t->device; t++) {
        rf_heap *heap = counting_heap(job, t->device, 40);
        rf_resource *lasting = counting_buffer(job, t->device);
        const rig shared = new_rig(job, t, shader, heap), own = new_rig(job, t, shader, NULL);
        test_bind(own.bindings, RF_CLASS_SRV, RF_HEAP, 0, RF_DESC(rf_view, lasting));
        /* In even rounds it goes before any run has seen it. The journal fills up in some. */
        for (uint32_t round = 0; round < 6; round++) {
            rf_resource *brief = one_word(t->device, round);
            write_word(heap, 1, brief, 0);
            OK(rf_heap_write(heap, 2, RF_CLASS_UAV, RF_DESC(rf_view, lasting, .counter = brief), &error));
            write_word(heap, 3, brief, 0);
            write_word(heap, 3, lasting, 9);
            test_bind(own.bindings, RF_CLASS_SRV, RF_HEAP, 1, RF_DESC(rf_view, brief, .counter = brief));
            if (round % 2) {
                GIVES(&shared, WORDS(1, 2), WORDS(round, 1000, 1000, 1000, 1000));
                GIVES(&own, WORDS(1), WORDS(round, 1000, 1000, 1000, 1000));
            }
            rf_resource_destroy(brief);
            test_own_resource(job, one_word(t->device, 99)); /* likely at the same address */
            GIVES(&shared, WORDS(3, 39), WORDS(1009, 1039, 1000, 1000, 1000));
            GIVES(&own, WORDS(0), WORDS(1000, 1000, 1000, 1000, 1000));
            REFUSED(run(&shared, WORDS(1)), "[1]): it has nothing bound");
            REFUSED(run(&shared, WORDS(2)), "[2]): it has nothing bound");
            REFUSED(run(&own, WORDS(1)), "[1]): it has nothing bound");
        }
    }
}

JOB_TEST(a_resource_that_is_destroyed_during_a_run_goes_after_it)
{
    const rf_shader *shader = kernel(job, HEAP, LOAD_AT_I);
    for (const test_target *t = test_devices(); t->device; t++) {
        rf_heap *heap = counting_heap(job, t->device, 40);
        const rig r = new_rig(job, t, shader, heap);
        rf_resource *brief = one_word(t->device, 7), *count = one_word(t->device, 0);
        OK(rf_heap_write(heap, 1, RF_CLASS_UAV, RF_DESC(rf_view, brief, .counter = count), &error));
        rf_job other_run = {0};
        heap_begin_run(&other_run, heap);
        rf_resource_destroy(brief);
        rf_resource_destroy(count);
        GIVES(&r, WORDS(39), WORDS(1039, 1000, 1000, 1000, 1000));
        assert_int_equal(heap->slots.at[1].view->resource->desc.size, sizeof(uint32_t));
        rf_job_free(&other_run);
        REFUSED(run(&r, WORDS(1)), "[1]): it has nothing bound");
    }
}

JOB_TEST(a_pipeline_outlives_its_heaps_and_a_heap_its_pipelines)
{
    const rf_shader *shader = kernel(job, HEAP, LOAD_AT_I);
    for (const test_target *t = test_devices(); t->device; t++) {
        rf_resource *buffer = counting_buffer(job, t->device);
        const rig lasting = new_rig(job, t, shader, NULL);
        for (uint32_t round = 0; round < 2; round++) {
            rf_heap *heap;
            OK(rf_heap_create(t->device, NULL, &heap, &error));
            write_word(heap, 0, buffer, round);
            OK(rf_bind_heaps(lasting.bindings, heap, NULL, &error));
            const uint32_t *want = WORDS(1000 + round, 1000 + round, 1000 + round, 1000 + round, 1000 + round);
            rig brief = lasting;
            OK(rf_pipeline_create(t->device, RF_DESC(rf_pipeline_desc, shader), &brief.pipeline, &error));
            GIVES(&brief, WORDS(0), want);
            rf_pipeline_destroy(brief.pipeline);
            GIVES(&lasting, WORDS(0), want);
            rf_heap_destroy(heap);
        }
    }
}

typedef struct counter {
    heap_form form;
} counter;

static uint64_t slots_visited;

static void count_slots(rf_job *owner, void *form, const void *key, heap_changes changes)
{
    (void)owner, (void)form, (void)key;
    while (heap_next_change(&changes))
        slots_visited += changes.end - changes.first;
}

JOB_TEST(the_work_of_a_form_grows_with_the_writes_and_not_with_the_runs)
{
    enum { SLOTS = 20000, MOST_VISITS_PER_WRITE = 12 };
    static const heap_form_type type = {sizeof(counter), 0, count_slots};
    rf_heap *heap = test_new_heap(job, test_reference(32)->device, false);
    uint32_t journals = 0;
    for (uint32_t i = 0; i < 3 * SLOTS; i++) {
        const uint32_t *journal = heap->journal.at;
        OK(rf_heap_write(heap, i < SLOTS ? i : i * 7919 % SLOTS, RF_CLASS_SRV, NULL, &error));
        journals += heap->journal.at != journal;
        heap_find_form(job, heap, &type, NULL);
        const uint64_t visited = slots_visited;
        heap_find_form(job, heap, &type, NULL);
        assert_int_equal(slots_visited, visited);
    }
    assert_in_range(slots_visited, 3 * SLOTS, 3 * SLOTS * MOST_VISITS_PER_WRITE);
    assert_in_range(journals, 1, 16); /* those that it outgrows stay until the heap goes */
}

static void *dispatch_once(void *arg)
{
    const rig *r = arg;
    return rf_dispatch(r->pipeline, RF_DESC(rf_dispatch_desc, r->bindings, {1, 1, 1}), NULL) == RF_OK ? arg : NULL;
}

JOB_TEST(threads_share_a_heap_that_has_just_been_written)
{
    const rf_shader *shader = kernel(job, HEAP, LOAD_AT_I);
    for (const test_target *t = test_devices(); t->device; t++) {
        rf_heap *heap = counting_heap(job, t->device, 200);
        rf_resource *buffer = counting_buffer(job, t->device);
        rig rigs[4];
        for (size_t i = 0; i < RF_COUNT(rigs); i++) {
            rigs[i] = new_rig(job, t, i ? NULL : shader, heap);
            rigs[i].pipeline = rigs[0].pipeline;
        }
        for (uint32_t round = 0; round < 4; round++) {
            pthread_t threads[RF_COUNT(rigs)];
            void *results[RF_COUNT(rigs)];
            rf_resource *unused = one_word(t->device, 0);
            write_word(heap, 100, unused, 0);
            write_word(heap, 0, buffer, round);
            for (size_t i = 0; i < RF_COUNT(rigs); i++)
                OK(rf_resource_write(rigs[i].out, 0, WORDS(0, 199, 1, 2, 3), sizeof WORDS(0), &error));
            for (size_t i = 0; i < RF_COUNT(rigs); i++)
                assert_int_equal(pthread_create(&threads[i], NULL, dispatch_once, &rigs[i]), 0);
            rf_resource_destroy(unused);
            for (size_t i = 0; i < RF_COUNT(rigs); i++)
                pthread_join(threads[i], &results[i]);
            for (size_t i = 0; i < RF_COUNT(rigs); i++) {
                assert_non_null(results[i]);
                CHECK_WORDS(t, test_contents(job, rigs[i].out), WORDS(1000 + round, 1199, 1001, 1002, 1003), THREADS);
            }
        }
    }
}

JOB_TEST(the_child_of_a_fork_has_a_heap_of_its_own)
{
    const test_target *t = &(test_target){.device = test_open_device(job, "cpu")};
    rf_heap *heap = counting_heap(job, t->device, 40);
    rf_resource *brief = test_own_resource(job, one_word(t->device, 7));
    const rig r = new_rig(job, t, kernel(job, HEAP, LOAD_AT_I), heap);
    write_word(heap, 1, brief, 0);
    OK(run(&r, WORDS(1)));
    const pid_t child = fork();
    if (!child) {
        rf_resource_destroy(brief);
        _exit(run(&r, WORDS(1)) != RF_ERR_ARGUMENT || run(&r, WORDS(2)) != RF_OK);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    OK(run(&r, WORDS(1)));
    assert_memory_equal(test_contents(job, r.out), WORDS(7, 1000), 2 * sizeof(uint32_t));
}

/* ---- Textures and samplers ---- */

#define TEXTURES "binding @T class=srv kind=texture_2d type=f32 channels=1 in_heap\n"

/* At the right edge of a row of two texels, half of a linear sample is the second texel and half lies outside. */
#define SAMPLE(sampler)                                                   \
    "%t = handle @T, %i access=nonuniform\n%s = handle @S, " sampler "\n" \
    "%f:f32 = tex_sample texture=%t sampler=%s x=1.0 y=0.5 level=0.0\n%x:i32 = f2u %f"

static rf_resource *two_texels(rf_job *job, rf_device *device, rf_format format, const void *texels)
{
    return test_new_resource(
        job, device, RF_DESC(rf_resource_desc, .kind = RF_KIND_2D, .format = format, .width = 2, .data = texels));
}

static rf_sampler linear_sampler(rf_address_mode mode)
{
    return (rf_sampler){sizeof(rf_sampler), RF_FILTER_LINEAR, RF_FILTER_LINEAR, .address = {mode, mode, mode}};
}

JOB_TEST(samples_follow_the_slots_the_samplers_and_the_texels)
{
    const rf_shader *by_heap = kernel(job, TEXTURES "binding @S class=sampler kind=sampler in_heap", SAMPLE("3"));
    const rf_shader *by_register = kernel(job, TEXTURES "binding @S class=sampler kind=sampler", SAMPLE("0"));
    const rf_resource_desc two_and_six = {sizeof two_and_six, .kind = RF_KIND_2D, .format = RF_FORMAT_R16_FLOAT,
                                          .width = 2, .data = (uint16_t[]){0x4000, 0x4600}};
    const rf_shader *writes = kernel(job, "binding @W class=uav kind=texture_2d type=f32 channels=1 in_heap",
                                     "%w = handle @W, 0\ntex_store texture=%w x=1 y=0 value0=90.0 value1=0.0 "
                                     "value2=0.0 value3=0.0\n%x = iadd %i, 1");
    const rf_sampler wrap = linear_sampler(RF_ADDRESS_WRAP), clamp = linear_sampler(RF_ADDRESS_CLAMP);
    for (const test_target *t = test_devices(); t->device; t++) {
        rf_resource *floats = two_texels(job, t->device, RF_FORMAT_R32_FLOAT, (float[]){10, 30});
        rf_resource *halves;
        OK(rf_resource_create(t->device, &two_and_six, &halves, &error));
        rf_heap *views = test_new_heap(job, t->device, false), *samplers = test_new_heap(job, t->device, true);
        for (uint32_t slot = 0; slot < 200; slot++) {
            OK(rf_heap_write(views, slot, RF_CLASS_SRV, RF_DESC(rf_view, floats), &error));
            OK(rf_heap_write_sampler(samplers, slot, &wrap, &error));
        }
        const rig r = new_rig(job, t, by_heap, views), other = new_rig(job, t, by_register, views);
        OK(rf_bind_heaps(r.bindings, views, samplers, &error));
        OK(rf_bind_sampler(other.bindings, 0, 0, &clamp, &error));
        GIVES(&r, WORDS(7, 199), WORDS(20, 20, 20, 20, 20));
        GIVES(&other, WORDS(7, 199), WORDS(30, 30, 30, 30, 30));
        GIVES(&r, WORDS(7, 199), WORDS(20, 20, 20, 20, 20));

        OK(rf_heap_write(views, 7, RF_CLASS_SRV, RF_DESC(rf_view, halves), &error));
        GIVES(&r, WORDS(7, 199), WORDS(4, 20, 20, 20, 20));
        OK(rf_heap_write_sampler(samplers, 3, &clamp, &error));
        GIVES(&r, WORDS(7, 199), WORDS(6, 30, 30, 30, 30));
        OK(rf_resource_write(floats, 0, (float[]){10, 50}, 2 * sizeof(float), &error));
        GIVES(&r, WORDS(7, 199), WORDS(6, 50, 50, 50, 50));

        const rig writer = new_rig(job, t, writes, views);
        OK(run(&writer, WORDS(0)));
        GIVES(&r, WORDS(7, 199), WORDS(6, 90, 90, 90, 90));
        const char *name = rf_device_describe(t->device)->name;
        const bool on_host = strcmp(name, "cuda") && strcmp(name, "hip") && strcmp(name, "vulkan");
        for (uint32_t value = 1; on_host && value < 3; value++) {
            ((float *)(uintptr_t)rf_resource_address(floats))[1] = (float)value;
            GIVES(&r, WORDS(7, 199), WORDS(6, value, value, value, value));
        }
        rf_resource_destroy(halves);
        OK(rf_resource_write(floats, 0, (float[]){10, 70}, 2 * sizeof(float), &error));
        GIVES(&r, WORDS(199), WORDS(70, 70, 70, 70, 70));
        OK(rf_heap_write(views, 7, RF_CLASS_SRV, NULL, &error));
        GIVES(&r, WORDS(7, 7, 7, 7, 7), WORDS(0));
    }
}

/* A device may compare with a copy of the texture in a format of depths. */
JOB_TEST(comparisons_follow_the_texels)
{
    const rf_shader *shader = kernel(job, TEXTURES "binding @S class=sampler kind=sampler",
                                     "%t = handle @T, %i access=nonuniform\n%s = handle @S, 0\n%f:f32 = tex_sample "
                                     "texture=%t sampler=%s x=0.25 y=0.5 level=0.0 reference=0.5\n%x:i32 = f2u %f");
    for (const test_target *t = test_devices(); t->device; t++) {
        rf_heap *heap = counting_heap(job, t->device, 40);
        rf_resource *texture = two_texels(job, t->device, RF_FORMAT_R32_FLOAT, (float[]){0.75f, 0});
        OK(rf_heap_write(heap, 0, RF_CLASS_SRV, RF_DESC(rf_view, texture), &error));
        const rig r = new_rig(job, t, shader, heap);
        OK(rf_bind_sampler(r.bindings, 0, 0, RF_DESC(rf_sampler, .compare = RF_COMPARE_LESS), &error));
        GIVES(&r, WORDS(0), WORDS(1, 1, 1, 1, 1));
        OK(rf_resource_write(texture, 0, (float[]){0.25f}, sizeof(float), &error));
        GIVES(&r, WORDS(0), WORDS(0));
    }
}

/* ---- Root arguments ---- */

static const rf_root_range table_ranges[] = {
    {RF_CLASS_SRV, .reg = 10, .count = 2, .offset = 5},
    {RF_CLASS_SRV, .reg = 12, .count = 9, .offset = 1},
};
static const rf_root_parameter parameters[] = {
    {RF_ROOT_CONSTANTS, .count = 3},
    {RF_ROOT_SRV, .reg = 1},
    {RF_ROOT_TABLE, .count = 2, .ranges = table_ranges},
};
static const rf_root_signature signature = {.parameter_count = RF_COUNT(parameters), .parameters = parameters};

JOB_TEST(constants_and_root_descriptors_replace_their_registers)
{
    const rf_shader *shader =
        kernel(job, "binding @C class=cbv kind=constant_buffer stride=16\nbinding @R class=srv kind=raw_buffer reg=1",
               "%c = handle @C, 0\n%r = handle @R, 0\n%p:i32 = buf_load %c, _, %i\n%q:i32 = buf_load %r, _, 4\n%x = "
               "iadd %p, %q");
    for (const test_target *t = test_devices(); t->device; t++) {
        const rig r = new_rig(job, t, shader, NULL);
        rf_resource *buffer = counting_buffer(job, t->device);
        test_bind(r.bindings, RF_CLASS_CBV, 0, 0, RF_DESC(rf_view, buffer));
        test_bind(r.bindings, RF_CLASS_SRV, 0, 1, NULL);
        OK(rf_bind_root_signature(r.bindings, &signature, &error));
        REFUSED(run(&r, WORDS(0)), "root parameter 0 has no argument, but the shader uses its b0, space 0");
        OK(rf_bind_root_constants(r.bindings, 0, 1, 2, WORDS(20, 30), &error));
        REFUSED(run(&r, WORDS(0)), "root parameter 1 has no argument");
        OK(rf_bind_root_view(r.bindings, 1, RF_DESC(rf_view, buffer, RF_KIND_STRUCTURED_BUFFER, .offset = 16), &error));
        GIVES(&r, WORDS(0, 4, 8), WORDS(1005, 1025, 1035, 1005, 1005));
        OK(rf_bind_root_constants(r.bindings, 0, 0, 2, WORDS(1, 2), &error));
        OK(rf_bind_root_view(r.bindings, 1, NULL, &error));
        GIVES(&r, WORDS(0, 4, 8), WORDS(1, 2, 30, 1, 1));

        OK(rf_bind_root_signature(r.bindings, &signature, &error));
        REFUSED(run(&r, WORDS(0)), "root parameter 0 has no argument");
        OK(rf_bind_root_signature(r.bindings, NULL, &error));
        GIVES(&r, WORDS(0, 4, 8), WORDS(1000, 1001, 1002, 1000, 1000));
    }
}

JOB_TEST(a_bounded_array_runs_through_its_ranges_and_ends_in_null)
{
    const rf_shader *shader = kernel(job, ARRAY("4"), LOAD_AT_I);
    for (const test_target *t = test_devices(); t->device; t++) {
        const rig r = new_rig(job, t, shader, counting_heap(job, t->device, 50));
        OK(rf_bind_root_signature(r.bindings, &signature, &error));
        REFUSED(run(&r, WORDS(0)), "'In[0]' (t10, space 0): it has nothing bound to it");
        OK(rf_bind_root_table(r.bindings, 2, 20, &error));
        GIVES(&r, WORDS(0, 1, 2, 3, 4), WORDS(1025, 1026, 1021, 1022, 0));
        OK(rf_bind_root_table(r.bindings, 2, 44, &error));
        GIVES(&r, WORDS(0, 2), WORDS(1049, 1045, 1049, 1049, 1049));
        REFUSED(run(&r, WORDS(0, 1)), "'In[1]' (t11, space 0): it has nothing bound to it");
        OK(rf_bind_root_table(r.bindings, 2, UINT32_MAX, &error));
        REFUSED(run(&r, WORDS(2, 2, 2, 2, 2)), "'In[2]'");
    }
}

JOB_TEST(an_unbounded_array_ends_with_its_range_or_with_the_heap)
{
    const rf_shader *shader = kernel(job, ARRAY("unbounded"), LOAD_AT_I);
    for (const test_target *t = test_devices(); t->device; t++) {
        const rig r = new_rig(job, t, shader, counting_heap(job, t->device, 50));
        OK(rf_bind_root_signature(r.bindings, &signature, &error));
        OK(rf_bind_root_table(r.bindings, 2, 0, &error));
        GIVES(&r, WORDS(10), WORDS(1009, 1005, 1005, 1005, 1005));
        REFUSED(run(&r, WORDS(11)), "'In[11]'");
        OK(rf_bind_root_signature(r.bindings, &unbounded_table, &error));
        OK(rf_bind_root_table(r.bindings, 0, 30, &error));
        GIVES(&r, WORDS(19), WORDS(1049, 1030, 1030, 1030, 1030));
        REFUSED(run(&r, WORDS(20)), "'In[20]'");
        OK(rf_bind_root_table(r.bindings, 0, 50, &error));
        REFUSED(run(&r, WORDS(0)), "'In[0]'");
    }
}

JOB_TEST(a_sampler_is_static_or_in_a_table_of_the_sampler_heap)
{
    const rf_shader *shader = kernel(job, TEXTURES "binding @S class=sampler kind=sampler reg=2", SAMPLE("0"));
    const rf_sampler wrap = linear_sampler(RF_ADDRESS_WRAP), clamp = linear_sampler(RF_ADDRESS_CLAMP);
    const rf_root_signature fixed = {.static_sampler_count = 1,
                                     .static_samplers = &(rf_static_sampler){.reg = 2, .sampler = &wrap}};
    const rf_root_range range = {RF_CLASS_SAMPLER, .count = 4};
    const rf_root_signature tabled = {.parameter_count = 1,
                                      .parameters = &(rf_root_parameter){RF_ROOT_TABLE, .count = 1, .ranges = &range}};
    for (const test_target *t = test_devices(); t->device; t++) {
        const rig r = new_rig(job, t, shader, NULL);
        rf_resource *texture = two_texels(job, t->device, RF_FORMAT_R32_FLOAT, (float[]){10, 30});
        test_bind(r.bindings, RF_CLASS_SRV, RF_HEAP, 0, RF_DESC(rf_view, texture));
        OK(rf_bind_sampler(r.bindings, RF_HEAP, 5, &clamp, &error));
        OK(rf_bind_root_signature(r.bindings, &fixed, &error));
        GIVES(&r, WORDS(0), WORDS(20, 20, 20, 20, 20));
        OK(rf_bind_root_signature(r.bindings, &tabled, &error));
        OK(rf_bind_root_table(r.bindings, 0, 3, &error));
        GIVES(&r, WORDS(0), WORDS(30, 30, 30, 30, 30));
        OK(rf_bind_root_table(r.bindings, 0, 2, &error));
        REFUSED(run(&r, WORDS(0)), "nothing is bound to s2, space 0");
    }
}

JOB_TEST(a_draw_takes_the_argument_that_its_stage_sees)
{
    enum { VERTEX_ONLY = 1, PIXEL_ONLY = 5 };
    static const rf_root_parameter per_stage[] = {{RF_ROOT_CONSTANTS, PIXEL_ONLY, .count = 1},
                                                  {RF_ROOT_CONSTANTS, VERTEX_ONLY, .count = 1}};
    static const rf_root_signature both = {.parameter_count = 2, .parameters = per_stage};
    const rf_graphics_stage stage = {
        parse(job, "binding @C class=cbv kind=constant_buffer stride=16\nentry @pixel stage=pixel\n"
                   "output \"SV_Target\" system_value=16 type=i32\nfunction @pixel() {\n%c = handle @C, 0\n"
                   "%x:i32 = buf_load %c, _, 0\nstore_output 0, _, %x index=0 signature=output\n}")};
    const rf_graphics_desc *state =
        RF_DESC(rf_graphics_desc, .stage_count = 1, .stages = &stage, .target_formats = {RF_FORMAT_R32_UINT});
    for (const test_target *t = test_devices(); t->device; t++) {
        rig r = new_rig(job, t, NULL, NULL);
        OK(rf_graphics_pipeline_create(t->device, state, &r.pipeline, &error));
        test_own_pipeline(job, r.pipeline);
        rf_resource *target = two_texels(job, t->device, RF_FORMAT_R32_UINT, NULL);
        OK(rf_bind_root_signature(r.bindings, &both, &error));
        OK(rf_bind_root_constants(r.bindings, 0, 0, 1, WORDS(5), &error));
        OK(rf_bind_root_constants(r.bindings, 1, 0, 1, WORDS(1), &error));
        OK(rf_draw(r.pipeline, RF_DESC(rf_draw_desc, r.bindings, {target}), &error));
        CHECK_WORDS(t, test_contents(job, target), WORDS(5, 5), 2);
    }
}

JOB_TEST(a_ray_dispatch_takes_a_table)
{
    const rf_shader *library = parse(
        job,
        "binding @Out class=uav kind=structured_buffer stride=4\n" ARRAY(
            "unbounded") "\n"
                         "entry @rays stage=ray_generation\nfunction @rays() {\n%i:i32 = sysval ray_index\n" LOAD_AT_I
                         "\n%out = handle @Out, 0\nbuf_store %out, %i, 0, %x\n}");
    for (const test_target *t = test_devices(); t->device; t++) {
        rig r = new_rig(job, t, NULL, counting_heap(job, t->device, 9));
        OK(rf_ray_pipeline_create(t->device, RF_DESC(rf_ray_pipeline_desc, 1, &library), &r.pipeline, &error));
        test_own_pipeline(job, r.pipeline);
        OK(rf_bind_root_signature(r.bindings, &unbounded_table, &error));
        OK(rf_bind_root_table(r.bindings, 0, 7, &error));
        OK(rf_dispatch_rays(r.pipeline, RF_DESC(rf_ray_dispatch_desc, r.bindings, {2, 1, 1}, {"rays"}), &error));
        CHECK_WORDS(t, test_contents(job, r.out), WORDS(1007, 1008), THREADS);
    }
}

/* One triangle, whose record in the table of hit groups is the one given. */
static rf_resource *scene_with_record(rf_job *job, rf_device *device, uint32_t record)
{
    static const float vertices[9] = {0, 0, 1, 1, 0, 1, 0, 1, 1};
    const rf_geometry *triangle = RF_DESC(rf_geometry, .vertices = vertices, .vertex_count = 3);
    rf_resource *bottom, *top;
    OK(rf_blas_create(device, RF_DESC(rf_blas_desc, NULL, 1, &triangle), &bottom, &error));
    const rf_instance instance = {{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0},
                                  .mask = 1,
                                  .hit_group_offset = record,
                                  .blas = test_own_resource(job, bottom)};
    OK(rf_tlas_create(device, RF_DESC(rf_tlas_desc, NULL, 1, &instance), &top, &error));
    return test_own_resource(job, top);
}

JOB_TEST(a_scene_that_is_written_later_is_held_to_the_table_of_hit_groups)
{
    const rf_shader *library =
        parse(job, "binding @Scene class=srv kind=acceleration_structure in_heap\nvariable @p space=local size=4\n"
                   "entry @rays stage=ray_generation\nfunction @rays() {\n%p:ref = variable @p\n%s = handle @Scene, 9\n"
                   "trace_ray %s, 0, 255, 0, 0, 0, %p, 0.25, 0.25, 0.0, 0.0, 0.0, 0.0, 1.0, 4.0\n}");
    for (const test_target *t = test_devices(); t->device; t++) {
        rf_heap *heap = counting_heap(job, t->device, 40);
        rig r = new_rig(job, t, NULL, heap);
        OK(rf_ray_pipeline_create(t->device, RF_DESC(rf_ray_pipeline_desc, 1, &library), &r.pipeline, &error));
        test_own_pipeline(job, r.pipeline);
        const rf_ray_dispatch_desc *desc = RF_DESC(rf_ray_dispatch_desc, r.bindings, {1, 1, 1}, {"rays"},
                                                   .hit_group_count = 1, .hit_groups = &(rf_shader_record){0});
        OK(rf_heap_write(heap, 9, RF_CLASS_SRV, RF_DESC(rf_view, scene_with_record(job, t->device, 0)), &error));
        OK(rf_dispatch_rays(r.pipeline, desc, &error));
        OK(rf_heap_write(heap, 9, RF_CLASS_SRV, RF_DESC(rf_view, scene_with_record(job, t->device, 700)), &error));
        CHECK_FAILS(rf_dispatch_rays(r.pipeline, desc, &error), error, RF_ERR_SHADER, "hit group table");
    }
}

/* ---- Misuse ---- */

JOB_TEST(a_heap_refuses_what_does_not_belong_in_it)
{
    rf_device *device = test_open_device(job, "ref"), *stranger = test_open_device(job, "ref");
    rf_heap *heap;
    REFUSED(rf_heap_create(NULL, NULL, &heap, &error), "device");
    REFUSED(rf_heap_create(device, NULL, NULL, &error), "heap");
    CHECK_FAILS(rf_heap_create(device, RF_DESC(rf_heap_desc, .slots = 1000001), &heap, &error), error, RF_ERR_LIMIT,
                "1000001 slots");
    assert_null(heap);
    rf_heap_destroy(NULL);
    REFUSED(rf_heap_write(NULL, 0, RF_CLASS_SRV, NULL, &error), "heap");

    OK(rf_heap_create(device, RF_DESC(rf_heap_desc, .slots = 4), &heap, &error));
    OK(rf_heap_write(heap, 3, RF_CLASS_SRV, NULL, &error));
    REFUSED(rf_heap_write(heap, 4, RF_CLASS_SRV, NULL, &error), "heap slot 4 is past the heap's 4 slots");
    REFUSED(rf_heap_write(heap, 0, RF_CLASS_SAMPLER, NULL, &error), "a view goes in");
    REFUSED(rf_heap_write(heap, 0, RF_CLASS_SRV, RF_DESC(rf_view, counting_buffer(job, stranger)), &error), "another");
    REFUSED(rf_heap_write_sampler(heap, 0, NULL, &error), "a heap of views holds no samplers");
    rf_heap_destroy(heap);

    rf_heap *views = test_new_heap(job, device, false), *samplers = test_new_heap(job, device, true);
    rf_bindings *bindings = test_new_bindings(job, device);
    REFUSED(rf_heap_write(samplers, 0, RF_CLASS_SRV, NULL, &error), "a heap of samplers holds no views");
    REFUSED(rf_bind_heaps(NULL, views, samplers, &error), "bindings");
    REFUSED(rf_bind_heaps(bindings, samplers, NULL, &error), "given for views holds none");
    REFUSED(rf_bind_heaps(bindings, NULL, views, &error), "given for samplers holds none");
    REFUSED(rf_bind_heaps(bindings, test_new_heap(job, stranger, false), NULL, &error), "another device");
    OK(rf_bind_heaps(bindings, views, NULL, &error));
    REFUSED(rf_bind(bindings, RF_CLASS_SRV, RF_HEAP, 0, NULL, &error), "only rf_heap_write writes");
    OK(rf_bind_sampler(bindings, RF_HEAP, 0, NULL, &error));
}

JOB_TEST(a_root_argument_must_match_its_parameter)
{
    rf_device *device = test_open_device(job, "ref");
    rf_bindings *bindings = test_new_bindings(job, device);
    rf_resource *buffer = counting_buffer(job, device);
    REFUSED(rf_bind_root_signature(NULL, &signature, &error), "bindings");
    REFUSED(rf_bind_root_table(NULL, 0, 0, &error), "bindings");
    REFUSED(rf_bind_root_table(bindings, 0, 0, &error), "no root signature");
    OK(rf_bind_root_signature(bindings, &signature, &error));
    REFUSED(rf_bind_root_table(bindings, 3, 0, &error), "there is no root parameter 3; the signature has 3");
    REFUSED(rf_bind_root_table(bindings, 1, 0, &error), "root parameter 1 is an SRV, not a table");
    REFUSED(rf_bind_root_view(bindings, 0, NULL, &error), "root parameter 0 is constants, not a root descriptor");
    REFUSED(rf_bind_root_constants(bindings, 2, 0, 1, WORDS(0), &error), "is a table, not constants");
    REFUSED(rf_bind_root_constants(bindings, 0, 2, 2, WORDS(0), &error), "do not fit in the 3 of root parameter 0");
    REFUSED(rf_bind_root_constants(bindings, 0, UINT32_MAX, 2, WORDS(0), &error), "do not fit");
    REFUSED(rf_bind_root_constants(bindings, 0, 0, 1, NULL, &error), "NULL");
    REFUSED(rf_bind_root_view(bindings, 1, RF_DESC(rf_view, buffer, .format = RF_FORMAT_R32_UINT), &error),
            "no format");
    REFUSED(rf_bind_root_view(bindings, 1, RF_DESC(rf_view, buffer, .counter = buffer), &error), "or counter");

    static const rf_root_range appended = {RF_CLASS_SRV, .count = 1, .offset = UINT32_MAX};
    static const struct {
        rf_root_parameter parameter;
        rf_status status;
        const char *text;
    } bad[] = {
        {{(rf_root_kind)5}, RF_ERR_ARGUMENT, "unknown kind 5"},
        {{RF_ROOT_TABLE, .count = 1}, RF_ERR_ARGUMENT, "they are NULL"},
        {{RF_ROOT_TABLE, .count = 1, .ranges = &appended}, RF_ERR_ARGUMENT, "range 0 of root parameter 0 is appended"},
        {{RF_ROOT_CONSTANTS, .count = 1u << 30}, RF_ERR_LIMIT, "the limit is 16384"},
    };
    for (size_t i = 0; i < RF_COUNT(bad); i++) {
        const rf_root_signature one = {.parameter_count = 1, .parameters = &bad[i].parameter};
        CHECK_FAILS(rf_bind_root_signature(bindings, &one, &error), error, bad[i].status, bad[i].text);
    }
    REFUSED(rf_bind_root_signature(bindings, &(rf_root_signature){.parameter_count = 1}, &error), "NULL");
    OK(rf_bind_root_table(bindings, 2, 0, &error));
}
