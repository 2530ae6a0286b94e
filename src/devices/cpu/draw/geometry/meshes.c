/* Amplification and mesh shaders (MeshShader.md). Groups go with x counting fastest, and an amplification group's
 * children before the next one's. What Direct3D leaves undefined draws nothing. */
#include "devices/cpu/draw/geometry/chain.h"

#include <string.h>

/* A draw of fewer amplification groups is cut into about this many items all the same. */
enum { LEAST_ITEMS = 64 };

struct chain_meshes {
    const raster_state *state;
    const rf_entry_info *entry; /* the mesh shader's */
    cpu_stage *amplification, *mesh;
    uint32_t payload_size, vertex_stride, primitive_stride;
    bool repeatable; /* the amplification shader does the same, and nothing else, each time that it runs */
};

/* Without an amplification shader, an item is a share of the draw's groups. With one, it is a share of one group's
 * children, and each share runs the parent again. */
typedef struct mesh_draw {
    const chain_meshes *m;
    stage_kernel amplification, mesh;
    cpu_vertex_sink outlet;
    const device_draw *draw;
    uint32_t shares, items, claimed;
    size_t item, payload, indices; /* in scratch memory */
    chain_room room;
} mesh_draw;

static uint32_t groups_in(const uint32_t grid[3])
{
    const uint64_t groups = (uint64_t)grid[0] * grid[1] * grid[2];
    const bool fits = grid[0] <= RF_MAX_GROUPS && grid[1] <= RF_MAX_GROUPS && grid[2] <= RF_MAX_GROUPS;
    return fits && groups <= RF_MAX_MESH_GROUPS ? (uint32_t)groups : 0;
}

static void run_group(tiler_worker *worker, const stage_kernel *kernel, stage_mesh_call *call, uint32_t group)
{
    for (int axis = 0; axis < 3; axis++) {
        call->group_id[axis] = group % call->group_count[axis];
        group /= call->group_count[axis];
        call->counts[axis] = 0;
    }
    tiler_run_kernel(worker, kernel, call, 1);
}

/* The group has written its records at the end of the batch. Those of its primitives that are whole stay there. */
static void keep_mesh(const chain_meshes *m, const stage_mesh_call *call, chain_batch *out)
{
    const uint32_t vertices = call->counts[0], primitives = call->counts[1];
    if (vertices > m->entry->max_vertices || primitives > m->entry->max_primitives)
        return;
    const uint32_t corners = out->corners, first = out->vertex_count;
    const size_t stride = m->primitive_stride;
    uint32_t *indices = out->indices + (size_t)out->primitive_count * corners;
    uint32_t *ids = out->ids + out->primitive_count;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < primitives; i++) {
        const uint32_t *given = call->indices + (size_t)3 * i;
        const uint32_t a = given[0], b = given[1], c = given[corners - 1];
        if (a >= vertices || b >= vertices || c >= vertices)
            continue;
        indices[0] = first + a;
        indices[1] = first + b;
        indices[corners - 1] = first + c;
        indices += corners;
        if (kept != i)
            memcpy(call->primitives + kept * stride, call->primitives + i * stride, stride);
        ids[kept++] = i;
    }
    out->primitive_count += kept;
    out->vertex_count += kept ? vertices : 0;
}

static void run_meshes(const mesh_draw *d, char *scratch, tiler_worker *worker, stage_mesh_call *call, uint32_t share)
{
    const chain_meshes *m = d->m;
    const size_t most_vertices = m->entry->max_vertices, most_primitives = m->entry->max_primitives;
    const uint64_t groups = groups_in(call->group_count);
    const uint64_t end = groups * (share + 1) / d->shares;
    chain_batch out = chain_open(&d->room, scratch);
    for (uint64_t group = groups * share / d->shares; group < end && !tiler_stopped(worker); group++) {
        if (out.primitive_count >= CHAIN_PRIMITIVES || out.vertex_count >= CHAIN_PRIMITIVES)
            chain_flush(&out, &d->outlet, scratch, worker);
        call->vertices = out.vertices + (size_t)out.vertex_count * m->vertex_stride;
        call->primitives = out.primitives + (size_t)out.primitive_count * m->primitive_stride;
        /* Or what a shader does not write would depend on what its thread drew before. */
        memset(call->vertices, 0, most_vertices * m->vertex_stride);
        memset(call->primitives, 0, most_primitives * m->primitive_stride);
        memset(call->indices, 0xff, most_primitives * sizeof(uint32_t[3]));
        run_group(worker, &d->mesh, call, (uint32_t)group);
        keep_mesh(m, call, &out);
    }
    chain_flush(&out, &d->outlet, scratch, worker);
}

static void run(void *context, void *memory, tiler_worker *worker)
{
    const mesh_draw *d = context;
    char *scratch = memory;
    const uint32_t item = *(uint32_t *)(scratch + d->item);
    uint32_t counts[3];
    stage_mesh_call call = {
        .view_id = d->draw->view_id,
        .counts = counts,
        .payload = scratch + d->payload,
        .indices = (uint32_t *)(scratch + d->indices),
    };
    memcpy(call.group_count, d->draw->desc.groups, sizeof call.group_count);
    if (d->amplification.code) {
        memset(call.payload, 0, d->m->payload_size);
        run_group(worker, &d->amplification, &call, item / d->shares);
        memcpy(call.group_count, counts, sizeof counts);
    }
    run_meshes(d, scratch, worker, &call, item % d->shares);
}

static bool claim(void *context, void *scratch)
{
    mesh_draw *d = context;
    if (d->claimed == d->items)
        return false;
    *(uint32_t *)((char *)scratch + d->item) = d->claimed++;
    return true;
}

tiler_source chain_meshes_source(rf_job *job, const chain_meshes *m, device_draw *draw)
{
    const uint32_t groups = groups_in(draw->desc.groups);
    const chain_needs needs = {
        .vertices = CHAIN_PRIMITIVES + m->entry->max_vertices,
        .primitives = CHAIN_PRIMITIVES + m->entry->max_primitives,
        .corners = rf_primitive_describe(m->state->primitive)->vertices,
        .vertex_stride = m->vertex_stride,
        .primitive_stride = m->primitive_stride,
    };
    mesh_draw *d = RF_NEW(job, mesh_draw, 1);
    *d = (mesh_draw){.m = m, .draw = draw, .outlet = chain_outlet(job, m->state, draw, 0)};
    d->mesh = cpu_stage_bind(job, m->mesh, draw);
    if (m->amplification) {
        d->amplification = cpu_stage_bind(job, m->amplification, draw);
        d->shares = m->repeatable && groups ? RF_MAX(LEAST_ITEMS / groups, 1u) : 1;
        d->items = groups * d->shares;
    } else {
        /* Even a group that puts out little has threads to run. */
        const uint32_t weight = RF_MAX(m->entry->max_primitives, ir_group_threads(m->entry));
        d->items = d->shares = (uint32_t)RF_MIN((uint64_t)groups * weight / CHAIN_PRIMITIVES + 1, groups);
    }
    size_t size = 0;
    d->item = chain_reserve(job, &size, 1, sizeof(uint32_t));
    d->payload = chain_reserve(job, &size, 1, m->payload_size);
    d->indices = chain_reserve(job, &size, m->entry->max_primitives, sizeof(uint32_t[3]));
    d->room = chain_reserve_room(job, &size, needs);
    return (tiler_source){
        .claim = claim,
        .run = run,
        .context = d,
        .scratch_size = size,
        .kernel_scratch_size = RF_MAX(stage_scratch_size(&d->amplification), stage_scratch_size(&d->mesh)),
    };
}

static bool reads_clock(const ir_inst *in)
{
    return in->op == RF_OP_clock;
}

static bool is_repeatable(const device_shader *shader)
{
    for (uint32_t i = 0; i < shader->module->bindings.count; i++)
        if (shader->usage.bindings[i] && shader->module->bindings.at[i].reg_class == RF_CLASS_UAV)
            return false;
    return !ir_module_has(shader->module, reads_clock);
}

static cpu_stage *create_stage(rf_job *job, rf_device *device, chain_meshes *m, uint32_t index)
{
    ir_module *module = ir_module_copy(job, m->state->stages[index].module);
    const uint32_t payload_size = pass_wrap_mesh(module);
    m->payload_size = RF_MAX(m->payload_size, payload_size);
    return cpu_stage_create(job, device, m->state, index, module, cpu_stage_width(device, m->state, index));
}

chain_meshes *chain_meshes_create(rf_job *job, rf_device *device, const raster_state *state)
{
    const uint32_t index = state->last_vertex_stage;
    chain_meshes *m = RF_NEW(job, chain_meshes, 1);
    m->state = state;
    m->entry = cpu_stage_entry(state, index);
    m->vertex_stride = chain_layout(job, state, index, RF_SIGNATURE_OUTPUT, 0).stride;
    m->primitive_stride = chain_layout(job, state, index, RF_SIGNATURE_PATCH, 0).stride;
    m->mesh = create_stage(job, device, m, index);
    if (index) {
        m->amplification = create_stage(job, device, m, 0);
        m->repeatable = is_repeatable(&state->stages[0]);
    }
    return m;
}
