/* A piece of the command's work that can fail. It owns memory and objects, and a failure unwinds to task_run, so the
 * code in between checks nothing and frees nothing. */
#ifndef CLI_COMMON_TASK_H
#define CLI_COMMON_TASK_H

#include <refract/refract.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define PRINTF_LIKE(index) __attribute__((format(printf, index, (index) + 1)))

enum { EXIT_FINE, EXIT_WRONG, EXIT_BAD_INPUT, EXIT_UNSUPPORTED };

typedef struct task task;

/* Runs body, then releases all that it owned. Returns body's exit code, or prints the failure and returns its code. */
int task_run(int (*body)(task *t, void *context), void *context);

/* A part of a task, for what must not last as long. It fails as the whole does, and task_clear releases what it owns.
 */
task *task_part(task *t);
void task_clear(task *t);

/* The message is "PLACE: error: ...", with the command's name for a NULL place. */
_Noreturn void fail_in(task *t, rf_status status, const char *place, const char *format, ...) PRINTF_LIKE(4);
#define fail(t, status, ...) fail_in(t, status, NULL, __VA_ARGS__)

/* Has `last_words` called if the task fails, before the message is printed. NULL cancels that. */
void task_on_failure(task *t, void (*last_words)(task *t, void *context), void *context);

/* For calls of the library: must(t, rf_bind(..., task_error(t))). */
rf_error *task_error(task *t);
void must(task *t, rf_status status);

/* Likewise, with a file as the place. The library's message may start with it too. */
void must_in(task *t, const char *path, rf_status status);

/* Zeroed memory and text that last until the task ends. */
void *allocate(task *t, size_t count, size_t size);
char *text_of(task *t, const char *format, ...) PRINTF_LIKE(2);
#define NEW(t, type, count) ((type *)allocate(t, count, sizeof(type)))

/* A growing array. APPEND adds a zeroed item and gives its address, which the next APPEND may change. */
#define LIST(type)    \
    struct {          \
        type *items;  \
        size_t count; \
    }
#define APPEND(t, list) \
    ((list).items = make_room(t, (list).items, (list).count, sizeof *(list).items), &(list).items[(list).count++])
#define FOR_EACH(item, list) \
    for (__typeof__(*(list).items) *item = (list).items; item && item < (list).items + (list).count; item++)
void *make_room(task *t, void *items, size_t count, size_t size);

/* Has `release` called on the object when the task ends, the latest object first. */
void own(task *t, void *object, void (*release)(void *object));

/* OWNER(rf_blob, rf_blob_destroy) defines own_rf_blob(t, blob). */
#define OWNER(type, destroy)                             \
    static inline void release_##type(void *object)      \
    {                                                    \
        destroy(object);                                 \
    }                                                    \
    static inline void own_##type(task *t, type *object) \
    {                                                    \
        own(t, object, release_##type);                  \
    }

OWNER(rf_blob, rf_blob_destroy)
OWNER(rf_resource, rf_resource_destroy)
OWNER(rf_pipeline, rf_pipeline_destroy)

/* The text with '?' for each control character, so that a name cannot break a line or steer a terminal. */
const char *printable(task *t, const char *text);

double now_ms(void);

#endif
