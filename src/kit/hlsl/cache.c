/* The cache of DXC's output, which must never be stale. So nothing is remembered about which files a source includes:
 * DXC's preprocessor is asked each time, in a small part of a compile's time, and a new file that hides an older one
 * counts too. The key is the compiler, the arguments, and the whole text of those files. Where the output could depend
 * on anything else, DXC just runs. */
#include "base/system/file.h"
#include "base/system/store.h"
#include "kit/hlsl/dxc.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct inputs {
    rf_text key;
    rf_text stamps; /* these change with every write to a file, even one that is undone */
} inputs;

/* Returns whether there is such a file. */
static bool append_stamp(rf_job *job, rf_text *text, const char *path)
{
    struct stat s;
    if (stat(path, &s) || !S_ISREG(s.st_mode))
        return false;
    const uint64_t words[] = {s.st_dev, s.st_ino, (uint64_t)s.st_size, (uint64_t)s.st_ctim.tv_sec,
                              (uint64_t)s.st_ctim.tv_nsec};
    rf_append_string(job, text, path);
    rf_append(job, text, words, sizeof words);
    return true;
}

/* ---- The compiler ---- */

/* A script may run any compiler, with any arguments. */
static bool is_binary(const char *path)
{
    char start[SELFMAG] = "";
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool whole = read(file, start, sizeof start) == sizeof start;
    close(file);
    return whole && !memcmp(start, ELFMAG, SELFMAG);
}

/* Returns whether the compiler's library is in that folder. */
static bool append_libraries(rf_job *job, rf_text *key, const char *folder, size_t length, const char *below)
{
    append_stamp(job, key, rf_sprintf(job, "%.*s%s/libdxil.so", (int)length, folder, below));
    return append_stamp(job, key, rf_sprintf(job, "%.*s%s/libdxcompiler.so", (int)length, folder, below));
}

/* The program is a small driver. If the library that does the work is not where releases have it, its version must do.
 */
static bool append_compiler(const dxc_command *command, rf_text *key)
{
    rf_job *job = command->job;
    const char *program = dxc_find_program(job, command->program);
    char real[PATH_MAX];
    if (!program || !realpath(program, real) || !is_binary(real) || !append_stamp(job, key, real))
        return false;
    for (const char *folder = getenv("LD_LIBRARY_PATH"); folder && *folder; folder += *folder == ':') {
        const size_t length = strcspn(folder, ":");
        append_libraries(job, key, folder, length, length ? "" : ".");
        folder += length;
    }
    const size_t length = (size_t)(strrchr(real, '/') - real);
    append_libraries(job, key, real, length, "");
    if (append_libraries(job, key, real, length, "/../lib"))
        return true;
    const dxc_result version = dxc_run(command, DXC_VERSION);
    rf_append(job, key, version.output.at, version.output.count);
    return dxc_succeeded(&version);
}

/* ---- The arguments and the sources ---- */

static bool mentions_the_outside(const char *text, size_t size)
{
    static const char *const words[] = {"__has_include", "__DATE__", "__TIME__", "__TIMESTAMP__"};
    for (size_t i = 0; i < RF_COUNT(words); i++)
        if (memmem(text, size, words[i], strlen(words[i])))
            return true;
    return size && memchr(text, 0, size); /* UTF-16, in which we would not see those */
}

/* Options that neither read nor write a file of their own. One with a value takes the next word if it stands alone. */
static bool has_plain_options(const dxc_words *options)
{
    static const struct plain {
        const char *start;
        bool has_value;
    } plain[] = {
        {"D", true},
        {"I", true},
        {"E", true},
        {"T", true},
        {"HV", true},
        {"denorm", true},
        {"exports", true},
        {"encoding", true},
        {"auto-binding-space", true},
        {"default-linkage", true},
        {"rootsig-define", true},
        {"validator-version", true},
        {"O"},
        {"Z"},
        {"W"},
        {"G"},
        {"Q"},
        {"Vd"},
        {"enable-"},
        {"disable-"},
        {"flegacy-"},
        {"no-"},
        {"all-resources-bound"},
        {"all_resources_bound"},
        {"res-may-alias"},
        {"res_may_alias"},
        {"ffinite-math-only"},
    };
    for (uint32_t i = 0; i < options->count; i++) {
        const char *word = options->at[i];
        const struct plain *row = plain, *end = plain + RF_COUNT(plain);
        if (*word != '-')
            return false;
        while (row < end && strncmp(word + 1, row->start, strlen(row->start)))
            row++;
        if (row == end)
            return false;
        i += row->has_value && !strcmp(word + 1, row->start);
    }
    return true;
}

static bool append_options(const dxc_command *command, rf_text *key)
{
    rf_appendf(command->job, key, "%u options", command->options.count);
    for (uint32_t i = 0; i < command->options.count; i++) {
        const char *word = command->options.at[i];
        if (*word == '@' || mentions_the_outside(word, strlen(word)))
            return false;
        rf_append_string(command->job, key, word);
    }
    return has_plain_options(&command->options);
}

static bool add_source(const dxc_command *command, inputs *in, const char *name)
{
    rf_job *job = command->job;
    const char *path = command->folder && *name != '/' ? rf_sprintf(job, "%s/%s", command->folder, name) : name;
    rf_text text = {0};
    if (!append_stamp(job, &in->stamps, path) || rf_read_file(job, path, &text))
        return false;
    rf_append_string(job, &in->key, name);
    rf_append_string(job, &in->key, text.count ? text.at : "");
    return !text.count || !mentions_the_outside(text.at, text.count);
}

/* Returns whether the output depends on nothing but these. */
static bool find_inputs(const dxc_command *command, const rf_text *settings, inputs *in)
{
    rf_append(command->job, &in->key, settings->at, settings->count);
    if (!add_source(command, in, command->source)) /* first, so that DXC does not empty a pipe */
        return false;
    const dxc_result rule = dxc_run(command, DXC_DEPENDENCIES);
    if (!dxc_succeeded(&rule))
        return false;
    const dxc_words names = dxc_includes(command->job, &rule.output);
    for (uint32_t i = 0; i < names.count; i++)
        if (!add_source(command, in, names.at[i]))
            return false;
    return true;
}

static bool same_text(const rf_text *a, const rf_text *b)
{
    return a->count == b->count && !memcmp(a->at, b->at, a->count);
}

/* ---- Entries: the messages, a zero byte, and the output ---- */

static dxc_result from_entry(const rf_text *entry)
{
    const uint32_t length = (uint32_t)strlen(entry->at), rest = entry->count - RF_MIN(length + 1, entry->count);
    return (dxc_result){.messages = {entry->at, length, length}, .output = {entry->at + length + 1, rest, rest}};
}

static rf_text to_entry(rf_job *job, const dxc_result *result)
{
    rf_text entry = {0};
    rf_append_string(job, &entry, result->messages.count ? result->messages.at : "");
    rf_append(job, &entry, result->output.at, result->output.count);
    return entry;
}

dxc_result dxc_run_cached(const dxc_command *command, dxc_product product)
{
    rf_job *job = command->job;
    rf_text settings = {0};
    rf_appendf(job, &settings, "DXC's product %u, ", product);
    const bool is_plain = !command->no_cache && append_options(command, &settings);
    const char *folder = is_plain && append_compiler(command, &settings) ? store_folder(job) : NULL;
    inputs before = {0}, after = {0};
    if (!folder || !find_inputs(command, &settings, &before))
        return dxc_run(command, product);

    rf_text entry;
    if (store_read(job, folder, &before.key, &entry))
        return from_entry(&entry);

    /* An editor may save a file while DXC is at work. */
    const dxc_result result = dxc_run(command, product);
    if (!dxc_succeeded(&result) || !find_inputs(command, &settings, &after))
        return result;
    if (same_text(&before.key, &after.key) && same_text(&before.stamps, &after.stamps)) {
        entry = to_entry(job, &result);
        store_write(job, folder, &before.key, &entry);
    }
    return result;
}
