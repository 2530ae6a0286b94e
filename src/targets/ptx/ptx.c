/* NVIDIA's architectures, entry ABI and intrinsics. */
#include "targets/ptx/ptx.h"

#include "targets/ptx/exact.h"
#include "targets/ptx/stack.h"
#include "targets/ptx/textures.h"

#include <string.h>

enum { GLOBAL_SPACE = 1, SHARED_SPACE = 3, HAS_REDUX = 80 };

static const ptx_arch arches[] = {
    {"sm_75", 75}, {"sm_80", 80},   {"sm_86", 86},   {"sm_87", 87},   {"sm_88", 88},   {"sm_89", 89},
    {"sm_90", 90}, {"sm_100", 100}, {"sm_103", 103}, {"sm_110", 110}, {"sm_120", 120}, {"sm_121", 121},
};

const ptx_arch *ptx_find_arch(rf_job *job, const char *name)
{
    rf_text known = {0};
    for (const ptx_arch *arch = arches; arch < arches + RF_COUNT(arches); arch++) {
        if (!name || !strcmp(name, arch->name))
            return arch;
        rf_appendf(job, &known, "%s%s", known.count ? ", " : "", arch->name);
    }
    rf_fail(job, RF_ERR_ARGUMENT, "'%.100s' is no PTX architecture; there are %s", name, known.at);
}

const ptx_arch *ptx_arch_for(uint32_t capability)
{
    for (size_t i = RF_COUNT(arches); i--;)
        if (arches[i].capability <= capability)
            return &arches[i];
    return NULL;
}

/* ---- Threads ---- */

static LLVMValueRef nvvm(const gpu_kernel *k, const char *name, LLVMValueRef *args, unsigned count)
{
    return llvm_intrinsic(k->u, rf_sprintf(k->u->job, "llvm.nvvm.%s", name), NULL, 0, args, count);
}

static void declare_kernel(const gpu_kernel *k)
{
    llvm.SetFunctionCallConv(k->function, LLVMPTXKernelCallConv);
    llvm_attribute(k->u, k->function, LLVMAttributeFunctionIndex, "nvvm.reqntid",
                   rf_sprintf(k->u->job, "%u", k->threads));
    gpu_pass_direct(k, "byval");
}

static LLVMValueRef thread_index(const gpu_kernel *k)
{
    return nvvm(k, "read.ptx.sreg.tid.x", NULL, 0);
}

static LLVMValueRef group_id(const gpu_kernel *k, unsigned axis)
{
    return nvvm(k, rf_sprintf(k->u->job, "read.ptx.sreg.ctaid.%c", "xyz"[axis]), NULL, 0);
}

/* LLVM must take it to read and write any memory. */
static void emit_opaque(const gpu_kernel *k, const char *text)
{
    static const char constraints[] = "~{memory}";
    LLVMTypeRef type = llvm.FunctionType(k->u->types[RF_VOID], NULL, 0, false);
    LLVMValueRef code = llvm.GetInlineAsm(type, text, strlen(text), constraints, strlen(constraints), true, false,
                                          LLVMInlineAsmDialectATT, false);
    llvm.BuildCall2(k->u->builder, type, code, NULL, 0, "");
}

/* Votes and barriers excuse only the threads that have exited, and one that returns from a call may be held until the
 * rest of its warp does. To LLVM its own intrinsic reads no memory, so the stores before that would count as dead. */
static void end_thread(const gpu_kernel *k)
{
    emit_opaque(k, "exit;");
}

/* The driver's compiler sees nothing there. */
static void divide_block(const gpu_kernel *k)
{
    emit_opaque(k, "");
}

static void group_barrier(const gpu_kernel *k)
{
    nvvm(k, "barrier.cta.sync.aligned.all", (LLVMValueRef[]){llvm_i32(k->u, 0)}, 1);
}

static void wave_barrier(const gpu_kernel *k, LLVMValueRef mask)
{
    nvvm(k, "bar.warp.sync", &mask, 1);
}

static LLVMValueRef ballot(const gpu_kernel *k, LLVMValueRef mask, LLVMValueRef x)
{
    return nvvm(k, "vote.ballot.sync", (LLVMValueRef[]){mask, x}, 2);
}

static LLVMValueRef shuffle(const gpu_kernel *k, LLVMValueRef mask, LLVMValueRef x, LLVMValueRef lane)
{
    return nvvm(k, "shfl.sync.idx.i32", (LLVMValueRef[]){mask, x, lane, llvm_i32(k->u, PTX_WAVE_SIZE - 1)}, 4);
}

/* ---- Instructions ---- */

/* Ops on an f32 that are one instruction. The approximations are within Direct3D's tolerance by the PTX manual. */
static const struct single {
    const char *name, *suffix; /* with no suffix, the intrinsic is overloaded */
} singles[RF_ALU_END] = {
    [RF_OP_frsq] = {"rsqrt.approx", ".f"}, [RF_OP_fexp2] = {"ex2.approx", NULL}, [RF_OP_flog2] = {"lg2.approx", ".f"},
    [RF_OP_fsin] = {"sin.approx", ".f"},   [RF_OP_fcos] = {"cos.approx", ".f"},  [RF_OP_fsat] = {"saturate", ".f"},
    [RF_OP_f2i] = {"f2i.rz", ""},          [RF_OP_f2u] = {"f2ui.rz", ""},
};

static const char *const reductions[RF_ALU_END] = {
    [RF_OP_iadd] = "redux.sync.add",  [RF_OP_imin] = "redux.sync.min",  [RF_OP_imax] = "redux.sync.max",
    [RF_OP_umin] = "redux.sync.umin", [RF_OP_umax] = "redux.sync.umax", [RF_OP_iand] = "redux.sync.and",
    [RF_OP_ior] = "redux.sync.or",    [RF_OP_ixor] = "redux.sync.xor",
};

/* A half goes by way of a float. */
static LLVMValueRef single_instruction(const gpu_kernel *k, const ir_inst *in, LLVMValueRef x)
{
    llvm_unit *u = k->u;
    const struct single *s = &singles[in->op];
    const char *name =
        rf_sprintf(u->job, "llvm.nvvm.%s%s%s", s->name, k->flush ? ".ftz" : "", s->suffix ? s->suffix : "");
    x = llvm_cast(u, LLVMFPExt, x, u->types[RF_F32]);
    return llvm_cast(u, LLVMFPTrunc, llvm_intrinsic(u, name, &u->types[RF_F32], !s->suffix, &x, 1), u->types[in->type]);
}

static bool instruction(const gpu_kernel *k, const ir_function *fn, const ir_inst *in, const LLVMValueRef *src,
                        LLVMValueRef mask, LLVMValueRef *out)
{
    const ptx_arch *arch = k->target->chip;
    if (ir_is_alu(in->op) && singles[in->op].name) {
        if (fn->insts[in->src[0]].type == RF_F64 || (ir_is_int((rf_type)in->type) && in->type != RF_I32))
            return false;
        *out = single_instruction(k, in, src[0]);
        return true;
    }
    if (ptx_emit_object_op(k, fn, in, src, out))
        return true;
    if (in->op == RF_OP_wave_reduce && in->type == RF_I32 && arch->capability >= HAS_REDUX && !IR_ATTR(in, cluster) &&
        reductions[IR_ATTR(in, op)]) {
        *out = nvvm(k, reductions[IR_ATTR(in, op)], (LLVMValueRef[]){src[0], mask}, 2);
        return true;
    }
    return false;
}

static bool exact_instruction(const gpu_kernel *k, const ir_function *fn, const ir_inst *in, const LLVMValueRef *src,
                              LLVMValueRef mask, LLVMValueRef *out)
{
    if (instruction(k, fn, in, src, mask, out))
        return true;
    LLVMValueRef exact = ir_is_alu(in->op) ? ptx_emit_exact(k, fn, in, src) : NULL;
    if (exact)
        *out = exact;
    return exact != NULL;
}

/* ---- The target ---- */

gpu_kernel *ptx_compile(ir_module *module, const ptx_arch *arch, const binding_facts *facts, bool for_model)
{
    gpu_target *target = RF_NEW(module->job, gpu_target, 1);
    *target = (gpu_target){
        .triple = "nvptx64-nvidia-cuda",
        .cpu = arch->name,
        .features = "",
        .wave_size = PTX_WAVE_SIZE,
        .shared_limit = 48 << 10,
        .local_limit = 256 << 10,
        .global_space = GLOBAL_SPACE,
        .shared_space = SHARED_SPACE,
        .scopes = {[RF_SCOPE_WAVE] = "block", [RF_SCOPE_GROUP] = "block", [RF_SCOPE_DEVICE] = "device"},
        .chip = arch,
        .declare_kernel = declare_kernel,
        .thread_index = thread_index,
        .group_id = group_id,
        .group_barrier = group_barrier,
        .wave_barrier = wave_barrier,
        .ballot = ballot,
        .shuffle = shuffle,
        .divide_block = for_model ? NULL : divide_block,
        .end_thread = for_model ? NULL : end_thread,
        .instruction = for_model ? instruction : exact_instruction,
    };
    for (rf_op op = RF_OP_nop; op < RF_COUNT(singles); op++)
        if (singles[op].name)
            target->native.has[op] = true;
    return gpu_compile(module, target,
                       &(gpu_options){.facts = facts, .lower_textures = ptx_lower_textures, .for_model = for_model});
}

kernel_image ptx_make_image(ir_module *module, const ptx_arch *arch, const binding_facts *facts)
{
    const gpu_kernel *kernel = ptx_compile(module, arch, facts, false);
    rf_text text = gpu_describe(kernel, "//"), code = llvm_emit(kernel->u, true);
    for (uint32_t f = 0; kernel->recursive && f < module->functions.count; f++)
        if (module->functions.at[f].nesting)
            rf_appendf(kernel->u->job, &text, PTX_NESTING_LINE, f, (unsigned)module->functions.at[f].nesting);
    rf_append(kernel->u->job, &text, code.at, code.count);
    return gpu_image(kernel, text, 1); /* the device asks the driver's compiler how much */
}
