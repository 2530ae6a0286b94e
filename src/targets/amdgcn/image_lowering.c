/* Which texture ops become image instructions, and the arithmetic that the instructions leave to the shader. */
#include "ir/emit.h"
#include "passes/derivatives.h"
#include "passes/linear/textures/cubes.h"
#include "targets/amdgcn/amdgcn.h"

static rf_kind kind_of(const ir_module *module, const ir_function *fn, const ir_inst *in)
{
    return ir_binding_of(module, fn, ir_get_tex_args(in->src).texture)->kind;
}

/* The queries that stay in IR read no texel. image_get_lod would need whole-quad mode, which a kernel lacks. */
bool amdgcn_is_image_op(const ir_module *module, const ir_function *fn, const ir_inst *in)
{
    if (!(ir_ops[in->op].flags & IR_TEXTURE) || in->op == RF_OP_tex_lod || in->op == RF_OP_tex_sample_position)
        return false;
    const rf_kind_info *kind = rf_kind_describe(kind_of(module, fn, in));
    return kind->is_texture && !(in->op == RF_OP_tex_size && kind->is_multisampled);
}

static bool has_instruction(const ir_module *module, const ir_function *fn, const ir_inst *in)
{
    const rf_tex_args args = ir_get_tex_args(in->src);
    const rf_type type = (rf_type)(args.value[0] ? fn->insts[args.value[0]].type : in->type);
    if (ir_bits(type) < 16)
        return false;
    switch (in->op) {
    case RF_OP_tex_gather_raw: return false;
    case RF_OP_tex_sample: return !(args.level && args.min_lod);
    case RF_OP_tex_atomic:
        return ir_bits(type) >= 32 && (!args.level || rf_kind_describe(kind_of(module, fn, in))->is_multisampled);
    default: return true;
    }
}

bool amdgcn_fits_images(const ir_module *module)
{
    bool any = false;
    for (uint32_t f = 0; f < module->functions.count; f++) {
        const ir_function *fn = &module->functions.at[f];
        for (const ir_inst *in = fn->insts; in < fn->insts + fn->n_insts; in++) {
            if (!amdgcn_is_image_op(module, fn, in))
                continue;
            if (!has_instruction(module, fn, in))
                return false;
            any = true;
        }
    }
    return any;
}

/* The hardware takes a cube's gradients on the face. They stand in for the first two of the direction's. */
static void project_gradients(rf_builder *b, rf_tex_args *args)
{
    const rf_tex_args given = *args;
    cube_project_change(b, given.coord, given.ddx, args->ddx);
    cube_project_change(b, given.coord, given.ddy, args->ddy);
    args->ddx[2] = args->ddy[2] = rf_f32(b, 0);
}

static rf_val signed_low_bits(rf_builder *b, rf_val x, unsigned bits)
{
    return INT_OP(b, ishr, INT_OP(b, ishl, x, 32 - bits), 32 - bits);
}

/* Only a gather's offsets have all the six bits of the instruction's fields, and a load has no such operand. */
static void apply_offsets(rf_builder *b, rf_tex_args *args, rf_op op)
{
    for (unsigned i = 0; i < 3 && op != RF_OP_tex_gather; i++) {
        if (args->offset[i])
            args->offset[i] = signed_low_bits(b, args->offset[i], 4);
        if (args->offset[i] && !args->sampler) {
            args->coord[i] = rf_iadd(b, args->coord[i], args->offset[i]);
            args->offset[i] = RF_NONE;
        }
    }
}

static bool prepare_op(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    if (!amdgcn_is_image_op(r->module, r->old, in))
        return false;
    rf_builder *b = r->b;
    union {
        rf_tex_args args;
        rf_val list[IR_TEX_OPERANDS];
    } op = {ir_get_tex_args(src)};
    /* Without whole-quad mode the hardware's own derivatives are not safe. No form has both gradients and a bias. */
    if (ir_needs_quad(in))
        pass_take_gradients(b, &op.args);
    pass_scale_gradients_by_bias(b, &op.args);
    if (op.args.ddx[0] && rf_kind_describe(kind_of(r->module, r->old, in))->is_cube)
        project_gradients(b, &op.args);
    apply_offsets(b, &op.args, (rf_op)in->op);
    /* The hardware would truncate it; and a cube's shares an operand with the face, so it may not be negative. */
    if (op.args.sampler && op.args.layer)
        op.args.layer = FLOAT_OP(b, fmax, rf_fround(b, op.args.layer), 0);
    const rf_val first = ir_build_like(b, in, op.list);
    for (uint32_t i = 0, count = ir_result_count(r->old, r->at); i < count; i++)
        out[i] = first + i;
    return true;
}

void amdgcn_prepare_images(ir_module *module, const binding_facts *facts)
{
    (void)facts;
    ir_rewrite_module(module, prepare_op, NULL);
}
