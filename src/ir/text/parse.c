/* Reads IR text through the builder, which does the type checking. A first pass declares all that has a symbol, so
 * that the order of declarations is free; then come tables, and then entry points and bodies. */
#include "ir/builder.h"
#include "ir/text/scanner.h"

#include <string.h>

typedef RF_ARRAY(ir_scanner) bookmarks;

typedef struct result {
    ir_word name;
    rf_type type; /* RF_VOID if it is not stated */
} result;

typedef struct parser {
    ir_scanner *s;
    rf_job *job;
    ir_module *module;
    rf_builder *b;
    uint32_t line; /* where the builder's errors are reported */
    /* These map the hash of a name to a number + 1. */
    rf_map ops, symbols, values, labels;
    bookmarks tables, entries, bodies;

    RF_ARRAY(result) results;
    rf_words operands;
} parser;

static const char *place_of(void *arg)
{
    const parser *p = arg;
    return rf_sprintf(p->job, "line %u", p->line);
}

static ir_word scan_name(parser *p, char sigil)
{
    ir_expect(p->s, sigil);
    return ir_scan_word(p->s, "a name");
}

/* Gives the name that the symbol implies. */
static const char *define_symbol(parser *p, ir_symbol_kind kind, uint32_t index)
{
    ir_word symbol = scan_name(p, '@');
    uint32_t *slot = rf_map_slot(p->job, &p->symbols, ir_word_key(symbol, kind));
    if (*slot)
        ir_scan_fail(p->s, "%s @%.*s is declared twice", ir_symbol_keywords[kind], IR_QUOTED(symbol));
    *slot = index + 1;
    return ir_is_digit(*symbol.at) ? "" : rf_strndup(p->job, symbol.at, symbol.length);
}

static uint32_t scan_symbol(parser *p, ir_symbol_kind kind)
{
    ir_word symbol = scan_name(p, '@');
    uint32_t found = rf_map_get(&p->symbols, ir_word_key(symbol, kind));
    if (!found)
        ir_scan_fail(p->s, "there is no %s @%.*s", ir_symbol_keywords[kind], IR_QUOTED(symbol));
    return found - 1;
}

/* ---- Instructions ---- */

static uint32_t scan_local(parser *p, char sigil, const rf_map *known)
{
    ir_word name = scan_name(p, sigil);
    uint32_t found = rf_map_get(known, ir_word_key(name, 0));
    if (!found)
        ir_scan_fail(p->s, "%c%.*s is not defined", sigil, IR_QUOTED(name));
    return found - 1;
}

static void define_local(parser *p, rf_map *known, ir_word name, uint32_t number)
{
    *rf_map_slot(p->job, known, ir_word_key(name, 0)) = number + 1;
}

static rf_val scan_operand(parser *p)
{
    if (ir_accept(p->s, '_'))
        return RF_NONE;
    if (ir_peek(p->s) == '%')
        return scan_local(p, '%', &p->values);
    if (!ir_at_constant(p->s))
        ir_scan_expected(p->s, "an operand");
    rf_type type;
    uint64_t bits = ir_scan_constant(p->s, &type);
    return rf_imm(p->b, type, bits);
}

/* One instruction, as far as it has been read. Its operands and results are in the parser. */
typedef struct statement {
    unsigned op;
    ir_word label;
    uint32_t attrs[IR_ATTR_COUNT];
    bool precise;
    uint32_t location;
} statement;

static void scan_results(parser *p)
{
    p->results.count = 0;
    if (ir_peek(p->s) != '%')
        return;
    do {
        result r = {scan_name(p, '%')};
        r.type = ir_accept(p->s, ':') ? ir_scan_type(p->s) : RF_VOID;
        RF_PUSH(p->job, &p->results, r);
    } while (ir_accept(p->s, ','));
    ir_expect(p->s, '=');
}

static unsigned scan_op(parser *p)
{
    if (ir_accept_word(p->s, "default")) {
        if (ir_at_constant(p->s) || ir_peek(p->s) == '%')
            ir_scan_expected(p->s, "no value after default");
        return RF_OP_case;
    }
    ir_word name = ir_scan_word(p->s, "an instruction");
    uint32_t found = rf_map_get(&p->ops, ir_word_key(name, 0));
    if (!found)
        ir_scan_fail(p->s, "there is no op '%.*s'", IR_QUOTED(name));
    if (found - 1 == RF_OP_case && !ir_at_constant(p->s) && ir_peek(p->s) != '%')
        ir_scan_expected(p->s, "a constant");
    return found - 1;
}

static void scan_operands(parser *p, statement *st)
{
    ir_scanner *s = p->s;
    ir_symbol_kind kind = ir_symbol_of(st->op);
    p->operands.count = 0;
    if (ir_ops[st->op].flags & IR_TEXTURE) { /* they come by name, among the attributes */
        while (p->operands.count < IR_TEX_OPERANDS)
            RF_PUSH(p->job, &p->operands, RF_NONE);
        return;
    }
    if (kind != IR_SYMBOL_NONE)
        st->attrs[IR_ATTR_index] = scan_symbol(p, kind);
    else if (st->op == RF_OP_break || st->op == RF_OP_continue)
        st->attrs[IR_ATTR_index] = scan_local(p, '^', &p->labels);
    else if (st->op == RF_OP_block || st->op == RF_OP_loop)
        st->label = scan_name(p, '^');
    else if (ir_peek(s) == '%' || ir_peek(s) == '_' || ir_at_constant(s))
        RF_PUSH(p->job, &p->operands, scan_operand(p));
    else
        return;
    while (ir_accept(s, ','))
        RF_PUSH(p->job, &p->operands, scan_operand(p));
}

static uint32_t scan_location(parser *p)
{
    ir_location at = {scan_symbol(p, IR_SYMBOL_FILE)};
    ir_expect(p->s, ':');
    at.line = ir_scan_number(p->s);
    at.column = ir_accept(p->s, ':') ? ir_scan_number(p->s) : 0;
    ir_module *m = p->module;
    if (!m->locations.count || memcmp(&RF_LAST(&m->locations), &at, sizeof at) != 0)
        RF_PUSH(p->job, &m->locations, at);
    return m->locations.count;
}

static void scan_attribute(parser *p, statement *st)
{
    const ir_op_info *info = &ir_ops[st->op];
    ir_word name = ir_scan_word(p->s, "an attribute");
    uint32_t has = info->flags & IR_FLOW ? 0 : info->flags & IR_CONVERTS ? 1u << IR_ATTR_type : info->attrs;
    for (unsigned attr = 0; attr < IR_ATTR_COUNT; attr++) {
        if (has >> attr & 1 && ir_word_is(name, ir_attrs[attr].name)) {
            ir_field field = ir_attr_field(attr);
            ir_scan_field(p->s, &field, st->attrs);
            return;
        }
    }
    for (unsigned i = 0; info->flags & IR_TEXTURE && i < IR_TEX_OPERANDS; i++) {
        if (ir_word_is(name, ir_tex_operand_names[i])) {
            ir_expect(p->s, '=');
            p->operands.at[i] = scan_operand(p);
            return;
        }
    }
    bool has_sysval = has >> IR_ATTR_sysval & 1;
    int found = has_sysval ? ir_find_value(&(ir_field){.form = IR_FORM_SYSVAL}, name) : -1;
    if (found < 0)
        ir_scan_fail(p->s, "%s has no attribute%s '%.*s'", info->name, has_sysval ? " or system value" : "",
                     IR_QUOTED(name));
    st->attrs[IR_ATTR_sysval] = (uint32_t)found;
}

static rf_val build_op(parser *p, statement *st)
{
    const ir_op_info *info = &ir_ops[st->op];
    uint32_t named = p->results.count, sparse = (st->attrs[IR_ATTR_access] & RF_ACCESS_SPARSE) != 0;
    if (named && !st->attrs[IR_ATTR_type] && (info->attrs >> IR_ATTR_type & 1 || info->flags & IR_CONVERTS))
        st->attrs[IR_ATTR_type] = p->results.at[0].type;
    if (named && !st->attrs[IR_ATTR_count] && info->attrs >> IR_ATTR_count & 1)
        st->attrs[IR_ATTR_count] = named - sparse;
    rf_attrs attrs = {sizeof attrs};
    memcpy((char *)&attrs + sizeof attrs.struct_size, st->attrs, sizeof st->attrs);
    return rf_build(p->b, (rf_op)st->op, p->operands.at, p->operands.count, NULL, 0, &attrs);
}

static void expect_operands(const parser *p, const statement *st, uint32_t count)
{
    if (p->operands.count != count)
        ir_scan_fail(p->s, "%s has %u operands; expected %u", ir_ops[st->op].name, p->operands.count, count);
}

/* Builds the instruction, and leaves its results in place of its operands. */
static void build(parser *p, statement *st)
{
    rf_builder *b = p->b;
    rf_words *values = &p->operands;
    rf_val first = RF_NONE;
    uint32_t results = 0;
    if (st->op == RF_OP_block || st->op == RF_OP_else || st->op == RF_OP_end)
        expect_operands(p, st, 0);
    if (st->op == RF_OP_if || st->op == RF_OP_switch || st->op == RF_OP_constant)
        expect_operands(p, st, 1);
    switch (st->op) {
    case RF_OP_constant:
        if (ir_builder_function(b)->insts[*values->at].op != RF_OP_constant)
            ir_scan_fail(p->s, "the operand of constant is not one");
        return;
    case RF_OP_block: define_local(p, &p->labels, st->label, rf_block(b)); break;
    case RF_OP_loop:
        results = values->count;
        first = rf_loop(b, values->at, results);
        define_local(p, &p->labels, st->label, first);
        break;
    case RF_OP_if: rf_if(b, *values->at); break;
    case RF_OP_else: rf_else(b); break;
    case RF_OP_switch: rf_switch(b, *values->at); break;
    case RF_OP_case: rf_case(b, values->at, values->count); break;
    case RF_OP_break: rf_break(b, st->attrs[IR_ATTR_index], values->at, values->count); break;
    case RF_OP_continue: rf_continue(b, st->attrs[IR_ATTR_index], values->at, values->count); break;
    case RF_OP_return: rf_return(b, values->at, values->count); break;
    case RF_OP_end:
        RF_RESERVE(p->job, values, ir_pending_results(b));
        values->count = ir_pending_results(b);
        rf_end(b, values->at);
        return;
    default: first = build_op(p, st); results = ir_is_alu(st->op) ? 1 : ir_result_count(ir_builder_function(b), first);
    }
    for (values->count = 0; values->count < results;) {
        rf_val value = first + values->count;
        RF_PUSH(p->job, values, value);
    }
}

static void name_results(parser *p, const statement *st)
{
    if (p->results.count > p->operands.count)
        ir_scan_fail(p->s, "%u results are named, but this %s has %u", p->results.count, ir_ops[st->op].name,
                     p->operands.count);
    for (uint32_t i = 0; i < p->results.count; i++) {
        const result *r = &p->results.at[i];
        rf_type type = rf_type_of(p->b, p->operands.at[i]);
        if (r->type && r->type != type)
            ir_scan_fail(p->s, "%%%.*s is %s, not %s", IR_QUOTED(r->name), rf_type_name(type), rf_type_name(r->type));
        define_local(p, &p->values, r->name, p->operands.at[i]);
    }
}

static void parse_instruction(parser *p)
{
    scan_results(p);
    statement st = {scan_op(p)};
    scan_operands(p, &st);
    while (ir_peek(p->s) != '\n') {
        if (ir_accept_word(p->s, "at"))
            st.location = scan_location(p);
        else if (ir_is_alu(st.op) && ir_accept_word(p->s, "precise"))
            st.precise = true;
        else
            scan_attribute(p, &st);
    }
    rf_set_precise(p->b, st.precise);
    ir_set_location(p->b, st.location);
    build(p, &st);
    ir_set_location(p->b, 0);
    name_results(p, &st);
}

/* ---- Functions ---- */

/* Leaves them in p->results. Their names are optional. */
static void scan_parameters(parser *p)
{
    p->results.count = 0;
    ir_expect(p->s, '(');
    while (!ir_accept(p->s, ')')) {
        result parameter = {{"", 0}};
        if (p->results.count)
            ir_expect(p->s, ',');
        if (ir_peek(p->s) == '%') {
            parameter.name = scan_name(p, '%');
            ir_expect(p->s, ':');
        }
        parameter.type = ir_scan_type(p->s);
        RF_PUSH(p->job, &p->results, parameter);
    }
}

static void parse_body(parser *p)
{
    ir_scanner *s = p->s;
    p->values = p->labels = (rf_map){0};
    rf_begin_function(p->b, scan_symbol(p, IR_SYMBOL_FUNCTION));
    scan_parameters(p);
    for (uint32_t i = 0; i < p->results.count; i++)
        if (p->results.at[i].name.length)
            define_local(p, &p->values, p->results.at[i].name, rf_param(p->b, RF_WITH(.index = i)));
    ir_skip_line(s);
    for (ir_find_line(s); p->line = s->line, !ir_accept(s, '}'); ir_end_line(s))
        parse_instruction(p);
    rf_end_function(p->b);
}

static void skip_body(parser *p)
{
    const ir_scanner start = *p->s;
    for (ir_end_line(p->s); !ir_accept(p->s, '}'); ir_skip_line(p->s))
        if (p->s->at == p->s->end || ir_accept_word(p->s, "function"))
            ir_scan_fail(&start, "the function's body has no closing '}'");
}

static void declare_function(parser *p)
{
    ir_scanner *s = p->s;
    const ir_scanner start = *s;
    ir_function fn = {{sizeof fn.desc, define_symbol(p, IR_SYMBOL_FUNCTION, p->module->functions.count)}};
    RF_ARRAY(rf_type) types = {0};
    scan_parameters(p);
    for (uint32_t i = 0; i < p->results.count; i++)
        RF_PUSH(p->job, &types, p->results.at[i].type);
    fn.desc.param_count = types.count;
    if (ir_accept(s, '-')) {
        ir_expect(s, '>');
        do
            RF_PUSH(p->job, &types, ir_scan_type(s));
        while (ir_accept(s, ','));
    }
    RF_RESERVE(p->job, &types, 1);
    fn.desc.result_count = types.count - fn.desc.param_count;
    fn.desc.params = types.at;
    fn.desc.results = types.at + fn.desc.param_count;
    ir_scan_fields(s, ir_function_fields, &fn, &fn.desc.name);
    uint32_t index = rf_add_function(p->b, &fn.desc);
    p->module->functions.at[index].keep_call = fn.keep_call;
    if (ir_accept(s, '{')) {
        RF_PUSH(p->job, &p->bodies, start);
        skip_body(p);
    }
    ir_end_line(s);
}

/* ---- Other declarations ---- */

static void check_shape(const parser *p, rf_type type, uint32_t rows, uint32_t max_rows, uint32_t columns)
{
    if (!ir_bits(type) || !rows || rows > max_rows || !columns || columns > 4)
        ir_scan_fail(p->s, "expected a scalar type, 1 to %u rows and 1 to 4 columns", max_rows);
}

static void declare_binding(parser *p)
{
    ir_scanner *s = p->s;
    rf_binding_info binding = {sizeof binding, define_symbol(p, IR_SYMBOL_BINDING, p->module->bindings.count)};
    RF_ARRAY(rf_member_info) members = {0};
    ir_scan_fields(s, ir_binding_fields, &binding, &binding.name);
    for (ir_end_line(s); ir_accept_word(s, "member"); ir_end_line(s)) {
        rf_member_info member = {ir_scan_string(s)};
        ir_scan_fields(s, ir_member_fields, &member, NULL);
        check_shape(p, member.type, member.rows, 4, member.columns);
        RF_PUSH(p->job, &members, member);
    }
    binding.members = members.at;
    binding.member_count = members.count;
    RF_ARRAY(rf_bit_field_info) bit_fields = {0};
    for (; ir_accept_word(s, "bit_field"); ir_end_line(s)) {
        rf_bit_field_info field = {ir_scan_string(s)};
        ir_scan_fields(s, ir_bit_field_fields, &field, NULL);
        RF_PUSH(p->job, &bit_fields, field);
    }
    binding.bit_fields = bit_fields.at;
    binding.bit_field_count = bit_fields.count;
    rf_add_binding(p->b, &binding);
}

static void scan_data(ir_scanner *s, rf_text *bytes)
{
    rf_append(s->job, bytes, "", 0);
    for (bool more = ir_peek(s) != '\n'; more; more = ir_accept(s, ',')) {
        rf_type type;
        uint64_t bits = ir_scan_constant(s, &type);
        if (type == RF_BOOL)
            ir_scan_fail(s, "memory holds no bools");
        rf_append(s->job, bytes, &bits, ir_bytes(type));
    }
}

/* The text must spell out every byte, so that it cannot ask for much more memory than it has itself. */
static void declare_variable(parser *p)
{
    ir_scanner *s = p->s;
    rf_variable_desc variable = {sizeof variable, define_symbol(p, IR_SYMBOL_VARIABLE, p->module->variables.count)};
    ir_scan_fields(s, ir_variable_fields, &variable, &variable.name);
    rf_text bytes = {0};
    for (ir_end_line(s); ir_accept_word(s, "data"); ir_end_line(s))
        scan_data(s, &bytes);
    if (bytes.at && bytes.count != variable.size)
        ir_fail(p->b, RF_ERR_MALFORMED, "the variable has %u bytes, but its data has %u", variable.size, bytes.count);
    variable.initial = bytes.at;
    rf_add_variable(p->b, &variable);
}

static void declare_file(parser *p)
{
    ir_scanner *s = p->s;
    ir_file file = {define_symbol(p, IR_SYMBOL_FILE, p->module->files.count)};
    ir_scan_fields(s, &(ir_field){NULL}, &file, &file.name);
    rf_text text = {0};
    for (ir_end_line(s); ir_accept_word(s, "line"); ir_end_line(s))
        rf_appendf(p->job, &text, "%s%s", text.at ? "\n" : "", ir_scan_string(s));
    file.text = text.at;
    RF_PUSH(p->job, &p->module->files, file);
}

static void parse_table(parser *p)
{
    define_symbol(p, IR_SYMBOL_TABLE, p->module->tables.count);
    ir_expect(p->s, '=');
    p->operands.count = 0;
    do
        RF_PUSH(p->job, &p->operands, scan_symbol(p, IR_SYMBOL_FUNCTION));
    while (ir_accept(p->s, ','));
    ir_end_line(p->s);
    rf_add_table(p->b, p->operands.at, p->operands.count);
}

/* The signature that the line belongs to, or -1. */
static int accept_signature(ir_scanner *s)
{
    for (int i = 0; i < (int)RF_COUNT(ir_signature_keywords); i++)
        if (ir_accept_word(s, ir_signature_keywords[i]))
            return i;
    return -1;
}

static void scan_signatures(parser *p, rf_entry_info *info)
{
    RF_ARRAY(rf_element_info) elements[RF_COUNT(ir_signature_keywords)] = {0};
    for (int signature; (signature = accept_signature(p->s)) >= 0; ir_end_line(p->s)) {
        rf_element_info e = {ir_scan_string(p->s)};
        ir_scan_fields(p->s, ir_element_fields, &e, NULL);
        check_shape(p, e.type, e.rows, RF_MAX_SIGNATURE_ROWS, e.columns);
        bool has_register = e.start_row != -1 || e.start_column != -1;
        if (e.stream > 3 || (has_register && ((uint32_t)e.start_row > RF_MAX_SIGNATURE_ROWS - e.rows ||
                                              (uint32_t)e.start_column > 4 - e.columns)))
            ir_scan_fail(p->s, "the element lies outside the 4 streams of %d x 4 components", RF_MAX_SIGNATURE_ROWS);
        info->element_count[signature] = RF_PUSH(p->job, &elements[signature], e) + 1;
        info->elements[signature] = elements[signature].at;
    }
}

static void parse_entry(parser *p)
{
    ir_scanner *s = p->s;
    ir_entry entry = {{sizeof entry.info}, scan_symbol(p, IR_SYMBOL_FUNCTION)};
    bool has_patch_function = ir_accept(s, ',');
    entry.patch_function = has_patch_function ? scan_symbol(p, IR_SYMBOL_FUNCTION) : 0;
    ir_scan_fields(s, ir_entry_fields, &entry, &entry.info.name);
    const rf_function_desc *patch = &p->module->functions.at[entry.patch_function].desc;
    if (has_patch_function != (entry.info.stage == RF_STAGE_HULL))
        ir_scan_fail(s, "a hull shader, and no other, names a second function, for its patch constants");
    if (has_patch_function && (patch->param_count || patch->result_count))
        ir_scan_fail(s, "the patch constant function has parameters or results");
    const uint32_t *size = entry.info.group_size;
    if (entry.quad_2d && (!size[0] || !size[1] || (size[0] | size[1]) & 1))
        ir_scan_fail(s, "quad_2d needs a group of even width and height");
    ir_end_line(s);
    scan_signatures(p, &entry.info);
    uint32_t index = rf_add_entry(p->b, entry.function, &entry.info);
    entry.info = p->module->entries.at[index].info;
    p->module->entries.at[index] = entry;
}

static void postpone(parser *p, bookmarks *list)
{
    RF_PUSH(p->job, list, *p->s);
    do
        ir_skip_line(p->s);
    while (ir_find_line(p->s) && list == &p->entries && accept_signature(p->s) >= 0);
}

static void declare(parser *p)
{
    ir_scanner *s = p->s;
    p->line = s->line;
    if (ir_accept_word(s, "binding"))
        declare_binding(p);
    else if (ir_accept_word(s, "variable"))
        declare_variable(p);
    else if (ir_accept_word(s, "function"))
        declare_function(p);
    else if (ir_accept_word(s, "file"))
        declare_file(p);
    else if (ir_accept_word(s, "table"))
        postpone(p, &p->tables);
    else if (ir_accept_word(s, "entry"))
        postpone(p, &p->entries);
    else
        ir_scan_expected(s, "binding, variable, function, table, entry or file");
}

static void revisit(parser *p, const bookmarks *list, void (*parse)(parser *p))
{
    for (uint32_t i = 0; i < list->count; i++) {
        *p->s = list->at[i];
        p->line = p->s->line;
        parse(p);
    }
}

static bool accept_magic(ir_scanner *s)
{
    const size_t length = strlen(IR_TEXT_MAGIC);
    bool found = ir_find_line(s) && (size_t)(s->end - s->at) >= length && !memcmp(s->at, IR_TEXT_MAGIC, length);
    s->at += found ? length : 0;
    return found;
}

bool ir_is_text(const void *data, size_t size)
{
    return size && accept_magic(&(ir_scanner){NULL, data, (const char *)data + size});
}

ir_module *ir_parse(rf_job *job, const char *text, size_t size)
{
    ir_scanner s = {job, text, text + size, 1};
    if (!accept_magic(&s))
        ir_scan_expected(&s, "\"" IR_TEXT_MAGIC "\" and a version");
    uint32_t version = ir_scan_number(&s);
    if (version != IR_TEXT_VERSION)
        rf_fail(job, version ? RF_ERR_UNSUPPORTED : RF_ERR_MALFORMED,
                "line %u: the IR text has version %u; this release reads version %d", s.line, version, IR_TEXT_VERSION);

    parser p = {&s, job, ir_module_create(job)};
    p.b = ir_builder_create(p.module);
    ir_set_place(p.b, place_of, &p);
    for (unsigned op = 0; op < IR_OP_COUNT; op++)
        if (ir_is_public_op(op) && op != RF_OP_nop && op != RF_OP_result)
            define_local(&p, &p.ops, (ir_word){ir_ops[op].name, strlen(ir_ops[op].name)}, op);
    for (ir_end_line(&s); ir_find_line(&s);)
        declare(&p);
    revisit(&p, &p.tables, parse_table);
    revisit(&p, &p.entries, parse_entry);
    revisit(&p, &p.bodies, parse_body);
    return p.module;
}
