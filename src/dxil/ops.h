/* DXIL's operations, the functions that a shader calls as dx.op.*: the enumeration and the facts of ops.def. */
#ifndef RF_DXIL_OPS_H
#define RF_DXIL_OPS_H

#include <refract/shader.h>

typedef enum dxil_op {
#define DXIL_OP(number, name, ...) DXIL_OP_##name = (number),
#include "dxil/ops.def"
    DXIL_OP_COUNT
} dxil_op;

enum {
    DXIL_OP_PURE = 1,       /* reads and writes no memory, though it may depend on other lanes */
    DXIL_OP_READS = 2,      /* writes no memory */
    DXIL_OP_WAVE = 4,       /* a wave or quad op */
    DXIL_OP_GRADIENT = 8,   /* takes derivatives */
    DXIL_OP_BARRIER = 16,   /* may wait for the group */
    DXIL_OP_NO_RETURN = 32, /* ends the shader */
    DXIL_OP_QUERY = 64,     /* allocates a ray query, or has one as its first operand */
    DXIL_OP_VECTORS = 128,  /* from shader model 6.9, its overload may be a vector */
};

typedef struct dxil_op_info {
    const char *name; /* NULL for a reserved number */
    const char *family;
    const char *operands;
    const char *operand_names;
    const char *overloads;
    char result;
    uint8_t model;   /* the minor number of the first shader model that has it */
    uint8_t flags;   /* DXIL_OP_PURE, ... */
    uint16_t stages; /* a bit for each rf_stage */
} dxil_op_info;

extern const dxil_op_info dxil_ops[DXIL_OP_COUNT];

/* The letter that the rows have for a scalar type. */
static inline char dxil_type_letter(rf_type scalar)
{
    return "vpbsilhfdru"[scalar];
}

/* The name of an operand, which is not terminated: `length` gets its length. */
const char *dxil_operand_name(const dxil_op_info *op, uint32_t operand, int *length);

#endif
