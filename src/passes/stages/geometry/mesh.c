/* The amplification and mesh kernels. They are compute shaders whose outputs, and payload, lie in the host's arrays. */
#include "passes/stages/geometry/geometry.h"

#include <string.h>

#define CALL(k, field) WRAP_PARAMETER(&(k)->w, stage_mesh_call, field)

typedef struct mesh_kernel {
    wrapper w;
    stage_layout vertices, primitives;
    uint32_t payload_size;
} mesh_kernel;

static rf_val axis_of(const mesh_kernel *k, size_t field, uint32_t axis)
{
    return wrap_parameter(&k->w, RF_I32, field + axis * sizeof(uint32_t));
}

static rf_val sysval(const mesh_kernel *k, rf_sysval_id id, uint32_t axis)
{
    rf_builder *b = k->w.b;
    switch (id) {
    case RF_SV_group_id: return axis_of(k, offsetof(stage_mesh_call, group_id), axis);
    case RF_SV_group_count: return axis_of(k, offsetof(stage_mesh_call, group_count), axis);
    case RF_SV_thread_id: {
        rf_val local = rf_sysval(b, RF_WITH(.sysval = RF_SV_local_id, .component = axis));
        rf_val group = axis_of(k, offsetof(stage_mesh_call, group_id), axis);
        return scaled_sum(b, group, k->w.entry.info.group_size[axis], local);
    }
    case RF_SV_view_id: return CALL(k, view_id);
    default: return RF_NONE;
    }
}

static void set_counts(const mesh_kernel *k, const rf_val *counts, uint32_t count)
{
    rf_val to = CALL(k, counts);
    rf_val zero = rf_u32(k->w.b, 0);
    rf_global_store(k->w.b, to, zero, imm_bool(k->w.b, true), counts, count, NULL);
}

/* ---- Outputs. The target joins the stores of adjacent components. ---- */

static void store_output(const mesh_kernel *k, const ir_inst *in, const rf_val *src)
{
    rf_builder *b = k->w.b;
    const bool of_primitive = IR_ATTR(in, signature) == RF_SIGNATURE_PATCH;
    wrap_require_signature(&k->w, in, of_primitive ? RF_SIGNATURE_PATCH : RF_SIGNATURE_OUTPUT);
    const rf_element_info *element = wrap_element(&k->w, in);
    const stage_layout *layout = of_primitive ? &k->primitives : &k->vertices;
    if (element->stream)
        return;
    const uint32_t most = of_primitive ? k->w.entry.info.max_primitives : k->w.entry.info.max_vertices;
    const uint32_t first = stage_offset(layout, IR_ATTR(in, index), 0, IR_ATTR(in, component));
    rf_val records = of_primitive ? CALL(k, primitives) : CALL(k, vertices);
    rf_val record = src[1] ? src[1] : rf_u32(b, 0);
    rf_val within = scaled_sum(b, src[0], 4 * (uint64_t)element->columns, rf_u32(b, first));
    rf_val offset = scaled_sum(b, record, layout->stride, within);
    rf_val exists = INT_OP(b, ult, record, most);
    exists = rf_iand(b, exists, INT_OP(b, ult, src[0], element->rows));
    rf_val word = wrap_to_word(b, element, src[2]);
    rf_global_store(b, records, offset, exists, &word, 1, NULL);
}

static void set_indices(const mesh_kernel *k, const rf_val *src)
{
    rf_builder *b = k->w.b;
    const rf_val corners[3] = {src[1], src[2], src[3] ? src[3] : rf_u32(b, 0)};
    rf_val indices = CALL(k, indices);
    rf_val offset = INT_OP(b, imul, src[0], sizeof(uint32_t[3]));
    rf_global_store(b, indices, offset, INT_OP(b, ult, src[0], k->w.entry.info.max_primitives), corners, 3, NULL);
}

/* ---- The payload ---- */

static const rf_variable_desc *variable_of(const ir_rewrite *r, rf_val reference)
{
    const ir_inst *in = &r->old->insts[reference];
    if (in->op != RF_OP_variable)
        ir_fail(r->b, RF_ERR_MALFORMED, "an amplification or a mesh shader has no parameters");
    return &r->module->variables.at[IR_ATTR(in, index)];
}

static void use_payload(mesh_kernel *k, uint32_t size)
{
    if (size > RF_MAX_SHARED_BYTES)
        ir_fail(k->w.b, RF_ERR_LIMIT, "the payload has %u bytes; the most is %d", size, RF_MAX_SHARED_BYTES);
    k->payload_size = RF_MAX(k->payload_size, size);
}

static void load_payload(mesh_kernel *k, const ir_access *access, uint32_t size, rf_val *out)
{
    rf_builder *b = k->w.b;
    const uint32_t bytes = ir_bytes(access->type);
    use_payload(k, size);
    rf_val payload = CALL(k, payload);
    rf_val first = INT_OP(b, iand, access->offset, ~(bytes - 1));
    for (uint32_t i = 0; i < access->count; i++) {
        const uint32_t end = (i + 1) * bytes;
        rf_val inside = INT_OP(b, ult, first, size >= end ? size - end + 1 : 0);
        out[i] = rf_global_load(b, payload, INT_OP(b, iadd, first, i * bytes), inside,
                                RF_WITH(.type = access->type, .access = RF_ACCESS_CAN_REORDER));
    }
}

/* The group copies a groupshared payload together, once all have written it. Any other is the first thread's. */
static void give_payload(mesh_kernel *k, rf_val reference, rf_variable_desc variable)
{
    rf_builder *b = k->w.b;
    const bool shared = variable.space == RF_SPACE_SHARED;
    const rf_type unit = variable.size % 4 ? RF_I8 : RF_I32;
    const uint32_t step = ir_bytes(unit) * (shared ? ir_group_threads(&k->w.entry.info) : 1);
    use_payload(k, variable.size);
    if (shared)
        rf_barrier(b,
                   RF_WITH(.exec_scope = RF_SCOPE_GROUP, .memory_scope = RF_SCOPE_GROUP, .memory = RF_MEMORY_SHARED));
    rf_val payload = CALL(k, payload);
    rf_val thread = rf_sysval(b, RF_WITH(.sysval = RF_SV_local_index));
    rf_val start = INT_OP(b, imul, thread, shared ? ir_bytes(unit) : variable.size);
    rf_label offset = rf_loop(b, &start, 1);
    rf_if(b, INT_OP(b, ult, offset, variable.size));
    rf_val item = rf_load(b, reference, offset, RF_WITH(.type = unit));
    rf_global_store(b, payload, offset, imm_bool(b, true), &item, 1, NULL);
    rf_val next = INT_OP(b, iadd, offset, step);
    rf_continue(b, offset, &next, 1);
    rf_end(b, NULL);
    rf_end(b, NULL);
}

/* ---- The shaders ---- */

static bool lower_amplification(ir_rewrite *r, const ir_inst *in, const rf_val *src)
{
    if (in->op != RF_OP_dispatch_mesh)
        return false;
    set_counts(r->context, src, 3);
    if (src[3])
        give_payload(r->context, src[3], *variable_of(r, in->src[3]));
    return true;
}

static bool lower_mesh(ir_rewrite *r, const ir_inst *in, const rf_val *src)
{
    switch (in->op) {
    case RF_OP_store_output: store_output(r->context, in, src); return true;
    case RF_OP_set_mesh_indices: set_indices(r->context, src); return true;
    case RF_OP_set_mesh_counts: set_counts(r->context, src, 2); return true;
    default: return false;
    }
}

static bool lower(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    mesh_kernel *k = r->context;
    if (in->op == RF_OP_sysval)
        return (*out = sysval(k, IR_ATTR(in, sysval), IR_ATTR(in, component)));
    if (in->op == RF_OP_load && variable_of(r, in->src[0])->space == RF_SPACE_MESH_PAYLOAD) {
        const ir_access access = ir_get_access(r->old, in, src);
        load_payload(k, &access, variable_of(r, in->src[0])->size, out);
        return true;
    }
    return k->w.entry.info.stage == RF_STAGE_MESH ? lower_mesh(r, in, src) : lower_amplification(r, in, src);
}

uint32_t pass_wrap_mesh(ir_module *module)
{
    mesh_kernel k = {.w = wrap_begin(module, 1)};
    const rf_entry_info *info = &k.w.entry.info;
    ir_entry *kernel = &module->entries.at[0];
    memcpy(kernel->info.group_size, info->group_size, sizeof info->group_size);
    kernel->quad_2d = k.w.entry.quad_2d;
    k.vertices = stage_lay_out(module->job, info, RF_SIGNATURE_OUTPUT, 0);
    k.primitives = stage_lay_out(module->job, info, RF_SIGNATURE_PATCH, 0);
    wrap_replay(&k.w, &k.w.old, lower, &k);
    wrap_end(&k.w);
    return k.payload_size;
}
