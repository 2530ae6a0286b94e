/* The words for sites, elements and values. */
#include "observers/describe.h"

#include "base/number.h"
#include "interp/textures/sampler.h"
#include "texel/format.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* ---- Sites ---- */

static const interp_code *code_at_site(const interp_program *program, uint32_t site)
{
    const interp_code *code = program->codes;
    while (site >= code->first_site + code->fn->n_insts)
        code++;
    return code;
}

const ir_inst *inst_at_site(const interp_program *program, uint32_t site)
{
    const interp_code *code = code_at_site(program, site);
    return &code->fn->insts[site - code->first_site];
}

const ir_location *location_of(const interp_program *program, uint32_t site)
{
    const interp_code *code = code_at_site(program, site);
    uint32_t location = code->fn->locations ? code->fn->locations[site - code->first_site] : 0;
    return location && program->module->locations.at[location - 1].line ? &program->module->locations.at[location - 1]
                                                                        : NULL;
}

/* An optimiser drops the line of what it merges; that of the code just before is the best guess. */
const ir_location *nearest_location(const interp_program *program, uint32_t site)
{
    const interp_code *code = code_at_site(program, site);
    const ir_location *found = NULL;
    for (; code->fn->locations && !found && site > code->first_site; site--)
        found = location_of(program, site);
    return found;
}

static const char *source_line(rf_job *job, const char *text, uint32_t line)
{
    for (; text && line > 1; line--)
        text = (text = strchr(text, '\n')) ? text + 1 : NULL;
    return text ? rf_strndup(job, text, strcspn(text, "\r\n")) : NULL;
}

const rf_site *describe_site(rf_job *job, const machine *m, const char *const *instructions, uint32_t site)
{
    const interp_code *code = code_at_site(m->program, site);
    const ir_location *at = nearest_location(m->program, site);
    rf_site *out = RF_NEW(job, rf_site, 1);
    out->shader = rf_strdup(job, shader_file(m) ? shader_file(m) : "");
    out->instruction = rf_sprintf(job, "%s: %s", code->fn->desc.name, instructions[site]);
    if (at) {
        const ir_file *file = &m->module->files.at[at->file];
        out->file = rf_strdup(job, file->name);
        out->line = at->line;
        out->column = at->column;
        out->source = source_line(job, file->text, at->line);
    }
    return out;
}

/* ---- Names ---- */

#define APPEND(buffer, ...) snprintf((buffer) + strlen(buffer), sizeof(buffer) - strlen(buffer), __VA_ARGS__)

static const observed_slot *slot_in(const machine *m, const observed_dispatch *dispatch, const void *descriptor,
                                    uint32_t binding)
{
    const rf_descriptor_range *range = &m->launch->arguments->ranges[binding];
    uint64_t element = ((uintptr_t)descriptor - range->address) / interp_descriptor_size(m, binding);
    return element < range->count ? &dispatch->bindings[binding].slots[element] : NULL;
}

const observed_slot *slot_of(const machine *m, const observed_dispatch *dispatch, const void *descriptor,
                             uint32_t binding)
{
    const observed_slot *slot = slot_in(m, dispatch, descriptor, binding);
    for (uint32_t i = 0; !slot && i < m->module->bindings.count; i++)
        slot = slot_in(m, dispatch, descriptor, i);
    return slot;
}

/* The shader's name for it if it has one, else the resource's, else its register. */
spot_name name_binding(const machine *m, const observed_dispatch *dispatch, rf_val handle, unsigned lane)
{
    const ir_inst *maker = interp_inst(m, handle);
    const rf_binding_info *binding = interp_binding(m, handle);
    uint64_t address = interp_row(m, handle)[lane];
    const observed_slot *slot = slot_of(m, dispatch, (const void *)(uintptr_t)address, IR_ATTR(maker, index));
    const char *own = slot && slot->memory ? dispatch->memories[slot->memory - 1].name : "";
    spot_name name = {0};
    if (*own && (binding->in_heap || !*binding->name || maker->op != RF_OP_handle)) {
        APPEND(name.resource, "%.80s", own);
        return name;
    }
    if (binding->in_heap)
        APPEND(name.resource, "%sDescriptorHeap", binding->reg_class == RF_CLASS_SAMPLER ? "Sampler" : "Resource");
    else if (*binding->name)
        APPEND(name.resource, "%.80s", binding->name);
    else
        APPEND(name.resource, "%c%u.space%u", ir_register_letter(binding->reg_class), binding->reg, binding->space);
    if (binding->count > 1 && maker->op == RF_OP_handle)
        APPEND(name.resource, "[%u]", (uint32_t)interp_row(m, maker->src[0])[lane]);
    return name;
}

spot_name name_variable(const rf_variable_desc *desc, int64_t offset, uint32_t size)
{
    spot_name name = {0};
    APPEND(name.resource, "%.100s", desc->name && *desc->name ? desc->name : "local");
    if (offset || desc->size > size)
        APPEND(name.element, "[%" PRId64 "]", offset / size);
    return name;
}

static int32_t signed_word(const machine *m, rf_val value, unsigned lane)
{
    return (int32_t)interp_row(m, value)[lane];
}

static void name_texel(const machine *m, const ir_inst *in, unsigned lane, spot_name *name)
{
    const rf_tex_args args = ir_get_tex_args(in->src);
    for (int i = 0; i < 3 && args.coord[i]; i++)
        APPEND(name->element, "%s%d", i ? ", " : "[",
               (int32_t)(interp_row(m, args.coord[i])[lane] + interp_row(m, args.offset[i])[lane]));
    if (args.layer)
        APPEND(name->element, ", %d", signed_word(m, args.layer, lane));
    APPEND(name->element, "]");
    bool multisampled = rf_kind_describe(interp_binding(m, args.texture)->kind)->is_multisampled;
    if (multisampled || signed_word(m, args.level, lane))
        APPEND(name->element, " %s %d", multisampled ? "sample" : "mip", signed_word(m, args.level, lane));
}

/* A sample's operands do not say which texel it reads. */
static void name_sampled_texel(const interp_access *access, spot_name *name)
{
    const rf_view_descriptor *view = access->view;
    const texel_position at = texel_at_address(view, access->size, access->address);
    for (unsigned i = 0; i < rf_kind_describe((rf_kind)view->kind)->dimensions; i++)
        APPEND(name->element, "%s%u", i ? ", " : "[", at.position[i]);
    if (view->layers > 1)
        APPEND(name->element, ", %u", at.layer);
    APPEND(name->element, "]");
    if (at.mip)
        APPEND(name->element, " mip %u", at.mip);
}

int64_t access_offset(const machine *m, const ir_inst *in, const interp_access *access)
{
    return signed_word(m, interp_operands(m, in).offset, access->lane) + (int64_t)access->component * access->size;
}

spot_name name_access(const machine *m, const observed_dispatch *dispatch, const ir_inst *in,
                      const interp_access *access)
{
    unsigned lane = access->lane;
    if (access->object)
        return name_variable(access->object->desc, access_offset(m, in, access), access->size);
    spot_name name = name_binding(m, dispatch, in->src[0], lane);
    if (ir_is(in, IR_TEXTURE) || in->op == RF_OP_write_feedback) {
        if (ir_is(in, IR_ACCESS))
            name_texel(m, in, lane, &name);
        else if (access->address)
            name_sampled_texel(access, &name);
        return name;
    }
    const ir_access given = interp_operands(m, in);
    const int64_t offset = access_offset(m, in, access);
    if (given.element)
        APPEND(name.element, "[%d]", signed_word(m, given.element, lane));
    if (!given.element || offset || interp_binding(m, given.base)->stride > access->size)
        APPEND(name.element, " at byte %" PRId64, offset);
    return name;
}

/* ---- Values ---- */

value_text show_value(rf_type type, uint64_t bits)
{
    enum { LARGEST_PLAIN = 1 << 24 };
    value_text out = {0};
    int64_t number = rf_sign_extend(bits, ir_bits(type));
    if (type == RF_BOOL)
        APPEND(out.text, "%s", bits ? "true" : "false");
    else if (ir_is_float(type))
        APPEND(out.text, "%.*g", type == RF_F64 ? 17 : 9, ir_float_value(type, bits, false));
    else if (number < 0 || number > LARGEST_PLAIN)
        APPEND(out.text, "%" PRId64 " (0x%" PRIx64 ")", number, bits);
    else
        APPEND(out.text, "%" PRId64, number);
    return out;
}

value_text show_texel(rf_format format, const void *texel)
{
    const rf_format_info *info = rf_format_describe(format);
    value_text out = {0};
    uint32_t words[4];
    rf_texel_read(info, texel, words);
    for (unsigned c = 0; c < 4; c++) {
        if (!rf_format_channel(info, c).bits)
            continue;
        APPEND(out.text, "%s", *out.text ? ", " : "");
        if (info->is_integer)
            APPEND(out.text, "%" PRId64, info->encoding == RF_ENCODING_SINT ? (int32_t)words[c] : (int64_t)words[c]);
        else
            APPEND(out.text, "%.9g", rf_bits_float(words[c]));
    }
    return out;
}
