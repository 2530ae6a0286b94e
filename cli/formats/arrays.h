/* A buffer's numbers in the files that other programs keep arrays in. Messages about a file start with its path. */
#ifndef CLI_FORMATS_ARRAYS_H
#define CLI_FORMATS_ARRAYS_H

#include "pipeline/pipeline.h"

/* The readers give the numbers as the buffer stores them. The writers take all its parts. */
bytes npy_decode(task *t, const buffer *b, bytes file, const char *path);
bytes npy_encode(task *t, const buffer *b, const uint8_t *data);
bytes csv_decode(task *t, const buffer *b, bytes file, const char *path);
bytes csv_encode(task *t, const buffer *b, const uint8_t *data, char separator);

/* Fails if the buffer is a NumPy array of other numbers than those that a shader declares in it. */
void npy_check_declared(task *t, const buffer *b, const rf_binding_info *declared);

/* Whether the texels lie in one box, as those of several mips or of compressed blocks do not. */
static inline bool buffer_is_grid(const buffer *b)
{
    const rf_format_info *info = rf_format_describe(b->texel);
    return b->extent.width && b->extent.mips == 1 && !(info && format_is_compressed(info));
}

/* The numbers in a texel, a block or a struct; 1 if it is not a whole count of them. */
static inline size_t numbers_per_element(const buffer *b)
{
    return b->element_size % b->scalar->size ? 1 : b->element_size / b->scalar->size;
}

#endif
