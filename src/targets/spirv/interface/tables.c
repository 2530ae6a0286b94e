/* The buffers that have an entry for each descriptor of an array: addresses, views' offsets and samplers' states. And
 * those that tell how many slots a heap has. */
#include "targets/spirv/writer.h"

#include <string.h>

enum { PAIR_BYTES = 8, STATE_WORDS = sizeof(rf_sampler_descriptor) / 4 };

static SpvId pair_type(spirv_writer *w)
{
    return spirv_vector_type(w, RF_I32, 2);
}

static SpvId pairs_block(spirv_writer *w)
{
    return spirv_block_type(w, pair_type(w), PAIR_BYTES, RF_UNBOUNDED);
}

static SpvId entry_of(spirv_writer *w, rf_val handle, rf_spirv_spacing spacing)
{
    SpvId index = w->ids[handle];
    if (index && spacing.stride > 1)
        index = SPV_OP(w, IMul, w->u32, index, spirv_u32(w, spacing.stride));
    return spirv_add(w, index, spacing.start);
}

static SpvId load_entry(spirv_writer *w, SpvStorageClass storage, SpvId type, SpvId block, SpvId index)
{
    const SpvId pointer = SPV_OP(w, AccessChain, spirv_pointer_type(w, storage, type), block, spirv_u32(w, 0), index);
    if (storage == SpvStorageClassPhysicalStorageBuffer)
        return SPV_OP(w, Load, type, pointer, SpvMemoryAccessAlignedMask, PAIR_BYTES);
    return SPV_OP(w, Load, type, pointer);
}

static SpvId load_pair(spirv_writer *w, SpvId *variable, uint32_t set, uint32_t binding, SpvId index)
{
    if (!*variable)
        *variable = spirv_declare_table(w, set, binding, SpvStorageClassStorageBuffer, pairs_block(w));
    return load_entry(w, SpvStorageClassStorageBuffer, pair_type(w), *variable, index);
}

/* What a uniform buffer starts with. */
static SpvId load_uniform(spirv_writer *w, SpvId *variable, uint32_t set, uint32_t binding, SpvId type)
{
    if (!*variable)
        *variable = spirv_declare_table(w, set, binding, SpvStorageClassUniform, spirv_block_type(w, type, 16, 1));
    return load_entry(w, SpvStorageClassUniform, type, *variable, spirv_u32(w, 0));
}

SpvId spirv_listed_address(spirv_writer *w, rf_val handle, bool of_counter)
{
    spirv_binding *binding = spirv_binding_of(w, handle);
    const rf_spirv_place *place = &binding->place;
    SpvId *variable = of_counter ? &binding->counter : binding->views;
    const uint32_t set = of_counter ? place->counter_set : place->set;
    const uint32_t number = of_counter ? place->counter_binding : place->binding;
    const SpvId index = entry_of(w, handle, of_counter ? place->counter_spacing : place->spacing);
    if ((of_counter ? place->counter_form : place->form) == RF_SPIRV_AS_ADDRESS)
        return load_pair(w, variable, set, number, index);

    const SpvStorageClass far = SpvStorageClassPhysicalStorageBuffer;
    SPV_REQUIRE(w, PhysicalStorageBufferAddresses);
    const SpvId address = load_uniform(w, variable, set, number, pair_type(w));
    const SpvId table = SPV_OP(w, Bitcast, spirv_pointer_type(w, far, pairs_block(w)), address);
    return load_entry(w, far, pair_type(w), table, index);
}

SpvId spirv_view_bounds(spirv_writer *w, rf_val handle, SpvId *size)
{
    spirv_binding *binding = spirv_binding_of(w, handle);
    const rf_spirv_place *place = &binding->place;
    const SpvId index = entry_of(w, handle, place->offsets_spacing);
    const SpvId pair = load_pair(w, &binding->offsets, place->offsets_set, place->offsets_binding, index);
    *size = SPV_OP(w, CompositeExtract, w->u32, pair, 1);
    return SPV_OP(w, CompositeExtract, w->u32, pair, 0);
}

static SpvId last_slot(spirv_writer *w, spirv_binding *binding)
{
    const rf_spirv_place *place = &binding->place;
    if (place->clamp == RF_SPIRV_CLAMP_TO_VALUE)
        return spirv_u32(w, place->clamp_value);
    if (place->clamp == RF_SPIRV_CLAMP_TO_WORD)
        return load_uniform(w, &binding->clamp, place->clamp_set, place->clamp_binding, w->u32);
    if (!binding->clamp)
        binding->clamp = spirv_declare_table(w, place->clamp_set, place->clamp_binding, SpvStorageClassStorageBuffer,
                                             pairs_block(w));
    const SpvId pairs = SPV_OP(w, ArrayLength, w->u32, binding->clamp, 0);
    const SpvId slots = SPV_OP(w, UDiv, w->u32, pairs, spirv_u32(w, place->clamp_value / PAIR_BYTES));
    const SpvId one = spirv_u32(w, 1);
    return SPV_OP(w, ISub, w->u32, SPV_GLSL(w, UMax, w->u32, slots, one), one);
}

SpvId spirv_clamp_slot(spirv_writer *w, spirv_binding *binding, SpvId slot)
{
    return binding->place.clamp ? SPV_GLSL(w, UMin, w->u32, slot, last_slot(w, binding)) : slot;
}

void spirv_emit_sampler_word(spirv_writer *w, const ir_inst *in)
{
    spirv_binding *binding = spirv_binding_of(w, in->src[0]);
    const rf_spirv_place *place = &binding->place;
    const uint32_t offset = IR_ATTR(in, index);
    if (binding->state) {
        uint32_t word;
        memcpy(&word, (const char *)binding->state + offset, sizeof word);
        w->ids[w->at] = spirv_constant(w, (rf_type)in->type, word);
        return;
    }
    if (!binding->states)
        binding->states = spirv_declare_table(w, place->states_set, place->states_binding, SpvStorageClassStorageBuffer,
                                              spirv_block_type(w, w->u32, 4, RF_UNBOUNDED));
    const rf_spirv_spacing words = {STATE_WORDS, STATE_WORDS * place->first_state + offset / 4};
    const SpvId index = entry_of(w, in->src[0], words);
    const SpvId word = load_entry(w, SpvStorageClassStorageBuffer, w->u32, binding->states, index);
    w->ids[w->at] = spirv_bitcast(w, word, RF_I32, (rf_type)in->type);
}
