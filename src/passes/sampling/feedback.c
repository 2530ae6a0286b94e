/* write_feedback as IR: a loop over the passes of a sample (anisotropic probes times one or two mips), each of which
 * sets its mip's bit in the one to four regions that its texels lie in. */
#include "passes/sampling/feedback.h"

#include "abi/descriptor.h"
#include "passes/sampling/footprint.h"

typedef struct marking {
    rf_builder *b;
    ir_feedback op;
    bool is_implicit; /* the gradients are those that the sampler would take itself */
    rf_val size[2], mips, layer;
    rf_val map_size[2];
    rf_val linear, level, two_levels;
    rf_val probes, major[2]; /* the probes are spread along this vector */
} marking;

static rf_val sampler_state(const marking *m, size_t offset, rf_type type)
{
    return rf_sampler_word(m->b, m->op.sampler, RF_WITH(.type = type, .index = (uint32_t)offset));
}

#define SAMPLER_INT(m, field) sampler_state(m, offsetof(rf_sampler_descriptor, field), RF_I32)
#define SAMPLER_FLOAT(m, field) sampler_state(m, offsetof(rf_sampler_descriptor, field), RF_F32)

/* ---- The level of detail ---- */

/* A gradient in texels of the top mip. Returns the square of its length. */
static rf_val scale_gradient(const marking *m, const rf_val gradient[2], rf_val texels[2])
{
    rf_builder *b = m->b;
    rf_val squares[2];
    for (unsigned axis = 0; axis < 2; axis++) {
        texels[axis] = rf_fmul(b, gradient[axis], rf_i2f(b, RF_F32, m->size[axis]));
        squares[axis] = rf_fmul(b, texels[axis], texels[axis]);
    }
    return rf_fadd(b, squares[0], squares[1]);
}

/* With both biases. It also sets the probes. */
static rf_val find_lod(marking *m)
{
    rf_builder *b = m->b;
    const rf_val bias = SAMPLER_FLOAT(m, lod_bias);
    m->probes = rf_u32(b, 1);
    if (!m->op.ddx[0])
        return rf_fadd(b, m->op.lod, bias);

    rf_val dx[2], dy[2];
    const rf_val x = scale_gradient(m, m->op.ddx, dx);
    const rf_val y = scale_gradient(m, m->op.ddy, dy);
    const rf_val longer = rf_fmax(b, x, y);
    const rf_val major = rf_fsqrt(b, longer);
    const rf_val y_is_major = rf_feq(b, longer, y);
    for (unsigned axis = 0; axis < 2; axis++)
        m->major[axis] = rf_select(b, y_is_major, m->op.ddy[axis], m->op.ddx[axis]);

    const rf_val limit = INT_OP(b, umin, INT_OP(b, umax, SAMPLER_INT(m, max_anisotropy), 1), RF_MAX_ANISOTROPY);
    const rf_val minor = footprint_minor_axis(b, dx, dy, major, limit);
    m->probes = rf_umin(b, footprint_probe_count(b, major, minor), limit);
    return rf_fadd(b, rf_fadd(b, rf_flog2(b, minor), bias), m->op.lod);
}

static void choose_levels(marking *m)
{
    rf_builder *b = m->b;
    rf_val lod = find_lod(m);
    lod = zero_unless(b, rf_feq(b, lod, lod), lod);
    lod = rf_fmin(b, lod, SAMPLER_FLOAT(m, max_lod));
    lod = rf_fmax(b, lod, rf_fmax(b, SAMPLER_FLOAT(m, min_lod), m->op.min_lod));
    const rf_val magnifies = FLOAT_OP(b, fle, lod, 0);
    const rf_val mag_filter = SAMPLER_INT(m, mag_filter);
    m->linear = INT_OP(b, ieq, rf_select(b, magnifies, mag_filter, SAMPLER_INT(m, min_filter)), RF_FILTER_LINEAR);

    const rf_val last = rf_i2f(b, RF_F32, INT_OP(b, isub, m->mips, 1));
    lod = rf_fmin(b, FLOAT_OP(b, fmax, lod, 0), last);
    const rf_val blends = INT_OP(b, ieq, SAMPLER_INT(m, mip_filter), RF_FILTER_LINEAR);
    const rf_val level = rf_ffloor(b, rf_select(b, blends, lod, FLOAT_OP(b, fadd, lod, 0.5)));
    m->level = rf_f2i(b, RF_I32, level);
    m->two_levels = rf_u2u(b, RF_I32, rf_iand(b, blends, rf_fne(b, lod, level)));
}

/* ---- Regions ---- */

/* Those of a probe's two texels along one axis. */
typedef struct axis_regions {
    rf_val index[2];
    rf_val wanted[2]; /* the texel has weight, is no border, and lies in a region of its own that the map has */
} axis_regions;

static axis_regions place_axis(const marking *m, unsigned axis, rf_val coord, rf_val mip)
{
    rf_builder *b = m->b;
    const axis_mode mode = axis_decode_mode(b, axis ? SAMPLER_INT(m, address[1]) : SAMPLER_INT(m, address[0]));
    const rf_val size = INT_OP(b, umax, rf_ushr(b, m->size[axis], mip), 1);
    const rf_val period = rf_select(b, mode.mirrors, rf_iadd(b, size, size), size);
    const rf_val fixed = axis_fixed_position(b, &mode, coord, size, m->linear, false);
    const rf_val shift = INT_OP(b, iand, m->map_size[axis], RF_FEEDBACK_SHIFT_MASK);
    axis_regions r;
    for (unsigned i = 0; i < 2; i++) {
        const rf_val texel = INT_OP(b, iadd, INT_OP(b, ishr, fixed, WEIGHT_BITS), i);
        r.index[i] = rf_ushr(b, axis_apply_mode(b, &mode, texel, size, period), shift);
        const rf_val is_border = rf_iand(b, mode.borders, rf_ule(b, size, texel));
        r.wanted[i] = and_not(b, rf_ult(b, r.index[i], m->map_size[axis]), is_border);
    }
    const rf_val blends = rf_iand(b, m->linear, INT_OP(b, ine, INT_OP(b, iand, fixed, WEIGHT_ONE - 1), 0));
    const rf_val repeats = rf_iand(b, r.wanted[0], rf_ieq(b, r.index[0], r.index[1]));
    r.wanted[1] = and_not(b, rf_iand(b, r.wanted[1], blends), repeats);
    return r;
}

static void mark_region(const marking *m, rf_val x, rf_val y, rf_val mip)
{
    rf_builder *b = m->b;
    const rf_val position = rf_u2u(b, RF_I64, INT_OP(b, imul, mip, RF_FEEDBACK_BITS_PER_MIP));
    const rf_val bit = rf_ishl(b, rf_imm(b, RF_I64, 1), position);
    const rf_tex_args place = {m->op.map, .coord = {x, y}, m->layer, .value = {bit}};
    rf_tex_atomic(b, &place, RF_WITH(.atomic = RF_ATOMIC_OR));
}

static void mark_pass(const marking *m, rf_val pass)
{
    rf_builder *b = m->b;
    const rf_val mip = rf_iadd(b, m->level, rf_iand(b, pass, m->two_levels));
    const rf_val along = footprint_probe_place(b, rf_ushr(b, pass, m->two_levels), m->probes);
    const rf_val spread = INT_OP(b, ine, m->probes, 1);
    axis_regions axes[2];
    for (unsigned axis = 0; axis < 2; axis++) {
        rf_val coord = m->op.coord[axis];
        if (m->major[axis])
            coord = rf_select(b, spread, rf_fadd(b, coord, rf_fmul(b, along, m->major[axis])), coord);
        axes[axis] = place_axis(m, axis, coord, mip);
    }
    for (unsigned tap = 0; tap < 4; tap++) {
        const unsigned x = tap & 1, y = tap >> 1;
        rf_if(b, rf_iand(b, axes[0].wanted[x], axes[1].wanted[y]));
        mark_region(m, axes[0].index[x], axes[1].index[y], mip);
        rf_end(b, NULL);
    }
}

/* Goes on with the loop, whose one value counts from 0, until it has run `count` times; and closes it. */
static void end_counting(rf_builder *b, rf_label loop, rf_val count)
{
    const rf_val next = INT_OP(b, iadd, loop, 1);
    rf_if(b, rf_ult(b, next, count));
    rf_continue(b, loop, &next, 1);
    rf_end(b, NULL);
    rf_end(b, NULL);
}

/* ---- Without the sampler's state: a box that holds what a linear or anisotropic filter may read ---- */

/* tex_lod takes no bias, so the coordinates are scaled by it. */
static rf_val guess_lod(const marking *m)
{
    rf_builder *b = m->b;
    if (!m->op.ddx[0])
        return m->op.lod;
    if (m->is_implicit) {
        const rf_val scale = rf_fexp2(b, m->op.lod);
        rf_tex_args args = {m->op.texture, m->op.sampler};
        for (unsigned axis = 0; axis < 2; axis++)
            args.coord[axis] = rf_fmul(b, m->op.coord[axis], scale);
        return rf_tex_lod(b, &args, RF_WITH(.clamped = true));
    }
    rf_val texels[2];
    const rf_val x = scale_gradient(m, m->op.ddx, texels);
    const rf_val y = scale_gradient(m, m->op.ddy, texels);
    return rf_fadd(b, FLOAT_OP(b, fmul, rf_flog2(b, rf_fmax(b, x, y)), 0.5), m->op.lod);
}

static void guess_levels(marking *m)
{
    rf_builder *b = m->b;
    const rf_val last = rf_i2f(b, RF_F32, INT_OP(b, isub, m->mips, 1));
    const rf_val lod = rf_fmin(b, FLOAT_OP(b, fmax, rf_fmax(b, guess_lod(m), m->op.min_lod), 0), last);
    const rf_val fixed = rf_f2i(b, RF_I32, FLOAT_OP(b, fmul, lod, WEIGHT_ONE));
    m->level = INT_OP(b, ushr, fixed, WEIGHT_BITS);
    m->two_levels = rf_u2u(b, RF_I32, INT_OP(b, ine, INT_OP(b, iand, fixed, WEIGHT_ONE - 1), 0));
    m->probes = rf_u32(b, 1);
}

/* Half the box's side, in texels. Hardware stretches a footprint by the bias, and rounds its anisotropy up to a power
 * of two; adding to the mantissa does that here, and forgives an error of 1 / 128. */
static rf_val guess_reach(const marking *m, unsigned axis, rf_val size)
{
    rf_builder *b = m->b;
    if (!m->is_implicit)
        return rf_f32(b, 0.5f);
    const rf_val dx = rf_fabs(b, m->op.ddx[axis]);
    const rf_val dy = rf_fabs(b, m->op.ddy[axis]);
    const rf_val texels = rf_fmul(b, rf_fmax(b, dx, dy), size);
    rf_val side = rf_fmul(b, texels, rf_fexp2(b, m->op.lod));
    side = FLOAT_OP(b, fmin, FLOAT_OP(b, fmax, side, 1), RF_MAX_ANISOTROPY);
    side = as_f32(b, INT_OP(b, iand, INT_OP(b, iadd, bits_of(b, side), 0x7effff), 0x7f800000));
    return FLOAT_OP(b, fmul, side, 0.5);
}

/* A sampler that clamps is seldom asked outside the texture, so the centre wraps, and the box stops at the edge. */
static void mark_box(const marking *m, rf_val pass)
{
    rf_builder *b = m->b;
    const rf_val mip = rf_iadd(b, m->level, pass);
    rf_val first[2], count[2];
    for (unsigned axis = 0; axis < 2; axis++) {
        const rf_val texels = INT_OP(b, umax, rf_ushr(b, m->size[axis], mip), 1);
        const rf_val last = INT_OP(b, isub, texels, 1);
        const rf_val size = rf_i2f(b, RF_F32, texels);
        const rf_val coord = m->op.coord[axis];
        const rf_val centre = rf_fmul(b, rf_fsub(b, coord, rf_ffloor(b, coord)), size);
        const rf_val reach = guess_reach(m, axis, size);
        const rf_val shift = INT_OP(b, iand, m->map_size[axis], RF_FEEDBACK_SHIFT_MASK);
        rf_val ends[2];
        for (unsigned i = 0; i < 2; i++) {
            const rf_val end = rf_f2i(b, RF_I32, i ? rf_fadd(b, centre, reach) : rf_fsub(b, centre, reach));
            ends[i] = rf_ushr(b, clamp_int(b, end, rf_u32(b, 0), last), shift);
        }
        first[axis] = ends[0];
        count[axis] = INT_OP(b, iadd, rf_isub(b, ends[1], ends[0]), 1);
    }
    const rf_label row = rf_loop(b, (rf_val[]){rf_u32(b, 0)}, 1);
    const rf_val y = rf_iadd(b, first[1], row);
    const rf_label column = rf_loop(b, (rf_val[]){rf_u32(b, 0)}, 1);
    mark_region(m, rf_iadd(b, first[0], column), y, mip);
    end_counting(b, column, count[0]);
    end_counting(b, row, count[1]);
}

/* ---- The op ---- */

/* Returns whether there is anything to mark: a null texture and a null map have a size of 0. */
static rf_val measure(marking *m, bool is_array)
{
    rf_builder *b = m->b;
    const rf_val size = rf_tex_size(b, &(rf_tex_args){m->op.texture, .level = rf_u32(b, 0)}, NULL);
    const rf_val map_size = rf_tex_size(b, &(rf_tex_args){m->op.map}, NULL);
    for (unsigned axis = 0; axis < 2; axis++) {
        m->size[axis] = size + axis;
        m->map_size[axis] = map_size + axis;
    }
    m->mips = size + 3;
    const rf_val present = INT_OP(b, ine, size, 0);
    if (!is_array)
        return present;
    const rf_val nearest = rf_f2i(b, RF_I32, rf_fround(b, m->op.layer));
    const rf_val last = INT_OP(b, isub, size + 2, 1);
    m->layer = clamp_int(b, nearest, rf_u32(b, 0), last);
    return rf_iand(b, present, rf_ult(b, m->layer, map_size + 2));
}

static bool is_derivative_of(const ir_function *fn, rf_val gradient, rf_val coord, rf_axis axis)
{
    const ir_inst *in = &fn->insts[gradient];
    return in->op == RF_OP_derivative && in->src[0] == coord && IR_ATTR(in, axis) == axis;
}

static bool has_own_gradients(const ir_function *fn, ir_feedback op)
{
    for (unsigned i = 0; i < 2; i++)
        if (!is_derivative_of(fn, op.ddx[i], op.coord[i], RF_AXIS_X) ||
            !is_derivative_of(fn, op.ddy[i], op.coord[i], RF_AXIS_Y))
            return false;
    return true;
}

static bool lower_write(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    (void)out;
    if (in->op != RF_OP_write_feedback)
        return false;
    rf_builder *b = r->b;
    const bool sees_samplers = *(const bool *)r->context;
    marking m = {
        .b = b,
        .op = ir_get_feedback(src, in->n_src),
        .is_implicit = has_own_gradients(r->old, ir_get_feedback(in->src, in->n_src)),
    };
    rf_val present = measure(&m, ir_binding_of(r->module, r->old, in->src[0])->kind == RF_KIND_2D_ARRAY);
    if (sees_samplers) {
        present = rf_iand(b, present, INT_OP(b, ine, SAMPLER_INT(&m, present), 0));
        choose_levels(&m);
    } else {
        guess_levels(&m);
    }
    const rf_val passes = rf_ishl(b, m.probes, m.two_levels);
    rf_if(b, present);
    const rf_label pass = rf_loop(b, (rf_val[]){rf_u32(b, 0)}, 1);
    (sees_samplers ? mark_pass : mark_box)(&m, pass);
    end_counting(b, pass, passes);
    rf_end(b, NULL);
    return true;
}

bool pass_has_feedback(const ir_module *module)
{
    for (uint32_t i = 0; i < module->bindings.count; i++)
        if (rf_kind_describe(module->bindings.at[i].kind)->is_feedback)
            return true;
    return false;
}

void pass_lower_feedback(ir_module *module, bool sees_samplers)
{
    if (!pass_has_feedback(module))
        return;
    for (uint32_t i = 0; i < module->bindings.count; i++) {
        rf_binding_info *map = &module->bindings.at[i];
        if (!rf_kind_describe(map->kind)->is_feedback)
            continue;
        map->kind = view_kind_for(map->kind);
        map->type = RF_I64;
        map->channels = 1;
    }
    ir_rewrite_module(module, lower_write, &sees_samplers);
}
