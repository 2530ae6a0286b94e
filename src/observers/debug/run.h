/* The debugger's view of one dispatch.
 *
 * The interpreter reuses its rows, so the debugger copies a value into a cell at each note. While it watches a group it
 * also logs the old bytes of every change: to its own cells, to variables and to resources. A moment is a point in that
 * log at which it may stop. Going back swaps the logged bytes with the present ones, and so does going forward again;
 * the machine, which waits in a callback all the while, runs on only once the last moment is the present. */
#ifndef RF_OBSERVERS_DEBUG_RUN_H
#define RF_OBSERVERS_DEBUG_RUN_H

#include "observers/debug/debug.h"

#define NO_THREAD UINT32_MAX

/* ---- survey.c: what the notes say before anything runs ---- */

typedef struct cell_info {
    uint64_t offset; /* in its variable */
    rf_val source;   /* the one value that it is ever given, or RF_NONE */
} cell_info;

/* Memory that holds a part of a variable. */
typedef struct home {
    const source_part *part;
    uint32_t offset; /* in bytes */
    uint32_t cell;   /* that has the address of the object, */
    rf_val global;   /* unless this `variable` op gives it */
} home;

/* A variable in one inlined call. */
typedef struct instance {
    const source_variable *variable;
    const source_place *call;
    rf_words cells;
    RF_ARRAY(home) homes;
} instance;

typedef struct site {
    const source_note *note;
    uint32_t instance, cell;
    bool repeats; /* straight code comes back to a line that it has been at */
    bool is_armed;
} site;

typedef struct debug_code {
    const interp_code *code;
    site *sites;           /* by instruction */
    const uint32_t *match; /* from ir_match_scopes */
    RF_ARRAY(instance) instances;
    RF_ARRAY(cell_info) cells;
    rf_map cell_at; /* see cell_key */
} debug_code;

static inline uint64_t cell_key(uint32_t instance_index, uint64_t offset)
{
    return rf_hash_step(rf_hash_step(0, instance_index), offset);
}

debug_code *debug_survey(rf_job *job, const interp_program *program); /* by function */

/* Whether it is the atomic by which refract/debug.hlsli counts a failed assertion. */
bool is_failed_assertion(const ir_module *module, const ir_function *fn, const ir_inst *in);

/* Whether a variable is in scope at a place, and the one that a name means there, or NULL. */
bool is_in_scope(const instance *candidate, const source_place *place);
const instance *find_instance(const debug_code *code, const source_place *place, const char *name);

/* ---- The state that the log covers ---- */

/* One scalar of a variable, for each lane. */
typedef struct cell {
    uint64_t life; /* it holds nothing unless this is its activation's */
    lane_mask held;
    uint64_t type; /* rf_type */
    uint64_t lanes[];
} cell;

/* The debugger's side of a frame of the interpreter. */
typedef struct activation {
    const debug_code *code;
    const interp_frame *frame;
    uint8_t *cells;
    uint32_t *at; /* by lane: the note of its line, or 0 before the first and after the last */
    uint64_t life;
    const struct activation *caller;
    uint32_t wave, depth;
    lane_mask entered;
} activation;

/* ---- history.c ---- */

typedef struct change {
    uint8_t *address;
    uint32_t size;
    uint32_t thread; /* that wrote it, or NO_THREAD */
    uint64_t kept;   /* the other bytes if they fit, or else their position in `bytes` */
} change;

typedef enum moment_kind { AT_LINE, AT_ASSERTION, AT_FINDING, AT_GROUP_END } moment_kind;

typedef struct moment {
    moment_kind kind;
    uint32_t changes; /* how many there were before it */
    uint32_t wave;
    uint32_t pc; /* of a line's note; the lanes' `at` becomes this just after the moment */
    lane_mask lanes;
    union {
        const activation *running; /* at a line */
        const rf_finding *finding;
    };
} moment;

typedef struct history {
    rf_job *job;
    RF_ARRAY(change) changes;
    RF_ARRAY(uint8_t) bytes;
    RF_ARRAY(moment) moments;
    uint32_t now; /* the moment that memory is at */
} history;

void history_clear(history *h);
void history_save(history *h, void *address, size_t size, uint32_t thread); /* before the bytes change */
void history_add(history *h, const moment *next);
void history_go(history *h, uint32_t neighbour);

/* Whether it made a difference to any byte of the span. */
bool change_alters(const history *h, const change *c, debug_span span);

/* ---- The run ---- */

typedef struct group_range {
    uint64_t first, end;
} group_range;

typedef struct debug_run {
    rf_debugger *debugger;
    rf_job *job;
    const observed_dispatch *dispatch;
    const machine *m;
    debug_code *codes;
    struct resource_types *resources; /* by binding; made when first needed */
    uint64_t serial;                  /* tells it from other dispatches */

    history history;
    uint64_t epoch; /* the life at which it began to watch this group; an activation's is higher */
    RF_ARRAY(activation *) activations;
    rf_map activation_of;
    activation *latest;
    const activation **tops; /* by wave: the innermost, or NULL if it has not started */

    /* What makes it stop. */
    uint32_t version; /* the debugger's, when the sites were armed */
    rf_motion motion;
    uint32_t followed; /* the thread of a step, */
    uint64_t depth;    /* and how deep it was */
    rf_job stop;       /* owns what the caller is given during one */

    /* reach.c */
    RF_ARRAY(struct goal) goals;
    bool is_grid, is_independent, has_assertions, is_catching_up;
    uint64_t quiet_until, stride;
    RF_ARRAY(group_range) put_off;
    interp_observer rehearsal;
    uint32_t **onward;  /* its table */
    uint64_t rehearsed; /* 1 + the latest group that was */
    bool has_sighted;   /* a rehearsal may have come to a stop, and there has been none since */
} debug_run;

static inline size_t cell_size(const debug_run *run)
{
    return sizeof(cell) + run->dispatch->launch->wave_size * sizeof(uint64_t);
}

static inline cell *cell_of(const debug_run *run, const activation *a, uint32_t index)
{
    return (cell *)(void *)(a->cells + index * cell_size(run));
}

static inline interp_thread debug_name_thread(const debug_run *run, uint32_t thread)
{
    const interp_stage *stage = run->dispatch->launch->stage;
    return stage->name_thread(stage, run->m->group_index, thread);
}

/* One lane in one function, which may be inlined. */
typedef struct debug_frame {
    debug_run *run;
    const activation *activation;
    const source_place *place;
    unsigned lane;
} debug_frame;

/* ---- motion.c ---- */

void debug_arm(debug_run *run);

/* Quick, and false only if no breakpoint holds for the active lanes at the running note of a line. */
bool debug_may_break(debug_run *run, const activation *a);

/* Records a moment, and returns once the machine is to go on. */
void debug_arrive(debug_run *run, const moment *next);

/* A lane's line in an activation, or NULL. */
const source_place *place_of_lane(const debug_run *run, const activation *a, unsigned lane);

/* A thread's innermost frame, and the one that has called a frame. The place is NULL if there is none. */
debug_frame innermost_frame(debug_run *run, uint32_t thread);
debug_frame calling_frame(debug_frame frame);
bool has_ended(debug_run *run, uint32_t thread);

/* ---- sources.c ---- */

uint32_t source_of_place(const rf_debugger *debugger, const source_place *place);
bool breaks_at(const rf_debugger *debugger, const debug_breakpoint *breakpoint, const source_place *place);

/* ---- reach.c ---- */

void reach_survey(debug_run *run);
void reach_add_goal(debug_run *run, const debug_code *code, uint32_t pc, const debug_breakpoint *breakpoint);
interp_attention reach_judge(debug_run *run, uint64_t group);

/* Runs the groups that were put off. */
void reach_catch_up(rf_job *job, debug_run *run, const interp_observer *watcher);

#endif
