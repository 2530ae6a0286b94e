/* The kit: what most programs around the library want, written on the rest of the public API. */
#ifndef REFRACT_KIT_H
#define REFRACT_KIT_H

#include "device.h"

/* ---- Misspelt names ---- */

/* Set `word`, and offer each name that it could have meant. `best` is then the nearest, or NULL if none is close. */
typedef struct rf_spelling {
    const char *word, *best;
    size_t distance;
} rf_spelling;

RF_API void rf_spelling_offer(rf_spelling *spelling, const char *name);

#endif
