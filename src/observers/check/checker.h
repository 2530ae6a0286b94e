/* The checker's state for one run of one dispatch at one wave size. hooks.c makes it an observer of the
 * interpreter:
 *
 *   survey.c   what is known of the code before it runs     values.c    undefined values, and where they go
 *   hooks.c    barriers, descriptors, loops, NaNs           origins.c   where they come from
 *   access.c   bounds and alignment                         integers.c  overflows of min16int
 *   races.c    the records of accesses, and their conflicts quads.c     derivatives in split quads
 *   order.c    which accesses happen before which           queries.c   the states of ray queries
 *   report.c   findings, their places and their causes      draws.c     stages and targets
 *   runs/      the further runs of a dispatch               accept/     suppressions and the baseline */
#ifndef RF_OBSERVERS_CHECK_CHECKER_H
#define RF_OBSERVERS_CHECK_CHECKER_H

#include "observers/check/check.h"
#include "observers/describe.h"

typedef struct checker checker;

/* ---- The survey ---- */

typedef struct site_facts {
    uint64_t atomics;     /* a bit for each atomic whose result it depends on; they count modulo 64 */
    uint32_t guards;      /* the object (see survey.c) of an atomic whose comparand or condition it feeds, or 0 */
    uint32_t wave_origin; /* a site that can tell the wave size and feeds this one, or 0 */
    uint32_t first_copy;  /* of a branch or a derivative with a source place: the first such site at that place */
    bool steers;          /* it feeds a branch */
    bool peeks;           /* it is a load that only prepares an atomic on the same object */
    uint8_t atomic;       /* of such an atomic: the number of its bit */
    bool sign_unknown;    /* it extends an i16 that may be signed or not */
    bool conditional;     /* it is in a loop, or a branch decides whether it runs */
    bool unrolled;        /* of such a first copy: there are more */
    bool everywhere;      /* it is a system value or an input, or the same in a whole quad: idle lanes have it too */
} site_facts;

typedef struct survey {
    site_facts *sites;
    bool *written;           /* by memory */
    uint32_t granule;        /* the fewest bytes of an access to a raw buffer or groupshared memory, up to 4 */
    uint32_t first_observer; /* a site that can tell the wave size, or 0 */
    bool wave_sensitive;     /* findings may depend on the wave size, even if results do not */
    bool uses_atomic_results, takes_derivatives;
    bool may_race; /* it writes a resource, or has groupshared memory */
    bool writes_textures;
    bool sees_addresses; /* its results may depend on where its descriptors or its memories are */
    bool has_min_floats, has_min_integers;
    rf_type summed_type; /* the narrowest float that a wave op adds or multiplies, or RF_VOID */
} survey;

/* Whether its result depends on the order in which threads come to it. */
static inline bool gives_ticket(const ir_inst *in)
{
    return ir_is(in, IR_ATOMIC) || in->op == RF_OP_buf_counter;
}

survey survey_program(rf_job *job, const observed_dispatch *dispatch);

/* ---- Order ---- */

/* A thread is numbered group_index * group_threads + wave * width + lane. Time passes at each fence and wave op. */
typedef struct moment {
    uint32_t thread, time;
} moment;

typedef struct order order;

/* How an order starts: all that most accesses need of it. */
typedef struct order_head {
    bool lasting; /* device memory outlives its group */
    uint32_t barrier_time;
} order_head;

/* Groupshared and device memory are ordered apart. */
enum { SHARED_ORDER, DEVICE_ORDER, ORDERS };

order *order_create(const machine *m, int which);
void order_start_group(const checker *c, order *o);
void order_end_group(const machine *m, order *o);

/* A fence of the active lanes; and a barrier of the group, which may also be a fence. */
void order_fence(const checker *c, order *o, bool device_wide);
void order_barrier(const checker *c, order *o, bool fence, bool device_wide);

/* The running wave passes on all that it knows through a word, or learns what has been passed on. */
void order_release(const checker *c, order *o, const interp_access *access);
void order_acquire(const checker *c, order *o, const interp_access *access);

/* Whether an earlier access of another thread happens before what the running wave does now. The first knows only the
 * barriers of the running group. */
static inline bool order_by_barrier(const checker *c, const order *o, moment earlier);
bool order_holds(const checker *c, order *o, moment earlier);

/* Of an access for which order_holds: whether the running wave has also had a fence since it learned that. */
bool order_is_fenced(const checker *c, order *o, moment earlier);

/* ---- Parties ---- */

typedef struct party {
    const char *action; /* NULL for no party */
    uint32_t site;      /* 0 for none */
    uint32_t thread;
} party;

/* Two accesses, in the order in which a finding gives them. */
typedef struct conflict {
    party side, other;
    const char *advice;
    bool reads_first; /* `other` is the read */
    bool in_variable, across_groups;
} conflict;

/* The racing reads of one run. It outlasts that run's machine, and so has a job of its own. */
typedef struct trial {
    rf_job job;
    uint32_t number;
    RF_ARRAY(struct suspect) suspects;
    rf_map by_read;
    RF_ARRAY(check_entry *) cases;
    uint32_t undecided;
    bool is_void; /* an undefined value has gone where it cannot be followed, so nothing is withdrawn */
} trial;

/* ---- A run ---- */

enum { BACKUP_BLOCK = 1 << 14 };

/* What the runs of a dispatch do to one memory. */
typedef struct memory_effects {
    uint8_t *before;  /* its first contents, which are copied a block at a time, before the first write to each */
    bool *copied;     /* by block */
    uint64_t atomics; /* those on which some store depends */
    rf_format format; /* of a typed store */
    bool floats;      /* f32s are stored */
} memory_effects;

void back_up_block(const observed_memory *memory, memory_effects *effects, uint64_t block);

/* A hash of which thread got which result from an atomic. */
typedef struct atomic_history {
    uint64_t all;
    uint64_t of_group, of_threads; /* the running group's, without and with the threads */
    uint32_t count;                /* in that group */
} atomic_history;

/* The latest store to a word whose value differs between wave sizes. */
typedef struct watch {
    const uint8_t *address; /* NULL if there is none in this memory */
    uint32_t site, thread;  /* the site is 0 until there is a store */
    spot_name name;
    rf_type type;
    rf_format format; /* of a typed store */
    uint32_t size;
    const uint8_t *start; /* of that store's component or texel */
} watch;

typedef struct wave_facts {
    lane_mask met; /* the lanes of its latest wave op, and that op's time */
    uint32_t met_at;
    uint32_t last_whole[RF_MAX_WAVE_SIZE / 4]; /* by quad: the latest branch that all its lanes reached */
} wave_facts;

/* Why a value is undefined: 0 if it is not. See origins.c. */
typedef uint16_t doubt;

enum { NEVER_WRITTEN = UINT16_MAX }; /* as a byte's doubt */

struct checker {
    const machine *m;
    rf_checker *log;
    const observed_dispatch *dispatch;
    const survey *survey;
    memory_effects *effects; /* by memory; this and the trial are NULL if the run cannot be repeated */
    trial *trial;
    bool judges;    /* the run is only to decide the trial, and reports nothing else */
    watch *watches; /* by memory; if set, the run is only to fill these in, and reports nothing */
    bool raced;     /* so its results are not compared. A race that is meant, and suppressed, does not count. */
    bool endless;
    struct scout *scout;       /* if set, the run is on another thread, and may change nothing outside itself */
    uint64_t steps, footprint; /* so far: of all waves, and in bytes */
    atomic_history atomics[64];

    rf_map entries;            /* a kind and two sites to 1 + a position in log->entries */
    const char **instructions; /* by site, once one is needed */

    uint32_t clock, first_thread; /* of the running group */
    uint32_t synced_at;           /* the time of its latest barrier of any kind */
    uint32_t synced_by;           /* and its site, or 0 */
    wave_facts *waves;
    order *orders[ORDERS];
    rf_map repeats; /* a thread of the group and a granule, to 1 + the time of the write whose value it stored again */
    struct shadow *shadows; /* by memory, then by object of the group */

    struct page_seen *pages_seen;
    struct crowd *crowds; /* by order */

    RF_ARRAY(struct doubt_set) doubts; /* none at first, when there is nothing to follow */
    rf_map doubt_of_origin, doubt_of_members, doubt_of_pair;
    RF_ARRAY(struct occurrence) occurrences;
    rf_map occurrence_of_thread;
    RF_ARRAY(lane_mask) doubted_lanes; /* by row */
    RF_ARRAY(doubt) lane_doubts;       /* by row and lane; only those of doubted lanes count */
    RF_ARRAY(doubt *) byte_doubts;     /* by object: NULL, or one for each byte */

    bool follows_integers;
    RF_ARRAY(struct wide_lane) wide_lanes; /* by row and lane */

    uint64_t (*verified)[3]; /* by site and operand: the latest handle that had no fault */
    ir_access operands;      /* of the running instruction, if it is an access */
    bool stores_doubts;      /* some value that it may write is undefined */
    uint32_t declared_bytes; /* of the constant buffer that is being loaded from, or 0 */
    const rf_view_descriptor *last_view;
    const observed_slot *last_slot;
};

/* An arena that lasts longer fails through the job that is running. */
static inline void lend_unwinding(rf_job *lasting, const rf_job *running)
{
    lasting->unwind = running->unwind;
    lasting->error = running->error;
}

/* What watches one run. */
interp_observer checker_hooks(checker *c);

static inline uint32_t thread_of(const checker *c, unsigned lane)
{
    return c->first_thread + c->m->wave->index * c->m->width + lane;
}

static inline bool order_by_barrier(const checker *c, const order *o, moment earlier)
{
    const order_head *head = (const order_head *)o;
    return earlier.time < head->barrier_time && (!head->lasting || earlier.thread >= c->first_thread);
}

/* ---- Accesses ---- */

bool check_loads(void *context, const machine *m, const ir_inst *in, const interp_accesses *all);
void check_access(void *context, const machine *m, const ir_inst *in, const interp_access *access);
bool check_texel(void *context, const machine *m, const ir_inst *in, const interp_access *access);

/* "read", "sample", "write" or "atomic". */
const char *action_at(const machine *m, uint32_t site);

/* What an access that misses could have reached: "64 elements". */
value_text show_extent(const machine *m, const ir_inst *in, const interp_access *access);
value_text show_elements(uint32_t count);
void explain_bounds(const checker *c, rf_finding *finding, const spot_name *name, const char *advice,
                    const char *extent);

void races_start(checker *c);

/* After a barrier that orders all accesses to groupshared memory. */
void races_forget_shared(const checker *c);

/* `place` is a memory's position, or that of an object of the group after them. */
void check_races(checker *c, const ir_inst *in, const interp_access *access, uint32_t place, uint64_t offset,
                 uint32_t granule);

/* The same for each component that is used, in each lane. `start` is where the place's bytes are. */
void check_races_of_loads(checker *c, const ir_inst *in, const interp_accesses *all, uint32_t place,
                          const uint8_t *start, uint32_t granule);
void explain_conflict(const checker *c, rf_finding *finding, const spot_name *name, const conflict *found);

/* Of a conflict that has been counted. `read` is NULL unless one of the two only reads. `granule` is a hash of where.
 */
void trial_note(checker *c, check_entry *entry, bool is_new, const conflict *found, const moment *read,
                uint64_t granule);

/* In the run that judges: at each read, and where a suspect's value comes to matter. */
void trial_read(checker *c, const ir_inst *in, const interp_access *access, uint64_t granule);
void trial_convict(checker *c, uint32_t index, const spot_name *name, party use);

/* After that run. */
void trial_close(rf_checker *log, const trial *t);

/* ---- Undefined values ---- */

/* A site that makes undefined values. */
typedef struct origin {
    rf_finding_kind kind;
    uint32_t site;
    const rf_variable_desc *variable; /* of an access to one */
    uint32_t size;                    /* of the access, or of the declaration that it is past */
    const char *advice;               /* of an access that is out of bounds */
    check_entry *entry;               /* of a suspect */
    interp_port port;                 /* of an unset input */
    uint32_t latest;                  /* 1 + the position of an occurrence */
} origin;

/* The site is the running instruction's, unless the origin has one. `detail` is for the explanation. */
doubt doubt_raise(checker *c, origin o, unsigned lane, uint32_t detail);
doubt doubt_raise_at(checker *c, origin o, const ir_inst *in, const interp_access *access, uint32_t detail);
doubt doubt_from_nowhere(checker *c);
doubt doubt_union(checker *c, doubt a, doubt b);

/* Reports that a lane's undefined value reaches the running instruction. */
void doubt_matters(checker *c, doubt set, unsigned lane, const char *action, const char *sink);

void doubts_add_rows(checker *c, uint32_t count);
void doubts_move(checker *c, uint32_t to, uint32_t from);
void doubts_reset(void *context, const machine *m, const interp_object *object);
void doubts_fill(void *context, const machine *m, const interp_object *to, unsigned lane, const interp_object *from,
                 uint32_t size);
bool doubts_byte(void *context, const machine *m, const interp_object *object, size_t offset);
void doubts_unset_byte(void *context, const machine *m, const interp_object *object, size_t offset);
void doubts_before(checker *c, const ir_inst *in);
void doubts_after(checker *c, const ir_inst *in);
void doubts_store(checker *c, const ir_inst *in, const interp_access *access); /* to a resource, and in bounds */
void doubts_access(checker *c, const ir_inst *in, const interp_access *access);
bool doubts_in_loads(const checker *c, const interp_accesses *all); /* from an object that has byte_doubts */
bool is_doubted(const checker *c, rf_val value, unsigned lane);

/* They make undefined, in a lane: a value; the running instruction's results; and what an access of it reads. */
void doubt_value(checker *c, rf_val value, unsigned lane, doubt why);
void doubt_results(checker *c, rf_finding_kind kind, unsigned lane, uint32_t detail);
void doubt_access(checker *c, const ir_inst *in, const interp_access *access, origin o, uint32_t detail);

void integers_add_rows(checker *c, uint32_t count);
void integers_move(const checker *c, uint32_t to, uint32_t from);
void integers_before(checker *c, const ir_inst *in);
void integers_after(checker *c, const ir_inst *in);

/* Likewise for an input that the stage before left unset. */
void doubt_input(checker *c, unsigned lane, interp_port port);

/* Reports a value where it is undefined in these lanes: "... reaches `sink`". */
void check_sink_in(checker *c, rf_val value, lane_mask lanes, const char *action, const char *sink);

void quads_before_branch(const checker *c);
void check_derivatives(checker *c, const ir_inst *in);

void check_query(checker *c, const ir_inst *in);
void check_traced_ray(checker *c); /* after a trace_ray or a hit_trace */

/* For a `detail` of queries.c: "before TraceRayInline()". */
const char *query_misuse_text(uint32_t detail);

/* ---- Draws ---- */

void check_transfer(void *context, const machine *m, const ir_inst *in, const interp_transfer *transfer);
bool doubts_output(void *context, const machine *m, rf_val value, unsigned lane);
void check_fault(void *context, const machine *m, const interp_fault *fault);
void watch_sample(void *context, const machine *m, const interp_sample *sample);

/* Returns whether the lane's view, which is of this memory, is apart from what the draw writes. */
bool check_not_a_target(checker *c, const ir_inst *in, rf_val handle, unsigned lane, uint32_t memory);

/* For an access to a resource. The advice is NULL if the stage has groups like a compute shader's. */
bool is_in_raster_order(const checker *c, const ir_inst *in, uint32_t earlier, uint32_t now);
const char *draw_race_advice(const checker *c, const ir_inst *in);

/* ---- Comparing runs ---- */

typedef struct difference {
    uint64_t offset, units; /* of the byte to report, and how many words or texels differ */
    bool only_rounding;     /* between wave sizes */
    bool non_finite;        /* between precisions: the word looks like a number that has become a NaN or an infinity */
    uint8_t around[32];     /* the other run's bytes, from 16 before that one */
} difference;

/* `first` holds the results of the dispatch's own run, and the memory those of another. */
difference compare_wave_sizes(const observed_memory *memory, const uint8_t *first, rf_type summed, bool any_order);
difference compare_precisions(const observed_memory *memory, const uint8_t *first, const memory_effects *effects);

/* ---- Scouts ---- */

/* A way in which a GPU may run the dispatch. */
typedef struct variant {
    uint32_t wave_size;
    bool at_16_bits;
} variant;

/* What a scout has brought back from a run that has found nothing new. */
typedef struct scouted {
    bool is_quiet;                   /* otherwise the rest is void, and the variant must run in its turn */
    const observed_memory *memories; /* those that are written have its results */
    const memory_effects *effects;
    atomic_history atomics[64];
} scouted;

/* Tries the variants side by side, each from `effects->before`, which must be complete. `first` is the dispatch's own
 * run. Gives a report for each, which lasts as long as the job. */
const scouted *scouts_send(rf_job *job, const checker *first, const variant *variants, uint32_t count);

void scout_note_progress(struct scout *s, uint64_t groups_done);
_Noreturn void scout_give_up(const checker *c);

/* ---- Reports ---- */

static inline party this_party(const checker *c, const char *action, unsigned lane)
{
    return (party){action, current_site(c->m), thread_of(c, lane)};
}

/* Counts an occurrence. Returns the finding if it is new, for the caller to `explain`; otherwise NULL. */
rf_finding *report(checker *c, rf_finding_kind kind, bool is_error, party side, party other);

/* The same after a run, for many at once. */
rf_finding *report_times(checker *c, rf_finding_kind kind, bool is_error, party side, party other, uint64_t times);

/* As `report` in a run that reports, but it always gives the entry. */
check_entry *count_finding(checker *c, rf_finding_kind kind, bool is_error, party side, party other, bool *is_new);

const rf_finding_side *describe_party(checker *c, party p);
void describe_parties(checker *c, rf_finding *finding, party side, party other);

/* Completes a finding. `name` may be NULL. */
void explain(const checker *c, rf_finding *finding, const spot_name *name, const char *advice, const char *format, ...)
    RF_PRINTF(5, 6);

#endif
