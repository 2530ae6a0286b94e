/* The parts of a value, and where its scalars lie. */
#include "observers/debug/value.h"

#include "base/number.h"
#include "texel/format.h"

#include <string.h>

const source_type *scalar_type(rf_type type, bool is_signed)
{
    static const source_type types[RF_F64 + 1][2] = {
        [RF_BOOL] = {{SOURCE_SCALAR, "bool", 32, RF_BOOL}},
        [RF_I16] = {{SOURCE_SCALAR, "uint16_t", 16, RF_I16}, {SOURCE_SCALAR, "int16_t", 16, RF_I16, true}},
        [RF_I32] = {{SOURCE_SCALAR, "uint", 32, RF_I32}, {SOURCE_SCALAR, "int", 32, RF_I32, true}},
        [RF_I64] = {{SOURCE_SCALAR, "uint64_t", 64, RF_I64}, {SOURCE_SCALAR, "int64_t", 64, RF_I64, true}},
        [RF_F16] = {{SOURCE_SCALAR, "half", 16, RF_F16}},
        [RF_F32] = {{SOURCE_SCALAR, "float", 32, RF_F32}},
        [RF_F64] = {{SOURCE_SCALAR, "double", 64, RF_F64}},
    };
    return types[type][0].name ? &types[type][is_signed && ir_is_int(type)] : &types[RF_I32][is_signed];
}

debug_value number_value(number x)
{
    return (debug_value){.origin = IS_NUMBER, .type = scalar_type(x.type, x.is_signed), .number = x};
}

static const source_type no_type = {SOURCE_OPAQUE, ""};

debug_value absent_value(const char *reason)
{
    return (debug_value){.origin = IS_ABSENT, .type = &no_type, .reason = reason};
}

debug_value list_value(named_values list)
{
    return (debug_value){.origin = IS_LIST, .type = &no_type, .count = list.count, .items = list.at};
}

debug_value variable_value(const debug_frame *frame, const instance *variable)
{
    return (debug_value){.origin = IN_VARIABLE,
                         .type = variable->variable->type,
                         .count = variable->variable->type->count,
                         .activation = frame->activation,
                         .instance = variable,
                         .lane = frame->lane};
}

/* ---- Parts ---- */

debug_value part_of(debug_run *run, const debug_value *whole, uint32_t index)
{
    if (whole->origin == IS_LIST)
        return whole->items[index].value;
    if (whole->origin == IN_DESCRIPTORS)
        return resource_value(run, whole->binding, index);
    const source_type *type = whole->type;
    debug_value part = *whole;
    part.type = type->members ? type->members[index].type : type->element;
    part.offset += type->members ? type->members[index].offset : index * type->stride;
    part.count = part.type->count;
    part.is_resource = false;
    return part;
}

/* _11 to _44, or _m00 to _m33. */
static bool find_entry(debug_run *run, const debug_value *matrix, const char *name, debug_value *found)
{
    const bool from_zero = !strncmp(name, "_m", 2);
    if (name[0] != '_' || strlen(name) != 3u + from_zero)
        return false;
    const uint32_t row = (uint32_t)(name[1 + from_zero] - '1' + from_zero);
    const uint32_t column = (uint32_t)(name[2 + from_zero] - '1' + from_zero);
    if (row >= matrix->count || column >= matrix->type->element->count)
        return false;
    const debug_value vector = part_of(run, matrix, row);
    *found = part_of(run, &vector, column);
    return true;
}

static uint32_t component_named(const char *name)
{
    static const char letters[] = "xyzwrgba";
    const char *at = name[0] && !name[1] ? strchr(letters, name[0]) : NULL;
    return at ? (uint32_t)(at - letters) % 4 : UINT32_MAX;
}

bool find_member(debug_run *run, const debug_value *whole, const char *name, debug_value *found)
{
    const source_type *type = whole->type;
    if (type->kind == SOURCE_MATRIX)
        return find_entry(run, whole, name, found);
    uint32_t index = type->kind == SOURCE_VECTOR ? component_named(name) : UINT32_MAX;
    for (uint32_t i = 0; type->kind == SOURCE_STRUCT && i < type->count; i++)
        if (!strcmp(type->members[i].name, name))
            index = i;
    if (index < whole->count) {
        *found = part_of(run, whole, index);
        return true;
    }
    if (type->kind != SOURCE_STRUCT || !type->count || !type->members[0].is_base)
        return false;
    const debug_value base = part_of(run, whole, 0);
    return find_member(run, &base, name, found);
}

/* ---- Where a scalar lies ---- */

/* A bit field is read with the integer around it. */
static uint64_t word_offset(const debug_value *scalar)
{
    return scalar->offset - (scalar->type->field_bits ? scalar->offset % scalar->type->size : 0);
}

static cell *find_cell(const debug_run *run, const debug_value *scalar)
{
    const debug_code *code = scalar->activation->code;
    const uint64_t key = cell_key((uint32_t)(scalar->instance - code->instances.at), word_offset(scalar));
    const uint32_t known = rf_map_get(&code->cell_at, key);
    return known ? cell_of(run, scalar->activation, known - 1) : NULL;
}

static bool is_held(const cell *c, const debug_value *scalar)
{
    return c && c->life == scalar->activation->life && has_lane(c->held, scalar->lane);
}

static const interp_object *object_of(const debug_run *run, const debug_value *scalar, const home *h)
{
    const activation *a = scalar->activation;
    if (!h->global) {
        const cell *c = cell_of(run, a, h->cell);
        return is_held(c, scalar) ? (const interp_object *)(uintptr_t)c->lanes[scalar->lane] : NULL;
    }
    const interp_code *code = a->code->code;
    const uint32_t variable = IR_ATTR(&code->fn->insts[h->global], index);
    if (run->m->module->variables.at[variable].space != RF_SPACE_PRIVATE)
        return &run->m->objects[variable];
    return a->frame->privates ? &a->frame->privates[code->steps[h->global].partner] : NULL;
}

/* The position of a variable's bit in the memory of a part, or UINT64_MAX. */
static uint64_t packed_position(const source_part *part, uint64_t offset)
{
    if (offset < part->offset)
        return UINT64_MAX;
    uint64_t rest = offset - part->offset, chunk = 0;
    for (uint32_t i = 0; i < part->dimensions; i++) {
        if (rest / part->strides[i] >= part->counts[i])
            return UINT64_MAX;
        chunk = chunk * part->counts[i] + rest / part->strides[i];
        rest %= part->strides[i];
    }
    return rest < part->size ? chunk * part->size + rest : UINT64_MAX;
}

static debug_span in_object(const debug_run *run, const debug_value *scalar, bool *is_shared)
{
    const size_t size = scalar->type->size / 8;
    for (uint32_t i = scalar->instance->homes.count; i--;) {
        const home *h = &scalar->instance->homes.at[i];
        const interp_object *object = object_of(run, scalar, h);
        const uint64_t byte = h->offset + packed_position(h->part, word_offset(scalar)) / 8;
        if (!object || byte + size > object->size)
            continue;
        *is_shared = !object->lane_stride;
        return (debug_span){object->bytes + scalar->lane * object->lane_stride + byte, size};
    }
    return (debug_span){0};
}

static debug_span in_buffer(const debug_value *value, uint64_t offset, uint64_t size)
{
    const uint64_t end = RF_MIN(value->view->size, value->view->mapped);
    if (offset + size > end)
        return (debug_span){0};
    return (debug_span){(uint8_t *)(uintptr_t)value->view->address + offset, size};
}

/* ---- Reading ---- */

static void see_all_writes(rf_job *job, debug_run *run, const debug_value *value)
{
    if (run->m->module->bindings.at[value->binding].reg_class == RF_CLASS_UAV)
        reach_catch_up(job, run, NULL);
}

number as_declared(const debug_value *scalar, rf_type held_as, uint64_t bits)
{
    const source_type *type = scalar->type;
    number x = {.type = type->scalar, .is_signed = type->is_signed};
    if (type->field_bits) {
        bits = bits >> scalar->offset % type->size & rf_low_bits(type->field_bits);
        bits = x.is_signed ? (uint64_t)rf_sign_extend(bits, type->field_bits) : bits;
    }
    if (x.type == RF_F16 && ir_bits(held_as) == 32)
        x.type = RF_F32;
    x.bits = x.type == RF_BOOL ? bits != 0 : bits & rf_low_bits(ir_bits(x.type));
    return x;
}

static bool read_span(const debug_value *scalar, debug_span span, number *out)
{
    uint64_t bits = 0;
    if (!span.start)
        return false;
    memcpy(&bits, span.start, span.size);
    *out = as_declared(scalar, span.size == 4 ? RF_I32 : scalar->type->scalar, bits);
    return true;
}

static bool read_channel(const debug_value *scalar, number *out)
{
    const debug_span texel = texel_span(scalar);
    uint32_t words[4];
    if (!texel.start)
        return false;
    rf_texel_read(rf_format_describe((rf_format)scalar->view->format), texel.start, words);
    *out = as_declared(scalar, RF_I32, words[scalar->offset / 32 % 4]);
    return true;
}

bool read_number(debug_run *run, const debug_value *scalar, number *out)
{
    if (scalar->origin == IS_NUMBER) {
        *out = scalar->number;
        return true;
    }
    if (scalar->origin == IN_VARIABLE) {
        const cell *c = find_cell(run, scalar);
        if (!is_held(c, scalar))
            return read_span(scalar, in_object(run, scalar, &(bool){false}), out);
        *out = as_declared(scalar, (rf_type)c->type, c->lanes[scalar->lane]);
        return true;
    }
    see_all_writes(&run->stop, run, scalar);
    if (scalar->origin == IN_TEXELS)
        return read_channel(scalar, out);
    return read_span(scalar, in_buffer(scalar, word_offset(scalar) / 8, scalar->type->size / 8), out);
}

bool read_row(const debug_run *run, const debug_value *scalar, lane_mask lanes, number *like, uint64_t *row)
{
    const source_type *type = scalar->type;
    const cell *c = type->kind == SOURCE_SCALAR && !type->field_bits ? find_cell(run, scalar) : NULL;
    if (!c || c->life != scalar->activation->life || lanes & ~c->held)
        return false;
    *like = as_declared(scalar, (rf_type)c->type, 0);
    memcpy(row, c->lanes, run->m->width * sizeof *row);
    for (unsigned lane = 0; c->type != like->type && lane < run->m->width; lane++)
        row[lane] = as_declared(scalar, (rf_type)c->type, row[lane]).bits;
    return true;
}

/* ---- Watches ---- */

static void add_span(rf_job *job, debug_watch *watch, debug_span span)
{
    debug_span *last = watch->spans.count ? &RF_LAST(&watch->spans) : NULL;
    if (!span.start || (last && span.start + span.size == last->start + last->size))
        return;
    if (last && last->start + last->size == span.start)
        last->size += span.size;
    else
        RF_PUSH(job, &watch->spans, span);
}

static void watch_scalar(rf_job *job, debug_run *run, const debug_value *scalar, debug_watch *watch)
{
    bool is_shared = false;
    cell *c = find_cell(run, scalar);
    if (c && !is_held(c, scalar)) /* so that its first value is a change, whatever an earlier life has left there */
        c->lanes[scalar->lane] = UINT64_C(0x7ff4dead7ff4dead);
    if (c)
        add_span(job, watch, (debug_span){(uint8_t *)&c->lanes[scalar->lane], sizeof(uint64_t)});
    add_span(job, watch, in_object(run, scalar, &is_shared));
    watch->epoch = run->epoch;
    if (is_shared)
        watch->holder = NULL;
}

static void watch_parts(rf_job *job, debug_run *run, const debug_value *value, debug_watch *watch, uint32_t *budget)
{
    if (!--*budget)
        rf_fail(job, RF_ERR_LIMIT, "it has too many parts to watch; choose some of them");
    if (value->type->kind != SOURCE_SCALAR) {
        for (uint32_t i = 0; i < value->count; i++) {
            const debug_value part = part_of(run, value, i);
            watch_parts(job, run, &part, watch, budget);
        }
    } else if (value->origin == IN_VARIABLE) {
        watch_scalar(job, run, value, watch);
    } else if (value->origin == IN_TEXELS) {
        add_span(job, watch, texel_span(value));
    } else {
        add_span(job, watch, in_buffer(value, word_offset(value) / 8, value->type->size / 8));
    }
}

void add_to_watch(rf_job *job, debug_run *run, const debug_value *value, debug_watch *watch)
{
    uint32_t budget = 1 << 24;
    if (value->origin != IN_VARIABLE && value->origin != IN_BYTES && value->origin != IN_TEXELS)
        rf_fail(job, RF_ERR_ARGUMENT, "only a variable or the contents of a resource can be watched");
    if (value->origin == IN_VARIABLE) {
        watch->holder = value->activation;
        watch->life = value->activation->life;
        watch->thread = value->activation->wave * run->m->width + value->lane;
    } else {
        see_all_writes(job, run, value);
    }
    watch_parts(job, run, value, watch, &budget);
    if (!watch->spans.count)
        rf_fail(job, RF_ERR_ARGUMENT, "the compiled shader does not keep it anywhere yet");
}
