/* Linking, inlining and the promotion of variables. */
#include "dxil/to_ir/lower.h"
#include "ir/text/text.h"
#include "passes/passes.h"
#include "support/compute.h"
#include "support/objects.h"

#include <string.h>

static ir_module *lower_file(rf_job *job, const char *path)
{
    size_t size;
    const void *bytes = test_read_file(job, path, &size);
    return dxil_lower(job, dxil_read(job, bytes, size, 0), DXIL_ALL_ENTRIES, false);
}

/* The lines of a module whose entry point, if it has one, runs two threads; and has raw buffer @out at u0. */
static ir_module *parse(rf_job *job, const char *lines)
{
    const char *entry = strstr(lines, "@main") ? "entry @main stage=compute group_size=2\n" : "";
    const char *text = rf_sprintf(job, "refract-ir 1\nbinding @out class=uav kind=raw_buffer\n%s%s", entry, lines);
    return ir_parse(job, text, strlen(text));
}

/* Selects the entry point, and runs it with zeros in u0 and 40 in u1. */
static void check_run(rf_job *job, ir_module *module, const uint32_t *want, size_t count)
{
    rf_text text = {0};
    pass_select_entry(module, 0);
    ir_print(job, module, &text);
    const rf_shader *shader = test_own_shader(job, test_parse_shader(text.at));
    for (const test_target *t = test_devices(); t->device; t++) {
        uint32_t got[16] = {0}, setting = 40;
        if (test_run(t, shader, 1, (test_buffer[]){{got, sizeof got}, {&setting, sizeof setting}}, 2))
            CHECK_WORDS(t, got, want, count);
    }
}

JOB_TEST(libraries_link_in_either_order)
{
    const uint32_t want[] = {42, 312, 2, 32, 2, 42, 231, 4, 86, UINT32_MAX};
    const char *paths[] = {"shaders/lower/imports.dxil", "shaders/lower/exports.dxil"};
    for (int first = 0; first < 2; first++) {
        ir_module *module = lower_file(job, paths[first]);
        pass_link(module, lower_file(job, paths[!first]));
        check_run(job, module, want, RF_COUNT(want));
        assert_int_equal(module->functions.count, 1);
    }
}

JOB_TEST(ir_imports_what_dxc_exports_by_its_plain_name)
{
    ir_module *module = parse(job, "function @greatestDivisor(i32, i32) -> i32\n"
                                   "function @main() {\n"
                                   "  %x = call @greatestDivisor, 84, 60\n"
                                   "  %h = handle @out, 0\n"
                                   "  buf_store %h, _, 0, %x\n"
                                   "}\n");
    pass_link(module, lower_file(job, "corpus/lib_exported_functions.dxil"));
    check_run(job, module, (uint32_t[]){12}, 1);
}

/* One local is indexed, so it stays in memory; the other becomes values. The caller has instances of its own. */
JOB_TEST(each_call_starts_with_fresh_locals)
{
    ir_module *module = parse(job, "variable @large space=local size=2050\n"
                                   "variable @small space=local size=12\n"
                                   "function @bump(%at:i32) -> i32 {\n"
                                   "  %l = variable @large\n  %x:i32 = load %l, %at\n"
                                   "  %s = variable @small\n  %y:i16 = load %s, 10\n"
                                   "  %wide:i32 = u2u %y\n  %sum = iadd %x, %wide\n  %sum = iadd %sum, 1\n"
                                   "  store %l, %at, 100\n  store %s, 10, 1000:i16\n"
                                   "  return %sum\n"
                                   "}\n"
                                   "function @main() {\n"
                                   "  %id = sysval local_index\n  %at = imul %id, 2044\n"
                                   "  %s = variable @small\n  store %s, 10, 50:i16\n"
                                   "  %h = handle @out, 0\n  %to = imul %id, 4\n"
                                   "  %sum = loop ^again, 0\n"
                                   "    %one = call @bump, %at\n    %sum = iadd %sum, %one\n"
                                   "    %more = ult %sum, 3\n"
                                   "    if %more\n      continue ^again, %sum\n    end\n"
                                   "    %own:i16 = load %s, 10\n    %wide:i32 = u2u %own\n    %sum = iadd %sum, %wide\n"
                                   "    buf_store %h, _, %to, %sum\n"
                                   "  end\n"
                                   "}\n");
    check_run(job, module, (uint32_t[]){53, 53}, 2);
    assert_int_equal(module->variables.count, 1);
}

JOB_TEST(a_table_call_picks_its_function_or_gives_zeros)
{
    ir_module *module = parse(job, "variable @total space=private size=4\n  data 5\n"
                                   "table @t = @add, @scale\n"
                                   "function @add(%r:ref) -> i32 {\n"
                                   "  %x:i32 = load %r, 0\n  %x = iadd %x, 2\n  store %r, 0, %x\n  return 1\n"
                                   "}\n"
                                   "function @scale(%r:ref) -> i32 {\n"
                                   "  %x:i32 = load %r, 0\n  %big = ult 9, %x\n"
                                   "  if %big\n    return 3\n  end\n"
                                   "  %x = imul %x, 2\n  store %r, 0, %x\n  return 2\n"
                                   "}\n"
                                   "function @main() {\n"
                                   "  %id = sysval local_index\n  %next = iadd %id, 1\n  %r = variable @total\n"
                                   "  %a = call_table @t, %id, %r\n"
                                   "  %b = call_table @t, %next, %r\n"
                                   "  %c = call_table @t, 1, %r\n"
                                   "  %total:i32 = load %r, 0\n  %h = handle @out, 0\n  %to = imul %id, 16\n"
                                   "  buf_store %h, _, %to, %a, %b, %c, %total\n"
                                   "}\n");
    check_run(job, module, (uint32_t[]){1, 2, 3, 14, 2, 0, 3, 10}, 8);
    assert_int_equal(module->variables.count, 0);
}

JOB_TEST(a_variable_that_is_read_at_two_widths_stays_in_memory)
{
    ir_module *module = parse(job, "variable @v space=local size=8\n"
                                   "function @main() {\n"
                                   "  %v = variable @v\n  store %v, 0, 0x200000001:i64\n"
                                   "  %x:i32, %y:i32 = load %v, 4\n  %h = handle @out, 0\n"
                                   "  buf_store %h, _, 0, %x, %y\n"
                                   "}\n");
    check_run(job, module, (uint32_t[]){2, 0}, 2);
}

/* ---- Errors ---- */

static void link_and_select(rf_job *job, void *arg)
{
    const char *const *texts = arg;
    ir_module *module = parse(job, texts[0]);
    pass_link(module, parse(job, texts[1]));
    pass_select_entry(module, 0);
}

static void check_refused(const char *first, const char *second, rf_status status, const char *text)
{
    rf_error error;
    CHECK_FAILS(rf_run_job(NULL, &error, link_and_select, (const char *[]){first, second}), error, status, text);
}

#define CALLER "function @f()\nfunction @main() {\ncall @f\n}\n"

TEST(what_cannot_be_linked_is_named)
{
    check_refused(CALLER, "", RF_ERR_UNSUPPORTED, "function f is called but not defined");
    check_refused(CALLER, "function @f(i32) exported {\n}\n", RF_ERR_MALFORMED, "function f is imported with other");
    check_refused(CALLER, "function @f() exported {\ncall @f\n}\n", RF_ERR_MALFORMED, "function f is recursive");
}

/* Each of `depth` functions calls the next one `calls` times. */
static const char *chain(rf_job *job, int depth, int calls)
{
    rf_text text = {0};
    rf_appendf(job, &text, "function @f() exported {\n");
    for (int i = 0; i < depth; i++) {
        for (int k = 0; k < calls; k++)
            rf_appendf(job, &text, "call @f%d\n", i);
        rf_appendf(job, &text, "}\nfunction @f%d() {\n", i);
    }
    rf_appendf(job, &text, "}\n");
    return text.at;
}

JOB_TEST(inlining_has_limits)
{
    check_refused(CALLER, chain(job, 127, 1), RF_OK, NULL);
    check_refused(CALLER, chain(job, 128, 1), RF_ERR_LIMIT, "calls nest more than 128 deep");
    check_refused(CALLER, chain(job, 60, 2), RF_ERR_LIMIT, "with its calls inlined");
}
