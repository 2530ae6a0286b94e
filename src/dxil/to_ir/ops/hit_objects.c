/* Hit objects. DXIL passes one around as a value, whose scalars here are the words of an rf_hit_object. The ops that
 * need a variable get one of their own, so a copy never changes with its original. */
#include "dxil/to_ir/lowering.h"
#include "ir/emit.h"
#include "ir/hit_object.h"

enum { RAY_VALUES = 8 };

static rf_val *words_of(lowering *l, const dxil_inst *in)
{
    rf_words words = {0};
    lower_flatten(l, in->args[0], &words);
    return words.at;
}

static rf_val word_of(lowering *l, const dxil_inst *in, uint32_t offset)
{
    return words_of(l, in)[offset / 4];
}

static rf_val has_state(lowering *l, const dxil_inst *in, rf_hit_state state)
{
    return INT_OP(l->b, ieq, word_of(l, in, HIT_AT(state)), state);
}

static rf_val new_object(lowering *l)
{
    const uint32_t variable = lower_add_variable(l, "hit", RF_SPACE_LOCAL, sizeof(rf_hit_object));
    return rf_variable(l->b, RF_WITH(.index = variable));
}

static void store_word(rf_builder *b, rf_val hit, uint32_t offset, rf_val word)
{
    rf_store(b, hit, rf_u32(b, offset), &word, 1, NULL);
}

/* The first argument, in a variable. */
static rf_val stored(lowering *l, const dxil_inst *in)
{
    const rf_val *words = words_of(l, in), hit = new_object(l);
    for (uint32_t i = 0; i < HIT_WORDS; i++)
        store_word(l->b, hit, 4 * i, words[i]);
    return hit;
}

/* The result, from a variable. */
static rf_val loaded(lowering *l, const dxil_inst *in, rf_val hit)
{
    rf_val words[HIT_WORDS];
    for (uint32_t i = 0; i < HIT_WORDS; i++)
        words[i] = rf_load(l->b, hit, rf_u32(l->b, 4 * i), RF_WITH(.type = RF_I32));
    return lower_assemble(l, in->type, words).val;
}

/* Between the object and the attributes that a pointer names, which may end within a word. */
static void copy_attributes(lowering *l, rf_val hit, uint32_t pointer, bool to_object)
{
    rf_builder *b = l->b;
    const uint32_t size = lower_layout_of(l, dxil_type_of(l->module, l->function, pointer)->element)->size;
    if (size > RF_MAX_HIT_ATTRIBUTE_BYTES)
        LOWER_FAIL(l, LIMIT, "hit attributes have %u bytes; the limit is %d", size, RF_MAX_HIT_ATTRIBUTE_BYTES);
    const lowered given = lower_whole(l, pointer);
    const rf_val theirs = lower_reference(l, given);
    for (uint32_t at = 0; at < size; at += 4) {
        const rf_type type = size - at < 4 ? RF_I16 : RF_I32;
        const rf_val offset = INT_OP(b, iadd, given.val, at);
        if (to_object) {
            rf_val part = rf_load(b, theirs, offset, RF_WITH(.type = type));
            store_word(b, hit, HIT_AT(attributes) + at, rf_u2u(b, RF_I32, part));
        } else {
            rf_val part = rf_load(b, hit, rf_u32(b, HIT_AT(attributes) + at), RF_WITH(.type = RF_I32));
            part = rf_u2u(b, type, part);
            rf_store(b, theirs, offset, &part, 1, NULL);
        }
    }
}

/* ---- Making one ---- */

LOWER_OP(trace)
{
    enum { PAYLOAD = 6 };
    const uint32_t pointer = in->args[in->count - 1];
    const lowered payload = lower_as_whole_variable(l, pointer, false);
    rf_val x[HIT_TRACE_OBJECT + 1] = {lower_resource_arg(l, in, 0).handle};
    for (uint32_t i = 1; i < PAYLOAD + RAY_VALUES; i++)
        x[i + (i >= PAYLOAD)] = lower_arg(l, in, i);
    x[PAYLOAD] = lower_reference(l, payload);
    x[HIT_TRACE_OBJECT] = new_object(l);
    rf_build(l->b, (rf_op)RF_OP_hit_trace, x, RF_COUNT(x), NULL, 0, NULL);
    lower_copy_back(l, pointer, payload);
    return loaded(l, in, x[HIT_TRACE_OBJECT]);
}

LOWER_OP(from_query)
{
    enum { COMMITTED_NOTHING = 0, COMMITTED_PROCEDURAL = 2 };
    rf_builder *b = l->b;
    rf_val query[2], hit = new_object(l), kind = in->count > 1 ? lower_arg(l, in, 1) : RF_NONE;
    lower_name_query(l, in, query);
    ir_store_no_hit(b, hit, RF_NONE, RF_NONE, NULL);
    rf_val status = rf_query_get(b, query[0], query[1], RF_WITH(.sysval = RF_SV_hit_status, .committed = true));
    if (kind) {
        rf_if(b, INT_OP(b, ieq, status, COMMITTED_PROCEDURAL));
        store_word(b, hit, HIT_AT(kind), kind);
        copy_attributes(l, hit, in->args[2], true);
        rf_end(b, NULL);
    }
    rf_if(b, INT_OP(b, ine, status, COMMITTED_NOTHING));
    ir_store_committed_hit(b, hit, query);
    rf_hit_remember(b, hit, query[0], query[1], NULL);
    rf_end(b, NULL);
    return loaded(l, in, hit);
}

/* With no arguments, a NOP. */
LOWER_OP(make)
{
    rf_val x[2 + RAY_VALUES] = {0}, hit = new_object(l);
    for (uint32_t i = 0; i < in->count; i++)
        x[i] = lower_arg(l, in, i);
    ir_store_no_hit(l->b, hit, x[0], x[1], in->count ? x + 2 : NULL);
    return loaded(l, in, hit);
}

LOWER_OP(set_index)
{
    rf_builder *b = l->b;
    rf_val *words = words_of(l, in), for_miss = rf_u32(b, HIT_MISS_MASK), for_hit = rf_u32(b, HIT_GROUP_MASK);
    rf_val mask = rf_select(b, has_state(l, in, RF_HIT_MISS), for_miss, for_hit);
    rf_val record = INT_OP(b, iadd, rf_iand(b, lower_arg(l, in, 1), mask), 1);
    words[HIT_AT(record) / 4] = zero_unless(b, rf_inot(b, has_state(l, in, RF_HIT_NOP)), record);
    return lower_assemble(l, in->type, words).val;
}

/* ---- Using one ---- */

LOWER_OP(invoke)
{
    const lowered payload = lower_as_whole_variable(l, in->args[1], false);
    const rf_val hit = stored(l, in);
    rf_hit_invoke(l->b, hit, lower_reference(l, payload), NULL);
    lower_copy_back(l, in->args[1], payload);
    return RF_NONE;
}

/* What is to run matters more than the caller's hint, so its record's low bits go above that, where there is room. */
LOWER_OP(reorder)
{
    enum { RECORD_BITS = 8, MOST_HINT_BITS = 32 - RECORD_BITS };
    rf_builder *b = l->b;
    const rf_val record = word_of(l, in, HIT_AT(record)), given = lower_optional(l, in, 1);
    const rf_val bits = INT_OP(b, umin, lower_arg(l, in, 2), MOST_HINT_BITS);
    rf_val hint = rf_ishl(b, rf_select(b, has_state(l, in, RF_HIT_MISS), rf_inot(b, record), record), bits);
    if (given)
        hint = rf_ior(b, hint, and_not(b, given, INT_ROP(b, ishl, UINT32_MAX, bits)));
    return rf_reorder(b, hint, INT_OP(b, iadd, bits, RECORD_BITS), NULL);
}

/* what: the state. */
LOWER_OP(is_state)
{
    return has_state(l, in, rule->what);
}

/* what: the offset of a number, a vector or a matrix. how: for a vector, the offset of what a miss gives instead. */
LOWER_OP(get)
{
    rf_builder *b = l->b;
    const uint32_t row = in->count > 1 ? lower_immediate(l, in, 1, 3) : 0;
    const uint32_t column = in->count > 2 ? lower_immediate(l, in, 2, 4) : 0;
    const uint32_t at = 4 * (in->count > 2 ? 4 * row + column : row);
    rf_val word = word_of(l, in, rule->what + at);
    if (rule->how || in->count > 2) {
        rf_val otherwise = rule->how ? word_of(l, in, rule->how + at) : bits_of(b, rf_f32(b, row == column));
        word = rf_select(b, has_state(l, in, RF_HIT_HIT), word, otherwise);
    }
    return in->overload == RF_F32 ? as_f32(b, word) : word;
}

LOWER_OP(get_index)
{
    return INT_OP(l->b, isub, INT_OP(l->b, umax, word_of(l, in, HIT_AT(record)), 1), 1);
}

LOWER_OP(get_attributes)
{
    copy_attributes(l, stored(l, in), in->args[1], false);
    return RF_NONE;
}

LOWER_OP(load_constant)
{
    const rf_val hit = stored(l, in);
    return rf_hit_record_load(l->b, hit, INT_OP(l->b, iand, lower_arg(l, in, 1), ~3u), NULL);
}

#define GETTER(name, field) [DXIL_OP_HitObject_##name] = {get, HIT_AT(field)}

const lower_rule lower_hit_rules[DXIL_OP_COUNT] = {
    [DXIL_OP_HitObject_TraceRay] = {trace},
    [DXIL_OP_HitObject_FromRayQuery] = {from_query},
    [DXIL_OP_HitObject_FromRayQueryWithAttrs] = {from_query},
    [DXIL_OP_HitObject_MakeMiss] = {make},
    [DXIL_OP_HitObject_MakeNop] = {make},
    [DXIL_OP_HitObject_SetShaderTableIndex] = {set_index},
    [DXIL_OP_HitObject_Invoke] = {invoke},
    [DXIL_OP_MaybeReorderThread] = {reorder},
    [DXIL_OP_HitObject_IsMiss] = {is_state, RF_HIT_MISS},
    [DXIL_OP_HitObject_IsHit] = {is_state, RF_HIT_HIT},
    [DXIL_OP_HitObject_IsNop] = {is_state, RF_HIT_NOP},
    [DXIL_OP_HitObject_ObjectRayOrigin] = {get, HIT_AT(object_origin), HIT_AT(origin)},
    [DXIL_OP_HitObject_ObjectRayDirection] = {get, HIT_AT(object_direction), HIT_AT(direction)},
    [DXIL_OP_HitObject_ShaderTableIndex] = {get_index},
    [DXIL_OP_HitObject_LoadLocalRootTableConstant] = {load_constant},
    [DXIL_OP_HitObject_Attributes] = {get_attributes},
    GETTER(RayFlags, flags),
    GETTER(RayTMin, t_min),
    GETTER(RayTCurrent, t),
    GETTER(WorldRayOrigin, origin),
    GETTER(WorldRayDirection, direction),
    GETTER(ObjectToWorld3x4, object_to_world),
    GETTER(WorldToObject3x4, world_to_object),
    GETTER(GeometryIndex, geometry_index),
    GETTER(InstanceIndex, instance_index),
    GETTER(InstanceID, instance_id),
    GETTER(PrimitiveIndex, primitive_index),
    GETTER(HitKind, kind),
};
