/* Finds bundles. They grow forwards from loads, through like ops and the values of scopes. Those that feed each other
 * form a family, which is kept only if it saves more shuffles than it adds. */
#include "targets/cpu/bundles.h"

enum {
    REACH = 64, /* how far apart the ops of a bundle may be */
    /* In operations on registers. */
    TURN_COST = 8,
    SPREAD_COST = 4, /* of a value that all components use */
    /* Code is taken to run this many times more often for each loop around it. */
    LOOP_WEIGHT = 8,
    DEEPEST_WEIGHED = 4,
};

typedef struct finder {
    rf_job *job;
    const ir_function *fn;
    const cpu_shapes *shapes;
    RF_ARRAY(cpu_bundle) all;
    uint32_t *of;

    uint32_t *families;   /* for each bundle, another of its family or itself */
    int64_t *savings;     /* for each bundle, and later for each family */
    uint32_t *loose_uses; /* for each value, those that need it as a vector of its own */
    bool *is_spread;      /* for each value */
} finder;

uint32_t cpu_component_in(const cpu_bundle *bundle, rf_val member)
{
    uint32_t k = 0;
    while (bundle->members.at[k] != member)
        k++;
    return k;
}

static rf_val any_value(const cpu_tuple *tuple)
{
    for (uint32_t k = 0; k < CPU_BUNDLE; k++)
        if (tuple->at[k])
            return tuple->at[k];
    return RF_NONE;
}

const cpu_bundle *cpu_bundle_with(const cpu_bundles *bundles, const cpu_tuple *tuple)
{
    const cpu_bundle *bundle = cpu_bundle_of(bundles, any_value(tuple));
    for (uint32_t k = 0; bundle && k < CPU_BUNDLE; k++)
        if (tuple->at[k] && tuple->at[k] != bundle->members.at[k])
            return NULL;
    return bundle;
}

rf_val cpu_only_value(const cpu_tuple *tuple)
{
    const rf_val value = any_value(tuple);
    for (uint32_t k = 0; k < CPU_BUNDLE; k++)
        if (tuple->at[k] && tuple->at[k] != value)
            return RF_NONE;
    return value;
}

cpu_tuple cpu_passed_to(const cpu_bundle *bundle, const ir_inst *jump, rf_val first)
{
    cpu_tuple passed = {0};
    for (uint32_t k = 0; k < CPU_BUNDLE; k++)
        if (bundle->members.at[k])
            passed.at[k] = jump->src[bundle->members.at[k] - first];
    return passed;
}

cpu_tuple cpu_stored_in_order(const ir_function *fn, const cpu_shapes *shapes, const ir_inst *in)
{
    const ir_access access = ir_get_access(fn, in, in->src);
    const cpu_shape *offset = &shapes->values[access.offset];
    const bool in_order = offset->stride == 4 * CPU_BUNDLE && offset->run >= 4 && cpu_is_uniform(shapes, access.base);
    if (access.count != CPU_BUNDLE || !in_order)
        return (cpu_tuple){0};
    return (cpu_tuple){{access.values[0], access.values[1], access.values[2], access.values[3]}};
}

/* ---- Growing ---- */

static cpu_bundles found(const finder *f)
{
    return (cpu_bundles){f->all.at, f->of};
}

static bool is_free_to_join(const finder *f, rf_val value)
{
    return !f->of[value] && f->shapes->values[value].run == 1 && ir_bits(f->fn->insts[value].type) == 32;
}

/* Fewer than three would waste more than they could save. */
static void add_if_full(finder *f, cpu_bundle bundle)
{
    uint32_t count = 0;
    bundle.first = UINT32_MAX;
    for (uint32_t k = 0; k < CPU_BUNDLE; k++)
        if (bundle.members.at[k]) {
            count++;
            bundle.first = RF_MIN(bundle.first, bundle.members.at[k]);
        }
    if (count < CPU_BUNDLE - 1)
        return;
    const uint32_t index = RF_PUSH(f->job, &f->all, bundle);
    for (uint32_t k = 0; k < CPU_BUNDLE; k++)
        if (bundle.members.at[k])
            f->of[bundle.members.at[k]] = index;
}

static void grow_from_load(finder *f, rf_val at)
{
    const ir_inst *in = &f->fn->insts[at];
    if (cpu_components_loaded(in) % CPU_BUNDLE || !is_free_to_join(f, at))
        return;
    const rf_val end = at + IR_ATTR(in, count);
    for (rf_val first = at; first < end; first += CPU_BUNDLE)
        add_if_full(f, (cpu_bundle){.members = {{first, first + 1, first + 2, first + 3 < end ? first + 3 : RF_NONE}}});
}

static bool can_be_bundled(const finder *f, rf_val at)
{
    const ir_inst *in = &f->fn->insts[at];
    if (!ir_is_alu(in->op) || ir_is(in, IR_APPROX) || !is_free_to_join(f, at))
        return false;
    for (uint32_t i = 0; i < in->n_src; i++)
        if (ir_bits(f->fn->insts[in->src[i]].type) != 32)
            return false;
    return true;
}

/* Whether an operand is there when the bundle is made, at `first`. */
static bool is_ready(const finder *f, rf_val operand, rf_val first)
{
    const rf_val made = f->of[operand] ? f->all.at[f->of[operand]].first : operand;
    return made < first || f->fn->insts[operand].op == RF_OP_constant;
}

/* Adds the op at `at`, if it is to another component of operand `lead` what the first op is to its own. */
static void try_sibling(const finder *f, cpu_bundle *bundle, uint32_t lead, rf_val at)
{
    const ir_inst *model = &f->fn->insts[bundle->first], *in = &f->fn->insts[at];
    if (in->op != model->op || in->type != model->type || in->flags != model->flags || !can_be_bundled(f, at))
        return;
    const uint32_t source = f->of[model->src[lead]];
    const bool swapped = ir_is(in, IR_COMMUTES) && in->op != RF_OP_fmin && in->op != RF_OP_fmax /* of zeros */
                         && f->of[in->src[lead]] != source;
    if (f->of[in->src[lead ^ swapped]] != source)
        return;
    const uint32_t k = cpu_component_in(&f->all.at[source], in->src[lead ^ swapped]);
    for (uint32_t i = 0; i < in->n_src; i++)
        if (bundle->members.at[k] || !is_ready(f, in->src[i], bundle->first))
            return;
    bundle->members.at[k] = at;
    for (uint32_t i = 0; i < in->n_src; i++)
        bundle->operands[i].at[k] = in->src[i ^ swapped];
}

static bool ends_stretch(const ir_inst *in)
{
    return ir_is(in, IR_FLOW) || in->op == RF_OP_barrier || in->op == RF_OP_yield;
}

static void grow_through_op(finder *f, rf_val at)
{
    const ir_inst *in = &f->fn->insts[at];
    for (uint32_t lead = 0; lead < in->n_src; lead++) {
        if (!f->of[in->src[lead]] || !can_be_bundled(f, at))
            continue;
        cpu_bundle bundle = {.first = at};
        const rf_val end = RF_MIN(at + REACH, f->fn->n_insts);
        for (rf_val next = at; next < end && !ends_stretch(&f->fn->insts[next]); next++)
            try_sibling(f, &bundle, lead, next);
        add_if_full(f, bundle);
    }
}

/* The first of the values that a loop or a jump sets, or RF_NONE if they cannot be bundled. */
static rf_val receiver_of(const finder *f, rf_val at)
{
    const ir_inst *in = &f->fn->insts[at];
    if (in->op != RF_OP_loop && in->op != RF_OP_break && in->op != RF_OP_continue)
        return RF_NONE;
    const uint32_t scope = in->op == RF_OP_loop ? at : IR_ATTR(in, index);
    if (f->shapes->flow[scope] & CPU_PARKS)
        return RF_NONE;
    return in->op == RF_OP_break ? f->shapes->match[scope] : scope;
}

static void grow_through_jump(finder *f, const ir_inst *in, rf_val receiver)
{
    for (uint32_t i = 0; i < in->n_src; i++) {
        const uint32_t source = f->of[in->src[i]];
        if (!source)
            continue;
        cpu_bundle bundle = {0};
        for (uint32_t j = i; j < RF_MIN(in->n_src, i + REACH); j++)
            if (f->of[in->src[j]] == source && is_free_to_join(f, receiver + j))
                bundle.members.at[cpu_component_in(&f->all.at[source], in->src[j])] = receiver + j;
        add_if_full(f, bundle);
    }
}

/* ---- Weighing ---- */

static uint32_t family_of(const finder *f, uint32_t bundle)
{
    while (f->families[bundle] != bundle)
        bundle = f->families[bundle] = f->families[f->families[bundle]];
    return bundle;
}

static void unite(const finder *f, uint32_t x, uint32_t y)
{
    f->families[family_of(f, x)] = family_of(f, y);
}

/* The index of the bundle that the tuple is, whose members then have one loose use less; or 0. */
static uint32_t use_as_bundle(const finder *f, const cpu_tuple *tuple)
{
    const cpu_bundles bundles = found(f);
    const cpu_bundle *source = cpu_bundle_with(&bundles, tuple);
    if (!source)
        return 0;
    for (uint32_t k = 0; k < CPU_BUNDLE; k++)
        f->loose_uses[tuple->at[k]]--;
    return f->of[source->first];
}

static int64_t cost_of_packing(const finder *f, const cpu_tuple *tuple)
{
    bool varies = false;
    for (uint32_t k = 0; k < CPU_BUNDLE; k++)
        varies |= tuple->at[k] && !cpu_is_uniform(f->shapes, tuple->at[k]);
    const rf_val only = cpu_only_value(tuple);
    if (!varies || (only && f->is_spread[only]))
        return 0;
    f->is_spread[only] = true;
    return only ? SPREAD_COST : TURN_COST;
}

static void weigh_operand(const finder *f, uint32_t user, const cpu_tuple *tuple, int64_t weight)
{
    const uint32_t source = use_as_bundle(f, tuple);
    if (!source)
        f->savings[user] -= weight * cost_of_packing(f, tuple);
    /* An operand that stands after its user is there in time only as long as its own bundle is kept. */
    for (uint32_t k = 0; k < CPU_BUNDLE; k++)
        if (f->of[tuple->at[k]] && (source || tuple->at[k] > f->all.at[user].first))
            unite(f, f->of[tuple->at[k]], user);
}

static bool is_first_of_bundle(const finder *f, rf_val value)
{
    return f->of[value] && f->all.at[f->of[value]].first == value;
}

static void weigh_instruction(const finder *f, rf_val at, int64_t weight)
{
    const ir_inst *in = &f->fn->insts[at];
    const rf_val receiver = receiver_of(f, at);
    if (receiver) {
        for (rf_val value = receiver; value < receiver + in->n_src; value++)
            if (is_first_of_bundle(f, value)) {
                const cpu_tuple passed = cpu_passed_to(&f->all.at[f->of[value]], in, receiver);
                weigh_operand(f, f->of[value], &passed, weight);
            }
    } else if (in->op == RF_OP_global_store) {
        const cpu_tuple stored = cpu_stored_in_order(f->fn, f->shapes, in);
        f->savings[use_as_bundle(f, &stored)] += weight * TURN_COST;
    } else if (in->op == RF_OP_global_load && f->of[at]) {
        for (rf_val first = at; first < at + IR_ATTR(in, count); first += CPU_BUNDLE) {
            f->savings[f->of[first]] += weight * TURN_COST;
            unite(f, f->of[first], f->of[at]);
        }
    } else if (ir_is_alu(in->op) && is_first_of_bundle(f, at)) {
        const cpu_bundle *bundle = &f->all.at[f->of[at]];
        for (uint32_t i = 0; i < in->n_src; i++)
            weigh_operand(f, f->of[at], &bundle->operands[i], weight);
        for (uint32_t k = 0; k < CPU_BUNDLE; k++)
            if (!bundle->members.at[k] && in->op != RF_OP_bitcast)
                f->savings[f->of[at]] -= weight;
    }
}

static int64_t *find_weights(const finder *f)
{
    int64_t *weights = RF_NEW(f->job, int64_t, f->fn->n_insts);
    uint32_t depth = 0;
    for (rf_val at = 1; at < f->fn->n_insts; at++) {
        const ir_inst *in = &f->fn->insts[at];
        depth += in->op == RF_OP_loop;
        depth -= in->op == RF_OP_end && f->fn->insts[f->shapes->match[at]].op == RF_OP_loop;
        weights[at] = 1;
        for (uint32_t i = 0; i < RF_MIN(depth, (uint32_t)DEEPEST_WEIGHED); i++)
            weights[at] *= LOOP_WEIGHT;
    }
    return weights;
}

static bool has_loose_use(const finder *f, const cpu_bundle *bundle)
{
    for (uint32_t k = 0; k < CPU_BUNDLE; k++)
        if (bundle->members.at[k] && f->loose_uses[bundle->members.at[k]])
            return true;
    return false;
}

static void keep_what_pays(finder *f)
{
    const uint32_t n = f->fn->n_insts, count = f->all.count;
    const int64_t *weights = find_weights(f);
    f->families = RF_NEW(f->job, uint32_t, count);
    f->savings = RF_NEW(f->job, int64_t, count);
    f->loose_uses = RF_NEW(f->job, uint32_t, n);
    f->is_spread = RF_NEW(f->job, bool, n);
    for (uint32_t i = 0; i < count; i++)
        f->families[i] = i;
    for (rf_val at = 1; at < n; at++) {
        for (uint32_t i = 0; i < f->fn->insts[at].n_src; i++)
            f->loose_uses[f->fn->insts[at].src[i]]++;
        weigh_instruction(f, at, weights[at]);
    }
    int64_t *totals = RF_NEW(f->job, int64_t, count);
    for (uint32_t i = 1; i < count; i++) {
        const cpu_bundle *bundle = &f->all.at[i];
        totals[family_of(f, i)] += f->savings[i] - (has_loose_use(f, bundle) ? weights[bundle->first] * TURN_COST : 0);
    }
    for (rf_val at = 1; at < n; at++)
        if (totals[family_of(f, f->of[at])] <= 0)
            f->of[at] = 0;
}

cpu_bundles cpu_find_bundles(rf_job *job, const ir_function *fn, const cpu_shapes *shapes)
{
    finder f = {.job = job, .fn = fn, .shapes = shapes, .of = RF_NEW(job, uint32_t, fn->n_insts)};
    RF_PUSH(job, &f.all, (cpu_bundle){0});
    for (rf_val at = 1; at < fn->n_insts; at++) {
        const ir_inst *in = &fn->insts[at];
        const rf_val receiver = receiver_of(&f, at);
        if (receiver)
            grow_through_jump(&f, in, receiver);
        else if (in->op == RF_OP_global_load)
            grow_from_load(&f, at);
        else if (ir_is_alu(in->op))
            grow_through_op(&f, at);
    }
    if (f.all.count > 1)
        keep_what_pays(&f);
    return found(&f);
}
