/* The ref device: the reference interpreter over host memory. */
#include "devices/ref/ref.h"
#include "devices/linear.h"

static void open_ref(rf_job *job, rf_device *device)
{
    if (device->desc.arch)
        rf_fail(job, RF_ERR_ARGUMENT, "the ref device has no architecture '%.100s'", device->desc.arch);
    device->info = (rf_device_info){"ref", "the reference interpreter", 4, 128, 32};
}

static void create_pipeline(rf_job *job, rf_pipeline *pipeline)
{
    ir_refuse_cuda_objects(job, pipeline->module);
    pipeline->state = (void *)interp_prepare(job, pipeline->module);
}

static void poll_watch(rf_job *job, void *watch, uint64_t groups_done)
{
    (void)groups_done;
    device_watch_check(job, watch);
}

static void dispatch(rf_job *job, rf_pipeline *pipeline, device_dispatch *work)
{
    interp_launch launch = {
        .wave_size = pipeline->wave_size,
        .arguments = linear_host_arguments(job, pipeline->module, work),
        .poll = poll_watch,
    };
    device_watch watch = device_watch_start(pipeline->device, work->timeout_ms);
    launch.context = &watch;
    if (pipeline->device->state)
        ref_check(job, pipeline, work, &launch);
    else
        interp_run(job, pipeline->state, &launch);
    work->elapsed_ms = device_now_ms() - watch.start_ms;
    work->fault = launch.arguments->fault;
}

const device_ops ref_device = {
    "ref", open_ref, host_create_resource, host_write, host_read, create_pipeline, dispatch, .takes_memory = true,
};
