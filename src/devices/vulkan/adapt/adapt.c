/* Rewrites a stage for the vulkan device. It ends when the run is stopped, and keeps to its descriptors. */
#include "devices/vulkan/adapt/control.h"
#include "ir/emit.h"
#include "passes/derivatives.h"
#include "passes/passes.h"
#include "passes/sampling/feedback.h"

rf_val vk_extra_handle(const vk_adapting *a, vk_extra_binding which)
{
    return rf_handle(a->b, rf_u32(a->b, 0), RF_WITH(.index = a->own_bindings + which));
}

rf_val vk_parameter(const vk_adapting *a, size_t offset)
{
    rf_val parameters = vk_extra_handle(a, VK_BINDING_PARAMETERS);
    return rf_buf_load(a->b, parameters, RF_NONE, rf_u32(a->b, (uint32_t)offset), RF_WITH(.type = RF_I32));
}

/* ---- Stopping ----
 *
 * Under a time-out, each iteration of a loop starts with a look at the word. A thread that finds it set leaves by one
 * of the loop's own ways out, and goes on with zeros: a return would nest all later code deeper in lavapipe. */

enum { AFRESH = RF_ACCESS_VOLATILE | RF_ACCESS_COHERENT };

static rf_val is_stopped(const vk_adapting *a, uint32_t access)
{
    rf_builder *b = a->b;
    rf_val control = vk_extra_handle(a, VK_BINDING_CONTROL);
    rf_val zero = rf_u32(b, 0);
    rf_val stop = rf_buf_load(b, control, RF_NONE, zero, RF_WITH(.type = RF_I32, .access = access));
    return rf_ine(b, stop, zero);
}

static void leave_function(const vk_adapting *a)
{
    if (a->body)
        rf_break(a->b, a->body, NULL, 0);
    else
        rf_return(a->b, NULL, 0);
}

static void return_if_stopped(const vk_adapting *a)
{
    rf_if(a->b, is_stopped(a, AFRESH));
    leave_function(a);
    rf_end(a->b, NULL);
}

static const ir_inst **find_exits(rf_job *job, const ir_function *fn)
{
    const ir_inst **exits = RF_NEW(job, const ir_inst *, fn->n_insts);
    rf_words loops = {0}; /* for each open scope, the innermost loop */
    for (uint32_t at = 1; at < fn->n_insts; at++) {
        const ir_inst *in = &fn->insts[at];
        uint32_t loop = loops.count ? loops.at[loops.count - 1] : 0;
        if (ir_opens_scope(in))
            RF_PUSH(job, &loops, in->op == RF_OP_loop ? at : loop);
        else if (in->op == RF_OP_end)
            loops.count--;
        if (in->op != RF_OP_break || IR_ATTR(in, index) > loop)
            continue;
        if (!exits[loop] || IR_ATTR(exits[loop], index) < IR_ATTR(in, index))
            exits[loop] = in;
    }
    return exits;
}

static void leave_if_stopped(const ir_rewrite *r, uint32_t loop)
{
    const vk_adapting *a = r->context;
    const ir_inst *exit = a->exits[loop];
    if (!exit) {
        return_if_stopped(a);
        return;
    }
    rf_val *zeros = RF_NEW(r->module->job, rf_val, exit->n_src);
    for (uint32_t i = 0; i < exit->n_src; i++)
        zeros[i] = rf_imm(r->b, (rf_type)r->old->insts[exit->src[i]].type, 0);
    rf_if(r->b, is_stopped(a, AFRESH));
    rf_break(r->b, r->map[IR_ATTR(exit, index)], zeros, exit->n_src);
    rf_end(r->b, NULL);
}

static bool is_filler(const ir_inst *in)
{
    return in->op == RF_OP_nop || in->op == RF_OP_result || in->op == RF_OP_constant;
}

static void watch_if_first_in_loop(const ir_rewrite *r)
{
    uint32_t before = r->at - 1;
    while (before && is_filler(&r->old->insts[before]))
        before--;
    if (r->old->insts[before].op == RF_OP_loop)
        leave_if_stopped(r, before);
}

/* Such a loop has no instruction at which to look. */
static bool is_empty_endless_loop(const ir_function *fn, uint32_t at)
{
    if (fn->insts[at].op != RF_OP_loop)
        return false;
    const ir_inst *first = &fn->insts[at + 1];
    while (is_filler(first))
        first++;
    return first->op == RF_OP_continue && IR_ATTR(first, index) == at;
}

static void before_scope(ir_rewrite *r)
{
    watch_if_first_in_loop(r);
    if (!is_empty_endless_loop(r->old, r->at))
        return;
    rf_label again = rf_loop(r->b, NULL, 0);
    return_if_stopped(r->context);
    rf_continue(r->b, again, NULL, 0);
    rf_end(r->b, NULL);
}

/* ---- Other ops ---- */

/* A wild index would take the driver outside its descriptors. The bits of a handle are its element. */
static rf_val clamped_handle(const vk_adapting *a, const ir_inst *in, rf_val element)
{
    rf_builder *b = a->b;
    uint32_t index = IR_ATTR(in, index);
    uint32_t last = a->module->bindings.at[index].count - 1;
    if (in->op == RF_OP_handle_from_bits)
        element = rf_u2u(b, RF_I32, element);
    element = last ? rf_umin(b, element, rf_u32(b, last)) : rf_u32(b, 0);
    return rf_handle(b, element, RF_WITH(.index = index, .access = IR_ATTR(in, access)));
}

/* The driver knows only the slice of a dispatch. Gives RF_NONE for a system value to which that makes no difference. */
static rf_val in_whole_grid(const vk_adapting *a, const ir_inst *in, const rf_val *src)
{
    const rf_sysval_id what = (rf_sysval_id)IR_ATTR(in, sysval);
    if (what == RF_SV_group_count)
        return vk_parameter(a, offsetof(vk_parameters, size) + sizeof(uint32_t) * IR_ATTR(in, component));
    if ((what != RF_SV_group_id && what != RF_SV_thread_id) || IR_ATTR(in, component))
        return RF_NONE;
    const rf_val in_slice = ir_build_like(a->b, in, src);
    const uint32_t per_group = what == RF_SV_thread_id ? a->entry->group_size[0] : 1;
    return scaled_sum(a->b, VK_PARAMETER(a, first_instance), per_group, in_slice);
}

static bool adapt_op(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    const vk_adapting *a = r->context;
    if (a->variant->has_time_out)
        watch_if_first_in_loop(r);
    if (in->op == RF_OP_return) {
        leave_function(a);
        return true;
    }
    /* A helper could not report. */
    if (in->op == RF_OP_demote && a->body)
        vk_build_probe(a);
    if (in->op == RF_OP_handle || in->op == RF_OP_handle_from_bits) {
        *out = clamped_handle(a, in, src[0]);
        return true;
    }
    if (in->op == RF_OP_sysval && a->entry->stage == RF_STAGE_COMPUTE && (*out = in_whole_grid(a, in, src)))
        return true;
    return vk_adapt_double_op(r, in, src, out) || vk_adapt_pixel_op(r, in, src, out) ||
           vk_adapt_texture_op(r, in, src, out) || vk_adapt_buffer_op(r, in, src, out) ||
           vk_adapt_query_op(r, in, src, out) || vk_adapt_raster_op(r, in, src, out) ||
           vk_adapt_ray_op(r, in, src, out);
}

static void adapt_function(vk_adapting *a, uint32_t function)
{
    const ir_function old = a->module->functions.at[function];
    if (!old.n_insts)
        return;
    rf_builder *b = a->b;
    const bool has_time_out = a->variant->has_time_out;
    rf_begin_function(b, function);
    a->exits = find_exits(a->module->job, &old);
    a->stored_from = vk_find_stores(a->module, &old);
    a->body = vk_needs_probe(a) ? rf_block(b) : RF_NONE;

    /* The slices of a dispatch are short enough for their threads to run to their first loop, but not to a probe. This
     * look is a load that may be reordered, so that the branch counts as the same in a whole quad. */
    bool looks_first = a->body || (has_time_out && a->entry->stage != RF_STAGE_COMPUTE);
    if (looks_first)
        rf_if(b, rf_inot(b, is_stopped(a, RF_ACCESS_CAN_REORDER)));
    vk_read_call_state(a);
    vk_pass_patch_id(a);
    vk_move_position(a);
    ir_replay_scopes(b, &old, adapt_op, has_time_out ? before_scope : NULL, a);
    if (looks_first)
        rf_end(b, NULL);
    if (a->body) {
        rf_end(b, NULL);
        vk_build_probe(a);
    }
    rf_end_function(b);
}

static void inline_all(ir_module *module)
{
    bool has_calls = false;
    for (uint32_t i = 0; i < module->functions.count; i++) {
        has_calls |= module->functions.at[i].keep_call;
        module->functions.at[i].keep_call = false;
    }
    if (has_calls)
        pass_select_entry(module, 0);
}

static void adapt_bindings(vk_adapting *a)
{
    static const rf_binding_info extras[] = {
        [VK_BINDING_PARAMETERS] = {.reg_class = RF_CLASS_CBV,
                                   .kind = RF_KIND_CONSTANT_BUFFER,
                                   .stride = sizeof(vk_parameters)},
        [VK_BINDING_CONTROL] = {.reg_class = RF_CLASS_UAV, .kind = RF_KIND_RAW_BUFFER},
    };
    const vk_shape *shapes = a->variant->shapes + a->stage->first_range;
    for (uint32_t i = 0; i < a->own_bindings; i++) {
        a->module->bindings.at[i].count = shapes[i].descriptors;
        a->module->bindings.at[i].in_heap = false;
        a->module->bindings.at[i].is_signed = shapes[i].is_signed;
    }
    for (size_t i = 0; i < RF_COUNT(extras); i++) {
        rf_binding_info extra = extras[i];
        extra.struct_size = sizeof extra;
        extra.name = "control";
        extra.space = RAY_PRIVATE_SPACE;
        extra.count = 1;
        RF_PUSH(a->module->job, &a->module->bindings, extra);
    }
}

ir_module *vk_adapt(rf_job *job, vk_variant *variant, const vk_stage *stage)
{
    ir_module *module = ir_module_copy(job, stage->module);
    inline_all(module);
    pass_lower_feedback(module, true);
    /* Afterwards the looks at the word would make every loop seem to part its quads. */
    pass_hoist_for_vulkan(module, NULL);
    vk_adapting a = {
        .module = module,
        .b = ir_builder_create(module),
        .variant = variant,
        .stage = stage,
        .entry = &module->entries.at[0].info,
        .own_bindings = module->bindings.count,
        .query_states = RF_NEW(job, uint32_t, module->variables.count),
    };
    adapt_bindings(&a);
    const vk_context *vk = variant->program->device->state;
    (vk->has.ray_query.rayQuery ? vk_emulate_micromaps : vk_emulate_queries)(module);
    vk_adapt_signatures(&a);
    vk_adapt_payloads(&a);
    adapt_function(&a, module->entries.at[0].function);
    if (a.entry->stage == RF_STAGE_HULL)
        adapt_function(&a, module->entries.at[0].patch_function);
    return module;
}
