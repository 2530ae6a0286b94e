/* What the two ways of texel_quad share. */
#ifndef RF_TARGETS_CPU_EMIT_MEMORY_FOOTPRINTS_H
#define RF_TARGETS_CPU_EMIT_MEMORY_FOOTPRINTS_H

#include "targets/cpu/emit/memory/access.h"

enum { QUAD_BASE, QUAD_OFFSET, QUAD_ENABLE, QUAD_RIGHT, QUAD_DOWN };

typedef struct cpu_quad {
    const rf_val *src;
    uint32_t texel_bytes, row_words, rows, count;
} cpu_quad;

/* ---- footprints.c ---- */

/* If that is also enabled, even the offsets of inactive lanes are good. */
bool cpu_quad_has_one_texture(const cpu_emitter *e, const cpu_quad *q);

/* The mask of the lanes to load. With one texture it has the inactive ones too: a uniform result is the first's. */
LLVMValueRef cpu_quad_lanes(cpu_emitter *e, const cpu_quad *q);

/* Whether the one texture is enabled, and every lane's two texels are neighbours. */
LLVMValueRef cpu_quad_is_direct(cpu_emitter *e, const cpu_quad *q);

/* ---- rows.c ---- */

/* How many lanes are likely to be close together in one row, if that is worth a try; else 0. */
uint32_t cpu_quad_run(const cpu_emitter *e, const cpu_quad *q);
void cpu_quad_by_runs(cpu_emitter *e, const cpu_quad *q, uint32_t run, LLVMValueRef *values);

#endif
