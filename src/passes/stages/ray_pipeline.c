/* Turns a ray tracing pipeline into one compute shader. TraceRay becomes a ray query, whose candidates and result are
 * handed to the shaders that the tables name; a shader table's dispatch is a switch over copies of them.
 *
 * TraceRay, CallShader and a hit object's Invoke are expanded where they stand, unless they can recurse or have many
 * sites. Then each is one real function, which takes and returns the payload as words. */
#include "passes/stages/ray_pipeline.h"

#include "abi/descriptor.h"
#include "base/map.h"
#include "bvh/layout.h"
#include "ir/emit.h"
#include "ir/hit_object.h"
#include "spec/stages.h"

#include <string.h>

enum { MOST_SITES_EXPANDED = 2, MOST_WORDS_UNROLLED = 32, MOST_COPIES_WITHOUT_RECURSION = 512 };

/* TraceRay, CallShader or Invoke. */
typedef struct routine {
    uint32_t sites, size; /* the largest payload, in bytes */
    bool recursive, is_function;
    uint32_t function;
} routine;

typedef struct generator {
    ir_module *module;
    rf_job *job;
    rf_builder *b;
    const ray_program *program;
    const ir_entry *shaders;
    uint32_t shader_count;
    uint32_t tables, scene_binding, scene_element;
    bool scenes_vary; /* otherwise TraceRay's function makes the one handle itself, which keeps it uniform */
    rf_map pairings;  /* of the groups' intersection and any-hit shaders */
    routine trace, call, shade;
    ray_calls calls;
    uint32_t copies;       /* of shaders, so far */
    const routine *inside; /* whose function is being built; NULL in the entry point's */
    rf_val ray_index[3];
} generator;

/* The operands of trace_ray. */
enum { SCENE, FLAGS, MASK, HIT_OFFSET, HIT_STRIDE, MISS, PAYLOAD, RAY, TRACE_OPERANDS = RAY + 8 };

typedef struct trace {
    rf_val operands[TRACE_OPERANDS];
    rf_val query;
    rf_val attributes; /* of the committed hit, and then its kind */
} trace;

/* One copy of a shader. */
typedef struct invocation {
    generator *g;
    const ir_entry *entry;
    const trace *trace;
    rf_val record, payload, attributes;
    rf_val depth;     /* of the TraceRay calls that led here, or in a callable shader of the CallShader calls */
    rf_val t, kind;   /* of the hit, in an any-hit or closest-hit shader */
    rf_label exit;    /* in an any-hit shader, its result is a verdict */
    rf_map variables; /* the module's to 1 + this copy's own */
    rf_val hit;       /* in place of `trace`, the hit object that has invoked the shader */
} invocation;

enum { VERDICT_IGNORE, VERDICT_ACCEPT, VERDICT_END };

static void invoke(invocation in, uint32_t shader);

/* ---- Memory ---- */

static rf_val new_variable(generator *g, const char *name, rf_space space, uint32_t size)
{
    uint32_t index = rf_add_variable(g->b, RF_DESC(rf_variable_desc, name, space, RF_MAX(size, 1u)));
    return rf_variable(g->b, RF_WITH(.index = index));
}

static rf_val load_at(rf_builder *b, rf_val variable, uint32_t offset, rf_type type)
{
    return rf_load(b, variable, rf_u32(b, offset), RF_WITH(.type = type));
}

static void store_at(rf_builder *b, rf_val variable, uint32_t offset, rf_val value)
{
    rf_store(b, variable, rf_u32(b, offset), &value, 1, NULL);
}

/* Word `at / 4` of a variable of `size` bytes, which may end within it. */
static rf_val read_word(rf_builder *b, rf_val variable, uint32_t size, uint32_t at)
{
    if (at + 4 <= size)
        return load_at(b, variable, at, RF_I32);
    return at < size ? rf_u2u(b, RF_I32, load_at(b, variable, at, size - at > 1 ? RF_I16 : RF_I8)) : rf_u32(b, 0);
}

static void write_word(rf_builder *b, rf_val variable, uint32_t size, uint32_t at, rf_val word)
{
    if (at < size)
        store_at(b, variable, at, rf_u2u(b, at + 4 <= size ? RF_I32 : size - at > 1 ? RF_I16 : RF_I8, word));
}

/* From RF_NONE come zeros. */
static void copy_bytes(rf_builder *b, rf_val to, rf_val from, uint32_t size)
{
    uint32_t looped = size / 4 > MOST_WORDS_UNROLLED ? size & ~3u : 0;
    rf_val zero = rf_u32(b, 0);
    if (looped) {
        rf_label at = rf_loop(b, &zero, 1);
        rf_val word = from ? rf_load(b, from, at, RF_WITH(.type = RF_I32)) : zero, next = rf_iadd(b, at, rf_u32(b, 4));
        rf_store(b, to, at, &word, 1, NULL);
        rf_if(b, rf_ult(b, next, rf_u32(b, looped)));
        rf_continue(b, at, &next, 1);
        rf_end(b, NULL);
        rf_end(b, NULL);
    }
    for (uint32_t at = looped; at < size; at += 4)
        write_word(b, to, size, at, from ? read_word(b, from, size, at) : zero);
}

static rf_val table_word(const generator *g, rf_val base, size_t offset)
{
    rf_val tables = rf_handle(g->b, rf_u32(g->b, 0), RF_WITH(.index = g->tables));
    rf_val at = rf_iadd(g->b, base, rf_u32(g->b, (uint32_t)offset));
    return rf_buf_load(g->b, tables, RF_NONE, at, RF_WITH(.type = RF_I32));
}

#define HEADER(g, field) table_word(g, rf_u32((g)->b, 0), offsetof(ray_tables, field))

/* ---- Faults and tables ---- */

static uint32_t words_of(const routine *r)
{
    return (r->size + 3) / 4;
}

/* A routine's function gives its payload, which is RF_NONE for zeros, and then whether the thread has ended. */
static void leave_function(const generator *g, rf_val payload)
{
    uint32_t words = g->inside ? words_of(g->inside) : 0;
    rf_val *results = RF_NEW(g->job, rf_val, words + 1);
    for (uint32_t i = 0; i < words; i++)
        results[i] = payload ? load_at(g->b, payload, 4 * i, RF_I32) : rf_u32(g->b, 0);
    results[words] = rf_imm(g->b, RF_BOOL, !payload);
    rf_return(g->b, results, g->inside ? words + 1 : 0);
}

static void fault_if(const generator *g, rf_val condition, uint32_t fault, rf_val index)
{
    rf_builder *b = g->b;
    rf_if(b, condition);
    index = rf_umin(b, index, rf_u32(b, UINT32_MAX >> 8));
    rf_val code = rf_ishl(b, index, rf_u32(b, 8));
    code = rf_ior(b, code, rf_u32(b, fault));
    rf_val arguments = rf_argument_block(b, NULL), offset = rf_u32(b, offsetof(rf_arguments, fault));
    rf_global_atomic(b, arguments, offset, rf_imm(b, RF_BOOL, 1), code, RF_NONE,
                     RF_WITH(.atomic = RF_ATOMIC_UMAX, .memory_scope = RF_SCOPE_DEVICE));
    leave_function(g, RF_NONE);
    rf_end(b, NULL);
}

static rf_val find_record(const generator *g, ray_table table, rf_val index)
{
    rf_builder *b = g->b;
    if (table != RAY_GENERATION)
        fault_if(g, rf_ule(b, HEADER(g, count[table]), index), RAY_FAULT_INDEX + table, index);
    rf_val offset = rf_imul(b, index, rf_u32(b, (uint32_t)sizeof(ray_record) + g->program->record_size));
    return rf_iadd(b, HEADER(g, offset[table]), offset);
}

static uint64_t pairing(uint32_t intersection, uint32_t any_hit)
{
    return (uint64_t)intersection << 32 | any_hit;
}

/* Runs the shader of this stage that a field of the record names, if any. Of the any-hit shaders, only those are
 * copied that share a group with the intersection shader in hand, or are in a group that has none. */
static void dispatch(invocation in, rf_stage stage, size_t field)
{
    const generator *g = in.g;
    uint32_t caller = in.entry ? (uint32_t)(in.entry - g->shaders) : RAY_NONE;
    bool any = false;
    for (uint32_t i = 0; i < g->shader_count; i++) {
        if (g->shaders[i].info.stage != stage ||
            (stage == RF_STAGE_ANY_HIT && g->program->group_count && !rf_map_get(&g->pairings, pairing(caller, i))))
            continue;
        if (!any)
            rf_switch(g->b, table_word(g, in.record, field));
        any = true;
        rf_val id = rf_u32(g->b, i);
        rf_case(g->b, &id, 1);
        invoke(in, i);
    }
    if (any) {
        rf_case(g->b, NULL, 0);
        rf_end(g->b, NULL);
    }
}

/* ---- TraceRay ---- */

static rf_val ask(const generator *g, const trace *t, rf_sysval_id what, uint32_t component, bool committed)
{
    return rf_query_get(g->b, t->query, rf_u32(g->b, 0),
                        RF_WITH(.sysval = what, .component = component, .committed = committed));
}

static uint32_t kind_offset(const generator *g)
{
    return (uint32_t)rf_align_up(RF_MAX(g->program->max_attribute_size, 8u), 8);
}

static rf_val hit_index(const generator *g, const trace *t, bool committed)
{
    rf_builder *b = g->b;
    rf_val four_bits = rf_u32(b, 15), stride = rf_iand(b, t->operands[HIT_STRIDE], four_bits);
    rf_val index = rf_imul(b, stride, ask(g, t, RF_SV_geometry_index, 0, committed));
    index = rf_iadd(b, index, rf_iand(b, t->operands[HIT_OFFSET], four_bits));
    return rf_iadd(b, index, ask(g, t, RF_SV_hit_group_offset, 0, committed));
}

static rf_val hit_record(const generator *g, const trace *t, bool committed)
{
    return find_record(g, RAY_HIT, hit_index(g, t, committed));
}

static void store_barycentrics(const generator *g, const trace *t, rf_val attributes, bool committed)
{
    for (uint32_t k = 0; k < 2; k++)
        store_at(g->b, attributes, 4 * k, ask(g, t, RF_SV_hit_barycentrics, k, committed));
}

static void give_verdict(rf_builder *b, rf_label exit, uint32_t verdict)
{
    rf_val value = rf_u32(b, verdict);
    rf_break(b, exit, &value, 1);
}

/* Asks the record's any-hit shader about the candidate, unless it is opaque, and commits it or not. */
static rf_val offer_hit(invocation hit, rf_val non_opaque, bool procedural)
{
    const generator *g = hit.g;
    rf_builder *b = g->b;
    rf_val verdict, slot = rf_u32(b, 0);
    hit.exit = rf_block(b);
    rf_if(b, non_opaque);
    dispatch(hit, RF_STAGE_ANY_HIT, offsetof(ray_record, any_hit));
    rf_end(b, NULL);
    give_verdict(b, hit.exit, VERDICT_ACCEPT);
    rf_end(b, &verdict);
    rf_if(b, rf_ine(b, verdict, rf_u32(b, VERDICT_IGNORE)));
    rf_query_commit(b, hit.trace->query, slot, procedural ? hit.t : RF_NONE, NULL);
    rf_end(b, NULL);
    rf_if(b, rf_ieq(b, verdict, rf_u32(b, VERDICT_END)));
    rf_query_abort(b, hit.trace->query, slot, NULL);
    rf_end(b, NULL);
    return verdict;
}

/* The intersection shader ends with the search. */
static rf_val report_hit(const invocation *in, rf_val t, rf_val kind, rf_val attributes, uint32_t size)
{
    const generator *g = in->g;
    rf_builder *b = g->b;
    rf_val accepted = rf_imm(b, RF_BOOL, 0), within = rf_fle(b, in->trace->operands[RAY + 3], t);
    within = rf_iand(b, within, rf_fle(b, t, ask(g, in->trace, RF_SV_hit_t, 0, true)));
    rf_label done = rf_block(b);
    rf_if(b, within);
    invocation hit = {in->g, in->entry, in->trace, in->record, in->payload, attributes, in->depth, t, kind};
    rf_val verdict = offer_hit(hit, ask(g, in->trace, RF_SV_hit_non_opaque, 0, false), true);
    rf_if(b, rf_ine(b, verdict, rf_u32(b, VERDICT_IGNORE)));
    copy_bytes(b, in->trace->attributes, attributes, size);
    store_at(b, in->trace->attributes, kind_offset(g), kind);
    rf_val first = rf_iand(b, in->trace->operands[FLAGS], rf_u32(b, RAY_ACCEPT_FIRST));
    rf_val ended = rf_ieq(b, verdict, rf_u32(b, VERDICT_END)), yes = rf_imm(b, RF_BOOL, 1);
    rf_if(b, rf_ior(b, ended, rf_ine(b, first, rf_u32(b, 0))));
    rf_break(b, in->exit, NULL, 0);
    rf_end(b, NULL);
    rf_break(b, done, &yes, 1);
    rf_end(b, NULL);
    rf_end(b, NULL);
    rf_break(b, done, &accepted, 1);
    rf_end(b, &accepted);
    return accepted;
}

static void handle_candidate(invocation in)
{
    generator *g = in.g;
    rf_builder *b = g->b;
    rf_val status = ask(g, in.trace, RF_SV_hit_status, 0, false);
    in.record = hit_record(g, in.trace, false);
    rf_if(b, rf_ieq(b, status, rf_u32(b, RAY_CANDIDATE_PROCEDURAL)));
    dispatch(in, RF_STAGE_INTERSECTION, offsetof(ray_record, intersection));
    rf_else(b);
    in.attributes = new_variable(g, "barycentrics", RF_SPACE_LOCAL, 8);
    store_barycentrics(g, in.trace, in.attributes, false);
    in.t = ask(g, in.trace, RF_SV_hit_t, 0, false);
    in.kind = ask(g, in.trace, RF_SV_hit_kind, 0, false);
    offer_hit(in, rf_imm(b, RF_BOOL, 1), false);
    rf_end(b, NULL);
}

static void handle_closest_hit(invocation in, rf_val status)
{
    const generator *g = in.g;
    rf_builder *b = g->b;
    in.record = hit_record(g, in.trace, true);
    in.attributes = in.trace->attributes;
    rf_if(b, rf_ieq(b, status, rf_u32(b, RAY_COMMITTED_TRIANGLE)));
    store_barycentrics(g, in.trace, in.attributes, true);
    store_at(b, in.attributes, kind_offset(g), ask(g, in.trace, RF_SV_hit_kind, 0, true));
    rf_end(b, NULL);
    in.t = ask(g, in.trace, RF_SV_hit_t, 0, true);
    in.kind = load_at(b, in.attributes, kind_offset(g), RF_I32);
    dispatch(in, RF_STAGE_CLOSEST_HIT, offsetof(ray_record, shader));
}

/* Fills in `t` and finds its closest hit. `depth` counts this call. */
static invocation search(generator *g, trace *t, const rf_val operands[TRACE_OPERANDS], rf_val depth)
{
    rf_builder *b = g->b;
    t->query = new_variable(g, "ray", RF_SPACE_RAY_QUERY, 1);
    t->attributes = new_variable(g, "attributes", RF_SPACE_LOCAL, kind_offset(g) + 4);
    memcpy(t->operands, operands, sizeof t->operands);
    invocation in = {g, .trace = t, .payload = operands[PAYLOAD], .depth = depth};
    rf_val zero = rf_u32(b, 0), flags = rf_ior(b, operands[FLAGS], rf_u32(b, g->program->flags));
    rf_query_begin(b, t->query, zero, operands[SCENE], flags, operands[MASK], operands + RAY, 8,
                   RF_WITH(.micromaps = g->program->micromaps));
    rf_label again = rf_loop(b, NULL, 0);
    rf_if(b, rf_query_proceed(b, t->query, zero, NULL));
    handle_candidate(in);
    rf_continue(b, again, NULL, 0);
    rf_end(b, NULL);
    rf_end(b, NULL);
    return in;
}

static void expand_trace(generator *g, const rf_val operands[TRACE_OPERANDS], rf_val depth)
{
    rf_builder *b = g->b;
    trace t;
    invocation in = search(g, &t, operands, depth);
    rf_val zero = rf_u32(b, 0), status = ask(g, &t, RF_SV_hit_status, 0, true);
    rf_if(b, rf_ieq(b, status, rf_u32(b, RAY_COMMITTED_NOTHING)));
    in.record = find_record(g, RAY_MISS, rf_iand(b, operands[MISS], rf_u32(b, 0xffff)));
    dispatch(in, RF_STAGE_MISS, offsetof(ray_record, shader));
    rf_else(b);
    rf_if(b, rf_ieq(b, rf_iand(b, operands[FLAGS], rf_u32(b, RAY_SKIP_CLOSEST_HIT)), zero));
    handle_closest_hit(in, status);
    rf_end(b, NULL);
    rf_end(b, NULL);
}

static void expand_call(generator *g, rf_val index, rf_val argument, rf_val depth)
{
    invocation in = {g, .record = find_record(g, RAY_CALLABLE, index), .payload = argument, .depth = depth};
    dispatch(in, RF_STAGE_CALLABLE, offsetof(ray_record, shader));
}

/* ---- Hit objects ---- */

static void expand_hit_trace(generator *g, const rf_val *operands, rf_val depth)
{
    rf_builder *b = g->b;
    trace t;
    search(g, &t, operands, depth);
    const rf_val hit = operands[HIT_TRACE_OBJECT], status = ask(g, &t, RF_SV_hit_status, 0, true);
    ir_store_no_hit(b, hit, operands[FLAGS], operands[MISS], operands + RAY);
    rf_if(b, INT_OP(b, ieq, status, RAY_COMMITTED_PROCEDURAL));
    store_at(b, hit, HIT_AT(kind), load_at(b, t.attributes, kind_offset(g), RF_I32));
    for (uint32_t at = 0; at < g->program->max_attribute_size; at += 4)
        store_at(b, hit, HIT_AT(attributes) + at, load_at(b, t.attributes, at, RF_I32));
    rf_end(b, NULL);
    rf_if(b, INT_OP(b, ine, status, RAY_COMMITTED_NOTHING));
    ir_store_committed_hit(b, hit, (rf_val[]){t.query, rf_u32(b, 0)});
    store_at(b, hit, HIT_AT(flags), operands[FLAGS]); /* without the pipeline's */
    store_at(b, hit, HIT_AT(record), INT_OP(b, iadd, hit_index(g, &t, true), 1));
    rf_end(b, NULL);
}

/* Opens an if for the objects that have a record in this table, and gives that. */
static rf_val if_record_in(const generator *g, rf_val hit, ray_table table, rf_val condition)
{
    rf_builder *b = g->b;
    const rf_val state = load_at(b, hit, HIT_AT(state), RF_I32), record = load_at(b, hit, HIT_AT(record), RF_I32);
    condition = rf_iand(b, condition, INT_OP(b, ieq, state, table == RAY_MISS ? RF_HIT_MISS : RF_HIT_HIT));
    rf_if(b, rf_iand(b, condition, INT_OP(b, ine, record, 0)));
    return find_record(g, table, INT_OP(b, isub, record, 1));
}

static void expand_invoke(generator *g, rf_val hit, rf_val payload, rf_val depth)
{
    rf_builder *b = g->b;
    invocation in = {g, .payload = payload, .depth = depth, .hit = hit};
    in.t = as_f32(b, load_at(b, hit, HIT_AT(t), RF_I32));
    in.record = if_record_in(g, hit, RAY_MISS, imm_bool(b, true));
    dispatch(in, RF_STAGE_MISS, offsetof(ray_record, shader));
    rf_end(b, NULL);

    const rf_val skip = INT_OP(b, iand, load_at(b, hit, HIT_AT(flags), RF_I32), RAY_SKIP_CLOSEST_HIT);
    in.record = if_record_in(g, hit, RAY_HIT, INT_OP(b, ieq, skip, 0));
    in.kind = load_at(b, hit, HIT_AT(kind), RF_I32);
    in.attributes = new_variable(g, "attributes", RF_SPACE_LOCAL, kind_offset(g));
    for (uint32_t at = 0; at < kind_offset(g); at += 4)
        store_at(b, in.attributes, at, load_at(b, hit, HIT_AT(attributes) + at, RF_I32));
    dispatch(in, RF_STAGE_CLOSEST_HIT, offsetof(ray_record, shader));
    rf_end(b, NULL);
}

static rf_val read_hit_record(const generator *g, rf_val hit, rf_val offset)
{
    rf_builder *b = g->b;
    const rf_val within = INT_OP(b, ult, offset, g->program->record_size);
    rf_val word = rf_u32(b, 0);
    const rf_label done = rf_block(b);
    for (ray_table table = RAY_MISS; table <= RAY_HIT; table++) {
        const rf_val record = if_record_in(g, hit, table, imm_bool(b, true));
        rf_if(b, within);
        rf_break(b, done, (rf_val[]){table_word(g, rf_iadd(b, record, offset), sizeof(ray_record))}, 1);
        rf_end(b, NULL);
        rf_end(b, NULL);
    }
    rf_break(b, done, &word, 1);
    rf_end(b, &word);
    return word;
}

/* ---- The routines as functions: of the ray's index, the depth, the op's other operands, and the payload ---- */

enum { COMMON_PARAMS = 4 };

static uint32_t operand_count(const generator *g, const routine *r)
{
    return r == &g->trace ? TRACE_OPERANDS : r == &g->shade ? HIT_WORDS : 1;
}

static void declare_routine(generator *g, routine *r, const char *name, rf_denormals denormals)
{
    uint32_t count = COMMON_PARAMS + operand_count(g, r) + words_of(r);
    rf_type *params = RF_NEW(g->job, rf_type, count), *results = RF_NEW(g->job, rf_type, words_of(r) + 1);
    for (uint32_t i = 0; i < count; i++)
        params[i] = RF_I32;
    for (uint32_t i = 0; r == &g->trace && i < TRACE_OPERANDS; i++)
        params[COMMON_PARAMS + i] = i == SCENE ? RF_I64 : i >= RAY ? RF_F32 : RF_I32;
    for (uint32_t i = 0; i <= words_of(r); i++)
        results[i] = i < words_of(r) ? RF_I32 : RF_BOOL;
    r->function =
        rf_add_function(g->b, RF_DESC(rf_function_desc, name, count, words_of(r) + 1, params, results, denormals));
    const uint32_t deepest = r == &g->call ? RAY_MAX_CALL_DEPTH : g->program->max_recursion;
    g->module->functions.at[r->function].keep_call = true;
    g->module->functions.at[r->function].nesting = (uint8_t)(r->recursive ? deepest : 1);
}

static void call_routine(generator *g, const routine *r, rf_val depth, const rf_val *operands, rf_val payload,
                         uint32_t size)
{
    rf_builder *b = g->b;
    uint32_t first_word = COMMON_PARAMS + operand_count(g, r), count = first_word + words_of(r);
    rf_val *arguments = RF_NEW(g->job, rf_val, count);
    memcpy(arguments, g->ray_index, sizeof g->ray_index);
    arguments[COMMON_PARAMS - 1] = depth;
    memcpy(arguments + COMMON_PARAMS, operands, operand_count(g, r) * sizeof *operands);
    for (uint32_t i = 0; i < words_of(r); i++)
        arguments[first_word + i] = read_word(b, payload, size, 4 * i);
    rf_val results = rf_call(b, arguments, count, RF_WITH(.index = r->function));
    rf_if(b, results + words_of(r));
    leave_function(g, RF_NONE);
    rf_end(b, NULL);
    for (uint32_t i = 0; i < words_of(r); i++)
        write_word(b, payload, size, 4 * i, results + i);
}

static void define_routine(generator *g, const routine *r)
{
    rf_builder *b = g->b;
    rf_val params[COMMON_PARAMS + HIT_WORDS], *operands = params + COMMON_PARAMS;
    uint32_t first_word = COMMON_PARAMS + operand_count(g, r);
    g->inside = r;
    rf_begin_function(b, r->function);
    for (uint32_t i = 0; i < first_word; i++)
        params[i] = rf_param(b, RF_WITH(.index = i));
    memcpy(g->ray_index, params, sizeof g->ray_index);
    rf_val payload = new_variable(g, "payload", RF_SPACE_LOCAL, 4 * words_of(r)), depth = params[COMMON_PARAMS - 1];
    for (uint32_t i = 0; i < words_of(r); i++)
        store_at(b, payload, 4 * i, rf_param(b, RF_WITH(.index = first_word + i)));
    if (r == &g->trace) {
        operands[PAYLOAD] = payload;
        operands[SCENE] = g->scenes_vary
                              ? rf_handle_from_bits(b, operands[SCENE],
                                                    RF_WITH(.index = g->scene_binding, .access = RF_ACCESS_NONUNIFORM))
                              : rf_handle(b, rf_u32(b, g->scene_element), RF_WITH(.index = g->scene_binding));
        expand_trace(g, operands, depth);
    } else if (r == &g->shade) {
        const rf_val hit = new_variable(g, "hit", RF_SPACE_LOCAL, sizeof(rf_hit_object));
        for (uint32_t i = 0; i < HIT_WORDS; i++)
            store_at(b, hit, 4 * i, operands[i]);
        expand_invoke(g, hit, payload, depth);
    } else {
        expand_call(g, operands[0], payload, depth);
    }
    leave_function(g, payload);
    rf_end_function(b);
}

/* ---- Copies of shaders ---- */

/* Gives the depth of a TraceRay or an Invoke, or RF_NONE if it is sure to be too deep. */
static rf_val deepen(const invocation *in)
{
    const generator *g = in->g;
    rf_builder *b = g->b;
    rf_val most = rf_u32(b, g->program->max_recursion), depth = rf_iadd(b, in->depth, rf_u32(b, 1));
    const bool is_nested = in->trace || in->hit;
    rf_val too_deep = is_nested && g->program->max_recursion <= 1 ? imm_bool(b, true) : rf_ult(b, most, depth);
    fault_if(g, too_deep, RAY_FAULT_RECURSION, most);
    return is_nested && known_to_be(b, too_deep, true) ? RF_NONE : depth;
}

static void invoke_hit(const invocation *in, const ir_inst *op, const rf_val *src, rf_val depth)
{
    generator *g = in->g;
    if (!g->shade.is_function) {
        expand_invoke(g, src[0], src[1], depth);
        return;
    }
    rf_val words[HIT_WORDS];
    for (uint32_t i = 0; i < HIT_WORDS; i++)
        words[i] = load_at(g->b, src[0], 4 * i, RF_I32);
    call_routine(g, &g->shade, depth, words, src[1], ir_reference_size(g->module, in->entry, op->src[1]));
}

static void trace_ray(const invocation *in, const ir_inst *op, const rf_val *src)
{
    generator *g = in->g;
    rf_builder *b = g->b;
    const rf_val depth = deepen(in);
    if (!depth)
        return;
    if (op->op == RF_OP_hit_invoke) {
        invoke_hit(in, op, src, depth);
    } else if (op->op == RF_OP_hit_trace) {
        expand_hit_trace(g, src, depth);
    } else if (g->trace.is_function) {
        rf_val operands[TRACE_OPERANDS];
        memcpy(operands, src, sizeof operands);
        operands[SCENE] = rf_handle_to_bits(b, src[SCENE], NULL);
        operands[PAYLOAD] = rf_u32(b, 0);
        call_routine(g, &g->trace, depth, operands, src[PAYLOAD],
                     ir_reference_size(g->module, in->entry, op->src[PAYLOAD]));
    } else {
        expand_trace(g, src, depth);
    }
}

static void call_shader(const invocation *in, const ir_inst *op, const rf_val *src)
{
    generator *g = in->g;
    rf_builder *b = g->b;
    rf_val most = rf_u32(b, RAY_MAX_CALL_DEPTH), depth = rf_u32(b, 1);
    if (in->entry->info.stage == RF_STAGE_CALLABLE)
        depth = rf_iadd(b, in->depth, depth);
    fault_if(g, rf_ult(b, most, depth), RAY_FAULT_CALL_DEPTH, most);
    if (g->call.is_function)
        call_routine(g, &g->call, depth, src, src[1], ir_reference_size(g->module, in->entry, op->src[1]));
    else if (!known_to_be(b, depth, RAY_MAX_CALL_DEPTH + 1))
        expand_call(g, src[0], src[1], depth);
}

static rf_val system_value(const invocation *in, rf_sysval_id what, uint32_t k)
{
    const generator *g = in->g;
    rf_stage stage = in->entry->info.stage;
    if (what == RF_SV_ray_index || what == RF_SV_ray_dimensions)
        return what == RF_SV_ray_index ? g->ray_index[k] : HEADER(g, size[k]);
    if (!(in->trace || in->hit) || !(ir_sysvals[what].flags & IR_SV_OF_TRACE) || (what == RF_SV_hit_kind && !in->kind))
        rf_fail(g->job, RF_ERR_MALFORMED, "the %s shader '%.100s' reads %s, which its stage lacks",
                rf_stage_name(stage), in->entry->info.name, ir_sysvals[what].name);
    if (in->hit) {
        const rf_val word = load_at(g->b, in->hit, ir_hit_offset(what, k), RF_I32);
        return ir_sysvals[what].type == RF_F32 ? as_f32(g->b, word) : word;
    }
    switch (what) {
    case RF_SV_ray_flags: return in->trace->operands[FLAGS];
    case RF_SV_ray_t_min: return in->trace->operands[RAY + 3];
    case RF_SV_world_ray_origin: return in->trace->operands[RAY + k];
    case RF_SV_world_ray_direction: return in->trace->operands[RAY + 4 + k];
    case RF_SV_hit_kind: return in->kind;
    default: return ask(g, in->trace, what, k, stage == RF_STAGE_CLOSEST_HIT || stage == RF_STAGE_MISS);
    }
}

static void require_stage(const invocation *in, const ir_inst *op, uint32_t stages)
{
    if (!(stages >> in->entry->info.stage & 1))
        rf_fail(in->g->job, RF_ERR_MALFORMED, "the %s shader '%.100s' uses %s, which its stage lacks",
                rf_stage_name(in->entry->info.stage), in->entry->info.name, ir_ops[op->op].name);
}

static bool lower(ir_rewrite *r, const ir_inst *op, const rf_val *src, rf_val *out)
{
    enum {
        ANY_HIT = STAGE(ANY_HIT),
        INTERSECTION = STAGE(INTERSECTION),
        SHADING = STAGE(CLOSEST_HIT) | STAGE(MISS),
        TRACING = SHADING | STAGE(RAY_GENERATION),
    };
    const invocation *in = r->context;
    rf_builder *b = r->b;
    switch (op->op) {
    case RF_OP_param:
        *out = IR_ATTR(op, index) ? in->attributes : in->payload;
        if (!*out || op->type != RF_REF)
            require_stage(in, op, 0);
        return true;
    case RF_OP_variable: {
        uint32_t own = rf_map_get(&in->variables, IR_ATTR(op, index));
        *out = own ? rf_variable(b, RF_WITH(.index = own - 1)) : RF_NONE;
        return own;
    }
    case RF_OP_sysval:
        if (ir_is_sysval(op, IR_SV_OF_WAVE))
            return false;
        *out = system_value(in, IR_ATTR(op, sysval), IR_ATTR(op, component));
        return true;
    case RF_OP_record_load: *out = table_word(in->g, rf_iadd(b, in->record, src[0]), sizeof(ray_record)); return true;
    case RF_OP_ray_t_current:
        require_stage(in, op, SHADING | ANY_HIT | INTERSECTION);
        *out = in->t ? in->t : ask(in->g, in->trace, RF_SV_hit_t, 0, true);
        return true;
    case RF_OP_trace_ray:
    case RF_OP_hit_trace:
    case RF_OP_hit_invoke:
        require_stage(in, op, TRACING);
        trace_ray(in, op, src);
        return true;
    case RF_OP_hit_record_load:
        require_stage(in, op, TRACING);
        *out = read_hit_record(in->g, src[0], src[1]);
        return true;
    case RF_OP_hit_remember: require_stage(in, op, TRACING); return true;
    case RF_OP_reorder: require_stage(in, op, STAGE(RAY_GENERATION)); return true;
    case RF_OP_call_shader:
        require_stage(in, op, TRACING | STAGE(CALLABLE));
        call_shader(in, op, src);
        return true;
    case RF_OP_report_hit:
        require_stage(in, op, INTERSECTION);
        *out = report_hit(in, src[0], src[1], src[2], ir_reference_size(r->module, in->entry, op->src[2]));
        return true;
    case RF_OP_ignore_hit:
    case RF_OP_accept_hit_and_end:
        require_stage(in, op, ANY_HIT);
        give_verdict(b, in->exit, op->op == RF_OP_ignore_hit ? VERDICT_IGNORE : VERDICT_END);
        return true;
    case RF_OP_return:
        if (in->entry->info.stage == RF_STAGE_ANY_HIT)
            give_verdict(b, in->exit, VERDICT_ACCEPT);
        else
            rf_break(b, in->exit, NULL, 0);
        return true;
    default: return false;
    }
}

/* A static variable belongs to one invocation of one shader, so it becomes a local that starts afresh. */
static void copy_variables(invocation *in, const ir_function *code)
{
    generator *g = in->g;
    for (const ir_inst *op = code->insts; op < code->insts + code->n_insts; op++) {
        if (op->op != RF_OP_variable)
            continue;
        rf_variable_desc old = g->module->variables.at[IR_ATTR(op, index)];
        if (old.space == RF_SPACE_SHARED || old.space == RF_SPACE_MESH_PAYLOAD)
            require_stage(in, op, 0);
        if (old.space == RF_SPACE_CONSTANT || rf_map_get(&in->variables, IR_ATTR(op, index)))
            continue;
        rf_val own = new_variable(g, old.name, old.space == RF_SPACE_PRIVATE ? RF_SPACE_LOCAL : old.space, old.size);
        *rf_map_slot(g->job, &in->variables, IR_ATTR(op, index)) = g->module->variables.count;
        if (old.space != RF_SPACE_PRIVATE)
            continue;
        old.space = RF_SPACE_CONSTANT;
        rf_val initial = old.initial ? rf_variable(g->b, RF_WITH(.index = rf_add_variable(g->b, &old))) : RF_NONE;
        copy_bytes(g->b, own, initial, old.size);
    }
}

static void invoke(invocation in, uint32_t shader)
{
    if (++in.g->copies > MOST_COPIES_WITHOUT_RECURSION && in.g->calls == RAY_CALLS_EXPAND)
        rf_fail(in.g->job, RF_ERR_LIMIT,
                "on this device a pipeline with hit objects or micromaps has a copy of each shader for each way to "
                "reach it, and the limit is %d copies; declare a smaller recursion depth",
                MOST_COPIES_WITHOUT_RECURSION);
    in.entry = &in.g->shaders[shader];
    in.variables = (rf_map){0};
    const ir_function code = in.g->module->functions.at[in.entry->function];
    bool any_hit = in.entry->info.stage == RF_STAGE_ANY_HIT;
    copy_variables(&in, &code);
    in.exit = any_hit ? in.exit : rf_block(in.g->b);
    ir_replay(in.g->b, &code, lower, &in);
    if (!any_hit)
        rf_end(in.g->b, NULL);
}

/* ---- The whole ---- */

static void note_scene(generator *g, const ir_function *code, const ir_inst *handle)
{
    uint64_t element = 0;
    g->scenes_vary |= handle->op != RF_OP_handle || !ir_get_constant(code, handle->src[0], &element);
    g->scenes_vary |= g->trace.sites > 1 && (g->scene_binding != IR_ATTR(handle, index) || g->scene_element != element);
    g->scene_binding = IR_ATTR(handle, index);
    g->scene_element = (uint32_t)element;
}

static routine *routine_of(generator *g, const ir_inst *op)
{
    switch (op->op) {
    case RF_OP_trace_ray: return &g->trace;
    case RF_OP_call_shader: return &g->call;
    case RF_OP_hit_invoke: return &g->shade;
    default: return NULL;
    }
}

static void choose_form(const generator *g, routine *r)
{
    r->recursive &= r == &g->call || g->program->max_recursion > 1;
    r->is_function = g->calls == RAY_CALLS_RECURSE && (r->recursive || r->sites > MOST_SITES_EXPANDED);
}

static void survey(generator *g)
{
    for (const ir_entry *entry = g->shaders; entry < g->shaders + g->shader_count; entry++) {
        const ir_function *code = &g->module->functions.at[entry->function];
        rf_stage stage = entry->info.stage;
        routine *caller = stage == RF_STAGE_CALLABLE ? &g->call : &g->trace;
        caller->size = RF_MAX(caller->size, entry->info.payload_size);
        for (const ir_inst *op = code->insts; op < code->insts + code->n_insts; op++) {
            routine *r = routine_of(g, op);
            if (!r)
                continue;
            r->sites++;
            r->size = RF_MAX(r->size, ir_reference_size(g->module, entry, op->src[r == &g->trace ? PAYLOAD : 1]));
            r->recursive |= (r == &g->call) == (caller == &g->call) && stage != RF_STAGE_RAY_GENERATION;
            if (r == &g->trace)
                note_scene(g, code, &code->insts[op->src[SCENE]]);
        }
    }
    for (uint32_t i = 0; i < g->program->group_count; i++) {
        const ray_group *group = &g->program->groups[i];
        *rf_map_slot(g->job, &g->pairings, pairing(group->intersection, group->any_hit)) = 1;
    }
    g->shade.size = RF_MAX(g->shade.size, g->trace.size);
    choose_form(g, &g->trace);
    choose_form(g, &g->call);
    choose_form(g, &g->shade);
}

static void define_entry_point(generator *g, uint32_t function)
{
    rf_builder *b = g->b;
    g->inside = NULL;
    rf_begin_function(b, function);
    rf_val tile = rf_sysval(b, RF_WITH(.sysval = RF_SV_group_id)), zero = rf_u32(b, 0), inside = rf_imm(b, RF_BOOL, 1);
    rf_val thread = rf_sysval(b, RF_WITH(.sysval = RF_SV_local_index)), shift = HEADER(g, tile_shift);
    for (uint32_t k = 0; k < 2; k++) {
        rf_val tiles = HEADER(g, tiles[k]), corner = rf_ishl(b, rf_urem(b, tile, tiles), shift);
        rf_val beyond = rf_ushr(b, thread, shift);
        g->ray_index[k] = rf_iadd(b, corner, rf_isub(b, thread, rf_ishl(b, beyond, shift)));
        inside = rf_iand(b, inside, rf_ult(b, g->ray_index[k], HEADER(g, size[k])));
        tile = rf_udiv(b, tile, tiles);
        thread = beyond;
        shift = rf_isub(b, rf_u32(b, RAY_GROUP_SHIFT), shift);
    }
    g->ray_index[2] = tile;
    rf_if(b, inside);
    invocation in = {g, .record = find_record(g, RAY_GENERATION, zero), .depth = zero};
    dispatch(in, RF_STAGE_RAY_GENERATION, offsetof(ray_record, shader));
    rf_end(b, NULL);
    rf_end_function(b);
}

/* A kernel has one mode. If that keeps denormals, the shaders that must flush them do so by hand. */
static rf_denormals unite_denormals(ir_module *module)
{
    const rf_denormals common = ir_common_denormals(module);
    if (common != RF_DENORMALS_PRESERVE)
        return common;
    for (uint32_t i = 0; i < module->functions.count; i++)
        if (module->functions.at[i].n_insts && module->functions.at[i].desc.denormals == RF_DENORMALS_FLUSH)
            pass_flush_function(module, i);
    return common;
}

/* copy_variables makes locals of a shader's static variables, which a function that stays a call cannot reach. */
static void refuse_statics_of_callees(const ir_module *module)
{
    bool *is_shader = RF_NEW(module->job, bool, module->functions.count);
    for (uint32_t i = 0; i < module->entries.count; i++)
        is_shader[module->entries.at[i].function] = true;
    for (uint32_t i = 0; i < module->functions.count; i++) {
        const ir_function *code = &module->functions.at[i];
        if (is_shader[i])
            continue;
        for (uint32_t at = 0; at < code->n_insts; at++) {
            if (code->insts[at].op != RF_OP_variable)
                continue;
            const rf_variable_desc *variable = &module->variables.at[IR_ATTR(&code->insts[at], index)];
            if (variable->space == RF_SPACE_PRIVATE)
                rf_fail(module->job, RF_ERR_UNSUPPORTED,
                        "function %s uses the private variable '%.100s', so a ray tracing shader must inline it here",
                        code->desc.name, variable->name);
        }
    }
}

void pass_lower_ray_pipeline(ir_module *module, const ray_program *program, ray_calls calls)
{
    generator g = {module, module->job, ir_builder_create(module), program, module->entries.at, module->entries.count};
    g.calls = calls;
    const rf_denormals denormals = unite_denormals(module);
    refuse_statics_of_callees(module);
    survey(&g);
    g.tables = rf_add_binding(g.b, RF_DESC(rf_binding_info, "shader tables", RF_CLASS_SRV, RF_KIND_RAW_BUFFER,
                                           .space = RAY_PRIVATE_SPACE, .count = 1));
    if (g.trace.is_function)
        declare_routine(&g, &g.trace, "trace_ray", denormals);
    if (g.call.is_function)
        declare_routine(&g, &g.call, "call_shader", denormals);
    if (g.shade.is_function)
        declare_routine(&g, &g.shade, "invoke_hit", denormals);
    if (g.shade.is_function)
        define_routine(&g, &g.shade);
    if (g.trace.is_function)
        define_routine(&g, &g.trace);
    if (g.call.is_function)
        define_routine(&g, &g.call);
    uint32_t function = rf_add_function(g.b, RF_DESC(rf_function_desc, "dispatch_rays", .denormals = denormals));
    define_entry_point(&g, function);
    uint32_t entry = rf_add_entry(
        g.b, function, RF_DESC(rf_entry_info, "dispatch_rays", RF_STAGE_COMPUTE, {1 << RAY_GROUP_SHIFT, 1, 1}));
    pass_select_entry(module, entry);
}
