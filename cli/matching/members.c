/* Reads Members. The file's maps and lists are flattened into the names of reflection, as "lights[1].colour", and each
 * number is read as the type that a shader declares for it. The library packs them. */
#include "matching/members.h"
#include "common/spelling.h"

#include <string.h>

enum { LONGEST_NAME = 4096 };

OWNER(rf_constants, rf_constants_destroy)

typedef struct given {
    const char *name;
    const node *value;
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

typedef LIST(const node *) node_refs;

/* ---- Names ---- */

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
        *APPEND(t, p->values) = (given){.name = name, .value = value};
    }
}

member_book *member_book_create(task *t, const pipeline_file *file)
{
    member_book *book = NEW(t, member_book, 1);
    *book = (member_book){t, file->buffers.count, NEW(t, page, file->buffers.count)};
    FOR_EACH (b, file->buffers) {
        if (!b->members)
            continue;
        if (b->members->kind != NODE_MAP)
            fail_at(t, b->members, "the Members of '%s' must be a map from names to values", b->name);
        add_values(t, &book->pages[b->index], "", b->members);
    }
    return book;
}

/* ---- Numbers ---- */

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

static rf_numbers read_member(task *t, const rf_member_info *m, const node *value)
{
    const scalar_format *format = scalar_format_of_type(m->type, m->is_signed);
    node_refs numbers = {0};
    flatten(t, m, value, false, &numbers);
    uint8_t *data = allocate(t, numbers.count, format->size);
    for (size_t i = 0; i < numbers.count; i++)
        memcpy(data + i * format->size, &(uint64_t){scalar_read(t, format, numbers.items[i])}, format->size);
    return (rf_numbers){data, numbers.count, m->type == RF_BOOL ? RF_I32 : m->type, m->is_signed};
}

static rf_numbers read_bit_field(task *t, const rf_bit_field_info *f, const node *value)
{
    bool is_word = value->text[0] > '9';
    uint64_t bits = is_word ? node_bool(t, value) : node_integer(t, value, f->bits, f->is_signed);
    uint64_t sign = (uint64_t)f->is_signed << (f->bits - 1);
    uint64_t *extended = NEW(t, uint64_t, 1);
    *extended = (bits ^ sign) - sign;
    return (rf_numbers){extended, 1, RF_I64, f->is_signed};
}

/* ---- Laying out ---- */

/* The library knows that a member is given twice, but not on which lines. */
static void refuse_repeat(task *t, const page *p, const rf_constants *constants, const given *g)
{
    rf_constant own = rf_constants_find(constants, g->name);
    for (const given *earlier = p->values.items; earlier < g; earlier++) {
        rf_constant other = rf_constants_find(constants, earlier->name);
        if (other.member == own.member && other.bit_field == own.bit_field)
            fail_at(t, g->value, "member '%s' is given twice; it is also on line %u", g->name, earlier->value->line);
    }
}

static void set_declared_values(task *t, page *p, rf_constants *constants)
{
    FOR_EACH (g, p->values) {
        rf_constant found = rf_constants_find(constants, g->name);
        if (!found.member && !found.bit_field)
            continue;
        rf_numbers numbers =
            found.member ? read_member(t, found.member, g->value) : read_bit_field(t, found.bit_field, g->value);
        rf_status status = rf_constants_set(constants, g->name, numbers, task_error(t));
        if (status != RF_OK)
            refuse_repeat(t, p, constants, g);
        must_at(t, g->value, status);
        g->placed = true;
    }
}

static void note_declaration(const member_book *book, page *p, const rf_binding_info *binding)
{
    FOR_EACH (known, p->declarations)
        if (*known == binding)
            return;
    *APPEND(book->task, p->declarations) = binding;
}

const rf_constants *members_lay_out(task *t, member_book *book, const buffer *b, const rf_binding_info *const *declared,
                                    size_t count)
{
    page *p = &book->pages[b->index];
    rf_constants *constants;
    must_at(t, b->members, rf_constants_create(declared[0], &constants, task_error(t)));
    own_rf_constants(t, constants);
    bool reflected = false;
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            must_at(t, b->members, rf_constants_redeclare(constants, declared[i], task_error(t)));
        set_declared_values(t, p, constants);
        note_declaration(book, p, declared[i]);
        reflected |= declared[i]->member_count > 0;
    }
    if (!reflected)
        fail_at(t, b->members, "'%s' cannot be filled by name: the shader's reflection was stripped; use Data",
                b->name);
    return constants;
}

static _Noreturn void fail_unknown(task *t, const page *p, const given *g)
{
    rf_spelling guess = {g->name};
    FOR_EACH (declaration, p->declarations) {
        const rf_binding_info *binding = *declaration;
        for (uint32_t i = 0; i < binding->member_count; i++)
            rf_spelling_offer(&guess, rf_member_name(binding, binding->members[i].name));
        for (uint32_t i = 0; i < binding->bit_field_count; i++)
            rf_spelling_offer(&guess, rf_member_name(binding, binding->bit_fields[i].name));
    }
    fail_at(t, g->value, "constant buffer '%s' has no member '%s'%s", p->declarations.items[0]->name, g->name,
            spelling_hint(t, &guess));
}

void members_check_placed(const member_book *book)
{
    for (const page *p = book->pages; p < book->pages + book->count; p++)
        FOR_EACH (g, p->values)
            if (!g->placed && p->declarations.count)
                fail_unknown(book->task, p, g);
}
