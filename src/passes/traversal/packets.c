/* Generates the start of a traversal for a wave whose rays are close together, as camera and shadow rays are.
 *
 * The wave walks the tree as one, with uniform addresses and branches. At a node, lane k tests child k against a beam
 * that holds all the rays (Boulos, Wald and Shirley, "Geometric and Arithmetic Culling Methods for Entire Ray
 * Packets"); at a leaf, each lane tests its own ray. The groups on the stack are good for every lane, so wherever the
 * wave cannot stay together, the loop of traversal/traverse.c simply goes on from the same state.
 *
 * Until then a lane's `next` only says whether it is still searching. Times are never negative here, so their bits
 * compare as integers. */
#include "passes/traversal/step.h"

#include "ir/emit.h"

/* Where the wave is: the fields of query_state, and the bits of the greatest t that a ray still reaches. */
enum { NEXT, CHILDREN, KEY, USED, REACH, FLOOR, LEVEL, PLACE_SIZE, SHARED_WITH_LANES = REACH, IN_LEVEL = FLOOR };

typedef struct place {
    rf_val at[PLACE_SIZE];
} place;

/* Each axis is mirrored so that the rays go up it. [0] is the least of the wave and [1] the greatest. */
typedef struct beam {
    rf_val sign[3], first_bytes[3]; /* 1 or -1, and the offset in a node of the sides at which rays enter */
    rf_val origin[3][2], inverse[3][2];
    rf_val t_min, width, spread; /* at a distance d, it is width + d * spread across */
} beam;

typedef struct packet {
    const query *q;
    rf_builder *b;
    rf_val scene;
    rf_label parted, levels, steps; /* the block that ends it all, and the loops over levels and over records */
    beam beam;
    step step;
} packet;

static void part_if(const packet *p, rf_val condition, place here)
{
    rf_if(p->b, condition);
    rf_break(p->b, p->parted, here.at, SHARED_WITH_LANES);
    rf_end(p->b, NULL);
}

static void go_on(const packet *p, place to)
{
    rf_continue(p->b, p->steps, to.at, IN_LEVEL);
}

static rf_val wave_extreme(rf_builder *b, rf_val bits, bool greatest)
{
    return rf_wave_reduce(b, bits, RF_WITH(.op = greatest ? RF_OP_imax : RF_OP_imin));
}

/* Of floats that have either sign: flipping the other bits of the negative ones orders them as integers. */
static rf_val wave_extreme_float(rf_builder *b, rf_val x, bool greatest)
{
    rf_val bits = bits_of(b, x);
    for (int pass = 0; pass < 2; pass++) {
        bits = rf_ixor(b, bits, INT_OP(b, ushr, INT_OP(b, ishr, bits, 31), 1));
        bits = pass ? bits : wave_extreme(b, bits, greatest);
    }
    return as_f32(b, bits);
}

static rf_val reach_of_rays(const packet *p)
{
    rf_builder *b = p->b;
    rf_val t = bits_of(b, rf_fabs(b, GET(p->q, committed.t))), searching = ray_has(b, GET(p->q, next), UINT32_MAX);
    return wave_extreme(b, rf_select(b, searching, t, rf_u32(b, UINT32_MAX)), true);
}

/* The rays part unless they agree in the sign of each component. */
static void make_beam(packet *p, place here)
{
    rf_builder *b = p->b;
    beam *made = &p->beam;
    rf_val inverse[3], backwards[3], zero = rf_f32(b, 0), mixed = imm_bool(b, false), speed = zero;
    for (int k = 0; k < 3; k++) {
        inverse[k] = GET(p->q, level_inverse[k]);
        rf_val negative = rf_flt(b, inverse[k], zero);
        backwards[k] = rf_wave_all(b, negative, NULL);
        mixed = rf_ior(b, mixed, rf_ine(b, rf_wave_any(b, negative, NULL), backwards[k]));
    }
    part_if(p, mixed, here);
    made->width = made->spread = zero;
    for (int k = 0; k < 3; k++) {
        rf_val minus = rf_f32(b, -1), high = rf_u32(b, (uint32_t)offsetof(bvh_node, high[k]));
        made->sign[k] = rf_select(b, backwards[k], minus, rf_f32(b, 1));
        made->first_bytes[k] = rf_select(b, backwards[k], high, rf_u32(b, (uint32_t)offsetof(bvh_node, low[k])));
        rf_val origin = rf_fmul(b, GET(p->q, level_origin[k]), made->sign[k]), speeds[2];
        for (int end = 0; end < 2; end++) {
            made->origin[k][end] = wave_extreme_float(b, origin, end);
            made->inverse[k][end] = as_f32(b, wave_extreme(b, bits_of(b, rf_fabs(b, inverse[k])), end));
            speeds[end] = FLOAT_ROP(b, fdiv, 1, made->inverse[k][end]);
        }
        made->width = raise_to(b, made->width, rf_fsub(b, made->origin[k][1], made->origin[k][0]));
        made->spread = raise_to(b, made->spread, rf_fsub(b, speeds[0], speeds[1]));
        speed = raise_to(b, speed, speeds[0]);
    }
    made->spread = rf_fdiv(b, made->spread, speed);
}

/* Makes room in `here` for a new top group. */
static void push(const packet *p, place *here)
{
    rf_builder *b = p->b;
    rf_val any = ray_has(b, here->at[CHILDREN], 0xff);
    rf_if(b, any);
    stack_write(p->q, here->at[USED], here->at[CHILDREN], here->at[KEY]);
    rf_end(b, NULL);
    here->at[USED] = rf_iadd(b, here->at[USED], bits_if(b, any, sizeof(query_group)));
}

static void take(const packet *p, place *here, rf_val child)
{
    here->at[NEXT] = rf_iadd(p->b, here->at[LEVEL], group_take(p->b, &here->at[CHILDREN], child));
}

static void find_next(const packet *p, place here)
{
    rf_builder *b = p->b;
    rf_val reached = rf_ile(b, INT_OP(b, iand, here.at[KEY], ~7u), here.at[REACH]), zero = rf_u32(b, 0);
    rf_if(b, rf_iand(b, reached, ray_has(b, here.at[CHILDREN], 0xff)));
    place to = here;
    take(p, &to, group_choose(b, here.at[CHILDREN], here.at[KEY]));
    go_on(p, to);
    rf_end(b, NULL);

    here.at[CHILDREN] = zero;
    part_if(p, rf_ieq(b, here.at[USED], zero), here);
    rf_val leaves = rf_ieq(b, here.at[USED], here.at[FLOOR]);
    here.at[USED] = INT_OP(b, isub, here.at[USED], sizeof(query_group));
    rf_val group = stack_read(p->q, here.at[USED]);
    here.at[CHILDREN] = rf_wave_read_first(b, group, NULL);
    here.at[KEY] = rf_wave_read_first(b, group + 1, NULL);
    rf_if(b, rf_inot(b, leaves));
    go_on(p, here);
    rf_end(b, NULL);
    instance_leave(p->q);
    here.at[FLOOR] = zero;
    here.at[LEVEL] = rf_u32(b, sizeof(bvh_header));
    rf_continue(b, p->levels, here.at, PLACE_SIZE);
}

/* For each lane, the byte of its child among the eight at this offset of the node. */
static rf_val child_bytes(const packet *p, rf_val offset, rf_val child)
{
    rf_builder *b = p->b;
    rf_val at = rf_iadd(b, p->step.record, offset);
    rf_val words = rf_global_load(b, p->scene, at, imm_bool(b, true),
                                  RF_WITH(.type = RF_I32, .count = 2, .access = RF_ACCESS_CAN_REORDER));
    rf_val word = rf_select(b, INT_OP(b, ult, child, 4), words, words + 1);
    return rf_i2f(b, RF_F32, INT_OP(b, iand, rf_ushr(b, word, INT_OP(b, imul, INT_OP(b, iand, child, 3), 8)), 0xff));
}

/* Whether the beam meets the lane's child, and a key for it as in query_group. The rays part at a node that is
 * narrower than the beam. */
static rf_val meet_children(const packet *p, place here, rf_val *key)
{
    rf_builder *b = p->b;
    const beam *rays = &p->beam;
    rf_val scale = node_scale(&p->step), corner[3], distance = rays->width;
    for (int k = 0; k < 3; k++) {
        corner[k] = rf_fmul(b, float_at(&p->step, offsetof(bvh_node, origin[k])), rays->sign[k]);
        distance = raise_to(b, distance, rf_fabs(b, rf_fsub(b, corner[k], rays->origin[k][0])));
    }
    rf_val size = FLOAT_OP(b, fmul, scale, 256);
    distance = rf_fadd(b, distance, rf_fadd(b, size, rays->width));
    rf_val across = rf_ffma(b, distance, rays->spread, rays->width);
    part_if(p, rf_inot(b, rf_flt(b, across, size)), here);

    rf_val child = INT_OP(b, iand, rf_sysval(b, RF_WITH(.sysval = RF_SV_lane)), BVH_WIDTH - 1);
    rf_val enter = rays->t_min, exit = as_f32(b, here.at[REACH]);
    for (uint32_t k = 0; k < 3; k++) {
        rf_val slope = rf_fmul(b, scale, rays->sign[k]), t[2][2];
        for (int side = 0; side < 2; side++) {
            size_t both = offsetof(bvh_node, low[k]) + offsetof(bvh_node, high[k]);
            rf_val bytes =
                child_bytes(p, side ? INT_ROP(b, isub, both, rays->first_bytes[k]) : rays->first_bytes[k], child);
            rf_val start = rf_fsub(b, corner[k], rays->origin[k][!side]);
            start = rf_ffma(b, distance, rf_f32(b, side ? NODE_MARGIN : -NODE_MARGIN), start);
            rf_val gap = rf_ffma(b, bytes, slope, start);
            for (int end = 0; end < 2; end++)
                t[side][end] = rf_fmul(b, gap, rays->inverse[k][end]);
        }
        enter = raise_to(b, enter, lower_to(b, t[0][0], t[0][1]));
        exit = lower_to(b, exit, raise_to(b, t[1][0], t[1][1]));
    }
    *key = rf_ior(b, INT_OP(b, iand, bits_of(b, enter), ~7u), child);
    rf_val hit = rf_fle(b, enter, exit);
    return rf_iand(b, hit, rf_ule(b, child, node_last_child(&p->step)));
}

static void visit_node(const packet *p, place here)
{
    rf_builder *b = p->b;
    rf_val key, hit = meet_children(p, here, &key), hits = INT_OP(b, iand, rf_wave_ballot(b, hit, NULL), 0xff);
    rf_val children = rf_ior(b, INT_OP(b, iand, p->step.words + TAG, ~0xffu), hits), missed = rf_u32(b, INT32_MAX);
    rf_if(b, INT_OP(b, ieq, rf_iand(b, hits, INT_OP(b, isub, hits, 1)), 0));
    place to = here;
    rf_val only = children, offset = group_take(b, &only, rf_find_lsb(b, children));
    to.at[NEXT] = zero_unless(b, ray_has(b, hits, 0xff), rf_iadd(b, here.at[LEVEL], offset));
    go_on(p, to);
    rf_end(b, NULL);

    key = rf_select(b, hit, key, missed);
    rf_val nearest = wave_extreme(b, key, false);
    push(p, &here);
    here.at[CHILDREN] = children;
    here.at[KEY] = wave_extreme(b, rf_select(b, rf_ieq(b, key, nearest), missed, key), false);
    take(p, &here, INT_OP(b, iand, nearest, 7));
    go_on(p, here);
}

static void visit_triangles(const packet *p, place here)
{
    rf_builder *b = p->b;
    projection pair = triangles_project(&p->step);
    rf_val inside = rf_ior(b, pair.inside[0], pair.inside[1]), yes = imm_bool(b, true);
    inside = rf_iand(b, inside, ray_has(b, GET(p->q, next), UINT32_MAX));
    place to = here;
    to.at[NEXT] = rf_u32(b, 0);
    rf_if(b, rf_inot(b, rf_wave_any(b, inside, NULL)));
    go_on(p, to);
    rf_end(b, NULL);

    part_if(p, rf_wave_any(b, and_not(b, inside, primitive_is_opaque(&p->step)), NULL), here);
    rf_if(b, inside);
    rf_label second = rf_loop(b, (rf_val[]){rf_inot(b, pair.inside[0])}, 1);
    triangle_hit(&p->step, &pair, second);
    rf_val again = and_not(b, pair.inside[1], second);
    rf_if(b, rf_iand(b, again, ray_has(b, GET(p->q, next), UINT32_MAX)));
    rf_continue(b, second, &yes, 1);
    rf_end(b, NULL);
    rf_end(b, NULL);
    rf_end(b, NULL);
    to.at[REACH] = reach_of_rays(p);
    go_on(p, to);
}

static void visit_instance(const packet *p, place here)
{
    rf_builder *b = p->b;
    rf_val wanted = instance_is_wanted(&p->step), zero = rf_u32(b, 0);
    rf_if(b, rf_inot(b, rf_wave_any(b, wanted, NULL)));
    place past = here;
    past.at[NEXT] = zero;
    go_on(p, past);
    rf_end(b, NULL);

    part_if(p, rf_inot(b, rf_wave_all(b, wanted, NULL)), here);
    push(p, &here);
    instance_enter(&p->step, here.at[USED]);
    here.at[CHILDREN] = zero;
    here.at[FLOOR] = here.at[USED];
    here.at[NEXT] = here.at[LEVEL] = word_at(&p->step, offsetof(bvh_instance, level));
    rf_continue(b, p->levels, here.at, PLACE_SIZE);
}

static void visit_if(const packet *p, rf_val condition, void (*visit)(const packet *, place), place here)
{
    rf_if(p->b, condition);
    visit(p, here);
    rf_end(p->b, NULL);
}

/* Starts a loop with the first `count` values of a place as its parameters. */
static rf_label begin_loop(rf_builder *b, place *here, uint32_t count)
{
    rf_label loop = rf_loop(b, here->at, count);
    for (uint32_t k = 0; k < count; k++)
        here->at[k] = loop + k;
    return loop;
}

static void walk(packet *p)
{
    rf_builder *b = p->b;
    rf_val zero = rf_u32(b, 0), root = rf_u32(b, sizeof(bvh_header));
    place here = {{[NEXT] = root, [CHILDREN] = zero, [KEY] = zero, [USED] = zero, [FLOOR] = zero, [LEVEL] = root}};
    here.at[REACH] = reach_of_rays(p);
    p->beam.t_min = as_f32(b, wave_extreme(b, bits_of(b, rf_fabs(b, GET(p->q, t_min))), false));
    p->levels = begin_loop(b, &here, PLACE_SIZE);
    make_beam(p, here);
    p->steps = begin_loop(b, &here, IN_LEVEL);
    visit_if(p, rf_ieq(b, here.at[NEXT], zero), find_next, here);
    step_load(&p->step, p->scene, here.at[NEXT]);
    rf_val kind = INT_OP(b, iand, p->step.words + TAG, 0xff);
    visit_if(p, INT_ROP(b, ult, BVH_LAST_LEAF, kind), visit_node, here);
    visit_if(p, INT_OP(b, ieq, kind, BVH_TRIANGLES), visit_triangles, here);
    visit_if(p, INT_OP(b, ieq, kind, BVH_INSTANCE), visit_instance, here);
    rf_break(b, p->parted, here.at, SHARED_WITH_LANES);
    rf_end(b, NULL);
    rf_end(b, NULL);
}

void packet_traverse(const query *q)
{
    rf_builder *b = q->b;
    packet p = {q, b, .step = {q, b}};
    rf_val scene = query_scene(q), fit = INT_OP(b, ieq, GET(q, next), sizeof(bvh_header)), end[SHARED_WITH_LANES];
    p.scene = rf_wave_read_first(b, scene, NULL);
    fit = rf_iand(b, fit, rf_ieq(b, scene, p.scene));
    fit = rf_iand(b, fit, FLOAT_ROP(b, fle, 0, GET(q, t_min)));
    rf_val a_lane_for_each_child = INT_OP(b, ieq, INT_OP(b, iand, rf_wave_ballot(b, fit, NULL), 0xff), 0xff);
    rf_if(b, rf_iand(b, a_lane_for_each_child, rf_wave_all(b, fit, NULL)));
    p.parted = rf_block(b);
    walk(&p);
    rf_end(b, end);
    rf_if(b, ray_has(b, GET(q, next), UINT32_MAX));
    SET(q, next, end[NEXT]);
    SET(q, top.children, end[CHILDREN]);
    SET(q, top.key, end[KEY]);
    SET(q, stack_used, end[USED]);
    rf_end(b, NULL);
    rf_end(b, NULL);
}
