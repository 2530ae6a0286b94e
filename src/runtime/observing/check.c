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

static void destroy_lock(void *lock)
{
    pthread_mutex_destroy(lock);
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
    pthread_mutex_init(&checker->listing, NULL);
    rf_defer(job, destroy_lock, &checker->listing);
    check_read_files(checker);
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
    ((ref_state *)c->device->state)->traces = checker->desc.trace;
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

/* The lists are made when they are first read, which several threads may do at once. */
static const rf_finding *read_list(rf_checker *checker, const finding_list *list, uint32_t index)
{
    pthread_mutex_lock(&checker->listing);
    check_list_findings(checker);
    pthread_mutex_unlock(&checker->listing);
    return index < list->count ? list->room.at[index] : NULL;
}

const rf_finding *rf_checker_finding(const rf_checker *checker, uint32_t index)
{
    return checker ? read_list((rf_checker *)checker, &checker->open, index) : NULL;
}

const rf_finding *rf_checker_accepted(const rf_checker *checker, uint32_t index)
{
    return checker ? read_list((rf_checker *)checker, &checker->accepted, index) : NULL;
}

typedef struct writing {
    const rf_checker *checker;
    rf_blob **text;
} writing;

static void write_baseline(rf_job *job, void *arg)
{
    const writing *w = arg;
    rf_text text = {0};
    check_write_baseline(job, w->checker, &text);
    *w->text = rf_blob_create(job, text.at, text.count);
}

rf_status rf_checker_baseline(const rf_checker *checker, rf_blob **text, rf_error *error)
{
    if (NO_RESULT(error, text) || MISSING(error, checker))
        return RF_ERR_ARGUMENT;
    return rf_run_job(NULL, error, write_baseline, &(writing){checker, text});
}
