/* The cuda device: PTX, which the driver compiles, on the default stream of the GPU's primary context. That is the
 * context of the CUDA runtime too, so a program's own allocations and texture objects are valid here. */
#include "devices/cuda/driver.h"

/* ---- Memory ---- */

static void release(gpu_device *gpu, uint64_t address)
{
    const cuda_driver *d = gpu->state;
    CUDA_TRY(d, MemFree, address);
}

static uint64_t allocate(rf_job *job, gpu_device *gpu, uint64_t size)
{
    const cuda_driver *d = gpu->state;
    uint64_t address;
    CUDA(job, d, MemAlloc, &address, (size_t)size);
    int result = CUDA_TRY(d, MemsetD8, address, 0, (size_t)size);
    result = result ? result : CUDA_TRY(d, StreamSynchronize, NULL);
    if (result)
        release(gpu, address);
    cuda_check(job, d, "cuMemsetD8", result);
    return address;
}

static void write_memory(rf_job *job, gpu_device *gpu, uint64_t address, const void *data, size_t size)
{
    const cuda_driver *d = gpu->state;
    CUDA(job, d, MemcpyHtoD, address, data, size);
    CUDA(job, d, StreamSynchronize, NULL);
}

static void read_memory(rf_job *job, gpu_device *gpu, uint64_t address, void *data, size_t size)
{
    const cuda_driver *d = gpu->state;
    CUDA(job, d, MemcpyDtoH, data, address, size);
}

static void check_memory(rf_job *job, gpu_device *gpu, const void *memory)
{
    const cuda_driver *d = gpu->state;
    uint64_t address;
    if (CUDA_TRY(d, PointerGetAttribute, &address, CU_POINTER_DEVICE_POINTER, (uintptr_t)memory) ||
        address != (uintptr_t)memory)
        rf_fail(job, RF_ERR_ARGUMENT, "its memory is not a CUDA device pointer");
}

/* ---- Kernels ---- */

static kernel_image make_image(const device_kernel *kernel, ir_module *module, const binding_facts *facts)
{
    return ptx_make_image(module, cuda_common_of(kernel->device)->arch, facts);
}

/* The driver compiles the PTX of any earlier architecture too, unless the caller has named one. */
static const char *arch_name(const rf_device *device, uint32_t index)
{
    const ptx_arch *arch = cuda_common_of(device)->arch;
    for (uint32_t i = 0; arch && i < index; i++)
        arch = device->desc.arch ? NULL : ptx_arch_for(arch->capability - 1);
    return arch ? arch->name : NULL;
}

const gpu_compiler cuda_compiler = {arch_name, make_image};

static void *compile(rf_job *job, rf_job *owner, const device_kernel *kernel, ir_module *module,
                     const binding_facts *facts)
{
    const kernel_image image = gpu_find_image(job, kernel, module, facts);
    return cuda_load_module(job, owner, kernel->device, &image);
}

static void launch(rf_job *job, gpu_device *gpu, const gpu_launch *l)
{
    const cuda_driver *d = gpu->state;
    const cuda_module *p = l->code;
    const uint32_t *groups = l->dispatch->groups;
    cuda_reserve_stack(job, p);
    uint64_t arguments = l->arguments;
    void *parameters[] = {&arguments, l->direct};
    CUDA(job, d, EventRecord, d->events[0], NULL);
    CUDA(job, d, LaunchKernel, p->function, groups[0], groups[1], groups[2], p->threads, 1, 1, 0, NULL, parameters,
         NULL);
    CUDA(job, d, EventRecord, d->events[1], NULL);
    cuda_check(job, d, "the kernel failed", CUDA_TRY(d, EventSynchronize, d->events[1]));
    float elapsed;
    CUDA(job, d, EventElapsedTime, &elapsed, d->events[0], d->events[1]);
    l->dispatch->elapsed_ms = elapsed;
}

/* ---- The device ---- */

static void open_cuda(rf_job *job, rf_device *device)
{
    static const gpu_driver driver = {allocate,
                                      release,
                                      write_memory,
                                      read_memory,
                                      compile,
                                      launch,
                                      check_memory,
                                      cuda_bind_textures,
                                      .images = &cuda_driver_textures.images,
                                      .compiler = &cuda_compiler};
    const ptx_arch *chosen = device->desc.arch ? ptx_find_arch(job, device->desc.arch) : NULL;
    cuda_driver *d = cuda_driver_open(job);
    char name[128];
    int major, minor;
    CUDA(job, d, DeviceGetName, name, sizeof name, d->device);
    CUDA(job, d, DeviceGetAttribute, &major, CU_CAPABILITY_MAJOR, d->device);
    CUDA(job, d, DeviceGetAttribute, &minor, CU_CAPABILITY_MINOR, d->device);
    const ptx_arch *best = ptx_arch_for((uint32_t)(10 * major + minor));
    if (!best || (chosen && chosen->capability > best->capability))
        rf_fail(job, RF_ERR_UNSUPPORTED, "%s has compute capability %d.%d, and cannot run %s code", name, major, minor,
                (chosen ? chosen : ptx_find_arch(job, NULL))->name);
    d->common.arch = chosen ? chosen : best;
    d->common.textures = &cuda_driver_textures;
    d->common.tables = gpu_memory_create(job, gpu_open(job, device, &driver, d));
    const char *description = rf_sprintf(job, "%s code on %s", d->common.arch->name, name);
    device->info = device_info("cuda", description, PTX_WAVE_SIZES);
}

const device_ops cuda_device = {GPU_DEVICE_OPS("cuda", open_cuda)};
