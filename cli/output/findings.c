/* The three forms of the checker's report. */
#include "output/findings.h"
#include "output/report.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

/* A failure is reported as a finding of one of these kinds. */
static const struct {
    const char *name, *summary;
} failure_kinds[FAILURE_KIND_COUNT] = {
    [FAILED_RESULT] = {"result", "A rule of the pipeline file's Results does not hold."},
    [FAILED_ASSERTION] = {"assertion", "An assert of the shader does not hold."},
};

static bool is_unused_suppression(const rf_finding *f)
{
    return f->kind == RF_FINDING_UNUSED_SUPPRESSION;
}

/* The unused suppressions come last, and the baseline's last of those. */
const rf_finding *findings_at(const findings *all, uint32_t index)
{
    const rf_finding *f = rf_checker_finding(all->checker, index);
    if (!f || !is_unused_suppression(f))
        return f;
    const bool is_outdated = all->recorded_in && !strcmp(f->side->site->file, all->recorded_in);
    return all->is_cut_short || is_outdated ? NULL : f;
}

static uint32_t count_accepted(const findings *all)
{
    uint32_t count = 0;
    while (rf_checker_accepted(all->checker, count))
        count++;
    return count;
}

/* Of a race: "" for any other finding. */
static const char *values_text(const rf_finding *f)
{
    if (f->kind != RF_FINDING_DATA_RACE)
        return "";
    return f->values_differ ? "The two values differed. " : "The two values were the same, with this input. ";
}

size_t findings_count(const findings *all, bool errors)
{
    size_t count = errors ? all->failures.count : 0;
    const rf_finding *f;
    for (uint32_t i = 0; (f = findings_at(all, i)); i++)
        count += f->is_error == errors;
    return count;
}

static const char *severity(const rf_finding *f)
{
    return f->is_error ? "error" : "note";
}

/* "blur.hlsl:7:12", or the shader's name without debug info. */
static const char *site_place(task *t, const rf_site *site)
{
    if (site->file && !site->column)
        return printable(t, text_of(t, "%s:%u", site->file, site->line));
    return printable(t, site->file ? text_of(t, "%s:%u:%u", site->file, site->line, site->column) : site->shader);
}

static const char *thread_title(task *t, const rf_finding_side *side)
{
    const uint32_t *id = side->thread, *group = side->group;
    const char *name = rf_stage_name(side->stage);
    switch (side->stage) {
    case RF_STAGE_VERTEX: return text_of(t, "vertex %u of instance %u", id[0], id[1]);
    case RF_STAGE_HULL:
    case RF_STAGE_DOMAIN:
    case RF_STAGE_GEOMETRY: return text_of(t, "%s thread %u of primitive %u, instance %u", name, id[1], id[0], id[2]);
    case RF_STAGE_PIXEL:
        return text_of(t, "pixel (%u, %u, %u) of primitive %u, instance %u", id[0], id[1], id[2], group[0], group[1]);
    default:
        return text_of(t, "%sthread (%u, %u, %u) of group (%u, %u, %u)",
                       side->stage == RF_STAGE_COMPUTE ? "" : text_of(t, "%s ", name), id[0], id[1], id[2], group[0],
                       group[1], group[2]);
    }
}

static const char *side_title(task *t, const rf_finding_side *side)
{
    return text_of(t, "%s in %s", side->action, thread_title(t, side));
}

/* ---- Text ---- */

/* A tab becomes a space, so that the mark is under its column. */
static void print_source(FILE *out, const rf_site *site)
{
    enum { WIDEST = 160 };
    size_t length = strlen(site->source), column = site->column ? site->column - 1 : 0;
    size_t first = column > WIDEST && column < length ? column - WIDEST / 2 : 0;
    fprintf(out, "  %5u | ", site->line);
    for (size_t i = first; i < length && i < first + WIDEST; i++)
        fputc(site->source[i] == '\t' ? ' ' : iscntrl((unsigned char)site->source[i]) ? '?' : site->source[i], out);
    fputc('\n', out);
    if (site->column && column < length)
        fprintf(out, "        | %*s^\n", (int)(column - first), "");
}

static void print_side(task *t, FILE *out, const char *lead, const rf_finding_side *side)
{
    const rf_site *site = side->site;
    fprintf(out, "  %s%s%s%s\n", lead, side_title(t, side), site && site->file ? ", at " : "",
            site && site->file ? site_place(t, site) : "");
    if (site && site->source)
        print_source(out, site);
    else if (site)
        fprintf(out, "        | %s\n", printable(t, site->instruction));
}

static const char *counted(task *t, uint64_t count, const char *noun)
{
    return text_of(t, "%" PRIu64 " %s%s", count, noun, count == 1 ? "" : "s");
}

static void print_failure(task *t, FILE *out, const run_failure *f)
{
    fprintf(out, "%s: error: %s [%s]\n", printable(t, place_of(t, &f->place)), printable(t, f->message),
            failure_kinds[f->kind].name);
    FOR_EACH (line, f->details)
        fprintf(out, "  %s\n", printable(t, *line));
    fputc('\n', out);
}

static void print_finding(task *t, FILE *out, const rf_finding *f)
{
    fprintf(out, "%s: %s: %s [%s]\n", site_place(t, f->side->site), severity(f), printable(t, f->message),
            rf_finding_name(f->kind));
    if (is_unused_suppression(f)) {
        print_source(out, f->side->site);
        fprintf(out, "  %s\n", f->advice);
        return;
    }
    print_side(t, out, "", f->side);
    if (f->other)
        print_side(t, out, "", f->other);
    if (f->use)
        print_side(t, out, "its value reaches this ", f->use);
    const bool compares = f->kind == RF_FINDING_WAVE_SIZE || (f->kind == RF_FINDING_MIN_PRECISION && !f->other);
    fprintf(out, "  %s%s\n  %s at wave size %u\n", values_text(f), f->advice,
            counted(t, f->count, compares ? "differing value" : "time"), f->wave_size);
}

static void print_follower(task *t, FILE *out, const rf_finding *f)
{
    const rf_site *other = f->other ? f->other->site : NULL;
    fprintf(out, "  also at %s: %s", site_place(t, f->side->site), printable(t, f->message));
    if (other && other->file)
        fprintf(out, " (%s at %s)", f->other->action, site_place(t, other));
    fputc('\n', out);
}

/* For each finding, the index of the next with the same cause, or 0. */
static uint32_t *link_causes(task *t, const findings *all, uint32_t count)
{
    uint32_t *next = NEW(t, uint32_t, count + 1);
    for (uint32_t i = count; i--;) {
        const uint32_t cause = findings_at(all, i)->cause;
        if (cause == i)
            continue;
        next[i] = next[cause];
        next[cause] = i;
    }
    return next;
}

static void print_totals(task *t, FILE *out, const findings *all, size_t followers)
{
    const size_t errors = findings_count(all, true), notes = findings_count(all, false);
    fprintf(out, "%s, %s", counted(t, errors, "error"), counted(t, notes, "note"));
    if (followers)
        fprintf(out, ", from %s", counted(t, errors + notes - followers, "cause"));
    if (count_accepted(all))
        fprintf(out, "; %u more accepted", count_accepted(all));
    fputc('\n', out);
    if (all->recorded_in)
        fprintf(out, "The checker's findings are now in the baseline %s.\n", printable(t, all->recorded_in));
}

void findings_as_text(task *t, FILE *out, const findings *all)
{
    bool lacks_lines = false;
    uint32_t count = 0;
    size_t followers = 0;
    while (findings_at(all, count))
        count++;
    const uint32_t *next = link_causes(t, all, count);
    for (uint32_t i = 0; i < count; i++) {
        const rf_finding *f = findings_at(all, i);
        lacks_lines |= !f->side->site->file;
        if (f->cause != i)
            continue;
        print_finding(t, out, f);
        for (uint32_t k = next[i]; k; k = next[k], followers++)
            print_follower(t, out, findings_at(all, k));
        fputc('\n', out);
    }
    FOR_EACH (failure, all->failures)
        print_failure(t, out, failure);
    if (lacks_lines)
        fputs("For source lines, compile with -Zi -Qembed_debug, or check the .hlsl file itself.\n", out);
    print_totals(t, out, all, followers);
}

/* ---- JSON ---- */

static void json_side(report *r, const char *key, const rf_finding_side *side)
{
    const rf_site *site = side->site;
    report_open(r, key, '{');
    report_text(r, "action", side->action);
    if (side->stage != RF_STAGE_COMPUTE)
        report_text(r, "stage", rf_stage_name(side->stage));
    report_raw(r, "thread", "[%u, %u, %u]", side->thread[0], side->thread[1], side->thread[2]);
    report_raw(r, "group", "[%u, %u, %u]", side->group[0], side->group[1], side->group[2]);
    if (site) {
        report_text(r, "shader", site->shader);
        report_text(r, "instruction", site->instruction);
    }
    if (site && site->file) {
        report_text(r, "file", site->file);
        report_number(r, "line", site->line);
        report_number(r, "column", site->column);
    }
    if (site && site->source)
        report_text(r, "source", site->source);
    report_close(r, '}');
}

static void json_finding(report *r, const rf_finding *f)
{
    report_open(r, NULL, '{');
    report_text(r, "kind", rf_finding_name(f->kind));
    report_text(r, "severity", severity(f));
    report_text(r, "message", f->message);
    report_text(r, "advice", f->advice);
    report_text(r, "resource", f->resource);
    report_text(r, "element", f->element);
    report_number(r, "wave_size", f->wave_size);
    report_raw(r, "count", "%" PRIu64, f->count);
    if (f->accepted_by)
        report_text(r, "accepted_by", f->accepted_by);
    else
        report_number(r, "cause", f->cause);
    if (f->kind == RF_FINDING_DATA_RACE)
        report_raw(r, "values_differ", "%s", f->values_differ ? "true" : "false");
    report_open(r, "sides", '[');
    json_side(r, NULL, f->side);
    if (f->other)
        json_side(r, NULL, f->other);
    report_close(r, ']');
    if (f->use)
        json_side(r, "use", f->use);
    report_close(r, '}');
}

static const char *first_detail(const run_failure *f)
{
    return f->details.count ? f->details.items[0] : "";
}

/* It has the keys of any finding, and a place of its own since no thread is a side of it. */
static void json_failure(report *r, const run_failure *f, uint32_t wave_size, uint32_t index)
{
    report_open(r, NULL, '{');
    report_text(r, "kind", failure_kinds[f->kind].name);
    report_text(r, "severity", "error");
    report_text(r, "message", f->message);
    report_text(r, "advice", first_detail(f));
    report_text(r, "resource", f->rule ? f->rule->actual->name : "");
    report_text(r, "element", "");
    report_number(r, "wave_size", wave_size);
    report_raw(r, "count", "%zu", f->count);
    report_number(r, "cause", index);
    report_raw(r, "sides", "[]");
    report_text(r, "file", f->place.path);
    report_number(r, "line", f->place.line);
    report_number(r, "column", f->place.column);
    report_close(r, '}');
}

void findings_as_json(task *t, FILE *out, const findings *all)
{
    report r = {t, out, .json = true, .fresh = true};
    report_open(&r, NULL, '{');
    report_raw(&r, "errors", "%zu", findings_count(all, true));
    report_raw(&r, "notes", "%zu", findings_count(all, false));
    report_open(&r, "findings", '[');
    const rf_finding *f;
    uint32_t index = 0;
    for (; (f = findings_at(all, index)); index++)
        json_finding(&r, f);
    FOR_EACH (failure, all->failures)
        json_failure(&r, failure, all->wave_size, index++);
    report_close(&r, ']');
    report_open(&r, "accepted", '[');
    for (uint32_t i = 0; (f = rf_checker_accepted(all->checker, i)); i++)
        json_finding(&r, f);
    report_close(&r, ']');
    report_close(&r, '}');
}

/* ---- SARIF ---- */

static void sarif_text(report *r, const char *key, const char *text)
{
    report_open(r, key, '{');
    report_text(r, "text", text);
    report_close(r, '}');
}

/* Brackets in a message would make links. */
static void sarif_message(report *r, const char *text)
{
    char *escaped = NEW(r->task, char, 2 * strlen(text) + 1), *to = escaped;
    for (; *text; *to++ = *text++)
        if (strchr("[]\\", *text))
            *to++ = '\\';
    sarif_text(r, "message", escaped);
}

static const char *uri_of(task *t, const char *path)
{
    char *uri = NEW(t, char, 3 * strlen(path) + sizeof "file://"), *to = uri;
    to += sprintf(to, "%s", *path == '/' ? "file://" : "");
    for (const unsigned char *c = (const unsigned char *)path; *c; c++)
        to += isalnum(*c) || strchr("/-._~", *c) ? sprintf(to, "%c", *c)
              : *c == '\\'                       ? sprintf(to, "/")
                                                 : sprintf(to, "%%%02X", *c);
    return uri;
}

static void sarif_place(report *r, const char *path, uint32_t line, uint32_t column)
{
    report_open(r, "physicalLocation", '{');
    report_open(r, "artifactLocation", '{');
    report_text(r, "uri", uri_of(r->task, path));
    report_close(r, '}');
    report_open(r, "region", '{');
    report_number(r, "startLine", line);
    if (column)
        report_number(r, "startColumn", column);
    report_close(r, '}');
    report_close(r, '}');
}

static void sarif_locations(report *r, const char *key, const rf_finding_side *side)
{
    const rf_site *site = side->site;
    report_open(r, key, '[');
    report_open(r, NULL, '{');
    if (!site || *site->instruction) /* a suppression has no thread */
        sarif_message(r, site && !site->file ? text_of(r->task, "%s: %s", side_title(r->task, side), site->instruction)
                                             : side_title(r->task, side));
    if (site)
        sarif_place(r, site->file ? site->file : site->shader, site->file ? site->line : 1, site->column);
    report_close(r, '}');
    report_close(r, ']');
}

static void sarif_failure(report *r, const run_failure *f)
{
    report_open(r, NULL, '{');
    report_text(r, "ruleId", failure_kinds[f->kind].name);
    report_number(r, "ruleIndex", (uint32_t)RF_FINDING_KIND_COUNT + f->kind);
    report_text(r, "level", "error");
    sarif_message(r, text_of(r->task, "%s%s%s", f->message, f->details.count ? ". " : "", first_detail(f)));
    report_raw(r, "occurrenceCount", "%zu", f->count);
    report_open(r, "locations", '[');
    report_open(r, NULL, '{');
    sarif_place(r, f->place.path, f->place.line, f->place.column);
    report_close(r, '}');
    report_close(r, ']');
    report_close(r, '}');
}

static void sarif_rule(report *r, const char *id, const char *summary)
{
    report_open(r, NULL, '{');
    report_text(r, "id", id);
    sarif_text(r, "shortDescription", summary);
    report_close(r, '}');
}

static void sarif_tool(report *r, const findings *all)
{
    report_open(r, "tool", '{');
    report_open(r, "driver", '{');
    report_text(r, "name", "refract");
    report_text(r, "version", rf_version());
    report_open(r, "rules", '[');
    for (rf_finding_kind kind = 0; kind < RF_FINDING_KIND_COUNT; kind++)
        sarif_rule(r, rf_finding_name(kind), rf_finding_summary(kind));
    for (size_t kind = 0; all->failures.count && kind < FAILURE_KIND_COUNT; kind++)
        sarif_rule(r, failure_kinds[kind].name, failure_kinds[kind].summary);
    report_close(r, ']');
    report_close(r, '}');
    report_close(r, '}');
}

void findings_as_sarif(task *t, FILE *out, const findings *all)
{
    report r = {t, out, .json = true, .fresh = true};
    report_open(&r, NULL, '{');
    report_text(&r, "version", "2.1.0");
    report_open(&r, "runs", '[');
    report_open(&r, NULL, '{');
    sarif_tool(&r, all);
    report_open(&r, "results", '[');
    const rf_finding *f;
    for (uint32_t i = 0; (f = findings_at(all, i)); i++) {
        report_open(&r, NULL, '{');
        report_text(&r, "ruleId", rf_finding_name(f->kind));
        report_number(&r, "ruleIndex", f->kind);
        report_text(&r, "level", severity(f));
        const char *when = f->wave_size ? text_of(t, " (at wave size %u)", f->wave_size) : "";
        sarif_message(&r, text_of(t, "%s%s. %s%s", f->message, when, values_text(f), f->advice));
        report_raw(&r, "occurrenceCount", "%" PRIu64, f->count);
        sarif_locations(&r, "locations", f->side);
        if (f->other)
            sarif_locations(&r, "relatedLocations", f->other);
        report_close(&r, '}');
    }
    FOR_EACH (failure, all->failures)
        sarif_failure(&r, failure);
    report_close(&r, ']');
    report_close(&r, '}');
    report_close(&r, ']');
    report_close(&r, '}');
}
