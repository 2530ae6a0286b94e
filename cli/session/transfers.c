/* Runs clears, copies, resolves and decodes. Their times are the clock's. */
#include "session/session.h"

#include <string.h>

static rf_resource *resource_of(session *s, const buffer *b, bool is_texture, bool written, const node *at)
{
    return (is_texture ? session_texture : session_buffer)(s, b, written, at);
}

static void *prepare_clear(session *s, const pass *p)
{
    rf_resource **resources = NEW(s->task, rf_resource *, p->clearings.count), **next = resources;
    FOR_EACH (c, p->clearings)
        *next++ = resource_of(s, c->part.buffer, c->is_texture, true, c->part.at);
    return resources;
}

/* Its counter starts again too. */
static void fill_buffer(session *s, const clearing *c, rf_resource *resource)
{
    task *t = s->task;
    const buffer *b = c->part.buffer;
    uint8_t run[1 << 16];
    for (size_t i = 0; i < sizeof run; i += b->scalar->size)
        memcpy(run + i, &c->value, b->scalar->size);
    for (size_t done = 0; done < b->size; done += sizeof run) {
        size_t size = b->size - done < sizeof run ? b->size - done : sizeof run;
        must_at(t, c->part.at, rf_resource_write(resource, done, run, size, task_error(t)));
    }
    rf_resource *counter = s->instances[b->index]->counters;
    if (counter)
        must(t, rf_resource_write(counter, 0, &(uint32_t){0}, sizeof(uint32_t), task_error(t)));
}

static double execute_clear(session *s, const pass *p, void *prepared)
{
    rf_resource **next = prepared;
    double start = now_ms();
    FOR_EACH (c, p->clearings) {
        rf_clear_desc desc = c->desc;
        desc.texture = *next++;
        if (!c->is_texture)
            fill_buffer(s, c, desc.texture);
        for (uint32_t i = 0; i < c->mip_count; i++, desc.part.mip++)
            must_at(s->task, c->part.at, rf_clear(&desc, task_error(s->task)));
    }
    return now_ms() - start;
}

static void *prepare_copy(session *s, const pass *p)
{
    const copying *c = p->copying;
    rf_copy_region_desc *desc = NEW(s->task, rf_copy_region_desc, 1);
    *desc = c->desc;
    desc->source.resource = resource_of(s, c->source.buffer, c->source.is_texture, false, c->source.at);
    desc->dest.resource = resource_of(s, c->dest.buffer, c->dest.is_texture, true, c->dest.at);
    /* The resource of a constant buffer is longer than the buffer. */
    bool takes_rest = !c->source.is_texture && !c->dest.is_texture && !desc->size;
    if (takes_rest && desc->source.offset < c->source.buffer->size)
        desc->size = c->source.buffer->size - desc->source.offset;
    return desc;
}

static double execute_copy(session *s, const pass *p, void *prepared)
{
    rf_copy_region_desc desc = *(const rf_copy_region_desc *)prepared;
    double start = now_ms();
    for (uint32_t i = 0; i < p->copying->mip_count; i++, desc.source.mip++, desc.dest.mip++)
        must_at(s->task, p->at, rf_copy_region(&desc, task_error(s->task)));
    return now_ms() - start;
}

static void *prepare_resolve(session *s, const pass *p)
{
    const resolving *r = p->resolving;
    rf_resolve_desc *desc = NEW(s->task, rf_resolve_desc, 1);
    *desc = *RF_DESC(rf_resolve_desc, .source_part = r->source.range, .dest_part = r->dest.range, .mode = r->mode);
    desc->source = session_texture(s, r->source.buffer, false, r->source.at);
    desc->dest = session_texture(s, r->dest.buffer, true, r->dest.at);
    return desc;
}

static double execute_resolve(session *s, const pass *p, void *desc)
{
    double start = now_ms();
    must_at(s->task, p->at, rf_resolve(desc, task_error(s->task)));
    return now_ms() - start;
}

typedef struct decode_ends {
    rf_resource *map, *dest;
} decode_ends;

static void *prepare_decode(session *s, const pass *p)
{
    const decoding *d = p->decoding;
    decode_ends *ends = NEW(s->task, decode_ends, 1);
    ends->map = session_texture(s, d->map, false, p->at);
    ends->dest = resource_of(s, d->dest, d->dest->extent.width, true, p->at);
    return ends;
}

static double execute_decode(session *s, const pass *p, void *prepared)
{
    const decode_ends *ends = prepared;
    const size_t size = p->decoding->map->size;
    double start = now_ms();
    task *t = task_part(s->task);
    void *map = allocate(t, 1, size);
    must_at(t, p->at, rf_resource_read(ends->map, 0, map, size, task_error(t)));
    const rf_blob *decoded = feedback_decode(t, p, map);
    must_at(t, p->at, rf_resource_write(ends->dest, 0, decoded->data, decoded->size, task_error(t)));
    task_clear(t);
    return now_ms() - start;
}

const runner decode_runner = {prepare_decode, execute_decode};
const runner clear_runner = {prepare_clear, execute_clear};
const runner copy_runner = {prepare_copy, execute_copy};
const runner resolve_runner = {prepare_resolve, execute_resolve};
