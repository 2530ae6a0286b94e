/* The passes. Each changes a module in place, allocates in its job, and does nothing quickly where it has no work.
 *
 * None may merge two convergent ops, atomics or coherent accesses, or move one: their results depend on which lanes are
 * active and on what other threads have done by then. Only derivatives move, by the rule of ir/analysis/quads.h. */
#ifndef RF_PASSES_PASSES_H
#define RF_PASSES_PASSES_H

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

/* The last step of pass_select_entry. The initial values of shared variables become stores, which the group's threads
 * divide among them at the start of the entry point, and a barrier. */
void pass_initialise_shared(ir_module *module);

/* Likewise for private variables, which each thread fills by itself. */
void pass_initialise_private(ir_module *module);

/* For code that runs a function's body more than once. The first zeros a variable. The second makes the first `count`
 * variables, where they are local or private, what they are when a thread starts. */
void pass_clear_variable(rf_builder *b, uint32_t variable);
void pass_restart_variables(rf_builder *b, uint32_t count);

/* Appends the other module's contents, and resolves the imports of each by the exports of the other. */
void pass_link(ir_module *module, const ir_module *other);

/* For a target that does not reorder. Makes one trace_ray of each hit_trace and hit_invoke that are the same as that,
 * and drops an invoke of a NOP. In a function with hit objects, reorder ops and their hints go. */
void pass_fuse_hit_objects(ir_module *module);

typedef struct pass_op_set {
    bool has[RF_ALU_END];
} pass_op_set;

/* Expands into plain arithmetic the `convert` op, and each of `ops` that it can: the APPROX ops, pack_half and
 * unpack_half. */
void pass_lower_maths(ir_module *module, const pass_op_set *ops);

/* For the min_precision of a description, which the first validates: at 16 bits, each `relax` of a float rounds. */
void pass_check_min_precision(rf_job *job, uint64_t bits);
void pass_set_min_precision(ir_module *module, uint64_t bits);

/* Makes f32 arithmetic flush denormals on a target that keeps them. */
void pass_flush_denormals(ir_module *module);
void pass_flush_function(ir_module *module, uint32_t function);

#endif
