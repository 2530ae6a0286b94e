/* The entry points of refract/spirv.h, and rf_compile's SPIR-V target. */
#include "targets/spirv/spirv.h"

#include "api/arguments.h"
#include "api/object.h"
#include "api/shader.h"
#include "api/targets.h"

static rf_spirv_translation translate(rf_job *job, const rf_shader *shader, const rf_compile_desc *desc)
{
    if (desc->assembly)
        rf_fail(job, RF_ERR_UNSUPPORTED, "SPIR-V is written only as a binary; spirv-dis turns that into text");
    rf_spirv_desc options;
    rf_read_desc(&options, sizeof options, desc->spirv);
    const dxil_module *dxil = shader_dxil(shader);
    if (!options.root_signature && !options.ignore_root_signature && dxil)
        options.root_signature = dxil->info.root_signature;
    uint32_t index;
    ir_module *module = shader_lower_entry(job, shader, desc->entry, desc->debug_info, &index);
    module->entries.at[0] = module->entries.at[index];
    return spirv_translate(job, module, &options, desc->debug_info);
}

rf_blob *compile_spirv(rf_job *job, const rf_shader *shader, const rf_compile_desc *desc)
{
    rf_spirv_translation translation = translate(job, shader, desc);
    return rf_blob_create(job, translation.words, translation.word_count * sizeof *translation.words);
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
    ((owned_translation *)job)->translation = translate(job, r->shader, &r->desc);
}

rf_status rf_spirv_translate(const rf_shader *shader, const rf_compile_desc *desc, rf_spirv_translation **translation,
                             rf_error *error)
{
    if (NO_RESULT(error, translation) || MISSING(error, shader))
        return RF_ERR_ARGUMENT;
    request r = {shader};
    rf_read_desc(&r.desc, sizeof r.desc, desc);
    rf_status status;
    owned_translation *owned = object_create(sizeof *owned, create_translation, &r, &status, error);
    *translation = owned ? &owned->translation : NULL;
    return status;
}

void rf_spirv_destroy(rf_spirv_translation *translation)
{
    if (translation)
        object_destroy((char *)translation - offsetof(owned_translation, translation));
}
