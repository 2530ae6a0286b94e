/* Variables: globals and their initialisers, allocas, pointers, loads, stores and atomics. */
#include "dxil/to_ir/lowering.h"

#include <string.h>

enum { MAX_INITIAL_BYTES = 1 << 26, HANDLE_BYTES = 8 };

uint32_t lower_add_variable(lowering *l, const char *name, rf_space space, uint32_t size)
{
    return rf_add_variable(l->b, RF_DESC(rf_variable_desc, .name = name, .space = space, .size = size));
}

static lowered new_local(lowering *l, uint32_t size)
{
    return start_of(l, lower_add_variable(l, NULL, RF_SPACE_LOCAL, size));
}

static uint32_t pointee_of(const lowering *l, uint32_t pointer)
{
    return dxil_type_of(l->module, l->function, pointer)->element;
}

/* ---- Globals ---- */

/* The bits are of the type that the scalar is computed in. */
static void write_scalar(const lowering *l, rf_type scalar, uint64_t bits, uint8_t *bytes)
{
    for (unsigned i = 0; i < ir_bytes(l->stored[scalar]); i++)
        bytes[i] = (uint8_t)(bits >> 8 * i);
}

static void write_folded(lowering *l, uint32_t value, uint8_t *bytes)
{
    const lower_leaf *leaves = lower_leaves_of_type(l, lower_source(l, value)->type);
    l->initializing = true;
    const rf_words scalars = lower_folded(l, value);
    l->initializing = false;
    for (uint32_t i = 0; i < scalars.count; i++) {
        uint64_t bits;
        if (!lower_is_constant(l, scalars.at[i], &bits))
            LOWER_FAIL(l, UNSUPPORTED, "an initialiser is not a plain number");
        write_scalar(l, leaves[i].type, bits, bytes + leaves[i].offset);
    }
}

/* The bytes start as zeros. */
static void write_constant(lowering *l, uint32_t value, uint8_t *bytes)
{
    const dxil_value *source = lower_source(l, value);
    const dxil_type *type = &l->module->types[source->type];
    const lower_layout *layout = lower_layout_of(l, source->type);
    if (!layout->size || source->kind == DXIL_VALUE_ZERO || source->kind == DXIL_VALUE_UNDEF ||
        type->scalar == RF_HANDLE || dxil_is_hit_object(type))
        return;
    if (type->kind == DXIL_TYPE_POINTER)
        LOWER_FAIL(l, UNSUPPORTED, "an initialiser holds an address");
    if (source->kind == DXIL_VALUE_SCALAR) {
        write_scalar(l, source->scalar, lower_constant_bits(l, source->scalar, source->bits), bytes);
        return;
    }
    if (source->kind == DXIL_VALUE_EXPRESSION || dxil_is_wide(type)) {
        write_folded(l, value, bytes);
        return;
    }
    for (uint32_t i = 0; i < type->count; i++) {
        uint8_t *part = bytes + (layout->offsets ? layout->offsets[i] : i * l->layouts[type->element].size);
        if (source->kind == DXIL_VALUE_DATA) {
            const rf_type scalar = l->module->types[type->element].scalar;
            write_scalar(l, scalar, lower_constant_bits(l, scalar, source->data[i]), part);
        } else {
            write_constant(l, source->elements[i], part);
        }
    }
}

/* With DXIL_NONE, to zeros. */
static void initialize(lowering *l, uint32_t variable, uint32_t value)
{
    const uint32_t size = l->ir->variables.at[variable].size;
    if ((l->initial_bytes += size) > MAX_INITIAL_BYTES)
        LOWER_FAIL(l, LIMIT, "the static variables' initialisers take more than %d bytes", MAX_INITIAL_BYTES);
    uint8_t *bytes = RF_NEW(l->job, uint8_t, size);
    if (value != DXIL_NONE)
        write_constant(l, value, bytes);
    l->ir->variables.at[variable].initial = bytes;
}

static rf_space space_of(lowering *l, const dxil_global *global, const char *name)
{
    if (global->space == DXIL_SPACE_GROUPSHARED)
        return RF_SPACE_SHARED;
    if (global->space != DXIL_SPACE_PRIVATE)
        LOWER_FAIL(l, UNSUPPORTED, "variable %s is in address space %u", name, global->space);
    return global->constant ? RF_SPACE_CONSTANT : RF_SPACE_PRIVATE;
}

/* HLSL gives a groupshared variable no initialiser, but DXC makes one of a copy from constants, and drops the copy. */
static uint32_t add_global(lowering *l, const dxil_global *global)
{
    const char *name = ir_plain_name(l->job, global->name);
    const uint32_t size = lower_layout_of(l, global->type)->size;
    const rf_space space = space_of(l, global, name);
    const uint32_t variable = lower_add_variable(l, name, space, size);
    const bool defined =
        global->initializer != DXIL_NONE && l->module->values[global->initializer].kind != DXIL_VALUE_UNDEF;
    if (!defined && space != RF_SPACE_CONSTANT)
        return variable;
    initialize(l, variable, global->initializer);
    return variable;
}

lowered lower_constant_in_memory(lowering *l, uint32_t value)
{
    const uint32_t size = lower_layout_of(l, lower_source(l, value)->type)->size;
    const uint32_t variable = lower_add_variable(l, NULL, RF_SPACE_CONSTANT, size);
    initialize(l, variable, value);
    return start_of(l, variable);
}

lowered lower_global(lowering *l, uint32_t index)
{
    const dxil_global *global = &l->module->globals[index];
    if (l->initializing)
        LOWER_FAIL(l, UNSUPPORTED, "an initialiser holds an address");
    if (global->resource != DXIL_NONE)
        return (lowered){rf_u32(l->b, 0), global->resource, FROM_RESOURCES};
    if (!strcmp(global->name, "dx.break.cond"))
        return (lowered){rf_u32(l->b, 0), 0, FROM_BREAK};
    if (!l->variable_of[index])
        l->variable_of[index] = 1 + add_global(l, global);
    const lowered start = start_of(l, l->variable_of[index] - 1);
    lower_note_memory(l, global->note, start);
    return start;
}

/* ---- Pointers ---- */

/* How many resources a value of this type holds. */
static uint32_t resource_count(const lowering *l, uint32_t index)
{
    uint32_t count = 1;
    for (; l->module->types[index].kind == DXIL_TYPE_ARRAY; index = l->module->types[index].element)
        count *= l->module->types[index].count;
    return count;
}

lowered lower_address(lowering *l, const dxil_inst *in)
{
    rf_builder *b = l->b;
    if (dxil_type_of(l->module, l->function, in->args[0])->kind != DXIL_TYPE_POINTER)
        LOWER_FAIL(l, MALFORMED, "it makes a pointer from an integer");
    lowered pointer = lower_whole(l, in->args[0]);
    pointer.access |= in->flags & DXIL_NON_UNIFORM ? RF_ACCESS_NONUNIFORM : 0;
    uint32_t index = lower_source(l, in->args[0])->type, fixed = 0;
    for (uint32_t i = 1; i < in->count; i++) {
        const dxil_type *type = &l->module->types[index];
        const dxil_value *step = lower_source(l, in->args[i]);
        if (type->kind == DXIL_TYPE_STRUCT) {
            if (type->scalar || pointer.origin == FROM_RESOURCES)
                LOWER_FAIL(l, UNSUPPORTED, "it takes the address of a part of a resource");
            if (dxil_is_hit_object(type))
                LOWER_FAIL(l, MALFORMED, "it takes a hit object apart");
            fixed += lower_layout_of(l, index)->offsets[step->bits];
            index = type->members[step->bits];
            continue;
        }
        index = type->element;
        if (step->kind == DXIL_VALUE_UNDEF || (step->kind == DXIL_VALUE_SCALAR && !step->bits))
            continue;
        uint32_t stride = pointer.origin == FROM_RESOURCES ? resource_count(l, index) : lower_layout_of(l, index)->size;
        if (step->kind == DXIL_VALUE_SCALAR && l->module->types[step->type].bits >= 32) {
            fixed += (uint32_t)step->bits * stride;
            continue;
        }
        rf_val position = lower_index(l, in->args[i]);
        pointer.val = rf_iadd(b, pointer.val, rf_imul(b, position, rf_u32(b, stride)));
    }
    if (fixed)
        pointer.val = rf_iadd(b, pointer.val, rf_u32(b, fixed));
    return pointer;
}

rf_val lower_reference(lowering *l, lowered pointer)
{
    if (pointer.origin == FROM_RECORD)
        LOWER_FAIL(l, UNSUPPORTED, "the records of work graphs cannot be passed by reference");
    if (pointer.origin != FROM_VARIABLE && pointer.origin != FROM_PARAMETER)
        LOWER_FAIL(l, MALFORMED, "its pointer is not to a variable");
    rf_val *made = lower_recent(l, (lowered){.index = pointer.index, .origin = pointer.origin});
    if (!*made)
        *made = (pointer.origin == FROM_VARIABLE ? rf_variable : rf_param)(l->b, RF_WITH(.index = pointer.index));
    return *made;
}

static rf_val offset_by(lowering *l, lowered pointer, uint32_t bytes)
{
    return bytes ? rf_iadd(l->b, pointer.val, rf_u32(l->b, bytes)) : pointer.val;
}

/* ---- Loads and stores ---- */

static uint32_t access_of(const dxil_inst *in)
{
    return in->flags & DXIL_VOLATILE ? RF_ACCESS_VOLATILE : 0;
}

/* How many of the leaves from the first on can be one access. */
static uint32_t run_length(const lowering *l, const lower_leaf *leaves, uint32_t count)
{
    uint32_t n = 1;
    while (n < RF_MIN(count, 4u) && leaves[n].type == leaves->type &&
           leaves[n].offset == leaves->offset + n * ir_bytes(l->stored[leaves->type]))
        n++;
    return n;
}

lowered lower_load(lowering *l, lowered pointer, uint32_t type, uint32_t access)
{
    const lower_leaf *leaves = lower_leaves_of_type(l, type);
    const uint32_t count = l->layouts[type].leaf_count;
    rf_val ref = lower_reference(l, pointer), single;
    rf_val *scalars = count == 1 ? &single : RF_NEW(l->job, rf_val, count);
    for (uint32_t i = 0; i < count;) {
        const rf_type scalar = leaves[i].type;
        const uint32_t n = run_length(l, leaves + i, count - i);
        rf_val first = rf_load(l->b, ref, offset_by(l, pointer, leaves[i].offset),
                               RF_WITH(.type = l->stored[scalar], .count = n, .access = access));
        for (uint32_t k = 0; k < n; k++)
            scalars[i++] = lower_from_stored(l, scalar, first + k);
    }
    return lower_assemble(l, type, scalars);
}

void lower_store(lowering *l, lowered pointer, uint32_t value, uint32_t access)
{
    const uint32_t type = lower_source(l, value)->type;
    const lower_leaf *leaves = lower_leaves_of_type(l, type);
    rf_val ref = lower_reference(l, pointer), room[4];
    rf_words scalars = {room, 0, RF_COUNT(room)};
    lower_flatten(l, value, &scalars);
    for (uint32_t i = 0; i < scalars.count; i++)
        scalars.at[i] = lower_to_stored(l, leaves[i].type, scalars.at[i], false);
    for (uint32_t i = 0, n; i < scalars.count; i += n) {
        n = run_length(l, leaves + i, scalars.count - i);
        rf_store(l->b, ref, offset_by(l, pointer, leaves[i].offset), scalars.at + i, n, RF_WITH(.access = access));
    }
}

/* A loop keeps the code short, whatever the object's size. */
void lower_copy(lowering *l, lowered to, const lowered *from, uint32_t type)
{
    rf_builder *b = l->b;
    const lower_layout *layout = lower_layout_of(l, type);
    const uint32_t step = RF_MIN(layout->align, 4u);
    const rf_type unit = step == 4 ? RF_I32 : step == 2 ? RF_I16 : RF_I8;
    const bool unrolled = layout->size <= 64 * step;
    rf_val at = rf_u32(b, 0), target = lower_reference(l, to), source = from ? lower_reference(l, *from) : RF_NONE;
    const rf_label loop = unrolled ? RF_NONE : (at = rf_loop(b, &at, 1));
    for (uint32_t done = 0; done < (unrolled ? layout->size : step); done += step) {
        rf_val word = from ? rf_load(b, source, rf_iadd(b, from->val, at), RF_WITH(.type = unit)) : rf_imm(b, unit, 0);
        rf_store(b, target, rf_iadd(b, to.val, at), &word, 1, NULL);
        at = rf_iadd(b, at, rf_u32(b, step));
    }
    if (unrolled)
        return;
    rf_if(b, rf_ult(b, at, rf_u32(b, layout->size)));
    rf_continue(b, loop, &at, 1);
    rf_end(b, NULL);
    rf_end(b, NULL);
}

lowered lower_in_variable(lowering *l, uint32_t value)
{
    lowered pointer = lower_whole(l, value);
    if (pointer.origin != FROM_RESOURCES)
        return pointer;
    const uint32_t count = resource_count(l, pointee_of(l, value));
    if (!count || count > LOWER_MAX_LEAVES)
        LOWER_FAIL(l, LIMIT, "it passes an array of more than %d resources", LOWER_MAX_LEAVES);
    const lowered local = new_local(l, count * HANDLE_BYTES);
    for (uint32_t i = 0; i < count; i++) {
        rf_val bits =
            lower_handle_bits(l, (lowered){offset_by(l, pointer, i), pointer.index, FROM_BINDING, pointer.access});
        rf_val ref = lower_reference(l, local);
        rf_store(l->b, ref, rf_u32(l->b, i * HANDLE_BYTES), &bits, 1, NULL);
    }
    return local;
}

lowered lower_as_whole_variable(lowering *l, uint32_t value, bool may_be_shared)
{
    const lowered pointer = lower_whole(l, value);
    const uint32_t type = pointee_of(l, value), size = lower_layout_of(l, type)->size;
    const rf_variable_desc *variable = pointer.origin == FROM_VARIABLE ? &l->ir->variables.at[pointer.index] : NULL;
    const bool shared = variable && variable->space == RF_SPACE_SHARED;
    const bool suits =
        !variable || (variable->size == size && (variable->space == RF_SPACE_LOCAL || (shared && may_be_shared)));
    uint64_t offset;
    if (suits && lower_is_constant(l, pointer.val, &offset) && !offset)
        return pointer;
    if (shared)
        rf_barrier(l->b,
                   RF_WITH(.exec_scope = RF_SCOPE_GROUP, .memory_scope = RF_SCOPE_GROUP, .memory = RF_MEMORY_SHARED));
    const lowered local = new_local(l, size);
    lower_copy(l, local, &pointer, type);
    return local;
}

void lower_copy_back(lowering *l, uint32_t value, lowered whole)
{
    const lowered pointer = lower_whole(l, value);
    if (whole.origin != pointer.origin || whole.index != pointer.index)
        lower_copy(l, pointer, &whole, pointee_of(l, value));
}

static rf_val load_inst(lowering *l, const dxil_inst *in)
{
    lowered pointer = lower_whole(l, in->args[0]);
    const dxil_type *type = &l->module->types[in->type];
    if (pointer.origin == FROM_RESOURCES) {
        if (type->kind != DXIL_TYPE_STRUCT)
            LOWER_FAIL(l, UNSUPPORTED, "it loads a resource as %s", dxil_type_name(l->job, l->module, in->type));
        pointer.origin = FROM_BINDING;
        return lower_define(l, in, pointer);
    }
    /* The global is zero. Folded now, it could no longer keep the wave ops before a `break` inside their loop. */
    if (pointer.origin == FROM_BREAK && type->scalar == RF_I32)
        return rf_u2u(l->b, RF_I32, rf_inot(l->b, rf_opaque_true(l->b, NULL)));
    return lower_define(l, in, lower_load(l, pointer, in->type, access_of(in)));
}

/* DXC marks the start and the end of an array's life by storing undef or zero to all of it. */
static void store_inst(lowering *l, const dxil_inst *in)
{
    const lowered pointer = lower_whole(l, in->args[0]);
    const dxil_value *source = lower_source(l, in->args[1]);
    if (source->kind == DXIL_VALUE_ZERO && lower_layout_of(l, source->type)->leaf_count > LOWER_MAX_LEAVES)
        lower_copy(l, pointer, NULL, source->type);
    else if (source->kind != DXIL_VALUE_UNDEF)
        lower_store(l, pointer, in->args[1], access_of(in));
}

static rf_val update(lowering *l, lowered pointer, rf_val value, rf_val expected, rf_atomic_op op)
{
    if (pointer.origin == FROM_RECORD)
        return lower_record_atomic(l, pointer, value, expected, op);
    return rf_atomic(l->b, lower_reference(l, pointer), pointer.val, value, expected, RF_WITH(.atomic = op));
}

static rf_val atomic_inst(lowering *l, const dxil_inst *in)
{
    static const uint8_t ops[] = {[DXIL_ATOMIC_XCHG] = RF_ATOMIC_EXCHANGE, [DXIL_ATOMIC_ADD] = RF_ATOMIC_ADD,
                                  [DXIL_ATOMIC_SUB] = RF_ATOMIC_ADD,       [DXIL_ATOMIC_AND] = RF_ATOMIC_AND,
                                  [DXIL_ATOMIC_OR] = RF_ATOMIC_OR,         [DXIL_ATOMIC_XOR] = RF_ATOMIC_XOR,
                                  [DXIL_ATOMIC_MAX] = RF_ATOMIC_IMAX,      [DXIL_ATOMIC_MIN] = RF_ATOMIC_IMIN,
                                  [DXIL_ATOMIC_UMAX] = RF_ATOMIC_UMAX,     [DXIL_ATOMIC_UMIN] = RF_ATOMIC_UMIN};
    rf_builder *b = l->b;
    const lowered pointer = lower_whole(l, in->args[0]);
    if (dxil_is_odd(dxil_type_of(l->module, l->function, in->args[1])))
        LOWER_FAIL(l, MALFORMED, "an atomic has 32 or 64 bits");
    rf_val x = lower_arg(l, in, 1);
    if (in->code == DXIL_INST_CMPXCHG) {
        rf_val old = update(l, pointer, lower_arg(l, in, 2), x, RF_ATOMIC_COMPARE_EXCHANGE);
        return lower_struct(l, in, (rf_val[]){old, rf_ieq(b, old, x)}, 2);
    }
    if (in->sub == DXIL_ATOMIC_NAND)
        LOWER_FAIL(l, MALFORMED, "DXIL has no atomic nand");
    if (in->sub == DXIL_ATOMIC_SUB)
        x = rf_isub(b, rf_imm(b, rf_type_of(b, x), 0), x);
    return update(l, pointer, x, RF_NONE, ops[in->sub]);
}

rf_val lower_memory_inst(lowering *l, const dxil_inst *in)
{
    if ((in->code == DXIL_INST_LOAD || in->code == DXIL_INST_STORE) && l->values[in->args[0]].origin == FROM_RECORD)
        return lower_record_access(l, in);
    switch (in->code) {
    case DXIL_INST_ALLOCA:
        return lower_define(l, in, new_local(l, lower_layout_of(l, l->module->types[in->type].element)->size));
    case DXIL_INST_GEP: return lower_define(l, in, lower_address(l, in));
    case DXIL_INST_LOAD: return load_inst(l, in);
    case DXIL_INST_STORE: store_inst(l, in); return RF_NONE;
    case DXIL_INST_FENCE:
        return rf_barrier(l->b,
                          RF_WITH(.memory_scope = RF_SCOPE_DEVICE, .memory = RF_MEMORY_SHARED | RF_MEMORY_DEVICE));
    default: return atomic_inst(l, in);
    }
}

/* ---- The registers of shaders that were converted from DXBC ---- */

static lowered register_address(lowering *l, const dxil_inst *in)
{
    enum { COMPONENT_BYTES = 4, REGISTER_BYTES = 16, WIDEST_VALUE = 8 };
    if (in->sub == DXIL_OP_TempRegLoad || in->sub == DXIL_OP_TempRegStore) {
        uint32_t *variable = rf_map_slot(l->job, &l->temporaries, lower_immediate(l, in, 0, UINT32_MAX));
        if (!*variable)
            *variable = 1 + lower_add_variable(l, NULL, RF_SPACE_LOCAL, WIDEST_VALUE);
        return start_of(l, *variable - 1);
    }
    lowered pointer = lower_whole(l, in->args[0]);
    rf_val index = lower_arg(l, in, 1), row = rf_imul(l->b, index, rf_u32(l->b, REGISTER_BYTES));
    pointer.val = rf_iadd(l->b, offset_by(l, pointer, lower_immediate(l, in, 2, 4) * COMPONENT_BYTES), row);
    return pointer;
}

LOWER_OP(load_register)
{
    return lower_load(l, register_address(l, in), in->type, 0).val;
}

LOWER_OP(store_register)
{
    lower_store(l, register_address(l, in), in->args[in->count - 1], 0);
    return RF_NONE;
}

const lower_rule lower_memory_rules[DXIL_OP_COUNT] = {
    [DXIL_OP_TempRegLoad] = {load_register},
    [DXIL_OP_TempRegStore] = {store_register},
    [DXIL_OP_MinPrecXRegLoad] = {load_register},
    [DXIL_OP_MinPrecXRegStore] = {store_register},
};
