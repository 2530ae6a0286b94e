/* The instances of variables. */
#include "interp/observer.h"

#include <string.h>

enum { MOST_VARIABLE_BYTES = 1 << 28 };

interp_object interp_create_object(machine *m, const rf_variable_desc *desc)
{
    bool one = interp_is_of_group(desc->space);
    size_t size = desc->space == RF_SPACE_RAY_QUERY ? desc->size * sizeof(interp_query) : desc->size;
    size_t stride = (size_t)rf_align_up(size, 8), copies = one ? 1 : m->width;
    m->variable_bytes += copies * stride;
    if (m->variable_bytes > MOST_VARIABLE_BYTES)
        rf_fail(m->job, RF_ERR_LIMIT, "with '%.100s', the variables of a group take more than the limit of %d bytes",
                desc->name, MOST_VARIABLE_BYTES);
    return (interp_object){
        .bytes = rf_alloc(m->job, copies * stride),
        .lane_stride = one ? 0 : stride,
        .size = (uint32_t)size,
        .number = m->object_count++,
        .desc = desc,
    };
}

void interp_reset_object(const machine *m, const interp_object *object)
{
    const void *initial = object->desc->initial;
    size_t copies = object->lane_stride ? m->width : 1;
    INTERP_TELL(m, reset, object);
    memset(object->bytes, 0, interp_object_bytes(m, object));
    for (size_t i = 0; initial && i < copies; i++)
        memcpy(object->bytes + i * object->lane_stride, initial, object->size);
}

static void fill(const machine *m, const interp_object *to, unsigned lane, const void *bytes, uint32_t size,
                 const interp_object *from)
{
    size = RF_MIN(size, to->size);
    INTERP_TELL(m, fill, to, lane, from, size);
    memcpy(to->bytes + lane * to->lane_stride, bytes, size);
}

void interp_write_object(const machine *m, const interp_object *to, unsigned lane, const void *bytes, uint32_t size)
{
    fill(m, to, lane, bytes, size, NULL);
}

void interp_copy_object(const machine *m, const interp_object *to, unsigned lane, const interp_object *from)
{
    fill(m, to, lane, from->bytes + lane * from->lane_stride, from->size, from);
}
