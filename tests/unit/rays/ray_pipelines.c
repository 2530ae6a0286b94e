/* What only the C API of ray tracing pipelines can say: several libraries, and the caller's local root signatures. */
#include "support/compute.h"
#include "support/objects.h"

typedef struct fixture {
    const rf_shader *libraries[2];
    rf_device *device;
    rf_pipeline *pipeline;
} fixture;

static const rf_root_parameter constants = {RF_ROOT_CONSTANTS, .space = 1, .count = 4};
static const rf_root_signature signature = {2, .parameter_count = 1, .parameters = &constants};

static fixture set_up(rf_job *job, rf_device *device)
{
    fixture f = {{test_own_shader(job, test_load_shader("shaders/rays/caller.dxil")),
                  test_own_shader(job, test_load_shader("shaders/rays/callee.dxil"))},
                 device};
    rf_error error;
    CHECK_OK(rf_ray_pipeline_create(device,
                                    RF_DESC(rf_ray_pipeline_desc, 2, f.libraries, .local_root_count = 1,
                                            .local_roots = &(rf_local_root){"generate", &signature}),
                                    &f.pipeline, &error),
             error);
    test_own_pipeline(job, f.pipeline);
    return f;
}

static rf_status run(rf_job *job, const fixture *f, const uint32_t size[3], uint16_t steps, const uint32_t **results,
                     rf_error *error)
{
    rf_resource *out = test_new_buffer(job, f->device, NULL, 4 * (size_t)size[0] * size[1] * size[2] + 4);
    rf_bindings *bindings = test_new_bindings(job, f->device);
    test_bind(bindings, RF_CLASS_UAV, 0, 0, RF_DESC(rf_view, out));
    const struct {
        uint16_t unused, steps;
        uint32_t padding;
        double scale;
    } arguments = {77, steps, 0, 1000};
    rf_status status = rf_dispatch_rays(f->pipeline,
                                        RF_DESC(rf_ray_dispatch_desc, bindings, {size[0], size[1], size[2]},
                                                {"generate", &arguments, sizeof arguments}, .callable_count = 1,
                                                .callables = &(rf_shader_record){"descend"}),
                                        error);
    *results = test_contents(job, out);
    return status;
}

JOB_TEST(linked_libraries_run_each_ray_of_any_grid_once)
{
    static const uint32_t sizes[][3] = {{1, 1, 1}, {131, 1, 1}, {1, 70, 2}, {13, 19, 3}, {2, 2, 9}, {5, 0, 5}};
    for (const test_target *t = test_devices(); t->device; t++) {
        fixture f = set_up(job, t->device);
        rf_error error;
        const uint32_t *got;
        for (size_t s = 0; s < RF_COUNT(sizes); s++) {
            uint32_t count = sizes[s][0] * sizes[s][1] * sizes[s][2], *want = RF_NEW(job, uint32_t, count + 1);
            uint16_t steps = s ? 2 : 15;
            for (uint32_t i = 0; i < count; i++)
                want[i] = i + steps * (sizes[s][2] + 1000);
            CHECK_OK(run(job, &f, sizes[s], steps, &got, &error), error);
            CHECK_WORDS(t, got, want, count + 1);
        }
        CHECK_FAILS(run(job, &f, sizes[0], 16, &got, &error), error, RF_ERR_SHADER,
                    "CallShader recursed past the limit of 16");
    }
}

JOB_TEST(bad_pipelines_are_refused)
{
    fixture f = set_up(job, test_reference(32)->device);
    const rf_shader *twice[] = {f.libraries[0], f.libraries[1], f.libraries[1]};
    const rf_root_signature other = signature;
    const rf_local_root clash[] = {{"generate", &signature}, {"generate", &other}},
                        defaults[] = {{NULL, &signature}, {NULL, &other}};
    const struct {
        const rf_ray_pipeline_desc *desc;
        const char *text;
    } bad[] = {
        {NULL, "needs its libraries"},
        {RF_DESC(rf_ray_pipeline_desc, 3, twice), "'descend'"},
        {RF_DESC(rf_ray_pipeline_desc, 2, twice, 1, (const char *[]){"descend"}), "no ray generation shader"},
        {RF_DESC(rf_ray_pipeline_desc, 2, twice, 1, (const char *[]){"increment"}), "no library has"},
        {RF_DESC(rf_ray_pipeline_desc, 2, twice, .local_root_count = 2, .local_roots = clash), "two local root"},
        {RF_DESC(rf_ray_pipeline_desc, 2, twice, .local_root_count = 2, .local_roots = defaults), "two default"},
        {RF_DESC(rf_ray_pipeline_desc, 2, twice, .local_root_count = 1,
                 .local_roots = &(rf_local_root){"typo", &other}),
         "'typo'"},
    };
    rf_error error;
    for (size_t i = 0; i < RF_COUNT(bad); i++) {
        rf_pipeline *pipeline;
        CHECK_FAILS(rf_ray_pipeline_create(f.device, bad[i].desc, &pipeline, &error), error, RF_ERR_ARGUMENT,
                    bad[i].text);
        assert_null(pipeline);
    }
    CHECK_FAILS(rf_dispatch(f.pipeline, RF_DESC(rf_dispatch_desc, .groups = {1, 1, 1}), &error), error, RF_ERR_ARGUMENT,
                "rf_dispatch_rays");
}

/* All six stages, subobjects, heaps, half payloads and a query inside a hit shader. */
JOB_TEST(the_corpus_libraries_make_pipelines)
{
    static const char *const paths[] = {"corpus/lib_path_tracer.dxil", "corpus/lib_bindless_rays.dxil"};
    const rf_hit_group group = {"group", "blocked"};
    for (uint32_t i = 0; i < RF_COUNT(paths); i++) {
        const rf_shader *library = test_own_shader(job, test_load_shader(paths[i]));
        rf_pipeline *pipeline;
        rf_error error;
        CHECK_OK(rf_ray_pipeline_create(
                     test_reference(32)->device,
                     RF_DESC(rf_ray_pipeline_desc, 1, &library, .hit_group_count = i, .hit_groups = &group), &pipeline,
                     &error),
                 error);
        rf_pipeline_destroy(pipeline);
    }
}
