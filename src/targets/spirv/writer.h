/* What the parts of the SPIR-V writer share. It walks each function once and appends words to the module's sections.
 *
 * Every integer type is unsigned, except where an image or a vertex format demands a sign. The macros gather their
 * operands in braces, which GCC and Clang evaluate from left to right, so operands may themselves emit. */
#ifndef RF_TARGETS_SPIRV_WRITER_H
#define RF_TARGETS_SPIRV_WRITER_H

#include "abi/descriptor.h"
#include "base/map.h"
#include "spec/stages.h"
#include "targets/spirv/spirv.h"

#include <spirv/unified1/GLSL.std.450.h>
#include <spirv/unified1/spirv.h>

/* Newer than Debian 12's headers. */
enum {
    SPIRV_OP_FMA = 4427,
    SPIRV_CAPABILITY_QUAD_CONTROL = 5087,
    SPIRV_CAPABILITY_FMA = 6030,
    SPIRV_CAPABILITY_REORDER = 5388,
    SPIRV_MODE_QUAD_DERIVATIVES = 5088,
    SPIRV_MODE_REQUIRE_FULL_QUADS = 5089,
    SPIRV_MODE_MAXIMAL_RECONVERGENCE = 6023,
};

enum {
    SPIRV_RASTER_STAGES = STAGE(PIXEL) | STAGE(VERTEX) | STAGE(GEOMETRY) | STAGE(HULL) | STAGE(DOMAIN) | STAGE(MESH),
    SPIRV_BEFORE_RASTERIZER = STAGE(VERTEX) | STAGE(DOMAIN) | STAGE(GEOMETRY) | STAGE(MESH),
    SPIRV_ALL_STAGES = ALL_STAGES & ~STAGE(NODE),
};

/* The ways to declare one buffer: by its scalar type, or as vectors of two or four words. */
enum { SPIRV_VIEW_PAIRS = RF_I64 + 1, SPIRV_VIEW_ROWS, SPIRV_VIEW_COUNT };

typedef struct spirv_binding {
    rf_spirv_resource resource;
    rf_spirv_place place;
    SpvId views[SPIRV_VIEW_COUNT]; /* the variables; what is not a buffer has the first */
    SpvId type;                    /* of an image, sampler or acceleration structure */
    SpvId counter, offsets, clamp, states;
    const rf_sampler_descriptor *state;    /* of a sampler, if it is constant */
    SpvId loaded, loaded_index, loaded_in; /* the latest descriptor loaded, its index, and the block */
    bool loaded_nonuniform;
    bool in_pieces; /* it is an array that must be split before it can be placed */
} spirv_binding;

typedef struct spirv_variable {
    uint8_t sizes, atomic_sizes; /* the sizes in bytes of its accesses, or-ed together */
    bool crosses_stages;         /* it is a payload, so both sides must take it as words */
    bool is_task_payload;
    rf_type unit;
    SpvStorageClass storage;
    uint32_t length; /* in units */
    SpvId id;
    const ir_function *owner; /* in which a local one was declared */
    bool keeps_flags;         /* of ray queries that may have a flag which the device lacks: in `flags` */
    SpvId flags;
} spirv_variable;

/* A component of an output that stream output takes, and the variable of its own through which it does. */
typedef struct spirv_captured {
    uint32_t row, column;
    SpvId id;
} spirv_captured;

typedef struct spirv_element {
    const rf_element_info *info;
    rf_signature signature;
    bool per_vertex; /* a pixel shader reads it at a vertex */
    /* Its variable: an array of vertices, unless that is 0, of an array of rows, likewise, of a vector. */
    SpvStorageClass storage;
    uint32_t vertices, rows, columns;
    uint32_t first; /* of its clip or cull distances, among all */
    rf_type type;
    bool is_signed, is_built_in;
    SpvId id, copy;                /* `copy` passes a built-in's value to a stage that cannot read the built-in */
    SpvId targets[RF_MAX_TARGETS]; /* the outputs to which its first rows are copied, if its variable is private */
    bool is_captured;              /* stream output takes the variable itself */
    RF_ARRAY(spirv_captured) captured;
} spirv_element;

enum { SPIRV_WRITTEN = 1, SPIRV_RESULT_USED = 2 };

typedef struct spirv_outline {
    const uint8_t *needed; /* for each instruction */
    rf_words positions;    /* of the control flow, the last first */
    uint32_t scope_count, jump_count;
} spirv_outline;

typedef struct spirv_varyings {
    const rf_spirv_varying *at;
    uint32_t count;
} spirv_varyings;

/* An op that finds hits. The `source` words from first_name on name its opaque objects. */
typedef struct spirv_hit_source {
    uint32_t at, first_name, count;
    rf_words kept; /* the values that may hold an earlier hit of its own, and are used after it */
} spirv_hit_source;

typedef struct spirv_hits {
    RF_ARRAY(spirv_hit_source) sources;
    struct spirv_holder *holders; /* by variable */
    rf_words keepers;             /* the variables that may likewise keep a hit */
} spirv_hits;

typedef struct spirv_pointer {
    SpvStorageClass storage;
    SpvId type, id;
} spirv_pointer;

typedef struct spirv_writer {
    rf_job *job;
    const ir_module *module;
    const ir_entry *entry;
    const rf_spirv_desc *desc;
    rf_stage stage;
    bool debug_info;
    uint64_t features, features_used;

    /* The module. `bodies` holds the finished pieces of functions. */
    rf_words head, capabilities, interface, modes, strings, names, decorations, globals;
    RF_ARRAY(const char *) extensions;
    RF_ARRAY(rf_words) bodies;
    uint64_t low_capabilities; /* a bit for each below 64 */
    SpvId next_id, main, glsl;
    SpvId boolean, u32, f32, types[RF_F64 + 1][5], small_constants[64];
    spirv_pointer recent_pointers[32];
    rf_map constants, singles;
    rf_words interned, interned_keys; /* a hash set of 1 + a key's position, and the keys */

    /* What survey.c found, and the declarations made so far. */
    spirv_binding **bindings; /* NULL where unused */
    spirv_variable *variables, parameters[2];
    spirv_element *elements[3];
    spirv_varyings previous_outputs; /* if inputs are matched by semantic; otherwise `at` is NULL */
    rf_words origins; /* of each binding, the array of which it is a piece, or itself; empty if there are no pieces */
    uint32_t root_words, record_words, attribute_words;
    bool needs_inlining, needs_maths_pass, needs_whole_quads, uses_waves, uses_quads, uses_derivatives, uses_interlock,
        per_sample, calls_shaders, has_hit_objects, writes_uavs;
    SpvId task_payload, reported_t;

    /* The function in hand. */
    const ir_function *fn;
    const uint8_t *needed;
    spirv_hits hits;
    rf_words locals, code;
    SpvId *ids;      /* of each value; of a handle, its descriptor's index, or 0 where there is no array */
    uint32_t *users; /* of each value, counted when first needed */
    uint32_t at;
    SpvId label;     /* of the open block; 0 after a terminator */
    rf_map counters; /* a loop parameter to 1 + its upper bound */
    struct spirv_flow *flow;
    uint32_t line; /* the last location marked, and in which block */
    SpvId line_label;
} spirv_writer;

typedef void spirv_emitter(spirv_writer *w, const ir_inst *in);

/* ---- module.c: sections, types and constants ---- */

#define SPV_LIST(...) (const uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t)

#define SPV_PUT(w, section, op, ...) spirv_put(w, &(w)->section, SpvOp##op, SPV_LIST(__VA_ARGS__))
#define SPV_DO(w, op, ...) SPV_PUT(w, code, op, __VA_ARGS__)
/* These three take the result's type, then the operands, and give the result. */
#define SPV_OP(w, op, ...) spirv_op(w, SpvOp##op, SPV_LIST(__VA_ARGS__))
#define SPV_GLSL(w, op, type, ...) SPV_OP(w, ExtInst, type, (w)->glsl, GLSLstd450##op, __VA_ARGS__)
#define SPV_CONSTANT(w, op, ...) spirv_intern(w, SpvOp##op, SPV_LIST(__VA_ARGS__))
#define SPV_TYPE(w, op, ...) spirv_intern(w, SpvOpType##op, SPV_LIST(__VA_ARGS__))
#define SPV_DECORATE(w, id, ...) SPV_PUT(w, decorations, Decorate, id, SpvDecoration##__VA_ARGS__)
#define SPV_MODE(w, ...) SPV_PUT(w, modes, ExecutionMode, (w)->main, __VA_ARGS__)
#define SPV_REQUIRE(w, capability) spirv_require(w, SpvCapability##capability)

void spirv_begin_module(spirv_writer *w);
size_t spirv_end_module(spirv_writer *w, SpvExecutionModel model); /* gives its size in words */
void spirv_copy_module(const spirv_writer *w, uint32_t *words);
void spirv_begin_function(spirv_writer *w, SpvId id);
void spirv_end_function(spirv_writer *w);

void spirv_put_text(spirv_writer *w, rf_words *section, SpvOp op, const uint32_t *operands, size_t count,
                    const char *text);
SpvId spirv_intern(spirv_writer *w, SpvOp op, const uint32_t *operands, size_t count);

/* Makes room for an instruction of `count` operands, or fails if there can be none so long. */
void spirv_make_room(spirv_writer *w, rf_words *section, size_t count);

/* Appends an instruction of `count` operands, and gives their place. */
static inline uint32_t *spirv_append(spirv_writer *w, rf_words *section, SpvOp op, size_t count)
{
    if (count >= SpvOpCodeMask || section->cap - section->count <= count)
        spirv_make_room(w, section, count);
    uint32_t *words = section->at + section->count;
    section->count += (uint32_t)count + 1;
    words[0] = (uint32_t)(count + 1) << SpvWordCountShift | op;
    return words + 1;
}

/* These are inlined because the count is a constant almost everywhere. */
#define SPV_INLINE static inline __attribute__((always_inline))

SPV_INLINE void spirv_put(spirv_writer *w, rf_words *section, SpvOp op, const uint32_t *operands, size_t count)
{
    uint32_t *words = spirv_append(w, section, op, count);
#pragma GCC unroll 6
    for (size_t i = 0; i < count; i++)
        words[i] = operands[i];
}

SPV_INLINE SpvId spirv_put_result(spirv_writer *w, rf_words *section, SpvOp op, const uint32_t *operands, size_t count)
{
    uint32_t *words = spirv_append(w, section, op, count + 1);
    SpvId id = w->next_id++;
    words[0] = operands[0];
    words[1] = id;
#pragma GCC unroll 6
    for (size_t i = 1; i < count; i++)
        words[i + 1] = operands[i];
    return id;
}

SPV_INLINE SpvId spirv_op(spirv_writer *w, SpvOp op, const uint32_t *type_and_operands, size_t count)
{
    return spirv_put_result(w, &w->code, op, type_and_operands, count);
}

/* Declares the capability with its extension, or refuses the shader if the device lacks it. */
void spirv_require(spirv_writer *w, uint32_t capability);
void spirv_extension(spirv_writer *w, const char *name);
/* Whether the device has the feature; if so, the module now relies on it. */
bool spirv_use_feature(spirv_writer *w, rf_spirv_feature feature);
void spirv_need_feature(spirv_writer *w, rf_spirv_feature feature);
_Noreturn void spirv_refuse(spirv_writer *w, const char *format, ...) RF_PRINTF(2, 3);

SpvId spirv_declare_type(spirv_writer *w, rf_type type, uint32_t count);
SpvId spirv_signed_type(spirv_writer *w, rf_type type, uint32_t count);
SpvId spirv_array_type(spirv_writer *w, SpvId element, uint32_t length); /* which may be RF_UNBOUNDED */
SpvId spirv_block_type(spirv_writer *w, SpvId element, uint32_t stride, uint32_t length); /* a struct of one array */
SpvId spirv_constant(spirv_writer *w, rf_type type, uint64_t bits);
SpvId spirv_new_constant(spirv_writer *w, const ir_inst *in);
SpvId spirv_specialized(spirv_writer *w, uint32_t spec_id, uint32_t default_value); /* a word */
SpvId spirv_float(spirv_writer *w, rf_type type, double value);
SpvId spirv_declare_variable(spirv_writer *w, SpvStorageClass storage, SpvId type, SpvId initial, const char *name);

/* Where the id of something that a module has at most one of is kept; 0 at first. Valid until the next call. */
typedef enum spirv_single {
    SPIRV_INPUT_BUILT_IN, /* keyed by SpvBuiltIn */
    SPIRV_OUTPUT_BUILT_IN,
    SPIRV_STAGE_DATA, /* keyed by storage class and size */
    SPIRV_ROOT,       /* keyed by in_record */
    SPIRV_OPAQUE_TRUE,
    SPIRV_SPECIALIZED, /* keyed by SpecId */
    SPIRV_TASK_COUNTS,
    SPIRV_SAMPLE_POSITIONS,
    SPIRV_COLUMNS,    /* not an id: the columns that a location holds, keyed by storage class and location */
    SPIRV_FILE,       /* keyed by its index */
    SPIRV_HIT_OBJECT, /* keyed by the position of the op that fills it */
} spirv_single;
SpvId *spirv_single_id(spirv_writer *w, spirv_single what, uint64_t key);

static inline SpvId spirv_vector_type(spirv_writer *w, rf_type type, uint32_t count)
{
    return w->types[type][count] ? w->types[type][count] : spirv_declare_type(w, type, count);
}

static inline SpvId spirv_type(spirv_writer *w, rf_type type)
{
    return spirv_vector_type(w, type, 1);
}

static inline SpvId spirv_pointer_type(spirv_writer *w, SpvStorageClass storage, SpvId type)
{
    spirv_pointer *recent = &w->recent_pointers[(type + 5 * storage) % RF_COUNT(w->recent_pointers)];
    if (recent->type != type || recent->storage != storage)
        *recent = (spirv_pointer){storage, type, SPV_TYPE(w, Pointer, storage, type)};
    return recent->id;
}

static inline SpvId spirv_u32(spirv_writer *w, uint32_t value)
{
    bool known = value < RF_COUNT(w->small_constants) && w->small_constants[value];
    return known ? w->small_constants[value] : spirv_constant(w, RF_I32, value);
}

/* ---- values.c: IR values, and small expressions ---- */

static inline rf_type spirv_type_of(const spirv_writer *w, rf_val value)
{
    return (rf_type)w->fn->insts[value].type;
}

/* Only a constant has no id at its first use. */
static inline SpvId spirv_value(spirv_writer *w, rf_val value)
{
    if (!w->ids[value])
        w->ids[value] = spirv_new_constant(w, &w->fn->insts[value]);
    return w->ids[value];
}

/* Whether anything uses result k of the op in hand. */
static inline bool spirv_is_used(const spirv_writer *w, uint32_t k)
{
    return w->needed[w->at + k] & SPIRV_RESULT_USED;
}

/* A number that the unsigned value never exceeds. */
uint64_t spirv_upper_bound(const spirv_writer *w, rf_val value);
/* Finds such bounds for a loop whose only continue, `again`, is reached where `test` is `holds`. */
void spirv_bound_counters(spirv_writer *w, uint32_t loop, const ir_inst *again, rf_val test, bool holds);

SpvId spirv_bitcast(spirv_writer *w, SpvId x, rf_type from, rf_type to);
/* Changes the width within the class of `from`, then reinterprets. A true bool is all ones. */
SpvId spirv_resize(spirv_writer *w, SpvId x, rf_type from, rf_type to, bool is_signed);
SpvId spirv_add(spirv_writer *w, SpvId x, uint32_t constant); /* x may be 0, for none */
SpvId spirv_compose(spirv_writer *w, rf_type type, const SpvId *parts, uint32_t count);
SpvId spirv_gather(spirv_writer *w, const rf_val *values, uint32_t count); /* a scalar or a vector */
/* value * scale + add, with the value, which may be RF_NONE, held below `count`. */
SpvId spirv_clamped_index(spirv_writer *w, rf_val value, uint32_t count, uint32_t scale, uint32_t add);
void spirv_set_results(spirv_writer *w, SpvId vector, rf_type type, uint32_t count);

/* ---- flow.c ---- */

void spirv_plan_flow(spirv_writer *w, const spirv_outline *outline);
bool spirv_is_in_loop(const spirv_writer *w);
void spirv_begin_block(spirv_writer *w, SpvId label);
void spirv_terminate(spirv_writer *w, SpvOp op, const uint32_t *operands, size_t count);

/* Code between these runs only where the condition, unless that is 0, holds. Elsewhere the value, if any, is zero. */
typedef struct spirv_guard {
    SpvId from, merge;
} spirv_guard;
spirv_guard spirv_begin_guard(spirv_writer *w, SpvId condition);
SpvId spirv_end_guard(spirv_writer *w, spirv_guard guard, SpvId type, SpvId value);

/* Straight-line code between these repeats until `done`. */
spirv_guard spirv_begin_repeat(spirv_writer *w);
void spirv_end_repeat(spirv_writer *w, spirv_guard loop, SpvId done);

spirv_emitter spirv_emit_open, spirv_emit_arm, spirv_emit_end, spirv_emit_jump, spirv_emit_exit, spirv_emit_opaque_true;

/* ---- memory.c: typed accesses to an array of integers ---- */

typedef struct spirv_memory {
    rf_type unit;
    uint32_t lanes; /* above 1, the array's elements are vectors of this many units */
    SpvStorageClass storage;
    SpvId chain[3]; /* a pointer, and the indices that lead from it to the array or the image */
    uint32_t depth;
    SpvId image;     /* of a texel buffer, whose storage is Image if it is a UAV, and otherwise UniformConstant */
    SpvId resident;  /* after a sparse load, whether all of it was mapped */
    uint32_t length; /* the bounds, in units: with has_length a constant, */
    SpvId limit;     /* or a value, or with neither the device's business */
    uint32_t start;  /* what is added to an index that is in bounds, */
    SpvId base;      /* likewise */
    uint32_t access; /* rf_access */
    bool shared;     /* other threads may write it */
    bool wraps;      /* the unit after the last of 4 GiB is the first */
    bool has_length, is_variable;
} spirv_memory;

/* The byte id * scale + add, which is at most `bound`. */
typedef struct spirv_address {
    SpvId id; /* 0 for none */
    uint32_t scale, add;
    uint32_t align; /* divides id * scale */
    uint32_t bound;
} spirv_address;

spirv_address spirv_address_of(spirv_writer *w, rf_val offset, uint32_t align);
SpvId spirv_load_unit(spirv_writer *w, spirv_memory *memory, SpvId index, uint32_t add);
/* Each does the IR op in hand, whose last operands are the values. */
void spirv_load(spirv_writer *w, const ir_inst *in, spirv_memory *memory, spirv_address at);
void spirv_store(spirv_writer *w, const ir_inst *in, spirv_memory *memory, spirv_address at);
void spirv_atomic(spirv_writer *w, const ir_inst *in, spirv_memory *memory, spirv_address at);
SpvId spirv_unit_pointer(spirv_writer *w, const spirv_memory *memory, SpvId index);
SpvId spirv_atomic_op(spirv_writer *w, const ir_inst *in, SpvStorageClass storage, SpvId type, SpvId pointer,
                      SpvId value, SpvId expected);
/* The image operand bits for reading or writing a UAV. Where it is coherent, a scope is the last operand. */
uint32_t spirv_texel_access(uint32_t access, bool write);
spirv_emitter spirv_emit_barrier;

/* ---- survey.c, layout.c and pieces.c ---- */

spirv_outline spirv_survey(spirv_writer *w, const ir_function *fn);
/* Places those that have no place yet. Returns whether it has left any `in_pieces`. */
bool spirv_place_bindings(spirv_writer *w);
/* Whether the root signatures bind the array as several pieces, or as one that cannot be indexed. */
bool spirv_is_in_pieces(spirv_writer *w, const rf_binding_info *array);
/* Gives the module with a further binding for each piece of the arrays that are `in_pieces`. */
const ir_module *spirv_split_arrays(spirv_writer *w);
void spirv_describe_layout(spirv_writer *w, rf_spirv_translation *result);

static inline bool spirv_has_signed_texels(const spirv_binding *binding)
{
    return binding->resource.binding->is_signed && !ir_is_float(binding->resource.binding->type);
}

static inline bool spirv_is_address(rf_spirv_form form)
{
    return form == RF_SPIRV_AS_ADDRESS || form == RF_SPIRV_AS_FAR_ADDRESS;
}

/* The length of its array of descriptors; with 1, there is no array. */
static inline uint32_t spirv_descriptor_count(const spirv_binding *binding)
{
    if (binding->place.location != RF_SPIRV_AT_BINDING)
        return RF_UNBOUNDED;
    return binding->place.is_single ? 1 : binding->resource.binding->count;
}

static inline spirv_binding *spirv_binding_of(const spirv_writer *w, rf_val handle)
{
    /* Both ops that make a handle have one operand, and `index` as their first attribute. */
    return w->bindings[w->fn->insts[handle].src[1]];
}

/* ---- variables.c ---- */

spirv_variable *spirv_variable_of(spirv_writer *w, const ir_function *fn, rf_val ref);
/* At the start of a function, zeroes the variables that are too large for an initializer. */
void spirv_clear_large_variables(spirv_writer *w);
/* At the start of a function, declares what a ray tracing shader is given. */
void spirv_declare_parameters(spirv_writer *w);
typedef struct spirv_attributes {
    SpvId id;
    rf_type unit;
} spirv_attributes;
spirv_attributes spirv_hit_attributes(spirv_writer *w, uint32_t words);
SpvId spirv_attribute_pointer(spirv_writer *w, spirv_attributes attributes, uint32_t word);
const spirv_variable *spirv_declare_ref(spirv_writer *w, rf_val ref);
/* The variable of `words` words through which a payload, an argument or attributes leave the shader. */
SpvId spirv_stage_data(spirv_writer *w, SpvStorageClass storage, uint32_t words);
spirv_emitter spirv_emit_variable_access;

/* ---- descriptors.c, buffers.c and textures.c ---- */

bool spirv_is_nonuniform(const spirv_writer *w, rf_val handle);
SpvId spirv_mark_nonuniform(spirv_writer *w, SpvId id, bool nonuniform);
spirv_memory spirv_buffer_memory(spirv_writer *w, rf_val handle, uint32_t view);
SpvId spirv_memory_block(spirv_writer *w, const spirv_memory *memory);            /* the type of a buffer */
spirv_memory spirv_counter_memory(spirv_writer *w, rf_val handle, SpvId address); /* which is 0 for a descriptor */
/* A buffer that is only read. */
SpvId spirv_declare_table(spirv_writer *w, uint32_t set, uint32_t binding, SpvStorageClass storage, SpvId block);
/* An image, a sampler or an acceleration structure. */
SpvId spirv_descriptor_pointer(spirv_writer *w, rf_val handle);
SpvId spirv_descriptor(spirv_writer *w, rf_val handle);
rf_type spirv_texel_type(const spirv_binding *binding);
SpvId spirv_texel_vector_type(spirv_writer *w, const spirv_binding *binding, uint32_t count);

spirv_emitter spirv_emit_handle, spirv_emit_handle_to_bits, spirv_emit_record_load;
spirv_emitter spirv_emit_buffer_access, spirv_emit_buffer_size, spirv_emit_counter;
spirv_emitter spirv_emit_texel_load, spirv_emit_texel_store, spirv_emit_texel_atomic, spirv_emit_sample,
    spirv_emit_gather, spirv_emit_lod, spirv_emit_texture_size, spirv_emit_sample_position;

/* ---- tables.c ---- */

/* The address that a table has for the handle's resource, or for its counter, as two words. */
SpvId spirv_listed_address(spirv_writer *w, rf_val handle, bool of_counter);
/* The offset and the size of a view that has an offsets companion. */
SpvId spirv_view_bounds(spirv_writer *w, rf_val handle, SpvId *size);
SpvId spirv_clamp_slot(spirv_writer *w, spirv_binding *binding, SpvId slot);
spirv_emitter spirv_emit_sampler_word;

/* ---- locations.c, streams.c and views.c ---- */

typedef struct spirv_location {
    uint32_t row, column;
    bool per_primitive;
} spirv_location;

/* Rows that the signature takes in the streams before `stream`. Each stream starts again at register 0. */
uint32_t spirv_rows_before(const rf_entry_info *entry, rf_signature signature, uint32_t stream);
spirv_varyings spirv_list_outputs(rf_job *job, const rf_entry_info *entry);
void spirv_link_stages(spirv_writer *w);
/* NULL if the previous stage is unknown, or has no such output. */
const rf_spirv_varying *spirv_previous_output(const spirv_writer *w, const rf_element_info *input);
spirv_location spirv_locate(spirv_writer *w, const spirv_element *element);

/* After the outputs are declared. */
void spirv_declare_streams(spirv_writer *w);
/* Gives stream output its copies of what store_output stores. */
void spirv_copy_captured(spirv_writer *w, const ir_inst *in, const spirv_element *element, SpvId value);

void spirv_check_views(spirv_writer *w);
SpvId spirv_view_id(spirv_writer *w);
/* What the view adds to the viewport's index in this stage, or 0. */
SpvId spirv_view_viewport(spirv_writer *w);
/* Writes the view's viewport if the shader must, and has no output for it. `primitive` is a mesh shader's. */
void spirv_select_viewport(spirv_writer *w, rf_val primitive);

/* ---- alu.c and waves.c ---- */

bool spirv_has_alu(rf_op op);
SpvId spirv_equal(spirv_writer *w, rf_type type, SpvId x, SpvId y);
void spirv_use_derivatives(spirv_writer *w);
spirv_emitter spirv_emit_alu;
spirv_emitter spirv_emit_vote, spirv_emit_ballot, spirv_emit_wave_read, spirv_emit_wave_combine, spirv_emit_match,
    spirv_emit_multi_prefix, spirv_emit_quad, spirv_emit_derivative;

/* ---- sysvals.c, signatures.c, stages.c and rays.c ---- */

/* The variable, which is declared at the first call. `fresh`, unless NULL, tells whether this was that call. */
SpvId spirv_built_in(spirv_writer *w, SpvStorageClass storage, SpvBuiltIn built_in, SpvId type, bool *fresh);
SpvId spirv_load_built_in(spirv_writer *w, SpvBuiltIn built_in, rf_type type, uint32_t count);
SpvId spirv_sysval(spirv_writer *w, rf_sysval_id sysval, uint32_t component);
SpvId spirv_sysval_component(spirv_writer *w, rf_sysval_id sysval, SpvId whole, uint32_t component);
SpvId spirv_transform_type(spirv_writer *w);
SpvId spirv_is_helper(spirv_writer *w);
spirv_emitter spirv_emit_sysval, spirv_emit_state;

spirv_element *spirv_element_of(spirv_writer *w, rf_signature signature, uint32_t index);
void spirv_declare_signatures(spirv_writer *w);
spirv_emitter spirv_emit_load_input, spirv_emit_store_output, spirv_emit_interpolate;

SpvExecutionModel spirv_begin_stage(spirv_writer *w);
/* Whether the entry point is a function of its own, which calls the shader's code. */
bool spirv_needs_wrapper(const spirv_writer *w);
void spirv_write_wrapper(spirv_writer *w, SpvId body, SpvId patch_body);
void spirv_declare_modes(spirv_writer *w, uint32_t group_size[3]);
spirv_emitter spirv_emit_demote, spirv_emit_primitive, spirv_emit_mesh_output, spirv_emit_dispatch_mesh;

SpvId spirv_ray_t_current(spirv_writer *w);
bool spirv_may_force_two_states(const ir_function *fn, rf_val flags);
spirv_emitter spirv_emit_trace, spirv_emit_report_hit, spirv_emit_query, spirv_emit_query_get;

/* ---- hit_objects.c, and what it has from rays.c and hit_copies.c ---- */

enum { SPIRV_TRACE_OPERANDS = 11 };

void spirv_trace_operands(spirv_writer *w, const ir_inst *in, SpvId payload, uint32_t operands[SPIRV_TRACE_OPERANDS]);
SpvId spirv_query(spirv_writer *w, rf_val ref, rf_val slot);
SpvId spirv_word_pointer(spirv_writer *w, SpvStorageClass storage, SpvId array, uint32_t index);
SpvId spirv_allowed_ray_flags(spirv_writer *w, SpvId flags);
void spirv_plan_hits(spirv_writer *w);
/* The index of one of the source's objects that nothing names; 0 if it has only one. */
SpvId spirv_find_free_hit(spirv_writer *w, const spirv_hit_source *source);
spirv_emitter spirv_emit_hit_trace, spirv_emit_hit_remember, spirv_emit_hit_use, spirv_emit_reorder;

#endif
