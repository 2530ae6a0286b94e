/* One run of a draw, with a machine for each of its shaders. */
#include "interp/draw/pipeline.h"

typedef struct whole_draw {
    const draw_program *program;
    device_draw *draw;
    const interp_launch *launches;
    bool stopped;
} whole_draw;

void draw_poll(draw_pipeline *p)
{
    enum { STEPS = 256 };
    if (p->until_poll--)
        return;
    p->until_poll = STEPS;
    const interp_launch *launch = p->last->m->launch;
    launch->poll(p->job, launch->context);
}

static void run(rf_job *job, void *arg)
{
    whole_draw *whole = arg;
    const raster_state *state = whole->program->state;
    draw_pipeline p = {.job = job, .state = state, .draw = whole->draw};
    for (uint32_t i = 0; i < state->stage_count; i++) {
        const draw_shader *shader = &whole->program->shaders[i];
        draw_unit *unit = p.units[shader->info->stage] = draw_create_unit(&p, shader, &whole->launches[i]);
        if (i == state->last_vertex_stage)
            p.last = unit;
        for (const interp_observer *watcher = unit->m->observers; watcher; watcher = watcher->next)
            p.tells_samples |= watcher->sample != NULL;
    }
    if (state->mesh)
        draw_meshes(&p);
    else
        draw_vertices(&p);
    whole->stopped = p.stopped;
}

bool draw_run(rf_job *job, const draw_program *program, device_draw *draw, const interp_launch *launches)
{
    whole_draw whole = {.program = program, .draw = draw, .launches = launches};
    rf_run_apart(job, run, &whole);
    return !whole.stopped;
}
