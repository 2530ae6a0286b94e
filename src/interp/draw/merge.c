/* The output merger (17), for one sample: depth and stencil, then blending. */
#include "interp/draw/shapes.h"

#include <math.h>
#include <string.h>

enum { ALPHA = 3, MOST_TEXEL_BYTES = 16 };

/* NULL if there is no such target. */
static uint8_t *texel_of(const draw_sample *s, const device_target *target, rf_format format)
{
    if (!target->resource)
        return NULL;
    const uint64_t in_row = (uint64_t)s->x * s->shape->job->p->state->desc.samples + s->index;
    return (uint8_t *)(uintptr_t)target->resource->address + target->offset +
           s->shape->job->layer * target->layer_pitch + (uint64_t)s->y * target->row_pitch +
           in_row * texel_format(format)->bytes;
}

uint32_t merge_result(const draw_sample *s, raster_source source, uint32_t column)
{
    const draw_shader *pixel = s->shape->job->p->units[RF_STAGE_PIXEL]->shader;
    if (!source.given || column >= pixel->info->elements[RF_SIGNATURE_OUTPUT][source.element].columns)
        return 0;
    return s->results[slot_of_port(pixel, RF_SIGNATURE_OUTPUT, source.element, source.row, column)].bits;
}

/* ---- Depth and stencil ---- */

static bool compare(rf_compare test, double given, double stored)
{
    switch (test) {
    case RF_COMPARE_NEVER: return false;
    case RF_COMPARE_LESS: return given < stored;
    case RF_COMPARE_EQUAL: return given == stored;
    case RF_COMPARE_LESS_EQUAL: return given <= stored;
    case RF_COMPARE_GREATER: return given > stored;
    case RF_COMPARE_NOT_EQUAL: return given != stored;
    case RF_COMPARE_GREATER_EQUAL: return given >= stored;
    default: return true;
    }
}

static uint8_t stencil_after(rf_stencil_op op, uint8_t stored, uint8_t reference)
{
    switch (op) {
    case RF_STENCIL_ZERO: return 0;
    case RF_STENCIL_REPLACE: return reference;
    case RF_STENCIL_INCREMENT_CLAMP: return stored == UINT8_MAX ? stored : (uint8_t)(stored + 1);
    case RF_STENCIL_DECREMENT_CLAMP: return stored ? (uint8_t)(stored - 1) : stored;
    case RF_STENCIL_INVERT: return (uint8_t)~stored;
    case RF_STENCIL_INCREMENT: return (uint8_t)(stored + 1);
    case RF_STENCIL_DECREMENT: return (uint8_t)(stored - 1);
    default: return stored;
    }
}

/* In every depth format the depth comes first, in whole bytes, and the stencil is the byte after it. */
static uint32_t depth_bytes(const rf_format_info *format)
{
    return rf_format_channel(format, 0).bits / 8;
}

static float depth_in(const rf_format_info *format, const uint8_t *texel)
{
    uint32_t words[4];
    rf_texel_read(format, texel, words);
    return rf_bits_float(words[0]);
}

/* What the test compares: the float, or the integer that stands for it. */
static double depth_key(const rf_format_info *format, const uint8_t *texel)
{
    uint32_t code = 0;
    memcpy(&code, texel, depth_bytes(format));
    return format->encoding == RF_ENCODING_FLOAT ? (double)rf_bits_float(code) : (double)code;
}

/* 17.10 */
static float clamped_depth(const draw_sample *s)
{
    const draw_job *job = s->shape->job;
    const raster_state *state = job->p->state;
    float z = shape_depth(s->shape, sample_point(s->x, s->y, state->desc.samples, s->index));
    if (s->results && state->results.depth.given)
        z = rf_bits_float(merge_result(s, state->results.depth, 0));
    return z > job->viewport->min_depth ? fminf(z, job->viewport->max_depth) : job->viewport->min_depth;
}

static uint8_t stencil_reference(const draw_sample *s)
{
    const draw_pipeline *p = s->shape->job->p;
    if (s->results && p->state->results.stencil_reference.given)
        return (uint8_t)merge_result(s, p->state->results.stencil_reference, 0);
    return s->shape->is_front ? p->draw->desc.stencil_reference_front : p->draw->desc.stencil_reference_back;
}

/* Returns whether it passes. */
static bool merge_stencil(const draw_sample *s, uint8_t *stencil, bool depth_passes, interp_sample *told)
{
    const rf_graphics_desc *desc = &s->shape->job->p->state->desc;
    const rf_stencil_face *face = s->shape->is_front ? &desc->stencil_front : &desc->stencil_back;
    const uint8_t stored = *stencil, reference = stencil_reference(s);
    const bool passes = compare(face->compare, reference & ~face->ignored_bits, stored & ~face->ignored_bits);
    rf_stencil_op op = face->fail;
    if (passes)
        op = depth_passes ? face->pass : face->depth_fail;
    *stencil = (uint8_t)((stored & face->kept_bits) | (stencil_after(op, stored, reference) & ~face->kept_bits));
    told->stencil_reference = reference;
    told->stored_stencil = stored;
    return passes;
}

rf_sample_fate merge_depth_stencil(const draw_sample *s, interp_sample *told)
{
    const draw_pipeline *p = s->shape->job->p;
    const rf_graphics_desc *desc = &p->state->desc;
    const rf_format_info *format = texel_format(desc->depth_format);
    uint8_t *texel = texel_of(s, &p->draw->depth, desc->depth_format);
    if (!texel)
        return RF_SAMPLE_PASSED;
    uint8_t given[MOST_TEXEL_BYTES];
    rf_texel_write(format, (uint32_t[4]){rf_float_bits(clamped_depth(s))}, given);
    told->depth = depth_in(format, given);
    told->stored_depth = depth_in(format, texel);
    const float *bounds = p->draw->desc.depth_bounds;
    if (desc->depth_bounds_test && !(told->stored_depth >= bounds[0] && told->stored_depth <= bounds[1]))
        return RF_SAMPLE_DEPTH_BOUNDS_FAILED;

    const bool passes = compare(desc->depth_compare, depth_key(format, given), depth_key(format, texel));
    if (p->state->stencil_test && !merge_stencil(s, texel + depth_bytes(format), passes, told))
        return RF_SAMPLE_STENCIL_FAILED;
    if (!passes)
        return RF_SAMPLE_DEPTH_FAILED;
    if (desc->depth_compare != RF_COMPARE_NONE && !desc->depth_read_only)
        memcpy(texel, given, depth_bytes(format));
    return RF_SAMPLE_PASSED;
}

/* ---- Blending ---- */

typedef struct blend_inputs {
    float source[4], second[4], dest[4], constant[4];
} blend_inputs;

/* 17.5 */
static float clamp_to_format(const rf_format_info *format, float x)
{
    const bool is_signed = format->encoding == RF_ENCODING_SNORM;
    if (!is_signed && format->encoding != RF_ENCODING_UNORM && format->encoding != RF_ENCODING_SRGB)
        return x;
    return isnan(x) ? 0 : fminf(fmaxf(x, is_signed ? -1.0f : 0.0f), 1);
}

static float weight_of(rf_blend_factor factor, const blend_inputs *in, int channel)
{
    switch (factor) {
    case RF_BLEND_ONE: return 1;
    case RF_BLEND_SOURCE_COLOR: return in->source[channel];
    case RF_BLEND_INV_SOURCE_COLOR: return 1 - in->source[channel];
    case RF_BLEND_SOURCE_ALPHA: return in->source[ALPHA];
    case RF_BLEND_INV_SOURCE_ALPHA: return 1 - in->source[ALPHA];
    case RF_BLEND_DEST_ALPHA: return in->dest[ALPHA];
    case RF_BLEND_INV_DEST_ALPHA: return 1 - in->dest[ALPHA];
    case RF_BLEND_DEST_COLOR: return in->dest[channel];
    case RF_BLEND_INV_DEST_COLOR: return 1 - in->dest[channel];
    case RF_BLEND_SOURCE_ALPHA_SATURATE: return channel == ALPHA ? 1 : fminf(in->source[ALPHA], 1 - in->dest[ALPHA]);
    case RF_BLEND_CONSTANT: return in->constant[channel];
    case RF_BLEND_INV_CONSTANT: return 1 - in->constant[channel];
    case RF_BLEND_SOURCE1_COLOR: return in->second[channel];
    case RF_BLEND_INV_SOURCE1_COLOR: return 1 - in->second[channel];
    case RF_BLEND_SOURCE1_ALPHA: return in->second[ALPHA];
    case RF_BLEND_INV_SOURCE1_ALPHA: return 1 - in->second[ALPHA];
    case RF_BLEND_CONSTANT_ALPHA: return in->constant[ALPHA];
    case RF_BLEND_INV_CONSTANT_ALPHA: return 1 - in->constant[ALPHA];
    default: return 0;
    }
}

static float blend_channel(const rf_blend_equation *equation, const blend_inputs *in, int channel)
{
    const float source = in->source[channel] * weight_of(equation->source, in, channel);
    const float dest = in->dest[channel] * weight_of(equation->dest, in, channel);
    switch (equation->op) {
    case RF_BLEND_OP_SUBTRACT: return source - dest;
    case RF_BLEND_OP_REVERSE_SUBTRACT: return dest - source;
    case RF_BLEND_OP_MIN: return fminf(source, dest);
    case RF_BLEND_OP_MAX: return fmaxf(source, dest);
    default: return source + dest;
    }
}

static void blend(const draw_sample *s, uint32_t target, const uint8_t *texel, uint32_t words[4])
{
    const draw_pipeline *p = s->shape->job->p;
    const rf_format_info *format = texel_format(p->state->desc.target_formats[target]);
    const rf_blend *how = &p->state->desc.blends[target];
    uint32_t stored[4];
    rf_texel_read(format, texel, stored);
    blend_inputs in;
    for (uint32_t c = 0; c < 4; c++) {
        in.source[c] = clamp_to_format(format, rf_bits_float(words[c]));
        in.second[c] = clamp_to_format(format, rf_bits_float(merge_result(s, p->state->results.colors[1], c)));
        in.constant[c] = clamp_to_format(format, p->draw->desc.blend_constant[c]);
        in.dest[c] = rf_bits_float(stored[c]);
    }
    for (int c = 0; c < 4; c++)
        words[c] = rf_float_bits(blend_channel(c == ALPHA ? &how->alpha : &how->color, &in, c));
}

static uint8_t apply_logic(uint8_t table, uint8_t s, uint8_t d)
{
    return (uint8_t)((table & 1 ? ~s & ~d : 0) | (table & 2 ? ~s & d : 0) | (table & 4 ? s & ~d : 0) |
                     (table & 8 ? s & d : 0));
}

/* Kept channels keep their bits, unless they share an exponent with the others. */
static void write_texel(const rf_format_info *format, uint32_t kept, uint8_t logic, uint32_t words[4], uint8_t *texel)
{
    uint8_t given[MOST_TEXEL_BYTES], kept_bits[MOST_TEXEL_BYTES] = {0};
    for (unsigned c = 0; c < 4; c++) {
        if (!(kept >> c & 1))
            continue;
        const rf_channel channel = rf_format_channel(format, c);
        if (format->encoding == RF_ENCODING_SHARED_EXPONENT) {
            uint32_t stored[4];
            rf_texel_read(format, texel, stored);
            words[c] = stored[c];
            continue;
        }
        for (unsigned bit = channel.shift; bit < channel.shift + channel.bits; bit++)
            kept_bits[bit / 8] |= (uint8_t)(1 << bit % 8);
    }
    rf_texel_write(format, words, given);
    for (uint32_t i = 0; i < format->bytes; i++)
        texel[i] = (uint8_t)((texel[i] & kept_bits[i]) | (apply_logic(logic, given[i], texel[i]) & ~kept_bits[i]));
}

void merge_colors(const draw_sample *s)
{
    const draw_pipeline *p = s->shape->job->p;
    const rf_graphics_desc *desc = &p->state->desc;
    for (uint32_t i = 0; i < RF_MAX_TARGETS; i++) {
        uint8_t *texel = texel_of(s, &p->draw->targets[i], desc->target_formats[i]);
        if (!texel || desc->blends[i].kept_channels == 15)
            continue;
        uint32_t words[4];
        for (uint32_t c = 0; c < 4; c++)
            words[c] = merge_result(s, p->state->results.colors[i], c);
        if (desc->blends[i].color.op)
            blend(s, i, texel, words);
        write_texel(texel_format(desc->target_formats[i]), desc->blends[i].kept_channels, p->state->logic_table, words,
                    texel);
    }
}

/* ---- Observers ---- */

void merge_tell(const draw_sample *s, rf_sample_fate fate, const interp_sample *tests)
{
    const draw_job *job = s->shape->job;
    const draw_pipeline *p = job->p;
    if (!p->tells_samples)
        return;
    interp_sample told = *tests;
    told.x = (uint32_t)s->x;
    told.y = (uint32_t)s->y;
    told.layer = job->layer;
    told.sample = s->index;
    told.instance = p->instance;
    told.primitive = job->primitive->id;
    told.position = s->position;
    told.fate = fate;
    for (uint32_t i = 0; i <= RF_MAX_TARGETS; i++) {
        const bool is_depth = i == RF_MAX_TARGETS;
        told.formats[i] = is_depth ? p->state->desc.depth_format : p->state->desc.target_formats[i];
        told.texels[i] = texel_of(s, is_depth ? &p->draw->depth : &p->draw->targets[i], told.formats[i]);
    }
    for (uint32_t stage = 0; stage < RF_COUNT(p->units); stage++)
        if (p->units[stage])
            INTERP_TELL(p->units[stage]->m, sample, &told);
}
