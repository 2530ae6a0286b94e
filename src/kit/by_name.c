/* Makes bindings from a list of named arguments. */
#include "base/arguments.h"
#include "base/array.h"
#include "base/map.h"

#include <refract/kit.h>

typedef struct packed {
    const char *name;
    rf_place place;
    rf_constants *constants;
} packed;

typedef struct call {
    rf_job *job;
    const rf_shader *shader;
    const rf_argument *arguments;
    size_t count;
    rf_bindings *bindings;
    rf_binder *binder;
    RF_ARRAY(packed) buffers; /* to be bound once they have all their members */
    rf_map is_listed;         /* by the address of their constants */
    const char *name;         /* of the argument in hand */
    rf_error error;
} call;

static _Noreturn void fail(const call *c, rf_status status, const char *cause)
{
    rf_fail(c->job, status, "binding '%.200s': %s", c->name, cause);
}

static void must(const call *c, rf_status status)
{
    if (status != RF_OK)
        fail(c, status, c->error.message);
}

static void set_constant(call *c, const rf_argument *a, const rf_place *place)
{
    if (a->resource || a->view || a->sampler)
        fail(c, RF_ERR_ARGUMENT, "a constant takes numbers");
    rf_constants *constants;
    must(c, rf_binder_claim(c->binder, a->name, place, &constants, &c->error));
    if (place->reg_class != RF_CLASS_CBV)
        fail(c, RF_ERR_UNSUPPORTED, "a tbuffer takes a resource; rf_constants_set can pack its bytes");

    /* A constant may have the name of its own buffer. */
    must(c, rf_constants_set(constants, place->constant ? place->constant : a->name, a->numbers, &c->error));
    uint32_t *is_listed = rf_map_slot(c->job, &c->is_listed, (uintptr_t)constants);
    if (!*is_listed)
        RF_PUSH(c->job, &c->buffers, (packed){a->name, *place, constants});
    *is_listed = true;
}

static void bind_whole(call *c, const rf_argument *a, const rf_place *place)
{
    must(c, rf_binder_claim(c->binder, a->name, place, NULL, &c->error));
    if (place->reg_class == RF_CLASS_SAMPLER) {
        if (a->resource || a->view || a->numbers.count)
            fail(c, RF_ERR_ARGUMENT, "it takes a sampler");
        must(c, rf_bind_sampler(c->bindings, place->space, place->reg, a->sampler, &c->error));
        return;
    }
    if (a->sampler || a->numbers.count)
        fail(c, RF_ERR_ARGUMENT, "it takes a resource or a view");
    if (a->resource && a->view)
        fail(c, RF_ERR_ARGUMENT, "it has both a resource and a view; a view names its own resource");
    const rf_view *whole = RF_DESC(rf_view, .resource = a->resource);
    rf_class reg_class = place->binding ? place->reg_class : a->heap_class;
    must(c, rf_bind(c->bindings, reg_class, place->space, place->reg, a->view ? a->view : whole, &c->error));
}

static void bind_argument(call *c, const rf_argument *a)
{
    rf_place place;
    c->name = a->name;
    must(c, rf_binder_find(c->binder, a->name, 0, &place, &c->error));
    if (place.constant || (a->numbers.count && place.reg_class == RF_CLASS_CBV))
        set_constant(c, a, &place);
    else
        bind_whole(c, a, &place);
}

static void bind_all(rf_job *job, void *arg)
{
    call *c = arg;
    c->job = job;
    rf_check(job, rf_binder_create(c->shader, &c->binder, &c->error), &c->error);
    for (size_t i = 0; i < c->count; i++) {
        if (!c->arguments[i].name)
            rf_fail(job, RF_ERR_ARGUMENT, "argument %zu has no name", i);
        bind_argument(c, &c->arguments[i]);
    }
    for (uint32_t i = 0; i < c->buffers.count; i++) {
        const packed *p = &c->buffers.at[i];
        size_t size;
        const void *bytes = rf_constants_bytes(p->constants, &size);
        c->name = p->name;
        must(c, rf_bind_constants(c->bindings, p->place.space, p->place.reg, bytes, size, &c->error));
    }
}

rf_status rf_bindings_by_name(rf_device *device, const rf_shader *shader, const rf_argument *arguments, size_t count,
                              rf_bindings **bindings, rf_error *error)
{
    if (NO_RESULT(error, bindings) || MISSING(error, device) || MISSING(error, shader))
        return RF_ERR_ARGUMENT;
    if (count && MISSING(error, arguments))
        return RF_ERR_ARGUMENT;
    call c = {.shader = shader, .arguments = arguments, .count = count};
    rf_status status = rf_bindings_create(device, &c.bindings, error);
    if (status == RF_OK)
        status = rf_run_job(NULL, error, bind_all, &c);
    rf_binder_destroy(c.binder);
    if (status == RF_OK)
        *bindings = c.bindings;
    else
        rf_bindings_destroy(c.bindings);
    return status;
}
