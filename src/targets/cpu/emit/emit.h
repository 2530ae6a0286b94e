/* The vectorising emitter's state, shared by its files.
 *
 * A uniform value is an LLVM scalar and any other a vector of `width` lanes. A varying bool and the execution mask
 * have the mask type: i1 lanes with mask registers, else i32 lanes, which LLVM then never packs between blocks.
 * Memory is touched only while some lane is active.
 *
 * A group barrier or a yield ends the wave's turn, and its next turn enters at the instruction after it. They divide
 * the code into epochs. A value that is used in another epoch than its own is computed again if a few ops make it of
 * the thread's ids. Any other is kept in the wave's frame, even a uniform one: that is the same in the lanes of a wave,
 * but not from wave to wave. A piece, which is code that a function of the second unit runs, is an epoch too. */
#ifndef RF_TARGETS_CPU_EMIT_EMIT_H
#define RF_TARGETS_CPU_EMIT_EMIT_H

#include "base/map.h"
#include "targets/cpu/bundles.h"
#include "targets/cpu/cpu.h"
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

/* Where a value that outlives its epoch is kept. */
typedef struct cpu_saved {
    cpu_slot slot;  /* its type is NULL for any other value */
    bool is_placed; /* the slot has been chosen */
    bool is_there;  /* the value comes from that slot */
} cpu_saved;

/* A function's scratch areas. The first holds the vectors of any access. */
typedef enum cpu_spill_area {
    CPU_SPILL_VALUES,
    CPU_SPILL_OFFSETS,
    CPU_SPILL_BASES,
    CPU_SPILL_EXPECTED,
    CPU_SPILL_AREAS
} cpu_spill_area;

/* How far past the end of a groupshared or constant variable permutes.c may read. */
enum { CPU_WINDOW_PADDING = 128 };

/* See outputs.c. */
typedef struct cpu_outputs {
    LLVMValueRef groups; /* in the dispatch; NULL if no store may be streamed */
    uint32_t streams;
    LLVMValueRef pending, last_pending; /* the table of deferred atomics, or NULL; and its highest index */
    const ir_inst *atomic;              /* one of those */
} cpu_outputs;

/* The shared functions of scatter.c that have been called. */
typedef RF_ARRAY(struct cpu_apart) cpu_aparts;

/* An LLVM module, with its own copies of the constants. Nothing of one unit may be used in the other. */
typedef struct cpu_unit {
    llvm_unit *u; /* NULL until it is entered */
    LLVMValueRef *variables, zeros;
} cpu_unit;

typedef struct cpu_emitter {
    cpu_unit units[CPU_MOST_OBJECTS];
    llvm_unit *u;
    const cpu_plan *plan;
    uint32_t width, waves;
    const cpu_shapes *all_shapes;
    LLVMTypeRef mask_type;
    LLVMValueRef *variables; /* by index; those that have no offset */
    uint32_t *variable_offsets;
    uint32_t frame_size;
    LLVMValueRef zeros;
    uint32_t inline_budget; /* how many more scattered accesses are expanded in place */
    cpu_aparts aparts;

    /* The function in hand. */
    const ir_function *fn;
    bool is_entry;
    cpu_shapes shapes;
    uint32_t at;
    cpu_bundles bundles;
    LLVMValueRef *values;
    LLVMValueRef *packed; /* of each bundle, by its first member */
    uint32_t *epochs;
    uint32_t *piece_ends; /* by position: 0, or the end of the piece that begins there; NULL if there are none */
    bool has_turns;
    cpu_saved *saved;
    uint8_t *costs; /* 0, or 1 + how many ops compute the value again */
    uint32_t *last_uses;
    uint32_t anchored; /* see cpu_anchor_values */
    LLVMValueRef context[CPU_CONTEXT_SIZE];
    LLVMValueRef *params;
    LLVMValueRef mask; /* NULL when all lanes are known to be active */
    LLVMValueRef spills[CPU_SPILL_AREAS];
    rf_map prefetched;         /* the rows of memory for which a load fetches ahead */
    LLVMBasicBlockRef stopped; /* where to go when the dispatch is cancelled */

    /* The entry point alone. */
    LLVMValueRef resume; /* the switch on a wave's state */
    LLVMValueRef state;  /* its address */
    LLVMBasicBlockRef next_wave;
    cpu_slot any_yielded; /* in this turn */
    uint32_t turn_ends;
    cpu_outputs outputs;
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

/* A mask as the argument of a call. */
LLVMTypeRef cpu_passed_mask_type(const cpu_emitter *e);
LLVMValueRef cpu_passed_mask(const cpu_emitter *e, LLVMValueRef mask);
LLVMValueRef cpu_received_mask(const cpu_emitter *e, LLVMValueRef param);

/* An integer of 32 bits or more with a bit for each lane. */
LLVMValueRef cpu_mask_bits(const cpu_emitter *e, LLVMValueRef mask);
LLVMValueRef cpu_any(const cpu_emitter *e, LLVMValueRef mask);
LLVMValueRef cpu_all(const cpu_emitter *e, LLVMValueRef mask);

/* The i32 index of the lowest or the highest of a mask's bits that is set; there is one. */
LLVMValueRef cpu_lowest_bit(const cpu_emitter *e, LLVMValueRef bits);
LLVMValueRef cpu_highest_bit(const cpu_emitter *e, LLVMValueRef bits);

/* The address of an array's item. */
LLVMValueRef cpu_element_at(const cpu_emitter *e, LLVMValueRef array, LLVMValueRef index, uint32_t bytes);

/* A lane of a vector, whose i32 index is below the width. */
LLVMValueRef cpu_lane_at(cpu_emitter *e, LLVMValueRef x, rf_type type, LLVMValueRef lane);

/* Gives the address of one of the function's scratch areas, after storing the vector there unless it is NULL. */
LLVMValueRef cpu_spill(cpu_emitter *e, cpu_spill_area area, LLVMValueRef vector);

/* A conditional branch that is nearly always taken. */
void cpu_branch_likely(const cpu_emitter *e, LLVMValueRef test, LLVMBasicBlockRef likely, LLVMBasicBlockRef rare);

/* Enters a block that runs if the test holds, and gives the block for when it does not. */
LLVMBasicBlockRef cpu_begin_if(const cpu_emitter *e, LLVMValueRef test, bool is_likely);

/* Goes to `done`, and has the builder go on in `next`. */
void cpu_end_way(const cpu_emitter *e, LLVMBasicBlockRef done, LLVMBasicBlockRef next);

/* At the start of a block: the value from whichever of two blocks came before it. */
LLVMValueRef cpu_either(const cpu_emitter *e, LLVMValueRef first, LLVMValueRef second, LLVMBasicBlockRef ways[2]);

/* for (i = first; i != end; i += step), which runs at least once. */
typedef struct cpu_count {
    LLVMValueRef i;
    LLVMBasicBlockRef head;
} cpu_count;

cpu_count cpu_begin_count(const cpu_emitter *e, LLVMValueRef first);
void cpu_end_count(const cpu_emitter *e, cpu_count loop, uint32_t step, LLVMValueRef end);

/* `bytes` is a positive multiple of 64. */
void cpu_zero_fill(const cpu_emitter *e, LLVMValueRef pointer, LLVMValueRef bytes);

/* ---- values.c ---- */

/* Starts a function: finds its epochs, and the values that outlive theirs. Pieces may take `spare` of its weight. */
void cpu_begin_values(cpu_emitter *e, uint32_t function, uint64_t spare);

/* The type of a value as it is held. */
LLVMTypeRef cpu_type_of(const cpu_emitter *e, rf_val value);

/* Hides from LLVM that a float is constant, as one made of lane indices is: it would fold it without flushing. */
LLVMValueRef cpu_unfolded(const cpu_emitter *e, rf_val value, LLVMValueRef held);

void cpu_set(cpu_emitter *e, rf_val value, LLVMValueRef held);
LLVMValueRef cpu_get(cpu_emitter *e, rf_val value);
LLVMValueRef cpu_get_vector(cpu_emitter *e, rf_val value);

bool cpu_is_of_this_epoch(const cpu_emitter *e, rf_val value);

/* Whether the operands of an ALU op can still be had. */
bool cpu_has_operands(const cpu_emitter *e, rf_val value);

/* One lane of a value, computed from scalars where that is cheap. */
LLVMValueRef cpu_get_lane(cpu_emitter *e, rf_val value, uint32_t lane);

cpu_slot cpu_new_slot(cpu_emitter *e, LLVMTypeRef type, bool in_frame);
LLVMValueRef cpu_read_slot(const cpu_emitter *e, const cpu_slot *slot);
void cpu_write_slot(const cpu_emitter *e, const cpu_slot *slot, LLVMValueRef value);

/* Offers a value, before it is set, a slot of the frame that nothing else will write while it is needed. */
void cpu_keep_in(cpu_emitter *e, rf_val value, const cpu_slot *slot, bool is_there);
bool cpu_is_kept_in(const cpu_emitter *e, rf_val value, const cpu_slot *slot);

bool cpu_ends_turn(const cpu_emitter *e, const ir_inst *in);
void cpu_emit_alu(cpu_emitter *e);

/* Before a branch that is only the emitter's own. LLVM would sink the arithmetic since the last one past it, towards
 * its uses: a running sum of many loads would then wait, in spills, until all were loaded. */
void cpu_anchor_values(cpu_emitter *e);

/* ---- alu.c ---- */

/* Like llvm_alu. */
LLVMValueRef cpu_alu(const cpu_emitter *e, const ir_inst *in, LLVMValueRef *src);

/* ---- packing.c ---- */

LLVMTypeRef cpu_packed_type(const cpu_emitter *e, rf_type type);
void cpu_set_packed(cpu_emitter *e, const cpu_bundle *bundle, LLVMValueRef packed);
LLVMValueRef cpu_get_packed(cpu_emitter *e, const cpu_tuple *tuple);
void cpu_emit_bundled_alu(cpu_emitter *e, const cpu_bundle *bundle);

/* The components of each lane, one lane after another, up to 4 apart; what lies between is unspecified. */
LLVMValueRef cpu_interleave(const cpu_emitter *e, const LLVMValueRef *values, uint32_t count, uint32_t pitch);

/* The reverse, for one of four 32-bit components. */
LLVMValueRef cpu_component(const cpu_emitter *e, LLVMValueRef packed, uint32_t k);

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

/* ---- memory/permutes.c ---- */

/* Each lane's item of a table, which fills a power of two of registers. The indices' higher bits do not count. */
bool cpu_can_permute(const cpu_emitter *e, rf_type type, uint32_t words);
LLVMValueRef cpu_permute(const cpu_emitter *e, LLVMValueRef table, LLVMValueRef indices);

/* ---- The rest of memory/, whose own header is access.h ---- */

void cpu_emit_access(cpu_emitter *e, const ir_inst *in);

/* At the start of the kernel, which is to run this many groups; and at its end. */
void cpu_begin_outputs(cpu_emitter *e, LLVMValueRef groups);
void cpu_end_outputs(const cpu_emitter *e);

/* Defines those of e->aparts in the unit in hand. */
void cpu_define_aparts(cpu_emitter *e);

/* Transposes each 4x4 tile of four vectors. Row r then holds lanes r, r + 4... of the components, or the reverse. */
void cpu_transpose(const cpu_emitter *e, LLVMValueRef rows[4]);

/* ---- footprints.c ---- */

void cpu_emit_texel_quad(cpu_emitter *e, const ir_inst *in);
void cpu_emit_pick_word(cpu_emitter *e, const ir_inst *in);

/* ---- srgb.c ---- */

void cpu_emit_unpack_srgb(cpu_emitter *e, const ir_inst *in);

/* ---- kernel.c ---- */

/* Declares a function of the module, with the attributes that all have. */
LLVMValueRef cpu_add_function(const cpu_emitter *e, const char *name, LLVMTypeRef result, LLVMTypeRef *params,
                              uint32_t count);

/* The function of the IR with this index, as the unit in hand declares it. */
LLVMValueRef cpu_callee(const cpu_emitter *e, uint32_t index);

/* Goes on in a new function of the second unit, with the same context and mask; and then back in the kernel, after a
 * call of that function. The first gives what the second needs. */
cpu_emitter cpu_begin_piece(cpu_emitter *e, LLVMValueRef *is_first_time);
void cpu_end_piece(cpu_emitter *e, const cpu_emitter *kernel, LLVMBasicBlockRef body);

/* ---- pieces.c ---- */

/* An estimate of LLVM's time. */
uint64_t cpu_weigh_function(const cpu_emitter *e, uint32_t function);

/* piece_ends for the function in hand. */
uint32_t *cpu_find_pieces(const cpu_emitter *e, uint64_t spare);

/* LLVM cannot hoist out of a piece. So what is the same for all waves is computed only when the piece first runs, and
 * stays in the frame. This puts those values in an epoch of their own. */
void cpu_mark_invariants(const cpu_emitter *e);

static inline uint32_t cpu_first_time(uint32_t piece_begin)
{
    return UINT32_MAX - piece_begin;
}

/* ---- objects.c ---- */

llvm_unit *cpu_create_unit(const cpu_plan *plan);

/* Optimises and compiles a unit, or two side by side, which the code then holds one after the other. */
rf_text cpu_generate(const cpu_plan *plan, llvm_unit *first, llvm_unit *second, bool assembly);

#endif
