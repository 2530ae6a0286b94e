/* Modules, and adding checked copies of bindings, variables, functions, tables and entry points to them. */
#include "ir/build/building.h"
#include "spec/stages.h"

#include <string.h>

enum { MAX_VARIABLE_BYTES = 1 << 24, MAX_PARAMETERS = 1 << 16 };

ir_module *ir_module_create(rf_job *job)
{
    ir_module *module = RF_NEW(job, ir_module, 1);
    module->job = job;
    return module;
}

#define UNSHARE(job, array) \
    ((array).cap = (array).count, (array).at = rf_memdup(job, (array).at, (array).count * sizeof *(array).at))

ir_module *ir_module_copy(rf_job *job, const ir_module *module)
{
    ir_module *copy = rf_memdup(job, module, sizeof *module);
    copy->job = job;
    UNSHARE(job, copy->functions);
    UNSHARE(job, copy->entries);
    UNSHARE(job, copy->bindings);
    UNSHARE(job, copy->variables);
    UNSHARE(job, copy->tables);
    UNSHARE(job, copy->locations);
    UNSHARE(job, copy->files);
    UNSHARE(job, copy->notes);
    UNSHARE(job, copy->globals);
    return copy;
}

typedef struct addition {
    const void *desc;
    uint32_t number; /* an entry's function, or a table's length */
    uint32_t index;
} addition;

static uint32_t add(rf_builder *b, void (*body)(rf_builder *, void *), const void *desc, uint32_t number)
{
    addition a = {desc, number, 0};
    ir_guard(b, body, &a);
    return a.index;
}

static const char *copy_name(rf_builder *b, const char *name)
{
    return name && *name ? rf_strdup(b->job, name) : "";
}

static void require(rf_builder *b, bool holds, const char *what, const char *name, const char *rule)
{
    if (!holds)
        ir_fail(b, RF_ERR_MALFORMED, "%s '%s': %s", what, name, rule);
}

static const rf_bit_field_info *copy_bit_fields(rf_builder *b, const rf_bit_field_info *given, uint32_t count)
{
    ir_check_list(b, given, count, "bit fields");
    rf_bit_field_info *fields = count ? rf_memdup(b->job, given, count * sizeof *fields) : NULL;
    for (uint32_t i = 0; i < count; i++) {
        fields[i].name = copy_name(b, fields[i].name);
        require(b, fields[i].bits && (uint64_t)fields[i].first_bit + fields[i].bits <= 64, "bit field", fields[i].name,
                "it must have some of the 64 bits of an integer");
    }
    return fields;
}

static void add_binding(rf_builder *b, void *arg)
{
    addition *a = arg;
    rf_binding_info binding;
    RF_READ_DESC(b->job, rf_binding_info, &binding, a->desc);
    const char *name = binding.name = copy_name(b, binding.name);
    require(b, (unsigned)binding.reg_class <= RF_CLASS_SAMPLER && binding.kind && rf_kind_name(binding.kind), "binding",
            name, "its class or kind is unknown");
    require(b,
            (binding.reg_class == RF_CLASS_SAMPLER) == (binding.kind == RF_KIND_SAMPLER) &&
                (binding.reg_class != RF_CLASS_CBV || binding.kind == RF_KIND_CONSTANT_BUFFER ||
                 binding.kind == RF_KIND_TEXTURE_BUFFER),
            "binding", name, "its kind does not suit its class");
    require(b, (unsigned)binding.type <= RF_F64, "binding", name, "its channel type is not a scalar");
    binding.count = binding.in_heap ? RF_UNBOUNDED : RF_MAX(binding.count, 1u);
    ir_check_list(b, binding.members, binding.member_count, "members");
    rf_member_info *members = rf_memdup(b->job, binding.members, binding.member_count * sizeof *members);
    for (uint32_t i = 0; i < binding.member_count; i++)
        members[i].name = copy_name(b, members[i].name);
    binding.members = members;
    binding.bit_fields = copy_bit_fields(b, binding.bit_fields, binding.bit_field_count);
    binding.scalars = NULL;
    binding.scalars_count = 0;
    a->index = RF_PUSH(b->job, &b->module->bindings, binding);
}

static void add_variable(rf_builder *b, void *arg)
{
    addition *a = arg;
    rf_variable_desc variable;
    RF_READ_DESC(b->job, rf_variable_desc, &variable, a->desc);
    const char *name = variable.name = copy_name(b, variable.name);
    require(b, (unsigned)variable.space <= RF_SPACE_MESH_PAYLOAD, "variable", name, "its space is unknown");
    const bool may_have_initial = variable.space >= RF_SPACE_PRIVATE && variable.space <= RF_SPACE_CONSTANT;
    require(b, !variable.initial || may_have_initial, "variable", name,
            "only a private, shared or constant variable has initial bytes");
    if (variable.size > MAX_VARIABLE_BYTES)
        ir_fail(b, RF_ERR_LIMIT, "variable '%s' has %u bytes; the limit is %d", name, variable.size,
                MAX_VARIABLE_BYTES);
    if (variable.initial)
        variable.initial = rf_memdup(b->job, variable.initial, variable.size);
    a->index = RF_PUSH(b->job, &b->module->variables, variable);
}

static void add_function(rf_builder *b, void *arg)
{
    addition *a = arg;
    rf_function_desc desc;
    RF_READ_DESC(b->job, rf_function_desc, &desc, a->desc);
    const char *name = desc.name = copy_name(b, desc.name);
    require(b, (unsigned)desc.denormals <= RF_DENORMALS_FLUSH, "function", name, "its denormal mode is unknown");
    if (desc.param_count > MAX_PARAMETERS || desc.result_count > MAX_PARAMETERS)
        ir_fail(b, RF_ERR_LIMIT, "function '%s' has more than %d parameters or results", name, MAX_PARAMETERS);
    ir_check_list(b, desc.params, desc.param_count, "parameters");
    ir_check_list(b, desc.results, desc.result_count, "results");
    for (uint32_t i = 0; i < desc.param_count; i++)
        require(b, desc.params[i] == RF_REF || (desc.params[i] >= RF_BOOL && desc.params[i] <= RF_F64), "function",
                name, "a parameter is a scalar or a reference");
    for (uint32_t i = 0; i < desc.result_count; i++)
        require(b, desc.results[i] >= RF_BOOL && desc.results[i] <= RF_F64, "function", name, "a result is a scalar");
    desc.params = rf_memdup(b->job, desc.params, desc.param_count * sizeof *desc.params);
    desc.results = rf_memdup(b->job, desc.results, desc.result_count * sizeof *desc.results);
    a->index = RF_PUSH(b->job, &b->module->functions, (ir_function){.desc = desc});
}

static const rf_function_desc *function_at(rf_builder *b, uint32_t function)
{
    if (function >= b->module->functions.count)
        ir_fail(b, RF_ERR_MALFORMED, "there is no function %u", function);
    return &b->module->functions.at[function].desc;
}

const char *ir_plain_name(rf_job *job, const char *name)
{
    return strncmp(name, "\01?", 2) != 0 ? name : rf_strndup(job, name + 2, strcspn(name + 2, "@"));
}

void ir_refuse_cuda_objects(rf_job *job, const ir_module *module)
{
    for (uint32_t i = 0; i < module->bindings.count; i++)
        if (module->bindings.at[i].cuda_object)
            rf_fail(job, RF_ERR_UNSUPPORTED, "'%.100s' holds CUDA texture objects, which only PTX can use",
                    module->bindings.at[i].name);
}

rf_denormals ir_common_denormals(const ir_module *module)
{
    rf_denormals common = RF_DENORMALS_ANY;
    for (uint32_t i = 0; i < module->entries.count && common != RF_DENORMALS_PRESERVE; i++) {
        const rf_denormals own = module->functions.at[module->entries.at[i].function].desc.denormals;
        common = own == RF_DENORMALS_ANY ? common : own;
    }
    return common;
}

bool ir_same_signature(const rf_function_desc *x, const rf_function_desc *y)
{
    return x->param_count == y->param_count && x->result_count == y->result_count &&
           !memcmp(x->params, y->params, x->param_count * sizeof *x->params) &&
           !memcmp(x->results, y->results, x->result_count * sizeof *x->results);
}

static void add_table(rf_builder *b, void *arg)
{
    addition *a = arg;
    const uint32_t *functions = a->desc;
    ir_check_list(b, functions, a->number, "functions");
    if (!a->number)
        ir_fail(b, RF_ERR_MALFORMED, "a table has no functions");
    for (uint32_t i = 0; i < a->number; i++) {
        const rf_function_desc *desc = function_at(b, functions[i]);
        require(b, ir_same_signature(desc, function_at(b, functions[0])), "function", desc->name,
                "its signature differs from that of its table's first function");
    }
    functions = rf_memdup(b->job, functions, a->number * sizeof *functions);
    a->index = RF_PUSH(b->job, &b->module->tables, (ir_table){a->number, functions});
}

static void check_entry(rf_builder *b, rf_entry_info *info, const rf_function_desc *function)
{
    const char *name = info->name;
    require(b, rf_stage_name(info->stage) && info->stage != RF_STAGE_LIBRARY, "entry point", name,
            "its stage is unknown");
    require(b, !function->result_count && (stage_is_of_rays(info->stage) || !function->param_count), "entry point",
            name, "its function has parameters or results");
    if (rf_stage_describe(info->stage)->has_groups) {
        uint64_t threads = 1;
        for (int axis = 0; axis < 3; axis++) {
            info->group_size[axis] = RF_MAX(info->group_size[axis], 1u);
            threads *= RF_MIN(info->group_size[axis], RF_MAX_GROUP_THREADS + 1u);
        }
        require(b, threads <= RF_MAX_GROUP_THREADS, "entry point", name, "a group has at most 1024 threads");
    }
    if (info->wave_min && !info->wave_max)
        info->wave_max = info->wave_min;
    bool preferred_fits = ir_is_wave_size(info->wave_preferred) && info->wave_preferred >= info->wave_min &&
                          info->wave_preferred <= info->wave_max;
    require(b,
            !(info->wave_min | info->wave_max | info->wave_preferred) ||
                (ir_is_wave_size(info->wave_min) && ir_is_wave_size(info->wave_max) &&
                 info->wave_min <= info->wave_max && (!info->wave_preferred || preferred_fits)),
            "entry point", name, "its wave sizes are not a range of powers of two from 4 to 128");
}

static void add_entry(rf_builder *b, void *arg)
{
    addition *a = arg;
    ir_entry entry = {.function = a->number};
    rf_entry_info *info = &entry.info;
    RF_READ_DESC(b->job, rf_entry_info, info, a->desc);
    const rf_function_desc *function = function_at(b, entry.function);
    info->name = copy_name(b, info->name ? info->name : function->name);
    info->mangled_name = NULL;
    info->node = NULL;
    check_entry(b, info, function);
    for (int s = 0; s < 3; s++) {
        ir_check_list(b, info->elements[s], info->element_count[s], "signature elements");
        rf_element_info *elements = rf_memdup(b->job, info->elements[s], info->element_count[s] * sizeof *elements);
        for (uint32_t i = 0; i < info->element_count[s]; i++)
            elements[i].semantic = copy_name(b, elements[i].semantic);
        info->elements[s] = elements;
    }
    a->index = RF_PUSH(b->job, &b->module->entries, entry);
}

uint32_t rf_add_binding(rf_builder *b, const rf_binding_info *binding)
{
    return add(b, add_binding, binding, 0);
}

uint32_t rf_add_variable(rf_builder *b, const rf_variable_desc *variable)
{
    return add(b, add_variable, variable, 0);
}

uint32_t rf_add_function(rf_builder *b, const rf_function_desc *function)
{
    return add(b, add_function, function, 0);
}

uint32_t rf_add_table(rf_builder *b, const uint32_t *functions, uint32_t count)
{
    return add(b, add_table, functions, count);
}

uint32_t rf_add_entry(rf_builder *b, uint32_t function, const rf_entry_info *entry)
{
    return add(b, add_entry, entry, function);
}

uint32_t ir_reference_size(const ir_module *module, const ir_entry *entry, rf_val reference)
{
    const ir_inst *in = &module->functions.at[entry->function].insts[reference];
    if (in->op == RF_OP_variable)
        return module->variables.at[IR_ATTR(in, index)].size;
    return IR_ATTR(in, index) ? entry->info.attribute_size : entry->info.payload_size;
}
