/* The ALU ops on a whole wave give the bits that they give on one value, NaNs and denormals included. */
#include "support/test.h"

#include "base/number.h"
#include "ir/evaluate.h"

#include <string.h>

static bool fits(char letter, rf_type type)
{
    switch (letter) {
    case 'b': return type == RF_BOOL;
    case 'i': return type == RF_I32;
    case 'l': return type == RF_I64;
    case 'f': return type == RF_F32;
    case 'I': return ir_is_int(type);
    case 'F': return ir_is_float(type);
    case 'L': return ir_is_int(type) || type == RF_BOOL;
    default: return true;
    }
}

static bool is_valid(rf_op op, rf_type type, rf_type src_type)
{
    const ir_op_info *info = &ir_ops[op];
    const char last = info->operands[strlen(info->operands) - 1];
    if (!fits(last, src_type) || !fits(info->results[0], type))
        return false;
    if (op == RF_OP_bitcast)
        return ir_bits(type) == ir_bits(src_type);
    return info->flags & IR_CONVERTS || info->results[0] != last || type == src_type;
}

/* Mostly numbers near 1, so that whole waves go without a NaN. With `odd`, also any bits, and the ends of ranges. */
static uint64_t random_operand(uint64_t *state, rf_type type, bool odd)
{
    const unsigned bits = ir_bits(type);
    const uint64_t any = test_random(state) & rf_low_bits(bits), choice = test_random(state) % (odd ? 6 : 3);
    if (choice == 0)
        return any >> test_random(state) % bits; /* small integers, and denormals */
    if (choice < 3 && ir_is_float(type)) {
        const double real = (double)(int32_t)test_random(state) / (choice == 1 ? 0x1p30 : 0x1p22);
        return ir_evaluate(RF_OP_f2f, type, RF_F64, (uint64_t[3]){rf_double_bits(real)}, false);
    }
    if (choice == 3)
        return any & ~(rf_low_bits(bits) >> (1 + test_random(state) % 12)); /* zeros, infinities, powers of two */
    return choice == 4 ? rf_low_bits(bits) >> any % 2 : any;
}

static void compare(uint64_t *state, rf_op op, rf_type type, rf_type src_type)
{
    const unsigned count = 1 + test_random(state) % 40;
    const bool flush = test_random(state) % 2, odd = test_random(state) % 2;
    uint64_t rows[3][RF_MAX_WAVE_SIZE], got[RF_MAX_WAVE_SIZE];
    for (unsigned k = 0; k < 3; k++)
        for (unsigned i = 0; i < count; i++)
            rows[k][i] = random_operand(state, op == RF_OP_select && !k ? RF_BOOL : src_type, odd);
    ir_evaluate_rows(op, type, src_type, (const uint64_t *const[]){rows[0], rows[1], rows[2]}, flush, got, count);
    for (unsigned i = 0; i < count; i++) {
        const uint64_t want = ir_evaluate(op, type, src_type, (uint64_t[]){rows[0][i], rows[1][i], rows[2][i]}, flush);
        if (got[i] != want)
            fail_msg("%s from type %d to %d of %#lx and %#lx gives %#lx, not %#lx", ir_ops[op].name, src_type, type,
                     rows[0][i], rows[1][i], got[i], want);
    }
}

TEST(a_wave_gets_what_each_lane_would)
{
    uint64_t seed = 1;
    for (unsigned op = 0; op < IR_OP_COUNT; op++)
        for (rf_type type = RF_BOOL; ir_is_alu(op) && type <= RF_F64; type++)
            for (rf_type src_type = RF_BOOL; src_type <= RF_F64; src_type++)
                for (int round = 0; round < 500 && is_valid((rf_op)op, type, src_type); round++)
                    compare(&seed, (rf_op)op, type, src_type);
}
