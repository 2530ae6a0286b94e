/* Reading the text of suppressions and baselines. */
#include "observers/check/accept/accept.h"

#include <ctype.h>
#include <iconv.h>
#include <string.h>

static const char *const kind_names[] = {
#define RF_FINDING(kind, name, summary) name,
#include <refract/tables/findings.def>
};

_Static_assert(RF_FINDING_KIND_COUNT <= 64, "a suppression has a bit for each kind");

/* ---- Lines ---- */

void lines_fail(const line_reader *r, rf_status status, const char *format, ...)
{
    const char *place = r->number ? rf_sprintf(r->job, "%s:%u", r->name, r->number) : r->name;
    va_list args;
    va_start(args, format);
    rf_vfail(r->job, status, place, format, args);
}

/* Returns the size. */
static size_t decode_utf16(line_reader *r, const rf_checker_file *file)
{
    size_t left = file->size, room = 2 * file->size;
    char *from = (char *)file->data, *to = r->rest = rf_zalloc(r->job, room + 1, 1);
    iconv_t decoder = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)decoder == -1)
        lines_fail(r, RF_ERR_UNSUPPORTED, "this system cannot read UTF-16; save the file as UTF-8");
    iconv(decoder, &from, &left, &to, &room);
    iconv_close(decoder);
    if (left)
        lines_fail(r, RF_ERR_MALFORMED, "it starts as UTF-16, but is not that from byte %zu on", file->size - left);
    return (size_t)(to - r->rest);
}

line_reader lines_open(rf_job *job, const rf_checker_file *file, const char *default_name)
{
    enum { MOST_BYTES = 64 << 20 };
    line_reader r = {job, rf_strdup(job, file->name ? file->name : default_name)};
    size_t size = file->size;
    if (size && !file->data)
        lines_fail(&r, RF_ERR_ARGUMENT, "the data is NULL");
    if (size > MOST_BYTES)
        lines_fail(&r, RF_ERR_LIMIT, "it has %zu bytes; the limit is %d", size, MOST_BYTES);
    r.rest = rf_zalloc(job, size + 1, 1);
    if (size)
        memcpy(r.rest, file->data, size);
    if (!strncmp(r.rest, "\xFF\xFE", 2) || !strncmp(r.rest, "\xFE\xFF", 2))
        size = decode_utf16(&r, file);
    if (strlen(r.rest) < size)
        lines_fail(&r, RF_ERR_MALFORMED, "it is not text in UTF-8, or in UTF-16 with a byte-order mark");
    return r;
}

const char *lines_next(line_reader *r)
{
    while (*r->rest) {
        char *line = r->rest, *end = line + strcspn(line, "\r\n");
        r->rest = end + (*end != 0) + (end[0] == '\r' && end[1] == '\n');
        r->number++;
        while (end > line && isspace((unsigned char)end[-1]))
            end--;
        *end = 0;
        line += strncmp(line, "\xEF\xBB\xBF", 3) ? 0 : 3;
        for (char *space = line; (space = strstr(space, "\xC2\xA0"));) /* a no-break space, pasted from a page */
            space[0] = space[1] = ' ';
        line += strspn(line, " \t");
        if (*line && *line != '#' && strncmp(line, "//", 2) != 0)
            return line;
    }
    return NULL;
}

/* ---- Words ---- */

static size_t name_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_' ||
           (text[length] == '-' && isalnum((unsigned char)text[length + 1])))
        length++;
    return length;
}

static bool spells(const char *word, size_t length, const char *name)
{
    for (size_t i = 0; i < length; i++)
        if ((word[i] == '_' ? '-' : tolower((unsigned char)word[i])) != name[i])
            return false;
    return !name[length];
}

uint64_t read_kinds(const char **text)
{
    if (**text == '*' && (*text)[1] != '/') {
        ++*text;
        return UINT64_MAX;
    }
    for (uint64_t kinds = 0;;) {
        *text += **text == '['; /* as a report writes it */
        const size_t length = name_length(*text);
        size_t kind = 0;
        while (kind < RF_COUNT(kind_names) && !spells(*text, length, kind_names[kind]))
            kind++;
        if (kind == RF_COUNT(kind_names))
            return 0;
        kinds |= (uint64_t)1 << kind;
        *text += length + ((*text)[length] == ']');
        const char *comma = *text + strspn(*text, " \t");
        if (*comma != ',')
            return kinds;
        *text = comma + 1 + strspn(comma + 1, " \t");
    }
}

const char *describe_unknown_kind(rf_job *job, const char *text)
{
    const int length = (int)RF_MIN(strcspn(text, " \t,)\r\n"), (size_t)60);
    rf_text out = {0};
    if (length)
        rf_appendf(job, &out, "there is no kind of finding '%.*s'; the kinds are", length, text);
    else
        rf_appendf(job, &out, "a kind of finding is missing; the kinds are");
    for (size_t kind = 0; kind < RF_COUNT(kind_names); kind++)
        rf_appendf(job, &out, "%s %s", kind ? "," : "", kind_names[kind]);
    return out.at;
}

const char *kind_name(rf_finding_kind kind)
{
    return kind_names[kind];
}

const char *base_name(const char *path)
{
    for (const char *at = path; *at; at++)
        if (*at == '/' || *at == '\\')
            path = at + 1;
    return path;
}
