/* Resources and dispatches over a gpu_driver. */
#include "devices/gpu/gpu.h"

#include "devices/cache.h"
#include "devices/gpu/images.h"
#include "devices/gpu/pack.h"
#include "devices/gpu/precompiled.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <string.h>

/* ---- The vendor's library ---- */

static void unload(void *library)
{
    dlclose(library);
}

void *gpu_load_library(rf_job *job, const char *const *names, size_t count, const char *what)
{
    void *library = NULL;
    /* It has threads of its own, so its code has to stay. */
    for (size_t i = 0; i < count && !library; i++)
        library = dlopen(names[i], RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    if (!library)
        rf_fail(job, RF_ERR_UNSUPPORTED, "there is no %s: %s was not found", what, names[0]);
    rf_defer(job, unload, library);
    return library;
}

void gpu_find_function(rf_job *job, void *library, const char *name, void *slot)
{
    void *address = dlsym(library, name);
    if (!address)
        rf_fail(job, RF_ERR_UNSUPPORTED, "the GPU's library is too old: it lacks %s", name);
    memcpy(slot, &address, sizeof address);
}

/* ---- Memory ---- */

static void release_memory(void *object)
{
    gpu_memory *memory = object;
    if (memory->size)
        memory->gpu->driver->release(memory->gpu, memory->address);
    memory->size = 0;
}

gpu_memory *gpu_memory_create(rf_job *owner, gpu_device *gpu)
{
    gpu_memory *memory = RF_NEW(owner, gpu_memory, 1);
    memory->gpu = gpu;
    rf_defer(owner, release_memory, memory);
    return memory;
}

uint64_t gpu_memory_reserve(rf_job *job, gpu_memory *memory, uint64_t size)
{
    size = RF_MAX(size, 1u);
    if (size > memory->size) {
        release_memory(memory);
        memory->address = memory->gpu->driver->allocate(job, memory->gpu, size);
        memory->size = size;
    }
    return memory->address;
}

static void destroy_lock(void *lock)
{
    pthread_mutex_destroy(lock);
}

gpu_device *gpu_open(rf_job *job, rf_device *device, const gpu_driver *driver, void *state)
{
    gpu_device *gpu = device->state = RF_NEW(job, gpu_device, 1);
    *gpu = (gpu_device){driver, state, .arguments = gpu_memory_create(job, gpu)};
    pthread_mutex_init(&gpu->lock, NULL);
    rf_defer(job, destroy_lock, &gpu->lock);
    const rf_device_desc *desc = &device->desc;
    if (desc->kernels || desc->compile_only)
        gpu->pack = pack_open(job, desc->kernels, desc->kernels_size, desc->kernels_name);
    return gpu;
}

void gpu_run_locked(rf_job *job, rf_device *device, void (*body)(rf_job *job, void *arg), void *arg)
{
    gpu_device *gpu = device->state;
    rf_error error;
    device_lock(device, &gpu->lock);
    const rf_status status = rf_try(job, &error, body, arg);
    device_unlock(device, &gpu->lock);
    rf_check(job, status, &error);
}

/* ---- Resources ---- */

static void upload_decoded(rf_job *job, void *object)
{
    const rf_resource *resource = object;
    gpu_device *gpu = resource->device->state;
    const size_t size = (size_t)linear_resource_size(&resource->desc);
    void *texels = rf_alloc(job, size);
    linear_decode(&resource->desc, ((gpu_resource *)resource->state)->blocks, 0, resource->desc.size, texels);
    gpu->driver->write(job, gpu, resource->address, texels, size);
}

void gpu_create_resource(rf_job *job, rf_resource *resource)
{
    gpu_device *gpu = resource->device->state;
    gpu_resource *state = resource->state = RF_NEW(job, gpu_resource, 1);
    const rf_resource_desc *desc = &resource->desc;
    const bool compressed = texel_format(desc->format)->is_compressed;
    if (desc->memory) {
        if (compressed)
            rf_fail(job, RF_ERR_UNSUPPORTED, "the %s device cannot use the caller's memory for a compressed texture",
                    resource->device->info.name);
        if (gpu->driver->check_memory)
            gpu->driver->check_memory(job, gpu, desc->memory);
        resource->address = (uintptr_t)desc->memory;
        return;
    }
    const uint64_t size = compressed ? linear_decoded_size(job, desc) : linear_resource_size(desc);
    resource->address = gpu_memory_reserve(job, gpu_memory_create(job, gpu), size);
    if (compressed) {
        state->blocks = rf_zalloc(job, (size_t)desc->size, 1);
        rf_run_apart(job, upload_decoded, resource);
    }
}

void gpu_write(rf_job *job, rf_resource *resource, uint64_t offset, const void *data, size_t size)
{
    gpu_device *gpu = resource->device->state;
    gpu_resource *state = resource->state;
    gpu_claim_linear(job, resource, true);
    if (!state->blocks) {
        gpu->driver->write(job, gpu, resource->address + offset, data, size);
        return;
    }
    memcpy((char *)state->blocks + offset, data, size);
    rf_run_apart(job, upload_decoded, resource);
}

void gpu_read(rf_job *job, rf_resource *resource, uint64_t offset, void *data, size_t size)
{
    gpu_device *gpu = resource->device->state;
    const gpu_resource *state = resource->state;
    gpu_claim_linear(job, resource, false);
    if (state->blocks)
        memcpy(data, (const char *)state->blocks + offset, size);
    else
        gpu->driver->read(job, gpu, resource->address + offset, data, size);
}

void gpu_expose(rf_job *job, rf_resource *resource)
{
    gpu_claim_linear(job, resource, false);
}

/* ---- Kernels ---- */

kernel_image gpu_find_image(rf_job *job, const device_kernel *kernel, ir_module *module, const binding_facts *facts)
{
    const kernel_image *precompiled = precompiled_find(kernel, facts);
    if (precompiled)
        return *precompiled;
    const gpu_compiler *compiler = ((const gpu_device *)kernel->device->state)->driver->compiler;
    const char *settings = rf_sprintf(job, "%s %u", compiler->arch(kernel->device, 0), kernel->wave_size);
    const cache_place place = cache_locate(job, kernel->device, module, facts, settings);
    kernel_image image;
    if (!cache_read(job, &place, &image)) {
        precompiled_need_compiler(job, kernel);
        image = compiler->make_image(kernel, module, facts);
        cache_write(job, &place, &image);
    }
    return image;
}

void gpu_create_kernel(rf_job *job, device_kernel *kernel)
{
    const gpu_device *gpu = kernel->device->state;
    kernel->state = variants_create(job, gpu->driver->compile);
    precompiled_attach(job, kernel);
}

/* ---- Heaps ---- */

void gpu_upload_slots(rf_job *job, const gpu_heap *heap, uint32_t first, uint32_t end)
{
    gpu_device *gpu = heap->memory->gpu;
    const size_t stride = linear_descriptor_size(heap->heap->desc.samplers);
    const size_t offset = first * stride;
    gpu->driver->write(job, gpu, heap->memory->address + offset, heap->descriptors + offset, (end - first) * stride);
}

/* The key is the address of the descriptors on the host. */
static void update_heap(rf_job *owner, void *form, const void *key, heap_changes changes)
{
    gpu_heap *kept = form;
    const rf_heap *heap = kept->heap = changes.heap;
    kept->descriptors = *(char *const *)key;
    if (changes.all) {
        kept->memory = gpu_memory_create(owner, heap->device->state);
        gpu_memory_reserve(owner, kept->memory, (heap->room + (size_t)1) * linear_descriptor_size(heap->desc.samplers));
    }
    while (heap_next_change(&changes)) {
        gpu_upload_slots(owner, kept, changes.first, changes.end);
        for (const device_slot *slot = &heap->slots.at[changes.first]; slot < &heap->slots.at[changes.end]; slot++)
            if (slot->view)
                gpu_note_in_heap(owner, slot->view->resource);
    }
}

static gpu_heap *find_heap(rf_job *job, const rf_heap *heap)
{
    static const heap_form_type type = {sizeof(gpu_heap), 0, update_heap};
    char *descriptors = linear_heap_descriptors(job, heap);
    return heap_find_form(job, heap, &type, &descriptors);
}

/* ---- Launches ---- */

/* Completes the addresses of the ranges that lie in heaps, and notes where the host has each range. */
static void place_ranges(rf_job *job, gpu_launch *launch, rf_arguments *block)
{
    const uint32_t count = launch->kernel->shader.module->bindings.count;
    launch->descriptors = RF_NEW(job, void *, count);
    for (uint32_t i = 0; i < count; i++) {
        const rf_heap *heap = launch->dispatch->ranges[i].heap;
        uint64_t *address = &block->ranges[i].address;
        if (!heap) {
            launch->descriptors[i] = (char *)block + (*address - launch->arguments);
            continue;
        }
        const gpu_heap *kept = launch->heaps[heap->desc.samplers] = find_heap(job, heap);
        launch->descriptors[i] = kept->descriptors + *address;
        *address += kept->memory->address;
    }
}

/* The kernel's second parameter. */
static void *direct_descriptors(rf_job *job, const gpu_launch *launch)
{
    const ir_module *module = launch->kernel->shader.module;
    rf_view_descriptor *direct = RF_NEW(job, rf_view_descriptor, GPU_DIRECT_BINDINGS);
    for (uint32_t i = 0; i < RF_MIN(module->bindings.count, (uint32_t)GPU_DIRECT_BINDINGS); i++) {
        const bool sampler = module->bindings.at[i].reg_class == RF_CLASS_SAMPLER;
        memcpy(&direct[i], launch->descriptors[i], linear_descriptor_size(sampler));
    }
    return direct;
}

/* Sets the launch's facts. Returns the same without images. */
static const binding_facts *choose_facts(rf_job *job, gpu_launch *launch)
{
    const device_kernel *kernel = launch->kernel;
    launch->lost_images = atomic_load(&kernel->device->lost_images);
    binding_facts *plain = linear_binding_facts(job, kernel->shader.module, launch->dispatch);
    launch->facts = gpu_choose_images(job, kernel, launch->dispatch, plain);
    return plain;
}

static void find_code(rf_job *job, gpu_launch *launch)
{
    const device_kernel *kernel = launch->kernel;
    const binding_facts *plain = choose_facts(job, launch);
    if (!precompiled_find(kernel, launch->facts) && precompiled_find(kernel, plain))
        launch->facts = plain;
    launch->facts = precompiled_facts(kernel, launch->facts);
    launch->code = variants_find_for(job, kernel->state, kernel, &launch->facts);
}

/* By another thread, or by a driver that has refused this launch an image. */
static bool facts_are_outdated(const gpu_launch *launch)
{
    return launch->lost_images != atomic_load(&launch->kernel->device->lost_images);
}

static void upload_arguments(rf_job *job, gpu_device *gpu, gpu_launch *launch)
{
    const ir_module *module = launch->kernel->shader.module;
    const size_t size = linear_arguments_size(module, launch->dispatch);
    rf_arguments *block = rf_alloc(job, size);
    launch->arguments = gpu_memory_reserve(job, gpu->arguments, size);
    linear_write_arguments(module, launch->dispatch, block, launch->arguments);
    place_ranges(job, launch, block);
    if (gpu->driver->bind_textures)
        gpu->driver->bind_textures(job, gpu, launch);
    launch->direct = direct_descriptors(job, launch);
    gpu->driver->write(job, gpu, launch->arguments, block, size);
}

static void launch_locked(rf_job *job, void *arg)
{
    gpu_launch *launch = arg;
    gpu_device *gpu = launch->kernel->device->state;
    do {
        if (facts_are_outdated(launch))
            find_code(job, launch);
        upload_arguments(job, gpu, launch);
    } while (facts_are_outdated(launch));
    gpu_note_launch_writes(launch);
    gpu->driver->launch(job, gpu, launch);
    gpu_return_copies(job, launch);
    gpu->driver->read(job, gpu, launch->arguments + offsetof(rf_arguments, fault), &launch->dispatch->fault,
                      sizeof launch->dispatch->fault);
}

/* A device that only compiles goes through all but the run, since the choice of images depends on earlier launches.
 * The pack gets the code without images too, for launches that will come in another order. */
static void rehearse_locked(rf_job *job, void *arg)
{
    gpu_launch *launch = arg;
    gpu_device *gpu = launch->kernel->device->state;
    do {
        const binding_facts *plain = choose_facts(job, launch);
        precompiled_add(job, launch->kernel, plain);
        precompiled_add(job, launch->kernel, launch->facts);
        if (!gpu->driver->images)
            return;
        upload_arguments(job, gpu, launch);
    } while (facts_are_outdated(launch));
    gpu_note_launch_writes(launch);
}

void gpu_launch_kernel(rf_job *job, const device_kernel *kernel, device_dispatch *dispatch)
{
    gpu_device *gpu = kernel->device->state;
    if (dispatch->timeout_ms && !gpu->driver->stops)
        rf_fail(job, RF_ERR_UNSUPPORTED, "the %s device cannot stop a running shader, so it takes no time-out",
                kernel->device->info.name);
    gpu_launch launch = {kernel, dispatch};
    if (kernel->device->desc.compile_only) {
        gpu_run_locked(job, kernel->device, rehearse_locked, &launch);
        return;
    }
    find_code(job, &launch);
    gpu_run_locked(job, kernel->device, launch_locked, &launch);
    if (dispatch->fault == GPU_FAULT_CALL_DEPTH)
        rf_fail(job, RF_ERR_SHADER, "the shader's calls nest more than %d deep", GPU_MAX_CALL_DEPTH);
}
