/* Reading and writing whole files. The path "-" is standard input or output. */
#ifndef CLI_FILES_FILES_H
#define CLI_FILES_FILES_H

#include "common/task.h"

#include <stdio.h>

OWNER(FILE, fclose)

typedef struct bytes {
    uint8_t *data;
    size_t size;
} bytes;

/* A zero byte follows the contents. `place`, unless NULL, is where the path was written, for messages. */
bytes file_read(task *t, const char *path, const char *place);
bytes file_read_all(task *t, FILE *file, const char *path, const char *place);

/* The file appears whole or not at all. */
void file_write(task *t, const char *path, const void *data, size_t size);

/* A stream into memory: open it, print to it, and take what it holds. */
typedef struct memory_stream {
    FILE *file;
    char *data;
    size_t size;
} memory_stream;

memory_stream *stream_open(task *t);
bytes stream_bytes(task *t, memory_stream *stream);
void stream_write(task *t, memory_stream *stream, const char *path); /* as file_write does */

/* `name` as seen from the folder of the file `neighbour`. It may have the backslashes of Windows. */
const char *path_beside(task *t, const char *neighbour, const char *name);
const char *path_resolved(task *t, const char *path); /* absolute and without links, if it exists */
bool has_extension(const char *path, const char *extension);
bool is_folder(const char *path);
bool is_special_file(const char *path); /* standard output, a device, a pipe or a folder */

#endif
