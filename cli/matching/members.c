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

struct member_values {
    task *task;
    const node *at;
    LIST(given) values;
    LIST(member_source) declarations; /* all that it was laid out for */
};

typedef LIST(const node *) node_refs;

/* ---- Names ---- */

static bool holds_structs(const node *value)
{
    while (value->kind == NODE_LIST && value->count)
        value = value->items;
    return value->kind == NODE_MAP;
}

static void add_values(task *t, member_values *p, const char *name, const node *value)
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

member_values *members_read(task *t, const node *value)
{
    member_values *p = NEW(t, member_values, 1);
    *p = (member_values){t, value};
    add_values(t, p, "", value);
    return p;
}

member_values **members_of_buffers(task *t, const pipeline_file *file)
{
    member_values **all = NEW(t, member_values *, file->buffers.count);
    FOR_EACH (b, file->buffers) {
        if (!b->members)
            continue;
        if (b->members->kind != NODE_MAP)
            fail_at(t, b->members, "the Members of '%s' must be a map from names to values", b->name);
        all[b->index] = members_read(t, b->members);
    }
    return all;
}

static const char *full_name(task *t, const char *prefix, const given *g)
{
    if (!*prefix)
        return g->name;
    return text_of(t, "%s%s%s", prefix, *g->name && *g->name != '[' ? "." : "", g->name);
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

/* What has given a member or a bit field its value. */
typedef struct setter {
    const node *value;
    uint8_t rank;
} setter;

/* `setters` has the declaration's members, and then its bit fields. */
static void set_declared_values(task *t, const member_source *source, rf_constants *constants, setter *setters)
{
    const rf_binding_info *declared = source->declared;
    FOR_EACH (g, source->values->values) {
        const char *name = full_name(t, source->prefix, g);
        rf_constant found = rf_constants_find(constants, name);
        if (!found.member && !found.bit_field)
            continue;
        g->placed = true;
        rf_numbers numbers =
            found.member ? read_member(t, found.member, g->value) : read_bit_field(t, found.bit_field, g->value);
        setter *earlier = found.member ? &setters[found.member - declared->members]
                                       : &setters[declared->member_count + (found.bit_field - declared->bit_fields)];
        if (earlier->value && earlier->rank > source->rank)
            continue;
        if (earlier->value)
            fail_at(t, g->value, "member '%s' is given twice; it is also on line %u", name, earlier->value->line);
        must_at(t, g->value, rf_constants_set(constants, name, numbers, task_error(t)));
        *earlier = (setter){g->value, source->rank};
    }
}

static void note_declaration(const member_source *source)
{
    member_values *p = source->values;
    FOR_EACH (known, p->declarations)
        if (known->declared == source->declared)
            return;
    *APPEND(p->task, p->declarations) = *source;
}

const rf_constants *members_lay_out(task *t, const member_source *sources, size_t count)
{
    const node *at = sources->values->at;
    rf_constants *constants;
    must_at(t, at, rf_constants_create(sources->declared, &constants, task_error(t)));
    own_rf_constants(t, constants);
    setter *setters = NULL;
    for (const member_source *source = sources; source < sources + count; source++) {
        const rf_binding_info *declared = source->declared;
        bool is_another = source > sources && declared != source[-1].declared;
        if (is_another)
            must_at(t, at, rf_constants_redeclare(constants, declared, task_error(t)));
        if (is_another || !setters)
            setters = NEW(t, setter, (size_t)declared->member_count + declared->bit_field_count);
        set_declared_values(t, source, constants, setters);
        note_declaration(source);
    }
    return constants;
}

static _Noreturn void fail_unknown(task *t, const member_values *p, const given *g)
{
    const member_source *first = p->declarations.items;
    rf_spelling guess = {full_name(t, first->prefix, g)};
    FOR_EACH (declaration, p->declarations) {
        const rf_binding_info *binding = declaration->declared;
        for (uint32_t i = 0; i < binding->member_count; i++)
            rf_spelling_offer(&guess, rf_member_name(binding, binding->members[i].name));
        for (uint32_t i = 0; i < binding->bit_field_count; i++)
            rf_spelling_offer(&guess, rf_member_name(binding, binding->bit_fields[i].name));
    }
    fail_at(t, g->value, "constant buffer '%s' has no member '%s'%s", first->declared->name, guess.word,
            spelling_hint(t, &guess));
}

void members_check_placed(const member_values *values)
{
    if (!values || !values->declarations.count)
        return;
    FOR_EACH (g, values->values)
        if (!g->placed)
            fail_unknown(values->task, values, g);
}
