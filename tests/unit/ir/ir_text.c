/* IR text: what it means, that it survives printing and parsing, and that mistakes name their line. */
#include "support/test.h"

#include "dxil/to_ir/lower.h"
#include "ir/text/syntax.h"

#include <glob.h>
#include <string.h>

static ir_module *parse(rf_job *job, const char *text)
{
    return ir_parse(job, text, strlen(text));
}

static const char *print(rf_job *job, const ir_module *module)
{
    rf_text text = {0};
    ir_print(job, module, &text);
    return text.at;
}

/* Every kind of line, as the printer writes it. */
static const char everything[] =
    "refract-ir 1\n"
    "\n"
    "binding @out class=uav kind=raw_buffer space=2 reg=3 count=unbounded has_counter coherent\n"
    "binding @1 name=\"out\" class=cbv kind=constant_buffer stride=64\n"
    "  member \"a[1].b\" offset=16 type=i32 rows=2 columns=3 elements=2 element_stride=32 signed row_major\n"
    "binding @2 name=\"a \\22b\\22\" class=srv kind=texture_2d type=f32 channels=4 normalized\n"
    "binding @3 class=sampler kind=sampler comparison\n"
    "\n"
    "variable @bytes space=constant size=6\n"
    "  data 0x12345678\n"
    "  data -1:i8, 2:i8\n"
    "variable @tile space=shared size=64\n"
    "\n"
    "table @0 = @pair, @imported\n"
    "\n"
    "entry @main name=\"other\" stage=compute group_size=2,4,1 wave_min=8 wave_max=16 quad_2d\n"
    "\n"
    "entry @main, @main stage=hull max_tess_factor=7.5 helpers_in_waves\n"
    "  input \"UV\" semantic_index=1 type=f16 rows=2 columns=2 start_row=3 start_column=2\n"
    "  patch \"SV_Depth\" system_value=17 type=f32 start_row=-1 start_column=-1\n"
    "\n"
    "function @main() denormals=preserve {\n"
    "  %1:i32 = sysval local_id component=1 at @a.hlsl:2:5\n"
    "  %2:handle = handle @out, %1 access=nonuniform\n"
    "  %3:f32, %4:f32, %5:bool = buf_load %2, _, 8 access=coherent|sparse align=8\n"
    "  %6:ref = variable @tile\n"
    "  block ^1\n"
    "    %7:i32, %8:f32 = loop ^2, 0, %3\n"
    "      switch %7\n"
    "      case 1, -2\n"
    "        break ^1, %8, 0x123456789:i64\n"
    "      default\n"
    "        %9:f32, %10:i32 = call_table @0, %1, %6\n"
    "        if %5\n"
    "          continue ^2, %10, %9\n"
    "        else\n"
    "          break ^1, 0x7fc00001:f32, 1:i64\n"
    "        end\n"
    "      end\n"
    "    end\n"
    "  %11:f32, %12:i64 = end\n"
    "  %13:handle = handle @2, 0\n"
    "  %14:handle = handle @3, 0\n"
    "  %15:f32, %16:f32, %17:f32, %18:f32 = tex_sample texture=%13 sampler=%14 x=%11 y=-0.0 level=1e-10"
    " access=can_reorder\n"
    "  %19:f32 = fmul %15, 0.1 precise\n"
    "  %20:f16 = f2f %19\n"
    "  %21:f16 = wave_reduce %20 op=fmax cluster=4\n"
    "  store %6, 2, %21, 1.5:f16 skip_mask=1\n"
    "  barrier exec_scope=group memory_scope=device memory=shared|device\n"
    "  return\n"
    "}\n"
    "\n"
    "function @pair(ref) -> f32, i32 exported keep_call {\n"
    "  %1:ref = param index=0\n"
    "  %2:i32 = atomic %1, 0, 1, _ atomic=add\n"
    "  return 100.0, %2\n"
    "}\n"
    "\n"
    "function @imported(ref) -> f32, i32\n"
    "\n"
    "file @a.hlsl\n"
    "  line \"\"\n"
    "  line \"#define A 1\"\n"
    "  line \"\"\n"
    "file @1 name=\"inc/b.h\"\n";

JOB_TEST(printing_undoes_parsing)
{
    assert_string_equal(print(job, parse(job, everything)), everything);
}

JOB_TEST(declarations_fill_their_structs)
{
    const ir_module *m = parse(job, everything);
    const rf_binding_info *bindings = m->bindings.at;
    assert_true(bindings[0].count == RF_UNBOUNDED && bindings[0].space == 2 && bindings[0].reg == 3);
    assert_true(bindings[1].count == 1 && bindings[1].members[0].columns == 3 && bindings[1].members[0].row_major);
    assert_string_equal(bindings[2].name, "a \"b\"");
    assert_string_equal(bindings[3].name, "");
    assert_memory_equal(m->variables.at[0].initial, "\x78\x56\x34\x12\xff\x02", 6);
    assert_true(m->entries.at[0].quad_2d && m->entries.at[0].info.group_size[1] == 4);
    assert_true(m->entries.at[1].info.max_tess_factor == 7.5f);
    assert_int_equal(m->entries.at[1].info.elements[RF_SIGNATURE_PATCH][0].start_row, -1);
    assert_true(m->functions.at[1].keep_call && !m->functions.at[2].n_insts);
    assert_string_equal(m->files.at[0].text, "\n#define A 1\n");
    assert_null(m->files.at[1].text);
}

JOB_TEST(handwritten_text_may_be_loose)
{
    const char *loose = "# a comment\r\nrefract-ir 1\r\n"
                        "function @f(%x:f32)->i32{ # another\n"
                        "%two = constant 2\n\n"
                        "%four=imul %two,%two\n"
                        "%x = f2i %x type=i32\n"
                        "%x = iadd %x, %four\n"
                        "return %x\n}";
    assert_true(ir_is_text(loose, strlen(loose)));
    assert_false(ir_is_text("DXBC", 4));
    assert_string_equal(print(job, parse(job, loose)), "refract-ir 1\n\n"
                                                       "function @f(f32) -> i32 {\n"
                                                       "  %1:f32 = param index=0\n"
                                                       "  %2:i32 = f2i %1\n"
                                                       "  %3:i32 = iadd %2, 4\n"
                                                       "  return %3\n}\n");
}

static void round_trip(rf_job *job, void *path)
{
    size_t size;
    const void *bytes = test_read_file(job, path, &size);
    ir_module *module = dxil_lower(job, dxil_read(job, bytes, size, DXIL_READ_ALL), DXIL_ALL_ENTRIES, true);
    const char *text = print(job, module);
    assert_string_equal(print(job, parse(job, text)), text);
}

TEST(the_corpus_survives_as_text)
{
    glob_t found;
    assert_int_equal(glob(TEST_DIR "/{corpus/*,cases/*/*/*}.dxil", GLOB_BRACE, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        rf_error error;
        CHECK_OK(rf_run_job(found.gl_pathv[i], &error, round_trip, found.gl_pathv[i] + sizeof TEST_DIR), error);
    }
    globfree(&found);
}

JOB_TEST(floats_keep_their_bits)
{
    uint64_t seed = 1;
    for (int i = 0; i < 3000; i++) {
        rf_type type = (rf_type)(RF_F16 + i % 3);
        uint64_t bits = test_random(&seed) >> (64 - ir_bits(type)) >> (i % 10 ? 0 : i % ir_bits(type)), again = 0;
        char text[IR_FLOAT_TEXT_SIZE];
        ir_write_float(text, type, bits);
        const char *source = rf_sprintf(job, "refract-ir 1\nvariable @v space=constant size=%u\ndata %s:%s",
                                        ir_bytes(type), text, rf_type_name(type));
        memcpy(&again, parse(job, source)->variables.at[0].initial, ir_bytes(type));
        assert_int_equal(again, bits);
    }
}

static void parse_and_print(rf_job *job, void *text)
{
    parse(job, print(job, parse(job, text)));
}

TEST(errors_name_the_line_and_the_cause)
{
#define BODY(lines) "refract-ir 1\nfunction @f() {\n" lines "\n}\n"
    static const char *const cases[][2] = {
        {BODY("%a = iadd 1, 2.0"), "line 3: iadd: operand 1 (y) is f32"},
        {BODY("\n%a = iadd %b, 1"), "line 4: %b is not defined"},
        {BODY("%a = plus 1, 1"), "line 3: there is no op 'plus'"},
        {BODY("%a = argument_block"), "line 3: there is no op"},
        {BODY("%a:f32 = iadd 1, 1"), "line 3: %a is i32, not f32"},
        {BODY("%a, %b = iadd 1, 1"), "line 3: 2 results are named"},
        {BODY("%a = iadd 256:i8, 1:i8"), "line 3: 256 is no constant of type i8"},
        {BODY("%a = fneg 1e39"), "line 3: 1e39 is no constant of type f32"},
        {BODY("barrier exec_scope=grid"), "line 3: 'grid' is no exec_scope; expected none, wave, group, device"},
        {BODY("%a = handle @b, 0"), "line 3: there is no binding @b"},
        {BODY("block ^a"), "line 4: a block is not ended"},
        {"refract-ir 1\nfunction @f() {\nreturn\n", "line 2: the function's body has no closing"},
        {"refract-ir 1\n\nbinding @b class=uav\n", "line 3: field 'kind' is missing"},
        {"refract-ir 1\nvariable @v space=private size=8\ndata 1\n", "line 2: the variable has 8 bytes, but its data"},
        {"refract-ir 1\nfunction @f()\nfunction @f()\n", "line 3: function @f is declared twice"},
        {"refract-ir 1\nentry @f stage=compute group_size=2048\nfunction @f()\n", "line 2: entry point 'f'"},
    };
    rf_error error;
    for (size_t i = 0; i < RF_COUNT(cases); i++)
        CHECK_FAILS(rf_run_job(NULL, &error, parse_and_print, (void *)cases[i][0]), error, RF_ERR_MALFORMED,
                    cases[i][1]);
    CHECK_FAILS(rf_run_job(NULL, &error, parse_and_print, "refract-ir 2"), error, RF_ERR_UNSUPPORTED, "version 2");
}

TEST(damaged_text_loads_or_names_a_line)
{
    uint64_t seed = 2;
    for (int i = 0; i < 5000; i++) {
        char text[sizeof everything];
        memcpy(text, everything, sizeof text);
        size_t to = test_random(&seed) % (sizeof text - 8), from = test_random(&seed) % (sizeof text - 8);
        memcpy(text + to, everything + from, i % 2 ? 1 : 1 + i % 7);
        rf_error error;
        if (rf_run_job(NULL, &error, parse_and_print, text) != RF_OK)
            assert_memory_equal(error.message, "line ", 5);
    }
}
