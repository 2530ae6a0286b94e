/* What a file's extension promises. A file of a known type is read and written as that type, or not at all. */
#ifndef CLI_FILES_TYPES_H
#define CLI_FILES_TYPES_H

#include "files/files.h"

/* Bits, so that a command can list those that it writes. */
typedef enum file_class {
    FILE_RAW = 1 << 0, /* .bin, and any extension that is not known */
    FILE_TEXT = 1 << 1,
    FILE_PNG = 1 << 2,
    FILE_DDS = 1 << 3,
    FILE_NPY = 1 << 4,
    FILE_CSV = 1 << 5,
    FILE_OBJ = 1 << 6,
    FILE_FOREIGN = 1 << 7, /* known, but neither read nor written */
    FILE_PICTURE = FILE_PNG | FILE_DDS,
} file_class;

typedef struct file_type {
    file_class is;
    const char *what;       /* for messages: "a JPEG picture" */
    const char *extensions; /* each followed by a space */
    const char *magic;      /* how such a file starts, if that is distinctive */
} file_type;

const file_type *file_type_of(const char *path);

bool name_suits_yaml(const char *path);

/* Fails where the first bytes say another type than the name does. A .bin or .raw file may hold anything. */
void file_type_confirm(task *t, const char *path, bytes contents, const char *place);

#endif
