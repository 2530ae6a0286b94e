/* The builder's core: its life cycle and errors, appending instructions, and numbering pure values. */
#include "base/number.h"
#include "ir/build/building.h"

#include <string.h>

rf_builder *ir_builder_create(ir_module *module)
{
    rf_builder *b = RF_NEW(module->job, rf_builder, 1);
    b->job = module->job;
    b->module = module;
    return b;
}

typedef struct creation {
    const char *name;
    rf_builder *builder;
} creation;

static void create_public(rf_job *job, void *arg)
{
    creation *c = arg;
    job->file = rf_strdup(job, c->name ? c->name : "builder");
    c->builder = ir_builder_create(ir_module_create(job));
    c->builder->error = RF_NEW(job, rf_error, 1);
}

rf_status rf_builder_create(const char *name, rf_builder **builder, rf_error *error)
{
    rf_job job = {0};
    creation c = {name, NULL};
    if (!builder)
        return rf_set_error(error, RF_ERR_ARGUMENT, "rf_builder_create: the argument 'builder' is NULL");
    *builder = NULL;
    rf_status status = rf_try(&job, error, create_public, &c);
    if (status != RF_OK) {
        rf_job_free(&job);
        return status;
    }
    rf_builder *b = *builder = c.builder;
    b->own_job = job;
    b->job = b->module->job = &b->own_job;
    b->keeps_errors = true;
    return RF_OK;
}

void rf_builder_destroy(rf_builder *builder)
{
    if (builder) {
        rf_job job = builder->own_job;
        rf_job_free(&job);
    }
}

static void check_finished(rf_builder *b, void *unused)
{
    (void)unused;
    if (b->in_function)
        ir_fail(b, RF_ERR_MALFORMED, "its body is not ended");
}

ir_module *ir_builder_release(rf_builder *b, rf_job *owner, rf_error *error)
{
    ir_guard(b, check_finished, NULL);
    if (b->error->status != RF_OK) {
        if (error)
            *error = *b->error;
        rf_builder_destroy(b);
        return NULL;
    }
    *owner = b->own_job;
    b->module->job = owner;
    return b->module;
}

typedef struct guarded_call {
    rf_builder *b;
    void (*body)(rf_builder *, void *);
    void *arg;
} guarded_call;

static void run_guarded(rf_job *job, void *arg)
{
    (void)job;
    guarded_call *call = arg;
    call->body(call->b, call->arg);
}

void ir_guard(rf_builder *b, void (*body)(rf_builder *b, void *arg), void *arg)
{
    if (!b) /* rf_builder_create failed, and rf_builder_finish will say that there is no builder */
        return;
    if (!b->keeps_errors) {
        body(b, arg);
    } else if (b->error->status == RF_OK) {
        b->keeps_errors = false;
        rf_try(b->job, b->error, run_guarded, &(guarded_call){b, body, arg});
        b->keeps_errors = true;
    }
}

void ir_fail(rf_builder *b, rf_status status, const char *format, ...)
{
    const char *place = b->place         ? b->place(b->place_arg)
                        : b->in_function ? rf_sprintf(b->job, "function %s", b->fn.desc.name)
                                         : NULL;
    va_list args;
    va_start(args, format);
    rf_vfail(b->job, status, place, format, args);
}

ir_module *ir_builder_module(const rf_builder *b)
{
    return b->module;
}

const ir_function *ir_builder_function(const rf_builder *b)
{
    return &b->fn;
}

bool ir_is_reachable(const rf_builder *b)
{
    return !b->dead_from;
}

void ir_set_location(rf_builder *b, uint32_t location)
{
    b->location = location;
}

void ir_set_place(rf_builder *b, const char *(*place)(void *arg), void *arg)
{
    b->place = place;
    b->place_arg = arg;
}

bool rf_set_precise(rf_builder *b, bool precise)
{
    if (!b)
        return false;
    bool earlier = b->precise;
    b->precise = precise;
    return earlier;
}

rf_type rf_type_of(const rf_builder *b, rf_val value)
{
    return b && value < b->fn.n_insts ? b->fn.insts[value].type : RF_VOID;
}

/* ---- Appending ---- */

static void *grown(rf_job *job, const void *items, uint32_t count, uint32_t capacity, size_t size)
{
    void *bigger = rf_alloc(job, capacity * size);
    return count ? memcpy(bigger, items, count * size) : bigger;
}

void ir_reserve(rf_builder *b, uint32_t count)
{
    ir_function *fn = &b->fn;
    if (count <= b->capacity - fn->n_insts)
        return;
    if (fn->n_insts >= IR_MAX_INSTRUCTIONS)
        ir_fail(b, RF_ERR_LIMIT, "it grows past the limit of %d instructions", IR_MAX_INSTRUCTIONS);
    b->capacity = (uint32_t)RF_MIN((uint64_t)fn->n_insts + RF_MAX(count, fn->n_insts), (uint64_t)IR_MAX_INSTRUCTIONS);
    fn->insts = grown(b->job, fn->insts, fn->n_insts, b->capacity, sizeof *fn->insts);
    b->region_of = grown(b->job, b->region_of, fn->n_insts, b->capacity, sizeof *b->region_of);
    b->first_user = grown(b->job, b->first_user, fn->n_insts, b->capacity, sizeof *b->first_user);
    if (fn->locations)
        fn->locations = grown(b->job, fn->locations, fn->n_insts, b->capacity, sizeof *fn->locations);
}

static inline __attribute__((always_inline)) rf_val push(rf_builder *b, ir_inst in, uint32_t region)
{
    ir_function *fn = &b->fn;
    if (fn->n_insts == b->capacity)
        ir_reserve(b, 64);
    if (b->location && !fn->locations)
        fn->locations = RF_NEW(b->job, uint32_t, b->capacity);
    const rf_val at = fn->n_insts++;
    if (fn->locations)
        fn->locations[at] = b->location;
    b->region_of[at] = region;
    b->first_user[at] = RF_NONE;
    fn->insts[at] = in;
    return at;
}

static inline uint32_t word_count(const ir_inst *in)
{
    return in->n_src + ir_ops[in->op].attr_count;
}

static inline rf_val push_copy(rf_builder *b, ir_inst in)
{
    uint32_t count = word_count(&in);
    uint32_t *words = rf_alloc(b->job, count * sizeof *words);
    for (uint32_t i = 0; i < count; i++)
        words[i] = in.src[i];
    in.src = words;
    return push(b, in, b->region);
}

rf_val ir_append(rf_builder *b, unsigned op, rf_type type, const uint32_t *words, uint32_t n_src)
{
    return push_copy(b, (ir_inst){.op = (uint16_t)op, .type = (uint8_t)type, .n_src = n_src, .src = words});
}

/* ---- Numbering. The set may hold values that are no longer visible; an equal one then takes the slot. ---- */

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* `count` is word_count(in), which a caller may know at compile time. */
ALWAYS_INLINE uint32_t hash_of(const ir_inst *in, uint32_t count)
{
    const uint64_t odd = 0x9e3779b97f4a7c15u;
    uint64_t hash = (uint64_t)in->op << 8 | in->type;
    if (!count && in->op == RF_OP_constant)
        return (uint32_t)rf_hash_step(rf_hash_step(hash << 48, in->bits), 0);
    for (uint32_t i = 0; i < count; i++)
        hash = hash * odd + in->src[i];
    return (uint32_t)rf_hash_step(hash, hash >> 32);
}

ALWAYS_INLINE bool equal(const ir_inst *x, const ir_inst *y, uint32_t count)
{
    if (x->op != y->op || x->type != y->type || x->flags != y->flags || x->n_src != y->n_src)
        return false;
    if (!count && y->op == RF_OP_constant)
        return x->bits == y->bits;
    for (uint32_t i = 0; i < count; i++)
        if (x->src[i] != y->src[i])
            return false;
    return true;
}

ALWAYS_INLINE rf_val *probe(rf_builder *b, const ir_inst *in, uint32_t count)
{
    uint32_t at = hash_of(in, count) & (b->numbered_cap - 1);
    while (b->numbered[at] && !equal(&b->fn.insts[b->numbered[at]], in, count))
        at = (at + 1) & (b->numbered_cap - 1);
    return &b->numbered[at];
}

static void grow_numbered(rf_builder *b)
{
    const rf_val *old = b->numbered;
    uint32_t old_cap = b->numbered_cap;
    b->numbered_cap = RF_MAX(2 * old_cap, 128u);
    while (b->numbered_cap < b->capacity)
        b->numbered_cap *= 2;
    b->numbered = RF_NEW(b->job, rf_val, b->numbered_cap);
    b->n_numbered = 0;
    for (uint32_t i = 0; i < old_cap; i++)
        if (old[i] && ir_is_visible(b, old[i])) {
            *probe(b, &b->fn.insts[old[i]], word_count(&b->fn.insts[old[i]])) = old[i];
            b->n_numbered++;
        }
}

ALWAYS_INLINE rf_val *number_slot(rf_builder *b, const ir_inst *in, uint32_t count)
{
    if (2 * b->n_numbered >= b->numbered_cap)
        grow_numbered(b);
    rf_val *slot = probe(b, in, count);
    b->n_numbered += !*slot;
    return slot;
}

/* ---- Building ---- */

/* The call comes from outside the library, so that it must go through ir_guard. */
static inline bool is_public(const rf_builder *b)
{
    return !b || b->keeps_errors;
}

typedef struct call_args {
    rf_op op;
    const rf_val *operands, *list;
    uint32_t count, list_count;
    const rf_attrs *attrs;
    rf_type type;
    uint64_t bits;
    rf_val result;
} call_args;

static void guarded_imm(rf_builder *b, void *arg)
{
    call_args *a = arg;
    a->result = rf_imm(b, a->type, a->bits);
}

rf_val rf_imm(rf_builder *b, rf_type type, uint64_t bits)
{
    if (is_public(b)) {
        call_args args = {.type = type, .bits = bits};
        ir_guard(b, guarded_imm, &args);
        return args.result;
    }
    if (!b->in_function)
        ir_check_in_function(b);
    if (type < RF_BOOL || type > RF_F64)
        ir_fail(b, RF_ERR_MALFORMED, "a constant must have a scalar type");
    ir_inst in = {.op = RF_OP_constant, .type = (uint8_t)type, .bits = bits & rf_low_bits(ir_bits(type))};
    rf_val *slot = number_slot(b, &in, 0);
    if (!*slot)
        *slot = push(b, in, 0);
    return *slot;
}

rf_val rf_imm_float(rf_builder *b, rf_type type, double value)
{
    if (!ir_is_float(type))
        return rf_f2i(b, type, rf_imm(b, RF_F64, rf_double_bits(value)));
    rf_float_mode callers_mode = {0};
    if (is_public(b))
        callers_mode = rf_float_mode_enter(false);
    uint64_t bits = ir_evaluate(RF_OP_f2f, type, RF_F64, (uint64_t[3]){rf_double_bits(value)}, false);
    if (is_public(b))
        rf_float_mode_leave(callers_mode);
    return rf_imm(b, type, bits);
}

ALWAYS_INLINE rf_val build_counted_alu(rf_builder *b, unsigned op, rf_type type, const rf_val *operands, uint32_t count)
{
    rf_val src[3] = {operands[0], count > 1 ? operands[1] : RF_NONE, count > 2 ? operands[2] : RF_NONE};
    const ir_inst *insts = b->fn.insts;
    if (insts[src[0]].op == RF_OP_constant && ir_ops[op].flags & IR_COMMUTES) {
        src[0] = operands[1];
        src[1] = operands[0];
    }
    const rf_type last = insts[src[count - 1]].type;
    const bool on_floats = ir_is_float(last), precise = b->precise && on_floats && op != RF_OP_relax;
    /* Most float arithmetic is of this kind, and nothing about it folds. */
    if (!on_floats || count != 2 || insts[src[0]].op == RF_OP_constant) {
        rf_val folded = ir_fold(b, op, type, src, count);
        if (folded)
            return folded;
    }
    ir_inst in = {(uint16_t)op, (uint8_t)type, precise ? IR_PRECISE : 0, count, {src}};
    /* Most values have one such user. Finding it beside them spares a cache miss in the set. */
    if (b->fn.n_insts == b->capacity)
        ir_reserve(b, 64);
    rf_val latest = RF_NONE;
#pragma GCC unroll 3
    for (uint32_t i = 0; i < count; i++)
        latest = src[i] > latest && b->fn.insts[src[i]].op != RF_OP_constant ? src[i] : latest;
    rf_val *slot = &b->first_user[latest];
    if (*slot && !equal(&b->fn.insts[*slot], &in, count))
        slot = number_slot(b, &in, count);
    if (!*slot || !ir_is_visible(b, *slot)) {
        rf_val *words = rf_alloc(b->job, count * sizeof *words);
        for (uint32_t i = 0; i < count; i++)
            words[i] = src[i];
        in.src = words;
        *slot = push(b, in, b->region);
    }
    return *slot;
}

static rf_val build_alu(rf_builder *b, unsigned op, rf_type type, const rf_val *operands, uint32_t count)
{
    return count == 1 ? build_counted_alu(b, op, type, operands, 1) : build_counted_alu(b, op, type, operands, count);
}

/* Half of all code is ops on two operands of one type. */
static __attribute__((noinline)) rf_val build_binary(rf_builder *b, unsigned op, rf_type type, rf_val x, rf_val y)
{
    return build_counted_alu(b, op, ir_ops[op].results[0] == 'b' ? RF_BOOL : type, (rf_val[]){x, y}, 2);
}

/* The handle whose bits these are, if the binding views it in the same way. */
static rf_val handle_behind(const rf_builder *b, const ir_request *request)
{
    const ir_inst *bits = &b->fn.insts[request->src[0]];
    if (bits->op != RF_OP_handle_to_bits)
        return RF_NONE;
    const rf_binding_info *was = ir_binding_of(b->module, &b->fn, bits->src[0]);
    const rf_binding_info *as = &b->module->bindings.at[REQUEST_ATTR(request, index)];
    bool same = was->reg_class == as->reg_class && was->kind == as->kind && was->type == as->type &&
                (was->stride == as->stride || as->kind != RF_KIND_STRUCTURED_BUFFER) && was->coherent >= as->coherent;
    return same ? bits->src[0] : RF_NONE;
}

/* By value: an instruction whose address is taken would be written in pieces and read whole, which stalls. */
static bool can_be_reused(ir_inst in)
{
    const uint32_t flags = ir_ops[in.op].flags;
    if (flags & (IR_PURE | IR_WRITES))
        return flags & IR_PURE;
    return IR_ATTR(&in, access) & RF_ACCESS_CAN_REORDER && !ir_needs_quad(&in);
}

static rf_val build_intrinsic(rf_builder *b, const ir_request *request)
{
    rf_val handle = request->op == RF_OP_handle_from_bits ? handle_behind(b, request) : RF_NONE;
    if (handle)
        return handle;
    uint32_t *words = rf_alloc(b->job, (request->n_src + (size_t)ir_ops[request->op].attr_count) * 4);
    uint32_t count = request->n_src;
    if (count == IR_TEX_OPERANDS)
        memcpy(words, request->src, sizeof(rf_tex_args));
    else
        for (uint32_t i = 0; i < count; i++)
            words[i] = request->src[i];
    for (uint32_t has = ir_ops[request->op].attrs; has; has &= has - 1)
        words[count++] = request->attrs[__builtin_ctz(has)];
    rf_type first = !request->n_results ? RF_VOID : request->types ? request->types[0] : request->type;
    ir_inst in = {(uint16_t)request->op, (uint8_t)first, 0, request->n_src, {words}};

    rf_val *slot = can_be_reused(in) ? number_slot(b, &in, count) : NULL;
    if (slot && *slot && ir_is_visible(b, *slot))
        return *slot;
    rf_val value = push(b, in, b->region);
    if (slot)
        *slot = value;
    for (uint32_t k = 1; k < request->n_results; k++)
        push(b, (ir_inst){RF_OP_result, (uint8_t)(request->types ? request->types[k] : request->type), .src = words},
             b->region);
    if (request->sparse)
        ir_append(b, RF_OP_result, RF_BOOL, NULL, 0);
    if (ir_ops[request->op].flags & IR_ENDS)
        ir_start_dead_code(b);
    return value;
}

static void guarded_build(rf_builder *b, void *arg)
{
    call_args *a = arg;
    if (!ir_is_public_op(a->op))
        ir_fail(b, RF_ERR_MALFORMED, "there is no op %u", (unsigned)a->op);
    ir_check_list(b, a->operands, a->count, "operands");
    ir_check_list(b, a->list, a->list_count, "operands");
    a->result = rf_build(b, a->op, a->operands, a->count, a->list, a->list_count, a->attrs);
}

/* The builders of conversions pass an rf_attrs that ends after its type. */
static void read_attrs(rf_builder *b, const rf_attrs *attrs, uint32_t words[IR_ATTR_COUNT])
{
    enum { FIRST = offsetof(rf_attrs, type), TYPE_ALONE = FIRST + sizeof(uint32_t) };
    rf_attrs whole;
    if (!attrs || attrs->struct_size == TYPE_ALONE) {
        memset(words, 0, sizeof whole - FIRST);
        if (attrs)
            memcpy(words, (const char *)attrs + FIRST, sizeof *words);
        return;
    }
    if (attrs->struct_size != sizeof whole) {
        RF_READ_DESC(b->job, rf_attrs, &whole, attrs);
        attrs = &whole;
    }
    memcpy(words, (const char *)attrs + FIRST, sizeof whole - FIRST);
}

static __attribute__((noinline)) rf_val build_any(rf_builder *b, rf_op op, const rf_val *operands, uint32_t count,
                                                  const rf_val *list, uint32_t list_count, const rf_attrs *attrs)
{
    if (is_public(b)) {
        call_args args = {op, operands, list, count, list_count, attrs};
        ir_guard(b, guarded_build, &args);
        return args.result;
    }
    if ((unsigned)op >= IR_OP_COUNT || !ir_ops[op].name)
        ir_fail(b, RF_ERR_MALFORMED, "there is no op %u", (unsigned)op);
    ir_request request = {.op = op, .src = operands, .n_src = count};
    /* A program built against an earlier release passes fewer texture operands. */
    uint32_t padding = ir_ops[op].flags & IR_TEXTURE && count < IR_TEX_OPERANDS ? IR_TEX_OPERANDS - count : 0;
    if (list_count || padding) {
        b->scratch.count = 0;
        RF_RESERVE(b->job, &b->scratch, (size_t)count + list_count + padding);
        b->scratch.count = count + list_count + padding;
        for (uint32_t i = 0, *to = b->scratch.at; i < count + list_count + padding; i++)
            to[i] = i < count ? operands[i] : i < count + list_count ? list[i - count] : RF_NONE;
        request.src = b->scratch.at;
        request.n_src = b->scratch.count;
    }
    uint32_t words[IR_ATTR_COUNT];
    if (attrs || !ir_is_alu(op) || ir_ops[op].flags & IR_CONVERTS) {
        read_attrs(b, attrs, words);
        request.attrs = words;
    }
    ir_check(b, &request);
    return ir_is_alu(op) ? build_alu(b, op, request.type, request.src, request.n_src) : build_intrinsic(b, &request);
}

static __attribute__((noinline)) rf_val build_other_alu(rf_builder *b, rf_op op, const rf_val *operands, uint32_t count,
                                                        const rf_attrs *attrs)
{
    rf_type type = ir_accept_alu(b, op, operands, count, attrs);
    return type ? build_alu(b, op, type, operands, count) : build_any(b, op, operands, count, NULL, 0, attrs);
}

rf_val rf_build(rf_builder *b, rf_op op, const rf_val *operands, uint32_t count, const rf_val *list,
                uint32_t list_count, const rf_attrs *attrs)
{
    if (is_public(b) || list_count || (unsigned)op >= IR_OP_COUNT || !ir_is_alu(op))
        return build_any(b, op, operands, count, list, list_count, attrs);
    if (count == 2 && !attrs && b->in_function) {
        rf_type type = ir_plain_type(b, operands[0]);
        if (ir_ops[op].binary_types >> type & 1 && ir_plain_type(b, operands[1]) == type)
            return build_binary(b, op, type, operands[0], operands[1]);
    }
    return build_other_alu(b, op, operands, count, attrs);
}
