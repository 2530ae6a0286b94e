/* Finds the name that a misspelt word most likely meant: offer each name, then ask for the hint. */
#ifndef CLI_COMMON_SPELLING_H
#define CLI_COMMON_SPELLING_H

#include "common/task.h"

typedef struct spelling {
    const char *word, *best;
    size_t distance;
} spelling;

void spelling_offer(spelling *s, const char *name);

/* "; did you mean 'Name'?", or "" if none is close. */
const char *spelling_hint(task *t, const spelling *s);

#endif
