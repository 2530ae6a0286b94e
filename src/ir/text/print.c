/* Writes a module as IR text. Values and labels are numbered afresh and constants are written at their uses, so the
 * text does not depend on where a function has nops and constants. */
#include "base/number.h"
#include "ir/text/syntax.h"

#include <inttypes.h>
#include <string.h>

typedef struct printer {
    rf_job *job;
    const ir_module *module;
    rf_text *text;
    rf_map taken;
    RF_ARRAY(const char *) symbols[IR_SYMBOL_NONE];

    const ir_function *fn;
    uint32_t *numbers, *labels; /* for each instruction */
    const char *separator;      /* goes before the next operand */
    const char **lines;         /* if set, where the next function's instructions go too, without their locations */
} printer;

#define PUT(p, ...) rf_appendf((p)->job, (p)->text, __VA_ARGS__)

static void put_string(printer *p, const char *text)
{
    rf_append_quoted(p->job, p->text, text, strlen(text));
}

static void put_value_name(printer *p, const ir_field *field, uint32_t n)
{
    ir_word name = ir_value_name(field, n);
    if (name.length)
        rf_append(p->job, p->text, name.at, name.length);
    else
        PUT(p, "%u", n);
}

static void put_field_value(printer *p, const ir_field *field, const uint32_t *value)
{
    char decimal[IR_FLOAT_TEXT_SIZE];
    if (field->form == IR_FORM_SIGNED) {
        PUT(p, "%d", (int32_t)*value);
    } else if (field->form == IR_FORM_TRIPLE) {
        PUT(p, "%u,%u,%u", value[0], value[1], value[2]);
    } else if (field->form == IR_FORM_FLOAT) {
        ir_write_float(decimal, RF_F32, *value);
        PUT(p, "%s", decimal);
    } else if (*value == RF_UNBOUNDED) {
        PUT(p, "unbounded");
    } else if (ir_is_flag_set(field)) {
        for (uint32_t rest = *value; rest; rest &= rest - 1) {
            PUT(p, "%s", rest == *value ? "" : "|");
            put_value_name(p, field, (uint32_t)__builtin_ctz(rest));
        }
    } else {
        put_value_name(p, field, *value);
    }
}

static void put_field(printer *p, const ir_field *field, const void *owner)
{
    const char *member = (const char *)owner + field->offset;
    if (field->form == IR_FORM_FLAG) {
        if (*member)
            PUT(p, " %s", field->name);
        return;
    }
    uint32_t value[3] = {0};
    memcpy(value, member, field->form == IR_FORM_TRIPLE ? sizeof value : sizeof *value);
    if (field->required || value[0] != field->usual || value[1] || value[2]) {
        PUT(p, " %s=", field->name);
        put_field_value(p, field, value);
    }
}

static void put_fields(printer *p, const ir_field *fields, const void *owner)
{
    for (; fields->name; fields++)
        put_field(p, fields, owner);
}

void ir_print_fields(rf_job *job, rf_text *text, const ir_field *fields, const void *owner)
{
    put_fields(&(printer){job, NULL, text}, fields, owner);
}

/* ---- Symbols ---- */

/* A thing's symbol is its name if that is plain and free, and otherwise its number. */
static void add_symbol(printer *p, ir_symbol_kind kind, const char *name)
{
    size_t length = 0;
    while (ir_is_name_character(name[length]))
        length++;
    bool plain = length && !name[length] && !ir_is_digit(*name) &&
                 !(*rf_map_slot(p->job, &p->taken, ir_word_key((ir_word){name, length}, kind)))++;
    const char *symbol = plain ? name : rf_sprintf(p->job, "%u", p->symbols[kind].count);
    RF_PUSH(p->job, &p->symbols[kind], symbol);
}

static void put_name(printer *p, const char *name, const char *implied)
{
    if (strcmp(name, implied) != 0) {
        PUT(p, " name=");
        put_string(p, name);
    }
}

static const char *implied_name(const printer *p, ir_symbol_kind kind, uint32_t index)
{
    const char *symbol = p->symbols[kind].at[index];
    return ir_is_digit(*symbol) ? "" : symbol;
}

static void start_declaration(printer *p, ir_symbol_kind kind, uint32_t index, const char *name)
{
    PUT(p, "%s%s @%s", index ? "" : "\n", ir_symbol_keywords[kind], p->symbols[kind].at[index]);
    put_name(p, name, implied_name(p, kind, index));
}

/* ---- Instructions ---- */

static void put_constant(printer *p, rf_type type, uint64_t bits)
{
    enum { SMALL = 100000 };
    char decimal[IR_FLOAT_TEXT_SIZE];
    int64_t value = rf_sign_extend(bits, ir_bits(type));
    bool implied = type == RF_I32 || type == RF_BOOL;
    if (type == RF_BOOL) {
        PUT(p, "%s", bits ? "true" : "false");
    } else if (ir_is_float(type)) {
        ir_write_float(decimal, type, bits);
        implied = type == RF_F32 && decimal[1] != 'x';
        PUT(p, "%s", decimal);
    } else if (value >= -SMALL && value <= SMALL) {
        PUT(p, "%" PRId64, value);
    } else {
        PUT(p, "%#" PRIx64, bits);
    }
    if (!implied)
        PUT(p, ":%s", rf_type_name(type));
}

static void put_value(printer *p, rf_val value)
{
    const ir_inst *in = &p->fn->insts[value];
    if (!value)
        PUT(p, "_");
    else if (in->op == RF_OP_constant)
        put_constant(p, in->type, in->bits);
    else
        PUT(p, "%%%u", p->numbers[value]);
}

static void start_operand(printer *p)
{
    PUT(p, "%s", p->separator);
    p->separator = ", ";
}

static void put_operands(printer *p, const ir_inst *in)
{
    for (uint32_t i = 0; i < in->n_src; i++) {
        if (!(ir_ops[in->op].flags & IR_TEXTURE))
            start_operand(p);
        else if (in->src[i])
            PUT(p, " %s=", ir_tex_operand_names[i]);
        else
            continue;
        put_value(p, in->src[i]);
    }
}

/* The size of the components that an access moves. */
static uint32_t component_size(const printer *p, const ir_inst *in)
{
    return ir_bytes(ir_get_access(p->fn, in, in->src).type);
}

/* The results already show the type and the count, and the first operand shows an index that names something. */
static void put_attributes(printer *p, const ir_inst *in)
{
    uint32_t values[IR_ATTR_COUNT], shown = ir_ops[in->op].attrs & ~(1u << IR_ATTR_type | 1u << IR_ATTR_count);
    if (ir_symbol_of(in->op) != IR_SYMBOL_NONE || ir_ops[in->op].flags & IR_FLOW)
        shown &= ~(1u << IR_ATTR_index);
    if (shown >> IR_ATTR_sysval & 1)
        PUT(p, " %s", ir_sysvals[IR_ATTR(in, sysval)].name);
    for (shown &= ~(1u << IR_ATTR_sysval); shown; shown &= shown - 1) {
        unsigned attr = (unsigned)__builtin_ctz(shown);
        ir_field field = ir_attr_field(attr);
        field.required = attr == IR_ATTR_index || attr == IR_ATTR_atomic || attr == IR_ATTR_axis;
        field.usual = attr == IR_ATTR_align ? component_size(p, in) : 0;
        values[attr] = ir_attr(in, attr);
        put_field(p, &field, values);
    }
}

static void put_instruction(printer *p, uint32_t at)
{
    const ir_inst *in = &p->fn->insts[at];
    PUT(p, "%s", in->op == RF_OP_case && !in->n_src ? "default" : ir_ops[in->op].name);
    p->separator = " ";
    ir_symbol_kind kind = ir_symbol_of(in->op);
    bool opens = in->op == RF_OP_block || in->op == RF_OP_loop;
    if (kind != IR_SYMBOL_NONE) {
        start_operand(p);
        PUT(p, "@%s", p->symbols[kind].at[IR_ATTR(in, index)]);
    } else if (opens || in->op == RF_OP_break || in->op == RF_OP_continue) {
        start_operand(p);
        PUT(p, "^%u", p->labels[opens ? at : IR_ATTR(in, index)]);
    }
    put_operands(p, in);
    put_attributes(p, in);
    if (in->flags & IR_PRECISE)
        PUT(p, " precise");
    if (p->fn->locations && p->fn->locations[at] && !p->lines) {
        const ir_location *place = &p->module->locations.at[p->fn->locations[at] - 1];
        PUT(p, " at @%s:%u:%u", p->symbols[IR_SYMBOL_FILE].at[place->file], place->line, place->column);
    }
    PUT(p, "\n");
}

static void put_body(printer *p, const ir_function *fn)
{
    enum { MAX_INDENT = 24 }; /* keeps the text linear in the size of the code */
    p->fn = fn;
    p->numbers = RF_NEW(p->job, uint32_t, fn->n_insts);
    p->labels = RF_NEW(p->job, uint32_t, fn->n_insts);
    uint32_t depth = 1, values = 0, labels = 0;
    for (uint32_t at = 1; at < fn->n_insts; at++) {
        unsigned op = fn->insts[at].op;
        if (op == RF_OP_nop || op == RF_OP_constant || op == RF_OP_result)
            continue;
        bool is_arm = op == RF_OP_else || op == RF_OP_case;
        depth -= op == RF_OP_end;
        PUT(p, "%*s", 2 * (int)RF_MIN(depth - is_arm, (uint32_t)MAX_INDENT), "");
        uint32_t start = p->text->count;
        for (uint32_t k = 0, count = ir_result_count(fn, at); k < count; k++) {
            p->numbers[at + k] = ++values;
            PUT(p, "%%%u:%s%s", values, rf_type_name(fn->insts[at + k].type), k + 1 < count ? ", " : " = ");
        }
        if (op == RF_OP_block || op == RF_OP_loop)
            p->labels[at] = ++labels;
        depth += p->labels[at] || op == RF_OP_if || op == RF_OP_switch;
        put_instruction(p, at);
        if (p->lines)
            p->lines[at] = rf_strndup(p->job, p->text->at + start, p->text->count - start - 1);
    }
    if (p->lines)
        p->lines += fn->n_insts;
}

/* ---- Declarations ---- */

static void put_types(printer *p, const rf_type *types, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        PUT(p, "%s%s", i ? ", " : "", rf_type_name(types[i]));
}

static void put_function(printer *p, uint32_t index)
{
    const ir_function *fn = &p->module->functions.at[index];
    PUT(p, "\nfunction @%s(", p->symbols[IR_SYMBOL_FUNCTION].at[index]);
    put_types(p, fn->desc.params, fn->desc.param_count);
    PUT(p, "%s", fn->desc.result_count ? ") -> " : ")");
    put_types(p, fn->desc.results, fn->desc.result_count);
    put_name(p, fn->desc.name, implied_name(p, IR_SYMBOL_FUNCTION, index));
    put_fields(p, ir_function_fields, fn);
    if (fn->n_insts) {
        PUT(p, " {\n");
        put_body(p, fn);
        PUT(p, "}");
    }
    PUT(p, "\n");
}

static void put_part(printer *p, const char *keyword, const char *name, const ir_field *fields, const void *owner)
{
    PUT(p, "  %s ", keyword);
    put_string(p, name);
    put_fields(p, fields, owner);
    PUT(p, "\n");
}

static void put_binding(printer *p, uint32_t index)
{
    const rf_binding_info *binding = &p->module->bindings.at[index];
    start_declaration(p, IR_SYMBOL_BINDING, index, binding->name);
    put_fields(p, ir_binding_fields, binding);
    PUT(p, "\n");
    for (uint32_t i = 0; i < binding->member_count; i++)
        put_part(p, "member", binding->members[i].name, ir_member_fields, &binding->members[i]);
    for (uint32_t i = 0; i < binding->bit_field_count; i++)
        put_part(p, "bit_field", binding->bit_fields[i].name, ir_bit_field_fields, &binding->bit_fields[i]);
}

static void put_data(printer *p, const uint8_t *bytes, uint32_t size)
{
    enum { LINE_BYTES = 32 };
    uint32_t at = 0;
    do {
        uint32_t step = size - at >= 4 ? 4 : 1, end = at + RF_MIN((size - at) / step * step, (uint32_t)LINE_BYTES);
        PUT(p, "  data");
        for (p->separator = " "; at < end; at += step) {
            uint32_t word = 0;
            memcpy(&word, bytes + at, step);
            start_operand(p);
            put_constant(p, step == 4 ? RF_I32 : RF_I8, word);
        }
        PUT(p, "\n");
    } while (at < size);
}

static void put_variable(printer *p, uint32_t index)
{
    const rf_variable_desc *variable = &p->module->variables.at[index];
    start_declaration(p, IR_SYMBOL_VARIABLE, index, variable->name);
    put_fields(p, ir_variable_fields, variable);
    PUT(p, "\n");
    if (variable->initial)
        put_data(p, variable->initial, variable->size);
}

static void put_table(printer *p, uint32_t index)
{
    const ir_table *table = &p->module->tables.at[index];
    start_declaration(p, IR_SYMBOL_TABLE, index, "");
    for (uint32_t i = 0; i < table->count; i++)
        PUT(p, "%s@%s", i ? ", " : " = ", p->symbols[IR_SYMBOL_FUNCTION].at[table->functions[i]]);
    PUT(p, "\n");
}

static void put_entry(printer *p, const ir_entry *entry)
{
    const char *const *functions = p->symbols[IR_SYMBOL_FUNCTION].at;
    PUT(p, "\nentry @%s", functions[entry->function]);
    if (entry->info.stage == RF_STAGE_HULL)
        PUT(p, ", @%s", functions[entry->patch_function]);
    put_name(p, entry->info.name, p->module->functions.at[entry->function].desc.name);
    put_fields(p, ir_entry_fields, entry);
    PUT(p, "\n");
    for (size_t s = 0; s < RF_COUNT(ir_signature_keywords); s++)
        for (uint32_t i = 0; i < entry->info.element_count[s]; i++) {
            const rf_element_info *element = &entry->info.elements[s][i];
            put_part(p, ir_signature_keywords[s], element->semantic, ir_element_fields, element);
        }
}

static void put_file(printer *p, uint32_t index)
{
    const ir_file *file = &p->module->files.at[index];
    start_declaration(p, IR_SYMBOL_FILE, index, file->name);
    PUT(p, "\n");
    for (const char *line = file->text; line;) {
        size_t length = strcspn(line, "\n");
        PUT(p, "  line ");
        rf_append_quoted(p->job, p->text, line, length);
        PUT(p, "\n");
        line = line[length] ? line + length + 1 : NULL;
    }
}

static void put_module(printer p)
{
    const ir_module *module = p.module;
    for (uint32_t i = 0; i < module->files.count; i++)
        add_symbol(&p, IR_SYMBOL_FILE, module->files.at[i].name);
    for (uint32_t i = 0; i < module->functions.count; i++)
        add_symbol(&p, IR_SYMBOL_FUNCTION, module->functions.at[i].desc.name);

    PUT(&p, IR_TEXT_MAGIC " %d\n", IR_TEXT_VERSION);
    for (uint32_t i = 0; i < module->bindings.count; i++) {
        add_symbol(&p, IR_SYMBOL_BINDING, module->bindings.at[i].name);
        put_binding(&p, i);
    }
    for (uint32_t i = 0; i < module->variables.count; i++) {
        add_symbol(&p, IR_SYMBOL_VARIABLE, module->variables.at[i].name);
        put_variable(&p, i);
    }
    for (uint32_t i = 0; i < module->tables.count; i++) {
        add_symbol(&p, IR_SYMBOL_TABLE, "");
        put_table(&p, i);
    }
    for (uint32_t i = 0; i < module->entries.count; i++)
        put_entry(&p, &module->entries.at[i]);
    for (uint32_t i = 0; i < module->functions.count; i++)
        put_function(&p, i);
    for (uint32_t i = 0; i < module->files.count; i++)
        put_file(&p, i);
}

void ir_print(rf_job *job, const ir_module *module, rf_text *text)
{
    put_module((printer){job, module, text});
}

const char **ir_print_instructions(rf_job *job, const ir_module *module)
{
    size_t count = 0;
    for (uint32_t i = 0; i < module->functions.count; i++)
        count += module->functions.at[i].n_insts;
    const char **lines = RF_NEW(job, const char *, count);
    put_module((printer){job, module, &(rf_text){0}, .lines = lines});
    return lines;
}
