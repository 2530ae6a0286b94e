/* The hip device: code objects on the default stream of HIP's first GPU, through a runtime that is loaded on demand. */
#include "devices/hip/hip.h"

#include <string.h>

enum { HIP_OUT_OF_MEMORY = 2, HIP_LIMIT_STACK_SIZE = 0, HIP_TO_DEVICE = 1, HIP_TO_HOST = 2 };

typedef struct hip_runtime {
    hip_common common;
#define HIP_FUNCTION(name, ...) int (*name)(__VA_ARGS__); /* NOLINT(bugprone-macro-parentheses) */
#include "devices/hip/runtime.def"
    const char *(*GetErrorString)(int result);
    void *start, *end; /* events around a launch */
} hip_runtime;

typedef struct hip_program {
    const hip_runtime *hip;
    void *module, *function;
    uint32_t threads;
    size_t stack_size; /* 0 where the code object says how much it needs */
} hip_program;

/* ---- Calls ---- */

/* Makes the first GPU the thread's current one. Returns the earlier one. */
static int enter(const hip_runtime *hip)
{
    int earlier = 0;
    if (!hip->GetDevice(&earlier) && earlier)
        hip->SetDevice(0);
    return earlier;
}

static int leave(const hip_runtime *hip, int earlier, int result)
{
    if (earlier)
        hip->SetDevice(earlier);
    return result;
}

static void check(rf_job *job, const hip_runtime *hip, const char *what, int result)
{
    if (result)
        rf_fail(job, result == HIP_OUT_OF_MEMORY ? RF_ERR_MEMORY : RF_ERR_DEVICE, "%s: %s (HIP error %d)", what,
                hip->GetErrorString(result), result);
}

#define HIP_TRY(hip, name, ...)                         \
    __extension__({                                     \
        const int earlier_ = enter(hip);                \
        leave(hip, earlier_, (hip)->name(__VA_ARGS__)); \
    })
#define HIP(job, hip, name, ...) check(job, hip, "hip" #name, HIP_TRY(hip, name, __VA_ARGS__))

/* ---- Memory ---- */

static void release(gpu_device *gpu, uint64_t address)
{
    const hip_runtime *hip = gpu->state;
    HIP_TRY(hip, Free, (void *)(uintptr_t)address);
}

static uint64_t allocate(rf_job *job, gpu_device *gpu, uint64_t size)
{
    const hip_runtime *hip = gpu->state;
    void *memory;
    HIP(job, hip, Malloc, &memory, (size_t)size);
    const int result = HIP_TRY(hip, Memset, memory, 0, (size_t)size);
    if (result)
        release(gpu, (uintptr_t)memory);
    check(job, hip, "hipMemset", result);
    return (uintptr_t)memory;
}

static void upload(rf_job *job, gpu_device *gpu, uint64_t address, const void *data, size_t size)
{
    const hip_runtime *hip = gpu->state;
    HIP(job, hip, Memcpy, (void *)(uintptr_t)address, data, size, HIP_TO_DEVICE);
}

static void download(rf_job *job, gpu_device *gpu, uint64_t address, void *data, size_t size)
{
    const hip_runtime *hip = gpu->state;
    HIP(job, hip, Memcpy, data, (const void *)(uintptr_t)address, size, HIP_TO_HOST);
}

static void check_memory(rf_job *job, gpu_device *gpu, const void *memory)
{
    const hip_runtime *hip = gpu->state;
    void *start;
    size_t size;
    if (HIP_TRY(hip, MemGetAddressRange, &start, &size, memory))
        rf_fail(job, RF_ERR_ARGUMENT, "its memory is not a HIP device pointer");
}

/* ---- Kernels ---- */

static void unload_program(void *object)
{
    const hip_program *p = object;
    HIP_TRY(p->hip, ModuleUnload, p->module);
}

static const hip_runtime *runtime_of(const device_kernel *kernel)
{
    return ((const gpu_device *)kernel->device->state)->state;
}

static kernel_image make_image(const device_kernel *kernel, ir_module *module, const binding_facts *facts)
{
    return amdgcn_make_image(module, &(amdgcn_options){hip_common_of(kernel->device)->chip, kernel->wave_size, facts});
}

static const char *arch_name(const rf_device *device, uint32_t index)
{
    return index ? NULL : hip_common_of(device)->chip->name;
}

const gpu_compiler hip_compiler = {arch_name, make_image};

static void *compile(rf_job *job, rf_job *owner, const device_kernel *kernel, ir_module *module,
                     const binding_facts *facts)
{
    const hip_runtime *hip = runtime_of(kernel);
    const kernel_image image = gpu_find_image(job, kernel, module, facts);
    hip_program *p = RF_NEW(owner, hip_program, 1);
    *p = (hip_program){hip, .threads = image.layout.threads, .stack_size = image.layout.call_stack};
    HIP(job, hip, ModuleLoadData, &p->module, rf_memdup(owner, image.code, image.size)); /* HIP may read it later */
    rf_defer(owner, unload_program, p);
    HIP(job, hip, ModuleGetFunction, &p->function, p->module, image.symbol);
    return p;
}

static void reserve_stack(rf_job *job, const hip_runtime *hip, size_t size)
{
    /* Older runtimes accept a larger limit, and then cut it down at the launch without a word. clr's commit a808c4b2
     * ended that, after the branch for 6.3 and while its change log was collecting for 6.4. */
    enum { ROCM_6_4 = 60400000, OLD_MOST_BYTES = 16 << 10 };
    int version;
    HIP(job, hip, RuntimeGetVersion, &version);
    if (version < ROCM_6_4 && size > OLD_MOST_BYTES)
        rf_fail(job, RF_ERR_LIMIT,
                "the shader's recursion needs %zu bytes of stack a thread, but ROCm before 6.4 gives at most %d", size,
                OLD_MOST_BYTES);
    size_t limit;
    HIP(job, hip, DeviceGetLimit, &limit, HIP_LIMIT_STACK_SIZE);
    if (limit < size && HIP_TRY(hip, DeviceSetLimit, HIP_LIMIT_STACK_SIZE, size))
        rf_fail(job, RF_ERR_LIMIT, "the shader's recursion needs %zu bytes of stack a thread, which HIP refuses", size);
}

static void launch(rf_job *job, gpu_device *gpu, const gpu_launch *l)
{
    const hip_runtime *hip = gpu->state;
    const hip_program *p = l->code;
    const uint32_t *grid = l->dispatch->groups;
    uint64_t block = l->arguments;
    float ms;
    if (p->stack_size)
        reserve_stack(job, hip, p->stack_size);
    HIP(job, hip, EventRecord, hip->start, NULL);
    HIP(job, hip, ModuleLaunchKernel, p->function, grid[0], grid[1], grid[2], p->threads, 1, 1, 0, NULL,
        (void *[]){&block, l->direct}, NULL);
    HIP(job, hip, EventRecord, hip->end, NULL);
    check(job, hip, "the kernel failed", HIP_TRY(hip, EventSynchronize, hip->end));
    HIP(job, hip, EventElapsedTime, &ms, hip->start, hip->end);
    l->dispatch->elapsed_ms = ms;
}

/* ---- The device ---- */

static hip_runtime *load_runtime(rf_job *job)
{
    static const char *const names[] = {"libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6",
                                        "/opt/rocm/lib/libamdhip64.so"};
    void *library = gpu_load_library(job, names, RF_COUNT(names), "HIP runtime");
    hip_runtime *hip = RF_NEW(job, hip_runtime, 1);
#define HIP_FUNCTION(name, ...) gpu_find_function(job, library, "hip" #name, &hip->name);
#include "devices/hip/runtime.def"
    gpu_find_function(job, library, "hipGetErrorString", &hip->GetErrorString);
    return hip;
}

/* hipDeviceProp_t starts with the GPU's name. Where the chip's is, such as "gfx90a:xnack-", depends on the release. */
static const char *identify(rf_job *job, hip_runtime *hip)
{
    enum { NAME_BYTES = 256, ROOM = 8192 };
    char *properties = RF_NEW(job, char, ROOM + 1);
    const int result = hip->GetDeviceProperties(properties, 0);
    if (result)
        rf_fail(job, RF_ERR_UNSUPPORTED, "the HIP runtime has no GPU: %s (HIP error %d)", hip->GetErrorString(result),
                result);
    const char *chip = memmem(properties + NAME_BYTES, ROOM - NAME_BYTES, "gfx", 3);
    hip->common.chip = amdgcn_find_chip(job, chip ? rf_strndup(job, chip, strcspn(chip, ":")) : "", RF_ERR_UNSUPPORTED);
    return properties;
}

static void destroy_events(void *object)
{
    const hip_runtime *hip = object;
    if (hip->start)
        HIP_TRY(hip, EventDestroy, hip->start);
    if (hip->end)
        HIP_TRY(hip, EventDestroy, hip->end);
}

static void open_hip(rf_job *job, rf_device *device)
{
    static const gpu_driver driver = {allocate,     release,           upload,
                                      download,     compile,           launch,
                                      check_memory, hip_bind_textures, .compiler = &hip_compiler};
    const amdgcn_chip *chosen = device->desc.arch ? amdgcn_find_chip(job, device->desc.arch, RF_ERR_ARGUMENT) : NULL;
    hip_runtime *hip = load_runtime(job);
    const char *name = identify(job, hip);
    if (chosen && chosen != hip->common.chip)
        rf_fail(job, RF_ERR_UNSUPPORTED, "%s is a %s, and cannot run %s code", name, hip->common.chip->name,
                chosen->name);
    rf_defer(job, destroy_events, hip);
    HIP(job, hip, EventCreate, &hip->start);
    HIP(job, hip, EventCreate, &hip->end);
    hip->common.images = gpu_memory_create(job, gpu_open(job, device, &driver, hip));
    const char *description = rf_sprintf(job, "%s code on %s", hip->common.chip->name, name);
    device->info = device_info("hip", description, amdgcn_wave_sizes(hip->common.chip));
}

const device_ops hip_device = {HIP_DEVICE_OPS("hip", open_hip)};
