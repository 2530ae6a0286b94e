/* Builds the tree of a YAML document from libyaml's events. */
#include "files/files.h"
#include "yaml/names.h"

#include <search.h>
#include <string.h>
#include <yaml.h>

enum { DEEPEST_NESTING = 64, MOST_VALUES = 1 << 23, MOST_KEYS = 256 };

typedef struct anchor {
    const char *name;
    node value;
    size_t weight;   /* the values in it */
    unsigned height; /* how deep they nest */
} anchor;

typedef struct reader {
    task *task;
    const char *path;
    bytes text;
    task *scratch;
    yaml_parser_t parser;
    yaml_event_t event;
    void *anchors;    /* a tsearch tree */
    size_t weight;    /* the values so far, counting each use of an anchor */
    unsigned deepest; /* in the value being read, through anchors too */
} reader;

static void keep(void *object)
{
    (void)object;
}

static void reader_close(reader *r)
{
    yaml_event_delete(&r->event);
    yaml_parser_delete(&r->parser);
    tdestroy(r->anchors, keep);
}
OWNER(reader, reader_close)

static void restart(reader *r)
{
    yaml_parser_delete(&r->parser);
    if (!yaml_parser_initialize(&r->parser))
        fail(r->task, RF_ERR_MEMORY, "out of memory");
    yaml_parser_set_input_string(&r->parser, r->text.data, r->text.size);
}

/* LLVM's reader skips an empty item, as in [0,, 1], where libyaml stops, so blank the second comma of each pair.
 * libyaml's marks count characters from after the byte-order mark. */
static void blank_empty_items(reader *r)
{
    uint8_t *text = r->text.data, *at = text + (strncmp((char *)text, "\xEF\xBB\xBF", 3) ? 0 : 3);
    size_t index = 0, depth = 0;
    yaml_token_t token;
    restart(r);
    for (bool after_comma = false; depth <= DEEPEST_NESTING && yaml_parser_scan(&r->parser, &token);) {
        yaml_token_type_t type = token.type;
        if (type == YAML_FLOW_ENTRY_TOKEN && after_comma && r->parser.encoding == YAML_UTF8_ENCODING) {
            for (; *at && index < token.start_mark.index; index++)
                while ((*++at & 0xC0) == 0x80)
                    continue;
            if (*at == ',')
                *at = ' ';
        }
        yaml_token_delete(&token);
        after_comma = type == YAML_FLOW_ENTRY_TOKEN;
        depth += type == YAML_FLOW_SEQUENCE_START_TOKEN || type == YAML_FLOW_MAPPING_START_TOKEN;
        depth -= type == YAML_FLOW_SEQUENCE_END_TOKEN || type == YAML_FLOW_MAPPING_END_TOKEN;
        if (type == YAML_STREAM_END_TOKEN)
            break;
    }
}

static node node_at(const reader *r, yaml_mark_t mark)
{
    return (node){.line = (uint32_t)mark.line + 1, .column = (uint32_t)mark.column + 1, .path = r->path, .text = ""};
}

/* Names what is hard to see in the line of an error, or in the one before it. */
static const char *pasting_hint(const reader *r, size_t line)
{
    static const char *const hints[][2] = {
        {"\t", " (YAML is indented with spaces, not tabs)"},
        {"\xC2\xA0", " (there is a no-break space in place of a space)"},
        {"```", " (remove the Markdown fence)"},
    };
    const char *start = (const char *)r->text.data, *end = start;
    for (size_t i = 0; i <= line && *end; i++) {
        start = i < line ? end : start;
        end = strchrnul(end + (i > 0), '\n');
    }
    for (size_t i = 0; i < COUNT_OF(hints); i++)
        if (memmem(start, (size_t)(end - start), hints[i][0], strlen(hints[i][0])))
            return hints[i][1];
    return "";
}

static _Noreturn void fail_syntax(reader *r)
{
    const yaml_parser_t *p = &r->parser;
    node at = node_at(r, p->problem_mark);
    if (p->error == YAML_MEMORY_ERROR)
        fail(r->task, RF_ERR_MEMORY, "out of memory");
    if (p->error == YAML_READER_ERROR) {
        for (size_t i = 0; i < p->problem_offset && i < r->text.size; i++) {
            at.line += r->text.data[i] == '\n';
            at.column = r->text.data[i] == '\n' ? 1 : at.column + 1;
        }
        fail_at(r->task, &at, "%s; a pipeline file is YAML text in UTF-8, or UTF-16 with a byte-order mark",
                p->problem);
    }
    if (strstr(p->problem, "escape") || strstr(p->problem, "hexdecimal")) /* sic */
        fail_at(r->task, &at, "%s (" BACKSLASH_HINT ")", p->problem);
    const char *hint = pasting_hint(r, p->problem_mark.line);
    if (!*hint && strstr(p->problem, "<document start>"))
        fail_at(r->task, &at, "this comes after the end of the YAML document; check the indentation, and for a '...'");
    if (!*hint && p->context && p->context_mark.line != p->problem_mark.line)
        fail_at(r->task, &at, "%s, %s that starts on line %zu", p->problem, p->context, p->context_mark.line + 1);
    fail_at(r->task, &at, "%s%s", p->problem, hint);
}

static yaml_event_type_t advance(reader *r)
{
    yaml_event_delete(&r->event);
    if (!yaml_parser_parse(&r->parser, &r->event))
        fail_syntax(r);
    return r->event.type;
}

static int compare_anchors(const void *a, const void *b)
{
    return strcmp(((const anchor *)a)->name, ((const anchor *)b)->name);
}

static const char *copy_text(reader *r, const yaml_char_t *text)
{
    size_t size = text ? strlen((const char *)text) + 1 : 0;
    return text ? memcpy(allocate(r->task, size, 1), text, size) : NULL;
}

static void weigh(reader *r, const node *at, size_t weight, unsigned depth)
{
    r->deepest = depth > r->deepest ? depth : r->deepest;
    if (depth > DEEPEST_NESTING)
        fail_at(r->task, at, "lists and maps nest more than %d deep", DEEPEST_NESTING);
    r->weight += weight;
    if (r->weight > MOST_VALUES)
        fail_at(r->task, at, "the file has more than %d values; keep large data in a 'File'", MOST_VALUES);
}

static void check_keys(reader *r, const node *map)
{
    name_list keys = {0};
    for (uint32_t i = 0; i < map->count; i += 2)
        names_add(r->scratch, &keys, node_text(r->task, &map->items[i]), &map->items[i]);
    const named *again = names_sort(&keys);
    if (again)
        fail_at(r->task, again->at, "the key '%.80s' appears twice; the first is on line %u", again->name,
                again[-1].at->line);
    task_clear(r->scratch);
}

/* Replaces each `<<: *anchor` by those of the anchor's keys that the map lacks. */
static node merge_keys(reader *r, node map)
{
    LIST(node) pairs = {0};
    const node *merge = node_find(&map, "<<");
    if (!merge)
        return map;
    node merged = map;
    merged.count = 0;
    uint32_t source_count = merge->kind == NODE_LIST ? merge->count : 1;
    for (uint32_t i = 0; i <= source_count; i++) {
        const node *source = i == 0 ? &map : merge->kind == NODE_LIST ? &merge->items[i - 1] : merge;
        if (source->kind != NODE_MAP)
            fail_at(r->task, source, "'<<' merges a map or a list of maps");
        for (const node *key = source->items; key && key < source->items + source->count; key += 2) {
            if (!strcmp(key->text, "<<") || (i > 0 && node_find(&merged, key->text)))
                continue;
            if (pairs.count >= 2 * (size_t)MOST_KEYS)
                fail_at(r->task, &map, "a map has more than %d keys", MOST_KEYS);
            *APPEND(r->task, pairs) = key[0];
            *APPEND(r->task, pairs) = key[1];
            merged.items = pairs.items;
            merged.count = (uint32_t)pairs.count;
        }
    }
    return merged;
}

static node read_alias(reader *r, const node *at, unsigned depth)
{
    const anchor wanted = {(const char *)r->event.data.alias.anchor};
    anchor *const *found = tfind(&wanted, &r->anchors, compare_anchors);
    if (!found)
        fail_at(r->task, at, "no anchor '&%s' comes before this alias", wanted.name);
    weigh(r, at, (*found)->weight, depth + (*found)->height);
    return (*found)->value;
}

/* Reads the value that starts at the current event. */
static node read_node(reader *r, unsigned depth)
{
    const yaml_event_t *event = &r->event;
    node n = node_at(r, event->start_mark);
    if (event->type == YAML_ALIAS_EVENT)
        return read_alias(r, &n, depth);
    unsigned deepest_before = r->deepest;
    r->deepest = 0;
    size_t weight_before = r->weight;
    weigh(r, &n, 1, depth);
    const char *name;
    if (event->type == YAML_SCALAR_EVENT) {
        name = copy_text(r, event->data.scalar.anchor);
        n.text = copy_text(r, event->data.scalar.value);
        if (strlen(n.text) != event->data.scalar.length)
            fail_at(r->task, &n, "text cannot hold the character \\0");
    } else {
        n.kind = event->type == YAML_MAPPING_START_EVENT ? NODE_MAP : NODE_LIST;
        name = copy_text(r, n.kind == NODE_MAP ? event->data.mapping_start.anchor : event->data.sequence_start.anchor);
        LIST(node) items = {0};
        while (advance(r) != (n.kind == NODE_MAP ? YAML_MAPPING_END_EVENT : YAML_SEQUENCE_END_EVENT)) {
            node item = read_node(r, depth + 1);
            *APPEND(r->task, items) = item;
        }
        n.items = items.items;
        n.count = (uint32_t)items.count;
        if (n.kind == NODE_MAP)
            check_keys(r, &n);
        n = merge_keys(r, n);
    }
    if (name) {
        anchor *made = NEW(r->task, anchor, 1);
        *made = (anchor){name, n, r->weight - weight_before, r->deepest - depth};
        anchor **slot = tsearch(made, &r->anchors, compare_anchors);
        if (!slot)
            fail(r->task, RF_ERR_MEMORY, "out of memory");
        *slot = made;
    }
    r->deepest = deepest_before > r->deepest ? deepest_before : r->deepest;
    return n;
}

/* Reads the next document that holds anything, and gives the place where it starts. Returns false at the end. */
static bool read_document(reader *r, node *start, node *value)
{
    while (advance(r) == YAML_DOCUMENT_START_EVENT) {
        *start = node_at(r, r->event.start_mark);
        advance(r);
        *value = read_node(r, 0);
        advance(r);
        if (value->kind != NODE_SCALAR || *value->text)
            return true;
    }
    return false;
}

const node *yaml_read(task *t, const char *path)
{
    reader *r = NEW(t, reader, 1);
    *r = (reader){t, path, file_read(t, path, NULL), task_part(t)};
    own_reader(t, r);
    if (!strncmp((const char *)r->text.data, "DXBC", 4))
        fail_in(t, RF_ERR_ARGUMENT, path, "this is a compiled shader; the pipeline file comes first");
    blank_empty_items(r);
    restart(r);
    advance(r);
    node *root = NEW(t, node, 1), start, second;
    if (!read_document(r, &start, root))
        fail_in(t, RF_ERR_MALFORMED, path, "the file is empty");
    if (read_document(r, &start, &second))
        fail_at(t, &start, "a second YAML document starts here; remove the '---', or give it a file of its own");
    return root;
}

const char *place_of(task *t, const node *at)
{
    if (!at->line)
        return at->path;
    if (!at->column)
        return text_of(t, "%s:%u", at->path, at->line);
    return text_of(t, "%s:%u:%u", at->path, at->line, at->column);
}

void must_suit(task *t, const node *at, rf_status status)
{
    if (status == RF_ERR_ARGUMENT)
        must_at(t, at, status);
    must(t, status);
}

void must_at(task *t, const node *at, rf_status status)
{
    if (status != RF_OK)
        fail_in(t, status, place_of(t, at), "%s", task_error(t)->message);
}

const node *node_find(const node *map, const char *key)
{
    for (uint32_t i = 0; map && map->kind == NODE_MAP && i < map->count; i += 2)
        if (!strcmp(map->items[i].text, key))
            return &map->items[i + 1];
    return NULL;
}

const node *key_or_map(const node *map, const char *key)
{
    const node *value = node_find(map, key);
    return value ? value : map;
}
