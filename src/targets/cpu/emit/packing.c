/* The vectors of bundles. A member is taken out of its bundle only where something asks for it alone. */
#include "targets/cpu/emit/emit.h"

LLVMTypeRef cpu_packed_type(const cpu_emitter *e, rf_type type)
{
    return llvm.VectorType(e->u->types[type], CPU_BUNDLE * e->width);
}

LLVMValueRef cpu_interleave(const cpu_emitter *e, const LLVMValueRef *values, uint32_t count, uint32_t pitch)
{
    if (pitch == 1)
        return values[0];
    LLVMValueRef parts[4];
    uint32_t indices[4 * CPU_MAX_WIDTH];
    for (uint32_t k = 0; k < 4; k++)
        parts[k] = values[RF_MIN(k, count - 1)];
    for (uint32_t i = 0; i < e->width * pitch; i++)
        indices[i] = RF_MIN(i % pitch, count - 1) * e->width + i / pitch;
    return cpu_shuffle(e, cpu_concat(e, parts, count == 3 ? 4 : count), NULL, indices, e->width * pitch);
}

/* Two rounds of splitting into even and odd. The components share their first. */
LLVMValueRef cpu_component(const cpu_emitter *e, LLVMValueRef packed, uint32_t k)
{
    LLVMValueRef half = cpu_opaque(e, cpu_slice(e, packed, k & 1, 2, 2 * e->width));
    return cpu_slice(e, half, k >> 1, 2, e->width);
}

static LLVMValueRef repeat(const cpu_emitter *e, LLVMValueRef x, bool whole)
{
    uint32_t indices[CPU_BUNDLE * CPU_MAX_WIDTH];
    for (uint32_t i = 0; i < CPU_BUNDLE * e->width; i++)
        indices[i] = whole ? i % CPU_BUNDLE : i / CPU_BUNDLE;
    return cpu_shuffle(e, x, NULL, indices, CPU_BUNDLE * e->width);
}

LLVMValueRef cpu_get_packed(cpu_emitter *e, const cpu_tuple *tuple)
{
    const cpu_bundle *bundle = cpu_bundle_with(&e->bundles, tuple);
    if (bundle && cpu_is_of_this_epoch(e, bundle->first))
        return e->packed[bundle->first];
    const rf_val only = cpu_only_value(tuple);
    if (only && cpu_is_uniform(&e->shapes, only))
        return cpu_splat(e, cpu_get(e, only), CPU_BUNDLE * e->width);
    if (only)
        return repeat(e, cpu_get(e, only), false);

    rf_val values[CPU_BUNDLE];
    bool uniform = true;
    for (uint32_t k = 0; k < CPU_BUNDLE; k++) {
        values[k] = tuple->at[k] ? tuple->at[k] : tuple->at[k ^ 1];
        uniform &= cpu_is_uniform(&e->shapes, values[k]);
    }
    LLVMValueRef parts[CPU_BUNDLE];
    for (uint32_t k = 0; k < CPU_BUNDLE; k++)
        parts[k] = uniform ? cpu_splat(e, cpu_get(e, values[k]), 1) : cpu_get_vector(e, values[k]);
    return uniform ? repeat(e, cpu_concat(e, parts, CPU_BUNDLE), true) : cpu_interleave(e, parts, 4, 4);
}

void cpu_set_packed(cpu_emitter *e, const cpu_bundle *bundle, LLVMValueRef packed)
{
    e->packed[bundle->first] = packed;
    for (uint32_t k = 0; k < CPU_BUNDLE; k++) {
        const rf_val member = bundle->members.at[k];
        if (member && e->saved[member].slot.type)
            cpu_set(e, member, cpu_component(e, packed, k));
    }
}

void cpu_emit_bundled_alu(cpu_emitter *e, const cpu_bundle *bundle)
{
    if (e->at != bundle->first)
        return;
    const ir_inst *in = &e->fn->insts[e->at];
    LLVMValueRef src[3] = {0};
    for (uint32_t i = 0; i < in->n_src; i++)
        src[i] = cpu_get_packed(e, &bundle->operands[i]);
    cpu_set_packed(e, bundle, cpu_alu(e, in, src));
}
