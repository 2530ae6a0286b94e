/* Address modes and anisotropic probes, by the choices of docs/using/textures.md. */
#include "passes/sampling/footprint.h"

enum { MAX_TEXEL = 1 << 20 };

axis_mode axis_decode_mode(rf_builder *b, rf_val mode)
{
    axis_mode m = {.wraps = INT_OP(b, ieq, mode, RF_ADDRESS_WRAP)};
    m.mirrors = INT_OP(b, ieq, mode, RF_ADDRESS_MIRROR);
    m.repeats = rf_ior(b, m.wraps, m.mirrors);
    m.mirrors_once = INT_OP(b, ieq, mode, RF_ADDRESS_MIRROR_ONCE);
    m.borders = INT_OP(b, ieq, mode, RF_ADDRESS_BORDER);
    return m;
}

rf_val axis_fixed_position(rf_builder *b, const axis_mode *mode, rf_val coord, rf_val size, rf_val linear, bool cube)
{
    rf_val whole = rf_ffloor(b, coord), pairs = rf_ffloor(b, FLOAT_OP(b, fmul, coord, 0.5));
    rf_val periods = rf_select(b, mode->mirrors, rf_fadd(b, pairs, pairs), whole);
    coord = rf_select(b, mode->repeats, rf_fsub(b, coord, periods), coord);
    rf_val x = rf_fmul(b, coord, rf_i2f(b, RF_F32, INT_OP(b, ishl, size, WEIGHT_BITS)));
    rf_val nearest = rf_fround(b, x), fixed = rf_f2i(b, RF_I32, rf_select(b, linear, nearest, rf_ffloor(b, x)));
    rf_val low = rf_u32(b, cube ? 0 : (uint32_t)(-MAX_TEXEL * WEIGHT_ONE));
    rf_val high = cube ? INT_OP(b, ishl, size, WEIGHT_BITS) : rf_u32(b, MAX_TEXEL * WEIGHT_ONE);
    fixed = rf_select(b, mode->repeats, fixed, clamp_int(b, fixed, low, high));
    return rf_isub(b, fixed, zero_unless(b, linear, rf_u32(b, WEIGHT_ONE / 2)));
}

rf_val axis_place_from_origin(rf_builder *b, rf_val coord, rf_val size, int margin)
{
    rf_val texels = FLOAT_OP(b, fmax, rf_fmul(b, coord, rf_i2f(b, RF_F32, size)), margin ? 0 : 0.5);
    return bits_of(b, FLOAT_OP(b, fadd, texels, AXIS_ORIGIN + margin - 0.5));
}

rf_val axis_apply_mode(rf_builder *b, const axis_mode *mode, rf_val index, rf_val size, rf_val period)
{
    rf_val wrapped = rf_umin(b, index, rf_iadd(b, index, period));
    wrapped = rf_umin(b, wrapped, rf_isub(b, wrapped, period));
    rf_val mirrored = rf_imin(b, wrapped, rf_iadd(b, rf_inot(b, wrapped), period));
    rf_val flipped = rf_inot(b, index), last = INT_OP(b, isub, size, 1);
    rf_val clamped = rf_imin(b, rf_imax(b, index, zero_unless(b, mode->mirrors_once, flipped)), last);
    return rf_select(b, mode->repeats, rf_select(b, mode->mirrors, mirrored, wrapped), clamped);
}

/* It keeps the footprint's area, up to the limit on the ratio. fmax drops the NaN of 0 / 0. */
rf_val footprint_minor_axis(rf_builder *b, const rf_val dx[2], const rf_val dy[2], rf_val major, rf_val max_anisotropy)
{
    rf_val diagonal = rf_fmul(b, dx[0], dy[1]);
    rf_val area = rf_fabs(b, rf_fsub(b, diagonal, rf_fmul(b, dx[1], dy[0])));
    rf_val narrowest = rf_fdiv(b, major, rf_i2f(b, RF_F32, max_anisotropy));
    return rf_fmax(b, rf_fdiv(b, area, major), narrowest);
}

rf_val footprint_probe_count(rf_builder *b, rf_val major, rf_val minor)
{
    rf_val ratio = FLOAT_OP(b, fmax, rf_fdiv(b, major, FLOAT_OP(b, fmax, minor, 1)), 1);
    return rf_f2i(b, RF_I32, rf_fceil(b, FLOAT_OP(b, fsub, ratio, 1.0 / 64)));
}

rf_val footprint_probe_place(rf_builder *b, rf_val probe, rf_val count)
{
    rf_val centre = FLOAT_OP(b, fadd, rf_i2f(b, RF_F32, probe), 0.5);
    return FLOAT_OP(b, fsub, rf_fdiv(b, centre, rf_i2f(b, RF_F32, count)), 0.5);
}
