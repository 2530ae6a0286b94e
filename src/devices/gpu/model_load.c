/* Turns a GPU's LLVM module into host code. Address spaces mean nothing to the host's code generator, so all that has
 * to change is the kernel's calling convention and the target's intrinsics. */
#include "base/map.h"
#include "devices/gpu/model.h"

#include <string.h>

typedef struct loader {
    llvm_unit *u;
    rf_job *owner;
    model_program *program;
    LLVMTypeRef word;
} loader;

static LLVMValueRef host_address(const loader *l, uintptr_t address)
{
    return llvm_cast(l->u, LLVMIntToPtr, llvm_int(l->u, l->word, address), l->u->pointer);
}

/* `argument` may be NULL. */
static void call_host(const loader *l, uintptr_t function, LLVMValueRef argument)
{
    const unsigned count = argument ? 2 : 1;
    LLVMTypeRef params[] = {l->u->pointer, l->u->pointer};
    LLVMValueRef args[] = {host_address(l, (uintptr_t)l->program), argument};
    llvm.BuildCall2(l->u->builder, llvm.FunctionType(l->u->types[RF_VOID], params, count, false),
                    host_address(l, function), args, count, "");
}

/* ---- Intrinsics ---- */

/* The words of a model_call's operands or results, in turn. */
typedef struct cursor {
    LLVMValueRef call;
    uint32_t offset, count;
} cursor;

static LLVMValueRef next_word(const loader *l, cursor *c)
{
    if (c->count == MODEL_MAX_WORDS)
        rf_fail(l->u->job, RF_ERR_DEVICE, "an intrinsic has more than %d operands or results", MODEL_MAX_WORDS);
    return llvm_offset(l->u, c->call, llvm_i32(l->u, c->offset + 8 * c->count++));
}

static LLVMTypeRef integer_like(const loader *l, LLVMTypeRef scalar)
{
    for (rf_type type = RF_F16; type <= RF_F64; type++)
        if (scalar == l->u->types[type])
            return l->u->types[ir_int_type(type)];
    return scalar;
}

static bool is_pointer(LLVMTypeRef type)
{
    return llvm.GetTypeKind(type) == LLVMPointerTypeKind;
}

static void put_operand(const loader *l, cursor *c, LLVMValueRef operand)
{
    const llvm_unit *u = l->u;
    const unsigned lanes = llvm_lanes(llvm.TypeOf(operand));
    for (unsigned i = 0; i < RF_MAX(lanes, 1u); i++) {
        LLVMValueRef x = lanes ? llvm.BuildExtractElement(u->builder, operand, llvm_i32(u, i), "") : operand;
        x = llvm_cast(u, LLVMBitCast, x, integer_like(l, llvm.TypeOf(x)));
        x = llvm_cast(u, is_pointer(llvm.TypeOf(x)) ? LLVMPtrToInt : LLVMZExt, x, l->word);
        llvm_write(u, x, next_word(l, c), 8);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): at most a struct of vectors */
static LLVMValueRef take_result(const loader *l, cursor *c, LLVMTypeRef type)
{
    const llvm_unit *u = l->u;
    const bool is_struct = llvm.GetTypeKind(type) == LLVMStructTypeKind;
    const unsigned count = is_struct ? llvm.CountStructElementTypes(type) : llvm_lanes(type);
    if (!count) {
        LLVMValueRef x = llvm_read(u, l->word, next_word(l, c), 8);
        x = llvm_cast(u, is_pointer(type) ? LLVMIntToPtr : LLVMTrunc, x, integer_like(l, type));
        return llvm_cast(u, LLVMBitCast, x, type);
    }
    LLVMValueRef whole = llvm.ConstNull(type);
    for (unsigned i = 0; i < count; i++) {
        LLVMValueRef x = take_result(l, c, is_struct ? llvm.StructGetTypeAtIndex(type, i) : llvm.GetElementType(type));
        whole = is_struct ? llvm.BuildInsertValue(u->builder, whole, x, i, "")
                          : llvm.BuildInsertElement(u->builder, whole, x, llvm_i32(u, i), "");
    }
    return whole;
}

static void replace_intrinsic(const loader *l, LLVMValueRef intrinsic, const char *name, const model_intrinsic *row)
{
    const llvm_unit *u = l->u;
    LLVMTypeRef type = llvm.GlobalGetValueType(intrinsic), result = llvm.GetReturnType(type);
    LLVMValueRef stand_in = llvm.AddFunction(u->module, "stand_in", type);
    llvm.SetLinkage(stand_in, LLVMInternalLinkage);
    llvm_enter(u, llvm.AppendBasicBlockInContext(u->context, stand_in, ""));
    LLVMValueRef call = llvm_local(u, llvm.ArrayType2(l->word, sizeof(model_call) / 8));
    llvm_write(u, host_address(l, (uintptr_t)row), llvm_offset(u, call, llvm_i32(u, offsetof(model_call, intrinsic))),
               8);
    llvm_write(u, host_address(l, (uintptr_t)rf_strdup(l->owner, name)),
               llvm_offset(u, call, llvm_i32(u, offsetof(model_call, name))), 8);
    cursor in = {call, offsetof(model_call, in)}, out = {call, offsetof(model_call, out)};
    for (unsigned i = 0; i < llvm.CountParams(stand_in); i++)
        put_operand(l, &in, llvm.GetParam(stand_in, i));
    call_host(l, (uintptr_t)model_invoke, call);
    if (result == u->types[RF_VOID])
        llvm.BuildRetVoid(u->builder);
    else
        llvm.BuildRet(u->builder, take_result(l, &out, result));
    llvm.ReplaceAllUsesWith(intrinsic, stand_in);
}

static bool serves(const char *prefix, const char *name)
{
    const size_t length = strlen(prefix);
    return !strncmp(name, prefix, length) && (!name[length] || name[length] == '.');
}

/* The host's code generator would abort on one of the target's that is left; they all start as the table's do. */
static void replace_if_foreign(const loader *l, LLVMValueRef function, const model_intrinsic *table)
{
    size_t length;
    const char *name = llvm.GetValueName2(function, &length);
    const size_t vendor = (size_t)(strchr(table->name + strlen("llvm."), '.') - table->name);
    if (strncmp(name, table->name, vendor + 1) != 0 || !llvm.GetFirstUse(function))
        return;
    while (table->name && !serves(table->name, name))
        table++;
    if (!table->name)
        rf_fail(l->u->job, RF_ERR_UNSUPPORTED, "the model does not have the intrinsic %s", name);
    replace_intrinsic(l, function, name, table);
}

/* ---- Accesses and loops ---- */

/* A GPU faults on an address that is less aligned than the access claims, where the host may not notice. */
static void check_alignment(const loader *l, LLVMBasicBlockRef block, LLVMValueRef in)
{
    const llvm_unit *u = l->u;
    const LLVMOpcode op = llvm.GetInstructionOpcode(in);
    if (op != LLVMLoad && op != LLVMStore && op != LLVMAtomicRMW && op != LLVMAtomicCmpXchg)
        return;
    llvm.PositionBuilder(u->builder, block, in);
    LLVMValueRef address = llvm_cast(u, LLVMPtrToInt, llvm.GetOperand(in, op == LLVMStore), u->types[RF_I32]);
    LLVMValueRef stray = llvm_binary(u, LLVMAnd, address, llvm_i32(u, llvm.GetAlignment(in) - 1));
    LLVMValueRef flag = host_address(l, (uintptr_t)&l->program->misaligned);
    llvm_write(u, llvm_binary(u, LLVMOr, llvm_read(u, u->types[RF_I32], flag, 4), stray), flag, 4);
    if ((op == LLVMLoad || op == LLVMStore) && llvm.GetOrdering(in) == LLVMAtomicOrderingNotAtomic)
        llvm.SetAlignment(in, 1);
}

/* Polls before each jump to a block that is not later, which every cycle has. Returns the number of instructions. */
static size_t instrument(const loader *l, LLVMValueRef function)
{
    rf_map seen = {0};
    size_t instructions = 0;
    for (LLVMBasicBlockRef block = llvm.GetFirstBasicBlock(function); block; block = llvm.GetNextBasicBlock(block)) {
        *rf_map_slot(l->u->job, &seen, (uintptr_t)block) = 1;
        LLVMValueRef last = llvm.GetBasicBlockTerminator(block);
        bool goes_back = false;
        for (unsigned i = 0; i < llvm.GetNumSuccessors(last); i++)
            goes_back |= rf_map_get(&seen, (uintptr_t)llvm.GetSuccessor(last, i)) != 0;
        if (goes_back) {
            llvm.PositionBuilder(l->u->builder, block, last);
            call_host(l, (uintptr_t)model_poll, NULL);
        }
        for (LLVMValueRef in = llvm.GetFirstInstruction(block); in; in = llvm.GetNextInstruction(in), instructions++)
            check_alignment(l, block, in);
    }
    return instructions;
}

/* ---- The module ---- */

/* Code that the GPU's passes have optimised gains little from the host's slower code generator. */
static void retarget(llvm_unit *u)
{
    char *triple = llvm.GetDefaultTargetTriple(), *cpu = llvm.GetHostCPUName(), *features = llvm.GetHostCPUFeatures();
    LLVMTargetRef target;
    LLVMTargetMachineRef machine = NULL;
    if (!llvm.GetTargetFromTriple(triple, &target, NULL))
        machine = llvm.CreateTargetMachine(target, triple, cpu, features, LLVMCodeGenLevelNone, LLVMRelocPIC,
                                           LLVMCodeModelSmall);
    llvm.SetTarget(u->module, triple);
    llvm.DisposeMessage(triple);
    llvm.DisposeMessage(cpu);
    llvm.DisposeMessage(features);
    if (!machine)
        rf_fail(u->job, RF_ERR_UNSUPPORTED, "LLVM cannot generate code for this processor");
    llvm.DisposeTargetMachine(u->machine);
    u->machine = machine;
    LLVMTargetDataRef layout = llvm.CreateTargetDataLayout(machine);
    llvm.SetModuleDataLayout(u->module, layout);
    llvm.DisposeTargetData(layout);
}

static void make_callable(LLVMValueRef kernel)
{
    enum { SECOND_PARAMETER = 2 };
    static const char *const by_value[] = {"byval", "byref"};
    llvm.SetFunctionCallConv(kernel, LLVMCCallConv);
    for (size_t i = 0; i < RF_COUNT(by_value); i++)
        llvm.RemoveEnumAttributeAtIndex(kernel, SECOND_PARAMETER,
                                        llvm.GetEnumAttributeKindForName(by_value[i], strlen(by_value[i])));
}

void *model_load(rf_job *job, rf_job *owner, const gpu_kernel *kernel, const model_intrinsic *table)
{
    enum { FOR_INTRINSICS = 128 << 10, SPILL_BYTES = 32, PAGE = 64 << 10 };
    const loader l = {kernel->u, owner, RF_NEW(owner, model_program, 1), kernel->u->types[RF_I64]};
    retarget(l.u);
    make_callable(kernel->function);
    size_t instructions = 0, frames = kernel->recursive ? GPU_MAX_CALL_DEPTH + 2 : 1;
    for (LLVMValueRef function = llvm.GetFirstFunction(l.u->module); function;
         function = llvm.GetNextFunction(function)) {
        replace_if_foreign(&l, function, table);
        instructions += instrument(&l, function);
    }
    const rf_text object = llvm_emit(l.u, false);
    const size_t frame = (size_t)kernel->frame_size * kernel->module->functions.count + instructions * SPILL_BYTES;
    *l.program = (model_program){
        .threads = kernel->threads,
        .wave_size = kernel->target->wave_size,
        .stack_size = rf_align_up(FOR_INTRINSICS + frames * frame, PAGE),
        .flush = kernel->flush_by_mode,
    };
    void *address = llvm_jit(job, owner, &object, 1, kernel->name);
    memcpy(&l.program->kernel, &address, sizeof address);
    return l.program;
}
