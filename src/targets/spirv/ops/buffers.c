/* Raw, structured and constant buffers. The device checks bounds where it is robust; since it may drop a whole vector
 * of which a part is outside, and Direct3D does not, only a structured buffer's elements are accessed as vectors. */
#include "targets/spirv/writer.h"

enum { LONGEST_ACCESS = 8192 };

static SpvId size_in_bytes(spirv_writer *w, rf_val handle, const spirv_memory *memory)
{
    SpvId count;
    if (memory->image) {
        SPV_REQUIRE(w, ImageQuery);
        count = SPV_OP(w, ImageQuerySize, w->u32, memory->image);
    } else if (memory->storage == SpvStorageClassStorageBuffer) {
        SpvId block = memory->chain[0];
        if (w->ids[handle]) {
            block = SPV_OP(w, AccessChain, spirv_pointer_type(w, memory->storage, spirv_memory_block(w, memory)), block,
                           w->ids[handle]);
            spirv_mark_nonuniform(w, block, memory->access & RF_ACCESS_NONUNIFORM);
        }
        count = SPV_OP(w, ArrayLength, w->u32, block, 0);
    } else {
        return 0;
    }
    return SPV_OP(w, IMul, w->u32, count, spirv_u32(w, ir_bytes(memory->unit)));
}

static SpvId in_units(spirv_writer *w, SpvId bytes, const spirv_memory *memory)
{
    return SPV_OP(w, UDiv, w->u32, bytes, spirv_u32(w, ir_bytes(memory->unit)));
}

static void add_bounds(spirv_writer *w, rf_val handle, spirv_memory *memory)
{
    const spirv_binding *binding = spirv_binding_of(w, handle);
    if (binding->place.has_offsets) {
        SpvId size;
        memory->base = in_units(w, spirv_view_bounds(w, handle, &size), memory);
        memory->limit = in_units(w, size, memory);
    } else if (binding->place.location > RF_SPIRV_AT_TABLE || spirv_use_feature(w, RF_SPIRV_robust_buffers)) {
        return;
    } else if (memory->storage == SpvStorageClassUniform) {
        const rf_binding_info *info = binding->resource.binding;
        memory->has_length = info->kind == RF_KIND_CONSTANT_BUFFER;
        memory->length = (uint32_t)(rf_align_up(info->stride, 16) / 4);
    } else if (memory->storage != SpvStorageClassPhysicalStorageBuffer) {
        memory->limit = in_units(w, size_in_bytes(w, handle, memory), memory);
    }
}

static SpvId at_most(spirv_writer *w, SpvId x, uint32_t *bound, uint32_t most)
{
    if (*bound <= most)
        return x;
    *bound = most;
    return SPV_GLSL(w, UMin, w->u32, x, spirv_u32(w, most));
}

static bool wraps(const spirv_writer *w, rf_val handle)
{
    const spirv_binding *binding = spirv_binding_of(w, handle);
    return w->desc->like_drivers && binding->resource.binding->kind == RF_KIND_RAW_BUFFER &&
           binding->place.location != RF_SPIRV_AT_ADDRESS;
}

/* Drivers compute offsets in 32 bits, so an address that would wrap is held just under 4 GiB, outside any view. */
static spirv_address address_in_buffer(spirv_writer *w, const ir_inst *in, const ir_access *access, uint32_t stride)
{
    const uint32_t size = access->count * ir_bytes(access->type);
    spirv_address at = spirv_address_of(w, access->offset, RF_MAX(IR_ATTR(in, align), 1u));
    if (wraps(w, access->base))
        return at;
    uint32_t last = (UINT32_MAX - size) & ~63u;
    uint64_t element = 0;
    if (!access->element || ir_get_constant(w->fn, access->element, &element) || !stride) {
        uint32_t start = (uint32_t)RF_MIN(element * stride, (uint64_t)last);
        if (!at.id) {
            at.add = at.bound = (uint32_t)RF_MIN((uint64_t)start + at.add, (uint64_t)last);
            return at;
        }
        if (start || size > RF_MIN(at.align, 16u))
            at.id = at_most(w, at.id, &at.bound, (last - start) & ~63u);
        at.add = start;
        at.bound += start;
        return at;
    }
    uint32_t bound = (uint32_t)spirv_upper_bound(w, access->element);
    /* The same for every member, so that a driver sees which accesses are neighbours. */
    uint32_t most = (UINT32_MAX - LONGEST_ACCESS) / stride;
    SpvId index = at_most(w, spirv_value(w, access->element), &bound, most - (most > 0));
    uint32_t align = stride & -stride;
    if (!at.id)
        return (spirv_address){index, stride, at.add, align, UINT32_MAX};
    SpvId bytes = SPV_OP(w, IAdd, w->u32, SPV_OP(w, IMul, w->u32, index, spirv_u32(w, stride)), at.id);
    return (spirv_address){bytes, 1, 0, RF_MIN(align, at.align), UINT32_MAX};
}

static uint32_t choose_view(spirv_writer *w, const ir_inst *in, const ir_access *access, spirv_address at)
{
    const rf_type type = access->type;
    const uint32_t count = access->count;
    const spirv_binding *binding = spirv_binding_of(w, access->base);
    if (in->op == RF_OP_buf_atomic || ir_bytes(type) < 4)
        return ir_int_type(type);
    bool whole =
        binding->resource.binding->kind != RF_KIND_RAW_BUFFER || binding->place.location == RF_SPIRV_AT_ADDRESS;
    if (ir_bytes(type) != 4 || count < 2 || !whole || IR_ATTR(in, skip_mask) || binding->place.has_offsets ||
        !(w->features & RF_SPIRV_BIT(robust_buffers)))
        return RF_I32;
    /* A load may take more than it needs, from the same element. */
    uint32_t size = count == 3 && in->op == RF_OP_buf_load && access->element ? 16 : 4 * count;
    if ((size != 8 && size != 16) || at.add % size || (at.id && at.align % size) ||
        (access->element && binding->resource.binding->stride % size))
        return RF_I32;
    return size == 16 ? SPIRV_VIEW_ROWS : SPIRV_VIEW_PAIRS;
}

void spirv_emit_buffer_access(spirv_writer *w, const ir_inst *in)
{
    const ir_access access = ir_get_access(w->fn, in, in->src);
    const rf_val handle = access.base;
    const rf_binding_info *info = spirv_binding_of(w, handle)->resource.binding;
    spirv_address at = address_in_buffer(w, in, &access, info->stride);
    spirv_memory memory = spirv_buffer_memory(w, handle, choose_view(w, in, &access, at));
    memory.access |= IR_ATTR(in, access) & ~(uint32_t)RF_ACCESS_NONUNIFORM;
    memory.access |= info->rasterizer_ordered ? RF_ACCESS_COHERENT : 0;
    memory.shared = info->reg_class == RF_CLASS_UAV && memory.storage != SpvStorageClassUniform;
    memory.wraps = wraps(w, handle);
    add_bounds(w, handle, &memory);
    if (in->op == RF_OP_buf_store)
        spirv_store(w, in, &memory, at);
    else if (in->op == RF_OP_buf_load)
        spirv_load(w, in, &memory, at);
    else
        spirv_atomic(w, in, &memory, at);
}

void spirv_emit_buffer_size(spirv_writer *w, const ir_inst *in)
{
    rf_val handle = in->src[0];
    const spirv_binding *binding = spirv_binding_of(w, handle);
    const rf_binding_info *info = binding->resource.binding;
    bool structured = info->kind == RF_KIND_STRUCTURED_BUFFER && info->stride;
    SpvId size;
    if (binding->place.has_offsets) {
        spirv_view_bounds(w, handle, &size);
    } else {
        spirv_memory memory = spirv_buffer_memory(w, handle, structured && info->stride % 4 ? RF_I16 : RF_I32);
        size = size_in_bytes(w, handle, &memory);
    }
    if (!size)
        spirv_refuse(w, "GetDimensions of a buffer that is a root argument, an address or a uniform buffer");
    w->ids[w->at] = structured ? SPV_OP(w, UDiv, w->u32, size, spirv_u32(w, info->stride)) : size;
}

static SpvId is_not_null(spirv_writer *w, SpvId address)
{
    const SpvId low = SPV_OP(w, CompositeExtract, w->u32, address, 0);
    const SpvId high = SPV_OP(w, CompositeExtract, w->u32, address, 1);
    return SPV_OP(w, INotEqual, w->boolean, SPV_OP(w, BitwiseOr, w->u32, low, high), spirv_u32(w, 0));
}

/* A view without a counter has the address 0, where a descriptor would be null. It counts nothing, and gives 0. */
void spirv_emit_counter(spirv_writer *w, const ir_inst *in)
{
    const bool is_listed = spirv_is_address(spirv_binding_of(w, in->src[0])->place.counter_form);
    const SpvId address = is_listed ? spirv_listed_address(w, in->src[0], true) : 0;
    const spirv_guard guard = spirv_begin_guard(w, address ? is_not_null(w, address) : 0);
    spirv_memory memory = spirv_counter_memory(w, in->src[0], address);
    SpvId pointer = spirv_unit_pointer(w, &memory, spirv_u32(w, 0));
    SpvId old = SPV_OP(w, AtomicIAdd, w->u32, pointer, spirv_u32(w, SpvScopeQueueFamily),
                       spirv_u32(w, SpvMemorySemanticsMaskNone), spirv_value(w, in->src[1]));
    w->ids[w->at] = spirv_end_guard(w, guard, w->u32, old);
}
