/* The tests of depth bounds, stencil and depth, with the arithmetic of docs/using/rasterising.md. */
#include "passes/stages/pixel/kernel.h"

rf_val pixel_depth_at(const pixel_kernel *k, const rf_val position[2])
{
    rf_builder *b = k->b;
    const bool was_precise = rf_set_precise(b, true);
    rf_val z = PIXEL_FLOAT(k, z);
    for (uint32_t axis = 0; axis < 2; axis++) {
        rf_val origin = axis ? PIXEL_FIELD(k, y) : PIXEL_FIELD(k, x);
        rf_val slope = axis ? PIXEL_FLOAT(k, dzdy) : PIXEL_FLOAT(k, dzdx);
        z = rf_fadd(b, z, rf_fmul(b, slope, rf_i2f(b, RF_F32, rf_isub(b, position[axis], origin))));
    }
    rf_set_precise(b, was_precise);
    return z;
}

/* Of two floats, or of two codes. */
static rf_val compare(rf_builder *b, rf_compare how, rf_val x, rf_val y)
{
    const bool floats = ir_is_float(rf_type_of(b, x));
    const rf_op less = floats ? RF_OP_flt : RF_OP_ilt, at_most = floats ? RF_OP_fle : RF_OP_ile;
    switch (how) {
    case RF_COMPARE_NEVER: return imm_bool(b, false);
    case RF_COMPARE_LESS: return build_binary(b, less, x, y);
    case RF_COMPARE_LESS_EQUAL: return build_binary(b, at_most, x, y);
    case RF_COMPARE_GREATER: return build_binary(b, less, y, x);
    case RF_COMPARE_GREATER_EQUAL: return build_binary(b, at_most, y, x);
    case RF_COMPARE_EQUAL: return build_binary(b, floats ? RF_OP_feq : RF_OP_ieq, x, y);
    case RF_COMPARE_NOT_EQUAL: return build_binary(b, floats ? RF_OP_fne : RF_OP_ine, x, y);
    default: return imm_bool(b, true);
    }
}

/* ---- Stencil ---- */

static rf_val stencil_op(rf_builder *b, rf_stencil_op op, rf_val stored, rf_val reference)
{
    switch (op) {
    case RF_STENCIL_ZERO: return rf_u32(b, 0);
    case RF_STENCIL_REPLACE: return reference;
    case RF_STENCIL_INCREMENT_CLAMP: return INT_OP(b, imin, INT_OP(b, iadd, stored, 1), UINT8_MAX);
    case RF_STENCIL_DECREMENT_CLAMP: return INT_OP(b, imax, INT_OP(b, isub, stored, 1), 0);
    case RF_STENCIL_INVERT: return rf_inot(b, stored);
    case RF_STENCIL_INCREMENT: return INT_OP(b, iadd, stored, 1);
    case RF_STENCIL_DECREMENT: return INT_OP(b, isub, stored, 1);
    default: return stored;
    }
}

typedef struct stencil_result {
    rf_val passes, value;
} stencil_result;

static stencil_result test_face(rf_builder *b, const rf_stencil_face *face, rf_val stored, rf_val reference,
                                rf_val depth_passes)
{
    const uint8_t read = (uint8_t)~face->ignored_bits, written = (uint8_t)~face->kept_bits;
    rf_val given = INT_OP(b, iand, reference, read);
    rf_val passes = compare(b, face->compare, given, INT_OP(b, iand, stored, read));
    rf_val value = stencil_op(b, face->pass, stored, reference);
    value = rf_select(b, depth_passes, value, stencil_op(b, face->depth_fail, stored, reference));
    value = rf_select(b, passes, value, stencil_op(b, face->fail, stored, reference));
    value = INT_OP(b, iand, value, written);
    return (stencil_result){passes, rf_ior(b, value, INT_OP(b, iand, stored, face->kept_bits))};
}

static stencil_result test_stencil(const pixel_kernel *k, const pixel_test *test, rf_val stored, rf_val depth_passes)
{
    rf_builder *b = k->b;
    rf_val is_back = INT_OP(b, ine, INT_OP(b, iand, PIXEL_FIELD(k, flags), PIXEL_FACES_BACK), 0);
    rf_val reference = test->stencil_reference;
    if (!reference) {
        rf_val back = PIXEL_CALL(k, stencil_references[1]);
        reference = rf_select(b, is_back, back, PIXEL_CALL(k, stencil_references[0]));
    }
    const stencil_result front = test_face(b, &k->state->stencil_front, stored, reference, depth_passes);
    const stencil_result back = test_face(b, &k->state->stencil_back, stored, reference, depth_passes);
    rf_val passes = rf_select(b, is_back, back.passes, front.passes);
    return (stencil_result){passes, rf_select(b, is_back, back.value, front.value)};
}

/* ---- Depth ---- */

/* The code of a depth, within the viewport's range. A NaN becomes its least. */
static rf_val depth_code(const pixel_kernel *k, const texel_view *view, rf_val z)
{
    rf_builder *b = k->b;
    rf_val least = PIXEL_FLOAT(k, min_depth);
    rf_val most = PIXEL_FLOAT(k, max_depth);
    z = rf_select(b, rf_flt(b, least, z), z, least);
    z = rf_select(b, rf_flt(b, z, most), z, most);
    const rf_val zero = rf_u32(b, 0), words[4] = {bits_of(b, z), zero, zero, zero};
    rf_val raw[4];
    texel_encode(view, words, raw);
    return raw[0];
}

static rf_val is_within_bounds(const pixel_kernel *k, const texel_view *view, const rf_val raw[4])
{
    rf_builder *b = k->b;
    rf_val words[4];
    texel_decode(view, raw, words);
    rf_val stored = as_f32(b, words[0]);
    rf_val above_least = rf_fle(b, as_f32(b, PIXEL_CALL(k, depth_bounds[0])), stored);
    return rf_iand(b, above_least, rf_fle(b, stored, as_f32(b, PIXEL_CALL(k, depth_bounds[1]))));
}

static rf_val with_bits(rf_builder *b, rf_val word, uint32_t mask, rf_val bits)
{
    return rf_ior(b, INT_OP(b, iand, word, ~mask), bits);
}

rf_val pixel_test_sample(pixel_kernel *k, const pixel_spot *spot, const pixel_test *test)
{
    rf_builder *b = k->b;
    const rf_graphics_desc *state = k->state;
    const texel_view view = texel_view_of_format(b, &k->tables, state->depth_format, RF_NONE);
    const uint32_t depth_bits = view.format->bits[0], depth_mask = UINT32_MAX >> (32 - depth_bits);
    rf_val raw[4];
    pixel_load(k, PIXEL_DEPTH_REGION, spot, raw);
    rf_val tested = spot->is_live;
    if (state->depth_bounds_test)
        tested = rf_iand(b, tested, is_within_bounds(k, &view, raw));

    rf_val code = depth_code(k, &view, test->depth ? test->depth : pixel_depth_at(k, spot->position));
    rf_val given = code, stored = texel_code(&view, raw, 0);
    if (view.format->encoding == RF_ENCODING_FLOAT) {
        given = as_f32(b, given);
        stored = as_f32(b, stored);
    }
    rf_val passes = compare(b, state->depth_compare, given, stored);

    const bool has_stencil = k->pipeline->stencil_test && view.format->stencil_bits;
    if (has_stencil) {
        rf_val *word = &raw[depth_bits / 32];
        const uint32_t shift = depth_bits % 32;
        const stencil_result stencil = test_stencil(k, test, bits_at(b, *word, shift, UINT8_MAX), passes);
        *word = with_bits(b, *word, (uint32_t)UINT8_MAX << shift, INT_OP(b, ishl, stencil.value, shift));
        passes = rf_iand(b, passes, stencil.passes);
    }
    passes = rf_iand(b, passes, tested);

    if (state->depth_compare && !state->depth_read_only) {
        rf_val written = with_bits(b, raw[0], depth_mask, code);
        raw[0] = has_stencil ? rf_select(b, passes, written, raw[0]) : written;
    }
    if (test->writes)
        pixel_store(k, PIXEL_DEPTH_REGION, spot, has_stencil ? tested : passes, raw);
    return passes;
}

/* ---- The kernel of the early tests ---- */

static rf_val test_early(pixel_kernel *k, const pixel_spot *spot, void *test)
{
    return pixel_test_sample(k, spot, test);
}

static rf_val test_all_early(pixel_kernel *k, rf_val live, void *test)
{
    return pixel_each_sample(k, live, test_early, test);
}

static ir_module *empty_module(rf_job *job)
{
    ir_module *module = ir_module_create(job);
    rf_builder *b = ir_builder_create(module);
    const uint32_t function = rf_add_function(b, RF_DESC(rf_function_desc, .name = "early_tests"));
    rf_add_entry(b, function, RF_DESC(rf_entry_info, .name = "early_tests", .stage = RF_STAGE_PIXEL));
    return module;
}

ir_module *pass_early_tests(rf_job *job, const pixel_variant *variant)
{
    pixel_kernel k = pixel_begin(empty_module(job), variant);
    rf_builder *b = k.b;
    pixel_test test = {.writes = k.plan->writes_depth && k.plan->tests == PIXEL_TESTS_EARLY};
    rf_val live =
        test.writes ? pixel_in_order(&k, k.live, false, test_all_early, &test) : test_all_early(&k, k.live, &test);
    rf_val word = rf_ior(b, live, INT_OP(b, ishl, k.rasterised, PIXEL_RASTERISED_SHIFT));
    rf_val coverage = PIXEL_CALL(&k, coverage);
    rf_global_store(b, coverage, k.item, imm_bool(b, true), &word, 1, NULL);
    wrap_end(&k.w);
    return k.w.module;
}
