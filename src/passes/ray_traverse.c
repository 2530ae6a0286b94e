/* Generates RayQuery's Proceed over base/bvh.h: one loop in which every lane visits one record of any kind.
 *
 * It holds no wave op, so the shader's own see nothing of it. It ends for any numbers whatever: a record is reached
 * only from its parent, once. Triangles are tested as in Woop, Benthin and Wald, "Watertight Ray/Triangle
 * Intersection", with exact signs and a tie rule that gives each point of a shared edge or vertex to one triangle.
 * interp/query.c defines the arithmetic of the leaves; nodes only have to be conservative. */
#include "passes/ray_query.h"

enum { WORDS = sizeof(bvh_record) / 4, TAG = WORDS - 1 };

/* In `rules`, beside the ray flags. */
enum { RULE_FLIP = 0x1000 };

typedef struct step {
    const query *q;
    rf_builder *b;
    rf_label done; /* its result is whether there is a candidate */
    rf_val record, words, second_only;
} step;

static rf_val word_at(const step *s, size_t offset)
{
    return s->words + (rf_val)(offset / 4);
}

static rf_val float_at(const step *s, size_t offset)
{
    return rf_bitcast(s->b, RF_F32, word_at(s, offset));
}

static rf_val bits_at(rf_builder *b, rf_val word, uint32_t shift, uint32_t mask)
{
    rf_val shifted = rf_ushr(b, word, rf_u32(b, shift));
    return rf_iand(b, shifted, rf_u32(b, mask));
}

/* `bits` where the condition holds, else 0. */
static rf_val bits_if(rf_builder *b, rf_val condition, uint32_t bits)
{
    rf_val on = rf_u32(b, bits);
    return rf_select(b, condition, on, rf_u32(b, 0));
}

/* These two keep `bound` if x is NaN, and are one instruction on a CPU. */
static rf_val raise_to(rf_builder *b, rf_val bound, rf_val x)
{
    return rf_select(b, rf_flt(b, bound, x), x, bound);
}

static rf_val lower_to(rf_builder *b, rf_val bound, rf_val x)
{
    return rf_select(b, rf_flt(b, x, bound), x, bound);
}

static void leave(const step *s, bool with_candidate)
{
    rf_val result = rf_imm(s->b, RF_BOOL, with_candidate);
    rf_break(s->b, s->done, &result, 1);
}

/* ---- The stack. Each node on the way down from a root holds at most one group. ---- */

static void push_top(const step *s)
{
    const query *q = s->q;
    rf_builder *b = s->b;
    rf_val group[2] = {GET(q, top.children)};
    rf_if(b, ray_has(b, group[0], 0xff));
    group[1] = GET(q, top.key);
    rf_val used = GET(q, stack_used);
    rf_store(b, q->stack, rf_iadd(b, q->stack_offset, used), group, 2, RF_WITH(.align = sizeof(query_group)));
    SET(q, stack_used, rf_iadd(b, used, rf_u32(b, sizeof(query_group))));
    rf_end(b, NULL);
}

static void leave_instance(const query *q)
{
    rf_val zero = rf_u32(q->b, 0);
    SET(q, instance, zero);
    SET(q, stack_floor, zero);
    SET(q, level, rf_u32(q->b, sizeof(bvh_header)));
    for (int k = 0; k < 3; k++) {
        SET(q, level_origin[k], GET(q, origin[k]));
        SET(q, level_inverse[k], GET(q, inverse[k]));
    }
}

/* Makes one of a group's children the next record, and gives the group without it. */
static rf_val take_child(const step *s, rf_val children, rf_val child)
{
    rf_builder *b = s->b;
    rf_val number = rf_iadd(b, rf_ushr(b, children, rf_u32(b, 8)), child);
    rf_val offset = rf_imul(b, number, rf_u32(b, sizeof(bvh_record)));
    SET(s->q, next, rf_iadd(b, GET(s->q, level), offset));
    return rf_iand(b, children, rf_inot(b, rf_ishl(b, rf_u32(b, 1), child)));
}

/* Takes the next record from the nearest group that the ray still reaches, or ends the search. */
static void find_next(const step *s)
{
    const query *q = s->q;
    rf_builder *b = s->b;
    rf_label again = rf_loop(b, NULL, 0);
    rf_val children = GET(q, top.children), key = GET(q, top.key);
    rf_val nearest = rf_bitcast(b, RF_F32, rf_iand(b, key, rf_u32(b, ~7u)));
    rf_val reached = rf_fle(b, nearest, raise_to(b, rf_f32(b, 0), GET(q, committed.t)));
    rf_if(b, rf_inot(b, rf_iand(b, reached, ray_has(b, children, 0xff))));
    {
        rf_val used = GET(q, stack_used);
        rf_if(b, rf_ieq(b, used, rf_u32(b, 0)));
        leave(s, false);
        rf_end(b, NULL);
        rf_if(b, rf_ieq(b, used, GET(q, stack_floor)));
        leave_instance(q);
        rf_end(b, NULL);
        used = rf_isub(b, used, rf_u32(b, sizeof(query_group)));
        rf_val group = rf_load(b, q->stack, rf_iadd(b, q->stack_offset, used),
                               RF_WITH(.type = RF_I32, .count = 2, .align = sizeof(query_group)));
        SET(q, stack_used, used);
        SET(q, top.children, group);
        SET(q, top.key, group + 1);
        rf_continue(b, again, NULL, 0);
    }
    rf_end(b, NULL);
    rf_end(b, NULL);

    children = GET(q, top.children);
    rf_val favourite = rf_iand(b, GET(q, top.key), rf_u32(b, 7));
    rf_val still_there = ray_has(b, rf_ushr(b, children, favourite), 1);
    rf_val child = rf_select(b, still_there, favourite, rf_find_lsb(b, children));
    SET(q, top.children, take_child(s, children, child));
}

/* ---- Nodes ---- */

/* On one axis, the ray enters and leaves a child at t = byte * slope + offset. */
typedef struct slab {
    rf_val slope, offset[2];
    rf_val bytes[2][BVH_WIDTH / 4];
} slab;

/* Boxes grow by a margin in proportion to the node's distance, which covers the rounding here and in the leaves.
 * If anything overflows then `reach` does, and the axis rules out no child. */
static void make_slabs(const step *s, slab slabs[3])
{
    const query *q = s->q;
    rf_builder *b = s->b;
    rf_val exponent = rf_iand(b, s->words + TAG, rf_u32(b, 0xff));
    rf_val scale = rf_bitcast(b, RF_F32, rf_ishl(b, exponent, rf_u32(b, 23))), to_node[3], distance = RF_NONE;
    for (int k = 0; k < 3; k++) {
        rf_val corner = float_at(s, offsetof(bvh_node, origin[k]));
        to_node[k] = rf_fsub(b, corner, GET(q, level_origin[k]));
        rf_val size = rf_fabs(b, to_node[k]);
        distance = k ? raise_to(b, distance, size) : size;
    }
    distance = rf_ffma(b, scale, rf_f32(b, 256), distance);
    for (int k = 0; k < 3; k++) {
        rf_val inverse = GET(q, level_inverse[k]), backwards = rf_flt(b, inverse, rf_f32(b, 0));
        rf_val middle = rf_fmul(b, to_node[k], inverse), reach = rf_fmul(b, distance, rf_fabs(b, inverse));
        slabs[k].slope = rf_fmul(b, scale, inverse);
        slabs[k].offset[0] = rf_ffma(b, reach, rf_f32(b, -0x1p-20), middle);
        slabs[k].offset[1] = rf_ffma(b, reach, rf_f32(b, 0x1p-20), middle);
        for (int word = 0; word < BVH_WIDTH / 4; word++) {
            rf_val low = word_at(s, offsetof(bvh_node, low[k][4 * word]));
            rf_val high = word_at(s, offsetof(bvh_node, high[k][4 * word]));
            slabs[k].bytes[0][word] = rf_select(b, backwards, high, low);
            slabs[k].bytes[1][word] = rf_select(b, backwards, low, high);
        }
    }
}

static rf_val slab_t(rf_builder *b, const slab *axis, int side, uint32_t child)
{
    rf_val byte = bits_at(b, axis->bytes[side][child / 4], child % 4 * 8, 0xff);
    return rf_ffma(b, rf_i2f(b, RF_F32, byte), axis->slope, axis->offset[side]);
}

/* Goes on to the nearest child that the ray meets; the others become the top group, led by the second nearest. */
static void visit_node(const step *s)
{
    const query *q = s->q;
    rf_builder *b = s->b;
    slab slabs[3];
    make_slabs(s, slabs);
    rf_val t_min = GET(q, t_min), t_max = GET(q, committed.t), missed = rf_u32(b, INT32_MAX);
    rf_val hits = rf_u32(b, 0), first = missed, second = missed;
    for (uint32_t child = 0; child < BVH_WIDTH; child++) {
        rf_val enter = t_min, exit = t_max;
        for (int k = 0; k < 3; k++) {
            enter = raise_to(b, enter, slab_t(b, &slabs[k], 0, child));
            exit = lower_to(b, exit, slab_t(b, &slabs[k], 1, child));
        }
        rf_val hit = rf_fle(b, enter, exit), key = rf_bitcast(b, RF_I32, enter);
        key = rf_iand(b, key, rf_u32(b, ~7u));
        key = rf_select(b, hit, rf_ior(b, key, rf_u32(b, child)), missed);
        hits = rf_select(b, hit, rf_ior(b, hits, rf_u32(b, 1u << child)), hits);
        second = child ? rf_imin(b, second, rf_imax(b, first, key)) : second;
        first = child ? rf_imin(b, first, key) : key;
    }
    /* An absent child's box is inside out, but a margin or a NaN can undo that. */
    rf_val last = rf_iand(b, word_at(s, offsetof(bvh_node, origin[0])), rf_u32(b, 7));
    rf_val absent = rf_ishl(b, rf_u32(b, ~1u), last);
    hits = rf_iand(b, hits, rf_inot(b, absent));
    rf_if(b, ray_has(b, hits, 0xff));
    rf_val children = rf_ior(b, rf_iand(b, s->words + TAG, rf_u32(b, ~0xffu)), hits);
    rf_val child = rf_umin(b, rf_iand(b, first, rf_u32(b, 7)), last);
    children = take_child(s, children, child);
    rf_if(b, ray_has(b, children, 0xff));
    push_top(s);
    SET(q, top.children, children);
    SET(q, top.key, second);
    rf_end(b, NULL);
    rf_end(b, NULL);
}

/* ---- Instances ---- */

/* Orders a vector's components so that the major axis comes last, keeping their cyclic order. */
static void turn(rf_builder *b, rf_val major_axis, const rf_val vector[3], rf_val turned[3])
{
    rf_val is_x = rf_ieq(b, major_axis, rf_u32(b, 0)), is_y = rf_ieq(b, major_axis, rf_u32(b, 1));
    for (int k = 0; k < 3; k++)
        turned[k] = rf_select(b, is_x, vector[(k + 1) % 3], rf_select(b, is_y, vector[(k + 2) % 3], vector[k]));
}

static rf_val rules_in_instance(const step *s)
{
    enum { FORCE = RAY_FORCE_OPAQUE | RAY_FORCE_NON_OPAQUE, CULL_DISABLE = 1, COUNTERCLOCKWISE = 2, FORCE_SHIFT = 2 };
    rf_builder *b = s->b;
    rf_val flags = rf_iand(b, query_flags(s->q), rf_u32(b, RULE_FLIP - 1)), tag = s->words + TAG;
    rf_val forced = rf_ior(b, flags, bits_at(b, tag, BVH_FLAGS_SHIFT + FORCE_SHIFT, FORCE));
    rf_val rules = rf_select(b, ray_has(b, flags, FORCE), flags, forced);
    rf_val unculled = bits_if(b, ray_has(b, tag, CULL_DISABLE << BVH_FLAGS_SHIFT), RAY_CULL_BACK | RAY_CULL_FRONT);
    rules = rf_iand(b, rules, rf_inot(b, unculled));
    return rf_ior(b, rules, bits_if(b, ray_has(b, tag, COUNTERCLOCKWISE << BVH_FLAGS_SHIFT), RULE_FLIP));
}

static void set_shear(const query *q, const rf_val origin[3], const rf_val direction[3])
{
    rf_builder *b = q->b;
    rf_val sizes[3], turned[3];
    for (int k = 0; k < 3; k++)
        sizes[k] = rf_fabs(b, direction[k]);
    rf_val axis = rf_u2u(b, RF_I32, rf_flt(b, sizes[0], sizes[1]));
    rf_val z_longest = rf_flt(b, raise_to(b, sizes[0], sizes[1]), sizes[2]);
    axis = rf_select(b, z_longest, rf_u32(b, 2), axis);
    SET(q, major_axis, axis);
    turn(b, axis, origin, turned);
    for (int k = 0; k < 3; k++)
        SET(q, turned_origin[k], turned[k]);
    turn(b, axis, direction, turned);
    for (int k = 0; k < 2; k++)
        SET(q, shear[k], rf_fneg(b, rf_fdiv(b, turned[k], turned[2])));
    SET(q, major_direction, turned[2]);
}

static void visit_instance(const step *s)
{
    const query *q = s->q;
    rf_builder *b = s->b;
    rf_val tag = s->words + TAG, flags = query_flags(q), of_boxes = ray_has(b, tag, BVH_OF_BOXES);
    rf_val skip_boxes = ray_has(b, flags, RAY_SKIP_PROCEDURAL), skip_triangles = ray_has(b, flags, RAY_SKIP_TRIANGLES);
    rf_val wanted = rf_inot(b, rf_select(b, of_boxes, skip_boxes, skip_triangles));
    rf_if(b, rf_iand(b, wanted, ray_has(b, rf_iand(b, tag, GET(q, mask)), UINT32_MAX)));
    rf_val world_origin[3], world_direction[3], origin[3], direction[3], inverse[3];
    for (int k = 0; k < 3; k++) {
        world_origin[k] = GET(q, origin[k]);
        world_direction[k] = GET(q, direction[k]);
    }
    for (int k = 0; k < 3; k++) {
        rf_val row[4];
        for (int column = 0; column < 4; column++)
            row[column] = float_at(s, offsetof(bvh_instance, world_to_object[4 * k + column]));
        origin[k] = query_transform(b, row, world_origin, true);
        direction[k] = query_transform(b, row, world_direction, false);
    }
    query_invert(b, direction, inverse);
    for (int k = 0; k < 3; k++) {
        SET(q, level_origin[k], origin[k]);
        SET(q, level_inverse[k], inverse[k]);
    }
    set_shear(q, origin, direction);
    SET(q, rules, rules_in_instance(s));
    push_top(s);
    SET(q, top.children, rf_u32(b, 0));
    SET(q, stack_floor, GET(q, stack_used));
    SET(q, instance, s->record);
    SET(q, level, word_at(s, offsetof(bvh_instance, level)));
    SET(q, next, word_at(s, offsetof(bvh_instance, level)));
    rf_end(b, NULL);
}

/* ---- Primitives ---- */

/* Gives the primitive's HIT_NON_OPAQUE, and adds to `culling` the flag that would cull it. */
static rf_val opacity(const step *s, rf_val rules, rf_val *culling)
{
    rf_builder *b = s->b;
    rf_val opaque = ray_has(b, s->words + TAG, BVH_OPAQUE);
    opaque = rf_iand(b, opaque, rf_inot(b, ray_has(b, rules, RAY_FORCE_NON_OPAQUE)));
    opaque = rf_ior(b, opaque, ray_has(b, rules, RAY_FORCE_OPAQUE));
    rf_val if_opaque = rf_u32(b, RAY_CULL_OPAQUE);
    *culling = rf_ior(b, *culling, rf_select(b, opaque, if_opaque, rf_u32(b, RAY_CULL_NON_OPAQUE)));
    return bits_if(b, rf_inot(b, opaque), HIT_NON_OPAQUE);
}

static rf_val survives(rf_builder *b, rf_val rules, rf_val culling)
{
    return rf_inot(b, ray_has(b, rf_iand(b, rules, culling), UINT32_MAX));
}

static void set_candidate(const step *s, rf_val bits, rf_val t, const rf_val barycentrics[2])
{
    const query *q = s->q;
    SET(q, candidate.leaf, s->record);
    SET(q, candidate.instance, GET(q, instance));
    SET(q, candidate.bits, bits);
    SET(q, candidate.t, t);
    for (int k = 0; k < 2; k++)
        SET(q, candidate.barycentrics[k], barycentrics[k]);
}

/* A component of the direction that query_invert has raised is taken for 0: the origin alone decides on that axis. */
static void visit_box(const step *s)
{
    const query *q = s->q;
    rf_builder *b = s->b;
    rf_val enter = GET(q, t_min), exit = GET(q, committed.t), hit = rf_imm(b, RF_BOOL, 1), zero = rf_f32(b, 0);
    rf_val major = rf_fabs(b, GET(q, major_direction));
    for (int k = 0; k < 3; k++) {
        rf_val origin = GET(q, level_origin[k]), inverse = GET(q, level_inverse[k]), ends[2];
        rf_val low = rf_fsub(b, float_at(s, offsetof(bvh_primitive, p[0][k])), origin);
        rf_val high = rf_fsub(b, float_at(s, offsetof(bvh_primitive, p[1][k])), origin);
        rf_val slowness = rf_fmul(b, rf_fabs(b, inverse), major), moves = rf_flt(b, slowness, rf_f32(b, 0x1p39));
        rf_val within = rf_fle(b, low, zero), backwards = rf_flt(b, inverse, zero);
        within = rf_iand(b, within, rf_fle(b, zero, high));
        hit = rf_iand(b, hit, rf_ior(b, moves, within));
        for (int side = 0; side < 2; side++) {
            rf_val t = rf_fmul(b, rf_select(b, backwards, side ? low : high, side ? high : low), inverse);
            rf_val size = rf_fabs(b, t);
            ends[side] = rf_ffma(b, size, rf_f32(b, side ? BVH_BOX_SLACK : -BVH_BOX_SLACK), t);
        }
        enter = rf_select(b, moves, raise_to(b, enter, ends[0]), enter);
        exit = rf_select(b, moves, lower_to(b, exit, ends[1]), exit);
    }
    rf_val rules = GET(q, rules), culling = rf_u32(b, 0), bits = opacity(s, rules, &culling);
    hit = rf_iand(b, hit, rf_fle(b, enter, exit));
    rf_if(b, rf_iand(b, hit, survives(b, rules, culling)));
    set_candidate(s, rf_ior(b, bits, rf_u32(b, HIT_PROCEDURAL)), zero, (rf_val[]){zero, zero});
    leave(s, true);
    rf_end(b, NULL);
}

/* The corners of a pair of triangles where the ray is the z axis, and the side of each edge on which it passes. */
enum { EDGES = 5 };
static const uint8_t edge_ends[EDGES][2] = {{1, 2}, {2, 0}, {0, 1}, {1, 3}, {3, 2}};

typedef struct projection {
    rf_val x[4], y[4], z[4];
    rf_val weight[EDGES], left[EDGES];
} projection;

static void project(const step *s, projection *p)
{
    const query *q = s->q;
    rf_builder *b = s->b;
    rf_val axis = GET(q, major_axis), origin[3], shear[2];
    for (int k = 0; k < 3; k++)
        origin[k] = GET(q, turned_origin[k]);
    for (int k = 0; k < 2; k++)
        shear[k] = GET(q, shear[k]);
    for (int corner = 0; corner < 4; corner++) {
        rf_val point[3], turned[3];
        for (int k = 0; k < 3; k++)
            point[k] = float_at(s, offsetof(bvh_primitive, p[corner][k]));
        turn(b, axis, point, turned);
        p->z[corner] = rf_fsub(b, turned[2], origin[2]);
        p->x[corner] = rf_ffma(b, shear[0], p->z[corner], rf_fsub(b, turned[0], origin[0]));
        p->y[corner] = rf_ffma(b, shear[1], p->z[corner], rf_fsub(b, turned[1], origin[1]));
    }
}

/* A difference of two rounded products has the right sign unless it is 0. Then their rounding errors decide, and for a
 * ray that is truly on the edge, the edge's direction does. */
static void find_sides(rf_builder *b, projection *p)
{
    rf_val zero = rf_f32(b, 0), products[EDGES][2], tied[EDGES], any_tied = rf_imm(b, RF_BOOL, 0), results[2 * EDGES];
    for (int e = 0; e < EDGES; e++) {
        int from = edge_ends[e][0], to = edge_ends[e][1];
        products[e][0] = rf_fmul(b, p->x[from], p->y[to]);
        products[e][1] = rf_fmul(b, p->y[from], p->x[to]);
        results[e] = rf_fsub(b, products[e][0], products[e][1]);
        results[EDGES + e] = rf_flt(b, zero, results[e]);
        tied[e] = rf_feq(b, results[e], zero);
        any_tied = rf_ior(b, any_tied, tied[e]);
    }
    rf_label settled = rf_block(b);
    rf_if(b, rf_inot(b, any_tied));
    rf_break(b, settled, results, 2 * EDGES);
    rf_end(b, NULL);
    for (int e = 0; e < EDGES; e++) {
        int from = edge_ends[e][0], to = edge_ends[e][1];
        rf_val lost = rf_ffma(b, p->x[from], p->y[to], rf_fneg(b, products[e][0]));
        lost = rf_fsub(b, lost, rf_ffma(b, p->y[from], p->x[to], rf_fneg(b, products[e][1])));
        rf_val weight = results[e] = rf_select(b, tied[e], lost, results[e]);
        rf_val rightwards = rf_flt(b, p->x[from], p->x[to]), downwards = rf_flt(b, p->y[to], p->y[from]);
        rf_val by_rule = rf_select(b, rf_feq(b, p->y[from], p->y[to]), rightwards, downwards);
        rf_val by_sign = rf_flt(b, zero, weight);
        results[EDGES + e] = rf_select(b, rf_feq(b, weight, zero), by_rule, by_sign);
    }
    rf_break(b, settled, results, 2 * EDGES);
    rf_end(b, results);
    for (int e = 0; e < EDGES; e++) {
        p->weight[e] = results[e];
        p->left[e] = results[EDGES + e];
    }
}

/* The ray passes through one triangle of the record: the second, or else the first. */
static void hit_triangle(const step *s, const projection *p, rf_val second)
{
    const query *q = s->q;
    rf_builder *b = s->b;
    rf_val weight[3] = {rf_select(b, second, p->weight[3], p->weight[0])};
    weight[1] = rf_select(b, second, p->weight[4], p->weight[1]);
    weight[2] = rf_select(b, second, rf_fneg(b, p->weight[0]), p->weight[2]);
    rf_val sum = rf_fadd(b, rf_fadd(b, weight[0], weight[1]), weight[2]);
    for (int k = 0; k < 3; k++)
        weight[k] = rf_fabs(b, rf_fdiv(b, weight[k], sum));
    rf_val base = rf_select(b, second, p->z[2], p->z[0]), last = rf_select(b, second, p->z[3], p->z[2]);
    rf_val z = rf_ffma(b, weight[1], rf_fsub(b, p->z[1], base), base);
    z = rf_ffma(b, weight[2], rf_fsub(b, last, base), z);
    rf_val major = GET(q, major_direction), t = rf_fdiv(b, z, major), zero = rf_f32(b, 0);

    rf_val rules = GET(q, rules), front = rf_flt(b, sum, zero);
    front = rf_ixor(b, front, rf_flt(b, major, zero));
    front = rf_ixor(b, front, ray_has(b, rules, RULE_FLIP));
    rf_val if_front = rf_u32(b, RAY_CULL_FRONT), culling = rf_select(b, front, if_front, rf_u32(b, RAY_CULL_BACK));
    rf_val bits = opacity(s, rules, &culling), hit = survives(b, rules, culling);
    hit = rf_iand(b, hit, rf_flt(b, GET(q, t_min), t));
    hit = rf_iand(b, hit, rf_flt(b, t, GET(q, committed.t)));
    rf_if(b, hit);
    rf_val first_turn = bits_at(b, s->words + TAG, BVH_TURN_SHIFT, 3), own[3];
    rf_val turns = rf_select(b, second, bits_at(b, s->words + TAG, BVH_TURN_SHIFT + 2, 3), first_turn);
    turn(b, turns, weight, own); /* which starts with the weights of its vertices 1 and 2 */
    bits = rf_ior(b, bits, bits_if(b, front, HIT_FRONT));
    bits = rf_ior(b, bits, bits_if(b, second, HIT_SECOND));
    set_candidate(s, bits, t, own);
    if (!q->flags_known || !(q->flags & RAY_FORCE_OPAQUE)) {
        rf_if(b, ray_has(b, bits, HIT_NON_OPAQUE));
        leave(s, true);
        rf_end(b, NULL);
    }
    query_commit(q, t);
    rf_end(b, NULL);
}

static void visit_triangles(const step *s)
{
    rf_builder *b = s->b;
    projection p;
    project(s, &p);
    find_sides(b, &p);
    rf_val in_first = rf_ieq(b, p.left[0], p.left[1]), in_second = rf_ine(b, p.left[0], p.left[3]);
    in_first = rf_iand(b, in_first, rf_ieq(b, p.left[1], p.left[2]));
    in_first = rf_iand(b, in_first, rf_inot(b, s->second_only));
    in_second = rf_iand(b, in_second, rf_ieq(b, p.left[3], p.left[4]));
    in_second = rf_iand(b, in_second, ray_has(b, s->words + TAG, BVH_PAIR));
    rf_if(b, rf_ior(b, in_first, in_second));
    rf_val again = rf_ior(b, s->record, rf_u32(b, 1)), both = rf_iand(b, in_first, in_second);
    SET(s->q, next, rf_select(b, both, again, rf_u32(b, 0)));
    hit_triangle(s, &p, rf_inot(b, in_first));
    rf_end(b, NULL);
}

static void visit_if(const step *s, rf_val condition, void (*visit)(const step *))
{
    rf_if(s->b, condition);
    visit(s);
    rf_end(s->b, NULL);
}

rf_val query_proceed(const query *q)
{
    rf_builder *b = q->b;
    rf_val scene = query_scene(q), zero = rf_u32(b, 0), found;
    step s = {.q = q, .b = b, .done = rf_block(b)};
    rf_label again = rf_loop(b, NULL, 0);
    visit_if(&s, rf_ieq(b, GET(q, next), zero), find_next);
    rf_val next = GET(q, next), always = rf_imm(b, RF_BOOL, 1);
    SET(q, next, zero);
    s.record = rf_iand(b, next, rf_u32(b, ~1u));
    s.second_only = ray_has(b, next, 1);
    s.words = rf_global_load(
        b, scene, s.record, always,
        RF_WITH(.type = RF_I32, .count = WORDS, .align = sizeof(bvh_record), .access = RF_ACCESS_CAN_REORDER));
    rf_val kind = rf_iand(b, s.words + TAG, rf_u32(b, 0xff));
    uint32_t skipped = q->flags_known ? q->flags : 0;
    visit_if(&s, rf_ult(b, rf_u32(b, BVH_LAST_LEAF), kind), visit_node);
    if (!(skipped & RAY_SKIP_TRIANGLES))
        visit_if(&s, rf_ieq(b, kind, rf_u32(b, BVH_TRIANGLES)), visit_triangles);
    if (!(skipped & RAY_SKIP_PROCEDURAL))
        visit_if(&s, rf_ieq(b, kind, rf_u32(b, BVH_BOX)), visit_box);
    visit_if(&s, rf_ieq(b, kind, rf_u32(b, BVH_INSTANCE)), visit_instance);
    rf_continue(b, again, NULL, 0);
    rf_end(b, NULL);
    rf_end(b, &found);
    return found;
}
