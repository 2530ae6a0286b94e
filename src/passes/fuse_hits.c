/* Makes one trace_ray of a hit_trace and the hit_invoke that follows it.
 *
 * DXC gives each call a payload of its own, and the reader gives each a hit object of its own, so between the two lie
 * copies of both. The trace_ray takes the place of the hit_trace, and those copies then hand on its final payload.
 * Both ops count as one level of recursion and obey the ray's flags, as trace_ray does. */
#include "ir/hit_object.h"
#include "passes/passes.h"

#include <string.h>

enum { TRACE_PAYLOAD = 6, MAX_ROUNDS = 8 };

/* What the whole function does with a variable or a parameter. */
typedef struct place {
    uint32_t size;    /* 0 unless it is a local variable */
    uint32_t readers; /* the ops on it, but for stores */
    uint32_t calls;   /* those that take it whole */
    bool is_indexed;
    bool *touched; /* by byte, at constant offsets */
} place;

typedef struct fuser {
    rf_job *job;
    const ir_function *fn;
    place *variables, parameters;
    uint32_t *uses; /* by value */
    bool *fused;    /* by op */
} fuser;

/* The way of the object or the payload from the trace to the invoke. */
typedef struct handover {
    const place *from, *to;
    uint32_t loads;
    uint32_t other_uses; /* of what they gave */
    bool *copied;        /* by byte */
} handover;

/* Parameters may be the same memory, so they count as one place. */
static place *place_of(fuser *f, rf_val ref)
{
    const ir_inst *in = &f->fn->insts[ref];
    return in->op == RF_OP_variable ? &f->variables[IR_ATTR(in, index)] : &f->parameters;
}

static bool is_plain_access(const ir_inst *in)
{
    return in->op == RF_OP_load || in->op == RF_OP_store;
}

/* Fails unless the access is known to lie within the place. */
static bool mark_bytes(const fuser *f, const ir_inst *in, const place *p, bool **marks)
{
    const ir_access access = ir_get_access(f->fn, in, in->src);
    const uint64_t bytes = ir_bytes(access.type);
    uint64_t offset;
    if (!ir_get_constant(f->fn, access.offset, &offset) || offset % bytes || offset + access.count * bytes > p->size ||
        IR_ATTR(in, skip_mask))
        return false;
    if (!*marks)
        *marks = RF_NEW(f->job, bool, p->size);
    memset(*marks + offset, true, access.count * bytes);
    return true;
}

static void count_uses(fuser *f)
{
    for (const ir_inst *in = f->fn->insts; in < f->fn->insts + f->fn->n_insts; in++) {
        for (uint32_t k = 0; k < in->n_src; k++) {
            f->uses[in->src[k]]++;
            if (f->fn->insts[in->src[k]].type != RF_REF)
                continue;
            place *p = place_of(f, in->src[k]);
            p->readers += in->op != RF_OP_store;
            if (is_plain_access(in))
                p->is_indexed |= !mark_bytes(f, in, p, &p->touched);
            else
                p->calls++;
        }
    }
}

/* Whether the value was loaded, after the trace, from this offset of the handover's start. */
static bool is_copy(fuser *f, const handover *h, uint32_t trace, rf_val value, uint64_t offset)
{
    rf_val first = value;
    while (f->fn->insts[first].op == RF_OP_result)
        first--;
    const ir_inst *load = &f->fn->insts[first];
    uint64_t start;
    return first > trace && load->op == RF_OP_load && place_of(f, load->src[0]) == h->from &&
           ir_get_constant(f->fn, load->src[1], &start) &&
           start + (uint64_t)(value - first) * ir_bytes((rf_type)load->type) == offset;
}

/* Fails if the access does anything to the handover's places but copy. */
static bool follow_access(fuser *f, handover *h, uint32_t trace, uint32_t at, bool is_conditional)
{
    const ir_inst *in = &f->fn->insts[at];
    const ir_access access = ir_get_access(f->fn, in, in->src);
    const place *p = place_of(f, access.base);
    if (p != h->from && p != h->to)
        return true;
    if (h->from == h->to || (in->op == RF_OP_load) != (p == h->from))
        return false;
    if (in->op == RF_OP_load) {
        h->loads++;
        for (uint32_t k = 0; k < access.count; k++)
            h->other_uses += f->uses[at + k];
        return true;
    }
    if (is_conditional || !mark_bytes(f, in, p, &h->copied))
        return false;
    const uint64_t offset = f->fn->insts[access.offset].bits;
    for (uint32_t k = 0; k < access.count; k++)
        if (!is_copy(f, h, trace, access.values[k], offset + (uint64_t)k * ir_bytes(access.type)))
            return false;
    h->other_uses -= access.count;
    return true;
}

/* Whether the invoke gets all that the trace left, and nothing else sees it. Padding, which nothing touches, may stay.
 */
static bool is_whole(const handover *h)
{
    const place *from = h->from, *to = h->to;
    if (from == to)
        return true;
    if (!h->copied || from->size != to->size || h->other_uses || from->readers != h->loads + 1)
        return false;
    const bool may_be_padded = to->calls == 1 && !from->is_indexed && !to->is_indexed;
    for (uint32_t i = 0; i < to->size; i++)
        if (!h->copied[i] && (!may_be_padded || from->touched[i] || to->touched[i]))
            return false;
    return true;
}

/* Whether it is all the same if the closest-hit or miss shader runs before the op or after. */
static bool is_independent(const fuser *f, const ir_module *module, const ir_inst *in)
{
    if (ir_is(in, IR_WRITES | IR_CONVERGENT | IR_ENDS) || ir_has_hit_object(in))
        return false;
    if (ir_is(in, IR_BUFFER | IR_TEXTURE))
        return ir_binding_of(module, f->fn, in->src[0])->reg_class != RF_CLASS_UAV;
    return !ir_is(in, IR_READS);
}

/* The next invoke, if every thread goes on to it; or 0. */
static uint32_t find_invoke(const fuser *f, const ir_module *module, uint32_t trace)
{
    uint32_t depth = 0;
    for (uint32_t at = trace + 1; at < f->fn->n_insts; at++) {
        const ir_inst *in = &f->fn->insts[at];
        if (in->op == RF_OP_hit_invoke)
            return depth ? 0 : at;
        if (in->op == RF_OP_block || ir_is_branch(in)) {
            depth++;
        } else if (in->op == RF_OP_end || ir_starts_arm(in)) {
            if (!depth)
                return 0;
            depth -= in->op == RF_OP_end;
        } else if (in->op == RF_OP_break) {
            if (IR_ATTR(in, index) < trace)
                return 0;
        } else if (ir_is(in, IR_FLOW) || !(is_plain_access(in) || is_independent(f, module, in))) {
            return 0;
        }
    }
    return 0;
}

static bool can_fuse(fuser *f, uint32_t trace, uint32_t invoke)
{
    const rf_val *made = f->fn->insts[trace].src, *used = f->fn->insts[invoke].src;
    handover hit = {place_of(f, made[HIT_TRACE_OBJECT]), place_of(f, used[0])};
    handover payload = {place_of(f, made[TRACE_PAYLOAD]), place_of(f, used[1])};
    if (!hit.to->size || hit.to->readers != (hit.from == hit.to ? 2u : 1u) ||
        (payload.to == &f->parameters && made[TRACE_PAYLOAD] != used[1]))
        return false;
    uint32_t depth = 0;
    for (uint32_t at = trace + 1; at < invoke; at++) {
        const ir_inst *in = &f->fn->insts[at];
        depth += ir_opens_scope(in);
        depth -= in->op == RF_OP_end;
        if (is_plain_access(in) &&
            !(follow_access(f, &hit, trace, at, depth) && follow_access(f, &payload, trace, at, depth)))
            return false;
    }
    return is_whole(&hit) && is_whole(&payload) && (hit.from == hit.to || !memchr(hit.copied, false, hit.to->size));
}

/* Whether the straight code before the invoke gives its object the state of a NOP. */
static bool invokes_nop(fuser *f, uint32_t invoke)
{
    const place *hit = place_of(f, f->fn->insts[invoke].src[0]);
    for (const ir_inst *in = &f->fn->insts[invoke - 1]; in > f->fn->insts && !ir_is(in, IR_FLOW); in--) {
        if (in->op != RF_OP_store && ir_is(in, IR_WRITES))
            return false;
        if (in->op != RF_OP_store || place_of(f, in->src[0]) != hit)
            continue;
        uint64_t offset, state;
        if (hit->is_indexed || !ir_get_constant(f->fn, in->src[1], &offset))
            return false;
        if (offset < HIT_AT(record))
            return f->fn->insts[in->src[2]].type == RF_I32 && ir_get_constant(f->fn, in->src[2], &state) &&
                   state == RF_HIT_NOP;
    }
    return false;
}

static bool drop_reorder(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    (void)r;
    (void)src;
    (void)out;
    return in->op == RF_OP_reorder;
}

static bool replace_fused(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    (void)out;
    const fuser *f = r->context;
    if (f->fused[r->at] && in->op == RF_OP_hit_trace)
        rf_build(r->b, (rf_op)RF_OP_trace_ray, src, HIT_TRACE_OBJECT, NULL, 0, NULL);
    return f->fused[r->at];
}

/* The sweep keeps all jumps, and so the conditions that chose a hint. This removes the control flow of each scope that
 * has no effect, no result and no jump out, from code that has just been swept. */
static bool flatten_idle_scopes(rf_job *job, ir_function *fn)
{
    const uint32_t *match = ir_match_scopes(job, fn);
    rf_words reach = {0}; /* by open scope: the outermost that it jumps to, or 0 if it must stay */
    RF_PUSH(job, &reach, 0);
    bool changed = false;
    for (uint32_t at = 1; at < fn->n_insts; at++) {
        const ir_inst *in = &fn->insts[at];
        uint32_t target = at;
        if (ir_opens_scope(in)) {
            RF_PUSH(job, &reach, in->op == RF_OP_loop ? 0 : at);
        } else if (in->op == RF_OP_end) {
            target = in->type == RF_VOID ? RF_LAST(&reach) : 0;
            reach.count--;
            for (uint32_t i = match[at]; target == match[at] && i <= at; i++)
                if (ir_is(&fn->insts[i], IR_FLOW))
                    fn->insts[i] = (ir_inst){0};
            changed |= in->op == RF_OP_nop;
        } else if (in->op == RF_OP_break) {
            target = IR_ATTR(in, index);
        } else if (ir_is(in, IR_WRITES | IR_ENDS) || IR_ATTR(in, access) & RF_ACCESS_VOLATILE) {
            target = 0;
        }
        RF_LAST(&reach) = RF_MIN(RF_LAST(&reach), target);
    }
    return changed;
}

/* The hints go with the reordering. Each sweep may leave variables that are only written, and idle scopes. */
static void drop_reordering(ir_module *module, uint32_t function)
{
    ir_rewrite_function(module, function, drop_reorder, NULL);
    pass_promote_variables(module, function, false);
    uint32_t round = 0;
    do
        pass_promote_variables(module, function, false);
    while (++round < MAX_ROUNDS && flatten_idle_scopes(module->job, &module->functions.at[function]));
}

static void fuse_function(ir_module *module, uint32_t function)
{
    drop_reordering(module, function);
    const ir_function fn = module->functions.at[function];
    fuser f = {module->job, &fn, RF_NEW(module->job, place, module->variables.count)};
    f.uses = RF_NEW(f.job, uint32_t, fn.n_insts);
    f.fused = RF_NEW(f.job, bool, fn.n_insts);
    for (uint32_t i = 0; i < module->variables.count; i++)
        if (module->variables.at[i].space == RF_SPACE_LOCAL)
            f.variables[i].size = module->variables.at[i].size;
    count_uses(&f);
    for (uint32_t at = 1; at < fn.n_insts; at++) {
        const uint32_t invoke = fn.insts[at].op == RF_OP_hit_trace ? find_invoke(&f, module, at) : 0;
        if (invoke && can_fuse(&f, at, invoke))
            f.fused[at] = f.fused[invoke] = true;
        else if (fn.insts[at].op == RF_OP_hit_invoke && !f.fused[at])
            f.fused[at] = invokes_nop(&f, at);
    }
    ir_rewrite_function(module, function, replace_fused, &f);
    pass_promote_variables(module, function, false);
}

void pass_fuse_hit_objects(ir_module *module)
{
    for (uint32_t i = 0; i < module->functions.count; i++) {
        const ir_function *fn = &module->functions.at[i];
        uint32_t at = 0;
        while (at < fn->n_insts && !ir_has_hit_object(&fn->insts[at]))
            at++;
        if (at < fn->n_insts)
            fuse_function(module, i);
    }
}
