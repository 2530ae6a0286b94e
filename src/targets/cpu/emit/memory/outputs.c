/* Shortcuts for a shader that never reads what it writes to resources, so that only the host can tell when a write
 * arrives. All have arrived when the kernel returns.
 *
 * - A large output is streamed: its lines go to memory without being fetched first.
 * - If all the writes are one kind of atomic, those on one address are combined in a table, and done as one. */
#include "targets/cpu/emit/memory/access.h"

enum {
    /* Half of a usual last-level cache. Whoever reads less next may still find it there. */
    STREAMED_BYTES = 16 << 20,
    MOST_STREAMS = 4, /* a processor has only a few buffers in which to gather lines */

    /* The table is cleared and emptied in each call, so a call on few groups uses only a part. */
    MOST_PENDING = 1024,
    PENDING_PER_GROUP = 32,
    PENDING_BYTES = 16, /* an address or 0, then a value */
    PENDING_VALUE = 8,
};

typedef struct survey {
    bool reads, stores;
    const ir_inst *atomic; /* one of them */
    bool atomics_differ;
} survey;

static bool is_on_resource(const ir_function *fn, const ir_inst *in)
{
    return ir_is(in, IR_ACCESS) && fn->insts[in->src[0]].op != RF_OP_variable_address;
}

static void note_access(survey *s, const ir_inst *in)
{
    s->stores |= ir_is(in, IR_STORE);
    s->reads |= ir_is(in, IR_LOAD) && !(IR_ATTR(in, access) & RF_ACCESS_CAN_REORDER);
    if (!ir_is(in, IR_ATOMIC))
        return;
    if (s->atomic)
        s->atomics_differ |= IR_ATTR(in, atomic) != IR_ATTR(s->atomic, atomic) || in->type != s->atomic->type;
    s->atomic = in;
}

static void survey_function(survey *s, const ir_function *fn)
{
    for (const ir_inst *in = fn->insts + 1; in < fn->insts + fn->n_insts; in++) {
        if (is_on_resource(fn, in))
            note_access(s, in);
        for (uint32_t i = 0; i < in->n_src; i++)
            s->reads |= ir_is(&fn->insts[in->src[i]], IR_ATOMIC) && is_on_resource(fn, &fn->insts[in->src[i]]);
    }
}

/* ---- Streaming ---- */

static LLVMValueRef dispatch_groups(const cpu_emitter *e)
{
    const llvm_unit *u = e->u;
    LLVMValueRef product = llvm_constant(u, RF_I64, 1);
    for (uint32_t axis = 0; axis < 3; axis++) {
        LLVMValueRef offset = llvm_i32(u, (uint32_t)offsetof(rf_arguments, groups) + 4 * axis);
        LLVMValueRef groups = llvm_read(u, u->types[RF_I32], llvm_offset(u, e->context[CPU_ARGUMENTS], offset), 4);
        product = llvm_binary(u, LLVMMul, product, llvm_cast(u, LLVMZExt, groups, u->types[RF_I64]));
    }
    return product;
}

/* Whether the dispatch is large, if each of its threads does the store once. */
static LLVMValueRef writes_much(const cpu_emitter *e, const cpu_access *a)
{
    const uint32_t threads = ir_group_threads(&e->plan->module->entries.at[0].info) / e->plan->fused;
    const uint32_t least_groups = STREAMED_BYTES / (threads * a->shape.stride);
    return llvm_compare(e->u, LLVMIntUGE, e->outputs.groups, llvm_constant(e->u, RF_I64, least_groups));
}

LLVMValueRef cpu_may_stream(cpu_emitter *e, const cpu_access *a, LLVMValueRef live, const LLVMValueRef *starts)
{
    const llvm_unit *u = e->u;
    const bool is_dense = a->shape.stride == a->ir.count * a->size;
    const bool fills_lines = is_dense && a->shape.run * a->shape.stride % CPU_LINE_BYTES == 0;
    if (!e->outputs.groups || !e->is_entry || a->is_variable || !fills_lines || e->outputs.streams == MOST_STREAMS)
        return NULL;
    e->outputs.streams++;
    LLVMValueRef zero = llvm_constant(u, RF_I64, 0), bits = zero;
    for (uint32_t r = 0; r < e->width / a->shape.run; r++)
        bits = llvm_binary(u, LLVMOr, bits, llvm_cast(u, LLVMPtrToInt, starts[r], u->types[RF_I64]));
    bits = llvm_binary(u, LLVMAnd, bits, llvm_constant(u, RF_I64, CPU_LINE_BYTES - 1));
    LLVMValueRef aligned = llvm_compare(u, LLVMIntEQ, bits, zero);
    LLVMValueRef test = cpu_mask_and(e, writes_much(e, a), aligned);
    return cpu_mask_and(e, test, live ? cpu_all(e, live) : NULL);
}

void cpu_stream(const cpu_emitter *e, const cpu_access *a, const LLVMValueRef *starts, LLVMValueRef items)
{
    const llvm_unit *u = e->u;
    LLVMMetadataRef one = llvm.ValueAsMetadata(llvm_i32(u, 1));
    LLVMValueRef mark = llvm.MetadataAsValue(u->context, llvm.MDNodeInContext2(u->context, &one, 1));
    const uint32_t step = 4 * e->plan->arch->lanes, run_bytes = a->shape.run * a->shape.stride;
    for (uint32_t at = 0; at < e->width * a->shape.stride; at += step) {
        LLVMValueRef to = llvm_offset(u, starts[at / run_bytes], llvm_i32(u, at % run_bytes));
        LLVMValueRef store = llvm_write(u, cpu_slice(e, items, at / a->size, 1, step / a->size), to, step);
        llvm.SetVolatile(store, true); /* which keeps them in order, so that each line is finished before the next */
        llvm.SetMetadata(store, llvm.GetMDKindIDInContext(u->context, "nontemporal", 11), mark);
    }
}

/* ---- Deferred atomics ---- */

static LLVMValueRef pending_at(const cpu_emitter *e, LLVMValueRef index)
{
    return cpu_element_at(e, e->outputs.pending, index, PENDING_BYTES);
}

static LLVMValueRef value_of(const cpu_emitter *e, LLVMValueRef entry)
{
    return llvm_offset(e->u, entry, llvm_i32(e->u, PENDING_VALUE));
}

static void do_pending(const cpu_emitter *e, LLVMValueRef entry)
{
    const llvm_unit *u = e->u;
    const ir_inst *atomic = e->outputs.atomic;
    LLVMValueRef address = llvm_read(u, u->pointer, entry, 8);
    LLVMBasicBlockRef done = cpu_begin_if(e, llvm_compare(u, LLVMIntNE, address, llvm.ConstNull(u->pointer)), false);
    cpu_shared_atomic(e, IR_ATTR(atomic, atomic), address, llvm_read(u, u->types[atomic->type], value_of(e, entry), 8));
    cpu_end_way(e, done, done);
}

void cpu_defer_atomic(const cpu_emitter *e, LLVMValueRef pointer, LLVMValueRef value)
{
    const llvm_unit *u = e->u;
    const rf_type type = e->outputs.atomic->type;
    const rf_op alu = cpu_atomic_alu_op(IR_ATTR(e->outputs.atomic, atomic));
    LLVMValueRef word = llvm_binary(u, LLVMLShr, llvm_cast(u, LLVMPtrToInt, pointer, u->types[RF_I32]), llvm_i32(u, 2));
    LLVMValueRef entry = pending_at(e, llvm_binary(u, LLVMAnd, word, e->outputs.last_pending));
    LLVMValueRef is_another = llvm_compare(u, LLVMIntNE, llvm_read(u, u->pointer, entry, 8), pointer);
    LLVMBasicBlockRef ours = cpu_begin_if(e, is_another, false);
    do_pending(e, entry);
    llvm_write(u, pointer, entry, 8);
    llvm_write(u, llvm_constant(u, type, ir_identity(alu, type)), value_of(e, entry), 8);
    cpu_end_way(e, ours, ours);
    LLVMValueRef operands[] = {llvm_read(u, u->types[type], value_of(e, entry), 8), value};
    llvm_write(u, llvm_alu(u, alu, type, type, false, operands), value_of(e, entry), 8);
}

static void begin_deferring(cpu_emitter *e, const ir_inst *atomic, LLVMValueRef groups)
{
    const llvm_unit *u = e->u;
    e->outputs.atomic = atomic;
    e->outputs.pending = llvm_local(u, llvm.ArrayType2(u->types[RF_I8], (uint64_t)MOST_PENDING * PENDING_BYTES));
    llvm.SetAlignment(e->outputs.pending, CPU_LINE_BYTES);
    LLVMValueRef limits[] = {groups, llvm_i32(u, MOST_PENDING / PENDING_PER_GROUP)};
    groups = llvm_alu(u, RF_OP_umin, RF_I32, RF_I32, false, limits);
    LLVMValueRef doublings = llvm_alu(u, RF_OP_find_msb, RF_I32, RF_I32, false, &groups);
    LLVMValueRef count = llvm_binary(u, LLVMShl, llvm_i32(u, PENDING_PER_GROUP), doublings);
    e->outputs.last_pending = llvm_binary(u, LLVMSub, count, llvm_i32(u, 1));
    cpu_zero_fill(e, e->outputs.pending, llvm_binary(u, LLVMMul, count, llvm_i32(u, PENDING_BYTES)));
}

/* ---- The kernel's start and end ---- */

void cpu_begin_outputs(cpu_emitter *e, LLVMValueRef groups)
{
    const ir_module *module = e->plan->module;
    survey s = {0};
    for (uint32_t f = 0; f < module->functions.count; f++)
        if (module->functions.at[f].n_insts)
            survey_function(&s, &module->functions.at[f]);
    if (s.reads || e->plan->coherent)
        return;
    if (!s.atomic && e->plan->arch->gathers)
        e->outputs.groups = dispatch_groups(e);
    if (s.atomic && !s.stores && !s.atomics_differ && cpu_atomic_alu_op(IR_ATTR(s.atomic, atomic)))
        begin_deferring(e, s.atomic, groups);
}

void cpu_end_outputs(const cpu_emitter *e)
{
    const llvm_unit *u = e->u;
    if (e->outputs.streams)
        llvm_intrinsic(u, "llvm.x86.sse.sfence", NULL, 0, NULL, 0);
    if (!e->outputs.pending)
        return;
    const cpu_count entries = cpu_begin_count(e, llvm_i32(u, 0));
    do_pending(e, pending_at(e, entries.i));
    cpu_end_count(e, entries, 1, llvm_binary(u, LLVMAdd, e->outputs.last_pending, llvm_i32(u, 1)));
}
