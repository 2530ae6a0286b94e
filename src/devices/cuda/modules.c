/* Loads PTX, and learns the stack that it needs from the driver's compiler. */
#include "devices/cuda/driver.h"

#include "base/system/store.h"
#include "targets/ptx/stack.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum { MOST_STACK_BYTES = 512 << 10 }; /* all the local memory that a thread can have */

static void unload(void *object)
{
    cuda_module *m = object;
    if (m->handle)
        CUDA_TRY(m->driver, ModuleUnload, m->handle);
    m->handle = NULL;
}

/* Returns the stack that the log shows, or 0. */
static uint64_t load(rf_job *job, cuda_module *m, const char *ptx, bool recursive)
{
    enum { ERROR_OPTIONS = 2 };
    char errors[200] = "";
    const size_t log_size = recursive ? ptx_log_size(ptx) : 0;
    char *log = rf_zalloc(job, log_size + 1, 1);
    int options[] = {CU_JIT_ERROR_LOG, CU_JIT_ERROR_LOG_SIZE, CU_JIT_INFO_LOG, CU_JIT_INFO_LOG_SIZE, CU_JIT_VERBOSE};
    void *values[] = {errors, (void *)(sizeof errors - 1), log, (void *)log_size, (void *)1};
    cu_handle handle;
    const int result = CUDA_TRY(m->driver, ModuleLoadDataEx, &handle, ptx,
                                recursive ? RF_COUNT(options) : ERROR_OPTIONS, options, values);
    cuda_check(job, m->driver, *errors ? errors : "cuModuleLoadDataEx", result);
    m->handle = handle;
    const bool is_whole = strlen(log) + 1 < log_size;
    return is_whole ? ptx_stack_from_log(job, ptx, log) : 0;
}

typedef struct linker {
    const cuda_driver *driver;
    cu_handle handle;
    int option; /* it reads these until it is destroyed */
    void *value;
} linker;

static void destroy_linker(void *object)
{
    const linker *l = object;
    if (l->handle)
        CUDA_TRY(l->driver, LinkDestroy, l->handle);
}

/* A function that is compiled apart does not know the size of its kernel's groups. The warps of one are dealt to four
 * parts of a processor, each with 512 registers a lane, which come in eights. */
static size_t most_registers(uint32_t threads)
{
    const uint32_t warps_in_part = (threads - 1) / (4 * PTX_WAVE_SIZE) + 1;
    return RF_MIN(512 / warps_in_part / 8 * 8, 255u);
}

/* For a driver whose log has no frames. The linker's output has them, but its code takes more registers. */
static uint64_t load_linked(rf_job *job, cuda_module *m, const char *ptx)
{
    const cuda_driver *d = m->driver;
    linker *l = RF_NEW(job, linker, 1);
    *l = (linker){d, .option = CU_JIT_MAX_REGISTERS, .value = (void *)most_registers(m->threads)};
    rf_defer(job, destroy_linker, l);
    cu_handle handle;
    CUDA(job, d, LinkCreate, 1, &l->option, &l->value, &handle);
    l->handle = handle;
    CUDA(job, d, LinkAddData, l->handle, CU_JIT_INPUT_PTX, ptx, strlen(ptx) + 1, "kernel", 0, NULL, NULL);
    void *cubin;
    size_t size;
    CUDA(job, d, LinkComplete, l->handle, &cubin, &size);
    const uint64_t stack = ptx_stack_from_cubin(job, ptx, rf_memdup(job, cubin, size));
    if (!stack)
        rf_fail(job, RF_ERR_UNSUPPORTED, "it is recursive, and this CUDA driver does not tell the stack that it needs");
    CUDA(job, d, ModuleLoadDataEx, &handle, cubin, 0, NULL, NULL);
    m->handle = handle;
    return stack;
}

/* The driver has a cache of its own, and compiles nothing that it finds there. So the stack is kept on disk from when
 * it did compile, and failing that it is given a text that it has not seen. */
static uint64_t load_recursive(rf_job *job, cuda_module *m, const rf_device *device, const char *ptx)
{
    const char *folder = device->desc.no_cache ? NULL : store_folder(job);
    rf_text key = {0}, kept;
    int version;
    CUDA(job, m->driver, DriverGetVersion, &version);
    rf_appendf(job, &key, "the stack of %s by CUDA %d\n%s", device->info.description, version, ptx);
    uint64_t stack = load(job, m, ptx, true);
    if (!stack && folder && store_read(job, folder, &key, &kept) && kept.count == sizeof stack) {
        memcpy(&stack, kept.at, sizeof stack);
        return stack;
    }
    if (!stack) {
        unload(m);
        stack = load(job, m, rf_sprintf(job, "%s\n// %ld %f\n", ptx, (long)getpid(), device_now_ms()), true);
    }
    if (!stack) {
        unload(m);
        return load_linked(job, m, ptx);
    }
    if (folder)
        store_write(job, folder, &key, &(rf_text){.at = (char *)&stack, .count = sizeof stack});
    return stack;
}

cuda_module *cuda_load_module(rf_job *job, rf_job *owner, const rf_device *device, const kernel_image *image)
{
    cuda_module *m = RF_NEW(owner, cuda_module, 1);
    *m = (cuda_module){.driver = ((const gpu_device *)device->state)->state, .threads = image->layout.threads};
    rf_defer(owner, unload, m);
    if (image->layout.call_stack)
        m->stack_size = load_recursive(job, m, device, image->code);
    else
        load(job, m, image->code, false);
    if (m->stack_size > MOST_STACK_BYTES)
        rf_fail(job, RF_ERR_LIMIT, "its calls need %" PRIu64 " bytes of stack for each thread; CUDA's limit is %d",
                m->stack_size, MOST_STACK_BYTES);
    CUDA(job, m->driver, ModuleGetFunction, &m->function, m->handle, image->symbol);
    return m;
}

void cuda_reserve_stack(rf_job *job, const cuda_module *m)
{
    size_t stack;
    CUDA(job, m->driver, CtxGetLimit, &stack, CU_LIMIT_STACK_SIZE);
    if (stack < m->stack_size)
        cuda_check(job, m->driver, rf_sprintf(job, "a stack of %" PRIu64 " bytes for each thread", m->stack_size),
                   CUDA_TRY(m->driver, CtxSetLimit, CU_LIMIT_STACK_SIZE, (size_t)m->stack_size));
}
