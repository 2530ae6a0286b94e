/* Printing a pipeline file as offloader does, which is as LLVM writes YAML: its test suite matches this text. */
#ifndef CLI_OUTPUT_PRINT_H
#define CLI_OUTPUT_PRINT_H

#include "session/session.h"

/* Each is a whole YAML document, with the buffers as they are now. */
void print_pipeline(FILE *out, const session *s);
void print_buffer(FILE *out, const buffer *b, const contents *now);

/* The same in a file that reads back to the same bits, where those above have offloader's six digits. */
void save_pipeline(const session *s, const char *path);

#endif
