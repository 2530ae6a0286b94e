/* The CPU row of rf_compile. */
#include "targets/cpu/cpu.h"
#include "shader/compile/targets.h"
#include "shader/shader.h"

rf_blob *compile_cpu(rf_job *job, const rf_shader *shader, const rf_compile_desc *desc)
{
    ir_module *module = lower_compute(job, shader, desc, "cpu");
    const rf_entry_info *entry = &module->entries.at[0].info;
    rf_text code = cpu_compile(module, desc, shader_wave_size(job, "cpu", CPU_WAVE_SIZES, entry, desc->wave_size));
    return rf_blob_create(job, code.at, code.count);
}
