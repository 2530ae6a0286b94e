/* A kernel's figures, read from its assembly: the metadata, LLVM's comments on each function, and the instructions. */
#include "targets/amdgcn/amdgcn.h"

#include <refract/amdgcn.h>

#include <stdlib.h>
#include <string.h>

typedef struct line_start {
    const char *text;
    rf_amdgcn_stat stat;
} line_start;

/* A number follows each. Only a function's length comes more than once, and adds up. */
static const line_start figures[] = {
    {".wavefront_size:", RF_AMDGCN_wave},
    {".vgpr_count:", RF_AMDGCN_vgprs},
    {".sgpr_count:", RF_AMDGCN_sgprs},
    {".vgpr_spill_count:", RF_AMDGCN_vgpr_spills},
    {".sgpr_spill_count:", RF_AMDGCN_sgpr_spills},
    {".group_segment_fixed_size:", RF_AMDGCN_lds},
    {".private_segment_fixed_size:", RF_AMDGCN_scratch},
    {"; codeLenInByte =", RF_AMDGCN_code},
    {"; Occupancy:", RF_AMDGCN_occupancy},
    {0},
};

/* The first that fits counts. */
static const line_start mnemonics[] = {
    {"v_", RF_AMDGCN_valu},         {"global_", RF_AMDGCN_vmem},     {"buffer_", RF_AMDGCN_vmem},
    {"scratch_", RF_AMDGCN_vmem},   {"flat_", RF_AMDGCN_vmem},       {"ds_", RF_AMDGCN_ds},
    {"image_", RF_AMDGCN_image},    {"s_load", RF_AMDGCN_smem},      {"s_buffer_", RF_AMDGCN_smem},
    {"s_branch", RF_AMDGCN_branch}, {"s_cbranch", RF_AMDGCN_branch}, {"s_setpc", RF_AMDGCN_branch},
    {"s_swappc", RF_AMDGCN_branch}, {"s_endpgm", RF_AMDGCN_branch},  {"s_wait", RF_AMDGCN_wait},
    {"s_barrier", RF_AMDGCN_wait},  {"s_nop", RF_AMDGCN_wait},       {"s_delay_alu", RF_AMDGCN_wait},
    {"s_clause", RF_AMDGCN_wait},   {"s_", RF_AMDGCN_salu},          {0},
};

static const line_start *match(const line_start *table, const char *line)
{
    while (table->text && strncmp(line, table->text, strlen(table->text)) != 0)
        table++;
    return table->text ? table : NULL;
}

void amdgcn_measure(const gpu_kernel *kernel, uint32_t *values)
{
    memset(values, 0, RF_AMDGCN_STAT_COUNT * sizeof *values);
    for (const char *line = amdgcn_assembly(kernel).at; *line; line += strcspn(line, "\n")) {
        line += strspn(line, "\n\t ");
        const line_start *figure = match(figures, line), *instruction = match(mnemonics, line);
        if (figure) {
            values[figure->stat] += (uint32_t)strtoul(line + strlen(figure->text), NULL, 10);
        } else if (instruction) {
            values[instruction->stat]++;
            values[RF_AMDGCN_instructions]++;
        }
    }
}
