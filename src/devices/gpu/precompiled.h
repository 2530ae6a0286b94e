/* Kernels ahead of time: a device that is `compile_only` fills a pack, and one that is given `kernels` runs them. */
#ifndef RF_DEVICES_GPU_PRECOMPILED_H
#define RF_DEVICES_GPU_PRECOMPILED_H

#include "devices/gpu/gpu.h"

/* For a new kernel: finds its code in the device's pack, or puts there the code that serves any bindings. */
void precompiled_attach(rf_job *job, device_kernel *kernel);

/* On a device that is compile_only, under its lock: adds the code for these facts, which may be NULL. */
void precompiled_add(rf_job *job, const device_kernel *kernel, const binding_facts *facts);

/* The code for exactly these facts, which may be NULL; or NULL. */
const kernel_image *precompiled_find(const device_kernel *kernel, const binding_facts *facts);

/* The facts to launch with: NULL where the pack has only the code for any bindings. */
const binding_facts *precompiled_facts(const device_kernel *kernel, const binding_facts *facts);

/* For a kernel that has to be compiled. Where that cannot be done, the error says why the pack did not serve. */
void precompiled_need_compiler(rf_job *job, const device_kernel *kernel);

#endif
