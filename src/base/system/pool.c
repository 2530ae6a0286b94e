/* Workers sleep on a condition variable, and each takes one place in the current task. The child of a fork has
 * none of them, and starts its own. */
#include "base/system/pool.h"

#include "base/system/fork.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <time.h>

enum { STACK_BYTES = 64 << 20, TICK_NS = 10 * 1000 * 1000 };

struct pool {
    pthread_mutex_t lock;
    pthread_cond_t work_posted, work_done;
    pthread_t *threads;
    uint32_t started;
    const pool_task *task; /* NULL while the pool is free */
    uint32_t places, unfinished;
    bool closing;
    atomic_uint claimed, ready; /* the rf_fork_generation that has begun to reset the pool, and that has done so */
};

/* Leaves a pool with no threads and no task. */
static void reset(pool *p)
{
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_mutex_init(&p->lock, NULL);
    pthread_cond_init(&p->work_posted, NULL);
    pthread_cond_init(&p->work_done, &monotonic);
    pthread_condattr_destroy(&monotonic);
    p->started = p->places = p->unfinished = 0;
    p->task = NULL;
}

/* After a fork, the first thread to come resets the pool, while any others wait. */
static void lock_in_this_process(pool *p)
{
    unsigned generation = rf_fork_generation();
    if (atomic_exchange(&p->claimed, generation) != generation) {
        reset(p);
        atomic_store(&p->ready, generation);
    }
    while (atomic_load(&p->ready) != generation)
        sched_yield();
    pthread_mutex_lock(&p->lock);
}

static void *worker(void *object)
{
    pool *p = object;
    pthread_mutex_lock(&p->lock);
    while (!p->closing) {
        if (!p->places) {
            pthread_cond_wait(&p->work_posted, &p->lock);
            continue;
        }
        const pool_task *task = p->task;
        const bool is_first = p->places == p->unfinished;
        uint32_t place = --p->places;
        pthread_mutex_unlock(&p->lock);
        if (is_first && place)
            pthread_cond_broadcast(&p->work_posted);
        task->work(task->context, place);
        pthread_mutex_lock(&p->lock);
        if (!--p->unfinished)
            pthread_cond_broadcast(&p->work_done);
    }
    pthread_mutex_unlock(&p->lock);
    return NULL;
}

static void close_pool(void *object)
{
    pool *p = object;
    lock_in_this_process(p);
    p->closing = true;
    pthread_cond_broadcast(&p->work_posted);
    pthread_mutex_unlock(&p->lock);
    for (uint32_t i = 0; i < p->started; i++)
        pthread_join(p->threads[i], NULL);
    pthread_cond_destroy(&p->work_posted);
    pthread_cond_destroy(&p->work_done);
    pthread_mutex_destroy(&p->lock);
}

pool *pool_create(rf_job *job, uint32_t threads)
{
    pool *p = RF_NEW(job, pool, 1);
    p->threads = RF_NEW(job, pthread_t, threads);
    atomic_init(&p->claimed, rf_fork_generation());
    atomic_init(&p->ready, rf_fork_generation());
    reset(p);
    rf_defer(job, close_pool, p);
    return p;
}

/* Under a cap on address space, the stacks of many cores must leave most of it to the program. */
static uint32_t affordable_threads(uint32_t wanted)
{
    struct rlimit space;
    if (getrlimit(RLIMIT_AS, &space))
        return wanted;
    return (uint32_t)RF_MIN(RF_MAX(space.rlim_cur / 4 / STACK_BYTES, 1u), wanted);
}

/* It blocks the program's signals, so that their handlers run on the program's own threads. */
static bool start_thread(pthread_t *thread, void *(*run)(void *), void *context)
{
    pthread_attr_t attributes;
    sigset_t all, callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    const bool started = !pthread_create(thread, &attributes, run, context);
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    return started;
}

static void start_threads(pool *p, uint32_t count)
{
    while (p->started < count && start_thread(&p->threads[p->started], worker, p))
        p->started++;
}

static void wait_a_tick(pool *p, const pool_task *task)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_sec += (until.tv_nsec + TICK_NS) / 1000000000;
    until.tv_nsec = (until.tv_nsec + TICK_NS) % 1000000000;
    pthread_cond_timedwait(&p->work_done, &p->lock, &until);
    task->tick(task->context);
}

bool pool_run(pool *p, const pool_task *task)
{
    lock_in_this_process(p);
    while (p->task)
        wait_a_tick(p, task);
    if (p->started < task->threads)
        start_threads(p, affordable_threads(task->threads));
    const uint32_t threads = RF_MIN(p->started, task->threads);
    p->task = task;
    p->places = p->unfinished = threads;
    /* One worker wakes the rest, once this thread has left its core. Woken from here, two would often be given the
     * same core, and one of them would start milliseconds late. */
    pthread_cond_signal(&p->work_posted);
    while (p->unfinished)
        wait_a_tick(p, task);
    p->task = NULL;
    pthread_cond_broadcast(&p->work_done);
    pthread_mutex_unlock(&p->lock);
    return threads > 0;
}

void pool_run_both(void *(*work)(void *context), void *first, void *second)
{
    pthread_t thread;
    const bool started = affordable_threads(2) == 2 && start_thread(&thread, work, second);
    work(first);
    if (started)
        pthread_join(thread, NULL);
    else
        work(second);
}
