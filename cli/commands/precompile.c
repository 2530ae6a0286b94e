/* refract precompile: the kernels of a pipeline file, for a GPU on a machine without LLVM. */
#include "commands/commands.h"
#include "files/types.h"
#include "session/session.h"
#include "shaders/load.h"

#include <string.h>

static const option precompile_options[] = {
    {"device", "cuda|hip", "the device that will run the kernels; it need not be there"},
    {"arch", "ARCH",
     "such as sm_90 or gfx1100; may be repeated (default: sm_75, which later GPUs run too, or gfx1100)"},
    {"wave-size", "N", "lanes in a wave (default: the shader's, or the chip's)"},
    {"min-precision", "16|32", "the bits in which min16float is computed (default: 32)"},
    {"o", "FILE", "where the kernels go"},
    {0},
};

static void append_kernels(task *t, memory_stream *out, const pipeline_file *file, const stage *stages,
                           session_options options)
{
    session *s = session_create(t, file, stages, options);
    session_execute(s);
    rf_blob *kernels;
    must(t, rf_device_save_kernels(s->device, &kernels, task_error(t)));
    own_rf_blob(t, kernels);
    fwrite(kernels->data, 1, kernels->size, out->file);
}

static int precompile(task *t, const arguments *args)
{
    const char *path = option_text(args, "o");
    if (!path || !option_text(args, "device"))
        fail(t, RF_ERR_ARGUMENT, "precompile needs --device cuda or --device hip, and -o FILE");
    session_options options = session_options_read(args);
    options.device.compile_only = true;
    const pipeline_file *file = pipeline_read(t, args->files.items[0]);
    const stage *stages = stages_load(t, args, file, args->files.items + 1, args->files.count - 1, false);

    memory_stream *out = stream_open(t);
    if (!options.device.arch)
        append_kernels(t, out, file, stages, options);
    FOR_EACH (given, args->options) {
        if (strcmp(given->option->name, "arch") != 0)
            continue;
        options.device.arch = given->value;
        append_kernels(t, out, file, stages, options);
    }
    stream_write(t, out, path);
    return EXIT_FINE;
}

const command precompile_command = {
    "precompile",
    "PIPELINE [SHADER...]",
    "compile a pipeline file's kernels for cuda or hip, to run without LLVM",
    "Needs no GPU, and runs nothing. 'refract run --kernels FILE' then needs only the GPU's driver. "
    "Each kernel is compiled for the pipeline file's formats and samplers, and once more for any bindings. "
    "Such files can be joined with cat, and serve only the release of Refract that wrote them.",
    1,
    SIZE_MAX,
    {precompile_options, hlsl_options},
    precompile,
    FILE_RAW,
};
