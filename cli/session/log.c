/* Binds and reads the buffer to which the printf and assert of refract/debug.hlsli write. */
#include "session/session.h"

enum { ASSERTIONS_SHOWN = 10 };

OWNER(rf_log, rf_log_destroy)

void log_bind(session *s, rf_bindings *bindings, const rf_shader_info *info)
{
    task *t = s->task;
    for (uint32_t i = 0; i < info->binding_count; i++) {
        if (!rf_binding_is_log(info->bindings[i]))
            continue;
        if (!s->log) {
            must_at(t, s->file->at, rf_log_buffer_create(s->device, &s->log, task_error(t)));
            own_rf_resource(t, s->log);
        }
        must(t, rf_log_buffer_bind(bindings, s->log, task_error(t)));
    }
}

const rf_log *log_read(const session *s)
{
    static const rf_log empty = {.text = ""};
    if (!s->log)
        return &empty;
    rf_log *log;
    must(s->task, rf_log_read(s->log, &log, task_error(s->task)));
    own_rf_log(s->task, log);
    return log;
}

run_failures log_assertions(task *t, const rf_log *log)
{
    run_failures list = {0};
    for (uint32_t i = 0; i < log->assertion_count && i < ASSERTIONS_SHOWN; i++) {
        const rf_assertion *site = log->assertions[i];
        const char *times = site->count > 1 ? text_of(t, " %u times", site->count) : "";
        *APPEND(t, list) = (run_failure){.kind = FAILED_ASSERTION,
                                         .place = {.path = site->file, .line = site->line},
                                         .message = text_of(t, "assertion failed%s: %s", times, site->condition),
                                         .count = site->count};
    }
    return list;
}

void log_add_failures(const session *s, run_failures *list)
{
    task *t = s->task;
    const rf_log *log = log_read(s);
    run_failures assertions = log_assertions(t, log);
    FOR_EACH (failure, assertions)
        *APPEND(t, *list) = *failure;
    if (log->failure_count && !assertions.count)
        *APPEND(t, *list) = (run_failure){
            .kind = FAILED_ASSERTION,
            .place = *key_or_map(s->file->at, "Shaders"),
            .message = text_of(t, "%u assertions failed after the printf log was full", log->failure_count),
            .count = log->failure_count};
}
