/* --coverage: counts what a session runs, and adds that to an LCOV file. */
#include "common/signals.h"
#include "session/session.h"

#include <string.h>

OWNER(rf_coverage, rf_coverage_destroy)

const option coverage_options[] = {
    {"coverage", "FILE", "run on ref, and add the HLSL's line, function and branch counts to this LCOV file"},
    {0},
};

void coverage_read_option(const arguments *args, session_options *options)
{
    options->coverage = option_text(args, "coverage");
    if (options->coverage && !strcmp(options->coverage, "-"))
        fail(args->task, RF_ERR_ARGUMENT, "--coverage needs a file, to which runs are added");
    if (options->coverage && !options->device.name)
        options->device.name = "ref";
}

void coverage_attach(session *s)
{
    if (!s->options.coverage)
        return;
    must(s->task, rf_coverage_create(s->device, &s->coverage, task_error(s->task)));
    own_rf_coverage(s->task, s->coverage);
}

void coverage_save_file(const session *s)
{
    if (!s->coverage)
        return;
    signals_hold();
    rf_status status = rf_coverage_save(s->coverage, s->options.coverage, task_error(s->task));
    signals_release();
    must_in(s->task, s->options.coverage, status);
    for (size_t i = 0; i < s->file->shaders.count; i++) {
        const rf_shader_info *info = rf_shader_reflect(s->stages[i].shader);
        if (info->model_major && !info->has_debug_info)
            fprintf(stderr, "%s: warning: '%s' has no debug info, and is left out of the coverage\n",
                    printable(s->task, info->name), printable(s->task, s->stages[i].entry->name));
    }
}
