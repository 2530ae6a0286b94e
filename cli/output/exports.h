/* The buffers that `run -r NAME -o FILE` writes, each as the file's extension says. */
#ifndef CLI_OUTPUT_EXPORTS_H
#define CLI_OUTPUT_EXPORTS_H

#include "session/session.h"

typedef struct buffer_export {
    const buffer *buffer;
    const char *path;
} buffer_export;

typedef LIST(buffer_export) exports;

/* Pairs each -r with an -o, in order, and fails on a buffer that its file cannot hold. */
exports exports_read(task *t, const arguments *args, const pipeline_file *file);
void exports_write(const session *s, exports list);

#endif
