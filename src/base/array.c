/* Array growth and text formatting. */
#include "base/array.h"

#include <stdio.h>
#include <string.h>

void *rf_array_grow(rf_job *job, const void *items, uint32_t count, uint32_t *cap, size_t more, size_t item_size)
{
    if (more > INT32_MAX || count + more > INT32_MAX)
        rf_fail(job, RF_ERR_LIMIT, "a table would have more than %d items", INT32_MAX);
    size_t wanted = RF_MAX(count + more, RF_MAX(2 * (size_t)count, (size_t)8));
    void *grown = rf_alloc(job, wanted * item_size);
    if (count)
        memcpy(grown, items, count * item_size);
    *cap = (uint32_t)wanted;
    return grown;
}

void rf_append(rf_job *job, rf_text *text, const void *bytes, size_t size)
{
    RF_RESERVE(job, text, size + 1);
    if (size)
        memcpy(text->at + text->count, bytes, size);
    text->count += (uint32_t)size;
    text->at[text->count] = 0;
}

static RF_PRINTF(3, 0) void append_formatted(rf_job *job, rf_text *text, const char *format, va_list args)
{
    RF_RESERVE(job, text, 64);
    va_list again;
    va_copy(again, args);
    size_t room = text->cap - text->count;
    int printed = vsnprintf(text->at + text->count, room, format, again);
    va_end(again);
    size_t size = printed < 0 ? 0 : (size_t)printed;
    if (size >= room) {
        RF_RESERVE(job, text, size + 1);
        vsnprintf(text->at + text->count, size + 1, format, args);
    }
    text->count += (uint32_t)size;
}

void rf_append_string(rf_job *job, rf_text *text, const char *string)
{
    rf_append(job, text, string, strlen(string) + 1);
}

void rf_appendf(rf_job *job, rf_text *text, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    append_formatted(job, text, format, args);
    va_end(args);
}

void rf_append_quoted(rf_job *job, rf_text *text, const void *bytes, size_t size)
{
    rf_append(job, text, "\"", 1);
    for (size_t i = 0; i < size; i++) {
        unsigned char c = ((const unsigned char *)bytes)[i];
        if (c < ' ' || c > '~' || c == '"' || c == '\\')
            rf_appendf(job, text, "\\%02X", c);
        else
            rf_append(job, text, &c, 1);
    }
    rf_append(job, text, "\"", 1);
}

char *rf_sprintf(rf_job *job, const char *format, ...)
{
    rf_text text = {0};
    va_list args;
    va_start(args, format);
    append_formatted(job, &text, format, args);
    va_end(args);
    return text.at;
}
