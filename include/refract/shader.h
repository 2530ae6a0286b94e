/* Loading a shader, reflecting on it, and translating it. A loaded shader never changes, so threads may share it. */
#ifndef REFRACT_SHADER_H
#define REFRACT_SHADER_H

#include "library.h"
#include "spec.h"

typedef struct rf_shader rf_shader;

/* The type of a value. Integers have no sign: operations do. */
typedef enum rf_type {
    RF_VOID,
    RF_BOOL,
    RF_I8,
    RF_I16,
    RF_I32,
    RF_I64,
    RF_F16,
    RF_F32,
    RF_F64,
    RF_HANDLE, /* a resource or a sampler; in the IR only */
    RF_REF,    /* a variable; in the IR only */
} rf_type;

/* The t, u, b and s registers. */
typedef enum rf_class { RF_CLASS_SRV, RF_CLASS_UAV, RF_CLASS_CBV, RF_CLASS_SAMPLER } rf_class;

/* ---- Samplers. Address modes and comparisons are in Direct3D's order. ---- */

typedef enum rf_filter { RF_FILTER_POINT, RF_FILTER_LINEAR } rf_filter;
typedef enum rf_reduction { RF_REDUCE_AVERAGE, RF_REDUCE_MIN, RF_REDUCE_MAX } rf_reduction;

typedef enum rf_address_mode {
    RF_ADDRESS_WRAP,
    RF_ADDRESS_MIRROR,
    RF_ADDRESS_CLAMP,
    RF_ADDRESS_BORDER,
    RF_ADDRESS_MIRROR_ONCE,
} rf_address_mode;

typedef enum rf_compare {
    RF_COMPARE_NONE, /* not a comparison sampler */
    RF_COMPARE_NEVER,
    RF_COMPARE_LESS,
    RF_COMPARE_EQUAL,
    RF_COMPARE_LESS_EQUAL,
    RF_COMPARE_GREATER,
    RF_COMPARE_NOT_EQUAL,
    RF_COMPARE_GREATER_EQUAL,
    RF_COMPARE_ALWAYS,
} rf_compare;

typedef struct rf_sampler {
    uint32_t struct_size;
    rf_filter min_filter, mag_filter, mip_filter;
    rf_reduction reduction;
    rf_address_mode address[3];
    rf_compare compare;
    uint32_t max_anisotropy; /* 2 to 16 turn anisotropic filtering on */
    float lod_bias;
    float min_lod, max_lod; /* as in Direct3D, a max_lod of 0 keeps to the top mip */
    float border[4];
} rf_sampler;

/* ---- Reflection. Structs that come in arrays keep their size in every release. ---- */

#define RF_UNBOUNDED UINT32_MAX

/* A scalar, vector or matrix in a constant buffer, or an array of them. Structs are flattened: "light[1].colour".
 * A column-major matrix of one row is given as the array of scalars that the buffer holds. */
typedef struct rf_member_info {
    const char *name;
    uint32_t offset; /* in bytes */
    rf_type type;    /* an RF_BOOL takes four bytes */
    uint32_t rows, columns;
    uint32_t elements, element_stride; /* 0 unless it is an array */
    bool is_signed, row_major;
} rf_member_info;

/* Some bits of an integer in a constant buffer. That integer is also a member, under the name of its struct. */
typedef struct rf_bit_field_info {
    const char *name; /* flattened, as a member's is */
    uint32_t offset;  /* of the integer, in bytes */
    uint32_t first_bit, bits;
    bool is_signed;
} rf_bit_field_info;

/* Adjacent scalars of one type in the element of a structured buffer: a scalar, vector or matrix, or an array of them.
 */
typedef struct rf_scalars_info {
    const char *name; /* flattened, as a member's is; "" if the element is no struct, or reflection was stripped */
    uint32_t offset;  /* in bytes */
    uint32_t count;
    rf_type type;                /* as it is stored: a bool is an RF_I32 */
    bool is_signed, is_unsigned; /* neither for a float or a bool, or if reflection was stripped */
} rf_scalars_info;

/* A range of registers, or one way in which the shader views the slots of a descriptor heap. */
typedef struct rf_binding_info {
    uint32_t struct_size;
    const char *name; /* "" when reflection was stripped */
    rf_class reg_class;
    rf_kind kind;
    uint32_t space, reg, count; /* count may be RF_UNBOUNDED */
    uint32_t stride;            /* of a structured buffer; the size in bytes of a constant buffer */
    rf_type type;               /* of a typed resource's channels */
    uint32_t channels, samples;
    bool is_signed;
    bool is_normalized; /* declared unorm, or snorm with is_signed */
    bool in_heap;       /* indexed by heap slot; space and reg are 0, count is RF_UNBOUNDED */
    bool has_counter, coherent, rasterizer_ordered, comparison;
    bool cuda_object;      /* the bits of its handles are a CUDA program's own CUtexObjects; for PTX alone */
    uint32_t member_count; /* of a constant buffer with reflection */
    const rf_member_info *members;
    const rf_bit_field_info *bit_fields;
    uint32_t bit_field_count;
    const rf_scalars_info *scalars; /* of a structured buffer in DXIL; the IR does not keep them */
    uint32_t scalars_count;
    bool is_wide; /* a typed resource of 64-bit numbers in DXIL; each takes two texel channels of `type` */
    /* These two are of DXIL too. */
    bool reorder_coherent;
    bool feeds_back_regions; /* a feedback map of SAMPLER_FEEDBACK_MIP_REGION_USED, and not of MIN_MIP */
} rf_binding_info;

/* One element of a signature. system_value is an rf_semantic, and interpolation an rf_interpolation. */
typedef struct rf_element_info {
    const char *semantic;
    uint32_t semantic_index; /* of the first row; later rows count up */
    uint32_t system_value, interpolation, stream;
    rf_type type;
    bool is_signed;
    uint32_t rows, columns;
    int32_t start_row, start_column; /* -1 when the element takes no register */
} rf_element_info;

typedef enum rf_signature {
    RF_SIGNATURE_INPUT,
    RF_SIGNATURE_OUTPUT,
    RF_SIGNATURE_PATCH, /* patch constants, or a mesh shader's per-primitive outputs */
} rf_signature;

/* An entry point. Fields that its stage lacks are 0. */
typedef struct rf_entry_info {
    uint32_t struct_size;
    const char *name; /* as in HLSL, without mangling */
    rf_stage stage;
    uint32_t group_size[3];
    uint32_t wave_min, wave_max, wave_preferred; /* 0 without [WaveSize] */
    uint32_t payload_size, attribute_size;       /* in bytes: ray payload, callable argument or mesh payload */
    uint32_t input_primitive;                    /* an rf_primitive */
    uint32_t output_topology;                    /* an rf_stream_topology or an rf_mesh_topology */
    uint32_t max_vertices, max_primitives, instances, stream_mask;
    uint32_t domain, partitioning; /* an rf_domain and an rf_partitioning */
    uint32_t output_primitive;     /* an rf_tessellator_output */
    uint32_t input_control_points, output_control_points;
    float max_tess_factor;
    bool early_depth_stencil;
    uint32_t element_count[3]; /* by rf_signature */
    const rf_element_info *elements[3];
    /* These two are NULL in IR, and the builder ignores them. */
    const char *mangled_name; /* as the DXIL has it, which only in a library can differ from `name` */
    const rf_node_info *node; /* NULL unless it is one */
} rf_entry_info;

/* Numbered as in Direct3D 12. */
typedef enum rf_root_kind { RF_ROOT_TABLE, RF_ROOT_CONSTANTS, RF_ROOT_CBV, RF_ROOT_SRV, RF_ROOT_UAV } rf_root_kind;

typedef struct rf_root_range {
    rf_class reg_class;
    uint32_t space, reg, count;
    uint32_t offset; /* in descriptors from the table's start, with "append" resolved */
    uint32_t flags;
} rf_root_range;

typedef struct rf_root_parameter {
    rf_root_kind kind;
    uint32_t visibility, flags;
    uint32_t space, reg; /* unless it is a table */
    uint32_t count;      /* a table's ranges, or the 32-bit constants */
    const rf_root_range *ranges;
} rf_root_parameter;

typedef struct rf_static_sampler {
    uint32_t space, reg, visibility;
    const rf_sampler *sampler;
} rf_static_sampler;

typedef struct rf_root_signature {
    uint32_t version; /* 1 to 3 for 1.0 to 1.2 */
    uint32_t flags;
    uint32_t parameter_count, static_sampler_count;
    const rf_root_parameter *parameters;
    const rf_static_sampler *static_samplers;
} rf_root_signature;

typedef struct rf_shader_info {
    const char *name;
    rf_stage stage;                    /* RF_STAGE_LIBRARY for a library and for IR */
    uint32_t model_major, model_minor; /* 0 for IR */
    uint32_t entry_count, binding_count, export_count;
    const rf_entry_info *const *entries;
    const rf_binding_info *const *bindings;  /* the declared register ranges */
    const char *const *exports;              /* a library's functions that are not entry points */
    const rf_root_signature *root_signature; /* NULL if none is embedded */
    uint32_t groupshared_size;               /* in bytes */
    bool uses_resource_heap, uses_sampler_heap, has_debug_info;
    bool digest_mismatch; /* the container is signed, but its bytes have changed since */
    uint32_t subobject_count;
    const rf_subobject_info *subobjects;
} rf_shader_info;

/* Reads a DXIL container or Refract's IR text. The bytes are not needed afterwards. Messages start with `name`. */
RF_API rf_status rf_shader_load(const void *data, size_t size, const char *name, rf_shader **shader, rf_error *error);
RF_API void rf_shader_destroy(rf_shader *shader);
RF_API const rf_shader_info *rf_shader_reflect(const rf_shader *shader);

/* The same, but RF_ERR_MEMORY where that would give only the outline. Once it succeeds, that always gives it all. */
RF_API rf_status rf_shader_try_reflect(const rf_shader *shader, const rf_shader_info **info, rf_error *error);

/* Costs nothing, where reflection reads the shader again; it lacks the resources' names and members, and the digest. */
RF_API const rf_shader_info *rf_shader_outline(const rf_shader *shader);

/* One shader, in IR, with the entry points and functions of them all, in which exports resolve imports. It has no root
 * signature, and does not need its parts afterwards. */
RF_API rf_status rf_shader_link(const rf_shader *const *parts, uint32_t count, const char *name, rf_shader **shader,
                                rf_error *error);

/* Fails if the container is signed and its bytes have changed since; an unsigned one passes. Making a pipeline, linking
 * and validating do this themselves. rf_compile does not, as it can translate a shader in about twice this time. */
RF_API rf_status rf_shader_verify(const rf_shader *shader, rf_error *error);

/* Loading is tolerant; this checks every instruction against DXIL's rules. */
RF_API rf_status rf_shader_validate(const rf_shader *shader, rf_error *error);

/* The shader as text: DXIL much as DXC prints it, or IR text if it was not loaded from DXIL. */
RF_API rf_status rf_shader_disassemble(const rf_shader *shader, rf_blob **text, rf_error *error);

/* Such as "f32". NULL for an unknown value. */
RF_API const char *rf_type_name(rf_type type);

/* ---- Translation ---- */

typedef enum rf_target { RF_TARGET_IR, RF_TARGET_SPIRV, RF_TARGET_CPU, RF_TARGET_PTX, RF_TARGET_AMDGCN } rf_target;

typedef struct rf_compile_desc {
    uint32_t struct_size;
    rf_target target;
    const char *entry;                 /* plain or mangled. NULL: the only one; for RF_TARGET_IR, everything */
    const char *arch;                  /* such as "avx2", "sm_75" or "gfx1100"; NULL: the target's default */
    uint32_t wave_size;                /* 0: the target's default */
    bool assembly;                     /* text in place of an object */
    bool debug_info;                   /* keep names and HLSL lines */
    const struct rf_spirv_desc *spirv; /* see spirv.h; NULL: the defaults */
    const char *symbol;     /* for RF_TARGET_CPU, the C identifier that the object's names start with; NULL: "shader" */
    bool header;            /* for RF_TARGET_CPU, the C header that declares the object, in place of the object */
    bool linear_textures;   /* for RF_TARGET_AMDGCN, sample plain memory in software, with no image instructions */
    uint64_t min_precision; /* the bits in which min16float is computed: 16, or 0 or 32 */
} rf_compile_desc;

RF_API rf_status rf_compile(const rf_shader *shader, const rf_compile_desc *desc, rf_blob **output, rf_error *error);

#endif
