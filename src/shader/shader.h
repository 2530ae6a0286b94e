/* A loaded shader, for the entry points that translate or run it. */
#ifndef RF_SHADER_SHADER_H
#define RF_SHADER_SHADER_H

#include "dxil/module.h"
#include "ir/ir.h"

#include <refract/device.h>

/* The DXIL that it was loaded from, without reflection or source lines; NULL if it is IR. */
const dxil_module *shader_dxil(const rf_shader *shader);

/* The name that messages about it start with. */
const char *shader_name(const rf_shader *shader);

/* Fails if it is signed, and its bytes have changed since. */
void shader_verify(rf_job *job, const rf_shader *shader);

/* What a module keeps of the source. Each costs time that plain translation can save. */
typedef enum shader_detail {
    SHADER_PLAIN,
    SHADER_LINES,     /* and reflection */
    SHADER_VARIABLES, /* also the notes of ir/source.h, which only ref can run */
} shader_detail;

/* A module in the job's arena that passes may change, with every entry point and export. It is not swept. */
ir_module *shader_lower_all(rf_job *job, const rf_shader *shader, shader_detail detail);

/* Likewise, but with at least the named entry point, whose index goes to `index`. A NULL name means the only one. */
ir_module *shader_lower_entry(rf_job *job, const rf_shader *shader, const char *name, shader_detail detail,
                              uint32_t *index);

/* The same after pass_select_entry. */
ir_module *shader_lower(rf_job *job, const rf_shader *shader, const char *name, shader_detail detail);

/* The wave size for an entry point on a device. `asked` is the caller's, or 0. */
uint32_t shader_wave_size(rf_job *job, const char *device, wave_sizes has, const rf_entry_info *entry, uint32_t asked);

#endif
