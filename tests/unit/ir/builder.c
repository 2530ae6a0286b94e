/* The builder: folding, numbering, scopes, errors, and the sweep. */
#include "support/test.h"

#include "ir/builder.h"

static rf_builder *begin(rf_builder *b, rf_val *x)
{
    static const rf_type word = RF_I32;
    rf_begin_function(b, rf_add_function(b, RF_DESC(rf_function_desc, .name = "f", .param_count = 1, .params = &word,
                                                    .result_count = 1, .results = &word)));
    *x = rf_param(b, NULL);
    return b;
}

/* Returns `result`, sweeps, validates, and gives the names of the ops that are left. */
static const char *finish(rf_builder *b, rf_val result)
{
    ir_module *module = ir_builder_module(b);
    rf_return(b, &result, 1);
    rf_end_function(b);
    ir_function *fn = &module->functions.at[0];
    ir_sweep(module, fn);
    ir_validate(module);
    rf_text names = {0};
    for (uint32_t i = 1; i < fn->n_insts; i++)
        if (fn->insts[i].op != RF_OP_constant)
            rf_appendf(module->job, &names, "%s ", ir_ops[fn->insts[i].op].name);
    return names.at;
}

JOB_TEST(folds_constants_and_numbers_values)
{
    rf_val x;
    rf_builder *b = begin(ir_builder_create(ir_module_create(job)), &x);
    rf_val zero = rf_u32(b, 0), seven = rf_u32(b, 7);
    assert_int_equal(rf_udiv(b, seven, zero), rf_u32(b, UINT32_MAX));
    assert_int_equal(rf_f2i(b, RF_I32, rf_f32(b, -3e9)), rf_u32(b, 0x80000000));
    assert_int_equal(rf_isub(b, rf_iadd(b, seven, x), seven), x);
    assert_int_equal(rf_imul(b, x, seven), rf_imul(b, seven, x));
}

JOB_TEST(a_value_is_not_reused_outside_its_scope)
{
    rf_val x;
    rf_builder *b = begin(ir_builder_create(ir_module_create(job)), &x);
    rf_if(b, rf_ine(b, x, rf_u32(b, 1)));
    rf_val inner = rf_imul(b, x, x);
    rf_end(b, NULL);
    rf_val outer = rf_imul(b, x, x);
    assert_int_not_equal(inner, outer);
    assert_string_equal(finish(b, outer), "param imul return ");
}

JOB_TEST(constant_branches_leave_only_the_live_arm)
{
    rf_val x, result;
    rf_builder *b = begin(ir_builder_create(ir_module_create(job)), &x);
    rf_label done = rf_block(b);
    rf_switch(b, rf_u32(b, 2));
    for (uint32_t k = 1; k <= 3; k++) {
        rf_case(b, (rf_val[]){rf_u32(b, k)}, 1);
        rf_break(b, done, (rf_val[]){k == 2 ? rf_bit_count(b, x) : rf_find_lsb(b, x)}, 1);
    }
    rf_end(b, NULL);
    rf_break(b, done, &x, 1);
    rf_end(b, &result);
    assert_string_equal(finish(b, result), "param bit_count return ");
}

JOB_TEST(the_sweep_drops_unused_parameters_and_results)
{
    rf_val x, results[2];
    rf_builder *b = begin(ir_builder_create(ir_module_create(job)), &x);
    rf_label done = rf_block(b);
    rf_label loop = rf_loop(b, (rf_val[]){x, x}, 2);
    rf_if(b, rf_ult(b, loop + 1, rf_u32(b, 9)));
    rf_break(b, done, (rf_val[]){loop, loop + 1}, 2);
    rf_end(b, NULL);
    rf_val square = rf_imul(b, loop, loop);
    rf_continue(b, loop, (rf_val[]){square, rf_bit_count(b, loop + 1)}, 2);
    rf_end(b, NULL);
    rf_end(b, results);
    assert_string_equal(finish(b, results[1]), "param block loop ult if break end bit_count continue end end return ");
}

static void check_error(rf_builder *b, const char *text)
{
    rf_job owner = {0};
    rf_error error;
    assert_int_equal(rf_u32(b, 1), RF_NONE);
    assert_null(ir_builder_release(b, &owner, &error));
    CHECK_FAILS(error.status, error, RF_ERR_MALFORMED, text);
}

static rf_builder *begin_public(rf_val *x)
{
    rf_builder *b;
    assert_int_equal(rf_builder_create("test", &b, NULL), RF_OK);
    return begin(b, x);
}

TEST(errors_name_the_op_and_the_operand)
{
    rf_val x;
    rf_builder *b = begin_public(&x);
    rf_iadd(b, x, rf_f32(b, 1));
    check_error(b, "test: function f: iadd: operand 1 (y) is f32, but must be i32");

    b = begin_public(&x);
    rf_if(b, rf_ine(b, x, rf_u32(b, 1)));
    rf_val inner = rf_inot(b, x);
    rf_end(b, NULL);
    rf_bit_count(b, inner);
    check_error(b, "bit_count: operand 0 (x) comes from a scope that has ended");

    b = begin_public(&x);
    rf_wave_read_first(b, x, RF_WITH(.align = 4));
    check_error(b, "wave_read_first: it has no attribute 'align'");

    b = begin_public(&x);
    rf_continue(b, rf_block(b), NULL, 0);
    check_error(b, "continue: its label is not an open loop");
}
