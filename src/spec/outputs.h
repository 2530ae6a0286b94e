/* A stage's outputs by their semantics, and how stream output lays them out. */
#ifndef RF_SPEC_OUTPUTS_H
#define RF_SPEC_OUTPUTS_H

#include "base/job.h"

#include <refract/graphics.h>

/* A row of an element that a stage writes, as store_output names it. */
typedef struct raster_source {
    bool given;             /* if not, the rest is 0 */
    rf_signature signature; /* OUTPUT, or PATCH for a patch constant or what a mesh shader gives for each primitive */
    uint32_t element, row;
    uint32_t component; /* where the source is a single one */
} raster_source;

raster_source outputs_find(const rf_entry_info *entry, rf_signature signature, uint32_t stream, const char *semantic,
                           uint32_t index);

/* One word of each vertex of a stream-output buffer. The words that no entry names keep their values. */
typedef struct raster_stream_word {
    raster_source source;
    uint32_t offset; /* in bytes from the vertex's start */
} raster_stream_word;

typedef struct raster_stream_buffer {
    uint32_t stream, stride; /* the stride is 0 if the pipeline does not use the buffer */
    uint32_t word_count;
    const raster_stream_word *words;
} raster_stream_buffer;

/* Checks a declaration of stream output against the stage's outputs, and fills in the buffers that it uses. */
void outputs_lay_out_streams(rf_job *job, const rf_entry_info *entry, const rf_stream_entry *entries, uint32_t count,
                             const uint32_t strides[RF_MAX_STREAMS], raster_stream_buffer buffers[RF_MAX_STREAMS]);

#endif
