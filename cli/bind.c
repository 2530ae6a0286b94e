/* Binds a pipeline file's resources to registers and heap slots: by their DirectXBinding, or through the shader's own
 * root signature, whose tables point at consecutive runs of heap slots. */
#include "session.h"

OWNER(rf_bindings, rf_bindings_destroy)

/* One part of an entry, ready to bind. */
typedef struct descriptor {
    const entry *entry;
    rf_view view;
} descriptor;

typedef LIST(descriptor) descriptors;

typedef struct binder {
    session *session;
    task *task;
    const stage *stages;
    size_t stage_count;
    rf_bindings *bindings;
    const rf_root_signature *root;
    bool uses_heap;
    descriptors slots[2];    /* of resources and of samplers: the entries without a HeapIndex, in order */
    LIST(size_t) set_starts; /* the first resource slot of each set */
} binder;

/* Appends a descriptor for each TLAS of the array that the entry names. */
static void acceleration_views(session *s, const entry *e, descriptors *out)
{
    uint32_t count;
    rf_resource *const *scenes = session_scenes(s, e->name, &count);
    for (uint32_t i = 0; i < count; i++)
        *APPEND(s->task, *out) = (descriptor){e, *RF_DESC(rf_view, .resource = scenes[i])};
}

/* A view of a buffer covers whole elements. Without a Stride, a structure has the size that the shader gives it. */
static void set_buffer_range(const entry *e, rf_view *view)
{
    const buffer *b = e->buffer;
    uint64_t size = e->view.size ? e->view.size : b->size - e->view.offset;
    if (e->kind == RF_KIND_STRUCTURED_BUFFER)
        view->stride = e->view.stride ? e->view.stride : b->stride;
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

static void add_descriptors(session *s, const entry *e, descriptors *out)
{
    if (e->kind == RF_KIND_ACCELERATION_STRUCTURE) {
        acceleration_views(s, e, out);
        return;
    }
    if (e->sampler || e->buffer->members) {
        *APPEND(s->task, *out) = (descriptor){e};
        return;
    }
    const instance *copy = entry_instance(s, e);
    for (size_t part = 0; part < e->buffer->array_size; part++) {
        rf_view view = *RF_DESC(rf_view, .resource = copy->parts[part], .kind = e->kind, .format = e->format,
                                .first_mip = e->view.first_mip, .mip_count = e->view.mip_count,
                                .first_layer = e->view.first_layer, .layer_count = e->view.layer_count);
        if (!kind_is_texture(e->kind))
            set_buffer_range(e, &view);
        if (e->has_counter) {
            view.counter = copy->counters;
            view.counter_offset = part * sizeof(uint32_t);
        }
        *APPEND(s->task, *out) = (descriptor){e, view};
    }
}

/* Members are laid out as the first stage that declares the register has them. */
static void bind_members(const binder *b, const entry *e, uint32_t space, uint32_t reg)
{
    for (size_t i = 0; i < b->stage_count; i++) {
        const rf_shader_info *info = rf_shader_reflect(b->stages[i].shader);
        for (uint32_t k = 0; k < info->binding_count; k++) {
            const rf_binding_info *binding = info->bindings[k];
            if (binding->reg_class != RF_CLASS_CBV || binding->space != space || reg < binding->reg ||
                reg - binding->reg >= binding->count)
                continue;
            bytes packed = members_pack(b->task, e->buffer, binding);
            must_at(b->task, e->at,
                    rf_bind_constants(b->bindings, space, reg, packed.data, packed.size, task_error(b->task)));
            return;
        }
    }
}

static void bind_descriptor(const binder *b, const descriptor *d, uint32_t space, uint32_t reg)
{
    const entry *e = d->entry;
    rf_error *error = task_error(b->task);
    if (e->sampler)
        must_at(b->task, e->at, rf_bind_sampler(b->bindings, space, reg, &e->sampler->state, error));
    else if (e->buffer && e->buffer->members)
        bind_members(b, e, space, reg);
    else
        must_at(b->task, e->at, rf_bind(b->bindings, e->reg_class, space, reg, &d->view, error));
}

static void bind_run(const binder *b, const descriptor *run, size_t count, uint32_t space, uint32_t first)
{
    if (count && count - 1 > UINT32_MAX - first)
        fail_at(b->task, run->entry->at, "'%s' runs past the last register", run->entry->name->text);
    for (size_t i = 0; i < count; i++)
        bind_descriptor(b, &run[i], space, first + (uint32_t)i);
}

static void bind_set(binder *b, const descriptor_set *set)
{
    *APPEND(b->task, b->set_starts) = b->slots[0].count;
    FOR_EACH (e, set->entries) {
        descriptors apart = {0}, *list = e->binding.at ? &b->slots[e->sampler != NULL] : &apart;
        size_t first = list->count;
        add_descriptors(b->session, e, list);
        const descriptor *run = list->items + first;
        if (!e->binding.at)
            bind_run(b, run, list->count, RF_HEAP, e->heap_index);
        else if (!b->root && e->binding.space == RF_HEAP)
            fail_at(b->task, e->binding.at, "there is no register space %u", RF_HEAP);
        else if (!b->root)
            bind_run(b, run, list->count - first, e->binding.space, e->binding.reg);
        if (e->binding.at && b->uses_heap)
            bind_run(b, run, list->count - first, RF_HEAP, (uint32_t)first);
    }
}

/* Binds the table that starts at a slot, and returns how many descriptors its ranges hold. */
static uint64_t bind_table(const binder *b, const rf_root_parameter *table, const descriptors *slots, uint64_t start)
{
    uint64_t total = 0;
    for (const rf_root_range *range = table->ranges; range < table->ranges + table->count; range++) {
        uint64_t first = start + range->offset;
        for (uint32_t i = 0; i < range->count && first + i < slots->count; i++) {
            const descriptor *d = &slots->items[first + i];
            if (d->entry->reg_class == range->reg_class)
                bind_descriptor(b, d, range->space, range->reg + i);
        }
        total += range->count;
    }
    return total;
}

static void bind_root_argument(const binder *b, const rf_root_parameter *parameter, const root_argument *argument)
{
    static const char *const wanted[] = {"a DescriptorTable", "a Constant", "a RootDescriptor of a ConstantBuffer",
                                         "a RootDescriptor of a read-only buffer", "a RootDescriptor of an RW buffer"};
    static const rf_root_kind by_class[] = {RF_ROOT_SRV, RF_ROOT_UAV, RF_ROOT_CBV};
    rf_root_kind given = argument->kind == ROOT_TABLE      ? RF_ROOT_TABLE
                         : argument->kind == ROOT_CONSTANT ? RF_ROOT_CONSTANTS
                                                           : by_class[argument->resource.reg_class];
    if (given != parameter->kind)
        fail_at(b->task, argument->at, "the shader's root signature has %s here", wanted[parameter->kind]);
    if (given == RF_ROOT_TABLE)
        return;
    descriptors one = {0};
    add_descriptors(b->session, &argument->resource, &one);
    bind_run(b, one.items, one.count ? 1 : 0, parameter->space, parameter->reg);
}

/* With RootParameters each table of resources takes the next set; without, it starts where the last one ended. */
static void bind_root(const binder *b, const directx_settings *settings)
{
    const root_argument *given = settings->root_arguments.count ? settings->root_arguments.items : NULL;
    if (given && settings->root_arguments.count != b->root->parameter_count)
        fail_at(b->task, settings->at, "the shader's root signature has %u parameters, but RootParameters has %zu",
                b->root->parameter_count, settings->root_arguments.count);
    uint64_t next[2] = {0, 0};
    size_t set = 0;
    for (uint32_t i = 0; i < b->root->parameter_count; i++) {
        const rf_root_parameter *parameter = &b->root->parameters[i];
        if (given)
            bind_root_argument(b, parameter, &given[i]);
        else if (parameter->kind != RF_ROOT_TABLE)
            fail_at(b->task, key_or_map(b->session->file->at, "DescriptorSets"),
                    "parameter %u of the shader's root signature is not a table, so the file needs "
                    "RootParameters or BindByRegister under RuntimeSettings.DirectX",
                    i);
        if (parameter->kind != RF_ROOT_TABLE)
            continue;
        bool samplers = parameter->count && parameter->ranges->reg_class == RF_CLASS_SAMPLER;
        if (given && !samplers && set >= b->set_starts.count)
            fail_at(b->task, given[i].at, "no descriptor set is left for this table");
        if (given && !samplers)
            next[0] = b->set_starts.items[set++];
        next[samplers] += bind_table(b, parameter, &b->slots[samplers], next[samplers]);
    }
}

rf_bindings *session_bind(session *s, const dispatch *d, const stage *stages, size_t count)
{
    const directx_settings *settings = d->settings.at ? &d->settings.directx : &s->file->settings.directx;
    binder b = {s, s->task, stages, count};
    must(b.task, rf_bindings_create(s->device, &b.bindings, task_error(b.task)));
    own_rf_bindings(b.task, b.bindings);
    for (size_t i = 0; i < count; i++) {
        const rf_shader_info *info = rf_shader_reflect(stages[i].shader);
        b.root = b.root || settings->by_register ? b.root : info->root_signature;
        b.uses_heap |= info->uses_resource_heap || info->uses_sampler_heap || s->file->kind == PIPELINE_RAYS;
    }
    FOR_EACH (set, s->file->sets)
        bind_set(&b, set);
    FOR_EACH (set, d->sets)
        bind_set(&b, set);

    if (b.root)
        bind_root(&b, settings);
    else if (settings->root_arguments.count && s->file->dispatches.count == 1)
        fail_at(b.task, settings->at, "there are RootParameters, but the shader has no root signature");
    for (size_t i = 0; i < count; i++)
        log_bind(s, b.bindings, rf_shader_reflect(stages[i].shader));
    return b.bindings;
}
