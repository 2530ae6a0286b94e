/* Objects of the public API for a JOB_TEST. The job owns each, and a call that fails fails the test. */
#ifndef TEST_OBJECTS_H
#define TEST_OBJECTS_H

#include "support/test.h"

#include <refract/refract.h>

/* With validation on. Call it first: a device that is not there skips the test, or with REFRACT_REQUIRE_TOOLS=1 fails.
 */
rf_device *test_open_device(rf_job *job, const char *name);

rf_shader *test_own_shader(rf_job *job, rf_shader *shader);
rf_resource *test_own_resource(rf_job *job, rf_resource *resource);
rf_resource *test_new_resource(rf_job *job, rf_device *device, const rf_resource_desc *desc);
rf_resource *test_new_buffer(rf_job *job, rf_device *device, const void *data, size_t size);
rf_bindings *test_new_bindings(rf_job *job, rf_device *device);
rf_heap *test_new_heap(rf_job *job, rf_device *device, bool samplers);
rf_pipeline *test_new_pipeline(rf_job *job, rf_device *device, const rf_shader *shader);
void test_own_pipeline(rf_job *job, rf_pipeline *pipeline);

void test_bind(rf_bindings *bindings, rf_class reg_class, uint32_t space, uint32_t reg, const rf_view *view);
void test_run_pipeline(rf_pipeline *pipeline, const rf_bindings *bindings, uint32_t groups);

/* All of the resource's bytes. */
void *test_contents(rf_job *job, rf_resource *resource);

#endif
