/* A material system made with the IR builder and no HLSL. Each sphere holds a value of the interface Material, which
 * carries its own textures, samplers and buffers as handles, and each pixel calls the material of the sphere it sees.
 *
 *     materials out.png [DEVICE [WAVE_SIZE]] */
#include <refract/dispatch.h>
#include <refract/refract.h>

#include <math.h>
#include <png.h>
#include <stdio.h>
#include <stdlib.h>

enum { WIDTH = 640, HEIGHT = 280, TILE = 8, IMAGE_SIZE = 64, SPHERES = 7 };
enum { PAYLOAD = 28, WORDS = RF_ANY_WORDS(PAYLOAD) };

/* The kinds of material, whose numbers are their ids. */
enum { PAINTED, METAL, GLOWING, KINDS };

/* The builder's bindings, in the order in which they are added; then the slots of the two heaps. */
enum { IMAGES, CUBES, BUFFERS, SAMPLERS, SCENE, PICTURE };
enum { CHECKS, STRIPES, RIPPLES, SKY, FIRE, ICE, SLOTS };
enum { SMOOTH, BLOCKY };

typedef struct sphere {
    float centre[3], radius;
    uint32_t material[WORDS];
} sphere;

static rf_error error;

static _Noreturn void die(const char *why)
{
    fprintf(stderr, "materials: %s\n", why);
    exit(error.status == RF_ERR_UNSUPPORTED ? 3 : EXIT_FAILURE);
}

static void check(rf_status status)
{
    if (status != RF_OK)
        die(error.message);
}

/* ---- The interface: shade(normal, reflected ray) gives a colour ---- */

enum { SHADE_PARAMS = 6, MOST_FIELDS = 6 };
static const rf_type floats[SHADE_PARAMS] = {RF_F32, RF_F32, RF_F32, RF_F32, RF_F32, RF_F32};
static const rf_function_desc shade = {sizeof shade, "shade", SHADE_PARAMS, 3, floats, floats};

/* A tint, an image and its repeats; a tint and a cube; a strength, an image, and the two colours that it mixes. */
static const rf_field painted[] = {{RF_F16}, {RF_F16}, {RF_F16}, {RF_I16}, {RF_HANDLE, IMAGES}, {RF_HANDLE, SAMPLERS}};
static const rf_field metal[] = {{RF_F32}, {RF_F32}, {RF_F32}, {RF_HANDLE, CUBES}, {RF_HANDLE, SAMPLERS}};
static const rf_field glowing[] = {{RF_F32}, {RF_HANDLE, IMAGES}, {RF_HANDLE, SAMPLERS}, {RF_HANDLE, BUFFERS}};

static uint32_t functions[KINDS];
static const rf_implementation kinds[KINDS] = {
    {sizeof *kinds, "Painted", 6, painted, &functions[PAINTED]},
    {sizeof *kinds, "Metal", 5, metal, &functions[METAL]},
    {sizeof *kinds, "Glowing", 4, glowing, &functions[GLOWING]},
};
static const rf_interface_desc material = {
    .struct_size = sizeof material,
    .name = "Material",
    .payload_size = PAYLOAD,
    .method_count = 1,
    .methods = (const rf_function_desc *[]){&shade},
    .implementation_count = KINDS,
    .implementations = (const rf_implementation *[]){&kinds[PAINTED], &kinds[METAL], &kinds[GLOWING]},
};

/* ---- The shader ---- */

static rf_val scale(rf_builder *b, rf_val x, double factor, double addend)
{
    rf_val product = rf_fmul(b, x, rf_f32(b, factor));
    return rf_fadd(b, product, rf_f32(b, addend));
}

static rf_val dot(rf_builder *b, const rf_val x[3], const rf_val y[3])
{
    return rf_ffma(b, x[0], y[0], rf_ffma(b, x[1], y[1], rf_fmul(b, x[2], y[2])));
}

/* Samples an image that is wrapped round the sphere. */
static rf_val sample_image(rf_builder *b, const rf_val handles[2], const rf_val normal[3], rf_val repeats)
{
    rf_tex_args args = {handles[0], handles[1], .level = rf_f32(b, 0)};
    for (int i = 0; i < 2; i++)
        args.coord[i] = rf_fmul(b, scale(b, rf_fasin(b, scale(b, normal[i], 0.99, 0)), 0.32, 0.5), repeats);
    return rf_tex_sample(b, &args, RF_WITH(.type = RF_F32));
}

static void shade_painted(rf_builder *b, const rf_val *fields, const rf_val *normal, rf_val colour[3])
{
    const rf_val sun[3] = {rf_f32(b, -0.5), rf_f32(b, 0.7), rf_f32(b, -0.5)};
    rf_val light = scale(b, rf_fsat(b, dot(b, normal, sun)), 0.9, 0.1);
    rf_val texel = sample_image(b, fields + 4, normal, rf_u2f(b, RF_F32, fields[3]));
    for (int c = 0; c < 3; c++)
        colour[c] = rf_fmul(b, rf_fmul(b, rf_f2f(b, RF_F32, fields[c]), texel + c), light);
}

static void shade_metal(rf_builder *b, const rf_val *fields, const rf_val *reflected, rf_val colour[3])
{
    rf_tex_args args = {fields[3], fields[4], {reflected[0], reflected[1], reflected[2]}, .level = rf_f32(b, 0)};
    rf_val texel = rf_tex_sample(b, &args, RF_WITH(.type = RF_F32));
    for (int c = 0; c < 3; c++)
        colour[c] = rf_fmul(b, fields[c], texel + c);
}

static void shade_glowing(rf_builder *b, const rf_val *fields, const rf_val *normal, rf_val colour[3])
{
    rf_val heat = sample_image(b, fields + 1, normal, rf_f32(b, 1));
    rf_val strength = rf_fmul(b, fields[0], scale(b, normal[2], -0.7, 0.3));
    rf_val ends = rf_buf_load(b, fields[3], RF_NONE, rf_u32(b, 0), RF_WITH(.type = RF_F32, .count = 6));
    for (int c = 0; c < 3; c++)
        colour[c] = rf_fmul(b, rf_ffma(b, rf_fsub(b, ends + 3 + c, ends + c), heat, ends + c), strength);
}

/* An implementation's function takes its fields, then the method's parameters. */
static uint32_t build_implementation(rf_builder *b, int kind)
{
    const rf_field *fields = kinds[kind].fields;
    uint32_t field_count = kinds[kind].field_count, count = field_count + SHADE_PARAMS;
    rf_type types[MOST_FIELDS + SHADE_PARAMS];
    for (uint32_t i = 0; i < count; i++)
        types[i] = i >= field_count ? RF_F32 : fields[i].type == RF_HANDLE ? RF_I64 : fields[i].type;
    uint32_t function = rf_add_function(b, RF_DESC(rf_function_desc, .name = kinds[kind].name, .param_count = count,
                                                   .params = types, .result_count = 3, .results = floats));
    rf_begin_function(b, function);
    rf_val params[MOST_FIELDS + SHADE_PARAMS] = {0}, colour[3];
    for (uint32_t i = 0; i < count; i++) {
        params[i] = rf_param(b, RF_WITH(.index = i));
        if (i < field_count && fields[i].type == RF_HANDLE)
            params[i] =
                rf_handle_from_bits(b, params[i], RF_WITH(.index = fields[i].binding, .access = RF_ACCESS_NONUNIFORM));
    }
    const rf_val *normal = params + field_count, *reflected = normal + 3;
    if (kind == METAL)
        shade_metal(b, params, reflected, colour);
    else
        (kind == PAINTED ? shade_painted : shade_glowing)(b, params, normal, colour);
    rf_return(b, colour, 3);
    rf_end_function(b);
    return function;
}

/* The view is along +z, and the spheres are sorted from the front. Gives the first that covers the point and its
 * normal there, or else an index past the end, which reads zeros. */
static void find_sphere(rf_builder *b, rf_val scene, const rf_val point[2], rf_val hit[4])
{
    rf_val zero = rf_u32(b, 0), normal[3] = {0, 0, rf_f32(b, 0)};
    rf_label found = rf_block(b), index = rf_loop(b, &zero, 1);
    rf_val shape = rf_buf_load(b, scene, index, zero, RF_WITH(.type = RF_F32, .count = 4));
    for (int i = 0; i < 2; i++)
        normal[i] = rf_fdiv(b, rf_fsub(b, point[i], shape + i), shape + 3);
    rf_val depth_squared = scale(b, dot(b, normal, normal), -1, 1), covers = rf_flt(b, normal[2], depth_squared);
    rf_if(b, rf_ior(b, covers, rf_ieq(b, index, rf_buf_size(b, scene, NULL))));
    rf_break(b, found, (rf_val[]){index, normal[0], normal[1], rf_fneg(b, rf_fsqrt(b, depth_squared))}, 4);
    rf_end(b, NULL);
    rf_val next = rf_iadd(b, index, rf_u32(b, 1));
    rf_continue(b, index, &next, 1);
    rf_end(b, NULL);
    rf_end(b, hit);
}

static void build_main(rf_builder *b, const rf_interface *type)
{
    uint32_t function = rf_add_function(b, RF_DESC(rf_function_desc, .name = "main"));
    rf_add_entry(b, function,
                 RF_DESC(rf_entry_info, .name = "main", .stage = RF_STAGE_COMPUTE, .group_size = {TILE, TILE, 1}));
    rf_begin_function(b, function);
    rf_val zero = rf_u32(b, 0), scene = rf_handle(b, zero, RF_WITH(.index = SCENE)), point[2], hit[4];
    rf_tex_args pixel = {rf_handle(b, zero, RF_WITH(.index = PICTURE))};
    for (uint32_t i = 0; i < 2; i++) {
        pixel.coord[i] = rf_sysval(b, RF_WITH(.sysval = RF_SV_thread_id, .component = i));
        point[i] = scale(b, rf_u2f(b, RF_F32, pixel.coord[i]), i ? -1 : 1, i ? HEIGHT - 0.5 : 0.5);
    }
    find_sphere(b, scene, point, hit);

    rf_val first =
        rf_buf_load(b, scene, hit[0], rf_u32(b, offsetof(sphere, material)), RF_WITH(.type = RF_I32, .count = WORDS));
    rf_val value[WORDS], arguments[SHADE_PARAMS] = {hit[1], hit[2], hit[3]};
    for (uint32_t i = 0; i < WORDS; i++)
        value[i] = first + i;
    for (int i = 0; i < 3; i++)
        arguments[3 + i] = scale(b, rf_fmul(b, hit[3], hit[1 + i]), -2, i == 2);
    rf_val colour = rf_any_call(b, type, 0, value, arguments, SHADE_PARAMS);

    rf_val missed = rf_ieq(b, hit[0], rf_buf_size(b, scene, NULL));
    for (int c = 0; c < 3; c++) {
        rf_val backdrop = scale(b, point[1], 0.01 * (c + 1) / HEIGHT, 0.01);
        pixel.value[c] = rf_fsqrt(b, rf_select(b, missed, backdrop, colour + c));
    }
    pixel.value[3] = rf_f32(b, 1);
    rf_tex_store(b, &pixel, NULL);
    rf_end_function(b);
}

static rf_shader *build_shader(void)
{
    static const rf_kind heap_kinds[] = {RF_KIND_2D, RF_KIND_CUBE, RF_KIND_RAW_BUFFER, RF_KIND_SAMPLER};
    rf_builder *b;
    check(rf_builder_create("materials", &b, &error));
    for (int i = IMAGES; i <= SAMPLERS; i++)
        rf_add_binding(b, RF_DESC(rf_binding_info, .reg_class = i == SAMPLERS ? RF_CLASS_SAMPLER : RF_CLASS_SRV,
                                  .kind = heap_kinds[i], .type = RF_F32, .in_heap = true, .count = RF_UNBOUNDED));
    rf_add_binding(b, RF_DESC(rf_binding_info, .name = "scene", .reg_class = RF_CLASS_SRV, .count = 1,
                              .kind = RF_KIND_STRUCTURED_BUFFER, .stride = sizeof(sphere)));
    rf_add_binding(b, RF_DESC(rf_binding_info, .name = "picture", .reg_class = RF_CLASS_UAV, .count = 1,
                              .kind = RF_KIND_2D, .type = RF_F32, .channels = 4));
    for (int kind = 0; kind < KINDS; kind++)
        functions[kind] = build_implementation(b, kind);
    build_main(b, rf_add_interface(b, &material));
    rf_shader *shader;
    check(rf_builder_finish(b, &shader, &error));
    return shader;
}

/* ---- The scene ---- */

static float pattern(int slot, int face, float u, float v, int channel)
{
    static const float zenith[3] = {0.15f, 0.35f, 0.9f}, ground[3] = {0.25f, 0.18f, 0.12f};
    if (slot == CHECKS)
        return u * v > 0 ? 1 : 0.15f;
    if (slot == STRIPES)
        return 0.55f + 0.45f * sinf(3.14159265f * (u + v) + (float)channel);
    if (slot == RIPPLES)
        return 0.5f + 0.5f * sinf(14 * hypotf(u, v) + 2 * sinf(7 * u));
    float height = (face == 2 ? 1 : face == 3 ? -1 : -v) / sqrtf(1 + u * u + v * v);
    if (height > 0)
        return 1 + (zenith[channel] - 1) * sqrtf(height);
    return ground[channel] * (sinf(9.4f * u) * sinf(9.4f * v) > 0 ? 1.5f : 0.6f);
}

static rf_resource *create(rf_device *device, const rf_resource_desc *desc)
{
    rf_resource *resource;
    check(rf_resource_create(device, desc, &resource, &error));
    return resource;
}

static rf_resource *create_heap_resource(rf_device *device, int slot)
{
    static const float palettes[2][6] = {{0.5f, 0.01f, 0, 1, 0.7f, 0.1f}, {0, 0.05f, 0.4f, 0.5f, 0.9f, 1}};
    static float rgba[6 * IMAGE_SIZE][IMAGE_SIZE][4];
    static uint16_t texels[6 * IMAGE_SIZE][IMAGE_SIZE][4];
    if (slot >= FIRE)
        return create(device, RF_DESC(rf_resource_desc, .size = sizeof *palettes, .data = palettes[slot - FIRE]));
    int layers = slot == SKY ? 6 : 1;
    for (int y = 0; y < layers * IMAGE_SIZE; y++)
        for (int x = 0; x < IMAGE_SIZE; x++)
            for (int c = 0; c < 3; c++)
                rgba[y][x][c] = pattern(slot, y / IMAGE_SIZE, (float)(2 * x + 1) / IMAGE_SIZE - 1,
                                        (float)(2 * (y % IMAGE_SIZE) + 1) / IMAGE_SIZE - 1, c);
    rf_format format = slot == SKY ? RF_FORMAT_R16G16B16A16_FLOAT : RF_FORMAT_R8G8B8A8_UNORM;
    check(rf_format_encode(format, IMAGE_SIZE, layers * IMAGE_SIZE, (const float *)rgba, texels, &error));
    return create(device, RF_DESC(rf_resource_desc, .kind = slot == SKY ? RF_KIND_CUBE : RF_KIND_2D, .format = format,
                                  .width = IMAGE_SIZE, .height = IMAGE_SIZE, .layers = layers, .data = texels));
}

static rf_resource *create_scene(rf_device *device)
{
    const rf_field_value smooth = {rf_heap_handle(SMOOTH)}, blocky = {rf_heap_handle(BLOCKY)};
    const rf_field_value ripples = {rf_heap_handle(RIPPLES)}, sky = {rf_heap_handle(SKY)};
    const struct {
        float x, y, radius;
        uint32_t kind;
        rf_field_value fields[MOST_FIELDS];
    } items[SPHERES] = {
        {215, 62, 46, GLOWING, {{.real = 1}, ripples, smooth, {rf_heap_handle(FIRE)}}},
        {430, 58, 42, METAL, {{.real = 1}, {.real = 0.7}, {.real = 0.25}, sky, smooth}},
        {595, 52, 36, GLOWING, {{.real = 0.9}, ripples, blocky, {rf_heap_handle(ICE)}}},
        {48, 50, 34, PAINTED, {{.real = 0.3}, {.real = 1}, {.real = 0.4}, {1}, ripples, smooth}},
        {320, 150, 105, METAL, {{.real = 0.9}, {.real = 0.9}, {.real = 0.9}, sky, smooth}},
        {118, 160, 88, PAINTED, {{.real = 1}, {.real = 0.3}, {.real = 0.2}, {4}, {rf_heap_handle(CHECKS)}, smooth}},
        {522, 160, 88, PAINTED, {{.real = 1}, {.real = 1}, {.real = 1}, {3}, {rf_heap_handle(STRIPES)}, smooth}},
    };
    sphere spheres[SPHERES];
    for (int i = 0; i < SPHERES; i++) {
        spheres[i] = (sphere){{items[i].x, items[i].y}, items[i].radius};
        check(rf_any_write(&material, items[i].kind, items[i].fields, spheres[i].material, &error));
    }
    return create(device, RF_DESC(rf_resource_desc, .size = sizeof spheres, .data = spheres));
}

int main(int argc, char **argv)
{
    if (argc < 2 || argc > 4)
        die("usage: materials out.png [DEVICE [WAVE_SIZE]]");
    rf_device *device;
    rf_bindings *bindings;
    check(rf_device_open(RF_DESC(rf_device_desc, .name = argv[2]), &device, &error));
    check(rf_bindings_create(device, &bindings, &error));
    rf_resource *heap[SLOTS], *scene = create_scene(device);
    rf_resource *picture = create(device, RF_DESC(rf_resource_desc, .kind = RF_KIND_2D, .width = WIDTH,
                                                  .height = HEIGHT, .format = RF_FORMAT_R8G8B8A8_UNORM));
    for (int slot = 0; slot < SLOTS; slot++) {
        heap[slot] = create_heap_resource(device, slot);
        check(rf_bind(bindings, RF_CLASS_SRV, RF_HEAP, slot, RF_DESC(rf_view, .resource = heap[slot]), &error));
    }
    for (int slot = SMOOTH; slot <= BLOCKY; slot++) {
        rf_filter filter = slot == SMOOTH ? RF_FILTER_LINEAR : RF_FILTER_POINT;
        const rf_sampler *sampler = RF_DESC(rf_sampler, .min_filter = filter, .mag_filter = filter);
        check(rf_bind_sampler(bindings, RF_HEAP, slot, sampler, &error));
    }
    check(rf_bind(bindings, RF_CLASS_SRV, 0, 0, RF_DESC(rf_view, .resource = scene), &error));
    check(rf_bind(bindings, RF_CLASS_UAV, 0, 0, RF_DESC(rf_view, .resource = picture), &error));

    rf_shader *shader = build_shader();
    rf_pipeline *pipeline;
    uint32_t wave_size = argc > 3 ? (uint32_t)strtoul(argv[3], NULL, 10) : 0;
    check(rf_pipeline_create(device, RF_DESC(rf_pipeline_desc, .shader = shader, .wave_size = wave_size), &pipeline,
                             &error));
    check(rf_dispatch(
        pipeline, RF_DESC(rf_dispatch_desc, .bindings = bindings, .groups = {WIDTH / TILE, HEIGHT / TILE, 1}), &error));

    static uint8_t pixels[HEIGHT][WIDTH][4];
    png_image image = {.version = PNG_IMAGE_VERSION, .width = WIDTH, .height = HEIGHT, .format = PNG_FORMAT_RGBA};
    check(rf_resource_read(picture, 0, pixels, sizeof pixels, &error));
    if (!png_image_write_to_file(&image, argv[1], 0, pixels, 0, NULL))
        die(image.message);

    rf_pipeline_destroy(pipeline);
    rf_shader_destroy(shader);
    rf_bindings_destroy(bindings);
    for (int slot = 0; slot < SLOTS; slot++)
        rf_resource_destroy(heap[slot]);
    rf_resource_destroy(scene);
    rf_resource_destroy(picture);
    rf_device_close(device);
    return EXIT_SUCCESS;
}
