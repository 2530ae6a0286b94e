/* What the parts of pass_lower_resources share: descriptors, and the lowering of each family of ops.
 *
 * The generators are written once, over IR values. What the facts make constant folds away in the builder, and the
 * rest is decided at run time. */
#ifndef RF_PASSES_LINEAR_RESOURCES_H
#define RF_PASSES_LINEAR_RESOURCES_H

#include "ir/emit.h"
#include "passes/linear/linear.h"

/* Constant variables that the pass adds when it first needs them: 0, or 1 + the variable's index. */
typedef struct resource_tables {
    uint32_t layouts, srgb, sample_positions;
    bool unpacks_srgb; /* the target has that op, and so needs no table for it */
} resource_tables;

/* A handle: where its descriptor is, and what is known of it. */
typedef struct descriptor {
    rf_builder *b;
    resource_tables *tables;
    const rf_binding_info *binding;
    const binding_facts *facts;
    rf_val base, offset;
    bool certain; /* it is not null, and is of the binding's kind */
    bool padded;  /* see pass_texture_hardware */
} descriptor;

static inline rf_val descriptor_load(const descriptor *d, rf_type type, rf_val offset)
{
    rf_val at = rf_iadd(d->b, d->offset, offset);
    return rf_global_load(d->b, d->base, at, imm_bool(d->b, true),
                          RF_WITH(.type = type, .access = RF_ACCESS_CAN_REORDER));
}

#define VIEW_FIELD(d, field)                                                               \
    descriptor_load(d, sizeof(((rf_view_descriptor *)NULL)->field) == 8 ? RF_I64 : RF_I32, \
                    rf_u32((d)->b, offsetof(rf_view_descriptor, field)))

/* Whether the descriptor is a view of this kind. */
static inline rf_val view_is(const descriptor *d, rf_kind kind)
{
    return d->certain ? imm_bool(d->b, true) : INT_OP(d->b, ieq, VIEW_FIELD(d, kind), kind);
}

/* A power of two that divides the view's address. One of texels under four bytes is aligned to a texel only. */
static inline uint32_t view_alignment(const descriptor *d)
{
    return RF_MAX(d->facts->alignment, 4u);
}

/* The word at this offset of an rf_sampler_descriptor. */
rf_val sampler_word(const descriptor *d, size_t offset, rf_type type);

/* A reference to one of the resource_tables, which `fill` writes if it is new. */
rf_val resource_table(rf_builder *b, uint32_t *table, const char *name, uint32_t size, void (*fill)(void *bytes));

void lower_buffer_op(const descriptor *buffer, const ir_function *fn, const ir_inst *in, const rf_val *src,
                     rf_val *out);

/* A texture op whose operands have been lowered. Its derivatives, if it takes any, are in args.ddx and args.ddy. */
typedef struct texture_op {
    rf_op op;
    rf_attrs attrs;
    rf_type type; /* of its first result */
    rf_tex_args args;
    descriptor texture, sampler;
    bool texel_quads; /* see pass_target */
} texture_op;

/* Each sets the op's results, but for the status of a sparse one, which the first returns. */
rf_val lower_texel_op(const texture_op *op, rf_val out[4]);
void lower_sampler_op(const texture_op *op, rf_val out[4]);

#endif
