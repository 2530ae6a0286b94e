/* What the interpreter tells those who watch it. An observer reads the machine and changes nothing in it; what it keeps
 * about a row or an object, it keeps under that one's number. It sees only what the shader asks for, and so not the
 * work that idle lanes do for a derivative. Any callback may be NULL, and any may fail the machine's job. */
#ifndef RF_INTERP_OBSERVER_H
#define RF_INTERP_OBSERVER_H

#include "interp/access.h"
#include "interp/events.h"

#define INTERP_CONSTANT_ROW UINT32_MAX

typedef enum interp_attention {
    INTERP_WATCH,
    INTERP_IGNORE,   /* the group runs, and nothing is told of it */
    INTERP_PUT_OFF,  /* the observer will see to it that the group runs */
    INTERP_REHEARSE, /* it runs without its stores to resources, told to `rehearsal`, and the observer is asked again */
    INTERP_TRY,      /* likewise, but with its stores, which are taken back unless the next answer is INTERP_KEEP */
    INTERP_KEEP,
} interp_attention;

struct interp_observer {
    void *context;
    const interp_observer *next;

    /* Before all the others. The machine stays where it is until its job ends. */
    void (*start)(void *context, const machine *m);
    /* An observer that is alone is asked before each group, and every few thousand instructions of one that it ignores,
     * whose rest it may then watch. */
    interp_attention (*attend)(void *context, const machine *m);
    const interp_observer *rehearsal;
    /* Of a rehearsal, by function and instruction: the first from there on that does work or is a note to tell. */
    uint32_t *const *onward;
    void (*group_start)(void *context, const machine *m);
    void (*group_end)(void *context, const machine *m);
    void (*progress)(void *context, const machine *m); /* every few thousand instructions */

    /* Around each instruction that is not a jump, a call or a barrier; for those, only before. The shaders that
     * an op invokes run in between, and only the lanes that are left get an `after`. */
    void (*before)(void *context, const machine *m, const ir_inst *in);
    void (*after)(void *context, const machine *m, const ir_inst *in);

    /* A `note` op, which the callbacks above do not see. */
    void (*note)(void *context, const machine *m, const ir_inst *in);

    /* After a load, but before a store or an atomic. */
    void (*access)(void *context, const machine *m, const ir_inst *in, const interp_access *access);

    /* Offers all that an instruction has loaded at once. If this is NULL or returns false, `access` is told of each
     * component in turn, and of each lane within that. */
    bool (*loads)(void *context, const machine *m, const ir_inst *in, const interp_accesses *all);

    /* Each texel that a sample or a gather takes into its result. Returns false if it need hear of no more from that
     * view in this instruction. */
    bool (*texel)(void *context, const machine *m, const ir_inst *in, const interp_access *access);

    /* Every wave of the group is waiting at a barrier, or has finished; the former are about to go on. */
    void (*barrier)(void *context, const machine *m);

    /* A loop of the running wave is about to repeat. Returns whether to stop the machine. */
    bool (*iteration)(void *context, const machine *m);

    /* After each group: whether to stop the machine. */
    bool (*has_seen_enough)(void *context, const machine *m);

    /* The active lanes are about to run a function or a shader in this frame. */
    void (*call)(void *context, const machine *m, const interp_frame *callee);

    /* A jump or a call has moved the active lanes of one numbered row to another. `from` may be INTERP_CONSTANT_ROW. */
    void (*move)(void *context, const machine *m, uint32_t to, uint32_t from);

    /* An object is about to begin a life, with its initial value if it has one. */
    void (*reset)(void *context, const machine *m, const interp_object *object);

    /* The stage is about to fill the start of a lane's part of an object: from another, or with values of its own if
     * `from` is NULL. */
    void (*fill)(void *context, const machine *m, const interp_object *to, unsigned lane, const interp_object *from,
                 uint32_t size);

    /* In a draw. Every stage's observers hear of a sample, for which their machines are idle. */
    void (*transfer)(void *context, const machine *m, const ir_inst *in, const interp_transfer *transfer);
    void (*fault)(void *context, const machine *m, const interp_fault *fault);
    void (*sample)(void *context, const machine *m, const interp_sample *sample);

    /* Whether an operand that is about to become an output is undefined. The next stage then finds it unset. */
    bool (*doubts)(void *context, const machine *m, rf_val value, unsigned lane);

    /* The same for a byte of a mesh payload, by its offset in the object's bytes; and the next stage's word of it. */
    bool (*doubts_byte)(void *context, const machine *m, const interp_object *object, size_t offset);
    void (*unset_byte)(void *context, const machine *m, const interp_object *object, size_t offset);
};

/* Asks the observer, and has the machine tell it what it wants to know. */
interp_attention interp_attend(machine *m);

/* INTERP_TELL(m, before, in) calls `before` of each observer that has one. */
#define INTERP_TELL(m, event, ...)                                                              \
    do {                                                                                        \
        for (const interp_observer *watcher = (m)->observers; watcher; watcher = watcher->next) \
            if (watcher->event)                                                                 \
                watcher->event(watcher->context, m, ##__VA_ARGS__);                             \
    } while (0)

#endif
