/* The ref device: the reference interpreter over host memory. */
#include "devices/ref/ref.h"
#include "devices/linear.h"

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
    pthread_mutex_init(&state->lock, NULL);
    rf_defer(job, destroy_lock, &state->lock);
}

static void create_kernel(rf_job *job, device_kernel *kernel)
{
    ir_refuse_cuda_objects(job, kernel->shader.module);
    kernel->state = (void *)interp_prepare(job, kernel->shader.module);
}

static void poll_watch(rf_job *job, void *watch)
{
    device_watch_check(job, watch);
}

static void launch_kernel(rf_job *job, const device_kernel *kernel, device_dispatch *work)
{
    interp_launch launch = {
        .wave_size = kernel->wave_size,
        .arguments = linear_host_arguments(job, kernel->shader.module, work),
        .poll = poll_watch,
    };
    device_watch watch = device_watch_start(kernel->device, work->timeout_ms);
    launch.context = &watch;
    if (((const ref_state *)kernel->device->state)->observers)
        ref_run_observed(job, kernel->device, &kernel->shader, work, kernel->state, &launch);
    else
        interp_run(job, kernel->state, &launch);
    work->elapsed_ms = device_now_ms() - watch.start_ms;
    work->fault = launch.arguments->fault;
}

const device_ops ref_device = {
    "ref", open_ref, host_create_resource, host_write, host_read, create_kernel, launch_kernel, .takes_memory = true,
};
