/* The checker's findings: one for each kind and place in the source. */
#include "observers/check/checker.h"

#include "ir/text/text.h"
#include "observers/check/accept/accept.h"

#include <stdio.h>
#include <string.h>

/* Equal for the copies of a line that unrolling and inlining make, and in every shader that includes it. */
static uint64_t hash_place(const machine *m, uint32_t site)
{
    const ir_location *at = site ? nearest_location(m->program, site) : NULL;
    const char *name = at ? m->module->files.at[at->file].name : m->module->entries.at[0].info.name;
    uint64_t hash = rf_hash_step(0, at ? (uint64_t)at->line << 32 | at->column : site);
    if (!at && shader_file(m))
        hash = rf_hash_string(hash, shader_file(m));
    return site ? rf_hash_string(hash, name) : 0;
}

const rf_finding_side *describe_party(checker *c, party p)
{
    const machine *m = c->m;
    rf_job *job = &c->log->job;
    if (!p.action)
        return NULL;
    rf_finding_side *side = RF_NEW(job, rf_finding_side, 1);
    side->action = p.action;
    side->stage = observed_stage(c->dispatch);
    if (p.site && !c->instructions)
        c->instructions = ir_print_instructions(m->job, m->module);
    side->site = p.site ? describe_site(job, m, c->instructions, p.site) : NULL;
    const interp_stage *stage = m->launch->stage;
    const interp_thread thread = stage->name_thread(stage, p.thread / m->group_threads, p.thread % m->group_threads);
    memcpy(side->thread, thread.id, sizeof thread.id);
    memcpy(side->group, thread.group, sizeof thread.group);
    return side;
}

void describe_parties(checker *c, rf_finding *finding, party side, party other)
{
    finding->side = describe_party(c, side);
    finding->other = describe_party(c, other);
}

/* The other runs of a sweep would count the same threads again. */
static bool is_counted_in(const machine *m, const check_entry *entry)
{
    return entry->finding.wave_size == m->width && entry->at_16_bits == m->launch->rounds_relaxed;
}

/* A thread counts once for an instruction, however many components that has. */
static void count(const checker *c, check_entry *entry, uint32_t thread)
{
    const machine *m = c->m;
    unsigned lane = thread % m->group_threads % m->width;
    const uint64_t wave = rf_hash_step(0, (uint64_t)c->log->runs << 32 | (thread - lane));
    const uint64_t step = rf_hash_step(wave, m->wave ? m->wave->steps : 0);
    if (entry->counted_step != step)
        entry->counted_lanes = 0;
    entry->finding.count += !has_lane(entry->counted_lanes, lane);
    entry->counted_step = step;
    entry->counted_lanes |= lane_bit(lane);
}

static uint32_t add_entry(checker *c, rf_finding_kind kind, bool is_error, party side, party other)
{
    rf_checker *log = c->log;
    check_entry *entry = RF_NEW(&log->job, check_entry, 1);
    entry->finding = (rf_finding){kind, is_error, "", "", "", "", .wave_size = c->m->width};
    entry->at_16_bits = c->m->launch->rounds_relaxed;
    describe_parties(c, &entry->finding, side, other);
    list_make_room(log);
    return RF_PUSH(&log->job, &log->entries, entry);
}

static uint64_t sort_of(rf_finding_kind kind, bool is_error)
{
    return 2 * (uint64_t)kind + is_error;
}

/* Where the run keeps 1 + the position of the entry, or 0. */
static uint32_t *recall_entry(checker *c, uint64_t sort, party side, party other)
{
    return rf_map_slot(c->m->job, &c->entries, sort << 56 | (uint64_t)side.site << 28 | other.site);
}

static uint64_t key_of_entry(const machine *m, uint64_t sort, party side, party other)
{
    return rf_hash_step(hash_place(m, side.site) + hash_place(m, other.site), sort);
}

/* Whether counting it would change nothing, as another kind of run has told it. */
static bool is_old_news(checker *c, uint64_t sort, party side, party other)
{
    uint32_t *known = recall_entry(c, sort, side, other);
    if (!*known)
        *known = rf_map_get(&c->log->by_place, key_of_entry(c->m, sort, side, other));
    const check_entry *entry = *known ? c->log->entries.at[*known - 1] : NULL;
    return entry && entry->record && !entry->withdrawn && !is_counted_in(c->m, entry);
}

static check_entry *find_entry(checker *c, rf_finding_kind kind, bool is_error, party side, party other, bool *is_new)
{
    const machine *m = c->m;
    rf_checker *log = c->log;
    if (c->scout)
        scout_give_up(c);
    uint32_t *known = recall_entry(c, sort_of(kind, is_error), side, other);
    if (!*known) {
        const uint64_t key = key_of_entry(m, sort_of(kind, is_error), side, other);
        uint32_t *position = rf_map_slot(&log->job, &log->by_place, key);
        if (!*position)
            *position = 1 + add_entry(c, kind, is_error, side, other);
        *known = *position;
    }
    check_entry *entry = log->entries.at[*known - 1];
    *is_new = !entry->record || entry->withdrawn;
    if (entry->withdrawn) {
        entry->withdrawn = entry->finding.values_differ = log->is_listed = false;
        entry->finding.wave_size = m->width;
        entry->at_16_bits = m->launch->rounds_relaxed;
        entry->finding.count = 0;
        entry->counted_lanes = 0;
    }
    return entry;
}

check_entry *count_finding(checker *c, rf_finding_kind kind, bool is_error, party side, party other, bool *is_new)
{
    check_entry *entry = find_entry(c, kind, is_error, side, other, is_new);
    if (is_counted_in(c->m, entry))
        count(c, entry, side.thread);
    return entry;
}

rf_finding *report_times(checker *c, rf_finding_kind kind, bool is_error, party side, party other, uint64_t times)
{
    bool is_new;
    check_entry *entry = find_entry(c, kind, is_error, side, other, &is_new);
    if (is_counted_in(c->m, entry))
        entry->finding.count += times;
    return is_new ? &entry->finding : NULL;
}

rf_finding *report(checker *c, rf_finding_kind kind, bool is_error, party side, party other)
{
    if (c->watches || c->judges || (c->scout && is_old_news(c, sort_of(kind, is_error), side, other)))
        return NULL;
    bool is_new;
    check_entry *entry = count_finding(c, kind, is_error, side, other, &is_new);
    return is_new ? &entry->finding : NULL;
}

/* ---- Causes ---- */

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return rf_hash_string(hash, text);
}

static uint64_t hash_line(uint64_t hash, const rf_site *site)
{
    return site->file ? hash_text(rf_hash_step(hash, site->line), site->file) : hash_text(hash, site->instruction);
}

/* Equal for the findings that one change is likely to cure. */
static uint64_t hash_cause(const checker *c, const rf_finding *f)
{
    const rf_site *site = f->side->site, *source = f->other && f->other->site ? f->other->site : site;
    const uint64_t hash = hash_text(rf_hash_step(f->kind, f->is_error), site ? site->shader : "");
    const bool is_named = *f->resource && strcmp(f->resource, "local") != 0;
    if (f->kind == RF_FINDING_DATA_RACE) { /* a barrier is missing after the latest one */
        const bool in_one_group = !memcmp(f->side->group, f->other->group, sizeof f->side->group);
        return rf_hash_step(hash_text(hash, f->resource), in_one_group ? 1 + hash_place(c->m, c->synced_by) : 0);
    }
    if (f->kind == RF_FINDING_DIVERGENT_BARRIER) /* one thread has gone its own way */
        return rf_hash_bytes(hash, f->other->thread, sizeof f->other->thread);
    if (f->kind == RF_FINDING_MIN_PRECISION && !f->other)
        return hash;
    if (is_named && f->kind != RF_FINDING_WAVE_SIZE)
        return hash_text(hash, f->resource);
    return source ? hash_line(hash, source) : hash_text(hash, f->message);
}

static uint64_t key_of_access(const rf_finding *f, const rf_finding_side *side)
{
    const rf_site *site = side ? side->site : NULL;
    return site ? rf_hash_step(hash_line(hash_text(0, f->resource), site), site->column) : 0;
}

/* A read that overtakes its write also finds nothing there, and the same barrier cures both. */
static void link_race_and_unset_read(rf_checker *log, check_entry *entry)
{
    const rf_finding *f = &entry->finding;
    if (f->kind == RF_FINDING_UNINITIALIZED)
        entry->read_key = key_of_access(f, f->other);
    if (f->kind != RF_FINDING_DATA_RACE || RF_LAST(&log->entries) != entry)
        return;
    *rf_map_slot(&log->job, &log->by_cause, key_of_access(f, f->side)) = log->entries.count;
    *rf_map_slot(&log->job, &log->by_cause, key_of_access(f, f->other)) = log->entries.count;
}

/* A new entry is the last. */
static void find_cause(const checker *c, check_entry *entry)
{
    rf_checker *log = c->log;
    uint32_t *first = rf_map_slot(&log->job, &log->by_cause, hash_cause(c, &entry->finding));
    if (!*first && RF_LAST(&log->entries) == entry)
        *first = log->entries.count;
    entry->first_of_cause = *first ? log->entries.at[*first - 1] : entry;
    link_race_and_unset_read(log, entry);
}

void explain(const checker *c, rf_finding *finding, const spot_name *name, const char *advice, const char *format, ...)
{
    rf_job *job = &c->log->job;
    check_entry *entry = (check_entry *)finding;
    char message[640];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    finding->message =
        rf_sprintf(job, "%s%s", c->m->launch->rounds_relaxed ? "with min16float at 16 bits, " : "", message);
    finding->advice = advice;
    finding->resource = name ? rf_strdup(job, name->resource) : "";
    finding->element = name ? rf_strdup(job, name->element + (*name->element == ' ')) : "";
    if (!entry->first_of_cause)
        find_cause(c, entry);
    entry->suppressed = is_suppressed(c->log, finding);
    entry->record = baseline_record(job, finding);
    c->log->is_listed = false;
}
