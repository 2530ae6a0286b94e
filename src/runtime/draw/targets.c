/* Where a draw's pixels go: its targets, viewports and scissors. */
#include "runtime/draw/parts.h"

#include <math.h>

/* ---- Targets ---- */

static const char *format_name(rf_format format)
{
    return format ? rf_format_describe(format)->name : "nothing";
}

static device_target locate_target(rf_job *job, const rf_device *device, const raster_state *state, device_draw *draw,
                                   const char *name, rf_resource *target, rf_subresources part, rf_format format)
{
    if (!target && !format)
        return (device_target){0};
    if (!target || target->device != device || rf_kind_describe(target->desc.kind)->dimensions != 2 ||
        target->desc.format != format || target->desc.samples != state->desc.samples)
        rf_fail(job, RF_ERR_ARGUMENT, "%s is not what the pipeline draws to: %s in a 2D texture with %u samples", name,
                format_name(format), state->desc.samples);
    const texture_part found = part_locate(job, name, target, part);
    if (draw->width && (found.width != draw->width || found.height != draw->height || found.layers != draw->layers))
        rf_fail(job, RF_ERR_ARGUMENT, "%s has %u layers of %ux%u, but an earlier one has %u of %ux%u", name,
                found.layers, found.width, found.height, draw->layers, draw->width, draw->height);
    draw->width = found.width;
    draw->height = found.height;
    draw->layers = found.layers;
    return found.at;
}

static bool view_meets_target(const rf_view *view, const device_target *target, uint32_t layers)
{
    return view->resource == target->resource && target->mip - view->first_mip < view->mip_count &&
           view->first_layer < target->first_layer + layers &&
           target->first_layer < view->first_layer + view->layer_count;
}

static void check_targets_differ(rf_job *job, const device_draw *draw)
{
    for (uint32_t i = 0; i < RF_MAX_TARGETS; i++) {
        const device_target *t = &draw->targets[i];
        const rf_view view = {.resource = t->resource,
                              .first_mip = t->mip,
                              .mip_count = 1,
                              .first_layer = t->first_layer,
                              .layer_count = draw->layers};
        for (uint32_t k = 0; k < i; k++)
            if (t->resource && view_meets_target(&view, &draw->targets[k], draw->layers))
                rf_fail(job, RF_ERR_ARGUMENT, "%s is both target %u and target %u", t->resource->job.file, k, i);
    }
}

/* Direct3D has no state in which a shader may use the mip that is drawn to. An array may hold it, unused. A view shows
 * only the depth of a depth target, so its stencil may still be written. */
void draw_check_not_a_target(rf_job *job, const raster_state *state, const device_draw *draw,
                             const rf_binding_info *binding, device_range range)
{
    const rf_view *view = binding->count == 1 && range.count ? range.slots[0].view : NULL;
    if (!view || !view->resource)
        return;
    const char *role = NULL;
    for (uint32_t i = 0; i < RF_MAX_TARGETS; i++)
        if (view_meets_target(view, &draw->targets[i], draw->layers))
            role = rf_sprintf(job, "target %u", i);
    if (state->desc.depth_compare && !state->desc.depth_read_only &&
        view_meets_target(view, &draw->depth, draw->layers))
        role = "the depth target, without depth_read_only";
    for (uint32_t i = 0; i < RF_MAX_STREAMS; i++) {
        const device_stream_target *t = &draw->stream_targets[i];
        if (view->resource == t->resource && view->offset < t->offset + t->size &&
            t->offset < view->offset + view->size)
            role = rf_sprintf(job, "stream_targets[%u]", i);
    }
    if (role)
        rf_fail(job, RF_ERR_ARGUMENT, "%s is %s, so the draw cannot also use it at %c%u, space %u",
                view->resource->job.file, role, ir_register_letter(binding->reg_class), binding->reg, binding->space);
}

/* ---- Viewports and scissors ---- */

/* D3D11.3, 15.6.1. A NaN fails every test. */
static bool is_span(float start, float size)
{
    return start >= INT16_MIN && size >= 0 && start + size <= INT16_MAX;
}

static void check_viewport(rf_job *job, uint32_t index, const rf_viewport *v)
{
    if (!is_span(v->x, v->width) || !is_span(v->y, v->height))
        rf_fail(job, RF_ERR_ARGUMENT,
                "viewports[%u] is %g x %g at (%g, %g); its size cannot be negative, and it must lie from %d to %d",
                index, (double)v->width, (double)v->height, (double)v->x, (double)v->y, INT16_MIN, INT16_MAX);
    if (!(v->min_depth >= 0 && v->min_depth <= v->max_depth && v->max_depth <= 1))
        rf_fail(job, RF_ERR_ARGUMENT, "viewports[%u] has depths from %g to %g; they must rise within 0 to 1", index,
                (double)v->min_depth, (double)v->max_depth);
}

static void check_array(rf_job *job, const char *item, uint32_t count, const void *array)
{
    if (count > RF_MAX_VIEWPORTS)
        rf_fail(job, RF_ERR_LIMIT, "%s_count is %u; the limit is %d", item, count, RF_MAX_VIEWPORTS);
    if (!count != !array)
        rf_fail(job, RF_ERR_ARGUMENT, "%s_count is %u, but %ss is %s", item, count, item, array ? "set" : "NULL");
}

/* A viewport always cuts, at its edges rounded down (D3D11.3, 15.7). */
static rf_rect viewport_pixels(const rf_viewport *v)
{
    return (rf_rect){(int32_t)floorf(v->x), (int32_t)floorf(v->y), (int32_t)floorf(v->x + v->width),
                     (int32_t)floorf(v->y + v->height)};
}

static void size_from_viewports(rf_job *job, const raster_state *state, device_draw *draw)
{
    if (state->rasterizes && !draw->desc.viewport_count)
        rf_fail(job, RF_ERR_ARGUMENT, "a draw needs a target, a depth target or a viewport, which gives it its size");
    draw->width = draw->height = draw->layers = 1;
    for (uint32_t i = 0; i < draw->desc.viewport_count; i++) {
        const rf_rect reach =
            rect_intersect(viewport_pixels(&draw->desc.viewports[i]), (rf_rect){0, 0, RF_MAX_EXTENT, RF_MAX_EXTENT});
        draw->width = RF_MAX(draw->width, (uint32_t)reach.right);
        draw->height = RF_MAX(draw->height, (uint32_t)reach.bottom);
    }
}

static void complete_viewports(rf_job *job, const raster_state *state, device_draw *draw)
{
    const rf_draw_desc *desc = &draw->desc;
    check_array(job, "viewport", desc->viewport_count, desc->viewports);
    check_array(job, "scissor", desc->scissor_count, desc->scissors);
    if (desc->scissor_count && desc->scissor_count < desc->viewport_count)
        rf_fail(job, RF_ERR_ARGUMENT, "scissor_count is %u, but there are %u viewports", desc->scissor_count,
                desc->viewport_count);
    for (uint32_t i = 0; i < desc->viewport_count; i++) {
        check_viewport(job, i, &desc->viewports[i]);
        draw->viewports[i] = desc->viewports[i];
    }
    if (!draw->width)
        size_from_viewports(job, state, draw);

    const rf_rect whole = {0, 0, (int32_t)draw->width, (int32_t)draw->height};
    for (uint32_t i = 0; i < RF_MAX_VIEWPORTS; i++) {
        if (!desc->viewport_count)
            draw->viewports[i] = (rf_viewport){0, 0, (float)draw->width, (float)draw->height, 0, 1};
        rf_rect scissor = desc->scissor_count ? (rf_rect){0} : whole;
        if (i < desc->scissor_count)
            scissor = rect_intersect(desc->scissors[i], whole);
        draw->scissors[i] = rect_intersect(scissor, viewport_pixels(&draw->viewports[i]));
    }
}

void draw_complete_targets(rf_job *job, const rf_device *device, const raster_state *state, device_draw *draw)
{
    const rf_draw_desc *desc = &draw->desc;
    for (uint32_t i = 0; i < RF_MAX_TARGETS; i++)
        draw->targets[i] = locate_target(job, device, state, draw, rf_sprintf(job, "target %u", i), desc->targets[i],
                                         desc->target_parts[i], state->desc.target_formats[i]);
    draw->depth = locate_target(job, device, state, draw, "the depth target", desc->depth, desc->depth_part,
                                state->desc.depth_format);
    check_targets_differ(job, draw);
    complete_viewports(job, state, draw);
}
