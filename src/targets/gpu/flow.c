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
    bool indexes;     /* an array of the thread's own that is in memory */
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
    uint32_t slot_count;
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

/* A piece returns which way it was left, the mask, its outputs, and the values that the jump carried. All its exits
 * share those slots, so a jump to a place beyond the caller goes through it with no code of its own. */
enum { PIECE_WAY, PIECE_MASK, PIECE_OUTPUTS };
enum { WAY_END = UINT32_MAX >> 1 }; /* any other way is a jump's `index` */

typedef struct called_piece {
    const gpu_piece *piece;
    gpu_border border;
    LLVMValueRef function;
    LLVMTypeRef result;
    uint32_t slots[RF_F64 + 1]; /* by type: the field of the first */
} called_piece;

typedef struct flow {
    gpu_emitter *e;
    llvm_unit *u;
    const uint32_t *match;
    scope_facts *facts;
    scope **scopes; /* by the opener's position */
    RF_ARRAY(gate) gates;
    destination exit;
    LLVMValueRef code; /* a local */
    RF_ARRAY(called_piece) called;
    const called_piece *inside; /* the piece in hand, or NULL. Its `exit` has a slot for each field of its result. */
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
            inner[-1].facts.indexes |= inner->facts.indexes;
            inner[-1].facts.fences |= inner->facts.fences;
        } else if (ir_ops[in->op].flags & IR_ENDS) {
            inner->furthest = RF_MIN(inner->furthest, IR_ATTR(in, index)); /* 0 for a return */
        } else {
            needed |= gpu_needs_mask(e, in);
            inner->facts.fences |= ir_is_fence(in) || (in->op == RF_OP_call && e->usage.lanes_in_callees.fences);
            inner->facts.indexes |= gpu_indexes_memory(e, in);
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

/* Zeroing keeps it from seeming live on the ways through gates that do not set it. */
static LLVMValueRef zeroed_slot(const llvm_unit *u, LLVMTypeRef type)
{
    LLVMValueRef slot = llvm_local(u, type);
    llvm.BuildStore(u->builder, llvm.ConstNull(type), slot);
    return slot;
}

/* For the values that the op at `first_value` gives, unless they come by way of the shelf. */
static destination make_destination(const flow *f, const scope *s, uint32_t code, rf_val first_value)
{
    const uint32_t count = gpu_delivered(f->e->pieces, s->at) ? 0 : ir_result_count(f->e->fn, first_value);
    destination d = {llvm_block(f->u), f->gates.count, code, .slots = RF_NEW(f->e->job, LLVMValueRef, count), count};
    for (uint32_t i = 0; i < count; i++)
        d.slots[i] = zeroed_slot(f->u, f->u->types[f->e->fn->insts[first_value + i].type]);
    return d;
}

static void take_slots(const flow *f, const destination *from, uint32_t at)
{
    for (uint32_t i = 0; i < from->slot_count; i++)
        f->e->values[at + i] =
            llvm.BuildLoad2(f->u->builder, f->u->types[f->e->fn->insts[at + i].type], from->slots[i], "");
}

static bool has_ended(const flow *f)
{
    return llvm.GetBasicBlockTerminator(llvm.GetInsertBlock(f->u->builder)) != NULL;
}

static void give_hints(const llvm_unit *u, LLVMValueRef branch, const destination *to)
{
    if (to->hints)
        llvm.SetMetadata(branch, llvm.GetMDKindIDInContext(u->context, "llvm.loop", strlen("llvm.loop")), to->hints);
}

/* Does nothing where the code has already jumped. */
static void jump(flow *f, destination *to)
{
    if (has_ended(f))
        return;
    if (f->gates.count == to->gates) {
        give_hints(f->u, llvm.BuildBr(f->u->builder, to->block), to);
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
    give_hints(u, choice, own);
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

static LLVMMetadataRef hint(const llvm_unit *u, const char *name, uint32_t value)
{
    LLVMMetadataRef pair[] = {llvm.MDStringInContext2(u->context, name, strlen(name)),
                              llvm.ValueAsMetadata(llvm_i32(u, value))};
    return llvm.MDNodeInContext2(u->context, pair, 2);
}

/* A GPU issues in order, so only unrolling lets one iteration's loads overlap another's arithmetic. But what is
 * invariant in each copy then leaves the enclosing loop and takes registers, so a long body stays a loop. */
static LLVMValueRef loop_hints(const flow *f, uint32_t loop)
{
    enum { COPIES = 4, UNROLLED = 300, UNROLLED_FOR_ARRAYS = 1000 }; /* the sizes are LLVM's estimates */
    const llvm_unit *u = f->u;
    const char *limit = f->e->k->target->unroll_limit;
    LLVMMetadataRef items[3];
    uint32_t count = 1;
    if (is_worth_unrolling(f, loop))
        items[count++] = hint(u, "llvm.loop.unroll.count", COPIES);
    if (limit)
        items[count++] = hint(u, limit, f->facts[loop].indexes ? UNROLLED_FOR_ARRAYS : UNROLLED);
    if (count == 1)
        return NULL;
    items[0] = llvm.TemporaryMDNode(u->context, NULL, 0); /* the list itself */
    LLVMMetadataRef hints = llvm.MDNodeInContext2(u->context, items, count);
    llvm.MetadataReplaceAllUsesWith(items[0], hints);
    return llvm.MetadataAsValue(u->context, hints);
}

static void open_loop(flow *f, scope *s, const ir_inst *in)
{
    s->next_iteration = make_destination(f, s, 2 * s->at + 1, s->at);
    if (gpu_delivered(f->e->pieces, s->at))
        gpu_deliver(f->e, in, s->at);
    for (uint32_t i = 0; i < s->next_iteration.slot_count; i++)
        llvm.BuildStore(f->u->builder, gpu_value(f->e, in->src[i]), s->next_iteration.slots[i]);
    jump(f, &s->next_iteration);
    f->e->accesses = 0;
    s->next_iteration.hints = loop_hints(f, s->at);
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
    s->end = make_destination(f, s, 2 * at, f->match[at]);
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

/* ---- Breaks, continues and returns ---- */

static bool leaves_piece(const flow *f, const ir_inst *jump)
{
    return f->inside && IR_ATTR(jump, index) < f->inside->piece->begin;
}

/* The field of a piece's result for each value of a jump. */
static const uint32_t *fields_for(const flow *f, const called_piece *called, const ir_inst *jump)
{
    uint32_t *fields = RF_NEW(f->e->job, uint32_t, jump->n_src), used[RF_F64 + 1] = {0};
    for (uint32_t i = 0; i < gpu_carried(f->e->pieces, jump); i++) {
        const rf_type type = (rf_type)f->e->fn->insts[jump->src[i]].type;
        fields[i] = called->slots[type] + used[type]++;
    }
    return fields;
}

static void take_jump(flow *f, const ir_inst *in, const LLVMValueRef *values)
{
    destination *to = &f->exit;
    const uint32_t *fields = NULL;
    if (leaves_piece(f, in)) {
        fields = fields_for(f, f->inside, in);
        llvm.BuildStore(f->u->builder, llvm_i32(f->u, IR_ATTR(in, index)), to->slots[PIECE_WAY]);
    } else if (in->op != RF_OP_return) {
        scope *s = f->scopes[IR_ATTR(in, index)];
        to = in->op == RF_OP_break ? &s->end : &s->next_iteration;
    }
    for (uint32_t i = 0; i < gpu_carried(f->e->pieces, in); i++)
        llvm.BuildStore(f->u->builder, values[i], to->slots[fields ? fields[i] : i]);
    /* A thread that ends passes no gate, where it might keep the others from a barrier: votes do not wait for it. */
    if (in->op != RF_OP_return || !f->e->is_kernel) {
        jump(f, to);
        return;
    }
    if (f->inside && f->e->k->target->end_thread)
        f->e->k->target->end_thread(f->e->k);
    llvm.BuildBr(f->u->builder, to->block);
}

static void emit_jump(flow *f, const ir_inst *in)
{
    const rf_val delivered = gpu_delivered(f->e->pieces, IR_ATTR(in, index));
    if (delivered)
        gpu_deliver(f->e, in, delivered);
    LLVMValueRef *values = RF_NEW(f->e->job, LLVMValueRef, in->n_src);
    for (uint32_t i = 0; i < gpu_carried(f->e->pieces, in); i++)
        values[i] = gpu_value(f->e, in->src[i]);
    take_jump(f, in, values);
}

/* ---- Pieces. A jump out of one passes the gates inside it, returns, and goes on from the call. ---- */

static void lay_out_result(const flow *f, called_piece *called)
{
    const gpu_border *border = &called->border;
    RF_ARRAY(LLVMTypeRef) types = {0};
    RF_PUSH(f->e->job, &types, f->u->types[RF_I32]);
    RF_PUSH(f->e->job, &types, f->e->mask_type);
    for (uint32_t i = 0; i < border->outputs.count; i++)
        RF_PUSH(f->e->job, &types, gpu_type_of(f->e, border->outputs.at[i]));
    for (rf_type type = RF_VOID; type <= RF_F64; type++) {
        called->slots[type] = types.count;
        for (uint32_t i = 0; i < border->carried[type]; i++)
            RF_PUSH(f->e->job, &types, f->u->types[type]);
    }
    called->result = llvm.StructTypeInContext(f->u->context, types.at, types.count, false);
}

/* The address of a groupshared or a constant variable is the same everywhere. */
static void drop_constant_inputs(const flow *f, rf_words *inputs)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < inputs->count; i++) {
        const rf_val input = inputs->at[i];
        if (!gpu_is_given(&f->e->fn->insts[input]) || !llvm.IsConstant(f->e->values[input]))
            inputs->at[kept++] = input;
    }
    inputs->count = kept;
}

static void emit_again(const flow *f, const rf_words *ops)
{
    for (uint32_t i = 0; i < ops->count; i++)
        gpu_emit_instruction(f->e, ops->at[i]);
}

static LLVMValueRef field(const flow *f, LLVMValueRef result, uint32_t index)
{
    return llvm.BuildExtractValue(f->u->builder, result, index, "");
}

/* For the jumps that leave the piece in hand too. */
static void pass_on(flow *f, const called_piece *called, LLVMValueRef result)
{
    llvm.BuildStore(f->u->builder, field(f, result, PIECE_WAY), f->exit.slots[PIECE_WAY]);
    for (rf_type type = RF_VOID; type <= RF_F64; type++)
        for (uint32_t i = 0; i < called->border.carried[type] && i < f->inside->border.carried[type]; i++)
            llvm.BuildStore(f->u->builder, field(f, result, called->slots[type] + i),
                            f->exit.slots[f->inside->slots[type] + i]);
    jump(f, &f->exit);
}

static void enter_way(const flow *f, LLVMValueRef choice, uint32_t way)
{
    llvm_enter(f->u, llvm_block(f->u));
    llvm.AddCase(choice, llvm_i32(f->u, way), llvm.GetInsertBlock(f->u->builder));
}

/* Returns the switch on the way. */
static LLVMValueRef follow_exits(flow *f, const called_piece *called, LLVMValueRef result)
{
    const rf_words *exits = &called->border.exits;
    LLVMBasicBlockRef others = llvm_block(f->u);
    LLVMValueRef choice = llvm.BuildSwitch(f->u->builder, field(f, result, PIECE_WAY), others, 4);
    bool passes_on = false;
    for (uint32_t i = 0; i < exits->count; i++) {
        const ir_inst *in = &f->e->fn->insts[exits->at[i]];
        if (leaves_piece(f, in) && in->op != RF_OP_return) {
            passes_on = true;
            continue;
        }
        enter_way(f, choice, IR_ATTR(in, index));
        const uint32_t *fields = fields_for(f, called, in);
        LLVMValueRef *values = RF_NEW(f->e->job, LLVMValueRef, in->n_src);
        for (uint32_t k = 0; k < gpu_carried(f->e->pieces, in); k++)
            values[k] = field(f, result, fields[k]);
        take_jump(f, in, values);
    }
    llvm_enter(f->u, others);
    if (passes_on)
        pass_on(f, called, result);
    else
        llvm.BuildUnreachable(f->u->builder);
    return choice;
}

static void call_piece(flow *f, const gpu_piece *piece)
{
    gpu_emitter *e = f->e;
    called_piece called = {piece, gpu_find_border(f->e->pieces, piece)};
    const gpu_border *border = &called.border;
    drop_constant_inputs(f, &called.border.inputs);
    lay_out_result(f, &called);
    LLVMValueRef *args = RF_NEW(e->job, LLVMValueRef, border->inputs.count);
    LLVMTypeRef *params = RF_NEW(e->job, LLVMTypeRef, border->inputs.count);
    for (uint32_t i = 0; i < border->inputs.count; i++) {
        args[i] = e->values[border->inputs.at[i]];
        params[i] = llvm.TypeOf(args[i]);
    }
    const char *name = rf_sprintf(e->job, "piece_%u", e->piece_count++);
    called.function = gpu_add_callee(e, name, called.result, params, border->inputs.count);
    RF_PUSH(e->job, &f->called, called);

    LLVMValueRef result = gpu_call(e, called.function, args, border->inputs.count, false);
    set_mask(f, field(f, result, PIECE_MASK));
    LLVMValueRef choice = follow_exits(f, &called, result);
    if (!piece->falls_through)
        return;
    enter_way(f, choice, WAY_END);
    for (uint32_t i = 0; i < border->outputs.count; i++)
        e->values[border->outputs.at[i]] = field(f, result, PIECE_OUTPUTS + i);
    emit_again(f, &border->made_outside);
}

/* ---- The function ---- */

/* An LLVM function's results are the slots of its exit. */
static void open_exit(flow *f, LLVMTypeRef result)
{
    const uint32_t count = result == f->u->types[RF_VOID] ? 0 : llvm.CountStructElementTypes(result);
    f->exit = (destination){llvm_block(f->u), .slots = RF_NEW(f->e->job, LLVMValueRef, count)};
    for (uint32_t i = 0; i < count; i++)
        f->exit.slots[i] = zeroed_slot(f->u, llvm.StructGetTypeAtIndex(result, i));
    f->code = llvm_local(f->u, f->u->types[RF_I32]);
}

/* The builder is in the exit's block. */
static void return_slots(const flow *f, LLVMTypeRef result)
{
    LLVMBuilderRef b = f->u->builder;
    if (result == f->u->types[RF_VOID]) {
        llvm.BuildRetVoid(b);
        return;
    }
    LLVMValueRef all = llvm.ConstNull(result);
    for (uint32_t i = 0; i < llvm.CountStructElementTypes(result); i++) {
        LLVMValueRef value = llvm.BuildLoad2(b, llvm.StructGetTypeAtIndex(result, i), f->exit.slots[i], "");
        all = llvm.BuildInsertValue(b, all, value, i, "");
    }
    llvm.BuildRet(b, all);
}

static void emit_op(flow *f, uint32_t at)
{
    const ir_inst *in = &f->e->fn->insts[at];
    if (!ir_is(in, IR_FLOW)) {
        gpu_emit_instruction(f->e, at);
    } else if (ir_opens_scope(in)) {
        open_scope(f, at);
    } else if (in->op == RF_OP_end) {
        close_scope(f, f->scopes[f->match[at]], at);
    } else if (ir_is(in, IR_ENDS)) {
        emit_jump(f, in);
    } else {
        next_arm(f, f->scopes[f->match[at]], in);
    }
    gpu_shelve(f->e, at);
}

/* Its own ops, and calls of the pieces in it. */
static void emit_ops(flow *f, const gpu_piece *whole)
{
    for (uint32_t at = whole->begin; at < whole->end;) {
        const gpu_piece *piece = f->e->pieces ? f->e->pieces->starting[at] : NULL;
        if (at == whole->begin)
            piece = whole->inner;
        if (piece)
            call_piece(f, piece);
        else
            emit_op(f, at);
        at = piece ? piece->end : at + 1;
    }
}

static void emit_piece(flow *f, const called_piece *called)
{
    gpu_emitter *e = f->e;
    const gpu_border *border = &called->border;
    f->inside = called;
    gpu_enter_function(e, called->function);
    for (uint32_t i = 0; i < border->inputs.count; i++)
        e->values[border->inputs.at[i]] = llvm.GetParam(called->function, GPU_HIDDEN_PARAMS + i);
    emit_again(f, &border->made_inside);
    open_exit(f, called->result);
    emit_ops(f, called->piece);
    if (called->piece->falls_through) {
        llvm.BuildStore(f->u->builder, llvm_i32(f->u, WAY_END), f->exit.slots[PIECE_WAY]);
        for (uint32_t i = 0; i < border->outputs.count; i++)
            llvm.BuildStore(f->u->builder, e->values[border->outputs.at[i]], f->exit.slots[PIECE_OUTPUTS + i]);
        jump(f, &f->exit);
    }
    llvm_enter(f->u, f->exit.block);
    llvm.BuildStore(f->u->builder, gpu_mask(e), f->exit.slots[PIECE_MASK]);
    return_slots(f, called->result);
}

void gpu_emit_body(gpu_emitter *e)
{
    const ir_function *fn = e->fn;
    flow f = {e, e->u, ir_match_scopes(e->job, fn), survey_scopes(e), RF_NEW(e->job, scope *, fn->n_insts)};
    LLVMTypeRef result = gpu_result_type(e, &fn->desc);
    open_exit(&f, result);
    emit_ops(&f, &(gpu_piece){.begin = 1, .end = fn->n_insts, .inner = e->pieces ? e->pieces->starting[1] : NULL});
    llvm_enter(f.u, f.exit.block);
    return_slots(&f, result);
    for (uint32_t i = 0; i < f.called.count; i++)
        emit_piece(&f, &f.called.at[i]);
}
