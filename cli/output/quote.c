/* Quotes text for YAML and JSON. Bytes that are not UTF-8 become U+FFFD. */
#include "output/quote.h"

#include <stdbool.h>
#include <string.h>

/* The length of the UTF-8 character here, or 0 if the bytes are not one. */
static int character_length(const unsigned char *c)
{
    int length = *c < 0x80 ? 1 : *c < 0xC2 ? 0 : *c < 0xE0 ? 2 : *c < 0xF0 ? 3 : *c < 0xF5 ? 4 : 0;
    for (int i = 1; i < length; i++)
        if ((c[i] & 0xC0) != 0x80)
            return 0;
    bool overlong = (*c == 0xE0 && c[1] < 0xA0) || (*c == 0xF0 && c[1] < 0x90);
    bool not_a_character = (*c == 0xED && c[1] > 0x9F) || (*c == 0xF4 && c[1] > 0x8F);
    return overlong || not_a_character ? 0 : length;
}

static unsigned code_point(const unsigned char *c, int length)
{
    unsigned code = length == 1 ? *c : *c & 0x7Fu >> length;
    for (int i = 1; i < length; i++)
        code = code << 6 | (c[i] & 0x3F);
    return code;
}

/* Controls, and what YAML takes for a line break or a byte-order mark, or does not allow. */
static bool needs_escape(unsigned code)
{
    return code < ' ' || (code >= 0x7F && code < 0xA0) || code == 0x2028 || code == 0x2029 || code == 0xFEFF ||
           (code >= 0xFFFD && code <= 0xFFFF);
}

int print_json_text(FILE *out, const char *text)
{
    int width = fprintf(out, "\"");
    for (const unsigned char *c = (const unsigned char *)text; *c;) {
        int length = character_length(c);
        unsigned code = length ? code_point(c, length) : 0xFFFD;
        if (needs_escape(code))
            width += fprintf(out, "\\u%04x", code);
        else
            width += fprintf(out, "%s%.*s", *c == '"' || *c == '\\' ? "\\" : "", length, (const char *)c);
        c += length ? length : 1;
    }
    return width + fprintf(out, "\"");
}

int print_yaml_text(FILE *out, const char *text)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.+-/$";
    if (!*text)
        return fprintf(out, "''");
    return text[strspn(text, plain)] || !strcmp(text, "-") ? print_json_text(out, text) : fprintf(out, "%s", text);
}
