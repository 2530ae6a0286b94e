/* Pipelines of any stages, and the descriptors that they read.
 *
 * A program is the IR of its stages. Vulkan fixes the length of each descriptor array in the pipeline, and cannot place
 * a buffer's view at every offset, so a program has a variant, with its own SPIR-V, for each shape of bindings that it
 * is run with. Nearly always there is one. All descriptors are in set 0. What lies in a heap is kept in it from
 * one run to the next, and the rest is written for each. */
#ifndef RF_DEVICES_VULKAN_PROGRAM_H
#define RF_DEVICES_VULKAN_PROGRAM_H

#include "abi/descriptor.h"
#include "devices/heap.h"
#include "devices/raster.h"
#include "devices/rays.h"
#include "devices/vulkan/resources/resources.h"

/* What a variant assumes of one range. An array ends with a null descriptor, to which the code clamps its indices. */
typedef struct vk_shape {
    uint32_t descriptors;
    uint32_t offsets;   /* whether the code applies the views' offsets and sizes itself */
    uint32_t is_signed; /* of integer texels: in Direct3D the format decides, and in Vulkan the code must agree */
} vk_shape;

/* Range r has up to one Vulkan binding for each role, numbered VK_ROLES * r + role. The vk_control follows. */
typedef enum vk_role { VK_ROLE_NATIVE, VK_ROLE_COUNTER, VK_ROLE_OFFSETS, VK_ROLE_SCENE_TABLE, VK_ROLES } vk_role;

typedef struct vk_use {
    VkDescriptorSetLayoutBinding layout; /* its stageFlags are 0 if no stage has this use */
    bool wide_texels, comparison;
} vk_use;

typedef struct vk_variant {
    rf_job job;
    struct vk_variant *next;
    const struct vk_program *program;
    vk_shape *shapes;
    bool has_time_out;      /* its loops watch for the run to be stopped */
    vk_use *uses;           /* by binding number */
    uint32_t *first_extent; /* for each range, 1 + where a run's table has the extents of its views, or 0 */
    uint32_t extent_count;
    rf_spirv_translation *spirv;             /* for each stage */
    VkPipelineShaderStageCreateInfo *stages; /* likewise */
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout layout;
    VkPipeline pipeline;
    uint32_t ray_stack;               /* in bytes, for a ray tracing pipeline */
    struct vk_set *_Atomic *idle_set; /* that of its last run with a heap, unless a run has it */
} vk_variant;

typedef struct vk_stage {
    const ir_module *module; /* after pass_select_entry */
    uint32_t first_range;    /* that of its binding 0 */
    bool is_out_of_table;    /* it is from vk_out_of_table_shader */
} vk_stage;

/* The state of a device_kernel, or what draws or traces rays. */
typedef struct vk_program {
    rf_device *device;
    VkPipelineBindPoint bind_point;
    void (*link)(rf_job *job, vk_variant *variant); /* makes variant->pipeline from its stages and layout */
    const ray_program *rays;
    const raster_state *raster;
    uint32_t wave_size; /* of a kernel */
    uint32_t sample_count;
    uint32_t payload_size;           /* the largest of the stages' */
    uint32_t hit_offset, hit_stride; /* the largest with which they trace a ray */
    RF_ARRAY(ray_group) groups;      /* those of `rays`, then a miss and a hit group for indices out of their tables */
    bool traces;
    bool is_transfer; /* it moves a resource's bytes, and nothing cancels it */
    RF_ARRAY(vk_stage) stages;
    RF_ARRAY(const rf_binding_info *) ranges;

    pthread_mutex_t lock;
    vk_variant *variants;
} vk_program;

/* ---- program.c ---- */

/* Adds a stage whose bindings are new ranges, or with `shares_ranges` those of the first stage. */
void vk_program_add(rf_job *job, vk_program *program, const ir_module *module, bool shares_ranges);

static inline uint32_t vk_control_binding(const vk_program *program)
{
    return VK_ROLES * program->ranges.count;
}

/* Takes a program whose first half is filled in, and compiles its usual variant. */
void vk_program_complete(rf_job *job, vk_program *program);

/* The variant for these ranges. NULL stands for ranges that hold nothing. */
const vk_variant *vk_find_variant(rf_job *job, vk_program *program, const device_range *ranges, bool has_time_out);

/* ---- descriptors.c ---- */

vk_shape vk_shape_of(rf_job *job, const vk_context *vk, const rf_binding_info *binding, const device_range *range);

/* What shaders are told of a view. */
typedef struct vk_extent {
    uint32_t size, mapped; /* of a buffer: in texels if it is typed, and otherwise in bytes */
    uint32_t is_d24, is_snorm;
} vk_extent;

/* A sampler has an rf_sampler_descriptor in that table, for sampler feedback. It takes the room of this many. */
enum { VK_SAMPLER_EXTENTS = (sizeof(rf_sampler_descriptor) - 1) / sizeof(vk_extent) + 1 };

/* Some elements of one range that are to be written. */
typedef struct vk_filling {
    rf_job *job; /* owns the objects that are made */
    const vk_variant *variant;
    VkDescriptorSet set;
    uint32_t number;
    const device_range *range;
    vk_extent *extents;               /* of the range, or NULL if the code reads none */
    vk_buffer *offsets;               /* its table for VK_ROLE_OFFSETS; made if it has no handle */
    struct vk_sampler_pool *samplers; /* which must have all of the range's, unless it is the job's */
    bool has_copies;                  /* set if a texture stands in for another, and so will not follow its contents */
} vk_filling;

void vk_fill_range(vk_filling *whole, uint32_t first, uint32_t end);

/* ---- set.c ---- */

/* The descriptors and the vk_control of a run. */
typedef struct vk_bound {
    VkDescriptorSet set; /* null if the variant has no descriptors */
    struct vk_control *control;
} vk_bound;

/* They are the caller's until the job ends. */
vk_bound vk_bind(rf_job *job, const vk_variant *variant, const device_range *ranges);

/* For a new variant, in its job. */
void vk_prepare_sets(rf_job *job, vk_variant *variant);

/* ---- samplers.c ---- */

static inline VkCompareOp vk_compare(rf_compare compare)
{
    return compare ? (VkCompareOp)(compare - RF_COMPARE_NEVER) : VK_COMPARE_OP_NEVER;
}

/* Drivers allow only a few thousand samplers, so equal ones are made once. Zero is empty. */
typedef struct vk_sampler_pool {
    rf_map index; /* the hash of a state, or the next one that was free, to 1 + its position */
    RF_ARRAY(rf_sampler) states;
    RF_ARRAY(VkSampler) handles;
} vk_sampler_pool;

/* One that the pool lacks is made in `owner`. NULL stands for any. */
VkSampler vk_sampler(rf_job *owner, vk_context *vk, vk_sampler_pool *pool, const rf_sampler *sampler);

/* The pool that a heap of samplers keeps, with all of them and that for NULL. */
vk_sampler_pool *vk_heap_samplers(rf_job *job, const rf_heap *heap);

/* ---- compute.c, draw/, rays.c and scenes.c ---- */

void vk_create_kernel(rf_job *job, device_kernel *kernel);
void vk_launch(rf_job *job, const device_kernel *kernel, device_dispatch *dispatch);
void vk_build_blas(rf_job *job, rf_resource *blas, const bvh_geometry *geometries, uint32_t count);
void vk_build_tlas(rf_job *job, rf_resource *tlas, const rf_instance *instances, uint32_t count);

extern const device_raster_ops vk_raster_ops;
extern const device_ray_ops vk_ray_ops;

#endif
