/* Buffers and textures: their descriptions, checked against Direct3D 12's limits, and their contents. */
#include "base/arguments.h"
#include "devices/linear.h"
#include "runtime/bindings.h"

#include <inttypes.h>
#include <string.h>

#define MOST_BUFFER_BYTES ((uint64_t)1 << 32)

const char *resource_title(rf_job *job, const rf_resource_desc *desc)
{
    const char *noun = desc->kind == RF_KIND_NONE                     ? "buffer"
                       : desc->kind == RF_KIND_ACCELERATION_STRUCTURE ? "acceleration structure"
                                                                      : "texture";
    return desc->name && *desc->name ? rf_sprintf(job, "%s '%.100s'", noun, desc->name) : noun;
}

static void complete_buffer(rf_job *job, const rf_resource_desc *desc)
{
    if (desc->format || desc->width > 1 || desc->height > 1 || desc->depth > 1 || desc->layers > 1 || desc->mips > 1 ||
        desc->samples > 1)
        rf_fail(job, RF_ERR_ARGUMENT, "it has a format or extents but no kind; a buffer's format belongs to its views");
    if (!desc->size)
        rf_fail(job, RF_ERR_ARGUMENT, "its size is 0");
    if (desc->size > MOST_BUFFER_BYTES)
        rf_fail(job, RF_ERR_LIMIT, "its size is %" PRIu64 " bytes; the limit is %" PRIu64, desc->size,
                MOST_BUFFER_BYTES);
}

/* An extent that the kind lacks has a limit of 1. */
static void complete_extent(rf_job *job, const rf_resource_desc *desc, const char *name, uint32_t *extent,
                            uint32_t most)
{
    *extent = RF_MAX(*extent, 1u);
    if (*extent > most)
        rf_fail(job, most > 1 ? RF_ERR_LIMIT : RF_ERR_ARGUMENT, "its %s is %u; the limit for a %s is %u", name, *extent,
                rf_kind_name(desc->kind), most);
}

static void complete_extents(rf_job *job, rf_resource_desc *desc)
{
    const rf_kind_info *kind = rf_kind_describe(desc->kind);
    unsigned dimensions = kind->dimensions;
    bool cube = kind->is_cube, multisampled = kind->is_multisampled;
    uint32_t most = dimensions == 3 ? RF_MAX_EXTENT_3D : RF_MAX_EXTENT;
    if (cube && !desc->layers)
        desc->layers = 6;
    complete_extent(job, desc, "width", &desc->width, most);
    complete_extent(job, desc, "height", &desc->height, dimensions > 1 ? most : 1);
    complete_extent(job, desc, "depth", &desc->depth, dimensions > 2 ? most : 1);
    complete_extent(job, desc, "layer count", &desc->layers, kind->is_array ? RF_MAX_LAYERS : cube ? 6 : 1);
    complete_extent(job, desc, "sample count", &desc->samples, multisampled ? RF_MAX_SAMPLES : 1);
    if (desc->samples & (desc->samples - 1))
        rf_fail(job, RF_ERR_ARGUMENT, "its sample count, %u, is not a power of two", desc->samples);
    if (cube && (desc->width != desc->height || desc->layers % 6))
        rf_fail(job, RF_ERR_ARGUMENT, "it has %u layers of %ux%u; a cube has six square faces", desc->layers,
                desc->width, desc->height);
    uint32_t full_chain = 32 - (uint32_t)__builtin_clz(desc->width | desc->height | desc->depth);
    desc->mips = RF_MAX(desc->mips, 1u);
    if (desc->mips > (multisampled ? 1 : full_chain))
        rf_fail(job, RF_ERR_ARGUMENT, "it has %u mips; a %s of %ux%ux%u has at most %u", desc->mips,
                rf_kind_name(desc->kind), desc->width, desc->height, desc->depth, multisampled ? 1 : full_chain);
}

static void complete_texture(rf_job *job, rf_resource_desc *desc)
{
    const rf_kind_info *kind = rf_kind_describe(desc->kind);
    if (!kind || !kind->is_texture)
        rf_fail(job, RF_ERR_ARGUMENT, "its kind, %u, is not a texture's; a buffer has RF_KIND_NONE", desc->kind);
    const rf_format_info *format = rf_format_describe(desc->format);
    if (!format)
        rf_fail(job, RF_ERR_ARGUMENT, "its format, %u, is unknown", desc->format);
    if (desc->reserved)
        rf_fail(job, RF_ERR_UNSUPPORTED, "only buffers can be reserved");
    complete_extents(job, desc);
    if (format->is_compressed && (kind->dimensions == 1 || kind->is_multisampled))
        rf_fail(job, RF_ERR_ARGUMENT, "a %s cannot have the format %s", rf_kind_name(desc->kind), format->name);
    uint64_t size = texel_mip_offset(desc, desc->format, desc->mips) * desc->layers;
    if (size > RF_MAX_VIEW_BYTES)
        rf_fail(job, RF_ERR_LIMIT, "it holds %" PRIu64 " bytes; the limit is %u", size, RF_MAX_VIEW_BYTES);
    if (desc->size && desc->size != size)
        rf_fail(job, RF_ERR_ARGUMENT,
                "its size is given as %" PRIu64 " bytes, but its extents and format make %" PRIu64, desc->size, size);
    desc->size = size;
}

/* Messages in the job start with the resource's title from here on. */
static void complete_desc(rf_job *job, void *arg)
{
    rf_resource_desc *desc = arg;
    job->file = resource_title(job, desc);
    if (desc->kind == RF_KIND_NONE)
        complete_buffer(job, desc);
    else
        complete_texture(job, desc);
}

rf_status rf_resource_measure(const rf_resource_desc *desc, uint64_t *size, rf_error *error)
{
    if (NO_RESULT(error, size))
        return RF_ERR_ARGUMENT;
    rf_resource_desc ours;
    rf_status status = RF_COPY_DESC(error, rf_resource_desc, &ours, desc);
    if (status == RF_OK)
        status = rf_run_job(NULL, error, complete_desc, &ours);
    *size = status == RF_OK ? ours.size : 0;
    return status;
}

/* ---- Contents ---- */

typedef struct transfer {
    rf_resource *resource;
    uint64_t offset;
    size_t size;
    const void *from;
    void *to;
} transfer;

/* Bytes with no memory behind them read as zero and are not written. */
static void copy(rf_job *job, void *arg)
{
    const transfer *t = arg;
    const rf_resource_desc *desc = &t->resource->desc;
    device_refuse_orphan(job, t->resource->device);
    if (t->offset > desc->size || t->size > desc->size - t->offset)
        rf_fail(job, RF_ERR_ARGUMENT, "%zu bytes from offset %" PRIu64 " do not fit in its %" PRIu64, t->size,
                t->offset, desc->size);
    if (t->from && desc->kind == RF_KIND_ACCELERATION_STRUCTURE)
        rf_fail(job, RF_ERR_ARGUMENT, "it cannot be written");
    if (t->size && !t->from && !t->to)
        rf_fail(job, RF_ERR_ARGUMENT, "the data is NULL");
    uint64_t mapped = device_mapped_bytes(desc);
    size_t size = mapped > t->offset ? (size_t)RF_MIN(mapped - t->offset, t->size) : 0;
    const device_ops *ops = t->resource->device->ops;
    if (size && t->from)
        ops->write(job, t->resource, t->offset, t->from, size);
    if (size && t->to)
        ops->read(job, t->resource, t->offset, t->to, size);
    if (t->to)
        memset((char *)t->to + size, 0, t->size - size);
}

rf_status rf_resource_write(rf_resource *resource, uint64_t offset, const void *data, size_t size, rf_error *error)
{
    if (MISSING(error, resource))
        return RF_ERR_ARGUMENT;
    return rf_run_job(resource->job.file, error, copy, &(transfer){resource, offset, size, .from = data});
}

rf_status rf_resource_read(rf_resource *resource, uint64_t offset, void *data, size_t size, rf_error *error)
{
    if (MISSING(error, resource))
        return RF_ERR_ARGUMENT;
    return rf_run_job(resource->job.file, error, copy, &(transfer){resource, offset, size, .to = data});
}

/* ---- Creation ---- */

typedef struct creation {
    rf_device *device;
    const rf_resource_desc *desc;
} creation;

static void create(rf_job *job, void *arg)
{
    const creation *c = arg;
    rf_resource *resource = (rf_resource *)job;
    rf_resource_desc *desc = &resource->desc;
    resource->device = c->device;
    job->frugal = true;
    device_refuse_orphan(job, c->device);
    RF_READ_DESC(job, rf_resource_desc, desc, c->desc);
    desc->name = rf_strdup(job, desc->name ? desc->name : "");
    complete_desc(job, desc);
    if (desc->memory && !c->device->ops->takes_memory)
        rf_fail(job, RF_ERR_UNSUPPORTED, "the %s device cannot use the caller's memory", c->device->info.name);
    if ((uintptr_t)desc->memory % 4)
        rf_fail(job, RF_ERR_ARGUMENT, "its memory is not aligned to 4 bytes");
    const void *data = desc->data;
    desc->data = NULL;
    c->device->ops->create_resource(job, resource);
    if (data)
        copy(job, &(transfer){resource, 0, (size_t)desc->size, .from = data});
}

rf_status rf_resource_create(rf_device *device, const rf_resource_desc *desc, rf_resource **resource, rf_error *error)
{
    if (NO_RESULT(error, resource) || MISSING(error, device))
        return RF_ERR_ARGUMENT;
    rf_status status;
    *resource = object_create(sizeof **resource, create, &(creation){device, desc}, &status, error);
    return status;
}

void rf_resource_destroy(rf_resource *resource)
{
    if (!resource || device_is_orphan(resource->device))
        return;
    if (atomic_load(&resource->ever_in_heap))
        heaps_destroy_resource(resource);
    else
        object_destroy(resource);
}

static void expose(rf_job *job, void *object)
{
    rf_resource *resource = object;
    device_refuse_orphan(job, resource->device);
    resource->device->ops->expose(job, resource);
}

uint64_t rf_resource_address(rf_resource *resource)
{
    if (!resource || !resource->device->ops->takes_memory || texel_format(resource->desc.format)->is_compressed)
        return 0;
    const bool known = atomic_exchange(&resource->exposed, true);
    if (!resource->device->ops->expose || !rf_kind_describe(resource->desc.kind)->is_texture)
        return resource->address;
    if (!known)
        atomic_fetch_add(&resource->device->copy_changes, 1);
    rf_error error;
    return rf_run_job(resource->job.file, &error, expose, resource) == RF_OK ? resource->address : 0;
}

const rf_resource_desc *rf_resource_describe(const rf_resource *resource)
{
    return resource ? &resource->desc : NULL;
}

static void release_resource(void *resource)
{
    rf_resource_destroy(resource);
}

rf_resource *resource_upload(rf_job *job, rf_device *device, const char *name, const void *data, uint64_t size)
{
    const rf_resource_desc *desc = RF_DESC(rf_resource_desc, .name = name, .size = size, .data = data);
    rf_resource *buffer;
    rf_error error;
    rf_check(job, rf_resource_create(device, desc, &buffer, &error), &error);
    rf_defer(job, release_resource, buffer);
    return buffer;
}
