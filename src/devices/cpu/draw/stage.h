/* A raster stage as a kernel of the cpu device. */
#ifndef RF_DEVICES_CPU_DRAW_STAGE_H
#define RF_DEVICES_CPU_DRAW_STAGE_H

#include "abi/stages.h"
#include "devices/cpu/cpu.h"
#include "devices/raster.h"

typedef struct cpu_stage cpu_stage;

/* The lanes in a wave of state->stages[index]: the wave size if the shader can tell, and else what runs best. */
uint32_t cpu_stage_width(const rf_device *device, const raster_state *state, uint32_t index);

/* `wrapped` is a compute module that a pass has made of a copy of that stage's, with the same bindings. It is compiled
 * when a draw first needs it, with exactly that width, and its groups are never fused. */
cpu_stage *cpu_stage_create(rf_job *job, rf_device *device, const raster_state *state, uint32_t index,
                            const ir_module *wrapped, uint32_t width);

uint32_t cpu_stage_lanes(const cpu_stage *stage);
stage_kernel cpu_stage_bind(rf_job *job, const cpu_stage *stage, const device_draw *draw);

static inline const rf_entry_info *cpu_stage_entry(const raster_state *state, uint32_t index)
{
    return &state->stages[index].module->entries.at[0].info;
}

#endif
