/* Integers of odd widths, on every device, against the compiler's 128-bit arithmetic. */
#include "base/number.h"
#include "support/bitcode.h"
#include "support/compute.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef unsigned __int128 u128;
typedef __int128 i128;

enum { THREADS = 61, MOST_RESULTS = 40 };

static u128 cut(u128 x, unsigned width)
{
    return x << (128 - width) >> (128 - width);
}

static i128 extended(u128 x, unsigned width)
{
    return (i128)(x << (128 - width)) >> (128 - width);
}

/* Each thread has two operands in u1, and writes a row of results to u0. All take 16 bytes. */
typedef struct program {
    bitcode *m;
    unsigned width, results;
    uint32_t type;
    bc_value thread, x, y;
    u128 operands[THREADS][2], want[THREADS][MOST_RESULTS];
} program;

static bc_value offset_in_row(program *p, uint32_t items, uint32_t byte)
{
    bc_value row = bc_binary(p->m, DXIL_MUL, p->thread, bc_i32(p->m, items * sizeof(u128)));
    return bc_binary(p->m, DXIL_ADD, row, bc_i32(p->m, byte));
}

static bc_value resized(bitcode *m, bc_value x, unsigned from, unsigned to)
{
    return from == to ? x : bc_cast(m, from < to ? DXIL_ZEXT : DXIL_TRUNC, x, bc_integer_type(m, to));
}

static bc_value read_operand(program *p, uint32_t which)
{
    bitcode *m = p->m;
    bc_value sum = bc_integer(m, p->width, 0, 0);
    for (uint32_t bit = 0; bit < p->width; bit += 32) {
        bc_value word = resized(m, bc_read(m, 1, offset_in_row(p, 2, 16 * which + bit / 8)), 32, p->width);
        sum = bc_binary(m, DXIL_OR, sum, bc_binary(m, DXIL_SHL, word, bc_integer(m, p->width, bit, 0)));
    }
    return sum;
}

/* Returns the result's column. */
static uint32_t write_result(program *p, bc_value x, unsigned width)
{
    bitcode *m = p->m;
    for (uint32_t bit = 0; bit < width; bit += 32) {
        bc_value part = bit ? bc_binary(m, DXIL_LSHR, x, bc_integer(m, width, bit, 0)) : x;
        bc_write(m, 0, offset_in_row(p, MOST_RESULTS, 16 * p->results + bit / 8), resized(m, part, width, 32));
    }
    return p->results++;
}

#define EXPECT(p, value, result_width, formula)                                                        \
    for (uint32_t column = write_result(p, value, result_width), t = 0; t < THREADS; t++) {            \
        __attribute__((unused)) const u128 x = (p)->operands[t][0], y = (p)->operands[t][1];           \
        __attribute__((unused)) const i128 sx = extended(x, (p)->width), sy = extended(y, (p)->width); \
        (p)->want[t][column] = cut((u128)(formula), result_width);                                     \
    }

/* Every pair of edge values, then numbers of any size. */
static u128 operand(uint64_t *seed, unsigned width, uint32_t thread, unsigned which)
{
    const u128 top = (u128)1 << (width - 1), edges[] = {0, 1, top - 1, top, ~(u128)0};
    if (thread < RF_COUNT(edges) * RF_COUNT(edges))
        return cut(edges[which ? thread % RF_COUNT(edges) : thread / RF_COUNT(edges)], width);
    const u128 high = test_random(seed), bits = cut(high << 64 | test_random(seed), width);
    return thread % 2 ? bits : bits >> test_random(seed) % width;
}

static program *begin_program(rf_job *job, unsigned width)
{
    program *p = aligned_alloc(sizeof(u128), sizeof *p);
    rf_defer(job, free, p);
    *p = (program){bc_create(job, THREADS), width};
    uint64_t seed = width;
    for (uint32_t i = 0; i < 2 * THREADS; i++)
        p->operands[i / 2][i % 2] = operand(&seed, width, i / 2, i % 2);
    p->type = bc_integer_type(p->m, width);
    p->thread = BC_OP(p->m, FlattenedThreadIdInGroup, RF_I32, 0);
    p->x = read_operand(p, 0);
    p->y = read_operand(p, 1);
    return p;
}

static void check_program(program *p)
{
    bc_return(p->m);
    const rf_shader *shader = bc_load_shader(p->m);
    for (const test_target *t = test_devices(); t->device; t++) {
        u128 got[THREADS][MOST_RESULTS] = {0};
        assert_true(test_run(t, shader, 1, (test_buffer[]){{got, sizeof got}, {p->operands, sizeof p->operands}}, 2));
        for (uint32_t i = 0; i < THREADS * MOST_RESULTS; i++)
            if (got[i / MOST_RESULTS][i % MOST_RESULTS] != p->want[i / MOST_RESULTS][i % MOST_RESULTS])
                fail_msg("%s: i%u: result %u of thread %u is wrong", t->name, p->width, i % MOST_RESULTS,
                         i / MOST_RESULTS);
    }
}

static void add_arithmetic(program *p)
{
    bitcode *m = p->m;
    const unsigned w = p->width;
    EXPECT(p, bc_binary(m, DXIL_ADD, p->x, p->y), w, x + y);
    EXPECT(p, bc_binary(m, DXIL_SUB, p->x, p->y), w, x - y);
    EXPECT(p, bc_binary(m, DXIL_MUL, p->x, p->y), w, x * y);
    EXPECT(p, bc_binary(m, DXIL_UDIV, p->x, p->y), w, y ? x / y : ~y);
    EXPECT(p, bc_binary(m, DXIL_UREM, p->x, p->y), w, y ? x % y : ~y);
    EXPECT(p, bc_binary(m, DXIL_SDIV, p->x, p->y), w, !y ? ~y : sy == -1 ? -x : (u128)(sx / sy));
    EXPECT(p, bc_binary(m, DXIL_SREM, p->x, p->y), w, !y ? -1 : sy == -1 ? 0 : sx % sy);
    EXPECT(p, bc_binary(m, DXIL_AND, p->x, p->y), w, x & y);
    EXPECT(p, bc_binary(m, DXIL_OR, p->x, p->y), w, x | y);
    EXPECT(p, bc_binary(m, DXIL_XOR, p->x, bc_integer(m, w, 5, 1)), w, x ^ ((u128)1 << 64 | 5));

    bc_value count = bc_binary(m, DXIL_UREM, resized(m, p->y, w, 32), bc_i32(m, w));
    count = resized(m, count, 32, w);
    EXPECT(p, bc_binary(m, DXIL_SHL, p->x, count), w, x << (uint32_t)y % w);
    EXPECT(p, bc_binary(m, DXIL_LSHR, p->x, count), w, x >> (uint32_t)y % w);
    EXPECT(p, bc_binary(m, DXIL_ASHR, p->x, count), w, sx >> (uint32_t)y % w);
}

static bool holds(unsigned predicate, u128 x, u128 y, i128 sx, i128 sy)
{
    const bool outcomes[] = {x == y, x != y, x > y, x >= y, x<y, x <= y, sx> sy, sx >= sy, sx < sy, sx <= sy};
    return outcomes[predicate - DXIL_ICMP_EQ];
}

static u128 saturated(double real, unsigned width, bool is_signed)
{
    const double limit = ldexp(1, (int)(width - is_signed));
    const u128 most = cut(~(u128)0, width) >> is_signed;
    if (real >= limit)
        return most;
    if (!is_signed)
        return real > 0 ? (u128)real : 0;
    return real <= -limit ? ~most : (u128)(i128)real;
}

static void add_casts(program *p)
{
    bitcode *m = p->m;
    const unsigned w = p->width;
    EXPECT(p, bc_cast(m, DXIL_TRUNC, p->x, RF_BOOL), 1, x);
    EXPECT(p, bc_cast(m, DXIL_TRUNC, p->x, bc_integer_type(m, w - 1)), w - 1, x);
    EXPECT(p, bc_cast(m, DXIL_SEXT, bc_cast(m, DXIL_TRUNC, p->x, RF_BOOL), p->type), w, -(x & 1));
    if (w < 128) {
        EXPECT(p, bc_cast(m, DXIL_SEXT, p->x, bc_integer_type(m, w + 1)), w + 1, sx);
        EXPECT(p, bc_cast(m, DXIL_SEXT, p->x, bc_integer_type(m, 128)), 128, sx);
    }
    bc_value single = bc_cast(m, DXIL_SITOFP, p->x, RF_F32), real = bc_cast(m, DXIL_UITOFP, p->x, RF_F64);
    EXPECT(p, bc_cast(m, DXIL_BITCAST, single, RF_I32), 32, rf_float_bits((float)sx));
    EXPECT(p, bc_cast(m, DXIL_BITCAST, real, RF_I64), 64, rf_double_bits((double)x));
    bc_value larger = bc_binary(m, DXIL_MUL, single, bc_constant(m, RF_F32, rf_float_bits(1.5f)));
    EXPECT(p, bc_cast(m, DXIL_FPTOSI, larger, p->type), w, saturated((float)sx * 1.5f, w, true));
    EXPECT(p, bc_cast(m, DXIL_FPTOUI, single, p->type), w, saturated((float)sx, w, false));
    EXPECT(p, bc_cast(m, DXIL_FPTOUI, real, p->type), w, saturated((double)x, w, false));
}

/* A switch whose arms meet in a phi. */
static void add_choices(program *p)
{
    bitcode *m = p->m;
    const unsigned w = p->width;
    const u128 top = (u128)1 << (w - 1);
    for (unsigned predicate = DXIL_ICMP_EQ; predicate <= DXIL_ICMP_SLE; predicate++)
        EXPECT(p, bc_compare(m, predicate, p->x, p->y), 1, holds(predicate, x, y, sx, sy));
    EXPECT(p, bc_select(m, bc_compare(m, DXIL_ICMP_SLT, p->x, p->y), p->x, p->y), w, sx < sy ? x : y);

    bc_value zero = bc_integer(m, w, 0, 0), least = bc_integer(m, w, (uint64_t)top, (uint64_t)(top >> 64));
    bc_switch_on(m, p->x, (bc_value[]){0, zero, least}, (uint32_t[]){3, 1, 2}, 3);
    bc_jump(m, 3);
    bc_jump(m, 3);
    bc_value chosen = bc_phi(m, p->type, (bc_value[]){p->y, least, bc_integer(m, w, 1, 0)}, (uint32_t[]){0, 1, 2}, 3);
    EXPECT(p, chosen, w, x == 0 ? top : x == top ? 1 : y);
}

JOB_TEST(every_operation_works_at_odd_widths)
{
    static const unsigned widths[] = {2, 7, 17, 31, 33, 63, 65, 97, 128};
    for (size_t i = 0; i < RF_COUNT(widths); i++) {
        program *p = begin_program(job, widths[i]);
        add_arithmetic(p);
        add_casts(p);
        add_choices(p);
        check_program(p);
    }
}

JOB_TEST(an_index_of_an_odd_width_has_a_sign)
{
    program *p = begin_program(job, 3);
    bitcode *m = p->m;
    bc_value array = bc_array(m, 8);
    for (uint32_t i = 0; i < 8; i++)
        bc_store(m, bc_element(m, array, bc_i32(m, i)), bc_i32(m, 10 + i));
    EXPECT(p, bc_load(m, bc_element(m, array, p->x)), 32, sx < 0 ? 0 : 10 + x);
    check_program(p);
}

JOB_TEST(the_listing_has_each_width)
{
    bitcode *m = bc_create(job, 1);
    bc_binary(m, DXIL_ADD, bc_integer(m, 33, UINT64_MAX, 0), bc_integer(m, 33, 7, 0));
    bc_binary(m, DXIL_ADD, bc_integer(m, 65, 2, 1), bc_integer(m, 65, 7, 0));
    bc_return(m);
    rf_blob *text;
    rf_error error;
    const rf_shader *shader = bc_load_shader(m);
    CHECK_OK(rf_shader_validate(shader, &error), error);
    CHECK_OK(rf_shader_disassemble(shader, &text, &error), error);
    assert_non_null(strstr(text->data, "add i33 -1, 7\n  %1 = add i65 u0x10000000000000002, 7\n"));
    rf_blob_destroy(text);
}

JOB_TEST(widths_have_a_limit_and_ops_take_no_odd_one)
{
    rf_shader *shader;
    rf_error error;
    bitcode *m = bc_create(job, 1);
    bc_undef(m, bc_integer_type(m, 129));
    bc_return(m);
    CHECK_FAILS(bc_try_to_load(m, &shader, &error), error, RF_ERR_LIMIT, "129 bits; the limit is 128");

    m = bc_create(job, 1);
    BC_OP(m, Countbits, RF_I32, bc_integer(m, 31, 1, 0));
    bc_return(m);
    CHECK_FAILS(bc_try_to_load(m, &shader, &error), error, RF_ERR_MALFORMED, "cannot have type i31");
}
