/* Where undefined values come from, and what is said of one that comes to matter.
 *
 * A value may have several origins, as a sum of two racing reads does, and each must be heard: one that is suppressed
 * may not hide another. So a doubt is the number of a set of origins. */
#include "observers/check/checker.h"

#include <string.h>

/* A set that would grow past this keeps its first members. */
enum { MOST_MEMBERS = 32 };

typedef struct doubt_set {
    origin *origin; /* of a set of one */
    uint32_t count;
    const doubt *members; /* in ascending order; each is a set of one */
} doubt_set;

/* The latest time that an origin made a value in one thread of the group. */
typedef struct occurrence {
    uint32_t thread;
    int64_t offset;               /* in a variable */
    uint32_t detail;              /* the lane that was inactive, a query's misuse, a suspect or a wide integer */
    struct resource_words *words; /* of an access to a resource */
} occurrence;

typedef struct resource_words {
    spot_name name;
    value_text extent;
} resource_words;

/* ---- Sets ---- */

static bool is_full(const checker *c)
{
    return c->doubts.count >= NEVER_WRITTEN - 1;
}

static doubt add_set(checker *c, origin *o, const doubt *members, uint32_t count)
{
    const doubt_set set = {o, count, rf_memdup(c->m->job, members, count * sizeof *members)};
    return (doubt)(1 + RF_PUSH(c->m->job, &c->doubts, set));
}

static doubt merge(checker *c, doubt a, doubt b)
{
    const doubt_set *x = &c->doubts.at[a - 1], *y = &c->doubts.at[b - 1];
    doubt members[MOST_MEMBERS];
    uint32_t count = 0;
    for (uint32_t i = 0, k = 0; count < MOST_MEMBERS && (i < x->count || k < y->count); count++) {
        const doubt left = i < x->count ? x->members[i] : NEVER_WRITTEN;
        const doubt right = k < y->count ? y->members[k] : NEVER_WRITTEN;
        members[count] = RF_MIN(left, right);
        i += left <= right;
        k += right <= left;
    }
    uint32_t *known = rf_map_slot(c->m->job, &c->doubt_of_members, rf_hash_bytes(0, members, count * sizeof *members));
    if (!*known)
        *known = is_full(c) ? a : add_set(c, NULL, members, count);
    return (doubt)*known;
}

doubt doubt_union(checker *c, doubt a, doubt b)
{
    if (!a || !b || a == b)
        return a ? a : b;
    uint32_t *known = rf_map_slot(c->m->job, &c->doubt_of_pair, (uint64_t)a << 16 | b);
    if (!*known)
        *known = merge(c, a, b);
    return (doubt)*known;
}

/* ---- Origins ---- */

/* Once the numbers run out, the first serves. */
static doubt find_origin(checker *c, const origin *o)
{
    const uint64_t what = rf_hash_step(rf_hash_step(0, (uintptr_t)o->entry), (uintptr_t)o->variable);
    const uint64_t key = rf_hash_step(rf_hash_step(what, (uintptr_t)o->advice), (uint64_t)o->kind << 32 | o->site);
    uint32_t *known = rf_map_slot(c->m->job, &c->doubt_of_origin, key);
    const doubt next = (doubt)(c->doubts.count + 1);
    if (!*known && !is_full(c))
        *known = add_set(c, rf_memdup(c->m->job, o, sizeof *o), &next, 1);
    return (doubt)*known;
}

static uint64_t occurrence_key(const checker *c, doubt single, unsigned lane)
{
    return (uint64_t)(thread_of(c, lane) - c->first_thread) << 16 | single;
}

static occurrence *note_occurrence(checker *c, doubt single, unsigned lane, uint32_t detail)
{
    rf_job *job = c->m->job;
    uint32_t *position = rf_map_slot(job, &c->occurrence_of_thread, occurrence_key(c, single, lane));
    if (!*position)
        *position = 1 + RF_PUSH(job, &c->occurrences, (occurrence){0});
    c->doubts.at[single - 1].origin->latest = *position;
    occurrence *now = &c->occurrences.at[*position - 1];
    now->thread = thread_of(c, lane);
    now->detail = detail;
    return now;
}

doubt doubt_from_nowhere(checker *c)
{
    return RF_MAX(find_origin(c, &(origin){.kind = RF_FINDING_UNINITIALIZED}), (doubt)1);
}

doubt doubt_raise(checker *c, origin o, unsigned lane, uint32_t detail)
{
    o.site = o.site ? o.site : current_site(c->m);
    const doubt single = find_origin(c, &o);
    if (single)
        note_occurrence(c, single, lane, detail);
    return single ? single : 1;
}

doubt doubt_raise_at(checker *c, origin o, const ir_inst *in, const interp_access *access, uint32_t detail)
{
    const machine *m = c->m;
    o.site = current_site(m);
    o.variable = access->object ? access->object->desc : NULL;
    o.size = o.size ? o.size : access->size;
    const doubt single = find_origin(c, &o);
    if (!single)
        return 1;
    occurrence *now = note_occurrence(c, single, access->lane, detail);
    if (access->object) {
        now->offset = access_offset(m, in, access);
        return single;
    }
    if (!now->words)
        now->words = RF_NEW(m->job, resource_words, 1);
    now->words->name = name_access(m, c->dispatch, in, access);
    if (o.advice)
        now->words->extent = show_extent(m, in, access);
    return single;
}

/* ---- Where they matter ---- */

/* A value that another thread made, and passed on, is told by the origin's latest occurrence. */
static const occurrence *find_occurrence(const checker *c, doubt single, unsigned lane)
{
    static const occurrence none;
    const uint32_t own = rf_map_get(&c->occurrence_of_thread, occurrence_key(c, single, lane));
    const uint32_t latest = c->doubts.at[single - 1].origin->latest;
    if (own && c->occurrences.at[own - 1].thread == thread_of(c, lane))
        return &c->occurrences.at[own - 1];
    return latest ? &c->occurrences.at[latest - 1] : &none;
}

static spot_name name_of(const origin *o, const occurrence *when)
{
    if (o->variable)
        return name_variable(o->variable, when->offset, o->size);
    return when->words ? when->words->name : (spot_name){0};
}

static void explain_doubt(const checker *c, rf_finding *finding, const origin *o, const occurrence *when,
                          const char *sink)
{
    const spot_name name = name_of(o, when);
    if (o->kind == RF_FINDING_INACTIVE_LANE) {
        bool missing = when->detail >= c->m->width;
        explain(c, finding, NULL,
                "Read the lane before the branch that turns it off, and stay below WaveGetLaneCount().",
                "a value from lane %u, which %s, reaches %s", when->detail,
                missing ? "the wave does not have" : "is inactive", sink);
    } else if (o->kind == RF_FINDING_BROKEN_QUAD) {
        explain(c, finding, NULL,
                "Compute the operand before the branch. If the source does, the compiler has moved it; SampleGrad is "
                "safe from that.",
                "a derivative of a value that lane %u of its quad has not computed reaches %s", when->detail % 4, sink);
    } else if (o->kind == RF_FINDING_RAY_QUERY) {
        explain(c, finding, NULL,
                "Read a candidate only while Proceed() is true, and each hit only as CandidateType() or "
                "CommittedStatus() allows.",
                "a value that was read from a ray query %s reaches %s", query_misuse_text(when->detail), sink);
    } else if (o->kind == RF_FINDING_UNWRITTEN_OUTPUT) {
        explain(c, finding, NULL, "On a GPU it holds whatever was there before. Set the output on every path.",
                "the input %s, which an earlier stage left unset, reaches %s", interp_name_port(o->port).text, sink);
    } else if (o->kind == RF_FINDING_MIN_PRECISION) {
        explain(c, finding, NULL, "Some GPUs wrap it at 16 bits and others do not. Use int or uint, or mask it.",
                "a minimum-precision integer that overflows 16 bits, and is %d in 32, reaches %s",
                (int32_t)when->detail, sink);
    } else if (o->kind == RF_FINDING_OUT_OF_BOUNDS) {
        explain(c, finding, &name, "Past its declared size, a constant buffer may give any data, whatever is bound.",
                "the value of %s%s, past the %u bytes that the shader declares, reaches %s", name.resource,
                name.element, o->size, sink);
    } else if (o->variable) {
        bool shared = o->variable->space == RF_SPACE_SHARED;
        explain(c, finding, &name,
                "On a GPU it holds whatever was there before. Set it on every path before it is read.",
                "the uninitialized value of %s%s%s reaches %s", shared ? "groupshared " : "", name.resource,
                name.element, sink);
    } else {
        explain(c, finding, NULL, "Give the variable a value on every path.", "an uninitialized value reaches %s",
                sink);
    }
}

/* The fault is the access, wherever its value goes. */
static void report_access(checker *c, const origin *o, const occurrence *when, party use)
{
    const party access = {action_at(c->m, o->site), o->site, when->thread};
    rf_finding *finding = report(c, o->kind, true, access, (party){0});
    if (!finding)
        return;
    const spot_name name = name_of(o, when);
    const value_text extent = o->variable ? show_elements(o->variable->size / o->size) : when->words->extent;
    finding->use = describe_party(c, use);
    explain_bounds(c, finding, &name, o->advice, extent.text);
}

static const char *action_of(const origin *o)
{
    return o->kind == RF_FINDING_BROKEN_QUAD ? "derivative" : o->kind == RF_FINDING_MIN_PRECISION ? "overflow" : "read";
}

void doubt_matters(checker *c, doubt set, unsigned lane, const char *action, const char *sink)
{
    const party use = this_party(c, action, lane);
    for (uint32_t i = 0; i < c->doubts.at[set - 1].count; i++) {
        const doubt single = c->doubts.at[set - 1].members[i];
        const origin *o = c->doubts.at[single - 1].origin;
        const occurrence *when = find_occurrence(c, single, lane);
        if (o->entry) {
            if (!o->entry->on_trial)
                continue;
            const spot_name name = name_of(o, when);
            trial_convict(c, when->detail, &name, use);
        } else if (o->advice) {
            report_access(c, o, when, use);
        } else {
            /* DXC gives the load of an input the line of any one use. */
            const bool placed = o->site && o->kind != RF_FINDING_UNWRITTEN_OUTPUT;
            const party source = placed ? (party){action_of(o), o->site, when->thread} : (party){0};
            rf_finding *finding = report(c, o->kind, true, use, source);
            if (finding)
                explain_doubt(c, finding, o, when, sink);
        }
    }
}
