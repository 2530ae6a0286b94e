/* Generates RayQuery's Proceed over bvh/layout.h: one loop in which every lane visits one record of any kind. It ends
 * for any numbers whatever, since a record is reached only from its parent, once. Nodes only have to be conservative.
 */
#include "passes/traversal/step.h"

void step_load(step *s, rf_val scene, rf_val record)
{
    s->record = record;
    s->words = rf_global_load(
        s->b, scene, record, rf_imm(s->b, RF_BOOL, 1),
        RF_WITH(.type = RF_I32, .count = WORDS, .align = sizeof(bvh_record), .access = RF_ACCESS_CAN_REORDER));
}

/* ---- The stack. Each node on the way down from a root holds at most one group. ---- */

void stack_write(const query *q, rf_val at, rf_val children, rf_val key)
{
    at = rf_iadd(q->b, q->stack_offset, at);
    rf_store(q->b, q->stack, at, (rf_val[]){children, key}, 2, RF_WITH(.align = sizeof(query_group)));
}

rf_val stack_read(const query *q, rf_val at)
{
    at = rf_iadd(q->b, q->stack_offset, at);
    return rf_load(q->b, q->stack, at, RF_WITH(.type = RF_I32, .count = 2, .align = sizeof(query_group)));
}

static void push_top(const query *q)
{
    rf_builder *b = q->b;
    rf_val children = GET(q, top.children);
    rf_if(b, ray_has(b, children, 0xff));
    rf_val used = GET(q, stack_used);
    stack_write(q, used, children, GET(q, top.key));
    SET(q, stack_used, rf_iadd(b, used, rf_u32(b, sizeof(query_group))));
    rf_end(b, NULL);
}

rf_val group_choose(rf_builder *b, rf_val children, rf_val key)
{
    rf_val favourite = rf_iand(b, key, rf_u32(b, 7)), still_there = ray_has(b, rf_ushr(b, children, favourite), 1);
    return rf_select(b, still_there, favourite, rf_find_lsb(b, children));
}

rf_val group_take(rf_builder *b, rf_val *children, rf_val child)
{
    rf_val number = rf_iadd(b, rf_ushr(b, *children, rf_u32(b, 8)), child);
    *children = rf_iand(b, *children, rf_inot(b, rf_ishl(b, rf_u32(b, 1), child)));
    return rf_imul(b, number, rf_u32(b, sizeof(bvh_record)));
}

static void go_to_child(const query *q, rf_val *children, rf_val child)
{
    rf_val offset = group_take(q->b, children, child);
    SET(q, next, rf_iadd(q->b, GET(q, level), offset));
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
        instance_leave(q);
        rf_end(b, NULL);
        used = rf_isub(b, used, rf_u32(b, sizeof(query_group)));
        rf_val group = stack_read(q, used);
        SET(q, stack_used, used);
        SET(q, top.children, group);
        SET(q, top.key, group + 1);
        rf_continue(b, again, NULL, 0);
    }
    rf_end(b, NULL);
    rf_end(b, NULL);

    children = GET(q, top.children);
    go_to_child(q, &children, group_choose(b, children, GET(q, top.key)));
    SET(q, top.children, children);
}

/* ---- Nodes ---- */

rf_val node_scale(const step *s)
{
    rf_val exponent = rf_iand(s->b, s->words + TAG, rf_u32(s->b, 0xff));
    return rf_bitcast(s->b, RF_F32, rf_ishl(s->b, exponent, rf_u32(s->b, 23)));
}

rf_val node_last_child(const step *s)
{
    return rf_iand(s->b, word_at(s, offsetof(bvh_node, origin[0])), rf_u32(s->b, 7));
}

/* An absent child's box is inside out, but a margin or a NaN can undo that. */
rf_val node_group(const step *s, rf_val hits)
{
    rf_builder *b = s->b;
    rf_val last = node_last_child(s), absent = rf_ishl(b, rf_u32(b, ~1u), last);
    hits = and_not(b, hits, absent);
    return rf_ior(b, rf_iand(b, s->words + TAG, rf_u32(b, ~0xffu)), hits);
}

/* On one axis, the ray enters and leaves a child at t = byte * slope + offset. */
typedef struct slab {
    rf_val slope, offset[2];
    rf_val bytes[2][BVH_WIDTH / 4];
} slab;

/* If anything overflows then `reach` does, and the axis rules out no child. */
static void make_slabs(const step *s, slab slabs[3])
{
    const query *q = s->q;
    rf_builder *b = s->b;
    rf_val scale = node_scale(s), to_node[3], distance = RF_NONE;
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
        slabs[k].offset[0] = rf_ffma(b, reach, rf_f32(b, -NODE_MARGIN), middle);
        slabs[k].offset[1] = rf_ffma(b, reach, rf_f32(b, NODE_MARGIN), middle);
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
    rf_val children = node_group(s, hits), child = rf_iand(b, first, rf_u32(b, 7));
    rf_if(b, ray_has(b, children, 0xff));
    go_to_child(q, &children, rf_umin(b, child, node_last_child(s)));
    rf_if(b, ray_has(b, children, 0xff));
    push_top(q);
    SET(q, top.children, children);
    SET(q, top.key, second);
    rf_end(b, NULL);
    rf_end(b, NULL);
}

/* ---- The loop ---- */

static void visit_instance(const step *s)
{
    const query *q = s->q;
    rf_if(s->b, instance_is_wanted(s));
    push_top(q);
    SET(q, top.children, rf_u32(s->b, 0));
    instance_enter(s, GET(q, stack_used));
    SET(q, next, word_at(s, offsetof(bvh_instance, level)));
    rf_end(s->b, NULL);
}

/* A ray that is inside both triangles comes back for the second. */
static void visit_triangles(const step *s, rf_val second_only)
{
    rf_builder *b = s->b;
    projection p = triangles_project(s);
    rf_val in_first = rf_iand(b, p.inside[0], rf_inot(b, second_only));
    rf_if(b, rf_ior(b, in_first, p.inside[1]));
    rf_val again = rf_ior(b, s->record, rf_u32(b, 1)), both = rf_iand(b, in_first, p.inside[1]);
    SET(s->q, next, rf_select(b, both, again, rf_u32(b, 0)));
    triangle_hit(s, &p, rf_inot(b, in_first));
    rf_end(b, NULL);
}

static void visit_if(const step *s, rf_val condition, void (*visit)(const step *))
{
    rf_if(s->b, condition);
    visit(s);
    rf_end(s->b, NULL);
}

rf_val query_proceed(const query *q, bool try_packet)
{
    rf_builder *b = q->b;
    uint32_t skipped = q->flags_known ? q->flags : 0;
    if (try_packet && !(skipped & (RAY_SKIP_TRIANGLES | RAY_FORCE_NON_OPAQUE)))
        packet_traverse(q);
    rf_val scene = query_scene(q), zero = rf_u32(b, 0), found;
    step s = {.q = q, .b = b, .done = rf_block(b)};
    rf_label again = rf_loop(b, NULL, 0);
    visit_if(&s, rf_ieq(b, GET(q, next), zero), find_next);
    rf_val next = GET(q, next);
    SET(q, next, zero);
    step_load(&s, scene, rf_iand(b, next, rf_u32(b, ~1u)));
    rf_val kind = rf_iand(b, s.words + TAG, rf_u32(b, 0xff));
    visit_if(&s, rf_ult(b, rf_u32(b, BVH_LAST_LEAF), kind), visit_node);
    if (!(skipped & RAY_SKIP_TRIANGLES)) {
        rf_if(b, rf_ieq(b, kind, rf_u32(b, BVH_TRIANGLES)));
        visit_triangles(&s, ray_has(b, next, 1));
        rf_end(b, NULL);
    }
    if (!(skipped & RAY_SKIP_PROCEDURAL))
        visit_if(&s, rf_ieq(b, kind, rf_u32(b, BVH_BOX)), box_visit);
    visit_if(&s, rf_ieq(b, kind, rf_u32(b, BVH_INSTANCE)), visit_instance);
    rf_continue(b, again, NULL, 0);
    rf_end(b, NULL);
    rf_end(b, &found);
    return found;
}
