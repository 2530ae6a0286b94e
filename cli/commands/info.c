/* refract info: a shader's reflection. One walk feeds both outputs, so the text and the JSON hold the same facts. */
#include "commands/commands.h"
#include "common/registers.h"
#include "output/library.h"
#include "output/report.h"
#include "shaders/load.h"
#include "targets/spirv.h"

#include <math.h>
#include <string.h>

static void report_registers(report *r, rf_class reg_class, uint32_t space, uint32_t reg, uint32_t count)
{
    static const char *const classes[] = {"srv", "uav", "cbv", "sampler"};
    if (r->json) {
        report_text(r, "class", classes[reg_class]);
        report_number(r, "register", reg);
    } else {
        report_raw(r, "register", "%c%u", register_letter(reg_class), reg);
    }
    report_number(r, "space", space);
    if (count == RF_UNBOUNDED)
        report_text(r, "count", "unbounded");
    else if (r->json || count != 1)
        report_number(r, "count", count);
}

/* As in HLSL: "uint", "float3" or "half4x4". */
static void report_type(report *r, rf_type type, bool is_signed, uint32_t rows, uint32_t columns)
{
    static const char *const names[] = {"void",     "bool", "uint8_t", "uint16_t", "uint",
                                        "uint64_t", "half", "float",   "double"};
    const char *name = type < COUNT_OF(names) ? names[type] : "unknown";
    name += is_signed && type >= RF_I8 && type <= RF_I64;
    report_text(r, "type",
                rows > 1      ? text_of(r->task, "%s%ux%u", name, rows, columns)
                : columns > 1 ? text_of(r->task, "%s%u", name, columns)
                              : name);
}

static void report_signature(report *r, const char *key, const rf_element_info *elements, uint32_t count)
{
    report_open(r, key, '[');
    for (const rf_element_info *e = elements; e < elements + count; e++) {
        report_open(r, NULL, '{');
        report_text(r, "semantic", e->semantic);
        report_number(r, "index", e->semantic_index);
        report_type(r, e->type, e->is_signed, 1, e->columns);
        report_nonzero(r, "rows", e->rows > 1 ? e->rows : 0);
        if (e->start_row >= 0) {
            report_number(r, "register", (uint32_t)e->start_row);
            report_number(r, "component", (uint32_t)e->start_column);
        }
        report_nonzero(r, "system_value", e->system_value);
        report_nonzero(r, "interpolation", e->interpolation);
        report_nonzero(r, "stream", e->stream);
        report_close(r, '}');
    }
    report_close(r, ']');
}

static void report_entry(report *r, const rf_entry_info *e)
{
    static const char *const signatures[] = {"inputs", "outputs", "patch"};
    report_open(r, NULL, '{');
    report_text(r, "name", e->name);
    if (r->json && e->mangled_name && strcmp(e->mangled_name, e->name) != 0)
        report_text(r, "mangled_name", e->mangled_name);
    report_text(r, "stage", rf_stage_name(e->stage));
    if (e->group_size[0])
        report_raw(r, "group_size", "[%u, %u, %u]", e->group_size[0], e->group_size[1], e->group_size[2]);
#define NUMBER(field) report_nonzero(r, #field, e->field)
    NUMBER(wave_min), NUMBER(wave_max), NUMBER(wave_preferred), NUMBER(payload_size), NUMBER(attribute_size);
    NUMBER(input_primitive), NUMBER(output_topology), NUMBER(max_vertices), NUMBER(max_primitives), NUMBER(instances);
    NUMBER(stream_mask), NUMBER(domain), NUMBER(partitioning), NUMBER(output_primitive);
    NUMBER(input_control_points), NUMBER(output_control_points);
#undef NUMBER
    if (isnormal(e->max_tess_factor))
        report_raw(r, "max_tess_factor", "%g", e->max_tess_factor);
    report_flag(r, "early_depth_stencil", e->early_depth_stencil);
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        if (e->element_count[i])
            report_signature(r, signatures[i], e->elements[i], e->element_count[i]);
    if (e->node)
        report_node(r, e->node);
    report_close(r, '}');
}

static void report_members(report *r, const rf_binding_info *b)
{
    report_open(r, "members", '[');
    for (const rf_member_info *m = b->members; m < b->members + b->member_count; m++) {
        report_open(r, NULL, '{');
        report_text(r, "name", m->name);
        report_type(r, m->type, m->is_signed, m->rows, m->columns);
        report_number(r, "offset", m->offset);
        report_nonzero(r, "elements", m->elements);
        report_nonzero(r, "element_stride", m->element_stride);
        report_flag(r, "row_major", m->row_major && m->rows > 1);
        report_close(r, '}');
    }
    report_close(r, ']');
}

static void report_bit_fields(report *r, const rf_binding_info *b)
{
    report_open(r, "bit_fields", '[');
    for (const rf_bit_field_info *f = b->bit_fields; f < b->bit_fields + b->bit_field_count; f++) {
        report_open(r, NULL, '{');
        report_text(r, "name", f->name);
        report_number(r, "offset", f->offset);
        report_number(r, "first_bit", f->first_bit);
        report_number(r, "bits", f->bits);
        report_flag(r, "signed", f->is_signed);
        report_close(r, '}');
    }
    report_close(r, ']');
}

static void report_binding(report *r, const rf_binding_info *b)
{
    report_open(r, NULL, '{');
    report_text(r, "name", b->name);
    report_text(r, "kind", rf_kind_name(b->kind));
    report_registers(r, b->reg_class, b->space, b->reg, b->count);
    report_nonzero(r, b->reg_class == RF_CLASS_CBV ? "size" : "stride", b->stride);
    if (b->type != RF_VOID)
        report_type(r, b->type, b->is_signed, 1, b->channels);
    report_nonzero(r, "samples", b->samples);
    report_flag(r, "normalized", b->is_normalized);
    report_flag(r, "in_heap", b->in_heap);
    report_flag(r, "has_counter", b->has_counter);
    report_flag(r, "coherent", b->coherent);
    report_flag(r, "reorder_coherent", b->reorder_coherent);
    if (rf_kind_describe(b->kind)->is_feedback)
        report_text(r, "feedback", b->feeds_back_regions ? "mip_region_used" : "min_mip");
    report_flag(r, "rasterizer_ordered", b->rasterizer_ordered);
    report_flag(r, "comparison", b->comparison);
    if (b->member_count)
        report_members(r, b);
    if (b->bit_field_count)
        report_bit_fields(r, b);
    report_close(r, '}');
}

static void report_root_parameter(report *r, const rf_root_parameter *p)
{
    static const char *const kinds[] = {"table", "constants", "cbv", "srv", "uav"};
    static const rf_class classes[] = {RF_CLASS_CBV, RF_CLASS_CBV, RF_CLASS_CBV, RF_CLASS_SRV, RF_CLASS_UAV};
    report_open(r, NULL, '{');
    report_text(r, "kind", kinds[p->kind]);
    report_nonzero(r, "visibility", p->visibility);
    report_nonzero(r, "flags", p->flags);
    if (p->kind != RF_ROOT_TABLE) {
        report_registers(r, classes[p->kind], p->space, p->reg, 1);
        report_nonzero(r, "words", p->kind == RF_ROOT_CONSTANTS ? p->count : 0);
    } else {
        report_open(r, "ranges", '[');
        for (uint32_t i = 0; i < p->count; i++) {
            const rf_root_range *range = &p->ranges[i];
            report_open(r, NULL, '{');
            report_registers(r, range->reg_class, range->space, range->reg, range->count);
            report_number(r, "offset", range->offset);
            report_nonzero(r, "flags", range->flags);
            report_close(r, '}');
        }
        report_close(r, ']');
    }
    report_close(r, '}');
}

static void report_root_signature(report *r, const rf_root_signature *root)
{
    report_open(r, "root_signature", '{');
    report_text(r, "version", text_of(r->task, "1.%u", root->version - 1));
    report_number(r, "flags", root->flags);
    report_open(r, "parameters", '[');
    for (uint32_t i = 0; i < root->parameter_count; i++)
        report_root_parameter(r, &root->parameters[i]);
    report_close(r, ']');
    report_open(r, "static_samplers", '[');
    for (uint32_t i = 0; i < root->static_sampler_count; i++) {
        report_open(r, NULL, '{');
        report_registers(r, RF_CLASS_SAMPLER, root->static_samplers[i].space, root->static_samplers[i].reg, 1);
        report_nonzero(r, "visibility", root->static_samplers[i].visibility);
        report_close(r, '}');
    }
    report_close(r, ']');
    report_close(r, '}');
}

static void report_subobjects(report *r, const rf_shader_info *info)
{
    report_open(r, "subobjects", '[');
    for (uint32_t i = 0; i < info->subobject_count; i++) {
        report_open(r, NULL, '{');
        report_subobject(r, &info->subobjects[i]);
        if (info->subobjects[i].root_signature)
            report_root_signature(r, info->subobjects[i].root_signature);
        report_close(r, '}');
    }
    report_close(r, ']');
}

static void report_shader(report *r, const rf_shader_info *info)
{
    report_text(r, "file", info->name);
    report_text(r, "stage", rf_stage_name(info->stage));
    if (info->model_major)
        report_text(r, "shader_model", text_of(r->task, "%u.%u", info->model_major, info->model_minor));
    report_nonzero(r, "groupshared_size", info->groupshared_size);
    report_flag(r, "uses_resource_heap", info->uses_resource_heap);
    report_flag(r, "uses_sampler_heap", info->uses_sampler_heap);
    report_flag(r, "has_debug_info", info->has_debug_info);
    report_flag(r, "digest_mismatch", info->digest_mismatch);
    report_open(r, "entries", '[');
    for (uint32_t i = 0; i < info->entry_count; i++)
        report_entry(r, info->entries[i]);
    report_close(r, ']');
    report_texts(r, "exports", info->exports, info->export_count);
    if (info->subobject_count)
        report_subobjects(r, info);
    report_open(r, "bindings", '[');
    for (uint32_t i = 0; i < info->binding_count; i++)
        report_binding(r, info->bindings[i]);
    report_close(r, ']');
    if (info->root_signature)
        report_root_signature(r, info->root_signature);
}

static int info_one(task *t, const arguments *args, const char *path)
{
    const rf_shader *shader = shader_load(t, args, path, false);
    memory_stream *stream = stream_open(t);
    report r = {t, stream->file, .json = option_text(args, "json"), .fresh = true};
    report_open(&r, NULL, '{');
    report_shader(&r, shader_reflect(t, shader));
    if (r.json)
        report_vulkan_layouts(&r, shader, spirv_desc_from(t, args));
    report_close(&r, '}');
    stream_write(t, stream, "-");
    return EXIT_FINE;
}

static int info(task *t, const arguments *args)
{
    (void)t;
    return for_each_file(args, info_one);
}

static const option info_options[] = {{"json", NULL, "print a JSON object for each shader"}, {0}};

const command info_command = {
    "info",
    "SHADER...",
    "show a shader's entry points, resources and root signature",
    "Prints what each shader declares: its entry points with their signatures, its resources with their registers and "
    "members, and its root signature; with --json, also the Vulkan layout of its SPIR-V. Most values that are zero or "
    "false are left out.",
    1,
    SIZE_MAX,
    {info_options, spirv_options, hlsl_options},
    info,
};
