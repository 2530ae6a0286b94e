/* The IR's scopes as SPIR-V's structured control flow, in one pass with a constant amount of code for each.
 *
 * A block needs no construct if each of its breaks gets to its end by running off the ends of inner scopes, or by
 * leaving an inner loop or switch. Any other block is an OpSwitch with only a default. A jump that SPIR-V cannot make
 * stores its target in the selector, which is otherwise 0, and leaves the innermost construct; after each merge one
 * test passes it on. Block results and loop parameters are variables, since a phi for each value at each merge on the
 * way would be quadratic. */
#include "targets/spirv/writer.h"

/* `if (c) break; rest` is written as `if (c) {} else rest`, which saves a switch, until that nests this deep. */
enum { MAX_ABSORBED = 16 };

/* SPIR-V allows 1,023 levels. The rest is for absorbed ifs, and for the ops that have control flow of their own. */
enum { MAX_CONSTRUCTS = 1000 };

#define NO_JUMP UINT32_MAX

typedef struct scope scope;
struct scope {
    scope *parent;
    scope *last_break;        /* the target of the last break in it */
    scope *breakable, *loop;  /* the innermost of each that holds it, itself included */
    scope *absorbed, *before; /* the newest if that took the rest of this arm as its else; and the one before it */
    uint32_t op, start, end;
    uint32_t first_arm, last_arm; /* positions of its else or cases */
    uint32_t depth;
    uint32_t hard_depth; /* how many loops and switches hold it, itself included */
    uint32_t constructs; /* how many hold it, itself included */
    uint32_t reach;      /* the depth of the outermost scope that ends where it does, with no code between */
    uint32_t nesting;    /* absorbed ifs around its code, so far */
    bool is_last;        /* in its parent's arm */
    bool never_falls;    /* its last arm does not run off the end */
    bool absorbs, is_construct;
    /* Of a loop: its continues, the last of them, and the if that decides on that one, with the outcome. */
    uint32_t continues, again;
    const scope *decider;
    bool outcome;

    SpvId header, merge, next; /* `next` is the continue target, or the label of the next arm */
    SpvId variables;           /* the first of them */
    bool reached;              /* its merge, other than by a jump passing through */
    bool far_break, far_continue;
    uint32_t passing; /* the least selector with which a jump passes through its merge */
};

typedef struct jump {
    scope *from, *target;
    scope *outermost; /* the outermost loop or switch between them, if any */
} jump;

typedef struct spirv_flow {
    scope *current;
    scope *next_scope;
    const jump *next_jump;
    uint32_t *links; /* at an opener, its scope's number; at an arm, the next arm's position */
    SpvId selector;
} spirv_flow;

bool spirv_is_in_loop(const spirv_writer *w)
{
    return w->flow->current && w->flow->current->loop;
}

void spirv_begin_block(spirv_writer *w, SpvId label)
{
    SPV_DO(w, Label, label);
    w->label = label;
}

void spirv_terminate(spirv_writer *w, SpvOp op, const uint32_t *operands, size_t count)
{
    spirv_put(w, &w->code, op, operands, count);
    w->label = 0;
}

static void branch(spirv_writer *w, SpvId label)
{
    spirv_terminate(w, SpvOpBranch, &label, 1);
}

static void begin_selection(spirv_writer *w, SpvId condition, SpvId otherwise, SpvId merge)
{
    SpvId then = w->next_id++;
    SPV_DO(w, SelectionMerge, merge, SpvSelectionControlMaskNone);
    SPV_DO(w, BranchConditional, condition, then, otherwise);
    spirv_begin_block(w, then);
}

spirv_guard spirv_begin_guard(spirv_writer *w, SpvId condition)
{
    if (!condition)
        return (spirv_guard){0};
    spirv_guard guard = {w->label, w->next_id++};
    begin_selection(w, condition, guard.merge, guard.merge);
    return guard;
}

SpvId spirv_end_guard(spirv_writer *w, spirv_guard guard, SpvId type, SpvId value)
{
    if (!guard.merge)
        return value;
    SpvId inside = w->label;
    if (inside)
        branch(w, guard.merge);
    spirv_begin_block(w, guard.merge);
    return value ? SPV_OP(w, Phi, type, value, inside, SPV_CONSTANT(w, ConstantNull, type), guard.from) : 0;
}

spirv_guard spirv_begin_repeat(spirv_writer *w)
{
    spirv_guard loop = {w->next_id, w->next_id + 1};
    w->next_id += 2;
    branch(w, loop.from);
    spirv_begin_block(w, loop.from);
    return loop;
}

void spirv_end_repeat(spirv_writer *w, spirv_guard loop, SpvId done)
{
    SpvId again = w->next_id++;
    SPV_DO(w, LoopMerge, loop.merge, again, SpvLoopControlMaskNone);
    SPV_DO(w, BranchConditional, done, loop.merge, again);
    spirv_begin_block(w, again);
    branch(w, loop.from);
    spirv_begin_block(w, loop.merge);
}

/* ---- The plan ---- */

static bool is_filler(const ir_inst *in)
{
    return in->op == RF_OP_nop || in->op == RF_OP_result || in->op == RF_OP_constant;
}

static bool is_arm_end(const ir_function *fn, uint32_t at)
{
    while (at < fn->n_insts && is_filler(&fn->insts[at]))
        at++;
    unsigned op = at < fn->n_insts ? fn->insts[at].op : RF_OP_nop;
    return op == RF_OP_else || op == RF_OP_case || op == RF_OP_end;
}

/* Whether the break gets to its target by running off the ends of ifs, switches and blocks. */
static bool runs_off(const jump *j)
{
    return j->from->reach <= j->target->depth && j->from->loop == j->target->loop;
}

/* `closed` is the scope that ended last. */
static void note_continue(scope *loop, uint32_t at, const scope *from, const scope *closed)
{
    bool follows_exit = closed->parent == from && closed->end > from->last_arm && closed->op == RF_OP_if &&
                        !closed->first_arm && closed->never_falls;
    loop->continues++;
    loop->again = at;
    loop->decider = follows_exit ? closed : from->op == RF_OP_if ? from : NULL;
    loop->outcome = !follows_exit && !from->first_arm;
}

/* Fills in the scopes, in the order in which they open, and the breaks. */
static void find_scopes(spirv_writer *w, const spirv_outline *outline, scope *scopes, jump *jumps)
{
    const ir_function *fn = w->fn;
    uint32_t *links = w->flow->links;
    scope **hard = rf_alloc(w->job, (outline->scope_count + 1) * sizeof(scope *));
    scope *top = scopes;
    scope *last_break = NULL;
    const scope *closed = scopes;
    uint32_t count = 1;
    bool dead = false;
    for (uint32_t i = outline->positions.count; i--;) {
        uint32_t at = outline->positions.at[i];
        const ir_inst *in = &fn->insts[at];
        switch (in->op) {
        case RF_OP_block:
        case RF_OP_loop:
        case RF_OP_if:
        case RF_OP_switch: {
            scope *s = &scopes[links[at] = count++];
            s->parent = top;
            s->op = in->op;
            s->start = at;
            s->depth = top->depth + 1;
            s->loop = in->op == RF_OP_loop ? s : top->loop;
            s->hard_depth = top->hard_depth;
            s->is_construct = in->op != RF_OP_block;
            s->passing = NO_JUMP;
            if (in->op == RF_OP_loop || in->op == RF_OP_switch)
                hard[s->hard_depth++] = s;
            top = s;
            break;
        }
        case RF_OP_else:
        case RF_OP_case:
            *(top->last_arm ? &links[top->last_arm] : &top->first_arm) = at;
            top->last_arm = at;
            links[at] = 0;
            dead = false;
            break;
        case RF_OP_end:
            top->end = at;
            top->is_last = is_arm_end(fn, at + 1);
            top->never_falls = dead;
            top->last_break = last_break;
            dead = in->flags & IR_UNREACHED;
            closed = top;
            top = top->parent;
            break;
        case RF_OP_break:
        case RF_OP_continue: {
            scope *target = &scopes[links[IR_ATTR(in, index)]];
            *jumps++ = (jump){top, target, top->hard_depth > target->hard_depth ? hard[target->hard_depth] : NULL};
            if (in->op == RF_OP_break)
                last_break = target;
            else
                note_continue(target, at, top, closed);
            dead = true;
            break;
        }
        default: dead = true; break;
        }
    }
}

static bool should_absorb(const scope *s)
{
    const scope *target = s->last_break;
    return s->op == RF_OP_if && !s->first_arm && !s->is_last && s->never_falls && target && target->end > s->end &&
           target->depth >= s->parent->reach && target->hard_depth == s->hard_depth &&
           s->parent->nesting < MAX_ABSORBED;
}

void spirv_plan_flow(spirv_writer *w, const spirv_outline *outline)
{
    scope *scopes = RF_NEW(w->job, scope, outline->scope_count + 1);
    jump *jumps = rf_alloc(w->job, outline->jump_count * sizeof *jumps);
    w->flow = rf_alloc(w->job, sizeof *w->flow);
    *w->flow = (spirv_flow){scopes, scopes + 1, jumps};
    if (!outline->scope_count)
        return;
    w->flow->links = rf_alloc(w->job, w->fn->n_insts * sizeof(uint32_t));
    find_scopes(w, outline, scopes, jumps);

    for (scope *s = scopes + 1; s <= scopes + outline->scope_count; s++) {
        s->absorbs = should_absorb(s);
        s->reach = s->is_last || s->absorbs ? s->parent->reach : s->depth;
        s->parent->nesting += s->absorbs;
        s->nesting = s->parent->nesting;
    }
    for (const jump *j = jumps; j < jumps + outline->jump_count; j++)
        if (!runs_off(j) && !(j->outermost && j->outermost->reach <= j->target->depth))
            j->target->is_construct = true;
    for (scope *s = scopes + 1; s <= scopes + outline->scope_count; s++) {
        s->constructs = s->parent->constructs + s->is_construct;
        if (s->constructs > MAX_CONSTRUCTS)
            rf_fail(w->job, RF_ERR_LIMIT, "control flow nests more than %d deep, the limit for SPIR-V", MAX_CONSTRUCTS);
    }
}

/* ---- Values that cross scopes ---- */

/* Declares a variable, with consecutive ids, for each result of the instruction. */
static SpvId declare_results(spirv_writer *w, uint32_t at)
{
    uint32_t count = ir_result_count(w->fn, at);
    SpvId first = w->next_id;
    w->next_id += count;
    for (uint32_t i = 0; i < count; i++) {
        SpvId type = spirv_pointer_type(w, SpvStorageClassFunction, spirv_type(w, spirv_type_of(w, at + i)));
        SPV_PUT(w, locals, Variable, type, first + i, SpvStorageClassFunction);
    }
    return first;
}

static void store_operands(spirv_writer *w, const scope *s, const ir_inst *in)
{
    for (uint32_t i = 0; i < in->n_src; i++)
        SPV_DO(w, Store, s->variables + i, spirv_value(w, in->src[i]));
}

static void load_results(spirv_writer *w, const scope *s)
{
    uint32_t count = ir_result_count(w->fn, w->at);
    for (uint32_t i = 0; i < count; i++)
        w->ids[w->at + i] = SPV_OP(w, Load, spirv_type(w, spirv_type_of(w, w->at + i)), s->variables + i);
}

/* ---- Jumps ---- */

static uint32_t break_code(const scope *s)
{
    return 2 * s->depth;
}

static uint32_t continue_code(const scope *s)
{
    return 2 * s->depth + 1;
}

static void leave(spirv_writer *w, scope *s)
{
    s->reached = true;
    branch(w, s->merge);
}

static void pass_through(spirv_writer *w, scope *s, uint32_t code)
{
    s->passing = RF_MIN(s->passing, code);
    branch(w, s->merge);
}

static void jump_far(spirv_writer *w, scope *innermost, uint32_t code)
{
    spirv_flow *flow = w->flow;
    if (!flow->selector)
        flow->selector = spirv_declare_variable(w, SpvStorageClassFunction, w->u32, spirv_u32(w, 0), "selector");
    SPV_DO(w, Store, flow->selector, spirv_u32(w, code));
    pass_through(w, innermost, code);
}

static bool ends_with(const scope *inner, const scope *target)
{
    return inner && inner->depth >= target->depth && inner->reach <= target->depth;
}

void spirv_emit_jump(spirv_writer *w, const ir_inst *in)
{
    const jump *j = w->flow->next_jump++;
    scope *target = j->target;
    scope *innermost = j->from->breakable;
    store_operands(w, target, in);
    if (in->op == RF_OP_continue) {
        if (j->from->loop == target) {
            branch(w, target->next);
        } else {
            target->far_continue = true;
            jump_far(w, innermost, continue_code(target));
        }
    } else if (runs_off(j)) {
        return;
    } else if (ends_with(innermost, target)) {
        leave(w, innermost);
    } else if (ends_with(j->from->loop, target)) {
        leave(w, j->from->loop);
    } else {
        scope *left = target->is_construct ? target : j->outermost;
        left->far_break = left->reached = true;
        jump_far(w, innermost, break_code(left));
    }
}

/* After the merge of `s`: ends the jumps that were for it, and passes the others on. */
static void route_jumps(spirv_writer *w, const scope *s)
{
    SpvId selector = w->flow->selector;
    SpvId zero = spirv_u32(w, 0);
    if (s->passing >= break_code(s)) {
        SPV_DO(w, Store, selector, zero);
        return;
    }
    SpvId code = SPV_OP(w, Load, w->u32, selector);
    if (s->far_break) {
        code = SPV_OP(w, Select, w->u32, SPV_OP(w, IEqual, w->boolean, code, spirv_u32(w, break_code(s))), zero, code);
        SPV_DO(w, Store, selector, code);
    }
    scope *outer = s->parent->breakable;
    if (outer->far_continue) {
        spirv_guard guard =
            spirv_begin_guard(w, SPV_OP(w, IEqual, w->boolean, code, spirv_u32(w, continue_code(outer))));
        SPV_DO(w, Store, selector, zero);
        branch(w, outer->next);
        spirv_end_guard(w, guard, 0, 0);
    }
    if (s->passing <= break_code(outer)) {
        spirv_guard guard = spirv_begin_guard(w, s->reached ? SPV_OP(w, INotEqual, w->boolean, code, zero) : 0);
        pass_through(w, outer, s->passing);
        spirv_end_guard(w, guard, 0, 0);
    }
}

/* ---- Scopes ---- */

static void open_switch(spirv_writer *w, scope *s, rf_val selector)
{
    rf_words operands = {0};
    RF_PUSH(w->job, &operands, spirv_value(w, selector));
    RF_PUSH(w->job, &operands, s->merge);
    s->next = w->next_id;
    for (uint32_t at = s->first_arm; at; at = w->flow->links[at]) {
        const ir_inst *arm = &w->fn->insts[at];
        SpvId label = w->next_id++;
        if (!arm->n_src)
            operands.at[1] = label;
        for (uint32_t i = 0; i < arm->n_src; i++) {
            uint64_t bits = w->fn->insts[arm->src[i]].bits;
            RF_PUSH(w->job, &operands, (uint32_t)bits);
            if (spirv_type_of(w, selector) == RF_I64)
                RF_PUSH(w->job, &operands, (uint32_t)(bits >> 32));
            RF_PUSH(w->job, &operands, label);
        }
    }
    s->reached = operands.at[1] == s->merge;
    SPV_DO(w, SelectionMerge, s->merge, SpvSelectionControlMaskNone);
    spirv_terminate(w, SpvOpSwitch, operands.at, operands.count);
}

static void open_loop(spirv_writer *w, scope *s, const ir_inst *in)
{
    s->variables = declare_results(w, w->at);
    store_operands(w, s, in);
    if (s->continues == 1 && s->decider)
        spirv_bound_counters(w, w->at, &w->fn->insts[s->again], w->fn->insts[s->decider->start].src[0], s->outcome);
    s->header = w->next_id++;
    s->next = w->next_id++;
    SpvId body = w->next_id++;
    branch(w, s->header);
    spirv_begin_block(w, s->header);
    SPV_DO(w, LoopMerge, s->merge, s->next, SpvLoopControlMaskNone);
    branch(w, body);
    spirv_begin_block(w, body);
    load_results(w, s);
}

void spirv_emit_open(spirv_writer *w, const ir_inst *in)
{
    scope *s = w->flow->current = w->flow->next_scope++;
    s->breakable = s->is_construct && in->op != RF_OP_if ? s : s->parent->breakable;
    if (s->is_construct)
        s->merge = w->next_id++;
    if (in->op == RF_OP_if) {
        s->reached = !s->first_arm && !s->absorbs;
        s->next = s->reached ? s->merge : w->next_id++;
        begin_selection(w, spirv_value(w, in->src[0]), s->next, s->merge);
    } else if (in->op == RF_OP_loop) {
        open_loop(w, s, in);
    } else if (in->op == RF_OP_switch) {
        open_switch(w, s, in->src[0]);
    } else {
        s->variables = declare_results(w, s->end);
        if (s->is_construct) {
            SpvId body = w->next_id++;
            SPV_DO(w, SelectionMerge, s->merge, SpvSelectionControlMaskNone);
            SPV_DO(w, Switch, spirv_u32(w, 0), body);
            spirv_begin_block(w, body);
        }
    }
}

static void begin_merge(spirv_writer *w, const scope *s)
{
    spirv_begin_block(w, s->merge);
    if (s->passing != NO_JUMP)
        route_jumps(w, s);
    if (w->label && !s->reached)
        spirv_terminate(w, SpvOpUnreachable, NULL, 0);
}

static void end_arm(spirv_writer *w, scope *s)
{
    for (; s->absorbed; s->absorbed = s->absorbed->before) {
        if (w->label)
            leave(w, s->absorbed);
        begin_merge(w, s->absorbed);
    }
    if (w->label && s->is_construct)
        leave(w, s);
}

void spirv_emit_arm(spirv_writer *w, const ir_inst *in)
{
    (void)in;
    scope *s = w->flow->current;
    end_arm(w, s);
    spirv_begin_block(w, s->next++);
}

void spirv_emit_end(spirv_writer *w, const ir_inst *in)
{
    (void)in;
    scope *s = w->flow->current;
    w->flow->current = s->parent;
    end_arm(w, s);
    if (s->absorbs) {
        s->before = s->parent->absorbed;
        s->parent->absorbed = s;
        spirv_begin_block(w, s->next);
        return;
    }
    if (s->op == RF_OP_loop) {
        spirv_begin_block(w, s->next);
        branch(w, s->header);
    }
    if (s->is_construct)
        begin_merge(w, s);
    if (s->op == RF_OP_block && w->label)
        load_results(w, s);
}

void spirv_emit_exit(spirv_writer *w, const ir_inst *in)
{
    SpvOp op = in->op == RF_OP_ignore_hit ? SpvOpIgnoreIntersectionKHR : SpvOpTerminateRayKHR;
    spirv_terminate(w, in->op == RF_OP_return ? SpvOpReturn : op, NULL, 0);
}

/* Without maximal reconvergence, only a way back into the loop holds the wave ops before a break inside it. */
void spirv_emit_opaque_true(spirv_writer *w, const ir_inst *in)
{
    (void)in;
    SpvId value = spirv_constant(w, RF_BOOL, true);
    if (!(w->features & RF_SPIRV_BIT(maximal_reconvergence))) {
        SpvId *variable = spirv_single_id(w, SPIRV_OPAQUE_TRUE, 0);
        if (!*variable)
            *variable = spirv_declare_variable(w, SpvStorageClassPrivate, w->boolean, value, "opaque_true");
        value = SPV_OP(w, Load, w->boolean, *variable, SpvMemoryAccessVolatileMask);
    }
    w->ids[w->at] = value;
}
