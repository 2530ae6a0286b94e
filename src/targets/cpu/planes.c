/* Splits a groupshared array of vectors or structs into an array for each component, so that neighbouring threads,
 * which mostly take neighbouring elements, find their values side by side.
 *
 * Every offset has to be a multiple of the element's size plus a constant. It also has to be too small to wrap around,
 * which could take it to another component. */
#include "ir/emit.h"
#include "targets/cpu/cpu.h"
#include "targets/cpu/shape.h"

#include <stdlib.h>

enum {
    MOST_TERMS = 6,
    SUM_DEPTH = 8,
    MOST_PLANES = 32,
    MOST_OFFSET = 1 << 30,
    MOST_SHARED_BYTES = 1 << 16, /* planes are padded, which must not take a shader past the target's limit */
};

/* The constant, plus each value times its factor. */
typedef struct sum {
    struct term {
        rf_val value;
        int32_t factor;
    } terms[MOST_TERMS];
    uint32_t count;
    int32_t constant;
} sum;

typedef struct array {
    bool stays;
    uint32_t stride, component;   /* in bytes */
    uint32_t planes[MOST_PLANES]; /* their variables */
} array;

static bool is_addition(const ir_function *fn, const ir_inst *in)
{
    uint64_t bits;
    if (in->op == RF_OP_ior && ir_get_constant(fn, in->src[1], &bits))
        return !(bits >> ir_low_zeros(fn, in->src[0]));
    return in->op == RF_OP_iadd;
}

/* Modulo 2^32. Returns false if there are too many terms. The recursion is bounded by SUM_DEPTH. */
static bool add_terms(const ir_function *fn, sum *s, rf_val value, uint32_t factor, int depth)
{
    const ir_inst *in = &fn->insts[value];
    uint64_t bits;
    if (ir_get_constant(fn, value, &bits)) {
        s->constant = (int32_t)((uint32_t)s->constant + (uint32_t)bits * factor);
        return true;
    }
    if (depth && (is_addition(fn, in) || in->op == RF_OP_isub))
        return add_terms(fn, s, in->src[0], factor, depth - 1) &&
               add_terms(fn, s, in->src[1], in->op == RF_OP_isub ? -factor : factor, depth - 1);
    if (depth && (in->op == RF_OP_imul || in->op == RF_OP_ishl) && ir_get_constant(fn, in->src[1], &bits))
        return add_terms(fn, s, in->src[0], in->op == RF_OP_imul ? factor * (uint32_t)bits : factor << bits % 32,
                         depth - 1);
    if (s->count == MOST_TERMS)
        return false;
    s->terms[s->count++] = (struct term){value, (int32_t)factor};
    return true;
}

static bool is_small(const sum *s, const cpu_shapes *shapes)
{
    uint64_t most = (uint64_t)llabs(s->constant);
    for (uint32_t i = 0; i < s->count && most < MOST_OFFSET; i++)
        most += (uint64_t)llabs(s->terms[i].factor) * shapes->values[s->terms[i].value].max;
    return most < MOST_OFFSET;
}

static uint32_t common_divisor(uint32_t x, uint32_t y)
{
    while (y) {
        const uint32_t rest = x % y;
        x = y;
        y = rest;
    }
    return x;
}

static void note_access(array *a, const ir_function *fn, const cpu_shapes *shapes, const ir_inst *in)
{
    const ir_access access = ir_get_access(fn, in, in->src);
    const uint32_t bytes = ir_bytes(access.type);
    sum s = {0};
    a->stays |= access.count > 1 || (a->component && a->component != bytes);
    a->stays |= !add_terms(fn, &s, access.offset, 1, SUM_DEPTH) || !is_small(&s, shapes) || s.constant % (int)bytes;
    a->component = bytes;
    for (uint32_t i = 0; i < s.count; i++)
        a->stride = common_divisor(a->stride, (uint32_t)llabs(s.terms[i].factor));
}

static void survey(array *arrays, const ir_function *fn, const cpu_shapes *shapes)
{
    for (const ir_inst *in = fn->insts + 1; in < fn->insts + fn->n_insts; in++) {
        if (in->op == RF_OP_variable_address)
            arrays[IR_ATTR(in, index)].stays = true;
        for (uint32_t i = 0; i < in->n_src; i++) {
            const ir_inst *ref = &fn->insts[in->src[i]];
            if (ref->op != RF_OP_variable)
                continue;
            if (ir_is(in, IR_VARIABLE))
                note_access(&arrays[IR_ATTR(ref, index)], fn, shapes, in);
            else
                arrays[IR_ATTR(ref, index)].stays = true;
        }
    }
}

static bool suits_planes(const array *a, const rf_variable_desc *v)
{
    if (a->stays || v->space != RF_SPACE_SHARED || a->stride <= a->component)
        return false;
    return a->stride % a->component == 0 && a->stride / a->component <= MOST_PLANES && v->size % a->stride == 0;
}

/* The variable itself becomes the first plane. */
static void add_planes(ir_module *module, array *a, uint32_t index)
{
    const uint32_t count = a->stride / a->component;
    module->variables.at[index].size /= count;
    const rf_variable_desc plane = module->variables.at[index];
    a->planes[0] = index;
    for (uint32_t k = 1; k < count; k++)
        a->planes[k] = RF_PUSH(module->job, &module->variables, plane);
}

static bool move_access(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    if (!ir_is(in, IR_VARIABLE) || r->old->insts[in->src[0]].op != RF_OP_variable)
        return false;
    const array *a = (const array *)r->context + IR_ATTR(&r->old->insts[in->src[0]], index);
    if (a->stays)
        return false;
    rf_builder *b = r->b;
    sum s = {0};
    add_terms(r->old, &s, in->src[1], 1, SUM_DEPTH);
    const int32_t stride = (int32_t)a->stride, within = (s.constant % stride + stride) % stride;
    rf_val element = rf_u32(b, 0);
    for (uint32_t i = 0; i < s.count; i++)
        element = scaled_sum(b, r->map[s.terms[i].value], (uint32_t)(s.terms[i].factor / stride), element);
    element = INT_OP(b, iadd, element, (uint32_t)((s.constant - within) / stride));

    rf_val *moved = rf_memdup(r->module->job, src, in->n_src * sizeof *src);
    moved[0] = rf_variable(b, RF_WITH(.index = a->planes[(uint32_t)within / a->component]));
    moved[1] = INT_OP(b, imul, element, a->component);
    rf_attrs attrs = ir_get_attrs(in);
    attrs.align = 0;
    *out = rf_build(b, (rf_op)in->op, moved, in->n_src, NULL, 0, &attrs);
    return true;
}

void cpu_split_into_planes(ir_module *module, uint32_t width)
{
    const uint32_t count = module->variables.count;
    uint64_t bytes = 0;
    for (const rf_variable_desc *v = module->variables.at; v < module->variables.at + count; v++)
        bytes += v->space == RF_SPACE_SHARED ? v->size : 0;
    if (!bytes || bytes > MOST_SHARED_BYTES)
        return;
    const cpu_shapes *shapes = cpu_find_shapes(module, width, true);
    array *arrays = RF_NEW(module->job, array, count);
    for (uint32_t f = 0; f < module->functions.count; f++)
        if (module->functions.at[f].n_insts)
            survey(arrays, &module->functions.at[f], &shapes[f]);
    bool any = false;
    for (uint32_t i = 0; i < count; i++) {
        arrays[i].stays = !suits_planes(&arrays[i], &module->variables.at[i]);
        if (!arrays[i].stays)
            add_planes(module, &arrays[i], i);
        any |= !arrays[i].stays;
    }
    if (any)
        ir_rewrite_module(module, move_access, arrays);
}
