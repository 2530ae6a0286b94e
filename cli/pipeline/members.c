/* Lays out Members. The file's maps and lists are flattened into the names of reflection, as "lights[1].colour", and
 * sorted once; each member that a shader declares then looks up its value. */
#include "pipeline/members.h"
#include "common/spelling.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { ROW_SIZE = 16, LONGEST_NAME = 4096 };

typedef struct given {
    const char *name;
    const node *value;
    size_t order; /* in the file */
    bool placed;
} given;

/* Of one buffer. */
typedef struct page {
    LIST(given) values;
    LIST(const rf_binding_info *) declarations; /* all that it was laid out for */
} page;

struct member_book {
    task *task;
    size_t count;
    page *pages; /* by buffer */
};

typedef struct packer {
    task *task;
    page *page;
    bytes out;
    uint8_t *taken;        /* the bits of `out` that have a value */
    const given **writers; /* by byte, the latest */
} packer;

typedef LIST(const node *) node_refs;

const char *member_name(const rf_binding_info *binding, const char *reflected)
{
    size_t length = strlen(binding->name);
    bool prefixed = !strncmp(reflected, binding->name, length) && reflected[length] == '.';
    return prefixed ? reflected + length + 1 : reflected;
}

/* ---- The file's side ---- */

static bool holds_structs(const node *value)
{
    while (value->kind == NODE_LIST && value->count)
        value = value->items;
    return value->kind == NODE_MAP;
}

static void add_values(task *t, page *p, const char *name, const node *value)
{
    if (strlen(name) > LONGEST_NAME)
        fail_in(t, RF_ERR_LIMIT, place_of(t, value), "a member's name has more than %d characters", LONGEST_NAME);
    if (value->kind == NODE_MAP) {
        for (const node *key = value->items; key && key < value->items + value->count; key += 2)
            add_values(t, p, text_of(t, "%s%s%s", name, *name ? "." : "", node_text(t, key)), key + 1);
    } else if (holds_structs(value)) {
        for (uint32_t i = 0; i < value->count; i++)
            add_values(t, p, text_of(t, "%s[%u]", name, i), &value->items[i]);
    } else {
        size_t order = p->values.count;
        *APPEND(t, p->values) = (given){.name = name, .value = value, .order = order};
    }
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const given *)a)->name, ((const given *)b)->name);
}

static _Noreturn void fail_twice(task *t, const given *a, const given *b)
{
    const given *first = a->order < b->order ? a : b, *second = first == a ? b : a;
    fail_at(t, second->value, "member '%s' is given twice; it is also on line %u", second->name, first->value->line);
}

static void read_page(task *t, page *p, const buffer *b)
{
    if (b->members->kind != NODE_MAP)
        fail_at(t, b->members, "the Members of '%s' must be a map from names to values", b->name);
    add_values(t, p, "", b->members);
    if (p->values.count)
        qsort(p->values.items, p->values.count, sizeof(given), compare_names);
    for (size_t i = 1; i < p->values.count; i++)
        if (!compare_names(&p->values.items[i - 1], &p->values.items[i]))
            fail_twice(t, &p->values.items[i - 1], &p->values.items[i]);
}

member_book *member_book_create(task *t, const pipeline_file *file)
{
    member_book *book = NEW(t, member_book, 1);
    *book = (member_book){t, file->buffers.count, NEW(t, page, file->buffers.count)};
    FOR_EACH (b, file->buffers)
        if (b->members)
            read_page(t, &book->pages[b->index], b);
    return book;
}

/* ---- The shader's side ---- */

static given *find_name(const page *p, const char *name)
{
    return p->values.count ? bsearch(&(given){name}, p->values.items, p->values.count, sizeof(given), compare_names)
                           : NULL;
}

/* The value that the file has for a reflected name, if any. */
static const given *take_value(const packer *p, const rf_binding_info *binding, const char *reflected)
{
    given *brief = find_name(p->page, member_name(binding, reflected)), *full = find_name(p->page, reflected);
    if (brief && full && brief != full)
        fail_twice(p->task, brief, full);
    given *found = brief ? brief : full;
    if (found)
        found->placed = true;
    return found;
}

/* Stages may declare the same bytes under different names, so two values may meet. */
static void store(packer *p, const given *g, uint64_t offset, uint64_t bits, uint64_t mask)
{
    for (; mask; offset++, bits >>= 8, mask >>= 8) {
        if (offset >= p->out.size)
            fail_at(p->task, g->value, "the shader's reflection puts member '%s' outside its constant buffer", g->name);
        if ((p->out.data[offset] ^ bits) & mask & p->taken[offset])
            fail_at(p->task, g->value, "members '%s' and '%s' give different values to byte %" PRIu64 " of one buffer",
                    p->writers[offset]->name, g->name, offset);
        p->out.data[offset] |= (uint8_t)(bits & mask);
        p->taken[offset] |= (uint8_t)mask;
        p->writers[offset] = (uint8_t)mask ? g : p->writers[offset];
    }
}

static uint64_t low_bits(uint32_t count)
{
    return UINT64_MAX >> (64 - count);
}

/* An inner list is a row, or whole elements. Any other length would regroup the numbers, as a transposed matrix does.
 */
static void flatten(task *t, const rf_member_info *m, const node *value, bool is_inner, node_refs *numbers)
{
    if (value->kind != NODE_LIST) {
        *APPEND(t, *numbers) = value;
        return;
    }
    size_t before = numbers->count;
    for (uint32_t i = 0; i < value->count; i++)
        flatten(t, m, &value->items[i], true, numbers);
    size_t length = numbers->count - before;
    if (is_inner && length != m->columns && length % ((size_t)m->rows * m->columns))
        fail_at(t, value, "a row of member '%s' takes %u values, not %zu", m->name, m->columns, length);
}

/* A matrix is written row by row, however it is stored. */
static void pack_member(packer *p, const rf_member_info *m, const given *g)
{
    task *t = p->task;
    const scalar_format *format = scalar_format_of_type(m->type, m->is_signed);
    size_t each = (size_t)m->rows * m->columns, count = each * (m->elements ? m->elements : 1);
    node_refs numbers = {0};
    flatten(t, m, g->value, false, &numbers);
    if (numbers.count != count)
        fail_at(t, g->value, "member '%s' takes %zu values, not %zu", m->name, count, numbers.count);
    bool by_rows = m->row_major || m->rows == 1;
    size_t pitch = ((size_t)(by_rows ? m->columns : m->rows) * format->size + ROW_SIZE - 1) / ROW_SIZE * ROW_SIZE;
    for (size_t i = 0; i < count; i++) {
        size_t row = i % each / m->columns, column = i % m->columns;
        size_t offset = m->offset + i / each * m->element_stride + (by_rows ? row : column) * pitch +
                        (by_rows ? column : row) * format->size;
        store(p, g, offset, scalar_read(t, format, numbers.items[i]), low_bits(format->size * 8));
    }
}

static void pack_bit_field(packer *p, const rf_bit_field_info *f, const given *g)
{
    bool is_word = g->value->text[0] > '9';
    uint64_t bits = is_word ? node_bool(p->task, g->value) : node_integer(p->task, g->value, f->bits, f->is_signed);
    store(p, g, f->offset, bits << f->first_bit, low_bits(f->bits) << f->first_bit);
}

static void pack_declaration(packer *p, const rf_binding_info *binding)
{
    const given *previous = NULL; /* the integers that hold one struct's bit fields share a name; it means the first */
    for (uint32_t i = 0; i < binding->member_count; i++) {
        const given *g = take_value(p, binding, binding->members[i].name);
        if (g && g != previous)
            pack_member(p, &binding->members[i], g);
        previous = g ? g : previous;
    }
    for (uint32_t i = 0; i < binding->bit_field_count; i++) {
        const given *g = take_value(p, binding, binding->bit_fields[i].name);
        if (g)
            pack_bit_field(p, &binding->bit_fields[i], g);
    }
}

static void note_declaration(const member_book *book, page *p, const rf_binding_info *binding)
{
    FOR_EACH (known, p->declarations)
        if (*known == binding)
            return;
    *APPEND(book->task, p->declarations) = binding;
}

bytes members_lay_out(task *t, member_book *book, const buffer *b, const rf_binding_info *const *declared, size_t count)
{
    page *values = &book->pages[b->index];
    size_t size = 0;
    bool reflected = false;
    for (size_t i = 0; i < count; i++) {
        size = declared[i]->stride > size ? declared[i]->stride : size;
        reflected |= declared[i]->member_count > 0;
        note_declaration(book, values, declared[i]);
    }
    if (count && !reflected)
        fail_at(t, b->members, "'%s' cannot be filled by name: the shader's reflection was stripped; use Data",
                b->name);
    size = size < RF_MAX_CONSTANT_BYTES ? size : RF_MAX_CONSTANT_BYTES;
    size = (size + ROW_SIZE - 1) / ROW_SIZE * ROW_SIZE;
    packer p = {t, values, {allocate(t, size, 1), size}, allocate(t, size, 1), NEW(t, const given *, size)};
    for (size_t i = 0; i < count; i++)
        pack_declaration(&p, declared[i]);
    return p.out;
}

static _Noreturn void fail_unknown(task *t, const page *p, const given *g)
{
    rf_spelling guess = {g->name};
    FOR_EACH (declaration, p->declarations) {
        const rf_binding_info *binding = *declaration;
        for (uint32_t i = 0; i < binding->member_count; i++)
            rf_spelling_offer(&guess, member_name(binding, binding->members[i].name));
        for (uint32_t i = 0; i < binding->bit_field_count; i++)
            rf_spelling_offer(&guess, member_name(binding, binding->bit_fields[i].name));
    }
    fail_at(t, g->value, "constant buffer '%s' has no member '%s'%s", p->declarations.items[0]->name, g->name,
            spelling_hint(t, &guess));
}

void members_check_placed(const member_book *book)
{
    for (const page *p = book->pages; p < book->pages + book->count; p++) {
        const given *first = NULL;
        FOR_EACH (g, p->values)
            if (!g->placed && (!first || g->order < first->order))
                first = g;
        if (first && p->declarations.count)
            fail_unknown(book->task, p, first);
    }
}
