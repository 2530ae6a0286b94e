/* Metadata blocks, checked access to their nodes, and the source files that debug info names. */
#include "dxil/bitcode/debug_info.h"

#include <string.h>

enum {
    METADATA_STRING = 1,
    METADATA_VALUE,
    METADATA_LIST,
    METADATA_NAME,
    METADATA_DISTINCT_LIST,
    METADATA_KIND,
    METADATA_NAMED_LIST = 10,
    METADATA_FILE = 16,
    METADATA_SUBPROGRAM = 21,
    METADATA_LEXICAL_BLOCK,
    METADATA_LEXICAL_BLOCK_FILE,
};

#define NAME(text)             \
    {                          \
        text, sizeof(text) - 1 \
    }

static const struct {
    const char *text;
    uint32_t length;
} names[DXIL_NAMED_COUNT] = {
    [DXIL_NAMED_MODEL] = NAME("dx.shaderModel"),       [DXIL_NAMED_RESOURCES] = NAME("dx.resources"),
    [DXIL_NAMED_ENTRIES] = NAME("dx.entryPoints"),     [DXIL_NAMED_ANNOTATIONS] = NAME("dx.typeAnnotations"),
    [DXIL_NAMED_SOURCES] = NAME("dx.source.contents"), [DXIL_NAMED_DEBUG_UNITS] = NAME("llvm.dbg.cu"),
    [DXIL_NAMED_OPTIONS] = NAME("dx.source.args"),
};

/* DXIL_NAMED_COUNT if the record's name is none of them. */
static uint32_t find_name(const dxil_stream *s)
{
    for (uint32_t i = 0; i < DXIL_NAMED_COUNT; i++) {
        const uint32_t length = names[i].length;
        const bool ends = s->count == length || (s->count > length && !s->fields[length]);
        if (ends && dxil_record_is(s, 0, names[i].text))
            return i;
    }
    return DXIL_NAMED_COUNT;
}

static inline dxil_node read_list(const dxil_reader *r, uint32_t bias)
{
    const dxil_stream *s = &r->stream;
    const uint32_t count = s->count;
    uint32_t *items = rf_alloc(r->job, count * sizeof *items);
    for (uint32_t i = 0; i < count; i++)
        items[i] = (uint32_t)s->fields[i] + bias;
    return (dxil_node){DXIL_NODE_LIST, count, .items = items};
}

static dxil_node link_node(const dxil_reader *r, dxil_node_kind kind, uint32_t field)
{
    return (dxil_node){kind, .link = (uint32_t)dxil_field(r, field)};
}

static dxil_node read_node(dxil_reader *r)
{
    switch (r->stream.code) {
    case METADATA_STRING: return (dxil_node){DXIL_NODE_STRING, .text = dxil_record_text(&r->stream, 0)};
    case METADATA_VALUE: return link_node(r, DXIL_NODE_VALUE, 1);
    case METADATA_LIST:
    case METADATA_DISTINCT_LIST: return read_list(r, 0);
    case METADATA_FILE: return link_node(r, DXIL_NODE_FILE, 1);
    case METADATA_SUBPROGRAM: return link_node(r, DXIL_NODE_SCOPE, 4);
    case METADATA_LEXICAL_BLOCK:
    case METADATA_LEXICAL_BLOCK_FILE: return link_node(r, DXIL_NODE_SCOPE, 2);
    default: return (dxil_node){DXIL_NODE_OTHER};
    }
}

static void keep_record(dxil_reader *r)
{
    const dxil_stream *s = &r->stream;
    const uint32_t count = s->code == METADATA_STRING ? 0 : s->count;
    RF_PUSH(r->job, &r->records,
            (dxil_record){s->code, count, rf_memdup(r->job, s->fields, count * sizeof *s->fields)});
}

void dxil_read_metadata(dxil_reader *r, dxil_span *block)
{
    dxil_stream *s = &r->stream;
    uint32_t name = DXIL_NAMED_COUNT;
    for (bool is_first = true; dxil_next_record(s, block); is_first = false) {
        if (s->code == METADATA_NAME) {
            name = find_name(s);
        } else if (s->code == METADATA_NAMED_LIST) {
            if (name < DXIL_NAMED_COUNT)
                r->named[name] = read_list(r, 1);
        } else if (s->code == METADATA_KIND) {
            /* LLVM gives the kinds a block of their own, which only a function with attachments needs. */
            r->kinds = *block;
            if (is_first)
                return;
        } else {
            if (r->flags & DXIL_READ_VARIABLES)
                keep_record(r);
            RF_PUSH(r->job, &r->nodes, read_node(r));
        }
    }
}

void dxil_read_kinds(dxil_reader *r)
{
    dxil_stream *s = &r->stream;
    dxil_span block = r->kinds;
    r->kinds.end = 0;
    if (block.end)
        dxil_enter(s, &block);
    while (block.end && dxil_next_record(s, &block)) {
        if (s->code == METADATA_KIND && dxil_record_is(s, 1, "dx.precise"))
            r->precise_kind = s->fields[0] + 1;
        else if (s->code == METADATA_KIND && dxil_record_is(s, 1, "dx.nonuniform"))
            r->non_uniform_kind = s->fields[0] + 1;
        else if (s->code == METADATA_KIND && r->records.count && dxil_record_is(s, 1, "dx.dbg.varlayout"))
            r->layout_kind = s->fields[0] + 1;
    }
}

const dxil_node *dxil_node_at(const dxil_reader *r, uint64_t node)
{
    if (node >= r->nodes.count)
        dxil_reject(r, "metadata node %u is used, but the module has %u", (uint32_t)node - 1, r->nodes.count - 1);
    return &r->nodes.at[node];
}

const dxil_node *dxil_item_at(const dxil_reader *r, const dxil_node *list, uint32_t i)
{
    return dxil_node_at(r, i < list->count ? list->items[i] : 0);
}

const dxil_node *dxil_list_at(const dxil_reader *r, const dxil_node *list, uint32_t i)
{
    const dxil_node *node = dxil_item_at(r, list, i);
    if (node->kind != DXIL_NODE_LIST && node->kind != DXIL_NODE_NULL)
        dxil_reject(r, "field %u is not a list", i);
    return node;
}

const dxil_value *dxil_constant_at(const dxil_reader *r, const dxil_node *list, uint32_t i)
{
    const dxil_node *node = dxil_item_at(r, list, i);
    if (node->kind != DXIL_NODE_VALUE || node->link >= r->values.count)
        dxil_reject(r, "field %u is not a constant", i);
    return &r->values.at[node->link];
}

uint64_t dxil_bits_at(const dxil_reader *r, const dxil_node *list, uint32_t i)
{
    const dxil_value *value = dxil_constant_at(r, list, i);
    if (value->kind != DXIL_VALUE_SCALAR)
        dxil_reject(r, "field %u is not a number", i);
    return value->bits;
}

const char *dxil_text_at(const dxil_reader *r, const dxil_node *list, uint32_t i)
{
    const dxil_node *node = dxil_item_at(r, list, i);
    if (node->kind != DXIL_NODE_STRING && node->kind != DXIL_NODE_NULL)
        dxil_reject(r, "field %u is not a string", i);
    return node->kind == DXIL_NODE_STRING ? node->text : "";
}

uint32_t dxil_find_tag(const dxil_reader *r, const dxil_node *list, uint32_t tag)
{
    enum { MAX_TAGS = 64 };
    if (list->count > 2 * MAX_TAGS)
        dxil_reject(r, "a list has %u tags; expected at most %d", list->count / 2, MAX_TAGS);
    for (uint32_t i = 0; i + 1 < list->count; i += 2)
        if (dxil_number_at(r, list, i) == tag)
            return i + 1;
    return 0;
}

uint32_t dxil_tagged_number(const dxil_reader *r, const dxil_node *list, uint32_t tag)
{
    uint32_t at = dxil_find_tag(r, list, tag);
    return at ? dxil_number_at(r, list, at) : 0;
}

/* ---- Source files ---- */

/* The compiler writes "./a.h" in one place and "a.h" in another. */
static const char *without_dot(const char *name)
{
    while (name[0] == '.' && (name[1] == '/' || name[1] == '\\'))
        name += 2;
    return name;
}

static uint32_t file_named(dxil_reader *r, const char *name)
{
    enum { MAX_NAME = 4096 };
    size_t length = strnlen(name, MAX_NAME + 1);
    if (length > MAX_NAME)
        dxil_refuse(r, RF_ERR_LIMIT, "the name of a source file has more than %d bytes", MAX_NAME);
    const char *plain = without_dot(name);
    uint32_t *slot = rf_map_slot(r->job, &r->file_by_name, rf_hash_bytes(0, plain, length - (size_t)(plain - name)));
    if (!*slot)
        *slot = RF_PUSH(r->job, &r->files, (dxil_file){plain}) + 1;
    r->module->files = r->files.at;
    r->module->file_count = r->files.count;
    return *slot - 1;
}

void dxil_read_sources(dxil_reader *r)
{
    const dxil_node *sources = &r->named[DXIL_NAMED_SOURCES];
    r->subject = names[DXIL_NAMED_SOURCES].text;
    for (uint32_t i = 0; i < sources->count; i++) {
        const dxil_node *source = dxil_list_at(r, sources, i);
        uint32_t file = file_named(r, dxil_text_at(r, source, 0));
        r->files.at[file].text = dxil_text_at(r, source, 1);
    }
    r->subject = NULL;
}

uint32_t dxil_file_index(dxil_reader *r, uint64_t node)
{
    const dxil_node *file = dxil_node_at(r, node);
    const dxil_node *name = dxil_node_at(r, file->kind == DXIL_NODE_FILE ? file->link : 0);
    return name->kind == DXIL_NODE_STRING ? file_named(r, name->text) : DXIL_NONE;
}

uint32_t dxil_scope_file(dxil_reader *r, uint64_t scope)
{
    const dxil_node *node = dxil_node_at(r, scope);
    return node->kind == DXIL_NODE_SCOPE ? dxil_file_index(r, node->link) : DXIL_NONE;
}

const ir_file *dxil_source_file(dxil_reader *r, uint64_t node)
{
    const uint32_t index = dxil_file_index(r, node);
    if (index == DXIL_NONE)
        return NULL;
    dxil_record *record = dxil_record_at(r, node);
    if (!record->made[0])
        record->made[0] =
            rf_memdup(r->job, &(ir_file){r->files.at[index].name, r->files.at[index].text}, sizeof(ir_file));
    return record->made[0];
}

dxil_annotations dxil_find_annotations(const dxil_reader *r)
{
    enum { STRUCT_ANNOTATIONS };
    const dxil_node *groups = &r->named[DXIL_NAMED_ANNOTATIONS];
    dxil_annotations all = {0};
    for (uint32_t i = 0; i < groups->count && !all.structs; i++)
        if (dxil_number_at(r, dxil_list_at(r, groups, i), 0) == STRUCT_ANNOTATIONS)
            all.structs = dxil_list_at(r, groups, i);
    for (uint32_t i = 2; all.structs && i < all.structs->count; i += 2)
        *rf_map_slot(r->job, &all.positions, dxil_constant_at(r, all.structs, i - 1)->type) = i;
    return all;
}

const dxil_node *dxil_annotation_of(const dxil_reader *r, const dxil_annotations *all, uint32_t type)
{
    const uint32_t at = rf_map_get(&all->positions, type);
    return at ? dxil_list_at(r, all->structs, at) : NULL;
}
