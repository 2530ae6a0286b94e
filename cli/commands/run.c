/* refract run: runs a pipeline file, checks its rules, and prints or saves the buffers. */
#include "commands/commands.h"
#include "files/types.h"
#include "output/exports.h"
#include "output/failures.h"
#include "output/print.h"
#include "shaders/load.h"

#include <math.h>
#include <string.h>

static const option run_options[] = {
    {"r", "BUFFER", "write this buffer to the file of -o: .png, .dds, .npy, .csv or raw bytes; both may be repeated"},
    {"o", "FILE", "where the output goes (default: standard output)"},
    {"quiet", NULL, "do not print the pipeline and its buffers, unless to the file of -o"},
    {"repeat", "N", "run N times from the same contents, and print the times on standard error"},
    {"api", "dx|vk|mtl", "as in offloader; vk is --device vulkan, and the others change nothing"},
    {"debug-layer", NULL, "as in offloader; the same as --validation-layer"},
    {"warp", NULL, "as in offloader; changes nothing"},
    {"adapter-regex", "PATTERN", "as in offloader; changes nothing"},
    {0},
};

static void print_time(const char *label, double ms)
{
    fprintf(stderr, "%s: best %.*f ms\n", label, ms < 1 ? 4 : 2, ms);
}

/* The first run may compile for the formats bound, which counts as compiling. */
static void execute_timed(session *s, uint32_t repeat)
{
    const pipeline_file *file = s->file;
    double *pass_best = NEW(s->task, double, file->passes.count);
    double start = now_ms(), best = session_execute(s), unexplained = now_ms() - start;
    for (size_t k = 0; k < file->passes.count; k++) {
        pass_best[k] = s->pass_ms[k];
        unexplained -= s->pass_ms[k];
    }
    for (uint32_t i = 1; i < repeat; i++) {
        session_reset(s);
        best = fmin(best, session_execute(s));
        for (size_t k = 0; k < file->passes.count; k++)
            pass_best[k] = fmin(pass_best[k], s->pass_ms[k]);
    }
    fprintf(stderr, "compile: %.2f ms\n", s->compile_ms + fmax(unexplained, 0));
    print_time("dispatch", best);
    for (size_t k = 0; file->passes_key && file->passes.count > 1 && k < file->passes.count; k++) {
        const pass *p = &file->passes.items[k];
        print_time(text_of(s->task, "  %s on line %u", choice_name(pass_names, p->kind), p->at->line), pass_best[k]);
    }
}

/* The file that the pipeline is saved to, or NULL. */
static const char *saved_path(task *t, const arguments *args)
{
    const char *path = option_text(args, "o");
    if (!path || !strcmp(path, "-") || option_text(args, "r"))
        return NULL;
    if (!name_suits_yaml(path))
        fail(t, RF_ERR_ARGUMENT, "%s would get the whole pipeline, which is YAML; choose a buffer with -r", path);
    return path;
}

static void read_what_is_used(session *s, exports list)
{
    FOR_EACH (e, list)
        session_read_buffer(s, e->buffer);
    session_read_ruled(s);
}

static int run(task *t, const arguments *args)
{
    session_options options = session_options_read(args);
    if (option_choice(args, "api", 0) == 1 && !options.device.name)
        options.device.name = "vulkan";
    coverage_read_option(args, &options);
    options.device.validate |= option_text(args, "debug-layer") != NULL;
    uint32_t repeat = option_number(args, "repeat", 1, UINT32_MAX, 0);
    const pipeline_file *file = pipeline_read(t, args->files.items[0]);
    exports list = exports_read(t, args, file);
    const char *saved = saved_path(t, args);
    const stage *stages = stages_load(t, args, file, args->files.items + 1, args->files.count - 1, options.coverage);

    session *s = session_create(t, file, stages, options);
    if (repeat)
        execute_timed(s, repeat);
    else
        session_execute(s);
    coverage_save_file(s);
    bool prints = !saved && !list.count && !option_text(args, "quiet");
    if (prints || saved)
        session_read_back(s);
    else
        read_what_is_used(s, list);

    bool passed = log_print(s);
    passed &= rules_check(s);
    exports_write(s, list);
    if (passed && saved)
        save_pipeline(s, saved);
    else if (passed && prints)
        print_pipeline(stdout, s);
    return passed ? EXIT_FINE : EXIT_WRONG;
}

const command run_command = {
    "run",
    "PIPELINE [SHADER...]",
    "run shaders as a pipeline file says, and check the results",
    "PIPELINE is a YAML file of buffers, bindings and expected results, "
    "with one dispatch or draw in the format of LLVM's offload-test-suite, or a frame of Passes. "
    "Each SHADER is DXIL, HLSL or IR text, and pairs with an item of the file's Shaders; one may serve them all. "
    "If every rule holds, the pipeline is printed with its buffers as the shaders left them.",
    1,
    SIZE_MAX,
    {device_options, run_options, coverage_options, hlsl_options},
    run,
    FILE_TEXT | FILE_PICTURE | FILE_NPY | FILE_CSV,
};
