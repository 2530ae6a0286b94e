/* A buffer's numbers in the files that other programs keep arrays in. Messages about a file start with its path. */
#ifndef CLI_FORMATS_ARRAYS_H
#define CLI_FORMATS_ARRAYS_H

#include "formats/image.h"
#include "formats/scalars.h"

typedef struct extent {
    const node *at;
    uint32_t height, width, depth, mips, layers, samples;
} extent;

/* What these files need to know of a buffer. */
typedef struct array_layout {
    const char *name, *format_name;
    const node *file_key; /* where the file is named, if it is to be read */
    const scalar_format *scalar;
    uint32_t element_size, array_size;
    extent extent;
    bool is_grid; /* its texels lie in one box, as those of several mips or of compressed blocks do not */
} array_layout;

/* The numbers are as the buffer stores them, with all its parts. */
bytes npy_decode(task *t, const array_layout *b, bytes file, const char *path);
bytes npy_encode(task *t, const array_layout *b, bytes numbers);
bytes csv_decode(task *t, const array_layout *b, bytes file, const char *path);
bytes csv_encode(task *t, const array_layout *b, bytes numbers, char separator);

/* Fails if the buffer is a NumPy array of other numbers than those that a shader declares in it. */
void npy_check_declared(task *t, const array_layout *b, const rf_binding_info *declared);

/* The numbers in a texel, a block or a struct; 1 if it is not a whole count of them. */
static inline size_t numbers_per_element(const array_layout *b)
{
    return b->element_size % b->scalar->size ? 1 : b->element_size / b->scalar->size;
}

#endif
