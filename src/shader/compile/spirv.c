/* The entry points of refract/spirv.h, and rf_compile's SPIR-V target. */
#include "targets/spirv/spirv.h"

#include "base/arguments.h"
#include "base/object.h"
#include "passes/passes.h"
#include "shader/compile/targets.h"
#include "shader/shader.h"

/* Completes the options, and gives a module whose first entry point is the one asked for. */
static ir_module *prepare(rf_job *job, const rf_shader *shader, const rf_compile_desc *desc, rf_spirv_desc *options)
{
    if (desc->assembly)
        rf_fail(job, RF_ERR_UNSUPPORTED, "SPIR-V is written only as a binary; spirv-dis turns that into text");
    RF_READ_DESC(job, rf_spirv_desc, options, desc->spirv);
    const dxil_module *dxil = shader_dxil(shader);
    if (!options->root_signature && !options->ignore_root_signature && dxil)
        options->root_signature = dxil->info.root_signature;
    uint32_t index;
    ir_module *module = shader_lower_entry(job, shader, desc->entry, desc->debug_info, &index);
    module->entries.at[0] = module->entries.at[index];
    pass_check_min_precision(job, desc->min_precision);
    pass_set_min_precision(module, desc->min_precision);
    return module;
}

rf_blob *compile_spirv(rf_job *job, const rf_shader *shader, const rf_compile_desc *desc)
{
    rf_spirv_desc options;
    const ir_module *module = prepare(job, shader, desc, &options);
    return spirv_compile(job, module, &options, desc->debug_info);
}

typedef struct owned_translation {
    rf_job job;
    rf_spirv_translation translation;
} owned_translation;

typedef struct request {
    const rf_shader *shader;
    rf_compile_desc desc;
} request;

static void create_translation(rf_job *job, void *arg)
{
    const request *r = arg;
    job->file = shader_name(r->shader);
    rf_spirv_desc options;
    const ir_module *module = prepare(job, r->shader, &r->desc, &options);
    ((owned_translation *)job)->translation = spirv_translate(job, module, &options, r->desc.debug_info);
}

rf_status rf_spirv_translate(const rf_shader *shader, const rf_compile_desc *desc, rf_spirv_translation **translation,
                             rf_error *error)
{
    if (NO_RESULT(error, translation) || MISSING(error, shader))
        return RF_ERR_ARGUMENT;
    request r = {shader};
    rf_status status = RF_COPY_DESC(error, rf_compile_desc, &r.desc, desc);
    if (status != RF_OK)
        return status;
    owned_translation *owned = object_create(sizeof *owned, create_translation, &r, &status, error);
    *translation = owned ? &owned->translation : NULL;
    return status;
}

void rf_spirv_destroy(rf_spirv_translation *translation)
{
    if (translation)
        object_destroy((char *)translation - offsetof(owned_translation, translation));
}
