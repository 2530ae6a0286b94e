/* The passes that lower a module to linear memory and lanes, for every target but SPIR-V. */
#ifndef RF_PASSES_LINEAR_LINEAR_H
#define RF_PASSES_LINEAR_LINEAR_H

#include "abi/binding_facts.h"
#include "ir/analysis/usage.h"
#include "passes/passes.h"

/* ---- The order of the passes ---- */

/* Which denormals a processor can be set to flush. */
typedef enum pass_flush_mode { PASS_FLUSHES_NONE, PASS_FLUSHES_F32, PASS_FLUSHES_ALL } pass_flush_mode;

struct texture_op;

/* The texture ops that a target leaves to its hardware. They stay, on handles from handle_from_bits. */
typedef struct pass_texture_hardware {
    /* Whether the op is one: a bool that need not be known until it runs. It may narrow the op's facts to what the
     * generated code can then meet. */
    rf_val (*serves)(struct texture_op *op);
    void (*prepare)(struct texture_op *op); /* gives its operands the form that the instruction takes */
    bool padded;                            /* views may have VIEW_PADDING, which the other ops must heed */
} pass_texture_hardware;

/* What a target does by itself. Any pointer may be NULL. */
typedef struct pass_target {
    const binding_facts *facts;
    const pass_op_set *native; /* the maths that it has instructions for */
    pass_flush_mode flush_mode;
    bool ray_packets;  /* neighbouring rays traverse together */
    bool texel_quads;  /* it has texel_quad and pick_word, and converting a float to an integer is dear */
    bool unpacks_srgb; /* it has unpack_srgb */
    /* Two ways to use texture hardware: a pass that runs just before pass_lower_resources, and a choice within that. */
    void (*lower_textures)(ir_module *module, const binding_facts *facts);
    const pass_texture_hardware *hardware;
} pass_target;

/* The first half of lowering a module that has been through pass_select_entry: derivatives, ray queries, resources,
 * maths and denormals. Returns whether the code has to run with the processor flushing. */
bool pass_prepare_ops(ir_module *module, const pass_target *target);

/* A target may choose these by the code that the first half leaves. */
typedef struct pass_lanes {
    uint32_t wave_size;
    uint32_t fused;       /* see pass_lower_thread_ids */
    uint32_t interleaved; /* the `lanes` of pass_lower_variables */
    /* NULL, or runs just before that pass, when the thread ids have been lowered. */
    void (*lay_out_variables)(ir_module *module, uint32_t wave_size);
} pass_lanes;

/* The second half: waves, thread ids, variables and opaque_true. It does not sweep. */
void pass_prepare_lanes(ir_module *module, pass_lanes lanes);

/* ---- The passes ---- */

/* Replaces handles and all buffer and texture ops by argument_block, global_load, global_store and global_atomic over
 * the layout of abi/descriptor.h. The target's `facts` is NULL or has one item for each binding. Ops that its
 * `hardware` serves stay. The new code holds APPROX ops, so pass_lower_maths comes later, and in a large
 * shader calls of keep_call functions. */
void pass_lower_resources(ir_module *module, const pass_target *target);

/* Leaves, of the system values of compute, only group_id and lane, and the op wave_index. `fused` groups that are
 * neighbours in x become one: the entry's group size grows, and a launch needs that many times fewer, rounded up. That
 * is for shaders whose threads cannot tell, and 1 otherwise. */
void pass_lower_thread_ids(ir_module *module, uint32_t wave_size, uint32_t fused);

/* Leaves, of the wave and quad ops, only wave_any, wave_ballot, wave_read_first, wave_read_lane, wave_reduce and
 * wave_prefix. */
void pass_lower_waves(ir_module *module, uint32_t wave_size);

/* Replaces the accesses of variables by checked global_ ops on variable_address. Initial values of private variables
 * become stores; the target still has to zero all but constant ones. With `lanes` above 1, a local or private variable
 * holds the copies of that many threads, interleaved so that one offset is contiguous across them. */
void pass_lower_variables(ir_module *module, uint32_t lanes);

/* Joins global_ loads, and stores, of adjacent 32-bit words that have one `enable`, up to 16 words. */
void pass_merge_accesses(ir_module *module);

#endif
