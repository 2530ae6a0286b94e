/* DXIL's types and values in terms of the IR's scalars: layouts, constants, and vectors, structs and arrays. */
#include "base/number.h"
#include "dxil/to_ir/lowering.h"
#include "ir/hit_object.h"

#include <string.h>

/* ---- Types ---- */

static uint32_t saturated(uint64_t n)
{
    return (uint32_t)RF_MIN(n, UINT32_MAX);
}

static void lay_out_struct(lowering *l, const dxil_type *type, lower_layout *layout)
{
    layout->offsets = RF_NEW(l->job, uint32_t, type->count);
    layout->first_leaves = RF_NEW(l->job, uint32_t, type->count);
    for (uint32_t i = 0; i < type->count; i++) {
        const lower_layout *member = lower_layout_of(l, type->members[i]);
        layout->offsets[i] = saturated(rf_align_up(layout->size, member->align));
        layout->first_leaves[i] = layout->leaf_count;
        layout->size = saturated((uint64_t)layout->offsets[i] + member->size);
        layout->leaf_count = saturated((uint64_t)layout->leaf_count + member->leaf_count);
        layout->align = RF_MAX(layout->align, member->align);
        layout->is_long |= member->is_long;
    }
    layout->size = saturated(rf_align_up(layout->size, layout->align));
}

static void lay_out_hit_object(lowering *l, lower_layout *layout)
{
    lower_leaf *words = RF_NEW(l->job, lower_leaf, HIT_WORDS);
    for (uint32_t i = 0; i < HIT_WORDS; i++)
        words[i] = (lower_leaf){RF_I32, 4 * i};
    *layout = (lower_layout){.size = sizeof(rf_hit_object), .align = 4, .leaf_count = HIT_WORDS, .leaves = words};
}

const lower_layout *lower_layout_of(lowering *l, uint32_t index)
{
    lower_layout *layout = &l->layouts[index];
    const dxil_type *type = &l->module->types[index];
    if (layout->align)
        return layout;
    layout->align = 1;
    if (type->scalar || type->kind == DXIL_TYPE_POINTER) {
        layout->size = layout->align = type->scalar ? ir_bytes(l->stored[type->scalar]) : 4;
        layout->leaf_count = 1;
    } else if (dxil_is_hit_object(type)) {
        lay_out_hit_object(l, layout);
    } else if (dxil_is_wide(type)) {
        static const lower_leaf words[] = {{RF_I64, 0}, {RF_I64, 8}};
        *layout = (lower_layout){.size = 16, .align = 8, .leaf_count = RF_COUNT(words), .leaves = words};
    } else if (type->kind == DXIL_TYPE_VECTOR || type->kind == DXIL_TYPE_ARRAY) {
        const lower_layout *element = lower_layout_of(l, type->element);
        layout->size = saturated((uint64_t)element->size * type->count);
        layout->leaf_count = saturated((uint64_t)element->leaf_count * type->count);
        layout->align = element->align;
        layout->is_long = element->is_long || (type->kind == DXIL_TYPE_VECTOR && type->count > l->most_short);
    } else if (type->kind == DXIL_TYPE_STRUCT) {
        lay_out_struct(l, type, layout);
    }
    return layout;
}

const lower_leaf *lower_leaves_of_type(lowering *l, uint32_t index)
{
    const lower_layout *layout = lower_layout_of(l, index);
    const dxil_type *type = &l->module->types[index];
    if (layout->leaves || !layout->leaf_count)
        return layout->leaves;
    if (dxil_is_node_handle(type))
        LOWER_FAIL(l, UNSUPPORTED, "the handles of work graphs cannot be stored, or passed to a function");
    if (type->kind == DXIL_TYPE_POINTER)
        LOWER_FAIL(l, UNSUPPORTED, "a pointer is stored, returned or put into a struct");
    if (layout->leaf_count > LOWER_MAX_LEAVES)
        LOWER_FAIL(l, LIMIT, "a value of type %s has more than %d scalars", dxil_type_name(l->job, l->module, index),
                   LOWER_MAX_LEAVES);
    lower_leaf *leaves = RF_NEW(l->job, lower_leaf, layout->leaf_count);
    leaves->type = type->scalar;
    for (uint32_t i = 0, count = 0; !type->scalar && count < layout->leaf_count; i++) {
        uint32_t part = layout->offsets ? type->members[i] : type->element;
        const lower_leaf *inner = lower_leaves_of_type(l, part);
        uint32_t offset = layout->offsets ? layout->offsets[i] : i * l->layouts[part].size;
        for (uint32_t k = 0; k < l->layouts[part].leaf_count; k++)
            leaves[count++] = (lower_leaf){inner[k].type, offset + inner[k].offset};
    }
    return l->layouts[index].leaves = leaves;
}

rf_val lower_from_stored(lowering *l, rf_type scalar, rf_val val)
{
    if (l->stored[scalar] == l->computed[scalar])
        return val;
    return scalar == RF_BOOL ? rf_ine(l->b, val, rf_u32(l->b, 0)) : rf_u2u(l->b, scalar, val);
}

rf_val lower_to_stored(lowering *l, rf_type scalar, rf_val val, bool is_signed)
{
    if (l->stored[scalar] == l->computed[scalar])
        return val;
    return (is_signed && scalar != RF_BOOL ? rf_i2i : rf_u2u)(l->b, l->stored[scalar], val);
}

/* ---- Lists of scalars ---- */

/* Makes room in `leaves` for a value of this type, and returns its position. */
static uint32_t new_leaves(lowering *l, uint32_t type)
{
    lower_leaves_of_type(l, type);
    uint32_t at = l->leaves.count, count = l->layouts[type].leaf_count;
    RF_RESERVE(l->job, &l->leaves, (size_t)count + 1);
    l->leaves.count += count;
    return at;
}

/* The scalars of a value that is no pointer. They stay readable when `leaves` grows. */
static const rf_val *scalars_of(lowering *l, uint32_t value, rf_val *single)
{
    const lowered whole = lower_whole(l, value);
    const dxil_value *source = lower_source(l, value);
    if (source->scalar) {
        *single = source->scalar == RF_HANDLE ? lower_handle_bits(l, whole) : whole.val;
        return single;
    }
    if (!lower_has_leaves(l, value))
        LOWER_FAIL(l, UNSUPPORTED, "a %s is stored, passed or taken apart",
                   dxil_type_name(l->job, l->module, source->type));
    return l->leaves.at + whole.val;
}

void lower_flatten(lowering *l, uint32_t value, rf_words *list)
{
    rf_val single;
    const rf_val *scalars = scalars_of(l, value, &single);
    for (uint32_t i = 0, count = lower_layout_of(l, lower_source(l, value)->type)->leaf_count; i < count; i++)
        RF_PUSH(l->job, list, scalars[i]);
}

lowered lower_assemble(lowering *l, uint32_t type, const rf_val *scalars)
{
    rf_type scalar = l->module->types[type].scalar;
    if (scalar)
        return (lowered){scalars[0], .origin = scalar == RF_HANDLE ? FROM_BITS : FROM_NOTHING};
    uint32_t at = new_leaves(l, type);
    for (uint32_t i = 0; at + i < l->leaves.count; i++)
        l->leaves.at[at + i] = scalars[i];
    return (lowered){at};
}

rf_val lower_struct(lowering *l, const dxil_inst *in, const rf_val *members, uint32_t count)
{
    uint32_t at = l->leaves.count, size = l->module->types[in->type].count;
    RF_RESERVE(l->job, &l->leaves, size);
    for (uint32_t i = 0; i < size; i++)
        l->leaves.at[l->leaves.count++] = members[i < count ? i : 0];
    return at;
}

rf_val lower_results(lowering *l, const dxil_inst *in, rf_val first, uint32_t count)
{
    const dxil_type *types = l->module->types;
    rf_val members[16];
    for (uint32_t i = 0; i < count; i++)
        members[i] = lower_from_stored(l, types[types[in->type].members[0]].scalar, first + i);
    return lower_struct(l, in, members, count);
}

rf_val *lower_recent(lowering *l, lowered from)
{
    __typeof__(&l->recent[0]) entry = &l->recent[(from.index + from.origin) % RF_COUNT(l->recent)];
    if (entry->from.val != from.val || entry->from.index != from.index || entry->from.origin != from.origin ||
        entry->from.access != from.access || !ir_is_visible(l->b, entry->made))
        entry->made = RF_NONE;
    entry->from = from;
    return &entry->made;
}

rf_val lower_join(lowering *l, lowered *into, lowered from)
{
    into->access |= from.access;
    if (!into->origin) {
        into->origin = from.origin;
        into->index = from.index;
    }
    if (into->origin == FROM_BITS)
        return lower_handle_bits(l, from);
    if (from.origin && (from.origin != into->origin || from.index != into->index))
        LOWER_FAIL(l, UNSUPPORTED, "a phi or a select mixes %s",
                   from.origin >= FROM_BINDING ? "the handles of different resources"
                                               : "pointers to different variables");
    return from.val;
}

/* ---- Constants ---- */

uint64_t lower_constant_bits(const lowering *l, rf_type scalar, uint64_t bits)
{
    return scalar == RF_F16 && l->computed[RF_F16] == RF_F32 ? rf_float_bits(rf_half_to_float((uint16_t)bits)) : bits;
}

static rf_val scalar_constant(lowering *l, rf_type scalar, uint64_t bits)
{
    return rf_imm(l->b, l->computed[scalar], lower_constant_bits(l, scalar, bits));
}

/* What is undefined in it becomes zero: unlike an uninit, a constant is visible in every scope. */
static rf_val aggregate_constant(lowering *l, const dxil_value *source)
{
    const bool has_parts = source->kind == DXIL_VALUE_AGGREGATE && !dxil_is_hit_object(&l->module->types[source->type]);
    const lower_leaf *leaves = lower_leaves_of_type(l, source->type);
    const uint32_t at = new_leaves(l, source->type), count = l->leaves.count - at;
    for (uint32_t i = 0; i < count; i++)
        l->leaves.at[at + i] =
            scalar_constant(l, leaves[i].type, source->kind == DXIL_VALUE_DATA ? source->data[i] : 0);
    for (uint32_t i = 0, done = 0; has_parts && done < count; i++) {
        const dxil_value *element = lower_source(l, source->elements[i]);
        uint32_t size = l->layouts[element->type].leaf_count;
        if (size && element->kind != DXIL_VALUE_UNDEF && element->scalar != RF_HANDLE) {
            rf_val single;
            const rf_val *scalars = scalars_of(l, source->elements[i], &single);
            memcpy(l->leaves.at + at + done, scalars, size * sizeof *scalars);
        }
        done += size;
    }
    return at;
}

static lowered make_constant(lowering *l, const dxil_value *source)
{
    const bool is_pointer = l->module->types[source->type].kind == DXIL_TYPE_POINTER;
    switch (source->kind) {
    case DXIL_VALUE_INST:
    case DXIL_VALUE_ARGUMENT: LOWER_FAIL(l, MALFORMED, "it uses a value whose definition does not dominate it");
    case DXIL_VALUE_GLOBAL: return lower_global(l, source->index);
    case DXIL_VALUE_FUNCTION: LOWER_FAIL(l, MALFORMED, "it takes the address of a function");
    case DXIL_VALUE_EXPRESSION: {
        const rf_val val = lower_inst(l, source->expression);
        lowered whole = l->values[source->expression->result];
        whole.val = val;
        return whole;
    }
    default:
        if (is_pointer || source->scalar == RF_HANDLE)
            return (lowered){rf_u32(l->b, 0)};
        return (lowered){source->scalar ? scalar_constant(l, source->scalar, 0) : aggregate_constant(l, source)};
    }
}

/* A number that DXC computed from undef. It is folded with undef as zero, and the IR constant is kept as its `index`.
 */
static bool is_doubtful(const dxil_value *source)
{
    return source->kind == DXIL_VALUE_EXPRESSION && source->expression->flags & DXIL_FROM_UNDEF && source->scalar &&
           source->scalar != RF_HANDLE;
}

static void define_constant(lowering *l, uint32_t value)
{
    const dxil_value *source = lower_source(l, value);
    const lowered made = make_constant(l, source);
    l->values[value] = is_doubtful(source) ? (lowered){.index = made.val} : made;
    if (value < l->module->value_count)
        RF_PUSH(l->job, &l->made_constants, value);
}

static bool needs_folding(const lowering *l, uint32_t value)
{
    const dxil_value_kind kind = lower_source(l, value)->kind;
    return (kind == DXIL_VALUE_EXPRESSION || kind == DXIL_VALUE_AGGREGATE) && !l->values[value].val &&
           !l->values[value].index;
}

/* Defines an expression or an aggregate after its parts, without recursion, since they may nest to any depth. */
static void fold(lowering *l, uint32_t value)
{
    const bool was_folding = l->folding;
    const uint32_t base = RF_PUSH(l->job, &l->unfolded, value);
    l->folding = true;
    while (l->unfolded.count > base) {
        const uint32_t next = RF_LAST(&l->unfolded), waiting = l->unfolded.count;
        if (!needs_folding(l, next)) {
            l->unfolded.count--;
            continue;
        }
        uint32_t count;
        const uint32_t *parts = dxil_parts_of(l->module, lower_source(l, next), &count);
        for (uint32_t i = 0; i < count; i++)
            if (needs_folding(l, parts[i]))
                RF_PUSH(l->job, &l->unfolded, parts[i]);
        if (l->unfolded.count == waiting)
            define_constant(l, next);
    }
    l->folding = was_folding;
}

/* The same bits, in a form that the checker sees as uninitialised. */
static rf_val with_doubt(rf_builder *b, rf_val x)
{
    const rf_type type = rf_type_of(b, x);
    if (ir_is_float(type))
        return rf_bitcast(b, type, with_doubt(b, rf_bitcast(b, ir_int_type(type), x)));
    return rf_ixor(b, rf_uninit(b, RF_WITH(.type = type)), x);
}

rf_val lower_constant(lowering *l, uint32_t value)
{
    const dxil_value *source = lower_source(l, value);
    if (source->kind == DXIL_VALUE_SCALAR) {
        if (value < l->module->value_count)
            RF_PUSH(l->job, &l->made_constants, value);
        return l->values[value].val = scalar_constant(l, source->scalar, source->bits);
    }
    if (source->kind == DXIL_VALUE_UNDEF && source->scalar && source->scalar != RF_HANDLE) {
        const rf_type type = l->computed[source->scalar];
        return l->folding ? rf_imm(l->b, type, 0) : rf_uninit(l->b, RF_WITH(.type = type));
    }
    if (source->kind == DXIL_VALUE_EXPRESSION || source->kind == DXIL_VALUE_AGGREGATE)
        fold(l, value);
    else
        define_constant(l, value);
    if (!is_doubtful(source))
        return l->values[value].val;
    return l->folding ? l->values[value].index : with_doubt(l->b, l->values[value].index);
}

rf_words lower_folded(lowering *l, uint32_t value)
{
    const bool was_folding = l->folding;
    rf_words scalars = {0};
    l->folding = true;
    lower_flatten(l, value, &scalars);
    l->folding = was_folding;
    return scalars;
}

uint32_t lower_immediate(lowering *l, const dxil_inst *in, uint32_t i, uint64_t limit)
{
    const dxil_value *source = lower_source(l, in->args[i]);
    uint64_t bits = source->bits;
    bool constant = source->kind == DXIL_VALUE_SCALAR || lower_is_constant(l, lower_arg(l, in, i), &bits);
    if (constant && bits < limit)
        return (uint32_t)bits;
    int length;
    const char *name = dxil_operand_name(&dxil_ops[in->sub], i, &length);
    if (!constant)
        LOWER_FAIL(l, MALFORMED, "%.*s must be a constant", length, name);
    LOWER_FAIL(l, MALFORMED, "%.*s is %llu, but must be less than %llu", length, name, (unsigned long long)bits,
               (unsigned long long)limit);
}

/* ---- Instructions ---- */

/* The position among an aggregate's scalars of the member that the indices from args[first] on name. */
static uint32_t member_position(lowering *l, const dxil_inst *in, uint32_t first)
{
    uint32_t index = lower_source(l, in->args[0])->type, position = 0;
    for (uint32_t i = first; i < in->count; i++) {
        const dxil_type *type = &l->module->types[index];
        const lower_layout *layout = lower_layout_of(l, index);
        if (type->scalar)
            LOWER_FAIL(l, MALFORMED, "it takes a handle apart");
        if (dxil_is_hit_object(type))
            LOWER_FAIL(l, MALFORMED, "it takes a hit object apart");
        index = layout->offsets ? type->members[in->args[i]] : type->element;
        position += layout->offsets ? layout->first_leaves[in->args[i]] : in->args[i] * l->layouts[index].leaf_count;
    }
    return position;
}

static rf_val is_position(lowering *l, rf_val position, uint32_t i)
{
    return rf_ieq(l->b, position, rf_imm(l->b, rf_type_of(l->b, position), i));
}

rf_val lower_short_element(lowering *l, uint32_t value, rf_val position)
{
    rf_val single;
    const rf_val *scalars = scalars_of(l, value, &single);
    const uint32_t count = dxil_type_of(l->module, l->function, value)->count;
    uint64_t at;
    if (lower_is_constant(l, position, &at))
        return scalars[at < count ? at : 0];
    rf_val result = scalars[0];
    for (uint32_t i = 1; i < count; i++)
        result = rf_select(l->b, is_position(l, position, i), scalars[i], result);
    return result;
}

static rf_val shuffle(lowering *l, const dxil_inst *in, const rf_val *first, uint32_t count)
{
    rf_val single, result[DXIL_MAX_VECTOR];
    const rf_val *second = scalars_of(l, in->args[1], &single), *positions = scalars_of(l, in->args[2], &single);
    for (uint32_t i = 0; i < l->module->types[in->type].count; i++) {
        uint64_t at = 0;
        lower_is_constant(l, positions[i], &at);
        result[i] = at < count ? first[at] : second[at % count];
    }
    return lower_assemble(l, in->type, result).val;
}

rf_val lower_aggregate_inst(lowering *l, const dxil_inst *in)
{
    rf_val single, other;
    const rf_val *scalars = scalars_of(l, in->args[0], &single);
    const uint32_t count = dxil_type_of(l->module, l->function, in->args[0])->count;
    switch (in->code) {
    case DXIL_INST_EXTRACT_VALUE:
        return lower_define(l, in, lower_assemble(l, in->type, scalars + member_position(l, in, 1)));
    case DXIL_INST_INSERT_VALUE: {
        const rf_val *member = scalars_of(l, in->args[1], &other);
        uint32_t position = member_position(l, in, 2), at = lower_assemble(l, in->type, scalars).val;
        uint32_t size = lower_layout_of(l, lower_source(l, in->args[1])->type)->leaf_count;
        memcpy(l->leaves.at + at + position, member, size * sizeof *member);
        return at;
    }
    case DXIL_INST_EXTRACT_ELEMENT: return lower_short_element(l, in->args[0], lower_index(l, in->args[1]));
    case DXIL_INST_INSERT_ELEMENT: {
        rf_val element = lower_arg(l, in, 1), position = lower_index(l, in->args[2]), result[DXIL_MAX_VECTOR];
        for (uint32_t i = 0; i < count; i++)
            result[i] = rf_select(l->b, is_position(l, position, i), element, scalars[i]);
        return lower_assemble(l, in->type, result).val;
    }
    default: return shuffle(l, in, scalars, count);
    }
}
