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
    if (entry->stage == RF_STAGE_PIXEL)
        return RF_SIGNATURE_INPUT;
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

/* The module's own copy of a signature, with room for one more element. */
static rf_element_info *own_elements(const vk_adapting *a, rf_signature signature)
{
    rf_entry_info *entry = &a->module->entries.at[0].info;
    rf_element_info *elements = RF_NEW(a->module->job, rf_element_info, entry->element_count[signature] + 1);
    for (uint32_t i = 0; i < entry->element_count[signature]; i++)
        elements[i] = entry->elements[signature][i];
    entry->elements[signature] = elements;
    return elements;
}

/* Puts the copy in place of an element of the index's signature, or after the last. */
static void declare_copy(const vk_adapting *a, const char *semantic, uint32_t index)
{
    rf_entry_info *entry = &a->module->entries.at[0].info;
    const rf_signature signature = index_signature(entry);
    const int32_t row = (int32_t)row_count(entry, signature, 0);
    own_elements(a, signature)[index] = (rf_element_info){.semantic = semantic,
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
    rf_element_info *outputs = own_elements(a, RF_SIGNATURE_OUTPUT);
    for (uint32_t i = 0; i < entry->element_count[RF_SIGNATURE_OUTPUT]; i++)
        outputs[i].stream = vk_stream(state, outputs[i].stream);
    const uint32_t mask = entry->stream_mask;
    entry->stream_mask = 0;
    for (uint32_t i = 0; i < RF_MAX_STREAMS; i++)
        entry->stream_mask |= (mask >> i & 1) << vk_stream(state, i);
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
    uint32_t rows = output_rows(state);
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
            declare_copy(a, indices[i].copy, a->indices[i].copy - 1);
        } else if (copies && a->stage == last) {
            declare_copy(a, indices[i].copy, input - 1);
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

/* A depth that is not a number becomes the viewport's least (D3D11.3, 17.10), to which 0 is clamped. */
static bool store_depth(const vk_adapting *a, const ir_inst *in, const rf_val *src)
{
    if (a->entry->stage != RF_STAGE_PIXEL)
        return false;
    const raster_source depth = a->variant->program->raster->results.depth;
    if (!depth.given || IR_ATTR(in, index) != depth.element || rf_type_of(a->b, src[2]) != RF_F32)
        return false;
    ir_build_like(a->b, in, (rf_val[]){src[0], src[1], rf_fmax(a->b, src[2], rf_f32(a->b, 0))});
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

static bool reads_instance(const vk_adapting *a, const ir_inst *in)
{
    uint32_t index = IR_ATTR(in, index);
    return a->entry->stage == RF_STAGE_VERTEX && in->type == RF_I32 && IR_ATTR(in, signature) == RF_SIGNATURE_INPUT &&
           index < a->entry->element_count[RF_SIGNATURE_INPUT] &&
           a->entry->elements[RF_SIGNATURE_INPUT][index].system_value == RF_SEMANTIC_INSTANCE_ID;
}

/* Each view instance is a draw of its own. */
static bool read_view_id(const vk_adapting *a, const ir_inst *in, rf_val *out)
{
    if (IR_ATTR(in, sysval) != RF_SV_view_id)
        return false;
    *out = VK_PARAMETER(a, view_id);
    return true;
}

bool vk_adapt_raster_op(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    const vk_adapting *a = r->context;
    switch (in->op) {
    case RF_OP_sysval: return read_view_id(a, in, out);
    case RF_OP_store_output:
        return store_index(a, in, src, LAYER) || store_index(a, in, src, VIEWPORT) || store_depth(a, in, src);
    case RF_OP_emit_vertex:
    case RF_OP_end_primitive:
        if (a->entry->stage != RF_STAGE_GEOMETRY)
            return false;
        use_stream(a, in);
        return true;
    case RF_OP_set_mesh_counts: set_counts(a, in, src); return true;
    case RF_OP_set_mesh_indices: set_indices(a, in, src); return true;
    case RF_OP_dispatch_mesh: dispatch_mesh(r->b, in, src); return true;
    case RF_OP_load_input:
        if (!reads_instance(a, in))
            return false;
        *out = ir_build_like(r->b, in, src);
        *out = rf_iadd(r->b, *out, VK_PARAMETER(a, first_instance));
        return true;
    default: return false;
    }
}
