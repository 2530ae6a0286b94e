/* The arena, failure by unwinding, and what else an API call needs at its boundary. */
#include "base/job.h"

#include "base/number.h"
#include "base/spares.h"

#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FRUGAL_CHUNK = 256, FIRST_CHUNK = SMALLEST_SPARE, LARGEST_CHUNK = 16 << 20 };

/* Allocations that share a chunk would hide overruns from AddressSanitizer. */
#ifdef RF_SANITIZED
enum { SHARE_CHUNKS = false };
#else
enum { SHARE_CHUNKS = true };
#endif

typedef struct rf_chunk {
    struct rf_chunk *older;
    size_t size; /* with this header */
    uint64_t memory[];
} rf_chunk;

typedef struct rf_deferred {
    struct rf_deferred *older;
    void (*release)(void *);
    void *object;
} rf_deferred;

/* Apart from rf_try, so that no local variable changes between setjmp and longjmp. */
static bool run_body(rf_job *job, void (*body)(rf_job *, void *), void *arg)
{
    jmp_buf here;
    job->unwind = &here;
    if (setjmp(here))
        return false;
    body(job, arg);
    job->unwind = NULL;
    return true;
}

rf_status rf_try(rf_job *job, rf_error *error, void (*body)(rf_job *job, void *arg), void *arg)
{
    rf_error unwanted;
    jmp_buf *outer_unwind = job->unwind;
    rf_error *outer_error = job->error;
    job->error = error ? error : &unwanted;
    rf_float_mode callers_mode = rf_float_mode_enter(false);
    /* On x86-64, strtod and printf round as the x87 unit does, which is no part of that mode. */
    const int callers_rounding = fegetround();
    if (callers_rounding != FE_TONEAREST)
        fesetround(FE_TONEAREST);
    rf_status status = run_body(job, body, arg) ? RF_OK : job->error->status;
    if (callers_rounding != FE_TONEAREST)
        fesetround(callers_rounding);
    rf_float_mode_leave(callers_mode);
    job->unwind = outer_unwind;
    job->error = outer_error;
    return status;
}

rf_status rf_run_job(const char *file, rf_error *error, void (*body)(rf_job *job, void *arg), void *arg)
{
    rf_job job = {.file = file};
    rf_status status = rf_try(&job, error, body, arg);
    rf_job_free(&job);
    return status;
}

void rf_run_apart(rf_job *job, void (*body)(rf_job *job, void *arg), void *arg)
{
    rf_error error;
    rf_check(job, rf_run_job(job->file, &error, body, arg), &error);
}

void rf_job_free(rf_job *job)
{
    while (job->deferred) {
        rf_deferred *deferred = job->deferred;
        job->deferred = deferred->older;
        deferred->release(deferred->object);
        free(deferred);
    }
    rf_chunk *chunk = job->chunks;
    *job = (rf_job){0};
    while (chunk) {
        rf_chunk *older = chunk->older;
        if (!SHARE_CHUNKS || !spares_keep(chunk, chunk->size))
            free(chunk);
        chunk = older;
    }
}

void rf_defer(rf_job *job, void (*release)(void *object), void *object)
{
    rf_deferred *deferred = malloc(sizeof *deferred);
    if (!deferred) {
        release(object);
        rf_fail(job, RF_ERR_MEMORY, "out of memory");
    }
    *deferred = (rf_deferred){job->deferred, release, object};
    job->deferred = deferred;
}

static RF_PRINTF(5, 0) void write_error(rf_error *error, rf_status status, const char *file, const char *place,
                                        const char *format, va_list args)
{
    char cause[700];
    vsnprintf(cause, sizeof cause, format, args);
    snprintf(error->message, sizeof error->message, "%.160s%s%.150s%s%s", file ? file : "", file ? ": " : "",
             place ? place : "", place ? ": " : "", cause);
    /* Names come from users' files: they may neither break the line nor drive a terminal. */
    for (char *c = error->message; *c; c++)
        if ((unsigned char)*c < ' ' || *c == 0x7f)
            *c = '?';
    error->status = status;
}

void rf_vfail(rf_job *job, rf_status status, const char *place, const char *format, va_list args)
{
    write_error(job->error, status, job->file, place, format, args);
    longjmp(*job->unwind, 1);
}

void rf_fail(rf_job *job, rf_status status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    write_error(job->error, status, job->file, NULL, format, args);
    va_end(args);
    longjmp(*job->unwind, 1);
}

void rf_check(rf_job *job, rf_status status, const rf_error *error)
{
    if (status == RF_OK)
        return;
    *job->error = *error;
    longjmp(*job->unwind, 1);
}

rf_status rf_set_error(rf_error *error, rf_status status, const char *format, ...)
{
    if (error) {
        va_list args;
        va_start(args, format);
        write_error(error, status, NULL, NULL, format, args);
        va_end(args);
    }
    return status;
}

static rf_chunk *add_chunk(rf_job *job, size_t size)
{
    rf_chunk *chunk = SHARE_CHUNKS ? spares_take(size) : NULL;
    if (!chunk)
        chunk = malloc(size);
    if (!chunk)
        rf_fail(job, RF_ERR_MEMORY, "cannot allocate %zu bytes", size);
    *chunk = (rf_chunk){job->chunks, size};
    job->chunks = chunk;
    job->allocated += size;
    return chunk;
}

/* A shared chunk is larger than all the earlier ones together, since untouched pages cost nothing. Its size is a power
 * of two, so that it suits a later job as a spare. */
void *rf_alloc_chunk(rf_job *job, size_t size)
{
    if (size >= SIZE_MAX / 2)
        rf_fail(job, RF_ERR_MEMORY, "cannot allocate %zu bytes", size);
    const size_t needed = sizeof(rf_chunk) + size;
    /* A large request gets a chunk of its own, so that the rest of the current one is not lost. */
    const size_t most_shared = job->frugal ? RF_MAX(job->allocated, (size_t)FRUGAL_CHUNK) : LARGEST_SPARE;
    if (!SHARE_CHUNKS || needed > RF_MIN(most_shared, (size_t)LARGEST_SPARE))
        return add_chunk(job, needed)->memory;
    size_t usual = job->frugal ? FRUGAL_CHUNK : FIRST_CHUNK;
    while (usual < needed || (usual <= job->allocated && usual < LARGEST_CHUNK))
        usual *= 2;
    rf_chunk *chunk = add_chunk(job, usual);
    job->next = (char *)chunk->memory + rf_align_up(size, 8);
    job->end = (char *)chunk + usual;
    return chunk->memory;
}

void *rf_zalloc(rf_job *job, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        rf_fail(job, RF_ERR_MEMORY, "cannot allocate %zu items of %zu bytes", count, size);
    return memset(rf_alloc(job, total), 0, total);
}

void *rf_memdup(rf_job *job, const void *data, size_t size)
{
    void *copy = rf_alloc(job, size);
    return size ? memcpy(copy, data, size) : copy;
}

char *rf_strndup(rf_job *job, const char *text, size_t length)
{
    char *copy = rf_alloc(job, length + 1);
    copy[length] = 0;
    return length ? memcpy(copy, text, length) : copy;
}

char *rf_strdup(rf_job *job, const char *text)
{
    return rf_strndup(job, text, strlen(text));
}

rf_blob *rf_blob_create(rf_job *job, const void *data, size_t size)
{
    rf_blob *blob = malloc(sizeof *blob + size + 1);
    if (!blob)
        rf_fail(job, RF_ERR_MEMORY, "cannot allocate %zu bytes", size);
    char *bytes = (char *)(blob + 1);
    if (size && data)
        memcpy(bytes, data, size);
    bytes[size] = 0;
    *blob = (rf_blob){bytes, size};
    return blob;
}

void rf_blob_destroy(rf_blob *blob)
{
    free(blob);
}

/* No description is as small as a pointer, whose size `sizeof` gives by a common slip, or will pass a kilobyte. */
static bool is_possible_size(rf_desc_type type, uint32_t size)
{
    return size > sizeof(void *) && size <= 1024 && size % type.alignment == 0;
}

rf_status rf_copy_desc(rf_error *error, rf_desc_type type, void *ours, const void *theirs)
{
    uint32_t size = 0;
    if (theirs)
        memcpy(&size, theirs, sizeof size);
    if (theirs && !is_possible_size(type, size))
        return rf_set_error(error, RF_ERR_ARGUMENT, "the struct_size of an %s is %u; set it to sizeof(%s), which is %u",
                            type.name, size, type.name, type.size);
    for (uint32_t i = type.size; i < size; i++)
        if (((const char *)theirs)[i])
            return rf_set_error(error, RF_ERR_UNSUPPORTED,
                                "an %s has a struct_size of %u and sets byte %u; this release knows only %u bytes",
                                type.name, size, i, type.size);
    memset(ours, 0, type.size);
    if (theirs)
        memcpy(ours, theirs, RF_MIN(size, type.size));
    memcpy(ours, &type.size, sizeof type.size);
    return RF_OK;
}

void rf_require_desc(rf_job *job, rf_desc_type type, void *ours, const void *theirs)
{
    rf_error error;
    if (rf_copy_desc(&error, type, ours, theirs) != RF_OK)
        rf_fail(job, error.status, "%s", error.message);
}

const char *rf_version(void)
{
    return RF_VERSION;
}
