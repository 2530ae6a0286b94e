/* Hit objects and reordering, by SPV_EXT_shader_invocation_reorder, which our headers may predate.
 *
 * The IR's objects are plain data, but SPIR-V's cannot be copied. So each op that finds a hit has an opaque object of
 * its own, and the data name that op as their `source`. A miss is made again from its data wherever it is needed. */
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

static bool is_source(const ir_inst *in)
{
    return in->op == RF_OP_hit_trace || in->op == RF_OP_hit_remember;
}

/* ---- A copy must not outlive the next hit of its source ----
 *
 * Only a source in a loop has a next hit. A set of those is a word, in which the nth has bit n % 32. */

/* Where a variable holds the `source` word of such ops. */
typedef struct holder {
    uint32_t sources;
    uint32_t run;    /* the straight run of code in which it was stored; 0 if the source itself keeps it up to date */
    uint64_t offset; /* UINT64_MAX for anywhere */
} holder;

typedef struct lifetimes {
    spirv_writer *w;
    const uint32_t *ends; /* by scope */
    uint32_t *sources;    /* by value */
    holder *holders;      /* by variable */
    rf_map results;       /* a block and the number of a result to its sources */
    rf_words scopes, loops;
    rf_words looped; /* the positions of the sources */
    uint32_t run, found;
    bool changed;
} lifetimes;

static _Noreturn void refuse_copy(spirv_writer *w)
{
    spirv_refuse(w, "a hit object is made in a loop, and kept in an array or until the next is made; SPIR-V cannot "
                    "copy one");
}

static void add_sources(lifetimes *l, uint32_t *set, uint32_t more)
{
    l->changed |= more & ~*set;
    *set |= more;
}

/* A source may have run since the value was made if it lies between them, or in a loop that only the use is in. */
static void check_use(const lifetimes *l, rf_val value, uint32_t at)
{
    if (!l->sources[value])
        return;
    for (uint32_t i = 0; i < l->loops.count; i++)
        if (l->loops.at[i] > value)
            at = RF_MAX(at, l->ends[l->loops.at[i]]);
    for (uint32_t n = 0; n < l->looped.count; n++)
        if (l->sources[value] >> n % 32 & 1 && value < l->looped.at[n] && l->looped.at[n] < at)
            refuse_copy(l->w);
}

static holder *holder_of(const lifetimes *l, rf_val ref)
{
    const ir_inst *in = &l->w->fn->insts[ref];
    return in->op == RF_OP_variable ? &l->holders[IR_ATTR(in, index)] : NULL;
}

static uint32_t take_from(const lifetimes *l, const holder *from)
{
    if (from->run && from->run != l->run)
        refuse_copy(l->w);
    return from->sources;
}

static void follow_access(lifetimes *l, const ir_inst *in, uint32_t at)
{
    const ir_access access = ir_get_access(l->w->fn, in, in->src);
    holder *h = holder_of(l, access.base);
    uint64_t start = UINT64_MAX;
    const bool is_fixed = ir_get_constant(l->w->fn, access.offset, &start);
    for (uint32_t k = 0; k < access.count; k++) {
        const uint64_t offset = is_fixed ? start + k * ir_bytes(access.type) : UINT64_MAX;
        if (in->op == RF_OP_load) {
            if (h && h->sources && (!is_fixed || h->offset == UINT64_MAX || h->offset == offset))
                l->sources[at + k] = take_from(l, h);
        } else if (l->sources[access.values[k]]) {
            if (!h)
                refuse_copy(l->w);
            h->offset = h->sources && h->offset != offset ? UINT64_MAX : offset;
            h->run = l->run;
            add_sources(l, &h->sources, l->sources[access.values[k]]);
        }
    }
}

static void follow_flow(lifetimes *l, const ir_inst *in, uint32_t at)
{
    const ir_function *fn = l->w->fn;
    rf_job *job = l->w->job;
    l->run++;
    if (in->op == RF_OP_block || in->op == RF_OP_loop || in->op == RF_OP_if || in->op == RF_OP_switch) {
        RF_PUSH(job, &l->scopes, at);
        if (in->op == RF_OP_loop)
            RF_PUSH(job, &l->loops, at);
    } else if (in->op == RF_OP_end) {
        const uint64_t scope = l->scopes.at[--l->scopes.count];
        l->loops.count -= fn->insts[scope].op == RF_OP_loop;
        for (uint32_t k = 0; !k || (at + k < fn->n_insts && in[k].op == RF_OP_result); k++)
            l->sources[at + k] = rf_map_get(&l->results, scope << 32 | k);
    }
    for (uint32_t k = 0; k < in->n_src; k++) {
        const uint32_t sources = l->sources[in->src[k]];
        if (in->op == RF_OP_loop || in->op == RF_OP_continue)
            add_sources(l, &l->sources[(in->op == RF_OP_loop ? at : IR_ATTR(in, index)) + k], sources);
        if (in->op == RF_OP_break && sources)
            *rf_map_slot(job, &l->results, (uint64_t)IR_ATTR(in, index) << 32 | k) |= sources;
    }
}

static void follow(lifetimes *l, const ir_inst *in, uint32_t at)
{
    for (uint32_t k = 0; k < in->n_src; k++)
        check_use(l, in->src[k], at);
    if (ir_is(in, IR_FLOW)) {
        follow_flow(l, in, at);
    } else if (in->op == RF_OP_load || in->op == RF_OP_store) {
        follow_access(l, in, at);
    } else if (is_source(in)) {
        l->run++;
        holder *h = holder_of(l, in->src[in->op == RF_OP_hit_trace ? HIT_TRACE_OBJECT : 0]);
        if (!l->loops.count)
            return;
        if (l->found == l->looped.count)
            RF_PUSH(l->w->job, &l->looped, at);
        h->run = 0;
        h->offset = HIT_AT(source);
        add_sources(l, &h->sources, 1u << l->found++ % 32);
    } else if (ir_has_hit_object(in)) {
        take_from(l, holder_of(l, in->src[0]));
    } else if (ir_is_alu(in->op)) {
        for (uint32_t k = 0; k < in->n_src; k++)
            l->sources[at] |= l->sources[in->src[k]];
    }
}

/* Later walks find what comes around a loop. */
static void check_lifetimes(spirv_writer *w)
{
    lifetimes l = {w, ir_match_scopes(w->job, w->fn), .run = 1};
    l.sources = RF_NEW(w->job, uint32_t, w->fn->n_insts);
    l.holders = RF_NEW(w->job, holder, w->module->variables.count);
    do {
        l.changed = false;
        l.found = 0;
        for (uint32_t at = 1; at < w->fn->n_insts; at++)
            follow(&l, &w->fn->insts[at], at);
    } while (l.changed);
}

/* ---- Objects and their data ---- */

/* That of the op at a position; 0 is for misses. */
static SpvId object_of(spirv_writer *w, uint32_t source)
{
    spirv_require(w, SPIRV_CAPABILITY_REORDER);
    const SpvId type = spirv_intern(w, (SpvOp)OP_TYPE, NULL, 0);
    if (!*spirv_single_id(w, SPIRV_HIT_OBJECT, source)) {
        const SpvId id = spirv_declare_variable(w, SpvStorageClassFunction, type, 0, "hit_object");
        *spirv_single_id(w, SPIRV_HIT_OBJECT, source) = id;
    }
    return *spirv_single_id(w, SPIRV_HIT_OBJECT, source);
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
    set(w, hit, HIT_AT(source), spirv_u32(w, w->at), RF_I32);
    DO(w, OP_GET_ATTRIBUTES, object, attributes_of(w));
    for (uint32_t k = 0; k < ATTRIBUTE_WORDS; k++)
        set(w, hit, HIT_AT(attributes) + 4 * k, SPV_OP(w, Load, w->u32, attribute(w, k)), RF_I32);
}

void spirv_emit_hit_trace(spirv_writer *w, const ir_inst *in)
{
    enum { FLAGS = 1, PAYLOAD = 6, RAY };
    const spirv_variable *payload = spirv_declare_ref(w, in->src[PAYLOAD]);
    const spirv_variable *hit = spirv_declare_ref(w, in->src[HIT_TRACE_OBJECT]);
    const SpvId object = object_of(w, w->at),
                outgoing = spirv_stage_data(w, SpvStorageClassRayPayloadKHR, payload->length);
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
    spirv_end_guard(w, found, 0, 0);
}

/* Without the extension, an object that is only asked about its hit is still exact. */
void spirv_emit_hit_remember(spirv_writer *w, const ir_inst *in)
{
    if (!(w->features & RF_SPIRV_BIT(invocation_reorder)))
        return;
    const spirv_variable *hit = spirv_declare_ref(w, in->src[0]);
    const SpvId object = object_of(w, w->at), query = spirv_query(w, in->src[1], in->src[2]);
    for (uint32_t k = 0; k < ATTRIBUTE_WORDS; k++) {
        const SpvId word = get(w, hit, HIT_AT(attributes) + 4 * k);
        SPV_DO(w, Store, attribute(w, k), word);
    }
    const SpvId kind = get(w, hit, HIT_AT(kind)), index = spirv_u32(w, 0);
    DO(w, OP_RECORD_FROM_QUERY, object, query, index, attributes_of(w), kind);
    set(w, hit, HIT_AT(source), spirv_u32(w, w->at), RF_I32);
}

/* Opens a guard for the objects that have this source and a record, and gives the opaque object that says the same. */
static SpvId begin_source(spirv_writer *w, const spirv_variable *hit, uint32_t source, spirv_guard *guard)
{
    const SpvId object = object_of(w, source), record = get(w, hit, HIT_AT(record)), one = spirv_u32(w, 1);
    const SpvId given = get(w, hit, source ? HIT_AT(source) : HIT_AT(state));
    const SpvId suits = SPV_OP(w, IEqual, w->boolean, given, spirv_u32(w, source ? source : RF_HIT_MISS));
    const SpvId has_record = SPV_OP(w, UGreaterThanEqual, w->boolean, record, one);
    *guard = spirv_begin_guard(w, SPV_OP(w, LogicalAnd, w->boolean, suits, has_record));
    const SpvId index = SPV_OP(w, ISub, w->u32, record, one);
    if (source) {
        DO(w, OP_SET_INDEX, object, index);
        return object;
    }
    const SpvId flags = get(w, hit, HIT_AT(flags));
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
    if (!*spirv_single_id(w, SPIRV_HIT_OBJECT, 0))
        check_lifetimes(w);
    const spirv_variable *hit = spirv_declare_ref(w, in->src[0]);
    const spirv_variable *payload = in->op == RF_OP_hit_invoke ? spirv_declare_ref(w, in->src[1]) : NULL;
    const SpvId outgoing = payload ? spirv_stage_data(w, SpvStorageClassRayPayloadKHR, payload->length) : 0;
    SpvId result = spirv_u32(w, 0);
    if (payload)
        SPV_DO(w, CopyMemory, outgoing, payload->id);
    for (uint32_t source = 0; source < w->fn->n_insts; source++) {
        if (source && !is_source(&w->fn->insts[source]))
            continue;
        spirv_guard guard;
        const SpvId object = begin_source(w, hit, source, &guard);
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
