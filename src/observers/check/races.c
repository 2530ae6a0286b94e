/* Finds the accesses that conflict, and that nothing orders.
 *
 * Each granule of memory that may be written has three records: its latest write, and two other accesses that a later
 * one might conflict with. Pages of records are made when first needed, each of the three apart. Where more threads
 * than that use a granule, the records that make way go to a list, its crowd. */
#include "observers/check/checker.h"

#include <string.h>

enum { PAGE = 64, RECORDS = 3, PAGES_SEEN = 256 };

/* Of one order. It bounds the memory of a dispatch in which every thread reads all that is writable. */
enum { MOST_IN_CROWDS = 1 << 20 };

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
    uint32_t site;
    use use;
    bool coherent;
    bool changed; /* it is a write of another value than was there */
} record;

/* A record in twelve bytes. With bit-fields the compiler writes a byte and then reads the word, which stalls. */
typedef struct kept_record {
    moment when;
    uint32_t bits;
} kept_record;

static kept_record pack(record r)
{
    return (kept_record){r.when, r.site << 5 | (uint32_t)r.changed << 4 | (uint32_t)r.coherent << 3 | r.use};
}

static record unpack(const kept_record *kept)
{
    const uint32_t bits = kept->bits;
    return (record){{kept->when.thread, kept->when.time}, bits >> 5, (use)(bits & 7), bits >> 3 & 1, bits >> 4 & 1};
}

typedef struct page {
    kept_record *records[RECORDS];
    uint64_t *crowds; /* the number of each granule's latest member */
} page;

/* The same access by consecutive threads. */
typedef struct member {
    kept_record first;
    uint32_t threads;
    uint32_t earlier; /* 1 + a position, or 0 */
} member;

/* The members of all granules. Those of groupshared memory are forgotten at each barrier, and their numbers go on. */
typedef struct crowd {
    RF_ARRAY(member) members;
    uint64_t forgotten;
} crowd;

typedef struct shadow {
    rf_map index; /* a page's number to 1 + its position */
    RF_ARRAY(page *) pages;
} shadow;

/* A cache in front of the shadows' maps. */
typedef struct page_seen {
    uint64_t number;
    uint32_t place;
    page *page;
} page_seen;

void races_start(checker *c)
{
    c->shadows = RF_NEW(c->m->job, shadow, c->dispatch->memory_count + c->m->object_count);
    c->pages_seen = RF_NEW(c->m->job, page_seen, PAGES_SEEN);
    c->crowds = RF_NEW(c->m->job, crowd, ORDERS);
}

void races_forget_shared(const checker *c)
{
    crowd *all = &c->crowds[SHARED_ORDER];
    all->forgotten += all->members.count;
    all->members.count = 0;
}

static __attribute__((noinline)) page *find_page(const checker *c, uint32_t place, uint64_t number)
{
    rf_job *job = c->m->job;
    shadow *s = &c->shadows[place];
    uint32_t *position = rf_map_slot(job, &s->index, number);
    if (!*position)
        *position = 1 + RF_PUSH(job, &s->pages, RF_NEW(job, page, 1));
    return s->pages.at[*position - 1];
}

static page *page_of(const checker *c, uint32_t place, uint64_t number)
{
    enum { APART = 67 }; /* so that the first pages of several places do not meet */
    page_seen *seen = &c->pages_seen[(number + (uint64_t)place * APART) % PAGES_SEEN];
    if (!seen->page || seen->number != number || seen->place != place)
        *seen = (page_seen){number, place, find_page(c, place, number)};
    return seen->page;
}

/* One access to one granule. */
typedef struct visit {
    checker *c;
    const ir_inst *in;
    const interp_access *access;
    order *order;
    crowd *crowd;
    page *page;
    uint32_t at;
    uint32_t place; /* of its shadow */
    uint64_t index; /* of the granule */
    record now;
    bool same_bytes; /* it writes what is there */
} visit;

static record recall(const visit *v, int which)
{
    return v->page->records[which] ? unpack(&v->page->records[which][v->at]) : (record){0};
}

static inline void remember(const visit *v, int which, record r)
{
    if (!v->page->records[which] && r.use == UNUSED)
        return;
    if (!v->page->records[which])
        v->page->records[which] = RF_NEW(v->c->m->job, kept_record, PAGE);
    v->page->records[which][v->at] = pack(r);
}

static uint32_t latest_member(const visit *v)
{
    const uint64_t number = v->page->crowds ? v->page->crowds[v->at] : 0;
    return number > v->crowd->forgotten ? (uint32_t)(number - v->crowd->forgotten) : 0;
}

static record access_of_member(const visit *v, uint32_t number)
{
    return unpack(&v->crowd->members.at[number - 1].first);
}

static bool is_same_access(record a, record b)
{
    return a.site == b.site && a.when.time == b.when.time && a.use == b.use;
}

static void join_crowd(const visit *v, record r)
{
    rf_job *job = v->c->m->job;
    const uint32_t latest = latest_member(v);
    member *last = latest ? &v->crowd->members.at[latest - 1] : NULL;
    if (last && is_same_access(unpack(&last->first), r) && r.when.thread - last->first.when.thread <= last->threads) {
        last->threads += r.when.thread - last->first.when.thread == last->threads;
        return;
    }
    if (v->crowd->members.count == MOST_IN_CROWDS)
        return;
    if (!v->page->crowds)
        v->page->crowds = RF_NEW(job, uint64_t, PAGE);
    v->page->crowds[v->at] = v->crowd->forgotten + 1 + RF_PUSH(job, &v->crowd->members, (member){pack(r), 1, latest});
}

static uint64_t hash_granule(const visit *v)
{
    return rf_hash_step(rf_hash_step(0, v->place), v->index);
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

static inline bool conflicts(record a, record b)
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
    return (party){action_at(v->c->m, r.site), r.site, r.when.thread};
}

static bool only_reads(const visit *v, record r)
{
    return is_read(r) && !ir_is(inst_at_site(v->c->m->program, r.site), IR_WRITES);
}

static const char *race_advice(const visit *v, record earlier)
{
    const checker *c = v->c;
    const ir_inst *read = inst_at_site(c->m->program, is_read(earlier) ? earlier.site : v->now.site);
    if (!ir_is(read, IR_ACCESS))
        return "A texture cannot be sampled where it is being written. Write another mip, or another texture.";
    if (c->dispatch->draw && draw_race_advice(c, v->in))
        return draw_race_advice(c, v->in);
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

void explain_conflict(const checker *c, rf_finding *finding, const spot_name *name, const conflict *found)
{
    const char *space = found->in_variable ? "groupshared " : "";
    const char *who = found->across_groups ? "another group" : "another thread of the group";
    if (!rf_stage_describe(observed_stage(c->dispatch))->has_groups)
        who = "another thread";
    if (finding->kind == RF_FINDING_DATA_RACE)
        explain(c, finding, name, found->advice, "data race on %s%s%s: nothing orders this %s and %s %s by %s", space,
                name->resource, name->element, found->side.action, *found->other.action == 'a' ? "an" : "a",
                found->other.action, who);
    else if (finding->kind == RF_FINDING_NOT_COHERENT)
        explain(c, finding, name, found->advice, "%s%s was written by %s, and a cache may still hold the old value",
                name->resource, name->element, who);
    else
        explain(c, finding, name, found->advice,
                "%s%s%s was written by %s, and no fence lies between the wait for that and this read", space,
                name->resource, name->element, who);
}

/* This and the next take a copy of the visit, so that the original can stay in registers. */
static __attribute__((noinline)) rf_finding *report_conflict(const visit copy, rf_finding_kind kind, record earlier,
                                                             const char *advice)
{
    const visit *v = &copy;
    checker *c = v->c;
    const conflict found = {
        .side = party_of(v, v->now),
        .other = party_of(v, earlier),
        .advice = advice,
        .reads_first = only_reads(v, earlier),
        .in_variable = v->access->object,
        .across_groups = earlier.when.thread < c->first_thread,
    };
    const moment *read = found.reads_first ? &earlier.when : only_reads(v, v->now) ? &v->now.when : NULL;
    bool is_new;
    check_entry *entry = count_finding(c, kind, kind != RF_FINDING_MISSING_FENCE, found.side, found.other, &is_new);
    /* What was withdrawn is explained again only if it comes to stand. */
    if (is_new && (!entry->record || !read)) {
        const spot_name name = name_access(c->m, c->dispatch, v->in, v->access);
        if (entry->record)
            describe_parties(c, &entry->finding, found.side, found.other);
        explain_conflict(c, &entry->finding, &name, &found);
    }
    trial_note(c, entry, is_new, &found, read, hash_granule(v));
    return &entry->finding;
}

static __attribute__((noinline)) void report_race(const visit copy, record earlier)
{
    const visit *v = &copy;
    rf_finding *finding = report_conflict(*v, RF_FINDING_DATA_RACE, earlier, race_advice(v, earlier));
    finding->values_differ |= is_read(v->now) ? earlier.changed : v->now.changed || is_atomic(earlier);
}

/* Of a read, or an atomic, that comes after a write in the right order. */
static void check_handover(const visit *v, record write)
{
    const checker *c = v->c;
    if (is_store(v->now) || write.when.thread == v->now.when.thread || order_by_barrier(c, v->order, write.when))
        return;
    const bool across_groups = !v->access->object && write.when.thread < c->first_thread;
    if (across_groups && write.use == WRITE && !(write.coherent && v->now.coherent))
        report_conflict(*v, RF_FINDING_NOT_COHERENT, write, "Declare the resource globallycoherent.");
    else if (!v->access->written && !has_returned(c, write) && !order_is_fenced(c, v->order, write.when))
        report_conflict(
            *v, RF_FINDING_MISSING_FENCE, write,
            v->access->object
                ? "An atomic is no fence, so the read may be made early. Put GroupMemoryBarrier() before it."
                : "An atomic is no fence, so the read may be made early. Put DeviceMemoryBarrier() before it.");
}

static inline void check_aside(const visit *v, record other)
{
    const bool harmless = other.use == REPEAT && (is_read(v->now) || v->same_bytes);
    if (!harmless && conflicts(other, v->now) && !precedes(v, other) && !in_raster_order(v, other))
        report_race(*v, other);
}

/* A crowd is checked once, against the first access that could conflict with it, so that the time stays linear. */
static void check_crowd(const visit *v)
{
    uint32_t at = latest_member(v);
    if (!at || (v->now.use != WRITE && !conflicts(access_of_member(v, at), v->now)))
        return;
    v->page->crowds[v->at] = 0;
    for (; at; at = v->crowd->members.at[at - 1].earlier) {
        record other = access_of_member(v, at);
        for (uint32_t i = 0; i < v->crowd->members.at[at - 1].threads; i++, other.when.thread++)
            check_aside(v, other);
    }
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
    if (conflicts(write, v->now) && !in_raster_order(v, write)) {
        if (precedes(v, write)) {
            check_handover(v, write);
        } else if (write.use == WRITE && v->now.use == WRITE && v->same_bytes) {
            v->now.use = REPEAT;
            *rf_map_slot(v->c->m->job, repeats, repeat_key(v)) = 1 + write.when.time;
            return;
        } else if (!is_read(v->now) || rf_map_get(repeats, repeat_key(v)) != 1 + write.when.time) {
            report_race(*v, write);
        }
    }
    for (int i = 1; i < RECORDS; i++)
        check_aside(v, recall(v, i));
    if (v->page->crowds)
        check_crowd(v);
}

/* Whether all that comes later is ordered after it. */
static bool is_over(const visit *v, record r)
{
    return r.use == UNUSED || (v->access->object && order_by_barrier(v->c, v->order, r.when));
}

/* Takes the place of a record that it makes needless; failing that, keeps the oldest, which is the least likely to be
 * ordered with what comes later, and itself. */
static void keep_aside(const visit *v, record r)
{
    const record first = recall(v, 1);
    if (is_over(v, first)) {
        remember(v, 1, r);
        return;
    }
    const bool is_outdone =
        first.use == r.use && (first.when.thread == r.when.thread || order_by_barrier(v->c, v->order, first.when));
    const int which = is_outdone ? 1 : 2;
    const record old = recall(v, which);
    if (!is_over(v, old) && !(is_same_access(old, r) && old.when.thread == r.when.thread))
        join_crowd(v, old);
    remember(v, which, r);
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
    if (v->now.use == FETCH && latest_member(v) && is_atomic(access_of_member(v, latest_member(v))))
        v->page->crowds[v->at] = 0;
    if (is_atomic(v->now) && (write.use == WRITE ||
                              (v->now.use == UPDATE && write.use != UNUSED && write.when.thread != v->now.when.thread)))
        keep_aside(v, write);
    record now = v->now;
    now.changed |= write.changed && !order_by_barrier(v->c, v->order, write.when);
    remember(v, 0, now);
}

static bool stores_change(const interp_access *access, uint32_t from, uint32_t size)
{
    const uint8_t *written = (const uint8_t *)access->written + from;
    if (size <= sizeof(uint64_t))
        return interp_read_bytes(written, size) != interp_read_bytes(access->address + from, size);
    return memcmp(written, access->address + from, size) != 0;
}

static use use_of_load(const checker *c, bool coherent)
{
    const site_facts *facts = &c->survey->sites[current_site(c->m)];
    return coherent && facts->steers ? POLL : coherent || facts->peeks ? PEEK : READ;
}

static use use_of(const checker *c, const ir_inst *in, const interp_access *access, bool coherent)
{
    if (!access->written)
        return use_of_load(c, coherent);
    if (in->type == RF_VOID)
        return ir_is(in, IR_READS) ? UPDATE : WRITE;
    return !stores_change(access, 0, access->size) ? POLL : result_is_used(c->m, 0) ? FETCH : UPDATE;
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

/* The interpreter's zeros stand for any value where groupshared memory is undefined. */
static bool is_undefined(const checker *c, const interp_access *access, uint64_t offset)
{
    return access->object && c->byte_doubts.at[access->object->number][offset];
}

__attribute__((flatten)) void check_races(checker *c, const ir_inst *in, const interp_access *access, uint32_t place,
                                          uint64_t offset, uint32_t granule)
{
    const int which = access->object ? SHARED_ORDER : DEVICE_ORDER;
    visit v = {c, in, access, c->orders[which], &c->crowds[which], .place = place, .index = offset / granule};
    if (c->judges) {
        for (uint32_t done = 0; !access->written && done < access->size; done += granule, v.index++)
            trial_read(c, in, access, hash_granule(&v));
        return;
    }
    bool atomic = access->written && ir_is(in, IR_READS);
    bool coherent = atomic || (!access->object && IR_ATTR(in, access) & RF_ACCESS_COHERENT);
    const record now = {
        {thread_of(c, access->lane), c->clock}, current_site(c->m), use_of(c, in, access, coherent), coherent};
    if (coherent)
        synchronise(c, access, now);
    for (uint32_t done = 0; done < access->size; done += granule, v.index++) {
        v.page = page_of(c, place, v.index / PAGE);
        v.at = v.index % PAGE;
        v.now = now;
        if (access->written) {
            v.same_bytes = !stores_change(access, done, RF_MIN(granule, access->size - done));
            v.now.changed = !v.same_bytes || is_undefined(c, access, offset + done);
        }
        find_races(&v);
        record_visit(&v);
    }
}

/* The usual read meets only other reads, and a write that is its own or lies before a barrier. Then find_races has
 * nothing to do. */
static bool is_quiet_read(const visit *v)
{
    const record write = recall(v, 0);
    if (write.use != UNUSED && write.when.thread != v->now.when.thread && !order_by_barrier(v->c, v->order, write.when))
        return false;
    const uint32_t latest = latest_member(v);
    return recall(v, 1).use <= POLL && recall(v, 2).use <= POLL && (!latest || is_read(access_of_member(v, latest)));
}

/* After a quiet read that has been recorded, the same read by the next `threads` threads. Returns false, and does
 * nothing, unless keep_aside would merely hand each one's record on to the latest member of the crowd. */
static bool extend_read(const visit *v, uint32_t threads)
{
    const record write = recall(v, 0), oldest = recall(v, 1), newest = recall(v, 2);
    const uint32_t thread = v->now.when.thread, latest = latest_member(v);
    if (!latest || newest.when.thread != thread || !is_same_access(newest, v->now))
        return false;
    member *last = &v->crowd->members.at[latest - 1];
    if (!is_same_access(unpack(&last->first), v->now) || last->first.when.thread + last->threads != thread)
        return false;
    if (write.use != UNUSED && !order_by_barrier(v->c, v->order, write.when))
        return false;
    if (oldest.use == UNUSED || order_by_barrier(v->c, v->order, oldest.when) || oldest.when.thread - thread <= threads)
        return false;
    last->threads += threads;
    v->page->records[2][v->at].when.thread += threads;
    return true;
}

static __attribute__((noinline)) void check_one_load(checker *c, const ir_inst *in, const interp_accesses *all,
                                                     unsigned position, unsigned component, uint32_t place,
                                                     const uint8_t *start, uint32_t granule)
{
    const interp_access access = interp_one_access(c->m, all, position, component);
    check_races(c, in, &access, place, (uint64_t)(access.address - start), granule);
}

__attribute__((flatten)) void check_races_of_loads(checker *c, const ir_inst *in, const interp_accesses *all,
                                                   uint32_t place, const uint8_t *start, uint32_t granule)
{
    const machine *m = c->m;
    const int which = all->object ? SHARED_ORDER : DEVICE_ORDER;
    const bool coherent = !all->object && IR_ATTR(in, access) & RF_ACCESS_COHERENT;
    const bool is_usual = !c->judges && !coherent && granule == all->size && !(granule & (granule - 1));
    const unsigned shift = (unsigned)__builtin_ctz(granule);
    const uint32_t first_thread = thread_of(c, 0);
    const interp_access kind = {.object = all->object, .view = all->view};
    visit v = {c, in, &kind, c->orders[which], &c->crowds[which]};
    v.now = (record){{0, c->clock}, current_site(m), use_of_load(c, false)};
    for (uint32_t k = 0; k < all->count; k++) {
        if (!ir_is(in, IR_TEXTURE) && !result_is_used(m, k))
            continue;
        FOR_EACH_LANE (m, i, lane) {
            if (is_usual) {
                const uint64_t index = ((uint64_t)(interp_address(all, i) - start) >> shift) + k;
                v.page = page_of(c, place, index / PAGE);
                v.at = index % PAGE;
                v.now.when.thread = first_thread + lane;
            }
            if (!is_usual || !is_quiet_read(&v)) {
                check_one_load(c, in, all, i, k, place, start, granule);
                continue;
            }
            keep_aside(&v, v.now);
            if (all->is_uniform && m->active_count == m->width && extend_read(&v, m->width - 1 - lane))
                break;
        }
    }
}
