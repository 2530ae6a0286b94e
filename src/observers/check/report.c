/* The checker's findings: one for each kind and place in the source. */
#include "observers/check/checker.h"

#include "ir/text/text.h"

#include <stdio.h>
#include <string.h>

/* Equal for the copies of a line that unrolling and inlining make, and in every shader that includes it. */
static uint64_t hash_place(const machine *m, uint32_t site)
{
    const ir_location *at = site ? nearest_location(m->program, site) : NULL;
    const char *name = at ? m->module->files.at[at->file].name : m->module->entries.at[0].info.name;
    uint64_t hash = rf_hash_step(0, at ? (uint64_t)at->line << 32 | at->column : site);
    if (!at && shader_file(m))
        hash = rf_hash_bytes(hash, shader_file(m), strlen(shader_file(m)));
    return site ? rf_hash_bytes(hash, name, strlen(name)) : 0;
}

static const rf_finding_side *describe_party(checker *c, party p)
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

/* A thread counts once for an instruction, however many components that has. */
static void count(const machine *m, check_entry *entry, uint32_t thread)
{
    unsigned lane = thread % m->group_threads % m->width;
    uint64_t step = rf_hash_step(rf_hash_step(0, thread - lane), m->wave ? m->wave->steps : 0);
    if (entry->counted_step != step)
        entry->counted_lanes = 0;
    entry->finding.count += entry->finding.wave_size == m->width && !has_lane(entry->counted_lanes, lane);
    entry->counted_step = step;
    entry->counted_lanes |= lane_bit(lane);
}

rf_finding *report(checker *c, rf_finding_kind kind, bool is_error, party side, party other)
{
    const machine *m = c->m;
    rf_checker *log = c->log;
    rf_finding *fresh = NULL;
    if (c->watches)
        return NULL;
    uint64_t sort = 2 * (uint64_t)kind + is_error;
    uint32_t *known = rf_map_slot(m->job, &c->entries, sort << 56 | (uint64_t)side.site << 28 | other.site);
    if (!*known) {
        uint64_t key = rf_hash_step(hash_place(m, side.site) + hash_place(m, other.site), sort);
        uint32_t *position = rf_map_slot(&log->job, &log->by_place, key);
        if (!*position) {
            check_entry *entry = RF_NEW(&log->job, check_entry, 1);
            fresh = &entry->finding;
            *fresh = (rf_finding){kind,    is_error, "", "", "", "", describe_party(c, side), describe_party(c, other),
                                  m->width};
            *position = 1 + RF_PUSH(&log->job, &log->entries, entry);
        }
        *known = *position;
    }
    count(m, log->entries.at[*known - 1], side.thread);
    return fresh;
}

void explain(const checker *c, rf_finding *finding, const spot_name *name, const char *advice, const char *format, ...)
{
    rf_job *job = &c->log->job;
    char message[640];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    finding->message = rf_strdup(job, message);
    finding->advice = advice;
    finding->resource = name ? rf_strdup(job, name->resource) : "";
    finding->element = name ? rf_strdup(job, name->element + (*name->element == ' ')) : "";
}
