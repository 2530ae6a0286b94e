/* Constant expressions. DXC leaves one where it cannot fold an operation on undef, which counts as zero here. */
#include "base/number.h"
#include "support/bitcode.h"
#include "support/compute.h"

#include <string.h>

static bc_value real(bitcode *m, float x)
{
    return bc_constant(m, RF_F32, rf_float_bits(x));
}

static void check_results(bitcode *m, const uint32_t *want, uint32_t count)
{
    bc_return(m);
    const rf_shader *shader = bc_load_shader(m);
    for (const test_target *t = test_devices(); t->device; t++) {
        uint32_t got[8] = {0}, zero = 0;
        assert_true(test_run(t, shader, 1, (test_buffer[]){{got, sizeof got}, {&zero, sizeof zero}}, 2));
        CHECK_WORDS(t, got, want, count);
    }
}

static void write_results(bitcode *m, const bc_value *results, uint32_t count)
{
    bc_make_constants(m, false);
    for (uint32_t i = 0; i < count; i++)
        bc_write(m, 0, bc_i32(m, 4 * i), results[i]);
}

static void check_listing(bitcode *m, bc_value x, const char *part)
{
    bc_make_constants(m, false);
    bc_binary(m, DXIL_ADD, x, bc_i32(m, 0));
    bc_return(m);
    const rf_shader *shader = bc_load_shader(m);
    rf_blob *text;
    rf_error error;
    CHECK_OK(rf_shader_validate(shader, &error), error);
    CHECK_OK(rf_shader_disassemble(shader, &text, &error), error);
    if (!strstr(text->data, part))
        fail_msg("'%s' is not in:\n%.4000s", part, (const char *)text->data);
    rf_blob_destroy(text);
}

JOB_TEST(each_kind_of_expression_has_its_value)
{
    bitcode *m = bc_create(job, 1);
    bc_make_constants(m, true);
    bc_value three = bc_binary(m, DXIL_ADD, bc_undef(m, RF_F32), real(m, 3)), results[7];
    bc_value whole = results[0] = bc_cast(m, DXIL_FPTOUI, three, RF_I32);
    results[1] = bc_binary(m, DXIL_SHL, bc_i32(m, 5), whole);
    bc_value less = bc_compare(m, DXIL_FCMP_LESS, three, real(m, 4));
    results[2] = bc_select(m, less, bc_i32(m, 11), bc_i32(m, 22));
    results[3] = bc_cast(m, DXIL_SEXT, bc_compare(m, DXIL_ICMP_UGT, whole, bc_i32(m, 2)), RF_I32);

    bc_value vector = bc_vector(m, (bc_value[]){bc_i32(m, 7), bc_i32(m, 8), results[1], bc_i32(m, 9)}, 4);
    results[4] = bc_extract_element(m, vector, whole);
    bc_value changed = bc_insert_element(m, vector, bc_i32(m, 70), whole);
    bc_value pair = bc_shuffle(m, vector, changed, bc_vector(m, (bc_value[]){bc_i32(m, 2), bc_i32(m, 7)}, 2));
    bc_value swapped = bc_shuffle(m, pair, pair, bc_vector(m, (bc_value[]){bc_i32(m, 1), bc_i32(m, 0)}, 2));
    results[5] = bc_extract_element(m, swapped, bc_i32(m, 0));
    results[6] = bc_extract_element(m, bc_binary(m, DXIL_ADD, pair, swapped), bc_i32(m, 1));
    write_results(m, results, RF_COUNT(results));
    check_results(m, (uint32_t[]){3, 40, 11, UINT32_MAX, 9, 70, 110}, RF_COUNT(results));
}

JOB_TEST(an_expression_is_visible_in_every_arm)
{
    bitcode *m = bc_create(job, 1);
    bc_make_constants(m, true);
    bc_value five = bc_cast(m, DXIL_FPTOUI, bc_binary(m, DXIL_ADD, bc_undef(m, RF_F32), real(m, 5)), RF_I32);
    bc_make_constants(m, false);
    bc_branch(m, bc_compare(m, DXIL_ICMP_EQ, bc_read(m, 1, bc_i32(m, 0)), bc_i32(m, 0)), 1, 2);
    for (uint32_t arm = 0; arm < 2; arm++) {
        bc_write(m, 0, bc_i32(m, 4 * arm), five);
        bc_jump(m, 3);
    }
    bc_write(m, 0, bc_i32(m, 8), five);
    check_results(m, (uint32_t[]){5, 0, 5}, 3);
}

/* Each step uses the one before it twice, so that spelled out it would never end. */
static bc_value long_chain(bitcode *m, uint32_t steps)
{
    bc_make_constants(m, true);
    bc_value x = bc_undef(m, RF_I32);
    for (uint32_t i = 0; i < steps; i++)
        x = bc_binary(m, DXIL_ADD, bc_binary(m, DXIL_OR, x, x), bc_i32(m, 1));
    return x;
}

JOB_TEST(expressions_nest_to_any_depth)
{
    enum { STEPS = 100000 };
    bitcode *m = bc_create(job, 1);
    write_results(m, (bc_value[]){long_chain(m, STEPS)}, 1);
    check_results(m, (uint32_t[]){STEPS}, 1);
    m = bc_create(job, 1);
    check_listing(m, long_chain(m, STEPS), "i32 or (i32 ..., i32 ...)");
}

JOB_TEST(the_listing_spells_expressions_out)
{
    bitcode *m = bc_create(job, 1);
    bc_make_constants(m, true);
    bc_value product = bc_binary(m, DXIL_MUL, bc_undef(m, RF_F32), real(m, 2));
    bc_value x = bc_select(m, bc_compare(m, DXIL_FCMP_LESS, product, real(m, 1)), bc_i32(m, 3), bc_i32(m, 4));
    check_listing(m, x, "select (i1 fcmp olt (float fmul (float undef, float 2.0), float 1.0), i32 3, i32 4)");
}

static void check_rejected(bitcode *m, const char *message)
{
    rf_shader *shader;
    rf_error error;
    bc_return(m);
    CHECK_FAILS(bc_try_to_load(m, &shader, &error), error, RF_ERR_MALFORMED, message);
}

JOB_TEST(unsound_expressions_are_rejected)
{
    bitcode *m = bc_create(job, 1);
    bc_make_constants(m, true);
    bc_value later = bc_forward(m), vector = bc_vector(m, &later, 1);
    bc_resolve(m, later, bc_extract_element(m, vector, bc_i32(m, 0)));
    check_rejected(m, "is made of itself");

    m = bc_create(job, 1);
    bc_make_constants(m, true);
    bc_binary(m, DXIL_ADD, bc_i32(m, 1), real(m, 1));
    check_rejected(m, "has type float; expected i32");

    m = bc_create(job, 1);
    bc_make_constants(m, true);
    bc_binary(m, DXIL_XOR, real(m, 1), real(m, 1));
    check_rejected(m, "there is no binary operation");

    m = bc_create(job, 1);
    bc_make_constants(m, true);
    bc_select(m, bc_i32(m, 1), bc_i32(m, 2), bc_i32(m, 3));
    check_rejected(m, "has type i32; expected i1");
}
