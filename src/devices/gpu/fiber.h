/* Fibers: stacks that one thread switches between. A switch keeps the floating-point mode and the signal mask. */
#ifndef RF_DEVICES_GPU_FIBER_H
#define RF_DEVICES_GPU_FIBER_H

#include <stddef.h>

/* Shadow stacks would have to be switched too, which only the C library knows how to do. */
#if defined(__x86_64__) && !defined(__CET__)
#define FIBER_OWN_SWITCH 1
typedef struct fiber {
    void *stack_pointer;
} fiber;
#else
#include <ucontext.h>
#define FIBER_OWN_SWITCH 0
typedef struct fiber {
    ucontext_t context;
} fiber;
#endif

/* The first switch to the fiber calls body(arg), which must not return. The stack's end is aligned to 16 bytes. */
void fiber_init(fiber *f, void *stack, size_t size, void (*body)(void *arg), void *arg);

/* Returns when something switches to `from`, which needs no fiber_init. */
void fiber_switch(fiber *from, fiber *to);

#endif
