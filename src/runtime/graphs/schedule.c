/* Runs a work graph, depth first. A launch takes only as many units as are sure to fit LAUNCH_BYTES, and all that it
 * sends is consumed before the next starts. So memory is bounded by the graph's depth, however far the work expands. */
#include "runtime/graphs/graph.h"

#include "base/arguments.h"
#include "devices/ref/ref.h"
#include "runtime/guard.h"

#include <string.h>

enum { LAUNCH_BYTES = 1 << 21 };

typedef struct graph_run {
    const rf_graph *graph;
    rf_graph_dispatch_desc desc;
    device_watch watch;
    double elapsed_ms;
} graph_run;

typedef RF_ARRAY(uint8_t) slot_list;

/* A node's records, and how far it has come with them. */
typedef struct feed {
    graph_run *run;
    const graph_node *node;
    uint32_t levels_left;
    slot_list slots;
    uint32_t done;  /* in bytes */
    uint32_t group; /* the next, of the grid of the record there */
} feed;

typedef struct batch {
    feed *feed;
    RF_ARRAY(node_unit) units;
    uint32_t start, end; /* of its slots */
    uint8_t *regions;
} batch;

static void add_record(rf_job *job, slot_list *slots, const graph_node *node, const uint8_t *record)
{
    const uint32_t size = node->info->input.record_size, slot_size = node_slot_size(size);
    RF_RESERVE(job, slots, slot_size);
    memset(slots->at + slots->count, 0, slot_size);
    if (size)
        memcpy(slots->at + slots->count + sizeof(node_slot), record, size);
    slots->count += slot_size;
}

/* ---- Choosing a launch's units ---- */

/* Returns false if it is above the maximum. */
static bool read_grid(const rf_node_info *info, const uint8_t *slot, uint32_t grid[3])
{
    const rf_node_port *port = &info->input;
    bool fits = true;
    for (size_t axis = 0; axis < 3; axis++) {
        grid[axis] = info->grid_in_record ? axis >= port->grid_axes : info->grid[axis];
        if (info->grid_in_record && axis < port->grid_axes)
            memcpy(&grid[axis], slot + sizeof(node_slot) + port->grid_offset + axis * port->grid_bytes,
                   port->grid_bytes);
        fits &= grid[axis] <= info->grid[axis];
    }
    return fits || !grid[0] || !grid[1] || !grid[2];
}

/* Adds the units of the next records, or as many of one record's grid as there is room for. */
static void add_units(rf_job *job, batch *b, uint32_t room)
{
    feed *f = b->feed;
    const rf_node_info *info = f->node->info;
    const uint32_t slot_size = node_slot_size(info->input.record_size);
    const uint32_t most = info->launch == RF_LAUNCH_COALESCING ? RF_MAX(info->input.max_records, 1u) : 1;
    node_unit unit = {f->done - b->start, RF_MIN(most, (f->slots.count - f->done) / slot_size)};
    b->end = f->done + unit.input_count * slot_size;
    uint32_t grid[3];
    if (read_grid(info, f->slots.at + f->done, grid))
        unit.groups = grid[0] * grid[1] * grid[2];
    else
        RF_PUSH(job, &b->units, unit); /* it only reports the fault */
    for (; f->group < unit.groups && b->units.count < room; f->group++) {
        unit.group[0] = f->group % grid[0];
        unit.group[1] = f->group / grid[0] % grid[1];
        unit.group[2] = f->group / grid[0] / grid[1];
        RF_PUSH(job, &b->units, unit);
    }
    if (f->group >= unit.groups) {
        f->done = b->end;
        f->group = 0;
    }
}

/* ---- Launching ---- */

static rf_resource *upload_plan(rf_job *job, const batch *b)
{
    const feed *f = b->feed;
    const uint32_t fixed = f->node->plan.count * (uint32_t)sizeof(uint32_t);
    const uint32_t self = 1 + (uint32_t)(f->node - f->run->graph->nodes.at);
    const size_t size = fixed + b->units.count * sizeof(node_unit);
    uint8_t *bytes = RF_NEW(job, uint8_t, size);
    memcpy(bytes, f->node->plan.at, fixed);
    memcpy(bytes, &(node_plan){f->levels_left, f->levels_left ? 0 : self, b->units.count, fixed}, sizeof(node_plan));
    memcpy(bytes + fixed, b->units.at, size - fixed);
    return resource_upload(job, f->run->graph->device, "node plan", bytes, size);
}

static device_range *bind_node(rf_job *job, const feed *f, rf_resource *const buffers[NODE_BUFFERS])
{
    const device_shader *shader = f->node->pipeline->shaders;
    const ir_module *module = shader->module;
    bool *callers = RF_NEW(job, bool, module->bindings.count);
    for (uint32_t i = 0; i < module->bindings.count; i++)
        callers[i] = shader->usage.bindings[i] && module->bindings.at[i].space != NODE_SPACE;
    device_range *ranges =
        bindings_resolve(job, f->run->graph->device, f->run->desc.bindings, module, shader->root_signature, callers);
    for (uint32_t i = 0; i < module->bindings.count; i++)
        if (shader->usage.bindings[i] && !callers[i])
            ranges[i] = view_as_range(
                job, RF_DESC(rf_view, .resource = buffers[module->bindings.at[i].reg], .kind = RF_KIND_RAW_BUFFER));
    return ranges;
}

static void read_all(rf_job *job, rf_resource *buffer, void *data)
{
    rf_error error;
    rf_check(job, rf_resource_read(buffer, 0, data, buffer->desc.size, &error), &error);
}

static void launch_batch(rf_job *job, void *arg)
{
    const batch *b = arg;
    const feed *f = b->feed;
    const rf_node_info *info = f->node->info;
    rf_pipeline *pipeline = f->node->pipeline;
    rf_device *device = pipeline->device;
    uint8_t *inputs = f->slots.at + b->start;
    rf_resource *buffers[NODE_BUFFERS] = {upload_plan(job, b)};
    buffers[NODE_INPUTS] = resource_upload(job, device, "input records", inputs, b->end - b->start);
    buffers[NODE_OUTPUTS] =
        resource_upload(job, device, "output records", NULL, (uint64_t)b->units.count * f->node->region.size);
    buffers[NODE_FAULT] = resource_upload(job, device, "node fault", NULL, sizeof(uint32_t));

    const uint32_t group_units = info->launch == RF_LAUNCH_THREAD ? NODE_GROUP_THREADS : 1;
    const guarded_run guarded = guard_begin(job, pipeline, bind_node(job, f, buffers));
    device_dispatch dispatch = {
        {(b->units.count + group_units - 1) / group_units, 1, 1}, guarded.ranges, f->run->desc.timeout_ms};
    device->ops->launch(job, guarded.code, &dispatch);
    guard_end(job, &guarded);
    f->run->elapsed_ms += dispatch.elapsed_ms;
    if (dispatch.fault)
        rf_fail(job, RF_ERR_SHADER, "node '%.100s' stopped with fault %u", f->node->name, dispatch.fault);

    uint32_t fault;
    read_all(job, buffers[NODE_FAULT], &fault);
    if (fault && !ref_has_checker(device))
        rf_fail(job, RF_ERR_SHADER, "in node '%.100s', %s", f->node->name, node_fault_text(job, fault));
    if (info->output_count)
        read_all(job, buffers[NODE_OUTPUTS], b->regions);
    if (f->group && info->input.writable) /* the rest of the grid must see what this part wrote */
        read_all(job, buffers[NODE_INPUTS], inputs);
}

/* ---- Passing records on ---- */

/* An index past an array in a record can overwrite a slot's header, so none is trusted. */
static uint32_t target_of(rf_job *job, const feed *f, node_slot header, uint32_t budget, uint32_t room)
{
    const graph_node *node = f->node;
    uint32_t target = 0;
    if (header.count <= room && header.output < node->info->output_count &&
        node->info->outputs[header.output].budget == budget) {
        const node_targets *targets = graph_targets(node, header.output);
        if (header.array_index < targets->count)
            target = node->plan.at[targets->offset / sizeof(uint32_t) + header.array_index];
    }
    if (!target || (&f->run->graph->nodes.at[target - 1] == node && !f->levels_left))
        rf_fail(job, RF_ERR_SHADER, "node '%.100s' wrote outside a record", node->name);
    return target - 1;
}

static void sort_records(rf_job *job, const feed *f, const uint8_t *region, uint32_t budget, slot_list *by_node)
{
    const dxil_node_slots slots = f->node->region.slots[budget];
    const uint8_t *slot = region + slots.offset + 8;
    for (uint32_t room = f->node->info->outputs[budget].max_records; room;) {
        node_slot header;
        memcpy(&header, slot, sizeof header);
        if (!header.count)
            return;
        const uint32_t target = target_of(job, f, header, budget, room);
        for (uint32_t i = 0; i < header.count; i++, slot += slots.size)
            add_record(job, &by_node[target], &f->run->graph->nodes.at[target], slot + sizeof header);
        room -= header.count;
    }
}

static void deliver(rf_job *job, feed f);

static void run_batch(rf_job *job, void *arg)
{
    feed *f = arg;
    const rf_graph *graph = f->run->graph;
    const rf_node_info *info = f->node->info;
    const uint32_t room = RF_MIN(RF_MAX(LAUNCH_BYTES / f->node->region.size, 1u), (uint32_t)RF_MAX_GROUPS);
    device_watch_check(job, &f->run->watch);
    batch b = {f, .start = f->done};
    while (f->done < f->slots.count && b.units.count < room)
        add_units(job, &b, room);
    if (!b.units.count)
        return;
    b.regions = RF_NEW(job, uint8_t, (size_t)b.units.count * f->node->region.size);
    rf_run_apart(job, launch_batch, &b);

    slot_list *by_node = RF_NEW(job, slot_list, graph->nodes.count);
    for (size_t unit = 0; unit < b.units.count; unit++)
        for (uint32_t i = 0; i < info->output_count; i++)
            if (info->outputs[i].budget == i)
                sort_records(job, f, b.regions + unit * f->node->region.size, i, by_node);
    for (uint32_t i = 0; i < graph->nodes.count; i++) {
        const graph_node *to = &graph->nodes.at[i];
        if (by_node[i].count)
            deliver(job, (feed){f->run, to, to == f->node ? f->levels_left - 1 : to->info->max_recursion, by_node[i]});
    }
}

static void deliver(rf_job *job, feed f)
{
    rf_error error;
    const uint32_t slot_size = node_slot_size(f.node->info->input.record_size);
    for (uint32_t i = 0; i < f.node->sharers.count; i++) {
        const graph_node *sharer = &f.run->graph->nodes.at[f.node->sharers.at[i]];
        slot_list slots = f.slots;
        if (!sharer->info->input.record_size) /* it only counts them */
            slots.count = slots.count / slot_size * node_slot_size(0);
        deliver(job, (feed){f.run, sharer, sharer->info->max_recursion, slots});
    }
    while (f.done < f.slots.count)
        rf_check(job, rf_run_job(shader_name(f.node->library), &error, run_batch, &f), &error);
}

static void run_graph(rf_job *job, void *arg)
{
    graph_run *run = arg;
    const graph_node *entry = run->graph->entry;
    const size_t size = entry->info->input.record_size;
    const uint8_t *records = run->desc.records;
    if (size && run->desc.record_count && !records)
        rf_fail(job, RF_ERR_ARGUMENT, "node '%.100s' takes records of %zu bytes, but there are none", entry->name,
                size);
    device_refuse_orphan(job, run->graph->device);
    run->watch = device_watch_start(run->graph->device, run->desc.timeout_ms);
    slot_list slots = {0};
    for (uint32_t i = 0; i < run->desc.record_count; i++) {
        add_record(job, &slots, entry, size ? records + i * size : NULL);
        if (slots.count < LAUNCH_BYTES && i + 1 < run->desc.record_count)
            continue;
        deliver(job, (feed){run, entry, entry->info->max_recursion, slots});
        slots.count = 0;
    }
    if (run->desc.elapsed_ms)
        *run->desc.elapsed_ms = run->elapsed_ms;
}

rf_status rf_dispatch_graph(rf_graph *graph, const rf_graph_dispatch_desc *desc, rf_error *error)
{
    if (MISSING(error, graph))
        return RF_ERR_ARGUMENT;
    graph_run run = {graph};
    rf_status status = RF_COPY_DESC(error, rf_graph_dispatch_desc, &run.desc, desc);
    return status == RF_OK ? rf_run_job(graph->job.file, error, run_graph, &run) : status;
}
