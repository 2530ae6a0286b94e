/* The Bindings section of a pipeline file: what a draw reads and writes. */
#ifndef CLI_PIPELINE_DRAW_H
#define CLI_PIPELINE_DRAW_H

#include "yaml/schema.h"

typedef struct draw_target {
    const node *at;
    const struct buffer *buffer;
} draw_target;

typedef struct draw_bindings {
    const node *at;
    const node *vertex_buffer_key, *render_target_key;
    LIST(struct attribute) attribute_entries;
    rf_topology topology;
    uint32_t control_points;

    LIST(draw_target) targets;
    bool has_pixels_alone; /* a pixel shader covers the targets */
    bool has_vertices;     /* neither that nor a mesh shader; only then does the rest apply */
    LIST(rf_vertex_attribute) attributes;
    const struct buffer *vertex_buffer; /* NULL without attributes */
    rf_vertex_layout vertex_layout;
    uint32_t vertex_count;
} draw_bindings;

/* Reads the section, and checks it against the rest of the file. Only a pipeline that draws gets a `draw`. */
struct pipeline_file;
void draw_load(task *t, struct pipeline_file *file);

#endif
