/* Whether a racing read matters. Idle threads often read a word that another is writing, and then drop the value; the
 * result is the same in every order. But a race shows only at its second access, when the value of an earlier read may
 * long have been used. So a run lists such reads as suspects, and their findings are on trial: a second run makes the
 * suspects' values undefined, and the findings of those that reach nothing are withdrawn. If there is no second run,
 * as after a time-out, they stand. */
#include "observers/check/checker.h"

/* Past the first of these, a finding's reads are listed without their conflicts. Past the second, it stands. */
enum { MOST_DESCRIBED = 1 << 20, MOST_SUSPECTS = 1 << 24 };

typedef struct suspect {
    check_entry *entry;
    conflict conflict;
    bool is_shared; /* by many reads, so its conflict is not theirs */
    uint32_t next;  /* 1 + the position of another of the same read */
} suspect;

static uint64_t key_of(uint32_t site, moment when, uint64_t granule)
{
    const uint64_t who = rf_hash_step(rf_hash_step(0, site), (uint64_t)when.thread << 32 | when.time);
    return rf_hash_step(who, granule);
}

static void add_suspect(trial *t, check_entry *entry, const conflict *found, uint64_t key)
{
    uint32_t *latest = rf_map_slot(&t->job, &t->by_read, key);
    if (*latest && t->suspects.at[*latest - 1].entry == entry)
        return;
    const bool is_shared = ++entry->suspects > MOST_DESCRIBED;
    if (!is_shared || !entry->shared_suspect || t->suspects.at[entry->shared_suspect - 1].next != *latest) {
        const uint32_t added = 1 + RF_PUSH(&t->job, &t->suspects, (suspect){entry, *found, is_shared, *latest});
        entry->shared_suspect = is_shared ? added : 0;
        *latest = added;
    } else {
        *latest = entry->shared_suspect;
    }
}

static void open_case(checker *c, check_entry *entry)
{
    entry->on_trial = c->trial->number;
    entry->suspects = 0;
    RF_PUSH(&c->trial->job, &c->trial->cases, entry);
    c->trial->undecided++;
}

static void let_stand(checker *c, check_entry *entry)
{
    if (c->trial && entry->on_trial == c->trial->number)
        c->trial->undecided--;
    entry->on_trial = 0;
    c->raced |= entry->finding.kind == RF_FINDING_DATA_RACE && !entry->suppressed;
}

void trial_note(checker *c, check_entry *entry, bool is_new, const conflict *found, const moment *read,
                uint64_t granule)
{
    if (c->trial && read && is_new)
        open_case(c, entry);
    if (!c->trial || !read || entry->on_trial != c->trial->number || entry->suspects == MOST_SUSPECTS)
        let_stand(c, entry);
    else
        add_suspect(c->trial, entry, found,
                    key_of(found->reads_first ? found->other.site : found->side.site, *read, granule));
}

void trial_read(checker *c, const ir_inst *in, const interp_access *access, uint64_t granule)
{
    const trial *t = c->trial;
    const moment now = {thread_of(c, access->lane), c->clock};
    uint32_t at = rf_map_get(&t->by_read, key_of(current_site(c->m), now, granule));
    for (; at; at = t->suspects.at[at - 1].next) {
        check_entry *entry = t->suspects.at[at - 1].entry;
        if (entry->on_trial)
            doubt_access(c, in, access, (origin){.kind = entry->finding.kind, .entry = entry}, at - 1);
    }
}

/* The finding is told again by this read, since its first may have been one that is dropped. */
void trial_convict(checker *c, uint32_t index, const spot_name *name, party use)
{
    const suspect *s = &c->trial->suspects.at[index];
    if (!s->entry->on_trial)
        return;
    s->entry->finding.use = describe_party(c, use);
    if (!s->is_shared) {
        describe_parties(c, &s->entry->finding, s->conflict.side, s->conflict.other);
        explain_conflict(c, &s->entry->finding, name, &s->conflict);
    }
    let_stand(c, s->entry);
}

void trial_close(rf_checker *log, const trial *t)
{
    for (uint32_t i = 0; i < t->cases.count; i++) {
        check_entry *entry = t->cases.at[i];
        entry->withdrawn = entry->on_trial && !t->is_void;
        entry->on_trial = 0;
    }
    log->is_listed = false;
}
