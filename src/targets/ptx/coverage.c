/* The formats, samplers and ops that CUDA's texture and surface objects serve. */
#include "targets/ptx/coverage.h"

#include "ir/builder.h"

#include <string.h>

/* ---- Formats and samplers ---- */

/* A gather's results are exact, which the hardware's conversion from sRGB is not. */
bool ptx_object_serves_format(ptx_object_use use, rf_format format)
{
    const rf_format_info *info = rf_format_describe(format);
    if (!info || info->is_integer || info->is_compressed)
        return false;
    if (use == PTX_GATHERS && info->encoding == RF_ENCODING_SRGB)
        return false;
    const size_t channels = strlen(info->channels);
    return channels != 3 && !strncmp(info->channels, "RGBA", channels) &&
           (size_t)info->bytes * 8 == channels * info->bits[0];
}

static bool has_mode(const rf_sampler_descriptor *s, rf_address_mode mode)
{
    return s->address[0] == mode || s->address[1] == mode || s->address[2] == mode;
}

/* The hardware may round any other colour to the format. */
static bool has_plain_border(const rf_sampler_descriptor *s)
{
    for (unsigned c = 0; c < 4; c++)
        if (s->border[c] != 0 && s->border[c] != 1)
            return false;
    return true;
}

/* A point sample is one load, and the generated code picks exactly the texel that the other devices do. */
bool ptx_object_serves_sampler(ptx_object_use use, const rf_sampler_descriptor *s)
{
    if (!s->present || has_mode(s, RF_ADDRESS_MIRROR_ONCE))
        return false;
    if (use == PTX_GATHERS)
        return !has_mode(s, RF_ADDRESS_BORDER) || has_plain_border(s);
    return s->min_filter == RF_FILTER_LINEAR && s->mag_filter == RF_FILTER_LINEAR && s->reduction == RF_REDUCE_AVERAGE;
}

/* ---- Samples and gathers ---- */

static const binding_facts *facts_of(const ir_function *fn, rf_val handle, const binding_facts *facts)
{
    static const binding_facts none;
    const ir_inst *in = &fn->insts[handle];
    return facts && in->op == RF_OP_handle ? &facts[IR_ATTR(in, index)] : &none;
}

static ptx_object_use use_of(const ir_inst *in)
{
    return in->op == RF_OP_tex_gather ? PTX_GATHERS : PTX_FILTERS;
}

bool ptx_has_offset(const ir_function *fn, const ir_inst *in)
{
    const rf_tex_args args = ir_get_tex_args(in->src);
    uint64_t offset;
    for (unsigned i = 0; i < 3; i++)
        if (args.offset[i] && (!ir_get_constant(fn, args.offset[i], &offset) || offset))
            return true;
    return false;
}

bool ptx_heeds_anisotropy(const ir_module *module, const ir_function *fn, const ir_inst *in)
{
    const rf_tex_args args = ir_get_tex_args(in->src);
    const rf_kind kind = ir_binding_of(module, fn, args.texture)->kind;
    return in->op == RF_OP_tex_sample && !args.level && rf_kind_describe(kind)->dimensions == 2;
}

/* An object has no comparison function, and CUDA gathers from plain 2D arrays only. */
static bool has_instruction(const ir_module *module, const ir_function *fn, const ir_inst *in)
{
    if (in->op != RF_OP_tex_sample && in->op != RF_OP_tex_gather)
        return false;
    const rf_tex_args args = ir_get_tex_args(in->src);
    const rf_binding_info *binding = ir_binding_of(module, fn, args.texture);
    if (binding->reg_class != RF_CLASS_SRV || args.reference || IR_ATTR(in, access) & RF_ACCESS_SPARSE)
        return false;
    if (in->op == RF_OP_tex_gather && (binding->kind != RF_KIND_2D || args.level))
        return false;
    return in->type == RF_F32 || in->type == RF_F16;
}

static ptx_coverage formats_served(ptx_object_use use, const binding_facts *facts)
{
    bool some = false, others = false;
    for (unsigned word = 0; word < RF_COUNT(facts->formats); word++)
        for (uint64_t rest = facts->formats[word]; rest; rest &= rest - 1) {
            const rf_format format = (rf_format)(64 * word + (unsigned)__builtin_ctzll(rest));
            *(ptx_object_serves_format(use, format) ? &some : &others) = true;
        }
    if (others && !some)
        return PTX_NEVER;
    return some && !others && !facts->may_lack_objects ? PTX_ALWAYS : PTX_SOMETIMES;
}

/* Offsets apart, which a later pass may find to be 0. */
static ptx_coverage bindings_served(const ir_module *module, const ir_function *fn, const ir_inst *in,
                                    const binding_facts *facts)
{
    if (!has_instruction(module, fn, in))
        return PTX_NEVER;
    const rf_tex_args args = ir_get_tex_args(in->src);
    const ptx_coverage formats = formats_served(use_of(in), facts_of(fn, args.texture, facts));
    const binding_facts *samplers = facts_of(fn, args.sampler, facts);
    if (!samplers->one_sampler)
        return RF_MIN(formats, PTX_SOMETIMES);
    /* The hardware places its probes in a way of its own. */
    if (samplers->sampler.max_anisotropy > 1 && ptx_heeds_anisotropy(module, fn, in))
        return PTX_NEVER;
    return ptx_object_serves_sampler(use_of(in), &samplers->sampler) ? formats : PTX_NEVER;
}

/* An offset moves the coordinates, which is right for one size of mip only. */
ptx_coverage ptx_objects_cover(const ir_module *module, const ir_function *fn, const ir_inst *in,
                               const binding_facts *facts)
{
    if (in->op == RF_OP_tex_sample && ptx_has_offset(fn, in) && !facts_of(fn, in->src[0], facts)->one_mip)
        return PTX_NEVER;
    return bindings_served(module, fn, in, facts);
}

/* ---- Loads and stores ---- */

static bool orders_device_memory(const ir_inst *in)
{
    return in->op == RF_OP_barrier && IR_ATTR(in, memory) & RF_MEMORY_DEVICE;
}

/* A kernel need not see its own writes to a surface (CUDA Programming Guide, "Read/Write Coherency"), and PTX's memory
 * model leaves surfaces out. So a UAV takes only stores that nothing orders. No surface atomic returns a value. */
static bool surface_serves(const rf_binding_info *binding, const ir_inst *in, const binding_facts *facts, bool fences)
{
    const int formats = __builtin_popcountll(facts->formats[0]) + __builtin_popcountll(facts->formats[1]);
    if (formats != 1 || (in->op != RF_OP_tex_load && in->op != RF_OP_tex_store))
        return false;
    if (binding->reg_class == RF_CLASS_SRV)
        return true;
    const bool ordered = fences || binding->coherent || IR_ATTR(in, access) & (RF_ACCESS_COHERENT | RF_ACCESS_VOLATILE);
    return in->op == RF_OP_tex_store && !ordered;
}

/* ---- Bindings ---- */

/* The descriptor has the answer to a query. */
static bool touches_texels(const ir_function *fn, const ir_inst *in)
{
    const bool on_handle = in->n_src && in->src[0] && fn->insts[in->src[0]].type == RF_HANDLE;
    return on_handle && in->op != RF_OP_tex_size && in->op != RF_OP_tex_lod;
}

ptx_binding_use *ptx_find_binding_uses(rf_job *job, const ir_module *module, const binding_facts *facts)
{
    ptx_binding_use *uses = RF_NEW(job, ptx_binding_use, module->bindings.count);
    const bool fences = ir_module_has(module, orders_device_memory);
    for (const ir_function *fn = module->functions.at; fn < module->functions.at + module->functions.count; fn++)
        for (const ir_inst *in = fn->insts; in < fn->insts + fn->n_insts; in++) {
            if (!touches_texels(fn, in))
                continue;
            const uint32_t index = IR_ATTR(&fn->insts[in->src[0]], index);
            if (surface_serves(&module->bindings.at[index], in, facts_of(fn, in->src[0], facts), fences)) {
                uses[index].objects |= 1u << PTX_SURFACE;
                continue;
            }
            uses[index].needs_linear |= ptx_objects_cover(module, fn, in, facts) != PTX_ALWAYS;
            if (bindings_served(module, fn, in, facts) == PTX_NEVER)
                continue;
            uses[index].objects |= 1u << use_of(in);
            uses[IR_ATTR(&fn->insts[ir_get_tex_args(in->src).sampler], index)].objects |= 1u << use_of(in);
        }
    return uses;
}
