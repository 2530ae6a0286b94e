/* Reading and writing whole files. */
#include "files/files.h"
#include "common/signals.h"
#include "files/outputs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#define LARGEST_FILE (UINT64_C(1) << 32)
#define LARGEST_STREAM (UINT64_C(1) << 28) /* of a pipe or a device, whose size shows only by reading it */

bytes file_read(task *t, const char *path, const char *place)
{
    input_note(t, path, place);
    FILE *file = strcmp(path, "-") ? fopen(path, "rbe") : stdin;
    if (file && file != stdin)
        own_FILE(t, file);
    return file_read_all(t, file, path, place);
}

bytes file_read_all(task *t, FILE *file, const char *path, const char *place)
{
    struct stat status;
    if (!file || fstat(fileno(file), &status))
        fail_in(t, RF_ERR_ARGUMENT, place, "cannot read %s: %s", path, strerror(errno));
    uint64_t limit = S_ISREG(status.st_mode) ? LARGEST_FILE : LARGEST_STREAM;
    bytes contents = {0};
    for (size_t room = status.st_size > 0 ? (size_t)status.st_size : 4096; room <= limit; room *= 2) {
        uint8_t *larger = allocate(t, room + 1, 1);
        contents.data = contents.size ? memcpy(larger, contents.data, contents.size) : larger;
        contents.size += fread(contents.data + contents.size, 1, room + 1 - contents.size, file);
        if (ferror(file))
            fail_in(t, RF_ERR_ARGUMENT, place, "cannot read %s: %s", path, strerror(errno));
        if (contents.size <= room)
            return contents;
    }
    fail_in(t, RF_ERR_LIMIT, place, "%s is larger than %u MiB", path, (unsigned)(limit >> 20));
}

/* Writes and closes. Returns 0 or an errno. */
static int write_all(int descriptor, const uint8_t *data, size_t size)
{
    if (descriptor < 0)
        return errno;
    int problem = 0;
    while (size && !problem) {
        ssize_t done = write(descriptor, data, size);
        if (done >= 0) {
            data += done;
            size -= (size_t)done;
        } else if (errno != EINTR) {
            problem = errno;
        }
    }
    return close(descriptor) && !problem ? errno : problem;
}

const char *path_resolved(task *t, const char *path)
{
    char *resolved = realpath(path, NULL);
    if (resolved)
        own(t, resolved, free);
    return resolved ? resolved : path;
}

/* `old` is the file that is there, or NULL. */
static int replace_file(task *t, const char *path, const struct stat *old, const void *data, size_t size)
{
    static atomic_uint serial;
    const char *target = path_resolved(t, path); /* so that a symbolic link stays one */
    const char *temporary = path_beside(t, target, text_of(t, ".refract-%d-%u", (int)getpid(), serial++));
    signals_hold();
    int descriptor = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, old ? old->st_mode & 0777 : 0666);
    int problem = write_all(descriptor, data, size);
    if (!problem && rename(temporary, target))
        problem = errno;
    if (problem && descriptor >= 0)
        unlink(temporary);
    signals_release();
    return problem;
}

/* A name such as /dev/stdout leads to a log that is being appended to, and must not replace it. */
static bool is_standard_output(const struct stat *status)
{
    struct stat out;
    return !fstat(STDOUT_FILENO, &out) && out.st_dev == status->st_dev && out.st_ino == status->st_ino;
}

void file_write(task *t, const char *path, const void *data, size_t size)
{
    struct stat status;
    bool exists = !stat(path, &status);
    int problem;
    if (!strcmp(path, "-") || (exists && is_standard_output(&status)))
        problem = fwrite(data, 1, size, stdout) == size ? 0 : errno;
    else if (exists && !S_ISREG(status.st_mode)) /* a device or a pipe cannot be replaced */
        problem = write_all(open(path, O_WRONLY | O_CLOEXEC), data, size);
    else
        problem = replace_file(t, path, exists ? &status : NULL, data, size);
    if (problem)
        fail(t, RF_ERR_ARGUMENT, "cannot write %s: %s", path, strerror(problem));
}

static void stream_close(memory_stream *stream)
{
    fclose(stream->file);
    free(stream->data);
}
OWNER(memory_stream, stream_close)

memory_stream *stream_open(task *t)
{
    memory_stream *stream = NEW(t, memory_stream, 1);
    stream->file = open_memstream(&stream->data, &stream->size);
    if (!stream->file)
        fail(t, RF_ERR_MEMORY, "out of memory");
    own_memory_stream(t, stream);
    return stream;
}

bytes stream_bytes(task *t, memory_stream *stream)
{
    if (fflush(stream->file) || ferror(stream->file))
        fail(t, RF_ERR_MEMORY, "out of memory");
    return (bytes){(uint8_t *)stream->data, stream->size};
}

void stream_write(task *t, memory_stream *stream, const char *path)
{
    bytes text = stream_bytes(t, stream);
    file_write(t, path, text.data, text.size);
}

static const char *join(task *t, const char *neighbour, const char *name)
{
    const char *slash = strrchr(neighbour, '/');
    if (name[0] == '/')
        return name;
    if (!slash)
        return strcmp(name, "-") ? name : "./-";
    return text_of(t, "%.*s/%s", (int)(slash - neighbour), neighbour, name);
}

const char *path_beside(task *t, const char *neighbour, const char *name)
{
    const char *literal = join(t, neighbour, name);
    if (!strchr(name, '\\'))
        return literal;
    char *slashed = text_of(t, "%s", name);
    for (char *c = slashed; (c = strchr(c, '\\'));)
        *c = '/';
    const char *converted = join(t, neighbour, slashed);
    if (access(literal, F_OK))
        return converted;
    if (!access(converted, F_OK))
        fail_in(t, RF_ERR_ARGUMENT, neighbour, "'%s' could be %s or, with a backslash in its name, %s; rename one",
                name, converted, literal);
    return literal;
}

bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && !strcasecmp(dot, extension);
}

bool is_folder(const char *path)
{
    struct stat status;
    return !stat(path, &status) && S_ISDIR(status.st_mode);
}

bool is_special_file(const char *path)
{
    struct stat status;
    return !strcmp(path, "-") || (!stat(path, &status) && (!S_ISREG(status.st_mode) || is_standard_output(&status)));
}
