/* Machines, and the order in which they run groups and the waves of a group, which take turns. */
#include "interp/ahead/crew.h"
#include "interp/observer.h"
#include "interp/stage.h"

static void reset_objects(const machine *m, rf_space space)
{
    for (uint32_t i = 0; i < m->module->variables.count; i++)
        if (m->module->variables.at[i].space == space)
            interp_reset_object(m, &m->objects[i]);
}

/* Returns whether any wave has more to do. */
static bool pass_barrier(machine *m)
{
    bool waiting = false;
    for (uint32_t i = 0; i < m->wave_count; i++) {
        if (m->waves[i].frame && !m->waves[i].waiting)
            return true;
        waiting |= m->waves[i].waiting;
    }
    if (waiting)
        INTERP_TELL(m, barrier);
    for (uint32_t i = 0; i < m->wave_count; i++)
        m->waves[i].waiting = false;
    return waiting;
}

interp_attention interp_attend(machine *m)
{
    const interp_observer *only = m->launch->observers;
    if (!only || only->next || !only->attend)
        return INTERP_WATCH;
    const interp_attention attention = only->attend(only->context, m);
    m->unattended = attention == INTERP_IGNORE;
    m->tries = attention == INTERP_TRY;
    m->rehearses = m->tries || attention == INTERP_REHEARSE;
    m->observers = m->unattended ? NULL : m->rehearses ? only->rehearsal : only;
    return attention;
}

static void run_waves(machine *m)
{
    reset_objects(m, RF_SPACE_SHARED);
    INTERP_TELL(m, group_start);
    for (uint32_t i = 0; i < m->wave_count; i++)
        interp_start_wave(m, &m->waves[i]);
    while (!m->stopped && pass_barrier(m))
        for (uint32_t i = 0; i < m->wave_count; i++)
            interp_take_turn(m, &m->waves[i]);
}

bool interp_run_group(machine *m, uint64_t group_index)
{
    m->group_index = group_index;
    m->unattended = false;
    interp_attention attention = interp_attend(m);
    while (m->rehearses) {
        m->overwritten.count = 0;
        run_waves(m);
        m->stopped = false; /* to stop ends only the rehearsal */
        attention = interp_attend(m);
        if (attention != INTERP_KEEP)
            interp_take_back(m);
    }
    if (attention == INTERP_PUT_OFF || attention == INTERP_KEEP)
        return true;
    run_waves(m);
    INTERP_TELL(m, group_end);
    for (const interp_observer *watcher = m->observers; watcher; watcher = watcher->next)
        m->stopped |= watcher->has_seen_enough && watcher->has_seen_enough(watcher->context, m);
    return !m->stopped;
}

static void create_objects(machine *m)
{
    m->objects = RF_NEW(m->job, interp_object, m->module->variables.count);
    for (uint32_t i = 0; i < m->module->variables.count; i++) {
        const rf_variable_desc *desc = &m->module->variables.at[i];
        if (interp_is_of_group(desc->space))
            m->objects[i] = interp_create_object(m, desc);
    }
}

static void create_waves(machine *m)
{
    m->group_threads = m->launch->stage->group_threads;
    m->wave_count = (m->group_threads + m->width - 1) / m->width;
    m->waves = RF_NEW(m->job, interp_wave, m->wave_count);
    for (uint32_t i = 0; i < m->group_threads; i++)
        m->waves[i / m->width].threads |= lane_bit(i % m->width);
    for (uint32_t i = 0; i < m->wave_count; i++)
        m->waves[i].index = i;
}

machine *interp_create_machine(rf_job *job, const interp_program *program, const interp_launch *launch)
{
    const ir_module *module = program->module;
    machine *m = RF_NEW(job, machine, 1);
    *m = (machine){
        .job = job,
        .program = program,
        .module = module,
        .launch = launch,
        .observers = launch->observers,
        .width = launch->wave_size,
        .free_frames = RF_NEW(job, interp_frame *, module->functions.count),
        .row_count = program->most_moves,
    };
    m->scratch = interp_create_rows(m, program->most_moves);
    m->constants = interp_create_rows(m, program->constants.count);
    for (size_t i = program->constants.count; i--; m->constants += m->width)
        for (unsigned lane = 0; lane < m->width; lane++)
            m->constants[lane] = program->constants.at[i];
    create_objects(m);
    create_waves(m);
    if (launch->stage->create_state)
        m->stage_state = launch->stage->create_state(m);
    INTERP_TELL(m, start);
    reset_objects(m, RF_SPACE_CONSTANT);
    return m;
}

typedef struct whole_run {
    const interp_program *program;
    const interp_launch *launch;
} whole_run;

static void run_groups(rf_job *job, void *arg)
{
    const whole_run *run = arg;
    machine *m = interp_create_machine(job, run->program, run->launch);
    if (run->launch->threads > 1 && !run->launch->observers) {
        crew_run_groups(m);
        return;
    }
    for (uint64_t i = 0; i < run->launch->stage->groups; i++)
        if (!interp_run_group(m, i))
            break;
}

void interp_run(rf_job *job, const interp_program *program, const interp_launch *launch)
{
    rf_run_apart(job, run_groups, &(whole_run){program, launch});
}
