/* The LLVM module: the layout of variables, the called functions, and the kernel with its loops over groups, turns and
 * waves. In each turn every unfinished wave runs up to its next barrier or yield, or to its end. */
#include "targets/cpu/emit/emit.h"

#include <string.h>

enum {
    INLINE_LANES = 768,     /* scattered accesses are expanded in place until they add up to this many lanes */
    THOROUGH_BLOCKS = 2000, /* LLVM's good register allocator takes quadratic time in the blocks of a function */
    MAX_SHARED_BYTES = 1 << 20,
    MAX_FRAMES_BYTES = 1 << 28,
    MAX_CALL_BYTES = 1 << 20,
};

LLVMValueRef cpu_add_function(const cpu_emitter *e, const char *name, LLVMTypeRef result, LLVMTypeRef *params,
                              uint32_t count)
{
    LLVMValueRef function = llvm.AddFunction(e->u->module, name, llvm.FunctionType(result, params, count, false));
    llvm_attribute(e->u, function, LLVMAttributeFunctionIndex, "nounwind", NULL);
    llvm_attribute(e->u, function, LLVMAttributeFunctionIndex, "probe-stack", "inline-asm");
    if (e->plan->flush)
        llvm_attribute(e->u, function, LLVMAttributeFunctionIndex, "denormal-fp-math", "preserve-sign,preserve-sign");
    return function;
}

/* `bytes` is a multiple of 64. */
static void zero_fill(const cpu_emitter *e, LLVMValueRef pointer, uint32_t bytes)
{
    if (bytes)
        cpu_zero_fill(e, pointer, llvm_i32(e->u, bytes));
}

static uint32_t place(const cpu_emitter *e, uint32_t *total, uint32_t size, uint32_t limit, const char *what)
{
    uint32_t offset = *total;
    uint64_t end = offset + rf_align_up(size, 64);
    if (end > limit)
        rf_fail(e->u->job, RF_ERR_LIMIT, "the shader's %s takes more than the limit of %u bytes", what, limit);
    *total = (uint32_t)end;
    return offset;
}

/* Fused groups have no barriers, so their waves use one frame in turn: only the shader's own group counts. */
static uint32_t place_in_frame(cpu_emitter *e, uint32_t size)
{
    const uint32_t waves = (e->waves - 1) / e->plan->fused + 1;
    return place(e, &e->frame_size, size, MAX_FRAMES_BYTES / waves, "local memory");
}

/* The variables whose addresses the function takes, each once. */
static uint32_t *variables_of(const cpu_emitter *e, const ir_function *fn, uint32_t *count)
{
    rf_words found = {0};
    bool *seen = RF_NEW(e->u->job, bool, e->plan->module->variables.count);
    for (uint32_t at = 1; at < fn->n_insts; at++) {
        uint32_t index = IR_ATTR(&fn->insts[at], index);
        if (fn->insts[at].op == RF_OP_variable_address && !seen[index]) {
            seen[index] = true;
            RF_PUSH(e->u->job, &found, index);
        }
    }
    *count = found.count;
    return found.at;
}

static LLVMValueRef padded_constant(const cpu_emitter *e, const rf_variable_desc *v)
{
    void *bytes = rf_zalloc(e->u->job, (size_t)v->size + CPU_WINDOW_PADDING, 1);
    if (v->initial)
        memcpy(bytes, v->initial, v->size);
    return llvm_data(e->u, bytes, (size_t)v->size + CPU_WINDOW_PADDING);
}

/* Places all but the local variables, and gives the size of groupshared memory. */
static uint32_t place_globals(cpu_emitter *e)
{
    const ir_module *module = e->plan->module;
    uint32_t shared = 0;
    for (uint32_t i = 0; i < module->variables.count; i++) {
        const rf_variable_desc *v = &module->variables.at[i];
        if (v->space == RF_SPACE_CONSTANT)
            e->variables[i] = padded_constant(e, v);
        else if (v->space == RF_SPACE_SHARED)
            e->variable_offsets[i] = place(e, &shared, v->size, MAX_SHARED_BYTES, "groupshared memory");
        else if (v->space == RF_SPACE_PRIVATE)
            e->variable_offsets[i] = place_in_frame(e, v->size);
    }
    return shared;
}

/* The entry point's are in the frame. Another function's are on the stack, as it may be recursive. */
static void place_locals(cpu_emitter *e)
{
    uint32_t count, stack = 0;
    const uint32_t *indices = variables_of(e, e->fn, &count);
    for (uint32_t i = 0; i < count; i++) {
        const rf_variable_desc *v = &e->plan->module->variables.at[indices[i]];
        if (v->space != RF_SPACE_LOCAL)
            continue;
        LLVMValueRef *address = &e->variables[indices[i]];
        *address = NULL;
        if (e->is_entry) {
            e->variable_offsets[indices[i]] = place_in_frame(e, v->size);
            continue;
        }
        uint32_t start = place(e, &stack, v->size, MAX_CALL_BYTES, "local memory in one call");
        *address = llvm_local(e->u, llvm.ArrayType2(e->u->types[RF_I8], stack - start));
        llvm.SetAlignment(*address, 64);
        zero_fill(e, *address, stack - start);
    }
}

static LLVMTypeRef context_type(const llvm_unit *u, uint32_t i)
{
    return i < CPU_WAVE ? u->pointer : u->types[RF_I32];
}

static LLVMTypeRef results_type(const cpu_emitter *e, const rf_function_desc *desc)
{
    LLVMTypeRef *types = RF_NEW(e->u->job, LLVMTypeRef, desc->result_count);
    for (uint32_t k = 0; k < desc->result_count; k++)
        types[k] = cpu_vector_type(e, desc->results[k]);
    return llvm.StructTypeInContext(e->u->context, types, desc->result_count, false);
}

/* Its parameters are the context, the mask, and then its own. */
static LLVMValueRef declare_callee(const cpu_emitter *e, uint32_t index)
{
    const rf_function_desc *desc = &e->plan->module->functions.at[index].desc;
    LLVMTypeRef *types = RF_NEW(e->u->job, LLVMTypeRef, CPU_CONTEXT_SIZE + 1 + desc->param_count);
    uint32_t count = 0;
    for (; count < CPU_CONTEXT_SIZE; count++)
        types[count] = context_type(e->u, count);
    types[count++] = e->mask_type;
    for (uint32_t i = 0; i < desc->param_count; i++) {
        if (desc->params[i] == RF_REF)
            rf_fail(e->u->job, RF_ERR_UNSUPPORTED, "function %s cannot be inlined, but takes a reference", desc->name);
        types[count++] =
            e->all_shapes[index].varying_params[i] ? cpu_vector_type(e, desc->params[i]) : e->u->types[desc->params[i]];
    }
    LLVMValueRef function =
        cpu_add_function(e, rf_sprintf(e->u->job, "rf.function.%u", index), results_type(e, desc), types, count);
    llvm.SetLinkage(function, LLVMInternalLinkage);
    return function;
}

static void define_callee(cpu_emitter *e, uint32_t index)
{
    const llvm_unit *u = e->u;
    const ir_function *fn = &e->plan->module->functions.at[index];
    LLVMValueRef function = e->functions[index];
    LLVMBasicBlockRef entry = llvm.AppendBasicBlockInContext(u->context, function, "");
    LLVMValueRef results = llvm.ConstNull(results_type(e, &fn->desc));
    e->stopped = llvm.AppendBasicBlockInContext(u->context, function, "");
    llvm_enter(u, e->stopped);
    llvm.BuildRet(u->builder, results);
    llvm_enter(u, entry);
    for (uint32_t i = 0; i < CPU_CONTEXT_SIZE; i++)
        e->context[i] = llvm.GetParam(function, i);
    e->mask = llvm.GetParam(function, CPU_CONTEXT_SIZE);
    e->params = RF_NEW(u->job, LLVMValueRef, fn->desc.param_count);
    for (uint32_t i = 0; i < fn->desc.param_count; i++)
        e->params[i] = llvm.GetParam(function, CPU_CONTEXT_SIZE + 1 + i);
    cpu_begin_values(e, index);
    place_locals(e);
    const cpu_slot *slots = cpu_emit_body(e);
    for (uint32_t k = 0; k < fn->desc.result_count; k++)
        results = llvm.BuildInsertValue(u->builder, results, cpu_read_slot(e, &slots[k]), k, "");
    llvm.BuildRet(u->builder, results);
}

/* The last wave of a group may be short. */
static LLVMValueRef first_mask(const cpu_emitter *e, uint32_t threads)
{
    if (threads % e->width == 0)
        return NULL;
    const llvm_unit *u = e->u;
    LLVMValueRef before = llvm_binary(u, LLVMMul, e->context[CPU_WAVE], llvm_i32(u, e->width));
    LLVMValueRef left = cpu_splat(e, llvm_binary(u, LLVMSub, llvm_i32(u, threads), before), e->width);
    return cpu_to_mask(e, llvm_compare(u, LLVMIntSLT, cpu_ramp(e, e->width, 1), left));
}

static void run_wave(cpu_emitter *e, uint32_t threads, uint32_t variable_bytes)
{
    zero_fill(e, e->context[CPU_FRAME], variable_bytes);
    e->mask = first_mask(e, threads);
    cpu_emit_body(e);
}

/* After a turn in which a wave has yielded, the group is not yet at its barrier, and those who are must stay. */
static LLVMValueRef state_to_resume(const cpu_emitter *e, LLVMValueRef only_yielded)
{
    const llvm_unit *u = e->u;
    LLVMValueRef state = llvm_read(u, u->types[RF_I32], e->state, 4);
    LLVMValueRef at_barrier = llvm_compare(u, LLVMIntULT, state, llvm_i32(u, CPU_YIELDED));
    LLVMValueRef stays = llvm_binary(u, LLVMAnd, only_yielded, at_barrier);
    return llvm_select(u, stays, llvm_i32(u, CPU_FINISHED), state);
}

/* The turns of a group that has barriers. Each wave has a frame of its own, whose size is known only afterwards. */
static void run_in_turns(cpu_emitter *e, uint32_t threads, LLVMValueRef frames, LLVMBasicBlockRef entry)
{
    const llvm_unit *u = e->u;
    const uint32_t variable_bytes = e->frame_size;
    LLVMTypeRef word = u->types[RF_I32], states_type = llvm.VectorType(word, e->waves);
    LLVMValueRef states = llvm_local(u, states_type);
    cpu_slot frame_size = cpu_new_slot(e, word, false), unfinished = cpu_new_slot(e, word, false);
    llvm_write(u, llvm.ConstNull(states_type), states, 4);
    cpu_write_slot(e, &unfinished, llvm_i32(u, e->waves));
    LLVMValueRef no = llvm_constant(u, RF_BOOL, 0);
    e->any_yielded = cpu_new_slot(e, u->types[RF_BOOL], false);
    cpu_write_slot(e, &e->any_yielded, no);
    LLVMBasicBlockRef turn = llvm_block(u), start = llvm_block(u);
    llvm.BuildBr(u->builder, turn);
    llvm_enter(u, turn);
    LLVMValueRef only_yielded = cpu_read_slot(e, &e->any_yielded);
    cpu_write_slot(e, &e->any_yielded, no);
    cpu_count waves = cpu_begin_count(e, llvm_i32(u, 0));
    e->context[CPU_WAVE] = waves.i;
    e->context[CPU_FRAME] = llvm_offset(u, frames, llvm_binary(u, LLVMMul, waves.i, cpu_read_slot(e, &frame_size)));
    e->state = llvm.BuildGEP2(u->builder, word, states, &waves.i, 1, "");
    e->next_wave = llvm_block(u);
    e->resume = llvm.BuildSwitch(u->builder, state_to_resume(e, only_yielded), e->next_wave, 4);
    llvm.AddCase(e->resume, llvm_i32(u, 0), start);
    llvm_enter(u, start);
    run_wave(e, threads, variable_bytes);
    llvm_write(u, llvm_i32(u, CPU_FINISHED), e->state, 4);
    cpu_write_slot(e, &unfinished, llvm_binary(u, LLVMSub, cpu_read_slot(e, &unfinished), llvm_i32(u, 1)));
    llvm.BuildBr(u->builder, e->next_wave);

    uint32_t size = 0;
    place(e, &size, e->frame_size, MAX_FRAMES_BYTES / e->waves, "local memory");
    e->frame_size = size * e->waves;
    llvm_enter(u, entry);
    cpu_write_slot(e, &frame_size, llvm_i32(u, size));

    llvm_enter(u, e->next_wave);
    cpu_end_count(e, waves, 1, llvm_i32(u, e->waves));
    LLVMBasicBlockRef done = llvm_block(u);
    llvm.BuildCondBr(u->builder, llvm_compare(u, LLVMIntNE, cpu_read_slot(e, &unfinished), llvm_i32(u, 0)), turn, done);
    llvm_enter(u, done);
}

static void define_kernel(cpu_emitter *e, const char *symbol, uint32_t threads, uint32_t shared_size)
{
    enum { X = 4, X_END, Y, Z, COUNT }; /* the parameters of cpu_kernel that follow its four pointers */
    const llvm_unit *u = e->u;
    LLVMTypeRef types[COUNT];
    for (uint32_t i = 0; i < COUNT; i++)
        types[i] = context_type(u, i);
    LLVMValueRef kernel = cpu_add_function(e, symbol, u->types[RF_VOID], types, COUNT);
    llvm_attribute(u, kernel, 1 + CPU_SHARED, "noalias", NULL);
    llvm_attribute(u, kernel, 1 + CPU_FRAME, "noalias", NULL);
    LLVMBasicBlockRef entry = llvm.AppendBasicBlockInContext(u->context, kernel, "");
    LLVMBasicBlockRef start = llvm.AppendBasicBlockInContext(u->context, kernel, "");
    e->stopped = llvm.AppendBasicBlockInContext(u->context, kernel, "");
    for (uint32_t i = 0; i < CPU_WAVE; i++)
        e->context[i] = llvm.GetParam(kernel, i);
    llvm_enter(u, start);
    cpu_begin_values(e, e->plan->module->entries.at[0].function);
    place_locals(e);

    cpu_begin_outputs(e, llvm_binary(u, LLVMSub, llvm.GetParam(kernel, X_END), llvm.GetParam(kernel, X)));
    cpu_count groups = cpu_begin_count(e, llvm.GetParam(kernel, X));
    e->context[CPU_GROUP] = groups.i;
    e->context[CPU_GROUP + 1] = llvm.GetParam(kernel, Y);
    e->context[CPU_GROUP + 2] = llvm.GetParam(kernel, Z);
    zero_fill(e, e->context[CPU_SHARED], shared_size);
    if (e->epochs[e->fn->n_insts - 1]) {
        run_in_turns(e, threads, e->context[CPU_FRAME], entry);
    } else if (e->waves == 1) {
        e->context[CPU_WAVE] = llvm_i32(u, 0);
        run_wave(e, threads, e->frame_size);
    } else {
        cpu_count waves = cpu_begin_count(e, llvm_i32(u, 0));
        e->context[CPU_WAVE] = waves.i;
        run_wave(e, threads, e->frame_size);
        cpu_end_count(e, waves, 1, llvm_i32(u, e->waves));
    }
    cpu_end_count(e, groups, 1, llvm.GetParam(kernel, X_END));
    llvm.BuildBr(u->builder, e->stopped);
    llvm_enter(u, e->stopped);
    cpu_end_outputs(e);
    if (e->plan->arch->gathers)
        llvm_intrinsic(u, "llvm.x86.avx.vzeroupper", NULL, 0, NULL, 0);
    llvm.BuildRetVoid(u->builder);
    llvm_enter(u, entry);
    llvm.BuildBr(u->builder, start);
}

static void export_layout(const cpu_emitter *e, const kernel_layout *needs, const char *symbol)
{
    const uint32_t words[] = {needs->shared_size, needs->frames_size, needs->fused, needs->flush};
    LLVMValueRef layout = llvm_data(e->u, words, sizeof words);
    const char *name = rf_sprintf(e->u->job, "%s_layout", symbol);
    llvm.SetValueName2(layout, name, strlen(name));
    llvm.SetLinkage(layout, LLVMExternalLinkage);
}

static bool is_narrow(const ir_inst *in)
{
    return ir_bits(in->type) == 8 || ir_bits(in->type) == 16;
}

/* With AVX512BW, LLVM joins the masks of two registers into one and parts them again at each use, which takes several
 * cycles. So code that has no use for bytes or halves goes without. */
static const char *features_for(const cpu_plan *plan)
{
    const cpu_arch *arch = plan->arch;
    if (arch->mask_registers && plan->width > arch->lanes && !ir_module_has(plan->module, is_narrow))
        return rf_sprintf(plan->module->job, "%s,-avx512bw", arch->llvm_features);
    return arch->llvm_features;
}

kernel_image cpu_emit(const cpu_plan *plan, const char *symbol, bool assembly)
{
    const ir_module *module = plan->module;
    rf_job *job = module->job;
    const ir_entry *entry = &module->entries.at[0];
    const uint32_t threads = ir_group_threads(&entry->info);
    llvm_check_nesting(module);
    const char *features = features_for(plan);
    llvm_unit *u = llvm_unit_create(job, NULL, plan->arch->llvm_cpu, features);
    cpu_emitter e = {
        .u = u,
        .plan = plan,
        .width = plan->width,
        .waves = (threads + plan->width - 1) / plan->width,
        .mask_type = llvm.VectorType(u->types[plan->arch->mask_registers ? RF_BOOL : RF_I32], plan->width),
        .functions = RF_NEW(job, LLVMValueRef, module->functions.count),
        .variables = RF_NEW(job, LLVMValueRef, module->variables.count),
        .variable_offsets = RF_NEW(job, uint32_t, module->variables.count),
        .zeros = llvm_data(u, NULL, sizeof(uint32_t[CPU_MAX_WORDS])),
        .inline_budget = INLINE_LANES / plan->width,
    };
    e.all_shapes = cpu_find_shapes(module, e.width, false);
    const uint32_t shared_size = place_globals(&e);
    kernel_layout layout = {.fused = plan->fused, .flush = plan->flush, .coherent = plan->coherent};
    layout.shared_size = shared_size ? shared_size + CPU_WINDOW_PADDING : 0;
    for (uint32_t f = 0; f < module->functions.count; f++)
        if (f != entry->function && module->functions.at[f].n_insts)
            e.functions[f] = declare_callee(&e, f);
    define_kernel(&e, symbol, threads, shared_size);
    layout.frames_size = e.frame_size;
    for (uint32_t f = 0; f < module->functions.count; f++)
        if (e.functions[f])
            define_callee(&e, f);
    export_layout(&e, &layout, symbol);
    /* DXC has optimised, and the emitter has chosen the vector forms: what is left is to tidy up and hoist. */
    llvm_optimize(u, "function(mem2reg,instsimplify,adce,simplifycfg,early-cse,loop-mssa(licm))");
    uint32_t blocks = llvm.CountBasicBlocks(llvm.GetNamedFunction(u->module, symbol));
    for (uint32_t f = 0; f < module->functions.count; f++)
        if (e.functions[f])
            blocks = RF_MAX(blocks, llvm.CountBasicBlocks(e.functions[f]));
    if (blocks > THOROUGH_BLOCKS)
        llvm_hurry(u, plan->arch->llvm_cpu, features);
    const rf_text code = llvm_emit(u, assembly);
    return (kernel_image){.code = code.at, .size = code.count, .symbol = symbol, .layout = layout};
}
