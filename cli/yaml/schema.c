/* Reads YAML values as numbers, choices and structs. */
#include "yaml/schema.h"
#include "common/spelling.h"
#include "files/files.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

bool node_is_blank(const node *n)
{
    return n->kind == NODE_SCALAR && (!*n->text || !strcmp(n->text, "~") || !strcmp(n->text, "null"));
}

static _Noreturn void fail_expecting(task *t, const node *n, const char *wanted)
{
    if (n->kind != NODE_SCALAR || !*n->text)
        fail_at(t, n, "expected %s, found %s", wanted,
                n->kind == NODE_LIST  ? "a list"
                : n->kind == NODE_MAP ? "a map"
                                      : "nothing");
    fail_at(t, n, "expected %s, found '%.80s'", wanted, n->text);
}

const char *node_text(task *t, const node *n)
{
    if (n->kind != NODE_SCALAR)
        fail_expecting(t, n, "text");
    return n->text;
}

const char *node_path(task *t, const node *n)
{
    if (!*node_text(t, n))
        fail_expecting(t, n, "the name of a file");
    const char *path = path_beside(t, n->path, n->text);
    if (strpbrk(n->text, "\a\b\t\n\v\f\r\033") && access(path, F_OK))
        fail_at(t, n, "'%s' holds a control character (" BACKSLASH_HINT ")", n->text);
    return path;
}

const node *node_list(task *t, const node *n)
{
    if (n->kind != NODE_LIST && !node_is_blank(n))
        fail_expecting(t, n, "a list");
    return n;
}

const node *node_map(task *t, const node *n, const char *wanted)
{
    if (n->kind != NODE_MAP && !node_is_blank(n))
        fail_expecting(t, n, wanted);
    return n;
}

node_run node_one_or_many(const node *n)
{
    if (n && n->kind == NODE_LIST)
        return (node_run){n->items, n->count};
    return (node_run){n, n != NULL};
}

const node *node_as_map(task *t, const node *n, const char *key)
{
    if (n->kind != NODE_SCALAR)
        return n;
    node *map = NEW(t, node, 3);
    map[0] = map[1] = map[2] = *n;
    map->kind = NODE_MAP;
    map->text = "";
    map->count = 2;
    map->items = &map[1];
    map[1].text = key;
    return map;
}

void node_refuse_keys(task *t, const node *map, const char *const *keys, const char *reason)
{
    for (; *keys; keys++)
        if (node_find(map, *keys))
            fail_at(t, node_find(map, *keys), "%s %s", *keys, reason);
}

uint64_t node_integer(task *t, const node *n, unsigned bits, bool is_signed)
{
    bool negative = n->text[0] == '-';
    const char *digits = n->text + (negative || n->text[0] == '+');
    int prefix = digits[0] == '0' ? tolower((unsigned char)digits[1]) : 0;
    int base = prefix == 'x' ? 16 : prefix == 'b' ? 2 : prefix == 'o' ? 8 : 10;
    if (base != 10)
        digits += 2;
    char *end;
    errno = 0;
    uint64_t magnitude = strtoull(digits, &end, base);
    if (!isxdigit((unsigned char)*digits) || *end)
        fail_expecting(t, n, "an integer");
    uint64_t mask = UINT64_MAX >> (64 - bits), most = mask >> is_signed, least = is_signed ? most + 1 : 0;
    if (errno || magnitude > (negative ? least : most))
        fail_at(t, n, "%.80s is outside the range %s%" PRIu64 " to %" PRIu64, n->text, is_signed ? "-" : "", least,
                most);
    return (negative ? -magnitude : magnitude) & mask;
}

/* YAML spells inf and nan with a dot in front, and C without. */
static const char *c_spelling(const char *text)
{
    static const char *const spellings[][2] = {{".inf", "inf"}, {"+.inf", "inf"}, {"-.inf", "-inf"}, {".nan", "nan"}};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (!strcasecmp(text, spellings[i][0]))
            return spellings[i][1];
    return text;
}

double node_double(task *t, const node *n)
{
    char *end;
    double value = strtod(c_spelling(n->text), &end);
    if (!*n->text || *end)
        fail_expecting(t, n, "a number");
    return value;
}

float node_float(task *t, const node *n)
{
    node_double(t, n);
    return strtof(c_spelling(n->text), NULL); /* rounding the double would round twice */
}

bool node_bool(task *t, const node *n)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "n", "y", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (!strcasecmp(n->text, words[i]))
            return i % 2;
    fail_expecting(t, n, "true or false");
}

uint32_t node_choice(task *t, const node *n, const choice *choices)
{
    for (const choice *c = choices; c->name; c++)
        if (!strcasecmp(n->text, c->name))
            return c->value;
    rf_spelling guess = {n->text};
    const char *all = NULL;
    for (const choice *c = choices; c->name; c++) {
        rf_spelling_offer(&guess, c->name);
        all = all ? text_of(t, "%s%s%s", all, c[1].name ? ", " : " or ", c->name) : c->name;
    }
    if (guess.best)
        fail_at(t, n, "unknown value '%s'%s", n->text, spelling_hint(t, &guess));
    fail_expecting(t, n, all);
}

const char *choice_name(const choice *choices, uint32_t value)
{
    while (choices->name && choices->value != value)
        choices++;
    return choices->name;
}

static void read_value(task *t, const field *f, const node *n, void *out)
{
    switch (f->type) {
    case FIELD_TEXT: *(const char **)out = node_text(t, n); break;
    case FIELD_U32: *(uint32_t *)out = (uint32_t)node_integer(t, n, 32, false); break;
    case FIELD_U64: *(uint64_t *)out = node_integer(t, n, 64, false); break;
    case FIELD_F32: *(float *)out = node_float(t, n); break;
    case FIELD_F64: *(double *)out = node_double(t, n); break;
    case FIELD_BOOL: *(bool *)out = node_bool(t, n); break;
    case FIELD_CHOICE: *(uint32_t *)out = node_choice(t, n, f->choices); break;
    case FIELD_NODE: *(const node **)out = n; break;
    case FIELD_RECORD: schema_read(t, f->schema, n, out); break;
    case FIELD_FLAGS:
        for (uint32_t i = 0; i < node_list(t, n)->count; i++)
            *(uint32_t *)out |= node_choice(t, &n->items[i], f->choices);
        break;
    case FIELD_LIST: {
        LIST(void) list = {schema_read_list(t, f->schema, n), n->count};
        memcpy(out, &list, sizeof list);
        break;
    }
    }
}

static void read_field(task *t, const field *f, const node *value, char *out)
{
    const node fallback = {.path = "", .text = f->fallback};
    if (!value && !f->fallback) {
        if (f->type == FIELD_RECORD)
            schema_read(t, f->schema, NULL, out);
        return;
    }
    if (!f->count) {
        read_value(t, f, value ? value : &fallback, out);
        return;
    }
    bool one_for_all = !value || (f->broadcast && value->kind == NODE_SCALAR);
    if (!one_for_all && node_list(t, value)->count != f->count)
        fail_at(t, value, "'%s' takes %u values, not %u", f->key, f->count, value->count);
    for (size_t i = 0; i < f->count; i++)
        read_value(t, f, !value ? &fallback : one_for_all ? value : &value->items[i], out + i * sizeof(uint32_t));
}

static void check_key(task *t, const schema *const *schemas, const node *key)
{
    for (const schema *const *s = schemas; *s; s++)
        for (const field *f = (*s)->fields; f->key; f++)
            if (!strcmp(f->key, key->text))
                return;
    /* Keys that the upstream format once had. */
    const char *word = !strcmp(key->text, "ZeroInitSize")   ? "FillSize"
                       : !strcmp(key->text, "DispatchSize") ? "DispatchGroupCount"
                                                            : key->text;
    rf_spelling guess = {word};
    const char *all = NULL;
    for (const schema *const *s = schemas; *s; s++) {
        for (const field *f = (*s)->fields; f->key; f++) {
            rf_spelling_offer(&guess, f->key);
            all = all ? text_of(t, "%s, %s", all, f->key) : f->key;
        }
    }
    fail_at(t, key, "unknown key '%.80s' in %s%s", key->text, schemas[0]->what,
            guess.best ? spelling_hint(t, &guess) : text_of(t, "; its keys are %s", all));
}

void schema_check_keys(task *t, const schema *const *schemas, const node *map)
{
    if (map && map->kind != NODE_MAP && !node_is_blank(map))
        fail_expecting(t, map, text_of(t, "the keys of %s", schemas[0]->what));
    for (uint32_t i = 0; map && i < map->count; i += 2)
        check_key(t, schemas, &map->items[i]);
}

void schema_read(task *t, const schema *s, const node *map, void *record)
{
    schema_check_keys(t, SCHEMAS(s), map);
    schema_read_fields(t, s, map, record);
}

void schema_read_fields(task *t, const schema *s, const node *map, void *record)
{
    *(const node **)record = map;
    for (const field *f = s->fields; f->key; f++) {
        const node *value = node_find(map, f->key);
        if (map && !value && f->required)
            fail_at(t, map, "%s needs the key '%s'", s->what, f->key);
        read_field(t, f, value, (char *)record + f->offset);
    }
}

void *schema_read_list(task *t, const schema *s, const node *list)
{
    char *records = allocate(t, node_list(t, list)->count, s->size);
    for (uint32_t i = 0; i < list->count; i++)
        schema_read(t, s, &list->items[i], records + i * s->size);
    return records;
}
