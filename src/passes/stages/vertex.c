/* The vertex kernel: fetches each lane's attributes, runs the shader, and writes its record. */
#include "passes/stages/vertex.h"

#include "passes/linear/textures/texels.h"

#define CALL(v, field) WRAP_PARAMETER(&(v)->w, stage_vertex_call, field)

typedef struct vertex_kernel {
    wrapper w;
    resource_tables tables;
    rf_val vertex_id, instance_id;
    const vertex_fetch *fetches;
    uint32_t fetch_count;
    rf_val (*fetched)[4]; /* the words of each */
    wrap_outputs outputs;
} vertex_kernel;

static rf_val element_index(const vertex_kernel *v, const vertex_fetch *fetch)
{
    rf_builder *b = v->w.b;
    if (!fetch->step_rate)
        return rf_iadd(b, v->vertex_id, CALL(v, vertex_base));
    rf_val first = CALL(v, start_instance);
    if (fetch->step_rate == RF_STEP_NEVER)
        return first;
    return rf_iadd(b, first, INT_OP(b, udiv, v->instance_id, fetch->step_rate));
}

/* An attribute that does not lie wholly in its buffer reads as a texel of zeros. */
static void fetch_attribute(vertex_kernel *v, const vertex_fetch *fetch, rf_val words[4])
{
    rf_builder *b = v->w.b;
    const size_t buffer = fetch->buffer;
    const uint32_t end = fetch->offset + rf_format_describe(fetch->format)->bytes;
    rf_val address = wrap_parameter(&v->w, RF_I64, offsetof(stage_vertex_call, buffers) + buffer * sizeof(uint64_t));
    rf_val size = wrap_parameter(&v->w, RF_I32, offsetof(stage_vertex_call, buffer_sizes) + buffer * sizeof(uint32_t));
    rf_val index = element_index(v, fetch);
    rf_val inside = INT_ROP(b, ule, end, size);
    if (fetch->stride) {
        rf_val last = INT_OP(b, udiv, INT_OP(b, isub, size, end), fetch->stride);
        inside = rf_iand(b, inside, rf_ule(b, index, last));
    }
    texel_view view = texel_view_of_format(b, &v->tables, fetch->format, address);
    view.access = RF_ACCESS_CAN_REORDER;
    rf_val raw[4];
    texel_load(&view, scaled_sum(b, index, fetch->stride, rf_u32(b, fetch->offset)), inside, raw);
    texel_decode(&view, raw, words);
}

static rf_val system_value(const vertex_kernel *v, uint32_t semantic)
{
    switch (semantic) {
    case RF_SEMANTIC_VERTEX_ID: return v->vertex_id;
    case RF_SEMANTIC_INSTANCE_ID: return v->instance_id;
    case RF_SEMANTIC_START_VERTEX: return CALL(v, start_vertex);
    case RF_SEMANTIC_START_INSTANCE: return CALL(v, start_instance);
    case RF_SEMANTIC_VIEW_ID: return CALL(v, view_id);
    default: return rf_u32(v->w.b, 0);
    }
}

static rf_val input(const vertex_kernel *v, const ir_inst *in, rf_val row)
{
    rf_builder *b = v->w.b;
    rf_val word = system_value(v, wrap_element(&v->w, in)->system_value);
    for (uint32_t i = 0; i < v->fetch_count; i++)
        if (v->fetches[i].element == IR_ATTR(in, index))
            word = rf_select(b, INT_OP(b, ieq, row, v->fetches[i].row), v->fetched[i][IR_ATTR(in, component)], word);
    return wrap_from_word(b, (rf_type)in->type, word);
}

static rf_val sysval(const vertex_kernel *v, rf_sysval_id id)
{
    switch (id) {
    case RF_SV_start_vertex: return CALL(v, start_vertex);
    case RF_SV_start_instance: return CALL(v, start_instance);
    case RF_SV_view_id: return CALL(v, view_id);
    default: return RF_NONE;
    }
}

static bool lower(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    const vertex_kernel *v = r->context;
    switch (in->op) {
    case RF_OP_load_input: *out = input(v, in, src[0]); return true;
    case RF_OP_store_output: wrap_outputs_store(&v->w, &v->outputs, in, src); return true;
    case RF_OP_sysval: return (*out = sysval(v, IR_ATTR(in, sysval)));
    default: return false;
    }
}

void pass_wrap_vertex(ir_module *module, const vertex_fetch *fetches, uint32_t fetch_count, uint32_t width)
{
    vertex_kernel v = {.w = wrap_begin(module, width), .fetches = fetches, .fetch_count = fetch_count};
    rf_builder *b = v.w.b;
    rf_val thread = rf_sysval(b, RF_WITH(.sysval = RF_SV_thread_id));
    rf_val item = INT_OP(b, imul, thread, sizeof(uint32_t));
    v.vertex_id = wrap_load(b, RF_I32, CALL(&v, vertex_ids), item);
    v.instance_id = wrap_load(b, RF_I32, CALL(&v, instance_ids), item);
    v.fetched = rf_zalloc(module->job, fetch_count, sizeof *v.fetched);
    for (uint32_t i = 0; i < fetch_count; i++)
        fetch_attribute(&v, &fetches[i], v.fetched[i]);
    v.outputs = wrap_outputs_begin(&v.w, RF_SIGNATURE_OUTPUT, 0);

    rf_if(b, rf_ult(b, thread, CALL(&v, count)));
    wrap_replay(&v.w, &v.w.old, lower, &v);
    rf_end(b, NULL);

    rf_val records = CALL(&v, records);
    wrap_outputs_write(&v.w, &v.outputs, records, INT_OP(b, imul, thread, v.outputs.layout.stride));
    wrap_end(&v.w);
}
