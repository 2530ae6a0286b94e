/* Finds the functions of a name in some HLSL, and compiles calls of them. */
#include "base/arguments.h"
#include "base/object.h"
#include "kit/hlsl/call.h"
#include "kit/hlsl/dxc.h"

enum { MOST_TYPES = 100000 };

struct rf_hlsl_overloads {
    rf_job job;
    RF_ARRAY(const hlsl_function *) functions;
};

/* ---- One overload ---- */

/* What is asked for: "Box<float>::get<int>" is the owner "Box<float>", the name "get" and the list "int". */
typedef struct wanted {
    const char *owner, *name, *list;
} wanted;

typedef struct overload {
    hlsl_context context;
    const hlsl_node *node;
    wanted wanted;
    hlsl_function *function;
} overload;

typedef RF_ARRAY(const rf_hlsl_value *) value_list;

static const rf_hlsl_value *keep(rf_job *job, hlsl_value value)
{
    return rf_memdup(job, &value, sizeof value);
}

static bool has_child(const hlsl_node *node, hlsl_kind kind)
{
    FOR_CHILDREN (child, node)
        if (child->kind == kind)
            return true;
    return false;
}

static const rf_hlsl_value *describe_parameter(hlsl_context c, const hlsl_node *node)
{
    hlsl_value value = hlsl_resolve(c, node->type);
    value.info.name = node->name;
    value.info.is_output = has_child(node, HLSL_OUT) || has_child(node, HLSL_INOUT);
    value.info.is_input = !has_child(node, HLSL_OUT) || has_child(node, HLSL_IN);
    value.info.has_default = node->has_default;
    if (value.info.type == RF_HANDLE && value.info.is_output)
        rf_fail(c.job, RF_ERR_UNSUPPORTED, "its parameter '%.200s' gives out a resource", node->name);
    return keep(c.job, value);
}

static const rf_hlsl_value *describe_result(hlsl_context c, const hlsl_node *node)
{
    if (!strncmp(node->type, "void (", strlen("void (")))
        return NULL;
    hlsl_value value = hlsl_resolve(c, rf_strndup(c.job, node->type, strcspn(node->type, "(")));
    if (value.info.type == RF_HANDLE)
        rf_fail(c.job, RF_ERR_UNSUPPORTED, "it returns a resource");
    value.info.name = "";
    value.info.is_output = true;
    return keep(c.job, value);
}

static const char *signature_of(rf_job *job, const hlsl_function *function, const char *name)
{
    rf_text text = {0};
    rf_appendf(job, &text, "%s(", name);
    for (uint32_t i = function->is_method; i < function->info.parameter_count; i++) {
        const hlsl_value *value = (const hlsl_value *)function->info.parameters[i];
        const char *direction = !value->info.is_output ? "" : value->info.is_input ? "inout " : "out ";
        rf_appendf(job, &text, "%s%s%s%s", i > function->is_method ? ", " : "", direction, value->element,
                   hlsl_array_suffix(job, value));
    }
    rf_appendf(job, &text, ")");
    return text.at;
}

static void describe_overload(rf_job *job, void *arg)
{
    const overload *o = arg;
    hlsl_function *function = o->function;
    hlsl_context c = o->context;
    const bool is_template = o->node->parent->kind == HLSL_TEMPLATE;
    const hlsl_node *scope = is_template ? o->node->parent->parent : o->node->parent;
    value_list parameters = {0};
    const char *name = o->node->full_name, *list = "";
    const hlsl_argument *arguments = NULL;
    if (scope->kind == HLSL_STRUCT) {
        hlsl_value object = hlsl_resolve(c, o->wanted.owner);
        object.info.name = "this";
        object.info.is_input = object.info.is_output = true;
        name = rf_sprintf(job, "%s::%s", object.element, o->node->name);
        arguments = object.within;
        function->is_method = !o->node->is_static;
        if (function->is_method)
            RF_PUSH(job, &parameters, keep(job, object));
    }
    if (is_template)
        arguments = hlsl_instantiate(c, o->node->parent, o->wanted.list ? o->wanted.list : "", arguments, &list);

    c.arguments = arguments;
    c.user = o->node;
    FOR_CHILDREN (child, o->node) {
        if (child->kind == HLSL_PARAMETER) {
            const rf_hlsl_value *parameter = describe_parameter(c, child);
            RF_PUSH(job, &parameters, parameter);
        }
    }
    function->info.result = describe_result(c, o->node);
    function->info.parameters = parameters.at;
    function->info.parameter_count = parameters.count;
    function->callee = rf_sprintf(job, "%s%s", function->is_method ? o->node->name : name, list);
    function->info.signature = signature_of(job, function, rf_sprintf(job, "%s%s", name, list));
}

/* One that cannot be called does not hide the others. */
static const hlsl_function *describe(hlsl_context context, const hlsl_node *node, wanted what)
{
    rf_job *job = context.job;
    hlsl_function *function = RF_NEW(job, hlsl_function, 1);
    uint32_t budget = MOST_TYPES;
    context.budget = &budget;
    rf_error error;
    const rf_status status = rf_try(job, &error, describe_overload, &(overload){context, node, what, function});
    if (status != RF_ERR_UNSUPPORTED) {
        rf_check(job, status, &error);
        return function;
    }
    const char *signature = rf_sprintf(job, "%s%s", node->full_name, node->type + strcspn(node->type, "("));
    *function = (hlsl_function){.info = {.signature = signature, .obstacle = rf_strdup(job, error.message)}};
    return function;
}

/* ---- Finding them ---- */

static wanted split_name(rf_job *job, const char *text)
{
    const char *name = text;
    int depth = 0;
    for (const char *at = text; *at && strncmp(name, "operator", strlen("operator")); at++) {
        depth += (*at == '<') - (*at == '>');
        if (!depth && at[0] == ':' && at[1] == ':')
            name = at + 2;
    }
    wanted what = {.owner = rf_strndup(job, text, name > text ? (size_t)(name - text) - 2 : 0), .name = name};
    const char *opening = strchr(name, '<'), *closing = strrchr(name, '>');
    if (opening && closing > opening) {
        what.name = rf_strndup(job, name, (size_t)(opening - name));
        what.list = rf_strndup(job, opening + 1, (size_t)(closing - opening) - 1);
    }
    return what;
}

static bool has_argument(const rf_hlsl_desc *desc, const char *option)
{
    for (uint32_t i = 0; i < desc->argument_count; i++)
        if (*desc->arguments[i] && !strcmp(desc->arguments[i] + 1, option))
            return true;
    return false;
}

typedef struct search {
    const rf_hlsl_desc *desc;
    const char *name;
    rf_blob **messages;
    rf_hlsl_overloads *found;
} search;

static char *read_dump(rf_job *job, rf_hlsl_desc *desc, const search *s)
{
    RF_READ_DESC(job, rf_hlsl_desc, desc, s->desc);
    desc->entry = HLSL_CALL_ENTRY;
    desc->debug_info = false;
    const dxc_command command = dxc_prepare(job, desc, "[numthreads(1, 1, 1)] void " HLSL_CALL_ENTRY "() {}\n");
    const dxc_result result = dxc_run_cached(&command, DXC_TREE);
    return dxc_require(job, &result, s->messages).at;
}

typedef struct dumping {
    const search *search;
    rf_hlsl_desc desc;
    char *text;
} dumping;

static void find(rf_job *job, void *arg)
{
    dumping *d = arg;
    rf_hlsl_overloads *found = (rf_hlsl_overloads *)job;
    const hlsl_tree tree = hlsl_read_tree(job, rf_strdup(job, d->text));
    const hlsl_context context = {job, &tree, .has_16_bits = has_argument(&d->desc, "enable-16bit-types")};
    const wanted what = split_name(job, d->search->name);
    const int owner_length = (int)strcspn(what.owner, "<");
    const char *full = rf_sprintf(job, "%.*s%s%s", owner_length, what.owner, owner_length ? "::" : "", what.name);
    rf_spelling guess = {full};
    for (uint32_t i = 0; i < tree.functions.count; i++) {
        const hlsl_node *node = tree.functions.at[i];
        if (strcmp(node->full_name, full)) {
            rf_spelling_offer(&guess, node->full_name);
        } else if (!what.list || node->parent->kind == HLSL_TEMPLATE) {
            const hlsl_function *function = describe(context, node, what);
            RF_PUSH(job, &found->functions, function);
        }
    }
    const kit_hint hint = kit_hint_of(&guess);
    if (!found->functions.count)
        rf_fail(job, RF_ERR_ARGUMENT, "there is no function%s '%.200s'%s", what.list ? " template" : "", full,
                hint.text);
}

/* DXC's files go with this job, and the overloads have their own. */
static void search_source(rf_job *job, void *arg)
{
    search *s = arg;
    dumping d = {.search = s};
    d.text = read_dump(job, &d.desc, s);
    rf_status status;
    rf_error error;
    s->found = object_create(sizeof *s->found, find, &d, &status, &error);
    if (status != RF_OK)
        rf_fail(job, status, "%s", error.message);
}

rf_status rf_hlsl_find_overloads(const rf_hlsl_desc *desc, const char *name, rf_hlsl_overloads **overloads,
                                 rf_blob **messages, rf_error *error)
{
    if (messages)
        *messages = NULL;
    if (NO_RESULT(error, overloads) || MISSING(error, name))
        return RF_ERR_ARGUMENT;
    search s = {.desc = desc, .name = name, .messages = messages};
    const rf_status status = rf_run_job(NULL, error, search_source, &s);
    *overloads = s.found;
    return status;
}

void rf_hlsl_overloads_destroy(rf_hlsl_overloads *overloads)
{
    object_destroy(overloads);
}

const rf_hlsl_function *rf_hlsl_overload(const rf_hlsl_overloads *overloads, uint32_t index)
{
    return overloads && index < overloads->functions.count ? &overloads->functions.at[index]->info : NULL;
}

/* ---- Compiling a call ---- */

typedef struct request {
    const rf_hlsl_desc *desc;
    const rf_hlsl_function *function;
    uint32_t argument_count, group_size;
    rf_blob **dxil, **messages;
} request;

static void compile_call(rf_job *job, void *arg)
{
    const request *r = arg;
    const rf_hlsl_function *function = r->function;
    const uint32_t count = r->argument_count;
    if (function->obstacle)
        rf_fail(job, RF_ERR_UNSUPPORTED, "%.300s cannot be called: %s", function->signature, function->obstacle);
    if (count > function->parameter_count ||
        (count < function->parameter_count && !function->parameters[count]->has_default))
        rf_fail(job, RF_ERR_ARGUMENT, "%.300s cannot be called with %u arguments", function->signature, count);
    if (!r->group_size || r->group_size > RF_MAX_GROUP_THREADS)
        rf_fail(job, RF_ERR_ARGUMENT, "a group has 1 to %u threads, not %u", RF_MAX_GROUP_THREADS, r->group_size);

    rf_hlsl_desc desc;
    RF_READ_DESC(job, rf_hlsl_desc, &desc, r->desc);
    desc.entry = HLSL_CALL_ENTRY;
    const char *epilogue = hlsl_write_call(job, (const hlsl_function *)function, count, r->group_size);
    const dxc_command command = dxc_prepare(job, &desc, epilogue);
    const dxc_result result = dxc_run_cached(&command, DXC_OBJECT);
    const rf_text dxil = dxc_require(job, &result, r->messages);
    *r->dxil = rf_blob_create(job, dxil.at, dxil.count);
}

rf_status rf_hlsl_compile_call(const rf_hlsl_desc *desc, const rf_hlsl_function *function, uint32_t argument_count,
                               uint32_t group_size, rf_blob **dxil, rf_blob **messages, rf_error *error)
{
    if (messages)
        *messages = NULL;
    if (NO_RESULT(error, dxil) || MISSING(error, function))
        return RF_ERR_ARGUMENT;
    return rf_run_job(NULL, error, compile_call,
                      &(request){desc, function, argument_count, group_size, dxil, messages});
}
