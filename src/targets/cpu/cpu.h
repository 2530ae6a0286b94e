/* The CPU target: a compute entry point as one SIMD function, with a lane for each thread. */
#ifndef RF_TARGETS_CPU_CPU_H
#define RF_TARGETS_CPU_CPU_H

#include "abi/kernel_image.h"
#include "passes/linear/linear.h"

enum { CPU_MAX_WIDTH = RF_MAX_WAVE_SIZE, CPU_MAX_WORDS = 16 /* in one access */ };

#define CPU_WAVE_SIZES ALL_WAVE_SIZES

typedef struct cpu_arch {
    const char *name;
    const char *llvm_cpu, *llvm_features;
    uint32_t lanes;      /* 32-bit lanes in a register */
    bool mask_registers; /* else a lane's truth is a whole word */
    bool gathers;
    bool halves; /* it has arithmetic on them */
} cpu_arch;

/* NULL is the host's best. With `to_run`, one that the host lacks is RF_ERR_UNSUPPORTED. */
const cpu_arch *cpu_find_arch(rf_job *job, const char *name, bool to_run);

/* A module in the form that the emitter takes, and how it is to be run. */
typedef struct cpu_plan {
    ir_module *module;
    const cpu_arch *arch;
    uint32_t width; /* the lanes of a vector: the wave size, unless the shader cannot tell */
    uint32_t fused; /* see pass_lower_thread_ids */
    bool flush;     /* it runs with the processor flushing denormals */
    bool coherent;  /* groups may wait for each other */
} cpu_plan;

typedef struct cpu_options {
    const cpu_arch *arch;
    uint32_t wave_size;
    uint32_t most_for_rows;     /* how many groups may be fused to make long rows; the dispatch should fill them */
    const binding_facts *facts; /* may be NULL */
    bool fixed;                 /* the width is wave_size, and no groups are fused */
} cpu_options;

/* Lowers a module that has been through pass_select_entry, in place. */
cpu_plan cpu_prepare(ir_module *module, const cpu_options *options);

/* A most_for_rows that holds cpu_prepare back in nothing; 1 if it will not fuse the groups of this module. */
uint32_t cpu_most_fused(const ir_module *module, const ir_usage *usage, const cpu_arch *arch);

/* Steps of cpu_prepare. The first puts a `yield` wherever a thread may be waiting for another. The last three are in
 * planes.c, halves.c and lookahead.c. */
typedef enum cpu_wave_needs { CPU_NEEDS_NOTHING, CPU_NEEDS_SAME_WAVES, CPU_NEEDS_WAVE_SIZE } cpu_wave_needs;

void cpu_yield_in_waits(ir_module *module);
cpu_wave_needs cpu_find_wave_needs(const ir_module *module, const ir_usage *usage);
void cpu_choose_layout(cpu_plan *plan, const cpu_options *options, const ir_usage *usage, cpu_wave_needs needs);
void cpu_split_into_planes(ir_module *module, uint32_t width);
void cpu_widen_halves(ir_module *module);
void cpu_look_ahead(ir_module *module);

/* For CPU_TO_LOAD the code is one or two objects that were compiled side by side. The second starts at the next
 * multiple of CPU_OBJECT_ALIGNMENT after the section headers of the first. */
typedef enum cpu_code_form { CPU_OBJECT, CPU_ASSEMBLY, CPU_TO_LOAD } cpu_code_form;
enum { CPU_MOST_OBJECTS = 2, CPU_OBJECT_ALIGNMENT = 16 };

/* The code also defines SYMBOL_layout, four words: shared_size, frames_size, fused and flush. */
kernel_image cpu_emit(const cpu_plan *plan, const char *symbol, cpu_code_form form);

/* Maps the code for as long as `owner` lasts, without LLVM if it is self-contained, and finds its kernel. */
cpu_kernel *cpu_load(rf_job *job, rf_job *owner, const kernel_image *image);

/* What rf_compile gives for this target: an object with the C interface of docs/targets/cpu.md, or its assembly. */
rf_text cpu_compile(ir_module *module, const rf_compile_desc *desc, uint32_t wave_size);

#endif
