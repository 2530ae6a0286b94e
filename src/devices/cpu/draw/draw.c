/* Draws on the cpu device: the stages up to the rasteriser are the source of its items. */
#include "devices/cpu/draw/pixels.h"
#include "devices/cpu/draw/vertices.h"

typedef struct draw_program {
    const rf_device *device;
    const raster_state *state;
    cpu_stage *vertex;
    cpu_pixels *pixels; /* NULL unless it rasterizes */
} draw_program;

static void *create_program(rf_job *job, rf_device *device, const raster_state *state)
{
    if (state->mesh || state->last_vertex_stage || state->streams_out)
        rf_fail(job, RF_ERR_UNSUPPORTED,
                "the cpu device draws only with vertex and pixel shaders, and no stream output");
    draw_program *program = RF_NEW(job, draw_program, 1);
    program->device = device;
    program->state = state;
    program->vertex = cpu_vertex_stage_create(job, device, state);
    if (state->rasterizes)
        program->pixels = cpu_pixels_create(job, device, state);
    return program;
}

static tiler_source find_source(rf_job *job, const draw_program *program, device_draw *draw)
{
    return cpu_vertex_source(job, program->vertex, program->state, draw, NULL);
}

static bool has_expired(void *watch)
{
    return device_watch_expired(watch);
}

static void run_draw(rf_job *job, void *made, device_draw *draw)
{
    const draw_program *program = made;
    const cpu_state *cpu = program->device->state;
    device_watch watch = device_watch_start(program->device, draw->desc.timeout_ms);
    tiler_draw tiled = {0};
    if (program->pixels)
        cpu_pixels_bind(job, program->pixels, draw, &tiled);
    tiled.source = find_source(job, program, draw);
    tiled.should_stop = has_expired;
    tiled.context = &watch;
    watch.start_ms = device_now_ms();
    if (!tiler_run(job, &tiled, cpu->pool, cpu->threads, cpu->draw_memory))
        device_watch_check(job, &watch);
    draw->elapsed_ms = device_now_ms() - watch.start_ms;
}

const device_raster_ops cpu_raster_ops = {create_program, run_draw};
