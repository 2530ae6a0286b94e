/* Sessions: the device, and the resources that hold a pipeline file's buffers. */
#include "session.h"

#include <stdlib.h>

enum { CONSTANT_BUFFER_ALIGNMENT = 256, TILE_SIZE = 1 << 16 };

OWNER(rf_device, rf_device_close)

const option device_options[] = {
    {"device", "NAME", "where to run; 'refract devices' lists them (default: cpu)"},
    {"arch", "ARCH", "on cpu, avx2 or avx512 in place of the host's best; on a model device, the chip"},
    {"wave-size", "N", "lanes in a wave, 4 to 128 (default: the shader's, or the device's)"},
    {"threads", "N", "threads on cpu (default: one for each core)"},
    {"timeout", "SECONDS", "stop a dispatch on cpu or ref that runs longer"},
    {"no-cache", NULL, "neither read nor write compiled code on disk"},
    {"validation-layer", NULL, "on vulkan, fail where the validation layer complains"},
    {0},
};

static uint32_t timeout_ms(const arguments *args)
{
    const char *text = option_text(args, "timeout");
    if (!text)
        return 0;
    char *end;
    double seconds = strtod(text, &end);
    if (*end || !(seconds >= 0.001 && seconds <= 4e6))
        fail(args->task, RF_ERR_ARGUMENT, "--timeout takes a number of seconds, not '%s'", text);
    return (uint32_t)(seconds * 1000);
}

session_options session_options_read(const arguments *args)
{
    return (session_options){
        *RF_DESC(rf_device_desc, .name = option_text(args, "device"), .arch = option_text(args, "arch"),
                 .threads = option_number(args, "threads", 0, 4096, 0), .no_cache = option_text(args, "no-cache"),
                 .validate = option_text(args, "validation-layer")),
        *RF_DESC(rf_pipeline_desc, .wave_size = option_wave_size(args)),
        *RF_DESC(rf_dispatch_desc, .timeout_ms = timeout_ms(args)),
    };
}

/* ---- Resources ---- */

rf_resource *session_resource(session *s, const rf_resource_desc *desc, const node *at)
{
    rf_resource *resource;
    must_at(s->task, at, rf_resource_create(s->device, desc, &resource, task_error(s->task)));
    own_rf_resource(s->task, resource);
    return resource;
}

static void write_part(session *s, const instance *copy, size_t part)
{
    const buffer *b = copy->buffer;
    must(s->task, rf_resource_write(copy->parts[part], 0, b->data + part * b->size, b->size, task_error(s->task)));
}

static instance *instance_create(session *s, const buffer *b, rf_kind kind, const entry *e, const node *at)
{
    task *t = s->task;
    instance *copy = NEW(t, instance, 1);
    *copy = (instance){b, b->shared ? NULL : e, NEW(t, rf_resource *, b->array_size)};
    rf_resource_desc desc = buffer_describe(b, kind);
    if (!kind && b->constant)
        desc.size += -desc.size % CONSTANT_BUFFER_ALIGNMENT;
    if (!kind && e && e->reserved) {
        desc.reserved = true;
        desc.mapped_tiles =
            node_find(e->at, "TilesMapped") ? e->mapped_tiles : (uint32_t)((desc.size + TILE_SIZE - 1) / TILE_SIZE);
    }
    for (size_t part = 0; part < b->array_size; part++) {
        desc.data = desc.size == b->size ? b->data + part * b->size : NULL;
        copy->parts[part] = session_resource(s, &desc, at);
        if (!desc.data)
            write_part(s, copy, part);
    }
    if (b->counters && (!copy->entry || e->has_counter))
        copy->counters = session_resource(s,
                                          RF_DESC(rf_resource_desc, .name = text_of(t, "the counter of %s", b->name),
                                                  .size = b->array_size * sizeof(uint32_t), .data = b->counters),
                                          at);
    *APPEND(t, s->instances) = copy;
    return copy;
}

static instance *shared_instance(session *s, const buffer *b, rf_kind kind, const entry *e, const node *at)
{
    if (kind && (!b->texel || !b->extent.width))
        fail_at(s->task, at, "'%s' is used as a texture, so it needs a texel format and OutputProps", b->name);
    if (!s->shared[b->index])
        s->shared[b->index] = instance_create(s, b, kind, e, at);
    instance *copy = s->shared[b->index];
    if (!kind != !rf_resource_describe(copy->parts[0])->kind)
        fail_at(s->task, at, "'%s' is one resource, so it cannot be both a buffer and a texture", b->name);
    return copy;
}

instance *session_instance(session *s, const buffer *b, rf_kind kind, const node *at)
{
    return shared_instance(s, b, kind, NULL, at);
}

instance *entry_instance(session *s, const entry *e)
{
    const buffer *b = e->buffer;
    rf_kind kind = !kind_is_texture(e->kind) ? RF_KIND_NONE : b->shared ? b->texture_kind : e->texture_kind;
    instance *copy = b->shared ? shared_instance(s, b, kind, e, e->at) : instance_create(s, b, kind, e, e->at);
    copy->written |= e->reg_class == RF_CLASS_UAV;
    return copy;
}

void session_reset(session *s)
{
    log_clear(s);
    FOR_EACH (item, s->instances) {
        const instance *copy = *item;
        const buffer *b = copy->buffer;
        for (size_t part = 0; copy->written && part < b->array_size; part++)
            write_part(s, copy, part);
        if (copy->counters)
            must(s->task, rf_resource_write(copy->counters, 0, b->counters, b->array_size * sizeof(uint32_t),
                                            task_error(s->task)));
    }
}

void session_read_back(session *s)
{
    task *t = s->task;
    FOR_EACH (item, s->instances) {
        const instance *copy = *item;
        const buffer *b = copy->buffer;
        if (!copy->written)
            continue;
        uint8_t *data = allocate(t, b->array_size, b->size);
        for (size_t part = 0; part < b->array_size; part++)
            must(t, rf_resource_read(copy->parts[part], 0, data + part * b->size, b->size, task_error(t)));
        s->contents[b->index].data = data;
        if (copy->counters) {
            uint32_t *counters = NEW(t, uint32_t, b->array_size);
            must(t, rf_resource_read(copy->counters, 0, counters, b->array_size * sizeof *counters, task_error(t)));
            s->contents[b->index].counters = counters;
        }
    }
}

/* ---- Sessions ---- */

static const runner *const runners[] = {
    [PIPELINE_COMPUTE] = &compute_runner,
    [PIPELINE_RASTER] = &raster_runner,
    [PIPELINE_RAYS] = &ray_runner,
};

session *session_create(task *t, const pipeline_file *file, const stage *stages, session_options options)
{
    session *s = NEW(t, session, 1);
    *s = (session){t, file, stages, options, .runner = runners[file->kind]};
    s->shared = NEW(t, instance *, file->buffers.count);
    s->contents = NEW(t, contents, file->buffers.count);
    FOR_EACH (b, file->buffers)
        s->contents[b->index] = (contents){b->data, b->counters};
    must(t, rf_device_open(&s->options.device, &s->device, task_error(t)));
    own_rf_device(t, s->device);
    s->runner->prepare(s);
    return s;
}

double session_execute(session *s)
{
    return s->runner->execute(s);
}
