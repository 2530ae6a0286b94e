/* The scopes, places and variables of debug info, and where DXC has put the parts of a variable. */
#include "dxil/bitcode/debug_info.h"

#include <ctype.h>
#include <stdlib.h>

enum { MAX_NESTING = 4096 };

#define STATIC_PREFIX                                                                              \
    "global." /* DXC gives each function a local of this name for a static that it keeps in values \
               */

static void check_nesting(const dxil_reader *r, unsigned depth)
{
    if (depth > MAX_NESTING)
        dxil_refuse(r, RF_ERR_LIMIT, "the scopes or calls of the debug info nest more than %d deep", MAX_NESTING);
}

/* ---- Scopes and places ---- */

/* NULL unless it is in a function. */
static const source_scope *read_scope(dxil_reader *r, uint64_t node, unsigned depth)
{
    dxil_record *record = dxil_record_at(r, node);
    if (record->code < DI_SUBPROGRAM || record->code > DI_LEXICAL_BLOCK_FILE)
        return NULL;
    if (record->made[0])
        return record->made[0];
    check_nesting(r, depth);
    const bool is_function = record->code == DI_SUBPROGRAM;
    source_scope scope = {.file = dxil_source_file(r, di_number(record, is_function ? 4 : 2))};
    scope.outer = is_function ? NULL : read_scope(r, di_number(record, 1), depth + 1);
    if (!scope.file || (!is_function && !scope.outer))
        return NULL;
    scope.function = is_function ? di_text(r, record, 2) : scope.outer->function;
    scope.function_line = is_function ? (uint32_t)di_number(record, 5) : scope.outer->function_line;
    return record->made[0] = rf_memdup(r->job, &scope, sizeof scope);
}

/* The insides of printf and assert. */
static bool is_ours(const source_scope *scope)
{
    const char *header = strstr(scope->file->name, "debug.hlsli");
    return header && header - scope->file->name >= 8 && dxil_starts_with(header - 8, "refract");
}

static const source_place *read_call(dxil_reader *r, uint64_t node, unsigned depth);

static const source_place *make_place(dxil_reader *r, source_place place, uint64_t call, unsigned depth)
{
    place.call = read_call(r, call, depth);
    if (!place.scope || is_ours(place.scope))
        return place.call;
    place.depth = place.call ? place.call->depth + 1 : 0;
    check_nesting(r, place.depth);
    return rf_memdup(r->job, &place, sizeof place);
}

static const source_place *read_call(dxil_reader *r, uint64_t node, unsigned depth)
{
    dxil_record *record = dxil_record_at(r, node);
    if (record->code != DI_LOCATION)
        return NULL;
    check_nesting(r, depth);
    if (!record->made[0]) {
        const source_place place = {.scope = read_scope(r, di_number(record, 3) + 1, 0),
                                    .line = (uint32_t)di_number(record, 1),
                                    .column = (uint32_t)di_number(record, 2)};
        record->made[0] = make_place(r, place, di_number(record, 4), depth + 1);
    }
    return record->made[0];
}

const source_place *dxil_read_place(dxil_reader *r, uint64_t line, uint64_t column, uint64_t scope, uint64_t call)
{
    return make_place(r, (source_place){read_scope(r, scope, 0), (uint32_t)line, (uint32_t)column}, call, 0);
}

/* ---- Locals ---- */

static const source_variable *global_named(const dxil_reader *r, const char *name, size_t length)
{
    const uint32_t found = rf_map_get(&r->variable_by_name, rf_hash_bytes(0, name, length));
    return found ? r->module->variables[found - 1] : NULL;
}

const source_variable *dxil_read_local(dxil_reader *r, uint64_t node)
{
    enum { SCOPE = 2, NAME, FILE_NODE, LINE, TYPE, PARAMETER };
    dxil_record *record = dxil_record_at(r, node);
    if (record->code != DI_LOCAL_VARIABLE)
        return NULL;
    if (record->made[0])
        return record->made[0];
    source_variable local = {.name = di_text(r, record, NAME),
                             .scope = read_scope(r, di_number(record, SCOPE), 0),
                             .line = (uint32_t)di_number(record, LINE),
                             .parameter = (uint32_t)di_number(record, PARAMETER)};
    if (dxil_starts_with(local.name, STATIC_PREFIX)) {
        const char *name = local.name + strlen(STATIC_PREFIX);
        return record->made[0] = global_named(r, name, strlen(name));
    }
    const bool of_macro = !strcmp(local.name, "rf_m") || !strcmp(local.name, "rf_i") || !strcmp(local.name, "rf_code");
    if (!local.scope || is_ours(local.scope) || of_macro)
        return NULL;
    local.type = dxil_declared_type(r, (dxil_declaration){.name = local.name,
                                                          .file = di_number(record, FILE_NODE),
                                                          .line = local.line,
                                                          .type = di_number(record, TYPE),
                                                          .is_parameter = local.parameter});
    return record->made[0] = rf_memdup(r->job, &local, sizeof local);
}

source_part *dxil_read_part(dxil_reader *r, uint64_t expression)
{
    enum { BIT_PIECE = 0x9d };
    const dxil_record *record = dxil_record_at(r, expression);
    source_part *part = RF_NEW(r->job, source_part, 1);
    if (record->code == DI_EXPRESSION && di_number(record, 1) == BIT_PIECE) {
        part->offset = (uint32_t)di_number(record, 2);
        part->size = (uint32_t)di_number(record, 3);
    }
    return part;
}

static bool add_dimension(source_part *part, uint64_t stride, uint32_t count)
{
    if (part->dimensions == SOURCE_MAX_DIMENSIONS || !stride)
        return false;
    uint32_t at = part->dimensions++;
    for (; at && part->strides[at - 1] < stride; at--) {
        part->strides[at] = part->strides[at - 1];
        part->counts[at] = part->counts[at - 1];
    }
    part->strides[at] = stride;
    part->counts[at] = count;
    return true;
}

/* dx.dbg.varlayout: an offset, and then strides and counts. */
void dxil_read_layout(dxil_reader *r, uint64_t list, source_part *part)
{
    const dxil_node *layout = dxil_node_at(r, list);
    if (layout->kind != DXIL_NODE_LIST)
        dxil_reject(r, "the layout of a variable is not a list");
    part->offset = dxil_number_at(r, layout, 0);
    for (uint32_t i = 1; i + 1 < layout->count; i += 2)
        if (!add_dimension(part, dxil_number_at(r, layout, i), dxil_number_at(r, layout, i + 1)))
            part->offset = UINT64_MAX / 2; /* of no use: nothing lies there */
}

/* ---- Globals ---- */

/* A part of a global is named by the members and components that lead to it, past any arrays: "tile.1.0". */
static bool follow_path(const source_type *type, const char *path, source_part *part)
{
    while (*path) {
        for (; type->kind == SOURCE_ARRAY; type = type->element)
            if (!add_dimension(part, type->stride, type->count))
                return false;
        if (*path != '.' || !isdigit((unsigned char)path[1]))
            return false;
        char *end;
        const unsigned long index = strtoul(path + 1, &end, 10);
        if (index >= type->count || type->kind == SOURCE_MATRIX)
            return false;
        part->offset += type->members ? type->members[index].offset : index * type->stride;
        type = type->members ? type->members[index].type : type->element;
        if (type->field_bits)
            return false;
        path = end;
    }
    part->size = type->size;
    return true;
}

enum { GLOBAL_NAME = 2, GLOBAL_FILE = 4, GLOBAL_LINE, GLOBAL_TYPE, GLOBAL_VALUE = 9 };

static const source_variable *read_global(dxil_reader *r, const dxil_record *record)
{
    source_variable *global = RF_NEW(r->job, source_variable, 1);
    global->name = di_text(r, record, GLOBAL_NAME);
    global->line = (uint32_t)di_number(record, GLOBAL_LINE);
    global->type = dxil_declared_type(r, (dxil_declaration){.name = global->name,
                                                            .file = di_number(record, GLOBAL_FILE),
                                                            .line = global->line,
                                                            .type = di_number(record, GLOBAL_TYPE)});
    return global;
}

static void note_memory(dxil_reader *r, dxil_record *record)
{
    const char *name = di_text(r, record, GLOBAL_NAME), *path = name + strcspn(name, ".");
    const source_variable *whole = *path ? global_named(r, name, (size_t)(path - name)) : record->made[0];
    const dxil_node *value = dxil_node_at(r, di_number(record, GLOBAL_VALUE));
    if (!whole || value->kind != DXIL_NODE_VALUE || value->link >= r->values.count)
        return;
    const dxil_value *memory = &r->values.at[value->link];
    source_part *part = RF_NEW(r->job, source_part, 1);
    if (memory->kind == DXIL_VALUE_GLOBAL && follow_path(whole->type, path, part))
        r->globals.at[memory->index].note = (source_note){.kind = NOTE_MEMORY, .variable = whole, .part = part};
}

void dxil_read_globals(dxil_reader *r)
{
    RF_ARRAY(const source_variable *) globals = {0};
    for (dxil_record *record = r->records.at; record < r->records.at + r->records.count; record++) {
        if (record->code != DI_GLOBAL_VARIABLE || strchr(di_text(r, record, GLOBAL_NAME), '.'))
            continue;
        const source_variable *global = record->made[0] = read_global(r, record);
        const uint32_t index = RF_PUSH(r->job, &globals, global);
        *rf_map_slot(r->job, &r->variable_by_name, rf_hash_string(0, global->name)) = index + 1;
    }
    r->module->variables = globals.at;
    r->module->variable_count = globals.count;
    for (uint32_t i = 0; i < r->records.count; i++)
        if (r->records.at[i].code == DI_GLOBAL_VARIABLE)
            note_memory(r, &r->records.at[i]);
}
