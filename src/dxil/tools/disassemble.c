/* Prints a module's code much as LLVM would. A value is named after the position of its instruction, which is also how
 * messages point to one. */
#include "base/number.h"
#include "dxil/tools/summary.h"
#include "ir/text/syntax.h"

#include <inttypes.h>

/* Constants and types are spelled out at each use, so a small module can have an enormous text. */
enum { MAX_TEXT = 256 << 20, MAX_SPELLED_OPERATIONS = 256 };

typedef struct printer {
    rf_job *job;
    const dxil_module *module;
    rf_text *text;
    const char **type_names; /* filled in on demand */
    const dxil_function *function;
    uint32_t depth, operations; /* within the constant expression in hand */
} printer;

#define PUT(p, ...) rf_appendf((p)->job, (p)->text, __VA_ARGS__)

static void put_type(printer *p, uint32_t type)
{
    if (p->text->count > MAX_TEXT)
        rf_fail(p->job, RF_ERR_LIMIT, "the disassembly has more than %d bytes", MAX_TEXT);
    if (!p->type_names[type])
        p->type_names[type] = dxil_type_name(p->job, p->module, type);
    PUT(p, "%s", p->type_names[type]);
}

static void put_symbol(printer *p, const char *name, uint32_t number)
{
    if (*name)
        dxil_append_name(p->job, p->text, '@', name);
    else
        PUT(p, "@%u", number);
}

static void put_scalar(printer *p, uint32_t scalar_type, uint64_t bits)
{
    const rf_type type = p->module->types[scalar_type].scalar;
    char decimal[IR_FLOAT_TEXT_SIZE];
    if (type == RF_BOOL) {
        PUT(p, "%s", bits ? "true" : "false");
    } else if (ir_is_float(type)) {
        ir_write_float(decimal, type, bits);
        PUT(p, "%s", decimal);
    } else {
        PUT(p, "%" PRId64, rf_sign_extend(bits, p->module->types[scalar_type].bits));
    }
}

static void put_typed(printer *p, uint32_t value);
static void put_operands(printer *p, const dxil_inst *inst);

static void put_aggregate(printer *p, const dxil_value *value)
{
    const dxil_type *type = &p->module->types[value->type];
    bool is_struct = type->kind == DXIL_TYPE_STRUCT, is_array = type->kind == DXIL_TYPE_ARRAY;
    PUT(p, "%s", is_struct ? "{ " : is_array ? "[" : "<");
    for (uint32_t i = 0; i < type->count; i++) {
        PUT(p, "%s", i ? ", " : "");
        if (value->kind == DXIL_VALUE_AGGREGATE) {
            put_typed(p, value->elements[i]);
            continue;
        }
        put_type(p, type->element);
        PUT(p, " ");
        put_scalar(p, type->element, value->data[i]);
    }
    PUT(p, "%s", is_struct ? " }" : is_array ? "]" : ">");
}

static void put_mnemonic(printer *p, const dxil_inst *inst)
{
    static const char *const float_predicates[] = {"false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord",
                                                   "uno",   "ueq", "ugt", "uge", "ult", "ule", "une", "true"};
    static const char *const integer_predicates[] = {"eq",  "ne",  "ugt", "uge", "ult",
                                                     "ule", "sgt", "sge", "slt", "sle"};
    static const char *const atomics[] = {"xchg", "add", "sub", "and",  "nand", "or",
                                          "xor",  "max", "min", "umax", "umin"};
    static const struct {
        uint8_t flag;
        const char *word;
    } flags[] = {{DXIL_IN_BOUNDS, "inbounds"},
                 {DXIL_VOLATILE, "volatile"},
                 {DXIL_NO_UNSIGNED_WRAP, "nuw"},
                 {DXIL_NO_SIGNED_WRAP, "nsw"},
                 {DXIL_EXACT, "exact"}};
    const char *name = inst->code == DXIL_INST_OP ? "call" : dxil_inst_name(p->module, inst);
    bool on_floats = (inst->code == DXIL_INST_BINARY || inst->code == DXIL_INST_COMPARE) && *name == 'f';
    PUT(p, "%s%s", name, on_floats && !(inst->flags & DXIL_PRECISE) ? " fast" : "");
    for (size_t i = 0; i < RF_COUNT(flags); i++)
        if (inst->flags & flags[i].flag)
            PUT(p, " %s", flags[i].word);
    if (inst->code == DXIL_INST_COMPARE)
        PUT(p, " %s", on_floats ? float_predicates[inst->sub] : integer_predicates[inst->sub - DXIL_ICMP_EQ]);
    if (inst->code == DXIL_INST_ATOMIC)
        PUT(p, " %s", atomics[inst->sub]);
}

static void put_expression(printer *p, const dxil_inst *inst)
{
    p->operations = p->depth ? p->operations + 1 : 1;
    if (p->operations > MAX_SPELLED_OPERATIONS) {
        PUT(p, "...");
        return;
    }
    p->depth++;
    put_mnemonic(p, inst);
    PUT(p, " (");
    put_operands(p, inst);
    PUT(p, ")");
    p->depth--;
}

static void put_wide_integer(printer *p, const uint64_t words[2])
{
    if (words[1])
        PUT(p, "u0x%" PRIX64 "%016" PRIX64, words[1], words[0]);
    else
        PUT(p, "%" PRIu64, words[0]);
}

static void put_value(printer *p, uint32_t number)
{
    const dxil_module *m = p->module;
    const dxil_value *value = dxil_value_at(m, p->function, number);
    switch (value->kind) {
    case DXIL_VALUE_INST: PUT(p, "%%%u", value->index); break;
    case DXIL_VALUE_ARGUMENT: PUT(p, "%%arg%u", value->index); break;
    case DXIL_VALUE_GLOBAL: put_symbol(p, m->globals[value->index].name, value->index); break;
    case DXIL_VALUE_FUNCTION: put_symbol(p, m->functions[value->index].name, m->global_count + value->index); break;
    case DXIL_VALUE_UNDEF: PUT(p, "undef"); break;
    case DXIL_VALUE_SCALAR: put_scalar(p, value->type, value->bits); break;
    case DXIL_VALUE_ZERO:
        PUT(p, "%s", m->types[value->type].kind == DXIL_TYPE_POINTER ? "null" : "zeroinitializer");
        break;
    case DXIL_VALUE_EXPRESSION: put_expression(p, value->expression); break;
    default:
        if (dxil_is_wide(&m->types[value->type]))
            put_wide_integer(p, value->data);
        else
            put_aggregate(p, value);
        break;
    }
}

static void put_typed(printer *p, uint32_t value)
{
    put_type(p, dxil_value_at(p->module, p->function, value)->type);
    PUT(p, " ");
    put_value(p, value);
}

static void put_typed_list(printer *p, const uint32_t *values, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        PUT(p, "%s", i ? ", " : "");
        put_typed(p, values[i]);
    }
}

static void put_call(printer *p, const dxil_inst *inst)
{
    put_type(p, inst->type);
    PUT(p, " ");
    put_symbol(p, p->module->functions[inst->callee].name, p->module->global_count + inst->callee);
    PUT(p, "(");
    if (inst->code == DXIL_INST_OP)
        PUT(p, "i32 %u%s", inst->sub, inst->count ? ", " : "");
    put_typed_list(p, inst->args, inst->count);
    PUT(p, ")%s", inst->flags & DXIL_PRECISE ? ", !dx.precise" : "");
}

static void put_phi(printer *p, const dxil_inst *inst)
{
    put_type(p, inst->type);
    for (uint32_t i = 0; i < inst->count; i += 2) {
        PUT(p, "%s [ ", i ? "," : "");
        put_value(p, inst->args[i]);
        PUT(p, ", %%b%u ]", inst->args[i + 1]);
    }
}

static void put_switch(printer *p, const dxil_inst *inst)
{
    put_typed(p, inst->args[0]);
    PUT(p, ", label %%b%u [\n", inst->args[1]);
    for (uint32_t i = 2; i < inst->count; i += 2) {
        PUT(p, "    ");
        put_typed(p, inst->args[i]);
        PUT(p, ", label %%b%u\n", inst->args[i + 1]);
    }
    PUT(p, "  ]");
}

static void put_operands(printer *p, const dxil_inst *inst)
{
    const uint32_t *args = inst->args;
    switch (inst->code) {
    case DXIL_INST_OP:
    case DXIL_INST_CALL: put_call(p, inst); break;
    case DXIL_INST_PHI: put_phi(p, inst); break;
    case DXIL_INST_SWITCH: put_switch(p, inst); break;
    case DXIL_INST_JUMP: PUT(p, "label %%b%u", args[0]); break;
    case DXIL_INST_ALLOCA: put_type(p, p->module->types[inst->type].element); break;
    case DXIL_INST_BINARY:
    case DXIL_INST_COMPARE:
        put_typed(p, args[0]);
        PUT(p, ", ");
        (p->depth ? put_typed : put_value)(p, args[1]);
        break;
    case DXIL_INST_CAST:
        put_typed(p, args[0]);
        PUT(p, " to ");
        put_type(p, inst->type);
        break;
    case DXIL_INST_EXTRACT_VALUE:
    case DXIL_INST_INSERT_VALUE: {
        uint32_t values = inst->code == DXIL_INST_INSERT_VALUE ? 2 : 1;
        put_typed_list(p, args, values);
        for (uint32_t i = values; i < inst->count; i++)
            PUT(p, ", %u", args[i]);
        break;
    }
    case DXIL_INST_GEP:
    case DXIL_INST_LOAD:
        put_type(p, dxil_type_of(p->module, p->function, args[0])->element);
        PUT(p, ", ");
        put_typed_list(p, args, inst->count);
        break;
    case DXIL_INST_STORE: put_typed_list(p, (uint32_t[]){args[1], args[0]}, 2); break;
    case DXIL_INST_BRANCH:
        put_typed(p, args[0]);
        PUT(p, ", label %%b%u, label %%b%u", args[1], args[2]);
        break;
    default:
        PUT(p, "%s", inst->code == DXIL_INST_RETURN && !inst->count ? "void" : "");
        put_typed_list(p, args, inst->count);
        break;
    }
}

static void put_instruction(printer *p, uint32_t at)
{
    const dxil_inst *inst = &p->function->insts[at];
    PUT(p, "  ");
    if (inst->result != DXIL_NONE)
        PUT(p, "%%%u = ", at);
    put_mnemonic(p, inst);
    if (inst->code != DXIL_INST_FENCE && inst->code != DXIL_INST_UNREACHABLE)
        PUT(p, " ");
    put_operands(p, inst);
    if ((inst->code == DXIL_INST_ALLOCA || inst->code == DXIL_INST_LOAD || inst->code == DXIL_INST_STORE) &&
        inst->align)
        PUT(p, ", align %u", inst->align);
    if (inst->flags & DXIL_NON_UNIFORM)
        PUT(p, ", !dx.nonuniform");
    if (inst->code == DXIL_INST_OP)
        PUT(p, "  ; %s(%s)", dxil_ops[inst->sub].name, dxil_ops[inst->sub].operand_names);
    const dxil_location *place = p->function->locations ? &p->function->locations[at] : NULL;
    if (place && place->line)
        PUT(p, "  ; %s:%u:%u", dxil_printable(p->job, p->module->files[place->file].name), place->line, place->column);
    PUT(p, "\n");
}

static void put_function(printer *p, uint32_t index)
{
    const dxil_function *function = p->function = &p->module->functions[index];
    const dxil_type *type = &p->module->types[function->type];
    PUT(p, "\n%s %s", function->block_count ? "define" : "declare", function->internal ? "internal " : "");
    put_type(p, type->element);
    PUT(p, " ");
    put_symbol(p, function->name, p->module->global_count + index);
    PUT(p, "(");
    for (uint32_t i = 0; i < type->count; i++) {
        PUT(p, "%s", i ? ", " : "");
        put_type(p, type->members[i]);
        if (function->block_count)
            PUT(p, " %%arg%u", i);
    }
    PUT(p, ")");
    if (function->denorm)
        PUT(p, " \"fp32-denorm-mode\"=\"%s\"", function->denorm == DXIL_DENORM_FLUSH ? "ftz" : "preserve");
    if (function->waves_include_helpers)
        PUT(p, " \"waveops-include-helper-lanes\"");
    for (uint32_t b = 0; b < function->block_count; b++) {
        PUT(p, "%s\nb%u:\n", b ? "" : " {", b);
        for (uint32_t i = 0; i < function->blocks[b].count; i++)
            put_instruction(p, function->blocks[b].first + i);
    }
    PUT(p, "%s\n", function->block_count ? "}" : "");
}

static void put_struct(printer *p, uint32_t number)
{
    const dxil_type *type = &p->module->types[number];
    put_type(p, number);
    PUT(p, " = type {");
    for (uint32_t i = 0; i < type->count; i++) {
        PUT(p, "%s", i ? ", " : " ");
        put_type(p, type->members[i]);
    }
    PUT(p, "%s}\n", type->count ? " " : "");
}

static void put_global(printer *p, uint32_t index)
{
    const dxil_global *global = &p->module->globals[index];
    PUT(p, "%s", index ? "" : "\n");
    put_symbol(p, global->name, index);
    PUT(p, " = %s", global->internal ? "internal " : global->initializer == DXIL_NONE ? "external " : "");
    if (global->space)
        PUT(p, "addrspace(%u) ", global->space);
    PUT(p, "%s ", global->constant ? "constant" : "global");
    if (global->initializer == DXIL_NONE)
        put_type(p, global->type);
    else
        put_typed(p, global->initializer);
    if (global->align)
        PUT(p, ", align %u", global->align);
    PUT(p, "\n");
}

void dxil_disassemble(rf_job *job, const dxil_module *module, rf_text *text)
{
    printer p = {job, module, text, RF_NEW(job, const char *, module->type_count)};
    dxil_summarize(job, module, text);
    PUT(&p, "\n");
    for (uint32_t i = 0; i < module->type_count; i++)
        if (*module->types[i].name)
            put_struct(&p, i);
    for (uint32_t i = 0; i < module->global_count; i++)
        put_global(&p, i);
    for (uint32_t i = 0; i < module->function_count; i++)
        put_function(&p, i);
}
