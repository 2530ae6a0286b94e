/* A row of slots for each size. A block changes hands in one atomic step, so there is no lock for a fork to inherit. */
#include "base/spares.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { SIZES = 8, SLOTS = 32 };
_Static_assert(SMALLEST_SPARE << (SIZES - 1) == LARGEST_SPARE, "a row for each size");

typedef _Atomic(void *) slot;

static slot rows[SIZES][SLOTS];
static atomic_size_t kept_bytes; /* never less than what the slots hold */

static slot *row_for(size_t size)
{
    if (size < SMALLEST_SPARE || size > LARGEST_SPARE || size & (size - 1))
        return NULL;
    return rows[__builtin_ctzll(size / SMALLEST_SPARE)];
}

void *spares_take(size_t size)
{
    slot *row = row_for(size);
    if (!row)
        return NULL;
    for (slot *s = row; s < row + SLOTS; s++) {
        void *block = atomic_load_explicit(s, memory_order_relaxed) ? atomic_exchange(s, NULL) : NULL;
        if (block) {
            atomic_fetch_sub(&kept_bytes, size);
            return block;
        }
    }
    return NULL;
}

bool spares_keep(void *block, size_t size)
{
    slot *row = row_for(size);
    if (!row)
        return false;
    if (atomic_fetch_add(&kept_bytes, size) + size <= MOST_SPARE_BYTES)
        for (slot *s = row; s < row + SLOTS; s++)
            if (!atomic_load_explicit(s, memory_order_relaxed) &&
                atomic_compare_exchange_strong(s, &(void *){NULL}, block))
                return true;
    atomic_fetch_sub(&kept_bytes, size);
    return false;
}

/* For a program that unloads the library, or that looks for leaks. What is freed later is not kept. */
static __attribute__((destructor)) void free_spares(void)
{
    atomic_fetch_add(&kept_bytes, MOST_SPARE_BYTES);
    for (size_t size = SMALLEST_SPARE; size <= LARGEST_SPARE; size *= 2)
        for (slot *s = row_for(size); s < row_for(size) + SLOTS; s++)
            free(atomic_exchange(s, NULL));
}
