/* The tokens of IR text. The text need not be terminated. */
#include "ir/text/scanner.h"

#include "base/number.h"

#include <string.h>

void ir_scan_fail(const ir_scanner *s, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    rf_vfail(s->job, RF_ERR_MALFORMED, rf_sprintf(s->job, "line %u", s->line), format, args);
}

char ir_peek(ir_scanner *s)
{
    while (s->at < s->end && (*s->at == ' ' || *s->at == '\t' || *s->at == '\r'))
        s->at++;
    return s->at == s->end || *s->at == '#' ? '\n' : *s->at;
}

static ir_word next_word(ir_scanner *s)
{
    ir_peek(s);
    ir_word word = {s->at, 0};
    while (word.at + word.length < s->end && ir_is_name_character(word.at[word.length]))
        word.length++;
    return word;
}

void ir_scan_expected(ir_scanner *s, const char *what)
{
    if (ir_peek(s) == '\n')
        ir_scan_fail(s, "expected %s, but the line ends", what);
    rf_text found = {0};
    rf_append_quoted(s->job, &found, s->at, RF_MAX(RF_MIN(next_word(s).length, (size_t)60), (size_t)1));
    ir_scan_fail(s, "expected %s, but found %s", what, found.at);
}

void ir_skip_line(ir_scanner *s)
{
    const char *newline = memchr(s->at, '\n', (size_t)(s->end - s->at));
    s->at = newline ? newline + 1 : s->end;
    s->line += s->at < s->end;
}

bool ir_find_line(ir_scanner *s)
{
    while (ir_peek(s) == '\n' && s->at < s->end)
        ir_skip_line(s);
    return s->at < s->end;
}

void ir_end_line(ir_scanner *s)
{
    if (ir_peek(s) != '\n')
        ir_scan_expected(s, "the end of the line");
    ir_find_line(s);
}

bool ir_accept(ir_scanner *s, char mark)
{
    bool found = ir_peek(s) == mark;
    s->at += found;
    return found;
}

void ir_expect(ir_scanner *s, char mark)
{
    if (!ir_accept(s, mark))
        ir_scan_expected(s, (char[]){'\'', mark, '\'', 0});
}

bool ir_accept_word(ir_scanner *s, const char *word)
{
    ir_word next = next_word(s);
    bool found = ir_word_is(next, word);
    s->at += found ? next.length : 0;
    return found;
}

ir_word ir_scan_word(ir_scanner *s, const char *what)
{
    ir_word word = next_word(s);
    if (!word.length)
        ir_scan_expected(s, what);
    s->at += word.length;
    return word;
}

/* 16 or more if it is none. */
static unsigned hex_digit(char c)
{
    return ir_is_digit(c) ? (unsigned)(c - '0') : (c | 0x20) >= 'a' ? (unsigned)((c | 0x20) - 'a' + 10) : 16;
}

char *ir_scan_string(ir_scanner *s)
{
    ir_expect(s, '"');
    const char *close = s->at;
    while (close < s->end && *close != '"' && *close != '\n')
        close++;
    if (close == s->end || *close != '"')
        ir_scan_fail(s, "a string is not closed");
    char *text = rf_alloc(s->job, (size_t)(close - s->at) + 1), *out = text;
    while (s->at < close) {
        char c = *s->at++;
        if (c == '\\') {
            if (close - s->at < 2 || hex_digit(s->at[0]) > 15 || hex_digit(s->at[1]) > 15)
                ir_scan_fail(s, "a backslash in a string must be followed by two hexadecimal digits");
            c = (char)(hex_digit(s->at[0]) << 4 | hex_digit(s->at[1]));
            s->at += 2;
        }
        *out++ = c;
    }
    *out = 0;
    s->at++;
    return text;
}

/* ---- Numbers ---- */

static bool is_hexadecimal(ir_word text)
{
    return text.length > 2 && text.at[0] == '0' && text.at[1] == 'x';
}

static ir_word scan_numeral(ir_scanner *s)
{
    char first = ir_peek(s);
    if (first != '-' && !ir_is_digit(first))
        ir_scan_expected(s, "a number");
    ir_word text = {s->at++};
    while (s->at < s->end && (ir_is_name_character(*s->at) || (s->at[-1] == 'e' && (*s->at == '-' || *s->at == '+'))))
        s->at++;
    text.length = (size_t)(s->at - text.at);
    return text;
}

/* Takes what fits in the width as either a signed or an unsigned number. */
static bool read_integer(ir_word text, unsigned width, uint64_t *bits)
{
    bool negative = *text.at == '-';
    uint64_t base = is_hexadecimal(text) ? 16 : 10, value = 0;
    size_t first = base == 16 ? 2 : negative;
    for (size_t i = first; i < text.length; i++)
        if (hex_digit(text.at[i]) >= base || __builtin_mul_overflow(value, base, &value) ||
            __builtin_add_overflow(value, hex_digit(text.at[i]), &value))
            return false;
    *bits = (negative ? -value : value) & rf_low_bits(width);
    return first < text.length && value <= (negative ? UINT64_C(1) << (width - 1) : rf_low_bits(width));
}

static uint64_t bits_of(const ir_scanner *s, ir_word text, rf_type type)
{
    uint64_t bits = 0;
    bool decimal_float = ir_is_float(type) && !is_hexadecimal(text);
    if (!ir_bits(type) ||
        !(decimal_float ? ir_read_float(text, type, &bits) : read_integer(text, ir_bits(type), &bits)))
        ir_scan_fail(s, "%.*s is no constant of type %s", IR_QUOTED(text), rf_type_name(type));
    return bits;
}

uint32_t ir_scan_number(ir_scanner *s)
{
    if (ir_peek(s) == '-')
        ir_scan_expected(s, "a number without a sign");
    return (uint32_t)bits_of(s, scan_numeral(s), RF_I32);
}

bool ir_at_constant(ir_scanner *s)
{
    char next = ir_peek(s);
    return next == '-' || ir_is_digit(next) || ir_word_is(next_word(s), "true") || ir_word_is(next_word(s), "false");
}

uint64_t ir_scan_constant(ir_scanner *s, rf_type *type)
{
    *type = RF_BOOL;
    if (ir_accept_word(s, "true"))
        return 1;
    if (ir_accept_word(s, "false"))
        return 0;
    ir_word text = scan_numeral(s);
    bool is_float = !is_hexadecimal(text) && (memchr(text.at, '.', text.length) || memchr(text.at, 'e', text.length));
    *type = ir_accept(s, ':') ? ir_scan_type(s) : is_float ? RF_F32 : RF_I32;
    return bits_of(s, text, *type);
}

/* ---- Fields ---- */

int ir_find_value(const ir_field *field, ir_word word)
{
    ir_word name;
    for (int n = 0; (name = ir_value_name(field, (uint32_t)n)).length; n++)
        if (name.length == word.length && !memcmp(name.at, word.at, word.length))
            return n;
    return -1;
}

static uint32_t scan_named_value(ir_scanner *s, const ir_field *field)
{
    enum { MAX_LISTED = 20 };
    ir_word word = ir_scan_word(s, "a value"), name;
    int value = ir_find_value(field, word);
    if (value >= 0)
        return (uint32_t)value;
    rf_text known = {0};
    for (uint32_t n = 0; n < MAX_LISTED && (name = ir_value_name(field, n)).length; n++)
        rf_appendf(s->job, &known, "%s%.*s", n ? ", " : "", IR_QUOTED(name));
    ir_scan_fail(s, "'%.*s' is no %s; expected %s%s", IR_QUOTED(word), field->name, known.at,
                 ir_value_name(field, MAX_LISTED).length ? ", ..." : "");
}

rf_type ir_scan_type(ir_scanner *s)
{
    return (rf_type)scan_named_value(s, &(ir_field){"type", .form = IR_FORM_TYPE});
}

void ir_scan_field(ir_scanner *s, const ir_field *field, void *owner)
{
    char *member = (char *)owner + field->offset;
    if (field->form == IR_FORM_FLAG) {
        *(bool *)member = true;
        return;
    }
    uint32_t value[3] = {0, 1, 1};
    ir_expect(s, '=');
    if (field->form == IR_FORM_SIGNED || field->form == IR_FORM_FLOAT) {
        *value = (uint32_t)bits_of(s, scan_numeral(s), field->form == IR_FORM_FLOAT ? RF_F32 : RF_I32);
    } else if (field->form == IR_FORM_NUMBER) {
        *value = ir_accept_word(s, "unbounded") ? RF_UNBOUNDED : ir_scan_number(s);
    } else if (field->form == IR_FORM_TRIPLE) {
        for (int i = 0; i < 3 && (!i || ir_accept(s, ',')); i++)
            value[i] = ir_scan_number(s);
    } else if (ir_is_flag_set(field)) {
        do
            *value |= 1u << scan_named_value(s, field);
        while (ir_accept(s, '|'));
    } else {
        *value = scan_named_value(s, field);
    }
    memcpy(member, value, field->form == IR_FORM_TRIPLE ? sizeof value : sizeof *value);
}

void ir_scan_fields(ir_scanner *s, const ir_field *fields, void *owner, const char **name)
{
    uint64_t given = 0;
    while (ir_peek(s) != '\n' && ir_peek(s) != '{') {
        ir_word word = ir_scan_word(s, "a field");
        if (name && ir_word_is(word, "name")) {
            ir_expect(s, '=');
            *name = ir_scan_string(s);
            continue;
        }
        unsigned i = 0;
        while (fields[i].name && !ir_word_is(word, fields[i].name))
            i++;
        if (!fields[i].name)
            ir_scan_fail(s, "there is no field '%.*s' here", IR_QUOTED(word));
        if (given >> i & 1)
            ir_scan_fail(s, "field '%s' is given twice", fields[i].name);
        given |= UINT64_C(1) << i;
        ir_scan_field(s, &fields[i], owner);
    }
    for (const ir_field *field = fields; field->name; field++, given >>= 1) {
        if (field->required && !(given & 1))
            ir_scan_fail(s, "field '%s' is missing", field->name);
        if (field->usual && !(given & 1))
            memcpy((char *)owner + field->offset, &field->usual, sizeof field->usual);
    }
}
