/* From LLVM's relocatable object to a code object. LLVM's C API has no linker, so lld runs as a child process, with
 * files in memory as its three standard streams. */
#include "targets/amdgcn/amdgcn.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STREAMS = 3 };

static void close_file(void *file)
{
    close(*(const int *)file);
}

/* Its number is above those of the standard streams, even in a program that has closed them. */
static int memory_file(rf_job *job)
{
    int *file = RF_NEW(job, int, 1), first = memfd_create("refract", MFD_CLOEXEC);
    *file = first < 0 ? first : fcntl(first, F_DUPFD_CLOEXEC, STREAMS);
    const int cause = errno;
    if (first >= 0)
        close(first);
    if (*file < 0)
        rf_fail(job, RF_ERR_DEVICE, "cannot make a file for the linker: %s", strerror(cause));
    rf_defer(job, close_file, file);
    return *file;
}

static void write_all(rf_job *job, int file, const rf_text *bytes)
{
    for (size_t done = 0; done < bytes->count;) {
        const ssize_t count = pwrite(file, bytes->at + done, bytes->count - done, (off_t)done);
        if (count <= 0)
            rf_fail(job, RF_ERR_MEMORY, "cannot write the linker's input: %s", strerror(errno));
        done += (size_t)count;
    }
}

static rf_text read_all(rf_job *job, int file)
{
    rf_text bytes = {0};
    char piece[4096];
    for (ssize_t count; (count = pread(file, piece, sizeof piece, bytes.count)) > 0;)
        rf_append(job, &bytes, piece, (size_t)count);
    return bytes;
}

/* Returns an error number. An intrinsic that LLVM does not know becomes a call, which only --no-undefined catches. */
static int start_linker(const char *program, const int files[STREAMS], pid_t *child)
{
    const char *arguments[] = {program,       "-flavor",    "gnu", "-shared", "--no-undefined",
                               "--threads=1", "/dev/stdin", "-o",  "-",       NULL};
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    if (error)
        return error;
    for (int i = 0; i < STREAMS && !error; i++)
        error = posix_spawn_file_actions_adddup2(&actions, files[i], i);
    if (!error)
        error = posix_spawnp(child, program, &actions, NULL, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

/* In a program that reaps its children itself there is no status to see, and the output has to tell. */
static bool run_linker(rf_job *job, const int files[STREAMS])
{
    const char *chosen = secure_getenv("REFRACT_LLD");
    pid_t child;
    int status = 0, error = start_linker(chosen ? chosen : "ld.lld-22", files, &child);
    if (error == ENOENT && !chosen)
        error = start_linker("ld.lld", files, &child);
    if (error)
        rf_fail(job, RF_ERR_UNSUPPORTED, "a code object needs lld (Debian's package lld-22), but %.200s cannot run: %s",
                chosen ? chosen : "ld.lld-22", strerror(error));
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return status == 0;
}

rf_text amdgcn_code_object(const gpu_kernel *kernel)
{
    rf_job *job = kernel->u->job;
    const rf_text object = llvm_emit(kernel->u, false);
    int files[STREAMS];
    for (int i = 0; i < STREAMS; i++)
        files[i] = memory_file(job);
    write_all(job, files[STDIN_FILENO], &object);
    const bool succeeded = run_linker(job, files);
    const rf_text linked = read_all(job, files[STDOUT_FILENO]), said = read_all(job, files[STDERR_FILENO]);
    if (!succeeded || linked.count < sizeof(Elf64_Ehdr) || memcmp(linked.at, ELFMAG, SELFMAG) != 0) {
        const char *cause = said.count ? said.at : "it gave no code object";
        rf_fail(job, RF_ERR_DEVICE, "the linker failed: %.*s", (int)strcspn(cause, "\n"), cause);
    }
    return linked;
}
