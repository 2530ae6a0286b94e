/* The vectorising emitter's state, shared by its files.
 *
 * A uniform value is an LLVM scalar and any other a vector of `width` lanes. A varying bool and the execution mask
 * have the mask type: i1 lanes with mask registers, else i32 lanes, which LLVM then never packs between blocks.
 * Memory is touched only while some lane is active.
 *
 * A group barrier or a yield ends the wave's turn, and its next turn enters at the instruction after it. They divide
 * the code into epochs. A value that is used in another epoch than its own is kept in the wave's frame, even a uniform
 * one: that is the same in the lanes of a wave, but not from wave to wave. */
#ifndef RF_TARGETS_CPU_EMIT_EMIT_H
#define RF_TARGETS_CPU_EMIT_EMIT_H

#include "targets/cpu/cpu.h"
#include "targets/cpu/shape.h"
#include "targets/llvm/unit.h"

/* What every function is given. */
enum { CPU_ARGUMENTS, CPU_SHARED, CPU_FRAME, CPU_STOP, CPU_WAVE, CPU_GROUP, CPU_CONTEXT_SIZE = CPU_GROUP + 3 };

/* The state of a wave is 0 at its start, and then the number of the place where its last turn ended, with CPU_YIELDED
 * if that is no barrier. */
enum { CPU_YIELDED = 1 << 30, CPU_FINISHED = INT32_MAX };

/* Something that is assigned more than once: on the stack, where LLVM makes it SSA, or in the frame. */
typedef struct cpu_slot {
    LLVMTypeRef type;
    LLVMValueRef local;
    uint32_t offset;
} cpu_slot;

typedef struct cpu_emitter {
    llvm_unit *u;
    const cpu_plan *plan;
    uint32_t width, waves;
    const cpu_shapes *all_shapes;
    LLVMTypeRef mask_type;
    LLVMValueRef *functions, *variables; /* by index; of the variables, those that have no offset */
    uint32_t *variable_offsets;
    uint32_t frame_size;
    LLVMValueRef zeros;
    uint32_t inline_budget; /* how many more scattered accesses are expanded in place */

    /* The function in hand. */
    const ir_function *fn;
    bool is_entry;
    cpu_shapes shapes;
    uint32_t at;
    LLVMValueRef *values;
    uint32_t *epochs;
    cpu_slot *saved; /* of the values that outlive their epoch */
    uint32_t *last_uses;
    uint32_t anchored; /* see cpu_anchor_values */
    LLVMValueRef context[CPU_CONTEXT_SIZE];
    LLVMValueRef *params;
    LLVMValueRef mask; /* NULL when all lanes are known to be active */
    LLVMValueRef spills[4];
    LLVMBasicBlockRef stopped; /* where to go when the dispatch is cancelled */

    /* The entry point alone. */
    LLVMValueRef resume; /* the switch on a wave's state */
    LLVMValueRef state;  /* its address */
    LLVMBasicBlockRef next_wave;
    cpu_slot any_yielded; /* in this turn */
    uint32_t turn_ends;
} cpu_emitter;

/* ---- vectors.c ---- */

LLVMTypeRef cpu_vector_type(const cpu_emitter *e, rf_type type);
LLVMValueRef cpu_splat(const cpu_emitter *e, LLVMValueRef scalar, uint32_t lanes);

/* Lane i of the result is lane indices[i] of x followed by y, which may be NULL. */
LLVMValueRef cpu_shuffle(const cpu_emitter *e, LLVMValueRef x, LLVMValueRef y, const uint32_t *indices, uint32_t count);

/* Lanes first, first + step... of x. */
LLVMValueRef cpu_slice(const cpu_emitter *e, LLVMValueRef x, uint32_t first, uint32_t step, uint32_t count);

/* Joins a power of two of equal vectors; overwrites `parts`. */
LLVMValueRef cpu_concat(const cpu_emitter *e, LLVMValueRef *parts, uint32_t count);

/* The same 32-bit lanes, but LLVM cannot merge the shuffles on either side into a longer sequence. */
LLVMValueRef cpu_opaque(const cpu_emitter *e, LLVMValueRef x);

/* The i32 vector in which lane i is (i % period) * step. */
LLVMValueRef cpu_ramp(const cpu_emitter *e, uint32_t period, uint32_t step);

/* Between the mask type and i1 lanes. A NULL mask has all lanes on. */
LLVMValueRef cpu_to_bools(const cpu_emitter *e, LLVMValueRef mask);
LLVMValueRef cpu_to_mask(const cpu_emitter *e, LLVMValueRef bools);
LLVMValueRef cpu_mask_and(const cpu_emitter *e, LLVMValueRef x, LLVMValueRef y);

/* An integer of 32 bits or more with a bit for each lane. */
LLVMValueRef cpu_mask_bits(const cpu_emitter *e, LLVMValueRef mask);
LLVMValueRef cpu_any(const cpu_emitter *e, LLVMValueRef mask);
LLVMValueRef cpu_all(const cpu_emitter *e, LLVMValueRef mask);

/* The i32 index of the lowest set bit; there is one. */
LLVMValueRef cpu_lowest_bit(const cpu_emitter *e, LLVMValueRef bits);

/* Gives the address of one of the function's scratch areas, after storing the vector there unless it is NULL. */
LLVMValueRef cpu_spill(cpu_emitter *e, unsigned area, LLVMValueRef vector);

/* A conditional branch that is nearly always taken. */
void cpu_branch_likely(const cpu_emitter *e, LLVMValueRef test, LLVMBasicBlockRef likely, LLVMBasicBlockRef rare);

/* ---- values.c ---- */

/* Starts a function: finds its epochs, and the values that outlive theirs. */
void cpu_begin_values(cpu_emitter *e, uint32_t function);

/* The type of a value as it is held. */
LLVMTypeRef cpu_type_of(const cpu_emitter *e, rf_val value);

void cpu_set(cpu_emitter *e, rf_val value, LLVMValueRef held);
LLVMValueRef cpu_get(cpu_emitter *e, rf_val value);
LLVMValueRef cpu_get_vector(cpu_emitter *e, rf_val value);

/* One lane of a value, computed from scalars where that is cheap. */
LLVMValueRef cpu_get_lane(cpu_emitter *e, rf_val value, uint32_t lane);

cpu_slot cpu_new_slot(cpu_emitter *e, LLVMTypeRef type, bool in_frame);
LLVMValueRef cpu_read_slot(const cpu_emitter *e, const cpu_slot *slot);
void cpu_write_slot(const cpu_emitter *e, const cpu_slot *slot, LLVMValueRef value);

bool cpu_ends_turn(const cpu_emitter *e, const ir_inst *in);
void cpu_emit_alu(cpu_emitter *e, const ir_inst *in);

/* Before a branch that is only the emitter's own. LLVM would sink the arithmetic since the last one past it, towards
 * its uses: a running sum of many loads would then wait, in spills, until all were loaded. */
void cpu_anchor_values(cpu_emitter *e);

/* ---- ranges.c ---- */

/* Whether a value is sure to be an f32 whose integer part fits an i32. */
bool cpu_fits_word(const cpu_emitter *e, rf_val value);

/* ---- flow.c ---- */

/* Emits the function's code from the builder's position, and leaves the builder where all lanes have returned. Gives
 * the slots of its results. */
const cpu_slot *cpu_emit_body(cpu_emitter *e);

/* ---- waves.c ---- */

void cpu_emit_wave_op(cpu_emitter *e, const ir_inst *in);

/* Over the lanes of a mask: a scalar, and for each lane the combination of those below it. */
LLVMValueRef cpu_reduce(const cpu_emitter *e, rf_op op, rf_type type, LLVMValueRef x, LLVMValueRef mask);
LLVMValueRef cpu_prefix(const cpu_emitter *e, rf_op op, rf_type type, LLVMValueRef x, LLVMValueRef mask);

/* ---- memory.c and scatter.c ---- */

void cpu_emit_access(cpu_emitter *e, const ir_inst *in);

/* An access at any address in each lane. */
typedef struct cpu_scatter {
    LLVMValueRef base; /* a pointer, or a vector of i64 */
    LLVMValueRef offsets, mask;
    rf_type type;
    uint32_t count;
} cpu_scatter;

/* With `apart`, these prefer short code, such as a call of a shared function. Lanes outside the mask load zeros. */
void cpu_scattered_load(cpu_emitter *e, const cpu_scatter *s, LLVMValueRef *values, bool apart);
void cpu_scattered_store(cpu_emitter *e, const cpu_scatter *s, const LLVMValueRef *values, bool apart);

/* `exclusive` memory is touched by this thread alone. The first gives the old values, or NULL unless `wanted`. */
LLVMValueRef cpu_scattered_atomic(cpu_emitter *e, const cpu_scatter *s, rf_atomic_op op, bool exclusive, bool wanted,
                                  LLVMValueRef values, LLVMValueRef expected);
LLVMValueRef cpu_atomic(const cpu_emitter *e, rf_atomic_op op, bool exclusive, rf_type type, LLVMValueRef pointer,
                        LLVMValueRef value, LLVMValueRef expected);

/* The ALU op of an atomic, or RF_OP_nop for the exchanges. */
rf_op cpu_atomic_alu_op(rf_atomic_op op);

/* Move 2 or more 32-bit components between a pointer for each lane and a vector for each component. */
void cpu_load_rows(const cpu_emitter *e, const LLVMValueRef *pointers, rf_type type, uint32_t count,
                   LLVMValueRef *values);

void cpu_store_rows(const cpu_emitter *e, const LLVMValueRef *pointers, uint32_t count, const LLVMValueRef *values);

/* Transposes each 4x4 tile of four vectors. Row r then holds lanes r, r + 4... of the components, or the reverse. */
void cpu_transpose(const cpu_emitter *e, LLVMValueRef rows[4]);

/* A loop over the lanes of a mask, in ascending order. */
typedef struct cpu_lane_loop {
    LLVMValueRef bits, lane;
    LLVMBasicBlockRef body, done;
} cpu_lane_loop;

cpu_lane_loop cpu_begin_lanes(const cpu_emitter *e, LLVMValueRef mask);
void cpu_end_lanes(const cpu_emitter *e, cpu_lane_loop *loop);

/* ---- footprints.c ---- */

void cpu_emit_texel_quad(cpu_emitter *e, const ir_inst *in);

/* ---- kernel.c ---- */

/* Declares a function of the module, with the attributes that all have. */
LLVMValueRef cpu_add_function(const cpu_emitter *e, const char *name, LLVMTypeRef result, LLVMTypeRef *params,
                              uint32_t count);

#endif
