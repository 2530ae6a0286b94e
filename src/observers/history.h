/* The observer that tells a pixel's history. */
#ifndef RF_OBSERVERS_HISTORY_H
#define RF_OBSERVERS_HISTORY_H

#include "observers/observer.h"

#include <refract/check.h>

/* It uses the description's history, history_pixel and context, which must outlive it. */
observer history_observer(rf_checker_desc *desc);

#endif
