/* What registers hold, and which heaps a set of bindings has. */
#include "runtime/bindings.h"

#include "base/arguments.h"

static void create(rf_job *job, void *device)
{
    ((rf_bindings *)job)->device = device;
}

rf_status rf_bindings_create(rf_device *device, rf_bindings **bindings, rf_error *error)
{
    if (NO_RESULT(error, bindings) || MISSING(error, device))
        return RF_ERR_ARGUMENT;
    rf_status status;
    *bindings = object_create(sizeof **bindings, create, device, &status, error);
    return status;
}

void rf_bindings_destroy(rf_bindings *bindings)
{
    if (!bindings)
        return;
    for (int c = 0; c < CLASSES; c++)
        for (uint32_t i = 0; i < bindings->places[c].count; i++)
            rf_resource_destroy(bindings->places[c].at[i].content.constants);
    rf_heap_destroy(bindings->own_heaps[false]);
    rf_heap_destroy(bindings->own_heaps[true]);
    root_drop_arguments(bindings);
    object_destroy(bindings);
}

/* ---- Heaps ---- */

static rf_status check_heap(const rf_bindings *bindings, const rf_heap *heap, bool samplers, rf_error *error)
{
    const char *which = samplers ? "samplers" : "views";
    if (heap && heap->device != bindings->device)
        return rf_set_error(error, RF_ERR_ARGUMENT, "the heap of %s belongs to another device", which);
    if (heap && heap->desc.samplers != samplers)
        return rf_set_error(error, RF_ERR_ARGUMENT, "the heap that is given for %s holds none", which);
    return RF_OK;
}

rf_status rf_bind_heaps(rf_bindings *bindings, const rf_heap *views, const rf_heap *samplers, rf_error *error)
{
    if (MISSING(error, bindings) || check_heap(bindings, views, false, error) != RF_OK ||
        check_heap(bindings, samplers, true, error) != RF_OK)
        return RF_ERR_ARGUMENT;
    bindings->shared_heaps[false] = views;
    bindings->shared_heaps[true] = samplers;
    return RF_OK;
}

static rf_status bind_in_heap(rf_bindings *bindings, uint32_t slot, const slot_request *request, rf_error *error)
{
    const bool samplers = request->is_sampler;
    if (bindings->shared_heaps[samplers])
        return rf_set_error(error, RF_ERR_ARGUMENT, "the bindings have a heap from rf_bind_heaps, which only %s writes",
                            samplers ? "rf_heap_write_sampler" : "rf_heap_write");
    rf_heap **own = &bindings->own_heaps[samplers];
    rf_status status = RF_OK;
    if (!*own)
        status = rf_heap_create(bindings->device, RF_DESC(rf_heap_desc, .samplers = samplers), own, error);
    return status == RF_OK ? heap_write(*own, slot, request, error) : status;
}

/* ---- Registers ---- */

typedef struct binding_at {
    uint32_t space, reg;
    const slot_request *request;
} binding_at;

static void bind_register(rf_job *job, void *arg)
{
    rf_bindings *bindings = (rf_bindings *)job;
    const binding_at *at = arg;
    job->file = NULL;
    const place given = {at->space, at->reg, content_complete(job, bindings->device, at->request)};

    const rf_class c = given.content.reg_class;
    RF_RESERVE(job, &bindings->places[c], 1);
    uint32_t *position = rf_map_slot(job, &bindings->index[c], place_key(at->space, at->reg));
    if (*position)
        rf_resource_destroy(bindings->places[c].at[*position - 1].content.constants);
    else
        *position = ++bindings->places[c].count;
    bindings->places[c].at[*position - 1] = given;
}

static rf_status bind(rf_bindings *bindings, uint32_t space, uint32_t reg, const slot_request *request, rf_error *error)
{
    if (MISSING(error, bindings))
        return RF_ERR_ARGUMENT;
    if (space == RF_HEAP)
        return bind_in_heap(bindings, reg, request, error);
    return rf_try(&bindings->job, error, bind_register, &(binding_at){space, reg, request});
}

rf_status rf_bind(rf_bindings *bindings, rf_class reg_class, uint32_t space, uint32_t reg, const rf_view *view,
                  rf_error *error)
{
    return bind(bindings, space, reg, &(slot_request){.reg_class = reg_class, .desc = view}, error);
}

rf_status rf_bind_sampler(rf_bindings *bindings, uint32_t space, uint32_t reg, const rf_sampler *sampler,
                          rf_error *error)
{
    const slot_request request = {.reg_class = RF_CLASS_SAMPLER, .is_sampler = true, .desc = sampler};
    return bind(bindings, space, reg, &request, error);
}

rf_status constants_create(rf_device *device, size_t size, rf_resource **buffer, rf_error *error)
{
    const uint64_t whole_rows = rf_align_up(RF_MAX(size, 1), 16);
    return rf_resource_create(device, RF_DESC(rf_resource_desc, .name = "constants", .size = whole_rows), buffer,
                              error);
}

rf_status rf_bind_constants(rf_bindings *bindings, uint32_t space, uint32_t reg, const void *data, size_t size,
                            rf_error *error)
{
    if (MISSING(error, bindings))
        return RF_ERR_ARGUMENT;
    if (size > RF_MAX_CONSTANT_BYTES)
        return rf_set_error(error, RF_ERR_LIMIT, "b%u has %zu bytes of constants; the limit is %d", reg, size,
                            RF_MAX_CONSTANT_BYTES);
    rf_resource *buffer;
    rf_status status = constants_create(bindings->device, size, &buffer, error);
    if (status == RF_OK)
        status = rf_resource_write(buffer, 0, data, size, error);
    const rf_view *view = RF_DESC(rf_view, .resource = buffer, .kind = RF_KIND_CONSTANT_BUFFER);
    if (status == RF_OK)
        status = bind(bindings, space, reg, &(slot_request){RF_CLASS_CBV, .desc = view, .constants = buffer}, error);
    if (status != RF_OK)
        rf_resource_destroy(buffer);
    return status;
}
