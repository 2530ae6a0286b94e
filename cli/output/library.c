/* What info reports of a library's nodes and subobjects. */
#include "output/library.h"

static void report_id(report *r, const char *key, rf_node_id id)
{
    if (!*id.name)
        return;
    report_text(r, key, id.name);
    report_number(r, text_of(r->task, "%s_index", key), id.index);
}

static void report_records(report *r, const rf_node_port *port)
{
    report_number(r, "record_size", port->record_size);
    report_nonzero(r, "max_records", port->max_records);
    report_nonzero(r, "grid_offset", port->grid_offset);
    report_nonzero(r, "grid_bytes", port->grid_bytes);
    report_nonzero(r, "grid_axes", port->grid_axes);
    report_flag(r, "tracks_sharing", port->tracks_sharing);
}

static void report_output(report *r, const rf_node_port *output)
{
    report_open(r, NULL, '{');
    report_id(r, "target", output->target);
    report_records(r, output);
    report_number(r, "budget", output->budget);
    if (output->array_size == RF_UNBOUNDED)
        report_text(r, "array_size", "unbounded");
    else
        report_number(r, "array_size", output->array_size);
    report_flag(r, "sparse", output->sparse);
    report_close(r, '}');
}

void report_node(report *r, const rf_node_info *node)
{
    static const char *const launches[] = {"unknown", "broadcasting", "coalescing", "thread"};
    report_open(r, "node", '{');
    report_id(r, "id", node->id);
    report_text(r, "launch", launches[node->launch < COUNT_OF(launches) ? node->launch : 0]);
    report_id(r, "shares", node->shares);
    if (node->launch == RF_LAUNCH_BROADCASTING)
        report_raw(r, node->grid_in_record ? "max_grid" : "grid", "[%u, %u, %u]", node->grid[0], node->grid[1],
                   node->grid[2]);
    report_flag(r, "is_program_entry", node->is_program_entry);
    report_nonzero(r, "max_recursion", node->max_recursion);
    if (node->local_root_index >= 0)
        report_number(r, "local_root_index", (uint32_t)node->local_root_index);
    report_open(r, "input", '{');
    report_records(r, &node->input);
    report_flag(r, "writable", node->input.writable);
    report_flag(r, "coherent", node->input.coherent);
    report_close(r, '}');
    if (node->output_count) {
        report_open(r, "outputs", '[');
        for (uint32_t i = 0; i < node->output_count; i++)
            report_output(r, &node->outputs[i]);
        report_close(r, ']');
    }
    report_close(r, '}');
}

static void report_name(report *r, const char *key, const char *name)
{
    if (*name)
        report_text(r, key, name);
}

void report_subobject(report *r, const rf_subobject_info *s)
{
    static const char *const kinds[] = {
        [RF_SUBOBJECT_STATE_OBJECT_CONFIG] = "state_object_config",
        [RF_SUBOBJECT_GLOBAL_ROOT_SIGNATURE] = "global_root_signature",
        [RF_SUBOBJECT_LOCAL_ROOT_SIGNATURE] = "local_root_signature",
        [RF_SUBOBJECT_ASSOCIATION] = "association",
        [RF_SUBOBJECT_SHADER_CONFIG] = "shader_config",
        [RF_SUBOBJECT_PIPELINE_CONFIG] = "pipeline_config",
        [RF_SUBOBJECT_HIT_GROUP] = "hit_group",
        [RF_SUBOBJECT_PIPELINE_CONFIG1] = "pipeline_config1",
    };
    report_text(r, "name", s->name);
    report_text(r, "kind", kinds[s->kind]);
    report_nonzero(r, "flags", s->flags);
    report_nonzero(r, "max_recursion", s->max_recursion);
    report_nonzero(r, "max_payload_size", s->max_payload_size);
    report_nonzero(r, "max_attribute_size", s->max_attribute_size);
    report_flag(r, "procedural", s->procedural);
    report_name(r, "any_hit", s->any_hit);
    report_name(r, "closest_hit", s->closest_hit);
    report_name(r, "intersection", s->intersection);
    report_name(r, "subobject", s->subobject);
    report_texts(r, "exports", s->exports, s->export_count);
}
