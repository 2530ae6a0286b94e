/* Links the libraries of a ray tracing pipeline, and resolves their subobjects and the caller's into a ray_program. */
#include "shader/ray_link.h"

#include "base/arguments.h"
#include "ir/hit_object.h"
#include "passes/ray_locals.h"
#include "passes/stages/ray_pipeline.h"
#include "shader/shader.h"
#include "spec/stages.h"

#include <string.h>

enum { MOST_PAYLOAD_BYTES = 4096 };

/* ---- Names ---- */

/* The key under which the name is, or would be put. */
static uint64_t key_of(const name_index *index, const char *name)
{
    uint64_t key = rf_hash_string(0, name);
    for (uint32_t found; (found = rf_map_get(&index->map, key)) && strcmp(index->names.at[found - 1], name) != 0;)
        key++;
    return key;
}

uint32_t name_index_find(const name_index *index, const char *name)
{
    return rf_map_get(&index->map, key_of(index, name)) - 1;
}

/* A name that is there already gets a number too, and is found under the new one. Returns the earlier, or RAY_NONE. */
static uint32_t name_index_add(rf_job *job, name_index *index, const char *name)
{
    uint32_t *slot = rf_map_slot(job, &index->map, key_of(index, name)), earlier = *slot - 1;
    *slot = 1 + RF_PUSH(job, &index->names, name);
    return earlier;
}

static bool is_named(const char *name)
{
    return name && *name;
}

/* ---- What the libraries and the caller declare ---- */

/* Local root signatures, by the name of the shader or hit group that they are associated with. */
typedef struct associations {
    name_index targets;
    RF_ARRAY(const rf_root_signature *) signatures;
} associations;

typedef struct fallback {
    const rf_root_signature *signature;
    bool ambiguous;
} fallback;

typedef struct shader {
    ir_entry entry;
    uint32_t library;
    bool exported, defined_twice;
} shader;

typedef struct linker {
    rf_job *job;
    bool marks_unknown_ids;
    rf_ray_pipeline_desc desc;
    ray_pipeline *made;
    ir_module *module;
    name_index shader_names, subobject_names;
    RF_ARRAY(shader) shaders;
    RF_ARRAY(const rf_subobject_info *) subobjects;
    associations given, declared;
    fallback given_fallback, *fallbacks; /* one for each library */
    RF_ARRAY(ray_group) groups;
    rf_map copies; /* a shader and a local root signature to 1 + an entry of the module */
    ray_samplers samplers;
    bool keeps_variables;
} linker;

static void add_static_samplers(linker *l, const rf_root_signature *signature)
{
    for (uint32_t i = 0; signature && i < signature->static_sampler_count; i++)
        RF_PUSH(l->job, &l->samplers, signature->static_samplers[i]);
}

static void add_library(linker *l, uint32_t library)
{
    const rf_shader *from = l->desc.libraries[library];
    l->job->file = shader_name(from);
    shader_verify(l->job, from);
    ir_module *lowered = shader_lower_all(l->job, from, l->keeps_variables ? SHADER_VARIABLES : SHADER_LINES);
    uint32_t first = library ? l->module->entries.count : 0;
    if (library)
        pass_link(l->module, lowered);
    else
        l->module = lowered;
    for (uint32_t i = first; i < l->module->entries.count; i++) {
        const ir_entry *entry = &l->module->entries.at[i];
        if (!stage_is_of_rays(entry->info.stage))
            continue;
        bool twice = name_index_add(l->job, &l->shader_names, entry->info.name) != RAY_NONE;
        RF_PUSH(l->job, &l->shaders, (shader){*entry, library, !l->desc.export_count, twice});
    }
    add_static_samplers(l, rf_shader_reflect(from)->root_signature);
    const rf_shader_info *info = rf_shader_outline(from);
    l->made->program.knows_micromaps |= info->model_minor >= 9;
    for (uint32_t i = 0; i < info->subobject_count; i++) {
        name_index_add(l->job, &l->subobject_names, info->subobjects[i].name);
        RF_PUSH(l->job, &l->subobjects, &info->subobjects[i]);
    }
}

static void associate(linker *l, associations *list, const char *target, const rf_root_signature *signature)
{
    uint32_t earlier = name_index_add(l->job, &list->targets, target);
    RF_PUSH(l->job, &list->signatures, signature);
    if (earlier != RAY_NONE && list->signatures.at[earlier] != signature)
        rf_fail(l->job, RF_ERR_ARGUMENT, "'%.100s' is associated with two local root signatures", target);
}

static void set_fallback(fallback *f, const rf_root_signature *signature)
{
    f->ambiguous |= f->signature && f->signature != signature;
    f->signature = signature;
}

/* A local root signature is its library's default if an association there names no export, or if none mentions it. */
static void read_associations(linker *l, const rf_shader_info *info, fallback *library_default)
{
    name_index mentioned = {0};
    if (!info->subobject_count)
        return;
    for (const rf_subobject_info *s = info->subobjects; s < info->subobjects + info->subobject_count; s++) {
        if (s->kind != RF_SUBOBJECT_ASSOCIATION)
            continue;
        uint32_t found = name_index_find(&l->subobject_names, s->subobject);
        if (found == RAY_NONE)
            rf_fail(l->job, RF_ERR_ARGUMENT,
                    "the association '%.100s' names the subobject '%.100s', which no library has", s->name,
                    s->subobject);
        const rf_subobject_info *subject = l->subobjects.at[found];
        if (subject->kind != RF_SUBOBJECT_LOCAL_ROOT_SIGNATURE)
            continue;
        name_index_add(l->job, &mentioned, s->subobject);
        for (uint32_t i = 0; i < s->export_count; i++)
            associate(l, &l->declared, s->exports[i], subject->root_signature);
        if (!s->export_count)
            set_fallback(library_default, subject->root_signature);
    }
    for (const rf_subobject_info *s = info->subobjects; s < info->subobjects + info->subobject_count; s++)
        if (s->kind == RF_SUBOBJECT_LOCAL_ROOT_SIGNATURE && name_index_find(&mentioned, s->name) == RAY_NONE)
            set_fallback(library_default, s->root_signature);
}

static void read_local_roots(linker *l)
{
    l->fallbacks = RF_NEW(l->job, fallback, l->desc.library_count);
    for (uint32_t i = 0; i < l->desc.library_count; i++)
        read_associations(l, rf_shader_outline(l->desc.libraries[i]), &l->fallbacks[i]);
    for (uint32_t i = 0; i < l->desc.local_root_count; i++) {
        const rf_local_root *root = &l->desc.local_roots[i];
        if (!root->signature)
            rf_fail(l->job, RF_ERR_ARGUMENT, "local root %u has no signature", i);
        if (is_named(root->target))
            associate(l, &l->given, root->target, root->signature);
        else
            set_fallback(&l->given_fallback, root->signature);
    }
}

/* Of several configs, the most generous holds. A size of UINT32_MAX is one that nobody declares. */
static void read_configs(linker *l)
{
    ray_program *p = &l->made->program;
    bool has_shader_config = false, has_pipeline_config = false;
    for (uint32_t i = 0; i < l->subobjects.count; i++) {
        const rf_subobject_info *s = l->subobjects.at[i];
        has_shader_config |= s->kind == RF_SUBOBJECT_SHADER_CONFIG;
        has_pipeline_config |= s->kind == RF_SUBOBJECT_PIPELINE_CONFIG || s->kind == RF_SUBOBJECT_PIPELINE_CONFIG1;
        p->max_recursion = RF_MAX(p->max_recursion, s->max_recursion);
        p->max_payload_size = RF_MAX(p->max_payload_size, s->max_payload_size);
        p->max_attribute_size = RF_MAX(p->max_attribute_size, s->max_attribute_size);
        p->flags |= s->kind == RF_SUBOBJECT_PIPELINE_CONFIG1 ? s->flags : 0;
        if (s->kind == RF_SUBOBJECT_GLOBAL_ROOT_SIGNATURE)
            add_static_samplers(l, s->root_signature);
    }
    if (l->desc.max_recursion || !has_pipeline_config)
        p->max_recursion = l->desc.max_recursion == RF_NO_RECURSION ? 0 : RF_MAX(l->desc.max_recursion, 1u);
    if (l->desc.max_payload_size || !has_shader_config)
        p->max_payload_size = l->desc.max_payload_size ? l->desc.max_payload_size : UINT32_MAX;
    if (l->desc.max_attribute_size || !has_shader_config)
        p->max_attribute_size = l->desc.max_attribute_size ? l->desc.max_attribute_size : UINT32_MAX;
    p->flags |= l->desc.flags;
    if (p->max_recursion > RF_MAX_RAY_RECURSION)
        rf_fail(l->job, RF_ERR_LIMIT, "the recursion depth is %u; the limit is %d", p->max_recursion,
                RF_MAX_RAY_RECURSION);
    const uint32_t ray_flags = RF_RAY_PIPELINE_SKIP_TRIANGLES | RF_RAY_PIPELINE_SKIP_PROCEDURAL;
    if (p->flags & ~(ray_flags | RF_RAY_PIPELINE_ALLOW_MICROMAPS))
        rf_fail(l->job, RF_ERR_UNSUPPORTED, "the pipeline has the flags 0x%x, of which only 0x700 are known", p->flags);
    p->micromaps = p->flags & RF_RAY_PIPELINE_ALLOW_MICROMAPS;
    p->flags &= ray_flags;
}

/* ---- Groups ---- */

static const rf_root_signature *associated(const associations *list, const char *name, const char *group)
{
    uint32_t found = name_index_find(&list->targets, name);
    found = found != RAY_NONE ? found : name_index_find(&list->targets, group);
    return found != RAY_NONE ? list->signatures.at[found] : NULL;
}

/* As in Direct3D, even the caller's default comes before whatever a library says. */
static const rf_root_signature *local_root_of(const linker *l, const shader *s, const char *group)
{
    const char *name = s->entry.info.name;
    const rf_root_signature *signature = associated(&l->given, name, group);
    if (!signature && !l->given_fallback.signature)
        signature = associated(&l->declared, name, group);
    const fallback *f = l->given_fallback.signature ? &l->given_fallback : &l->fallbacks[s->library];
    if (!signature && f->ambiguous)
        rf_fail(l->job, RF_ERR_ARGUMENT, "'%.100s' has two default local root signatures", name);
    return signature ? signature : f->signature;
}

/* The entry of the module that is this shader under its local root signature in a group. */
static uint32_t use_shader(linker *l, const char *name, rf_stage stage, const char *group)
{
    if (!is_named(name))
        return RAY_NONE;
    uint32_t found = name_index_find(&l->shader_names, name);
    if (found == RAY_NONE || l->shaders.at[found].entry.info.stage != stage)
        rf_fail(l->job, RF_ERR_ARGUMENT, "the hit group '%.100s' needs the %s shader '%.100s', which no library has",
                group, rf_stage_name(stage), name);
    const shader *s = &l->shaders.at[found];
    if (s->defined_twice)
        rf_fail(l->job, RF_ERR_ARGUMENT, "two libraries have a shader '%.100s'", name);
    const rf_root_signature *signature = local_root_of(l, s, group);
    uint32_t *copy = rf_map_slot(l->job, &l->copies, rf_hash_step(rf_hash_step(0, (uintptr_t)signature), found));
    if (!*copy) {
        ir_entry entry = s->entry;
        ir_function code = l->module->functions.at[entry.function];
        entry.function = RF_PUSH(l->job, &l->module->functions, code);
        pass_inline(l->module, entry.function);
        uint32_t size = signature ? pass_lower_local_root(l->module, entry.function, signature, &l->samplers) : 0;
        l->made->program.record_size = RF_MAX(l->made->program.record_size, (uint32_t)rf_align_up(size, 8));
        *copy = 1 + RF_PUSH(l->job, &l->module->entries, entry);
    }
    return *copy - 1;
}

static void add_group(linker *l, ray_group group)
{
    group.name = rf_strdup(l->job, group.name);
    if (name_index_add(l->job, &l->made->groups, group.name) != RAY_NONE)
        rf_fail(l->job, RF_ERR_ARGUMENT, "'%.100s' names two shaders or hit groups", group.name);
    RF_PUSH(l->job, &l->groups, group);
}

static void add_hit_group(linker *l, const rf_hit_group *from)
{
    if (!is_named(from->name))
        rf_fail(l->job, RF_ERR_ARGUMENT, "a hit group has no name");
    ray_group group = {from->name, RAY_HIT, use_shader(l, from->closest_hit, RF_STAGE_CLOSEST_HIT, from->name)};
    group.any_hit = use_shader(l, from->any_hit, RF_STAGE_ANY_HIT, from->name);
    group.intersection = use_shader(l, from->intersection, RF_STAGE_INTERSECTION, from->name);
    add_group(l, group);
}

static bool is_exported(const linker *l, const char *name)
{
    uint32_t found = is_named(name) ? name_index_find(&l->shader_names, name) : RAY_NONE;
    return !is_named(name) || !l->desc.export_count || (found != RAY_NONE && l->shaders.at[found].exported);
}

/* Makes shader i the module's entry i, under the local root signature of a hit group that it is in. */
static void use_every_shader(linker *l)
{
    const char **group_of = RF_NEW(l->job, const char *, l->shaders.count);
    for (uint32_t i = 0; i < l->subobjects.count; i++) {
        const rf_subobject_info *s = l->subobjects.at[i];
        const char *members[] = {s->closest_hit, s->any_hit, s->intersection};
        for (size_t k = 0; s->kind == RF_SUBOBJECT_HIT_GROUP && k < RF_COUNT(members); k++)
            if (is_named(members[k]) && name_index_find(&l->shader_names, members[k]) != RAY_NONE)
                group_of[name_index_find(&l->shader_names, members[k])] = s->name;
    }
    for (uint32_t i = 0; i < l->shaders.count; i++) {
        const rf_entry_info *info = &l->shaders.at[i].entry.info;
        use_shader(l, info->name, info->stage, group_of[i] ? group_of[i] : info->name);
    }
}

/* A library's hit group is left out if a shader of it is, or if the caller has one of its name. */
static void add_groups(linker *l)
{
    for (uint32_t i = 0; i < l->desc.export_count; i++) {
        const char *name = l->desc.exports[i] ? l->desc.exports[i] : "";
        uint32_t found = name_index_find(&l->shader_names, name);
        if (found == RAY_NONE)
            rf_fail(l->job, RF_ERR_ARGUMENT, "no library has a ray tracing shader '%.100s'", name);
        l->shaders.at[found].exported = true;
    }
    for (uint32_t i = 0; i < l->desc.hit_group_count; i++)
        add_hit_group(l, &l->desc.hit_groups[i]);
    for (uint32_t i = 0; i < l->subobjects.count; i++) {
        const rf_subobject_info *s = l->subobjects.at[i];
        if (s->kind == RF_SUBOBJECT_HIT_GROUP && name_index_find(&l->made->groups, s->name) == RAY_NONE &&
            is_exported(l, s->closest_hit) && is_exported(l, s->any_hit) && is_exported(l, s->intersection))
            add_hit_group(l, &(rf_hit_group){s->name, s->closest_hit, s->any_hit, s->intersection});
    }
    bool generates = false;
    for (const shader *s = l->shaders.at; s && s < l->shaders.at + l->shaders.count; s++) {
        const char *name = s->entry.info.name;
        rf_stage stage = s->entry.info.stage;
        ray_table table = stage == RF_STAGE_MISS       ? RAY_MISS
                          : stage == RF_STAGE_CALLABLE ? RAY_CALLABLE
                                                       : RAY_GENERATION;
        if (!s->exported || (table == RAY_GENERATION && stage != RF_STAGE_RAY_GENERATION))
            continue;
        add_group(l, (ray_group){name, table, use_shader(l, name, stage, name), RAY_NONE, RAY_NONE});
        generates |= table == RAY_GENERATION;
    }
    if (!generates)
        rf_fail(l->job, RF_ERR_ARGUMENT, "the pipeline has no ray generation shader");
    for (uint32_t i = 0; i < l->given.targets.names.count; i++) {
        const char *name = l->given.targets.names.at[i];
        if (name_index_find(&l->made->groups, name) == RAY_NONE && name_index_find(&l->shader_names, name) == RAY_NONE)
            rf_fail(l->job, RF_ERR_ARGUMENT, "a local root is for '%.100s', which is no shader or hit group", name);
    }
}

/* ---- Sizes ---- */

typedef struct budget {
    const char *what;
    uint32_t declared, limit, needed;
} budget;

static void spend(const linker *l, budget *b, const ir_entry *entry, uint32_t size)
{
    if (size > b->declared)
        rf_fail(l->job, RF_ERR_ARGUMENT, "'%.100s' has %u bytes of %s, but the pipeline declares at most %u",
                entry->info.name, size, b->what, b->declared);
    if (size > b->limit)
        rf_fail(l->job, RF_ERR_LIMIT, "'%.100s' has %u bytes of %s; the limit is %u", entry->info.name, size, b->what,
                b->limit);
    b->needed = RF_MAX(b->needed, size);
}

/* Through a hit object, a shader reads records whatever their local root signatures. */
static void cover_record_loads(ray_program *p, const ir_function *code)
{
    enum { IDENTIFIER_BYTES = 32, MOST_ARGUMENT_BYTES = RF_MAX_RECORD_BYTES - IDENTIFIER_BYTES };
    for (const ir_inst *in = code->insts; in < code->insts + code->n_insts; in++) {
        if (in->op != RF_OP_hit_record_load)
            continue;
        uint64_t offset = MOST_ARGUMENT_BYTES;
        ir_get_constant(code, in->src[1], &offset);
        const uint64_t end = RF_MIN(rf_align_up(offset + 4, 8), (uint64_t)MOST_ARGUMENT_BYTES);
        p->record_size = RF_MAX(p->record_size, (uint32_t)end);
    }
}

/* Afterwards the program's sizes are those that its shaders need. */
static void check_sizes(linker *l)
{
    ray_program *p = &l->made->program;
    budget payload = {"payload", p->max_payload_size, MOST_PAYLOAD_BYTES};
    budget attributes = {"hit attributes", p->max_attribute_size, RF_MAX_HIT_ATTRIBUTE_BYTES, 8};
    budget argument = {"callable argument", UINT32_MAX, MOST_PAYLOAD_BYTES};
    for (const ir_entry *entry = l->module->entries.at; entry <= &RF_LAST(&l->module->entries); entry++) {
        const ir_function *code = &l->module->functions.at[entry->function];
        spend(l, entry->info.stage == RF_STAGE_CALLABLE ? &argument : &payload, entry, entry->info.payload_size);
        spend(l, &attributes, entry, entry->info.attribute_size);
        for (const ir_inst *in = code->insts; in < code->insts + code->n_insts; in++)
            for (uint32_t k = 0; k < in->n_src && ir_is(in, IR_INVOKES); k++)
                if (code->insts[in->src[k]].type == RF_REF && !ir_is_hit_operand(in, k))
                    spend(l,
                          in->op == RF_OP_call_shader  ? &argument
                          : in->op == RF_OP_report_hit ? &attributes
                                                       : &payload,
                          entry, ir_reference_size(l->module, entry, in->src[k]));
        cover_record_loads(p, code);
    }
    p->max_payload_size = payload.needed;
    p->max_attribute_size = attributes.needed;
}

/* ---- Creation ---- */

/* Inlines into the functions that the shaders still call, as was done for the shaders. The rest of the first
 * `originals` are emptied, so that what only they use needs no binding. */
static void drop_uncalled(ir_module *module, uint32_t originals)
{
    bool *called = RF_NEW(module->job, bool, module->functions.count);
    rf_words live = {0};
    for (uint32_t i = 0; i < module->entries.count; i++)
        RF_PUSH(module->job, &live, module->entries.at[i].function);
    for (uint32_t i = 0; i < live.count; i++) {
        if (live.at[i] < originals)
            pass_inline(module, live.at[i]);
        const ir_function *code = &module->functions.at[live.at[i]];
        for (const ir_inst *in = code->insts; in < code->insts + code->n_insts; in++) {
            if (in->op != RF_OP_call || called[IR_ATTR(in, index)])
                continue;
            called[IR_ATTR(in, index)] = true;
            RF_PUSH(module->job, &live, IR_ATTR(in, index));
        }
    }
    for (uint32_t i = 0; i < originals; i++)
        if (!called[i])
            module->functions.at[i].n_insts = 0;
}

/* DXIL has no names for them, and a report that says "local" in a shader that only has a parameter would mislead. */
static void name_payloads(ir_module *module, const ir_function *code)
{
    for (const ir_inst *in = code->insts; in < code->insts + code->n_insts; in++) {
        if (!ir_is(in, IR_INVOKES))
            continue;
        for (uint32_t k = 0; k < in->n_src; k++) {
            const ir_inst *operand = &code->insts[in->src[k]];
            rf_variable_desc *passed =
                operand->op == RF_OP_variable ? &module->variables.at[IR_ATTR(operand, index)] : NULL;
            if (passed && !is_named(passed->name))
                passed->name = in->op == RF_OP_call_shader  ? "argument"
                               : in->op == RF_OP_report_hit ? "attributes"
                                                            : "payload";
        }
    }
}

static void link_libraries(linker *l, void (*choose_shaders)(linker *))
{
    const rf_ray_pipeline_desc *d = &l->desc;
    if ((d->export_count && !d->exports) || (d->hit_group_count && !d->hit_groups) ||
        (d->local_root_count && !d->local_roots))
        rf_fail(l->job, RF_ERR_ARGUMENT, "a list in the pipeline's description has a count, but is NULL");
    for (uint32_t i = 0; i < RF_MAX(d->library_count, 1u); i++) {
        if (!d->library_count || !d->libraries || !d->libraries[i])
            rf_fail(l->job, RF_ERR_ARGUMENT, "a ray tracing pipeline needs its libraries");
        add_library(l, i);
    }
    l->job->file = d->library_count > 1 ? "ray tracing pipeline" : l->job->file;
    read_configs(l);
    read_local_roots(l);
    uint32_t originals = l->module->functions.count;
    l->module->entries.count = 0;
    l->module->marks_unknown_ids = l->marks_unknown_ids;
    choose_shaders(l);
    drop_uncalled(l->module, originals);
    check_sizes(l);
    for (uint32_t i = 0; i < l->module->entries.count; i++)
        name_payloads(l->module, &l->module->functions.at[l->module->entries.at[i].function]);
    l->made->program.groups = l->groups.at;
    l->made->program.group_count = l->groups.count;
}

ir_module *ray_library_as_compute(rf_job *job, const rf_shader *library, const char *name)
{
    linker l = {job, .desc = {.library_count = 1, .libraries = &library}, .made = RF_NEW(job, ray_pipeline, 1)};
    link_libraries(&l, use_every_shader);
    pass_lower_ray_pipeline(l.module, &l.made->program, RAY_CALLS_RECURSE);
    l.module->entries.at[0].info.name = name;
    return l.module;
}

ray_pipeline *ray_link(rf_job *job, const rf_ray_pipeline_desc *desc, bool marks_unknown_ids, shader_detail detail)
{
    linker l = {job, marks_unknown_ids, *desc, RF_NEW(job, ray_pipeline, 1)};
    l.keeps_variables = detail == SHADER_VARIABLES;
    link_libraries(&l, add_groups);
    l.made->module = l.module;
    l.made->samplers =
        (rf_root_signature){.version = 2, .static_sampler_count = l.samplers.count, .static_samplers = l.samplers.at};
    return l.made;
}
