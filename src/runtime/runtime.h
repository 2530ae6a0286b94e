/* What the entry points that run shaders share: compute dispatches, draws and ray tracing. */
#ifndef RF_RUNTIME_RUNTIME_H
#define RF_RUNTIME_RUNTIME_H

#include "base/object.h"
#include "devices/device.h"
#include "ir/analysis/usage.h"

/* "buffer 'Out'" or "texture", for messages. */
const char *resource_title(rf_job *job, const rf_resource_desc *desc);

/* A buffer of these bytes that lasts as long as the job. */
rf_resource *resource_upload(rf_job *job, rf_device *device, const char *name, const void *data, uint64_t size);

/* The caller's description, checked and with its defaults filled in. */
rf_view view_complete(rf_job *job, const rf_device *device, const rf_view *given);
rf_sampler sampler_complete(rf_job *job, const rf_sampler *given);

/* A range that holds only this view, for a binding that a pass has added. */
device_range view_as_range(rf_job *job, const rf_view *given);

/* What each binding of the module holds. `used` is as ir_usage.bindings; `bindings` and `root` may be NULL. The result
 * points into `bindings`; an unused binding is left empty. */
device_range *bindings_resolve(rf_job *job, const rf_device *device, const rf_bindings *bindings,
                               const ir_module *module, const rf_root_signature *root, const bool *used);

#endif
