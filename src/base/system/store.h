/* The cache's folder: bytes on disk by a key of bytes, for any number of processes. Trouble with it is never an error.
 */
#ifndef RF_BASE_SYSTEM_STORE_H
#define RF_BASE_SYSTEM_STORE_H

#include "base/array.h"

/* Makes the folder if need be. NULL if there is none that is safe to use. */
const char *store_folder(rf_job *job);

/* Returns whether the value was there. It lives in the job, aligned to 8 bytes. */
bool store_read(rf_job *job, const char *folder, const rf_text *key, rf_text *value);
void store_write(rf_job *job, const char *folder, const rf_text *key, const rf_text *value);

#endif
