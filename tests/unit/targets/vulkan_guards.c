/* What the vulkan device adds to a shader: time-outs, answers that a driver gets wrong, and lavapipe's limits. */
#include "support/compute.h"
#include "support/objects.h"

#include "base/array.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum { LANES = 12, TILE = 65536, PATIENCE_MS = 60000 };

typedef struct bench {
    rf_job *job;
    rf_device *device;
    rf_bindings *bindings;
    rf_resource *out;
} bench;

static bench new_bench(rf_job *job, const char *device)
{
    bench b = {job, test_open_device(job, device)};
    b.out = test_new_buffer(job, b.device, NULL, sizeof(uint32_t[LANES]));
    b.bindings = test_new_bindings(job, b.device);
    test_bind(b.bindings, RF_CLASS_UAV, 0, 0, RF_DESC(rf_view, .resource = b.out));
    return b;
}

static bench on_lavapipe(rf_job *job)
{
    bench b = new_bench(job, "vulkan");
    if (!strstr(rf_device_describe(b.device)->description, "llvmpipe"))
        skip();
    return b;
}

/* The body has the thread's %id, and a word for it in %out. */
static const rf_shader *kernel(rf_job *job, const char *declarations, const char *body)
{
    const char *text = rf_sprintf(job,
                                  "refract-ir 1\nbinding @out class=uav kind=structured_buffer stride=4\n%s\n"
                                  "entry @main stage=compute group_size=%d\nfunction @main() {\n"
                                  "%%id = sysval thread_id\n%%out = handle @out, 0\n%s\n}\n",
                                  declarations, LANES, body);
    return test_own_shader(job, test_parse_shader(text));
}

static rf_status try_run(const bench *b, const rf_shader *shader, uint32_t timeout_ms, rf_error *error)
{
    rf_pipeline *pipeline;
    rf_status status = rf_pipeline_create(b->device, RF_DESC(rf_pipeline_desc, .shader = shader), &pipeline, error);
    if (status != RF_OK)
        return status;
    test_own_pipeline(b->job, pipeline);
    return rf_dispatch(
        pipeline, RF_DESC(rf_dispatch_desc, .bindings = b->bindings, .groups = {1, 1, 1}, .timeout_ms = timeout_ms),
        error);
}

static const uint32_t *run(const bench *b, const rf_shader *shader, uint32_t timeout_ms)
{
    rf_error error;
    CHECK_OK(try_run(b, shader, timeout_ms, &error), error);
    return test_contents(b->job, b->out);
}

/* As an older lavapipe refuses a wave that runs too many iterations. */
static bool is_cut_short(rf_status status, const rf_error *error)
{
    return status == RF_ERR_UNSUPPORTED && strstr(error->message, "65535 loop iterations");
}

#define EXPECT(bench, shader, ...) \
    assert_memory_equal(run(bench, shader, 0), ((uint32_t[LANES]){__VA_ARGS__}), sizeof(uint32_t[LANES]))

/* ---- Stopping ---- */

typedef struct canceller {
    rf_device *device;
    atomic_bool done;
} canceller;

static void *keep_cancelling(void *arg)
{
    for (canceller *c = arg; !c->done; usleep(50000))
        rf_device_cancel(c->device);
    return NULL;
}

#define COUNT_TO_1000(step) \
    "%k = loop ^l, 0\n" step "\n%k = iadd %k, 1\n%more = ult %k, 1000\nif %more\ncontinue ^l, %k\nend\nend"

static void check_cancelled(const bench *b, rf_pipeline *pipeline, const rf_dispatch_desc *desc)
{
    canceller c = {b->device};
    pthread_t thread;
    rf_error error;
    assert_int_equal(pthread_create(&thread, NULL, keep_cancelling, &c), 0);
    const rf_status status = rf_dispatch(pipeline, desc, &error);
    c.done = true;
    pthread_join(thread, NULL);
    CHECK_FAILS(status, error, RF_ERR_CANCELLED, "cancelled");
}

JOB_TEST(a_time_out_or_a_cancel_stops_an_endless_dispatch)
{
    static const char *const bodies[] = {
        "" /* not endless, but for its 2^48 groups */,
        "loop ^l\ncontinue ^l\nend",
        "loop ^l\nbuf_store %out, %id, 0, 1\nbarrier exec_scope=group\ncontinue ^l\nend",
        "loop ^outer\n" COUNT_TO_1000("%old = buf_atomic %out, %id, 0, 1, _ atomic=add") "\ncontinue ^outer\nend",
        "block ^done\n%k = loop ^l, 0\n%k = iadd %k, 2\n%is = ieq %k, %id\nif %is\nbreak ^done, %k\nend\n"
        "continue ^l, %k\nend\n%even = end\nbuf_store %out, %id, 0, %even",
    };
    bench b = new_bench(job, "vulkan");
    for (size_t i = 0; i < RF_COUNT(bodies); i++) {
        rf_pipeline *pipeline = test_new_pipeline(job, b.device, kernel(job, "", bodies[i]));
        rf_dispatch_desc desc = {sizeof desc, .bindings = b.bindings, .groups = {65535, 65535, 65535},
                                 .timeout_ms = 50};
        rf_error error;
        const rf_status status = rf_dispatch(pipeline, &desc, &error);
        if (is_cut_short(status, &error))
            continue;
        CHECK_FAILS(status, error, RF_ERR_CANCELLED, "time-out of 50 ms");
        /* Only under a time-out do loops watch for a cancel. */
        desc.timeout_ms = i ? PATIENCE_MS : 0;
        check_cancelled(&b, pipeline, &desc);
    }
    EXPECT(&b, kernel(job, "", "buf_store %out, %id, 0, %id"), 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11);
}

/* On a CPU, these 25 million threads are several slices. Each group adds its count and its id on every axis. */
JOB_TEST(slices_run_each_group_once)
{
    static const uint32_t grids[][3] = {{24000, 1, 1}, {3, 8000, 1}, {20, 30, 40}};
    const char *text = "refract-ir 1\nbinding @out class=uav kind=structured_buffer stride=4\n"
                       "entry @main stage=compute group_size=1024\nfunction @main() {\n"
                       "%out = handle @out, 0\n%lane = sysval local_index\n%first = ieq %lane, 0\nif %first\n";
    static const char *const names[] = {"group_id", "group_count", "thread_id"};
    for (int axis = 0; axis < 7; axis++)
        text = rf_sprintf(job, "%s%%v = sysval %s component=%d\n%%old = buf_atomic %%out, %d, 0, %%v, _ atomic=add\n",
                          text, names[axis / 3], axis % 3, axis);
    bench b = new_bench(job, "vulkan");
    const rf_shader *shader = test_own_shader(job, test_parse_shader(rf_sprintf(job, "%send\n}\n", text)));
    rf_pipeline *pipeline = test_new_pipeline(job, b.device, shader);
    uint32_t want[LANES] = {0};
    for (size_t i = 0; i < RF_COUNT(grids); i++) {
        const uint32_t *size = grids[i];
        rf_dispatch_desc desc = {sizeof desc, .bindings = b.bindings, .groups = {size[0], size[1], size[2]}};
        rf_error error;
        CHECK_OK(rf_dispatch(pipeline, &desc, &error), error);
        for (int axis = 0; axis < 3; axis++) {
            want[axis] += 12000 * (size[axis] - 1);
            want[3 + axis] += 24000 * size[axis];
        }
        want[6] = 1024 * want[0];
        assert_memory_equal(test_contents(job, b.out), want, sizeof want);
    }
}

/* ---- Lavapipe's limits ---- */

/* Thread 9 takes %n steps of a generator, and the others one. */
#define STEPS(leave)                                                                                             \
    "%long = ieq %id, 9\n%end = select %long, %n, 1\nblock ^done\n%k, %x = loop ^l, 0, 1\n%x = imul %x, 69069\n" \
    "%k = iadd %k, 1\n%last = ule %end, %k\nif %last\nbuf_store %out, %id, 0, %x\n" leave                        \
    "\nend\ncontinue ^l, %k, %x\nend\nend\n"

JOB_TEST(a_long_loop_is_right_or_refused)
{
    static const char *const bodies[] = {
        STEPS("break ^done"),
        STEPS("return"),
        STEPS("break ^done") "barrier exec_scope=group\n%odd = iand %id, 1\n%is = ine %odd, 0\nif %is\nreturn\nend\n"
                             "%old = buf_atomic %out, %id, 0, 0, _ atomic=add",
    };
    bench b = new_bench(job, "vulkan");
    uint32_t want = 1;
    for (uint32_t steps = 1; steps <= 66000; steps++) {
        want *= 69069;
        if (steps != 65000 && steps != 66000)
            continue;
        for (size_t i = 0; i < 2 * RF_COUNT(bodies); i++) {
            const rf_shader *shader = kernel(job, "", rf_sprintf(job, "%%n = constant %u\n%s", steps, bodies[i / 2]));
            rf_error error;
            const rf_status status = try_run(&b, shader, i % 2 * PATIENCE_MS, &error);
            if (steps > 65535 && is_cut_short(status, &error))
                continue;
            CHECK_OK(status, error);
            assert_int_equal(((const uint32_t *)test_contents(job, b.out))[9], want);
        }
    }
}

JOB_TEST(short_loops_that_add_up_are_right_or_refused)
{
    const char *inner = COUNT_TO_1000("%old = buf_atomic %out, %id, 0, 1, _ atomic=add");
    const char *body = rf_sprintf(job,
                                  "%%j = loop ^outer, 0\n%s\n%%j = iadd %%j, 1\n%%again = ult %%j, 70\nif "
                                  "%%again\ncontinue ^outer, %%j\nend\nend",
                                  inner);
    bench b = new_bench(job, "vulkan");
    rf_error error;
    const rf_status status = try_run(&b, kernel(job, "", body), 0, &error);
    if (is_cut_short(status, &error))
        return;
    CHECK_OK(status, error);
    assert_int_equal(*(const uint32_t *)test_contents(job, b.out), 70000);
}

/* Thread i counts the levels that it enters, which are at most `depth` - i. */
static const rf_shader *nested_branches(rf_job *job, uint32_t depth)
{
    const char *body = "";
    for (uint32_t level = 1; level <= depth; level++)
        body =
            rf_sprintf(job, "%%in = ult %%id, %u\nif %%in\n%%old = buf_atomic %%out, %%id, 0, 1, _ atomic=add\n%s\nend",
                       level, body);
    return kernel(job, "", body);
}

JOB_TEST(deep_nesting_is_right_or_refused)
{
    bench b = on_lavapipe(job);
    EXPECT(&b, nested_branches(job, 70), 70, 69, 68, 67, 66, 65, 64, 63, 62, 61, 60, 59);
    rf_error error;
    CHECK_FAILS(try_run(&b, nested_branches(job, 90), 0, &error), error, RF_ERR_UNSUPPORTED, "levels of nested");
}

JOB_TEST(a_large_variable_starts_as_zeros_or_is_refused)
{
    const char *body = "%v = variable @v\n%at = imul %id, 400\n%seven = iadd %id, 7\nstore %v, %at, %seven\n"
                       "%x:i32 = load %v, 2000\nbuf_store %out, %id, 0, %x";
    bench b = on_lavapipe(job);
    EXPECT(&b, kernel(job, "variable @v space=local size=16384", body), [5] = 12);
    EXPECT(&b, kernel(job, "variable @v space=private size=16384", body), [5] = 12);
    rf_error error;
    CHECK_FAILS(try_run(&b, kernel(job, "variable @v space=local size=8000000", body), 0, &error), error,
                RF_ERR_UNSUPPORTED, "bytes of local and static variables");
}

/* ---- Buffers ---- */

/* The view has the last 16 bytes of a mapped tile, and 16 of one that is not. Past it, all counts as mapped. */
JOB_TEST(a_load_knows_whether_it_is_mapped)
{
    static const struct {
        const char *kind, *load;
        rf_format format;
        uint32_t reserved[LANES];
    } loads[] = {
        {"raw_buffer",
         "%at = imul %id, 4\n%x:i32, %y:i32, %is:bool = buf_load %in, _, %at",
         0,
         {1, 1, 1, 0, 0, 0, 0, 0, 1, 1, 1, 1}},
        {"structured_buffer stride=8",
         "%x:i32, %is:bool = buf_load %in, %id, 4",
         0,
         {1, 1, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1}},
        {"typed_buffer type=i32 channels=1",
         "%x:i32, %y, %z, %w, %is = tex_load texture=%in x=%id",
         RF_FORMAT_R32_UINT,
         {1, 1, 1, 1, 0, 0, 0, 0, 1, 1, 1, 1}},
    };
    static const char *const devices[] = {"ref", "vulkan"};
    for (size_t i = 0; i < RF_COUNT(devices) * RF_COUNT(loads); i++) {
        bench b = new_bench(job, devices[i % 2]);
        const rf_shader *shader = kernel(
            job, rf_sprintf(job, "binding @in class=srv kind=%s", loads[i / 2].kind),
            rf_sprintf(job, "%%in = handle @in, 0\n%s access=sparse\n%%r:i32 = u2u %%is\nbuf_store %%out, %%id, 0, %%r",
                       loads[i / 2].load));
        rf_view *view = RF_DESC(rf_view, .format = loads[i / 2].format, .offset = TILE - 16, .size = 32);
        view->resource = test_new_buffer(job, b.device, NULL, 2 * (size_t)TILE);
        test_bind(b.bindings, RF_CLASS_SRV, 0, 0, view);
        EXPECT(&b, shader, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1);
        view->resource = test_new_resource(
            job, b.device, RF_DESC(rf_resource_desc, .size = 2 * (size_t)TILE, .reserved = true, .mapped_tiles = 1));
        test_bind(b.bindings, RF_CLASS_SRV, 0, 0, view);
        assert_memory_equal(run(&b, shader, 0), loads[i / 2].reserved, sizeof loads->reserved);
    }
}

JOB_TEST(each_lane_gets_the_size_of_its_own_buffer)
{
    bench b = new_bench(job, "vulkan");
    for (uint32_t i = 0; i < 3; i++) {
        rf_resource *buffer = test_new_buffer(job, b.device, NULL, 8 * ((size_t)i + 1));
        test_bind(b.bindings, RF_CLASS_SRV, 0, i, RF_DESC(rf_view, .resource = buffer));
    }
    const rf_shader *shader = kernel(job, "binding @in class=srv kind=structured_buffer stride=8 count=3",
                                     "%i = urem %id, 3\n%in = handle @in, %i access=nonuniform\n"
                                     "%size = buf_size %in\nbuf_store %out, %id, 0, %size");
    EXPECT(&b, shader, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 2, 3);
}

JOB_TEST(a_store_out_of_bounds_reaches_no_load)
{
    bench b = new_bench(job, "vulkan");
    const char *body = "%far = iadd %id, 12\nbuf_store %out, %far, 0, 7\n%x:i32 = buf_load %out, %far, 0\n"
                       "%y = iadd %x, %id\nbuf_store %out, %id, 0, %y";
    EXPECT(&b, kernel(job, "", body), 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11);
}

/* ---- Ray queries ---- */

static void bind_triangle(const bench *b)
{
    static const float corners[] = {-1, -1, 1, 3, -1, 1, -1, 3, 1};
    const rf_geometry *geometry = RF_DESC(rf_geometry, .vertices = corners, .vertex_count = 3);
    rf_instance instance = {.transform = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0}, .id = 77, .mask = 1};
    rf_resource *blas;
    rf_resource *tlas;
    rf_error error;
    CHECK_OK(rf_blas_create(b->device, RF_DESC(rf_blas_desc, "mesh", 1, &geometry), &blas, &error), error);
    instance.blas = test_own_resource(b->job, blas);
    CHECK_OK(rf_tlas_create(b->device, RF_DESC(rf_tlas_desc, "scene", 1, &instance), &tlas, &error), error);
    test_bind(b->bindings, RF_CLASS_SRV, 0, 0, RF_DESC(rf_view, .resource = test_own_resource(b->job, tlas)));
}

/* Threads 0 to 5 begin a query, of which the odd ones can see the triangle. All go on as if they had a candidate. */
JOB_TEST(a_query_without_a_hit_gives_zeros)
{
    bench b = new_bench(job, "vulkan");
    bind_triangle(&b);
    const rf_shader *shader =
        kernel(job, "binding @scene class=srv kind=acceleration_structure\nvariable @q space=ray_query size=1",
               "%q = variable @q\n%scene = handle @scene, 0\n%begins = ult %id, 6\nif %begins\n"
               "query_begin %q, 0, %scene, 0, %id, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 9.0\nend\n"
               "%found = query_proceed %q, 0\n%candidate = query_get %q, 0 instance_id\nquery_commit %q, 0, _\n"
               "%more = query_proceed %q, 0\nquery_abort %q, 0\n%hit = query_get %q, 0 instance_id committed=1\n"
               "%sum = iadd %candidate, %hit\nbuf_store %out, %id, 0, %sum");
    EXPECT(&b, shader, 0, 154, 0, 154, 0, 154);
}

/* Intel's driver cannot compile it for its default wave size. Odd lanes have a mask that finds the triangle. */
JOB_TEST(a_query_beside_a_wave_op_gets_a_size_that_the_driver_has)
{
    bench b = new_bench(job, "vulkan");
    bind_triangle(&b);
    const rf_shader *shader =
        kernel(job, "binding @scene class=srv kind=acceleration_structure\nvariable @q space=ray_query size=1",
               "%q = variable @q\n%scene = handle @scene, 0\n"
               "query_begin %q, 0, %scene, 0, %id, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 9.0\n"
               "%found = query_proceed %q, 0\n%any = wave_any %found\n%word:i32 = u2u %any\n"
               "buf_store %out, %id, 0, %word");
    EXPECT(&b, shader, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1);
}

/* ---- Ray tracing pipelines ---- */

JOB_TEST(a_time_out_stops_an_endless_callable_shader)
{
    const char *text = "refract-ir 1\nbinding @out class=uav kind=structured_buffer stride=4\n"
                       "variable @v space=local size=4\n"
                       "entry @main stage=ray_generation\nentry @spin stage=callable payload_size=4\n"
                       "function @main() {\n%v = variable @v\nloop ^l\ncall_shader 0, %v\ncontinue ^l\nend\n}\n"
                       "function @spin(%p:ref) {\n%out = handle @out, 0\n"
                       "loop ^l\n%old = buf_atomic %out, 0, 0, 1, _ atomic=add\ncontinue ^l\nend\n}\n";
    bench b = new_bench(job, "vulkan");
    const rf_shader *library = test_own_shader(job, test_parse_shader(text));
    rf_pipeline *pipeline;
    rf_error error;
    CHECK_OK(rf_ray_pipeline_create(b.device, RF_DESC(rf_ray_pipeline_desc, 1, &library), &pipeline, &error), error);
    test_own_pipeline(job, pipeline);
    const rf_ray_dispatch_desc *desc =
        RF_DESC(rf_ray_dispatch_desc, b.bindings, {100, 100, 1}, {"main"}, .callable_count = 1,
                .callables = &(rf_shader_record){"spin"}, .timeout_ms = 50);
    CHECK_FAILS(rf_dispatch_rays(pipeline, desc, &error), error, RF_ERR_CANCELLED, "time-out of 50 ms");
}
