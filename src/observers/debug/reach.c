/* Finds the groups in which nothing can stop the run, so that a late breakpoint does not cost the watching of all.
 *
 * A goal is a breakpoint or an assertion at one site. It is out of reach of some groups if their thread ids, taken as
 * intervals, make its condition or a branch on the way to it false. Such a group runs unwatched. If the shader reads
 * nothing that it can write, no group can tell when another runs, and it is put off until someone looks at its results.
 * Where ids do not decide, a group is first rehearsed, only to try the breakpoints: without its stores if it can be put
 * off, and else with stores that are taken back if it comes to a stop. */
#include "observers/debug/value.h"

#include <string.h>

enum { MOST_GUARDS = 16, MOST_DEPTH = 10 };

/* Only numbers that are the same with and without a sign are tracked. A bool is 0 or 1. */
typedef struct interval {
    int64_t low, high;
} interval;

static const interval unknown = {-1, -1}, either = {0, 1}, any_id = {0, INT32_MAX};

struct goal {
    const debug_code *code;
    const source_place *place; /* NULL for an assertion */
    expression *condition;
    uint32_t guard_count;
    struct {
        rf_val condition;
        bool needed;
    } guards[MOST_GUARDS];
};

typedef struct region {
    const debug_run *run;
    const struct goal *goal;
    interval id[3], group[3];
} region;

/* ---- Goals ---- */

static bool always_jumps(const ir_function *fn, uint32_t end)
{
    while (fn->insts[--end].op == RF_OP_nop || fn->insts[end].op == RF_OP_constant)
        ;
    return ir_is(&fn->insts[end], IR_ENDS);
}

/* The ifs around the site, and the earlier ones whose only arm jumps away. */
void reach_add_goal(debug_run *run, const debug_code *code, uint32_t pc, const debug_breakpoint *breakpoint)
{
    const ir_function *fn = code->code->fn;
    const uint32_t *match = code->match;
    struct goal goal = {.code = code};
    if (breakpoint) {
        goal.place = code->sites[pc].note->place;
        goal.condition = breakpoint->condition;
    }
    while (--pc && goal.guard_count < MOST_GUARDS) {
        const ir_inst *in = &fn->insts[pc];
        const uint32_t opener = in->op == RF_OP_end || ir_starts_arm(in) ? match[pc] : pc;
        const bool decides = in->op != RF_OP_end || (code->code->steps[opener].resume == pc && always_jumps(fn, pc));
        if (fn->insts[opener].op == RF_OP_if && decides) {
            goal.guards[goal.guard_count].condition = fn->insts[opener].src[0];
            goal.guards[goal.guard_count++].needed = opener == pc;
        }
        pc = opener;
    }
    RF_PUSH(run->job, &run->goals, goal);
}

/* ---- Intervals ---- */

static interval between(int64_t low, int64_t high)
{
    return low >= 0 && high <= INT32_MAX ? (interval){low, high} : unknown;
}

static interval truth(bool must, bool may)
{
    return (interval){must, may};
}

static interval as_truth(interval x)
{
    return x.low < 0 ? either : truth(x.low > 0, x.high > 0);
}

static interval negated(interval x)
{
    return truth(!as_truth(x).high, !as_truth(x).low);
}

static interval combine_truths(rf_op op, interval x, interval y)
{
    x = as_truth(x);
    y = as_truth(y);
    return op == RF_OP_iand ? truth(x.low && y.low, x.high && y.high) : truth(x.low || y.low, x.high || y.high);
}

static interval combine(rf_op op, interval x, interval y)
{
    if (x.low < 0 || y.low < 0)
        return unknown;
    const interval equal = truth(x.low == y.high && x.high == y.low, x.low <= y.high && y.low <= x.high);
    switch (op) {
    case RF_OP_iadd: return between(x.low + y.low, x.high + y.high);
    case RF_OP_isub: return between(x.low - y.high, x.high - y.low);
    case RF_OP_imul: return between(x.low * y.low, x.high * y.high);
    case RF_OP_ishl: return y.high < 31 ? between(x.low << y.low, x.high << y.high) : unknown;
    case RF_OP_ieq: return equal;
    case RF_OP_ine: return negated(equal);
    case RF_OP_ilt:
    case RF_OP_ult: return truth(x.high < y.low, x.low < y.high);
    case RF_OP_ile:
    case RF_OP_ule: return truth(x.high <= y.low, x.low <= y.high);
    default: return unknown;
    }
}

static interval of_system_value(const region *r, const ir_inst *in)
{
    const rf_entry_info *entry = &r->run->dispatch->program->module->entries.at[0].info;
    const uint32_t axis = IR_ATTR(in, component);
    switch (IR_ATTR(in, sysval)) {
    case RF_SV_thread_id:
    case RF_SV_ray_index: return r->id[axis];
    case RF_SV_group_id: return r->group[axis];
    case RF_SV_local_id: return between(0, entry->group_size[axis] - 1);
    case RF_SV_local_index: return between(0, ir_group_threads(entry) - 1);
    default: return unknown;
    }
}

static interval of_value(const region *r, rf_val value, unsigned depth)
{
    const ir_inst *in = &r->goal->code->code->fn->insts[value];
    if ((in->type != RF_I32 && in->type != RF_BOOL) || depth > MOST_DEPTH)
        return unknown;
    if (in->op == RF_OP_constant)
        return between((int64_t)in->bits, (int64_t)in->bits);
    if (in->op == RF_OP_sysval)
        return of_system_value(r, in);
    if (!ir_is(in, IR_ALU))
        return unknown;
    const interval x = of_value(r, in->src[0], depth + 1);
    if (in->n_src != 2)
        return in->type == RF_BOOL ? (in->op == RF_OP_inot ? negated(x) : either) : in->op == RF_OP_u2u ? x : unknown;
    const interval y = of_value(r, in->src[1], depth + 1);
    const bool is_logical = in->type == RF_BOOL && (in->op == RF_OP_iand || in->op == RF_OP_ior);
    return is_logical ? combine_truths((rf_op)in->op, x, y) : combine((rf_op)in->op, x, y);
}

/* A name, or a component of one. */
static interval of_variable(const region *r, const expression *e)
{
    const expression *name = e->kind == EXPRESSION_MEMBER ? e->operands[0] : e;
    if (name->kind != EXPRESSION_NAME)
        return unknown;
    const char *axis = name != e && !e->name[1] ? strchr("xyz", e->name[0]) : NULL;
    if (axis && (!strcmp(name->name, "$thread") || !strcmp(name->name, "$group")))
        return (name->name[1] == 't' ? r->id : r->group)[*axis - 'x'];
    const debug_code *code = r->goal->code;
    const instance *variable = find_instance(code, r->goal->place, name->name);
    if (!variable)
        return unknown;
    debug_value value = variable_value(&(debug_frame){0}, variable);
    if ((name != e && !find_member(NULL, &value, e->name, &value)) || value.type->scalar != RF_I32 ||
        value.type->field_bits || variable->homes.count)
        return unknown;
    const uint32_t known =
        rf_map_get(&code->cell_at, cell_key((uint32_t)(variable - code->instances.at), value.offset));
    return known ? of_value(r, code->cells.at[known - 1].source, 0) : unknown;
}

static interval of_expression(const region *r, const expression *e)
{
    if (e->kind == EXPRESSION_NUMBER)
        return e->number.type == RF_I32 ? between((int64_t)e->number.bits, (int64_t)e->number.bits) : unknown;
    if (e->kind == EXPRESSION_UNARY)
        return *e->name == '!' ? negated(of_expression(r, e->operands[0])) : unknown;
    if (e->kind != EXPRESSION_BINARY)
        return of_variable(r, e);
    const interval x = of_expression(r, e->operands[e->op->swaps]), y = of_expression(r, e->operands[!e->op->swaps]);
    return e->op->is_logical ? combine_truths(e->op->on_unsigned, x, y) : combine(e->op->on_unsigned, x, y);
}

/* ---- Groups ---- */

static bool may_reach(const region *r)
{
    const struct goal *goal = r->goal;
    for (uint32_t i = 0; i < goal->guard_count; i++) {
        const interval holds = as_truth(of_value(r, goal->guards[i].condition, 0));
        if (goal->guards[i].needed ? !holds.high : holds.low)
            return false;
    }
    return !goal->condition || as_truth(of_expression(r, goal->condition)).high;
}

/* Groups lie in rows, so an axis has its whole range as soon as a later one changes. */
static region region_of(const debug_run *run, uint64_t first, uint64_t last)
{
    const interp_stage *stage = run->dispatch->launch->stage;
    region r = {.run = run, .id = {any_id, any_id, any_id}, .group = {any_id, any_id, any_id}};
    if (!run->is_grid)
        return r;
    const interp_thread low = stage->name_thread(stage, first, 0);
    const interp_thread high = stage->name_thread(stage, last, stage->group_threads - 1);
    for (int axis = 2; axis >= 0; axis--) {
        r.id[axis] = between(low.id[axis], high.id[axis]);
        r.group[axis] = between(low.group[axis], high.group[axis]);
        if (low.group[axis] != high.group[axis])
            break;
    }
    return r;
}

static bool holds_thread(const region *r, const uint32_t id[3])
{
    for (uint32_t i = 0; !r->run->is_grid && i < r->run->m->group_threads; i++)
        if (!memcmp(debug_name_thread(r->run, i).id, id, 3 * sizeof *id))
            return true;
    bool is_inside = r->run->is_grid;
    for (int axis = 0; axis < 3; axis++)
        is_inside &= r->id[axis].low < 0 || (r->id[axis].low <= id[axis] && id[axis] <= r->id[axis].high);
    return is_inside;
}

static bool may_stop(const debug_run *run, uint64_t first, uint64_t last)
{
    const rf_debugger_desc *desc = &run->debugger->desc;
    region r = region_of(run, first, last);
    const bool has_thread = !desc->has_thread || holds_thread(&r, desc->thread);
    if (has_thread && desc->stop_at_start)
        return true;
    for (uint32_t i = 0; i < run->goals.count; i++) {
        r.goal = &run->goals.at[i];
        if ((has_thread || !r.goal->place) && may_reach(&r))
            return true;
    }
    return false;
}

/* With nothing to hurry to, it watches, so that a pause finds every variable. */
static bool must_watch(const rf_debugger *d)
{
    for (uint32_t i = 0; i < d->watches.count; i++)
        if (!d->watches.at[i].epoch)
            return true;
    return !d->breakpoints.count && !d->desc.has_thread;
}

static interp_attention put_off(debug_run *run, uint64_t group)
{
    if (!run->put_off.count || RF_LAST(&run->put_off).end != group)
        RF_PUSH(run->job, &run->put_off, (group_range){.first = group});
    RF_LAST(&run->put_off).end = group + 1;
    return INTERP_PUT_OFF;
}

/* After a sighting it watches until the next stop, so a condition that a rehearsal cannot judge costs only one. */
static interp_attention rehearse(debug_run *run, uint64_t group)
{
    const bool is_compute = run->dispatch->program->module->entries.at[0].info.stage == RF_STAGE_COMPUTE;
    if (!is_compute || run->has_sighted || run->debugger->desc.stop_at_start)
        return INTERP_WATCH;
    run->rehearsed = group + 1;
    return run->is_independent ? INTERP_REHEARSE : INTERP_TRY;
}

interp_attention reach_judge(debug_run *run, uint64_t group)
{
    if (run->is_catching_up)
        return INTERP_IGNORE;
    if (run->version != run->debugger->version)
        debug_arm(run);
    if (must_watch(run->debugger))
        return INTERP_WATCH;
    if (run->rehearsed == group + 1 && run->has_sighted)
        return INTERP_WATCH;
    if (run->rehearsed == group + 1)
        return run->is_independent ? put_off(run, group) : INTERP_KEEP;
    if (!run->is_grid)
        return may_stop(run, group, group) ? INTERP_WATCH : INTERP_IGNORE;
    while (group >= run->quiet_until) { /* it tries twice as many groups after each success */
        const uint64_t end = group + RF_MIN(run->stride, run->dispatch->launch->stage->groups - group);
        if (!may_stop(run, group, end - 1)) {
            run->quiet_until = end;
            run->stride = 2 * (end - group);
        } else if (end - group > 1) {
            run->stride = (end - group) / 2;
        } else {
            return rehearse(run, group);
        }
    }
    return run->is_independent ? put_off(run, group) : INTERP_IGNORE;
}

static bool reads_writable(const ir_module *module, const ir_function *fn, const ir_inst *in)
{
    if (!ir_is(in, IR_LOAD | IR_ATOMIC) || ir_is(in, IR_VARIABLE))
        return in->op == RF_OP_buf_counter;
    return fn->insts[in->src[0]].type != RF_HANDLE || ir_binding_of(module, fn, in->src[0])->reg_class == RF_CLASS_UAV;
}

void reach_survey(debug_run *run)
{
    const ir_module *module = run->dispatch->program->module;
    run->stride = 1;
    run->is_independent = run->is_grid = !run->dispatch->draw;
    for (const ir_function *fn = module->functions.at; fn < module->functions.at + module->functions.count; fn++)
        for (uint32_t i = 0; i < fn->n_insts; i++) {
            run->is_independent &= !reads_writable(module, fn, &fn->insts[i]);
            run->has_assertions |= is_failed_assertion(module, fn, &fn->insts[i]);
        }
}

void reach_catch_up(rf_job *job, debug_run *run, const interp_observer *watcher)
{
    const uint32_t count = run->put_off.count;
    if (!count)
        return;
    run->put_off.count = 0;
    interp_launch launch = *run->dispatch->launch;
    launch.observers = watcher;
    machine *m = interp_create_machine(job, run->dispatch->program, &launch);
    for (uint32_t i = 0; i < count; i++)
        for (uint64_t group = run->put_off.at[i].first; group < run->put_off.at[i].end; group++)
            interp_run_group(m, group);
}
