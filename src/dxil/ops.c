/* The tables that ops.def describes. */
#include "dxil/ops.h"

#include <string.h>

/* The short names that the rows use. */
enum {
    PS = 1 << RF_STAGE_PIXEL,
    VS = 1 << RF_STAGE_VERTEX,
    GS = 1 << RF_STAGE_GEOMETRY,
    HS = 1 << RF_STAGE_HULL,
    DS = 1 << RF_STAGE_DOMAIN,
    MS = 1 << RF_STAGE_MESH,
    AS = 1 << RF_STAGE_AMPLIFICATION,
    LIB = 1 << RF_STAGE_LIBRARY,
    NODE = 1 << RF_STAGE_NODE,
    INTERSECTION = 1 << RF_STAGE_INTERSECTION,
    ANY_HIT = 1 << RF_STAGE_ANY_HIT,
    MISS = 1 << RF_STAGE_MISS,
    CALLABLE = 1 << RF_STAGE_CALLABLE,
    RASTER = PS | VS | GS | HS | DS,
    GROUP = 1 << RF_STAGE_COMPUTE | MS | AS | NODE,
    HIT = INTERSECTION | ANY_HIT | 1 << RF_STAGE_CLOSEST_HIT,
    TRACER = 1 << RF_STAGE_RAY_GENERATION | 1 << RF_STAGE_CLOSEST_HIT | MISS,
    RAY = HIT | TRACER | CALLABLE,
    ALL = RASTER | GROUP | RAY | LIB,

    PURE = DXIL_OP_PURE,
    QUERY = DXIL_OP_QUERY,
    READS = DXIL_OP_READS,
    WAVE = DXIL_OP_WAVE,
    GRADIENT = DXIL_OP_GRADIENT,
    BARRIER = DXIL_OP_BARRIER,
    NO_RETURN = DXIL_OP_NO_RETURN,
};

const dxil_op_info dxil_ops[DXIL_OP_COUNT] = {
#define DXIL_OP(number, name, family, model, stages, flags, overloads, result, operands, operand_names) \
    [number] = {#name, #family, operands, operand_names, overloads, result, model, flags, stages},
#include "dxil/ops.def"
};

const char *dxil_later_op_name(uint32_t opcode)
{
    static const char *const names[] = {
#define DXIL_LATER_OP(number, name) [(number)-DXIL_OP_COUNT] = #name,
#include "dxil/ops.def"
    };
    return opcode - DXIL_OP_COUNT < sizeof names / sizeof *names ? names[opcode - DXIL_OP_COUNT] : NULL;
}

const char *dxil_operand_name(const dxil_op_info *op, uint32_t operand, int *length)
{
    const char *name = op->operand_names;
    for (uint32_t i = 0; i < operand; i++)
        name += strcspn(name, ",") + 1;
    *length = (int)strcspn(name, ",");
    return name;
}
