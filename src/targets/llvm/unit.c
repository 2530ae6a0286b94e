/* The life of an LLVM module: its target, its passes, its object; and the building shorthands. */
#include "targets/llvm/unit.h"

#include <stdio.h>
#include <string.h>

static void release_unit(void *object)
{
    llvm_unit *u = object;
    if (u->builder)
        llvm.DisposeBuilder(u->builder);
    if (u->context)
        llvm.ContextDispose(u->context);
    if (u->machine)
        llvm.DisposeTargetMachine(u->machine);
}

/* Without a handler LLVM prints an error and exits; with one, the call that met it may still report success. */
static void note_diagnostic(LLVMDiagnosticInfoRef info, void *object)
{
    llvm_unit *u = object;
    if (llvm.GetDiagInfoSeverity(info) != LLVMDSError || *u->diagnostic)
        return;
    char *text = llvm.GetDiagInfoDescription(info);
    snprintf(u->diagnostic, sizeof u->diagnostic, "%s", text);
    llvm.DisposeMessage(text);
}

/* Takes over a message of LLVM's, which may be NULL, and fails if this or an earlier step did. */
static void check(llvm_unit *u, bool failed, char *message, rf_status status)
{
    if (failed && !*u->diagnostic)
        snprintf(u->diagnostic, sizeof u->diagnostic, "%s", message ? message : "unknown error");
    llvm.DisposeMessage(message);
    if (*u->diagnostic)
        rf_fail(u->job, status, "LLVM: %s", u->diagnostic);
}

static void check_error(rf_job *job, LLVMErrorRef error)
{
    if (!error)
        return;
    char copy[300], *message = llvm.GetErrorMessage(error);
    snprintf(copy, sizeof copy, "%s", message);
    llvm.DisposeErrorMessage(message);
    rf_fail(job, RF_ERR_DEVICE, "LLVM: %s", copy);
}

llvm_unit *llvm_unit_create(rf_job *job, const char *triple, const char *cpu, const char *features)
{
    llvm_load(job);
    llvm_unit *u = RF_NEW(job, llvm_unit, 1);
    u->job = job;
    rf_defer(job, release_unit, u);
    char host[128], *message = llvm.GetDefaultTargetTriple();
    snprintf(host, sizeof host, "%s", message);
    llvm.DisposeMessage(message);
    triple = triple ? triple : host;

    LLVMTargetRef target;
    message = NULL;
    bool missing = llvm.GetTargetFromTriple(triple, &target, &message);
    check(u, missing, message, RF_ERR_UNSUPPORTED);
    u->machine = llvm.CreateTargetMachine(target, triple, cpu, features, LLVMCodeGenLevelDefault, LLVMRelocPIC,
                                          LLVMCodeModelSmall);
    u->context = llvm.ContextCreate();
    llvm.ContextSetDiagnosticHandler(u->context, note_diagnostic, u);
    llvm.ContextSetDiscardValueNames(u->context, true);
    u->module = llvm.ModuleCreateWithNameInContext("shader", u->context);
    u->builder = llvm.CreateBuilderInContext(u->context);
    llvm.SetTarget(u->module, triple);
    LLVMTargetDataRef layout = llvm.CreateTargetDataLayout(u->machine);
    llvm.SetModuleDataLayout(u->module, layout);
    llvm.DisposeTargetData(layout);

    u->types[RF_VOID] = llvm.VoidTypeInContext(u->context);
    for (rf_type type = RF_BOOL; type <= RF_I64; type++)
        u->types[type] = llvm.IntTypeInContext(u->context, ir_bits(type));
    u->types[RF_F16] = llvm.HalfTypeInContext(u->context);
    u->types[RF_F32] = llvm.FloatTypeInContext(u->context);
    u->types[RF_F64] = llvm.DoubleTypeInContext(u->context);
    u->pointer = llvm.PointerTypeInContext(u->context, 0);
    return u;
}

void llvm_check_nesting(const ir_module *module)
{
    enum { MAX_SCOPES = 4096, MAX_LOOPS = 256 };
    bool is_loop[MAX_SCOPES] = {0};
    for (uint32_t f = 0; f < module->functions.count; f++) {
        const ir_function *fn = &module->functions.at[f];
        uint32_t depth = 0, loops = 0;
        for (uint32_t i = 0; i < fn->n_insts; i++) {
            const unsigned op = fn->insts[i].op;
            if (op == RF_OP_end)
                loops -= is_loop[--depth];
            if (!ir_opens_scope(&fn->insts[i]))
                continue;
            loops += op == RF_OP_loop;
            if (depth == MAX_SCOPES || loops > MAX_LOOPS)
                rf_fail(module->job, RF_ERR_LIMIT, "%s nest more than %d deep, the limit for this target",
                        loops > MAX_LOOPS ? "loops" : "branches", loops > MAX_LOOPS ? MAX_LOOPS : MAX_SCOPES);
            is_loop[depth++] = op == RF_OP_loop;
        }
    }
}

void llvm_optimize(llvm_unit *u, const char *passes)
{
#ifndef NDEBUG
    char *message = NULL;
    bool broken = llvm.VerifyModule(u->module, LLVMReturnStatusAction, &message);
    check(u, broken, message, RF_ERR_DEVICE);
#endif
    LLVMPassBuilderOptionsRef options = llvm.CreatePassBuilderOptions();
    LLVMErrorRef error = llvm.RunPasses(u->module, passes, u->machine, options);
    llvm.DisposePassBuilderOptions(options);
    check_error(u->job, error);
}

void llvm_hurry(llvm_unit *u, const char *cpu, const char *features)
{
    LLVMTargetMachineRef thorough = u->machine;
    u->machine = llvm.CreateTargetMachine(llvm.GetTargetMachineTarget(thorough), llvm.GetTarget(u->module), cpu,
                                          features, LLVMCodeGenLevelNone, LLVMRelocPIC, LLVMCodeModelSmall);
    llvm.DisposeTargetMachine(thorough);
}

static void release_buffer(void *buffer)
{
    llvm.DisposeMemoryBuffer(buffer);
}

rf_text llvm_emit(llvm_unit *u, bool assembly)
{
    char *message = NULL;
    LLVMMemoryBufferRef buffer = NULL;
    bool failed = llvm.TargetMachineEmitToMemoryBuffer(u->machine, u->module,
                                                       assembly ? LLVMAssemblyFile : LLVMObjectFile, &message, &buffer);
    if (buffer)
        rf_defer(u->job, release_buffer, buffer);
    check(u, failed, message, RF_ERR_DEVICE);
    rf_text bytes = {0};
    rf_append(u->job, &bytes, llvm.GetBufferStart(buffer), llvm.GetBufferSize(buffer));
    return bytes;
}

/* The JIT would print what it also returns. */
static void ignore_error(void *unused, LLVMErrorRef error)
{
    (void)unused;
    if (error)
        llvm.DisposeErrorMessage(llvm.GetErrorMessage(error));
}

static void release_jit(void *jit)
{
    ignore_error(NULL, llvm.OrcDisposeLLJIT(jit));
}

void *llvm_jit(rf_job *job, rf_job *owner, const rf_text *objects, uint32_t count, const char *symbol)
{
    llvm_load(job);
    LLVMOrcLLJITRef jit;
    check_error(job, llvm.OrcCreateLLJIT(&jit, NULL));
    rf_defer(owner, release_jit, jit);
    llvm.OrcExecutionSessionSetErrorReporter(llvm.OrcLLJITGetExecutionSession(jit), ignore_error, NULL);
    /* Half precision is in the compiler's run-time library where the processor lacks it. */
    LLVMOrcDefinitionGeneratorRef runtime;
    LLVMErrorRef missing = llvm.OrcCreateDynamicLibrarySearchGeneratorForPath(&runtime, "libgcc_s.so.1", 0, NULL, NULL);
    if (missing)
        ignore_error(NULL, missing);
    else
        llvm.OrcJITDylibAddGenerator(llvm.OrcLLJITGetMainJITDylib(jit), runtime);
    for (const rf_text *object = objects; object < objects + count; object++) {
        LLVMMemoryBufferRef buffer = llvm.CreateMemoryBufferWithMemoryRangeCopy(object->at, object->count, "shader");
        check_error(job, llvm.OrcLLJITAddObjectFile(jit, llvm.OrcLLJITGetMainJITDylib(jit), buffer));
    }
    LLVMOrcExecutorAddress address;
    check_error(job, llvm.OrcLLJITLookup(jit, &address, symbol));
    return (void *)(uintptr_t)address;
}

unsigned llvm_lanes(LLVMTypeRef type)
{
    return llvm.GetTypeKind(type) == LLVMVectorTypeKind ? llvm.GetVectorSize(type) : 0;
}

LLVMTypeRef llvm_type_like(const llvm_unit *u, LLVMValueRef model, rf_type element)
{
    unsigned lanes = llvm_lanes(llvm.TypeOf(model));
    return lanes ? llvm.VectorType(u->types[element], lanes) : u->types[element];
}

static LLVMValueRef repeated(const llvm_unit *u, LLVMValueRef constant, unsigned lanes)
{
    LLVMValueRef *items = rf_alloc(u->job, lanes * sizeof(LLVMValueRef));
    for (unsigned i = 0; i < lanes; i++)
        items[i] = constant;
    return llvm.ConstVector(items, lanes);
}

LLVMValueRef llvm_int(const llvm_unit *u, LLVMTypeRef type, uint64_t value)
{
    unsigned lanes = llvm_lanes(type);
    LLVMValueRef scalar = llvm.ConstInt(lanes ? llvm.GetElementType(type) : type, value, false);
    return lanes ? repeated(u, scalar, lanes) : scalar;
}

LLVMValueRef llvm_real(const llvm_unit *u, LLVMTypeRef type, double value)
{
    unsigned lanes = llvm_lanes(type);
    LLVMValueRef scalar = llvm.ConstReal(lanes ? llvm.GetElementType(type) : type, value);
    return lanes ? repeated(u, scalar, lanes) : scalar;
}

LLVMValueRef llvm_constant(const llvm_unit *u, rf_type type, uint64_t bits)
{
    return llvm.ConstBitCast(llvm.ConstInt(u->types[ir_int_type(type)], bits, false), u->types[type]);
}

LLVMValueRef llvm_read(const llvm_unit *u, LLVMTypeRef type, LLVMValueRef pointer, unsigned align)
{
    LLVMValueRef load = llvm.BuildLoad2(u->builder, type, pointer, "");
    llvm.SetAlignment(load, align);
    return load;
}

LLVMValueRef llvm_write(const llvm_unit *u, LLVMValueRef value, LLVMValueRef pointer, unsigned align)
{
    LLVMValueRef store = llvm.BuildStore(u->builder, value, pointer);
    llvm.SetAlignment(store, align);
    return store;
}

LLVMValueRef llvm_call(const llvm_unit *u, LLVMValueRef function, LLVMValueRef *args, unsigned count)
{
    return llvm.BuildCall2(u->builder, llvm.GlobalGetValueType(function), function, args, count, "");
}

LLVMValueRef llvm_intrinsic(const llvm_unit *u, const char *name, LLVMTypeRef *overloads, unsigned n_overloads,
                            LLVMValueRef *args, unsigned count)
{
    unsigned id = llvm.LookupIntrinsicID(name, strlen(name));
    if (!id)
        rf_fail(u->job, RF_ERR_DEVICE, "LLVM has no intrinsic %s", name);
    return llvm_call(u, llvm.GetIntrinsicDeclaration(u->module, id, overloads, n_overloads), args, count);
}

LLVMBasicBlockRef llvm_block(const llvm_unit *u)
{
    return llvm.AppendBasicBlockInContext(u->context, llvm.GetBasicBlockParent(llvm.GetInsertBlock(u->builder)), "");
}

LLVMValueRef llvm_local(const llvm_unit *u, LLVMTypeRef type)
{
    LLVMBasicBlockRef here = llvm.GetInsertBlock(u->builder);
    LLVMBasicBlockRef entry = llvm.GetEntryBasicBlock(llvm.GetBasicBlockParent(here));
    llvm.PositionBuilder(u->builder, entry, llvm.GetFirstInstruction(entry));
    LLVMValueRef local = llvm.BuildAlloca(u->builder, type, "");
    llvm_enter(u, here);
    return local;
}

void llvm_attribute(const llvm_unit *u, LLVMValueRef function, unsigned index, const char *name, const char *value)
{
    unsigned length = (unsigned)strlen(name);
    llvm.AddAttributeAtIndex(
        function, index,
        value ? llvm.CreateStringAttribute(u->context, name, length, value, (unsigned)strlen(value))
              : llvm.CreateEnumAttribute(u->context, llvm.GetEnumAttributeKindForName(name, length), 0));
}

void llvm_mark(const llvm_unit *u, LLVMValueRef instruction, const char *name)
{
    llvm.SetMetadata(instruction, llvm.GetMDKindIDInContext(u->context, name, (unsigned)strlen(name)),
                     llvm.MetadataAsValue(u->context, llvm.MDNodeInContext2(u->context, NULL, 0)));
}

LLVMValueRef llvm_data(const llvm_unit *u, const void *bytes, size_t size)
{
    LLVMTypeRef type = llvm.ArrayType2(u->types[RF_I8], size);
    LLVMValueRef global = llvm.AddGlobal(u->module, type, "");
    llvm.SetInitializer(global,
                        bytes ? llvm.ConstStringInContext2(u->context, bytes, size, true) : llvm.ConstNull(type));
    llvm.SetGlobalConstant(global, true);
    llvm.SetLinkage(global, LLVMPrivateLinkage);
    llvm.SetAlignment(global, 64);
    return global;
}
