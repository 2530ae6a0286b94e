/* The DXIL validator. DXC writes only valid shaders, so each test breaks one rule in a module that has been read. */
#include "support/test.h"

#include "dxil/module.h"

#include <string.h>

static dxil_module *read_shader(rf_job *job, const char *name)
{
    size_t size;
    const void *bytes = test_read_file(job, rf_sprintf(job, "%s.dxil", name), &size);
    dxil_module *module = dxil_read(job, bytes, size, DXIL_READ_ALL);
    dxil_validate(job, module);
    return module;
}

static void validate(rf_job *job, void *module)
{
    dxil_validate(job, module);
}

#define CHECK_INVALID(module, text)                                                             \
    do {                                                                                        \
        rf_error error;                                                                         \
        CHECK_FAILS(rf_run_job(NULL, &error, validate, module), error, RF_ERR_MALFORMED, text); \
    } while (0)

/* The first instruction of that name. */
static dxil_inst *find(dxil_module *m, const char *name)
{
    for (const dxil_function *f = m->functions; f < m->functions + m->function_count; f++)
        for (uint32_t i = 0; i < f->inst_count; i++)
            if (!strcmp(dxil_inst_name(m, &f->insts[i]), name))
                return (dxil_inst *)&f->insts[i];
    fail_msg("there is no %s", name);
    return NULL;
}

static uint32_t *args(dxil_inst *inst)
{
    return (uint32_t *)inst->args;
}

JOB_TEST(an_op_must_suit_its_stage)
{
    dxil_module *m = read_shader(job, "shaders/reader/lines");
    ((dxil_entry *)m->entries)->info.stage = m->info.stage = RF_STAGE_VERTEX;
    find(m, "Sin")->sub = DXIL_OP_DerivFineX;
    CHECK_INVALID(m, "function main, instruction 7 (DerivFineX) at lines.hlsli:3:12: it is not allowed in the vertex");
}

JOB_TEST(a_library_function_has_the_stages_of_its_callers)
{
    dxil_module *m = read_shader(job, "shaders/reader/subobjects");
    ((dxil_entry *)m->entries)[1].info.stage = RF_STAGE_CALLABLE;
    CHECK_INVALID(m, "function reach, instruction 0 (RayTCurrent): it is not allowed in the callable stage");
}

JOB_TEST(calls_do_not_recurse)
{
    dxil_module *m = read_shader(job, "shaders/reader/subobjects");
    find(m, "call")->callee = m->entries[1].function;
    CHECK_INVALID(m, "function hit: it is called recursively");
}

JOB_TEST(vectors_need_shader_model_6_9)
{
    dxil_module *m = read_shader(job, "cases/vectors/length_1024/shader");
    m->info.model_minor = 8;
    CHECK_INVALID(m, "a long vector needs shader model 6.9, but the shader has 6.8");
    m = read_shader(job, "cases/vectors/wave_ops/shader");
    m->info.model_minor = 8;
    CHECK_INVALID(m, "(RawBufferVectorLoad): an operation on vectors needs shader model 6.9");
}

JOB_TEST(a_vector_op_is_named_for_its_length_and_writes_a_uav)
{
    dxil_module *m = read_shader(job, "cases/vectors/length_1024/shader");
    ((dxil_function *)m->functions)[find(m, "FDot")->callee].name = "dx.op.dot.v4f32";
    CHECK_INVALID(m, "expected dx.op.dot.v1024f32");
    m = read_shader(job, "cases/vectors/length_1024/shader");
    args(find(m, "RawBufferVectorStore"))[0] = find(m, "RawBufferVectorLoad")->args[0];
    CHECK_INVALID(m, "it writes to a raw_buffer that is not a UAV");
}

JOB_TEST(an_op_must_suit_the_shader_model)
{
    dxil_module *m = read_shader(job, "shaders/reader/reflection");
    m->info.model_minor = 7;
    CHECK_INVALID(m, "a range of wave sizes needs shader model 6.8");
    m->info.model_minor = 5;
    ((dxil_entry *)m->entries)->info.wave_min = 0;
    CHECK_INVALID(m, "(CreateHandleFromBinding): it needs shader model 6.6, but the shader has 6.5");
}

JOB_TEST(an_op_must_have_its_overload_and_its_function)
{
    dxil_module *m = read_shader(job, "shaders/reader/lines");
    find(m, "Sin")->sub = DXIL_OP_Bfrev;
    CHECK_INVALID(m, "it has no overload for f32");
    find(m, "Sqrt")->callee = find(m, "LoadInput")->callee;
    CHECK_INVALID(m, "called through dx.op.loadInput.f32; expected dx.op.unary.f32");
}

JOB_TEST(operands_must_be_constant_and_in_range)
{
    dxil_module *m = read_shader(job, "shaders/reader/lines");
    dxil_inst *sum = find(m, "WaveActiveOp");
    args(sum)[1] = args(sum)[0];
    CHECK_INVALID(m, "operand op must be a constant");
    ((dxil_element *)m->entries->signatures[RF_SIGNATURE_INPUT].by_id)[1].rows = 1;
    CHECK_INVALID(m, "operand rowIndex is 1, but must be below 1");
}

JOB_TEST(a_handle_must_suit_its_op)
{
    dxil_module *m = read_shader(job, "shaders/reader/reflection");
    dxil_inst *sample = find(m, "SampleCmpLevelZero");
    args(find(m, "BufferStore"))[0] = args(sample)[0];
    CHECK_INVALID(m, "(BufferStore): operand uav cannot be a texture_2d");
}

JOB_TEST(some_instructions_are_not_dxil)
{
    dxil_module *m = read_shader(job, "shaders/reader/lines");
    find(m, "ret")->code = DXIL_INST_UNREACHABLE;
    CHECK_INVALID(m, "(unreachable)");
    find(m, "sitofp")->sub = DXIL_INTTOPTR;
    CHECK_INVALID(m, "(inttoptr) at lines.hlsl:9:48: DXIL does not allow");
}

JOB_TEST(resources_do_not_overlap_and_shared_memory_is_limited)
{
    dxil_module *m = read_shader(job, "shaders/reader/reflection");
    ((dxil_resource *)m->resources)[1].info.count = 7;
    CHECK_INVALID(m, "'points' and 'counts' both take register u7");
    m->info.groupshared_size = 32772;
    CHECK_INVALID(m, "the limit is 32768");
}

JOB_TEST(a_definition_dominates_its_uses)
{
    dxil_module *m = read_shader(job, "shaders/reader/reflection");
    uint32_t *summed = args(find(m, "WaveActiveOp"));
    *summed = find(m, "WaveActiveOp")->result;
    CHECK_INVALID(m, "is not defined on every path");
    *summed = find(m, "BufferUpdateCounter")->result; /* earlier, but inside the if */
    CHECK_INVALID(m, "is not defined on every path");
}
