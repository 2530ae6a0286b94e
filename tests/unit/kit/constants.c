/* Packing constants by name, and the types of arrays. Expected bytes follow HLSL's packing rules and IEEE 754. */
#include "support/test.h"

#include <refract/ir.h>
#include <refract/kit.h>

#include <math.h>
#include <string.h>

#define REFUSED(call, text) CHECK_FAILS(call, error, RF_ERR_ARGUMENT, text)
#define NUMBERS(c_type, type, is_signed, number) ((rf_numbers){&(c_type){number}, 1, type, is_signed})
#define BUFFER(name_, size, list)                                                                           \
    RF_DESC(rf_binding_info, name_, RF_CLASS_CBV, RF_KIND_CONSTANT_BUFFER, .stride = size, .members = list, \
            .member_count = RF_COUNT(list))

static rf_error error;

static void destroy(void *constants)
{
    rf_constants_destroy(constants);
}

static rf_constants *new_constants(rf_job *job, const rf_binding_info *declared)
{
    rf_constants *constants;
    CHECK_OK(rf_constants_create(declared, &constants, &error), error);
    rf_defer(job, destroy, constants);
    return constants;
}

static void check_bytes(const rf_constants *constants, const void *want, size_t want_size)
{
    size_t size;
    const void *bytes = rf_constants_bytes(constants, &size);
    assert_int_equal(size, want_size);
    assert_memory_equal(bytes, want, size);
}

JOB_TEST(matrices_go_row_by_row_and_elements_start_rows)
{
    static const rf_member_info members[] = {
        {"rows", 0, RF_F32, 2, 3, .row_major = true},
        {"columns", 32, RF_F32, 2, 3},
        {"pairs", 80, RF_F32, 1, 2, .elements = 2, .element_stride = 16},
    };
    const rf_binding_info *declared = BUFFER("Params", 104, members);
    rf_constants *c = new_constants(job, declared);
    CHECK_OK(rf_constants_set(c, "rows", RF_NUMBERS(1, 2, 3, 4, 5, 6), &error), error);
    CHECK_OK(rf_constants_set(c, "columns", RF_NUMBERS(1, 2, 3, 4, 5, 6), &error), error);
    CHECK_OK(rf_constants_set(c, "pairs", (rf_numbers){(int8_t[]){-1, 2, 3, 4}, 4, RF_I8, true}, &error), error);
    const float want[][4] = {{1, 2, 3}, {4, 5, 6}, {1, 4}, {2, 5}, {3, 6}, {-1, 2}, {3, 4}};
    check_bytes(c, want, sizeof want);
}

JOB_TEST(numbers_keep_their_values_or_are_refused)
{
    const struct {
        rf_type type;
        bool is_signed;
        rf_numbers given;
        uint64_t bits;
        const char *refusal;
    } cases[] = {
        {RF_F16, false, RF_NUMBERS(0.3), 0x34cd},
        {RF_F16, false, RF_NUMBERS(65519), 0x7bff},
        {RF_F16, false, RF_NUMBERS(-INFINITY), 0xfc00},
        {RF_F16, false, RF_NUMBERS(65520), .refusal = "65520 does not fit x, which is float16"},
        {RF_F32, false, RF_NUMBERS(-0.0), 0x80000000},
        {RF_F32, false, RF_NUMBERS(1e39), .refusal = "does not fit x"},
        {RF_F32, false, NUMBERS(uint32_t, RF_F32, false, 0x7f800123), 0x7f800123},
        {RF_F32, false, NUMBERS(uint16_t, RF_F16, false, 0xc000), 0xc0000000},
        /* 2^60 + 2^36 + 1 lies just above a tie, and as a double on it. */
        {RF_F32, false, NUMBERS(uint64_t, RF_I64, false, 0x1000001000000001), 0x5d800001},
        {RF_F64, false, NUMBERS(int16_t, RF_I16, true, -2), 0xc000000000000000},
        {RF_BOOL, false, RF_NUMBERS(-7), 1},
        {RF_BOOL, false, NUMBERS(bool, RF_BOOL, false, true), 1},
        {RF_I16, true, RF_NUMBERS(-32768), 0x8000},
        {RF_I16, true, RF_NUMBERS(32768), .refusal = "which is int16"},
        {RF_I32, false, RF_NUMBERS(4294967295), 0xffffffff},
        {RF_I32, false, RF_NUMBERS(-1), .refusal = "-1 does not fit x, which is uint32"},
        {RF_I32, false, RF_NUMBERS(0.5), .refusal = "cannot hold 0.5"},
        {RF_I32, true, RF_NUMBERS(NAN), .refusal = "cannot hold nan"},
        {RF_I64, true, NUMBERS(int64_t, RF_I64, true, INT64_MIN), 0x8000000000000000},
        {RF_I64, true, NUMBERS(uint64_t, RF_I64, false, UINT64_MAX), .refusal = "18446744073709551615 does not fit"},
        {RF_I64, false, RF_NUMBERS(0x1p53), .refusal = "too large a float to be exact"},
        {RF_I32, false, RF_NUMBERS(1, 2), .refusal = "takes 1 values, not 2"},
        {RF_I32, false, NUMBERS(uint32_t, RF_VOID, false, 1), .refusal = "need a type"},
        {RF_I32, false, NUMBERS(uint32_t, RF_HANDLE, false, 1), .refusal = "need a type"},
        {RF_I32, false, {NULL, 1, RF_I32}, .refusal = "NULL"},
    };
    for (size_t i = 0; i < RF_COUNT(cases); i++) {
        const rf_member_info members[] = {{"x", 0, cases[i].type, 1, 1, .is_signed = cases[i].is_signed}};
        const rf_binding_info *declared = BUFFER("Params", 8, members);
        rf_constants *c = new_constants(job, declared);
        rf_status status = rf_constants_set(c, "x", cases[i].given, &error);
        CHECK_FAILS(status, error, cases[i].refusal ? RF_ERR_ARGUMENT : RF_OK, cases[i].refusal);
        check_bytes(c, (uint64_t[]){cases[i].bits, 0}, 16);
    }
}

JOB_TEST(bit_fields_share_their_integer)
{
    static const rf_member_info members[] = {{"s", 4, RF_I32, 1, 1}};
    rf_binding_info *declared = BUFFER("Params", 8, members);
    declared->bit_fields = (rf_bit_field_info[]){{"s.kind", 4, 0, 4}, {"s.shift", 4, 4, 12, true}};
    declared->bit_field_count = 2;
    rf_constants *c = new_constants(job, declared);
    assert_ptr_equal(rf_constants_find(c, "s.shift").bit_field, &declared->bit_fields[1]);
    REFUSED(rf_constants_set(c, "s.kind", RF_NUMBERS(16), &error), "an unsigned field of 4 bits");
    CHECK_OK(rf_constants_set(c, "s.kind", RF_NUMBERS(9), &error), error);
    CHECK_OK(rf_constants_set(c, "s.shift", RF_NUMBERS(-2), &error), error);
    REFUSED(rf_constants_set(c, "s", RF_NUMBERS(9), &error), "'s.shift' and 's' give different values to byte 4");
    check_bytes(c, (uint32_t[4]){0, 0xffe9}, 16);
}

JOB_TEST(the_name_of_the_buffer_may_be_left_off_where_that_is_clear)
{
    static const rf_member_info inside[] = {
        {"P.x", 0, RF_F32, 1, 1}, {"P.P.x", 16, RF_F32, 1, 1}, {"P.y", 20, RF_F32, 1, 1}};
    const rf_binding_info *one_struct = BUFFER("P", 24, inside);
    rf_constants *c = new_constants(job, one_struct);
    assert_ptr_equal(rf_constants_find(c, "x").member, &inside[0]);
    assert_ptr_equal(rf_constants_find(c, "P.x").member, &inside[1]);
    CHECK_OK(rf_constants_set(c, "y", RF_NUMBERS(1), &error), error);
    REFUSED(rf_constants_set(c, "P.y", RF_NUMBERS(1), &error), "P.y is given twice");

    static const rf_member_info beside[] = {
        {"P.x", 0, RF_F32, 1, 1}, {"P.scale", 4, RF_F32, 1, 1}, {"x", 8, RF_F32, 1, 1}};
    const rf_binding_info *mixed = BUFFER("P", 12, beside);
    c = new_constants(job, mixed);
    assert_string_equal(rf_member_name(mixed, "P.x"), "P.x");
    assert_ptr_equal(rf_constants_find(c, "x").member, &beside[2]);
    assert_ptr_equal(rf_constants_find(c, "scale").member, &beside[1]);
    REFUSED(rf_constants_set(c, "P.scal", RF_NUMBERS(1), &error), "no member 'P.scal'; did you mean 'P.scale'?");
}

JOB_TEST(stages_may_agree_on_bytes_and_a_failure_changes_none)
{
    static const rf_member_info first[] = {{"a", 4, RF_I32, 1, 1}};
    static const rf_member_info second[] = {{"b", 0, RF_I32, 1, 2}, {"c", 16, RF_I32, 1, 1}, {"far", 28, RF_I32, 1, 2}};
    const rf_binding_info *vertex = BUFFER("V", 8, first), *pixel = BUFFER("P", 20, second);
    rf_constants *c = new_constants(job, vertex);
    CHECK_OK(rf_constants_set(c, "a", RF_NUMBERS(2), &error), error);
    CHECK_OK(rf_constants_redeclare(c, pixel, &error), error);
    assert_null(rf_constants_find(c, "a").member);
    REFUSED(rf_constants_set(c, "b", RF_NUMBERS(7, 3), &error), "members 'a' and 'b' give different values to byte 4");
    REFUSED(rf_constants_set(c, "far", RF_NUMBERS(1, 1), &error), "outside its constant buffer");
    CHECK_OK(rf_constants_set(c, "b", RF_NUMBERS(1, 2), &error), error);
    CHECK_OK(rf_constants_set(c, "c", RF_NUMBERS(3), &error), error);
    check_bytes(c, (uint32_t[8]){1, 2, 0, 0, 3}, 32);
}

JOB_TEST(a_tbuffer_ends_with_its_members)
{
    static const rf_member_info members[] = {{"list", 0, RF_I32, 1, 1, .elements = 2, .element_stride = 16}};
    const rf_binding_info *declared =
        RF_DESC(rf_binding_info, "Table", RF_CLASS_SRV, RF_KIND_TEXTURE_BUFFER, .members = members, .member_count = 1);
    rf_constants *c = new_constants(job, declared);
    CHECK_OK(rf_constants_set(c, "list", RF_NUMBERS(1, 2), &error), error);
    check_bytes(c, (uint32_t[8]){1, 0, 0, 0, 2}, 32);
}

JOB_TEST(misuse)
{
    const rf_binding_info *stripped = RF_DESC(rf_binding_info, "", RF_CLASS_CBV, RF_KIND_CONSTANT_BUFFER, .stride = 4);
    rf_constants *c = new_constants(job, stripped), *made = c;
    REFUSED(rf_constants_set(c, "x", RF_NUMBERS(1), &error), "stripped");
    REFUSED(rf_constants_create(RF_DESC(rf_binding_info, "", .kind = RF_KIND_2D), &made, &error),
            "only a constant buffer");
    assert_null(made);
    REFUSED(rf_constants_create(NULL, &made, &error), "NULL");
    REFUSED(rf_constants_create(stripped, NULL, &error), "NULL");
    REFUSED(rf_constants_redeclare(NULL, stripped, &error), "NULL");
    REFUSED(rf_constants_redeclare(c, NULL, &error), "NULL");
    REFUSED(rf_constants_set(NULL, "x", RF_NUMBERS(1), &error), "NULL");
    REFUSED(rf_constants_set(c, NULL, RF_NUMBERS(1), &error), "NULL");
    REFUSED(rf_array_check(NULL, stripped, &error), "NULL");
    REFUSED(rf_array_check(RF_DESC(rf_array_desc, 4), NULL, &error), "NULL");
    REFUSED(rf_array_check(RF_DESC(rf_array_desc, 0), stripped, &error), "the scalars of an item");
    assert_null(rf_constants_find(NULL, "x").member);
    assert_null(rf_constants_find(c, NULL).member);
    assert_null(rf_constants_bytes(NULL, NULL));
    assert_null(rf_member_name(stripped, NULL));
    rf_constants_destroy(NULL);
}

static rf_status check_items(const rf_binding_info *declared, uint32_t item_size, uint64_t size,
                             const rf_scalars_info *scalars, uint32_t count)
{
    return rf_array_check(RF_DESC(rf_array_desc, item_size, size, scalars, count), declared, &error);
}

TEST(an_array_has_the_scalars_of_an_element)
{
    static const rf_scalars_info element[] = {{"x", 0, 1, RF_F32}, {"y", 4, 1, RF_F32}, {"n", 8, 1, RF_I32, true}};
    const rf_binding_info *declared = RF_DESC(rf_binding_info, "Items", .kind = RF_KIND_STRUCTURED_BUFFER, .stride = 12,
                                              .scalars = element, .scalars_count = 3);
    CHECK_OK(check_items(declared, 12, 1200, element, 3), error);
    CHECK_OK(check_items(declared, 1, 1200, &(rf_scalars_info){NULL, 0, 1, RF_I8}, 1), error);
    REFUSED(check_items(declared, 4, 1200, &(rf_scalars_info){NULL, 0, 1, RF_F32}, 1),
            "the array is float32, but the shader reads int32 ('n')");
    REFUSED(check_items(declared, 12, 12, (rf_scalars_info[]){{"xy", 0, 2, RF_F32}, {"n", 8, 1, RF_I32}}, 2),
            "at byte 8 the shader reads int32 ('n'), but the array has uint32 ('n')");
    REFUSED(check_items(declared, 16, 48, element, 3),
            "at byte 12 the shader reads float32 ('x'), but the array has no");
    REFUSED(check_items(declared, 12, 12, (rf_scalars_info[]){{"y", 0, 1, RF_F32}, {"x", 4, 1, RF_F32}, element[2]}, 3),
            "'y' at byte 0, but the shader at byte 4");
}

TEST(an_array_has_the_members_that_it_covers)
{
    static const rf_member_info members[] = {{"on", 0, RF_BOOL, 1, 1}, {"v", 16, RF_F32, 1, 2}};
    const rf_binding_info *declared = BUFFER("Params", 24, members);
    const rf_scalars_info integer = {NULL, 0, 1, RF_I32, true};
    CHECK_OK(check_items(declared, 4, 16, &integer, 1), error);
    REFUSED(check_items(declared, 4, 24, &integer, 1), "the array is int32, but the shader reads float32 ('v')");
    REFUSED(check_items(declared, 1, 4, &(rf_scalars_info){NULL, 0, 1, RF_BOOL}, 1), "reads uint32 or int32 ('on')");
}
