/* What dispatches and draws on the cpu device share. */
#ifndef RF_DEVICES_CPU_CPU_H
#define RF_DEVICES_CPU_CPU_H

#include "base/system/pool.h"
#include "devices/variants.h"
#include "targets/cpu/cpu.h"

typedef struct cpu_state {
    const cpu_arch *arch;
    pool *pool;
    uint32_t threads;
    struct tiler_memory *draw_memory;
} cpu_state;

typedef struct cpu_program {
    cpu_kernel *kernel;
    kernel_layout layout;
} cpu_program;

extern const struct device_raster_ops cpu_raster_ops;

static inline char *cpu_bytes_of(const rf_resource *resource)
{
    return (char *)(uintptr_t)resource->address;
}

/* Compiles a compute module, or finds it in the disk cache. The result lives in `owner`. */
cpu_program *cpu_build(rf_job *job, rf_job *owner, const rf_device *device, ir_module *module,
                       const cpu_options *options);

#endif
