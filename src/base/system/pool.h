/* A pool of threads that run one task together. */
#ifndef RF_BASE_SYSTEM_POOL_H
#define RF_BASE_SYSTEM_POOL_H

#include "base/job.h"

typedef struct pool pool;

/* Lasts as long as the job. Threads start when they are first needed, with stacks for deep shader recursion. */
pool *pool_create(rf_job *job, uint32_t threads);

typedef struct pool_task {
    void (*work)(void *context, uint32_t thread); /* on each thread */
    void (*tick)(void *context);                  /* on the caller's, every few milliseconds while it waits */
    void *context;
    uint32_t threads; /* at most the pool's */
} pool_task;

/* Returns when all have finished; callers take turns. False if no thread could be started. */
bool pool_run(pool *p, const pool_task *task);

/* Needs no pool: works on `first` in the caller's thread, and on `second` in a new one if it can. `work` may not fail.
 */
void pool_run_both(void *(*work)(void *context), void *first, void *second);

#endif
