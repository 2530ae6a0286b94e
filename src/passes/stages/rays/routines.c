/* The routines as functions: of the ray's index, the depth, the op's other operands, and the payload. */
#include "passes/stages/rays/generator.h"

#include <string.h>

enum { COMMON_PARAMS = 4 };

static uint32_t operand_count(const generator *g, const routine *r)
{
    return r == &g->trace ? TRACE_OPERANDS : r == &g->shade ? HIT_WORDS : 1;
}

void rays_declare_routine(generator *g, routine *r, const char *name, rf_denormals denormals)
{
    uint32_t count = COMMON_PARAMS + operand_count(g, r) + rays_words_of(r);
    rf_type *params = RF_NEW(g->job, rf_type, count), *results = RF_NEW(g->job, rf_type, rays_words_of(r) + 1);
    for (uint32_t i = 0; i < count; i++)
        params[i] = RF_I32;
    for (uint32_t i = 0; r == &g->trace && i < TRACE_OPERANDS; i++)
        params[COMMON_PARAMS + i] = i == SCENE ? RF_I64 : i >= RAY ? RF_F32 : RF_I32;
    for (uint32_t i = 0; i <= rays_words_of(r); i++)
        results[i] = i < rays_words_of(r) ? RF_I32 : RF_BOOL;
    r->function =
        rf_add_function(g->b, RF_DESC(rf_function_desc, name, count, rays_words_of(r) + 1, params, results, denormals));
    const uint32_t deepest = r == &g->call ? RAY_MAX_CALL_DEPTH : g->program->max_recursion;
    g->module->functions.at[r->function].keep_call = true;
    g->module->functions.at[r->function].nesting = (uint8_t)(r->recursive ? deepest : 1);
}

void rays_call_routine(generator *g, const routine *r, rf_val depth, const rf_val *operands, rf_val payload,
                       uint32_t size)
{
    rf_builder *b = g->b;
    uint32_t first_word = COMMON_PARAMS + operand_count(g, r), count = first_word + rays_words_of(r);
    rf_val *arguments = RF_NEW(g->job, rf_val, count);
    memcpy(arguments, g->ray_index, sizeof g->ray_index);
    arguments[COMMON_PARAMS - 1] = depth;
    memcpy(arguments + COMMON_PARAMS, operands, operand_count(g, r) * sizeof *operands);
    for (uint32_t i = 0; i < rays_words_of(r); i++)
        arguments[first_word + i] = rays_read_word(b, payload, size, 4 * i);
    rf_val results = rf_call(b, arguments, count, RF_WITH(.index = r->function));
    rf_if(b, results + rays_words_of(r));
    rays_leave_function(g, RF_NONE);
    rf_end(b, NULL);
    for (uint32_t i = 0; i < rays_words_of(r); i++)
        rays_write_word(b, payload, size, 4 * i, results + i);
}

void rays_define_routine(generator *g, const routine *r)
{
    rf_builder *b = g->b;
    rf_val params[COMMON_PARAMS + HIT_WORDS], *operands = params + COMMON_PARAMS;
    uint32_t first_word = COMMON_PARAMS + operand_count(g, r);
    g->inside = r;
    rf_begin_function(b, r->function);
    for (uint32_t i = 0; i < first_word; i++)
        params[i] = rf_param(b, RF_WITH(.index = i));
    memcpy(g->ray_index, params, sizeof g->ray_index);
    rf_val payload = rays_new_variable(g, "payload", RF_SPACE_LOCAL, 4 * rays_words_of(r)),
           depth = params[COMMON_PARAMS - 1];
    for (uint32_t i = 0; i < rays_words_of(r); i++)
        rays_store_at(b, payload, 4 * i, rf_param(b, RF_WITH(.index = first_word + i)));
    if (r == &g->trace) {
        operands[PAYLOAD] = payload;
        operands[SCENE] = g->scenes_vary
                              ? rf_handle_from_bits(b, operands[SCENE],
                                                    RF_WITH(.index = g->scene_binding, .access = RF_ACCESS_NONUNIFORM))
                              : rf_handle(b, rf_u32(b, g->scene_element), RF_WITH(.index = g->scene_binding));
        rays_expand_trace(g, operands, depth);
    } else if (r == &g->shade) {
        const rf_val hit = rays_new_variable(g, "hit", RF_SPACE_LOCAL, sizeof(rf_hit_object));
        for (uint32_t i = 0; i < HIT_WORDS; i++)
            rays_store_at(b, hit, 4 * i, operands[i]);
        rays_expand_invoke(g, hit, payload, depth);
    } else {
        rays_expand_call(g, operands[0], payload, depth);
    }
    rays_leave_function(g, payload);
    rf_end_function(b);
}
