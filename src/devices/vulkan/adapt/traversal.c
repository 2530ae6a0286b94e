/* Ray queries as our own traversal, for a driver without them. A scene is then a storage
 * buffer. Where the traversal expects its address, it gets the binding in the high word and the element in the low. */
#include "passes/traversal/traversal.h"
#include "devices/vulkan/adapt/control.h"
#include "ir/emit.h"

static rf_val find_scene(rf_builder *b, rf_val handle)
{
    const ir_inst in = ir_builder_function(b)->insts[handle];
    rf_val element = in.op == RF_OP_handle_from_bits ? rf_u2u(b, RF_I32, in.src[0]) : in.src[0];
    return rf_make_u64(b, element, rf_u32(b, 1 + IR_ATTR(&in, index)));
}

static rf_val load_from(rf_builder *b, uint32_t binding, const ir_inst *in, const rf_val *src)
{
    rf_val element = rf_u2u(b, RF_I32, src[0]);
    rf_val buffer = rf_handle(b, element, RF_WITH(.index = binding, .access = RF_ACCESS_NONUNIFORM));
    return rf_buf_load(
        b, buffer, RF_NONE, src[1],
        RF_WITH(.type = (rf_type)in->type, .count = IR_ATTR(in, count), .access = RF_ACCESS_CAN_REORDER));
}

/* Nearly always there is one range of scenes. Of several, each is read, and one counts. */
static bool lower_load(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    if (in->op != RF_OP_global_load)
        return false;
    const uint32_t *first_table = r->context;
    rf_builder *b = r->b;
    const uint32_t count = ir_result_count(r->old, r->at);
    rf_val range = rf_u2u(b, RF_I32, INT_OP(b, ushr, src[0], 32));
    for (uint32_t k = 0; k < count; k++)
        out[k] = rf_imm(b, (rf_type)in->type, 0);
    for (uint32_t i = *first_table; i < r->module->bindings.count; i++) {
        rf_val counts = rf_iand(b, src[2], INT_OP(b, ieq, range, 1 + r->module->bindings.at[i].reg));
        rf_val first = load_from(b, i, in, src);
        for (uint32_t k = 0; k < count; k++)
            out[k] = rf_select(b, counts, first + k, out[k]);
    }
    return true;
}

void vk_emulate_queries(ir_module *module)
{
    if (!ir_module_has_any(module, IR_QUERY))
        return;
    uint32_t first_table = module->bindings.count;
    for (uint32_t i = 0; i < first_table; i++) {
        rf_binding_info buffer = module->bindings.at[i];
        if (buffer.kind != RF_KIND_ACCELERATION_STRUCTURE)
            continue;
        buffer.kind = RF_KIND_RAW_BUFFER;
        buffer.space = RAY_PRIVATE_SPACE;
        buffer.reg = i;
        RF_PUSH(module->job, &module->bindings, buffer);
    }
    pass_lower_ray_queries_with(module, find_scene);
    ir_rewrite_module(module, lower_load, &first_table);
}
