/* The checker's public entry points. */
#include "observers/check/check.h"
#include "base/arguments.h"
#include "devices/ref/ref.h"
#include "observers/history.h"
#include "observers/trace.h"
#include "runtime/runtime.h"

static const struct {
    const char *name, *summary;
} kinds[] = {
#define RF_FINDING(kind, name, summary) {name, summary},
#include <refract/tables/findings.def>
};

const char *rf_finding_name(rf_finding_kind kind)
{
    return (size_t)kind < RF_COUNT(kinds) ? kinds[kind].name : NULL;
}

const char *rf_finding_summary(rf_finding_kind kind)
{
    return (size_t)kind < RF_COUNT(kinds) ? kinds[kind].summary : NULL;
}

typedef struct creation {
    rf_device *device;
    const rf_checker_desc *desc;
} creation;

static void detach(void *object)
{
    rf_checker *checker = object;
    ref_detach(checker->device, &checker->trace);
    ref_detach(checker->device, &checker->history);
    ref_detach(checker->device, &checker->checks);
    ((ref_state *)checker->device->state)->checker = NULL;
}

static void create(rf_job *job, void *arg)
{
    enum { DEFAULT_STEPS = 30000000 };
    const creation *c = arg;
    rf_checker *checker = (rf_checker *)job;
    if (c->device->ops != &ref_device)
        rf_fail(job, RF_ERR_ARGUMENT, "the checker needs the ref device, not %s", c->device->info.name);
    if (ref_has_checker(c->device))
        rf_fail(job, RF_ERR_ARGUMENT, "the device has a checker already");
    RF_READ_DESC(job, rf_checker_desc, &checker->desc, c->desc);
    if (!checker->desc.max_steps)
        checker->desc.max_steps = DEFAULT_STEPS;
    checker->device = c->device;
    checker->trace = trace_observer(&checker->desc);
    checker->checks = check_observer(checker);
    if (checker->desc.trace)
        ref_attach(c->device, &checker->trace);
    checker->history = history_observer(&checker->desc);
    if (checker->desc.history)
        ref_attach(c->device, &checker->history);
    ref_attach(c->device, &checker->checks);
    ((ref_state *)c->device->state)->checker = checker;
    rf_defer(job, detach, checker);
}

rf_status rf_checker_create(rf_device *device, const rf_checker_desc *desc, rf_checker **checker, rf_error *error)
{
    if (NO_RESULT(error, checker) || MISSING(error, device))
        return RF_ERR_ARGUMENT;
    rf_status status;
    *checker = object_create(sizeof **checker, create, &(creation){device, desc}, &status, error);
    return status;
}

void rf_checker_destroy(rf_checker *checker)
{
    object_destroy(checker);
}

const rf_finding *rf_checker_finding(const rf_checker *checker, uint32_t index)
{
    return checker && index < checker->entries.count ? &checker->entries.at[index]->finding : NULL;
}
