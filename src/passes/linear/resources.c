/* pass_lower_resources: handles become descriptors in memory, and each op on one goes to its generator.
 *
 * Texture code is inlined until the module has had its budget of it. Later ops call functions, one for each shape of
 * op and set of facts, so a shader's size grows by little more than a call for each further sample. */
#include "passes/linear/resources.h"

#include "base/map.h"
#include "passes/derivatives.h"

#include <string.h>

_Static_assert(sizeof(rf_view_descriptor) != sizeof(rf_sampler_descriptor), "checked_address tells them apart by size");

/* In instructions before the sweep. Code that is specialised is the code worth inlining. */
enum { SPECIALISED_BUDGET = 24000, GENERAL_BUDGET = 4000 };

/* What the code of a texture op depends on. Compared as bytes. */
typedef struct texture_shape {
    rf_op op;
    rf_type type;
    rf_kind kind;
    rf_attrs attrs;
    uint8_t operands[IR_TEX_OPERANDS]; /* their types */
    bool certain[2];
    binding_facts facts[2];
} texture_shape;

typedef struct shared_function {
    texture_shape shape;
    texture_op op; /* the first op of that shape */
    uint32_t function, result_count;
} shared_function;

typedef struct resource_pass {
    const binding_facts *facts;
    const pass_texture_hardware *hardware;
    bool texel_quads;
    resource_tables tables;
    uint32_t descriptor_bytes; /* like those tables: for each binding, the size of its descriptors */
    uint32_t inlined[2];       /* of general code, and of specialised */
    RF_ARRAY(shared_function) shared;
    rf_map shared_by_hash; /* 1 + an index into `shared` */
} resource_pass;

static uint32_t add_table(rf_builder *b, const char *name, uint32_t size, const void *bytes)
{
    return 1 + rf_add_variable(b, RF_DESC(rf_variable_desc, .name = name, .space = RF_SPACE_CONSTANT, .size = size,
                                          .initial = bytes));
}

rf_val resource_table(rf_builder *b, uint32_t *table, const char *name, uint32_t size, void (*fill)(void *bytes))
{
    if (!*table) {
        void *bytes = rf_zalloc(ir_builder_module(b)->job, size, 1);
        fill(bytes);
        *table = add_table(b, name, size, bytes);
    }
    return rf_variable(b, RF_WITH(.index = *table - 1));
}

/* ---- Handles ---- */

static void point_at(descriptor *d, rf_builder *b, rf_val address)
{
    d->b = b;
    d->base = address;
    d->offset = rf_u32(b, 0);
}

static uint32_t descriptor_bytes(const rf_binding_info *binding)
{
    return binding->reg_class == RF_CLASS_SAMPLER ? sizeof(rf_sampler_descriptor) : sizeof(rf_view_descriptor);
}

static rf_val load_range_field(rf_builder *b, rf_val binding, rf_type type, size_t field)
{
    rf_val block = rf_argument_block(b, NULL), range = INT_OP(b, imul, binding, sizeof(rf_descriptor_range));
    rf_val at = INT_OP(b, iadd, range, offsetof(rf_arguments, ranges) + field);
    return rf_global_load(b, block, at, imm_bool(b, true), RF_WITH(.type = type, .access = RF_ACCESS_CAN_REORDER));
}

static rf_val range_address(rf_builder *b, rf_val binding)
{
    return load_range_field(b, binding, RF_I64, offsetof(rf_descriptor_range, address));
}

static rf_val range_count(rf_builder *b, rf_val binding)
{
    return load_range_field(b, binding, RF_I32, offsetof(rf_descriptor_range, count));
}

/* The address just past a range's descriptors, where its null one is. */
static rf_val range_end(rf_builder *b, rf_val binding, uint32_t bytes)
{
    rf_val length = rf_u2u(b, RF_I64, INT_OP(b, imul, range_count(b, binding), bytes));
    return rf_iadd(b, range_address(b, binding), length);
}

static rf_val descriptor_bytes_table(const ir_rewrite *r)
{
    resource_pass *pass = r->context;
    if (!pass->descriptor_bytes) {
        uint32_t count = r->module->bindings.count, *bytes = RF_NEW(r->module->job, uint32_t, count);
        for (uint32_t i = 0; i < count; i++)
            bytes[i] = descriptor_bytes(&r->module->bindings.at[i]);
        pass->descriptor_bytes = add_table(r->b, "descriptor_bytes", count * (uint32_t)sizeof *bytes, bytes);
    }
    return rf_variable(r->b, RF_WITH(.index = pass->descriptor_bytes - 1));
}

/* A shader can make up any bits. Unless they are the address of a descriptor of the right sort in one of the ranges,
 * the binding's null descriptor takes their place. */
static rf_val checked_address(const ir_rewrite *r, uint32_t index, rf_val bits)
{
    rf_builder *b = r->b;
    uint32_t bytes = descriptor_bytes(&r->module->bindings.at[index]);
    rf_val table = descriptor_bytes_table(r), zero = rf_u32(b, 0), address = range_end(b, rf_u32(b, index), bytes);
    rf_label done = rf_block(b), loop = rf_loop(b, (rf_val[]){zero, address}, 2);
    rf_val binding = loop, start = range_address(b, binding), offset = rf_isub(b, bits, start);
    rf_val inside = rf_ult(b, offset, rf_isub(b, range_end(b, binding, bytes), start));
    rf_val aligned = INT_OP(b, ieq, INT_OP(b, urem, rf_u2u(b, RF_I32, offset), bytes), 0);
    rf_val their_bytes = rf_load(b, table, INT_OP(b, imul, binding, sizeof(uint32_t)), RF_WITH(.type = RF_I32));
    rf_val alike = INT_OP(b, ieq, their_bytes, bytes), next = INT_OP(b, iadd, binding, 1);
    address = rf_select(b, rf_iand(b, rf_iand(b, inside, aligned), alike), bits, loop + 1);
    rf_if(b, INT_OP(b, ult, next, r->module->bindings.count));
    rf_continue(b, loop, (rf_val[]){next, address}, 2);
    rf_end(b, NULL);
    rf_break(b, done, &address, 1);
    rf_end(b, NULL);
    rf_end(b, &address);
    return address;
}

/* `handle` is a value of the old code. One from handle_from_bits has become its checked address. */
static descriptor open_handle(const ir_rewrite *r, rf_val handle)
{
    static const binding_facts no_facts;
    resource_pass *pass = r->context;
    rf_builder *b = r->b;
    const ir_inst *in = &r->old->insts[handle];
    uint32_t index = IR_ATTR(in, index);
    descriptor d = {.b = b, .tables = &pass->tables, .binding = &r->module->bindings.at[index], .facts = &no_facts};
    d.padded = pass->hardware && pass->hardware->padded;
    if (in->op == RF_OP_handle_from_bits) {
        point_at(&d, b, r->map[handle]);
        return d;
    }
    if (pass->facts)
        d.facts = &pass->facts[index];
    rf_val binding = rf_u32(b, index), element = r->map[in->src[0]];
    d.certain = d.facts->complete && known_to_be(b, INT_OP(b, ult, element, d.binding->count), true);
    if (!d.certain)
        element = rf_umin(b, element, range_count(b, binding));
    d.base = range_address(b, binding);
    d.offset = INT_OP(b, imul, element, descriptor_bytes(d.binding));
    return d;
}

static rf_val address_of(const descriptor *d)
{
    return rf_iadd(d->b, d->base, rf_u2u(d->b, RF_I64, d->offset));
}

/* Builds an op that stays, on handles made from their descriptors' addresses. */
static void keep_op(const ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    rf_val *operands = rf_memdup(r->module->job, src, in->n_src * sizeof *src);
    for (uint32_t i = 0; i < in->n_src; i++) {
        const ir_inst *handle = &r->old->insts[in->src[i]];
        if (handle->type == RF_HANDLE) {
            descriptor d = open_handle(r, in->src[i]);
            rf_attrs attrs = ir_get_attrs(handle);
            operands[i] = rf_handle_from_bits(r->b, address_of(&d), &attrs);
        }
    }
    rf_val first = ir_build_like(r->b, in, operands);
    for (uint32_t i = 0, n = ir_result_count(r->old, r->at); i < n; i++)
        out[i] = first + i;
}

/* ---- Texture ops ---- */

rf_val sampler_word(const descriptor *d, size_t offset, rf_type type)
{
    if (!d->facts->one_sampler)
        return descriptor_load(d, type, rf_u32(d->b, (uint32_t)offset));
    uint32_t word;
    memcpy(&word, (const char *)&d->facts->sampler + offset, sizeof word);
    return rf_imm(d->b, type, word);
}

static void build_texture_op(const texture_op *op, uint32_t result_count, rf_val *out)
{
    rf_val results[5] = {0};
    if (op->args.sampler)
        lower_sampler_op(op, results);
    results[4] = op->args.sampler ? imm_bool(op->texture.b, true) : lower_texel_op(op, results);
    memcpy(out, results, result_count * sizeof *out);
}

/* The operands that are not RF_NONE. Returns their number. */
static uint32_t list_operands(const rf_tex_args *args, rf_val list[IR_TEX_OPERANDS])
{
    uint32_t count = 0;
    memcpy(list, args, sizeof *args);
    for (uint32_t i = 0; i < IR_TEX_OPERANDS; i++)
        if (list[i])
            list[count++] = list[i];
    return count;
}

static void describe_shape(const texture_op *op, texture_shape *shape)
{
    memset(shape, 0, sizeof *shape);
    shape->op = op->op;
    shape->type = op->type;
    shape->kind = op->texture.binding->kind;
    shape->attrs = op->attrs;
    rf_val operands[IR_TEX_OPERANDS];
    memcpy(operands, &op->args, sizeof operands);
    for (uint32_t i = 0; i < IR_TEX_OPERANDS; i++)
        shape->operands[i] = operands[i] ? (uint8_t)rf_type_of(op->texture.b, operands[i]) : RF_VOID;
    const descriptor *handles[2] = {&op->texture, &op->sampler};
    for (unsigned i = 0; i < 2 && handles[i]->facts; i++) {
        shape->certain[i] = handles[i]->certain;
        memcpy(&shape->facts[i], handles[i]->facts, sizeof shape->facts[i]);
    }
}

/* Declares the function if it is new. Its body is built when the rewrite is over. */
static uint32_t find_shared(const ir_rewrite *r, const texture_op *op, uint32_t result_count)
{
    resource_pass *pass = r->context;
    rf_job *job = r->module->job;
    shared_function shared = {.op = *op, .result_count = result_count};
    describe_shape(op, &shared.shape);
    const void *key = &shared.shape;
    uint32_t *slot = rf_map_slot(job, &pass->shared_by_hash, rf_hash_bytes(0, key, sizeof shared.shape));
    const void *known = *slot ? &pass->shared.at[*slot - 1].shape : NULL;
    if (known && memcmp(known, key, sizeof shared.shape) == 0)
        return pass->shared.at[*slot - 1].function;

    rf_type params[IR_TEX_OPERANDS], results[5];
    rf_function_desc desc = {sizeof desc, .params = params, .results = results, .result_count = result_count};
    desc.name = rf_sprintf(job, "%s.%u", ir_ops[op->op].name, pass->shared.count);
    desc.denormals = r->old->desc.denormals;
    for (uint32_t i = 0; i < IR_TEX_OPERANDS; i++)
        if (shared.shape.operands[i] != RF_VOID)
            params[desc.param_count++] = (rf_type)shared.shape.operands[i];
    for (uint32_t i = 0; i < result_count; i++)
        results[i] = (rf_type)r->old->insts[r->at + i].type;
    shared.function = rf_add_function(r->b, &desc);
    r->module->functions.at[shared.function].keep_call = true;
    *slot = 1 + RF_PUSH(job, &pass->shared, shared);
    return shared.function;
}

static void build_shared(rf_builder *b, const shared_function *shared)
{
    rf_begin_function(b, shared->function);
    rf_val operands[IR_TEX_OPERANDS] = {0}, results[5];
    for (uint32_t i = 0, next = 0; i < IR_TEX_OPERANDS; i++)
        if (shared->shape.operands[i] != RF_VOID)
            operands[i] = rf_param(b, RF_WITH(.index = next++));
    texture_op op = shared->op;
    op.args = ir_get_tex_args(operands);
    point_at(&op.texture, b, op.args.texture);
    if (op.args.sampler)
        point_at(&op.sampler, b, op.args.sampler);
    build_texture_op(&op, shared->result_count, results);
    rf_return(b, results, shared->result_count);
    rf_end_function(b);
}

static void call_shared(const ir_rewrite *r, texture_op *op, uint32_t result_count, rf_val *out)
{
    op->args.texture = address_of(&op->texture);
    if (op->args.sampler)
        op->args.sampler = address_of(&op->sampler);
    rf_val operands[IR_TEX_OPERANDS];
    uint32_t count = list_operands(&op->args, operands), function = find_shared(r, op, result_count);
    rf_val first = rf_call(r->b, operands, count, RF_WITH(.index = function));
    for (uint32_t i = 0; i < result_count; i++)
        out[i] = first + i;
}

static void generate_texture_op(const ir_rewrite *r, texture_op op, rf_val *out)
{
    resource_pass *pass = r->context;
    const uint64_t *formats = op.texture.facts->formats;
    bool one_format = __builtin_popcountll(formats[0]) + __builtin_popcountll(formats[1]) == 1;
    bool specialised = one_format && (!op.args.sampler || op.sampler.facts->one_sampler);
    bool small = !op.args.sampler && (one_format || (op.op != RF_OP_tex_load && op.op != RF_OP_tex_store));
    uint32_t result_count = ir_result_count(r->old, r->at), start = ir_builder_function(r->b)->n_insts;
    if (!small && pass->inlined[specialised] > (specialised ? SPECIALISED_BUDGET : GENERAL_BUDGET)) {
        call_shared(r, &op, result_count, out);
        return;
    }
    build_texture_op(&op, result_count, out);
    if (!small)
        pass->inlined[specialised] += ir_builder_function(r->b)->n_insts - start;
}

static void keep_texture_op(const ir_rewrite *r, const ir_inst *in, texture_op op, rf_val *out)
{
    const resource_pass *pass = r->context;
    rf_val operands[IR_TEX_OPERANDS];
    pass->hardware->prepare(&op);
    memcpy(operands, &op.args, sizeof operands);
    keep_op(r, in, operands, out);
}

static void lower_texture_op(const ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    const resource_pass *pass = r->context;
    rf_builder *b = r->b;
    rf_tex_args old = ir_get_tex_args(in->src);
    texture_op op = {(rf_op)in->op, ir_get_attrs(in), (rf_type)in->type, ir_get_tex_args(src)};
    op.texel_quads = pass->texel_quads;
    op.texture = open_handle(r, old.texture);
    if (old.sampler)
        op.sampler = open_handle(r, old.sampler);
    if (ir_needs_quad(in))
        pass_take_gradients(b, &op.args);

    const rf_val served = pass->hardware ? pass->hardware->serves(&op) : RF_NONE;
    if (!served || known_to_be(b, served, false)) {
        generate_texture_op(r, op, out);
    } else if (known_to_be(b, served, true)) {
        keep_texture_op(r, in, op, out);
    } else {
        const uint32_t count = ir_result_count(r->old, r->at);
        rf_label done = rf_block(b);
        rf_if(b, served);
        keep_texture_op(r, in, op, out);
        rf_break(b, done, out, count);
        rf_end(b, NULL);
        generate_texture_op(r, op, out);
        rf_break(b, done, out, count);
        rf_end(b, out);
    }
}

/* ---- The pass ---- */

static bool makes_handle(const ir_inst *in)
{
    return in->type == RF_HANDLE;
}

static bool lower_resource(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    if (in->op == RF_OP_handle_from_bits) {
        out[0] = checked_address(r, IR_ATTR(in, index), src[0]);
        return true;
    }
    if (in->op == RF_OP_handle) {
        descriptor d = open_handle(r, r->at);
        out[0] = address_of(&d);
        return true;
    }
    bool uses_handle = false;
    for (uint32_t i = 0; i < in->n_src; i++)
        uses_handle |= makes_handle(&r->old->insts[in->src[i]]);
    if (!uses_handle)
        return false;
    if (in->op == RF_OP_handle_to_bits) {
        out[0] = src[0];
    } else if (in->op == RF_OP_sampler_word) {
        descriptor sampler = open_handle(r, in->src[0]);
        out[0] = sampler_word(&sampler, IR_ATTR(in, index), (rf_type)in->type);
    } else if (ir_is(in, IR_BUFFER)) {
        descriptor buffer = open_handle(r, in->src[0]);
        lower_buffer_op(&buffer, r->old, in, src, out);
    } else if (ir_ops[in->op].flags & IR_TEXTURE) {
        lower_texture_op(r, in, src, out);
    } else {
        keep_op(r, in, src, out);
    }
    return true;
}

void pass_lower_resources(ir_module *module, const pass_target *target)
{
    if (!ir_module_has(module, makes_handle))
        return;
    ir_refuse_cuda_objects(module->job, module);
    resource_pass pass = {.facts = target->facts, .hardware = target->hardware, .texel_quads = target->texel_quads};
    pass.tables.unpacks_srgb = target->unpacks_srgb;
    ir_rewrite_module(module, lower_resource, &pass);
    rf_builder *b = pass.shared.count ? ir_builder_create(module) : NULL;
    for (uint32_t i = 0; i < pass.shared.count; i++)
        build_shared(b, &pass.shared.at[i]);
    ir_sweep_module(module);
}
