/* Hit objects and reordering, by SPV_EXT_shader_invocation_reorder, which our headers may predate.
 *
 * The data of a hit name an opaque object, as hit_copies.c tells. A miss is made again wherever it is needed. */
#include "ir/hit_object.h"
#include "targets/spirv/writer.h"

enum {
    OP_RECORD_FROM_QUERY = 5304,
    OP_RECORD_MISS = 5305,
    OP_SET_INDEX = 5309,
    OP_TYPE = 5313,
    OP_REORDER = 5314,
    OP_TRACE = 5316,
    OP_EXECUTE = 5319,
    OP_GET_ATTRIBUTES = 5321,
    OP_GET_KIND = 5322,
    OP_GET_PRIMITIVE = 5323,
    OP_GET_GEOMETRY = 5324,
    OP_GET_INSTANCE_INDEX = 5325,
    OP_GET_INSTANCE_ID = 5326,
    OP_GET_OBJECT_ORIGIN = 5327,
    OP_GET_OBJECT_DIRECTION = 5328,
    OP_GET_OBJECT_TO_WORLD = 5331,
    OP_GET_WORLD_TO_OBJECT = 5332,
    OP_GET_T = 5333,
    OP_GET_INDEX = 5348,
    OP_GET_RECORD = 5349,
    OP_IS_HIT = 5351,
    STORAGE_ATTRIBUTES = 5411,
    ATTRIBUTE_WORDS = RF_MAX_HIT_ATTRIBUTE_BYTES / 4,
};

#define DO(w, op, ...) spirv_put(w, &(w)->code, (SpvOp)(op), SPV_LIST(__VA_ARGS__))
#define ASK(w, op, type, object) spirv_op(w, (SpvOp)(op), SPV_LIST(type, object))

/* One of a source's, which `index` picks if it has several. Without a source, that for misses. */
static SpvId object_of(spirv_writer *w, const spirv_hit_source *source, SpvId index)
{
    spirv_require(w, SPIRV_CAPABILITY_REORDER);
    const SpvId one = spirv_intern(w, (SpvOp)OP_TYPE, NULL, 0);
    const uint32_t key = source ? source->at : 0;
    if (!*spirv_single_id(w, SPIRV_HIT_OBJECT, key)) {
        const SpvId type = index ? spirv_array_type(w, one, source->count) : one;
        const SpvId id = spirv_declare_variable(w, SpvStorageClassFunction, type, 0, "hit_object");
        *spirv_single_id(w, SPIRV_HIT_OBJECT, key) = id;
    }
    const SpvId all = *spirv_single_id(w, SPIRV_HIT_OBJECT, key);
    return index ? SPV_OP(w, AccessChain, spirv_pointer_type(w, SpvStorageClassFunction, one), all, index) : all;
}

/* The object that the op in hand is to fill, and its `source` word. */
static SpvId new_object(spirv_writer *w, SpvId *name)
{
    const spirv_hit_source *source = w->hits.sources.at;
    while (source->at != w->at)
        source++;
    const SpvId index = spirv_find_free_hit(w, source);
    *name = spirv_add(w, index, source->first_name);
    return object_of(w, source, index);
}

static SpvId field(spirv_writer *w, const spirv_variable *hit, uint32_t offset)
{
    return spirv_word_pointer(w, hit->storage, hit->id, offset / 4);
}

static SpvId get(spirv_writer *w, const spirv_variable *hit, uint32_t offset)
{
    return SPV_OP(w, Load, w->u32, field(w, hit, offset));
}

static void set(spirv_writer *w, const spirv_variable *hit, uint32_t offset, SpvId value, rf_type type)
{
    const SpvId word = spirv_bitcast(w, value, type, RF_I32);
    SPV_DO(w, Store, field(w, hit, offset), word);
}

static SpvId get_floats(spirv_writer *w, const spirv_variable *hit, uint32_t offset, uint32_t count)
{
    SpvId parts[3];
    for (uint32_t k = 0; k < count; k++)
        parts[k] = spirv_bitcast(w, get(w, hit, offset + 4 * k), RF_I32, RF_F32);
    return count > 1 ? spirv_compose(w, RF_F32, parts, count) : parts[0];
}

static SpvId attributes_of(spirv_writer *w)
{
    return spirv_stage_data(w, (SpvStorageClass)STORAGE_ATTRIBUTES, ATTRIBUTE_WORDS);
}

static SpvId attribute(spirv_writer *w, uint32_t k)
{
    return spirv_word_pointer(w, (SpvStorageClass)STORAGE_ATTRIBUTES, attributes_of(w), k);
}

static void read_hit(spirv_writer *w, const spirv_variable *hit, SpvId object)
{
    static const uint16_t questions[RF_SYSVAL_COUNT] = {
        [RF_SV_object_ray_origin] = OP_GET_OBJECT_ORIGIN,
        [RF_SV_object_ray_direction] = OP_GET_OBJECT_DIRECTION,
        [RF_SV_object_to_world] = OP_GET_OBJECT_TO_WORLD,
        [RF_SV_world_to_object] = OP_GET_WORLD_TO_OBJECT,
        [RF_SV_instance_id] = OP_GET_INSTANCE_ID,
        [RF_SV_instance_index] = OP_GET_INSTANCE_INDEX,
        [RF_SV_geometry_index] = OP_GET_GEOMETRY,
        [RF_SV_primitive_index] = OP_GET_PRIMITIVE,
        [RF_SV_hit_kind] = OP_GET_KIND,
    };
    for (rf_sysval_id what = 0; what < RF_SYSVAL_COUNT; what++) {
        if (!questions[what])
            continue;
        const ir_sysval_info *info = &ir_sysvals[what];
        const SpvId type =
            info->components > 4 ? spirv_transform_type(w) : spirv_vector_type(w, info->type, info->components);
        const SpvId whole = ASK(w, questions[what], type, object);
        for (uint32_t k = 0; k < info->components; k++)
            set(w, hit, ir_hit_offset(what, k), spirv_sysval_component(w, what, whole, k), info->type);
    }
    set(w, hit, HIT_AT(state), spirv_u32(w, RF_HIT_HIT), RF_I32);
    set(w, hit, HIT_AT(t), ASK(w, OP_GET_T, w->f32, object), RF_F32);
    DO(w, OP_GET_ATTRIBUTES, object, attributes_of(w));
    for (uint32_t k = 0; k < ATTRIBUTE_WORDS; k++)
        set(w, hit, HIT_AT(attributes) + 4 * k, SPV_OP(w, Load, w->u32, attribute(w, k)), RF_I32);
}

void spirv_emit_hit_trace(spirv_writer *w, const ir_inst *in)
{
    enum { FLAGS = 1, PAYLOAD = 6, RAY };
    const spirv_variable *payload = spirv_declare_ref(w, in->src[PAYLOAD]);
    const spirv_variable *hit = spirv_declare_ref(w, in->src[HIT_TRACE_OBJECT]);
    SpvId name;
    const SpvId object = new_object(w, &name);
    const SpvId outgoing = spirv_stage_data(w, SpvStorageClassRayPayloadKHR, payload->length);
    uint32_t operands[1 + SPIRV_TRACE_OPERANDS] = {object};
    SPV_DO(w, CopyMemory, outgoing, payload->id);
    spirv_trace_operands(w, in, outgoing, operands + 1);
    spirv_put(w, &w->code, (SpvOp)OP_TRACE, operands, RF_COUNT(operands));
    SPV_DO(w, CopyMemory, payload->id, outgoing);

    SPV_DO(w, Store, hit->id, SPV_CONSTANT(w, ConstantNull, spirv_array_type(w, w->u32, HIT_WORDS)));
    set(w, hit, HIT_AT(state), spirv_u32(w, RF_HIT_MISS), RF_I32);
    set(w, hit, HIT_AT(record), spirv_add(w, ASK(w, OP_GET_INDEX, w->u32, object), 1), RF_I32);
    set(w, hit, HIT_AT(flags), spirv_value(w, in->src[FLAGS]), RF_I32);
    for (uint32_t k = 0; k < 8; k++)
        set(w, hit, HIT_AT(origin) + 4 * k, spirv_value(w, in->src[RAY + k]), RF_F32);
    const spirv_guard found = spirv_begin_guard(w, ASK(w, OP_IS_HIT, w->boolean, object));
    read_hit(w, hit, object);
    set(w, hit, HIT_AT(source), name, RF_I32);
    spirv_end_guard(w, found, 0, 0);
}

/* Without the extension, an object that is only asked about its hit is still exact. */
void spirv_emit_hit_remember(spirv_writer *w, const ir_inst *in)
{
    if (!(w->features & RF_SPIRV_BIT(invocation_reorder)))
        return;
    const spirv_variable *hit = spirv_declare_ref(w, in->src[0]);
    SpvId name;
    const SpvId object = new_object(w, &name);
    const SpvId query = spirv_query(w, in->src[1], in->src[2]);
    for (uint32_t k = 0; k < ATTRIBUTE_WORDS; k++) {
        const SpvId word = get(w, hit, HIT_AT(attributes) + 4 * k);
        SPV_DO(w, Store, attribute(w, k), word);
    }
    const SpvId kind = get(w, hit, HIT_AT(kind)), index = spirv_u32(w, 0);
    DO(w, OP_RECORD_FROM_QUERY, object, query, index, attributes_of(w), kind);
    set(w, hit, HIT_AT(source), name, RF_I32);
}

/* Opens a guard for the objects that have a record and this source, or with NULL are misses. Gives the opaque object
 * that says the same. */
static SpvId begin_source(spirv_writer *w, const spirv_variable *hit, const spirv_hit_source *source,
                          spirv_guard *guard)
{
    const SpvId record = get(w, hit, HIT_AT(record)), one = spirv_u32(w, 1);
    const SpvId given = get(w, hit, source ? HIT_AT(source) : HIT_AT(state));
    const SpvId own = SPV_OP(w, ISub, w->u32, given, spirv_u32(w, source ? source->first_name : RF_HIT_MISS));
    const uint32_t count = source ? source->count : 1;
    const SpvId suits = SPV_OP(w, ULessThan, w->boolean, own, spirv_u32(w, count));
    const SpvId has_record = SPV_OP(w, UGreaterThanEqual, w->boolean, record, one);
    *guard = spirv_begin_guard(w, SPV_OP(w, LogicalAnd, w->boolean, suits, has_record));
    const SpvId object = object_of(w, source, count > 1 ? own : 0);
    const SpvId index = SPV_OP(w, ISub, w->u32, record, one);
    if (source) {
        DO(w, OP_SET_INDEX, object, index);
        return object;
    }
    const SpvId flags = spirv_allowed_ray_flags(w, get(w, hit, HIT_AT(flags)));
    const SpvId origin = get_floats(w, hit, HIT_AT(origin), 3), t_min = get_floats(w, hit, HIT_AT(t_min), 1);
    const SpvId direction = get_floats(w, hit, HIT_AT(direction), 3), t_max = get_floats(w, hit, HIT_AT(t), 1);
    DO(w, OP_RECORD_MISS, object, flags, index, origin, t_min, direction, t_max);
    return object;
}

static SpvId load_from_record(spirv_writer *w, SpvId object, rf_val offset)
{
    SPV_REQUIRE(w, PhysicalStorageBufferAddresses);
    const SpvId address = ASK(w, OP_GET_RECORD, spirv_vector_type(w, RF_I32, 2), object);
    const SpvId block = spirv_block_type(w, w->u32, 4, RF_UNBOUNDED), zero = spirv_u32(w, 0);
    const SpvId record =
        SPV_OP(w, Bitcast, spirv_pointer_type(w, SpvStorageClassPhysicalStorageBuffer, block), address);
    const SpvId bytes = spirv_value(w, offset), index = SPV_OP(w, ShiftRightLogical, w->u32, bytes, spirv_u32(w, 2));
    const SpvId type = spirv_pointer_type(w, SpvStorageClassPhysicalStorageBuffer, w->u32);
    return SPV_OP(w, Load, w->u32, SPV_OP(w, AccessChain, type, record, zero, index), SpvMemoryAccessAlignedMask, 4);
}

/* hit_invoke and hit_record_load. */
void spirv_emit_hit_use(spirv_writer *w, const ir_inst *in)
{
    const spirv_variable *hit = spirv_declare_ref(w, in->src[0]);
    const spirv_variable *payload = in->op == RF_OP_hit_invoke ? spirv_declare_ref(w, in->src[1]) : NULL;
    const SpvId outgoing = payload ? spirv_stage_data(w, SpvStorageClassRayPayloadKHR, payload->length) : 0;
    SpvId result = spirv_u32(w, 0);
    if (payload)
        SPV_DO(w, CopyMemory, outgoing, payload->id);
    for (uint32_t n = 0; n <= w->hits.sources.count; n++) {
        spirv_guard guard;
        const SpvId object = begin_source(w, hit, n ? &w->hits.sources.at[n - 1] : NULL, &guard);
        if (payload) {
            DO(w, OP_EXECUTE, object, outgoing);
            spirv_end_guard(w, guard, 0, 0);
        } else {
            const SpvId word = spirv_end_guard(w, guard, w->u32, load_from_record(w, object, in->src[1]));
            result = SPV_OP(w, BitwiseOr, w->u32, result, word);
        }
    }
    if (payload)
        SPV_DO(w, CopyMemory, payload->id, outgoing);
    else
        w->ids[w->at] = result;
}

void spirv_emit_reorder(spirv_writer *w, const ir_inst *in)
{
    if (!(w->features & RF_SPIRV_BIT(invocation_reorder)))
        return;
    spirv_require(w, SPIRV_CAPABILITY_REORDER);
    const SpvId hint = spirv_value(w, in->src[0]), bits = spirv_value(w, in->src[1]);
    DO(w, OP_REORDER, hint, bits);
}
