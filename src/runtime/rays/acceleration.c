/* Acceleration structures: checks their descriptions, and hands plain floats to the device or to our own builder. */
#include "base/arguments.h"
#include "bvh/build.h"
#include "devices/rays.h"
#include "runtime/runtime.h"

#include <math.h>
#include <string.h>

enum { MOST_PRIMITIVES = 1 << 24, MOST_PARTS = 1 << 23, MOST_24_BITS = (1 << 24) - 1 };

/* The formats that DXR allows. Of one with four channels only three are read, so a vertex may be shorter. */
static const struct vertex_format {
    rf_format format;
    uint32_t bytes_read;
} vertex_formats[] = {
    {RF_FORMAT_R32G32B32_FLOAT, 12},   {RF_FORMAT_R32G32_FLOAT, 8},       {RF_FORMAT_R16G16B16A16_FLOAT, 6},
    {RF_FORMAT_R16G16B16A16_SNORM, 6}, {RF_FORMAT_R16G16B16A16_UNORM, 6}, {RF_FORMAT_R16G16_FLOAT, 4},
    {RF_FORMAT_R16G16_SNORM, 4},       {RF_FORMAT_R16G16_UNORM, 4},       {RF_FORMAT_R10G10B10A2_UNORM, 4},
    {RF_FORMAT_R8G8B8A8_UNORM, 3},     {RF_FORMAT_R8G8B8A8_SNORM, 3},     {RF_FORMAT_R8G8_UNORM, 2},
    {RF_FORMAT_R8G8_SNORM, 2},
};

/* The geometry's positions as floats, with `stride` bytes from one to the next. */
static const char *read_vertices(rf_job *job, const rf_geometry *g, uint32_t number, size_t *stride)
{
    const struct vertex_format *known = vertex_formats;
    while (g->vertex_format && known < vertex_formats + RF_COUNT(vertex_formats) && known->format != g->vertex_format)
        known++;
    const rf_format_info *format = rf_format_describe(g->vertex_format ? g->vertex_format : known->format);
    if (known == vertex_formats + RF_COUNT(vertex_formats))
        rf_fail(job, RF_ERR_ARGUMENT, "geometry %u: %s is not a vertex format of ray tracing", number,
                format ? format->name : rf_sprintf(job, "%u", g->vertex_format));
    *stride = g->vertex_stride ? g->vertex_stride : format->bytes;
    if (*stride < known->bytes_read)
        rf_fail(job, RF_ERR_ARGUMENT, "geometry %u: a vertex of %s takes %u bytes, but the stride is %zu", number,
                format->name, known->bytes_read, *stride);
    if (g->vertex_count && !g->vertices)
        rf_fail(job, RF_ERR_ARGUMENT, "geometry %u has %u vertices, but they are NULL", number, g->vertex_count);
    if (known == vertex_formats)
        return g->vertices;
    float *decoded = RF_NEW(job, float, 4 * (size_t)g->vertex_count);
    for (size_t i = 0; i < g->vertex_count; i++) {
        uint32_t texel[2] = {0};
        rf_error error;
        memcpy(texel, (const char *)g->vertices + i * *stride, known->bytes_read);
        rf_check(job, rf_format_decode(known->format, 1, 1, texel, decoded + 4 * i, &error), &error);
    }
    *stride = 4 * sizeof *decoded;
    return (const char *)decoded;
}

static void transform_point(const float matrix[12], float point[3])
{
    const double x = point[0], y = point[1], z = point[2];
    for (size_t row = 0; row < 3; row++)
        point[row] =
            (float)(matrix[4 * row] * x + matrix[4 * row + 1] * y + matrix[4 * row + 2] * z + matrix[4 * row + 3]);
}

static void read_triangles(rf_job *job, const rf_geometry *g, uint32_t number, uint32_t count, float *coordinates)
{
    size_t stride, index_size = g->index_format == RF_FORMAT_R16_UINT ? 2 : 4;
    const char *vertices = read_vertices(job, g, number, &stride);
    if (g->index_format && g->index_format != RF_FORMAT_R16_UINT && g->index_format != RF_FORMAT_R32_UINT)
        rf_fail(job, RF_ERR_ARGUMENT, "geometry %u: indices are R16_UINT or R32_UINT", number);
    if (g->index_count && !g->indices)
        rf_fail(job, RF_ERR_ARGUMENT, "geometry %u has %u indices, but they are NULL", number, g->index_count);
    for (size_t i = 0; i < 3 * (size_t)count; i++) {
        uint32_t index = g->indices ? 0 : (uint32_t)i;
        if (g->indices && index_size == 2)
            memcpy(&index, (const char *)g->indices + 2 * i, 2);
        else if (g->indices)
            memcpy(&index, (const char *)g->indices + 4 * i, 4);
        if (index >= g->vertex_count)
            rf_fail(job, RF_ERR_ARGUMENT, "geometry %u: index %zu is %u, but there are %u vertices", number, i, index,
                    g->vertex_count);
        float *point = coordinates + 3 * i;
        memcpy(point, vertices + index * stride, 3 * sizeof *point);
        if (g->transform)
            transform_point(g->transform, point);
        if (!isfinite(point[0]) || !isfinite(point[1]) || !isfinite(point[2]))
            coordinates[i / 3 * 9] = NAN;
    }
}

/* A box that is inside out becomes the point at its centre, as DXR asks. */
static void read_boxes(rf_job *job, const rf_geometry *g, uint32_t number, float *coordinates)
{
    size_t size = 6 * sizeof *coordinates, stride = g->box_stride ? g->box_stride : size;
    if (stride < size)
        rf_fail(job, RF_ERR_ARGUMENT, "geometry %u: a box takes %zu bytes, but the stride is %zu", number, size,
                stride);
    if (g->box_count && !g->boxes)
        rf_fail(job, RF_ERR_ARGUMENT, "geometry %u has %u boxes, but they are NULL", number, g->box_count);
    for (size_t i = 0; i < g->box_count; i++) {
        float *box = memcpy(coordinates + 6 * i, (const char *)g->boxes + i * stride, size);
        if (box[0] > box[3] || box[1] > box[4] || box[2] > box[5])
            for (int k = 0; k < 3; k++)
                box[k] = box[3 + k] = box[k] / 2 + box[3 + k] / 2;
        for (int k = 1; k < 6; k++)
            if (isnan(box[k]))
                box[0] = NAN;
    }
}

static void check_micromap(rf_job *job, const rf_geometry *g, uint32_t number, uint32_t index)
{
    const rf_micromap *map = &g->micromaps[index];
    if (map->level > MICROMAP_MAX_LEVEL || (map->bits != 1 && map->bits != 2))
        rf_fail(job, RF_ERR_ARGUMENT,
                "geometry %u: micromap %u has level %u and %u bits for a state; expected at most %d, and 1 or 2",
                number, index, map->level, map->bits, MICROMAP_MAX_LEVEL);
    const size_t size = (((size_t)map->bits << 2 * map->level) + 7) / 8;
    if (map->offset + size > g->micromap_data_size)
        rf_fail(job, RF_ERR_ARGUMENT, "geometry %u: micromap %u takes %zu bytes from offset %u, but there are %zu",
                number, index, size, map->offset, g->micromap_data_size);
}

static void read_micromaps(rf_job *job, const rf_geometry *g, uint32_t number, bvh_geometry *read)
{
    if (read->boxes)
        rf_fail(job, RF_ERR_ARGUMENT, "geometry %u has boxes, but only triangles have micromaps", number);
    if ((g->micromap_count && !g->micromaps) || (g->micromap_index_count && !g->micromap_indices) ||
        (g->micromap_data_size && !g->micromap_data))
        rf_fail(job, RF_ERR_ARGUMENT, "geometry %u counts micromaps, their indices or their bytes, but they are NULL",
                number);
    if (g->micromap_index_count ? g->micromap_index_count != read->count : g->micromap_count < read->count)
        rf_fail(job, RF_ERR_ARGUMENT, "geometry %u has %u triangles, but %u micromap%s", number, read->count,
                g->micromap_index_count ? g->micromap_index_count : g->micromap_count,
                g->micromap_index_count ? " indices" : "s and no indices");
    int32_t *indices = RF_NEW(job, int32_t, read->count + 1);
    for (uint32_t i = 0; i < read->count; i++) {
        indices[i] = g->micromap_index_count ? g->micromap_indices[i] : (int32_t)i;
        if (indices[i] < -MICROMAP_STATES || indices[i] >= (int64_t)g->micromap_count)
            rf_fail(job, RF_ERR_ARGUMENT,
                    "geometry %u: triangle %u has the micromap index %d, but there are %u micromaps", number, i,
                    indices[i], g->micromap_count);
        if (indices[i] >= 0)
            check_micromap(job, g, number, (uint32_t)indices[i]);
    }
    read->micromaps = g->micromaps;
    read->micromap_indices = indices;
    read->micromap_data = g->micromap_data;
    read->micromap_data_size = g->micromap_data_size;
}

static bvh_geometry read_geometry(rf_job *job, const rf_geometry *given, uint32_t number, uint32_t *total)
{
    rf_geometry g;
    RF_READ_DESC(job, rf_geometry, &g, given);
    bvh_geometry read = {.boxes = g.boxes || g.box_count, .opaque = g.opaque};
    uint32_t corners = g.indices ? g.index_count : g.vertex_count;
    if (read.boxes && (g.vertices || g.vertex_count))
        rf_fail(job, RF_ERR_ARGUMENT, "geometry %u has both vertices and boxes", number);
    if (corners % 3)
        rf_fail(job, RF_ERR_ARGUMENT, "geometry %u has %u %s, which is not three for each triangle", number, corners,
                g.indices ? "indices" : "vertices");
    read.count = read.boxes ? g.box_count : corners / 3;
    if (read.count > MOST_PRIMITIVES - *total)
        rf_fail(job, RF_ERR_LIMIT, "it has more than %d primitives", MOST_PRIMITIVES);
    *total += read.count;
    float *coordinates = rf_alloc(job, (size_t)read.count * (read.boxes ? 6 : 9) * sizeof *coordinates);
    if (read.boxes)
        read_boxes(job, &g, number, coordinates);
    else
        read_triangles(job, &g, number, read.count, coordinates);
    read.coordinates = coordinates;
    if (g.micromap_count || g.micromap_index_count)
        read_micromaps(job, &g, number, &read);
    return read;
}

static void check_instance(rf_job *job, const rf_device *device, const rf_instance *instance, uint32_t number)
{
    const uint32_t forced = RF_INSTANCE_FORCE_OPAQUE | RF_INSTANCE_FORCE_NON_OPAQUE;
    if (instance->blas && (!instance->blas->bottom_level || instance->blas->device != device))
        rf_fail(job, RF_ERR_ARGUMENT, "instance %u: %s is not a bottom level of this device", number,
                instance->blas->job.file);
    if (instance->id > MOST_24_BITS || instance->hit_group_offset > MOST_24_BITS || instance->mask > UINT8_MAX)
        rf_fail(job, RF_ERR_ARGUMENT,
                "instance %u has the id %u, the hit group offset %u and the mask %u; they take 24, 24 and 8 bits",
                number, instance->id, instance->hit_group_offset, instance->mask);
    if (instance->flags >= 2 * RF_INSTANCE_DISABLE_MICROMAPS || (instance->flags & forced) == forced)
        rf_fail(job, RF_ERR_ARGUMENT, "instance %u has the flags 0x%x, which are unknown or contradict each other",
                number, instance->flags);
}

/* ---- Creation. The work is done in a job of its own, and the resource gets only the result. ---- */

typedef struct creation {
    rf_device *device;
    const char *name;
    bool bottom_level;
    uint32_t count;
    const rf_geometry *const *descriptions;
    const rf_instance *instances;

    const bvh_geometry *geometries;
    const bvh_record *bottom;
    bvh_scene scene;
    rf_resource *resource;
} creation;

static bool builds_its_own(const rf_device *device)
{
    return device->ops->rays && device->ops->rays->build_blas;
}

/* A bottom level of ours stays on the host, as the resource's state, until a scene copies it. */
static void fill_resource(rf_job *job, void *arg)
{
    const creation *c = arg;
    const device_ray_ops *native = builds_its_own(c->device) ? c->device->ops->rays : NULL;
    rf_resource *resource = (rf_resource *)job;
    resource->device = c->device;
    resource->bottom_level = c->bottom_level;
    resource->desc = (rf_resource_desc){sizeof resource->desc, rf_strdup(job, c->name ? c->name : ""),
                                        .kind = RF_KIND_ACCELERATION_STRUCTURE};
    job->file = resource_title(job, &resource->desc);
    if (native && c->bottom_level)
        native->build_blas(job, resource, c->geometries, c->count);
    else if (native)
        native->build_tlas(job, resource, c->instances, c->count);
    else if (c->bottom_level)
        resource->state = rf_memdup(job, c->bottom, sizeof *c->bottom + bvh_bottom_size(c->bottom));
    else
        device_write_scene(job, resource, &c->scene);
}

static void prepare_bottom(rf_job *job, creation *c)
{
    bvh_geometry *geometries = RF_NEW(job, bvh_geometry, c->count);
    uint32_t total = 0;
    for (uint32_t i = 0; i < c->count; i++) {
        geometries[i] = read_geometry(job, c->descriptions[i], i, &total);
        if (geometries[i].boxes != geometries[0].boxes)
            rf_fail(job, RF_ERR_ARGUMENT, "it mixes triangles and boxes, in geometries 0 and %u", i);
    }
    c->geometries = geometries;
    if (!builds_its_own(c->device))
        c->bottom = bvh_build_bottom(job, geometries, c->count, device_thread_count(c->device));
}

static void prepare_top(rf_job *job, creation *c)
{
    const bvh_record **bottoms = RF_NEW(job, const bvh_record *, c->count);
    for (uint32_t i = 0; i < c->count; i++) {
        check_instance(job, c->device, &c->instances[i], i);
        bottoms[i] = c->instances[i].blas ? c->instances[i].blas->state : NULL;
    }
    if (!builds_its_own(c->device))
        c->scene = bvh_build_scene(job, c->instances, bottoms, c->count, device_thread_count(c->device));
}

static void create(rf_job *job, void *arg)
{
    creation *c = arg;
    const char *parts = c->bottom_level ? "geometries" : "instances";
    job->file = resource_title(job, RF_DESC(rf_resource_desc, .name = c->name, .kind = RF_KIND_ACCELERATION_STRUCTURE));
    device_refuse_orphan(job, c->device);
    if (c->count > MOST_PARTS)
        rf_fail(job, RF_ERR_LIMIT, "it has %u %s; the limit is %d", c->count, parts, MOST_PARTS);
    if (c->count && !c->descriptions && !c->instances)
        rf_fail(job, RF_ERR_ARGUMENT, "it has %u %s, but they are NULL", c->count, parts);
    if (c->bottom_level)
        prepare_bottom(job, c);
    else
        prepare_top(job, c);
    rf_status status;
    rf_error error;
    c->resource = object_create(sizeof *c->resource, fill_resource, c, &status, &error);
    rf_check(job, status, &error);
}

rf_status rf_blas_create(rf_device *device, const rf_blas_desc *desc, rf_resource **blas, rf_error *error)
{
    if (NO_RESULT(error, blas) || MISSING(error, device))
        return RF_ERR_ARGUMENT;
    rf_blas_desc ours;
    rf_status status = RF_COPY_DESC(error, rf_blas_desc, &ours, desc);
    if (status != RF_OK)
        return status;
    creation c = {device, ours.name, true, ours.geometry_count, .descriptions = ours.geometries};
    status = rf_run_job(NULL, error, create, &c);
    *blas = c.resource;
    return status;
}

rf_status rf_tlas_create(rf_device *device, const rf_tlas_desc *desc, rf_resource **tlas, rf_error *error)
{
    if (NO_RESULT(error, tlas) || MISSING(error, device))
        return RF_ERR_ARGUMENT;
    rf_tlas_desc ours;
    rf_status status = RF_COPY_DESC(error, rf_tlas_desc, &ours, desc);
    if (status != RF_OK)
        return status;
    creation c = {device, ours.name, false, ours.instance_count, .instances = ours.instances};
    status = rf_run_job(NULL, error, create, &c);
    *tlas = c.resource;
    return status;
}
