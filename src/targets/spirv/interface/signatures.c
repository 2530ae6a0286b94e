/* The signatures of the raster stages. An element is one variable of 32-bit components. */
#include "targets/spirv/writer.h"

#include <string.h>

enum { MAX_LOCATION = 4 * RF_MAX_SIGNATURE_ROWS /* of four streams */ };

enum { FLAT = 1, NO_PERSPECTIVE = 2, CENTROID = 4, AT_SAMPLE = 8 };

enum {
    PS = STAGE(PIXEL),
    BEFORE_PS = SPIRV_BEFORE_RASTERIZER,
    AFTER_VS = STAGE(HULL) | STAGE(DOMAIN) | STAGE(GEOMETRY) | PS,
};

/* In any other stage than those listed, a system value is passed on like a user's. */
static const struct system_value {
    uint32_t inputs, outputs;
    SpvBuiltIn built_in;
    rf_type type;
    uint8_t rows, columns; /* no rows: it is not an array */
    SpvCapability capability;
} system_values[] = {
    [RF_SEMANTIC_VERTEX_ID] = {STAGE(VERTEX), 0, SpvBuiltInVertexIndex, RF_I32, 0, 1},
    [RF_SEMANTIC_INSTANCE_ID] = {STAGE(VERTEX), 0, SpvBuiltInInstanceIndex, RF_I32, 0, 1},
    [RF_SEMANTIC_POSITION] = {AFTER_VS, BEFORE_PS | STAGE(HULL), SpvBuiltInPosition, RF_F32, 0, 4},
    [RF_SEMANTIC_LAYER] = {PS, BEFORE_PS, SpvBuiltInLayer, RF_I32, 0, 1, SpvCapabilityShaderLayer},
    [RF_SEMANTIC_VIEWPORT] = {PS, BEFORE_PS, SpvBuiltInViewportIndex, RF_I32, 0, 1, SpvCapabilityShaderViewportIndex},
    [RF_SEMANTIC_CLIP_DISTANCE] = {AFTER_VS, BEFORE_PS | STAGE(HULL), SpvBuiltInClipDistance, RF_F32, 0, 1,
                                   SpvCapabilityClipDistance},
    [RF_SEMANTIC_CULL_DISTANCE] = {AFTER_VS, BEFORE_PS | STAGE(HULL), SpvBuiltInCullDistance, RF_F32, 0, 1,
                                   SpvCapabilityCullDistance},
    [RF_SEMANTIC_PRIMITIVE_ID] = {PS, STAGE(GEOMETRY) | STAGE(MESH), SpvBuiltInPrimitiveId, RF_I32, 0, 1},
    [RF_SEMANTIC_SAMPLE_INDEX] = {PS, 0, SpvBuiltInSampleId, RF_I32, 0, 1, SpvCapabilitySampleRateShading},
    [RF_SEMANTIC_FRONT_FACE] = {PS, 0, SpvBuiltInFrontFacing, RF_BOOL, 0, 1},
    [RF_SEMANTIC_COVERAGE] = {PS, PS, SpvBuiltInSampleMask, RF_I32, 1, 1},
    [RF_SEMANTIC_DEPTH] = {0, PS, SpvBuiltInFragDepth, RF_F32, 0, 1},
    [RF_SEMANTIC_DEPTH_LESS_EQUAL] = {0, PS, SpvBuiltInFragDepth, RF_F32, 0, 1},
    [RF_SEMANTIC_DEPTH_GREATER_EQUAL] = {0, PS, SpvBuiltInFragDepth, RF_F32, 0, 1},
    [RF_SEMANTIC_STENCIL_REF] = {0, PS, SpvBuiltInFragStencilRefEXT, RF_I32, 0, 1, SpvCapabilityStencilExportEXT},
    [RF_SEMANTIC_TESS_FACTOR] = {STAGE(DOMAIN), STAGE(HULL), SpvBuiltInTessLevelOuter, RF_F32, 4, 1},
    [RF_SEMANTIC_INSIDE_TESS_FACTOR] = {STAGE(DOMAIN), STAGE(HULL), SpvBuiltInTessLevelInner, RF_F32, 2, 1},
    [RF_SEMANTIC_BARYCENTRICS] = {PS, 0, SpvBuiltInBaryCoordKHR, RF_F32, 0, 3, SpvCapabilityFragmentBarycentricKHR},
    [RF_SEMANTIC_SHADING_RATE] = {PS, BEFORE_PS & ~STAGE(DOMAIN), SpvBuiltInPrimitiveShadingRateKHR, RF_I32, 0, 1,
                                  SpvCapabilityFragmentShadingRateKHR},
    [RF_SEMANTIC_CULL_PRIMITIVE] = {0, STAGE(MESH), SpvBuiltInCullPrimitiveEXT, RF_BOOL, 0, 1},
};

spirv_element *spirv_element_of(spirv_writer *w, rf_signature signature, uint32_t index)
{
    const rf_entry_info *info = &w->entry->info;
    if (index >= info->element_count[signature])
        rf_fail(w->job, RF_ERR_MALFORMED, "signature element %u is used, but entry point %s declares %u", index,
                info->name, info->element_count[signature]);
    if (!w->elements[signature])
        w->elements[signature] = RF_NEW(w->job, spirv_element, info->element_count[signature]);
    spirv_element *element = &w->elements[signature][index];
    element->info = &info->elements[signature][index];
    element->signature = signature;
    return element;
}

static uint32_t interpolation_of(const rf_element_info *info)
{
    const rf_interpolation_info *mode = rf_interpolation_describe(info->interpolation);
    if (!mode)
        return 0;
    return (mode->is_flat ? FLAT : 0) | (mode->no_perspective ? NO_PERSPECTIVE : 0) |
           (mode->at_centroid ? CENTROID : 0) | (mode->at_sample ? AT_SAMPLE : 0);
}

static uint32_t vertex_count(const spirv_writer *w, const spirv_element *element)
{
    const rf_entry_info *info = &w->entry->info;
    const rf_primitive_info *primitive =
        rf_primitive_describe(info->input_primitive); /* an unknown one is refused later */
    bool is_input = element->signature == RF_SIGNATURE_INPUT;
    bool is_patch = element->signature == RF_SIGNATURE_PATCH;
    switch (w->stage) {
    case RF_STAGE_PIXEL: return element->per_vertex ? 3 : 0;
    case RF_STAGE_MESH: return RF_MAX(is_patch ? info->max_primitives : info->max_vertices, 1u);
    case RF_STAGE_GEOMETRY: return is_input ? (primitive ? primitive->vertices : 1) : 0;
    case RF_STAGE_DOMAIN: return is_input ? RF_MAX(info->input_control_points, 1u) : 0;
    case RF_STAGE_HULL:
        return is_patch ? 0 : RF_MAX(is_input ? info->input_control_points : info->output_control_points, 1u);
    default: return 0;
    }
}

static SpvId component_type(spirv_writer *w, const spirv_element *element, uint32_t count)
{
    return element->is_signed ? spirv_signed_type(w, element->type, count) : spirv_vector_type(w, element->type, count);
}

static SpvId variable_type(spirv_writer *w, const spirv_element *element)
{
    SpvId type = component_type(w, element, element->columns);
    if (element->rows)
        type = spirv_array_type(w, type, element->rows);
    return element->vertices ? spirv_array_type(w, type, element->vertices) : type;
}

static void decorate_interpolation(spirv_writer *w, SpvId id, uint32_t modes)
{
    static const SpvDecoration decorations[] = {SpvDecorationFlat, SpvDecorationNoPerspective, SpvDecorationCentroid,
                                                SpvDecorationSample};
    for (uint32_t i = 0; i < RF_COUNT(decorations); i++)
        if (modes >> i & 1)
            SPV_PUT(w, decorations, Decorate, id, decorations[i]);
    if (modes & AT_SAMPLE) {
        SPV_REQUIRE(w, SampleRateShading);
        w->per_sample = true;
    }
}

static void decorate_rate(spirv_writer *w, const spirv_element *element, SpvId id)
{
    if (element->signature == RF_SIGNATURE_PATCH)
        SPV_PUT(w, decorations, Decorate, id,
                w->stage == RF_STAGE_MESH ? SpvDecorationPerPrimitiveEXT : SpvDecorationPatch);
}

/* ---- Variables at locations ---- */

static void claim_registers(spirv_writer *w, const spirv_element *element, uint32_t row, uint32_t column)
{
    const rf_element_info *info = element->info;
    const uint32_t columns = column < 4 ? ((1u << element->columns) - 1) << column : UINT32_MAX;
    for (uint32_t i = 0; i < RF_MAX(element->rows, 1u); i++) {
        uint32_t *taken = spirv_single_id(w, SPIRV_COLUMNS, (uint64_t)(row + i) << 16 | element->storage);
        if (*taken & columns || columns > 15 || row > MAX_LOCATION)
            rf_fail(w->job, RF_ERR_MALFORMED, "%s%u overlaps another element of its signature, or has no register",
                    info->semantic, info->semantic_index);
        *taken |= columns;
    }
}

static const char *name_of(spirv_writer *w, const rf_element_info *info, uint32_t row)
{
    return w->debug_info ? rf_sprintf(w->job, "%s%u", info->semantic, info->semantic_index + row) : NULL;
}

/* Both sources of dual-source blending are target 0's. */
static const char *swizzle_of(const spirv_writer *w, uint32_t target)
{
    const uint32_t index = w->desc->dual_source ? 0 : target;
    const char *swizzle = index < RF_MAX_TARGETS ? w->desc->swizzles[index] : NULL;
    if (swizzle && (strspn(swizzle, "rgba") != 4 || swizzle[4]))
        rf_fail(w->job, RF_ERR_ARGUMENT, "swizzles[%u] is '%.20s', but must be four letters from 'rgba'", index,
                swizzle);
    return swizzle;
}

static void locate_target(spirv_writer *w, SpvId id, uint32_t target)
{
    SPV_DECORATE(w, id, Location, w->desc->dual_source ? 0 : target);
    if (w->desc->dual_source)
        SPV_DECORATE(w, id, Index, target);
}

/* With dual-source blending, only targets 0 and 1 leave the shader (D3D11.3, 17.6), and each is a variable of its own.
 * An element that is anything else, or is swizzled, stays private, and its rows are copied out. */
static SpvId declare_target(spirv_writer *w, spirv_element *element)
{
    const rf_element_info *info = element->info;
    const uint32_t first = info->semantic_index, targets = w->desc->dual_source ? 2 : RF_MAX_TARGETS;
    claim_registers(w, element, first, 0);
    bool is_copied = w->desc->dual_source && (info->rows > 1 || first >= targets);
    for (uint32_t row = 0; row < info->rows; row++) {
        if (swizzle_of(w, first + row)) {
            is_copied = true;
            element->columns = 4;
        }
    }
    if (is_copied)
        element->storage = SpvStorageClassPrivate;
    const SpvId id = spirv_declare_variable(w, element->storage, variable_type(w, element), 0, name_of(w, info, 0));
    if (!is_copied)
        locate_target(w, id, first);
    for (uint32_t row = 0; is_copied && row < info->rows && first + row < targets; row++) {
        const SpvId type = component_type(w, element, element->columns);
        element->targets[row] = spirv_declare_variable(w, SpvStorageClassOutput, type, 0, name_of(w, info, row));
        locate_target(w, element->targets[row], first + row);
    }
    return id;
}

static SpvId declare_varying(spirv_writer *w, const spirv_element *element)
{
    const rf_element_info *info = element->info;
    SpvId id = spirv_declare_variable(w, element->storage, variable_type(w, element), 0, name_of(w, info, 0));
    const spirv_location at = spirv_locate(w, element);
    claim_registers(w, element, at.row, at.column);
    SPV_DECORATE(w, id, Location, at.row);
    if (at.column)
        SPV_DECORATE(w, id, Component, at.column);
    decorate_rate(w, element, id);
    if (info->stream) {
        SPV_REQUIRE(w, GeometryStreams);
        SPV_DECORATE(w, id, Stream, info->stream);
    }
    if (at.per_primitive) {
        SPV_REQUIRE(w, MeshShadingEXT);
        SPV_DECORATE(w, id, PerPrimitiveEXT);
    }
    if (element->per_vertex) {
        SPV_REQUIRE(w, FragmentBarycentricKHR);
        SPV_DECORATE(w, id, PerVertexKHR);
    } else if (w->stage == RF_STAGE_PIXEL) {
        decorate_interpolation(w, id, element->type == RF_F32 ? interpolation_of(info) : FLAT);
    }
    return id;
}

/* ---- Built-ins ---- */

static bool is_distance(const rf_element_info *info)
{
    return info->system_value == RF_SEMANTIC_CLIP_DISTANCE || info->system_value == RF_SEMANTIC_CULL_DISTANCE;
}

/* All of a signature's clip distances are one array, and so are its cull distances. */
static void place_distances(const spirv_writer *w, spirv_element *element)
{
    const rf_entry_info *entry = &w->entry->info;
    for (uint32_t i = 0; i < entry->element_count[element->signature]; i++) {
        const rf_element_info *other = &entry->elements[element->signature][i];
        if (other == element->info)
            element->first = element->rows;
        if (other->system_value == element->info->system_value && !other->stream)
            element->rows += other->rows * other->columns;
    }
}

static void declare_depth_modes(spirv_writer *w, uint32_t system_value)
{
    SPV_MODE(w, system_value == RF_SEMANTIC_STENCIL_REF ? SpvExecutionModeStencilRefReplacingEXT
                                                        : SpvExecutionModeDepthReplacing);
    if (system_value == RF_SEMANTIC_DEPTH_LESS_EQUAL || system_value == RF_SEMANTIC_DEPTH_GREATER_EQUAL)
        SPV_MODE(w, system_value == RF_SEMANTIC_DEPTH_LESS_EQUAL ? SpvExecutionModeDepthLess
                                                                 : SpvExecutionModeDepthGreater);
}

static void declare_built_in(spirv_writer *w, spirv_element *element, const struct system_value *row)
{
    uint32_t system_value = element->info->system_value;
    uint32_t modes = interpolation_of(element->info);
    bool pixel_input = w->stage == RF_STAGE_PIXEL && element->signature == RF_SIGNATURE_INPUT;
    SpvBuiltIn built_in = row->built_in;
    if (pixel_input && system_value == RF_SEMANTIC_POSITION)
        built_in = SpvBuiltInFragCoord;
    if (pixel_input && system_value == RF_SEMANTIC_SHADING_RATE)
        built_in = SpvBuiltInShadingRateKHR;
    if (system_value == RF_SEMANTIC_BARYCENTRICS && modes & NO_PERSPECTIVE)
        built_in = SpvBuiltInBaryCoordNoPerspKHR;
    if (row->capability)
        spirv_require(w, row->capability);
    if (pixel_input && system_value == RF_SEMANTIC_PRIMITIVE_ID)
        spirv_require(w, w->desc->previous_stage && w->desc->previous_stage->stage == RF_STAGE_MESH
                             ? SpvCapabilityMeshShadingEXT
                             : SpvCapabilityGeometry);
    w->per_sample |= system_value == RF_SEMANTIC_SAMPLE_INDEX;
    element->is_built_in = true;
    element->type = row->type;
    element->rows = row->rows;
    element->columns = row->columns;
    if (is_distance(element->info))
        place_distances(w, element);
    bool fresh;
    element->id = spirv_built_in(w, element->storage, built_in, variable_type(w, element), &fresh);
    if (!fresh)
        return;
    decorate_rate(w, element, element->id);
    if (pixel_input && row->type != RF_BOOL)
        decorate_interpolation(w, element->id, row->type == RF_I32 ? FLAT : modes & (CENTROID | AT_SAMPLE));
    if (system_value == RF_SEMANTIC_POSITION && element->storage == SpvStorageClassOutput)
        SPV_DECORATE(w, element->id, Invariant);
    if (built_in == SpvBuiltInFragDepth || built_in == SpvBuiltInFragStencilRefEXT)
        declare_depth_modes(w, system_value);
}

/* Whether the built-in belongs with the patch constants, or with a mesh shader's primitives. */
static bool is_of_patch(const spirv_writer *w, const rf_element_info *info)
{
    if (w->stage == RF_STAGE_MESH)
        return info->system_value != RF_SEMANTIC_POSITION && !is_distance(info);
    return info->system_value == RF_SEMANTIC_TESS_FACTOR || info->system_value == RF_SEMANTIC_INSIDE_TESS_FACTOR;
}

static void check_signature(spirv_writer *w, const spirv_element *element, bool is_built_in)
{
    const rf_element_info *info = element->info;
    const bool in_patch = element->signature == RF_SIGNATURE_PATCH, mesh = w->stage == RF_STAGE_MESH;
    const bool has_patch = mesh || w->stage == RF_STAGE_HULL || w->stage == RF_STAGE_DOMAIN;
    if ((has_patch ? is_built_in && in_patch != is_of_patch(w, info) : in_patch) ||
        (mesh && element->signature == RF_SIGNATURE_INPUT) || (info->stream && w->stage != RF_STAGE_GEOMETRY))
        rf_fail(w->job, RF_ERR_MALFORMED, "%s cannot be in that signature of a %s shader", info->semantic,
                rf_stage_name(w->stage));
}

static const spirv_element *declare_element(spirv_writer *w, rf_signature signature, uint32_t index)
{
    spirv_element *element = spirv_element_of(w, signature, index);
    if (element->id)
        return element;
    const rf_element_info *info = element->info;
    if (info->columns - 1 > 3 || info->rows - 1 >= RF_MAX_SIGNATURE_ROWS || ir_bits(info->type) > 32)
        spirv_refuse(w, "%s is not made of rows of one to four 32-bit components", info->semantic);
    bool is_input = signature == RF_SIGNATURE_INPUT || (signature == RF_SIGNATURE_PATCH && w->stage == RF_STAGE_DOMAIN);
    const struct system_value *row =
        &system_values[info->system_value < RF_COUNT(system_values) && !info->stream ? info->system_value : 0];
    bool is_built_in = (is_input ? row->inputs : row->outputs) >> w->stage & 1;
    if (signature == RF_SIGNATURE_PATCH && w->stage != RF_STAGE_MESH)
        is_built_in &= is_of_patch(w, info);
    /* A geometry shader may give the pixel shader an SV_IsFrontFace of its own, in place of the rasterizer's. */
    if (info->system_value == RF_SEMANTIC_FRONT_FACE && spirv_previous_output(w, info))
        is_built_in = false;
    check_signature(w, element, is_built_in);
    if (is_built_in && element->per_vertex)
        spirv_refuse(w, "Vulkan cannot give a pixel shader %s at a vertex", info->semantic);
    element->storage = is_input ? SpvStorageClassInput : SpvStorageClassOutput;
    element->vertices = vertex_count(w, element);
    if (is_built_in) {
        declare_built_in(w, element, row);
        bool may_be_passed_on = w->stage == RF_STAGE_VERTEX || w->stage == RF_STAGE_DOMAIN;
        if (!is_input && may_be_passed_on && element->type == RF_I32)
            element->copy = declare_varying(w, element);
        return element;
    }
    element->type = ir_is_float(info->type) ? RF_F32 : RF_I32;
    element->rows = info->rows > 1 ? info->rows : 0;
    element->columns = info->columns;
    /* A sign matters where there is a format; between stages it would only keep them from linking. */
    element->is_signed =
        info->is_signed && element->type == RF_I32 && w->stage == (is_input ? RF_STAGE_VERTEX : RF_STAGE_PIXEL);
    element->id = w->stage == RF_STAGE_PIXEL && !is_input ? declare_target(w, element) : declare_varying(w, element);
    return element;
}

/* An output is declared even if it is never written, since the next stage may read it; an input only if it is read, or
 * makes the shader run for each sample. */
void spirv_declare_signatures(spirv_writer *w)
{
    const rf_entry_info *entry = &w->entry->info;
    if (!(SPIRV_RASTER_STAGES >> w->stage & 1))
        return;
    for (uint32_t i = 0; w->stage == RF_STAGE_PIXEL && i < entry->element_count[RF_SIGNATURE_INPUT]; i++) {
        const rf_element_info *info = &entry->elements[RF_SIGNATURE_INPUT][i];
        if (interpolation_of(info) & AT_SAMPLE || info->system_value == RF_SEMANTIC_SAMPLE_INDEX)
            declare_element(w, RF_SIGNATURE_INPUT, i);
    }
    for (uint32_t i = 0; i < entry->element_count[RF_SIGNATURE_OUTPUT]; i++)
        declare_element(w, RF_SIGNATURE_OUTPUT, i);
    for (uint32_t i = 0; w->stage != RF_STAGE_DOMAIN && i < entry->element_count[RF_SIGNATURE_PATCH]; i++)
        declare_element(w, RF_SIGNATURE_PATCH, i);
}

/* ---- Accesses ---- */

static SpvId component_pointer(spirv_writer *w, const ir_inst *in, const spirv_element *element, SpvId vertex)
{
    const rf_element_info *info = element->info;
    uint32_t column = IR_ATTR(in, component);
    if (column >= info->columns)
        rf_fail(w->job, RF_ERR_MALFORMED, "column %u of %s is used, but it has %u", column, info->semantic,
                info->columns);
    uint32_t operands[5] = {spirv_pointer_type(w, element->storage, component_type(w, element, 1)), element->id};
    uint32_t count = 2;
    if (element->vertices)
        operands[count++] = vertex;
    if (element->is_built_in && is_distance(info))
        operands[count++] = spirv_clamped_index(w, in->src[0], info->rows, info->columns, element->first + column);
    else if (element->rows)
        operands[count++] = spirv_clamped_index(w, in->src[0], element->rows, 1, 0);
    if (element->columns > 1)
        operands[count++] = spirv_u32(w, RF_MIN(column, element->columns - 1));
    return count > 2 ? spirv_op(w, SpvOpAccessChain, operands, count) : element->id;
}

/* Vulkan gives a pixel 1 / w, and moves it to the sample whenever the shader runs for each. */
static SpvId pixel_position(spirv_writer *w, const spirv_element *element, uint32_t column, SpvId value)
{
    if (column == 3)
        return SPV_OP(w, FDiv, w->f32, spirv_float(w, RF_F32, 1), value);
    if (column == 2 || !w->per_sample || interpolation_of(element->info) & (CENTROID | AT_SAMPLE))
        return value;
    return SPV_OP(w, FAdd, w->f32, SPV_GLSL(w, Floor, w->f32, value), spirv_float(w, RF_F32, 0.5));
}

/* What the view adds to an element's built-in, or 0. */
static SpvId view_offset(spirv_writer *w, const spirv_element *element)
{
    return element->is_built_in && element->info->system_value == RF_SEMANTIC_VIEWPORT ? spirv_view_viewport(w) : 0;
}

/* Direct3D counts vertices and instances from the draw's first, and gives the viewport's index as it was written. */
static SpvId as_in_direct3d(spirv_writer *w, const ir_inst *in, const spirv_element *element, SpvId value)
{
    uint32_t system_value = element->is_built_in ? element->info->system_value : RF_SEMANTIC_ARBITRARY;
    if (element->is_signed)
        value = SPV_OP(w, Bitcast, w->u32, value);
    if (system_value == RF_SEMANTIC_VERTEX_ID || system_value == RF_SEMANTIC_INSTANCE_ID)
        value = SPV_OP(
            w, ISub, w->u32, value,
            spirv_sysval(w, system_value == RF_SEMANTIC_VERTEX_ID ? RF_SV_start_vertex : RF_SV_start_instance, 0));
    if (system_value == RF_SEMANTIC_POSITION && w->stage == RF_STAGE_PIXEL)
        value = pixel_position(w, element, IR_ATTR(in, component), value);
    const SpvId offset = view_offset(w, element);
    if (offset)
        value = SPV_OP(w, ISub, w->u32, value, offset);
    return spirv_resize(w, value, element->type, (rf_type)in->type, element->info->is_signed);
}

void spirv_emit_load_input(spirv_writer *w, const ir_inst *in)
{
    const spirv_element *element = declare_element(w, (rf_signature)IR_ATTR(in, signature), IR_ATTR(in, index));
    SpvId vertex = element->vertices ? spirv_clamped_index(w, in->src[1], element->vertices, 1, 0) : 0;
    SpvId value = SPV_OP(w, Load, component_type(w, element, 1), component_pointer(w, in, element, vertex));
    w->ids[w->at] = as_in_direct3d(w, in, element, value);
}

static void copy_targets(spirv_writer *w, const spirv_element *element)
{
    for (uint32_t row = 0; row < RF_MAX_TARGETS && element->targets[row]; row++) {
        const SpvId type = component_type(w, element, element->columns);
        SpvId pointer = element->id;
        if (element->rows)
            pointer = SPV_OP(w, AccessChain, spirv_pointer_type(w, element->storage, type), pointer, spirv_u32(w, row));
        SpvId colour = SPV_OP(w, Load, type, pointer);
        const char *swizzle = swizzle_of(w, element->info->semantic_index + row);
        if (swizzle) {
            uint32_t operands[7] = {type, colour, colour};
            for (uint32_t i = 0; i < 4; i++)
                operands[3 + i] = (uint32_t)strcspn("rgba", (char[2]){swizzle[i]});
            colour = spirv_op(w, SpvOpVectorShuffle, operands, RF_COUNT(operands));
        }
        SPV_DO(w, Store, element->targets[row], colour);
    }
}

void spirv_emit_store_output(spirv_writer *w, const ir_inst *in)
{
    const spirv_element *element = declare_element(w, (rf_signature)IR_ATTR(in, signature), IR_ATTR(in, index));
    const rf_element_info *info = element->info;
    if (element->storage == SpvStorageClassInput)
        rf_fail(w->job, RF_ERR_MALFORMED, "the input %s is written", info->semantic);
    SpvId vertex = !element->vertices          ? 0
                   : w->stage == RF_STAGE_HULL ? spirv_sysval(w, RF_SV_control_point, 0)
                                               : spirv_clamped_index(w, in->src[1], element->vertices, 1, 0);
    SpvId value =
        spirv_resize(w, spirv_value(w, in->src[2]), spirv_type_of(w, in->src[2]), element->type, info->is_signed);
    if (element->is_signed)
        value = SPV_OP(w, Bitcast, component_type(w, element, 1), value);
    float most = w->entry->info.max_tess_factor;
    if (element->is_built_in && w->stage == RF_STAGE_HULL && element->signature == RF_SIGNATURE_PATCH && most > 0) {
        /* Not a minimum, which would lose the NaN that culls a patch. */
        SpvId limit = spirv_float(w, RF_F32, most);
        value = SPV_OP(w, Select, w->f32, SPV_OP(w, FOrdGreaterThan, w->boolean, value, limit), limit, value);
    }
    SpvId pointer = component_pointer(w, in, element, vertex);
    if (element->type == RF_BOOL) {
        /* Lavapipe aborts on a CullPrimitiveEXT that is not a constant. */
        SPV_DO(w, Store, pointer, spirv_constant(w, RF_BOOL, false));
        spirv_guard guard = spirv_begin_guard(w, value);
        SPV_DO(w, Store, pointer, spirv_constant(w, RF_BOOL, true));
        spirv_end_guard(w, guard, 0, 0);
        return;
    }
    const SpvId offset = view_offset(w, element);
    SPV_DO(w, Store, pointer, offset ? SPV_OP(w, IAdd, w->u32, value, offset) : value);
    if (element->copy)
        SPV_DO(w, Store, element->copy, value);
    copy_targets(w, element);
    spirv_copy_captured(w, in, element, value);
}

/* A coarse offset wraps round at the edges of a fine pixel, which keeps it in Vulkan's range. */
static SpvId offset_in_pixel(spirv_writer *w, const ir_inst *in)
{
    if (!IR_ATTR(in, coarse))
        return spirv_gather(w, in->src + 2, 2);
    const SpvId half = spirv_float(w, RF_F32, 0.5);
    SpvId parts[2];
    for (uint32_t axis = 0; axis < 2; axis++) {
        const SpvId offset = spirv_value(w, in->src[2 + axis]);
        const SpvId turns = SPV_GLSL(w, Floor, w->f32, SPV_OP(w, FAdd, w->f32, offset, half));
        parts[axis] = SPV_OP(w, FSub, w->f32, offset, turns);
    }
    return SPV_OP(w, CompositeConstruct, spirv_vector_type(w, RF_F32, 2), parts[0], parts[1]);
}

void spirv_emit_interpolate(spirv_writer *w, const ir_inst *in)
{
    const spirv_element *element = declare_element(w, RF_SIGNATURE_INPUT, IR_ATTR(in, index));
    if (element->is_built_in && element->info->system_value == RF_SEMANTIC_POSITION)
        spirv_refuse(w, "Vulkan cannot evaluate SV_Position elsewhere in the pixel");
    SpvId pointer = component_pointer(w, in, element, spirv_u32(w, 0));
    SpvId value;
    if (element->type != RF_F32 || element->per_vertex) {
        value = SPV_OP(w, Load, component_type(w, element, 1), pointer);
    } else {
        SPV_REQUIRE(w, InterpolationFunction);
        value = in->src[1] ? SPV_GLSL(w, InterpolateAtSample, w->f32, pointer, spirv_value(w, in->src[1]))
                : in->src[2] && in->src[3] ? SPV_GLSL(w, InterpolateAtOffset, w->f32, pointer, offset_in_pixel(w, in))
                                           : SPV_GLSL(w, InterpolateAtCentroid, w->f32, pointer);
    }
    w->ids[w->at] = as_in_direct3d(w, in, element, value);
}
