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

static rf_view_descriptor describe_view(const rf_view *view)
{
    if (!view)
        return (rf_view_descriptor){0};
    return rf_kind_describe(view->kind)->is_texture ? describe_texture(view) : describe_buffer(view);
}

static rf_sampler_descriptor describe_sampler(const rf_sampler *s)
{
    if (!s)
        return (rf_sampler_descriptor){0};
    return (rf_sampler_descriptor){
        .present = 1,
        .min_filter = s->min_filter,
        .mag_filter = s->mag_filter,
        .mip_filter = s->mip_filter,
        .reduction = s->reduction,
        .address = {s->address[0], s->address[1], s->address[2]},
        .compare = s->compare,
        .max_anisotropy = s->max_anisotropy,
        .lod_bias = s->lod_bias,
        .min_lod = s->min_lod,
        .max_lod = s->max_lod,
        .border = {s->border[0], s->border[1], s->border[2], s->border[3]},
    };
}

static void write_descriptors(const device_range *range, bool samplers, void *memory)
{
    for (uint32_t i = 0; i <= range->count; i++) {
        device_slot slot = i < range->count ? range->slots[i] : (device_slot){0};
        if (samplers)
            ((rf_sampler_descriptor *)memory)[i] = describe_sampler(slot.sampler);
        else
            ((rf_view_descriptor *)memory)[i] = describe_view(slot.view);
    }
}

/* Returns the block's size, and fills it unless it is NULL. The bindings that view one heap share its descriptors. */
static size_t lay_out(const ir_module *module, const device_dispatch *dispatch, rf_arguments *block, uint64_t base)
{
    size_t size = sizeof(rf_arguments) + module->bindings.count * sizeof(rf_descriptor_range);
    size_t heaps[2] = {0, 0};
    for (uint32_t i = 0; i < module->bindings.count; i++) {
        const rf_binding_info *binding = &module->bindings.at[i];
        const device_range *range = &dispatch->ranges[i];
        bool samplers = binding->reg_class == RF_CLASS_SAMPLER, shared = binding->in_heap && range->count;
        size_t at = shared ? heaps[samplers] : 0;
        if (!at) {
            at = size;
            size +=
                (range->count + (size_t)1) * (samplers ? sizeof(rf_sampler_descriptor) : sizeof(rf_view_descriptor));
            if (block)
                write_descriptors(range, samplers, (char *)block + at);
            if (shared)
                heaps[samplers] = at;
        }
        if (block)
            block->ranges[i] = (rf_descriptor_range){.address = base + at, .count = range->count};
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
    return block;
}

static void add_view_facts(binding_facts *facts, const rf_binding_info *binding, const device_range *range)
{
    enum { WIDEST_ACCESS = 16 };
    uint64_t address_bits = WIDEST_ACCESS;
    facts->all_mapped = facts->one_mip = true;
    facts->holds_stride = binding->kind == RF_KIND_CONSTANT_BUFFER;
    for (uint32_t i = 0; i < range->count; i++) {
        rf_view_descriptor view = describe_view(range->slots[i].view);
        if (view.kind != descriptor_kind(binding->kind)) {
            facts->complete = false;
            continue;
        }
        if (view.format != RF_FORMAT_NONE)
            facts->formats[view.format / 64] |= (uint64_t)1 << view.format % 64;
        address_bits |= view.address;
        facts->holds_stride &= view.size >= binding->stride;
        facts->all_mapped &= view.mapped == view.size;
        facts->one_mip &= view.mips <= 1;
    }
    facts->alignment = (uint32_t)(address_bits & -address_bits);
}

static bool have_same_bytes(const void *sampler, const void *other)
{
    return !memcmp(sampler, other, sizeof(rf_sampler));
}

static void add_sampler_facts(binding_facts *facts, const device_range *range)
{
    const rf_sampler *first = NULL;
    bool differ = false;
    for (uint32_t i = 0; i < range->count; i++) {
        const rf_sampler *sampler = range->slots[i].sampler;
        first = first ? first : sampler;
        differ |= sampler && !have_same_bytes(sampler, first);
        facts->complete &= sampler != NULL;
    }
    facts->one_sampler = first && !differ;
    if (facts->one_sampler)
        facts->sampler = describe_sampler(first);
}

static void add_facts(binding_facts *facts, const rf_binding_info *binding, const device_range *range)
{
    facts->complete = range->count == binding->count;
    if (binding->reg_class == RF_CLASS_SAMPLER)
        add_sampler_facts(facts, range);
    else
        add_view_facts(facts, binding, range);
}

binding_facts *linear_binding_facts(rf_job *job, const ir_module *module, const device_dispatch *dispatch)
{
    binding_facts *facts = RF_NEW(job, binding_facts, module->bindings.count);
    for (uint32_t i = 0; i < module->bindings.count; i++)
        add_facts(&facts[i], &module->bindings.at[i], &dispatch->ranges[i]);
    return facts;
}
