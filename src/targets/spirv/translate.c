/* The SPIR-V target from end to end, and the table that sends each IR op to its part of the writer. */
#include "targets/spirv/writer.h"

#include "ir/hit_object.h"
#include "passes/derivatives.h"
#include "passes/passes.h"
#include "passes/sampling/feedback.h"

static void emit_uninit(spirv_writer *w, const ir_inst *in)
{
    w->ids[w->at] = spirv_constant(w, (rf_type)in->type, 0);
}

/* A constant or a reference is made at its use, and a further result by the op before it. */
static void emit_nothing(spirv_writer *w, const ir_inst *in)
{
    (void)w;
    (void)in;
}

#define EMIT(name, emitter) [RF_OP_##name] = {emitter, SPIRV_ALL_STAGES}
#define EMIT_IN(stages, name, emitter) [RF_OP_##name] = {emitter, stages}

enum { TRACING_STAGES = STAGE(RAY_GENERATION) | STAGE(CLOSEST_HIT) | STAGE(MISS) };

static const struct {
    spirv_emitter *emit;
    uint32_t stages;
} intrinsics[IR_OP_COUNT] = {
    EMIT(nop, emit_nothing),
    EMIT(constant, emit_nothing),
    EMIT(result, emit_nothing),
    EMIT(param, emit_nothing),
    EMIT(variable, emit_nothing),
    EMIT(uninit, emit_uninit),
    EMIT(opaque_true, spirv_emit_opaque_true),
    EMIT(sysval, spirv_emit_sysval),
    EMIT(block, spirv_emit_open),
    EMIT(loop, spirv_emit_open),
    EMIT(if, spirv_emit_open),
    EMIT(switch, spirv_emit_open),
    EMIT(else, spirv_emit_arm),
    EMIT(case, spirv_emit_arm),
    EMIT(end, spirv_emit_end),
    EMIT(break, spirv_emit_jump),
    EMIT(continue, spirv_emit_jump),
    EMIT(return, spirv_emit_exit),
    EMIT(load, spirv_emit_variable_access),
    EMIT(store, spirv_emit_variable_access),
    EMIT(atomic, spirv_emit_variable_access),
    EMIT(barrier, spirv_emit_barrier),
    EMIT(handle, spirv_emit_handle),
    EMIT(handle_from_bits, spirv_emit_handle),
    EMIT(handle_to_bits, spirv_emit_handle_to_bits),
    EMIT(buf_load, spirv_emit_buffer_access),
    EMIT(buf_store, spirv_emit_buffer_access),
    EMIT(buf_atomic, spirv_emit_buffer_access),
    EMIT(buf_size, spirv_emit_buffer_size),
    EMIT(buf_counter, spirv_emit_counter),
    EMIT(tex_load, spirv_emit_texel_load),
    EMIT(tex_store, spirv_emit_texel_store),
    EMIT(tex_atomic, spirv_emit_texel_atomic),
    EMIT(tex_sample, spirv_emit_sample),
    EMIT(tex_gather, spirv_emit_gather),
    EMIT(tex_gather_raw, spirv_emit_gather),
    EMIT(tex_lod, spirv_emit_lod),
    EMIT(tex_size, spirv_emit_texture_size),
    EMIT(tex_sample_position, spirv_emit_sample_position),
    EMIT(sampler_word, spirv_emit_sampler_word),
    EMIT(wave_is_first, spirv_emit_vote),
    EMIT(wave_any, spirv_emit_vote),
    EMIT(wave_all, spirv_emit_vote),
    EMIT(wave_all_equal, spirv_emit_vote),
    EMIT(wave_ballot, spirv_emit_ballot),
    EMIT(wave_count, spirv_emit_ballot),
    EMIT(wave_prefix_count, spirv_emit_ballot),
    EMIT(wave_read_first, spirv_emit_wave_read),
    EMIT(wave_read_lane, spirv_emit_wave_read),
    EMIT(wave_reduce, spirv_emit_wave_combine),
    EMIT(wave_prefix, spirv_emit_wave_combine),
    EMIT(wave_match, spirv_emit_match),
    EMIT(wave_multi_prefix, spirv_emit_multi_prefix),
    EMIT(quad_read, spirv_emit_quad),
    EMIT(quad_swap, spirv_emit_quad),
    EMIT(derivative, spirv_emit_derivative),
    EMIT(query_begin, spirv_emit_query),
    EMIT(query_proceed, spirv_emit_query),
    EMIT(query_abort, spirv_emit_query),
    EMIT(query_commit, spirv_emit_query),
    EMIT(query_get, spirv_emit_query_get),
    EMIT(is_helper, spirv_emit_state),
    EMIT(clock, spirv_emit_state),
    EMIT(record_load, spirv_emit_record_load),
    EMIT(target_sample_position, spirv_emit_sample_position),
    EMIT_IN(TRACING_STAGES, trace_ray, spirv_emit_trace),
    EMIT_IN(TRACING_STAGES | STAGE(CALLABLE), call_shader, spirv_emit_trace),
    EMIT_IN(TRACING_STAGES, hit_trace, spirv_emit_hit_trace),
    EMIT_IN(TRACING_STAGES, hit_invoke, spirv_emit_hit_use),
    EMIT_IN(TRACING_STAGES, hit_record_load, spirv_emit_hit_use),
    EMIT_IN(TRACING_STAGES, hit_remember, spirv_emit_hit_remember),
    EMIT_IN(STAGE(RAY_GENERATION), reorder, spirv_emit_reorder),
    EMIT_IN(STAGE(INTERSECTION), report_hit, spirv_emit_report_hit),
    EMIT_IN(STAGE(INTERSECTION) | STAGE(ANY_HIT) | STAGE(CLOSEST_HIT) | STAGE(MISS), ray_t_current, spirv_emit_state),
    EMIT_IN(STAGE(ANY_HIT), ignore_hit, spirv_emit_exit),
    EMIT_IN(STAGE(ANY_HIT), accept_hit_and_end, spirv_emit_exit),
    EMIT_IN(SPIRV_RASTER_STAGES, load_input, spirv_emit_load_input),
    EMIT_IN(SPIRV_RASTER_STAGES, store_output, spirv_emit_store_output),
    EMIT_IN(STAGE(PIXEL), interpolate, spirv_emit_interpolate),
    EMIT_IN(STAGE(PIXEL), demote, spirv_emit_demote),
    EMIT_IN(STAGE(GEOMETRY), emit_vertex, spirv_emit_primitive),
    EMIT_IN(STAGE(GEOMETRY), end_primitive, spirv_emit_primitive),
    EMIT_IN(STAGE(MESH), set_mesh_counts, spirv_emit_mesh_output),
    EMIT_IN(STAGE(MESH), set_mesh_indices, spirv_emit_mesh_output),
    EMIT_IN(STAGE(AMPLIFICATION), dispatch_mesh, spirv_emit_dispatch_mesh),
};

bool spirv_maps(rf_op op)
{
    return ir_is_alu(op) ? spirv_has_alu(op) : intrinsics[op].emit != NULL;
}

/* An OpLine holds to the end of its block. */
static void mark_line(spirv_writer *w, uint32_t location)
{
    if (!location || (location == w->line && w->label == w->line_label))
        return;
    const ir_location *at = &w->module->locations.at[location - 1];
    SpvId *file = spirv_single_id(w, SPIRV_FILE, at->file);
    if (!*file) {
        *file = w->next_id++;
        spirv_put_text(w, &w->strings, SpvOpString, file, 1, w->module->files.at[at->file].name);
    }
    SPV_DO(w, Line, *file, at->line, at->column);
    w->line = location;
    w->line_label = w->label;
}

static void emit_intrinsic(spirv_writer *w, const ir_inst *in)
{
    if (!(intrinsics[in->op].stages >> w->stage & 1))
        spirv_refuse(w, "Vulkan has nothing for the op %s in a %s shader", ir_ops[in->op].name,
                     rf_stage_name(w->stage));
    intrinsics[in->op].emit(w, in);
}

/* In a stage that can call others, these are fixed for the invocation. */
static bool is_invocation_state(const ir_function *fn, const ir_inst *in)
{
    if (in->op == RF_OP_sysval)
        return ir_is_sysval(in, IR_SV_OF_TRACE);
    return in->op == RF_OP_ray_t_current || (in->op == RF_OP_record_load && fn->insts[in->src[0]].op == RF_OP_constant);
}

/* On lavapipe a called shader overwrites its caller's system values and record, so they are read first. */
static void read_invocation_state(spirv_writer *w)
{
    for (w->at = 1; w->at < w->fn->n_insts; w->at++)
        if (w->needed[w->at] && is_invocation_state(w->fn, &w->fn->insts[w->at]))
            emit_intrinsic(w, &w->fn->insts[w->at]);
}

static void write_function(spirv_writer *w, SpvId id, const ir_function *fn, const spirv_outline *outline)
{
    enum { WORDS_PER_INSTRUCTION = 7 }; /* about */
    spirv_begin_function(w, id);
    if (w->debug_info && fn->desc.name)
        spirv_put_text(w, &w->names, SpvOpName, &id, 1, fn->desc.name);
    RF_RESERVE(w->job, &w->code, (size_t)fn->n_insts * WORDS_PER_INSTRUCTION + 64);
    w->fn = fn;
    w->counters = (rf_map){0};
    w->users = NULL;
    const uint8_t *needed = w->needed = outline->needed;
    w->ids = RF_NEW(w->job, SpvId, fn->n_insts);
    spirv_plan_flow(w, outline);
    if (w->has_hit_objects)
        spirv_plan_hits(w);
    spirv_declare_parameters(w);
    spirv_clear_large_variables(w);
    if (w->calls_shaders)
        read_invocation_state(w);
    if (w->stage == RF_STAGE_VERTEX || w->stage == RF_STAGE_DOMAIN)
        spirv_select_viewport(w, RF_NONE);
    const uint32_t *locations = w->debug_info ? fn->locations : NULL;
    for (uint32_t at = 1; at < fn->n_insts; at++) {
        if (!(needed[at] & SPIRV_WRITTEN))
            continue;
        const ir_inst *in = &fn->insts[at];
        w->at = at;
        if (locations && w->label)
            mark_line(w, locations[at]);
        if (ir_is_alu(in->op))
            spirv_emit_alu(w, in);
        else if (!w->ids[at] || !is_invocation_state(fn, in))
            emit_intrinsic(w, in);
    }
    spirv_end_function(w);
}

/* An entry point's code, and a hull shader's patch-constant function. */
typedef struct bodies {
    uint32_t count;
    const ir_function *functions[2];
    spirv_outline outlines[2];
} bodies;

/* A binding that has been placed keeps its place. */
static bodies survey_module(spirv_writer *w, const ir_module *module)
{
    spirv_binding **bindings = RF_NEW(w->job, spirv_binding *, module->bindings.count);
    for (uint32_t i = 0; w->module && i < w->module->bindings.count; i++)
        if (w->bindings[i] && w->bindings[i]->resource.place)
            bindings[i] = w->bindings[i];
    w->module = module;
    w->entry = &module->entries.at[0];
    w->stage = w->entry->info.stage;
    w->bindings = bindings;
    w->variables = RF_NEW(w->job, spirv_variable, module->variables.count);
    w->uses_interlock = false;
    bodies found = {.count = w->stage == RF_STAGE_HULL ? 2 : 1};
    for (uint32_t i = 0; i < found.count; i++) {
        found.functions[i] = &module->functions.at[i ? w->entry->patch_function : w->entry->function];
        if (!found.functions[i]->n_insts)
            rf_fail(w->job, RF_ERR_MALFORMED, "entry point %s has no body", w->entry->info.name);
        found.outlines[i] = spirv_survey(w, found.functions[i]);
    }
    return found;
}

static ir_module *with_calls_inlined(rf_job *job, const ir_module *module)
{
    ir_module *copy = ir_module_copy(job, module);
    for (uint32_t i = 0; i < copy->functions.count; i++)
        copy->functions.at[i].keep_call = false;
    pass_select_entry(copy, 0);
    return copy;
}

static bool needs_opaque_hit(const ir_inst *in)
{
    return ir_has_hit_object(in) && in->op != RF_OP_hit_remember;
}

static ir_module *with_plain_traces(spirv_writer *w)
{
    ir_module *copy = with_calls_inlined(w->job, w->module);
    pass_fuse_hit_objects(copy);
    if (ir_module_has(copy, needs_opaque_hit))
        spirv_refuse(w, "this use of a hit object needs the feature invocation_reorder (rayTracingInvocationReorder), "
                        "which the device lacks. Without it, HitObject::TraceRay must always be followed by one Invoke "
                        "with the same payload, untouched, and with no UAV access, wave op, loop or other trace "
                        "between them; what else is asked of the object may only be a hint for MaybeReorderThread");
    return copy;
}

/* For each binding, whether it is in root words or at an address, where nothing knows its size. */
static const bool *find_unchecked(const spirv_writer *w)
{
    bool *unchecked = RF_NEW(w->job, bool, w->module->bindings.count);
    for (uint32_t i = 0; i < w->module->bindings.count; i++) {
        const rf_spirv_place *place = w->bindings[i] ? &w->bindings[i]->place : NULL;
        unchecked[i] = !place || place->location > RF_SPIRV_AT_TABLE || spirv_is_address(place->form);
    }
    return unchecked;
}

/* Most shaders need no pass, and are written as they are. The bindings have their places. */
static bodies run_passes(spirv_writer *w, bodies found)
{
    bool flushes =
        found.functions[0]->desc.denormals == RF_DENORMALS_FLUSH && !(w->features & RF_SPIRV_BIT(denorm_flush_32));
    const bool *unchecked = w->needs_whole_quads ? find_unchecked(w) : NULL;
    bool hoists = w->needs_whole_quads && pass_would_hoist_for_vulkan(w->job, w->module, unchecked);
    if (!hoists && !w->needs_maths_pass && !flushes)
        return found;
    ir_module *copy = ir_module_copy(w->job, w->module);
    if (hoists)
        pass_hoist_for_vulkan(copy, unchecked);
    if (w->needs_maths_pass)
        pass_lower_maths(copy, &(pass_op_set){0});
    if (flushes)
        pass_flush_denormals(copy);
    return survey_module(w, copy);
}

/* Gives the size in words. */
static size_t write_module(spirv_writer *w, const ir_module *module, uint32_t group_size[3])
{
    ir_refuse_cuda_objects(w->job, module);
    if (pass_has_feedback(module)) {
        ir_module *copy = ir_module_copy(w->job, module);
        pass_lower_feedback(copy, !w->desc->guess_samplers);
        module = copy;
    }
    spirv_begin_module(w);
    bodies code = survey_module(w, module);
    if (w->needs_inlining)
        code = survey_module(w, with_calls_inlined(w->job, module));
    if (w->has_hit_objects && !(w->features & RF_SPIRV_BIT(invocation_reorder)))
        code = survey_module(w, with_plain_traces(w));
    SpvExecutionModel model = spirv_begin_stage(w);
    if (spirv_place_bindings(w)) {
        code = survey_module(w, spirv_split_arrays(w));
        spirv_place_bindings(w);
    }
    code = run_passes(w, code);
    spirv_check_views(w);
    spirv_link_stages(w);
    spirv_declare_signatures(w);
    spirv_declare_streams(w);

    SpvId ids[2] = {0};
    for (uint32_t i = 0; i < code.count; i++) {
        ids[i] = spirv_needs_wrapper(w) ? w->next_id++ : w->main;
        write_function(w, ids[i], code.functions[i], &code.outlines[i]);
    }
    if (spirv_needs_wrapper(w)) {
        spirv_begin_function(w, w->main);
        spirv_write_wrapper(w, ids[0], ids[1]);
        spirv_end_function(w);
    }

    spirv_declare_modes(w, group_size);
    return spirv_end_module(w, model);
}

rf_spirv_translation spirv_translate(rf_job *job, const ir_module *module, const rf_spirv_desc *desc, bool debug_info)
{
    spirv_writer w = {.job = job, .desc = desc, .debug_info = debug_info};
    rf_spirv_translation result = {0};
    result.word_count = write_module(&w, module, result.group_size);
    uint32_t *words = rf_alloc(job, result.word_count * sizeof *words);
    spirv_copy_module(&w, words);
    result.words = words;
    result.capabilities = w.capabilities.at;
    result.capability_count = w.capabilities.count;
    result.extensions = w.extensions.at;
    result.extension_count = w.extensions.count;
    result.features = w.features_used;
    result.uses_waves = w.uses_waves;
    const spirv_varyings outputs = spirv_list_outputs(job, &w.entry->info);
    result.outputs = outputs.at;
    result.output_count = outputs.count;
    if (w.stage == RF_STAGE_HULL)
        result.patch_location = spirv_rows_before(&w.entry->info, RF_SIGNATURE_OUTPUT, 1);
    spirv_describe_layout(&w, &result);
    return result;
}

rf_blob *spirv_compile(rf_job *job, const ir_module *module, const rf_spirv_desc *desc, bool debug_info)
{
    spirv_writer w = {.job = job, .desc = desc, .debug_info = debug_info};
    rf_blob *blob = rf_blob_create(job, NULL, write_module(&w, module, (uint32_t[3]){0}) * sizeof(uint32_t));
    spirv_copy_module(&w, (uint32_t *)blob->data);
    return blob;
}
