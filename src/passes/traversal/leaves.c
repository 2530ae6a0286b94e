/* Generates the visit of an instance, a box or a pair of triangles. interp/rays/query.c defines the arithmetic.
 *
 * Triangles are tested as in Woop, Benthin and Wald, "Watertight Ray/Triangle Intersection", with exact signs and a tie
 * rule that gives each point of a shared edge or vertex to one triangle. */
#include "passes/traversal/step.h"

/* In `rules`, beside the ray flags. */
enum { RULE_FLIP = 0x1000, RULE_NO_MICROMAPS = 0x2000 };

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
    rules = and_not(b, rules, unculled);
    if (s->q->micromaps) {
        rf_val two_states = ray_has(b, tag, RF_INSTANCE_FORCE_TWO_STATES << BVH_FLAGS_SHIFT);
        rf_val disabled = ray_has(b, tag, RF_INSTANCE_DISABLE_MICROMAPS << BVH_FLAGS_SHIFT);
        rules = rf_ior(b, rules, bits_if(b, two_states, RAY_FORCE_TWO_STATES));
        rules = rf_ior(b, rules, bits_if(b, disabled, RULE_NO_MICROMAPS));
    }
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

rf_val instance_is_wanted(const step *s)
{
    const query *q = s->q;
    rf_builder *b = s->b;
    rf_val tag = s->words + TAG, flags = query_flags(q), of_boxes = ray_has(b, tag, BVH_OF_BOXES);
    rf_val skip_boxes = ray_has(b, flags, RAY_SKIP_PROCEDURAL), skip_triangles = ray_has(b, flags, RAY_SKIP_TRIANGLES);
    rf_val wanted = rf_inot(b, rf_select(b, of_boxes, skip_boxes, skip_triangles));
    return rf_iand(b, wanted, ray_has(b, rf_iand(b, tag, GET(q, mask)), UINT32_MAX));
}

void instance_enter(const step *s, rf_val stack_floor)
{
    const query *q = s->q;
    rf_builder *b = s->b;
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
    SET(q, stack_floor, stack_floor);
    SET(q, instance, s->record);
    SET(q, level, word_at(s, offsetof(bvh_instance, level)));
}

void instance_leave(const query *q)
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

/* ---- Primitives ---- */

/* After the flags that force it. With RF_NONE, `opaque` is what the geometry says. */
static rf_val is_opaque(const step *s, rf_val opaque)
{
    rf_builder *b = s->b;
    if (s->q->flags_known && s->q->flags & RAY_FORCE_OPAQUE)
        return rf_imm(b, RF_BOOL, 1);
    rf_val rules = GET(s->q, rules);
    opaque = opaque ? opaque : ray_has(b, s->words + TAG, BVH_OPAQUE);
    opaque = and_not(b, opaque, ray_has(b, rules, RAY_FORCE_NON_OPAQUE));
    return rf_ior(b, opaque, ray_has(b, rules, RAY_FORCE_OPAQUE));
}

static rf_val has_micromap(const step *s)
{
    rf_val disabled = ray_has(s->b, GET(s->q, rules), RULE_NO_MICROMAPS);
    return and_not(s->b, ray_has(s->b, s->words + TAG, BVH_MICROMAP), disabled);
}

rf_val primitive_is_opaque(const step *s)
{
    rf_val opaque = is_opaque(s, RF_NONE);
    return s->q->micromaps ? and_not(s->b, opaque, has_micromap(s)) : opaque;
}

/* Gives the primitive's HIT_NON_OPAQUE, and adds to `culling` the flag that would cull it. */
static rf_val opacity(const step *s, rf_val own, rf_val *culling)
{
    rf_builder *b = s->b;
    rf_val opaque = is_opaque(s, own), if_opaque = rf_u32(b, RAY_CULL_OPAQUE);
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
void box_visit(const step *s)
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
    rf_val rules = GET(q, rules), culling = rf_u32(b, 0), bits = opacity(s, RF_NONE, &culling);
    hit = rf_iand(b, hit, rf_fle(b, enter, exit));
    rf_if(b, rf_iand(b, hit, survives(b, rules, culling)));
    set_candidate(s, rf_ior(b, bits, rf_u32(b, HIT_PROCEDURAL)), zero, (rf_val[]){zero, zero});
    leave(s, true);
    rf_end(b, NULL);
}

static const uint8_t edge_ends[EDGES][2] = {{1, 2}, {2, 0}, {0, 1}, {1, 3}, {3, 2}};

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

projection triangles_project(const step *s)
{
    rf_builder *b = s->b;
    projection p;
    project(s, &p);
    find_sides(b, &p);
    p.inside[0] = rf_ieq(b, p.left[0], p.left[1]);
    p.inside[0] = rf_iand(b, p.inside[0], rf_ieq(b, p.left[1], p.left[2]));
    p.inside[1] = rf_ine(b, p.left[0], p.left[3]);
    p.inside[1] = rf_iand(b, p.inside[1], rf_ieq(b, p.left[3], p.left[4]));
    p.inside[1] = rf_iand(b, p.inside[1], ray_has(b, s->words + TAG, BVH_PAIR));
    return p;
}

/* The weights of the corners, in the order that starts with the triangle's own vertices 1 and 2. */
static void own_weights(const step *s, rf_val second, const rf_val weight[3], rf_val own[3])
{
    rf_builder *b = s->b;
    rf_val first_turn = bits_at(b, s->words + TAG, BVH_TURN_SHIFT, 3);
    rf_val turns = rf_select(b, second, bits_at(b, s->words + TAG, BVH_TURN_SHIFT + 2, 3), first_turn);
    turn(b, turns, weight, own);
}

/* The point's state in its micromap, as the flags have it read; without one, the state that the geometry amounts to.
 * Only a pair is turned, so with a micromap the corners are the triangle's own vertices. */
static rf_val state_of_point(const step *s, rf_val t, const rf_val weight[3])
{
    rf_builder *b = s->b;
    rf_val if_opaque = rf_u32(b, MICROMAP_OPAQUE), if_not = rf_u32(b, MICROMAP_UNKNOWN);
    rf_val state = rf_select(b, ray_has(b, s->words + TAG, BVH_OPAQUE), if_opaque, if_not);
    rf_val nearer = rf_flt(b, t, GET(s->q, committed.t));
    rf_label done = rf_block(b);
    rf_if(b, rf_iand(b, nearer, has_micromap(s)));
    rf_val dropped = bits_if(b, ray_has(b, GET(s->q, rules), RAY_FORCE_TWO_STATES), MICROMAP_UNKNOWN);
    rf_break(b, done, (rf_val[]){and_not(b, micromap_state(s, weight + 1), dropped)}, 1);
    rf_end(b, NULL);
    rf_break(b, done, &state, 1);
    rf_end(b, &state);
    return state;
}

void triangle_hit(const step *s, const projection *p, rf_val second)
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
    rf_val state = q->micromaps && s->done ? state_of_point(s, t, weight) : RF_NONE;
    rf_val bits = opacity(s, state ? INT_OP(b, ieq, state, MICROMAP_OPAQUE) : RF_NONE, &culling);
    rf_val hit = survives(b, rules, culling), non_opaque = ray_has(b, bits, HIT_NON_OPAQUE);
    if (state)
        hit = rf_iand(b, hit, INT_OP(b, ine, state, 0));
    hit = rf_iand(b, hit, rf_flt(b, GET(q, t_min), t));
    hit = rf_iand(b, hit, rf_flt(b, t, GET(q, committed.t)));
    rf_if(b, hit);
    rf_val own[3];
    own_weights(s, second, weight, own);
    bits = rf_ior(b, bits, bits_if(b, front, HIT_FRONT));
    bits = rf_ior(b, bits, bits_if(b, second, HIT_SECOND));
    set_candidate(s, bits, t, own);
    if (s->done) {
        rf_if(b, non_opaque);
        leave(s, true);
        rf_end(b, NULL);
    }
    query_commit(q, t);
    rf_end(b, NULL);
}
