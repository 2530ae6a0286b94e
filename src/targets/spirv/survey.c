/* What must be known of a whole function before any of it is written: which code is needed, and how it uses
 * each resource and variable. */
#include "targets/spirv/writer.h"

static spirv_binding *use_binding(spirv_writer *w, const ir_function *fn, rf_val handle)
{
    uint32_t index = IR_ATTR(&fn->insts[handle], index);
    if (!w->bindings[index]) {
        spirv_binding *binding = w->bindings[index] = RF_NEW(w->job, spirv_binding, 1);
        uint32_t origin = w->origins.count ? w->origins.at[index] : index;
        binding->resource = (rf_spirv_resource){&w->module->bindings.at[index], origin, w->stage};
    }
    w->uses_interlock |= w->module->bindings.at[index].rasterizer_ordered && w->stage == RF_STAGE_PIXEL;
    return w->bindings[index];
}

static void note_access(spirv_writer *w, const ir_function *fn, const ir_inst *in)
{
    spirv_binding *binding = use_binding(w, fn, in->src[0]);
    rf_spirv_resource *resource = &binding->resource;
    uint32_t flags = ir_ops[in->op].flags;
    resource->read |= (flags & IR_READS) != 0;
    resource->written |= (flags & IR_WRITES) != 0;
    w->writes_uavs |= resource->written;
    resource->uses_atomics |= flags & IR_READS && flags & IR_WRITES;
    resource->uses_residency |= (IR_ATTR(in, access) & RF_ACCESS_SPARSE) != 0;
    resource->uses_comparison |= flags & IR_TEXTURE && in->src[offsetof(rf_tex_args, reference) / sizeof(rf_val)];
    const rf_type type = flags & IR_STORE ? ir_get_access(fn, in, in->src).type : (rf_type)in->type;
    binding->resource.wide_texels |= flags & IR_TEXTURE && type == RF_I64 && in->op != RF_OP_tex_gather_raw;
}

static void note_variable(spirv_writer *w, const ir_function *fn, const ir_inst *in)
{
    spirv_variable *variable = spirv_variable_of(w, fn, in->src[0]);
    uint8_t size = (uint8_t)ir_bytes(ir_get_access(fn, in, in->src).type);
    variable->sizes |= size;
    if (in->op == RF_OP_atomic)
        variable->atomic_sizes |= size;
}

static spirv_variable *note_payload(spirv_writer *w, const ir_function *fn, rf_val ref)
{
    spirv_variable *variable = spirv_variable_of(w, fn, ref);
    variable->crosses_stages = true;
    return variable;
}

static void note_intrinsic(spirv_writer *w, const ir_function *fn, uint32_t at)
{
    const ir_inst *in = &fn->insts[at];
    w->needs_whole_quads |= ir_needs_quad(in);
    switch (in->op) {
    case RF_OP_convert: w->needs_maths_pass = true; break;
    case RF_OP_call:
    case RF_OP_call_table:
    case RF_OP_handle_to_bits: w->needs_inlining = true; break; /* after which the bits may not be needed */
    case RF_OP_handle:
    case RF_OP_handle_from_bits: use_binding(w, fn, at); break;
    case RF_OP_buf_counter: use_binding(w, fn, in->src[0])->resource.uses_counter = true; break;
    case RF_OP_sampler_word: use_binding(w, fn, in->src[0])->resource.uses_state = true; break;
    case RF_OP_buf_load:
    case RF_OP_buf_store:
    case RF_OP_buf_atomic:
    case RF_OP_tex_load:
    case RF_OP_tex_store:
    case RF_OP_tex_atomic:
    case RF_OP_tex_sample:
    case RF_OP_tex_gather:
    case RF_OP_tex_gather_raw: note_access(w, fn, in); break;
    case RF_OP_load:
    case RF_OP_store:
    case RF_OP_atomic: note_variable(w, fn, in); break;
    case RF_OP_trace_ray:
    case RF_OP_call_shader:
        note_payload(w, fn, in->src[in->op == RF_OP_trace_ray ? 6 : 1]);
        w->calls_shaders = true;
        break;
    case RF_OP_query_begin:
        if (spirv_may_force_two_states(fn, in->src[3]) && !(w->features & RF_SPIRV_BIT(opacity_micromap)))
            spirv_variable_of(w, fn, in->src[0])->keeps_flags = true;
        break;
    case RF_OP_hit_trace:
    case RF_OP_hit_invoke:
    case RF_OP_hit_record_load:
    case RF_OP_hit_remember:
        for (uint32_t k = 0; k < in->n_src; k++)
            if (fn->insts[in->src[k]].type == RF_REF)
                note_payload(w, fn, in->src[k]);
        w->calls_shaders |= ir_is(in, IR_INVOKES);
        w->has_hit_objects = true;
        break;
    case RF_OP_report_hit:
        note_payload(w, fn, in->src[2]);
        if (fn->insts[in->src[2]].op == RF_OP_variable) {
            uint32_t size = w->module->variables.at[IR_ATTR(&fn->insts[in->src[2]], index)].size;
            w->attribute_words = RF_MAX(w->attribute_words, size / 4 + (size % 4 != 0));
        }
        break;
    case RF_OP_dispatch_mesh:
        if (in->src[3])
            note_payload(w, fn, in->src[3])->is_task_payload = true;
        break;
    case RF_OP_load_input:
        if (in->src[1] && w->stage == RF_STAGE_PIXEL)
            spirv_element_of(w, RF_SIGNATURE_INPUT, IR_ATTR(in, index))->per_vertex = true;
        break;
    default: break;
    }
}

static bool has_effect(const ir_inst *in)
{
    uint32_t flags = ir_ops[in->op].flags;
    return flags & (IR_WRITES | IR_FLOW | IR_ENDS) || (flags & IR_READS && IR_ATTR(in, access) & RF_ACCESS_VOLATILE);
}

/* Walks backward, and so sees each use before its value. All that a jump passes on counts as used. */
spirv_outline spirv_survey(spirv_writer *w, const ir_function *fn)
{
    uint8_t *needed = RF_NEW(w->job, uint8_t, fn->n_insts);
    spirv_outline outline = {.needed = needed};
    uint8_t later_result = 0;
    for (uint32_t at = fn->n_insts; at-- > 1;) {
        const ir_inst *in = &fn->insts[at];
        const unsigned op = in->op;
        if (ir_is(in, IR_ALU)) {
            if (!needed[at])
                continue;
            if (in->n_src == 2) {
                const rf_val x = in->src[0], y = in->src[1];
                needed[x] = needed[y] = SPIRV_WRITTEN | SPIRV_RESULT_USED;
                continue;
            }
        } else if (op == RF_OP_constant) {
            needed[at] = 0;
            continue;
        } else if (op == RF_OP_result) {
            later_result |= needed[at];
            needed[at] = needed[at] ? SPIRV_RESULT_USED : 0;
            continue;
        } else {
            bool is_needed = needed[at] || later_result || has_effect(in);
            later_result = 0;
            if (!is_needed)
                continue;
            needed[at] |= SPIRV_WRITTEN;
            if (ir_ops[op].flags & (IR_FLOW | IR_ENDS)) {
                RF_PUSH(w->job, &outline.positions, at);
                outline.scope_count += op == RF_OP_end;
                outline.jump_count += op == RF_OP_break || op == RF_OP_continue;
            } else {
                note_intrinsic(w, fn, at);
            }
        }
        for (const rf_val *src = in->src, *end = src + in->n_src; src < end; src++)
            needed[*src] = SPIRV_WRITTEN | SPIRV_RESULT_USED;
    }
    return outline;
}
