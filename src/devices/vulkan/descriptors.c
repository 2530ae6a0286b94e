/* Turns the views and samplers of a run into a descriptor set. A view of another kind than the shader's is null. */
#include "base/map.h"
#include "devices/vulkan/program.h"

#include <string.h>

enum { ROW_BYTES = 16, LEAST_ARRAY = 64 };

/* ---- Views ---- */

/* The view that the shader sees in an element of a range, or NULL. */
static const rf_view *view_at(const rf_binding_info *binding, const device_range *range, uint32_t element)
{
    const rf_view *view = element < range->count ? range->slots[element].view : NULL;
    if (!view || (rf_kind_describe(binding->kind)->is_untyped ? !rf_kind_describe(view->kind)->is_untyped
                                                              : view->kind != binding->kind))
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

/* Drivers check constants by the row. A view can end within one only where the buffer's padding follows. */
static bool needs_offsets(const vk_context *vk, const rf_binding_info *binding, const rf_view *view)
{
    if (binding->kind != RF_KIND_CONSTANT_BUFFER)
        return view->offset % vk->limits->minStorageBufferOffsetAlignment;
    uint64_t size = visible_bytes(binding, view);
    return view->offset % RF_MAX(vk->limits->minUniformBufferOffsetAlignment, ROW_BYTES) ||
           size > vk->limits->maxUniformBufferRange ||
           (size % ROW_BYTES && view->offset + size < view->resource->desc.size);
}

/* As the shader declares, unless it has integer views and none of them agrees. */
static bool has_signed_texels(const rf_binding_info *binding, const device_range *range)
{
    bool found[2] = {false, false};
    for (uint32_t i = 0; ir_is_int(binding->type) && i < range->count; i++) {
        const rf_view *view = view_at(binding, range, i);
        const rf_format_info *format = view ? rf_format_describe(view->format) : NULL;
        found[false] |= format && format->encoding == RF_ENCODING_UINT;
        found[true] |= format && format->encoding == RF_ENCODING_SINT;
    }
    return found[false] == found[true] ? binding->is_signed : found[true];
}

vk_shape vk_shape_of(const vk_context *vk, const rf_binding_info *binding, const device_range *range)
{
    vk_shape shape = {LEAST_ARRAY, .is_signed = has_signed_texels(binding, range)};
    while (shape.descriptors <= range->count)
        shape.descriptors *= 2;
    if (binding->count < shape.descriptors)
        shape.descriptors = binding->count + (binding->count != 1);
    for (uint32_t i = 0; rf_kind_describe(binding->kind)->is_untyped && i < range->count && !shape.offsets; i++) {
        const rf_view *view = view_at(binding, range, i);
        shape.offsets = view && needs_offsets(vk, binding, view);
    }
    return shape;
}

void vk_write_extents(const rf_binding_info *binding, const device_range *range, vk_extent *extents)
{
    for (uint32_t i = 0; i < range->count; i++) {
        const rf_view *view = view_at(binding, range, i);
        if (!view)
            continue;
        uint64_t size = visible_bytes(binding, view);
        uint64_t mapped = device_mapped_bytes(&view->resource->desc);
        mapped = mapped > view->offset ? RF_MIN(mapped - view->offset, size) : 0;
        uint32_t unit = rf_kind_describe(binding->kind)->is_untyped ? 1 : rf_format_describe(view->format)->bytes;
        extents[i] = (vk_extent){(uint32_t)(size / unit), (uint32_t)(mapped / unit)};
    }
}

/* One Vulkan binding that is being filled in. */
typedef struct filling {
    rf_job *job;
    vk_context *vk;
    const rf_binding_info *binding;
    const device_range *range;
    vk_shape shape;
    const vk_use *use;
    rf_map sampler_index; /* the hash of a sampler's state, to 1 + the element that first had it */
} filling;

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
    vk_buffer table = vk_new_buffer(f->job, f->vk, f->shape.descriptors * sizeof(uint32_t[2]), VK_ON_HOST);
    for (uint32_t i = 0; i < f->shape.descriptors; i++) {
        const rf_view *view = view_at(f->binding, f->range, i);
        uint32_t words[] = {view ? (uint32_t)misalignment(f, view) : 0,
                            view ? (uint32_t)visible_bytes(f->binding, view) : 0};
        memcpy(table.mapped + i * sizeof words, words, sizeof words);
    }
    return (VkDescriptorBufferInfo){table.handle, 0, table.size};
}

/* Every heap slot is offered to every way in which the shader views the heap, so one that cannot be a UAV in Direct3D
 * either is taken to be meant for another. */
static bool is_meant_for_reading(const filling *f, const rf_view *view)
{
    const rf_format_info *format = rf_format_describe(view->format);
    return f->binding->in_heap && f->binding->reg_class == RF_CLASS_UAV &&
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
    VkBufferViewCreateInfo info = {
        VK_TYPE(BUFFER_VIEW_CREATE_INFO),
        .buffer = state_of(view->resource)->buffer.handle,
        .format = shader_format(f, vk_colour_format(view->format)),
        .offset = view->offset,
        .range = view->size,
    };
    VkFormatFeatureFlags2 needed =
        storage ? VK_FORMAT_FEATURE_2_STORAGE_TEXEL_BUFFER_BIT : VK_FORMAT_FEATURE_2_UNIFORM_TEXEL_BUFFER_BIT;
    need_format(f, vk_format_features(f->vk, info.format, true) & needed, view,
                storage ? "writable typed buffers" : "typed buffers");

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
    VkFormat format = shader_format(f, ours);
    VkImageUsageFlags usage = storage ? VK_IMAGE_USAGE_STORAGE_BIT : VK_IMAGE_USAGE_SAMPLED_BIT;
    VkFormatFeatureFlags2 needed =
        storage ? VK_FORMAT_FEATURE_2_STORAGE_IMAGE_BIT : VK_FORMAT_FEATURE_2_SAMPLED_IMAGE_BIT;
    need_format(f, state_of(view->resource)->usage & usage && vk_format_features(f->vk, format, false) & needed, view,
                storage ? "writable textures" : "textures");
    image.imageView = vk_texture_view(f->job, view, format, usage);
    return image;
}

/* Drivers allow only a few thousand samplers, so equal ones are made once. */
static VkDescriptorImageInfo sampler_descriptor(filling *f, const VkDescriptorImageInfo *earlier, uint32_t element)
{
    const device_slot *slots = f->range->slots;
    const rf_sampler *sampler = element < f->range->count ? slots[element].sampler : NULL;
    uint32_t *first =
        rf_map_slot(f->job, &f->sampler_index, sampler ? rf_hash_bytes(1, sampler, sizeof *sampler) | 1 : 2);
    if (*first &&
        (!sampler || !memcmp((const char *)sampler, (const char *)slots[*first - 1].sampler, sizeof *sampler)))
        return earlier[*first - 1];
    *first = element + 1;
    return (VkDescriptorImageInfo){vk_sampler(f->job, f->vk, sampler)};
}

/* ---- Sets ---- */

static const VkBufferView *texel_descriptors(const filling *f, vk_role role)
{
    VkBufferView *texels = RF_NEW(f->job, VkBufferView, f->shape.descriptors);
    for (uint32_t i = 0; i < f->range->count; i++) {
        const rf_view *view = view_at(f->binding, f->range, i);
        texels[i] = view && role == VK_ROLE_COUNTER ? counter_descriptor(f, view) : texel_descriptor(f, view);
    }
    return texels;
}

static const VkDescriptorBufferInfo *buffer_descriptors(const filling *f, vk_role role)
{
    VkDescriptorBufferInfo *buffers = RF_NEW(f->job, VkDescriptorBufferInfo, f->use->layout.descriptorCount);
    for (uint32_t i = 0; i < f->use->layout.descriptorCount; i++)
        buffers[i] =
            role == VK_ROLE_OFFSETS ? offsets_descriptor(f) : buffer_descriptor(f, view_at(f->binding, f->range, i));
    return buffers;
}

static const VkDescriptorImageInfo *image_descriptors(filling *f)
{
    VkDescriptorImageInfo *images = RF_NEW(f->job, VkDescriptorImageInfo, f->shape.descriptors);
    for (uint32_t i = 0; i < f->shape.descriptors; i++)
        images[i] = f->binding->kind == RF_KIND_SAMPLER ? sampler_descriptor(f, images, i)
                                                        : image_descriptor(f, view_at(f->binding, f->range, i));
    return images;
}

static const void *scene_descriptors(const filling *f)
{
    VkAccelerationStructureKHR *scenes = RF_NEW(f->job, VkAccelerationStructureKHR, f->shape.descriptors);
    for (uint32_t i = 0; i < f->range->count; i++) {
        const rf_view *view = view_at(f->binding, f->range, i);
        scenes[i] = view ? state_of(view->resource)->scene : VK_NULL_HANDLE;
    }
    VkWriteDescriptorSetAccelerationStructureKHR write = {VK_TYPE(WRITE_DESCRIPTOR_SET_ACCELERATION_STRUCTURE_KHR),
                                                          .accelerationStructureCount = f->shape.descriptors,
                                                          .pAccelerationStructures = scenes};
    return rf_memdup(f->job, &write, sizeof write);
}

static VkWriteDescriptorSet fill_binding(filling *f)
{
    const VkDescriptorSetLayoutBinding *layout = &f->use->layout;
    vk_role role = layout->binding % VK_ROLES;
    VkWriteDescriptorSet write = {VK_TYPE(WRITE_DESCRIPTOR_SET), .dstBinding = layout->binding,
                                  .descriptorCount = layout->descriptorCount, .descriptorType = layout->descriptorType};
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

VkDescriptorSet vk_write_descriptors(rf_job *job, const vk_variant *variant, const device_range *ranges,
                                     VkBuffer control)
{
    const vk_program *program = variant->program;
    vk_context *vk = program->device->state;
    RF_ARRAY(VkWriteDescriptorSet) writes = {0};
    RF_ARRAY(VkDescriptorPoolSize) sizes = {0};
    const VkDescriptorBufferInfo whole_control = {control, 0, VK_WHOLE_SIZE};
    for (uint32_t i = 0; i <= vk_control_binding(program); i++) {
        const vk_use *use = &variant->uses[i];
        uint32_t r = i / VK_ROLES;
        if (!use->layout.stageFlags)
            continue;
        VkWriteDescriptorSet write = {VK_TYPE(WRITE_DESCRIPTOR_SET), .dstBinding = i, .descriptorCount = 1,
                                      .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                      .pBufferInfo = &whole_control};
        if (r < program->ranges.count)
            write = fill_binding(&(filling){job, vk, program->ranges.at[r], &ranges[r], variant->shapes[r], use});
        RF_PUSH(job, &writes, write);
        RF_PUSH(job, &sizes, (VkDescriptorPoolSize){write.descriptorType, write.descriptorCount});
    }
    if (!writes.count)
        return VK_NULL_HANDLE;

    VkDescriptorPoolCreateInfo pool = {VK_TYPE(DESCRIPTOR_POOL_CREATE_INFO), .maxSets = 1, .poolSizeCount = sizes.count,
                                       .pPoolSizes = sizes.at};
    VkDescriptorSetAllocateInfo one = {VK_TYPE(DESCRIPTOR_SET_ALLOCATE_INFO),
                                       .descriptorPool = vk_create_DescriptorPool(job, vk, &pool),
                                       .descriptorSetCount = 1, .pSetLayouts = &variant->set_layout};
    VkDescriptorSet set;
    vk_check(job, vk, vk->AllocateDescriptorSets(vk->device, &one, &set), "allocating descriptors");
    for (uint32_t i = 0; i < writes.count; i++)
        writes.at[i].dstSet = set;
    vk->UpdateDescriptorSets(vk->device, writes.count, writes.at, 0, NULL);
    vk_check(job, vk, VK_SUCCESS, "writing descriptors");
    return set;
}
