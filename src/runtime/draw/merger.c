/* A pipeline's output merger: what the pixel shader gives it, its targets' formats, depth, stencil and blending. */
#include "runtime/draw/state.h"

enum { ALL_CHANNELS = 15 };

/* ---- The pixel shader ---- */

static void add_result(rf_job *job, raster_results *results, const rf_element_info *e, raster_source source)
{
    switch (e->system_value) {
    case RF_SEMANTIC_TARGET:
        if (e->semantic_index >= RF_MAX_TARGETS || e->rows > RF_MAX_TARGETS - e->semantic_index)
            rf_fail(job, RF_ERR_MALFORMED, "%.100s%u goes past the last of %d targets", e->semantic, e->semantic_index,
                    RF_MAX_TARGETS);
        for (; source.row < e->rows; source.row++)
            results->colors[e->semantic_index + source.row] = source;
        break;
    case RF_SEMANTIC_DEPTH:
    case RF_SEMANTIC_DEPTH_LESS_EQUAL:
    case RF_SEMANTIC_DEPTH_GREATER_EQUAL: results->depth = source; break;
    case RF_SEMANTIC_COVERAGE: results->coverage = source; break;
    case RF_SEMANTIC_STENCIL_REF: results->stencil_reference = source; break;
    default: break;
    }
}

static void survey_pixel_shader(rf_job *job, raster_state *state, const rf_entry_info *pixel)
{
    for (uint32_t i = 0; i < pixel->element_count[RF_SIGNATURE_OUTPUT]; i++)
        add_result(job, &state->results, &pixel->elements[RF_SIGNATURE_OUTPUT][i],
                   (raster_source){true, RF_SIGNATURE_OUTPUT, i});
    for (uint32_t i = 0; i < pixel->element_count[RF_SIGNATURE_INPUT]; i++) {
        const rf_element_info *e = &pixel->elements[RF_SIGNATURE_INPUT][i];
        const rf_interpolation_info *mode = rf_interpolation_describe(e->interpolation);
        if (!mode)
            rf_fail(job, RF_ERR_MALFORMED, "%.100s%u has the unknown interpolation %u", e->semantic, e->semantic_index,
                    e->interpolation);
        state->per_sample |= mode->at_sample || e->system_value == RF_SEMANTIC_SAMPLE_INDEX;
    }
}

/* NULL if the shader does not write it. */
static const rf_element_info *color_output(const raster_state *state, uint32_t target)
{
    const raster_source source = state->results.colors[target];
    return source.given ? &state_find_stage(state, RF_STAGE_PIXEL)->elements[source.signature][source.element] : NULL;
}

static uint32_t color_columns(const raster_state *state, uint32_t target)
{
    const rf_element_info *output = color_output(state, target);
    return output ? output->columns : 0;
}

/* ---- Depth and stencil ---- */

static void complete_stencil_face(rf_job *job, raster_state *state, const char *name, rf_stencil_face *face)
{
    state_check_enum(job, rf_sprintf(job, "%s.compare", name), face->compare, RF_COMPARE_ALWAYS);
    state_check_enum(job, rf_sprintf(job, "%s.fail", name), face->fail, RF_STENCIL_DECREMENT);
    state_check_enum(job, rf_sprintf(job, "%s.depth_fail", name), face->depth_fail, RF_STENCIL_DECREMENT);
    state_check_enum(job, rf_sprintf(job, "%s.pass", name), face->pass, RF_STENCIL_DECREMENT);
    if (!face->compare && (face->fail || face->depth_fail || face->pass))
        rf_fail(job, RF_ERR_ARGUMENT, "%s has ops, but no compare", name);
    if (face->compare && !texel_format(state->desc.depth_format)->stencil_bits)
        rf_fail(job, RF_ERR_ARGUMENT, "%s has a compare, but depth_format has no stencil", name);
    state->stencil_test |= face->compare != RF_COMPARE_NONE;
    if (!face->compare)
        face->compare = RF_COMPARE_ALWAYS;
}

static void complete_depth_stencil(rf_job *job, raster_state *state)
{
    rf_graphics_desc *desc = &state->desc;
    state_check_enum(job, "depth_compare", desc->depth_compare, RF_COMPARE_ALWAYS);
    if (desc->depth_format ? !texel_format(desc->depth_format)->is_depth : desc->depth_compare != RF_COMPARE_NONE)
        rf_fail(job, RF_ERR_ARGUMENT, "depth_format, %u, is not a depth format", desc->depth_format);
    if (desc->depth_bounds_test && !desc->depth_format)
        rf_fail(job, RF_ERR_ARGUMENT, "depth_bounds_test is set, but there is no depth_format");
    complete_stencil_face(job, state, "stencil_front", &desc->stencil_front);
    complete_stencil_face(job, state, "stencil_back", &desc->stencil_back);
}

/* ---- Blending ---- */

/* What each factor is in the alpha channel; 0 for a number that is none. */
static const rf_blend_factor alpha_factors[] = {
    [RF_BLEND_ZERO] = RF_BLEND_ZERO,
    [RF_BLEND_ONE] = RF_BLEND_ONE,
    [RF_BLEND_SOURCE_COLOR] = RF_BLEND_SOURCE_ALPHA,
    [RF_BLEND_INV_SOURCE_COLOR] = RF_BLEND_INV_SOURCE_ALPHA,
    [RF_BLEND_SOURCE_ALPHA] = RF_BLEND_SOURCE_ALPHA,
    [RF_BLEND_INV_SOURCE_ALPHA] = RF_BLEND_INV_SOURCE_ALPHA,
    [RF_BLEND_DEST_ALPHA] = RF_BLEND_DEST_ALPHA,
    [RF_BLEND_INV_DEST_ALPHA] = RF_BLEND_INV_DEST_ALPHA,
    [RF_BLEND_DEST_COLOR] = RF_BLEND_DEST_ALPHA,
    [RF_BLEND_INV_DEST_COLOR] = RF_BLEND_INV_DEST_ALPHA,
    [RF_BLEND_SOURCE_ALPHA_SATURATE] = RF_BLEND_ONE,
    [RF_BLEND_CONSTANT] = RF_BLEND_CONSTANT_ALPHA,
    [RF_BLEND_INV_CONSTANT] = RF_BLEND_INV_CONSTANT_ALPHA,
    [RF_BLEND_SOURCE1_COLOR] = RF_BLEND_SOURCE1_ALPHA,
    [RF_BLEND_INV_SOURCE1_COLOR] = RF_BLEND_INV_SOURCE1_ALPHA,
    [RF_BLEND_SOURCE1_ALPHA] = RF_BLEND_SOURCE1_ALPHA,
    [RF_BLEND_INV_SOURCE1_ALPHA] = RF_BLEND_INV_SOURCE1_ALPHA,
    [RF_BLEND_CONSTANT_ALPHA] = RF_BLEND_CONSTANT_ALPHA,
    [RF_BLEND_INV_CONSTANT_ALPHA] = RF_BLEND_INV_CONSTANT_ALPHA,
};

static void check_factor(rf_job *job, const char *equation, const char *side, rf_blend_factor factor)
{
    if ((size_t)factor >= RF_COUNT(alpha_factors) || !alpha_factors[factor])
        rf_fail(job, RF_ERR_ARGUMENT, "%s.%s is %u, which is no blend factor", equation, side, factor);
}

static void complete_equation(rf_job *job, const char *name, rf_blend_equation *e)
{
    state_check_enum(job, rf_sprintf(job, "%s.op", name), e->op, RF_BLEND_OP_MAX);
    if (!e->op && (e->source || e->dest))
        rf_fail(job, RF_ERR_ARGUMENT, "%s has factors, but no op", name);
    if (e->op == RF_BLEND_OP_MIN || e->op == RF_BLEND_OP_MAX)
        e->source = e->dest = RF_BLEND_ONE;
    if (e->op) {
        check_factor(job, name, "source", e->source);
        check_factor(job, name, "dest", e->dest);
    }
}

static bool is_second_source(rf_blend_factor factor)
{
    return alpha_factors[factor] == RF_BLEND_SOURCE1_ALPHA || alpha_factors[factor] == RF_BLEND_INV_SOURCE1_ALPHA;
}

/* Direct3D leaves the result undefined where a factor reads what the shader does not give. */
static void check_factor_is_given(rf_job *job, const raster_state *state, uint32_t target, rf_blend_factor factor,
                                  uint32_t channels)
{
    const bool second = is_second_source(factor);
    const bool first_alpha = factor == RF_BLEND_SOURCE_ALPHA || factor == RF_BLEND_INV_SOURCE_ALPHA ||
                             factor == RF_BLEND_SOURCE_ALPHA_SATURATE;
    if (!channels || !(second || first_alpha))
        return;
    const uint32_t read = first_alpha || alpha_factors[factor] == factor ? 8 : channels;
    const uint32_t output = second ? 1 : target;
    const uint32_t columns = color_columns(state, output);
    if (read >> columns)
        rf_fail(job, RF_ERR_ARGUMENT,
                "blends[%u] reads component %c of SV_Target%u, which the pixel shader does not give", target,
                "rgba"[columns + (uint32_t)__builtin_ctz(read >> columns)], output);
}

static void complete_blend(rf_job *job, raster_state *state, uint32_t target)
{
    rf_blend *blend = &state->desc.blends[target];
    const rf_format_info *format = texel_format(state->desc.target_formats[target]);
    complete_equation(job, rf_sprintf(job, "blends[%u].color", target), &blend->color);
    complete_equation(job, rf_sprintf(job, "blends[%u].alpha", target), &blend->alpha);
    state_check_enum(job, rf_sprintf(job, "blends[%u].kept_channels", target), blend->kept_channels, ALL_CHANNELS);
    if (blend->alpha.op && !blend->color.op)
        rf_fail(job, RF_ERR_ARGUMENT, "blends[%u] has an op for alpha, but none for color", target);
    if (!format->format) {
        *blend = (rf_blend){.kept_channels = ALL_CHANNELS};
        return;
    }
    blend->kept_channels |= ALL_CHANNELS << color_columns(state, target) & ALL_CHANNELS;
    if (!blend->color.op)
        return;
    if (format->is_integer)
        rf_fail(job, RF_ERR_ARGUMENT, "blends[%u] has an op, but %s cannot be blended", target, format->name);
    if (!blend->alpha.op)
        blend->alpha = blend->color;
    blend->alpha.source = alpha_factors[blend->alpha.source];
    blend->alpha.dest = alpha_factors[blend->alpha.dest];

    uint32_t written = 0;
    for (unsigned channel = 0; channel < 4; channel++)
        written |= rf_format_channel(format, channel).bits ? 1u << channel & ~blend->kept_channels : 0;
    const rf_blend_factor factors[] = {blend->color.source, blend->color.dest, blend->alpha.source, blend->alpha.dest};
    for (size_t i = 0; i < RF_COUNT(factors); i++) {
        state->dual_source |= is_second_source(factors[i]);
        check_factor_is_given(job, state, target, factors[i], written & (i < 2 ? 7 : 8));
    }
}

static void check_target(rf_job *job, const raster_state *state, uint32_t target)
{
    const rf_format format = state->desc.target_formats[target];
    const rf_format_info *info = rf_format_describe(format);
    if (!format)
        return;
    if (!info || info->is_depth || info->is_compressed)
        rf_fail(job, RF_ERR_ARGUMENT, "target %u cannot have the format %u", target, format);
    if (state->desc.logic_op && info->encoding != RF_ENCODING_UINT)
        rf_fail(job, RF_ERR_ARGUMENT, "logic_op needs UINT targets, but target %u is %s", target, info->name);
    const rf_element_info *output = color_output(state, target);
    const bool written = output && state->desc.blends[target].kept_channels != ALL_CHANNELS;
    if (written && ir_is_float(output->type) == info->is_integer)
        rf_fail(job, RF_ERR_ARGUMENT, "the pixel shader gives SV_Target%u as %s, but target %u is %s", target,
                rf_type_name(output->type), target, info->name);
}

void state_complete_merger(rf_job *job, raster_state *state)
{
    /* Bit 2 s + d of each is its result, so s is 0xc and d is 0xa. */
    static const uint8_t logic_tables[] = {
        [RF_LOGIC_NONE] = 0xc,       [RF_LOGIC_CLEAR] = 0x0,         [RF_LOGIC_SET] = 0xf,
        [RF_LOGIC_COPY] = 0xc,       [RF_LOGIC_COPY_INVERTED] = 0x3, [RF_LOGIC_NOOP] = 0xa,
        [RF_LOGIC_INVERT] = 0x5,     [RF_LOGIC_AND] = 0x8,           [RF_LOGIC_NAND] = 0x7,
        [RF_LOGIC_OR] = 0xe,         [RF_LOGIC_NOR] = 0x1,           [RF_LOGIC_XOR] = 0x6,
        [RF_LOGIC_EQUIV] = 0x9,      [RF_LOGIC_AND_REVERSE] = 0x4,   [RF_LOGIC_AND_INVERTED] = 0x2,
        [RF_LOGIC_OR_REVERSE] = 0xd, [RF_LOGIC_OR_INVERTED] = 0xb,
    };
    rf_graphics_desc *desc = &state->desc;
    const rf_entry_info *pixel = state_find_stage(state, RF_STAGE_PIXEL);
    if (pixel)
        survey_pixel_shader(job, state, pixel);
    complete_depth_stencil(job, state);
    state_check_enum(job, "logic_op", desc->logic_op, RF_LOGIC_OR_INVERTED);
    state->logic_table = logic_tables[desc->logic_op];
    for (uint32_t i = 0; i < RF_MAX_TARGETS; i++) {
        check_target(job, state, i);
        complete_blend(job, state, i);
        if (i && state->dual_source && desc->target_formats[i])
            rf_fail(job, RF_ERR_ARGUMENT, "a SOURCE1 blend factor allows only target 0, but there is a target %u", i);
    }
    if (state->dual_source && state->results.colors[1].given && !ir_is_float(color_output(state, 1)->type))
        rf_fail(job, RF_ERR_ARGUMENT, "the pixel shader gives SV_Target1 as integers, which cannot be blended");
    if (state->results.coverage.given || color_columns(state, 0) < 4 || !ir_is_float(color_output(state, 0)->type))
        desc->alpha_to_coverage = false;
}
