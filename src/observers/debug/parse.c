/* Parses the part of HLSL's expressions that conditions and watches use. */
#include "observers/debug/value.h"

#include "base/number.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_CHARACTERS = 4096, MOST_HEIGHT = 200 };

/* An operator comes before any that it starts with. */
static const expression_operator operators[] = {
    {"||", 1, RF_OP_ior, .is_logical = true},
    {"&&", 2, RF_OP_iand, .is_logical = true},
    {"|", 3, RF_OP_ior, RF_OP_ior},
    {"^", 4, RF_OP_ixor, RF_OP_ixor},
    {"&", 5, RF_OP_iand, RF_OP_iand},
    {"==", 6, RF_OP_ieq, RF_OP_ieq, RF_OP_feq},
    {"!=", 6, RF_OP_ine, RF_OP_ine, RF_OP_fne},
    {"<<", 8, RF_OP_ishl, RF_OP_ishl},
    {">>", 8, RF_OP_ushr, RF_OP_ishr},
    {"<=", 7, RF_OP_ule, RF_OP_ile, RF_OP_fle},
    {">=", 7, RF_OP_ule, RF_OP_ile, RF_OP_fle, .swaps = true},
    {"<", 7, RF_OP_ult, RF_OP_ilt, RF_OP_flt},
    {">", 7, RF_OP_ult, RF_OP_ilt, RF_OP_flt, .swaps = true},
    {"+", 9, RF_OP_iadd, RF_OP_iadd, RF_OP_fadd},
    {"-", 9, RF_OP_isub, RF_OP_isub, RF_OP_fsub},
    {"*", 10, RF_OP_imul, RF_OP_imul, RF_OP_fmul},
    {"/", 10, RF_OP_udiv, RF_OP_idiv, RF_OP_fdiv},
    {"%", 10, RF_OP_urem, RF_OP_irem, RF_OP_frem},
};

typedef struct parser {
    rf_job *job;
    const char *text, *at;
    unsigned depth;
} parser;

static _Noreturn void expected(const parser *p, const char *what)
{
    if (!*p->at)
        rf_fail(p->job, RF_ERR_MALFORMED, "expected %s at the end of '%.200s'", what, p->text);
    rf_fail(p->job, RF_ERR_MALFORMED, "expected %s at column %td of '%.200s'", what, p->at - p->text + 1, p->text);
}

static const char *skip_spaces(parser *p)
{
    return p->at += strspn(p->at, " \t\r\n");
}

static bool accept(parser *p, const char *token)
{
    const bool is_there = !strncmp(skip_spaces(p), token, strlen(token));
    p->at += is_there ? strlen(token) : 0;
    return is_there;
}

static void require(parser *p, const char *token)
{
    if (!accept(p, token))
        expected(p, rf_sprintf(p->job, "'%s'", token));
}

static const char *read_name(parser *p, const char *what)
{
    const char *start = skip_spaces(p);
    while (isalpha((unsigned char)*p->at) || *p->at == '_' ||
           (p->at == start ? *p->at == '$' : isdigit((unsigned char)*p->at)))
        p->at++;
    if (p->at == start)
        expected(p, what);
    return rf_strndup(p->job, start, (size_t)(p->at - start));
}

/* The node's text reaches from `start` to here. */
static expression *finish(parser *p, const char *start, expression e)
{
    const char *end = p->at;
    while (isspace((unsigned char)end[-1]))
        end--;
    e.text = rf_strndup(p->job, start, RF_MIN((size_t)(end - start), 200u));
    for (; e.count < RF_COUNT(e.operands) && e.operands[e.count]; e.count++)
        e.height = RF_MAX(e.height, e.operands[e.count]->height + 1);
    if (e.height > MOST_HEIGHT)
        rf_fail(p->job, RF_ERR_LIMIT, "the expression nests more than %d deep", MOST_HEIGHT);
    return rf_memdup(p->job, &e, sizeof e);
}

static number read_literal(parser *p)
{
    char *after_integer, *after_float;
    const double real = strtod(p->at, &after_float);
    errno = 0;
    const uint64_t integer = strtoull(p->at, &after_integer, 0);
    if (after_float > after_integer) {
        p->at = after_float + (*after_float && strchr("fFhHlL", *after_float));
        return (number){.type = RF_F64, .is_literal = true, .bits = rf_double_bits(real)};
    }
    if (errno)
        expected(p, "a number of at most 64 bits");
    const size_t suffix = strspn(after_integer, "uUlL");
    const bool is_long = integer > UINT32_MAX || strcspn(after_integer, "lL") < suffix;
    const bool is_unsigned = integer > (is_long ? INT64_MAX : INT32_MAX) || strcspn(after_integer, "uU") < suffix;
    p->at = after_integer + suffix;
    return (number){.type = is_long ? RF_I64 : RF_I32, .is_signed = !is_unsigned, .bits = integer};
}

static expression *read_binary(parser *p, unsigned least_precedence);

static expression *read_primary(parser *p)
{
    const char *start = skip_spaces(p);
    if (isdigit((unsigned char)start[*start == '.']))
        return finish(p, start, (expression){.kind = EXPRESSION_NUMBER, .number = read_literal(p)});
    if (accept(p, "(")) {
        expression *inner = read_binary(p, 1);
        require(p, ")");
        return inner;
    }
    const char *name = read_name(p, "a name or a number");
    if (!strcmp(name, "true") || !strcmp(name, "false"))
        return finish(p, start, (expression){.kind = EXPRESSION_NUMBER, .number = {RF_BOOL, .bits = *name == 't'}});
    if (!accept(p, "("))
        return finish(p, start, (expression){.kind = EXPRESSION_NAME, .name = name});
    if (strcmp(name, "lanes") != 0)
        rf_fail(p->job, RF_ERR_UNSUPPORTED, "the debugger cannot call '%.100s'; its only function is lanes()", name);
    expression *inner = read_binary(p, 1);
    require(p, ")");
    return finish(p, start, (expression){.kind = EXPRESSION_LANES, .operands = {inner}});
}

/* After the bracket: one index, or the coordinates of a texel, as in uint2(x, y). */
static expression read_index(parser *p, expression *whole)
{
    expression e = {.kind = EXPRESSION_INDEX, .operands = {whole}};
    const unsigned axes = accept(p, "uint2(") || accept(p, "int2(")   ? 2
                          : accept(p, "uint3(") || accept(p, "int3(") ? 3
                                                                      : 1;
    for (unsigned i = 1; i <= axes; i++) {
        e.operands[i] = read_binary(p, 1);
        if (axes > 1)
            require(p, i < axes ? "," : ")");
    }
    require(p, "]");
    return e;
}

static expression *read_postfix(parser *p)
{
    const char *start = skip_spaces(p);
    for (expression *e = read_primary(p);;) {
        if (accept(p, "["))
            e = finish(p, start, read_index(p, e));
        else if (accept(p, "."))
            e = finish(p, start, (expression){EXPRESSION_MEMBER, .name = read_name(p, "a member"), .operands = {e}});
        else
            return e;
    }
}

static expression *read_unary(parser *p)
{
    const char *start = skip_spaces(p);
    if (++p->depth > MOST_HEIGHT)
        rf_fail(p->job, RF_ERR_LIMIT, "the expression nests more than %d deep", MOST_HEIGHT);
    expression *e;
    if (accept(p, "!") || accept(p, "-") || accept(p, "~"))
        e = finish(p, start, (expression){.kind = EXPRESSION_UNARY, .name = start, .operands = {read_unary(p)}});
    else
        e = read_postfix(p);
    p->depth--;
    return e;
}

static const expression_operator *next_operator(parser *p)
{
    for (size_t i = 0; i < RF_COUNT(operators); i++)
        if (!strncmp(skip_spaces(p), operators[i].text, strlen(operators[i].text)))
            return &operators[i];
    return NULL;
}

static expression *read_binary(parser *p, unsigned least_precedence)
{
    const char *start = skip_spaces(p);
    expression *left = read_unary(p);
    for (const expression_operator *op; (op = next_operator(p)) && op->precedence >= least_precedence;) {
        p->at += strlen(op->text);
        expression *right = read_binary(p, op->precedence + 1);
        left = finish(p, start, (expression){.kind = EXPRESSION_BINARY, .op = op, .operands = {left, right}});
    }
    return left;
}

expression *parse_expression(rf_job *job, const char *text)
{
    if (strlen(text) > MOST_CHARACTERS)
        rf_fail(job, RF_ERR_LIMIT, "the expression has more than %d characters", MOST_CHARACTERS);
    text = rf_strdup(job, text);
    parser p = {job, text, text};
    expression *e = read_binary(&p, 1);
    if (*skip_spaces(&p))
        expected(&p, *p.at == '=' ? "'==' (the debugger does not assign)" : "an operator");
    return e;
}
