/* Follows undefined values: those that were never set, that come from an inactive lane, that are derivatives in a
 * broken quad, that a ray query does not have, or that lie past a constant buffer's declaration. Correct code makes
 * such values and drops them, so they are reported only where they come to matter: at a branch, in an address, in a
 * ray, or in a store to a resource. */
#include "observers/check/checker.h"

#include "base/number.h"
#include "ir/quads.h"

#include <stdio.h>
#include <string.h>

enum { NEVER_WRITTEN = UINT16_MAX }; /* as a byte's doubt */

/* A site that makes undefined values, and the latest time that it did in each lane. */
typedef struct origin {
    rf_finding_kind kind;
    uint32_t site;
    const rf_variable_desc *variable; /* of a load, */
    uint32_t size;                    /* and its size */
    spot_name constant;               /* of the latest load past a declaration, whose size is `size` */
    interp_port port;                 /* of an unset input */
    lane_mask lanes;
    uint32_t thread[RF_MAX_WAVE_SIZE];
    uint32_t detail[RF_MAX_WAVE_SIZE]; /* a byte offset, the lane that was inactive, or a query's misuse */
} origin;

void doubts_add_rows(checker *c, uint32_t count)
{
    while (c->row_doubts.count < count)
        RF_PUSH(c->m->job, &c->row_doubts, (lane_doubt){0});
}

static lane_doubt *doubt_of(const checker *c, rf_val value)
{
    int32_t row = c->m->frame->code->steps[value].row;
    return row < 0 ? NULL : &c->row_doubts.at[c->m->frame->first_row + (uint32_t)row];
}

static lane_doubt active_doubt(const checker *c, rf_val value)
{
    const lane_doubt *doubt = doubt_of(c, value);
    return doubt ? (lane_doubt){doubt->lanes & c->m->active, doubt->origin} : (lane_doubt){0};
}

bool is_doubted(const checker *c, rf_val value, unsigned lane)
{
    return has_lane(active_doubt(c, value).lanes, lane);
}

static void add_doubt(lane_doubt *to, lane_doubt more)
{
    if (more.lanes && (!to->lanes || lowest_lane(more.lanes) < lowest_lane(to->lanes)))
        to->origin = more.origin;
    to->lanes |= more.lanes;
}

/* An origin's number is 1 + its position. Once the numbers run out, the last one serves. */
static lane_doubt raise_doubt(checker *c, rf_finding_kind kind, unsigned lane, uint32_t detail)
{
    const machine *m = c->m;
    uint32_t *number = rf_map_slot(m->job, &c->origin_of_site, current_site(m));
    if (!*number && c->origins.count < NEVER_WRITTEN - 1)
        RF_PUSH(m->job, &c->origins, RF_NEW(m->job, origin, 1));
    *number = *number ? *number : c->origins.count;
    origin *o = c->origins.at[*number - 1];
    o->kind = kind;
    o->site = current_site(m);
    o->lanes |= lane_bit(lane);
    o->thread[lane] = thread_of(c, lane);
    o->detail[lane] = detail;
    return (lane_doubt){lane_bit(lane), (uint16_t)*number};
}

static void add_to_results(const checker *c, lane_doubt doubt)
{
    const machine *m = c->m;
    for (uint32_t k = 0; doubt.lanes && k < m->frame->code->steps[m->frame->pc].results; k++)
        add_doubt(doubt_of(c, m->frame->pc + k), doubt);
}

void doubt_results(checker *c, rf_finding_kind kind, unsigned lane, uint32_t detail)
{
    add_to_results(c, raise_doubt(c, kind, lane, detail));
}

void doubt_input(checker *c, unsigned lane, interp_port port)
{
    const lane_doubt doubt = raise_doubt(c, RF_FINDING_UNWRITTEN_OUTPUT, lane, 0);
    c->origins.at[doubt.origin - 1]->port = port;
    add_to_results(c, doubt);
}

/* ---- Where they matter ---- */

static void explain_doubt(const checker *c, rf_finding *finding, const origin *o, unsigned lane, const char *sink)
{
    if (o->kind == RF_FINDING_INACTIVE_LANE) {
        bool missing = o->detail[lane] >= c->m->width;
        explain(c, finding, NULL,
                "Read the lane before the branch that turns it off, and stay below WaveGetLaneCount().",
                "a value from lane %u, which %s, reaches %s", o->detail[lane],
                missing ? "the wave does not have" : "is inactive", sink);
    } else if (o->kind == RF_FINDING_BROKEN_QUAD) {
        explain(c, finding, NULL,
                "Compute the operand before the branch. If the source does, the compiler has moved it; SampleGrad is "
                "safe from that.",
                "a derivative of a value that lane %u of its quad has not computed reaches %s", o->detail[lane] % 4,
                sink);
    } else if (o->kind == RF_FINDING_RAY_QUERY) {
        explain(c, finding, NULL,
                "Read a candidate only while Proceed() is true, and each hit only as CandidateType() or "
                "CommittedStatus() allows.",
                "a value that was read from a ray query %s reaches %s", query_misuse_text(o->detail[lane]), sink);
    } else if (o->kind == RF_FINDING_UNWRITTEN_OUTPUT) {
        explain(c, finding, NULL, "On a GPU it holds whatever was there before. Set the output on every path.",
                "the input %s, which an earlier stage left unset, reaches %s", interp_name_port(o->port).text, sink);
    } else if (o->kind == RF_FINDING_OUT_OF_BOUNDS) {
        spot_name name = o->constant;
        snprintf(name.element, sizeof name.element, " at byte %u", o->detail[lane]);
        explain(c, finding, &name, "Past its declared size, a constant buffer may give any data, whatever is bound.",
                "the value of %s%s, past the %u bytes that the shader declares, reaches %s", name.resource,
                name.element, o->size, sink);
    } else if (o->size) {
        spot_name name = name_variable(o->variable, o->detail[lane], o->size);
        bool shared = o->variable->space == RF_SPACE_SHARED;
        explain(c, finding, &name,
                "On a GPU it holds whatever was there before. Set it on every path before it is read.",
                "the uninitialized value of %s%s%s reaches %s", shared ? "groupshared " : "", name.resource,
                name.element, sink);
    } else {
        explain(c, finding, NULL, "Give the variable a value on every path.", "an uninitialized value reaches %s",
                sink);
    }
}

void check_sink_in(checker *c, rf_val value, lane_mask lanes, const char *action, const char *sink)
{
    lane_doubt doubt = active_doubt(c, value);
    for (lane_mask rest = doubt.lanes & lanes & ~c->m->wave->helpers; rest; rest &= rest - 1) {
        const origin *o = c->origins.at[doubt.origin - 1];
        unsigned lane = lowest_lane(rest), source = has_lane(o->lanes, lane) ? lane : lowest_lane(o->lanes);
        /* DXC gives the load of an input the line of any one use. */
        bool placed = o->kind == RF_FINDING_UNINITIALIZED ? o->size : o->kind != RF_FINDING_UNWRITTEN_OUTPUT;
        party other = {o->kind == RF_FINDING_BROKEN_QUAD ? "derivative" : "read", o->site, o->thread[source]};
        rf_finding *finding = report(c, o->kind, true, this_party(c, action, lane), placed ? other : (party){0});
        if (finding)
            explain_doubt(c, finding, o, source, sink);
    }
}

static void check_sink(checker *c, rf_val value, const char *action, const char *sink)
{
    check_sink_in(c, value, c->m->active, action, sink);
}

/* A typed store ignores the channels that the shader or the format lacks, and a compiler may leave those undefined. */
static bool is_stored(const machine *m, const ir_inst *in, uint32_t k)
{
    if (in->op != RF_OP_tex_store)
        return k >= 32 || !(IR_ATTR(in, skip_mask) >> k & 1);
    uint32_t channels = interp_binding(m, in->src[0])->channels;
    return !channels || k < channels;
}

/* How many of a memory op's first operands say where it goes; 0 for any other op. */
static uint32_t address_operands(const machine *m, const ir_inst *in)
{
    if (ir_is(in, IR_ACCESS))
        return (uint32_t)(interp_operands(m, in).values - in->src);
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
    if (ir_is_branch(in))
        check_sink(c, in->src[0], "branch", "a branch");
    if (ir_ops[in->op].flags & IR_FLOW || in->op == RF_OP_call)
        return;
    check_ray_sinks(c, in);
    uint32_t addressing = address_operands(m, in);
    for (uint32_t k = 0; addressing && k < in->n_src; k++) {
        if (k < addressing)
            check_sink(c, in->src[k], "access", "an address");
        else if (interp_type(m, in->src[0]) == RF_HANDLE && is_stored(m, in, k - addressing))
            check_sink(c, in->src[k], "write", "a store");
    }
    for (uint32_t k = 0; k < m->frame->code->steps[m->frame->pc].results; k++)
        doubt_of(c, m->frame->pc + k)->lanes = 0;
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
    return lanes_equal(c->m, in->src[1 - k], absorbing) & ~active_doubt(c, in->src[1 - k]).lanes;
}

static lane_doubt spread_by_shuffle(checker *c, const ir_inst *in)
{
    const machine *m = c->m;
    lane_doubt given = active_doubt(c, in->src[0]), doubt = active_doubt(c, in->n_src > 1 ? in->src[1] : RF_NONE);
    FOR_LANES (m, lane) {
        uint32_t source = interp_source_lane(m, in, lane);
        if (source >= m->width || !has_lane(m->active, source))
            add_doubt(&doubt, raise_doubt(c, RF_FINDING_INACTIVE_LANE, lane, source));
        else if (has_lane(given.lanes, source))
            add_doubt(&doubt, (lane_doubt){lane_bit(lane), given.origin});
    }
    return doubt;
}

/* An undefined operand spoils the derivatives of its whole quad, even from an idle lane. */
static void spread_in_quads(const checker *c, const ir_inst *in, lane_doubt *doubt)
{
    const ir_differenced operands = ir_get_differenced(in);
    for (uint32_t k = 0; k < operands.count; k++) {
        const lane_doubt *given = doubt_of(c, operands.at[k]);
        const lane_mask lanes = given ? given->lanes & interp_holders_of(c->m, operands.at[k]).computed : 0;
        if (lanes)
            add_doubt(doubt, (lane_doubt){quads_of(lanes) & c->m->active, given->origin});
    }
}

static lane_doubt spread(checker *c, const ir_inst *in)
{
    const machine *m = c->m;
    lane_doubt doubt = {0};
    if (interp_handlers[in->op] == interp_shuffle)
        return spread_by_shuffle(c, in);
    if (ir_is(in, IR_INVOKES)) /* its operands have been reported */
        return doubt;
    if (in->op == RF_OP_uninit)
        FOR_LANES (m, lane)
            add_doubt(&doubt, raise_doubt(c, RF_FINDING_UNINITIALIZED, lane, 0));
    for (uint32_t k = 0; c->origins.count && !address_operands(c->m, in) && k < in->n_src; k++) {
        lane_doubt given = active_doubt(c, in->src[k]);
        if (given.lanes)
            add_doubt(&doubt, (lane_doubt){given.lanes & ~ignored_lanes(c, in, k), given.origin});
    }
    if (ir_is_alu(in->op))
        return doubt;
    if (ir_takes_derivatives(in)) {
        check_derivatives(c, in);
        spread_in_quads(c, in, &doubt);
    } else if (doubt.lanes && ir_is(in, IR_CONVERGENT) && !ir_is(in, IR_TEXTURE) && in->op != RF_OP_interpolate) {
        bool prefix =
            in->op == RF_OP_wave_prefix || in->op == RF_OP_wave_prefix_count || in->op == RF_OP_wave_multi_prefix;
        doubt.lanes = m->active & (prefix ? -(lane_bit(lowest_lane(doubt.lanes)) << 1) : m->active);
    }
    return doubt;
}

void doubts_after(checker *c, const ir_inst *in)
{
    add_to_results(c, spread(c, in));
}

void doubts_move(void *context, const machine *m, uint32_t to, uint32_t from)
{
    const checker *c = context;
    if (!c->origins.count)
        return;
    const lane_doubt given = from == INTERP_CONSTANT_ROW ? (lane_doubt){0} : c->row_doubts.at[from];
    const lane_mask doubted = given.lanes & m->active;
    lane_doubt *kept = &c->row_doubts.at[to];
    kept->lanes = (kept->lanes & ~m->active) | doubted;
    if (doubted)
        kept->origin = given.origin;
}

/* ---- In memory ---- */

void doubts_reset(void *context, const machine *m, const interp_object *object)
{
    checker *c = context;
    while (c->byte_doubts.count < m->object_count)
        RF_PUSH(m->job, &c->byte_doubts, NULL);
    if (object->desc->space == RF_SPACE_CONSTANT || object->desc->space == RF_SPACE_RAY_QUERY)
        return;
    uint16_t **bytes = &c->byte_doubts.at[object->number];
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
    uint16_t *bytes = c->byte_doubts.at[to->number] + lane * to->lane_stride;
    const uint16_t *given = from ? c->byte_doubts.at[from->number] : NULL;
    for (uint32_t i = 0; i < size; i++)
        bytes[i] = given ? given[lane * from->lane_stride + i] : 0;
}

bool doubts_byte(void *context, const machine *m, const interp_object *object, size_t offset)
{
    (void)m;
    const uint16_t *bytes = ((const checker *)context)->byte_doubts.at[object->number];
    return bytes && bytes[offset];
}

void doubts_unset_byte(void *context, const machine *m, const interp_object *object, size_t offset)
{
    (void)m;
    ((const checker *)context)->byte_doubts.at[object->number][offset] = NEVER_WRITTEN;
}

/* 11.3 functional spec, 7.5: any data may come from between the declared end and that of the view. */
void doubts_buffer_load(checker *c, const ir_inst *in, const interp_access *access)
{
    const machine *m = c->m;
    const uint64_t offset = (uintptr_t)access->address - access->view->address;
    if (offset + access->size <= c->declared_bytes)
        return;
    const lane_doubt doubt = raise_doubt(c, RF_FINDING_OUT_OF_BOUNDS, access->lane, (uint32_t)offset);
    origin *o = c->origins.at[doubt.origin - 1];
    o->constant = name_binding(m, c->dispatch, in->src[0], access->lane);
    o->size = c->declared_bytes;
    add_doubt(doubt_of(c, m->frame->pc + access->component), doubt);
}

static uint16_t load_doubt(checker *c, const interp_access *access, const uint16_t *bytes)
{
    const interp_object *object = access->object;
    uint16_t found = 0;
    for (uint32_t i = 0; i < access->size && !found; i++)
        found = bytes[i];
    if (found == NEVER_WRITTEN) {
        uint32_t offset = (uint32_t)(access->address - object->bytes - access->lane * object->lane_stride);
        found = raise_doubt(c, RF_FINDING_UNINITIALIZED, access->lane, offset).origin;
        c->origins.at[found - 1]->variable = object->desc;
        c->origins.at[found - 1]->size = access->size;
    }
    if (found)
        add_doubt(doubt_of(c, c->m->frame->pc + access->component), (lane_doubt){lane_bit(access->lane), found});
    return found;
}

void doubts_access(checker *c, const ir_inst *in, const interp_access *access)
{
    uint16_t *bytes = c->byte_doubts.at[access->object->number] + (access->address - access->object->bytes);
    uint16_t old = in->op == RF_OP_store ? 0 : load_doubt(c, access, bytes);
    if (!access->written)
        return;
    lane_doubt given = active_doubt(c, in->src[2 + access->component]);
    uint16_t now = has_lane(given.lanes, access->lane)         ? given.origin
                   : IR_ATTR(in, atomic) == RF_ATOMIC_EXCHANGE ? 0
                                                               : old;
    for (uint32_t i = 0; i < access->size; i++)
        bytes[i] = now;
}
