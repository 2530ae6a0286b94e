/* Running DXC, and the cache of what it makes. */
#ifndef RF_KIT_HLSL_DXC_H
#define RF_KIT_HLSL_DXC_H

#include "base/array.h"

#include <refract/kit.h>

typedef enum dxc_product { DXC_OBJECT, DXC_DEPENDENCIES, DXC_TREE, DXC_VERSION } dxc_product;

typedef RF_ARRAY(const char *) dxc_words;

/* A command that is ready to run, any number of times while its job lasts. */
typedef struct dxc_command {
    rf_job *job;
    const char *program;
    dxc_words options;
    const char *source; /* as DXC is told of it */
    const char *folder; /* where DXC runs, or NULL for where we do */
    const struct scratch *files;
    bool no_cache;
} dxc_command;

typedef struct dxc_result {
    rf_text output, messages;
    int status; /* of waitpid */
} dxc_result;

static inline bool dxc_succeeded(const dxc_result *result)
{
    return !result->status && result->output.count;
}

/* With an epilogue, which may be NULL, DXC compiles a file that includes the source and goes on with that text. */
dxc_command dxc_prepare(rf_job *job, const rf_hlsl_desc *desc, const char *epilogue);

/* These two fail only if DXC cannot be started. */
dxc_result dxc_run(const dxc_command *command, dxc_product product);
dxc_result dxc_run_cached(const dxc_command *command, dxc_product product);

/* Gives the output, or fails. `messages` may be NULL. */
rf_text dxc_require(rf_job *job, const dxc_result *result, rf_blob **messages);

/* The paths in what DXC_DEPENDENCIES gave. */
dxc_words dxc_includes(rf_job *job, const rf_text *rule);

/* The file that a program's name means, or NULL. */
const char *dxc_find_program(rf_job *job, const char *name);

#endif
