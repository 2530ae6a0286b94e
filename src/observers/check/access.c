/* The checks on each memory access: its bounds, its alignment, and whether it races.
 *
 * Each granule of memory that may be written has three records: its latest write, and two other accesses that a later
 * one might conflict with. Pages of records are made when first needed, each of the three apart. */
#include "observers/check/checker.h"

#include <stdio.h>
#include <string.h>

enum { PAGE = 64, RECORDS = 3 };

typedef enum use {
    UNUSED,
    READ,
    PEEK, /* a read that is meant to meet atomics: a coherent load, or one that only prepares an atomic */
    POLL, /* a read that is also meant to meet coherent stores: an atomic that changes nothing, or a flag's load */
    WRITE,
    REPEAT, /* a write of the value that another thread, in no order with it, has just written */
    UPDATE, /* an atomic whose result is not used */
    FETCH,  /* an atomic whose result is */
} use;

typedef struct record {
    moment when;
    uint32_t site : 28, use : 3, coherent : 1;
} record;

typedef struct page {
    record *records[RECORDS];
} page;

typedef struct shadow {
    rf_map index; /* a page's number to 1 + its position */
    RF_ARRAY(page *) pages;
    uint64_t last_number;
    page *last_page;
} shadow;

shadow *shadows_create(const checker *c)
{
    return RF_NEW(c->m->job, shadow, c->dispatch->memory_count + c->m->object_count);
}

static page *page_of(const machine *m, shadow *s, uint64_t number)
{
    if (s->last_page && s->last_number == number)
        return s->last_page;
    uint32_t *position = rf_map_slot(m->job, &s->index, number);
    if (!*position)
        *position = 1 + RF_PUSH(m->job, &s->pages, RF_NEW(m->job, page, 1));
    s->last_number = number;
    return s->last_page = s->pages.at[*position - 1];
}

/* One access to one granule. */
typedef struct visit {
    checker *c;
    const ir_inst *in;
    const interp_access *access;
    order *order;
    page *page;
    uint32_t at;
    record now;
    bool same_bytes; /* it writes what is there */
} visit;

static record recall(const visit *v, int which)
{
    return v->page->records[which] ? v->page->records[which][v->at] : (record){0};
}

static inline void remember(const visit *v, int which, record r)
{
    if (!v->page->records[which] && r.use == UNUSED)
        return;
    if (!v->page->records[which])
        v->page->records[which] = RF_NEW(v->c->m->job, record, PAGE);
    v->page->records[which][v->at] = r;
}

/* ---- Races ---- */

static bool is_read(record r)
{
    return r.use >= READ && r.use <= POLL;
}

static bool is_store(record r)
{
    return r.use == WRITE || r.use == REPEAT;
}

static bool is_atomic(record r)
{
    return r.use >= UPDATE;
}

static inline bool conflict(record a, record b)
{
    if (a.use == UNUSED || (is_read(a) && is_read(b)) || (is_atomic(a) && is_atomic(b)))
        return false;
    if (!is_read(a) && !is_read(b))
        return true;
    record read = is_read(a) ? a : b, write = is_read(a) ? b : a;
    return is_atomic(write) ? read.use == READ : read.use != POLL || !write.coherent;
}

/* A read, or an atomic whose result is used, is over once its thread has met the running one, with or without a fence.
 */
static bool has_returned(const checker *c, record earlier)
{
    if ((!is_read(earlier) && earlier.use != FETCH) || earlier.when.thread < c->first_thread)
        return false;
    const wave_facts *wave = &c->waves[c->m->wave->index];
    uint32_t lane = earlier.when.thread - thread_of(c, 0);
    return earlier.when.time < c->synced_at ||
           (lane < c->m->width && has_lane(wave->met, lane) && earlier.when.time < wave->met_at);
}

static inline bool precedes(const visit *v, record earlier)
{
    return earlier.when.thread == v->now.when.thread || order_by_barrier(v->c, v->order, earlier.when) ||
           has_returned(v->c, earlier) || order_holds(v->c, v->order, earlier.when);
}

static inline bool in_raster_order(const visit *v, record earlier)
{
    return v->c->dispatch->draw && v->access->view &&
           is_in_raster_order(v->c, v->in, earlier.when.thread, v->now.when.thread);
}

static party party_of(const visit *v, record r)
{
    const ir_inst *in = inst_at_site(v->c->m->program, r.site);
    bool reads = ir_ops[in->op].flags & IR_READS, writes = ir_ops[in->op].flags & IR_WRITES;
    return (party){reads && writes ? "atomic" : writes ? "write" : "read", r.site, r.when.thread};
}

static const char *race_advice(const visit *v, record earlier)
{
    const checker *c = v->c;
    if (earlier.when.thread < c->first_thread)
        return "Groups run in any order. Use atomics, a second dispatch, or DeviceMemoryBarrier() and then a flag.";
    if (earlier.site == v->now.site && earlier.when.time == v->now.when.time)
        return "One instruction writes different values. Give each thread its own element, or use an atomic.";
    if (v->access->object)
        return "Put GroupMemoryBarrierWithGroupSync() between the two.";
    if (earlier.when.time < c->synced_at)
        return "The barrier between them does not cover device memory. Use AllMemoryBarrierWithGroupSync().";
    return "Put DeviceMemoryBarrierWithGroupSync() between the two.";
}

static void report_race(const visit *v, record earlier)
{
    party side = party_of(v, v->now), other = party_of(v, earlier);
    rf_finding *finding = report(v->c, RF_FINDING_DATA_RACE, true, side, other);
    v->c->raced = true;
    if (!finding)
        return;
    spot_name name = name_access(v->c->m, v->c->dispatch, v->in, v->access);
    const char *of_draw = v->c->dispatch->draw ? draw_race_advice(v->c, v->in) : NULL;
    const char *who = earlier.when.thread < v->c->first_thread ? "another group" : "another thread of the group";
    explain(v->c, finding, &name, of_draw ? of_draw : race_advice(v, earlier),
            "data race on %s%s%s: nothing orders this %s and %s %s by %s", v->access->object ? "groupshared " : "",
            name.resource, name.element, side.action, is_atomic(earlier) ? "an" : "a", other.action,
            of_draw ? "another thread" : who);
}

static void check_coherence(const visit *v, record write)
{
    if (v->access->object || write.use != WRITE || is_store(v->now) || (write.coherent && v->now.coherent) ||
        write.when.thread >= v->c->first_thread)
        return;
    rf_finding *finding = report(v->c, RF_FINDING_NOT_COHERENT, true, party_of(v, v->now), party_of(v, write));
    if (!finding)
        return;
    spot_name name = name_access(v->c->m, v->c->dispatch, v->in, v->access);
    explain(v->c, finding, &name, "Declare the resource globallycoherent.",
            "%s%s was written by another group, and a cache may still hold the old value", name.resource, name.element);
}

/* A thread that has itself stored the value reads it in any order. */
static uint64_t repeat_key(const visit *v)
{
    return rf_hash_step(rf_hash_step(0, (uintptr_t)v->page), (uint64_t)v->at << 32 | v->now.when.thread);
}

static void find_races(visit *v)
{
    record write = recall(v, 0);
    rf_map *repeats = &v->c->repeats;
    if (conflict(write, v->now) && !in_raster_order(v, write)) {
        if (precedes(v, write)) {
            check_coherence(v, write);
        } else if (write.use == WRITE && v->now.use == WRITE && v->same_bytes) {
            v->now.use = REPEAT;
            *rf_map_slot(v->c->m->job, repeats, repeat_key(v)) = 1 + write.when.time;
            return;
        } else if (!is_read(v->now) || rf_map_get(repeats, repeat_key(v)) != 1 + write.when.time) {
            report_race(v, write);
        }
    }
    for (int i = 1; i < RECORDS; i++) {
        record other = recall(v, i);
        bool harmless = other.use == REPEAT && (is_read(v->now) || v->same_bytes);
        if (!harmless && conflict(other, v->now) && !precedes(v, other) && !in_raster_order(v, other))
            report_race(v, other);
    }
}

/* Takes the place of a record that it makes needless; failing that, keeps the oldest, which is the least likely to be
 * ordered with what comes later, and itself. */
static void keep_aside(const visit *v, record r)
{
    record first = recall(v, 1);
    bool past = order_by_barrier(v->c, v->order, first.when);
    bool needless = first.use == UNUSED || (past && v->access->object) ||
                    (first.use == r.use && (past || first.when.thread == r.when.thread));
    remember(v, needless ? 1 : 2, r);
}

static void record_visit(const visit *v)
{
    record write = recall(v, 0);
    if (is_read(v->now) || v->now.use == REPEAT) {
        keep_aside(v, v->now);
        return;
    }
    /* An atomic's result tells its thread that the earlier atomics are done. */
    for (int i = 1; i < RECORDS; i++)
        if ((v->now.use == WRITE && !v->same_bytes) || (v->now.use == FETCH && is_atomic(recall(v, i))))
            remember(v, i, (record){0});
    if (is_atomic(v->now) && (write.use == WRITE ||
                              (v->now.use == UPDATE && write.use != UNUSED && write.when.thread != v->now.when.thread)))
        keep_aside(v, write);
    remember(v, 0, v->now);
}

static use use_of(const checker *c, const ir_inst *in, const interp_access *access, bool coherent)
{
    const site_facts *facts = &c->survey->sites[current_site(c->m)];
    if (!access->written)
        return coherent && facts->steers ? POLL : coherent || facts->peeks ? PEEK : READ;
    if (in->type == RF_VOID)
        return WRITE;
    return !memcmp(access->written, access->address, access->size) ? POLL : result_is_used(c->m, 0) ? FETCH : UPDATE;
}

static void synchronise(const checker *c, const interp_access *access, record now)
{
    bool learns = (now.use == POLL || now.use == FETCH) && result_is_used(c->m, access->component);
    bool tells = now.coherent && access->written && (now.use != POLL || !learns);
    for (int i = 0; i < ORDERS; i++) {
        if (learns)
            order_acquire(c, c->orders[i], access);
        if (tells)
            order_release(c, c->orders[i], access);
    }
}

static void check_races(checker *c, const ir_inst *in, const interp_access *access, shadow *s, uint64_t offset,
                        uint32_t granule)
{
    bool atomic = access->written && in->type != RF_VOID;
    bool coherent = atomic || (!access->object && IR_ATTR(in, access) & RF_ACCESS_COHERENT);
    const record now = {{thread_of(c, access->lane), c->clock},
                        current_site(c->m) & 0xfffffff,
                        use_of(c, in, access, coherent) & 7,
                        coherent};
    if (coherent)
        synchronise(c, access, now);
    visit v = {c, in, access, c->orders[access->object ? SHARED_ORDER : DEVICE_ORDER]};
    uint64_t index = offset / granule;
    for (uint32_t done = 0; done < access->size; done += granule, index++) {
        v.page = page_of(c->m, s, index / PAGE);
        v.at = index % PAGE;
        v.now = now;
        v.same_bytes = access->written && !memcmp((const uint8_t *)access->written + done, access->address + done,
                                                  RF_MIN(granule, access->size - done));
        find_races(&v);
        record_visit(&v);
    }
}

/* ---- Bounds and alignment ---- */

static const char *action_of(const ir_inst *in, const interp_access *access)
{
    return !access->written ? "read" : in->type == RF_VOID ? "write" : "atomic";
}

static value_text show_extent(const machine *m, const ir_inst *in, const interp_access *access)
{
    const rf_view_descriptor *view = access->view;
    value_text out;
    uint32_t stride = view && interp_operands(m, in).element ? interp_binding(m, in->src[0])->stride : 0;
    if (access->object)
        snprintf(out.text, sizeof out.text, "%u elements", access->object->size / access->size);
    else if (access->miss == MISS_STRIDE)
        snprintf(out.text, sizeof out.text, "elements of %u bytes", stride);
    else if (stride || view->kind == RF_KIND_TYPED_BUFFER)
        snprintf(out.text, sizeof out.text, "%u elements", stride ? view->size / stride : view->width);
    else if (view->kind == RF_KIND_RAW_BUFFER)
        snprintf(out.text, sizeof out.text, "%u bytes", view->size);
    else
        snprintf(out.text, sizeof out.text, "%ux%ux%u texels, %u layer(s) and %u mip(s)", view->width, view->height,
                 view->depth, view->layers, view->mips);
    return out;
}

static void report_bounds(checker *c, const ir_inst *in, const interp_access *access)
{
    const machine *m = c->m;
    bool in_root = !access->object && c->dispatch->bindings[IR_ATTR(interp_inst(m, in->src[0]), index)].in_root;
    bool fetches = access->written && in->type != RF_VOID && result_is_used(m, 0);
    const char *undefined = access->object                ? "Outside an array, the result is undefined."
                            : access->miss == MISS_STRIDE ? "Past the end of a structure, the result is undefined."
                            : in_root ? "What is bound in the root signature has no bounds: the result is undefined."
                            : fetches ? "The result of an atomic outside its view is undefined."
                                      : NULL;
    const char *action = action_of(in, access);
    rf_finding *finding =
        report(c, RF_FINDING_OUT_OF_BOUNDS, undefined, this_party(c, action, access->lane), (party){0});
    if (!finding)
        return;
    spot_name name = name_access(m, c->dispatch, in, access);
    const char *defined = access->written ? "Direct3D drops such a write." : "Direct3D gives zero for such a read.";
    explain(c, finding, &name, undefined ? undefined : defined, "%s of %s%s is out of bounds: it has %s", action,
            name.resource, name.element, show_extent(m, in, access).text);
}

static void check_alignment(checker *c, const ir_inst *in, const interp_access *access)
{
    uint32_t needed = in->op == RF_OP_buf_atomic ? access->size : RF_MIN(access->size, 4u);
    uint32_t offset = (uint32_t)interp_row(c->m, interp_operands(c->m, in).offset)[access->lane];
    if (!(offset & (needed - 1)))
        return;
    party side = this_party(c, action_of(in, access), access->lane);
    rf_finding *finding = report(c, RF_FINDING_MISALIGNED, true, side, (party){0});
    if (!finding)
        return;
    spot_name name = name_access(c->m, c->dispatch, in, access);
    explain(c, finding, &name,
            "A byte address counts bytes, not elements. GPUs differ in what they do with its low bits.",
            "%s of %s%s is not aligned to %u bytes", side.action, name.resource, name.element, needed);
}

static void note_watched(const checker *c, const ir_inst *in, const interp_access *access, watch *w)
{
    const machine *m = c->m;
    if (access->written && w->address >= access->address && w->address < access->address + access->size)
        *w = (watch){w->address,
                     current_site(m),
                     thread_of(c, access->lane),
                     name_access(m, c->dispatch, in, access),
                     interp_operands(m, in).type,
                     access->size,
                     access->address};
}

static void check_resource_access(checker *c, const ir_inst *in, const interp_access *access)
{
    if (access->view != c->last_view) {
        c->last_view = access->view;
        c->last_slot = slot_of(c->m, c->dispatch, access->view, IR_ATTR(interp_inst(c->m, in->src[0]), index));
    }
    uint32_t index = c->last_slot->memory - 1;
    const observed_memory *memory = &c->dispatch->memories[index];
    if (c->watches)
        note_watched(c, in, access, &c->watches[index]);
    else if (c->survey->written[index])
        check_races(c, in, access, &c->shadows[index], (uint64_t)(access->address - memory->bytes),
                    memory->format ? access->size : RF_MIN(c->survey->granule, memory->texel_alignment));
}

void check_access(void *context, const machine *m, const ir_inst *in, const interp_access *access)
{
    checker *c = context;
    const interp_object *object = access->object;
    if (!access->written && !ir_is(in, IR_TEXTURE) && !result_is_used(m, access->component))
        return;
    if (!object && has_lane(m->wave->helpers, access->lane)) /* its inputs lie outside the primitive */
        return;
    if ((access->miss == MISS_BOUNDS || access->miss == MISS_STRIDE) && !has_lane(m->wave->helpers, access->lane))
        report_bounds(c, in, access);
    if (access->view && !ir_is(in, IR_TEXTURE))
        check_alignment(c, in, access);
    if (!access->address)
        return;
    if (c->declared_bytes && in->op == RF_OP_buf_load)
        doubts_buffer_load(c, in, access);
    if (access->view)
        check_resource_access(c, in, access);
    if (!object || !c->byte_doubts.at[object->number])
        return;
    if (!object->lane_stride)
        check_races(c, in, access, &c->shadows[c->dispatch->memory_count + object->number],
                    (uint64_t)(access->address - object->bytes), c->survey->granule);
    doubts_access(c, in, access);
}
