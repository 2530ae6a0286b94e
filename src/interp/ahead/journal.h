/* What lets a group run ahead of its turn, on another thread, without a change to any result.
 *
 * While groups run ahead, no resource changes: each one's stores go to a journal, and so does what it loads from memory
 * that any of them may store to. When its turn comes, the journal is played against that memory. If every load finds
 * what it found before, the group has done just what it would have done in its turn. If one does not, or if the group
 * meets something that a journal cannot hold, the journal is dropped and the group runs again. */
#ifndef RF_INTERP_AHEAD_JOURNAL_H
#define RF_INTERP_AHEAD_JOURNAL_H

#include "interp/access.h"

typedef struct byte_range {
    uint64_t start, end;
} byte_range;

/* Where a group that runs ahead may store: in the views to which groups have stored in their turn. */
typedef struct written_memory {
    byte_range ranges[16];
    uint32_t count;
} written_memory;

typedef enum journal_action { JOURNAL_LOAD, JOURNAL_STORE, JOURNAL_UPDATE } journal_action;

typedef struct journal_entry {
    uint8_t *address;
    uint64_t value;
    const ir_inst *atomic; /* of an update */
    uint32_t size;         /* up to 8 */
    journal_action action;
} journal_entry;

typedef struct journal {
    written_memory *written;
    journal_entry *entries; /* NULL on the machine that runs groups in their turn, which only adds to `written` */
    uint32_t count, capacity;
    const rf_view_descriptor *covered;  /* the latest view that was found within `written` */
    const rf_view_descriptor *constant; /* and the latest that was found apart from it */
} journal;

static inline bool journal_runs_ahead(const machine *m)
{
    return m->journal && m->journal->entries;
}

/* If the group runs ahead, this ends it by failing the machine's job. So may all that take a machine below. */
void journal_need_turn(machine *m);

bool journal_meets_written(journal *j, const rf_view_descriptor *view);
void journal_cover(machine *m, const rf_view_descriptor *view);

/* Whether loads through the view must go to journal_load. The view is NULL for a variable, here and in the next. */
static inline bool journal_may_change(const machine *m, const rf_view_descriptor *view)
{
    return journal_runs_ahead(m) && view && view != m->journal->constant && journal_meets_written(m->journal, view);
}

/* Before a store or an atomic: whether it is to go to the journal, and not to memory. */
static inline bool journal_defers(machine *m, const rf_view_descriptor *view)
{
    if (!m->journal || !view)
        return false;
    if (view != m->journal->covered)
        journal_cover(m, view);
    return journal_runs_ahead(m);
}

void journal_load(machine *m, const uint8_t *address, uint32_t size);
void journal_store(machine *m, uint8_t *address, const void *bytes, uint32_t size);

/* The running atomic. Its result is not known until the group's turn. */
void journal_update(machine *m, const ir_inst *in, const interp_access *access, uint64_t value);

/* Returns false, with memory as it was, if a load finds something else. Either way the entries are spent. */
bool journal_play(const journal *j);

#endif
