/* View instancing as multiview. Vulkan numbers a view by its layer and gives all views one viewport, so specialization
 * constants tell each layer's SV_ViewID and each view's viewport. */
#include "targets/spirv/writer.h"

enum { VIEW_ID_BITS = 2, VIEWPORT_BITS = 8, VIEWS_IN_ORDER = 0xe4 };

static bool writes(const spirv_writer *w, rf_semantic semantic)
{
    const rf_entry_info *info = &w->entry->info;
    const rf_signature signature = w->stage == RF_STAGE_MESH ? RF_SIGNATURE_PATCH : RF_SIGNATURE_OUTPUT;
    for (uint32_t i = 0; i < info->element_count[signature]; i++)
        if (info->elements[signature][i].system_value == semantic && !info->elements[signature][i].stream)
            return true;
    return false;
}

void spirv_check_views(spirv_writer *w)
{
    const rf_spirv_desc *desc = w->desc;
    if (desc->view_id_constant && desc->view_id_constant == desc->viewport_constant)
        rf_fail(w->job, RF_ERR_ARGUMENT, "view_id_constant and viewport_constant are both %u", desc->view_id_constant);
    if (!desc->feeds_rasterizer)
        return;
    if (!(SPIRV_BEFORE_RASTERIZER >> w->stage & 1))
        rf_fail(w->job, RF_ERR_ARGUMENT, "feeds_rasterizer is set, but a %s shader cannot", rf_stage_name(w->stage));
    if ((desc->view_id_constant || desc->viewport_constant) && writes(w, RF_SEMANTIC_LAYER))
        spirv_refuse(w, "with multiview the view is the layer, so a shader cannot write SV_RenderTargetArrayIndex");
}

static SpvId field_of(spirv_writer *w, SpvId fields, SpvId index, uint32_t bits)
{
    const SpvId width = spirv_u32(w, bits);
    return SPV_OP(w, BitFieldUExtract, w->u32, fields, SPV_OP(w, IMul, w->u32, index, width), width);
}

SpvId spirv_view_id(spirv_writer *w)
{
    SPV_REQUIRE(w, MultiView);
    const SpvId index = spirv_load_built_in(w, SpvBuiltInViewIndex, RF_I32, 1);
    if (!w->desc->view_id_constant)
        return index;
    return field_of(w, spirv_specialized(w, w->desc->view_id_constant, VIEWS_IN_ORDER), index, VIEW_ID_BITS);
}

SpvId spirv_view_viewport(spirv_writer *w)
{
    if (!w->desc->viewport_constant || !(w->desc->feeds_rasterizer || w->stage == RF_STAGE_PIXEL))
        return 0;
    const SpvId viewports = spirv_specialized(w, w->desc->viewport_constant, 0);
    return field_of(w, viewports, spirv_view_id(w), VIEWPORT_BITS);
}

void spirv_select_viewport(spirv_writer *w, rf_val primitive)
{
    if (!w->desc->viewport_constant || !w->desc->feeds_rasterizer || writes(w, RF_SEMANTIC_VIEWPORT))
        return;
    SPV_REQUIRE(w, ShaderViewportIndex);
    const uint32_t count = RF_MAX(w->entry->info.max_primitives, 1u);
    const SpvId type = primitive ? spirv_array_type(w, w->u32, count) : w->u32;
    bool fresh;
    SpvId pointer = spirv_built_in(w, SpvStorageClassOutput, SpvBuiltInViewportIndex, type, &fresh);
    if (primitive && fresh)
        SPV_DECORATE(w, pointer, PerPrimitiveEXT);
    if (primitive)
        pointer = SPV_OP(w, AccessChain, spirv_pointer_type(w, SpvStorageClassOutput, w->u32), pointer,
                         spirv_clamped_index(w, primitive, count, 1, 0));
    SPV_DO(w, Store, pointer, spirv_view_viewport(w));
}
