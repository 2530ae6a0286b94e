/* Reading files. */
#ifndef RF_BASE_SYSTEM_FILE_H
#define RF_BASE_SYSTEM_FILE_H

#include "base/array.h"

/* Appends the file to the text. Returns 0 or an errno. */
int rf_read_file(rf_job *job, const char *path, rf_text *text);

#endif
