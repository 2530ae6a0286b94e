/* The builder and the rewrite driver, for the library's own use. A builder made here fails through its module's job,
 * where the public one keeps its first error.
 *
 * Unreachable code, such as the dead arm of an `if` on a constant, is checked, gives values of the right types, and is
 * then dropped. So a generator can branch on a value without asking whether it is a constant. */
#ifndef RF_IR_BUILDER_H
#define RF_IR_BUILDER_H

#include "ir/ir.h"

rf_builder *ir_builder_create(ir_module *module);
ir_module *ir_builder_module(const rf_builder *b);

/* Runs body, in which b and its job may fail. A public builder keeps the error, and runs nothing once it has one. */
void ir_guard(rf_builder *b, void (*body)(rf_builder *b, void *arg), void *arg);
_Noreturn void ir_fail(rf_builder *b, rf_status status, const char *format, ...) RF_PRINTF(3, 4);

/* Destroys a public builder. Moves its memory into the fresh job `owner` and returns its module, or else returns NULL
 * with its first error. */
ir_module *ir_builder_release(rf_builder *b, rf_job *owner, rf_error *error);

/* The function so far, to look at values. The pointer stays the same; its `insts` moves. */
const ir_function *ir_builder_function(const rf_builder *b);

/* Fails, in the name of that public call, while a function's body is being built. */
void ir_check_outside_function(rf_builder *b, const char *call);

bool ir_is_reachable(const rf_builder *b);
bool ir_is_visible(const rf_builder *b, rf_val value);

/* For what is built next: 0, or 1 + an index into module->locations. */
void ir_set_location(rf_builder *b, uint32_t location);

/* The builder's errors start with place(arg), such as "line 12", in place of the function's name. */
void ir_set_place(rf_builder *b, const char *(*place)(void *arg), void *arg);

/* Expects about this many more instructions. */
void ir_reserve(rf_builder *b, uint32_t count);

/* How many results the innermost scope's rf_end will give. */
uint32_t ir_pending_results(const rf_builder *b);

/* Removes what has no effect, unused block results and loop parameters included, and all nops. */
void ir_sweep(ir_module *module, ir_function *fn);
void ir_sweep_module(ir_module *module);

/* ---- Rewriting ---- */

typedef struct ir_rewrite {
    rf_builder *b;
    ir_module *module;
    const ir_function *old; /* the code being read */
    uint32_t at;            /* the position of the instruction in hand */
    const rf_val *map;      /* old values to new ones, up to `at` */
    void *context;
} ir_rewrite;

/* Sees each instruction but constants, scope brackets, breaks and continues; `src` holds its operands as new values.
 * Returns false to keep it. Otherwise it has built the replacement and set each out[k] to result k. */
typedef bool ir_lowering(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out);

/* Builds old's code again at b's position. `lower` may be NULL. */
void ir_replay(rf_builder *b, const ir_function *old, ir_lowering *lower, void *context);

/* The same, and calls `before_scope` where each block, loop, if or switch is about to open. */
void ir_replay_scopes(rf_builder *b, const ir_function *old, ir_lowering *lower, void (*before_scope)(ir_rewrite *r),
                      void *context);

/* Builds the code as it is, and calls `before_flow` just before each op of control flow. */
void ir_replay_flow(rf_builder *b, const ir_function *old, void (*before_flow)(ir_rewrite *r), void *context);

/* Replaces the code of one function, or of all that the module had at the call. Neither sweeps. */
void ir_rewrite_function(ir_module *module, uint32_t function, ir_lowering *lower, void *context);
void ir_rewrite_module(ir_module *module, ir_lowering *lower, void *context);

/* Builds an instruction like `in` on other operands. */
rf_val ir_build_like(rf_builder *b, const ir_inst *in, const rf_val *src);

/* Whether any function holds an op with one of these flags, or one for which `test` is true. These let a pass leave
 * early; what a module needs of a target or a device is in ir/analysis/usage.h. */
bool ir_module_has_any(const ir_module *module, uint32_t flags);
bool ir_module_has(const ir_module *module, bool (*test)(const ir_inst *in));

/* Checks a module by building a copy of it. */
void ir_validate(const ir_module *module);

#endif
