/* What all devices share: what a slot holds, and the watch on a running dispatch. */
#include "devices/device.h"
#include "devices/rays.h"

#include "base/system/fork.h"

#include <sched.h>
#include <time.h>

uint64_t device_mapped_bytes(const rf_resource_desc *desc)
{
    return desc->reserved ? RF_MIN(desc->size, (uint64_t)desc->mapped_tiles * RF_TILE_BYTES) : desc->size;
}

ir_held device_slot_held(const device_slot *slot)
{
    if (slot->sampler)
        return (ir_held){.bound = true, .kind = RF_KIND_SAMPLER, .compares = slot->sampler->compare != RF_COMPARE_NONE};
    if (!slot->view)
        return (ir_held){.bound = slot->null};
    return (ir_held){
        .bound = true,
        .kind = slot->view->kind,
        .strict = slot->strict,
        .reg_class = slot->reg_class,
        .format = slot->view->format,
        .stride = slot->view->stride,
        .scalar = slot->view->scalar,
        .samples = slot->view->resource->desc.samples,
        .has_counter = slot->view->counter != NULL,
    };
}

void device_lock(rf_device *device, pthread_mutex_t *lock)
{
    atomic_store(&device->generation, rf_fork_generation());
    atomic_fetch_add(&device->lockers, 1);
    pthread_mutex_lock(lock);
}

void device_unlock(rf_device *device, pthread_mutex_t *lock)
{
    pthread_mutex_unlock(lock);
    atomic_fetch_sub(&device->lockers, 1);
}

/* It reads the two in the reverse of the order in which device_lock writes them. */
bool device_is_orphan(const rf_device *device)
{
    bool is_tied = device->has_driver || atomic_load(&device->lockers);
    return is_tied && atomic_load(&device->generation) != rf_fork_generation();
}

void device_refuse_orphan(rf_job *job, const rf_device *device)
{
    const char *cause = device->has_driver ? "was opened before a fork, and its driver serves only the parent"
                                           : "was in the middle of a dispatch when another thread forked";
    if (device_is_orphan(device))
        rf_fail(job, RF_ERR_ARGUMENT, "the %s device %s; open it in this process", device->info.name, cause);
}

uint32_t device_thread_count(const rf_device *device)
{
    cpu_set_t cores;
    if (device->desc.threads)
        return device->desc.threads;
    return sched_getaffinity(0, sizeof cores, &cores) ? 1 : (uint32_t)CPU_COUNT(&cores);
}

double device_now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

device_watch device_watch_start(const rf_device *device, uint32_t timeout_ms)
{
    return (device_watch){device, atomic_load(&device->cancellations), timeout_ms, device_now_ms()};
}

bool device_watch_expired(const device_watch *watch)
{
    return atomic_load(&watch->device->cancellations) != watch->cancellations ||
           (watch->timeout_ms && device_now_ms() - watch->start_ms >= watch->timeout_ms);
}

void device_watch_check(rf_job *job, const device_watch *watch)
{
    if (atomic_load(&watch->device->cancellations) != watch->cancellations)
        rf_fail(job, RF_ERR_CANCELLED, "the dispatch was cancelled");
    if (device_watch_expired(watch))
        rf_fail(job, RF_ERR_CANCELLED, "the dispatch was stopped by its time-out of %u ms", watch->timeout_ms);
}

void device_write_scene(rf_job *job, rf_resource *resource, const bvh_scene *scene)
{
    const device_ops *ops = resource->device->ops;
    size_t offset = scene->head_records * sizeof(bvh_record);
    resource->desc.size = scene->size;
    ops->create_resource(job, resource);
    ops->write(job, resource, 0, scene->head, offset);
    for (uint32_t i = 0; i < scene->bottom_count; i++) {
        size_t size = bvh_bottom_size(scene->bottoms[i]);
        ops->write(job, resource, offset, scene->bottoms[i] + 1, size);
        offset += size;
    }
}
