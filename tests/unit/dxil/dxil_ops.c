/* Every dx.op is lowered or refused by name. The corpus has those that DXC emits; the rest are written here, with
 * results worked out from DXIL.rst and the Direct3D 11.3 specification. */
#include "base/number.h"
#include "dxil/to_ir/lower.h"
#include "passes/passes.h"
#include "support/bitcode.h"
#include "support/compute.h"
#include "support/objects.h"

#include <glob.h>
#include <string.h>

/* ---- Ops that compute ---- */

typedef struct example {
    dxil_op op;
    rf_type overload;
    uint64_t args[4], want[2];
} example;

#define DOUBLE_2_5 0x4004000000000000
#define DOUBLE_MINUS_2_5 0xc004000000000000
#define DOUBLE_2_TO_40 0x4270000000000000
#define DOUBLE_NAN 0x7ff8000000000000

static const example examples[] = {
    {DXIL_OP_IMul, RF_I32, {0xfffffffe, 3}, {0xffffffff, 0xfffffffa}},
    {DXIL_OP_UMul, RF_I32, {0xfffffffe, 3}, {2, 0xfffffffa}},
    {DXIL_OP_UDiv, RF_I32, {23, 5}, {4, 3}},
    {DXIL_OP_UDiv, RF_I32, {23, 0}, {0xffffffff, 0xffffffff}},
    {DXIL_OP_UAddc, RF_I32, {0xffffffff, 2}, {1, 1}},
    {DXIL_OP_UAddc, RF_I32, {0xfffffffd, 2}, {0xffffffff, 0}},
    {DXIL_OP_USubb, RF_I32, {1, 2}, {0xffffffff, 1}},
    {DXIL_OP_USubb, RF_I32, {2, 2}, {0, 0}},
    {DXIL_OP_Ubfe, RF_I32, {8, 4, 0x12345a78}, {0xa7}},
    {DXIL_OP_Ubfe, RF_I32, {32, 4, 0x12345a78}, {0}},
    {DXIL_OP_Ubfe, RF_I32, {16, 56, 0x92345a78}, {0x92}},
    {DXIL_OP_Ibfe, RF_I32, {8, 4, 0x12345a78}, {0xffffffa7}},
    {DXIL_OP_Ibfe, RF_I32, {8, 8, 0x92345a78}, {0x5a}},
    {DXIL_OP_Ibfe, RF_I32, {0, 4, 0xffffffff}, {0}},
    {DXIL_OP_Ibfe, RF_I32, {16, 24, 0x92345a78}, {0xffffff92}},
    {DXIL_OP_Bfi, RF_I32, {8, 28, 0xab, 0x12345678}, {0xb2345678}},
    {DXIL_OP_Bfi, RF_I32, {32, 4, 0xab, 0x12345678}, {0x12345678}},
    {DXIL_OP_IsNormal, RF_F32, {0x007fffff}, {0}},
    {DXIL_OP_IsNormal, RF_F32, {0x80800000}, {1}},
    {DXIL_OP_IsNormal, RF_F16, {0x7c00}, {0}},
    {DXIL_OP_FirstbitSHi, RF_I16, {0xff00}, {8}},
    {DXIL_OP_FirstbitSHi, RF_I64, {UINT64_MAX}, {0xffffffff}},
    {DXIL_OP_FirstbitHi, RF_I64, {1}, {63}},
    {DXIL_OP_BitcastI16toF16, RF_VOID, {0xbc01}, {0xbc01}},
    {DXIL_OP_BitcastF16toI16, RF_VOID, {0xbc01}, {0xbc01}},
    {DXIL_OP_BitcastI32toF32, RF_VOID, {0x80000001}, {0x80000001}},
    {DXIL_OP_BitcastF32toI32, RF_VOID, {0x80000001}, {0x80000001}},
    {DXIL_OP_BitcastI64toF64, RF_VOID, {DOUBLE_2_5 + 1}, {DOUBLE_2_5 + 1}},
    {DXIL_OP_BitcastF64toI64, RF_VOID, {DOUBLE_2_5 + 1}, {DOUBLE_2_5 + 1}},
    {DXIL_OP_LegacyDoubleToFloat, RF_VOID, {DOUBLE_MINUS_2_5}, {0xc0200000}},
    {DXIL_OP_LegacyDoubleToSInt32, RF_VOID, {DOUBLE_MINUS_2_5}, {0xfffffffe}},
    {DXIL_OP_LegacyDoubleToSInt32, RF_VOID, {DOUBLE_2_TO_40}, {0x7fffffff}},
    {DXIL_OP_LegacyDoubleToSInt32, RF_VOID, {DOUBLE_NAN}, {0}},
    {DXIL_OP_LegacyDoubleToUInt32, RF_VOID, {DOUBLE_2_5}, {2}},
    {DXIL_OP_LegacyDoubleToUInt32, RF_VOID, {DOUBLE_MINUS_2_5}, {0}},
    {DXIL_OP_LegacyDoubleToUInt32, RF_VOID, {DOUBLE_2_TO_40}, {0xffffffff}},
};

/* These have tests of their own below. */
static const dxil_op written_ops[] = {DXIL_OP_TempRegLoad,       DXIL_OP_TempRegStore, DXIL_OP_MinPrecXRegLoad,
                                      DXIL_OP_MinPrecXRegStore,  DXIL_OP_CBufferLoad,  DXIL_OP_EmitThenCutStream,
                                      DXIL_OP_CycleCounterLegacy};

static rf_type type_of_letter(char letter, rf_type overload)
{
    static const char scalars[] = "vpbsilhfd";
    return letter == 'o' ? overload : (rf_type)(strchr(scalars, letter) - scalars);
}

/* Item i of an array of 64-bit numbers, in u1 to read and in u0 to write. */
static bc_value read_item(bitcode *m, uint32_t i, rf_type type)
{
    bc_value bits = bc_cast(m, DXIL_ZEXT, bc_read(m, 1, bc_i32(m, 8 * i + 4)), RF_I64);
    bits = bc_binary(m, DXIL_SHL, bits, bc_constant(m, RF_I64, 32));
    bits = bc_binary(m, DXIL_OR, bits, bc_cast(m, DXIL_ZEXT, bc_read(m, 1, bc_i32(m, 8 * i)), RF_I64));
    if (ir_bits(type) < 64)
        bits = bc_cast(m, DXIL_TRUNC, bits, ir_int_type(type));
    return ir_is_float(type) ? bc_cast(m, DXIL_BITCAST, bits, type) : bits;
}

static void write_item(bitcode *m, uint32_t i, rf_type type, bc_value x)
{
    if (ir_is_float(type))
        x = bc_cast(m, DXIL_BITCAST, x, ir_int_type(type));
    if (ir_bits(type) < 64)
        x = bc_cast(m, DXIL_ZEXT, x, RF_I64);
    for (uint32_t word = 0; word < 2; word++) {
        bc_value part = bc_cast(m, DXIL_TRUNC, bc_binary(m, DXIL_LSHR, x, bc_constant(m, RF_I64, 32 * word)), RF_I32);
        bc_write(m, 0, bc_i32(m, 8 * i + 4 * word), part);
    }
}

static void check_items(bitcode *m, const uint64_t *inputs, size_t input_count, const uint64_t *want, size_t count)
{
    enum { MOST = 256 };
    bc_return(m);
    const rf_shader *shader = bc_load_shader(m);
    for (const test_target *t = test_devices(); t->device; t++) {
        uint64_t in[MOST] = {0}, got[MOST] = {0};
        memcpy(in, inputs, input_count * sizeof *in);
        if (test_run(t, shader, 1, (test_buffer[]){{got, sizeof got}, {in, sizeof in}}, 2))
            CHECK_WORDS(t, (const uint32_t *)got, (const uint32_t *)want, 2 * count);
    }
}

JOB_TEST(ops_give_their_specified_results)
{
    uint64_t inputs[RF_COUNT(examples)][4], want[RF_COUNT(examples)][2];
    bitcode *m = bc_create(job, 1);
    for (uint32_t i = 0; i < RF_COUNT(examples); i++) {
        const example *e = &examples[i];
        const dxil_op_info *op = &dxil_ops[e->op];
        memcpy(inputs[i], e->args, sizeof e->args);
        memcpy(want[i], e->want, sizeof e->want);
        bc_value args[4];
        for (uint32_t k = 0; op->operands[k]; k++)
            args[k] = read_item(m, 4 * i + k, type_of_letter(op->operands[k], e->overload));
        bc_value result = bc_op(m, e->op, e->overload, args);
        if (op->result != '2' && op->result != '+') {
            write_item(m, 2 * i, type_of_letter(op->result, e->overload), result);
            continue;
        }
        write_item(m, 2 * i, RF_I32, bc_extract(m, result, 0));
        write_item(m, 2 * i + 1, op->result == '+' ? RF_BOOL : RF_I32, bc_extract(m, result, 1));
    }
    check_items(m, inputs[0], 4 * RF_COUNT(examples), want[0], 2 * RF_COUNT(examples));
}

JOB_TEST(float_predicates_hold_for_their_outcomes)
{
    enum { ONE = 0x3f800000, TWO = 0x40000000, NOT_A_NUMBER = 0x7fc00000, PREDICATES = 16, OUTCOMES = 4 };
    /* Equal, greater, less and unordered, which are also a predicate's bits. */
    const uint64_t pairs[2 * OUTCOMES] = {ONE, ONE, TWO, ONE, ONE, TWO, ONE, NOT_A_NUMBER};
    uint64_t want[OUTCOMES * PREDICATES];
    bitcode *m = bc_create(job, 1);
    for (uint32_t outcome = 0; outcome < OUTCOMES; outcome++) {
        bc_value x = read_item(m, 2 * outcome, RF_F32), y = read_item(m, 2 * outcome + 1, RF_F32);
        for (uint32_t predicate = 0; predicate < PREDICATES; predicate++) {
            write_item(m, outcome * PREDICATES + predicate, RF_BOOL, bc_compare(m, predicate, x, y));
            want[outcome * PREDICATES + predicate] = predicate >> outcome & 1;
        }
    }
    check_items(m, pairs, RF_COUNT(pairs), want, RF_COUNT(want));
}

JOB_TEST(bools_are_one_bit_integers)
{
    bitcode *m = bc_create(job, 1);
    bc_value no = read_item(m, 0, RF_BOOL), yes = read_item(m, 1, RF_BOOL);
    write_item(m, 0, RF_BOOL, bc_binary(m, DXIL_ADD, yes, yes));
    write_item(m, 1, RF_BOOL, bc_binary(m, DXIL_SUB, no, yes));
    write_item(m, 2, RF_BOOL, bc_compare(m, DXIL_ICMP_SLT, yes, no));
    write_item(m, 3, RF_BOOL, bc_compare(m, DXIL_ICMP_ULT, yes, no));
    write_item(m, 4, RF_F32, bc_cast(m, DXIL_SITOFP, yes, RF_F32));
    check_items(m, (uint64_t[]){6, 7}, 2, (uint64_t[]){0, 1, 1, 0, rf_float_bits(-1)}, 5);
}

JOB_TEST(registers_keep_what_is_stored)
{
    bitcode *m = bc_create(job, 1);
    bc_value first = bc_i32(m, 0), last = bc_i32(m, 4095), x = bc_constant(m, RF_I8, 0), w = bc_constant(m, RF_I8, 3);
    BC_OP(m, TempRegStore, RF_I32, first, read_item(m, 0, RF_I32));
    BC_OP(m, TempRegStore, RF_I32, last, read_item(m, 1, RF_I32));
    write_item(m, 0, RF_F32, BC_OP(m, TempRegLoad, RF_F32, first));
    write_item(m, 1, RF_I32, BC_OP(m, TempRegLoad, RF_I32, last));
    bc_value file = bc_element(m, bc_array(m, 12), first), two = read_item(m, 2, RF_I32);
    BC_OP(m, MinPrecXRegStore, RF_I16, file, two, w, bc_constant(m, RF_I16, 77));
    BC_OP(m, MinPrecXRegStore, RF_I16, file, two, x, bc_constant(m, RF_I16, 88));
    write_item(m, 2, RF_I16, BC_OP(m, MinPrecXRegLoad, RF_I16, file, bc_i32(m, 2), w));
    check_items(m, (uint64_t[]){55, 66, 2}, 3, (uint64_t[]){55, 66, 77}, 3);
}

JOB_TEST(a_constant_is_loaded_by_its_byte_offset)
{
    const uint32_t constants[16] = {[5] = 123, [6] = 456, [7] = 789}, want[] = {123, 0, 456, 789};
    bitcode *m = bc_create(job, 1);
    bc_value zero = bc_i32(m, 0), cbv = bc_constant(m, RF_I8, RF_CLASS_CBV);
    bc_value buffer = BC_OP(m, CreateHandle, RF_VOID, cbv, zero, zero, bc_constant(m, RF_BOOL, 0));
    write_item(m, 0, RF_I32, BC_OP(m, CBufferLoad, RF_I32, buffer, bc_i32(m, 20), bc_i32(m, 4)));
    write_item(m, 1, RF_I64, BC_OP(m, CBufferLoad, RF_I64, buffer, bc_i32(m, 24), bc_i32(m, 8)));
    bc_return(m);
    const test_target *t = test_devices();
    rf_bindings *bindings = test_new_bindings(job, t->device);
    rf_resource *out = test_new_buffer(job, t->device, NULL, sizeof want);
    rf_error error;
    test_bind(bindings, RF_CLASS_UAV, 0, 0, RF_DESC(rf_view, .resource = out));
    CHECK_OK(rf_bind_constants(bindings, 0, 0, constants, sizeof constants, &error), error);
    assert_true(test_dispatch(t, bc_load_shader(m), (uint32_t[]){1, 1, 1}, bindings));
    CHECK_WORDS(t, test_contents(job, out), want, RF_COUNT(want));
}

/* ---- Ops with no result to check ---- */

static void check_ir_has(const rf_shader *shader, const char *text)
{
    rf_blob *ir;
    rf_error error;
    CHECK_OK(rf_compile(shader, RF_DESC(rf_compile_desc, .target = RF_TARGET_IR), &ir, &error), error);
    if (!strstr(ir->data, text))
        fail_msg("'%s' is not in:\n%s", text, (const char *)ir->data);
    rf_blob_destroy(ir);
}

JOB_TEST(emit_then_cut_does_both_in_order)
{
    bitcode *m = bc_create(job, 0);
    BC_OP(m, EmitThenCutStream, RF_VOID, bc_constant(m, RF_I8, 2));
    bc_return(m);
    check_ir_has(bc_load_shader(m), "emit_vertex stream=2\n  end_primitive stream=2");
}

JOB_TEST(the_cycle_counter_reads_the_clock)
{
    bitcode *m = bc_create(job, 1);
    write_item(m, 0, RF_I32, bc_extract(m, BC_OP(m, CycleCounterLegacy, RF_VOID, 0), 1));
    bc_return(m);
    check_ir_has(bc_load_shader(m), "i64 = clock");
}

/* ---- The corpus ---- */

typedef struct lowering_of {
    const char *path;
    bool *seen;
} lowering_of;

static void note_ops(const dxil_module *module, unsigned first, unsigned last, bool *seen)
{
    for (const dxil_function *f = module->functions; f < module->functions + module->function_count; f++)
        for (const dxil_inst *in = f->insts; in < f->insts + f->inst_count; in++)
            if (in->code == DXIL_INST_OP && in->sub >= first && in->sub <= last)
                seen[in->sub] = true;
}

/* Of a file that is refused, only the ops that it is refused for count as seen. */
static void lower_file(rf_job *job, void *arg)
{
    const lowering_of *file = arg;
    size_t size;
    const void *bytes = test_read_file(job, file->path, &size);
    const dxil_module *module = dxil_read(job, bytes, size, DXIL_READ_ALL);
    note_ops(module, DXIL_OP_AllocateRayQuery2, DXIL_OP_HitObject_Attributes, file->seen);
    ir_validate(dxil_lower(job, module, DXIL_ALL_ENTRIES, true));
    for (uint32_t entry = 0; entry < module->entry_count && !strstr(file->path, "import"); entry++) {
        ir_module *ir = dxil_lower(job, module, entry, false);
        pass_select_entry(ir, 0);
        ir_validate(ir);
    }
    note_ops(module, 0, DXIL_OP_COUNT, file->seen);
}

TEST(each_op_is_lowered_or_refused_by_name)
{
    bool seen[DXIL_OP_COUNT] = {0};
    glob_t files;
    assert_int_equal(glob(TEST_DIR "/corpus/*.dxil", 0, NULL, &files), 0);
    assert_int_equal(glob(TEST_DIR "/cases/*/*/*.dxil", GLOB_APPEND, NULL, &files), 0);
    assert_int_equal(glob(TEST_DIR "/shaders/lower/*.dxil", GLOB_APPEND, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        lowering_of file = {files.gl_pathv[i] + sizeof TEST_DIR, seen};
        rf_error error;
        rf_status status = rf_run_job(file.path, &error, lower_file, &file);
        CHECK_OK(status, error);
    }
    globfree(&files);
    for (size_t i = 0; i < RF_COUNT(examples); i++)
        seen[examples[i].op] = true;
    for (size_t i = 0; i < RF_COUNT(written_ops); i++)
        seen[written_ops[i]] = true;
    for (unsigned op = 0; op < DXIL_OP_COUNT; op++)
        if (!seen[op] && dxil_ops[op].name && dxil_ops[op].stages != 1 << RF_STAGE_NODE)
            fail_msg("no test has op %u, %s", op, dxil_ops[op].name);
}

static void check_unsupported(const char *path, const char *message)
{
    rf_shader *shader = test_load_shader(path);
    rf_blob *ir;
    rf_error error;
    CHECK_FAILS(rf_compile(shader, RF_DESC(rf_compile_desc, .target = RF_TARGET_IR), &ir, &error), error,
                RF_ERR_UNSUPPORTED, message);
    rf_shader_destroy(shader);
}

TEST(a_node_record_in_a_call_is_refused_by_name)
{
    check_unsupported("shaders/reader/node_record_in_call.dxil", "NodeRecordHandle is stored, passed");
}

TEST(a_ray_query_that_dxc_lost_is_refused_by_name)
{
    check_unsupported("shaders/reader/query_in_struct.dxil", "ray query was never allocated");
}
