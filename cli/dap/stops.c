/* Stops, threads, and the requests that go on from a stop. A thread's id is 1 + its index in the group. */
#include "dap/server.h"

#include <string.h>

static const char assertion_text[] = "an assertion failed";

void show_log(server *s)
{
    rf_log *log;
    if (!s->session->log || rf_log_read(s->session->log, &log, NULL) != RF_OK)
        return;
    const size_t length = strlen(log->text);
    if (length > s->log_shown) { /* it is shorter after a step back */
        wire_output(s->wire, "stdout", log->text + s->log_shown);
        s->log_shown = length;
    }
    rf_log_destroy(log);
}

static void announce(server *s, const rf_stop *stop)
{
    static const char *const reasons[] = {
        [RF_STOP_PAUSE] = "pause",           [RF_STOP_STEP] = "step",           [RF_STOP_BREAKPOINT] = "breakpoint",
        [RF_STOP_WATCH] = "data breakpoint", [RF_STOP_ASSERTION] = "exception", [RF_STOP_FINDING] = "exception",
        [RF_STOP_OLDEST] = "step",
    };
    const bool is_entry = stop->reason == RF_STOP_PAUSE && s->awaits_entry && !s->wants_pause;
    const char *text = stop->finding ? stop->finding->message : stop->problem;
    if (stop->problem)
        say(s, "refract: the breakpoint's condition fails: %s\n", stop->problem);
    if (stop->reason == RF_STOP_ASSERTION)
        text = assertion_text;
    if (stop->reason == RF_STOP_OLDEST)
        say(s, "refract: %s\n", text = "nothing earlier is recorded of this group");
    json_t *body = json_pack("{ss sI sb}", "reason", is_entry ? "entry" : reasons[stop->reason], "threadId",
                             (json_int_t)stop->thread + 1, "allThreadsStopped", true);
    if (text)
        json_object_set_new(body, "text", wire_text(text));
    if (stop->reason == RF_STOP_BREAKPOINT)
        json_object_set_new(body, "hitBreakpointIds", json_pack("[I]", breakpoint_meant(s, stop->breakpoint)));
    wire_event(s->wire, "stopped", body);
    s->awaits_entry &= !is_entry;
    s->wants_pause = false;
}

static int wait_for_motion(task *t, void *context)
{
    server *s = context;
    s->stop_task = t;
    for (s->resumes = false; !s->resumes && !s->is_ending;)
        serve_request(s, true);
    return EXIT_FINE;
}

rf_motion on_stop(void *context, const rf_stop *stop, uint32_t *thread)
{
    server *s = context;
    if (s->is_ending || s->ignores_stops)
        return s->is_ending ? RF_MOTION_CANCEL : RF_MOTION_CONTINUE;
    show_log(s);
    announce(s, stop);
    s->stop = stop;
    s->followed = stop->thread;
    task_run(wait_for_motion, s);
    s->stop = NULL;
    s->retired_handles += s->handles.count;
    s->handles.count = 0;
    *thread = s->followed;
    return s->is_ending ? RF_MOTION_CANCEL : s->motion;
}

bool on_poll(void *context)
{
    enum { INTERVAL_MS = 20 };
    server *s = context;
    if (now_ms() - s->polled_ms < INTERVAL_MS)
        return false;
    while (!s->wants_pause && !s->is_ending && serve_request(s, false))
        ;
    s->polled_ms = now_ms();
    return s->wants_pause || s->is_ending;
}

json_t *on_pause(request *r)
{
    server *s = r->server;
    if (!s->is_running || s->ignores_stops)
        fail(r->task, RF_ERR_ARGUMENT, "no shader is running under the debugger");
    s->wants_pause = !s->stop;
    return NULL;
}

uint32_t thread_field(const request *r)
{
    const uint32_t id = number_in(r, required_field(r, r->arguments, "threadId", JSON_INTEGER), "threadId");
    if (!rf_debugger_thread(r->server->debugger, id - 1))
        fail(r->task, RF_ERR_ARGUMENT, "there is no thread with the id %u", id);
    return id - 1;
}

json_t *resume(request *r, rf_motion motion)
{
    server *s = r->server;
    if (motion != RF_MOTION_CONTINUE && motion != RF_MOTION_CONTINUE_BACK) {
        const uint32_t index = thread_field(r);
        if (motion != RF_MOTION_STEP_BACK && rf_debugger_thread(s->debugger, index)->has_ended)
            fail(r->task, RF_ERR_ARGUMENT, "that thread has ended");
        s->followed = index;
    }
    s->motion = motion;
    s->resumes = true;
    return motion == RF_MOTION_CONTINUE ? json_pack("{sb}", "allThreadsContinued", true) : NULL;
}

/* A client needs a thread to pause, even while none is known. */
json_t *on_threads(request *r)
{
    const server *s = r->server;
    json_t *list = json_array();
    const rf_debug_thread *thread;
    for (uint32_t i = 0; (thread = rf_debugger_thread(s->debugger, i)); i++) {
        if (thread->has_ended && i != s->stop->thread)
            continue;
        const char *name = text_of(r->task, "(%u, %u, %u) wave %u lane %u%s", thread->id[0], thread->id[1],
                                   thread->id[2], thread->wave, thread->lane, thread->is_helper ? ", helper" : "");
        json_array_append_new(list, json_pack("{sI ss}", "id", (json_int_t)i + 1, "name", name));
    }
    if (!s->stop)
        json_array_append_new(list, json_pack("{si ss}", "id", 1, "name", "running"));
    return json_pack("{so}", "threads", list);
}

json_t *on_exception_info(request *r)
{
    const rf_stop *stop = r->server->stop;
    const rf_finding *finding = stop->finding;
    if (!finding && stop->reason != RF_STOP_ASSERTION)
        fail(r->task, RF_ERR_ARGUMENT, "the stop is neither at a finding nor at an assertion");
    const char *text = finding ? text_of(r->task, "%s\n%s", finding->message, finding->advice) : assertion_text;
    return json_pack("{ss so ss}", "exceptionId", finding ? rf_finding_name(finding->kind) : "assertion", "description",
                     wire_text(text), "breakMode", "always");
}
