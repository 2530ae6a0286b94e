/* Interfaces over the builder. Each method is a table of thunks, one for each implementation, which take the payload's
 * words, unpack them and call the implementation's function. One walk of the fields lays them out for shader and host.
 */
#include <refract/dispatch.h>

#include "base/number.h"
#include "ir/emit.h"

#include <string.h>

enum { MOST_PAYLOAD_BYTES = 1024 };

typedef struct layout {
    rf_implementation desc;
    uint32_t *offsets; /* of the fields, in bytes */
} layout;

struct rf_interface {
    const char *name;
    uint32_t words; /* of the payload */
    uint32_t method_count, implementation_count;
    uint32_t *tables; /* by method */
    layout *layouts;  /* by id */
};

/* ---- Layouts ---- */

static const char *name_or(const char *name, const char *otherwise)
{
    return name ? name : otherwise;
}

static uint32_t field_bytes(rf_type type)
{
    return type == RF_HANDLE ? 8 : type == RF_BOOL ? 4 : ir_bytes(type);
}

static rf_interface_desc read_interface(rf_job *job, const rf_interface_desc *given)
{
    rf_interface_desc desc;
    RF_READ_DESC(job, rf_interface_desc, &desc, given);
    desc.name = rf_strdup(job, name_or(desc.name, "interface"));
    if (desc.payload_size > MOST_PAYLOAD_BYTES)
        rf_fail(job, RF_ERR_LIMIT, "%.100s: its payload has %u bytes; the limit is %d", desc.name, desc.payload_size,
                MOST_PAYLOAD_BYTES);
    if (desc.payload_size % 4)
        rf_fail(job, RF_ERR_ARGUMENT, "%.100s: its payload of %u bytes is not whole words", desc.name,
                desc.payload_size);
    if (!desc.implementation_count || !desc.implementations)
        rf_fail(job, RF_ERR_ARGUMENT, "%.100s: it has no implementations", desc.name);
    return desc;
}

static void check_id(rf_job *job, const char *name, uint32_t id, uint32_t count)
{
    if (id >= count)
        rf_fail(job, RF_ERR_ARGUMENT, "%.100s: there is no implementation %u; it has %u", name, id, count);
}

static layout lay_out(rf_job *job, const rf_interface_desc *type, uint32_t id)
{
    layout l;
    rf_implementation *desc = &l.desc;
    RF_READ_DESC(job, rf_implementation, desc, type->implementations[id]);
    desc->name = rf_sprintf(job, "%.100s: %.100s", type->name, name_or(desc->name, "an implementation"));
    if (desc->field_count && !desc->fields)
        rf_fail(job, RF_ERR_ARGUMENT, "%s: its fields are NULL", desc->name);
    desc->fields = rf_memdup(job, desc->fields, desc->field_count * sizeof *desc->fields);
    l.offsets = RF_NEW(job, uint32_t, desc->field_count);
    uint64_t size = 0;
    for (uint32_t i = 0; i < desc->field_count; i++) {
        if (desc->fields[i].type < RF_BOOL || desc->fields[i].type > RF_HANDLE)
            rf_fail(job, RF_ERR_ARGUMENT, "%s: field %u is neither a scalar nor a handle", desc->name, i);
        uint32_t bytes = field_bytes(desc->fields[i].type);
        size = rf_align_up(size, RF_MIN(bytes, 4u));
        l.offsets[i] = (uint32_t)size;
        size += bytes;
    }
    if (size > type->payload_size)
        rf_fail(job, RF_ERR_ARGUMENT, "%s: its fields take %llu bytes, but the payload has %u", desc->name,
                (unsigned long long)size, type->payload_size);
    return l;
}

/* ---- Fields and words ---- */

static bool is_in_heap(const rf_builder *b, uint32_t binding)
{
    return ir_builder_module(b)->bindings.at[binding].in_heap;
}

static rf_val high_word(rf_builder *b, rf_val bits)
{
    return rf_u2u(b, RF_I32, INT_OP(b, ushr, bits, 32));
}

static rf_val handle_from_field(rf_builder *b, uint32_t binding, rf_val bits)
{
    const rf_attrs *attrs = RF_WITH(.index = binding, .access = RF_ACCESS_NONUNIFORM);
    if (!is_in_heap(b, binding))
        return rf_handle_from_bits(b, bits, attrs);
    rf_val tagged = INT_OP(b, ieq, high_word(b, bits), rf_heap_handle(0) >> 32), slot = rf_u2u(b, RF_I32, bits);
    return rf_handle(b, rf_select(b, tagged, slot, rf_u32(b, UINT32_MAX)), attrs);
}

static rf_val field_from_handle(rf_builder *b, const layout *l, uint32_t field, rf_val handle)
{
    if (!is_in_heap(b, l->desc.fields[field].binding))
        return rf_handle_to_bits(b, handle, NULL);
    const ir_inst *made = &ir_builder_function(b)->insts[handle];
    if (made->op != RF_OP_handle || !is_in_heap(b, IR_ATTR(made, index)))
        ir_fail(b, RF_ERR_MALFORMED, "%s: field %u takes a handle of a heap slot", l->desc.name, field);
    rf_val slot = made->src[0];
    return rf_make_u64(b, slot, rf_u32(b, (uint32_t)(rf_heap_handle(0) >> 32)));
}

static rf_val unpack_field(rf_builder *b, const layout *l, uint32_t field, const rf_val *payload)
{
    rf_type type = l->desc.fields[field].type;
    const rf_val *word = payload + l->offsets[field] / 4;
    if (type == RF_BOOL)
        return INT_OP(b, ine, *word, 0);
    rf_val bits = field_bytes(type) == 8
                      ? rf_make_u64(b, word[0], word[1])
                      : rf_u2u(b, ir_int_type(type), INT_OP(b, ushr, *word, l->offsets[field] % 4 * 8));
    return type == RF_HANDLE ? handle_from_field(b, l->desc.fields[field].binding, bits) : rf_bitcast(b, type, bits);
}

static void pack_field(rf_builder *b, const layout *l, uint32_t field, rf_val value, rf_val *payload)
{
    rf_type type = l->desc.fields[field].type;
    if (rf_type_of(b, value) != type)
        ir_fail(b, RF_ERR_MALFORMED, "%s: field %u is %s, but must be %s", l->desc.name, field,
                rf_type_name(rf_type_of(b, value)), rf_type_name(type));
    rf_val bits = type == RF_HANDLE ? field_from_handle(b, l, field, value) : bits_of(b, value);
    rf_val *word = payload + l->offsets[field] / 4;
    *word = rf_ior(b, *word, INT_OP(b, ishl, rf_u2u(b, RF_I32, bits), l->offsets[field] % 4 * 8));
    if (field_bytes(type) == 8)
        word[1] = high_word(b, bits);
}

/* ---- Thunks ---- */

/* HLSL passes a struct as a reference and an offset. Its members are aligned to their own size. */
static void pass_as_struct(rf_builder *b, const layout *l, const rf_val *fields, rf_words *arguments)
{
    rf_job *job = ir_builder_module(b)->job;
    uint32_t *offsets = RF_NEW(job, uint32_t, l->desc.field_count), size = 0;
    for (uint32_t i = 0; i < l->desc.field_count; i++) {
        uint32_t bytes = field_bytes(l->desc.fields[i].type);
        offsets[i] = (uint32_t)rf_align_up(size, bytes);
        size = offsets[i] + bytes;
    }
    uint32_t index = rf_add_variable(b, RF_DESC(rf_variable_desc, .name = "self", .size = RF_MAX(size, 4u)));
    rf_val self = rf_variable(b, RF_WITH(.index = index)), start = rf_u32(b, 0);
    for (uint32_t i = 0; i < l->desc.field_count; i++) {
        rf_val value = l->desc.fields[i].type == RF_BOOL ? rf_u2u(b, RF_I32, fields[i]) : fields[i];
        rf_store(b, self, rf_u32(b, offsets[i]), &value, 1, NULL);
    }
    arguments->count = 0;
    RF_PUSH(job, arguments, self);
    RF_PUSH(job, arguments, start);
}

static uint32_t build_thunk(rf_builder *b, const rf_interface *type, const layout *l, uint32_t function,
                            rf_function_desc thunk)
{
    const ir_module *module = ir_builder_module(b);
    rf_job *job = module->job;
    thunk.name = rf_sprintf(job, "%s.%.100s", l->desc.name, name_or(thunk.name, "method"));
    if (function >= module->functions.count)
        ir_fail(b, RF_ERR_MALFORMED, "%s: there is no function %u", thunk.name, function);
    const rf_function_desc callee = module->functions.at[function].desc;
    uint32_t index = rf_add_function(b, &thunk);
    rf_begin_function(b, index);
    rf_val *params = RF_NEW(job, rf_val, thunk.param_count), *results = RF_NEW(job, rf_val, callee.result_count);
    for (uint32_t i = 0; i < thunk.param_count; i++)
        params[i] = rf_param(b, RF_WITH(.index = i));
    rf_words arguments = {0};
    for (uint32_t i = 0; i < l->desc.field_count; i++) {
        rf_val field = unpack_field(b, l, i, params);
        field = l->desc.fields[i].type == RF_HANDLE ? rf_handle_to_bits(b, field, NULL) : field;
        RF_PUSH(job, &arguments, field);
    }
    if (callee.param_count == thunk.param_count - type->words + 2 && callee.params[0] == RF_REF)
        pass_as_struct(b, l, arguments.at, &arguments);
    for (uint32_t i = type->words; i < thunk.param_count; i++)
        RF_PUSH(job, &arguments, params[i]);
    rf_val first = rf_call(b, arguments.at, arguments.count, RF_WITH(.index = function));
    for (uint32_t i = 0; i < callee.result_count; i++)
        results[i] = first + i;
    rf_return(b, results, callee.result_count);
    rf_end_function(b);
    return index;
}

static uint32_t build_table(rf_builder *b, const rf_interface *type, uint32_t method, const rf_function_desc *given)
{
    rf_job *job = ir_builder_module(b)->job;
    rf_function_desc thunk;
    RF_READ_DESC(job, rf_function_desc, &thunk, given);
    if (thunk.param_count && !thunk.params)
        ir_fail(b, RF_ERR_ARGUMENT, "%.100s: the parameters of method %u are NULL", type->name, method);
    rf_type *params = RF_NEW(job, rf_type, (size_t)type->words + thunk.param_count);
    for (size_t i = 0; i < (size_t)type->words + thunk.param_count; i++)
        params[i] = i < type->words ? RF_I32 : thunk.params[i - type->words];
    thunk.params = params;
    thunk.param_count += type->words;
    thunk.exported = false;
    uint32_t *thunks = RF_NEW(job, uint32_t, type->implementation_count);
    for (uint32_t id = 0; id < type->implementation_count; id++) {
        const layout *l = &type->layouts[id];
        if (!l->desc.functions)
            ir_fail(b, RF_ERR_ARGUMENT, "%s: its functions are NULL", l->desc.name);
        thunks[id] = build_thunk(b, type, l, l->desc.functions[method], thunk);
    }
    return rf_add_table(b, thunks, type->implementation_count);
}

/* ---- The builder's calls, which run under ir_guard ---- */

typedef struct request {
    const rf_interface_desc *desc;
    const rf_interface *type;
    uint32_t which; /* an id or a method */
    const rf_val *from, *arguments;
    uint32_t count;
    rf_val *to;
} request;

static void add_interface(rf_builder *b, void *arg)
{
    request *r = arg;
    const ir_module *module = ir_builder_module(b);
    rf_job *job = module->job;
    ir_check_outside_function(b, "rf_add_interface");
    rf_interface_desc desc = read_interface(job, r->desc);
    if (desc.method_count && !desc.methods)
        ir_fail(b, RF_ERR_ARGUMENT, "%.100s: its methods are NULL", desc.name);
    rf_interface *type = RF_NEW(job, rf_interface, 1);
    *type = (rf_interface){desc.name, desc.payload_size / 4, desc.method_count, desc.implementation_count};
    type->tables = RF_NEW(job, uint32_t, desc.method_count);
    type->layouts = RF_NEW(job, layout, desc.implementation_count);
    for (uint32_t id = 0; id < desc.implementation_count; id++) {
        const layout *l = &type->layouts[id];
        type->layouts[id] = lay_out(job, &desc, id);
        for (uint32_t i = 0; i < l->desc.field_count; i++)
            if (l->desc.fields[i].type == RF_HANDLE && l->desc.fields[i].binding >= module->bindings.count)
                ir_fail(b, RF_ERR_MALFORMED, "%s: field %u has no binding %u", l->desc.name, i,
                        l->desc.fields[i].binding);
    }
    for (uint32_t method = 0; method < desc.method_count; method++)
        type->tables[method] = build_table(b, type, method, desc.methods[method]);
    r->type = type;
}

const rf_interface *rf_add_interface(rf_builder *b, const rf_interface_desc *desc)
{
    request r = {desc};
    ir_guard(b, add_interface, &r);
    return r.type;
}

static const rf_interface *interface_of(rf_builder *b, const request *r)
{
    if (!r->type)
        ir_fail(b, RF_ERR_ARGUMENT, "the interface is NULL");
    return r->type;
}

static const layout *layout_of(rf_builder *b, const request *r)
{
    const rf_interface *type = interface_of(b, r);
    check_id(ir_builder_module(b)->job, type->name, r->which, type->implementation_count);
    return &type->layouts[r->which];
}

static void check_places(rf_job *job, const layout *l, const void *fields, const void *words)
{
    if (!words || (l->desc.field_count && !fields))
        rf_fail(job, RF_ERR_ARGUMENT, "%s: the fields or the words are NULL", l->desc.name);
}

static void pack(rf_builder *b, void *arg)
{
    const request *r = arg;
    const layout *l = layout_of(b, r);
    check_places(ir_builder_module(b)->job, l, r->from, r->to);
    for (uint32_t i = 0; i <= r->type->words; i++)
        r->to[i] = rf_u32(b, i ? 0 : r->which);
    for (uint32_t i = 0; i < l->desc.field_count; i++)
        pack_field(b, l, i, r->from[i], r->to + 1);
}

void rf_any_pack(rf_builder *b, const rf_interface *type, uint32_t id, const rf_val *fields, rf_val *words)
{
    ir_guard(b, pack, &(request){.type = type, .which = id, .from = fields, .to = words});
}

static void unpack(rf_builder *b, void *arg)
{
    const request *r = arg;
    const layout *l = layout_of(b, r);
    check_places(ir_builder_module(b)->job, l, r->to, r->from);
    for (uint32_t i = 1; i <= r->type->words; i++)
        if (rf_type_of(b, r->from[i]) != RF_I32)
            ir_fail(b, RF_ERR_MALFORMED, "%s: word %u is not an i32", l->desc.name, i);
    for (uint32_t i = 0; i < l->desc.field_count; i++)
        r->to[i] = unpack_field(b, l, i, r->from + 1);
}

void rf_any_unpack(rf_builder *b, const rf_interface *type, uint32_t id, const rf_val *words, rf_val *fields)
{
    ir_guard(b, unpack, &(request){.type = type, .which = id, .from = words, .to = fields});
}

static void call(rf_builder *b, void *arg)
{
    const request *r = arg;
    const rf_interface *type = interface_of(b, r);
    if (r->which >= type->method_count)
        ir_fail(b, RF_ERR_ARGUMENT, "%.100s: there is no method %u; it has %u", type->name, r->which,
                type->method_count);
    if (!r->from || (r->count && !r->arguments))
        ir_fail(b, RF_ERR_ARGUMENT, "%.100s: the words or the arguments are NULL", type->name);
    *r->to = rf_build(b, RF_OP_call_table, r->from, 1 + type->words, r->arguments, r->count,
                      RF_WITH(.index = type->tables[r->which]));
}

rf_val rf_any_call(rf_builder *b, const rf_interface *type, uint32_t method, const rf_val *words,
                   const rf_val *arguments, uint32_t count)
{
    rf_val first = RF_NONE;
    ir_guard(b, call, &(request){NULL, type, method, words, arguments, count, &first});
    return first;
}

/* ---- The host's writer ---- */

typedef struct writing {
    const rf_interface_desc *type;
    uint32_t id;
    const rf_field_value *fields;
    uint32_t *words;
} writing;

static uint64_t field_bits(rf_type type, rf_field_value value)
{
    if (ir_is_float(type))
        return ir_evaluate(RF_OP_f2f, type, RF_F64, (const uint64_t[3]){value.bits}, false);
    return type == RF_BOOL ? value.bits != 0 : value.bits & rf_low_bits(8 * field_bytes(type));
}

static void write_value(rf_job *job, void *arg)
{
    const writing *w = arg;
    rf_interface_desc type = read_interface(job, w->type);
    check_id(job, type.name, w->id, type.implementation_count);
    layout l = lay_out(job, &type, w->id);
    check_places(job, &l, w->fields, w->words);
    w->words[0] = w->id;
    memset(w->words + 1, 0, type.payload_size);
    for (uint32_t i = 0; i < l.desc.field_count; i++) {
        uint64_t bits = field_bits(l.desc.fields[i].type, w->fields[i]);
        uint32_t *word = w->words + 1 + l.offsets[i] / 4;
        *word |= (uint32_t)bits << l.offsets[i] % 4 * 8;
        if (field_bytes(l.desc.fields[i].type) == 8)
            word[1] = (uint32_t)(bits >> 32);
    }
}

rf_status rf_any_write(const rf_interface_desc *type, uint32_t id, const rf_field_value *fields, uint32_t *words,
                       rf_error *error)
{
    return rf_run_job(NULL, error, write_value, &(writing){type, id, fields, words});
}
