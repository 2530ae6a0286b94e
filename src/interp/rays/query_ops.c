/* The interpreter's ray query ops: query.c for each active lane. A slot outside its variable does nothing. */
#include "interp/machine.h"

#include "base/number.h"

interp_query *interp_query_of(const machine *m, const ir_inst *in, unsigned lane)
{
    const interp_object *object = interp_referent(m, in->src[0], lane);
    uint64_t slot = interp_row(m, in->src[1])[lane];
    if (object->desc->space != RF_SPACE_RAY_QUERY || slot >= object->size / sizeof(interp_query))
        return NULL;
    return (interp_query *)(object->bytes + lane * object->lane_stride) + slot;
}

const bvh_record *interp_scene(const machine *m, rf_val handle, unsigned lane)
{
    const rf_view_descriptor *view = interp_view(m, handle, lane);
    const bool is_scene = view && view->kind == RF_KIND_ACCELERATION_STRUCTURE;
    return is_scene ? (const bvh_record *)(uintptr_t)view->address : NULL;
}

void interp_read_ray(const machine *m, const rf_val *operands, unsigned lane, float ray[8])
{
    for (int i = 0; i < 8; i++)
        ray[i] = rf_bits_float((uint32_t)interp_row(m, operands[i])[lane]);
}

static void begin(const machine *m, const ir_inst *in, unsigned lane, interp_query *query)
{
    const uint32_t flags = (uint32_t)interp_row(m, in->src[3])[lane], mask = (uint32_t)interp_row(m, in->src[4])[lane];
    float ray[8];
    interp_read_ray(m, in->src + 5, lane, ray);
    interp_query_begin(query, interp_scene(m, in->src[2], lane), flags, mask, ray);
    query->micromaps = IR_ATTR(in, micromaps);
}

static uint32_t perform(machine *m, const ir_inst *in, unsigned lane, interp_query *query)
{
    switch (in->op) {
    case RF_OP_query_begin: begin(m, in, lane, query); return 0;
    case RF_OP_query_proceed: return interp_query_proceed(query);
    case RF_OP_query_abort: interp_query_abort(query); return 0;
    case RF_OP_query_commit: {
        float t = rf_bits_float((uint32_t)interp_row(m, in->src[2])[lane]);
        interp_query_commit(query, in->src[2] ? &t : NULL);
        return 0;
    }
    default:
        return interp_query_get(query, (rf_sysval_id)IR_ATTR(in, sysval), IR_ATTR(in, component),
                                IR_ATTR(in, committed));
    }
}

void interp_query_op(machine *m, const ir_inst *in)
{
    FOR_LANES (m, lane) {
        interp_query *query = interp_query_of(m, in, lane);
        uint32_t result = query ? perform(m, in, lane, query) : 0;
        if (in->type != RF_VOID)
            interp_result(m, 0)[lane] = result;
    }
}
