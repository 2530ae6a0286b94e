/* Loading, reflecting on and lowering a shader, which is DXIL, IR text or a builder's module. */
#include "shader/shader.h"

#include "base/arguments.h"
#include "base/object.h"
#include "base/system/fork.h"
#include "dxil/container/digest.h"
#include "dxil/to_ir/lower.h"
#include "ir/text/text.h"
#include "passes/passes.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_TEXT_BYTES = 256 << 20 };

/* The digest, reflection and source lines, which are read when first asked for. */
typedef struct details {
    pthread_mutex_t lock;
    rf_job job;
    const void *bytes;
    size_t size;
    const dxil_module *module; /* NULL if they cannot be read */
    rf_error error;
} details;

struct rf_shader {
    rf_job job;
    const dxil_module *dxil;
    details *details;
    const ir_module *ir; /* if there is no DXIL */
    rf_shader_info ir_info;
};

static void release_details(void *object)
{
    details *d = object;
    pthread_mutex_destroy(&d->lock);
    rf_job_free(&d->job);
}

static void read_details(rf_job *job, void *arg)
{
    details *d = arg;
    d->module = dxil_read(job, d->bytes, d->size, DXIL_READ_ALL);
}

/* NULL, with the reason, if they cannot be read. A lack of memory is not held against the next call. */
static const dxil_module *find_details(details *d, rf_error *error)
{
    rf_hold_forks();
    pthread_mutex_lock(&d->lock);
    if (!d->module && (d->error.status == RF_OK || d->error.status == RF_ERR_MEMORY)) {
        const char *file = d->job.file;
        rf_job_free(&d->job);
        d->job.file = file;
        rf_try(&d->job, &d->error, read_details, d);
    }
    const dxil_module *module = d->module;
    if (!module)
        *error = d->error;
    pthread_mutex_unlock(&d->lock);
    rf_allow_forks();
    return module;
}

const dxil_module *shader_dxil(const rf_shader *shader)
{
    return shader->dxil;
}

typedef struct rereading {
    const details *details;
    const dxil_module *module;
} rereading;

static void read_variables(rf_job *job, void *arg)
{
    rereading *r = arg;
    r->module = dxil_read(job, r->details->bytes, r->details->size, DXIL_READ_ALL | DXIL_READ_VARIABLES);
}

/* It has less detail than is asked for where the rest is damaged. */
static const dxil_module *choose_dxil(rf_job *job, const rf_shader *shader, shader_detail detail)
{
    rf_error error;
    error.status = RF_OK;
    rereading again = {shader->details};
    if (detail == SHADER_VARIABLES && rf_try(job, &error, read_variables, &again) == RF_OK)
        return again.module;
    const dxil_module *module = detail ? find_details(shader->details, &error) : NULL;
    if (error.status == RF_ERR_MEMORY)
        rf_check(job, error.status, &error);
    return module ? module : shader->dxil;
}

const char *shader_name(const rf_shader *shader)
{
    return shader->job.file;
}

/* ---- Loading ---- */

static void reflect_ir(rf_job *job, rf_shader *shader)
{
    const ir_module *module = shader->ir;
    rf_shader_info *info = &shader->ir_info;
    const rf_entry_info **entries = RF_NEW(job, const rf_entry_info *, module->entries.count);
    const rf_binding_info **bindings = RF_NEW(job, const rf_binding_info *, module->bindings.count);
    const char **exports = RF_NEW(job, const char *, module->functions.count);
    *info = (rf_shader_info){.name = job->file,
                             .stage = RF_STAGE_LIBRARY,
                             .entries = entries,
                             .bindings = bindings,
                             .exports = exports,
                             .has_debug_info = module->locations.count > 0};
    for (uint32_t i = 0; i < module->entries.count; i++)
        entries[info->entry_count++] = &module->entries.at[i].info;
    for (uint32_t i = 0; i < module->bindings.count; i++) {
        const rf_binding_info *binding = &module->bindings.at[i];
        if (!binding->in_heap)
            bindings[info->binding_count++] = binding;
        else if (binding->reg_class == RF_CLASS_SAMPLER)
            info->uses_sampler_heap = true;
        else
            info->uses_resource_heap = true;
    }
    for (uint32_t i = 0; i < module->functions.count; i++)
        if (module->functions.at[i].desc.exported && module->functions.at[i].n_insts)
            exports[info->export_count++] = module->functions.at[i].desc.name;
    for (uint32_t i = 0; i < module->variables.count; i++)
        if (module->variables.at[i].space == RF_SPACE_SHARED)
            info->groupshared_size += RF_MIN(module->variables.at[i].size, UINT32_MAX - info->groupshared_size);
}

typedef struct loading {
    const char *name;
    const void *data;
    size_t size;
} loading;

static void load(rf_job *job, void *arg)
{
    const loading *l = arg;
    rf_shader *shader = (rf_shader *)job;
    job->file = rf_strdup(job, l->name ? l->name : "shader");
    if (!l->data && l->size)
        rf_fail(job, RF_ERR_ARGUMENT, "the data is NULL");
    if (ir_is_text(l->data, l->size)) {
        if (l->size > MOST_TEXT_BYTES)
            rf_fail(job, RF_ERR_LIMIT, "the text has %zu bytes; the limit is %d", l->size, MOST_TEXT_BYTES);
        shader->ir = ir_parse(job, l->data, l->size);
        reflect_ir(job, shader);
        return;
    }
    shader->dxil = dxil_read(job, l->data, l->size, 0);
    details *d = RF_NEW(job, details, 1);
    d->job.file = job->file;
    d->bytes = rf_memdup(job, l->data, l->size);
    d->size = l->size;
    pthread_mutex_init(&d->lock, NULL);
    rf_defer(job, release_details, d);
    shader->details = d;
}

rf_status rf_shader_load(const void *data, size_t size, const char *name, rf_shader **shader, rf_error *error)
{
    if (NO_RESULT(error, shader))
        return RF_ERR_ARGUMENT;
    rf_status status;
    *shader = object_create(sizeof **shader, load, &(loading){name, data, size}, &status, error);
    return status;
}

static void adopt(rf_job *job, void *shader)
{
    job->file = rf_strdup(job, job->file ? job->file : "shader");
    reflect_ir(job, shader);
}

rf_status rf_builder_finish(rf_builder *builder, rf_shader **shader, rf_error *error)
{
    if (NO_RESULT(error, shader) || MISSING(error, builder)) {
        rf_builder_destroy(builder);
        return RF_ERR_ARGUMENT;
    }
    rf_error unwanted;
    error = error ? error : &unwanted;
    rf_shader *made = calloc(1, sizeof *made);
    if (!made) {
        rf_builder_destroy(builder);
        return rf_set_error(error, RF_ERR_MEMORY, "out of memory");
    }
    made->ir = ir_builder_release(builder, &made->job, error);
    rf_status status = made->ir ? rf_try(&made->job, error, adopt, made) : error->status;
    if (status == RF_OK)
        *shader = made;
    else
        object_destroy(made);
    return status;
}

void rf_shader_destroy(rf_shader *shader)
{
    object_destroy(shader);
}

/* ---- Looking at it ---- */

rf_status rf_shader_try_reflect(const rf_shader *shader, const rf_shader_info **info, rf_error *error)
{
    if (NO_RESULT(error, info) || MISSING(error, shader))
        return RF_ERR_ARGUMENT;
    rf_error cause;
    cause.status = RF_OK;
    const dxil_module *detailed = shader->details ? find_details(shader->details, &cause) : NULL;
    if (cause.status == RF_ERR_MEMORY)
        return rf_set_error(error, cause.status, "%s", cause.message);
    *info = detailed ? &detailed->info : rf_shader_outline(shader);
    return RF_OK;
}

const rf_shader_info *rf_shader_reflect(const rf_shader *shader)
{
    const rf_shader_info *info;
    return rf_shader_try_reflect(shader, &info, NULL) == RF_OK ? info : rf_shader_outline(shader);
}

const rf_shader_info *rf_shader_outline(const rf_shader *shader)
{
    return !shader ? NULL : shader->ir ? &shader->ir_info : &shader->dxil->info;
}

void shader_verify(rf_job *job, const rf_shader *shader)
{
    if (shader->details && dxil_digest_mismatch(shader->details->bytes))
        rf_fail(job, RF_ERR_MALFORMED,
                "the shader is damaged: its bytes do not match the digest that it was signed with; compile it again, "
                "or if it was edited on purpose, zero the digest (bytes 4 to 19)");
}

static void verify(rf_job *job, void *shader)
{
    shader_verify(job, shader);
}

rf_status rf_shader_verify(const rf_shader *shader, rf_error *error)
{
    if (MISSING(error, shader))
        return RF_ERR_ARGUMENT;
    return rf_run_job(shader_name(shader), error, verify, (void *)shader);
}

static void validate(rf_job *job, void *arg)
{
    const rf_shader *shader = arg;
    if (shader->ir)
        return; /* the builder has checked it */
    rf_error error;
    const dxil_module *detailed = find_details(shader->details, &error);
    if (!detailed)
        rf_check(job, error.status, &error);
    dxil_validate(job, detailed);
    if (detailed->info.has_debug_info)
        dxil_validate(job, shader->dxil); /* a second copy of the program */
    shader_verify(job, shader);
}

rf_status rf_shader_validate(const rf_shader *shader, rf_error *error)
{
    if (MISSING(error, shader))
        return RF_ERR_ARGUMENT;
    return rf_run_job(shader_name(shader), error, validate, (void *)shader);
}

typedef struct disassembly {
    const rf_shader *shader;
    rf_blob **text;
} disassembly;

static void disassemble(rf_job *job, void *arg)
{
    const disassembly *d = arg;
    rf_text text = {0};
    if (d->shader->ir)
        ir_print(job, d->shader->ir, &text);
    else
        dxil_disassemble(job, choose_dxil(job, d->shader, SHADER_LINES), &text);
    *d->text = rf_blob_create(job, text.at, text.count);
}

rf_status rf_shader_disassemble(const rf_shader *shader, rf_blob **text, rf_error *error)
{
    if (NO_RESULT(error, text) || MISSING(error, shader))
        return RF_ERR_ARGUMENT;
    return rf_run_job(shader_name(shader), error, disassemble, &(disassembly){shader, text});
}

/* ---- Lowering ---- */

static bool has_name(const rf_entry_info *entry, const char *name)
{
    return !strcmp(entry->name, name) || (entry->mangled_name && !strcmp(entry->mangled_name, name));
}

static uint32_t find_entry(rf_job *job, const rf_shader_info *info, const char *name)
{
    enum { MOST_LISTED = 8 };
    if (!info->entry_count)
        rf_fail(job, RF_ERR_ARGUMENT, "the shader has no entry point");
    for (uint32_t i = 0; i < info->entry_count; i++)
        if (name ? has_name(info->entries[i], name) : info->entry_count == 1)
            return i;
    rf_text names = {0};
    for (uint32_t i = 0; i < RF_MIN(info->entry_count, (uint32_t)MOST_LISTED); i++)
        rf_appendf(job, &names, "%s%.60s", i ? ", " : "", info->entries[i]->name);
    const char *more = info->entry_count > MOST_LISTED ? ", ..." : "";
    if (name)
        rf_fail(job, RF_ERR_ARGUMENT, "there is no entry point '%.100s'; the shader has %s%s", name, names.at, more);
    rf_fail(job, RF_ERR_ARGUMENT, "name one of the %u entry points: %s%s", info->entry_count, names.at, more);
}

ir_module *shader_lower_all(rf_job *job, const rf_shader *shader, shader_detail detail)
{
    if (shader->ir)
        return ir_module_copy(job, shader->ir);
    return dxil_lower(job, choose_dxil(job, shader, detail), DXIL_ALL_ENTRIES, detail);
}

ir_module *shader_lower_entry(rf_job *job, const rf_shader *shader, const char *name, shader_detail detail,
                              uint32_t *index)
{
    if (shader->ir) {
        *index = find_entry(job, &shader->ir_info, name);
        return ir_module_copy(job, shader->ir);
    }
    const dxil_module *dxil = choose_dxil(job, shader, detail);
    *index = 0;
    return dxil_lower(job, dxil, find_entry(job, &dxil->info, name), detail);
}

ir_module *shader_lower(rf_job *job, const rf_shader *shader, const char *name, shader_detail detail)
{
    uint32_t index;
    ir_module *module = shader_lower_entry(job, shader, name, detail, &index);
    pass_select_entry(module, index);
    return module;
}
