/* Writes nested facts as JSON or as indented text. */
#include "output/report.h"
#include "output/quote.h"

#include <stdarg.h>

static void indent(report *r, int depth)
{
    fprintf(r->out, "\n%*s", 2 * depth, "");
}

/* As text, a list has an item on each line, and an item's plain values follow each other on that line. */
static void begin_value(report *r, const char *key, bool is_list)
{
    if (r->json) {
        fputs(r->fresh ? "" : ",", r->out);
        if (r->depth)
            indent(r, r->depth);
        if (key)
            fprintf(r->out, "\"%s\": ", key);
    } else if (!key || is_list || r->depth <= 1 || r->after_list) {
        if (r->depth && (r->depth > 1 || !r->fresh))
            indent(r, r->depth - 1);
        if (key)
            fprintf(r->out, is_list ? "%s:" : "%s: ", key);
        else if (r->depth)
            fputs("- ", r->out);
    } else {
        fprintf(r->out, "%s%s: ", r->fresh ? "" : ", ", key);
    }
    r->fresh = r->after_list = false;
}

void report_open(report *r, const char *key, char bracket)
{
    begin_value(r, key, key != NULL);
    if (r->json)
        fputc(bracket, r->out);
    else if (key && bracket == '{')
        fputc(' ', r->out);
    r->depth++;
    r->fresh = true;
}

void report_close(report *r, char bracket)
{
    r->depth--;
    if (r->json && !r->fresh)
        indent(r, r->depth);
    if (r->json)
        fputc(bracket, r->out);
    else if (r->fresh)
        fputs(" none", r->out);
    r->fresh = false;
    r->after_list = true;
    if (!r->depth)
        fputc('\n', r->out);
}

void report_raw(report *r, const char *key, const char *format, ...)
{
    begin_value(r, key, false);
    va_list args;
    va_start(args, format);
    vfprintf(r->out, format, args);
    va_end(args);
}

void report_text(report *r, const char *key, const char *text)
{
    begin_value(r, key, false);
    (r->json ? print_json_text : print_yaml_text)(r->out, text ? text : "unknown");
}

void report_number(report *r, const char *key, uint32_t value)
{
    report_raw(r, key, "%u", value);
}

void report_nonzero(report *r, const char *key, uint32_t value)
{
    if (value)
        report_number(r, key, value);
}

void report_flag(report *r, const char *key, bool value)
{
    if (value)
        report_raw(r, key, "true");
}

void report_texts(report *r, const char *key, const char *const *texts, uint32_t count)
{
    if (!count)
        return;
    report_open(r, key, '[');
    for (uint32_t i = 0; i < count; i++)
        report_text(r, NULL, texts[i]);
    report_close(r, ']');
}
