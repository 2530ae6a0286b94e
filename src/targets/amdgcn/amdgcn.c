/* AMD's chips, their entry ABI, and their intrinsics for threads, waves and arithmetic. */
#include "targets/amdgcn/amdgcn.h"

#include <refract/amdgcn.h>

#include <math.h>
#include <string.h>

/* LLVM compiles some image instructions for the CDNA chips, which do not have them. */
static const amdgcn_chip chips[] = {
    {"gfx900", 9, true},   {"gfx902", 9, true},   {"gfx904", 9, true},   {"gfx906", 9, true},   {"gfx908", 9, false},
    {"gfx909", 9, true},   {"gfx90a", 9, false},  {"gfx90c", 9, true},   {"gfx942", 9, false},  {"gfx950", 9, false},
    {"gfx1010", 10, true}, {"gfx1011", 10, true}, {"gfx1012", 10, true}, {"gfx1013", 10, true}, {"gfx1030", 10, true},
    {"gfx1031", 10, true}, {"gfx1032", 10, true}, {"gfx1033", 10, true}, {"gfx1034", 10, true}, {"gfx1035", 10, true},
    {"gfx1036", 10, true}, {"gfx1100", 11, true}, {"gfx1101", 11, true}, {"gfx1102", 11, true}, {"gfx1103", 11, true},
    {"gfx1150", 11, true}, {"gfx1151", 11, true}, {"gfx1152", 11, true}, {"gfx1153", 11, true}, {"gfx1200", 12, true},
    {"gfx1201", 12, true},
};

const amdgcn_chip *amdgcn_chip_at(uint32_t index)
{
    return index < RF_COUNT(chips) ? &chips[index] : NULL;
}

const amdgcn_chip *amdgcn_find_chip(rf_job *job, const char *name, rf_status status)
{
    rf_text known = {0};
    for (const amdgcn_chip *chip = chips; chip < chips + RF_COUNT(chips); chip++) {
        if (!strcmp(name ? name : RF_AMDGCN_DEFAULT_CHIP, chip->name))
            return chip;
        rf_appendf(job, &known, "%s%s", known.count ? ", " : "", chip->name);
    }
    rf_fail(job, status, "the AMD chip '%.100s' is unknown; the chips are %s", name, known.at);
}

LLVMValueRef amdgcn_intrinsic(const gpu_kernel *k, const char *name, LLVMTypeRef overload, LLVMValueRef *args,
                              unsigned count)
{
    return llvm_intrinsic(k->u, rf_sprintf(k->u->job, "llvm.amdgcn.%s", name), &overload, overload != NULL, args,
                          count);
}

/* ---- Threads ---- */

static void declare_kernel(const gpu_kernel *k)
{
    static const char version[] = "amdhsa_code_object_version"; /* older ROCm cannot load LLVM's default, 6 */
    const llvm_unit *u = k->u;
    llvm.AddModuleFlag(u->module, LLVMModuleFlagBehaviorError, version, sizeof version - 1,
                       llvm.ValueAsMetadata(llvm_i32(u, 500)));
    llvm.SetFunctionCallConv(k->function, LLVMAMDGPUKERNELCallConv);
    llvm.SetVisibility(k->function, LLVMProtectedVisibility);
    llvm_attribute(u, k->function, LLVMAttributeFunctionIndex, "amdgpu-flat-work-group-size",
                   rf_sprintf(u->job, "%u,%u", k->threads, k->threads));
    llvm_attribute(u, k->function, LLVMAttributeFunctionIndex, "uniform-work-group-size", "true");
    gpu_pass_direct(k, "byref");
    amdgcn_begin_buffers(k);
}

static LLVMValueRef thread_index(const gpu_kernel *k)
{
    return amdgcn_intrinsic(k, "workitem.id.x", NULL, NULL, 0);
}

static LLVMValueRef group_id(const gpu_kernel *k, unsigned axis)
{
    return amdgcn_intrinsic(k, rf_sprintf(k->u->job, "workgroup.id.%c", "xyz"[axis]), NULL, NULL, 0);
}

void amdgcn_fence(const gpu_kernel *k, LLVMAtomicOrdering ordering, rf_scope scope)
{
    const char *name = k->target->scopes[scope];
    llvm.BuildFenceSyncScope(k->u->builder, ordering, llvm.GetSyncScopeID(k->u->context, name, strlen(name)), "");
}

static void group_barrier(const gpu_kernel *k)
{
    amdgcn_fence(k, LLVMAtomicOrderingRelease, RF_SCOPE_GROUP);
    amdgcn_intrinsic(k, "s.barrier", NULL, NULL, 0);
    amdgcn_fence(k, LLVMAtomicOrderingAcquire, RF_SCOPE_GROUP);
}

/* ---- Waves ---- */

/* An intrinsic that works on the lanes of EXEC. A model has no such register, so it gets a made-up intrinsic, with the
 * mask before the operands. */
static LLVMValueRef cross_lane(const gpu_kernel *k, const char *name, LLVMTypeRef result, bool overloaded,
                               LLVMValueRef mask, LLVMValueRef x, LLVMValueRef y)
{
    const llvm_unit *u = k->u;
    const unsigned count = (x != NULL) + (y != NULL);
    if (!amdgcn_options_of(k)->for_model)
        return amdgcn_intrinsic(k, name, overloaded ? result : NULL, (LLVMValueRef[]){x, y}, count);
    LLVMValueRef args[] = {mask, x, y};
    name = rf_sprintf(u->job, "llvm.amdgcn.model.%s", name);
    LLVMValueRef function = llvm.GetNamedFunction(u->module, name);
    if (!function) {
        LLVMTypeRef types[RF_COUNT(args)];
        for (unsigned i = 0; i <= count; i++)
            types[i] = llvm.TypeOf(args[i]);
        function = llvm.AddFunction(u->module, name, llvm.FunctionType(result, types, 1 + count, false));
        llvm_attribute(u, function, LLVMAttributeFunctionIndex, "convergent", NULL);
    }
    return llvm_call(u, function, args, 1 + count);
}

static void wave_barrier(const gpu_kernel *k, LLVMValueRef mask)
{
    amdgcn_fence(k, LLVMAtomicOrderingRelease, RF_SCOPE_WAVE);
    cross_lane(k, "wave.barrier", k->u->types[RF_VOID], false, mask, NULL, NULL);
    amdgcn_fence(k, LLVMAtomicOrderingAcquire, RF_SCOPE_WAVE);
}

/* LLVM knows nothing of scopes. Using the mask keeps alive the votes at their ends, which it may not duplicate or
 * merge, and which so hold each block inside its loop. */
static LLVMValueRef ballot(const gpu_kernel *k, LLVMValueRef mask, LLVMValueRef x)
{
    return llvm_binary(k->u, LLVMAnd, mask, cross_lane(k, "ballot", llvm.TypeOf(mask), true, mask, x, NULL));
}

static LLVMValueRef word_offset(const llvm_unit *u, LLVMValueRef index)
{
    return llvm_binary(u, LLVMShl, index, llvm_i32(u, 2));
}

/* A word of LDS for each thread. */
static LLVMValueRef shuffle_area(const gpu_kernel *k)
{
    static const char name[] = "shuffle";
    LLVMValueRef area = llvm.GetNamedGlobal(k->u->module, name);
    if (!area) {
        LLVMTypeRef type = llvm.ArrayType2(k->u->types[RF_I32], rf_align_up(k->threads, k->target->wave_size));
        area = llvm.AddGlobalInAddressSpace(k->u->module, type, name, AMDGCN_SHARED_SPACE);
        llvm.SetInitializer(area, llvm.GetUndef(type));
        llvm.SetLinkage(area, LLVMInternalLinkage);
        llvm.SetAlignment(area, 4);
    }
    return area;
}

static LLVMValueRef shuffle(const gpu_kernel *k, LLVMValueRef mask, LLVMValueRef x, LLVMValueRef lane)
{
    const llvm_unit *u = k->u;
    LLVMTypeRef word = u->types[RF_I32];
    if (k->target->wave_size == amdgcn_wave_sizes(amdgcn_options_of(k)->chip).least)
        return cross_lane(k, "ds.bpermute", word, false, mask, word_offset(u, lane), x);
    /* On RDNA, ds_bpermute stays within each half of 64 lanes. */
    LLVMValueRef area = shuffle_area(k), self = thread_index(k);
    LLVMValueRef first = llvm_binary(u, LLVMAnd, self, llvm_i32(u, ~(k->target->wave_size - 1)));
    llvm_write(u, x, llvm_offset(u, area, word_offset(u, self)), 4);
    wave_barrier(k, mask);
    x = llvm_read(u, word, llvm_offset(u, area, word_offset(u, llvm_binary(u, LLVMOr, first, lane))), 4);
    wave_barrier(k, mask);
    return x;
}

/* The result is in a scalar register, and so is what depends on it. */
static LLVMValueRef read_first(const gpu_kernel *k, LLVMValueRef mask, LLVMValueRef x)
{
    const llvm_unit *u = k->u;
    LLVMValueRef lane = llvm_alu(u, RF_OP_find_lsb, RF_I32, k->target->wave_size > 32 ? RF_I64 : RF_I32, false, &mask);
    LLVMValueRef bits = llvm_cast(u, LLVMBitCast, x, u->types[RF_I32]);
    return llvm_cast(u, LLVMBitCast, cross_lane(k, "readlane", u->types[RF_I32], true, mask, bits, lane),
                     llvm.TypeOf(x));
}

/* ---- Arithmetic ---- */

/* One instruction each, within Direct3D's tolerance by AMD's manuals. They flush denormals whatever the mode. */
static const struct approximation {
    const char *name;
    bool in_turns;
} approximations[RF_ALU_END] = {
    [RF_OP_frsq] = {"rsq"},       [RF_OP_fexp2] = {"exp2"},     [RF_OP_flog2] = {"log"},
    [RF_OP_fsin] = {"sin", true}, [RF_OP_fcos] = {"cos", true},
};

/* A half goes by way of a float. */
static LLVMValueRef approximate(const gpu_kernel *k, const ir_inst *in, LLVMValueRef x)
{
    const llvm_unit *u = k->u;
    LLVMTypeRef real = u->types[RF_F32];
    x = llvm_cast(u, LLVMFPExt, x, real);
    if (approximations[in->op].in_turns) {
        x = llvm_binary(u, LLVMFMul, x, llvm_real(u, real, M_1_PI / 2));
        /* Before RDNA the domain is 256 turns. Rounding, unlike v_fract, leaves a small angle exact. */
        if (amdgcn_options_of(k)->chip->generation < 10)
            x = llvm_binary(u, LLVMFSub, x, llvm_alu(u, RF_OP_fround, RF_F32, RF_F32, true, &x));
    }
    return llvm_cast(u, LLVMFPTrunc, amdgcn_intrinsic(k, approximations[in->op].name, real, &x, 1), u->types[in->type]);
}

static LLVMValueRef pack_half(const gpu_kernel *k, LLVMValueRef x)
{
    LLVMValueRef pair[] = {x, llvm_constant(k->u, RF_F32, 0)};
    return llvm_cast(k->u, LLVMBitCast, amdgcn_intrinsic(k, "cvt.pkrtz", NULL, pair, 2), k->u->types[RF_I32]);
}

static bool instruction(const gpu_kernel *k, const ir_function *fn, const ir_inst *in, const LLVMValueRef *src,
                        LLVMValueRef mask, LLVMValueRef *out)
{
    if (ir_ops[in->op].flags & IR_TEXTURE)
        amdgcn_emit_image_op(k, fn, in, src, out);
    else if (in->op == RF_OP_wave_read_first && ir_bits((rf_type)in->type) == 32)
        *out = read_first(k, mask, src[0]);
    else if (in->op == RF_OP_pack_half)
        *out = pack_half(k, src[0]);
    else if (ir_is_alu(in->op) && approximations[in->op].name && in->type != RF_F64 && k->flush)
        *out = approximate(k, in, src[0]);
    else
        return false;
    return true;
}

/* ---- The target ---- */

static void divide_block(const gpu_kernel *k)
{
    amdgcn_intrinsic(k, "sched.barrier", NULL, (LLVMValueRef[]){llvm_i32(k->u, 0)}, 1);
}

static void choose_native_ops(gpu_target *target, const ir_module *module)
{
    target->native.has[RF_OP_pack_half] = true;
    const ir_usage usage = ir_find_usage(module->job, module);
    if (!usage.flush || usage.approximates_doubles)
        return;
    for (rf_op op = RF_OP_nop; op < RF_COUNT(approximations); op++)
        if (approximations[op].name)
            target->native.has[op] = true;
}

gpu_kernel *amdgcn_compile(ir_module *module, const amdgcn_options *options)
{
    rf_job *job = module->job;
    amdgcn_options *own = rf_memdup(job, options, sizeof *options);
    own->textures = amdgcn_choose_textures(module, options);
    gpu_target *target = RF_NEW(job, gpu_target, 1);
    *target = (gpu_target){
        .triple = "amdgcn-amd-amdhsa",
        .cpu = own->chip->name,
        /* A group that stays on one compute unit has one L0 cache, which its barriers need not invalidate. */
        .features = own->chip->generation >= 10 ? rf_sprintf(job, "+cumode,+wavefrontsize%u", own->wave_size) : "",
        .restructures = true,
        .wave_size = own->wave_size,
        .shared_limit = 60 << 10, /* of 64 KiB; the rest is for shuffle_area */
        .local_limit = 120 << 10, /* of 128 KiB; the rest is for spills */
        /* A group has at least 65,536 VGPRs for all its threads, and a thread at most 256. */
        .array_registers = RF_MIN(96u, 32768 / ir_group_threads(&module->entries.at[0].info)),
        .unroll_limit = "amdgpu.loop.unroll.threshold",
        .global_space = AMDGCN_GLOBAL_SPACE,
        .shared_space = AMDGCN_SHARED_SPACE,
        .local_space = AMDGCN_LOCAL_SPACE,
        .parameter_space = AMDGCN_CONSTANT_SPACE,
        .scopes = {[RF_SCOPE_WAVE] = "wavefront", [RF_SCOPE_GROUP] = "workgroup", [RF_SCOPE_DEVICE] = "agent"},
        .atomic_mark = "amdgpu.no.remote.memory", /* or all but add and exchange become loops, for the sake of PCIe */
        .chip = own,
        .declare_kernel = declare_kernel,
        .thread_index = thread_index,
        .group_id = group_id,
        .group_barrier = group_barrier,
        .wave_barrier = wave_barrier,
        .ballot = ballot,
        .shuffle = shuffle,
        .load = amdgcn_load,
        .store = amdgcn_store,
        .divide_block = own->for_model ? NULL : divide_block,
        .instruction = instruction,
    };
    choose_native_ops(target, module);
    gpu_options lowering = {.facts = own->facts, .for_model = own->for_model};
    lowering.hardware = amdgcn_texture_hardware(own->textures);
    gpu_kernel *kernel = gpu_compile(module, target, &lowering);
    amdgcn_finish_buffers(kernel);
    return kernel;
}

rf_text amdgcn_assembly(const gpu_kernel *kernel)
{
    static const char *const textures[] = {
        [AMDGCN_DEVICE_IMAGES] = "textures as the hip device keeps them",
        [AMDGCN_LINEAR] = "linear memory only",
        [AMDGCN_IMAGES] = "textures through image descriptors",
        [AMDGCN_OPTIONAL_IMAGES] = "linear memory, or an SRV's image descriptor where it has one",
    };
    rf_job *job = kernel->u->job;
    llvm.SetTargetMachineAsmVerbosity(kernel->u->machine, true);
    rf_text text = gpu_describe(kernel, ";"), code = llvm_emit(kernel->u, true);
    rf_appendf(job, &text, "; wave size %u, %s\n", kernel->target->wave_size,
               textures[amdgcn_options_of(kernel)->textures]);
    if (kernel->recursive)
        rf_appendf(job, &text, "; %u bytes of stack a thread\n", amdgcn_stack_size(kernel, code.at));
    rf_append(job, &text, code.at, code.count);
    return text;
}

kernel_image amdgcn_make_image(ir_module *module, const amdgcn_options *options)
{
    const gpu_kernel *kernel = amdgcn_compile(ir_module_copy(module->job, module), options);
    /* Nothing checks a stack on this hardware, so its size is not estimated; but only assembly has the frames. */
    uint32_t stack = 0;
    if (kernel->recursive) {
        const gpu_kernel *twin = amdgcn_compile(module, options);
        stack = amdgcn_stack_size(twin, llvm_emit(twin->u, true).at);
    }
    return gpu_image(kernel, amdgcn_code_object(kernel), stack);
}
