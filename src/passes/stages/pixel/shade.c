/* The kernel that shades: inputs, the shader, what it leaves of the coverage, the late tests and the targets. */
#include "passes/stages/helpers.h"
#include "passes/stages/pixel/kernel.h"

typedef struct shading {
    pixel_kernel k;
    helper_lanes helpers;
    const pixel_inputs *inputs;
    wrap_outputs outputs;
    rf_val colors[RF_MAX_TARGETS][4];
    pixel_test test;
    bool tests_late;
} shading;

/* ---- The shader ---- */

static bool lower(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    const shading *s = r->context;
    const rf_val input = pixel_input(s->inputs, in, src);
    if (input) {
        *out = input;
        return true;
    }
    switch (in->op) {
    case RF_OP_store_output: wrap_outputs_store(&s->k.w, &s->outputs, in, src); return true;
    case RF_OP_target_sample_position:
        pixel_sample_offset(&s->k, src[0], out);
        for (uint32_t axis = 0; axis < 2; axis++)
            out[axis] = FLOAT_OP(r->b, fmul, rf_i2f(r->b, RF_F32, out[axis]), 1.0 / PIXEL_SUB);
        return true;
    default: return helpers_lower(&s->helpers, r, in, src, out);
    }
}

/* Whether lanes that nothing needs could do harm, or take long. Otherwise it is quicker to let them run. */
static bool must_stop_idle_lanes(const ir_function *fn)
{
    for (const ir_inst *in = fn->insts; in < fn->insts + fn->n_insts; in++) {
        const bool writes = ir_is(in, IR_WRITES) && in->n_src && fn->insts[in->src[0]].type == RF_HANDLE;
        if (writes || in->op == RF_OP_loop || ir_is(in, IR_WAVE | IR_QUERY))
            return true;
    }
    return false;
}

static rf_val lanes_to_run(const shading *s, rf_val live)
{
    rf_builder *b = s->k.b;
    if (!must_stop_idle_lanes(&s->k.w.old))
        return imm_bool(b, true);
    if (!s->helpers.are_noticed)
        return INT_OP(b, ine, live, 0);
    /* The quad_read shows pass_hoist_derivatives that this splits no quad. */
    rf_val in_quad = rf_wave_reduce(b, live, RF_WITH(.op = RF_OP_ior, .cluster = 4));
    return INT_OP(b, ine, pixel_spread(&s->k, in_quad, 0), 0);
}

static void run_shader(shading *s, rf_val live)
{
    pixel_kernel *k = &s->k;
    rf_builder *b = k->b;
    if (k->sample || k->plan->is_ordered)
        pass_restart_variables(b, k->pipeline->shader->variables.count);
    s->inputs = pixel_inputs_begin(k);
    s->outputs = wrap_outputs_begin(&k->w, RF_SIGNATURE_OUTPUT, 0);
    helpers_set(&s->helpers, INT_OP(b, ieq, live, 0));
    rf_val runs = lanes_to_run(s, live);
    s->helpers.body = rf_block(b);
    rf_if(b, runs);
    wrap_replay(&k->w, &k->w.old, lower, s);
    rf_end(b, NULL);
    rf_end(b, NULL);
}

/* ---- Its outputs ---- */

/* RF_NONE if the shader has none. */
static rf_val output_word(const shading *s, rf_semantic semantic, uint32_t index, uint32_t column)
{
    const rf_entry_info *entry = &s->k.w.entry.info;
    const rf_element_info *element = pixel_find_output(entry, semantic, index);
    if (!element || column >= element->columns)
        return RF_NONE;
    const uint32_t which = (uint32_t)(element - entry->elements[RF_SIGNATURE_OUTPUT]);
    const uint32_t offset = stage_offset(&s->outputs.layout, which, index - element->semantic_index, column);
    return wrap_outputs_word(&s->k.w, &s->outputs, offset);
}

static void read_outputs(shading *s)
{
    rf_builder *b = s->k.b;
    for (uint32_t i = 0; i < RF_MAX_TARGETS * 4; i++) {
        rf_val word = output_word(s, RF_SEMANTIC_TARGET, i / 4, i % 4);
        s->colors[i / 4][i % 4] = word ? word : rf_u32(b, 0);
    }
    rf_val depth = output_word(s, RF_SEMANTIC_DEPTH, 0, 0);
    s->test.depth = depth ? as_f32(b, depth) : RF_NONE;
    s->test.stencil_reference = output_word(s, RF_SEMANTIC_STENCIL_REF, 0, 0);
    s->test.writes = s->k.plan->writes_depth;
}

/* The first samples of each pixel, in proportion to alpha. */
static rf_val coverage_of_alpha(const pixel_kernel *k, rf_val alpha)
{
    rf_builder *b = k->b;
    const uint32_t samples = k->state->samples, in_each_pixel = PIXEL_LIVE_BITS / ((1u << samples) - 1);
    rf_val count = rf_f2i(b, RF_I32, FLOAT_OP(b, fadd, FLOAT_OP(b, fmul, rf_fsat(b, alpha), samples), 0.5));
    return INT_OP(b, imul, INT_OP(b, isub, INT_ROP(b, ishl, 1, count), 1), in_each_pixel);
}

static rf_val surviving_samples(const shading *s, rf_val live)
{
    rf_builder *b = s->k.b;
    live = zero_unless(b, rf_inot(b, helpers_ask(&s->helpers)), live);
    rf_val coverage = output_word(s, RF_SEMANTIC_COVERAGE, 0, 0);
    if (s->k.state->alpha_to_coverage)
        coverage = coverage_of_alpha(&s->k, as_f32(b, s->colors[0][3]));
    return coverage ? rf_iand(b, live, coverage) : live;
}

static rf_val merge_sample(pixel_kernel *k, const pixel_spot *spot, void *context)
{
    shading *s = context;
    rf_val passes = s->tests_late ? pixel_test_sample(k, spot, &s->test) : spot->is_live;
    for (uint32_t target = 0; target < RF_MAX_TARGETS; target++)
        pixel_merge(k, target, spot, passes, s->colors);
    return passes;
}

static rf_val merge_samples(pixel_kernel *k, rf_val live, void *context)
{
    return pixel_each_sample(k, live, merge_sample, context);
}

/* Plain stores need no care, since those of a wave happen in the order of its lanes. */
static bool merges_in_order(const shading *s)
{
    bool reads = s->k.coarse || (s->tests_late && s->k.plan->writes_depth);
    for (uint32_t target = 0; target < RF_MAX_TARGETS; target++)
        reads |= pixel_reads_target(s->k.state, target);
    return reads && !s->k.plan->is_ordered;
}

/* ---- Invocations ---- */

static void invoke(shading *s, rf_val live)
{
    run_shader(s, live);
    read_outputs(s);
    live = surviving_samples(s, live);
    if (merges_in_order(s))
        pixel_in_order(&s->k, live, false, merge_samples, s);
    else
        merge_samples(&s->k, live, s);
}

static void invoke_for_each_sample(shading *s, rf_val live)
{
    rf_builder *b = s->k.b;
    const rf_val first = rf_u32(b, 0);
    rf_label loop = s->k.sample = rf_loop(b, &first, 1);
    rf_val own = rf_iand(b, live, INT_ROP(b, ishl, 1, loop));
    rf_if(b, rf_wave_any(b, INT_OP(b, ine, own, 0), NULL));
    invoke(s, own);
    rf_end(b, NULL);
    rf_val next = INT_OP(b, iadd, loop, 1);
    rf_if(b, INT_OP(b, ult, next, s->k.state->samples));
    rf_continue(b, loop, &next, 1);
    rf_end(b, NULL);
    rf_end(b, NULL);
}

static rf_val shade(pixel_kernel *k, rf_val live, void *context)
{
    if (k->pipeline->per_sample && k->state->samples > 1)
        invoke_for_each_sample(context, live);
    else
        invoke(context, live);
    return rf_u32(k->b, 0);
}

ir_module *pass_wrap_pixel(rf_job *job, const pixel_variant *variant)
{
    const pixel_plan *plan = variant->plan;
    shading s = {
        .k = pixel_begin(ir_module_copy(job, variant->pipeline->shader), variant),
        .tests_late = plan->tests == PIXEL_TESTS_FILTER || plan->tests == PIXEL_TESTS_LATE,
    };
    s.helpers = helpers_begin(s.k.b, &s.k.w.entry, &s.k.w.old);
    if (plan->is_ordered)
        pixel_in_order(&s.k, s.k.live, true, shade, &s);
    else
        shade(&s.k, s.k.live, &s);
    wrap_end(&s.k.w);
    return s.k.w.module;
}
