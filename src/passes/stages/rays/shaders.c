/* Copies of shaders, in which the ops and values of ray tracing are those of their caller. */
#include "passes/stages/rays/generator.h"

#include "spec/stages.h"

#include <string.h>

enum { MOST_COPIES_WITHOUT_RECURSION = 512 };

/* Gives the depth of a TraceRay or an Invoke, or RF_NONE if it is sure to be too deep. */
static rf_val deepen(const invocation *in)
{
    const generator *g = in->g;
    rf_builder *b = g->b;
    rf_val most = rf_u32(b, g->program->max_recursion), depth = rf_iadd(b, in->depth, rf_u32(b, 1));
    const bool is_nested = in->trace || in->hit;
    rf_val too_deep = is_nested && g->program->max_recursion <= 1 ? imm_bool(b, true) : rf_ult(b, most, depth);
    rays_fault_if(g, too_deep, RAY_FAULT_RECURSION, most);
    return is_nested && known_to_be(b, too_deep, true) ? RF_NONE : depth;
}

static void invoke_hit(const invocation *in, const ir_inst *op, const rf_val *src, rf_val depth)
{
    generator *g = in->g;
    if (!g->shade.is_function) {
        rays_expand_invoke(g, src[0], src[1], depth);
        return;
    }
    rf_val words[HIT_WORDS];
    for (uint32_t i = 0; i < HIT_WORDS; i++)
        words[i] = rays_load_at(g->b, src[0], 4 * i, RF_I32);
    rays_call_routine(g, &g->shade, depth, words, src[1], ir_reference_size(g->module, in->entry, op->src[1]));
}

static void trace_ray(const invocation *in, const ir_inst *op, const rf_val *src)
{
    generator *g = in->g;
    rf_builder *b = g->b;
    const rf_val depth = deepen(in);
    if (!depth)
        return;
    if (op->op == RF_OP_hit_invoke) {
        invoke_hit(in, op, src, depth);
    } else if (op->op == RF_OP_hit_trace) {
        rays_expand_hit_trace(g, src, depth);
    } else if (g->trace.is_function) {
        rf_val operands[TRACE_OPERANDS];
        memcpy(operands, src, sizeof operands);
        operands[SCENE] = rf_handle_to_bits(b, src[SCENE], NULL);
        operands[PAYLOAD] = rf_u32(b, 0);
        rays_call_routine(g, &g->trace, depth, operands, src[PAYLOAD],
                          ir_reference_size(g->module, in->entry, op->src[PAYLOAD]));
    } else {
        rays_expand_trace(g, src, depth);
    }
}

static void call_shader(const invocation *in, const ir_inst *op, const rf_val *src)
{
    generator *g = in->g;
    rf_builder *b = g->b;
    rf_val most = rf_u32(b, RAY_MAX_CALL_DEPTH), depth = rf_u32(b, 1);
    if (in->entry->info.stage == RF_STAGE_CALLABLE)
        depth = rf_iadd(b, in->depth, depth);
    rays_fault_if(g, rf_ult(b, most, depth), RAY_FAULT_CALL_DEPTH, most);
    if (g->call.is_function)
        rays_call_routine(g, &g->call, depth, src, src[1], ir_reference_size(g->module, in->entry, op->src[1]));
    else if (!known_to_be(b, depth, RAY_MAX_CALL_DEPTH + 1))
        rays_expand_call(g, src[0], src[1], depth);
}

static rf_val system_value(const invocation *in, rf_sysval_id what, uint32_t k)
{
    const generator *g = in->g;
    rf_stage stage = in->entry->info.stage;
    if (what == RF_SV_ray_index || what == RF_SV_ray_dimensions)
        return what == RF_SV_ray_index ? g->ray_index[k] : HEADER(g, size[k]);
    if (!(in->trace || in->hit) || !(ir_sysvals[what].flags & IR_SV_OF_TRACE) || (what == RF_SV_hit_kind && !in->kind))
        rf_fail(g->job, RF_ERR_MALFORMED, "the %s shader '%.100s' reads %s, which its stage lacks",
                rf_stage_name(stage), in->entry->info.name, ir_sysvals[what].name);
    if (in->hit) {
        const rf_val word = rays_load_at(g->b, in->hit, ir_hit_offset(what, k), RF_I32);
        return ir_sysvals[what].type == RF_F32 ? as_f32(g->b, word) : word;
    }
    switch (what) {
    case RF_SV_ray_flags: return in->trace->operands[FLAGS];
    case RF_SV_ray_t_min: return in->trace->operands[RAY + 3];
    case RF_SV_world_ray_origin: return in->trace->operands[RAY + k];
    case RF_SV_world_ray_direction: return in->trace->operands[RAY + 4 + k];
    case RF_SV_hit_kind: return in->kind;
    default: return rays_ask(g, in->trace, what, k, stage == RF_STAGE_CLOSEST_HIT || stage == RF_STAGE_MISS);
    }
}

static void require_stage(const invocation *in, const ir_inst *op, uint32_t stages)
{
    if (!(stages >> in->entry->info.stage & 1))
        rf_fail(in->g->job, RF_ERR_MALFORMED, "the %s shader '%.100s' uses %s, which its stage lacks",
                rf_stage_name(in->entry->info.stage), in->entry->info.name, ir_ops[op->op].name);
}

static bool lower(ir_rewrite *r, const ir_inst *op, const rf_val *src, rf_val *out)
{
    enum {
        ANY_HIT = STAGE(ANY_HIT),
        INTERSECTION = STAGE(INTERSECTION),
        SHADING = STAGE(CLOSEST_HIT) | STAGE(MISS),
        TRACING = SHADING | STAGE(RAY_GENERATION),
    };
    const invocation *in = r->context;
    rf_builder *b = r->b;
    switch (op->op) {
    case RF_OP_param:
        *out = IR_ATTR(op, index) ? in->attributes : in->payload;
        if (!*out || op->type != RF_REF)
            require_stage(in, op, 0);
        return true;
    case RF_OP_variable: {
        uint32_t own = rf_map_get(&in->variables, IR_ATTR(op, index));
        *out = own ? rf_variable(b, RF_WITH(.index = own - 1)) : RF_NONE;
        return own;
    }
    case RF_OP_sysval:
        if (ir_is_sysval(op, IR_SV_OF_WAVE))
            return false;
        *out = system_value(in, IR_ATTR(op, sysval), IR_ATTR(op, component));
        return true;
    case RF_OP_record_load:
        *out = rays_table_word(in->g, rf_iadd(b, in->record, src[0]), sizeof(ray_record));
        return true;
    case RF_OP_ray_t_current:
        require_stage(in, op, SHADING | ANY_HIT | INTERSECTION);
        *out = in->t ? in->t : rays_ask(in->g, in->trace, RF_SV_hit_t, 0, true);
        return true;
    case RF_OP_trace_ray:
    case RF_OP_hit_trace:
    case RF_OP_hit_invoke:
        require_stage(in, op, TRACING);
        trace_ray(in, op, src);
        return true;
    case RF_OP_hit_record_load:
        require_stage(in, op, TRACING);
        *out = rays_read_hit_record(in->g, src[0], src[1]);
        return true;
    case RF_OP_hit_remember: require_stage(in, op, TRACING); return true;
    case RF_OP_reorder: require_stage(in, op, STAGE(RAY_GENERATION)); return true;
    case RF_OP_call_shader:
        require_stage(in, op, TRACING | STAGE(CALLABLE));
        call_shader(in, op, src);
        return true;
    case RF_OP_report_hit:
        require_stage(in, op, INTERSECTION);
        *out = rays_report_hit(in, src[0], src[1], src[2], ir_reference_size(r->module, in->entry, op->src[2]));
        return true;
    case RF_OP_ignore_hit:
    case RF_OP_accept_hit_and_end:
        require_stage(in, op, ANY_HIT);
        rays_give_verdict(b, in->exit, op->op == RF_OP_ignore_hit ? VERDICT_IGNORE : VERDICT_END);
        return true;
    case RF_OP_return:
        if (in->entry->info.stage == RF_STAGE_ANY_HIT)
            rays_give_verdict(b, in->exit, VERDICT_ACCEPT);
        else
            rf_break(b, in->exit, NULL, 0);
        return true;
    default: return false;
    }
}

/* A static variable belongs to one invocation of one shader, so it becomes a local that starts afresh. */
static void copy_variables(invocation *in, const ir_function *code)
{
    generator *g = in->g;
    for (const ir_inst *op = code->insts; op < code->insts + code->n_insts; op++) {
        if (op->op != RF_OP_variable)
            continue;
        rf_variable_desc old = g->module->variables.at[IR_ATTR(op, index)];
        if (old.space == RF_SPACE_SHARED || old.space == RF_SPACE_MESH_PAYLOAD)
            require_stage(in, op, 0);
        if (old.space == RF_SPACE_CONSTANT || rf_map_get(&in->variables, IR_ATTR(op, index)))
            continue;
        rf_val own =
            rays_new_variable(g, old.name, old.space == RF_SPACE_PRIVATE ? RF_SPACE_LOCAL : old.space, old.size);
        *rf_map_slot(g->job, &in->variables, IR_ATTR(op, index)) = g->module->variables.count;
        if (old.space != RF_SPACE_PRIVATE)
            continue;
        old.space = RF_SPACE_CONSTANT;
        rf_val initial = old.initial ? rf_variable(g->b, RF_WITH(.index = rf_add_variable(g->b, &old))) : RF_NONE;
        rays_copy_bytes(g->b, own, initial, old.size);
    }
}

void rays_copy_shader(invocation in, uint32_t shader)
{
    if (++in.g->copies > MOST_COPIES_WITHOUT_RECURSION && in.g->calls == RAY_CALLS_EXPAND)
        rf_fail(in.g->job, RF_ERR_LIMIT,
                "on this device the pipeline cannot recurse, so it has a copy of each shader for each way to reach it, "
                "and the limit is %d copies; declare a smaller recursion depth",
                MOST_COPIES_WITHOUT_RECURSION);
    in.entry = &in.g->shaders[shader];
    in.variables = (rf_map){0};
    const ir_function code = in.g->module->functions.at[in.entry->function];
    bool any_hit = in.entry->info.stage == RF_STAGE_ANY_HIT;
    copy_variables(&in, &code);
    in.exit = any_hit ? in.exit : rf_block(in.g->b);
    ir_replay(in.g->b, &code, lower, &in);
    if (!any_hit)
        rf_end(in.g->b, NULL);
}
