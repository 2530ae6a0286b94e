/* Making and writing descriptor heaps. devices/heap.h says how runs follow what is written. */
#include "base/arguments.h"
#include "base/system/fork.h"
#include "runtime/bindings.h"

/* ---- Slots and their resources ----
 *
 * A caller may destroy a resource that slots still name, even while other threads run with those heaps, but a form is
 * made of all the slots. So each resource lists the slots that name it. All of this is under the device's lock. */

typedef struct heap_mention {
    rf_resource *resource; /* NULL while it is in no list */
    struct heap_entry *entry;
    struct heap_mention *next, **back;
} heap_mention;

typedef struct heap_entry {
    slot_content content;
    rf_heap *heap;
    uint32_t slot;
    bool waits; /* it is in the heap's `waiting` */
    struct heap_entry *next_waiting;
    heap_mention resource, counter;
} heap_entry;

static void lock_heaps(rf_device *device)
{
    rf_hold_forks();
    pthread_mutex_lock(&device->heaps_lock);
}

static void unlock_heaps(rf_device *device)
{
    pthread_mutex_unlock(&device->heaps_lock);
    rf_allow_forks();
}

static void add_mention(heap_mention *mention, heap_entry *entry, rf_resource *resource)
{
    if (!resource)
        return;
    *mention = (heap_mention){resource, entry, resource->mentions, &resource->mentions};
    if (mention->next)
        mention->next->back = &mention->next;
    resource->mentions = mention;
    atomic_store(&resource->ever_in_heap, true);
}

static void drop_mention(heap_mention *mention)
{
    rf_resource *resource = mention->resource;
    if (!resource)
        return;
    *mention->back = mention->next;
    if (mention->next)
        mention->next->back = mention->back;
    mention->resource = NULL;
    if (resource->destroyed && !resource->mentions)
        object_destroy(resource);
}

/* An entry lists itself at most once with a resource, and not with the constants that it owns. */
static void set_content(heap_entry *entry, slot_content content)
{
    drop_mention(&entry->resource);
    drop_mention(&entry->counter);
    rf_resource_destroy(entry->content.constants);
    entry->content = content;
    if (content.reg_class == RF_CLASS_SAMPLER || content.constants)
        return;
    add_mention(&entry->resource, entry, content.view.resource);
    if (content.view.counter != content.view.resource)
        add_mention(&entry->counter, entry, content.view.counter);
}

static void empty_slot(heap_entry *entry)
{
    heap_note_write(entry->heap, entry->slot);
    entry->heap->slots.at[entry->slot] = (device_slot){0};
    set_content(entry, (slot_content){0});
}

void heaps_destroy_resource(rf_resource *resource)
{
    rf_device *device = resource->device;
    lock_heaps(device);
    for (heap_mention *mention = resource->mentions, *next; mention; mention = next) {
        next = mention->next;
        heap_entry *entry = mention->entry;
        if (!entry->heap->runs) {
            empty_slot(entry);
        } else if (!entry->waits) {
            entry->waits = true;
            entry->next_waiting = entry->heap->waiting;
            entry->heap->waiting = entry;
        }
    }
    resource->destroyed = true;
    if (!resource->mentions)
        object_destroy(resource);
    unlock_heaps(device);
}

static void end_run(void *object)
{
    rf_heap *heap = object;
    lock_heaps(heap->device);
    heap->runs--;
    while (!heap->runs && heap->waiting) {
        heap_entry *entry = heap->waiting;
        heap->waiting = entry->next_waiting;
        entry->waits = false;
        empty_slot(entry);
    }
    unlock_heaps(heap->device);
}

void heap_begin_run(rf_job *job, const rf_heap *heap)
{
    rf_heap *counted = (rf_heap *)heap;
    lock_heaps(heap->device);
    counted->runs++;
    unlock_heaps(heap->device);
    rf_defer(job, end_run, counted);
}

/* ---- Making ---- */

typedef struct creation {
    rf_device *device;
    const rf_heap_desc *desc;
} creation;

static void create(rf_job *job, void *arg)
{
    const creation *c = arg;
    rf_heap *heap = (rf_heap *)job;
    job->frugal = true;
    heap->device = c->device;
    RF_READ_DESC(job, rf_heap_desc, &heap->desc, c->desc);
    if (heap->desc.slots > RF_MAX_DESCRIPTORS)
        rf_fail(job, RF_ERR_LIMIT, "the heap has %u slots; the limit is %d", heap->desc.slots, RF_MAX_DESCRIPTORS);
    heap_open(heap);
}

rf_status rf_heap_create(rf_device *device, const rf_heap_desc *desc, rf_heap **heap, rf_error *error)
{
    if (NO_RESULT(error, heap) || MISSING(error, device))
        return RF_ERR_ARGUMENT;
    rf_status status;
    *heap = object_create(sizeof **heap, create, &(creation){device, desc}, &status, error);
    return status;
}

void rf_heap_destroy(rf_heap *heap)
{
    if (!heap || device_is_orphan(heap->device))
        return;
    lock_heaps(heap->device);
    for (uint32_t i = 0; i < heap->entries.count; i++)
        if (heap->entries.at[i])
            set_content(heap->entries.at[i], (slot_content){0});
    unlock_heaps(heap->device);
    object_destroy(heap);
}

/* ---- Writing ---- */

typedef struct writing {
    uint32_t slot;
    const slot_request *request;
} writing;

static void check_slot(rf_job *job, const rf_heap *heap, const writing *w)
{
    if (w->request->is_sampler != heap->desc.samplers)
        rf_fail(job, RF_ERR_ARGUMENT, "a heap of %s",
                heap->desc.samplers ? "samplers holds no views" : "views holds no samplers");
    if (heap->desc.slots && w->slot >= heap->desc.slots)
        rf_fail(job, RF_ERR_ARGUMENT, "heap slot %u is past the heap's %u slots", w->slot, heap->desc.slots);
    if (w->slot >= RF_MAX_DESCRIPTORS)
        rf_fail(job, RF_ERR_LIMIT, "heap slot %u is past the limit of %d descriptors", w->slot, RF_MAX_DESCRIPTORS);
}

/* Allocates all that a write needs, and changes nothing that a run sees. */
static heap_entry *make_room(rf_job *job, rf_heap *heap, uint32_t slot)
{
    if (slot >= heap->slots.count)
        RF_RESERVE(job, &heap->slots, slot + 1 - heap->slots.count);
    while (heap->entries.count <= slot)
        RF_PUSH(job, &heap->entries, NULL);
    if (!heap->entries.at[slot])
        heap->entries.at[slot] = rf_memdup(job, &(heap_entry){.heap = heap, .slot = slot}, sizeof(heap_entry));
    return heap->entries.at[slot];
}

static void write_slot(rf_job *job, void *arg)
{
    rf_heap *heap = (rf_heap *)job;
    const writing *w = arg;
    job->file = NULL;
    check_slot(job, heap, w);
    const slot_content content = content_complete(job, heap->device, w->request);
    heap_entry *entry = make_room(job, heap, w->slot);
    heap_note_write(heap, w->slot);

    set_content(entry, content);
    while (heap->slots.count <= w->slot)
        heap->slots.at[heap->slots.count++] = (device_slot){0};
    heap->slots.at[w->slot] = content_as_slot(&entry->content);
}

rf_status heap_write(rf_heap *heap, uint32_t slot, const slot_request *request, rf_error *error)
{
    if (MISSING(error, heap))
        return RF_ERR_ARGUMENT;
    lock_heaps(heap->device);
    const rf_status status = rf_try(&heap->job, error, write_slot, &(writing){slot, request});
    unlock_heaps(heap->device);
    return status;
}

rf_status rf_heap_write(rf_heap *heap, uint32_t slot, rf_class reg_class, const rf_view *view, rf_error *error)
{
    return heap_write(heap, slot, &(slot_request){.reg_class = reg_class, .desc = view}, error);
}

rf_status rf_heap_write_sampler(rf_heap *heap, uint32_t slot, const rf_sampler *sampler, rf_error *error)
{
    const slot_request request = {.reg_class = RF_CLASS_SAMPLER, .is_sampler = true, .desc = sampler};
    return heap_write(heap, slot, &request, error);
}

/* ---- Reading ---- */

device_range heap_range(const rf_heap *heap, uint64_t first)
{
    if (!heap || first >= heap->slots.count)
        return (device_range){0};
    return (device_range){
        .count = heap->slots.count - (uint32_t)first,
        .slots = heap->slots.at + first,
        .heap = heap,
        .first = (uint32_t)first,
    };
}
