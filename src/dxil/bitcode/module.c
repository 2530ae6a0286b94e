/* The module block: attributes, globals, function declarations and their names. Bodies are only located here. */
#include "dxil/bitcode/debug_info.h"

#include <inttypes.h>
#include <string.h>

enum { MODULE_VERSION = 1, MODULE_GLOBAL = 7, MODULE_FUNCTION, MODULE_OLD_ALIAS, MODULE_ALIAS = 14 };

/* What matters of a function's attributes: a dxil_denorm, and a flag above it. */
enum { DENORM_MASK = 3, WAVES_INCLUDE_HELPERS = 4 };

typedef struct attributes {
    rf_map groups;
    rf_words lists;
} attributes;

static uint32_t skip_string(const dxil_reader *r, uint32_t i)
{
    while (dxil_field(r, i))
        i++;
    return i + 1;
}

/* The record is a group's id, the parameter that it is for, and attributes of four forms. */
static uint32_t read_attribute_group(const dxil_reader *r)
{
    enum { FLAG, NUMBER, KEY = 3, KEY_AND_VALUE };
    const dxil_stream *s = &r->stream;
    uint32_t found = 0;
    for (uint32_t i = 2; i < s->count;) {
        uint64_t form = s->fields[i++];
        if (form == FLAG || form == NUMBER) {
            i += form == FLAG ? 1 : 2;
            continue;
        }
        if (form != KEY && form != KEY_AND_VALUE)
            dxil_reject(r, "an attribute has the unknown form %" PRIu64, form);
        uint32_t key = i, value = skip_string(r, key);
        i = form == KEY ? value : skip_string(r, value);
        if (dxil_record_is(s, key, "waveops-include-helper-lanes"))
            found |= WAVES_INCLUDE_HELPERS;
        if (form == KEY_AND_VALUE && dxil_record_is(s, key, "fp32-denorm-mode"))
            found |= dxil_record_is(s, value, "preserve") ? DXIL_DENORM_PRESERVE
                     : dxil_record_is(s, value, "ftz")    ? DXIL_DENORM_FLUSH
                                                          : DXIL_DENORM_ANY;
    }
    return found;
}

static void read_attribute_groups(dxil_reader *r, dxil_span *block, attributes *known)
{
    while (dxil_next_record(&r->stream, block)) {
        uint32_t found = read_attribute_group(r);
        if (found)
            *rf_map_slot(r->job, &known->groups, dxil_field(r, 0)) = found;
    }
}

static void read_attribute_lists(dxil_reader *r, dxil_span *block, attributes *known)
{
    while (dxil_next_record(&r->stream, block)) {
        uint32_t found = 0;
        for (uint32_t i = 0; i < r->stream.count; i++)
            found |= rf_map_get(&known->groups, r->stream.fields[i]);
        RF_PUSH(r->job, &known->lists, found);
    }
}

static bool is_internal(uint64_t linkage)
{
    enum { INTERNAL = 3, PRIVATE = 9 };
    return linkage == INTERNAL || linkage == PRIVATE;
}

static void read_global(dxil_reader *r)
{
    enum { CONSTANT = 1, EXPLICIT_TYPE = 2 };
    uint64_t flags = dxil_field(r, 1);
    dxil_global global = {
        .name = "",
        .value = r->values.count,
        .type = dxil_type_field(r, 0),
        .space = (uint32_t)(flags >> 2),
        .initializer = (uint32_t)dxil_field(r, 2) - 1,
        .align = dxil_align_field(r, 4),
        .resource = DXIL_NONE,
        .constant = flags & CONSTANT,
        .internal = is_internal(dxil_field(r, 3)),
    };
    if (!(flags & EXPLICIT_TYPE)) {
        const dxil_type *pointer = &r->types.at[global.type];
        if (pointer->kind != DXIL_TYPE_POINTER)
            dxil_reject_type(r, "a global", global.type, "a pointer");
        global.type = pointer->element;
        global.space = pointer->space;
    }
    if (!dxil_is_data_type(&r->types.at[global.type]))
        dxil_reject_type(r, "a global", global.type, "data");
    dxil_value value = {dxil_pointer_type(r, global.type, global.space), DXIL_VALUE_GLOBAL};
    value.index = RF_PUSH(r->job, &r->globals, global);
    RF_PUSH(r->job, &r->values, value);
}

static void read_function(dxil_reader *r, const attributes *known)
{
    uint32_t type = dxil_type_field(r, 0);
    if (r->types.at[type].kind == DXIL_TYPE_POINTER)
        type = r->types.at[type].element;
    if (r->types.at[type].kind != DXIL_TYPE_FUNCTION)
        dxil_reject_type(r, "a function", type, "a function type");
    uint64_t list = dxil_field(r, 4) - 1;
    uint32_t found = list < known->lists.count ? known->lists.at[list] : 0;
    dxil_function function = {
        .name = "",
        .plain_name = "",
        .type = type,
        .internal = is_internal(dxil_field(r, 3)),
        .waves_include_helpers = found & WAVES_INCLUDE_HELPERS,
        .denorm = (uint8_t)RF_MIN(found & DENORM_MASK, DXIL_DENORM_FLUSH),
    };
    dxil_value value = {dxil_pointer_type(r, type, 0), DXIL_VALUE_FUNCTION};
    value.index = RF_PUSH(r->job, &r->functions, function);
    RF_PUSH(r->job, &r->values, value);
    if (!dxil_field(r, 2))
        RF_PUSH(r->job, &r->defined, value.index);
}

static void read_symbols(dxil_reader *r, dxil_span *block)
{
    while (dxil_next_record(&r->stream, block)) {
        uint64_t number = dxil_field(r, 0);
        if (number >= r->values.count)
            dxil_reject(r, "value %" PRIu64 " is named, but the module has %u", number, r->values.count);
        const dxil_value *value = &r->values.at[number];
        const char *name = dxil_record_text(&r->stream, 1);
        if (value->kind == DXIL_VALUE_GLOBAL) {
            r->globals.at[value->index].name = name;
        } else if (value->kind == DXIL_VALUE_FUNCTION) {
            r->functions.at[value->index].name = name;
            r->functions.at[value->index].plain_name = ir_plain_name(r->job, name);
        }
    }
}

static void read_record(dxil_reader *r, const attributes *known)
{
    switch (r->stream.code) {
    case MODULE_VERSION:
        if (dxil_field(r, 0) != 1)
            dxil_reject(r, "the bitcode has version %" PRIu64 "; DXIL has version 1, that of LLVM 3.7",
                        dxil_field(r, 0));
        break;
    case MODULE_GLOBAL: read_global(r); break;
    case MODULE_FUNCTION: read_function(r, known); break;
    case MODULE_OLD_ALIAS:
    case MODULE_ALIAS: dxil_reject(r, "aliases are not part of DXIL");
    default: break;
    }
}

static void read_block(dxil_reader *r, dxil_span *block, attributes *known)
{
    dxil_enter(&r->stream, block);
    switch (block->id) {
    case DXIL_BLOCK_INFO: dxil_read_block_info(&r->stream, block); break;
    case DXIL_BLOCK_ATTRIBUTES: read_attribute_lists(r, block, known); break;
    case DXIL_BLOCK_ATTRIBUTE_GROUPS: read_attribute_groups(r, block, known); break;
    case DXIL_BLOCK_TYPES: dxil_read_types(r, block); break;
    case DXIL_BLOCK_CONSTANTS: dxil_read_constants(r, block, &r->values); break;
    case DXIL_BLOCK_METADATA: dxil_read_metadata(r, block); break;
    case DXIL_BLOCK_SYMBOLS: read_symbols(r, block); break;
    case DXIL_BLOCK_FUNCTION: RF_PUSH(r->job, &r->bodies, *block); break;
    default: break;
    }
    r->stream.position = block->end;
}

static void check_initializer(const dxil_reader *r, const dxil_global *global)
{
    if (global->initializer == DXIL_NONE)
        return;
    if (global->initializer >= r->values.count)
        dxil_reject(r, "an initialiser is value %u, but the module has %u", global->initializer, r->values.count);
    if (r->values.at[global->initializer].type != global->type)
        dxil_reject_mismatch(r, "an initialiser", r->values.at[global->initializer].type, global->type);
}

void dxil_read_module(dxil_reader *r)
{
    attributes known = {0};
    dxil_span module = dxil_open_stream(&r->stream, r->flags & DXIL_READ_PORTABLY), inner;
    RF_RESERVE(r->job, &r->values, 64);
    RF_RESERVE(r->job, &r->nodes, 128);
    RF_RESERVE(r->job, &r->functions, 24);
    RF_PUSH(r->job, &r->nodes, (dxil_node){DXIL_NODE_NULL});
    if (r->flags & DXIL_READ_VARIABLES)
        RF_PUSH(r->job, &r->records, (dxil_record){0});
    dxil_enter(&r->stream, &module);
    for (dxil_item item; (item = dxil_next(&r->stream, &module, &inner)) != DXIL_ITEM_END;) {
        if (item == DXIL_ITEM_RECORD)
            read_record(r, &known);
        else
            read_block(r, &inner, &known);
    }
    for (uint32_t i = 0; i < r->globals.count; i++)
        check_initializer(r, &r->globals.at[i]);

    dxil_module *m = r->module;
    m->values = r->values.at;
    m->value_count = r->values.count;
    m->globals = r->globals.at;
    m->global_count = r->globals.count;
    m->functions = r->functions.at;
    m->function_count = r->functions.count;
}
