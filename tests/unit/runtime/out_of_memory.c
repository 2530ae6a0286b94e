/* A failed allocation gives an error and leaks nothing. The linker sends the library's calls of malloc and the like
 * here. A first run of each scenario notes the distinct call stacks that allocate; then each fails in a run of its own.
 */
#include "support/cycle.h"
#include "support/objects.h"

#include "base/array.h"
#include "base/map.h"

#include <refract/ir.h>

#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_SITES = 4096, FRAMES = 6 };

static struct {
    bool recording;
    long count, failing; /* allocations so far, and the one that fails; they start at 1 */
    long live;
    uint64_t stacks[MOST_SITES];
    long firsts[MOST_SITES];
    size_t sites;
} heap;

static bool fails(void)
{
    heap.count++;
    if (heap.recording) {
        void *frames[FRAMES];
        const uint64_t stack = rf_hash_bytes(0, frames, (size_t)backtrace(frames, FRAMES) * sizeof *frames);
        size_t i = 0;
        while (i < heap.sites && heap.stacks[i] != stack)
            i++;
        if (i == heap.sites && i < MOST_SITES) {
            heap.stacks[i] = stack;
            heap.firsts[heap.sites++] = heap.count;
        }
    }
    return heap.count == heap.failing;
}

// NOLINTBEGIN(bugprone-reserved-identifier)
__typeof__(malloc) __real_malloc;
__typeof__(calloc) __real_calloc;
__typeof__(free) __real_free;
__typeof__(mmap) __real_mmap;
__typeof__(munmap) __real_munmap;
__typeof__(pthread_create) __real_pthread_create;

void *__wrap_malloc(size_t size)
{
    return fails() ? NULL : (heap.live++, __real_malloc(size));
}

void *__wrap_calloc(size_t count, size_t size)
{
    return fails() ? NULL : (heap.live++, __real_calloc(count, size));
}

void __wrap_free(void *memory)
{
    heap.live -= memory != NULL;
    __real_free(memory);
}

void *__wrap_mmap(void *at, size_t size, int protection, int flags, int file, off_t offset)
{
    return fails() ? MAP_FAILED : (heap.live++, __real_mmap(at, size, protection, flags, file, offset));
}

int __wrap_munmap(void *at, size_t size)
{
    heap.live--;
    return __real_munmap(at, size);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *), void *arg)
{
    return fails() ? EAGAIN : __real_pthread_create(thread, attributes, body, arg);
}
// NOLINTEND(bugprone-reserved-identifier)

/* Destroys all that it makes. `digest` is of its results. */
typedef rf_status scenario(const void *arg, uint64_t *digest, rf_error *error);

/* A scenario may get over a failure, but then only with the same results. */
static void fail_everywhere(scenario *run, const void *arg)
{
    rf_error error;
    uint64_t want = 0;
    heap.sites = heap.count = heap.failing = 0;
    heap.recording = true;
    const long live = heap.live;
    const rf_status plain = run(arg, &want, &error);
    heap.recording = false;
    CHECK_OK(plain, error);
    assert_int_equal(heap.live, live);
    size_t errors = 0;
    for (size_t i = 0; i < heap.sites; i++) {
        uint64_t got = 0;
        heap.count = 0;
        heap.failing = heap.firsts[i];
        const rf_status status = run(arg, &got, &error);
        heap.failing = 0;
        if (status != RF_OK)
            CHECK_FAILS(status, error, RF_ERR_MEMORY, NULL);
        if (heap.live != live || (status == RF_OK && got != want))
            fail_msg("allocation %ld: %ld blocks leak, status %d", heap.firsts[i], heap.live - live, status);
        errors += status != RF_OK;
    }
    print_message("%zu of %zu failures were errors\n", errors, heap.sites);
    assert_true(errors > heap.sites / 2);
}

static rf_status digest_blob(rf_status status, rf_blob **blob, uint64_t *digest)
{
    if (status == RF_OK)
        *digest = rf_hash_bytes(*digest, (*blob)->data, (*blob)->size);
    else
        assert_null(*blob);
    rf_blob_destroy(*blob);
    return status;
}

typedef struct input {
    const void *data;
    size_t size;
    rf_target target;
} input;

static input read_input(rf_job *job, const char *path, rf_target target)
{
    input in = {.target = target};
    in.data = test_read_file(job, path, &in.size);
    return in;
}

static rf_status inspect(const void *arg, uint64_t *digest, rf_error *error)
{
    const input *in = arg;
    rf_shader *shader;
    rf_blob *text;
    rf_status status = rf_shader_load(in->data, in->size, "input", &shader, error);
    if (status == RF_OK)
        status = rf_shader_validate(shader, error);
    if (status == RF_OK)
        status = digest_blob(rf_shader_disassemble(shader, &text, error), &text, digest);
    /* The shader is none the worse for a failure. */
    if (shader && status != RF_OK)
        assert_int_equal(rf_shader_validate(shader, NULL), RF_OK);
    rf_shader_destroy(shader);
    return status;
}

JOB_TEST(loading_validating_and_disassembling)
{
    static const char *const names[] = {"lines", "reflection", "subobjects"};
    for (size_t i = 0; i < RF_COUNT(names); i++) {
        const input in = read_input(job, rf_sprintf(job, "shaders/reader/%s.dxil", names[i]), RF_TARGET_IR);
        fail_everywhere(inspect, &in);
    }
}

static rf_status translate(const void *arg, uint64_t *digest, rf_error *error)
{
    const input *in = arg;
    rf_shader *shader;
    rf_blob *code;
    rf_status status = rf_shader_load(in->data, in->size, "input", &shader, error);
    const rf_compile_desc *desc = RF_DESC(rf_compile_desc, in->target, .debug_info = true);
    if (status == RF_OK)
        status = digest_blob(rf_compile(shader, desc, &code, error), &code, digest);
    rf_shader_destroy(shader);
    return status;
}

JOB_TEST(each_target)
{
    for (rf_target target = RF_TARGET_IR; target <= RF_TARGET_AMDGCN; target++) {
        input in = read_input(job, "../bench/shaders/histogram/shader.dxil", target);
        fail_everywhere(translate, &in);
    }
    const input textures = read_input(job, "cases/texture/static_samplers/shader.dxil", RF_TARGET_SPIRV);
    fail_everywhere(translate, &textures);
}

static rf_status build(const void *library, uint64_t *digest, rf_error *error)
{
    rf_builder *b;
    rf_status status = rf_builder_create("built", &b, error);
    if (status != RF_OK)
        return status;
    rf_link(b, library);
    const uint32_t out = rf_add_binding(b, RF_DESC(rf_binding_info, "out", RF_CLASS_UAV, RF_KIND_RAW_BUFFER, .reg = 9));
    const uint32_t function = rf_add_function(b, RF_DESC(rf_function_desc, "count"));
    rf_add_entry(b, function, RF_DESC(rf_entry_info, .stage = RF_STAGE_COMPUTE));
    rf_begin_function(b, function);
    const rf_val buffer = rf_handle(b, rf_u32(b, 0), RF_WITH(.index = out));
    const rf_label k = rf_loop(b, (rf_val[]){rf_u32(b, 0)}, 1);
    rf_buf_store(b, buffer, RF_NONE, k, &k, 1, NULL);
    rf_if(b, rf_ult(b, k, rf_u32(b, 64)));
    rf_continue(b, k, (rf_val[]){rf_iadd(b, k, rf_u32(b, 4))}, 1);
    rf_end(b, NULL);
    rf_end(b, NULL);
    rf_end_function(b);
    rf_shader *shader;
    rf_blob *text;
    status = rf_builder_finish(b, &shader, error);
    if (status == RF_OK)
        status = digest_blob(rf_shader_disassemble(shader, &text, error), &text, digest);
    rf_shader_destroy(shader);
    return status;
}

TEST(building_and_linking)
{
    rf_shader *library;
    rf_error error;
    CHECK_OK(test_cycle_load(&library, &error), error);
    fail_everywhere(build, library);
    rf_shader_destroy(library);
}

static rf_status run(const void *name, uint64_t *digest, rf_error *error)
{
    const bool checked = !strcmp(name, "checker");
    rf_device *device;
    rf_checker *checker = NULL;
    rf_status status =
        rf_device_open(RF_DESC(rf_device_desc, checked ? "ref" : name, .threads = 2, .no_cache = true), &device, error);
    if (status == RF_OK && checked)
        status = rf_checker_create(device, NULL, &checker, error);
    if (status == RF_OK)
        status = test_cycle_checked(device, NULL, error);
    if (device && status != RF_OK && !strcmp(name, "ref"))
        assert_int_equal(test_cycle_checked(device, NULL, NULL), RF_OK);
    *digest = rf_checker_finding(checker, 0) != NULL;
    rf_checker_destroy(checker);
    rf_device_close(device);
    return status;
}

TEST(running)
{
    fail_everywhere(run, "ref");
    fail_everywhere(run, "checker");
    fail_everywhere(run, "cpu");
}

/* Two threads swap words with no barrier, so that a second run judges the reads. */
static rf_status check_a_race(const void *arg, uint64_t *digest, rf_error *error)
{
    (void)arg;
    static const char code[] =
        "refract-ir 1\n"
        "binding @Out class=uav kind=structured_buffer stride=4\n"
        "entry @main stage=compute group_size=2\n"
        "function @main() {\n%id = sysval thread_id\n%out = handle @Out, 0\n"
        "%other = ixor %id, 1\n%x:i32 = buf_load %out, %other, 0\nbuf_store %out, %id, 0, %x\n}\n";
    static const char rules[] = "wave-size *\n", known[] = "refract-baseline 1\nmisaligned error | Out\n";
    const rf_checker_desc *desc =
        RF_DESC(rf_checker_desc, .suppressions = &(rf_checker_file){"a", rules, strlen(rules)},
                .baseline = &(rf_checker_file){"b", known, strlen(known)});
    rf_device *device = NULL;
    rf_checker *checker = NULL;
    rf_shader *shader = NULL;
    rf_pipeline *pipeline = NULL;
    rf_resource *out = NULL;
    rf_bindings *bindings = NULL;
    rf_blob *baseline = NULL;
    const bool failed = rf_device_open(RF_DESC(rf_device_desc, "ref"), &device, error) ||
                        rf_checker_create(device, desc, &checker, error) ||
                        rf_shader_load(code, strlen(code), "swap", &shader, error) ||
                        rf_pipeline_create(device, RF_DESC(rf_pipeline_desc, shader), &pipeline, error) ||
                        rf_resource_create(device, RF_DESC(rf_resource_desc, .size = 8), &out, error) ||
                        rf_bindings_create(device, &bindings, error) ||
                        rf_bind(bindings, RF_CLASS_UAV, 0, 0, RF_DESC(rf_view, .resource = out, .stride = 4), error) ||
                        rf_dispatch(pipeline, RF_DESC(rf_dispatch_desc, bindings, {1, 1, 1}), error) ||
                        rf_checker_baseline(checker, &baseline, error);
    if (!failed) {
        assert_int_equal(rf_checker_finding(checker, 0)->kind, RF_FINDING_DATA_RACE);
        assert_int_equal(rf_checker_finding(checker, 2)->kind, RF_FINDING_UNUSED_SUPPRESSION);
        *digest = rf_hash_bytes(0, baseline->data, baseline->size);
    }
    rf_blob_destroy(baseline);
    rf_bindings_destroy(bindings);
    rf_resource_destroy(out);
    rf_pipeline_destroy(pipeline);
    rf_shader_destroy(shader);
    rf_checker_destroy(checker);
    rf_device_close(device);
    return failed ? error->status : RF_OK;
}

TEST(judging_and_accepting_findings)
{
    fail_everywhere(check_a_race, NULL);
}

/* The shader is new each time, so that reading its reflection fails too. */
static rf_status bind_by_name(const void *arg, uint64_t *digest, rf_error *error)
{
    const input *in = arg;
    const rf_argument arguments[] = {{"Config.wide", RF_NUMBERS(1.5)},
                                     {"b1, space2.small", RF_NUMBERS(1, 2)},
                                     {"Parts[1]"},
                                     {"SamplerDescriptorHeap[1]"}};
    rf_device *device;
    rf_shader *shader = NULL;
    rf_bindings *bindings = NULL;
    rf_status status = rf_device_open(RF_DESC(rf_device_desc, "ref"), &device, error);
    if (status == RF_OK)
        status = rf_shader_load(in->data, in->size, NULL, &shader, error);
    if (status == RF_OK)
        status = rf_bindings_by_name(device, shader, arguments, RF_COUNT(arguments), &bindings, error);
    assert_int_equal(bindings != NULL, status == RF_OK);
    *digest = bindings != NULL;
    rf_bindings_destroy(bindings);
    rf_shader_destroy(shader);
    rf_device_close(device);
    return status;
}

static rf_status pack(const void *declared, uint64_t *digest, rf_error *error)
{
    const rf_scalars_info half = {"small", .count = 2, .type = RF_F16};
    rf_constants *constants;
    rf_status status = rf_constants_create(declared, &constants, error);
    if (status == RF_OK)
        status = rf_constants_set(constants, "small", RF_NUMBERS(1, 2), error);
    if (status == RF_OK)
        status = rf_constants_redeclare(constants, declared, error);
    /* The buffer is none the worse for a failure. */
    if (constants && status != RF_OK)
        assert_int_equal(rf_constants_set(constants, "wide", RF_NUMBERS(1), NULL), RF_OK);
    if (status == RF_OK)
        status = rf_array_check(RF_DESC(rf_array_desc, 4, 4, &half, 1), declared, error);
    size_t size;
    const void *bytes = rf_constants_bytes(constants, &size);
    *digest = rf_hash_bytes(0, bytes, size);
    rf_constants_destroy(constants);
    return status;
}

JOB_TEST(binding_and_packing_by_name)
{
    const input in = read_input(job, "shaders/python_bindings.dxil", RF_TARGET_IR);
    rf_shader *shader;
    rf_error error;
    CHECK_OK(rf_shader_load(in.data, in.size, NULL, &shader, &error), error);
    const rf_binding_info *const *config = rf_shader_reflect(shader)->bindings;
    while (!(*config)->member_count)
        config++;
    fail_everywhere(bind_by_name, &in);
    fail_everywhere(pack, *config);
    rf_shader_destroy(shader);
}

/* Where a step fails it is taken again, which must then succeed: the objects are none the worse. */
#define STEP(first_failure, call)           \
    do {                                    \
        const rf_status step_status = call; \
        if (step_status != RF_OK) {         \
            (first_failure) = step_status;  \
            rf_error *error = NULL;         \
            assert_int_equal(call, RF_OK);  \
        }                                   \
    } while (0)

static const char heap_shader[] =
    "refract-ir 1\nbinding @Out class=uav kind=raw_buffer\nbinding @Pick class=cbv kind=constant_buffer stride=16\n"
    "binding @In class=srv kind=raw_buffer count=unbounded\nentry @main stage=compute group_size=1\n"
    "function @main() {\n%pick = handle @Pick, 0\n%i:i32 = buf_load %pick, _, 0\n%in = handle @In, %i\n"
    "%x:i32 = buf_load %in, _, 0\n%out = handle @Out, 0\nbuf_store %out, _, 0, %x\n}";

static rf_status use_heap(const void *name, uint64_t *digest, rf_error *error)
{
    enum { SLOTS = 100, WORDS = 4 };
    static const rf_root_range range = {RF_CLASS_SRV, .count = RF_UNBOUNDED};
    static const rf_root_parameter parameters[] = {
        {RF_ROOT_UAV}, {RF_ROOT_CONSTANTS, .count = 1}, {RF_ROOT_TABLE, .count = 1, .ranges = &range}};
    static const rf_root_signature signature = {.parameter_count = 3, .parameters = parameters};
    const uint32_t words[WORDS] = {0, 11, 22, 33}, pick = 5;
    rf_status status = RF_OK;
    rf_device *device;
    rf_shader *shader;
    rf_pipeline *pipeline;
    rf_resource *buffer;
    rf_bindings *bindings;
    rf_heap *shared;
    STEP(status, rf_device_open(RF_DESC(rf_device_desc, name, .threads = 1, .no_cache = true), &device, error));
    STEP(status, rf_shader_load(heap_shader, strlen(heap_shader), "heap", &shader, error));
    STEP(status, rf_pipeline_create(device, RF_DESC(rf_pipeline_desc, shader), &pipeline, error));
    STEP(status, rf_resource_create(device, RF_DESC(rf_resource_desc, .size = 16, .data = words), &buffer, error));
    STEP(status, rf_bindings_create(device, &bindings, error));
    STEP(status, rf_bind_constants(bindings, RF_HEAP, 0, words, sizeof words, error));
    STEP(status, rf_heap_create(device, NULL, &shared, error));
    STEP(status, rf_bind_heaps(bindings, shared, NULL, error));
    STEP(status, rf_bind_root_signature(bindings, &signature, error));
    STEP(status, rf_bind_root_view(bindings, 0, RF_DESC(rf_view, buffer), error));
    STEP(status, rf_bind_root_constants(bindings, 1, 0, 1, &pick, error));
    STEP(status, rf_bind_root_table(bindings, 2, 2, error));
    for (uint32_t slot = 0; slot < SLOTS; slot++)
        STEP(status, rf_heap_write(shared, slot, RF_CLASS_SRV, NULL, error));
    for (uint32_t i = 1; i < WORDS; i++) {
        uint32_t got;
        STEP(status,
             rf_heap_write(shared, 2 + pick, RF_CLASS_SRV, RF_DESC(rf_view, buffer, .offset = i * sizeof i), error));
        STEP(status, rf_dispatch(pipeline, RF_DESC(rf_dispatch_desc, bindings, {1, 1, 1}), error));
        STEP(status, rf_resource_read(buffer, 0, &got, sizeof got, error));
        assert_int_equal(got, words[i]);
        *digest += got;
    }
    rf_heap_destroy(shared);
    rf_bindings_destroy(bindings);
    rf_resource_destroy(buffer);
    rf_pipeline_destroy(pipeline);
    rf_shader_destroy(shader);
    rf_device_close(device);
    return status;
}

TEST(heaps_and_root_arguments)
{
    static const char *const names[] = {"ref", "cpu", "cuda-model", "hip-model"};
    for (size_t i = 0; i < RF_COUNT(names); i++)
        fail_everywhere(use_heap, names[i]);
}

static rf_status trace(const void *library, uint64_t *digest, rf_error *error)
{
    static const float vertices[9] = {0, 0, 0, 1, 0, 0, 0, 1, 0};
    const rf_geometry *triangle = RF_DESC(rf_geometry, .vertices = vertices, .vertex_count = 3);
    rf_device *device;
    rf_resource *bottom = NULL, *top = NULL;
    rf_shader *shader = NULL;
    rf_pipeline *pipeline = NULL;
    rf_status status = rf_device_open(RF_DESC(rf_device_desc, "ref"), &device, error);
    if (status == RF_OK)
        status = rf_blas_create(device, RF_DESC(rf_blas_desc, NULL, 1, &triangle), &bottom, error);
    const rf_instance instance = {{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0}, .mask = 1, .blas = bottom};
    if (status == RF_OK)
        status = rf_tlas_create(device, RF_DESC(rf_tlas_desc, NULL, 1, &instance), &top, error);
    if (status == RF_OK)
        status = rf_shader_load(((const input *)library)->data, ((const input *)library)->size, NULL, &shader, error);
    if (status == RF_OK)
        status = rf_ray_pipeline_create(device, RF_DESC(rf_ray_pipeline_desc, 1, (const rf_shader *[]){shader}),
                                        &pipeline, error);
    *digest = top ? rf_resource_describe(top)->size : 0;
    rf_pipeline_destroy(pipeline);
    rf_shader_destroy(shader);
    rf_resource_destroy(top);
    rf_resource_destroy(bottom);
    rf_device_close(device);
    return status;
}

JOB_TEST(preparing_to_trace_rays)
{
    const input library = read_input(job, "../examples/pathtracer/shader.dxil", RF_TARGET_IR);
    fail_everywhere(trace, &library);
}

/* Clears, draws a pixel shader alone, resolves, and copies within the result. */
static rf_status draw_frame(const void *pixel_shader, uint64_t *digest, rf_error *error)
{
    const input *in = pixel_shader;
    const rf_format format = RF_FORMAT_R16_FLOAT;
    rf_device *device;
    rf_resource *samples = NULL, *picture = NULL;
    rf_shader *shader = NULL;
    rf_pipeline *pipeline = NULL;
    rf_status status = rf_device_open(RF_DESC(rf_device_desc, "ref"), &device, error);
    if (status == RF_OK)
        status = rf_resource_create(
            device, RF_DESC(rf_resource_desc, .kind = RF_KIND_2D_MS, .format = format, .width = 4, .samples = 2),
            &samples, error);
    if (status == RF_OK)
        status = rf_resource_create(device, RF_DESC(rf_resource_desc, .kind = RF_KIND_2D, .format = format, .width = 4),
                                    &picture, error);
    if (status == RF_OK)
        status = rf_shader_load(in->data, in->size, NULL, &shader, error);
    if (status == RF_OK)
        status = rf_graphics_pipeline_create(device,
                                             RF_DESC(rf_graphics_desc, .stage_count = 1,
                                                     .stages = &(rf_graphics_stage){shader}, .target_formats = {format},
                                                     .samples = 2, .disabled_samples = 1),
                                             &pipeline, error);
    if (status == RF_OK)
        status = rf_clear(RF_DESC(rf_clear_desc, samples, .color = {8}), error);
    if (status == RF_OK)
        status = rf_draw(pipeline, RF_DESC(rf_draw_desc, .targets = {samples}), error);
    if (status == RF_OK)
        status = rf_resolve(RF_DESC(rf_resolve_desc, samples, picture), error);
    if (status == RF_OK)
        status = rf_copy_region(RF_DESC(rf_copy_region_desc, {picture, .x = 1}, {picture}), error);
    if (status == RF_OK)
        status = rf_resource_read(picture, 0, digest, sizeof *digest, error);
    rf_pipeline_destroy(pipeline);
    rf_shader_destroy(shader);
    rf_resource_destroy(picture);
    rf_resource_destroy(samples);
    rf_device_close(device);
    return status;
}

JOB_TEST(drawing_a_frame)
{
    const input pixel_shader = read_input(job, "shaders/draw/features.ids.dxil", RF_TARGET_IR);
    fail_everywhere(draw_frame, &pixel_shader);
}

static rf_status run_dxc(const void *folder, uint64_t *digest, rf_error *error)
{
    const rf_hlsl_desc *desc =
        RF_DESC(rf_hlsl_desc, TEST_DIR "/shaders/debug_print.hlsl", .dxc = TEST_DIR "/support/mock_dxc",
                .define_count = 1, .defines = (const char *[]){"WARN"});
    rf_blob *dxil, *messages, *paths;
    assert_int_equal(mkdir(folder, 0700), 0);
    rf_status status = digest_blob(rf_hlsl_compile(desc, &dxil, &messages, error), &dxil, digest);
    rf_blob_destroy(messages);
    if (status == RF_OK)
        status = digest_blob(rf_hlsl_list_includes(desc, &paths, error), &paths, digest);
    assert_int_equal(rmdir(folder), 0); /* it is empty */
    return status;
}

TEST(running_dxc)
{
    char folder[] = "/tmp/refract-test-XXXXXX";
    assert_int_equal(rmdir(mkdtemp(folder)), 0);
    setenv("TMPDIR", folder, true);
    fail_everywhere(run_dxc, folder);
    unsetenv("TMPDIR");
}

static rf_status call_function(const void *source, uint64_t *digest, rf_error *error)
{
    const rf_hlsl_desc *desc =
        RF_DESC(rf_hlsl_desc, "functions.hlsl", .source = source, .dxc = TEST_DIR "/support/recorded_dxc");
    rf_hlsl_overloads *overloads;
    rf_blob *dxil;
    rf_status status = rf_hlsl_find_overloads(desc, "Random::seed", &overloads, NULL, error);
    if (status == RF_OK)
        status = digest_blob(rf_hlsl_compile_call(desc, rf_hlsl_overload(overloads, 0), 1, 128, &dxil, NULL, error),
                             &dxil, digest);
    rf_hlsl_overloads_destroy(overloads);
    return status;
}

JOB_TEST(calling_a_function)
{
    const input in = read_input(job, "shaders/functions/library.hlsli", RF_TARGET_IR);
    setenv("RECORDINGS", TEST_DIR "/shaders/functions", true);
    fail_everywhere(call_function, rf_strndup(job, in.data, in.size));
}

static rf_status cover(const void *arg, uint64_t *digest, rf_error *error)
{
    const input *in = arg;
    rf_device *device = NULL;
    rf_coverage *coverage = NULL;
    rf_shader *shader = NULL;
    rf_pipeline *pipeline = NULL;
    rf_bindings *bindings = NULL;
    char path[] = "/tmp/refract-test-XXXXXX";
    close(mkstemp(path));
    rf_status status = rf_device_open(RF_DESC(rf_device_desc, .name = "ref"), &device, error);
    if (status == RF_OK)
        status = rf_coverage_create(device, &coverage, error);
    if (status == RF_OK)
        status = rf_shader_load(in->data, in->size, TEST_DIR "/shaders/coverage/branches.dxil", &shader, error);
    if (status == RF_OK)
        status = rf_pipeline_create(device, RF_DESC(rf_pipeline_desc, .shader = shader), &pipeline, error);
    if (status == RF_OK)
        status = rf_bindings_by_name(device, shader, &(rf_argument){"Out"}, 1, &bindings, error);
    if (status == RF_OK)
        status = rf_dispatch(pipeline, RF_DESC(rf_dispatch_desc, .bindings = bindings, .groups = {1, 1, 1}), error);
    for (int saves = 0; saves < 2 && status == RF_OK; saves++)
        status = rf_coverage_save(coverage, path, error);
    for (uint32_t i = 0; rf_coverage_line(coverage, i); i++)
        *digest = rf_hash_step(*digest, rf_coverage_line(coverage, i)->count);
    unlink(path);
    rf_bindings_destroy(bindings);
    rf_pipeline_destroy(pipeline);
    rf_shader_destroy(shader);
    rf_coverage_destroy(coverage);
    rf_device_close(device);
    return status;
}

JOB_TEST(coverage)
{
    const input in = read_input(job, "shaders/coverage/branches.dxil", RF_TARGET_IR);
    fail_everywhere(cover, &in);
}

static rf_status copy_dds(const void *arg, uint64_t *digest, rf_error *error)
{
    const input *in = arg;
    rf_dds *dds;
    rf_blob *file;
    rf_status status = rf_dds_decode(in->data, in->size, "input", &dds, error);
    if (status == RF_OK)
        status = digest_blob(rf_dds_encode(dds->texture, &file, error), &file, digest);
    rf_dds_destroy(dds);
    return status;
}

JOB_TEST(reading_and_writing_dds)
{
    const input file = read_input(job, "fuzz/inputs/files/legacy.dds", RF_TARGET_IR);
    fail_everywhere(copy_dds, &file);
}

static rf_status read_log(const void *device, uint64_t *digest, rf_error *error)
{
    /* Two messages: printf("%d", 7), and an assertion on line 9. */
    static const uint32_t words[] = {2, 1, 0, 1, '%' | 'd' << 8, [2 + 65] = 7, [2 + 160] = 9, 0, 'x'};
    rf_resource *buffer;
    rf_log *log = NULL;
    rf_status status = rf_log_buffer_create((rf_device *)device, &buffer, error);
    if (status == RF_OK)
        status = rf_resource_write(buffer, 0, words, sizeof words, error);
    if (status == RF_OK)
        status = rf_log_read(buffer, &log, error);
    *digest = log ? rf_hash_bytes(log->assertion_count, log->text, strlen(log->text)) : 0;
    rf_log_destroy(log);
    rf_resource_destroy(buffer);
    return status;
}

JOB_TEST(reading_the_printf_log)
{
    fail_everywhere(read_log, test_open_device(job, "ref"));
}
