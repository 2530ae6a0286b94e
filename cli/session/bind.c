/* Makes the views of a pipeline file's entries, and binds them where matching/ puts them. Only one pass has its
 * bindings at a time, so that memory does not grow with the passes times the resources. */
#include "formats/arrays.h"
#include "session/session.h"

#include <string.h>

OWNER(rf_bindings, rf_bindings_destroy)

typedef struct binder {
    session *session;
    task *task;
    stage_range stages;
    rf_bindings *bindings;
} binder;

/* A view of a buffer covers whole elements. Without a Stride or Channels, the shader gives a structure its size. */
static void set_buffer_range(const entry *e, rf_view *view)
{
    const buffer *b = e->buffer;
    uint64_t size = e->view.size ? e->view.size : b->size - e->view.offset;
    if (e->kind == RF_KIND_STRUCTURED_BUFFER)
        view->stride = e->view.stride ? e->view.stride : buffer_stride(b);
    if (e->kind == RF_KIND_CONSTANT_BUFFER) {
        view->size = e->view.size; /* by default, with the padding */
    } else {
        uint32_t unit = view->stride ? view->stride : e->format ? rf_format_describe(e->format)->bytes : 1;
        view->size = size - size % (e->kind == RF_KIND_RAW_BUFFER ? 4 : unit);
        if (!view->size)
            view->resource = NULL;
    }
    view->offset = e->view.offset;
}

static rf_view view_of(session *s, const entry *e, uint32_t part)
{
    if (e->null_count)
        return *RF_DESC(rf_view, .resource = NULL);
    if (e->tlas)
        return *RF_DESC(rf_view, .resource = session_scenes(s, e->tlas)[part]);
    const instance *made = entry_instance(s, e);
    rf_view view = *RF_DESC(rf_view, .resource = made->parts[part], .kind = e->kind, .format = e->format,
                            .first_mip = e->view.first_mip, .mip_count = e->view.mip_count,
                            .first_layer = e->view.first_layer, .layer_count = e->view.layer_count);
    if (!rf_kind_describe(e->kind)->is_texture)
        set_buffer_range(e, &view);
    if (e->has_counter) {
        view.counter = made->counters;
        view.counter_offset = part * sizeof(uint32_t);
    }
    return view;
}

typedef LIST(const rf_binding_info *) declarations;

/* Of the placement's own register, in the stages that see it. */
static declarations declarations_of(const binder *b, const placement *p)
{
    declarations found = {0};
    const rf_shader *previous = NULL; /* a library serves several stages */
    FOR_EACH (st, b->stages) {
        if (!(p->stages & stage_bit(st->entry->stage)) || st->shader == previous)
            continue;
        previous = st->shader;
        const rf_shader_info *info = rf_shader_reflect(st->shader);
        for (uint32_t i = 0; i < info->binding_count; i++) {
            const rf_binding_info *binding = info->bindings[i];
            if (binding->in_heap || binding->reg_class != p->entry->reg_class || binding->space != p->home.space)
                continue;
            if (p->home.reg >= binding->reg && p->home.reg - binding->reg < binding->count)
                *APPEND(b->task, found) = binding;
        }
    }
    return found;
}

static void bind_constants(const binder *b, const placement *p, const rf_constants *packed)
{
    size_t size;
    const void *data = rf_constants_bytes(packed, &size);
    must_at(b->task, p->entry->at,
            rf_bind_constants(b->bindings, p->at.space, p->at.reg, data, size, task_error(b->task)));
}

static void bind_members(const binder *b, const placement *p)
{
    const buffer *filled = p->entry->buffer;
    declarations declared = declarations_of(b, p);
    if (!declared.count)
        return;
    task *packing = task_part(b->task); /* an array of buffers need not be in memory twice */
    LIST(member_source) sources = {0};
    bool reflected = false;
    FOR_EACH (binding, declared) {
        *APPEND(packing, sources) = (member_source){name_book_members(b->session->names, filled), *binding, ""};
        reflected |= (*binding)->member_count > 0;
    }
    if (!reflected)
        fail_at(b->task, filled->members,
                "'%s' cannot be filled by name: the shader's reflection was stripped; use Data", filled->name);
    bind_constants(b, p, members_lay_out(packing, sources.items, sources.count));
    task_clear(packing);
}

static void check_not_the_log(const binder *b, const placement *p)
{
    const entry *e = p->entry;
    const rf_binding_info as_log = {
        .reg_class = e->reg_class, .kind = RF_KIND_RAW_BUFFER, .space = p->home.space, .reg = p->home.reg};
    if (!rf_binding_is_log(&as_log))
        return;
    declarations declared = declarations_of(b, p);
    if (declared.count && rf_binding_is_log(declared.items[0]))
        fail_at(b->task, e->at, "'%s' is at the register of the printf log, which the command binds itself",
                e->name->text);
}

static void check_dtype(const binder *b, const placement *p)
{
    const buffer *array = p->entry->buffer;
    if (!array || array->origin != FILE_NPY)
        return;
    declarations declared = declarations_of(b, p);
    array_layout layout = buffer_layout(array);
    FOR_EACH (binding, declared)
        npy_check_declared(b->task, &layout, *binding);
}

static void bind_placement(const binder *b, const placement *p)
{
    const entry *e = p->entry;
    rf_error *error = task_error(b->task);
    check_not_the_log(b, p);
    check_dtype(b, p);
    if (p->constants) {
        bind_constants(b, p, p->constants);
    } else if (entry_is_sampler(e)) {
        const rf_sampler *state = e->null_count ? NULL : &e->sampler->state;
        must_at(b->task, e->at, rf_bind_sampler(b->bindings, p->at.space, p->at.reg, state, error));
    } else if (e->buffer && e->buffer->members) {
        bind_members(b, p);
    } else {
        rf_view view = view_of(b->session, e, p->part);
        must_at(b->task, e->at, rf_bind(b->bindings, e->reg_class, p->at.space, p->at.reg, &view, error));
    }
}

static rf_bindings *bind_stage(session *s, task *owner, const pass *running, rf_stage viewer)
{
    binder b = {s, owner, pass_stages(owner, running, s->stages)};
    placements all = placements_find(owner, s->file, running, s->stages);
    if (pipeline_binds_by_name(s->file))
        names_place(owner, s->names, running, viewer, &all);
    must(owner, rf_bindings_create(s->device, &b.bindings, task_error(owner)));
    own_rf_bindings(owner, b.bindings);
    FOR_EACH (p, all)
        if (p->stages & stage_bit(viewer))
            bind_placement(&b, p);
    FOR_EACH (st, b.stages)
        log_bind(s, b.bindings, rf_shader_reflect(st->shader));
    return b.bindings;
}

/* The shaders that need bindings of their own: those of a ray tracing pipeline or a work graph share the first one's.
 */
static size_t viewer_count(const pass *p)
{
    return p->kind == PASS_RAYS || p->kind == PASS_GRAPH ? 1 : p->shaders.count;
}

static rf_stage viewer_at(const session *s, const pass *p, size_t position)
{
    return s->stages[p->shaders.items[position]].entry->stage;
}

void session_survey(session *s, const pass *p)
{
    if (!pipeline_binds_by_name(s->file))
        return;
    task *scratch = task_part(s->task);
    for (size_t i = 0; i < viewer_count(p); i++) {
        placements all = placements_find(scratch, s->file, p, s->stages);
        names_place(scratch, s->names, p, viewer_at(s, p, i), &all);
    }
    task_clear(scratch);
}

typedef struct binding_cache {
    task *owner;
    const pass *pass;
    const rf_bindings *by_stage[RF_STAGE_NODE + 1];
} binding_cache;

static bool has_own_bindings(const pass *p)
{
    return p->dispatch->sets.count || p->dispatch->settings.at || p->names.count;
}

static bool bind_alike(const pass *a, const pass *b)
{
    if (a == b)
        return true;
    if (has_own_bindings(a) || has_own_bindings(b) || a->shaders.count != b->shaders.count)
        return false;
    return !memcmp(a->shaders.items, b->shaders.items, a->shaders.count * sizeof *a->shaders.items);
}

const rf_bindings *const *session_bind(session *s, const pass *p)
{
    if (!s->bound) {
        s->bound = NEW(s->task, binding_cache, 1);
        s->bound->owner = task_part(s->task);
    }
    binding_cache *cache = s->bound;
    if (cache->pass && bind_alike(cache->pass, p))
        return cache->by_stage;
    task_clear(cache->owner);
    *cache = (binding_cache){cache->owner, p};
    for (size_t i = 0; i < viewer_count(p); i++)
        cache->by_stage[viewer_at(s, p, i)] = bind_stage(s, cache->owner, p, viewer_at(s, p, i));
    return cache->by_stage;
}
