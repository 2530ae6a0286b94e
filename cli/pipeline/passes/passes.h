/* What a pipeline file runs, in order. A file without Passes comes down to such a list too. */
#ifndef CLI_PIPELINE_PASSES_PASSES_H
#define CLI_PIPELINE_PASSES_PASSES_H

#include "yaml/schema.h"

struct pipeline_file;

/* ---- Parts of resources, which a pass writes as a name, or as a map with a Name ---- */

typedef struct texture_part {
    const node *at;
    const node *name;
    rf_subresources range;
    const struct buffer *buffer; /* NULL: there is none */
} texture_part;

typedef struct buffer_part {
    const node *at;
    const struct buffer *buffer; /* likewise */
    uint64_t offset;
} buffer_part;

texture_part texture_part_read(task *t, const struct pipeline_file *file, const node *value);

/* `name` may be NULL, for none. The buffer must have `size` bytes from the offset. */
buffer_part buffer_part_of(task *t, const struct pipeline_file *file, const node *name, uint64_t offset, uint64_t size);

rf_rect rect_read(task *t, const node *numbers);

/* ---- Clears, copies and resolves ---- */

typedef struct clearing {
    texture_part part;
    bool is_texture;
    uint32_t mip_count;
    rf_clear_desc desc; /* of a texture */
    uint64_t value;     /* of any other buffer: the bits of each number */
} clearing;

typedef struct copy_end {
    const node *at;
    const node *name, *corner;
    rf_copy_place place;
    const struct buffer *buffer;
    bool is_texture;
} copy_end;

typedef struct copying {
    copy_end source, dest;
    uint32_t mip_count;
    rf_copy_region_desc desc;
} copying;

typedef struct resolving {
    texture_part source, dest;
    rf_resolve_mode mode;
} resolving;

typedef struct decoding {
    const struct buffer *map, *dest;
    rf_feedback_form form;
} decoding;

/* ---- Work graphs ---- */

typedef struct feeding {
    const node *at;
    const node *subject, *records_key, *bind;
    uint32_t count;
    size_t entry;                 /* its position in Shaders */
    const struct buffer *records; /* NULL: they are empty */
} feeding;

/* ---- Passes ---- */

/* A key of a Bind: a name of the shaders', and what it stands for. */
typedef struct name_binding {
    const node *key, *value;
    bool for_one_stage;
    rf_stage stage;
} name_binding;

/* A run of the file's name bindings. */
typedef struct name_range {
    size_t first, count;
} name_range;

typedef enum pass_kind {
    PASS_DISPATCH,
    PASS_DRAW,
    PASS_RAYS,
    PASS_CLEAR,
    PASS_COPY,
    PASS_RESOLVE,
    PASS_DECODE,
    PASS_GRAPH
} pass_kind;

typedef struct pass {
    const node *at; /* the place for what goes wrong as it runs */
    pass_kind kind;

    /* Of the kinds that run shaders: */
    LIST(size_t) shaders; /* positions in Shaders */
    name_range names;
    const struct dispatch *dispatch; /* the groups, and the sets and settings of an item of Dispatches */
    bool counts_threads;             /* in place of groups */
    const struct draw *draw;
    const feeding *feeding;

    LIST(clearing) clearings;
    const copying *copying;
    const resolving *resolving;
    const decoding *decoding;
} pass;

/* The key that starts each kind, such as "Draw". */
extern const choice pass_names[];

void passes_load(task *t, struct pipeline_file *file);

void clear_load(task *t, const struct pipeline_file *file, pass *p);
void copy_load(task *t, const struct pipeline_file *file, pass *p);
void resolve_load(task *t, const struct pipeline_file *file, pass *p);
void decode_load(task *t, const struct pipeline_file *file, pass *p);

/* What a Decode makes of these contents of its map. The task owns it. */
const rf_blob *feedback_decode(task *t, const pass *p, const void *map);

/* Up to three counts, of which those left out are 1. */
void extents_read(task *t, const node *numbers, uint32_t extents[3]);

#endif
