/* A kernel's code, specialised on what is bound: one variant for each set of binding facts that it has met. */
#ifndef RF_DEVICES_VARIANTS_H
#define RF_DEVICES_VARIANTS_H

#include "devices/linear.h"

typedef struct variants variants;

/* Makes a device's code. `module` is a copy of the kernel's in `job`; what is returned must live in `owner`.
 * `facts` is NULL for the variant that serves any bindings. */
typedef void *variant_compiler(rf_job *job, rf_job *owner, const device_kernel *kernel, ir_module *module,
                               const binding_facts *facts);

variants *variants_create(rf_job *job, variant_compiler *compile);

/* The code for a dispatch, compiled if it is new. Threads may call this at once. */
void *variants_find(rf_job *job, variants *all, const device_kernel *kernel, const device_dispatch *dispatch);

/* The same for given facts, which may be NULL. They become those that the code was compiled for. */
void *variants_find_for(rf_job *job, variants *all, const device_kernel *kernel, const binding_facts **facts);

#endif
