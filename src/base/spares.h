/* Freed chunks of arenas, kept for the next job of any thread. By default glibc hands such memory back to the system,
 * and the next job would spend a sixth of its time on page faults. */
#ifndef RF_BASE_SPARES_H
#define RF_BASE_SPARES_H

#include <stdbool.h>
#include <stddef.h>

/* Only powers of two in this range are kept, and at most MOST_SPARE_BYTES together. */
enum { SMALLEST_SPARE = 32 << 10, LARGEST_SPARE = 4 << 20, MOST_SPARE_BYTES = 16 << 20 };

/* A block of malloc's with exactly this size, or NULL. */
void *spares_take(size_t size);

/* Takes over a block of malloc's, unless it returns false. */
bool spares_keep(void *block, size_t size);

#endif
