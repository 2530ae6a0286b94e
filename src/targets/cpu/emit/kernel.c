/* The LLVM module: the layout of variables, the called functions, and the kernel with its loops over groups, turns and
 * waves. In each turn every unfinished wave runs up to its next barrier or yield, or to its end. */
#include "targets/cpu/emit/emit.h"

#include <string.h>

enum {
    INLINE_LANES = 768, /* scattered accesses are expanded in place until they add up to this many lanes */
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
    /* Or a function without an aligned local would spill its vectors across cache lines. */
    llvm_attribute(e->u, function, LLVMAttributeFunctionIndex, "stackrealign", "");
    if (e->plan->flush) /* halves keep their denormals, also where LLVM folds them */
        llvm_attribute(e->u, function, LLVMAttributeFunctionIndex, "denormal-fp-math-f32",
                       "preserve-sign,preserve-sign");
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

static void enter_unit(cpu_emitter *e, uint32_t index)
{
    const ir_module *module = e->plan->module;
    cpu_unit *unit = &e->units[index];
    if (!unit->u) {
        e->u = unit->u = cpu_create_unit(e->plan);
        unit->zeros = llvm_data(e->u, NULL, sizeof(uint32_t[CPU_MAX_WORDS]));
        unit->variables = RF_NEW(module->job, LLVMValueRef, module->variables.count);
        for (uint32_t i = 0; i < module->variables.count; i++)
            if (module->variables.at[i].space == RF_SPACE_CONSTANT)
                unit->variables[i] = padded_constant(e, &module->variables.at[i]);
    }
    e->u = unit->u;
    e->zeros = unit->zeros;
    e->variables = unit->variables;
    e->mask_type = llvm.VectorType(e->u->types[e->plan->arch->mask_registers ? RF_BOOL : RF_I32], e->width);
}

/* Places the groupshared and private variables, and gives the size of groupshared memory. */
static uint32_t place_globals(cpu_emitter *e)
{
    const ir_module *module = e->plan->module;
    uint32_t shared = 0;
    for (uint32_t i = 0; i < module->variables.count; i++) {
        const rf_variable_desc *v = &module->variables.at[i];
        if (v->space == RF_SPACE_SHARED)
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
LLVMValueRef cpu_callee(const cpu_emitter *e, uint32_t index)
{
    const char *name = rf_sprintf(e->u->job, "rf.function.%u", index);
    LLVMValueRef known = llvm.GetNamedFunction(e->u->module, name);
    if (known)
        return known;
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
    return cpu_add_function(e, name, results_type(e, desc), types, count);
}

static void define_callee(cpu_emitter *e, uint32_t index)
{
    const llvm_unit *u = e->u;
    const ir_function *fn = &e->plan->module->functions.at[index];
    LLVMValueRef function = cpu_callee(e, index);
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
    cpu_begin_values(e, index, 0);
    place_locals(e);
    const cpu_slot *slots = cpu_emit_body(e);
    for (uint32_t k = 0; k < fn->desc.result_count; k++)
        results = llvm.BuildInsertValue(u->builder, results, cpu_read_slot(e, &slots[k]), k, "");
    llvm.BuildRet(u->builder, results);
}

/* A piece's parameters follow the context. */
enum { PIECE_MASK = CPU_CONTEXT_SIZE, PIECE_IS_FIRST_TIME, PIECE_PARAMS };
enum { NEVER_A_STOP = 0x40000000 }; /* the word that stops a kernel is 0 or 1 */

static LLVMValueRef declare_piece(const cpu_emitter *e, uint32_t begin)
{
    LLVMTypeRef types[PIECE_PARAMS] = {[PIECE_MASK] = cpu_passed_mask_type(e), e->u->types[RF_BOOL]};
    for (uint32_t i = 0; i < CPU_CONTEXT_SIZE; i++)
        types[i] = context_type(e->u, i);
    const char *name = rf_sprintf(e->u->job, "rf.piece.%u", begin);
    LLVMValueRef function = cpu_add_function(e, name, e->u->types[RF_VOID], types, RF_COUNT(types));
    llvm_attribute(e->u, function, 1 + CPU_SHARED, "noalias", NULL);
    llvm_attribute(e->u, function, 1 + CPU_FRAME, "noalias", NULL);
    return function;
}

cpu_emitter cpu_begin_piece(cpu_emitter *e, LLVMValueRef *is_first_time)
{
    const cpu_emitter kernel = *e;
    enter_unit(e, 1);
    const llvm_unit *u = e->u;
    LLVMValueRef function = declare_piece(e, e->at);
    LLVMBasicBlockRef entry = llvm.AppendBasicBlockInContext(u->context, function, "");
    e->stopped = llvm.AppendBasicBlockInContext(u->context, function, "");
    llvm_enter(u, e->stopped);
    llvm.BuildRetVoid(u->builder);
    llvm_enter(u, entry);
    for (uint32_t i = 0; i < CPU_CONTEXT_SIZE; i++)
        e->context[i] = llvm.GetParam(function, i);
    if (e->mask)
        e->mask = cpu_received_mask(e, llvm.GetParam(function, PIECE_MASK));
    *is_first_time = llvm.GetParam(function, PIECE_IS_FIRST_TIME);
    memset(e->spills, 0, sizeof e->spills);
    e->is_entry = false;
    return kernel;
}

/* Whether control has not been here with this frame since the kernel was called. */
static LLVMValueRef ask_first_time(const cpu_emitter *e)
{
    const llvm_unit *u = e->u;
    LLVMTypeRef byte = u->types[RF_I8], bytes = llvm.VectorType(byte, e->has_turns ? e->waves : 1);
    LLVMValueRef flags = llvm_local(u, bytes);
    LLVMBasicBlockRef here = llvm.GetInsertBlock(u->builder);
    llvm_enter(u, llvm.GetEntryBasicBlock(llvm.GetBasicBlockParent(here)));
    llvm_write(u, llvm.ConstNull(bytes), flags, 1);
    llvm_enter(u, here);
    LLVMValueRef own = e->has_turns ? llvm_offset(u, flags, e->context[CPU_WAVE]) : flags;
    LLVMValueRef is_first = llvm_compare(u, LLVMIntEQ, llvm_read(u, byte, own, 1), llvm.ConstNull(byte));
    llvm_write(u, llvm_constant(u, RF_I8, 1), own, 1);
    return is_first;
}

/* LLVM keeps constants in registers only around a loop, which is worth a tenth of the speed. So the body is one, whose
 * way back no wave takes. */
void cpu_end_piece(cpu_emitter *e, const cpu_emitter *kernel, LLVMBasicBlockRef body)
{
    LLVMValueRef stop = llvm_read(e->u, e->u->types[RF_I32], e->context[CPU_STOP], 4);
    llvm.SetVolatile(stop, true);
    llvm.BuildCondBr(e->u->builder, llvm_compare(e->u, LLVMIntEQ, stop, llvm_i32(e->u, NEVER_A_STOP)), body,
                     e->stopped);
    enter_unit(e, 0);
    memcpy(e->context, kernel->context, sizeof e->context);
    memcpy(e->spills, kernel->spills, sizeof e->spills);
    e->stopped = kernel->stopped;
    e->mask = kernel->mask;
    e->is_entry = true;
    LLVMValueRef args[PIECE_PARAMS] = {[PIECE_MASK] = cpu_passed_mask(e, e->mask)};
    args[PIECE_IS_FIRST_TIME] = ask_first_time(e);
    memcpy(args, e->context, sizeof e->context);
    llvm_call(e->u, declare_piece(e, kernel->at), args, RF_COUNT(args));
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

static void define_kernel(cpu_emitter *e, const char *symbol, uint32_t threads, uint32_t shared_size, uint64_t spare)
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
    cpu_begin_values(e, e->plan->module->entries.at[0].function, spare);
    place_locals(e);

    cpu_begin_outputs(e, llvm_binary(u, LLVMSub, llvm.GetParam(kernel, X_END), llvm.GetParam(kernel, X)));
    cpu_count groups = cpu_begin_count(e, llvm.GetParam(kernel, X));
    e->context[CPU_GROUP] = groups.i;
    e->context[CPU_GROUP + 1] = llvm.GetParam(kernel, Y);
    e->context[CPU_GROUP + 2] = llvm.GetParam(kernel, Z);
    zero_fill(e, e->context[CPU_SHARED], shared_size);
    if (e->has_turns) {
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

/* Which functions the first unit keeps, so that the two weigh about the same. */
typedef struct division {
    uint32_t middle; /* the first function that goes in the second */
    uint64_t spare;  /* the weight that the kernel could give up in pieces */
} division;

static division divide(const cpu_emitter *e)
{
    const ir_module *module = e->plan->module;
    const uint32_t entry = module->entries.at[0].function;
    uint64_t all = 0, kept = cpu_weigh_function(e, entry);
    for (uint32_t f = 0; f < module->functions.count; f++)
        all += cpu_weigh_function(e, f);
    division d = {.spare = kept > all / 2 ? kept - all / 2 : 0};
    for (; d.middle < module->functions.count; d.middle++) {
        const uint64_t weight = d.middle == entry ? 0 : cpu_weigh_function(e, d.middle);
        kept += weight;
        if (weight && kept > all / 2)
            break;
    }
    return d;
}

static void define_callees(cpu_emitter *e, uint32_t first, uint32_t end)
{
    const ir_module *module = e->plan->module;
    for (uint32_t f = first; f < end; f++)
        if (f != module->entries.at[0].function && module->functions.at[f].n_insts)
            define_callee(e, f);
}

/* Only the kernel is for others to call. */
static void hide_functions(const llvm_unit *u, const char *symbol, bool is_alone)
{
    LLVMValueRef kernel = llvm.GetNamedFunction(u->module, symbol);
    for (LLVMValueRef function = llvm.GetFirstFunction(u->module); function;
         function = llvm.GetNextFunction(function)) {
        if (function == kernel || llvm.GetIntrinsicID(function))
            continue;
        if (is_alone)
            llvm.SetLinkage(function, LLVMInternalLinkage);
        else
            llvm.SetVisibility(function, LLVMHiddenVisibility);
    }
}

kernel_image cpu_emit(const cpu_plan *plan, const char *symbol, cpu_code_form form)
{
    const ir_module *module = plan->module;
    rf_job *job = module->job;
    const uint32_t threads = ir_group_threads(&module->entries.at[0].info);
    llvm_check_nesting(module);
    cpu_emitter e = {
        .plan = plan,
        .width = plan->width,
        .waves = (threads + plan->width - 1) / plan->width,
        .all_shapes = cpu_find_shapes(module, plan->width, false),
        .variable_offsets = RF_NEW(job, uint32_t, module->variables.count),
        .inline_budget = INLINE_LANES / plan->width,
    };
    const division d = form == CPU_TO_LOAD ? divide(&e) : (division){.middle = module->functions.count};
    enter_unit(&e, 0);
    const uint32_t shared_size = place_globals(&e);
    kernel_layout layout = {.fused = plan->fused, .flush = plan->flush, .coherent = plan->coherent};
    layout.shared_size = shared_size ? shared_size + CPU_WINDOW_PADDING : 0;
    define_kernel(&e, symbol, threads, shared_size, d.spare);
    layout.frames_size = (uint32_t)rf_align_up(e.frame_size, 64);
    export_layout(&e, &layout, symbol);

    define_callees(&e, 0, d.middle);
    if (d.middle < module->functions.count || (form == CPU_TO_LOAD && e.aparts.count))
        enter_unit(&e, 1);
    define_callees(&e, d.middle, module->functions.count);
    cpu_define_aparts(&e);
    for (uint32_t i = 0; i < CPU_MOST_OBJECTS && e.units[i].u; i++)
        hide_functions(e.units[i].u, symbol, !e.units[1].u);
    const rf_text code = cpu_generate(plan, e.units[0].u, e.units[1].u, form == CPU_ASSEMBLY);
    return (kernel_image){.code = code.at, .size = code.count, .symbol = symbol, .layout = layout};
}
