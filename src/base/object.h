/* An object of the public API starts with the job that owns its memory. */
#ifndef RF_BASE_OBJECT_H
#define RF_BASE_OBJECT_H

#include "base/job.h"

/* Makes a zeroed object of `size` bytes, and runs body in its job. Returns NULL, and frees everything, if that fails.
 */
void *object_create(size_t size, void (*body)(rf_job *job, void *arg), void *arg, rf_status *status, rf_error *error);
void object_destroy(void *object);

#endif
