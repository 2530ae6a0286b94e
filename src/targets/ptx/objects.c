/* The intrinsics of texture and surface objects. Each takes its op's operands in their order. */
#include "targets/ptx/textures.h"

static const rf_kind_info *kind_of(const ir_inst *in)
{
    return rf_kind_describe((rf_kind)IR_ATTR(in, component));
}

static const char *geometry(rf_job *job, const rf_kind_info *kind)
{
    const char *shape = kind->is_cube ? "cube" : rf_sprintf(job, "%ud", kind->dimensions);
    return rf_sprintf(job, "%s%s", shape, kind->is_array ? ".array" : "");
}

static const char *sample_name(rf_job *job, const ir_inst *in)
{
    const rf_kind_info *kind = kind_of(in);
    const unsigned coordinates = kind->is_cube ? 3 : kind->dimensions;
    return rf_sprintf(job, "tex.unified.%s.%s.v4f32.f32", geometry(job, kind),
                      in->n_src == 2 + coordinates + 1 ? "level" : "grad");
}

/* Outside the surface, a load gives zeros and a store does nothing. */
static const char *surface_name(rf_job *job, const char *op, const ir_inst *in, rf_type type, uint32_t count)
{
    const char *vector = count > 1 ? rf_sprintf(job, "v%u", count) : "";
    return rf_sprintf(job, "%s.%s.%si%u.zero", op, geometry(job, kind_of(in)), vector, ir_bits(type));
}

/* NULL for any other op. */
static const char *intrinsic_name(rf_job *job, const ir_function *fn, const ir_inst *in)
{
    switch (in->op) {
    case RF_OP_object_sample: return sample_name(job, in);
    case RF_OP_object_gather: return rf_sprintf(job, "tld4.unified.%c.2d.v4f32.f32", "rgba"[IR_ATTR(in, component)]);
    case RF_OP_surface_load: return surface_name(job, "suld", in, (rf_type)in->type, IR_ATTR(in, count));
    case RF_OP_surface_store:
        return surface_name(job, "sust.b", in, (rf_type)fn->insts[in->src[in->n_src - 1]].type,
                            in->n_src - 2 - kind_of(in)->dimensions);
    default: return NULL;
    }
}

/* A byte travels as an i16. */
bool ptx_emit_object_op(const gpu_kernel *k, const ir_function *fn, const ir_inst *in, const LLVMValueRef *src,
                        LLVMValueRef *out)
{
    const llvm_unit *u = k->u;
    const char *name = intrinsic_name(u->job, fn, in);
    if (!name)
        return false;
    LLVMValueRef args[IR_TEX_OPERANDS];
    unsigned count = 0;
    for (uint32_t i = 0; i < in->n_src; i++) {
        const bool is_byte = src[i] && fn->insts[in->src[i]].type == RF_I8;
        if (src[i])
            args[count++] = is_byte ? llvm_cast(u, LLVMZExt, src[i], u->types[RF_I16]) : src[i];
    }
    LLVMValueRef texel = llvm_intrinsic(u, rf_sprintf(u->job, "llvm.nvvm.%s", name), NULL, 0, args, count);
    const uint32_t results = in->op == RF_OP_surface_store ? 0 : ir_result_count(fn, (uint32_t)(in - fn->insts));
    for (uint32_t i = 0; i < results; i++)
        out[i] = results > 1 ? llvm.BuildExtractValue(u->builder, texel, i, "")
                             : llvm_cast(u, LLVMTrunc, texel, u->types[in->type]);
    return true;
}
