/* Completes a dispatch's descriptors: a sampler gets the hardware's words, and a view of an image gets the address of
 * such words, and the places of its texels in the image's layout. */
#include "devices/hip/hip.h"

#include <string.h>

typedef struct image_words {
    uint32_t at[HIP_IMAGE_WORDS];
} image_words;

/* A gpu_heap's `textures`. */
typedef struct heap_images {
    gpu_memory *memory;   /* an image_words for each slot */
    unsigned lost_images; /* the device's, when they were written */
} heap_images;

static void bind_samplers(uint32_t generation, rf_sampler_descriptor *samplers, uint32_t count)
{
    for (rf_sampler_descriptor *sampler = samplers; sampler < samplers + count; sampler++) {
        uint32_t words[HIP_SAMPLER_WORDS] = {0};
        if (sampler->present)
            hip_write_sampler(generation, sampler, words);
        memcpy(sampler->hardware, words, sizeof words);
    }
}

static void describe_image(uint32_t generation, const rf_view *view, rf_view_descriptor *out, image_words *words)
{
    hip_image image = hip_whole_image(view->resource);
    const hip_layout layout = hip_lay_out(generation, &image);
    image.address += view->first_layer * layout.slice_bytes;
    image.kind = view->kind;
    image.format = *texel_format((rf_format)out->format);
    image.slices = view->layer_count * view->resource->desc.depth;
    image.first_mip = view->first_mip;
    image.last_mip = view->first_mip + view->mip_count - 1;
    hip_write_image(generation, &image, words->at);

    out->address = image.address;
    out->layer_bytes = (uint32_t)layout.slice_bytes;
    for (uint32_t i = 0; i < view->mip_count; i++)
        out->mip_offset[i] = (uint32_t)layout.mip_offset[view->first_mip + i];
    out->hardware[VIEW_PADDING] = view_padding(layout.row_bytes[view->first_mip], layout.least_row_bytes);
}

/* The kernel will find `words` at `address`. Returns whether any is needed. */
static bool bind_views(uint32_t generation, const device_slot *slots, rf_view_descriptor *views, uint32_t count,
                       image_words *words, uint64_t address)
{
    bool any = false;
    for (uint32_t i = 0; i < count; i++) {
        const rf_view *view = slots[i].view;
        views[i] = linear_describe_view(view);
        if (!view || !atomic_load(&view->resource->is_image))
            continue;
        describe_image(generation, view, &views[i], &words[i]);
        views[i].hardware[AMDGCN_VIEW_IMAGE] = address + i * sizeof *words;
        any = true;
    }
    return any;
}

/* ---- Heaps ---- */

static void open_heap(rf_job *owner, void *arg)
{
    gpu_heap *kept = arg;
    const heap_images images = {gpu_memory_create(owner, kept->memory->gpu)};
    gpu_memory_reserve(owner, images.memory, kept->heap->room * sizeof(image_words));
    kept->textures = rf_memdup(owner, &images, sizeof images);
}

static void bind_view_heap(rf_job *job, gpu_device *gpu, uint32_t generation, gpu_heap *kept)
{
    if (!kept->textures)
        heap_change_form(job, &kept->form, open_heap, kept);
    heap_images *images = kept->textures;
    const unsigned lost_images = atomic_load(&kept->heap->device->lost_images);
    if (images->lost_images != lost_images)
        kept->bound = (heap_mark){0};
    images->lost_images = lost_images;
    for (heap_changes changes = heap_changes_since(kept->heap, kept->bound); heap_next_change(&changes);) {
        const uint32_t count = changes.end - changes.first;
        const uint64_t address = images->memory->address + changes.first * sizeof(image_words);
        rf_view_descriptor *views = (void *)kept->descriptors;
        image_words *words = RF_NEW(job, image_words, count);
        if (bind_views(generation, &kept->heap->slots.at[changes.first], views + changes.first, count, words, address))
            gpu->driver->write(job, gpu, address, words, count * sizeof *words);
        gpu_upload_slots(job, kept, changes.first, changes.end);
    }
    kept->bound = heap_now(kept->heap);
}

static void bind_sampler_heap(rf_job *job, uint32_t generation, gpu_heap *kept)
{
    rf_sampler_descriptor *samplers = (void *)kept->descriptors;
    for (heap_changes changes = heap_changes_since(kept->heap, kept->bound); heap_next_change(&changes);) {
        bind_samplers(generation, samplers + changes.first, changes.end - changes.first);
        gpu_upload_slots(job, kept, changes.first, changes.end);
    }
    kept->bound = heap_now(kept->heap);
}

/* ---- The other ranges ---- */

static bool holds_image(const device_range *range)
{
    for (uint32_t i = 0; i < range->count && !range->heap; i++)
        if (range->slots[i].view && atomic_load(&range->slots[i].view->resource->is_image))
            return true;
    return false;
}

static void bind_ranges(rf_job *job, gpu_device *gpu, const gpu_launch *launch)
{
    const hip_common *hip = gpu->state;
    const ir_module *module = launch->kernel->shader.module;
    const device_range *ranges = launch->dispatch->ranges;
    size_t count = 0;
    for (uint32_t i = 0; i < module->bindings.count; i++) {
        if (module->bindings.at[i].reg_class == RF_CLASS_SAMPLER && !ranges[i].heap)
            bind_samplers(hip->chip->generation, launch->descriptors[i], ranges[i].count);
        count += holds_image(&ranges[i]) ? ranges[i].count : 0;
    }
    if (!count)
        return;
    image_words *words = RF_NEW(job, image_words, count);
    const uint64_t address = gpu_memory_reserve(job, hip->images, count * sizeof *words);
    size_t used = 0;
    for (uint32_t i = 0; i < module->bindings.count; i++) {
        if (!holds_image(&ranges[i]))
            continue;
        bind_views(hip->chip->generation, ranges[i].slots, launch->descriptors[i], ranges[i].count, words + used,
                   address + used * sizeof *words);
        used += ranges[i].count;
    }
    gpu->driver->write(job, gpu, address, words, count * sizeof *words);
}

void hip_bind_textures(rf_job *job, gpu_device *gpu, const gpu_launch *launch)
{
    const amdgcn_chip *chip = ((const hip_common *)gpu->state)->chip;
    if (!chip->images)
        return;
    if (launch->heaps[false])
        bind_view_heap(job, gpu, chip->generation, launch->heaps[false]);
    if (launch->heaps[true])
        bind_sampler_heap(job, chip->generation, launch->heaps[true]);
    bind_ranges(job, gpu, launch);
}
