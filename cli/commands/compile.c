/* refract compile: translates many shaders, on several threads, each to one file for each entry point. */
#include "commands/commands.h"
#include "files/outputs.h"
#include "files/types.h"
#include "shaders/load.h"
#include "targets/amdgcn.h"
#include "targets/spirv.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const option compile_options[] = {
    {"t", "ir|spirv|cpu|ptx|amdgcn", "the target"},
    {"o", "PATH",
     "a file, '-', or a folder that gets STEM.EXT or STEM.ENTRY.EXT (default: standard output for one "
     "shader as IR or with -S, otherwise the current folder)"},
    {"entry", "NAME", "translate only this entry point of a library"},
    {"arch", "ARCH", "the processor, such as avx2, sm_75 or gfx1100"},
    {"wave-size", "N", "lanes in a wave (default: the shader's, or the target's)"},
    {"min-precision", "16|32", "the bits in which min16float is computed (default: 32)"},
    {"S", NULL, "write assembly in place of an object"},
    {"g", NULL, "keep names and HLSL lines"},
    {"j", "N", "translate N files at once (default: one for each core)"},
    {"repeat", "N", "translate each file N times in memory, and print the best time on standard error"},
    {0},
};

/* By rf_target: that of an object, and of assembly. */
static const char *const extensions[][2] = {
    {"rfir", "rfir"}, {"spv", "spvasm"}, {"o", "s"}, {"ptx", "ptx"}, {"hsaco", "s"},
};

typedef struct batch {
    const arguments *args;
    rf_compile_desc desc;
    const char *output; /* a file, or if `to_folder` a folder with its slash */
    bool to_folder, progress;
    uint32_t repeat;
    atomic_size_t started, finished, failed;
    int *codes; /* by file */
} batch;

typedef struct unit {
    const batch *batch;
    const char *path;
} unit;

static const char *stem_of(task *t, const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path, *dot = strrchr(name, '.');
    return strcmp(path, "-") ? text_of(t, "%.*s", dot && dot > name ? (int)(dot - name) : (int)strlen(name), name)
                             : "stdin";
}

/* An entry point's name may hold anything; in a file name, all but letters, digits and '_' is escaped. */
static const char *output_path(task *t, const unit *u, const char *entry_name)
{
    const batch *b = u->batch;
    if (!b->to_folder)
        return b->output;
    char *suffix = allocate(t, entry_name ? 3 * strlen(entry_name) + 2 : 1, 1), *out = suffix;
    if (entry_name)
        *out++ = '.';
    for (const char *c = entry_name; c && *c; c++)
        out += snprintf(out, 4, isalnum((unsigned char)*c) || *c == '_' ? "%c" : "%%%02X", (unsigned char)*c);
    return text_of(t, "%s%s%s.%s", b->output, stem_of(t, u->path), suffix,
                   extensions[b->desc.target][b->desc.assembly]);
}

/* STEM or STEM_ENTRY as a C identifier. */
static const char *symbol_of(task *t, const char *path, const char *entry_name)
{
    const char *stem = stem_of(t, path);
    char *symbol = text_of(t, "%s%s%s%s", isalpha((unsigned char)*stem) ? "" : "shader_", stem, entry_name ? "_" : "",
                           entry_name ? entry_name : "");
    for (char *c = symbol; *c; c++)
        if (!isalnum((unsigned char)*c))
            *c = '_';
    return symbol;
}

/* The header of x.o is x.h. */
static const char *header_path(task *t, const char *object)
{
    size_t length = strlen(object);
    return text_of(t, "%.*s.h", (int)(length > 2 && !strcmp(object + length - 2, ".o") ? length - 2 : length), object);
}

typedef struct translation {
    const char *entry; /* NULL where it needs no naming */
    rf_blob *code, *header;
} translation;

typedef LIST(translation) translations;

static translations translate(task *t, const unit *u, const rf_shader *shader)
{
    const rf_shader_info *info = rf_shader_outline(shader);
    rf_compile_desc desc = u->batch->desc;
    bool is_library = info->stage == RF_STAGE_LIBRARY && (info->model_major || info->entry_count > 1);
    bool each = is_library && !desc.entry && desc.target != RF_TARGET_IR;
    if (!info->entry_count && desc.target != RF_TARGET_IR)
        fail_in(t, RF_ERR_UNSUPPORTED, u->path, "the library has no entry point; link it to a shader that calls it");
    translations list = {0};
    for (uint32_t i = 0; i < (each ? info->entry_count : 1); i++) {
        if (each && is_part_of_another(info, i, desc.target))
            continue;
        if (each)
            desc.entry = info->entries[i]->name;
        translation *out = APPEND(t, list);
        out->entry = is_library ? desc.entry : NULL;
        if (desc.target == RF_TARGET_CPU)
            desc.symbol = symbol_of(t, u->path, out->entry);
        must(t, rf_compile(shader, &desc, &out->code, task_error(t)));
        own_rf_blob(t, out->code);
        if (desc.target == RF_TARGET_CPU && !desc.assembly) {
            rf_compile_desc declarations = desc;
            declarations.header = true;
            must(t, rf_compile(shader, &declarations, &out->header, task_error(t)));
            own_rf_blob(t, out->header);
        }
    }
    return list;
}

/* Only the file of -o was named by the user. Nothing is written unless everything may be. */
static void write_outputs(task *t, const unit *u, translations list)
{
    FOR_EACH (out, list) {
        const char *path = output_path(t, u, out->entry);
        if (u->batch->to_folder)
            output_claim_implied(t, path, u->path);
        if (is_special_file(path))
            out->header = NULL;
        if (out->header)
            output_claim_implied(t, header_path(t, path), u->path);
    }
    FOR_EACH (out, list) {
        const char *path = output_path(t, u, out->entry);
        file_write(t, path, out->code->data, out->code->size);
        if (out->header)
            file_write(t, header_path(t, path), out->header->data, out->header->size);
    }
}

typedef struct trial {
    const unit *unit;
    bytes code;
} trial;

static int run_trial(task *t, void *context)
{
    const trial *tr = context;
    translate(t, tr->unit, shader_from(t, tr->code, tr->unit->path));
    return EXIT_FINE;
}

/* Nothing is written until every entry point has been translated. */
static int compile_unit(task *t, void *context)
{
    const unit *u = context;
    const batch *b = u->batch;
    bytes code = shader_read(t, b->args, u->path, b->desc.debug_info);
    const rf_shader *shader = shader_from(t, code, u->path);
    must(t, rf_shader_verify(shader, task_error(t)));
    translations list = translate(t, u, shader);
    if (list.count > 1 && !b->to_folder && !(b->desc.assembly && !strcmp(b->output, "-")))
        fail_in(t, RF_ERR_ARGUMENT, u->path,
                "the library has %zu entry points; name one with --entry, or give -o a folder", list.count);
    double best = INFINITY;
    for (uint32_t i = 0; i < b->repeat; i++) {
        double start = now_ms();
        int failure = task_run(run_trial, &(trial){u, code});
        best = fmin(best, now_ms() - start);
        if (failure)
            return failure;
    }
    if (b->repeat)
        fprintf(stderr, "compile: best %.3f ms\n", best);
    write_outputs(t, u, list);
    return EXIT_FINE;
}

/* The progress line leaves the cursor at its start, so that a message replaces it. */
static void *work(void *context)
{
    batch *b = context;
    size_t count = b->args->files.count;
    for (size_t i; (i = b->started++) < count;) {
        b->codes[i] = task_run(compile_unit, &(unit){b, b->args->files.items[i]});
        b->failed += b->codes[i] != EXIT_FINE;
        size_t finished = ++b->finished;
        if (b->progress)
            fprintf(stderr, "[%zu/%zu]\033[K\r", finished, count);
    }
    return NULL;
}

typedef struct stem {
    const char *text, *path;
} stem;

static int compare_stems(const void *a, const void *b)
{
    return strcmp(((const stem *)a)->text, ((const stem *)b)->text);
}

static void check_stems_differ(task *t, const arguments *args)
{
    stem *stems = NEW(t, stem, args->files.count);
    for (size_t i = 0; i < args->files.count; i++)
        stems[i] = (stem){stem_of(t, args->files.items[i]), args->files.items[i]};
    qsort(stems, args->files.count, sizeof *stems, compare_stems);
    for (size_t i = 1; i < args->files.count; i++)
        if (!strcmp(stems[i - 1].text, stems[i].text) && strcmp(stems[i - 1].path, stems[i].path))
            fail(t, RF_ERR_ARGUMENT, "%s and %s would be written to the same file; compile them to different folders",
                 stems[i - 1].path, stems[i].path);
}

static void choose_output(task *t, batch *b)
{
    const char *path = option_text(b->args, "o");
    bool many = b->args->files.count > 1, is_text = b->desc.assembly || b->desc.target == RF_TARGET_IR;
    if (!path)
        path = is_text && !many ? "-" : ".";
    if (!*path || (many && !strcmp(path, "-")))
        fail(t, RF_ERR_ARGUMENT, "-o needs the name of a %s", many ? "folder for several shaders" : "file");
    bool slash = path[strlen(path) - 1] == '/';
    b->to_folder = many || slash || (strcmp(path, "-") && is_folder(path));
    b->output = b->to_folder && !slash ? text_of(t, "%s/", path) : path;
    check_stems_differ(t, b->args);
    if (b->to_folder && !is_folder(path) && mkdir(path, 0777))
        fail(t, RF_ERR_ARGUMENT, "cannot make the folder %s: %s", path, strerror(errno));
}

static int compile(task *t, const arguments *args)
{
    if (!option_text(args, "t"))
        fail(t, RF_ERR_ARGUMENT, "compile needs a target: -t %s", compile_options[0].value);
    size_t count = args->files.count;
    batch b = {args, .repeat = option_number(args, "repeat", 1, UINT32_MAX, 0), .codes = NEW(t, int, count)};
    b.desc = *RF_DESC(rf_compile_desc, .target = (rf_target)option_choice(args, "t", 0),
                      .entry = option_text(args, "entry"), .arch = option_text(args, "arch"),
                      .wave_size = option_wave_size(args), .assembly = option_text(args, "S"),
                      .debug_info = option_text(args, "g"), .spirv = spirv_desc_from(t, args));
    b.desc.min_precision = option_min_precision(args);
    b.desc.linear_textures = option_text(args, "linear-textures");
    if (option_text(args, "stats"))
        return print_stats(t, args, &b.desc);
    if (option_text(args, "json"))
        fail(t, RF_ERR_ARGUMENT, "--json needs --stats");
    /* Times come in the order of the files, and undisturbed. */
    size_t jobs = option_number(args, "j", 1, 4096, b.repeat ? 1 : (uint32_t)sysconf(_SC_NPROCESSORS_ONLN));
    b.progress = count > 1 && isatty(STDERR_FILENO);
    choose_output(t, &b);

    pthread_t *helpers = NEW(t, pthread_t, count);
    size_t helper_count = 0;
    while (helper_count + 1 < jobs && helper_count + 1 < count &&
           !pthread_create(&helpers[helper_count], NULL, work, &b))
        helper_count++;
    work(&b);
    while (helper_count)
        pthread_join(helpers[--helper_count], NULL);

    if (b.progress)
        fputs("\033[K", stderr);
    if (count > 1 && b.failed)
        fprintf(stderr, "refract: %zu of %zu files failed\n", (size_t)b.failed, count);
    int code = EXIT_FINE;
    for (size_t i = 0; i < count; i++)
        code = worse_exit(code, b.codes[i]);
    return code;
}

const command compile_command = {
    "compile",
    "SHADER...",
    "translate shaders to SPIR-V, native code, PTX, AMDGCN or IR",
    "Translates each shader for the target of -t. A library gives one file for each entry point. A bad file is "
    "reported and leaves no output, and the others are still translated.",
    1,
    SIZE_MAX,
    {compile_options, spirv_options, amdgcn_options, hlsl_options},
    compile,
    FILE_TEXT | FILE_OBJ, /* which is also an object of Windows */
};
