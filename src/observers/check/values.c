/* Follows undefined values: those that were never set, that come from an inactive lane, that are derivatives in a
 * broken quad, that a ray query does not have, or that lie past a constant buffer's declaration. Correct code makes
 * such values and drops them, so they are reported only where they come to matter: at a branch, in an address, in a
 * ray, or in a store to a resource. */
#include "observers/check/checker.h"

#include "base/number.h"
#include "ir/quads.h"

#include <stdio.h>

/* A site that makes undefined values, and the latest time that it did in each lane. */
typedef struct origin {
    rf_finding_kind kind;
    uint32_t site;
    uint32_t variable, size; /* of a load */
    spot_name constant;      /* of the latest load past a declaration, whose size is `size` */
    lane_mask lanes;
    uint32_t thread[IR_MOST_LANES];
    uint32_t detail[IR_MOST_LANES]; /* a byte offset, the lane that was inactive, or a query's misuse */
} origin;

static interp_doubt *doubt_of(const machine *m, rf_val value)
{
    int32_t row = m->frame->code->steps[value].row;
    return row < 0 ? NULL : &m->frame->doubts[row];
}

static interp_doubt active_doubt(const machine *m, rf_val value)
{
    const interp_doubt *doubt = doubt_of(m, value);
    return doubt ? (interp_doubt){doubt->lanes & m->active, doubt->origin} : (interp_doubt){0};
}

bool is_doubted(const machine *m, rf_val value, unsigned lane)
{
    return has_lane(active_doubt(m, value).lanes, lane);
}

static void add_doubt(interp_doubt *to, interp_doubt more)
{
    if (more.lanes && (!to->lanes || lowest_lane(more.lanes) < lowest_lane(to->lanes)))
        to->origin = more.origin;
    to->lanes |= more.lanes;
}

/* An origin's number is 1 + its position. Once the numbers run out, the last one serves. */
static interp_doubt raise_doubt(machine *m, rf_finding_kind kind, unsigned lane, uint32_t detail)
{
    checker *c = m->checker;
    uint32_t *number = rf_map_slot(m->job, &c->origin_of_site, current_site(m));
    if (!*number && c->origins.count < NEVER_WRITTEN - 1)
        RF_PUSH(m->job, &c->origins, RF_NEW(m->job, origin, 1));
    *number = *number ? *number : c->origins.count;
    origin *o = c->origins.at[*number - 1];
    o->kind = kind;
    o->site = current_site(m);
    o->lanes |= lane_bit(lane);
    o->thread[lane] = thread_of(m, lane);
    o->detail[lane] = detail;
    return (interp_doubt){lane_bit(lane), (uint16_t)*number};
}

static void add_to_results(machine *m, interp_doubt doubt)
{
    for (uint32_t k = 0; doubt.lanes && k < m->frame->code->steps[m->frame->pc].results; k++)
        add_doubt(doubt_of(m, m->frame->pc + k), doubt);
}

void doubt_results(machine *m, rf_finding_kind kind, unsigned lane, uint32_t detail)
{
    add_to_results(m, raise_doubt(m, kind, lane, detail));
}

/* ---- Where they matter ---- */

static void explain_doubt(machine *m, rf_finding *finding, const origin *o, unsigned lane, const char *sink)
{
    if (o->kind == RF_FINDING_INACTIVE_LANE) {
        bool missing = o->detail[lane] >= m->width;
        explain(m, finding, NULL,
                "Read the lane before the branch that turns it off, and stay below WaveGetLaneCount().",
                "a value from lane %u, which %s, reaches %s", o->detail[lane],
                missing ? "the wave does not have" : "is inactive", sink);
    } else if (o->kind == RF_FINDING_BROKEN_QUAD) {
        explain(m, finding, NULL,
                "Compute the operand before the branch. If the source does, the compiler has moved it; SampleGrad is "
                "safe from that.",
                "a derivative of a value that lane %u of its quad has not computed reaches %s", o->detail[lane] % 4,
                sink);
    } else if (o->kind == RF_FINDING_RAY_QUERY) {
        explain(m, finding, NULL,
                "Read a candidate only while Proceed() is true, and each hit only as CandidateType() or "
                "CommittedStatus() allows.",
                "a value that was read from a ray query %s reaches %s", query_misuse_text(o->detail[lane]), sink);
    } else if (o->kind == RF_FINDING_OUT_OF_BOUNDS) {
        spot_name name = o->constant;
        snprintf(name.element, sizeof name.element, " at byte %u", o->detail[lane]);
        explain(m, finding, &name, "Past its declared size, a constant buffer may give any data, whatever is bound.",
                "the value of %s%s, past the %u bytes that the shader declares, reaches %s", name.resource,
                name.element, o->size, sink);
    } else if (o->size) {
        spot_name name = name_variable(m, o->variable, o->detail[lane], o->size);
        bool shared = m->module->variables.at[o->variable].space == RF_SPACE_SHARED;
        explain(m, finding, &name,
                "On a GPU it holds whatever was there before. Set it on every path before it is read.",
                "the uninitialized value of %s%s%s reaches %s", shared ? "groupshared " : "", name.resource,
                name.element, sink);
    } else {
        explain(m, finding, NULL, "Give the variable a value on every path.", "an uninitialized value reaches %s",
                sink);
    }
}

static void check_sink(machine *m, rf_val value, const char *action, const char *sink)
{
    interp_doubt doubt = active_doubt(m, value);
    for (lane_mask rest = doubt.lanes; rest; rest &= rest - 1) {
        const origin *o = m->checker->origins.at[doubt.origin - 1];
        unsigned lane = lowest_lane(rest), source = has_lane(o->lanes, lane) ? lane : lowest_lane(o->lanes);
        bool placed = o->kind != RF_FINDING_UNINITIALIZED || o->size;
        party other = {o->kind == RF_FINDING_BROKEN_QUAD ? "derivative" : "read", o->site, o->thread[source]};
        rf_finding *finding = report(m, o->kind, true, this_party(m, action, lane), placed ? other : (party){0});
        if (finding)
            explain_doubt(m, finding, o, source, sink);
    }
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
static uint32_t address_operands(const ir_inst *in)
{
    switch (in->op) {
    case RF_OP_handle:
    case RF_OP_handle_from_bits:
    case RF_OP_buf_counter: return 1;
    case RF_OP_load:
    case RF_OP_store:
    case RF_OP_atomic: return 2;
    case RF_OP_buf_load:
    case RF_OP_buf_store:
    case RF_OP_buf_atomic: return 3;
    case RF_OP_tex_load:
    case RF_OP_tex_store:
    case RF_OP_tex_atomic: return offsetof(rf_tex_args, value) / sizeof(rf_val);
    default: return 0;
    }
}

void doubts_before(machine *m, const ir_inst *in)
{
    if (ir_is_branch(in))
        check_sink(m, in->src[0], "branch", "a branch");
    if (ir_ops[in->op].flags & IR_FLOW || in->op == RF_OP_call)
        return;
    for (uint32_t k = 0; (in->op == RF_OP_query_begin || in->op == RF_OP_query_commit) && k < in->n_src; k++)
        check_sink(m, in->src[k], "ray", "a ray");
    uint32_t addressing = address_operands(in);
    for (uint32_t k = 0; addressing && k < in->n_src; k++) {
        if (k < addressing)
            check_sink(m, in->src[k], "access", "an address");
        else if (interp_type(m, in->src[0]) == RF_HANDLE && is_stored(m, in, k - addressing))
            check_sink(m, in->src[k], "write", "a store");
    }
    for (uint32_t k = 0; k < m->frame->code->steps[m->frame->pc].results; k++)
        doubt_of(m, m->frame->pc + k)->lanes = 0;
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
static lane_mask ignored_lanes(const machine *m, const ir_inst *in, uint32_t k)
{
    if (in->op == RF_OP_select)
        return k ? lanes_equal(m, in->src[0], k == 2) : 0;
    if (in->op != RF_OP_iand && in->op != RF_OP_imul && in->op != RF_OP_ior)
        return 0;
    uint64_t absorbing = in->op == RF_OP_ior ? rf_low_bits(ir_bits((rf_type)in->type)) : 0;
    return lanes_equal(m, in->src[1 - k], absorbing) & ~active_doubt(m, in->src[1 - k]).lanes;
}

static interp_doubt spread_by_shuffle(machine *m, const ir_inst *in)
{
    interp_doubt given = active_doubt(m, in->src[0]), doubt = active_doubt(m, in->n_src > 1 ? in->src[1] : RF_NONE);
    FOR_LANES (m, lane) {
        uint32_t source = interp_source_lane(m, in, lane);
        if (source >= m->width || !has_lane(m->active, source))
            add_doubt(&doubt, raise_doubt(m, RF_FINDING_INACTIVE_LANE, lane, source));
        else if (has_lane(given.lanes, source))
            add_doubt(&doubt, (interp_doubt){lane_bit(lane), given.origin});
    }
    return doubt;
}

/* An undefined operand spoils the derivatives of its whole quad, even from an idle lane. */
static void spread_in_quads(machine *m, const ir_inst *in, interp_doubt *doubt)
{
    const ir_differenced operands = ir_get_differenced(in);
    for (uint32_t k = 0; k < operands.count; k++) {
        const interp_doubt *given = doubt_of(m, operands.at[k]);
        const lane_mask lanes = given ? given->lanes & interp_holders_of(m, operands.at[k]).computed : 0;
        if (lanes)
            add_doubt(doubt, (interp_doubt){quads_of(lanes) & m->active, given->origin});
    }
}

static interp_doubt spread(machine *m, const ir_inst *in)
{
    interp_doubt doubt = {0};
    if (interp_handlers[in->op] == interp_shuffle)
        return spread_by_shuffle(m, in);
    if (in->op == RF_OP_uninit)
        FOR_LANES (m, lane)
            add_doubt(&doubt, raise_doubt(m, RF_FINDING_UNINITIALIZED, lane, 0));
    for (uint32_t k = 0; m->checker->origins.count && !address_operands(in) && k < in->n_src; k++) {
        interp_doubt given = active_doubt(m, in->src[k]);
        if (given.lanes)
            add_doubt(&doubt, (interp_doubt){given.lanes & ~ignored_lanes(m, in, k), given.origin});
    }
    if (ir_is_alu(in->op))
        return doubt;
    if (ir_takes_derivatives(in)) {
        check_derivatives(m, in);
        spread_in_quads(m, in, &doubt);
    } else if (doubt.lanes && ir_ops[in->op].flags & IR_CONVERGENT && !is_texel_op(in)) {
        bool prefix =
            in->op == RF_OP_wave_prefix || in->op == RF_OP_wave_prefix_count || in->op == RF_OP_wave_multi_prefix;
        doubt.lanes = m->active & (prefix ? -(lane_bit(lowest_lane(doubt.lanes)) << 1) : m->active);
    }
    return doubt;
}

void doubts_after(machine *m, const ir_inst *in)
{
    add_to_results(m, spread(m, in));
}

/* ---- In memory ---- */

/* 11.3 functional spec, 7.5: any data may come from between the declared end and that of the view. */
void doubts_buffer_load(machine *m, const ir_inst *in, const interp_access *access)
{
    const rf_binding_info *binding = interp_binding(m, in->src[0]);
    const uint64_t offset = (uintptr_t)access->address - access->view->address;
    if (binding->kind != RF_KIND_CONSTANT_BUFFER || !binding->stride || offset + access->size <= binding->stride)
        return;
    const interp_doubt doubt = raise_doubt(m, RF_FINDING_OUT_OF_BOUNDS, access->lane, (uint32_t)offset);
    origin *o = m->checker->origins.at[doubt.origin - 1];
    o->constant = name_binding(m, in->src[0], access->lane);
    o->size = binding->stride;
    add_doubt(doubt_of(m, m->frame->pc + access->component), doubt);
}

static uint16_t load_doubt(machine *m, const interp_access *access, const uint16_t *bytes)
{
    const interp_object *object = access->object;
    uint16_t found = 0;
    for (uint32_t i = 0; i < access->size && !found; i++)
        found = bytes[i];
    if (found == NEVER_WRITTEN) {
        uint32_t offset = (uint32_t)(access->address - object->bytes - access->lane * object->lane_stride);
        found = raise_doubt(m, RF_FINDING_UNINITIALIZED, access->lane, offset).origin;
        m->checker->origins.at[found - 1]->variable = object->variable;
        m->checker->origins.at[found - 1]->size = access->size;
    }
    if (found)
        add_doubt(doubt_of(m, m->frame->pc + access->component), (interp_doubt){lane_bit(access->lane), found});
    return found;
}

void doubts_access(machine *m, const ir_inst *in, const interp_access *access)
{
    uint16_t *bytes = access->object->doubts + (access->address - access->object->bytes);
    uint16_t old = in->op == RF_OP_store ? 0 : load_doubt(m, access, bytes);
    if (!access->written)
        return;
    interp_doubt given = active_doubt(m, in->src[2 + access->component]);
    uint16_t now = has_lane(given.lanes, access->lane)         ? given.origin
                   : IR_ATTR(in, atomic) == RF_ATOMIC_EXCHANGE ? 0
                                                               : old;
    for (uint32_t i = 0; i < access->size; i++)
        bytes[i] = now;
}
