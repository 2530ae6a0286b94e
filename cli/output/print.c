/* Prints a pipeline file by walking its schemas, so that keys come in their order and with their defaults. */
#include "output/print.h"
#include "formats/obj.h"
#include "formats/scalars.h"
#include "output/quote.h"

#include <string.h>

enum { KEY_WIDTH = 16, WRAP_COLUMN = 70, FLOAT_DIGITS = 6 };

typedef struct printer {
    FILE *out;
    const session *session;
    const char *saved; /* the file that is being saved, or NULL */
    int indent;
    bool dash;           /* the next key starts an item of a list */
    int padding;         /* owed before a value on the key's line */
    int column, opening; /* in a flow list: where the line has got to, and where its '[' is */
    bool first;
} printer;

static void print_key(printer *p, const char *key)
{
    fprintf(p->out, "\n%*s", p->indent, p->dash ? "- " : "");
    int width = print_yaml_text(p->out, key);
    fputc(':', p->out);
    p->dash = false;
    p->padding = width < KEY_WIDTH ? KEY_WIDTH - width : 1;
    p->column = p->indent + width + 1 + p->padding;
}

static void print_pair(printer *p, const char *key, const char *text)
{
    print_key(p, key);
    fprintf(p->out, "%*s", p->padding, "");
    print_yaml_text(p->out, text);
}

static void print_number(printer *p, const char *key, uint32_t value, uint32_t unless)
{
    if (value != unless) {
        print_key(p, key);
        fprintf(p->out, "%*s%u", p->padding, "", value);
    }
}

/* Starts an item of a block list whose value is not a map. */
static void print_dash(printer *p)
{
    p->column = fprintf(p->out, "\n%*s-", p->indent + 2, "");
    p->padding = 1;
}

static void flow_open(printer *p)
{
    fprintf(p->out, "%*s[ ", p->padding, "");
    p->opening = p->column;
    p->column += 2;
    p->first = true;
}

static void flow_item(printer *p, const char *text)
{
    if (!p->first)
        p->column += fprintf(p->out, ", ");
    if (p->column > WRAP_COLUMN)
        p->column = fprintf(p->out, "\n%*s", p->opening + 2, "") - 1;
    p->column += print_yaml_text(p->out, text);
    p->first = false;
}

static void print_numbers(printer *p, const scalar_format *format, const void *data, size_t count)
{
    flow_open(p);
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = scalar_at(format, data, i);
        flow_item(p, (p->saved ? scalar_print_exactly(format, bits) : scalar_print(format, bits, FLOAT_DIGITS)).text);
    }
    fputs(" ]", p->out);
}

static void print_node(printer *p, const node *n);

static void print_node_keys(printer *p, const node *map)
{
    for (uint32_t i = 0; i < map->count; i += 2) {
        print_key(p, map->items[i].text);
        print_node(p, &map->items[i + 1]);
    }
}

static void print_block_list(printer *p, const node *list)
{
    for (const node *item = list->items; item < list->items + list->count; item++) {
        p->dash = item->kind == NODE_MAP && item->count;
        if (p->dash) {
            p->indent += 4;
            print_node_keys(p, item);
            p->indent -= 4;
        } else {
            print_dash(p);
            p->indent += 2;
            print_node(p, item);
            p->indent -= 2;
        }
    }
}

/* Prints a value as it was written, after its key. */
static void print_node(printer *p, const node *n)
{
    bool flat = true;
    for (uint32_t i = 0; i < n->count; i++)
        flat &= n->items[i].kind == NODE_SCALAR;
    if (n->kind == NODE_SCALAR) {
        fprintf(p->out, "%*s", p->padding, "");
        print_yaml_text(p->out, n->text);
    } else if (!n->count) {
        fprintf(p->out, "%*s%s", p->padding, "", n->kind == NODE_MAP ? "{}" : "[]");
    } else if (n->kind == NODE_MAP) {
        p->indent += 2;
        print_node_keys(p, n);
        p->indent -= 2;
    } else if (flat) {
        flow_open(p);
        for (uint32_t i = 0; i < n->count; i++)
            flow_item(p, n->items[i].text);
        fputs(" ]", p->out);
    } else {
        print_block_list(p, n);
    }
}

/* A mesh's own layout and stride must outlast its File, for the Passes that draw it. */
static void print_input_layout(printer *p, const buffer *b)
{
    bool is_drawn_mesh = b->origin == FILE_OBJ && p->session && p->session->file->passes_key;
    if (!b->input_layout_key && !is_drawn_mesh)
        return;
    if (is_drawn_mesh && !b->stride && b->channels == 1)
        print_number(p, "Stride", sizeof(obj_corner), 0);
    print_key(p, "InputLayout");
    p->indent += 4;
    FOR_EACH (a, b->input_layout) {
        char semantic[256];
        snprintf(semantic, sizeof semantic, "%.240s%u", a->semantic, a->semantic_index);
        p->dash = true;
        print_pair(p, "Semantic", semantic);
        print_pair(p, "Format", rf_format_describe(a->format)->name);
        print_number(p, "Offset", a->offset, ~a->offset);
    }
    p->indent -= 4;
}

static void print_data(printer *p, const buffer *b, const contents *now)
{
    print_key(p, "Data");
    for (size_t part = 0; part < b->array_size; part++) {
        if (b->array_size > 1)
            print_dash(p);
        print_numbers(p, b->scalar, now->data + part * b->size, b->size / b->scalar->size);
    }
}

static void print_buffer_keys(printer *p, const buffer *b, const contents *now)
{
    print_pair(p, "Name", b->name);
    if (b->members) {
        print_number(p, "ArraySize", b->array_size, 1);
        print_key(p, "Members");
        print_node(p, b->members);
        return;
    }
    if (b->feedback_key) {
        print_number(p, "ArraySize", b->array_size, 1);
        print_key(p, "Feedback");
        print_node(p, b->feedback_key);
        print_data(p, b, now);
        return;
    }
    if (p->saved && b->size % b->scalar->size)
        fail_at(p->session->task, b->at,
                "the %zu bytes of '%s' are no whole count of %s, so they cannot be saved as Data", b->size, b->name,
                b->format_name);
    print_pair(p, "Format", b->format_name);
    print_number(p, "Channels", b->channels, 1);
    print_number(p, "Stride", b->stride, 0);
    print_number(p, "ArraySize", b->array_size, 1);
    if (now->counters && b->array_size == 1) {
        print_number(p, "Counter", now->counters[0], ~now->counters[0]);
    } else if (now->counters) {
        print_key(p, "Counters");
        print_numbers(p, scalar_format_find("UInt32"), now->counters, b->array_size);
    }
    print_data(p, b, now);
    print_input_layout(p, b);
    print_key(p, "OutputProps");
    p->indent += 2;
    print_number(p, "Height", b->extent.height, ~b->extent.height);
    print_number(p, "Width", b->extent.width, ~b->extent.width);
    print_number(p, "Depth", b->extent.depth, ~b->extent.depth);
    print_number(p, "MipLevels", b->extent.mips, 1);
    print_number(p, "ArraySlices", b->extent.layers, 1);
    print_number(p, "SampleCount", b->extent.samples, 1);
    p->indent -= 2;
}

static void print_default(printer *p, const field *f)
{
    const char *text = f->fallback             ? f->fallback
                       : f->choices            ? f->choices->name
                       : f->type == FIELD_BOOL ? "false"
                                               : "0";
    if (!f->count || f->broadcast) {
        print_pair(p, f->key, text);
        return;
    }
    print_key(p, f->key);
    flow_open(p);
    for (uint32_t i = 0; i < f->count; i++)
        flow_item(p, text);
    fputs(" ]", p->out);
}

/* pipeline/passes/ has the schema of this section. */
static void print_no_bindings(printer *p)
{
    print_key(p, "Bindings");
    p->indent += 2;
    print_pair(p, "VertexBuffer", "");
    print_pair(p, "RenderTarget", "");
    p->indent -= 2;
}

static bool print_record(printer *p, const schema *s, const node *map);

static void print_records(printer *p, const schema *s, const node *list)
{
    p->indent += 4;
    for (uint32_t i = 0; i < list->count; i++) {
        p->dash = true;
        if (s == &buffer_schema)
            print_buffer_keys(p, &p->session->file->buffers.items[i], &p->session->contents[i]);
        else if (!print_record(p, s, &list->items[i]))
            fprintf(p->out, "\n%*s{}", p->indent, "- ");
    }
    p->dash = false;
    p->indent -= 4;
}

/* Whether the map has another key in this one's place, so that both would be an error. */
static bool is_replaced(const node *map, const char *key)
{
    if (node_find(map, "Passes"))
        return true; /* a frame is not offloader's, and needs none of its defaults */
    return (!strcmp(key, "DispatchParameters") && node_find(map, "Dispatches")) ||
           (!strcmp(key, "DispatchGroupCount") && node_find(map, "Indirect"));
}

/* A path is relative to its pipeline file, so one that is saved in another folder needs it in full. */
static const char *saved_file_path(const printer *p, const node *name)
{
    task *t = p->session->task;
    const char *meant = path_resolved(t, node_path(t, name));
    return strcmp(meant, path_resolved(t, path_beside(t, p->saved, name->text))) && *meant == '/' ? meant : name->text;
}

/* Returns whether it printed any key. */
static bool print_record(printer *p, const schema *s, const node *map)
{
    bool any = false;
    for (const field *f = s->fields; f->key; f++) {
        const node *value = node_find(map, f->key);
        if (!value && (!f->shown || is_replaced(map, f->key)))
            continue;
        any = true;
        if (!value && f->type != FIELD_RECORD) {
            if (!strcmp(f->key, "Bindings"))
                print_no_bindings(p);
            else
                print_default(p, f);
            continue;
        }
        if (value && p->saved && !strcmp(f->key, "File")) {
            print_pair(p, f->key, saved_file_path(p, value));
            continue;
        }
        print_key(p, f->key);
        if (f->type == FIELD_RECORD) {
            p->indent += 2;
            if (!print_record(p, f->schema, value))
                fprintf(p->out, "%*s{}", p->padding, "");
            p->indent -= 2;
        } else if (f->type == FIELD_LIST && value->count) {
            print_records(p, f->schema, value);
        } else {
            print_node(p, value);
        }
    }
    return any;
}

static void print_document(printer *p)
{
    fputs("---", p->out);
    print_record(p, &pipeline_schema, p->session->file->at);
    fputs("\n...\n", p->out);
}

void print_pipeline(FILE *out, const session *s)
{
    print_document(&(printer){out, s});
}

void save_pipeline(const session *s, const char *path)
{
    memory_stream *stream = stream_open(s->task);
    print_document(&(printer){stream->file, s, path});
    stream_write(s->task, stream, path);
}

void print_buffer(FILE *out, const buffer *b, const contents *now)
{
    fputs("---", out);
    print_buffer_keys(&(printer){out}, b, now);
    fputs("\n...\n", out);
}
