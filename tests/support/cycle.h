/* A program's whole use of a device, with no assertions, so that it may fail or run on any thread. */
#ifndef TEST_CYCLE_H
#define TEST_CYCLE_H

#include <refract/refract.h>

enum { TEST_CYCLE_COUNT = 256 };

/* A shader that replaces each float x of u0 by x / c + 0.1, where c is the first float of b0. */
rf_status test_cycle_load(rf_shader **shader, rf_error *error);

/* Creates a buffer of the values and its bindings, dispatches, reads the values back, and destroys what it made. */
rf_status test_cycle_run(rf_device *device, rf_pipeline *pipeline, float divisor, float *values, rf_error *error);

/* The same with a shader and a pipeline of its own. */
rf_status test_cycle(rf_device *device, float divisor, float *values, rf_error *error);

/* A cycle on values of its own, which is RF_ERR_SHADER if the results are wrong. `pipeline` may be NULL. */
rf_status test_cycle_checked(rf_device *device, rf_pipeline *pipeline, rf_error *error);

#endif
