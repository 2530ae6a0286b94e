/* Finds where a thread may be waiting for another's write, and lets the other waves of its group run there.
 *
 * A wait is a loop that goes on or ends by what it reads from memory that others write. A backward walk marks the
 * values that may steer a loop. It errs on the safe side, which costs only speed: whatever is carried by a jump, or
 * stored in a variable, is taken to steer. If a load from a UAV steers, a second walk adds whatever is written. */
#include "targets/cpu/cpu.h"

typedef struct open_scope {
    uint32_t loop; /* the position of the outermost loop, this scope included; 0 for none */
    bool decides;  /* it holds a jump or a store that steers, so a branch's condition steers */
} open_scope;

typedef struct survey {
    const ir_function *fn;
    const uint32_t *match;
    uint32_t *fences; /* how many stand before each position */
    bool *steers;
    bool writes_steer;
} survey;

static bool is_heard_from_others(const ir_inst *in)
{
    const bool is_atomic = ir_ops[in->op].attrs >> IR_ATTR_atomic & 1 || in->op == RF_OP_buf_counter;
    const bool is_fresh = IR_ATTR(in, access) & (RF_ACCESS_COHERENT | RF_ACCESS_VOLATILE);
    return is_atomic || (is_fresh && ir_ops[in->op].flags & IR_READS);
}

static bool loads_from_uav(const ir_inst *in)
{
    const bool is_load = in->op == RF_OP_buf_load || in->op == RF_OP_tex_load;
    return is_load && !(IR_ATTR(in, access) & RF_ACCESS_CAN_REORDER);
}

/* A fence in any loop around a plain load keeps it from being hoisted, and so makes a poll of it. */
static bool listens(const survey *s, const ir_inst *in, uint32_t loop)
{
    const bool may_change = in->op == RF_OP_load || loads_from_uav(in);
    const bool is_fenced = s->fences[s->match[loop]] != s->fences[loop];
    return is_heard_from_others(in) || (may_change && is_fenced);
}

static void mark_operands(const survey *s, const ir_inst *in)
{
    for (uint32_t i = 0; i < in->n_src; i++)
        s->steers[in->src[i]] = true;
}

static bool stores_what_steers(const survey *s, const ir_inst *in)
{
    return in->op == RF_OP_store || (s->writes_steer && (in->op == RF_OP_buf_store || in->op == RF_OP_tex_store));
}

/* Returns whether a load from a UAV steers. */
static bool find_steering(rf_job *job, const survey *s, bool *polls)
{
    bool uav_steers = false;
    RF_ARRAY(open_scope) open = {0};
    RF_PUSH(job, &open, (open_scope){0});
    for (uint32_t at = s->fn->n_insts - 1; at; at--) {
        const ir_inst *in = &s->fn->insts[at];
        open_scope *inner = &RF_LAST(&open);
        const uint32_t loop = inner->loop;
        if (in->op == RF_OP_end) {
            const uint32_t opener = s->match[at];
            RF_PUSH(job, &open, (open_scope){!loop && s->fn->insts[opener].op == RF_OP_loop ? opener : loop});
        } else if (ir_opens_scope(in)) {
            if (inner->decides)
                mark_operands(s, in);
            inner[-1].decides |= inner->decides;
            open.count--;
        } else if (ir_ops[in->op].flags & IR_ENDS || stores_what_steers(s, in)) {
            inner->decides = true;
            if (loop)
                mark_operands(s, in);
        } else if (in->op == RF_OP_result) {
            s->steers[at - 1] |= s->steers[at];
        } else if (s->steers[at] && loop) {
            polls[at] = listens(s, in, loop);
            uav_steers |= loads_from_uav(in);
            mark_operands(s, in);
        }
    }
    return uav_steers;
}

/* For each position, whether the instruction there may be what a waiting thread asks again and again. */
static bool *find_polls(rf_job *job, const ir_function *fn)
{
    const uint32_t count = fn->n_insts;
    survey s = {fn, ir_match_scopes(job, fn), RF_NEW(job, uint32_t, count), RF_NEW(job, bool, count)};
    for (uint32_t at = 1; at < count; at++)
        s.fences[at] = s.fences[at - 1] + pass_is_fence(&fn->insts[at]);
    bool *polls = RF_NEW(job, bool, count);
    s.writes_steer = find_steering(job, &s, polls);
    if (s.writes_steer)
        find_steering(job, &s, polls);
    return polls;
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
    return is_heard_from_others(in) || pass_is_fence(in);
}

void cpu_yield_in_waits(ir_module *module)
{
    if (!ir_module_has(module, may_poll))
        return;
    for (uint32_t f = 0; f < module->functions.count; f++)
        if (module->functions.at[f].n_insts)
            ir_rewrite_function(module, f, yield_before_polls, find_polls(module->job, &module->functions.at[f]));
}
