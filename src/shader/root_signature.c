/* Loading a root signature that comes without a shader. */
#include "base/arguments.h"
#include "base/object.h"
#include "dxil/module.h"

#include <refract/spirv.h>

typedef struct owned_signature {
    rf_job job;
    rf_root_signature signature;
} owned_signature;

typedef struct source {
    const void *data;
    size_t size;
    const char *name;
} source;

static void create_signature(rf_job *job, void *arg)
{
    const source *s = arg;
    job->file = s->name ? s->name : "root signature";
    if (!s->data)
        rf_fail(job, RF_ERR_ARGUMENT, "the data is NULL");
    ((owned_signature *)job)->signature = *dxil_read_root_signature(job, s->data, s->size);
}

rf_status rf_root_signature_load(const void *data, size_t size, const char *name, rf_root_signature **signature,
                                 rf_error *error)
{
    if (NO_RESULT(error, signature))
        return RF_ERR_ARGUMENT;
    rf_status status;
    owned_signature *owned =
        object_create(sizeof *owned, create_signature, &(source){data, size, name}, &status, error);
    *signature = owned ? &owned->signature : NULL;
    return status;
}

void rf_root_signature_destroy(rf_root_signature *signature)
{
    if (signature)
        object_destroy((char *)signature - offsetof(owned_signature, signature));
}
