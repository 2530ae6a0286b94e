/* bench_draw [--rounds N] [--only cpu|one|vulkan]... [--save FOLDER] [SCENE...]
 *
 * Draws each scene on cpu with all threads, on cpu with one, and on vulkan, and fails unless the pictures agree.
 * Contestants take turns, and each one's best time counts. --save writes each picture's first samples as a PPM file. */
#include "scenes.h"

#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CPU, ONE, VULKAN, CONTESTANTS };
enum { TARGET, DEPTH, VERTICES, INDICES, MESHLETS, ALBEDO, BUMPS, RESOURCES };

/* Vulkan need not set attributes up from the snapped corners, nor round as Direct3D does. */
enum { CHANNEL_TOLERANCE = 3 };
#define MOST_UNLIKE 0.002

typedef struct contestant {
    const char *name;
    bool chosen;
    rf_device *device;
    rf_pipeline *pipeline;
    rf_bindings *bindings;
    rf_resource *resources[RESOURCES];
    uint8_t *picture;
    double best_ms;
} contestant;

static contestant all[CONTESTANTS] = {{"cpu"}, {"one"}, {"vulkan"}};
static rf_error error;

static _Noreturn void fail(const char *what, const char *cause)
{
    fprintf(stderr, "bench_draw: %s: %s\n", what, cause);
    exit(1);
}

static void must(rf_status status)
{
    if (status != RF_OK)
        fail("the library failed", error.message);
}

static rf_shader *load_shader(const char *entry)
{
    static char bytes[1 << 16];
    char path[4096];
    snprintf(path, sizeof path, SHADERS "/scenes.%s.dxil", entry);
    FILE *file = fopen(path, "rb");
    if (!file)
        fail(path, "cannot be read");
    size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    rf_shader *shader;
    must(rf_shader_load(bytes, size, entry, &shader, &error));
    return shader;
}

/* ---- One contestant and one scene ---- */

static void add_buffer(contestant *c, int which, const void *data, size_t size)
{
    if (size)
        must(rf_resource_create(c->device, RF_DESC(rf_resource_desc, .size = size, .data = data), &c->resources[which],
                                &error));
}

static void add_texture(contestant *c, int which, rf_resource_desc desc)
{
    desc.struct_size = sizeof desc;
    desc.kind = desc.samples > 1 ? RF_KIND_2D_MS : RF_KIND_2D;
    must(rf_resource_create(c->device, &desc, &c->resources[which], &error));
}

static void create_resources(contestant *c, const scene *s, const model *m)
{
    rf_resource_desc target = {.width = WIDTH, .height = HEIGHT, .samples = s->state.samples};
    target.format = RF_FORMAT_R8G8B8A8_UNORM;
    add_texture(c, TARGET, target);
    target.format = s->state.depth_format;
    if (target.format)
        add_texture(c, DEPTH, target);
    add_buffer(c, VERTICES, m->vertices, m->vertex_count * sizeof *m->vertices);
    add_buffer(c, INDICES, m->indices, m->index_count * sizeof *m->indices);
    add_buffer(c, MESHLETS, m->meshlets, m->meshlet_count * sizeof *m->meshlets);
    rf_resource_desc map = {
        .format = RF_FORMAT_R8G8B8A8_UNORM, .width = TEXTURE_SIDE, .height = TEXTURE_SIDE, .mips = TEXTURE_MIPS};
    for (int which = ALBEDO; which <= BUMPS && !strcmp(s->entries[1], "material"); which++) {
        map.data = build_texture(which == ALBEDO ? 5 : 17);
        add_texture(c, which, map);
    }

    must(rf_bindings_create(c->device, &c->bindings, &error));
    must(rf_bind_constants(c->bindings, 0, 0, &camera, sizeof camera, &error));
    rf_sampler *trilinear = RF_DESC(rf_sampler, RF_FILTER_LINEAR, RF_FILTER_LINEAR, RF_FILTER_LINEAR, .max_lod = 16);
    must(rf_bind_sampler(c->bindings, 0, 0, trilinear, &error));
    const int registers[] = {ALBEDO, BUMPS, VERTICES, MESHLETS};
    for (uint32_t reg = 0; reg < 4; reg++)
        must(rf_bind(c->bindings, RF_CLASS_SRV, 0, reg, RF_DESC(rf_view, c->resources[registers[reg]]), &error));
}

static void create_pipeline(contestant *c, const scene *s, const rf_graphics_stage *stages, uint32_t stage_count)
{
    static const rf_vertex_attribute attributes[] = {
        {"POSITION", .format = RF_FORMAT_R32G32B32_FLOAT},
        {"NORMAL", .format = RF_FORMAT_R32G32B32_FLOAT, .offset = offsetof(vertex, normal)},
        {"TEXCOORD", .format = RF_FORMAT_R32G32_FLOAT, .offset = offsetof(vertex, uv)},
    };
    rf_vertex_layout layout = {sizeof(vertex), s->instanced};
    rf_graphics_desc desc = s->state;
    desc.struct_size = sizeof desc;
    desc.stages = stages;
    desc.stage_count = stage_count;
    desc.target_formats[0] = RF_FORMAT_R8G8B8A8_UNORM;
    if (!s->meshlets) {
        desc.attributes = attributes;
        desc.attribute_count = 3;
        desc.vertex_layouts = &layout;
        desc.vertex_layout_count = 1;
    }
    must(rf_graphics_pipeline_create(c->device, &desc, &c->pipeline, &error));
}

static size_t picture_size(const scene *s)
{
    return (size_t)WIDTH * HEIGHT * 4 * (s->state.samples ? s->state.samples : 1);
}

static void draw(contestant *c, const scene *s, const model *m)
{
    memset(c->picture, 0, picture_size(s));
    must(rf_resource_write(c->resources[TARGET], 0, c->picture, picture_size(s), &error));
    if (c->resources[DEPTH]) {
        for (size_t at = 0; at < picture_size(s); at += sizeof(float))
            memcpy(c->picture + at, &(float){1}, sizeof(float));
        must(rf_resource_write(c->resources[DEPTH], 0, c->picture, picture_size(s), &error));
    }

    double ms;
    rf_draw_desc desc = {sizeof desc, c->bindings, {c->resources[TARGET]}, c->resources[DEPTH], .elapsed_ms = &ms};
    if (s->meshlets) {
        memcpy(desc.groups, (uint32_t[]){m->meshlet_count / 32, 1, 1}, sizeof desc.groups);
    } else {
        desc.vertex_buffers[0] = c->resources[VERTICES];
        desc.index_buffer = c->resources[INDICES];
        desc.index_format = m->index_count ? RF_FORMAT_R32_UINT : RF_FORMAT_NONE;
        desc.vertex_count = s->instanced ? 4 : m->index_count ? m->index_count : m->vertex_count;
        desc.instance_count = s->instanced ? m->vertex_count : 1;
    }
    must(rf_draw(c->pipeline, &desc, &error));
    c->best_ms = fmin(c->best_ms, ms);
}

static void release(contestant *c)
{
    rf_pipeline_destroy(c->pipeline);
    rf_bindings_destroy(c->bindings);
    for (int i = 0; i < RESOURCES; i++)
        rf_resource_destroy(c->resources[i]);
    free(c->picture);
    *c = (contestant){c->name, c->chosen, c->device};
}

static void save(const contestant *c, const scene *s, const char *folder)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s.%s.ppm", folder, s->name, c->name);
    FILE *file = fopen(path, "wb");
    if (!file)
        fail(path, "cannot be written");
    fprintf(file, "P6 %d %d 255\n", WIDTH, HEIGHT);
    for (size_t at = 0; at < picture_size(s); at += picture_size(s) / WIDTH / HEIGHT)
        fwrite(c->picture + at, 1, 3, file);
    if (fclose(file))
        fail(path, "cannot be written");
}

/* ---- The contest ---- */

static double share_unlike(const scene *s, const uint8_t *x, const uint8_t *y)
{
    size_t unlike = 0;
    for (size_t at = 0; at < picture_size(s); at += 4) {
        bool differs = false;
        for (size_t k = at; k < at + 4; k++)
            differs |= abs(x[k] - y[k]) > CHANNEL_TOLERANCE;
        unlike += differs;
    }
    return (double)(4 * unlike) / (double)picture_size(s);
}

static void print_cell(double value)
{
    printf(isnan(value) ? " |" : " %.2f |", value);
}

/* Prints the scene's row, and gives its two ratios. What was not measured is a NaN. */
static void run_scene(const scene *s, long rounds, const char *folder, double ratios[2])
{
    model m = build_model(s);
    rf_shader *shaders[MOST_STAGES];
    rf_graphics_stage stages[MOST_STAGES];
    uint32_t count = 0;
    for (; count < MOST_STAGES && s->entries[count]; count++) {
        shaders[count] = load_shader(s->entries[count]);
        stages[count] = (rf_graphics_stage){shaders[count]};
    }
    for (contestant *c = all; c < all + CONTESTANTS; c++) {
        c->best_ms = NAN;
        if (!c->chosen)
            continue;
        c->picture = malloc(picture_size(s));
        if (!c->picture)
            fail(s->name, "out of memory");
        create_resources(c, s, &m);
        create_pipeline(c, s, stages, count);
    }
    for (long turn = 0; turn < rounds * CONTESTANTS; turn++)
        if (all[turn % CONTESTANTS].chosen)
            draw(&all[turn % CONTESTANTS], s, &m);

    printf("| %s |", s->name);
    for (contestant *c = all; c < all + CONTESTANTS; c++) {
        print_cell(c->best_ms);
        if (c->chosen)
            must(rf_resource_read(c->resources[TARGET], 0, c->picture, picture_size(s), &error));
        if (c->chosen && folder)
            save(c, s, folder);
    }
    print_cell(ratios[0] = all[VULKAN].best_ms / all[CPU].best_ms);
    print_cell(ratios[1] = all[ONE].best_ms / all[CPU].best_ms);
    double unlike = isnan(ratios[0]) ? NAN : share_unlike(s, all[CPU].picture, all[VULKAN].picture);
    print_cell(100 * unlike);
    printf("\n");
    fflush(stdout);
    if (unlike > MOST_UNLIKE)
        fail(s->name, "cpu and vulkan draw different pictures");
    if (!isnan(ratios[1]) && memcmp(all[CPU].picture, all[ONE].picture, picture_size(s)))
        fail(s->name, "the picture depends on the number of threads");

    for (contestant *c = all; c < all + CONTESTANTS; c++)
        release(c);
    while (count)
        rf_shader_destroy(shaders[--count]);
}

static _Noreturn void usage(void)
{
    fprintf(stderr, "usage: bench_draw [--rounds N] [--only cpu|one|vulkan]... [--save FOLDER] [SCENE...]\nscenes:");
    for (int i = 0; i < SCENE_COUNT; i++)
        fprintf(stderr, " %s", scenes[i].name);
    fprintf(stderr, "\n");
    exit(2);
}

static const scene *find_scene(const char *name)
{
    for (int i = 0; i < SCENE_COUNT; i++)
        if (!strcmp(name, scenes[i].name))
            return &scenes[i];
    usage();
}

static contestant *find_contestant(const char *name)
{
    for (int i = 0; i < CONTESTANTS; i++)
        if (!strcmp(name, all[i].name))
            return &all[i];
    usage();
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"rounds", 1, NULL, 'r'}, {"only", 1, NULL, 'o'}, {"save", 1, NULL, 's'}, {0}};
    long rounds = 5;
    const char *folder = NULL;
    bool only = false;
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == 'r')
            rounds = strtol(optarg, NULL, 10);
        else if (option == 's')
            folder = optarg;
        else if (option == 'o')
            only = find_contestant(optarg)->chosen = true;
        if (option == '?' || rounds < 1 || rounds > 1000000)
            usage();
    }
    for (int i = 0; i < CONTESTANTS; i++) {
        all[i].chosen |= !only;
        rf_device_desc *desc = RF_DESC(rf_device_desc, i == VULKAN ? "vulkan" : "cpu", .threads = i == ONE);
        if (all[i].chosen)
            must(rf_device_open(desc, &all[i].device, &error));
    }

    printf("| | cpu, ms | one thread | vulkan | vulkan / cpu | one thread / all | samples unlike vulkan's, %% |\n"
           "|---|--:|--:|--:|--:|--:|--:|\n");
    int count = optind < argc ? argc - optind : SCENE_COUNT;
    double products[2] = {1, 1};
    for (int i = 0; i < count; i++) {
        double ratios[2];
        run_scene(optind < argc ? find_scene(argv[optind + i]) : &scenes[i], rounds, folder, ratios);
        products[0] *= ratios[0];
        products[1] *= ratios[1];
    }
    printf("| **geometric mean** | | | |");
    print_cell(pow(products[0], 1.0 / count));
    print_cell(pow(products[1], 1.0 / count));
    printf(" |\n");
    for (int i = 0; i < CONTESTANTS; i++)
        rf_device_close(all[i].device);
    return 0;
}
