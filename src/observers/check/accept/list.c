/* Sorts the checker's entries into the findings that are open and those that are accepted. */
#include "observers/check/accept/accept.h"

void list_make_room(rf_checker *log)
{
    RF_PUSH(&log->job, &log->open.room, NULL);
    RF_PUSH(&log->job, &log->accepted.room, NULL);
    log->is_listed = false;
}

suppression *suppression_create(rf_checker *log, const char *file, uint32_t line, const char *text,
                                const char *complaint)
{
    rf_job *job = &log->job;
    list_make_room(log);
    rf_site *site = RF_NEW(job, rf_site, 1);
    *site = (rf_site){.shader = file, .instruction = "", .file = file, .line = line, .source = text};
    rf_finding_side *side = RF_NEW(job, rf_finding_side, 1);
    *side = (rf_finding_side){.action = "suppression", .site = site};
    suppression *s = RF_NEW(job, suppression, 1);
    s->expected = true;
    s->place = rf_sprintf(job, "%s:%u", file, line);
    s->unused = (rf_finding){
        .kind = RF_FINDING_UNUSED_SUPPRESSION,
        .message = complaint,
        .advice = "Remove it, unless another input needs it.",
        .resource = "",
        .element = "",
        .side = side,
        .count = 1,
    };
    return s;
}

void check_read_files(rf_checker *log)
{
    if (log->desc.suppressions)
        suppressions_read(log, log->desc.suppressions);
    if (log->desc.baseline)
        baseline_read(log, log->desc.baseline);
}

/* Every suppression that matches is in use, but a line of the baseline serves one finding alone. */
static const suppression *find_acceptance(const rf_checker *log, const check_entry *entry)
{
    suppression *found = NULL;
    for (uint32_t i = 0; i < log->suppressions.count; i++) {
        suppression *s = log->suppressions.at[i];
        if (!suppression_matches(s, &entry->finding))
            continue;
        s->used = true;
        found = found ? found : s;
    }
    suppression *first = found ? NULL : baseline_find(log, entry->record);
    if (first && first->unspent) {
        found = first->unspent;
        found->used = true;
        first->unspent = found->twin;
    }
    return found;
}

static uint32_t append(finding_list *list, const rf_finding *finding)
{
    list->room.at[list->count] = finding;
    return list->count++;
}

/* The race that explains an uninitialized value, or NULL. */
static const check_entry *race_behind(const rf_checker *log, const check_entry *entry)
{
    const uint32_t position = entry->read_key ? rf_map_get(&log->by_cause, entry->read_key) : 0;
    const check_entry *race = position ? log->entries.at[position - 1] : NULL;
    return race && !race->withdrawn ? race : NULL;
}

static void list_entry(rf_checker *log, check_entry *entry, check_entry *first_of_cause)
{
    rf_finding *finding = &entry->finding;
    const suppression *acceptance = find_acceptance(log, entry);
    finding->accepted_by = acceptance ? acceptance->place : NULL;
    finding->cause = append(acceptance ? &log->accepted : &log->open, finding);
    if (acceptance)
        return;
    uint32_t *cause = &first_of_cause->listed_cause;
    *cause = *cause ? *cause : 1 + finding->cause;
    finding->cause = *cause - 1;
}

static void start_afresh(suppression *const *all, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        all[i]->used = false;
        all[i]->unspent = all[i];
    }
}

static void list_unused(rf_checker *log, suppression *const *all, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (all[i]->expected && !all[i]->used)
            all[i]->unused.cause = append(&log->open, &all[i]->unused);
}

void check_list_findings(rf_checker *log)
{
    if (log->is_listed)
        return;
    log->open.count = log->accepted.count = 0;
    start_afresh(log->suppressions.at, log->suppressions.count);
    start_afresh(log->baseline.at, log->baseline.count);
    for (uint32_t i = 0; i < log->entries.count; i++) {
        check_entry *entry = log->entries.at[i];
        entry->listed_cause = 0; /* the first of a cause comes before the others */
        if (entry->record && !entry->withdrawn && !race_behind(log, entry))
            list_entry(log, entry, entry->first_of_cause);
    }
    for (uint32_t i = 0; i < log->entries.count; i++) {
        const check_entry *race = race_behind(log, log->entries.at[i]);
        if (race)
            list_entry(log, log->entries.at[i], race->first_of_cause);
    }
    list_unused(log, log->suppressions.at, log->suppressions.count);
    list_unused(log, log->baseline.at, log->baseline.count);
    log->is_listed = true;
}
