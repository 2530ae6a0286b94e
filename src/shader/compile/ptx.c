/* The PTX row of rf_compile. */
#include "targets/ptx/ptx.h"
#include "shader/compile/targets.h"
#include "shader/shader.h"

rf_blob *compile_ptx(rf_job *job, const rf_shader *shader, const rf_compile_desc *desc)
{
    static const rf_device_info device = {"cuda", "", PTX_WAVE_SIZE, PTX_WAVE_SIZE, PTX_WAVE_SIZE};
    const ptx_arch *arch = ptx_find_arch(job, desc->arch);
    ir_module *module = lower_compute(job, shader, desc, "ptx");
    shader_wave_size(job, &device, &module->entries.at[0].info, desc->wave_size);
    rf_text code = ptx_text(ptx_compile(module, arch, NULL, false));
    return rf_blob_create(job, code.at, code.count);
}
