/* Reads the calls from PTX as LLVM prints it, and the frames from the log of NVIDIA's compiler. */
#include "targets/ptx/stack.h"

#include "base/map.h"
#include "targets/gpu/stack.h"

#include <stdlib.h>
#include <string.h>

enum {
    FRAME_ALIGNMENT = 16,
    SAVED_REGISTERS = 256 * 4,
    ROUTINES = 1024, /* the driver's usual stack, for the compiler's own routines, which its log leaves out */
};

typedef struct reader {
    rf_job *job;
    gpu_call_graph graph;
    rf_map numbers; /* the hash of a function's name to 1 + the index of its frame */
} reader;

/* Moves past the prefix, if the text has it. */
static bool skip(const char **text, const char *prefix)
{
    const bool found = !strncmp(*text, prefix, strlen(prefix));
    *text += found ? strlen(prefix) : 0;
    return found;
}

static const char *next_line(const char *text)
{
    text += strcspn(text, "\n");
    return text + (*text != 0);
}

/* The next number in the line, or 0. */
static uint32_t number_after(const char *text, const char *marks)
{
    text += strcspn(text, marks);
    return *text && *text != '\n' ? (uint32_t)strtoul(text + 1, NULL, 10) : 0;
}

/* The function whose name comes next, after a list of results if there is one. */
static uint32_t find_function(reader *r, const char *text)
{
    text += strspn(text, " \t");
    if (*text == '(') {
        text += strcspn(text, ")");
        text += strspn(text, "), \t");
    }
    uint32_t *number = rf_map_slot(r->job, &r->numbers, rf_hash_bytes(0, text, strcspn(text, "(,; \r\n")));
    if (!*number)
        *number = 1 + RF_PUSH(r->job, &r->graph.frames, (gpu_frame){.is_piece = skip(&text, "piece_")});
    return *number - 1;
}

static void read_statement(reader *r, uint32_t function, const char *text)
{
    if (skip(&text, "call.uni") || skip(&text, "call")) {
        const uint32_t callee = find_function(r, text);
        RF_PUSH(r->job, &r->graph.calls, (gpu_edge){function, callee});
    } else if (skip(&text, ".reg ")) {
        r->graph.frames.at[function].bytes += (uint64_t)number_after(text, "<\n") * (skip(&text, ".b64") ? 8 : 4);
    } else if (skip(&text, ".local ") || skip(&text, ".param .align")) {
        r->graph.frames.at[function].bytes += number_after(text, "[\n");
    } else if (skip(&text, ".param ")) {
        r->graph.frames.at[function].bytes += sizeof(uint64_t);
    }
}

/* Each frame gets the bytes of all that its function declares. */
static reader read_code(rf_job *job, const char *ptx)
{
    reader r = {job};
    uint32_t function = r.graph.kernel = find_function(&r, "");
    for (const char *line = ptx; *line; line = next_line(line)) {
        const char *text = line;
        if (skip(&text, ".visible .entry")) {
            function = r.graph.kernel = find_function(&r, text);
        } else if (skip(&text, ".func")) {
            function = find_function(&r, text);
        } else if (skip(&text, "// function_") && (text = strchr(text, ' ')) && skip(&text, " has at most")) {
            const uint32_t nested = find_function(&r, line + strlen("//"));
            r.graph.frames.at[nested].nesting = number_after(text, " ");
        } else if (*line == '\t') {
            read_statement(&r, function, line + 1);
        }
    }
    return r;
}

static uint64_t add_up(const reader *r, uint64_t extra)
{
    for (gpu_frame *frame = r->graph.frames.at; frame < r->graph.frames.at + r->graph.frames.count; frame++)
        frame->bytes = rf_align_up(frame->bytes + extra, FRAME_ALIGNMENT);
    return gpu_measure_stack(r->job, &r->graph) + ROUTINES;
}

size_t ptx_log_size(const char *ptx)
{
    enum { HEAD = 4096, FOR_A_FUNCTION = 512 };
    size_t size = HEAD;
    for (const char *at = ptx; (at = strstr(at, "\n.func")); at++)
        size += FOR_A_FUNCTION;
    return size;
}

/* "Function properties for NAME" is followed by a line with "N bytes stack frame". A function without those has been
 * merged into its callers. */
uint64_t ptx_stack_from_log(rf_job *job, const char *ptx, const char *log)
{
    static const char heading[] = "Function properties for ";
    reader r = read_code(job, ptx);
    for (uint32_t f = 0; f < r.graph.frames.count; f++)
        r.graph.frames.at[f].bytes = 0;
    bool has_kernel = false, has_callee = false;
    for (const char *at = log; (at = strstr(at, heading));) {
        const uint32_t function = find_function(&r, at + strlen(heading));
        at = next_line(at);
        char *end;
        const uint32_t bytes = (uint32_t)strtoul(at + strcspn(at, "0123456789"), &end, 10);
        const char *unit = end;
        if (!skip(&unit, " bytes stack frame"))
            continue;
        r.graph.frames.at[function].bytes = bytes;
        *(function == r.graph.kernel ? &has_kernel : &has_callee) = true;
    }
    return has_kernel && (has_callee || !r.graph.calls.count) ? add_up(&r, 0) : 0;
}

uint64_t ptx_stack_at_worst(rf_job *job, const char *ptx)
{
    const reader r = read_code(job, ptx);
    return add_up(&r, SAVED_REGISTERS);
}
