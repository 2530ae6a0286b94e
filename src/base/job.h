/* A job is one API call's work: an arena that is freed at once, and a way to fail from any depth.
 * Code under rf_try never checks an allocation and never returns a status: it calls rf_fail, which unwinds. */
#ifndef RF_BASE_JOB_H
#define RF_BASE_JOB_H

#include <refract/base.h>

#include <setjmp.h>
#include <stdarg.h>

#define RF_PRINTF(format_at, args_at) __attribute__((format(printf, format_at, args_at)))
#define RF_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define RF_MIN(a, b) ((a) < (b) ? (a) : (b))
#define RF_MAX(a, b) ((a) > (b) ? (a) : (b))

static inline uint64_t rf_align_up(uint64_t n, uint64_t alignment)
{
    return (n + alignment - 1) / alignment * alignment;
}

/* Zero is a fresh job. An object that outlives its call embeds the job that built it, as the owner of its memory. */
typedef struct rf_job {
    char *next, *end; /* the free part of the newest chunk */
    struct rf_chunk *chunks;
    struct rf_deferred *deferred;
    size_t allocated;
    jmp_buf *unwind;
    rf_error *error;
    const char *file; /* starts every message, unless NULL */
    bool frugal;      /* its arena starts small, for an object of which a program may have a million */
} rf_job;

/* Runs body in the default floating-point mode, and returns RF_OK or the status that it failed with. It may nest. */
rf_status rf_try(rf_job *job, rf_error *error, void (*body)(rf_job *job, void *arg), void *arg);

/* Runs body in a job of its own, which is then freed. */
rf_status rf_run_job(const char *file, rf_error *error, void (*body)(rf_job *job, void *arg), void *arg);

/* The same, for work whose memory `job` should not keep. A failure is that of `job`. */
void rf_run_apart(rf_job *job, void (*body)(rf_job *job, void *arg), void *arg);

/* Runs the deferred calls, newest first, and frees the arena. The job is then fresh. */
void rf_job_free(rf_job *job);

/* Has rf_job_free call release(object): for what the arena cannot own. If this fails, it releases at once. */
void rf_defer(rf_job *job, void (*release)(void *object), void *object);

/* The message is "file: place: cause"; place may be NULL. */
_Noreturn void rf_fail(rf_job *job, rf_status status, const char *format, ...) RF_PRINTF(3, 4);
_Noreturn void rf_vfail(rf_job *job, rf_status status, const char *place, const char *format, va_list args)
    RF_PRINTF(4, 0);

/* Fails with an error that another call reported, unless its status is RF_OK. */
void rf_check(rf_job *job, rf_status status, const rf_error *error);

/* For code outside a job: fills in error, which may be NULL, and returns status. */
rf_status rf_set_error(rf_error *error, rf_status status, const char *format, ...) RF_PRINTF(3, 4);

void *rf_alloc_chunk(rf_job *job, size_t size);

/* Uninitialised memory, aligned to 8 bytes. Never NULL. */
static inline __attribute__((returns_nonnull)) void *rf_alloc(rf_job *job, size_t size)
{
    if (size >= (size_t)(job->end - job->next))
        return rf_alloc_chunk(job, size);
    char *memory = job->next;
    job->next += (size + 7) & ~(size_t)7;
    return memory;
}

__attribute__((returns_nonnull)) void *rf_zalloc(rf_job *job, size_t count, size_t size);
__attribute__((returns_nonnull)) void *rf_memdup(rf_job *job, const void *data, size_t size);
char *rf_strndup(rf_job *job, const char *text, size_t length);
char *rf_strdup(rf_job *job, const char *text);

/* A zeroed array. */
#define RF_NEW(job, type, count) ((type *)rf_zalloc(job, count, sizeof(type)))

/* A copy of the bytes for the library's caller. Make it last: the job does not own it.
 * With NULL data, the bytes are left to be filled in. */
rf_blob *rf_blob_create(rf_job *job, const void *data, size_t size);

/* Copies a caller's struct of this type, which may be NULL or from another release, into *ours. Missing fields become
 * zero. A struct_size that cannot be right is an error, and so is a field that this release lacks, unless it is zero.
 * The first form gives a status, and the second fails the job. */
#define RF_COPY_DESC(error, type, ours, theirs) rf_copy_desc(error, RF_DESC_TYPE(type), ours, theirs)
#define RF_READ_DESC(job, type, ours, theirs) rf_require_desc(job, RF_DESC_TYPE(type), ours, theirs)
#define RF_DESC_TYPE(type) ((rf_desc_type){#type, sizeof(type), _Alignof(type)})

typedef struct rf_desc_type {
    const char *name;
    uint32_t size, alignment;
} rf_desc_type;

rf_status rf_copy_desc(rf_error *error, rf_desc_type type, void *ours, const void *theirs);
void rf_require_desc(rf_job *job, rf_desc_type type, void *ours, const void *theirs);

#endif
