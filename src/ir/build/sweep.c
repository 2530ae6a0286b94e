/* Dead code removal. Effects and jumps are live; so are the operands and the enclosing scopes of what is live, but a
 * jump's value only if the result or parameter that receives it is. One walk marks, one copies. */
#include "ir/builder.h"

enum { NEEDED = 1, VALUE_USED = 2 };

typedef struct sweep {
    const ir_function *fn;
    uint8_t *marks;
    uint32_t *owner; /* of a result, its instruction; of an arm or an end, its opener; else the enclosing opener */
    uint32_t *jumps; /* of an opener, its last jump or arm; of those, the one before */
    uint32_t *end;   /* of an opener */
    uint32_t *work, n_work;
} sweep;

static bool has_effect(const ir_inst *in)
{
    const unsigned flags = ir_ops[in->op].flags;
    if (in->op == RF_OP_note)
        return true;
    return flags & (IR_WRITES | IR_ENDS) || (flags & IR_READS && IR_ATTR(in, access) & RF_ACCESS_VOLATILE);
}

static bool is_jump(const ir_inst *in)
{
    return in->op == RF_OP_break || in->op == RF_OP_continue;
}

/* Each instruction enters the work list at most twice: once needed, once with its value used. Only the value of a
 * result, a loop or an end asks for more than its instruction. */
static inline void mark(sweep *s, uint32_t at, uint8_t how)
{
    const uint8_t before = s->marks[at];
    if (before & how)
        return;
    const unsigned op = s->fn->insts[at].op;
    const bool indirect = how == VALUE_USED && (op == RF_OP_result || op == RF_OP_loop || op == RF_OP_end);
    s->marks[at] |= indirect ? how : how | NEEDED;
    if (indirect || (!(before & NEEDED) && op != RF_OP_constant))
        s->work[s->n_work++] = at << 1 | indirect;
}

/* It has no effect, no attribute and at most one result. */
static bool is_scalar(const ir_inst *in)
{
    return ir_is(in, IR_ALU) || in->op == RF_OP_constant || in->op == RF_OP_nop;
}

static void link_scopes(sweep *s)
{
    const ir_inst *insts = s->fn->insts;
    uint32_t open = 0, producer = 0;
    s->marks[RF_NONE] = NEEDED | VALUE_USED;
    for (uint32_t i = 1, n = s->fn->n_insts; i < n; i++) {
        const ir_inst *in = &insts[i];
        s->owner[i] = in->op == RF_OP_result ? producer : open;
        if (is_scalar(in) || in->op == RF_OP_result)
            continue;
        producer = i;
        if (ir_opens_scope(in)) {
            open = i;
            s->jumps[i] = 0;
        } else if (in->op == RF_OP_end) {
            s->end[open] = i;
            open = s->owner[open];
        } else if (ir_starts_arm(in)) {
            s->jumps[i] = s->jumps[open];
            s->jumps[open] = i;
        } else if (is_jump(in)) {
            s->jumps[i] = s->jumps[IR_ATTR(in, index)];
            s->jumps[IR_ATTR(in, index)] = i;
        }
        if (has_effect(in))
            mark(s, i, NEEDED);
    }
}

static void use_value(sweep *s, uint32_t at)
{
    const ir_inst *insts = s->fn->insts;
    uint32_t producer = insts[at].op == RF_OP_result ? s->owner[at] : at, k = at - producer;
    mark(s, producer, NEEDED);
    if (insts[producer].op == RF_OP_loop)
        mark(s, insts[producer].src[k], VALUE_USED);
    else if (insts[producer].op != RF_OP_end)
        return;
    uint32_t label = insts[producer].op == RF_OP_loop ? producer : s->owner[producer];
    for (uint32_t jump = s->jumps[label]; jump; jump = s->jumps[jump])
        mark(s, insts[jump].src[k], VALUE_USED);
}

static inline void need(sweep *s, uint32_t at)
{
    const ir_inst *in = &s->fn->insts[at];
    mark(s, s->owner[at], NEEDED);
    if (ir_opens_scope(in))
        mark(s, s->end[at], NEEDED);
    if (ir_is_branch(in))
        for (uint32_t arm = s->jumps[at]; arm; arm = s->jumps[arm])
            mark(s, arm, NEEDED);
    if (!is_jump(in) && in->op != RF_OP_loop)
        for (uint32_t i = 0; i < in->n_src; i++)
            mark(s, in->src[i], VALUE_USED);
}

/* How many results an ordinary instruction keeps: a load drops its last components if nothing uses them. */
static uint32_t kept_results(const sweep *s, uint32_t at)
{
    const ir_inst *in = &s->fn->insts[at];
    uint32_t count = ir_result_count(s->fn, at);
    if (IR_ATTR(in, count) && !(IR_ATTR(in, access) & (RF_ACCESS_SPARSE | RF_ACCESS_VOLATILE)))
        while (count > 1 && !(s->marks[at + count - 1] & VALUE_USED))
            count--;
    return count;
}

/* The operands and attributes of instruction `at`, renumbered, without the values that nothing receives. */
static void copy_words(rf_job *job, const sweep *s, uint32_t at, const uint32_t *map, uint32_t results, ir_inst *copy)
{
    const ir_inst *in = &s->fn->insts[at];
    uint32_t label = is_jump(in) ? IR_ATTR(in, index) : 0;
    uint32_t receiver = in->op == RF_OP_loop ? at : in->op == RF_OP_break ? s->end[label] : label;
    uint32_t *words = rf_alloc(job, (in->n_src + ir_ops[in->op].attr_count) * sizeof *words), count = 0;
    for (uint32_t i = 0; i < in->n_src; i++)
        if (!receiver || s->marks[receiver + i] & VALUE_USED)
            words[count++] = map[in->src[i]];
    copy->src = words;
    copy->n_src = count;
    for (uint32_t i = in->n_src, attrs = ir_ops[in->op].attrs; attrs; attrs &= attrs - 1, i++) {
        uint32_t word = label ? map[label] : in->src[i];
        words[count++] = __builtin_ctz(attrs) == IR_ATTR_count ? RF_MIN(word, results) : word;
    }
}

/* The quick way for a constant or an ALU op. */
static inline ir_inst copy_scalar(rf_job *job, ir_inst in, const uint32_t *map)
{
    if (in.op == RF_OP_constant)
        return in;
    uint32_t *words = rf_alloc(job, in.n_src * sizeof *words);
    for (uint32_t i = 0; i < in.n_src; i++)
        words[i] = map[in.src[i]];
    in.src = words;
    return in;
}

void ir_sweep(ir_module *module, ir_function *fn)
{
    rf_job *job = module->job;
    const uint32_t n = fn->n_insts;
    if (!n)
        return;
    uint32_t *links = rf_alloc(job, 3 * (size_t)n * sizeof *links);
    sweep s = {fn, RF_NEW(job, uint8_t, n), links, links + n, links + 2 * (size_t)n, rf_alloc(job, n * (size_t)8), 0};
    link_scopes(&s);
    while (s.n_work) {
        uint32_t item = s.work[--s.n_work];
        if (item & 1)
            use_value(&s, item >> 1);
        else
            need(&s, item >> 1);
    }

    ir_inst *insts = rf_alloc(job, n * sizeof *insts);
    uint32_t *locations = fn->locations ? RF_NEW(job, uint32_t, n) : NULL, *map = s.work, count = 1;
    insts[0] = (ir_inst){0};
    map[0] = RF_NONE;
    for (uint32_t at = 1; at < n; at++) {
        if (!(s.marks[at] & NEEDED))
            continue;
        const ir_inst *in = &fn->insts[at];
        const uint32_t first = count;
        map[at] = first;
        if (locations)
            locations[first] = fn->locations[at];
        if (is_scalar(in)) {
            insts[count++] = copy_scalar(job, *in, map);
            continue;
        }
        const bool selective = in->op == RF_OP_loop || in->op == RF_OP_end;
        const uint32_t results = kept_results(&s, at);
        ir_inst copy = *in;
        copy_words(job, &s, at, map, results, &copy);
        for (uint32_t k = 0; k < results; k++)
            if (!selective || s.marks[at + k] & VALUE_USED) {
                map[at + k] = count;
                insts[count++] = (ir_inst){.op = RF_OP_result, .type = fn->insts[at + k].type};
            }
        copy.type = count > first ? insts[first].type : RF_VOID;
        insts[first] = copy;
        count = RF_MAX(count, first + 1);
    }
    fn->insts = insts;
    fn->locations = locations;
    fn->n_insts = count;
}

void ir_sweep_module(ir_module *module)
{
    for (uint32_t f = 0; f < module->functions.count; f++)
        if (module->functions.at[f].n_insts)
            ir_sweep(module, &module->functions.at[f]);
}
