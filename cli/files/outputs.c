/* The record of the files that the command reads and writes. */
#include "files/outputs.h"
#include "files/provenance.h"
#include "files/types.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Each is a tsearch tree of a key and a value, which lie one after the other in a block. */
static void *inputs;   /* from an inode to its path */
static void *replaced; /* the same, for the files that -o names */
static void *claims;   /* from the inode of an output's folder and its name there, to what is written to it */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int compare_keys(const void *a, const void *b)
{
    return strcmp(a, b);
}

static const char *recall(void **tree, const char *key)
{
    pthread_mutex_lock(&lock);
    char **found = tfind(key, tree, compare_keys);
    const char *value = found ? *found + strlen(key) + 1 : NULL;
    pthread_mutex_unlock(&lock);
    return value;
}

/* Returns the value that the key had, and keeps; NULL if it is new. */
static const char *remember(task *t, void **tree, const char *key, const char *value)
{
    char *pair;
    if (asprintf(&pair, "%s%c%s", key, 0, value) < 0)
        fail(t, RF_ERR_MEMORY, "out of memory");
    pthread_mutex_lock(&lock);
    char **slot = tsearch(pair, tree, compare_keys);
    const char *kept = slot ? *slot : NULL;
    pthread_mutex_unlock(&lock);
    if (kept == pair)
        return NULL;
    free(pair);
    if (!kept)
        fail(t, RF_ERR_MEMORY, "out of memory");
    return kept + strlen(key) + 1;
}

static const char *inode_key(task *t, const struct stat *status)
{
    return text_of(t, "%jx:%jx", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino);
}

static _Noreturn void fail_overwriting(task *t, const char *place, const char *output, const char *input)
{
    fail_in(t, RF_ERR_ARGUMENT, place, "the output %s would overwrite the input %s; give -o another name", output,
            input);
}

void input_note(task *t, const char *path, const char *place)
{
    struct stat status;
    if ((strcmp(path, "-") ? stat(path, &status) : fstat(STDIN_FILENO, &status)) || !S_ISREG(status.st_mode))
        return;
    const char *key = inode_key(t, &status), *output = recall(&replaced, key);
    if (output)
        fail_overwriting(t, place, output, path);
    remember(t, &inputs, key, path);
}

/* A file that is yet to be written has no inode, but its folder has. */
static const char *name_key(task *t, const char *path)
{
    const char *target = path_resolved(t, path), *slash = strrchr(target, '/');
    struct stat folder;
    if (stat(path_beside(t, target, "."), &folder))
        return target;
    return text_of(t, "%s/%s", inode_key(t, &folder), slash ? slash + 1 : target);
}

static void claim_named(task *t, const char *flag, const char *path)
{
    struct stat status;
    bool exists = strcmp(path, "-") && !stat(path, &status);
    if (exists && !S_ISREG(status.st_mode))
        return;
    const char *given = text_of(t, "%s %s", flag, path);
    const char *earlier = remember(t, &claims, strcmp(path, "-") ? name_key(t, path) : "-", given);
    if (earlier)
        fail(t, RF_ERR_ARGUMENT, "%s and %s are the same file", earlier, given);
    if (exists)
        remember(t, &replaced, inode_key(t, &status), path);
}

static void check_type(task *t, const command *cmd, const char *path)
{
    const file_type *type = file_type_of(path);
    if (!(type->is & (FILE_RAW | (cmd->writes ? cmd->writes : FILE_TEXT))) && !is_folder(path))
        fail(t, RF_ERR_ARGUMENT, "%s names %s, which '%s' does not write; 'refract %s --help' says what it does", path,
             type->what, cmd->name, cmd->name);
}

void outputs_announce(task *t, const arguments *args)
{
    FOR_EACH (given, args->options)
        if (!strcmp(given->option->name, "o"))
            claim_named(t, "-o", given->value);
    if (option_text(args, "coverage"))
        claim_named(t, "--coverage", option_text(args, "coverage"));
    FOR_EACH (path, args->files)
        input_note(t, *path, NULL);
    FOR_EACH (given, args->options)
        if (!strcmp(given->option->name, "o"))
            check_type(t, args->command, given->value);
}

static bool may_replace(task *t, const char *path)
{
    struct stat status;
    if (lstat(path, &status))
        return true;
    if (stat(path, &status) || !S_ISREG(status.st_mode))
        return false;
    const char *input = recall(&inputs, inode_key(t, &status));
    if (input)
        fail_overwriting(t, NULL, path, input);
    FILE *file = fopen(path, "rbe");
    if (file)
        own_FILE(t, file);
    return !status.st_size || was_compiled_by_refract(t, file_read_all(t, file, path, NULL));
}

void output_claim_implied(task *t, const char *path, const char *source)
{
    const char *earlier = remember(t, &claims, name_key(t, path), source);
    if (earlier && strcmp(earlier, source))
        fail(t, RF_ERR_ARGUMENT, "%s and %s would be written to the same file, %s", earlier, source, path);
    if (!may_replace(t, path))
        fail(t, RF_ERR_ARGUMENT,
             "the output would replace %s, which Refract did not write; move it, or give -o another "
             "name or folder",
             path);
}

bool outputs_replace_files(void)
{
    return replaced != NULL;
}
