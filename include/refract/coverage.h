/* Coverage: which lines, functions and branches of the HLSL a ref device runs. docs/using/coverage.md is the guide. */
#ifndef REFRACT_COVERAGE_H
#define REFRACT_COVERAGE_H

#include "device.h"

typedef struct rf_coverage rf_coverage;

/* From now until it is destroyed, the device, which must be a ref device with no other coverage and no running
 * dispatch, counts all that the pipelines which are made afterwards run. It may also have a checker. */
RF_API rf_status rf_coverage_create(rf_device *device, rf_coverage **coverage, rf_error *error);
RF_API void rf_coverage_destroy(rf_coverage *coverage);

typedef struct rf_covered_line {
    const char *file; /* the full path, if that file has the shader's text; otherwise as the debug info names it */
    uint32_t line;
    uint64_t count; /* of threads that came to it, each as often as it did */
    uint64_t lanes; /* of the waves that those were in: count / lanes is the share of active lanes */
} rf_covered_line;

/* The lines that have code, run or not, from index 0 until NULL. Neither of these may be called during a dispatch. */
RF_API const rf_covered_line *rf_coverage_line(const rf_coverage *coverage, uint32_t index);

/* Adds the counts to an LCOV file, which need not exist. Any number of processes may do so at once. A file that is not
 * LCOV is RF_ERR_MALFORMED, and stays as it is. It is RF_ERR_ARGUMENT if shaders have run, but none had debug info. */
RF_API rf_status rf_coverage_save(const rf_coverage *coverage, const char *path, rf_error *error);

#endif
