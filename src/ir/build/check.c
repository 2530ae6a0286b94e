/* The IR's type rules, from the op tables. The builder applies them to every instruction, so they are the validator. */
#include "ir/build/building.h"
#include "spec/kinds.h"

#include <string.h>

#define WRONG(b, op, format, ...) ir_fail(b, RF_ERR_MALFORMED, "%s: " format, ir_ops[op].name, __VA_ARGS__)

void ir_check_in_function(rf_builder *b)
{
    if (!b->in_function)
        ir_fail(b, RF_ERR_MALFORMED, "an instruction is built outside a function");
}

void ir_check_outside_function(rf_builder *b, const char *call)
{
    if (b->in_function)
        ir_fail(b, RF_ERR_MALFORMED, "%s is called inside its body", call);
}

/* "operand 2 (offset)" */
static const char *operand_name(rf_builder *b, unsigned op, uint32_t i)
{
    if (ir_ops[op].flags & IR_TEXTURE && i < IR_TEX_OPERANDS)
        return rf_sprintf(b->job, "operand %s", ir_tex_operand_names[i]);
    const char *name = ir_ops[op].operand_names + 1;
    for (uint32_t k = 0; k < i && *name; k++) {
        name += strcspn(name, ",)");
        name += strspn(name, ", )");
    }
    int length = (int)strcspn(name, ",)");
    return length ? rf_sprintf(b->job, "operand %u (%.*s)", i, length, name) : rf_sprintf(b->job, "operand %u", i);
}

static __attribute__((noinline)) rf_type check_doubtful_operand(rf_builder *b, unsigned op, uint32_t i, rf_val value)
{
    if (value >= b->fn.n_insts || b->fn.insts[value].type == RF_VOID)
        WRONG(b, op, "%s is %s", operand_name(b, op, i), value ? "not a value here" : "missing");
    if (!ir_is_visible(b, value))
        WRONG(b, op, "%s comes from a scope that has ended", operand_name(b, op, i));
    return b->fn.insts[value].type;
}

static inline __attribute__((always_inline)) rf_type check_operand(rf_builder *b, unsigned op, uint32_t i, rf_val value)
{
    rf_type type = ir_plain_type(b, value);
    return type ? type : check_doubtful_operand(b, op, i, value);
}

rf_type ir_check_operand(rf_builder *b, unsigned op, uint32_t i, rf_val value)
{
    return check_operand(b, op, i, value);
}

static const struct letter {
    uint32_t types;
    const char *description;
} letters[128] = {
    ['b'] = {1u << RF_BOOL, "bool"},
    ['i'] = {1u << RF_I32, "i32"},
    ['l'] = {1u << RF_I64, "i64"},
    ['f'] = {1u << RF_F32, "f32"},
    ['h'] = {1u << RF_HANDLE, "a handle"},
    ['r'] = {1u << RF_REF, "a reference"},
    ['I'] = {IR_TYPES(RF_I8, RF_I64), "an integer"},
    ['F'] = {IR_TYPES(RF_F16, RF_F64), "a float"},
    ['L'] = {IR_TYPES(RF_BOOL, RF_I64), "an integer or a bool"},
    ['X'] = {IR_TYPES(RF_BOOL, RF_F64), "a scalar"},
    ['?'] = {IR_TYPES(RF_BOOL, RF_REF), "a value"},
};

static inline bool is_own_type(char letter)
{
    return letter >= 'A' && letter <= 'Z';
}

rf_type ir_accept_alu(const rf_builder *b, unsigned op, const rf_val *src, uint32_t n_src, const rf_attrs *attrs)
{
    const ir_op_info *info = &ir_ops[op];
    const bool converts = info->flags & IR_CONVERTS;
    if (!b->in_function || converts != (attrs != NULL))
        return RF_VOID;
    rf_type own = RF_VOID;
    for (uint32_t i = 0; i < n_src; i++) {
        const char letter = info->operands[i];
        const rf_type type = ir_plain_type(b, src[i]);
        if (!(letters[(int)letter].types >> type & 1) || (is_own_type(letter) && own && own != type))
            return RF_VOID;
        own = is_own_type(letter) ? type : own;
    }
    const uint32_t allowed = letters[(int)*info->results].types;
    if (info->operands[n_src])
        return RF_VOID;
    if (!converts)
        return is_own_type(*info->results) ? own : (rf_type)__builtin_ctz(allowed);
    /* The typed builders pass a size and a type, and no more. */
    uint32_t given[2];
    if (*(const uint32_t *)attrs != sizeof given)
        return RF_VOID;
    memcpy(given, attrs, sizeof given);
    bool fits =
        given[1] <= RF_F64 && allowed >> given[1] & 1 && (op != RF_OP_bitcast || ir_bits(own) == ir_bits(given[1]));
    return fits ? (rf_type)given[1] : RF_VOID;
}

/* Checks operand i against a letter. `own` is the op's own type, once an operand has given it. */
static inline __attribute__((always_inline)) void check_letter(rf_builder *b, const ir_request *r, uint32_t i,
                                                               char letter, rf_type *own)
{
    rf_type type = check_operand(b, r->op, i, r->src[i]);
    bool bound = is_own_type(letter) && *own;
    if (bound ? type != *own : !(letters[(int)letter].types >> type & 1))
        WRONG(b, r->op, "%s is %s, but must be %s", operand_name(b, r->op, i), rf_type_name(type),
              bound ? rf_type_name(*own) : letters[(int)letter].description);
    if (is_own_type(letter))
        *own = type;
}

static rf_type check_operands(rf_builder *b, const ir_request *r)
{
    rf_type own = RF_VOID;
    uint32_t i = 0;
    for (const char *at = ir_ops[r->op].operands; *at; at++) {
        bool optional = *at == '-';
        at += optional;
        if (at[1] == '*') {
            for (; i < r->n_src; i++)
                check_letter(b, r, i, *at, &own);
            break;
        }
        if (i == r->n_src)
            WRONG(b, r->op, "%s is missing", operand_name(b, r->op, i));
        if (!optional || r->src[i])
            check_letter(b, r, i, *at, &own);
        i++;
    }
    if (i < r->n_src)
        WRONG(b, r->op, "it takes %u operands, not %u", i, r->n_src);
    return own;
}

/* One past the largest value of an attribute that names its values. */
static uint64_t attr_limit(const char *values)
{
    uint64_t limit = strchr(values, '|') ? 2 : 1;
    for (; *values; values++)
        limit = *values == '|' ? 2 * limit : limit + (*values == ' ');
    return limit;
}

static void check_attrs(rf_builder *b, const ir_request *r)
{
    uint32_t has = ir_ops[r->op].attrs | (ir_ops[r->op].flags & IR_CONVERTS ? 1u << IR_ATTR_type : 0);
    uint32_t given = 0;
#pragma GCC unroll 6 /* after it is vectorised */
    for (unsigned a = 0; a < IR_ATTR_COUNT; a++)
        given += r->attrs[a] != 0;
    for (uint32_t rest = has; rest && given; rest &= rest - 1) {
        const int a = __builtin_ctz(rest);
        given -= r->attrs[a] != 0;
        if (r->attrs[a] > 1 && *ir_attrs[a].values && r->attrs[a] >= attr_limit(ir_attrs[a].values))
            WRONG(b, r->op, "%u is no value of attribute '%s'", r->attrs[a], ir_attrs[a].name);
    }
    for (unsigned a = 0; given && a < IR_ATTR_COUNT; a++)
        if (r->attrs[a] && !(has >> a & 1))
            WRONG(b, r->op, "it has no attribute '%s'", ir_attrs[a].name);
}

static void find_results(rf_builder *b, ir_request *r, rf_type own)
{
    const ir_op_info *info = &ir_ops[r->op];
    char letter = info->results[0];
    if (!letter || letter == '?') {
        r->type = own;
        return;
    }
    r->n_results = info->results[1] ? (uint32_t)strlen(info->results) : 1;
    if (info->results[1] == '*') {
        r->n_results = REQUEST_ATTR(r, count) = RF_MAX(REQUEST_ATTR(r, count), 1u);
        if (r->n_results > IR_MAX_COMPONENTS)
            WRONG(b, r->op, "%u components are more than the limit of %d", r->n_results, IR_MAX_COMPONENTS);
    }
    if (!is_own_type(letter)) {
        r->type = (rf_type)__builtin_ctz(letters[(int)letter].types);
    } else if (info->flags & IR_CONVERTS || info->attrs >> IR_ATTR_type & 1) {
        uint32_t type = REQUEST_ATTR(r, type);
        if (type > RF_REF || !(letters[(int)letter].types >> type & 1))
            WRONG(b, r->op, "its type must be %s", letters[(int)letter].description);
        r->type = (rf_type)type;
    } else {
        r->type = own;
    }
}

static uint32_t checked_index(rf_builder *b, const ir_request *r, uint32_t count, const char *what)
{
    if (REQUEST_ATTR(r, index) >= count)
        WRONG(b, r->op, "there is no %s %u", what, REQUEST_ATTR(r, index));
    return REQUEST_ATTR(r, index);
}

static const rf_binding_info *binding_of(const rf_builder *b, rf_val handle)
{
    return ir_binding_of(b->module, &b->fn, handle);
}

static void require(rf_builder *b, const ir_request *r, bool holds, const char *rule)
{
    if (!holds)
        WRONG(b, r->op, "%s", rule);
}

/* What every access shares. `type` is that of a component. */
static void check_access(rf_builder *b, ir_request *r, rf_type type, bool read_only, bool coherent)
{
    const ir_op_info *info = &ir_ops[r->op];
    uint32_t *access = &REQUEST_ATTR(r, access), *align = &REQUEST_ATTR(r, align);
    require(b, r, type != RF_BOOL, "memory holds no bools");
    require(b, r, type != RF_VOID, "it has no values");
    require(b, r, !(read_only && info->flags & IR_WRITES), "it writes to memory that is read-only");
    if (info->attrs >> IR_ATTR_align & 1) {
        require(b, r, !(*align & (*align - 1)), "an alignment must be a power of two");
        *align = *align ? *align : ir_bytes(type);
    }
    if (info->flags & IR_ATOMIC) {
        const ir_inst atomic = {.op = (uint16_t)r->op, .n_src = r->n_src, .src = r->src};
        const rf_val expected = ir_get_access(&b->fn, &atomic, r->src).expected;
        require(b, r, type == RF_I32 || type == RF_I64, "an atomic is on i32 or i64");
        require(b, r, (REQUEST_ATTR(r, atomic) == RF_ATOMIC_COMPARE_EXCHANGE) == (expected != RF_NONE),
                "compare_exchange, and no other atomic, has an expected value");
    }
    *access |= (read_only ? RF_ACCESS_CAN_REORDER : 0) | (coherent ? RF_ACCESS_COHERENT : 0);
    if (*access & (RF_ACCESS_COHERENT | RF_ACCESS_VOLATILE))
        *access &= ~(uint32_t)RF_ACCESS_CAN_REORDER;
    r->sparse = *access & RF_ACCESS_SPARSE;
    require(b, r, !r->sparse || (!(info->flags & IR_WRITES) && b->fn.insts[r->src[0]].type == RF_HANDLE),
            "only a read of a resource can be sparse");
}

static void check_resource_access(rf_builder *b, ir_request *r, rf_type type)
{
    const rf_binding_info *binding = binding_of(b, r->src[0]);
    check_access(b, r, type, binding->reg_class != RF_CLASS_UAV, binding->coherent);
}

static void check_buffer(rf_builder *b, ir_request *r)
{
    const rf_binding_info *binding = binding_of(b, r->src[0]);
    rf_kind kind = binding->kind;
    if (!rf_kind_describe(kind)->is_untyped)
        WRONG(b, r->op, "it does not apply to a %s", rf_kind_name(kind));
    if (r->op == RF_OP_buf_counter) {
        require(b, r, binding->reg_class == RF_CLASS_UAV, "only a UAV has a counter");
    } else if (r->op != RF_OP_buf_size) {
        require(b, r, (kind == RF_KIND_STRUCTURED_BUFFER) == (r->src[1] != RF_NONE),
                "a structured buffer, and no other, takes an element");
        check_resource_access(b, r, r->type);
    }
}

#define AT(field) (offsetof(rf_tex_args, field) / sizeof(rf_val))
#define FIELDS(field, count) (((1u << (count)) - 1) << AT(field))
#define FIELD(field) FIELDS(field, 1)

/* Which operands a texture op must have, and which others it may have. */
static void texture_operands(unsigned op, rf_kind kind, bool sampled, uint32_t *must, uint32_t *may)
{
    const rf_kind_info *shape = rf_kind_describe(kind);
    bool cube = shape->is_cube;
    unsigned n = cube && sampled ? 3 : shape->dimensions;
    uint32_t offsets = cube && sampled ? 0 : FIELDS(offset, n);
    uint32_t layer = shape->is_array || (cube && !sampled) ? FIELD(layer) : 0;
    *must = FIELD(texture) | (sampled ? FIELD(sampler) : 0) | FIELDS(coord, n) | layer;
    switch (op) {
    case RF_OP_tex_load: *may = FIELD(level) | offsets; break;
    case RF_OP_tex_store: *may = FIELD(level) | FIELDS(value, 4); break;
    case RF_OP_tex_atomic: *may = FIELD(level) | FIELDS(value, 2); break;
    case RF_OP_tex_gather: *may = offsets | FIELD(reference) | FIELD(level); break;
    case RF_OP_tex_gather_raw: *may = offsets; break;
    case RF_OP_tex_sample:
        *may =
            FIELD(level) | offsets | FIELD(bias) | FIELD(min_lod) | FIELD(reference) | FIELDS(ddx, n) | FIELDS(ddy, n);
        break;
    case RF_OP_tex_lod:
        *must &= ~layer;
        *may = layer;
        break;
    default:
        *must = FIELD(texture);
        *may = FIELD(level);
        break;
    }
    if (ir_ops[op].flags & IR_WRITES)
        *must |= FIELD(value);
}

static rf_type check_texture_operands(rf_builder *b, const ir_request *r)
{
    rf_type own = RF_VOID;
    require(b, r, r->n_src == IR_TEX_OPERANDS, "it has operands that this release does not know");
    check_letter(b, r, AT(texture), 'h', &own);
    rf_kind kind = binding_of(b, r->src[0])->kind;
    bool gathers = r->op == RF_OP_tex_gather || r->op == RF_OP_tex_gather_raw;
    bool sampled = gathers || r->op == RF_OP_tex_sample || r->op == RF_OP_tex_lod;
    const rf_kind_info *info = rf_kind_describe(kind);
    bool can_sample = info->is_texture && !info->is_multisampled;
    if (!info->dimensions || (sampled && !can_sample) || (gathers && info->dimensions != 2))
        WRONG(b, r->op, "it does not apply to a %s", rf_kind_name(kind));

    uint32_t must, may, given = 0;
    texture_operands(r->op, kind, sampled, &must, &may);
    if (r->op == RF_OP_tex_lod && b->module->free_gradients)
        may |= (must & FIELDS(coord, 3)) << (AT(ddx) - AT(coord)) | (must & FIELDS(coord, 3)) << (AT(ddy) - AT(coord)) |
               FIELD(level) | FIELD(bias) | FIELD(min_lod);
    rf_tex_args args = ir_get_tex_args(r->src);
    uint32_t gradients = may & (FIELDS(ddx, 3) | FIELDS(ddy, 3));
#pragma GCC unroll 32
    for (uint32_t i = IR_TEX_OPERANDS; i-- > 0;)
        given = 2 * given + (r->src[i] != RF_NONE);
    if (given & gradients)
        must |= gradients;
    for (uint32_t rest = (must | given) & ~FIELD(texture); rest; rest &= rest - 1) {
        const uint32_t i = (uint32_t)__builtin_ctz(rest);
        if (!((must | may) >> i & 1))
            WRONG(b, r->op, "on a %s it takes no %s", rf_kind_name(kind), operand_name(b, r->op, i));
        bool integer = !sampled || FIELDS(offset, 3) >> i & 1;
        const char *letter = i == AT(sampler) ? "h" : i >= AT(value) ? "X" : integer ? "i" : "f";
        check_letter(b, r, i, *letter, &own);
    }
    require(b, r, !sampled || binding_of(b, args.sampler)->kind == RF_KIND_SAMPLER, "its sampler is not one");
    bool own_bias = args.bias && !(args.ddx[0] && b->module->free_gradients);
    require(b, r, !!args.level + own_bias + !!args.ddx[0] <= 1, "it takes one of a level, a bias and gradients");
    require(b, r, REQUEST_ATTR(r, component) < 4, "a texel has four components");
    return own;
}

static void check_feedback(rf_builder *b, const ir_request *r)
{
    require(b, r, r->n_src == IR_FEEDBACK_WITH_LEVEL || r->n_src == IR_FEEDBACK_WITH_GRADIENTS,
            "it takes five values, or nine with gradients");
    const ir_feedback op = ir_get_feedback(r->src, r->n_src);
    const rf_binding_info *map = binding_of(b, op.map);
    const rf_binding_info *texture = binding_of(b, op.texture);
    require(b, r, rf_kind_describe(map->kind)->is_feedback && map->reg_class == RF_CLASS_UAV,
            "its map is no feedback UAV");
    if (texture->kind != view_kind_for(map->kind) || texture->reg_class != RF_CLASS_SRV)
        WRONG(b, r->op, "a %s is paired with a read-only %s", rf_kind_name(map->kind),
              rf_kind_name(view_kind_for(map->kind)));
    require(b, r, binding_of(b, op.sampler)->kind == RF_KIND_SAMPLER, "its sampler is not one");
}

static void check_call(rf_builder *b, ir_request *r, uint32_t function, uint32_t first)
{
    const rf_function_desc *callee = &b->module->functions.at[function].desc;
    if (r->n_src - first != callee->param_count)
        WRONG(b, r->op, "%s takes %u arguments, not %u", callee->name, callee->param_count, r->n_src - first);
    for (uint32_t i = 0; i < callee->param_count; i++) {
        rf_type type = b->fn.insts[r->src[first + i]].type;
        if (type != callee->params[i])
            WRONG(b, r->op, "argument %u of %s is %s, but must be %s", i, callee->name, rf_type_name(type),
                  rf_type_name(callee->params[i]));
    }
    r->n_results = callee->result_count;
    r->types = callee->results;
}

static void check_lane_op(rf_builder *b, const ir_request *r)
{
    static const rf_op combining[] = {RF_OP_iadd, RF_OP_imul, RF_OP_imin, RF_OP_imax, RF_OP_umin,
                                      RF_OP_umax, RF_OP_iand, RF_OP_ior,  RF_OP_ixor, RF_OP_fadd,
                                      RF_OP_fmul, RF_OP_fmin, RF_OP_fmax};
    bool fits = false;
    for (size_t i = 0; i < RF_COUNT(combining); i++)
        fits |=
            REQUEST_ATTR(r, op) == combining[i] && letters[(int)*ir_ops[combining[i]].operands].types >> r->type & 1;
    if (!fits)
        WRONG(b, r->op, "its attribute 'op' cannot combine values of type %s", rf_type_name(r->type));
    uint32_t cluster = REQUEST_ATTR(r, cluster);
    require(b, r, !(cluster & (cluster - 1)), "a cluster size must be a power of two");
}

/* A reference parameter may be any variable, so it counts as a private one. */
static rf_space space_of(const rf_builder *b, rf_val ref)
{
    const ir_inst *in = &b->fn.insts[ref];
    return in->op == RF_OP_variable ? b->module->variables.at[IR_ATTR(in, index)].space : RF_SPACE_PRIVATE;
}

static void check_hit_object(rf_builder *b, const ir_request *r, rf_val ref)
{
    const bool is_local = space_of(b, ref) == RF_SPACE_LOCAL;
    if (!is_local || b->module->variables.at[IR_ATTR(&b->fn.insts[ref], index)].size != sizeof(rf_hit_object))
        WRONG(b, r->op, "a hit object is a local variable of %zu bytes", sizeof(rf_hit_object));
}

/* The rules that a row of the table cannot state. */
static void check_special(rf_builder *b, ir_request *r)
{
    const ir_module *module = b->module;
    switch (r->op) {
    case RF_OP_param:
        r->type = b->fn.desc.params[checked_index(b, r, b->fn.desc.param_count, "parameter")];
        r->n_results = 1;
        break;
    case RF_OP_sysval:
    case RF_OP_query_get:
        require(b, r, REQUEST_ATTR(r, sysval) < RF_SYSVAL_COUNT, "there is no such system value");
        require(b, r, REQUEST_ATTR(r, component) < ir_sysvals[REQUEST_ATTR(r, sysval)].components,
                "the system value has no such component");
        r->type = ir_sysvals[REQUEST_ATTR(r, sysval)].type;
        r->n_results = 1;
        break;
    case RF_OP_convert:
        require(b, r, r->type != RF_BOOL && b->fn.insts[r->src[0]].type <= RF_F64, "it converts numbers");
        break;
    case RF_OP_call: check_call(b, r, checked_index(b, r, module->functions.count, "function"), 0); break;
    case RF_OP_call_table:
        check_call(b, r, module->tables.at[checked_index(b, r, module->tables.count, "table")].functions[0], 1);
        break;
    case RF_OP_variable: checked_index(b, r, module->variables.count, "variable"); break;
    case RF_OP_handle:
    case RF_OP_handle_from_bits: checked_index(b, r, module->bindings.count, "binding"); break;
    case RF_OP_wave_reduce:
    case RF_OP_wave_prefix:
    case RF_OP_wave_multi_prefix: check_lane_op(b, r); break;
    case RF_OP_write_feedback: check_feedback(b, r); break;
    case RF_OP_derivative: require(b, r, REQUEST_ATTR(r, axis) != RF_AXIS_DIAGONAL, "its axis is x or y"); break;
    case RF_OP_query_begin:
    case RF_OP_hit_trace:
    case RF_OP_trace_ray: {
        bool query = r->op == RF_OP_query_begin;
        require(b, r, r->op == RF_OP_hit_trace || r->n_src == (query ? 5 : 7) + 8, "a ray is eight values");
        require(b, r, binding_of(b, r->src[query ? 2 : 0])->kind == RF_KIND_ACCELERATION_STRUCTURE,
                "its scene is not an acceleration structure");
        if (r->op == RF_OP_hit_trace)
            check_hit_object(b, r, r->src[r->n_src - 1]);
        break;
    }
    case RF_OP_hit_remember:
        require(b, r, space_of(b, r->src[1]) == RF_SPACE_RAY_QUERY || b->fn.insts[r->src[1]].op == RF_OP_param,
                "its second variable is not a ray query");
        check_hit_object(b, r, r->src[0]);
        break;
    case RF_OP_hit_invoke:
    case RF_OP_hit_record_load: check_hit_object(b, r, r->src[0]); break;
    default: break;
    }
}

/* The rules that follow from what the op works on. */
static void check_family(rf_builder *b, ir_request *r)
{
    const ir_op_info *info = &ir_ops[r->op];
    if (info->flags & IR_TEXTURE) {
        if (info->attrs >> IR_ATTR_access & 1)
            check_resource_access(b, r, r->type);
    } else if (info->flags & IR_BUFFER) {
        check_buffer(b, r);
    } else if (info->flags & IR_VARIABLE) {
        const rf_space space = space_of(b, r->src[0]);
        require(b, r, space != RF_SPACE_RAY_QUERY, "a ray query is opaque");
        check_access(b, r, r->type, space == RF_SPACE_CONSTANT || space == RF_SPACE_MESH_PAYLOAD, false);
    } else if (info->flags & IR_ACCESS) {
        check_access(b, r, r->type, false, false);
    } else if (info->flags & IR_QUERY) {
        require(b, r, b->fn.insts[r->src[0]].op == RF_OP_param || space_of(b, r->src[0]) == RF_SPACE_RAY_QUERY,
                "its variable is not a ray query");
    }
}

void ir_check(rf_builder *b, ir_request *r)
{
    const ir_op_info *info = &ir_ops[r->op];
    ir_check_in_function(b);
    if (r->attrs)
        check_attrs(b, r);
    rf_type own = info->flags & IR_TEXTURE ? check_texture_operands(b, r) : check_operands(b, r);
    find_results(b, r, own);
    if (ir_is_alu(r->op)) {
        if (r->op == RF_OP_bitcast && ir_bits(own) != ir_bits(r->type))
            WRONG(b, r->op, "%s and %s differ in size", rf_type_name(own), rf_type_name(r->type));
        return;
    }
    require(b, r, !(info->flags & IR_FLOW) && r->op != RF_OP_constant && r->op != RF_OP_result && r->op != RF_OP_nop,
            "rf_build does not make it");
    check_special(b, r);
    check_family(b, r);
}
