/* The devices that tests run on, and small compute shaders for them. */
#include "support/compute.h"

#include "ir/ir.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_DEVICES = 16, WAVE_SIZES = 6, MOST_BUFFERS = 8 };

static test_target targets[MOST_DEVICES * WAVE_SIZES + 1], devices[MOST_DEVICES + 1];
static unsigned refusals; /* that a test has named */

static bool is_listed(const char *list, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = list; (at = strstr(at, name)); at += length)
        if ((at == list || strchr(", ", at[-1])) && strchr(", ", at[length]))
            return true;
    return false;
}

/* A GPU may be missing, but one that is there must open, as must a device that is asked for by name. The tools' Vulkan
 * driver is there when they are required. */
static bool may_be_missing(const char *name, const char *reason)
{
    if (getenv("REFRACT_TEST_DEVICES") || is_listed("ref cpu", name))
        return false;
    if (is_listed("cuda hip", name))
        return strstr(reason, "was not found") || strstr(reason, "has no GPU");
    return !test_requires_tools();
}

static void add_device(const char *name, const char *arch)
{
    rf_device *device;
    rf_error error;
    rf_status status = rf_device_open(RF_DESC(rf_device_desc, .name = name, .arch = arch,
                                              .validate = !getenv("REFRACT_TEST_NO_LAYER"), .no_cache = true),
                                      &device, &error);
    if (status == RF_ERR_UNSUPPORTED && may_be_missing(name, error.message)) {
        print_message("Not on %s: %s\n", name, error.message);
        return;
    }
    CHECK_OK(status, error);
    const rf_device_info *info = rf_device_describe(device);
    test_target *target = targets, *own = devices;
    while (target->device)
        target++;
    while (own->device)
        own++;
    for (uint32_t size = info->wave_min; size <= info->wave_max; size *= 2, target++) {
        *target = (test_target){device, size, size == info->wave_default};
        snprintf(target->name, sizeof target->name, "%s %sat wave size %u", name, arch ? "(avx2) " : "", size);
        if (target->is_default)
            *own = *target;
    }
}

static void close_devices(void)
{
    for (const test_target *t = devices; t->device; t++)
        rf_device_close(t->device);
    if (refusals)
        print_message("%u runs were refused, as their tests allow\n", refusals);
}

const test_target *test_targets(void)
{
    if (targets[0].device)
        return targets;
    const char *chosen = getenv("REFRACT_TEST_DEVICES"), *name;
    add_device("ref", NULL);
    for (uint32_t i = 0; (name = rf_device_kind(i)); i++)
        if (strcmp(name, "ref") && (!chosen || is_listed(chosen, name)))
            add_device(name, NULL);
    /* Where the host's best is AVX-512, the AVX2 code is a device of its own. */
    for (const test_target *t = devices; t->device; t++)
        if (!strncmp(rf_device_describe(t->device)->description, "avx512", 6))
            add_device("cpu", "avx2");
    test_at_end(close_devices);
    return targets;
}

const test_target *test_devices(void)
{
    test_targets();
    return devices;
}

const test_target *test_reference(uint32_t wave_size)
{
    return &test_targets()[__builtin_ctz(wave_size / 4)];
}

/* ---- Shaders ---- */

rf_builder *test_new_builder(const char *name)
{
    rf_builder *b;
    rf_error error;
    CHECK_OK(rf_builder_create(name, &b, &error), error);
    return b;
}

void test_enter_kernel(rf_builder *b, uint32_t x, uint32_t y, uint32_t z, rf_denormals denormals)
{
    uint32_t function = rf_add_function(b, RF_DESC(rf_function_desc, .name = "main", .denormals = denormals));
    rf_add_entry(b, function,
                 RF_DESC(rf_entry_info, .name = "main", .stage = RF_STAGE_COMPUTE, .group_size = {x, y, z}));
    rf_begin_function(b, function);
}

rf_builder *test_begin_kernel(uint32_t x, uint32_t y, uint32_t z)
{
    rf_builder *b = test_new_builder("kernel");
    test_enter_kernel(b, x, y, z, RF_DENORMALS_ANY);
    return b;
}

rf_shader *test_end_kernel(rf_builder *b)
{
    rf_shader *shader;
    rf_error error;
    rf_end_function(b);
    CHECK_OK(rf_builder_finish(b, &shader, &error), error);
    return shader;
}

rf_shader *test_parse_shader(const char *text)
{
    rf_shader *shader;
    rf_error error;
    CHECK_OK(rf_shader_load(text, strlen(text), "text", &shader, &error), error);
    return shader;
}

static void load_shader(rf_job *job, void *shader)
{
    size_t size;
    rf_error error;
    const void *data = test_read_file(job, job->file, &size);
    rf_check(job, rf_shader_load(data, size, job->file, shader, &error), &error);
}

rf_shader *test_load_shader(const char *path)
{
    rf_shader *shader;
    rf_error error;
    CHECK_OK(rf_run_job(path, &error, load_shader, &shader), error);
    return shader;
}

rf_val test_buffer_handle(rf_builder *b, uint32_t reg)
{
    uint32_t binding = rf_add_binding(
        b, RF_DESC(rf_binding_info, .reg_class = RF_CLASS_UAV, .kind = RF_KIND_RAW_BUFFER, .reg = reg, .count = 1));
    return rf_handle(b, rf_u32(b, 0), RF_WITH(.index = binding));
}

rf_val test_thread_id(rf_builder *b)
{
    return rf_sysval(b, RF_WITH(.sysval = RF_SV_thread_id));
}

rf_val test_load(rf_builder *b, rf_val buffer, rf_val index, rf_type type)
{
    rf_type stored = type == RF_BOOL ? RF_I32 : type;
    rf_val offset = rf_imul(b, index, rf_u32(b, ir_bytes(stored)));
    rf_val value = rf_buf_load(b, buffer, RF_NONE, offset, RF_WITH(.type = stored));
    return type == RF_BOOL ? rf_ine(b, value, rf_u32(b, 0)) : value;
}

void test_store(rf_builder *b, rf_val buffer, rf_val index, rf_val value)
{
    if (rf_type_of(b, value) == RF_BOOL)
        value = rf_u2u(b, RF_I32, value);
    rf_val offset = rf_imul(b, index, rf_u32(b, ir_bytes(rf_type_of(b, value))));
    rf_buf_store(b, buffer, RF_NONE, offset, &value, 1, NULL);
}

/* ---- Running ---- */

test_target test_may_refuse(const test_target *t, const char *device_names, const char *refusal)
{
    test_target lenient = *t;
    if (is_listed(device_names, rf_device_describe(t->device)->name))
        lenient.refusal = refusal;
    return lenient;
}

bool test_dispatch(const test_target *t, const rf_shader *shader, const uint32_t groups[3], const rf_bindings *bindings)
{
    /* A GPU cannot stop a running shader. */
    const uint32_t patience_ms = is_listed("cuda hip", rf_device_describe(t->device)->name) ? 0 : 60000;
    rf_pipeline *pipeline;
    rf_error error;
    rf_status status = rf_pipeline_create(
        t->device, RF_DESC(rf_pipeline_desc, .shader = shader, .wave_size = t->wave_size), &pipeline, &error);
    if (status == RF_OK)
        status = rf_dispatch(pipeline,
                             RF_DESC(rf_dispatch_desc, .bindings = bindings,
                                     .groups = {groups[0], groups[1], groups[2]}, .timeout_ms = patience_ms),
                             &error);
    rf_pipeline_destroy(pipeline);
    if (status == RF_ERR_UNSUPPORTED && t->refusal && strstr(error.message, t->refusal)) {
        refusals++;
        return false;
    }
    if (status != RF_OK)
        fail_msg("%s: %s", t->name, error.message);
    return true;
}

bool test_run_grid(const test_target *t, const rf_shader *shader, const uint32_t groups[3], const test_buffer *buffers,
                   size_t count)
{
    rf_resource *resources[MOST_BUFFERS];
    rf_bindings *bindings;
    rf_error error;
    assert_true(count <= MOST_BUFFERS);
    CHECK_OK(rf_bindings_create(t->device, &bindings, &error), error);
    for (uint32_t i = 0; i < count; i++) {
        const rf_resource_desc *desc = RF_DESC(rf_resource_desc, .size = buffers[i].size, .data = buffers[i].data);
        CHECK_OK(rf_resource_create(t->device, desc, &resources[i], &error), error);
        CHECK_OK(rf_bind(bindings, RF_CLASS_UAV, 0, i, RF_DESC(rf_view, .resource = resources[i]), &error), error);
    }
    bool ran = test_dispatch(t, shader, groups, bindings);
    rf_bindings_destroy(bindings);
    for (uint32_t i = 0; i < count; i++) {
        CHECK_OK(rf_resource_read(resources[i], 0, buffers[i].data, buffers[i].size, &error), error);
        rf_resource_destroy(resources[i]);
    }
    return ran;
}

bool test_run(const test_target *t, const rf_shader *shader, uint32_t groups, const test_buffer *buffers, size_t count)
{
    return test_run_grid(t, shader, (uint32_t[]){groups, 1, 1}, buffers, count);
}

void test_check_words(const test_target *t, const uint32_t *got, const uint32_t *want, size_t count, const char *file,
                      int line)
{
    for (size_t i = 0; i < count; i++)
        if (got[i] != want[i]) {
            print_error("%s: word %zu is 0x%08x, not 0x%08x\n", t->name, i, got[i], want[i]);
            _fail(file, line);
        }
}
