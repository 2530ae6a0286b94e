/* Draws on the cpu device: the stages up to the rasteriser are the source of its items. */
#include "devices/cpu/draw/geometry/geometry.h"
#include "devices/cpu/draw/pixels.h"

typedef struct draw_program {
    const rf_device *device;
    cpu_geometry *geometry;
    cpu_pixels *pixels; /* NULL unless it rasterizes */
} draw_program;

static void *create_program(rf_job *job, rf_device *device, const raster_state *state)
{
    draw_program *program = RF_NEW(job, draw_program, 1);
    program->device = device;
    program->geometry = cpu_geometry_create(job, device, state);
    if (state->rasterizes)
        program->pixels = cpu_pixels_create(job, device, state);
    return program;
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
    tiled.source = cpu_geometry_source(job, program->geometry, draw);
    tiled.should_stop = has_expired;
    tiled.context = &watch;
    watch.start_ms = device_now_ms();
    if (!tiler_run(job, &tiled, cpu->pool, cpu->threads, cpu->draw_memory))
        device_watch_check(job, &watch);
    draw->elapsed_ms = device_now_ms() - watch.start_ms;
}

const device_raster_ops cpu_raster_ops = {create_program, run_draw};
