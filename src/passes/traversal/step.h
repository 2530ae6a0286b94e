/* One step of a traversal: what the lanes do at the record that they have loaded. */
#ifndef RF_PASSES_TRAVERSAL_STEP_H
#define RF_PASSES_TRAVERSAL_STEP_H

#include "ir/emit.h"
#include "passes/traversal/query.h"

enum { WORDS = sizeof(bvh_record) / 4, TAG = WORDS - 1 };

/* A node's boxes grow by this fraction of its distance, which covers the rounding there and in the leaves. */
#define NODE_MARGIN 0x1p-20

typedef struct step {
    const query *q;
    rf_builder *b;
    rf_label done;        /* its result is whether there is a candidate; RF_NONE where there can be none */
    rf_val record, words; /* the record's offset, and the first of its words */
} step;

static inline rf_val word_at(const step *s, size_t offset)
{
    return s->words + (rf_val)(offset / 4);
}

static inline rf_val float_at(const step *s, size_t offset)
{
    return rf_bitcast(s->b, RF_F32, word_at(s, offset));
}

/* These two keep `bound` if x is NaN, and are one instruction on a CPU. */
static inline rf_val raise_to(rf_builder *b, rf_val bound, rf_val x)
{
    return rf_select(b, rf_flt(b, bound, x), x, bound);
}

static inline rf_val lower_to(rf_builder *b, rf_val bound, rf_val x)
{
    return rf_select(b, rf_flt(b, x, bound), x, bound);
}

static inline void leave(const step *s, bool with_candidate)
{
    rf_val result = rf_imm(s->b, RF_BOOL, with_candidate);
    rf_break(s->b, s->done, &result, 1);
}

/* ---- Nodes and groups: traversal/traverse.c ---- */

void step_load(step *s, rf_val scene, rf_val record);

/* Of the node in hand: the size of one step of its bytes, its last child, and a group of the children in `hits`. */
rf_val node_scale(const step *s);
rf_val node_last_child(const step *s);
rf_val node_group(const step *s, rf_val hits);

/* Which child of a group to visit next. Taking one gives its offset in the level, and removes it. */
rf_val group_choose(rf_builder *b, rf_val children, rf_val key);
rf_val group_take(rf_builder *b, rf_val *children, rf_val child);

/* The two words of the group at byte `at` of the stack. */
void stack_write(const query *q, rf_val at, rf_val children, rf_val key);
rf_val stack_read(const query *q, rf_val at);

/* ---- Leaves: traversal/leaves.c ---- */

rf_val instance_is_wanted(const step *s);

/* These take the ray into the instance's space and back. The groups from `stack_floor` on will be the instance's. */
void instance_enter(const step *s, rf_val stack_floor);
void instance_leave(const query *q);

/* Whether all of it is, so that no hit on it needs a look at a micromap or by the shader. */
rf_val primitive_is_opaque(const step *s);
void box_visit(const step *s);

/* The corners of a pair of triangles where the ray is the z axis, and the side of each edge on which it passes. */
enum { EDGES = 5 };

typedef struct projection {
    rf_val x[4], y[4], z[4];
    rf_val weight[EDGES], left[EDGES];
    rf_val inside[2]; /* of each triangle */
} projection;

projection triangles_project(const step *s);

/* The ray is inside the second triangle, or else the first: makes it a candidate or commits it, if the flags allow. */
void triangle_hit(const step *s, const projection *p, rf_val second);

/* ---- traversal/micromaps.c ---- */

/* The state at a point of the triangle in hand, which has a micromap. */
rf_val micromap_state(const step *s, const rf_val barycentrics[2]);

/* ---- traversal/packets.c ---- */

/* If the wave's queries have just begun and their rays are close together, takes them as far as they can go as one. */
void packet_traverse(const query *q);

#endif
