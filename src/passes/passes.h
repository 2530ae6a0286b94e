/* The passes. Each changes a module in place, allocates in its job, and does nothing quickly where it has no work. */
#ifndef RF_PASSES_PASSES_H
#define RF_PASSES_PASSES_H

#include "abi/descriptor.h"
#include "ir/builder.h"

#include <refract/format.h>

/* Leaves one entry point, as entries.at[0], with only the functions and variables that it reaches. Turns call_table
 * into a switch, and inlines every call but those of keep_call functions. Bindings keep their indices.
 * An import that is called, or recursion without keep_call, is an error. */
void pass_select_entry(ir_module *module, uint32_t entry);

/* What pass_select_entry does to each function that it keeps. It leaves the rest of the module alone. */
void pass_inline(ir_module *module, uint32_t function);

/* Turns the function's small local variables into values, if they are only loaded and stored at constant offsets; with
 * `private_too`, for an entry point that is the module's only code, its private variables as well. It sweeps. */
void pass_promote_variables(ir_module *module, uint32_t function, bool private_too);

/* Appends the other module's contents, and resolves the imports of each by the exports of the other. */
void pass_link(ir_module *module, const ir_module *other);

/* What is known, at compile time, of all that one binding holds and is of its kind. Zero knows nothing. */
typedef struct pass_binding_facts {
    uint64_t formats[2]; /* bit f: some descriptor has rf_format f; none set: any format may occur */
    bool one_sampler;    /* every descriptor but the null ones equals `sampler` */
    rf_sampler_descriptor sampler;
    uint32_t alignment; /* a power of two that divides every view's address */
    bool complete;      /* the binding has a bounded count, and each element is bound and of its kind */
    bool holds_stride;  /* each constant buffer is as large as the shader declares */
    bool all_mapped;    /* no buffer has a part without memory */
    bool one_mip;       /* no view has more */
} pass_binding_facts;

/* Replaces handles and all buffer and texture ops by argument_block, global_load, global_store and global_atomic over
 * the layout of abi/descriptor.h. `facts` is NULL or has one item for each binding. An op for which `keep` (which may
 * be NULL) is true stays, for a target's texture hardware; its handles then come from handle_from_bits. The new code
 * holds APPROX ops, so pass_lower_maths comes later, and in a large shader calls of keep_call functions. */
void pass_lower_resources(ir_module *module, const pass_binding_facts *facts,
                          bool (*keep)(const ir_module *, const ir_function *, const ir_inst *));

/* Expands into plain arithmetic the `convert` op, and each ALU op whose bit is set in `ops` (bit op % 64 of word
 * op / 64). It can expand the APPROX ops, pack_half and unpack_half. */
void pass_lower_maths(ir_module *module, const uint64_t ops[2]);

/* Makes f32 arithmetic flush denormals on a target that keeps them. */
void pass_flush_denormals(ir_module *module);

/* Leaves, of the system values of compute, only group_id and lane, and the op wave_index. `fused` groups that are
 * neighbours in x become one: the entry's group size grows, and a launch needs that many times fewer, rounded up. That
 * is for shaders whose threads cannot tell, and 1 otherwise. */
void pass_lower_thread_ids(ir_module *module, uint32_t wave_size, uint32_t fused);

/* Leaves, of the wave and quad ops, only wave_any, wave_ballot, wave_read_first, wave_read_lane, wave_reduce and
 * wave_prefix. */
void pass_lower_waves(ir_module *module, uint32_t wave_size);
bool pass_is_wave_op(const ir_inst *in);

/* A barrier at which the group does not wait. It still orders the accesses of the threads of one wave. */
static inline bool pass_is_fence(const ir_inst *in)
{
    return in->op == RF_OP_barrier && IR_ATTR(in, exec_scope) < RF_SCOPE_GROUP;
}

/* Replaces the accesses of variables by checked global_ ops on variable_address. Initial values of private variables
 * become stores; the target still has to zero all but constant ones. With `lanes` above 1, a local or private variable
 * holds the copies of that many threads, interleaved so that one offset is contiguous across them. */
void pass_lower_variables(ir_module *module, uint32_t lanes);

/* Joins global_ loads, and stores, of adjacent 32-bit words that have one `enable`, up to 16 words. */
void pass_merge_accesses(ir_module *module);

#endif
