/* Constant buffers that a pipeline file fills by member name, laid out from a shader's reflection. */
#include "pipeline.h"
#include "spelling.h"

#include <string.h>

enum { ROW_SIZE = 16, LARGEST_CONSTANT_BUFFER = 1 << 16 };

typedef struct packer {
    task *task;
    const rf_binding_info *binding;
    bytes out;
} packer;

typedef LIST(const node *) node_refs;

const char *member_key(const rf_binding_info *binding, const rf_member_info *member)
{
    size_t length = strlen(binding->name);
    bool prefixed = !strncmp(member->name, binding->name, length) && member->name[length] == '.';
    return prefixed ? member->name + length + 1 : member->name;
}

static void flatten(task *t, const node *value, node_refs *numbers)
{
    if (value->kind != NODE_LIST)
        *APPEND(t, *numbers) = value;
    for (uint32_t i = 0; value->kind == NODE_LIST && i < value->count; i++)
        flatten(t, &value->items[i], numbers);
}

/* A matrix is written row by row, however it is stored. */
static void pack_member(packer *p, const rf_member_info *m, const node *value)
{
    task *t = p->task;
    const scalar_format *format = scalar_format_of_type(m->type, m->is_signed);
    size_t each = (size_t)m->rows * m->columns, count = each * (m->elements ? m->elements : 1);
    node_refs numbers = {0};
    flatten(t, value, &numbers);
    if (numbers.count != count)
        fail_at(t, value, "member '%s' takes %zu values, not %zu", m->name, count, numbers.count);
    bool by_rows = m->row_major || m->rows == 1;
    size_t pitch = ((size_t)(by_rows ? m->columns : m->rows) * format->size + ROW_SIZE - 1) / ROW_SIZE * ROW_SIZE;
    for (size_t i = 0; i < count; i++) {
        size_t row = i % each / m->columns, column = i % m->columns;
        size_t offset = m->offset + i / each * m->element_stride + (by_rows ? row : column) * pitch +
                        (by_rows ? column : row) * format->size;
        if (offset + format->size > p->out.size)
            fail_at(t, value, "the shader's reflection puts member '%s' outside its constant buffer", m->name);
        const node *number = numbers.items[i];
        uint64_t bits = m->type == RF_F16 ? half_bits(t, node_float(t, number)) : scalar_read(t, format, number);
        memcpy(p->out.data + offset, &bits, format->size);
    }
}

/* Maps, and lists of them, spell out the flattened names of reflection: "lights[1].colour". */
static void pack_value(packer *p, const char *name, const node *value)
{
    task *t = p->task;
    if (value->kind == NODE_MAP) {
        for (uint32_t i = 0; i < value->count; i += 2)
            pack_value(p, text_of(t, "%s%s%s", name, *name ? "." : "", node_text(t, &value->items[i])),
                       &value->items[i + 1]);
        return;
    }
    if (value->count && value->items[0].kind == NODE_MAP) {
        for (uint32_t i = 0; i < value->count; i++)
            pack_value(p, text_of(t, "%s[%u]", name, i), &value->items[i]);
        return;
    }
    spelling guess = {name};
    for (uint32_t i = 0; i < p->binding->member_count; i++) {
        const rf_member_info *member = &p->binding->members[i];
        if (!strcmp(member_key(p->binding, member), name) || !strcmp(member->name, name)) {
            pack_member(p, member, value);
            return;
        }
    }
    for (uint32_t i = 0; i < p->binding->member_count; i++)
        spelling_offer(&guess, member_key(p->binding, &p->binding->members[i]));
    fail_at(t, value, "constant buffer '%s' has no member '%s'%s", p->binding->name, name, spelling_hint(t, &guess));
}

bytes members_pack(task *t, const buffer *b, const rf_binding_info *binding)
{
    if (b->members->kind != NODE_MAP)
        fail_at(t, b->members, "the Members of '%s' must be a map from names to values", b->name);
    if (!binding->member_count)
        fail_at(t, b->members, "'%s' cannot be filled by name: the shader's reflection was stripped; use Data",
                b->name);
    size_t size = binding->stride < LARGEST_CONSTANT_BUFFER ? binding->stride : LARGEST_CONSTANT_BUFFER;
    size = (size + ROW_SIZE - 1) / ROW_SIZE * ROW_SIZE;
    packer p = {t, binding, {allocate(t, size, 1), size}};
    pack_value(&p, "", b->members);
    return p.out;
}
