/* The AccelerationStructures of a pipeline file. */
#include "formats/obj.h"
#include "pipeline/pipeline.h"

#include <inttypes.h>
#include <string.h>

typedef struct micromap_entry {
    const node *at;
    uint32_t offset, level, bits;
} micromap_entry;

typedef struct triangles_entry {
    const node *at;
    const node *vertex_buffer, *vertex_format, *index_buffer, *file;
    rf_geometry geometry;
    float transform[12];
    const node *micromap_buffer, *micromap_index_buffer;
    LIST(micromap_entry) micromaps;
} triangles_entry;

typedef struct boxes_entry {
    const node *at;
    const node *buffer;
    rf_geometry geometry;
} boxes_entry;

static const choice index_formats[] = {{"Uint32", RF_FORMAT_R32_UINT}, {"Uint16", RF_FORMAT_R16_UINT}, {0}};
static const choice vertex_formats[] = {
    {"RGB32Float", RF_FORMAT_R32G32B32_FLOAT}, {"RG32Float", RF_FORMAT_R32G32_FLOAT}, {0}};
static const choice instance_flags[] = {
    {"TriangleCullDisable", RF_INSTANCE_CULL_DISABLE},
    {"TriangleFrontCounterclockwise", RF_INSTANCE_FRONT_COUNTERCLOCKWISE},
    {"ForceOpaque", RF_INSTANCE_FORCE_OPAQUE},
    {"ForceNonOpaque", RF_INSTANCE_FORCE_NON_OPAQUE},
    {"ForceOMM2State", RF_INSTANCE_FORCE_TWO_STATES},
    {"DisableOMMs", RF_INSTANCE_DISABLE_MICROMAPS},
    {0},
};
static const choice state_counts[] = {{"2", 1}, {"4", 2}, {0}};

/* clang-format off */
SCHEMA(micromap_schema, micromap_entry, "a micromap",
    {KEY(micromap_entry, "Level", U32, level), .required = true},
    {KEY(micromap_entry, "States", CHOICE, bits), .choices = state_counts, .required = true},
    {KEY(micromap_entry, "Offset", U32, offset)});

SCHEMA(triangles_schema, triangles_entry, "a triangle geometry",
    {KEY(triangles_entry, "File", NODE, file)},
    {KEY(triangles_entry, "VertexBuffer", NODE, vertex_buffer)},
    {KEY(triangles_entry, "VertexFormat", NODE, vertex_format)},
    {KEY(triangles_entry, "VertexStride", U32, geometry.vertex_stride), .fallback = "12"},
    {KEY(triangles_entry, "VertexCount", U32, geometry.vertex_count)},
    {KEY(triangles_entry, "IndexBuffer", NODE, index_buffer)},
    {KEY(triangles_entry, "IndexFormat", CHOICE, geometry.index_format), .choices = index_formats},
    {KEY(triangles_entry, "IndexCount", U32, geometry.index_count)},
    {KEY(triangles_entry, "Opaque", BOOL, geometry.opaque), .fallback = "true"},
    {KEY(triangles_entry, "Micromaps", LIST, micromaps), .schema = &micromap_schema},
    {KEY(triangles_entry, "MicromapBuffer", NODE, micromap_buffer)},
    {KEY(triangles_entry, "MicromapIndexBuffer", NODE, micromap_index_buffer)},
    {KEY(triangles_entry, "Transform", F32, transform), .count = 12});

SCHEMA(boxes_schema, boxes_entry, "an AABB geometry",
    {KEY(boxes_entry, "AABBBuffer", NODE, buffer), .required = true},
    {KEY(boxes_entry, "AABBCount", U32, geometry.box_count), .required = true},
    {KEY(boxes_entry, "AABBStride", U32, geometry.box_stride), .fallback = "24"},
    {KEY(boxes_entry, "Opaque", BOOL, geometry.opaque), .fallback = "true"});

SCHEMA(blas_schema, blas_entry, "a BLAS",
    {KEY(blas_entry, "Name", TEXT, name), .required = true},
    {KEY(blas_entry, "Triangles", LIST, triangles), .schema = &triangles_schema},
    {KEY(blas_entry, "AABBs", LIST, boxes), .schema = &boxes_schema});

SCHEMA(instance_schema, instance_entry, "an instance",
    {KEY(instance_entry, "BLAS", NODE, blas_key), .required = true},
    {KEY(instance_entry, "Transform", F32, instance.transform), .count = 12},
    {KEY(instance_entry, "InstanceID", U32, instance.id)},
    {KEY(instance_entry, "InstanceMask", U32, instance.mask), .fallback = "255"},
    {KEY(instance_entry, "InstanceContributionToHitGroupIndex", U32, instance.hit_group_offset)},
    {KEY(instance_entry, "InstanceFlags", FLAGS, instance.flags), .choices = instance_flags});

SCHEMA(tlas_schema, tlas_entry, "a TLAS",
    {KEY(tlas_entry, "Name", TEXT, name), .required = true},
    {KEY(tlas_entry, "ArraySize", U32, array_size), .fallback = "1"},
    {KEY(tlas_entry, "Instances", NODE, instances_key), .required = true});

PUBLIC_SCHEMA(acceleration_schema, acceleration_structures, "AccelerationStructures",
    {KEY(acceleration_structures, "BLAS", LIST, bottoms), .schema = &blas_schema},
    {KEY(acceleration_structures, "TLAS", LIST, tops), .schema = &tlas_schema});
/* clang-format on */

/* ---- Geometries ---- */

/* The bytes of the buffer that a key names, which must hold `*count` items; without a count, as many as fit. */
static const void *items_of(task *t, const pipeline_file *file, const node *name, const node *count_key,
                            uint32_t *count, uint32_t stride, uint32_t size)
{
    const buffer *b = pipeline_buffer(t, file, name);
    buffer_need_plain(t, b, name);
    uint64_t fit = b->size < size ? 0 : (b->size - size) / (stride ? stride : size) + 1;
    if (count_key && *count > fit)
        fail_at(t, count_key, "the count is %u, but the %zu bytes of '%s' hold %" PRIu64, *count, b->size, b->name,
                fit);
    if (!count_key)
        *count = fit < UINT32_MAX ? (uint32_t)fit : UINT32_MAX;
    return b->data;
}

static rf_format read_vertex_format(task *t, const node *name)
{
    if (!name)
        return RF_FORMAT_R32G32B32_FLOAT;
    const rf_format_info *info = rf_format_find(node_text(t, name));
    return info ? info->format : node_choice(t, name, vertex_formats);
}

static void load_obj(task *t, triangles_entry *e)
{
    for (uint32_t i = 0; i < e->at->count; i += 2)
        if (!strncmp(e->at->items[i].text, "Vertex", 6) || !strncmp(e->at->items[i].text, "Index", 5))
            fail_at(t, &e->at->items[i], "a geometry with a File has no %s", e->at->items[i].text);
    const char *path = node_path(t, e->file);
    bytes corners = obj_decode(t, file_read(t, path, place_of(t, e->file)), path);
    e->geometry.vertices = corners.data;
    e->geometry.vertex_stride = sizeof(obj_corner);
    e->geometry.vertex_count = (uint32_t)(corners.size / sizeof(obj_corner));
}

static void load_triangles(task *t, const pipeline_file *file, triangles_entry *e)
{
    rf_geometry *g = &e->geometry;
    g->transform = node_find(e->at, "Transform") ? e->transform : NULL;
    if (e->file) {
        load_obj(t, e);
        return;
    }
    if (!e->vertex_buffer)
        fail_at(t, e->at, "a triangle geometry needs the key 'VertexBuffer' or 'File'");
    g->vertex_format = read_vertex_format(t, e->vertex_format);
    const rf_format_info *format = rf_format_describe(g->vertex_format);
    uint32_t size = format->bits[3] >= 8 ? format->bytes / 4 * 3 : format->bytes; /* a fourth channel is not read */
    g->vertex_stride = g->vertex_stride ? g->vertex_stride : format->bytes;
    g->vertices =
        items_of(t, file, e->vertex_buffer, node_find(e->at, "VertexCount"), &g->vertex_count, g->vertex_stride, size);
    if (e->index_buffer && *node_text(t, e->index_buffer))
        g->indices = items_of(t, file, e->index_buffer, node_find(e->at, "IndexCount"), &g->index_count, 0,
                              g->index_format == RF_FORMAT_R16_UINT ? 2 : 4);
    else if (g->index_count)
        fail_at(t, key_or_map(e->at, "IndexCount"), "there is an IndexCount but no IndexBuffer");
}

/* A micromap without an Offset starts at the byte after the one before it. */
static void load_micromaps(task *t, const pipeline_file *file, triangles_entry *e)
{
    enum { MAX_LEVEL = 12 };
    rf_geometry *g = &e->geometry;
    if (!e->micromaps.count != !e->micromap_buffer)
        fail_at(t, e->at, "a geometry has both Micromaps and a MicromapBuffer, or neither");
    uint32_t size = 0, next = 0;
    if (e->micromap_buffer)
        g->micromap_data = items_of(t, file, e->micromap_buffer, NULL, &size, 0, 1);
    if (e->micromap_index_buffer)
        g->micromap_indices = items_of(t, file, e->micromap_index_buffer, NULL, &g->micromap_index_count, 0, 4);
    if (e->micromap_index_buffer && !g->micromap_index_count)
        fail_at(t, e->micromap_index_buffer, "the buffer is too short for an index, which takes 4 bytes");
    rf_micromap *maps = NEW(t, rf_micromap, e->micromaps.count);
    FOR_EACH (m, e->micromaps) {
        if (m->level > MAX_LEVEL)
            fail_at(t, key_or_map(m->at, "Level"), "the Level is %u; a micromap has at most %d", m->level, MAX_LEVEL);
        const uint32_t offset = node_find(m->at, "Offset") ? m->offset : next;
        const uint32_t length = ((m->bits << 2 * m->level) + 7) / 8;
        if ((uint64_t)offset + length > size)
            fail_at(t, m->at, "the micromap takes %u bytes from offset %u, but its buffer has %u", length, offset,
                    size);
        maps[g->micromap_count++] = (rf_micromap){offset, (uint16_t)m->level, (uint16_t)m->bits};
        next = offset + length;
    }
    g->micromaps = maps;
    g->micromap_data_size = size;
}

static void load_blas(task *t, const pipeline_file *file, blas_entry *blas)
{
    const rf_geometry **next = blas->geometries =
        NEW(t, const rf_geometry *, blas->triangles.count + blas->boxes.count);
    FOR_EACH (e, blas->triangles) {
        e->geometry.struct_size = sizeof e->geometry;
        load_triangles(t, file, e);
        load_micromaps(t, file, e);
        *next++ = &e->geometry;
    }
    FOR_EACH (e, blas->boxes) {
        rf_geometry *g = &e->geometry;
        g->struct_size = sizeof *g;
        g->boxes = items_of(t, file, e->buffer, node_find(e->at, "AABBCount"), &g->box_count, g->box_stride, 24);
        *next++ = g;
    }
}

/* ---- Instances ---- */

static void load_tlas(task *t, const acceleration_structures *all, tlas_entry *tlas)
{
    const node *lists = node_list(t, tlas->instances_key);
    if (tlas->array_size != 1 && (!tlas->array_size || lists->count != tlas->array_size))
        fail_at(t, lists, "TLAS '%s' has an ArraySize of %u, but %u lists of Instances", tlas->name, tlas->array_size,
                lists->count);
    tlas->parts = NEW(t, instance_list, tlas->array_size);
    for (uint32_t part = 0; part < tlas->array_size; part++) {
        const node *list = tlas->array_size == 1 ? lists : &lists->items[part];
        tlas->parts[part] = (instance_list){schema_read_list(t, &instance_schema, list), list->count};
        FOR_EACH (e, tlas->parts[part]) {
            e->blas = names_find(t, &all->bottom_names, e->blas_key, "there is no BLAS");
            if (!node_find(e->at, "Transform"))
                e->instance.transform[0] = e->instance.transform[5] = e->instance.transform[10] = 1;
        }
    }
}

void acceleration_load(task *t, pipeline_file *file)
{
    acceleration_structures *all = &file->acceleration;
    FOR_EACH (blas, all->bottoms) {
        names_add(t, &all->bottom_names, blas->name, blas->at);
        load_blas(t, file, blas);
    }
    names_complete(t, &all->bottom_names, "BLAS");
    FOR_EACH (tlas, all->tops) {
        names_add(t, &all->top_names, tlas->name, tlas->at);
        load_tlas(t, all, tlas);
    }
    names_complete(t, &all->top_names, "TLAS");
}

const tlas_entry *tlas_find(task *t, const acceleration_structures *all, const node *name)
{
    return &all->tops.items[names_find(t, &all->top_names, name, "there is no TLAS")];
}
