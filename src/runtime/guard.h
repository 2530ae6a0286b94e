/* Holds a dispatch or a draw to the rule of ir/analysis/descriptor_rule.h, unless a checker watches it.
 *
 * A single register is judged before the run, and so is an element that every thread uses. Other elements that do not
 * suit may be there so long as nothing uses them: if the shader could, a second build of it, with guards, runs. */
#ifndef RF_RUNTIME_GUARD_H
#define RF_RUNTIME_GUARD_H

#include "devices/raster.h"
#include "runtime/pipeline.h"

typedef struct guarded_run {
    /* What to give the device in place of the pipeline's code and the caller's ranges. */
    void *code;
    const device_range *ranges;

    const struct pipeline_survey *survey; /* NULL unless there are guards */
    struct {
        const device_range *ranges;
        rf_resource *records;
    } stages[RASTER_MOST_STAGES];
} guarded_run;

/* `ranges` has the bindings of each stage in turn. */
guarded_run guard_begin(rf_job *job, rf_pipeline *pipeline, const device_range *ranges);

/* After the run: fails if it used a descriptor that does not suit. */
void guard_end(rf_job *job, const guarded_run *run);

#endif
