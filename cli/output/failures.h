/* Tells what went wrong in a run. */
#ifndef CLI_OUTPUT_FAILURES_H
#define CLI_OUTPUT_FAILURES_H

#include "session/session.h"

/* Reports on stderr each of the file's rules that fails. Returns whether all hold. */
bool rules_check(const session *s);

/* Prints the messages of the last run, and its failed assertions. Returns whether every assertion held. */
bool log_print(const session *s);

#endif
