/* Tasks: their memory, the objects that they own, and failure. */
#include "common/task.h"

#include <ctype.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { FIRST_CHUNK_SIZE = 512, CHUNK_SIZE = 1 << 16, ALIGNMENT = 16 };

/* What is smaller shares a chunk, except where that would hide an overrun from AddressSanitizer. */
#ifdef RF_SANITIZED
enum { SMALLEST_BLOCK = 1 };
#else
enum { SMALLEST_BLOCK = CHUNK_SIZE / 8 };
#endif

typedef struct possession {
    struct possession *next;
    void *object;
    void (*release)(void *object);
} possession;

struct task {
    task *whole; /* itself, unless it is a part; only a whole task has the next four */
    jmp_buf unwind;
    rf_error error;
    void (*last_words)(task *t, void *context);
    void *context; /* of last_words */
    possession *possessions;
    char *spare; /* the rest of the latest chunk */
    size_t spare_size;
};

static int exit_code(rf_status status)
{
    switch (status) {
    case RF_ERR_MALFORMED:
    case RF_ERR_ARGUMENT:
    case RF_ERR_LIMIT: return EXIT_BAD_INPUT;
    case RF_ERR_UNSUPPORTED:
    case RF_ERR_MEMORY: return EXIT_UNSUPPORTED;
    default: return EXIT_WRONG;
    }
}

static int guarded(task *t, int (*body)(task *t, void *context), void *context)
{
    if (setjmp(t->unwind))
        return exit_code(t->error.status);
    return body(t, context);
}

void task_clear(task *t)
{
    for (possession *p = t->possessions, *next; p; p = next) {
        next = p->next;
        p->release(p->object);
        free(p);
    }
    t->possessions = NULL;
    t->spare = NULL;
    t->spare_size = 0;
}
OWNER(task, task_clear)

int task_run(int (*body)(task *t, void *context), void *context)
{
    task t = {.whole = &t};
    int code = guarded(&t, body, context);
    task_clear(&t);
    return code;
}

task *task_part(task *t)
{
    task *part = NEW(t, task, 1);
    part->whole = t->whole;
    own_task(t, part);
    return part;
}

static char *hide_controls(char *text)
{
    for (char *c = text; *c; c++)
        if (iscntrl((unsigned char)*c))
            *c = '?';
    return text;
}

void fail_in(task *t, rf_status status, const char *place, const char *format, ...)
{
    char cause[2048], line[8192];
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    snprintf(line, sizeof line, "%s: error: %s", place ? place : "refract", cause);
    t = t->whole;
    void (*last_words)(task *, void *) = t->last_words;
    t->last_words = NULL; /* they may fail too */
    if (last_words)
        last_words(t, t->context);
    fflush(stdout);
    fprintf(stderr, "%s\n", hide_controls(line));
    t->error.status = status;
    longjmp(t->unwind, 1);
}

void task_on_failure(task *t, void (*last_words)(task *t, void *context), void *context)
{
    t->whole->last_words = last_words;
    t->whole->context = context;
}

rf_error *task_error(task *t)
{
    return &t->whole->error;
}

void must(task *t, rf_status status)
{
    if (status != RF_OK)
        fail(t, status, "%s", task_error(t)->message);
}

void must_in(task *t, const char *path, rf_status status)
{
    if (status == RF_OK)
        return;
    const char *message = task_error(t)->message;
    const char *prefix = printable(t, text_of(t, "%s: ", path));
    bool names_it = !strncmp(message, prefix, strlen(prefix));
    fail_in(t, status, path, "%s", names_it ? message + strlen(prefix) : message);
}

void own(task *t, void *object, void (*release)(void *object))
{
    possession *p = malloc(sizeof *p);
    if (!p) {
        release(object);
        fail(t, RF_ERR_MEMORY, "out of memory");
    }
    *p = (possession){t->possessions, object, release};
    t->possessions = p;
}

static char *allocate_block(task *t, size_t size)
{
    char *block = calloc(1, size ? size : 1);
    if (!block)
        fail(t, RF_ERR_MEMORY, "out of memory for %zu bytes", size);
    own(t, block, free);
    return block;
}

void *allocate(task *t, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        fail(t, RF_ERR_MEMORY, "out of memory for %zu items of %zu bytes", count, size);
    if (total >= SMALLEST_BLOCK)
        return allocate_block(t, total);
    total = (total + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (total >= t->spare_size) {
        t->spare_size = t->spare ? CHUNK_SIZE : total + FIRST_CHUNK_SIZE; /* many tasks need very little */
        t->spare = allocate_block(t, t->spare_size);
    }
    t->spare += total;
    t->spare_size -= total;
    return t->spare - total;
}

char *text_of(task *t, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int length = vsnprintf(NULL, 0, format, args);
    va_end(args);
    size_t size = length < 0 ? 1 : (size_t)length + 1;
    char *text = allocate(t, size, 1);
    va_start(args, format);
    vsnprintf(text, size, format, args);
    va_end(args);
    return text;
}

const char *printable(task *t, const char *text)
{
    return hide_controls(text_of(t, "%s", text));
}

/* A list is full exactly when its count is 0 or a power of two. */
void *make_room(task *t, void *items, size_t count, size_t size)
{
    if (count & (count - 1))
        return items;
    void *larger = allocate(t, count ? 2 * count : 1, size);
    return count ? memcpy(larger, items, count * size) : larger;
}

double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}
