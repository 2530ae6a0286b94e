/* refract init: prints a pipeline file that runs shaders as they are, from their reflection. */
#include "commands/commands.h"
#include "matching/placement.h"
#include "matching/vertices.h"
#include "output/quote.h"
#include "shaders/load.h"

#include <string.h>

enum { LONGEST_ARRAY = 16, SMALLEST_TEXTURE = 8, RAW_ELEMENT_SIZE = 16 };

/* Arrays and heaps get null descriptors up to here, which no thread's index in its group reaches. */
enum { MOST_NULLS = 1024 };

/* A ray picks one of this many hit groups (the offset has 4 bits), and seldom a later miss shader or callable. */
enum { FEWEST_RECORDS = 16 };

/* A resource that one or more stages declare alike. */
typedef struct declaration {
    const rf_binding_info *binding;
    uint32_t stages; /* a stage_bit for each */
} declaration;

typedef struct draft {
    task *task;
    FILE *buffers, *samplers;
    memory_stream *binds;
    memory_stream *stage_binds[RF_STAGE_NODE + 1]; /* NULL until a stage needs its own */
    LIST(const rf_entry_info *) entries;
    LIST(declaration) declarations;
    const rf_root_signature *root;
    bool uses_resource_heap, uses_sampler_heap;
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

static bool overlap(const rf_binding_info *a, const rf_binding_info *b)
{
    if (a->reg_class != b->reg_class || a->space != b->space)
        return false;
    return a->reg < b->reg ? b->reg - a->reg < a->count : a->reg - b->reg < b->count;
}

static bool is_contested(const draft *d, const declaration *own)
{
    FOR_EACH (other, d->declarations)
        if (other->binding != own->binding && overlap(other->binding, own->binding))
            return true;
    return false;
}

static bool has_own_name(const draft *d, const rf_binding_info *b)
{
    size_t namesakes = 0;
    FOR_EACH (other, d->declarations)
        namesakes += !strcmp(other->binding->name, b->name);
    return *b->name && namesakes == 1;
}

/* The shader's name for it where that is unique; otherwise with its register, and its stage if others have that. */
static const char *name_for(const draft *d, const declaration *own)
{
    const rf_binding_info *b = own->binding;
    if (has_own_name(d, b))
        return b->name;
    const char *name = text_of(d->task, "%s%s%c%u_space%u", b->name, *b->name ? "_" : "", register_letter(b->reg_class),
                               b->reg, b->space);
    return is_contested(d, own) ? text_of(d->task, "%s_%s", name, rf_stage_name(__builtin_ctz(own->stages))) : name;
}

static void start_item(FILE *out, const char *start, const char *name)
{
    fprintf(out, "%sName: ", start);
    print_yaml_text(out, name);
}

static const char *register_key(const draft *d, const rf_binding_info *b, uint32_t reg)
{
    return text_of(d->task, "%c%u%s", register_letter(b->reg_class), reg,
                   b->space ? text_of(d->task, ", space%u", b->space) : "");
}

/* What a key of a Bind gets: a name some times over, and then null descriptors. */
typedef struct bound {
    const char *key, *name;
    uint32_t times, nulls;
} bound;

static void print_bound(FILE *out, int indent, bound b)
{
    bool is_list = b.times > 1 || b.nulls;
    fprintf(out, "%*s", indent, "");
    print_yaml_text(out, b.key);
    fputs(is_list ? ": [ " : ": ", out);
    for (uint32_t i = 0; i < b.times; i++) {
        fputs(i ? ", " : "", out);
        print_yaml_text(out, b.name);
    }
    if (b.nulls)
        fprintf(out, ", { NullDescriptors: %u }", b.nulls);
    fputs(is_list ? " ]\n" : "\n", out);
}

static void bind_for_stages(draft *d, uint32_t stages, bound b)
{
    for (const choice *c = stage_names; c->name; c++) {
        if (!(stages & stage_bit(c->value)))
            continue;
        if (rf_stage_describe(c->value)->pipeline != RF_PIPELINE_RASTER) {
            print_bound(d->binds->file, 6, b);
            continue;
        }
        if (!d->stage_binds[c->value])
            d->stage_binds[c->value] = stream_open(d->task);
        print_bound(d->stage_binds[c->value]->file, 8, b);
    }
}

/* The name fills the first `count` registers, `times` over. */
static void bind_range(draft *d, const declaration *own, const char *name, uint32_t times, uint32_t count)
{
    const rf_binding_info *b = own->binding;
    uint32_t end = b->count < MOST_NULLS ? b->count : MOST_NULLS;
    if (end > UINT32_MAX - b->reg)
        end = UINT32_MAX - b->reg;
    bool by_name = has_own_name(d, b);
    bound range = {by_name ? b->name : register_key(d, b, b->reg), name, times, end > count ? end - count : 0};
    if (!by_name && is_contested(d, own))
        bind_for_stages(d, own->stages, range);
    else
        print_bound(d->binds->file, 6, range);
}

static void add_heap(const draft *d, const char *heap, const char *example)
{
    fprintf(d->binds->file, "      %s: [ { NullDescriptors: %d } ] # or such as %s\n", heap, MOST_NULLS, example);
}

static void start_member(const draft *d, const rf_binding_info *b, const char *name)
{
    fputs("      ", d->buffers);
    print_yaml_text(d->buffers, rf_member_name(b, name));
}

/* Bit fields stand for the integer that holds them. Both lists are in one order. */
static void add_members(const draft *d, const rf_binding_info *b)
{
    fputs("    Members:\n", d->buffers);
    uint32_t bit_field = 0;
    for (const rf_member_info *m = b->members; m < b->members + b->member_count; m++) {
        uint32_t first = bit_field;
        for (; bit_field < b->bit_field_count && b->bit_fields[bit_field].offset == m->offset; bit_field++) {
            start_member(d, b, b->bit_fields[bit_field].name);
            fputs(": 0\n", d->buffers);
        }
        if (bit_field > first)
            continue;
        size_t count = (size_t)m->rows * m->columns * (m->elements ? m->elements : 1);
        start_member(d, b, m->name);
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
    bool may_be_depth = b->type == RF_F16 && b->channels == 1 && b->reg_class == RF_CLASS_SRV;
    rf_type type = may_be_depth ? RF_F32 : b->type;
    const scalar_format *format = scalar_format_of_type(b->is_wide ? RF_I64 : type, b->is_signed);
    uint32_t channels = b->channels >= 3 ? 4 : b->channels == 2 ? 2 : 1;
    fprintf(d->buffers, "    Format: %s\n", format->name);
    if (channels > 1)
        fprintf(d->buffers, "    Channels: %u\n", channels);
    return format->size * channels;
}

static void add_extent(const draft *d, const rf_binding_info *b)
{
    const rf_kind_info *kind = rf_kind_describe(b->kind);
    bool cube = kind->is_cube;
    uint32_t size[3];
    for (size_t axis = 0; axis < 3; axis++)
        size[axis] = cube || d->entries.items[0]->group_size[axis] < SMALLEST_TEXTURE
                         ? SMALLEST_TEXTURE
                         : d->entries.items[0]->group_size[axis];
    fprintf(d->buffers, "    OutputProps: { Width: %u, Height: %u, Depth: %u", size[0],
            kind->dimensions > 1 ? size[1] : 1, kind->dimensions > 2 ? size[2] : 1);
    if (cube || kind->is_array)
        fprintf(d->buffers, ", ArraySlices: %d", cube ? 6 : 2);
    if (kind->is_multisampled)
        fprintf(d->buffers, ", SampleCount: %u", b->samples ? b->samples : 4);
    fputs(" }\n", d->buffers);
}

/* A buffer has an element for each thread of one group. */
static void add_buffer(const draft *d, const rf_binding_info *b, const char *name, uint32_t count)
{
    const uint32_t *group = d->entries.items[0]->group_size;
    size_t threads = group[0] ? (size_t)group[0] * group[1] * group[2] : 64;
    start_item(d->buffers, "  - ", name);
    fputc('\n', d->buffers);
    if (count > 1)
        fprintf(d->buffers, "    ArraySize: %u\n", count);
    if (b->reg_class == RF_CLASS_CBV && b->member_count && count == 1) {
        add_members(d, b);
    } else if (rf_kind_describe(b->kind)->is_feedback) {
        fprintf(d->buffers, "    Feedback: { Width: %d, Height: %d, ArraySlices: %d, Region: 4 }\n", SMALLEST_TEXTURE,
                SMALLEST_TEXTURE, b->kind == RF_KIND_FEEDBACK_2D_ARRAY ? 2 : 1);
    } else if (rf_kind_describe(b->kind)->is_texture) {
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

static uint32_t stages_without_static_sampler(const draft *d, const declaration *own, uint32_t reg)
{
    uint32_t stages = own->stages;
    for (const choice *c = stage_names; c->name; c++)
        if (rf_root_locate(d->root, c->value, RF_CLASS_SAMPLER, own->binding->space, reg).static_sampler)
            stages &= ~stage_bit(c->value);
    return stages;
}

/* No pipeline file could replace it. */
static void check_static_sampler(const draft *d, const declaration *own)
{
    const rf_binding_info *b = own->binding;
    for (const choice *c = stage_names; c->name; c++) {
        const rf_static_sampler *fixed =
            rf_root_locate(d->root, c->value, RF_CLASS_SAMPLER, b->space, b->reg).static_sampler;
        if (fixed && own->stages & stage_bit(c->value) && b->comparison != (fixed->sampler->compare != RF_COMPARE_NONE))
            fail(d->task, RF_ERR_ARGUMENT,
                 "'%s' is %sa comparison sampler, but the root signature's static sampler %s has %s FILTER_COMPARISON "
                 "filter; change that, or compile with -Qstrip_rootsignature",
                 b->name, b->comparison ? "" : "not ", register_key(d, b, b->reg), b->comparison ? "no" : "a");
    }
}

static void add_sampler(draft *d, const declaration *own, const char *name, uint32_t count)
{
    const rf_binding_info *b = own->binding;
    if (b->count == 1)
        check_static_sampler(d, own);
    uint32_t in_some = 0, in_all = own->stages;
    for (uint32_t reg = b->reg; reg - b->reg < count; reg++) {
        in_some |= stages_without_static_sampler(d, own, reg);
        in_all &= stages_without_static_sampler(d, own, reg);
    }
    if (!in_some)
        return;
    if (in_all == own->stages)
        bind_range(d, own, name, count, count);
    else
        for (uint32_t reg = b->reg; reg - b->reg < count; reg++)
            bind_for_stages(d, stages_without_static_sampler(d, own, reg), (bound){register_key(d, b, reg), name, 1});
    start_item(d->samplers, "  - { ", name);
    fprintf(d->samplers, ", MinFilter: Linear, MagFilter: Linear, Address: Clamp%s }\n",
            b->comparison ? ", Kind: SamplerComparison, ComparisonOp: LessEqual" : "");
}

static void add_binding(draft *d, const declaration *own)
{
    const rf_binding_info *b = own->binding;
    const char *name = name_for(d, own);
    if (!entry_kind_name(b->reg_class, b->kind))
        fail(d->task, RF_ERR_UNSUPPORTED, "a pipeline file cannot hold '%s', a %s", name, rf_kind_name(b->kind));
    uint32_t count = b->count == RF_UNBOUNDED ? 1 : b->count < LONGEST_ARRAY ? b->count : LONGEST_ARRAY;
    if (b->kind == RF_KIND_ACCELERATION_STRUCTURE) {
        d->needs_scene = true;
        bind_range(d, own, "Scene", count, count);
    } else if (b->kind == RF_KIND_SAMPLER) {
        add_sampler(d, own, name, count);
    } else {
        add_buffer(d, b, name, count);
        bind_range(d, own, name, 1, count);
    }
}

static const rf_entry_info *find_stage(const draft *d, rf_stage wanted)
{
    FOR_EACH (e, d->entries)
        if ((*e)->stage == wanted)
            return *e;
    return NULL;
}

static bool feeds(const rf_node_info *from, rf_node_id to)
{
    for (const rf_node_port *port = from->outputs; port < from->outputs + from->output_count; port++)
        if (!strcmp(port->target.name, to.name) && to.index >= port->target.index &&
            to.index - port->target.index < port->array_size)
            return true;
    return false;
}

/* The first with NodeIsProgramEntry, or else the first that no other gives records to. */
static const rf_entry_info *find_entry_node(const rf_shader_info *info)
{
    for (uint32_t i = 0; i < info->entry_count; i++)
        if (info->entries[i]->node && info->entries[i]->node->is_program_entry)
            return info->entries[i];
    for (uint32_t i = 0; i < info->entry_count; i++) {
        const rf_node_info *own = info->entries[i]->node;
        bool is_root = own && !*own->shares.name;
        for (uint32_t k = 0; is_root && k < info->entry_count; k++)
            is_root = k == i || !info->entries[k]->node || !feeds(info->entries[k]->node, own->id);
        if (is_root)
            return info->entries[i];
    }
    return NULL;
}

/* Of a library it takes the named or first entry point; if that traces rays, all those that it may call as well. */
static rf_stage add_entries(draft *d, const rf_shader_info *info, const char *name)
{
    const rf_entry_info *first = NULL;
    for (uint32_t i = info->entry_count; i--;) {
        const rf_entry_info *e = info->entries[i];
        rf_pipeline_kind kind = rf_stage_describe(e->stage)->pipeline;
        bool can_lead =
            kind == RF_PIPELINE_COMPUTE || kind == RF_PIPELINE_RASTER || e->stage == RF_STAGE_RAY_GENERATION;
        if (name ? (can_lead || e->node) && !strcmp(e->name, name) : can_lead)
            first = e;
    }
    if (!first && !name)
        first = find_entry_node(info);
    if (!first && name)
        fail_in(d->task, RF_ERR_ARGUMENT, info->name, "no pipeline can start from an entry point '%s'", name);
    if (!first)
        fail_in(d->task, RF_ERR_UNSUPPORTED, info->name, "there is no entry point that a pipeline can start from");
    *APPEND(d->task, d->entries) = first;
    for (uint32_t i = 0; first->stage == RF_STAGE_RAY_GENERATION && i < info->entry_count; i++)
        if (rf_stage_describe(info->entries[i]->stage)->pipeline == RF_PIPELINE_RAYS &&
            info->entries[i]->stage != first->stage)
            *APPEND(d->task, d->entries) = info->entries[i];
    return first->stage;
}

static bool are_alike(const rf_binding_info *a, const rf_binding_info *b)
{
    bool same_place = a->reg_class == b->reg_class && a->space == b->space && a->reg == b->reg && a->count == b->count;
    bool same_type = a->kind == b->kind && a->stride == b->stride && a->type == b->type && a->channels == b->channels &&
                     a->is_signed == b->is_signed && a->is_normalized == b->is_normalized;
    bool same_use = a->has_counter == b->has_counter && a->comparison == b->comparison;
    return same_place && same_type && same_use && !strcmp(a->name, b->name);
}

/* A library may have several resources at one register; the first stands for them. */
static void add_declaration(draft *d, const rf_binding_info *b, rf_stage by)
{
    FOR_EACH (other, d->declarations)
        if (other->stages & stage_bit(by) && overlap(other->binding, b))
            return;
    FOR_EACH (other, d->declarations) {
        if (are_alike(other->binding, b)) {
            other->stages |= stage_bit(by);
            return;
        }
    }
    *APPEND(d->task, d->declarations) = (declaration){b, stage_bit(by)};
}

static void add_shader(draft *d, const rf_shader_info *info, const char *entry_name)
{
    rf_stage leader = add_entries(d, info, entry_name);
    d->root = d->root ? d->root : info->root_signature;
    bool rays = leader == RF_STAGE_RAY_GENERATION; /* local root arguments may be heap slots */
    d->uses_resource_heap |= info->uses_resource_heap || rays;
    d->uses_sampler_heap |= info->uses_sampler_heap || rays;
    for (uint32_t i = 0; i < info->binding_count; i++) {
        const rf_binding_info *b = info->bindings[i];
        if (b->in_heap || rf_binding_is_log(b))
            continue;
        if (b->reg == UINT32_MAX)
            fail_in(d->task, RF_ERR_ARGUMENT, info->name,
                    "'%s' has no register, so nothing can be bound to it; give it a register(), or compile the "
                    "library with -auto-binding-space 0",
                    b->name);
        add_declaration(d, b, leader);
    }
}

/* A buffer of zeros for the vertex shader's inputs, if it has any. */
static void print_vertices(const draft *d, FILE *out, const rf_entry_info *vertex, uint32_t count)
{
    attribute_list inputs = vertex_inputs(d->task, vertex);
    if (!inputs.count) {
        fprintf(out, "    VertexCount: %u\n", count);
        return;
    }
    const rf_vertex_attribute *last = &inputs.items[inputs.count - 1];
    fputs("    VertexBuffers: Pipeline.vertices\n", out);
    fprintf(d->buffers, "  - Name: Pipeline.vertices\n    Format: Float32\n    FillSize: %u\n    InputLayout:\n",
            (last->offset + rf_format_describe(last->format)->bytes) * count);
    FOR_EACH (a, inputs) {
        fputs("      - { Semantic: ", d->buffers);
        print_yaml_text(d->buffers, text_of(d->task, "%s%u", a->semantic, a->semantic_index));
        fprintf(d->buffers, ", Format: %s }\n", rf_format_describe(a->format)->name);
    }
}

/* The format of the target that a pixel shader's output goes to. */
static const char *target_format(const rf_entry_info *pixel, uint32_t index, uint32_t *count)
{
    const char *format = "Float32";
    for (uint32_t i = 0; pixel && i < pixel->element_count[RF_SIGNATURE_OUTPUT]; i++) {
        const rf_element_info *e = &pixel->elements[RF_SIGNATURE_OUTPUT][i];
        if (e->system_value != RF_SEMANTIC_TARGET)
            continue;
        if (index - e->semantic_index < e->rows)
            format = element_format(e)->name;
        if (e->semantic_index + e->rows > *count)
            *count = e->semantic_index + e->rows;
    }
    return format;
}

/* Returns their names. */
static const char *add_targets(const draft *d)
{
    const rf_entry_info *pixel = find_stage(d, RF_STAGE_PIXEL);
    const char *names = "";
    uint32_t count = 1;
    for (uint32_t i = 0; i < count && i < RF_MAX_TARGETS; i++) {
        const char *name = i ? text_of(d->task, "Pipeline.target%u", i) : "Pipeline.target";
        fprintf(d->buffers, "  - { Name: %s, Format: %s, Channels: 4, OutputProps: { Width: 16, Height: 16 } }\n", name,
                target_format(pixel, i, &count));
        names = text_of(d->task, "%s%s%s", names, i ? ", " : "", name);
    }
    return names;
}

/* What Passes call a shader. The stages of a draw are often all 'main'. */
static const char *shader_name(const draft *d, const rf_entry_info *own)
{
    FOR_EACH (other, d->entries)
        if (*other != own && !strcmp((*other)->name, own->name))
            return rf_stage_name(own->stage);
    return own->name;
}

static bool gives_position(const rf_entry_info *e)
{
    for (uint32_t i = 0; i < e->element_count[RF_SIGNATURE_OUTPUT]; i++)
        if (e->elements[RF_SIGNATURE_OUTPUT][i].system_value == RF_SEMANTIC_POSITION)
            return true;
    return false;
}

/* Without a position nothing can be rasterised, and the shaders run for their UAVs alone. */
static bool needs_targets(const draft *d)
{
    static const rf_stage last_first[] = {RF_STAGE_MESH, RF_STAGE_GEOMETRY, RF_STAGE_DOMAIN, RF_STAGE_VERTEX};
    if (find_stage(d, RF_STAGE_PIXEL))
        return true;
    for (size_t i = 0; i < sizeof last_first / sizeof *last_first; i++)
        if (find_stage(d, last_first[i]))
            return gives_position(find_stage(d, last_first[i]));
    return false;
}

static void print_draw_shaders(const draft *d, FILE *out)
{
    fputs("  - Draw: [", out);
    FOR_EACH (e, d->entries) {
        fputs(e == d->entries.items ? " " : ", ", out);
        print_yaml_text(out, shader_name(d, *e));
    }
    fputs(" ]\n", out);
}

static void print_draw_with_targets(const draft *d, FILE *out, bool has_depth)
{
    const char *targets = add_targets(d);
    if (has_depth)
        fputs("  - { Name: Pipeline.depth, Format: D32_FLOAT, OutputProps: { Width: 16, Height: 16 } }\n", d->buffers);
    fprintf(out, "  - Clear: [ %s%s ]\n", targets, has_depth ? ", Pipeline.depth" : "");
    print_draw_shaders(d, out);
    fprintf(out, "    RenderTargets: [ %s ]\n", targets);
    if (has_depth)
        fputs("    DepthStencil: Pipeline.depth\n    CullMode: None\n", out);
}

/* Draws one primitive. */
static void print_raster(const draft *d, FILE *out)
{
    static const char *const topologies[] = {
        [RF_PRIMITIVE_POINT] = "PointList",
        [RF_PRIMITIVE_LINE] = "LineList",
        [RF_PRIMITIVE_TRIANGLE] = "TriangleList",
        [RF_PRIMITIVE_LINE_ADJACENCY] = "LineListAdjacency",
        [RF_PRIMITIVE_TRIANGLE_ADJACENCY] = "TriangleListAdjacency",
    };
    const rf_entry_info *vertex = find_stage(d, RF_STAGE_VERTEX), *hull = find_stage(d, RF_STAGE_HULL);
    const rf_entry_info *geometry = find_stage(d, RF_STAGE_GEOMETRY);
    const rf_entry_info *mesh = find_stage(d, RF_STAGE_MESH);
    if (!vertex && !mesh && (d->entries.count > 1 || !find_stage(d, RF_STAGE_PIXEL)))
        fail(d->task, RF_ERR_ARGUMENT, "a %s shader cannot run alone; name all the shaders of its pipeline",
             rf_stage_name(d->entries.items[0]->stage));
    if (needs_targets(d))
        print_draw_with_targets(d, out, vertex || mesh);
    else
        print_draw_shaders(d, out);
    if (mesh)
        fputs("    Groups: [ 1, 1, 1 ]\n", out);
    if (!vertex)
        return;
    bool is_named = geometry && rf_primitive_describe(geometry->input_primitive);
    rf_primitive input = is_named ? geometry->input_primitive : RF_PRIMITIVE_TRIANGLE;
    choice primitive = {topologies[input], rf_primitive_describe(input)->vertices};
    if (hull)
        primitive = (choice){"PatchList", hull->input_control_points};
    fprintf(out, "    Topology: %s\n", primitive.name);
    print_vertices(d, out, vertex, primitive.value);
}

/* One table of the shader binding table: a record for each entry point of a stage, and then null records. */
static void print_records(const draft *d, FILE *out, const char *key, rf_stage wanted, const char *suffix)
{
    fprintf(out, "  %s:\n    [", key);
    size_t count = 0;
    FOR_EACH (e, d->entries) {
        if ((*e)->stage != wanted)
            continue;
        fprintf(out, "%s { ShaderName: ", count++ ? "," : "");
        print_yaml_text(out, text_of(d->task, "%s%s", (*e)->name, suffix));
        fputs(" }", out);
    }
    if (count < FEWEST_RECORDS)
        fprintf(out, "%s &no%c { ShaderName: '' }", count++ ? ",\n     " : "", *key);
    for (; count < FEWEST_RECORDS; count++)
        fprintf(out, ", *no%c", *key);
    fputs(" ]\n", out);
}

/* Each closest-hit shader gets a hit group for triangles. The payload's size is left to what the shaders need. */
static void print_rays(const draft *d, FILE *out)
{
    fputs("RayTracingPipelineConfig:\n  MaxTraceRecursionDepth: 8\nHitGroups:\n", out);
    FOR_EACH (e, d->entries) {
        if ((*e)->stage != RF_STAGE_CLOSEST_HIT)
            continue;
        start_item(out, "  - { ", text_of(d->task, "%s.group", (*e)->name));
        fputs(", ClosestHit: ", out);
        print_yaml_text(out, (*e)->name);
        fputs(" }\n", out);
    }
    fputs("ShaderBindingTable:\n  RayGen: { ShaderName: ", out);
    print_yaml_text(out, d->entries.items[0]->name);
    fputs(" }\n", out);
    print_records(d, out, "Miss", RF_STAGE_MISS, "");
    print_records(d, out, "HitGroup", RF_STAGE_CLOSEST_HIT, ".group");
    print_records(d, out, "Callable", RF_STAGE_CALLABLE, "");
}

/* One record: zeros, but for a grid of one group. */
static void print_graph(const draft *d, FILE *out, const rf_entry_info *first)
{
    const rf_node_port *input = &first->node->input;
    fputs("  - DispatchGraph: ", out);
    print_yaml_text(out, first->name);
    fputs(input->record_size ? "\n    Records: Pipeline.records\n" : "\n    Count: 1\n", out);
    if (!input->record_size)
        return;
    const uint32_t unit = input->record_size % 4 || input->grid_bytes == 2 ? 2 : 4;
    fprintf(d->buffers, "  - Name: Pipeline.records\n    Format: UInt%u\n    Data: [", 8 * unit);
    for (uint32_t at = 0; at < input->record_size; at += unit)
        fprintf(d->buffers, "%s %d", at ? "," : "", at - input->grid_offset < input->grid_axes * input->grid_bytes);
    fputs(" ]\n", d->buffers);
}

static void print_stages(const draft *d, FILE *out, size_t files)
{
    fputs("Shaders:\n", out);
    FOR_EACH (e, d->entries) {
        if (files > 1 && rf_stage_describe((*e)->stage)->pipeline != RF_PIPELINE_RASTER)
            fail(d->task, RF_ERR_ARGUMENT, "only shaders that draw can be given together, not a %s shader",
                 rf_stage_name((*e)->stage));
        fprintf(out, "  - Stage: %s\n    Entry: ", choice_name(stage_names, (*e)->stage));
        print_yaml_text(out, (*e)->name);
        fputc('\n', out);
        if (shader_name(d, *e) != (*e)->name)
            fprintf(out, "    Name: %s\n", shader_name(d, *e));
    }
}

static void print_section(task *t, FILE *out, const char *heading, memory_stream *items)
{
    if (stream_bytes(t, items).size)
        fprintf(out, "%s\n%s", heading, items->data);
}

static void print_passes(const draft *d, FILE *out)
{
    const rf_entry_info *first = d->entries.items[0];
    rf_pipeline_kind kind = rf_stage_describe(first->stage)->pipeline;
    if (kind == RF_PIPELINE_RAYS)
        print_rays(d, out);
    fputs("Passes:\n", out);
    if (kind == RF_PIPELINE_RASTER) {
        print_raster(d, out);
    } else if (kind == RF_PIPELINE_RAYS) {
        fputs("  - DispatchRays: [ 1, 1, 1 ]\n", out);
    } else if (first->node) {
        print_graph(d, out, first);
    } else {
        fputs("  - Dispatch: ", out);
        print_yaml_text(out, first->name);
        fputs("\n    Groups: [ 1, 1, 1 ]\n", out);
    }
    print_section(d->task, out, "    Bind:", d->binds);
    const char *heading = "    StageBind:\n";
    for (const choice *c = stage_names; c->name; c++) {
        if (!d->stage_binds[c->value])
            continue;
        print_section(d->task, out, text_of(d->task, "%s      %s:", heading, c->name), d->stage_binds[c->value]);
        heading = "";
    }
}

static int init(task *t, const arguments *args)
{
    const char *path = option_text(args, "o");
    if (path && !name_suits_yaml(path))
        fail(t, RF_ERR_ARGUMENT, "%s would get a pipeline file, which is YAML; name it .yaml", path);
    memory_stream *buffers = stream_open(t), *samplers = stream_open(t), *passes = stream_open(t),
                  *whole = stream_open(t);
    draft d = {t, buffers->file, samplers->file, stream_open(t)};
    FOR_EACH (shader, args->files)
        add_shader(&d, shader_reflect(t, shader_load(t, args, *shader, false)), option_text(args, "entry"));
    FOR_EACH (own, d.declarations)
        add_binding(&d, own);
    if (d.uses_resource_heap)
        add_heap(&d, "ResourceDescriptorHeap", "{ Name: Map, Kind: Texture2D }");
    if (d.uses_sampler_heap)
        add_heap(&d, "SamplerDescriptorHeap", "the Name of one of Samplers");

    FILE *out = whole->file;
    print_stages(&d, out, args->files.count);
    print_passes(&d, passes->file);
    fputs(d.needs_scene ? scene_buffer : "", d.buffers);
    print_section(t, out, "Buffers:", buffers);
    print_section(t, out, "Samplers:", samplers);
    fputs(d.needs_scene ? scene : "", out);
    fputs((const char *)stream_bytes(t, passes).data, out);
    fputs("# Results:\n#   - { Result: Check, Rule: BufferExact, Actual: NAME, Expected: NAME }\n", out);

    stream_write(t, whole, path ? path : "-");
    return EXIT_FINE;
}

static const option init_options[] = {
    {"o", "FILE", "where the pipeline file goes (default: standard output)"},
    {"entry", "NAME", "the entry point of a library to start from (default: its first)"},
    {0},
};

const command init_command = {
    "init",
    "SHADER...",
    "write a pipeline file for a shader",
    "Prints a pipeline file that runs one group of a compute shader, one ray of a library, one record of a work "
    "graph, or one primitive through the shaders of a draw, with a zeroed resource for each that they declare.",
    1,
    RF_STAGE_NODE,
    {init_options, hlsl_options},
    init,
};
