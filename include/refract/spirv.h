/* Translation to SPIR-V 1.6 for Vulkan 1.3: what the device supports, where each resource is, and the layout that
 * results. docs/targets/spirv.md is the guide. Needs no Vulkan header, loader or driver. */
#ifndef REFRACT_SPIRV_H
#define REFRACT_SPIRV_H

#include "graphics.h"

typedef enum rf_spirv_feature {
#define RF_SPIRV_FEATURE(name, ...) RF_SPIRV_##name,
#include "tables/spirv_features.def"
    RF_SPIRV_FEATURE_COUNT
} rf_spirv_feature;

#define RF_SPIRV_BIT(name) ((uint64_t)1 << RF_SPIRV_##name)

/* Such as "robust_buffers". NULL from RF_SPIRV_FEATURE_COUNT on. */
RF_API const char *rf_spirv_feature_name(uint32_t feature);

/* ---- The binding callback ---- */

/* Root words are the 32-bit root arguments: push constants, or with in_record the shader record's data. */
typedef enum rf_spirv_location {
    RF_SPIRV_AT_BINDING,   /* (set, binding), which has one descriptor for each register of the range */
    RF_SPIRV_AT_HEAP,      /* (set, binding) is an unbounded array; the range starts at `offset` */
    RF_SPIRV_AT_TABLE,     /* likewise, starting at `offset` plus root word `word` */
    RF_SPIRV_AT_CONSTANTS, /* a constant buffer that is `word_count` root words from `word` on */
    RF_SPIRV_AT_ADDRESS,   /* root words `word` and `word` + 1 are a device address; there are no bounds */
} rf_spirv_location;

/* What the descriptors of a buffer are. Textures, samplers and typed buffers have only their native form. */
typedef enum rf_spirv_form {
    RF_SPIRV_AS_NATIVE, /* uniform buffers for constant buffers; storage buffers for raw ones and counters */
    RF_SPIRV_AS_STORAGE_BUFFER,
    RF_SPIRV_AS_UNIFORM_BUFFER, /* read-only, and at most 64 KiB */
    RF_SPIRV_AS_TEXEL_BUFFER,   /* of format R32_UINT */
    RF_SPIRV_AS_ADDRESS,        /* (set, binding) is one storage buffer, with a device address for each descriptor */
    RF_SPIRV_AS_FAR_ADDRESS,    /* likewise, but it is a uniform buffer that starts with the address of those */
} rf_spirv_form;

/* Where descriptor i has its 8 bytes in a table of addresses or offsets: at entry i * stride + start. */
typedef struct rf_spirv_spacing {
    uint32_t stride; /* 0 means 1 */
    uint32_t start;
} rf_spirv_spacing;

/* What gives a heap's last slot, to which a greater index is lowered. */
typedef enum rf_spirv_clamp {
    RF_SPIRV_UNCLAMPED,
    RF_SPIRV_CLAMP_TO_VALUE,  /* it is clamp_value */
    RF_SPIRV_CLAMP_TO_WORD,   /* it is the first word of a uniform buffer */
    RF_SPIRV_CLAMP_TO_LENGTH, /* a storage buffer has clamp_value bytes, a multiple of 8, for each slot */
} rf_spirv_clamp;

/* A companion is indexed as its resource is. */
typedef struct rf_spirv_place {
    rf_spirv_location location;
    rf_spirv_form form;
    uint32_t set, binding, offset;
    uint32_t word, word_count;
    bool in_record;
    /* The UAV counter, if the shader uses one: the first word of a buffer. */
    rf_spirv_form counter_form;
    uint32_t counter_set, counter_binding;
    /* For views that Vulkan cannot align: one storage buffer, with two words for each descriptor, the view's offset in
     * the descriptor and its size. They count texels for a typed buffer, and otherwise bytes. */
    bool has_offsets;
    uint32_t offsets_set, offsets_binding;

    rf_spirv_spacing spacing, counter_spacing, offsets_spacing;
    bool is_single;      /* outside a heap, every element of an array is this one descriptor or root argument */
    uint32_t word_shift; /* a table's root word is shifted right by this, so that it may count bytes */
    rf_spirv_clamp clamp;
    uint32_t clamp_set, clamp_binding, clamp_value;

    /* For a sampler with uses_state: its state, if all of the range always have the same. Otherwise one storage buffer
     * with the 88 bytes of docs/targets/abi.md for each descriptor, after those of first_state others. */
    const rf_sampler *state;
    bool has_states;
    uint32_t states_set, states_binding, first_state;
} rf_spirv_place;

/* Numbered as VkDescriptorType. */
typedef enum rf_spirv_descriptor_type {
    RF_SPIRV_SAMPLER = 0,
    RF_SPIRV_SAMPLED_IMAGE = 2,
    RF_SPIRV_STORAGE_IMAGE = 3,
    RF_SPIRV_UNIFORM_TEXEL_BUFFER = 4,
    RF_SPIRV_STORAGE_TEXEL_BUFFER = 5,
    RF_SPIRV_UNIFORM_BUFFER = 6,
    RF_SPIRV_STORAGE_BUFFER = 7,
    RF_SPIRV_ACCELERATION_STRUCTURE = 1000150000,
} rf_spirv_descriptor_type;

/* A register range, or one way of viewing a heap, that an entry point uses. */
typedef struct rf_spirv_resource {
    const rf_binding_info *binding;
    uint32_t index; /* of the binding, as the IR counts them; the pieces of an array share its index */
    rf_stage stage;
    bool read, written, uses_atomics, uses_counter;
    bool uses_residency;  /* CheckAccessFullyMapped, for which a raw buffer must be a texel buffer */
    bool uses_comparison; /* a texture whose format must support depth comparison */
    bool wide_texels;     /* it has 64-bit atomics, and so needs a view of R64_UINT or R64_SINT */
    /* In a translation only: */
    const rf_spirv_place *place;
    rf_spirv_descriptor_type type, counter_type; /* where the location is a descriptor */
    /* For the callback too: */
    bool uses_state; /* a sampler that feedback is written with, which SPIR-V cannot ask how it filters */
} rf_spirv_resource;

/* Asked once for each resource, in the order of their indices. `place` arrives with the default answer, or zeroed where
 * the root signature has none. Returning false fails the translation with RF_ERR_ARGUMENT. If a root signature binds
 * an array in pieces, and the array is left where the first is, the callback is afterwards asked about each piece. */
typedef bool rf_spirv_bind(void *context, const rf_spirv_resource *resource, rf_spirv_place *place);

enum { RF_SPIRV_SHIFT_COUNTER = 4 }; /* after the four of rf_class */

/* Where one row of a stage's outputs is. */
typedef struct rf_spirv_varying {
    const char *semantic;
    uint32_t semantic_index;
    uint32_t location, component;
    bool per_primitive;
} rf_spirv_varying;

typedef struct rf_spirv_desc {
    uint32_t struct_size;
    uint64_t has, lacks; /* RF_SPIRV_BITs in which the device differs from what is assumed */

    rf_spirv_bind *bind; /* NULL: the default answers */
    void *context;

    /* The default answers follow a root signature: this one, or else the shader's own. */
    const rf_root_signature *root_signature;
    const rf_root_signature *local_root_signature; /* of a ray tracing shader: the layout of its record */
    bool ignore_root_signature;                    /* the shader's own */
    /* Without one, the set is the space, and the binding is 16 + 5 * register + class; with `shifted`, it is
     * register + shifts[class]. */
    bool shifted;
    uint32_t shifts[5];
    uint32_t heap_set; /* of the heaps and static samplers */

    bool root_in_buffer; /* the root words are a uniform buffer, not push constants */
    uint32_t root_set, root_binding;

    /* If set, inputs are matched with its outputs by semantic, not by register, as they are after a mesh shader. */
    const rf_entry_info *previous_stage;
    bool dual_source;      /* SV_Target1 is the second source of target 0 */
    uint32_t sample_count; /* of the render targets: the default of specialization constant 0; 0 means 1 */

    bool relaxed_precision; /* min16float is marked RelaxedPrecision, so that the driver may compute it in 16 bits */

    /* Stream output, as in rf_graphics_desc, for the last stage before the rasteriser: transform feedback. */
    const rf_stream_entry *stream_entries;
    uint32_t stream_entry_count;
    uint32_t stream_strides[RF_MAX_STREAMS];

    /* In place of previous_stage, what that stage's translation gave. */
    const rf_spirv_varying *previous_outputs;
    uint32_t previous_output_count;
    uint32_t patch_location; /* for a domain shader, the hull shader's; 0: after its own control points */

    /* View instancing as multiview: the ids of two specialization constants, or 0 for none. The first has two bits of
     * SV_ViewID for each ViewIndex, and the second a byte for each SV_ViewID that is added to the viewport's index. */
    uint32_t view_id_constant, viewport_constant;
    bool feeds_rasterizer; /* it is the last stage before that */

    /* For each target, which of "rgba" goes to each of its channels, as in "argb". NULL leaves them in order. */
    const char *swizzles[RF_MAX_TARGETS];

    bool guess_samplers; /* sampler feedback needs no states, and marks a generous box around each sample */
    bool like_drivers;   /* where Direct3D leaves a result open, give its drivers' and not that of Refract's devices */
} rf_spirv_desc;

/* ---- The result ---- */

/* One VkDescriptorSetLayoutBinding. Where a callback gives one binding several types, it is listed for each. */
typedef struct rf_spirv_descriptor {
    uint32_t set, binding;
    rf_spirv_descriptor_type type;
    uint32_t count; /* may be RF_UNBOUNDED */
} rf_spirv_descriptor;

/* The module's entry point is named "main". */
typedef struct rf_spirv_translation {
    const uint32_t *words;
    size_t word_count;
    uint32_t resource_count, descriptor_count, capability_count, extension_count;
    const rf_spirv_resource *const *resources;
    const rf_spirv_descriptor *descriptors; /* by set, then binding */
    const uint32_t *capabilities;           /* SpvCapability */
    const char *const *extensions;          /* such as "SPV_KHR_ray_query" */
    uint64_t features;                      /* the RF_SPIRV_BITs that the module relies on */
    uint32_t root_size, record_size;        /* in bytes, as far as the shader reads */
    uint32_t group_size[3];                 /* as declared, which is flat where threads are arranged in quads */
    bool uses_waves;                        /* results may depend on the subgroup size */
    const rf_spirv_varying *outputs;        /* those of stream 0, and a mesh shader's primitives' */
    uint32_t output_count;
    uint32_t patch_location; /* of a hull shader's first patch constant */
} rf_spirv_translation;

/* As rf_compile for RF_TARGET_SPIRV, with the layout. The shader must outlive the translation. */
RF_API rf_status rf_spirv_translate(const rf_shader *shader, const rf_compile_desc *desc,
                                    rf_spirv_translation **translation, rf_error *error);
RF_API void rf_spirv_destroy(rf_spirv_translation *translation);

/* Reads a serialized root signature, or the one in any DXIL container. */
RF_API rf_status rf_root_signature_load(const void *data, size_t size, const char *name, rf_root_signature **signature,
                                        rf_error *error);
RF_API void rf_root_signature_destroy(rf_root_signature *signature);

#endif
