/* The heaviest chain of calls that the guard on their depth lets through. */
#include "targets/gpu/stack.h"

#include "abi/kernel_image.h"

#include <string.h>

/* Gives each function the bytes of its heaviest nest of pieces too. Returns the function that each frame is part of. */
static uint32_t *fold_pieces(rf_job *job, const gpu_call_graph *graph, uint64_t *bytes)
{
    const gpu_frame *frames = graph->frames.at;
    uint32_t *callers = RF_NEW(job, uint32_t, graph->frames.count),
             *owners = RF_NEW(job, uint32_t, graph->frames.count);
    for (uint32_t f = 0; f < graph->frames.count; f++)
        callers[f] = graph->kernel;
    for (uint32_t i = 0; i < graph->calls.count; i++)
        callers[graph->calls.at[i].callee] = graph->calls.at[i].caller;
    for (uint32_t f = 0; f < graph->frames.count; f++) {
        uint32_t owner = f;
        uint64_t nest = frames[f].bytes;
        /* The count ends a cycle, which only a damaged kernel has. */
        for (uint32_t steps = 0; frames[owner].is_piece && steps < graph->frames.count; steps++) {
            owner = callers[owner];
            nest += frames[owner].bytes;
        }
        owners[f] = owner;
        bytes[owner] = RF_MAX(bytes[owner], nest);
    }
    return owners;
}

uint64_t gpu_measure_stack(rf_job *job, const gpu_call_graph *graph)
{
    const uint32_t count = graph->frames.count;
    uint64_t *bytes = RF_NEW(job, uint64_t, count), bounded = 0;
    const uint32_t *owners = fold_pieces(job, graph, bytes);
    for (uint32_t f = 0; f < count; f++)
        if (graph->frames.at[f].nesting) {
            bounded += graph->frames.at[f].nesting * bytes[f];
            bytes[f] = 0;
        }
    /* For each function, the heaviest chain from it with up to `depth` calls. The call that is one too deep still gets
     * its frame, in which it finds that out. */
    uint64_t *chains = rf_memdup(job, bytes, count * sizeof *bytes), *shorter = RF_NEW(job, uint64_t, count);
    for (uint32_t depth = 1; depth <= GPU_MAX_CALL_DEPTH + 1; depth++) {
        memcpy(shorter, chains, count * sizeof *chains);
        for (uint32_t i = 0; i < graph->calls.count; i++) {
            const uint32_t caller = owners[graph->calls.at[i].caller], callee = graph->calls.at[i].callee;
            if (!graph->frames.at[callee].is_piece)
                chains[caller] = RF_MAX(chains[caller], bytes[caller] + shorter[callee]);
        }
    }
    return bounded + chains[graph->kernel];
}
