/* Where values live, in registers or in the wave's frame, and the ALU ops on them. */
#include "targets/cpu/emit/emit.h"

/* How many ops cpu_get_lane repeats as scalars before it takes a lane out of a vector. */
enum { LANE_BUDGET = 12 };

/* How many ops a later epoch repeats to spare a value its place in the frame. */
enum { REPEAT_BUDGET = 10 };

bool cpu_ends_turn(const cpu_emitter *e, const ir_inst *in)
{
    const bool is_group_barrier = in->op == RF_OP_barrier && !ir_is_fence(in);
    const bool yields = in->op == RF_OP_yield && e->is_entry;
    return (is_group_barrier || yields) && e->waves > 1;
}

/* An epoch starts just after each instruction that ends a turn, at both ends of a piece, and just inside each loop that
 * holds one of those. So no path from a value to a use in its own epoch lets another wave run, and only such a use may
 * find it in a register. */
static uint32_t *find_epochs(cpu_emitter *e)
{
    const ir_function *fn = e->fn;
    uint32_t *turns = RF_NEW(e->u->job, uint32_t, fn->n_insts); /* how many such borders lie before each position */
    uint32_t *epochs = RF_NEW(e->u->job, uint32_t, fn->n_insts);
    e->has_turns = false;
    for (uint32_t at = 1, piece_end = 0; at < fn->n_insts; at++) {
        const bool ends_turn = cpu_ends_turn(e, &fn->insts[at - 1]), begins_piece = e->piece_ends && e->piece_ends[at];
        turns[at] = turns[at - 1] + (ends_turn || begins_piece || at == piece_end);
        piece_end = begins_piece ? e->piece_ends[at] : piece_end;
        e->has_turns |= ends_turn;
    }
    for (uint32_t at = 1; at < fn->n_insts; at++) {
        const uint32_t before = at - 1;
        const uint32_t reach = fn->insts[before].op == RF_OP_loop ? e->shapes.match[before] : at;
        epochs[at] = epochs[before] + (turns[reach] != turns[before]);
    }
    return epochs;
}

/* A loop's instruction reads its operands before the epoch that defines its parameters. */
static uint32_t epoch_of_definition(const cpu_emitter *e, rf_val value)
{
    return e->epochs[value + (e->fn->insts[value].op == RF_OP_loop)];
}

bool cpu_is_of_this_epoch(const cpu_emitter *e, rf_val value)
{
    return epoch_of_definition(e, value) == e->epochs[e->at];
}

bool cpu_has_operands(const cpu_emitter *e, rf_val value)
{
    return e->costs[value] || cpu_is_of_this_epoch(e, value);
}

static uint8_t cost_to_repeat(const cpu_emitter *e, const ir_inst *in)
{
    if (in->op == RF_OP_constant || in->op == RF_OP_wave_index || in->op == RF_OP_sysval)
        return 1;
    if (!ir_is_alu(in->op) || ir_is_float(in->type) || ir_is(in, IR_DIVIDES))
        return 0;
    uint32_t ops = 1;
    for (uint32_t i = 0; i < in->n_src; i++) {
        if (!e->costs[in->src[i]])
            return 0;
        ops += e->costs[in->src[i]] - 1u;
    }
    return ops <= REPEAT_BUDGET ? (uint8_t)(1 + ops) : 0;
}

/* What can be had anywhere for nothing, or NULL. */
static LLVMValueRef free_value(const cpu_emitter *e, const ir_inst *in)
{
    const llvm_unit *u = e->u;
    switch (in->op) {
    case RF_OP_constant: return llvm_constant(u, in->type, in->bits);
    case RF_OP_uninit: return llvm_constant(u, in->type, 0);
    case RF_OP_wave_index: return e->context[CPU_WAVE];
    case RF_OP_param: return e->params[IR_ATTR(in, index)];
    case RF_OP_argument_block: return llvm_cast(u, LLVMPtrToInt, e->context[CPU_ARGUMENTS], u->types[RF_I64]);
    case RF_OP_sysval:
        if (IR_ATTR(in, sysval) == RF_SV_lane)
            return cpu_ramp(e, e->width, 1);
        if (IR_ATTR(in, sysval) != RF_SV_group_id)
            rf_fail(u->job, RF_ERR_UNSUPPORTED, "a compute shader has no %s", ir_sysvals[IR_ATTR(in, sysval)].name);
        return e->context[CPU_GROUP + IR_ATTR(in, component)];
    default: return NULL;
    }
}

static void note_use(const cpu_emitter *e, rf_val value, uint32_t at)
{
    if (value && !e->costs[value] && epoch_of_definition(e, value) != e->epochs[at])
        e->saved[value].slot.type = cpu_type_of(e, value);
}

static uint32_t *find_last_uses(rf_job *job, const ir_function *fn)
{
    uint32_t *last_uses = RF_NEW(job, uint32_t, fn->n_insts);
    for (uint32_t at = 1; at < fn->n_insts; at++)
        for (uint32_t i = 0; i < fn->insts[at].n_src; i++)
            last_uses[fn->insts[at].src[i]] = at;
    last_uses[RF_NONE] = 0;
    return last_uses;
}

void cpu_begin_values(cpu_emitter *e, uint32_t function, uint64_t spare)
{
    rf_job *job = e->u->job;
    const ir_function *fn = e->fn = &e->plan->module->functions.at[function];
    e->is_entry = function == e->plan->module->entries.at[0].function;
    e->shapes = e->all_shapes[function];
    e->values = RF_NEW(job, LLVMValueRef, fn->n_insts);
    e->saved = RF_NEW(job, cpu_saved, fn->n_insts);
    e->last_uses = find_last_uses(job, fn);
    e->anchored = 0;
    e->costs = RF_NEW(job, uint8_t, fn->n_insts);
    e->bundles = cpu_find_bundles(job, fn, &e->shapes);
    e->piece_ends = cpu_find_pieces(e, spare);
    e->epochs = find_epochs(e);
    if (e->piece_ends)
        cpu_mark_invariants(e);
    e->packed = RF_NEW(job, LLVMValueRef, fn->n_insts);
    e->prefetched = (rf_map){0};
    for (size_t i = 0; i < RF_COUNT(e->spills); i++)
        e->spills[i] = NULL;
    for (uint32_t at = 1; at < fn->n_insts; at++) {
        const ir_inst *in = &fn->insts[at];
        for (uint32_t i = 0; i < in->n_src; i++)
            note_use(e, in->src[i], at);
        /* A divergent switch reads its selector again at each case. */
        if (in->op == RF_OP_case)
            note_use(e, fn->insts[e->shapes.match[at]].src[0], at);
        e->costs[at] = cost_to_repeat(e, in);
    }
}

LLVMTypeRef cpu_type_of(const cpu_emitter *e, rf_val value)
{
    rf_type type = e->fn->insts[value].type;
    if (type > RF_F64)
        rf_fail(e->u->job, RF_ERR_UNSUPPORTED, "function %s cannot be inlined, but takes a reference",
                e->fn->desc.name);
    return cpu_is_uniform(&e->shapes, value) ? e->u->types[type] : cpu_vector_type(e, type);
}

cpu_slot cpu_new_slot(cpu_emitter *e, LLVMTypeRef type, bool in_frame)
{
    if (!in_frame)
        return (cpu_slot){type, llvm_local(e->u, type)};
    LLVMTypeRef element = llvm_lanes(type) ? llvm.GetElementType(type) : type;
    bool wide = element == e->u->types[RF_I64] || element == e->u->types[RF_F64];
    uint32_t bytes = RF_MAX(llvm_lanes(type), 1u) * (wide ? 8 : 4);
    uint32_t offset = (uint32_t)rf_align_up(e->frame_size, RF_MIN(bytes, 64u));
    e->frame_size = offset + bytes;
    return (cpu_slot){type, NULL, offset};
}

static LLVMValueRef frame_address(const cpu_emitter *e, const cpu_slot *slot)
{
    return llvm_offset(e->u, e->context[CPU_FRAME], llvm_i32(e->u, slot->offset));
}

LLVMValueRef cpu_read_slot(const cpu_emitter *e, const cpu_slot *slot)
{
    return llvm_read(e->u, slot->type, slot->local ? slot->local : frame_address(e, slot), slot->local ? 1 : 4);
}

void cpu_write_slot(const cpu_emitter *e, const cpu_slot *slot, LLVMValueRef value)
{
    llvm_write(e->u, value, slot->local ? slot->local : frame_address(e, slot), slot->local ? 1 : 4);
}

void cpu_keep_in(cpu_emitter *e, rf_val value, const cpu_slot *slot, bool is_there)
{
    cpu_saved *saved = &e->saved[value];
    if (saved->slot.type == slot->type && !saved->is_placed)
        *saved = (cpu_saved){.slot = *slot, .is_placed = true, .is_there = is_there};
}

bool cpu_is_kept_in(const cpu_emitter *e, rf_val value, const cpu_slot *slot)
{
    const cpu_slot *own = &e->saved[value].slot;
    return own->type && e->saved[value].is_placed && !slot->local && own->offset == slot->offset;
}

LLVMValueRef cpu_unfolded(const cpu_emitter *e, rf_val value, LLVMValueRef held)
{
    const bool may_flush = e->plan->flush && e->fn->insts[value].type == RF_F32;
    return may_flush && llvm.IsConstant(held) ? cpu_opaque(e, held) : held;
}

void cpu_set(cpu_emitter *e, rf_val value, LLVMValueRef held)
{
    cpu_saved *saved = &e->saved[value];
    held = e->values[value] = cpu_unfolded(e, value, held);
    if (saved->slot.type && llvm.IsConstant(held) && !e->piece_ends) /* a constant belongs to one unit */
        saved->slot.type = NULL;
    if (!saved->slot.type || saved->is_there)
        return;
    if (!saved->is_placed)
        saved->slot = cpu_new_slot(e, cpu_type_of(e, value), true);
    saved->is_placed = true;
    cpu_write_slot(e, &saved->slot, held);
}

static bool is_in_frame(const cpu_emitter *e, rf_val value)
{
    return e->values[value] && e->saved[value].slot.type && !cpu_is_of_this_epoch(e, value);
}

static LLVMValueRef compute(cpu_emitter *e, rf_val value);

/* The recursion is bounded by REPEAT_BUDGET. */
LLVMValueRef cpu_get(cpu_emitter *e, rf_val value)
{
    const cpu_bundle *bundle = cpu_bundle_of(&e->bundles, value);
    if (bundle && !e->values[value])
        return cpu_component(e, e->packed[bundle->first], cpu_component_in(bundle, value));
    if (!e->values[value])
        return free_value(e, &e->fn->insts[value]);
    if (e->costs[value] && !cpu_is_of_this_epoch(e, value))
        return compute(e, value);
    if (!is_in_frame(e, value))
        return e->values[value];
    return cpu_read_slot(e, &(cpu_slot){.type = cpu_type_of(e, value), .offset = e->saved[value].slot.offset});
}

LLVMValueRef cpu_get_vector(cpu_emitter *e, rf_val value)
{
    LLVMValueRef held = cpu_get(e, value);
    if (llvm_lanes(llvm.TypeOf(held)))
        return held;
    if (e->fn->insts[value].type == RF_BOOL)
        held = llvm_cast(e->u, LLVMSExt, held, llvm.GetElementType(e->mask_type));
    return cpu_splat(e, held, e->width);
}

static LLVMValueRef lane_within(cpu_emitter *e, rf_val value, uint32_t lane, int *budget);

/* The recursion is bounded by LANE_BUDGET */
static LLVMValueRef scalar_alu(cpu_emitter *e, const ir_inst *in, uint32_t lane, int *budget)
{
    LLVMValueRef src[3] = {0};
    for (uint32_t i = 0; i < in->n_src; i++)
        src[i] = lane_within(e, in->src[i], lane, budget);
    return cpu_alu(e, in, src);
}

/* The recursion is bounded by LANE_BUDGET */
static LLVMValueRef lane_within(cpu_emitter *e, rf_val value, uint32_t lane, int *budget)
{
    const ir_inst *in = &e->fn->insts[value];
    if (cpu_is_uniform(&e->shapes, value))
        return cpu_get(e, value);
    bool repeatable = ir_is_alu(in->op) && !ir_is_float(in->type) && e->shapes.values[value].run > 1 &&
                      cpu_has_operands(e, value) && !llvm.IsConstant(e->values[value]);
    if (repeatable && --*budget >= 0)
        return scalar_alu(e, in, lane, budget);
    if (is_in_frame(e, value) && in->type != RF_BOOL) {
        cpu_slot part = {e->u->types[in->type], NULL, e->saved[value].slot.offset + lane * ir_bytes(in->type)};
        return llvm_read(e->u, part.type, frame_address(e, &part), 1);
    }
    LLVMValueRef vector = cpu_get(e, value);
    return llvm.BuildExtractElement(e->u->builder, in->type == RF_BOOL ? cpu_to_bools(e, vector) : vector,
                                    llvm_i32(e->u, lane), "");
}

LLVMValueRef cpu_get_lane(cpu_emitter *e, rf_val value, uint32_t lane)
{
    return lane_within(e, value, lane, &(int){LANE_BUDGET});
}

static LLVMValueRef vector_alu(cpu_emitter *e, const ir_inst *in)
{
    const bool on_masks = in->type == RF_BOOL && ir_is(in, IR_BITWISE);
    LLVMValueRef src[3] = {0};
    for (uint32_t i = 0; i < in->n_src; i++) {
        src[i] = cpu_get_vector(e, in->src[i]);
        if (e->fn->insts[in->src[i]].type == RF_BOOL && !on_masks)
            src[i] = cpu_to_bools(e, src[i]);
    }
    if (in->op == RF_OP_f2i && in->type == RF_I32 && cpu_fits_word(e, in->src[0]))
        return llvm_cast(e->u, LLVMFPToSI, src[0], cpu_vector_type(e, RF_I32));
    LLVMValueRef result = cpu_alu(e, in, src);
    /* Or LLVM would turn the minimum with 1 into a comparison, and a masked form of each product that takes it. */
    if (in->op == RF_OP_fsat && in->type == RF_F32 && e->plan->arch->mask_registers)
        return cpu_opaque(e, result);
    return in->type == RF_BOOL ? cpu_to_mask(e, result) : result;
}

static LLVMValueRef compute(cpu_emitter *e, rf_val value)
{
    const ir_inst *in = &e->fn->insts[value];
    if (e->shapes.values[value].always_true)
        return llvm_constant(e->u, RF_BOOL, 1);
    return cpu_is_uniform(&e->shapes, value) ? scalar_alu(e, in, 0, &(int){LANE_BUDGET}) : vector_alu(e, in);
}

void cpu_emit_alu(cpu_emitter *e)
{
    const cpu_bundle *bundle = cpu_bundle_of(&e->bundles, e->at);
    if (bundle)
        cpu_emit_bundled_alu(e, bundle);
    else
        cpu_set(e, e->at, compute(e, e->at));
}

void cpu_anchor_values(cpu_emitter *e)
{
    for (uint32_t at = e->at - 1; at > e->anchored; at--) {
        const ir_inst *in = &e->fn->insts[at];
        if (ir_ops[in->op].flags & IR_FLOW)
            break;
        if (e->epochs[at] != e->epochs[e->at])
            continue;
        /* A product is left free to fuse with its sum. */
        LLVMValueRef held = cpu_bundle_of(&e->bundles, at) ? e->packed[at] : e->values[at];
        if (held && ir_is_alu(in->op) && in->type == RF_F32 && in->op != RF_OP_fmul && e->last_uses[at] > e->at &&
            !cpu_is_uniform(&e->shapes, at))
            llvm_intrinsic(e->u, "llvm.fake.use", NULL, 0, &held, 1);
    }
    e->anchored = e->at;
}
