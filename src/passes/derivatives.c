/* Moves derivatives to where their quads are still whole: each to the place that ir/analysis/quads.h finds for its
 * operand, where all the lanes that could have the operand are active. Each instruction moves at most once, so the code
 * does not grow.
 */
#include "passes/derivatives.h"

#include "ir/analysis/quads.h"

#include <string.h>

/* What happens to one instruction. */
typedef struct plan {
    uint32_t place;
    struct gradients *gradients; /* of a texture op that is to be given them */
    struct errand *errands;      /* of a split: what to build before it, in order */
    rf_val built;                /* once it has moved */
} plan;

typedef struct gradients {
    uint32_t place[3];
    rf_val ddx[3], ddy[3];
} gradients;

enum { WHOLE_INSTRUCTION = 3 };

typedef struct errand {
    uint32_t at;
    uint32_t coordinate; /* whose gradients to take, or WHOLE_INSTRUCTION */
    struct errand *next;
} errand;

typedef struct hoister {
    rf_job *job;
    const ir_module *module;
    bool for_vulkan;
    const bool *unchecked; /* see pass_hoist_for_vulkan */
    ir_function old;
    plan *plans;
    rf_words operands;
} hoister;

/* ---- What can move ---- */

static bool is_fixed(const hoister *h, rf_val value)
{
    return !value || h->old.insts[value].op == RF_OP_constant;
}

static bool is_lone_descriptor(const hoister *h, rf_val handle)
{
    const ir_inst *in = &h->old.insts[handle];
    return in->op == RF_OP_handle && is_fixed(h, in->src[0]) && ir_binding_of(h->module, &h->old, handle)->count == 1;
}

/* The branch may be what keeps an index in range. */
static bool cannot_fault(const hoister *h, const ir_inst *in)
{
    if (in->op == RF_OP_load_input || in->op == RF_OP_interpolate)
        return is_fixed(h, in->src[0]) && is_fixed(h, in->src[1]);
    if (in->op == RF_OP_query_get) /* or what says that there is a hit to ask about */
        return false;
    if (!h->unchecked)
        return true;
    if (in->type == RF_HANDLE)
        return is_lone_descriptor(h, (rf_val)(in - h->old.insts));
    for (uint32_t k = 0; k < in->n_src; k++)
        if (h->old.insts[in->src[k]].type == RF_HANDLE && !is_lone_descriptor(h, in->src[k]))
            return false;
    if (in->op != RF_OP_buf_load || !h->unchecked[IR_ATTR(&h->old.insts[in->src[0]], index)])
        return true;
    const ir_access load = ir_get_access(&h->old, in, in->src);
    return ir_binding_of(h->module, &h->old, load.base)->kind == RF_KIND_CONSTANT_BUFFER && is_fixed(h, load.offset);
}

static bool can_move(const hoister *h, const ir_inst *in)
{
    if (!ir_is_repeatable(in) && !ir_reads_mutable(in))
        return false;
    if (h->for_vulkan)
        return cannot_fault(h, in);
    /* Nothing checks a program's own texture object. */
    return !(ir_ops[in->op].flags & IR_TEXTURE && ir_binding_of(h->module, &h->old, in->src[0])->cuda_object);
}

/* ---- Where derivatives go ---- */

/* Returns whether any of the instruction's derivatives is to be taken elsewhere. */
static bool place_derivatives(hoister *h, const ir_places *places, uint32_t at)
{
    const ir_inst *in = &h->old.insts[at];
    plan *p = &h->plans[at];
    if (in->op == RF_OP_derivative || (in->op == RF_OP_tex_lod && h->for_vulkan)) {
        p->place = places->own;
        return p->place;
    }
    const ir_differenced coords = ir_get_differenced(in);
    for (uint32_t k = 0; k < coords.count; k++) {
        const uint32_t place = places->differenced[k];
        if (!place)
            continue;
        if (!p->gradients)
            p->gradients = RF_NEW(h->job, gradients, 1);
        p->gradients->place[k] = place;
    }
    return p->gradients;
}

/* Outside all scopes a quad is whole, until some of its lanes may have returned. */
static bool may_take_derivatives_in_split(const ir_function *fn)
{
    uint32_t depth = 0;
    bool has_returned = false;
    for (const ir_inst *in = fn->insts; in < fn->insts + fn->n_insts; in++) {
        if (ir_is(in, IR_FLOW | IR_ENDS)) {
            depth += ir_opens_scope(in);
            depth -= in->op == RF_OP_end;
            has_returned |= ir_is(in, IR_ENDS) && in->op != RF_OP_break && in->op != RF_OP_continue;
        } else if ((depth || has_returned) && ir_takes_derivatives(in)) {
            return true;
        }
    }
    return false;
}

/* Returns whether any is to move. */
static bool place_all_derivatives(hoister *h)
{
    if (!may_take_derivatives_in_split(&h->old))
        return false;
    h->plans = RF_NEW(h->job, plan, h->old.n_insts);
    bool *pinned = RF_NEW(h->job, bool, h->old.n_insts);
    for (uint32_t at = 1; at < h->old.n_insts; at++)
        pinned[at] = !can_move(h, &h->old.insts[at]);
    const ir_places *places = ir_find_places(h->job, &h->old, pinned);
    bool any = false;
    for (uint32_t at = 1; at < h->old.n_insts; at++)
        if (ir_takes_derivatives(&h->old.insts[at]))
            any |= place_derivatives(h, &places[at], at);
    return any;
}

/* ---- What they take along ---- */

static void need_at(hoister *h, rf_val value, uint32_t place)
{
    plan *p = &h->plans[value];
    if (value > place && !is_fixed(h, value) && (!p->place || place < p->place))
        p->place = place;
}

static void add_errand(hoister *h, uint32_t place, uint32_t at, uint32_t coordinate)
{
    errand *e = RF_NEW(h->job, errand, 1);
    *e = (errand){at, coordinate, h->plans[place].errands};
    h->plans[place].errands = e;
}

/* Walks backward, so that it has seen all the uses of a value, and each list of errands ends up in program order. */
static void list_errands(hoister *h)
{
    for (uint32_t at = h->old.n_insts; --at;) {
        const ir_inst *in = &h->old.insts[at];
        const plan *p = &h->plans[at];
        if (p->place && in->op == RF_OP_result) {
            need_at(h, at - 1, p->place);
        } else if (p->place) {
            add_errand(h, p->place, at, WHOLE_INSTRUCTION);
            for (uint32_t k = 0; k < in->n_src; k++)
                need_at(h, in->src[k], p->place);
        }
        for (uint32_t k = 0; k < 3; k++) {
            const uint32_t place = p->gradients ? p->gradients->place[k] : 0;
            if (!place)
                continue;
            add_errand(h, place, at, k);
            need_at(h, ir_get_differenced(in).at[k], place);
        }
    }
}

/* ---- Gradients ---- */

static void differentiate(rf_builder *b, rf_val coordinate, rf_val *ddx, rf_val *ddy)
{
    *ddx = rf_derivative(b, coordinate, RF_WITH(.axis = RF_AXIS_X, .coarse = true));
    *ddy = rf_derivative(b, coordinate, RF_WITH(.axis = RF_AXIS_Y, .coarse = true));
}

void pass_take_gradients(rf_builder *b, rf_tex_args *args)
{
    for (unsigned i = 0; i < 3 && args->coord[i]; i++)
        if (!args->ddx[i])
            differentiate(b, args->coord[i], &args->ddx[i], &args->ddy[i]);
}

void pass_scale_gradients_by_bias(rf_builder *b, rf_tex_args *args)
{
    if (!args->bias)
        return;
    const rf_val scale = rf_fexp2(b, args->bias);
    args->bias = RF_NONE;
    for (unsigned i = 0; i < 3 && args->coord[i]; i++) {
        args->ddx[i] = rf_fmul(b, args->ddx[i], scale);
        args->ddy[i] = rf_fmul(b, args->ddy[i], scale);
    }
}

/* ---- Rebuilding ---- */

/* An old value, for code that is built ahead of its place. */
static rf_val early_value(const ir_rewrite *r, rf_val value)
{
    const hoister *h = r->context;
    const ir_inst *in = &h->old.insts[value];
    if (in->op == RF_OP_constant)
        return rf_imm(r->b, (rf_type)in->type, in->bits);
    return value < r->at ? r->map[value] : h->plans[value].built;
}

static rf_val build_with_gradients(const ir_rewrite *r, const ir_inst *in, const rf_val *src, const gradients *g)
{
    const hoister *h = r->context;
    union {
        rf_tex_args args;
        rf_val list[IR_TEX_OPERANDS];
    } op = {ir_get_tex_args(src)};
    memcpy(op.args.ddx, g->ddx, sizeof g->ddx);
    memcpy(op.args.ddy, g->ddy, sizeof g->ddy);
    pass_take_gradients(r->b, &op.args);
    if (h->for_vulkan)
        pass_scale_gradients_by_bias(r->b, &op.args);
    return ir_build_like(r->b, in, op.list);
}

/* Lanes that agree on an index in its branch need not agree outside it. */
static rf_val build_moved(const hoister *h, rf_builder *b, const ir_inst *in, const rf_val *src)
{
    if (in->type != RF_HANDLE || is_fixed(h, in->src[0]))
        return ir_build_like(b, in, src);
    rf_attrs attrs = ir_get_attrs(in);
    attrs.access |= RF_ACCESS_NONUNIFORM;
    return rf_build(b, (rf_op)in->op, src, in->n_src, NULL, 0, &attrs);
}

static void build(const ir_rewrite *r, uint32_t at, const rf_val *src)
{
    const hoister *h = r->context;
    const ir_inst *in = &h->old.insts[at];
    plan *p = &h->plans[at];
    const rf_val first = p->gradients ? build_with_gradients(r, in, src, p->gradients) : build_moved(h, r->b, in, src);
    for (uint32_t k = 0, count = ir_result_count(&h->old, at); k < count; k++)
        p[k].built = first + k;
}

static void run_errands(ir_rewrite *r)
{
    hoister *h = r->context;
    for (const errand *e = h->plans[r->at].errands; e; e = e->next) {
        const ir_inst *in = &h->old.insts[e->at];
        ir_set_location(r->b, h->old.locations ? h->old.locations[e->at] : 0);
        rf_set_precise(r->b, in->flags & IR_PRECISE);
        if (e->coordinate != WHOLE_INSTRUCTION) {
            const rf_val coordinate = early_value(r, ir_get_differenced(in).at[e->coordinate]);
            gradients *g = h->plans[e->at].gradients;
            differentiate(r->b, coordinate, &g->ddx[e->coordinate], &g->ddy[e->coordinate]);
            continue;
        }
        h->operands.count = 0;
        for (uint32_t k = 0; k < in->n_src; k++)
            RF_PUSH(h->job, &h->operands, early_value(r, in->src[k]));
        build(r, e->at, h->operands.at);
    }
}

static bool lower(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    (void)in;
    const plan *p = &((const hoister *)r->context)->plans[r->at];
    if (!p->place && !p->gradients)
        return false;
    if (!p->place)
        build(r, r->at, src);
    for (uint32_t k = 0, count = ir_result_count(r->old, r->at); k < count; k++)
        out[k] = p[k].built;
    return true;
}

static void hoist(ir_module *module, bool for_vulkan, const bool *unchecked)
{
    for (uint32_t f = 0; f < module->functions.count; f++) {
        hoister h = {module->job, module, for_vulkan, unchecked, module->functions.at[f]};
        if (!place_all_derivatives(&h))
            continue;
        list_errands(&h);
        module->free_gradients = !for_vulkan;
        rf_builder *b = ir_builder_create(module);
        rf_begin_function(b, f);
        ir_replay_scopes(b, &h.old, lower, run_errands, &h);
        rf_end_function(b);
    }
}

void pass_hoist_derivatives(ir_module *module)
{
    hoist(module, false, NULL);
}

void pass_hoist_for_vulkan(ir_module *module, const bool *unchecked)
{
    hoist(module, true, unchecked);
}

bool pass_would_hoist_for_vulkan(rf_job *job, const ir_module *module, const bool *unchecked)
{
    for (uint32_t f = 0; f < module->functions.count; f++)
        if (place_all_derivatives(&(hoister){job, module, true, unchecked, module->functions.at[f]}))
            return true;
    return false;
}
