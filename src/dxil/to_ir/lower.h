/* DXIL to IR. */
#ifndef RF_DXIL_TO_IR_LOWER_H
#define RF_DXIL_TO_IR_LOWER_H

#include "dxil/module.h"
#include "ir/ir.h"

#define DXIL_ALL_ENTRIES UINT32_MAX

/* Lowers one entry point, which becomes entries.at[0], and what it calls; or, with DXIL_ALL_ENTRIES, every entry point
 * in the module's order and every exported function. IR binding i is the module's resource i; the ways in which the
 * shader views a heap follow. With `locations`, source lines are kept if the module has them.
 * The result is not swept, and points to the module's names and signatures. */
ir_module *dxil_lower(rf_job *job, const dxil_module *module, uint32_t entry, bool locations);

#endif
