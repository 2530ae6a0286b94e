/* DispatchRays: resolves the shader tables, and runs them on the device's own ray tracing or as a kernel. */
#include "base/arguments.h"
#include "devices/rays.h"
#include "runtime/guard.h"
#include "shader/ray_link.h"

#include <inttypes.h>
#include <string.h>

#define MOST_RAYS ((uint64_t)1 << 30)

static const char *const table_names[RAY_TABLE_COUNT] = {"ray generation", "miss", "hit group", "callable"};

static device_table resolve_table(rf_job *job, const ray_pipeline *rays, ray_table table,
                                  const rf_shader_record *records, uint32_t count)
{
    if (count && !records)
        rf_fail(job, RF_ERR_ARGUMENT, "the %s table has %u records, but they are NULL", table_names[table], count);
    if (count * (uint64_t)(sizeof(ray_record) + rays->program.record_size) > RF_MAX_VIEW_BYTES / RAY_TABLE_COUNT)
        rf_fail(job, RF_ERR_LIMIT, "the %s table takes more than %u bytes", table_names[table],
                RF_MAX_VIEW_BYTES / RAY_TABLE_COUNT);
    device_record *resolved = RF_NEW(job, device_record, count);
    for (uint32_t i = 0; i < count; i++) {
        const char *name = records[i].name ? records[i].name : "";
        uint32_t group = name_index_find(&rays->groups, name);
        if (group == RAY_NONE ? *name : rays->program.groups[group].table != table)
            rf_fail(job, RF_ERR_ARGUMENT, "record %u of the %s table names '%.100s', which is no %s%s of the pipeline",
                    i, table_names[table], name, table_names[table], table == RAY_HIT ? "" : " shader");
        size_t size = records[i].arguments ? RF_MIN(records[i].size, rays->program.record_size) : 0;
        resolved[i] = (device_record){group, (uint32_t)size, records[i].arguments};
    }
    return (device_table){count, resolved};
}

static rf_resource *upload_tables(rf_job *job, const rf_pipeline *pipeline, ray_tables header,
                                  const device_table *tables)
{
    const ray_program *program = &pipeline->rays->program;
    size_t stride = sizeof(ray_record) + program->record_size, size = sizeof header;
    for (int t = 0; t < RAY_TABLE_COUNT; t++) {
        header.count[t] = tables[t].count;
        header.offset[t] = (uint32_t)size;
        size += tables[t].count * stride;
    }
    char *bytes = memcpy(rf_zalloc(job, 1, size), &header, sizeof header), *at = bytes + sizeof header;
    for (int t = 0; t < RAY_TABLE_COUNT; t++)
        for (const device_record *r = tables[t].records; r < tables[t].records + tables[t].count; r++, at += stride) {
            ray_record record = {RAY_NONE, RAY_NONE, RAY_NONE};
            if (r->group != RAY_NONE) {
                const ray_group *group = &program->groups[r->group];
                record = (ray_record){group->shader, group->any_hit, group->intersection};
            }
            memcpy(at, &record, sizeof record);
            if (r->size)
                memcpy(at + sizeof record, r->arguments, r->size);
        }
    return resource_upload(job, pipeline->device, "shader tables", bytes, size);
}

static void report_fault(rf_job *job, uint32_t code, const device_table *tables)
{
    uint32_t fault = code & 0xff, index = code >> 8, table = fault - RAY_FAULT_INDEX;
    if (fault == RAY_FAULT_RECURSION)
        rf_fail(job, RF_ERR_SHADER, "TraceRay recursed past the pipeline's depth of %u", index);
    if (fault == RAY_FAULT_CALL_DEPTH)
        rf_fail(job, RF_ERR_SHADER, "CallShader recursed past the limit of %u", index);
    if (table < RAY_TABLE_COUNT)
        rf_fail(job, RF_ERR_SHADER, "index %u%s is out of range in the %s table, which has %u record%s", index,
                index == UINT32_MAX >> 8 ? " or more" : "", table_names[table], tables[table].count,
                tables[table].count == 1 ? "" : "s");
    rf_fail(job, RF_ERR_SHADER, "the shader stopped with fault %u", code);
}

/* Turns a dispatch of rays into a launch of the pipeline's kernel, whose last range holds the tables. */
static void plan_launch(rf_job *job, const rf_pipeline *pipeline, device_dispatch *dispatch, device_range *tables_range,
                        const device_table *tables)
{
    const uint32_t *size = dispatch->groups;
    const ray_tiling tiling = ray_choose_tiling(size);
    const ray_tables header = {
        .size = {size[0], size[1], size[2]}, .tile_shift = tiling.shift, .tiles = {tiling.across, tiling.down}};
    rf_resource *buffer = upload_tables(job, pipeline, header, tables);
    *tables_range = view_as_range(job, RF_DESC(rf_view, .resource = buffer));
    dispatch->groups[0] = header.tiles[0] * header.tiles[1] * header.size[2];
    dispatch->groups[1] = dispatch->groups[2] = 1;
}

static void trace(rf_job *job, rf_pipeline *pipeline, device_dispatch *dispatch, const device_table *tables)
{
    const device_ops *ops = pipeline->device->ops;
    const guarded_run guarded = guard_begin(job, pipeline, dispatch->ranges);
    dispatch->ranges = guarded.ranges;
    if (!pipeline->rays->is_kernel)
        ops->rays->dispatch(job, guarded.code, dispatch, tables);
    else
        ops->launch(job, guarded.code, dispatch);
    guard_end(job, &guarded);
    if (dispatch->fault)
        report_fault(job, dispatch->fault, tables);
}

typedef struct launch {
    rf_pipeline *pipeline;
    rf_ray_dispatch_desc desc;
} launch;

static void run(rf_job *job, void *arg)
{
    rf_pipeline *pipeline = ((const launch *)arg)->pipeline;
    const rf_ray_dispatch_desc *d = &((const launch *)arg)->desc;
    if (!pipeline->rays)
        rf_fail(job, RF_ERR_ARGUMENT, "rf_dispatch_rays needs a ray tracing pipeline");
    const bool native = !pipeline->rays->is_kernel;
    uint64_t rays = RF_MIN((uint64_t)d->size[0] * d->size[1], MOST_RAYS + 1) * d->size[2];
    if (rays > MOST_RAYS)
        rf_fail(job, RF_ERR_LIMIT, "the dispatch has %u x %u x %u rays; the limit is %" PRIu64 " in all", d->size[0],
                d->size[1], d->size[2], MOST_RAYS);
    device_table tables[RAY_TABLE_COUNT];
    tables[RAY_GENERATION] = resolve_table(job, pipeline->rays, RAY_GENERATION, &d->generation, 1);
    tables[RAY_MISS] = resolve_table(job, pipeline->rays, RAY_MISS, d->misses, d->miss_count);
    tables[RAY_HIT] = resolve_table(job, pipeline->rays, RAY_HIT, d->hit_groups, d->hit_group_count);
    tables[RAY_CALLABLE] = resolve_table(job, pipeline->rays, RAY_CALLABLE, d->callables, d->callable_count);
    if (tables[RAY_GENERATION].records->group == RAY_NONE)
        rf_fail(job, RF_ERR_ARGUMENT, "the dispatch names no ray generation shader");

    const device_shader *shader = pipeline->shaders;
    uint32_t count = shader->module->bindings.count;
    bool *callers = rf_memdup(job, shader->usage.bindings, count * sizeof *callers);
    if (!native)
        callers[count - 1] = false;
    device_range *ranges =
        bindings_resolve(job, pipeline->device, d->bindings, shader->module, shader->root_signature, callers);
    device_dispatch dispatch = {{d->size[0], d->size[1], d->size[2]}, ranges, d->timeout_ms};
    if (rays && !native)
        plan_launch(job, pipeline, &dispatch, &ranges[count - 1], tables);
    if (rays)
        trace(job, pipeline, &dispatch, tables);
    if (d->elapsed_ms)
        *d->elapsed_ms = dispatch.elapsed_ms;
}

rf_status rf_dispatch_rays(rf_pipeline *pipeline, const rf_ray_dispatch_desc *desc, rf_error *error)
{
    if (MISSING(error, pipeline))
        return RF_ERR_ARGUMENT;
    launch l = {pipeline};
    rf_status status = RF_COPY_DESC(error, rf_ray_dispatch_desc, &l.desc, desc);
    return status == RF_OK ? rf_run_job(pipeline->job.file, error, run, &l) : status;
}
