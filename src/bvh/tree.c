/* A binary tree by the binned surface area heuristic (Wald, "On fast Construction of SAH-based Bounding Volume
 * Hierarchies"), down to single boxes, collapsed into the wide tree whose nodes have the least total area.
 *
 * The binary node that splits the items before position m from the rest has the number m, so threads share nothing.
 * Recursion is bounded: past SAH_DEPTH a range is halved, which keeps the height within three times BVH_MAX_DEPTH. */
#include "bvh/tree.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

enum { BINS = 16, SAH_DEPTH = 3 * BVH_MAX_DEPTH - 24, ITEMS_FOR_A_THREAD = 4096 };

/* A reference to a subtree is a node's number, or this and an item's position. */
#define ITEM 0x80000000u

typedef struct binary_node {
    bvh_box box;
    uint32_t child[2];
    float cost[BVH_WIDTH - 1];     /* [i]: the least area of wide nodes if the subtree fills at most i + 1 slots */
    uint8_t left_slots[BVH_WIDTH]; /* [i]: how many of i + 1 slots go to the left child; 0: it stays one wide node */
    uint32_t height;
} binary_node;

struct bvh_tree {
    bvh_box *boxes; /* these two are sorted together */
    uint32_t *ids;
    binary_node *nodes;
    uint32_t count, root, records;
    float unit; /* scales lengths so that areas neither overflow nor vanish */
    atomic_int spare_threads;
};

typedef struct range {
    bvh_tree *tree;
    uint32_t begin, end, depth;
    bvh_box centres; /* bounds low + high of its boxes */
    uint32_t built;  /* the reference to its subtree */
} range;

static const bvh_box nothing = {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};

static float area_in(const bvh_tree *tree, bvh_box box)
{
    return bvh_area((bvh_box){.high = (box.high - box.low) * tree->unit});
}

static bvh_box centre_of(bvh_box box)
{
    bvh_point centre = box.low + box.high;
    return (bvh_box){centre, centre};
}

static bvh_box centres_of(const bvh_tree *tree, uint32_t begin, uint32_t end)
{
    bvh_box centres = nothing;
    for (uint32_t i = begin; i < end; i++)
        centres = bvh_union(centres, centre_of(tree->boxes[i]));
    return centres;
}

static bvh_box box_of(const bvh_tree *tree, uint32_t subtree)
{
    return subtree & ITEM ? tree->boxes[subtree & ~ITEM] : tree->nodes[subtree].box;
}

/* ---- Splitting ---- */

typedef struct plane {
    bvh_point origin, scale;
    int axis, bin; /* the first bin on the right; 0 if no plane separates the centres */
} plane;

static bvh_lanes bins_of(const plane *p, bvh_box box)
{
    return __builtin_convertvector((box.low + box.high - p->origin) * p->scale, bvh_lanes);
}

static __attribute__((noinline)) plane choose_plane(const range *r)
{
    const bvh_tree *tree = r->tree;
    int bins = (int)RF_MIN(BINS, 2 + (r->end - r->begin) / 2);
    plane best = {.origin = r->centres.low};
    bvh_box boxes[3][BINS];
    uint32_t counts[3][BINS] = {0};
    for (int axis = 0; axis < 3; axis++) {
        float extent = r->centres.high[axis] - r->centres.low[axis];
        best.scale[axis] = extent > 0x1p-100f ? (float)bins * 0.999f / extent : 0;
        for (int bin = 0; bin < bins; bin++)
            boxes[axis][bin] = nothing;
    }
    for (uint32_t i = r->begin; i < r->end; i++) {
        bvh_box box = tree->boxes[i];
        bvh_lanes bin = bins_of(&best, box);
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; axis++) {
            boxes[axis][bin[axis]] = bvh_union(boxes[axis][bin[axis]], box);
            counts[axis][bin[axis]]++;
        }
    }
    float least = INFINITY;
    for (int axis = 0; axis < 3; axis++) {
        if (best.scale[axis] == 0)
            continue;
        float right_cost[BINS]; /* the first and the last bin are never empty */
        bvh_box side = nothing;
        uint32_t count = 0;
        for (int bin = bins - 1; bin > 0; bin--) {
            side = bvh_union(side, boxes[axis][bin]);
            count += counts[axis][bin];
            right_cost[bin] = area_in(tree, side) * (float)count;
        }
        side = nothing;
        count = 0;
        for (int bin = 1; bin < bins; bin++) {
            side = bvh_union(side, boxes[axis][bin - 1]);
            count += counts[axis][bin - 1];
            float cost = area_in(tree, side) * (float)count + right_cost[bin];
            if (cost < least) {
                least = cost;
                best.axis = axis;
                best.bin = bin;
            }
        }
    }
    return best;
}

static void split(const range *r, range *left, range *right)
{
    bvh_tree *tree = r->tree;
    plane p = {0};
    if (r->end - r->begin > 2 && r->depth < SAH_DEPTH)
        p = choose_plane(r);
    uint32_t middle = r->begin + (r->end - r->begin) / 2;
    if (p.bin) {
        middle = r->begin;
        for (uint32_t i = r->begin; i < r->end; i++) { /* Lomuto's partition, which needs no branch */
            bvh_box box = tree->boxes[i];
            uint32_t id = tree->ids[i];
            tree->boxes[i] = tree->boxes[middle];
            tree->ids[i] = tree->ids[middle];
            tree->boxes[middle] = box;
            tree->ids[middle] = id;
            middle += bins_of(&p, box)[p.axis] < p.bin;
        }
    }
    *left = (range){tree, r->begin, middle, r->depth + 1, centres_of(tree, r->begin, middle)};
    *right = (range){tree, middle, r->end, r->depth + 1, centres_of(tree, middle, r->end)};
}

/* Fills in a node whose children are complete. */
static void join(bvh_tree *tree, binary_node *node, uint32_t left, uint32_t right)
{
    static const binary_node item;
    const binary_node *a = left & ITEM ? &item : &tree->nodes[left], *b = right & ITEM ? &item : &tree->nodes[right];
    *node = (binary_node){.box = bvh_union(box_of(tree, left), box_of(tree, right)),
                          .child = {left, right},
                          .height = 1 + RF_MAX(a->height, b->height)};
    for (int slots = BVH_WIDTH; slots > 1; slots--) {
        float least = INFINITY;
        int choice = 1;
        for (int on_left = 1; on_left < slots; on_left++) {
            float cost = a->cost[on_left - 1] + b->cost[slots - on_left - 1];
            choice = cost < least ? on_left : choice;
            least = cost < least ? cost : least;
        }
        if (slots == BVH_WIDTH)
            node->cost[0] = least + area_in(tree, node->box);
        else
            node->cost[slots - 1] = RF_MIN(least, node->cost[0]);
        node->left_slots[slots - 1] = slots == BVH_WIDTH || least <= node->cost[0] ? (uint8_t)choice : 0;
    }
}

static void build(range *r);

static void *build_on_thread(void *arg)
{
    range *r = arg;
    build(r);
    atomic_fetch_add(&r->tree->spare_threads, 1);
    return NULL;
}

static bool start_thread(pthread_t *thread, range *r)
{
    if (r->end - r->begin < ITEMS_FOR_A_THREAD)
        return false;
    if (atomic_fetch_sub(&r->tree->spare_threads, 1) > 0 && !pthread_create(thread, NULL, build_on_thread, r))
        return true;
    atomic_fetch_add(&r->tree->spare_threads, 1);
    return false;
}

static void build(range *r)
{
    bvh_tree *tree = r->tree;
    if (r->end - r->begin == 1) {
        r->built = ITEM | r->begin;
        return;
    }
    range left, right;
    split(r, &left, &right);
    pthread_t thread;
    bool threaded = start_thread(&thread, &right);
    build(&left);
    if (threaded) {
        atomic_fetch_add(&tree->spare_threads, 1); /* this one only waits */
        pthread_join(thread, NULL);
        atomic_fetch_sub(&tree->spare_threads, 1);
    } else {
        build(&right);
    }
    r->built = right.begin;
    join(tree, &tree->nodes[r->built], left.built, right.built);
}

/* ---- Collapsing ---- */

typedef struct children {
    uint32_t count, at[BVH_WIDTH];
} children;

/* With `evenly`, takes three whole levels in place of the cheapest ones. */
static void gather(const bvh_tree *tree, uint32_t subtree, uint32_t slots, bool evenly, children *list)
{
    uint32_t on_left = subtree & ITEM ? 0 : evenly ? slots / 2 : tree->nodes[subtree].left_slots[slots - 1];
    if (!on_left) {
        list->at[list->count++] = subtree;
        return;
    }
    gather(tree, tree->nodes[subtree].child[0], on_left, evenly, list);
    gather(tree, tree->nodes[subtree].child[1], slots - on_left, evenly, list);
}

/* A wide node at `depth` never has a height above 3 * (BVH_MAX_DEPTH - depth). */
static children children_of(const bvh_tree *tree, uint32_t node, uint32_t depth)
{
    children list = {0};
    gather(tree, node, BVH_WIDTH, tree->nodes[node].height - 1 > 3 * (BVH_MAX_DEPTH - depth - 1), &list);
    return list;
}

static uint32_t count_records(const bvh_tree *tree, uint32_t subtree, uint32_t depth)
{
    uint32_t records = 1;
    if (!(subtree & ITEM)) {
        children list = children_of(tree, subtree, depth);
        for (uint32_t c = 0; c < list.count; c++)
            records += count_records(tree, list.at[c], depth + 1);
    }
    return records;
}

/* A normal float that is a little less than `value`, and has these three low bits. */
static float just_below(float value, uint32_t low_bits)
{
    uint32_t bits;
    value = fabsf(value) < 0x1p-120f ? -0x1p-120f : value;
    memcpy(&bits, &value, 4);
    bits = (value < 0 ? bits + 8 : bits - 8) & ~7u;
    bits |= low_bits;
    memcpy(&value, &bits, 4);
    return value;
}

/* What rounding loses here is far less than the margin that traversal adds to every box. */
static bvh_node quantise(const bvh_tree *tree, bvh_box bounds, const children *list, uint32_t first_child)
{
    bvh_point origin = bounds.low;
    origin[0] = just_below(origin[0], list->count - 1);
    bvh_point size = bounds.high - origin;
    int exponent;
    (void)frexpf(RF_MAX(RF_MAX(size[0], size[1]), RF_MAX(size[2], 0x1p-100f)) / 254.9f, &exponent);
    float per_step = ldexpf(1, -exponent);
    bvh_node node = {.origin = {origin[0], origin[1], origin[2]}, .tag = first_child << 8 | (uint32_t)(exponent + 127)};
    memset(node.low, 255, sizeof node.low);
    for (uint32_t c = 0; c < list->count; c++) {
        bvh_box box = box_of(tree, list->at[c]);
        bvh_point top = (box.high - origin) * per_step;
        bvh_lanes low = __builtin_convertvector((box.low - origin) * per_step, bvh_lanes);
        bvh_lanes high = __builtin_convertvector(top, bvh_lanes);
        high -= __builtin_convertvector(high, bvh_point) < top;
        for (int axis = 0; axis < 3; axis++) {
            node.low[axis][c] = (uint8_t)low[axis];
            node.high[axis][c] = (uint8_t)high[axis];
        }
    }
    return node;
}

typedef struct writer {
    const bvh_tree *tree;
    bvh_record *level;
    uint32_t *places, used;
} writer;

static void write_subtree(writer *w, uint32_t subtree, uint32_t record, uint32_t depth)
{
    if (subtree & ITEM) {
        w->places[w->tree->ids[subtree & ~ITEM]] = record;
        return;
    }
    children list = children_of(w->tree, subtree, depth);
    uint32_t first = w->used;
    w->used += list.count;
    w->level[record].node = quantise(w->tree, w->tree->nodes[subtree].box, &list, first);
    for (uint32_t c = 0; c < list.count; c++)
        write_subtree(w, list.at[c], first + c, depth + 1);
}

bvh_tree *bvh_tree_build(rf_job *job, const bvh_box *boxes, uint32_t count, uint32_t threads)
{
    bvh_tree *tree = RF_NEW(job, bvh_tree, 1);
    tree->count = tree->records = count;
    if (count && count <= BVH_MAX_RECORDS) {
        tree->boxes = rf_memdup(job, boxes, count * sizeof *boxes);
        tree->ids = rf_alloc(job, count * sizeof *tree->ids);
        tree->nodes = rf_alloc(job, count * sizeof *tree->nodes);
        bvh_box bounds = nothing;
        for (uint32_t i = 0; i < count; i++) {
            tree->ids[i] = i;
            bounds = bvh_union(bounds, boxes[i]);
        }
        bvh_point size = bounds.high - bounds.low;
        tree->unit = 0x1p24f / RF_MAX(RF_MAX(size[0], size[1]), RF_MAX(size[2], 0x1p-100f));
        atomic_init(&tree->spare_threads, (int)threads - 1);
        range all = {tree, 0, count, 0, centres_of(tree, 0, count)};
        build(&all);
        tree->root = all.built;
        tree->records = count_records(tree, tree->root, 0);
    }
    if (tree->records > BVH_MAX_RECORDS)
        rf_fail(job, RF_ERR_LIMIT, "the tree has more than %d nodes and leaves", BVH_MAX_RECORDS);
    return tree;
}

bvh_header bvh_tree_header(const bvh_tree *tree)
{
    bvh_header header = {.records = tree->records};
    if (tree->count) {
        bvh_box bounds = box_of(tree, tree->root);
        memcpy(header.low, &bounds.low, sizeof header.low);
        memcpy(header.high, &bounds.high, sizeof header.high);
    }
    return header;
}

const uint32_t *bvh_tree_write(rf_job *job, const bvh_tree *tree, bvh_record *level)
{
    writer w = {tree, level, RF_NEW(job, uint32_t, tree->count), 1};
    if (tree->count)
        write_subtree(&w, tree->root, 0, 0);
    return w.places;
}
