/* The rasteriser, depth, stencil and blend state of a Draw, with the names and the defaults of Direct3D 12. */
#include "pipeline/pipeline.h"

#include <ctype.h>
#include <string.h>

typedef struct face_keys {
    const node *at;
    rf_stencil_face face;
    const node *read_mask, *write_mask;
} face_keys;

typedef struct blend_keys {
    const node *at;
    rf_blend blend;
    const node *write_mask;
} blend_keys;

typedef struct state_keys {
    const node *at;
    uint32_t wireframe;
    rf_cull cull;
    bool front_counter_clockwise, depth_clip, conservative, depth_enable, alpha_to_coverage;
    float depth_bias, depth_bias_clamp, slope_scaled_depth_bias;
    rf_line_mode line_mode;
    uint32_t depth_read_only;
    rf_compare depth_compare;
    float depth_bounds[2];
    face_keys both, front, back;
    const node *stencil_reference, *blends;
    float blend_constant[4];
    rf_logic_op logic_op;
    uint32_t sample_mask;
} state_keys;

static const choice fill_modes[] = {{"Solid", false}, {"Wireframe", true}, {0}};
static const choice cull_modes[] = {{"None", RF_CULL_NONE}, {"Front", RF_CULL_FRONT}, {"Back", RF_CULL_BACK}, {0}};
static const choice line_modes[] = {
    {"Aliased", RF_LINES_ALIASED}, {"QuadrilateralWide", RF_LINES_WIDE}, {"QuadrilateralNarrow", RF_LINES_NARROW}, {0}};
static const choice depth_masks[] = {{"All", false}, {"Zero", true}, {0}};

/* clang-format off */
static const choice stencil_ops[] = {
    {"Keep", RF_STENCIL_KEEP}, {"Zero", RF_STENCIL_ZERO}, {"Replace", RF_STENCIL_REPLACE},
    {"IncrSat", RF_STENCIL_INCREMENT_CLAMP}, {"DecrSat", RF_STENCIL_DECREMENT_CLAMP}, {"Invert", RF_STENCIL_INVERT},
    {"Incr", RF_STENCIL_INCREMENT}, {"Decr", RF_STENCIL_DECREMENT}, {0}};

static const choice factors[] = {
    {"Zero", RF_BLEND_ZERO},                {"One", RF_BLEND_ONE},
    {"SrcColor", RF_BLEND_SOURCE_COLOR},    {"InvSrcColor", RF_BLEND_INV_SOURCE_COLOR},
    {"SrcAlpha", RF_BLEND_SOURCE_ALPHA},    {"InvSrcAlpha", RF_BLEND_INV_SOURCE_ALPHA},
    {"DestAlpha", RF_BLEND_DEST_ALPHA},     {"InvDestAlpha", RF_BLEND_INV_DEST_ALPHA},
    {"DestColor", RF_BLEND_DEST_COLOR},     {"InvDestColor", RF_BLEND_INV_DEST_COLOR},
    {"BlendFactor", RF_BLEND_CONSTANT},     {"InvBlendFactor", RF_BLEND_INV_CONSTANT},
    {"Src1Color", RF_BLEND_SOURCE1_COLOR},  {"InvSrc1Color", RF_BLEND_INV_SOURCE1_COLOR},
    {"Src1Alpha", RF_BLEND_SOURCE1_ALPHA},  {"InvSrc1Alpha", RF_BLEND_INV_SOURCE1_ALPHA},
    {"AlphaFactor", RF_BLEND_CONSTANT_ALPHA}, {"InvAlphaFactor", RF_BLEND_INV_CONSTANT_ALPHA},
    {"SrcAlphaSat", RF_BLEND_SOURCE_ALPHA_SATURATE}, {0}};

static const choice blend_ops[] = {
    {"Add", RF_BLEND_OP_ADD}, {"Subtract", RF_BLEND_OP_SUBTRACT}, {"RevSubtract", RF_BLEND_OP_REVERSE_SUBTRACT},
    {"Min", RF_BLEND_OP_MIN}, {"Max", RF_BLEND_OP_MAX}, {0}};

static const choice logic_ops[] = {
    {"Clear", RF_LOGIC_CLEAR}, {"Set", RF_LOGIC_SET}, {"Copy", RF_LOGIC_COPY}, {"CopyInverted", RF_LOGIC_COPY_INVERTED},
    {"Noop", RF_LOGIC_NOOP}, {"Invert", RF_LOGIC_INVERT}, {"And", RF_LOGIC_AND}, {"Nand", RF_LOGIC_NAND},
    {"Or", RF_LOGIC_OR}, {"Nor", RF_LOGIC_NOR}, {"Xor", RF_LOGIC_XOR}, {"Equiv", RF_LOGIC_EQUIV},
    {"AndReverse", RF_LOGIC_AND_REVERSE}, {"AndInverted", RF_LOGIC_AND_INVERTED},
    {"OrReverse", RF_LOGIC_OR_REVERSE}, {"OrInverted", RF_LOGIC_OR_INVERTED}, {0}};

SCHEMA(face_schema, face_keys, "the stencil state of a face",
    {KEY(face_keys, "StencilFunc", CHOICE, face.compare), .choices = comparison_names, .fallback = "Always"},
    {KEY(face_keys, "StencilFailOp", CHOICE, face.fail), .choices = stencil_ops},
    {KEY(face_keys, "StencilDepthFailOp", CHOICE, face.depth_fail), .choices = stencil_ops},
    {KEY(face_keys, "StencilPassOp", CHOICE, face.pass), .choices = stencil_ops},
    {KEY(face_keys, "StencilReadMask", NODE, read_mask)},
    {KEY(face_keys, "StencilWriteMask", NODE, write_mask)});

SCHEMA(blend_schema, blend_keys, "a Blend",
    {KEY(blend_keys, "SrcBlend", CHOICE, blend.color.source), .choices = factors, .fallback = "One"},
    {KEY(blend_keys, "DestBlend", CHOICE, blend.color.dest), .choices = factors, .fallback = "Zero"},
    {KEY(blend_keys, "BlendOp", CHOICE, blend.color.op), .choices = blend_ops, .fallback = "Add"},
    {KEY(blend_keys, "SrcBlendAlpha", CHOICE, blend.alpha.source), .choices = factors, .fallback = "One"},
    {KEY(blend_keys, "DestBlendAlpha", CHOICE, blend.alpha.dest), .choices = factors, .fallback = "Zero"},
    {KEY(blend_keys, "BlendOpAlpha", CHOICE, blend.alpha.op), .choices = blend_ops, .fallback = "Add"},
    {KEY(blend_keys, "RenderTargetWriteMask", NODE, write_mask)});

PUBLIC_SCHEMA(state_schema, state_keys, "a Draw",
    {KEY(state_keys, "FillMode", CHOICE, wireframe), .choices = fill_modes},
    {KEY(state_keys, "CullMode", CHOICE, cull), .choices = cull_modes, .fallback = "Back"},
    {KEY(state_keys, "FrontCounterClockwise", BOOL, front_counter_clockwise)},
    {KEY(state_keys, "DepthBias", F32, depth_bias)},
    {KEY(state_keys, "DepthBiasClamp", F32, depth_bias_clamp)},
    {KEY(state_keys, "SlopeScaledDepthBias", F32, slope_scaled_depth_bias)},
    {KEY(state_keys, "DepthClipEnable", BOOL, depth_clip), .fallback = "true"},
    {KEY(state_keys, "LineRasterizationMode", CHOICE, line_mode), .choices = line_modes},
    {KEY(state_keys, "ConservativeRaster", BOOL, conservative)},
    {KEY(state_keys, "DepthEnable", BOOL, depth_enable), .fallback = "true"},
    {KEY(state_keys, "DepthWriteMask", CHOICE, depth_read_only), .choices = depth_masks},
    {KEY(state_keys, "DepthFunc", CHOICE, depth_compare), .choices = comparison_names, .fallback = "Less"},
    {KEY(state_keys, "DepthBounds", F32, depth_bounds), .count = 2},
    {KEY(state_keys, "Stencil", RECORD, both), .schema = &face_schema},
    {KEY(state_keys, "FrontFace", RECORD, front), .schema = &face_schema},
    {KEY(state_keys, "BackFace", RECORD, back), .schema = &face_schema},
    {KEY(state_keys, "StencilRef", NODE, stencil_reference)},
    {KEY(state_keys, "Blend", NODE, blends)},
    {KEY(state_keys, "BlendFactor", F32, blend_constant), .count = 4, .broadcast = true, .fallback = "1"},
    {KEY(state_keys, "LogicOp", CHOICE, logic_op), .choices = logic_ops},
    {KEY(state_keys, "AlphaToCoverageEnable", BOOL, alpha_to_coverage)},
    {KEY(state_keys, "SampleMask", U32, sample_mask), .fallback = "0xFFFFFFFF"});
/* clang-format on */

static void load_rasterizer(const state_keys *keys, rf_graphics_desc *state)
{
    state->wireframe = keys->wireframe;
    state->cull = keys->cull;
    state->front_counter_clockwise = keys->front_counter_clockwise;
    state->depth_bias = keys->depth_bias;
    state->depth_bias_clamp = keys->depth_bias_clamp;
    state->slope_scaled_depth_bias = keys->slope_scaled_depth_bias;
    state->no_depth_clip = !keys->depth_clip;
    state->line_mode = keys->line_mode;
    state->conservative = keys->conservative;
    state->disabled_samples = ~keys->sample_mask;
}

/* ---- Depth and stencil ---- */

static void load_depth(task *t, const state_keys *keys, draw *d)
{
    if (!d->depth.buffer) {
        node_refuse_keys(t, d->at, KEYS("DepthFunc", "DepthWriteMask", "DepthBounds"), "needs a DepthStencil");
        if (keys->depth_enable)
            node_refuse_keys(t, d->at, KEYS("DepthEnable"), "needs a DepthStencil");
        return;
    }
    d->state.depth_compare = keys->depth_enable ? keys->depth_compare : RF_COMPARE_NONE;
    d->state.depth_read_only = keys->depth_read_only;
    d->state.depth_bounds_test = node_find(d->at, "DepthBounds") != NULL;
    memcpy(d->desc.depth_bounds, keys->depth_bounds, sizeof keys->depth_bounds);
}

static uint8_t mask_complement(task *t, const node *mask)
{
    return mask ? (uint8_t)~node_integer(t, mask, 8, false) : 0;
}

static rf_stencil_face read_face(task *t, const face_keys *keys)
{
    if (!keys->at)
        return (rf_stencil_face){0};
    rf_stencil_face face = keys->face;
    face.ignored_bits = mask_complement(t, keys->read_mask);
    face.kept_bits = mask_complement(t, keys->write_mask);
    return face;
}

static void load_stencil(task *t, const state_keys *keys, draw *d)
{
    if (!d->depth.buffer || !rf_format_describe(d->state.depth_format)->stencil_bits)
        node_refuse_keys(t, d->at, KEYS("Stencil", "FrontFace", "BackFace", "StencilRef"),
                         "needs a DepthStencil of a format with stencil, such as D24_UNORM_S8_UINT");
    if (keys->both.at)
        node_refuse_keys(t, d->at, KEYS("FrontFace", "BackFace"), "cannot go with Stencil, which is for both faces");
    d->state.stencil_front = read_face(t, keys->both.at ? &keys->both : &keys->front);
    d->state.stencil_back = read_face(t, keys->both.at ? &keys->both : &keys->back);
    if (!keys->stencil_reference)
        return;
    node_run references = node_one_or_many(keys->stencil_reference);
    if (references.count != 1 && references.count != 2)
        fail_at(t, keys->stencil_reference, "StencilRef is one number, or those of the front and the back");
    d->desc.stencil_reference_front = (uint8_t)node_integer(t, &references.items[0], 8, false);
    d->desc.stencil_reference_back = (uint8_t)node_integer(t, &references.items[references.count - 1], 8, false);
}

/* ---- Blending ---- */

/* Direct3D's number, or the channels' letters. */
static uint32_t read_write_mask(task *t, const node *mask)
{
    static const char channels[] = "RGBA";
    if (!isalpha((unsigned char)*mask->text))
        return (uint32_t)node_integer(t, mask, 4, false);
    uint32_t bits = 0;
    for (const char *c = mask->text; *c; c++) {
        const char *channel = strchr(channels, toupper((unsigned char)*c));
        if (!channel)
            fail_at(t, mask, "a RenderTargetWriteMask is some of the letters RGBA, or 0 to 15, not '%.80s'",
                    mask->text);
        bits |= 1u << (channel - channels);
    }
    return bits;
}

static void check_alpha_factor(task *t, const node *map, const char *key, rf_blend_factor factor)
{
    const char *name = choice_name(factors, factor);
    if (strstr(name, "Color"))
        fail_at(t, key_or_map(map, key), "%s cannot be %s: alpha takes no factor of a colour", key, name);
}

static rf_blend read_blend(task *t, const node *map)
{
    blend_keys keys = {0};
    schema_read(t, &blend_schema, map, &keys);
    check_alpha_factor(t, map, "SrcBlendAlpha", keys.blend.alpha.source);
    check_alpha_factor(t, map, "DestBlendAlpha", keys.blend.alpha.dest);
    bool is_enabled = map->count / 2 > (keys.write_mask ? 1 : 0);
    rf_blend blend = is_enabled ? keys.blend : (rf_blend){0};
    if (keys.write_mask)
        blend.kept_channels = ~read_write_mask(t, keys.write_mask) & 0xF;
    return blend;
}

/* One map is for all the targets, and a list has one for each. */
static void load_blends(task *t, const node *blends, draw *d)
{
    size_t target_count = 0;
    for (size_t i = 0; i < RF_MAX_TARGETS; i++)
        if (d->targets[i].buffer)
            target_count = i + 1;
    if (!target_count)
        fail_at(t, blends, "Blend needs RenderTargets");
    bool is_list = blends->kind == NODE_LIST;
    if (is_list && blends->count != target_count)
        fail_at(t, blends, "Blend lists %u states for %zu RenderTargets", blends->count, target_count);
    for (size_t i = 0; i < target_count; i++) {
        const node *map = is_list ? &blends->items[i] : blends;
        rf_blend blend = read_blend(t, map);
        const buffer *b = d->targets[i].buffer;
        if (!b)
            continue;
        if (blend.color.op && rf_format_describe(b->texel)->is_integer)
            fail_at(t, map, "'%s' is %s, and integers cannot be blended", b->name, b->format_name);
        d->state.blends[i] = blend;
    }
}

void state_load(task *t, draw *d)
{
    state_keys keys = {0};
    schema_read_fields(t, &state_schema, d->at, &keys);
    load_rasterizer(&keys, &d->state);
    load_depth(t, &keys, d);
    load_stencil(t, &keys, d);
    if (keys.blends)
        load_blends(t, keys.blends, d);
    memcpy(d->desc.blend_constant, keys.blend_constant, sizeof keys.blend_constant);
    d->state.logic_op = keys.logic_op;
    d->state.alpha_to_coverage = keys.alpha_to_coverage;
}
