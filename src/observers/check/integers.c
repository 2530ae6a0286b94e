/* Minimum-precision integers, which a GPU may compute in 32 bits without wrapping them at 16 (Direct3D 11.3, 7.20.2.3).
 *
 * The interpreter wraps them. Beside each i16 this keeps what it would be in 32 bits, where that is not simply its
 * extension. Only an op that reads an integer as a number says whether it is signed, so both readings are kept until
 * then. An overflow that a mask or a later difference undoes is thus no fault. */
#include "observers/check/checker.h"

#include "base/number.h"

typedef enum reading { UNSIGNED, SIGNED, READINGS, EITHER = READINGS } reading;

typedef struct wide_value {
    uint32_t bits;
    uint32_t site; /* where it overflowed; 0 if it is the extension of the i16 */
} wide_value;

typedef struct wide_lane {
    wide_value as[READINGS];
} wide_lane;

void integers_add_rows(checker *c, uint32_t count)
{
    while (c->wide_lanes.count < (size_t)count * c->m->width)
        RF_PUSH(c->m->job, &c->wide_lanes, (wide_lane){0});
}

void integers_move(const checker *c, uint32_t to, uint32_t from)
{
    const machine *m = c->m;
    wide_lane *all = c->wide_lanes.at;
    FOR_LANES (m, lane)
        all[to * m->width + lane] = from == INTERP_CONSTANT_ROW ? (wide_lane){0} : all[from * m->width + lane];
}

static wide_lane *lane_of(const checker *c, rf_val value, unsigned lane)
{
    const int32_t row = c->m->frame->code->steps[value].row;
    return row < 0 ? NULL : &c->wide_lanes.at[(c->m->frame->first_row + (uint32_t)row) * c->m->width + lane];
}

static uint32_t extend(uint64_t bits, reading how)
{
    return (uint32_t)(how == SIGNED ? (uint64_t)rf_sign_extend(bits, 16) : bits);
}

static wide_value wide_of(const checker *c, rf_val value, unsigned lane, reading how)
{
    const uint64_t bits = interp_row(c->m, value)[lane];
    if (interp_type(c->m, value) != RF_I16)
        return (wide_value){(uint32_t)bits};
    const wide_lane *kept = lane_of(c, value, lane);
    return kept && kept->as[how].site ? kept->as[how] : (wide_value){extend(bits, how)};
}

/* For an op that reads its operands in one way. What is right as a signed number passes for an unsigned one too where
 * an operand may have been signed, as in 200u + -99, and where the compiler has written x < 0 as x >> 15. */
static wide_value operand_of(const checker *c, const ir_inst *in, uint32_t k, unsigned lane, reading how, reading own)
{
    const wide_value wide = wide_of(c, in->src[k], lane, how);
    if (own != UNSIGNED || !wide.site)
        return wide;
    const wide_value as_signed = wide_of(c, in->src[k], lane, SIGNED);
    const bool takes_sign = in->op == RF_OP_ushr && interp_row(c->m, in->src[1])[lane] == 15;
    if (!as_signed.site && (takes_sign || as_signed.bits != wide.bits))
        return (wide_value){(uint32_t)interp_row(c->m, in->src[k])[lane]};
    return wide;
}

static reading reading_of(const checker *c, const ir_inst *in)
{
    if (c->survey->sites[current_site(c->m)].sign_unknown)
        return EITHER;
    switch (in->op) {
    case RF_OP_udiv:
    case RF_OP_urem:
    case RF_OP_ushr:
    case RF_OP_umin:
    case RF_OP_umax:
    case RF_OP_ult:
    case RF_OP_ule:
    case RF_OP_u2u:
    case RF_OP_u2f: return UNSIGNED;
    case RF_OP_idiv:
    case RF_OP_irem:
    case RF_OP_ishr:
    case RF_OP_imin:
    case RF_OP_imax:
    case RF_OP_ilt:
    case RF_OP_ile:
    case RF_OP_i2i:
    case RF_OP_i2f: return SIGNED;
    default: return EITHER;
    }
}

/* The compiler writes x - 1 as x + 65535. A constant near the top is taken for that, and so is any that would otherwise
 * overflow. */
static bool subtracts(const checker *c, const ir_inst *in, const uint64_t operands[3])
{
    enum { NEAR_THE_TOP = 0xc000 };
    if (in->op != RF_OP_iadd || interp_inst(c->m, in->src[1])->op != RF_OP_constant)
        return false;
    return operands[1] >= NEAR_THE_TOP || operands[0] + operands[1] > UINT16_MAX;
}

/* The running op in 32 bits. The site is that of an operand's overflow, or else its own. */
static wide_value evaluate_wide(const checker *c, const ir_inst *in, unsigned lane, reading how)
{
    uint64_t operands[3] = {0};
    uint32_t site = 0;
    for (uint32_t k = 0; k < in->n_src; k++) {
        const wide_value operand = operand_of(c, in, k, lane, how, reading_of(c, in));
        operands[k] = operand.bits;
        site = site ? site : operand.site;
    }
    if (how == UNSIGNED && subtracts(c, in, operands))
        operands[1] = extend(operands[1], SIGNED);
    const rf_type type = in->type == RF_I16 ? RF_I32 : (rf_type)in->type;
    const uint64_t bits = ir_evaluate((rf_op)in->op, type, RF_I32, operands, false);
    return (wide_value){(uint32_t)bits, site ? site : current_site(c->m)};
}

static void widen_result(const checker *c, const ir_inst *in, unsigned lane)
{
    const uint64_t narrow = interp_result(c->m, 0)[lane];
    const reading own = reading_of(c, in);
    wide_lane result = {0};
    for (reading how = UNSIGNED; how < READINGS; how++) {
        const reading used = own == EITHER ? how : own;
        const wide_value wide = evaluate_wide(c, in, lane, used);
        if (wide.bits != extend(narrow, used))
            result.as[how] = wide;
    }
    *lane_of(c, c->m->frame->pc, lane) = result;
}

static void blame(checker *c, rf_val value, unsigned lane, wide_value wide)
{
    const origin overflow = {.kind = RF_FINDING_MIN_PRECISION, .site = wide.site};
    doubt_value(c, value, lane, doubt_raise(c, overflow, lane, wide.bits));
}

/* A comparison or a conversion. */
static void check_result(checker *c, const ir_inst *in, unsigned lane)
{
    const reading own = reading_of(c, in);
    wide_value culprit = {0};
    for (reading how = UNSIGNED; how < READINGS; how++) {
        if (own != EITHER && own != how)
            continue;
        culprit = operand_of(c, in, 0, lane, how, own);
        if (!culprit.site)
            culprit = operand_of(c, in, in->n_src - 1, lane, how, own);
        const bool extends = in->op == RF_OP_u2u || in->op == RF_OP_i2i;
        if (!culprit.site || (!extends && evaluate_wide(c, in, lane, how).bits == interp_result(c->m, 0)[lane]))
            return;
    }
    blame(c, c->m->frame->pc, lane, culprit);
}

void integers_before(checker *c, const ir_inst *in)
{
    const machine *m = c->m;
    for (uint32_t k = 0; ir_is(in, IR_WRITES) && in->op != RF_OP_call && k < in->n_src; k++)
        FOR_LANES (m, lane) {
            const wide_lane *kept = interp_type(m, in->src[k]) == RF_I16 ? lane_of(c, in->src[k], lane) : NULL;
            if (kept && kept->as[UNSIGNED].site && kept->as[SIGNED].site)
                blame(c, in->src[k], lane, kept->as[UNSIGNED]);
        }
}

void integers_after(checker *c, const ir_inst *in)
{
    const machine *m = c->m;
    const bool computes = ir_is_alu(in->op) && interp_type(m, in->src[in->n_src - 1]) == RF_I16 &&
                          in->op != RF_OP_bit_reverse && in->op != RF_OP_bitcast;
    const bool leaves =
        computes && in->type != RF_I16 && ir_bits((rf_type)in->type) != 8 && ir_is(in, IR_COMPARES | IR_CONVERTS);
    FOR_LANES (m, lane) {
        for (uint32_t k = 0; !computes && k < m->frame->code->steps[m->frame->pc].results; k++)
            *lane_of(c, m->frame->pc + k, lane) = (wide_lane){0};
        if (computes && in->type == RF_I16)
            widen_result(c, in, lane);
        else if (leaves)
            check_result(c, in, lane);
    }
}
