/* Loads, stores and atomics, by the shape of their addresses: one scalar for each run of equal ones, plain vectors for
 * runs with a small stride, and scatter.c for the rest. cpu_prepare has left only accesses of one component, or of up
 * to CPU_MAX_WORDS 32-bit ones. */
#include "targets/cpu/emit/emit.h"

/* A constant this small can be added after an offset has been widened: see RF_MAX_VIEW_BYTES. */
enum { MAX_DISPLACEMENT = 1 << 19 };

typedef struct access {
    const ir_inst *in;
    ir_access ir;
    uint32_t size;   /* of a component */
    cpu_shape shape; /* of the offset */
    bool is_variable;
} access;

static LLVMValueRef base_pointer(cpu_emitter *e, const access *a, uint32_t lane)
{
    if (!a->is_variable)
        return llvm_cast(e->u, LLVMIntToPtr, cpu_get_lane(e, a->ir.base, lane), e->u->pointer);
    uint32_t index = IR_ATTR(&e->fn->insts[a->ir.base], index);
    if (e->variables[index])
        return e->variables[index];
    bool shared = e->plan->module->variables.at[index].space == RF_SPACE_SHARED;
    return llvm_offset(e->u, e->context[shared ? CPU_SHARED : CPU_FRAME], llvm_i32(e->u, e->variable_offsets[index]));
}

/* The lane may be dead and its offset negative, as long as the run's live lanes are in bounds. */
static LLVMValueRef lane_address(cpu_emitter *e, const access *a, uint32_t lane)
{
    const ir_inst *sum = &e->fn->insts[a->ir.offset];
    uint64_t bits = 0;
    bool displaced = sum->op == RF_OP_iadd && e->epochs[a->ir.offset] == e->epochs[e->at] &&
                     ir_get_constant(e->fn, sum->src[1], &bits) &&
                     (uint32_t)(bits + MAX_DISPLACEMENT) < 2 * MAX_DISPLACEMENT;
    LLVMValueRef pointer = base_pointer(e, a, lane);
    pointer = llvm_offset(e->u, pointer, cpu_get_lane(e, displaced ? sum->src[0] : a->ir.offset, lane));
    return displaced ? llvm_offset(e->u, pointer, llvm_i32(e->u, (uint32_t)bits)) : pointer;
}

static bool is_always_enabled(const cpu_emitter *e, const access *a)
{
    return e->shapes.values[a->ir.enable].always_true;
}

/* A variable's `enable` is its whole bounds check, so even an inactive lane may read it. */
static LLVMValueRef executing(const cpu_emitter *e, const access *a)
{
    return a->is_variable && a->in->op == RF_OP_global_load ? NULL : e->mask;
}

static LLVMValueRef live_lanes(cpu_emitter *e, const access *a)
{
    return cpu_mask_and(e, executing(e, a), is_always_enabled(e, a) ? NULL : cpu_get_vector(e, a->ir.enable));
}

static cpu_scatter scatter_of(cpu_emitter *e, const access *a, LLVMValueRef live)
{
    LLVMValueRef base = cpu_is_uniform(&e->shapes, a->ir.base) ? base_pointer(e, a, 0) : cpu_get(e, a->ir.base);
    return (cpu_scatter){base, cpu_get_vector(e, a->ir.offset), live, a->ir.type, a->ir.count};
}

static void load_per_run(cpu_emitter *e, const access *a, LLVMValueRef *values)
{
    const llvm_unit *u = e->u;
    const uint32_t run = e->shapes.values[e->at].run, runs = e->width / run;
    LLVMValueRef pointers[CPU_MAX_WIDTH], parts[CPU_MAX_WIDTH];
    for (uint32_t r = 0; r < runs; r++) {
        LLVMValueRef enabled = cpu_get_lane(e, a->ir.enable, r * run);
        if (runs > 1 && executing(e, a)) {
            LLVMValueRef bits = cpu_slice(e, cpu_to_bools(e, e->mask), r * run, 1, run);
            bits = llvm_cast(u, LLVMBitCast, bits, llvm.IntTypeInContext(u->context, run));
            enabled =
                llvm_binary(u, LLVMAnd, enabled, llvm_compare(u, LLVMIntNE, bits, llvm.ConstNull(llvm.TypeOf(bits))));
        }
        pointers[r] = llvm_select(u, enabled, lane_address(e, a, r * run), e->zeros);
    }
    for (uint32_t k = 0; k < a->ir.count; k++) {
        for (uint32_t r = 0; r < runs; r++) {
            parts[r] = llvm_read(u, u->types[a->ir.type], llvm_offset(u, pointers[r], llvm_i32(u, k * a->size)), 1);
            if (IR_ATTR(a->in, access) & RF_ACCESS_CAN_REORDER)
                llvm_mark(u, parts[r], "invariant.load");
            if (runs > 1)
                parts[r] = cpu_splat(e, parts[r], run);
        }
        values[k] = cpu_concat(e, parts, runs);
    }
}

/* How many components apart neighbouring lanes are, if that makes whole vectors worth moving; else 0. */
static uint32_t pitch_of(const cpu_emitter *e, const access *a)
{
    const uint32_t pitch = a->shape.stride / a->size;
    bool dense = a->shape.stride % a->size == 0 && pitch >= a->ir.count && pitch <= CPU_MAX_WORDS;
    return dense && a->shape.run >= 4 && cpu_is_uniform(&e->shapes, a->ir.base) ? pitch : 0;
}

/* The two tests below go down to where a value's parts come from, at most this deep, so that neighbouring accesses
 * share them. They give NULL for what is known to hold. */
enum { TEST_DEPTH = 4 };

static bool can_look_inside(const cpu_emitter *e, rf_val value, int depth)
{
    return depth && e->epochs[value] == e->epochs[e->at];
}

static LLVMValueRef is_all_true(cpu_emitter *e, rf_val value, int depth)
{
    const ir_inst *in = &e->fn->insts[value];
    if (e->shapes.values[value].always_true)
        return NULL;
    if (cpu_is_uniform(&e->shapes, value))
        return cpu_get(e, value);
    if (in->op != RF_OP_iand || !can_look_inside(e, value, depth))
        return cpu_all(e, cpu_get(e, value));
    LLVMValueRef first = is_all_true(e, in->src[0], depth - 1);
    return cpu_mask_and(e, first, is_all_true(e, in->src[1], depth - 1));
}

static LLVMValueRef has_its_shape(cpu_emitter *e, rf_val value, int depth)
{
    const ir_inst *in = &e->fn->insts[value];
    const cpu_shape shape = e->shapes.values[value];
    if (!shape.guess)
        return NULL;
    const bool scales = (in->op == RF_OP_imul || in->op == RF_OP_ishl) && e->fn->insts[in->src[1]].op == RF_OP_constant;
    if ((scales || in->op == RF_OP_iadd || in->op == RF_OP_isub) && can_look_inside(e, value, depth)) {
        LLVMValueRef first = has_its_shape(e, in->src[0], depth - 1);
        return cpu_mask_and(e, first, has_its_shape(e, in->src[1], depth - 1));
    }
    LLVMValueRef starts[CPU_MAX_WIDTH];
    for (uint32_t r = 0; r < e->width / shape.run; r++)
        starts[r] = cpu_splat(e, cpu_get_lane(e, value, r * shape.run), shape.run);
    LLVMValueRef expected = cpu_concat(e, starts, e->width / shape.run);
    expected = llvm_binary(e->u, LLVMAdd, expected, cpu_ramp(e, shape.run, shape.stride));
    return cpu_all(e, cpu_to_mask(e, llvm_compare(e->u, LLVMIntEQ, expected, cpu_get(e, value))));
}

/* Whether all lanes are live and their offsets have the shape that was guessed. */
static LLVMValueRef is_regular(cpu_emitter *e, const access *a)
{
    LLVMValueRef test = executing(e, a) ? cpu_all(e, e->mask) : NULL;
    test = cpu_mask_and(e, test, is_all_true(e, a->ir.enable, TEST_DEPTH));
    return cpu_mask_and(e, test, has_its_shape(e, a->ir.offset, TEST_DEPTH));
}

/* Whole waves walk through a buffer in order, but in short bursts that the processor's own prefetcher follows badly. */
static void prefetch(const cpu_emitter *e, const access *a, LLVMValueRef pointer, uint32_t bytes)
{
    enum { LINE = 64, AHEAD = 4096 };
    const llvm_unit *u = e->u;
    LLVMTypeRef type = u->pointer;
    for (uint32_t at = 0; !a->is_variable && a->shape.run == e->width && at < bytes; at += LINE) {
        LLVMValueRef line = llvm_offset(u, pointer, llvm_i32(u, AHEAD + at));
        LLVMValueRef args[] = {line, llvm_i32(u, 0), llvm_i32(u, 3), llvm_i32(u, 1)}; /* to read, to keep, data */
        llvm_intrinsic(u, "llvm.prefetch", &type, 1, args, 4);
    }
}

/* One vector for each run. `bools` says which of its items to touch, or is NULL for all. */
static LLVMValueRef load_vectors(cpu_emitter *e, const access *a, uint32_t pitch, LLVMValueRef bools)
{
    const uint32_t runs = e->width / a->shape.run, length = a->shape.run * pitch;
    LLVMTypeRef types[] = {llvm.VectorType(e->u->types[a->ir.type], length), e->u->pointer};
    LLVMValueRef parts[CPU_MAX_WIDTH];
    for (uint32_t r = 0; r < runs; r++) {
        LLVMValueRef args[] = {lane_address(e, a, r * a->shape.run), NULL, llvm.ConstNull(types[0])};
        prefetch(e, a, args[0], length * a->size);
        args[1] = bools ? cpu_slice(e, bools, r * length, 1, length) : NULL;
        parts[r] =
            bools ? llvm_intrinsic(e->u, "llvm.masked.load", types, 2, args, 3) : llvm_read(e->u, types[0], args[0], 1);
    }
    return cpu_concat(e, parts, runs);
}

static void store_vectors(cpu_emitter *e, const access *a, uint32_t pitch, LLVMValueRef items, LLVMValueRef bools)
{
    const uint32_t length = a->shape.run * pitch;
    for (uint32_t r = 0; r < e->width / a->shape.run; r++) {
        LLVMValueRef args[3] = {cpu_slice(e, items, r * length, 1, length)};
        args[1] = lane_address(e, a, r * a->shape.run);
        args[2] = bools ? cpu_slice(e, bools, r * length, 1, length) : NULL;
        if (bools)
            llvm_intrinsic(e->u, "llvm.masked.store", (LLVMTypeRef[]){llvm.TypeOf(args[0]), e->u->pointer}, 2, args, 3);
        else
            llvm_write(e->u, args[0], args[1], 1);
    }
}

/* The items of the runs that belong to the access: all of them, or only where no lane follows in the run. */
static LLVMValueRef own_items(const cpu_emitter *e, const access *a, uint32_t pitch, bool only_trim_ends)
{
    if (a->ir.count == pitch)
        return NULL;
    LLVMValueRef *bools = RF_NEW(e->u->job, LLVMValueRef, (size_t)e->width * pitch);
    for (uint32_t i = 0; i < e->width * pitch; i++)
        bools[i] =
            llvm_constant(e->u, RF_BOOL, i % pitch < a->ir.count || (only_trim_ends && (i / pitch + 1) % a->shape.run));
    return llvm.ConstVector(bools, e->width * pitch);
}

static bool has_masked_moves(const cpu_emitter *e, const access *a)
{
    return e->plan->arch->mask_registers || (e->plan->arch->gathers && a->size >= 4);
}

/* Whether to move each lane's components as a row of their own, and not shuffle whole vectors. */
static bool goes_by_rows(const cpu_emitter *e, const access *a, uint32_t pitch)
{
    return a->ir.count > 1 && (pitch > 4 || (!e->plan->arch->mask_registers && pitch > 2));
}

static void find_rows(cpu_emitter *e, const access *a, LLVMValueRef *pointers)
{
    for (uint32_t lane = 0; lane < e->width; lane++) {
        uint32_t within = lane % a->shape.run;
        pointers[lane] = within ? llvm_offset(e->u, pointers[lane - within], llvm_i32(e->u, within * a->shape.stride))
                                : lane_address(e, a, lane);
    }
}

/* The components of each lane, one lane after another, up to 4 apart; what lies between is unspecified. */
static LLVMValueRef interleave(const cpu_emitter *e, const LLVMValueRef *values, uint32_t count, uint32_t pitch)
{
    LLVMValueRef parts[4];
    uint32_t indices[4 * CPU_MAX_WIDTH];
    for (uint32_t k = 0; k < 4; k++)
        parts[k] = values[RF_MIN(k, count - 1)];
    for (uint32_t i = 0; i < e->width * pitch; i++)
        indices[i] = RF_MIN(i % pitch, count - 1) * e->width + i / pitch;
    return pitch == 1 ? values[0]
                      : cpu_shuffle(e, cpu_concat(e, parts, count == 3 ? 4 : count), NULL, indices, e->width * pitch);
}

static void store_regular(cpu_emitter *e, const access *a, uint32_t pitch, const LLVMValueRef *values)
{
    LLVMValueRef pointers[CPU_MAX_WIDTH];
    if (!goes_by_rows(e, a, pitch)) {
        store_vectors(e, a, pitch, interleave(e, values, a->ir.count, pitch), own_items(e, a, pitch, false));
        return;
    }
    find_rows(e, a, pointers);
    cpu_store_rows(e, pointers, a->ir.count, values);
}

static void load_regular(cpu_emitter *e, const access *a, uint32_t pitch, LLVMValueRef *values)
{
    if (goes_by_rows(e, a, pitch)) {
        LLVMValueRef pointers[CPU_MAX_WIDTH];
        find_rows(e, a, pointers);
        cpu_load_rows(e, pointers, a->ir.type, a->ir.count, values);
        return;
    }
    LLVMValueRef items = load_vectors(e, a, pitch, own_items(e, a, pitch, true));
    /* For four components, two rounds of splitting into even and odd share their first. */
    LLVMValueRef halves[2] = {0};
    for (uint32_t k = 0; k < 2 && a->ir.count > 2 && pitch == 4; k++)
        halves[k] = cpu_opaque(e, cpu_slice(e, items, k, 2, 2 * e->width));
    for (uint32_t k = 0; k < a->ir.count; k++)
        values[k] =
            halves[0] ? cpu_slice(e, halves[k & 1], k >> 1, 2, e->width) : cpu_slice(e, items, k, pitch, e->width);
}

static void load(cpu_emitter *e, const access *a, LLVMValueRef *values)
{
    const llvm_unit *u = e->u;
    if (e->shapes.values[e->at].run > 1) {
        load_per_run(e, a, values);
        return;
    }
    uint32_t pitch = pitch_of(e, a);
    if (a->ir.count == 1 && pitch > 1 && (pitch > 8 || !has_masked_moves(e, a)))
        pitch = 0;
    LLVMValueRef live = live_lanes(e, a);
    if (pitch == 1 && !a->shape.guess && has_masked_moves(e, a)) {
        values[0] = load_vectors(e, a, 1, live ? cpu_to_bools(e, live) : NULL);
        return;
    }
    if (!pitch) {
        cpu_scatter s = scatter_of(e, a, live);
        cpu_scattered_load(e, &s, values, !e->inline_budget);
        e->inline_budget -= e->inline_budget && a->ir.count > 1;
        return;
    }
    cpu_anchor_values(e);
    LLVMValueRef regular = is_regular(e, a), irregular[CPU_MAX_WORDS];
    if (!regular) {
        load_regular(e, a, pitch, values);
        return;
    }
    LLVMBasicBlockRef ways[] = {llvm_block(u), llvm_block(u)}, done = llvm_block(u);
    cpu_branch_likely(e, regular, ways[0], ways[1]);
    llvm_enter(u, ways[0]);
    load_regular(e, a, pitch, values);
    llvm.BuildBr(u->builder, done);
    llvm_enter(u, ways[1]);
    cpu_scatter s = scatter_of(e, a, live);
    cpu_scattered_load(e, &s, irregular, true);
    llvm.BuildBr(u->builder, done);
    llvm_enter(u, done);
    for (uint32_t k = 0; k < a->ir.count; k++) {
        LLVMValueRef phi = llvm.BuildPhi(u->builder, llvm.TypeOf(values[k]), "");
        llvm.AddIncoming(phi, (LLVMValueRef[]){values[k], irregular[k]}, ways, 2);
        values[k] = phi;
    }
}

static bool has_uniform_address(const cpu_emitter *e, const access *a)
{
    return cpu_is_uniform(&e->shapes, a->ir.base) && cpu_is_uniform(&e->shapes, a->ir.offset) &&
           cpu_is_uniform(&e->shapes, a->ir.enable);
}

/* Enters a block that runs only if the uniform address is enabled, and gives the block after it. */
static LLVMBasicBlockRef begin_enabled(cpu_emitter *e, const access *a)
{
    LLVMBasicBlockRef enabled = llvm_block(e->u), done = llvm_block(e->u);
    cpu_branch_likely(e, cpu_get(e, a->ir.enable), enabled, done);
    llvm_enter(e->u, enabled);
    return done;
}

static void end_way(const cpu_emitter *e, LLVMBasicBlockRef done, LLVMBasicBlockRef next)
{
    llvm.BuildBr(e->u->builder, done);
    llvm_enter(e->u, next);
}

static void store(cpu_emitter *e, const access *a)
{
    const llvm_unit *u = e->u;
    const rf_val *src = a->ir.values;
    bool scalar = has_uniform_address(e, a);
    for (uint32_t k = 0; k < a->ir.count; k++)
        scalar &= cpu_is_uniform(&e->shapes, src[k]);
    if (scalar) {
        LLVMBasicBlockRef done = begin_enabled(e, a);
        LLVMValueRef pointer = lane_address(e, a, 0);
        for (uint32_t k = 0; k < a->ir.count; k++)
            llvm_write(u, cpu_get(e, src[k]), llvm_offset(u, pointer, llvm_i32(u, k * a->size)), 1);
        end_way(e, done, done);
        return;
    }
    LLVMValueRef values[CPU_MAX_WORDS] = {0}, live = live_lanes(e, a);
    for (uint32_t k = 0; k < a->ir.count; k++)
        values[k] = cpu_get_vector(e, src[k]);
    uint32_t pitch = pitch_of(e, a);
    if (a->ir.count == 1 && pitch > (e->plan->arch->mask_registers ? 4 : 1))
        pitch = 0;
    const bool contiguous = pitch == 1 && !a->shape.guess && has_masked_moves(e, a);
    if (contiguous && e->plan->arch->mask_registers) {
        store_vectors(e, a, 1, values[0], live);
        return;
    }
    LLVMBasicBlockRef done = llvm_block(u);
    if (pitch) {
        LLVMValueRef regular = is_regular(e, a);
        LLVMBasicBlockRef fast = llvm_block(u), slow = llvm_block(u);
        cpu_branch_likely(e, regular ? regular : llvm_constant(u, RF_BOOL, 1), fast, slow);
        llvm_enter(u, fast);
        store_regular(e, a, pitch, values);
        end_way(e, done, slow);
    }
    if (contiguous) {
        store_vectors(e, a, 1, values[0], cpu_to_bools(e, live));
    } else {
        cpu_scatter s = scatter_of(e, a, live);
        cpu_scattered_store(e, &s, values, pitch || !e->inline_budget);
        e->inline_budget -= e->inline_budget && !pitch;
    }
    end_way(e, done, done);
}

/* With one address, the wave does one atomic, and each lane gets what it would have got in its turn. */
static LLVMValueRef combined_atomic(cpu_emitter *e, const access *a, rf_atomic_op op)
{
    const llvm_unit *u = e->u;
    const rf_op alu = cpu_atomic_alu_op(op);
    LLVMValueRef values = cpu_get_vector(e, a->ir.values[0]);
    cpu_slot result = cpu_new_slot(e, llvm.TypeOf(values), false);
    cpu_write_slot(e, &result, llvm.ConstNull(result.type));
    LLVMBasicBlockRef done = begin_enabled(e, a);
    LLVMValueRef total = cpu_reduce(e, alu, a->ir.type, values, e->mask), old[2];
    old[0] = cpu_splat(e, cpu_atomic(e, op, a->is_variable, a->ir.type, lane_address(e, a, 0), total, NULL), e->width);
    old[1] = cpu_prefix(e, alu, a->ir.type, values, e->mask);
    cpu_write_slot(e, &result, llvm_alu(u, alu, a->ir.type, a->ir.type, false, old));
    end_way(e, done, done);
    return cpu_read_slot(e, &result);
}

static LLVMValueRef atomic(cpu_emitter *e, const access *a)
{
    const rf_atomic_op op = IR_ATTR(a->in, atomic);
    if (has_uniform_address(e, a) && cpu_atomic_alu_op(op))
        return combined_atomic(e, a, op);
    cpu_scatter s = scatter_of(e, a, live_lanes(e, a));
    LLVMValueRef values = cpu_get(e, a->ir.values[0]), expected = a->ir.expected ? cpu_get(e, a->ir.expected) : NULL;
    return cpu_scattered_atomic(e, &s, op, a->is_variable, e->last_uses[e->at], values, expected);
}

/* Keeps LLVM from merging or moving the access. */
static void pin(const cpu_emitter *e, const ir_inst *in)
{
    if (IR_ATTR(in, access) & (RF_ACCESS_COHERENT | RF_ACCESS_VOLATILE))
        llvm.BuildFence(e->u->builder, LLVMAtomicOrderingAcquireRelease, true, "");
}

void cpu_emit_access(cpu_emitter *e, const ir_inst *in)
{
    access a = {.in = in, .ir = ir_get_access(e->fn, in, in->src)};
    a.size = ir_bytes(a.ir.type);
    a.shape = e->shapes.values[a.ir.offset];
    a.is_variable = e->fn->insts[a.ir.base].op == RF_OP_variable_address;
    LLVMValueRef values[CPU_MAX_WORDS] = {0};
    pin(e, in);
    if (in->op == RF_OP_global_store)
        store(e, &a);
    else if (in->op == RF_OP_global_load)
        load(e, &a, values);
    else
        values[0] = atomic(e, &a);
    pin(e, in);
    for (uint32_t k = 0; k < a.ir.count && values[k]; k++)
        cpu_set(e, e->at + k, values[k]);
}
