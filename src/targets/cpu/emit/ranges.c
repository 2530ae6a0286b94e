/* What a float can be, from a look at the few ops before it. A conversion of one that is sure to fit needs no guards,
 * which are most of its cost. */
#include "targets/cpu/emit/emit.h"

#include <math.h>

enum { RANGE_DEPTH = 8 };

/* Infinite where nothing is known, and then it may be NaN too. Rounding is left out: the user allows for it. */
typedef struct range {
    double least, most;
} range;

static const range ANYTHING = {-INFINITY, INFINITY};

static range checked(double least, double most)
{
    enum { LARGEST = 1 << 30 };
    return least >= -LARGEST && most <= LARGEST ? (range){least, most} : ANYTHING;
}

static range sum(range x, range y)
{
    return checked(x.least + y.least, x.most + y.most);
}

static range product(range x, range y)
{
    if (isinf(x.most) || isinf(y.most))
        return ANYTHING;
    const double a = x.least * y.least, b = x.least * y.most, c = x.most * y.least, d = x.most * y.most;
    return checked(fmin(fmin(a, b), fmin(c, d)), fmax(fmax(a, b), fmax(c, d)));
}

/* The recursion is bounded by RANGE_DEPTH. */
static range range_of(const cpu_emitter *e, rf_val value, int depth)
{
    const ir_inst *in = &e->fn->insts[value];
    if (in->type != RF_F32 || !depth)
        return ANYTHING;
    if (in->op == RF_OP_constant) {
        const double x = ir_float_value(RF_F32, in->bits, false);
        return checked(x, x);
    }
    if (in->op == RF_OP_fsat)
        return (range){0, 1};
    if (in->op == RF_OP_i2f || in->op == RF_OP_u2f) {
        const cpu_shape *word = &e->shapes.values[in->src[0]];
        return e->fn->insts[in->src[0]].type == RF_I32 && !word->guess ? checked(0, word->max) : ANYTHING;
    }
    if (in->op != RF_OP_fadd && in->op != RF_OP_fsub && in->op != RF_OP_fmul && in->op != RF_OP_fmin &&
        in->op != RF_OP_fmax)
        return ANYTHING;
    const range x = range_of(e, in->src[0], depth - 1);
    const range y = isinf(x.most) ? x : range_of(e, in->src[1], depth - 1);
    switch (in->op) {
    case RF_OP_fadd: return sum(x, y);
    case RF_OP_fsub: return sum(x, (range){-y.most, -y.least});
    case RF_OP_fmul: return product(x, y);
    default: return checked(fmin(x.least, y.least), fmax(x.most, y.most));
    }
}

bool cpu_fits_word(const cpu_emitter *e, rf_val value)
{
    return !isinf(range_of(e, value, RANGE_DEPTH).most);
}
