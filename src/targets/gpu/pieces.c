/* Chooses the pieces of a huge function, and finds what passes between them. gpu/flow.c emits them. */
#include "targets/gpu/pieces.h"

#include "base/map.h"
#include "base/number.h"
#include "ir/emit.h"

#include <stdlib.h>

/* Weights stand for LLVM's time where that is linear, and an ALU op has 1. A loop that is lighter than a PIECE is never
 * cut, so calls are rare at run time. */
enum { PIECE = 1500, RANGED = 3, BRANCH = 12, LOOP = 4 * BRANCH, CALL = 4 * BRANCH };

/* Calls cost registers, so a function stays whole as long as it can. Each of these is about where one of LLVM's passes
 * comes to take 20 times as long as on a tenth of the code. */
enum {
    MOST_WEIGHT = 24000,
    MOST_CHECKED = 750,   /* accesses with a test of their own: sinking, and straight-line strength reduction */
    MOST_STRAIGHT = 9000, /* the weight of one basic block: instruction selection */
    MOST_LIVE = 400,      /* values at one place: the register allocator */
    MOST_NESTED = 1000000 /* the sum of each op's weight times its depth: the loop passes, and AMD's live ranges */
};

static bool is_checked(const ir_function *fn, const ir_inst *in)
{
    return ir_is(in, IR_ACCESS) && !ir_is(in, IR_TEXTURE) &&
           fn->insts[ir_get_access(fn, in, in->src).enable].op != RF_OP_constant;
}

static uint32_t weight_of(const ir_function *fn, const ir_inst *in)
{
    if (in->op == RF_OP_constant || in->op == RF_OP_result || in->op == RF_OP_end)
        return 0;
    if (in->op == RF_OP_block)
        return 2;
    if (in->op == RF_OP_loop || in->op == RF_OP_wave_reduce || in->op == RF_OP_wave_prefix)
        return LOOP;
    if (is_checked(fn, in))
        return ir_is(in, IR_LOAD) && fn->insts[in->src[0]].op == RF_OP_variable_address ? RANGED : BRANCH;
    return ir_is(in, IR_FLOW | IR_TEXTURE | IR_DIVIDES) || in->op == RF_OP_call ? BRANCH : 1;
}

/* For each position, the weight of all that is before it. */
static uint64_t *weigh(rf_job *job, const ir_function *fn, const bool *ranged)
{
    uint64_t *before = RF_NEW(job, uint64_t, fn->n_insts + 1);
    for (uint32_t at = 0; at < fn->n_insts; at++)
        before[at + 1] = before[at] + (ranged[at] ? RANGED : weight_of(fn, &fn->insts[at]));
    return before;
}

/* A target that restructures nests each case in the one before, and what follows a jump as far as that goes. */
static bool is_too_nested(const gpu_kernel *k, const ir_function *fn, const uint64_t *before)
{
    const uint32_t *match = ir_match_scopes(k->u->job, fn);
    uint32_t *levels = RF_NEW(k->u->job, uint32_t, fn->n_insts); /* by a scope's position: those that end with it */
    uint64_t depth = 0, nested = 0;
    for (uint32_t at = 1; at < fn->n_insts; at++) {
        const ir_inst *in = &fn->insts[at];
        const bool branches = ir_is_branch(in) || in->op == RF_OP_case || ir_is(in, IR_ENDS);
        const uint32_t deeper = in->op == RF_OP_loop ? LOOP / BRANCH : branches && k->target->restructures;
        const uint32_t scope = in->op == RF_OP_case ? match[at] : at;
        levels[ir_is(in, IR_ENDS) ? IR_ATTR(in, index) : scope] += deeper;
        depth += deeper;
        if (in->op == RF_OP_end)
            depth -= levels[match[at]];
        nested += depth * (before[at + 1] - before[at]);
    }
    return nested > MOST_NESTED;
}

/* By value: the position of the last op that has it as an operand. Constants take no register, so they have none. */
static uint32_t *find_last_uses(rf_job *job, const ir_function *fn)
{
    uint32_t *last_use = RF_NEW(job, uint32_t, fn->n_insts);
    for (uint32_t at = 1; at < fn->n_insts; at++) {
        const ir_inst *in = &fn->insts[at];
        for (uint32_t i = 0; i < in->n_src; i++)
            if (in->src[i] && fn->insts[in->src[i]].op != RF_OP_constant)
                last_use[in->src[i]] = at;
    }
    return last_use;
}

static bool is_crowded(rf_job *job, const ir_function *fn)
{
    const uint32_t *last_use = find_last_uses(job, fn);
    uint32_t *dying = RF_NEW(job, uint32_t, fn->n_insts), live = 0;
    for (uint32_t at = 1; at < fn->n_insts && live <= MOST_LIVE; at++) {
        live -= dying[at];
        if (last_use[at]) {
            live++;
            dying[last_use[at]]++;
        }
    }
    return live > MOST_LIVE;
}

static bool is_huge(const gpu_kernel *k, const ir_function *fn, const bool *ranged, const uint64_t *before)
{
    for (uint32_t at = 0, checked = 0, block = 0; at < fn->n_insts; at++) {
        const bool has_test = !ranged[at] && is_checked(fn, &fn->insts[at]);
        if (has_test || ir_is(&fn->insts[at], IR_FLOW))
            block = at;
        checked += has_test;
        if (checked > MOST_CHECKED || before[at] - before[block] > MOST_STRAIGHT)
            return true;
    }
    return before[fn->n_insts] > MOST_WEIGHT || is_too_nested(k, fn, before) || is_crowded(k->u->job, fn);
}

/* ---- Switches ----
 *
 * block
 *   if (the selector is in the range of some cases)
 *     switch (selector) those cases, each of which ends in a break
 *   ...
 *   switch (selector) the last cases and the default
 */

/* The cases from one that starts a group to the next that does. */
typedef struct case_group {
    bool starts, has_default;
    uint64_t least, most;
} case_group;

typedef struct splitting {
    const uint32_t *match;
    case_group *groups; /* by the position of the first case; the first group's is the switch's */
    rf_label *done;     /* by the position of a switch that is split: the block around it */
} splitting;

/* Returns whether there is more than one group. */
static bool group_cases(const splitting *s, const ir_function *fn, const uint64_t *before, uint32_t opener)
{
    uint32_t first = opener;
    s->groups[first].least = UINT64_MAX;
    for (uint32_t at = opener + 1; at < s->match[opener]; at++) {
        const ir_inst *in = &fn->insts[at];
        if (ir_opens_scope(in))
            at = s->match[at];
        if (in->op != RF_OP_case)
            continue;
        if (before[at] - before[first] >= PIECE) {
            first = at;
            s->groups[opener].starts = true;
            s->groups[first] = (case_group){.starts = true, .least = UINT64_MAX};
        }
        case_group *group = &s->groups[first];
        group->has_default = !in->n_src;
        for (uint32_t i = 0; i < in->n_src; i++) {
            group->least = RF_MIN(group->least, fn->insts[in->src[i]].bits);
            group->most = RF_MAX(group->most, fn->insts[in->src[i]].bits);
        }
    }
    return first != opener;
}

static void test_range(rf_builder *b, const case_group *group, rf_val selector)
{
    if (!group->has_default)
        rf_if(b, INT_OP(b, ule, INT_OP(b, isub, selector, group->least), group->most - group->least));
}

static void regroup(ir_rewrite *r)
{
    const splitting *s = r->context;
    const ir_inst *in = &r->old->insts[r->at];
    const case_group *group = &s->groups[r->at];
    if (in->op == RF_OP_switch && group->starts) {
        s->done[r->at] = rf_block(r->b);
        test_range(r->b, group, r->map[in->src[0]]);
        return;
    }
    const uint32_t opener = s->match[r->at];
    if (in->op == RF_OP_end && s->done[opener])
        rf_end(r->b, NULL); /* the last switch, which leaves the block for the old `end` */
    if (in->op != RF_OP_case || !s->done[opener])
        return;
    if (ir_is_reachable(r->b))
        rf_break(r->b, s->done[opener], NULL, 0);
    if (group->starts) {
        const rf_val selector = r->map[r->old->insts[opener].src[0]];
        rf_end(r->b, NULL); /* the switch */
        rf_end(r->b, NULL); /* the test of its range */
        test_range(r->b, group, selector);
        rf_switch(r->b, selector);
    }
}

void gpu_split_switches(const gpu_kernel *k, ir_module *module, uint32_t function, const bool *ranged)
{
    rf_job *job = module->job;
    const ir_function old = module->functions.at[function];
    const uint64_t *before = weigh(job, &old, ranged);
    if (!is_huge(k, &old, ranged, before))
        return;
    splitting s = {ir_match_scopes(job, &old), RF_NEW(job, case_group, old.n_insts),
                   RF_NEW(job, rf_label, old.n_insts)};
    bool splits = false;
    for (uint32_t at = 0; at < old.n_insts; at++)
        splits |= old.insts[at].op == RF_OP_switch && group_cases(&s, &old, before, at);
    if (!splits)
        return;
    rf_builder *b = ir_builder_create(module);
    rf_begin_function(b, function);
    ir_replay_flow(b, &old, regroup, &s);
    rf_end_function(b);
    ir_sweep(module, &module->functions.at[function]);
}

/* ---- Cuts ---- */

/* An arm that is being read: calls of pieces from `begin`, and then statements from `rest`. */
typedef struct open_arm {
    uint32_t begin, rest;
    uint32_t calls, statements; /* their weights */
    uint32_t earlier;           /* the weight of the scope before this arm */
} open_arm;

static void add_piece(gpu_pieces *p, uint32_t begin, uint32_t end, bool falls_through)
{
    gpu_piece *piece = RF_NEW(p->job, gpu_piece, 1);
    *piece = (gpu_piece){begin, end, falls_through, .inner = p->starting[begin]};
    p->starting[begin] = piece;
}

/* After each statement. Calls that have grown too many become a piece in their turn. */
static void cut_if_heavy(gpu_pieces *p, open_arm *arm, uint32_t end, bool falls_through)
{
    if (arm->statements < PIECE)
        return;
    add_piece(p, arm->rest, end, falls_through);
    arm->rest = end;
    arm->statements = 0;
    arm->calls += CALL;
    if (arm->calls >= PIECE) {
        add_piece(p, arm->begin, end, falls_through);
        arm->calls = CALL;
    }
}

static void choose_pieces(gpu_pieces *p, const uint64_t *before)
{
    RF_ARRAY(open_arm) open = {0};
    RF_PUSH(p->job, &open, (open_arm){1, 1});
    for (uint32_t at = 1, next; at < p->fn->n_insts; at = next) {
        const ir_inst *in = &p->fn->insts[at];
        open_arm *arm = &RF_LAST(&open);
        uint32_t weight = (uint32_t)(before[at + 1] - before[at]);
        next = at + RF_MAX(ir_result_count(p->fn, at), 1u);
        if (ir_starts_arm(in) || in->op == RF_OP_end) {
            weight += arm->earlier + arm->calls + arm->statements;
            open.count--;
        }
        if (ir_opens_scope(in) || ir_starts_arm(in)) {
            RF_PUSH(p->job, &open, (open_arm){next, next, .earlier = weight});
        } else if (weight) {
            arm = &RF_LAST(&open);
            arm->statements += weight;
            cut_if_heavy(p, arm, next, !ir_is(in, IR_ENDS) && !(in->flags & IR_UNREACHED));
        }
    }
}

/* ---- Borders ---- */

static bool can_repeat(const ir_function *fn, uint32_t at)
{
    const ir_inst *in = &fn->insts[at];
    if (in->op == RF_OP_result || ir_result_count(fn, at) != 1 || gpu_is_given(in))
        return false;
    if (in->op == RF_OP_global_load)
        return IR_ATTR(in, access) == RF_ACCESS_CAN_REORDER;
    return ir_is(in, IR_PURE) && !ir_is(in, IR_CONVERGENT);
}

/* Descriptors, constants and thread ids are made again in each piece that needs them. That keeps them out of registers
 * in between, and lets LLVM see which are uniform. */
static void find_costs(gpu_pieces *p)
{
    enum { MOST_COST = 48 };
    for (uint32_t at = 1; at < p->fn->n_insts; at++) {
        const ir_inst *in = &p->fn->insts[at];
        uint32_t cost = can_repeat(p->fn, at) ? 1 : MOST_COST + 1;
        for (uint32_t i = 0; i < in->n_src; i++) {
            const rf_val src = in->src[i];
            if (src && p->fn->insts[src].op != RF_OP_constant)
                cost += p->cost[src] ? p->cost[src] : MOST_COST;
        }
        p->cost[at] = cost <= MOST_COST ? (uint8_t)cost : 0;
    }
}

enum { MOST_SHELF_BYTES = 32 << 10 };

static void make_room(gpu_pieces *p, rf_val value)
{
    const uint32_t bytes = gpu_shelved_bytes(&p->fn->insts[value]);
    p->shelf_size = (uint32_t)rf_align_up(p->shelf_size, bytes) + bytes;
    p->shelved[value] = p->shelf_size;
}

/* As phis, all the results of a block or the parameters of a loop would be in registers at once. */
static void shelve_wide_scopes(gpu_pieces *p)
{
    enum { WIDE = 128 };
    const uint32_t *match = ir_match_scopes(p->job, p->fn);
    for (uint32_t at = 1; at < p->fn->n_insts; at++) {
        const rf_op op = (rf_op)p->fn->insts[at].op;
        if (op != RF_OP_block && op != RF_OP_loop)
            continue;
        const rf_val first = op == RF_OP_loop ? at : match[at];
        const uint32_t count = ir_result_count(p->fn, first);
        if (count < WIDE || p->shelf_size + count * sizeof(uint64_t) > MOST_SHELF_BYTES)
            continue;
        p->delivered[at] = first;
        for (uint32_t i = 0; i < count; i++)
            make_room(p, first + i);
    }
}

/* More values than there are registers would be spilled anyway. Those that live long are made again where they are
 * used, or else stored where they are made and loaded where they are used, so no function holds many. */
static void shorten_lives(gpu_pieces *p, const uint64_t *before)
{
    enum { LONG_LIFE = 400 };
    for (uint32_t at = 1; at < p->fn->n_insts; at++) {
        const ir_inst *in = &p->fn->insts[at];
        if (before[p->last_use[at]] < before[at] + LONG_LIFE || gpu_is_given(in))
            continue;
        p->remade[at] = p->cost[at];
        if (!p->remade[at] && !p->shelved[at] && p->shelf_size < MOST_SHELF_BYTES)
            make_room(p, at);
    }
}

gpu_pieces *gpu_cut_function(const gpu_kernel *k, const ir_function *fn, const bool *ranged)
{
    rf_job *job = k->u->job;
    const uint32_t count = fn->n_insts;
    const uint64_t *before = weigh(job, fn, ranged);
    if (!is_huge(k, fn, ranged, before))
        return NULL;
    gpu_pieces *p = RF_NEW(job, gpu_pieces, 1);
    *p = (gpu_pieces){job, fn, RF_NEW(job, const gpu_piece *, count)};
    p->last_use = find_last_uses(job, fn);
    p->shelved = RF_NEW(job, uint32_t, count);
    p->delivered = RF_NEW(job, rf_val, count);
    p->remade = RF_NEW(job, bool, count);
    p->cost = RF_NEW(job, uint8_t, count);
    p->seen = RF_NEW(job, uint32_t, count);
    choose_pieces(p, before);
    find_costs(p);
    if (is_crowded(job, fn)) {
        shelve_wide_scopes(p);
        shorten_lives(p, before);
    }
    return p;
}

static void add_once(gpu_pieces *p, rf_words *list, rf_val value)
{
    const bool is_at_hand = p->fn->insts[value].op == RF_OP_constant || p->shelved[value] || p->remade[value];
    if (p->seen[value] != p->search && value && !is_at_hand)
        RF_PUSH(p->job, list, value);
    p->seen[value] = p->search;
}

static int by_position(const void *x, const void *y)
{
    const uint32_t first = *(const uint32_t *)x, second = *(const uint32_t *)y;
    return (first > second) - (first < second);
}

/* Adds the operands from position `from` on, and theirs. */
static void add_operands(gpu_pieces *p, rf_words *list, uint32_t from)
{
    for (uint32_t i = 0; i < list->count; i++) {
        const ir_inst *in = &p->fn->insts[list->at[i]];
        for (uint32_t k = 0; k < in->n_src; k++)
            if (in->src[k] >= from)
                add_once(p, list, in->src[k]);
    }
    if (list->count)
        qsort(list->at, list->count, sizeof *list->at, by_position);
}

static void add_exit(const gpu_pieces *p, gpu_border *border, uint32_t at)
{
    const ir_inst *jump = &p->fn->insts[at];
    uint32_t counts[RF_F64 + 1] = {0};
    RF_PUSH(p->job, &border->exits, at);
    for (uint32_t i = 0; i < gpu_carried(p, jump); i++) {
        const rf_type type = (rf_type)p->fn->insts[jump->src[i]].type;
        counts[type]++;
        border->carried[type] = RF_MAX(border->carried[type], counts[type]);
    }
}

gpu_border gpu_find_border(gpu_pieces *p, const gpu_piece *piece)
{
    gpu_border border = {0};
    rf_map destinations = {0};
    p->search++;
    for (uint32_t at = piece->begin; at < piece->end; at++) {
        const ir_inst *in = &p->fn->insts[at];
        for (uint32_t i = 0; i < in->n_src; i++) {
            const rf_val src = in->src[i];
            if (src < piece->begin || gpu_is_given(&p->fn->insts[src]))
                add_once(p, p->cost[src] ? &border.made_inside : &border.inputs, src);
        }
        if (p->last_use[at] >= piece->end && !gpu_is_given(in))
            add_once(p, p->cost[at] ? &border.made_outside : &border.outputs, at);
        const uint32_t target = IR_ATTR(in, index); /* 0 for a return */
        if (ir_is(in, IR_ENDS) && target < piece->begin && !(*rf_map_slot(p->job, &destinations, target + 1))++)
            add_exit(p, &border, at);
    }
    add_operands(p, &border.made_inside, 0);
    add_operands(p, &border.made_outside, piece->begin);
    return border;
}
