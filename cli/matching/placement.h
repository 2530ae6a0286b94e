/* Decides which resource of a pipeline file is at which register and heap slot, and for which stages. */
#ifndef CLI_MATCHING_PLACEMENT_H
#define CLI_MATCHING_PLACEMENT_H

#include "matching/stages.h"

typedef struct address {
    uint32_t space, reg; /* the space may be RF_HEAP */
} address;

/* One part of an entry at one address. */
typedef struct placement {
    const entry *entry;
    uint32_t part;
    address at;
    address home;    /* where the file puts it; `at` may be a further way to reach it */
    uint32_t stages; /* a stage_bit for each that sees it */
    bool of_dispatch;
    const rf_constants *constants; /* if set, these take the place of what the entry names */
} placement;

typedef LIST(placement) placements;

static inline uint32_t stage_bit(rf_stage which)
{
    return 1u << which;
}

/* Those of the file's stages that run in a pass. */
typedef LIST(stage) stage_range;
stage_range pass_stages(task *t, const pass *p, const stage *file_stages);

/* What they see of the descriptor sets and root parameters. Of two at one address, the later one holds. */
placements placements_find(task *t, const pipeline_file *file, const pass *running, const stage *file_stages);

/* Whether the stage's root signature, or else that of the first with one, has a static sampler there. */
bool has_static_sampler(stage_range stages, const stage *viewer, address at);

/* Such as "register t0 of space 1". */
const char *address_name(task *t, rf_class reg_class, address at);

#endif
