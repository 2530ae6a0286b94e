/* Follows undefined values: those that were never set, that are read out of bounds or in a race, that come from an
 * inactive lane, that are derivatives in a broken quad, or that a ray query does not have. Correct code makes such
 * values and drops them, so they are reported only where they come to matter: at a branch, in an address, in a ray, or
 * in a store to a resource. */
#include "observers/check/checker.h"

#include "base/number.h"
#include "ir/analysis/quads.h"

#include <string.h>

void doubts_add_rows(checker *c, uint32_t count)
{
    const machine *m = c->m;
    while (c->doubted_lanes.count < count) {
        RF_RESERVE(m->job, &c->lane_doubts, m->width);
        c->lane_doubts.count += m->width;
        RF_PUSH(m->job, &c->doubted_lanes, 0);
    }
}

/* INTERP_CONSTANT_ROW for a constant. */
static uint32_t row_of(const checker *c, rf_val value)
{
    const int32_t row = c->m->frame->code->steps[value].row;
    return row < 0 ? INTERP_CONSTANT_ROW : c->m->frame->first_row + (uint32_t)row;
}

static lane_mask lanes_in_row(const checker *c, uint32_t row)
{
    return row == INTERP_CONSTANT_ROW ? 0 : c->doubted_lanes.at[row];
}

static doubt *in_row(const checker *c, uint32_t row, unsigned lane)
{
    return &c->lane_doubts.at[(size_t)row * c->m->width + lane];
}

static lane_mask doubted_lanes(const checker *c, rf_val value)
{
    return lanes_in_row(c, row_of(c, value)) & c->m->active;
}

static doubt doubt_of(const checker *c, rf_val value, unsigned lane)
{
    const uint32_t row = row_of(c, value);
    return has_lane(lanes_in_row(c, row), lane) ? *in_row(c, row, lane) : 0;
}

bool is_doubted(const checker *c, rf_val value, unsigned lane)
{
    return has_lane(doubted_lanes(c, value), lane);
}

void doubt_value(checker *c, rf_val value, unsigned lane, doubt why)
{
    if (!why)
        return;
    const uint32_t row = row_of(c, value);
    const doubt all = doubt_union(c, doubt_of(c, value, lane), why);
    *in_row(c, row, lane) = all;
    c->doubted_lanes.at[row] |= lane_bit(lane);
}

static void add_to_results(checker *c, unsigned lane, doubt why)
{
    const machine *m = c->m;
    for (uint32_t k = 0; why && k < m->frame->code->steps[m->frame->pc].results; k++)
        doubt_value(c, m->frame->pc + k, lane, why);
}

void doubt_results(checker *c, rf_finding_kind kind, unsigned lane, uint32_t detail)
{
    add_to_results(c, lane, doubt_raise(c, (origin){.kind = kind}, lane, detail));
}

void doubt_input(checker *c, unsigned lane, interp_port port)
{
    add_to_results(c, lane, doubt_raise(c, (origin){.kind = RF_FINDING_UNWRITTEN_OUTPUT, .port = port}, lane, 0));
}

void doubt_access(checker *c, const ir_inst *in, const interp_access *access, origin o, uint32_t detail)
{
    const doubt why = doubt_raise_at(c, o, in, access, detail);
    if (in->op == RF_OP_tex_load || in->op == RF_OP_tex_sample) /* each result is of the whole texel */
        add_to_results(c, access->lane, why);
    else
        doubt_value(c, c->m->frame->pc + access->component, access->lane, why);
}

/* ---- Where they matter ---- */

void check_sink_in(checker *c, rf_val value, lane_mask lanes, const char *action, const char *sink)
{
    FOR_MASK (doubted_lanes(c, value) & lanes & ~c->m->wave->helpers, lane)
        doubt_matters(c, doubt_of(c, value, lane), lane, action, sink);
}

static void check_sink(checker *c, rf_val value, const char *action, const char *sink)
{
    check_sink_in(c, value, c->m->active, action, sink);
}

/* How many of a memory op's first operands say where it goes; 0 for any other op. */
static uint32_t address_operands(const machine *m, const ir_inst *in)
{
    if (ir_is(in, IR_ACCESS))
        return (uint32_t)(interp_operands(m, in).values - in->src);
    if (in->op == RF_OP_write_feedback)
        return in->n_src;
    return in->op == RF_OP_handle || in->op == RF_OP_handle_from_bits || in->op == RF_OP_buf_counter;
}

static void check_ray_sinks(checker *c, const ir_inst *in)
{
    if (in->op == RF_OP_call_shader)
        check_sink(c, in->src[0], "call", "the index of a callable shader");
    else if (in->op == RF_OP_query_begin || in->op == RF_OP_query_commit || ir_is(in, IR_INVOKES))
        for (uint32_t k = 0; k < in->n_src; k++)
            check_sink(c, in->src[k], "ray", "a ray");
}

void doubts_before(checker *c, const ir_inst *in)
{
    const machine *m = c->m;
    if (ir_is_alu(in->op)) {
        c->doubted_lanes.at[row_of(c, m->frame->pc)] = 0;
        return;
    }
    if (ir_is_branch(in))
        check_sink(c, in->src[0], "branch", "a branch");
    if (ir_ops[in->op].flags & IR_FLOW || in->op == RF_OP_call)
        return;
    check_ray_sinks(c, in);
    uint32_t addressing = address_operands(m, in);
    for (uint32_t k = 0; k < addressing; k++)
        check_sink(c, in->src[k], "access", "an address");
    for (uint32_t k = 0; k < m->frame->code->steps[m->frame->pc].results; k++)
        c->doubted_lanes.at[row_of(c, m->frame->pc + k)] = 0;
    for (uint32_t k = addressing; ir_is(in, IR_ACCESS) && k < in->n_src; k++)
        c->stores_doubts |= doubted_lanes(c, in->src[k]) != 0;
}

/* A typed store ignores the channels that the shader or the format lacks, and a compiler may leave those undefined. */
void doubts_store(checker *c, const ir_inst *in, const interp_access *access)
{
    const ir_access given = c->operands;
    const lane_mask lane = lane_bit(access->lane);
    const uint32_t channels = in->op == RF_OP_tex_store ? interp_binding(c->m, given.base)->channels : 1;
    for (uint32_t k = 0; k < (channels ? channels : given.count); k++)
        check_sink_in(c, given.values[access->component + k], lane, "write", "a store");
    check_sink_in(c, given.expected, lane, "write", "a store");
}

/* ---- How they spread ---- */

static lane_mask lanes_equal(const machine *m, rf_val value, uint64_t bits)
{
    lane_mask lanes = 0;
    FOR_LANES (m, lane)
        lanes |= interp_row(m, value)[lane] == bits ? lane_bit(lane) : 0;
    return lanes;
}

/* The lanes in which operand k makes no difference. */
static lane_mask ignored_lanes(const checker *c, const ir_inst *in, uint32_t k)
{
    if (in->op == RF_OP_select)
        return k ? lanes_equal(c->m, in->src[0], k == 2) : 0;
    if (in->op != RF_OP_iand && in->op != RF_OP_imul && in->op != RF_OP_ior)
        return 0;
    uint64_t absorbing = in->op == RF_OP_ior ? rf_low_bits(ir_bits((rf_type)in->type)) : 0;
    return lanes_equal(c->m, in->src[1 - k], absorbing) & ~doubted_lanes(c, in->src[1 - k]);
}

static void spread_by_shuffle(checker *c, const ir_inst *in)
{
    const machine *m = c->m;
    FOR_LANES (m, lane) {
        const uint32_t source = interp_source_lane(m, in, lane);
        if (source >= m->width || !has_lane(m->active, source))
            doubt_results(c, RF_FINDING_INACTIVE_LANE, lane, source);
        else if (c->doubts.count)
            add_to_results(c, lane, doubt_of(c, in->src[0], source));
    }
    FOR_MASK (in->n_src > 1 ? doubted_lanes(c, in->src[1]) : 0, lane)
        add_to_results(c, lane, doubt_of(c, in->src[1], lane));
}

/* An undefined operand spoils the derivatives of its whole quad, even from an idle lane. */
static void spread_in_quads(checker *c, const ir_inst *in)
{
    const ir_differenced operands = ir_get_differenced(in);
    for (uint32_t k = 0; k < operands.count; k++) {
        const rf_val value = operands.at[k];
        const lane_mask given = lanes_in_row(c, row_of(c, value));
        FOR_MASK (given ? given &interp_holders_of(c->m, value).computed : 0, source)
            FOR_MASK (quads_of(lane_bit(source)) & c->m->active, lane)
                add_to_results(c, lane, doubt_of(c, value, source));
    }
}

static doubt doubt_of_operands(checker *c, const ir_inst *in, unsigned lane)
{
    doubt all = 0;
    for (uint32_t k = 0; k < in->n_src; k++)
        all = doubt_union(c, all, doubt_of(c, in->src[k], lane));
    return all;
}

static void spread_in_wave(checker *c, const ir_inst *in)
{
    const machine *m = c->m;
    const bool prefix =
        in->op == RF_OP_wave_prefix || in->op == RF_OP_wave_prefix_count || in->op == RF_OP_wave_multi_prefix;
    lane_mask given = 0;
    for (uint32_t k = 0; k < in->n_src; k++)
        given |= doubted_lanes(c, in->src[k]);
    if (!given)
        return;
    doubt so_far = 0;
    FOR_LANES (m, lane) {
        if (prefix)
            add_to_results(c, lane, so_far);
        so_far = doubt_union(c, so_far, doubt_of_operands(c, in, lane));
    }
    FOR_MASK (prefix ? 0 : m->active, lane)
        add_to_results(c, lane, so_far);
}

static void spread_in_lanes(checker *c, const ir_inst *in)
{
    for (uint32_t k = 0; k < in->n_src; k++) {
        const lane_mask given = doubted_lanes(c, in->src[k]);
        FOR_MASK (given ? given & ~ignored_lanes(c, in, k) : 0, lane)
            add_to_results(c, lane, doubt_of(c, in->src[k], lane));
    }
}

void doubts_after(checker *c, const ir_inst *in)
{
    const machine *m = c->m;
    if (ir_is_alu(in->op)) {
        spread_in_lanes(c, in);
    } else if (interp_handlers[in->op] == interp_shuffle) {
        spread_by_shuffle(c, in);
    } else if (in->op == RF_OP_uninit) {
        const doubt why = doubt_from_nowhere(c);
        FOR_LANES (m, lane)
            add_to_results(c, lane, why);
    } else if (ir_takes_derivatives(in)) {
        check_derivatives(c, in);
        spread_in_lanes(c, in);
        spread_in_quads(c, in);
    } else if (!c->doubts.count || ir_is(in, IR_INVOKES) || address_operands(m, in)) {
        return; /* the operands of these have been reported */
    } else if (ir_is(in, IR_CONVERGENT) && !ir_is(in, IR_TEXTURE) && in->op != RF_OP_interpolate) {
        spread_in_wave(c, in);
    } else {
        spread_in_lanes(c, in);
    }
}

void doubts_move(checker *c, uint32_t to, uint32_t from)
{
    const lane_mask doubted = lanes_in_row(c, from) & c->m->active;
    c->doubted_lanes.at[to] = (c->doubted_lanes.at[to] & ~c->m->active) | doubted;
    FOR_MASK (doubted, lane)
        *in_row(c, to, lane) = *in_row(c, from, lane);
}

/* ---- In memory ---- */

void doubts_reset(void *context, const machine *m, const interp_object *object)
{
    checker *c = context;
    while (c->byte_doubts.count < m->object_count)
        RF_PUSH(m->job, &c->byte_doubts, NULL);
    if (object->desc->space == RF_SPACE_CONSTANT || object->desc->space == RF_SPACE_RAY_QUERY)
        return;
    doubt **bytes = &c->byte_doubts.at[object->number];
    const size_t size = interp_object_bytes(m, object) * sizeof **bytes;
    if (!*bytes)
        *bytes = rf_alloc(m->job, size);
    memset(*bytes, object->desc->initial ? 0 : (uint8_t)NEVER_WRITTEN, size);
}

void doubts_fill(void *context, const machine *m, const interp_object *to, unsigned lane, const interp_object *from,
                 uint32_t size)
{
    (void)m;
    const checker *c = context;
    doubt *bytes = c->byte_doubts.at[to->number] + lane * to->lane_stride;
    const doubt *given = from ? c->byte_doubts.at[from->number] : NULL;
    for (uint32_t i = 0; i < size; i++)
        bytes[i] = given ? given[lane * from->lane_stride + i] : 0;
}

/* The next stage is not watched in a trial. */
bool doubts_byte(void *context, const machine *m, const interp_object *object, size_t offset)
{
    (void)m;
    checker *c = context;
    const doubt *bytes = c->byte_doubts.at[object->number];
    if (c->judges && bytes && bytes[offset] && bytes[offset] != NEVER_WRITTEN)
        c->trial->is_void = true;
    return bytes && bytes[offset];
}

void doubts_unset_byte(void *context, const machine *m, const interp_object *object, size_t offset)
{
    (void)m;
    ((const checker *)context)->byte_doubts.at[object->number][offset] = NEVER_WRITTEN;
}

static doubt load_doubt(checker *c, const ir_inst *in, const interp_access *access, const doubt *bytes)
{
    doubt found = 0;
    for (uint32_t i = 0; i < access->size && !found; i++)
        found = bytes[i];
    if (found == NEVER_WRITTEN)
        found = doubt_raise_at(c, (origin){.kind = RF_FINDING_UNINITIALIZED}, in, access, 0);
    if (found)
        doubt_value(c, c->m->frame->pc + access->component, access->lane, found);
    return found;
}

bool doubts_in_loads(const checker *c, const interp_accesses *all)
{
    const doubt *bytes = c->byte_doubts.at[all->object->number];
    const uint32_t size = all->size * all->count;
    uint64_t found = 0;
    for (unsigned i = 0; i < interp_address_count(c->m, all); i++) {
        const doubt *first = bytes + (all->addresses[i] - all->object->bytes);
        uint32_t done = 0;
        for (; done + 4 <= size; done += 4)
            found |= interp_read_bytes((const uint8_t *)(first + done), 4 * sizeof *first);
        for (; done < size; done++)
            found |= first[done];
    }
    return found;
}

void doubts_access(checker *c, const ir_inst *in, const interp_access *access)
{
    doubt *bytes = c->byte_doubts.at[access->object->number] + (access->address - access->object->bytes);
    const doubt old = in->op == RF_OP_store ? 0 : load_doubt(c, in, access, bytes);
    if (!access->written)
        return;
    doubt now = c->stores_doubts ? doubt_of(c, in->src[2 + access->component], access->lane) : 0;
    if (in->op != RF_OP_store && c->doubts.count) {
        now = doubt_union(c, now, doubt_of(c, c->operands.expected, access->lane));
        now = doubt_union(c, now, IR_ATTR(in, atomic) == RF_ATOMIC_EXCHANGE ? 0 : old);
    }
    for (uint32_t i = 0; i < access->size; i++)
        bytes[i] = now;
}
