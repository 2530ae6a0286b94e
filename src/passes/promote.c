/* Promotes variables to values. Each scalar of such a variable is a slot, whose current value is tracked along the
 * code. A scope hands on the slots that it stores to: a block as further results, a loop as further parameters, and
 * whatever can run off its end through a new block around it. The sweep then removes those that nothing reads. */
#include "passes/passes.h"

#include <string.h>

enum { MAX_VARIABLE_BYTES = 1024, MAX_SLOTS = 1024, MAX_PASSED_VALUES = 1 << 22, CLEAR_BYTES = 16 };

typedef struct slot {
    uint32_t variable, offset;
    rf_type type;
    rf_val value;
} slot;

typedef struct candidate {
    bool rejected;
    uint16_t *slot_at; /* by byte: 1 + the slot that holds it */
} candidate;

typedef struct scope {
    const ir_inst *opener;
    rf_label block;  /* that its lanes leave by */
    rf_words stored; /* slots */
    rf_val *before;  /* their values at its start */
    bool has_arm;    /* an else or a case has begun */
} scope;

typedef struct promoter {
    rf_job *job;
    const ir_module *module;
    ir_function old;
    candidate *candidates;
    RF_ARRAY(slot) slots;
    rf_builder *b;
    rf_val *map;
    scope **scopes; /* by the position of the opener */
    RF_ARRAY(scope *) open;
    rf_words values;
} promoter;

/* A load or a store of a candidate, at a constant offset. */
typedef struct access {
    candidate *candidate;
    uint32_t variable, count, skip_mask;
    uint64_t offset;
    rf_type type;
    bool clears; /* makes whole slots uninitialised, whatever their types: the inliner's */
} access;

static bool is_clear(const promoter *p, const ir_inst *in, const access *a, const rf_val *values)
{
    const uint64_t bytes = (uint64_t)a->count * ir_bytes(a->type), size = p->module->variables.at[a->variable].size;
    bool clears = in->op == RF_OP_store && !a->skip_mask && a->offset % CLEAR_BYTES == 0 &&
                  (bytes == CLEAR_BYTES || a->offset + bytes == size);
    for (uint32_t i = 0; clears && i < a->count; i++)
        clears = p->old.insts[values[i]].op == RF_OP_uninit;
    return clears;
}

static bool get_access(const promoter *p, const ir_inst *in, access *a)
{
    if ((in->op != RF_OP_load && in->op != RF_OP_store) || p->old.insts[in->src[0]].op != RF_OP_variable)
        return false;
    const ir_access given = ir_get_access(&p->old, in, in->src);
    a->variable = IR_ATTR(&p->old.insts[given.base], index);
    a->candidate = &p->candidates[a->variable];
    if (a->candidate->rejected || IR_ATTR(in, access) & RF_ACCESS_VOLATILE ||
        !ir_get_constant(&p->old, given.offset, &a->offset))
        return false;
    a->type = given.type;
    a->count = given.count;
    a->skip_mask = IR_ATTR(in, skip_mask);
    a->offset -= a->offset % ir_bytes(a->type);
    a->clears = is_clear(p, in, a, given.values);
    return true;
}

/* The slot numbers of a component's bytes, or NULL if it is skipped or outside the variable. */
static uint16_t *component(const promoter *p, const access *a, uint32_t k)
{
    const uint64_t bytes = ir_bytes(a->type), offset = a->offset + k * bytes;
    bool inside = offset + bytes <= p->module->variables.at[a->variable].size;
    return inside && !(k < 32 && a->skip_mask >> k & 1) ? a->candidate->slot_at + offset : NULL;
}

/* ---- Analysis ---- */

static void claim_slots(promoter *p, const access *a)
{
    const uint32_t bytes = ir_bytes(a->type);
    if (!a->candidate->slot_at)
        a->candidate->slot_at = RF_NEW(p->job, uint16_t, p->module->variables.at[a->variable].size);
    for (uint32_t k = 0; k < a->count && !a->clears; k++) {
        uint16_t *at = component(p, a, k);
        if (!at || (*at && ir_bytes(p->slots.at[*at - 1].type) == bytes))
            continue;
        for (uint32_t i = 0; i < bytes; i++)
            a->candidate->rejected |= at[i] || p->slots.count == MAX_SLOTS;
        if (a->candidate->rejected)
            return;
        RF_PUSH(p->job, &p->slots, (slot){a->variable, (uint32_t)(at - a->candidate->slot_at), a->type});
        for (uint32_t i = 0; i < bytes; i++)
            at[i] = (uint16_t)p->slots.count;
    }
}

/* Whether any slot remains, and passing them all at every jump would not be too much. */
static bool find_slots(promoter *p)
{
    const ir_inst *end = p->old.insts + p->old.n_insts;
    uint64_t jumps = 0, slots = 0;
    access a;
    for (const ir_inst *in = p->old.insts; in < end; in++) {
        jumps += !!(ir_ops[in->op].flags & IR_FLOW);
        if (ir_is_alu(in->op) || !in->n_src || get_access(p, in, &a))
            continue;
        for (uint32_t i = 0; i < in->n_src; i++)
            if (p->old.insts[in->src[i]].op == RF_OP_variable)
                p->candidates[IR_ATTR(&p->old.insts[in->src[i]], index)].rejected = true;
    }
    for (const ir_inst *in = p->old.insts; in < end; in++)
        if (get_access(p, in, &a))
            claim_slots(p, &a);
    for (uint32_t i = 0; i < p->slots.count; i++)
        slots += !p->candidates[p->slots.at[i].variable].rejected;
    return slots && slots * jumps <= MAX_PASSED_VALUES;
}

/* The open scopes that began before a slot's last store list it already. */
static void find_stored_slots(promoter *p)
{
    const ir_inst **last_store = RF_NEW(p->job, const ir_inst *, p->slots.count);
    p->scopes = RF_NEW(p->job, scope *, p->old.n_insts);
    for (uint32_t at = 1; at < p->old.n_insts; at++) {
        const ir_inst *in = &p->old.insts[at];
        access a;
        if (ir_opens_scope(in)) {
            RF_PUSH(p->job, &p->open, p->scopes[at] = RF_NEW(p->job, scope, 1));
            p->scopes[at]->opener = in;
        }
        p->open.count -= in->op == RF_OP_end;
        for (uint32_t k = 0; in->op == RF_OP_store && (k || get_access(p, in, &a)) && k < a.count; k++) {
            const uint16_t *slots = component(p, &a, k);
            for (uint32_t i = 0; slots && i < ir_bytes(a.type); i++) {
                if (!slots[i])
                    continue;
                const ir_inst **last = &last_store[slots[i] - 1];
                for (uint32_t depth = p->open.count; depth-- && (!*last || p->open.at[depth]->opener > *last);)
                    RF_PUSH(p->job, &p->open.at[depth]->stored, slots[i] - 1u);
                *last = in;
            }
        }
    }
}

/* ---- Rebuilding ---- */

static rf_val initial_value(promoter *p, const slot *s)
{
    const uint8_t *bytes = p->module->variables.at[s->variable].initial;
    if (!bytes)
        return rf_uninit(p->b, RF_WITH(.type = s->type));
    uint64_t bits = 0;
    for (uint32_t i = ir_bytes(s->type); i--;)
        bits = bits << 8 | bytes[s->offset + i];
    return rf_imm(p->b, s->type, bits);
}

static void rebuild_access(promoter *p, const ir_inst *in, const access *a, rf_val *out)
{
    const rf_val *values = ir_get_access(&p->old, in, p->values.at).values;
    for (uint32_t k = 0; k < a->count; k++) {
        const uint16_t *at = component(p, a, k);
        if (in->op == RF_OP_load)
            out[k] = at ? rf_bitcast(p->b, a->type, p->slots.at[*at - 1].value) : rf_imm(p->b, a->type, 0);
        for (uint32_t i = 0; at && in->op == RF_OP_store && i < (a->clears ? ir_bytes(a->type) : 1); i++) {
            slot *s = at[i] ? &p->slots.at[at[i] - 1] : NULL;
            if (s)
                s->value = a->clears ? rf_uninit(p->b, RF_WITH(.type = s->type)) : rf_bitcast(p->b, s->type, values[k]);
        }
    }
}

static void append_slots(promoter *p, const scope *s)
{
    for (uint32_t i = 0; i < s->stored.count; i++)
        RF_PUSH(p->job, &p->values, p->slots.at[s->stored.at[i]].value);
}

static void set_slots(promoter *p, const scope *s, const rf_val *values)
{
    for (uint32_t i = 0; i < s->stored.count; i++)
        p->slots.at[s->stored.at[i]].value = values[i];
}

/* What runs off the end of an arm leaves by the block. The next arm starts as the scope did. */
static void leave_arm(promoter *p, const scope *s)
{
    if (!s->stored.count)
        return;
    p->values.count = 0;
    append_slots(p, s);
    rf_break(p->b, s->block, p->values.at, p->values.count);
    set_slots(p, s, s->before);
}

static void open_scope(promoter *p, scope *s, rf_val *out)
{
    const ir_inst *in = s->opener;
    RF_PUSH(p->job, &p->open, s);
    append_slots(p, s);
    s->before = rf_memdup(p->job, p->values.at + in->n_src, s->stored.count * sizeof *s->before);
    if (in->op == RF_OP_block || s->stored.count)
        s->block = rf_block(p->b);
    if (in->op == RF_OP_if)
        rf_if(p->b, p->values.at[0]);
    if (in->op == RF_OP_switch)
        rf_switch(p->b, p->values.at[0]);
    if (in->op != RF_OP_loop)
        return;
    *out = rf_loop(p->b, p->values.at, p->values.count);
    for (uint32_t k = 0; k < p->values.count; k++)
        *(k < in->n_src ? &out[k] : &p->slots.at[s->stored.at[k - in->n_src]].value) = *out + k;
}

static void close_scope(promoter *p, uint32_t at)
{
    const scope *s = p->open.at[--p->open.count];
    const uint32_t results = ir_result_count(&p->old, at);
    if (!results)
        leave_arm(p, s);
    if (s->opener->op != RF_OP_block) {
        rf_end(p->b, NULL);
        if (!s->stored.count)
            return;
        if (s->opener->op == RF_OP_if && !s->has_arm)
            leave_arm(p, s);
    }
    p->values.count = 0;
    RF_RESERVE(p->job, &p->values, (size_t)results + s->stored.count);
    rf_end(p->b, p->values.at);
    memcpy(&p->map[at], p->values.at, results * sizeof *p->map);
    set_slots(p, s, p->values.at + results);
}

static void rebuild_inst(promoter *p, uint32_t at)
{
    const ir_inst *in = &p->old.insts[at];
    rf_builder *b = p->b;
    access a;
    if (ir_starts_arm(in)) {
        leave_arm(p, RF_LAST(&p->open));
        RF_LAST(&p->open)->has_arm = true;
    }
    p->values.count = 0;
    for (uint32_t i = 0; i < in->n_src; i++)
        RF_PUSH(p->job, &p->values, p->map[in->src[i]]);
    if (ir_opens_scope(in)) {
        open_scope(p, p->scopes[at], &p->map[at]);
    } else if (in->op == RF_OP_break || in->op == RF_OP_continue) {
        const scope *target = p->scopes[IR_ATTR(in, index)];
        append_slots(p, target);
        if (in->op == RF_OP_break)
            rf_break(b, target->block, p->values.at, p->values.count);
        else
            rf_continue(b, p->map[IR_ATTR(in, index)], p->values.at, p->values.count);
    } else if (get_access(p, in, &a)) {
        rebuild_access(p, in, &a, &p->map[at]);
    } else {
        switch (in->op) {
        case RF_OP_constant: p->map[at] = rf_imm(b, in->type, in->bits); break;
        case RF_OP_else: rf_else(b); break;
        case RF_OP_case: rf_case(b, p->values.at, in->n_src); break;
        case RF_OP_end: close_scope(p, at); break;
        case RF_OP_return: rf_return(b, p->values.at, in->n_src); break;
        default:
            p->map[at] = ir_build_like(b, in, p->values.at);
            for (uint32_t k = 1, count = ir_result_count(&p->old, at); k < count; k++)
                p->map[at + k] = p->map[at] + k;
        }
    }
}

static void rebuild(promoter *p, ir_module *module, uint32_t function)
{
    p->b = ir_builder_create(module);
    p->map = RF_NEW(p->job, rf_val, p->old.n_insts);
    RF_RESERVE(p->job, &p->values, 16);
    rf_begin_function(p->b, function);
    ir_reserve(p->b, p->old.n_insts + p->slots.count);
    for (slot *s = p->slots.at; s < p->slots.at + p->slots.count; s++)
        s->value = initial_value(p, s);
    for (uint32_t at = 1; at < p->old.n_insts; at++) {
        const ir_inst *in = &p->old.insts[at];
        if (in->op == RF_OP_nop || in->op == RF_OP_result)
            continue;
        ir_set_location(p->b, p->old.locations ? p->old.locations[at] : 0);
        rf_set_precise(p->b, in->flags & IR_PRECISE);
        rebuild_inst(p, at);
    }
    rf_end_function(p->b);
}

void pass_promote_variables(ir_module *module, uint32_t function, bool private_too)
{
    promoter p = {module->job, module, module->functions.at[function]};
    p.candidates = RF_NEW(p.job, candidate, module->variables.count);
    bool any = false;
    for (uint32_t i = 0; i < module->variables.count; i++) {
        const rf_variable_desc *variable = &module->variables.at[i];
        bool own = variable->space == RF_SPACE_LOCAL || (variable->space == RF_SPACE_PRIVATE && private_too);
        p.candidates[i].rejected = !own || variable->size > MAX_VARIABLE_BYTES;
        any |= !p.candidates[i].rejected;
    }
    if (any && find_slots(&p)) {
        find_stored_slots(&p);
        rebuild(&p, module, function);
    }
    ir_sweep(module, &module->functions.at[function]);
}
