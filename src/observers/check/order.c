/* Happens-before for one class of memory.
 *
 * The usual case is one comparison: all that a group did before its latest barrier is ordered. For the rest, what a
 * wave knows is a node of a graph, and stands for the facts that can be reached from it. A fence adds the fact that
 * some lanes' accesses so far are complete; atomics and barriers join nodes. Vector clocks would say the same, but in
 * space that grows with the square of the number of groups.
 *
 * A node is younger than its parents, so one descending scan marks all that a node reaches, and the scan need only go
 * back to the time of the access in question.
 *
 * An atomic is no fence (Direct3D 11.3, 7.14.2), so a wave has two nodes: all that it has learned, and what it had
 * learned by its latest fence. */
#include "observers/check/checker.h"

#include <string.h>

enum { WHOLE_GROUP = UINT16_MAX };

typedef enum level { LEARNED, FENCED, LEVELS } level;

/* All that the root reaches above the cursor has the mark. */
typedef struct scan {
    uint32_t root, mark, cursor;
} scan;

typedef struct node {
    uint32_t time, parents[2];
    uint32_t marks[LEVELS];
    /* A fact, unless `until` is 0: these lanes of a wave, or the whole group, have completed what they did before. */
    uint32_t until, earlier_fact; /* of the same group */
    uint16_t wave;
    bool device_wide; /* other groups can rely on it */
    lane_mask lanes;
} node;

struct order {
    order_head head;
    uint32_t *known, *fenced; /* by wave; node 0 is no knowledge */
    RF_ARRAY(node) nodes;
    uint32_t first_node, latest_fact; /* of the running group */
    rf_map near, far;                 /* address to node: for this group alone, and for all */
    bool published;                   /* the running group has added to `far` */
    rf_map latest_facts;              /* of earlier groups */
    scan scans[LEVELS];
};

order *order_create(const machine *m, int which)
{
    order *o = RF_NEW(m->job, order, 1);
    o->head.lasting = which == DEVICE_ORDER;
    o->known = RF_NEW(m->job, uint32_t, m->wave_count);
    o->fenced = RF_NEW(m->job, uint32_t, m->wave_count);
    o->first_node = 1 + RF_PUSH(m->job, &o->nodes, (node){0});
    return o;
}

static uint32_t join(const checker *c, order *o, uint32_t a, uint32_t b)
{
    uint32_t older = RF_MIN(a, b), younger = RF_MAX(a, b);
    const uint32_t *parents = o->nodes.at[younger].parents;
    if (!older || older == younger || parents[0] == older || parents[1] == older)
        return younger;
    return RF_PUSH(c->m->job, &o->nodes, (node){c->clock, {older, younger}});
}

static uint32_t add_fact(const checker *c, order *o, uint32_t known, node fact)
{
    fact.time = c->clock;
    fact.parents[0] = known;
    fact.earlier_fact = o->latest_fact;
    return o->latest_fact = RF_PUSH(c->m->job, &o->nodes, fact);
}

/* Starts again from a barrier that orders all that came before. */
static void forget(const checker *c, order *o)
{
    o->head.barrier_time = c->clock;
    o->nodes.count = o->first_node;
    o->latest_fact = o->scans[LEARNED].root = o->scans[FENCED].root = 0;
    memset(o->fenced, 0, c->m->wave_count * sizeof *o->fenced);
    memset(o->known, 0, c->m->wave_count * sizeof *o->known);
    rf_map_clear(&o->near);
}

void order_start_group(const checker *c, order *o)
{
    o->published = false;
    forget(c, o);
}

void order_end_group(const machine *m, order *o)
{
    if (!o->published)
        return;
    o->first_node = o->nodes.count;
    *rf_map_slot(m->job, &o->latest_facts, m->group_index) = o->latest_fact;
}

void order_fence(const checker *c, order *o, bool device_wide)
{
    const machine *m = c->m;
    uint32_t *known = &o->known[m->wave->index];
    if (device_wide && o->head.lasting)
        *known =
            add_fact(c, o, *known, (node){.until = o->head.barrier_time, .wave = WHOLE_GROUP, .device_wide = true});
    *known =
        add_fact(c, o, *known, (node){.until = c->clock, .wave = (uint16_t)m->wave->index, device_wide, m->active});
    o->fenced[m->wave->index] = *known;
}

static uint32_t join_waves(const checker *c, order *o, const uint32_t *roots)
{
    uint32_t all = 0;
    for (uint32_t i = 0; i < c->m->wave_count; i++)
        all = i && roots[i] == roots[i - 1] ? all : join(c, o, all, roots[i]);
    return all;
}

void order_barrier(const checker *c, order *o, bool fence, bool device_wide)
{
    if (fence && !o->head.lasting) {
        forget(c, o);
        return;
    }
    uint32_t all = join_waves(c, o, o->known);
    if (fence)
        o->head.barrier_time = c->clock;
    if (fence && device_wide)
        all = add_fact(c, o, all, (node){.until = o->head.barrier_time, .wave = WHOLE_GROUP, .device_wide = true});
    const uint32_t fenced = fence ? all : join_waves(c, o, o->fenced);
    for (uint32_t i = 0; i < c->m->wave_count; i++) {
        o->known[i] = all;
        o->fenced[i] = fenced;
    }
}

static rf_map *words_for(order *o, const interp_access *access)
{
    return o->head.lasting && !access->object ? &o->far : &o->near;
}

void order_release(const checker *c, order *o, const interp_access *access)
{
    uint32_t known = o->known[c->m->wave->index];
    if (!known)
        return;
    rf_map *words = words_for(o, access);
    uint32_t *passed = rf_map_slot(c->m->job, words, (uintptr_t)access->address);
    *passed = join(c, o, *passed, known);
    o->published |= words == &o->far;
}

void order_acquire(const checker *c, order *o, const interp_access *access)
{
    uint32_t *known = &o->known[c->m->wave->index];
    if (o->nodes.count > 1)
        *known = join(c, o, *known, rf_map_get(words_for(o, access), (uintptr_t)access->address));
}

static bool in_this_group(const checker *c, uint32_t thread)
{
    return thread >= c->first_thread;
}

static void mark_back_to(order *o, level which, uint32_t root, uint32_t time)
{
    node *nodes = o->nodes.at;
    scan *s = &o->scans[which];
    if (root != s->root) {
        s->root = s->cursor = root;
        nodes[root].marks[which] = ++s->mark;
    }
    for (; s->cursor && nodes[s->cursor].time > time; s->cursor--) {
        const node *at = &nodes[s->cursor];
        if (at->marks[which] == s->mark)
            nodes[at->parents[0]].marks[which] = nodes[at->parents[1]].marks[which] = s->mark;
    }
}

static bool knows(const checker *c, order *o, level which, moment earlier)
{
    const machine *m = c->m;
    const uint32_t root = (which == FENCED ? o->fenced : o->known)[m->wave->index];
    const uint32_t position = earlier.thread % m->group_threads;
    if (order_by_barrier(c, o, earlier))
        return true;
    if (!root)
        return false;
    bool near = in_this_group(c, earlier.thread);
    uint32_t at = near ? o->latest_fact : rf_map_get(&o->latest_facts, earlier.thread / m->group_threads);
    for (; at && o->nodes.at[at].time > earlier.time; at = o->nodes.at[at].earlier_fact) {
        const node *fact = &o->nodes.at[at];
        bool covers = fact->wave == WHOLE_GROUP ||
                      (fact->wave == position / m->width && has_lane(fact->lanes, position % m->width));
        if (at > root || !covers || fact->until <= earlier.time || !(near || fact->device_wide))
            continue;
        mark_back_to(o, which, root, fact->time - 1);
        if (fact->marks[which] == o->scans[which].mark)
            return true;
    }
    return false;
}

bool order_holds(const checker *c, order *o, moment earlier)
{
    return knows(c, o, LEARNED, earlier);
}

bool order_is_fenced(const checker *c, order *o, moment earlier)
{
    const uint32_t wave = c->m->wave->index;
    return o->fenced[wave] == o->known[wave] || knows(c, o, FENCED, earlier);
}
