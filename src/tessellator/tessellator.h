/* Direct3D's fixed-point tessellator: section 11.7 of the D3D11.3 functional specification. */
#ifndef RF_TESSELLATOR_TESSELLATOR_H
#define RF_TESSELLATOR_TESSELLATOR_H

#include <refract/shader.h>

enum {
    TESS_MAX_FACTOR = 64,
    TESS_MAX_POINTS = (TESS_MAX_FACTOR + 1) * (TESS_MAX_FACTOR + 1),
    TESS_MAX_PRIMITIVES = 2 * TESS_MAX_FACTOR * TESS_MAX_FACTOR,
};

/* SV_TessFactor and SV_InsideTessFactor as the hull shader wrote them. Those that the domain lacks are not read. */
typedef struct tess_factors {
    float edge[4], inside[2];
} tess_factors;

/* What becomes of one patch. A culled patch has no points. */
typedef struct tess_pattern {
    uint32_t n_points, n_primitives;
    uint32_t corners;                             /* of each primitive: 1, 2 or 3 */
    float u[TESS_MAX_POINTS], v[TESS_MAX_POINTS]; /* in a triangle, w is 1 - u - v, which is exact; otherwise 0 */
    uint16_t indices[3 * TESS_MAX_PRIMITIVES];    /* a list, with the leading vertex first */
} tess_pattern;

/* The corners of the primitives that a hull shader asks for. */
uint32_t tess_corners(const rf_entry_info *hull);

/* Heeds the hull shader's domain, partitioning, output_primitive and max_tess_factor. Any factors are safe. */
void tessellate(const rf_entry_info *hull, const tess_factors *factors, tess_pattern *out);

#endif
