/* What a pixel shader and the state around it need: the rows of a record, the regions of a tile, and when to test. */
#include "passes/stages/pixel/kernel.h"

typedef enum word_use { AS_WRITTEN, IN_PERSPECTIVE, ON_SCREEN } word_use;

typedef struct used_word {
    stage_source first; /* corner's */
    word_use use;
} used_word;

/* What the shader's code does. */
typedef struct survey {
    bool has_effects, discards, is_ordered, sees_company, inner_coverage;
    bool perspective, linear;
    RF_ARRAY(stage_source) copies;
    RF_ARRAY(used_word) words;
    bool has_word_of_two_uses;
} survey;

const rf_element_info *pixel_find_output(const rf_entry_info *entry, rf_semantic semantic, uint32_t index)
{
    for (uint32_t i = 0; i < entry->element_count[RF_SIGNATURE_OUTPUT]; i++) {
        const rf_element_info *element = &entry->elements[RF_SIGNATURE_OUTPUT][i];
        uint32_t found = element->system_value;
        if (found == RF_SEMANTIC_DEPTH_LESS_EQUAL || found == RF_SEMANTIC_DEPTH_GREATER_EQUAL)
            found = RF_SEMANTIC_DEPTH;
        if (found == semantic && index - element->semantic_index < element->rows)
            return element;
    }
    return NULL;
}

/* ---- Inputs ---- */

bool pixel_is_flat(const pixel_pipeline *pipeline, const rf_element_info *element)
{
    const rf_interpolation_info *mode = rf_interpolation_describe(element->interpolation);
    return !ir_is_float(element->type) || (mode && mode->is_flat) || pipeline->primitive == RF_PRIMITIVE_POINT;
}

static uint32_t find_row(const stage_source *copies, uint32_t count, stage_source word)
{
    uint32_t i = 0;
    while (i < count && (copies[i].record != word.record || word.offset - copies[i].offset >= STAGE_ROW))
        i++;
    return i;
}

uint32_t pixel_find_copy(const pixel_plan *plan, stage_source source)
{
    const uint32_t row = find_row(plan->copies, plan->copy_count, source);
    return plan->primitive_bytes + row * STAGE_ROW + source.offset % STAGE_ROW;
}

static void copy_word(rf_job *job, survey *s, stage_source word)
{
    if (find_row(s->copies.at, s->copies.count, word) == s->copies.count)
        RF_PUSH(job, &s->copies, (stage_source){word.record, word.offset - word.offset % STAGE_ROW});
}

static void use_word(rf_job *job, survey *s, stage_source first, word_use use)
{
    for (uint32_t i = 0; i < s->words.count; i++) {
        if (s->words.at[i].first.record == first.record && s->words.at[i].first.offset == first.offset) {
            s->has_word_of_two_uses |= s->words.at[i].use != use;
            return;
        }
    }
    RF_PUSH(job, &s->words, (used_word){first, use});
}

static void list_varyings(rf_job *job, const survey *s, pixel_plan *plan)
{
    pixel_varying *varyings = RF_NEW(job, pixel_varying, s->words.count);
    plan->varyings = varyings;
    for (uint32_t i = 0; i < s->words.count && !s->has_word_of_two_uses; i++) {
        const used_word word = s->words.at[i];
        if (word.use == AS_WRITTEN)
            continue;
        pixel_varying *varying = &varyings[plan->varying_count++];
        varying->is_linear = word.use == ON_SCREEN;
        for (uint32_t k = 0; k < 3; k++)
            varying->at[k] = pixel_find_copy(plan, (stage_source){word.first.record + k, word.first.offset});
    }
}

stage_source pixel_source(const pixel_pipeline *pipeline, uint32_t index, uint32_t row)
{
    const rf_element_info *element = &pipeline->shader->entries.at[0].info.elements[RF_SIGNATURE_INPUT][index];
    if (element->system_value != RF_SEMANTIC_BARYCENTRICS)
        return pipeline->sources[index][row];
    const rf_interpolation_info *mode = rf_interpolation_describe(element->interpolation);
    return (stage_source){PIXEL_BARYCENTRICS, mode && mode->no_perspective ? STAGE_ROW : 0};
}

static void survey_input(rf_job *job, const pixel_pipeline *pipeline, const ir_inst *in, survey *s)
{
    const rf_entry_info *entry = &pipeline->shader->entries.at[0].info;
    const uint32_t index = IR_ATTR(in, index), column = IR_ATTR(in, component);
    if (IR_ATTR(in, signature) != RF_SIGNATURE_INPUT || index >= entry->element_count[RF_SIGNATURE_INPUT] ||
        column >= entry->elements[RF_SIGNATURE_INPUT][index].columns)
        rf_fail(job, RF_ERR_MALFORMED, "%s names an element that the pixel shader lacks", ir_ops[in->op].name);
    const rf_element_info *element = &entry->elements[RF_SIGNATURE_INPUT][index];
    const rf_interpolation_info *mode = rf_interpolation_describe(element->interpolation);
    s->inner_coverage |= element->system_value == RF_SEMANTIC_INNER_COVERAGE;
    if (element->system_value == RF_SEMANTIC_POSITION) {
        s->perspective |= column == 3;
        return;
    }
    const bool varies = !pixel_is_flat(pipeline, element);
    s->perspective |= varies;
    s->linear |= varies && mode && mode->no_perspective;
    const bool names_vertex = in->op == RF_OP_load_input && in->src[1];
    for (uint32_t row = 0; row < element->rows; row++) {
        const stage_source first = pixel_source(pipeline, index, row);
        if (first.offset == STAGE_ABSENT)
            continue;
        const uint32_t records = first.record != STAGE_OF_PRIMITIVE && (varies || names_vertex) ? 3 : 1;
        for (uint32_t i = 0; i < records; i++)
            copy_word(job, s, (stage_source){first.record + i, first.offset + 4 * column});
        const word_use use = records == 1 || names_vertex   ? AS_WRITTEN
                             : mode && mode->no_perspective ? ON_SCREEN
                                                            : IN_PERSPECTIVE;
        use_word(job, s, (stage_source){first.record, first.offset + 4 * column}, use);
    }
}

static survey survey_shader(rf_job *job, const pixel_pipeline *pipeline)
{
    survey s = {0};
    const ir_module *module = pipeline->shader;
    if (!module)
        return s;
    const ir_usage usage = ir_find_usage(job, module);
    for (uint32_t i = 0; i < module->bindings.count; i++) {
        s.has_effects |= usage.written[i];
        s.is_ordered |= usage.bindings[i] && module->bindings.at[i].rasterizer_ordered;
    }
    s.sees_company = usage.observes_wave_size;
    const ir_function *fn = &module->functions.at[module->entries.at[0].function];
    for (const ir_inst *in = fn->insts; in < fn->insts + fn->n_insts; in++) {
        s.discards |= in->op == RF_OP_demote;
        s.sees_company |= in->op == RF_OP_is_helper;
        s.inner_coverage |= in->op == RF_OP_sysval && IR_ATTR(in, sysval) == RF_SV_inner_coverage;
        if (in->op == RF_OP_load_input || in->op == RF_OP_interpolate)
            survey_input(job, pipeline, in, &s);
    }
    return s;
}

/* ---- Targets ---- */

bool pixel_kept_bits(const rf_graphics_desc *state, uint32_t target, uint32_t kept[4])
{
    const rf_format_info *format = rf_format_describe(state->target_formats[target]);
    const uint32_t channels = state->blends[target].kept_channels;
    bool writes = false;
    kept[0] = kept[1] = kept[2] = kept[3] = 0;
    for (uint32_t c = 0; format && c < 4; c++) {
        const rf_channel channel = rf_format_channel(format, c);
        if (channel.bits && channels >> c & 1)
            kept[channel.shift / 32] |= UINT32_MAX >> (32 - channel.bits) << channel.shift % 32;
        else
            writes |= channel.bits > 0;
    }
    return writes;
}

bool pixel_reads_target(const rf_graphics_desc *state, uint32_t target)
{
    uint32_t kept[4];
    if (!pixel_kept_bits(state, target, kept))
        return false;
    return state->blends[target].color.op || state->logic_op || kept[0] || kept[1] || kept[2] || kept[3];
}

static void add_region(pixel_plan *plan, uint32_t index, rf_format format, uint32_t samples)
{
    const uint32_t bytes = rf_format_describe(format)->bytes;
    const uint32_t quad_bytes = (bytes + 3) / 4 * samples * STAGE_ROW;
    plan->regions[index] = (pixel_region){plan->tile_bytes, bytes, quad_bytes};
    plan->tile_bytes += quad_bytes * PIXEL_TILE_QUADS;
}

/* ---- Tests ---- */

static bool changes_stencil(const rf_stencil_face *face)
{
    return face->kept_bits != UINT8_MAX && (face->fail || face->depth_fail || face->pass);
}

/* Whether a sample that fails now would also fail after other samples have been written. */
static bool only_gets_harder(const pixel_pipeline *pipeline)
{
    const rf_compare compare = pipeline->state->depth_compare;
    const bool one_way = compare != RF_COMPARE_NOT_EQUAL && compare != RF_COMPARE_ALWAYS;
    return one_way && !pipeline->stencil_test && !pipeline->state->depth_bounds_test;
}

static bool replaces_tested_values(const pixel_pipeline *pipeline)
{
    const rf_entry_info *entry = &pipeline->shader->entries.at[0].info;
    return pixel_find_output(entry, RF_SEMANTIC_DEPTH, 0) || pixel_find_output(entry, RF_SEMANTIC_STENCIL_REF, 0);
}

/* Direct3D 11.3, 16.12: a test may come early wherever no result can show it. */
static pixel_tests choose_tests(const pixel_pipeline *pipeline, const survey *s, bool drops_samples, bool writes)
{
    const rf_graphics_desc *state = pipeline->state;
    if (!state->depth_format || (!state->depth_compare && !pipeline->stencil_test && !state->depth_bounds_test))
        return PIXEL_NO_TESTS;
    if (!pipeline->shader || pipeline->shader->entries.at[0].info.early_depth_stencil)
        return PIXEL_TESTS_EARLY;
    if (s->has_effects || replaces_tested_values(pipeline))
        return PIXEL_TESTS_LATE;
    if (!drops_samples || !writes)
        return PIXEL_TESTS_EARLY;
    return only_gets_harder(pipeline) ? PIXEL_TESTS_FILTER : PIXEL_TESTS_LATE;
}

static uint32_t primitive_bytes(const survey *s)
{
    if (s->linear)
        return sizeof(pixel_primitive);
    return s->perspective ? offsetof(pixel_primitive, linear) : offsetof(pixel_primitive, perspective);
}

pixel_plan pass_plan_pixels(rf_job *job, const pixel_pipeline *pipeline)
{
    const rf_graphics_desc *state = pipeline->state;
    const rf_entry_info *entry = pipeline->shader ? &pipeline->shader->entries.at[0].info : NULL;
    const survey s = survey_shader(job, pipeline);
    pixel_plan plan = {
        .primitive_bytes = primitive_bytes(&s),
        .copy_count = s.copies.count,
        .copies = s.copies.at,
        .is_ordered = s.is_ordered,
        .sees_company = s.sees_company,
        .inner_coverage = s.inner_coverage && state->conservative,
    };
    list_varyings(job, &s, &plan);
    bool reads_targets = false;
    for (uint32_t i = 0; entry && i < RF_MAX_TARGETS; i++) {
        if (pixel_kept_bits(state, i, (uint32_t[4]){0}))
            add_region(&plan, i, state->target_formats[i], state->samples);
        reads_targets |= pixel_reads_target(state, i);
    }
    const bool has_colors = plan.tile_bytes;

    const bool drops_samples =
        entry && (s.discards || state->alpha_to_coverage || pixel_find_output(entry, RF_SEMANTIC_COVERAGE, 0));
    plan.writes_depth = state->depth_compare && !state->depth_read_only;
    if (pipeline->stencil_test)
        plan.writes_depth |= changes_stencil(&state->stencil_front) || changes_stencil(&state->stencil_back);
    plan.tests = choose_tests(pipeline, &s, drops_samples, plan.writes_depth);
    if (plan.tests)
        add_region(&plan, PIXEL_DEPTH_REGION, state->depth_format, state->samples);

    const bool tests_late = plan.tests == PIXEL_TESTS_FILTER || plan.tests == PIXEL_TESTS_LATE;
    plan.shades = has_colors || s.has_effects || tests_late;
    plan.is_opaque = !reads_targets && !s.has_effects && !drops_samples && !tests_late && !s.sees_company;
    plan.may_be_coarse =
        plan.shades && state->samples < 8 && !pipeline->per_sample && !replaces_tested_values(pipeline);
    return plan;
}
