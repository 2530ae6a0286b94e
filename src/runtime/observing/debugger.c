/* Attaches a debugger to a device. Its other entry points need no device, and are in observers/debug/. */
#include "base/arguments.h"
#include "devices/ref/ref.h"
#include "observers/debug/debug.h"
#include "runtime/runtime.h"

typedef struct creation {
    rf_device *device;
    const rf_debugger_desc *desc;
} creation;

static void detach(void *object)
{
    rf_debugger *debugger = object;
    ref_detach(debugger->device, &debugger->observer);
    ((ref_state *)debugger->device->state)->debugger = NULL;
}

static void create(rf_job *job, void *arg)
{
    const creation *c = arg;
    rf_debugger *debugger = (rf_debugger *)job;
    if (c->device->ops != &ref_device)
        rf_fail(job, RF_ERR_ARGUMENT, "the debugger needs the ref device, not %s", c->device->info.name);
    ref_state *state = c->device->state;
    if (state->debugger)
        rf_fail(job, RF_ERR_ARGUMENT, "the device has a debugger already");
    RF_READ_DESC(job, rf_debugger_desc, &debugger->desc, c->desc);
    if (!debugger->desc.stopped)
        rf_fail(job, RF_ERR_ARGUMENT, "a debugger needs a function to call when it has stopped");
    debugger->device = c->device;
    debugger->checker = &state->checker;
    debugger->observer = debug_observer(debugger);
    ref_attach(c->device, &debugger->observer);
    state->debugger = debugger;
    rf_defer(job, detach, debugger);
}

rf_status rf_debugger_create(rf_device *device, const rf_debugger_desc *desc, rf_debugger **debugger, rf_error *error)
{
    if (NO_RESULT(error, debugger) || MISSING(error, device))
        return RF_ERR_ARGUMENT;
    rf_status status;
    *debugger = object_create(sizeof **debugger, create, &(creation){device, desc}, &status, error);
    return status;
}

void rf_debugger_destroy(rf_debugger *debugger)
{
    object_destroy(debugger);
}
