/* The descriptor set of a run. A variant keeps that of its last run with a heap, and the next run writes only the
 * slots that have changed. Meanwhile the set may name objects that are gone, which Vulkan allows until it is used. */
#include "base/object.h"
#include "devices/vulkan/adapt/control.h"

#include <string.h>

/* What the set holds of a range that lies in a heap. */
typedef struct kept_range {
    heap_form form; /* its job has the views */
    uint32_t first; /* the heap's slot of element 0 */
    vk_buffer offsets;
} kept_range;

typedef struct vk_set {
    rf_job job;
    const vk_variant *variant;
    VkDescriptorSet handle;
    vk_buffer control;
    kept_range *ranges;
} vk_set;

/* ---- Making and keeping sets ---- */

static VkDescriptorSet allocate_set(rf_job *job, vk_context *vk, const vk_variant *variant)
{
    RF_ARRAY(VkDescriptorPoolSize) sizes = {0};
    for (uint32_t i = 0; i <= vk_control_binding(variant->program); i++) {
        const VkDescriptorSetLayoutBinding *layout = &variant->uses[i].layout;
        if (layout->stageFlags)
            RF_PUSH(job, &sizes, (VkDescriptorPoolSize){layout->descriptorType, layout->descriptorCount});
    }
    if (!sizes.count)
        return VK_NULL_HANDLE;
    VkDescriptorPoolCreateInfo pool = {VK_TYPE(DESCRIPTOR_POOL_CREATE_INFO), .maxSets = 1, .poolSizeCount = sizes.count,
                                       .pPoolSizes = sizes.at};
    VkDescriptorSetAllocateInfo one = {VK_TYPE(DESCRIPTOR_SET_ALLOCATE_INFO),
                                       .descriptorPool = vk_create_DescriptorPool(job, vk, &pool),
                                       .descriptorSetCount = 1, .pSetLayouts = &variant->set_layout};
    VkDescriptorSet set;
    vk_check(job, vk, vk->AllocateDescriptorSets(vk->device, &one, &set), "allocating descriptors");
    return set;
}

static void free_ranges(void *object)
{
    const vk_set *set = object;
    for (uint32_t r = 0; r < set->variant->program->ranges.count; r++)
        rf_job_free(&set->ranges[r].form.job);
}

static void create_set(rf_job *job, void *variant)
{
    vk_set *set = (vk_set *)job;
    set->variant = variant;
    const vk_program *program = set->variant->program;
    vk_context *vk = program->device->state;
    job->file = set->variant->job.file;
    job->frugal = true;
    set->ranges = RF_NEW(job, kept_range, program->ranges.count);
    rf_defer(job, free_ranges, set);
    set->control =
        vk_new_buffer(job, vk, sizeof(vk_control) + set->variant->extent_count * sizeof(vk_extent), VK_SHARED);
    set->handle = allocate_set(job, vk, set->variant);

    const VkDescriptorBufferInfo control = {set->control.handle, 0, VK_WHOLE_SIZE};
    const VkWriteDescriptorSet write = {VK_TYPE(WRITE_DESCRIPTOR_SET),
                                        .dstSet = set->handle,
                                        .dstBinding = vk_control_binding(program),
                                        .descriptorCount = 1,
                                        .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                        .pBufferInfo = &control};
    if (set->variant->uses[write.dstBinding].layout.stageFlags)
        vk->UpdateDescriptorSets(vk->device, 1, &write, 0, NULL);
}

static void destroy_idle(void *place)
{
    object_destroy(atomic_load((vk_set * _Atomic *)place));
}

void vk_prepare_sets(rf_job *job, vk_variant *variant)
{
    variant->idle_set = RF_NEW(job, vk_set * _Atomic, 1);
    rf_defer(job, destroy_idle, variant->idle_set);
}

static void keep_set(void *object)
{
    vk_set *set = object;
    object_destroy(atomic_exchange(set->variant->idle_set, set));
}

/* A set takes one of the driver's few allocations, so only one that saves work is kept. */
static vk_set *take_set(rf_job *job, const vk_variant *variant, const device_range *ranges)
{
    bool has_heap = false;
    for (uint32_t r = 0; r < variant->program->ranges.count; r++)
        has_heap |= ranges[r].heap != NULL;
    vk_set *set = has_heap ? atomic_exchange(variant->idle_set, NULL) : NULL;
    if (!set) {
        rf_status status;
        rf_error error;
        set = object_create(sizeof *set, create_set, (void *)variant, &status, &error);
        rf_check(job, status, &error);
    }
    rf_defer(job, has_heap ? keep_set : object_destroy, set);
    return set;
}

/* ---- Writing ---- */

static void forget(kept_range *kept)
{
    rf_job_free(&kept->form.job);
    *kept = (kept_range){0};
}

typedef struct heap_filling {
    vk_filling filling;
    heap_changes changes;
} heap_filling;

static void fill_changes(rf_job *owner, void *arg)
{
    heap_filling *h = arg;
    vk_filling *f = &h->filling;
    const uint32_t start = f->range->first;
    f->job = owner;
    if (h->changes.all) {
        vk_fill_range(f, 0, f->variant->shapes[f->number].descriptors);
        return;
    }
    while (heap_next_change(&h->changes))
        if (h->changes.end > start)
            vk_fill_range(f, RF_MAX(h->changes.first, start) - start, h->changes.end - start);
}

static void fill_from_heap(rf_job *job, kept_range *kept, vk_filling filling)
{
    const device_range *range = filling.range;
    if (kept->first != range->first || kept->form.mark.epoch != range->heap->epoch)
        forget(kept);
    heap_filling h = {filling, heap_changes_since(range->heap, kept->form.mark)};
    h.filling.offsets = &kept->offsets;
    h.filling.samplers = range->heap->desc.samplers ? vk_heap_samplers(job, range->heap) : NULL;
    kept->first = range->first;
    kept->form.mark = (heap_mark){0};
    heap_change_form(job, &kept->form, fill_changes, &h);
    if (!h.filling.has_copies)
        kept->form.mark = heap_now(range->heap);
}

vk_bound vk_bind(rf_job *job, const vk_variant *variant, const device_range *ranges)
{
    vk_set *set = take_set(job, variant, ranges);
    vk_control *control = memset(set->control.mapped, 0, sizeof *control);
    vk_sampler_pool samplers = {0};
    for (uint32_t r = 0; r < variant->program->ranges.count; r++) {
        vk_buffer offsets = {0};
        vk_extent *extents = variant->first_extent[r] ? &control->extents[variant->first_extent[r] - 1] : NULL;
        vk_filling filling = {job, variant, set->handle, r, &ranges[r], extents, &offsets, &samplers};
        if (ranges[r].heap) {
            fill_from_heap(job, &set->ranges[r], filling);
            continue;
        }
        forget(&set->ranges[r]);
        vk_fill_range(&filling, 0, variant->shapes[r].descriptors);
    }
    vk_check(job, variant->program->device->state, VK_SUCCESS, "writing descriptors");
    return (vk_bound){set->handle, control};
}
