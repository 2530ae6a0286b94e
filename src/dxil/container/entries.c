/* The entry points that dx.entryPoints declares, with their signatures and properties; and a library's exports. */
#include "base/number.h"
#include "dxil/bitcode/reader.h"
#include "ir/ir.h"

#include <string.h>

enum { ENTRY_FUNCTION, ENTRY_NAME, ENTRY_SIGNATURES, ENTRY_RESOURCES, ENTRY_PROPERTIES };

enum {
    TAG_FLAGS,
    TAG_GEOMETRY,
    TAG_DOMAIN,
    TAG_HULL,
    TAG_THREADS,
    TAG_PAYLOAD_SIZE = 6,
    TAG_ATTRIBUTE_SIZE,
    TAG_STAGE,
    TAG_MESH,
    TAG_AMPLIFICATION,
    TAG_WAVE_SIZE,
    TAG_WAVE_SIZE_RANGE = 23,
};

enum { MAX_ELEMENTS = 1 << 18, MAX_NAME = 4096 };

typedef RF_ARRAY(rf_element_info) element_list;

/* A row without an index of its own counts up from the one before. */
static dxil_element add_runs(const dxil_reader *r, element_list *runs, rf_element_info whole, const dxil_node *indices)
{
    const uint32_t first = runs->count;
    uint32_t next = 0;
    for (uint32_t row = 0; row < whole.rows; row++) {
        const uint32_t index = row < indices->count ? dxil_number_at(r, indices, row) : next;
        if (!row || index != next) {
            rf_element_info run = whole;
            run.semantic_index = index;
            run.start_row += whole.start_row < 0 ? 0 : (int32_t)row;
            run.rows = 0;
            RF_PUSH(r->job, runs, run);
        }
        runs->at[runs->count - 1].rows++;
        next = index + 1;
    }
    return (dxil_element){first, runs->count, whole.rows, whole.columns};
}

static dxil_element read_element(const dxil_reader *r, const dxil_node *node, element_list *runs)
{
    enum { NAME = 1, TYPE, SYSTEM_VALUE, INDICES, INTERPOLATION, ROWS, COLUMNS, START_ROW, START_COLUMN, TAGS };
    enum { TAG_STREAM };
    rf_binding_info component = {0};
    dxil_set_component_type(&component, dxil_number_at(r, node, TYPE));
    rf_element_info e = {
        .semantic = dxil_text_at(r, node, NAME),
        .system_value = dxil_number_at(r, node, SYSTEM_VALUE),
        .interpolation = dxil_number_at(r, node, INTERPOLATION),
        .stream = dxil_tagged_number(r, dxil_list_at(r, node, TAGS), TAG_STREAM),
        .type = component.type,
        .is_signed = component.is_signed,
        .rows = dxil_number_at(r, node, ROWS),
        .columns = dxil_number_at(r, node, COLUMNS),
        .start_row = (int32_t)dxil_number_at(r, node, START_ROW),
        .start_column = (int32_t)rf_sign_extend(dxil_number_at(r, node, START_COLUMN), 8),
    };
    if (e.start_row < 0 || e.start_column < 0)
        e.start_row = e.start_column = -1;
    bool fits = e.rows >= 1 && e.rows <= RF_MAX_SIGNATURE_ROWS && e.columns >= 1 && e.columns <= 4 &&
                (e.start_row < 0 || (e.start_row + e.rows <= RF_MAX_SIGNATURE_ROWS && e.start_column + e.columns <= 4));
    if (!fits)
        dxil_reject(r, "%s has %u x %u components at row %d, column %d; a signature has %d x 4", e.semantic, e.rows,
                    e.columns, e.start_row, e.start_column, RF_MAX_SIGNATURE_ROWS);
    if (e.type == RF_VOID || e.stream > 3)
        dxil_reject(r, "%s has an unknown type or stream", e.semantic);
    return add_runs(r, runs, e, dxil_list_at(r, node, INDICES));
}

/* Entry points may share a signature, each getting its own copy, so the limit is on the total. */
static void read_signatures(const dxil_reader *r, const dxil_node *signatures, dxil_entry *entry, uint32_t *total)
{
    for (uint32_t s = 0; s < RF_COUNT(entry->signatures); s++) {
        const dxil_node *list = dxil_list_at(r, signatures, s);
        dxil_element *elements = RF_NEW(r->job, dxil_element, list->count);
        element_list runs = {RF_NEW(r->job, rf_element_info, list->count), .cap = list->count};
        for (uint32_t i = 0; i < list->count; i++) {
            elements[i] = read_element(r, dxil_list_at(r, list, i), &runs);
            if (*total + runs.count > MAX_ELEMENTS)
                dxil_refuse(r, RF_ERR_LIMIT, "the signatures have more than %d elements in all", MAX_ELEMENTS);
        }
        *total += runs.count;
        entry->signatures[s] = (dxil_signature){list->count, elements};
        entry->info.elements[s] = runs.at;
        entry->info.element_count[s] = runs.count;
    }
}

static uint32_t function_at(const dxil_reader *r, const dxil_node *list, uint32_t i)
{
    const dxil_value *value = dxil_constant_at(r, list, i);
    if (value->kind != DXIL_VALUE_FUNCTION || !r->functions.at[value->index].block_count)
        dxil_reject(r, "field %u is not a function with a body", i);
    return value->index;
}

/* Stores the list's numbers, from `first` on, through the pointers that follow. */
#define READ_NUMBERS(r, list, first, ...) read_numbers(r, list, first, (uint32_t *const[]){__VA_ARGS__, NULL})

static void read_numbers(const dxil_reader *r, const dxil_node *list, uint32_t first, uint32_t *const *targets)
{
    for (uint32_t i = 0; targets[i]; i++)
        *targets[i] = dxil_number_at(r, list, first + i);
}

static void read_threads(const dxil_reader *r, const dxil_node *list, rf_entry_info *e)
{
    READ_NUMBERS(r, list, 0, &e->group_size[0], &e->group_size[1], &e->group_size[2]);
}

static void read_state(const dxil_reader *r, uint32_t tag, const dxil_node *list, dxil_entry *entry)
{
    rf_entry_info *e = &entry->info;
    switch (tag) {
    case TAG_GEOMETRY:
        READ_NUMBERS(r, list, 0, &e->input_primitive, &e->max_vertices, &e->stream_mask, &e->output_topology,
                     &e->instances);
        break;
    case TAG_DOMAIN: READ_NUMBERS(r, list, 0, &e->domain, &e->input_control_points); break;
    case TAG_HULL:
        entry->patch_function = function_at(r, list, 0);
        READ_NUMBERS(r, list, 1, &e->input_control_points, &e->output_control_points, &e->domain, &e->partitioning,
                     &e->output_primitive);
        e->max_tess_factor = rf_bits_float(dxil_number_at(r, list, 6));
        break;
    case TAG_THREADS: read_threads(r, list, e); break;
    case TAG_MESH:
        read_threads(r, dxil_list_at(r, list, 0), e);
        READ_NUMBERS(r, list, 1, &e->max_vertices, &e->max_primitives, &e->output_topology, &e->payload_size);
        break;
    case TAG_AMPLIFICATION:
        read_threads(r, dxil_list_at(r, list, 0), e);
        READ_NUMBERS(r, list, 1, &e->payload_size);
        break;
    case TAG_WAVE_SIZE: READ_NUMBERS(r, list, 0, &e->wave_min); break;
    case TAG_WAVE_SIZE_RANGE: READ_NUMBERS(r, list, 0, &e->wave_min, &e->wave_max, &e->wave_preferred); break;
    default: break;
    }
}

static void read_properties(const dxil_reader *r, const dxil_node *properties, dxil_entry *entry)
{
    rf_entry_info *e = &entry->info;
    uint32_t flags = dxil_find_tag(r, properties, TAG_FLAGS);
    entry->flags = flags ? dxil_bits_at(r, properties, flags) : 0;
    for (uint32_t i = 1; i < properties->count; i += 2) {
        uint32_t tag = dxil_number_at(r, properties, i - 1);
        if (tag == TAG_PAYLOAD_SIZE)
            e->payload_size = dxil_number_at(r, properties, i);
        else if (tag == TAG_ATTRIBUTE_SIZE)
            e->attribute_size = dxil_number_at(r, properties, i);
        else if (tag == TAG_STAGE)
            e->stage = (rf_stage)dxil_number_at(r, properties, i);
        else if (dxil_item_at(r, properties, i)->kind == DXIL_NODE_LIST)
            read_state(r, tag, dxil_item_at(r, properties, i), entry);
    }
    if (e->stage == RF_STAGE_NODE)
        dxil_read_graph_node(r, properties, entry);
    if (!e->wave_max)
        e->wave_max = e->wave_min;
    e->early_depth_stencil = e->stage == RF_STAGE_PIXEL && entry->flags & DXIL_FLAG_EARLY_DEPTH_STENCIL;
}

static void check_entry(const dxil_reader *r, const dxil_entry *entry)
{
    const rf_entry_info *e = &entry->info;
    const rf_stage_info *stage = rf_stage_describe(e->stage);
    if (!stage || e->stage == RF_STAGE_LIBRARY)
        dxil_reject(r, "%s has shader kind %u, which is no stage", e->name, (uint32_t)e->stage);
    if (e->stage == RF_STAGE_HULL && entry->patch_function == DXIL_NONE)
        dxil_reject(r, "hull shader %s has no patch constant function", e->name);
    uint64_t threads = 1;
    for (int i = 0; i < 3; i++)
        threads *= RF_MIN(e->group_size[i], RF_MAX_GROUP_THREADS + 1);
    if (threads > RF_MAX_GROUP_THREADS || (stage->has_groups && !threads))
        dxil_reject(r, "%s has groups of %u x %u x %u threads; expected 1 to %d in all", e->name, e->group_size[0],
                    e->group_size[1], e->group_size[2], RF_MAX_GROUP_THREADS);
    if (!(e->wave_min | e->wave_max | e->wave_preferred))
        return;
    uint32_t preferred = e->wave_preferred ? e->wave_preferred : e->wave_min;
    if (!ir_is_wave_size(e->wave_min) || !ir_is_wave_size(e->wave_max) || !ir_is_wave_size(preferred) ||
        preferred < e->wave_min || preferred > e->wave_max)
        dxil_reject(r, "%s asks for waves of %u to %u lanes, best %u; expected powers of two from 4 to 128, in order",
                    e->name, e->wave_min, e->wave_max, preferred);
}

static void list_exports(dxil_reader *r)
{
    dxil_module *m = r->module;
    bool *is_entry = RF_NEW(r->job, bool, m->function_count);
    for (uint32_t i = 0; i < m->entry_count; i++) {
        is_entry[m->entries[i].function] = true;
        if (m->entries[i].patch_function != DXIL_NONE)
            is_entry[m->entries[i].patch_function] = true;
    }
    const char **exports = RF_NEW(r->job, const char *, m->function_count);
    for (uint32_t i = 0; i < m->function_count; i++)
        if (m->functions[i].block_count && !m->functions[i].internal && !is_entry[i])
            exports[m->info.export_count++] = m->functions[i].plain_name;
    m->info.exports = exports;
}

void dxil_read_entries(dxil_reader *r)
{
    dxil_module *m = r->module;
    bool is_library = m->info.stage == RF_STAGE_LIBRARY;
    r->subject = "dx.entryPoints";
    const dxil_node *list = &r->named[DXIL_NAMED_ENTRIES];
    /* A library has one more, with no function, for its own properties. */
    if (is_library ? list->count > r->bodies.count + 1 : list->count != 1)
        dxil_reject(r, "there are %u entry points for %u functions", list->count, r->bodies.count);
    dxil_entry *entries = RF_NEW(r->job, dxil_entry, list->count);
    const rf_entry_info **infos = RF_NEW(r->job, const rf_entry_info *, list->count);
    uint32_t elements = 0;
    for (uint32_t i = 0; i < list->count; i++) {
        const dxil_node *node = dxil_list_at(r, list, i);
        dxil_entry *entry = &entries[m->entry_count];
        const char *name = dxil_text_at(r, node, ENTRY_NAME);
        if (strnlen(name, MAX_NAME + 1) > MAX_NAME)
            dxil_refuse(r, RF_ERR_LIMIT, "an entry point's name has more than %d bytes", MAX_NAME);
        *entry = (dxil_entry){{sizeof entry->info, ir_plain_name(r->job, name), m->info.stage, .mangled_name = name},
                              .patch_function = DXIL_NONE};
        read_properties(r, dxil_list_at(r, node, ENTRY_PROPERTIES), entry);
        m->flags |= entry->flags;
        if (is_library && dxil_item_at(r, node, ENTRY_FUNCTION)->kind == DXIL_NODE_NULL)
            continue;
        entry->function = function_at(r, node, ENTRY_FUNCTION);
        read_signatures(r, dxil_list_at(r, node, ENTRY_SIGNATURES), entry, &elements);
        check_entry(r, entry);
        infos[m->entry_count++] = &entry->info;
    }
    m->entries = entries;
    m->info.entries = infos;
    m->info.entry_count = m->entry_count;
    if (is_library)
        list_exports(r);
    r->subject = NULL;
}
