/* The system values of a draw, and the bounds of what mesh and amplification shaders put out. */
#include "devices/vulkan/adapt/control.h"

/* ---- Layers ----
 *
 * A layer that the target lacks is layer 0, but the pixel shader gets the index as it was written (D3D11.3, 15.15). So
 * the last stage before it writes the index twice. */

static const char LAYER_COPY[] = "layer as written"; /* no semantic has spaces */

static const rf_entry_info *entry_of(const vk_stage *stage)
{
    return &stage->module->entries.at[0].info;
}

static rf_signature layer_signature(const rf_entry_info *entry)
{
    if (entry->stage == RF_STAGE_PIXEL)
        return RF_SIGNATURE_INPUT;
    return entry->stage == RF_STAGE_MESH ? RF_SIGNATURE_PATCH : RF_SIGNATURE_OUTPUT;
}

/* 1 + its element, or 0. */
static uint32_t find_layer(const rf_entry_info *entry)
{
    rf_signature signature = layer_signature(entry);
    for (uint32_t i = 0; i < entry->element_count[signature]; i++)
        if (entry->elements[signature][i].system_value == RF_SEMANTIC_LAYER && !entry->elements[signature][i].stream)
            return 1 + i;
    return 0;
}

static uint32_t row_count(const rf_entry_info *entry, rf_signature signature)
{
    uint32_t rows = 0;
    for (uint32_t i = 0; i < entry->element_count[signature]; i++) {
        const rf_element_info *element = &entry->elements[signature][i];
        if (element->start_row >= 0)
            rows = RF_MAX(rows, (uint32_t)element->start_row + element->rows);
    }
    return rows;
}

static bool copies_layer(const rf_entry_info *writer, const rf_entry_info *pixel)
{
    uint32_t rows = row_count(writer, RF_SIGNATURE_OUTPUT);
    if (writer->stage == RF_STAGE_MESH)
        rows += row_count(writer, RF_SIGNATURE_PATCH);
    return find_layer(writer) && find_layer(pixel) && rows < RF_MAX_SIGNATURE_ROWS;
}

/* Puts the copy in place of an element of the layer's signature, or after the last. */
static void declare_copy(const vk_adapting *a, uint32_t index)
{
    rf_entry_info *entry = &a->module->entries.at[0].info;
    rf_signature signature = layer_signature(entry);
    uint32_t count = entry->element_count[signature];
    rf_element_info *elements = RF_NEW(a->module->job, rf_element_info, count + 1);
    for (uint32_t i = 0; i < count; i++)
        elements[i] = entry->elements[signature][i];
    elements[index] = (rf_element_info){.semantic = LAYER_COPY,
                                        .system_value = RF_SEMANTIC_ARBITRARY,
                                        .interpolation = RF_INTERPOLATION_FLAT,
                                        .type = RF_I32,
                                        .rows = 1,
                                        .columns = 1,
                                        .start_row = (int32_t)row_count(entry, signature)};
    entry->elements[signature] = elements;
    entry->element_count[signature] = RF_MAX(count, index + 1);
}

void vk_adapt_signatures(vk_adapting *a)
{
    const vk_program *program = a->variant->program;
    if (program->bind_point != VK_PIPELINE_BIND_POINT_GRAPHICS)
        return;
    const vk_stage *last = &program->stages.at[program->stages.count - 1];
    bool has_pixels = entry_of(last)->stage == RF_STAGE_PIXEL;
    const vk_stage *writer = has_pixels ? last - 1 : last;
    bool copies = has_pixels && copies_layer(entry_of(writer), entry_of(last));
    if (a->stage == writer)
        a->layer = find_layer(a->entry);
    if (copies && a->stage == writer) {
        a->layer_copy = 1 + a->entry->element_count[layer_signature(a->entry)];
        declare_copy(a, a->layer_copy - 1);
    } else if (copies && a->stage == last) {
        declare_copy(a, find_layer(a->entry) - 1);
    }
}

static bool store_layer(const vk_adapting *a, const ir_inst *in, const rf_val *src)
{
    rf_builder *b = a->b;
    rf_signature signature = layer_signature(a->entry);
    if (IR_ATTR(in, signature) != signature || 1 + IR_ATTR(in, index) != a->layer || rf_type_of(b, src[2]) != RF_I32)
        return false;
    if (a->layer_copy)
        rf_store_output(b, src[0], src[1], src[2], RF_WITH(.signature = signature, .index = a->layer_copy - 1));
    rf_val exists = rf_ult(b, src[2], VK_PARAMETER(a, layers));
    ir_build_like(b, in, (rf_val[]){src[0], src[1], rf_select(b, exists, src[2], rf_u32(b, 0))});
    return true;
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

static bool read_sysval(const vk_adapting *a, const ir_inst *in, rf_val *out)
{
    /* A draw has one view, and lavapipe crashes on a mesh shader that asks which. */
    if (IR_ATTR(in, sysval) == RF_SV_view_id) {
        *out = rf_u32(a->b, 0);
        return true;
    }
    if (IR_ATTR(in, sysval) != RF_SV_start_instance)
        return false;
    rf_val of_slice = rf_sysval(a->b, RF_WITH(.sysval = RF_SV_start_instance));
    *out = rf_isub(a->b, of_slice, VK_PARAMETER(a, first_instance));
    return true;
}

bool vk_adapt_raster_op(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    const vk_adapting *a = r->context;
    switch (in->op) {
    case RF_OP_sysval: return read_sysval(a, in, out);
    case RF_OP_store_output: return store_layer(a, in, src);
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
