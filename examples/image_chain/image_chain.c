/* An image in, a chain of passes, an image out, through the C API.
 *
 *     image_chain passes.dxil in.png out.png [DEVICE] */
#include <refract/refract.h>

#include <png.h>
#include <stdio.h>
#include <stdlib.h>

enum { INPUT, PING, PONG, OUTPUT, TEXTURE_COUNT };

static const struct pass {
    const char *entry;
    int source, target;
    float axis[2];
} passes[] = {
    {"bright", INPUT, PING},
    {"blur", PING, PONG, {1, 0}},
    {"blur", PONG, PING, {0, 1}},
    {"combine", PING, OUTPUT},
};

static rf_error error;

static _Noreturn void die(const char *what, const char *why)
{
    fprintf(stderr, "%s: %s\n", what, why);
    exit(EXIT_FAILURE);
}

static void check(rf_status status)
{
    if (status != RF_OK)
        die("image_chain", error.message);
}

static rf_shader *load_shader(const char *path)
{
    static char code[1 << 20];
    FILE *file = fopen(path, "rb");
    if (!file)
        die(path, "cannot open it");
    size_t size = fread(code, 1, sizeof code, file);
    fclose(file);
    rf_shader *shader;
    check(rf_shader_load(code, size, path, &shader, &error));
    return shader;
}

static void *load_png(const char *path, png_image *image)
{
    if (!png_image_begin_read_from_file(image, path))
        die(path, image->message);
    image->format = PNG_FORMAT_RGBA;
    void *texels = calloc(image->height, (size_t)image->width * 4);
    if (!texels || !png_image_finish_read(image, NULL, texels, 0, NULL))
        die(path, texels ? image->message : "out of memory");
    return texels;
}

static void run_pass(rf_device *device, const rf_shader *shader, const struct pass *pass, rf_resource **textures)
{
    rf_bindings *bindings;
    check(rf_bindings_create(device, &bindings, &error));
    check(rf_bind_constants(bindings, 0, 0, pass->axis, sizeof pass->axis, &error));
    check(rf_bind(bindings, RF_CLASS_SRV, 0, 0, RF_DESC(rf_view, .resource = textures[pass->source]), &error));
    check(rf_bind(bindings, RF_CLASS_SRV, 0, 1, RF_DESC(rf_view, .resource = textures[INPUT]), &error));
    check(rf_bind(bindings, RF_CLASS_UAV, 0, 0, RF_DESC(rf_view, .resource = textures[pass->target]), &error));
    const rf_sampler *smooth = RF_DESC(rf_sampler, .min_filter = RF_FILTER_LINEAR, .mag_filter = RF_FILTER_LINEAR,
                                       .address = {RF_ADDRESS_CLAMP, RF_ADDRESS_CLAMP});
    check(rf_bind_sampler(bindings, 0, 0, smooth, &error));

    rf_pipeline *pipeline;
    check(rf_pipeline_create(device, RF_DESC(rf_pipeline_desc, .shader = shader, .entry = pass->entry), &pipeline,
                             &error));
    const rf_resource_desc *target = rf_resource_describe(textures[pass->target]);
    uint32_t across = (target->width + 7) / 8, down = (target->height + 7) / 8;
    check(rf_dispatch(pipeline, RF_DESC(rf_dispatch_desc, .bindings = bindings, .groups = {across, down, 1}), &error));
    rf_pipeline_destroy(pipeline);
    rf_bindings_destroy(bindings);
}

int main(int argc, char **argv)
{
    if (argc < 4 || argc > 5)
        die("usage", "image_chain passes.dxil in.png out.png [DEVICE]");
    rf_shader *shader = load_shader(argv[1]);
    png_image image = {.version = PNG_IMAGE_VERSION};
    void *texels = load_png(argv[2], &image);

    rf_device *device;
    check(rf_device_open(RF_DESC(rf_device_desc, .name = argv[4]), &device, &error));
    rf_resource *textures[TEXTURE_COUNT];
    for (int i = 0; i < TEXTURE_COUNT; i++) {
        rf_format format = i == INPUT || i == OUTPUT ? RF_FORMAT_R8G8B8A8_UNORM : RF_FORMAT_R16G16B16A16_FLOAT;
        const rf_resource_desc *desc =
            RF_DESC(rf_resource_desc, .kind = RF_KIND_2D, .format = format, .width = image.width,
                    .height = image.height, .data = i == INPUT ? texels : NULL);
        check(rf_resource_create(device, desc, &textures[i], &error));
    }

    for (size_t i = 0; i < sizeof passes / sizeof *passes; i++)
        run_pass(device, shader, &passes[i], textures);

    check(rf_resource_read(textures[OUTPUT], 0, texels, rf_resource_describe(textures[OUTPUT])->size, &error));
    if (!png_image_write_to_file(&image, argv[3], 0, texels, 0, NULL))
        die(argv[3], image.message);

    for (int i = 0; i < TEXTURE_COUNT; i++)
        rf_resource_destroy(textures[i]);
    rf_device_close(device);
    rf_shader_destroy(shader);
    free(texels);
    return EXIT_SUCCESS;
}
