/* Lowers local root signatures. Root constants are read from the shader record. A table or a root descriptor is a heap
 * slot that the record holds, so no device has to know of local bindings. */
#include "passes/ray_locals.h"

#include "base/map.h"
#include "spec/root.h"

typedef struct lowering {
    const rf_root_signature *signature;
    uint32_t *offsets; /* of each parameter in the record */
    ray_samplers *samplers;
    rf_map heap_views; /* a binding to 1 + the binding that views the heap alike */
} lowering;

/* Where the signature puts a register. */
typedef struct location {
    const rf_root_parameter *parameter;
    const rf_static_sampler *static_sampler;
    uint32_t offset; /* of the parameter in the record */
    uint32_t slot;   /* from the start of a table */
} location;

/* All ray tracing stages see the same. */
static location locate(const lowering *l, const rf_binding_info *binding, uint32_t reg)
{
    if (binding->in_heap)
        return (location){0};
    rf_root_location found =
        rf_root_locate(l->signature, RF_STAGE_RAY_GENERATION, binding->reg_class, binding->space, reg);
    if (!found.parameter)
        return (location){.static_sampler = found.static_sampler};
    return (location){.parameter = found.parameter,
                      .offset = l->offsets[found.parameter - l->signature->parameters],
                      .slot = (uint32_t)found.offset};
}

/* The element of a `handle` op if it is a constant, else 0: an array that is indexed lies in one range. */
static uint32_t known_element(const ir_function *fn, const ir_inst *handle)
{
    uint64_t element = 0;
    ir_get_constant(fn, handle->src[0], &element);
    return (uint32_t)element;
}

static location locate_handle(const ir_rewrite *r, rf_val handle)
{
    const ir_inst *in = &r->old->insts[handle];
    if (in->op != RF_OP_handle)
        return (location){0};
    const rf_binding_info *binding = ir_binding_of(r->module, r->old, handle);
    return locate(r->context, binding, binding->reg + known_element(r->old, in));
}

static rf_val static_sampler_handle(ir_rewrite *r, rf_static_sampler fixed)
{
    lowering *l = r->context;
    rf_binding_info binding = *ir_binding_of(r->module, r->old, r->at);
    binding.space = fixed.space = RAY_PRIVATE_SPACE;
    binding.reg = fixed.reg = l->samplers->count;
    binding.count = 1;
    RF_PUSH(r->module->job, l->samplers, fixed);
    uint32_t index = rf_add_binding(r->b, &binding);
    return rf_handle(r->b, rf_u32(r->b, 0), RF_WITH(.index = index));
}

static rf_val heap_handle(ir_rewrite *r, const ir_inst *in, rf_val element, location at)
{
    rf_builder *b = r->b;
    lowering *l = r->context;
    rf_binding_info view = *ir_binding_of(r->module, r->old, r->at);
    rf_val inside = rf_ult(b, element, rf_u32(b, view.count));
    rf_val slot = rf_record_load(b, rf_u32(b, at.offset), NULL);
    slot = rf_iadd(b, slot, rf_iadd(b, element, rf_u32(b, at.slot - known_element(r->old, in))));
    slot = rf_select(b, inside, slot, rf_u32(b, UINT32_MAX));
    uint32_t *index = rf_map_slot(r->module->job, &l->heap_views, IR_ATTR(in, index));
    if (!*index) {
        view.in_heap = true;
        view.space = view.reg = 0;
        view.count = RF_UNBOUNDED;
        *index = 1 + rf_add_binding(b, &view);
    }
    return rf_handle(b, slot, RF_WITH(.index = *index - 1, .access = IR_ATTR(in, access) | RF_ACCESS_NONUNIFORM));
}

/* The word of root constants that holds the byte at `offset`, or 0 past their end. */
static rf_val constant_word(rf_builder *b, location at, rf_val offset)
{
    rf_val zero = rf_u32(b, 0), inside = rf_ult(b, offset, rf_u32(b, 4 * at.parameter->count));
    offset = rf_select(b, inside, rf_iand(b, offset, rf_u32(b, ~3u)), zero);
    return rf_select(b, inside, rf_record_load(b, rf_iadd(b, offset, rf_u32(b, at.offset)), NULL), zero);
}

static rf_val read_constant(rf_builder *b, location at, rf_val offset, rf_type type)
{
    rf_val bits = constant_word(b, at, offset);
    if (ir_bytes(type) == 8) {
        bits = rf_make_u64(b, bits, constant_word(b, at, rf_iadd(b, offset, rf_u32(b, 4))));
    } else if (ir_bytes(type) < 4) {
        rf_val byte = rf_iand(b, offset, rf_u32(b, 4 - ir_bytes(type)));
        bits = rf_u2u(b, ir_int_type(type), rf_ushr(b, bits, rf_imul(b, byte, rf_u32(b, 8))));
    }
    return rf_bitcast(b, type, bits);
}

static bool lower(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    if (in->op == RF_OP_handle) {
        location at = locate_handle(r, r->at);
        if (at.static_sampler)
            *out = static_sampler_handle(r, *at.static_sampler);
        if (!at.parameter)
            return at.static_sampler != NULL;
        if (at.parameter->kind != RF_ROOT_CONSTANTS)
            *out = heap_handle(r, in, src[0], at);
        return at.parameter->kind != RF_ROOT_CONSTANTS;
    }
    location at = in->n_src ? locate_handle(r, in->src[0]) : (location){0};
    if (!at.parameter || at.parameter->kind != RF_ROOT_CONSTANTS)
        return false;
    if (in->op != RF_OP_buf_load || IR_ATTR(in, access) & RF_ACCESS_SPARSE)
        rf_fail(r->module->job, RF_ERR_UNSUPPORTED, "%s uses local root constants in %s, which needs a descriptor",
                r->old->desc.name, ir_ops[in->op].name);
    const ir_access load = ir_get_access(r->old, in, src);
    for (uint32_t k = 0; k < load.count; k++) {
        rf_val offset = rf_iadd(r->b, load.offset, rf_u32(r->b, k * ir_bytes(load.type)));
        out[k] = read_constant(r->b, at, offset, load.type);
    }
    return true;
}

uint32_t pass_lower_local_root(ir_module *module, uint32_t function, const rf_root_signature *signature,
                               ray_samplers *samplers)
{
    enum { IDENTIFIER_BYTES = 32, MOST_BYTES = RF_MAX_RECORD_BYTES - IDENTIFIER_BYTES };
    lowering l = {signature, RF_NEW(module->job, uint32_t, signature->parameter_count), samplers};
    uint64_t words = 0;
    for (uint32_t i = 0; i < signature->parameter_count; i++) {
        const rf_root_parameter *p = &signature->parameters[i];
        if ((unsigned)p->kind > RF_ROOT_UAV)
            rf_fail(module->job, RF_ERR_ARGUMENT, "parameter %u of a local root signature has the kind %u", i, p->kind);
        if (!rf_root_is_visible(signature, p->visibility, RF_STAGE_RAY_GENERATION))
            rf_fail(module->job, RF_ERR_ARGUMENT, "parameter %u of a local root signature is not visible to all", i);
        l.offsets[i] = (uint32_t)(4 * root_pack_argument(p, true, &words));
        if (4 * words > MOST_BYTES)
            rf_fail(module->job, RF_ERR_LIMIT, "a local root signature takes more than %d bytes", MOST_BYTES);
    }
    ir_rewrite_function(module, function, lower, &l);
    ir_sweep(module, &module->functions.at[function]);
    return (uint32_t)(4 * words);
}
