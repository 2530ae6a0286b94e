/* The geometry shader's kernel. Where all lanes emit alike, their counts stay scalars and their records are adjacent.
 */
#include "passes/stages/geometry/inputs.h"

#define CALL(k, field) WRAP_PARAMETER(&(k)->w, stage_geometry_call, field)

/* The words of a thread's counters. Those before EMITTED are the lengths of each stream's open strip. */
enum { EMITTED = RF_MAX_STREAMS, COUNTERS };

typedef struct geometry_kernel {
    wrapper w;
    uint32_t stride, width;
    wrap_primitive input;
    wrap_outputs outputs[RF_MAX_STREAMS];
    rf_val counters, lane, instance;
} geometry_kernel;

static rf_val counter(const geometry_kernel *k, uint32_t which)
{
    return rf_load(k->w.b, k->counters, rf_u32(k->w.b, 4 * which), RF_WITH(.type = RF_I32));
}

static void set_counter(const geometry_kernel *k, uint32_t which, rf_val value)
{
    rf_store(k->w.b, k->counters, rf_u32(k->w.b, 4 * which), &value, 1, NULL);
}

static void write_word(rf_builder *b, rf_val array, rf_val index, rf_val word)
{
    rf_val offset = INT_OP(b, imul, index, sizeof(uint32_t));
    rf_global_store(b, array, offset, imm_bool(b, true), &word, 1, NULL);
}

static void emit(const geometry_kernel *k, uint32_t stream)
{
    rf_builder *b = k->w.b;
    rf_val emitted = counter(k, EMITTED);
    rf_val length = counter(k, stream);
    rf_val record = scaled_sum(b, emitted, k->width, k->lane);
    rf_val records = CALL(k, records);
    wrap_outputs_write(&k->w, &k->outputs[stream], records, INT_OP(b, imul, record, k->stride));
    rf_val tag = scaled_sum(b, length, RF_MAX_STREAMS, rf_u32(b, stream));
    write_word(b, CALL(k, tags), record, tag);
    set_counter(k, EMITTED, INT_OP(b, umin, INT_OP(b, iadd, emitted, 1), k->w.entry.info.max_vertices));
    set_counter(k, stream, INT_OP(b, iadd, length, 1));
    /* No stream's outputs outlast a vertex (D3D11.3, 13.5.2). */
    for (uint32_t i = 0; i < RF_MAX_STREAMS; i++)
        wrap_outputs_clear(&k->w, &k->outputs[i]);
}

static rf_val sysval(const geometry_kernel *k, rf_sysval_id id)
{
    switch (id) {
    case RF_SV_primitive_id: return k->input.id;
    case RF_SV_gs_instance: return k->instance;
    case RF_SV_view_id: return CALL(k, in.view_id);
    default: return RF_NONE;
    }
}

static bool lower(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    const geometry_kernel *k = r->context;
    const uint32_t stream = IR_ATTR(in, stream);
    if (stream >= RF_MAX_STREAMS)
        ir_fail(r->b, RF_ERR_MALFORMED, "%s names stream %u; there are %d", ir_ops[in->op].name, stream,
                RF_MAX_STREAMS);
    switch (in->op) {
    case RF_OP_load_input:
        wrap_require_signature(&k->w, in, RF_SIGNATURE_INPUT);
        *out = wrap_load_input(&k->w, &k->input, in, src);
        return true;
    case RF_OP_store_output:
        wrap_require_signature(&k->w, in, RF_SIGNATURE_OUTPUT);
        wrap_outputs_store(&k->w, &k->outputs[wrap_element(&k->w, in)->stream], in, src);
        return true;
    case RF_OP_emit_vertex: emit(k, stream); return true;
    case RF_OP_end_primitive: set_counter(k, stream, rf_u32(r->b, 0)); return true;
    case RF_OP_sysval: return (*out = sysval(k, IR_ATTR(in, sysval)));
    default: return false;
    }
}

void pass_wrap_geometry(ir_module *module, const wrap_links *inputs, uint32_t stride, uint32_t width)
{
    geometry_kernel k = {.w = wrap_begin(module, width), .stride = stride, .width = width};
    rf_builder *b = k.w.b;
    const uint32_t instances = RF_MAX(k.w.entry.info.instances, 1u);
    const uint32_t counters = rf_add_variable(b, RF_DESC(rf_variable_desc, .name = "counters", .size = 4 * COUNTERS));
    k.counters = rf_variable(b, RF_WITH(.index = counters));
    for (uint32_t i = 0; i < COUNTERS; i++)
        set_counter(&k, i, rf_u32(b, 0));
    for (uint32_t i = 0; i < RF_MAX_STREAMS; i++)
        k.outputs[i] = wrap_outputs_begin(&k.w, RF_SIGNATURE_OUTPUT, i);
    k.lane = rf_sysval(b, RF_WITH(.sysval = RF_SV_local_index));
    rf_val thread = rf_iadd(b, CALL(&k, first), k.lane);
    k.instance = INT_OP(b, urem, thread, instances);

    rf_if(b, rf_ult(b, thread, CALL(&k, count)));
    k.input = wrap_find_primitive(&k.w, inputs, INT_OP(b, udiv, thread, instances));
    wrap_replay(&k.w, &k.w.old, lower, &k);
    rf_val emitted = counter(&k, EMITTED);
    write_word(b, CALL(&k, emitted), k.lane, emitted);
    rf_end(b, NULL);
    wrap_end(&k.w);
}
