/* Addressing, filtering and the level of detail, after sections 7.18 and 22.4 of the Direct3D 11.3 specification. */
#include "interp/textures/sampler.h"

#include "base/number.h"
#include "ir/ir.h"

#include <math.h>
#include <string.h>

enum { FRACTION = 256, FARTHEST = 1 << 20 };

texel_position texel_at_address(const rf_view_descriptor *view, uint32_t texel_bytes, const uint8_t *address)
{
    const uint64_t offset = (uintptr_t)address - view->address - view->mip_offset[0];
    texel_position at = {.layer = view->layers > 1 ? (uint32_t)(offset / view->layer_bytes) : 0};
    const uint64_t within = offset - (uint64_t)at.layer * view->layer_bytes + view->mip_offset[0];
    while (at.mip + 1 < view->mips && view->mip_offset[at.mip + 1] <= within)
        at.mip++;
    uint32_t extents[3];
    mip_extents(view, at.mip, extents);
    uint64_t texel = (within - view->mip_offset[at.mip]) / texel_bytes;
    for (unsigned i = 0; i < 3; texel /= extents[i++])
        at.position[i] = (uint32_t)(texel % extents[i]);
    return at;
}

static float zero_if_nan(float x)
{
    return isnan(x) ? 0 : x;
}

/* fminf and fmaxf, which are calls. */
static float lesser(float x, float y)
{
    return x < y || isnan(y) ? x : y;
}

static float greater(float x, float y)
{
    return x > y || isnan(y) ? x : y;
}

/* ---- Cubes ---- */

/* For each face, the axis and the sign of its u and of its v. Face f looks along axis f / 2, backwards if f is odd. */
static const struct {
    int axis[2], sign[2];
} faces[6] = {{{2, 1}, {-1, -1}}, {{2, 1}, {1, -1}}, {{0, 2}, {1, 1}},
              {{0, 2}, {1, -1}},  {{0, 1}, {1, -1}}, {{0, 1}, {-1, -1}}};

static unsigned face_of(const float direction[3])
{
    float x = fabsf(direction[0]), y = fabsf(direction[1]), z = fabsf(direction[2]);
    unsigned axis = z >= x && z >= y ? 2 : y >= x ? 1 : 0;
    return 2 * axis + (direction[axis] < 0);
}

/* Moves a texel that lies just off one edge of its face to the face across that edge. In units of half a texel from
 * the cube's centre, the face is at `size`, and the texel at size + 1 along the edge's axis: the two swap roles. */
static unsigned cross_edge(unsigned face, int32_t texel[2], int32_t size)
{
    int32_t point[3];
    unsigned off = texel[0] < 0 || texel[0] >= size ? 0 : 1, axis = (unsigned)faces[face].axis[off];
    point[face / 2] = face % 2 ? 1 - size : size - 1;
    for (int i = 0; i < 2; i++)
        point[faces[face].axis[i]] = faces[face].sign[i] * (2 * texel[i] + 1 - size);
    unsigned neighbour = 2 * axis + (point[axis] < 0);
    for (int i = 0; i < 2; i++)
        texel[i] = (faces[neighbour].sign[i] * point[faces[neighbour].axis[i]] + size - 1) / 2;
    return neighbour;
}

/* ---- Footprints ---- */

/* Where a lookup falls in one layer. */
typedef struct spot {
    float coord[3];
    uint32_t layer; /* of a cube, that of its first face */
    unsigned face, dimensions;
    bool is_cube;
} spot;

static const rf_kind_info *kind_of(const lookup *l)
{
    return rf_kind_describe((rf_kind)l->view->kind);
}

static spot find_spot(const lookup *l, const float coord[3])
{
    const rf_kind_info *kind = kind_of(l);
    spot s = {.coord = {coord[0], coord[1], coord[2]}, .dimensions = kind->dimensions, .is_cube = kind->is_cube};
    const uint32_t last = (s.is_cube ? l->view->layers / 6 : l->view->layers) - 1;
    if (last)
        s.layer = (s.is_cube ? 6 : 1) * (uint32_t)lesser(greater(rintf(zero_if_nan(l->layer)), 0), (float)last);
    if (s.is_cube) {
        s.face = face_of(coord);
        for (int i = 0; i < 2; i++) {
            float along = (float)faces[s.face].sign[i] * coord[faces[s.face].axis[i]];
            s.coord[i] = lesser(greater(0.5f * (along / fabsf(coord[s.face / 2])) + 0.5f, 0), 1);
        }
    }
    return s;
}

/* Gives -1 for the border. */
static inline int32_t apply_address_mode(uint32_t mode, int32_t texel, int32_t size)
{
    if (texel >= 0 && texel < size)
        return texel;
    int32_t mirrored = texel < 0 ? -1 - texel : texel;
    switch (mode) {
    case RF_ADDRESS_WRAP: return (texel % size + size) % size;
    case RF_ADDRESS_MIRROR: return mirrored / size % 2 ? size - 1 - mirrored % size : mirrored % size;
    case RF_ADDRESS_MIRROR_ONCE: return RF_MIN(mirrored, size - 1);
    case RF_ADDRESS_BORDER: return -1;
    default: return texel < 0 ? 0 : size - 1;
    }
}

/* Bit i of a tap's number says whether it is the upper one along axis i. */
typedef struct footprint {
    unsigned count;
    const uint8_t *texels[8]; /* NULL for the border */
    float weights[8];
    unsigned missing; /* a bit for each tap beyond a cube's corner; its texel is then the face's own corner */
} footprint;

/* The lower and the upper tap along one axis. */
typedef struct tap_pair {
    int32_t texels[2];
    float weights[2];
} tap_pair;

static inline tap_pair find_pair(const lookup *l, const spot *s, unsigned axis, uint32_t extent, bool linear)
{
    float u = s->coord[axis];
    if (!s->is_cube && l->sampler->address[axis] == RF_ADDRESS_WRAP)
        u -= floorf(u);
    else if (!s->is_cube && l->sampler->address[axis] == RF_ADDRESS_MIRROR)
        u -= 2 * floorf(u / 2);
    const float x = lesser(greater(zero_if_nan(u) * (float)extent, -FARTHEST), FARTHEST);
    const int32_t fixed = (int32_t)rintf(x * FRACTION) - FRACTION / 2;
    const int32_t first = (linear ? fixed >> 8 : (int32_t)floorf(x)) + (s->is_cube ? 0 : l->offset[axis]);
    const float fraction = linear ? (float)(fixed & (FRACTION - 1)) / FRACTION : 0;
    return (tap_pair){{first, first + 1}, {1 - fraction, fraction}};
}

static inline const uint8_t *find_texel(const lookup *l, uint32_t layer, uint32_t mip, const uint32_t position[3])
{
    return l->locate ? l->locate(l, layer, mip, position) : texel_address(l->view, l->format, layer, mip, position, 0);
}

static void find_cube_texels(const lookup *l, const spot *s, uint32_t mip, const tap_pair pairs[3], int32_t size,
                             footprint *f)
{
    const bool linear = f->count > 1;
    for (unsigned t = 0; t < f->count; t++) {
        int32_t texel[2] = {pairs[0].texels[t & 1], pairs[1].texels[t >> 1]};
        const bool off[2] = {texel[0] < 0 || texel[0] >= size, texel[1] < 0 || texel[1] >= size};
        const unsigned face = linear && off[0] != off[1] ? cross_edge(s->face, texel, size) : s->face;
        uint32_t position[3] = {0};
        for (int i = 0; i < 2; i++)
            position[i] = (uint32_t)apply_address_mode(RF_ADDRESS_CLAMP, texel[i], size);
        f->texels[t] = find_texel(l, s->layer + face, mip, position);
        f->missing |= (unsigned)(linear && off[0] && off[1]) << t;
    }
}

static inline void find_flat_texels(const lookup *l, const spot *s, uint32_t mip, tap_pair pairs[3],
                                    const uint32_t extents[3], footprint *f)
{
    for (unsigned i = 0; i < s->dimensions; i++)
        for (unsigned k = 0; k < 2; k++)
            pairs[i].texels[k] = apply_address_mode(l->sampler->address[i], pairs[i].texels[k], (int32_t)extents[i]);
    for (unsigned t = 0; t < f->count; t++) {
        const int32_t x = pairs[0].texels[t & 1], y = pairs[1].texels[t >> 1 & 1], z = pairs[2].texels[t >> 2];
        const uint32_t position[3] = {(uint32_t)x, (uint32_t)y, (uint32_t)z};
        f->texels[t] = x < 0 || y < 0 || z < 0 ? NULL : find_texel(l, s->layer, mip, position);
    }
}

static void find_footprint(const lookup *l, const spot *s, uint32_t mip, bool linear, footprint *restrict f)
{
    uint32_t extents[3];
    tap_pair pairs[3] = {{.weights = {1}}, {.weights = {1}}, {.weights = {1}}};
    mip_extents(l->view, mip, extents);
    for (unsigned i = 0; i < s->dimensions; i++)
        pairs[i] = find_pair(l, s, i, extents[i], linear);
    f->count = linear ? 1u << s->dimensions : 1;
    f->missing = 0;
    for (unsigned t = 0; t < f->count; t++)
        f->weights[t] = pairs[0].weights[t & 1] * pairs[1].weights[t >> 1 & 1] * pairs[2].weights[t >> 2];
    if (s->is_cube)
        find_cube_texels(l, s, mip, pairs, (int32_t)extents[0], f);
    else
        find_flat_texels(l, s, mip, pairs, extents, f);
}

/* ---- Texels ---- */

static bool passes(uint32_t compare, float reference, float texel)
{
    switch (compare) {
    case RF_COMPARE_LESS: return reference < texel;
    case RF_COMPARE_EQUAL: return reference == texel;
    case RF_COMPARE_LESS_EQUAL: return reference <= texel;
    case RF_COMPARE_GREATER: return reference > texel;
    case RF_COMPARE_NOT_EQUAL: return reference != texel;
    case RF_COMPARE_GREATER_EQUAL: return reference >= texel;
    default: return compare == RF_COMPARE_ALWAYS;
    }
}

static void tell_tap(const lookup *l, const uint8_t *texel, unsigned result)
{
    if (l->tell && texel)
        l->tell(l->listener, texel, result);
}

static void compare_taps(const lookup *l, unsigned count, uint32_t words[8][4])
{
    const float reference = rf_texel_reference(l->format, l->reference);
    for (unsigned t = 0; t < count; t++) {
        const bool passed = passes(l->sampler->compare, reference, rf_bits_float(words[t][0]));
        words[t][0] = words[t][1] = words[t][2] = words[t][3] = rf_float_bits(passed);
    }
}

static void average_missing_taps(const footprint *f, uint32_t words[8][4])
{
    for (unsigned t = 0; t < f->count; t++)
        for (unsigned c = 0; f->missing >> t & 1 && c < 4; c++) {
            double sum = 0;
            for (unsigned other = 1; other < 4; other++)
                sum += rf_bits_float(words[t ^ other][c]);
            words[t][c] = rf_float_bits((float)(sum / 3));
        }
}

static inline void read_taps(const lookup *l, const footprint *f, uint32_t words[8][4])
{
    texel_layout own;
    if (!l->layout)
        own = texel_layout_of(l->format);
    texel_read_many(l->layout ? l->layout : &own, f->texels, f->count, words);
    for (unsigned t = 0; t < f->count; t++)
        if (!f->texels[t])
            rf_texel_border(l->format, l->sampler->border, words[t]);
    if (l->compares)
        compare_taps(l, f->count, words);
    if (f->missing && !l->integer)
        average_missing_taps(f, words);
}

/* A weighted sum, a minimum or a maximum, of at least one texel once `count` is not 0. */
typedef struct blend {
    unsigned count;
    double value[4];
    uint32_t first[4]; /* a lone texel keeps its bits */
} blend;

static inline void add_texel(blend *b, uint32_t reduction, const uint32_t words[4], double weight)
{
    if (!b->count) {
        memcpy(b->first, words, sizeof b->first);
        for (int c = 0; c < 4; c++)
            b->value[c] = rf_bits_float(words[c]) * (reduction == RF_REDUCE_AVERAGE ? weight : 1);
    } else if (reduction == RF_REDUCE_AVERAGE) {
        for (int c = 0; c < 4; c++)
            b->value[c] += rf_bits_float(words[c]) * weight;
    } else {
        for (int c = 0; c < 4; c++)
            b->value[c] = (reduction == RF_REDUCE_MIN ? fmin : fmax)(b->value[c], rf_bits_float(words[c]));
    }
    b->count++;
}

static void add_mip(const lookup *l, const spot *s, uint32_t mip, bool linear, double weight, blend *restrict b)
{
    footprint f;
    uint32_t words[8][4], reduction = l->sampler->reduction;
    find_footprint(l, s, mip, linear, &f);
    read_taps(l, &f, words);
    for (unsigned t = 0; t < f.count; t++) {
        if (f.weights[t] == 0 || (f.missing >> t & 1 && reduction != RF_REDUCE_AVERAGE))
            continue;
        add_texel(b, reduction, words[t], weight * f.weights[t]);
        tell_tap(l, f.texels[t], 0);
    }
}

/* ---- The level of detail ---- */

/* A gradient in texels of the top mip, and its length. On a cube it is its image on the lookup's own face. */
static float scale_gradient(const lookup *l, const float gradient[3], float texels[3])
{
    const uint32_t extents[3] = {l->view->width, l->view->height, l->view->depth};
    unsigned face = face_of(l->coord);
    float sum = 0;
    for (unsigned i = 0; i < kind_of(l)->dimensions; i++) {
        float change = gradient[i];
        if (kind_of(l)->is_cube) {
            float major = fabsf(l->coord[face / 2]), major_change = face % 2 ? -gradient[face / 2] : gradient[face / 2];
            int axis = faces[face].axis[i];
            change = 0.5f * (gradient[axis] - l->coord[axis] * major_change / major) / major;
        }
        texels[i] = change * (float)extents[i];
        sum += texels[i] * texels[i];
    }
    return sqrtf(sum);
}

typedef struct detail {
    float lod; /* with both biases, before any clamp */
    unsigned probes;
    const float *along; /* the gradient over which the probes are spread */
} detail;

/* Section 7.18.11, in which only a 2D texture must be anisotropic, and a cube may be. */
static detail detail_of_gradients(const lookup *l)
{
    float dx[3] = {0}, dy[3] = {0};
    const float x = scale_gradient(l, l->gradients[0], dx), y = scale_gradient(l, l->gradients[1], dy);
    const float major = greater(x, y), most = (float)l->sampler->max_anisotropy;
    if (most < 2 || l->integer || kind_of(l)->dimensions != 2)
        return (detail){log2f(major), 1, l->gradients[0]};
    const float determinant = fabsf(dx[0] * dy[1] - dx[1] * dy[0]);
    const float minor = greater(determinant / major, major / most);
    const float ratio = greater(minor < 1 ? major : major / minor, 1);
    return (detail){log2f(minor), (unsigned)ceilf(ratio - 1.0f / 64), l->gradients[y == major]};
}

static detail find_detail(const lookup *l)
{
    detail d = l->has_gradients ? detail_of_gradients(l) : (detail){l->level, 1, l->gradients[0]};
    d.lod = zero_if_nan(d.lod + l->sampler->lod_bias + l->bias);
    return d;
}

static float clamp_to_sampler(const lookup *l, float lod)
{
    return greater(greater(l->sampler->min_lod, l->min_lod), lesser(l->sampler->max_lod, lod));
}

static float clamp_to_view(const lookup *l, float lod)
{
    return lesser(greater(lod, 0), (float)(l->view->mips - 1));
}

float lookup_lod(const lookup *l, bool clamped)
{
    float lod = find_detail(l).lod;
    return clamped ? clamp_to_view(l, clamp_to_sampler(l, lod)) : lod;
}

/* ---- Operations ---- */

__attribute__((flatten)) void lookup_sample(const lookup *l, uint32_t words[4])
{
    detail d = find_detail(l);
    float lod = clamp_to_sampler(l, d.lod);
    bool linear = !l->integer && (lod <= 0 ? l->sampler->mag_filter : l->sampler->min_filter) == RF_FILTER_LINEAR;
    lod = clamp_to_view(l, lod);
    if (l->integer || l->sampler->mip_filter == RF_FILTER_POINT)
        lod = floorf(lod + 0.5f);
    uint32_t mip = (uint32_t)lod;
    double upper = lod - (float)mip;

    blend b = {0};
    for (unsigned probe = 0; probe < d.probes; probe++) {
        float coord[3], shift = ((float)probe + 0.5f) / (float)d.probes - 0.5f;
        for (int i = 0; i < 3; i++)
            coord[i] = d.probes > 1 ? l->coord[i] + shift * d.along[i] : l->coord[i];
        spot s = find_spot(l, coord);
        add_mip(l, &s, mip, linear, (1 - upper) / d.probes, &b);
        if (upper > 0)
            add_mip(l, &s, mip + 1, linear, upper / d.probes, &b);
    }
    for (int c = 0; c < 4; c++)
        words[c] = b.count == 1 ? b.first[c] : rf_float_bits((float)b.value[c]);
}

static const unsigned gather_order[4] = {2, 3, 1, 0};

void lookup_gather(const lookup *l, unsigned component, uint32_t words[4])
{
    footprint f = {0};
    uint32_t texels[8][4] = {0}, mip = (uint32_t)floorf(clamp_to_view(l, l->level) + 0.5f);
    const spot s = find_spot(l, l->coord);
    find_footprint(l, &s, mip, true, &f);
    read_taps(l, &f, texels);
    for (unsigned i = 0; i < 4; i++) {
        words[i] = texels[gather_order[i]][component];
        tell_tap(l, f.texels[gather_order[i]], i);
    }
}

void lookup_gather_raw(const lookup *l, uint64_t bits[4])
{
    footprint f = {0};
    const spot s = find_spot(l, l->coord);
    find_footprint(l, &s, 0, true, &f);
    for (unsigned i = 0; i < 4; i++) {
        const uint8_t *texel = f.texels[gather_order[i]];
        bits[i] = 0;
        tell_tap(l, texel, i);
        if (texel)
            memcpy(&bits[i], texel, RF_MIN(l->format->bytes, sizeof *bits));
    }
}
