/* The facts about ops and values that decide what a derivative reads; see quads.h. */
#include "ir/analysis/quads.h"

ir_differenced ir_get_differenced(const ir_inst *in)
{
    if (in->op == RF_OP_derivative)
        return (ir_differenced){in->src, 1};
    if (!(ir_ops[in->op].flags & IR_TEXTURE) || !ir_needs_quad(in))
        return (ir_differenced){0};
    ir_differenced coords = {in->src + offsetof(rf_tex_args, coord) / sizeof(rf_val)};
    while (coords.count < 3 && coords.at[coords.count])
        coords.count++;
    return coords;
}

bool ir_takes_derivatives(const ir_inst *in)
{
    return ir_get_differenced(in).count;
}

bool ir_has_derivatives(const ir_function *fn)
{
    for (uint32_t at = 1; at < fn->n_insts; at++)
        if (ir_takes_derivatives(&fn->insts[at]))
            return true;
    return false;
}

bool ir_is_repeatable(const ir_inst *in)
{
    const uint32_t flags = ir_ops[in->op].flags;
    if (ir_is_alu(in->op) || flags & IR_PURE || ir_takes_derivatives(in))
        return true;
    if (in->op == RF_OP_load_input || in->op == RF_OP_interpolate)
        return IR_ATTR(in, signature) == RF_SIGNATURE_INPUT;
    return !(flags & IR_WRITES) && IR_ATTR(in, access) & RF_ACCESS_CAN_REORDER;
}

bool ir_reads_mutable(const ir_inst *in)
{
    switch (in->op) {
    case RF_OP_load:
    case RF_OP_buf_load:
    case RF_OP_tex_load:
    case RF_OP_query_get:
    case RF_OP_is_helper: return !ir_is_repeatable(in);
    default: return false;
    }
}

static bool is_quad_uniform(const ir_inst *in, const bool *uniform)
{
    switch (in->op) {
    case RF_OP_sysval: return ir_is_sysval(in, IR_SV_OF_GROUP);
    case RF_OP_quad_read: return uniform[in->src[1]];
    case RF_OP_param:
    case RF_OP_load_input:
    case RF_OP_interpolate: return false;
    default: break;
    }
    bool agrees = ir_is_repeatable(in);
    for (uint32_t k = 0; agrees && k < in->n_src; k++)
        agrees = uniform[in->src[k]];
    return agrees || ir_ops[in->op].flags & IR_UNIFORM;
}

const bool *ir_find_quad_uniform(rf_job *job, const ir_function *fn)
{
    bool *uniform = RF_NEW(job, bool, fn->n_insts);
    uniform[RF_NONE] = true;
    for (uint32_t i = 1; i < fn->n_insts; i++)
        uniform[i] = fn->insts[i].op == RF_OP_result ? uniform[i - 1] : is_quad_uniform(&fn->insts[i], uniform);
    return uniform;
}

/* ---- Places ----
 *
 * The splits in force at an instruction are in the scopes around it, so what is computed just before one of them is
 * visible there. A value's anchor is the latest instruction that it depends on and that cannot move; its place is the
 * first split after that. A mutable read also depends on the latest write on any path to it. The start of a loop counts
 * as a write, for those of earlier iterations and of the threads that the loop may be waiting for. */

typedef struct open_scope {
    uint32_t opener;
    uint32_t outer_splits; /* how many were in force before it */
    uint32_t target;       /* the outermost scope that a jump inside it goes to; 0 for a return */
    bool splits;           /* it is a split itself */
    bool diverges;         /* it is, or holds, a branch on which a quad may disagree */
    uint32_t write_before; /* the latest on a path to its opener */
} open_scope;

typedef struct walk {
    rf_job *job;
    const ir_function *fn;
    const bool *uniform, *pinned;
    uint32_t *anchors;
    RF_ARRAY(open_scope) scopes;
    rf_words splits;        /* those in force, in ascending order */
    uint32_t write;         /* the latest on a path to here */
    uint32_t *write_at_end; /* by opener: the latest on the paths that so far lead to its end */
} walk;

static uint32_t anchor_of(const walk *w, uint32_t at)
{
    const ir_inst *in = &w->fn->insts[at];
    if (in->op == RF_OP_result)
        return w->anchors[at - 1];
    const bool is_mutable = ir_reads_mutable(in);
    if ((!is_mutable && !ir_is_repeatable(in)) || (w->pinned && w->pinned[at]))
        return at;
    uint32_t anchor = is_mutable ? w->write : 0;
    for (uint32_t k = 0; k < in->n_src; k++)
        anchor = RF_MAX(anchor, w->anchors[in->src[k]]);
    return anchor;
}

static void reach_end_of(walk *w, uint32_t opener)
{
    w->write_at_end[opener] = RF_MAX(w->write_at_end[opener], w->write);
}

/* A loop's later iterations may lack lanes for reasons that are not yet known here. */
static void enter_scope(walk *w, uint32_t at)
{
    const ir_inst *in = &w->fn->insts[at];
    const bool diverges = ir_is_branch(in) && !w->uniform[in->src[0]];
    const bool splits = diverges || in->op == RF_OP_loop;
    RF_PUSH(w->job, &w->scopes, (open_scope){at, w->splits.count, at, splits, diverges, w->write});
    if (splits)
        RF_PUSH(w->job, &w->splits, at);
    if (in->op == RF_OP_loop)
        w->write = at;
    reach_end_of(w, at);
}

static void start_arm(walk *w)
{
    const open_scope *inner = &RF_LAST(&w->scopes);
    w->splits.count = inner->outer_splits + inner->splits;
    reach_end_of(w, inner->opener);
    w->write = inner->write_before;
}

static void leave_scope(walk *w)
{
    const open_scope closed = w->scopes.at[--w->scopes.count];
    w->splits.count = closed.outer_splits;
    if (closed.diverges && closed.target < closed.opener)
        RF_PUSH(w->job, &w->splits, closed.opener);
    open_scope *outer = &RF_LAST(&w->scopes);
    outer->target = RF_MIN(outer->target, closed.target);
    outer->diverges |= closed.diverges;
    w->write = RF_MAX(w->write, w->write_at_end[closed.opener]);
}

static void jump(walk *w, const ir_inst *in)
{
    open_scope *inner = &RF_LAST(&w->scopes);
    inner->target = RF_MIN(inner->target, IR_ATTR(in, index));
    if (in->op == RF_OP_break)
        reach_end_of(w, IR_ATTR(in, index));
    w->write = 0; /* no path goes on from here */
}

static void follow_flow(walk *w, uint32_t at)
{
    const ir_inst *in = &w->fn->insts[at];
    if (ir_opens_scope(in))
        enter_scope(w, at);
    else if (in->op == RF_OP_end)
        leave_scope(w);
    else if (ir_starts_arm(in))
        start_arm(w);
    else if (ir_ops[in->op].flags & IR_ENDS)
        jump(w, in);
    else if (ir_ops[in->op].flags & IR_WRITES)
        w->write = at;
}

static uint32_t place_of(const walk *w, rf_val value)
{
    uint32_t low = 0, high = w->splits.count;
    while (low < high) {
        const uint32_t middle = (low + high) / 2;
        if (w->splits.at[middle] > w->anchors[value])
            high = middle;
        else
            low = middle + 1;
    }
    return low < w->splits.count ? w->splits.at[low] : 0;
}

const ir_places *ir_find_places(rf_job *job, const ir_function *fn, const bool *pinned)
{
    ir_places *places = RF_NEW(job, ir_places, fn->n_insts);
    walk w = {.job = job, .fn = fn, .uniform = ir_find_quad_uniform(job, fn), .pinned = pinned};
    w.anchors = RF_NEW(job, uint32_t, fn->n_insts);
    w.write_at_end = RF_NEW(job, uint32_t, fn->n_insts);
    RF_PUSH(job, &w.scopes, (open_scope){0}); /* the function */
    for (uint32_t at = 1; at < fn->n_insts; at++) {
        w.anchors[at] = anchor_of(&w, at);
        follow_flow(&w, at);
        places[at].own = place_of(&w, at);
        const ir_differenced operands = ir_get_differenced(&fn->insts[at]);
        for (uint32_t k = 0; k < operands.count; k++)
            places[at].differenced[k] = place_of(&w, operands.at[k]);
    }
    return places;
}
