/* The system values of a draw, and the bounds of what mesh and amplification shaders put out. */
#include "devices/vulkan/adapt/control.h"
#include "devices/vulkan/draw/draw.h"

/* ---- Layers and viewports ----
 *
 * Either index has the view instance's added, and is 0 if it is then out of range, but the pixel shader gets it as it
 * was written (D3D11.3, 15.8.1 and 15.15). So the last stage before that writes the index twice. */

enum { LAYER, VIEWPORT, INDICES };

static const struct {
    rf_semantic semantic;
    const char *copy; /* no other semantic has spaces */
} indices[INDICES] = {{RF_SEMANTIC_LAYER, "layer as written"}, {RF_SEMANTIC_VIEWPORT, "viewport as written"}};

static const rf_entry_info *entry_of(const vk_stage *stage)
{
    return &stage->module->entries.at[0].info;
}

static rf_signature index_signature(const rf_entry_info *entry)
{
    return entry->stage == RF_STAGE_MESH ? RF_SIGNATURE_PATCH : RF_SIGNATURE_OUTPUT;
}

/* 1 + its element, or 0. */
static uint32_t find_input(const rf_entry_info *entry, rf_semantic semantic)
{
    for (uint32_t i = 0; i < entry->element_count[RF_SIGNATURE_INPUT]; i++)
        if (entry->elements[RF_SIGNATURE_INPUT][i].system_value == semantic)
            return 1 + i;
    return 0;
}

static uint32_t row_count(const rf_entry_info *entry, rf_signature signature, uint32_t stream)
{
    uint32_t rows = 0;
    for (uint32_t i = 0; i < entry->element_count[signature]; i++) {
        const rf_element_info *element = &entry->elements[signature][i];
        if (element->start_row >= 0 && element->stream == stream)
            rows = RF_MAX(rows, (uint32_t)element->start_row + element->rows);
    }
    return rows;
}

/* The locations that the last stage before the rasteriser takes, without the copies. */
static uint32_t output_rows(const raster_state *state)
{
    const rf_entry_info *writer = &state->stages[state->last_vertex_stage].module->entries.at[0].info;
    uint32_t rows = state->mesh ? row_count(writer, RF_SIGNATURE_PATCH, 0) : 0;
    for (uint32_t i = 0; i < RF_MAX_STREAMS; i++)
        rows += row_count(writer, RF_SIGNATURE_OUTPUT, i) + (state->stream_buffers[i].word_count + 3) / 4;
    return rows;
}

rf_element_info *vk_own_elements(const vk_adapting *a, rf_signature signature)
{
    rf_entry_info *entry = &a->module->entries.at[0].info;
    rf_element_info *elements = RF_NEW(a->module->job, rf_element_info, entry->element_count[signature] + 1);
    for (uint32_t i = 0; i < entry->element_count[signature]; i++)
        elements[i] = entry->elements[signature][i];
    entry->elements[signature] = elements;
    return elements;
}

/* Puts a flat word in place of an element of the signature, or after the last. */
static void declare_copy(const vk_adapting *a, rf_signature signature, const char *semantic, uint32_t index)
{
    rf_entry_info *entry = &a->module->entries.at[0].info;
    const int32_t row = (int32_t)row_count(entry, signature, 0);
    vk_own_elements(a, signature)[index] = (rf_element_info){.semantic = semantic,
                                                             .system_value = RF_SEMANTIC_ARBITRARY,
                                                             .interpolation = RF_INTERPOLATION_FLAT,
                                                             .type = RF_I32,
                                                             .rows = 1,
                                                             .columns = 1,
                                                             .start_row = row};
    entry->element_count[signature] = RF_MAX(entry->element_count[signature], index + 1);
}

static void renumber_streams(const vk_adapting *a, const raster_state *state)
{
    rf_entry_info *entry = &a->module->entries.at[0].info;
    rf_element_info *outputs = vk_own_elements(a, RF_SIGNATURE_OUTPUT);
    for (uint32_t i = 0; i < entry->element_count[RF_SIGNATURE_OUTPUT]; i++)
        outputs[i].stream = vk_stream(state, outputs[i].stream);
    const uint32_t mask = entry->stream_mask;
    entry->stream_mask = 0;
    for (uint32_t i = 0; i < RF_MAX_STREAMS; i++)
        entry->stream_mask |= (mask >> i & 1) << vk_stream(state, i);
}

static bool reads_primitive_id(const ir_module *module)
{
    for (uint32_t i = 0; i < module->functions.count; i++) {
        const ir_function *fn = &module->functions.at[i];
        for (uint32_t at = 1; at < fn->n_insts; at++)
            if (fn->insts[at].op == RF_OP_sysval && IR_ATTR(&fn->insts[at], sysval) == RF_SV_primitive_id)
                return true;
    }
    return false;
}

/* The stage after the domain shader sees the patch's SV_PrimitiveID (D3D11.3, 11.7.9). Lavapipe gives it another, so
 * the domain shader passes its own on. Returns whether it does. */
static bool declare_patch_id(vk_adapting *a, const vk_program *program)
{
    enum { DOMAIN_STAGE = 2 };
    static const char semantic[] = "id of the patch";
    if (!program->raster->patch_control_points || program->stages.count == DOMAIN_STAGE + 1)
        return false;
    const vk_stage *domain = &program->stages.at[DOMAIN_STAGE], *next = domain + 1;
    uint32_t input = find_input(entry_of(next), RF_SEMANTIC_PRIMITIVE_ID);
    if (entry_of(next)->stage == RF_STAGE_GEOMETRY)
        input = reads_primitive_id(next->module) ? 1 + entry_of(next)->element_count[RF_SIGNATURE_INPUT] : 0;
    if (input && a->stage == domain) {
        a->patch_id = 1 + a->entry->element_count[RF_SIGNATURE_OUTPUT];
        declare_copy(a, RF_SIGNATURE_OUTPUT, semantic, a->patch_id - 1);
        const vk_context *vk = program->device->state;
        VK_LIMIT(a->module->job, vk, 4ull * row_count(a->entry, RF_SIGNATURE_OUTPUT, 0), vk->limits,
                 maxTessellationEvaluationOutputComponents);
    } else if (input && a->stage == next) {
        a->patch_id = input;
        declare_copy(a, RF_SIGNATURE_INPUT, semantic, input - 1);
    }
    return input;
}

void vk_pass_patch_id(const vk_adapting *a)
{
    if (!a->patch_id || a->entry->stage != RF_STAGE_DOMAIN)
        return;
    rf_val in_part = rf_sysval(a->b, RF_WITH(.sysval = RF_SV_primitive_id));
    rf_val id = rf_iadd(a->b, in_part, VK_PARAMETER(a, first_patch));
    rf_store_output(a->b, rf_u32(a->b, 0), RF_NONE, id,
                    RF_WITH(.signature = RF_SIGNATURE_OUTPUT, .index = a->patch_id - 1));
}

void vk_adapt_signatures(vk_adapting *a)
{
    const vk_program *program = a->variant->program;
    const raster_state *state = program->raster;
    if (!state)
        return;
    if (a->entry->stage == RF_STAGE_GEOMETRY)
        renumber_streams(a, state);
    const vk_stage *writer = &program->stages.at[state->last_vertex_stage];
    const vk_stage *last = &program->stages.at[program->stages.count - 1];
    const raster_source written[INDICES] = {state->outputs.layer, state->outputs.viewport};
    const uint32_t most_rows = ((const vk_context *)program->device->state)->limits->maxVertexOutputComponents / 4;
    const bool passes_id = declare_patch_id(a, program);
    uint32_t rows = output_rows(state) + (passes_id && entry_of(writer)->stage == RF_STAGE_DOMAIN);
    if (a->stage == writer && state->streams_out)
        vk_limit(a->module->job, program->device->state, rows, most_rows,
                 "output locations, of which stream output takes its own,");
    for (int i = 0; i < INDICES; i++) {
        if (!written[i].given)
            continue;
        const uint32_t input = last == writer ? 0 : find_input(entry_of(last), indices[i].semantic);
        const bool copies = input && ++rows <= RF_MIN(most_rows, RF_MAX_SIGNATURE_ROWS);
        if (a->stage == writer)
            a->indices[i].element = 1 + written[i].element;
        if (copies && a->stage == writer) {
            a->indices[i].copy = 1 + a->entry->element_count[index_signature(a->entry)];
            declare_copy(a, index_signature(a->entry), indices[i].copy, a->indices[i].copy - 1);
        } else if (copies && a->stage == last) {
            declare_copy(a, RF_SIGNATURE_INPUT, indices[i].copy, input - 1);
        }
    }
}

static bool store_index(const vk_adapting *a, const ir_inst *in, const rf_val *src, int which)
{
    rf_builder *b = a->b;
    const rf_signature signature = index_signature(a->entry);
    if (IR_ATTR(in, signature) != signature || 1 + IR_ATTR(in, index) != a->indices[which].element ||
        rf_type_of(b, src[2]) != RF_I32)
        return false;
    if (a->indices[which].copy)
        rf_store_output(b, src[0], src[1], src[2],
                        RF_WITH(.signature = signature, .index = a->indices[which].copy - 1));
    rf_val base = which == LAYER ? VK_PARAMETER(a, view.layer) : VK_PARAMETER(a, view.viewport);
    rf_val count = which == LAYER ? VK_PARAMETER(a, layers) : rf_u32(b, RF_MAX_VIEWPORTS);
    rf_val index = rf_iadd(b, src[2], base);
    rf_val exists = rf_ult(b, index, count);
    ir_build_like(b, in, (rf_val[]){src[0], src[1], rf_select(b, exists, index, rf_u32(b, 0))});
    return true;
}

static void use_stream(const vk_adapting *a, const ir_inst *in)
{
    const uint32_t stream = vk_stream(a->variant->program->raster, IR_ATTR(in, stream));
    (in->op == RF_OP_emit_vertex ? rf_emit_vertex : rf_end_primitive)(a->b, RF_WITH(.stream = stream));
}

/* ---- Meshes. What exceeds a limit is undefined in Direct3D, and is left out. ---- */

static rf_val is_at_most(rf_builder *b, rf_val value, uint32_t most)
{
    return rf_ule(b, value, rf_u32(b, most));
}

static void zero_unless(rf_builder *b, rf_val condition, rf_val *values, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (values[i])
            values[i] = rf_select(b, condition, values[i], rf_u32(b, 0));
}

static void set_counts(const vk_adapting *a, const ir_inst *in, const rf_val *src)
{
    rf_val counts[] = {src[0], src[1]};
    rf_val fits = is_at_most(a->b, counts[0], a->entry->max_vertices);
    fits = rf_iand(a->b, fits, is_at_most(a->b, counts[1], a->entry->max_primitives));
    zero_unless(a->b, fits, counts, 2);
    ir_build_like(a->b, in, counts);
}

static void set_indices(const vk_adapting *a, const ir_inst *in, const rf_val *src)
{
    rf_builder *b = a->b;
    rf_val operands[] = {src[0], src[1], src[2], src[3]};
    rf_val highest = rf_umax(b, src[1], src[2]);
    if (src[3])
        highest = rf_umax(b, highest, src[3]);
    zero_unless(b, rf_ult(b, highest, rf_u32(b, a->entry->max_vertices)), operands + 1, 3);
    rf_if(b, rf_ult(b, src[0], rf_u32(b, a->entry->max_primitives)));
    ir_build_like(b, in, operands);
    rf_end(b, NULL);
}

static void dispatch_mesh(rf_builder *b, const ir_inst *in, const rf_val *src)
{
    rf_val operands[] = {src[0], src[1], src[2], src[3]};
    rf_val longest = rf_umax(b, rf_umax(b, src[0], src[1]), src[2]);
    rf_val area = rf_imul(b, src[0], src[1]);
    rf_val room = rf_udiv(b, rf_u32(b, RF_MAX_MESH_GROUPS), src[2]);
    rf_val fits = is_at_most(b, longest, RF_MAX_GROUPS);
    zero_unless(b, rf_iand(b, fits, rf_ule(b, area, room)), operands, 3);
    ir_build_like(b, in, operands);
}

/* ---- System values ---- */

static rf_val read_from(const vk_adapting *a, const ir_inst *in, const rf_val *src, size_t first)
{
    rf_val in_part = ir_build_like(a->b, in, src);
    return rf_iadd(a->b, in_part, vk_parameter(a, first));
}

/* The driver counts from the start of the part of the draw that it is given.
 */
static bool read_id(const vk_adapting *a, const ir_inst *in, const rf_val *src, rf_val *out)
{
    const raster_state *state = a->variant->program->raster;
    const uint32_t index = IR_ATTR(in, index);
    if (!state || in->type != RF_I32 || IR_ATTR(in, signature) != RF_SIGNATURE_INPUT ||
        index >= a->entry->element_count[RF_SIGNATURE_INPUT])
        return false;
    const rf_semantic semantic = a->entry->elements[RF_SIGNATURE_INPUT][index].system_value;
    const rf_stage stage = a->entry->stage;
    if (stage == RF_STAGE_VERTEX && semantic == RF_SEMANTIC_INSTANCE_ID)
        *out = read_from(a, in, src, offsetof(vk_parameters, first_instance));
    else if (stage == RF_STAGE_VERTEX && semantic == RF_SEMANTIC_VERTEX_ID && state->patch_control_points)
        *out = read_from(a, in, src, offsetof(vk_parameters, first_vertex));
    else
        return false;
    return true;
}

static bool read_sysval(const vk_adapting *a, const ir_inst *in, const rf_val *src, rf_val *out)
{
    const raster_state *state = a->variant->program->raster;
    const bool has_patches = state && state->patch_control_points;
    const uint32_t sysval = IR_ATTR(in, sysval);
    if (sysval == RF_SV_view_id) {
        *out = VK_PARAMETER(a, view_id); /* each view instance is a draw of its own */
    } else if (sysval == RF_SV_primitive_id && a->patch_id && a->entry->stage == RF_STAGE_GEOMETRY) {
        rf_val zero = rf_u32(a->b, 0);
        *out = rf_load_input(a->b, zero, zero, RF_WITH(.type = RF_I32, .index = a->patch_id - 1));
    } else if (has_patches && sysval == RF_SV_primitive_id && a->entry->stage != RF_STAGE_PIXEL) {
        *out = read_from(a, in, src, offsetof(vk_parameters, first_patch));
    } else if (has_patches && sysval == RF_SV_start_vertex) {
        rf_val of_part = ir_build_like(a->b, in, src);
        *out = rf_isub(a->b, of_part, VK_PARAMETER(a, first_vertex));
    } else {
        return false;
    }
    return true;
}

bool vk_adapt_raster_op(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    const vk_adapting *a = r->context;
    switch (in->op) {
    case RF_OP_sysval: return read_sysval(a, in, src, out);
    case RF_OP_store_output: return store_index(a, in, src, LAYER) || store_index(a, in, src, VIEWPORT);
    case RF_OP_emit_vertex:
    case RF_OP_end_primitive:
        if (a->entry->stage != RF_STAGE_GEOMETRY)
            return false;
        use_stream(a, in);
        return true;
    case RF_OP_set_mesh_counts: set_counts(a, in, src); return true;
    case RF_OP_set_mesh_indices: set_indices(a, in, src); return true;
    case RF_OP_dispatch_mesh: dispatch_mesh(r->b, in, src); return true;
    case RF_OP_load_input: return read_id(a, in, src, out);
    default: return false;
    }
}
