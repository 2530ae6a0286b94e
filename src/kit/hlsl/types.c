/* Turns the text of a type into its shape, and lays it out as C would, with a matrix row by row. That layout is only
 * for the buffers of a call: the generated code moves each number by itself, so HLSL's own packing plays no part. */
#include "kit/hlsl/tree.h"

#include <stdlib.h>

enum { MOST_DEPTH = 64, MOST_BYTES = 1 << 20 };

static const struct scalar_row {
    const char *printed;
    rf_type type;
    bool is_signed;
    const char *spelt; /* if HLSL does not take what is printed */
} scalars[] = {
    {"bool", RF_BOOL},
    {"float", RF_F32},
    {"float32_t", RF_F32},
    {"half", RF_F16},
    {"float16_t", RF_F16},
    {"min16float", RF_F32},
    {"min10float", RF_F32},
    {"double", RF_F64},
    {"float64_t", RF_F64},
    {"int", RF_I32, true},
    {"int32_t", RF_I32, true},
    {"min16int", RF_I32, true},
    {"min12int", RF_I32, true},
    {"uint", RF_I32},
    {"unsigned int", RF_I32, false, "uint"},
    {"uint32_t", RF_I32},
    {"dword", RF_I32},
    {"min16uint", RF_I32},
    {"uint8_t4_packed", RF_I32},
    {"int8_t4_packed", RF_I32},
    {"int16_t", RF_I16, true},
    {"short", RF_I16, true, "int16_t"},
    {"uint16_t", RF_I16},
    {"unsigned short", RF_I16, false, "uint16_t"},
    {"int64_t", RF_I64, true},
    {"long long", RF_I64, true, "int64_t"},
    {"long", RF_I64, true, "int64_t"},
    {"uint64_t", RF_I64},
    {"unsigned long long", RF_I64, false, "uint64_t"},
    {"unsigned long", RF_I64, false, "uint64_t"},
};

static _Noreturn void refuse(hlsl_context c, const char *type, const char *reason)
{
    rf_fail(c.job, RF_ERR_UNSUPPORTED, "the type '%.200s' cannot be passed: %s", type, reason);
}

/* ---- Text ---- */

static bool take(const char **at, const char *start)
{
    const bool found = !strncmp(*at, start, strlen(start));
    *at += found ? strlen(start) : 0;
    return found;
}

static char *trimmed(rf_job *job, const char *start, const char *end)
{
    while (start < end && *start == ' ')
        start++;
    while (end > start && end[-1] == ' ')
        end--;
    return rf_strndup(job, start, (size_t)(end - start));
}

/* Without what does not change the values that it holds. */
static char *unqualified(rf_job *job, const char *type)
{
    static const char *const words[] = {" ",      "const ",  "__restrict ", "row_major ", "column_major ",    "unorm ",
                                        "snorm ", "struct ", "class ",      "enum ",      "globallycoherent "};
    for (size_t i = 0; i < RF_COUNT(words);)
        i = take(&type, words[i]) ? 0 : i + 1;
    char *text = rf_strdup(job, type);
    for (char *at; (at = strstr(text, "__restrict"));)
        memset(at, ' ', strlen("__restrict"));
    for (char *at; (at = strchr(text, '&'));)
        *at = ' ';
    return trimmed(job, text, text + strlen(text));
}

/* The next of a template's arguments, or NULL. */
static const char *next_argument(rf_job *job, const char **list)
{
    const char *start = *list + strspn(*list, " "), *end = start;
    for (int depth = 0; *end && (depth || *end != ','); end++)
        depth += (*end == '<') - (*end == '>');
    *list = end + (*end == ',');
    return *start ? trimmed(job, start, end) : NULL;
}

static const char *substituted(hlsl_context c, const char *text)
{
    for (const hlsl_argument *argument = c.arguments; argument; argument = argument->next)
        if (!strcmp(argument->name, text))
            return argument->text;
    return text;
}

static uint32_t extent_of(hlsl_context c, const char *type, const char *text)
{
    char *end = NULL;
    const unsigned long long extent = text ? strtoull(substituted(c, text), &end, 10) : 0;
    if (!extent || end[strspn(end, "uU")])
        refuse(c, type, "one of its sizes is not a plain number");
    return (uint32_t)RF_MIN(extent, MOST_BYTES + 1);
}

const char *hlsl_array_suffix(rf_job *job, const hlsl_value *value)
{
    const char *suffix = "";
    for (uint32_t axis = 0; axis < value->array_rank; axis++)
        suffix = rf_sprintf(job, "%s[%u]", suffix, value->info.shape[axis]);
    return suffix;
}

/* A type or a number, spelt so that it needs no scope. */
static const char *spell_argument(hlsl_context c, const char *text)
{
    text = substituted(c, text);
    if (strchr("-0123456789", *text) || !strcmp(text, "true") || !strcmp(text, "false"))
        return text;
    const hlsl_value value = hlsl_resolve(c, text);
    return rf_sprintf(c.job, "%s%s", value.element, hlsl_array_suffix(c.job, &value));
}

/* Older versions of HLSL need the space between two closing brackets. */
static const char *bracketed(rf_job *job, const rf_text *list)
{
    return rf_sprintf(job, "<%s%s>", list->count ? list->at : "", list->count && RF_LAST(list) == '>' ? " " : "");
}

const hlsl_argument *hlsl_instantiate(hlsl_context c, const hlsl_node *template, const char *list,
                                      const hlsl_argument *outer, const char **spelt)
{
    rf_text all = {0};
    FOR_CHILDREN (parameter, template) {
        if (parameter->kind != HLSL_TEMPLATE_PARAMETER)
            continue;
        const char *given = next_argument(c.job, &list);
        if (!given)
            rf_fail(c.job, RF_ERR_UNSUPPORTED, "'%.200s' is a template: name all its arguments, as in '%.200s<float>'",
                    template->name, template->name);
        const hlsl_argument argument = {.name = parameter->name, .text = spell_argument(c, given), .next = outer};
        outer = rf_memdup(c.job, &argument, sizeof argument);
        rf_appendf(c.job, &all, "%s%s", all.count ? ", " : "", argument.text);
    }
    if (next_argument(c.job, &list))
        rf_fail(c.job, RF_ERR_UNSUPPORTED, "the template '%.200s' is given too many arguments", template->name);
    *spelt = bracketed(c.job, &all);
    return outer;
}

/* ---- Numbers ---- */

static void limit_size(hlsl_context c, const char *type, uint64_t size)
{
    if (size > MOST_BYTES)
        refuse(c, type, "it is larger than 1 MiB");
}

/* The new axis comes first. */
static void add_axis(hlsl_context c, hlsl_value *value, uint32_t extent)
{
    uint32_t *shape = RF_NEW(c.job, uint32_t, value->info.rank + 1);
    shape[0] = extent;
    for (uint32_t axis = 0; axis < value->info.rank; axis++)
        shape[axis + 1] = value->info.shape[axis];
    limit_size(c, value->element, (uint64_t)value->info.size * extent);
    value->info.shape = shape;
    value->info.rank++;
    value->info.size *= extent;
}

/* With 0 rows it is a vector. */
static hlsl_value grid_of(hlsl_context c, hlsl_value value, uint32_t rows, uint32_t columns)
{
    if (!value.scalar || value.info.rank)
        refuse(c, value.element, "a vector or a matrix holds scalars");
    add_axis(c, &value, columns);
    if (rows)
        add_axis(c, &value, rows);
    if (rows)
        value.element = rf_sprintf(c.job, "%s%ux%u", value.scalar, rows, columns);
    else
        value.element = rf_sprintf(c.job, columns <= 4 ? "%s%u" : "vector<%s, %u>", value.scalar, columns);
    return value;
}

static hlsl_value scalar_of(hlsl_context c, const struct scalar_row *row)
{
    const rf_type type = row->type == RF_F16 && !c.has_16_bits ? RF_F32 : row->type;
    const uint32_t size = type == RF_F16 || type == RF_I16 ? 2 : type == RF_F64 || type == RF_I64 ? 8 : 4;
    const char *spelt = row->spelt ? row->spelt : row->printed;
    return (hlsl_value){
        .info = {.type = type, .is_signed = row->is_signed, .size = size},
        .element = spelt,
        .scalar = spelt,
        .alignment = size,
    };
}

/* "float", "float3" or "float3x2". */
static bool is_numbers(hlsl_context c, const char *name, hlsl_value *value)
{
    for (const struct scalar_row *row = scalars; row < scalars + RF_COUNT(scalars); row++) {
        const char *rest = name;
        if (!take(&rest, row->printed))
            continue;
        const bool is_vector = strspn(rest, "1234") == 1 && !rest[1];
        const bool is_matrix = strspn(rest, "1234") == 1 && rest[1] == 'x' && strspn(rest + 2, "1234") == 1 && !rest[3];
        if (*rest && !is_vector && !is_matrix)
            continue;
        *value = scalar_of(c, row);
        if (is_vector)
            *value = grid_of(c, *value, 0, (uint32_t)(rest[0] - '0'));
        if (is_matrix)
            *value = grid_of(c, *value, (uint32_t)(rest[0] - '0'), (uint32_t)(rest[2] - '0'));
        return true;
    }
    return false;
}

/* "vector<float, 3>" or "matrix<float, 3, 2>". What is left out is float, and 4. */
static hlsl_value grid_template(hlsl_context c, const char *name, const char *list)
{
    const char *scalar = next_argument(c.job, &list), *first = next_argument(c.job, &list);
    const char *second = next_argument(c.job, &list);
    const hlsl_value value = hlsl_resolve(c, scalar ? scalar : "float");
    const uint32_t extent = extent_of(c, name, first ? first : "4");
    if (!strcmp(name, "vector"))
        return grid_of(c, value, 0, extent);
    return grid_of(c, value, extent, extent_of(c, name, second ? second : "4"));
}

/* ---- Declared types ---- */

typedef RF_ARRAY(const rf_hlsl_value *) field_list;

static void add_field(hlsl_context c, hlsl_value *whole, field_list *fields, hlsl_value field)
{
    if (field.info.type == RF_HANDLE)
        refuse(c, whole->element, "it holds a resource");
    field.info.offset = (uint32_t)rf_align_up(whole->info.size, field.alignment);
    whole->info.size = field.info.offset + field.info.size;
    whole->alignment = RF_MAX(whole->alignment, field.alignment);
    limit_size(c, whole->element, whole->info.size);
    RF_PUSH(c.job, fields, rf_memdup(c.job, &field, sizeof field));
}

/* The members of a base come first, as if they were its own. */
static hlsl_value struct_of(hlsl_context c, const hlsl_node *definition, const char *element)
{
    hlsl_value whole = {.element = element, .alignment = 2, .definition = definition, .within = c.arguments};
    field_list fields = {0};
    FOR_CHILDREN (member, definition) {
        if (member->kind != HLSL_BASE && (member->kind != HLSL_FIELD || !*member->name))
            continue;
        c.user = member;
        hlsl_value field = hlsl_resolve(c, member->type);
        field.info.name = member->name;
        if (member->kind == HLSL_FIELD)
            add_field(c, &whole, &fields, field);
        for (uint32_t i = 0; member->kind == HLSL_BASE && i < field.info.field_count; i++)
            add_field(c, &whole, &fields, *(const hlsl_value *)field.info.fields[i]);
    }
    whole.info.size = (uint32_t)rf_align_up(whole.info.size, whole.alignment);
    whole.info.fields = fields.at;
    whole.info.field_count = fields.count;
    return whole;
}

static hlsl_value declared_type(hlsl_context c, const hlsl_node *node, const char *element)
{
    c.user = node;
    if (node->kind == HLSL_STRUCT)
        return struct_of(c, node, element);
    if (node->kind == HLSL_ENUM) {
        hlsl_value value = hlsl_resolve(c, *node->type ? node->type : "int");
        value.element = value.scalar = element;
        return value;
    }
    /* A struct without a name takes that of its typedef. */
    const char *meant = unqualified(c.job, node->type);
    const bool names_itself = !strcmp(meant, node->full_name) || !strcmp(meant, node->name);
    return names_itself && node->unnamed ? declared_type(c, node->unnamed, element) : hlsl_resolve(c, meant);
}

static hlsl_value instance_of(hlsl_context c, const hlsl_node *node, const char *list)
{
    if (node->is_specialized)
        refuse(c, node->full_name, "it is a template with specializations");
    const char *spelt;
    c.arguments = hlsl_instantiate(c, node->parent, list, c.arguments, &spelt);
    return declared_type(c, node, rf_sprintf(c.job, "%s%s", node->full_name, spelt));
}

static const hlsl_node *look_up(hlsl_context c, const char *name)
{
    const hlsl_node *scope = take(&name, "::") || !c.user ? NULL : c.user->parent;
    for (;; scope = scope->parent) {
        const char *full = scope ? rf_sprintf(c.job, "%s::%s", scope->full_name, name) : name;
        const uint32_t *position = kit_index_find(&c.tree->type_index, kit_whole_name(full));
        if (position || !scope)
            return position ? c.tree->types.at[*position] : NULL;
    }
}

static bool is_resource(const char *name)
{
    return strstr(name, "Texture") || strstr(name, "Buffer") || strstr(name, "Sampler") || strstr(name, "Acceleration");
}

static hlsl_value resource_of(hlsl_context c, const char *name, const char *list)
{
    rf_text all = {0};
    for (const char *argument; (argument = next_argument(c.job, &list));)
        rf_appendf(c.job, &all, "%s%s", all.count ? ", " : "", spell_argument(c, argument));
    const char *element = rf_sprintf(c.job, "%s%s", name, all.count ? bracketed(c.job, &all) : "");
    return (hlsl_value){.info = {.type = RF_HANDLE}, .element = element};
}

static hlsl_value named_type(hlsl_context c, char *name)
{
    if (strstr(name, "(anonymous namespace)::"))
        return hlsl_resolve(c, strstr(name, "(anonymous namespace)::") + strlen("(anonymous namespace)::"));
    if (strstr(name, "(anonymous ") && c.user && c.user->unnamed && c.user->unnamed->kind == HLSL_STRUCT)
        return declared_type(c, c.user->unnamed, "a struct without a name");

    const char *list = "";
    char *opening = strchr(name, '<'), *closing = strrchr(name, '>');
    if (opening && (!closing || closing[1]))
        refuse(c, name, "it is declared within a template");
    if (opening) {
        *closing = 0;
        list = opening + 1;
        name = trimmed(c.job, name, opening);
    }
    hlsl_value value;
    const hlsl_node *node = look_up(c, name);
    if (node && node->parent->kind == HLSL_TEMPLATE)
        return instance_of(c, node, list);
    if (node)
        return declared_type(c, node, node->full_name);
    if (is_numbers(c, name, &value))
        return value;
    if (!strcmp(name, "vector") || !strcmp(name, "matrix"))
        return grid_template(c, name, list);
    if (!is_resource(name))
        refuse(c, name, "it is neither numbers, a struct of the source nor a resource");
    return resource_of(c, name, list);
}

/* "float [2][3]" is two of "float [3]". */
static hlsl_value array_of(hlsl_context c, const char *type, const char *opening)
{
    const char *closing = strchr(opening, ']');
    const uint32_t extent = extent_of(c, type, trimmed(c.job, opening + 1, closing));
    hlsl_value value = hlsl_resolve(c, rf_sprintf(c.job, "%.*s%s", (int)(opening - type), type, closing + 1));
    add_axis(c, &value, extent);
    value.array_rank++;
    return value;
}

hlsl_value hlsl_resolve(hlsl_context c, const char *type)
{
    if (++c.depth > MOST_DEPTH || !*c.budget)
        refuse(c, type, "the types have too many parts");
    --*c.budget;
    char *text = unqualified(c.job, type);
    if (substituted(c, text) != text)
        return hlsl_resolve((hlsl_context){c.job, c.tree, c.has_16_bits, c.budget, c.depth}, substituted(c, text));

    const char *tail = text + strlen(text);
    while (tail > text && tail[-1] != '>' && tail[-1] != ')')
        tail--;
    const char *opening = strchr(tail, '[');
    return opening && strchr(opening, ']') ? array_of(c, text, opening) : named_type(c, text);
}
