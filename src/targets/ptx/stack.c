/* Reads the calls from PTX as LLVM prints it, and the frames from the log or the output of NVIDIA's compiler. */
#include "targets/ptx/stack.h"

#include "base/map.h"
#include "targets/gpu/stack.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

enum {
    FRAME_ALIGNMENT = 16,
    ROUTINES = 1024, /* the driver's usual stack, for the compiler's own routines, which its log leaves out */
};

typedef struct reader {
    rf_job *job;
    gpu_call_graph graph;
    rf_map numbers;              /* the hash of a function's name to 1 + the index of its frame */
    bool has_kernel, has_callee; /* whether such a frame has been given */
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
            r.graph.frames.at[nested].nesting = (uint32_t)strtoul(text, NULL, 10);
        } else if (skip(&text, "\tcall.uni") || skip(&text, "\tcall")) {
            const uint32_t callee = find_function(&r, text);
            RF_PUSH(job, &r.graph.calls, (gpu_edge){function, callee});
        }
    }
    return r;
}

static void set_frame(reader *r, const char *name, uint32_t bytes)
{
    const uint32_t function = find_function(r, name);
    r->graph.frames.at[function].bytes = rf_align_up(bytes, FRAME_ALIGNMENT);
    *(function == r->graph.kernel ? &r->has_kernel : &r->has_callee) = true;
}

/* A function without a frame has been merged into its callers. */
static uint64_t add_up(const reader *r)
{
    const bool is_known = r->has_kernel && (r->has_callee || !r->graph.calls.count);
    return is_known ? gpu_measure_stack(r->job, &r->graph) + ROUTINES : 0;
}

/* ---- The log ---- */

size_t ptx_log_size(const char *ptx)
{
    enum { HEAD = 4096, FOR_A_FUNCTION = 512 };
    size_t size = HEAD;
    for (const char *at = ptx; (at = strstr(at, "\n.func")); at++)
        size += FOR_A_FUNCTION;
    return size;
}

/* "Function properties for NAME" is followed by a line with "N bytes stack frame". */
uint64_t ptx_stack_from_log(rf_job *job, const char *ptx, const char *log)
{
    static const char heading[] = "Function properties for ";
    reader r = read_code(job, ptx);
    for (const char *at = log; (at = strstr(at, heading));) {
        const char *name = at + strlen(heading);
        at = next_line(at);
        char *end;
        const uint32_t bytes = (uint32_t)strtoul(at + strcspn(at, "0123456789"), &end, 10);
        const char *unit = end;
        if (skip(&unit, " bytes stack frame"))
            set_frame(&r, name, bytes);
    }
    return add_up(&r);
}

/* ---- The cubin. It is the driver's output, so its offsets are trusted. ---- */

/* An entry of .nv.info starts so. Only in the format SIZED do that many bytes follow. */
typedef struct attribute {
    uint8_t format, kind;
    uint16_t size;
} attribute;

enum { SIZED = 4, FRAME_SIZE = 0x11 };

static void read_attributes(reader *r, const char *cubin, const Elf64_Shdr *sections, const Elf64_Shdr *info)
{
    const Elf64_Shdr *table = &sections[info->sh_link];
    const Elf64_Sym *symbols = (const void *)(cubin + table->sh_offset);
    const char *names = cubin + sections[table->sh_link].sh_offset;
    for (const char *at = cubin + info->sh_offset; at < cubin + info->sh_offset + info->sh_size;) {
        attribute a;
        memcpy(&a, at, sizeof a);
        at += sizeof a;
        if (a.format != SIZED)
            continue;
        struct {
            uint32_t symbol, bytes;
        } frame;
        if (a.kind == FRAME_SIZE && a.size == sizeof frame) {
            memcpy(&frame, at, sizeof frame);
            const char *name = names + symbols[frame.symbol].st_name;
            /* "$kernel$function" was compiled as a part of its kernel, and has that one's size here, not its own. */
            if (*name != '$')
                set_frame(r, name, frame.bytes);
        }
        at += a.size;
    }
}

uint64_t ptx_stack_from_cubin(rf_job *job, const char *ptx, const char *cubin)
{
    const Elf64_Ehdr *header = (const void *)cubin;
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return 0;
    reader r = read_code(job, ptx);
    const Elf64_Shdr *sections = (const void *)(cubin + header->e_shoff);
    const char *names = cubin + sections[header->e_shstrndx].sh_offset;
    for (const Elf64_Shdr *section = sections; section < sections + header->e_shnum; section++)
        if (!strcmp(names + section->sh_name, ".nv.info"))
            read_attributes(&r, cubin, sections, section);
    return add_up(&r);
}
