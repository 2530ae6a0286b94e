/* The run-time API: what it refuses, what it fills in, and how a dispatch starts and stops. */
#include "support/compute.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

static rf_error error;

static rf_device *ref(void)
{
    return test_reference(32)->device;
}

#define RESOURCE(device, ...) resource(device, RF_DESC(rf_resource_desc, __VA_ARGS__))

static rf_resource *resource(rf_device *device, const rf_resource_desc *desc)
{
    rf_resource *made;
    CHECK_OK(rf_resource_create(device, desc, &made, &error), error);
    return made;
}

static rf_bindings *bindings_with(rf_device *device, rf_resource *out)
{
    rf_bindings *made;
    CHECK_OK(rf_bindings_create(device, &made, &error), error);
    if (out)
        CHECK_OK(rf_bind(made, RF_CLASS_UAV, 0, 0, RF_DESC(rf_view, .resource = out), &error), error);
    return made;
}

static rf_pipeline *pipeline_of(rf_device *device, const rf_shader *shader)
{
    rf_pipeline *made;
    CHECK_OK(rf_pipeline_create(device, RF_DESC(rf_pipeline_desc, .shader = shader), &made, &error), error);
    return made;
}

static uint32_t word_of(rf_resource *buffer, uint32_t index)
{
    uint32_t word;
    CHECK_OK(rf_resource_read(buffer, 4 * (uint64_t)index, &word, sizeof word, &error), error);
    return word;
}

static bool runs_on_host(const test_target *t)
{
    const char *name = rf_device_describe(t->device)->name;
    return !strcmp(name, "ref") || !strcmp(name, "cpu");
}

/* Each thread adds 1 to word 0 of u0. */
static rf_shader *counting_shader(void)
{
    rf_builder *b = test_begin_kernel(3, 1, 1);
    rf_buf_atomic(b, test_buffer_handle(b, 0), RF_NONE, rf_u32(b, 0), rf_u32(b, 1), RF_NONE, NULL);
    return test_end_kernel(b);
}

/* ---- Resources ---- */

#define RGBA8 .format = RF_FORMAT_R8G8B8A8_UNORM

TEST(sizes_count_mips_layers_blocks_and_samples)
{
    const struct {
        rf_resource_desc desc;
        uint64_t size;
    } cases[] = {
        {{.kind = RF_KIND_2D, RGBA8, .width = 5, .height = 3, .mips = 3}, 4 * (15 + 2 + 1)},
        {{.kind = RF_KIND_CUBE, RGBA8, .width = 2, .height = 2}, 4 * 4 * 6},
        {{.kind = RF_KIND_3D, RGBA8, .width = 2, .height = 1, .depth = 4, .mips = 3}, 4 * (8 + 2 + 1)},
        {{.kind = RF_KIND_2D_MS_ARRAY, RGBA8, .width = 3, .layers = 2, .samples = 4}, 4 * 3 * 2 * 4},
        {{.kind = RF_KIND_2D, .format = RF_FORMAT_BC1_UNORM, .width = 12, .height = 4, .mips = 4}, 8 * (3 + 2 + 1 + 1)},
    };
    for (size_t i = 0; i < RF_COUNT(cases); i++) {
        rf_resource_desc desc = cases[i].desc;
        uint64_t size;
        desc.struct_size = sizeof desc;
        CHECK_OK(rf_resource_measure(&desc, &size, &error), error);
        assert_int_equal(size, cases[i].size);
    }
}

TEST(a_bad_resource_is_refused_by_name)
{
    const struct {
        rf_resource_desc desc;
        rf_status status;
        const char *cause;
    } cases[] = {
        {{0}, RF_ERR_ARGUMENT, "buffer 'Sky': its size is 0"},
        {{.size = (uint64_t)1 << 40}, RF_ERR_LIMIT, "the limit is 4294967296"},
        {{RGBA8, .width = 4}, RF_ERR_ARGUMENT, "no kind"},
        {{.kind = RF_KIND_SAMPLER, RGBA8}, RF_ERR_ARGUMENT, "not a texture's"},
        {{.kind = RF_KIND_2D, .format = 1}, RF_ERR_ARGUMENT, "texture 'Sky': its format, 1, is unknown"},
        {{.kind = RF_KIND_2D, RGBA8, .width = 16385}, RF_ERR_LIMIT, "its width is 16385"},
        {{.kind = RF_KIND_3D, RGBA8, .depth = 2049}, RF_ERR_LIMIT, "is 2048"},
        {{.kind = RF_KIND_2D_ARRAY, RGBA8, .width = 16384, .height = 16384, .layers = 2048}, RF_ERR_LIMIT, "bytes"},
        {{.kind = RF_KIND_1D, RGBA8, .height = 2}, RF_ERR_ARGUMENT, "its height is 2"},
        {{.kind = RF_KIND_2D, RGBA8, .width = 7, .mips = 4}, RF_ERR_ARGUMENT, "at most 3"},
        {{.kind = RF_KIND_CUBE, RGBA8, .width = 4, .height = 2}, RF_ERR_ARGUMENT, "square"},
        {{.kind = RF_KIND_2D_MS, RGBA8, .samples = 3}, RF_ERR_ARGUMENT, "power of two"},
        {{.kind = RF_KIND_2D, RGBA8, .width = 2, .size = 9}, RF_ERR_ARGUMENT, "make 8"},
        {{.size = 4, .memory = error.message + 1}, RF_ERR_ARGUMENT, "aligned"},
    };
    for (size_t i = 0; i < RF_COUNT(cases); i++) {
        rf_resource_desc desc = cases[i].desc;
        rf_resource *made;
        desc.struct_size = sizeof desc;
        desc.name = "Sky";
        CHECK_FAILS(rf_resource_create(ref(), &desc, &made, &error), error, cases[i].status, cases[i].cause);
        assert_null(made);
    }
}

TEST(transfers_stay_inside_and_unmapped_tiles_read_zero)
{
    enum { TILE = 65536 };
    rf_resource *buffer = RESOURCE(ref(), .size = 2 * TILE, .reserved = true, .mapped_tiles = 1);
    uint32_t words[2] = {7, 8};
    CHECK_OK(rf_resource_write(buffer, TILE - 4, words, sizeof words, &error), error);
    assert_int_equal(word_of(buffer, TILE / 4 - 1), 7);
    assert_int_equal(word_of(buffer, TILE / 4), 0);
    CHECK_FAILS(rf_resource_read(buffer, 2 * TILE - 4, words, 8, &error), error, RF_ERR_ARGUMENT, "do not fit");
    CHECK_FAILS(rf_resource_write(buffer, UINT64_MAX, words, 8, &error), error, RF_ERR_ARGUMENT, "do not fit");
    rf_resource_destroy(buffer);
}

TEST(a_shader_writes_the_callers_memory)
{
    rf_shader *shader = counting_shader();
    for (const test_target *t = test_devices(); t->device; t++) {
        uint32_t memory = 10;
        rf_resource *buffer;
        rf_status status =
            rf_resource_create(t->device, RF_DESC(rf_resource_desc, .size = 4, .memory = &memory), &buffer, &error);
        if (status == RF_ERR_UNSUPPORTED && !runs_on_host(t) && strstr(error.message, "cannot use the caller's memory"))
            continue;
        CHECK_OK(status, error);
        rf_bindings *bindings = bindings_with(t->device, buffer);
        assert_true(test_dispatch(t, shader, (uint32_t[]){2, 1, 1}, bindings));
        assert_int_equal(memory, 16);
        rf_bindings_destroy(bindings);
        rf_resource_destroy(buffer);
    }
    rf_shader_destroy(shader);
}

TEST(shaders_see_the_blocks_that_were_written_last)
{
    rf_builder *b = test_begin_kernel(2, 1, 1);
    uint32_t binding = rf_add_binding(b, RF_DESC(rf_binding_info, .kind = RF_KIND_2D, .count = 1, .type = RF_F32));
    rf_val id = test_thread_id(b), zero = rf_u32(b, 0);
    rf_tex_args args = {.texture = rf_handle(b, zero, RF_WITH(.index = binding)), .coord = {zero, zero}, .level = id};
    rf_val red = rf_tex_load(b, &args, RF_WITH(.type = RF_F32));
    test_store(b, test_buffer_handle(b, 0), id, rf_f2u(b, RF_I32, red));
    rf_shader *shader = test_end_kernel(b);
    for (const test_target *t = test_devices(); t->device; t++) {
        const uint8_t white[8] = {0xff, 0xff};
        rf_resource *out = RESOURCE(t->device, .size = 8);
        rf_resource *texture =
            RESOURCE(t->device, .kind = RF_KIND_2D, .format = RF_FORMAT_BC1_UNORM, .width = 4, .height = 4, .mips = 2);
        rf_bindings *bindings = bindings_with(t->device, out);
        CHECK_OK(rf_bind(bindings, RF_CLASS_SRV, 0, 0, RF_DESC(rf_view, .resource = texture), &error), error);
        CHECK_OK(rf_resource_write(texture, 8, white, sizeof white, &error), error);
        if (test_dispatch(t, shader, (uint32_t[]){1, 1, 1}, bindings))
            CHECK_WORDS(t, ((uint32_t[]){word_of(out, 0), word_of(out, 1)}), ((uint32_t[]){0, 1}), 2);
        assert_int_equal(word_of(texture, 2), 0xffff);
        rf_bindings_destroy(bindings);
        rf_resource_destroy(texture);
        rf_resource_destroy(out);
    }
    rf_shader_destroy(shader);
}

/* ---- Bindings ---- */

TEST(a_bad_view_is_refused)
{
    rf_resource *buffer = RESOURCE(ref(), .name = "B", .size = 64);
    rf_resource *texture =
        RESOURCE(ref(), .kind = RF_KIND_2D_ARRAY, RGBA8, .width = 4, .height = 4, .layers = 7, .mips = 2);
    rf_resource *blocks = RESOURCE(ref(), .kind = RF_KIND_2D, .format = RF_FORMAT_BC1_UNORM, .width = 4, .height = 4);
    const struct {
        rf_view view;
        const char *cause;
    } cases[] = {
        {{.resource = buffer, .offset = 60, .size = 8}, "buffer 'B': a view of 8 bytes from offset 60 does not fit"},
        {{.resource = buffer, .offset = 2}, "not a multiple of 4"},
        {{.resource = buffer, .kind = RF_KIND_TYPED_BUFFER}, "needs a format"},
        {{.resource = buffer, .kind = RF_KIND_2D}, "cannot be viewed as a texture_2d"},
        {{.resource = buffer, .kind = RF_KIND_ACCELERATION_STRUCTURE}, "cannot be viewed as"},
        {{.resource = buffer, .counter = buffer, .counter_offset = 64}, "its counter"},
        {{.resource = texture, .first_mip = 1, .mip_count = 2}, "2 mips from mip 1"},
        {{.resource = texture, .kind = RF_KIND_CUBE, .first_layer = 2}, "6 layers from layer 2"},
        {{.resource = texture, .kind = RF_KIND_CUBE_ARRAY}, "cannot have 7 layers"},
        {{.resource = texture, .kind = RF_KIND_3D}, "cannot be viewed as a texture_3d"},
        {{.resource = texture, .format = RF_FORMAT_R16_FLOAT}, "texels of 4 bytes"},
        {{.resource = blocks}, "cannot write the format BC1_UNORM"},
    };
    rf_bindings *bindings = bindings_with(ref(), NULL);
    for (size_t i = 0; i < RF_COUNT(cases); i++) {
        rf_view view = cases[i].view;
        view.struct_size = sizeof view;
        CHECK_FAILS(rf_bind(bindings, RF_CLASS_UAV, 0, 0, &view, &error), error, RF_ERR_ARGUMENT, cases[i].cause);
    }
    CHECK_FAILS(rf_bind(bindings, RF_CLASS_SRV, RF_HEAP, 1000000, NULL, &error), error, RF_ERR_LIMIT, "heap slot");
    CHECK_FAILS(rf_bind_sampler(bindings, 0, 0, RF_DESC(rf_sampler, .max_anisotropy = 17), &error), error,
                RF_ERR_ARGUMENT, "max_anisotropy");
    rf_bindings_destroy(bindings);
    rf_resource_destroy(buffer);
    rf_resource_destroy(texture);
    rf_resource_destroy(blocks);
}

TEST(an_unbounded_array_may_hold_nulls_and_binding_again_replaces)
{
    rf_builder *b = test_begin_kernel(6, 1, 1);
    uint32_t array = rf_add_binding(
        b, RF_DESC(rf_binding_info, .kind = RF_KIND_RAW_BUFFER, .space = 2, .reg = 10, .count = RF_UNBOUNDED));
    rf_val id = test_thread_id(b), element = rf_handle(b, id, RF_WITH(.index = array, .access = RF_ACCESS_NONUNIFORM));
    rf_val value = test_load(b, element, rf_u32(b, 0), RF_I32);
    test_store(b, test_buffer_handle(b, 0), id, value);
    rf_shader *shader = test_end_kernel(b);
    for (const test_target *t = test_devices(); t->device; t++) {
        const uint32_t numbers[32] = {5, [16] = 6}, registers[] = {9, 10, 13, 10};
        uint32_t got[6];
        rf_resource *out = RESOURCE(t->device, .size = sizeof got),
                    *in = RESOURCE(t->device, .size = sizeof numbers, .data = numbers);
        rf_bindings *bindings = bindings_with(t->device, out);
        for (uint32_t reg = 10; reg < 16; reg++)
            CHECK_OK(rf_bind(bindings, RF_CLASS_SRV, 2, reg, NULL, &error), error);
        for (uint32_t i = 0; i < RF_COUNT(registers); i++)
            CHECK_OK(rf_bind(bindings, RF_CLASS_SRV, 2, registers[i],
                             RF_DESC(rf_view, .resource = in, .offset = i == 3 ? 64 : 0), &error),
                     error);
        if (runs_on_host(t) && test_dispatch(t, shader, (uint32_t[]){1, 1, 1}, bindings)) {
            CHECK_OK(rf_resource_read(out, 0, got, sizeof got, &error), error);
            CHECK_WORDS(t, got, ((uint32_t[]){6, 0, 0, 5, 0, 0}), 6);
        }
        rf_bindings_destroy(bindings);
        rf_resource_destroy(in);
        rf_resource_destroy(out);
    }
    rf_shader_destroy(shader);
}

/* ---- Pipelines and dispatches ---- */

TEST(a_single_register_must_be_bound_if_only_to_null)
{
    rf_shader *shader = counting_shader();
    rf_pipeline *pipeline = pipeline_of(ref(), shader);
    rf_bindings *bindings = bindings_with(ref(), NULL);
    const rf_dispatch_desc *desc = RF_DESC(rf_dispatch_desc, .bindings = bindings, .groups = {1, 1, 1});
    CHECK_FAILS(rf_dispatch(pipeline, desc, &error), error, RF_ERR_ARGUMENT, "nothing is bound to u0, space 0");
    CHECK_OK(rf_bind(bindings, RF_CLASS_UAV, 0, 0, NULL, &error), error);
    CHECK_OK(rf_dispatch(pipeline, desc, &error), error);

    rf_checker *checker;
    CHECK_OK(rf_checker_create(ref(), NULL, &checker, &error), error);
    CHECK_OK(rf_dispatch(pipeline, desc, &error), error);
    const rf_finding *finding = rf_checker_finding(checker, 0);
    assert_true(finding && finding->kind == RF_FINDING_DESCRIPTOR && !finding->is_error && finding->count == 3);
    assert_null(rf_checker_finding(checker, 1));
    rf_checker_destroy(checker);
    rf_bindings_destroy(bindings);
    rf_pipeline_destroy(pipeline);
    rf_shader_destroy(shader);
}

TEST(the_wave_size_is_the_callers_then_the_shaders_then_32)
{
    const struct {
        uint32_t least, most, preferred, asked, chosen;
    } cases[] = {{0, 0, 0, 0, 32},   {0, 0, 0, 8, 8},    {64, 64, 0, 0, 64}, {4, 16, 0, 0, 16}, {8, 64, 8, 0, 8},
                 {8, 64, 8, 64, 64}, {16, 16, 0, 32, 0}, {0, 0, 0, 24, 0},   {0, 0, 0, 256, 0}};
    for (size_t i = 0; i < RF_COUNT(cases); i++) {
        rf_builder *b;
        CHECK_OK(rf_builder_create("waves", &b, &error), error);
        uint32_t function = rf_add_function(b, RF_DESC(rf_function_desc, .name = "main"));
        rf_add_entry(b, function,
                     RF_DESC(rf_entry_info, .name = "main", .stage = RF_STAGE_COMPUTE, .group_size = {1, 1, 1},
                             .wave_min = cases[i].least, .wave_max = cases[i].most,
                             .wave_preferred = cases[i].preferred));
        rf_begin_function(b, function);
        rf_val size = rf_sysval(b, RF_WITH(.sysval = RF_SV_wave_size));
        test_store(b, test_buffer_handle(b, 0), rf_u32(b, 0), size);
        rf_shader *shader = test_end_kernel(b);
        uint32_t got = 0;
        rf_pipeline *pipeline;
        if (cases[i].chosen)
            test_run(&(test_target){ref(), cases[i].asked}, shader, 1, &(test_buffer){&got, sizeof got}, 1);
        else
            CHECK_FAILS(rf_pipeline_create(ref(),
                                           RF_DESC(rf_pipeline_desc, .shader = shader, .wave_size = cases[i].asked),
                                           &pipeline, &error),
                        error, RF_ERR_ARGUMENT, "wave size");
        assert_int_equal(got, cases[i].chosen);
        rf_shader_destroy(shader);
    }
}

TEST(indirect_group_counts_come_from_a_buffer)
{
    rf_shader *shader = counting_shader();
    for (const test_target *t = test_devices(); t->device; t++) {
        const uint32_t counts[] = {0, 2, 5, 3, 70000};
        rf_resource *out = RESOURCE(t->device, .size = 4),
                    *indirect = RESOURCE(t->device, .size = sizeof counts, .data = counts);
        rf_bindings *bindings = bindings_with(t->device, out);
        rf_pipeline *pipeline = pipeline_of(t->device, shader);
        const rf_status statuses[] = {RF_OK, RF_OK, RF_ERR_LIMIT, RF_ERR_ARGUMENT};
        for (uint64_t i = 0; i < RF_COUNT(statuses); i++)
            assert_int_equal(rf_dispatch(pipeline,
                                         RF_DESC(rf_dispatch_desc, .bindings = bindings, .indirect = indirect,
                                                 .indirect_offset = 4 * i),
                                         NULL),
                             statuses[i]);
        assert_int_equal(word_of(out, 0), 3 * 2 * 5 * 3);
        rf_pipeline_destroy(pipeline);
        rf_bindings_destroy(bindings);
        rf_resource_destroy(indirect);
        rf_resource_destroy(out);
    }
    rf_shader_destroy(shader);
}

typedef struct canceller {
    rf_device *device;
    atomic_bool done;
} canceller;

static void *keep_cancelling(void *arg)
{
    for (canceller *c = arg; !c->done; usleep(1000))
        rf_device_cancel(c->device);
    return NULL;
}

TEST(an_endless_dispatch_ends_by_time_out_or_cancellation)
{
    rf_builder *b = test_begin_kernel(8, 1, 1);
    rf_val out = test_buffer_handle(b, 0), zero = rf_u32(b, 0);
    rf_label loop = rf_loop(b, NULL, 0);
    rf_if(b, rf_ieq(b, rf_buf_atomic(b, out, RF_NONE, zero, zero, RF_NONE, NULL), zero));
    rf_continue(b, loop, NULL, 0);
    rf_end(b, NULL);
    rf_end(b, NULL);
    rf_shader *shader = test_end_kernel(b);
    for (const test_target *t = test_devices(); t->device; t++) {
        if (!runs_on_host(t))
            continue;
        rf_resource *flag = RESOURCE(t->device, .size = 4);
        rf_bindings *bindings = bindings_with(t->device, flag);
        rf_pipeline *pipeline = pipeline_of(t->device, shader);
        rf_dispatch_desc *desc = RF_DESC(rf_dispatch_desc, .bindings = bindings, .groups = {4, 1, 1}, .timeout_ms = 20);
        CHECK_FAILS(rf_dispatch(pipeline, desc, &error), error, RF_ERR_CANCELLED, "20 ms");

        canceller c = {t->device};
        pthread_t thread;
        desc->timeout_ms = 0;
        assert_int_equal(pthread_create(&thread, NULL, keep_cancelling, &c), 0);
        rf_status status = rf_dispatch(pipeline, desc, &error);
        c.done = true;
        pthread_join(thread, NULL);
        CHECK_FAILS(status, error, RF_ERR_CANCELLED, "cancelled");

        CHECK_OK(rf_resource_write(flag, 0, &(uint32_t){1}, 4, &error), error);
        CHECK_OK(rf_dispatch(pipeline, desc, &error), error);
        rf_pipeline_destroy(pipeline);
        rf_bindings_destroy(bindings);
        rf_resource_destroy(flag);
    }
    rf_shader_destroy(shader);
}

TEST(unknown_devices_and_entry_points_are_named_with_the_known_ones)
{
    rf_device *device;
    rf_pipeline *pipeline;
    rf_shader *shader = counting_shader();
    CHECK_FAILS(rf_device_open(RF_DESC(rf_device_desc, .name = "gpu"), &device, &error), error, RF_ERR_ARGUMENT,
                "no device 'gpu'; the devices are cpu, ref");
    CHECK_FAILS(
        rf_pipeline_create(ref(), RF_DESC(rf_pipeline_desc, .shader = shader, .entry = "mian"), &pipeline, &error),
        error, RF_ERR_ARGUMENT, "no entry point 'mian'; the shader has main");
    rf_shader_destroy(shader);
}
