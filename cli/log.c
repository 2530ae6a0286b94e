/* Binds and prints the buffer to which the printf and assert of refract/debug.hlsli write. */
#include "session.h"

#include <ctype.h>
#include <string.h>

enum { LOG_SPACE = 9000, MOST_MESSAGES = 1 << 14, MOST_NUMBERS = 32, ASSERTIONS_SHOWN = 10, WIDEST_FIELD = 999 };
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

bool is_log(const rf_binding_info *binding)
{
    return binding->reg_class == RF_CLASS_UAV && binding->kind == RF_KIND_RAW_BUFFER && binding->space == LOG_SPACE &&
           binding->reg == 0;
}

void log_bind(session *s, rf_bindings *bindings, const rf_shader_info *info)
{
    for (uint32_t i = 0; i < info->binding_count; i++) {
        if (!is_log(info->bindings[i]))
            continue;
        if (!s->log)
            s->log = session_resource(s,
                                      RF_DESC(rf_resource_desc, .name = "the printf log",
                                              .size = sizeof(log_counts) + MOST_MESSAGES * sizeof(log_message)),
                                      s->file->at);
        must(s->task,
             rf_bind(bindings, RF_CLASS_UAV, LOG_SPACE, 0, RF_DESC(rf_view, .resource = s->log), task_error(s->task)));
    }
}

void log_clear(session *s)
{
    if (s->log)
        must(s->task, rf_resource_write(s->log, 0, &(log_counts){0}, sizeof(log_counts), task_error(s->task)));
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
    for (; isdigit((unsigned char)**text); ++*text)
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

#pragma GCC diagnostic ignored "-Wformat-nonliteral" /* the format is rebuilt from checked parts */

/* Any conversion suits any number: a float under %d prints as a float, and under %x as its bits. */
static void print_number(const conversion *c, const log_number *n)
{
    uint32_t type = n->type & LOG_TYPE_MASK;
    uint64_t bits = (uint64_t)n->high << 32 | n->low;
    bool is_float = type >= LOG_FLOAT, wants_bits = strchr("oxX", c->letter),
         wants_float = strchr("fFeEgGaA", c->letter);
    char format[32];
    if (c->letter == 'c') {
        putchar(isprint(n->low & 0xFF) ? (int)(n->low & 0xFF) : '?');
    } else if (wants_float || (is_float && !wants_bits)) {
        const scalar_format *stored = scalar_format_of(is_float          ? NOTATION_FLOAT
                                                       : type == LOG_INT ? NOTATION_SIGNED
                                                                         : NOTATION_UNSIGNED,
                                                       type == LOG_FLOAT ? 4 : 8);
        snprintf(format, sizeof format, "%%%s*.*%c", c->flags, wants_float ? c->letter : 'g');
        printf(format, c->width, c->precision, scalar_value(stored, bits));
    } else {
        if (wants_bits && type == LOG_INT && (int64_t)bits == (int32_t)n->low)
            bits = n->low;
        snprintf(format, sizeof format, "%%%s*.*ll%c", c->flags, wants_bits ? c->letter : type == LOG_INT ? 'd' : 'u');
        printf(format, c->width, c->precision, (unsigned long long)bits);
    }
}

static void print_message(const log_message *m)
{
    const log_number *next = m->numbers, *end = next + (m->count < MOST_NUMBERS ? m->count : MOST_NUMBERS);
    for (const char *text = m->text; *text;) {
        const char *start = text++;
        if (*start != '%' || *text == '%') {
            putchar(isprint((unsigned char)*start) || *start == '\n' || *start == '\t' ? *start : '?');
            text += *start == '%';
            continue;
        }
        conversion c = read_conversion(&text);
        if (!c.letter || next == end) {
            fwrite(start, 1, (size_t)(text - start), stdout);
            continue;
        }
        bool is_vector = next->type & LOG_CONTINUES;
        for (bool more = true; more && next < end; next++) {
            more = next->type & LOG_CONTINUES;
            fputs(!is_vector ? "" : next > m->numbers && next[-1].type & LOG_CONTINUES ? ", " : "(", stdout);
            print_number(&c, next);
        }
        fputs(is_vector ? ")" : "", stdout);
    }
}

typedef struct assertion {
    const log_message *first;
    uint32_t count;
} assertion;

/* Each place is reported once, with a count. Its text is the condition, a new line, and the file. */
static void print_assertions(task *t, const log_message *messages, size_t count)
{
    assertion sites[ASSERTIONS_SHOWN];
    size_t site_count = 0;
    for (const log_message *m = messages; m < messages + count; m++) {
        if (!m->assertion_line)
            continue;
        size_t i = 0;
        while (i < site_count &&
               (sites[i].first->assertion_line != m->assertion_line || strcmp(sites[i].first->text, m->text)))
            i++;
        if (i < site_count)
            sites[i].count++;
        else if (i < ASSERTIONS_SHOWN)
            sites[site_count++] = (assertion){m, 1};
    }
    for (const assertion *site = sites; site < sites + site_count; site++) {
        const char *text = site->first->text;
        int length = (int)strcspn(text, "\n");
        const char *times = site->count > 1 ? text_of(t, " %u times", site->count) : "";
        fprintf(stderr, "%s\n",
                printable(t, text_of(t, "%s:%u: assertion failed%s: %.*s", text[length] ? text + length + 1 : "shader",
                                     site->first->assertion_line, times, length, text)));
    }
}

bool log_print(const session *s)
{
    task *t = s->task;
    log_counts counts;
    if (!s->log)
        return true;
    must(t, rf_resource_read(s->log, 0, &counts, sizeof counts, task_error(t)));
    size_t kept = counts.messages < MOST_MESSAGES ? counts.messages : MOST_MESSAGES;
    log_message *messages = NEW(t, log_message, kept);
    must(t, rf_resource_read(s->log, sizeof counts, messages, kept * sizeof *messages, task_error(t)));
    for (log_message *m = messages; m < messages + kept; m++) {
        m->text[sizeof m->text - 1] = 0;
        if (!m->assertion_line)
            print_message(m);
    }
    fflush(stdout);
    print_assertions(t, messages, kept);
    if (kept < counts.messages)
        fprintf(stderr, "refract: only the first %zu of %u messages were kept; %u assertions failed in all\n", kept,
                counts.messages, counts.assertions);
    return !counts.assertions;
}
