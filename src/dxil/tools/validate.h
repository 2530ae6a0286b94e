/* What the files of the validator share. */
#ifndef RF_DXIL_TOOLS_VALIDATE_H
#define RF_DXIL_TOOLS_VALIDATE_H

#include "dxil/module.h"

/* The entry points that reach a function. */
typedef struct dxil_callers {
    uint32_t stages;         /* a bit for each rf_stage; that of RF_STAGE_LIBRARY if none does */
    const dxil_entry *entry; /* the one whose own function or patch constant function it is, or NULL */
} dxil_callers;

#define DXIL_INVALID(place, ...) dxil_fail(place, RF_ERR_MALFORMED, __VA_ARGS__)

/* Fails, saying what needs it, if the module's shader model is before 6.`minor`. */
void dxil_need_model(const dxil_place *at, uint32_t minor, const char *what);

/* Checks the dx.op call at the place. */
void dxil_validate_op(const dxil_place *at, const dxil_callers *callers);

/* Checks that the function's flow is reducible, its phis complete, and its values defined on every path to a use. */
void dxil_validate_flow(rf_job *job, const dxil_module *module, const dxil_function *function);

#endif
