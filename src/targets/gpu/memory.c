/* Memory accesses and barriers for the GPU emitter. A variable's address is a pointer into its own address
 * space; every other base is the integer address of device memory. */
#include "targets/gpu/emit.h"

#include <string.h>

/* ---- Addresses ---- */

/* NULL for device memory. */
static const rf_variable_desc *variable_of(const gpu_emitter *e, const ir_inst *access)
{
    const ir_inst *base = &e->fn->insts[access->src[0]];
    return base->op == RF_OP_variable_address ? &e->k->module->variables.at[IR_ATTR(base, index)] : NULL;
}

/* NULL unless the access is to a variable in registers. */
static LLVMTypeRef vector_of(const gpu_emitter *e, const ir_inst *access)
{
    const ir_inst *base = &e->fn->insts[access->src[0]];
    return base->op == RF_OP_variable_address ? e->variables[IR_ATTR(base, index)].vector : NULL;
}

bool gpu_indexes_memory(const gpu_emitter *e, const ir_inst *in)
{
    const rf_variable_desc *variable = ir_is(in, IR_ACCESS) ? variable_of(e, in) : NULL;
    return variable && variable->space != RF_SPACE_SHARED && variable->space != RF_SPACE_CONSTANT && !vector_of(e, in);
}

static LLVMValueRef point_at(const gpu_emitter *e, LLVMValueRef base, LLVMValueRef offset)
{
    const llvm_unit *u = e->u;
    if (llvm.TypeOf(base) == u->types[RF_I64])
        base = llvm_cast(u, LLVMIntToPtr, base, e->global_pointer);
    return llvm_offset(u, base, llvm_cast(u, LLVMZExt, offset, u->types[RF_I64]));
}

/* The place in the kernel's parameter of a load from a direct binding's first descriptor, or else NULL. */
static LLVMValueRef direct_field(const gpu_emitter *e, const ir_inst *load)
{
    const ir_inst *base = &e->fn->insts[load->src[0]];
    uint64_t field, range;
    if (e->function != e->k->function || base->op != RF_OP_global_load ||
        e->fn->insts[base->src[0]].op != RF_OP_argument_block || !ir_get_constant(e->fn, load->src[1], &field) ||
        !ir_get_constant(e->fn, base->src[1], &range))
        return NULL;
    range -= offsetof(rf_arguments, ranges) + offsetof(rf_descriptor_range, address);
    const uint64_t binding = range / sizeof(rf_descriptor_range);
    if (range % sizeof(rf_descriptor_range) || binding >= e->k->direct_size / sizeof(rf_view_descriptor))
        return NULL;
    const bool sampler = e->k->module->bindings.at[binding].reg_class == RF_CLASS_SAMPLER;
    const uint64_t end = field + (uint64_t)IR_ATTR(load, count) * ir_bytes((rf_type)load->type);
    if (end > (sampler ? sizeof(rf_sampler_descriptor) : sizeof(rf_view_descriptor)))
        return NULL;
    LLVMValueRef offset = llvm_i32(e->u, (uint32_t)(binding * sizeof(rf_view_descriptor) + field));
    return llvm_offset(e->u, llvm.GetParam(e->function, 1), offset);
}

/* ---- Accesses ---- */

/* An access, with its operands as LLVM's values. */
typedef struct operands {
    ir_access ir;
    LLVMValueRef base, offset, enable;
} operands;

static operands operands_of(gpu_emitter *e, const ir_inst *in)
{
    const ir_access ir = ir_get_access(e->fn, in, in->src);
    return (operands){ir, gpu_value(e, ir.base), gpu_value(e, ir.offset), gpu_value(e, ir.enable)};
}

/* Code that runs only if a condition holds. */
typedef struct guard {
    LLVMBasicBlockRef before, inside, after; /* NULL if it always does */
} guard;

static guard begin_guard(const llvm_unit *u, LLVMValueRef enable)
{
    if (llvm.IsAConstantInt(enable) && !llvm.IsNull(enable))
        return (guard){0};
    guard g = {llvm.GetInsertBlock(u->builder), llvm_block(u)};
    g.after = llvm_block(u);
    llvm.BuildCondBr(u->builder, enable, g.inside, g.after);
    llvm_enter(u, g.inside);
    return g;
}

/* The values become zeros where the code did not run. */
static void end_guard(const llvm_unit *u, guard g, LLVMValueRef *values, uint32_t count)
{
    if (!g.after)
        return;
    llvm.BuildBr(u->builder, g.after);
    llvm_enter(u, g.after);
    for (uint32_t i = 0; i < count; i++) {
        LLVMValueRef incoming[] = {llvm.ConstNull(llvm.TypeOf(values[i])), values[i]};
        values[i] = llvm.BuildPhi(u->builder, llvm.TypeOf(values[i]), "");
        llvm.AddIncoming(values[i], incoming, (LLVMBasicBlockRef[]){g.before, g.inside}, 2);
    }
}

static bool is_volatile(const ir_inst *in)
{
    return IR_ATTR(in, access) & (RF_ACCESS_COHERENT | RF_ACCESS_VOLATILE);
}

/* The base of a ranged access is in scalar registers, so it must be the same in all lanes. This misses what comes out
 * of a scope or a call, but not a descriptor whose index is a constant or comes from one. */
static bool *find_uniform(rf_job *job, const ir_function *fn)
{
    bool *uniform = RF_NEW(job, bool, fn->n_insts);
    for (uint32_t at = 1; at < fn->n_insts; at++) {
        const ir_inst *in = &fn->insts[at];
        if (in->op == RF_OP_result) {
            uniform[at] = uniform[at - 1];
            continue;
        }
        const bool reads_constant = in->op == RF_OP_global_load && IR_ATTR(in, access) & RF_ACCESS_CAN_REORDER;
        uniform[at] = in->op == RF_OP_constant || in->op == RF_OP_argument_block || ir_is_alu(in->op) ||
                      reads_constant || ir_is_sysval(in, IR_SV_OF_GROUP);
        for (uint32_t i = 0; i < in->n_src; i++)
            uniform[at] &= uniform[in->src[i]];
    }
    return uniform;
}

const bool *gpu_find_ranged(const gpu_kernel *k, const ir_function *fn)
{
    bool *ranged = RF_NEW(k->u->job, bool, fn->n_insts);
    if (!k->target->load)
        return ranged;
    const bool *uniform = find_uniform(k->u->job, fn);
    for (uint32_t at = 1; at < fn->n_insts; at++) {
        const ir_inst *in = &fn->insts[at];
        if ((in->op != RF_OP_global_load && in->op != RF_OP_global_store) || is_volatile(in))
            continue;
        const ir_access access = ir_get_access(fn, in, in->src);
        ranged[at] = uniform[access.base] && fn->insts[access.enable].op != RF_OP_constant;
    }
    return ranged;
}

/* The next part of an access: as many components as one instruction can take. */
typedef struct part {
    LLVMTypeRef type;
    uint32_t count, align;
    uint32_t start; /* in bytes */
} part;

static bool is_ranged(const gpu_emitter *e, const ir_inst *in)
{
    return e->ranged[in - e->fn->insts];
}

static part part_at(const gpu_emitter *e, const ir_inst *in, const ir_access *access, uint32_t first)
{
    const uint32_t bytes = ir_bytes(access->type);
    part p = {e->u->types[access->type], .count = 1, .start = first * bytes};
    p.align = 1u << __builtin_ctz(IR_ATTR(in, align) | p.start | GPU_WIDEST_ACCESS);
    const uint32_t widest = is_ranged(e, in) ? GPU_WIDEST_ACCESS : p.align;
    while (bytes >= 4 && 2 * p.count * bytes <= widest && first + 2 * p.count <= access->count)
        p.count *= 2;
    if (p.count > 1)
        p.type = llvm.VectorType(p.type, p.count);
    return p;
}

static gpu_range range_of(const gpu_emitter *e, const operands *a, part p, bool invariant)
{
    const llvm_unit *u = e->u;
    LLVMValueRef offset = llvm_select(u, a->enable, a->offset, llvm_i32(u, GPU_NOWHERE));
    offset = llvm_binary(u, LLVMAdd, offset, llvm_i32(u, p.start));
    const uint32_t bytes = ir_bytes(a->ir.type);
    const bool in_words = bytes >= 4 && p.align >= 4 && ir_low_zeros(e->fn, a->ir.offset) >= 2;
    return (gpu_range){a->base, offset, p.count * bytes, .constant_words = invariant && in_words};
}

/* A NULL `start` makes it a ranged load. */
static void load_parts(gpu_emitter *e, const ir_inst *in, const operands *a, LLVMValueRef start, bool invariant,
                       LLVMValueRef *out)
{
    const llvm_unit *u = e->u;
    for (uint32_t first = 0; first < a->ir.count;) {
        const part p = part_at(e, in, &a->ir, first);
        LLVMValueRef load;
        if (start) {
            load = llvm_read(u, p.type, llvm_offset(u, start, llvm_i32(u, p.start)), p.align);
            llvm.SetVolatile(load, is_volatile(in));
            if (invariant)
                llvm_mark(u, load, "invariant.load");
        } else {
            const gpu_range range = range_of(e, a, p, invariant);
            load = e->k->target->load(e->k, &range, p.type);
        }
        for (uint32_t i = 0; i < p.count; i++)
            out[first++] = p.count > 1 ? llvm.BuildExtractElement(u->builder, load, llvm_i32(u, i), "") : load;
    }
}

static void store_parts(gpu_emitter *e, const ir_inst *in, const operands *a, LLVMValueRef start)
{
    const llvm_unit *u = e->u;
    for (uint32_t first = 0; first < a->ir.count;) {
        const part p = part_at(e, in, &a->ir, first);
        LLVMValueRef value = llvm.ConstNull(p.type);
        for (uint32_t i = 0; i < p.count; i++) {
            LLVMValueRef component = gpu_value(e, a->ir.values[first++]);
            value = p.count > 1 ? llvm.BuildInsertElement(u->builder, value, component, llvm_i32(u, i), "") : component;
        }
        if (start) {
            LLVMValueRef pointer = llvm_offset(u, start, llvm_i32(u, p.start));
            llvm.SetVolatile(llvm_write(u, value, pointer, p.align), is_volatile(in));
        } else {
            const gpu_range range = range_of(e, a, p, false);
            e->k->target->store(e->k, &range, value);
        }
    }
}

/* 0 where the access is not enabled. */
static LLVMValueRef word_index(const llvm_unit *u, const operands *a)
{
    return llvm_select(u, a->enable, llvm_binary(u, LLVMLShr, a->offset, llvm_i32(u, 2)), llvm_i32(u, 0));
}

static LLVMValueRef load_word(const llvm_unit *u, LLVMTypeRef vector, const operands *a)
{
    LLVMValueRef words = llvm.BuildLoad2(u->builder, vector, a->base, "");
    LLVMValueRef word = llvm.BuildExtractElement(u->builder, words, word_index(u, a), "");
    return llvm_cast(u, LLVMBitCast, llvm_select(u, a->enable, word, llvm_i32(u, 0)), u->types[a->ir.type]);
}

static void store_word(const llvm_unit *u, LLVMTypeRef vector, const operands *a, LLVMValueRef value)
{
    LLVMValueRef words = llvm.BuildLoad2(u->builder, vector, a->base, ""), index = word_index(u, a);
    LLVMValueRef old = llvm.BuildExtractElement(u->builder, words, index, "");
    LLVMValueRef word = llvm_select(u, a->enable, llvm_cast(u, LLVMBitCast, value, u->types[RF_I32]), old);
    llvm.BuildStore(u->builder, llvm.BuildInsertElement(u->builder, words, word, index, ""), a->base);
}

void gpu_emit_load(gpu_emitter *e, const ir_inst *in, LLVMValueRef *out)
{
    const operands a = operands_of(e, in);
    const llvm_unit *u = e->u;
    if (vector_of(e, in)) {
        *out = load_word(u, vector_of(e, in), &a);
        return;
    }
    const rf_variable_desc *variable = variable_of(e, in);
    const uint32_t count = a.ir.count;
    LLVMValueRef start = direct_field(e, in);
    const bool invariant = variable ? variable->space == RF_SPACE_CONSTANT
                                    : IR_ATTR(in, access) & RF_ACCESS_CAN_REORDER && !is_volatile(in);
    if (is_ranged(e, in)) {
        load_parts(e, in, &a, NULL, invariant, out);
        return;
    }
    /* A load that has a safe place to go needs no branch. It can then merge with its neighbours in a variable, or
     * leave a loop if it is a constant buffer's. */
    if (!start && count == 1 && variable)
        start = point_at(e, a.base, llvm_select(u, a.enable, a.offset, llvm_i32(u, 0)));
    else if (!start && count == 1 && invariant && llvm.IsConstant(a.offset))
        start = llvm_select(u, a.enable, point_at(e, a.base, a.offset), e->hidden[GPU_ARGUMENTS]);
    if (start) {
        load_parts(e, in, &a, start, invariant, out);
        for (uint32_t i = 0; i < count; i++)
            out[i] = llvm_select(u, a.enable, out[i], llvm.ConstNull(u->types[in->type]));
        return;
    }
    const guard g = begin_guard(u, a.enable);
    load_parts(e, in, &a, point_at(e, a.base, a.offset), invariant, out);
    end_guard(u, g, out, count);
}

void gpu_emit_store(gpu_emitter *e, const ir_inst *in)
{
    const operands a = operands_of(e, in);
    const llvm_unit *u = e->u;
    if (vector_of(e, in)) {
        store_word(u, vector_of(e, in), &a, gpu_value(e, a.ir.values[0]));
        return;
    }
    if (is_ranged(e, in)) {
        store_parts(e, in, &a, NULL);
        return;
    }
    const guard g = begin_guard(u, a.enable);
    store_parts(e, in, &a, point_at(e, a.base, a.offset));
    end_guard(u, g, NULL, 0);
}

/* ---- Atomics and barriers ---- */

static const struct {
    LLVMAtomicRMWBinOp llvm;
    rf_op op;
} atomic_ops[] = {
    [RF_ATOMIC_ADD] = {LLVMAtomicRMWBinOpAdd, RF_OP_iadd},      [RF_ATOMIC_AND] = {LLVMAtomicRMWBinOpAnd, RF_OP_iand},
    [RF_ATOMIC_OR] = {LLVMAtomicRMWBinOpOr, RF_OP_ior},         [RF_ATOMIC_XOR] = {LLVMAtomicRMWBinOpXor, RF_OP_ixor},
    [RF_ATOMIC_IMIN] = {LLVMAtomicRMWBinOpMin, RF_OP_imin},     [RF_ATOMIC_IMAX] = {LLVMAtomicRMWBinOpMax, RF_OP_imax},
    [RF_ATOMIC_UMIN] = {LLVMAtomicRMWBinOpUMin, RF_OP_umin},    [RF_ATOMIC_UMAX] = {LLVMAtomicRMWBinOpUMax, RF_OP_umax},
    [RF_ATOMIC_EXCHANGE] = {LLVMAtomicRMWBinOpXchg, RF_OP_nop},
};

static unsigned sync_scope(const gpu_emitter *e, rf_scope scope)
{
    const char *name = e->k->target->scopes[scope];
    return llvm.GetSyncScopeID(e->u->context, name, strlen(name));
}

static void fence(const gpu_emitter *e, rf_scope scope)
{
    llvm.BuildFenceSyncScope(e->u->builder, LLVMAtomicOrderingAcquireRelease, sync_scope(e, scope), "");
}

/* GPUs have no atomics on a thread's own memory, and need none. */
static LLVMValueRef update_own(const llvm_unit *u, const ir_inst *in, LLVMValueRef pointer, LLVMValueRef value,
                               LLVMValueRef expected)
{
    const rf_type type = (rf_type)in->type;
    const uint32_t atomic = IR_ATTR(in, atomic);
    LLVMValueRef old = llvm_read(u, u->types[type], pointer, ir_bytes(type));
    if (atomic == RF_ATOMIC_COMPARE_EXCHANGE)
        value = llvm_select(u, llvm_compare(u, LLVMIntEQ, old, expected), value, old);
    else if (atomic != RF_ATOMIC_EXCHANGE)
        value = llvm_alu(u, atomic_ops[atomic].op, type, type, false, (LLVMValueRef[]){old, value});
    llvm_write(u, value, pointer, ir_bytes(type));
    return old;
}

static LLVMValueRef update_atomically(const gpu_emitter *e, const ir_inst *in, LLVMValueRef pointer, LLVMValueRef value,
                                      LLVMValueRef expected, rf_scope scope)
{
    const LLVMAtomicOrdering relaxed = LLVMAtomicOrderingMonotonic;
    const uint32_t atomic = IR_ATTR(in, atomic), semantics = IR_ATTR(in, semantics), id = sync_scope(e, scope);
    const rf_scope ordered = IR_ATTR(in, memory_scope) ? (rf_scope)IR_ATTR(in, memory_scope) : scope;
    LLVMBuilderRef b = e->u->builder;
    LLVMValueRef old;
    if (semantics & RF_RELEASE)
        fence(e, ordered);
    if (atomic == RF_ATOMIC_COMPARE_EXCHANGE)
        old = llvm.BuildExtractValue(
            b, llvm.BuildAtomicCmpXchgSyncScope(b, pointer, expected, value, relaxed, relaxed, id), 0, "");
    else
        old = llvm.BuildAtomicRMWSyncScope(b, atomic_ops[atomic].llvm, pointer, value, relaxed, id);
    if (e->k->target->atomic_mark && atomic != RF_ATOMIC_COMPARE_EXCHANGE)
        llvm_mark(e->u, old, e->k->target->atomic_mark);
    if (semantics & RF_ACQUIRE)
        fence(e, ordered);
    return old;
}

LLVMValueRef gpu_emit_atomic(gpu_emitter *e, const ir_inst *in)
{
    const operands a = operands_of(e, in);
    LLVMValueRef value = gpu_value(e, a.ir.values[0]);
    LLVMValueRef expected = gpu_value(e, a.ir.expected);
    const rf_variable_desc *variable = variable_of(e, in);
    const guard g = begin_guard(e->u, a.enable);
    LLVMValueRef pointer = point_at(e, a.base, a.offset);
    LLVMValueRef old =
        variable && variable->space != RF_SPACE_SHARED
            ? update_own(e->u, in, pointer, value, expected)
            : update_atomically(e, in, pointer, value, expected, variable ? RF_SCOPE_GROUP : RF_SCOPE_DEVICE);
    end_guard(e->u, g, &old, 1);
    return old;
}

void gpu_emit_barrier(gpu_emitter *e, const ir_inst *in)
{
    const rf_scope waiting = (rf_scope)RF_MIN(IR_ATTR(in, exec_scope), (uint32_t)RF_SCOPE_GROUP);
    rf_scope visible = (rf_scope)IR_ATTR(in, memory_scope);
    /* Without coherent accesses or atomics, another group has no way to learn that a fence has passed. */
    if (visible == RF_SCOPE_DEVICE && !e->usage.groups_communicate)
        visible = RF_SCOPE_GROUP;
    if (visible > waiting)
        fence(e, visible);
    if (waiting == RF_SCOPE_GROUP)
        e->k->target->group_barrier(e->k);
    else /* a wave's lanes need not run in lockstep, so a fence orders them only if they meet */
        e->k->target->wave_barrier(e->k, gpu_mask(e));
}
