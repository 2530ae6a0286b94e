/* The stack of a recursive kernel. LLVM's own total leaves out the calls that close a cycle, and the hardware checks
 * nothing, so the frames and the calls are read from the assembly. */
#include "targets/gpu/stack.h"
#include "base/map.h"
#include "targets/amdgcn/amdgcn.h"

#include <stdlib.h>
#include <string.h>

typedef struct reader {
    const gpu_kernel *kernel;
    gpu_call_graph graph;
    rf_map numbers; /* the hash of a function's name to 1 + the index of its frame */
} reader;

/* LLVM may have made copies of a function, whose names have a suffix. */
static uint32_t find_frame(reader *r, const char *name, size_t length)
{
    static const char function[] = "function_", piece[] = "piece_";
    rf_job *job = r->kernel->u->job;
    uint32_t *number = rf_map_slot(job, &r->numbers, rf_hash_bytes(0, name, length));
    if (*number)
        return *number - 1;
    gpu_frame frame = {.is_piece = !strncmp(name, piece, sizeof piece - 1)};
    if (!strncmp(name, function, sizeof function - 1))
        frame.nesting = r->kernel->module->functions.at[strtoul(name + sizeof function - 1, NULL, 10)].nesting;
    *number = 1 + RF_PUSH(job, &r->graph.frames, frame);
    return *number - 1;
}

/* Where the mark is in the line, or NULL. */
static const char *find_mark(const char *line, const char *mark)
{
    return memmem(line, strcspn(line, "\n"), mark, strlen(mark));
}

/* The function whose name ends at `end`. */
static uint32_t frame_before(reader *r, const char *end)
{
    const char *name = end;
    while (name[-1] != ' ' && name[-1] != '\t')
        name--;
    return find_frame(r, name, (size_t)(end - name));
}

/* A function is ".type f,@function", code in which a call takes the address "g@rel32@lo", and then
 * ".set .Lf.private_seg_size, 48+max(.Lg.private_seg_size)". A table's address makes a frame of no bytes. */
uint32_t amdgcn_stack_size(const gpu_kernel *kernel, const char *assembly)
{
    static const char size_mark[] = ".private_seg_size, ";
    rf_job *job = kernel->u->job;
    reader r = {kernel};
    uint32_t current = r.graph.kernel = find_frame(&r, kernel->name, strlen(kernel->name));
    for (const char *line = assembly, *mark; line; line = strchr(line, '\n')) {
        line++;
        if ((mark = find_mark(line, ",@function"))) {
            current = frame_before(&r, mark);
        } else if ((mark = find_mark(line, "@rel32@lo"))) {
            const uint32_t callee = frame_before(&r, mark);
            RF_PUSH(job, &r.graph.calls, (gpu_edge){current, callee});
        } else if ((mark = find_mark(line, size_mark))) {
            r.graph.frames.at[current].bytes = strtoul(mark + sizeof size_mark - 1, NULL, 10);
        }
    }
    const uint64_t total = gpu_measure_stack(job, &r.graph);
    return (uint32_t)RF_MIN(total, (uint64_t)UINT32_MAX);
}
