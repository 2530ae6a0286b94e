/* Structured control flow for the GPU emitter, with the set of active lanes as a value.
 *
 * A GPU's lanes need not meet again after a branch, so code that has wave ops keeps its own mask. An arm's mask is a
 * vote on its condition. Where lanes may leave a scope for an outer one, those that stay cannot know who else does; so
 * the scope ends in a *gate*, which every lane that entered passes on its way to wherever it is going, and where they
 * vote. A loop has another before each iteration. Scopes that no later op needs a mask from are plain branches.
 *
 * Results and loop parameters travel through locals, which LLVM turns into phis. */
#include "targets/gpu/emit.h"

#include <string.h>

/* What is known of a scope, at its opener's position. */
typedef struct scope_facts {
    bool escapes;     /* a jump in it goes further than its end */
    bool writes;      /* memory */
    bool fences;      /* so the lanes that were not there must meet those that were, at its end */
    bool mask_inside; /* something in it needs the mask */
    bool mask_after;  /* something later in the enclosing arm does */
} scope_facts;

/* Where a jump goes. */
typedef struct destination {
    LLVMBasicBlockRef block;
    uint32_t gates;                 /* how many are open there */
    uint32_t code;                  /* what a lane that is on its way here carries through gates */
    LLVMBasicBlockRef announced_to; /* the latest gate that knows it as an exit */
    LLVMValueRef *slots;
    LLVMValueRef hints; /* of a loop: its metadata, or NULL */
} destination;

typedef struct gate {
    LLVMBasicBlockRef block;
    LLVMValueRef mask; /* the lanes that will come */
    RF_ARRAY(const destination *) exits;
} gate;

typedef struct scope {
    uint32_t at;
    destination end, next_iteration;
    LLVMValueRef mask;           /* at its start */
    LLVMValueRef *arm_masks;     /* of an if's or a switch's arms that are still to come */
    LLVMValueRef choice;         /* a switch's instruction */
    LLVMBasicBlockRef otherwise; /* the else or the default, until it is entered */
} scope;

typedef struct flow {
    gpu_emitter *e;
    llvm_unit *u;
    const uint32_t *match;
    scope_facts *facts;
    scope **scopes; /* by the opener's position */
    RF_ARRAY(gate) gates;
    destination exit;
    LLVMValueRef code; /* a local */
} flow;

/* One backward walk. */
static scope_facts *survey_scopes(const gpu_emitter *e)
{
    typedef struct open_scope {
        scope_facts facts;
        uint32_t furthest; /* the least position that a jump in it goes to */
    } open_scope;
    scope_facts *facts = RF_NEW(e->job, scope_facts, e->fn->n_insts);
    RF_ARRAY(open_scope) open = {0};
    RF_PUSH(e->job, &open, (open_scope){0});
    bool needed = false;
    for (uint32_t at = e->fn->n_insts; at--;) {
        const ir_inst *in = &e->fn->insts[at];
        open_scope *inner = &RF_LAST(&open);
        if (in->op == RF_OP_end) {
            RF_PUSH(e->job, &open, (open_scope){{.mask_after = needed}, UINT32_MAX});
            needed = false;
        } else if (ir_starts_arm(in)) {
            inner->facts.mask_inside |= needed;
            needed = false;
        } else if (ir_opens_scope(in)) {
            inner->facts.mask_inside |= needed;
            inner->facts.mask_after |= inner->facts.fences;
            inner->facts.escapes = inner->furthest < at;
            facts[at] = inner->facts;
            needed = facts[at].mask_inside || facts[at].mask_after;
            open.count--;
            inner[-1].furthest = RF_MIN(inner[-1].furthest, inner->furthest);
            inner[-1].facts.writes |= inner->facts.writes;
            inner[-1].facts.fences |= inner->facts.fences;
        } else if (ir_ops[in->op].flags & IR_ENDS) {
            inner->furthest = RF_MIN(inner->furthest, IR_ATTR(in, index)); /* 0 for a return */
        } else {
            needed |= gpu_needs_mask(e, in);
            inner->facts.fences |= ir_is_fence(in) || (in->op == RF_OP_call && e->usage.lanes_in_callees.fences);
            inner->facts.writes |= (ir_ops[in->op].flags & IR_WRITES) != 0;
        }
    }
    return facts;
}

/* ---- Jumps and gates ---- */

static void set_mask(const flow *f, LLVMValueRef mask)
{
    llvm_write(f->u, mask, f->e->mask, 4);
}

static LLVMValueRef vote(const flow *f, LLVMValueRef mask, LLVMValueRef x)
{
    return f->e->k->target->ballot(f->e->k, mask, x);
}

/* Zeroing the slots keeps them from seeming live on the ways through gates that do not set them. */
static destination make_destination(const flow *f, uint32_t code, rf_val first_value, uint32_t count)
{
    destination d = {llvm_block(f->u), f->gates.count, code, .slots = RF_NEW(f->e->job, LLVMValueRef, count)};
    for (uint32_t i = 0; i < count; i++) {
        LLVMTypeRef type = f->u->types[first_value ? f->e->fn->insts[first_value + i].type : f->e->fn->desc.results[i]];
        d.slots[i] = llvm_local(f->u, type);
        llvm.BuildStore(f->u->builder, llvm.ConstNull(type), d.slots[i]);
    }
    return d;
}

static void fill_slots(const flow *f, const destination *to, const ir_inst *in)
{
    for (uint32_t i = 0; i < in->n_src; i++)
        llvm.BuildStore(f->u->builder, gpu_value(f->e, in->src[i]), to->slots[i]);
}

static void take_slots(const flow *f, const destination *from, uint32_t at)
{
    for (uint32_t i = 0, count = ir_result_count(f->e->fn, at); i < count; i++)
        f->e->values[at + i] =
            llvm.BuildLoad2(f->u->builder, f->u->types[f->e->fn->insts[at + i].type], from->slots[i], "");
}

static bool has_ended(const flow *f)
{
    return llvm.GetBasicBlockTerminator(llvm.GetInsertBlock(f->u->builder)) != NULL;
}

/* Does nothing where the code has already jumped. */
static void jump(flow *f, destination *to)
{
    if (has_ended(f))
        return;
    if (f->gates.count == to->gates) {
        LLVMValueRef branch = llvm.BuildBr(f->u->builder, to->block);
        if (to->hints)
            llvm.SetMetadata(branch, llvm.GetMDKindIDInContext(f->u->context, "llvm.loop", strlen("llvm.loop")),
                             to->hints);
        return;
    }
    gate *last = &f->gates.at[to->gates];
    if (to->announced_to != last->block)
        RF_PUSH(f->e->job, &last->exits, to);
    to->announced_to = last->block;
    llvm_write(f->u, llvm_i32(f->u, to->code), f->code, 4);
    llvm.BuildBr(f->u->builder, RF_LAST(&f->gates).block);
}

static void open_gate(flow *f)
{
    RF_PUSH(f->e->job, &f->gates, (gate){llvm_block(f->u), gpu_mask(f->e)});
}

/* The lanes that go on to `own` are the new mask. Those that go elsewhere get theirs there. */
static void close_gate(flow *f, const destination *own)
{
    const llvm_unit *u = f->u;
    const gate *g = &f->gates.at[--f->gates.count];
    llvm_enter(u, g->block);
    LLVMValueRef code = llvm_read(u, u->types[RF_I32], f->code, 4);
    set_mask(f, vote(f, g->mask, llvm_compare(u, LLVMIntEQ, code, llvm_i32(u, own->code))));
    LLVMBasicBlockRef onward = f->gates.count ? RF_LAST(&f->gates).block : llvm_block(u);
    LLVMValueRef choice = llvm.BuildSwitch(u->builder, code, onward, g->exits.count);
    for (uint32_t i = 0; i < g->exits.count; i++)
        llvm.AddCase(choice, llvm_i32(u, g->exits.at[i]->code), g->exits.at[i]->block);
    if (!f->gates.count) {
        llvm_enter(u, onward);
        llvm.BuildUnreachable(u->builder);
    }
}

/* ---- Scopes ---- */

/* A short innermost loop. One that indexes a thread's own array is left to LLVM, which may unroll it away. */
static bool is_worth_unrolling(const flow *f, uint32_t loop)
{
    enum { SHORT_LOOP = 96 };
    const ir_function *fn = f->e->fn;
    if (f->match[loop] - loop > SHORT_LOOP)
        return false;
    for (const ir_inst *in = fn->insts + loop + 1; in < fn->insts + f->match[loop]; in++) {
        const ir_inst *base = &fn->insts[in->n_src ? in->src[0] : RF_NONE];
        if (in->op == RF_OP_loop || ir_ops[in->op].flags & IR_CONVERGENT ||
            (base->op == RF_OP_variable_address &&
             f->e->k->module->variables.at[IR_ATTR(base, index)].space != RF_SPACE_SHARED))
            return false;
    }
    return true;
}

/* A GPU issues in order, so only unrolling lets one iteration's loads overlap another's arithmetic. */
static LLVMValueRef unroll_hint(const llvm_unit *u)
{
    enum { COPIES = 4 };
    static const char name[] = "llvm.loop.unroll.count";
    LLVMMetadataRef count[] = {llvm.MDStringInContext2(u->context, name, sizeof name - 1),
                               llvm.ValueAsMetadata(llvm_i32(u, COPIES))};
    LLVMMetadataRef itself = llvm.TemporaryMDNode(u->context, NULL, 0);
    LLVMMetadataRef hints =
        llvm.MDNodeInContext2(u->context, (LLVMMetadataRef[]){itself, llvm.MDNodeInContext2(u->context, count, 2)}, 2);
    llvm.MetadataReplaceAllUsesWith(itself, hints);
    return llvm.MetadataAsValue(u->context, hints);
}

static void open_loop(flow *f, scope *s, const ir_inst *in)
{
    s->next_iteration = make_destination(f, 2 * s->at + 1, s->at, in->n_src);
    fill_slots(f, &s->next_iteration, in);
    jump(f, &s->next_iteration);
    if (is_worth_unrolling(f, s->at))
        s->next_iteration.hints = unroll_hint(f->u);
    llvm_enter(f->u, s->next_iteration.block);
    take_slots(f, &s->next_iteration, s->at);
    if (f->facts[s->at].mask_inside)
        open_gate(f);
}

static void enter_arm(const flow *f, scope *s, LLVMBasicBlockRef block)
{
    llvm_enter(f->u, block);
    if (s->arm_masks)
        set_mask(f, *s->arm_masks++);
}

static void open_if(const flow *f, scope *s, LLVMValueRef condition)
{
    if (f->facts[s->at].mask_inside) {
        s->arm_masks = RF_NEW(f->e->job, LLVMValueRef, 2);
        s->arm_masks[0] = vote(f, s->mask, condition);
        s->arm_masks[1] = llvm_binary(f->u, LLVMXor, s->mask, s->arm_masks[0]);
    }
    LLVMBasicBlockRef then = llvm_block(f->u);
    s->otherwise = llvm_block(f->u);
    llvm.BuildCondBr(f->u->builder, condition, then, s->otherwise);
    enter_arm(f, s, then);
}

static LLVMValueRef *vote_on_cases(const flow *f, const scope *s, LLVMValueRef selector)
{
    const llvm_unit *u = f->u;
    RF_ARRAY(LLVMValueRef) masks = {0};
    LLVMValueRef rest = s->mask;
    for (uint32_t at = s->at + 1; at < f->match[s->at]; at++) {
        const ir_inst *in = &f->e->fn->insts[at];
        if (ir_opens_scope(in))
            at = f->match[at];
        if (in->op != RF_OP_case)
            continue;
        LLVMValueRef chosen = llvm_constant(u, RF_BOOL, 0);
        for (uint32_t i = 0; i < in->n_src; i++)
            chosen = llvm_binary(u, LLVMOr, chosen, llvm_compare(u, LLVMIntEQ, selector, gpu_value(f->e, in->src[i])));
        LLVMValueRef mask = in->n_src ? vote(f, s->mask, chosen) : rest;
        rest = llvm_binary(u, LLVMXor, rest, mask);
        RF_PUSH(f->e->job, &masks, mask);
    }
    return masks.at;
}

static void open_scope(flow *f, uint32_t at)
{
    const ir_inst *in = &f->e->fn->insts[at];
    const scope_facts facts = f->facts[at];
    scope *s = f->scopes[at] = RF_NEW(f->e->job, scope, 1);
    s->at = at;
    s->end = make_destination(f, 2 * at, f->match[at], ir_result_count(f->e->fn, f->match[at]));
    if (facts.mask_inside || facts.mask_after)
        s->mask = gpu_mask(f->e);
    if (facts.mask_after && facts.escapes)
        open_gate(f);
    if (in->op == RF_OP_loop) {
        open_loop(f, s, in);
    } else if (in->op == RF_OP_if) {
        open_if(f, s, gpu_value(f->e, in->src[0]));
    } else if (in->op == RF_OP_switch) {
        LLVMValueRef selector = gpu_value(f->e, in->src[0]);
        if (facts.mask_inside)
            s->arm_masks = vote_on_cases(f, s, selector);
        s->otherwise = llvm_block(f->u);
        s->choice = llvm.BuildSwitch(f->u->builder, selector, s->otherwise, 4);
    }
}

/* An else or a case. */
static void next_arm(flow *f, scope *s, const ir_inst *in)
{
    jump(f, &s->end);
    LLVMBasicBlockRef block = in->n_src ? llvm_block(f->u) : s->otherwise;
    for (uint32_t i = 0; i < in->n_src; i++)
        llvm.AddCase(s->choice, gpu_value(f->e, in->src[i]), block);
    if (!in->n_src)
        s->otherwise = NULL;
    enter_arm(f, s, block);
}

static void close_scope(flow *f, scope *s, uint32_t at)
{
    const scope_facts facts = f->facts[s->at];
    jump(f, &s->end);
    if (s->otherwise) {
        llvm_enter(f->u, s->otherwise);
        jump(f, &s->end);
    }
    if (s->next_iteration.block && facts.mask_inside)
        close_gate(f, &s->next_iteration);
    if (facts.mask_after && facts.escapes)
        close_gate(f, &s->end);
    llvm_enter(f->u, s->end.block);
    if (f->e->fn->insts[at].flags & IR_UNREACHED) {
        llvm.BuildUnreachable(f->u->builder);
        return;
    }
    take_slots(f, &s->end, at);
    if (facts.mask_after && !facts.escapes)
        set_mask(f, s->mask);
    /* Shaders count on a wave seeing what some of its lanes have just written. */
    if (facts.mask_after && facts.writes)
        f->e->k->target->wave_barrier(f->e->k, gpu_mask(f->e));
}

/* ---- The function ---- */

static void leave_function(const flow *f)
{
    const rf_function_desc *desc = &f->e->fn->desc;
    llvm_enter(f->u, f->exit.block);
    if (!desc->result_count) {
        llvm.BuildRetVoid(f->u->builder);
        return;
    }
    LLVMValueRef results = llvm.ConstNull(gpu_result_type(f->e, desc));
    for (uint32_t i = 0; i < desc->result_count; i++) {
        LLVMValueRef value = llvm.BuildLoad2(f->u->builder, f->u->types[desc->results[i]], f->exit.slots[i], "");
        results = llvm.BuildInsertValue(f->u->builder, results, value, i, "");
    }
    llvm.BuildRet(f->u->builder, results);
}

static void emit_jump(flow *f, const ir_inst *in)
{
    /* A thread that ends passes no gate, where it might keep the others from a barrier: votes do not wait for it. */
    if (in->op == RF_OP_return && f->e->is_kernel) {
        llvm.BuildBr(f->u->builder, f->exit.block);
        return;
    }
    scope *s = f->scopes[IR_ATTR(in, index)];
    destination *to = in->op == RF_OP_return ? &f->exit : in->op == RF_OP_break ? &s->end : &s->next_iteration;
    fill_slots(f, to, in);
    jump(f, to);
}

void gpu_emit_body(gpu_emitter *e)
{
    const ir_function *fn = e->fn;
    flow f = {e, e->u, ir_match_scopes(e->job, fn), survey_scopes(e), RF_NEW(e->job, scope *, fn->n_insts)};
    f.code = llvm_local(e->u, e->u->types[RF_I32]);
    f.exit = make_destination(&f, 0, RF_NONE, fn->desc.result_count);
    for (uint32_t at = 1; at < fn->n_insts; at++) {
        const ir_inst *in = &fn->insts[at];
        if (!(ir_ops[in->op].flags & IR_FLOW))
            gpu_emit_instruction(e, at);
        else if (ir_opens_scope(in))
            open_scope(&f, at);
        else if (in->op == RF_OP_end)
            close_scope(&f, f.scopes[f.match[at]], at);
        else if (ir_ops[in->op].flags & IR_ENDS)
            emit_jump(&f, in);
        else
            next_arm(&f, f.scopes[f.match[at]], in);
    }
    leave_function(&f);
}
