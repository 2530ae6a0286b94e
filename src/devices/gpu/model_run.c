/* Runs a model's groups in ascending order, and the threads of each in turn, on the caller's thread. */
#include "base/number.h"
#include "devices/gpu/fiber.h"
#include "devices/gpu/model.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* A thread that loops gives way this often, since it may be waiting for another's store. */
enum { POLLS_PER_TURN = 1024, TURNS_PER_WATCH = 1024, GUARD_BYTES = 64 << 10 };

typedef enum thread_state { NEW, READY, AT_BARRIER, AT_MEETING, ENDED } thread_state;

typedef struct thread {
    fiber fiber;
    thread_state state;
    char *stack;
    model_call *call; /* at a meeting, with its mask and resolver */
    uint64_t mask;
    model_resolver *resolve;
} thread;

typedef struct wave {
    uint64_t live, meeting;
} wave;

struct model_run {
    const model_program *program;
    const gpu_launch *launch;
    device_watch watch;
    uint32_t group[3];
    fiber scheduler;
    thread *threads, *current;
    wave *waves;
    uint32_t live, at_barrier, polls, turns;
    char *stacks;
    size_t stacks_size;
    uint32_t stacks_made, stacks_free;
    char **free_stacks; /* a thread that ends passes its stack on, so that few are ever touched */
    bool stopped;
    char problem[300];
};

/* ---- Memory ---- */

uint64_t model_allocate(rf_job *job, gpu_device *gpu, uint64_t size)
{
    (void)gpu;
    void *memory = size < SIZE_MAX / 2 ? calloc(1, RF_MAX((size_t)size, 16u)) : NULL;
    if (!memory)
        rf_fail(job, RF_ERR_MEMORY, "cannot allocate %" PRIu64 " bytes", size);
    return (uintptr_t)memory;
}

void model_release(gpu_device *gpu, uint64_t address)
{
    (void)gpu;
    free((void *)(uintptr_t)address);
}

void model_write(rf_job *job, gpu_device *gpu, uint64_t address, const void *data, size_t size)
{
    (void)job, (void)gpu;
    memmove((void *)(uintptr_t)address, data, size);
}

void model_read(rf_job *job, gpu_device *gpu, uint64_t address, void *data, size_t size)
{
    (void)job, (void)gpu;
    memmove(data, (const void *)(uintptr_t)address, size);
}

/* ---- What a thread does ---- */

const rf_device *model_device(const model_run *m)
{
    return m->launch->kernel->device;
}

uint32_t model_thread_index(const model_run *m)
{
    return (uint32_t)(m->current - m->threads);
}

uint32_t model_group_id(const model_run *m, unsigned axis)
{
    return m->group[axis];
}

static void suspend(model_run *m)
{
    fiber_switch(&m->current->fiber, &m->scheduler);
}

void model_fail(model_run *m, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(m->problem, sizeof m->problem, format, args);
    va_end(args);
    m->stopped = true;
    suspend(m);
}

void model_invoke(const model_program *program, model_call *call)
{
    call->intrinsic->run(program->run, call);
}

void model_poll(const model_program *program)
{
    if (++program->run->polls % POLLS_PER_TURN == 0)
        suspend(program->run);
}

static void settle_barrier(model_run *m)
{
    if (!m->at_barrier || m->at_barrier < m->live)
        return;
    m->at_barrier = 0;
    for (thread *t = m->threads; t < m->threads + m->program->threads; t++)
        if (t->state == AT_BARRIER)
            t->state = READY;
}

void model_barrier(model_run *m)
{
    m->current->state = AT_BARRIER;
    m->at_barrier++;
    settle_barrier(m);
    suspend(m);
}

/* Holds the meeting that a lane of the current thread's wave is at, if everyone is there. */
static void settle_meeting(model_run *m, unsigned lane)
{
    const uint32_t index = model_thread_index(m) / m->program->wave_size;
    thread *threads = m->threads + (size_t)index * m->program->wave_size;
    const thread *host = &threads[lane];
    wave *w = &m->waves[index];
    const uint64_t lanes = host->mask & w->live;
    if (lanes & ~w->meeting)
        return;
    model_call *calls[MODEL_MAX_WAVE];
    for (uint64_t rest = lanes; rest; rest &= rest - 1) {
        const thread *guest = &threads[__builtin_ctzll(rest)];
        if (guest->mask != host->mask || guest->call->name != host->call->name)
            return;
        calls[guest - threads] = guest->call;
    }
    if (host->resolve)
        host->resolve(m, lanes, calls);
    w->meeting &= ~lanes;
    for (uint64_t rest = lanes; rest; rest &= rest - 1)
        threads[__builtin_ctzll(rest)].state = READY;
}

void model_meet(model_run *m, model_call *call, uint64_t mask, model_resolver *resolve)
{
    const uint32_t index = model_thread_index(m), lane = index % m->program->wave_size;
    if (!(mask >> lane & 1))
        model_fail(m, "%s has the mask 0x%" PRIx64 ", which lacks the thread's own lane", call->name, mask);
    thread *t = m->current;
    t->state = AT_MEETING;
    t->call = call;
    t->mask = mask;
    t->resolve = resolve;
    m->waves[index / m->program->wave_size].meeting |= (uint64_t)1 << lane;
    settle_meeting(m, lane);
    suspend(m);
}

static void run_thread(void *arg)
{
    model_run *m = arg;
    m->program->kernel(m->launch->arguments, m->launch->direct);
    const uint32_t index = model_thread_index(m);
    wave *w = &m->waves[index / m->program->wave_size];
    m->current->state = ENDED;
    m->live--;
    w->live &= ~((uint64_t)1 << index % m->program->wave_size);
    settle_barrier(m);
    for (uint64_t rest = w->meeting; rest; rest &= (rest - 1) & w->meeting)
        settle_meeting(m, (unsigned)__builtin_ctzll(rest));
    suspend(m);
}

/* ---- The scheduler ---- */

static bool start_thread(model_run *m, thread *t)
{
    const size_t size = m->program->stack_size;
    if (m->stacks_free) {
        t->stack = m->free_stacks[--m->stacks_free];
    } else {
        t->stack = m->stacks + m->stacks_made++ * (GUARD_BYTES + size) + GUARD_BYTES;
        if (mprotect(t->stack, size, PROT_READ | PROT_WRITE))
            return false;
    }
    fiber_init(&t->fiber, t->stack, size, run_thread, m);
    t->state = READY;
    return true;
}

static void describe_deadlock(model_run *m)
{
    for (m->current = m->threads; m->current->state != AT_MEETING;)
        m->current++;
    snprintf(m->problem, sizeof m->problem,
             "%s waits for the lanes 0x%" PRIx64 ", but not all of them come to it with that mask",
             m->current->call->name, m->current->mask);
    m->stopped = true;
}

/* Returns whether any thread could run. */
static bool give_turns(model_run *m)
{
    bool ran = false;
    for (thread *t = m->threads; t < m->threads + m->program->threads && !m->stopped; t++) {
        if (t->state > READY)
            continue;
        m->current = t;
        if (t->state == NEW && !start_thread(m, t)) {
            snprintf(m->problem, sizeof m->problem, "there is no memory for its stack");
            return m->stopped = true;
        }
        fiber_switch(&m->scheduler, &t->fiber);
        ran = true;
        if (t->state == ENDED)
            m->free_stacks[m->stacks_free++] = t->stack;
        m->stopped |= ++m->turns % TURNS_PER_WATCH == 0 && device_watch_expired(&m->watch);
    }
    return ran;
}

static void run_group(model_run *m)
{
    const uint32_t wave_size = m->program->wave_size;
    m->live = m->program->threads;
    for (uint32_t i = 0; i < m->live; i++) {
        m->threads[i].state = NEW;
        m->waves[i / wave_size].live |= (uint64_t)1 << i % wave_size;
    }
    while (m->live && !m->stopped)
        if (!give_turns(m))
            describe_deadlock(m);
}

static void run_groups(model_run *m, const uint32_t groups[3])
{
    uint32_t *id = m->group;
    for (id[2] = 0; id[2] < groups[2]; id[2]++)
        for (id[1] = 0; id[1] < groups[1]; id[1]++)
            for (id[0] = 0; id[0] < groups[0]; id[0]++) {
                run_group(m);
                if (m->stopped)
                    return;
            }
}

void model_launch(rf_job *job, gpu_device *gpu, const gpu_launch *launch)
{
    (void)gpu;
    model_program *program = launch->code;
    model_run *m = program->run = RF_NEW(job, model_run, 1);
    *m = (model_run){program, launch, device_watch_start(launch->kernel->device, launch->dispatch->timeout_ms)};
    m->threads = RF_NEW(job, thread, program->threads);
    m->waves = RF_NEW(job, wave, program->threads);
    m->free_stacks = RF_NEW(job, char *, program->threads);
    m->stacks_size = program->threads * (GUARD_BYTES + program->stack_size);
    m->stacks = mmap(NULL, m->stacks_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (m->stacks == MAP_FAILED)
        rf_fail(job, RF_ERR_MEMORY, "cannot reserve %zu bytes for the threads' stacks", m->stacks_size);
    program->misaligned = 0;
    rf_float_mode mode = rf_float_mode_enter(program->flush);
    run_groups(m, launch->dispatch->groups);
    rf_float_mode_leave(mode);
    munmap(m->stacks, m->stacks_size);
    if (*m->problem)
        rf_fail(job, RF_ERR_DEVICE, "group (%u, %u, %u), thread %u: %s", m->group[0], m->group[1], m->group[2],
                model_thread_index(m), m->problem);
    if (program->misaligned)
        rf_fail(job, RF_ERR_DEVICE, "the kernel accessed memory at a misaligned address");
    if (m->stopped)
        device_watch_check(job, &m->watch);
    launch->dispatch->elapsed_ms = device_now_ms() - m->watch.start_ms;
}
