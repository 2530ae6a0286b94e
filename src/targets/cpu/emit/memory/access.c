/* Loads and stores, by the shape of their addresses: one scalar for each run of equal ones, strided.c for runs with a
 * small stride, permutes.c for neighbours in a variable, and scatter.c for the rest. */
#include "targets/cpu/emit/memory/access.h"

/* A constant this small can be added after an offset has been widened: see RF_MAX_VIEW_BYTES. */
enum { MAX_DISPLACEMENT = 1 << 19 };

LLVMValueRef cpu_base_pointer(cpu_emitter *e, const cpu_access *a, uint32_t lane)
{
    if (!a->is_variable)
        return llvm_cast(e->u, LLVMIntToPtr, cpu_get_lane(e, a->ir.base, lane), e->u->pointer);
    uint32_t index = IR_ATTR(&e->fn->insts[a->ir.base], index);
    if (e->variables[index])
        return e->variables[index];
    bool shared = e->plan->module->variables.at[index].space == RF_SPACE_SHARED;
    return llvm_offset(e->u, e->context[shared ? CPU_SHARED : CPU_FRAME], llvm_i32(e->u, e->variable_offsets[index]));
}

LLVMValueRef cpu_lane_address(cpu_emitter *e, const cpu_access *a, uint32_t lane)
{
    const ir_inst *sum = &e->fn->insts[a->ir.offset];
    uint64_t bits = 0;
    bool displaced = sum->op == RF_OP_iadd && cpu_has_operands(e, a->ir.offset) &&
                     ir_get_constant(e->fn, sum->src[1], &bits) &&
                     (uint32_t)(bits + MAX_DISPLACEMENT) < 2 * MAX_DISPLACEMENT;
    LLVMValueRef pointer = cpu_base_pointer(e, a, lane);
    pointer = llvm_offset(e->u, pointer, cpu_get_lane(e, displaced ? sum->src[0] : a->ir.offset, lane));
    return displaced ? llvm_offset(e->u, pointer, llvm_i32(e->u, (uint32_t)bits)) : pointer;
}

static bool is_always_enabled(const cpu_emitter *e, const cpu_access *a)
{
    return e->shapes.values[a->ir.enable].always_true;
}

/* A variable's `enable` is its whole bounds check, so even an inactive lane may read it. */
LLVMValueRef cpu_executing(const cpu_emitter *e, const cpu_access *a)
{
    return a->is_variable && a->in->op == RF_OP_global_load ? NULL : e->mask;
}

LLVMValueRef cpu_live_lanes(cpu_emitter *e, const cpu_access *a)
{
    return cpu_mask_and(e, cpu_executing(e, a), is_always_enabled(e, a) ? NULL : cpu_get_vector(e, a->ir.enable));
}

cpu_scatter cpu_scatter_of(cpu_emitter *e, const cpu_access *a, LLVMValueRef live)
{
    LLVMValueRef base = cpu_is_uniform(&e->shapes, a->ir.base) ? cpu_base_pointer(e, a, 0) : cpu_get(e, a->ir.base);
    return (cpu_scatter){base, cpu_get_vector(e, a->ir.offset), live, a->ir.type, a->ir.count, a->packed};
}

static void load_per_run(cpu_emitter *e, const cpu_access *a, LLVMValueRef *values)
{
    const llvm_unit *u = e->u;
    const uint32_t run = e->shapes.values[e->at].run, runs = e->width / run;
    LLVMValueRef pointers[CPU_MAX_WIDTH], parts[CPU_MAX_WIDTH];
    for (uint32_t r = 0; r < runs; r++) {
        LLVMValueRef enabled = cpu_get_lane(e, a->ir.enable, r * run);
        if (runs > 1 && cpu_executing(e, a)) {
            LLVMValueRef bits = cpu_slice(e, cpu_to_bools(e, e->mask), r * run, 1, run);
            bits = llvm_cast(u, LLVMBitCast, bits, llvm.IntTypeInContext(u->context, run));
            enabled =
                llvm_binary(u, LLVMAnd, enabled, llvm_compare(u, LLVMIntNE, bits, llvm.ConstNull(llvm.TypeOf(bits))));
        }
        pointers[r] = llvm_select(u, enabled, cpu_lane_address(e, a, r * run), e->zeros);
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

static bool has_masked_moves(const cpu_emitter *e, const cpu_access *a)
{
    return e->plan->arch->mask_registers || (e->plan->arch->gathers && a->size >= 4);
}

/* Whether plain vectors will do whichever lanes are live. */
static bool is_contiguous(const cpu_emitter *e, const cpu_access *a)
{
    return cpu_pitch_of(e, a) == 1 && !a->shape.guess && has_masked_moves(e, a);
}

/* `is_rare` if a quicker way comes first. */
static void load_any(cpu_emitter *e, const cpu_access *a, bool is_rare, LLVMValueRef *values)
{
    LLVMValueRef live = cpu_live_lanes(e, a);
    if (is_contiguous(e, a)) {
        cpu_strided_load(e, a, live, values);
        return;
    }
    cpu_scatter s = cpu_scatter_of(e, a, live);
    s.is_rare = is_rare;
    cpu_scattered_load(e, &s, values, is_rare || (a->ir.count > 1 ? !cpu_spend_on_lanes(e) : !e->inline_budget));
}

/* Ends the usual way of a load, which has given `values`, and adds the one that takes any lanes and addresses. */
static void add_rare_way(cpu_emitter *e, const cpu_access *a, LLVMBasicBlockRef start, LLVMValueRef *values)
{
    const llvm_unit *u = e->u;
    LLVMBasicBlockRef ways[2] = {llvm.GetInsertBlock(u->builder)}, done = llvm_block(u);
    LLVMValueRef scattered[CPU_MAX_WORDS];
    cpu_end_way(e, done, start);
    load_any(e, a, true, scattered);
    ways[1] = llvm.GetInsertBlock(u->builder);
    cpu_end_way(e, done, done);
    for (uint32_t k = 0; k < cpu_vector_count(a->ir.count, a->packed); k++)
        values[k] = cpu_either(e, values[k], scattered[k], ways);
}

static void load(cpu_emitter *e, const cpu_access *a, LLVMValueRef *values)
{
    const uint32_t pitch = cpu_pitch_of(e, a);
    const bool is_sparse = a->ir.count == 1 && pitch > 1 && (pitch > 8 || !has_masked_moves(e, a));
    /* AVX2's masked loads do not wake the processor's prefetcher. */
    const bool masks_are_free = e->plan->arch->mask_registers || a->is_variable;
    LLVMBasicBlockRef otherwise = NULL;
    if (e->shapes.values[e->at].run > 1) {
        load_per_run(e, a, values);
    } else if (is_contiguous(e, a) && masks_are_free) {
        load_any(e, a, false, values);
    } else if (pitch && !is_sparse) {
        cpu_anchor_values(e);
        LLVMValueRef regular = cpu_is_regular(e, a);
        otherwise = regular ? cpu_begin_if(e, regular, true) : NULL;
        cpu_strided_load(e, a, NULL, values);
    } else if (cpu_suits_window(e, a)) {
        otherwise = cpu_window_load(e, a, values);
    } else {
        cpu_prefetch_scattered(e, a);
        load_any(e, a, false, values);
    }
    if (otherwise)
        add_rare_way(e, a, otherwise, values);
}

bool cpu_has_uniform_address(const cpu_emitter *e, const cpu_access *a)
{
    return cpu_is_uniform(&e->shapes, a->ir.base) && cpu_is_uniform(&e->shapes, a->ir.offset) &&
           cpu_is_uniform(&e->shapes, a->ir.enable);
}

/* Of several lanes that write one place, the last one counts. */
static void store_last_lane(cpu_emitter *e, const cpu_access *a)
{
    const llvm_unit *u = e->u;
    LLVMBasicBlockRef done = cpu_begin_if(e, cpu_get(e, a->ir.enable), true);
    LLVMValueRef pointer = cpu_lane_address(e, a, 0), last = cpu_highest_bit(e, cpu_mask_bits(e, e->mask));
    for (uint32_t k = 0; k < a->ir.count; k++) {
        LLVMValueRef value = cpu_get(e, a->ir.values[k]);
        if (llvm_lanes(llvm.TypeOf(value)))
            value = cpu_lane_at(e, value, a->ir.type, last);
        llvm_write(u, value, llvm_offset(u, pointer, llvm_i32(u, k * a->size)), 1);
    }
    cpu_end_way(e, done, done);
}

static void get_components(cpu_emitter *e, const cpu_access *a, LLVMValueRef *values)
{
    for (uint32_t k = 0; k < a->ir.count; k++)
        values[k] = cpu_get_vector(e, a->ir.values[k]);
}

static void store_regular(cpu_emitter *e, cpu_access a)
{
    const cpu_tuple stored = cpu_stored_in_order(e->fn, &e->shapes, a.in);
    LLVMValueRef values[CPU_MAX_WORDS];
    a.packed = cpu_bundle_with(&e->bundles, &stored);
    if (a.packed)
        values[0] = cpu_get_packed(e, &stored);
    else
        get_components(e, &a, values);
    cpu_strided_store(e, &a, NULL, values);
}

/* `is_rare` if a quicker way comes first. */
static void store_any(cpu_emitter *e, const cpu_access *a, bool is_rare)
{
    LLVMValueRef values[CPU_MAX_WORDS] = {0}, live = cpu_live_lanes(e, a);
    get_components(e, a, values);
    if (is_contiguous(e, a)) {
        cpu_strided_store(e, a, live, values);
        return;
    }
    const cpu_scatter s = cpu_scatter_of(e, a, live);
    cpu_scattered_store(e, &s, values, is_rare || !cpu_spend_on_lanes(e));
}

static void store(cpu_emitter *e, const cpu_access *a)
{
    const bool has_masks = e->plan->arch->mask_registers;
    const uint32_t pitch = cpu_pitch_of(e, a);
    const bool is_strided = pitch && (a->ir.count > 1 || pitch <= (has_masks ? 4 : 1));
    LLVMBasicBlockRef otherwise = NULL;
    if (cpu_has_uniform_address(e, a)) {
        store_last_lane(e, a);
    } else if (is_contiguous(e, a) && has_masks) {
        store_any(e, a, false);
    } else if (is_strided) {
        LLVMValueRef regular = cpu_is_regular(e, a);
        otherwise = regular ? cpu_begin_if(e, regular, true) : NULL;
        store_regular(e, *a);
    } else if (cpu_suits_window(e, a)) {
        LLVMValueRef live = cpu_live_lanes(e, a);
        otherwise = cpu_window_store(e, a, live, cpu_get_vector(e, a->ir.values[0]));
    } else {
        store_any(e, a, false);
    }
    if (!otherwise)
        return;
    LLVMBasicBlockRef done = llvm_block(e->u);
    cpu_end_way(e, done, otherwise);
    store_any(e, a, is_strided);
    cpu_end_way(e, done, done);
}

/* Keeps LLVM from merging or moving the access. */
static void pin(const cpu_emitter *e, const ir_inst *in)
{
    if (IR_ATTR(in, access) & (RF_ACCESS_COHERENT | RF_ACCESS_VOLATILE))
        llvm.BuildFence(e->u->builder, LLVMAtomicOrderingAcquireRelease, true, "");
}

void cpu_emit_access(cpu_emitter *e, const ir_inst *in)
{
    cpu_access a = {.in = in, .ir = ir_get_access(e->fn, in, in->src)};
    a.size = ir_bytes(a.ir.type);
    a.shape = e->shapes.values[a.ir.offset];
    a.is_variable = e->fn->insts[a.ir.base].op == RF_OP_variable_address;
    a.packed = cpu_bundle_of(&e->bundles, e->at);
    const uint32_t count = a.ir.count;
    if (in->op == RF_OP_global_load)
        a.ir.count = cpu_components_loaded(in);
    LLVMValueRef values[CPU_MAX_WORDS] = {0};
    pin(e, in);
    if (in->op == RF_OP_global_store)
        store(e, &a);
    else if (in->op == RF_OP_global_load)
        load(e, &a, values);
    else
        values[0] = cpu_emit_atomic(e, &a);
    pin(e, in);
    for (uint32_t k = 0; k < count && values[k]; k++) {
        if (a.packed)
            cpu_set_packed(e, cpu_bundle_of(&e->bundles, e->at + k * CPU_BUNDLE), values[k]);
        else
            cpu_set(e, e->at + k, values[k]);
    }
}
