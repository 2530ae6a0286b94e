/* The interpreter's variables, handles and buffers, and the raw addresses of lowered code. The host is little-endian.
 */
#include "interp/observer.h"

#include "base/number.h"
#include "interp/ahead/journal.h"

#include <string.h>

/* ---- Stores that may be taken back ---- */

/* In m->overwritten, it follows the bytes. */
typedef struct kept_span {
    const uint8_t *address;
    size_t size;
} kept_span;

void interp_keep_bytes(machine *m, const uint8_t *address, size_t size)
{
    rf_append(m->job, &m->overwritten, address, size);
    rf_append(m->job, &m->overwritten, &(kept_span){address, size}, sizeof(kept_span));
}

void interp_take_back(machine *m)
{
    rf_text *kept = &m->overwritten;
    while (kept->count) {
        kept_span span;
        memcpy(&span, kept->at + kept->count - sizeof span, sizeof span);
        kept->count -= (uint32_t)(span.size + sizeof span);
        memcpy((uint8_t *)span.address, kept->at + kept->count, span.size);
    }
}

/* Where the lanes are close together, one copy serves them all. */
static void keep_together(machine *m, const interp_accesses *all)
{
    enum { CLOSE = 64 }; /* bytes for each lane */
    const unsigned count = interp_address_count(m, all);
    const uint32_t size = all->size * all->count;
    const uint8_t *least = all->addresses[0], *most = least;
    for (unsigned i = 1; i < count; i++) {
        least = RF_MIN(least, all->addresses[i]);
        most = RF_MAX(most, all->addresses[i]);
    }
    if ((size_t)(most - least) <= (size_t)CLOSE * count)
        interp_keep_bytes(m, least, (size_t)(most - least) + size);
    else
        for (unsigned i = 0; i < count; i++)
            interp_keep_bytes(m, all->addresses[i], size);
}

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
    interp_give(m, interp_result(m, 0), (uintptr_t)object);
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
    if (interp_is_uniform(m, in->src[0]))
        interp_give(m, out, range->address + RF_MIN(element[m->active_lanes[0]], range->count) * size);
    else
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

const rf_view_descriptor *interp_view(const machine *m, rf_val handle, unsigned lane)
{
    return interp_view_of_kind(interp_row(m, handle)[lane], descriptor_kind(interp_binding(m, handle)->kind));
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
    journal_need_turn(m);
    FOR_LANES (m, lane) {
        const rf_view_descriptor *view = interp_view(m, in->src[0], lane);
        uint32_t *counter = view ? (uint32_t *)(uintptr_t)view->counter : NULL;
        interp_result(m, 0)[lane] = counter ? *counter : 0;
        if (counter && m->tries)
            interp_keep_bytes(m, (const uint8_t *)counter, sizeof *counter);
        if (counter)
            *counter += (uint32_t)interp_row(m, in->src[1])[lane];
    }
}

/* ---- Addresses ---- */

typedef enum family { IN_VARIABLE, IN_BUFFER, IN_GLOBAL } family;

/* The operands of a load, store or atomic that say where it goes. */
typedef struct addressing {
    family family;
    ir_access given;
    const uint64_t *base, *element, *offset, *enable;
    uint32_t size;     /* of a component */
    uint32_t rounding; /* offsets are rounded down to a multiple of this */
    uint32_t stride;   /* of a structured buffer, else 0 */
} addressing;

static addressing address_operands(machine *m, const ir_inst *in)
{
    const ir_access given = interp_operands(m, in);
    addressing a = {.given = given, .base = interp_row(m, given.base), .offset = interp_row(m, given.offset)};
    if (ir_is(in, IR_VARIABLE)) {
        a.family = IN_VARIABLE;
        m->wave->listens |= !interp_referent(m, given.base, m->active_lanes[0])->lane_stride;
    } else if (ir_is(in, IR_BUFFER)) {
        a.family = IN_BUFFER;
        a.element = interp_row(m, given.element);
        a.stride = given.element ? interp_binding(m, given.base)->stride : 0;
    } else {
        journal_need_turn(m);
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
    const rf_view_descriptor *view = interp_view_of_kind(a->base[access->lane], RF_KIND_RAW_BUFFER);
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

/* The usual case, for all lanes at once. It may return false even if none misses. */
static bool locate_together(const machine *m, const addressing *a, uint32_t count, interp_accesses *restrict all)
{
    if (a->family == IN_GLOBAL || !interp_is_uniform(m, a->given.base))
        return false;
    const uint64_t base = a->base[m->active_lanes[0]];
    const interp_object *object = a->family == IN_VARIABLE ? (const interp_object *)(uintptr_t)base : NULL;
    const rf_view_descriptor *view = object ? NULL : interp_view_of_kind(base, RF_KIND_RAW_BUFFER);
    if (!object && !view)
        return false;
    const uint64_t start = object ? (uintptr_t)object->bytes : view->address;
    const uint64_t stride = object ? object->lane_stride : a->stride;
    uint64_t last_element = 0, last_offset = 0, offset_bits = 0;
    all->is_uniform =
        interp_is_uniform(m, a->given.offset) && (!stride || (view && interp_is_uniform(m, a->given.element)));
    for (unsigned i = 0; i < interp_address_count(m, all); i++) {
        const unsigned lane = m->active_lanes[i];
        const uint64_t element = object ? lane : a->element[lane], offset = a->offset[lane];
        last_element = RF_MAX(last_element, element);
        last_offset = RF_MAX(last_offset, offset);
        offset_bits |= offset;
        all->addresses[i] = (const uint8_t *)(uintptr_t)(start + element * stride + offset);
    }
    const uint64_t end_in_element = last_offset + (uint64_t)count * a->size;
    all->object = object;
    all->view = view;
    all->size = a->size;
    all->count = count;
    all->end = object ? end_in_element : last_element * stride + end_in_element;
    if (offset_bits & (a->rounding - 1))
        return false;
    if (object)
        return all->end <= object->size;
    if (stride && (end_in_element > stride || (last_element + 1) * stride > view->size))
        return false;
    return all->end <= RF_MIN(view->size, view->mapped);
}

/* ---- Loads, stores and atomics ---- */

/* A reference parameter can hide that a store goes to one of these. */
static bool is_read_only(const interp_object *object)
{
    return object && (object->desc->space == RF_SPACE_CONSTANT || object->desc->space == RF_SPACE_RAY_QUERY);
}

void interp_write(machine *m, const ir_inst *in, const interp_access *access)
{
    INTERP_TELL(m, access, in, access);
    if (!access->address || is_read_only(access->object))
        return;
    if (m->tries && access->view)
        interp_keep_bytes(m, access->address, access->size);
    if (journal_defers(m, access->view))
        journal_store(m, access->address, access->written, access->size);
    else
        interp_write_bytes(access->address, access->written, access->size);
}

void interp_tell_loads(machine *m, const ir_inst *in, const interp_accesses *all)
{
    if (journal_may_change(m, all->view))
        for (unsigned i = 0; i < interp_address_count(m, all); i++)
            journal_load(m, all->addresses[i], all->size * all->count);
    for (const interp_observer *watcher = m->observers; watcher; watcher = watcher->next) {
        if (!watcher->access || (watcher->loads && watcher->loads(watcher->context, m, in, all)))
            continue;
        for (uint32_t k = 0; k < all->count; k++)
            for (unsigned i = 0; i < m->active_count; i++) {
                const interp_access access = interp_one_access(m, all, i, k);
                watcher->access(watcher->context, m, in, &access);
            }
    }
}

static void load_together(machine *m, const ir_inst *in, const interp_accesses *all)
{
    const uint32_t size = all->size;
    for (uint32_t k = 0; k < all->count; k++) {
        uint64_t *restrict out = interp_result(m, k);
        if (all->is_uniform)
            interp_give(m, out, interp_read_bytes(all->addresses[0] + (size_t)k * size, size));
        else if (size == sizeof(uint32_t))
            FOR_EACH_LANE (m, i, lane)
                out[lane] = interp_read_bytes(all->addresses[i] + k * sizeof(uint32_t), sizeof(uint32_t));
        else
            FOR_EACH_LANE (m, i, lane)
                out[lane] = interp_read_bytes(all->addresses[i] + (size_t)k * size, size);
    }
    interp_tell_loads(m, in, all);
}

/* Gives the lanes that meet memory which is not mapped. */
static lane_mask load_apart(machine *m, const ir_inst *in, const addressing *a, uint32_t count)
{
    lane_mask unmapped = 0;
    for (uint32_t k = 0; k < count; k++) {
        uint64_t *out = interp_result(m, k);
        FOR_LANES (m, lane) {
            const interp_access access = locate(a, lane, k);
            out[lane] = access.address ? interp_read_bytes(access.address, access.size) : 0;
            if (access.miss == MISS_UNMAPPED)
                unmapped |= lane_bit(lane);
            if (access.address && journal_may_change(m, access.view))
                journal_load(m, access.address, access.size);
            if (m->observers) {
                const interp_access told = access; /* so that the original can stay in registers */
                INTERP_TELL(m, access, in, &told);
            }
        }
    }
    return unmapped;
}

void interp_load(machine *m, const ir_inst *in)
{
    const addressing a = address_operands(m, in);
    const uint32_t count = IR_ATTR(in, count);
    lane_mask unmapped = 0;
    interp_accesses all;
    if (locate_together(m, &a, count, &all))
        load_together(m, in, &all);
    else
        unmapped = load_apart(m, in, &a, count);
    if (m->frame->code->steps[m->frame->pc].results > count)
        FOR_LANES (m, lane)
            interp_result(m, count)[lane] = !has_lane(unmapped, lane);
}

static bool is_skipped(uint32_t skip_mask, uint32_t component)
{
    return component < 32 && skip_mask >> component & 1;
}

static bool accesses_are_watched(const machine *m)
{
    const interp_observer *watcher = m->observers;
    while (watcher && !watcher->access)
        watcher = watcher->next;
    return watcher;
}

static void store_together(machine *m, const interp_accesses *all, const uint64_t *const *values)
{
    const uint32_t size = all->size, count = all->count;
    if (m->tries && all->view)
        keep_together(m, all);
    const bool defers = journal_defers(m, all->view);
    if (!defers && count == 1 && size == sizeof(uint32_t)) {
        const uint64_t *row = values[0];
        FOR_EACH_LANE (m, i, lane)
            memcpy((uint8_t *)interp_address(all, i), &row[lane], sizeof(uint32_t));
        return;
    }
    FOR_EACH_LANE (m, i, lane) {
        uint8_t *address = (uint8_t *)interp_address(all, i);
        for (uint32_t k = 0; k < count; k++, address += size)
            if (defers)
                journal_store(m, address, &values[k][lane], size);
            else
                interp_write_bytes(address, &values[k][lane], size);
    }
}

/* Lanes store in ascending order, each all its components. */
void interp_store(machine *m, const ir_inst *in)
{
    enum { USUAL_COUNT = 4 };
    const addressing a = address_operands(m, in);
    const ir_access given = a.given;
    const uint32_t skip_mask = IR_ATTR(in, skip_mask);
    interp_accesses all;
    if (given.count <= USUAL_COUNT && !skip_mask && !accesses_are_watched(m) &&
        locate_together(m, &a, given.count, &all) && !is_read_only(all.object)) {
        const uint64_t *values[USUAL_COUNT];
        for (uint32_t k = 0; k < given.count; k++)
            values[k] = interp_row(m, given.values[k]);
        store_together(m, &all, values);
        return;
    }
    FOR_LANES (m, lane)
        for (uint32_t k = 0; k < given.count; k++) {
            if (is_skipped(skip_mask, k))
                continue;
            interp_access access = locate(&a, lane, k);
            access.written = &interp_row(m, given.values[k])[lane];
            interp_write(m, in, &access);
        }
}

uint64_t interp_atomic_value(const ir_inst *in, uint64_t old, uint64_t value, uint64_t expected)
{
    static const rf_op combine[] = {RF_OP_iadd, RF_OP_iand, RF_OP_ior,  RF_OP_ixor,
                                    RF_OP_imin, RF_OP_imax, RF_OP_umin, RF_OP_umax};
    const uint32_t op = IR_ATTR(in, atomic);
    const rf_type type = ir_int_type((rf_type)in->type);
    if (op < RF_COUNT(combine))
        return ir_evaluate(combine[op], type, type, (uint64_t[3]){old, value}, false);
    return op == RF_ATOMIC_COMPARE_EXCHANGE && old != expected ? old : value;
}

uint64_t interp_atomic(machine *m, const ir_inst *in, interp_access *access, uint64_t value, uint64_t expected)
{
    if (access->address && journal_defers(m, access->view)) {
        journal_update(m, in, access, value);
        return 0;
    }
    const uint64_t old = access->address ? interp_read_bytes(access->address, access->size) : 0;
    value = interp_atomic_value(in, old, value, expected);
    access->written = &value;
    interp_write(m, in, access);
    access->written = NULL;
    return old;
}

void interp_modify(machine *m, const ir_inst *in)
{
    const addressing a = address_operands(m, in);
    const ir_access given = a.given;
    const uint64_t *value = interp_row(m, given.values[0]);
    const uint64_t *expected = interp_row(m, given.expected);
    uint64_t *out = interp_result(m, 0);
    FOR_LANES (m, lane) {
        interp_access access = locate(&a, lane, 0);
        out[lane] = interp_atomic(m, in, &access, value[lane], expected[lane]);
    }
}
