/* The messages of the Debug Adapter Protocol, on what were the standard input and output. */
#ifndef CLI_DAP_WIRE_H
#define CLI_DAP_WIRE_H

#include "common/task.h"

#include <jansson.h>

OWNER(json_t, json_decref)

typedef struct wire wire;

/* From now until the task ends, what the command prints goes to wire_printed, and it reads an empty input. */
wire *wire_open(task *t);
const char *wire_printed(task *t, wire *w); /* since the last call */

/* The next message, for the caller to release. NULL at the end of the input, or if there is none yet and it is not to
 * wait. What is no message gets a complaint, and is skipped. */
json_t *wire_receive(wire *w, bool waits);
bool wire_has_ended(const wire *w);

/* These take over the body, which may be NULL. A response with a problem is a failure. */
void wire_respond(wire *w, const json_t *request, const char *problem, json_t *body);
void wire_event(wire *w, const char *name, json_t *body);
void wire_output(wire *w, const char *category, const char *text);

/* JSON is UTF-8, so in other text each byte past ASCII becomes a question mark. */
json_t *wire_text(const char *text);

#endif
