/* The checker's state for one run of one dispatch at one wave size. hooks.c makes it an observer of the
 * interpreter:
 *
 *   survey.c   what is known of the code before it runs     values.c   undefined values, and where they go
 *   hooks.c    barriers, descriptors, loops, NaNs           access.c   bounds, alignment and races
 *   order.c    which accesses happen before which           sweep.c    the runs at other wave sizes
 *   quads.c    derivatives in split quads                   queries.c  the states of ray queries
 *   report.c   findings and their places                    draws.c    stages and targets */
#ifndef RF_OBSERVERS_CHECK_CHECKER_H
#define RF_OBSERVERS_CHECK_CHECKER_H

#include "observers/check/check.h"
#include "observers/describe.h"

typedef struct checker checker;

/* ---- The survey ---- */

typedef struct site_facts {
    uint32_t guards;      /* the object (see survey.c) of an atomic whose comparand or condition it feeds, or 0 */
    uint32_t wave_origin; /* a site that can tell the wave size and feeds this one, or 0 */
    uint32_t first_copy;  /* of a branch or a derivative with a source place: the first such site at that place */
    bool steers;          /* it feeds a branch */
    bool peeks;           /* it is a load that only prepares an atomic on the same object */
    bool from_atomic;     /* it depends on an atomic's result, and so on the order of threads */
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
    rf_type summed_type; /* the narrowest float that a wave op adds or multiplies, or RF_VOID */
} survey;

survey survey_program(rf_job *job, const observed_dispatch *dispatch);

/* ---- Order ---- */

/* A thread is numbered group_index * group_threads + wave * width + lane. Time passes at each fence and wave op. */
typedef struct moment {
    uint32_t thread, time;
} moment;

typedef struct order order;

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
bool order_by_barrier(const checker *c, const order *o, moment earlier);
bool order_holds(const checker *c, order *o, moment earlier);

/* ---- A run ---- */

/* The latest store to a word whose value differs between wave sizes. */
typedef struct watch {
    const uint8_t *address; /* NULL if there is none in this memory */
    uint32_t site, thread;  /* the site is 0 until there is a store */
    spot_name name;
    rf_type type;
    uint32_t size;
    const uint8_t *start; /* of that store's component or texel */
} watch;

typedef struct wave_facts {
    lane_mask met; /* the lanes of its latest wave op, and that op's time */
    uint32_t met_at;
    uint32_t last_whole[RF_MAX_WAVE_SIZE / 4]; /* by quad: the latest branch that all its lanes reached */
} wave_facts;

/* The lanes in which a value is undefined, and why. */
typedef struct lane_doubt {
    lane_mask lanes;
    uint16_t origin;
} lane_doubt;

struct checker {
    const machine *m;
    rf_checker *log;
    const observed_dispatch *dispatch;
    const survey *survey;
    watch *watches; /* by memory; if set, the run is only to fill these in, and reports nothing */
    bool raced, endless;

    rf_map entries;            /* a kind and two sites to 1 + a position in log->entries */
    const char **instructions; /* by site, once one is needed */

    uint32_t clock, first_thread; /* of the running group */
    uint32_t synced_at;           /* the time of its latest barrier of any kind */
    wave_facts *waves;
    order *orders[ORDERS];
    rf_map repeats; /* a thread of the group and a granule, to 1 + the time of the write whose value it stored again */
    struct shadow *shadows; /* by memory, then by object of the group */

    RF_ARRAY(struct origin *) origins; /* of undefined values; none at first, when there is nothing to follow */
    rf_map origin_of_site;
    RF_ARRAY(lane_doubt) row_doubts;
    RF_ARRAY(uint16_t *) byte_doubts; /* by object: NULL, or for each byte 0 or why it is undefined */

    uint64_t (*verified)[2]; /* by site: the latest resource and sampler handles that had no fault */
    uint32_t declared_bytes; /* of the constant buffer that is being loaded from, or 0 */
    const rf_view_descriptor *last_view;
    const observed_slot *last_slot;
};

/* The log's arena fails through the job that is running. */
static inline void lend_unwinding(rf_checker *log, const rf_job *job)
{
    log->job.unwind = job->unwind;
    log->job.error = job->error;
}

/* What watches one run. */
interp_observer checker_hooks(checker *c);

static inline uint32_t thread_of(const checker *c, unsigned lane)
{
    return c->first_thread + c->m->wave->index * c->m->width + lane;
}

struct shadow *shadows_create(const checker *c);
void check_access(void *context, const machine *m, const ir_inst *in, const interp_access *access);

/* ---- Undefined values ---- */

void doubts_add_rows(checker *c, uint32_t count);
void doubts_move(void *context, const machine *m, uint32_t to, uint32_t from);
void doubts_reset(void *context, const machine *m, const interp_object *object);
void doubts_fill(void *context, const machine *m, const interp_object *to, unsigned lane, const interp_object *from,
                 uint32_t size);
bool doubts_byte(void *context, const machine *m, const interp_object *object, size_t offset);
void doubts_unset_byte(void *context, const machine *m, const interp_object *object, size_t offset);
void doubts_before(checker *c, const ir_inst *in);
void doubts_after(checker *c, const ir_inst *in);
void doubts_access(checker *c, const ir_inst *in, const interp_access *access);
void doubts_buffer_load(checker *c, const ir_inst *in, const interp_access *access);
bool is_doubted(const checker *c, rf_val value, unsigned lane);

/* Makes the running instruction's results undefined in a lane. `detail` is for the explanation. */
void doubt_results(checker *c, rf_finding_kind kind, unsigned lane, uint32_t detail);

/* Likewise for an input that the stage before left unset. */
void doubt_input(checker *c, unsigned lane, interp_port port);

/* Reports a value where it is undefined in these lanes: "... reaches `sink`". */
void check_sink_in(checker *c, rf_val value, lane_mask lanes, const char *action, const char *sink);

void quads_before_branch(const checker *c);
void check_derivatives(checker *c, const ir_inst *in);

void check_query(checker *c, const ir_inst *in);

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

/* ---- Reports ---- */

typedef struct party {
    const char *action; /* NULL for no party */
    uint32_t site;      /* 0 for none */
    uint32_t thread;
} party;

static inline party this_party(const checker *c, const char *action, unsigned lane)
{
    return (party){action, current_site(c->m), thread_of(c, lane)};
}

/* Counts an occurrence. Returns the finding if it is new, for the caller to `explain`; otherwise NULL. */
rf_finding *report(checker *c, rf_finding_kind kind, bool is_error, party side, party other);

/* `name` may be NULL. */
void explain(const checker *c, rf_finding *finding, const spot_name *name, const char *advice, const char *format, ...)
    RF_PRINTF(5, 6);

#endif
