/* The kit: what most programs around the library want, written on the rest of the public API. */
#ifndef REFRACT_KIT_H
#define REFRACT_KIT_H

#include "device.h"

/* ---- Binding by name ----
 *
 * A name is a resource's, as "Lights"; an element's, as "Maps[2]"; a register, as "u0" or "t3, space1"; a slot, as
 * "ResourceDescriptorHeap[2]" or "SamplerDescriptorHeap[0]"; or a constant's, as "lamps[1].power". A constant may
 * follow the name of its buffer, as in "Params.scale" or "b0.scale", and must if two buffers have it. */

/* The numbers of a constant, in the host's memory. A matrix goes row by row, however it is stored. */
typedef struct rf_numbers {
    const void *data;
    size_t count;
    rf_type type; /* an RF_BOOL is C's bool */
    bool is_signed;
} rf_numbers;

/* A list of doubles, in C: RF_NUMBERS(0.5, 1, count). */
#define RF_NUMBERS(...) \
    ((rf_numbers){(const double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double), RF_F64, false})

/* A name and one of the next four fields. With none, it is the null descriptor. It keeps its size in every release. */
typedef struct rf_argument {
    const char *name;
    rf_numbers numbers;
    rf_resource *resource; /* all of it, with the default view */
    const rf_view *view;
    const rf_sampler *sampler;
    rf_class heap_class; /* for a slot of the resource heap, the class that rf_bind is given */
} rf_argument;

/* New bindings with these arguments, to which rf_bind may add. The other members of a constant's buffer are zero.
 * A name that the shader lacks, and a place or a constant that is given twice, are RF_ERR_ARGUMENT. */
RF_API rf_status rf_bindings_by_name(rf_device *device, const rf_shader *shader, const rf_argument *arguments,
                                     size_t count, rf_bindings **bindings, rf_error *error);

/* ---- Packing constants ---- */

/* The bytes of one constant buffer, which start as zeros. The declarations must outlive it. */
typedef struct rf_constants rf_constants;

RF_API rf_status rf_constants_create(const rf_binding_info *declared, rf_constants **constants, rf_error *error);
RF_API void rf_constants_destroy(rf_constants *constants);

/* Goes on with another stage's declaration of the same buffer: the bytes stay, and names are now this one's. */
RF_API rf_status rf_constants_redeclare(rf_constants *constants, const rf_binding_info *declared, rf_error *error);

/* What a name means: one of the two, or neither. The name of a ConstantBuffer<T> may be left off. */
typedef struct rf_constant {
    const rf_member_info *member;
    const rf_bit_field_info *bit_field;
} rf_constant;

RF_API rf_constant rf_constants_find(const rf_constants *constants, const char *name);

/* Converts the numbers to the constant's type. A float is rounded to nearest, and a bool is true unless it is zero.
 * These are RF_ERR_ARGUMENT, and change nothing: a wrong count; a number that does not fit, as a fraction does not fit
 * an integer; a constant that was set before; a value for bits to which another constant gave a different one. */
RF_API rf_status rf_constants_set(rf_constants *constants, const char *name, rf_numbers numbers, rf_error *error);

/* For rf_bind_constants. They last until the next rf_constants_redeclare. */
RF_API const void *rf_constants_bytes(const rf_constants *constants, size_t *size);

/* The reflected name of a member or a bit field, without that of a ConstantBuffer<T> in front. */
RF_API const char *rf_member_name(const rf_binding_info *declared, const char *reflected);

/* Where one number of a member lies in its buffer, in bytes. */
RF_API uint64_t rf_member_offset(const rf_member_info *member, uint32_t element, uint32_t row, uint32_t column);

/* ---- The steps of rf_bindings_by_name, for a program that must see a declaration to make its view ---- */

/* A shader's names, and which places have been given. The shader must outlive it. */
typedef struct rf_binder rf_binder;

typedef struct rf_place {
    const rf_binding_info *binding; /* NULL for a heap slot */
    const char *constant;           /* if the name is a constant's, the end of it that rf_constants_set takes */
    rf_class reg_class;
    uint32_t space, reg; /* as for rf_bind */
    bool is_ambiguous;   /* a register at which a library's entry points have structures of different types */
    bool is_undeclared;  /* rf_binder_find has failed only because the shader lacks the name; another may have it */
} rf_place;

RF_API rf_status rf_binder_create(const rf_shader *shader, rf_binder **binder, rf_error *error);
RF_API void rf_binder_destroy(rf_binder *binder);

/* Forgets the claims and destroys their buffers. Its index of the names stays, which saves the next dispatch time. */
RF_API void rf_binder_clear(rf_binder *binder);

/* The place that lies `element` registers after the named one, in the same array. */
RF_API rf_status rf_binder_find(const rf_binder *binder, const char *name, uint32_t element, rf_place *place,
                                rf_error *error);

/* Notes that `name` gives the place its value, and fails if another did. With `constants`, it gives only some members,
 * as others may too: they all get one buffer, which the binder owns and the caller binds. */
RF_API rf_status rf_binder_claim(rf_binder *binder, const char *name, const rf_place *place, rf_constants **constants,
                                 rf_error *error);

/* ---- The types of an array ---- */

/* Items of one type in the host's memory. Unsigned RF_I8s are raw bytes, and RF_VOID is a type that no shader has. */
typedef struct rf_array_desc {
    uint32_t struct_size;
    uint32_t item_size;             /* in bytes */
    uint64_t size;                  /* in bytes; UINT64_MAX: as many as the shader declares */
    const rf_scalars_info *scalars; /* of an item; those of a struct have names */
    uint32_t scalars_count;
    const char *type_name; /* for messages, if an item is no struct; NULL: that of its scalars, as "float32" */
} rf_array_desc;

/* RF_ERR_ARGUMENT unless the array has, wherever a structured or constant buffer declares a scalar, one of that type
 * and sign, or raw bytes. A field that has the name of a declared one must also have its offset. */
RF_API rf_status rf_array_check(const rf_array_desc *array, const rf_binding_info *declared, rf_error *error);

/* ---- Misspelt names ---- */

/* Set `word`, and offer each name that it could have meant. `best` is then the nearest, or NULL if none is close. */
typedef struct rf_spelling {
    const char *word, *best;
    size_t distance;
} rf_spelling;

RF_API void rf_spelling_offer(rf_spelling *spelling, const char *name);

/* ---- HLSL, through DXC ---- */

#define RF_HLSL_MODEL "6_6" /* the shader model of the default profile */

typedef struct rf_hlsl_desc {
    uint32_t struct_size;
    const char *path;
    const char *profile; /* NULL: a compute shader of RF_HLSL_MODEL */
    const char *entry;   /* NULL: "main"; a library has none */
    const char *dxc;     /* NULL: $DXC, or else "dxc"; a name without a slash is looked for on PATH */
    bool debug_info;     /* keep the source and its lines, for the checker's findings */
    uint32_t define_count, folder_count, argument_count;
    const char *const *defines;   /* "NAME" or "NAME=VALUE" */
    const char *const *folders;   /* where #include looks */
    const char *const *arguments; /* for DXC as they are; they come last, and so override the rest */
    /* The HLSL itself. `path`, where there need be no file, is then its name, and its #includes are looked for beside
     * that. DXC runs in another folder, so any path in `arguments` but one of -I must be absolute. */
    const char *source;
    bool no_cache; /* neither read nor write DXC's output on disk */
} rf_hlsl_desc;

/* Runs DXC as a child process, never through a shell, or finds its output in the cache. It is RF_ERR_UNSUPPORTED if DXC
 * cannot be started, and RF_ERR_MALFORMED if it refuses the source. `messages`, unless NULL, gets what DXC printed, or
 * NULL if that is nothing; unlike other results, it must be destroyed after a failure too. */
RF_API rf_status rf_hlsl_compile(const rf_hlsl_desc *desc, rf_blob **dxil, rf_blob **messages, rf_error *error);

/* The files that the source includes, at any depth, from another run of DXC. A zero byte ends each path. */
RF_API rf_status rf_hlsl_list_includes(const rf_hlsl_desc *desc, rf_blob **paths, rf_error *error);

/* ---- Calling one HLSL function ---- */

/* A parameter, a result or a field. In a buffer it is laid out as in C, and a bool takes four bytes. */
typedef struct rf_hlsl_value {
    const char *name;
    rf_type type; /* of its numbers; RF_VOID for a struct, and RF_HANDLE for a resource or a sampler */
    bool is_signed;
    bool is_input, is_output, has_default; /* of a parameter */
    uint32_t offset, size;                 /* in bytes; the size is that of all its elements */
    uint32_t rank, field_count;
    const uint32_t *shape; /* the axes of an array, then a matrix's rows, then its columns or a vector's numbers */
    const struct rf_hlsl_value *const *fields;
} rf_hlsl_value;

typedef struct rf_hlsl_function {
    const char *signature;       /* such as "shade(Light, out float3)" */
    const char *obstacle;        /* NULL, or why it cannot be called; the rest is then zero */
    const rf_hlsl_value *result; /* NULL for void */
    uint32_t parameter_count;
    const rf_hlsl_value *const *parameters; /* a method's first is its object, which is inout */
} rf_hlsl_function;

typedef struct rf_hlsl_overloads rf_hlsl_overloads;

/* The functions of a name such as "shade", "brdf::ggx", "Random::next" or "lerp3<float2>"; RF_ERR_ARGUMENT if there are
 * none. Otherwise as rf_hlsl_compile, but that the source needs no entry point. */
RF_API rf_status rf_hlsl_find_overloads(const rf_hlsl_desc *desc, const char *name, rf_hlsl_overloads **overloads,
                                        rf_blob **messages, rf_error *error);
RF_API void rf_hlsl_overloads_destroy(rf_hlsl_overloads *overloads);

/* From index 0 until NULL. */
RF_API const rf_hlsl_function *rf_hlsl_overload(const rf_hlsl_overloads *overloads, uint32_t index);

/* As rf_hlsl_compile, for a compute shader whose threads each call one of those functions with its first
 * `argument_count` parameters. docs/embedding/kit.md has the names that the shader gives its buffers. */
RF_API rf_status rf_hlsl_compile_call(const rf_hlsl_desc *desc, const rf_hlsl_function *function,
                                      uint32_t argument_count, uint32_t group_size, rf_blob **dxil, rf_blob **messages,
                                      rf_error *error);

/* ---- DDS files ---- */

typedef struct rf_dds {
    /* With its data and its size and no extent of 0, ready for rf_resource_create. Texels of an older layout that DXGI
     * lacks are widened to a format that holds them. */
    const rf_resource_desc *texture;
    /* NULL, or the name of the file's format if that leaves the type open; the texture has one format of its family. */
    const char *typeless;
} rf_dds;

/* `name`, which may be NULL, is for messages, and becomes the texture's. The result does not need the arguments. */
RF_API rf_status rf_dds_decode(const void *data, size_t size, const char *name, rf_dds **dds, rf_error *error);
RF_API void rf_dds_destroy(rf_dds *dds);

/* A file with the DX10 header and the texture's `data`. It cannot be multisampled. It may be larger than a resource can
 * be, but must then give its `size`. */
RF_API rf_status rf_dds_encode(const rf_resource_desc *texture, rf_blob **file, rf_error *error);

/* ---- Sampler feedback ----
 *
 * A map is an R32G32_UINT texture of the paired texture's kind and layers, with one mip. Zeros mean that nothing is
 * wanted, so a new one is clear, and rf_clear clears it. */

typedef struct rf_feedback_desc {
    uint32_t struct_size;
    uint32_t width, height, layers, mips; /* of the paired texture; no layers or mips means 1 */
    uint32_t region_width, region_height; /* in texels: powers of two, from 4 to half of the texture's */
} rf_feedback_desc;

/* Either is a byte for each region, row by row and layer by layer. A part of a region at an edge counts as one. */
typedef enum rf_feedback_form {
    RF_FEEDBACK_MIN_MIP,         /* for the regions of the top mip: the finest mip that is wanted there, or 0xFF */
    RF_FEEDBACK_MIP_REGION_USED, /* for those of each of a layer's mips in turn: 0xFF if it is wanted, or 0 */
} rf_feedback_form;

/* The width and height that the map must have. */
RF_API rf_status rf_feedback_measure(const rf_feedback_desc *desc, uint32_t *width, uint32_t *height, rf_error *error);

/* `map` is all its bytes, as rf_resource_read gives them. Any map decodes to either form. */
RF_API rf_status rf_feedback_decode(const rf_feedback_desc *desc, rf_feedback_form form, const void *map, size_t size,
                                    rf_blob **bytes, rf_error *error);

/* ---- The printf and assert of refract/debug.hlsli ---- */

RF_API bool rf_binding_is_log(const rf_binding_info *binding);

/* An empty buffer with room for 16384 messages, which rf_resource_destroy frees. Each dispatch adds to it. */
RF_API rf_status rf_log_buffer_create(rf_device *device, rf_resource **buffer, rf_error *error);
RF_API rf_status rf_log_buffer_bind(rf_bindings *bindings, rf_resource *buffer, rf_error *error);
RF_API rf_status rf_log_buffer_clear(rf_resource *buffer, rf_error *error);

/* One assert of the source, and how many of the kept messages say that it failed. */
typedef struct rf_assertion {
    const char *condition, *file;
    uint32_t line, count;
} rf_assertion;

/* Its texts are ASCII, with no control characters but the tabs and new lines of `text`. */
typedef struct rf_log {
    const char *text;       /* all that printf wrote */
    uint32_t message_count; /* the calls of printf and the failures of assert */
    uint32_t kept_count;    /* those that the buffer had room for */
    uint32_t failure_count; /* of assert, kept or not */
    uint32_t assertion_count;
    const rf_assertion *const *assertions; /* in the order in which they first failed */
} rf_log;

/* The buffer stays as it is, and the log does not need it afterwards. */
RF_API rf_status rf_log_read(rf_resource *buffer, rf_log **log, rf_error *error);
RF_API void rf_log_destroy(rf_log *log);

#endif
