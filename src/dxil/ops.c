/* The tables that ops.def describes. */
#include "dxil/ops.h"

#include "spec/stages.h"

#include <string.h>

/* The short names that the rows use. */
enum {
    PS = STAGE(PIXEL),
    VS = STAGE(VERTEX),
    GS = STAGE(GEOMETRY),
    HS = STAGE(HULL),
    DS = STAGE(DOMAIN),
    MS = STAGE(MESH),
    AS = STAGE(AMPLIFICATION),
    LIB = STAGE(LIBRARY),
    NODE = STAGE(NODE),
    INTERSECTION = STAGE(INTERSECTION),
    ANY_HIT = STAGE(ANY_HIT),
    MISS = STAGE(MISS),
    RAY_GENERATION = STAGE(RAY_GENERATION),
    CALLABLE = STAGE(CALLABLE),
    RASTER = PS | VS | GS | HS | DS,
    GROUP = STAGES_WITH_GROUPS | NODE,
    HIT = INTERSECTION | ANY_HIT | STAGE(CLOSEST_HIT),
    TRACER = RAY_GENERATION | STAGE(CLOSEST_HIT) | MISS,
    RAY = STAGES_OF_RAYS,
    ALL = ALL_STAGES,

    PURE = DXIL_OP_PURE,
    QUERY = DXIL_OP_QUERY,
    READS = DXIL_OP_READS,
    WAVE = DXIL_OP_WAVE,
    GRADIENT = DXIL_OP_GRADIENT,
    BARRIER = DXIL_OP_BARRIER,
    NO_RETURN = DXIL_OP_NO_RETURN,
    VECTORS = DXIL_OP_VECTORS,
};

const dxil_op_info dxil_ops[DXIL_OP_COUNT] = {
#define DXIL_OP(number, name, family, model, stages, flags, overloads, result, operands, operand_names) \
    [number] = {#name, #family, operands, operand_names, overloads, result, model, flags, stages},
#include "dxil/ops.def"
};

const char *dxil_operand_name(const dxil_op_info *op, uint32_t operand, int *length)
{
    const char *name = op->operand_names;
    for (uint32_t i = 0; i < operand; i++)
        name += strcspn(name, ",") + 1;
    *length = (int)strcspn(name, ",");
    return name;
}
