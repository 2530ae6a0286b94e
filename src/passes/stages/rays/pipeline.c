/* Turns a ray tracing pipeline into one compute shader. TraceRay becomes a ray query, whose candidates and result are
 * handed to the shaders that the tables name; a shader table's dispatch is a switch over copies of them.
 *
 * TraceRay, CallShader and a hit object's Invoke are expanded where they stand, unless they can recurse or have many
 * sites. Then each is one real function, which takes and returns the payload as words. */
#include "passes/stages/rays/generator.h"

enum { MOST_SITES_EXPANDED = 2 };

static void note_scene(generator *g, const ir_function *code, const ir_inst *handle)
{
    uint64_t element = 0;
    g->scenes_vary |= handle->op != RF_OP_handle || !ir_get_constant(code, handle->src[0], &element);
    g->scenes_vary |= g->trace.sites > 1 && (g->scene_binding != IR_ATTR(handle, index) || g->scene_element != element);
    g->scene_binding = IR_ATTR(handle, index);
    g->scene_element = (uint32_t)element;
}

static routine *routine_of(generator *g, const ir_inst *op)
{
    switch (op->op) {
    case RF_OP_trace_ray: return &g->trace;
    case RF_OP_call_shader: return &g->call;
    case RF_OP_hit_invoke: return &g->shade;
    default: return NULL;
    }
}

static void choose_form(const generator *g, routine *r)
{
    r->recursive &= r == &g->call || g->program->max_recursion > 1;
    r->is_function = g->calls == RAY_CALLS_RECURSE && (r->recursive || r->sites > MOST_SITES_EXPANDED);
}

static void survey(generator *g)
{
    for (const ir_entry *entry = g->shaders; entry < g->shaders + g->shader_count; entry++) {
        const ir_function *code = &g->module->functions.at[entry->function];
        rf_stage stage = entry->info.stage;
        routine *caller = stage == RF_STAGE_CALLABLE ? &g->call : &g->trace;
        caller->size = RF_MAX(caller->size, entry->info.payload_size);
        for (const ir_inst *op = code->insts; op < code->insts + code->n_insts; op++) {
            routine *r = routine_of(g, op);
            if (!r)
                continue;
            r->sites++;
            r->size = RF_MAX(r->size, ir_reference_size(g->module, entry, op->src[r == &g->trace ? PAYLOAD : 1]));
            r->recursive |= (r == &g->call) == (caller == &g->call) && stage != RF_STAGE_RAY_GENERATION;
            if (r == &g->trace)
                note_scene(g, code, &code->insts[op->src[SCENE]]);
        }
    }
    for (uint32_t i = 0; i < g->program->group_count; i++) {
        const ray_group *group = &g->program->groups[i];
        *rf_map_slot(g->job, &g->pairings, rays_pairing(group->intersection, group->any_hit)) = 1;
    }
    g->shade.size = RF_MAX(g->shade.size, g->trace.size);
    choose_form(g, &g->trace);
    choose_form(g, &g->call);
    choose_form(g, &g->shade);
}

static void define_entry_point(generator *g, uint32_t function)
{
    rf_builder *b = g->b;
    g->inside = NULL;
    rf_begin_function(b, function);
    rf_val tile = rf_sysval(b, RF_WITH(.sysval = RF_SV_group_id)), zero = rf_u32(b, 0), inside = rf_imm(b, RF_BOOL, 1);
    rf_val thread = rf_sysval(b, RF_WITH(.sysval = RF_SV_local_index)), shift = HEADER(g, tile_shift);
    for (uint32_t k = 0; k < 2; k++) {
        rf_val tiles = HEADER(g, tiles[k]), corner = rf_ishl(b, rf_urem(b, tile, tiles), shift);
        rf_val beyond = rf_ushr(b, thread, shift);
        g->ray_index[k] = rf_iadd(b, corner, rf_isub(b, thread, rf_ishl(b, beyond, shift)));
        inside = rf_iand(b, inside, rf_ult(b, g->ray_index[k], HEADER(g, size[k])));
        tile = rf_udiv(b, tile, tiles);
        thread = beyond;
        shift = rf_isub(b, rf_u32(b, RAY_GROUP_SHIFT), shift);
    }
    g->ray_index[2] = tile;
    rf_if(b, inside);
    invocation in = {g, .record = rays_find_record(g, RAY_GENERATION, zero), .depth = zero};
    rays_choose_shader(in, RF_STAGE_RAY_GENERATION, offsetof(ray_record, shader));
    rf_end(b, NULL);
    rf_end_function(b);
}

/* A kernel has one mode. If that keeps denormals, the shaders that must flush them do so by hand. */
static rf_denormals unite_denormals(ir_module *module)
{
    const rf_denormals common = ir_common_denormals(module);
    if (common != RF_DENORMALS_PRESERVE)
        return common;
    for (uint32_t i = 0; i < module->functions.count; i++)
        if (module->functions.at[i].n_insts && module->functions.at[i].desc.denormals == RF_DENORMALS_FLUSH)
            pass_flush_function(module, i);
    return common;
}

/* copy_variables makes locals of a shader's static variables, which a function that stays a call cannot reach. */
static void refuse_statics_of_callees(const ir_module *module)
{
    bool *is_shader = RF_NEW(module->job, bool, module->functions.count);
    for (uint32_t i = 0; i < module->entries.count; i++)
        is_shader[module->entries.at[i].function] = true;
    for (uint32_t i = 0; i < module->functions.count; i++) {
        const ir_function *code = &module->functions.at[i];
        if (is_shader[i])
            continue;
        for (uint32_t at = 0; at < code->n_insts; at++) {
            if (code->insts[at].op != RF_OP_variable)
                continue;
            const rf_variable_desc *variable = &module->variables.at[IR_ATTR(&code->insts[at], index)];
            if (variable->space == RF_SPACE_PRIVATE)
                rf_fail(module->job, RF_ERR_UNSUPPORTED,
                        "function %s uses the private variable '%.100s', so a ray tracing shader must inline it here",
                        code->desc.name, variable->name);
        }
    }
}

void pass_lower_ray_pipeline(ir_module *module, const ray_program *program, ray_calls calls)
{
    generator g = {module, module->job, ir_builder_create(module), program, module->entries.at, module->entries.count};
    g.calls = calls;
    const rf_denormals denormals = unite_denormals(module);
    refuse_statics_of_callees(module);
    survey(&g);
    g.tables = rf_add_binding(g.b, RF_DESC(rf_binding_info, "shader tables", RF_CLASS_SRV, RF_KIND_RAW_BUFFER,
                                           .space = RAY_PRIVATE_SPACE, .count = 1));
    if (g.trace.is_function)
        rays_declare_routine(&g, &g.trace, "trace_ray", denormals);
    if (g.call.is_function)
        rays_declare_routine(&g, &g.call, "call_shader", denormals);
    if (g.shade.is_function)
        rays_declare_routine(&g, &g.shade, "invoke_hit", denormals);
    if (g.shade.is_function)
        rays_define_routine(&g, &g.shade);
    if (g.trace.is_function)
        rays_define_routine(&g, &g.trace);
    if (g.call.is_function)
        rays_define_routine(&g, &g.call);
    uint32_t function = rf_add_function(g.b, RF_DESC(rf_function_desc, "dispatch_rays", .denormals = denormals));
    define_entry_point(&g, function);
    uint32_t entry = rf_add_entry(
        g.b, function, RF_DESC(rf_entry_info, "dispatch_rays", RF_STAGE_COMPUTE, {1 << RAY_GROUP_SHIFT, 1, 1}));
    pass_select_entry(module, entry);
}
