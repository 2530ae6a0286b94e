/* Loads, stores and atomics of any type, at any byte offset, on an array of integers of one size: its units.
 * Variables, buffers and root constants all come here. Also the barriers, in the Vulkan memory model. */
#include "targets/spirv/writer.h"

#include "base/number.h"

/* The unit id + add, which is at most `bound`. */
typedef struct unit_index {
    SpvId id;
    uint32_t add, bound;
} unit_index;

spirv_address spirv_address_of(spirv_writer *w, rf_val offset, uint32_t align)
{
    uint64_t bytes;
    if (ir_get_constant(w->fn, offset, &bytes))
        return (spirv_address){.add = (uint32_t)bytes, .bound = (uint32_t)bytes};
    return (spirv_address){spirv_value(w, offset), 1, 0, align, (uint32_t)spirv_upper_bound(w, offset)};
}

static SpvId multiply(spirv_writer *w, SpvId x, uint32_t factor)
{
    return factor == 1 ? x : SPV_OP(w, IMul, w->u32, x, spirv_u32(w, factor));
}

static SpvId divide(spirv_writer *w, SpvId x, uint32_t power_of_two)
{
    uint32_t shift = (uint32_t)__builtin_ctz(power_of_two);
    return shift ? SPV_OP(w, ShiftRightLogical, w->u32, x, spirv_u32(w, shift)) : x;
}

static bool is_aligned(spirv_address at, uint32_t size)
{
    return !at.id || (at.align & (size - 1)) == 0;
}

static SpvId byte_of(spirv_writer *w, spirv_address at)
{
    return spirv_add(w, multiply(w, at.id, at.scale), at.add);
}

/* The address in steps of `size` bytes, rounded down. */
static unit_index locate(spirv_writer *w, spirv_address at, uint32_t size)
{
    int shift = __builtin_ctz(size);
    unit_index index = {0, at.add >> shift, at.bound >> shift};
    if (!at.id)
        return index;
    if ((at.scale & (size - 1)) == 0) {
        index.id = multiply(w, at.id, at.scale >> shift);
    } else if (is_aligned(at, size)) {
        index.id = divide(w, multiply(w, at.id, at.scale), size);
    } else {
        index.id = divide(w, byte_of(w, at), size);
        index.add = 0;
    }
    return index;
}

static unit_index advance(unit_index index, uint32_t units)
{
    bool fits = index.bound <= UINT32_MAX - units;
    return (unit_index){index.id, index.add + units, fits ? index.bound + units : UINT32_MAX};
}

/* The first unit of a component that takes one or more. A variable rounds the address to the component's size. */
static unit_index locate_whole(spirv_writer *w, const spirv_memory *memory, spirv_address at, uint32_t size)
{
    uint32_t unit = ir_bytes(memory->unit);
    if (size == unit || !memory->is_variable)
        return locate(w, at, unit);
    unit_index index = locate(w, at, size);
    uint32_t parts = size / unit;
    return (unit_index){index.id ? multiply(w, index.id, parts) : 0, index.add * parts, index.bound * parts};
}

/* The unit that holds a component narrower than it, and the component's position in bits. */
static unit_index locate_part(spirv_writer *w, spirv_address at, uint32_t component, uint32_t size, uint32_t unit,
                              SpvId *shift)
{
    at.add += component * size;
    at.bound = (uint32_t)RF_MIN((uint64_t)at.bound + component * size, (uint64_t)UINT32_MAX);
    if (is_aligned(at, unit))
        *shift = spirv_u32(w, (at.add & (unit - size)) * 8);
    else
        *shift = multiply(w, SPV_OP(w, BitwiseAnd, w->u32, byte_of(w, at), spirv_u32(w, unit - size)), 8);
    return locate(w, at, unit);
}

/* ---- One unit ---- */

static SpvId chain_to(spirv_writer *w, const spirv_memory *memory, SpvId type, SpvId index, SpvId lane)
{
    uint32_t operands[6] = {spirv_pointer_type(w, memory->storage, type)};
    uint32_t count = 1;
    for (uint32_t i = 0; i < memory->depth; i++)
        operands[count++] = memory->chain[i];
    operands[count++] = index;
    if (lane)
        operands[count++] = lane;
    return spirv_mark_nonuniform(w, spirv_op(w, SpvOpAccessChain, operands, count),
                                 memory->access & RF_ACCESS_NONUNIFORM);
}

SpvId spirv_unit_pointer(spirv_writer *w, const spirv_memory *memory, SpvId index)
{
    SpvId type = spirv_type(w, memory->unit);
    if (memory->image) {
        SpvId pointer = SPV_OP(w, ImageTexelPointer, spirv_pointer_type(w, SpvStorageClassImage, type),
                               memory->chain[0], index, spirv_u32(w, 0));
        return spirv_mark_nonuniform(w, pointer, memory->access & RF_ACCESS_NONUNIFORM);
    }
    if (memory->lanes <= 1)
        return chain_to(w, memory, type, index, 0);
    SpvId row = divide(w, index, memory->lanes);
    return chain_to(w, memory, type, row, SPV_OP(w, BitwiseAnd, w->u32, index, spirv_u32(w, memory->lanes - 1)));
}

/* Appends the memory operands of a load or a store to its first `count` operands, and gives the new count. */
static uint32_t add_memory_operands(spirv_writer *w, const spirv_memory *memory, bool write, uint32_t *operands,
                                    uint32_t count)
{
    uint32_t mask = memory->access & RF_ACCESS_VOLATILE ? SpvMemoryAccessVolatileMask : 0;
    uint32_t end = count + 1;
    if (memory->storage == SpvStorageClassPhysicalStorageBuffer) {
        mask |= SpvMemoryAccessAlignedMask;
        operands[end++] = ir_bytes(memory->unit);
    }
    if (memory->shared && memory->storage != SpvStorageClassTaskPayloadWorkgroupEXT) {
        mask |= SpvMemoryAccessNonPrivatePointerMask;
        if (memory->access & RF_ACCESS_COHERENT) {
            mask |= write ? SpvMemoryAccessMakePointerAvailableMask : SpvMemoryAccessMakePointerVisibleMask;
            operands[end++] = spirv_u32(w, memory->is_variable ? SpvScopeWorkgroup : SpvScopeQueueFamily);
        }
    }
    operands[count] = mask;
    return mask ? end : count;
}

static SpvId load_pointer(spirv_writer *w, const spirv_memory *memory, SpvId type, SpvId pointer)
{
    uint32_t operands[5] = {type, pointer};
    return spirv_op(w, SpvOpLoad, operands, add_memory_operands(w, memory, false, operands, 2));
}

static void store_pointer(spirv_writer *w, const spirv_memory *memory, SpvId pointer, SpvId value)
{
    uint32_t operands[5] = {pointer, value};
    spirv_put(w, &w->code, SpvOpStore, operands, add_memory_operands(w, memory, true, operands, 2));
}

uint32_t spirv_texel_access(uint32_t access, bool write)
{
    uint32_t mask = SpvImageOperandsNonPrivateTexelMask;
    if (access & RF_ACCESS_COHERENT)
        mask |= write ? SpvImageOperandsMakeTexelAvailableMask : SpvImageOperandsMakeTexelVisibleMask;
    return access & RF_ACCESS_VOLATILE ? mask | SpvImageOperandsVolatileTexelMask : mask;
}

static SpvId load_texel(spirv_writer *w, spirv_memory *memory, SpvId index)
{
    bool is_uav = memory->storage == SpvStorageClassImage;
    bool sparse = memory->access & RF_ACCESS_SPARSE;
    SpvId type = spirv_vector_type(w, RF_I32, 4);
    const uint32_t operands[] = {sparse ? SPV_TYPE(w, Struct, w->u32, type) : type, memory->image, index,
                                 spirv_texel_access(memory->access, false), spirv_u32(w, SpvScopeQueueFamily)};
    SpvOp op = is_uav   ? sparse ? SpvOpImageSparseRead : SpvOpImageRead
               : sparse ? SpvOpImageSparseFetch
                        : SpvOpImageFetch;
    SpvId texel = spirv_op(w, op, operands, !is_uav ? 3 : memory->access & RF_ACCESS_COHERENT ? 5 : 4);
    if (!sparse)
        return SPV_OP(w, CompositeExtract, w->u32, texel, 0);
    SPV_REQUIRE(w, SparseResidency);
    SpvId resident = SPV_OP(w, ImageSparseTexelsResident, w->boolean, SPV_OP(w, CompositeExtract, w->u32, texel, 0));
    memory->resident = memory->resident ? SPV_OP(w, LogicalAnd, w->boolean, memory->resident, resident) : resident;
    return SPV_OP(w, CompositeExtract, w->u32, texel, 1, 0);
}

static bool is_never_inside(const spirv_memory *memory, unit_index index)
{
    return !index.id && memory->has_length && index.add >= memory->length;
}

/* Gives the index into the array, and sets `inside` to the bounds check, or to 0 where none is needed. */
static SpvId check_bounds(spirv_writer *w, const spirv_memory *memory, unit_index index, SpvId *inside)
{
    const uint32_t last = UINT32_MAX / ir_bytes(memory->unit);
    if (memory->wraps && index.bound > last)
        index =
            (unit_index){SPV_OP(w, BitwiseAnd, w->u32, spirv_add(w, index.id, index.add), spirv_u32(w, last)), 0, last};
    SpvId limit = memory->has_length && index.bound >= memory->length ? spirv_u32(w, memory->length) : memory->limit;
    *inside = 0;
    SpvId id;
    if (limit) {
        id = spirv_add(w, index.id, index.add);
        *inside = SPV_OP(w, ULessThan, w->boolean, id, limit);
        id = spirv_add(w, id, memory->start);
    } else {
        id = spirv_add(w, index.id, index.add + memory->start);
    }
    return memory->base ? SPV_OP(w, IAdd, w->u32, id, memory->base) : id;
}

static SpvId load_unit(spirv_writer *w, spirv_memory *memory, unit_index index)
{
    if (is_never_inside(memory, index))
        return spirv_constant(w, memory->unit, 0);
    SpvId type = spirv_type(w, memory->unit);
    SpvId inside;
    SpvId id = check_bounds(w, memory, index, &inside);
    /* Where there is an index that is safe to read, there need be no branch. */
    bool branches = memory->limit && !memory->image;
    spirv_guard guard = spirv_begin_guard(w, branches ? inside : 0);
    if (inside && !branches)
        id = SPV_OP(w, Select, w->u32, inside, id, spirv_u32(w, 0));
    SpvId value =
        memory->image ? load_texel(w, memory, id) : load_pointer(w, memory, type, spirv_unit_pointer(w, memory, id));
    if (inside && !branches)
        return SPV_OP(w, Select, type, inside, value, spirv_constant(w, memory->unit, 0));
    return spirv_end_guard(w, guard, type, value);
}

SpvId spirv_load_unit(spirv_writer *w, spirv_memory *memory, SpvId index, uint32_t add)
{
    return load_unit(w, memory, (unit_index){index, add, index ? UINT32_MAX : add});
}

static SpvId atomic_scope(spirv_writer *w, SpvStorageClass storage)
{
    bool in_group = storage == SpvStorageClassWorkgroup || storage == SpvStorageClassTaskPayloadWorkgroupEXT;
    return spirv_u32(w, in_group ? SpvScopeWorkgroup : SpvScopeQueueFamily);
}

/* Sets the bits of the unit that `mask` has, or all of them if it is 0. */
static void store_unit(spirv_writer *w, const spirv_memory *memory, unit_index index, SpvId value, SpvId mask)
{
    if (is_never_inside(memory, index))
        return;
    SpvId type = spirv_type(w, memory->unit);
    SpvId inside;
    SpvId id = check_bounds(w, memory, index, &inside);
    spirv_guard guard = spirv_begin_guard(w, inside);
    if (mask && memory->shared) {
        SpvId pointer = spirv_unit_pointer(w, memory, id);
        SpvId scope = atomic_scope(w, memory->storage);
        SPV_OP(w, AtomicAnd, type, pointer, scope, spirv_u32(w, 0), SPV_OP(w, Not, type, mask));
        SPV_OP(w, AtomicOr, type, pointer, scope, spirv_u32(w, 0), value);
    } else if (memory->image) {
        const uint32_t operands[] = {memory->image, id, spirv_compose(w, RF_I32, SPV_LIST(value, value, value, value)),
                                     spirv_texel_access(memory->access, true), spirv_u32(w, SpvScopeQueueFamily)};
        spirv_put(w, &w->code, SpvOpImageWrite, operands, memory->access & RF_ACCESS_COHERENT ? 5 : 4);
    } else {
        SpvId pointer = spirv_unit_pointer(w, memory, id);
        if (mask) {
            SpvId kept =
                SPV_OP(w, BitwiseAnd, type, load_pointer(w, memory, type, pointer), SPV_OP(w, Not, type, mask));
            value = SPV_OP(w, BitwiseOr, type, kept, value);
        }
        store_pointer(w, memory, pointer, value);
    }
    spirv_end_guard(w, guard, 0, 0);
}

/* ---- Whole accesses ---- */

/* Whether the access lies in one vector of the array, which needs no check of ours. */
static bool is_in_one_vector(const spirv_memory *memory, spirv_address at, rf_type type, uint32_t count)
{
    uint32_t size = 4 * memory->lanes;
    return memory->lanes > 1 && ir_bytes(type) == 4 && !memory->has_length && !memory->limit && is_aligned(at, size) &&
           (at.add & (size - 1)) / 4 + count <= memory->lanes;
}

static SpvId vector_pointer(spirv_writer *w, const spirv_memory *memory, spirv_address at)
{
    unit_index index = locate(w, at, 4 * memory->lanes);
    SpvId id = spirv_add(w, index.id, index.add);
    return chain_to(w, memory, spirv_vector_type(w, RF_I32, memory->lanes), id, 0);
}

static void load_vector(spirv_writer *w, const spirv_memory *memory, spirv_address at, rf_type type, uint32_t count)
{
    SpvId pointer = vector_pointer(w, memory, at);
    SpvId vector = load_pointer(w, memory, spirv_vector_type(w, RF_I32, memory->lanes), pointer);
    if (type != RF_I32)
        vector = SPV_OP(w, Bitcast, spirv_vector_type(w, type, memory->lanes), vector);
    uint32_t first = at.add / 4 & (memory->lanes - 1);
    for (uint32_t i = 0; i < count; i++)
        if (spirv_is_used(w, i))
            w->ids[w->at + i] = SPV_OP(w, CompositeExtract, spirv_type(w, type), vector, first + i);
}

static bool is_wanted(const spirv_writer *w, const spirv_memory *memory, uint32_t component)
{
    return spirv_is_used(w, component) || memory->access & (RF_ACCESS_SPARSE | RF_ACCESS_VOLATILE);
}

void spirv_load(spirv_writer *w, const ir_inst *in, spirv_memory *memory, spirv_address at)
{
    rf_type type = (rf_type)in->type;
    uint32_t count = IR_ATTR(in, count);
    uint32_t size = ir_bytes(type);
    uint32_t unit = ir_bytes(memory->unit);
    SpvId *results = w->ids + w->at;
    if (is_in_one_vector(memory, at, type, count)) {
        load_vector(w, memory, at, type, count);
    } else if (size < unit) {
        for (uint32_t i = 0; i < count; i++) {
            if (!is_wanted(w, memory, i))
                continue;
            SpvId shift;
            SpvId whole = load_unit(w, memory, locate_part(w, at, i, size, unit, &shift));
            SpvId part = SPV_OP(w, ShiftRightLogical, spirv_type(w, memory->unit), whole, shift);
            results[i] = spirv_resize(w, part, memory->unit, type, false);
        }
    } else {
        unit_index first = locate_whole(w, memory, at, size);
        uint32_t parts = size / unit;
        for (uint32_t i = 0; i < count; i++) {
            if (!is_wanted(w, memory, i))
                continue;
            SpvId units[4] = {0};
            for (uint32_t k = 0; k < parts; k++)
                units[k] = load_unit(w, memory, advance(first, i * parts + k));
            SpvId whole = spirv_compose(w, memory->unit, units, parts);
            results[i] = type == memory->unit ? whole : SPV_OP(w, Bitcast, spirv_type(w, type), whole);
        }
    }
    if (memory->access & RF_ACCESS_SPARSE)
        results[count] = memory->resident ? memory->resident : spirv_constant(w, RF_BOOL, true);
}

static void store_part(spirv_writer *w, const spirv_memory *memory, spirv_address at, uint32_t component, rf_val value)
{
    rf_type type = spirv_type_of(w, value);
    SpvId unit_type = spirv_type(w, memory->unit);
    SpvId shift;
    unit_index index = locate_part(w, at, component, ir_bytes(type), ir_bytes(memory->unit), &shift);
    SpvId bits = spirv_bitcast(w, spirv_value(w, value), type, ir_int_type(type));
    bits = SPV_OP(w, ShiftLeftLogical, unit_type, SPV_OP(w, UConvert, unit_type, bits), shift);
    SpvId mask =
        SPV_OP(w, ShiftLeftLogical, unit_type, spirv_constant(w, memory->unit, rf_low_bits(ir_bits(type))), shift);
    store_unit(w, memory, index, bits, mask);
}

void spirv_store(spirv_writer *w, const ir_inst *in, spirv_memory *memory, spirv_address at)
{
    const ir_access access = ir_get_access(w->fn, in, in->src);
    const rf_val *values = access.values;
    const rf_type type = access.type;
    const uint32_t count = access.count;
    uint32_t skipped = IR_ATTR(in, skip_mask);
    if (!skipped && count == memory->lanes && is_in_one_vector(memory, at, type, count)) {
        SpvId vector = spirv_gather(w, values, count);
        if (type != RF_I32)
            vector = SPV_OP(w, Bitcast, spirv_vector_type(w, RF_I32, count), vector);
        store_pointer(w, memory, vector_pointer(w, memory, at), vector);
        return;
    }
    uint32_t parts = ir_bytes(type) / ir_bytes(memory->unit);
    unit_index first = parts ? locate_whole(w, memory, at, ir_bytes(type)) : (unit_index){0};
    for (uint32_t i = 0; i < count; i++) {
        if (i < 32 && skipped >> i & 1)
            continue;
        if (!parts) {
            store_part(w, memory, at, i, values[i]);
            continue;
        }
        SpvId units = spirv_value(w, values[i]);
        if (type != memory->unit)
            units = SPV_OP(w, Bitcast, spirv_vector_type(w, memory->unit, parts), units);
        for (uint32_t k = 0; k < parts; k++) {
            SpvId value = parts > 1 ? SPV_OP(w, CompositeExtract, spirv_type(w, memory->unit), units, k) : units;
            store_unit(w, memory, advance(first, i * parts + k), value, 0);
        }
    }
}

/* ---- Atomics and barriers ---- */

static uint32_t ordering(uint32_t semantics, uint32_t memory)
{
    static const uint32_t masks[] = {
        [RF_ACQUIRE] = SpvMemorySemanticsAcquireMask | SpvMemorySemanticsMakeVisibleMask,
        [RF_RELEASE] = SpvMemorySemanticsReleaseMask | SpvMemorySemanticsMakeAvailableMask,
        [RF_ACQUIRE | RF_RELEASE] = SpvMemorySemanticsAcquireReleaseMask | SpvMemorySemanticsMakeVisibleMask |
                                    SpvMemorySemanticsMakeAvailableMask,
    };
    if (!semantics || !memory)
        return 0;
    return masks[semantics] | (memory & RF_MEMORY_SHARED ? SpvMemorySemanticsWorkgroupMemoryMask : 0) |
           (memory & RF_MEMORY_DEVICE ? SpvMemorySemanticsUniformMemoryMask | SpvMemorySemanticsImageMemoryMask : 0);
}

static uint32_t memory_of_stage(const spirv_writer *w)
{
    return rf_stage_describe(w->stage)->has_groups ? RF_MEMORY_SHARED | RF_MEMORY_DEVICE : RF_MEMORY_DEVICE;
}

SpvId spirv_atomic_op(spirv_writer *w, const ir_inst *in, SpvStorageClass storage, SpvId type, SpvId pointer,
                      SpvId value, SpvId expected)
{
    static const SpvOp ops[] = {
        [RF_ATOMIC_ADD] = SpvOpAtomicIAdd,
        [RF_ATOMIC_AND] = SpvOpAtomicAnd,
        [RF_ATOMIC_OR] = SpvOpAtomicOr,
        [RF_ATOMIC_XOR] = SpvOpAtomicXor,
        [RF_ATOMIC_IMIN] = SpvOpAtomicSMin,
        [RF_ATOMIC_IMAX] = SpvOpAtomicSMax,
        [RF_ATOMIC_UMIN] = SpvOpAtomicUMin,
        [RF_ATOMIC_UMAX] = SpvOpAtomicUMax,
        [RF_ATOMIC_EXCHANGE] = SpvOpAtomicExchange,
    };
    if (in->type == RF_I64)
        SPV_REQUIRE(w, Int64Atomics);
    if (in->type == RF_I64 &&
        (storage == SpvStorageClassWorkgroup || storage == SpvStorageClassTaskPayloadWorkgroupEXT))
        spirv_need_feature(w, RF_SPIRV_shared_atomic_int64);
    uint32_t semantics = IR_ATTR(in, semantics);
    SpvId scope = atomic_scope(w, storage);
    SpvId order = spirv_u32(w, ordering(semantics, memory_of_stage(w)));
    if (!expected)
        return spirv_op(w, ops[IR_ATTR(in, atomic)], SPV_LIST(type, pointer, scope, order, value));
    SpvId order_if_unequal = spirv_u32(w, ordering(semantics & RF_ACQUIRE, memory_of_stage(w)));
    return SPV_OP(w, AtomicCompareExchange, type, pointer, scope, order, order_if_unequal, value, expected);
}

/* Vulkan has no atomics on a thread's own memory, which needs none. */
static SpvId update_alone(spirv_writer *w, const ir_inst *in, SpvId pointer, SpvId value, SpvId expected)
{
    static const uint16_t ops[] = {SpvOpIAdd,      SpvOpBitwiseAnd, SpvOpBitwiseOr, SpvOpBitwiseXor,
                                   GLSLstd450SMin, GLSLstd450SMax,  GLSLstd450UMin, GLSLstd450UMax};
    uint32_t op = IR_ATTR(in, atomic);
    SpvId type = spirv_type(w, (rf_type)in->type);
    SpvId old = SPV_OP(w, Load, type, pointer);
    if (op <= RF_ATOMIC_XOR)
        value = spirv_op(w, ops[op], SPV_LIST(type, old, value));
    else if (op <= RF_ATOMIC_UMAX)
        value = SPV_OP(w, ExtInst, type, w->glsl, ops[op], old, value);
    else if (expected)
        value = SPV_OP(w, Select, type, SPV_OP(w, IEqual, w->boolean, old, expected), value, old);
    SPV_DO(w, Store, pointer, value);
    return old;
}

void spirv_atomic(spirv_writer *w, const ir_inst *in, spirv_memory *memory, spirv_address at)
{
    if (in->type != memory->unit)
        spirv_refuse(w, "a %u-bit atomic on memory that must be declared as %u-bit words", ir_bits((rf_type)in->type),
                     ir_bits(memory->unit));
    const ir_access access = ir_get_access(w->fn, in, in->src);
    SpvId value = spirv_value(w, access.values[0]);
    SpvId expected = access.expected ? spirv_value(w, access.expected) : 0;
    SpvId type = spirv_type(w, memory->unit);
    unit_index index = locate(w, at, ir_bytes(memory->unit));
    if (is_never_inside(memory, index)) {
        w->ids[w->at] = spirv_constant(w, memory->unit, 0);
        return;
    }
    SpvId inside;
    SpvId id = check_bounds(w, memory, index, &inside);
    spirv_guard guard = spirv_begin_guard(w, inside);
    SpvId pointer = spirv_unit_pointer(w, memory, id);
    SpvId old = memory->shared ? spirv_atomic_op(w, in, memory->storage, type, pointer, value, expected)
                               : update_alone(w, in, pointer, value, expected);
    w->ids[w->at] = spirv_end_guard(w, guard, type, old);
}

static SpvId scope_of(spirv_writer *w, uint32_t scope)
{
    if (scope == RF_SCOPE_WAVE) {
        SPV_REQUIRE(w, GroupNonUniform);
        return spirv_u32(w, SpvScopeSubgroup);
    }
    return spirv_u32(w, scope == RF_SCOPE_DEVICE || !rf_stage_describe(w->stage)->has_groups ? SpvScopeQueueFamily
                                                                                             : SpvScopeWorkgroup);
}

void spirv_emit_barrier(spirv_writer *w, const ir_inst *in)
{
    uint32_t semantics = IR_ATTR(in, semantics);
    uint32_t memory_scope = IR_ATTR(in, memory_scope);
    uint32_t exec_scope = RF_MIN(IR_ATTR(in, exec_scope), (uint32_t)RF_SCOPE_GROUP);
    uint32_t memory = memory_scope ? IR_ATTR(in, memory) & memory_of_stage(w) : 0;
    uint32_t order = ordering(semantics ? semantics : RF_ACQUIRE | RF_RELEASE, memory);
    if (exec_scope == RF_SCOPE_WAVE || (exec_scope && rf_stage_describe(w->stage)->has_groups))
        SPV_DO(w, ControlBarrier, scope_of(w, exec_scope), scope_of(w, order ? memory_scope : exec_scope),
               spirv_u32(w, order));
    else if (order)
        SPV_DO(w, MemoryBarrier, scope_of(w, memory_scope), spirv_u32(w, order));
}
