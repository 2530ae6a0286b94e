/* Variants last as long as their kernel. Once there are many, one general variant serves all further bindings. */
#include "devices/variants.h"

#include "base/system/fork.h"

#include <pthread.h>
#include <string.h>

enum { MAX_SPECIALISED = 16 };

typedef struct variant {
    rf_job job;
    const binding_facts *facts;
    void *code;
} variant;

struct variants {
    pthread_mutex_t lock;
    variant_compiler *compile;
    uint32_t count;
    variant at[MAX_SPECIALISED + 1];
};

static void release(void *object)
{
    variants *all = object;
    for (uint32_t i = 0; i < all->count; i++)
        rf_job_free(&all->at[i].job);
    pthread_mutex_destroy(&all->lock);
}

variants *variants_create(rf_job *job, variant_compiler *compile)
{
    variants *all = RF_NEW(job, variants, 1);
    all->compile = compile;
    pthread_mutex_init(&all->lock, NULL);
    rf_defer(job, release, all);
    return all;
}

typedef struct request {
    variants *all;
    const device_kernel *kernel;
    const binding_facts *facts;
    size_t facts_size;
    variant *made;
} request;

static void compile_in_scratch(rf_job *job, void *arg)
{
    const request *r = arg;
    r->made->code =
        r->all->compile(job, &r->made->job, r->kernel, ir_module_copy(job, r->kernel->shader.module), r->made->facts);
}

/* Either job may fail, so the scratch one is freed with the variant's only if that happens. */
static void free_scratch(void *scratch)
{
    rf_job_free(scratch);
}

static void make_variant(rf_job *owner, void *arg)
{
    request *r = arg;
    rf_error error;
    rf_job *scratch = RF_NEW(owner, rf_job, 1);
    rf_defer(owner, free_scratch, scratch);
    if (r->facts && r->all->count < MAX_SPECIALISED)
        r->made->facts = rf_memdup(owner, r->facts, r->facts_size);
    scratch->file = owner->file;
    rf_status status = rf_try(scratch, &error, compile_in_scratch, r);
    rf_job_free(scratch);
    rf_check(owner, status, &error);
}

static bool serves(const variant *v, const request *r)
{
    if (!v->facts)
        return !r->facts || r->all->count >= MAX_SPECIALISED;
    return r->facts && !memcmp(v->facts, r->facts, r->facts_size);
}

void *variants_find_for(rf_job *job, variants *all, const device_kernel *kernel, const binding_facts **facts)
{
    request r = {all, kernel, *facts, kernel->shader.module->bindings.count * sizeof *r.facts};
    rf_error error;
    rf_status status = RF_OK;
    rf_hold_forks();
    pthread_mutex_lock(&all->lock);
    variant *found = all->at;
    while (found < all->at + all->count && !serves(found, &r))
        found++;
    if (found == all->at + all->count) {
        *(r.made = found) = (variant){.job.file = job->file};
        status = rf_try(&found->job, &error, make_variant, &r);
        if (status == RF_OK)
            all->count++;
        else
            rf_job_free(&found->job);
    }
    pthread_mutex_unlock(&all->lock);
    rf_allow_forks();
    rf_check(job, status, &error);
    *facts = found->facts;
    return found->code;
}

void *variants_find(rf_job *job, variants *all, const device_kernel *kernel, const device_dispatch *dispatch)
{
    const binding_facts *facts = linear_binding_facts(job, kernel->shader.module, dispatch);
    return variants_find_for(job, all, kernel, &facts);
}
