/* Raw, structured and constant buffers over linear memory. An access is one test and one load or store of all its
 * components; the rare one that is partly outside its view takes a branch and goes component by component. */
#include "passes/linear/resources.h"

typedef struct buffer_access {
    const descriptor *buffer;
    rf_val address, size, mapped; /* of the view; the sizes are 0 if it is not a buffer */
    rf_val element, offset;       /* as the op gives them; only a structured buffer has an element */
    rf_val at;                    /* the offset in the view, which may have wrapped where the element is outside */
    uint32_t bytes;               /* of a component */
    uint32_t align, access;
} buffer_access;

/* A power of two, up to 16, that is known to divide the value. */
static uint32_t alignment_of(const rf_builder *b, rf_val value)
{
    unsigned zeros = ir_low_zeros(ir_builder_function(b), value);
    return 1u << RF_MIN(zeros, 4u);
}

static rf_val buffer_size(const descriptor *buffer)
{
    rf_val is_buffer = view_is(buffer, RF_KIND_RAW_BUFFER);
    return zero_unless(buffer->b, is_buffer, VIEW_FIELD(buffer, size));
}

static buffer_access begin_access(const descriptor *buffer, const ir_inst *in, const ir_access *given)
{
    rf_builder *b = buffer->b;
    buffer_access a = {
        .buffer = buffer, .element = given->element, .offset = given->offset, .bytes = ir_bytes(given->type)};
    a.access = IR_ATTR(in, access) & ~(uint32_t)(RF_ACCESS_SPARSE | RF_ACCESS_NONUNIFORM);
    a.address = VIEW_FIELD(buffer, address);
    a.size = a.mapped = buffer_size(buffer);
    if (!buffer->facts->all_mapped)
        a.mapped = rf_umin(b, a.size, VIEW_FIELD(buffer, mapped));
    uint32_t unit = in->op == RF_OP_buf_atomic ? a.bytes : RF_MIN(a.bytes, 4u);
    if (alignment_of(b, a.offset) < unit)
        a.offset = INT_OP(b, iand, a.offset, ~(unit - 1));
    a.at = a.element ? rf_iadd(b, INT_OP(b, imul, a.element, buffer->binding->stride), a.offset) : a.offset;
    a.align = RF_MAX(alignment_of(b, a.offset), unit);
    if (a.element)
        a.align = RF_MIN(a.align, 1u << __builtin_ctz(buffer->binding->stride | 16));
    a.align = RF_MIN(a.align, view_alignment(buffer));
    return a;
}

/* offset + bytes <= limit, as one comparison that cannot overflow. */
static rf_val fits(rf_builder *b, rf_val offset, uint32_t bytes, rf_val limit)
{
    return rf_ult(b, offset, INT_OP(b, imax, INT_OP(b, isub, limit, bytes - 1), 0));
}

/* Whether the first `count` components are within `limit`, which is the view's size or its mapped size. */
static rf_val within(const buffer_access *a, uint32_t count, rf_val limit)
{
    const descriptor *buffer = a->buffer;
    rf_builder *b = buffer->b;
    uint32_t bytes = count * a->bytes, stride = buffer->binding->stride;
    if (!a->element) {
        bool declared = buffer->certain && buffer->facts->holds_stride && limit == a->size;
        if (declared && known_to_be(b, fits(b, a->at, bytes, rf_u32(b, stride)), true))
            return imm_bool(b, true);
        return fits(b, a->at, bytes, limit);
    }
    rf_val inside = rf_ult(b, a->element, INT_OP(b, udiv, a->size, stride));
    inside = rf_iand(b, inside, fits(b, a->offset, bytes, rf_u32(b, stride)));
    return limit == a->size ? inside : rf_iand(b, inside, fits(b, a->at, bytes, limit));
}

/* Loads or stores the components from `first`, if all of them have memory. */
static void transfer(const buffer_access *a, uint32_t first, uint32_t count, rf_type load_type, rf_val *values)
{
    rf_builder *b = a->buffer->b;
    rf_val enable = within(a, first + count, a->mapped), at = INT_OP(b, iadd, a->at, first * a->bytes);
    uint32_t align = 1u << __builtin_ctz(a->align | first * a->bytes);
    if (load_type == RF_VOID) {
        rf_global_store(b, a->address, at, enable, values + first, count, RF_WITH(.access = a->access, .align = align));
        return;
    }
    rf_val loaded = rf_global_load(b, a->address, at, enable,
                                   RF_WITH(.type = load_type, .count = count, .access = a->access, .align = align));
    for (uint32_t i = 0; i < count; i++)
        values[first + i] = loaded + i;
}

/* Whether the first of these components has memory and the last does not. */
static rf_val straddles(const buffer_access *a, uint32_t first, uint32_t count)
{
    rf_val some = within(a, first + 1, a->mapped), all = within(a, first + count, a->mapped);
    return some == all ? imm_bool(a->buffer->b, false) : and_not(a->buffer->b, some, all);
}

/* False if a component is inside the view but has no memory. */
static rf_val sparse_status(const buffer_access *a, uint32_t count)
{
    rf_builder *b = a->buffer->b;
    rf_val status = imm_bool(b, true);
    for (uint32_t n = 1; n <= count && a->mapped != a->size; n++) {
        rf_val inside = within(a, n, a->size);
        status = and_not(b, status, and_not(b, inside, within(a, n, a->mapped)));
    }
    return status;
}

static void lower_load(const descriptor *buffer, const ir_inst *in, const ir_access *given, rf_val *out)
{
    rf_builder *b = buffer->b;
    const rf_type type = given->type;
    const uint32_t count = given->count;
    buffer_access a = begin_access(buffer, in, given);
    uint64_t constant;
    if (ir_get_constant(ir_builder_function(b), a.at, &constant)) {
        /* Single loads at a fixed place can be hoisted, and those that are not used disappear. */
        for (uint32_t i = 0; i < count; i++)
            transfer(&a, i, 1, type, out);
    } else {
        transfer(&a, 0, count, type, out);
        rf_val partial = straddles(&a, 0, count);
        if (!known_to_be(b, partial, false)) {
            rf_val *parts = rf_memdup(ir_builder_module(b)->job, out, count * sizeof *out);
            rf_label done = rf_block(b);
            rf_if(b, partial);
            for (uint32_t i = 0; i + 1 < count; i++)
                transfer(&a, i, 1, type, parts);
            rf_break(b, done, parts, count - 1);
            rf_end(b, NULL);
            rf_break(b, done, out, count - 1);
            rf_end(b, out);
        }
    }
    if (IR_ATTR(in, access) & RF_ACCESS_SPARSE)
        out[count] = sparse_status(&a, count);
}

static void store_run(const buffer_access *a, uint32_t first, uint32_t count, rf_val *values)
{
    rf_builder *b = a->buffer->b;
    transfer(a, first, count, RF_VOID, values);
    rf_val partial = straddles(a, first, count);
    if (known_to_be(b, partial, false))
        return;
    rf_if(b, partial);
    for (uint32_t i = 0; i + 1 < count; i++)
        transfer(a, first + i, 1, RF_VOID, values);
    rf_end(b, NULL);
}

static void lower_store(const descriptor *buffer, const ir_inst *in, const ir_access *given)
{
    const uint32_t count = given->count;
    const uint32_t skip = IR_ATTR(in, skip_mask);
    uint32_t first = 0;
    rf_val *values = rf_memdup(ir_builder_module(buffer->b)->job, given->values, count * sizeof *values);
    for (uint32_t i = 0; i <= count; i++) {
        if (i < count && !(i < 32 && skip >> i & 1))
            continue;
        if (i > first) {
            buffer_access a = begin_access(buffer, in, given);
            store_run(&a, first, i - first, values);
        }
        first = i + 1;
    }
}

static rf_val lower_atomic(const descriptor *buffer, const ir_inst *in, const ir_access *given)
{
    buffer_access a = begin_access(buffer, in, given);
    rf_attrs attrs = ir_get_attrs(in);
    attrs.access = a.access;
    return rf_global_atomic(buffer->b, a.address, a.at, within(&a, 1, a.mapped), given->values[0], given->expected,
                            &attrs);
}

static rf_val lower_counter(const descriptor *buffer, rf_val delta)
{
    rf_builder *b = buffer->b;
    rf_val counter = VIEW_FIELD(buffer, counter), exists = INT_OP(b, ine, counter, 0);
    exists = rf_iand(b, exists, view_is(buffer, RF_KIND_RAW_BUFFER));
    return rf_global_atomic(b, counter, rf_u32(b, 0), exists, delta, RF_NONE, RF_WITH(.atomic = RF_ATOMIC_ADD));
}

void lower_buffer_op(const descriptor *buffer, const ir_function *fn, const ir_inst *in, const rf_val *src, rf_val *out)
{
    if (ir_is(in, IR_ACCESS)) {
        const ir_access given = ir_get_access(fn, in, src);
        if (ir_is(in, IR_LOAD))
            lower_load(buffer, in, &given, out);
        else if (ir_is(in, IR_STORE))
            lower_store(buffer, in, &given);
        else
            out[0] = lower_atomic(buffer, in, &given);
    } else if (in->op == RF_OP_buf_counter) {
        out[0] = lower_counter(buffer, src[1]);
    } else {
        out[0] = buffer_size(buffer);
        if (buffer->binding->kind == RF_KIND_STRUCTURED_BUFFER)
            out[0] = INT_OP(buffer->b, udiv, out[0], buffer->binding->stride);
    }
}
