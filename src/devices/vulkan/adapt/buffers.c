/* What a shader asks about a buffer, answered from the table of extents in place of the driver. Lavapipe crashes on a
 * sparse read of a buffer that is not sparse, and gives all lanes the size of the first lane's buffer. Mesa also hands
 * a stored value to a later load of that address, though out of bounds the load must give zero. */
#include "devices/vulkan/adapt/control.h"
#include "ir/emit.h"

/* No view is this large, and an access that starts here does not wrap. */
#define PAST_ANY_VIEW 0x80000000u

static uint32_t binding_of(const vk_adapting *a, rf_val handle)
{
    return IR_ATTR(&ir_builder_function(a->b)->insts[handle], index);
}

/* Loads from the handle's item of the table, which is `extents` long. */
static rf_val load_item(const vk_adapting *a, rf_val handle, uint32_t extents, uint32_t byte, rf_type type,
                        uint32_t count)
{
    rf_builder *b = a->b;
    vk_variant *variant = a->variant;
    uint32_t range = a->stage->first_range + binding_of(a, handle);
    if (!variant->first_extent[range]) {
        variant->first_extent[range] = 1 + variant->extent_count;
        variant->extent_count += extents * variant->shapes[range].descriptors;
    }
    size_t first = offsetof(vk_control, extents) + (variant->first_extent[range] - 1) * sizeof(vk_extent);
    rf_val element = ir_builder_function(b)->insts[handle].src[0];
    rf_val offset = rf_imul(b, element, rf_u32(b, extents * (uint32_t)sizeof(vk_extent)));
    offset = rf_iadd(b, offset, rf_u32(b, (uint32_t)first + byte));
    rf_val table = vk_extra_handle(a, VK_BINDING_CONTROL);
    return rf_buf_load(b, table, RF_NONE, offset,
                       RF_WITH(.type = type, .count = count, .access = RF_ACCESS_CAN_REORDER));
}

rf_val vk_view_has(const vk_adapting *a, rf_val handle, size_t field)
{
    return INT_OP(a->b, ine, load_item(a, handle, 1, (uint32_t)field, RF_I32, 1), 0);
}

/* The size of the handle's view, and as the next value how much of that is mapped. */
static rf_val load_extent(const vk_adapting *a, rf_val handle)
{
    return load_item(a, handle, 1, 0, RF_I32, 2);
}

/* What lies outside the view, or outside its structure, counts as mapped. */
static rf_val is_load_mapped(const vk_adapting *a, ir_access load)
{
    rf_builder *b = a->b;
    uint32_t bytes = ir_bytes(load.type);
    uint32_t stride = a->module->bindings.at[binding_of(a, load.base)].stride;
    rf_val limit = load_extent(a, load.base);
    rf_val mapped = limit + 1;
    rf_val end = rf_iand(b, load.offset, rf_u32(b, ~(RF_MIN(bytes, 4u) - 1)));
    if (load.element && stride) {
        rf_val structure = rf_u32(b, stride);
        rf_val exists = rf_ult(b, load.element, rf_udiv(b, limit, structure));
        rf_val start = rf_imul(b, load.element, structure);
        rf_val after = rf_iadd(b, start, structure);
        end = rf_iadd(b, start, rf_umin(b, end, structure));
        limit = rf_select(b, exists, after, rf_u32(b, 0));
    }
    end = rf_umin(b, end, rf_u32(b, PAST_ANY_VIEW));
    rf_val unmapped = rf_imm(b, RF_BOOL, false);
    for (uint32_t k = 0; k < load.count; k++) {
        end = rf_iadd(b, end, rf_u32(b, bytes));
        rf_val inside = rf_ule(b, end, limit);
        unmapped = rf_ior(b, unmapped, rf_iand(b, inside, rf_ult(b, mapped, end)));
    }
    return rf_inot(b, unmapped);
}

/* Only a buffer can be reserved. */
static rf_val is_texel_mapped(const vk_adapting *a, const rf_tex_args *args)
{
    rf_builder *b = a->b;
    if (a->module->bindings.at[binding_of(a, args->texture)].kind != RF_KIND_TYPED_BUFFER)
        return rf_imm(b, RF_BOOL, true);
    rf_val size = load_extent(a, args->texture);
    rf_val texel = args->offset[0] ? rf_iadd(b, args->coord[0], args->offset[0]) : args->coord[0];
    rf_val outside = rf_ule(b, size, texel);
    return rf_ior(b, outside, rf_ult(b, texel, size + 1));
}

uint32_t *vk_find_stores(const ir_module *module, const ir_function *fn)
{
    uint32_t *from = RF_NEW(module->job, uint32_t, module->bindings.count);
    const uint32_t *match = ir_match_scopes(module->job, fn);
    uint32_t outer_loop = 0;
    for (uint32_t at = 1; at < fn->n_insts; at++) {
        const ir_inst *in = &fn->insts[at];
        if (outer_loop && at > match[outer_loop])
            outer_loop = 0;
        if (!outer_loop && in->op == RF_OP_loop)
            outer_loop = at;
        if (in->op != RF_OP_buf_store)
            continue;
        uint32_t *first = &from[IR_ATTR(&fn->insts[in->src[0]], index)];
        if (!*first)
            *first = outer_loop ? outer_loop : at;
    }
    return from;
}

static bool may_follow_store(const ir_rewrite *r, const ir_inst *in)
{
    const vk_adapting *a = r->context;
    if (in->op != RF_OP_buf_load)
        return false;
    const uint32_t from = a->stored_from[IR_ATTR(&r->old->insts[in->src[0]], index)];
    return from && from < r->at;
}

bool vk_adapt_buffer_op(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    const vk_adapting *a = r->context;
    if (in->op == RF_OP_sampler_word) {
        *out = load_item(a, src[0], VK_SAMPLER_EXTENTS, IR_ATTR(in, index), (rf_type)in->type, 1);
        return true;
    }
    if (in->op == RF_OP_buf_size) {
        const rf_binding_info *binding = &a->module->bindings.at[binding_of(a, src[0])];
        uint32_t unit = binding->kind == RF_KIND_STRUCTURED_BUFFER ? RF_MAX(binding->stride, 1u) : 1;
        rf_val size = load_extent(a, src[0]);
        *out = rf_udiv(r->b, size, rf_u32(r->b, unit));
        return true;
    }
    bool is_read =
        in->op == RF_OP_buf_load || (ir_ops[in->op].flags & IR_TEXTURE && ir_result_count(r->old, r->at) > 4);
    const bool is_sparse = is_read && IR_ATTR(in, access) & RF_ACCESS_SPARSE;
    const bool afresh = may_follow_store(r, in);
    if (!is_sparse && !afresh)
        return false;
    rf_attrs attrs = ir_get_attrs(in);
    attrs.access &= ~(uint32_t)RF_ACCESS_SPARSE;
    attrs.access |= afresh ? RF_ACCESS_VOLATILE : 0;
    rf_val first = rf_build(r->b, (rf_op)in->op, src, in->n_src, NULL, 0, &attrs);
    uint32_t count = ir_result_count(r->old, r->at) - is_sparse;
    for (uint32_t k = 0; k < count; k++)
        out[k] = first + k;
    if (!is_sparse)
        return true;
    if (in->op == RF_OP_buf_load) {
        out[count] = is_load_mapped(a, ir_get_access(r->old, in, src));
    } else {
        rf_tex_args args = ir_get_tex_args(src);
        out[count] = is_texel_mapped(a, &args);
    }
    return true;
}
