/* A pixel shader's inputs. An attribute is a + u (b - a) + v (c - a), from the corners in the record, so one
 * that is the same at all three is exact. What the shader's code needs of the record is loaded ahead of it; the sweep
 * removes the rest. */
#include "passes/stages/pixel/kernel.h"

/* One word of an input. */
typedef struct attribute {
    rf_val corners[3];
    rf_val steps[2]; /* b - a and c - a; RF_NONE if it is flat */
    rf_val value;    /* where it is declared to be taken */
} attribute;

typedef struct planes {
    rf_val origin[2], at_origin[3], slopes[2][3], w_scale;
} planes;

struct pixel_inputs {
    const pixel_kernel *k;
    planes perspective, linear;
    rf_val center[2], centroid[2], at_sample[2];
    rf_val id, faces_front;
    attribute **attributes; /* by element, then row after row */
};

static planes load_planes(const pixel_kernel *k, size_t at)
{
    rf_builder *b = k->b;
    planes p;
    p.origin[0] = pixel_word(k, at + offsetof(pixel_planes, origin_x));
    p.origin[1] = pixel_word(k, at + offsetof(pixel_planes, origin_y));
    p.w_scale = as_f32(b, pixel_word(k, at + offsetof(pixel_planes, w_scale)));
    for (size_t i = 0; i < 3; i++) {
        p.at_origin[i] = as_f32(b, pixel_word(k, at + offsetof(pixel_planes, at_origin) + 4 * i));
        p.slopes[0][i] = as_f32(b, pixel_word(k, at + offsetof(pixel_planes, dx) + 4 * i));
        p.slopes[1][i] = as_f32(b, pixel_word(k, at + offsetof(pixel_planes, dy) + 4 * i));
    }
    return p;
}

/* `shift` is NULL, or a further distance in pixels. */
static rf_val plane_at(rf_builder *b, const planes *p, uint32_t which, const rf_val position[2], const rf_val *shift)
{
    rf_val value = p->at_origin[which];
    for (uint32_t axis = 0; axis < 2; axis++) {
        rf_val distance = rf_i2f(b, RF_F32, rf_isub(b, position[axis], p->origin[axis]));
        if (shift)
            distance = rf_fadd(b, distance, FLOAT_OP(b, fmul, shift[axis], PIXEL_SUB));
        value = rf_fadd(b, value, rf_fmul(b, p->slopes[axis][which], distance));
    }
    return value;
}

static const rf_interpolation_info *mode_of(const rf_element_info *element)
{
    const rf_interpolation_info *mode = rf_interpolation_describe(element->interpolation);
    return mode ? mode : rf_interpolation_describe(RF_INTERPOLATION_LINEAR);
}

/* The weights of the corners 1 and 2. */
static void weights_at(const pixel_inputs *inputs, const rf_element_info *element, const rf_val position[2],
                       const rf_val *shift, rf_val weights[2])
{
    rf_builder *b = inputs->k->b;
    const bool is_linear = mode_of(element)->no_perspective;
    const planes *p = is_linear ? &inputs->linear : &inputs->perspective;
    for (uint32_t i = 0; i < 2; i++)
        weights[i] = plane_at(b, p, 1 + i, position, shift);
    if (is_linear)
        return;
    /* 1/w can round to 0 at a corner that is vastly farther than another, and a NaN would outlast all blending. */
    rf_val w = FLOAT_ROP(b, fdiv, 1, FLOAT_OP(b, fadd, plane_at(b, p, 0, position, shift), 0x1p-120));
    for (uint32_t i = 0; i < 2; i++)
        weights[i] = rf_fmul(b, weights[i], w);
}

static rf_val attribute_at(const pixel_inputs *inputs, const rf_element_info *element, const attribute *a,
                           const rf_val position[2], const rf_val *shift)
{
    rf_builder *b = inputs->k->b;
    if (!a->steps[0])
        return a->corners[0];
    rf_val weights[2];
    weights_at(inputs, element, position, shift, weights);
    rf_val value = as_f32(b, a->corners[0]);
    for (uint32_t i = 0; i < 2; i++)
        value = rf_fadd(b, value, rf_fmul(b, a->steps[i], weights[i]));
    return bits_of(b, value);
}

static const rf_val *declared_position(const pixel_inputs *inputs, const rf_element_info *element)
{
    const rf_interpolation_info *mode = mode_of(element);
    if (mode->at_sample)
        return inputs->at_sample;
    return mode->at_centroid ? inputs->centroid : inputs->center;
}

/* ---- Positions ---- */

static void offset_from_center(const pixel_inputs *inputs, rf_val sample, rf_val position[2])
{
    rf_val offset[2];
    pixel_sample_offset(inputs->k, sample, offset);
    for (uint32_t axis = 0; axis < 2; axis++)
        position[axis] = rf_iadd(inputs->k->b, inputs->center[axis], offset[axis]);
}

/* Direct3D 11.3, 3.5.5: the first covered sample, unless all or none are. */
static void find_centroid(pixel_inputs *inputs)
{
    const pixel_kernel *k = inputs->k;
    rf_builder *b = k->b;
    rf_val bits = INT_ROP(b, ishl, k->state->samples, rf_iadd(b, k->log_size[0], k->log_size[1]));
    rf_val all = INT_OP(b, isub, INT_ROP(b, ishl, 1, bits), 1);
    rf_val is_partial = rf_ine(b, k->rasterised, all);
    is_partial = rf_iand(b, is_partial, INT_OP(b, ine, k->rasterised, 0));
    if (k->state->conservative || known_to_be(b, all, 1))
        is_partial = imm_bool(b, false);
    const pixel_spot first = pixel_find_spot(k, rf_find_lsb(b, k->rasterised), k->rasterised);
    for (uint32_t axis = 0; axis < 2; axis++)
        inputs->centroid[axis] = rf_select(b, is_partial, first.position[axis], inputs->center[axis]);
}

/* ---- System values ---- */

static rf_val position_component(const pixel_inputs *inputs, const rf_val position[2], uint32_t column)
{
    const pixel_kernel *k = inputs->k;
    rf_builder *b = k->b;
    if (column < 2)
        return FLOAT_OP(b, fmul, rf_i2f(b, RF_F32, position[column]), 1.0 / PIXEL_SUB);
    if (column == 2)
        return pixel_depth_at(k, position);
    return rf_fdiv(b, inputs->perspective.w_scale, plane_at(b, &inputs->perspective, 0, position, NULL));
}

static rf_val inner_coverage(const pixel_kernel *k)
{
    if (!k->plan->inner_coverage)
        return rf_u32(k->b, 0);
    return k->coarse
               ? rf_select(k->b, INT_OP(k->b, ieq, k->rate, 0), INT_OP(k->b, umin, k->rasterised, 1), k->rasterised)
               : INT_OP(k->b, umin, k->rasterised, 1);
}

/* The words that the rasteriser makes itself, or RF_NONE. */
static rf_val system_word(const pixel_inputs *inputs, uint32_t semantic)
{
    const pixel_kernel *k = inputs->k;
    switch (semantic) {
    case RF_SEMANTIC_PRIMITIVE_ID: return inputs->id;
    case RF_SEMANTIC_FRONT_FACE: return inputs->faces_front;
    case RF_SEMANTIC_SAMPLE_INDEX: return k->sample ? k->sample : rf_u32(k->b, 0);
    case RF_SEMANTIC_COVERAGE: return k->rasterised;
    case RF_SEMANTIC_INNER_COVERAGE: return inner_coverage(k);
    case RF_SEMANTIC_SHADING_RATE: return k->rate;
    case RF_SEMANTIC_VIEW_ID: return PIXEL_CALL(k, view_id);
    default: return RF_NONE;
    }
}

static rf_val sysval(const pixel_inputs *inputs, rf_sysval_id id)
{
    switch (id) {
    case RF_SV_sample_count: return rf_u32(inputs->k->b, inputs->k->state->samples);
    case RF_SV_sample_index: return system_word(inputs, RF_SEMANTIC_SAMPLE_INDEX);
    case RF_SV_coverage: return system_word(inputs, RF_SEMANTIC_COVERAGE);
    case RF_SV_inner_coverage: return system_word(inputs, RF_SEMANTIC_INNER_COVERAGE);
    case RF_SV_primitive_id: return system_word(inputs, RF_SEMANTIC_PRIMITIVE_ID);
    case RF_SV_view_id: return system_word(inputs, RF_SEMANTIC_VIEW_ID);
    default: return RF_NONE;
    }
}

/* ---- Attributes ---- */

/* The differences are taken of whole rows, before their words are spread. */
static void load_attribute(const pixel_kernel *k, stage_source source, attribute *a)
{
    rf_builder *b = k->b;
    rf_val rows[3];
    for (uint32_t i = 0; i < 3; i++) {
        const uint32_t record = source.record == STAGE_OF_PRIMITIVE ? source.record : source.record + i;
        rows[i] = pixel_row(k, pixel_find_copy(k->plan, (stage_source){record, source.offset}));
        a->corners[i] = pixel_spread(k, rows[i], source.offset);
    }
    rf_val first = as_f32(b, rows[0]);
    for (uint32_t i = 0; i < 2 && source.record != STAGE_OF_PRIMITIVE; i++)
        a->steps[i] = pixel_spread(k, rf_fsub(b, as_f32(b, rows[1 + i]), first), source.offset);
}

static attribute find_attribute(const pixel_inputs *inputs, uint32_t index, uint32_t row, uint32_t column)
{
    const pixel_kernel *k = inputs->k;
    rf_builder *b = k->b;
    const rf_element_info *element = &k->w.entry.info.elements[RF_SIGNATURE_INPUT][index];
    const stage_source source = pixel_source(k->pipeline, index, row);
    const rf_val *position = declared_position(inputs, element);
    rf_val word = system_word(inputs, element->system_value);
    /* A geometry shader may say which face it is. */
    if (element->system_value == RF_SEMANTIC_FRONT_FACE && source.offset != STAGE_ABSENT)
        word = RF_NONE;
    if (element->system_value == RF_SEMANTIC_POSITION)
        word = bits_of(b, position_component(inputs, position, column));
    attribute a = {0};
    if (word || source.offset == STAGE_ABSENT)
        a.corners[0] = a.corners[1] = a.corners[2] = word ? word : rf_u32(b, 0);
    else
        load_attribute(k, (stage_source){source.record, source.offset + 4 * column}, &a);
    if (pixel_is_flat(k->pipeline, element))
        a.steps[0] = a.steps[1] = RF_NONE;
    a.value = attribute_at(inputs, element, &a, position, NULL);
    return a;
}

const pixel_inputs *pixel_inputs_begin(const pixel_kernel *k)
{
    rf_builder *b = k->b;
    rf_job *job = k->w.module->job;
    pixel_inputs *inputs = RF_NEW(job, pixel_inputs, 1);
    inputs->k = k;
    inputs->perspective = load_planes(k, offsetof(pixel_primitive, perspective));
    inputs->linear = load_planes(k, offsetof(pixel_primitive, linear));
    inputs->id = PIXEL_FIELD(k, id);
    inputs->faces_front = INT_OP(b, iand, rf_inot(b, PIXEL_FIELD(k, flags)), PIXEL_FACES_BACK);
    for (uint32_t axis = 0; axis < 2; axis++)
        inputs->center[axis] = rf_iadd(b, k->position[axis], INT_ROP(b, ishl, PIXEL_SUB / 2, k->log_size[axis]));
    offset_from_center(inputs, system_word(inputs, RF_SEMANTIC_SAMPLE_INDEX), inputs->at_sample);
    find_centroid(inputs);

    const rf_entry_info *entry = &k->w.entry.info;
    inputs->attributes = RF_NEW(job, attribute *, entry->element_count[RF_SIGNATURE_INPUT]);
    for (uint32_t i = 0; i < entry->element_count[RF_SIGNATURE_INPUT]; i++) {
        const rf_element_info *element = &entry->elements[RF_SIGNATURE_INPUT][i];
        inputs->attributes[i] = RF_NEW(job, attribute, (size_t)element->rows * element->columns);
        for (uint32_t n = 0; n < element->rows * element->columns; n++)
            inputs->attributes[i][n] = find_attribute(inputs, i, n / element->columns, n % element->columns);
    }
    return inputs;
}

/* ---- The ops ---- */

static rf_val pull(const pixel_inputs *inputs, const rf_element_info *element, const attribute *a, const rf_val *src,
                   bool wraps)
{
    if (src[2]) {
        rf_builder *b = inputs->k->b;
        rf_val shift[2] = {src[2], src[3]};
        for (uint32_t axis = 0; wraps && axis < 2; axis++)
            shift[axis] = wrap_pixel_offset(b, src[2 + axis], INT_ROP(b, ishl, 1, inputs->k->log_size[axis]));
        return attribute_at(inputs, element, a, inputs->center, shift);
    }
    rf_val position[2] = {inputs->centroid[0], inputs->centroid[1]};
    if (src[1])
        offset_from_center(inputs, src[1], position);
    return attribute_at(inputs, element, a, position, NULL);
}

static rf_val read_row(const pixel_inputs *inputs, const ir_inst *in, const rf_val *src, uint32_t row)
{
    const rf_element_info *element = wrap_element(&inputs->k->w, in);
    const attribute *a = &inputs->attributes[IR_ATTR(in, index)][row * element->columns + IR_ATTR(in, component)];
    if (in->op == RF_OP_interpolate)
        return pull(inputs, element, a, src, IR_ATTR(in, coarse));
    return src[1] ? wrap_pick(inputs->k->b, a->corners, 3, src[1]) : a->value;
}

rf_val pixel_input(const pixel_inputs *inputs, const ir_inst *in, const rf_val *src)
{
    rf_builder *b = inputs->k->b;
    if (in->op == RF_OP_sysval)
        return sysval(inputs, IR_ATTR(in, sysval));
    if (in->op != RF_OP_load_input && in->op != RF_OP_interpolate)
        return RF_NONE;
    rf_val word = rf_u32(b, 0);
    for (uint32_t row = 0; row < wrap_element(&inputs->k->w, in)->rows; row++) {
        rf_val is_this = INT_OP(b, ieq, src[0], row);
        if (!known_to_be(b, is_this, false))
            word = rf_select(b, is_this, read_row(inputs, in, src, row), word);
    }
    return wrap_from_word(b, (rf_type)in->type, word);
}
