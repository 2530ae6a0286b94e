/* Thread ids from the wave's index and the lane's, in the order of ir_local_id. Where the sizes allow, each id is a
 * function of the wave plus a function of the lane, which a vectoriser keeps as a scalar plus a constant. */
#include "ir/emit.h"
#include "passes/linear/linear.h"

typedef struct layout {
    uint32_t size[3]; /* of the shader's own group */
    uint32_t wave_size, fused;
    bool quad_2d;
} layout;

/* The thread's position in its group, divided by `divisor` or modulo it. */
static rf_val split_position(rf_builder *b, const layout *l, uint32_t divisor, bool remainder)
{
    rf_val wave = rf_wave_index(b, NULL), lane = rf_sysval(b, RF_WITH(.sysval = RF_SV_lane));
    uint32_t threads = l->size[0] * l->size[1] * l->size[2] * l->fused;
    if (divisor >= threads)
        return remainder ? scaled_sum(b, wave, l->wave_size, lane) : rf_u32(b, 0);
    if (divisor % l->wave_size == 0) {
        rf_val waves = rf_u32(b, divisor / l->wave_size);
        return remainder ? scaled_sum(b, rf_urem(b, wave, waves), l->wave_size, lane) : rf_udiv(b, wave, waves);
    }
    rf_val by = rf_u32(b, divisor);
    if (l->wave_size % divisor == 0)
        return remainder ? rf_urem(b, lane, by) : scaled_sum(b, wave, l->wave_size / divisor, rf_udiv(b, lane, by));
    rf_val position = scaled_sum(b, wave, l->wave_size, lane);
    return remainder ? rf_urem(b, position, by) : rf_udiv(b, position, by);
}

/* In the fused group. */
static rf_val wide_local_id(rf_builder *b, const layout *l, uint32_t axis)
{
    uint32_t width = l->size[0] * l->fused, rows = l->quad_2d ? 2 : 1;
    if (axis == 2)
        return split_position(b, l, width * l->size[1], false);
    rf_val id = split_position(b, l, width * rows, axis == 0);
    if (axis == 1 && l->size[2] > 1)
        id = rf_urem(b, id, rf_u32(b, l->size[1] / rows));
    if (!l->quad_2d)
        return id;
    rf_val lane = rf_sysval(b, RF_WITH(.sysval = RF_SV_lane));
    rf_val in_quad = rf_ushr(b, lane, rf_u32(b, axis));
    in_quad = rf_iand(b, in_quad, rf_u32(b, 1));
    return scaled_sum(b, axis ? id : rf_udiv(b, id, rf_u32(b, 4)), 2, in_quad);
}

static rf_val local_id(rf_builder *b, const layout *l, uint32_t axis)
{
    rf_val id = wide_local_id(b, l, axis);
    return axis == 0 && l->fused > 1 ? rf_urem(b, id, rf_u32(b, l->size[0])) : id;
}

static rf_val thread_id(rf_builder *b, const layout *l, uint32_t axis)
{
    rf_val local = wide_local_id(b, l, axis);
    rf_val group = rf_sysval(b, RF_WITH(.sysval = RF_SV_group_id, .component = axis));
    return scaled_sum(b, group, l->size[axis] * (axis ? 1 : l->fused), local);
}

static rf_val local_index(rf_builder *b, const layout *l)
{
    if (!l->quad_2d && l->fused == 1)
        return split_position(b, l, UINT32_MAX, true);
    rf_val index = local_id(b, l, 2);
    for (uint32_t axis = 2; axis--;)
        index = scaled_sum(b, index, l->size[axis], local_id(b, l, axis));
    return index;
}

static rf_val group_count(rf_builder *b, uint32_t axis)
{
    rf_val arguments = rf_argument_block(b, NULL), always = rf_imm(b, RF_BOOL, 1);
    rf_val offset = rf_u32(b, (uint32_t)offsetof(rf_arguments, groups) + 4 * axis);
    return rf_global_load(b, arguments, offset, always, RF_WITH(.type = RF_I32, .access = RF_ACCESS_CAN_REORDER));
}

static bool lower(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    (void)src;
    if (in->op != RF_OP_sysval)
        return false;
    const layout *l = r->context;
    uint32_t axis = IR_ATTR(in, component);
    switch (IR_ATTR(in, sysval)) {
    case RF_SV_thread_id: *out = thread_id(r->b, l, axis); return true;
    case RF_SV_local_id: *out = local_id(r->b, l, axis); return true;
    case RF_SV_local_index: *out = local_index(r->b, l); return true;
    case RF_SV_group_count: *out = group_count(r->b, axis); return true;
    case RF_SV_wave_size: *out = rf_u32(r->b, l->wave_size); return true;
    case RF_SV_group_id:
        if (axis || l->fused == 1)
            return false;
        *out = thread_id(r->b, l, 0);
        *out = rf_udiv(r->b, *out, rf_u32(r->b, l->size[0]));
        return true;
    default: return false;
    }
}

/* The last fused group may reach past the dispatch. */
static void lower_fused_entry(ir_module *module, uint32_t function, layout *l)
{
    const ir_function old = module->functions.at[function];
    rf_builder *b = ir_builder_create(module);
    rf_begin_function(b, function);
    rf_val x = thread_id(b, l, 0), groups = group_count(b, 0);
    rf_if(b, rf_ult(b, x, rf_imul(b, groups, rf_u32(b, l->size[0]))));
    ir_replay(b, &old, lower, l);
    rf_end(b, NULL);
    rf_end_function(b);
}

void pass_lower_thread_ids(ir_module *module, uint32_t wave_size, uint32_t fused)
{
    ir_entry *entry = &module->entries.at[0];
    uint32_t *size = entry->info.group_size;
    layout l = {{size[0], size[1], size[2]}, wave_size, fused, entry->quad_2d};
    size[0] *= fused;
    for (uint32_t f = 0; f < module->functions.count; f++)
        if (f == entry->function && fused > 1)
            lower_fused_entry(module, f, &l);
        else
            ir_rewrite_function(module, f, lower, &l);
}
