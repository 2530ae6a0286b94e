/* The baseline, a stored format. After the line "refract-baseline 1", each line accepts one finding:
 *
 *   data-race error | Tile | blur.hlsl: Out[id] = Tile[i ^ 1]; | blur.hlsl: Tile[i] = In[id];
 *
 * A finding is known by the code on its lines, so it holds no line number, folder, thread or value. Lines are compared
 * without their blanks. Whatever changes what baseline_record writes needs a new version. */
#include "observers/check/accept/accept.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define MAGIC "refract-baseline"

static bool is_blank(char c)
{
    return (unsigned char)c <= ' ' || c == 0x7f;
}

static uint64_t hash_record(const char *record)
{
    uint64_t hash = 0;
    for (; *record; record++)
        if (!is_blank(*record))
            hash = rf_hash_step(hash, (unsigned char)*record);
    return hash;
}

/* ---- Records ---- */

/* Without comments, and with one space for each run of blanks. */
static void append_code(rf_job *job, rf_text *text, const char *code, size_t length)
{
    const char *end = code + length;
    bool apart = true;
    for (; code < end && strncmp(code, "//", 2) != 0; code++) {
        if (!strncmp(code, "/*", 2)) {
            const char *close = strstr(code + 2, "*/");
            code = close ? close + 1 : end - 1;
            apart = true;
        } else if (is_blank(*code)) {
            apart = true;
        } else {
            rf_appendf(job, text, "%s%c", apart ? " " : "", *code);
            apart = false;
        }
    }
}

/* Of "main: %7:i32 = load %3, %6", the op: the numbers change with any edit. */
static const char *op_of(const char *instruction)
{
    const char *equals = strstr(instruction, " = "), *colon = strstr(instruction, ": ");
    const char *op = equals ? equals + 3 : colon ? colon + 2 : instruction;
    return op + strspn(op, " ");
}

static const char *side_record(rf_job *job, const rf_finding_side *side)
{
    const rf_site *site = side ? side->site : NULL;
    if (!site)
        return "";
    const char *name = base_name(site->file ? site->file : site->shader);
    const char *code = site->source ? site->source : op_of(site->instruction);
    rf_text text = {0};
    rf_appendf(job, &text, " |");
    append_code(job, &text, name, strlen(name));
    rf_appendf(job, &text, ":");
    append_code(job, &text, code, site->source ? strlen(code) : strcspn(code, " "));
    return text.at;
}

static int compare_without_blanks(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, " ");
        b += strspn(b, " ");
        if (*a != *b || !*a)
            return (unsigned char)*a - (unsigned char)*b;
    }
}

/* Which side of a race comes first depends on the input, so the two are sorted. */
const char *baseline_record(rf_job *job, const rf_finding *finding)
{
    const char *side = side_record(job, finding->side), *other = side_record(job, finding->other);
    const bool in_order = compare_without_blanks(side, other) <= 0;
    rf_text text = {0};
    rf_appendf(job, &text, "%s %s |", kind_name(finding->kind), finding->is_error ? "error" : "note");
    append_code(job, &text, finding->resource, strcspn(finding->resource, "["));
    rf_appendf(job, &text, "%s%s", in_order ? side : other, in_order ? other : side);
    return text.at;
}

/* ---- Reading ---- */

static void read_version(line_reader *r)
{
    const char *line = lines_next(r);
    if (!line) /* a new file */
        return;
    if (strncmp(line, MAGIC, strlen(MAGIC)) != 0)
        lines_fail(r, RF_ERR_MALFORMED, "this is not a baseline: it does not start with '" MAGIC " 1'");
    if (hash_record(line) != hash_record(MAGIC " 1"))
        lines_fail(r, RF_ERR_UNSUPPORTED, "it starts with '%.40s', and this Refract reads only version 1", line);
}

void baseline_read(rf_checker *log, const rf_checker_file *file)
{
    line_reader r = lines_open(&log->job, file, "baseline");
    read_version(&r);
    for (const char *line; (line = lines_next(&r));) {
        const char *rest = line;
        if (!strncmp(line, "<<<<<<<", 7))
            lines_fail(&r, RF_ERR_MALFORMED, "a merge has left a conflict here");
        if (!read_kinds(&rest))
            lines_fail(&r, RF_ERR_MALFORMED, "%s", describe_unknown_kind(r.job, rest));
        if (!strchr(rest, '|'))
            lines_fail(&r, RF_ERR_MALFORMED, "the line is cut short: it names no resource and no code");
        suppression *s = suppression_create(log, r.name, r.number, line, "this finding of the baseline is gone");
        s->unused.advice = "Write the baseline again, so that the finding is new if it comes back.";
        const uint32_t position = 1 + RF_PUSH(r.job, &log->baseline, s);
        uint32_t *first = rf_map_slot(r.job, &log->records, hash_record(line));
        if (*first) {
            s->twin = log->baseline.at[*first - 1]->twin;
            log->baseline.at[*first - 1]->twin = s;
        } else {
            *first = position;
        }
    }
}

suppression *baseline_find(const rf_checker *log, const char *record)
{
    const uint32_t first = log->records.count ? rf_map_get(&log->records, hash_record(record)) : 0;
    return first ? log->baseline.at[first - 1] : NULL;
}

/* ---- Writing ---- */

static int compare_records(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

bool check_is_accepted(const rf_checker *log, const check_entry *entry)
{
    return entry->record && (is_suppressed(log, &entry->finding) || baseline_find(log, entry->record));
}

/* In sorted order, so that two baselines differ only where the findings do. */
void check_write_baseline(rf_job *job, const rf_checker *log, rf_text *text)
{
    const char **records = RF_NEW(job, const char *, log->entries.count);
    size_t count = 0;
    for (uint32_t i = 0; i < log->entries.count; i++) {
        const check_entry *entry = log->entries.at[i];
        if (entry->record && !entry->withdrawn && !is_suppressed(log, &entry->finding))
            records[count++] = entry->record;
    }
    qsort((void *)records, count, sizeof *records, compare_records);
    rf_appendf(job, text, MAGIC " 1\n");
    for (size_t i = 0; i < count; i++)
        rf_appendf(job, text, "%s\n", records[i]);
}
