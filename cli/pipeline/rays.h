/* The ray tracing sections of a pipeline file (docs/using/ray-tracing.md). */
#ifndef CLI_PIPELINE_RAYS_H
#define CLI_PIPELINE_RAYS_H

#include "yaml/names.h"

typedef struct blas_entry {
    const node *at;
    const char *name;
    LIST(struct triangles_entry) triangles;
    LIST(struct boxes_entry) boxes;

    const rf_geometry **geometries;
} blas_entry;

typedef struct instance_entry {
    const node *at;
    const node *blas_key;
    rf_instance instance;
    size_t blas;
} instance_entry;

typedef struct instance_list {
    instance_entry *items;
    size_t count;
} instance_list;

typedef struct tlas_entry {
    const node *at;
    const char *name;
    uint32_t array_size;
    const node *instances_key;

    instance_list *parts;
} tlas_entry;

typedef struct acceleration_structures {
    const node *at;
    LIST(blas_entry) bottoms;
    LIST(tlas_entry) tops;

    name_list bottom_names, top_names;
} acceleration_structures;

typedef struct ray_config {
    const node *at;
    uint32_t max_recursion, max_payload_size, max_attribute_size, flags;
} ray_config;

typedef struct hit_group_entry {
    const node *at;
    uint32_t procedural;
    rf_hit_group group;
} hit_group_entry;

typedef struct record_entry {
    const node *at;
    const char *name;
    const node *bytes, *words;
} record_entry;

typedef LIST(record_entry) record_list;

typedef struct shader_tables {
    const node *at;
    record_entry generation;
    record_list misses, hit_groups, callables;

    rf_ray_dispatch_desc records; /* with the four tables filled in, and nothing else */
} shader_tables;

extern const schema acceleration_schema, ray_config_schema, hit_group_schema, shader_tables_schema;

struct pipeline_file;

/* These check their sections against the rest of the file. */
void acceleration_load(task *t, struct pipeline_file *file);
void ray_pipeline_load(task *t, struct pipeline_file *file);

const tlas_entry *tlas_find(task *t, const acceleration_structures *all, const node *name);

#endif
