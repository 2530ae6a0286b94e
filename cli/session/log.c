/* Binds and prints the buffer to which the printf and assert of refract/debug.hlsli write. */
#include "session/session.h"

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

typedef struct log_contents {
    log_counts counts;
    LIST(log_message) kept;
} log_contents;

static log_contents log_read(const session *s)
{
    task *t = s->task;
    log_contents all = {0};
    if (!s->log)
        return all;
    must(t, rf_resource_read(s->log, 0, &all.counts, sizeof all.counts, task_error(t)));
    size_t count = all.counts.messages < MOST_MESSAGES ? all.counts.messages : MOST_MESSAGES;
    all.kept.items = NEW(t, log_message, count);
    all.kept.count = count;
    must(t, rf_resource_read(s->log, sizeof all.counts, all.kept.items, count * sizeof(log_message), task_error(t)));
    FOR_EACH (m, all.kept)
        m->text[sizeof m->text - 1] = 0;
    return all;
}

/* An assertion's text is the condition, a new line, and the file. */
static run_failure failure_of(task *t, const assertion *site)
{
    const char *text = site->first->text;
    int length = (int)strcspn(text, "\n");
    const char *times = site->count > 1 ? text_of(t, " %u times", site->count) : "";
    return (run_failure){
        .kind = FAILED_ASSERTION,
        .place = {.path = text[length] ? text + length + 1 : "shader", .line = site->first->assertion_line},
        .message = text_of(t, "assertion failed%s: %.*s", times, length, text),
        .count = site->count};
}

/* Each place is listed once, with a count. */
static void add_assertions(task *t, const log_contents *all, run_failures *list)
{
    assertion sites[ASSERTIONS_SHOWN];
    size_t site_count = 0;
    FOR_EACH (m, all->kept) {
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
    for (size_t i = 0; i < site_count; i++)
        *APPEND(t, *list) = failure_of(t, &sites[i]);
}

void log_add_failures(const session *s, run_failures *list)
{
    task *t = s->task;
    log_contents all = log_read(s);
    size_t before = list->count;
    add_assertions(t, &all, list);
    if (all.counts.assertions && list->count == before)
        *APPEND(t, *list) = (run_failure){
            .kind = FAILED_ASSERTION,
            .place = *key_or_map(s->file->at, "Shaders"),
            .message = text_of(t, "%u assertions failed after the printf log was full", all.counts.assertions),
            .count = all.counts.assertions};
}

bool log_print(const session *s)
{
    task *t = s->task;
    log_contents all = log_read(s);
    FOR_EACH (m, all.kept)
        if (!m->assertion_line)
            print_message(m);
    fflush(stdout);
    run_failures failures = {0};
    add_assertions(t, &all, &failures);
    FOR_EACH (f, failures)
        fprintf(stderr, "%s\n", printable(t, text_of(t, "%s: %s", place_of(t, &f->place), f->message)));
    if (all.kept.count < all.counts.messages)
        fprintf(stderr, "refract: only the first %zu of %u messages were kept; %u assertions failed in all\n",
                all.kept.count, all.counts.messages, all.counts.assertions);
    return !all.counts.assertions;
}
