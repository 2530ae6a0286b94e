/* What the files that emit loads, stores and atomics share. cpu_prepare has left only accesses of one component, or of
 * up to CPU_MAX_WORDS 32-bit ones. */
#ifndef RF_TARGETS_CPU_EMIT_MEMORY_ACCESS_H
#define RF_TARGETS_CPU_EMIT_MEMORY_ACCESS_H

#include "targets/cpu/emit/emit.h"

enum { CPU_LINE_BYTES = 64 };

/* The vectors that an access moves are one for each component, or if it is `packed` one for each bundle of four. */
typedef struct cpu_access {
    const ir_inst *in;
    ir_access ir;
    uint32_t size;   /* of a component */
    cpu_shape shape; /* of the offset */
    bool is_variable, packed;
} cpu_access;

/* An access at any address in each lane. */
typedef struct cpu_scatter {
    LLVMValueRef base; /* a pointer, or a vector of i64 */
    LLVMValueRef offsets, mask;
    rf_type type;
    uint32_t count;
    bool packed;
    bool is_rare; /* a quicker way comes first, so short code counts for more than speed */
} cpu_scatter;

static inline uint32_t cpu_vector_count(uint32_t components, bool packed)
{
    return packed ? components / CPU_BUNDLE : components;
}

/* ---- access.c ---- */

LLVMValueRef cpu_base_pointer(cpu_emitter *e, const cpu_access *a, uint32_t lane);

/* The lane may be dead and its offset negative, as long as the run's live lanes are in bounds. */
LLVMValueRef cpu_lane_address(cpu_emitter *e, const cpu_access *a, uint32_t lane);

/* The execution mask, as far as the access has to heed it; and those of its lanes that are enabled. NULL is all. */
LLVMValueRef cpu_executing(const cpu_emitter *e, const cpu_access *a);
LLVMValueRef cpu_live_lanes(cpu_emitter *e, const cpu_access *a);

cpu_scatter cpu_scatter_of(cpu_emitter *e, const cpu_access *a, LLVMValueRef live);
bool cpu_has_uniform_address(const cpu_emitter *e, const cpu_access *a);

/* ---- strided.c ---- */

/* How many components apart neighbouring lanes are, if that makes whole vectors worth moving; else 0. */
uint32_t cpu_pitch_of(const cpu_emitter *e, const cpu_access *a);

/* Whether all lanes are live and their offsets have the shape that was guessed; NULL if that is certain. */
LLVMValueRef cpu_is_regular(cpu_emitter *e, const cpu_access *a);

/* `live` is NULL for a regular access. Any other needs a pitch of 1, a certain shape and masked moves. */
void cpu_strided_load(cpu_emitter *e, const cpu_access *a, LLVMValueRef live, LLVMValueRef *values);
void cpu_strided_store(cpu_emitter *e, const cpu_access *a, LLVMValueRef live, const LLVMValueRef *values);

/* ---- prefetch.c ---- */

/* For a strided access, with these addresses for its runs. */
void cpu_prefetch(cpu_emitter *e, const cpu_access *a, const LLVMValueRef *starts);

/* For scattered lanes that are likely to be close. */
void cpu_prefetch_scattered(cpu_emitter *e, const cpu_access *a);

/* Its parts: whether no load from this base has asked before, whether a lane is to fetch, and its fetching. */
bool cpu_is_first_to_fetch(cpu_emitter *e, rf_val base);
bool cpu_fetches_for_lane(uint32_t lane, uint32_t bytes);
void cpu_prefetch_texels(const cpu_emitter *e, LLVMValueRef pointer, uint32_t bytes);

/* ---- scatter.c ---- */

/* Whether one more access may be expanded in place, which is then counted. */
bool cpu_spend_on_lanes(cpu_emitter *e);

/* With `apart`, these prefer short code, such as a call of a shared function. Lanes outside the mask load zeros. */
void cpu_scattered_load(cpu_emitter *e, const cpu_scatter *s, LLVMValueRef *values, bool apart);
void cpu_scattered_store(cpu_emitter *e, const cpu_scatter *s, const LLVMValueRef *values, bool apart);

/* Emits `visit` for each lane of the mask, in ascending order. With `unrolled`, a whole wave takes a quicker way. */
typedef void cpu_lane_visitor(cpu_emitter *e, const void *context, LLVMValueRef lane, LLVMValueRef pointer);
void cpu_visit_lanes(cpu_emitter *e, const cpu_scatter *s, bool unrolled, cpu_lane_visitor *visit, const void *context);

/* Move 2 or more 32-bit components between a pointer for each lane and the access's vectors. */
void cpu_load_rows(const cpu_emitter *e, const LLVMValueRef *pointers, rf_type type, uint32_t count, bool packed,
                   LLVMValueRef *values);
void cpu_store_rows(const cpu_emitter *e, const LLVMValueRef *pointers, uint32_t count, const LLVMValueRef *values);

/* ---- permutes.c ---- */

/* A window is a few registers' worth of a variable. These try to do an access in one, and give the block in which that
 * has failed, or NULL if it cannot. The builder is left where it has succeeded. */
bool cpu_suits_window(const cpu_emitter *e, const cpu_access *a);
LLVMBasicBlockRef cpu_window_load(cpu_emitter *e, const cpu_access *a, LLVMValueRef *value);
LLVMBasicBlockRef cpu_window_store(cpu_emitter *e, const cpu_access *a, LLVMValueRef live, LLVMValueRef value);

/* ---- atomics.c ---- */

/* Gives the old values, or NULL if nothing uses them. */
LLVMValueRef cpu_emit_atomic(cpu_emitter *e, const cpu_access *a);

/* One atomic on memory that other threads share. */
LLVMValueRef cpu_shared_atomic(const cpu_emitter *e, rf_atomic_op op, LLVMValueRef pointer, LLVMValueRef value);

/* The ALU op of an atomic, or RF_OP_nop for the exchanges. */
rf_op cpu_atomic_alu_op(rf_atomic_op op);

/* ---- outputs.c ---- */

/* Whether a strided store, with these addresses for its runs, is to go past the caches; NULL if it never is. */
LLVMValueRef cpu_may_stream(cpu_emitter *e, const cpu_access *a, LLVMValueRef live, const LLVMValueRef *starts);

/* `items` are all that the wave writes, in order. */
void cpu_stream(const cpu_emitter *e, const cpu_access *a, const LLVMValueRef *starts, LLVMValueRef items);

/* An atomic on shared memory in the entry point, where e->outputs.pending is not NULL. */
void cpu_defer_atomic(const cpu_emitter *e, LLVMValueRef pointer, LLVMValueRef value);

#endif
