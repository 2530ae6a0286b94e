/* Chooses pieces of a large entry point to become functions of the second unit, so that two threads share its code
 * generation. A piece is a run of whole statements that no jump leaves. It is an epoch of its own, so values come and
 * go through the frame and keep their shapes. */
#include "targets/cpu/emit/emit.h"

/* A weight stands for a machine instruction, and for some 25 microseconds of LLVM's time. */
enum {
    FLOW_WEIGHT = 3,
    ACCESS_WEIGHT = 6,      /* for each word and register */
    TEXEL_QUAD_WEIGHT = 50, /* for each register */
    SRGB_WEIGHT = 25,       /* likewise */
};

/* A call and the trip through the frame must not show beside the rest of a wave's work: shaders that weigh 1,500 took
 * 4% longer for a piece. A loop that holds one keeps its values in the frame, and a piece of 500 there cost 20%. */
enum { LEAST_SPARE = 2000, LEAST_PIECE = 250, LEAST_IN_LOOP = 2500 };

/* A wave of more registers than the layout would ever choose keeps its values in memory anyway. */
static bool is_unwieldy(const cpu_emitter *e)
{
    return e->width > 4 * e->plan->arch->lanes;
}

typedef struct cutter {
    const cpu_emitter *e;
    uint64_t *before;  /* by position: the weight of all earlier code */
    uint32_t *reaches; /* by position: the earliest scope that the statement jumps to; 0 if it must stay in any case */
    bool *can_cut;     /* by position: just before it */
} cutter;

static uint32_t weight_of(const cpu_emitter *e, const ir_function *fn, const cpu_shapes *shapes, uint32_t at)
{
    const ir_inst *in = &fn->insts[at];
    const uint32_t registers = RF_MAX(e->width / e->plan->arch->lanes, 1u);
    if (in->op == RF_OP_constant || in->op == RF_OP_result)
        return 0;
    if (ir_is(in, IR_FLOW))
        return FLOW_WEIGHT;
    if (in->type != RF_VOID && cpu_is_uniform(shapes, at))
        return 1;
    if (ir_is_alu(in->op))
        return registers;
    if (in->op == RF_OP_unpack_srgb)
        return SRGB_WEIGHT * registers;
    if (in->op == RF_OP_texel_quad)
        return TEXEL_QUAD_WEIGHT * registers;
    return ACCESS_WEIGHT * registers * (ir_is(in, IR_ACCESS) ? ir_get_access(fn, in, in->src).count : 1);
}

uint64_t cpu_weigh_function(const cpu_emitter *e, uint32_t function)
{
    const ir_function *fn = &e->plan->module->functions.at[function];
    uint64_t weight = 0;
    for (uint32_t at = 1; at < fn->n_insts; at++)
        weight += weight_of(e, fn, &e->all_shapes[function], at);
    return weight;
}

/* Only the kernel can end a turn, or put off an atomic. */
static uint32_t own_reach(const cpu_emitter *e, const ir_inst *in)
{
    if (in->op == RF_OP_break || in->op == RF_OP_continue)
        return IR_ATTR(in, index);
    const bool defers = in->op == RF_OP_global_atomic && e->fn->insts[in->src[0]].op != RF_OP_variable_address;
    return in->op == RF_OP_return || cpu_ends_turn(e, in) || defers ? 0 : UINT32_MAX;
}

static void find_reaches(const cutter *c)
{
    const cpu_emitter *e = c->e;
    rf_words open = {0};
    RF_PUSH(e->u->job, &open, 0);
    for (uint32_t at = 1; at < e->fn->n_insts; at++) {
        const ir_inst *in = &e->fn->insts[at];
        uint32_t reach = c->reaches[at] = own_reach(e, in);
        if (ir_opens_scope(in))
            RF_PUSH(e->u->job, &open, at);
        if (in->op == RF_OP_end) {
            uint32_t *whole = &c->reaches[open.at[--open.count]];
            reach = *whole = RF_MIN(*whole, reach);
        }
        c->reaches[RF_LAST(&open)] = RF_MIN(c->reaches[RF_LAST(&open)], reach);
    }
}

/* A bundle would be taken apart on its way through the frame, so none may be in use at a cut. A loop makes its
 * parameters in the epoch that follows it. */
static void find_cuts(const cutter *c)
{
    const cpu_emitter *e = c->e;
    uint32_t in_use_until = 0;
    for (uint32_t at = 1; at < e->fn->n_insts; at++) {
        const bool begins_statement = e->fn->insts[at].op != RF_OP_result && e->fn->insts[at - 1].op != RF_OP_loop;
        c->can_cut[at] = begins_statement && at > in_use_until;
        const cpu_bundle *bundle = cpu_bundle_of(&e->bundles, at);
        for (uint32_t k = 0; bundle && k < CPU_BUNDLE; k++) {
            const rf_val member = bundle->members.at[k];
            in_use_until = RF_MAX(in_use_until, RF_MAX(member, e->last_uses[member]));
        }
    }
}

/* The end of the longest piece that starts here and weighs at most `most`; `begin` if there is none. */
static uint32_t longest_piece(const cutter *c, uint32_t begin, uint64_t most)
{
    const ir_function *fn = c->e->fn;
    uint32_t end = begin;
    for (uint32_t at = begin; at < fn->n_insts && c->before[at] - c->before[begin] <= most; at++) {
        const ir_inst *in = &fn->insts[at];
        if (c->can_cut[at])
            end = at;
        if (c->reaches[at] < at || (ir_is(in, IR_FLOW) && !ir_opens_scope(in)))
            break;
        if (ir_opens_scope(in))
            at = c->e->shapes.match[at];
        if (fn->insts[at].op == RF_OP_end && fn->insts[at].flags & IR_UNREACHED)
            break;
    }
    return end;
}

/* The earliest code goes first, as only the kernel streams stores, and those tend to come last. */
uint32_t *cpu_find_pieces(const cpu_emitter *e, uint64_t spare)
{
    if (spare < (is_unwieldy(e) ? LEAST_PIECE : LEAST_SPARE))
        return NULL;
    rf_job *job = e->u->job;
    const uint32_t count = e->fn->n_insts;
    const cutter c = {e, RF_NEW(job, uint64_t, count + 1), RF_NEW(job, uint32_t, count), RF_NEW(job, bool, count)};
    for (uint32_t at = 1; at < count; at++)
        c.before[at + 1] = c.before[at] + weight_of(e, e->fn, &e->shapes, at);
    find_reaches(&c);
    find_cuts(&c);
    uint32_t *ends = NULL;
    for (uint32_t at = 1, loop_end = 0; at < count && spare >= LEAST_PIECE;) {
        const uint32_t end = c.can_cut[at] ? longest_piece(&c, at, spare) : at;
        const uint64_t weight = c.before[end] - c.before[at];
        if (weight >= (at < loop_end && !is_unwieldy(e) ? LEAST_IN_LOOP : LEAST_PIECE)) {
            ends = ends ? ends : RF_NEW(job, uint32_t, count);
            ends[at] = end;
            spare -= weight;
        }
        if (end == at && e->fn->insts[at].op == RF_OP_loop)
            loop_end = RF_MAX(loop_end, e->shapes.match[at]);
        at = RF_MAX(end, at + 1);
    }
    return ends;
}

/* Whether all waves of one call of the kernel get the same, given that for its operands. */
static bool is_invariant(const cpu_emitter *e, uint32_t at, const bool *invariant)
{
    const ir_inst *in = &e->fn->insts[at];
    if (in->op == RF_OP_result)
        return invariant[at - 1];
    const bool is_fixed_load = in->op == RF_OP_global_load && IR_ATTR(in, access) & RF_ACCESS_CAN_REORDER;
    if ((!ir_is_alu(in->op) && !is_fixed_load) || !cpu_is_uniform(&e->shapes, at) || cpu_bundle_of(&e->bundles, at))
        return false;
    for (uint32_t i = 0; i < in->n_src; i++)
        if (!invariant[in->src[i]])
            return false;
    return true;
}

/* A load in one of a piece's scopes stays there, as the scope may guard its address. So does what comes first
 * in a loop, whose epoch is that of the loop's parameters. */
void cpu_mark_invariants(const cpu_emitter *e)
{
    bool *invariant = RF_NEW(e->u->job, bool, e->fn->n_insts);
    uint32_t begin = 0, inner_end = 0;
    for (uint32_t at = 1; at < e->fn->n_insts; at++) {
        const ir_inst *in = &e->fn->insts[at];
        begin = e->piece_ends[at] ? at : begin;
        const bool in_piece = at < e->piece_ends[begin];
        if (in_piece && ir_opens_scope(in))
            inner_end = RF_MAX(inner_end, e->shapes.match[at]);
        if (in->op == RF_OP_constant || in->op == RF_OP_argument_block) {
            invariant[at] = true;
            continue;
        }
        const bool is_guarded = at < inner_end && in->op == RF_OP_global_load;
        invariant[at] = !is_guarded && e->fn->insts[at - 1].op != RF_OP_loop && is_invariant(e, at, invariant);
        if (in_piece && invariant[at])
            e->epochs[at] = cpu_first_time(begin);
    }
}
