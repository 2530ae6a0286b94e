/* The ref device: the reference interpreter over host memory. */
#include "devices/ref/ref.h"
#include "devices/linear.h"
#include "devices/rays.h"
#include "interp/rays/pipeline.h"

/* A kernel or a ray tracing pipeline. */
typedef struct ref_program {
    rf_device *device;
    const device_shader *shader;
    const interp_program *code;
    uint64_t number;
    uint32_t wave_size;
    const ray_program *rays; /* NULL for a kernel */
} ref_program;

static void destroy_lock(void *lock)
{
    pthread_mutex_destroy(lock);
}

static void open_ref(rf_job *job, rf_device *device)
{
    if (device->desc.arch)
        rf_fail(job, RF_ERR_ARGUMENT, "the ref device has no architecture '%.100s'", device->desc.arch);
    device->info = device_info("ref", "the reference interpreter", ALL_WAVE_SIZES);
    ref_state *state = device->state = RF_NEW(job, ref_state, 1);
    state->threads = device_thread_count(device);
    pthread_mutex_init(&state->lock, NULL);
    rf_defer(job, destroy_lock, &state->lock);
}

static uint64_t number_program(const rf_device *device)
{
    return atomic_fetch_add(&((ref_state *)device->state)->programs, RASTER_MOST_STAGES);
}

static void poll_watch(rf_job *job, void *watch)
{
    device_watch_check(job, watch);
}

static void run(rf_job *job, const ref_program *program, const interp_stage *stage, device_dispatch *work)
{
    rf_arguments *arguments = linear_host_arguments(job, program->shader->module, work);
    device_watch watch = device_watch_start(program->device, work->timeout_ms);
    const interp_launch launch = {
        .stage = stage,
        .wave_size = program->wave_size,
        .arguments = arguments,
        .poll = poll_watch,
        .context = &watch,
        .threads = ((const ref_state *)program->device->state)->threads,
    };
    if (((const ref_state *)program->device->state)->observers)
        ref_run_observed(job, program->device, program->shader, work, program->code, program->number, &launch);
    else
        interp_run(job, program->code, &launch);
    work->elapsed_ms = device_now_ms() - watch.start_ms;
    work->fault = arguments->fault;
}

/* ---- Kernels ---- */

static void create_kernel(rf_job *job, device_kernel *kernel)
{
    ir_refuse_cuda_objects(job, kernel->shader.module);
    ref_program *program = kernel->state = RF_NEW(job, ref_program, 1);
    program->code = interp_prepare_compute(job, kernel->shader.module);
    program->number = number_program(kernel->device);
}

static void launch_kernel(rf_job *job, const device_kernel *kernel, device_dispatch *work)
{
    ref_program program = *(const ref_program *)kernel->state;
    program.device = kernel->device;
    program.shader = &kernel->shader;
    program.wave_size = kernel->wave_size;
    run(job, &program, interp_compute_stage(job, program.code, work->groups), work);
}

/* ---- Ray tracing pipelines ---- */

static void *create_ray_program(rf_job *job, rf_device *device, const ray_state *state)
{
    ir_refuse_cuda_objects(job, state->shaders.module);
    ref_program *program = RF_NEW(job, ref_program, 1);
    *program = (ref_program){
        .device = device,
        .shader = &state->shaders,
        .code = interp_prepare_rays(job, state->shaders.module),
        .number = number_program(device),
        .wave_size = state->wave_size,
        .rays = state->program,
    };
    return program;
}

static interp_table resolve_groups(rf_job *job, const ray_program *rays, const device_table *table)
{
    interp_record *records = RF_NEW(job, interp_record, table->count);
    for (uint32_t i = 0; i < table->count; i++) {
        const device_record *given = &table->records[i];
        const ray_group *group = given->group == RAY_NONE ? NULL : &rays->groups[given->group];
        records[i] = (interp_record){.group = group, .size = given->size, .arguments = given->arguments};
    }
    return (interp_table){.count = table->count, .records = records};
}

static void dispatch_rays(rf_job *job, void *code, device_dispatch *work, const device_table tables[RAY_TABLE_COUNT])
{
    const ref_program *program = code;
    interp_table resolved[RAY_TABLE_COUNT];
    for (int i = 0; i < RAY_TABLE_COUNT; i++)
        resolved[i] = resolve_groups(job, program->rays, &tables[i]);
    run(job, program, interp_ray_stage(job, program->rays, work->groups, resolved), work);
}

static const device_ray_ops ray_ops = {.create_program = create_ray_program, .dispatch = dispatch_rays};

/* ---- Draws ---- */

typedef struct ref_raster {
    rf_device *device;
    const raster_state *state;
    const draw_program *program;
    uint64_t number;
} ref_raster;

static void *create_raster_program(rf_job *job, rf_device *device, const raster_state *state)
{
    const ref_raster raster = {device, state, draw_prepare(job, state), number_program(device)};
    return rf_memdup(job, &raster, sizeof raster);
}

static void draw(rf_job *job, void *code, device_draw *work)
{
    const ref_raster *raster = code;
    const bool observed = ((const ref_state *)raster->device->state)->observers;
    device_watch watch = device_watch_start(raster->device, work->desc.timeout_ms);
    ref_drawing drawing = {.state = raster->state, .program = raster->program, .number = raster->number};
    device_dispatch bound = {.groups = {1, 1, 1}, .ranges = work->ranges};
    for (uint32_t i = 0; i < raster->state->stage_count; i++) {
        const device_shader *shader = &raster->state->stages[i];
        drawing.launches[i] = (interp_launch){
            .stage = draw_create_stage(job, raster->program, i, observed),
            .wave_size = raster->state->wave_sizes[i],
            .arguments = linear_host_arguments(job, shader->module, &bound),
            .poll = poll_watch,
            .context = &watch,
            .name = shader->name,
        };
        bound.ranges += shader->module->bindings.count;
    }
    if (observed)
        ref_draw_observed(job, raster->device, &drawing, work);
    else
        draw_run(job, raster->program, work, drawing.launches);
    work->elapsed_ms = device_now_ms() - watch.start_ms;
}

static const device_raster_ops raster_ops = {.create_program = create_raster_program, .draw = draw};

const device_ops ref_device = {
    "ref",         open_ref,         host_create_resource,  host_write,           host_read, create_kernel,
    launch_kernel, .rays = &ray_ops, .raster = &raster_ops, .takes_memory = true,
};
