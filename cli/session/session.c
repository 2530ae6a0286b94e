/* Sessions: the device, and the resources that hold a pipeline file's buffers. */
#include "session/session.h"

#include <stdlib.h>
#include <string.h>

enum { CONSTANT_BUFFER_ALIGNMENT = 256 };

OWNER(rf_device, rf_device_close)

const option device_options[] = {
    {"device", "NAME", "where to run; 'refract devices' lists them (default: cpu)"},
    {"arch", "ARCH", "on cpu, avx2 or avx512 in place of the host's best; on a model device, the chip"},
    {"wave-size", "N", "lanes in a wave, 4 to 128 (default: the shader's, or the device's)"},
    {"min-precision", "16|32", "the bits in which min16float is computed (default: 32)"},
    {"threads", "N", "threads on cpu and ref (default: one for each core)"},
    {"timeout", "SECONDS", "stop a dispatch that runs longer; a device that cannot refuses it (default: no limit)"},
    {"kernels", "FILE", "on cuda and hip, run what 'refract precompile' wrote, which needs no LLVM"},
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
    const char *kernels_path = option_text(args, "kernels");
    const bytes kernels = kernels_path ? file_read(args->task, kernels_path, NULL) : (bytes){0};
    return (session_options){
        *RF_DESC(rf_device_desc, .name = option_text(args, "device"), .arch = option_text(args, "arch"),
                 .threads = option_number(args, "threads", 0, 4096, 0), .no_cache = option_text(args, "no-cache"),
                 .validate = option_text(args, "validation-layer"), .min_precision = option_min_precision(args),
                 .kernels = kernels.data, .kernels_size = kernels.size, .kernels_name = kernels_path),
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

static void write_part(session *s, const instance *to, size_t part)
{
    const buffer *b = to->buffer;
    must(s->task, rf_resource_write(to->parts[part], 0, b->data + part * b->size, b->size, task_error(s->task)));
}

static instance *instance_create(session *s, const buffer *b, rf_kind kind, const node *at)
{
    task *t = s->task;
    const buffer_use *use = &name_book_uses(s->names)[b->index];
    instance *made = NEW(t, instance, 1);
    *made = (instance){b, s->instances[b->index], NEW(t, rf_resource *, b->array_size)};
    rf_resource_desc desc = buffer_describe(b, kind);
    if (!kind && use->constant)
        desc.size += -desc.size % CONSTANT_BUFFER_ALIGNMENT;
    if (!kind && use->tiled) {
        uint32_t all = (uint32_t)((desc.size + RF_TILE_BYTES - 1) / RF_TILE_BYTES);
        desc.reserved = true;
        desc.mapped_tiles = node_find(use->tiled->at, "TilesMapped") ? use->tiled->mapped_tiles : all;
    }
    for (size_t part = 0; part < b->array_size; part++) {
        desc.data = desc.size == b->size ? b->data + part * b->size : NULL;
        made->parts[part] = session_resource(s, &desc, at);
        if (!desc.data)
            write_part(s, made, part);
    }
    if (use->counted)
        made->counters =
            session_resource(s,
                             RF_DESC(rf_resource_desc, .name = text_of(t, "the counter of %s", b->name),
                                     .size = b->array_size * sizeof(uint32_t), .data = s->first_counters[b->index]),
                             at);
    return s->instances[b->index] = made;
}

/* One resource can be viewed as any kind of its family. */
static const char *family_of(rf_kind kind)
{
    static const char *const by_dimensions[] = {"a buffer", "a 1D texture", "a 2D texture", "a 3D texture"};
    const rf_kind_info *info = rf_kind_describe(kind);
    return info->is_multisampled ? "a multisampled texture" : by_dimensions[info->dimensions];
}

static const char *instance_family(const instance *i)
{
    return family_of(rf_resource_describe(i->parts[0])->kind);
}

static instance *instance_for(session *s, const buffer *b, rf_kind kind, bool written, const node *at)
{
    const char *family = family_of(kind);
    instance *found = NULL;
    for (instance *i = s->instances[b->index]; i; i = i->other) {
        if (!strcmp(instance_family(i), family))
            found = i;
        else if (written || i->written)
            fail_at(s->task, at, "'%s' is one writable resource, so it cannot be both %s and %s", b->name,
                    instance_family(i), family);
    }
    rf_kind for_all = name_book_uses(s->names)[b->index].texture_kind;
    if (!found)
        found = instance_create(s, b, strcmp(family_of(for_all), family) ? kind : for_all, at);
    found->written |= written;
    return found;
}

rf_resource *session_buffer(session *s, const buffer *b, bool written, const node *at)
{
    buffer_need_plain(s->task, b, at);
    return instance_for(s, b, RF_KIND_NONE, written, at)->parts[0];
}

/* For a texture that no shader sees. */
static rf_kind kind_of_extent(const extent *e)
{
    if (e->depth > 1)
        return RF_KIND_3D;
    if (e->samples > 1)
        return e->layers > 1 ? RF_KIND_2D_MS_ARRAY : RF_KIND_2D_MS;
    return e->layers > 1 ? RF_KIND_2D_ARRAY : RF_KIND_2D;
}

rf_resource *session_texture(session *s, const buffer *b, bool written, const node *at)
{
    rf_kind seen = name_book_uses(s->names)[b->index].texture_kind;
    return instance_for(s, b, seen ? seen : kind_of_extent(&b->extent), written, at)->parts[0];
}

const instance *entry_instance(session *s, const entry *e)
{
    return instance_for(s, e->buffer, e->texture_kind, e->reg_class == RF_CLASS_UAV, e->at);
}

/* A written buffer has only the one. */
static const instance *written_instance(const session *s, const buffer *b)
{
    const instance *i = s->instances[b->index];
    return i && i->written ? i : NULL;
}

void session_reset(session *s)
{
    if (s->log)
        must(s->task, rf_log_buffer_clear(s->log, task_error(s->task)));
    FOR_EACH (b, s->file->buffers) {
        const instance *written = written_instance(s, b);
        if (!written)
            continue;
        /* On a GPU, samples are cleared far faster than they are written. */
        bool is_cleared =
            b->extent.samples > 1 && rf_resource_describe(written->parts[0])->kind && buffer_starts_blank(b);
        for (size_t part = 0; part < b->array_size; part++) {
            if (is_cleared)
                must(s->task, rf_clear(RF_DESC(rf_clear_desc, written->parts[part]), task_error(s->task)));
            else
                write_part(s, written, part);
        }
        if (written->counters)
            must(s->task, rf_resource_write(written->counters, 0, s->first_counters[b->index],
                                            b->array_size * sizeof(uint32_t), task_error(s->task)));
    }
}

void session_read_buffer(session *s, const buffer *b)
{
    task *t = s->task;
    const instance *written = written_instance(s, b);
    contents *now = &s->contents[b->index];
    if (!written || now->data != b->data)
        return;
    uint8_t *data = allocate(t, b->array_size, b->size);
    for (size_t part = 0; part < b->array_size; part++)
        must_at(t, b->at, rf_resource_read(written->parts[part], 0, data + part * b->size, b->size, task_error(t)));
    now->data = data;
    if (written->counters) {
        uint32_t *counters = NEW(t, uint32_t, b->array_size);
        must(t, rf_resource_read(written->counters, 0, counters, b->array_size * sizeof *counters, task_error(t)));
        now->counters = counters;
    }
}

void session_read_back(session *s)
{
    FOR_EACH (b, s->file->buffers)
        session_read_buffer(s, b);
}

void session_read_ruled(session *s)
{
    FOR_EACH (r, s->file->rules) {
        session_read_buffer(s, r->actual);
        if (r->expected)
            session_read_buffer(s, r->expected);
    }
}

/* ---- Sessions ---- */

uint32_t pass_libraries(const session *s, const pass *p, const rf_shader **libraries)
{
    uint32_t count = 0;
    FOR_EACH (index, p->shaders) {
        uint32_t known = 0;
        while (known < count && libraries[known] != s->stages[*index].shader)
            known++;
        libraries[known] = s->stages[*index].shader;
        count += known == count;
    }
    return count;
}

static const runner *const runners[] = {
    [PASS_DISPATCH] = &compute_runner, [PASS_DRAW] = &raster_runner, [PASS_RAYS] = &ray_runner,
    [PASS_CLEAR] = &clear_runner,      [PASS_COPY] = &copy_runner,   [PASS_RESOLVE] = &resolve_runner,
    [PASS_DECODE] = &decode_runner,    [PASS_GRAPH] = &graph_runner,
};

static void take_first_contents(session *s)
{
    task *t = s->task;
    const pipeline_file *file = s->file;
    const buffer_use *uses = name_book_uses(s->names);
    s->contents = NEW(t, contents, file->buffers.count);
    s->first_counters = NEW(t, const uint32_t *, file->buffers.count);
    FOR_EACH (b, file->buffers) {
        const uint32_t *counters = b->counters;
        if (!counters && uses[b->index].counted)
            counters = NEW(t, uint32_t, b->array_size);
        s->first_counters[b->index] = counters;
        s->contents[b->index] = (contents){b->data, counters};
    }
    FOR_EACH (r, file->rules)
        if (r->counters && !uses[r->actual->index].counted)
            fail_at(t, r->actual_key, "'%s' has no counter: no shader uses one", r->actual->name);
}

session *session_create(task *t, const pipeline_file *file, const stage *stages, session_options options)
{
    session *s = NEW(t, session, 1);
    *s = (session){t, file, stages, options};
    s->instances = NEW(t, instance *, file->buffers.count);
    s->prepared = NEW(t, void *, file->passes.count);
    s->pass_ms = NEW(t, double, file->passes.count);
    s->pipelines = NEW(t, rf_pipeline *, file->shaders.count);
    must(t, rf_device_open(&s->options.device, &s->device, task_error(t)));
    own_rf_device(t, s->device);
    coverage_attach(s);
    if (options.on_open)
        options.on_open(s, options.context);
    s->names = name_book_create(t, file, stages);
    FOR_EACH (p, file->passes)
        session_survey(s, p);
    take_first_contents(s);

    /* Binding each pass makes its resources, and finds the file's mistakes before anything runs. */
    FOR_EACH (p, file->passes) {
        if (p->shaders.count)
            session_bind(s, p);
        s->prepared[p - file->passes.items] = runners[p->kind]->prepare(s, p);
    }
    name_book_check(s->names);
    return s;
}

double session_execute(session *s)
{
    double total = 0;
    for (size_t i = 0; i < s->file->passes.count; i++) {
        const pass *p = &s->file->passes.items[i];
        s->pass_ms[i] = runners[p->kind]->execute(s, p, s->prepared[i]);
        total += p->shaders.count ? s->pass_ms[i] : 0;
    }
    return total;
}
