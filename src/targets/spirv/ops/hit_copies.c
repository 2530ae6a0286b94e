/* Copies of hit objects. The IR's are plain data, but SPIR-V's can be neither copied nor made from their fields. So
 * each op that finds a hit owns opaque objects, and the `source` word of the data names one of those.
 *
 * One is enough unless the op is in a loop, and a copy outlives its next hit. Then it has one more than there are
 * values and words of variables that may hold such a copy, and each hit goes to one that none of them names. */
#include "ir/hit_object.h"
#include "targets/spirv/writer.h"

enum { MAX_OBJECTS = 4096 }; /* of one op */

/* The offsets first + n * stride, for any n. */
typedef struct offsets {
    int64_t first, stride;
} offsets;

/* A set of sources is a word, in which the nth has bit n % 32. Only those in loops are ever in one. */
typedef struct spirv_holder {
    uint32_t sources;
    offsets places; /* where the variable may have their `source` words */
    uint32_t run;   /* the straight run of code that last stored one; 0 if only the sources themselves write it */
    rf_val kept;    /* the variable, if it is read after a source may have run again */
} holder;

typedef struct walk {
    spirv_writer *w;
    spirv_hits *hits;
    const uint32_t *ends; /* by scope */
    uint32_t *sources;    /* by value */
    offsets *offsets;     /* by value */
    rf_map results;       /* a block and the number of a result to its sources */
    rf_map kept;          /* the pairs of a source and a value that outlives it */
    rf_words scopes, loops;
    uint32_t run, next_source;
    bool changed;
} walk;

/* ---- What an offset may be ---- */

static int64_t common_divisor(int64_t a, int64_t b)
{
    while (b) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a < 0 ? -a : a;
}

static offsets either(offsets a, offsets b)
{
    return (offsets){a.first, common_divisor(common_divisor(a.stride, b.stride), a.first - b.first)};
}

static bool may_meet(offsets a, offsets b)
{
    return either(a, b).stride == common_divisor(a.stride, b.stride);
}

static offsets offsets_of(const walk *k, rf_val value)
{
    uint64_t bits;
    if (ir_get_constant(k->w->fn, value, &bits))
        return (offsets){(int32_t)bits};
    return k->offsets[value].stride ? k->offsets[value] : (offsets){0, 1};
}

static void follow_arithmetic(walk *k, const ir_inst *in, uint32_t at)
{
    uint64_t factor;
    if (in->op == RF_OP_imul && ir_get_constant(k->w->fn, in->src[1], &factor)) {
        k->offsets[at] = (offsets){0, common_divisor((int32_t)factor, 0)};
    } else if (in->op == RF_OP_iadd) {
        const offsets a = offsets_of(k, in->src[0]), b = offsets_of(k, in->src[1]);
        k->offsets[at] = (offsets){a.first + b.first, common_divisor(a.stride, b.stride)};
    } else if (in->op == RF_OP_select) {
        k->offsets[at] = either(offsets_of(k, in->src[1]), offsets_of(k, in->src[2]));
    }
    for (uint32_t i = 0; i < in->n_src; i++)
        k->sources[at] |= k->sources[in->src[i]];
}

/* ---- Where the copies go ---- */

static void add_sources(walk *k, uint32_t *set, uint32_t more)
{
    k->changed |= more & ~*set;
    *set |= more;
}

/* A source may have run since the value was made if it lies between them, or in a loop that only the use is in. */
static void follow_use(walk *k, rf_val value, uint32_t at)
{
    if (!k->sources[value])
        return;
    for (uint32_t i = 0; i < k->loops.count; i++)
        if (k->loops.at[i] > value)
            at = RF_MAX(at, k->ends[k->loops.at[i]]);
    for (uint32_t n = 0; n < k->hits->sources.count; n++) {
        spirv_hit_source *source = &k->hits->sources.at[n];
        const bool outlives = k->sources[value] >> n % 32 & 1 && value < source->at && source->at < at;
        if (outlives && !(*rf_map_slot(k->w->job, &k->kept, (uint64_t)source->at << 32 | value))++)
            RF_PUSH(k->w->job, &source->kept, value);
    }
}

static holder *holder_of(const walk *k, rf_val ref)
{
    const ir_inst *in = &k->w->fn->insts[ref];
    return in->op == RF_OP_variable ? &k->hits->holders[IR_ATTR(in, index)] : NULL;
}

static uint32_t take_from(const walk *k, rf_val ref)
{
    holder *from = holder_of(k, ref);
    if (from->places.stride || (from->run && from->run != k->run))
        from->kept = ref;
    return from->sources;
}

static void put_in(walk *k, holder *h, offsets place, uint32_t sources)
{
    const offsets all = h->sources ? either(h->places, place) : place;
    k->changed |= all.stride != h->places.stride;
    h->places = all;
    add_sources(k, &h->sources, sources);
}

static _Noreturn void refuse_copy(const walk *k)
{
    spirv_refuse(k->w, "a hit object can be copied only to a variable, and only as aligned 32-bit integers");
}

static void follow_access(walk *k, const ir_inst *in, uint32_t at)
{
    const ir_access access = ir_get_access(k->w->fn, in, in->src);
    const uint32_t size = ir_bytes(access.type), step = RF_MIN(size, 4u);
    holder *h = holder_of(k, access.base);
    offsets place = offsets_of(k, access.offset);
    if (place.stride % step)
        place = (offsets){0, step};
    for (uint32_t byte = 0; byte < access.count * size; byte += step, place.first += step) {
        const bool loads = in->op == RF_OP_load;
        if (loads ? !h || !h->sources || !may_meet(h->places, place) : !k->sources[access.values[byte / size]])
            continue;
        if (!h || access.type != RF_I32 || place.first % 4)
            refuse_copy(k);
        if (loads) {
            k->sources[at + byte / 4] = take_from(k, access.base);
        } else {
            put_in(k, h, place, k->sources[access.values[byte / 4]]);
            h->run = k->run;
        }
    }
}

static void follow_flow(walk *k, const ir_inst *in, uint32_t at)
{
    const ir_function *fn = k->w->fn;
    rf_job *job = k->w->job;
    k->run++;
    if (in->op == RF_OP_block || in->op == RF_OP_loop || in->op == RF_OP_if || in->op == RF_OP_switch) {
        RF_PUSH(job, &k->scopes, at);
        if (in->op == RF_OP_loop)
            RF_PUSH(job, &k->loops, at);
    } else if (in->op == RF_OP_end) {
        const uint64_t scope = k->scopes.at[--k->scopes.count];
        k->loops.count -= fn->insts[scope].op == RF_OP_loop;
        for (uint32_t i = 0; !i || (at + i < fn->n_insts && in[i].op == RF_OP_result); i++)
            k->sources[at + i] = rf_map_get(&k->results, scope << 32 | i);
    }
    for (uint32_t i = 0; i < in->n_src; i++) {
        const uint32_t sources = k->sources[in->src[i]];
        if (in->op == RF_OP_loop || in->op == RF_OP_continue)
            add_sources(k, &k->sources[(in->op == RF_OP_loop ? at : IR_ATTR(in, index)) + i], sources);
        if (in->op == RF_OP_break && sources)
            *rf_map_slot(job, &k->results, (uint64_t)IR_ATTR(in, index) << 32 | i) |= sources;
    }
}

static bool is_source(const ir_inst *in)
{
    return in->op == RF_OP_hit_trace || in->op == RF_OP_hit_remember;
}

static void follow(walk *k, const ir_inst *in, uint32_t at)
{
    for (uint32_t i = 0; i < in->n_src; i++)
        follow_use(k, in->src[i], at);
    if (ir_is(in, IR_FLOW)) {
        follow_flow(k, in, at);
    } else if (in->op == RF_OP_load || in->op == RF_OP_store) {
        follow_access(k, in, at);
    } else if (is_source(in)) {
        const uint32_t n = k->next_source++;
        k->run++;
        if (k->loops.count)
            put_in(k, holder_of(k, in->src[in->op == RF_OP_hit_trace ? HIT_TRACE_OBJECT : 0]),
                   (offsets){HIT_AT(source)}, 1u << n % 32);
    } else if (ir_has_hit_object(in)) {
        take_from(k, in->src[0]);
    } else if (ir_is_alu(in->op) && in->type == RF_I32) {
        follow_arithmetic(k, in, at);
    }
}

/* Later walks find what comes around a loop. */
static void find_kept_copies(spirv_writer *w)
{
    walk k = {w, &w->hits, ir_match_scopes(w->job, w->fn), .run = 1};
    k.sources = RF_NEW(w->job, uint32_t, w->fn->n_insts);
    k.offsets = RF_NEW(w->job, offsets, w->fn->n_insts);
    do {
        k.changed = false;
        k.next_source = 0;
        for (uint32_t at = 1; at < w->fn->n_insts; at++)
            if (w->needed[at] & SPIRV_WRITTEN)
                follow(&k, &w->fn->insts[at], at);
    } while (k.changed);
}

/* ---- The objects of a source ---- */

typedef struct words {
    uint32_t first, stride, count;
} words;

/* Those of a variable that may keep a copy from the source. */
static words kept_words(const spirv_writer *w, uint32_t variable, const spirv_hit_source *source)
{
    const holder *h = &w->hits.holders[variable];
    if (!h->kept || !(h->sources >> (source - w->hits.sources.at) % 32 & 1))
        return (words){0};
    const int64_t length = w->module->variables.at[variable].size / 4, stride = h->places.stride / 4;
    const int64_t first = stride ? (h->places.first / 4 % stride + stride) % stride : h->places.first / 4;
    if (first < 0 || first >= length)
        return (words){0};
    return (words){(uint32_t)first, (uint32_t)stride, stride ? (uint32_t)((length - 1 - first) / stride + 1) : 1};
}

void spirv_plan_hits(spirv_writer *w)
{
    spirv_hits *hits = &w->hits;
    *hits = (spirv_hits){.holders = RF_NEW(w->job, holder, w->module->variables.count)};
    bool has_uses = false;
    for (uint32_t at = 1; at < w->fn->n_insts; at++) {
        if (is_source(&w->fn->insts[at]))
            RF_PUSH(w->job, &hits->sources, (spirv_hit_source){at});
        else
            has_uses |= w->needed[at] && ir_has_hit_object(&w->fn->insts[at]);
    }
    if (has_uses)
        find_kept_copies(w);
    for (uint32_t i = 0; i < w->module->variables.count; i++) {
        if (hits->holders[i].kept && hits->holders[i].sources) {
            w->variables[i].crosses_stages = true; /* which makes it an array of words */
            RF_PUSH(w->job, &hits->keepers, i);
        }
    }
    uint32_t name = 1;
    for (uint32_t n = 0; n < hits->sources.count; n++) {
        spirv_hit_source *source = &hits->sources.at[n];
        uint64_t count = 1 + source->kept.count;
        for (uint32_t i = 0; i < hits->keepers.count; i++)
            count += kept_words(w, hits->keepers.at[i], source).count;
        if (count > MAX_OBJECTS)
            rf_fail(w->job, RF_ERR_LIMIT, "entry point %s may keep %llu hit objects of one call; the limit is %d",
                    w->entry->info.name, (unsigned long long)count - 1, MAX_OBJECTS - 1);
        source->first_name = name;
        source->count = (uint32_t)count;
        name += source->count;
    }
}

/* A loop of one block, in which `number` counts from 0. */
static spirv_guard begin_counting(spirv_writer *w, SpvId *number)
{
    const SpvId counter = spirv_declare_variable(w, SpvStorageClassFunction, w->u32, 0, "counter");
    SPV_DO(w, Store, counter, spirv_u32(w, 0));
    const spirv_guard loop = spirv_begin_repeat(w);
    *number = SPV_OP(w, Load, w->u32, counter);
    SPV_DO(w, Store, counter, spirv_add(w, *number, 1));
    return loop;
}

static SpvId word_at(spirv_writer *w, SpvStorageClass storage, SpvId array, SpvId index)
{
    return SPV_OP(w, AccessChain, spirv_pointer_type(w, storage, w->u32), array, index);
}

/* The last word of `taken` is for all that the source does not own. */
static void mark_taken(spirv_writer *w, const spirv_hit_source *source, SpvId taken, SpvId name)
{
    const SpvId own = SPV_OP(w, ISub, w->u32, name, spirv_u32(w, source->first_name));
    const SpvId index = SPV_GLSL(w, UMin, w->u32, own, spirv_u32(w, source->count));
    const SpvId mark = word_at(w, SpvStorageClassFunction, taken, index);
    SPV_DO(w, Store, mark, spirv_u32(w, 1));
}

SpvId spirv_find_free_hit(spirv_writer *w, const spirv_hit_source *source)
{
    if (source->count == 1)
        return 0;
    const SpvId type = spirv_array_type(w, w->u32, source->count + 1);
    const SpvId taken = spirv_declare_variable(w, SpvStorageClassFunction, type, 0, "taken");
    SPV_DO(w, Store, taken, SPV_CONSTANT(w, ConstantNull, type));
    for (uint32_t i = 0; i < source->kept.count; i++)
        mark_taken(w, source, taken, spirv_value(w, source->kept.at[i]));
    SpvId number;
    for (uint32_t i = 0; i < w->hits.keepers.count; i++) {
        const words kept = kept_words(w, w->hits.keepers.at[i], source);
        if (!kept.count)
            continue;
        const spirv_variable *variable = spirv_declare_ref(w, w->hits.holders[w->hits.keepers.at[i]].kept);
        const spirv_guard loop = begin_counting(w, &number);
        const SpvId index = spirv_add(w, SPV_OP(w, IMul, w->u32, number, spirv_u32(w, kept.stride)), kept.first);
        mark_taken(w, source, taken, SPV_OP(w, Load, w->u32, word_at(w, variable->storage, variable->id, index)));
        spirv_end_repeat(w, loop, SPV_OP(w, IEqual, w->boolean, number, spirv_u32(w, kept.count - 1)));
    }
    const spirv_guard loop = begin_counting(w, &number);
    const SpvId mark = SPV_OP(w, Load, w->u32, word_at(w, SpvStorageClassFunction, taken, number));
    spirv_end_repeat(w, loop, SPV_OP(w, IEqual, w->boolean, mark, spirv_u32(w, 0)));
    return number;
}
