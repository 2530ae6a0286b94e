/* The checker: finds races, undefined values and other faults in the shaders that a ref device runs.
 * docs/using/check.md is the guide. */
#ifndef REFRACT_CHECK_H
#define REFRACT_CHECK_H

#include "device.h"

typedef struct rf_checker rf_checker;

typedef enum rf_finding_kind {
#define RF_FINDING(name, ...) RF_FINDING_##name,
#include "tables/findings.def"
    RF_FINDING_KIND_COUNT
} rf_finding_kind;

/* Such as "data-race", and a sentence that says what that is. NULL for an unknown kind. */
RF_API const char *rf_finding_name(rf_finding_kind kind);
RF_API const char *rf_finding_summary(rf_finding_kind kind);

/* An instruction of a shader. */
typedef struct rf_site {
    const char *shader;      /* its name */
    const char *instruction; /* as in IR text, after the function's name */
    const char *file;        /* NULL without debug info */
    uint32_t line, column;
    const char *source; /* the text of that line; NULL unless the shader embeds it */
} rf_site;

/* One party to a finding. */
typedef struct rf_finding_side {
    const char *action;  /* such as "write" */
    const rf_site *site; /* NULL where no instruction is to blame */
    uint32_t thread[3];  /* SV_DispatchThreadID, or the pixel, or the ray's index */
    uint32_t group[3];   /* docs/using/check.md says what these two hold in a draw */
    rf_stage stage;      /* of a draw's shader; otherwise RF_STAGE_COMPUTE */
} rf_finding_side;

/* What happened at one site, or pair of sites, described by its first occurrence. */
typedef struct rf_finding {
    rf_finding_kind kind;
    bool is_error;       /* otherwise a note: Direct3D defines the result, or it may be meant */
    const char *message; /* one line */
    const char *advice;
    const char *resource, *element; /* a resource or a variable, and a place in it such as "[17]"; or "" */
    const rf_finding_side *side;    /* where it showed */
    const rf_finding_side *other;   /* what it conflicts with or comes from; may be NULL */
    uint32_t wave_size;
    uint64_t count; /* of threads that met it at that wave size, each as often as it did */

    const rf_finding_side *use; /* where the value of a racing or out-of-bounds read came to matter; may be NULL */
    const char *accepted_by;    /* the file and line of the suppression or the baseline that accepts it, or NULL */
    uint32_t cause;             /* the index of the first finding that has the same cause; often its own */
    bool values_differ;         /* of a data race: at least once, the write changed the value */
} rf_finding;

/* Why a sample that a primitive covers was not drawn, in the order of the tests. */
typedef enum rf_sample_fate {
    RF_SAMPLE_PASSED,
    RF_SAMPLE_CULLED,    /* for the way that it faces */
    RF_SAMPLE_SCISSORED, /* or outside the viewport */
    RF_SAMPLE_MASKED,    /* by disabled_samples */
    RF_SAMPLE_DISCARDED,
    RF_SAMPLE_UNCOVERED, /* by SV_Coverage, or by alpha to coverage */
    RF_SAMPLE_DEPTH_BOUNDS_FAILED,
    RF_SAMPLE_STENCIL_FAILED,
    RF_SAMPLE_DEPTH_FAILED,
} rf_sample_fate;

/* One step of a pixel's history. */
typedef struct rf_pixel_event {
    uint32_t instance, primitive; /* in a mesh pipeline: how many groups ran before, and the index in the group */
    uint32_t layer, sample;
    rf_sample_fate fate;
    const char *message; /* such as "failed the depth test: 0.75 against 0.5" */
} rf_pixel_event;

/* The contents of a text file, in UTF-8 or UTF-16. They are not needed after rf_checker_create. */
typedef struct rf_checker_file {
    const char *name; /* for messages */
    const void *data;
    size_t size;
} rf_checker_file;

typedef struct rf_checker_desc {
    uint32_t struct_size;
    bool one_wave_size; /* only the pipeline's own; otherwise also each other that the shader allows and could notice */
    bool non_finite;    /* also report the first NaN or infinity that an instruction makes or loads */
    uint64_t max_steps; /* the instructions after which a wave's loop counts as endless; 0: 30 million */

    /* If set, called when trace_thread comes to another source line, with an event of NULL, and for what it does
     * there, with an event such as "load In[3] = 1.5". The strings and the site last until it returns. Pipelines that
     * are made after the checker also tell of variables, as in "light.range[1].x = 2". */
    void (*trace)(void *context, const rf_site *site, const char *event);
    uint32_t trace_thread[3];

    /* If set, called many times a second while a dispatch runs. */
    void (*progress)(void *context, uint32_t wave_size, uint64_t groups_done, uint64_t groups);
    void *context;

    /* If set, called for each sample of history_pixel that a primitive covers. The event lasts until it returns. */
    void (*history)(void *context, const rf_pixel_event *event);
    uint32_t history_pixel[2];
    rf_stage trace_stage; /* whose thread trace_thread is in a draw; 0 is the pixel shader */

    /* Findings that are accepted, beside those of comments in the shaders' source. Either may be NULL. */
    const rf_checker_file *suppressions, *baseline;

    bool one_precision; /* only the device's min_precision; otherwise also what other GPUs make of those types */
} rf_checker_desc;

/* From now until the checker is destroyed, the device, which must be a ref device with no other checker and no running
 * dispatch, checks all that it runs, one dispatch at a time. A dispatch with findings still returns RF_OK, and leaves
 * the results of the pipeline's own wave size; after an endless loop they are incomplete. */
RF_API rf_status rf_checker_create(rf_device *device, const rf_checker_desc *desc, rf_checker **checker,
                                   rf_error *error);
RF_API void rf_checker_destroy(rf_checker *checker);

/* The findings that are not accepted, from index 0 until NULL: in the order of their discovery, and then the
 * suppressions that are still unused. This and the next two are not to be called during a dispatch. */
RF_API const rf_finding *rf_checker_finding(const rf_checker *checker, uint32_t index);

/* Likewise, those that a suppression or the baseline accepts. */
RF_API const rf_finding *rf_checker_accepted(const rf_checker *checker, uint32_t index);

/* The text of a baseline that accepts all the findings so far, but for those that are suppressed. */
RF_API rf_status rf_checker_baseline(const rf_checker *checker, rf_blob **text, rf_error *error);

#endif
