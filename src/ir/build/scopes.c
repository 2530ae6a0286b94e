/* The builder's control flow: function bodies, scopes, jumps, visibility and unreachable code.
 *
 * An if or a switch on a constant leaves only its live arm. A block leaves no brackets if nothing breaks from it, or
 * if its only break ends it. Unreachable code is built like any other, then turned into nops. */
#include "ir/build/building.h"

#include <string.h>

typedef struct flow_args {
    rf_op op;
    uint32_t target; /* a label, a function, or a condition */
    const rf_val *values;
    uint32_t count;
    rf_val *results;
    rf_label label;
} flow_args;

static uint32_t resolve_region(const rf_builder *b, uint32_t region)
{
    ir_region *regions = b->regions.at;
    /* merged_into is stored plus one; each step halves the path. */
    while (regions[region].merged_into) {
        uint32_t outer = regions[region].merged_into - 1;
        if (regions[outer].merged_into)
            regions[region].merged_into = regions[outer].merged_into;
        region = outer;
    }
    return region;
}

bool ir_is_visible(const rf_builder *b, rf_val value)
{
    return b->fn.insts[value].type != RF_VOID && b->regions.at[resolve_region(b, b->region_of[value])].depth;
}

void ir_start_dead_code(rf_builder *b)
{
    if (!b->dead_from) {
        b->dead_from = b->fn.n_insts;
        b->dead_depth = b->scopes.count;
    }
}

/* Ends the innermost arm's unreachable code, if it has any, and tells whether the arm runs off its end. */
static bool finish_arm(rf_builder *b)
{
    if (!b->dead_from)
        return true;
    if (b->dead_depth == b->scopes.count) {
        for (uint32_t i = b->dead_from; i < b->fn.n_insts; i++)
            if (b->fn.insts[i].op != RF_OP_constant)
                b->fn.insts[i] = (ir_inst){0};
        b->dead_from = 0;
    }
    return false;
}

static void open_region(rf_builder *b)
{
    b->region = RF_PUSH(b->job, &b->regions, (ir_region){.depth = b->scopes.count + 1});
}

static void close_region(rf_builder *b, const ir_scope *scope)
{
    if (b->region != scope->outer_region)
        b->regions.at[b->region].depth = 0;
    b->region = scope->outer_region;
}

static ir_scope *open_scope(rf_builder *b, rf_op op)
{
    ir_check_in_function(b);
    RF_PUSH(b->job, &b->scopes, (ir_scope){.op = op, .outer_region = b->region});
    return &RF_LAST(&b->scopes);
}

static ir_scope *innermost(rf_builder *b, rf_op op, rf_op wanted)
{
    ir_check_in_function(b);
    if (!b->scopes.count || (wanted && (RF_LAST(&b->scopes).op != wanted || RF_LAST(&b->scopes).in_last_arm)))
        ir_fail(b, RF_ERR_MALFORMED, "%s: no %s is open for it", ir_ops[op].name,
                wanted ? ir_ops[wanted].name : "scope");
    return &RF_LAST(&b->scopes);
}

static rf_type scalar_operand(rf_builder *b, rf_op op, uint32_t i, rf_val value, rf_type wanted)
{
    ir_check_in_function(b);
    rf_type type = ir_check_operand(b, op, i, value);
    if (wanted ? type != wanted : type > RF_F64)
        ir_fail(b, RF_ERR_MALFORMED, "%s: operand %u is %s, but must be %s", ir_ops[op].name, i, rf_type_name(type),
                wanted ? rf_type_name(wanted) : "a scalar");
    return type;
}

static void check_count(rf_builder *b, const flow_args *a, uint32_t wanted)
{
    if (a->count != wanted)
        ir_fail(b, RF_ERR_MALFORMED, "%s: it has %u values, but must have %u", ir_ops[a->op].name, a->count, wanted);
}

static void build_block_or_loop(rf_builder *b, void *arg)
{
    flow_args *a = arg;
    ir_check_list(b, a->values, a->count, "values");
    for (uint32_t i = 0; i < a->count; i++)
        scalar_operand(b, a->op, i, a->values[i], RF_VOID);
    ir_scope *scope = open_scope(b, a->op);
    open_region(b);
    rf_type first = a->count ? rf_type_of(b, a->values[0]) : RF_VOID;
    a->label = scope->opener = ir_append(b, a->op, first, a->values, a->count);
    for (uint32_t i = 1; i < a->count; i++)
        ir_append(b, RF_OP_result, rf_type_of(b, a->values[i]), NULL, 0);
}

static void begin_arm(rf_builder *b, ir_scope *scope, bool selected)
{
    if (scope->opener)
        open_region(b);
    else if (!selected)
        ir_start_dead_code(b);
}

static void build_branch(rf_builder *b, void *arg)
{
    const flow_args *a = arg;
    rf_type type = scalar_operand(b, a->op, 0, a->target, a->op == RF_OP_if ? RF_BOOL : RF_VOID);
    if (a->op == RF_OP_switch && !ir_is_int(type))
        ir_fail(b, RF_ERR_MALFORMED, "switch: its selector is %s, but must be an integer", rf_type_name(type));
    ir_scope *scope = open_scope(b, a->op);
    uint64_t bits = 0;
    scope->selector = a->target;
    if (!ir_get_constant(&b->fn, a->target, &bits))
        scope->opener = ir_append(b, a->op, RF_VOID, &a->target, 1);
    if (a->op == RF_OP_if)
        begin_arm(b, scope, scope->matched = bits);
    else
        ir_start_dead_code(b); /* until the first case */
}

/* An else is a default case. */
static void build_arm(rf_builder *b, void *arg)
{
    const flow_args *a = arg;
    ir_check_list(b, a->values, a->count, "values");
    ir_scope *scope = innermost(b, a->op, a->op == RF_OP_else ? RF_OP_if : RF_OP_switch);
    bool selected = !a->count && !scope->matched;
    for (uint32_t i = 0; i < a->count; i++) {
        scalar_operand(b, a->op, i, a->values[i], rf_type_of(b, scope->selector));
        selected |= a->values[i] == scope->selector;
        if (b->fn.insts[a->values[i]].op != RF_OP_constant)
            ir_fail(b, RF_ERR_MALFORMED, "case: operand %u is not a constant", i);
        if (scope->opener && (*rf_map_slot(b->job, &b->cases, (uint64_t)scope->opener << 32 | a->values[i]))++)
            ir_fail(b, RF_ERR_MALFORMED, "case: %llu comes twice", (unsigned long long)b->fn.insts[a->values[i]].bits);
    }
    selected &= !scope->matched;
    scope->falls_out |= finish_arm(b);
    scope->matched |= selected;
    scope->in_last_arm = !a->count;
    close_region(b, scope);
    if (scope->opener)
        ir_append(b, a->op, RF_VOID, a->values, a->count);
    begin_arm(b, scope, selected);
}

static ir_scope *jump_target(rf_builder *b, const flow_args *a, rf_op wanted)
{
    ir_check_in_function(b);
    bool is_label = a->target < b->fn.n_insts && b->fn.insts[a->target].op == wanted;
    uint32_t depth = is_label ? b->regions.at[b->region_of[a->target]].depth : 0;
    if (!depth)
        ir_fail(b, RF_ERR_MALFORMED, "%s: its label is not an open %s", ir_ops[a->op].name, ir_ops[wanted].name);
    return &b->scopes.at[depth - 2];
}

static rf_val append_jump(rf_builder *b, const flow_args *a)
{
    b->scratch.count = 0;
    for (uint32_t i = 0; i <= a->count; i++)
        RF_PUSH(b->job, &b->scratch, i < a->count ? a->values[i] : a->target);
    rf_val at = ir_append(b, a->op, RF_VOID, b->scratch.at, a->count);
    ir_start_dead_code(b);
    return at;
}

static void build_break(rf_builder *b, void *arg)
{
    const flow_args *a = arg;
    ir_check_list(b, a->values, a->count, "values");
    ir_scope *block = jump_target(b, a, RF_OP_block);
    if (!block->result_types) {
        block->n_results = a->count;
        block->result_types = RF_NEW(b->job, uint8_t, a->count);
        block->common = RF_NEW(b->job, rf_val, a->count);
    }
    check_count(b, a, block->n_results);
    bool reachable = ir_is_reachable(b);
    for (uint32_t i = 0; i < a->count; i++) {
        block->result_types[i] = (uint8_t)scalar_operand(b, a->op, i, a->values[i], block->result_types[i]);
        if (reachable)
            block->common[i] = !block->breaks || block->common[i] == a->values[i] ? a->values[i] : RF_NONE;
    }
    rf_val at = append_jump(b, a);
    if (reachable) {
        block->breaks++;
        block->last_break = at;
    }
}

static void build_continue(rf_builder *b, void *arg)
{
    const flow_args *a = arg;
    ir_check_list(b, a->values, a->count, "values");
    jump_target(b, a, RF_OP_loop);
    check_count(b, a, b->fn.insts[a->target].n_src);
    for (uint32_t i = 0; i < a->count; i++)
        scalar_operand(b, a->op, i, a->values[i], rf_type_of(b, a->target + i));
    append_jump(b, a);
}

static void build_return(rf_builder *b, void *arg)
{
    const flow_args *a = arg;
    ir_check_list(b, a->values, a->count, "values");
    ir_check_in_function(b);
    check_count(b, a, b->fn.desc.result_count);
    for (uint32_t i = 0; i < a->count; i++)
        scalar_operand(b, a->op, i, a->values[i], b->fn.desc.results[i]);
    append_jump(b, a);
}

/* Removes a block's brackets if it does not need them. Its values then stay visible. */
static bool dissolve_block(rf_builder *b, const ir_scope *block)
{
    bool break_ends_it = block->breaks == 1 && resolve_region(b, b->region_of[block->last_break]) == b->region;
    if (block->breaks && !break_ends_it)
        return false;
    b->fn.insts[block->opener] = b->fn.insts[block->last_break] = (ir_inst){0};
    b->regions.at[b->region] = (ir_region){.merged_into = block->outer_region + 1};
    b->region = block->outer_region;
    return true;
}

static void build_end(rf_builder *b, void *arg)
{
    const flow_args *a = arg;
    ir_scope *open = innermost(b, RF_OP_end, RF_OP_nop);
    if (!open->in_last_arm && (open->op == RF_OP_switch || (open->op == RF_OP_if && !open->opener)))
        build_arm(b, &(flow_args){.op = open->op == RF_OP_if ? RF_OP_else : RF_OP_case});
    const ir_scope scope = *open;
    bool runs_off = finish_arm(b);
    if (runs_off && scope.n_results)
        ir_fail(b, RF_ERR_MALFORMED, "end: the block has results, so it must be left by a break");
    bool reached = runs_off || scope.falls_out || scope.breaks || (scope.op == RF_OP_if && !scope.in_last_arm);
    b->scopes.count--;

    rf_val end = RF_NONE;
    if (scope.opener && !(scope.op == RF_OP_block && dissolve_block(b, &scope))) {
        close_region(b, &scope);
        end = ir_append(b, RF_OP_end, scope.n_results ? scope.result_types[0] : RF_VOID, NULL, 0);
        b->fn.insts[end].flags = reached ? 0 : IR_UNREACHED;
        for (uint32_t i = 1; i < scope.n_results; i++)
            ir_append(b, RF_OP_result, scope.result_types[i], NULL, 0);
    }
    if (!reached)
        ir_start_dead_code(b);
    for (uint32_t i = 0; i < scope.n_results && a->results; i++)
        a->results[i] = !scope.breaks                       ? rf_uninit(b, RF_WITH(.type = scope.result_types[i]))
                        : ir_is_visible(b, scope.common[i]) ? scope.common[i]
                                                            : end + i;
}

static void begin_function(rf_builder *b, void *arg)
{
    uint32_t function = ((const flow_args *)arg)->target;
    if (b->in_function)
        ir_fail(b, RF_ERR_MALFORMED, "its body is not ended");
    if (function >= b->module->functions.count)
        ir_fail(b, RF_ERR_MALFORMED, "there is no function %u", function);
    const ir_function *declared = &b->module->functions.at[function];
    b->fn = (ir_function){.desc = declared->desc, .keep_call = declared->keep_call, .nesting = declared->nesting};
    b->in_function = true;
    b->function = function;
    b->capacity = b->numbered_cap = b->n_numbered = b->regions.count = b->dead_from = b->location = 0;
    b->cases = (rf_map){0};
    open_region(b);
    ir_append(b, RF_OP_nop, RF_VOID, NULL, 0);
}

static void end_function(rf_builder *b, void *arg)
{
    (void)arg;
    ir_check_in_function(b);
    if (b->scopes.count)
        ir_fail(b, RF_ERR_MALFORMED, "a %s is not ended", ir_ops[RF_LAST(&b->scopes).op].name);
    if (ir_is_reachable(b))
        rf_return(b, NULL, 0);
    finish_arm(b);
    ir_function *fn = &b->module->functions.at[b->function];
    fn->insts = b->fn.insts;
    fn->n_insts = b->fn.n_insts;
    fn->locations = b->fn.locations;
    b->in_function = false;
}

uint32_t ir_pending_results(const rf_builder *b)
{
    return b->scopes.count ? RF_LAST(&b->scopes).n_results : 0;
}

void rf_begin_function(rf_builder *b, uint32_t function)
{
    ir_guard(b, begin_function, &(flow_args){.target = function});
}

void rf_end_function(rf_builder *b)
{
    ir_guard(b, end_function, NULL);
}

rf_label rf_block(rf_builder *b)
{
    flow_args args = {.op = RF_OP_block};
    ir_guard(b, build_block_or_loop, &args);
    return args.label;
}

rf_label rf_loop(rf_builder *b, const rf_val *initial, uint32_t count)
{
    flow_args args = {RF_OP_loop, 0, initial, count};
    ir_guard(b, build_block_or_loop, &args);
    return args.label;
}

void rf_if(rf_builder *b, rf_val condition)
{
    ir_guard(b, build_branch, &(flow_args){RF_OP_if, condition});
}

void rf_else(rf_builder *b)
{
    ir_guard(b, build_arm, &(flow_args){RF_OP_else});
}

void rf_switch(rf_builder *b, rf_val selector)
{
    ir_guard(b, build_branch, &(flow_args){RF_OP_switch, selector});
}

void rf_case(rf_builder *b, const rf_val *constants, uint32_t count)
{
    ir_guard(b, build_arm, &(flow_args){RF_OP_case, 0, constants, count});
}

void rf_end(rf_builder *b, rf_val *results)
{
    ir_guard(b, build_end, &(flow_args){.results = results});
}

void rf_break(rf_builder *b, rf_label block, const rf_val *values, uint32_t count)
{
    ir_guard(b, build_break, &(flow_args){RF_OP_break, block, values, count});
}

void rf_continue(rf_builder *b, rf_label loop, const rf_val *values, uint32_t count)
{
    ir_guard(b, build_continue, &(flow_args){RF_OP_continue, loop, values, count});
}

void rf_return(rf_builder *b, const rf_val *values, uint32_t count)
{
    ir_guard(b, build_return, &(flow_args){RF_OP_return, 0, values, count});
}
