/* Making and writing descriptor heaps. devices/heap.h says how runs follow what is written. */
#include "base/arguments.h"
#include "runtime/bindings.h"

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
    for (uint32_t i = 0; i < heap->contents.count; i++)
        if (heap->contents.at[i])
            rf_resource_destroy(heap->contents.at[i]->constants);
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
static slot_content *make_room(rf_job *job, rf_heap *heap, uint32_t slot)
{
    if (slot >= heap->slots.count)
        RF_RESERVE(job, &heap->slots, slot + 1 - heap->slots.count);
    while (heap->contents.count <= slot)
        RF_PUSH(job, &heap->contents, NULL);
    if (!heap->contents.at[slot])
        heap->contents.at[slot] = RF_NEW(job, slot_content, 1);
    return heap->contents.at[slot];
}

static void write_slot(rf_job *job, void *arg)
{
    rf_heap *heap = (rf_heap *)job;
    const writing *w = arg;
    job->file = NULL;
    check_slot(job, heap, w);
    const slot_content content = content_complete(job, heap->device, w->request);
    slot_content *kept = make_room(job, heap, w->slot);
    heap_note_write(heap, w->slot);

    rf_resource_destroy(kept->constants);
    *kept = content;
    while (heap->slots.count <= w->slot)
        heap->slots.at[heap->slots.count++] = (device_slot){0};
    heap->slots.at[w->slot] = content_as_slot(kept);
}

rf_status heap_write(rf_heap *heap, uint32_t slot, const slot_request *request, rf_error *error)
{
    if (MISSING(error, heap))
        return RF_ERR_ARGUMENT;
    return rf_try(&heap->job, error, write_slot, &(writing){slot, request});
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
