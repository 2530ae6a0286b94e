/* The interpreter's state, for the files that implement its ops and for its observers.
 *
 * A value is a row with one zero-extended word for each lane. Values whose lives do not overlap share a row, so an op
 * may write its results in inactive lanes too; only the rows that jumps and returns fill must be written under a mask.
 */
#ifndef RF_INTERP_MACHINE_H
#define RF_INTERP_MACHINE_H

#include "interp/interp.h"
#include "interp/rays/query.h"

/* Aligned as the arena aligns. */
typedef unsigned __int128 lane_mask __attribute__((aligned(8)));

static inline lane_mask lane_bit(unsigned lane)
{
    return (lane_mask)1 << lane;
}

static inline bool has_lane(lane_mask mask, unsigned lane)
{
    return mask >> lane & 1;
}

static inline unsigned lowest_lane(lane_mask mask)
{
    return (uint64_t)mask ? (unsigned)__builtin_ctzll((uint64_t)mask)
                          : 64 + (unsigned)__builtin_ctzll((uint64_t)(mask >> 64));
}

static inline unsigned count_lanes(lane_mask mask)
{
    return (unsigned)(__builtin_popcountll((uint64_t)mask) + __builtin_popcountll((uint64_t)(mask >> 64)));
}

/* All four lanes of each quad that has a lane in the mask. */
static inline lane_mask quads_of(lane_mask mask)
{
    const lane_mask first_lanes = ~(lane_mask)0 / 15;
    return ((mask | mask >> 1 | mask >> 2 | mask >> 3) & first_lanes) * 15;
}

/* ---- The prepared program ---- */

/* What is known of an instruction before it runs. */
typedef struct interp_step {
    int32_t row;      /* of its value: in the frame, or the complement of a row of constants */
    uint32_t results; /* how many */
    uint32_t next;    /* the next instruction that is no result, constant or nop */
    uint32_t resume;  /* where to go on if no lane is active after it: the next else, case or end of its scope */
    uint32_t depth;   /* of a scope's bracket: which of the frame's scopes it is */
    uint32_t partner; /* a block's end; a local variable's position in its frame, or a private one's in its wave; of a
 note, the next instruction that does something */
    uint32_t early;   /* the split before which it is computed ahead of its turn, for a derivative, or 0 */
    uint32_t errand;  /* of a split: the first instruction that is so computed; of that one: the next; or 0 */

    /* Of an ALU op: the rows of its operands, of which those that it lacks are zeros, and the type of the last. */
    int32_t operands[3];
    uint8_t operand_type;

    bool used;
    bool is_uniform; /* a constant, a variable or a handle of a constant; other values may be so too */
    bool is_plain;   /* an ALU op of which nothing is asked but its value in the active lanes */
    bool feeds_quad; /* a derivative is taken of a result, or of what repeatable ops make of it */
} interp_step;

typedef struct interp_code {
    const ir_function *fn;
    interp_step *steps;
    uint32_t rows, depth;
    uint32_t first_site; /* a site numbers an instruction in the whole module */
    rf_words locals;     /* variables */
    rf_words privates; /* of an entry point: the positions in program->privates of those that it or a callee may use */
    bool flush;        /* of an entry point: whether it flushes f32 denormals */
} interp_code;

struct interp_program {
    const ir_module *module;
    interp_code *codes; /* by function */
    RF_ARRAY(uint64_t) constants;
    rf_words privates; /* variables */
    uint32_t sites;
    uint32_t most_moves; /* the most values that a continue carries */
};

/* ---- A run ---- */

/* One instance of a variable. The value of a reference is the address of this. */
typedef struct interp_object {
    uint8_t *bytes;
    size_t lane_stride; /* 0 if all lanes share it */
    uint32_t size;
    uint32_t number; /* the machine's objects count from 0 */
    const rf_variable_desc *desc;
} interp_object;

/* Of a value that feeds a derivative: the lanes that were active when it was made, and all that have it. */
typedef struct interp_holders {
    lane_mask computed, held;
} interp_holders;

typedef struct interp_scope {
    lane_mask leaving; /* waiting at the end */
    lane_mask pending; /* waiting for a later arm or the next iteration */
    uint32_t opener;
    uint32_t back_edge; /* of a loop: the latest continue */
    uint64_t iterations;
} interp_scope;

typedef struct interp_frame {
    const interp_code *code;
    struct interp_frame *caller; /* or the next free frame */
    uint32_t pc, calls;          /* how many frames lie below it */
    const ir_entry *entry;       /* NULL if a `call` made it, rather than the stage */
    lane_mask entered;
    uint64_t *rows;
    uint32_t first_row;      /* the number of rows[0] among all the rows of the machine */
    interp_holders *holders; /* by row */
    interp_scope *scopes;
    interp_object *locals;
    interp_object *privates; /* NULL until it has served as an entry point */
} interp_frame;

typedef struct interp_wave {
    uint32_t index;
    lane_mask threads, active;
    lane_mask helpers;       /* of a pixel shader: they write no resource, and wave ops leave them out */
    interp_frame *frame;     /* NULL once it has finished */
    interp_object *privates; /* of the running shader */
    bool waiting;            /* at a barrier */
    bool listens;            /* it has lately read what another wave may write, and so may be waiting for one */
    uint64_t steps;
} interp_wave;

typedef struct machine {
    rf_job *job;
    const interp_program *program;
    const ir_module *module;
    const interp_launch *launch;
    const interp_observer *observers; /* the launch's, or NULL while they are not to see */
    uint32_t row_count, object_count;
    uint64_t variable_bytes; /* of all that have been made */
    unsigned width;
    bool flush;
    bool stopped;        /* by an observer */
    bool unattended;     /* the observer ignores this group */
    bool rehearses;      /* the group runs for the observer's `rehearsal` */
    bool tries;          /* and does so with its stores to resources, which are otherwise left out */
    rf_text overwritten; /* by those stores */

    void *stage_state;
    uint32_t group_threads, wave_count;
    uint64_t group_index;
    interp_wave *waves;
    interp_object *objects;     /* by variable: the shared and constant ones */
    interp_frame **free_frames; /* by function */
    uint64_t *constants;
    uint64_t *scratch; /* the rows with the first numbers */
    uint32_t until_poll;
    const struct texel_layout **layouts; /* by format, once one is needed */
    struct journal *journal;             /* NULL unless other machines run groups of the same dispatch */

    /* What is running. */
    interp_wave *wave;
    interp_frame *frame;
    lane_mask active;
    unsigned active_count;
    uint8_t active_lanes[RF_MAX_WAVE_SIZE];
} machine;

/* FOR_LANES(m, lane) visits the active lanes in ascending order. FOR_EACH_LANE also counts them from 0. */
#define FOR_LANES(m, lane) FOR_EACH_LANE (m, lane##_at, lane)
#define FOR_EACH_LANE(m, i, lane) \
    for (unsigned i = 0, lane; i < (m)->active_count && (lane = (m)->active_lanes[i], true); i++)

/* FOR_MASK(mask, lane) does the same for the lanes that a mask has at the start. */
#define FOR_MASK(mask, lane)                                                          \
    for (lane_mask lane##_rest = (mask); lane##_rest; lane##_rest &= lane##_rest - 1) \
        for (unsigned lane = lowest_lane(lane##_rest), lane##_once = 1; lane##_once; lane##_once = 0)

/* The constants lie in descending order before m->constants, so that one sum finds either kind of row. */
static inline uint64_t *row_at(const machine *m, const interp_frame *frame, int32_t row)
{
    return (row < 0 ? m->constants : frame->rows) + (ptrdiff_t)row * m->width;
}

static inline uint64_t *frame_row(const machine *m, const interp_frame *frame, rf_val value)
{
    return row_at(m, frame, frame->code->steps[value].row);
}

/* Zeros. They start at a cache line, as vectors that straddle two are slow. */
static inline uint64_t *interp_create_rows(const machine *m, size_t count)
{
    enum { LINE = 64 };
    uint64_t *rows = RF_NEW(m->job, uint64_t, count * m->width + LINE / sizeof *rows);
    return rows + -(uintptr_t)rows % LINE / sizeof *rows;
}

/* RF_NONE has a row of zeros. */
static inline uint64_t *interp_row(const machine *m, rf_val value)
{
    return frame_row(m, m->frame, value);
}

/* Where result k of the running instruction goes. */
static inline uint64_t *interp_result(const machine *m, uint32_t k)
{
    return interp_row(m, m->frame->pc + k);
}

/* Whether a value is the same in all active lanes. */
static inline bool interp_is_uniform(const machine *m, rf_val value)
{
    if (m->frame->code->steps[value].is_uniform)
        return true;
    const uint64_t *row = interp_row(m, value);
    const uint64_t first = row[m->active_lanes[0]];
    if (row[m->active_lanes[m->active_count - 1]] != first)
        return false;
    if (m->active_count == m->width)
        return !__builtin_memcmp(row, row + 1, (m->width - 1) * sizeof *row);
    uint64_t differences = 0;
    FOR_LANES (m, lane)
        differences |= row[lane] ^ first;
    return !differences;
}

/* Puts one value in the active lanes of a row. */
static inline void interp_give(const machine *m, uint64_t *restrict row, uint64_t value)
{
    if (m->active_count == m->width)
        for (uint64_t *quad = row; quad < row + m->width; quad += 4)
            quad[0] = quad[1] = quad[2] = quad[3] = value;
    else
        FOR_LANES (m, lane)
            row[lane] = value;
}

static inline const ir_inst *interp_inst(const machine *m, rf_val value)
{
    return &m->frame->code->fn->insts[value];
}

static inline ir_access interp_operands(const machine *m, const ir_inst *in)
{
    return ir_get_access(m->frame->code->fn, in, in->src);
}

static inline rf_type interp_type(const machine *m, rf_val value)
{
    return (rf_type)interp_inst(m, value)->type;
}

static inline const rf_binding_info *interp_binding(const machine *m, rf_val handle)
{
    return ir_binding_of(m->module, m->frame->code->fn, handle);
}

static inline interp_object *interp_referent(const machine *m, rf_val ref, unsigned lane)
{
    return (interp_object *)(uintptr_t)interp_row(m, ref)[lane];
}

/* Of all its lanes. */
static inline size_t interp_object_bytes(const machine *m, const interp_object *object)
{
    return object->lane_stride ? m->width * object->lane_stride : object->size;
}

size_t interp_descriptor_size(const machine *m, uint32_t binding);

/* A handle's descriptor, and a lane's; or NULL if it is null or of the wrong kind. */
static inline const rf_view_descriptor *interp_view_of_kind(uint64_t handle, rf_kind kind)
{
    const rf_view_descriptor *view = (const rf_view_descriptor *)(uintptr_t)handle;
    return view && view->kind == kind ? view : NULL;
}

const rf_view_descriptor *interp_view(const machine *m, rf_val handle, unsigned lane);

/* ---- Objects ---- */

/* Whether all threads of a group have one instance of such a variable. */
static inline bool interp_is_of_group(rf_space space)
{
    return space == RF_SPACE_SHARED || space == RF_SPACE_CONSTANT || space == RF_SPACE_MESH_PAYLOAD;
}

/* The description must outlive the machine. The object must be reset before each use. */
interp_object interp_create_object(machine *m, const rf_variable_desc *desc);
void interp_reset_object(const machine *m, const interp_object *object);

/* For a stage: they put what fits at the start of a lane's part of an object. */
void interp_write_object(const machine *m, const interp_object *to, unsigned lane, const void *bytes, uint32_t size);
void interp_copy_object(const machine *m, const interp_object *to, unsigned lane, const interp_object *from);

/* ---- Waves ---- */

/* With the wave's threads active, has the stage start it. Then runs it until it finishes or reaches a barrier, or, if
 * it may be spinning on another wave's write, for a slice of instructions. The second goes on from there. */
void interp_start_wave(machine *m, interp_wave *wave);
void interp_take_turn(machine *m, interp_wave *wave);

/* The instructions that the waves of the latest group have run. */
static inline uint64_t interp_group_steps(const machine *m)
{
    uint64_t steps = 0;
    for (uint32_t i = 0; i < m->wave_count; i++)
        steps += m->waves[i].steps;
    return steps;
}

/* ---- Ops. A handler computes the instruction at m->frame->pc in the active lanes. ---- */

typedef void interp_handler(machine *m, const ir_inst *in);

/* NULL for control flow, and for the ops of a stage. */
extern interp_handler *const interp_handlers[IR_OP_COUNT];

interp_handler interp_convert;
interp_handler interp_variable, interp_load, interp_store, interp_modify, interp_handle, interp_handle_from_bits;
interp_handler interp_buf_size, interp_buf_counter;
interp_handler interp_tex_load, interp_tex_store, interp_tex_atomic, interp_tex_size, interp_tex_sample_position;
interp_handler interp_tex_filter, interp_write_feedback, interp_query_op;
interp_handler interp_vote, interp_match, interp_shuffle, interp_scan, interp_derivative;

/* A lane's acceleration structure, or NULL; and its ray, from eight operands. */
const bvh_record *interp_scene(const machine *m, rf_val handle, unsigned lane);
void interp_read_ray(const machine *m, const rf_val *operands, unsigned lane, float ray[8]);

/* The query that a lane's op is about, or NULL if its slot is outside the variable. */
interp_query *interp_query_of(const machine *m, const ir_inst *in, unsigned lane);

/* The lane that a shuffle reads for `lane`; it may be inactive, or past the wave. */
uint32_t interp_source_lane(const machine *m, const ir_inst *in, unsigned lane);

/* An inactive or missing lane reads as zero. */
static inline uint64_t interp_lane_value(const machine *m, const uint64_t *row, uint32_t lane)
{
    return lane < m->width && has_lane(m->active, lane) ? row[lane] : 0;
}

/* ---- Derivatives ---- */

/* Sets feeds_quad, early and errand. The two calls after it are for a running instruction that has feeds_quad. */
void interp_find_quad_values(rf_job *job, interp_code *code);

/* The inactive lanes in which the instruction is to run as well. */
lane_mask interp_idle_helpers(const machine *m, const ir_inst *in);
void interp_hold_results(machine *m, lane_mask helpers);

interp_holders interp_holders_of(const machine *m, rf_val value);

/* The two numbers whose difference is a value's derivative in `lane`: the first is subtracted. */
void interp_derivative_operands(const machine *m, rf_val value, unsigned lane, rf_axis axis, bool coarse,
                                uint64_t pair[2]);

#endif
