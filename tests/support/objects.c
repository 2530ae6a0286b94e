/* Objects of the public API that a job owns. */
#include "support/objects.h"

#define RELEASE(name, destroy)               \
    static void release_##name(void *object) \
    {                                        \
        destroy(object);                     \
    }
RELEASE(device, rf_device_close)
RELEASE(shader, rf_shader_destroy)
RELEASE(resource, rf_resource_destroy)
RELEASE(bindings, rf_bindings_destroy)
RELEASE(pipeline, rf_pipeline_destroy)

rf_device *test_open_device(rf_job *job, const char *name)
{
    rf_error error;
    rf_device *device;
    rf_status status = rf_device_open(RF_DESC(rf_device_desc, .name = name, .validate = true), &device, &error);
    if (status == RF_ERR_UNSUPPORTED && !test_requires_tools())
        skip();
    CHECK_OK(status, error);
    rf_defer(job, release_device, device);
    return device;
}

rf_shader *test_own_shader(rf_job *job, rf_shader *shader)
{
    rf_defer(job, release_shader, shader);
    return shader;
}

rf_resource *test_own_resource(rf_job *job, rf_resource *resource)
{
    rf_defer(job, release_resource, resource);
    return resource;
}

rf_resource *test_new_resource(rf_job *job, rf_device *device, const rf_resource_desc *desc)
{
    rf_error error;
    rf_resource *resource;
    CHECK_OK(rf_resource_create(device, desc, &resource, &error), error);
    return test_own_resource(job, resource);
}

rf_resource *test_new_buffer(rf_job *job, rf_device *device, const void *data, size_t size)
{
    return test_new_resource(job, device, RF_DESC(rf_resource_desc, .size = size, .data = data));
}

rf_bindings *test_new_bindings(rf_job *job, rf_device *device)
{
    rf_error error;
    rf_bindings *bindings;
    CHECK_OK(rf_bindings_create(device, &bindings, &error), error);
    rf_defer(job, release_bindings, bindings);
    return bindings;
}

void test_own_pipeline(rf_job *job, rf_pipeline *pipeline)
{
    rf_defer(job, release_pipeline, pipeline);
}

static void release_heap(void *heap)
{
    rf_heap_destroy(heap);
}

rf_heap *test_new_heap(rf_job *job, rf_device *device, bool samplers)
{
    rf_heap *heap;
    rf_error error;
    CHECK_OK(rf_heap_create(device, RF_DESC(rf_heap_desc, .samplers = samplers), &heap, &error), error);
    rf_defer(job, release_heap, heap);
    return heap;
}

rf_pipeline *test_new_pipeline(rf_job *job, rf_device *device, const rf_shader *shader)
{
    rf_error error;
    rf_pipeline *pipeline;
    CHECK_OK(rf_pipeline_create(device, RF_DESC(rf_pipeline_desc, .shader = shader), &pipeline, &error), error);
    test_own_pipeline(job, pipeline);
    return pipeline;
}

void test_bind(rf_bindings *bindings, rf_class reg_class, uint32_t space, uint32_t reg, const rf_view *view)
{
    rf_error error;
    CHECK_OK(rf_bind(bindings, reg_class, space, reg, view, &error), error);
}

void test_run_pipeline(rf_pipeline *pipeline, const rf_bindings *bindings, uint32_t groups)
{
    rf_error error;
    CHECK_OK(rf_dispatch(pipeline, RF_DESC(rf_dispatch_desc, .bindings = bindings, .groups = {groups, 1, 1}), &error),
             error);
}

void *test_contents(rf_job *job, rf_resource *resource)
{
    rf_error error;
    size_t size = rf_resource_describe(resource)->size;
    void *data = rf_alloc(job, size);
    CHECK_OK(rf_resource_read(resource, 0, data, size, &error), error);
    return data;
}
