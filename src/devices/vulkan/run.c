/* Runs a dispatch or a draw, in slices, and stops it at a time-out or when the device is cancelled. */
#include "devices/vulkan/adapt/control.h"

/* About how many instructions the threads of a slice run before they all have looked at the word that stops them.
 * Either takes a fraction of a second. */
#define CPU_SLICE_INSTRUCTIONS (UINT64_C(1) << 30)
#define GPU_SLICE_INSTRUCTIONS (UINT64_C(1) << 37)

enum { THREAD_START_INSTRUCTIONS = 64 }; /* what it costs to start a thread */

typedef struct slice {
    const vk_variant *variant;
    vk_work *work;
    VkDescriptorSet set;
    vk_stopper *stopper; /* NULL: nothing stops it */
    uint32_t first[3], count[3];
} slice;

static void run_slice(rf_job *job, void *arg)
{
    const slice *s = arg;
    const vk_variant *variant = s->variant;
    VkPipelineBindPoint bind_point = variant->program->bind_point;
    vk_context *vk = variant->program->device->state;
    vk_parameters *parameters = &s->work->parameters;
    parameters->first_instance = s->first[0];
    vk_batch batch = vk_begin(job, vk);
    batch.stopper = s->stopper;
    vk->CmdBindPipeline(batch.commands, bind_point, variant->pipeline);
    if (s->set)
        vk->CmdBindDescriptorSets(batch.commands, bind_point, variant->layout, 0, 1, &s->set, 0, NULL);
    vk->CmdPushConstants(batch.commands, variant->layout, VK_SHADER_STAGE_ALL, 0, sizeof *parameters, parameters);
    vk_start_clock(&batch);
    s->work->record(&batch, s->work, s->first, s->count);
    s->work->elapsed_ms += vk_finish(&batch);
    if (s->work->collect)
        s->work->collect(&batch, s->work);
}

/* Whole rows, and whole planes, where they fit. */
static void choose_slice_size(const vk_program *program, const vk_work *work, uint32_t step[3])
{
    const vk_context *vk = program->device->state;
    bool on_cpu = vk->properties.core.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    const ir_module *module = program->stages.at[0].module;
    uint64_t instructions = THREAD_START_INSTRUCTIONS + module->functions.at[module->entries.at[0].function].n_insts;
    uint64_t threads = (on_cpu ? CPU_SLICE_INSTRUCTIONS : GPU_SLICE_INSTRUCTIONS) / instructions;
    uint64_t items = work->item_threads ? threads / work->item_threads : UINT64_MAX;
    for (int axis = 0; axis < 3; axis++) {
        step[axis] = (uint32_t)RF_MIN(RF_MAX(items, UINT64_C(1)), (uint64_t)work->parameters.size[axis]);
        items /= work->parameters.size[axis];
    }
    if (program->bind_point == VK_PIPELINE_BIND_POINT_COMPUTE)
        step[0] = RF_MIN(step[0], vk->limits->maxComputeWorkGroupCount[0]);
    if (work->granule && step[0] < work->parameters.size[0])
        step[0] = RF_MAX(step[0] - step[0] % work->granule, work->granule);
}

/* Returns false after the last slice. */
static bool advance(slice *s)
{
    for (int axis = 0; axis < 3; axis++) {
        s->first[axis] += s->count[axis];
        if (s->first[axis] < s->work->parameters.size[axis])
            return true;
        s->first[axis] = 0;
    }
    return false;
}

/* Lavapipe compiles at the first run, and that is not the shader's time. So an empty slice goes first, stopped. */
static void rehearse(rf_job *job, slice empty, vk_stopper stopper)
{
    stopper.watch.start_ms = device_now_ms();
    stopper.spares_commands = true;
    empty.stopper = &stopper;
    *stopper.word = VK_STOPPED;
    rf_run_apart(job, run_slice, &empty);
    *stopper.word = 0;
}

void vk_run(rf_job *job, const vk_variant *variant, vk_work *work)
{
    const vk_program *program = variant->program;
    const vk_bound bound = vk_bind(job, variant, work->ranges);
    vk_control *control = bound.control;
    work->parameters.probe_steps = VK_PROBE_STEPS;
    vk_stopper stopper = {work->watch, &control->stop};
    slice s = {variant, work, bound.set, program->is_transfer ? NULL : &stopper};
    if (variant->has_time_out && vk_is_lavapipe(program->device->state))
        rehearse(job, s, stopper);
    stopper.watch.start_ms = device_now_ms();
    work->elapsed_ms = 0;
    uint32_t step[3];
    choose_slice_size(program, work, step);
    do {
        for (int axis = 0; axis < 3; axis++)
            s.count[axis] = RF_MIN(step[axis], work->parameters.size[axis] - s.first[axis]);
        rf_run_apart(job, run_slice, &s);
        work->fault = control->stop;
    } while (!work->fault && advance(&s));
    vk_check_loops(job, program, work, control);
    vk_need(
        job, program->device->state, !control->lost_denormals,
        "shaderDenormPreserveFloat64, for doubles that are nearly denormal in a wave op, a remainder or a long shader");
}
