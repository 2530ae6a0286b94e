/* A compiled kernel, and all that its launch needs. A target makes one, a device only loads it, and the disk cache
 * keeps it. */
#ifndef RF_ABI_KERNEL_IMAGE_H
#define RF_ABI_KERNEL_IMAGE_H

#include "abi/descriptor.h"

enum {
    GPU_DIRECT_BINDINGS = 24, /* the first descriptor of this many bindings is also a kernel parameter */
    GPU_MAX_CALL_DEPTH = 64,
    GPU_FAULT_CALL_DEPTH = 0xff, /* in rf_arguments.fault */
};

/* Only words, so that it is stored as it is. A target leaves 0 in those of the others. */
typedef struct kernel_layout {
    /* On a GPU. */
    uint32_t threads;    /* in a group, which is launched with one dimension */
    uint32_t call_stack; /* a thread's bytes; 0 without recursion. In PTX any other value: see targets/ptx/stack.h */

    /* On the CPU. */
    uint32_t shared_size, frames_size; /* bytes of scratch memory for each host thread */
    uint32_t fused;                    /* how many groups of a row run as one */
    uint32_t flush;                    /* whether the processor must be flushing denormals */
    uint32_t coherent;                 /* whether groups may wait for each other */
} kernel_layout;

typedef struct kernel_image {
    const char *code; /* an ELF object or a text; either way a zero byte follows it */
    uint32_t size;
    const char *symbol;
    kernel_layout layout;
} kernel_image;

/* A kernel for the CPU. It runs the fused groups from x to x_end - 1 of one row; there is at least one. `shared` and
 * `frames` are the calling thread's own, aligned to 64 bytes. It returns early once *stop is not 0. */
typedef void cpu_kernel(rf_arguments *arguments, void *shared, void *frames, const volatile uint32_t *stop, uint32_t x,
                        uint32_t x_end, uint32_t y, uint32_t z);

#endif
