/* Tables of numbers as text, row after row, with commas, semicolons or tabs between the cells. The first row may hold
 * the columns' names. A cell is written as in Data, so it has a decimal point and no thousands separators. */
#include "formats/arrays.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

typedef struct table {
    task *task;
    const array_layout *buffer;
    const char *path;
    char separator; /* that of the first row */
    uint32_t line;
    size_t columns; /* 0 before the first row */
    LIST(node) cells;
    size_t cell_count;      /* of the current row; `cells` is used again for each */
    node maybe_thousands;   /* the first cell such as 1.234 */
    bool has_decimal_point; /* in a cell that can be nothing else */
    memory_stream *numbers;
} table;

/* Cuts the next cell off a line, in place, without its padding and quotes. Leaves `*rest` NULL after the last. */
static const char *cut_cell(char **rest, char separator)
{
    char *start = *rest + strspn(*rest, " "), *end = start;
    for (bool quoted = false; *end && (quoted || *end != separator); end++)
        quoted ^= *end == '"';
    *rest = *end ? end + 1 : NULL;
    while (end > start && (end[-1] == ' ' || end[-1] == '\t'))
        end--;
    *end = 0;
    start += strspn(start, " \t");
    if (end - start >= 2 && *start == '"' && end[-1] == '"') {
        end[-1] = 0;
        start++;
    }
    return start;
}

static char separator_of(const char *line)
{
    bool quoted = false, semicolon = false, tab = false, comma = false;
    for (const char *c = line; *c; c++) {
        quoted ^= *c == '"';
        semicolon |= !quoted && *c == ';';
        tab |= !quoted && *c == '\t' && (c == line || c[-1] != ',');
        comma |= !quoted && *c == ',';
    }
    return semicolon ? ';' : tab || !comma ? '\t' : ',';
}

static void split_row(table *tb, char *line)
{
    tb->cell_count = 0;
    for (char *rest = line; rest; tb->cell_count++) {
        node cell = {.line = tb->line, .column = (uint32_t)(rest - line) + 1, .path = tb->path};
        cell.text = cut_cell(&rest, tb->separator);
        if (tb->cell_count == tb->cells.count)
            *APPEND(tb->task, tb->cells) = cell;
        tb->cells.items[tb->cell_count] = cell;
    }
    if (tb->cell_count > 1 && tb->cell_count != tb->columns && !*tb->cells.items[tb->cell_count - 1].text)
        tb->cell_count--; /* each row may end in a separator */
}

static bool holds_a_number(const char *text)
{
    for (const char *c = text; *c; c++) {
        bool is_fraction = isdigit((unsigned char)c[0]) && c[1] == '.' && isdigit((unsigned char)c[2]);
        bool is_wide_digit = !strncmp(c, "\xEF\xBC", 2) && (c[2] & 0xF0) == 0x90 && (c[2] & 0x0F) <= 9;
        if (is_fraction || is_wide_digit)
            return true;
    }
    return false;
}

/* Whether a cell can only be a word, and no number that is misspelt, like "(2)", or missing, like "N/A". */
static bool is_name(const char *text)
{
    static const char *const values[] = {"true", "false", "yes",  "no",  "on",       "off", "na",
                                         "n/a",  "null",  "none", "inf", "infinity", "nan"};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        if (!strcasecmp(text, values[i]))
            return false;
    unsigned char first = (unsigned char)*text;
    bool is_word = isalpha(first) || first == '_' || (first > 0x7F && !strpbrk(text, "0123456789"));
    return is_word && !holds_a_number(text) && !strchr(text, '=') && !strcasestr(text, "nan(");
}

/* A column of row numbers or labels would be taken as data, so named columns must be those of one element. */
static bool take_names(const table *tb)
{
    const array_layout *b = tb->buffer;
    const node *cells = tb->cells.items;
    if (!*cells->text && tb->cell_count > 1)
        fail_at(tb->task, cells, "the first cell is empty; if its column numbers the rows, save the table without it");
    for (size_t i = 0; i < tb->cell_count; i++)
        if (!is_name(cells[i].text))
            return false;
    if (tb->cell_count != numbers_per_element(b))
        fail_at(tb->task, cells,
                "the table names %zu columns, but an element of buffer '%s' has %zu numbers; set its Channels or "
                "Stride, or leave out the columns that are not data",
                tb->cell_count, b->name, numbers_per_element(b));
    return true;
}

static const char digits[] = "0123456789";

static bool could_be_thousands(const char *text)
{
    text += *text == '-' || *text == '+';
    size_t whole = strspn(text, digits);
    if (whole < 1 || whole > 3 || *text == '0' || text[whole] != '.')
        return false;
    return strspn(text + whole + 1, digits) == 3 && !text[whole + 4];
}

/* Spreadsheets write semicolons where the comma marks decimals, and there a point marks thousands. */
static void note_point(table *tb, const node *cell)
{
    if (tb->separator != ';' || !strchr(cell->text, '.'))
        return;
    if (!could_be_thousands(cell->text))
        tb->has_decimal_point = true;
    else if (!tb->maybe_thousands.text)
        tb->maybe_thousands = *cell;
}

/* NumPy and pandas write whole numbers as 3.000000000000000000e+00 and 3.0. A double has those below 2^53 exactly. */
static uint64_t read_cell(const table *tb, const node *cell)
{
    const scalar_format *format = tb->buffer->scalar;
    if (scalar_is_float(format) || !strchr(cell->text, '.') || could_be_thousands(cell->text))
        return scalar_read(tb->task, format, cell);
    double value = node_double(tb->task, cell);
    node whole = *cell;
    char text[sizeof "-9007199254740992"];
    if (value == trunc(value) && fabs(value) < 0x1p53) {
        snprintf(text, sizeof text, "%.0f", value);
        whole.text = text;
    }
    return scalar_read(tb->task, format, &whole);
}

static void read_row(table *tb, char *line)
{
    const scalar_format *format = tb->buffer->scalar;
    bool is_first = !tb->columns;
    if (is_first)
        tb->separator = separator_of(line);
    split_row(tb, line);
    if (is_first)
        tb->columns = tb->cell_count;
    if (is_first && take_names(tb))
        return;
    if (tb->cell_count != tb->columns)
        fail_at(tb->task, tb->cells.items, "this row has %zu cells, but the first has %zu", tb->cell_count,
                tb->columns);
    for (const node *cell = tb->cells.items; cell < tb->cells.items + tb->columns; cell++) {
        if (strchr(cell->text, ','))
            fail_at(tb->task, cell,
                    "the comma in '%.80s' could mark decimals or thousands; write a decimal point and no separators",
                    cell->text);
        note_point(tb, cell);
        fwrite(&(uint64_t){read_cell(tb, cell)}, format->size, 1, tb->numbers->file);
    }
}

/* A row is one number, or whole elements. Of a texture it is one texel, one row or all of them: any other length is
 * that of a picture of another shape. */
static void check_columns(const table *tb, size_t count)
{
    const array_layout *b = tb->buffer;
    size_t each = numbers_per_element(b), row = each * b->extent.width * b->extent.samples;
    if (tb->columns > 1 && tb->columns % each)
        fail_at(tb->task, b->file_key, "%s has rows of %zu numbers, but an element of buffer '%s' has %zu", tb->path,
                tb->columns, b->name, each);
    bool is_one_row = tb->columns == count;
    if (b->is_grid && b->extent.height > 1 && tb->columns > each && tb->columns != row && !is_one_row)
        fail_at(tb->task, b->file_key, "%s has rows of %zu numbers, but a row of texture '%s' has %zu", tb->path,
                tb->columns, b->name, row);
}

bytes csv_decode(task *t, const array_layout *b, bytes file, const char *path)
{
    table tb = {.task = t, .buffer = b, .path = path, .numbers = stream_open(t)};
    if (memchr(file.data, 0, file.size))
        fail_in(t, RF_ERR_MALFORMED, path, "the table holds a zero byte; save it as text in UTF-8");
    char *line = (char *)file.data;
    line += strncmp(line, "\xEF\xBB\xBF", 3) ? 0 : 3;
    for (tb.line = 1; *line; tb.line++) {
        char *end = line + strcspn(line, "\r\n");
        char *next = end + (*end != 0) + !strncmp(end, "\r\n", 2);
        *end = 0;
        bool is_comment = line[0] == '#' && (!line[1] || line[1] == ' '); /* unlike a spreadsheet's #N/A */
        if (!is_comment && line[strspn(line, " \t,;")])
            read_row(&tb, line);
        line = next;
    }
    bytes numbers = stream_bytes(t, tb.numbers);
    if (!numbers.size)
        fail_in(t, RF_ERR_MALFORMED, path, "the table has no numbers");
    if (tb.maybe_thousands.text && !tb.has_decimal_point)
        fail_at(t, &tb.maybe_thousands,
                "between semicolons, the point in '%s' could mark decimals or thousands; part the cells with commas, "
                "and write no thousands separators",
                tb.maybe_thousands.text);
    check_columns(&tb, numbers.size / b->scalar->size);
    return numbers;
}

/* A row for each element. */
bytes csv_encode(task *t, const array_layout *b, bytes numbers, char separator)
{
    size_t count = numbers.size / b->scalar->size, each = numbers_per_element(b);
    size_t columns = count % each ? 1 : each;
    memory_stream *stream = stream_open(t);
    for (size_t i = 0; i < count; i++)
        fprintf(stream->file, "%s%c", scalar_print_decimal(b->scalar, scalar_at(b->scalar, numbers.data, i)).text,
                (i + 1) % columns ? separator : '\n');
    return stream_bytes(t, stream);
}
