/* Inlining. A call becomes a block that holds the callee's code, and its returns become breaks. A first walk over the
 * call graph finds what cannot be inlined and bounds the depth, so that the second may recurse. */
#include "base/map.h"
#include "passes/passes.h"

enum { MAX_CALL_DEPTH = 128, MAX_INLINED_SIZE = 1 << 22, CLEARED_AT_ONCE = 16, UNROLLED_CLEAR = 1024 };

typedef struct callee {
    enum { UNSEEN, OPEN, MEASURED } state;
    uint32_t height; /* of its calls */
    uint64_t size;   /* with them inlined */
    rf_words locals; /* the copies of its local variables that its inlined code uses */
} callee;

typedef struct inliner {
    ir_module *module;
    callee *callees;
    rf_map copies;             /* a function and a local variable to 1 + the copy */
    const source_place *place; /* of the latest line's note */
} inliner;

/* One call. The function that is being rebuilt has no block. */
typedef struct frame {
    inliner *inliner;
    uint32_t function;
    const rf_val *args;
    rf_label block;
    const source_place *call; /* for a debugger: where this call is, or NULL */
    rf_map moved;             /* the callee's own calls, to 1 + the note that has each as inlined here */
} frame;

/* No target passes references. */
static bool stays_a_call(const ir_function *fn)
{
    for (uint32_t i = 0; fn->keep_call && i < fn->desc.param_count; i++)
        if (fn->desc.params[i] == RF_REF)
            return false;
    return fn->keep_call;
}

/* The functions that an instruction may call. */
static ir_table targets_of(const ir_module *module, const ir_inst *in)
{
    if (in->op == RF_OP_call_table)
        return module->tables.at[IR_ATTR(in, index)];
    return (ir_table){in->op == RF_OP_call, in->src + in->n_src};
}

static void copy_local(inliner *inl, uint32_t function, uint32_t variable)
{
    ir_module *module = inl->module;
    const rf_variable_desc desc = module->variables.at[variable];
    if (desc.space != RF_SPACE_LOCAL)
        return;
    uint32_t *copy = rf_map_slot(module->job, &inl->copies, (uint64_t)function << 32 | variable);
    if (!*copy) {
        *copy = 1 + RF_PUSH(module->job, &module->variables, desc);
        RF_PUSH(module->job, &inl->callees[function].locals, *copy - 1);
        inl->callees[function].size += RF_MIN(desc.size, (uint32_t)UNROLLED_CLEAR) / 4;
    }
}

static void measure(inliner *inl, uint32_t function, uint32_t depth)
{
    rf_job *job = inl->module->job;
    const ir_function *fn = &inl->module->functions.at[function];
    callee *self = &inl->callees[function];
    if (self->state == OPEN)
        rf_fail(job, RF_ERR_MALFORMED, "function %s is recursive", ir_plain_name(job, fn->desc.name));
    if (depth + self->height > MAX_CALL_DEPTH)
        rf_fail(job, RF_ERR_LIMIT, "calls nest more than %d deep", MAX_CALL_DEPTH);
    if (self->state == MEASURED)
        return;
    self->state = OPEN;
    self->size = fn->n_insts;
    for (const ir_inst *in = fn->insts; in < fn->insts + fn->n_insts; in++) {
        if (in->op == RF_OP_variable && depth)
            copy_local(inl, function, IR_ATTR(in, index));
        if (in->op != RF_OP_call && in->op != RF_OP_call_table)
            continue;
        const ir_table targets = targets_of(inl->module, in);
        for (uint32_t i = 0; i < targets.count; i++) {
            const ir_function *target = &inl->module->functions.at[targets.functions[i]];
            const callee *inner = &inl->callees[targets.functions[i]];
            if (!target->n_insts)
                rf_fail(job, RF_ERR_UNSUPPORTED,
                        "function %s is called but not defined: link the library that exports it",
                        ir_plain_name(job, target->desc.name));
            if (!stays_a_call(target)) {
                measure(inl, targets.functions[i], depth + 1);
                self->height = RF_MAX(self->height, inner->height + 1);
            }
            self->size += stays_a_call(target) ? 1 : inner->size;
            if (self->size > MAX_INLINED_SIZE)
                rf_fail(job, RF_ERR_LIMIT, "with its calls inlined, function %s has more than %d instructions",
                        ir_plain_name(job, fn->desc.name), MAX_INLINED_SIZE);
        }
    }
    self->state = MEASURED;
}

/* Each call starts with fresh local variables. */
void pass_clear_variable(rf_builder *b, uint32_t variable)
{
    const uint32_t size = ir_builder_module(b)->variables.at[variable].size;
    const bool unrolled = size <= UNROLLED_CLEAR;
    rf_val ref = rf_variable(b, RF_WITH(.index = variable)), at = rf_u32(b, 0);
    rf_val word = rf_uninit(b, RF_WITH(.type = RF_I32)), words[] = {word, word, word, word};
    const rf_label loop = unrolled ? RF_NONE : (at = rf_loop(b, &at, 1));
    for (uint32_t done = 0; done + 4 <= (unrolled ? size : CLEARED_AT_ONCE); done += CLEARED_AT_ONCE) {
        rf_store(b, ref, at, words, RF_MIN(size - done, (uint32_t)CLEARED_AT_ONCE) / 4, NULL);
        at = rf_iadd(b, at, rf_u32(b, CLEARED_AT_ONCE));
    }
    if (!unrolled) {
        rf_if(b, rf_ult(b, at, rf_u32(b, size)));
        rf_continue(b, loop, &at, 1);
        rf_end(b, NULL);
        rf_end(b, NULL);
    }
    const rf_type unit = size % 2 ? RF_I8 : RF_I16;
    for (uint32_t done = size & ~3u; done < size; done += ir_bytes(unit)) {
        rf_val rest = rf_uninit(b, RF_WITH(.type = unit));
        rf_store(b, ref, rf_u32(b, done), &rest, 1, NULL);
    }
}

static ir_lowering inline_calls;

/* Ends in a break to `block` with the function's results, if it ends. */
static void call(rf_builder *b, inliner *inl, uint32_t function, const rf_val *args, rf_label block)
{
    const ir_function fn = inl->module->functions.at[function];
    if (stays_a_call(&fn)) {
        rf_val first = rf_call(b, args, fn.desc.param_count, RF_WITH(.index = function));
        rf_val *results = RF_NEW(inl->module->job, rf_val, fn.desc.result_count);
        for (uint32_t k = 0; k < fn.desc.result_count; k++)
            results[k] = first + k;
        rf_break(b, block, results, fn.desc.result_count);
        return;
    }
    const rf_words *locals = &inl->callees[function].locals;
    for (uint32_t i = 0; i < locals->count; i++)
        pass_clear_variable(b, locals->at[i]);
    const source_place *place = inl->place;
    const source_place *own = place ? rf_memdup(inl->module->job, place, sizeof *place) : NULL;
    ir_replay(b, &fn, inline_calls, &(frame){inl, function, args, block, own});
    inl->place = place;
}

static void call_by_id(rf_builder *b, inliner *inl, ir_table table, const rf_val *src, rf_label block)
{
    uint64_t id;
    if (ir_get_constant(ir_builder_function(b), src[0], &id)) {
        if (id < table.count)
            call(b, inl, table.functions[id], src + 1, block);
        return;
    }
    rf_switch(b, src[0]);
    for (uint32_t i = 0; i < table.count; i++) {
        rf_case(b, (rf_val[]){rf_u32(b, i)}, 1);
        call(b, inl, table.functions[i], src + 1, block);
    }
    rf_end(b, NULL);
}

static void expand_call(ir_rewrite *r, inliner *inl, const ir_inst *in, const rf_val *src, rf_val *out)
{
    const ir_table targets = targets_of(r->module, in);
    const rf_function_desc desc = r->module->functions.at[targets.functions[0]].desc;
    const rf_label block = rf_block(r->b);
    if (in->op == RF_OP_call)
        call(r->b, inl, targets.functions[0], src, block);
    else
        call_by_id(r->b, inl, targets, src, block);
    if (in->op == RF_OP_call_table && r->module->marks_unknown_ids)
        rf_unknown_id(r->b, src[0], rf_u32(r->b, targets.count), NULL);
    /* An unknown id gets here. Otherwise this only gives the block its types, in case the callee never returns. */
    for (uint32_t k = 0; k < desc.result_count; k++)
        out[k] = rf_imm(r->b, desc.results[k], 0);
    rf_break(r->b, block, out, desc.result_count);
    rf_end(r->b, out);
}

/* A place of the callee, as seen from the caller. */
static const source_place *move_place(frame *f, const source_place *place)
{
    ir_module *module = f->inliner->module;
    if (!place)
        return f->call;
    const uint32_t known = rf_map_get(&f->moved, (uintptr_t)place);
    if (known)
        return module->notes.at[known - 1].place;
    source_place *moved = rf_memdup(module->job, place, sizeof *place);
    moved->call = move_place(f, place->call);
    moved->depth = moved->call ? moved->call->depth + 1 : 0;
    const uint32_t note = RF_PUSH(module->job, &module->notes, (source_note){NOTE_LINE, moved});
    *rf_map_slot(module->job, &f->moved, (uintptr_t)place) = note + 1;
    return moved;
}

static void inline_note(ir_rewrite *r, frame *f, const ir_inst *in, const rf_val *src)
{
    uint32_t index = IR_ATTR(in, index);
    source_note note = r->module->notes.at[index];
    if (f->block && note.place) {
        note.place = move_place(f, note.place);
        note.kind = note.kind == NOTE_LEAVE ? NOTE_LINE : note.kind;
        index = RF_PUSH(r->module->job, &r->module->notes, note);
    }
    if (!note.variable)
        f->inliner->place = note.place;
    rf_note(r->b, src, in->n_src, RF_WITH(.index = index));
}

static bool inline_calls(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    frame *f = r->context;
    if (in->op == RF_OP_note) {
        inline_note(r, f, in, src);
        return true;
    }
    if (in->op == RF_OP_call || in->op == RF_OP_call_table) {
        expand_call(r, f->inliner, in, src, out);
        return true;
    }
    if (!f->block)
        return false;
    switch (in->op) {
    case RF_OP_param: *out = f->args[IR_ATTR(in, index)]; return true;
    case RF_OP_return: rf_break(r->b, f->block, src, in->n_src); return true;
    case RF_OP_variable: {
        uint32_t copy = rf_map_get(&f->inliner->copies, (uint64_t)f->function << 32 | IR_ATTR(in, index));
        if (copy)
            *out = rf_variable(r->b, RF_WITH(.index = copy - 1));
        return copy;
    }
    default: return false;
    }
}

void pass_inline(ir_module *module, uint32_t function)
{
    const ir_function *fn = &module->functions.at[function];
    uint32_t at = 0;
    while (at < fn->n_insts && fn->insts[at].op != RF_OP_call && fn->insts[at].op != RF_OP_call_table)
        at++;
    if (at == fn->n_insts)
        return;
    inliner inl = {module, RF_NEW(module->job, callee, module->functions.count)};
    measure(&inl, function, 0);
    ir_rewrite_function(module, function, inline_calls, &(frame){&inl, function});
}
