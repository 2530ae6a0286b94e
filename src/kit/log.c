/* Reads the buffer to which the printf and assert of refract/debug.hlsli write. That header gives its layout. */
#include <refract/kit.h>

#include "base/arguments.h"
#include "base/array.h"
#include "base/map.h"
#include "base/number.h"
#include "base/object.h"

#include <locale.h>
#include <stdio.h>
#include <string.h>

enum { LOG_SPACE = 9000 }; /* the buffer is at u0 of it */
enum { MOST_MESSAGES = 1 << 14, MOST_NUMBERS = 32, WIDEST_FIELD = 999 };
enum { LOG_UINT, LOG_INT, LOG_FLOAT, LOG_DOUBLE, LOG_TYPE_MASK = 3, LOG_CONTINUES = 16 };

typedef struct log_counts {
    uint32_t messages, assertions;
} log_counts;

typedef struct log_number {
    uint32_t type, low, high;
} log_number;

/* A shader wrote it, so none of it can be trusted. */
typedef struct log_message {
    uint32_t assertion_line, count;
    char text[248];
    log_number numbers[MOST_NUMBERS];
} log_message;

/* ---- The buffer ---- */

bool rf_binding_is_log(const rf_binding_info *binding)
{
    return binding && binding->reg_class == RF_CLASS_UAV && binding->kind == RF_KIND_RAW_BUFFER &&
           binding->space == LOG_SPACE && binding->reg == 0;
}

rf_status rf_log_buffer_create(rf_device *device, rf_resource **buffer, rf_error *error)
{
    if (NO_RESULT(error, buffer) || MISSING(error, device))
        return RF_ERR_ARGUMENT;
    size_t size = sizeof(log_counts) + MOST_MESSAGES * sizeof(log_message);
    return rf_resource_create(device, RF_DESC(rf_resource_desc, .name = "the printf log", .size = size), buffer, error);
}

static bool is_unfit(const rf_resource *buffer, rf_error *error)
{
    const rf_resource_desc *desc = rf_resource_describe(buffer);
    if (desc->kind == RF_KIND_NONE && desc->size % sizeof(log_message) == sizeof(log_counts))
        return false;
    rf_set_error(error, RF_ERR_ARGUMENT, "a printf log is a buffer of %zu bytes and %zu more for each message",
                 sizeof(log_counts), sizeof(log_message));
    return true;
}

rf_status rf_log_buffer_bind(rf_bindings *bindings, rf_resource *buffer, rf_error *error)
{
    if (MISSING(error, bindings) || MISSING(error, buffer) || is_unfit(buffer, error))
        return RF_ERR_ARGUMENT;
    return rf_bind(bindings, RF_CLASS_UAV, LOG_SPACE, 0, RF_DESC(rf_view, .resource = buffer), error);
}

rf_status rf_log_buffer_clear(rf_resource *buffer, rf_error *error)
{
    if (MISSING(error, buffer) || is_unfit(buffer, error))
        return RF_ERR_ARGUMENT;
    return rf_resource_write(buffer, 0, &(log_counts){0}, sizeof(log_counts), error);
}

/* ---- printf ---- */

static char printable(unsigned char c)
{
    return c >= ' ' && c <= '~' ? (char)c : '?';
}

/* A conversion such as %-8.3f, taken apart. */
typedef struct conversion {
    char flags[6];
    int width, precision;
    char letter;
} conversion;

static int read_count(const char **text)
{
    int count = 0;
    for (; **text >= '0' && **text <= '9'; ++*text)
        count = count > WIDEST_FIELD / 10 ? WIDEST_FIELD : count * 10 + (**text - '0');
    return count;
}

/* Reads what follows a '%'. Lengths mean nothing, since each number carries its type. */
static conversion read_conversion(const char **text)
{
    conversion c = {.precision = -1};
    for (size_t n = 0; **text && strchr("-+ #0", **text) && n + 1 < sizeof c.flags; n++)
        c.flags[n] = *(*text)++;
    c.width = read_count(text);
    if (**text == '.') {
        ++*text;
        c.precision = read_count(text);
    }
    *text += strspn(*text, "hlz");
    if (**text && strchr("diuoxXcfFeEgGaA", **text))
        c.letter = *(*text)++;
    return c;
}

static double value_of(uint32_t type, uint64_t bits)
{
    switch (type) {
    case LOG_UINT: return (double)bits;
    case LOG_INT: return (double)(int64_t)bits;
    case LOG_FLOAT: return rf_bits_float((uint32_t)bits);
    default: return rf_bits_double(bits);
    }
}

#pragma GCC diagnostic ignored "-Wformat-nonliteral" /* the format is rebuilt from checked parts */

/* Any conversion suits any number: a float under %d prints as a float, and under %x as its bits. */
static void append_number(rf_job *job, rf_text *out, const conversion *c, const log_number *n)
{
    uint32_t type = n->type & LOG_TYPE_MASK;
    uint64_t bits = (uint64_t)n->high << 32 | n->low;
    bool wants_bits = strchr("oxX", c->letter);
    bool wants_float = strchr("fFeEgGaA", c->letter);
    char format[32];
    if (c->letter == 'c') {
        rf_appendf(job, out, "%c", printable((unsigned char)n->low));
    } else if (wants_float || (type >= LOG_FLOAT && !wants_bits)) {
        snprintf(format, sizeof format, "%%%s*.*%c", c->flags, wants_float ? c->letter : 'g');
        rf_appendf(job, out, format, c->width, c->precision, value_of(type, bits));
    } else {
        if (wants_bits && type == LOG_INT && (int64_t)bits == (int32_t)n->low)
            bits = n->low;
        char decimal = type == LOG_INT ? 'd' : 'u';
        snprintf(format, sizeof format, "%%%s*.*ll%c", c->flags, wants_bits ? c->letter : decimal);
        rf_appendf(job, out, format, c->width, c->precision, (unsigned long long)bits);
    }
}

/* A scalar, or a vector as "(1, 2)". Returns where the next argument starts. */
static const log_number *append_argument(rf_job *job, rf_text *out, const conversion *c, const log_number *next,
                                         const log_number *end)
{
    bool is_vector = next->type & LOG_CONTINUES;
    if (is_vector)
        rf_appendf(job, out, "(");
    for (; next->type & LOG_CONTINUES && next + 1 < end; next++) {
        append_number(job, out, c, next);
        rf_appendf(job, out, ", ");
    }
    append_number(job, out, c, next);
    if (is_vector)
        rf_appendf(job, out, ")");
    return next + 1;
}

static void append_message(rf_job *job, rf_text *out, const log_message *m)
{
    const log_number *next = m->numbers;
    const log_number *end = next + RF_MIN(m->count, (uint32_t)MOST_NUMBERS);
    for (const char *text = m->text; *text;) {
        const char *start = text++;
        if (*start != '%' || *text == '%') {
            bool is_layout = *start == '\n' || *start == '\t';
            rf_append(job, out, &(char){(char)(is_layout ? *start : printable((unsigned char)*start))}, 1);
            text += *start == '%';
            continue;
        }
        conversion c = read_conversion(&text);
        if (c.letter && next < end)
            next = append_argument(job, out, &c, next, end);
        else
            rf_append(job, out, start, (size_t)(text - start));
    }
}

/* ---- assert ---- */

typedef struct assertion_list {
    RF_ARRAY(rf_assertion *) found;
    rf_map numbers; /* from the hash of a line and a text to the place in `found`, from 1 */
} assertion_list;

static const char *printable_copy(rf_job *job, const char *text, size_t length)
{
    char *copy = rf_strndup(job, text, length);
    for (char *c = copy; *c; c++)
        *c = printable((unsigned char)*c);
    return copy;
}

/* An assertion's text is the condition, a new line, and the file. */
static rf_assertion *new_assertion(rf_job *job, const log_message *m)
{
    size_t length = strcspn(m->text, "\n");
    const char *file = m->text[length] ? m->text + length + 1 : "shader";
    rf_assertion *made = RF_NEW(job, rf_assertion, 1);
    made->condition = printable_copy(job, m->text, length);
    made->file = printable_copy(job, file, strlen(file));
    made->line = m->assertion_line;
    return made;
}

static void count_assertion(rf_job *job, assertion_list *list, const log_message *m)
{
    uint64_t hash = rf_hash_step(rf_hash_string(0, m->text), m->assertion_line);
    uint32_t *number = rf_map_slot(job, &list->numbers, hash);
    if (!*number) {
        rf_assertion *made = new_assertion(job, m);
        *number = RF_PUSH(job, &list->found, made) + 1;
    }
    list->found.at[*number - 1]->count++;
}

/* ---- The whole log ---- */

typedef struct log_object {
    rf_job job;
    rf_log log;
} log_object;

static void read_part(rf_job *job, rf_resource *buffer, uint64_t offset, void *data, size_t size)
{
    rf_error error;
    rf_check(job, rf_resource_read(buffer, offset, data, size, &error), &error);
}

static void read_log(rf_job *job, void *buffer)
{
    log_counts counts;
    read_part(job, buffer, 0, &counts, sizeof counts);
    uint64_t room = rf_resource_describe(buffer)->size / sizeof(log_message);
    uint32_t kept = (uint32_t)RF_MIN((uint64_t)counts.messages, room);
    log_message *messages = RF_NEW(job, log_message, kept);
    read_part(job, buffer, sizeof counts, messages, kept * sizeof *messages);

    rf_text text = {0};
    assertion_list assertions = {0};
    for (log_message *m = messages; m < messages + kept; m++) {
        m->text[sizeof m->text - 1] = 0;
        if (m->assertion_line)
            count_assertion(job, &assertions, m);
        else
            append_message(job, &text, m);
    }
    ((log_object *)job)->log = (rf_log){.text = text.count ? text.at : "",
                                        .message_count = counts.messages,
                                        .kept_count = kept,
                                        .failure_count = counts.assertions,
                                        .assertion_count = assertions.found.count,
                                        .assertions = (const rf_assertion *const *)assertions.found.at};
}

rf_status rf_log_read(rf_resource *buffer, rf_log **log, rf_error *error)
{
    if (NO_RESULT(error, log) || MISSING(error, buffer) || is_unfit(buffer, error))
        return RF_ERR_ARGUMENT;
    /* The decimal point is not that of the program's locale. This changes no other thread's. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return rf_set_error(error, RF_ERR_MEMORY, "out of memory");
    locale_t callers = uselocale(plain);
    rf_status status;
    log_object *object = object_create(sizeof *object, read_log, buffer, &status, error);
    uselocale(callers);
    freelocale(plain);
    *log = object ? &object->log : NULL;
    return status;
}

void rf_log_destroy(rf_log *log)
{
    if (log)
        object_destroy((char *)log - offsetof(log_object, log));
}
