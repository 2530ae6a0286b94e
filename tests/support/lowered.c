/* A ref device whose launch lowers the module first. */
#include "support/lowered.h"

#include "devices/linear.h"
#include "ir/emit.h"
#include "passes/linear/linear.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SPECIALISED, GENERAL, MOST_DEVICES = 20 };

const pass_texture_hardware *test_lowered_hardware;
bool test_lowered_quads;
uint32_t test_lowered_instructions;
static test_target lowering[4], all[MOST_DEVICES];
static device_ops lowering_ops;
static const device_ops *ref_ops;

static bool load_plainly(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    rf_builder *b = r->b;
    if (in->op == RF_OP_pick_word)
        *out = rf_global_load(b, src[0], scaled_sum(b, src[2], 4, src[1]), imm_bool(b, true), RF_WITH(.type = RF_I32));
    if (in->op != RF_OP_texel_quad)
        return in->op == RF_OP_pick_word;
    const uint32_t bytes = IR_ATTR(in, index), row_words = (bytes + 1) / 2;
    for (uint32_t k = 0; k < IR_ATTR(in, count); k++) {
        rf_val row = scaled_sum(b, src[4], k / row_words, src[1]);
        out[k] = rf_u32(b, 0);
        for (uint32_t at = k % row_words * 4; at < RF_MIN(k % row_words * 4 + 4, 2 * bytes); at++) {
            rf_val offset = INT_OP(b, iadd, scaled_sum(b, src[3], at / bytes, row), at % bytes);
            rf_val byte = rf_global_load(b, src[0], offset, src[2], RF_WITH(.type = RF_I8));
            out[k] = scaled_sum(b, rf_u2u(b, RF_I32, byte), 1u << at % 4 * 8, out[k]);
        }
    }
    return true;
}

static void launch_lowered(rf_job *job, const device_kernel *kernel, device_dispatch *work)
{
    ir_module *module = ir_module_copy(job, kernel->shader.module);
    bool specialised = kernel->device == lowering[SPECIALISED].device;
    const binding_facts *facts = specialised ? linear_binding_facts(job, module, work) : NULL;
    const pass_target target = {.facts = facts, .hardware = test_lowered_hardware, .texel_quads = test_lowered_quads};
    pass_lower_resources(module, &target);
    if (test_lowered_quads)
        ir_rewrite_module(module, load_plainly, NULL);
    pass_op_set all;
    for (size_t op = 0; op < RF_COUNT(all.has); op++)
        all.has[op] = true;
    pass_lower_maths(module, &all);
    test_lowered_instructions = 0;
    for (uint32_t i = 0; i < module->functions.count; i++)
        test_lowered_instructions += module->functions.at[i].n_insts;
    rf_function_desc *entry = &module->functions.at[module->entries.at[0].function].desc;
    if (entry->denormals == RF_DENORMALS_FLUSH) {
        pass_flush_denormals(module);
        module->functions.at[module->entries.at[0].function].desc.denormals = RF_DENORMALS_PRESERVE;
    }
    device_kernel lowered = *kernel;
    lowered.shader.module = module;
    ref_ops->create_kernel(job, &lowered);
    ref_ops->launch(job, &lowered, work);
}

static void close_devices(void)
{
    rf_device_close(lowering[SPECIALISED].device);
    rf_device_close(lowering[GENERAL].device);
}

static void open_devices(void)
{
    test_target *next = all;
    for (const test_target *t = test_devices(); t->device; t++) {
        *next++ = *t;
        if (!strcmp(rf_device_describe(t->device)->name, "cpu"))
            lowering[GENERAL + 1] = *t;
    }
    for (test_target *t = lowering; t <= &lowering[GENERAL]; t++) {
        rf_error error;
        *t = test_devices()[0];
        CHECK_OK(rf_device_open(RF_DESC(rf_device_desc, .name = "ref"), &t->device, &error), error);
        snprintf(t->name, sizeof t->name, "lowered IR %s facts", t == lowering ? "with" : "without");
        ref_ops = t->device->ops;
        lowering_ops = *ref_ops;
        lowering_ops.launch = launch_lowered;
        t->device->ops = &lowering_ops;
        *next++ = *t;
    }
    test_at_end(close_devices);
}

const test_target *test_all_devices(void)
{
    if (!all[0].device)
        open_devices();
    return all;
}

const test_target *test_lowering_devices(void)
{
    test_all_devices();
    return lowering;
}

bool test_compiles(const test_target *t)
{
    return strcmp(rf_device_describe(t->device)->name, "ref") != 0;
}
