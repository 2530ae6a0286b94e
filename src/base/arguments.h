/* The check for NULL that an entry point starts with. Each macro is true, and has filled in the error, if it fails. */
#ifndef RF_BASE_ARGUMENTS_H
#define RF_BASE_ARGUMENTS_H

#include "base/job.h"

#define MISSING(error, pointer) \
    (!(pointer) && (rf_set_error(error, RF_ERR_ARGUMENT, "%s: the argument '%s' is NULL", __func__, #pointer), true))

/* For the place of a result, which is cleared so that it is safe to destroy after any failure. */
#define NO_RESULT(error, place) (MISSING(error, place) || (*(place) = 0, false))

#endif
