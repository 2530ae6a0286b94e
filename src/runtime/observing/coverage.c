/* The public entry points of coverage. */
#include "observers/coverage/coverage.h"
#include "base/arguments.h"
#include "devices/ref/ref.h"
#include "runtime/runtime.h"

static void detach(void *object)
{
    rf_coverage *coverage = object;
    ref_detach(coverage->device, &coverage->watcher);
    ((ref_state *)coverage->device->state)->counts_lines = false;
}

static void create(rf_job *job, void *arg)
{
    rf_device *device = arg;
    rf_coverage *coverage = (rf_coverage *)job;
    if (device->ops != &ref_device)
        rf_fail(job, RF_ERR_ARGUMENT, "coverage needs the ref device, not %s", device->info.name);
    ref_state *state = device->state;
    if (state->counts_lines)
        rf_fail(job, RF_ERR_ARGUMENT, "the device has coverage already");
    coverage->device = device;
    coverage->watcher = coverage_observer(coverage);
    ref_attach(device, &coverage->watcher);
    state->counts_lines = true;
    rf_defer(job, detach, coverage);
}

rf_status rf_coverage_create(rf_device *device, rf_coverage **coverage, rf_error *error)
{
    if (NO_RESULT(error, coverage) || MISSING(error, device))
        return RF_ERR_ARGUMENT;
    rf_status status;
    *coverage = object_create(sizeof **coverage, create, device, &status, error);
    return status;
}

void rf_coverage_destroy(rf_coverage *coverage)
{
    object_destroy(coverage);
}

const rf_covered_line *rf_coverage_line(const rf_coverage *coverage, uint32_t index)
{
    return coverage && index < coverage->lines.count ? &coverage->lines.at[index]->info : NULL;
}

typedef struct saving {
    const rf_coverage *coverage;
    const char *path;
} saving;

static void save(rf_job *job, void *arg)
{
    const saving *s = arg;
    coverage_save(job, s->coverage, s->path);
}

rf_status rf_coverage_save(const rf_coverage *coverage, const char *path, rf_error *error)
{
    if (MISSING(error, coverage) || MISSING(error, path))
        return RF_ERR_ARGUMENT;
    return rf_run_job(path, error, save, &(saving){coverage, path});
}
