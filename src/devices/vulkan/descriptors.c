/* Turns the views and samplers of a run into Vulkan's descriptors. A view of another kind than the shader's is null. */
#include "devices/linear.h"
#include "devices/vulkan/program.h"

#include <string.h>

enum { ROW_BYTES = 16, LEAST_ARRAY = 64 };

#define BOTH_TEXEL_USES (VK_FORMAT_FEATURE_2_STORAGE_TEXEL_BUFFER_BIT | VK_FORMAT_FEATURE_2_UNIFORM_TEXEL_BUFFER_BIT)

/* ---- Views ---- */

/* The view that the shader sees in an element of a range, or NULL. */
static const rf_view *view_at(const rf_binding_info *binding, const device_range *range, uint32_t element)
{
    const rf_view *view = element < range->count ? range->slots[element].view : NULL;
    if (!view || descriptor_kind(view->kind) != descriptor_kind(binding->kind))
        return NULL;
    return view;
}

/* Of an untyped view: whole structures, and no more constants than a shader can reach. */
static uint64_t visible_bytes(const rf_binding_info *binding, const rf_view *view)
{
    if (binding->kind == RF_KIND_STRUCTURED_BUFFER && binding->stride)
        return view->size - view->size % binding->stride;
    return binding->kind == RF_KIND_CONSTANT_BUFFER ? RF_MIN(view->size, RF_MAX_CONSTANT_BYTES) : view->size;
}

/* A view of constants can end within a block only where the buffer's padding follows. */
static bool needs_offsets(const vk_context *vk, const rf_binding_info *binding, const rf_view *view)
{
    if (binding->kind != RF_KIND_CONSTANT_BUFFER)
        return view->offset % vk->limits->minStorageBufferOffsetAlignment;
    uint64_t size = visible_bytes(binding, view);
    return view->offset % RF_MAX(vk->limits->minUniformBufferOffsetAlignment, vk_constant_block(vk)) ||
           size > vk->limits->maxUniformBufferRange ||
           (size % vk_constant_block(vk) && view->offset + size < view->resource->desc.size);
}

/* ---- Shapes ---- */

/* What a view can have that bears on the shape of its range. */
enum { UNSIGNED_TEXELS, SIGNED_TEXELS, ODD_OFFSET, TRAITS };

static uint8_t traits_of(const vk_context *vk, const rf_binding_info *binding, const rf_view *view)
{
    if (!view)
        return 0;
    if (rf_kind_describe(binding->kind)->is_untyped)
        return (uint8_t)(needs_offsets(vk, binding, view) << ODD_OFFSET);
    const rf_format_info *format = rf_format_describe(view->format);
    if (format && format->encoding == RF_ENCODING_UINT)
        return 1 << UNSIGNED_TEXELS;
    return format && format->encoding == RF_ENCODING_SINT ? 1 << SIGNED_TEXELS : 0;
}

/* How many views have each trait. */
typedef struct census {
    int32_t with[TRAITS];
} census;

static void count_traits(census *c, uint8_t traits, int32_t step)
{
    for (int t = 0; t < TRAITS; t++)
        c->with[t] += traits >> t & 1 ? step : 0;
}

typedef struct heap_census {
    heap_form form;
    census census;
    uint8_t *traits; /* of each slot */
} heap_census;

/* The key is the kind of a binding. Its stride matters to no trait. */
static void update_census(rf_job *owner, void *form, const void *key, heap_changes changes)
{
    heap_census *kept = form;
    const rf_heap *heap = changes.heap;
    const rf_binding_info binding = {.kind = *(const rf_kind *)key};
    const device_range whole = {heap->slots.count, heap->slots.at};
    if (changes.all)
        kept->traits = RF_NEW(owner, uint8_t, heap->room);
    while (heap_next_change(&changes)) {
        for (uint32_t i = changes.first; i < changes.end; i++) {
            count_traits(&kept->census, kept->traits[i], -1);
            kept->traits[i] = traits_of(heap->device->state, &binding, view_at(&binding, &whole, i));
            count_traits(&kept->census, kept->traits[i], 1);
        }
    }
}

static census take_census(rf_job *job, const vk_context *vk, const rf_binding_info *binding, const device_range *range)
{
    static const heap_form_type type = {sizeof(heap_census), sizeof(rf_kind), update_census};
    if (range->heap) {
        const heap_census *kept = heap_find_form(job, range->heap, &type, &binding->kind);
        return kept->census;
    }
    census c = {0};
    for (uint32_t i = 0; i < range->count; i++)
        count_traits(&c, traits_of(vk, binding, view_at(binding, range, i)), 1);
    return c;
}

vk_shape vk_shape_of(rf_job *job, const vk_context *vk, const rf_binding_info *binding, const device_range *range)
{
    const census c = take_census(job, vk, binding, range);
    vk_shape shape = {LEAST_ARRAY, .offsets = c.with[ODD_OFFSET] > 0, .is_signed = binding->is_signed};
    while (shape.descriptors <= range->count)
        shape.descriptors *= 2;
    if (binding->count < shape.descriptors)
        shape.descriptors = binding->count + (binding->count != 1);
    /* As the shader declares, unless it has integer views and none of them agrees. */
    if (ir_is_int(binding->type) && !c.with[UNSIGNED_TEXELS] != !c.with[SIGNED_TEXELS])
        shape.is_signed = c.with[SIGNED_TEXELS] > 0;
    return shape;
}

/* ---- Descriptors ---- */

/* The elements from `first` to `end` of one Vulkan binding, which are being filled in. */
typedef struct filling {
    rf_job *job;
    vk_context *vk;
    const rf_binding_info *binding;
    const device_range *range;
    vk_shape shape;
    const vk_use *use;
    uint32_t first, end;
    vk_filling *whole;
} filling;

static vk_extent extent_of(const rf_binding_info *binding, const rf_view *view)
{
    if (!view)
        return (vk_extent){0};
    vk_extent extent = {.is_d24 = view->resource->desc.format == RF_FORMAT_D24_UNORM_S8_UINT,
                        .is_snorm = view->format && texel_format(view->format)->encoding == RF_ENCODING_SNORM};
    if (rf_kind_describe(binding->kind)->is_texture)
        return extent;
    uint64_t size = visible_bytes(binding, view);
    uint64_t mapped = device_mapped_bytes(&view->resource->desc);
    mapped = mapped > view->offset ? RF_MIN(mapped - view->offset, size) : 0;
    uint32_t unit = rf_kind_describe(binding->kind)->is_untyped ? 1 : rf_format_describe(view->format)->bytes;
    extent.size = (uint32_t)(size / unit);
    extent.mapped = (uint32_t)(mapped / unit);
    return extent;
}

static const vk_resource *state_of(const rf_resource *resource)
{
    return resource->state;
}

static uint64_t misalignment(const filling *f, const rf_view *view)
{
    return f->shape.offsets ? view->offset % f->vk->limits->minStorageBufferOffsetAlignment : 0;
}

static VkDescriptorBufferInfo buffer_descriptor(const filling *f, const rf_view *view)
{
    uint64_t size = view ? visible_bytes(f->binding, view) : 0;
    if (!size)
        return (VkDescriptorBufferInfo){.range = VK_WHOLE_SIZE};
    uint64_t before = misalignment(f, view);
    if (f->use->layout.descriptorType == VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER)
        size = rf_align_up(size, ROW_BYTES);
    VK_LIMIT(f->job, f->vk, before + size, f->vk->limits, maxStorageBufferRange);
    return (VkDescriptorBufferInfo){state_of(view->resource)->buffer.handle, view->offset - before, before + size};
}

static VkDescriptorBufferInfo offsets_descriptor(const filling *f)
{
    vk_buffer *table = f->whole->offsets;
    if (!table->handle)
        *table = vk_new_buffer(f->job, f->vk, f->shape.descriptors * sizeof(uint32_t[2]), VK_ON_HOST);
    for (uint32_t i = f->first; i < f->end; i++) {
        const rf_view *view = view_at(f->binding, f->range, i);
        uint32_t words[] = {view ? (uint32_t)misalignment(f, view) : 0,
                            view ? (uint32_t)visible_bytes(f->binding, view) : 0};
        memcpy(table->mapped + i * sizeof words, words, sizeof words);
    }
    return (VkDescriptorBufferInfo){table->handle, 0, table->size};
}

/* Every heap slot is offered to every way in which the shader views the heap, so one that cannot be a UAV in Direct3D
 * either is taken to be meant for another. */
static bool is_meant_for_reading(const filling *f, const rf_view *view)
{
    const rf_format_info *format = rf_format_describe(view->format);
    return f->range->heap && f->binding->reg_class == RF_CLASS_UAV &&
           (texel_format(view->format)->is_compressed || texel_format(view->resource->desc.format)->is_depth ||
            format->bytes == 12 || format->encoding == RF_ENCODING_SRGB ||
            format->encoding == RF_ENCODING_SHARED_EXPONENT);
}

/* Atomics on 64 bits need a format that DXGI lacks. */
static VkFormat shader_format(const filling *f, rf_format format)
{
    if (f->use->wide_texels && rf_format_describe(format)->bytes == 8)
        return f->shape.is_signed ? VK_FORMAT_R64_SINT : VK_FORMAT_R64_UINT;
    return vk_format(f->job, f->vk, format);
}

static void need_format(const filling *f, bool present, const rf_view *view, const char *as)
{
    if (!present)
        vk_need(f->job, f->vk, false,
                rf_sprintf(f->job, "%s of %s, as which %s is viewed", as, rf_format_describe(view->format)->name,
                           view->resource->job.file));
}

static VkBufferView texel_descriptor(const filling *f, const rf_view *view)
{
    if (!view || !view->size || is_meant_for_reading(f, view))
        return VK_NULL_HANDLE;
    const VkPhysicalDeviceVulkan13Properties *p = &f->vk->properties.v13;
    bool storage = f->use->layout.descriptorType == VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER;
    /* Otherwise the view has both of its buffer's texel usages, and many formats allow only one. */
    const vk_buffer_usage usage = {
        .sType = VK_BUFFER_USAGE_TYPE,
        .usage = storage ? VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT : VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT,
    };
    VkBufferViewCreateInfo info = {
        VK_TYPE(BUFFER_VIEW_CREATE_INFO),
        .pNext = f->vk->has.maintenance5.on ? &usage : NULL,
        .buffer = state_of(view->resource)->buffer.handle,
        .format = shader_format(f, vk_colour_format(view->format)),
        .offset = view->offset,
        .range = view->size,
    };
    VkFormatFeatureFlags2 needed =
        storage ? VK_FORMAT_FEATURE_2_STORAGE_TEXEL_BUFFER_BIT : VK_FORMAT_FEATURE_2_UNIFORM_TEXEL_BUFFER_BIT;
    const VkFormatFeatureFlags2 missing = BOTH_TEXEL_USES & ~vk_format_features(f->vk, info.format, true);
    need_format(f, !(missing & needed), view, storage ? "writable typed buffers" : "typed buffers");
    if (missing && !info.pNext) {
        const vk_buffer *buffer = &state_of(view->resource)->buffer;
        need_format(f, buffer->memory, view, "maintenance5, for reserved typed buffers");
        info.buffer = vk_alias_buffer(f->job, f->vk, buffer, (VkBufferUsageFlags)usage.usage);
    }

    uint32_t bytes = rf_format_describe(view->format)->bytes;
    uint64_t alignment =
        storage ? p->storageTexelBufferOffsetAlignmentBytes : p->uniformTexelBufferOffsetAlignmentBytes;
    if (storage ? p->storageTexelBufferOffsetSingleTexelAlignment : p->uniformTexelBufferOffsetSingleTexelAlignment)
        alignment = RF_MIN(alignment, bytes & -bytes);
    need_format(f, view->offset % alignment == 0, view, "typed buffers or counters at that offset");
    VK_LIMIT(f->job, f->vk, view->size / bytes, f->vk->limits, maxTexelBufferElements);
    return vk_create_BufferView(f->job, f->vk, &info);
}

static VkBufferView counter_descriptor(const filling *f, const rf_view *view)
{
    rf_view word = {.resource = view->counter, .format = RF_FORMAT_R32_UINT, .offset = view->counter_offset, .size = 4};
    return texel_descriptor(f, view->counter ? &word : NULL);
}

/* Direct3D compares with R32_FLOAT and R16_UNORM too. Where the driver does not, the run gets a copy that is depth. */
static const rf_view *comparable_view(const filling *f, const rf_view *view)
{
    rf_format format = vk_colour_format(view->format);
    VkFormatFeatureFlags2 features = vk_format_features(f->vk, vk_format(f->job, f->vk, format), false);
    if (texel_format(view->resource->desc.format)->is_depth ||
        features & VK_FORMAT_FEATURE_2_SAMPLED_IMAGE_DEPTH_COMPARISON_BIT)
        return view;
    if (format != RF_FORMAT_R32_FLOAT && format != RF_FORMAT_R16_UNORM) {
        need_format(f, f->shape.descriptors > 1, view, "comparison sampling");
        return view;
    }
    f->whole->has_copies = true;
    rf_view *depth = rf_memdup(f->job, view, sizeof *view);
    rf_resource *copy = depth->resource = RF_NEW(f->job, rf_resource, 1);
    *copy = (rf_resource){
        .job.file = view->resource->job.file, .device = view->resource->device, .desc = view->resource->desc};
    copy->desc.format = format == RF_FORMAT_R32_FLOAT ? RF_FORMAT_D32_FLOAT : RF_FORMAT_D16_UNORM;
    void *texels = rf_alloc(f->job, copy->desc.size);
    vk_texture_read(f->job, view->resource, 0, texels, copy->desc.size);
    vk_texture_create(f->job, copy);
    vk_texture_write(f->job, copy, 0, texels, copy->desc.size);
    return depth;
}

static VkDescriptorImageInfo image_descriptor(const filling *f, const rf_view *view)
{
    VkDescriptorImageInfo image = {.imageLayout = VK_IMAGE_LAYOUT_GENERAL};
    if (!view || is_meant_for_reading(f, view))
        return image;
    if (f->use->comparison)
        view = comparable_view(f, view);
    rf_format ours = vk_view_format(view->resource->desc.format, view->format);
    need_format(f, ours, view, "views between depth and other formats, such as that");
    bool storage = f->use->layout.descriptorType == VK_DESCRIPTOR_TYPE_STORAGE_IMAGE;
    VkFormat format = shader_format(f, vk_kept_format(f->vk, ours));
    VkImageUsageFlags usage = storage ? VK_IMAGE_USAGE_STORAGE_BIT : VK_IMAGE_USAGE_SAMPLED_BIT;
    VkFormatFeatureFlags2 needed =
        storage ? VK_FORMAT_FEATURE_2_STORAGE_IMAGE_BIT : VK_FORMAT_FEATURE_2_SAMPLED_IMAGE_BIT;
    need_format(f, state_of(view->resource)->usage & usage && vk_format_features(f->vk, format, false) & needed, view,
                storage ? "writable textures" : "textures");
    image.imageView = vk_texture_view(f->job, view, format, usage);
    return image;
}

static const rf_sampler *sampler_at(const filling *f, uint32_t element)
{
    return element < f->range->count ? f->range->slots[element].sampler : NULL;
}

static VkDescriptorImageInfo sampler_descriptor(const filling *f, uint32_t element)
{
    return (VkDescriptorImageInfo){vk_sampler(f->job, f->vk, f->whole->samplers, sampler_at(f, element))};
}

static void write_extent(const filling *f, uint32_t element)
{
    if (f->binding->kind == RF_KIND_SAMPLER) {
        const rf_sampler_descriptor state = descriptor_of_sampler(sampler_at(f, element));
        memcpy(f->whole->extents + (size_t)element * VK_SAMPLER_EXTENTS, &state, sizeof state);
    } else {
        f->whole->extents[element] = extent_of(f->binding, view_at(f->binding, f->range, element));
    }
}

/* ---- Writes ---- */

static const VkBufferView *texel_descriptors(const filling *f, vk_role role)
{
    VkBufferView *texels = RF_NEW(f->job, VkBufferView, f->end - f->first);
    for (uint32_t i = f->first; i < f->end; i++) {
        const rf_view *view = view_at(f->binding, f->range, i);
        texels[i - f->first] =
            view && role == VK_ROLE_COUNTER ? counter_descriptor(f, view) : texel_descriptor(f, view);
    }
    return texels;
}

static VkDescriptorBufferInfo scene_table_descriptor(const rf_view *scene)
{
    return (VkDescriptorBufferInfo){scene ? state_of(scene->resource)->table.handle : VK_NULL_HANDLE, 0, VK_WHOLE_SIZE};
}

static const VkDescriptorBufferInfo *buffer_descriptors(const filling *f, vk_role role)
{
    VkDescriptorBufferInfo *buffers = RF_NEW(f->job, VkDescriptorBufferInfo, f->end - f->first);
    for (uint32_t i = f->first; i < f->end; i++) {
        const rf_view *view = view_at(f->binding, f->range, i);
        buffers[i - f->first] = role == VK_ROLE_SCENE_TABLE ? scene_table_descriptor(view) : buffer_descriptor(f, view);
    }
    return buffers;
}

static const VkDescriptorImageInfo *image_descriptors(const filling *f)
{
    VkDescriptorImageInfo *images = RF_NEW(f->job, VkDescriptorImageInfo, f->end - f->first);
    for (uint32_t i = f->first; i < f->end; i++)
        images[i - f->first] = f->binding->kind == RF_KIND_SAMPLER
                                   ? sampler_descriptor(f, i)
                                   : image_descriptor(f, view_at(f->binding, f->range, i));
    return images;
}

static const void *scene_descriptors(const filling *f)
{
    VkAccelerationStructureKHR *scenes = RF_NEW(f->job, VkAccelerationStructureKHR, f->end - f->first);
    for (uint32_t i = f->first; i < f->end; i++) {
        const rf_view *view = view_at(f->binding, f->range, i);
        scenes[i - f->first] = view ? state_of(view->resource)->scene : VK_NULL_HANDLE;
    }
    VkWriteDescriptorSetAccelerationStructureKHR write = {VK_TYPE(WRITE_DESCRIPTOR_SET_ACCELERATION_STRUCTURE_KHR),
                                                          .accelerationStructureCount = f->end - f->first,
                                                          .pAccelerationStructures = scenes};
    return rf_memdup(f->job, &write, sizeof write);
}

static VkWriteDescriptorSet fill_binding(const filling *f, vk_role role)
{
    const VkDescriptorSetLayoutBinding *layout = &f->use->layout;
    VkWriteDescriptorSet write = {VK_TYPE(WRITE_DESCRIPTOR_SET), .dstSet = f->whole->set, .dstBinding = layout->binding,
                                  .descriptorCount = 1, .descriptorType = layout->descriptorType};
    if (role == VK_ROLE_OFFSETS) {
        const VkDescriptorBufferInfo table = offsets_descriptor(f);
        write.pBufferInfo = rf_memdup(f->job, &table, sizeof table);
        return write;
    }
    write.dstArrayElement = f->first;
    write.descriptorCount = f->end - f->first;
    switch (layout->descriptorType) {
    case VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER:
    case VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER: write.pTexelBufferView = texel_descriptors(f, role); break;
    case VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER:
    case VK_DESCRIPTOR_TYPE_STORAGE_BUFFER: write.pBufferInfo = buffer_descriptors(f, role); break;
    case VK_DESCRIPTOR_TYPE_ACCELERATION_STRUCTURE_KHR: write.pNext = scene_descriptors(f); break;
    default: write.pImageInfo = image_descriptors(f);
    }
    return write;
}

void vk_fill_range(vk_filling *whole, uint32_t first, uint32_t end)
{
    const vk_variant *variant = whole->variant;
    filling f = {
        .job = whole->job,
        .vk = variant->program->device->state,
        .binding = variant->program->ranges.at[whole->number],
        .range = whole->range,
        .shape = variant->shapes[whole->number],
        .first = first,
        .end = end,
        .whole = whole,
    };
    for (uint32_t i = first; whole->extents && i < end; i++)
        write_extent(&f, i);
    for (vk_role role = 0; role < VK_ROLES; role++) {
        f.use = &variant->uses[VK_ROLES * whole->number + role];
        if (!f.use->layout.stageFlags)
            continue;
        const VkWriteDescriptorSet write = fill_binding(&f, role);
        f.vk->UpdateDescriptorSets(f.vk->device, 1, &write, 0, NULL);
    }
}
