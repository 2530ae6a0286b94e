/* What a pixel shader reads of its pixel and writes to it, where Vulkan differs from Direct3D. */
#include "devices/vulkan/adapt/control.h"
#include "ir/emit.h"

static const raster_state *state_of(const vk_adapting *a)
{
    return a->variant->program->raster;
}

/* ---- SV_Position ----
 *
 * Vulkan gives it at the sample whenever the shader runs for each, and never at the centroid. As z and 1 / w are linear
 * on the screen, their derivatives move them. */

static const rf_element_info *find_position(const rf_entry_info *entry)
{
    for (uint32_t i = 0; entry->stage == RF_STAGE_PIXEL && i < entry->element_count[RF_SIGNATURE_INPUT]; i++)
        if (entry->elements[RF_SIGNATURE_INPUT][i].system_value == RF_SEMANTIC_POSITION)
            return &entry->elements[RF_SIGNATURE_INPUT][i];
    return NULL;
}

static bool is_position(const rf_entry_info *entry, const ir_inst *in)
{
    return in->op == RF_OP_load_input && in->type == RF_F32 && IR_ATTR(in, component) < 4 &&
           IR_ATTR(in, index) < entry->element_count[RF_SIGNATURE_INPUT] &&
           &entry->elements[RF_SIGNATURE_INPUT][IR_ATTR(in, index)] == find_position(entry);
}

/* A bit for each of its columns that the shader reads. */
static uint32_t columns_read(const ir_module *module)
{
    uint32_t columns = 0;
    for (const ir_function *fn = module->functions.at; fn < module->functions.at + module->functions.count; fn++)
        for (uint32_t at = 1; at < fn->n_insts; at++)
            if (is_position(&module->entries.at[0].info, &fn->insts[at]))
                columns |= 1u << IR_ATTR(&fn->insts[at], component);
    return columns;
}

static bool reads_centroid(const ir_module *module)
{
    const rf_element_info *position = find_position(&module->entries.at[0].info);
    const rf_interpolation_info *mode = position ? rf_interpolation_describe(position->interpolation) : NULL;
    return mode && mode->at_centroid && columns_read(module);
}

static rf_val moved(rf_builder *b, rf_val value, const rf_val step[2])
{
    rf_val sum = value;
    for (uint32_t axis = 0; axis < 2; axis++) {
        rf_val slope = rf_derivative(b, value, RF_WITH(.axis = axis ? RF_AXIS_Y : RF_AXIS_X));
        sum = rf_fadd(b, sum, rf_fmul(b, slope, step[axis]));
    }
    return sum;
}

/* The first covered sample, or the centre if all or none are (D3D11.3, 3.5.5). */
static void step_to_centroid(const vk_adapting *a, rf_val step[2])
{
    rf_builder *b = a->b;
    rf_val coverage = rf_sysval(b, RF_WITH(.sysval = RF_SV_coverage));
    rf_val is_partial = INT_OP(b, ult, INT_OP(b, isub, coverage, 1), (1u << state_of(a)->desc.samples) - 2);
    rf_val first = rf_target_sample_position(b, rf_find_lsb(b, coverage), NULL);
    for (uint32_t axis = 0; axis < 2; axis++)
        step[axis] = zero_unless(b, is_partial, first + axis);
}

static void step_to_centre(rf_builder *b, rf_val step[2])
{
    rf_val own = rf_target_sample_position(b, rf_sysval(b, RF_WITH(.sysval = RF_SV_sample_index)), NULL);
    for (uint32_t axis = 0; axis < 2; axis++)
        step[axis] = rf_fneg(b, own + axis);
}

static void need_whole_coverage(const vk_adapting *a)
{
    const raster_state *state = state_of(a);
    if (state->per_sample && state->desc.samples > 1)
        rf_fail(a->module->job, RF_ERR_UNSUPPORTED,
                "vulkan: a shader that runs for each sample is not told which others are covered, so it cannot read "
                "SV_Coverage or a centroid SV_Position");
}

void vk_move_position(vk_adapting *a)
{
    enum { Z_OR_W = 12 };
    const rf_element_info *position = find_position(a->entry);
    if (!position || state_of(a)->desc.samples == 1)
        return;
    const rf_interpolation_info *mode = rf_interpolation_describe(position->interpolation);
    const uint32_t index = (uint32_t)(position - a->entry->elements[RF_SIGNATURE_INPUT]);
    const bool to_centroid = reads_centroid(a->stage->module);
    rf_builder *b = a->b;
    rf_val step[2];
    if (to_centroid) {
        need_whole_coverage(a);
        vk_own_elements(a, RF_SIGNATURE_INPUT)[index].interpolation = RF_INTERPOLATION_LINEAR;
        step_to_centroid(a, step);
    } else if (state_of(a)->per_sample && !(mode && mode->at_sample) && columns_read(a->stage->module) & Z_OR_W) {
        step_to_centre(b, step);
    } else {
        return;
    }
    rf_val *p = a->position;
    for (uint32_t i = 0; i < 4; i++)
        p[i] = rf_load_input(b, rf_u32(b, 0), RF_NONE, RF_WITH(.type = RF_F32, .index = index, .component = i));
    for (uint32_t axis = 0; to_centroid && axis < 2; axis++)
        p[axis] = rf_fadd(b, p[axis], step[axis]);
    p[2] = moved(b, p[2], step);
    /* Lavapipe leaves w at the centre. */
    if (to_centroid || !vk_is_lavapipe(a->variant->program->device->state))
        p[3] = FLOAT_ROP(b, fdiv, 1, moved(b, FLOAT_ROP(b, fdiv, 1, p[3]), step));
}

/* ---- Coarse pixels ---- */

static bool snaps(const ir_inst *in)
{
    return in->op == RF_OP_interpolate && IR_ATTR(in, coarse);
}

/* Vulkan's offsets reach only half a fine pixel, and step_to_centroid knows only fine ones. */
void vk_check_coarse_pixels(rf_job *job, const vk_program *program, const rf_draw_desc *draw)
{
    const raster_state *state = program->raster;
    const bool may_be_coarse = draw->shading_rate || (draw->rate_combiners[0] && state->outputs.shading_rate.given) ||
                               (draw->rate_combiners[1] && draw->shading_rate_image);
    const ir_module *last = state->stages[state->stage_count - 1].module;
    if (may_be_coarse && !state->per_sample &&
        (ir_module_has(last, snaps) || (state->desc.samples > 1 && reads_centroid(last))))
        rf_fail(
            job, RF_ERR_UNSUPPORTED,
            "vulkan: a draw with a coarse shading rate cannot have EvaluateAttributeSnapped or a centroid SV_Position");
}

/* ---- Results ---- */

/* A depth that is not a number becomes the viewport's least (D3D11.3, 17.10), to which 0 is clamped. A colour becomes 0
 * in a SNORM target, where lavapipe would write -1. */
static rf_val without_nan(const vk_adapting *a, uint32_t element, rf_val row, rf_val value)
{
    const raster_state *state = state_of(a);
    rf_builder *b = a->b;
    if (state->results.depth.given && state->results.depth.element == element)
        return FLOAT_OP(b, fmax, value, 0);
    for (uint32_t i = 0; i < RF_MAX_TARGETS; i++) {
        const raster_source color = state->results.colors[i];
        const rf_format format = state->desc.target_formats[state->dual_source ? 0 : i];
        if (!color.given || color.element != element || !format || texel_format(format)->encoding != RF_ENCODING_SNORM)
            continue;
        rf_val elsewhere = INT_OP(b, ine, row, color.row);
        value = zero_unless(b, rf_ior(b, elsewhere, rf_feq(b, value, value)), value);
    }
    return value;
}

static bool is_coverage(const rf_entry_info *entry, const ir_inst *in)
{
    if (in->op == RF_OP_sysval)
        return IR_ATTR(in, sysval) == RF_SV_coverage;
    return in->op == RF_OP_load_input && IR_ATTR(in, index) < entry->element_count[RF_SIGNATURE_INPUT] &&
           entry->elements[RF_SIGNATURE_INPUT][IR_ATTR(in, index)].system_value == RF_SEMANTIC_COVERAGE;
}

bool vk_adapt_pixel_op(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    const vk_adapting *a = r->context;
    if (a->entry->stage != RF_STAGE_PIXEL)
        return false;
    if (is_coverage(a->entry, in))
        need_whole_coverage(a);
    if (a->position[0] && is_position(a->entry, in)) {
        *out = a->position[IR_ATTR(in, component)];
        return true;
    }
    if (in->op != RF_OP_store_output || !ir_is_float(rf_type_of(a->b, src[2])))
        return false;
    ir_build_like(a->b, in, (rf_val[]){src[0], src[1], without_nan(a, IR_ATTR(in, index), src[0], src[2])});
    return true;
}
