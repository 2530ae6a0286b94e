/* A triangle or a quad is a nest of rings of points: its edges, and then those that the inside factors make. Each side
 * of a ring is stitched to the same side of the next (11.7.6). Rings run clockwise, with u rightwards and v downwards.
 *
 * The specification leaves the order of the primitives open, and which corner leads (11.7.9). Both are those of
 * Microsoft's reference, since stream output and flat attributes show them. */
#include "tessellator/tessellator.h"

#include "base/job.h"
#include "tessellator/division.h"

/* A third and two thirds in fixed point are rounded down. */
enum { THIRD = TESS_ONE / 3, TWO_THIRDS = 2 * TESS_ONE / 3 };

typedef struct ring {
    uint32_t start[5];                        /* of each side in `points`, and the end of the last */
    uint16_t points[4 * TESS_MAX_FACTOR + 1]; /* the first comes again at the end */
} ring;

typedef struct patch {
    tess_pattern *out;
    uint32_t sides;
    bool makes_triangles, counter_clockwise;
    tess_division edge[4], inside[2];
} patch;

static uint16_t add_point(tess_pattern *out, uint32_t u, uint32_t v)
{
    out->u[out->n_points] = (float)u / TESS_ONE;
    out->v[out->n_points] = (float)v / TESS_ONE;
    return (uint16_t)out->n_points++;
}

/* ---- Rings ---- */

/* A point that has come `along` from the start of a side, which lies `depth` inside the patch. */
static inline uint16_t add_side_point(const patch *p, uint32_t side, uint32_t along, uint32_t depth)
{
    uint32_t back = TESS_ONE - along;
    if (p->sides == 4) {
        const uint32_t u[] = {depth, along, TESS_ONE - depth, back};
        const uint32_t v[] = {back, depth, along, TESS_ONE - depth};
        return add_point(p->out, u[side], v[side]);
    }
    /* A triangle's centre is a third of the way in, not a half. The other two coordinates each give up half of it. */
    uint32_t inward = (depth * TWO_THIRDS + TESS_HALF) / TESS_ONE;
    uint32_t moving = (side == 1 ? along : back) - (inward + 1) / 2;
    const uint32_t u[] = {inward, moving, moving};
    const uint32_t v[] = {moving, inward, TESS_ONE - moving - inward};
    return add_point(p->out, u[side], v[side]);
}

/* The inside factor that divides a side. A quad's first side runs along v. */
static const tess_division *inside_along(const patch *p, uint32_t side)
{
    return &p->inside[p->sides == 4 && side % 2 == 0];
}

/* Level 0 is the patch's edges. */
static void make_ring(const patch *p, uint32_t level, ring *r)
{
    const tess_division *along[4];
    r->start[0] = 0;
    for (uint32_t side = 0; side < p->sides; side++) {
        along[side] = level ? inside_along(p, side) : &p->edge[side];
        r->start[side + 1] = r->start[side] + along[side]->segments - 2 * level;
    }
    uint32_t length = r->start[p->sides];
    if (!length) {
        uint32_t centre = p->sides == 4 ? TESS_HALF : THIRD;
        r->points[0] = add_point(p->out, centre, centre);
        return;
    }

    /* A quad's last ring may be a line, which it walks there and back. */
    bool is_line = r->start[1] == 0 || r->start[1] == r->start[2];
    uint32_t distinct = is_line ? length / 2 + 1 : length;
    for (uint32_t side = 0; side < p->sides; side++) {
        uint32_t depth = level ? inside_along(p, side + 1)->at[level] : 0;
        uint32_t end = RF_MIN(r->start[side + 1], distinct);
        const uint32_t *place = &along[side]->at[level];
        for (uint32_t i = r->start[side]; i < end; i++)
            r->points[i] = add_side_point(p, side, *place++, depth);
    }
    for (uint32_t i = distinct; i <= length; i++)
        r->points[i] = r->points[length - i];
}

/* ---- Triangles ---- */

static void add_triangle(const patch *p, uint16_t first, uint16_t second, uint16_t third)
{
    if (!p->makes_triangles)
        return;
    uint16_t *to = &p->out->indices[3 * p->out->n_primitives++];
    to[0] = first;
    to[1] = p->counter_clockwise ? third : second;
    to[2] = p->counter_clockwise ? second : third;
}

/* Two rows of points, and how far the triangles between them have come. */
typedef struct seam {
    const patch *patch;
    const uint16_t *outer, *inner;
} seam;

typedef enum leader { OUTER_LEADS, INNER_LEADS } leader;

/* The triangle on the outer row's next segment. */
static inline void step_outer(seam *s, leader lead)
{
    if (lead == INNER_LEADS)
        add_triangle(s->patch, s->inner[0], s->outer[0], s->outer[1]);
    else
        add_triangle(s->patch, s->outer[0], s->outer[1], s->inner[0]);
    s->outer++;
}

static inline void step_inner(seam *s, leader lead)
{
    if (lead == INNER_LEADS)
        add_triangle(s->patch, s->inner[0], s->outer[0], s->inner[1]);
    else
        add_triangle(s->patch, s->outer[0], s->inner[1], s->inner[0]);
    s->inner++;
}

/* Joins an edge to the first ring inside it. Segments of one slot make a quad, so that each point meets the one that
 * it split from (11.7.6.2). The ring lacks the inside factor's first slot, and the second half mirrors the first. */
static void stitch_frame(seam s, uint32_t edge_segments, uint32_t inside_segments)
{
    /* The ruler's finer marks are empty on both rows. */
    uint32_t spacing = TESS_SLOTS;
    while (spacing * (RF_MAX(edge_segments, inside_segments) / 2) > TESS_SLOTS)
        spacing /= 2;
    for (uint32_t slot = 0; slot < TESS_SLOTS; slot += spacing) {
        if (slot && tess_slot_turn(slot) < inside_segments / 2)
            step_inner(&s, INNER_LEADS);
        if (tess_slot_turn(slot) < edge_segments / 2)
            step_outer(&s, OUTER_LEADS);
    }
    if (inside_segments % 2)
        step_inner(&s, INNER_LEADS);
    if (edge_segments % 2)
        step_outer(&s, INNER_LEADS);
    for (uint32_t slot = TESS_SLOTS; slot;) {
        slot -= spacing;
        if (tess_slot_turn(slot) < edge_segments / 2)
            step_outer(&s, OUTER_LEADS);
        if (slot && tess_slot_turn(slot) < inside_segments / 2)
            step_inner(&s, INNER_LEADS);
    }
}

/* Joins two inside rings with quads whose diagonals point at the nearer corner, and a triangle at each end. */
static void stitch_regular(seam s, uint32_t quads)
{
    step_outer(&s, OUTER_LEADS);
    for (uint32_t i = 0; i < (quads + 1) / 2; i++) {
        step_inner(&s, OUTER_LEADS);
        step_outer(&s, OUTER_LEADS);
    }
    for (uint32_t i = 0; i < quads / 2; i++) {
        step_outer(&s, INNER_LEADS);
        step_inner(&s, INNER_LEADS);
    }
    step_outer(&s, OUTER_LEADS);
}

static uint32_t side_length(const ring *r, uint32_t side)
{
    return r->start[side + 1] - r->start[side];
}

/* Fills a last ring that is one segment across: a triangle, or a row of quads. */
static void fill_centre(const patch *p, const ring *r)
{
    if (p->sides == 3) {
        add_triangle(p, r->points[0], r->points[1], r->points[2]);
        return;
    }
    uint32_t side = side_length(r, 1) > side_length(r, 0);
    uint32_t quads = side_length(r, side);
    uint16_t opposite[TESS_MAX_FACTOR + 1];
    for (uint32_t i = 0; i <= quads; i++)
        opposite[i] = r->points[r->start[side + 3] - i];

    /* The quad in the very middle is a Z, which along v takes the other diagonal. */
    bool turns = side == 0 && quads % 2;
    seam s = {p, &r->points[r->start[side]], opposite};
    for (uint32_t i = 0; i < quads; i++) {
        if (turns && i == quads / 2) {
            step_inner(&s, OUTER_LEADS);
            step_outer(&s, OUTER_LEADS);
        } else {
            step_outer(&s, turns ? OUTER_LEADS : INNER_LEADS);
            step_inner(&s, INNER_LEADS);
        }
    }
}

static void make_nest(const patch *p)
{
    uint32_t across = RF_MIN(inside_along(p, 0)->segments, inside_along(p, 1)->segments);
    ring rings[2];
    make_ring(p, 0, &rings[0]);
    for (uint32_t level = 1; level <= across / 2; level++) {
        const ring *outer = &rings[(level - 1) % 2];
        ring *inner = &rings[level % 2];
        make_ring(p, level, inner);
        for (uint32_t side = 0; side < p->sides; side++) {
            seam s = {p, &outer->points[outer->start[side]], &inner->points[inner->start[side]]};
            if (level == 1)
                stitch_frame(s, side_length(outer, side), inside_along(p, side)->segments);
            else
                stitch_regular(s, side_length(inner, side));
        }
    }
    if (across % 2)
        fill_centre(p, &rings[across / 2 % 2]);
}

/* With every factor at 1 there are only the corners. */
static void make_undivided(const patch *p)
{
    if (p->sides == 3) {
        for (uint32_t side = 0; side < 3; side++)
            add_side_point(p, side, 0, 0);
        add_triangle(p, 0, 1, 2);
        return;
    }
    for (uint32_t side = 1; side <= 4; side++)
        add_side_point(p, side % 4, 0, 0);
    add_triangle(p, 0, 1, 3);
    add_triangle(p, 1, 2, 3);
}

/* ---- Domains ---- */

/* Not a minimum, which would lose a NaN. */
static uint32_t round_factor(const rf_entry_info *hull, float factor, rf_partitioning partitioning)
{
    float most = hull->max_tess_factor;
    return tess_round_factor(most > 0 && factor > most ? most : factor, partitioning);
}

static void make_surface(const rf_entry_info *hull, const tess_factors *factors, uint32_t sides, tess_pattern *out)
{
    rf_partitioning partitioning = (rf_partitioning)hull->partitioning;
    patch p;
    p.out = out;
    p.sides = sides;
    p.makes_triangles = out->corners == 3;
    p.counter_clockwise = hull->output_primitive == RF_TESSELLATOR_TRIANGLES_CCW;

    uint32_t largest = 0;
    for (uint32_t i = 0; i < sides; i++) {
        uint32_t factor = round_factor(hull, factors->edge[i], partitioning);
        largest = RF_MAX(largest, factor);
        tess_divide(factor, partitioning, &p.edge[i]);
    }
    /* Once anything is divided, the edges need a ring inside them to be stitched to (11.7.11.3). */
    uint32_t least = partitioning == RF_PARTITIONING_FRACTIONAL_ODD ? TESS_ONE + 1 : 2 * TESS_ONE;
    for (uint32_t i = 0; i < sides - 2; i++) {
        uint32_t factor = round_factor(hull, factors->inside[i], partitioning);
        largest = RF_MAX(largest, factor);
        tess_divide(RF_MAX(factor, least), partitioning, &p.inside[i]);
    }
    if (largest == TESS_ONE)
        make_undivided(&p);
    else
        make_nest(&p);
}

/* The first factor counts the lines, of which none lies at v = 1, and the second divides each (11.7.8). */
static void make_isolines(const rf_entry_info *hull, const tess_factors *factors, tess_pattern *out)
{
    rf_partitioning partitioning = (rf_partitioning)hull->partitioning;
    tess_division density, detail;
    tess_divide(round_factor(hull, factors->edge[0], RF_PARTITIONING_INTEGER), RF_PARTITIONING_INTEGER, &density);
    tess_divide(round_factor(hull, factors->edge[1], partitioning), partitioning, &detail);
    for (uint32_t line = 0; line < density.segments; line++) {
        for (uint32_t i = 0; i <= detail.segments; i++) {
            uint16_t point = add_point(out, detail.at[i], density.at[line]);
            if (!i || out->corners != 2)
                continue;
            uint16_t *to = &out->indices[2 * out->n_primitives++];
            to[0] = point - 1;
            to[1] = point;
        }
    }
}

uint32_t tess_corners(const rf_entry_info *hull)
{
    if (hull->output_primitive == RF_TESSELLATOR_POINTS)
        return 1;
    return hull->domain == RF_DOMAIN_ISOLINE ? 2 : 3;
}

void tessellate(const rf_entry_info *hull, const tess_factors *factors, tess_pattern *out)
{
    out->n_points = out->n_primitives = 0;
    out->corners = tess_corners(hull);
    uint32_t edges = hull->domain == RF_DOMAIN_ISOLINE ? 2 : hull->domain == RF_DOMAIN_TRIANGLE ? 3 : 4;
    for (uint32_t i = 0; i < edges; i++) {
        if (!(factors->edge[i] > 0))
            return;
    }
    if (edges == 2)
        make_isolines(hull, factors, out);
    else
        make_surface(hull, factors, edges, out);
    if (out->corners == 1) {
        for (; out->n_primitives < out->n_points; out->n_primitives++)
            out->indices[out->n_primitives] = (uint16_t)out->n_primitives;
    }
}
