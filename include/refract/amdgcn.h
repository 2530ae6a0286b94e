/* What a shader costs on an AMD GPU, from RF_TARGET_AMDGCN's code. docs/targets/amdgcn.md defines each figure. */
#ifndef REFRACT_AMDGCN_H
#define REFRACT_AMDGCN_H

#include "shader.h"

#define RF_AMDGCN_DEFAULT_CHIP "gfx1100"

typedef enum rf_amdgcn_stat {
#define RF_AMDGCN_STAT(name) RF_AMDGCN_##name,
#include "tables/amdgcn_stats.def"
    RF_AMDGCN_STAT_COUNT
} rf_amdgcn_stat;

/* The names of the chips and of the figures, from index 0 until NULL. */
RF_API const char *rf_amdgcn_chip(uint32_t index);
RF_API const char *rf_amdgcn_stat_name(uint32_t index);

/* Compiles as rf_compile would for RF_TARGET_AMDGCN, and gives the first `count` figures. It needs no linker. */
RF_API rf_status rf_amdgcn_measure(const rf_shader *shader, const rf_compile_desc *desc, uint32_t *values,
                                   uint32_t count, rf_error *error);

#endif
