/* What the raster stages, compiled as kernels for the CPU, agree on with the host code that runs them. */
#ifndef RF_ABI_STAGES_H
#define RF_ABI_STAGES_H

#include "abi/kernel_image.h"
#include "base/job.h"

#include <refract/graphics.h>

/* A stage, bound for one draw. Each call runs some groups in x, and gives them the address of a block of parameters as
 * their group ids in y and z. */
typedef struct stage_kernel {
    cpu_kernel *code; /* NULL for a stage that is absent */
    rf_arguments *arguments;
    kernel_layout layout;
} stage_kernel;

static inline size_t stage_scratch_size(const stage_kernel *kernel)
{
    return (size_t)kernel->layout.shared_size + kernel->layout.frames_size;
}

/* ---- Vertices ---- */

enum { STAGE_ROW = 16 }; /* four words, which move as one vector */
#define STAGE_ABSENT UINT32_MAX

/* The record that a stage writes for each vertex, patch or mesh primitive: its elements in order, row after row, with a
 * word for each component. Narrow floats are held as f32, and narrow integers are extended. Records, not an array for
 * each component, because their readers come by index. */
typedef struct stage_layout {
    uint32_t stride; /* in bytes; a multiple of STAGE_ROW */
    uint32_t element_count;
    const rf_element_info *elements;
    const uint32_t *offsets; /* of each element in bytes; STAGE_ABSENT if it is of another stream */
} stage_layout;

stage_layout stage_lay_out(rf_job *job, const rf_entry_info *entry, rf_signature signature, uint32_t stream);

static inline uint32_t stage_offset(const stage_layout *layout, uint32_t element, uint32_t row, uint32_t column)
{
    return layout->offsets[element] + 4 * (row * layout->elements[element].columns + column);
}

/* A word that a primitive has from the stage before the rasteriser. */
typedef struct stage_source {
    uint32_t record; /* that of the corner 0, 1 or 2, or STAGE_OF_PRIMITIVE */
    uint32_t offset; /* STAGE_ABSENT if the stage does not write it */
} stage_source;

enum { STAGE_OF_PRIMITIVE = 3 };

/* The vertex kernel's parameters. A group is one wave, and the arrays have room for whole waves. */
typedef struct stage_vertex_call {
    const uint32_t *vertex_ids, *instance_ids; /* as the shader sees them */
    char *records;
    uint32_t count;
    uint32_t vertex_base; /* added to a vertex id, it gives the element of the buffers */
    uint32_t start_vertex, start_instance, view_id;
    uint64_t buffers[RF_MAX_VERTEX_BUFFERS];
    uint32_t buffer_sizes[RF_MAX_VERTEX_BUFFERS]; /* at most RF_MAX_VIEW_BYTES */
} stage_vertex_call;

#endif
