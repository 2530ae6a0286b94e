/* The helper lanes of a pixel shader that runs as a kernel.
 *
 * A lane without a pixel, or one that is discarded, is a helper if the shader could notice: it runs on for its quad,
 * writes nothing, and takes part in wave ops only with other helpers. Otherwise it simply ends. */
#ifndef RF_PASSES_STAGES_HELPERS_H
#define RF_PASSES_STAGES_HELPERS_H

#include "ir/emit.h"

typedef struct helper_lanes {
    rf_builder *b;
    bool are_noticed; /* if not, the caller must keep them out of any code with an effect */
    bool in_waves;
    const bool *in_loop; /* by old instruction */
    rf_val variable;
    rf_label body; /* the caller sets it: the block around the shader, by which a lane ends */
} helper_lanes;

/* In the function that takes the place of `old`. */
helper_lanes helpers_begin(rf_builder *b, const ir_entry *entry, const ir_function *old);

void helpers_set(const helper_lanes *h, rf_val is_helper);
rf_val helpers_ask(const helper_lanes *h);

/* The lowering of demote, is_helper, writes to resources, and wave ops. */
bool helpers_lower(const helper_lanes *h, const ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out);

#endif
