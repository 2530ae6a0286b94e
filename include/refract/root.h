/* Where a root signature puts a register. */
#ifndef REFRACT_ROOT_H
#define REFRACT_ROOT_H

#include "shader.h"

/* Both pointers are NULL if the stage does not see the register. */
typedef struct rf_root_location {
    const rf_root_parameter *parameter;
    const rf_static_sampler *static_sampler;
    uint64_t offset; /* in descriptors from the start of a table */
} rf_root_location;

/* Of the register that a parameter other than a table fills. */
static inline rf_class rf_root_class(rf_root_kind kind)
{
    return kind == RF_ROOT_SRV ? RF_CLASS_SRV : kind == RF_ROOT_UAV ? RF_CLASS_UAV : RF_CLASS_CBV;
}

/* Whether a stage sees a parameter or a static sampler of this visibility. A stage that the signature's flags deny sees
 * nothing. Compute and ray tracing see only what is visible to all. */
RF_API bool rf_root_is_visible(const rf_root_signature *signature, uint32_t visibility, rf_stage stage);

/* A NULL signature has no registers. */
RF_API rf_root_location rf_root_locate(const rf_root_signature *signature, rf_stage stage, rf_class reg_class,
                                       uint32_t space, uint32_t reg);

#endif
