/* Dynamic dispatch and linking, through the public API, on every device. */
#include "support/table.h"

#include "ir/builder.h"
#include "shader/shader.h"

#include <refract/dispatch.h>

#include <string.h>

enum { ROWS = TABLE_GROUP, PAYLOAD = 32, WORDS = RF_ANY_WORDS(PAYLOAD) };

static const rf_type two_floats[] = {RF_F32, RF_F32};
static const rf_function_desc map_method = {sizeof map_method, "map", 2, 2, two_floats, two_floats};

static uint32_t add_heap(rf_builder *b, rf_class reg_class, rf_kind kind)
{
    return rf_add_binding(b, RF_DESC(rf_binding_info, .reg_class = reg_class, .kind = kind, .type = RF_F32,
                                     .channels = 4, .in_heap = true, .count = RF_UNBOUNDED));
}

/* Texel (x, y) of the 4x2 image in a slot is (100 slot + x, y). */
static void bind_image(table *t, uint32_t slot)
{
    float(*texels)[4] = rf_zalloc(t->job, 8, sizeof *texels);
    for (uint32_t i = 0; i < 8; i++) {
        texels[i][0] = (float)(100 * slot + i % 4);
        texels[i][1] = (float)(i >> 2);
    }
    table_bind(t, RF_CLASS_SRV, RF_HEAP, slot,
               RF_DESC(rf_resource_desc, .kind = RF_KIND_2D, .format = RF_FORMAT_R32G32B32A32_FLOAT, .width = 4,
                       .height = 2, .data = texels),
               NULL);
}

static rf_interface_desc describe(const rf_implementation *const *implementations, uint32_t count)
{
    static const rf_function_desc *const methods[] = {&map_method};
    return (rf_interface_desc){sizeof(rf_interface_desc), "Map", PAYLOAD, 1, count, methods, implementations};
}

/* Each lane has its own value, and calls its method on (lane % 4, 0.75). */
static void call_values(table *t, const rf_interface *type, uint32_t values[ROWS][WORDS])
{
    rf_val words[WORDS];
    for (uint32_t i = 0; i < WORDS; i++) {
        uint64_t *cells;
        words[i] = table_input(t, RF_I32, &cells);
        for (uint32_t row = 0; row < ROWS; row++)
            cells[row] = values[row][i];
    }
    rf_val x = table_floats(t, (const float[]){0, 1, 2, 3}, 4, 1);
    table_output(t, rf_any_call(t->b, type, 0, words, (rf_val[]){x, rf_f32(t->b, 0.75)}, 2), 2);
}

static void check_pairs(table *t, const test_target *targets, double want[ROWS][2])
{
    for (const test_target *target = targets; target->device; target++) {
        table_result got = table_run(t, target);
        if (!got.output)
            fail_msg("%s does not run the kernel", target->name);
        for (uint32_t i = 0; i < 2 * ROWS; i++)
            if (table_value(t, &got, i % 2, i / 2) != want[i / 2][i % 2])
                fail_msg("%s: result %u of lane %u is %g, not %g", target->name, i % 2, i / 2,
                         table_value(t, &got, i % 2, i / 2), want[i / 2][i % 2]);
    }
}

static uint32_t begin_method(rf_builder *b, const char *name, const rf_type *params, uint32_t count, rf_val *values)
{
    uint32_t function = rf_add_function(b, RF_DESC(rf_function_desc, .name = name, .params = params,
                                                   .param_count = count, .results = two_floats, .result_count = 2));
    rf_begin_function(b, function);
    for (uint32_t i = 0; i < count; i++)
        values[i] = rf_param(b, RF_WITH(.index = i));
    return function;
}

static void end_method(rf_builder *b, rf_val x, rf_val y)
{
    rf_return(b, (rf_val[]){x, y}, 2);
    rf_end_function(b);
}

/* (f16, i16, i64, f64, i8): the sum of the floats and x, and a hash of the integers. */
static uint32_t build_numbers(rf_builder *b)
{
    static const rf_type params[] = {RF_F16, RF_I16, RF_I64, RF_F64, RF_I8, RF_F32, RF_F32};
    rf_val p[7];
    uint32_t function = begin_method(b, "numbers", params, 7, p);
    rf_val half = rf_f2f(b, RF_F32, p[0]), sum = rf_fadd(b, rf_fadd(b, half, rf_f2f(b, RF_F32, p[3])), p[5]);
    rf_val hash = rf_u2u(b, RF_I32, rf_ushr(b, p[2], rf_imm(b, RF_I64, 28)));
    hash = rf_iadd(b, hash, rf_i2i(b, RF_I32, p[1]));
    hash = rf_iadd(b, hash, rf_u2u(b, RF_I32, p[4]));
    end_method(b, sum, rf_i2f(b, RF_F32, hash));
    return function;
}

/* (f32, texture, sampler, buffer): red at (x / 4, y) times the f32, and green plus the buffer's first float. */
static uint32_t build_textured(rf_builder *b, const rf_field *fields)
{
    static const rf_type params[] = {RF_F32, RF_I64, RF_I64, RF_I64, RF_F32, RF_F32};
    rf_val p[6], handles[4];
    uint32_t function = begin_method(b, "textured", params, 6, p);
    for (uint32_t i = 1; i < 4; i++)
        handles[i] = rf_handle_from_bits(b, p[i], RF_WITH(.index = fields[i].binding, .access = RF_ACCESS_NONUNIFORM));
    rf_val u = rf_fmul(b, p[4], rf_f32(b, 0.25));
    rf_tex_args args = {handles[1], handles[2], {u, p[5]}, .level = rf_f32(b, 0)};
    rf_val texel = rf_tex_sample(b, &args, RF_WITH(.type = RF_F32)), red = rf_fmul(b, texel, p[0]);
    rf_val first = rf_buf_load(b, handles[3], RF_NONE, rf_u32(b, 0), RF_WITH(.type = RF_F32));
    end_method(b, red, rf_fadd(b, texel + 1, first));
    return function;
}

JOB_TEST(each_lane_calls_its_own_implementation)
{
    static const rf_field numbers[] = {{RF_F16}, {RF_I16}, {RF_I64}, {RF_F64}, {RF_I8}};
    table *t = table_declare(job, ROWS);
    rf_field textured[4] = {{RF_F32}, {RF_HANDLE}, {RF_HANDLE}, {RF_HANDLE}};
    textured[1].binding = add_heap(t->b, RF_CLASS_SRV, RF_KIND_2D);
    textured[2].binding = add_heap(t->b, RF_CLASS_SAMPLER, RF_KIND_SAMPLER);
    textured[3].binding = add_heap(t->b, RF_CLASS_SRV, RF_KIND_RAW_BUFFER);
    uint32_t functions[2] = {build_numbers(t->b)};
    functions[1] = build_textured(t->b, textured);
    const rf_implementation *implementations[] = {
        RF_DESC(rf_implementation, .field_count = 5, .fields = numbers, .functions = &functions[0]),
        RF_DESC(rf_implementation, .field_count = 4, .fields = textured, .functions = &functions[1])};
    rf_interface_desc desc = describe(implementations, 2);
    const rf_interface *type = rf_add_interface(t->b, &desc);
    bind_image(t, 1);
    bind_image(t, 2);
    table_bind(t, RF_CLASS_SRV, RF_HEAP, 3, RF_DESC(rf_resource_desc, .size = 16, .data = (float[4]){0.5f}), NULL);
    table_bind_sampler(t, RF_HEAP, 0, RF_DESC(rf_sampler, .address = {RF_ADDRESS_CLAMP}));

    uint32_t values[ROWS][WORDS] = {0};
    double want[ROWS][2] = {0};
    for (uint32_t row = 0; row < ROWS; row++) {
        rf_error error;
        uint32_t slot = 1 + row % 2;
        if (row % 3 == 0) {
            rf_field_value fields[] = {{.real = 1.5}, {(uint64_t)-3}, {(uint64_t)row << 28}, {.real = row}, {200}};
            CHECK_OK(rf_any_write(&desc, 0, fields, values[row], &error), error);
            memcpy(want[row], (double[]){1.5 + row + row % 4, row + 197}, sizeof want[row]);
        } else if (row % 8 == 7) {
            values[row][0] = row; /* no such implementation */
        } else {
            bool null = row == 10; /* bits that are no heap handle */
            rf_field_value fields[] = {
                {.real = 2}, {null ? slot : rf_heap_handle(slot)}, {rf_heap_handle(0)}, {rf_heap_handle(3)}};
            CHECK_OK(rf_any_write(&desc, 1, fields, values[row], &error), error);
            memcpy(want[row], (double[]){null ? 0 : 2 * (100 * slot + row % 4), null ? 0.5 : 1.5}, sizeof want[row]);
        }
    }
    /* The texture's handle starts at word 1 of the payload, and its high word is not zero. */
    assert_int_equal(values[1][1 + 1], 2);
    assert_int_not_equal(values[1][1 + 2], 0);
    table_enter(t, RF_DENORMALS_ANY);
    call_values(t, type, values);
    check_pairs(t, test_all_devices(), want);
}

JOB_TEST(shader_and_host_pack_the_same_words)
{
    table *t = table_declare(job, ROWS);
    uint32_t heap = add_heap(t->b, RF_CLASS_SRV, RF_KIND_2D);
    const rf_field fields[] = {{RF_I8}, {RF_F16}, {RF_HANDLE, heap}, {RF_I16}, {RF_F64}, {RF_BOOL}};
    rf_interface_desc desc =
        describe((const rf_implementation *[]){RF_DESC(rf_implementation, .field_count = 6, .fields = fields)}, 1);
    desc.method_count = 0;
    const rf_interface *type = rf_add_interface(t->b, &desc);
    table_enter(t, RF_DENORMALS_ANY);
    bind_image(t, 2);

    const rf_field_value given[] = {{0x12}, {.real = -2}, {rf_heap_handle(2)}, {0xbeef}, {.real = 1 + 0x1p-52}, {1}};
    const uint32_t want[WORDS] = {0, 0xc0000012, 2, UINT32_MAX, 0xbeef, 1, 0x3ff00000, 1, 0};
    uint32_t written[WORDS];
    rf_error error;
    CHECK_OK(rf_any_write(&desc, 0, given, written, &error), error);
    assert_memory_equal(written, want, sizeof want);

    rf_val values[6], words[WORDS];
    for (uint32_t i = 0; i < WORDS; i++) {
        uint64_t *cells;
        words[i] = table_input(t, RF_I32, &cells);
        cells[0] = want[i];
    }
    rf_any_unpack(t->b, type, 0, words, values);
    rf_any_pack(t->b, type, 0, values, words);
    for (uint32_t i = 0; i < WORDS; i++)
        table_output(t, words[i], 1);
    rf_val one = rf_u32(t->b, 1);
    table_output(t, rf_tex_load(t->b, &(rf_tex_args){values[2], .coord = {one, one}}, RF_WITH(.type = RF_F32)), 1);
    for (const test_target *target = test_all_devices(); target->device; target++) {
        table_result got = table_run(t, target);
        assert_non_null(got.output);
        for (size_t i = 0; i < WORDS; i++)
            written[i] = (uint32_t)got.output[i * ROWS];
        CHECK_WORDS(target, written, want, WORDS);
        assert_true(table_value(t, &got, WORDS, 0) == 201);
    }
}

/* Lane 0 reads through the bits of an image, lane 1 through a sampler's, and the rest through the image's plus a step.
 */
JOB_TEST(made_up_handle_bits_are_the_null_descriptor)
{
    table *t = table_begin(job, ROWS, RF_DENORMALS_ANY);
    rf_builder *b = t->b;
    uint32_t images = add_heap(b, RF_CLASS_SRV, RF_KIND_2D), samplers = add_heap(b, RF_CLASS_SAMPLER, RF_KIND_SAMPLER);
    bind_image(t, 1);
    table_bind_sampler(t, RF_HEAP, 1, RF_DESC(rf_sampler, .max_lod = 1));
    uint64_t *cells;
    rf_val one = rf_u32(b, 1), step = table_input(t, RF_I64, &cells);
    double want[ROWS][2] = {{101, 1}};
    for (uint64_t row = 0; row < ROWS; row++)
        cells[row] = row < ROWS / 2 ? 4 * row : (uint64_t)1 << 2 * row;
    rf_val bits = rf_iadd(b, rf_handle_to_bits(b, rf_handle(b, one, RF_WITH(.index = images)), NULL), step);
    rf_val sampler = rf_handle_to_bits(b, rf_handle(b, one, RF_WITH(.index = samplers)), NULL);
    bits = rf_select(b, rf_ieq(b, t->id, one), sampler, bits);
    rf_val image = rf_handle_from_bits(b, bits, RF_WITH(.index = images, .access = RF_ACCESS_NONUNIFORM));
    table_output(t, rf_tex_load(b, &(rf_tex_args){image, .coord = {one, one}}, RF_WITH(.type = RF_F32)), 2);
    check_pairs(t, test_lowering_devices(), want);
}

static const char twice_text[] = "refract-ir 1\n"
                                 "function @twice(f32) -> f32 exported {\n"
                                 "  %x = param index=0\n"
                                 "  %sum = fadd %x, %x\n"
                                 "  return %sum\n"
                                 "}\n";

JOB_TEST(an_hlsl_library_can_implement_an_interface)
{
    static const rf_field affine[] = {{RF_F32}, {RF_F64}, {RF_F32}, {RF_F32}, {RF_BOOL}},
                          lookup[] = {{RF_I32}, {RF_I32}};
    rf_shader *parts[] = {test_load_shader("shaders/interface_library.dxil"), test_parse_shader(twice_text)}, *library;
    rf_error error;
    CHECK_OK(rf_shader_link((const rf_shader *const *)parts, 2, "library", &library, &error), error);
    rf_shader_destroy(parts[0]);
    rf_shader_destroy(parts[1]);
    table *t = table_declare(job, ROWS);
    rf_link(t->b, library);
    rf_shader_destroy(library);
    const uint32_t functions[] = {rf_find_function(t->b, "affine"), rf_find_function(t->b, "lookup"),
                                  rf_find_function(t->b, "doubled")};
    const rf_implementation *implementations[] = {
        RF_DESC(rf_implementation, .field_count = 5, .fields = affine, .functions = &functions[0]),
        RF_DESC(rf_implementation, .field_count = 2, .fields = lookup, .functions = &functions[1]),
        RF_DESC(rf_implementation, .functions = &functions[2])};
    rf_interface_desc desc = describe(implementations, 3);
    const rf_interface *type = rf_add_interface(t->b, &desc);
    bind_image(t, 0);
    bind_image(t, 1);

    uint32_t values[ROWS][WORDS];
    double want[ROWS][2];
    for (uint32_t row = 0; row < ROWS; row++) {
        uint32_t odd = row % 2;
        double x = row % 4, y = 0.75;
        const rf_field_value fields[3][5] = {{{.real = 4}, {.real = row}, {.real = 10}, {.real = 20}, {odd}},
                                             {{odd}, {1}}};
        const double results[3][2] = {
            {4 * (odd ? y : x) + 10 + row, 4 * (odd ? x : y) + 20 + row}, {100 * odd + x, 1}, {2 * x, 2 * y}};
        CHECK_OK(rf_any_write(&desc, row % 3, fields[row % 3], values[row], &error), error);
        memcpy(want[row], results[row % 3], sizeof want[row]);
    }
    table_enter(t, RF_DENORMALS_ANY);
    call_values(t, type, values);
    check_pairs(t, test_all_devices(), want);
}

static bool branches_or_calls(const ir_inst *in)
{
    return in->op == RF_OP_switch || in->op == RF_OP_if || in->op == RF_OP_call || in->op == RF_OP_call_table;
}

JOB_TEST(a_constant_id_is_a_direct_call)
{
    static const rf_field numbers[] = {{RF_F16}, {RF_I16}, {RF_I64}, {RF_F64}, {RF_I8}};
    table *t = table_declare(job, ROWS);
    uint32_t function = build_numbers(t->b);
    const rf_implementation *both =
        RF_DESC(rf_implementation, .field_count = 5, .fields = numbers, .functions = &function);
    rf_interface_desc desc = describe((const rf_implementation *[]){both, both}, 2);
    const rf_interface *type = rf_add_interface(t->b, &desc);
    table_enter(t, RF_DENORMALS_ANY);
    rf_val fields[5], words[WORDS], x = rf_u2f(t->b, RF_F32, t->id);
    for (uint32_t i = 0; i < 5; i++)
        fields[i] = rf_imm_float(t->b, numbers[i].type, 2);
    rf_any_pack(t->b, type, 1, fields, words);
    table_output(t, rf_any_call(t->b, type, 0, words, (rf_val[]){x, x}, 2), 2);
    double want[ROWS][2];
    for (uint32_t row = 0; row < ROWS; row++)
        memcpy(want[row], (double[]){4 + row, 4}, sizeof want[row]);
    check_pairs(t, test_all_devices(), want);
    assert_false(ir_module_has(shader_lower(job, t->shader, NULL, false), branches_or_calls));
}

static void check_builder_fails(rf_builder *b, rf_status status, const char *text)
{
    rf_shader *shader;
    rf_error error;
    CHECK_FAILS(rf_builder_finish(b, &shader, &error), error, status, text);
}

TEST(a_method_whose_parameters_are_null_is_an_error)
{
    const rf_implementation *only = RF_DESC(rf_implementation, .functions = &(uint32_t){0});
    rf_interface_desc desc = describe(&only, 1);
    desc.methods = (const rf_function_desc *[]){RF_DESC(rf_function_desc, .param_count = 1)};
    rf_builder *b = test_new_builder("test");
    rf_add_interface(b, &desc);
    check_builder_fails(b, RF_ERR_ARGUMENT, "Map: the parameters of method 0 are NULL");
}

TEST(mistakes_are_named)
{
    static const rf_field big[] = {{RF_I16}, {RF_F64}, {RF_F64}, {RF_F64}, {RF_F64}};
    static const char too_big[] = "Map: Big: its fields take 36 bytes, but the payload has 32";
    uint32_t function = 0, words[WORDS];
    rf_implementation implementation = {sizeof implementation, "Big", 5, big, &function};
    rf_interface_desc desc = describe((const rf_implementation *[]){&implementation}, 1);
    rf_error error;
    CHECK_FAILS(rf_any_write(&desc, 0, (rf_field_value[5]){0}, words, &error), error, RF_ERR_ARGUMENT, too_big);
    CHECK_FAILS(rf_any_write(&desc, 1, NULL, words, &error), error, RF_ERR_ARGUMENT, "no implementation 1");
    rf_builder *b = test_new_builder("test");
    assert_null(rf_add_interface(b, &desc));
    assert_int_equal(rf_any_call(b, NULL, 0, NULL, NULL, 0), RF_NONE);
    check_builder_fails(b, RF_ERR_ARGUMENT, too_big);

    b = test_new_builder("test");
    function = build_numbers(b);
    implementation.field_count = 1;
    rf_add_interface(b, &desc);
    check_builder_fails(b, RF_ERR_MALFORMED, "numbers takes 7 arguments, not 3");

    b = test_new_builder("test");
    rf_find_function(b, "absent");
    check_builder_fails(b, RF_ERR_ARGUMENT, "no exported function is named 'absent'");

    b = test_begin_kernel(1, 1, 1);
    rf_add_interface(b, &desc);
    check_builder_fails(b, RF_ERR_MALFORMED, "rf_add_interface is called inside its body");
}
