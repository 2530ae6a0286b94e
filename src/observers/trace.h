/* The observer that follows one thread. */
#ifndef RF_OBSERVERS_TRACE_H
#define RF_OBSERVERS_TRACE_H

#include "observers/observer.h"

#include <refract/check.h>

/* It uses the description's trace, trace_thread, trace_stage and context, which must outlive it. */
observer trace_observer(rf_checker_desc *desc);

#endif
