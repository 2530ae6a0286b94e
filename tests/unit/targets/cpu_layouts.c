/* Seeded shaders of the kinds that the CPU target lays out in ways of its own: filters whose channels stay side by
 * side, exchanges through groupshared arrays, and large ones. Each architecture and wave size must give what ref
 * gives. REFRACT_TEST_TRIALS sets how many of each kind there are. */
#include "ir/emit.h"
#include "support/compute.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { GROUPS = 3, MOST_THREADS = 256, INPUT_WORDS = 1 << 12, OUTPUT_WORDS = 4 * GROUPS * MOST_THREADS };

typedef struct maker {
    rf_builder *b;
    uint64_t seed;
    uint32_t threads;
    rf_val index, id; /* in the group, and in the dispatch */
} maker;

static uint32_t below(maker *m, uint32_t limit)
{
    return (uint32_t)(test_random(&m->seed) % limit);
}

static rf_val structured(rf_builder *b, uint32_t reg, uint32_t stride)
{
    uint32_t binding = rf_add_binding(b, RF_DESC(rf_binding_info, .reg_class = RF_CLASS_UAV,
                                                 .kind = RF_KIND_STRUCTURED_BUFFER, .reg = reg, .stride = stride));
    return rf_handle(b, rf_u32(b, 0), RF_WITH(.index = binding));
}

static void barrier(const maker *m)
{
    rf_barrier(m->b, RF_WITH(.exec_scope = RF_SCOPE_GROUP, .memory_scope = RF_SCOPE_GROUP, .memory = RF_MEMORY_SHARED));
}

/* Asking for the wave size makes it the width of the vectors. */
static maker begin(uint64_t seed)
{
    static const uint32_t sizes[][2] = {{64, 1}, {8, 8}, {16, 16}, {256, 1}, {24, 3}, {128, 1}};
    maker m = {.seed = seed};
    const uint32_t *size = sizes[below(&m, RF_COUNT(sizes))];
    rf_builder *b = m.b = test_begin_kernel(size[0], size[1], 1);
    m.threads = size[0] * size[1];
    rf_val y = rf_sysval(b, RF_WITH(.sysval = RF_SV_thread_id, .component = 1));
    m.id = scaled_sum(b, y, (uint64_t)GROUPS * size[0], test_thread_id(b));
    m.index = rf_sysval(b, RF_WITH(.sysval = RF_SV_local_index));
    if (below(&m, 3))
        m.id = rf_iadd(b, m.id, INT_OP(b, udiv, rf_sysval(b, RF_WITH(.sysval = RF_SV_wave_size)), 1000));
    return m;
}

static void compare_with_ref(rf_shader *(*make)(uint64_t seed), unsigned trials)
{
    enum { TARGETS_APART = 5 }; /* so that the seeds take all architectures and wave sizes in turn */
    static float input[INPUT_WORDS];
    static uint32_t want[OUTPUT_WORDS], got[OUTPUT_WORDS];
    uint64_t noise = 1;
    for (size_t i = 0; i < INPUT_WORDS; i++)
        input[i] = (float)(1 + test_random(&noise) % 1000) / 64;
    if (getenv("REFRACT_TEST_TRIALS"))
        trials = (unsigned)strtoul(getenv("REFRACT_TEST_TRIALS"), NULL, 10);
    for (unsigned seed = 1; seed <= trials; seed++) {
        rf_shader *shader = make(seed);
        const test_buffer source = {input, sizeof(float) * (seed % 3 ? INPUT_WORDS : 600)};
        memset(want, 0xcd, sizeof want);
        test_run(test_reference(32), shader, GROUPS, (test_buffer[]){source, {want, sizeof want}}, 2);
        unsigned turn = seed;
        for (const test_target *t = test_targets(); t->device; t++) {
            if (strncmp(t->name, "cpu", 3) != 0 || turn++ % TARGETS_APART)
                continue;
            memset(got, 0xcd, sizeof got);
            test_run(t, shader, GROUPS, (test_buffer[]){source, {got, sizeof got}}, 2);
            if (memcmp(got, want, sizeof want) != 0)
                fail_msg("seed %u differs on %s", seed, t->name);
        }
        rf_shader_destroy(shader);
    }
}

/* ---- Filters ---- */

typedef struct colour {
    rf_val at[4];
} colour;

typedef struct filter {
    maker m;
    rf_val source, step;
    uint32_t colours;  /* in an element of the source */
    uint32_t channels; /* that count */
} filter;

static rf_val tap_index(filter *f)
{
    rf_builder *b = f->m.b;
    rf_val moved = rf_iadd(b, INT_OP(b, iadd, f->m.id, below(&f->m, 5) - 2), f->step);
    switch (below(&f->m, 5)) {
    case 0: return INT_OP(b, urem, INT_OP(b, imul, moved, 29), 400);
    case 1: return INT_OP(b, imin, INT_OP(b, imax, moved, 0), 149);
    default: return moved;
    }
}

static colour tap(filter *f, rf_val index)
{
    rf_val offset = rf_u32(f->m.b, 16 * below(&f->m, f->colours));
    rf_val first = rf_buf_load(f->m.b, f->source, index, offset, RF_WITH(.type = RF_F32, .count = 4));
    return (colour){{first, first + 1, first + 2, first + 3}};
}

static colour weight(filter *f)
{
    rf_builder *b = f->m.b;
    const uint32_t kind = below(&f->m, 4);
    if (kind == 0)
        return tap(f, f->step);
    if (kind == 1)
        return (colour){{rf_f32(b, 1), rf_f32(b, 0.5f), rf_f32(b, 3), rf_f32(b, 0.25f)}};
    rf_val x = kind == 2 ? rf_f32(b, 0.75f) : rf_u2f(b, RF_F32, INT_OP(b, iadd, INT_OP(b, iand, f->m.id, 7), 1));
    return (colour){{x, x, x, x}};
}

static colour combine(filter *f, rf_op op, colour x, colour y)
{
    const uint32_t first = below(&f->m, 4), turn = !below(&f->m, 12);
    for (uint32_t i = 0; i < f->channels; i++) {
        const uint32_t k = (first + i) % f->channels;
        const bool swapped = !below(&f->m, 8);
        rf_val other = y.at[(k + turn) % f->channels];
        x.at[k] = build_binary(f->m.b, op, swapped ? other : x.at[k], swapped ? x.at[k] : other);
    }
    return x;
}

static colour add_taps(filter *f, colour sum, unsigned depth);

/* The lanes go round equally often, or do not. */
static colour in_loop(filter *f, colour sum, unsigned depth)
{
    rf_builder *b = f->m.b;
    const rf_val outer_step = f->step;
    const bool diverges = !depth && below(&f->m, 2);
    rf_val limit = diverges ? INT_OP(b, iand, f->m.id, 3) : rf_u32(b, 3);
    rf_label done = rf_block(b);
    rf_label loop = rf_loop(b, (rf_val[]){sum.at[0], sum.at[1], rf_u32(b, 0), sum.at[3], sum.at[2]}, 5);
    f->step = loop + 2;
    sum = (colour){{loop, loop + 1, loop + 4, loop + 3}};
    if (diverges && below(&f->m, 3)) {
        rf_if(b, rf_ieq(b, f->step, INT_OP(b, urem, f->m.id, 5)));
        rf_break(b, done, sum.at, 4);
        rf_end(b, NULL);
    }
    sum = add_taps(f, sum, diverges ? UINT_MAX : depth + 1);
    rf_val next = INT_OP(b, iadd, f->step, 1);
    rf_if(b, rf_ult(b, next, limit));
    rf_continue(b, loop, (rf_val[]){sum.at[0], sum.at[1], next, sum.at[3], sum.at[2]}, 5);
    rf_end(b, NULL);
    rf_break(b, done, sum.at, 4);
    rf_end(b, NULL);
    rf_end(b, sum.at);
    f->step = outer_step;
    return sum;
}

static colour in_branch(filter *f, colour sum)
{
    rf_builder *b = f->m.b;
    rf_val chooser = below(&f->m, 2) ? f->m.id : rf_sysval(b, RF_WITH(.sysval = RF_SV_group_id));
    rf_label done = rf_block(b);
    rf_if(b, INT_OP(b, ine, INT_OP(b, urem, chooser, 37), 1));
    rf_break(b, done, add_taps(f, sum, UINT_MAX).at, 4);
    rf_end(b, NULL);
    rf_break(b, done, sum.at, 4);
    rf_end(b, sum.at);
    return sum;
}

/* A depth of UINT_MAX is in code that not all threads run. */
static colour add_taps(filter *f, colour sum, unsigned depth)
{
    static const rf_op ops[] = {RF_OP_fadd, RF_OP_fadd, RF_OP_fsub, RF_OP_fmax};
    for (uint32_t left = 1 + below(&f->m, 3); left; left--) {
        const uint32_t kind = below(&f->m, 10);
        if (kind < 2 && depth < 2)
            sum = in_loop(f, sum, depth);
        if (kind == 2 && depth < 2)
            sum = in_branch(f, sum);
        if (kind == 3 && depth != UINT_MAX)
            barrier(&f->m);
        const colour factor = weight(f), weighed = combine(f, RF_OP_fmul, tap(f, tap_index(f)), factor);
        sum = combine(f, ops[below(&f->m, RF_COUNT(ops))], sum, weighed);
    }
    return sum;
}

static rf_shader *make_filter(uint64_t seed)
{
    filter f = {.m = begin(seed)};
    rf_builder *b = f.m.b;
    rf_set_precise(b, true);
    f.colours = below(&f.m, 3) ? 1 : 3;
    f.channels = below(&f.m, 3) ? 4 : 3;
    f.source = structured(b, 0, 16 * f.colours);
    f.step = rf_u32(b, 0);
    const colour sum = add_taps(&f, below(&f.m, 2) ? weight(&f) : tap(&f, f.m.id), 0);
    rf_val target = structured(b, 1, 16), to = INT_OP(b, ixor, f.m.id, below(&f.m, 4) ? 0 : 5);
    rf_buf_store(b, target, to, rf_u32(b, 0), sum.at, 4, NULL);
    return test_end_kernel(b);
}

TEST(filters_of_four_channels)
{
    compare_with_ref(make_filter, 30);
}

/* The second row of ops starts before the first has ended, and takes its results in another order. */
static rf_shader *make_staggered(uint64_t seed)
{
    filter f = {.m = begin(seed), .colours = 1};
    rf_builder *b = f.m.b;
    rf_set_precise(b, true);
    f.source = structured(b, 0, 16);
    const colour x = tap(&f, f.m.id), y = tap(&f, INT_OP(b, iadd, f.m.id, 1)), z = tap(&f, INT_OP(b, iadd, f.m.id, 2));
    colour sum;
    for (uint32_t k = 0; k < 4; k++)
        sum.at[k] = rf_fadd(b, x.at[k], y.at[k]);
    for (uint32_t k = 0; k < 4; k++)
        sum.at[k] = rf_fmul(b, sum.at[k], FLOAT_OP(b, fadd, z.at[3 - k], 1));
    rf_val target = structured(b, 1, 16);
    rf_buf_store(b, target, f.m.id, rf_u32(b, 0), sum.at, 4, NULL);
    return test_end_kernel(b);
}

TEST(a_filter_whose_steps_overlap)
{
    compare_with_ref(make_staggered, 2);
}

/* ---- Exchanges ---- */

typedef struct exchange {
    maker m;
    rf_val array;
    uint32_t fields, elements;
    bool wraps; /* some offsets pass 2^32 */
} exchange;

/* No two threads get the same. */
static rf_val own_element(exchange *x, rf_val step)
{
    rf_builder *b = x->m.b;
    const rf_val index = x->m.index;
    rf_val bit = INT_ROP(b, ishl, 1, step), low = INT_OP(b, isub, bit, 1);
    switch (below(&x->m, 8)) {
    case 0: return rf_ixor(b, index, bit);
    case 1: return rf_ixor(b, index, low);
    case 2: return INT_OP(b, ixor, index, below(&x->m, 40));
    case 3: return scaled_sum(b, and_not(b, index, low), 2, rf_iand(b, index, low));
    case 4: return INT_ROP(b, isub, x->m.threads - 1 - below(&x->m, 2), index);
    case 5: return rf_isub(b, index, step);
    case 6: return rf_ior(b, INT_OP(b, iand, index, ~7u), INT_OP(b, iand, INT_OP(b, iadd, index, 1), 7));
    default: return INT_OP(b, iadd, index, below(&x->m, 5) - 2);
    }
}

static rf_val any_element(exchange *x, rf_val step, rf_val value)
{
    rf_builder *b = x->m.b;
    switch (below(&x->m, 8)) {
    case 0: return rf_ushr(b, x->m.index, step);
    case 1: return INT_OP(b, iand, value, 63);
    case 2: return INT_OP(b, iadd, step, x->elements - 3);
    case 3: return x->wraps ? INT_OP(b, iadd, INT_OP(b, ishl, x->m.index, 28), 0x15555556) : step;
    default: return own_element(x, step);
    }
}

static rf_val field_at(const exchange *x, rf_val element, uint32_t field)
{
    rf_builder *b = x->m.b;
    return INT_OP(b, ishl, INT_OP(b, iadd, INT_OP(b, imul, element, x->fields), field), 2);
}

/* The ways in which DXC tests a counter. Each lets it take the values from 0 to 5. */
static rf_val goes_on(exchange *x, rf_val step, rf_val next)
{
    rf_builder *b = x->m.b;
    switch (below(&x->m, 5)) {
    case 0: return rf_inot(b, INT_OP(b, ieq, next, 6));
    case 1: return INT_OP(b, ilt, next, 6);
    case 2: return INT_OP(b, ult, step, 5);
    case 3: return rf_inot(b, INT_ROP(b, ult, 5, next));
    default: return INT_OP(b, ule, next, 5);
    }
}

static rf_val exchange_once(exchange *x, rf_val step, rf_val value)
{
    rf_builder *b = x->m.b;
    const uint32_t kind = below(&x->m, 4);
    rf_val limit = rf_u32(b, 1 + below(&x->m, 4) * 16 - below(&x->m, 2));
    rf_val element = own_element(x, step);
    rf_if(b, kind == 0   ? INT_OP(b, ine, INT_OP(b, iand, value, 4), 0)
             : kind == 1 ? rf_ult(b, x->m.index, limit)
                         : imm_bool(b, true));
    for (uint32_t field = 0; field < x->fields; field++)
        rf_store(b, x->array, field_at(x, element, field), (rf_val[]){INT_OP(b, iadd, value, field)}, 1, NULL);
    rf_end(b, NULL);
    barrier(&x->m);
    for (uint32_t left = 1 + below(&x->m, 2); left; left--) {
        element = any_element(x, step, value);
        rf_val read = rf_load(b, x->array, field_at(x, element, below(&x->m, x->fields)), RF_WITH(.type = RF_I32));
        value = scaled_sum(b, value, 31, read);
    }
    barrier(&x->m);
    return value;
}

static rf_shader *make_exchange(uint64_t seed)
{
    static const uint32_t lengths[] = {5, 16, 30, 64, 100, 256, 512};
    exchange x = {.m = begin(seed)};
    rf_builder *b = x.m.b;
    x.fields = 1 + below(&x.m, 4);
    x.elements = lengths[below(&x.m, RF_COUNT(lengths))];
    x.wraps = !below(&x.m, 3);
    const rf_variable_desc *desc =
        RF_DESC(rf_variable_desc, .space = RF_SPACE_SHARED, .size = 4 * x.fields * x.elements);
    x.array = rf_variable(b, RF_WITH(.index = rf_add_variable(b, desc)));
    rf_val value = test_load(b, test_buffer_handle(b, 0), x.m.id, RF_I32), target = test_buffer_handle(b, 1);
    value = rf_iadd(b, INT_OP(b, ushr, value, 12), x.m.id);

    /* Two floats change places in each round, and so must their slots. */
    rf_val start = rf_u2f(b, RF_F32, x.m.id), results[2];
    rf_label done = rf_block(b), loop = rf_loop(b, (rf_val[]){rf_u32(b, 0), value, start, rf_f32(b, 1)}, 4);
    value = loop + 1;
    rf_val sum = FLOAT_OP(b, fadd, loop + 2, 1);
    for (uint32_t left = 1 + below(&x.m, 2); left; left--)
        value = exchange_once(&x, loop, value);
    rf_val next = INT_OP(b, iadd, loop, 1), other = below(&x.m, 2) ? loop + 2 : rf_fadd(b, loop + 3, sum);
    rf_if(b, goes_on(&x, loop, next));
    rf_continue(b, loop, (rf_val[]){next, value, sum, other}, 4);
    rf_end(b, NULL);
    rf_break(b, done, (rf_val[]){value, rf_fadd(b, sum, loop + 3)}, 2);
    rf_end(b, NULL);
    rf_end(b, results);
    test_store(b, target, x.m.id, rf_ixor(b, results[0], bits_of(b, results[1])));
    return test_end_kernel(b);
}

TEST(exchanges_through_groupshared_arrays)
{
    compare_with_ref(make_exchange, 40);
}

/* ---- Large shaders, whose code is compiled in pieces ---- */

enum { LIVE = 6, HASH_STEPS = 50 };

typedef struct mixer {
    maker m;
    rf_val source, table;
    rf_val live[LIVE];
} mixer;

/* Of each thread, of the group, or the same throughout the dispatch. */
static rf_val ingredient(mixer *x)
{
    rf_builder *b = x->m.b;
    rf_val place = rf_u32(b, 4 * below(&x->m, 700));
    switch (below(&x->m, 12)) {
    case 0: return test_load(b, x->source, INT_OP(b, iadd, x->m.id, below(&x->m, 700)), RF_I32);
    case 1: return rf_load(b, x->table, INT_OP(b, iand, x->live[0], 12), RF_WITH(.type = RF_I32));
    case 2: return rf_sysval(b, RF_WITH(.sysval = RF_SV_group_id));
    case 3: return INT_OP(b, imul, rf_buf_size(b, x->source, NULL), below(&x->m, 100));
    case 4: return rf_buf_load(b, x->source, RF_NONE, place, RF_WITH(.type = RF_I32, .access = RF_ACCESS_CAN_REORDER));
    default: return x->live[below(&x->m, LIVE)];
    }
}

static void mix(mixer *x, unsigned steps)
{
    rf_builder *b = x->m.b;
    while (steps--) {
        rf_val *one = &x->live[below(&x->m, LIVE)], other = ingredient(x);
        *one = int_mad(b, *one, rf_u32(b, 0x2c1b3c6d), other);
        *one = rf_ixor(b, *one, INT_OP(b, ushr, *one, 15));
    }
}

static void mix_in_branch(mixer *x, unsigned steps)
{
    rf_builder *b = x->m.b;
    rf_val before[LIVE];
    memcpy(before, x->live, sizeof before);
    rf_label done = rf_block(b);
    rf_if(b, INT_OP(b, ine, INT_OP(b, urem, ingredient(x), 5), 1));
    mix(x, steps);
    rf_break(b, done, x->live, LIVE);
    rf_end(b, NULL);
    rf_break(b, done, before, LIVE);
    rf_end(b, x->live);
}

static void mix_in_loop(mixer *x, unsigned steps)
{
    rf_builder *b = x->m.b;
    rf_val carried[LIVE + 1] = {[LIVE] = INT_OP(b, urem, ingredient(x), 3)};
    memcpy(carried, x->live, sizeof x->live);
    rf_label done = rf_block(b), loop = rf_loop(b, carried, LIVE + 1);
    for (uint32_t k = 0; k < LIVE; k++)
        x->live[k] = loop + k;
    mix(x, steps);
    memcpy(carried, x->live, sizeof x->live);
    carried[LIVE] = INT_OP(b, isub, loop + LIVE, 1);
    rf_if(b, INT_OP(b, ine, loop + LIVE, 0));
    rf_continue(b, loop, carried, LIVE + 1);
    rf_end(b, NULL);
    rf_break(b, done, x->live, LIVE);
    rf_end(b, NULL);
    rf_end(b, x->live);
}

/* By turns it is many small statements, with barriers or without; one large branch; and one large loop. */
static rf_shader *make_large(uint64_t seed)
{
    static const uint32_t table[] = {2, 3, 5, 7};
    mixer x = {.m = begin(seed)};
    rf_builder *b = x.m.b;
    x.source = test_buffer_handle(b, 0);
    rf_val target = test_buffer_handle(b, 1);
    const uint32_t variable = rf_add_variable(b, RF_DESC(rf_variable_desc, .name = "table", .space = RF_SPACE_CONSTANT,
                                                         .size = sizeof table, .initial = table));
    x.table = rf_variable(b, RF_WITH(.index = variable));
    for (uint32_t k = 0; k < LIVE; k++)
        x.live[k] = INT_OP(b, iadd, x.m.id, k);
    static void (*const statements[])(mixer *, unsigned) = {mix, mix_in_branch, mix_in_loop};
    for (uint32_t i = 0; i < 8 && seed % 4 < 2; i++) {
        statements[below(&x.m, RF_COUNT(statements))](&x, HASH_STEPS);
        if (seed % 4 && i % 3 == 2)
            barrier(&x.m);
    }
    if (seed % 4 == 2)
        mix_in_branch(&x, 8 * HASH_STEPS);
    if (seed % 4 == 3)
        mix_in_loop(&x, 22 * HASH_STEPS);
    rf_val sum = x.live[0];
    for (uint32_t k = 1; k < LIVE; k++)
        sum = rf_iadd(b, sum, x.live[k]);
    test_store(b, target, x.m.id, sum);
    return test_end_kernel(b);
}

TEST(large_shaders_give_the_same_in_pieces)
{
    compare_with_ref(make_large, 4);
}

/* If the mask is only a part of a register, LLVM does not set that again after the first of these calls. */
TEST(a_shared_function_gets_its_arguments_in_each_call)
{
    enum { ROW = 29, OWN_WORDS = ROW * 15 * 8 };
    static uint32_t input[1024], totals[256], want[OWN_WORDS], got[OWN_WORDS];
    for (uint32_t i = 0; i < RF_COUNT(input); i++)
        input[i] = i * 2654435761u;
    rf_shader *shader = test_load_shader("shaders/cpu/stores_in_a_row.rfir");
    test_buffer buffers[] = {{input, sizeof input}, {want, sizeof want}, {totals, sizeof totals}};
    test_run(test_reference(32), shader, ROW, buffers, RF_COUNT(buffers));
    buffers[1].data = got;
    for (const test_target *t = test_devices(); t->device; t++) {
        if (strncmp(t->name, "cpu", 3) != 0)
            continue;
        memset(got, 0, sizeof got);
        test_run(t, shader, ROW, buffers, RF_COUNT(buffers));
        CHECK_WORDS(t, got, want, OWN_WORDS);
    }
    rf_shader_destroy(shader);
}
