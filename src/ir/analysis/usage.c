/* The walk that finds what a module uses. */
#include "ir/analysis/usage.h"

#include "ir/analysis/quads.h"

typedef struct walk {
    ir_usage usage;
    bool *bindings;
    bool *written;
    bool writes_any; /* through a handle that is made from bits, and so may be of any binding */
} walk;

static void note_lanes(ir_lane_usage *lanes, const ir_inst *in)
{
    lanes->exchanges |= ir_is(in, IR_LANES);
    lanes->fences |= ir_is_fence(in);
}

/* The op that makes the first operand, which names the memory of an op that has any. */
static const ir_inst *base_of(const ir_function *fn, const ir_inst *in)
{
    return &fn->insts[in->n_src ? in->src[0] : RF_NONE];
}

static void note_memory(walk *w, const ir_function *fn, const ir_inst *in)
{
    const ir_inst *base = base_of(fn, in);
    const uint32_t access = IR_ATTR(in, access);
    const bool in_variable = base->type == RF_REF || base->op == RF_OP_variable_address;
    const bool is_shared =
        ir_is(in, IR_ATOMIC) || in->op == RF_OP_buf_counter || access & (RF_ACCESS_COHERENT | RF_ACCESS_VOLATILE);
    w->usage.coherent |= (access & RF_ACCESS_COHERENT) != 0;
    w->usage.groups_communicate |= is_shared && !in_variable;
    if (!ir_is(in, IR_WRITES))
        return;
    if (base->op == RF_OP_handle)
        w->written[IR_ATTR(base, index)] = true;
    else
        w->writes_any |= base->type == RF_HANDLE;
}

static void note_intrinsic(walk *w, const ir_function *fn, const ir_inst *in)
{
    ir_usage *usage = &w->usage;
    switch (in->op) {
    case RF_OP_handle: w->bindings[IR_ATTR(in, index)] = true; break;
    case RF_OP_barrier: usage->barriers = true; break;
    case RF_OP_yield: usage->yields = true; break;
    case RF_OP_loop: usage->loops = true; break;
    case RF_OP_sysval: usage->group_id_x |= IR_ATTR(in, sysval) == RF_SV_group_id && !IR_ATTR(in, component); break;
    default: break;
    }
    usage->observes_wave_size |= ir_observes_wave_size(in);
    usage->needs_quads |= ir_needs_quad(in);
    usage->takes_derivatives |= ir_takes_derivatives(in);
    note_lanes(&usage->lanes, in);
    note_memory(w, fn, in);
}

static void note_function(walk *w, const ir_function *fn, bool is_callee)
{
    for (uint32_t at = 1; at < fn->n_insts; at++) {
        const ir_inst *in = &fn->insts[at];
        if (in->type == RF_F64) {
            w->usage.doubles = true;
            w->usage.approximates_doubles |= ir_is(in, IR_APPROX);
        }
        if (ir_is(in, IR_ALU) || in->op == RF_OP_constant || in->op == RF_OP_result)
            continue;
        note_intrinsic(w, fn, in);
        if (is_callee)
            note_lanes(&w->usage.lanes_in_callees, in);
    }
}

ir_usage ir_find_usage(rf_job *job, const ir_module *module)
{
    const bool has_entry = module->entries.count > 0;
    walk w = {0};
    w.usage.bindings = w.bindings = RF_NEW(job, bool, module->bindings.count);
    w.usage.written = w.written = RF_NEW(job, bool, module->bindings.count);
    w.usage.flush = has_entry && ir_flushes_denormals(module);
    for (uint32_t f = 0; f < module->functions.count; f++)
        note_function(&w, &module->functions.at[f], has_entry && f != module->entries.at[0].function);
    for (uint32_t i = 0; i < module->bindings.count; i++)
        w.written[i] |= w.writes_any;
    for (uint32_t i = 0; i < module->variables.count; i++)
        w.usage.groupshared |= module->variables.at[i].space == RF_SPACE_SHARED;
    return w.usage;
}
