/* A switch is a dozen instructions on x86-64; elsewhere it is swapcontext, which makes a system call. */
#include "devices/gpu/fiber.h"

#include <stdint.h>

#if FIBER_OWN_SWITCH

/* A suspended fiber's stack holds the registers that the System V ABI has a callee keep, then where to resume. */
typedef struct saved {
    uintptr_t r15, r14, r13, r12, rbx, rbp, resume;
} saved;

void fiber_start(void);

__asm__(".pushsection .text\n"
        ".globl fiber_switch, fiber_start\n"
        ".hidden fiber_switch, fiber_start\n"
        ".type fiber_switch, @function\n"
        "fiber_switch:\n"
        "    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "    mov %rsp, (%rdi)\n"
        "    mov (%rsi), %rsp\n"
        "    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "    ret\n"
        ".type fiber_start, @function\n"
        "fiber_start:\n"
        "    mov %r13, %rdi\n"
        "    call *%r12\n"
        "    ud2\n"
        ".popsection");

void fiber_init(fiber *f, void *stack, size_t size, void (*body)(void *arg), void *arg)
{
    saved *top = (saved *)(void *)((char *)stack + size) - 1;
    *top = (saved){.r13 = (uintptr_t)arg, .r12 = (uintptr_t)body, .resume = (uintptr_t)fiber_start};
    f->stack_pointer = top;
}

#else

/* makecontext passes only ints. */
static void start(unsigned body_low, unsigned body_high, unsigned arg_low, unsigned arg_high)
{
    void (*body)(void *) = (void (*)(void *))(uintptr_t)((uint64_t)body_high << 32 | body_low);
    body((void *)(uintptr_t)((uint64_t)arg_high << 32 | arg_low));
}

void fiber_init(fiber *f, void *stack, size_t size, void (*body)(void *arg), void *arg)
{
    const uint64_t code = (uintptr_t)body, data = (uintptr_t)arg;
    getcontext(&f->context);
    f->context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
    f->context.uc_link = NULL;
    makecontext(&f->context, (void (*)(void))start, 4, (unsigned)code, (unsigned)(code >> 32), (unsigned)data,
                (unsigned)(data >> 32));
}

void fiber_switch(fiber *from, fiber *to)
{
    swapcontext(&from->context, &to->context);
}

#endif
