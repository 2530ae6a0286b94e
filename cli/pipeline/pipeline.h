/* The pipeline file (docs/using/pipeline-file.md), read and checked. It never changes, and knows no device. */
#ifndef CLI_PIPELINE_PIPELINE_H
#define CLI_PIPELINE_PIPELINE_H

#include "common/registers.h"
#include "files/types.h"
#include "formats/arrays.h"
#include "pipeline/passes/draw.h"
#include "pipeline/rays.h"

/* ---- Buffers ---- */

/* What its entries ask of a buffer. */
typedef struct buffer_use {
    bool constant;             /* it is bound as a constant buffer somewhere */
    bool counted;              /* some entry gives it a counter */
    rf_kind texture_kind;      /* the texture that serves all its entries; RF_KIND_NONE if none needs one */
    const struct entry *tiled; /* an entry that makes it reserved, or NULL */
} buffer_use;

typedef struct buffer {
    const node *at;
    const char *name;
    const node *format_key, *data_key, *file_key, *fill_value_key, *counter_key, *counters_key, *members;
    const node *input_layout_key, *feedback_key;
    uint64_t fill_size;
    uint32_t channels, stride, array_size;
    extent extent; /* OutputProps; the width is 0 without them */

    size_t index; /* in the file's list */
    const char *format_name;
    const scalar_format *scalar;
    rf_format texel;       /* as a typed buffer or a texture; RF_FORMAT_NONE if it cannot be one */
    uint32_t element_size; /* the stride of a structured view */
    size_t size;           /* in bytes, of each of array_size parts */
    uint8_t *data;         /* the first contents of all the parts */
    file_class origin;     /* of its File; 0 without one */
    uint32_t *counters;    /* the first counter of each part, or NULL */
    attribute_list input_layout;
    rf_feedback_desc feedback; /* with a feedback_key */
    buffer_use use;            /* by the descriptor sets; a session adds what is bound by name */
} buffer;

extern const schema buffer_schema;

/* A number, or a list of one for each of the buffer's parts. */
uint32_t *counters_read(task *t, const buffer *b, const node *numbers);

/* Works out the second half of the struct from the keys. */
void buffer_load(task *t, buffer *b);

/* For a feedback map, before that: gives it its format and extent. Its Texture must have been loaded. */
void feedback_load(task *t, const struct pipeline_file *file, buffer *b);

/* The file gives it no contents, so it holds zeros. */
static inline bool buffer_starts_blank(const buffer *b)
{
    return !b->data_key && !b->file_key && !b->fill_value_key;
}

/* The size of an element if its Stride or Channels give one, and otherwise 0. */
uint32_t buffer_stride(const buffer *b);

/* One part of the buffer as a texture of this kind, or as plain bytes for RF_KIND_NONE. */
rf_resource_desc buffer_describe(const buffer *b, rf_kind kind);

/* All its parts, as the formats of arrays see them. */
array_layout buffer_layout(const buffer *b);

/* ---- Samplers and descriptors ---- */

typedef struct sampler {
    const node *at;
    const char *name;
    uint32_t is_comparison;
    const node *address_keys[3];
    rf_sampler state;
} sampler;

typedef struct register_binding {
    const node *at;
    uint32_t reg, space;
} register_binding;

typedef struct view_range {
    const node *at;
    const node *format_key;
    uint64_t offset, size;
    uint32_t stride, first_mip, mip_count, first_layer, layer_count;
} view_range;

/* An item of a descriptor set's Resources, or a root descriptor. */
typedef struct entry {
    const node *at;
    const node *name;
    uint32_t kind_code;
    bool has_counter, reserved;
    uint32_t mapped_tiles, heap_index, null_count;
    register_binding binding; /* its `at` is NULL for an entry with a heap index */
    const node *vulkan_binding;
    view_range view;
    const node *visibility_key;

    bool in_root;
    rf_stage visibility;
    uint32_t part_count; /* the registers or slots that it takes */
    rf_class reg_class;
    rf_kind kind;
    rf_kind texture_kind; /* of a texture that serves it and the earlier entries */
    rf_format format;     /* of a typed view */
    const buffer *buffer; /* one of these three, unless it is null descriptors */
    const sampler *sampler;
    const tlas_entry *tlas;
} entry;

static inline bool entry_is_sampler(const entry *e)
{
    return e->reg_class == RF_CLASS_SAMPLER;
}

typedef struct descriptor_set {
    const node *at;
    LIST(entry) entries;
} descriptor_set;

typedef enum root_argument_kind { ROOT_CONSTANT, ROOT_TABLE, ROOT_DESCRIPTOR } root_argument_kind;

typedef struct root_argument {
    const node *at;
    root_argument_kind kind;
    const node *name; /* of a constant's buffer */
    entry resource;   /* a constant's buffer too, as a ConstantBuffer */
} root_argument;

typedef struct directx_settings {
    const node *at;
    LIST(root_argument) root_arguments;
    bool by_register; /* the DirectXBindings count even if the shader has a root signature */
} directx_settings;

typedef struct runtime_settings {
    const node *at;
    directx_settings directx;
} runtime_settings;

extern const schema sampler_schema, set_schema, settings_schema;

/* These check what was read and look up its names. They note in each buffer how it is used. */
struct pipeline_file;
void sampler_load(task *t, sampler *s);
void set_load(task *t, struct pipeline_file *file, descriptor_set *set);
void settings_load(task *t, struct pipeline_file *file, runtime_settings *settings);

/* What a value of a Bind means at a register that is declared so, or for NULL in a heap of this class. The entry is
 * fit to be bound after entry_use_buffer, if it has a buffer. */
entry *entry_read_named(task *t, const struct pipeline_file *file, const node *value, const rf_binding_info *declared,
                        rf_class heap_class);
void entry_use_buffer(task *t, entry *e, buffer_use *use);

/* The name of a resource's Kind, or NULL if the file has none for it. */
const char *entry_kind_name(rf_class reg_class, rf_kind kind);

/* ---- Shaders, dispatches and rules ---- */

typedef struct shader_entry {
    const node *at;
    rf_stage stage;
    const char *entry, *name, *profile;
    const node *file, *dxc_args, *specialization;
} shader_entry;

typedef struct indirect_arguments {
    const node *at;
    const node *name;
    uint64_t offset;
    const buffer *buffer;
} indirect_arguments;

extern const schema indirect_schema;
void indirect_load(task *t, const struct pipeline_file *file, indirect_arguments *indirect);

/* DispatchParameters, or an item of Dispatches. Its sets are bound after those of the whole file. */
typedef struct dispatch {
    const node *at;
    const node *shader_key;
    uint32_t groups[3];
    const node *vertex_count;
    indirect_arguments indirect;
    runtime_settings settings;
    LIST(descriptor_set) sets;
    size_t shader; /* its index in Shaders */
} dispatch;

typedef enum rule_kind { RULE_EXACT, RULE_ULP, RULE_EPSILON, RULE_COUNTER } rule_kind;
typedef enum denorm_mode { DENORM_ANY, DENORM_FLUSH, DENORM_PRESERVE } denorm_mode;

typedef struct rule {
    const node *at;
    const char *label;
    rule_kind kind;
    const node *actual_key, *expected_key;
    uint32_t ulps;
    denorm_mode denormals;
    double epsilon, zero_tolerance;
    const buffer *actual, *expected; /* a counter's rule has no expected buffer */
    const uint32_t *counters;        /* the expected counters, or NULL */
} rule;

extern const choice rule_names[], stage_names[], comparison_names[];

/* ---- The whole file ---- */

typedef struct pipeline_file {
    const node *at;
    LIST(shader_entry) shaders;
    runtime_settings settings;
    LIST(buffer) buffers;
    LIST(sampler) samplers;
    LIST(rule) rules;
    LIST(descriptor_set) sets;
    dispatch parameters;
    LIST(dispatch) dispatches; /* without the key it holds `parameters`, unless there are Passes */
    const node *dxc_args, *push_constants;

    const node *bindings; /* NULL if absent */
    const node *passes_key, *bind_key;
    LIST(pass) passes;
    LIST(name_binding) name_bindings; /* of all the Binds */
    name_range shared_names;          /* the file's own */

    acceleration_structures acceleration;
    ray_config ray_config;
    LIST(hit_group_entry) hit_groups;
    shader_tables tables;

    rf_pipeline_kind kind; /* of all its shaders; RF_PIPELINE_NONE with Passes, which may mix them */
    bool has_rays;
    name_list buffer_names, sampler_names, shader_names;
} pipeline_file;

extern const schema pipeline_schema;

const pipeline_file *pipeline_read(task *t, const char *path);

/* Then a shader also gets, unasked, whatever has the name of one of its resources. */
static inline bool pipeline_binds_by_name(const pipeline_file *file)
{
    return file->passes_key || file->bind_key;
}

/* The buffer that a node names; failing that, a message with the nearest name. */
const buffer *pipeline_buffer(task *t, const pipeline_file *file, const node *name);
const buffer *buffer_named_by_option(task *t, const pipeline_file *file, const char *name);

/* For a use of a buffer that has no register: it must be one resource, with contents of its own. */
void buffer_need_plain(task *t, const buffer *b, const node *at);

#endif
