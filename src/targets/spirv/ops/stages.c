/* The entry point of each stage: its execution model and modes, what must happen around its code, and the ops that
 * only pixel, geometry, mesh and amplification shaders have. */
#include "targets/spirv/writer.h"

static const struct {
    SpvExecutionModel model;
    SpvCapability capability;
} stages[STAGE_COUNT] = {
    [RF_STAGE_PIXEL] = {SpvExecutionModelFragment, SpvCapabilityShader},
    [RF_STAGE_VERTEX] = {SpvExecutionModelVertex, SpvCapabilityShader},
    [RF_STAGE_GEOMETRY] = {SpvExecutionModelGeometry, SpvCapabilityGeometry},
    [RF_STAGE_HULL] = {SpvExecutionModelTessellationControl, SpvCapabilityTessellation},
    [RF_STAGE_DOMAIN] = {SpvExecutionModelTessellationEvaluation, SpvCapabilityTessellation},
    [RF_STAGE_COMPUTE] = {SpvExecutionModelGLCompute, SpvCapabilityShader},
    [RF_STAGE_RAY_GENERATION] = {SpvExecutionModelRayGenerationKHR, SpvCapabilityRayTracingKHR},
    [RF_STAGE_INTERSECTION] = {SpvExecutionModelIntersectionKHR, SpvCapabilityRayTracingKHR},
    [RF_STAGE_ANY_HIT] = {SpvExecutionModelAnyHitKHR, SpvCapabilityRayTracingKHR},
    [RF_STAGE_CLOSEST_HIT] = {SpvExecutionModelClosestHitKHR, SpvCapabilityRayTracingKHR},
    [RF_STAGE_MISS] = {SpvExecutionModelMissKHR, SpvCapabilityRayTracingKHR},
    [RF_STAGE_CALLABLE] = {SpvExecutionModelCallableKHR, SpvCapabilityRayTracingKHR},
    [RF_STAGE_MESH] = {SpvExecutionModelMeshEXT, SpvCapabilityMeshShadingEXT},
    [RF_STAGE_AMPLIFICATION] = {SpvExecutionModelTaskEXT, SpvCapabilityMeshShadingEXT},
};

SpvExecutionModel spirv_begin_stage(spirv_writer *w)
{
    if (!stages[w->stage].capability)
        spirv_refuse(w, "Vulkan has no %s shaders", rf_stage_name(w->stage));
    spirv_require(w, stages[w->stage].capability);
    return stages[w->stage].model;
}

/* ---- Execution modes ---- */

/* The mode that a table gives for one of DXIL's numbers; 0 stands for none. */
static void declare_mode(spirv_writer *w, const uint8_t *modes, size_t count, uint32_t number, const char *what)
{
    if (number >= count || !modes[number])
        spirv_refuse(w, "Vulkan has no %s %u", what, number);
    SPV_MODE(w, modes[number]);
}

static void declare_geometry_modes(spirv_writer *w, const rf_entry_info *info)
{
    static const uint8_t inputs[] = {
        [0] = SpvExecutionModeInputPoints, /* DXC lets a shader take no primitive at all */
        [RF_PRIMITIVE_POINT] = SpvExecutionModeInputPoints,
        [RF_PRIMITIVE_LINE] = SpvExecutionModeInputLines,
        [RF_PRIMITIVE_TRIANGLE] = SpvExecutionModeTriangles,
        [RF_PRIMITIVE_LINE_ADJACENCY] = SpvExecutionModeInputLinesAdjacency,
        [RF_PRIMITIVE_TRIANGLE_ADJACENCY] = SpvExecutionModeInputTrianglesAdjacency,
    };
    if (info->input_primitive >= sizeof inputs)
        spirv_refuse(w, "Vulkan has no geometry shader whose input is a patch");
    declare_mode(w, inputs, sizeof inputs, info->input_primitive, "geometry shader input of primitive type");
    SPV_MODE(w, info->output_topology <= RF_STREAM_POINT_LIST   ? SpvExecutionModeOutputPoints
                : info->output_topology <= RF_STREAM_LINE_STRIP ? SpvExecutionModeOutputLineStrip
                                                                : SpvExecutionModeOutputTriangleStrip);
    SPV_MODE(w, SpvExecutionModeOutputVertices, RF_MAX(info->max_vertices, 1u));
    SPV_MODE(w, SpvExecutionModeInvocations, RF_MAX(info->instances, 1u));
}

static void declare_tessellation_modes(spirv_writer *w, const rf_entry_info *info)
{
    static const uint8_t domains[] = {
        [RF_DOMAIN_ISOLINE] = SpvExecutionModeIsolines,
        [RF_DOMAIN_TRIANGLE] = SpvExecutionModeTriangles,
        [RF_DOMAIN_QUAD] = SpvExecutionModeQuads,
    };
    /* Direct3D's tessellator, too, treats pow2 as integer. */
    static const uint8_t spacings[] = {
        [RF_PARTITIONING_INTEGER] = SpvExecutionModeSpacingEqual,
        [RF_PARTITIONING_POW2] = SpvExecutionModeSpacingEqual,
        [RF_PARTITIONING_FRACTIONAL_ODD] = SpvExecutionModeSpacingFractionalOdd,
        [RF_PARTITIONING_FRACTIONAL_EVEN] = SpvExecutionModeSpacingFractionalEven,
    };
    declare_mode(w, domains, sizeof domains, info->domain, "tessellation domain");
    if (w->stage != RF_STAGE_HULL)
        return;
    declare_mode(w, spacings, sizeof spacings, info->partitioning, "partitioning");
    SPV_MODE(w, SpvExecutionModeOutputVertices, RF_MAX(info->output_control_points, 1u));
    if (info->output_primitive == RF_TESSELLATOR_POINTS)
        SPV_MODE(w, SpvExecutionModePointMode);
    SPV_MODE(w, info->output_primitive == RF_TESSELLATOR_TRIANGLES_CW ? SpvExecutionModeVertexOrderCw
                                                                      : SpvExecutionModeVertexOrderCcw);
}

static void declare_pixel_modes(spirv_writer *w, const rf_entry_info *info)
{
    SPV_MODE(w, SpvExecutionModeOriginUpperLeft);
    if (info->early_depth_stencil)
        SPV_MODE(w, SpvExecutionModeEarlyFragmentTests);
    if (w->uses_interlock) {
        spirv_require(w, w->per_sample ? SpvCapabilityFragmentShaderSampleInterlockEXT
                                       : SpvCapabilityFragmentShaderPixelInterlockEXT);
        SPV_MODE(w,
                 w->per_sample ? SpvExecutionModeSampleInterlockOrderedEXT : SpvExecutionModePixelInterlockOrderedEXT);
    }
    if ((w->uses_quads || w->entry->helpers_in_waves) && w->features & RF_SPIRV_BIT(quad_control)) {
        spirv_require(w, SPIRV_CAPABILITY_QUAD_CONTROL);
        SPV_MODE(w, SPIRV_MODE_REQUIRE_FULL_QUADS);
        SPV_MODE(w, SPIRV_MODE_QUAD_DERIVATIVES);
    }
}

static void declare_group_modes(spirv_writer *w, const rf_entry_info *info, uint32_t size[3])
{
    for (uint32_t i = 0; i < 3; i++)
        size[i] = info->group_size[i];
    if (w->entry->quad_2d) {
        size[0] *= size[1] * size[2];
        size[1] = size[2] = 1;
    }
    SPV_MODE(w, SpvExecutionModeLocalSize, size[0], size[1], size[2]);
    if (w->uses_derivatives) {
        SPV_REQUIRE(w, ComputeDerivativeGroupLinearNV);
        SPV_MODE(w, SpvExecutionModeDerivativeGroupLinearNV);
    }
    if (w->stage != RF_STAGE_MESH)
        return;
    SPV_MODE(w, SpvExecutionModeOutputVertices, RF_MAX(info->max_vertices, 1u));
    SPV_MODE(w, SpvExecutionModeOutputPrimitivesEXT, RF_MAX(info->max_primitives, 1u));
    SPV_MODE(w, info->output_topology == RF_MESH_LINES ? SpvExecutionModeOutputLinesEXT
                                                       : SpvExecutionModeOutputTrianglesEXT);
}

static void declare_float_mode(spirv_writer *w, rf_type type, rf_spirv_feature feature, SpvCapability capability,
                               SpvExecutionMode mode)
{
    if (w->types[type][1] && spirv_use_feature(w, feature)) {
        spirv_require(w, capability);
        SPV_MODE(w, mode, ir_bits(type));
    }
}

#define FLOAT_MODE(w, type, feature, name) \
    declare_float_mode(w, type, RF_SPIRV_##feature, SpvCapability##name, SpvExecutionMode##name)

static void declare_float_modes(spirv_writer *w)
{
    rf_denormals denormals = w->module->functions.at[w->entry->function].desc.denormals;
    for (rf_type type = RF_F16; type <= RF_F64; type++)
        FLOAT_MODE(w, type, nan_preserve, SignedZeroInfNanPreserve);
    FLOAT_MODE(w, RF_F16, denorm_preserve_16, DenormPreserve);
    FLOAT_MODE(w, RF_F64, denorm_preserve_64, DenormPreserve);
    FLOAT_MODE(w, RF_F16, round_nearest_16, RoundingModeRTE);
    if (denormals == RF_DENORMALS_PRESERVE) {
        spirv_need_feature(w, RF_SPIRV_denorm_preserve_32);
        FLOAT_MODE(w, RF_F32, denorm_preserve_32, DenormPreserve);
    } else if (denormals == RF_DENORMALS_FLUSH) {
        FLOAT_MODE(w, RF_F32, denorm_flush_32, DenormFlushToZero);
    }
}

void spirv_declare_modes(spirv_writer *w, uint32_t group_size[3])
{
    const rf_entry_info *info = &w->entry->info;
    if (rf_stage_describe(w->stage)->has_groups)
        declare_group_modes(w, info, group_size);
    else if (w->stage == RF_STAGE_PIXEL)
        declare_pixel_modes(w, info);
    else if (w->stage == RF_STAGE_GEOMETRY)
        declare_geometry_modes(w, info);
    else if (w->stage == RF_STAGE_HULL || w->stage == RF_STAGE_DOMAIN)
        declare_tessellation_modes(w, info);
    declare_float_modes(w);
    if ((w->uses_waves || w->uses_quads) && spirv_use_feature(w, RF_SPIRV_maximal_reconvergence)) {
        spirv_extension(w, "SPV_KHR_maximal_reconvergence");
        SPV_MODE(w, SPIRV_MODE_MAXIMAL_RECONVERGENCE);
    }
}

/* ---- What happens around the shader's code ---- */

static SpvId task_counts(spirv_writer *w)
{
    SpvId *id = spirv_single_id(w, SPIRV_TASK_COUNTS, 0);
    if (!*id) {
        SpvId type = spirv_vector_type(w, RF_I32, 3);
        *id =
            spirv_declare_variable(w, SpvStorageClassPrivate, type, SPV_CONSTANT(w, ConstantNull, type), "task_counts");
    }
    return *id;
}

bool spirv_needs_wrapper(const spirv_writer *w)
{
    return w->stage == RF_STAGE_HULL || w->stage == RF_STAGE_AMPLIFICATION || w->uses_interlock;
}

static void call(spirv_writer *w, SpvId function)
{
    SPV_OP(w, FunctionCall, spirv_type(w, RF_VOID), function);
}

static void wait_for_group(spirv_writer *w, uint32_t memory)
{
    uint32_t order =
        SpvMemorySemanticsAcquireReleaseMask | SpvMemorySemanticsMakeAvailableMask | SpvMemorySemanticsMakeVisibleMask;
    SPV_DO(w, ControlBarrier, spirv_u32(w, SpvScopeWorkgroup), spirv_u32(w, SpvScopeWorkgroup),
           spirv_u32(w, order | memory));
}

/* Each of these must happen once, whichever way the shader's own code returns. */
void spirv_write_wrapper(spirv_writer *w, SpvId body, SpvId patch_body)
{
    if (w->uses_interlock)
        spirv_put(w, &w->code, SpvOpBeginInvocationInterlockEXT, NULL, 0);
    call(w, body);
    if (w->uses_interlock)
        spirv_put(w, &w->code, SpvOpEndInvocationInterlockEXT, NULL, 0);
    if (patch_body) {
        wait_for_group(w, SpvMemorySemanticsOutputMemoryMask);
        SpvId is_first = SPV_OP(w, IEqual, w->boolean, spirv_sysval(w, RF_SV_control_point, 0), spirv_u32(w, 0));
        spirv_guard guard = spirv_begin_guard(w, is_first);
        call(w, patch_body);
        spirv_end_guard(w, guard, 0, 0);
    }
    if (w->stage == RF_STAGE_AMPLIFICATION) {
        SpvId counts = SPV_OP(w, Load, spirv_vector_type(w, RF_I32, 3), task_counts(w));
        uint32_t operands[4] = {[3] = w->task_payload};
        for (uint32_t i = 0; i < 3; i++)
            operands[i] = SPV_OP(w, CompositeExtract, w->u32, counts, i);
        spirv_terminate(w, SpvOpEmitMeshTasksEXT, operands, w->task_payload ? 4 : 3);
    }
}

/* ---- Ops ---- */

void spirv_emit_demote(spirv_writer *w, const ir_inst *in)
{
    (void)in;
    SPV_REQUIRE(w, DemoteToHelperInvocation);
    spirv_put(w, &w->code, SpvOpDemoteToHelperInvocation, NULL, 0);
}

void spirv_emit_primitive(spirv_writer *w, const ir_inst *in)
{
    bool emits = in->op == RF_OP_emit_vertex;
    if (emits && !IR_ATTR(in, stream))
        spirv_select_viewport(w, RF_NONE);
    if (w->entry->info.stream_mask > 1 || IR_ATTR(in, stream)) {
        SPV_REQUIRE(w, GeometryStreams);
        spirv_put(w, &w->code, emits ? SpvOpEmitStreamVertex : SpvOpEndStreamPrimitive,
                  SPV_LIST(spirv_u32(w, IR_ATTR(in, stream))));
    } else {
        spirv_put(w, &w->code, emits ? SpvOpEmitVertex : SpvOpEndPrimitive, NULL, 0);
    }
}

void spirv_emit_mesh_output(spirv_writer *w, const ir_inst *in)
{
    const rf_entry_info *info = &w->entry->info;
    if (in->op == RF_OP_set_mesh_counts) {
        SPV_DO(w, SetMeshOutputsEXT, spirv_value(w, in->src[0]), spirv_value(w, in->src[1]));
        return;
    }
    bool lines = info->output_topology == RF_MESH_LINES;
    const rf_val corners[] = {in->src[1], in->src[2], in->src[3] ? in->src[3] : in->src[2]};
    SpvId type = spirv_vector_type(w, RF_I32, lines ? 2 : 3);
    SpvId indices = spirv_built_in(w, SpvStorageClassOutput,
                                   lines ? SpvBuiltInPrimitiveLineIndicesEXT : SpvBuiltInPrimitiveTriangleIndicesEXT,
                                   spirv_array_type(w, type, info->max_primitives), NULL);
    SpvId pointer =
        SPV_OP(w, AccessChain, spirv_pointer_type(w, SpvStorageClassOutput, type), indices, spirv_value(w, in->src[0]));
    SPV_DO(w, Store, pointer, spirv_gather(w, corners, lines ? 2 : 3));
    spirv_select_viewport(w, in->src[0]);
}

/* OpEmitMeshTasksEXT ends the shader and DispatchMesh does not, so it waits for the wrapper. */
void spirv_emit_dispatch_mesh(spirv_writer *w, const ir_inst *in)
{
    SPV_DO(w, Store, task_counts(w), spirv_gather(w, in->src, 3));
    if (in->src[3]) {
        const spirv_variable *payload = spirv_declare_ref(w, in->src[3]);
        bool in_place = payload->storage == SpvStorageClassTaskPayloadWorkgroupEXT;
        SpvId id =
            in_place ? payload->id : spirv_stage_data(w, SpvStorageClassTaskPayloadWorkgroupEXT, payload->length);
        if (w->task_payload && w->task_payload != id)
            spirv_refuse(w, "Vulkan allows an amplification shader only one payload");
        w->task_payload = id;
        if (!in_place) {
            SpvId position = spirv_load_built_in(w, SpvBuiltInLocalInvocationIndex, RF_I32, 1);
            spirv_guard guard = spirv_begin_guard(w, SPV_OP(w, IEqual, w->boolean, position, spirv_u32(w, 0)));
            SPV_DO(w, CopyMemory, id, payload->id);
            spirv_end_guard(w, guard, 0, 0);
        }
    }
    wait_for_group(w, SpvMemorySemanticsWorkgroupMemoryMask);
}
