/* refract run: runs a pipeline file, checks its rules, and prints or saves the buffers. */
#include "image.h"
#include "print.h"

#include <math.h>
#include <string.h>

static const option run_options[] = {
    {"r", "BUFFER", "write this buffer to the file of -o: .png, .dds, or raw bytes; both may be repeated"},
    {"o", "FILE", "where the output goes (default: standard output)"},
    {"quiet", NULL, "do not print the pipeline and its buffers"},
    {"repeat", "N", "run N times from the same contents, and print the times on standard error"},
    {"api", "dx|vk|mtl", "as in offloader; vk is --device vulkan, and the others change nothing"},
    {"debug-layer", NULL, "as in offloader; the same as --validation-layer"},
    {"warp", NULL, "as in offloader; changes nothing"},
    {"adapter-regex", "PATTERN", "as in offloader; changes nothing"},
    {0},
};

typedef struct export
{
    const buffer *buffer;
    const char *path;
}
export;

typedef LIST(export) exports;

static bool wants_png(const char *path)
{
    return has_extension(path, ".png") || !strcmp(path, "-");
}

/* Pairs each -r with an -o, in order. */
static exports exports_read(task *t, const arguments *args, const pipeline_file *file)
{
    exports list = {0};
    FOR_EACH (given, args->options) {
        if (strcmp(given->option->name, "r"))
            continue;
        *APPEND(t, list) = (export){buffer_named_by_option(t, file, given->value), "-"};
    }
    size_t paths = 0;
    FOR_EACH (given, args->options)
        if (!strcmp(given->option->name, "o") && paths++ < list.count)
            list.items[paths - 1].path = given->value;
    if ((list.count > 1 || paths > 1) && paths != list.count)
        fail(t, RF_ERR_ARGUMENT, "each -r needs an -o of its own");
    FOR_EACH (e, list)
        if ((wants_png(e->path) || has_extension(e->path, ".dds")) && (!e->buffer->texel || !e->buffer->extent.width))
            fail_at(t, e->buffer->at, "'%s' needs a texel format and OutputProps to be a picture; write it as .bin",
                    e->buffer->name);
    return list;
}

/* The parts of a resource array become further layers. */
static void export_buffer(const session *s, const export *e)
{
    const buffer *b = e->buffer;
    rf_kind kind = b->texture_kind ? b->texture_kind : b->extent.depth > 1 ? RF_KIND_3D : RF_KIND_2D;
    rf_resource_desc texture = buffer_describe(b, kind);
    texture.data = s->contents[b->index].data;
    texture.layers *= b->array_size;
    texture.size *= b->array_size;
    bytes file = {(uint8_t *)texture.data, texture.size};
    if (wants_png(e->path) || has_extension(e->path, ".dds")) {
        if (b->element_size != rf_format_describe(b->texel)->bytes)
            fail_at(s->task, b->at, "'%s' has a Stride, not Channels, so it is no picture", b->name);
        file = wants_png(e->path) ? png_encode(s->task, &texture) : dds_encode(s->task, &texture);
    }
    file_write(s->task, e->path, file.data, file.size);
}

/* The first dispatch may compile for the formats bound, which counts as compiling. */
static void execute_timed(session *s, uint32_t repeat)
{
    double start = now_ms(), best = session_execute(s);
    double compiling = s->compile_ms + fmax(now_ms() - start - best, 0);
    for (uint32_t i = 1; i < repeat; i++) {
        session_reset(s);
        best = fmin(best, session_execute(s));
    }
    fprintf(stderr, "compile: %.2f ms\ndispatch: best %.*f ms\n", compiling, best < 1 ? 4 : 2, best);
}

static void print_results(task *t, const session *s, const char *path)
{
    memory_stream *stream = path ? stream_open(t) : NULL;
    print_pipeline(stream ? stream->file : stdout, s);
    if (stream)
        stream_write(t, stream, path);
}

static int run(task *t, const arguments *args)
{
    session_options options = session_options_read(args);
    if (option_choice(args, "api", 0) == 1 && !options.device.name)
        options.device.name = "vulkan";
    options.device.validate |= option_text(args, "debug-layer") != NULL;
    uint32_t repeat = option_number(args, "repeat", 1, UINT32_MAX, 0);
    const pipeline_file *file = pipeline_read(t, args->files.items[0]);
    exports list = exports_read(t, args, file);
    const stage *stages = stages_load(t, args, file, args->files.items + 1, args->files.count - 1, false);

    session *s = session_create(t, file, stages, options);
    if (repeat)
        execute_timed(s, repeat);
    else
        session_execute(s);
    session_read_back(s);

    bool passed = log_print(s);
    passed &= rules_check(s);
    FOR_EACH (e, list)
        export_buffer(s, e);
    if (passed && !list.count && !option_text(args, "quiet"))
        print_results(t, s, option_text(args, "o"));
    return passed ? EXIT_FINE : EXIT_WRONG;
}

const command run_command = {
    "run",
    "PIPELINE [SHADER...]",
    "run shaders as a pipeline file says, and check the results",
    "PIPELINE is a YAML file of buffers, bindings and expected results, in the format of LLVM's offload-test-suite. "
    "Each SHADER is DXIL, HLSL or IR text, and pairs with an item of the file's Shaders; one may serve them all. "
    "If every rule holds, the pipeline is printed with its buffers as the shaders left them.",
    1,
    SIZE_MAX,
    {device_options, run_options, hlsl_options},
    run,
};
