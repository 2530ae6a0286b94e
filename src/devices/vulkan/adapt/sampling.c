/* The operands of texture ops. Vulkan leaves a NaN among them undefined, and in Direct3D it counts as 0. */
#include "devices/vulkan/adapt/control.h"
#include "ir/emit.h"

static rf_val zero_if_nan(rf_builder *b, rf_val x)
{
    return x ? zero_unless(b, rf_feq(b, x, x), x) : RF_NONE;
}

/* A reference is clamped to the range of a UNORM depth. The driver cannot know that of a D24 that is kept as floats. */
static rf_val clamped_reference(const vk_adapting *a, const rf_tex_args *args)
{
    const rf_format d24 = RF_FORMAT_D24_UNORM_S8_UINT;
    if (!args->reference || vk_kept_format(a->variant->program->device->state, d24) == d24)
        return args->reference;
    rf_val is_unorm = vk_view_has(a, args->texture, offsetof(vk_extent, is_d24));
    return rf_select(a->b, is_unorm, rf_fsat(a->b, args->reference), args->reference);
}

/* A GPU's own conversion gives 0. */
static bool store_texel(const vk_adapting *a, const ir_inst *in, const rf_val *src)
{
    rf_tex_args args = ir_get_tex_args(src);
    if (!vk_is_lavapipe(a->variant->program->device->state) || !args.value[0] ||
        !ir_is_float(rf_type_of(a->b, args.value[0])))
        return false;
    rf_val is_snorm = vk_view_has(a, args.texture, offsetof(vk_extent, is_snorm));
    for (int k = 0; k < 4; k++)
        if (args.value[k])
            args.value[k] = rf_select(a->b, is_snorm, zero_if_nan(a->b, args.value[k]), args.value[k]);
    ir_build_like(a->b, in, rf_memdup(a->module->job, &args, sizeof args));
    return true;
}

bool vk_adapt_texture_op(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    const vk_adapting *a = r->context;
    if (in->op == RF_OP_tex_store)
        return store_texel(a, in, src);
    if (in->op != RF_OP_tex_sample && in->op != RF_OP_tex_gather && in->op != RF_OP_tex_gather_raw)
        return false;
    rf_tex_args args = ir_get_tex_args(src);
    for (int axis = 0; axis < 3; axis++)
        args.coord[axis] = zero_if_nan(a->b, args.coord[axis]);
    args.layer = zero_if_nan(a->b, args.layer);
    args.level = zero_if_nan(a->b, args.level);
    args.reference = clamped_reference(a, &args);
    const rf_val *operands = rf_memdup(a->module->job, &args, sizeof args);
    if (vk_adapt_buffer_op(r, in, operands, out))
        return true;
    rf_val first = ir_build_like(a->b, in, operands);
    for (uint32_t k = 0; k < ir_result_count(r->old, r->at); k++)
        out[k] = first + k;
    return true;
}
