/* The compute stage: a grid of groups, whose waves all run the module's first entry point. */
#include "interp/stage.h"

typedef struct compute_stage {
    interp_stage stage;
    const uint32_t *group_size;
    uint32_t grid[3];
    uint32_t (*local_ids)[3]; /* by position */
} compute_stage;

static void refuse_foreign_op(rf_job *job, const ir_module *module, const ir_function *fn, const ir_inst *in)
{
    const char *name = fn->desc.name;
    if (in->op == RF_OP_variable && module->variables.at[IR_ATTR(in, index)].space == RF_SPACE_MESH_PAYLOAD)
        rf_fail(job, RF_ERR_UNSUPPORTED, "function %s: a compute shader has no mesh payload", name);
    if (interp_is_common(in) || ir_is_sysval(in, IR_SV_COMPUTE))
        return;
    if (in->op == RF_OP_sysval)
        rf_fail(job, RF_ERR_UNSUPPORTED, "function %s: a compute shader has no system value %s", name,
                ir_sysvals[IR_ATTR(in, sysval)].name);
    rf_fail(job, RF_ERR_UNSUPPORTED, "function %s: a compute shader has no op %s", name, ir_ops[in->op].name);
}

const interp_program *interp_prepare_compute(rf_job *job, const ir_module *module)
{
    for (const ir_function *fn = module->functions.at; fn < module->functions.at + module->functions.count; fn++)
        for (uint32_t i = 0; i < fn->n_insts; i++)
            refuse_foreign_op(job, module, fn, &fn->insts[i]);
    return interp_prepare(job, module);
}

static uint32_t group_id(const compute_stage *s, uint64_t group_index, uint32_t axis)
{
    for (uint32_t k = 0; k < axis; k++)
        group_index /= s->grid[k];
    return (uint32_t)(group_index % s->grid[axis]);
}

static interp_thread name_thread(const interp_stage *stage, uint64_t group_index, uint32_t position)
{
    const compute_stage *s = (const compute_stage *)stage;
    interp_thread thread;
    for (uint32_t axis = 0; axis < 3; axis++) {
        thread.group[axis] = group_id(s, group_index, axis);
        thread.id[axis] = thread.group[axis] * s->group_size[axis] + s->local_ids[position][axis];
    }
    return thread;
}

static void system_value(machine *m, const ir_inst *in)
{
    const compute_stage *s = (const compute_stage *)m->launch->stage;
    const uint32_t which = IR_ATTR(in, sysval), axis = IR_ATTR(in, component);
    const uint32_t *size = s->group_size, group = group_id(s, m->group_index, axis);
    uint64_t *out = interp_result(m, 0);
    uint32_t(*local)[3] = s->local_ids + (size_t)m->wave->index * m->width;
    if (which == RF_SV_thread_id || which == RF_SV_local_id) {
        const uint32_t first = which == RF_SV_thread_id ? group * size[axis] : 0;
        FOR_LANES (m, lane)
            out[lane] = first + local[lane][axis];
    } else if (which == RF_SV_local_index) {
        FOR_LANES (m, lane)
            out[lane] = (local[lane][2] * size[1] + local[lane][1]) * size[0] + local[lane][0];
    } else {
        interp_give(m, out, which == RF_SV_group_id ? group : s->grid[axis]);
    }
}

static void start_wave(machine *m)
{
    interp_start_shader(m, 0);
}

const interp_stage *interp_compute_stage(rf_job *job, const interp_program *program, const uint32_t grid[3])
{
    const ir_entry *entry = &program->module->entries.at[0];
    const uint32_t threads = ir_group_threads(&entry->info);
    compute_stage *s = RF_NEW(job, compute_stage, 1);
    *s = (compute_stage){
        .stage.groups = (uint64_t)grid[0] * grid[1] * grid[2],
        .stage.group_threads = threads,
        .stage.start_wave = start_wave,
        .stage.run_op = system_value,
        .stage.name_thread = name_thread,
        .group_size = entry->info.group_size,
        .grid = {grid[0], grid[1], grid[2]},
        .local_ids = rf_zalloc(job, threads, sizeof *s->local_ids),
    };
    for (uint32_t position = 0; position < threads; position++)
        ir_local_id(entry, position, s->local_ids[position]);
    return &s->stage;
}
