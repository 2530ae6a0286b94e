/* What is known of a draw's shaders before it runs: that their ops suit their stages, and where their ports lie. */
#include "interp/draw/pipeline.h"

#include "ir/builder.h"
#include "spec/stages.h"

#include <string.h>

/* ---- Ops ---- */

#define ALL_STAGES UINT32_MAX
#define GROUP_STAGES (STAGE(MESH) | STAGE(AMPLIFICATION))

static uint32_t stages_with_value(const ir_inst *in)
{
    switch (IR_ATTR(in, sysval)) {
    case RF_SV_sample_index:
    case RF_SV_sample_count:
    case RF_SV_coverage:
    case RF_SV_inner_coverage: return STAGE(PIXEL);
    case RF_SV_view_id: return ALL_STAGES;
    case RF_SV_primitive_id: return STAGE(HULL) | STAGE(DOMAIN) | STAGE(GEOMETRY) | STAGE(PIXEL);
    case RF_SV_gs_instance: return STAGE(GEOMETRY);
    case RF_SV_control_point: return STAGE(HULL);
    case RF_SV_domain_location: return STAGE(DOMAIN);
    case RF_SV_start_vertex:
    case RF_SV_start_instance: return STAGE(VERTEX);
    default: return ir_is_sysval(in, IR_SV_OF_WAVE) ? ALL_STAGES : ir_is_sysval(in, IR_SV_COMPUTE) ? GROUP_STAGES : 0;
    }
}

static uint32_t stages_with_space(rf_space space)
{
    switch (space) {
    case RF_SPACE_SHARED: return GROUP_STAGES;
    case RF_SPACE_MESH_PAYLOAD: return STAGE(MESH);
    default: return ALL_STAGES;
    }
}

static uint32_t stages_with_op(const ir_module *module, const ir_inst *in)
{
    switch (in->op) {
    case RF_OP_sysval: return stages_with_value(in);
    case RF_OP_variable: return stages_with_space(module->variables.at[IR_ATTR(in, index)].space);
    case RF_OP_barrier: return IR_ATTR(in, exec_scope) < RF_SCOPE_GROUP ? ALL_STAGES : GROUP_STAGES;
    case RF_OP_load_input: return ~GROUP_STAGES;
    case RF_OP_store_output: return ~STAGE(AMPLIFICATION);
    case RF_OP_interpolate:
    case RF_OP_demote:
    case RF_OP_target_sample_position: return STAGE(PIXEL);
    case RF_OP_emit_vertex:
    case RF_OP_end_primitive: return STAGE(GEOMETRY);
    case RF_OP_set_mesh_counts:
    case RF_OP_set_mesh_indices: return STAGE(MESH);
    case RF_OP_dispatch_mesh: return STAGE(AMPLIFICATION);
    default: return interp_is_common(in) ? ALL_STAGES : 0;
    }
}

static bool may_use_signature(rf_stage stage, const ir_inst *in)
{
    const rf_signature signature = IR_ATTR(in, signature);
    if (in->op == RF_OP_store_output)
        return signature == RF_SIGNATURE_OUTPUT ||
               (signature == RF_SIGNATURE_PATCH && (stage == RF_STAGE_HULL || stage == RF_STAGE_MESH));
    return signature == RF_SIGNATURE_INPUT || (signature == RF_SIGNATURE_PATCH && stage == RF_STAGE_DOMAIN) ||
           (signature <= RF_SIGNATURE_PATCH && stage == RF_STAGE_HULL);
}

static void check_port(rf_job *job, const rf_entry_info *info, const ir_function *fn, const ir_inst *in)
{
    const rf_signature signature = IR_ATTR(in, signature);
    const uint32_t index = IR_ATTR(in, index);
    if (!may_use_signature(info->stage, in) || index >= info->element_count[signature] ||
        IR_ATTR(in, component) >= info->elements[signature][index].columns)
        rf_fail(job, RF_ERR_MALFORMED, "%s names an element that the %s shader lacks", ir_ops[in->op].name,
                rf_stage_name(info->stage));
    const rf_type type = (rf_type)(in->op == RF_OP_store_output ? fn->insts[in->src[2]].type : in->type);
    if (ir_bits(type) > 32)
        rf_fail(job, RF_ERR_UNSUPPORTED, "%.100s is %s, but what passes between stages has at most 32 bits",
                info->elements[signature][index].semantic, rf_type_name(type));
}

static void check_ops(rf_job *job, const ir_module *module)
{
    const rf_entry_info *info = &module->entries.at[0].info;
    for (const ir_function *fn = module->functions.at; fn < module->functions.at + module->functions.count; fn++)
        for (uint32_t i = 0; i < fn->n_insts; i++) {
            const ir_inst *in = &fn->insts[i];
            if (!(stages_with_op(module, in) >> info->stage & 1))
                rf_fail(job, RF_ERR_UNSUPPORTED, "function %s: a %s shader has no %s", fn->desc.name,
                        rf_stage_name(info->stage),
                        in->op == RF_OP_sysval ? ir_sysvals[IR_ATTR(in, sysval)].name : ir_ops[in->op].name);
            if (in->op == RF_OP_load_input || in->op == RF_OP_store_output || in->op == RF_OP_interpolate)
                check_port(job, info, fn, in);
        }
}

static void check_limit(rf_job *job, const rf_entry_info *info, const char *what, uint32_t count, uint32_t most)
{
    if (count > most)
        rf_fail(job, RF_ERR_LIMIT, "the %s shader has %u %s; the limit is %u", rf_stage_name(info->stage), count, what,
                most);
}

static void check_sizes(rf_job *job, const rf_entry_info *info)
{
    enum { MOST_OUTPUT_VERTICES = 1024, MOST_MESH_PRIMITIVES = 256 };
    check_limit(job, info, "input control points", info->input_control_points, DRAW_MOST_CORNERS);
    check_limit(job, info, "output control points", info->output_control_points, DRAW_MOST_CORNERS);
    check_limit(job, info, "instances", info->instances, DRAW_MOST_CORNERS);
    check_limit(job, info, "output vertices", info->max_vertices, MOST_OUTPUT_VERTICES);
    check_limit(job, info, "output primitives", info->max_primitives, MOST_MESH_PRIMITIVES);
}

static bool notices_helpers(const ir_inst *in)
{
    return in->op == RF_OP_is_helper || (ir_needs_quad(in) && in->op != RF_OP_interpolate);
}

/* ---- Ports ---- */

static draw_layout lay_out(rf_job *job, const draw_shader *shader, rf_signature signature)
{
    enum { MOST_WORDS = 8 * RF_MAX_SIGNATURE_ROWS * RF_MAX_STREAMS }; /* with room for those that take no register */
    const rf_entry_info *info = shader->info;
    const interp_code *code = &shader->code->codes[shader->code->module->entries.at[0].function];
    uint32_t *first = RF_NEW(job, uint32_t, info->element_count[signature]);
    RF_ARRAY(draw_slot) slots = {0};
    for (uint32_t i = 0; i < info->element_count[signature]; i++) {
        const rf_element_info *element = &info->elements[signature][i];
        first[i] = slots.count;
        for (uint64_t k = 0; k < (uint64_t)element->rows * element->columns; k++) {
            const interp_port port = {element, (uint32_t)(k / element->columns), (uint32_t)(k % element->columns)};
            RF_PUSH(job, &slots, (draw_slot){.port = port, .site = code->first_site + code->fn->n_insts - 1});
            check_limit(job, info, "or more components in a signature", slots.count, MOST_WORDS);
        }
    }
    return (draw_layout){.words = slots.count, .first = first, .slots = slots.at};
}

static void find_stores(draw_shader *shader, const interp_code *code)
{
    for (uint32_t i = 0; i < code->fn->n_insts; i++) {
        const ir_inst *in = &code->fn->insts[i];
        if (in->op != RF_OP_store_output)
            continue;
        const rf_signature signature = IR_ATTR(in, signature);
        const uint32_t element = IR_ATTR(in, index);
        uint64_t only;
        const bool is_constant = ir_get_constant(code->fn, in->src[0], &only);
        for (uint32_t row = 0; row < shader->info->elements[signature][element].rows; row++) {
            const uint32_t slot = slot_of_port(shader, signature, element, row, IR_ATTR(in, component));
            if (!is_constant || row == only)
                shader->layouts[signature].slots[slot].site = code->first_site + i;
        }
    }
}

/* `columns` has a bit for each, from the source's component on. */
static void mark_final(draw_shader *shader, raster_source source, uint32_t columns)
{
    for (uint32_t k = 0; source.given && k < 4; k++) {
        const uint32_t column = source.component + k;
        if (!(columns >> k & 1) || column >= shader->info->elements[source.signature][source.element].columns)
            continue;
        const uint32_t slot = slot_of_port(shader, source.signature, source.element, source.row, column);
        shader->layouts[source.signature].slots[slot].is_final = true;
    }
}

static void mark_for_tessellator(draw_shader *hull)
{
    const draw_layout *layout = &hull->layouts[RF_SIGNATURE_PATCH];
    for (draw_slot *slot = layout->slots; slot < layout->slots + layout->words; slot++)
        slot->is_final = slot->port.element->system_value == RF_SEMANTIC_TESS_FACTOR ||
                         slot->port.element->system_value == RF_SEMANTIC_INSIDE_TESS_FACTOR;
}

static void mark_for_rasteriser(draw_shader *last, const raster_state *state)
{
    const raster_outputs *outputs = &state->outputs;
    for (const raster_stream_buffer *b = state->stream_buffers; b < state->stream_buffers + RF_MAX_STREAMS; b++)
        for (uint32_t i = 0; i < b->word_count; i++)
            mark_final(last, b->words[i].source, 1);
    if (!state->rasterizes)
        return;
    mark_final(last, outputs->position, 15);
    mark_final(last, outputs->cull_primitive, 1);
    for (uint32_t i = 0; i < outputs->clip_count; i++)
        mark_final(last, outputs->clip[i], 1);
    for (uint32_t i = 0; i < outputs->cull_count; i++)
        mark_final(last, outputs->cull[i], 1);
}

static bool takes_alpha(rf_blend_factor factor)
{
    return factor == RF_BLEND_SOURCE_ALPHA || factor == RF_BLEND_INV_SOURCE_ALPHA ||
           factor == RF_BLEND_SOURCE_ALPHA_SATURATE;
}

static void mark_for_merger(draw_shader *pixel, const raster_state *state)
{
    enum { ALPHA = 8 };
    const rf_graphics_desc *desc = &state->desc;
    for (uint32_t i = 0; i < RF_MAX_TARGETS; i++) {
        const rf_blend *blend = &desc->blends[i];
        uint32_t channels = 0;
        for (unsigned c = 0; desc->target_formats[i] && c < 4; c++)
            channels |= rf_format_channel(texel_format(desc->target_formats[i]), c).bits ? 1u << c : 0;
        channels &= ~blend->kept_channels;
        if (channels && blend->color.op && (takes_alpha(blend->color.source) || takes_alpha(blend->color.dest)))
            channels |= ALPHA;
        mark_final(pixel, state->results.colors[i], channels);
    }
    mark_final(pixel, state->results.colors[0], desc->alpha_to_coverage ? ALPHA : 0);
    mark_final(pixel, state->results.coverage, 1);
    if (!pixel->info->early_depth_stencil) {
        mark_final(pixel, state->results.depth, desc->depth_compare != RF_COMPARE_NONE);
        mark_final(pixel, state->results.stencil_reference, state->stencil_test);
    }
}

/* ---- Shaders ---- */

static const ir_module *with_patch_entry(rf_job *job, const ir_module *hull)
{
    ir_module *module = rf_memdup(job, hull, sizeof *hull);
    ir_entry entry = hull->entries.at[0];
    memset(&module->entries, 0, sizeof module->entries);
    RF_PUSH(job, &module->entries, entry);
    entry.function = entry.patch_function;
    RF_PUSH(job, &module->entries, entry);
    return module;
}

static void prepare_shader(rf_job *job, draw_shader *shader, const ir_module *module)
{
    const ir_entry *entry = &module->entries.at[0];
    if (!module->functions.at[entry->function].n_insts)
        rf_fail(job, RF_ERR_MALFORMED, "entry point %s has no body", entry->info.name);
    ir_refuse_cuda_objects(job, module);
    check_ops(job, module);
    check_sizes(job, &entry->info);
    shader->info = &entry->info;
    shader->code = interp_prepare(job, entry->info.stage == RF_STAGE_HULL ? with_patch_entry(job, module) : module);
    shader->needs_helpers = entry->helpers_in_waves || ir_module_has(module, notices_helpers);
    for (rf_signature signature = 0; signature <= RF_SIGNATURE_PATCH; signature++)
        shader->layouts[signature] = lay_out(job, shader, signature);
    for (uint32_t f = 0; f < module->functions.count; f++)
        find_stores(shader, &shader->code->codes[f]);
}

const draw_program *draw_prepare(rf_job *job, const raster_state *state)
{
    const char *file = job->file;
    draw_program *program = RF_NEW(job, draw_program, 1);
    program->state = state;
    for (uint32_t i = 0; i < state->stage_count; i++) {
        draw_shader *shader = &program->shaders[i];
        job->file = state->stages[i].name;
        prepare_shader(job, shader, state->stages[i].module);
        shader->links = &state->links[i];
        shader->before = i ? shader - 1 : NULL;
        if (shader->info->stage == RF_STAGE_HULL)
            mark_for_tessellator(shader);
        else if (shader->info->stage == RF_STAGE_PIXEL)
            mark_for_merger(shader, state);
    }
    mark_for_rasteriser(&program->shaders[state->last_vertex_stage], state);
    job->file = file;
    return program;
}

const interp_program *draw_code(const draw_program *program, uint32_t index)
{
    return program->shaders[index].code;
}
