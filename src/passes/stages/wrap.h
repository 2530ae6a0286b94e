/* What the passes that wrap a raster stage in a kernel for the CPU share. See abi/stages.h. */
#ifndef RF_PASSES_STAGES_WRAP_H
#define RF_PASSES_STAGES_WRAP_H

#include "abi/stages.h"
#include "ir/emit.h"
#include "passes/passes.h"

/* The shader as it was, and the kernel that takes its place. */
typedef struct wrapper {
    rf_builder *b;
    ir_module *module;
    ir_entry entry;
    ir_function old;
    rf_val parameters; /* the address of the call's block */
} wrapper;

/* After pass_select_entry: makes the entry a compute entry with groups of `threads`, and begins its function. */
wrapper wrap_begin(ir_module *module, uint32_t threads);

/* Builds the code of `old` here, through `lower`; a return goes on after it. */
void wrap_replay(const wrapper *w, const ir_function *old, ir_lowering *lower, void *context);

/* Ends the function, and turns what variables it can into values. */
void wrap_end(const wrapper *w);

/* Loads what nothing writes while the kernel runs. */
rf_val wrap_load(rf_builder *b, rf_type type, rf_val base, rf_val offset);
rf_val wrap_parameter(const wrapper *w, rf_type type, size_t offset);

/* A field of the block, which is a `block_type`: an i64 if it has eight bytes, and else an i32. */
#define WRAP_PARAMETER(w, block_type, field)                                                     \
    wrap_parameter(w, sizeof(((block_type *)NULL)->field) == sizeof(uint64_t) ? RF_I64 : RF_I32, \
                   offsetof(block_type, field))

/* The element that a load_input, store_output or interpolate names. It fails unless its column exists. */
const rf_element_info *wrap_element(const wrapper *w, const ir_inst *in);
void wrap_require_signature(const wrapper *w, const ir_inst *in, rf_signature signature);

/* Between a component of an element and its word in a record. */
rf_val wrap_to_word(rf_builder *b, const rf_element_info *element, rf_val value);
rf_val wrap_from_word(rf_builder *b, rf_type type, rf_val word);

/* values[index], or zero past their end. */
rf_val wrap_pick(rf_builder *b, const rf_val *values, uint32_t count, rf_val index);

/* A thread's own record of outputs, which starts as zeros. */
typedef struct wrap_outputs {
    stage_layout layout;
    rf_val variable;
} wrap_outputs;

wrap_outputs wrap_outputs_begin(const wrapper *w, rf_signature signature, uint32_t stream);
void wrap_outputs_clear(const wrapper *w, const wrap_outputs *outputs);

/* Does a store_output, unless its row is out of range. */
void wrap_outputs_store(const wrapper *w, const wrap_outputs *outputs, const ir_inst *in, const rf_val *src);

/* Does a load_input that reads an output back. */
rf_val wrap_outputs_load(const wrapper *w, const wrap_outputs *outputs, const ir_inst *in, const rf_val *src);

/* The word at a byte offset. */
rf_val wrap_outputs_word(const wrapper *w, const wrap_outputs *outputs, uint32_t offset);

/* Writes the whole record to base + offset. */
void wrap_outputs_write(const wrapper *w, const wrap_outputs *outputs, rf_val base, rf_val offset);

/* An offset of `interpolate` wraps round at the edges of a pixel, which is `size` across if it is coarse. */
rf_val wrap_pixel_offset(rf_builder *b, rf_val offset, rf_val size);

#endif
