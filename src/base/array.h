/* Growing arrays in a job's arena. Zero is empty. Growth leaves the old items in place, so a pointer taken earlier
 * stays readable, though stale. */
#ifndef RF_BASE_ARRAY_H
#define RF_BASE_ARRAY_H

#include "base/job.h"

#define RF_ARRAY(type)       \
    struct {                 \
        type *at;            \
        uint32_t count, cap; \
    }

void *rf_array_grow(rf_job *job, const void *items, uint32_t count, uint32_t *cap, size_t more, size_t item_size);

/* Makes room for `more` further items. */
#define RF_RESERVE(job, array, more)                                                                 \
    ((size_t)((array)->cap - (array)->count) >= (more)                                               \
         ? (void)0                                                                                   \
         : (void)((array)->at = rf_array_grow(job, (array)->at, (array)->count, &(array)->cap, more, \
                                              sizeof(__typeof__(*(array)->at)))))

/* Appends an item, which must not itself append to the array, and gives its index. */
#define RF_PUSH(job, array, ...) \
    (RF_RESERVE(job, array, 1), (array)->at[(array)->count] = (__VA_ARGS__), (array)->count++)

#define RF_LAST(array) ((array)->at[(array)->count - 1])

typedef RF_ARRAY(uint32_t) rf_words;

/* Text, or any bytes. A zero byte follows the last one once anything has been appended. */
typedef RF_ARRAY(char) rf_text;

void rf_append(rf_job *job, rf_text *text, const void *bytes, size_t size);
void rf_append_string(rf_job *job, rf_text *text, const char *string); /* with its final zero */
void rf_appendf(rf_job *job, rf_text *text, const char *format, ...) RF_PRINTF(3, 4);

/* Appends the bytes in double quotes, with \XX for quotes, backslashes and all but printable ASCII. */
void rf_append_quoted(rf_job *job, rf_text *text, const void *bytes, size_t size);

char *rf_sprintf(rf_job *job, const char *format, ...) RF_PRINTF(2, 3);

#endif
