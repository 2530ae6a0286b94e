/* A DXIL container, a root signature or IR text: everything that reads it, and every target and the interpreter.
 * SPIR-V must pass SPIRV-Tools' validator, and an LLVM module LLVM's verifier, which is as far as it is taken. */
#include "fuzz.h"

#include "base/map.h"
#include "targets/llvm/unit.h"

#include <refract/refract.h>
#include <refract/spirv.h>

#include <ctype.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ENTRIES = 4, MOST_BINDINGS = 16 };

static rf_blob input;

/* With REFRACT_FUZZ_FAULTS naming a folder, one input for each kind of message goes there, and the run goes on. */
static void fault(const char *what, const char *detail)
{
    const char *folder = getenv("REFRACT_FUZZ_FAULTS");
    uint64_t kind = 0;
    for (size_t i = 0, letters = 0; detail[i] && detail[i] != '\n' && letters < 60; i++)
        if (isalpha((unsigned char)detail[i]) && ++letters)
            kind = rf_hash_step(kind, (unsigned char)detail[i]);
    char path[1024];
    snprintf(path, sizeof path, "%s/%08x", folder ? folder : "", (unsigned)kind);
    FILE *file = folder ? fopen(path, "wbx") : NULL;
    if (file || !folder)
        fprintf(stderr, "FAULT %s: %s: %s\n", path, what, detail);
    if (!folder)
        abort();
    if (file) {
        fwrite(input.data, 1, input.size, file);
        fclose(file);
    }
}

/* RF_ERR_DEVICE would mean that LLVM rejects what we made. */
static bool accepted(rf_status status, const rf_error *error)
{
    if (status == RF_ERR_DEVICE)
        fault("a target failed", error->message);
    return status == RF_OK;
}

/* The linker sends the targets' calls of llvm_optimize here. */
// NOLINTNEXTLINE(bugprone-reserved-identifier)
void __wrap_llvm_optimize(llvm_unit *u, const char *passes)
{
    (void)passes;
    char *message = NULL;
    if (llvm.VerifyModule(u->module, LLVMReturnStatusAction, &message))
        fault("invalid LLVM module", message);
    llvm.DisposeMessage(message);
    rf_fail(u->job, RF_ERR_CANCELLED, "verified");
}

/* The part of spirv-tools/libspirv.h that is used. */
typedef struct spv_diagnostic {
    size_t position[3];
    char *text;
} spv_diagnostic;

typedef struct spv_binary {
    const void *words;
    size_t count;
} spv_binary;

static void validate_spirv(const rf_blob *code)
{
    enum { SPV_ENV_VULKAN_1_3 = 25 };
    static void *library, *context, *options;
#define SPV(name, result, ...) ((result(*)(__VA_ARGS__))dlsym(library, "spv" #name))
    if (!library) {
        const char *path = getenv("REFRACT_SPIRV_TOOLS");
        library = dlopen(path ? path : "libSPIRV-Tools-shared.so", RTLD_LAZY);
        if (!library && (path || getenv("REFRACT_REQUIRE_TOOLS")))
            fault("SPIRV-Tools is missing", dlerror());
        if (!library)
            return;
        context = SPV(ContextCreate, void *, int)(SPV_ENV_VULKAN_1_3);
        options = SPV(ValidatorOptionsCreate, void *, void)();
        SPV(ValidatorOptionsSetScalarBlockLayout, void, void *, bool)(options, true);
        SPV(ValidatorOptionsSetAllowOffsetTextureOperand, void, void *, bool)(options, true);
    }
    spv_diagnostic *diagnostic = NULL;
    const spv_binary binary = {code->data, code->size / sizeof(uint32_t)};
    if (SPV(ValidateWithOptions, int, void *, void *, const spv_binary *, spv_diagnostic **)(context, options, &binary,
                                                                                             &diagnostic))
        fault("invalid SPIR-V", diagnostic ? diagnostic->text : "");
    SPV(DiagnosticDestroy, void, spv_diagnostic *)(diagnostic);
}

/* Most mutations leave the IR as it was, and the targets need not see that again. */
static bool is_new(const rf_blob *text)
{
    static uint64_t seen[1 << 20];
    const uint64_t hash = rf_hash_bytes(0, text->data, text->size);
    uint64_t *slot = &seen[hash % RF_COUNT(seen)];
    const bool known = *slot == hash;
    *slot = hash;
    return !known;
}

static void compile_entry(const rf_shader *shader, const char *entry)
{
    rf_error error;
    for (rf_target target = RF_TARGET_SPIRV; target <= RF_TARGET_AMDGCN; target++) {
        rf_blob *code;
        if (!accepted(rf_compile(shader, RF_DESC(rf_compile_desc, .target = target, .entry = entry), &code, &error),
                      &error))
            continue;
        if (target == RF_TARGET_SPIRV)
            validate_spirv(code);
        rf_blob_destroy(code);
    }
}

/* Binds something small of the right kind; where that fails, the dispatch is refused or reads zeros. */
static rf_resource *bind_any(rf_device *device, rf_bindings *bindings, const rf_binding_info *b)
{
    const rf_kind_info *kind = rf_kind_describe(b->kind);
    const bool texture = kind->is_texture, typed = kind->is_typed;
    const rf_format format = !typed ? RF_FORMAT_NONE : b->type >= RF_F16 ? RF_FORMAT_R32_FLOAT : RF_FORMAT_R32_UINT;
    rf_resource *resource = NULL;
    if (b->kind == RF_KIND_SAMPLER) {
        rf_bind_sampler(bindings, b->space, b->reg, RF_DESC(rf_sampler, .mag_filter = RF_FILTER_LINEAR), NULL);
        return NULL;
    }
    if (b->kind != RF_KIND_ACCELERATION_STRUCTURE)
        rf_resource_create(device,
                           texture ? RF_DESC(rf_resource_desc, .kind = b->kind, .format = format)
                                   : RF_DESC(rf_resource_desc, .size = 256),
                           &resource, NULL);
    rf_bind(bindings, b->reg_class, b->space, b->reg, RF_DESC(rf_view, resource, .format = format), NULL);
    return resource;
}

/* One group on the interpreter, under the checker, whose count of steps ends any loop. */
static void run_entry(const rf_shader *shader, const char *entry)
{
    const rf_shader_info *info = rf_shader_outline(shader);
    rf_device *device;
    rf_checker *checker;
    rf_pipeline *pipeline;
    rf_bindings *bindings;
    rf_resource *resources[MOST_BINDINGS] = {0};
    rf_device_open(RF_DESC(rf_device_desc, "ref"), &device, NULL);
    rf_checker_create(device, RF_DESC(rf_checker_desc, .one_wave_size = true, .max_steps = 1000), &checker, NULL);
    rf_pipeline_create(device, RF_DESC(rf_pipeline_desc, shader, entry), &pipeline, NULL);
    rf_bindings_create(device, &bindings, NULL);
    for (uint32_t i = 0; pipeline && i < RF_MIN(info->binding_count, (uint32_t)MOST_BINDINGS); i++)
        resources[i] = bind_any(device, bindings, info->bindings[i]);
    rf_dispatch(pipeline, RF_DESC(rf_dispatch_desc, bindings, {1, 1, 1}, .timeout_ms = 200), NULL);
    rf_bindings_destroy(bindings);
    for (size_t i = 0; i < MOST_BINDINGS; i++)
        rf_resource_destroy(resources[i]);
    rf_pipeline_destroy(pipeline);
    rf_checker_destroy(checker);
    rf_device_close(device);
}

static void compile(const rf_shader *shader)
{
    rf_error error;
    rf_blob *text;
    if (!accepted(rf_compile(shader, RF_DESC(rf_compile_desc, .debug_info = true), &text, &error), &error))
        return;
    if (is_new(text)) {
        rf_shader *again;
        if (rf_shader_load(text->data, text->size, "its IR", &again, &error) != RF_OK)
            fault("IR text cannot be read back", error.message);
        rf_shader_destroy(again);
        const rf_shader_info *info = rf_shader_outline(shader);
        for (uint32_t i = 0; i < RF_MIN(info->entry_count, (uint32_t)MOST_ENTRIES); i++) {
            compile_entry(shader, info->entries[i]->name);
            if (info->entries[i]->stage == RF_STAGE_COMPUTE)
                run_entry(shader, info->entries[i]->name);
        }
    }
    rf_blob_destroy(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input = (rf_blob){data, size};
    rf_root_signature *root;
    rf_root_signature_load(data, size, "input", &root, NULL);
    rf_root_signature_destroy(root);

    rf_shader *shader;
    if (rf_shader_load(data, size, "input", &shader, NULL) != RF_OK)
        return 0;
    rf_blob *text;
    rf_shader_validate(shader, NULL);
    rf_shader_disassemble(shader, &text, NULL);
    rf_blob_destroy(text);
    compile(shader);
    rf_shader_destroy(shader);
    return 0;
}
