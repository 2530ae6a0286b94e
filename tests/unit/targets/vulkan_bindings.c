/* Views that Vulkan's descriptors do not express directly, and threads that share a pipeline. */
#include "support/compute.h"
#include "support/objects.h"

#include <math.h>
#include <pthread.h>

#define KERNEL(declarations, body)                                                                \
    "refract-ir 1\nbinding @out class=uav kind=structured_buffer reg=0 stride=4\n" declarations   \
    "\nentry @main stage=compute group_size=8\nfunction @main() {\n%id = sysval thread_id\n" body \
    "\n%out = handle @out, 0\nbuf_store %out, %id, 0, %result\n}\n"

enum { LANES = 8, WORDS = 256 };

typedef struct bench {
    rf_device *device;
    rf_pipeline *pipeline;
    rf_bindings *bindings;
    rf_resource *out;
    rf_resource *words; /* word i is 100 + i */
} bench;

static bench new_bench(rf_job *job, const char *text)
{
    uint32_t words[WORDS];
    for (uint32_t i = 0; i < WORDS; i++)
        words[i] = 100 + i;
    bench b = {test_open_device(job, "vulkan")};
    b.pipeline = test_new_pipeline(job, b.device, test_own_shader(job, test_parse_shader(text)));
    b.out = test_new_buffer(job, b.device, NULL, sizeof(uint32_t[LANES]));
    b.words = test_new_buffer(job, b.device, words, sizeof words);
    b.bindings = test_new_bindings(job, b.device);
    test_bind(b.bindings, RF_CLASS_UAV, 0, 0, RF_DESC(rf_view, .resource = b.out));
    return b;
}

static const void *run(rf_job *job, const bench *b)
{
    test_run_pipeline(b->pipeline, b->bindings, 1);
    return test_contents(job, b->out);
}

#define EXPECT(job, bench, ...) \
    assert_memory_equal(run(job, bench), ((uint32_t[LANES]){__VA_ARGS__}), sizeof(uint32_t[LANES]))

JOB_TEST(a_structured_view_starts_at_any_word)
{
    bench b = new_bench(job, KERNEL("binding @in class=srv kind=structured_buffer reg=0 stride=12",
                                    "%in = handle @in, 0\n%size = buf_size %in\n%word:i32 = buf_load %in, %id, 4\n"
                                    "%result = iadd %word, %size"));
    for (uint32_t first = 0; first < 5; first++) {
        test_bind(b.bindings, RF_CLASS_SRV, 0, 0,
                  RF_DESC(rf_view, .resource = b.words, .offset = 4 * first, .size = 44));
        EXPECT(job, &b, 104 + first, 107 + first, 110 + first, 3, 3, 3, 3, 3);
    }
}

JOB_TEST(constants_end_where_their_view_does)
{
    bench b = new_bench(job, KERNEL("binding @in class=cbv kind=constant_buffer reg=0 stride=32",
                                    "%in = handle @in, 0\n%at = imul %id, 4\n%result:i32 = buf_load %in, _, %at"));
    for (uint32_t first = 0; first <= 64; first += 32) {
        test_bind(b.bindings, RF_CLASS_CBV, 0, 0,
                  RF_DESC(rf_view, .resource = b.words, .offset = 4 * first, .size = 20));
        EXPECT(job, &b, 100 + first, 101 + first, 102 + first, 103 + first, 104 + first);
    }
    test_bind(b.bindings, RF_CLASS_CBV, 0, 0, RF_DESC(rf_view, .resource = b.words, .offset = 4 * WORDS - 12));
    EXPECT(job, &b, 353, 354, 355);
    test_bind(b.bindings, RF_CLASS_CBV, 0, 0, RF_DESC(rf_view, .resource = b.words, .size = 16));
    EXPECT(job, &b, 100, 101, 102, 103);
}

JOB_TEST(a_counter_is_at_any_word)
{
    bench b = new_bench(job, KERNEL("binding @list class=uav kind=structured_buffer reg=1 stride=4 has_counter",
                                    "%list = handle @list, 0\n%old = buf_counter %list, 1\n"
                                    "%result = wave_reduce %old op=umin"));
    test_bind(b.bindings, RF_CLASS_UAV, 0, 1,
              RF_DESC(rf_view, .resource = b.words, .size = 4, .counter = b.words, .counter_offset = 20));
    assert_in_range(*(const uint32_t *)run(job, &b), 105, 105 + LANES - 1);
    assert_memory_equal((uint32_t *)test_contents(job, b.words) + 4, ((uint32_t[]){104, 105 + LANES, 106}), 12);
}

/* Word 30 is 130. */
JOB_TEST(the_format_decides_the_sign_of_a_texel)
{
    bench b = new_bench(job, KERNEL("binding @in class=srv kind=typed_buffer reg=0 type=i32 channels=1",
                                    "%in = handle @in, 0\n%result:i32 = tex_load texture=%in x=%id"));
    rf_view *view = RF_DESC(rf_view, .resource = b.words, .format = RF_FORMAT_R8_SINT, .offset = 120, .size = 4);
    test_bind(b.bindings, RF_CLASS_SRV, 0, 0, view);
    EXPECT(job, &b, (uint32_t)-126);
    view->format = RF_FORMAT_R8_UINT;
    test_bind(b.bindings, RF_CLASS_SRV, 0, 0, view);
    EXPECT(job, &b, 130);
}

JOB_TEST(the_sinh_of_a_small_half_is_itself)
{
    bench b = new_bench(job, KERNEL("", "%bits:i16 = u2u %id\n%x:f16 = bitcast %bits\n%y = fsinh %x\n"
                                        "%back:i16 = bitcast %y\n%result:i32 = u2u %back"));
    EXPECT(job, &b, 0, 1, 2, 3, 4, 5, 6, 7);
}

/* Each lane replaces its word of the output by the first word of the buffer in that slot. */
#define HEAP_KERNEL                                                           \
    KERNEL("binding @heap class=srv kind=raw_buffer in_heap count=unbounded", \
           "%slots = handle @out, 0\n%slot:i32 = buf_load %slots, %id, 0\n"   \
           "%in = handle @heap, %slot access=nonuniform\n%result:i32 = buf_load %in, _, 0")

static rf_status choose_slots(const bench *b, const uint32_t slots[LANES])
{
    return rf_resource_write(b->out, 0, slots, sizeof(uint32_t[LANES]), NULL);
}

JOB_TEST(a_heap_grows)
{
    bench b = new_bench(job, HEAP_KERNEL);
    test_bind(b.bindings, RF_CLASS_SRV, RF_HEAP, 0, RF_DESC(rf_view, .resource = NULL));
    EXPECT(job, &b, 0);
    rf_resource *texture =
        test_new_resource(job, b.device, RF_DESC(rf_resource_desc, .kind = RF_KIND_2D, .format = RF_FORMAT_R8_UINT));
    test_bind(b.bindings, RF_CLASS_SRV, RF_HEAP, 1, RF_DESC(rf_view, .resource = texture));
    test_bind(b.bindings, RF_CLASS_SRV, RF_HEAP, 16, RF_DESC(rf_view, .resource = b.words));
    assert_int_equal(choose_slots(&b, (uint32_t[LANES]){0, 0, 16}), RF_OK);
    EXPECT(job, &b, 0, 0, 100);
    test_bind(b.bindings, RF_CLASS_SRV, RF_HEAP, 256, RF_DESC(rf_view, .resource = b.words, .offset = 12));
    assert_int_equal(choose_slots(&b, (uint32_t[LANES]){0, 0, 16, 0, 256}), RF_OK);
    EXPECT(job, &b, 0, 0, 100, 0, 103);
}

typedef struct worker {
    bench bench;
    uint32_t lane;
    pthread_t thread;
    rf_status status;
} worker;

static void *work(void *arg)
{
    worker *w = arg;
    const rf_dispatch_desc *desc = RF_DESC(rf_dispatch_desc, .bindings = w->bench.bindings, .groups = {1, 1, 1});
    uint32_t slots[LANES] = {0};
    slots[w->lane] = w->lane * w->lane * w->lane * w->lane;
    for (int i = 0; i < 10 && !w->status; i++) {
        w->status = choose_slots(&w->bench, slots);
        if (w->status == RF_OK)
            w->status = rf_dispatch(w->bench.pipeline, desc, NULL);
    }
    return NULL;
}

/* Their heaps differ in length, so they also race to compile variants. */
JOB_TEST(threads_share_a_pipeline)
{
    bench b = new_bench(job, HEAP_KERNEL);
    worker workers[4];
    for (uint32_t i = 0; i < RF_COUNT(workers); i++) {
        uint32_t lane = i + 2;
        worker *w = &workers[i];
        *w = (worker){b, lane};
        w->bench.out = test_new_buffer(job, b.device, NULL, sizeof(uint32_t[LANES]));
        w->bench.bindings = test_new_bindings(job, b.device);
        test_bind(w->bench.bindings, RF_CLASS_UAV, 0, 0, RF_DESC(rf_view, .resource = w->bench.out));
        test_bind(w->bench.bindings, RF_CLASS_SRV, RF_HEAP, 0, RF_DESC(rf_view, .resource = NULL));
        test_bind(w->bench.bindings, RF_CLASS_SRV, RF_HEAP, lane * lane * lane * lane,
                  RF_DESC(rf_view, .resource = b.words));
        assert_int_equal(pthread_create(&w->thread, NULL, work, w), 0);
    }
    for (uint32_t i = 0; i < RF_COUNT(workers); i++)
        pthread_join(workers[i].thread, NULL);
    for (uint32_t i = 0; i < RF_COUNT(workers); i++) {
        uint32_t want[LANES] = {0};
        want[workers[i].lane] = 100;
        assert_int_equal(workers[i].status, RF_OK);
        assert_memory_equal(test_contents(job, workers[i].bench.out), want, sizeof want);
    }
}

/* Drivers may decode blocks a little differently, but a wrong row in the table of formats is far off. */
JOB_TEST(every_float_format_has_its_channels_in_place)
{
    static const rf_format formats[] = {
#define RF_FORMAT(name, ...) RF_FORMAT_##name,
#include <refract/formats.def>
    };
    bench b = new_bench(
        job,
        KERNEL("binding @in class=srv kind=texture_2d reg=0 type=f32 channels=4",
               "%in = handle @in, 0\n%x = ushr %id, 2\n%r:f32, %g, %b, %a = tex_load texture=%in x=%x y=1 level=0\n"
               "%odd = iand %id, 1\n%high = iand %id, 2\n%is_odd = ine %odd, 0\n%is_high = ine %high, 0\n"
               "%rg = select %is_odd, %g, %r\n%ba = select %is_odd, %a, %b\n%result = select %is_high, %ba, %rg"));
    uint64_t seed = 5;
    for (size_t i = 0; i < RF_COUNT(formats); i++) {
        const rf_format_info *format = rf_format_describe(formats[i]);
        if (format->encoding == RF_ENCODING_UINT || format->encoding == RF_ENCODING_SINT)
            continue;
        uint8_t texels[16 * 16];
        float want[4][4][4];
        for (size_t k = 0; k < sizeof texels; k++)
            texels[k] =
                (uint8_t)(k % 2 ? 0x30 + test_random(&seed) % 12 : test_random(&seed)); /* no NaN, no denormal */
        rf_error error;
        rf_resource *texture;
        rf_status status = rf_resource_create(b.device,
                                              RF_DESC(rf_resource_desc, .kind = RF_KIND_2D, .format = formats[i],
                                                      .width = 4, .height = 4, .data = texels),
                                              &texture, &error);
        if (status == RF_ERR_UNSUPPORTED)
            continue;
        CHECK_OK(status, error);
        CHECK_OK(rf_format_decode(formats[i], 4, 4, texels, **want, &error), error);
        test_bind(b.bindings, RF_CLASS_SRV, 0, 0, RF_DESC(rf_view, .resource = texture));
        const float *got = run(job, &b);
        for (int lane = 0; lane < LANES; lane++) {
            float value = want[1][lane / 4][lane % 4];
            if (!(fabsf(got[lane] - value) <= 0.03f * fmaxf(1, fabsf(value))) && got[lane] != value && !isnan(value))
                fail_msg("%s: channel %d is %g, not %g", format->name, lane % 4, got[lane], value);
        }
        rf_resource_destroy(texture);
    }
}
