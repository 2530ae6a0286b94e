/* Amplification and mesh shaders (MeshShader.md). Groups run with x counting fastest, and an amplification group's
 * children before the next one. What Direct3D leaves undefined draws nothing. */
#include "interp/draw/pipeline.h"

#include <string.h>

typedef struct mesh_indices {
    uint32_t vertices[3];
    bool is_set;
} mesh_indices;

typedef struct mesh_group {
    const uint32_t *grid;
    uint32_t id[3];
    bool has_counts;
    uint32_t counts[3]; /* vertices and primitives, or the groups of DispatchMesh */
    bool is_valid;
    uint32_t counts_site;

    mesh_indices *indices;

    uint8_t *payload;
    bool *is_unset; /* for each of its bytes */
    uint32_t payload_size;
    const interp_object *shared_payload; /* to be read when the group has ended */
} mesh_group;

static uint32_t value(draw_unit *unit, uint32_t position, rf_sysval_id which, uint32_t axis)
{
    const mesh_group *g = unit->own;
    const uint32_t *size = unit->shader->info->group_size;
    uint32_t local[3];
    ir_local_id(&unit->m->module->entries.at[0], position, local);
    switch (which) {
    case RF_SV_thread_id: return g->id[axis] * size[axis] + local[axis];
    case RF_SV_group_id: return g->id[axis];
    case RF_SV_local_id: return local[axis];
    case RF_SV_local_index: return (local[2] * size[1] + local[1]) * size[0] + local[0];
    default: return g->grid[axis];
    }
}

static interp_fault mesh_fault(const draw_unit *unit, unsigned lane, const char *action, const char *advice)
{
    return (interp_fault){
        .kind = RF_FINDING_MESH_OUTPUT,
        .is_error = true,
        .position = draw_position(unit->m, lane),
        .action = action,
        .advice = advice,
    };
}

/* The first thread to come gives the group's counts. Returns whether that one is among the active lanes. */
static bool take_counts(draw_unit *unit, const ir_inst *in, uint32_t operands, const char *name)
{
    const machine *m = unit->m;
    mesh_group *g = unit->own;
    const bool is_first = !g->has_counts;
    for (uint32_t k = 0; is_first && k < operands; k++)
        g->counts[k] = draw_operand(m, in->src[k], m->active_lanes[0]);
    g->has_counts = true;
    FOR_LANES (m, lane)
        for (uint32_t k = 0; k < operands; k++) {
            const uint32_t count = draw_operand(m, in->src[k], lane);
            if (count != g->counts[k])
                draw_fault(unit, mesh_fault(unit, lane, "counts", "All threads of a group must give the same counts."),
                           "%s() is given %u here, but %u by another thread", name, count, g->counts[k]);
        }
    return is_first;
}

static void run_group(draw_unit *unit, const uint32_t grid[3], uint64_t index)
{
    mesh_group *g = unit->own;
    g->grid = grid;
    g->has_counts = g->is_valid = false;
    for (int axis = 0; axis < 3; axis++) {
        g->id[axis] = (uint32_t)(index % grid[axis]);
        index /= grid[axis];
    }
    for (uint32_t position = 0; unit->m->observers && position < unit->m->group_threads; position++)
        for (uint32_t axis = 0; axis < 3; axis++) {
            unit->threads[position].id[axis] = value(unit, position, RF_SV_thread_id, axis);
            unit->threads[position].group[axis] = g->id[axis];
        }
    draw_run_group(unit, unit->m->group_threads);
}

static uint64_t groups_in(const uint32_t grid[3])
{
    return (uint64_t)grid[0] * grid[1] * grid[2];
}

/* ---- The mesh shader ---- */

static void start_mesh(draw_unit *unit)
{
    const rf_entry_info *info = unit->shader->info;
    mesh_group *g = unit->own = RF_NEW(unit->p->job, mesh_group, 1);
    g->indices = RF_NEW(unit->p->job, mesh_indices, info->max_primitives);
    draw_create_outputs(unit, RF_SIGNATURE_OUTPUT, info->max_vertices);
    draw_create_outputs(unit, RF_SIGNATURE_PATCH, info->max_primitives);
    for (uint32_t i = 0; i < unit->m->module->variables.count; i++)
        if (unit->m->module->variables.at[i].space == RF_SPACE_MESH_PAYLOAD)
            interp_reset_object(unit->m, &unit->m->objects[i]); /* there may be no stage to fill it */
}

static void set_counts(draw_unit *unit, const ir_inst *in)
{
    const machine *m = unit->m;
    const rf_entry_info *info = unit->shader->info;
    mesh_group *g = unit->own;
    if (!take_counts(unit, in, 2, "SetMeshOutputCounts"))
        return;
    g->counts_site = m->frame->code->first_site + m->frame->pc;
    g->is_valid = g->counts[0] <= info->max_vertices && g->counts[1] <= info->max_primitives;
    if (!g->is_valid)
        draw_fault(unit, mesh_fault(unit, m->active_lanes[0], "counts", "Declare larger arrays, or split the meshlet."),
                   "SetMeshOutputCounts(%u, %u) is above the %u vertices and %u primitives that the shader declares",
                   g->counts[0], g->counts[1], info->max_vertices, info->max_primitives);
    unit->room[RF_SIGNATURE_OUTPUT] = RF_MIN(g->counts[0], info->max_vertices);
    unit->room[RF_SIGNATURE_PATCH] = RF_MIN(g->counts[1], info->max_primitives);
}

static uint32_t corners_of(const draw_unit *unit)
{
    return rf_primitive_describe(unit->p->state->primitive)->vertices;
}

static void set_indices(draw_unit *unit, const ir_inst *in, unsigned lane)
{
    const uint32_t primitive = draw_operand(unit->m, in->src[0], lane);
    if (primitive >= unit->room[RF_SIGNATURE_PATCH]) {
        const char *advice = "Write only below the counts of SetMeshOutputCounts(). The result is undefined.";
        draw_fault(unit, mesh_fault(unit, lane, "write", advice),
                   "write of the indices of primitive %u is out of bounds: the count is %u", primitive,
                   unit->room[RF_SIGNATURE_PATCH]);
        return;
    }
    mesh_indices *indices = &((mesh_group *)unit->own)->indices[primitive];
    indices->is_set = true;
    for (uint32_t k = 0; k < corners_of(unit); k++) {
        indices->vertices[k] = draw_operand(unit->m, in->src[1 + k], lane);
        if (indices->vertices[k] >= unit->room[RF_SIGNATURE_OUTPUT])
            draw_fault(unit, mesh_fault(unit, lane, "write", "Indices count from the group's own first vertex."),
                       "primitive %u has the index %u, but the vertex count is %u", primitive, indices->vertices[k],
                       unit->room[RF_SIGNATURE_OUTPUT]);
    }
}

static void mesh_op(draw_unit *unit, const ir_inst *in)
{
    if (in->op == RF_OP_set_mesh_counts)
        set_counts(unit, in);
    else
        FOR_LANES (unit->m, lane)
            set_indices(unit, in, lane);
}

const draw_kind draw_mesh_kind = {.start = start_mesh, .value = value, .op = mesh_op};

static void put_out(draw_unit *unit, uint32_t index)
{
    const mesh_group *g = unit->own;
    const mesh_indices *indices = &g->indices[index];
    draw_primitive primitive = {index, corners_of(unit), .own = draw_record(unit, RF_SIGNATURE_PATCH, index)};
    draw_check_record(unit, RF_SIGNATURE_PATCH, primitive.own, 0, 0);
    const raster_source cull = unit->p->state->outputs.cull_primitive;
    if (cull.signature == RF_SIGNATURE_PATCH && draw_read(unit->shader, &primitive, 0, cull, 0).bits)
        return;
    if (!indices->is_set) {
        const interp_fault fault = {
            .kind = RF_FINDING_MESH_OUTPUT,
            .is_error = true,
            .site = g->counts_site,
            .action = "counts",
            .advice = "Write the indices of every primitive that is counted.",
        };
        draw_fault(unit, fault, "primitive %u of %u has no indices", index, g->counts[1]);
        return;
    }
    for (uint32_t k = 0; k < primitive.count; k++) {
        if (indices->vertices[k] >= g->counts[0])
            return;
        primitive.vertices[k] = draw_record(unit, RF_SIGNATURE_OUTPUT, indices->vertices[k]);
        draw_check_record(unit, RF_SIGNATURE_OUTPUT, primitive.vertices[k], 0, 0);
    }
    if (unit->p->state->rasterizes)
        draw_rasterize(unit->p, &primitive);
}

static void run_meshes(draw_unit *unit, const uint32_t grid[3])
{
    draw_pipeline *p = unit->p;
    const rf_entry_info *info = unit->shader->info;
    mesh_group *g = unit->own;
    for (uint64_t i = 0; i < groups_in(grid) && !p->stopped; i++, p->instance++) {
        unit->room[RF_SIGNATURE_OUTPUT] = info->max_vertices;
        unit->room[RF_SIGNATURE_PATCH] = info->max_primitives;
        draw_clear_outputs(unit, RF_SIGNATURE_OUTPUT, 0, info->max_vertices);
        draw_clear_outputs(unit, RF_SIGNATURE_PATCH, 0, info->max_primitives);
        memset(g->indices, 0, info->max_primitives * sizeof *g->indices);
        run_group(unit, grid, i);
        for (uint32_t k = 0; g->is_valid && k < g->counts[1] && !p->stopped; k++)
            put_out(unit, k);
    }
}

/* ---- The amplification shader ---- */

static void start_amplification(draw_unit *unit)
{
    mesh_group *g = unit->own = RF_NEW(unit->p->job, mesh_group, 1);
    uint32_t largest = 0;
    for (uint32_t i = 0; i < unit->m->module->variables.count; i++)
        largest = RF_MAX(largest, unit->m->module->variables.at[i].size);
    largest = RF_MIN(largest, (uint32_t)RF_MAX_SHARED_BYTES);
    g->payload = rf_alloc(unit->p->job, largest);
    g->is_unset = RF_NEW(unit->p->job, bool, largest);
}

static void keep_payload(draw_unit *unit, const interp_object *object, unsigned lane)
{
    mesh_group *g = unit->own;
    const size_t start = lane * object->lane_stride;
    g->payload_size = RF_MIN(object->desc->size, (uint32_t)RF_MAX_SHARED_BYTES);
    memcpy(g->payload, object->bytes + start, g->payload_size);
    for (const interp_observer *watcher = unit->m->observers; watcher; watcher = watcher->next)
        for (uint32_t i = 0; watcher->doubts_byte && i < g->payload_size; i++)
            g->is_unset[i] = watcher->doubts_byte(watcher->context, unit->m, object, start + i);
}

/* The call waits for the whole group, whose other waves may yet write a groupshared payload. */
static void dispatch_mesh(draw_unit *unit, const ir_inst *in)
{
    mesh_group *g = unit->own;
    const unsigned lane = unit->m->active_lanes[0];
    if (!take_counts(unit, in, 3, "DispatchMesh"))
        return;
    const uint32_t longest = RF_MAX(RF_MAX(g->counts[0], g->counts[1]), g->counts[2]);
    g->is_valid = longest <= RF_MAX_GROUPS && groups_in(g->counts) <= RF_MAX_MESH_GROUPS;
    if (!g->is_valid)
        draw_fault(unit, mesh_fault(unit, lane, "counts", "The result is undefined."),
                   "DispatchMesh(%u, %u, %u) is above the limit of %d groups on each axis and %d in all", g->counts[0],
                   g->counts[1], g->counts[2], RF_MAX_GROUPS, RF_MAX_MESH_GROUPS);
    const interp_object *payload = in->src[3] ? interp_referent(unit->m, in->src[3], lane) : NULL;
    g->payload_size = 0;
    g->shared_payload = payload && !payload->lane_stride ? payload : NULL;
    if (payload && payload->lane_stride)
        keep_payload(unit, payload, lane);
}

const draw_kind draw_amplification_kind = {.start = start_amplification, .value = value, .op = dispatch_mesh};

static void give_payload(const machine *mesh, const mesh_group *parent)
{
    for (uint32_t i = 0; i < mesh->module->variables.count; i++) {
        if (mesh->module->variables.at[i].space != RF_SPACE_MESH_PAYLOAD)
            continue;
        const interp_object *object = &mesh->objects[i];
        interp_reset_object(mesh, object);
        interp_write_object(mesh, object, 0, parent->payload, parent->payload_size);
        for (uint32_t k = 0; mesh->observers && k < RF_MIN(parent->payload_size, object->size); k++)
            if (parent->is_unset[k])
                INTERP_TELL(mesh, unset_byte, object, k);
    }
}

void draw_meshes(draw_pipeline *p)
{
    draw_unit *amplification = p->units[RF_STAGE_AMPLIFICATION], *mesh = p->units[RF_STAGE_MESH];
    const uint32_t *grid = p->draw->desc.groups;
    if (!amplification) {
        run_meshes(mesh, grid);
        return;
    }
    mesh_group *g = amplification->own;
    for (uint64_t i = 0; i < groups_in(grid) && !p->stopped; i++) {
        run_group(amplification, grid, i);
        if (!g->is_valid)
            continue;
        if (g->shared_payload)
            keep_payload(amplification, g->shared_payload, 0);
        give_payload(mesh->m, g);
        run_meshes(mesh, g->counts);
    }
}
