/* Variables, memory accesses and barriers for the GPU emitter. A variable's address is a pointer into its own address
 * space; every other base is the integer address of device memory. */
#include "targets/gpu/emit.h"

#include <inttypes.h>
#include <string.h>

enum { WIDEST_ACCESS = 16 };

/* ---- Variables ---- */

/* There is room for any one access at offset 0, where loads that are not enabled go. */
static uint32_t padded_size(const rf_variable_desc *variable)
{
    return (uint32_t)rf_align_up(RF_MAX(variable->size, 1u), 8);
}

static LLVMTypeRef bytes_type(const llvm_unit *u, uint32_t size)
{
    return llvm.ArrayType2(u->types[RF_I8], size);
}

static LLVMValueRef make_global(const gpu_emitter *e, uint32_t index)
{
    const rf_variable_desc *variable = &e->k->module->variables.at[index];
    const bool shared = variable->space == RF_SPACE_SHARED;
    const uint32_t size = padded_size(variable);
    LLVMTypeRef type = bytes_type(e->u, size);
    LLVMValueRef global =
        llvm.AddGlobalInAddressSpace(e->u->module, type, rf_sprintf(e->job, "variable_%u", index),
                                     shared ? e->k->target->shared_space : e->k->target->global_space);
    if (shared) {
        llvm.SetInitializer(global, llvm.GetUndef(type)); /* the kernel starts by zeroing it */
    } else {
        char *bytes = rf_zalloc(e->job, size, 1);
        if (variable->initial)
            memcpy(bytes, variable->initial, variable->size);
        llvm.SetInitializer(global, llvm.ConstStringInContext2(e->u->context, bytes, size, true));
        llvm.SetGlobalConstant(global, true);
    }
    llvm.SetLinkage(global, LLVMInternalLinkage);
    llvm.SetAlignment(global, WIDEST_ACCESS);
    return global;
}

static void check_size(const gpu_emitter *e, const char *what, uint64_t size, uint32_t limit)
{
    if (size > limit)
        rf_fail(e->job, RF_ERR_LIMIT, "the shader has %" PRIu64 " bytes of %s variables; the limit on %s is %u", size,
                what, e->k->target->cpu, limit);
}

void gpu_plan_variables(gpu_emitter *e)
{
    const ir_module *module = e->k->module;
    e->variables = RF_NEW(e->job, gpu_variable, module->variables.count);
    for (uint32_t f = 0; f < module->functions.count; f++) {
        const ir_function *fn = &module->functions.at[f];
        for (const ir_inst *in = fn->insts; in < fn->insts + fn->n_insts; in++)
            if (in->op == RF_OP_variable_address) {
                const uint32_t index = IR_ATTR(in, index);
                e->variables[index].used = true;
                e->variables[index].in_privates |=
                    module->variables.at[index].space == RF_SPACE_PRIVATE && f != module->entries.at[0].function;
            }
    }
    uint64_t shared = 0, own = 0;
    for (uint32_t i = 0; i < module->variables.count; i++) {
        const rf_variable_desc *desc = &module->variables.at[i];
        gpu_variable *variable = &e->variables[i];
        const uint64_t size = rf_align_up(RF_MAX(desc->size, 1u), WIDEST_ACCESS);
        if (!variable->used)
            continue;
        if (desc->space == RF_SPACE_MESH_PAYLOAD)
            rf_fail(e->job, RF_ERR_UNSUPPORTED, "a compute shader has no mesh payload");
        if (desc->space == RF_SPACE_SHARED || desc->space == RF_SPACE_CONSTANT)
            variable->pointer = make_global(e, i);
        else
            own += size;
        shared += desc->space == RF_SPACE_SHARED ? size : 0;
        variable->offset = e->privates_size;
        e->privates_size += variable->in_privates ? (uint32_t)size : 0;
    }
    check_size(e, "groupshared", shared, e->k->target->shared_limit);
    check_size(e, "local and static", own, e->k->target->local_limit);
}

static LLVMValueRef zeroed_local(const llvm_unit *u, uint32_t size)
{
    LLVMValueRef local = llvm_local(u, bytes_type(u, size));
    llvm.SetAlignment(local, WIDEST_ACCESS);
    llvm.BuildMemSet(u->builder, local, llvm_constant(u, RF_I8, 0), llvm_i32(u, size), WIDEST_ACCESS);
    return local;
}

/* Each thread takes every so many words. */
static void zero_shared(const gpu_emitter *e, LLVMValueRef variable, uint32_t size)
{
    const llvm_unit *u = e->u;
    LLVMValueRef slot = llvm_local(u, u->types[RF_I32]);
    llvm_write(u, llvm_binary(u, LLVMMul, e->position, llvm_i32(u, 8)), slot, 4);
    LLVMBasicBlockRef test = llvm_block(u), body = llvm_block(u), done = llvm_block(u);
    llvm.BuildBr(u->builder, test);
    llvm_enter(u, test);
    LLVMValueRef offset = llvm_read(u, u->types[RF_I32], slot, 4);
    llvm.BuildCondBr(u->builder, llvm_compare(u, LLVMIntULT, offset, llvm_i32(u, size)), body, done);
    llvm_enter(u, body);
    llvm_write(u, llvm_constant(u, RF_I64, 0), llvm_offset(u, variable, offset), 8);
    llvm_write(u, llvm_binary(u, LLVMAdd, offset, llvm_i32(u, 8 * e->k->threads)), slot, 4);
    llvm.BuildBr(u->builder, test);
    llvm_enter(u, done);
}

static void enter_kernel(gpu_emitter *e)
{
    const ir_module *module = e->k->module;
    e->hidden[GPU_PRIVATES] =
        e->privates_size ? zeroed_local(e->u, e->privates_size) : llvm.ConstNull(e->local_pointer);
    bool has_shared = false;
    for (uint32_t i = 0; i < module->variables.count; i++)
        if (e->variables[i].used && module->variables.at[i].space == RF_SPACE_SHARED) {
            zero_shared(e, e->variables[i].pointer, padded_size(&module->variables.at[i]));
            has_shared = true;
        }
    if (has_shared)
        e->k->target->group_barrier(e->k);
}

void gpu_enter_variables(gpu_emitter *e)
{
    uint32_t frame_size = e->is_kernel ? e->privates_size : 0;
    if (e->is_kernel)
        enter_kernel(e);
    for (const ir_inst *in = e->fn->insts; in < e->fn->insts + e->fn->n_insts; in++) {
        if (in->op != RF_OP_variable_address)
            continue;
        const rf_variable_desc *desc = &e->k->module->variables.at[IR_ATTR(in, index)];
        gpu_variable *variable = &e->variables[IR_ATTR(in, index)];
        if (desc->space == RF_SPACE_SHARED || desc->space == RF_SPACE_CONSTANT || variable->owner == e->function)
            continue;
        variable->owner = e->function;
        if (variable->in_privates) {
            variable->pointer = llvm_offset(e->u, e->hidden[GPU_PRIVATES], llvm_i32(e->u, variable->offset));
        } else {
            variable->pointer = zeroed_local(e->u, padded_size(desc));
            frame_size += padded_size(desc) + WIDEST_ACCESS;
        }
    }
    e->k->frame_size = RF_MAX(e->k->frame_size, frame_size);
}

/* ---- Addresses ---- */

/* NULL for device memory. */
static const rf_variable_desc *variable_of(const gpu_emitter *e, const ir_inst *access)
{
    const ir_inst *base = &e->fn->insts[access->src[0]];
    return base->op == RF_OP_variable_address ? &e->k->module->variables.at[IR_ATTR(base, index)] : NULL;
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

static operands operands_of(const gpu_emitter *e, const ir_inst *in)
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

/* The next piece of an access: as many components as the alignment lets one instruction take. */
typedef struct piece {
    LLVMValueRef pointer;
    LLVMTypeRef type;
    uint32_t count, align;
} piece;

static piece piece_at(const llvm_unit *u, const ir_inst *in, LLVMValueRef start, rf_type type, uint32_t first,
                      uint32_t count)
{
    const uint32_t bytes = ir_bytes(type);
    piece p = {llvm_offset(u, start, llvm_i32(u, first * bytes)), u->types[type], 1};
    p.align = 1u << __builtin_ctz(IR_ATTR(in, align) | first * bytes | WIDEST_ACCESS);
    while (bytes >= 4 && 2 * p.count * bytes <= p.align && first + 2 * p.count <= count)
        p.count *= 2;
    if (p.count > 1)
        p.type = llvm.VectorType(p.type, p.count);
    return p;
}

static void load_pieces(const llvm_unit *u, const ir_inst *in, LLVMValueRef start, bool invariant, LLVMValueRef *out)
{
    for (uint32_t first = 0, count = IR_ATTR(in, count); first < count;) {
        const piece p = piece_at(u, in, start, (rf_type)in->type, first, count);
        LLVMValueRef load = llvm_read(u, p.type, p.pointer, p.align);
        llvm.SetVolatile(load, is_volatile(in));
        if (invariant)
            llvm_mark(u, load, "invariant.load");
        for (uint32_t i = 0; i < p.count; i++)
            out[first++] = p.count > 1 ? llvm.BuildExtractElement(u->builder, load, llvm_i32(u, i), "") : load;
    }
}

void gpu_emit_load(gpu_emitter *e, const ir_inst *in, LLVMValueRef *out)
{
    const operands a = operands_of(e, in);
    const llvm_unit *u = e->u;
    const rf_variable_desc *variable = variable_of(e, in);
    const uint32_t count = a.ir.count;
    LLVMValueRef start = direct_field(e, in);
    const bool invariant = variable ? variable->space == RF_SPACE_CONSTANT
                                    : IR_ATTR(in, access) & RF_ACCESS_CAN_REORDER && !is_volatile(in);
    /* A load that has a safe place to go needs no branch. It can then merge with its neighbours in a variable, or
     * leave a loop if it is a constant buffer's. */
    if (!start && count == 1 && variable)
        start = point_at(e, a.base, llvm_select(u, a.enable, a.offset, llvm_i32(u, 0)));
    else if (!start && count == 1 && invariant && llvm.IsConstant(a.offset))
        start = llvm_select(u, a.enable, point_at(e, a.base, a.offset), e->hidden[GPU_ARGUMENTS]);
    if (start) {
        load_pieces(u, in, start, invariant, out);
        for (uint32_t i = 0; i < count; i++)
            out[i] = llvm_select(u, a.enable, out[i], llvm.ConstNull(u->types[in->type]));
        return;
    }
    const guard g = begin_guard(u, a.enable);
    load_pieces(u, in, point_at(e, a.base, a.offset), invariant, out);
    end_guard(u, g, out, count);
}

void gpu_emit_store(gpu_emitter *e, const ir_inst *in)
{
    const operands a = operands_of(e, in);
    const llvm_unit *u = e->u;
    const guard g = begin_guard(u, a.enable);
    LLVMValueRef start = point_at(e, a.base, a.offset);
    for (uint32_t first = 0; first < a.ir.count;) {
        const piece p = piece_at(u, in, start, a.ir.type, first, a.ir.count);
        LLVMValueRef value = llvm.ConstNull(p.type);
        for (uint32_t i = 0; i < p.count; i++) {
            LLVMValueRef component = gpu_value(e, a.ir.values[first++]);
            value = p.count > 1 ? llvm.BuildInsertElement(u->builder, value, component, llvm_i32(u, i), "") : component;
        }
        llvm.SetVolatile(llvm_write(u, value, p.pointer, p.align), is_volatile(in));
    }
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
