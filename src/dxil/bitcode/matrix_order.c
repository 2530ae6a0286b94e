/* Whether a matrix is kept by rows or by columns. DXC lays out a variable by that, but leaves it out of the debug info,
 * so it is read from the embedded source: from the declaration, or #pragma pack_matrix, or the -Zpr option. */
#include "dxil/bitcode/debug_info.h"

#include <ctype.h>

enum { LONGEST_LINE = 4096 };

struct dxil_line {
    const char *start;
    dxil_order packing; /* by the pragmas up to it */
};

static bool is_word_character(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

static const char *find_word(const char *start, const char *end, const char *word)
{
    const size_t length = strlen(word);
    for (const char *at = start; length && (size_t)(end - at) >= length; at++) {
        const bool starts = at == start || !is_word_character(at[-1]);
        if (starts && !strncmp(at, word, length) && !is_word_character(at[length]))
            return at;
    }
    return NULL;
}

static dxil_order order_in(const char *start, const char *end)
{
    if (find_word(start, end, "row_major"))
        return DXIL_ROW_MAJOR;
    return find_word(start, end, "column_major") ? DXIL_COLUMN_MAJOR : DXIL_UNSTATED;
}

static dxil_order order_of_options(const dxil_reader *r)
{
    const dxil_node *options = dxil_list_at(r, &r->named[DXIL_NAMED_OPTIONS], 0);
    for (uint32_t i = 0; i < options->count; i++) {
        const char *option = dxil_text_at(r, options, i);
        if (!strcmp(option, "-Zpr") || !strcmp(option, "/Zpr"))
            return DXIL_ROW_MAJOR;
    }
    return DXIL_COLUMN_MAJOR;
}

/* Where a file has no pragma of its own, the last one of any other holds: that is how a common header sets it. */
static void index_lines(dxil_reader *r)
{
    r->lines = RF_NEW(r->job, dxil_lines, r->files.count);
    r->indexed_files = r->files.count;
    r->option_order = r->pragma_order = order_of_options(r);
    for (uint32_t i = 0; i < r->files.count; i++) {
        dxil_order packing = DXIL_UNSTATED;
        for (const char *at = r->files.at[i].text; at && *at;) {
            const char *end = at + strcspn(at, "\n");
            if (at[strspn(at, " \t")] == '#' && find_word(at, end, "pack_matrix"))
                r->pragma_order = packing = order_in(at, end);
            RF_PUSH(r->job, &r->lines[i], (struct dxil_line){at, packing});
            at = end + !!*end;
        }
    }
}

static const dxil_lines *lines_around(dxil_reader *r, const dxil_declaration *declared)
{
    if (!r->lines)
        index_lines(r);
    const uint32_t file = dxil_file_index(r, declared->file);
    return file < r->indexed_files && declared->line - 1 < r->lines[file].count ? &r->lines[file] : NULL;
}

/* Goes back from a name to where its declaration starts. The commas of a template's arguments do not end it. */
static const char *declaration_start(const char *line, const char *name, bool is_parameter)
{
    int depth = 0;
    for (; name > line && !strchr(";{}", name[-1]); name--) {
        depth += (name[-1] == '>') - (name[-1] == '<');
        if (is_parameter && !depth && strchr("(,", name[-1]))
            break;
    }
    return name;
}

dxil_order dxil_stated_order(dxil_reader *r, const dxil_declaration *declared, bool is_typedef)
{
    const dxil_lines *lines = lines_around(r, declared);
    if (!lines)
        return DXIL_UNSTATED;
    const char *line = lines->at[declared->line - 1].start;
    size_t length = 0;
    while (length < LONGEST_LINE && line[length] && line[length] != '\n')
        length++;
    const char *name = find_word(line, line + length, declared->name);
    if (!name)
        return DXIL_UNSTATED;
    const char *start = declaration_start(line, name, declared->is_parameter);
    /* A typedef that is built in, such as float2x2, has the line of its first use. */
    return is_typedef && !find_word(start, name, "typedef") ? DXIL_UNSTATED : order_in(start, name);
}

dxil_order dxil_default_order(dxil_reader *r, const dxil_declaration *declared)
{
    const dxil_lines *lines = lines_around(r, declared);
    if (!lines || RF_LAST(lines).packing == DXIL_UNSTATED)
        return r->pragma_order == DXIL_ROW_MAJOR ? DXIL_ROW_MAJOR : DXIL_COLUMN_MAJOR;
    const dxil_order packing = lines->at[declared->line - 1].packing;
    return packing == DXIL_UNSTATED ? r->option_order : packing;
}
