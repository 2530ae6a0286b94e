/* Cube faces, as in Direct3D's functional specification 11.3, section 7.18.11. */
#include "passes/linear/textures/cubes.h"

#include "ir/emit.h"

/* A face, as the conditions that select among x, y and z. */
typedef struct cube_face {
    rf_val is_z, is_y, negative;
} cube_face;

static rf_val negate_if(rf_builder *b, rf_val condition, rf_val x)
{
    return rf_select(b, condition, rf_fneg(b, x), x);
}

static rf_val by_axis(rf_builder *b, const cube_face *face, rf_val x, rf_val y, rf_val z)
{
    return rf_select(b, face->is_z, z, rf_select(b, face->is_y, y, x));
}

/* Ties go to z, then y. */
static cube_face find_face(rf_builder *b, const rf_val v[3])
{
    rf_val x = rf_fabs(b, v[0]), y = rf_fabs(b, v[1]), z = rf_fabs(b, v[2]), z_over_x = rf_fle(b, x, z);
    cube_face face = {.is_z = rf_iand(b, z_over_x, rf_fle(b, y, z))};
    face.is_y = and_not(b, rf_fle(b, x, y), face.is_z);
    face.negative = FLOAT_OP(b, flt, by_axis(b, &face, v[0], v[1], v[2]), 0);
    return face;
}

static rf_val face_number(rf_builder *b, const cube_face *face)
{
    rf_val x = rf_u32(b, 0), y = rf_u32(b, 2), axis = by_axis(b, face, x, y, rf_u32(b, 4));
    return rf_iadd(b, axis, rf_u2u(b, RF_I32, face->negative));
}

/* A vector in the face's frame: right, down and outward. */
static void to_face(rf_builder *b, const cube_face *face, const rf_val v[3], rf_val local[3])
{
    rf_val x = negate_if(b, face->negative, v[0]), z = negate_if(b, face->negative, v[2]);
    local[0] = by_axis(b, face, rf_fneg(b, z), v[0], x);
    local[1] = rf_select(b, face->is_y, z, rf_fneg(b, v[1]));
    local[2] = by_axis(b, face, x, negate_if(b, face->negative, v[1]), z);
}

static void from_face(rf_builder *b, const cube_face *face, const rf_val local[3], rf_val v[3])
{
    rf_val right = negate_if(b, face->negative, local[0]), down = negate_if(b, face->negative, local[1]);
    rf_val out = negate_if(b, face->negative, local[2]);
    v[0] = by_axis(b, face, out, local[0], right);
    v[1] = rf_select(b, face->is_y, out, rf_fneg(b, local[1]));
    v[2] = by_axis(b, face, rf_fneg(b, right), down, out);
}

rf_val cube_project(rf_builder *b, const rf_val direction[3], rf_val place[2])
{
    cube_face face = find_face(b, direction);
    rf_val local[3];
    to_face(b, &face, direction, local);
    rf_val distance = rf_fabs(b, local[2]); /* it may be -0 */
    for (unsigned i = 0; i < 2; i++)
        place[i] = FLOAT_OP(b, fadd, FLOAT_OP(b, fmul, rf_fdiv(b, local[i], distance), 0.5), 0.5);
    return face_number(b, &face);
}

void cube_project_change(rf_builder *b, const rf_val direction[3], const rf_val change[3], rf_val moved[2])
{
    cube_face face = find_face(b, direction);
    rf_val local[3], delta[3];
    to_face(b, &face, direction, local);
    to_face(b, &face, change, delta);
    rf_val scale = FLOAT_ROP(b, fdiv, 0.5, local[2]);
    for (unsigned i = 0; i < 2; i++)
        moved[i] = rf_fmul(b, rf_fsub(b, delta[i], rf_fmul(b, rf_fdiv(b, local[i], local[2]), delta[2])), scale);
}

/* On a cube that reaches from -size to size, texel centres are at whole numbers, so this is exact. The step over the
 * edge is bent round it: it ends on the plane of the next face, one unit in from that edge. */
void cube_cross_edge(rf_builder *b, rf_val size, rf_val *face, rf_val texel[2])
{
    rf_val axis = INT_OP(b, ushr, *face, 1);
    cube_face from = {.is_z = INT_OP(b, ieq, axis, 2)};
    from.is_y = INT_OP(b, ieq, axis, 1);
    from.negative = INT_OP(b, ine, INT_OP(b, iand, *face, 1), 0);
    rf_val last = INT_OP(b, isub, size, 1), low = INT_ROP(b, isub, 0, size), local[3], point[3];
    for (unsigned i = 0; i < 2; i++)
        local[i] = rf_i2f(b, RF_F32, clamp_int(b, rf_isub(b, rf_iadd(b, texel[i], texel[i]), last), low, size));
    local[2] = rf_i2f(b, RF_F32, last);
    from_face(b, &from, local, point);
    cube_face to = find_face(b, point);
    to_face(b, &to, point, local);
    for (unsigned i = 0; i < 2; i++)
        texel[i] = INT_OP(b, ishr, rf_iadd(b, rf_f2i(b, RF_I32, local[i]), last), 1);
    *face = face_number(b, &to);
}
