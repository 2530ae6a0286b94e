/* A draw of a pipeline file: an item of Passes, or the Bindings section. */
#ifndef CLI_PIPELINE_PASSES_DRAW_H
#define CLI_PIPELINE_PASSES_DRAW_H

#include "pipeline/passes/passes.h"

typedef LIST(rf_vertex_attribute) attribute_list;

typedef struct vertex_source {
    buffer_part part;
    attribute_list attributes; /* none: the vertex shader's inputs, in order */
    uint32_t stride;           /* 0: up to the end of the attributes */
    bool per_instance;
} vertex_source;

typedef struct stream_sink {
    buffer_part part, filled_size;
} stream_sink;

typedef struct draw {
    const node *at;
    bool has_mesh, has_hull, has_pixels;
    bool has_vertices; /* neither a mesh shader nor a pixel shader alone */

    /* All but the stages, the vertex layouts, the bindings and the resources. */
    rf_graphics_desc state;
    rf_draw_desc desc;

    texture_part targets[RF_MAX_TARGETS], depth, rate_image;
    LIST(vertex_source) vertex_sources;
    bool takes_all_vertices;
    buffer_part indices, indirect, count_buffer;
    stream_sink streams[RF_MAX_STREAMS];
    buffer_part stream_statistics;

    bool is_offloaders; /* it first clears its targets, and a depth target of its own */
    const node *control_points;
} draw;

/* Starts a draw of the pass's shaders. */
draw *draw_create(task *t, const struct pipeline_file *file, pass *p);

/* A Draw of Passes. Its keys are those of several schemas, each of which has a reader. */
void draw_load(task *t, const struct pipeline_file *file, pass *p);

extern const schema assembly_schema, state_schema, streams_schema;
void assembly_load(task *t, const struct pipeline_file *file, draw *d);
void state_load(task *t, draw *d);
void streams_load(task *t, const struct pipeline_file *file, draw *d);

/* The draw of a file without Passes, which has offloader's fixed state. */
void bindings_load(task *t, const struct pipeline_file *file, pass *p);
void bindings_refuse(task *t, const struct pipeline_file *file);

extern const choice topology_names[];

/* "TEXCOORD1" is index 1 of TEXCOORD. */
const char *semantic_read(task *t, const char *text, uint32_t *index);

/* A buffer's InputLayout, which may be NULL. */
attribute_list input_layout_read(task *t, const node *elements);

#endif
