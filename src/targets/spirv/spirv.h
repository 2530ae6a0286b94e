/* IR to SPIR-V. */
#ifndef RF_TARGETS_SPIRV_SPIRV_H
#define RF_TARGETS_SPIRV_SPIRV_H

#include "ir/ir.h"

#include <refract/spirv.h>

/* Translates entries.at[0] of a module, which need be neither swept nor inlined. The module is left as it is; the
 * result is in the job. `desc` is complete, and its root signatures are the only ones that count. */
rf_spirv_translation spirv_translate(rf_job *job, const ir_module *module, const rf_spirv_desc *desc, bool debug_info);

/* The words alone, for the library's caller. */
rf_blob *spirv_compile(rf_job *job, const ir_module *module, const rf_spirv_desc *desc, bool debug_info);

/* Whether the writer has code for the op. Passes remove some of the others, and the rest are refused by name. */
bool spirv_maps(rf_op op);

#endif
