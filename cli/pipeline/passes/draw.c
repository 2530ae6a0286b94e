/* A Draw of Passes: its targets, and where in them it draws. */
#include "pipeline/pipeline.h"

#include <string.h>

typedef struct view_instance_keys {
    const node *at;
    rf_view_instance offsets;
} view_instance_keys;

typedef struct draw_keys {
    const node *at;
    const node *shaders, *bind, *stage_bind;
    const node *targets, *depth, *forced_samples, *viewports, *scissors, *rate_image;
    LIST(view_instance_keys) view_instances;
    uint32_t view_mask;
    rf_shading_rate rate;
    rf_rate_combiner combiners[2];
} draw_keys;

static const choice rates[] = {{"1x1", RF_RATE_1X1}, {"1x2", RF_RATE_1X2}, {"2x1", RF_RATE_2X1}, {"2x2", RF_RATE_2X2},
                               {"2x4", RF_RATE_2X4}, {"4x2", RF_RATE_4X2}, {"4x4", RF_RATE_4X4}, {0}};
static const choice combiners[] = {{"Passthrough", RF_COMBINE_PASSTHROUGH},
                                   {"Override", RF_COMBINE_OVERRIDE},
                                   {"Min", RF_COMBINE_MIN},
                                   {"Max", RF_COMBINE_MAX},
                                   {"Sum", RF_COMBINE_SUM},
                                   {0}};

/* clang-format off */
SCHEMA(view_instance_schema, view_instance_keys, "a view instance",
    {KEY(view_instance_keys, "ViewportArrayIndex", U32, offsets.viewport)},
    {KEY(view_instance_keys, "RenderTargetArrayIndex", U32, offsets.layer)});

SCHEMA(draw_schema, draw_keys, "a Draw",
    {KEY(draw_keys, "Draw", NODE, shaders)},
    {KEY(draw_keys, "Bind", NODE, bind)},
    {KEY(draw_keys, "StageBind", NODE, stage_bind)},
    {KEY(draw_keys, "RenderTargets", NODE, targets)},
    {KEY(draw_keys, "DepthStencil", NODE, depth)},
    {KEY(draw_keys, "ForcedSampleCount", NODE, forced_samples)},
    {KEY(draw_keys, "Viewports", NODE, viewports)},
    {KEY(draw_keys, "ScissorRects", NODE, scissors)},
    {KEY(draw_keys, "ViewInstances", LIST, view_instances), .schema = &view_instance_schema},
    {KEY(draw_keys, "ViewInstanceMask", U32, view_mask), .fallback = "0xFFFFFFFF"},
    {KEY(draw_keys, "ShadingRate", CHOICE, rate), .choices = rates},
    {KEY(draw_keys, "ShadingRateCombiners", CHOICE, combiners), .choices = combiners, .count = 2},
    {KEY(draw_keys, "ShadingRateImage", NODE, rate_image)});
/* clang-format on */

draw *draw_create(task *t, const pipeline_file *file, pass *p)
{
    draw *d = NEW(t, draw, 1);
    d->at = p->at;
    d->state.struct_size = sizeof d->state;
    d->desc.struct_size = sizeof d->desc;
    FOR_EACH (index, p->shaders) {
        rf_stage own = file->shaders.items[*index].stage;
        d->has_mesh |= own == RF_STAGE_MESH;
        d->has_hull |= own == RF_STAGE_HULL;
        d->has_pixels |= own == RF_STAGE_PIXEL;
    }
    d->has_vertices = !d->has_mesh && !(d->has_pixels && p->shaders.count == 1);
    p->draw = d;
    return d;
}

/* ---- Targets ---- */

static texture_part read_target(task *t, const pipeline_file *file, draw *d, const node *value, bool is_depth)
{
    texture_part part = texture_part_read(t, file, value);
    const buffer *b = part.buffer;
    if (rf_format_describe(b->texel)->is_depth != is_depth)
        fail_at(t, value, "'%s' is %s, so it cannot be %s", b->name, b->format_name,
                is_depth ? "the DepthStencil, which takes a format such as D32_FLOAT" : "one of the RenderTargets");
    if (d->state.samples && d->state.samples != b->extent.samples)
        fail_at(t, value, "the SampleCount of '%s' is %u, but that of the draw's other targets is %u", b->name,
                b->extent.samples, d->state.samples);
    d->state.samples = b->extent.samples;
    return part;
}

static void load_targets(task *t, const pipeline_file *file, const draw_keys *keys, draw *d)
{
    node_run targets = node_one_or_many(keys->targets);
    if (targets.count > RF_MAX_TARGETS)
        fail_at(t, keys->targets, "a draw has at most %d RenderTargets, not %zu", RF_MAX_TARGETS, targets.count);
    for (size_t i = 0; i < targets.count; i++) {
        if (node_is_blank(&targets.items[i]))
            continue;
        d->targets[i] = read_target(t, file, d, &targets.items[i], false);
        d->state.target_formats[i] = d->targets[i].buffer->texel;
        d->desc.target_parts[i] = d->targets[i].range;
    }
    if (keys->depth) {
        d->depth = read_target(t, file, d, keys->depth, true);
        d->state.depth_format = d->depth.buffer->texel;
        d->desc.depth_part = d->depth.range;
    }
    if (d->state.samples && keys->forced_samples)
        fail_at(t, keys->forced_samples, "ForcedSampleCount is for a draw without targets");
    if (keys->forced_samples)
        d->state.samples = (uint32_t)node_integer(t, keys->forced_samples, 32, false);
}

/* ---- Viewports ---- */

/* One list of numbers, or a list of such lists. */
static node_run rows_of(task *t, const node *value)
{
    if (!value)
        return (node_run){0};
    bool is_nested = node_list(t, value)->count && value->items->kind == NODE_LIST;
    if (is_nested && value->count > RF_MAX_VIEWPORTS)
        fail_at(t, value, "a draw has at most %d of these, not %u", RF_MAX_VIEWPORTS, value->count);
    return is_nested ? node_one_or_many(value) : (node_run){value, 1};
}

static rf_viewport read_viewport(task *t, const node *numbers)
{
    float given[] = {0, 0, 0, 0, 0, 1};
    if (numbers->kind != NODE_LIST || (numbers->count != 4 && numbers->count != 6))
        fail_at(t, numbers, "a viewport is [ x, y, width, height ], which may go on with the least and the most depth");
    for (uint32_t i = 0; i < numbers->count; i++)
        given[i] = node_float(t, &numbers->items[i]);
    return (rf_viewport){given[0], given[1], given[2], given[3], given[4], given[5]};
}

static void load_viewports(task *t, const draw_keys *keys, rf_draw_desc *desc)
{
    node_run viewport_rows = rows_of(t, keys->viewports), scissor_rows = rows_of(t, keys->scissors);
    rf_viewport *viewports = NEW(t, rf_viewport, viewport_rows.count);
    rf_rect *scissors = NEW(t, rf_rect, scissor_rows.count);
    FOR_EACH (row, viewport_rows)
        viewports[desc->viewport_count++] = read_viewport(t, row);
    FOR_EACH (row, scissor_rows)
        scissors[desc->scissor_count++] = rect_read(t, row);
    desc->viewports = desc->viewport_count ? viewports : NULL;
    desc->scissors = desc->scissor_count ? scissors : NULL;
}

static void load_views(task *t, const draw_keys *keys, draw *d)
{
    if (keys->view_instances.count > RF_MAX_VIEW_INSTANCES)
        fail_at(t, key_or_map(d->at, "ViewInstances"), "a draw has at most %d ViewInstances", RF_MAX_VIEW_INSTANCES);
    FOR_EACH (view, keys->view_instances)
        d->state.view_instances[d->state.view_instance_count++] = view->offsets;
    d->desc.disabled_view_instances = ~keys->view_mask & ((1u << RF_MAX_VIEW_INSTANCES) - 1);
}

void draw_load(task *t, const pipeline_file *file, pass *p)
{
    schema_check_keys(t, SCHEMAS(&draw_schema, &assembly_schema, &state_schema, &streams_schema), p->at);
    draw_keys keys = {0};
    schema_read_fields(t, &draw_schema, p->at, &keys);
    draw *d = draw_create(t, file, p);
    load_targets(t, file, &keys, d);
    load_viewports(t, &keys, &d->desc);
    load_views(t, &keys, d);
    d->desc.shading_rate = keys.rate;
    memcpy(d->desc.rate_combiners, keys.combiners, sizeof keys.combiners);
    if (keys.rate_image) {
        node_text(t, keys.rate_image); /* it is a whole texture */
        d->rate_image = texture_part_read(t, file, keys.rate_image);
    }
    assembly_load(t, file, d);
    state_load(t, d);
    streams_load(t, file, d);
    bool has_size = keys.targets || keys.depth || keys.viewports;
    if (!has_size && d->state.rasterized_stream != RF_NO_STREAM && d->has_pixels)
        fail_at(t, d->at, "a Draw needs RenderTargets, a DepthStencil or Viewports, to give it its size");
}
