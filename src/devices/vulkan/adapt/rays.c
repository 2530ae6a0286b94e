/* The faults of a ray tracing pipeline, which a driver does not look for: calls that nest too deep, and indices past
 * the end of a shader table. Every payload and argument grows to the size of the pipeline's largest, and one word more
 * that tells the shader how it was called. */
#include "devices/vulkan/adapt/control.h"
#include "ir/emit.h"
#include "spec/stages.h"

#include <string.h>

/* That word: a byte for the depth of TraceRay, a byte for that of CallShader, and the ray's miss index. */
enum { TRACE_SHIFT = 0, CALL_SHIFT = 8, MISS_SHIFT = 16, DEPTH_MASK = 0xff, MISS_MASK = 0xffff };

enum { TRACE_MISS = 5, TRACE_PAYLOAD = 6, TRACE_OPERANDS = 15, CALL_ARGUMENT = 1 };

static rf_val payload_of(const ir_inst *in)
{
    if (in->op == RF_OP_trace_ray)
        return in->src[TRACE_PAYLOAD];
    return in->op == RF_OP_call_shader ? in->src[CALL_ARGUMENT] : RF_NONE;
}

uint32_t vk_largest_payload(const ir_module *module)
{
    const ir_entry *entry = &module->entries.at[0];
    const ir_function *fn = &module->functions.at[entry->function];
    uint32_t size = entry->info.payload_size;
    for (const ir_inst *in = fn->insts; in < fn->insts + fn->n_insts; in++)
        if (payload_of(in))
            size = RF_MAX(size, ir_reference_size(module, entry, payload_of(in)));
    return (uint32_t)rf_align_up(size, 4);
}

static void grow(rf_job *job, rf_variable_desc *variable, uint32_t size)
{
    if (variable->initial)
        variable->initial = memcpy(rf_zalloc(job, size, 1), variable->initial, variable->size);
    variable->size = size;
}

static bool takes_payload(rf_stage stage)
{
    return stage_is_of_rays(stage) && stage != RF_STAGE_RAY_GENERATION && stage != RF_STAGE_INTERSECTION;
}

void vk_adapt_payloads(vk_adapting *a)
{
    if (!a->variant->program->rays)
        return;
    uint32_t size = a->variant->program->payload_size + 4;
    ir_entry *entry = &a->module->entries.at[0];
    const ir_function *fn = &a->module->functions.at[entry->function];
    if (takes_payload(entry->info.stage))
        entry->info.payload_size = size;
    for (const ir_inst *in = fn->insts; in < fn->insts + fn->n_insts; in++) {
        const ir_inst *ref = &fn->insts[payload_of(in)];
        if (ref->op == RF_OP_variable)
            grow(a->module->job, &a->module->variables.at[IR_ATTR(ref, index)], size);
    }
}

/* Stops the whole run. */
static rf_val stop_with(const vk_adapting *a, rf_val code)
{
    rf_val control = vk_extra_handle(a, VK_BINDING_CONTROL);
    return rf_buf_atomic(a->b, control, RF_NONE, rf_u32(a->b, 0), code, RF_NONE, RF_WITH(.atomic = RF_ATOMIC_UMAX));
}

static void fault_if(const vk_adapting *a, rf_val condition, uint32_t fault, rf_val index)
{
    rf_builder *b = a->b;
    rf_if(b, condition);
    rf_val code = rf_umin(b, index, rf_u32(b, UINT32_MAX >> 8));
    code = rf_ishl(b, code, rf_u32(b, 8));
    code = rf_ior(b, code, rf_u32(b, fault));
    stop_with(a, code);
    rf_return(b, NULL, 0);
    rf_end(b, NULL);
}

/* A ray's miss index is held to the record after the last, and each further hit group's record holds its own index. */
static void report_out_of_table(const vk_adapting *a)
{
    rf_builder *b = a->b;
    bool missed = a->entry->stage == RF_STAGE_MISS;
    rf_val index = missed ? bits_at(b, a->calls, MISS_SHIFT, MISS_MASK) : rf_record_load(b, rf_u32(b, 0), NULL);
    fault_if(a, rf_imm(b, RF_BOOL, true), RAY_FAULT_INDEX + (missed ? RAY_MISS : RAY_HIT), index);
}

void vk_read_call_state(vk_adapting *a)
{
    rf_builder *b = a->b;
    const vk_program *program = a->variant->program;
    if (!program->rays)
        return;
    a->calls = rf_u32(b, 0);
    if (takes_payload(a->entry->stage) && a->module->functions.at[a->module->entries.at[0].function].desc.param_count) {
        rf_val payload = rf_param(b, RF_WITH(.index = 0));
        a->calls = rf_load(b, payload, rf_u32(b, program->payload_size), RF_WITH(.type = RF_I32));
    }
    if (a->stage->is_out_of_table)
        report_out_of_table(a);
}

ir_module *vk_out_of_table_shader(rf_job *job, rf_stage stage)
{
    static const rf_type references[] = {RF_REF, RF_REF};
    ir_module *module = ir_module_create(job);
    rf_builder *b = ir_builder_create(module);
    uint32_t count = takes_payload(stage) + (stage == RF_STAGE_CLOSEST_HIT);
    uint32_t function =
        rf_add_function(b, RF_DESC(rf_function_desc, "out_of_table", .param_count = count, .params = references));
    rf_add_entry(b, function, RF_DESC(rf_entry_info, "out_of_table", stage));
    rf_begin_function(b, function);
    rf_end_function(b);
    return module;
}

/* Counts a call, unless it is one too many, and gives the word for the shader that is called. */
static rf_val deepen(const vk_adapting *a, uint32_t shift, uint32_t most, ray_fault fault)
{
    rf_builder *b = a->b;
    rf_val limit = rf_u32(b, most);
    fault_if(a, rf_ule(b, limit, bits_at(b, a->calls, shift, DEPTH_MASK)), fault, limit);
    rf_val depths = bits_at(b, a->calls, 0, (1u << MISS_SHIFT) - 1);
    return rf_iadd(b, depths, rf_u32(b, 1u << shift));
}

static void pass_word(const vk_adapting *a, rf_val payload, rf_val word)
{
    rf_store(a->b, payload, rf_u32(a->b, a->variant->program->payload_size), &word, 1, NULL);
}

static void trace(const vk_adapting *a, const ir_inst *in, const rf_val *src)
{
    rf_builder *b = a->b;
    rf_val word = deepen(a, TRACE_SHIFT, a->variant->program->rays->max_recursion, RAY_FAULT_RECURSION);
    rf_val miss = bits_at(b, src[TRACE_MISS], 0, MISS_MASK);
    pass_word(a, src[TRACE_PAYLOAD], rf_ior(b, word, rf_ishl(b, miss, rf_u32(b, MISS_SHIFT))));
    rf_val operands[TRACE_OPERANDS];
    memcpy(operands, src, sizeof operands);
    operands[TRACE_MISS] = rf_umin(b, miss, VK_PARAMETER(a, records[RAY_MISS]));
    ir_build_like(b, in, operands);
}

static void call(const vk_adapting *a, const ir_inst *in, const rf_val *src)
{
    pass_word(a, src[CALL_ARGUMENT], deepen(a, CALL_SHIFT, RAY_MAX_CALL_DEPTH, RAY_FAULT_CALL_DEPTH));
    fault_if(a, rf_ule(a->b, VK_PARAMETER(a, records[RAY_CALLABLE]), src[0]), RAY_FAULT_INDEX + RAY_CALLABLE, src[0]);
    ir_build_like(a->b, in, src);
}

bool vk_adapt_ray_op(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    const vk_adapting *a = r->context;
    /* A pipeline that has become a kernel uses its argument block only to report a fault. */
    if (in->op == RF_OP_argument_block) {
        *out = rf_imm(a->b, RF_I64, 0);
        return true;
    }
    if (in->op == RF_OP_global_atomic && r->old->insts[in->src[0]].op == RF_OP_argument_block) {
        *out = stop_with(a, ir_get_access(r->old, in, src).values[0]);
        return true;
    }
    if (!payload_of(in) || !a->variant->program->rays)
        return false;
    (in->op == RF_OP_trace_ray ? trace : call)(a, in, src);
    return true;
}
