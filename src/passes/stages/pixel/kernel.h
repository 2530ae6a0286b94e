/* What the parts of the pixel kernels share. Whatever reads a primitive's record must be built where all lanes are
 * active; lanes without a pixel differ only in having no live samples. */
#ifndef RF_PASSES_STAGES_PIXEL_KERNEL_H
#define RF_PASSES_STAGES_PIXEL_KERNEL_H

#include "passes/linear/textures/texels.h"
#include "passes/stages/pixel/pixel.h"
#include "passes/stages/wrap.h"

typedef struct pixel_kernel {
    wrapper w;
    rf_builder *b;
    const pixel_pipeline *pipeline;
    const rf_graphics_desc *state;
    const pixel_plan *plan;
    uint32_t width;
    bool coarse;
    resource_tables tables;

    rf_val lane, corner;     /* in the wave, and in the quad */
    rf_val item;             /* the lane's offset in the call's coverage */
    rf_val quad_row;         /* the lane's word of its pixel_quad */
    rf_val primitive, place; /* those fields, loaded so that the target knows them to be the same in a quad */
    rf_val primitives, tile;
    rf_val rate, log_size[2]; /* of the lane's pixel */
    rf_val position[2];       /* of that pixel's top left corner */
    rf_val live, rasterised;
    rf_val sample; /* RF_NONE unless the shader runs for each */
} pixel_kernel;

#define PIXEL_CALL(k, field) WRAP_PARAMETER(&(k)->w, pixel_call, field)
#define PIXEL_FIELD(k, field) pixel_word(k, offsetof(pixel_primitive, field))
#define PIXEL_FLOAT(k, field) as_f32((k)->b, PIXEL_FIELD(k, field))

/* ---- quads.c ---- */

pixel_kernel pixel_begin(ir_module *module, const pixel_variant *variant);

/* The lane's word of the row at that offset in its primitive's record. */
rf_val pixel_row(const pixel_kernel *k, uint32_t offset);

/* The word at that offset, or that word of a row that has been loaded, in all the lanes of the quad. */
rf_val pixel_word(const pixel_kernel *k, size_t offset);
rf_val pixel_spread(const pixel_kernel *k, rf_val row, size_t offset);

/* From a pixel's centre; zeros for a sample that does not exist. */
void pixel_sample_offset(const pixel_kernel *k, rf_val sample, rf_val offset[2]);

/* The sample that a bit of a lane's coverage stands for. */
typedef struct pixel_spot {
    rf_val position[2];
    rf_val place, corner, sample; /* where the tile has it */
    rf_val is_live;
} pixel_spot;

pixel_spot pixel_find_spot(const pixel_kernel *k, rf_val bit, rf_val live);

/* A sample's words in a region of the tile. */
void pixel_load(const pixel_kernel *k, uint32_t region, const pixel_spot *spot, rf_val raw[4]);
void pixel_store(const pixel_kernel *k, uint32_t region, const pixel_spot *spot, rf_val enable, const rf_val raw[4]);

/* Builds the step for each sample of the invocation, and gives the bits of those for which it returned true. */
typedef rf_val pixel_sample_step(pixel_kernel *k, const pixel_spot *spot, void *context);
rf_val pixel_each_sample(pixel_kernel *k, rf_val live, pixel_sample_step *step, void *context);

/* Builds the step so that quads that share a sample, or with `whole_pixels` a pixel, take it in turn. Joins the words
 * that it returns. */
typedef rf_val pixel_step(pixel_kernel *k, rf_val live, void *context);
rf_val pixel_in_order(pixel_kernel *k, rf_val live, bool whole_pixels, pixel_step *step, void *context);

/* ---- plan.c ---- */

/* Where a record has a word that the plan copies. */
uint32_t pixel_find_copy(const pixel_plan *plan, stage_source source);

bool pixel_is_flat(const pixel_pipeline *pipeline, const rf_element_info *element);

/* Where the first corner has a row of an input. */
stage_source pixel_source(const pixel_pipeline *pipeline, uint32_t index, uint32_t row);

/* The bits of a target's words that are not written. Returns whether that leaves any. */
bool pixel_kept_bits(const rf_graphics_desc *state, uint32_t target, uint32_t kept[4]);

bool pixel_reads_target(const rf_graphics_desc *state, uint32_t target);

/* The output with a row of that semantic and index, or NULL. Any kind of SV_Depth is RF_SEMANTIC_DEPTH. */
const rf_element_info *pixel_find_output(const rf_entry_info *entry, rf_semantic semantic, uint32_t index);

/* ---- inputs.c ---- */

typedef struct pixel_inputs pixel_inputs;

/* Computes what the shader's inputs need, ahead of its code. */
const pixel_inputs *pixel_inputs_begin(const pixel_kernel *k);

/* The value of an op that reads an input or a system value, or RF_NONE for any other op. */
rf_val pixel_input(const pixel_inputs *inputs, const ir_inst *in, const rf_val *src);

/* ---- depth.c ---- */

rf_val pixel_depth_at(const pixel_kernel *k, const rf_val position[2]);

typedef struct pixel_test {
    rf_val depth, stencil_reference; /* the shader's, or RF_NONE */
    bool writes;
} pixel_test;

/* Whether a live sample passes the bounds, stencil and depth tests. */
rf_val pixel_test_sample(pixel_kernel *k, const pixel_spot *spot, const pixel_test *test);

/* ---- blend.c ---- */

/* Merges the words of the shader's colours into a target, where `enable` holds. */
void pixel_merge(pixel_kernel *k, uint32_t target, const pixel_spot *spot, rf_val enable,
                 rf_val colors[RF_MAX_TARGETS][4]);

#endif
