/* Random programs as wholes: their functions and resources, and running them. */
#include "ir/builder.h"
#include "support/random/generator.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- Functions ---- */

static void begin_body(generator *g, uint32_t function, uint32_t result_count)
{
    rf_begin_function(g->b, function);
    rf_val group = rf_u32(g->b, 0);
    for (uint32_t axis = 3; axis--;) {
        /* Code that never asks for its group along x is laid out in another way. */
        rf_val id = g->cooperates || g->interleaved
                        ? system_value(g, RF_SV_group_id, axis)
                        : with(g, RF_OP_udiv, system_value(g, RF_SV_thread_id, axis), g->size[axis]);
        group = binary(g, RF_OP_iadd, with(g, RF_OP_imul, group, g->groups[axis]), id);
    }
    g->group = group;
    g->local_index = system_value(g, RF_SV_local_index, 0);
    g->thread = binary(g, RF_OP_iadd, with(g, RF_OP_imul, group, g->group_threads), g->local_index);
    g->result_count = result_count;
    g->value_count = 0;
    random_offer(g, group, true);
    for (uint32_t axis = 0; axis < 2; axis++) {
        rf_val offset = with(g, RF_OP_imul, with(g, RF_OP_iadd, group, 8 * axis), 4);
        random_offer(g, rf_buf_load(g->b, resource(g, INPUT), RF_NONE, offset, RF_WITH(.type = RF_I32)), true);
        random_offer(g, system_value(g, RF_SV_thread_id, axis), false);
        random_offer(g, system_value(g, RF_SV_local_id, axis), false);
    }
}

static void add_helper(generator *g)
{
    uint32_t function = rf_add_function(g->b, RF_DESC(rf_function_desc, .name = g->helper_count ? "outer" : "inner",
                                                      .param_count = 3, .params = (rf_type[]){RF_REF, RF_I32, RF_I32},
                                                      .result_count = 2, .results = (rf_type[]){RF_I32, RF_I32}));
    ir_builder_module(g->b)->functions.at[function].keep_call = one_in(g, 2) && g->features & RANDOM_KEPT_CALLS;
    begin_body(g, function, 2);
    g->array = rf_param(g->b, RF_WITH(.index = 0));
    for (uint32_t i = 1; i < 3; i++)
        random_offer(g, rf_param(g->b, RF_WITH(.index = i)), false);
    g->converged = false;
    g->may_return = true;
    g->budget = 8;
    random_statements(g, 0);
    rf_val results[2];
    results[0] = random_pick(g);
    results[1] = random_pick(g);
    rf_return(g->b, results, 2);
    rf_end_function(g->b);
    g->helpers[g->helper_count++] = function;
}

static void fill_shared(generator *g)
{
    rf_val shared = variable(g, g->shared), own_slot = with(g, RF_OP_imul, g->local_index, 4);
    rf_store(g->b, shared, own_slot, &g->thread, 1, NULL);
    rf_store(g->b, shared, rf_u32(g->b, 4 * g->group_threads),
             (rf_val[]){g->values[0].val, g->values[1].val, g->values[0].val, g->values[1].val}, 4, NULL);
    random_barrier(g);
}

/* The first part has barriers, and the second may return early. */
static void add_main(generator *g)
{
    uint32_t function = rf_add_function(g->b, RF_DESC(rf_function_desc, .name = "main"));
    uint32_t array = rf_add_variable(g->b, RF_DESC(rf_variable_desc, .name = "array", .size = 4 * LOCAL_WORDS));
    rf_add_entry(g->b, function,
                 RF_DESC(rf_entry_info, .name = "main", .stage = RF_STAGE_COMPUTE,
                         .group_size = {g->size[0], g->size[1], g->size[2]}));
    begin_body(g, function, 0);
    g->array = variable(g, array);
    for (uint32_t i = 0; i < LOCAL_WORDS; i++)
        rf_store(g->b, g->array, rf_u32(g->b, 4 * i), &g->values[i % g->value_count].val, 1, NULL);
    if (g->cooperates)
        fill_shared(g);
    if (g->features & RANDOM_WAITS && one_in(g, 4))
        random_wait(g);
    const bool is_short = one_in(g, 4);
    for (int part = 0; part < 2; part++) {
        g->converged = part == 0;
        g->may_return = part == 1;
        g->budget = is_short ? 4 : part == 0 ? 30 : 15;
        random_statements(g, 0);
        random_store_digest(g);
    }
    rf_end_function(g->b);
}

static void add_globals(generator *g)
{
    uint32_t table[TABLE_WORDS];
    for (uint32_t i = 0; i < TABLE_WORDS; i++)
        table[i] = (uint32_t)test_random(&g->state);
    for (uint32_t i = 0; i < BUFFERS; i++)
        g->bindings[i] = rf_add_binding(g->b, RF_DESC(rf_binding_info, .reg_class = RF_CLASS_UAV,
                                                      .kind = RF_KIND_RAW_BUFFER, .reg = i, .count = 1));
    g->bindings[CANVAS] = rf_add_binding(g->b, RF_DESC(rf_binding_info, .reg_class = RF_CLASS_UAV, .kind = RF_KIND_2D,
                                                       .reg = CANVAS, .count = 1, .type = RF_I32, .channels = 1));
    g->bindings[PICTURE] = rf_add_binding(g->b, RF_DESC(rf_binding_info, .reg_class = RF_CLASS_SRV, .kind = RF_KIND_2D,
                                                        .reg = PICTURE, .count = 1, .type = RF_I32, .channels = 4));
    g->shared = rf_add_variable(g->b, RF_DESC(rf_variable_desc, .name = "shared", .space = RF_SPACE_SHARED,
                                              .size = 4 * (g->group_threads + 4)));
    g->digest = rf_add_variable(
        g->b, RF_DESC(rf_variable_desc, .name = "digest", .space = RF_SPACE_PRIVATE, .size = 8, .initial = table));
    g->table = rf_add_variable(g->b, RF_DESC(rf_variable_desc, .name = "table", .space = RF_SPACE_CONSTANT,
                                             .size = sizeof table, .initial = table));
}

/* A third of the programs have threads that share nothing, in rows that may be long enough to be regrouped. */
static void choose_grid(generator *g)
{
    static const uint32_t sizes[][3] = {{64, 1, 1}, {37, 1, 1}, {8, 8, 1},  {5, 3, 1},  {160, 1, 1}, {16, 6, 1},
                                        {1, 1, 1},  {3, 4, 3},  {32, 1, 1}, {12, 2, 1}, {1, 70, 1},  {1, 1, 24},
                                        {2, 1, 1},  {1, 3, 1},  {7, 9, 1},  {256, 1, 1}};
    static const uint32_t rows[] = {1, 3, 29, 32};
    memcpy(g->size, CHOOSE(g, sizes), sizeof g->size);
    g->cooperates = !one_in(g, 3);
    if (one_in(g, g->cooperates ? 3 : 1))
        g->features &= ~(unsigned)(RANDOM_WAVES | RANDOM_DIVERGENT_WAVES);
    g->groups[0] = g->cooperates || g->size[0] > 16 ? 3 : CHOOSE(g, rows);
    g->groups[1] = 1 + below(g, 2);
    g->groups[2] = 1 + one_in(g, 4);
    g->group_threads = g->size[0] * g->size[1] * g->size[2];
    g->threads = g->group_threads * g->groups[0] * g->groups[1] * g->groups[2];
}

random_program random_program_create(uint64_t seed, unsigned features)
{
    generator g = {.state = seed, .features = features};
    choose_grid(&g);
    random_program program = {seed, NULL, {g.groups[0], g.groups[1], g.groups[2]}, g.threads};
    g.interleaved = one_in(&g, 2);
    g.digest_in_memory = one_in(&g, 2);
    rf_error error;
    CHECK_OK(rf_builder_create("random", &g.b, &error), error);
    add_globals(&g);
    for (uint32_t n = below(&g, HELPERS + 1); n--;)
        add_helper(&g);
    add_main(&g);
    if (rf_builder_finish(g.b, &program.shader, &error))
        fail_msg("seed %" PRIu64 ": %s", seed, error.message);
    return program;
}

/* ---- Running ---- */

static void fill_randomly(uint32_t *words, size_t count, uint64_t *state)
{
    for (size_t i = 0; i < count; i++)
        words[i] = (uint32_t)test_random(state);
}

static bool run_on(const random_program *program, const test_target *t, const rf_resource_desc *descs)
{
    rf_resource *resources[RESOURCES];
    rf_bindings *bindings;
    rf_error error;
    CHECK_OK(rf_bindings_create(t->device, &bindings, &error), error);
    for (uint32_t i = 0; i < RESOURCES; i++) {
        CHECK_OK(rf_resource_create(t->device, &descs[i], &resources[i], &error), error);
        const rf_view *view = RF_DESC(rf_view, .resource = resources[i]);
        CHECK_OK(rf_bind(bindings, i == PICTURE ? RF_CLASS_SRV : RF_CLASS_UAV, 0, i, view, &error), error);
    }
    const bool ran = test_dispatch(t, program->shader, program->groups, bindings);
    rf_bindings_destroy(bindings);
    for (uint32_t i = 0; i < RESOURCES; i++) {
        const size_t size = rf_resource_describe(resources[i])->size;
        CHECK_OK(rf_resource_read(resources[i], 0, (void *)descs[i].data, size, &error), error);
        rf_resource_destroy(resources[i]);
    }
    return ran;
}

uint32_t *random_program_run(const random_program *program, const test_target *t, size_t *count)
{
    const uint32_t *groups = program->groups;
    const uint32_t width = groups[0] * rf_shader_reflect(program->shader)->entries[0]->group_size[0];
    const size_t lengths[RESOURCES] = {
        [INPUT] = INPUT_WORDS,       [OWN] = (size_t)program->threads * OWN_WORDS - 1,
        [TOTALS] = TOTAL_WORDS,      [FLAGS] = (size_t)groups[0] * groups[1] * groups[2] + 1,
        [CANVAS] = program->threads, [PICTURE] = (size_t)PICTURE_WIDTH * PICTURE_HEIGHT,
    };
    rf_resource_desc descs[RESOURCES] = {
        [CANVAS] = {.kind = RF_KIND_2D,
                    .format = RF_FORMAT_R32_UINT,
                    .width = width,
                    .height = program->threads / width},
        [PICTURE] = {.kind = RF_KIND_2D,
                     .format = RF_FORMAT_R8G8B8A8_UINT,
                     .width = PICTURE_WIDTH,
                     .height = PICTURE_HEIGHT},
    };
    *count = 0;
    for (uint32_t i = 0; i < RESOURCES; i++)
        *count += lengths[i];
    uint32_t *words = calloc(*count, sizeof *words), *next = words;
    assert_non_null(words);
    uint64_t state = ~program->seed;
    for (uint32_t i = 0; i < RESOURCES; next += lengths[i++]) {
        descs[i].struct_size = sizeof descs[i];
        descs[i].size = i < BUFFERS ? 4 * lengths[i] : 0;
        descs[i].data = next;
        if (i == FLAGS)
            next[0] = 1;
        else if (i != OWN)
            fill_randomly(next, lengths[i], &state);
    }
    if (run_on(program, t, descs))
        return words;
    free(words);
    return NULL;
}

void random_program_compare(const random_program *program, const test_target *t)
{
    rf_blob *text;
    if (getenv("REFRACT_TEST_DUMP") && rf_shader_disassemble(program->shader, &text, NULL) == RF_OK) {
        fputs(text->data, stdout);
        rf_blob_destroy(text);
    }
    size_t count;
    uint32_t *want = random_program_run(program, test_reference(t->wave_size), &count);
    uint32_t *got = random_program_run(program, t, &count);
    for (size_t i = 0; got && i < count; i++)
        if (got[i] != want[i])
            fail_msg("seed %" PRIu64 ", %s: word %zu of %zu is 0x%08x, but 0x%08x on ref", program->seed, t->name, i,
                     count, got[i], want[i]);
    free(want);
    free(got);
}
