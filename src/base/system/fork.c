/* The library's handlers of fork(), which are installed when they are first needed. */
#include "base/system/fork.h"

#include <pthread.h>

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;
static unsigned generation;

static void before_fork(void)
{
    pthread_rwlock_wrlock(&gate);
}

static void in_parent(void)
{
    pthread_rwlock_unlock(&gate);
}

/* The child's thread is not the one that locked the gate, so it cannot unlock it. */
static void in_child(void)
{
    pthread_rwlock_init(&gate, NULL);
    generation++;
}

static void install_handlers(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
}

unsigned rf_fork_generation(void)
{
    pthread_once(&once, install_handlers);
    return generation;
}

void rf_hold_forks(void)
{
    pthread_once(&once, install_handlers);
    pthread_rwlock_rdlock(&gate);
}

void rf_allow_forks(void)
{
    pthread_rwlock_unlock(&gate);
}
