/* The properties of an entry point that is a work graph's node. */
#include "dxil/bitcode/reader.h"

enum { TAG_LAUNCH = 13, TAG_PROGRAM_ENTRY, TAG_ID, TAG_LOCAL_ROOT, TAG_SHARES, TAG_GRID };
enum { TAG_RECURSION = 19, TAG_INPUTS, TAG_OUTPUTS, TAG_MAX_GRID };
enum { PORT_TARGET, PORT_FLAGS, PORT_RECORD, PORT_MAX_RECORDS, PORT_SHARED_WITH, PORT_ARRAY_SIZE, PORT_SPARSE };

/* Direct3D's own limits are lower, but for the outputs. */
enum { MAX_OUTPUTS = 1024, MAX_RECORDS = 0xffff, MAX_RECORD_BYTES = 1 << 20, MAX_REGION_BYTES = 1 << 24 };

/* Empty if it is absent. */
static const dxil_node *tagged_list(const dxil_reader *r, const dxil_node *list, uint32_t tag)
{
    static const dxil_node empty = {.kind = DXIL_NODE_LIST};
    const uint32_t at = dxil_find_tag(r, list, tag);
    return at ? dxil_list_at(r, list, at) : &empty;
}

static rf_node_id read_id(const dxil_reader *r, const dxil_node *id)
{
    if (!id->count)
        return (rf_node_id){""};
    return (rf_node_id){dxil_text_at(r, id, 0), dxil_number_at(r, id, 1)};
}

static rf_node_port read_port(const dxil_reader *r, const dxil_node *tags)
{
    enum { WRITABLE = 4, ARRAY = 0x10, TRACKED = 0x100, COHERENT = 0x200, RECORD_SIZE = 0, RECORD_GRID };
    const uint32_t flags = dxil_tagged_number(r, tags, PORT_FLAGS);
    const dxil_node *record = tagged_list(r, tags, PORT_RECORD), *grid = tagged_list(r, record, RECORD_GRID);
    rf_node_port port = {
        .record_size = dxil_tagged_number(r, record, RECORD_SIZE),
        .max_records = dxil_tagged_number(r, tags, PORT_MAX_RECORDS),
        .writable = flags & WRITABLE,
        .coherent = flags & COHERENT,
        .tracks_sharing = flags & TRACKED,
        .target = read_id(r, tagged_list(r, tags, PORT_TARGET)),
        .array_size = flags & ARRAY ? dxil_tagged_number(r, tags, PORT_ARRAY_SIZE) : 1,
        .sparse = dxil_tagged_number(r, tags, PORT_SPARSE),
    };
    if (!port.array_size)
        port.array_size = RF_UNBOUNDED;
    if (grid->count) {
        rf_binding_info component = {0};
        dxil_set_component_type(&component, dxil_number_at(r, grid, 1));
        port.grid_offset = dxil_number_at(r, grid, 0);
        port.grid_bytes = component.type == RF_I16 ? 2 : 4;
        port.grid_axes = dxil_number_at(r, grid, 2);
        if (port.grid_axes > 3 ||
            (uint64_t)port.grid_offset + (uint64_t)port.grid_axes * port.grid_bytes > port.record_size)
            dxil_reject(r, "an SV_DispatchGrid lies outside its record of %u bytes", port.record_size);
    }
    return port;
}

/* Outputs that share a budget share its slots too. */
static dxil_node_region lay_out_region(rf_job *job, const rf_node_info *node)
{
    const rf_node_port *outputs = node->outputs;
    dxil_node_slots *slots = RF_NEW(job, dxil_node_slots, node->output_count);
    if (node->input.record_size > MAX_RECORD_BYTES)
        return (dxil_node_region){0};
    for (uint32_t i = 0; i < node->output_count; i++) {
        dxil_node_slots *shared = &slots[outputs[i].budget];
        if (outputs[i].record_size > MAX_RECORD_BYTES || outputs[i].max_records > MAX_RECORDS)
            return (dxil_node_region){0};
        shared->size = RF_MAX(shared->size, node_slot_size(outputs[i].record_size));
    }
    uint64_t size = 8;
    for (uint32_t i = 0; i < node->output_count; i++) {
        slots[i].offset = (uint32_t)size;
        if (outputs[i].budget == i)
            size += 8 + (uint64_t)outputs[i].max_records * slots[i].size;
    }
    for (uint32_t i = 0; i < node->output_count; i++)
        slots[i] = slots[outputs[i].budget];
    return (dxil_node_region){size <= MAX_REGION_BYTES ? (uint32_t)size : 0, slots};
}

static void read_outputs(const dxil_reader *r, const dxil_node *list, rf_node_info *node)
{
    if (list->count > MAX_OUTPUTS)
        dxil_refuse(r, RF_ERR_LIMIT, "a node has %u outputs; the limit is %d", list->count, MAX_OUTPUTS);
    rf_node_port *outputs = RF_NEW(r->job, rf_node_port, list->count);
    for (uint32_t i = 0; i < list->count; i++) {
        const dxil_node *tags = dxil_list_at(r, list, i);
        const uint32_t shared = dxil_find_tag(r, tags, PORT_SHARED_WITH);
        const uint32_t with = shared ? dxil_number_at(r, tags, shared) : DXIL_NONE;
        outputs[i] = read_port(r, tags);
        outputs[i].budget = with < list->count ? with : i;
    }
    /* A chain ends at the output with the MaxRecords. A ring, which has none, ends where it closes. */
    for (uint32_t i = 0; i < list->count; i++) {
        uint32_t owner = i;
        for (uint32_t step = 0; step < list->count && outputs[owner].budget != owner; step++)
            owner = outputs[owner].budget;
        outputs[i].budget = outputs[owner].budget = owner;
        outputs[i].max_records = outputs[owner].max_records;
    }
    node->outputs = outputs;
    node->output_count = list->count;
}

void dxil_read_graph_node(const dxil_reader *r, const dxil_node *properties, dxil_entry *entry)
{
    rf_node_info *node = RF_NEW(r->job, rf_node_info, 1);
    const dxil_node *inputs = tagged_list(r, properties, TAG_INPUTS), *grid = tagged_list(r, properties, TAG_GRID);
    node->launch = (rf_node_launch)dxil_tagged_number(r, properties, TAG_LAUNCH);
    node->id = read_id(r, tagged_list(r, properties, TAG_ID));
    node->shares = read_id(r, tagged_list(r, properties, TAG_SHARES));
    node->max_recursion = dxil_tagged_number(r, properties, TAG_RECURSION);
    node->is_program_entry = dxil_tagged_number(r, properties, TAG_PROGRAM_ENTRY);
    const uint32_t local_root = dxil_find_tag(r, properties, TAG_LOCAL_ROOT);
    node->local_root_index = local_root ? (int32_t)dxil_bits_at(r, properties, local_root) : -1;
    node->grid_in_record = !grid->count && node->launch == RF_LAUNCH_BROADCASTING;
    if (node->grid_in_record)
        grid = tagged_list(r, properties, TAG_MAX_GRID);
    for (uint32_t axis = 0; axis < 3; axis++)
        node->grid[axis] = grid->count ? dxil_number_at(r, grid, axis) : 1;
    if (inputs->count)
        node->input = read_port(r, dxil_list_at(r, inputs, 0));
    read_outputs(r, tagged_list(r, properties, TAG_OUTPUTS), node);
    entry->info.node = node;
    entry->region = lay_out_region(r->job, node);
}
