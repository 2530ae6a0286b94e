/* What ir_find_usage and ir_get_access say of small modules. */
#include "ir/analysis/usage.h"

#include "ir/text/text.h"
#include "support/objects.h"

#include <string.h>

/* @main runs `body`, with a handle %h of binding 1 and a reference %v to a private variable, and then calls `callee`.
 */
static ir_module *parse(rf_job *job, const char *body, const char *callee)
{
    const char *text = rf_sprintf(job,
                                  "refract-ir 1\n"
                                  "binding @unused class=uav kind=raw_buffer\n"
                                  "binding @items class=uav kind=structured_buffer reg=1 stride=16\n"
                                  "variable @own space=private size=16\n"
                                  "entry @main stage=compute group_size=2\n"
                                  "function @callee() {\n%%i = sysval local_index\n%s\n}\n"
                                  "function @main() {\n%%i = sysval local_index\n%%h = handle @items, 0\n"
                                  "%%v = variable @own\n%s\ncall @callee\n}\n",
                                  callee, body);
    return ir_parse(job, text, strlen(text));
}

static ir_usage usage_of(rf_job *job, const char *body)
{
    return ir_find_usage(job, parse(job, body, ""));
}

JOB_TEST(bindings_are_used_and_written_apart)
{
    const ir_usage reads = usage_of(job, "%x:i32 = buf_load %h, %i, 0");
    assert_memory_equal(reads.bindings, ((bool[]){false, true}), 2);
    assert_memory_equal(reads.written, ((bool[]){false, false}), 2);
    assert_memory_equal(usage_of(job, "buf_store %h, %i, 0, %i").written, ((bool[]){false, true}), 2);
}

JOB_TEST(a_handle_from_bits_may_write_any_binding)
{
    const char *body = "%bits = make_u64 %i, %i\n%any = handle_from_bits @items, %bits\nbuf_store %any, %i, 0, %i";
    assert_memory_equal(usage_of(job, body).written, ((bool[]){true, true}), 2);
}

JOB_TEST(a_quad_op_cannot_tell_the_wave_size)
{
    const ir_usage quad = usage_of(job, "quad_read %i, 1");
    assert_true(quad.lanes.exchanges && quad.needs_quads && !quad.observes_wave_size);
    const ir_usage wave = usage_of(job, "wave_read_first %i");
    assert_true(wave.lanes.exchanges && !wave.needs_quads && wave.observes_wave_size);
    const ir_usage lane = usage_of(job, "sysval lane");
    assert_true(!lane.lanes.exchanges && lane.observes_wave_size);
}

JOB_TEST(callees_are_known_apart)
{
    const char *fence = "barrier memory_scope=device memory=device";
    const ir_usage usage = ir_find_usage(job, parse(job, "wave_read_first %i", fence));
    assert_true(usage.lanes.exchanges && usage.lanes.fences);
    assert_true(!usage.lanes_in_callees.exchanges && usage.lanes_in_callees.fences);
}

JOB_TEST(groups_communicate_only_outside_variables)
{
    assert_false(usage_of(job, "atomic %v, 0, %i, _ atomic=add").groups_communicate);
    assert_false(usage_of(job, "buf_store %h, %i, 0, %i").groups_communicate);
    assert_true(usage_of(job, "buf_store %h, %i, 0, %i access=coherent").groups_communicate);
    assert_true(usage_of(job, "buf_atomic %h, %i, 0, %i, _ atomic=add").groups_communicate);
}

static uint64_t constant(const ir_function *fn, rf_val value)
{
    uint64_t bits = 0;
    assert_true(ir_get_constant(fn, value, &bits));
    return bits;
}

/* The only access of `body`. */
static ir_access access_of(rf_job *job, const char *body, const ir_function **fn)
{
    const ir_module *module = parse(job, body, "");
    *fn = &module->functions.at[module->entries.at[0].function];
    const ir_inst *in = (*fn)->insts;
    while (!ir_is(in, IR_ACCESS))
        in++;
    return ir_get_access(*fn, in, in->src);
}

JOB_TEST(operands_have_their_names)
{
    const ir_function *fn;
    const ir_access atomic = access_of(job, "buf_atomic %h, 7, 4, %i, 9 atomic=compare_exchange", &fn);
    assert_int_equal(constant(fn, atomic.element), 7);
    assert_int_equal(constant(fn, atomic.offset), 4);
    assert_int_equal(constant(fn, atomic.expected), 9);
    assert_int_equal(fn->insts[atomic.values[0]].op, RF_OP_sysval);

    const ir_access store = access_of(job, "%x:f32 = u2f %i\nstore %v, 8, %x, %x", &fn);
    assert_int_equal(constant(fn, store.offset), 8);
    assert_int_equal(store.element, RF_NONE);
    assert_int_equal(store.count, 2);
    assert_int_equal(store.type, RF_F32);
}
