/* What a root signature holds, for those who need more than rf_root_locate's one register. */
#ifndef RF_SPEC_ROOT_H
#define RF_SPEC_ROOT_H

#include <refract/root.h>

/* Visits each run of registers that a stage sees: a table's range, or the one register of another parameter or of a
 * static sampler. Start with the first two fields; the signature may be NULL. */
typedef struct root_walk {
    const rf_root_signature *signature;
    rf_stage stage;
    rf_root_range registers; /* the run */
    rf_root_location first;  /* where its first register is */
    uint32_t next_parameter, next_range, next_sampler;
} root_walk;

bool root_next(root_walk *walk);

/* Whether a binding's first register is a root descriptor or root constants, and so has no descriptor in a heap. */
bool root_holds_directly(const rf_root_signature *signature, rf_stage stage, const rf_binding_info *binding);

/* Packs a parameter's argument after the 32-bit `words` of those before it, which it adds to, and gives its first. */
uint64_t root_pack_argument(const rf_root_parameter *parameter, bool in_record, uint64_t *words);

/* "all", or the name of the stage that a D3D12_SHADER_VISIBILITY singles out; NULL if there is none. */
const char *root_visibility_name(uint32_t visibility);

#endif
