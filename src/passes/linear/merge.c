/* Joins loads, and stores, of adjacent 32-bit words into wider ones. DXC accesses a struct field by field, but a whole
 * struct is one transposition on a CPU and a few wide instructions on a GPU. */
#include "passes/linear/linear.h"

enum { MAX_WORDS = 16, WINDOW = 96 /* how many instructions to look ahead */ };

typedef struct span {
    const ir_inst *in;
    rf_val base, enable;
    rf_val index;   /* the offset without its constant */
    uint32_t start; /* the constant */
    uint32_t words;
} span;

typedef struct merging {
    rf_val *loaded;            /* by old position: the first result, if an earlier load has taken this one in */
    rf_val pending[MAX_WORDS]; /* the values of stores that wait for the next */
    uint32_t n_pending, pending_align;
} merging;

static bool as_span(const ir_function *fn, uint32_t at, span *s)
{
    const ir_inst *in = &fn->insts[at];
    if (in->op != RF_OP_global_load && in->op != RF_OP_global_store)
        return false;
    const ir_access access = ir_get_access(fn, in, in->src);
    const ir_inst *offset = &fn->insts[access.offset];
    const bool is_pinned = IR_ATTR(in, access) & (RF_ACCESS_COHERENT | RF_ACCESS_VOLATILE);
    if (is_pinned || ir_bytes(access.type) != 4 || offset->op == RF_OP_constant)
        return false;
    *s = (span){.in = in, .base = access.base, .enable = access.enable, .index = access.offset, .words = access.count};
    uint64_t start;
    if (offset->op == RF_OP_iadd && ir_get_constant(fn, offset->src[1], &start)) {
        s->index = offset->src[0];
        s->start = (uint32_t)start;
    }
    return true;
}

static bool continues(const span *first, const span *next)
{
    return next->in->op == first->in->op && next->base == first->base && next->enable == first->enable &&
           IR_ATTR(next->in, access) == IR_ATTR(first->in, access) && next->index == first->index &&
           next->start == first->start + 4 * first->words && first->words + next->words <= MAX_WORDS;
}

/* Whether an access may move across the instruction. */
static bool lets_pass(const ir_inst *in, const ir_inst *access)
{
    const uint32_t flags = ir_ops[in->op].flags;
    if (flags & IR_FLOW)
        return false;
    if (access->op == RF_OP_global_load)
        return !(flags & IR_WRITES) || IR_ATTR(access, access) & RF_ACCESS_CAN_REORDER;
    return !(flags & (IR_READS | IR_WRITES)) || (!(flags & IR_WRITES) && IR_ATTR(in, access) & RF_ACCESS_CAN_REORDER);
}

/* The position of the access that continues `s` within reach of `from`, or 0. */
static uint32_t find_next(const ir_function *fn, uint32_t from, const span *s, span *next)
{
    for (uint32_t at = from + 1; at < RF_MIN(fn->n_insts, from + WINDOW); at++) {
        if (as_span(fn, at, next) && continues(s, next))
            return at;
        if (!lets_pass(&fn->insts[at], s->in))
            break;
    }
    return 0;
}

static void merge_load(ir_rewrite *r, span s, const ir_access *access, rf_val *out)
{
    merging *m = r->context;
    const uint32_t own_words = s.words;
    if (!m->loaded[r->at]) {
        uint32_t joined[MAX_WORDS], firsts[MAX_WORDS], count = 0;
        span next;
        for (uint32_t at; (at = find_next(r->old, r->at, &s, &next)) && !m->loaded[at]; s.words += next.words) {
            joined[count] = at;
            firsts[count++] = s.words;
        }
        rf_attrs attrs = ir_get_attrs(s.in);
        attrs.count = s.words;
        m->loaded[r->at] = rf_global_load(r->b, access->base, access->offset, access->enable, &attrs);
        for (uint32_t i = 0; i < count; i++)
            m->loaded[joined[i]] = m->loaded[r->at] + firsts[i];
    }
    for (uint32_t k = 0; k < own_words; k++)
        out[k] = rf_bitcast(r->b, s.in->type, m->loaded[r->at] + k);
}

static void merge_store(ir_rewrite *r, span s, const ir_access *access)
{
    merging *m = r->context;
    const uint32_t before = m->n_pending;
    if (!before)
        m->pending_align = IR_ATTR(s.in, align);
    const rf_type type = before ? rf_type_of(r->b, m->pending[0]) : access->type;
    for (uint32_t k = 0; k < s.words; k++)
        m->pending[m->n_pending++] = rf_bitcast(r->b, type, access->values[k]);
    s.start -= 4 * before;
    s.words += before;
    if (find_next(r->old, r->at, &s, &(span){0}))
        return;
    rf_val offset = rf_isub(r->b, access->offset, rf_u32(r->b, 4 * before));
    rf_global_store(r->b, access->base, offset, access->enable, m->pending, m->n_pending,
                    RF_WITH(.access = IR_ATTR(s.in, access), .align = m->pending_align));
    m->n_pending = 0;
}

static bool merge(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    span s;
    if (!as_span(r->old, r->at, &s) || s.words > MAX_WORDS)
        return false;
    const ir_access access = ir_get_access(r->old, in, src);
    if (in->op == RF_OP_global_load)
        merge_load(r, s, &access, out);
    else
        merge_store(r, s, &access);
    return true;
}

void pass_merge_accesses(ir_module *module)
{
    for (uint32_t f = 0; f < module->functions.count; f++)
        ir_rewrite_function(module, f, merge, &(merging){RF_NEW(module->job, rf_val, module->functions.at[f].n_insts)});
}
