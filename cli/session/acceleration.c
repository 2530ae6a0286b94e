/* Builds a pipeline file's acceleration structures. */
#include "session/session.h"

typedef struct built {
    rf_resource **bottoms, ***tops;
} built;

static rf_resource *build_blas(session *s, const blas_entry *blas)
{
    rf_resource *made;
    uint32_t count = (uint32_t)(blas->triangles.count + blas->boxes.count);
    must_at(s->task, blas->at,
            rf_blas_create(s->device, RF_DESC(rf_blas_desc, blas->name, count, blas->geometries), &made,
                           task_error(s->task)));
    own_rf_resource(s->task, made);
    return made;
}

static rf_resource *build_tlas(session *s, const tlas_entry *tlas, instance_list list)
{
    const built *so_far = s->scenes;
    rf_instance *instances = NEW(s->task, rf_instance, list.count), *next = instances;
    FOR_EACH (e, list) {
        if (!so_far->bottoms[e->blas])
            so_far->bottoms[e->blas] = build_blas(s, &s->file->acceleration.bottoms.items[e->blas]);
        *next = e->instance;
        next++->blas = so_far->bottoms[e->blas];
    }
    rf_resource *made;
    must_at(s->task, tlas->at,
            rf_tlas_create(s->device, RF_DESC(rf_tlas_desc, tlas->name, (uint32_t)list.count, instances), &made,
                           task_error(s->task)));
    own_rf_resource(s->task, made);
    return made;
}

rf_resource *const *session_scenes(session *s, const tlas_entry *tlas)
{
    const acceleration_structures *all = &s->file->acceleration;
    built *so_far = s->scenes;
    if (!so_far) {
        s->scenes = so_far = NEW(s->task, built, 1);
        so_far->bottoms = NEW(s->task, rf_resource *, all->bottoms.count);
        so_far->tops = NEW(s->task, rf_resource **, all->tops.count);
    }
    rf_resource ***parts = &so_far->tops[tlas - all->tops.items];
    if (!*parts) {
        *parts = NEW(s->task, rf_resource *, tlas->array_size);
        for (uint32_t part = 0; part < tlas->array_size; part++)
            (*parts)[part] = build_tlas(s, tlas, tlas->parts[part]);
    }
    return *parts;
}
