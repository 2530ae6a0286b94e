/* The layout of hit objects, and code that fills them. */
#include "ir/hit_object.h"

#include "ir/emit.h"

static const uint8_t offsets[RF_SYSVAL_COUNT] = {
    [RF_SV_ray_flags] = HIT_AT(flags),
    [RF_SV_ray_t_min] = HIT_AT(t_min),
    [RF_SV_world_ray_origin] = HIT_AT(origin),
    [RF_SV_world_ray_direction] = HIT_AT(direction),
    [RF_SV_object_ray_origin] = HIT_AT(object_origin),
    [RF_SV_object_ray_direction] = HIT_AT(object_direction),
    [RF_SV_object_to_world] = HIT_AT(object_to_world),
    [RF_SV_world_to_object] = HIT_AT(world_to_object),
    [RF_SV_instance_id] = HIT_AT(instance_id),
    [RF_SV_instance_index] = HIT_AT(instance_index),
    [RF_SV_geometry_index] = HIT_AT(geometry_index),
    [RF_SV_primitive_index] = HIT_AT(primitive_index),
    [RF_SV_hit_kind] = HIT_AT(kind),
};

uint32_t ir_hit_offset(rf_sysval_id what, uint32_t component)
{
    return offsets[what] + 4 * component;
}

bool ir_is_hit_operand(const ir_inst *in, uint32_t k)
{
    switch (in->op) {
    case RF_OP_hit_trace: return k == HIT_TRACE_OBJECT;
    case RF_OP_hit_invoke:
    case RF_OP_hit_record_load:
    case RF_OP_hit_remember: return k == 0;
    default: return false;
    }
}

bool ir_has_hit_object(const ir_inst *in)
{
    return ir_is_hit_operand(in, 0) || ir_is_hit_operand(in, HIT_TRACE_OBJECT);
}

/* Always as a word, so that the variable can become values. */
static void put(rf_builder *b, rf_val hit, uint32_t offset, rf_val value)
{
    value = bits_of(b, value);
    rf_store(b, hit, rf_u32(b, offset), &value, 1, NULL);
}

static void put_answer(rf_builder *b, rf_val hit, uint32_t offset, const rf_val query[2], rf_sysval_id what)
{
    for (uint32_t k = 0; k < ir_sysvals[what].components; k++) {
        rf_val answer = rf_query_get(b, query[0], query[1], RF_WITH(.sysval = what, .component = k, .committed = true));
        put(b, hit, offset + 4 * k, answer);
    }
}

void ir_store_committed_hit(rf_builder *b, rf_val hit, const rf_val query[2])
{
    enum { COMMITTED_TRIANGLE = 1 };
    put(b, hit, HIT_AT(state), rf_u32(b, RF_HIT_HIT));
    put_answer(b, hit, HIT_AT(t), query, RF_SV_hit_t);
    for (rf_sysval_id what = 0; what < RF_SYSVAL_COUNT; what++)
        if (offsets[what] && what != RF_SV_hit_kind)
            put_answer(b, hit, offsets[what], query, what);
    rf_val status = rf_query_get(b, query[0], query[1], RF_WITH(.sysval = RF_SV_hit_status, .committed = true));
    rf_if(b, INT_OP(b, ieq, status, COMMITTED_TRIANGLE));
    put_answer(b, hit, HIT_AT(kind), query, RF_SV_hit_kind);
    put_answer(b, hit, HIT_AT(attributes), query, RF_SV_hit_barycentrics);
    rf_end(b, NULL);
}

void ir_store_no_hit(rf_builder *b, rf_val hit, rf_val flags, rf_val miss, const rf_val *ray)
{
    for (uint32_t at = ray ? HIT_AT(object_origin) : 0; at < sizeof(rf_hit_object); at += 4)
        put(b, hit, at, rf_u32(b, 0));
    if (!ray)
        return;
    put(b, hit, HIT_AT(state), rf_u32(b, RF_HIT_MISS));
    put(b, hit, HIT_AT(record), INT_OP(b, iadd, INT_OP(b, iand, miss, HIT_MISS_MASK), 1));
    put(b, hit, HIT_AT(flags), flags);
    for (uint32_t k = 0; k < 8; k++)
        put(b, hit, HIT_AT(origin) + 4 * k, ray[k]);
}
