/* Which methods of a ray query may be called in which state: the tables under "RayQuery intrinsics" in the DXR spec.
 * A method that acts is reported at once. One that only reads gives an undefined value, which may yet be dropped. */
#include "interp/rays/pipeline.h"
#include "observers/check/checker.h"

#include "base/number.h"

typedef enum misuse {
    ALLOWED,
    BEFORE_TRACE,
    BEFORE_PROCEED,
    AFTER_SEARCH,
    AFTER_ABORT,
    CANDIDATE_IS_TRIANGLE,
    CANDIDATE_IS_PROCEDURAL,
    COMMITTED_IS_TRIANGLE,
    COMMITTED_IS_PROCEDURAL,
    NOTHING_COMMITTED,
    OUT_OF_RANGE,
} misuse;

const char *query_misuse_text(uint32_t detail)
{
    static const char *const texts[] = {
        [BEFORE_TRACE] = "before TraceRayInline()",
        [BEFORE_PROCEED] = "before Proceed() found a candidate",
        [AFTER_SEARCH] = "after Proceed() returned false",
        [AFTER_ABORT] = "after Abort()",
        [CANDIDATE_IS_TRIANGLE] = "while its candidate was a triangle",
        [CANDIDATE_IS_PROCEDURAL] = "while its candidate was procedural",
        [COMMITTED_IS_TRIANGLE] = "while its committed hit was a triangle",
        [COMMITTED_IS_PROCEDURAL] = "while its committed hit was procedural",
        [NOTHING_COMMITTED] = "while it had no committed hit",
        [OUT_OF_RANGE] = "with a t outside the range from RayTMin() to CommittedRayT()",
    };
    return texts[detail];
}

typedef enum need { NEEDS_RAY, NEEDS_HIT, NEEDS_TRIANGLE, NEEDS_PROCEDURAL } need;

/* The ray's own values are there from TraceRayInline() on, as the spec says of RayTMin() and CommittedRayT(). */
static need need_of(rf_sysval_id what, bool committed)
{
    switch (what) {
    case RF_SV_ray_flags:
    case RF_SV_ray_t_min:
    case RF_SV_world_ray_origin:
    case RF_SV_world_ray_direction: return NEEDS_RAY;
    case RF_SV_hit_status: return committed ? NEEDS_RAY : NEEDS_HIT;
    case RF_SV_hit_t: return committed ? NEEDS_RAY : NEEDS_TRIANGLE;
    case RF_SV_hit_kind:
    case RF_SV_hit_barycentrics:
    case RF_SV_hit_front_face: return NEEDS_TRIANGLE;
    case RF_SV_hit_non_opaque: return NEEDS_PROCEDURAL;
    default: return NEEDS_HIT;
    }
}

static misuse misuse_of(const interp_query *q, need needed, bool committed)
{
    static const misuse without_candidate[] = {
        [QUERY_BEGUN] = BEFORE_PROCEED,
        [QUERY_FINISHED] = AFTER_SEARCH,
        [QUERY_ABORTED] = AFTER_ABORT,
    };
    if (q->phase == QUERY_NEW)
        return BEFORE_TRACE;
    if (needed == NEEDS_RAY)
        return ALLOWED;
    if (committed && !q->committed.leaf)
        return NOTHING_COMMITTED;
    if (!committed && q->phase != QUERY_AT_CANDIDATE)
        return without_candidate[q->phase];
    const bool procedural = interp_hit_is_procedural(committed ? &q->committed : &q->candidate);
    if (needed == NEEDS_TRIANGLE && procedural)
        return committed ? COMMITTED_IS_PROCEDURAL : CANDIDATE_IS_PROCEDURAL;
    if (needed == NEEDS_PROCEDURAL && !procedural)
        return committed ? COMMITTED_IS_TRIANGLE : CANDIDATE_IS_TRIANGLE;
    return ALLOWED;
}

static void check_commit(checker *c, const ir_inst *in, unsigned lane, const interp_query *q)
{
    const rf_val t = in->src[2];
    misuse found = misuse_of(q, t ? NEEDS_PROCEDURAL : NEEDS_TRIANGLE, false);
    if (!found && t && !interp_query_in_range(q, rf_bits_float((uint32_t)interp_row(c->m, t)[lane])))
        found = OUT_OF_RANGE;
    if (!found)
        return;
    rf_finding *finding = report(c, RF_FINDING_RAY_QUERY, true, this_party(c, "commit", lane), (party){0});
    if (finding)
        explain(
            c, finding, NULL, "Commit only while Proceed() is true, by CandidateType(), and within the ray's range.",
            "the ray query was told to commit a %s hit %s", t ? "procedural" : "triangle", query_misuse_text(found));
}

static void report_no_ray(checker *c, const ir_inst *in, unsigned lane)
{
    rf_finding *finding = report(c, RF_FINDING_RAY_QUERY, true, this_party(c, "call", lane), (party){0});
    if (finding)
        explain(c, finding, NULL, "Give the query a ray on every path that leads here.", "%s is called %s",
                in->op == RF_OP_query_abort ? "Abort()" : "Proceed()", query_misuse_text(BEFORE_TRACE));
}

static void report_micromap(checker *c, unsigned lane, const char *advice)
{
    rf_finding *finding = report(c, RF_FINDING_RAY_QUERY, true, this_party(c, "call", lane), (party){0});
    if (finding)
        explain(c, finding, NULL, advice, "the ray has met an opacity micromap without the flag that allows them");
}

void check_traced_ray(checker *c)
{
    FOR_LANES (c->m, lane)
        if (interp_trace_ignored_micromap(c->m, lane))
            report_micromap(c, lane, "Give the pipeline RAYTRACING_PIPELINE_FLAG_ALLOW_OPACITY_MICROMAPS (0x400).");
}

static void check_method(checker *c, const ir_inst *in, unsigned lane, const interp_query *query)
{
    if (query->ignored_micromap && in->op != RF_OP_query_begin)
        report_micromap(c, lane, "Declare the query with RAYQUERY_FLAG_ALLOW_OPACITY_MICROMAPS.");
    if (in->op == RF_OP_query_get) {
        const bool committed = IR_ATTR(in, committed);
        const misuse found = misuse_of(query, need_of((rf_sysval_id)IR_ATTR(in, sysval), committed), committed);
        if (found)
            doubt_results(c, RF_FINDING_RAY_QUERY, lane, found);
    } else if (in->op == RF_OP_query_commit) {
        check_commit(c, in, lane, query);
    } else if (in->op != RF_OP_query_begin && query->phase == QUERY_NEW) {
        report_no_ray(c, in, lane);
    }
}

void check_query(checker *c, const ir_inst *in)
{
    const machine *m = c->m;
    FOR_LANES (m, lane) {
        const interp_query *query = interp_query_of(m, in, lane);
        if (query)
            check_method(c, in, lane, query);
    }
}
