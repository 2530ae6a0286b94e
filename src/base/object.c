/* Making and freeing the objects that outlive their call. */
#include "base/object.h"

#include <stdlib.h>

void *object_create(size_t size, void (*body)(rf_job *job, void *arg), void *arg, rf_status *status, rf_error *error)
{
    rf_job *object = calloc(1, size);
    *status = object ? rf_try(object, error, body, arg) : rf_set_error(error, RF_ERR_MEMORY, "out of memory");
    if (*status == RF_OK)
        return object;
    object_destroy(object);
    return NULL;
}

void object_destroy(void *object)
{
    if (object)
        rf_job_free(object);
    free(object);
}
