/* Prints what a module's metadata and other parts say, in tables like those of DXC. */
#include "dxil/tools/summary.h"

#include "ir/text/syntax.h"
#include "spec/root.h"

#include <inttypes.h>
#include <string.h>

typedef struct printer {
    rf_job *job;
    rf_text *text;
} printer;

#define PUT(p, ...) rf_appendf((p)->job, (p)->text, __VA_ARGS__)

const char *dxil_printable(rf_job *job, const char *name)
{
    enum { MAX_LENGTH = 200 };
    char *copy = rf_strndup(job, name, strnlen(name, MAX_LENGTH));
    for (char *c = copy; *c; c++)
        if ((uint8_t)*c < ' ' || *c == 0x7f)
            *c = '?';
    return copy;
}

/* The nth of the words, or else the number. */
static const char *word_for(printer *p, const char *words, uint32_t n)
{
    ir_word word = ir_value_name(&(ir_field){.form = IR_FORM_WORDS, .words = words}, n);
    return word.length ? rf_strndup(p->job, word.at, word.length) : rf_sprintf(p->job, "%u", n);
}

static const char *name_or_number(printer *p, const char *name, uint32_t n)
{
    return name ? name : rf_sprintf(p->job, "%u", n);
}

static const char *type_name(printer *p, rf_type type, bool is_signed)
{
    return ir_is_int(type) && !is_signed ? rf_sprintf(p->job, "u%u", ir_bits(type)) : rf_type_name(type);
}

static void put_signature(printer *p, const char *title, const rf_element_info *elements, uint32_t count)
{
    if (!count)
        return;
    PUT(p,
        ";\n; %s signature:\n;\n"
        "; Name                 Index Mask Register Rows   SysValue Format Stream Interpolation\n"
        "; -------------------- ----- ---- -------- ---- ---------- ------ ------ -------------\n",
        title);
    for (const rf_element_info *e = elements; e < elements + count; e++) {
        const rf_interpolation_info *mode = rf_interpolation_describe(e->interpolation);
        char mask[] = "    ";
        int first = RF_MAX(e->start_column, 0);
        memcpy(mask + first, &"xyzw"[first], e -> columns);
        PUT(p, "; %-20s %5u %s %8s %4u %10s %6s %6u %s\n", dxil_printable(p->job, e->semantic), e->semantic_index, mask,
            e->start_row < 0 ? "N/A" : rf_sprintf(p->job, "%d", e->start_row), e->rows,
            name_or_number(p, rf_semantic_name(e->system_value), e->system_value), type_name(p, e->type, e->is_signed),
            e->stream, name_or_number(p, mode ? mode->name : NULL, e->interpolation));
    }
}

static void put_entry(printer *p, const dxil_entry *entry)
{
    const rf_entry_info *e = &entry->info;
    PUT(p, ";\n; Entry point %s:", dxil_printable(p->job, e->name));
    ir_print_fields(p->job, p->text, ir_entry_fields, &(ir_entry){*e});
    PUT(p, "\n");
    const char *titles[] = {"Input", "Output", e->stage == RF_STAGE_MESH ? "Primitive output" : "Patch constant"};
    for (size_t s = 0; s < RF_COUNT(titles); s++)
        put_signature(p, titles[s], e->elements[s], e->element_count[s]);
}

static void put_members(printer *p, const rf_binding_info *b)
{
    PUT(p, ";\n; cbuffer %s\n; {\n", dxil_printable(p->job, b->name));
    for (const rf_member_info *m = b->members; m < b->members + b->member_count; m++) {
        uint32_t start = p->text->count;
        PUT(p, ";   %s%s", m->row_major ? "row_major " : "", type_name(p, m->type, m->is_signed));
        if (m->rows > 1)
            PUT(p, "x%u", m->rows);
        if (m->rows > 1 || m->columns > 1)
            PUT(p, "x%u", m->columns);
        PUT(p, " %s", dxil_printable(p->job, m->name));
        if (m->elements)
            PUT(p, "[%u]", m->elements);
        PUT(p, ";%*s ; Offset: %5u\n", RF_MAX(52 - (int)(p->text->count - start), 0), "", m->offset);
    }
    PUT(p, "; }\n");
}

static const char *format_of(printer *p, const rf_binding_info *b)
{
    if (b->stride)
        return rf_sprintf(p->job, "%u bytes", b->stride);
    if (rf_kind_describe(b->kind)->is_feedback)
        return b->feeds_back_regions ? "region used" : "min mip";
    if (!b->type)
        return "NA";
    return rf_sprintf(p->job, "%sx%u",
                      !b->is_normalized ? type_name(p, b->type, b->is_signed)
                      : b->is_signed    ? "snorm"
                                        : "unorm",
                      b->channels);
}

static const char *register_name(printer *p, rf_class reg_class, uint32_t reg, uint32_t space)
{
    if (reg == UINT32_MAX)
        return "unbound";
    const char *name = rf_sprintf(p->job, "%c%u", ir_register_letter(reg_class), reg);
    return space ? rf_sprintf(p->job, "%s,space%u", name, space) : name;
}

static const char *count_name(printer *p, uint32_t count)
{
    return count == RF_UNBOUNDED ? "unbounded" : rf_sprintf(p->job, "%u", count);
}

static void put_resource(printer *p, const dxil_resource *resource)
{
    const rf_binding_info *b = &resource->info;
    PUT(p, "; %-30s %22s %11s %5s %14s %9s%s%s%s%s%s\n", dxil_printable(p->job, b->name), rf_kind_name(b->kind),
        format_of(p, b), rf_sprintf(p->job, "%s%u", word_for(p, "T U CB S", b->reg_class), resource->id),
        register_name(p, b->reg_class, b->reg, b->space), count_name(p, b->count), b->has_counter ? " counter" : "",
        b->coherent ? " coherent" : "", b->reorder_coherent ? " reordercoherent" : "",
        b->rasterizer_ordered ? " ordered" : "", b->comparison ? " comparison" : "");
}

static void put_root_signature(printer *p, const rf_root_signature *root)
{
    PUT(p, "version 1.%u, flags %#x\n", root->version - 1, root->flags);
    for (uint32_t i = 0; i < root->parameter_count; i++) {
        const rf_root_parameter *r = &root->parameters[i];
        PUT(p, ";   %u: %s", i, word_for(p, "DescriptorTable RootConstants CBV SRV UAV", r->kind));
        if (r->kind != RF_ROOT_TABLE)
            PUT(p, " %s", register_name(p, rf_root_class(r->kind), r->reg, r->space));
        if (r->kind == RF_ROOT_CONSTANTS)
            PUT(p, " count=%u", r->count);
        PUT(p, " visibility=%s\n", root_visibility_name(r->visibility));
        for (uint32_t k = 0; r->kind == RF_ROOT_TABLE && k < r->count; k++) {
            const rf_root_range *range = &r->ranges[k];
            PUT(p, ";        %s count=%s offset=%u\n", register_name(p, range->reg_class, range->reg, range->space),
                count_name(p, range->count), range->offset);
        }
    }
    for (uint32_t i = 0; i < root->static_sampler_count; i++) {
        const rf_static_sampler *s = &root->static_samplers[i];
        PUT(p, ";   StaticSampler %s visibility=%s\n", register_name(p, RF_CLASS_SAMPLER, s->reg, s->space),
            root_visibility_name(s->visibility));
    }
}

static void put_subobject(printer *p, const rf_subobject_info *s)
{
    rf_job *job = p->job;
    PUT(p, "; %s: ", dxil_printable(job, s->name));
    switch (s->kind) {
    case RF_SUBOBJECT_STATE_OBJECT_CONFIG: PUT(p, "state object config, flags %#x\n", s->flags); break;
    case RF_SUBOBJECT_GLOBAL_ROOT_SIGNATURE:
    case RF_SUBOBJECT_LOCAL_ROOT_SIGNATURE:
        PUT(p, "%s root signature, ", s->kind == RF_SUBOBJECT_LOCAL_ROOT_SIGNATURE ? "local" : "global");
        put_root_signature(p, s->root_signature);
        break;
    case RF_SUBOBJECT_ASSOCIATION:
        PUT(p, "associates %s with", dxil_printable(job, s->subobject));
        for (uint32_t i = 0; i < s->export_count; i++)
            PUT(p, " %s", dxil_printable(job, s->exports[i]));
        PUT(p, "%s\n", s->export_count ? "" : " all that has no other");
        break;
    case RF_SUBOBJECT_SHADER_CONFIG:
        PUT(p, "shader config, payload %u bytes, attributes %u bytes\n", s->max_payload_size, s->max_attribute_size);
        break;
    case RF_SUBOBJECT_HIT_GROUP:
        PUT(p, "%s hit group, any hit \"%s\", closest hit \"%s\", intersection \"%s\"\n",
            s->procedural ? "procedural" : "triangle", dxil_printable(job, s->any_hit),
            dxil_printable(job, s->closest_hit), dxil_printable(job, s->intersection));
        break;
    default: PUT(p, "pipeline config, recursion depth %u, flags %#x\n", s->max_recursion, s->flags); break;
    }
}

void dxil_summarize(rf_job *job, const dxil_module *m, rf_text *text)
{
    printer *p = &(printer){job, text};
    PUT(p, "; Shader model %u.%u, %s, flags %#" PRIx64 "\n", m->info.model_major, m->info.model_minor,
        rf_stage_name(m->info.stage), m->flags);
    for (uint32_t i = 0; i < m->entry_count; i++)
        put_entry(p, &m->entries[i]);
    for (uint32_t i = 0; i < m->resource_count; i++)
        if (m->resources[i].info.member_count)
            put_members(p, &m->resources[i].info);
    if (m->resource_count)
        PUT(p, ";\n; Resource Bindings:\n;\n"
               "; Name                                             Kind      Format    ID      HLSL Bind     Count\n"
               "; ------------------------------ ---------------------- ----------- ----- -------------- ---------\n");
    for (uint32_t i = 0; i < m->resource_count; i++)
        put_resource(p, &m->resources[i]);
    if (m->info.root_signature) {
        PUT(p, ";\n; Root signature: ");
        put_root_signature(p, m->info.root_signature);
    }
    if (m->info.subobject_count)
        PUT(p, ";\n; Subobjects:\n;\n");
    for (uint32_t i = 0; i < m->info.subobject_count; i++)
        put_subobject(p, &m->info.subobjects[i]);
}
