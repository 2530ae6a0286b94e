/* A pack has each kernel twice or more: for any bindings, and for those that it met while the pack was made. */
#include "devices/gpu/precompiled.h"

#include "devices/gpu/pack.h"
#include "targets/llvm/api.h"

#include <string.h>

/* A kernel's entries for the best architecture that has any. */
struct precompiled_code {
    RF_ARRAY(const pack_entry *) entries;
};

static gpu_device *gpu_of(const device_kernel *kernel)
{
    return kernel->device->state;
}

static size_t facts_size(const device_kernel *kernel, const binding_facts *facts)
{
    return facts ? kernel->shader.module->bindings.count * sizeof *facts : 0;
}

/* ---- Compiling ---- */

typedef struct addition {
    const device_kernel *kernel;
    const binding_facts *facts;
} addition;

static void compile_entry(rf_job *job, void *arg)
{
    const addition *a = arg;
    const device_kernel *kernel = a->kernel;
    const gpu_device *gpu = gpu_of(kernel);
    const rf_text key = pack_key(job, kernel);
    pack_entry entry = {.arch = gpu->driver->compiler->arch(kernel->device, 0),
                        .key = key.at,
                        .key_size = key.count,
                        .facts = a->facts,
                        .facts_size = (uint32_t)facts_size(kernel, a->facts)};
    if (pack_has(gpu->pack, &entry))
        return;
    entry.image = gpu_find_image(job, kernel, ir_module_copy(job, kernel->shader.module), a->facts);
    pack_add(job, gpu->pack, &entry);
}

/* In a job of its own, since the caller's may be the pipeline's, which would keep all that the compiler made. */
void precompiled_add(rf_job *job, const device_kernel *kernel, const binding_facts *facts)
{
    rf_run_apart(job, compile_entry, &(addition){kernel, facts});
}

static void add_general_code(rf_job *job, void *kernel)
{
    precompiled_add(job, kernel, NULL);
}

typedef struct saving {
    const kernel_pack *pack;
    rf_blob *blob;
} saving;

static void copy_pack(rf_job *job, void *arg)
{
    saving *s = arg;
    s->blob = rf_blob_create(job, s->pack->added.at, s->pack->added.count);
}

rf_blob *gpu_save_kernels(rf_job *job, rf_device *device)
{
    saving s = {((const gpu_device *)device->state)->pack};
    gpu_run_locked(job, device, copy_pack, &s);
    return s.blob;
}

/* ---- Running ---- */

void precompiled_attach(rf_job *job, device_kernel *kernel)
{
    const gpu_device *gpu = gpu_of(kernel);
    if (kernel->device->desc.compile_only) {
        gpu_run_locked(job, kernel->device, add_general_code, kernel);
        return;
    }
    if (!gpu->pack)
        return;
    const rf_text key = pack_key(job, kernel);
    const pack_entry *chain = pack_chain(gpu->pack, &key);
    struct precompiled_code *code = RF_NEW(job, struct precompiled_code, 1);
    const char *arch;
    for (uint32_t i = 0; !code->entries.count && (arch = gpu->driver->compiler->arch(kernel->device, i)); i++)
        for (const pack_entry *entry = chain; entry; entry = entry->next)
            if (pack_entry_is(entry, &key, arch))
                RF_PUSH(job, &code->entries, entry);
    kernel->precompiled = code;
}

const kernel_image *precompiled_find(const device_kernel *kernel, const binding_facts *facts)
{
    const struct precompiled_code *code = kernel->precompiled;
    for (uint32_t i = 0; code && i < code->entries.count; i++)
        if (pack_entry_serves(code->entries.at[i], facts, facts_size(kernel, facts)))
            return &code->entries.at[i]->image;
    return NULL;
}

const binding_facts *precompiled_facts(const device_kernel *kernel, const binding_facts *facts)
{
    return !precompiled_find(kernel, facts) && precompiled_find(kernel, NULL) ? NULL : facts;
}

static void load_llvm(rf_job *job, void *unused)
{
    (void)unused;
    llvm_load(job);
}

void precompiled_need_compiler(rf_job *job, const device_kernel *kernel)
{
    const gpu_device *gpu = gpu_of(kernel);
    rf_error error;
    if (!gpu->pack || rf_run_job(NULL, &error, load_llvm, NULL) == RF_OK)
        return;
    if (gpu->pack->has_stale)
        rf_fail(job, RF_ERR_UNSUPPORTED,
                "another release of Refract precompiled the kernels, so they must be compiled again; %s",
                error.message);
    rf_fail(job, RF_ERR_UNSUPPORTED, "the precompiled kernels lack this one for %s with waves of %u; %s",
            gpu->driver->compiler->arch(kernel->device, 0), kernel->wave_size, error.message);
}
