/* y += a * x with the C API: load a shader, make buffers, bind by name, dispatch, read back.
 * usage: saxpy saxpy.dxil [DEVICE] */
#include <refract/refract.h>

#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1000 };

static rf_error error;

static void must(rf_status status)
{
    if (status != RF_OK) {
        fprintf(stderr, "saxpy: %s\n", error.message);
        exit(1);
    }
}

int main(int argc, char **argv)
{
    static char code[1 << 16];
    FILE *file = argc > 1 ? fopen(argv[1], "rb") : NULL;
    if (!file) {
        fputs("usage: saxpy saxpy.dxil [DEVICE]\n", stderr);
        return 2;
    }
    size_t size = fread(code, 1, sizeof code, file);
    fclose(file);

    float x[COUNT], y[COUNT];
    for (int i = 0; i < COUNT; i++) {
        x[i] = (float)i;
        y[i] = 1;
    }

    rf_shader *shader;
    rf_device *device;
    rf_pipeline *pipeline;
    must(rf_shader_load(code, size, argv[1], &shader, &error));
    must(rf_device_open(RF_DESC(rf_device_desc, .name = argv[2]), &device, &error));
    must(rf_pipeline_create(device, RF_DESC(rf_pipeline_desc, .shader = shader), &pipeline, &error));

    rf_resource *xs, *ys;
    must(rf_resource_create(device, RF_DESC(rf_resource_desc, .size = sizeof x, .data = x), &xs, &error));
    must(rf_resource_create(device, RF_DESC(rf_resource_desc, .size = sizeof y, .data = y), &ys, &error));

    const rf_argument arguments[] = {
        {"A", RF_NUMBERS(2.5)}, {"Count", RF_NUMBERS(COUNT)}, {"X", .resource = xs}, {"Y", .resource = ys}};
    rf_bindings *bindings;
    must(rf_bindings_by_name(device, shader, arguments, sizeof arguments / sizeof *arguments, &bindings, &error));

    uint32_t threads = rf_shader_reflect(shader)->entries[0]->group_size[0];
    uint32_t groups = (COUNT + threads - 1) / threads;
    must(rf_dispatch(pipeline, RF_DESC(rf_dispatch_desc, .bindings = bindings, .groups = {groups, 1, 1}), &error));
    must(rf_resource_read(ys, 0, y, sizeof y, &error));
    printf("y = %g, %g, %g ... %g\n", y[0], y[1], y[2], y[COUNT - 1]);

    rf_bindings_destroy(bindings);
    rf_resource_destroy(xs);
    rf_resource_destroy(ys);
    rf_pipeline_destroy(pipeline);
    rf_device_close(device);
    rf_shader_destroy(shader);
    return 0;
}
