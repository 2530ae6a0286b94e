/* The argument block and the binding facts of the devices with linear memory. */
#include "devices/linear.h"

#include <string.h>

static rf_view_descriptor describe_buffer(const rf_view *view)
{
    uint64_t mapped = device_mapped_bytes(&view->resource->desc);
    rf_view_descriptor out = {
        .address = view->resource->address + view->offset,
        .counter = view->counter ? view->counter->address + view->counter_offset : 0,
        .kind = descriptor_kind(view->kind),
        .format = view->format,
        .size = (uint32_t)view->size,
        .mapped = mapped > view->offset ? (uint32_t)RF_MIN(mapped - view->offset, view->size) : 0,
    };
    if (view->kind == RF_KIND_TYPED_BUFFER) {
        out.width = out.size / rf_format_describe(view->format)->bytes;
        out.height = out.depth = out.layers = out.mips = out.samples = 1;
    }
    return out;
}

static rf_view_descriptor describe_texture(const rf_view *view)
{
    const rf_resource_desc *desc = &view->resource->desc;
    rf_format stored = linear_format(desc->format);
    uint64_t layer_bytes = texel_mip_offset(desc, stored, desc->mips);
    rf_view_descriptor out = {
        .address =
            view->resource->address + view->first_layer * layer_bytes + texel_mip_offset(desc, stored, view->first_mip),
        .kind = view->kind,
        .format = linear_format(view->format),
        .width = texel_mip_extent(desc->width, view->first_mip),
        .height = texel_mip_extent(desc->height, view->first_mip),
        .depth = texel_mip_extent(desc->depth, view->first_mip),
        .layers = view->layer_count,
        .mips = view->mip_count,
        .samples = desc->samples,
        .layer_bytes = (uint32_t)layer_bytes,
    };
    for (uint32_t i = 1; i < view->mip_count; i++)
        out.mip_offset[i] = out.mip_offset[i - 1] + (uint32_t)texel_mip_bytes(desc, stored, view->first_mip + i - 1);
    return out;
}

rf_view_descriptor linear_describe_view(const rf_view *view)
{
    if (!view)
        return (rf_view_descriptor){0};
    return rf_kind_describe(view->kind)->is_texture ? describe_texture(view) : describe_buffer(view);
}

static void write_descriptor(void *descriptors, uint32_t index, bool sampler, const device_slot *slot)
{
    if (sampler)
        ((rf_sampler_descriptor *)descriptors)[index] = descriptor_of_sampler(slot->sampler);
    else
        ((rf_view_descriptor *)descriptors)[index] = linear_describe_view(slot->view);
}

/* ---- Heaps ---- */

typedef struct linear_heap {
    heap_form form;
    char *descriptors;
} linear_heap;

static void update_descriptors(rf_job *owner, void *form, const void *key, heap_changes changes)
{
    (void)key;
    linear_heap *kept = form;
    const rf_heap *heap = changes.heap;
    if (changes.all)
        kept->descriptors = rf_zalloc(owner, heap->room + (size_t)1, linear_descriptor_size(heap->desc.samplers));
    while (heap_next_change(&changes))
        for (uint32_t i = changes.first; i < changes.end; i++)
            write_descriptor(kept->descriptors, i, heap->desc.samplers, &heap->slots.at[i]);
}

char *linear_heap_descriptors(rf_job *job, const rf_heap *heap)
{
    static const heap_form_type type = {sizeof(linear_heap), 0, update_descriptors};
    const linear_heap *kept = heap_find_form(job, heap, &type, NULL);
    return kept->descriptors;
}

/* ---- The argument block ---- */

static void write_range(void *descriptors, bool samplers, const device_range *range)
{
    for (uint32_t i = 0; i < range->count; i++)
        write_descriptor(descriptors, i, samplers, &range->slots[i]);
    write_descriptor(descriptors, range->count, samplers, &(device_slot){0});
}

/* Returns the block's size, and fills it unless it is NULL. */
static size_t lay_out(const ir_module *module, const device_dispatch *dispatch, rf_arguments *block, uint64_t base)
{
    size_t size = sizeof(rf_arguments) + module->bindings.count * sizeof(rf_descriptor_range);
    for (uint32_t i = 0; i < module->bindings.count; i++) {
        const device_range *range = &dispatch->ranges[i];
        const bool samplers = module->bindings.at[i].reg_class == RF_CLASS_SAMPLER;
        const size_t stride = linear_descriptor_size(samplers);
        const uint64_t address = range->heap ? range->first * stride : base + size;
        if (block)
            block->ranges[i] = (rf_descriptor_range){.address = address, .count = range->count};
        if (range->heap)
            continue;
        if (block)
            write_range((char *)block + size, samplers, range);
        size += (range->count + (size_t)1) * stride;
    }
    return size;
}

size_t linear_arguments_size(const ir_module *module, const device_dispatch *dispatch)
{
    return lay_out(module, dispatch, NULL, 0);
}

void linear_write_arguments(const ir_module *module, const device_dispatch *dispatch, void *block, uint64_t base)
{
    *(rf_arguments *)block = (rf_arguments){.groups = {dispatch->groups[0], dispatch->groups[1], dispatch->groups[2]}};
    lay_out(module, dispatch, block, base);
}

rf_arguments *linear_host_arguments(rf_job *job, const ir_module *module, const device_dispatch *dispatch)
{
    rf_arguments *block = rf_alloc(job, linear_arguments_size(module, dispatch));
    linear_write_arguments(module, dispatch, block, (uintptr_t)block);
    for (uint32_t i = 0; i < module->bindings.count; i++)
        if (dispatch->ranges[i].heap)
            block->ranges[i].address += (uintptr_t)linear_heap_descriptors(job, dispatch->ranges[i].heap);
    return block;
}

/* ---- Binding facts ---- */

/* What is true of all the slots that were added, for a binding of one descriptor_kind. */
typedef struct tally {
    binding_facts facts;
    uint64_t other_formats[2]; /* of views that are not images */
    uint32_t least_size;
    bool has_others; /* slots that are not of the kind */
} tally;

static void start_tally(tally *t, rf_kind kind)
{
    enum { WIDEST_ACCESS = 16 };
    memset(t, 0, sizeof *t);
    t->facts.plain_borders = kind == RF_KIND_SAMPLER;
    if (kind == RF_KIND_SAMPLER)
        return;
    t->facts.alignment = WIDEST_ACCESS;
    t->facts.all_mapped = t->facts.one_mip = t->facts.two_wide = true;
    t->least_size = UINT32_MAX;
}

static void add_view(tally *t, const rf_view *given)
{
    binding_facts *facts = &t->facts;
    const rf_view_descriptor view = linear_describe_view(given);
    if (view.format != RF_FORMAT_NONE)
        facts->formats[view.format / 64] |= (uint64_t)1 << view.format % 64;
    const uint32_t address_bits = facts->alignment | (uint32_t)view.address;
    facts->alignment = address_bits & -address_bits;
    facts->all_mapped &= view.mapped == view.size;
    facts->one_mip &= view.mips <= 1;
    facts->two_wide &= view.width >= 2 || !rf_kind_describe(given->kind)->is_texture;
    if (!atomic_load(&given->resource->is_image))
        t->other_formats[view.format / 64] |= (uint64_t)1 << view.format % 64;
    t->least_size = RF_MIN(t->least_size, view.size);
}

static bool have_same_bytes(const void *sampler, const void *other)
{
    return !memcmp(sampler, other, sizeof(rf_sampler_descriptor));
}

static void add_sampler(binding_facts *facts, const rf_sampler *given)
{
    const rf_sampler_descriptor sampler = descriptor_of_sampler(given);
    if (!facts->sampler.present) {
        facts->sampler = sampler;
        facts->one_sampler = true;
    }
    facts->plain_borders &= sampler_border_of(&sampler) != SAMPLER_BORDER_OTHER;
    facts->one_sampler &= have_same_bytes(&sampler, &facts->sampler);
}

static void add_slot(tally *t, rf_kind kind, const device_slot *slot)
{
    if (slot->sampler)
        add_sampler(&t->facts, slot->sampler);
    else if (slot->view && descriptor_kind(slot->view->kind) == kind)
        add_view(t, slot->view);
    else
        t->has_others = true;
}

/* Until the epoch ends, it also covers what has been written over. So it may know less than it could, but is true. */
typedef struct heap_tally {
    heap_form form;
    tally tally;
} heap_tally;

static void update_tally(rf_job *owner, void *form, const void *key, heap_changes changes)
{
    (void)owner;
    tally *t = &((heap_tally *)form)->tally;
    const rf_kind kind = *(const rf_kind *)key;
    if (changes.all)
        start_tally(t, kind);
    while (heap_next_change(&changes))
        for (uint32_t i = changes.first; i < changes.end; i++)
            add_slot(t, kind, &changes.heap->slots.at[i]);
}

static void tally_range(rf_job *job, tally *t, rf_kind kind, const device_range *range)
{
    static const heap_form_type type = {sizeof(heap_tally), sizeof kind, update_tally};
    if (range->heap) {
        const heap_tally *kept = heap_find_form(job, range->heap, &type, &kind);
        memcpy(t, &kept->tally, sizeof *t);
        return;
    }
    start_tally(t, kind);
    for (uint32_t i = 0; i < range->count; i++)
        add_slot(t, kind, &range->slots[i]);
}

static void find_facts(rf_job *job, binding_facts *facts, const rf_binding_info *binding, const device_range *range)
{
    tally t;
    tally_range(job, &t, descriptor_kind(binding->kind), range);
    memcpy(facts, &t.facts, sizeof *facts);
    facts->complete = range->count == binding->count && !t.has_others;
    facts->holds_stride = binding->kind == RF_KIND_CONSTANT_BUFFER && t.least_size >= binding->stride;
    const bool outdated = range->heap && atomic_load(&range->heap->device->lost_images); /* no journal has those */
    for (size_t i = 0; i < RF_COUNT(facts->formats) && !outdated; i++)
        facts->image_formats[i] = facts->formats[i] & ~t.other_formats[i];
    if (!facts->one_sampler)
        facts->sampler = descriptor_of_sampler(NULL);
}

binding_facts *linear_binding_facts(rf_job *job, const ir_module *module, const device_dispatch *dispatch)
{
    binding_facts *facts = RF_NEW(job, binding_facts, module->bindings.count);
    for (uint32_t i = 0; i < module->bindings.count; i++)
        find_facts(job, &facts[i], &module->bindings.at[i], &dispatch->ranges[i]);
    return facts;
}
