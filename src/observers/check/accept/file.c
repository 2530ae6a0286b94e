/* The file of suppressions, whose lines are "KINDS FILE[:LINE[-LINE]] [RESOURCE]", and what a suppression matches. */
#include "observers/check/accept/accept.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* ---- Reading ---- */

/* NULL at the end of the line, or at a comment. Double quotes keep blanks in a word. */
static char *read_word(const line_reader *r, const char **text)
{
    const char *at = *text + strspn(*text, " \t");
    if (!*at || *at == '#' || !strncmp(at, "// ", 3))
        return NULL;
    rf_text word = {0};
    rf_append(r->job, &word, "", 0);
    bool quoted = false;
    for (; *at && (quoted || !isblank((unsigned char)*at)); at++) {
        if (*at == '"')
            quoted = !quoted;
        else
            rf_append(r->job, &word, at, 1);
    }
    if (quoted)
        lines_fail(r, RF_ERR_MALFORMED, "a quotation mark is not closed");
    *text = at;
    return word.at;
}

/* Cuts ":7", ":7-9" or, as a report has it, ":7:12:" off the file's name. */
static void read_lines(const line_reader *r, char *place, suppression *s)
{
    char *colon = strchr(base_name(place), ':');
    s->file = place;
    s->last = UINT32_MAX;
    if (!colon)
        return;
    char *end;
    const unsigned long long first = strtoull(colon + 1, &end, 10);
    const unsigned long long last = *end == '-' ? strtoull(end + 1, &end, 10) : first;
    const bool ends_well = !*end || (*end == ':' && !end[strspn(end, ":0123456789")]);
    if (!first || first > last || last > UINT32_MAX || !ends_well)
        lines_fail(r, RF_ERR_MALFORMED, "'%.100s' is not FILE, FILE:LINE or FILE:FIRST-LAST", place);
    s->first = (uint32_t)first;
    s->last = (uint32_t)last;
    *colon = 0;
}

void suppressions_read(rf_checker *log, const rf_checker_file *file)
{
    line_reader r = lines_open(&log->job, file, "suppressions");
    for (const char *line; (line = lines_next(&r));) {
        if (!strncmp(line, "refract-baseline", strlen("refract-baseline")))
            lines_fail(&r, RF_ERR_MALFORMED, "this is a baseline, not a file of suppressions");
        suppression *s = suppression_create(log, r.name, r.number, line, "this suppression matches no finding");
        s->kinds = read_kinds(&line);
        if (!s->kinds)
            lines_fail(&r, RF_ERR_MALFORMED, "%s", describe_unknown_kind(r.job, line));
        char *place = isblank((unsigned char)*line) ? read_word(&r, &line) : NULL;
        if (!place)
            lines_fail(&r, RF_ERR_MALFORMED, "the kind must be followed by a blank and a file's name, or * for any");
        read_lines(&r, place, s);
        s->resource = read_word(&r, &line);
        if (read_word(&r, &line))
            lines_fail(&r, RF_ERR_MALFORMED,
                       "there is more than a kind, a file and a resource; put # before a reason, and double quotes "
                       "around a name with blanks");
        RF_PUSH(r.job, &log->suppressions, s);
    }
}

/* ---- Matching ---- */

static int as_in_path(char c)
{
    return c == '\\' ? '/' : tolower((unsigned char)c);
}

/* A star stands for any text. In a path, as on Windows, neither case nor the kind of slash counts. */
static bool fits(const char *pattern, const char *text, size_t length, bool is_path)
{
    const char *end = text + length, *after_star = NULL, *resume = NULL;
    while (text < end) {
        if (*pattern == '*') {
            after_star = ++pattern;
            resume = text;
        } else if (is_path ? as_in_path(*pattern) == as_in_path(*text) : *pattern == *text) {
            pattern++;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++resume;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, "*")];
}

/* The path without its first folder, or NULL. */
static const char *below(const char *path)
{
    const char *slash = strpbrk(path, "/\\");
    return slash ? slash + 1 : NULL;
}

static const char *without_dots(const char *path)
{
    while (below(path) && path + strspn(path, ".") + 1 == below(path) && *path == '.')
        path = below(path);
    return path;
}

/* A path depends on where the compiler ran, so either may have more folders at its start. */
static bool fits_path(const char *pattern, const char *path)
{
    pattern = without_dots(pattern);
    path = without_dots(path);
    for (const char *tail = path; tail; tail = below(tail))
        if (fits(pattern, tail, strlen(tail), true))
            return true;
    for (const char *tail = below(pattern); tail; tail = below(tail))
        if (!strchr(tail, '*') && fits(tail, path, strlen(path), true))
            return true;
    return false;
}

static bool covers(const suppression *s, const rf_finding_side *side)
{
    const rf_site *site = side ? side->site : NULL;
    if (!site || site->line < s->first || site->line > s->last)
        return false;
    if (s->is_comment)
        return site->file && !strcmp(s->file, site->file);
    return fits_path(s->file, site->file ? site->file : site->shader);
}

bool suppression_matches(const suppression *s, const rf_finding *finding)
{
    const char *resource = finding->resource;
    if (!(s->kinds >> finding->kind & 1))
        return false;
    if (s->resource && !fits(s->resource, resource, strlen(resource), false) &&
        !fits(s->resource, resource, strcspn(resource, "["), false))
        return false;
    return covers(s, finding->side) || covers(s, finding->other);
}

bool is_suppressed(const rf_checker *log, const rf_finding *finding)
{
    for (uint32_t i = 0; i < log->suppressions.count; i++)
        if (suppression_matches(log->suppressions.at[i], finding))
            return true;
    return false;
}
