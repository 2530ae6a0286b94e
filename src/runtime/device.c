/* Opening devices, and the table of them. */
#include "base/arguments.h"
#include "base/system/fork.h"
#include "passes/passes.h"
#include "runtime/runtime.h"

#include <string.h>

extern const device_ops cpu_device, ref_device, vulkan_device, cuda_device, cuda_model_device, hip_device,
    hip_model_device;

typedef struct device_kind {
    const device_ops *ops;
    bool has_driver;
    const device_ops *compiler; /* what stands in for it when it is compile_only */
} device_kind;

static const device_kind devices[] = {
    {&cpu_device},
    {&ref_device},
    {&vulkan_device, .has_driver = true},
    {&cuda_device, .has_driver = true, .compiler = &cuda_model_device},
    {&cuda_model_device},
    {&hip_device, .has_driver = true, .compiler = &hip_model_device},
    {&hip_model_device},
};

const char *rf_device_kind(uint32_t index)
{
    return index < RF_COUNT(devices) ? devices[index].ops->name : NULL;
}

static const device_kind *find_device(rf_job *job, const char *name)
{
    rf_text names = {0};
    for (size_t i = 0; i < RF_COUNT(devices); i++) {
        if (!strcmp(devices[i].ops->name, name))
            return &devices[i];
        rf_appendf(job, &names, "%s%s", i ? ", " : "", devices[i].ops->name);
    }
    rf_fail(job, RF_ERR_ARGUMENT, "there is no device '%.100s'; the devices are %s", name, names.at);
}

static void destroy_lock(void *lock)
{
    pthread_mutex_destroy(lock);
}

static void check_precompiling(rf_job *job, const rf_device_desc *desc, const device_kind *kind)
{
    if (!desc->kernels && desc->kernels_size)
        rf_fail(job, RF_ERR_ARGUMENT, "the precompiled kernels have a size, but are NULL");
    if ((desc->kernels || desc->compile_only) && !kind->compiler)
        rf_fail(job, RF_ERR_ARGUMENT, "only cuda and hip have precompiled kernels, not %s", kind->ops->name);
    if (desc->kernels && desc->compile_only)
        rf_fail(job, RF_ERR_ARGUMENT, "a device that only compiles takes no kernels; join them to those that it saves");
}

static void open_device(rf_job *job, void *desc)
{
    enum { MOST_THREADS = 1024 };
    rf_device *device = (rf_device *)job;
    RF_READ_DESC(job, rf_device_desc, &device->desc, desc);
    const device_kind *kind = find_device(job, device->desc.name ? device->desc.name : "cpu");
    check_precompiling(job, &device->desc, kind);
    device->ops = device->desc.compile_only ? kind->compiler : kind->ops;
    device->has_driver = kind->has_driver && !device->desc.compile_only;
    device->generation = rf_fork_generation();
    device->desc.name = device->info.name = kind->ops->name;
    if (device->desc.arch)
        device->desc.arch = rf_strdup(job, device->desc.arch);
    if (device->desc.threads > MOST_THREADS)
        rf_fail(job, RF_ERR_LIMIT, "%u threads are asked for; the limit is %d", device->desc.threads, MOST_THREADS);
    pass_check_min_precision(job, device->desc.min_precision);
    pthread_mutex_init(&device->heaps_lock, NULL);
    rf_defer(job, destroy_lock, &device->heaps_lock);
    device->ops->open(job, device);
    if (device->desc.compile_only) {
        device->info.name = kind->ops->name;
        device->info.description = "a compiler, which runs nothing";
    }
}

rf_status rf_device_open(const rf_device_desc *desc, rf_device **device, rf_error *error)
{
    if (NO_RESULT(error, device))
        return RF_ERR_ARGUMENT;
    rf_status status;
    *device = object_create(sizeof **device, open_device, (void *)desc, &status, error);
    return status;
}

void rf_device_close(rf_device *device)
{
    if (device && !device_is_orphan(device))
        object_destroy(device);
}

const rf_device_info *rf_device_describe(const rf_device *device)
{
    return device ? &device->info : NULL;
}

typedef struct saving {
    rf_device *device;
    rf_blob **kernels;
} saving;

static void save_kernels(rf_job *job, void *arg)
{
    const saving *s = arg;
    if (!s->device->desc.compile_only)
        rf_fail(job, RF_ERR_ARGUMENT, "only a device that was opened with compile_only can save its kernels");
    *s->kernels = s->device->ops->save_kernels(job, s->device);
}

rf_status rf_device_save_kernels(rf_device *device, rf_blob **kernels, rf_error *error)
{
    if (NO_RESULT(error, kernels) || MISSING(error, device))
        return RF_ERR_ARGUMENT;
    return rf_run_job(NULL, error, save_kernels, &(saving){device, kernels});
}

void rf_device_cancel(rf_device *device)
{
    if (device)
        atomic_fetch_add(&device->cancellations, 1);
}
