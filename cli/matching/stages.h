/* The shader and the entry point for each of a pipeline file's Shaders. */
#ifndef CLI_MATCHING_STAGES_H
#define CLI_MATCHING_STAGES_H

#include "common/command.h"
#include "pipeline/pipeline.h"

/* A shader and the entry point in it, for one item of a pipeline file's Shaders. */
typedef struct stage {
    const rf_shader *shader;
    const rf_entry_info *entry;
} stage;

/* One stage for each of the file's Shaders. The paths pair with those that name no File; one path may serve them all.
 */
const stage *stages_load(task *t, const arguments *args, const pipeline_file *file, const char *const *paths,
                         size_t count, bool debug);

#endif
