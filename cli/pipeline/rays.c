/* The config, hit groups and shader tables of a ray tracing pipeline. */
#include "pipeline/pipeline.h"

#include <string.h>

static const choice group_types[] = {{"Triangles", false}, {"Procedural", true}, {0}};

/* clang-format off */
PUBLIC_SCHEMA(ray_config_schema, ray_config, "RayTracingPipelineConfig",
    {KEY(ray_config, "MaxTraceRecursionDepth", U32, max_recursion)},
    {KEY(ray_config, "MaxPayloadSizeInBytes", U32, max_payload_size)},
    {KEY(ray_config, "MaxAttributeSizeInBytes", U32, max_attribute_size)},
    {KEY(ray_config, "PipelineFlags", U32, flags)});

PUBLIC_SCHEMA(hit_group_schema, hit_group_entry, "a hit group",
    {KEY(hit_group_entry, "Name", TEXT, group.name), .required = true},
    {KEY(hit_group_entry, "Type", CHOICE, procedural), .choices = group_types},
    {KEY(hit_group_entry, "ClosestHit", TEXT, group.closest_hit)},
    {KEY(hit_group_entry, "AnyHit", TEXT, group.any_hit)},
    {KEY(hit_group_entry, "Intersection", TEXT, group.intersection)});

SCHEMA(record_schema, record_entry, "a shader record",
    {KEY(record_entry, "ShaderName", TEXT, name), .required = true},
    {KEY(record_entry, "LocalRootData", NODE, bytes)},
    {KEY(record_entry, "LocalRootWords", NODE, words)});

PUBLIC_SCHEMA(shader_tables_schema, shader_tables, "ShaderBindingTable",
    {KEY(shader_tables, "RayGen", RECORD, generation), .schema = &record_schema, .required = true},
    {KEY(shader_tables, "Miss", LIST, misses), .schema = &record_schema},
    {KEY(shader_tables, "HitGroup", LIST, hit_groups), .schema = &record_schema},
    {KEY(shader_tables, "Callable", LIST, callables), .schema = &record_schema});
/* clang-format on */

/* A word that is written with a point or an exponent is a float. */
static uint32_t read_word(task *t, const node *n)
{
    const char *text = node_text(t, n);
    if (strpbrk(text, "xX") ? !strpbrk(text, ".pP") : !strpbrk(text, ".eEnN"))
        return (uint32_t)node_integer(t, n, 32, *text == '-');
    uint32_t bits;
    memcpy(&bits, &(float){node_float(t, n)}, sizeof bits);
    return bits;
}

static rf_shader_record read_record(task *t, const record_entry *e)
{
    if (e->bytes && e->words)
        fail_at(t, e->at, "a record has LocalRootData or LocalRootWords, not both");
    const node *list = e->bytes ? e->bytes : e->words;
    size_t count = list ? node_list(t, list)->count : 0, width = e->bytes ? 1 : 4;
    uint8_t *data = allocate(t, count, width);
    for (size_t i = 0; i < count; i++) {
        uint32_t value =
            e->bytes ? (uint32_t)node_integer(t, &list->items[i], 8, false) : read_word(t, &list->items[i]);
        memcpy(data + i * width, &value, width);
    }
    return (rf_shader_record){e->name, data, count * width};
}

static const rf_shader_record *read_records(task *t, record_list list, uint32_t *count)
{
    rf_shader_record *records = NEW(t, rf_shader_record, list.count);
    for (*count = 0; *count < list.count; ++*count)
        records[*count] = read_record(t, &list.items[*count]);
    return records;
}

static void load_tables(task *t, shader_tables *tables)
{
    rf_ray_dispatch_desc *desc = &tables->records;
    *desc = *RF_DESC(rf_ray_dispatch_desc, .generation = read_record(t, &tables->generation));
    desc->misses = read_records(t, tables->misses, &desc->miss_count);
    desc->hit_groups = read_records(t, tables->hit_groups, &desc->hit_group_count);
    desc->callables = read_records(t, tables->callables, &desc->callable_count);
}

void ray_pipeline_load(task *t, pipeline_file *file)
{
    static const char *const keys[] = {"RayTracingPipelineConfig", "HitGroups", "ShaderBindingTable"};
    for (size_t i = 0; !file->has_rays && i < COUNT_OF(keys); i++)
        if (node_find(file->at, keys[i]))
            fail_at(t, key_or_map(file->at, keys[i]), "%s is only for a ray tracing pipeline", keys[i]);
    if (file->has_rays && !file->tables.generation.name)
        fail_at(t, key_or_map(file->at, keys[2]),
                "a ray tracing pipeline needs a ShaderBindingTable with a RayGen record");
    if (file->has_rays && file->parameters.vertex_count)
        fail_at(t, file->parameters.vertex_count, "a ray tracing pipeline has no VertexCount");
    name_list names = {0};
    FOR_EACH (e, file->hit_groups) {
        names_add(t, &names, e->group.name, e->at);
        if (!e->procedural != !(e->group.intersection && *e->group.intersection))
            fail_at(t, e->at, "hit group '%s' must have an Intersection exactly if its Type is Procedural",
                    e->group.name);
    }
    names_complete(t, &names, "hit groups");
    if (file->has_rays)
        load_tables(t, &file->tables);
}
