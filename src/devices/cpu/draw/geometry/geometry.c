/* Which stages a pipeline has before its rasteriser, and their order. */
#include "devices/cpu/draw/geometry/chain.h"

struct cpu_geometry {
    const raster_state *state;
    chain_meshes *meshes;
    cpu_stage *vertices;
    chain_patches *patches;
    chain_strips *strips;
};

cpu_geometry *cpu_geometry_create(rf_job *job, rf_device *device, const raster_state *state)
{
    cpu_geometry *g = RF_NEW(job, cpu_geometry, 1);
    g->state = state;
    if (state->mesh) {
        g->meshes = chain_meshes_create(job, device, state);
        return g;
    }
    g->vertices = cpu_vertex_stage_create(job, device, state);
    if (state->patch_control_points)
        g->patches = chain_patches_create(job, device, state, 1);
    if (cpu_stage_entry(state, state->last_vertex_stage)->stage == RF_STAGE_GEOMETRY)
        g->strips = chain_strips_create(job, device, state, state->last_vertex_stage);
    return g;
}

tiler_source cpu_geometry_source(rf_job *job, const cpu_geometry *g, device_draw *draw)
{
    if (g->meshes)
        return chain_meshes_source(job, g->meshes, draw);
    if (!g->patches && !g->strips && !g->state->streams_out)
        return cpu_vertex_source(job, g->vertices, g->state, draw, NULL);
    cpu_vertex_sink *sink = RF_NEW(job, cpu_vertex_sink, 1);
    *sink = g->strips ? chain_strips_sink(job, g->strips, draw) : chain_outlet(job, g->state, draw, 0);
    if (g->patches)
        *sink = chain_patches_sink(job, g->patches, draw, *sink);
    return cpu_vertex_source(job, g->vertices, g->state, draw, sink);
}
