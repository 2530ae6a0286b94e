/* Merges counts into an LCOV file. The records of other sources stay as they are. Two comments, which LCOV's tools
 * skip, hold what the format has no field for:
 *
 *     #TEXT:digest                      the counts of a source that has changed since are dropped, not added to
 *     #LANES:line,active,lanes,share
 *
 * The file is replaced by a rename, under a lock on the file that is replaced. */
#include "base/system/file.h"
#include "observers/coverage/coverage.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* A source that we have counts for. */
typedef struct section {
    const char *path;
    const covered_file *file;
} section;

typedef struct merger {
    rf_job *job;
    const char *path; /* the real one */
    RF_ARRAY(section) sections;
    rf_map section_by_path; /* from 1, by a hash */
    tally counts;           /* whose files are sections */
    rf_text out;
} merger;

static uint64_t hash_text(const char *text)
{
    return rf_hash_string(0, text);
}

static void add(merger *m, counter key)
{
    counter *sum = tally_find(m->job, &m->counts, &key);
    sum->info.count += key.info.count;
    sum->info.lanes += key.info.lanes;
    sum->active += key.active;
}

/* ---- Files ---- */

static _Noreturn void fail_to(rf_job *job, const char *action, int problem)
{
    rf_fail(job, RF_ERR_ARGUMENT, "cannot %s: %s", action, strerror(problem));
}

static void close_descriptor(void *descriptor)
{
    if (*(int *)descriptor >= 0)
        close(*(int *)descriptor);
}

/* Until the job ends. While this waited, another process may have put a new file in its place. */
static struct stat lock_file(rf_job *job, const char *path)
{
    int *file = RF_NEW(job, int, 1);
    *file = -1;
    rf_defer(job, close_descriptor, file);
    struct stat locked, named;
    if (!stat(path, &named) && !S_ISREG(named.st_mode))
        rf_fail(job, RF_ERR_ARGUMENT, "coverage is merged into its file, so that must be a plain one");
    do {
        close_descriptor(file);
        *file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
        if (*file < 0)
            fail_to(job, "open it", errno);
        while (flock(*file, LOCK_EX))
            if (errno != EINTR)
                fail_to(job, "lock it", errno);
    } while (fstat(*file, &locked) || stat(path, &named) || named.st_ino != locked.st_ino);
    return locked;
}

static void replace_file(rf_job *job, const char *path, const char *text, mode_t mode)
{
    char *temporary = rf_sprintf(job, "%s.XXXXXX", path);
    const int file = mkostemp(temporary, O_CLOEXEC);
    if (file < 0)
        fail_to(job, "write beside it", errno);
    int problem = fchmod(file, mode & 0777) || dprintf(file, "%s", text) < 0 ? errno : 0;
    if (close(file) && !problem)
        problem = errno;
    if (!problem && rename(temporary, path))
        problem = errno;
    if (problem) {
        unlink(temporary);
        fail_to(job, "write it", problem);
    }
}

/* ---- Our counts ---- */

/* genhtml needs every source, so one that is on disk nowhere gets a copy beside the LCOV file. */
static const char *path_of(const merger *m, const covered_file *file, bool is_superseded)
{
    if (!file->text || (file->is_on_disk && !is_superseded))
        return file->path;
    const char *slash = strrchr(file->path, '/');
    return rf_sprintf(m->job, "%s.sources/%08x-%.200s", m->path, (uint32_t)(file->digest >> 32),
                      slash ? slash + 1 : file->path);
}

static void write_copies(const merger *m, mode_t mode)
{
    for (const section *s = m->sections.at; s < m->sections.at + m->sections.count; s++) {
        if (s->path == s->file->path || !access(s->path, F_OK))
            continue;
        mkdir(rf_sprintf(m->job, "%s.sources", m->path), 0777);
        replace_file(m->job, s->path, s->file->text, mode);
    }
}

/* Of two texts that a file has had, the later one has its path. */
static void add_ours(merger *m, const rf_coverage *coverage)
{
    uint32_t *section_of = RF_NEW(m->job, uint32_t, coverage->files.count);
    for (uint32_t i = coverage->files.count; i--;) {
        const covered_file *file = coverage->files.at[i];
        const char *path = path_of(m, file, rf_map_get(&m->section_by_path, hash_text(file->path)));
        uint32_t *number = rf_map_slot(m->job, &m->section_by_path, hash_text(path));
        if (!*number)
            *number = 1 + RF_PUSH(m->job, &m->sections, (section){path, file});
        section_of[i] = *number - 1;
    }
    for (uint32_t i = 0; i < coverage->counts.counters.count; i++) {
        counter ours = *coverage->counts.counters.at[i];
        ours.file = section_of[ours.file];
        add(m, ours);
    }
}

/* ---- Reading ---- */

typedef struct reader {
    merger *merger;
    uint32_t line_number;
    uint32_t section; /* from 1 while the record is of one of ours */
    bool is_open, is_stale;
    rf_map function_lines; /* by a hash of the name */
} reader;

static _Noreturn void reject(const reader *r, const char *cause)
{
    rf_fail(r->merger->job, RF_ERR_MALFORMED, "line %u: %s, so coverage cannot be added to this file", r->line_number,
            cause);
}

static bool take(char **at, const char *start)
{
    const bool found = !strncmp(*at, start, strlen(start));
    *at += found ? strlen(start) : 0;
    return found;
}

static uint64_t take_number(const reader *r, char **at, uint64_t most)
{
    errno = 0;
    char *end = *at;
    const unsigned long long number = **at >= '0' && **at <= '9' ? strtoull(*at, &end, 10) : 0;
    if (end == *at || errno || number > most || (*end && *end != ','))
        reject(r, "a number is missing or out of range");
    *at = end + (*end == ',');
    return number;
}

static uint32_t take_word(const reader *r, char **at)
{
    return (uint32_t)take_number(r, at, UINT32_MAX);
}

/* Newer tools write a function's last line before its name. */
static void read_function(reader *r, char *at, counter *key)
{
    key->info.line = take_word(r, &at);
    if (*at >= '0' && *at <= '9')
        take_word(r, &at);
    *rf_map_slot(r->merger->job, &r->function_lines, hash_text(at)) = key->info.line;
    key->name = strsep(&at, "@");
}

static void read_count(reader *r, char *at)
{
    counter key = {.kind = COUNTS_FUNCTION, .file = r->section - 1, .name = ""};
    if (take(&at, "FN:")) {
        read_function(r, at, &key);
    } else if (take(&at, "FNDA:")) {
        key.info.count = take_number(r, &at, INT64_MAX);
        key.info.line = rf_map_get(&r->function_lines, hash_text(at));
        key.name = strsep(&at, "@");
    } else if (take(&at, "BRDA:")) {
        key.kind = COUNTS_BRANCH;
        key.info.line = take_word(r, &at);
        key.column = take_word(r, &at);
        key.arm = take_word(r, &at);
        key.info.count = *at == '-' ? 0 : take_number(r, &at, INT64_MAX);
    } else if (take(&at, "DA:")) {
        key.kind = COUNTS_LINE;
        key.info.line = take_word(r, &at);
        key.info.count = take_number(r, &at, INT64_MAX);
    } else if (take(&at, "#LANES:")) {
        key.kind = COUNTS_LINE;
        key.info.line = take_word(r, &at);
        key.active = take_number(r, &at, INT64_MAX);
        key.info.lanes = take_number(r, &at, INT64_MAX);
    } else {
        return; /* the totals are made anew */
    }
    add(r->merger, key);
}

static bool is_lcov(const reader *r, const char *line)
{
    if (!r->is_open)
        return *line == '#' || !strncmp(line, "TN:", 3) || !strncmp(line, "SF:", 3);
    const size_t tag = strspn(line, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    return *line == '#' || (tag && line[tag] == ':' && strncmp(line, "SF:", 3)) || !strcmp(line, "end_of_record");
}

static void read_line(reader *r, char *line)
{
    merger *m = r->merger;
    if (!is_lcov(r, line))
        reject(r, "this is not LCOV");
    char *rest = line;
    if (take(&rest, "SF:")) {
        r->is_open = true;
        r->is_stale = false;
        r->section = rf_map_get(&m->section_by_path, hash_text(rest));
    }
    if (!r->section)
        rf_appendf(m->job, &m->out, "%s\n", line);
    else if (take(&rest, "#TEXT:"))
        r->is_stale = m->sections.at[r->section - 1].file->digest != strtoull(rest, NULL, 16);
    else if (!r->is_stale)
        read_count(r, line);
    r->is_open &= strcmp(line, "end_of_record") != 0;
    r->section = r->is_open ? r->section : 0;
}

static void read_theirs(merger *m)
{
    rf_text text = {0};
    const int problem = rf_read_file(m->job, m->path, &text);
    if (problem)
        fail_to(m->job, "read it", problem);
    reader r = {.merger = m, .line_number = 1};
    if (text.count && strlen(text.at) < text.count)
        reject(&r, "this is not text");
    char *rest = text.at;
    if (rest)
        take(&rest, "\xef\xbb\xbf");
    bool has_records = false;
    for (char *line; (line = strsep(&rest, "\n")); r.line_number++) {
        line[strcspn(line, "\r")] = 0;
        has_records |= !strncmp(line, "SF:", 3) || !strncmp(line, "TN:", 3);
        if (*line)
            read_line(&r, line);
    }
    if (r.is_open)
        reject(&r, "the last record has no end");
    if (!has_records && m->out.count) /* such as a header of #defines */
        reject(&r, "there is no record of LCOV");
}

/* ---- Writing ---- */

static int compare_counters(const void *first, const void *second)
{
    const counter *a = *(counter *const *)first, *b = *(counter *const *)second;
    const int names = strcmp(a->name, b->name);
    const uint32_t x[] = {a->file, a->kind, names > 0, a->info.line, a->column, a->arm};
    const uint32_t y[] = {b->file, b->kind, names < 0, b->info.line, b->column, b->arm};
    for (size_t i = 0; i < RF_COUNT(x); i++)
        if (x[i] != y[i])
            return x[i] < y[i] ? -1 : 1;
    return 0;
}

typedef struct run {
    counter *const *at;
    uint32_t count;
} run;

/* LCOV knows a function by its name alone, so overloads get their lines too. */
static const char *function_name(rf_job *job, run all, uint32_t i)
{
    const counter *c = all.at[i];
    const bool as_before = i && !strcmp(all.at[i - 1]->name, c->name);
    const bool as_next = i + 1 < all.count && !strcmp(all.at[i + 1]->name, c->name);
    return as_before || as_next ? rf_sprintf(job, "%s@%u", c->name, c->info.line) : c->name;
}

static void write_functions(merger *m, run all)
{
    for (uint32_t i = 0; i < all.count; i++)
        rf_appendf(m->job, &m->out, "FN:%u,%s\n", all.at[i]->info.line, function_name(m->job, all, i));
    for (uint32_t i = 0; i < all.count; i++)
        rf_appendf(m->job, &m->out, "FNDA:%" PRIu64 ",%s\n", all.at[i]->info.count, function_name(m->job, all, i));
}

/* The arms of a branch that was never reached have a dash for their count. */
static void write_branches(merger *m, run all)
{
    for (uint32_t first = 0, end = 0; first < all.count; first = end) {
        const counter *branch = all.at[first];
        bool was_reached = false;
        for (; end < all.count && all.at[end]->info.line == branch->info.line && all.at[end]->column == branch->column;
             end++)
            was_reached |= all.at[end]->info.count > 0;
        for (uint32_t i = first; i < end; i++) {
            rf_appendf(m->job, &m->out, "BRDA:%u,%u,%u,", branch->info.line, branch->column, all.at[i]->arm);
            rf_appendf(m->job, &m->out, was_reached ? "%" PRIu64 "\n" : "-\n", all.at[i]->info.count);
        }
    }
}

static void write_lines(merger *m, run all)
{
    for (uint32_t i = 0; i < all.count; i++)
        rf_appendf(m->job, &m->out, "DA:%u,%" PRIu64 "\n", all.at[i]->info.line, all.at[i]->info.count);
    for (uint32_t i = 0; i < all.count; i++) {
        const counter *c = all.at[i];
        if (c->info.lanes)
            rf_appendf(m->job, &m->out, "#LANES:%u,%" PRIu64 ",%" PRIu64 ",%.0f%%\n", c->info.line, c->active,
                       c->info.lanes, 100 * (double)c->active / (double)c->info.lanes);
    }
}

static void write_ours(merger *m)
{
    static const struct {
        void (*write)(merger *m, run all);
        const char *tag;
    } parts[] = {
        [COUNTS_FUNCTION] = {write_functions, "FN"},
        [COUNTS_BRANCH] = {write_branches, "BR"},
        [COUNTS_LINE] = {write_lines, "L"},
    };
    counter **next = m->counts.counters.at, **end = next + m->counts.counters.count;
    if (next)
        qsort(next, m->counts.counters.count, sizeof(counter *), compare_counters);
    for (uint32_t i = 0; i < m->sections.count; i++) {
        const section *s = &m->sections.at[i];
        rf_appendf(m->job, &m->out, "SF:%s\n#TEXT:%016" PRIx64 "\n", s->path, s->file->digest);
        for (counter_kind kind = 0; kind < RF_COUNT(parts); kind++) {
            run all = {next};
            uint32_t hit = 0;
            for (; next < end && (*next)->file == i && (*next)->kind == kind; next++, all.count++)
                hit += (*next)->info.count > 0;
            parts[kind].write(m, all);
            rf_appendf(m->job, &m->out, "%sF:%u\n%sH:%u\n", parts[kind].tag, all.count, parts[kind].tag, hit);
        }
        rf_appendf(m->job, &m->out, "end_of_record\n");
    }
}

void coverage_save(rf_job *job, const rf_coverage *coverage, const char *path)
{
    if (!coverage->files.count && coverage->without_lines)
        rf_fail(job, RF_ERR_ARGUMENT, "%.600s has no source lines to count; compile it with -Od -Zi -Qembed_debug",
                coverage->without_lines);
    const struct stat status = lock_file(job, path);
    merger m = {.job = job, .path = realpath(path, rf_alloc(job, PATH_MAX))};
    if (!m.path)
        fail_to(job, "find it", errno);
    add_ours(&m, coverage);
    read_theirs(&m);
    write_ours(&m);
    write_copies(&m, status.st_mode);
    replace_file(job, m.path, m.out.count ? m.out.at : "", status.st_mode);
}
