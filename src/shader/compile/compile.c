/* rf_compile, and the table of targets. */
#include "base/arguments.h"
#include "ir/builder.h"
#include "ir/text/text.h"
#include "passes/passes.h"
#include "shader/compile/targets.h"
#include "shader/ray_link.h"
#include "shader/shader.h"
#include "spec/stages.h"

static rf_blob *compile_ir(rf_job *job, const rf_shader *shader, const rf_compile_desc *desc)
{
    ir_module *module = desc->entry ? shader_lower(job, shader, desc->entry, desc->debug_info)
                                    : shader_lower_all(job, shader, desc->debug_info);
    if (!desc->entry && shader_dxil(shader))
        ir_sweep_module(module);
    pass_set_min_precision(module, desc->min_precision);
    rf_text text = {0};
    ir_print(job, module, &text);
    return rf_blob_create(job, text.at, text.count);
}

static ir_module *lower_kernel(rf_job *job, const rf_shader *shader, const rf_compile_desc *desc, const char *target)
{
    uint32_t index;
    ir_module *module = shader_lower_entry(job, shader, desc->entry, false, &index);
    const rf_entry_info *entry = &module->entries.at[index].info;
    rf_stage stage = entry->stage;
    if (stage == RF_STAGE_RAY_GENERATION)
        return ray_library_as_compute(job, shader, entry->name);
    if (stage_is_of_rays(stage))
        rf_fail(job, RF_ERR_UNSUPPORTED, "the %s target compiles a %s shader only as part of a ray generation shader",
                target, rf_stage_name(stage));
    /* A GPU runs the raster stages only through its graphics driver's ABI, which CUDA and HIP do not offer. */
    if (stage != RF_STAGE_COMPUTE)
        rf_fail(job, RF_ERR_UNSUPPORTED, "the %s target compiles compute shaders, not a %s shader", target,
                rf_stage_name(stage));
    pass_select_entry(module, index);
    return module;
}

ir_module *lower_compute(rf_job *job, const rf_shader *shader, const rf_compile_desc *desc, const char *target)
{
    ir_module *module = lower_kernel(job, shader, desc, target);
    pass_set_min_precision(module, desc->min_precision);
    return module;
}

static rf_blob *(*const targets[])(rf_job *job, const rf_shader *shader, const rf_compile_desc *desc) = {
    [RF_TARGET_IR] = compile_ir,   [RF_TARGET_SPIRV] = compile_spirv,   [RF_TARGET_CPU] = compile_cpu,
    [RF_TARGET_PTX] = compile_ptx, [RF_TARGET_AMDGCN] = compile_amdgcn,
};

typedef struct compilation {
    const rf_shader *shader;
    rf_compile_desc desc;
    rf_blob **output;
} compilation;

static void compile(rf_job *job, void *arg)
{
    const compilation *c = arg;
    if ((size_t)c->desc.target >= RF_COUNT(targets))
        rf_fail(job, RF_ERR_ARGUMENT, "%u is not a target", c->desc.target);
    pass_check_min_precision(job, c->desc.min_precision);
    *c->output = targets[c->desc.target](job, c->shader, &c->desc);
}

rf_status rf_compile(const rf_shader *shader, const rf_compile_desc *desc, rf_blob **output, rf_error *error)
{
    if (NO_RESULT(error, output) || MISSING(error, shader))
        return RF_ERR_ARGUMENT;
    compilation c = {.shader = shader, .output = output};
    rf_status status = RF_COPY_DESC(error, rf_compile_desc, &c.desc, desc);
    return status == RF_OK ? rf_run_job(shader_name(shader), error, compile, &c) : status;
}
