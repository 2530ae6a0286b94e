/* A buffer's numbers in the files that other programs keep arrays in. Messages about a file start with its path. */
#ifndef CLI_ARRAYS_H
#define CLI_ARRAYS_H

#include "pipeline.h"

/* The readers give the numbers as the buffer stores them. The writers take all its parts. */
bytes npy_decode(task *t, const buffer *b, bytes file, const char *path);
bytes npy_encode(task *t, const buffer *b, const uint8_t *data);
bytes csv_decode(task *t, const buffer *b, bytes file, const char *path);
bytes csv_encode(task *t, const buffer *b, const uint8_t *data, char separator);

/* The numbers in a texel, a block or a struct; 1 if it is not a whole count of them. */
static inline size_t numbers_per_element(const buffer *b)
{
    return b->element_size % b->scalar->size ? 1 : b->element_size / b->scalar->size;
}

#endif
