/* Structured control flow under an execution mask.
 *
 * Where all lanes go one way, control does too. Otherwise lanes are parked: a jump adds its lanes to those waiting at
 * its target, and control goes to where the innermost parking scope resumes, which is its next arm, its next iteration
 * or its end. A scope that does not leak ends with the lanes that entered it, so its mask needs no computing. */
#include "targets/cpu/emit/emit.h"

/* An arm of at most this many ALU ops runs even with no lanes: that is cheaper than asking. */
enum { CHEAP_ARM = 12 };

/* LLVM's time in a block grows faster than its length, so after this many ALU ops a poll starts another. */
enum { LONGEST_BLOCK = 400 };

/* How far to look for the loop that a parameter belongs to. */
enum { MOST_SHARED_PARAMS = 64 };

typedef struct scope {
    uint32_t at;
    unsigned op; /* RF_OP_nop for the function */
    bool parks, leaks, in_frame, entered_all_on;
    uint32_t parking; /* 1 + the index of the innermost parking scope, this one included; 0 for none */
    cpu_slot entered; /* the mask at entry */
    cpu_slot arrived; /* the lanes at its end, if it leaks */
    cpu_slot pending; /* the lanes for later arms, or for the next iteration */
    cpu_slot *values; /* its results or parameters */
    rf_val first;     /* of those; RF_NONE for the function's */
    rf_val *defaults; /* of a block that parks: for each result, RF_NONE or what it holds from the start */
    rf_val *sharers;  /* and RF_NONE or the parameter of a loop inside that has the same slot */
    LLVMBasicBlockRef resume, end, head;
    LLVMValueRef dispatch; /* a uniform switch */
    bool in_arm, had_default;
} scope;

typedef struct flow {
    cpu_emitter *e;
    RF_ARRAY(scope) open;
    uint32_t *index;         /* of each open scope, by position */
    const cpu_slot **shared; /* for a loop's parameter, NULL or the slot that it shares with a block's result */
    uint32_t *last_jumps, *earlier_jumps; /* to each scope, and before each jump to the same one; or 0 */
} flow;

static void go(const flow *f, LLVMBasicBlockRef block)
{
    llvm.BuildBr(f->e->u->builder, block);
}

static bool is_open_block(const flow *f)
{
    return !llvm.GetBasicBlockTerminator(llvm.GetInsertBlock(f->e->u->builder));
}

static LLVMValueRef full_mask(const cpu_emitter *e)
{
    return e->mask ? e->mask : llvm.ConstAllOnes(e->mask_type);
}

static cpu_slot mask_slot(const flow *f, const scope *s, LLVMValueRef first)
{
    cpu_slot slot = cpu_new_slot(f->e, f->e->mask_type, s->in_frame);
    cpu_write_slot(f->e, &slot, first ? first : llvm.ConstNull(f->e->mask_type));
    return slot;
}

static void add_lanes(const flow *f, const cpu_slot *slot, bool to_others)
{
    LLVMValueRef lanes = full_mask(f->e);
    cpu_write_slot(f->e, slot, to_others ? llvm_binary(f->e->u, LLVMOr, cpu_read_slot(f->e, slot), lanes) : lanes);
}

static void restore_entry_mask(const flow *f, const scope *s)
{
    f->e->mask = s->entered_all_on ? NULL : cpu_read_slot(f->e, &s->entered);
}

/* Carries on if any lane is active, and otherwise goes to `idle`. */
static void skip_if_idle(const flow *f, LLVMBasicBlockRef idle)
{
    LLVMBasicBlockRef busy = llvm_block(f->e->u);
    llvm.BuildCondBr(f->e->u->builder, cpu_any(f->e, f->e->mask), busy, idle);
    llvm_enter(f->e->u, busy);
}

static void poll_stop(cpu_emitter *e, LLVMBasicBlockRef next)
{
    LLVMValueRef stop = llvm_read(e->u, e->u->types[RF_I32], e->context[CPU_STOP], 4);
    llvm.SetVolatile(stop, true);
    cpu_branch_likely(e, llvm_compare(e->u, LLVMIntEQ, stop, llvm_i32(e->u, 0)), next, e->stopped);
}

static void poll_and_go_on(cpu_emitter *e)
{
    LLVMBasicBlockRef next = llvm_block(e->u);
    poll_stop(e, next);
    llvm_enter(e->u, next);
}

static scope *open_scope(flow *f, uint32_t at)
{
    cpu_emitter *e = f->e;
    scope s = {.at = at,
               .op = e->fn->insts[at].op,
               .parks = e->shapes.flow[at] & CPU_PARKS,
               .leaks = e->shapes.flow[at] & CPU_LEAKS,
               .entered_all_on = !e->mask};
    s.in_frame = e->epochs[at] != e->epochs[at ? e->shapes.match[at] : e->fn->n_insts - 1];
    s.parking = s.parks ? f->open.count + 1 : f->open.count ? RF_LAST(&f->open).parking : 0;
    s.resume = s.end = llvm_block(e->u);
    if (e->mask)
        s.entered = mask_slot(f, &s, e->mask);
    if (s.leaks)
        s.arrived = mask_slot(f, &s, NULL);
    f->index[at] = RF_PUSH(e->u->job, &f->open, s);
    return &RF_LAST(&f->open);
}

static const cpu_slot *shared_slot(const flow *f, const scope *s, uint32_t k)
{
    return s->op == RF_OP_loop ? f->shared[s->first + k] : NULL;
}

/* A bundle has one slot, that of its first member. */
static void make_value_slots(const flow *f, scope *s, rf_val first, uint32_t count)
{
    cpu_emitter *e = f->e;
    s->first = first;
    s->values = RF_NEW(e->u->job, cpu_slot, count);
    for (uint32_t k = 0; k < count; k++) {
        const cpu_bundle *bundle = first ? cpu_bundle_of(&e->bundles, first + k) : NULL;
        if (bundle && bundle->first != first + k)
            continue;
        LLVMTypeRef type = first ? cpu_type_of(e, first + k) : cpu_vector_type(e, e->fn->desc.results[k]);
        if (bundle)
            type = cpu_packed_type(e, e->fn->insts[first + k].type);
        const cpu_slot *shared = shared_slot(f, s, k);
        s->values[k] = shared ? *shared : cpu_new_slot(e, type, s->in_frame && (s->parks || s->op == RF_OP_loop));
        if (s->op != RF_OP_loop)
            cpu_write_slot(e, &s->values[k], llvm.ConstNull(type));
    }
}

static LLVMValueRef value_for_slot(cpu_emitter *e, const scope *to, const ir_inst *in, uint32_t k)
{
    const cpu_bundle *bundle = to->first ? cpu_bundle_of(&e->bundles, to->first + k) : NULL;
    if (bundle) {
        const cpu_tuple passed = cpu_passed_to(bundle, in, to->first);
        return cpu_get_packed(e, &passed);
    }
    return llvm_lanes(to->values[k].type) ? cpu_get_vector(e, in->src[k]) : cpu_get(e, in->src[k]);
}

/* All are read before any is written, since a loop's parameters may be held in these very slots. */
static void pass_values(const flow *f, const scope *to, const ir_inst *in, bool blend)
{
    cpu_emitter *e = f->e;
    LLVMValueRef *values = RF_NEW(e->u->job, LLVMValueRef, in->n_src);
    for (uint32_t k = 0; k < in->n_src; k++) {
        const cpu_slot *slot = &to->values[k];
        const bool is_there = to->defaults && (to->defaults[k] == in->src[k] || to->sharers[k] == in->src[k]);
        if (!slot->type || is_there || cpu_is_kept_in(e, in->src[k], slot))
            continue;
        values[k] = value_for_slot(e, to, in, k);
        if ((blend || shared_slot(f, to, k)) && e->mask)
            values[k] = llvm_select(e->u, cpu_to_bools(e, e->mask), values[k], cpu_read_slot(e, slot));
    }
    for (uint32_t k = 0; k < in->n_src; k++)
        if (values[k])
            cpu_write_slot(e, &to->values[k], values[k]);
}

static void take_values(cpu_emitter *e, const scope *s, uint32_t count)
{
    for (uint32_t k = 0; k < count; k++) {
        const cpu_bundle *bundle = cpu_bundle_of(&e->bundles, s->first + k);
        if (!bundle)
            cpu_set(e, s->first + k, cpu_read_slot(e, &s->values[k]));
        else if (s->values[k].type)
            cpu_set_packed(e, bundle, cpu_read_slot(e, &s->values[k]));
    }
}

static bool is_varying_float(const cpu_emitter *e, rf_val value)
{
    return ir_is_float(e->fn->insts[value].type) && e->shapes.values[value].run == 1;
}

/* Lanes that leave a loop with one of its parameters can leave that where it is, if the others go on under a mask. Then
 * it needs one register and not two. */
static void share_with_loops(const flow *f, const scope *s, uint32_t count)
{
    const cpu_emitter *e = f->e;
    for (uint32_t at = f->last_jumps[s->at]; at; at = f->earlier_jumps[at])
        for (uint32_t k = 0; k < count; k++) {
            const rf_val param = e->fn->insts[at].src[k];
            rf_val loop = param;
            while (e->fn->insts[loop].op == RF_OP_result && param - loop < MOST_SHARED_PARAMS)
                loop--;
            const bool is_inner_loop = loop > s->at && e->fn->insts[loop].op == RF_OP_loop;
            if (!is_inner_loop || s->sharers[k] || f->shared[param] || cpu_bundle_of(&e->bundles, param))
                continue;
            if (!is_varying_float(e, param) || !is_varying_float(e, s->first + k) || e->shapes.flow[at] & CPU_ONCE)
                continue;
            s->sharers[k] = param;
            f->shared[param] = &s->values[k];
        }
}

/* Each lane breaks once. So a result that some lanes get from before the block can be there from the start, and their
 * break has nothing to do. That is the whole of most `else` arms. */
static void begin_block(flow *f)
{
    cpu_emitter *e = f->e;
    scope *s = open_scope(f, e->at);
    const rf_val end = e->shapes.match[e->at];
    const uint32_t count = ir_result_count(e->fn, end);
    make_value_slots(f, s, end, count);
    if (!s->parks)
        return;
    s->defaults = RF_NEW(e->u->job, rf_val, count);
    s->sharers = RF_NEW(e->u->job, rf_val, count);
    if (!s->in_frame)
        share_with_loops(f, s, count);
    for (uint32_t at = f->last_jumps[s->at]; at; at = f->earlier_jumps[at]) {
        const ir_inst *in = &e->fn->insts[at];
        for (uint32_t k = 0; k < count; k++) {
            const bool is_known = in->src[k] < s->at || e->fn->insts[in->src[k]].op == RF_OP_constant;
            if (!is_known || s->defaults[k] || s->sharers[k])
                continue;
            s->defaults[k] = in->src[k];
            cpu_write_slot(e, &s->values[k], value_for_slot(e, s, in, k));
        }
    }
}

/* The lanes that run off the end of a scope or of an arm. */
static void fall_out(const flow *f, const scope *s)
{
    if (!is_open_block(f))
        return;
    if (s->leaks)
        add_lanes(f, &s->arrived, s->parks);
    go(f, s->parks ? s->resume : s->end);
}

/* Whether the value that a loop's only `continue` passes on can take its parameter's place as soon as it is made. Only
 * a varying float is sure not to be read again after its last use. */
static bool can_replace(const cpu_emitter *e, rf_val param, rf_val next)
{
    return is_varying_float(e, param) && !cpu_bundle_of(&e->bundles, next) && e->last_uses[param] <= next;
}

/* The parameters of a loop that spans turns, and whose lanes stay together, need no second place in the frame. */
static void keep_params_in_place(const flow *f, const scope *s, uint32_t count)
{
    cpu_emitter *e = f->e;
    const uint32_t jump = f->last_jumps[s->at];
    const bool has_one_way_back = jump && e->shapes.flow[jump] & CPU_ONCE;
    for (uint32_t k = 0; k < count; k++) {
        const rf_val param = s->at + k, next = has_one_way_back ? e->fn->insts[jump].src[k] : RF_NONE;
        if (cpu_bundle_of(&e->bundles, param))
            continue;
        cpu_keep_in(e, param, &s->values[k], true);
        if (next >= s->at + count && can_replace(e, param, next))
            cpu_keep_in(e, next, &s->values[k], false);
    }
}

static void begin_loop(flow *f, const ir_inst *in)
{
    cpu_emitter *e = f->e;
    scope *s = open_scope(f, e->at);
    make_value_slots(f, s, s->at, in->n_src);
    pass_values(f, s, in, false);
    if (s->parks || s->leaks)
        s->pending = mask_slot(f, s, full_mask(e));
    if (s->parks)
        s->resume = llvm_block(e->u);
    s->head = llvm_block(e->u);
    go(f, s->head);
    llvm_enter(e->u, s->head);
    if (s->parks || s->leaks)
        e->mask = cpu_read_slot(e, &s->pending);
    else
        restore_entry_mask(f, s);
    if (s->parks)
        cpu_write_slot(e, &s->pending, llvm.ConstNull(e->mask_type));
    if (s->in_frame && !s->parks)
        keep_params_in_place(f, s, in->n_src);
    take_values(e, s, in->n_src);
}

static void jump(const flow *f, const ir_inst *in)
{
    cpu_emitter *e = f->e;
    const uint32_t index = f->index[IR_ATTR(in, index)], parking = RF_LAST(&f->open).parking;
    const scope *to = &f->open.at[index];
    pass_values(f, to, in, to->parks && !(e->shapes.flow[e->at] & CPU_ONCE));
    if (in->op == RF_OP_continue ? to->parks || to->leaks : to->leaks)
        add_lanes(f, in->op == RF_OP_continue ? &to->pending : &to->arrived, to->parks);
    if (parking > index)
        go(f, f->open.at[parking - 1].resume);
    else if (in->op == RF_OP_continue)
        poll_stop(e, to->head);
    else
        go(f, to->end);
}

static bool is_cheap_arm(const cpu_emitter *e)
{
    uint32_t cost = 0;
    for (const ir_inst *in = &e->fn->insts[e->at + 1]; cost <= CHEAP_ARM; in++) {
        if (in->op == RF_OP_else || in->op == RF_OP_case || in->op == RF_OP_end)
            return true;
        if (!ir_is_alu(in->op) && in->op != RF_OP_constant && !(ir_ops[in->op].flags & IR_ENDS))
            return false;
        cost += ir_is(in, IR_DIVIDES) ? CHEAP_ARM / 2 : in->op != RF_OP_constant;
    }
    return false;
}

/* Starts the arm of a divergent if or switch that takes the pending lanes in `chosen`, or all of them for NULL. */
static void begin_masked_arm(const flow *f, scope *s, LLVMValueRef chosen)
{
    cpu_emitter *e = f->e;
    LLVMValueRef pending = cpu_read_slot(e, &s->pending);
    e->mask = cpu_mask_and(e, pending, chosen);
    if (chosen)
        cpu_write_slot(e, &s->pending, cpu_mask_and(e, pending, llvm.BuildNot(e->u->builder, chosen, "")));
    s->resume = chosen ? llvm_block(e->u) : s->end;
    if (!is_cheap_arm(e))
        skip_if_idle(f, s->resume);
}

static void begin_branch(flow *f, const ir_inst *in)
{
    cpu_emitter *e = f->e;
    scope *s = open_scope(f, e->at);
    s->in_arm = in->op == RF_OP_if;
    if (s->parks) {
        s->pending = mask_slot(f, s, full_mask(e));
        if (in->op == RF_OP_if)
            begin_masked_arm(f, s, cpu_get(e, in->src[0]));
        return;
    }
    s->resume = llvm_block(e->u); /* the else or the default */
    if (in->op == RF_OP_switch) {
        s->dispatch = llvm.BuildSwitch(e->u->builder, cpu_get(e, in->src[0]), s->resume, 8);
        return;
    }
    LLVMBasicBlockRef then = llvm_block(e->u);
    llvm.BuildCondBr(e->u->builder, cpu_get(e, in->src[0]), then, s->resume);
    llvm_enter(e->u, then);
}

/* An else or a case; for an if that has no else, its end. */
static void begin_arm(const flow *f, const ir_inst *in)
{
    cpu_emitter *e = f->e;
    scope *s = &RF_LAST(&f->open);
    if (s->in_arm)
        fall_out(f, s);
    s->had_default = !in->n_src;
    if (!s->parks) {
        LLVMBasicBlockRef arm = in->n_src ? llvm_block(e->u) : s->resume;
        for (uint32_t i = 0; i < in->n_src; i++)
            llvm.AddCase(s->dispatch, cpu_get(e, in->src[i]), arm);
        llvm_enter(e->u, arm);
        restore_entry_mask(f, s);
    } else {
        if (s->in_arm)
            llvm_enter(e->u, s->resume);
        LLVMValueRef chosen = NULL;
        for (uint32_t i = 0; i < in->n_src; i++) {
            LLVMValueRef selector = cpu_get_vector(e, e->fn->insts[s->at].src[0]);
            LLVMValueRef equal = cpu_to_mask(e, llvm_compare(e->u, LLVMIntEQ, selector, cpu_get_vector(e, in->src[i])));
            chosen = chosen ? llvm_binary(e->u, LLVMOr, chosen, equal) : equal;
        }
        if (in->op == RF_OP_end) {
            e->mask = cpu_read_slot(e, &s->pending);
            s->resume = s->end;
        } else {
            begin_masked_arm(f, s, chosen);
        }
    }
    s->in_arm = true;
}

static void end_scope(flow *f, const ir_inst *in)
{
    cpu_emitter *e = f->e;
    if ((RF_LAST(&f->open).op == RF_OP_if) && !RF_LAST(&f->open).had_default)
        begin_arm(f, in);
    const scope s = f->open.at[--f->open.count];
    fall_out(f, &s);
    if (s.op == RF_OP_loop && s.parks) {
        llvm_enter(e->u, s.resume);
        e->mask = cpu_read_slot(e, &s.pending);
        skip_if_idle(f, s.end);
        poll_stop(e, s.head);
    }
    llvm_enter(e->u, s.end);
    const uint32_t parking = RF_LAST(&f->open).parking;
    const bool may_be_idle = s.parks && s.leaks && parking;
    if (in->flags & IR_UNREACHED) {
        if (may_be_idle)
            go(f, f->open.at[parking - 1].resume);
        else
            llvm.BuildUnreachable(e->u->builder);
        return;
    }
    if (s.leaks)
        e->mask = cpu_read_slot(e, &s.arrived);
    else
        restore_entry_mask(f, &s);
    if (may_be_idle)
        skip_if_idle(f, f->open.at[parking - 1].resume);
    take_values(e, &s, ir_result_count(e->fn, e->at));
}

static void end_turn(cpu_emitter *e, const ir_inst *in)
{
    if (!cpu_ends_turn(e, in))
        return;
    if (!e->is_entry)
        rf_fail(e->u->job, RF_ERR_UNSUPPORTED, "function %s cannot be inlined, but has a barrier", e->fn->desc.name);
    const bool yields = in->op == RF_OP_yield;
    if (yields)
        cpu_write_slot(e, &e->any_yielded, llvm_constant(e->u, RF_BOOL, 1));
    cpu_slot mask = {0};
    if (e->mask) {
        mask = cpu_new_slot(e, e->mask_type, true);
        cpu_write_slot(e, &mask, e->mask);
    }
    LLVMValueRef state = llvm_i32(e->u, ++e->turn_ends | (yields ? CPU_YIELDED : 0));
    LLVMBasicBlockRef after = llvm_block(e->u);
    llvm_write(e->u, state, e->state, 4);
    llvm.BuildBr(e->u->builder, e->next_wave);
    llvm.AddCase(e->resume, state, after);
    llvm_enter(e->u, after);
    if (e->mask)
        e->mask = cpu_read_slot(e, &mask);
}

static void barrier(cpu_emitter *e, const ir_inst *in)
{
    if (e->plan->coherent && IR_ATTR(in, memory) & RF_MEMORY_DEVICE && IR_ATTR(in, memory_scope) == RF_SCOPE_DEVICE)
        llvm.BuildFence(e->u->builder, LLVMAtomicOrderingSequentiallyConsistent, false, "");
    end_turn(e, in);
}

static void call(cpu_emitter *e, const ir_inst *in)
{
    LLVMValueRef *args = RF_NEW(e->u->job, LLVMValueRef, CPU_CONTEXT_SIZE + 1 + in->n_src);
    uint32_t count = 0;
    for (; count < CPU_CONTEXT_SIZE; count++)
        args[count] = e->context[count];
    args[count++] = full_mask(e);
    const bool *varying = e->all_shapes[IR_ATTR(in, index)].varying_params;
    for (uint32_t i = 0; i < in->n_src; i++)
        args[count++] = varying[i] ? cpu_get_vector(e, in->src[i]) : cpu_get(e, in->src[i]);
    LLVMValueRef results = llvm_call(e->u, cpu_callee(e, IR_ATTR(in, index)), args, count);
    poll_and_go_on(e);
    for (uint32_t k = 0; k < ir_result_count(e->fn, e->at); k++)
        cpu_set(e, e->at + k, llvm.BuildExtractValue(e->u->builder, results, k, ""));
}

static void emit_instruction(flow *f, const ir_inst *in)
{
    cpu_emitter *e = f->e;
    switch (in->op) {
    case RF_OP_nop:
    case RF_OP_result:
    case RF_OP_constant:
    case RF_OP_uninit:
    case RF_OP_param:
    case RF_OP_sysval:
    case RF_OP_wave_index:
    case RF_OP_argument_block:
    case RF_OP_variable_address: break; /* made at their uses */
    case RF_OP_block: begin_block(f); break;
    case RF_OP_loop: begin_loop(f, in); break;
    case RF_OP_if:
    case RF_OP_switch: begin_branch(f, in); break;
    case RF_OP_else:
    case RF_OP_case: begin_arm(f, in); break;
    case RF_OP_end: end_scope(f, in); break;
    case RF_OP_break:
    case RF_OP_continue:
    case RF_OP_return: jump(f, in); break;
    case RF_OP_call: call(e, in); break;
    case RF_OP_barrier: barrier(e, in); break;
    case RF_OP_yield: end_turn(e, in); break;
    case RF_OP_global_load:
    case RF_OP_global_store:
    case RF_OP_global_atomic: cpu_emit_access(e, in); break;
    case RF_OP_unpack_srgb: cpu_emit_unpack_srgb(e, in); break;
    case RF_OP_pick_word: cpu_emit_pick_word(e, in); break;
    case RF_OP_texel_quad: cpu_emit_texel_quad(e, in); break;
    case RF_OP_clock: cpu_set(e, e->at, llvm_intrinsic(e->u, "llvm.readcyclecounter", NULL, 0, NULL, 0)); break;
    default:
        if (ir_is_alu(in->op))
            cpu_emit_alu(e);
        else if (ir_is(in, IR_LANES))
            cpu_emit_wave_op(e, in);
        else
            rf_fail(e->u->job, RF_ERR_UNSUPPORTED, "the cpu target cannot do %s", ir_ops[in->op].name);
    }
}

static void list_jumps(flow *f)
{
    const ir_function *fn = f->e->fn;
    f->last_jumps = RF_NEW(f->e->u->job, uint32_t, fn->n_insts);
    f->earlier_jumps = RF_NEW(f->e->u->job, uint32_t, fn->n_insts);
    for (uint32_t at = 1; at < fn->n_insts; at++) {
        if (fn->insts[at].op != RF_OP_break && fn->insts[at].op != RF_OP_continue)
            continue;
        uint32_t *last = &f->last_jumps[IR_ATTR(&fn->insts[at], index)];
        f->earlier_jumps[at] = *last;
        *last = at;
    }
}

static void emit_until(flow *f, uint32_t end, uint32_t done_epoch);

/* Pieces do not nest, which bounds the recursion. */
static void emit_piece(flow *f)
{
    cpu_emitter *e = f->e;
    const uint32_t begin = e->at, end = e->piece_ends[begin];
    LLVMValueRef is_first_time;
    const cpu_emitter kernel = cpu_begin_piece(e, &is_first_time);
    LLVMBasicBlockRef every_time = cpu_begin_if(e, is_first_time, false);
    for (; e->at < end; e->at++)
        if (e->epochs[e->at] == cpu_first_time(begin))
            emit_instruction(f, &e->fn->insts[e->at]);
    cpu_end_way(e, every_time, every_time);
    LLVMBasicBlockRef body = llvm_block(e->u);
    cpu_end_way(e, body, body);
    e->at = begin;
    emit_until(f, end, cpu_first_time(begin));
    cpu_end_piece(e, &kernel, body);
    poll_and_go_on(e);
}

static void emit_until(flow *f, uint32_t end, uint32_t done_epoch)
{
    cpu_emitter *e = f->e;
    uint32_t straight = 0;
    while (e->at < end) {
        if (e->is_entry && e->piece_ends && e->piece_ends[e->at]) {
            emit_piece(f);
            continue;
        }
        if (e->epochs[e->at] == done_epoch) {
            e->at++;
            continue;
        }
        const ir_inst *in = &e->fn->insts[e->at];
        straight = ir_ops[in->op].flags & IR_FLOW ? 0 : straight + ir_is_alu(in->op);
        if (straight > LONGEST_BLOCK) {
            straight = 0;
            cpu_anchor_values(e);
            poll_and_go_on(e);
        }
        emit_instruction(f, in);
        e->at++;
    }
}

const cpu_slot *cpu_emit_body(cpu_emitter *e)
{
    flow f = {e, {0}, RF_NEW(e->u->job, uint32_t, e->fn->n_insts)};
    f.shared = RF_NEW(e->u->job, const cpu_slot *, e->fn->n_insts);
    list_jumps(&f);
    make_value_slots(&f, open_scope(&f, 0), RF_NONE, e->fn->desc.result_count);
    e->at = 1;
    emit_until(&f, e->fn->n_insts, cpu_first_time(0));
    llvm_enter(e->u, f.open.at[0].end);
    return f.open.at[0].values;
}
