/* The PTX row of rf_compile. */
#include "targets/ptx/ptx.h"
#include "shader/compile/targets.h"
#include "shader/shader.h"

rf_blob *compile_ptx(rf_job *job, const rf_shader *shader, const rf_compile_desc *desc)
{
    const ptx_arch *arch = ptx_find_arch(job, desc->arch);
    ir_module *module = lower_compute(job, shader, desc, "ptx");
    shader_wave_size(job, "cuda", PTX_WAVE_SIZES, &module->entries.at[0].info, desc->wave_size);
    const kernel_image image = ptx_make_image(module, arch, NULL);
    return rf_blob_create(job, image.code, image.size);
}
