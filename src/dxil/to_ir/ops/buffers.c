/* Handles, and the ops on raw, structured and constant buffers. An IR handle is made anew at each use, from the
 * element or the bits that the DXIL value stands for. */
#include "dxil/to_ir/vectors.h"
#include "ir/emit.h"

enum { ROW_BYTES = 16, STATUS_MEMBER = 4 };

/* ---- Bindings ---- */

static uint32_t add_binding(lowering *l, rf_binding_info info)
{
    if (ir_bits(info.type) == 16)
        info.type = l->stored[info.type];
    info.member_count = info.bit_field_count = 0;
    return rf_add_binding(l->b, &info);
}

void lower_add_bindings(lowering *l)
{
    RF_RESERVE(l->job, &l->ir->bindings, l->module->resource_count);
    for (uint32_t i = 0; i < l->module->resource_count; i++) {
        const rf_binding_info *info = &l->module->resources[i].info;
        rf_binding_info *added = &l->ir->bindings.at[add_binding(l, *info)];
        added->member_count = info->member_count;
        added->members = info->members;
        added->bit_field_count = info->bit_field_count;
        added->bit_fields = info->bit_fields;
    }
}

/* The heap binding that views a descriptor as the two words of an annotation say. */
static uint32_t heap_view(lowering *l, uint32_t flags, uint32_t detail)
{
    enum { KIND = 0xff, UAV = 1 << 12, ORDERED = 1 << 13, COHERENT = 1 << 14, COUNTER_OR_COMPARISON = 1 << 15 };
    flags &= KIND | UAV | ORDERED | COHERENT | COUNTER_OR_COMPARISON;
    uint32_t *known = rf_map_slot(l->job, &l->views, (uint64_t)flags << 32 | detail);
    if (*known)
        return *known - 1;
    const rf_kind kind = flags & KIND;
    rf_binding_info info = {.struct_size = sizeof info, .kind = kind, .in_heap = true};
    if (kind == RF_KIND_SAMPLER) {
        info.reg_class = RF_CLASS_SAMPLER;
        info.comparison = flags & COUNTER_OR_COMPARISON;
    } else if (flags & UAV) {
        info.reg_class = RF_CLASS_UAV;
        info.has_counter = flags & COUNTER_OR_COMPARISON;
        info.coherent = flags & COHERENT;
        info.rasterizer_ordered = flags & ORDERED;
    } else {
        info.reg_class = kind == RF_KIND_CONSTANT_BUFFER ? RF_CLASS_CBV : RF_CLASS_SRV;
    }
    const rf_kind_info *shape = rf_kind_describe(kind); /* the builder refuses an unknown one */
    if (kind == RF_KIND_STRUCTURED_BUFFER || kind == RF_KIND_CONSTANT_BUFFER) {
        info.stride = detail;
    } else if (shape && shape->is_typed) {
        dxil_set_component_type(&info, detail & 0xff);
        info.channels = RF_MIN(detail >> 8 & 0xff, 4u);
        info.samples = detail >> 16 & 0xff;
    }
    *known = 1 + add_binding(l, info);
    return *known - 1;
}

/* Member i of a constant struct. */
static uint32_t constant_member(lowering *l, const dxil_inst *in, uint32_t arg, uint32_t i)
{
    const dxil_value *source = lower_source(l, in->args[arg]);
    if (source->kind == DXIL_VALUE_ZERO)
        return 0;
    if (source->kind == DXIL_VALUE_AGGREGATE && lower_source(l, source->elements[i])->kind == DXIL_VALUE_SCALAR)
        return (uint32_t)lower_source(l, source->elements[i])->bits;
    LOWER_FAIL(l, MALFORMED, "its description of the resource must be a constant");
}

/* ---- Handles ---- */

/* The last two arguments are the register and whether it is non-uniform. */
static rf_val define_register_handle(lowering *l, const dxil_inst *in, uint32_t binding)
{
    const uint32_t first = l->ir->bindings.at[binding].reg;
    const dxil_value *reg = lower_source(l, in->args[in->count - 2]);
    rf_val element =
        reg->kind == DXIL_VALUE_SCALAR ? rf_u32(l->b, (uint32_t)reg->bits - first) : lower_arg(l, in, in->count - 2);
    if (reg->kind != DXIL_VALUE_SCALAR)
        element = rf_isub(l->b, element, rf_u32(l->b, first));
    uint8_t access = lower_immediate(l, in, in->count - 1, 2) ? RF_ACCESS_NONUNIFORM : 0;
    return lower_define(l, in, (lowered){element, binding, FROM_BINDING, access});
}

LOWER_OP(create_handle)
{
    const uint32_t reg_class = lower_immediate(l, in, 0, 4), id = lower_immediate(l, in, 1, UINT32_MAX);
    const uint32_t first = l->module->class_start[reg_class], count = l->module->class_start[reg_class + 1] - first;
    if (id < count && l->module->resources[first + id].id == id)
        return define_register_handle(l, in, first + id);
    rf_map *ids = &l->range_ids[reg_class];
    for (uint32_t i = ids->count ? count : 0; i < count; i++)
        *rf_map_slot(l->job, ids, l->module->resources[first + i].id) = first + i + 1;
    if (!rf_map_get(ids, id))
        LOWER_FAIL(l, MALFORMED, "it uses range %u of the %c registers, which the shader does not declare", id,
                   ir_register_letter(reg_class));
    return define_register_handle(l, in, rf_map_get(ids, id) - 1);
}

LOWER_OP(create_handle_from_binding)
{
    const uint32_t reg = constant_member(l, in, 0, 0), space = constant_member(l, in, 0, 2);
    const uint32_t reg_class = constant_member(l, in, 0, 3);
    if (reg_class > RF_CLASS_SAMPLER)
        LOWER_FAIL(l, MALFORMED, "there is no resource class %u", reg_class);
    rf_map *ranges = &l->ranges[reg_class];
    const uint32_t *start = &l->module->class_start[reg_class];
    for (uint32_t i = ranges->count ? start[1] : start[0]; i < start[1]; i++) {
        const rf_binding_info *info = &l->module->resources[i].info;
        *rf_map_slot(l->job, ranges, (uint64_t)info->space << 32 | info->reg) = i + 1;
    }
    const uint32_t binding = rf_map_get(ranges, (uint64_t)space << 32 | reg);
    if (!binding)
        LOWER_FAIL(l, MALFORMED, "it uses register %c%u of space %u, which the shader does not declare",
                   ir_register_letter(reg_class), reg, space);
    return define_register_handle(l, in, binding - 1);
}

LOWER_OP(create_handle_from_heap)
{
    lowered handle = {lower_arg(l, in, 0), lower_immediate(l, in, 1, 2), FROM_HEAP};
    handle.access = lower_immediate(l, in, 2, 2) ? RF_ACCESS_NONUNIFORM : 0;
    return lower_define(l, in, handle);
}

LOWER_OP(create_handle_for_lib)
{
    lowered handle = lower_whole(l, in->args[0]);
    if (handle.origin < FROM_BINDING)
        LOWER_FAIL(l, UNSUPPORTED, "its resource is neither loaded from a global nor a handle");
    return lower_define(l, in, handle);
}

LOWER_OP(annotate_handle)
{
    enum { UAV = 1 << 12, COHERENT = 1 << 14 | 1 << 16 }; /* globallycoherent covers reordercoherent */
    lowered handle = lower_whole(l, in->args[0]);
    const uint32_t flags = constant_member(l, in, 1, 0);
    handle.access &= RF_ACCESS_NONUNIFORM;
    handle.access |= flags & UAV && flags & COHERENT ? RF_ACCESS_COHERENT : 0;
    if (handle.origin == FROM_BITS) {
        handle.index = 1 + heap_view(l, flags, constant_member(l, in, 1, 1));
    } else if (handle.origin == FROM_HEAP ||
               (handle.origin == FROM_BINDING && l->ir->bindings.at[handle.index].in_heap)) {
        handle.origin = FROM_BINDING;
        handle.index = heap_view(l, flags, constant_member(l, in, 1, 1));
    }
    return lower_define(l, in, handle);
}

rf_val lower_handle_bits(lowering *l, lowered handle)
{
    if (handle.origin == FROM_BITS)
        return handle.val;
    if (handle.origin < FROM_BINDING)
        return rf_imm(l->b, RF_I64, 0);
    if (handle.origin == FROM_HEAP)
        handle.index = heap_view(l, handle.index ? RF_KIND_SAMPLER : RF_KIND_RAW_BUFFER, 0);
    rf_val made =
        rf_handle(l->b, handle.val, RF_WITH(.index = handle.index, .access = handle.access & RF_ACCESS_NONUNIFORM));
    return rf_handle_to_bits(l->b, made, NULL);
}

lower_resource lower_resource_arg(lowering *l, const dxil_inst *in, uint32_t i)
{
    const lowered handle = lower_whole(l, in->args[i]);
    const bool from_bits = handle.origin == FROM_BITS && handle.index;
    if (handle.origin != FROM_BINDING && !from_bits)
        LOWER_FAIL(l, MALFORMED, "its handle is %s", handle.origin ? "not annotated" : "undefined");
    const uint32_t binding = handle.index - from_bits;
    rf_val *made = lower_recent(l, handle);
    if (!*made) {
        uint64_t bits;
        bool varies = from_bits || (handle.access & RF_ACCESS_NONUNIFORM && !lower_is_constant(l, handle.val, &bits));
        *made = (from_bits ? rf_handle_from_bits : rf_handle)(
            l->b, handle.val, RF_WITH(.index = binding, .access = varies ? RF_ACCESS_NONUNIFORM : 0));
    }
    return (lower_resource){*made, &l->ir->bindings.at[binding], handle.access & RF_ACCESS_COHERENT};
}

/* ---- Loads ---- */

uint32_t lower_sparse(const lowering *l, const dxil_inst *in)
{
    return l->extracted[in->result] >> STATUS_MEMBER & 1 ? RF_ACCESS_SPARSE : 0;
}

rf_val lower_loaded(lowering *l, const dxil_inst *in, rf_val first, uint32_t count)
{
    rf_val at = lower_results(l, in, first, count);
    if (lower_sparse(l, in))
        l->leaves.at[at + STATUS_MEMBER] = rf_u2u(l->b, RF_I32, first + count);
    return at;
}

LOWER_OP(check_access)
{
    rf_val status = lower_arg(l, in, 0);
    return rf_ine(l->b, status, rf_u32(l->b, 0));
}

/* How many components reach as far as the last one of the mask; at least one. */
static uint32_t span_of(uint32_t mask)
{
    return 32 - (uint32_t)__builtin_clz(mask | 1);
}

/* A row whose offset would wrap stays out of bounds. */
static rf_val row_offset(rf_builder *b, rf_val row)
{
    row = rf_umin(b, row, rf_u32(b, UINT32_MAX / ROW_BYTES));
    return rf_ishl(b, row, rf_u32(b, 4));
}

LOWER_OP(load_row)
{
    const lower_resource buffer = lower_resource_arg(l, in, 0);
    const dxil_value *row = lower_source(l, in->args[1]);
    const uint32_t members = l->module->types[in->type].count;
    const uint32_t count = members > 8 ? members : RF_MIN(span_of(l->extracted[in->result]), members);
    rf_val offset = row->kind == DXIL_VALUE_SCALAR && row->bits <= UINT16_MAX
                        ? rf_u32(l->b, (uint32_t)row->bits * ROW_BYTES)
                        : row_offset(l->b, lower_arg(l, in, 1));
    rf_val first = rf_buf_load(l->b, buffer.handle, RF_NONE, offset,
                               RF_WITH(.type = l->stored[in->overload], .count = count, .align = ROW_BYTES));
    return lower_results(l, in, first, count);
}

LOWER_OP(load_constant)
{
    const lower_resource buffer = lower_resource_arg(l, in, 0);
    const rf_type type = l->stored[in->overload];
    rf_val value = rf_buf_load(l->b, buffer.handle, RF_NONE, lower_arg(l, in, 1),
                               RF_WITH(.type = type, .align = RF_MIN(ir_bytes(type), 4u)));
    return lower_from_stored(l, in->overload, value);
}

typedef struct address {
    rf_val element, offset;
} address;

/* From the two coordinates that start at argument i. */
static address address_in(lowering *l, const lower_resource *buffer, const dxil_inst *in, uint32_t i)
{
    rf_val first = lower_arg(l, in, i);
    if (buffer->binding->kind == RF_KIND_STRUCTURED_BUFFER) {
        rf_val offset = lower_optional(l, in, i + 1);
        return (address){first, offset ? offset : rf_u32(l->b, 0)};
    }
    return (address){RF_NONE, buffer->binding->kind == RF_KIND_TEXTURE_BUFFER ? row_offset(l->b, first) : first};
}

static bool is_typed(const lower_resource *resource)
{
    return rf_kind_describe(resource->binding->kind)->is_typed;
}

LOWER_OP(load_buffer)
{
    const lower_resource buffer = lower_resource_arg(l, in, 0);
    if (is_typed(&buffer))
        return lower_typed_load(l, in, &buffer);
    const uint32_t mask = in->sub == DXIL_OP_RawBufferLoad ? lower_immediate(l, in, 3, 16) : 0xf;
    const uint32_t sparse = lower_sparse(l, in);
    const uint32_t count = span_of(sparse && in->sub == DXIL_OP_RawBufferLoad ? mask : mask & l->extracted[in->result]);
    const rf_type type = l->stored[in->overload];
    const address at = address_in(l, &buffer, in, 1);
    rf_val first = rf_buf_load(
        l->b, buffer.handle, at.element, at.offset,
        RF_WITH(.type = type, .count = count, .access = buffer.access | sparse, .align = RF_MIN(ir_bytes(type), 4u)));
    return lower_loaded(l, in, first, count);
}

/* A vector of several runs whose offset would wrap stays out of bounds. */
static address vector_address(lowering *l, const lower_resource *buffer, const dxil_inst *in, uint32_t count)
{
    address at = address_in(l, buffer, in, 1);
    if (count > LOWER_RUN)
        at.offset = INT_OP(l->b, umin, at.offset, 0u - count * ir_bytes(l->stored[in->overload]));
    return at;
}

static uint32_t vector_length(const lowering *l, const dxil_inst *in)
{
    const dxil_type *vector = dxil_vector_overload(l->module, l->function, in);
    return vector ? vector->count : 1;
}

LOWER_OP(load_vector)
{
    rf_builder *b = l->b;
    const lower_resource buffer = lower_resource_arg(l, in, 0);
    const dxil_type *result = &l->module->types[in->type];
    const uint32_t sparse = l->extracted[in->result] >> (result->count - 1) & 1 ? RF_ACCESS_SPARSE : 0;
    const rf_type type = l->stored[in->overload];
    lower_walk walk = {.count = vector_length(l, in), .carried_count = 1, .carried = {imm_bool(b, true)}};
    const address at = vector_address(l, &buffer, in, walk.count);
    lower_output output = lower_start_output(l, in->result, sparse ? in->type : result->members[0]);
    while (lower_next_run(l, &walk)) {
        const rf_val offset = scaled_sum(b, walk.at, ir_bytes(type), at.offset);
        const rf_val first = rf_buf_load(b, buffer.handle, at.element, offset,
                                         RF_WITH(.type = type, .count = walk.length, .access = buffer.access | sparse,
                                                 .align = RF_MIN(ir_bytes(type), 4u)));
        for (uint32_t k = 0; k < walk.length; k++)
            lower_put(l, &output, in->overload, INT_OP(b, iadd, walk.at, k),
                      lower_from_stored(l, in->overload, first + k));
        if (sparse)
            walk.carried[0] = rf_iand(b, walk.carried[0], first + walk.length);
    }
    const rf_val status = rf_u2u(b, RF_I32, walk.carried[0]);
    if (output.place.origin) {
        if (sparse)
            rf_store(b, lower_reference(l, output.place), rf_u32(b, lower_layout_of(l, in->type)->offsets[1]), &status,
                     1, NULL);
        return RF_NONE;
    }
    while (output.scalars.count + 1 < lower_layout_of(l, in->type)->leaf_count) /* as in any load of one scalar */
        RF_PUSH(l->job, &output.scalars, rf_imm(b, l->computed[in->overload], 0));
    RF_PUSH(l->job, &output.scalars, status);
    return lower_assemble(l, in->type, output.scalars.at).val;
}

/* ---- Stores and atomics ---- */

/* With no reflection, nothing says whether a minimum-precision integer is signed, except how it was made. */
static rf_val widen_by_origin(lowering *l, rf_val x)
{
    const ir_inst made = ir_builder_function(l->b)->insts[x];
    if (made.op == RF_OP_u2u && rf_type_of(l->b, made.src[0]) == RF_I32)
        return made.src[0];
    bool is_unsigned = made.op == RF_OP_udiv || made.op == RF_OP_urem || made.op == RF_OP_ushr ||
                       made.op == RF_OP_umin || made.op == RF_OP_umax || made.op == RF_OP_f2u;
    return lower_to_stored(l, RF_I16, x, !is_unsigned);
}

/* A constant variable with a word for each of an element's: the bits to keep of a sign-extended integer. */
static rf_val sign_masks(lowering *l, uint32_t index)
{
    const dxil_resource *resource = &l->module->resources[index];
    if (!l->masks_of[index]) {
        const uint32_t words = resource->info.stride / 4;
        uint32_t *masks = RF_NEW(l->job, uint32_t, words);
        for (uint32_t i = 0; i < words; i++)
            masks[i] = resource->signs[i] == DXIL_UNSIGNED_16 ? UINT16_MAX : UINT32_MAX;
        l->masks_of[index] = 1 + rf_add_variable(l->b, RF_DESC(rf_variable_desc, .name = "sign_masks", .initial = masks,
                                                               .space = RF_SPACE_CONSTANT, .size = 4 * words));
    }
    return rf_variable(l->b, RF_WITH(.index = l->masks_of[index] - 1));
}

/* Before shader model 6.2, DXC leaves it to the driver to extend a minimum-precision integer to its four bytes. */
static rf_val widen_for_buffer(lowering *l, const lower_resource *buffer, rf_val offset, rf_val x)
{
    rf_builder *b = l->b;
    const uint32_t index = (uint32_t)(buffer->binding - l->ir->bindings.at);
    const uint8_t *signs = index < l->module->resource_count ? l->module->resources[index].signs : NULL;
    if (!signs)
        return widen_by_origin(l, x);
    uint64_t at;
    if (lower_is_constant(l, offset, &at) && at / 4 < buffer->binding->stride / 4)
        return lower_to_stored(l, RF_I16, x, signs[at / 4] != DXIL_UNSIGNED_16);
    rf_val mask = rf_load(b, sign_masks(l, index), offset, RF_WITH(.type = RF_I32));
    return rf_iand(b, lower_to_stored(l, RF_I16, x, true), mask);
}

/* Makes what a buffer holds of consecutive values. */
static void to_stored(lowering *l, const lower_resource *buffer, rf_type type, rf_val offset, rf_val *values,
                      uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        if (type == RF_I16 && !l->module->native_16_bit)
            values[i] = widen_for_buffer(l, buffer, rf_iadd(l->b, offset, rf_u32(l->b, 4 * i)), values[i]);
        else
            values[i] = lower_to_stored(l, type, values[i], false);
    }
}

LOWER_OP(store_vector)
{
    enum { VALUE = 3 };
    const lower_resource buffer = lower_resource_arg(l, in, 0);
    const uint32_t bytes = ir_bytes(l->stored[in->overload]);
    lower_walk walk = {.count = vector_length(l, in)};
    const address at = vector_address(l, &buffer, in, walk.count);
    while (lower_next_run(l, &walk)) {
        rf_val values[LOWER_RUN];
        for (uint32_t k = 0; k < walk.length; k++)
            values[k] = lower_element(l, in->args[VALUE], INT_OP(l->b, iadd, walk.at, k));
        const rf_val offset = scaled_sum(l->b, walk.at, bytes, at.offset);
        to_stored(l, &buffer, in->overload, offset, values, walk.length);
        rf_buf_store(l->b, buffer.handle, at.element, offset, values, walk.length,
                     RF_WITH(.access = buffer.access, .align = RF_MIN(bytes, 4u)));
    }
    return RF_NONE;
}

LOWER_OP(store_buffer)
{
    enum { FIRST_VALUE = 3, MASK = 7 };
    const lower_resource buffer = lower_resource_arg(l, in, 0);
    if (is_typed(&buffer)) {
        lower_typed_store(l, in, &buffer, FIRST_VALUE);
        return RF_NONE;
    }
    const uint32_t mask = lower_immediate(l, in, MASK, 16), count = span_of(mask);
    if (!mask)
        return RF_NONE;
    rf_val values[4];
    for (uint32_t i = 0; i < count; i++)
        values[i] = lower_arg(l, in, FIRST_VALUE + i);
    const address at = address_in(l, &buffer, in, 1);
    to_stored(l, &buffer, in->overload, at.offset, values, count);
    return rf_buf_store(l->b, buffer.handle, at.element, at.offset, values, count,
                        RF_WITH(.access = buffer.access, .skip_mask = ~mask & ((1u << count) - 1),
                                .align = RF_MIN(ir_bytes(l->stored[in->overload]), 4u)));
}

/* DXIL numbers the operations as the IR does. */
LOWER_OP(atomic)
{
    const bool compares = in->sub == DXIL_OP_AtomicCompareExchange;
    const lower_resource resource = lower_resource_arg(l, in, 0);
    const rf_atomic_op op = compares ? RF_ATOMIC_COMPARE_EXCHANGE : lower_immediate(l, in, 1, RF_ATOMIC_EXCHANGE + 1);
    const uint32_t first_coord = compares ? 1 : 2;
    rf_val value[2] = {lower_arg(l, in, 5)};
    if (compares)
        value[1] = lower_arg(l, in, 4);
    if (is_typed(&resource))
        return lower_typed_atomic(l, in, &resource, first_coord, value, op);
    const address at = address_in(l, &resource, in, first_coord);
    return rf_buf_atomic(l->b, resource.handle, at.element, at.offset, value[0], value[1],
                         RF_WITH(.atomic = op, .access = resource.access));
}

/* An increment gives the old value, and a decrement the new one. */
LOWER_OP(update_counter)
{
    const lower_resource buffer = lower_resource_arg(l, in, 0);
    const bool decrements = lower_immediate(l, in, 1, UINT8_MAX + 1) > INT8_MAX;
    buffer.binding->has_counter = true;
    rf_val delta = rf_u32(l->b, decrements ? UINT32_MAX : 1), old = rf_buf_counter(l->b, buffer.handle, delta, NULL);
    return decrements ? rf_iadd(l->b, old, delta) : old;
}

LOWER_OP(get_dimensions)
{
    const lower_resource resource = lower_resource_arg(l, in, 0);
    if (!is_typed(&resource))
        return lower_results(l, in, rf_buf_size(l->b, resource.handle, NULL), 1);
    const rf_kind kind = resource.binding->kind;
    rf_tex_args args = {.texture = resource.handle};
    if (resource.binding->reg_class == RF_CLASS_SRV && kind != RF_KIND_TYPED_BUFFER &&
        !rf_kind_describe(kind)->is_multisampled)
        args.level = lower_optional(l, in, 1);
    return lower_results(l, in, rf_tex_size(l->b, &args, NULL), 4);
}

const lower_rule lower_buffer_rules[DXIL_OP_COUNT] = {
    [DXIL_OP_CreateHandle] = {create_handle},
    [DXIL_OP_CreateHandleFromBinding] = {create_handle_from_binding},
    [DXIL_OP_CreateHandleFromHeap] = {create_handle_from_heap},
    [DXIL_OP_CreateHandleForLib] = {create_handle_for_lib},
    [DXIL_OP_AnnotateHandle] = {annotate_handle},
    [DXIL_OP_CBufferLoad] = {load_constant},
    [DXIL_OP_CBufferLoadLegacy] = {load_row},
    [DXIL_OP_BufferLoad] = {load_buffer},
    [DXIL_OP_RawBufferLoad] = {load_buffer},
    [DXIL_OP_BufferStore] = {store_buffer},
    [DXIL_OP_RawBufferStore] = {store_buffer},
    [DXIL_OP_RawBufferVectorLoad] = {load_vector},
    [DXIL_OP_RawBufferVectorStore] = {store_vector},
    [DXIL_OP_AtomicBinOp] = {atomic},
    [DXIL_OP_AtomicCompareExchange] = {atomic},
    [DXIL_OP_BufferUpdateCounter] = {update_counter},
    [DXIL_OP_CheckAccessFullyMapped] = {check_access},
    [DXIL_OP_GetDimensions] = {get_dimensions},
};
