/* The definition of DispatchRays, after "TraceRay control flow" in the DXR spec. It shares no logic with the pass that
 * makes a kernel of a pipeline, so that each tests the other.
 *
 * A thread keeps its lane in every shader that it invokes. The lanes of a wave that come to the same shader in the same
 * step of a search run it together; the spec lets threads be packed in any way there ("Wave Intrinsics"). Rays cannot
 * wait for each other, so a wave runs to its end before the next starts. */
#include "interp/rays/pipeline.h"

#include "base/number.h"
#include "interp/ahead/journal.h"
#include "interp/stage.h"
#include "ir/hit_object.h"

#include <string.h>

typedef struct ray_stage {
    interp_stage stage;
    const ray_program *program;
    uint32_t size[3];
    ray_tiling tiling;
    interp_table tables[RAY_TABLE_COUNT];
    rf_variable_desc attributes;
} ray_stage;

/* One lane's part in a TraceRay. */
typedef struct ray {
    interp_query query;
    uint32_t flags; /* without the pipeline's */
    uint32_t hit_offset, hit_stride, miss;
    float offered_t; /* of the hit that is yet to be accepted */
    uint32_t offered_kind, committed_kind;
} ray;

/* One TraceRay of a wave, or one Invoke. */
typedef struct trace {
    uint32_t depth; /* 1 in a ray generation shader */
    const interp_object *payload;
    interp_object offered, committed; /* the attributes of those hits */
    lane_mask ignored, ending;        /* what the any-hit shaders have said of the offered hits */
    ray *rays;
    const interp_record **records; /* of the shader that each lane runs */
    const interp_object *invoked;  /* the hit objects of an Invoke, which take the place of `rays`; else NULL */
} trace;

/* The shaders of one stage that some lanes are to run. */
typedef struct invocation {
    rf_stage stage;
    const interp_record *const *records; /* by lane */
    const interp_object *params[2];
    trace *trace;        /* NULL in a ray generation or callable shader */
    uint32_t call_depth; /* of a callable shader, from 1 */
} invocation;

typedef struct wave_state {
    uint32_t index[RF_MAX_WAVE_SIZE][3];
    lane_mask faulted;
    const invocation *running;
    trace *traces; /* by depth; each gets its memory when it is first needed */
} wave_state;

static const ray_stage *stage_of(const machine *m)
{
    return (const ray_stage *)m->launch->stage;
}

static wave_state *state_of(const machine *m)
{
    return m->stage_state;
}

static uint32_t operand(const machine *m, const ir_inst *in, uint32_t k, unsigned lane)
{
    return (uint32_t)interp_row(m, in->src[k])[lane];
}

/* A reference is to a whole variable or is a parameter, and so the same in all lanes. */
static const interp_object *referent(const machine *m, const ir_inst *in, uint32_t k)
{
    return interp_referent(m, in->src[k], m->active_lanes[0]);
}

/* ---- Faults and shader tables ---- */

static lane_mask alive(const machine *m, lane_mask lanes)
{
    return m->stopped ? 0 : lanes & ~state_of(m)->faulted;
}

static void fault(machine *m, lane_mask lanes, uint32_t kind, uint32_t index)
{
    const uint32_t code = RF_MIN(index, UINT32_MAX >> 8) << 8 | kind;
    journal_need_turn(m);
    m->launch->arguments->fault = RF_MAX(m->launch->arguments->fault, code);
    state_of(m)->faulted |= lanes;
}

/* Past the end of the table, the lane faults and gets NULL. */
static const interp_record *find_record(machine *m, ray_table which, uint32_t index, unsigned lane)
{
    const interp_table *table = &stage_of(m)->tables[which];
    if (index < table->count)
        return &table->records[index];
    fault(m, lane_bit(lane), RAY_FAULT_INDEX + which, index);
    return NULL;
}

/* "Hit group table indexing" */
static uint32_t hit_group_index(const ray *r, bool committed)
{
    const uint32_t geometry = interp_query_get(&r->query, RF_SV_geometry_index, 0, committed);
    const uint32_t of_instance = interp_query_get(&r->query, RF_SV_hit_group_offset, 0, committed);
    return r->hit_offset + r->hit_stride * geometry + of_instance;
}

static const interp_record *find_hit_record(machine *m, const ray *r, bool committed, unsigned lane)
{
    return find_record(m, RAY_HIT, hit_group_index(r, committed), lane);
}

static uint32_t shader_for(const invocation *callee, unsigned lane)
{
    const ray_group *group = callee->records[lane]->group;
    if (!group)
        return RAY_NONE;
    switch (callee->stage) {
    case RF_STAGE_ANY_HIT: return group->any_hit;
    case RF_STAGE_INTERSECTION: return group->intersection;
    default: return group->shader;
    }
}

/* Each lane that is alive runs the shader that its record has for the stage, if any. */
static void invoke(machine *m, const invocation *callee, lane_mask lanes)
{
    wave_state *wave = state_of(m);
    const invocation *caller = wave->running;
    wave->running = callee;
    for (lane_mask waiting = alive(m, lanes); waiting;) {
        const uint32_t shader = shader_for(callee, lowest_lane(waiting));
        lane_mask together = 0;
        FOR_MASK (waiting, lane)
            together |= shader_for(callee, lane) == shader ? lane_bit(lane) : 0;
        if (shader != RAY_NONE)
            interp_run_shader(m, shader, together, callee->params);
        waiting = alive(m, waiting & ~together);
    }
    wave->running = caller;
}

static void invoke_for_ray(machine *m, trace *t, rf_stage stage, const interp_object *attributes, lane_mask lanes)
{
    const invocation callee = {.stage = stage, .records = t->records, .params = {t->payload, attributes}, .trace = t};
    invoke(m, &callee, lanes);
}

/* ---- The search ---- */

static void give_barycentrics(machine *m, const interp_object *attributes, const interp_hit *hit, unsigned lane)
{
    interp_write_object(m, attributes, lane, hit->barycentrics, sizeof hit->barycentrics);
}

/* Steps 3 and 4 of the spec's diagram. `reported` is what ReportHit was given, or NULL for triangles. An any-hit shader
 * gets a copy of the attributes, which are only its input. Returns the lanes whose hits were accepted. */
static lane_mask offer_hits(machine *m, trace *t, lane_mask lanes, const interp_object *reported)
{
    lane_mask non_opaque = 0;
    FOR_MASK (lanes, lane) {
        const interp_hit *hit = &t->rays[lane].query.candidate;
        if (!hit->non_opaque)
            continue;
        non_opaque |= lane_bit(lane);
        if (reported)
            interp_copy_object(m, &t->offered, lane, reported);
        else
            give_barycentrics(m, &t->offered, hit, lane);
    }
    t->ignored = t->ending = 0;
    invoke_for_ray(m, t, RF_STAGE_ANY_HIT, &t->offered, non_opaque);

    const lane_mask accepted = alive(m, lanes) & ~t->ignored;
    FOR_MASK (accepted, lane) {
        ray *r = &t->rays[lane];
        interp_query_commit(&r->query, reported ? &r->offered_t : NULL);
        r->committed_kind = r->offered_kind;
        if (reported)
            interp_copy_object(m, &t->committed, lane, reported);
        if (has_lane(t->ending, lane))
            interp_query_abort(&r->query);
    }
    return accepted;
}

/* Takes each lane to its next candidate that needs a shader; the query commits opaque triangles by itself. Returns the
 * lanes that have found one. */
static lane_mask visit_candidates(machine *m, trace *t, lane_mask lanes)
{
    lane_mask triangles = 0, boxes = 0;
    FOR_MASK (lanes, lane) {
        ray *r = &t->rays[lane];
        if (!interp_query_proceed(&r->query))
            continue;
        t->records[lane] = find_hit_record(m, r, false, lane);
        if (interp_hit_is_procedural(&r->query.candidate)) {
            boxes |= lane_bit(lane);
        } else {
            triangles |= lane_bit(lane);
            r->offered_t = r->query.candidate.t;
            r->offered_kind = interp_query_get(&r->query, RF_SV_hit_kind, 0, false);
        }
    }
    invoke_for_ray(m, t, RF_STAGE_INTERSECTION, NULL, boxes);
    offer_hits(m, t, triangles, NULL);
    return alive(m, triangles | boxes);
}

static void shade(machine *m, trace *t, lane_mask lanes)
{
    lane_mask hits = 0, misses = 0;
    FOR_MASK (lanes, lane) {
        ray *r = &t->rays[lane];
        const interp_hit *hit = &r->query.committed;
        if (!hit->leaf) {
            misses |= lane_bit(lane);
            t->records[lane] = find_record(m, RAY_MISS, r->miss, lane);
            continue;
        }
        if (r->flags & RAY_SKIP_CLOSEST_HIT)
            continue;
        hits |= lane_bit(lane);
        t->records[lane] = find_hit_record(m, r, true, lane);
        if (!interp_hit_is_procedural(hit)) {
            r->committed_kind = interp_query_get(&r->query, RF_SV_hit_kind, 0, true);
            give_barycentrics(m, &t->committed, hit, lane);
        }
    }
    invoke_for_ray(m, t, RF_STAGE_MISS, NULL, misses);
    invoke_for_ray(m, t, RF_STAGE_CLOSEST_HIT, &t->committed, hits);
}

/* ---- Ops ---- */

/* Past the pipeline's depth, the active lanes fault and get NULL. */
static trace *deepen(machine *m, const interp_object *payload)
{
    const ray_stage *s = stage_of(m);
    const trace *outer = state_of(m)->running->trace;
    const uint32_t depth = outer ? outer->depth + 1 : 1;
    if (depth > s->program->max_recursion) {
        fault(m, m->active, RAY_FAULT_RECURSION, s->program->max_recursion);
        return NULL;
    }
    trace *t = &state_of(m)->traces[depth - 1];
    if (!t->depth) {
        t->depth = depth;
        t->offered = interp_create_object(m, &s->attributes);
        t->committed = interp_create_object(m, &s->attributes);
        t->rays = RF_NEW(m->job, ray, m->width);
        t->records = RF_NEW(m->job, const interp_record *, m->width);
    }
    t->payload = payload;
    t->invoked = NULL;
    interp_reset_object(m, &t->offered);
    interp_reset_object(m, &t->committed);
    return t;
}

/* All of a TraceRay but its closest-hit or miss shader. */
static trace *search(machine *m, const ir_inst *in)
{
    enum { SCENE, FLAGS, MASK, HIT_OFFSET, HIT_STRIDE, MISS, PAYLOAD, RAY };
    const ray_stage *s = stage_of(m);
    trace *t = deepen(m, referent(m, in, PAYLOAD));
    if (!t)
        return NULL;
    FOR_LANES (m, lane) {
        ray *r = &t->rays[lane];
        r->flags = operand(m, in, FLAGS, lane);
        r->hit_offset = operand(m, in, HIT_OFFSET, lane) & 0xf;
        r->hit_stride = operand(m, in, HIT_STRIDE, lane) & 0xf;
        r->miss = operand(m, in, MISS, lane) & 0xffff;
        float values[8];
        interp_read_ray(m, in->src + RAY, lane, values);
        interp_query_begin(&r->query, interp_scene(m, in->src[SCENE], lane), r->flags | s->program->flags,
                           operand(m, in, MASK, lane), values);
        r->query.micromaps = s->program->micromaps;
    }
    for (lane_mask searching = m->active; searching;) {
        searching = visit_candidates(m, t, searching);
        interp_poll(m);
    }
    return t;
}

static void trace_ray(machine *m, const ir_inst *in)
{
    trace *t = search(m, in);
    if (t)
        shade(m, t, alive(m, m->active));
}

bool interp_trace_ignored_micromap(const machine *m, unsigned lane)
{
    const trace *outer = state_of(m)->running->trace;
    return state_of(m)->traces[outer ? outer->depth : 0].rays[lane].query.ignored_micromap;
}

static void call_shader(machine *m, const ir_inst *in)
{
    const interp_record *records[RF_MAX_WAVE_SIZE];
    const invocation callee = {
        .stage = RF_STAGE_CALLABLE,
        .records = records,
        .params = {referent(m, in, 1)},
        .call_depth = state_of(m)->running->call_depth + 1,
    };
    if (callee.call_depth > RAY_MAX_CALL_DEPTH) {
        fault(m, m->active, RAY_FAULT_CALL_DEPTH, RAY_MAX_CALL_DEPTH);
        return;
    }
    FOR_LANES (m, lane)
        records[lane] = find_record(m, RAY_CALLABLE, operand(m, in, 0, lane), lane);
    invoke(m, &callee, m->active);
}

/* The intersection shader ends with the search. */
static void report_hit(machine *m, const ir_inst *in)
{
    trace *t = state_of(m)->running->trace;
    lane_mask within = 0, finished = 0;
    FOR_LANES (m, lane) {
        ray *r = &t->rays[lane];
        r->offered_t = rf_bits_float(operand(m, in, 0, lane));
        r->offered_kind = operand(m, in, 1, lane);
        within |= interp_query_in_range(&r->query, r->offered_t) ? lane_bit(lane) : 0;
    }
    const lane_mask accepted = offer_hits(m, t, within, referent(m, in, 2));
    FOR_LANES (m, lane) {
        interp_result(m, 0)[lane] = has_lane(accepted, lane);
        finished |= t->rays[lane].query.searching ? 0 : lane_bit(lane);
    }
    interp_end_lanes(m, finished);
}

static void end_any_hit(machine *m, const ir_inst *in)
{
    trace *t = state_of(m)->running->trace;
    if (in->op == RF_OP_ignore_hit)
        t->ignored |= m->active;
    else
        t->ending |= m->active;
    interp_end_lanes(m, m->active);
}

static uint32_t record_word(const interp_record *record, uint32_t offset)
{
    uint32_t word = 0;
    offset &= ~3u;
    if (offset < record->size)
        memcpy(&word, (const char *)record->arguments + offset, RF_MIN(record->size - offset, sizeof word));
    return word;
}

/* ---- Hit objects ---- */

static const void *bytes_of(const interp_object *object, unsigned lane)
{
    return object->bytes + lane * object->lane_stride;
}

static rf_hit_object describe_result(const trace *t, unsigned lane)
{
    const ray *r = &t->rays[lane];
    const interp_hit *found = &r->query.committed;
    rf_hit_object hit = {.state = found->leaf ? RF_HIT_HIT : RF_HIT_MISS, .t = found->t};
    for (rf_sysval_id what = 0; what < RF_SYSVAL_COUNT; what++) {
        if (!(ir_sysvals[what].flags & IR_SV_OF_TRACE))
            continue;
        if (!found->leaf && ir_hit_offset(what, 0) >= HIT_AT(object_origin))
            continue;
        for (uint32_t k = 0; k < ir_sysvals[what].components; k++) {
            const uint32_t word = interp_query_get(&r->query, what, k, true);
            memcpy((char *)&hit + ir_hit_offset(what, k), &word, sizeof word);
        }
    }
    hit.flags = r->flags;
    hit.record = 1 + (found->leaf ? hit_group_index(r, true) : r->miss);
    if (interp_hit_is_procedural(found)) {
        hit.kind = r->committed_kind;
        memcpy(hit.attributes, bytes_of(&t->committed, lane), t->committed.size);
    } else if (found->leaf) {
        memcpy(hit.attributes, found->barycentrics, sizeof found->barycentrics);
    }
    return hit;
}

static void hit_trace(machine *m, const ir_inst *in)
{
    const interp_object *object = referent(m, in, HIT_TRACE_OBJECT);
    const trace *t = search(m, in);
    const lane_mask finished = t ? alive(m, m->active) : 0;
    FOR_MASK (finished, lane) {
        const rf_hit_object hit = describe_result(t, lane);
        interp_write_object(m, object, lane, &hit, sizeof hit);
    }
}

/* NULL if it has none, or the lane faults. */
static const interp_record *record_of(machine *m, const rf_hit_object *hit, unsigned lane)
{
    if (!hit->record || (hit->state != RF_HIT_HIT && hit->state != RF_HIT_MISS))
        return NULL;
    return find_record(m, hit->state == RF_HIT_HIT ? RAY_HIT : RAY_MISS, hit->record - 1, lane);
}

/* TraceRay is hit_trace and then this, so the flag that skips the closest-hit shader counts here. */
static void hit_invoke(machine *m, const ir_inst *in)
{
    trace *t = deepen(m, referent(m, in, 1));
    if (!t)
        return;
    t->invoked = referent(m, in, 0);
    lane_mask hits = 0, misses = 0;
    FOR_LANES (m, lane) {
        const rf_hit_object *hit = bytes_of(t->invoked, lane);
        const bool is_hit = hit->state == RF_HIT_HIT;
        t->records[lane] = is_hit && hit->flags & RAY_SKIP_CLOSEST_HIT ? NULL : record_of(m, hit, lane);
        if (!t->records[lane])
            continue;
        *(is_hit ? &hits : &misses) |= lane_bit(lane);
        interp_write_object(m, &t->committed, lane, hit->attributes, sizeof hit->attributes);
    }
    invoke_for_ray(m, t, RF_STAGE_MISS, NULL, misses);
    invoke_for_ray(m, t, RF_STAGE_CLOSEST_HIT, &t->committed, hits);
}

static void hit_record_load(machine *m, const ir_inst *in)
{
    FOR_LANES (m, lane) {
        const interp_record *record = record_of(m, bytes_of(referent(m, in, 0), lane), lane);
        interp_result(m, 0)[lane] = record ? record_word(record, operand(m, in, 1, lane)) : 0;
    }
}

/* ---- Values ---- */

static uint32_t read_value(const machine *m, const ir_inst *in, unsigned lane)
{
    const invocation *running = state_of(m)->running;
    if (in->op == RF_OP_record_load)
        return record_word(running->records[lane], operand(m, in, 0, lane));
    const rf_sysval_id which = (rf_sysval_id)IR_ATTR(in, sysval);
    const uint32_t component = IR_ATTR(in, component);
    if (which == RF_SV_ray_index)
        return state_of(m)->index[lane][component];
    if (which == RF_SV_ray_dimensions)
        return stage_of(m)->size[component];

    if (running->trace->invoked) {
        const char *hit = bytes_of(running->trace->invoked, lane);
        uint32_t word;
        memcpy(&word, hit + (in->op == RF_OP_ray_t_current ? HIT_AT(t) : ir_hit_offset(which, component)), sizeof word);
        return word;
    }
    const ray *r = &running->trace->rays[lane];
    const bool is_offered = running->stage == RF_STAGE_ANY_HIT;
    if (in->op == RF_OP_ray_t_current)
        return rf_float_bits(is_offered ? r->offered_t : r->query.committed.t);
    if (which == RF_SV_hit_kind)
        return is_offered ? r->offered_kind : r->committed_kind;
    if (which == RF_SV_ray_flags)
        return r->flags;
    const bool at_candidate = is_offered || running->stage == RF_STAGE_INTERSECTION;
    return interp_query_get(&r->query, which, component, !at_candidate);
}

static void run_op(machine *m, const ir_inst *in)
{
    switch (in->op) {
    case RF_OP_trace_ray: trace_ray(m, in); break;
    case RF_OP_hit_trace: hit_trace(m, in); break;
    case RF_OP_hit_invoke: hit_invoke(m, in); break;
    case RF_OP_hit_record_load: hit_record_load(m, in); break;
    case RF_OP_hit_remember:
    case RF_OP_reorder: return;
    case RF_OP_call_shader: call_shader(m, in); break;
    case RF_OP_report_hit: report_hit(m, in); break;
    case RF_OP_ignore_hit:
    case RF_OP_accept_hit_and_end: end_any_hit(m, in); break;
    default:
        FOR_LANES (m, lane)
            interp_result(m, 0)[lane] = read_value(m, in, lane);
        return;
    }
    interp_end_lanes(m, ~alive(m, m->active));
}

/* ---- Threads ---- */

/* A group is a tile. Its threads, like the tiles of a slice, lie in rows. */
static interp_thread name_thread(const interp_stage *stage, uint64_t group_index, uint32_t position)
{
    const ray_tiling *tiling = &((const ray_stage *)stage)->tiling;
    const uint32_t width = 1u << tiling->shift, height = stage->group_threads / width;
    const uint32_t tile = (uint32_t)group_index, row = tile / tiling->across;
    const uint32_t x = tile % tiling->across, y = row % tiling->down, z = row / tiling->down;
    return (interp_thread){.id = {x * width + position % width, y * height + position / width, z}, .group = {x, y, z}};
}

static void *create_state(machine *m)
{
    wave_state *wave = RF_NEW(m->job, wave_state, 1);
    wave->traces = RF_NEW(m->job, trace, stage_of(m)->program->max_recursion);
    return wave;
}

static void run_wave(machine *m)
{
    const ray_stage *s = stage_of(m);
    wave_state *wave = state_of(m);
    const interp_record *records[RF_MAX_WAVE_SIZE];
    lane_mask inside = 0;
    FOR_LANES (m, lane) {
        const interp_thread thread = name_thread(&s->stage, m->group_index, m->wave->index * m->width + lane);
        memcpy(wave->index[lane], thread.id, sizeof thread.id);
        records[lane] = s->tables[RAY_GENERATION].records;
        if (thread.id[0] < s->size[0] && thread.id[1] < s->size[1])
            inside |= lane_bit(lane);
    }
    wave->faulted = 0;
    invoke(m, &(invocation){.stage = RF_STAGE_RAY_GENERATION, .records = records}, inside);
}

const interp_stage *interp_ray_stage(rf_job *job, const ray_program *program, const uint32_t size[3],
                                     const interp_table tables[RAY_TABLE_COUNT])
{
    const ray_tiling tiling = ray_choose_tiling(size);
    ray_stage *s = RF_NEW(job, ray_stage, 1);
    *s = (ray_stage){
        .stage.groups = (uint64_t)tiling.across * tiling.down * size[2],
        .stage.group_threads = 1 << RAY_GROUP_SHIFT,
        .stage.create_state = create_state,
        .stage.start_wave = run_wave,
        .stage.run_op = run_op,
        .stage.name_thread = name_thread,
        .program = program,
        .size = {size[0], size[1], size[2]},
        .tiling = tiling,
        .attributes = {.name = "attributes", .space = RF_SPACE_LOCAL, .size = program->max_attribute_size},
    };
    memcpy(s->tables, tables, sizeof s->tables);
    return &s->stage;
}
