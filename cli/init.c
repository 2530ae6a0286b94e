/* refract init: prints a pipeline file that runs a shader as it is, from its reflection. */
#include "print.h"

#include <string.h>

enum { LONGEST_ARRAY = 16, SMALLEST_TEXTURE = 8, RAW_ELEMENT_SIZE = 16 };

typedef struct draft {
    task *task;
    FILE *buffers, *samplers, *resources;
    const rf_shader_info *info;
    const rf_entry_info *entry;
    bool needs_scene;
} draft;

static const char scene_buffer[] =
    "  - { Name: Scene.vertices, Format: Float32, Data: [ 0, 1, 0, -1, -1, 0, 1, -1, 0 ] }\n";
static const char scene[] =
    "AccelerationStructures:\n"
    "  BLAS:\n"
    "    - { Name: Triangle, Triangles: [ { VertexBuffer: Scene.vertices, VertexCount: 3 } ] }\n"
    "  TLAS:\n"
    "    - { Name: Scene, Instances: [ { BLAS: Triangle } ] }\n";

/* The shader's name for it where that is unique; otherwise with its register. */
static const char *name_for(const draft *d, const rf_binding_info *b)
{
    size_t namesakes = 0;
    for (uint32_t i = 0; i < d->info->binding_count; i++)
        namesakes += !strcmp(d->info->bindings[i]->name, b->name);
    if (*b->name && namesakes == 1)
        return b->name;
    return text_of(d->task, "%s%s%c%u_space%u", b->name, *b->name ? "_" : "", "tubs"[b->reg_class], b -> reg,
                   b -> space);
}

static void start_item(FILE *out, const char *start, const char *name)
{
    fprintf(out, "%sName: ", start);
    print_yaml_text(out, name);
}

static void add_entry(const draft *d, const rf_binding_info *b, const char *name, uint32_t reg)
{
    start_item(d->resources, "      - { ", name);
    fprintf(d->resources, ", Kind: %s,%s DirectXBinding: { Register: %u, Space: %u } }\n",
            entry_kind_name(b->reg_class, b->kind), b->has_counter ? " HasCounter: true," : "", reg, b->space);
}

static void add_members(const draft *d, const rf_binding_info *b)
{
    fputs("    Members:\n", d->buffers);
    for (const rf_member_info *m = b->members; m < b->members + b->member_count; m++) {
        size_t count = (size_t)m->rows * m->columns * (m->elements ? m->elements : 1);
        fputs("      ", d->buffers);
        print_yaml_text(d->buffers, member_key(b, m));
        fputs(count == 1 ? ":" : ": [", d->buffers);
        for (size_t i = 0; i < count && i < b->stride; i++) /* a matrix starts as the identity */
            fprintf(d->buffers, "%s %d", i ? "," : "", m->rows > 1 && i / m->columns % m->rows == i % m->columns);
        fputs(count == 1 ? "\n" : " ]\n", d->buffers);
    }
}

/* Returns the size of an element. */
static uint32_t add_format(const draft *d, const rf_binding_info *b)
{
    if (b->is_normalized) {
        fprintf(d->buffers, "    Format: R8G8B8A8_%s\n", b->is_signed ? "SNORM" : "UNORM");
        return 4;
    }
    const scalar_format *format = scalar_format_of_type(b->type, b->is_signed);
    uint32_t channels = b->channels >= 3 ? 4 : b->channels == 2 ? 2 : 1;
    fprintf(d->buffers, "    Format: %s\n", format->name);
    if (channels > 1)
        fprintf(d->buffers, "    Channels: %u\n", channels);
    return format->size * channels;
}

static void add_extent(const draft *d, const rf_binding_info *b)
{
    rf_kind kind = b->kind;
    bool cube = kind == RF_KIND_CUBE || kind == RF_KIND_CUBE_ARRAY,
         line = kind == RF_KIND_1D || kind == RF_KIND_1D_ARRAY;
    uint32_t size[3];
    for (size_t axis = 0; axis < 3; axis++)
        size[axis] =
            cube || d->entry->group_size[axis] < SMALLEST_TEXTURE ? SMALLEST_TEXTURE : d->entry->group_size[axis];
    fprintf(d->buffers, "    OutputProps: { Width: %u, Height: %u, Depth: %u", size[0], line ? 1 : size[1],
            kind == RF_KIND_3D ? size[2] : 1);
    if (cube || kind >= RF_KIND_1D_ARRAY)
        fprintf(d->buffers, ", ArraySlices: %d", cube ? 6 : 2);
    if (kind == RF_KIND_2D_MS || kind == RF_KIND_2D_MS_ARRAY)
        fprintf(d->buffers, ", SampleCount: %u", b->samples ? b->samples : 4);
    fputs(" }\n", d->buffers);
}

/* A buffer has an element for each thread of one group. */
static void add_buffer(const draft *d, const rf_binding_info *b, const char *name, uint32_t count)
{
    const uint32_t *group = d->entry->group_size;
    size_t threads = group[0] ? (size_t)group[0] * group[1] * group[2] : 64;
    start_item(d->buffers, "  - ", name);
    fputc('\n', d->buffers);
    if (count > 1)
        fprintf(d->buffers, "    ArraySize: %u\n", count);
    if (b->reg_class == RF_CLASS_CBV && b->member_count && count == 1) {
        add_members(d, b);
    } else if (kind_is_texture(b->kind)) {
        add_format(d, b);
        add_extent(d, b);
    } else if (b->kind == RF_KIND_TYPED_BUFFER) {
        fprintf(d->buffers, "    FillSize: %zu\n", threads * add_format(d, b));
    } else if (b->kind == RF_KIND_STRUCTURED_BUFFER && b->stride) {
        fprintf(d->buffers, "    Format: Hex%d\n    Stride: %u\n    FillSize: %zu\n", b->stride % 4 ? 16 : 32,
                b->stride, threads * b->stride);
    } else {
        fprintf(d->buffers, "    Format: Hex32\n    FillSize: %zu\n",
                b->stride ? b->stride : threads * RAW_ELEMENT_SIZE);
    }
}

static bool is_static_sampler(const rf_root_signature *root, uint32_t space, uint32_t reg)
{
    for (uint32_t i = 0; root && i < root->static_sampler_count; i++)
        if (root->static_samplers[i].space == space && root->static_samplers[i].reg == reg)
            return true;
    return false;
}

static void add_binding(draft *d, const rf_binding_info *b)
{
    if (b->in_heap || is_log(b) ||
        (b->kind == RF_KIND_SAMPLER && is_static_sampler(d->info->root_signature, b->space, b->reg)))
        return;
    const char *name = name_for(d, b);
    if (!entry_kind_name(b->reg_class, b->kind))
        fail_in(d->task, RF_ERR_UNSUPPORTED, d->info->name, "a pipeline file cannot hold '%s', a %s", name,
                rf_kind_name(b->kind));
    uint32_t count = b->count == RF_UNBOUNDED ? 1 : b->count < LONGEST_ARRAY ? b->count : LONGEST_ARRAY;
    if (b->kind == RF_KIND_ACCELERATION_STRUCTURE) {
        d->needs_scene = true;
        add_entry(d, b, "Scene", b->reg);
    } else if (b->kind == RF_KIND_SAMPLER) {
        start_item(d->samplers, "  - { ", name);
        fprintf(d->samplers, ", MinFilter: Linear, MagFilter: Linear, Address: Clamp%s }\n",
                b->comparison ? ", Kind: SamplerComparison, ComparisonOp: LessEqual" : "");
        for (uint32_t i = 0; i < count; i++)
            add_entry(d, b, name, b->reg + i);
    } else {
        add_buffer(d, b, name, count);
        add_entry(d, b, name, b->reg);
    }
}

static const rf_entry_info *choose_entry(task *t, const rf_shader_info *info, const char *name)
{
    for (uint32_t i = 0; i < info->entry_count; i++) {
        const rf_entry_info *e = info->entries[i];
        if (e->stage == RF_STAGE_COMPUTE && (!name || !strcmp(e->name, name)))
            return e;
    }
    if (name)
        fail_in(t, RF_ERR_ARGUMENT, info->name, "there is no compute entry point '%s'", name);
    fail_in(t, RF_ERR_UNSUPPORTED, info->name, "init writes pipelines for compute shaders, not for a %s shader",
            rf_stage_name(info->stage));
}

static void print_section(task *t, FILE *out, const char *heading, memory_stream *items)
{
    if (stream_bytes(t, items).size)
        fprintf(out, "%s\n%s", heading, items->data);
}

static int init(task *t, const arguments *args)
{
    const rf_shader_info *info = rf_shader_reflect(shader_load(t, args, args->files.items[0], false));
    memory_stream *buffers = stream_open(t), *samplers = stream_open(t), *resources = stream_open(t),
                  *whole = stream_open(t);
    draft d = {
        t, buffers->file, samplers->file, resources->file, info, choose_entry(t, info, option_text(args, "entry"))};
    for (uint32_t i = 0; i < info->binding_count; i++)
        add_binding(&d, info->bindings[i]);

    FILE *out = whole->file;
    fputs("Shaders:\n  - Stage: Compute\n    Entry: ", out);
    print_yaml_text(out, d.entry->name);
    fputs("\nDispatchParameters:\n  DispatchGroupCount: [ 1, 1, 1 ]\n", out);
    if (info->root_signature)
        fputs("RuntimeSettings:\n  DirectX:\n    BindByRegister: true\n", out);
    fputs(d.needs_scene ? scene_buffer : "", d.buffers);
    print_section(t, out, "Buffers:", buffers);
    print_section(t, out, "Samplers:", samplers);
    fputs(d.needs_scene ? scene : "", out);
    print_section(t, out, "DescriptorSets:\n  - Resources:", resources);
    if (info->uses_resource_heap || info->uses_sampler_heap)
        fputs("# The shader indexes a descriptor heap. Fill its slots with resources that have a HeapIndex.\n", out);
    fputs("# Results:\n#   - { Result: Check, Rule: BufferExact, Actual: NAME, Expected: NAME }\n", out);

    const char *path = option_text(args, "o");
    bytes text = stream_bytes(t, whole);
    file_write(t, path ? path : "-", text.data, text.size);
    return EXIT_FINE;
}

static const option init_options[] = {
    {"o", "FILE", "where the pipeline file goes (default: standard output)"},
    {"entry", "NAME", "the entry point of a library (default: its first compute shader)"},
    {0},
};

const command init_command = {
    "init",
    "SHADER",
    "write a pipeline file for a compute shader",
    "Prints a pipeline file that runs one group of a compute shader, with a zeroed resource for each that it declares.",
    1,
    1,
    {init_options, hlsl_options},
    init,
};
