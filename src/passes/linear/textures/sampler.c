/* The sampler as IR: Sample, Gather and CalculateLOD. docs/using/textures.md settles what Direct3D leaves open.
 *
 * A sample is a sum over passes (anisotropic probes times one or two mips) of a sum over taps. Passes are a loop unless
 * there is just one. Taps are unrolled when the format and the filter are known, and otherwise a loop too, so that the
 * code of an unknown format appears once. Where the target has texel_quad, the unrolled taps of a linear filter are
 * loaded together. Every texel index is brought into range whatever the coordinates are. */
#include "base/number.h"
#include "passes/linear/textures/cubes.h"
#include "passes/linear/textures/texels.h"
#include "passes/sampling/footprint.h"

#include <math.h>
#include <string.h>

typedef struct sampling {
    rf_builder *b;
    const texture_op *op;
    texel_view view;
    bool cube, gather;
    bool in_codes; /* UNORM codes are filtered, which is exact, and normalized once at the end */
    bool in_quads; /* the taps are loaded ahead, by texel_quad */
    rf_val valid;  /* neither the texture nor the sampler is null */
    rf_val layer;  /* the first, of a cube; RF_NONE where there are no layers */
    rf_val reduction, address[3], compare, reference, border[4];
    rf_val linear;
    rf_val level, level_fraction, two_levels;
    rf_val probes, major[3]; /* the anisotropic probes are spread along this vector */
} sampling;

#define SAMPLER_ITEM(s, field, i, type) \
    sampler_word(&(s)->op->sampler, offsetof(rf_sampler_descriptor, field) + (i) * sizeof(uint32_t), type)
#define SAMPLER_INT(s, field) SAMPLER_ITEM(s, field, 0, RF_I32)
#define SAMPLER_FLOAT(s, field) SAMPLER_ITEM(s, field, 0, RF_F32)

/* ---- Sums ---- */

typedef void sum_step(const void *context, rf_val index, rf_val sums[4]);

/* Takes `count` steps, at least one. */
static void repeat(rf_builder *b, rf_val count, bool unroll, sum_step *step, const void *context, rf_val sums[4])
{
    uint64_t known;
    if (ir_get_constant(ir_builder_function(b), count, &known) && (unroll || known == 1)) {
        for (uint32_t i = 0; i < known; i++)
            step(context, rf_u32(b, i), sums);
        return;
    }
    rf_val state[5] = {sums[0], sums[1], sums[2], sums[3], rf_u32(b, 0)};
    rf_label done = rf_block(b), loop = rf_loop(b, state, 5);
    for (unsigned i = 0; i < 5; i++)
        state[i] = loop + i;
    step(context, state[4], state);
    state[4] = INT_OP(b, iadd, state[4], 1);
    rf_if(b, rf_ult(b, state[4], count));
    rf_continue(b, loop, state, 5);
    rf_end(b, NULL);
    rf_break(b, done, state, 4);
    rf_end(b, NULL);
    rf_end(b, sums);
}

static rf_val averages(const sampling *s)
{
    return INT_OP(s->b, ieq, s->reduction, RF_REDUCE_AVERAGE);
}

/* -0 changes no sum, and NaN no minimum or maximum. */
static void start_sums(const sampling *s, rf_val sums[4])
{
    rf_val average = averages(s), zero = rf_f32(s->b, -0.0);
    sums[0] = sums[1] = sums[2] = sums[3] = rf_select(s->b, average, zero, rf_f32(s->b, NAN));
}

/* Where `counts` is false, the weight is zero and the values are finite. */
static void accumulate(const sampling *s, rf_val sums[4], const rf_val values[4], rf_val weight, rf_val counts)
{
    rf_builder *b = s->b;
    rf_val average = averages(s), is_min = INT_OP(b, ieq, s->reduction, RF_REDUCE_MIN);
    for (unsigned c = 0; c < 4; c++) {
        rf_val sum = known_to_be(b, weight, rf_float_bits(1)) ? values[c] : rf_fmul(b, values[c], weight);
        if (!known_to_be(b, sums[c], rf_float_bits(-0.0f)))
            sum = rf_fadd(b, sums[c], sum);
        if (!known_to_be(b, average, true)) {
            rf_val least = rf_fmin(b, sums[c], values[c]);
            rf_val extreme = rf_select(b, is_min, least, rf_fmax(b, sums[c], values[c]));
            sum = rf_select(b, average, sum, rf_select(b, counts, extreme, sums[c]));
        }
        sums[c] = sum;
    }
}

/* ---- One axis: a coordinate becomes two texels and their weights ---- */

typedef struct axis_taps {
    rf_val index[2];   /* in range, except on a cube, where one may be a step outside */
    rf_val step;       /* from the first to the second */
    rf_val outside[2]; /* on the border, or over a cube's edge */
    rf_val weight[2];
    rf_val fraction; /* the second weight, in units of 1 / WEIGHT_ONE */
    rf_val blends;   /* the second weight is not zero */
} axis_taps;

/* Two texels of the texture, as yet without their indices. */
static axis_taps weigh_axis(rf_builder *b, rf_val fraction)
{
    axis_taps taps = {.fraction = fraction, .blends = INT_OP(b, ine, fraction, 0)};
    taps.outside[0] = taps.outside[1] = imm_bool(b, false);
    taps.weight[1] = FLOAT_OP(b, fmul, rf_i2f(b, RF_F32, fraction), 1.0 / WEIGHT_ONE);
    taps.weight[0] = FLOAT_ROP(b, fsub, 1, taps.weight[1]);
    return taps;
}

/* At an edge the footprint stays inside, with all its weight on one texel. So its two are always neighbours, unless
 * there is just one; `has_two` says that there is not. Floats from AXIS_ORIGIN on are in order as integers too. */
static axis_taps place_clamped(const sampling *s, unsigned axis, rf_val coord, rf_val size, bool has_two)
{
    rf_builder *b = s->b;
    const uint32_t origin = rf_float_bits(AXIS_ORIGIN);
    rf_val offset = s->op->args.offset[axis], last = INT_OP(b, isub, size, 1), place;
    if (offset && !known_to_be(b, offset, 0)) {
        const axis_mode mode = axis_decode_mode(b, s->address[axis]);
        rf_val fixed = axis_fixed_position(b, &mode, coord, size, s->linear, false);
        fixed = scaled_sum(b, texel_add_offset(b, rf_u32(b, 0), offset, 4), WEIGHT_ONE, fixed);
        place = INT_OP(b, iadd, INT_OP(b, imax, fixed, 0), origin);
    } else {
        place = axis_place_from_origin(b, coord, size, 0);
    }
    rf_val step = has_two ? rf_u32(b, 1) : INT_OP(b, umin, last, 1);
    rf_val floor = INT_OP(b, iand, place, -(uint32_t)WEIGHT_ONE);
    rf_val first = rf_umin(b, floor, scaled_sum(b, rf_isub(b, last, step), WEIGHT_ONE, rf_u32(b, origin)));
    place = rf_umin(b, place, scaled_sum(b, last, WEIGHT_ONE, rf_u32(b, origin)));
    axis_taps taps = weigh_axis(b, rf_isub(b, place, first));
    rf_val from = as_f32(b, first); /* as floats their difference is the weight, with nothing to convert */
    taps.weight[1] = rf_fsub(b, as_f32(b, place), from);
    taps.weight[0] = FLOAT_ROP(b, fsub, 1, taps.weight[1]);
    taps.index[0] = INT_OP(b, isub, INT_OP(b, ushr, first, WEIGHT_BITS), origin >> WEIGHT_BITS);
    taps.index[1] = rf_iadd(b, taps.index[0], step);
    taps.step = step;
    return taps;
}

/* Without an offset, only -1 and `size` are out of range. */
static axis_taps place_wrapped(rf_builder *b, rf_val coord, rf_val size)
{
    rf_val place = axis_place_from_origin(b, rf_fsub(b, coord, rf_ffloor(b, coord)), size, 1);
    rf_val fixed = INT_OP(b, isub, place, rf_float_bits(AXIS_ORIGIN + 1));
    rf_val floor = INT_OP(b, ishr, fixed, WEIGHT_BITS), next = INT_OP(b, iadd, floor, 1);
    axis_taps taps = weigh_axis(b, INT_OP(b, iand, fixed, WEIGHT_ONE - 1));
    taps.index[0] = rf_umin(b, floor, INT_OP(b, isub, size, 1));
    taps.index[1] = rf_umin(b, next, rf_isub(b, next, size));
    taps.step = rf_isub(b, taps.index[1], taps.index[0]);
    return taps;
}

/* Either texel may be a step over an edge. Only a NaN in the direction can take the coordinate past 1. */
static axis_taps place_on_face(rf_builder *b, rf_val coord, rf_val size)
{
    rf_val place = axis_place_from_origin(b, rf_fsat(b, coord), size, 1);
    rf_val fixed = INT_OP(b, isub, place, rf_float_bits(AXIS_ORIGIN + 1));
    axis_taps taps = weigh_axis(b, INT_OP(b, iand, fixed, WEIGHT_ONE - 1));
    taps.step = rf_u32(b, 1);
    for (unsigned i = 0; i < 2; i++) {
        taps.index[i] = INT_OP(b, iadd, INT_OP(b, ishr, fixed, WEIGHT_BITS), i);
        taps.outside[i] = rf_ule(b, size, taps.index[i]);
    }
    return taps;
}

/* For a point filter. The product is plainly small, so that its conversion needs no guards. */
static axis_taps place_nearest(rf_builder *b, rf_val coord, rf_val size, bool wraps)
{
    rf_val unit = rf_fsat(b, wraps ? rf_fsub(b, coord, rf_ffloor(b, coord)) : coord);
    rf_val index = rf_f2i(b, RF_I32, rf_fmul(b, unit, rf_i2f(b, RF_F32, INT_OP(b, umin, size, RF_MAX_EXTENT))));
    axis_taps taps = weigh_axis(b, rf_u32(b, 0));
    taps.index[0] = taps.index[1] = rf_umin(b, index, wraps ? rf_isub(b, index, size) : INT_OP(b, isub, size, 1));
    taps.step = rf_u32(b, 0);
    return taps;
}

static axis_taps place_in_any_mode(const sampling *s, unsigned axis, rf_val coord, rf_val size)
{
    rf_builder *b = s->b;
    axis_mode mode = axis_decode_mode(b, s->address[axis]);
    rf_val fixed = axis_fixed_position(b, &mode, coord, size, s->linear, s->cube);
    rf_val floor = INT_OP(b, ishr, fixed, WEIGHT_BITS);
    axis_taps taps = weigh_axis(b, zero_unless(b, s->linear, INT_OP(b, iand, fixed, WEIGHT_ONE - 1)));
    rf_val period = rf_select(b, mode.mirrors, rf_iadd(b, size, size), size);
    rf_val first = s->cube ? floor : texel_add_offset(b, floor, s->op->args.offset[axis], s->gather ? 6 : 4);
    if (first != floor) { /* an offset may span many periods of a small texture */
        rf_val x = rf_i2f(b, RF_F32, first), turns = rf_ftrunc(b, rf_fdiv(b, x, rf_i2f(b, RF_F32, period)));
        first = rf_isub(b, first, zero_unless(b, mode.repeats, rf_imul(b, rf_f2i(b, RF_I32, turns), period)));
    }
    if (s->cube)
        first = rf_imin(b, first, INT_OP(b, isub, size, 1));
    for (unsigned i = 0; i < 2; i++) {
        rf_val index = INT_OP(b, iadd, first, i), outside = rf_ule(b, size, index);
        taps.outside[i] = rf_iand(b, outside, s->cube ? s->linear : mode.borders);
        taps.index[i] = s->cube ? index : axis_apply_mode(b, &mode, index, size, period);
    }
    taps.step = rf_isub(b, taps.index[1], taps.index[0]);
    return taps;
}

static axis_taps place_axis(const sampling *s, unsigned axis, rf_val coord, const texel_mip *mip)
{
    rf_builder *b = s->b;
    rf_val offset = s->op->args.offset[axis];
    const bool has_two = axis == 0 && s->op->texture.facts->two_wide && known_to_be(b, mip->offset, 0);
    const bool clamps = known_to_be(b, s->address[axis], RF_ADDRESS_CLAMP);
    const bool wraps = known_to_be(b, s->address[axis], RF_ADDRESS_WRAP);
    const bool is_plain = (clamps || wraps) && (!offset || known_to_be(b, offset, 0));
    if (s->in_quads && s->cube)
        return place_on_face(b, coord, mip->size[axis]);
    if (s->in_quads && clamps && !s->gather)
        return place_clamped(s, axis, coord, mip->size[axis], has_two);
    if (s->in_quads && wraps && is_plain)
        return place_wrapped(b, coord, mip->size[axis]);
    if (s->op->texel_quads && known_to_be(b, s->linear, false) && is_plain)
        return place_nearest(b, coord, mip->size[axis], wraps);
    return place_in_any_mode(s, axis, coord, mip->size[axis]);
}

/* ---- Taps ---- */

typedef struct footprint {
    const sampling *s;
    texel_mip mip;
    axis_taps axes[3];
    rf_val face;
    rf_val corner_share;           /* a third of the weight of a cube's missing corner texel */
    rf_val raw[8][4], words[8][4]; /* of each tap, with in_quads: as loaded, and decoded */
} footprint;

typedef struct tap {
    rf_val texel[3], weight;
    rf_val counts;         /* its own weight is not zero */
    rf_val border, corner; /* it is not a texel of the texture */
    rf_val outside;
    const rf_val *raw, *words; /* NULL unless it was loaded ahead */
} tap;

static footprint place_footprint(const sampling *s, const rf_val coord[3], rf_val level)
{
    rf_builder *b = s->b;
    footprint f = {.s = s, .mip = texel_view_mip(&s->view, level)};
    rf_val place[3] = {coord[0], coord[1], coord[2]};
    if (s->cube)
        f.face = cube_project(b, coord, place);
    for (unsigned axis = 0; axis < s->view.dimensions; axis++)
        f.axes[axis] = place_axis(s, axis, place[axis], &f.mip);
    if (s->cube) {
        f.corner_share = rf_f32(b, 1.0 / 3);
        for (const axis_taps *axis = f.axes; axis < f.axes + 2; axis++) {
            rf_val after = zero_unless(b, axis->outside[1], axis->weight[1]);
            f.corner_share = rf_fmul(b, f.corner_share, rf_select(b, axis->outside[0], axis->weight[0], after));
        }
    }
    return f;
}

/* Takes a tap that is over one edge to the next face, and one that is over two to its own face's corner. */
static rf_val settle_on_cube(const footprint *f, rf_val outside, rf_val corner, rf_val texel[2])
{
    rf_builder *b = f->s->b;
    rf_val zero = rf_u32(b, 0), last = INT_OP(b, isub, f->mip.size[0], 1);
    rf_val settled[3] = {texel[0], texel[1], f->face}, crossed[3] = {texel[0], texel[1], f->face};
    if (!known_to_be(b, outside, false)) {
        rf_label done = rf_block(b);
        rf_if(b, outside);
        cube_cross_edge(b, f->mip.size[0], &crossed[2], crossed);
        for (unsigned i = 0; i < 3; i++)
            crossed[i] = rf_select(b, corner, i < 2 ? clamp_int(b, texel[i], zero, last) : f->face, crossed[i]);
        rf_break(b, done, crossed, 3);
        rf_end(b, NULL);
        rf_break(b, done, settled, 3);
        rf_end(b, settled);
    }
    texel[0] = settled[0];
    texel[1] = settled[1];
    return settled[2];
}

static rf_val offset_on_face(const footprint *f, const rf_val texel[3], rf_val face)
{
    const sampling *s = f->s;
    return texel_offset(&s->view, &f->mip, texel, s->layer ? rf_iadd(s->b, s->layer, face) : face, RF_NONE);
}

/* Bit n of `which` picks the second texel of axis n. */
static tap place_tap(const footprint *f, rf_val which)
{
    const sampling *s = f->s;
    rf_builder *b = s->b;
    rf_val never = imm_bool(b, false), all_outside = imm_bool(b, true);
    tap t = {.counts = all_outside, .outside = never};
    for (unsigned i = 0; i < s->view.dimensions; i++) {
        const axis_taps *axis = &f->axes[i];
        rf_val second = INT_OP(b, ine, INT_OP(b, iand, which, 1u << i), 0);
        rf_val weight = rf_select(b, second, axis->weight[1], axis->weight[0]);
        rf_val outside = rf_select(b, second, axis->outside[1], axis->outside[0]);
        t.texel[i] = rf_select(b, second, axis->index[1], axis->index[0]);
        t.weight = i ? rf_fmul(b, t.weight, weight) : weight;
        t.counts = rf_iand(b, t.counts, rf_ior(b, rf_inot(b, second), axis->blends));
        t.outside = rf_ior(b, t.outside, outside);
        all_outside = rf_iand(b, all_outside, outside);
    }
    t.corner = s->cube ? all_outside : never;
    t.border = s->cube ? never : t.outside;
    uint64_t known;
    if (s->in_quads && ir_get_constant(ir_builder_function(b), which, &known)) {
        t.raw = f->raw[known];
        t.words = f->words[known];
    }
    return t;
}

static rf_val offset_of_tap(const footprint *f, tap t)
{
    if (!f->s->cube)
        return texel_offset(&f->s->view, &f->mip, t.texel, f->s->layer, RF_NONE);
    rf_val face = settle_on_cube(f, t.outside, t.corner, t.texel);
    return offset_on_face(f, t.texel, face);
}

static void settle_tap(const void *context, rf_val which, rf_val offsets[4])
{
    const footprint *f = context;
    rf_builder *b = f->s->b;
    rf_val offset = offset_of_tap(f, place_tap(f, which));
    for (unsigned i = 0; i < 4; i++)
        offsets[i] = rf_select(b, INT_OP(b, ieq, which, i), offset, offsets[i]);
}

/* Few footprints lie over an edge, so the code for that is behind one branch, and appears once. */
static void find_on_cube(const footprint *f, rf_val offsets[4])
{
    rf_builder *b = f->s->b;
    rf_val crosses = imm_bool(b, false), settled[4];
    for (unsigned i = 0; i < 4; i++) {
        const tap t = place_tap(f, rf_u32(b, i));
        crosses = rf_ior(b, crosses, t.outside);
        settled[i] = offsets[i] = offset_on_face(f, t.texel, f->face);
    }
    rf_label done = rf_block(b);
    rf_if(b, crosses);
    repeat(b, rf_u32(b, 4), false, settle_tap, f, settled);
    rf_break(b, done, settled, 4);
    rf_end(b, NULL);
    rf_break(b, done, offsets, 4);
    rf_end(b, offsets);

    /* An inactive lane has not been settled, but texel_quad may read for it. */
    rf_val last = INT_OP(b, isub, f->mip.size[0], 1);
    rf_val limit = offset_on_face(f, (rf_val[3]){last, last}, rf_u32(b, 5));
    for (unsigned i = 0; i < 4; i++)
        offsets[i] = rf_umin(b, offsets[i], limit);
}

/* Loads all the taps ahead. Over a cube's edge, each row has a distance of its own between its texels. */
static void load_in_quads(footprint *f)
{
    const sampling *s = f->s;
    rf_builder *b = s->b;
    const uint32_t taps = 1u << s->view.dimensions, together = s->cube || taps == 2 ? 2 : 4;
    rf_val right = rf_imul(b, f->axes[0].step, s->view.bytes), down = RF_NONE;
    if (together == 4)
        down = rf_imul(b, f->axes[1].step, rf_imul(b, f->mip.size[0], s->view.bytes));
    rf_val offsets[4];
    if (s->cube)
        find_on_cube(f, offsets);
    for (uint32_t first = 0; first < taps; first += together) {
        rf_val offset = s->cube ? offsets[first] : offset_of_tap(f, place_tap(f, rf_u32(b, first)));
        if (s->cube)
            right = rf_isub(b, offsets[first + 1], offset);
        texel_load_quad(&s->view, offset, s->valid, right, down, &f->raw[first]);
    }
    for (uint32_t first = 0; first < taps; first += 2)
        texel_decode_pair(&s->view, &f->raw[first], &f->words[first]);
}

static rf_val compare(const sampling *s, rf_val texel)
{
    enum { LESS = 1, GREATER = 4 }; /* counted from RF_COMPARE_NEVER, an rf_compare has a bit for <, == and > */
    rf_builder *b = s->b;
    rf_val accepts = INT_OP(b, isub, INT_OP(b, umax, s->compare, RF_COMPARE_NEVER), RF_COMPARE_NEVER);
    rf_val holds[3] = {[0] = rf_flt(b, s->reference, texel)}, passes = imm_bool(b, false);
    holds[1] = rf_feq(b, s->reference, texel);
    holds[2] = rf_flt(b, texel, s->reference);
    for (unsigned i = 0; i < 3; i++)
        passes = rf_ior(b, passes, rf_iand(b, holds[i], INT_OP(b, ine, INT_OP(b, iand, accepts, 1u << i), 0)));
    rf_val accepts_nan = INT_OP(b, ieq, INT_OP(b, iand, accepts, LESS | GREATER), LESS | GREATER);
    passes = rf_ior(b, passes, and_not(b, accepts_nan, holds[1]));
    return rf_u2f(b, RF_F32, passes);
}

/* A tap's four values, as f32 whatever they hold. Where it is not wanted they are finite, unless it was loaded ahead.
 */
static void read_tap(const footprint *f, const tap *t, rf_val wanted, rf_val values[4])
{
    const sampling *s = f->s;
    rf_builder *b = s->b;
    rf_val raw[4], words[4], border = rf_iand(b, wanted, t->border);
    rf_val reads = and_not(b, rf_iand(b, s->valid, wanted), t->border);
    if (t->raw)
        memcpy(raw, t->raw, sizeof raw);
    else
        texel_load(&s->view, offset_of_tap(f, *t), reads, raw);
    if (s->op->op == RF_OP_tex_gather_raw) {
        for (unsigned c = 0; c < 4; c++)
            values[c] = as_f32(b, t->raw ? zero_unless(b, rf_inot(b, border), raw[c]) : raw[c]);
    } else if (s->in_codes) {
        for (unsigned c = 0; c < 4; c++)
            values[c] = rf_i2f(b, RF_F32, texel_code(&s->view, raw, c));
    } else {
        if (t->words)
            memcpy(words, t->words, sizeof words);
        else
            texel_decode(&s->view, raw, words);
        for (unsigned c = 0; c < 4; c++)
            values[c] = as_f32(b, rf_select(b, border, s->border[c], words[c]));
    }
    if (s->reference)
        values[0] = values[1] = values[2] = values[3] = compare(s, values[0]);
}

static void filter_tap(const void *context, rf_val which, rf_val sums[4])
{
    const footprint *f = context;
    const sampling *s = f->s;
    rf_builder *b = s->b;
    tap t = place_tap(f, which);
    if (s->in_quads) /* either weight of an axis may be zero */
        t.counts = FLOAT_OP(b, fne, t.weight, 0);
    rf_val weight = t.weight, wanted = t.counts, values[4], before[4];
    if (s->cube && !known_to_be(b, s->linear, false)) {
        rf_val exists = rf_inot(b, t.corner);
        weight = zero_unless(b, exists, rf_fadd(b, weight, f->corner_share));
        wanted = FLOAT_OP(b, fne, weight, 0);
        t.counts = rf_iand(b, t.counts, exists);
    }
    /* Skipping a tap of no weight only matters where it could be infinite. */
    bool finite = !(s->view.encodings & (1u << RF_ENCODING_FLOAT | 1u << RF_ENCODING_UFLOAT | 1u << RF_ENCODING_SINT |
                                         1u << RF_ENCODING_UINT));
    if (finite || s->reference)
        wanted = imm_bool(b, true);
    read_tap(f, &t, s->in_quads ? imm_bool(b, true) : wanted, values);
    memcpy(before, sums, sizeof before);
    accumulate(s, sums, values, weight, t.counts);
    for (unsigned c = 0; s->in_quads && c < 4; c++) {
        const bool is_first = known_to_be(b, before[c], rf_float_bits(-0.0f)); /* masking to +0 is free */
        sums[c] = rf_select(b, wanted, sums[c], is_first ? rf_f32(b, 0) : before[c]);
    }
}

static bool can_filter_packed(const sampling *s)
{
    const bool averages_codes = s->in_quads && s->in_codes && known_to_be(s->b, averages(s), true);
    return averages_codes && !s->cube && s->view.format->bytes == 4 && rf_format_channel(s->view.format, 0).bits == 8;
}

/* Texels of four bytes. A code times a weight fits 16 bits, so one product blends two channels of a row. The sums are
 * exactly those of filter_tap. */
static void filter_packed(const footprint *f, rf_val sums[4])
{
    const sampling *s = f->s;
    rf_builder *b = s->b;
    rf_val right = f->axes[0].fraction, left = INT_ROP(b, isub, WEIGHT_ONE, right);
    for (uint32_t first = 0; first < 1u << s->view.dimensions; first += 2) {
        rf_val weight = rf_f32(b, 1.0 / WEIGHT_ONE), blends[2], values[4];
        for (unsigned axis = 1; axis < s->view.dimensions; axis++)
            weight = rf_fmul(b, weight, f->axes[axis].weight[first >> axis & 1]);
        for (unsigned odd = 0; odd < 2; odd++) {
            rf_val part = rf_imul(b, bits_at(b, f->raw[first][0], 8 * odd, 0x00ff00ff), left);
            blends[odd] = int_mad(b, bits_at(b, f->raw[first + 1][0], 8 * odd, 0x00ff00ff), right, part);
        }
        for (unsigned c = 0; c < 4; c++) {
            const unsigned byte = rf_format_channel(s->view.format, c).shift / 8;
            values[c] = rf_i2f(b, RF_F32, bits_at(b, blends[byte % 2], byte / 2 * 16, 0xffff));
        }
        accumulate(s, sums, values, weight, imm_bool(b, true));
    }
}

static void filter_pass(const void *context, rf_val pass, rf_val sums[4])
{
    const sampling *s = context;
    rf_builder *b = s->b;
    rf_val coarser = rf_iand(b, pass, s->two_levels), coord[3];
    memcpy(coord, s->op->args.coord, sizeof coord);
    if (!known_to_be(b, s->probes, 1)) {
        rf_val along = footprint_probe_place(b, rf_ushr(b, pass, s->two_levels), s->probes);
        rf_val spread = INT_OP(b, ine, s->probes, 1);
        for (unsigned i = 0; i < 3 && coord[i]; i++)
            coord[i] = rf_select(b, spread, rf_fadd(b, coord[i], rf_fmul(b, along, s->major[i])), coord[i]);
    }
    footprint f = place_footprint(s, coord, rf_iadd(b, s->level, coarser));
    if (s->in_quads)
        load_in_quads(&f);
    rf_val all_taps = rf_u32(b, 1u << s->view.dimensions), taps = rf_select(b, s->linear, all_taps, rf_u32(b, 1));
    rf_val values[4];
    start_sums(s, values);
    if (can_filter_packed(s))
        filter_packed(&f, values);
    else
        repeat(b, taps, s->view.format && s->op->sampler.facts->one_sampler, filter_tap, &f, values);
    rf_val finer_weight = FLOAT_ROP(b, fsub, 1, s->level_fraction);
    rf_val weight = rf_select(b, INT_OP(b, ine, coarser, 0), s->level_fraction, finer_weight);
    accumulate(s, sums, values, weight, imm_bool(b, true));
}

/* ---- The level of detail ---- */

/* A gradient in texels of the top mip. Returns the square of its length. */
static rf_val scale_gradient(const sampling *s, const rf_val gradient[3], rf_val texels[3])
{
    rf_builder *b = s->b;
    texel_mip top = texel_view_mip(&s->view, RF_NONE);
    rf_val moved[3] = {gradient[0], gradient[1], gradient[2]}, sum = RF_NONE;
    if (s->cube)
        cube_project_change(b, s->op->args.coord, gradient, moved);
    for (unsigned axis = 0; axis < s->view.dimensions; axis++) {
        texels[axis] = rf_fmul(b, moved[axis], rf_i2f(b, RF_F32, top.size[axis]));
        rf_val square = rf_fmul(b, texels[axis], texels[axis]);
        sum = axis ? rf_fadd(b, sum, square) : square;
    }
    return sum;
}

/* Direct3D 11.3, 7.18.11. Also sets the anisotropic probes. */
static rf_val lod_from_gradients(sampling *s)
{
    rf_builder *b = s->b;
    const rf_tex_args *args = &s->op->args;
    rf_val dx[3] = {0}, dy[3] = {0};
    rf_val x = scale_gradient(s, args->ddx, dx), y = scale_gradient(s, args->ddy, dy), longer = rf_fmax(b, x, y);
    rf_val limit = INT_OP(b, umin, INT_OP(b, umax, SAMPLER_INT(s, max_anisotropy), 1), RF_MAX_ANISOTROPY);
    if (known_to_be(b, limit, 1) || !ir_is_float(s->op->type) || s->view.dimensions != 2)
        return FLOAT_OP(b, fmul, rf_flog2(b, longer), 0.5);

    rf_val major = rf_fsqrt(b, longer), minor = footprint_minor_axis(b, dx, dy, major, limit);
    s->probes = footprint_probe_count(b, major, minor);
    rf_val y_is_major = rf_feq(b, longer, y);
    for (unsigned i = 0; i < 3 && args->coord[i]; i++)
        s->major[i] = rf_select(b, y_is_major, args->ddy[i], args->ddx[i]);
    return rf_flog2(b, minor);
}

static rf_val lod_or_nan(sampling *s)
{
    rf_builder *b = s->b;
    const rf_tex_args *args = &s->op->args;
    rf_val lod = args->level ? args->level : lod_from_gradients(s), bias = SAMPLER_FLOAT(s, lod_bias);
    if (!known_to_be(b, bias, 0))
        lod = rf_fadd(b, lod, bias);
    return args->bias ? rf_fadd(b, lod, args->bias) : lod;
}

static rf_val zero_for_nan(rf_builder *b, rf_val x)
{
    return zero_unless(b, rf_feq(b, x, x), x);
}

static rf_val clamp_to_sampler(const sampling *s, rf_val lod)
{
    rf_builder *b = s->b;
    rf_val low = SAMPLER_FLOAT(s, min_lod), high = SAMPLER_FLOAT(s, max_lod);
    if (s->op->args.min_lod)
        low = rf_fmax(b, low, s->op->args.min_lod);
    return known_to_be(b, rf_fle(b, high, low), true) ? low : rf_fmax(b, rf_fmin(b, lod, high), low);
}

static rf_val clamp_to_view(const sampling *s, rf_val lod)
{
    rf_builder *b = s->b;
    rf_val positive = FLOAT_OP(b, fmax, lod, 0);
    if (known_to_be(b, s->view.mips, 1) || known_to_be(b, FLOAT_OP(b, feq, positive, 0), true))
        return rf_f32(b, 0);
    return rf_fmin(b, positive, rf_i2f(b, RF_F32, INT_OP(b, isub, s->view.mips, 1)));
}

/* Both clamps, and zero_for_nan, in two ops for each lane: the rest is on their limits, which lanes share. */
static rf_val clamp_to_both(const sampling *s, rf_val lod)
{
    rf_builder *b = s->b;
    rf_val finest = clamp_to_view(s, clamp_to_sampler(s, rf_f32(b, 0)));
    rf_val coarsest = clamp_to_view(s, clamp_to_sampler(s, rf_f32(b, RF_MAX_MIPS)));
    if (finest == coarsest || known_to_be(b, FLOAT_OP(b, fle, lod, 0), true))
        return finest;
    return rf_fmin(b, rf_fmax(b, lod, finest), coarsest);
}

/* Of a whole number below 16. In a sum with 2^23 it is the low bits. */
static rf_val level_to_int(const sampling *s, rf_val level)
{
    rf_builder *b = s->b;
    if (!s->op->texel_quads)
        return rf_f2i(b, RF_I32, level);
    return INT_OP(b, iand, bits_of(b, FLOAT_OP(b, fadd, level, 0x1p23)), 15);
}

static void choose_levels(sampling *s)
{
    rf_builder *b = s->b;
    rf_val lod = lod_or_nan(s), filters = imm_bool(b, ir_is_float(s->op->type));
    rf_val clamped = clamp_to_sampler(s, zero_for_nan(b, lod)), magnifies = FLOAT_OP(b, fle, clamped, 0);
    rf_val mag_filter = SAMPLER_INT(s, mag_filter);
    rf_val filter = rf_select(b, magnifies, mag_filter, SAMPLER_INT(s, min_filter));
    s->linear = rf_iand(b, filters, INT_OP(b, ieq, filter, RF_FILTER_LINEAR));
    rf_val blends = rf_iand(b, filters, INT_OP(b, ieq, SAMPLER_INT(s, mip_filter), RF_FILTER_LINEAR));
    const bool has_fixed_range = s->op->sampler.facts->one_sampler && !s->op->args.min_lod;
    lod = has_fixed_range ? clamp_to_both(s, lod) : clamp_to_view(s, clamped);
    rf_val level = rf_ffloor(b, rf_select(b, blends, lod, FLOAT_OP(b, fadd, lod, 0.5)));
    s->level = level_to_int(s, level);
    s->level_fraction = zero_unless(b, blends, rf_fsub(b, lod, level));
    s->two_levels = rf_u2u(b, RF_I32, FLOAT_OP(b, fne, s->level_fraction, 0));
}

/* ---- The ops ---- */

static bool can_filter_codes(const sampling *s)
{
    const texel_view *view = &s->view;
    bool plain = view->format && view->format->encoding == RF_ENCODING_UNORM && !s->reference;
    for (unsigned axis = 0; axis < view->dimensions; axis++)
        plain = plain && known_to_be(s->b, axis_decode_mode(s->b, s->address[axis]).borders, false);
    return plain && !known_to_be(s->b, s->linear, false);
}

static void lower_sample(sampling *s, rf_val out[4])
{
    rf_builder *b = s->b;
    choose_levels(s);
    s->in_codes = can_filter_codes(s);
    s->in_quads &= s->op->sampler.facts->one_sampler && known_to_be(b, s->linear, true);
    s->reduction = ir_is_float(s->op->type) ? SAMPLER_INT(s, reduction) : rf_u32(b, RF_REDUCE_AVERAGE);
    start_sums(s, out);
    repeat(b, rf_ishl(b, s->probes, s->two_levels), false, filter_pass, s, out);
    rf_val probes = rf_i2f(b, RF_F32, s->probes), one = rf_f32(b, 1), divisor = rf_select(b, averages(s), probes, one);
    for (unsigned c = 0; c < 4; c++) {
        unsigned bits = s->view.format && !s->reference ? rf_format_channel(s->view.format, c).bits : 1;
        if (bits == 0 && !s->view.format->is_integer)
            out[c] = rf_f32(b, c == 3);
        else if (s->in_codes && divisor == one)
            out[c] = texel_normalize(b, out[c], rf_u32(b, (uint32_t)rf_low_bits(bits)));
        else if (s->in_codes)
            out[c] = rf_fdiv(b, out[c], FLOAT_OP(b, fmul, divisor, (double)rf_low_bits(bits)));
        else if (divisor != one)
            out[c] = rf_fdiv(b, out[c], divisor);
    }
}

/* The taps of a gather's results: lower left, lower right, upper right, upper left. */
static rf_val gathered_tap(rf_builder *b, rf_val result)
{
    return INT_OP(b, iand, INT_ROP(b, ushr, 0x0132, INT_OP(b, ishl, result, 2)), 3);
}

typedef struct gathering {
    footprint footprint;
    unsigned component;
} gathering;

static void gather_tap(const void *context, rf_val result, rf_val out[4])
{
    const gathering *g = context;
    rf_builder *b = g->footprint.s->b;
    tap t = place_tap(&g->footprint, gathered_tap(b, result));
    rf_val values[4];
    read_tap(&g->footprint, &t, imm_bool(b, true), values);
    for (unsigned i = 0; i < 4; i++)
        out[i] = rf_select(b, INT_OP(b, ieq, result, i), values[g->component], out[i]);
}

static void gather_component(const sampling *s, unsigned component, rf_val out[4])
{
    rf_builder *b = s->b;
    rf_val level = s->op->args.level;
    if (level)
        level = rf_f2i(b, RF_I32, FLOAT_OP(b, fadd, clamp_to_view(s, level), 0.5));
    gathering g = {place_footprint(s, s->op->args.coord, level), component};
    if (s->in_quads)
        load_in_quads(&g.footprint);
    out[0] = out[1] = out[2] = out[3] = rf_f32(b, 0);
    repeat(b, rf_u32(b, 4), s->view.format != NULL, gather_tap, &g, out);
    if (!s->cube || !ir_is_float(s->op->type))
        return;
    rf_val corner[4], sum = rf_f32(b, 0);
    for (unsigned i = 0; i < 4; i++) {
        corner[i] = rf_iand(b, g.footprint.axes[0].outside[i == 1 || i == 2], g.footprint.axes[1].outside[i < 2]);
        sum = rf_select(b, corner[i], sum, rf_fadd(b, sum, out[i]));
    }
    rf_val mean = FLOAT_OP(b, fdiv, sum, 3);
    for (unsigned i = 0; i < 4; i++)
        out[i] = rf_select(b, corner[i], mean, out[i]);
}

static rf_val first_layer(const sampling *s)
{
    rf_builder *b = s->b;
    rf_val index = rf_f2i(b, RF_I32, rf_fround(b, s->op->args.layer)), zero = rf_u32(b, 0);
    unsigned faces = s->cube ? 6 : 1;
    index = clamp_int(b, index, zero, INT_OP(b, isub, INT_OP(b, udiv, s->view.layers, faces), 1));
    return INT_OP(b, imul, index, faces);
}

static sampling begin_sampling(const texture_op *op)
{
    rf_builder *b = op->texture.b;
    const descriptor *sampler = &op->sampler;
    sampling s = {.b = b, .op = op, .view = texel_view_open(&op->texture, op->attrs.access)};
    s.cube = rf_kind_describe(s.view.kind)->is_cube;
    s.gather = op->op == RF_OP_tex_gather || op->op == RF_OP_tex_gather_raw;
    s.view.picks = op->texel_quads;
    s.in_quads = op->texel_quads && s.view.format;
    s.valid = s.view.valid;
    if (!sampler->certain) {
        rf_val present = descriptor_load(sampler, RF_I32, rf_u32(b, offsetof(rf_sampler_descriptor, present)));
        s.valid = rf_iand(b, s.valid, INT_OP(b, ine, present, 0));
    }
    s.layer = op->args.layer ? first_layer(&s) : RF_NONE;
    s.linear = imm_bool(b, true);
    s.probes = rf_u32(b, 1);
    for (unsigned axis = 0; axis < s.view.dimensions; axis++)
        s.address[axis] = s.cube ? rf_u32(b, RF_ADDRESS_CLAMP) : SAMPLER_ITEM(&s, address, axis, RF_I32);
    rf_val border[4];
    for (unsigned c = 0; c < 4; c++)
        border[c] = SAMPLER_ITEM(&s, border, c, RF_F32);
    texel_border(&s.view, border, s.border);
    if (op->args.reference) {
        s.reference = texel_reference(&s.view, op->args.reference);
        s.compare = SAMPLER_INT(&s, compare);
    }
    return s;
}

void lower_sampler_op(const texture_op *op, rf_val out[4])
{
    sampling s = begin_sampling(op);
    rf_builder *b = s.b;
    if (op->op == RF_OP_tex_lod) {
        rf_val lod = zero_for_nan(b, lod_or_nan(&s));
        out[0] = zero_unless(b, s.valid, op->attrs.clamped ? clamp_to_view(&s, clamp_to_sampler(&s, lod)) : lod);
        return;
    }
    rf_val values[4], high[4];
    if (s.gather)
        gather_component(&s, op->attrs.component, values);
    else
        lower_sample(&s, values);
    bool wide = ir_bits(op->type) == 64; /* only a raw gather is */
    if (wide)
        gather_component(&s, 1, high);
    for (unsigned c = 0; c < 4; c++) {
        rf_val word = bits_of(b, values[c]);
        out[c] =
            zero_unless(b, s.valid, wide ? rf_make_u64(b, word, bits_of(b, high[c])) : texel_result(b, op->type, word));
    }
}
