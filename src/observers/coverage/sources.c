/* Where a shader's source is on disk, and where its statements start. */
#include "base/system/file.h"
#include "observers/coverage/coverage.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* ---- The file ---- */

/* A checkout may have other line ends than the one that was compiled. */
static uint64_t digest_of(const char *text)
{
    uint64_t hash = 1;
    text += strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) ? 0 : strlen(BYTE_ORDER_MARK);
    for (; *text; text++)
        hash = *text == '\r' ? hash : rf_hash_step(hash, (unsigned char)*text);
    return hash | 1;
}

static bool try_path(rf_job *job, covered_file *file, const char *path)
{
    char real[PATH_MAX];
    struct stat status;
    if (!realpath(path, real) || stat(real, &status) || !S_ISREG(status.st_mode) || strpbrk(real, "\r\n"))
        return false;
    if (file->text) {
        rf_text found = {0};
        const bool is_too_long = (uint64_t)status.st_size > 2 * strlen(file->text) + strlen(BYTE_ORDER_MARK);
        if (is_too_long || rf_read_file(job, real, &found) || digest_of(found.count ? found.at : "") != file->digest)
            return false;
    }
    file->path = rf_strdup(job, real);
    return file->is_on_disk = true;
}

/* DXC may have run in another folder, or on another system. */
static void find_on_disk(rf_job *job, covered_file *file, const char *name, const char *shader)
{
    char *plain = rf_strdup(job, name + (strncmp(name, "./", 2) ? 0 : 2));
    for (char *at = plain; *at; at++)
        *at = *at == '\\' ? '/' : iscntrl((unsigned char)*at) ? '?' : *at;
    file->path = plain;
    if (try_path(job, file, name))
        return;
    const char *slash = strrchr(shader, '/');
    const int folder = slash ? (int)(slash - shader) + 1 : 0;
    for (const char *tail = plain; tail; tail = file->text ? strchr(tail + 1, '/') : NULL)
        if (!*tail || try_path(job, file, rf_sprintf(job, "%.*s%s", folder, shader, tail + (*tail == '/'))))
            return;
}

/* ---- Statements ---- */

static const char *past_comment_or_string(const char *at)
{
    if (at[0] == '/' && at[1] == '/')
        return at + strcspn(at, "\n");
    if (at[0] == '/' && at[1] == '*')
        return strstr(at + 2, "*/") ? strstr(at + 2, "*/") + 2 : at + strlen(at);
    if (*at != '"')
        return at;
    for (at++; *at && *at != '"' && *at != '\n'; at++)
        at += *at == '\\' && at[1];
    return at + (*at == '"');
}

static size_t word_length(const char *at)
{
    size_t length = 0;
    while (isalnum((unsigned char)at[length]) || at[length] == '_')
        length++;
    return length;
}

static bool is_word(const char *at, size_t length, const char *word)
{
    return length == strlen(word) && !memcmp(at, word, length);
}

/* One ends at a semicolon or a brace, and where the parentheses of a loop's header close. */
static void find_statements(rf_job *job, covered_file *file)
{
    bool in_header = false, has_ended = true;
    uint32_t depth = 0;
    for (const char *at = file->text, *next; *at; at = next) {
        next = past_comment_or_string(at);
        if (next > at)
            continue;
        const size_t length = word_length(at);
        next = at + RF_MAX(length, 1u);
        if (isspace((unsigned char)*at))
            continue;
        if (has_ended)
            RF_PUSH(job, &file->statement_starts, (uint32_t)(at - file->text));
        if (is_word(at, length, "for") || is_word(at, length, "while")) {
            in_header = true;
            depth = 0;
        }
        depth += *at == '(';
        const bool ends_header = in_header && *at == ')' && !--depth;
        in_header &= !ends_header;
        has_ended = ends_header || strchr(";{}", *at);
    }
}

covered_file *coverage_read_source(rf_job *job, const ir_file *given, const char *shader)
{
    covered_file *file = RF_NEW(job, covered_file, 1);
    if (given->text) {
        file->text = rf_strdup(job, given->text);
        file->digest = digest_of(file->text);
        for (const char *at = file->text; at; at = strchr(at, '\n') ? strchr(at, '\n') + 1 : NULL)
            RF_PUSH(job, &file->line_starts, (uint32_t)(at - file->text));
        find_statements(job, file);
    }
    find_on_disk(job, file, given->name, shader);
    return file;
}

/* How many of the offsets are at most this one. */
static uint32_t count_up_to(const rf_words *offsets, uint64_t offset)
{
    uint32_t low = 0, high = offsets->count;
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        if (offsets->at[middle] <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

covered_statement coverage_find_statement(const covered_file *file, uint32_t line, uint32_t column)
{
    const covered_statement alone = {.number = file->statement_starts.count + line, .first_line = line};
    if (!line || !column || line > file->line_starts.count)
        return alone;
    const char *start = file->text + file->line_starts.at[line - 1];
    const size_t length =
        line < file->line_starts.count ? file->line_starts.at[line] - (size_t)(start - file->text) : strlen(start);
    if (column > length)
        return alone;
    const uint32_t number = count_up_to(&file->statement_starts, (uint64_t)(start - file->text) + column - 1);
    if (!number)
        return alone;
    return (covered_statement){
        .number = number,
        .first_line = count_up_to(&file->line_starts, file->statement_starts.at[number - 1]),
        .is_closing_brace = start[column - 1] == '}',
    };
}
