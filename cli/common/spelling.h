/* The end of a message about a misspelt word. */
#ifndef CLI_COMMON_SPELLING_H
#define CLI_COMMON_SPELLING_H

#include "common/task.h"

/* "; did you mean 'Name'?", or "" if none is close. */
static inline const char *spelling_hint(task *t, const rf_spelling *s)
{
    return s->best ? text_of(t, "; did you mean '%s'?", s->best) : "";
}

#endif
