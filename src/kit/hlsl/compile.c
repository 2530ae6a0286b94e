/* The entry points that compile HLSL and list its files. */
#include "base/arguments.h"
#include "kit/hlsl/dxc.h"

#include <string.h>

typedef struct request {
    const rf_hlsl_desc *desc;
    rf_blob **result, **messages;
} request;

static dxc_command prepare(rf_job *job, const request *r)
{
    rf_hlsl_desc desc;
    RF_READ_DESC(job, rf_hlsl_desc, &desc, r->desc);
    return dxc_prepare(job, &desc, NULL);
}

static void compile(rf_job *job, void *arg)
{
    const request *r = arg;
    const dxc_command command = prepare(job, r);
    const dxc_result result = dxc_run_cached(&command, DXC_OBJECT);
    const rf_text dxil = dxc_require(job, &result, r->messages);
    *r->result = rf_blob_create(job, dxil.at, dxil.count);
}

rf_status rf_hlsl_compile(const rf_hlsl_desc *desc, rf_blob **dxil, rf_blob **messages, rf_error *error)
{
    if (messages)
        *messages = NULL;
    if (NO_RESULT(error, dxil))
        return RF_ERR_ARGUMENT;
    return rf_run_job(NULL, error, compile, &(request){desc, dxil, messages});
}

static void list_includes(rf_job *job, void *arg)
{
    const request *r = arg;
    const dxc_command command = prepare(job, r);
    const dxc_result result = dxc_run(&command, DXC_DEPENDENCIES);
    const rf_text rule = dxc_require(job, &result, NULL);
    const dxc_words names = dxc_includes(job, &rule);
    rf_text paths = {0};
    for (uint32_t i = 0; i < names.count; i++)
        rf_append_string(job, &paths, names.at[i]);
    *r->result = rf_blob_create(job, paths.at, paths.count);
}

rf_status rf_hlsl_list_includes(const rf_hlsl_desc *desc, rf_blob **paths, rf_error *error)
{
    if (NO_RESULT(error, paths))
        return RF_ERR_ARGUMENT;
    return rf_run_job(NULL, error, list_includes, &(request){desc, paths});
}
