/* The GPU emitter: the passes before it, its functions and calls, and the choice of a generator for each op. */
#include "base/number.h"
#include "targets/gpu/emit.h"

#include <string.h>

/* ---- Preparation ---- */

static void prepare(ir_module *module, gpu_kernel *k, const gpu_options *options)
{
    const pass_flush_mode on_host = RF_HOST_CAN_FLUSH ? PASS_FLUSHES_ALL : PASS_FLUSHES_NONE;
    const pass_target target = {
        .facts = options->facts,
        .native = &k->target->native,
        .flush_mode = options->for_model ? on_host : PASS_FLUSHES_F32,
        .lower_textures = options->lower_textures,
        .hardware = options->hardware,
    };
    k->flush_by_mode = pass_prepare_ops(module, &target);
    pass_prepare_lanes(module, (pass_lanes){.wave_size = k->target->wave_size, .fused = 1, .interleaved = 1});
    ir_sweep_module(module);
    for (uint32_t f = 0; f < module->functions.count; f++)
        gpu_split_switches(k, module, f, gpu_find_ranged(k, &module->functions.at[f]));
}

/* Peels off the functions that call nothing which is left; what remains is in a cycle or leads to one. */
static bool has_recursion(const ir_module *module)
{
    const uint32_t count = module->functions.count;
    uint32_t *calls = RF_NEW(module->job, uint32_t, count);
    rf_words *callers = RF_NEW(module->job, rf_words, count), leaves = {0};
    for (uint32_t f = 0; f < count; f++) {
        const ir_function *fn = &module->functions.at[f];
        for (const ir_inst *in = fn->insts; in < fn->insts + fn->n_insts; in++)
            if (in->op == RF_OP_call) {
                RF_PUSH(module->job, &callers[IR_ATTR(in, index)], f);
                calls[f]++;
            }
        if (!calls[f])
            RF_PUSH(module->job, &leaves, f);
    }
    for (uint32_t i = 0; i < leaves.count; i++) {
        const rf_words *above = &callers[leaves.at[i]];
        for (uint32_t c = 0; c < above->count; c++)
            if (!--calls[above->at[c]])
                RF_PUSH(module->job, &leaves, above->at[c]);
    }
    return leaves.count < count;
}

/* ---- Instructions ---- */

LLVMTypeRef gpu_result_type(const gpu_emitter *e, const rf_function_desc *desc)
{
    LLVMTypeRef *types = RF_NEW(e->job, LLVMTypeRef, desc->result_count);
    for (uint32_t i = 0; i < desc->result_count; i++)
        types[i] = e->u->types[desc->results[i]];
    return desc->result_count ? llvm.StructTypeInContext(e->u->context, types, desc->result_count, false)
                              : e->u->types[RF_VOID];
}

LLVMValueRef gpu_call(const gpu_emitter *e, LLVMValueRef callee, const LLVMValueRef *args, uint32_t count, bool deeper)
{
    LLVMValueRef *all = RF_NEW(e->job, LLVMValueRef, GPU_HIDDEN_PARAMS + count);
    memcpy(all, e->hidden, sizeof e->hidden);
    memcpy(all + GPU_HIDDEN_PARAMS, args, count * sizeof(LLVMValueRef));
    all[GPU_ARGUMENTS] = llvm_cast(e->u, LLVMPtrToInt, all[GPU_ARGUMENTS], e->u->types[RF_I64]);
    all[GPU_MASK] = gpu_mask(e);
    all[GPU_DEPTH] = llvm_binary(e->u, LLVMAdd, all[GPU_DEPTH], llvm_i32(e->u, deeper));
    return llvm_call(e->u, callee, all, GPU_HIDDEN_PARAMS + count);
}

static void emit_call(gpu_emitter *e, const ir_inst *in, const LLVMValueRef *src, LLVMValueRef *out)
{
    const uint32_t callee = IR_ATTR(in, index);
    if (e->functions[callee] == e->k->function)
        rf_fail(e->job, RF_ERR_UNSUPPORTED, "function %s calls the entry point", e->fn->desc.name);
    LLVMValueRef results = gpu_call(e, e->functions[callee], src, in->n_src, true);
    for (uint32_t i = 0; i < e->k->module->functions.at[callee].desc.result_count; i++)
        out[i] = llvm.BuildExtractValue(e->u->builder, results, i, "");
}

static LLVMValueRef emit_sysval(const gpu_emitter *e, const ir_inst *in)
{
    const uint32_t id = IR_ATTR(in, sysval);
    if (id == RF_SV_group_id)
        return e->k->target->group_id(e->k, IR_ATTR(in, component));
    if (id != RF_SV_lane)
        rf_fail(e->job, RF_ERR_UNSUPPORTED, "function %s: a compute shader has no system value %s", e->fn->desc.name,
                ir_sysvals[id].name);
    return gpu_lane(e);
}

static void emit_intrinsic(gpu_emitter *e, const ir_inst *in, const LLVMValueRef *src, LLVMValueRef *out)
{
    const llvm_unit *u = e->u;
    switch (in->op) {
    case RF_OP_uninit: *out = llvm.ConstNull(u->types[in->type]); break;
    case RF_OP_sysval: *out = emit_sysval(e, in); break;
    case RF_OP_wave_index: *out = llvm_binary(u, LLVMUDiv, e->position, llvm_i32(u, e->k->target->wave_size)); break;
    case RF_OP_argument_block: *out = llvm_cast(u, LLVMPtrToInt, e->hidden[GPU_ARGUMENTS], u->types[RF_I64]); break;
    case RF_OP_handle_from_bits: *out = src[0]; break;
    case RF_OP_call: emit_call(e, in, src, out); break;
    case RF_OP_barrier: gpu_emit_barrier(e, in); break;
    default:
        if (!ir_is(in, IR_LANES))
            rf_fail(e->job, RF_ERR_UNSUPPORTED, "function %s: a compute shader has no op %s", e->fn->desc.name,
                    ir_ops[in->op].name);
        gpu_emit_wave_op(e, in, src, out);
    }
}

/* A scheduler is cubic in a block's accesses, and would spend registers on starting them all at once. */
void gpu_count_access(gpu_emitter *e)
{
    enum { MOST_TOGETHER = 48 };
    if (++e->accesses > MOST_TOGETHER && e->k->target->divide_block) {
        e->k->target->divide_block(e->k);
        e->accesses = 1;
    }
}

static void emit_access(gpu_emitter *e, const ir_inst *in, LLVMValueRef *out)
{
    if (ir_is(in, IR_LOAD))
        gpu_emit_load(e, in, out);
    else if (ir_is(in, IR_STORE))
        gpu_emit_store(e, in);
    else
        *out = gpu_emit_atomic(e, in);
}

void gpu_emit_instruction(gpu_emitter *e, uint32_t at)
{
    const ir_inst *in = &e->fn->insts[at];
    if (in->op == RF_OP_nop || in->op == RF_OP_constant || in->op == RF_OP_result || gpu_is_given(in))
        return;
    if (e->ranged[at] || (ir_is(in, IR_TEXTURE) && ir_is(in, IR_ACCESS)))
        gpu_count_access(e);
    if (ir_is(in, IR_ACCESS) && ir_is(in, IR_LOWERED)) {
        emit_access(e, in, &e->values[at]);
        return;
    }
    LLVMValueRef few[IR_TEX_OPERANDS], *out = &e->values[at];
    LLVMValueRef *src = in->n_src <= RF_COUNT(few) ? few : RF_NEW(e->job, LLVMValueRef, in->n_src);
    for (uint32_t i = 0; i < in->n_src; i++)
        src[i] = gpu_value(e, in->src[i]);
    if (e->k->target->instruction(e->k, e->fn, in, src, ir_is(in, IR_LANES) ? gpu_mask(e) : NULL, out))
        return;
    if (ir_is_alu(in->op))
        *out = llvm_alu(e->u, in->op, (rf_type)in->type, (rf_type)e->fn->insts[in->src[in->n_src - 1]].type,
                        in->flags & IR_PRECISE, src);
    else
        emit_intrinsic(e, in, src, out);
}

/* ---- Functions ---- */

/* No name from the shader reaches the assembler as it is. */
static const char *kernel_name(rf_job *job, const char *entry)
{
    char *name = rf_sprintf(job, "rf_%s", entry);
    for (char *c = name; *c; c++)
        if (!strchr("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789", *c))
            *c = '_';
    return name;
}

static LLVMValueRef declare_kernel(const gpu_emitter *e)
{
    gpu_kernel *k = e->k;
    LLVMTypeRef params[] = {e->global_pointer, llvm.PointerTypeInContext(e->u->context, k->target->parameter_space)};
    k->function = llvm.AddFunction(e->u->module, k->name, llvm.FunctionType(e->u->types[RF_VOID], params, 2, false));
    k->target->declare_kernel(k);
    return k->function;
}

LLVMValueRef gpu_add_callee(const gpu_emitter *e, const char *name, LLVMTypeRef result, const LLVMTypeRef *params,
                            uint32_t count)
{
    LLVMTypeRef *all = RF_NEW(e->job, LLVMTypeRef, GPU_HIDDEN_PARAMS + count);
    all[GPU_ARGUMENTS] = e->u->types[RF_I64]; /* for a pointer LLVM would pass what it points to, and drop `inreg` */
    all[GPU_PRIVATES] = e->local_pointer;
    all[GPU_MASK] = e->mask_type;
    all[GPU_DEPTH] = e->u->types[RF_I32];
    all[GPU_SHELF] = e->local_pointer;
    memcpy(all + GPU_HIDDEN_PARAMS, params, count * sizeof(LLVMTypeRef));
    LLVMValueRef function =
        llvm.AddFunction(e->u->module, name, llvm.FunctionType(result, all, GPU_HIDDEN_PARAMS + count, false));
    llvm.SetLinkage(function, LLVMInternalLinkage);
    llvm_attribute(e->u, function, LLVMAttributeFunctionIndex, "noinline", NULL);
    llvm_attribute(e->u, function, 1 + GPU_ARGUMENTS, "inreg", NULL); /* so descriptors are known to be uniform */
    return function;
}

static LLVMValueRef declare_callee(const gpu_emitter *e, uint32_t index)
{
    const rf_function_desc *desc = &e->k->module->functions.at[index].desc;
    LLVMTypeRef *params = RF_NEW(e->job, LLVMTypeRef, desc->param_count);
    for (uint32_t i = 0; i < desc->param_count; i++) {
        if (desc->params[i] > RF_F64)
            rf_fail(e->job, RF_ERR_UNSUPPORTED, "function %s cannot be inlined, but takes a reference", desc->name);
        params[i] = e->u->types[desc->params[i]];
    }
    const char *name = rf_sprintf(e->job, "function_%u", index);
    return gpu_add_callee(e, name, gpu_result_type(e, desc), params, desc->param_count);
}

/* A call that is too deep for the stack reports a fault, and gives zeros. */
static void guard_depth(const gpu_emitter *e)
{
    const llvm_unit *u = e->u;
    LLVMBasicBlockRef too_deep = llvm_block(u), body = llvm_block(u);
    llvm.BuildCondBr(u->builder, llvm_compare(u, LLVMIntUGT, e->hidden[GPU_DEPTH], llvm_i32(u, GPU_MAX_CALL_DEPTH)),
                     too_deep, body);
    llvm_enter(u, too_deep);
    LLVMValueRef fault = llvm_offset(u, e->hidden[GPU_ARGUMENTS], llvm_i32(u, offsetof(rf_arguments, fault)));
    llvm_write(u, llvm_i32(u, GPU_FAULT_CALL_DEPTH), fault, 4);
    if (e->fn->desc.result_count)
        llvm.BuildRet(u->builder, llvm.ConstNull(gpu_result_type(e, &e->fn->desc)));
    else
        llvm.BuildRetVoid(u->builder);
    llvm_enter(u, body);
}

void gpu_enter_function(gpu_emitter *e, LLVMValueRef function)
{
    const llvm_unit *u = e->u;
    e->function = function;
    llvm_attribute(u, e->function, LLVMAttributeFunctionIndex, "convergent", NULL);
    llvm_attribute(u, e->function, LLVMAttributeFunctionIndex, "nounwind", NULL);
    if (e->k->flush)
        llvm_attribute(u, e->function, LLVMAttributeFunctionIndex, "denormal-fp-math-f32",
                       "preserve-sign,preserve-sign");
    llvm_enter(u, llvm.AppendBasicBlockInContext(u->context, e->function, ""));
    e->position = e->k->target->thread_index(e->k);
    LLVMValueRef in_group = llvm_compare(u, LLVMIntULT, e->position, llvm_i32(u, e->k->threads));
    llvm_intrinsic(u, "llvm.assume", NULL, 0, &in_group, 1);
    if (function == e->k->function) {
        e->hidden[GPU_ARGUMENTS] = llvm.GetParam(e->function, 0);
        e->hidden[GPU_MASK] = gpu_launch_mask(e);
        e->hidden[GPU_DEPTH] = llvm_i32(u, 0);
        e->hidden[GPU_SHELF] = llvm.ConstNull(e->local_pointer);
    } else {
        for (unsigned i = 0; i < GPU_HIDDEN_PARAMS; i++)
            e->hidden[i] = llvm.GetParam(e->function, i);
        e->hidden[GPU_ARGUMENTS] = llvm_cast(u, LLVMIntToPtr, e->hidden[GPU_ARGUMENTS], e->global_pointer);
    }
    e->mask = llvm_local(u, e->mask_type);
    llvm_write(u, e->hidden[GPU_MASK], e->mask, 4);
}

static void make_given_values(const gpu_emitter *e)
{
    for (uint32_t at = 1; at < e->fn->n_insts; at++) {
        const ir_inst *in = &e->fn->insts[at];
        if (in->op == RF_OP_param)
            e->values[at] = llvm.GetParam(e->function, GPU_HIDDEN_PARAMS + IR_ATTR(in, index));
        else if (in->op == RF_OP_variable_address)
            e->values[at] = e->variables[IR_ATTR(in, index)].pointer;
    }
}

static void emit_function(gpu_emitter *e, uint32_t index)
{
    e->fn = &e->k->module->functions.at[index];
    e->is_kernel = e->functions[index] == e->k->function;
    e->values = RF_NEW(e->job, LLVMValueRef, e->fn->n_insts);
    e->ranged = gpu_find_ranged(e->k, e->fn);
    e->pieces = gpu_cut_function(e->k, e->fn, e->ranged);
    e->copies = e->pieces ? RF_NEW(e->job, gpu_copy, e->fn->n_insts) : NULL;
    gpu_enter_function(e, e->functions[index]);
    if (e->k->recursive && !e->is_kernel)
        guard_depth(e);
    gpu_enter_variables(e);
    make_given_values(e);
    gpu_emit_body(e);
}

static uint32_t direct_bindings(const ir_module *module)
{
    return RF_MIN(module->bindings.count, (uint32_t)GPU_DIRECT_BINDINGS);
}

void gpu_pass_direct(const gpu_kernel *k, const char *attribute)
{
    enum { SECOND_PARAMETER = 2 };
    unsigned kind = llvm.GetEnumAttributeKindForName(attribute, strlen(attribute));
    LLVMTypeRef type = llvm.ArrayType2(k->u->types[RF_I8], k->direct_size);
    llvm.AddAttributeAtIndex(k->function, SECOND_PARAMETER, llvm.CreateTypeAttribute(k->u->context, kind, type));
    llvm.SetParamAlignment(llvm.GetParam(k->function, 1), _Alignof(rf_view_descriptor));
}

rf_text gpu_describe(const gpu_kernel *k, const char *comment)
{
    rf_job *job = k->u->job;
    rf_text text = {0};
    rf_appendf(job, &text, "%s kernel %s, %u threads in a group, %u bytes of direct descriptors%s\n", comment, k->name,
               k->threads, k->direct_size, k->recursive ? ", recursive" : "");
    for (uint32_t i = 0; i < k->module->bindings.count; i++) {
        const rf_binding_info *binding = &k->module->bindings.at[i];
        const char *place = binding->in_heap ? "heap"
                                             : rf_sprintf(job, "%c%u space%u", ir_register_letter(binding->reg_class),
                                                          binding->reg, binding->space);
        rf_appendf(job, &text, "%s binding %u: %s, %s\n", comment, i, place, rf_kind_name(binding->kind));
    }
    return text;
}

kernel_image gpu_image(const gpu_kernel *k, rf_text code, uint32_t call_stack)
{
    const kernel_layout layout = {.threads = k->threads, .call_stack = k->recursive ? call_stack : 0};
    return (kernel_image){.code = code.at, .size = code.count, .symbol = k->name, .layout = layout};
}

gpu_kernel *gpu_compile(ir_module *module, const gpu_target *target, const gpu_options *options)
{
    rf_job *job = module->job;
    const ir_entry entry = module->entries.at[0];
    llvm_check_nesting(module);
    gpu_kernel *k = RF_NEW(job, gpu_kernel, 1);
    *k = (gpu_kernel){
        .u = llvm_unit_create(job, target->triple, target->cpu, target->features),
        .target = target,
        .module = module,
        .name = kernel_name(job, entry.info.name),
        .threads = ir_group_threads(&entry.info),
        .direct_size = RF_MAX(direct_bindings(module), 1u) * (uint32_t)sizeof(rf_view_descriptor),
        .flush = ir_flushes_denormals(module),
    };
    prepare(module, k, options);
    k->recursive = has_recursion(module);

    gpu_emitter e = {k, k->u, job, .functions = RF_NEW(job, LLVMValueRef, module->functions.count)};
    e.mask_type = llvm.IntTypeInContext(k->u->context, target->wave_size);
    e.global_pointer = llvm.PointerTypeInContext(k->u->context, target->global_space);
    e.local_pointer = llvm.PointerTypeInContext(k->u->context, target->local_space);
    e.usage = ir_find_usage(job, module);
    gpu_plan_variables(&e);
    for (uint32_t f = 0; f < module->functions.count; f++)
        e.functions[f] = f == entry.function ? declare_kernel(&e) : declare_callee(&e, f);
    for (uint32_t f = 0; f < module->functions.count; f++)
        emit_function(&e, f);
    llvm_optimize(k->u, "default<O3>");
    return k;
}
