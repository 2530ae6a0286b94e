/* Checks views and samplers, and fills in their defaults. */
#include "runtime/bindings.h"

#include <inttypes.h>
#include <math.h>

static const rf_format_info *view_format(rf_job *job, const rf_view *view)
{
    const rf_format_info *format = rf_format_describe(view->format);
    if (!format)
        rf_fail(job, RF_ERR_ARGUMENT, "the view's format, %u, is unknown", view->format);
    return format;
}

/* The bytes of one element, of which the view has a whole number. */
static uint32_t complete_buffer_kind(rf_job *job, rf_view *view)
{
    if (view->kind == RF_KIND_NONE)
        view->kind = view->format ? RF_KIND_TYPED_BUFFER : RF_KIND_RAW_BUFFER;
    if (!rf_kind_describe(view->kind)->is_buffer)
        rf_fail(job, RF_ERR_ARGUMENT, "it cannot be viewed as a %s", rf_kind_name(view->kind));
    if (view->kind != RF_KIND_TYPED_BUFFER) {
        if (view->format)
            rf_fail(job, RF_ERR_ARGUMENT, "a view as a %s has no format", rf_kind_name(view->kind));
        return RF_MAX(view->stride, 1u);
    }
    if (!view->format)
        rf_fail(job, RF_ERR_ARGUMENT, "a view as a typed buffer needs a format");
    const rf_format_info *format = view_format(job, view);
    if (format->is_compressed)
        rf_fail(job, RF_ERR_ARGUMENT, "a typed buffer cannot have the format %s", format->name);
    return format->bytes;
}

static void complete_buffer_view(rf_job *job, rf_view *view)
{
    uint64_t whole = view->resource->desc.size;
    uint32_t element = complete_buffer_kind(job, view);
    uint32_t alignment = view->format || view->stride ? RF_MIN(element & -element, 4u) : 4;
    if (view->first_mip || view->first_layer || view->mip_count > 1 || view->layer_count > 1)
        rf_fail(job, RF_ERR_ARGUMENT, "it has no mips or layers to view");
    if (view->offset > whole || view->size > whole - view->offset)
        rf_fail(job, RF_ERR_ARGUMENT,
                "a view of %" PRIu64 " bytes from offset %" PRIu64 " does not fit in its %" PRIu64, view->size,
                view->offset, whole);
    if (view->offset % alignment)
        rf_fail(job, RF_ERR_ARGUMENT, "the view's offset, %" PRIu64 ", is not a multiple of %u", view->offset,
                alignment);
    if (!view->size)
        view->size = whole - view->offset;
    view->size -= view->size % element;
    if (view->size > RF_MAX_VIEW_BYTES)
        rf_fail(job, RF_ERR_LIMIT, "the view has %" PRIu64 " bytes; the limit is %u", view->size, RF_MAX_VIEW_BYTES);
}

static void complete_range(rf_job *job, const char *what, uint32_t first, uint32_t *count, uint32_t whole)
{
    if (first >= whole || *count > whole - first)
        rf_fail(job, RF_ERR_ARGUMENT, "a view of %u %ss from %s %u does not fit in its %u", RF_MAX(*count, 1u), what,
                what, first, whole);
    if (!*count)
        *count = whole - first;
}

/* Blocks are decoded when they are written, so a view may change only how the decoded texels are read. */
static bool is_srgb_pair(const rf_format_info *srgb, const rf_format_info *linear)
{
    return srgb->encoding == RF_ENCODING_SRGB && srgb->format == linear->format + 1;
}

static void complete_texture_format(rf_job *job, rf_view *view)
{
    const rf_format_info *own = rf_format_describe(view->resource->desc.format);
    if (!view->format)
        view->format = own->format;
    const rf_format_info *format = view_format(job, view);
    if (format->bytes != own->bytes)
        rf_fail(job, RF_ERR_ARGUMENT, "it is %s, with texels of %u bytes, and cannot be viewed as %s, with %u",
                own->name, own->bytes, format->name, format->bytes);
    bool blocks = own->is_compressed || format->is_compressed;
    if (blocks && format != own && !is_srgb_pair(format, own) && !is_srgb_pair(own, format))
        rf_fail(job, RF_ERR_UNSUPPORTED, "it is %s, and a view as %s is not supported", own->name, format->name);
}

static void complete_texture_view(rf_job *job, rf_view *view)
{
    const rf_resource_desc *desc = &view->resource->desc;
    if (view->kind == RF_KIND_NONE)
        view->kind = desc->kind;
    const rf_kind_info *own = rf_kind_describe(desc->kind);
    const rf_kind_info *seen = rf_kind_describe(view->kind);
    bool cube = seen->is_cube;
    bool alike = seen->dimensions == own->dimensions && seen->is_multisampled == own->is_multisampled;
    if (!seen->is_texture || !alike || (cube && desc->width != desc->height))
        rf_fail(job, RF_ERR_ARGUMENT, "it is a %s of %ux%ux%u, and cannot be viewed as a %s", rf_kind_name(desc->kind),
                desc->width, desc->height, desc->depth, rf_kind_name(view->kind));
    if (view->offset || view->size || view->stride || view->counter)
        rf_fail(job, RF_ERR_ARGUMENT, "only a buffer's view has an offset, a size, a stride or a counter");
    complete_texture_format(job, view);
    uint32_t unit = cube ? 6 : 1;
    bool array = seen->is_array;
    if (!array && !view->layer_count)
        view->layer_count = unit;
    complete_range(job, "mip", view->first_mip, &view->mip_count, desc->mips);
    complete_range(job, "layer", view->first_layer, &view->layer_count, desc->layers);
    if (array ? view->layer_count % unit : view->layer_count != unit)
        rf_fail(job, RF_ERR_ARGUMENT, "a view as a %s cannot have %u layers", rf_kind_name(view->kind),
                view->layer_count);
}

/* Traversal trusts the structure's bytes, so no shader may see them as anything else. */
static void complete_scene_view(rf_job *job, rf_view *view)
{
    if ((view->kind && view->kind != RF_KIND_ACCELERATION_STRUCTURE) || view->format || view->offset)
        rf_fail(job, RF_ERR_ARGUMENT, "it can be viewed only as a whole acceleration structure");
    if (view->resource->bottom_level)
        rf_fail(job, RF_ERR_ARGUMENT, "it is a bottom level; shaders see only top levels");
    *view = (rf_view){sizeof *view, view->resource, RF_KIND_ACCELERATION_STRUCTURE, .size = view->resource->desc.size};
}

static void check_counter(rf_job *job, const rf_device *device, const rf_view *view)
{
    const rf_resource_desc *desc = &view->counter->desc;
    if (view->counter->device != device)
        rf_fail(job, RF_ERR_ARGUMENT, "its counter belongs to another device");
    uint64_t mapped = device_mapped_bytes(desc);
    if (desc->kind != RF_KIND_NONE || view->counter_offset % 4 || mapped < 4 || view->counter_offset > mapped - 4)
        rf_fail(job, RF_ERR_ARGUMENT, "its counter, at offset %" PRIu64 " of %s, is not an aligned word in a buffer",
                view->counter_offset, resource_title(job, desc));
}

rf_view view_complete(rf_job *job, const rf_device *device, const rf_view *given)
{
    rf_view view;
    RF_READ_DESC(job, rf_view, &view, given);
    if (!view.resource)
        return (rf_view){.struct_size = sizeof view};
    const char *outer = job->file;
    job->file = view.resource->job.file;
    if (view.resource->device != device)
        rf_fail(job, RF_ERR_ARGUMENT, "it belongs to another device");
    if (!rf_kind_name(view.kind))
        rf_fail(job, RF_ERR_ARGUMENT, "the view's kind, %u, is unknown", view.kind);
    if (view.scalar && !ir_is_int(view.scalar) && !ir_is_float(view.scalar))
        rf_fail(job, RF_ERR_ARGUMENT, "the view's scalar, %u, is no type of number", view.scalar);
    if (view.resource->desc.kind == RF_KIND_NONE)
        complete_buffer_view(job, &view);
    else if (rf_kind_describe(view.resource->desc.kind)->is_texture)
        complete_texture_view(job, &view);
    else
        complete_scene_view(job, &view);
    if (view.counter)
        check_counter(job, device, &view);
    job->file = outer;
    return view;
}

static void check_state(rf_job *job, const char *name, uint32_t value, uint32_t most)
{
    if (value > most)
        rf_fail(job, RF_ERR_ARGUMENT, "the sampler's %s is %u; the highest is %u", name, value, most);
}

rf_sampler sampler_complete(rf_job *job, const rf_sampler *given)
{
    rf_sampler s;
    RF_READ_DESC(job, rf_sampler, &s, given);
    check_state(job, "min_filter", s.min_filter, RF_FILTER_LINEAR);
    check_state(job, "mag_filter", s.mag_filter, RF_FILTER_LINEAR);
    check_state(job, "mip_filter", s.mip_filter, RF_FILTER_LINEAR);
    check_state(job, "reduction", s.reduction, RF_REDUCE_MAX);
    for (int i = 0; i < 3; i++)
        check_state(job, "address mode", s.address[i], RF_ADDRESS_MIRROR_ONCE);
    check_state(job, "compare", s.compare, RF_COMPARE_ALWAYS);
    check_state(job, "max_anisotropy", s.max_anisotropy, RF_MAX_ANISOTROPY);
    if (isnan(s.lod_bias) || isnan(s.min_lod) || isnan(s.max_lod))
        rf_fail(job, RF_ERR_ARGUMENT, "the sampler's lod_bias, min_lod or max_lod is not a number");
    return s;
}

device_range view_as_range(rf_job *job, const rf_view *given)
{
    const rf_view view = view_complete(job, given->resource->device, given);
    const device_slot slot = {.view = rf_memdup(job, &view, sizeof view)};
    return (device_range){1, rf_memdup(job, &slot, sizeof slot)};
}

slot_content content_complete(rf_job *job, const rf_device *device, const slot_request *request)
{
    slot_content content = {.reg_class = request->reg_class, .constants = request->constants};
    if (request->is_sampler) {
        content.sampler = sampler_complete(job, request->desc);
        content.null = !request->desc;
        return content;
    }
    if ((unsigned)request->reg_class >= RF_CLASS_SAMPLER)
        rf_fail(job, RF_ERR_ARGUMENT, "a view goes in a t, u or b register; rf_bind_sampler binds samplers");
    rf_view given;
    RF_READ_DESC(job, rf_view, &given, request->desc);
    content.view = view_complete(job, device, &given);
    content.strict = given.kind != RF_KIND_NONE;
    content.null = !given.resource;
    const rf_format_info *format = texel_format(content.view.format);
    if (request->reg_class == RF_CLASS_UAV && format->is_compressed)
        rf_fail(job, RF_ERR_ARGUMENT, "%s: a shader cannot write the format %s", given.resource->job.file,
                format->name);
    return content;
}

device_slot content_as_slot(const slot_content *content)
{
    device_slot slot = {.null = content->null, .strict = content->strict, .reg_class = content->reg_class};
    if (!content->null && content->reg_class == RF_CLASS_SAMPLER)
        slot.sampler = &content->sampler;
    else if (!content->null)
        slot.view = &content->view;
    return slot;
}
