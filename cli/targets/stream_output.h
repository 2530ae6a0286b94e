/* The option --stream-output. */
#ifndef CLI_TARGETS_STREAM_OUTPUT_H
#define CLI_TARGETS_STREAM_OUTPUT_H

#include "common/command.h"

/* Each time that it is given describes the next buffer. */
void stream_output_read(task *t, const arguments *args, rf_spirv_desc *desc);

#endif
