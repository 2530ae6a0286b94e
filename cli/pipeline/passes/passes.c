/* Makes the list of passes: from Passes, or from the one dispatch or draw, or the Dispatches, of a file without. */
#include "pipeline/pipeline.h"

#include <string.h>

const choice pass_names[] = {
    {"Dispatch", PASS_DISPATCH},   {"Draw", PASS_DRAW},     {"DispatchRays", PASS_RAYS},
    {"DispatchGraph", PASS_GRAPH}, {"Clear", PASS_CLEAR},   {"Copy", PASS_COPY},
    {"Resolve", PASS_RESOLVE},     {"Decode", PASS_DECODE}, {0},
};

typedef struct launch_keys {
    const node *at;
    const node *subject, *groups, *threads, *bind;
    indirect_arguments indirect;
} launch_keys;

/* clang-format off */
SCHEMA(compute_schema, launch_keys, "a Dispatch",
    {KEY(launch_keys, "Dispatch", NODE, subject)},
    {KEY(launch_keys, "Groups", NODE, groups)},
    {KEY(launch_keys, "Threads", NODE, threads)},
    {KEY(launch_keys, "Indirect", RECORD, indirect), .schema = &indirect_schema},
    {KEY(launch_keys, "Bind", NODE, bind)});

SCHEMA(rays_schema, launch_keys, "a DispatchRays",
    {KEY(launch_keys, "DispatchRays", NODE, subject)},
    {KEY(launch_keys, "Bind", NODE, bind)});

SCHEMA(graph_schema, feeding, "a DispatchGraph",
    {KEY(feeding, "DispatchGraph", NODE, subject)},
    {KEY(feeding, "Records", NODE, records_key)},
    {KEY(feeding, "Count", U32, count), .fallback = "1"},
    {KEY(feeding, "Bind", NODE, bind)});
/* clang-format on */

void extents_read(task *t, const node *numbers, uint32_t extents[3])
{
    node_run given = node_one_or_many(numbers);
    if (given.count < 1 || given.count > 3)
        fail_at(t, numbers, "expected one to three numbers, found %zu", given.count);
    for (size_t axis = 0; axis < 3; axis++)
        extents[axis] = axis < given.count ? (uint32_t)node_integer(t, &given.items[axis], 32, false) : 1;
}

/* ---- Bind ---- */

static void add_names(task *t, pipeline_file *file, const node *map, name_binding scope)
{
    if (!map)
        return;
    for (uint32_t i = 0; i < node_map(t, map, "a map from the shaders' names to values")->count; i += 2) {
        scope.key = &map->items[i];
        scope.value = &map->items[i + 1];
        *APPEND(t, file->name_bindings) = scope;
    }
}

static bool has_stage(const pipeline_file *file, const pass *p, rf_stage wanted)
{
    FOR_EACH (index, p->shaders)
        if (file->shaders.items[*index].stage == wanted)
            return true;
    return false;
}

static void load_names(task *t, pipeline_file *file, pass *p)
{
    p->names.first = file->name_bindings.count;
    add_names(t, file, node_find(p->at, "Bind"), (name_binding){0});
    const node *stages = node_find(p->at, "StageBind");
    for (uint32_t i = 0; stages && i < node_map(t, stages, "a map from stages to what each binds")->count; i += 2) {
        const node *key = &stages->items[i];
        rf_stage wanted = node_choice(t, key, stage_names);
        if (!has_stage(file, p, wanted))
            fail_at(t, key, "the draw has no %s shader", choice_name(stage_names, wanted));
        add_names(t, file, key + 1, (name_binding){.for_one_stage = true, .stage = wanted});
    }
    p->names.count = file->name_bindings.count - p->names.first;
}

/* ---- Passes ---- */

static void add_shader(task *t, const pipeline_file *file, pass *p, const node *name, rf_pipeline_kind wanted)
{
    size_t index = names_find(t, &file->shader_names, name, "Shaders has no");
    rf_stage own = file->shaders.items[index].stage;
    if (rf_stage_describe(own)->pipeline != wanted)
        fail_at(t, name, "'%s' is a %s shader, which a %s cannot run", name->text, choice_name(stage_names, own),
                choice_name(pass_names, p->kind));
    if (has_stage(file, p, own))
        fail_at(t, name, "'%s' is the draw's second %s shader", name->text, choice_name(stage_names, own));
    *APPEND(t, p->shaders) = index;
}

static void add_all_shaders(task *t, const pipeline_file *file, pass *p, rf_pipeline_kind wanted)
{
    FOR_EACH (shader, file->shaders)
        if (rf_stage_describe(shader->stage)->pipeline == wanted)
            *APPEND(t, p->shaders) = (size_t)(shader - file->shaders.items);
}

static void compute_load(task *t, const pipeline_file *file, pass *p)
{
    launch_keys keys = {0};
    schema_read(t, &compute_schema, p->at, &keys);
    add_shader(t, file, p, keys.subject, RF_PIPELINE_COMPUTE);
    if (!!keys.groups + !!keys.threads + !!keys.indirect.at > 1)
        fail_at(t, p->at, "a Dispatch takes only one of Groups, Threads and Indirect");
    dispatch *d = NEW(t, dispatch, 1);
    *d = (dispatch){p->at, .groups = {1, 1, 1}, .indirect = keys.indirect};
    if (keys.groups || keys.threads)
        extents_read(t, keys.groups ? keys.groups : keys.threads, d->groups);
    if (keys.indirect.at)
        indirect_load(t, file, &d->indirect);
    p->dispatch = d;
    p->counts_threads = keys.threads != NULL;
}

static void rays_load(task *t, const pipeline_file *file, pass *p)
{
    launch_keys keys = {0};
    schema_read(t, &rays_schema, p->at, &keys);
    add_all_shaders(t, file, p, RF_PIPELINE_RAYS);
    if (!p->shaders.count)
        fail_at(t, p->at, "Shaders has no ray tracing shaders for a DispatchRays");
    dispatch *d = NEW(t, dispatch, 1);
    extents_read(t, keys.subject, d->groups);
    p->dispatch = d;
}

static void graph_load(task *t, const pipeline_file *file, pass *p)
{
    feeding *f = NEW(t, feeding, 1);
    schema_read(t, &graph_schema, p->at, f);
    add_shader(t, file, p, f->subject, RF_PIPELINE_GRAPH);
    f->entry = p->shaders.items[0];
    p->shaders.count = 0;
    add_all_shaders(t, file, p, RF_PIPELINE_GRAPH);
    if (f->records_key)
        f->records = pipeline_buffer(t, file, f->records_key);
    p->dispatch = NEW(t, dispatch, 1);
    p->feeding = f;
}

static void stages_and_draw_load(task *t, const pipeline_file *file, pass *p)
{
    static const dispatch without_sets;
    node_run names = node_one_or_many(node_find(p->at, "Draw"));
    FOR_EACH (name, names)
        add_shader(t, file, p, name, RF_PIPELINE_RASTER);
    if (!names.count)
        fail_at(t, p->at, "a Draw lists the names of its shaders");
    p->dispatch = &without_sets;
    draw_load(t, file, p);
}

static pass_kind read_kind(task *t, const node *item)
{
    const choice *found = NULL;
    for (const choice *c = pass_names; c->name; c++) {
        if (!node_find(item, c->name))
            continue;
        if (found)
            fail_at(t, item, "this pass has both %s and %s; start each with a '-' of its own", found->name, c->name);
        found = c;
    }
    if (!found)
        fail_at(t, item,
                "a pass needs one of the keys Draw, Dispatch, DispatchRays, DispatchGraph, Clear, Copy and Resolve");
    return found->value;
}

/* A depth target starts as zeros, like any texture, and nothing is less than that. */
static void check_depths_cleared(task *t, const pipeline_file *file)
{
    bool *written = NEW(t, bool, file->buffers.count);
    FOR_EACH (p, file->passes) {
        FOR_EACH (c, p->clearings)
            written[c->part.buffer->index] = true;
        if (p->copying || p->resolving)
            written[(p->copying ? p->copying->dest.buffer : p->resolving->dest.buffer)->index] = true;
        const buffer *b = p->draw ? p->draw->depth.buffer : NULL;
        if (!b)
            continue;
        bool is_zeros = !written[b->index] && buffer_starts_blank(b);
        rf_compare compare = p->draw->state.depth_compare;
        if (is_zeros && (compare == RF_COMPARE_LESS || compare == RF_COMPARE_LESS_EQUAL))
            fail_at(t, p->draw->depth.at,
                    "the depths of '%s' are still 0, which hides everything; put '- Clear: %s' before this pass",
                    b->name, b->name);
        written[b->index] = true;
    }
}

static void load_frame(task *t, pipeline_file *file)
{
    static void (*const loaders[])(task * t, const pipeline_file *file, pass *p) = {
        [PASS_DISPATCH] = compute_load, [PASS_DRAW] = stages_and_draw_load,
        [PASS_RAYS] = rays_load,        [PASS_CLEAR] = clear_load,
        [PASS_COPY] = copy_load,        [PASS_RESOLVE] = resolve_load,
        [PASS_DECODE] = decode_load,    [PASS_GRAPH] = graph_load,
    };
    const node *list = node_list(t, file->passes_key);
    if (!list->count)
        fail_at(t, list, "Passes is empty");
    for (const node *item = list->items; item < list->items + list->count; item++) {
        pass *p = APPEND(t, file->passes);
        *p = (pass){.at = item, .kind = read_kind(t, item)};
        loaders[p->kind](t, file, p);
        load_names(t, file, p);
    }
    check_depths_cleared(t, file);
}

/* ---- Files without Passes ---- */

static void add_dispatch(task *t, pipeline_file *file, const dispatch *d)
{
    pass *p = APPEND(t, file->passes);
    p->dispatch = d;
    if (file->kind == RF_PIPELINE_COMPUTE) {
        p->kind = PASS_DISPATCH;
        p->at = d == &file->parameters ? key_or_map(file->at, "DescriptorSets") : d->at;
        *APPEND(t, p->shaders) = d->shader;
        return;
    }
    add_all_shaders(t, file, p, file->kind);
    p->kind = file->kind == RF_PIPELINE_RAYS ? PASS_RAYS : PASS_DRAW;
    p->at = p->kind == PASS_RAYS ? key_or_map(file->at, "ShaderBindingTable") : file->bindings;
    /* No Bindings are an error only once the shaders are loaded, since a wrong Stage is as likely a cause. */
    if (p->kind == PASS_DRAW && file->bindings)
        bindings_load(t, file, p);
}

void passes_load(task *t, pipeline_file *file)
{
    if (file->kind != RF_PIPELINE_RASTER)
        bindings_refuse(t, file);
    add_names(t, file, file->bind_key, (name_binding){0});
    file->shared_names.count = file->name_bindings.count;
    if (file->passes_key)
        load_frame(t, file);
    FOR_EACH (d, file->dispatches)
        add_dispatch(t, file, d);
}
