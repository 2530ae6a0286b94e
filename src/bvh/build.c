/* The leaves of acceleration structures: which primitives and instances are active, their boxes and their records.
 *
 * Refract has structures of its own, and not Embree's, because a traversal must stop at each candidate until the shader
 * calls Proceed again, and must also run inside a PTX or AMDGCN kernel. Embree's does neither. */
#include "bvh/build.h"
#include "bvh/micromaps.h"

#include "abi/descriptor.h"
#include "base/array.h"
#include "base/map.h"
#include "bvh/tree.h"

#include <math.h>
#include <string.h>

static bvh_box box_of_points(const float *points, size_t count)
{
    bvh_point first = {points[0], points[1], points[2]};
    bvh_box box = {first, first};
    for (size_t i = 1; i < count; i++) {
        bvh_point point = {points[3 * i], points[3 * i + 1], points[3 * i + 2]};
        box = bvh_union(box, (bvh_box){point, point});
    }
    for (int k = 0; k < 4; k++) {
        box.low[k] = RF_MAX(RF_MIN(box.low[k], BVH_FAR), -BVH_FAR);
        box.high[k] = RF_MAX(RF_MIN(box.high[k], BVH_FAR), -BVH_FAR);
    }
    return box;
}

/* ---- Bottom levels ---- */

typedef struct leaf {
    uint32_t geometry, primitive, tag;
} leaf;

static bool same_point(const float *a, const float *b)
{
    return a[0] == b[0] && a[1] == b[1] && a[2] == b[2];
}

/* The tag bits that pair a triangle with the next one, or 0 if they share no edge in opposite directions. */
static uint32_t find_pairing(const float *first)
{
    const float *second = first + 9;
    if (isnan(second[0]))
        return 0;
    for (size_t i = 0; i < 3; i++)
        for (size_t j = 0; j < 3; j++)
            if (same_point(first + 3 * i, second + 3 * ((j + 1) % 3)) &&
                same_point(first + 3 * ((i + 1) % 3), second + 3 * j)) {
                /* The first's vertex i becomes corner 1, and the second's vertex j corner 0. */
                size_t turns = (4 - i) % 3 | (3 - j) % 3 << 2;
                return BVH_PAIR | (uint32_t)turns << BVH_TURN_SHIFT;
            }
    return 0;
}

/* Gives the leaf that starts at a primitive, and its box. A pair must cost less than its two halves. */
static leaf make_leaf(const bvh_geometry *geometries, uint32_t geometry, uint32_t primitive, bvh_box *box)
{
    const bvh_geometry *g = &geometries[geometry];
    leaf made = {geometry, primitive, (g->boxes ? BVH_BOX : BVH_TRIANGLES) | (g->opaque ? BVH_OPAQUE : 0)};
    const float *points = g->coordinates + (size_t)primitive * (g->boxes ? 6 : 9);
    *box = box_of_points(points, g->boxes ? 2 : 3);
    uint32_t pairing = g->boxes || g->micromap_indices || primitive + 1 == g->count ? 0 : find_pairing(points);
    if (pairing) {
        bvh_box second = box_of_points(points + 9, 3), both = bvh_union(*box, second);
        if (bvh_area(both) <= 1.25f * (bvh_area(*box) + bvh_area(second))) {
            made.tag |= pairing;
            *box = both;
        }
    }
    return made;
}

static bvh_primitive primitive_record(const bvh_geometry *geometries, leaf from)
{
    const bvh_geometry *g = &geometries[from.geometry];
    bvh_primitive record = {.primitive = from.primitive, .geometry = from.geometry, .tag = from.tag};
    const float *points = g->coordinates + (size_t)from.primitive * (g->boxes ? 6 : 9);
    size_t turn = from.tag >> BVH_TURN_SHIFT & 3, second_turn = from.tag >> (BVH_TURN_SHIFT + 2) & 3;
    for (size_t k = 0; k < (g->boxes ? 2u : 3u); k++)
        memcpy(record.p[(k + turn) % 3], points + 3 * k, sizeof record.p[0]);
    memcpy(record.p[3], from.tag & BVH_PAIR ? points + 9 + 3 * (2 - second_turn) : points, sizeof record.p[3]);
    return record;
}

static void link_micromap(bvh_primitive *triangle, rf_micromap map, const char *states)
{
    triangle->micromap = (uint32_t)(states - (const char *)triangle) + map.offset;
    triangle->tag |= BVH_MICROMAP | (uint32_t)map.level << BVH_LEVEL_SHIFT | (uint32_t)map.bits << BVH_BITS_SHIFT;
}

const bvh_record *bvh_build_bottom(rf_job *job, const bvh_geometry *geometries, uint32_t count, uint32_t threads)
{
    size_t most = 0;
    for (uint32_t g = 0; g < count; g++)
        most += geometries[g].count;
    leaf *leaves = rf_alloc(job, most * sizeof *leaves);
    bvh_box *boxes = rf_alloc(job, most * sizeof *boxes);
    uint32_t leaf_count = 0;
    for (uint32_t g = 0; g < count; g++)
        for (uint32_t i = 0; i < geometries[g].count; i++) {
            if (isnan(geometries[g].coordinates[(size_t)i * (geometries[g].boxes ? 6 : 9)]))
                continue;
            leaves[leaf_count] = make_leaf(geometries, g, i, &boxes[leaf_count]);
            i += (leaves[leaf_count++].tag & BVH_PAIR) != 0;
        }

    const bvh_tree *tree = bvh_tree_build(job, boxes, leaf_count, threads);
    bvh_header header = bvh_tree_header(tree);
    header.of_boxes = count && geometries[0].boxes;
    const bvh_micromaps maps = bvh_place_micromaps(job, geometries, count);
    const size_t micromap_size = rf_align_up(maps.size, sizeof(bvh_record));
    header.micromap_records = (uint32_t)(micromap_size / sizeof(bvh_record));
    bvh_record *records = rf_alloc(job, (1 + (size_t)header.records) * sizeof *records + micromap_size);
    char *states = memset(records + 1 + header.records, 0, micromap_size);
    bvh_write_micromaps(&maps, states);
    records[0].header = header;
    const uint32_t *places = bvh_tree_write(job, tree, records + 1);
    for (uint32_t i = 0; i < leaf_count; i++) {
        bvh_primitive *record = &records[1 + places[i]].primitive;
        *record = primitive_record(geometries, leaves[i]);
        if (geometries[record->geometry].micromap_indices)
            link_micromap(record, bvh_micromap_of(&maps, record->geometry, record->primitive), states);
    }
    return records;
}

/* ---- Scenes ---- */

/* False if the matrix has no finite inverse: no ray can be taken into such an instance. */
static bool invert(const float m[12], float inverse[12])
{
    double cofactor[3][3];
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++) {
            int r1 = (row + 1) % 3 * 4, r2 = (row + 2) % 3 * 4, c1 = (column + 1) % 3, c2 = (column + 2) % 3;
            cofactor[row][column] = (double)m[r1 + c1] * m[r2 + c2] - (double)m[r1 + c2] * m[r2 + c1];
        }
    double determinant = m[0] * cofactor[0][0] + m[1] * cofactor[0][1] + m[2] * cofactor[0][2];
    bool finite = true;
    for (int row = 0; row < 3; row++) {
        double values[4] = {0};
        for (int column = 0; column < 3; column++) {
            values[column] = cofactor[column][row] / determinant;
            values[3] -= values[column] * m[4 * column + 3];
        }
        for (int column = 0; column < 4; column++) {
            inverse[4 * row + column] = (float)(values[column] + 0.0); /* never -0 */
            finite &= isfinite(inverse[4 * row + column]) != 0;
        }
    }
    return finite;
}

/* The box in the world, with a margin for what rounding does to a ray on its way into the instance. */
static bvh_box place_box(const float m[12], const bvh_header *bottom)
{
    float corners[6];
    double low[3], high[3], reach = 0;
    for (int row = 0; row < 3; row++) {
        low[row] = high[row] = m[4 * row + 3];
        for (int column = 0; column < 3; column++) {
            double a = (double)m[4 * row + column] * bottom->low[column];
            double b = (double)m[4 * row + column] * bottom->high[column];
            low[row] += RF_MIN(a, b);
            high[row] += RF_MAX(a, b);
            reach = fmax(reach, fmax(fabs(a), fabs(b)) + fabsf(m[4 * row + 3]));
        }
    }
    for (int row = 0; row < 3; row++) {
        corners[row] = (float)(low[row] - reach * 0x1p-19);
        corners[3 + row] = (float)(high[row] + reach * 0x1p-19);
    }
    return box_of_points(corners, 2);
}

bvh_scene bvh_build_scene(rf_job *job, const rf_instance *instances, const bvh_record *const *bottoms, uint32_t count,
                          uint32_t threads)
{
    uint32_t *active = RF_NEW(job, uint32_t, count), active_count = 0;
    bvh_box *boxes = RF_NEW(job, bvh_box, count);
    for (uint32_t i = 0; i < count; i++) {
        float inverse[12];
        if (bottoms[i] && bottoms[i]->header.records && instances[i].mask && invert(instances[i].transform, inverse)) {
            boxes[active_count] = place_box(instances[i].transform, &bottoms[i]->header);
            active[active_count++] = i;
        }
    }

    const bvh_tree *tree = bvh_tree_build(job, boxes, active_count, threads);
    bvh_header header = bvh_tree_header(tree);
    header.is_scene = true;
    bvh_scene scene = {.head_records = 1 + header.records + active_count,
                       .bottoms = RF_NEW(job, const bvh_record *, active_count)};
    bvh_record *head = RF_NEW(job, bvh_record, scene.head_records);
    head[0].header = header;
    scene.head = head;
    scene.size = scene.head_records * sizeof *head;
    const uint32_t *places = bvh_tree_write(job, tree, head + 1);
    rf_map levels = {0};
    for (uint32_t k = 0; k < active_count; k++) {
        const rf_instance *from = &instances[active[k]];
        const bvh_record *bottom = bottoms[active[k]];
        uint32_t *level = rf_map_slot(job, &levels, (uintptr_t)bottom), placement = 1 + header.records + k;
        if (!*level) {
            *level = (uint32_t)scene.size;
            scene.bottoms[scene.bottom_count++] = bottom;
            scene.size += bvh_bottom_size(bottom);
        }
        if (scene.size > RF_MAX_VIEW_BYTES)
            rf_fail(job, RF_ERR_LIMIT, "with its bottom levels, the scene takes more than %u bytes", RF_MAX_VIEW_BYTES);
        bvh_instance *instance = &head[1 + places[k]].instance;
        *instance = (bvh_instance){.level = *level,
                                   .placement = placement * (uint32_t)sizeof *head,
                                   .hit_group_offset = from->hit_group_offset,
                                   .tag = BVH_INSTANCE | (bottom->header.of_boxes ? BVH_OF_BOXES : 0) |
                                          from->flags << BVH_FLAGS_SHIFT | from->mask << BVH_MASK_SHIFT};
        invert(from->transform, instance->world_to_object);
        head[placement].placement =
            (bvh_placement){.id = from->id, .index = active[k], .records = bottom->header.records};
        memcpy(head[placement].placement.object_to_world, from->transform, sizeof from->transform);
    }
    return scene;
}
