/* What the host and the shaders of a run tell each other, and the pass that adapts a shader to that.
 *
 * Vulkan cannot stop a run, and leaves undefined much that Direct3D or the other devices define; lavapipe then reads
 * wild addresses. So each shader is rewritten to stay within what the driver takes and, under a time-out, to watch a
 * word of memory. */
#ifndef RF_DEVICES_VULKAN_ADAPT_CONTROL_H
#define RF_DEVICES_VULKAN_ADAPT_CONTROL_H

#include "devices/vulkan/program.h"
#include "ir/builder.h"

/* The push constants. */
typedef struct vk_parameters {
    uint32_t size[3];        /* of the whole run, of which this may be a slice; see vk_work */
    uint32_t first_instance; /* of the slice, counted from the draw's first; or its first group across */
    uint32_t first_patch;    /* likewise, of a part of an instance; see vk_most_patches */
    uint32_t first_vertex;   /* that patch's, or 0 with indices */
    uint32_t layers;
    uint32_t view_id;
    rf_view_instance view;
    uint32_t records[RAY_TABLE_COUNT];
    uint32_t probe_steps; /* see lavapipe.c */
} vk_parameters;

/* A storage buffer. It is not reached by its address, as lavapipe then loads from 0 where no lane is active. */
typedef struct vk_control {
    /* Shaders that watch it end once this is not 0. It is VK_STOPPED, or the ray_fault that a shader reports. */
    uint32_t stop;
    uint32_t finished_rays;  /* see lavapipe.c */
    uint32_t lost_denormals; /* see doubles.c */
    uint32_t padding;
    vk_extent extents[]; /* see vk_variant.first_extent */
} vk_control;

/* The bindings that follow a shader's own. Any further one is the vk_resource.table of the scenes in the binding `reg`.
 */
typedef enum vk_extra_binding { VK_BINDING_PARAMETERS, VK_BINDING_CONTROL } vk_extra_binding;

/* ---- adapt.c ---- */

/* The stage's module, as the variant needs it. */
ir_module *vk_adapt(rf_job *job, vk_variant *variant, const vk_stage *stage);

typedef struct vk_adapting {
    ir_module *module;
    rf_builder *b;
    vk_variant *variant;
    const vk_stage *stage;
    const rf_entry_info *entry;
    uint32_t own_bindings;
    const ir_inst **exits; /* for each loop of the function in hand, the nearest break out of it, or NULL */
    rf_label body;         /* if the function ends with a probe, the block that stands for all before that */

    uint32_t *stored_from; /* for each binding; see vk_find_stores */
    struct {
        uint32_t element, copy; /* 1 + the output elements, or 0 */
    } indices[2];               /* the layer and the viewport; see adapt/raster.c */
    uint32_t patch_id;          /* 1 + the element that passes it on from a domain shader, or 0; likewise */
    uint32_t *query_states;     /* for each variable of ray queries, 1 + the variable of their states, or 0 */
    rf_val position[4];         /* what replaces SV_Position, if anything; see adapt/pixels.c */
    uint32_t double_ops;        /* so far; see adapt/doubles.c */
    rf_val doubt;               /* of those that are yet to be reported, if any; likewise */
    rf_val calls;               /* see adapt/rays.c */
} vk_adapting;

rf_val vk_parameter(const vk_adapting *a, size_t offset);
#define VK_PARAMETER(a, field) vk_parameter(a, offsetof(vk_parameters, field))

rf_val vk_extra_handle(const vk_adapting *a, vk_extra_binding which);

/* ---- The other files of adapt/. The context is a vk_adapting. ---- */

ir_lowering vk_adapt_double_op, vk_adapt_pixel_op, vk_adapt_texture_op, vk_adapt_buffer_op, vk_adapt_query_op,
    vk_adapt_raster_op, vk_adapt_ray_op;

/* Whether the word at an offset of the handle's vk_extent is set. */
rf_val vk_view_has(const vk_adapting *a, rf_val handle, size_t field);

/* adapt/micromaps.c for the driver's ray queries, and adapt/traversal.c without any. They add those further bindings.
 */
void vk_emulate_micromaps(ir_module *module);
void vk_emulate_queries(ir_module *module);

/* For each binding, the position in the function from which a store to its buffer may have run, or 0. */
uint32_t *vk_find_stores(const ir_module *module, const ir_function *fn);

/* These two come before the code is built, and the others at the start of each function. */
void vk_adapt_signatures(vk_adapting *a);
void vk_adapt_payloads(vk_adapting *a);
void vk_read_call_state(vk_adapting *a);
void vk_pass_patch_id(const vk_adapting *a);
void vk_move_position(vk_adapting *a);

/* The module's own copy of a signature, with room for one more element. */
rf_element_info *vk_own_elements(const vk_adapting *a, rf_signature signature);

/* Refuses a draw whose pixels may be coarse, if its pixel shader would then differ from Direct3D's. */
void vk_check_coarse_pixels(rf_job *job, const vk_program *program, const rf_draw_desc *draw);

/* The most bytes that a ray tracing shader takes or passes on as a payload or an argument, in whole words. */
uint32_t vk_largest_payload(const ir_module *module);

/* A miss, closest-hit or intersection shader that reports an index past the end of its table. */
ir_module *vk_out_of_table_shader(rf_job *job, rf_stage stage);

/* ---- run.c ---- */

/* A dispatch or a draw. It is a grid of `size` items, which is submitted in slices so that it can end between them. */
typedef struct vk_work {
    const device_range *ranges;
    device_watch watch;       /* started before anything is compiled, so that no cancellation is lost */
    vk_parameters parameters; /* but for `first_instance` and `probe_steps` */
    uint64_t item_threads;    /* 0 if it cannot be sliced */
    uint32_t granule;         /* unless 0, slices start at its multiples on the first axis */
    /* With the variant bound, records the items from `first` on. With a `count` of zeros, it records the least
     * that makes a driver compile, which changes nothing while the shaders are stopped. */
    void (*record)(const vk_batch *batch, const struct vk_work *work, const uint32_t first[3], const uint32_t count[3]);
    void (*collect)(const vk_batch *batch, const struct vk_work *work); /* if set, after each slice has run */
    const void *context;

    double elapsed_ms; /* vk_run sets these two */
    uint32_t fault;
} vk_work;

/* Fails with RF_ERR_CANCELLED after a time-out or rf_device_cancel. The driver is idle again by then. */
void vk_run(rf_job *job, const vk_variant *variant, vk_work *work);

/* ---- lavapipe.c ---- */

/* Refuse what lavapipe would compile wrongly, or overflow its stack with. */
void vk_check_nesting(rf_job *job, const vk_context *vk, const rf_spirv_translation *spirv);
void vk_check_stack(rf_job *job, const vk_context *vk, const vk_program *program);

/* How many patches the driver can tessellate in one draw, or 0 if there is no limit. */
uint32_t vk_most_patches(const vk_context *vk, const raster_state *state);

enum { VK_PROBE_STEPS = 2 };

/* A probe stops the run if lavapipe has left a loop of this wave too soon. vk_check_loops then refuses the run. */
bool vk_needs_probe(const vk_adapting *a);
void vk_build_probe(const vk_adapting *a);
void vk_check_loops(rf_job *job, const vk_program *program, const vk_work *work, const vk_control *control);

#endif
