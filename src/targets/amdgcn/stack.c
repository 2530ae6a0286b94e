/* The stack of a recursive kernel. LLVM's own total leaves out the calls that close a cycle, and the hardware checks
 * nothing, so the frames that LLVM made are summed over the module's calls. */
#include "targets/amdgcn/amdgcn.h"

#include "targets/gpu/stack.h"

#include <stdlib.h>
#include <string.h>

/* The index of the function that a symbol names. LLVM may have made copies of one, whose names have a suffix. */
static uint32_t function_of(const gpu_kernel *kernel, const char *symbol)
{
    static const char callee[] = ".Lfunction_";
    if (strncmp(symbol, callee, sizeof callee - 1) != 0)
        return kernel->module->entries.at[0].function;
    return (uint32_t)strtoul(symbol + sizeof callee - 1, NULL, 10);
}

/* Each function has a line such as ".set .Lfunction_1.private_seg_size, 48+max(.Lfunction_2.private_seg_size)". */
static uint64_t *read_frames(const gpu_kernel *kernel, const char *assembly)
{
    static const char directive[] = "\t.set ", field[] = ".private_seg_size, ";
    uint64_t *frames = RF_NEW(kernel->u->job, uint64_t, kernel->module->functions.count);
    for (const char *at = assembly; (at = strstr(at, directive));) {
        at += sizeof directive - 1;
        const char *size = memmem(at, strcspn(at, "\n"), field, sizeof field - 1);
        if (!size)
            continue;
        uint64_t *frame = &frames[function_of(kernel, at)];
        const uint64_t bytes = strtoul(size + sizeof field - 1, NULL, 10);
        *frame = RF_MAX(*frame, bytes);
    }
    for (uint32_t f = 0; f < kernel->module->functions.count && kernel->piece_depth; f++) /* any may have the pieces */
        frames[f] = RF_MAX(frames[f], frames[kernel->module->entries.at[0].function]);
    return frames;
}

uint32_t amdgcn_stack_size(const gpu_kernel *kernel, const char *assembly)
{
    rf_job *job = kernel->u->job;
    const ir_module *module = kernel->module;
    const uint64_t *frames = read_frames(kernel, assembly);
    gpu_call_graph graph = {.kernel = module->entries.at[0].function};
    for (uint32_t f = 0; f < module->functions.count; f++) {
        const ir_function *fn = &module->functions.at[f];
        RF_PUSH(job, &graph.frames, (gpu_frame){frames[f], fn->nesting});
        for (const ir_inst *in = fn->insts; in < fn->insts + fn->n_insts; in++)
            if (in->op == RF_OP_call)
                RF_PUSH(job, &graph.calls, (gpu_edge){f, IR_ATTR(in, index)});
    }
    const uint64_t total = gpu_measure_stack(job, &graph);
    return (uint32_t)RF_MIN(total, (uint64_t)UINT32_MAX);
}
