/* Shape and divergence analysis: one forward walk, repeated until loops and scopes have settled. */
#include "targets/cpu/shape.h"

#include <string.h>

/* Past this many walks all that is unsettled is taken to vary, which keeps the time linear. */
enum { MAX_WALKS = 16 };

/* A load is done once for each run of equal addresses, up to this many in a wave; more if they are whole quads. */
enum { MAX_LOAD_RUNS = 4, MAX_QUAD_RUNS = 8 };

enum { MOST_NEARBY_STRIDE = 8 }; /* two words, when it is an offset */

typedef struct open_scope {
    uint32_t at;
    uint32_t parking, loop; /* the depths of the innermost such scopes, this one included; 0 for none */
    uint32_t escapes_to;    /* the least depth that a jump from inside takes only some lanes to */
    uint32_t facts;         /* how many were known when it opened */
    bool has_else;
} open_scope;

/* A condition that is known in the lanes that are active here. */
typedef struct fact {
    rf_val condition;
    bool holds;
} fact;

typedef struct analysis {
    rf_job *job;
    const ir_function *fn;
    cpu_shapes out;
    uint32_t waves;
    uint32_t *jumps, *depth; /* of each scope */
    RF_ARRAY(open_scope) open;
    RF_ARRAY(fact) facts;
    bool only_active, changed, giving_up;
} analysis;

static const cpu_shape VARYING = {.max = UINT32_MAX, .run = 1};

static uint8_t low_zeros(uint32_t x)
{
    return (uint8_t)(x ? __builtin_ctz(x) : 32);
}

static cpu_shape uniform(const analysis *a)
{
    return (cpu_shape){.max = UINT32_MAX, .run = (uint8_t)a->out.width, .nearby = true};
}

/* The same values, described by shorter runs. */
static cpu_shape shorten(cpu_shape s, uint32_t run)
{
    if (run < s.run) {
        s.zeros = RF_MIN(s.zeros, low_zeros(s.stride * run));
        s.run = (uint8_t)run;
    }
    if (s.run == 1) {
        s.zeros = s.guess ? 0 : s.zeros;
        s.stride = 0;
        s.guess = false;
    }
    return s;
}

static cpu_shape join(cpu_shape x, cpu_shape y)
{
    if (!x.run)
        return y;
    uint32_t run = x.stride == y.stride ? RF_MIN(x.run, y.run) : 1;
    x = shorten(x, run);
    y = shorten(y, run);
    return (cpu_shape){x.stride,
                       RF_MAX(x.max, y.max),
                       x.run,
                       RF_MIN(x.zeros, y.zeros),
                       x.guess || y.guess,
                       x.always_true && y.always_true,
                       x.nearby && y.nearby};
}

static uint32_t saturated(uint64_t x)
{
    return (uint32_t)RF_MIN(x, (uint64_t)UINT32_MAX);
}

/* Any function of values that are constant over a run is constant over it. */
static cpu_shape pointwise(const analysis *a, const rf_val *src, uint32_t count)
{
    cpu_shape s = uniform(a);
    for (uint32_t i = 0; i < count; i++) {
        const cpu_shape *x = &a->out.values[src[i]];
        s.run = x->stride ? 1 : RF_MIN(s.run, x->run);
        s.guess |= x->guess;
    }
    return shorten(s, s.run);
}

static cpu_shape sum(cpu_shape x, cpu_shape y, bool subtract)
{
    x = shorten(x, y.run);
    y = shorten(y, x.run);
    return (cpu_shape){subtract ? x.stride - y.stride : x.stride + y.stride,
                       subtract ? UINT32_MAX : saturated((uint64_t)x.max + y.max), x.run, RF_MIN(x.zeros, y.zeros),
                       x.guess || y.guess};
}

static cpu_shape scaled(cpu_shape x, uint32_t factor)
{
    return (cpu_shape){x.stride * factor, saturated((uint64_t)x.max * factor), x.run,
                       (uint8_t)RF_MIN(x.zeros + low_zeros(factor), 32), x.guess};
}

/* x / divisor or x % divisor. An aligned run of consecutive values has one quotient. */
static cpu_shape divided(cpu_shape x, uint32_t divisor, bool remainder, cpu_shape otherwise)
{
    cpu_shape s = otherwise;
    if (x.stride == 1) {
        uint32_t aligned = RF_MIN(x.run, 1u << RF_MIN(RF_MIN(x.zeros, low_zeros(divisor)), 7));
        if (aligned > 1) {
            s = shorten(x, aligned);
            s.stride = remainder;
            s.zeros = remainder ? RF_MIN(s.zeros, low_zeros(divisor)) : 0;
        } else if (remainder && divisor >= x.run) {
            s = (cpu_shape){.stride = 1, .run = x.run, .guess = true};
        }
    } else if (x.stride && !remainder && x.stride % divisor == 0) {
        s = (cpu_shape){
            .stride = x.stride / divisor, .run = x.run, .guess = x.guess || x.max > INT32_MAX || x.stride > 4096};
    }
    s.max = remainder ? RF_MIN(x.max, divisor - 1) : x.max / divisor;
    return s;
}

static cpu_shape masked(cpu_shape x, uint32_t mask, cpu_shape otherwise)
{
    uint8_t cleared = low_zeros(mask);
    if (mask != UINT32_MAX && !(mask & (mask + 1)))
        return x.max <= mask ? x : divided(x, mask + 1, true, otherwise);
    cpu_shape s = otherwise;
    if (cleared < 32 && mask == UINT32_MAX << cleared && low_zeros(x.stride) >= cleared)
        s = x;
    else if (x.stride == 1 && cleared && cleared < 32)
        s = divided(x, 1u << cleared, false, otherwise);
    s.zeros = RF_MAX(s.zeros, cleared);
    s.max = RF_MIN(x.max, mask);
    return s;
}

/* Clamping and wrapping seldom touch a run, so it probably keeps its stride. */
static cpu_shape mostly(cpu_shape x, cpu_shape bound, cpu_shape otherwise)
{
    if (!x.stride || bound.stride || bound.run == 1)
        return otherwise;
    return (cpu_shape){.stride = x.stride, .max = UINT32_MAX, .run = RF_MIN(x.run, bound.run), .guess = true};
}

static cpu_shape clamped(cpu_shape x, cpu_shape y, cpu_shape otherwise)
{
    return mostly(x, y, mostly(y, x, otherwise));
}

static cpu_shape at_most(cpu_shape s, uint32_t max)
{
    s.max = max;
    return s;
}

static uint32_t ones_up_to(uint32_t x)
{
    return x ? UINT32_MAX >> __builtin_clz(x) : 0;
}

static cpu_shape word_shape(const analysis *a, const ir_inst *in, cpu_shape s)
{
    const cpu_shape *values = a->out.values;
    const cpu_shape x = values[in->src[0]], y = values[in->src[in->n_src > 1]];
    uint64_t bits = 0;
    const bool constant = in->n_src == 2 && ir_get_constant(a->fn, in->src[1], &bits);
    const uint32_t c = (uint32_t)bits;
    switch (in->op) {
    case RF_OP_iadd:
    case RF_OP_isub: return sum(x, y, in->op == RF_OP_isub);
    case RF_OP_imul: return constant ? scaled(x, c) : s;
    case RF_OP_ishl: return constant ? scaled(x, 1u << c % 32) : s;
    case RF_OP_ushr: return constant ? divided(x, 1u << c % 32, false, s) : at_most(s, x.max);
    case RF_OP_udiv: return constant && c ? divided(x, c, false, s) : s;
    case RF_OP_urem: return constant && c ? divided(x, c, true, s) : mostly(x, y, s);
    case RF_OP_iand: return constant ? masked(x, c, s) : at_most(clamped(x, y, s), RF_MIN(x.max, y.max));
    case RF_OP_ior:
        /* Bits that cannot meet are added. */
        for (int side = 0; side < 2; side++) {
            cpu_shape high = side ? y : x, low = side ? x : y;
            if (!high.guess && (uint64_t)low.max >> shorten(high, 1).zeros == 0)
                return sum(high, low, false);
        }
        return at_most(s, ones_up_to(x.max | y.max));
    case RF_OP_ixor: return at_most(s, ones_up_to(x.max | y.max));
    case RF_OP_umin: return at_most(clamped(x, y, s), RF_MIN(x.max, y.max));
    case RF_OP_umax: return at_most(clamped(x, y, s), RF_MAX(x.max, y.max));
    case RF_OP_imin:
        return at_most(clamped(x, y, s), RF_MAX(x.max, y.max) <= INT32_MAX ? RF_MIN(x.max, y.max) : UINT32_MAX);
    case RF_OP_imax: {
        const uint32_t most = RF_MAX(x.max, y.max);
        return at_most(clamped(x, y, s), RF_MIN(x.max, y.max) <= INT32_MAX ? RF_MIN(most, (uint32_t)INT32_MAX) : most);
    }
    case RF_OP_select: {
        const cpu_shape z = values[in->src[2]];
        if (!x.stride && !x.guess && x.run > 1 && y.stride == z.stride)
            return shorten(join(y, z), x.run);
        s = y.stride && y.stride == z.stride ? mostly(join(y, z), uniform(a), s) : mostly(y, z, mostly(z, y, s));
        s.max = RF_MAX(y.max, z.max);
        return s;
    }
    default: return s;
    }
}

/* x < limit, of i32s. An aligned run of consecutive values lies on one side of an aligned limit. */
static cpu_shape below(const analysis *a, const ir_inst *in, cpu_shape otherwise)
{
    const cpu_shape x = a->out.values[in->src[0]], limit = a->out.values[in->src[1]];
    cpu_shape s = uniform(a);
    uint64_t bits;
    s.always_true = in->op == RF_OP_ult && ir_get_constant(a->fn, in->src[1], &bits) && x.max < bits;
    if (s.always_true)
        return s;
    if (x.stride != 1 || x.guess || limit.stride || limit.guess)
        return otherwise;
    return shorten(s, RF_MIN(RF_MIN(x.run, limit.run), 1u << RF_MIN(RF_MIN(x.zeros, limit.zeros), 7)));
}

static cpu_shape alu_shape(const analysis *a, const ir_inst *in)
{
    cpu_shape s = pointwise(a, in->src, in->n_src);
    if ((in->op == RF_OP_ult || in->op == RF_OP_ilt) && a->fn->insts[in->src[0]].type == RF_I32)
        s = below(a, in, s);
    else if (in->type == RF_I32)
        s = word_shape(a, in, s);
    s.nearby = true;
    for (uint32_t i = in->op == RF_OP_select; i < in->n_src; i++)
        s.nearby &= a->out.values[in->src[i]].nearby;
    s.nearby &= s.stride + MOST_NEARBY_STRIDE <= 2 * MOST_NEARBY_STRIDE;
    return s;
}

static cpu_shape shape_of(const analysis *a, const ir_inst *in)
{
    if (ir_is_alu(in->op))
        return alu_shape(a, in);
    cpu_shape s = uniform(a);
    switch (in->op) {
    case RF_OP_constant:
        if (in->type == RF_I32)
            s = (cpu_shape){
                .max = (uint32_t)in->bits, .run = s.run, .zeros = low_zeros((uint32_t)in->bits), .nearby = true};
        s.always_true = in->type == RF_BOOL && in->bits;
        return s;
    case RF_OP_sysval:
        if (IR_ATTR(in, sysval) == RF_SV_lane)
            s = (cpu_shape){.stride = 1, .max = a->out.width - 1, .run = s.run, .zeros = 32, .nearby = true};
        return s;
    case RF_OP_param: return a->out.varying_params[IR_ATTR(in, index)] ? VARYING : s;
    case RF_OP_wave_index: s.max = a->waves - 1; return s;
    case RF_OP_uninit:
    case RF_OP_clock: return s;
    case RF_OP_wave_reduce: return IR_ATTR(in, cluster) && IR_ATTR(in, cluster) < a->out.width ? VARYING : s;
    case RF_OP_wave_read_lane: return cpu_is_uniform(&a->out, in->src[1]) ? s : VARYING;
    case RF_OP_global_load:
        s = pointwise(a, in->src, 3);
        return s.guess || (uint32_t)s.run * (s.run < 4 ? MAX_LOAD_RUNS : MAX_QUAD_RUNS) < a->out.width ? VARYING : s;
    case RF_OP_unpack_srgb:
    case RF_OP_pick_word:
    case RF_OP_texel_quad: s = pointwise(a, in->src, in->n_src); return s.guess || s.run < a->out.width ? VARYING : s;
    default: return ir_ops[in->op].flags & IR_UNIFORM ? s : VARYING;
    }
}

static void set_flag(analysis *a, uint32_t at, uint8_t flag)
{
    a->changed |= !(a->out.flow[at] & flag);
    a->out.flow[at] |= flag;
}

/* ---- What the conditions around a loop's `continue` say of its counters ---- */

/* The most that `value` can be, given one comparison. `param` takes it for the next iteration. */
static uint32_t bound_by(const analysis *a, fact known, rf_val value, rf_val param)
{
    const ir_inst *test = &a->fn->insts[known.condition], *in = &a->fn->insts[value];
    if (!ir_is(test, IR_COMPARES) || (!a->only_active && !cpu_is_uniform(&a->out, known.condition)))
        return UINT32_MAX;
    const bool is_strict = test->op == RF_OP_ult || test->op == RF_OP_ilt;
    const bool is_signed = test->op == RF_OP_ilt || test->op == RF_OP_ile;
    const bool orders = is_strict || is_signed || test->op == RF_OP_ule;
    const rf_val less = test->src[orders && !known.holds], more = test->src[!orders || known.holds];
    const cpu_shape *shapes = a->out.values;
    uint64_t step = 0, limit = 0;
    const bool steps = in->op == RF_OP_iadd && ir_get_constant(a->fn, in->src[1], &step);

    if (test->op == (known.holds ? RF_OP_ine : RF_OP_ieq)) {
        /* A counter that starts below its limit cannot pass it. */
        const bool counts = less == value && steps && step == 1 && in->src[0] == param;
        const bool has_limit = ir_get_constant(a->fn, more, &limit) && shapes[param].max < limit;
        return counts && has_limit ? (uint32_t)limit - 1 : UINT32_MAX;
    }
    if (!orders || (less != value && !(steps && less == in->src[0])))
        return UINT32_MAX;
    if (is_signed && shapes[less].max > INT32_MAX)
        return UINT32_MAX;
    const bool is_less = is_strict == known.holds && shapes[more].max;
    return saturated((uint64_t)shapes[more].max - is_less + (less == value ? 0 : step));
}

static uint32_t bound_of(const analysis *a, rf_val value, rf_val param)
{
    enum { LATEST_FACTS = 4 };
    uint32_t bound = UINT32_MAX;
    for (uint32_t i = a->facts.count; i && a->facts.count - i < LATEST_FACTS; i--)
        bound = RF_MIN(bound, bound_by(a, a->facts.at[i - 1], value, param));
    return bound;
}

static void learn(analysis *a, rf_val condition, bool holds)
{
    const ir_inst *in = &a->fn->insts[condition];
    RF_PUSH(a->job, &a->facts, in->op == RF_OP_inot ? (fact){in->src[0], !holds} : (fact){condition, holds});
}

/* ---- The walk ---- */

/* Widens the shape of a block's result or a loop's parameter. `carried` is RF_NONE, or comes by a back edge. */
static void receive(analysis *a, uint32_t receiver, cpu_shape given, rf_val carried)
{
    cpu_shape *had = &a->out.values[receiver];
    cpu_shape now = a->giving_up ? VARYING : join(*had, given);
    if (carried && now.max > had->max && !a->giving_up)
        now.max = RF_MAX(had->max, bound_of(a, carried, receiver));
    a->changed |= carried && memcmp(had, &now, sizeof now) != 0;
    *had = now;
}

static void open_scope_at(analysis *a, uint32_t at)
{
    open_scope outer = a->open.count ? RF_LAST(&a->open) : (open_scope){0};
    uint32_t depth = a->depth[at] = a->open.count + 1;
    RF_PUSH(a->job, &a->open,
            (open_scope){at, a->out.flow[at] & CPU_PARKS ? depth : outer.parking,
                         a->fn->insts[at].op == RF_OP_loop ? depth : outer.loop, UINT32_MAX, a->facts.count});
}

static void begin_arm(analysis *a, const ir_inst *in)
{
    a->facts.count = RF_LAST(&a->open).facts;
    RF_LAST(&a->open).has_else = true;
    if (in->op == RF_OP_else)
        learn(a, a->fn->insts[RF_LAST(&a->open).at].src[0], false);
}

static void close_scope(analysis *a, uint32_t at)
{
    open_scope closed = a->open.at[--a->open.count], *outer = &RF_LAST(&a->open);
    if (closed.escapes_to <= a->open.count)
        a->out.flow[closed.at] |= CPU_LEAKS;
    outer->escapes_to = RF_MIN(outer->escapes_to, closed.escapes_to);

    /* After an `if` whose only arm jumps away, its condition is false. */
    const ir_inst *opener = &a->fn->insts[closed.at];
    const bool has_one_arm = opener->op == RF_OP_if && !closed.has_else;
    a->facts.count = closed.facts;
    if (has_one_arm && ir_is(&a->fn->insts[at - 1], IR_ENDS))
        learn(a, opener->src[0], false);
}

static void follow_jump(analysis *a, uint32_t at)
{
    const ir_inst *in = &a->fn->insts[at];
    const uint32_t target = IR_ATTR(in, index), depth = a->depth[target];
    open_scope *here = &RF_LAST(&a->open);
    if (here->parking > depth || a->giving_up) {
        set_flag(a, target, CPU_PARKS);
        here->escapes_to = RF_MIN(here->escapes_to, depth);
    }
    if (in->op == RF_OP_return)
        return;
    if (a->jumps[target] == 1 && here->loop <= depth)
        a->out.flow[at] |= CPU_ONCE;
    const bool blended = a->out.flow[target] & CPU_PARKS && !(a->out.flow[at] & CPU_ONCE);
    for (uint32_t k = 0; k < in->n_src; k++) {
        cpu_shape given = a->out.values[in->src[k]];
        if (blended)
            given = (cpu_shape){.max = given.max, .run = 1, .nearby = given.nearby};
        if (in->op == RF_OP_break)
            receive(a, a->out.match[target] + k, given, RF_NONE);
        else
            receive(a, target + k, given, in->src[k]);
    }
}

static void walk(analysis *a)
{
    a->open.count = a->facts.count = 0;
    open_scope_at(a, 0);
    uint32_t producer = 0;
    for (uint32_t at = 1; at < a->fn->n_insts; at++) {
        const ir_inst *in = &a->fn->insts[at];
        switch (in->op) {
        case RF_OP_if:
        case RF_OP_switch:
            if (!cpu_is_uniform(&a->out, in->src[0]))
                a->out.flow[at] |= CPU_PARKS;
            open_scope_at(a, at);
            if (in->op == RF_OP_if)
                learn(a, in->src[0], true);
            break;
        case RF_OP_else:
        case RF_OP_case: begin_arm(a, in); break;
        case RF_OP_loop:
        case RF_OP_block:
            for (uint32_t k = 0; k < in->n_src; k++)
                receive(a, at + k, a->out.values[in->src[k]], RF_NONE);
            open_scope_at(a, at);
            break;
        case RF_OP_end: close_scope(a, at); break;
        case RF_OP_break:
        case RF_OP_continue:
        case RF_OP_return: follow_jump(a, at); break;
        case RF_OP_result:
            if (!(ir_ops[a->fn->insts[producer].op].flags & IR_FLOW))
                a->out.values[at] = a->out.values[producer];
            continue;
        default: a->out.values[at] = shape_of(a, in); break;
        }
        producer = at;
    }
}

static cpu_shapes analyse(const ir_module *module, const ir_function *fn, bool *varying_params, uint32_t width,
                          bool only_active)
{
    rf_job *job = module->job;
    const uint32_t n = fn->n_insts;
    analysis a = {
        .job = job,
        .fn = fn,
        .out = {RF_NEW(job, cpu_shape, n), RF_NEW(job, uint8_t, n), ir_match_scopes(job, fn), width, varying_params},
        .waves = (ir_group_threads(&module->entries.at[0].info) + width - 1) / width,
        .jumps = RF_NEW(job, uint32_t, n),
        .depth = RF_NEW(job, uint32_t, n),
        .only_active = only_active,
    };
    for (uint32_t at = 1; at < n; at++)
        if (fn->insts[at].op == RF_OP_break || fn->insts[at].op == RF_OP_continue)
            a.jumps[IR_ATTR(&fn->insts[at], index)]++;
    for (uint32_t walks = 0; !walks || a.changed; walks++) {
        a.changed = false;
        a.giving_up = walks >= MAX_WALKS;
        walk(&a);
    }
    return a.out;
}

/* Marks the parameters that the function's calls give varying arguments, and those functions as stale. */
static bool spread_arguments(const ir_function *fn, const cpu_shapes *own, cpu_shapes *all, bool *stale)
{
    bool changed = false;
    for (const ir_inst *in = fn->insts; in < fn->insts + fn->n_insts; in++)
        for (uint32_t i = 0; in->op == RF_OP_call && i < in->n_src; i++) {
            bool *varying = &all[IR_ATTR(in, index)].varying_params[i];
            if (!*varying && !cpu_is_uniform(own, in->src[i]))
                changed = stale[IR_ATTR(in, index)] = *varying = true;
        }
    return changed;
}

const cpu_shapes *cpu_find_shapes(const ir_module *module, uint32_t width, bool only_active)
{
    const uint32_t count = module->functions.count;
    cpu_shapes *all = RF_NEW(module->job, cpu_shapes, count);
    bool *stale = RF_NEW(module->job, bool, count);
    for (uint32_t f = 0; f < count; f++) {
        all[f].varying_params = RF_NEW(module->job, bool, module->functions.at[f].desc.param_count);
        stale[f] = true;
    }
    for (uint32_t round = 0, changed = true; changed; round++) {
        changed = false;
        for (uint32_t f = 0; f < count; f++) {
            const ir_function *fn = &module->functions.at[f];
            if (round == MAX_WALKS)
                memset(all[f].varying_params, stale[f] = true, fn->desc.param_count);
            if (!stale[f] || !fn->n_insts)
                continue;
            stale[f] = false;
            all[f] = analyse(module, fn, all[f].varying_params, width, only_active);
            changed |= spread_arguments(fn, &all[f], all, stale);
        }
    }
    return all;
}
