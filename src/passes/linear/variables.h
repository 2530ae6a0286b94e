#ifndef RF_PASSES_LINEAR_VARIABLES_H
#define RF_PASSES_LINEAR_VARIABLES_H

#include "passes/passes.h"

/* The last step of pass_select_entry. The initial values of shared variables become stores, which the group's threads
 * divide among them at the start of the entry point, and a barrier. */
void pass_initialise_shared(ir_module *module);

#endif
