/* Tells the files that `compile` writes from a user's own. */
#ifndef CLI_FILES_PROVENANCE_H
#define CLI_FILES_PROVENANCE_H

#include "files/files.h"

bool was_compiled_by_refract(task *t, bytes file);

#endif
