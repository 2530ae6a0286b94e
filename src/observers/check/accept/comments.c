/* Suppressions in the source that a shader embeds: "// refract-ignore: data-race". */
#include "observers/check/accept/accept.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static const char *next_line(const char *text)
{
    text += strcspn(text, "\n");
    return text + (*text != 0);
}

/* Where the marker that starts here ends, or NULL. Its case and what joins its two words are free. */
static const char *end_of_marker(const char *text)
{
    if (strncasecmp(text, "refract", strlen("refract")) != 0)
        return NULL;
    text += strlen("refract");
    text += strspn(text, "-_: ");
    if (strncasecmp(text, "ignore", strlen("ignore")) != 0)
        return NULL;
    text += strlen("ignore");
    return isalpha((unsigned char)*text) ? NULL : text;
}

static const char *find_marker(const char *text)
{
    while ((text = strpbrk(text, "rR")) && !end_of_marker(text))
        text++;
    return text;
}

/* Where the comment with the marker starts in its line. NULL if there is none, or if a sentence runs into the marker.
 */
static const char *find_opening(const char *line, const char *mark)
{
    while (mark > line && strchr(" \t", mark[-1]))
        mark--;
    if (mark == line || !strchr("/*!,;.(-", mark[-1]))
        return NULL;
    const char *opening = mark - 1;
    while (opening > line && !(opening[-1] == '/' && strchr("/*", *opening)))
        opening--;
    if (opening == line) { /* a later line of a block comment starts with a star */
        opening += strspn(line, " \t");
        return *opening == '*' ? opening : NULL;
    }
    while (opening > line && opening[-1] == '/')
        opening--;
    return opening;
}

/* How many lines it is from a comment to the end of the statement, or of the head of the block, that comes next. */
static uint32_t lines_to_end_of_statement(const char *opening)
{
    enum { MOST_LINES = 50 };
    uint32_t lines = 0;
    bool in_block = *opening == '*';
    for (const char *at = opening; *at && lines < MOST_LINES; at++) {
        if (*at == '\n') {
            lines++;
        } else if (!strncmp(at, in_block ? "*/" : "/*", 2)) {
            in_block = !in_block;
            at++;
        } else if (!in_block && !strncmp(at, "//", 2)) {
            at += strcspn(at, "\n") - 1;
        } else if (!in_block && strchr(";{}", *at)) {
            break;
        }
    }
    return lines;
}

static suppression *read_comment(rf_checker *log, const char *file, uint32_t number, const char *line, const char *mark)
{
    rf_job *job = &log->job;
    const char *text = rf_strndup(job, line, strcspn(line, "\r\n")), *words = end_of_marker(text + (mark - line));
    words += strspn(words, ":( \t");
    const uint64_t kinds = read_kinds(&words);
    suppression *s =
        suppression_create(log, rf_strdup(job, file), number, text,
                           kinds ? "this comment suppresses no finding" : describe_unknown_kind(job, words));
    const char *opening = find_opening(line, mark);
    const bool stands_alone = line + strspn(line, " \t") == opening;
    s->kinds = kinds;
    s->file = s->unused.side->site->file;
    s->first = number;
    s->last = number + (stands_alone ? lines_to_end_of_statement(opening) : 0);
    s->is_comment = true;
    s->expected = !kinds;
    if (!kinds)
        s->unused.advice = "Write it as // refract-ignore: KIND, and then the reason.";
    return s;
}

typedef struct search {
    rf_checker *log;
    rf_job *scratch;
    const ir_module *module;
    rf_map lines_with_code; /* made when first needed */
} search;

/* A shared file has comments for functions that this shader never calls. Those do not count as unused. */
static bool has_code(search *s, uint32_t file, const suppression *comment)
{
    const ir_module *module = s->module;
    for (uint32_t i = s->lines_with_code.count ? module->locations.count : 0; i < module->locations.count; i++) {
        const ir_location *at = &module->locations.at[i];
        *rf_map_slot(s->scratch, &s->lines_with_code, (uint64_t)at->file << 32 | at->line) = true;
    }
    for (uint32_t line = comment->first; line <= comment->last; line++)
        if (rf_map_get(&s->lines_with_code, (uint64_t)file << 32 | line))
            return true;
    return false;
}

static void note_comment(search *s, uint32_t file, uint32_t number, const char *line, const char *mark)
{
    rf_checker *log = s->log;
    const char *name = s->module->files.at[file].name;
    const uint64_t key = rf_hash_bytes(rf_hash_string(number, name), line, strcspn(line, "\n"));
    uint32_t *position = rf_map_slot(&log->job, &log->comments, key);
    if (!*position) {
        suppression *read = read_comment(log, name, number, line, mark);
        *position = 1 + RF_PUSH(&log->job, &log->suppressions, read);
    }
    suppression *comment = log->suppressions.at[*position - 1];
    if (!comment->expected && has_code(s, file, comment)) {
        comment->expected = true;
        log->is_listed = false;
    }
}

void comments_find(rf_checker *log, rf_job *scratch, const observed_dispatch *dispatch)
{
    if (rf_map_get(&log->searched, dispatch->number))
        return;
    const ir_module *module = dispatch->program->module;
    search s = {log, scratch, module};
    for (uint32_t file = 0; file < module->files.count; file++) {
        const char *line = module->files.at[file].text;
        uint32_t number = 1;
        for (const char *mark = line; mark && (mark = find_marker(mark)); mark = next_line(mark)) {
            for (const char *next; (next = next_line(line)) <= mark; line = next)
                number++;
            if (find_opening(line, mark))
                note_comment(&s, file, number, line, mark);
        }
    }
    *rf_map_slot(&log->job, &log->searched, dispatch->number) = true;
}
