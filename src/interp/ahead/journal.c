/* The journals of groups that run ahead of their turn. The host is little-endian. */
#include "interp/ahead/journal.h"

#include "interp/textures/sampler.h"

void journal_need_turn(machine *m)
{
    if (journal_runs_ahead(m))
        rf_fail(m->job, RF_ERR_CANCELLED, "the group must wait for its turn");
}

/* ---- Written memory ---- */

static byte_range bytes_of(const rf_view_descriptor *view)
{
    if (!rf_kind_describe((rf_kind)view->kind)->is_texture)
        return (byte_range){view->address, view->address + view->mapped};
    const uint32_t mip = view->mips - 1;
    uint32_t extents[3];
    mip_extents(view, mip, extents);
    const uint32_t last[3] = {extents[0] - 1, extents[1] - 1, extents[2] - 1};
    const rf_format_info *format = rf_format_describe((rf_format)view->format);
    return (byte_range){view->address,
                        (uintptr_t)texel_address(view, format, view->layers - 1, mip, last, view->samples)};
}

bool journal_meets_written(journal *j, const rf_view_descriptor *view)
{
    if (view == j->covered)
        return true;
    const byte_range bytes = bytes_of(view);
    for (uint32_t i = 0; i < j->written->count; i++)
        if (bytes.start < j->written->ranges[i].end && j->written->ranges[i].start < bytes.end)
            return true;
    j->constant = view;
    return false;
}

static bool is_within(const written_memory *written, byte_range bytes)
{
    for (uint32_t i = 0; i < written->count; i++)
        if (written->ranges[i].start <= bytes.start && bytes.end <= written->ranges[i].end)
            return true;
    return false;
}

/* A range that is too wide only makes more loads go to the journals. */
static void add_range(written_memory *written, byte_range bytes)
{
    if (written->count < RF_COUNT(written->ranges)) {
        written->ranges[written->count++] = bytes;
        return;
    }
    byte_range *last = &written->ranges[written->count - 1];
    *last = (byte_range){RF_MIN(last->start, bytes.start), RF_MAX(last->end, bytes.end)};
}

void journal_cover(machine *m, const rf_view_descriptor *view)
{
    const byte_range bytes = bytes_of(view);
    if (!is_within(m->journal->written, bytes)) {
        journal_need_turn(m); /* others may have taken it for constant */
        add_range(m->journal->written, bytes);
    }
    m->journal->covered = view;
}

/* ---- Entries ---- */

static void add_entry(machine *m, journal_entry entry)
{
    journal *j = m->journal;
    if (j->count == j->capacity)
        journal_need_turn(m);
    j->entries[j->count++] = entry;
}

/* One entry serves accesses that follow each other in memory, as far as it has room. */
static void add_bytes(machine *m, journal_action action, uint8_t *address, const uint8_t *bytes, uint32_t size)
{
    const journal *j = m->journal;
    journal_entry *last = j->count ? &j->entries[j->count - 1] : NULL;
    if (last && last->action == action && last->address + last->size == address && last->size + size <= 8) {
        last->value |= interp_read_bytes(bytes, size) << 8 * last->size;
        last->size += size;
        return;
    }
    for (uint32_t done = 0; done < size; done += 8) {
        const uint32_t part = RF_MIN(size - done, 8u);
        add_entry(m, (journal_entry){address + done, interp_read_bytes(bytes + done, part), NULL, part, action});
    }
}

void journal_load(machine *m, const uint8_t *address, uint32_t size)
{
    add_bytes(m, JOURNAL_LOAD, (uint8_t *)address, address, size);
}

void journal_store(machine *m, uint8_t *address, const void *bytes, uint32_t size)
{
    add_bytes(m, JOURNAL_STORE, address, bytes, size);
}

void journal_update(machine *m, const ir_inst *in, const interp_access *access, uint64_t value)
{
    if (m->frame->code->steps[m->frame->pc].used || IR_ATTR(in, atomic) == RF_ATOMIC_COMPARE_EXCHANGE)
        journal_need_turn(m);
    add_entry(m, (journal_entry){access->address, value, in, access->size, JOURNAL_UPDATE});
}

/* ---- Playing ---- */

static void undo(const journal_entry *entries, uint32_t count)
{
    while (count--)
        if (entries[count].action != JOURNAL_LOAD)
            interp_write_bytes(entries[count].address, &entries[count].value, entries[count].size);
}

bool journal_play(const journal *j)
{
    for (uint32_t i = 0; i < j->count; i++) {
        journal_entry *entry = &j->entries[i];
        const uint64_t old = interp_read_bytes(entry->address, entry->size);
        if (entry->action == JOURNAL_LOAD && old == entry->value)
            continue;
        if (entry->action == JOURNAL_LOAD) {
            undo(j->entries, i);
            return false;
        }
        const uint64_t value = entry->atomic ? interp_atomic_value(entry->atomic, old, entry->value, 0) : entry->value;
        interp_write_bytes(entry->address, &value, entry->size);
        entry->value = old;
    }
    return true;
}
