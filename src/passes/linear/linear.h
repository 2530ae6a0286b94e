/* The passes that lower a module to linear memory and lanes, for every target but SPIR-V. */
#ifndef RF_PASSES_LINEAR_LINEAR_H
#define RF_PASSES_LINEAR_LINEAR_H

#include "abi/binding_facts.h"
#include "passes/passes.h"

/* Replaces handles and all buffer and texture ops by argument_block, global_load, global_store and global_atomic over
 * the layout of abi/descriptor.h. `facts` is NULL or has one item for each binding. An op for which `keep` (which may
 * be NULL) is true stays, for a target's texture hardware; its handles then come from handle_from_bits. The new code
 * holds APPROX ops, so pass_lower_maths comes later, and in a large shader calls of keep_call functions. */
void pass_lower_resources(ir_module *module, const binding_facts *facts,
                          bool (*keep)(const ir_module *, const ir_function *, const ir_inst *));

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
