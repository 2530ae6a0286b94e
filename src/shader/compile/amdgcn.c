/* The AMDGCN row of rf_compile, and refract/amdgcn.h. */
#include "targets/amdgcn/amdgcn.h"
#include "base/arguments.h"
#include "shader/compile/targets.h"
#include "shader/shader.h"

#include <refract/amdgcn.h>

static gpu_kernel *build_kernel(rf_job *job, const rf_shader *shader, const rf_compile_desc *desc)
{
    const amdgcn_chip *chip = amdgcn_find_chip(job, desc->arch, RF_ERR_ARGUMENT);
    ir_module *module = lower_compute(job, shader, desc, "amdgcn");
    const rf_entry_info *entry = &module->entries.at[0].info;
    const uint32_t wave_size = shader_wave_size(job, chip->name, amdgcn_wave_sizes(chip), entry, desc->wave_size);
    const amdgcn_textures textures = desc->linear_textures ? AMDGCN_LINEAR : AMDGCN_IMAGES;
    return amdgcn_compile(module, &(amdgcn_options){chip, wave_size, .textures = textures});
}

rf_blob *compile_amdgcn(rf_job *job, const rf_shader *shader, const rf_compile_desc *desc)
{
    const gpu_kernel *kernel = build_kernel(job, shader, desc);
    const rf_text code = desc->assembly ? amdgcn_assembly(kernel) : amdgcn_code_object(kernel);
    return rf_blob_create(job, code.at, code.count);
}

const char *rf_amdgcn_chip(uint32_t index)
{
    const amdgcn_chip *chip = amdgcn_chip_at(index);
    return chip ? chip->name : NULL;
}

const char *rf_amdgcn_stat_name(uint32_t index)
{
    static const char *const names[] = {
#define RF_AMDGCN_STAT(name) #name,
#include <refract/tables/amdgcn_stats.def>
    };
    return index < RF_COUNT(names) ? names[index] : NULL;
}

typedef struct measurement {
    const rf_shader *shader;
    rf_compile_desc desc;
    uint32_t values[RF_AMDGCN_STAT_COUNT];
} measurement;

static void measure(rf_job *job, void *arg)
{
    measurement *m = arg;
    amdgcn_measure(build_kernel(job, m->shader, &m->desc), m->values);
}

rf_status rf_amdgcn_measure(const rf_shader *shader, const rf_compile_desc *desc, uint32_t *values, uint32_t count,
                            rf_error *error)
{
    if (MISSING(error, shader) || (count && MISSING(error, values)))
        return RF_ERR_ARGUMENT;
    measurement m = {.shader = shader};
    rf_status status = RF_COPY_DESC(error, rf_compile_desc, &m.desc, desc);
    if (status == RF_OK)
        status = rf_run_job(shader_name(shader), error, measure, &m);
    for (uint32_t i = 0; i < count; i++)
        values[i] = status == RF_OK && i < RF_AMDGCN_STAT_COUNT ? m.values[i] : 0;
    return status;
}
