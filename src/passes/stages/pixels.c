/* Pixel shaders without a rasterizer, and the triangle that stands in for their geometry. A pixel outside the targets
 * is a helper. */
#include "passes/stages/pixels.h"

#include "passes/stages/helpers.h"
#include "passes/stages/wrap.h"
#include "texel/format.h"

/* The function's state is a variable with four words for each target. */
enum { COLOUR_BYTES = 16 };

typedef struct pixels {
    rf_builder *b;
    ir_entry entry;
    helper_lanes helpers;
    rf_val state, position[2], size[2];
} pixels;

/* Column `column` of (u, v, 0, 1). */
static rf_val coordinate(rf_builder *b, const rf_val uv[2], uint32_t column)
{
    return column < 2 ? uv[column] : rf_f32(b, column - 2);
}

/* The triangle's corners have the texture coordinates (0, 0), (2, 0) and (0, 2). */
static void corner(rf_builder *b, rf_val vertex, rf_val uv[2])
{
    for (uint32_t i = 0; i < 2; i++)
        uv[i] = zero_unless(b, INT_OP(b, ieq, vertex, i + 1), rf_f32(b, 2));
}

/* ---- Inputs and outputs ---- */

/* `shift` is in pixels; it and `vertex` may be RF_NONE. */
static rf_val float_input(const pixels *p, const rf_element_info *element, uint32_t column, rf_val vertex,
                          const rf_val shift[2])
{
    rf_builder *b = p->b;
    rf_val at[2], uv[2];
    for (int i = 0; i < 2; i++) {
        at[i] = FLOAT_OP(b, fadd, rf_u2f(b, RF_F32, p->position[i]), 0.5);
        at[i] = shift[i] ? rf_fadd(b, at[i], shift[i]) : at[i];
        uv[i] = rf_fdiv(b, at[i], rf_u2f(b, RF_F32, p->size[i]));
    }
    if (vertex || element->interpolation == RF_INTERPOLATION_FLAT)
        corner(b, vertex ? vertex : rf_u32(b, 0), uv);
    switch (element->system_value) {
    case RF_SEMANTIC_ARBITRARY: return coordinate(b, uv, column);
    case RF_SEMANTIC_POSITION: return coordinate(b, at, column);
    case RF_SEMANTIC_BARYCENTRICS:
        return FLOAT_OP(b, fmul, column ? uv[column > 1] : FLOAT_ROP(b, fsub, 2, rf_fadd(b, uv[0], uv[1])), 0.5);
    default: return rf_f32(b, 0);
    }
}

static const rf_element_info *element_of(const pixels *p, const ir_inst *in, rf_signature signature)
{
    if (IR_ATTR(in, index) >= p->entry.info.element_count[signature] ||
        (in->op != RF_OP_interpolate && IR_ATTR(in, signature) != signature))
        ir_fail(p->b, RF_ERR_MALFORMED, "%s names an element that the pixel shader lacks", ir_ops[in->op].name);
    return &p->entry.info.elements[signature][IR_ATTR(in, index)];
}

static rf_val input(const pixels *p, const ir_inst *in, const rf_val *src)
{
    const rf_element_info *element = element_of(p, in, RF_SIGNATURE_INPUT);
    rf_type type = (rf_type)in->type;
    if (!ir_is_float(type))
        return rf_imm(p->b, type, element->system_value == RF_SEMANTIC_FRONT_FACE);
    bool loads = in->op == RF_OP_load_input;
    rf_val shift[2] = {loads ? RF_NONE : src[2], loads ? RF_NONE : src[3]};
    for (uint32_t axis = 0; axis < 2; axis++)
        if (shift[axis] && IR_ATTR(in, coarse))
            shift[axis] = wrap_pixel_offset(p->b, shift[axis], rf_u32(p->b, 1));
    return rf_f2f(p->b, type, float_input(p, element, IR_ATTR(in, component), loads ? src[1] : RF_NONE, shift));
}

static rf_val state_word(const pixels *p, uint32_t offset)
{
    return rf_load(p->b, p->state, rf_u32(p->b, offset), RF_WITH(.type = RF_I32));
}

static void leave_if(const pixels *p, rf_val condition)
{
    rf_if(p->b, condition);
    rf_return(p->b, NULL, 0);
    rf_end(p->b, NULL);
}

static void output(const pixels *p, const ir_inst *in, const rf_val *src)
{
    rf_builder *b = p->b;
    const rf_element_info *element = element_of(p, in, RF_SIGNATURE_OUTPUT);
    rf_val value = src[2];
    if (ir_is_float(rf_type_of(b, value)))
        value = bits_of(b, rf_f2f(b, RF_F32, value));
    else
        value = element->is_signed ? rf_i2i(b, RF_I32, value) : rf_u2u(b, RF_I32, value);
    if (element->system_value != RF_SEMANTIC_TARGET && element->system_value != RF_SEMANTIC_COVERAGE)
        return;
    /* The coverage is kept as one more target. */
    rf_val target =
        INT_OP(b, iadd, src[0], element->system_value == RF_SEMANTIC_TARGET ? element->semantic_index : RF_MAX_TARGETS);
    rf_val offset = INT_OP(b, iadd, INT_OP(b, imul, target, COLOUR_BYTES), 4 * IR_ATTR(in, component));
    rf_store(b, p->state, offset, &value, 1, NULL);
}

static rf_val system_value(const pixels *p, const ir_inst *in)
{
    switch (IR_ATTR(in, sysval)) {
    case RF_SV_sample_count: return rf_u32(p->b, 1);
    case RF_SV_coverage:
    case RF_SV_inner_coverage: return rf_u2u(p->b, RF_I32, rf_inot(p->b, helpers_ask(&p->helpers)));
    case RF_SV_sample_index:
    case RF_SV_view_id:
    case RF_SV_primitive_id: return rf_u32(p->b, 0);
    default: return RF_NONE;
    }
}

static bool lower(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    const pixels *p = r->context;
    switch (in->op) {
    case RF_OP_load_input:
    case RF_OP_interpolate: *out = input(p, in, src); return true;
    case RF_OP_store_output: output(p, in, src); return true;
    case RF_OP_sysval: return (*out = system_value(p, in));
    case RF_OP_target_sample_position: out[0] = out[1] = rf_f32(p->b, 0); return true;
    case RF_OP_return: rf_break(p->b, p->helpers.body, NULL, 0); return true;
    case RF_OP_call: ir_fail(p->b, RF_ERR_UNSUPPORTED, "a pixel shader that runs alone cannot keep its calls");
    default: return helpers_lower(&p->helpers, r, in, src, out);
    }
}

/* ---- The compute shader ---- */

static const rf_element_info *find_output(const pixels *p, uint32_t system_value, uint32_t index)
{
    for (uint32_t i = 0; i < p->entry.info.element_count[RF_SIGNATURE_OUTPUT]; i++) {
        const rf_element_info *element = &p->entry.info.elements[RF_SIGNATURE_OUTPUT][i];
        if (element->system_value == system_value && index - element->semantic_index < element->rows)
            return element;
    }
    return NULL;
}

static rf_val add_target(const pixels *p, uint32_t target, rf_format format)
{
    enum { RESERVED_SPACE = 0x7ffffff0 };
    const rf_format_info *texel = rf_format_describe(format);
    const rf_element_info *element = find_output(p, RF_SEMANTIC_TARGET, target);
    uint32_t binding = rf_add_binding(
        p->b, RF_DESC(rf_binding_info, .name = rf_sprintf(ir_builder_module(p->b)->job, "SV_Target%u", target),
                      .reg_class = RF_CLASS_UAV, .kind = RF_KIND_2D, .space = RESERVED_SPACE, .reg = target, .count = 1,
                      .type = (element ? !ir_is_float(element->type) : texel->is_integer) ? RF_I32 : RF_F32,
                      .channels = 4, .is_signed = texel->encoding == RF_ENCODING_SINT));
    return rf_handle(p->b, rf_u32(p->b, 0), RF_WITH(.index = binding));
}

static void begin_pixel(pixels *p, rf_val target)
{
    enum { STATE_BYTES = (RF_MAX_TARGETS + 1) * COLOUR_BYTES };
    rf_builder *b = p->b;
    uint32_t state = rf_add_variable(b, RF_DESC(rf_variable_desc, .name = "pixel", .size = STATE_BYTES));
    p->state = rf_variable(b, RF_WITH(.index = state));
    const rf_val zero = rf_u32(b, 0), zeros[4] = {zero, zero, zero, zero};
    for (uint32_t target_index = 0; target_index < RF_MAX_TARGETS; target_index++)
        if (find_output(p, RF_SEMANTIC_TARGET, target_index))
            rf_store(b, p->state, rf_u32(b, target_index * COLOUR_BYTES), zeros, 4, NULL);

    rf_val size = rf_tex_size(b, &(rf_tex_args){.texture = target}, NULL);
    rf_val outside = imm_bool(b, false);
    for (uint32_t i = 0; i < 2; i++) {
        p->size[i] = size + i;
        p->position[i] = rf_sysval(b, RF_WITH(.sysval = RF_SV_thread_id, .component = i));
        outside = rf_ior(b, outside, rf_ule(b, p->size[i], p->position[i]));
    }
    /* A quad is outside if its top left pixel is. */
    leave_if(p, p->helpers.are_noticed ? rf_quad_read(b, outside, zero, NULL) : outside);
    helpers_set(&p->helpers, outside);
}

/* A pixel has its inputs from the start, wherever the shader loads them. The builder will find these values again. */
static void compute_inputs(const pixels *p, const ir_function *old)
{
    for (const ir_inst *in = old->insts; in < old->insts + old->n_insts; in++) {
        if (in->op != RF_OP_load_input && in->op != RF_OP_interpolate)
            continue;
        rf_val src[4] = {0}; /* an operand that is not a constant is left out */
        for (uint32_t k = 0; k < in->n_src; k++) {
            const ir_inst *operand = &old->insts[in->src[k]];
            if (operand->op == RF_OP_constant)
                src[k] = rf_imm(p->b, (rf_type)operand->type, operand->bits);
        }
        input(p, in, src);
    }
}

static void end_pixel(const pixels *p, const rf_val targets[RF_MAX_TARGETS])
{
    rf_builder *b = p->b;
    leave_if(p, helpers_ask(&p->helpers));
    if (find_output(p, RF_SEMANTIC_COVERAGE, 0))
        leave_if(p, INT_OP(b, ieq, INT_OP(b, iand, state_word(p, RF_MAX_TARGETS * COLOUR_BYTES), 1), 0));
    for (uint32_t i = 0; i < RF_MAX_TARGETS; i++) {
        const rf_element_info *element = find_output(p, RF_SEMANTIC_TARGET, i);
        if (!targets[i] || !element)
            continue;
        rf_tex_args args = {.texture = targets[i], .coord = {p->position[0], p->position[1]}};
        for (uint32_t k = 0; k < 4; k++) {
            rf_val word = state_word(p, i * COLOUR_BYTES + 4 * k);
            args.value[k] = ir_is_float(element->type) ? as_f32(b, word) : word;
        }
        rf_tex_store(b, &args, NULL);
    }
}

void pass_pixels_to_compute(ir_module *module, const rf_format formats[RF_MAX_TARGETS])
{
    const ir_entry entry = module->entries.at[0];
    const ir_function old = module->functions.at[entry.function];
    pixels p = {.b = ir_builder_create(module), .entry = entry};
    module->entries.at[0] = (ir_entry){
        .info = {sizeof entry.info, entry.info.name, RF_STAGE_COMPUTE, {PIXEL_TILE, PIXEL_TILE, 1}},
        .function = entry.function,
        .quad_2d = true,
    };
    rf_begin_function(p.b, entry.function);
    p.helpers = helpers_begin(p.b, &entry, &old);
    rf_val targets[RF_MAX_TARGETS] = {0}, any = RF_NONE;
    for (uint32_t i = 0; i < RF_MAX_TARGETS; i++)
        if (formats[i])
            any = targets[i] = add_target(&p, i, formats[i]);
    begin_pixel(&p, any);
    if (p.helpers.are_noticed)
        compute_inputs(&p, &old);
    p.helpers.body = rf_block(p.b);
    ir_replay(p.b, &old, lower, &p);
    rf_end(p.b, NULL);
    end_pixel(&p, targets);
    rf_end_function(p.b);
    ir_sweep(module, &module->functions.at[entry.function]);
}

/* ---- The vertex shader ---- */

static void give(rf_builder *b, const rf_element_info *element, uint32_t index, const rf_val xy[2])
{
    for (uint32_t row = 0; row < element->rows; row++)
        for (uint32_t column = 0; column < element->columns; column++) {
            rf_val value = ir_is_float(element->type) ? rf_f2f(b, element->type, coordinate(b, xy, column))
                                                      : rf_imm(b, element->type, 0);
            rf_store_output(b, rf_u32(b, row), RF_NONE, value,
                            RF_WITH(.signature = RF_SIGNATURE_OUTPUT, .index = index, .component = column));
        }
}

ir_module *pass_covering_triangle(rf_job *job, const rf_entry_info *pixel)
{
    const rf_element_info vertex_id = {"SV_VertexID",  0,         RF_SEMANTIC_VERTEX_ID,
                                       .type = RF_I32, .rows = 1, .columns = 1};
    RF_ARRAY(rf_element_info) outputs = {0};
    RF_PUSH(job, &outputs,
            (rf_element_info){"SV_Position", 0, RF_SEMANTIC_POSITION, .type = RF_F32, .rows = 1, .columns = 4});
    for (uint32_t i = 0; i < pixel->element_count[RF_SIGNATURE_INPUT]; i++)
        if (pixel->elements[RF_SIGNATURE_INPUT][i].system_value == RF_SEMANTIC_ARBITRARY)
            RF_PUSH(job, &outputs, pixel->elements[RF_SIGNATURE_INPUT][i]);

    ir_module *module = ir_module_create(job);
    rf_builder *b = ir_builder_create(module);
    uint32_t function = rf_add_function(b, RF_DESC(rf_function_desc, .name = "cover"));
    rf_add_entry(b, function,
                 RF_DESC(rf_entry_info, .name = "cover", .stage = RF_STAGE_VERTEX, .element_count = {1, outputs.count},
                         .elements = {&vertex_id, outputs.at}));
    rf_begin_function(b, function);
    rf_val uv[2], clip[2];
    corner(b, rf_load_input(b, rf_u32(b, 0), RF_NONE, RF_WITH(.type = RF_I32)), uv);
    clip[0] = FLOAT_OP(b, fsub, FLOAT_OP(b, fmul, uv[0], 2), 1);
    clip[1] = FLOAT_ROP(b, fsub, 1, FLOAT_OP(b, fmul, uv[1], 2));
    for (uint32_t i = 0; i < outputs.count; i++)
        give(b, &outputs.at[i], i, i ? uv : clip);
    rf_end_function(b);
    return module;
}
