/* A texture on hip has one copy, in the hardware's padded layout. The host, the image instructions and the generated
 * code must all find the same texels in it, on each generation of that layout. */
#include "support/compute.h"
#include "support/objects.h"

#include "devices/device.h"

#include <refract/heap.h>

#include <string.h>

static rf_error error;
#define OK(call) CHECK_OK(call, error)

static const char *const chips[] = {"gfx900", "gfx1100", "gfx1201"};

static void close_device(void *device)
{
    rf_device_close(device);
}

static rf_device *open_model(rf_job *job, const char *chip)
{
    rf_device *device;
    OK(rf_device_open(RF_DESC(rf_device_desc, .name = "hip-model", .arch = chip), &device, &error));
    rf_defer(job, close_device, device);
    return device;
}

static uint8_t *random_bytes(rf_job *job, uint64_t *seed, size_t size)
{
    uint8_t *bytes = rf_alloc(job, size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)test_random(seed);
    return bytes;
}

static rf_resource *random_texture(rf_job *job, rf_device *device, rf_resource_desc desc, uint64_t seed)
{
    uint64_t size;
    desc.struct_size = sizeof desc;
    OK(rf_resource_measure(&desc, &size, &error));
    desc.data = random_bytes(job, &seed, (size_t)size);
    return test_new_resource(job, device, &desc);
}

/* ---- The host ---- */

static void check_transfers(rf_job *job, rf_device *device, const rf_resource_desc *shape)
{
    uint64_t seed = shape->width;
    rf_resource *texture = random_texture(job, device, *shape, seed);
    const size_t size = (size_t)rf_resource_describe(texture)->size;
    uint8_t *want = random_bytes(job, &seed, size), *got = rf_alloc(job, size);
    assert_true(texture->is_image);
    for (int i = 0; i < 20; i++) {
        const size_t offset = test_random(&seed) % size, most = i % 2 ? size - offset : RF_MIN(size - offset, 300u);
        const size_t count = 1 + test_random(&seed) % most;
        OK(rf_resource_read(texture, offset, got, count, &error));
        assert_memory_equal(got, want + offset, count);
        memcpy(want + offset, random_bytes(job, &seed, count), count);
        OK(rf_resource_write(texture, offset, want + offset, count, &error));
    }
    assert_memory_equal(test_contents(job, texture), want, size);
    assert_memory_equal((void *)(uintptr_t)rf_resource_address(texture), want, size);
    assert_memory_equal(test_contents(job, texture), want, size);
}

JOB_TEST(any_bytes_can_be_written_and_read_and_the_address_shows_them_packed)
{
    static const rf_resource_desc shapes[] = {
        {.kind = RF_KIND_1D_ARRAY, .format = RF_FORMAT_R8_UNORM, .width = 300, .layers = 3, .mips = 9},
        {.kind = RF_KIND_2D_ARRAY, .format = RF_FORMAT_R16_UINT, .width = 131, .height = 21, .layers = 2, .mips = 4},
        {.kind = RF_KIND_3D, .format = RF_FORMAT_R32G32_UINT, .width = 35, .height = 5, .depth = 11, .mips = 6},
        {.kind = RF_KIND_2D, .format = RF_FORMAT_R8_UINT, .width = 3, .height = 9000}, /* in several pieces */
        {.kind = RF_KIND_2D, .format = RF_FORMAT_R32_UINT, .width = 64, .height = 7},  /* with no padding */
    };
    for (size_t c = 0; c < RF_COUNT(chips); c++) {
        rf_device *device = open_model(job, chips[c]);
        for (size_t i = 0; i < RF_COUNT(shapes); i++)
            check_transfers(job, device, &shapes[i]);
    }
}

JOB_TEST(memory_that_the_caller_sees_is_an_image_only_where_the_layouts_agree)
{
    static _Alignas(256) char memory[1024];
    rf_device *device = open_model(job, "gfx1100");
    for (uint32_t i = 0; i < 4; i++) {
        const uint32_t width = i & 1 ? 63 : 64, offset = i & 2 ? 128 : 0;
        const rf_resource_desc *desc = RF_DESC(rf_resource_desc, .kind = RF_KIND_2D, .format = RF_FORMAT_R32_FLOAT,
                                               .width = width, .height = 2, .memory = memory + offset);
        assert_int_equal(test_new_resource(job, device, desc)->is_image, i == 0);
    }
}

JOB_TEST(a_texture_that_padding_would_make_too_large_stays_packed)
{
    const rf_resource_desc *desc = RF_DESC(rf_resource_desc, .kind = RF_KIND_2D_ARRAY, .format = RF_FORMAT_R8_UNORM,
                                           .width = 1, .height = 16384, .layers = 512);
    assert_false(test_new_resource(job, open_model(job, "gfx1100"), desc)->is_image);
}

/* ---- Kernels ---- */

enum { THREADS = 64, RESULTS = 3 };

static rf_val from_heap(rf_builder *b, rf_class reg_class, rf_kind kind, rf_val slot)
{
    const bool texels = reg_class != RF_CLASS_SAMPLER;
    const uint32_t index =
        rf_add_binding(b, RF_DESC(rf_binding_info, .reg_class = reg_class, .kind = kind, .in_heap = true,
                                  .type = texels ? RF_F32 : RF_VOID, .channels = texels ? 4 : 0));
    return rf_handle(b, slot, RF_WITH(.index = index, .access = RF_ACCESS_NONUNIFORM));
}

static rf_val scramble(rf_builder *b, rf_val id, uint32_t factor, uint32_t end)
{
    return rf_urem(b, rf_imul(b, id, rf_u32(b, factor)), rf_u32(b, end));
}

/* Odd threads take the second sampler and the second UAV, which no image instruction can serve. */
static rf_shader *build_kernel(rf_job *job, rf_kind kind)
{
    const rf_kind_info *info = rf_kind_describe(kind);
    rf_builder *b = test_begin_kernel(THREADS, 1, 1);
    rf_val id = test_thread_id(b), odd = scramble(b, id, 1, 2), out = test_buffer_handle(b, 0);
    rf_tex_args sample = {from_heap(b, RF_CLASS_SRV, kind, rf_u32(b, 0))}, load = sample;
    sample.sampler = from_heap(b, RF_CLASS_SAMPLER, RF_KIND_SAMPLER, odd);
    for (uint32_t i = 0; i < info->dimensions; i++) {
        load.coord[i] = i ? scramble(b, id, 3 + i, 3) : id;
        rf_val steps = rf_u2f(b, RF_F32, scramble(b, id, 5 + 2 * i, 37));
        sample.coord[i] = rf_fmul(b, steps, rf_f32(b, 1.0 / 32));
    }
    load.layer = info->is_array ? scramble(b, id, 1, 3) : RF_NONE;
    sample.layer = info->is_array ? rf_u2f(b, RF_F32, load.layer) : RF_NONE;
    rf_tex_args store = load;
    load.level = scramble(b, id, 1, 5);
    sample.level = rf_u2f(b, RF_F32, load.level);
    const rf_val sampled = rf_tex_sample(b, &sample, RF_WITH(.type = RF_F32));
    const rf_val results[RESULTS] = {sampled, sampled + 3, rf_tex_load(b, &load, RF_WITH(.type = RF_F32))};
    for (uint32_t i = 0; i < RESULTS; i++)
        test_store(b, out, rf_iadd(b, id, rf_u32(b, i * THREADS)), results[i]);
    store.texture = from_heap(b, RF_CLASS_UAV, kind, rf_iadd(b, odd, rf_u32(b, 1)));
    for (uint32_t i = 0; i < 4; i++)
        store.value[i] = sampled + i;
    rf_tex_store(b, &store, NULL);
    return test_own_shader(job, test_end_kernel(b));
}

typedef struct rig {
    rf_pipeline *pipeline;
    rf_bindings *bindings;
    rf_resource *out, *source, *target;
} rig;

/* The views leave out the first mip and the first layer. */
static rig set_up(rf_job *job, rf_device *device, const rf_shader *shader, rf_kind kind)
{
    const rf_kind_info *info = rf_kind_describe(kind);
    rf_resource_desc desc = {.kind = kind, .format = RF_FORMAT_R8G8B8A8_UNORM, .width = 261, .mips = 5};
    desc.height = info->dimensions > 1 ? 13 : 1;
    desc.depth = info->dimensions > 2 ? 9 : 1;
    desc.layers = info->is_array ? 4 : 1;
    rig r = {test_new_pipeline(job, device, shader), test_new_bindings(job, device)};
    r.out = test_new_buffer(job, device, NULL, sizeof(float) * RESULTS * THREADS);
    r.source = random_texture(job, device, desc, 1);
    r.target = random_texture(job, device, desc, 2);
    test_bind(r.bindings, RF_CLASS_UAV, 0, 0, RF_DESC(rf_view, r.out));
    rf_heap *views = test_new_heap(job, device, false), *samplers = test_new_heap(job, device, true);
    for (uint32_t slot = 0; slot < 3; slot++) {
        const rf_view *view =
            RF_DESC(rf_view, slot ? r.target : r.source, .first_mip = 1, .first_layer = info->is_array,
                    .format = slot == 2 ? RF_FORMAT_R8G8B8A8_UNORM_SRGB : RF_FORMAT_NONE);
        OK(rf_heap_write(views, slot, slot ? RF_CLASS_UAV : RF_CLASS_SRV, view, &error));
        const rf_sampler *sampler = RF_DESC(rf_sampler, .address = {RF_ADDRESS_BORDER, RF_ADDRESS_MIRROR}, .max_lod = 9,
                                            .border = {slot ? 0.25f : 1, 1, 1, 1});
        OK(rf_heap_write_sampler(samplers, slot, sampler, &error));
    }
    OK(rf_bind_heaps(r.bindings, views, samplers, &error));
    return r;
}

static void check_run(rf_job *job, const rig *r, const rig *reference)
{
    test_run_pipeline(r->pipeline, r->bindings, 1);
    assert_memory_equal(test_contents(job, r->out), test_contents(job, reference->out), r->out->desc.size);
    assert_memory_equal(test_contents(job, r->target), test_contents(job, reference->target), r->target->desc.size);
}

JOB_TEST(instructions_and_generated_code_share_the_textures_of_a_heap)
{
    static const rf_kind kinds[] = {RF_KIND_1D_ARRAY, RF_KIND_2D_ARRAY, RF_KIND_3D};
    rf_device *interpreter = test_open_device(job, "ref");
    for (size_t k = 0; k < RF_COUNT(kinds); k++) {
        const rf_shader *shader = build_kernel(job, kinds[k]);
        const rig reference = set_up(job, interpreter, shader, kinds[k]);
        test_run_pipeline(reference.pipeline, reference.bindings, 1);
        for (size_t c = 0; c < RF_COUNT(chips); c++) {
            const rig r = set_up(job, open_model(job, chips[c]), shader, kinds[k]);
            check_run(job, &r, &reference);
            if (c != k)
                continue;
            /* Now the source ceases to be an image, though no slot has been written. */
            assert_true(rf_resource_address(r.source));
            check_run(job, &r, &reference);
        }
    }
}

/* The sampler suits the hardware, so the generated code is made for the one format that does not. */
JOB_TEST(a_heap_may_hold_a_format_that_no_image_has)
{
    static const rf_format formats[] = {RF_FORMAT_R8G8B8A8_UNORM, RF_FORMAT_BC6H_UF16, RF_FORMAT_BC1_UNORM_SRGB};
    rf_builder *b = test_begin_kernel(THREADS, 1, 1);
    rf_val id = test_thread_id(b), x = rf_fmul(b, rf_u2f(b, RF_F32, id), rf_f32(b, 1.0 / THREADS));
    rf_tex_args args = {from_heap(b, RF_CLASS_SRV, RF_KIND_2D, scramble(b, id, 1, 3)), .coord = {x, x}};
    args.sampler = from_heap(b, RF_CLASS_SAMPLER, RF_KIND_SAMPLER, rf_u32(b, 0));
    args.level = rf_f32(b, 1);
    const rf_val texel = rf_tex_sample(b, &args, RF_WITH(.type = RF_F32));
    test_store(b, test_buffer_handle(b, 0), id, texel + 1);
    const rf_shader *shader = test_own_shader(job, test_end_kernel(b));
    rf_device *devices[] = {test_open_device(job, "ref"), open_model(job, "gfx1100")};
    const void *results[2];
    for (size_t d = 0; d < 2; d++) {
        rf_heap *views = test_new_heap(job, devices[d], false), *samplers = test_new_heap(job, devices[d], true);
        for (uint32_t i = 0; i < RF_COUNT(formats); i++) {
            const rf_resource_desc desc = {
                .kind = RF_KIND_2D, .format = formats[i], .width = 24, .height = 8, .mips = 2};
            OK(rf_heap_write(views, i, RF_CLASS_SRV, RF_DESC(rf_view, random_texture(job, devices[d], desc, i)),
                             &error));
        }
        OK(rf_heap_write_sampler(samplers, 0, RF_DESC(rf_sampler, .max_lod = 9), &error));
        rf_bindings *bindings = test_new_bindings(job, devices[d]);
        rf_resource *out = test_new_buffer(job, devices[d], NULL, THREADS * sizeof(float));
        test_bind(bindings, RF_CLASS_UAV, 0, 0, RF_DESC(rf_view, out));
        OK(rf_bind_heaps(bindings, views, samplers, &error));
        test_run_pipeline(test_new_pipeline(job, devices[d], shader), bindings, 1);
        results[d] = test_contents(job, out);
    }
    assert_memory_equal(results[0], results[1], THREADS * sizeof(float));
}

JOB_TEST(a_gather_reads_the_first_mip_whatever_the_samplers_levels)
{
    static const float texels[] = {1, 2, 3, 4, 9}, want[] = {3, 4, 2, 1};
    rf_builder *b = test_begin_kernel(1, 1, 1);
    rf_val middle = rf_f32(b, 0.5), out = test_buffer_handle(b, 0);
    rf_tex_args args = {from_heap(b, RF_CLASS_SRV, RF_KIND_2D, rf_u32(b, 0)), .coord = {middle, middle}};
    args.sampler = from_heap(b, RF_CLASS_SAMPLER, RF_KIND_SAMPLER, rf_u32(b, 0));
    const rf_val gathered = rf_tex_gather(b, &args, RF_WITH(.type = RF_F32));
    for (uint32_t i = 0; i < 4; i++)
        test_store(b, out, rf_u32(b, i), gathered + i);
    const rf_shader *shader = test_own_shader(job, test_end_kernel(b));
    for (size_t c = 0; c < RF_COUNT(chips); c++) {
        rf_device *device = open_model(job, chips[c]);
        rf_resource *texture =
            test_new_resource(job, device,
                              RF_DESC(rf_resource_desc, .kind = RF_KIND_2D, .format = RF_FORMAT_R32_FLOAT, .width = 2,
                                      .height = 2, .mips = 2, .data = texels));
        rf_heap *views = test_new_heap(job, device, false), *samplers = test_new_heap(job, device, true);
        OK(rf_heap_write(views, 0, RF_CLASS_SRV, RF_DESC(rf_view, texture), &error));
        OK(rf_heap_write_sampler(samplers, 0, RF_DESC(rf_sampler, .lod_bias = 2, .min_lod = 1, .max_lod = 99), &error));
        rf_bindings *bindings = test_new_bindings(job, device);
        rf_resource *got = test_new_buffer(job, device, NULL, sizeof want);
        test_bind(bindings, RF_CLASS_UAV, 0, 0, RF_DESC(rf_view, got));
        OK(rf_bind_heaps(bindings, views, samplers, &error));
        test_run_pipeline(test_new_pipeline(job, device, shader), bindings, 1);
        assert_memory_equal(test_contents(job, got), want, sizeof want);
    }
}
