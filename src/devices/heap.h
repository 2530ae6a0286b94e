/* A descriptor heap as the devices see it.
 *
 * What a run needs of all its slots, such as the descriptors in a device's layout, is a *form* that the heap keeps. A
 * form catches up with a journal of the slots that were written, so a run's cost does not grow with the heap. When the
 * journal is full, a new epoch begins, in which each form is made afresh. That bounds what a form keeps of slots that
 * have been written over, and the writes that filled the journal pay for it. */
#ifndef RF_DEVICES_HEAP_H
#define RF_DEVICES_HEAP_H

#include "base/map.h"
#include "devices/device.h"

#include <refract/heap.h>

struct rf_heap {
    rf_job job;
    rf_device *device;
    rf_heap_desc desc;
    RF_ARRAY(device_slot) slots; /* up to the last one written; each resource that they name exists */

    /* The runtime's. */
    RF_ARRAY(struct heap_entry *) entries; /* what each slot points into, or NULL */
    uint32_t runs;                         /* that are reading the slots */
    struct heap_entry *waiting;            /* to be emptied when those have ended */

    uint64_t epoch;   /* no other heap of the device ever has the same; 0 until the first write */
    uint32_t room;    /* the slots do not outgrow this within the epoch */
    rf_words journal; /* the slots that were written in the epoch */
    struct heap_forms *forms;
};

/* For the runtime: before all else, and before it changes a slot, which must not then fail. A note fails only
 * if it is the first of that slot. */
void heap_open(rf_heap *heap);
void heap_note_write(rf_heap *heap, uint32_t slot);

/* ---- What has changed ---- */

/* A moment in the life of one heap. Zero is before all. */
typedef struct heap_mark {
    uint64_t epoch;
    uint32_t writes;
} heap_mark;

heap_mark heap_now(const rf_heap *heap);

typedef struct heap_changes {
    bool all;            /* nothing of what was known before holds */
    uint32_t first, end; /* the run of slots in hand */
    const rf_heap *heap;
    uint32_t position;
} heap_changes;

heap_changes heap_changes_since(const rf_heap *heap, heap_mark mark);

/* Moves to the next run of changed slots, or returns false. A slot may come more than once. */
bool heap_next_change(heap_changes *changes);

/* ---- Forms ---- */

/* The start of every form. */
typedef struct heap_form {
    rf_job job;
    heap_mark mark;
} heap_form;

typedef struct heap_form_type {
    size_t size;
    size_t key_size; /* bytes that tell its forms apart; `update` gets the caller's key, which may hold more */
    /* Runs in the form's job. With `changes.all` the form is zeros. After a failure it gets those changes again. */
    void (*update)(rf_job *owner, void *form, const void *key, heap_changes changes);
} heap_form_type;

/* The heap's form of this type and key, up to date. Threads may call this at once, but an `update` may not. */
void *heap_find_form(rf_job *job, const rf_heap *heap, const heap_form_type *type, const void *key);

/* Runs body in the job of a form, for a caller that has it to itself. */
void heap_change_form(rf_job *job, heap_form *form, void (*body)(rf_job *owner, void *arg), void *arg);

#endif
