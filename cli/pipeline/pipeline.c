/* The top level of a pipeline file: its shaders, dispatches and rules, and the names that tie it together. */
#include "pipeline/pipeline.h"

#include <string.h>

const choice stage_names[] = {
    {"Compute", RF_STAGE_COMPUTE},
    {"Vertex", RF_STAGE_VERTEX},
    {"Hull", RF_STAGE_HULL},
    {"Domain", RF_STAGE_DOMAIN},
    {"Geometry", RF_STAGE_GEOMETRY},
    {"Pixel", RF_STAGE_PIXEL},
    {"Amplification", RF_STAGE_AMPLIFICATION},
    {"Mesh", RF_STAGE_MESH},
    {"RayGeneration", RF_STAGE_RAY_GENERATION},
    {"Miss", RF_STAGE_MISS},
    {"ClosestHit", RF_STAGE_CLOSEST_HIT},
    {"AnyHit", RF_STAGE_ANY_HIT},
    {"Intersection", RF_STAGE_INTERSECTION},
    {"Callable", RF_STAGE_CALLABLE},
    {"Node", RF_STAGE_NODE},
    {0},
};

const choice rule_names[] = {{"BufferExact", RULE_EXACT},
                             {"BufferFloatULP", RULE_ULP},
                             {"BufferFloatEpsilon", RULE_EPSILON},
                             {"CounterExact", RULE_COUNTER},
                             {0}};
static const choice denorm_modes[] = {{"Any", DENORM_ANY}, {"FTZ", DENORM_FLUSH}, {"Preserve", DENORM_PRESERVE}, {0}};

/* clang-format off */
SCHEMA(shader_schema, shader_entry, "a shader",
    {KEY(shader_entry, "Stage", CHOICE, stage), .choices = stage_names, .required = true},
    {KEY(shader_entry, "Entry", TEXT, entry), .required = true},
    {KEY(shader_entry, "SpecializationConstants", NODE, specialization)},
    {KEY(shader_entry, "Name", TEXT, name)},
    {KEY(shader_entry, "File", NODE, file)},
    {KEY(shader_entry, "Profile", TEXT, profile)},
    {KEY(shader_entry, "DxcArgs", NODE, dxc_args)});

PUBLIC_SCHEMA(indirect_schema, indirect_arguments, "Indirect",
    {KEY(indirect_arguments, "Buffer", NODE, name), .required = true},
    {KEY(indirect_arguments, "Offset", U64, offset)});
/* clang-format on */

#define GROUP_COUNT KEY(dispatch, "DispatchGroupCount", U32, groups), .count = 3, .fallback = "1"

/* clang-format off */
SCHEMA(parameters_schema, dispatch, "DispatchParameters",
    {GROUP_COUNT, .shown = true},
    {KEY(dispatch, "VertexCount", NODE, vertex_count)},
    {KEY(dispatch, "Indirect", RECORD, indirect), .schema = &indirect_schema});

SCHEMA(dispatch_schema, dispatch, "a dispatch",
    {KEY(dispatch, "Shader", NODE, shader_key)},
    {GROUP_COUNT},
    {KEY(dispatch, "Indirect", RECORD, indirect), .schema = &indirect_schema},
    {KEY(dispatch, "RuntimeSettings", RECORD, settings), .schema = &settings_schema},
    {KEY(dispatch, "DescriptorSets", LIST, sets), .schema = &set_schema});

SCHEMA(rule_schema, rule, "a result",
    {KEY(rule, "Result", TEXT, label), .required = true},
    {KEY(rule, "Rule", CHOICE, kind), .choices = rule_names, .required = true},
    {KEY(rule, "Actual", NODE, actual_key), .required = true},
    {KEY(rule, "Expected", NODE, expected_key), .required = true},
    {KEY(rule, "ULPT", U32, ulps)},
    {KEY(rule, "Epsilon", F64, epsilon)},
    {KEY(rule, "DenormMode", CHOICE, denormals), .choices = denorm_modes, .shown = true},
    {KEY(rule, "ZeroTolerance", F64, zero_tolerance)});

PUBLIC_SCHEMA(pipeline_schema, pipeline_file, "a pipeline file",
    {KEY(pipeline_file, "Shaders", LIST, shaders), .schema = &shader_schema},
    {KEY(pipeline_file, "DxcArgs", NODE, dxc_args)},
    {KEY(pipeline_file, "RuntimeSettings", RECORD, settings), .schema = &settings_schema, .shown = true},
    {KEY(pipeline_file, "Buffers", LIST, buffers), .schema = &buffer_schema},
    {KEY(pipeline_file, "Samplers", LIST, samplers), .schema = &sampler_schema},
    {KEY(pipeline_file, "Results", LIST, rules), .schema = &rule_schema},
    {KEY(pipeline_file, "DescriptorSets", LIST, sets), .schema = &set_schema},
    {KEY(pipeline_file, "Bindings", NODE, bindings), .shown = true},
    {KEY(pipeline_file, "PushConstants", NODE, push_constants)},
    {KEY(pipeline_file, "AccelerationStructures", RECORD, acceleration), .schema = &acceleration_schema, .shown = true},
    {KEY(pipeline_file, "RayTracingPipelineConfig", RECORD, ray_config), .schema = &ray_config_schema},
    {KEY(pipeline_file, "HitGroups", LIST, hit_groups), .schema = &hit_group_schema},
    {KEY(pipeline_file, "ShaderBindingTable", RECORD, tables), .schema = &shader_tables_schema},
    {KEY(pipeline_file, "DispatchParameters", RECORD, parameters), .schema = &parameters_schema, .shown = true},
    {KEY(pipeline_file, "Dispatches", LIST, dispatches), .schema = &dispatch_schema},
    {KEY(pipeline_file, "Bind", NODE, bind_key)},
    {KEY(pipeline_file, "Passes", NODE, passes_key)});
/* clang-format on */

const buffer *pipeline_buffer(task *t, const pipeline_file *file, const node *name)
{
    return &file->buffers.items[names_find(t, &file->buffer_names, name, "Buffers has no")];
}

const buffer *buffer_named_by_option(task *t, const pipeline_file *file, const char *name)
{
    return pipeline_buffer(t, file, &(node){.path = file->at->path, .text = name});
}

void buffer_need_plain(task *t, const buffer *b, const node *at)
{
    if (b->array_size > 1)
        fail_at(t, at, "one resource is needed here, but '%s' is an array of %u", b->name, b->array_size);
    if (b->members)
        fail_at(t, at, "'%s' is filled by Members, so it can only be a whole ConstantBuffer at a register", b->name);
}

static void load_buffers(task *t, pipeline_file *file)
{
    FOR_EACH (b, file->buffers)
        names_add(t, &file->buffer_names, b->name, b->at);
    names_complete(t, &file->buffer_names, "buffers");
    FOR_EACH (b, file->buffers) {
        b->index = (size_t)(b - file->buffers.items);
        if (!b->feedback_key)
            buffer_load(t, b);
    }
    FOR_EACH (b, file->buffers) {
        if (!b->feedback_key)
            continue;
        feedback_load(t, file, b);
        buffer_load(t, b);
    }
}

static void load_samplers(task *t, pipeline_file *file)
{
    FOR_EACH (s, file->samplers) {
        names_add(t, &file->sampler_names, s->name, s->at);
        sampler_load(t, s);
    }
    names_complete(t, &file->sampler_names, "samplers");
}

/* Without Passes, the shaders are one pipeline, or all compute shaders. */
static void load_kind(task *t, pipeline_file *file)
{
    if (!node_find(file->at, "Shaders"))
        fail_at(t, file->at, "a pipeline file needs the key 'Shaders'");
    if (!file->shaders.count)
        fail_at(t, key_or_map(file->at, "Shaders"), "Shaders is empty");
    const shader_entry *first = file->shaders.items;
    file->kind = rf_stage_describe(first->stage)->pipeline;
    FOR_EACH (s, file->shaders)
        if (rf_stage_describe(s->stage)->pipeline != file->kind)
            fail_at(t, s->at, "a %s shader cannot share a pipeline with a %s shader",
                    choice_name(stage_names, s->stage), choice_name(stage_names, first->stage));
    if (file->kind == RF_PIPELINE_GRAPH)
        fail_at(t, first->at, "a Node runs in a DispatchGraph, so the file needs Passes");
    if (file->kind == RF_PIPELINE_COMPUTE && file->shaders.count > 1 && !file->dispatches.count)
        fail_at(t, first[1].at, "several compute shaders need a list of Dispatches");
    if (file->kind != RF_PIPELINE_COMPUTE && file->dispatches.count)
        fail_at(t, key_or_map(file->at, "Dispatches"), "Dispatches is for compute shaders");
    if (file->kind == RF_PIPELINE_COMPUTE && file->parameters.vertex_count)
        fail_at(t, file->parameters.vertex_count, "a compute pipeline has no VertexCount");
}

static void load_shaders(task *t, pipeline_file *file)
{
    if (file->passes_key)
        node_refuse_keys(t, file->at, KEYS("DispatchParameters", "Dispatches"), "cannot go with Passes");
    else
        load_kind(t, file);
    FOR_EACH (s, file->shaders) {
        file->has_rays |= rf_stage_describe(s->stage)->pipeline == RF_PIPELINE_RAYS;
        if (!s->name && file->kind != RF_PIPELINE_RASTER) /* the stages of a draw are often all 'main' */
            s->name = s->entry;
        if (s->name)
            names_add(t, &file->shader_names, s->name, s->at);
    }
    const named *again = names_sort(&file->shader_names);
    if (again)
        fail_at(t, again->at, "several Shaders are called '%s'; the first is on line %u%s", again->name,
                again[-1].at->line, file->kind == RF_PIPELINE_COMPUTE || file->passes_key ? "; give each a Name" : "");
}

void indirect_load(task *t, const pipeline_file *file, indirect_arguments *indirect)
{
    const buffer *b = pipeline_buffer(t, file, indirect->name);
    buffer_need_plain(t, b, indirect->name);
    if (indirect->offset % 4 || indirect->offset > b->size || b->size - indirect->offset < 3 * sizeof(uint32_t))
        fail_at(t, indirect->at, "the three group counts must be 4-byte aligned and within the %zu bytes of '%s'",
                b->size, b->name);
    indirect->buffer = b;
}

static void load_dispatches(task *t, pipeline_file *file)
{
    if (!file->dispatches.count && node_find(file->at, "Dispatches"))
        fail_at(t, node_find(file->at, "Dispatches"), "Dispatches is empty");
    if (file->dispatches.count && file->parameters.at)
        fail_at(t, file->parameters.at, "Dispatches takes the place of DispatchParameters");
    FOR_EACH (d, file->dispatches) {
        if (d->shader_key)
            d->shader = names_find(t, &file->shader_names, d->shader_key, "Shaders has no");
        else if (file->shaders.count > 1)
            fail_at(t, d->at, "there are several Shaders, so a dispatch needs the key 'Shader'");
    }
    if (!file->dispatches.count) {
        file->dispatches.items = &file->parameters;
        file->dispatches.count = 1;
    }
    FOR_EACH (d, file->dispatches) {
        settings_load(t, file, &d->settings);
        FOR_EACH (set, d->sets)
            set_load(t, file, set);
        if (!d->indirect.at)
            continue;
        if (file->kind != RF_PIPELINE_COMPUTE || node_find(d->at, "DispatchGroupCount"))
            fail_at(t, d->indirect.at, "Indirect is for compute shaders, and takes the place of DispatchGroupCount");
        indirect_load(t, file, &d->indirect);
    }
}

static void check_tolerance(task *t, const rule *r)
{
    const buffer *actual = r->actual, *expected = r->expected;
    const char *key = r->kind == RULE_ULP ? "ULPT" : "Epsilon", *name = choice_name(rule_names, r->kind);
    if (!node_find(r->at, key))
        fail_at(t, r->at, "%s needs the key '%s'", name, key);
    if (scalar_is_float(actual->scalar) && scalar_is_float(expected->scalar) &&
        actual->scalar->size == expected->scalar->size)
        return;
    if (strcmp(actual->format_name, expected->format_name))
        fail_at(t, r->at, "%s needs one format, but '%s' is %s and '%s' is %s", name, actual->name, actual->format_name,
                expected->name, expected->format_name);
    const rf_format_info *texel = rf_format_find(actual->format_name);
    if (r->kind != RULE_EPSILON || !texel || texel->is_compressed)
        fail_at(t, r->at, "%s compares floats, but '%s' is %s", name, actual->name, actual->format_name);
}

static void check_rule_keys(task *t, const rule *r)
{
    static const choice owners[] = {{"ULPT", RULE_ULP}, {"ZeroTolerance", RULE_ULP}, {"Epsilon", RULE_EPSILON}, {0}};
    for (const choice *key = owners; key->name; key++)
        if (r->kind != key->value && node_find(r->at, key->name))
            fail_at(t, node_find(r->at, key->name), "%s is for %s, but the Rule is %s", key->name,
                    choice_name(rule_names, key->value), choice_name(rule_names, r->kind));
}

/* A rule that no shader could make fail is a mistake. */
static void check_rule_compares(task *t, const rule *r)
{
    const buffer *members = r->actual->members ? r->actual : r->expected;
    if (r->actual == r->expected)
        fail_at(t, r->expected_key, "result '%s' compares '%s' with itself", r->label, r->actual->name);
    if (members->members)
        fail_at(t, r->at, "result '%s' cannot compare '%s', which is filled by Members", r->label, members->name);
    if (!r->actual->size && !r->expected->size && !r->counters)
        fail_at(t, r->at, "result '%s' compares two empty buffers", r->label);
}

static void load_rule(task *t, const pipeline_file *file, rule *r)
{
    check_rule_keys(t, r);
    r->actual = pipeline_buffer(t, file, r->actual_key);
    bool may_be_counted = r->actual->use.counted || pipeline_binds_by_name(file); /* then the shaders decide */
    if (r->kind == RULE_COUNTER) {
        if (!may_be_counted)
            fail_at(t, r->actual_key, "'%s' has no counter; bind it with 'HasCounter: true'", r->actual->name);
        r->counters = counters_read(t, r->actual, r->expected_key);
        return;
    }
    r->expected = pipeline_buffer(t, file, r->expected_key);
    if (r->expected->counter_key || r->expected->counters_key) {
        if (!may_be_counted || r->actual->array_size != r->expected->array_size)
            fail_at(t, r->at, "'%s' does not have the counters that '%s' expects", r->actual->name, r->expected->name);
        r->counters = r->expected->counters;
    }
    check_rule_compares(t, r);
    if (r->kind != RULE_EXACT)
        check_tolerance(t, r);
}

static void load_rules(task *t, const pipeline_file *file)
{
    name_list labels = {0};
    FOR_EACH (r, file->rules) {
        names_add(t, &labels, r->label, r->at);
        load_rule(t, file, r);
    }
    names_complete(t, &labels, "results");
}

const pipeline_file *pipeline_read(task *t, const char *path)
{
    pipeline_file *file = NEW(t, pipeline_file, 1);
    schema_read(t, &pipeline_schema, yaml_read(t, path), file);
    load_buffers(t, file);
    load_shaders(t, file);
    load_samplers(t, file);
    acceleration_load(t, file);
    FOR_EACH (set, file->sets)
        set_load(t, file, set);
    settings_load(t, file, &file->settings);
    if (!file->passes_key)
        load_dispatches(t, file);
    passes_load(t, file);
    ray_pipeline_load(t, file);
    load_rules(t, file);
    return file;
}
