/* Numbers for which a Vulkan driver's own result is not Direct3D's, or for which some drivers lack a feature. */
#include "devices/vulkan/context.h"
#include "support/objects.h"
#include "support/table.h"

#include <math.h>
#include <string.h>

static const test_target *vulkan(void)
{
    for (const test_target *t = test_devices(); t->device; t++)
        if (!strcmp(rf_device_describe(t->device)->name, "vulkan"))
            return t;
    skip();
    return NULL;
}

static double as_double(uint64_t bits)
{
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* Near the ends of the range, near 1, or near the square root of the least. Few bits make ties and cancel. */
static uint64_t hard_double(uint64_t *seed)
{
    static const uint64_t exponents[] = {0, 0, 0, 1, 40, 124, 470, 490, 510, 980, 1020, 1060, 2040};
    static const uint64_t special[] = {0, 0, 0x7ffull << 52, 0xfffull << 51, 1, (1ull << 52) - 1};
    const uint64_t choice = test_random(seed), sign = choice & 1ull << 63;
    if (choice % 16 == 0)
        return sign | special[(choice >> 4) % RF_COUNT(special)];
    uint64_t exponent = exponents[(choice >> 4) % RF_COUNT(exponents)], fraction = test_random(seed) >> 12;
    exponent += exponent ? (choice >> 12) % 7 : 0;
    if (choice >> 20 & 1)
        fraction &= 7ull << (choice >> 24) % 50 | (choice >> 32 & 1);
    return sign | exponent << 52 | (choice >> 21 & 3 ? fraction : fraction >> (choice >> 40) % 52);
}

JOB_TEST(denormal_doubles_are_kept)
{
    enum { ROWS = 1 << 16 };
    table *t = table_begin(job, ROWS, RF_DENORMALS_ANY);
    rf_builder *b = t->b;
    rf_set_precise(b, true);
    uint64_t *cells[3], seed = 1;
    rf_val v[3];
    for (int k = 0; k < 3; k++) {
        v[k] = table_input(t, RF_F64, &cells[k]);
        for (uint32_t i = 0; i < ROWS; i++)
            cells[k][i] = hard_double(&seed);
    }
    for (uint32_t i = 0; i < ROWS; i += 4)
        memcpy(&cells[2][i], &(double){-as_double(cells[0][i]) * as_double(cells[1][i])}, sizeof(double));
    static const rf_op ops[] = {RF_OP_fadd, RF_OP_fsub, RF_OP_fmul, RF_OP_fdiv, RF_OP_fmin,  RF_OP_fmax, RF_OP_flt,
                                RF_OP_fle,  RF_OP_feq,  RF_OP_fne,  RF_OP_ffma, RF_OP_fsqrt, RF_OP_fsat, RF_OP_fceil};
    for (size_t k = 0; k < RF_COUNT(ops); k++)
        table_output(t, rf_build(b, ops[k], v, k < 10 ? 2 : k == 10 ? 3 : 1, NULL, 0, NULL), 1);
    const table_result got = table_run(t, vulkan());
    for (uint32_t i = 0; i < ROWS; i++) {
        const double x = as_double(cells[0][i]), y = as_double(cells[1][i]), z = as_double(cells[2][i]);
        const double want[] = {x + y,  x - y,  x * y,  x / y,        fmin(x, y), fmax(x, y),          x < y,
                               x <= y, x == y, x != y, fma(x, y, z), sqrt(x),    fmin(fmax(x, 0), 1), ceil(x)};
        for (uint32_t k = 0; k < RF_COUNT(ops); k++) {
            const double value = table_value(t, &got, k, i);
            const bool has_sign = k < 4 || ops[k] == RF_OP_ffma;
            if (isnan(want[k]) ? !isnan(value) : value != want[k] || (has_sign && !signbit(value) != !signbit(want[k])))
                fail_msg("op %u of %a, %a and %a gives %a, not %a", k, x, y, z, value, want[k]);
        }
    }
}

JOB_TEST(a_wave_sums_denormal_doubles_or_refuses)
{
    rf_builder *b = test_begin_kernel(4, 1, 1);
    rf_val buffer = test_buffer_handle(b, 0), id = test_thread_id(b);
    test_store(b, buffer, id, rf_wave_reduce(b, test_load(b, buffer, id, RF_F64), RF_WITH(.op = RF_OP_fadd)));
    rf_shader *shader = test_own_shader(job, test_end_kernel(b));
    double ordinary[] = {1, 0, 2, 4}, tiny[] = {0x1p-1074, 0, 0x1p-1073, 0};
    test_run(vulkan(), shader, 1, &(test_buffer){ordinary, sizeof ordinary}, 1);
    assert_true(ordinary[0] == 7);
    const test_target lenient = test_may_refuse(vulkan(), "vulkan", "doubles that are nearly denormal");
    assert_true(!test_run(&lenient, shader, 1, &(test_buffer){tiny, sizeof tiny}, 1) || tiny[0] == 0x3p-1074);
}

JOB_TEST(a_wave_multiplies_small_doubles_unless_they_vanish)
{
    rf_builder *b = test_begin_kernel(4, 1, 1);
    rf_val buffer = test_buffer_handle(b, 0), id = test_thread_id(b);
    test_store(b, buffer, id, rf_wave_reduce(b, test_load(b, buffer, id, RF_F64), RF_WITH(.op = RF_OP_fmul)));
    rf_shader *shader = test_own_shader(job, test_end_kernel(b));
    double small[] = {0x1p-1000, 3, 0x1p-22, 1}, tiny[] = {0x1p-1000, 1, 0x1p-23, 1};
    test_run(vulkan(), shader, 1, &(test_buffer){small, sizeof small}, 1);
    assert_true(small[0] == 0x3p-1022);
    const test_target lenient = test_may_refuse(vulkan(), "vulkan", "doubles that are nearly denormal");
    assert_true(!test_run(&lenient, shader, 1, &(test_buffer){tiny, sizeof tiny}, 1) || tiny[0] == 0x1p-1023);
}

/* Of the doubles w, x, y and z, x becomes x * y + z. Sums of w first use up the ops that the device would redo. */
static rf_shader *late_op(rf_job *job)
{
    rf_builder *b = test_begin_kernel(1, 1, 1);
    rf_val buffer = test_buffer_handle(b, 0), v[4];
    for (uint32_t i = 0; i < 4; i++)
        v[i] = test_load(b, buffer, rf_u32(b, i), RF_F64);
    rf_val sum = v[0];
    for (int i = 0; i < 128; i++)
        sum = rf_fadd(b, sum, v[0]);
    test_store(b, buffer, rf_u32(b, 0), sum);
    test_store(b, buffer, rf_u32(b, 1), rf_fadd(b, rf_fmul(b, v[1], v[2]), v[3]));
    return test_own_shader(job, test_end_kernel(b));
}

JOB_TEST(a_long_shader_refuses_only_denormal_doubles)
{
    static const struct {
        double x, y, z, want;
        bool has_denormal;
    } rows[] = {
        {0, 0, 0, 0},
        {0x1p-600, 0x1p-600, 0, 0},
        {0x1p-500, 0x1p-500, 0x1p-1000, 0x1p-999},
        {0x1p-1022, 1, -0x1p-1022, 0},
        {0x1p1000, 1, -0x1p1000, 0},
        {1, 1, 0x1p-1074, 1},
        {0x1p-520, 0x1p-520, 0, 0x1p-1040, true},
        {0x1.8p-537, 0x1p-538, 0, 0x1p-1074, true},
        {0x1.8p-1022, 1, -0x1p-1022, 0x1p-1023, true},
        {0x1p-1074, 0x1p1000, 0, 0x1p-74, true},
        {0x1p-1022, 1, 0x1p-1074, 0x1.0000000000001p-1022, true},
    };
    const rf_shader *shader = late_op(job);
    const test_target lenient = test_may_refuse(vulkan(), "vulkan", "doubles that are nearly denormal");
    for (size_t i = 0; i < RF_COUNT(rows); i++) {
        double v[] = {0, rows[i].x, rows[i].y, rows[i].z};
        if (test_run(rows[i].has_denormal ? &lenient : vulkan(), shader, 1, &(test_buffer){v, sizeof v}, 1))
            assert_true(v[1] == rows[i].want);
    }
}

JOB_TEST(a_gpu_with_the_vendor_of_mesa_is_not_lavapipe)
{
    vk_context *vk = RF_NEW(job, vk_context, 1);
    vk->properties.core.properties.vendorID = VK_VENDOR_ID_MESA;
    vk->properties.core.properties.deviceType = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
    assert_false(vk_is_lavapipe(vk));
}

JOB_TEST(wide_atomics_on_a_buffer_need_none_on_shared_memory)
{
    rf_builder *b = test_begin_kernel(4, 1, 1);
    rf_val buffer = test_buffer_handle(b, 0), zero = rf_u32(b, 0);
    rf_buf_atomic(b, buffer, RF_NONE, zero, rf_imm(b, RF_I64, 1u << 31), RF_NONE, RF_WITH(.atomic = RF_ATOMIC_ADD));
    uint64_t sum = 1;
    test_run(vulkan(), test_own_shader(job, test_end_kernel(b)), 1, &(test_buffer){&sum, sizeof sum}, 1);
    assert_int_equal(sum, 0x200000001);
}

static rf_val bind(table *t, rf_class reg_class, rf_kind kind, const rf_resource_desc *desc)
{
    table_bind(t, reg_class, TABLE_SPACE, 0, desc, NULL);
    return table_handle(t, (rf_binding_info){.reg_class = reg_class, .kind = kind, .type = RF_F32}, 1, RF_NONE);
}

static rf_val bind_sampler(table *t, const rf_sampler *sampler)
{
    table_bind_sampler(t, TABLE_SPACE, 0, sampler);
    return table_handle(t, (rf_binding_info){.reg_class = RF_CLASS_SAMPLER, .kind = RF_KIND_SAMPLER}, 1, RF_NONE);
}

JOB_TEST(a_nan_coordinate_counts_as_zero)
{
    static const float texels[2][5] = {{1, 2, 4, 8, 16}, {32, 32, 32, 32, 32}};
    for (rf_address_mode mode = RF_ADDRESS_WRAP; mode <= RF_ADDRESS_BORDER; mode++) {
        const float want[] = {[RF_ADDRESS_WRAP] = 15 / 4.0f,
                              [RF_ADDRESS_MIRROR] = 1,
                              [RF_ADDRESS_CLAMP] = 1,
                              [RF_ADDRESS_BORDER] = 1 / 4.0f};
        table *t = table_begin(job, TABLE_GROUP, RF_DENORMALS_ANY);
        rf_val nan = table_floats(t, &(float){NAN}, 1, 1);
        rf_tex_args args = {.coord = {nan, nan}, .layer = nan, .level = nan};
        args.texture = bind(t, RF_CLASS_SRV, RF_KIND_2D_ARRAY,
                            RF_DESC(rf_resource_desc, .kind = RF_KIND_2D_ARRAY, .format = RF_FORMAT_R32_FLOAT,
                                    .width = 2, .height = 2, .layers = 2, .mips = 2, .data = texels));
        args.sampler = bind_sampler(t, RF_DESC(rf_sampler, RF_FILTER_LINEAR, RF_FILTER_LINEAR, RF_FILTER_LINEAR,
                                               .address = {mode, mode, mode}, .max_lod = 9));
        table_output(t, rf_tex_sample(t->b, &args, RF_WITH(.type = RF_F32)), 1);
        const table_result got = table_run(t, vulkan());
        assert_float_equal(table_value(t, &got, 0, 0), want[mode], 0);
    }
}

JOB_TEST(a_nan_is_stored_as_zero_in_snorm)
{
    for (int in_buffer = 0; in_buffer < 2; in_buffer++) {
        table *t = table_begin(job, TABLE_GROUP, RF_DENORMALS_ANY);
        rf_val nan = table_floats(t, &(float){NAN}, 1, 1), one = rf_f32(t->b, 1);
        rf_tex_args args = {.coord = {t->id}, .value = {nan, one, nan, one}};
        const rf_kind kind = in_buffer ? RF_KIND_TYPED_BUFFER : RF_KIND_1D;
        const rf_format format = RF_FORMAT_R8G8B8A8_SNORM;
        const rf_resource_desc buffer = {sizeof buffer, .size = 4},
                               texture = {sizeof texture, .kind = kind, .format = format, .width = 1};
        table_bind(t, RF_CLASS_UAV, TABLE_SPACE, 0, in_buffer ? &buffer : &texture,
                   RF_DESC(rf_view, .kind = kind, .format = format));
        args.texture =
            table_handle(t, (rf_binding_info){.reg_class = RF_CLASS_UAV, .kind = kind, .type = RF_F32}, 1, RF_NONE);
        rf_tex_store(t->b, &args, NULL);
        table_output(t, one, 1);
        assert_memory_equal(table_run(t, vulkan()).contents[0], "\0\x7f\0\x7f", 4);
    }
}

JOB_TEST(a_texture_of_96_bits_has_an_alpha_of_one)
{
    static const float texels[] = {1, 2, 3, 4, 5, 6};
    table *t = table_begin(job, TABLE_GROUP, RF_DENORMALS_ANY);
    rf_tex_args args = {.coord = {t->id}};
    args.texture = bind(
        t, RF_CLASS_SRV, RF_KIND_1D,
        RF_DESC(rf_resource_desc, .kind = RF_KIND_1D, .format = RF_FORMAT_R32G32B32_FLOAT, .width = 2, .data = texels));
    table_output(t, rf_tex_load(t->b, &args, RF_WITH(.type = RF_F32)), 4);
    const table_result got = table_run(t, vulkan());
    for (uint32_t k = 0; k < 4; k++)
        assert_float_equal(table_value(t, &got, k, 1), k < 3 ? texels[3 + k] : 1, 0);
}

/* 1.5 <= 1 holds once the reference is clamped, which is only for UNORM. */
JOB_TEST(a_reference_is_clamped_for_d24)
{
    const rf_format formats[] = {RF_FORMAT_D32_FLOAT, RF_FORMAT_D24_UNORM_S8_UINT};
    const uint32_t ones[] = {0x3f800000, 0xffffff};
    for (int i = 0; i < 2; i++) {
        table *t = table_begin(job, TABLE_GROUP, RF_DENORMALS_ANY);
        rf_val zero = rf_f32(t->b, 0);
        rf_tex_args args = {.coord = {zero, zero}, .level = zero, .reference = table_floats(t, &(float){1.5f}, 1, 1)};
        args.texture =
            bind(t, RF_CLASS_SRV, RF_KIND_2D,
                 RF_DESC(rf_resource_desc, .kind = RF_KIND_2D, .format = formats[i], .width = 1, .data = &ones[i]));
        args.sampler = bind_sampler(t, RF_DESC(rf_sampler, .compare = RF_COMPARE_LESS_EQUAL));
        table_output(t, rf_tex_sample(t->b, &args, RF_WITH(.type = RF_F32)), 1);
        const table_result got = table_run(t, vulkan());
        assert_float_equal(table_value(t, &got, 0, 0), i, 0);
    }
}
