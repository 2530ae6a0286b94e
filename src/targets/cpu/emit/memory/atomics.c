/* Atomics: one for the wave where it has one address, and otherwise one for each live lane in ascending order. A
 * variable belongs to one thread of the host, so it needs no lock. */
#include "targets/cpu/emit/memory/access.h"

static const struct {
    rf_op alu;
    LLVMAtomicRMWBinOp llvm;
} atomics[] = {
    [RF_ATOMIC_ADD] = {RF_OP_iadd, LLVMAtomicRMWBinOpAdd},      [RF_ATOMIC_AND] = {RF_OP_iand, LLVMAtomicRMWBinOpAnd},
    [RF_ATOMIC_OR] = {RF_OP_ior, LLVMAtomicRMWBinOpOr},         [RF_ATOMIC_XOR] = {RF_OP_ixor, LLVMAtomicRMWBinOpXor},
    [RF_ATOMIC_IMIN] = {RF_OP_imin, LLVMAtomicRMWBinOpMin},     [RF_ATOMIC_IMAX] = {RF_OP_imax, LLVMAtomicRMWBinOpMax},
    [RF_ATOMIC_UMIN] = {RF_OP_umin, LLVMAtomicRMWBinOpUMin},    [RF_ATOMIC_UMAX] = {RF_OP_umax, LLVMAtomicRMWBinOpUMax},
    [RF_ATOMIC_EXCHANGE] = {RF_OP_nop, LLVMAtomicRMWBinOpXchg}, [RF_ATOMIC_COMPARE_EXCHANGE] = {RF_OP_nop},
};

static const LLVMAtomicOrdering ORDER = LLVMAtomicOrderingSequentiallyConsistent;

rf_op cpu_atomic_alu_op(rf_atomic_op op)
{
    return atomics[op].alu;
}

LLVMValueRef cpu_shared_atomic(const cpu_emitter *e, rf_atomic_op op, LLVMValueRef pointer, LLVMValueRef value)
{
    return llvm.BuildAtomicRMW(e->u->builder, atomics[op].llvm, pointer, value, ORDER, false);
}

static LLVMValueRef plain_atomic(const cpu_emitter *e, const cpu_access *a, LLVMValueRef pointer, LLVMValueRef value,
                                 LLVMValueRef expected)
{
    const llvm_unit *u = e->u;
    const rf_op alu = cpu_atomic_alu_op(IR_ATTR(a->in, atomic));
    LLVMValueRef old = llvm_read(u, u->types[a->ir.type], pointer, 4);
    if (expected)
        value = llvm_select(u, llvm_compare(u, LLVMIntEQ, old, expected), value, old);
    else if (alu)
        value = llvm_alu(u, alu, a->ir.type, a->ir.type, false, (LLVMValueRef[]){old, value});
    llvm_write(u, value, pointer, 4);
    return old;
}

/* Gives the old value, unless no one wants it. */
static LLVMValueRef one_atomic(const cpu_emitter *e, const cpu_access *a, LLVMValueRef pointer, LLVMValueRef value,
                               LLVMValueRef expected)
{
    if (a->is_variable)
        return plain_atomic(e, a, pointer, value, expected);
    if (expected) {
        LLVMValueRef pair = llvm.BuildAtomicCmpXchg(e->u->builder, pointer, expected, value, ORDER, ORDER, false);
        return llvm.BuildExtractValue(e->u->builder, pair, 0, "");
    }
    if (!e->outputs.pending || !e->is_entry)
        return cpu_shared_atomic(e, IR_ATTR(a->in, atomic), pointer, value);
    cpu_defer_atomic(e, pointer, value);
    return NULL;
}

static bool is_wanted(const cpu_emitter *e)
{
    return e->last_uses[e->at];
}

/* With one address, the wave does one atomic, and each lane gets what it would have got in its turn. */
static LLVMValueRef combined_atomic(cpu_emitter *e, const cpu_access *a, rf_op alu)
{
    const llvm_unit *u = e->u;
    const rf_type type = a->ir.type;
    LLVMValueRef values = cpu_get_vector(e, a->ir.values[0]);
    cpu_slot result = cpu_new_slot(e, llvm.TypeOf(values), false);
    cpu_write_slot(e, &result, llvm.ConstNull(result.type));
    LLVMBasicBlockRef done = cpu_begin_if(e, cpu_get(e, a->ir.enable), true);
    LLVMValueRef total = cpu_reduce(e, alu, type, values, e->mask);
    LLVMValueRef old = one_atomic(e, a, cpu_lane_address(e, a, 0), total, NULL);
    if (is_wanted(e)) {
        old = cpu_splat(e, old, e->width);
        LLVMValueRef before = cpu_prefix(e, alu, type, values, e->mask);
        cpu_write_slot(e, &result, llvm_alu(u, alu, type, type, false, (LLVMValueRef[]){old, before}));
    }
    cpu_end_way(e, done, done);
    return is_wanted(e) ? cpu_read_slot(e, &result) : NULL;
}

/* Each operand is a scalar, or points to a spilled vector. The old values replace the first. */
typedef struct lane_atomic {
    const cpu_access *access;
    LLVMValueRef values, expected;
} lane_atomic;

static LLVMValueRef lane_of(const cpu_emitter *e, LLVMValueRef held, rf_type type, LLVMValueRef lane)
{
    if (!held || llvm.TypeOf(held) != e->u->pointer)
        return held;
    return llvm_read(e->u, e->u->types[type], cpu_element_at(e, held, lane, ir_bytes(type)), 4);
}

static void visit_lane(cpu_emitter *e, const void *context, LLVMValueRef lane, LLVMValueRef pointer)
{
    const lane_atomic *atomic = context;
    const rf_type type = atomic->access->ir.type;
    LLVMValueRef value = lane_of(e, atomic->values, type, lane);
    LLVMValueRef old = one_atomic(e, atomic->access, pointer, value, lane_of(e, atomic->expected, type, lane));
    if (is_wanted(e))
        llvm_write(e->u, old, cpu_element_at(e, atomic->values, lane, ir_bytes(type)), 4);
}

static LLVMValueRef scattered_atomic(cpu_emitter *e, const cpu_access *a)
{
    const cpu_scatter s = cpu_scatter_of(e, a, cpu_live_lanes(e, a));
    lane_atomic atomic = {.access = a, .values = cpu_get(e, a->ir.values[0])};
    if (is_wanted(e) || llvm_lanes(llvm.TypeOf(atomic.values)))
        atomic.values = cpu_spill(e, CPU_SPILL_VALUES, cpu_get_vector(e, a->ir.values[0]));
    if (a->ir.expected)
        atomic.expected = cpu_spill(e, CPU_SPILL_EXPECTED, cpu_get_vector(e, a->ir.expected));
    cpu_visit_lanes(e, &s, a->is_variable && cpu_spend_on_lanes(e), visit_lane, &atomic);
    if (!is_wanted(e))
        return NULL;
    LLVMTypeRef type = cpu_vector_type(e, s.type);
    LLVMValueRef old = llvm_read(e->u, type, atomic.values, 64);
    return llvm_select(e->u, cpu_to_bools(e, s.mask), old, llvm.ConstNull(type));
}

LLVMValueRef cpu_emit_atomic(cpu_emitter *e, const cpu_access *a)
{
    const rf_op alu = cpu_atomic_alu_op(IR_ATTR(a->in, atomic));
    return alu && cpu_has_uniform_address(e, a) ? combined_atomic(e, a, alu) : scattered_atomic(e, a);
}
