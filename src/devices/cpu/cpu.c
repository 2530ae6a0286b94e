/* The cpu device: compiled kernels on a pool of threads. A group stays on one thread, and groups are handed out in
 * ascending order, since a look-back scan waits for earlier ones. */
#include "devices/cpu/cpu.h"

#include "base/number.h"
#include "devices/cache.h"
#include "raster/draw.h"

/* A thread takes this share of its fair part of what is left: few large pieces first, small ones at the end. */
enum { PIECES_PER_SHARE = 8 };

typedef struct programs {
    uint32_t most_fused;
    variants *wide, *narrow;
} programs;

typedef struct launch {
    const cpu_program *program;
    rf_arguments *arguments;
    device_watch watch;
    char *scratch;
    size_t scratch_size; /* of one thread */
    uint32_t threads, row_length;
    uint64_t total;
    _Alignas(64) volatile uint32_t stop;
    _Alignas(64) atomic_uint_fast64_t next;
} launch;

static void open_cpu(rf_job *job, rf_device *device)
{
    cpu_state *state = device->state = RF_NEW(job, cpu_state, 1);
    state->arch = cpu_find_arch(job, device->desc.arch, true);
    state->threads = device_thread_count(device);
    state->pool = pool_create(job, state->threads);
    state->draw_memory = tiler_memory_create(job);
    const char *description =
        rf_sprintf(job, "%s code on %u thread%s", state->arch->name, state->threads, state->threads == 1 ? "" : "s");
    device->info = device_info("cpu", description, CPU_WAVE_SIZES);
}

/* The key is the lowered module, which many wave sizes and facts have in common. */
static kernel_image find_image(rf_job *job, const rf_device *device, const cpu_plan *plan)
{
    const char *settings =
        rf_sprintf(job, "%s %u %u %d %d", plan->arch->name, plan->width, plan->fused, plan->flush, plan->coherent);
    const cache_place place = cache_locate(job, device, plan->module, NULL, settings);
    kernel_image image;
    if (!cache_read(job, &place, &image)) {
        image = cpu_emit(plan, "kernel", CPU_TO_LOAD);
        cache_write(job, &place, &image);
    }
    return image;
}

cpu_program *cpu_build(rf_job *job, rf_job *owner, const rf_device *device, ir_module *module,
                       const cpu_options *options)
{
    const cpu_plan plan = cpu_prepare(module, options);
    const kernel_image image = find_image(job, device, &plan);
    const cpu_program made = {cpu_load(job, owner, &image), image.layout};
    return rf_memdup(owner, &made, sizeof made);
}

static void *compile(rf_job *job, rf_job *owner, const device_kernel *kernel, ir_module *module,
                     const binding_facts *facts, uint32_t most_for_rows)
{
    const cpu_state *state = kernel->device->state;
    const cpu_options options = {state->arch, kernel->wave_size, most_for_rows, facts};
    return cpu_build(job, owner, kernel->device, module, &options);
}

static void *compile_for_wide(rf_job *job, rf_job *owner, const device_kernel *kernel, ir_module *module,
                              const binding_facts *facts)
{
    const programs *all = kernel->state;
    return compile(job, owner, kernel, module, facts, all->most_fused);
}

static void *compile_for_narrow(rf_job *job, rf_job *owner, const device_kernel *kernel, ir_module *module,
                                const binding_facts *facts)
{
    return compile(job, owner, kernel, module, facts, 1);
}

static void create_kernel(rf_job *job, device_kernel *kernel)
{
    const cpu_state *state = kernel->device->state;
    programs *all = kernel->state = RF_NEW(job, programs, 1);
    all->most_fused = cpu_most_fused(kernel->shader.module, &kernel->shader.usage, state->arch);
    all->wide = variants_create(job, compile_for_wide);
    all->narrow = variants_create(job, compile_for_narrow);
}

/* A dispatch is narrow if whole fused groups would add more than a quarter to each of its rows. */
static variants *variants_for(const programs *all, uint32_t groups_in_row)
{
    const uint64_t idle = rf_align_up(groups_in_row, all->most_fused) - groups_in_row;
    return 4 * idle > groups_in_row ? all->narrow : all->wide;
}

static void run_groups(launch *l, char *scratch, uint64_t first, uint64_t end)
{
    while (first < end && !__atomic_load_n(&l->stop, __ATOMIC_RELAXED)) {
        uint64_t row = first / l->row_length;
        uint32_t x = (uint32_t)(first % l->row_length), count = (uint32_t)RF_MIN(end - first, l->row_length - x);
        l->program->kernel(l->arguments, scratch, scratch + l->program->layout.shared_size, &l->stop, x, x + count,
                           (uint32_t)(row % l->arguments->groups[1]), (uint32_t)(row / l->arguments->groups[1]));
        first += count;
    }
}

static void work(void *context, uint32_t thread)
{
    launch *l = context;
    rf_float_mode mode = rf_float_mode_enter(l->program->layout.flush);
    for (uint64_t first = 0; !__atomic_load_n(&l->stop, __ATOMIC_RELAXED);) {
        uint64_t count =
            l->program->layout.coherent ? 1 : RF_MAX((l->total - first) / l->threads / PIECES_PER_SHARE, 1u);
        first = atomic_fetch_add_explicit(&l->next, count, memory_order_relaxed);
        if (first >= l->total)
            break;
        run_groups(l, l->scratch + thread * l->scratch_size, first, RF_MIN(first + count, l->total));
    }
    rf_float_mode_leave(mode);
}

static void tick(void *context)
{
    launch *l = context;
    if (device_watch_expired(&l->watch))
        __atomic_store_n(&l->stop, 1, __ATOMIC_RELAXED);
}

static void launch_kernel(rf_job *job, const device_kernel *kernel, device_dispatch *request)
{
    const cpu_state *state = kernel->device->state;
    launch l = {.watch = device_watch_start(kernel->device, request->timeout_ms)};
    l.program = variants_find(job, variants_for(kernel->state, request->groups[0]), kernel, request);
    l.arguments = linear_host_arguments(job, kernel->shader.module, request);
    l.row_length = (request->groups[0] - 1) / l.program->layout.fused + 1;
    l.total = (uint64_t)l.row_length * request->groups[1] * request->groups[2];
    l.threads = (uint32_t)RF_MIN(l.total, state->threads);
    /* Whole pages, so that no prefetcher drags one thread's lines to another. */
    l.scratch_size = rf_align_up((uint64_t)l.program->layout.shared_size + l.program->layout.frames_size, 4096);
    l.scratch = rf_alloc(job, l.scratch_size * l.threads + 4096);
    l.scratch += -(uintptr_t)l.scratch % 4096;
    l.watch.start_ms = device_now_ms();
    if (!pool_run(state->pool, &(pool_task){work, tick, &l, l.threads}))
        rf_fail(job, RF_ERR_MEMORY, "cannot start a thread");
    if (l.stop)
        device_watch_check(job, &l.watch);
    request->elapsed_ms = device_now_ms() - l.watch.start_ms;
    request->fault = l.arguments->fault;
}

const device_ops cpu_device = {
    "cpu",         open_cpu,      host_create_resource,      host_write,           host_read,
    create_kernel, launch_kernel, .raster = &cpu_raster_ops, .takes_memory = true,
};
