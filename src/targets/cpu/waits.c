/* Finds where a thread may be waiting for another's write, and lets the other waves of its group run there.
 *
 * A wait is a loop that goes on or ends by what it reads from memory that others write. A backward walk over each
 * outermost loop marks the values that may steer it. It errs on the safe side, which costs only speed: whatever a loop
 * carries, and the condition of any jump, is taken to steer. Once a load steers, so do the stores to its memory. */
#include "targets/cpu/cpu.h"

/* Each walk may find further memory that steers. After this many, all does, which keeps the time linear. */
enum { MOST_WALKS = 3 };

typedef struct survey {
    rf_job *job;
    const ir_function *fn;
    const uint32_t *match;
    uint32_t *fences; /* how many stand before each position */
    bool *steers, *polls;
    uint32_t loop;     /* the position of the outermost loop in hand */
    uint32_t *read_in; /* for each memory_of, the latest loop that a load from it steers */
    bool all_memory_steers;
} survey;

static bool is_heard_from_others(const ir_inst *in)
{
    const bool is_atomic = ir_is(in, IR_ATOMIC) || in->op == RF_OP_buf_counter;
    const bool is_fresh = IR_ATTR(in, access) & (RF_ACCESS_COHERENT | RF_ACCESS_VOLATILE);
    return is_atomic || (is_fresh && ir_ops[in->op].flags & IR_READS);
}

static bool loads_from_uav(const ir_inst *in)
{
    const bool is_load = ir_is(in, IR_LOAD) && ir_is(in, IR_BUFFER | IR_TEXTURE);
    return is_load && !(IR_ATTR(in, access) & RF_ACCESS_CAN_REORDER);
}

/* A fence in any loop around a plain load keeps it from being hoisted, and so makes a poll of it. */
static bool listens(const survey *s, const ir_inst *in)
{
    const bool may_change = in->op == RF_OP_load || loads_from_uav(in);
    const bool is_fenced = s->fences[s->match[s->loop]] != s->fences[s->loop];
    return is_heard_from_others(in) || (may_change && is_fenced);
}

static void mark_operands(const survey *s, const ir_inst *in)
{
    for (uint32_t i = 0; i < in->n_src; i++)
        s->steers[in->src[i]] = true;
}

/* 1 + the variable that is accessed. All UAVs count as memory 0, since they may overlap. */
static uint32_t memory_of(const survey *s, const ir_inst *in)
{
    const ir_inst *ref = &s->fn->insts[in->src[0]];
    return ref->op == RF_OP_variable ? 1 + IR_ATTR(ref, index) : 0;
}

static bool stores_what_steers(const survey *s, const ir_inst *in)
{
    if (!ir_is(in, IR_STORE))
        return false;
    return s->all_memory_steers || s->read_in[memory_of(s, in)] == s->loop;
}

/* Returns whether it is the first from its memory. */
static bool note_steering_load(const survey *s, const ir_inst *in)
{
    if (in->op != RF_OP_load && !loads_from_uav(in))
        return false;
    uint32_t *read_in = &s->read_in[memory_of(s, in)];
    const bool is_first = *read_in != s->loop;
    *read_in = s->loop;
    return is_first;
}

/* Returns whether further memory was found to steer. */
static bool walk_loop(const survey *s)
{
    bool found_memory = false;
    RF_ARRAY(bool) decides = {0}; /* for each open scope: it holds a jump or a store that steers */
    RF_PUSH(s->job, &decides, false);
    for (uint32_t at = s->match[s->loop] - 1; at > s->loop; at--) {
        const ir_inst *in = &s->fn->insts[at];
        bool *inner = &RF_LAST(&decides);
        if (in->op == RF_OP_end) {
            RF_PUSH(s->job, &decides, false);
        } else if (ir_opens_scope(in)) {
            if (*inner)
                mark_operands(s, in);
            inner[-1] |= *inner;
            decides.count--;
        } else if (ir_ops[in->op].flags & IR_ENDS || stores_what_steers(s, in)) {
            *inner = true;
            if (in->op != RF_OP_break || s->steers[s->match[IR_ATTR(in, index)]])
                mark_operands(s, in);
        } else if (in->op == RF_OP_result) {
            s->steers[at - 1] |= s->steers[at];
        } else if (s->steers[at]) {
            s->polls[at] = listens(s, in);
            found_memory |= note_steering_load(s, in);
            mark_operands(s, in);
        }
    }
    return found_memory;
}

/* For each position, whether the instruction there may be what a waiting thread asks again and again. */
static bool *find_polls(const ir_module *module, const ir_function *fn)
{
    rf_job *job = module->job;
    survey s = {
        .job = job,
        .fn = fn,
        .match = ir_match_scopes(job, fn),
        .fences = RF_NEW(job, uint32_t, fn->n_insts),
        .steers = RF_NEW(job, bool, fn->n_insts),
        .polls = RF_NEW(job, bool, fn->n_insts),
        .read_in = RF_NEW(job, uint32_t, 1 + module->variables.count),
    };
    for (uint32_t at = 1; at < fn->n_insts; at++)
        s.fences[at] = s.fences[at - 1] + ir_is_fence(&fn->insts[at]);
    for (s.loop = 1; s.loop < fn->n_insts; s.loop++) {
        if (fn->insts[s.loop].op != RF_OP_loop)
            continue;
        s.all_memory_steers = false;
        for (unsigned walks = 1; walk_loop(&s) && !s.all_memory_steers; walks++)
            s.all_memory_steers = walks == MOST_WALKS;
        s.loop = s.match[s.loop];
    }
    return s.polls;
}

static bool yield_before_polls(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    (void)in, (void)src, (void)out;
    const bool *polls = r->context;
    if (polls[r->at])
        rf_yield(r->b, NULL);
    return false;
}

static bool may_poll(const ir_inst *in)
{
    return is_heard_from_others(in) || ir_is_fence(in);
}

void cpu_yield_in_waits(ir_module *module)
{
    if (!ir_module_has(module, may_poll))
        return;
    for (uint32_t f = 0; f < module->functions.count; f++)
        if (module->functions.at[f].n_insts)
            ir_rewrite_function(module, f, yield_before_polls, find_polls(module, &module->functions.at[f]));
}
