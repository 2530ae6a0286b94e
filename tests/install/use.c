/* A user's program, in what C and C++ have in common: `use SHADER DEVICE` validates, translates and runs. */
#include <refract/refract.h>

#include <stdio.h>
#include <string.h>

/* The library has internal functions of these names, which must not clash with a program's own. */
#ifdef __cplusplus
extern "C" {
#endif
int rf_fail, ir_print;
#ifdef __cplusplus
}
#endif

#define DESCRIBE(type, name)       \
    type name;                     \
    memset(&name, 0, sizeof name); \
    name.struct_size = sizeof name

int main(int argc, char **argv)
{
    static char code[1 << 16];
    FILE *file = argc == 3 ? fopen(argv[1], "rb") : NULL;
    if (!file)
        return 2;
    size_t size = fread(code, 1, sizeof code, file);
    fclose(file);

    uint32_t numbers[3] = {1, 2, 3};
    rf_error error;
    rf_shader *shader;
    rf_blob *spirv;
    rf_device *device;
    rf_bindings *bindings;
    rf_pipeline *pipeline;
    DESCRIBE(rf_compile_desc, compile);
    DESCRIBE(rf_device_desc, open);
    DESCRIBE(rf_resource_desc, buffer);
    DESCRIBE(rf_view, view);
    DESCRIBE(rf_pipeline_desc, program);
    DESCRIBE(rf_dispatch_desc, dispatch);
    compile.target = RF_TARGET_SPIRV;
    compile.entry = program.entry = "twice";
    open.name = argv[2];
    buffer.size = sizeof numbers;
    buffer.memory = numbers;
    dispatch.groups[0] = 3;
    dispatch.groups[1] = dispatch.groups[2] = 1;

    bool failed = rf_shader_load(code, size, argv[1], &shader, &error) || rf_shader_validate(shader, &error) ||
                  rf_compile(shader, &compile, &spirv, &error) || rf_device_open(&open, &device, &error) ||
                  rf_resource_create(device, &buffer, &view.resource, &error) ||
                  rf_bindings_create(device, &bindings, &error) || rf_bind(bindings, RF_CLASS_UAV, 0, 0, &view, &error);
    if (!failed) {
        program.shader = shader;
        dispatch.bindings = bindings;
        failed = rf_pipeline_create(device, &program, &pipeline, &error) || rf_dispatch(pipeline, &dispatch, &error);
    }
    if (failed) {
        puts(error.message);
        return 1;
    }
    printf("%08x %u %u %u\n", *(const uint32_t *)spirv->data, numbers[0], numbers[1], numbers[2]);
    return 0;
}
