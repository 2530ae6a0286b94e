/* The calling thread leads. It runs the first groups itself, and if much work is left, starts a crew. In each round the
 * crew runs pieces of consecutive groups ahead of their turn while the leader waits; then the leader plays their
 * journals in order. From the first piece that has failed it goes on alone, for longer after each such round, so that a
 * shader whose groups depend on each other loses little. Every error is thus one that the leader meets in its turn. */
#include "interp/ahead/crew.h"

#include "base/system/pool.h"
#include "interp/ahead/journal.h"
#include "interp/stage.h"

#include <stdatomic.h>

enum {
    PIECE_STEPS = 1 << 15, /* a millisecond or two, beside which waking a thread costs little */
    PIECES_PER_HAND = 8,   /* in a round, so that pieces of unequal length even out */
    MOST_HANDS = 64,
    MOST_MACHINE_BYTES = 256 << 20, /* of all hands */
    MOST_ENTRIES = 1 << 21,         /* of all journals: 64 MiB, of which only what is used is touched */
    PIECE_ENTRIES = 1 << 13,        /* if a piece has a choice: so many stay in the caches */
    PATIENCE = 16, /* a group that is this many times longer than any before may be looping on a stale value */
};

typedef struct piece {
    journal journal;
    uint64_t steps, longest_group;
} piece;

typedef struct hand {
    rf_job job; /* of its machine, which is made anew after a failure */
    struct crew *crew;
    interp_launch launch;
    machine *m;
    journal journal;
    uint32_t piece;
    char apart[64]; /* from the next hand's cache lines */
} hand;

typedef struct crew {
    machine *leader;
    journal own; /* the leader's */
    written_memory written;
    uint64_t next, end; /* the first group that has not had its turn, and their number */
    uint64_t steps, longest_group;

    pool *pool;
    hand *hands;
    piece *pieces;
    uint32_t hand_count;

    /* The round. */
    uint64_t piece_groups;
    uint32_t piece_count;
    atomic_uint taken, first_failed;
} crew;

/* ---- A hand ---- */

static void poll_ahead(rf_job *job, void *context)
{
    hand *h = context;
    const crew *c = h->crew;
    c->leader->launch->poll(job, c->leader->launch->context);
    const uint64_t most_steps = PATIENCE * RF_MAX(c->longest_group, (uint64_t)PIECE_STEPS);
    if (h->piece > atomic_load(&c->first_failed) || h->m->wave->steps > most_steps)
        journal_need_turn(h->m);
}

static void run_piece(rf_job *job, void *context)
{
    hand *h = context;
    const crew *c = h->crew;
    piece *p = &c->pieces[h->piece];
    if (!h->m)
        h->m = interp_create_machine(job, c->leader->program, &h->launch);
    h->journal = (journal){p->journal.written, p->journal.entries, .capacity = p->journal.capacity};
    h->m->journal = &h->journal;
    uint64_t steps = 0, longest_group = 0;
    const uint64_t first = c->next + h->piece * c->piece_groups;
    for (uint64_t group = first; group < RF_MIN(first + c->piece_groups, c->end); group++) {
        interp_run_group(h->m, group);
        steps += interp_group_steps(h->m);
        longest_group = RF_MAX(longest_group, interp_group_steps(h->m));
    }
    *p = (piece){h->journal, steps, longest_group};
}

static void work(void *context, uint32_t thread)
{
    crew *c = context;
    hand *h = &c->hands[thread];
    while ((h->piece = atomic_fetch_add(&c->taken, 1)) < atomic_load(&c->first_failed)) {
        if (rf_try(&h->job, NULL, run_piece, h) == RF_OK)
            continue;
        unsigned failed = atomic_load(&c->first_failed);
        while (h->piece < failed && !atomic_compare_exchange_weak(&c->first_failed, &failed, h->piece))
            ;
        rf_job_free(&h->job);
        h->m = NULL;
    }
}

static void wait_idly(void *context)
{
    (void)context;
}

static void free_hands(void *context)
{
    const crew *c = context;
    for (uint32_t i = 0; i < c->hand_count; i++)
        rf_job_free(&c->hands[i].job);
}

/* ---- The leader ---- */

/* Runs at least so many groups and steps, unless the dispatch ends first. */
static void lead_alone(crew *c, uint64_t groups, uint64_t steps)
{
    const uint64_t first_group = c->next, first_step = c->steps;
    while (c->next < c->end && (c->next - first_group < groups || c->steps - first_step < steps)) {
        interp_run_group(c->leader, c->next++);
        c->steps += interp_group_steps(c->leader);
        c->longest_group = RF_MAX(c->longest_group, interp_group_steps(c->leader));
    }
}

/* As many as have two pieces each, if the rest is like the start. */
static uint32_t count_hands(const crew *c)
{
    const uint64_t left = c->end - c->next;
    const double pieces = (double)c->steps / (double)c->next * (double)left / PIECE_STEPS;
    const uint64_t affordable = MOST_MACHINE_BYTES / c->leader->job->allocated;
    const uint64_t allowed = RF_MIN(RF_MIN(c->leader->launch->threads, (uint64_t)MOST_HANDS), RF_MIN(left, affordable));
    return (uint32_t)RF_MIN(pieces / 2, (double)allowed);
}

static void hire(rf_job *job, void *context)
{
    crew *c = context;
    const uint32_t pieces = c->hand_count * PIECES_PER_HAND, capacity = MOST_ENTRIES / pieces;
    journal_entry *entries = rf_alloc(job, MOST_ENTRIES * sizeof *entries);
    c->pieces = RF_NEW(job, piece, pieces);
    for (uint32_t i = 0; i < pieces; i++)
        c->pieces[i].journal = (journal){&c->written, entries + (size_t)i * capacity, .capacity = capacity};
    c->hands = RF_NEW(job, hand, c->hand_count);
    for (hand *h = c->hands; h < c->hands + c->hand_count; h++) {
        *h = (hand){.crew = c, .launch = *c->leader->launch};
        h->launch.poll = poll_ahead;
        h->launch.context = h;
    }
    rf_defer(job, free_hands, c);
    c->pool = pool_create(job, c->hand_count);
}

/* By what the round's fullest piece has taken. */
static void resize_pieces(crew *c)
{
    uint64_t steps = 1, entries = 1;
    for (const piece *p = c->pieces; p < c->pieces + c->piece_count; p++) {
        steps = RF_MAX(steps, p->steps);
        entries = RF_MAX(entries, p->journal.count);
    }
    const uint64_t room = RF_MIN(c->pieces->journal.capacity / 2, (uint32_t)PIECE_ENTRIES);
    const uint64_t groups = RF_MIN(c->piece_groups * PIECE_STEPS / steps, c->piece_groups * room / entries);
    c->piece_groups = RF_MAX(groups, 1u);
}

/* Returns whether all its groups have had their turn. */
static bool run_round(crew *c)
{
    const uint64_t left = c->end - c->next, most_pieces = (uint64_t)c->hand_count * PIECES_PER_HAND;
    c->piece_groups = RF_MIN(c->piece_groups, (left - 1) / most_pieces + 1);
    c->piece_count = (uint32_t)RF_MIN((left - 1) / c->piece_groups + 1, most_pieces);
    atomic_store(&c->taken, 0);
    atomic_store(&c->first_failed, c->piece_count);
    if (!pool_run(c->pool, &(pool_task){work, wait_idly, c, c->hand_count}))
        return false;
    interp_poll(c->leader);
    for (uint32_t i = 0; i < c->piece_count; i++) {
        if (i == atomic_load(&c->first_failed) || !journal_play(&c->pieces[i].journal))
            return false;
        c->next = RF_MIN(c->next + c->piece_groups, c->end);
        c->longest_group = RF_MAX(c->longest_group, c->pieces[i].longest_group);
    }
    return true;
}

static void run_rounds(crew *c)
{
    uint64_t pause = 0; /* in steps */
    c->piece_groups = 1;
    while (c->next < c->end) {
        if (run_round(c)) {
            resize_pieces(c);
            pause /= 2;
        } else {
            pause = RF_MAX(4 * pause, PIECES_PER_HAND * RF_MAX(c->longest_group, (uint64_t)PIECE_STEPS));
            lead_alone(c, c->piece_groups, pause);
            c->piece_groups = 1;
        }
    }
}

void crew_run_groups(machine *leader)
{
    crew *c = RF_NEW(leader->job, crew, 1);
    c->leader = leader;
    c->end = leader->launch->stage->groups;
    c->own.written = &c->written;
    leader->journal = &c->own;
    while (c->next < c->end && c->hand_count < 2) {
        lead_alone(c, 1, PIECE_STEPS);
        c->hand_count = count_hands(c);
    }
    if (c->next < c->end && rf_try(leader->job, NULL, hire, c) == RF_OK)
        run_rounds(c);
    lead_alone(c, c->end, 0); /* there was no memory for a crew */
}
