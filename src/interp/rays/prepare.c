/* Which ray tracing shader may use what: the tables under "Intrinsics" and "System value intrinsics" in the DXR spec.
 * pipeline.c relies on it. */
#include "interp/rays/pipeline.h"
#include "interp/stage.h"
#include "spec/stages.h"

enum {
    GENERATION = STAGE(RAY_GENERATION),
    INTERSECTION = STAGE(INTERSECTION),
    ANY_HIT = STAGE(ANY_HIT),
    CLOSEST_HIT = STAGE(CLOSEST_HIT),
    MISS = STAGE(MISS),
    CALLABLE = STAGE(CALLABLE),
    WITH_RAY = INTERSECTION | ANY_HIT | CLOSEST_HIT | MISS,
};

/* A miss shader that asks about a primitive, which DXC does not let it, reads zeros. */
static uint32_t stages_with_value(const ir_inst *in)
{
    switch (IR_ATTR(in, sysval)) {
    case RF_SV_ray_index:
    case RF_SV_ray_dimensions: return STAGES_OF_RAYS;
    case RF_SV_hit_kind: return ANY_HIT | CLOSEST_HIT;
    default: return ir_is_sysval(in, IR_SV_OF_TRACE) ? WITH_RAY : 0;
    }
}

static uint32_t stages_with_param(const ir_inst *in)
{
    static const uint32_t stages[] = {ANY_HIT | CLOSEST_HIT | MISS | CALLABLE, ANY_HIT | CLOSEST_HIT};
    const uint32_t index = IR_ATTR(in, index);
    return in->type == RF_REF && index < RF_COUNT(stages) ? stages[index] : 0;
}

static uint32_t stages_with_op(const ir_inst *in)
{
    switch (in->op) {
    case RF_OP_sysval: return stages_with_value(in);
    case RF_OP_param: return stages_with_param(in);
    case RF_OP_record_load: return STAGES_OF_RAYS;
    case RF_OP_ray_t_current: return WITH_RAY;
    case RF_OP_reorder: return GENERATION;
    case RF_OP_hit_trace:
    case RF_OP_hit_invoke:
    case RF_OP_hit_record_load:
    case RF_OP_hit_remember:
    case RF_OP_trace_ray: return GENERATION | CLOSEST_HIT | MISS;
    case RF_OP_call_shader: return GENERATION | CLOSEST_HIT | MISS | CALLABLE;
    case RF_OP_report_hit: return INTERSECTION;
    case RF_OP_ignore_hit:
    case RF_OP_accept_hit_and_end: return ANY_HIT;
    default: return 0;
    }
}

/* Rays are independent of each other, so they have no group to share memory with or to wait for. */
static bool any_function_may_use(const ir_module *module, const ir_inst *in)
{
    if (in->op == RF_OP_variable) {
        const rf_space space = module->variables.at[IR_ATTR(in, index)].space;
        return space != RF_SPACE_SHARED && space != RF_SPACE_MESH_PAYLOAD;
    }
    if (in->op == RF_OP_barrier)
        return IR_ATTR(in, exec_scope) < RF_SCOPE_GROUP;
    return interp_is_common(in);
}

static const char *name_of(const ir_inst *in)
{
    return in->op == RF_OP_sysval ? ir_sysvals[IR_ATTR(in, sysval)].name : ir_ops[in->op].name;
}

static void check_shader(rf_job *job, const ir_module *module, const ir_entry *entry)
{
    const ir_function *fn = &module->functions.at[entry->function];
    if (!fn->n_insts)
        rf_fail(job, RF_ERR_MALFORMED, "entry point %s has no body", entry->info.name);
    for (const ir_inst *in = fn->insts; in < fn->insts + fn->n_insts; in++) {
        const bool is_common = in->op != RF_OP_param && any_function_may_use(module, in);
        if (!is_common && !(stages_with_op(in) >> entry->info.stage & 1))
            rf_fail(job, RF_ERR_MALFORMED, "the %s shader '%.100s' %s %s, which its stage lacks",
                    rf_stage_name(entry->info.stage), entry->info.name, in->op == RF_OP_sysval ? "reads" : "uses",
                    name_of(in));
    }
}

static void check_callee(rf_job *job, const ir_module *module, const ir_function *fn)
{
    for (uint32_t i = 0; i < fn->n_insts; i++)
        if (!any_function_may_use(module, &fn->insts[i]))
            rf_fail(job, RF_ERR_UNSUPPORTED, "function %s: what a ray tracing shader calls without inlining has no %s",
                    fn->desc.name, name_of(&fn->insts[i]));
}

const interp_program *interp_prepare_rays(rf_job *job, const ir_module *module)
{
    bool *is_shader = RF_NEW(job, bool, module->functions.count);
    for (uint32_t i = 0; i < module->entries.count; i++) {
        check_shader(job, module, &module->entries.at[i]);
        is_shader[module->entries.at[i].function] = true;
    }
    for (uint32_t i = 0; i < module->functions.count; i++)
        if (!is_shader[i])
            check_callee(job, module, &module->functions.at[i]);
    return interp_prepare(job, module);
}
