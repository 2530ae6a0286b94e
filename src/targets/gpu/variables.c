/* Where the GPU emitter keeps variables and values: in groupshared or constant memory, in a thread's own, or in
 * registers. */
#include "targets/gpu/emit.h"

#include <inttypes.h>
#include <string.h>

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
    llvm.SetAlignment(global, GPU_WIDEST_ACCESS);
    return global;
}

static void check_size(const gpu_emitter *e, const char *what, uint64_t size, uint32_t limit)
{
    if (size > limit)
        rf_fail(e->job, RF_ERR_LIMIT, "the shader has %" PRIu64 " bytes of %s variables; the limit on %s is %u", size,
                what, e->k->target->cpu, limit);
}

static bool accesses_variable(const ir_function *fn, const ir_inst *in)
{
    return ir_is(in, IR_ACCESS) && fn->insts[in->src[0]].op == RF_OP_variable_address;
}

void gpu_plan_variables(gpu_emitter *e)
{
    const ir_module *module = e->k->module;
    e->variables = RF_NEW(e->job, gpu_variable, module->variables.count);
    for (uint32_t f = 0; f < module->functions.count; f++) {
        const ir_function *fn = &module->functions.at[f];
        for (const ir_inst *in = fn->insts; in < fn->insts + fn->n_insts; in++) {
            if (in->op == RF_OP_variable_address) {
                const uint32_t index = IR_ATTR(in, index);
                e->variables[index].used = true;
                e->variables[index].in_privates |=
                    module->variables.at[index].space == RF_SPACE_PRIVATE && f != module->entries.at[0].function;
            } else if (accesses_variable(fn, in)) {
                const bool moves_word = !ir_is(in, IR_ATOMIC) && ir_bytes(ir_get_access(fn, in, in->src).type) == 4;
                e->variables[IR_ATTR(&fn->insts[in->src[0]], index)].has_other_than_words |= !moves_word;
            }
        }
    }
    uint64_t shared = 0, own = 0;
    for (uint32_t i = 0; i < module->variables.count; i++) {
        const rf_variable_desc *desc = &module->variables.at[i];
        gpu_variable *variable = &e->variables[i];
        const uint64_t size = rf_align_up(RF_MAX(desc->size, 1u), GPU_WIDEST_ACCESS);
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
    llvm.SetAlignment(local, GPU_WIDEST_ACCESS);
    llvm.BuildMemSet(u->builder, local, llvm_constant(u, RF_I8, 0), llvm_i32(u, size), GPU_WIDEST_ACCESS);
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

/* A small array is a vector, which LLVM keeps in registers even where an index is not constant. */
static bool place_in_registers(const gpu_emitter *e, gpu_variable *variable, uint32_t size, uint32_t *registers)
{
    enum { MOST_WORDS = 32 };
    const uint32_t words = size / 4;
    variable->vector = NULL;
    if (e->pieces || variable->has_other_than_words || words > RF_MIN(*registers, (uint32_t)MOST_WORDS))
        return false;
    *registers -= words;
    variable->vector = llvm.VectorType(e->u->types[RF_I32], words);
    variable->pointer = llvm_local(e->u, variable->vector);
    llvm.BuildStore(e->u->builder, llvm.ConstNull(variable->vector), variable->pointer);
    return true;
}

void gpu_enter_variables(gpu_emitter *e)
{
    uint32_t frame_size = e->is_kernel ? e->privates_size : 0;
    uint32_t registers = e->k->target->array_registers;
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
            if (!place_in_registers(e, variable, padded_size(desc), &registers))
                variable->pointer = zeroed_local(e->u, padded_size(desc));
            frame_size += padded_size(desc) + GPU_WIDEST_ACCESS;
        }
    }
    if (e->pieces && e->pieces->shelf_size) {
        e->hidden[GPU_SHELF] = llvm_local(e->u, bytes_type(e->u, e->pieces->shelf_size));
        llvm.SetAlignment(e->hidden[GPU_SHELF], GPU_WIDEST_ACCESS);
        frame_size += e->pieces->shelf_size;
    }
    e->k->frame_size = RF_MAX(e->k->frame_size, frame_size);
}

/* ---- Values ---- */

static bool is_shelved(const gpu_emitter *e, rf_val value)
{
    return e->pieces && e->pieces->shelved[value];
}

static LLVMValueRef place_on_shelf(gpu_emitter *e, rf_val value)
{
    const uint32_t offset = e->pieces->shelved[value] - gpu_shelved_bytes(&e->fn->insts[value]);
    /* AMD's instructions take the offset as an immediate only if the sum is known not to wrap. */
    LLVMValueRef index = llvm_i32(e->u, offset);
    gpu_count_access(e);
    return llvm.BuildInBoundsGEP2(e->u->builder, e->u->types[RF_I8], e->hidden[GPU_SHELF], &index, 1, "");
}

/* From nothing, since its operands may not have been made in this function; but once in a block. */
static LLVMValueRef remake(gpu_emitter *e, rf_val value)
{
    gpu_copy *copy = &e->copies[value];
    if (copy->block != llvm.GetInsertBlock(e->u->builder)) {
        LLVMValueRef original = e->values[value];
        e->remaking++;
        gpu_emit_instruction(e, value);
        e->remaking--;
        *copy = (gpu_copy){e->values[value], llvm.GetInsertBlock(e->u->builder)};
        e->values[value] = original;
    }
    return copy->value;
}

LLVMValueRef gpu_value(gpu_emitter *e, rf_val value)
{
    const ir_inst *in = &e->fn->insts[value];
    if (in->op == RF_OP_constant)
        return llvm_constant(e->u, (rf_type)in->type, in->bits);
    if (e->pieces && value && (e->remaking || e->pieces->remade[value]))
        return remake(e, value);
    if (is_shelved(e, value))
        return llvm_read(e->u, gpu_type_of(e, value), place_on_shelf(e, value), gpu_shelved_bytes(in));
    return e->values[value];
}

static void put_on_shelf(gpu_emitter *e, rf_val value, LLVMValueRef content)
{
    llvm_write(e->u, content, place_on_shelf(e, value), gpu_shelved_bytes(&e->fn->insts[value]));
}

void gpu_shelve(gpu_emitter *e, rf_val value)
{
    if (is_shelved(e, value) && e->values[value]) /* what a jump has delivered is never in a register */
        put_on_shelf(e, value, e->values[value]);
}

/* One at a time, but for the loop's own parameters that would be overwritten before their turn. */
void gpu_deliver(gpu_emitter *e, const ir_inst *in, rf_val first)
{
    LLVMValueRef *early = RF_NEW(e->job, LLVMValueRef, in->n_src);
    for (uint32_t i = 0; i < in->n_src; i++)
        if (in->src[i] >= first && in->src[i] < first + i)
            early[i] = gpu_value(e, in->src[i]);
    for (uint32_t i = 0; i < in->n_src; i++)
        put_on_shelf(e, first + i, early[i] ? early[i] : gpu_value(e, in->src[i]));
}
