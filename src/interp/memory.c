/* The interpreter's variables, handles and buffers, and the raw addresses of lowered code. The host is little-endian.
 */
#include "interp/observer.h"

#include "base/number.h"

#include <string.h>

/* ---- References and handles ---- */

void interp_variable(machine *m, const ir_inst *in)
{
    uint32_t index = IR_ATTR(in, index);
    rf_space space = m->module->variables.at[index].space;
    uint32_t position = m->frame->code->steps[m->frame->pc].partner;
    const interp_object *object = &m->objects[index];
    if (space == RF_SPACE_PRIVATE)
        object = &m->wave->privates[position];
    else if (space == RF_SPACE_LOCAL || space == RF_SPACE_RAY_QUERY)
        object = &m->frame->locals[position];
    uint64_t *out = interp_result(m, 0);
    FOR_LANES (m, lane)
        out[lane] = (uintptr_t)object;
}

size_t interp_descriptor_size(const machine *m, uint32_t binding)
{
    bool sampler = m->module->bindings.at[binding].reg_class == RF_CLASS_SAMPLER;
    return sampler ? sizeof(rf_sampler_descriptor) : sizeof(rf_view_descriptor);
}

void interp_handle(machine *m, const ir_inst *in)
{
    const rf_descriptor_range *range = &m->launch->arguments->ranges[IR_ATTR(in, index)];
    size_t size = interp_descriptor_size(m, IR_ATTR(in, index));
    const uint64_t *element = interp_row(m, in->src[0]);
    uint64_t *out = interp_result(m, 0);
    FOR_LANES (m, lane)
        out[lane] = range->address + RF_MIN(element[lane], range->count) * size;
}

static bool is_descriptor(const machine *m, uint64_t bits, size_t size)
{
    for (uint32_t i = 0; i < m->module->bindings.count; i++) {
        const rf_descriptor_range *range = &m->launch->arguments->ranges[i];
        uint64_t offset = bits - range->address;
        if (interp_descriptor_size(m, i) == size && offset <= range->count * size && offset % size == 0)
            return true;
    }
    return false;
}

/* Bits that are not the address of one of the dispatch's descriptors become the null handle, 0. */
void interp_handle_from_bits(machine *m, const ir_inst *in)
{
    size_t size = interp_descriptor_size(m, IR_ATTR(in, index));
    const uint64_t *bits = interp_row(m, in->src[0]);
    uint64_t *out = interp_result(m, 0), known = 0;
    FOR_LANES (m, lane) {
        if (bits[lane] != known && is_descriptor(m, bits[lane], size))
            known = bits[lane];
        out[lane] = bits[lane] == known ? known : 0;
    }
}

static const rf_view_descriptor *view_of_kind(uint64_t handle, rf_kind kind)
{
    const rf_view_descriptor *view = (const rf_view_descriptor *)(uintptr_t)handle;
    return view && view->kind == kind ? view : NULL;
}

const rf_view_descriptor *interp_view(const machine *m, rf_val handle, unsigned lane)
{
    return view_of_kind(interp_row(m, handle)[lane], descriptor_kind(interp_binding(m, handle)->kind));
}

void interp_buf_size(machine *m, const ir_inst *in)
{
    const rf_binding_info *binding = interp_binding(m, in->src[0]);
    uint32_t unit = binding->kind == RF_KIND_STRUCTURED_BUFFER ? RF_MAX(binding->stride, 1u) : 1;
    FOR_LANES (m, lane) {
        const rf_view_descriptor *view = interp_view(m, in->src[0], lane);
        interp_result(m, 0)[lane] = view ? view->size / unit : 0;
    }
}

void interp_buf_counter(machine *m, const ir_inst *in)
{
    FOR_LANES (m, lane) {
        const rf_view_descriptor *view = interp_view(m, in->src[0], lane);
        uint32_t *counter = view ? (uint32_t *)(uintptr_t)view->counter : NULL;
        interp_result(m, 0)[lane] = counter ? *counter : 0;
        if (counter)
            *counter += (uint32_t)interp_row(m, in->src[1])[lane];
    }
}

/* ---- Addresses ---- */

typedef enum family { IN_VARIABLE, IN_BUFFER, IN_GLOBAL } family;

/* The operands of a load, store or atomic that say where it goes. */
typedef struct addressing {
    family family;
    const uint64_t *base, *element, *offset, *enable;
    uint32_t size;     /* of a component */
    uint32_t rounding; /* offsets are rounded down to a multiple of this */
    uint32_t stride;   /* of a structured buffer, else 0 */
} addressing;

static addressing address_operands(machine *m, const ir_inst *in)
{
    const ir_access given = interp_operands(m, in);
    addressing a = {.base = interp_row(m, given.base), .offset = interp_row(m, given.offset)};
    if (ir_is(in, IR_VARIABLE)) {
        a.family = IN_VARIABLE;
        m->wave->listens |= !interp_referent(m, given.base, m->active_lanes[0])->lane_stride;
    } else if (ir_is(in, IR_BUFFER)) {
        a.family = IN_BUFFER;
        a.element = interp_row(m, given.element);
        a.stride = given.element ? interp_binding(m, given.base)->stride : 0;
    } else {
        a.family = IN_GLOBAL;
        a.enable = interp_row(m, given.enable);
    }
    m->wave->listens |= a.family != IN_VARIABLE && !(IR_ATTR(in, access) & RF_ACCESS_CAN_REORDER);
    a.size = ir_bytes(given.type);
    a.rounding = a.family == IN_BUFFER && !ir_is(in, IR_ATOMIC) ? RF_MIN(a.size, 4u) : a.size;
    return a;
}

static inline void locate_in_buffer(const addressing *a, interp_access *access)
{
    const rf_view_descriptor *view = view_of_kind(a->base[access->lane], RF_KIND_RAW_BUFFER);
    uint64_t start = a->element[access->lane] * a->stride;
    uint64_t offset = (a->offset[access->lane] & ~(a->rounding - 1)) + (uint64_t)access->component * a->size;
    access->view = view;
    if (!view)
        access->miss = MISS_DESCRIPTOR;
    else if (a->stride ? start + a->stride > view->size : offset + a->size > view->size)
        access->miss = MISS_BOUNDS;
    else if (a->stride && offset + a->size > a->stride)
        access->miss = MISS_STRIDE;
    else if (start + offset + a->size > view->mapped)
        access->miss = MISS_UNMAPPED;
    else
        access->address = (uint8_t *)(uintptr_t)(view->address + start + offset);
}

/* Left to itself, GCC makes this a call, which costs a third of a load's time. */
static inline __attribute__((always_inline)) interp_access locate(const addressing *a, unsigned lane,
                                                                  unsigned component)
{
    interp_access access = {.lane = lane, .component = component, .size = a->size};
    if (a->family == IN_BUFFER) {
        locate_in_buffer(a, &access);
    } else if (a->family == IN_VARIABLE) {
        const interp_object *object = (const interp_object *)(uintptr_t)a->base[lane];
        uint64_t offset = (a->offset[lane] & ~(a->rounding - 1)) + (uint64_t)component * a->size;
        access.object = object;
        if (offset + a->size > object->size)
            access.miss = MISS_BOUNDS;
        else
            access.address = object->bytes + lane * object->lane_stride + offset;
    } else if (a->enable[lane]) {
        access.address = (uint8_t *)(uintptr_t)(a->base[lane] + a->offset[lane] + (uint64_t)component * a->size);
    }
    return access;
}

/* ---- Loads, stores and atomics ---- */

static inline uint64_t read_bytes(const interp_access *access)
{
    uint32_t word;
    uint64_t value = 0;
    if (access->address && access->size == sizeof word)
        return memcpy(&word, access->address, sizeof word), word;
    if (access->address)
        memcpy(&value, access->address, access->size);
    return value;
}

static void write_bytes(machine *m, const ir_inst *in, interp_access *access, uint64_t value)
{
    access->written = &value;
    INTERP_TELL(m, access, in, access);
    access->written = NULL;
    rf_space space = access->object ? access->object->desc->space : RF_SPACE_LOCAL;
    if (space == RF_SPACE_CONSTANT || space == RF_SPACE_RAY_QUERY) /* a reference parameter can hide which it is */
        return;
    if (access->address && access->size == 4)
        memcpy(access->address, &value, 4);
    else if (access->address)
        memcpy(access->address, &value, access->size);
}

void interp_load(machine *m, const ir_inst *in)
{
    const addressing a = address_operands(m, in);
    uint32_t count = IR_ATTR(in, count);
    lane_mask unmapped = 0;
    for (uint32_t k = 0; k < count; k++) {
        uint64_t *out = interp_result(m, k);
        FOR_LANES (m, lane) {
            interp_access access = locate(&a, lane, k);
            out[lane] = read_bytes(&access);
            if (access.miss == MISS_UNMAPPED)
                unmapped |= lane_bit(lane);
            if (m->observers) {
                const interp_access told = access; /* so that the original can stay in registers */
                INTERP_TELL(m, access, in, &told);
            }
        }
    }
    if (m->frame->code->steps[m->frame->pc].results > count)
        FOR_LANES (m, lane)
            interp_result(m, count)[lane] = !has_lane(unmapped, lane);
}

void interp_store(machine *m, const ir_inst *in)
{
    const addressing a = address_operands(m, in);
    const ir_access given = interp_operands(m, in);
    const uint32_t skipped = IR_ATTR(in, skip_mask);
    FOR_LANES (m, lane)
        for (uint32_t k = 0; k < given.count; k++) {
            if (k < 32 && skipped >> k & 1)
                continue;
            interp_access access = locate(&a, lane, k);
            write_bytes(m, in, &access, interp_row(m, given.values[k])[lane]);
        }
}

uint64_t interp_atomic(machine *m, const ir_inst *in, interp_access *access, uint64_t value, uint64_t expected)
{
    static const rf_op combine[] = {RF_OP_iadd, RF_OP_iand, RF_OP_ior,  RF_OP_ixor,
                                    RF_OP_imin, RF_OP_imax, RF_OP_umin, RF_OP_umax};
    uint32_t op = IR_ATTR(in, atomic);
    uint64_t old = read_bytes(access);
    rf_type type = ir_int_type((rf_type)in->type);
    if (op < RF_COUNT(combine))
        value = ir_evaluate(combine[op], type, type, (uint64_t[3]){old, value}, false);
    else if (op == RF_ATOMIC_COMPARE_EXCHANGE && old != expected)
        value = old;
    write_bytes(m, in, access, value);
    return old;
}

void interp_modify(machine *m, const ir_inst *in)
{
    const addressing a = address_operands(m, in);
    const ir_access given = interp_operands(m, in);
    const uint64_t *value = interp_row(m, given.values[0]);
    const uint64_t *expected = interp_row(m, given.expected);
    uint64_t *out = interp_result(m, 0);
    FOR_LANES (m, lane) {
        interp_access access = locate(&a, lane, 0);
        out[lane] = interp_atomic(m, in, &access, value[lane], expected[lane]);
    }
}
