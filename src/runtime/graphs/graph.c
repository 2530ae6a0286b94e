/* Finds the nodes that an entry reaches, checks that they fit together, and makes their pipelines. */
#include "runtime/graphs/graph.h"

#include "base/arguments.h"

#include <string.h>

enum { MAX_DEPTH = 32, MAX_PLAN_WORDS = 1 << 20 };

#define REFUSE(graph, node, status, format, ...) \
    rf_fail(&(graph)->job, RF_ERR_##status, "node '%.100s' " format, (node)->name, __VA_ARGS__)

static uint32_t connect_node(rf_graph *graph, graph_node *node, uint32_t level);

static void check_records(rf_graph *graph, const graph_node *from, uint32_t size, const graph_node *to)
{
    const uint32_t taken = to->info->input.record_size;
    if (taken && taken != size)
        REFUSE(graph, to, ARGUMENT, "takes records of %u bytes, but those of '%.100s' have %u", taken, from->name,
               size);
}

/* Returns the greatest depth among the other nodes that the output leads to. */
static uint32_t connect_output(rf_graph *graph, graph_node *node, uint32_t output, uint32_t level)
{
    const rf_node_port *port = &node->info->outputs[output];
    const uint32_t start = node->plan.count;
    uint32_t depth = 0, found = 0;
    RF_PUSH(&graph->job, &node->plan, 0); /* the kernel reads the first word of even an empty table */
    for (uint32_t i = 0; i < graph->nodes.count; i++) {
        graph_node *to = &graph->nodes.at[i];
        const rf_node_id id = to->info->id;
        const uint32_t index = id.index - port->target.index;
        if (strcmp(id.name, port->target.name) != 0 || id.index < port->target.index || index >= port->array_size)
            continue;
        if ((uint64_t)start + index >= MAX_PLAN_WORDS)
            REFUSE(graph, node, LIMIT, "has output arrays that span more than %d nodes", MAX_PLAN_WORDS);
        while (node->plan.count <= start + index)
            RF_PUSH(&graph->job, &node->plan, 0);
        if (node->plan.at[start + index])
            REFUSE(graph, to, ARGUMENT, "is not the only one with the id %.100s[%u]", id.name, id.index);
        node->plan.at[start + index] = 1 + i;
        found++;
        check_records(graph, node, port->record_size, to);
        if (to == node && !node->info->max_recursion)
            REFUSE(graph, node, ARGUMENT, "feeds itself through output %u, but has no NodeMaxRecursionDepth", output);
        const uint32_t below = to == node ? 0 : connect_node(graph, to, level + 1);
        depth = RF_MAX(depth, below);
    }
    *graph_targets(node, output) = (node_targets){start * (uint32_t)sizeof(uint32_t), node->plan.count - start};
    if (!port->sparse && found != port->array_size) {
        uint32_t gap = 0;
        while (start + gap < node->plan.count && node->plan.at[start + gap])
            gap++;
        REFUSE(graph, node, ARGUMENT, "has an output to %.100s[%u], which no library has, and no AllowSparseNodes",
               port->target.name, port->target.index + gap);
    }
    return depth;
}

/* Likewise for the nodes that share its input. */
static uint32_t connect_sharers(rf_graph *graph, graph_node *node, uint32_t level)
{
    const rf_node_info *own = node->info;
    uint32_t depth = 0;
    for (uint32_t i = 0; i < graph->nodes.count; i++) {
        graph_node *other = &graph->nodes.at[i];
        const rf_node_id shared = other->info->shares;
        if (!*shared.name || strcmp(shared.name, own->id.name) != 0 || shared.index != own->id.index)
            continue;
        if (own->input.writable || other->info->input.writable || own->max_recursion || *own->shares.name)
            REFUSE(graph, other, ARGUMENT,
                   "cannot share the input of '%.100s': neither may write it, nor that node recurse or share another's",
                   node->name);
        check_records(graph, node, own->input.record_size, other);
        RF_PUSH(&graph->job, &node->sharers, i);
        const uint32_t beside = connect_node(graph, other, level);
        depth = RF_MAX(depth, beside);
    }
    return depth;
}

static void check_grid(rf_graph *graph, const graph_node *node)
{
    const uint32_t *grid = node->info->grid;
    if (node->info->grid_in_record && !node->info->input.grid_axes)
        REFUSE(graph, node, ARGUMENT, "has no NodeDispatchGrid, and no %s in its record", "SV_DispatchGrid");
    const bool too_long = RF_MAX(grid[0], RF_MAX(grid[1], grid[2])) > RF_MAX_GROUPS;
    if (too_long || (uint64_t)grid[0] * grid[1] * grid[2] > GRAPH_MAX_GROUPS)
        REFUSE(graph, node, LIMIT, "has a grid of %u x %u x %u; the limits are %d on each axis and %d in all", grid[0],
               grid[1], grid[2], RF_MAX_GROUPS, GRAPH_MAX_GROUPS);
}

static void release_pipeline(void *pipeline)
{
    rf_pipeline_destroy(pipeline);
}

/* Returns its depth. `level` counts the nodes before it. */
static uint32_t connect_node(rf_graph *graph, graph_node *node, uint32_t level)
{
    rf_job *job = &graph->job;
    if (node->depth)
        return node->depth;
    if (node->pipeline)
        REFUSE(graph, node, ARGUMENT, "is in a cycle; %s", "a node may feed only itself and later ones");
    if (level >= MAX_DEPTH)
        REFUSE(graph, node, LIMIT, "ends a chain of more than %d nodes", MAX_DEPTH);
    check_grid(graph, node);
    rf_error error;
    const rf_pipeline_desc *desc = RF_DESC(rf_pipeline_desc, node->library, node->name, graph->wave_size);
    rf_check(job, rf_pipeline_create(graph->device, desc, &node->pipeline, &error), &error);
    rf_defer(job, release_pipeline, node->pipeline);

    while (node->plan.count * sizeof(uint32_t) < sizeof(node_plan) + node->info->output_count * sizeof(node_targets))
        RF_PUSH(job, &node->plan, 0);
    uint32_t below = 0;
    for (uint32_t i = 0; i < node->info->output_count; i++) {
        const uint32_t depth = connect_output(graph, node, i, level);
        below = RF_MAX(below, depth);
    }
    if ((uint64_t)below + node->info->max_recursion >= MAX_DEPTH)
        REFUSE(graph, node, LIMIT, "starts a chain of more than %d nodes, with recursion", MAX_DEPTH);
    const uint32_t beside = connect_sharers(graph, node, level);
    node->depth = RF_MAX(beside, 1 + below + node->info->max_recursion);
    return node->depth;
}

typedef struct creation {
    rf_device *device;
    rf_graph_desc desc;
} creation;

static void add_nodes(rf_graph *graph, const rf_shader *library)
{
    const dxil_module *module = library ? shader_dxil(library) : NULL;
    if (!module)
        rf_fail(&graph->job, RF_ERR_ARGUMENT, "a work graph's libraries must be DXIL");
    for (const dxil_entry *entry = module->entries; entry < module->entries + module->entry_count; entry++)
        if (entry->info.node)
            RF_PUSH(&graph->job, &graph->nodes,
                    (graph_node){library, entry->info.name, entry->info.node, entry->region});
}

static void create(rf_job *job, void *arg)
{
    const creation *c = arg;
    rf_graph *graph = (rf_graph *)job;
    if (!c->desc.library_count || !c->desc.libraries || !c->desc.entry)
        rf_fail(job, RF_ERR_ARGUMENT, "a work graph needs a library and an entry");
    graph->device = c->device;
    graph->wave_size = c->desc.wave_size;
    for (uint32_t i = 0; i < c->desc.library_count; i++)
        add_nodes(graph, c->desc.libraries[i]);
    job->file = shader_name(c->desc.libraries[0]);
    for (graph_node *node = graph->nodes.at; node && node < graph->nodes.at + graph->nodes.count; node++) {
        if (strcmp(node->name, c->desc.entry) != 0)
            continue;
        if (graph->entry)
            rf_fail(job, RF_ERR_ARGUMENT, "several libraries have a node '%.100s'", c->desc.entry);
        graph->entry = node;
    }
    if (!graph->entry)
        rf_fail(job, RF_ERR_ARGUMENT, "no library has a node '%.100s'", c->desc.entry);
    connect_node(graph, graph->entry, 0);
}

rf_status rf_graph_create(rf_device *device, const rf_graph_desc *desc, rf_graph **graph, rf_error *error)
{
    if (NO_RESULT(error, graph) || MISSING(error, device))
        return RF_ERR_ARGUMENT;
    creation c = {device};
    rf_status status = RF_COPY_DESC(error, rf_graph_desc, &c.desc, desc);
    if (status == RF_OK)
        *graph = object_create(sizeof **graph, create, &c, &status, error);
    return status;
}

void rf_graph_destroy(rf_graph *graph)
{
    object_destroy(graph);
}

uint32_t rf_graph_record_size(const rf_graph *graph)
{
    return graph ? graph->entry->info->input.record_size : 0;
}
