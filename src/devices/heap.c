/* The journal of a heap, and the forms that follow it. */
#include "devices/heap.h"

#include "base/system/fork.h"

#include <string.h>

/* The journal has one entry for this many slots, so a write pays for making that many afresh. */
enum { SLOTS_PER_ENTRY = 8 };

typedef struct kept_form {
    const heap_form_type *type;
    const void *key;
    heap_form *form;
} kept_form;

/* Runs change these under the lock, though they only read the heap. */
typedef struct heap_forms {
    rf_job job;
    pthread_mutex_t lock;
    RF_ARRAY(kept_form) list;
    rf_map index; /* the hash of a type and a key, or the next one that was free, to 1 + a position in the list */
} heap_forms;

static void release_forms(void *object)
{
    heap_forms *forms = object;
    for (uint32_t i = 0; i < forms->list.count; i++)
        rf_job_free(&forms->list.at[i].form->job);
    rf_job_free(&forms->job);
    pthread_mutex_destroy(&forms->lock);
}

void heap_open(rf_heap *heap)
{
    heap->forms = RF_NEW(&heap->job, heap_forms, 1);
    heap->forms->job.frugal = true;
    pthread_mutex_init(&heap->forms->lock, NULL);
    rf_defer(&heap->job, release_forms, heap->forms);
}

/* ---- The journal ---- */

void heap_note_write(rf_heap *heap, uint32_t slot)
{
    const uint32_t count = RF_MAX(heap->slots.count, slot + 1);
    const uint32_t most_entries = count / SLOTS_PER_ENTRY;
    if (heap->journal.cap < most_entries)
        RF_RESERVE(&heap->job, &heap->journal, 2 * (size_t)most_entries);
    if (slot < heap->room && heap->journal.count < most_entries) {
        heap->journal.at[heap->journal.count++] = slot;
        return;
    }
    heap->epoch = 1 + atomic_fetch_add(&heap->device->heap_epochs, 1);
    heap->room = count + most_entries;
    heap->journal.count = 0;
}

heap_mark heap_now(const rf_heap *heap)
{
    return (heap_mark){heap->epoch, heap->journal.count};
}

heap_changes heap_changes_since(const rf_heap *heap, heap_mark mark)
{
    return (heap_changes){.all = mark.epoch != heap->epoch, .heap = heap, .position = mark.writes};
}

bool heap_next_change(heap_changes *changes)
{
    const rf_heap *heap = changes->heap;
    if (changes->all) {
        changes->first = changes->end;
        changes->end = heap->slots.count;
        return changes->first < changes->end;
    }
    if (changes->position == heap->journal.count)
        return false;
    changes->first = changes->end = heap->journal.at[changes->position];
    while (changes->position < heap->journal.count && heap->journal.at[changes->position] == changes->end) {
        changes->position++;
        changes->end++;
    }
    return true;
}

/* ---- Forms ---- */

typedef struct request {
    const rf_heap *heap;
    kept_form wanted;
} request;

static heap_form *find_or_add(rf_job *job, heap_forms *forms, const heap_form_type *type, const void *key)
{
    uint64_t hash = rf_hash_bytes((uintptr_t)type, key, type->key_size);
    for (uint32_t number; (number = rf_map_get(&forms->index, hash)); hash++) {
        const kept_form *kept = &forms->list.at[number - 1];
        if (kept->type == type && (!key || !memcmp(kept->key, key, type->key_size)))
            return kept->form;
    }
    const kept_form added = {type, rf_memdup(job, key, type->key_size), rf_zalloc(job, 1, type->size)};
    uint32_t *number = rf_map_slot(job, &forms->index, hash);
    *number = 1 + RF_PUSH(job, &forms->list, added);
    return added.form;
}

void heap_change_form(rf_job *job, heap_form *form, void (*body)(rf_job *owner, void *arg), void *arg)
{
    rf_error error;
    form->job.file = job->file;
    rf_check(job, rf_try(&form->job, &error, body, arg), &error);
}

static void update(rf_job *owner, void *arg)
{
    const request *r = arg;
    heap_form *form = r->wanted.form;
    r->wanted.type->update(owner, form, r->wanted.key, heap_changes_since(r->heap, form->mark));
    form->mark = heap_now(r->heap);
}

static void find_locked(rf_job *job, void *arg)
{
    request *r = arg;
    heap_form *form = r->wanted.form = find_or_add(job, r->heap->forms, r->wanted.type, r->wanted.key);
    const heap_mark now = heap_now(r->heap);
    if (form->mark.epoch != now.epoch) {
        rf_job_free(&form->job);
        memset(form, 0, r->wanted.type->size);
        form->job.frugal = true;
    } else if (form->mark.writes == now.writes) {
        return;
    }
    heap_change_form(job, form, update, r);
}

void *heap_find_form(rf_job *job, const rf_heap *heap, const heap_form_type *type, const void *key)
{
    heap_forms *forms = heap->forms;
    request r = {heap, {type, key}};
    rf_error error;
    rf_hold_forks();
    pthread_mutex_lock(&forms->lock);
    forms->job.file = job->file;
    const rf_status status = rf_try(&forms->job, &error, find_locked, &r);
    pthread_mutex_unlock(&forms->lock);
    rf_allow_forks();
    rf_check(job, status, &error);
    return r.wanted.form;
}
