/* Texture ops as image intrinsics, whose names and operands are composed from the op, its modifiers, the dimension and
 * the type: llvm.amdgcn.image.OP[.c][.d|.l|.lz|.mip][.cl][.o].DIMENSION. image_lowering.c has prepared the operands.
 *
 * Every op is emitted with four channels. LLVM narrows the mask to those that are used. */
#include "targets/amdgcn/amdgcn.h"

#include <string.h>

#define AT(field) (offsetof(rf_tex_args, field) / sizeof(rf_val))

enum { IMAGE_WORDS = 8, SAMPLER_WORDS = 4, ALL_CHANNELS = 15 };

static const char *const dimensions[] = {
    [RF_KIND_1D] = "1d",
    [RF_KIND_2D] = "2d",
    [RF_KIND_3D] = "3d",
    [RF_KIND_1D_ARRAY] = "1darray",
    [RF_KIND_2D_ARRAY] = "2darray",
    [RF_KIND_2D_MS] = "2dmsaa",
    [RF_KIND_2D_MS_ARRAY] = "2darraymsaa",
    [RF_KIND_CUBE] = "cube",
    [RF_KIND_CUBE_ARRAY] = "cube",
};

static const char *const atomics[] = {
    [RF_ATOMIC_ADD] = "add",       [RF_ATOMIC_AND] = "and",
    [RF_ATOMIC_OR] = "or",         [RF_ATOMIC_XOR] = "xor",
    [RF_ATOMIC_IMIN] = "smin",     [RF_ATOMIC_IMAX] = "smax",
    [RF_ATOMIC_UMIN] = "umin",     [RF_ATOMIC_UMAX] = "umax",
    [RF_ATOMIC_EXCHANGE] = "swap", [RF_ATOMIC_COMPARE_EXCHANGE] = "cmpswap",
};

/* A call in the making. */
typedef struct image_call {
    const gpu_kernel *k;
    const llvm_unit *u;
    const ir_inst *in;
    const LLVMValueRef *src;
    rf_kind kind;
    rf_text name;
    RF_ARRAY(LLVMValueRef) args;
    RF_ARRAY(LLVMTypeRef) overloads;
} image_call;

static void add_name(image_call *c, const char *part)
{
    rf_appendf(c->u->job, &c->name, ".%s", part);
}

static void add_operand(image_call *c, LLVMValueRef value)
{
    if (value)
        RF_PUSH(c->u->job, &c->args, value);
}

static void add_overload(image_call *c, LLVMTypeRef type)
{
    RF_PUSH(c->u->job, &c->overloads, type);
}

static bool is_zero(LLVMValueRef value)
{
    return !value || (llvm.IsConstant(value) && llvm.IsNull(value));
}

/* ---- Descriptors ---- */

static LLVMValueRef read_constant(const llvm_unit *u, LLVMTypeRef type, LLVMValueRef address, size_t offset)
{
    LLVMTypeRef pointer = llvm.PointerTypeInContext(u->context, AMDGCN_CONSTANT_SPACE);
    return llvm_read(u, type,
                     llvm_offset(u, llvm_cast(u, LLVMIntToPtr, address, pointer), llvm_i32(u, (uint32_t)offset)), 4);
}

/* All zeros is the hardware's null image, which reads zeros and ignores writes. */
static LLVMValueRef null_image(const llvm_unit *u, LLVMTypeRef type)
{
    static const char name[] = "null_image";
    LLVMValueRef image = llvm.GetNamedGlobal(u->module, name);
    if (!image) {
        image = llvm.AddGlobalInAddressSpace(u->module, type, name, AMDGCN_CONSTANT_SPACE);
        llvm.SetInitializer(image, llvm.ConstNull(type));
        llvm.SetGlobalConstant(image, true);
        llvm.SetLinkage(image, LLVMInternalLinkage);
    }
    return llvm_cast(u, LLVMPtrToInt, image, u->types[RF_I64]);
}

/* Direct3D gathers from the view's first mip whatever the sampler's bias and range of levels, and AMD's manuals do not
 * say that gather4 ignores those. So the range, which is the low bits of the second word, becomes 0 to 0. */
static LLVMValueRef first_mip_only(const image_call *c, LLVMValueRef state)
{
    const llvm_unit *u = c->u;
    const uint32_t range_bits = amdgcn_options_of(c->k)->chip->generation >= 12 ? 26 : 24;
    LLVMValueRef word = llvm.BuildExtractElement(u->builder, state, llvm_i32(u, 1), "");
    word = llvm_binary(u, LLVMAnd, word, llvm_i32(u, UINT32_MAX << range_bits));
    return llvm.BuildInsertElement(u->builder, state, word, llvm_i32(u, 1), "");
}

/* LLVM loops over the distinct descriptors of a wave where it cannot prove that there is one. */
static void add_descriptors(image_call *c)
{
    const llvm_unit *u = c->u;
    LLVMTypeRef word = u->types[RF_I32], image = llvm.VectorType(word, IMAGE_WORDS);
    LLVMValueRef view = c->src[AT(texture)], sampler = c->src[AT(sampler)];
    LLVMValueRef kind = read_constant(u, word, view, offsetof(rf_view_descriptor, kind));
    if (sampler) /* `present` is 0 or 1 */
        kind = llvm_binary(u, LLVMMul, kind, read_constant(u, word, sampler, offsetof(rf_sampler_descriptor, present)));
    LLVMValueRef valid = llvm_compare(u, LLVMIntEQ, kind, llvm_i32(u, c->kind));
    LLVMValueRef address =
        read_constant(u, u->types[RF_I64], view, offsetof(rf_view_descriptor, hardware[AMDGCN_VIEW_IMAGE]));
    add_operand(c, read_constant(u, image, llvm_select(u, valid, address, null_image(u, image)), 0));
    add_overload(c, image);
    if (sampler) {
        LLVMTypeRef state = llvm.VectorType(word, SAMPLER_WORDS);
        LLVMValueRef words = read_constant(u, state, sampler, offsetof(rf_sampler_descriptor, hardware));
        const bool plain_gather = c->in->op == RF_OP_tex_gather && is_zero(c->src[AT(level)]);
        add_operand(c, plain_gather ? first_mip_only(c, words) : words);
        add_overload(c, state);
        add_operand(c, llvm_constant(u, RF_BOOL, 0)); /* the coordinates are normalised */
    }
}

/* The bits that take an access past the caches of one compute unit. */
static uint32_t device_scope_policy(const image_call *c)
{
    enum { GLC = 1, DLC = 4, SCOPE_DEVICE = 2 << 3 };
    const uint32_t generation = amdgcn_options_of(c->k)->chip->generation;
    if (generation >= 12)
        return SCOPE_DEVICE;
    if (c->in->op == RF_OP_tex_atomic) /* it always goes there, and GLC asks for the old value */
        return 0;
    return generation == 10 && c->in->op != RF_OP_tex_store ? GLC | DLC : GLC;
}

static LLVMValueRef finish(image_call *c)
{
    const bool coherent =
        c->in->op == RF_OP_tex_atomic || IR_ATTR(c->in, access) & (RF_ACCESS_COHERENT | RF_ACCESS_VOLATILE);
    add_name(c, dimensions[c->kind]);
    add_descriptors(c);
    add_operand(c, llvm_i32(c->u, 0)); /* no residency status */
    add_operand(c, llvm_i32(c->u, coherent ? device_scope_policy(c) : 0));
    /* This costs no instruction, and keeps LLVM from merging the access or taking it out of a loop. */
    if (coherent)
        amdgcn_fence(c->k, LLVMAtomicOrderingAcquireRelease, RF_SCOPE_WAVE);
    return llvm_intrinsic(c->u, c->name.at, c->overloads.at, c->overloads.count, c->args.at, c->args.count);
}

/* ---- Texels ---- */

/* The image's format decides what the bits mean, so only their width matters here: halves select d16. */
static LLVMTypeRef channel_type(const llvm_unit *u, rf_type type)
{
    return u->types[ir_bits(type) == 16 ? RF_F16 : RF_F32];
}

static void add_mask(image_call *c, rf_type type, uint32_t mask)
{
    add_overload(c, llvm.VectorType(channel_type(c->u, type), 4));
    add_operand(c, llvm_i32(c->u, mask));
}

static LLVMValueRef channel(const llvm_unit *u, LLVMValueRef texel, uint32_t index, rf_type type)
{
    return llvm_cast(u, LLVMBitCast, llvm.BuildExtractElement(u->builder, texel, llvm_i32(u, index), ""),
                     u->types[type]);
}

/* A 64-bit value is the first two channels. */
static void unpack_texel(const image_call *c, LLVMValueRef texel, bool one_channel, LLVMValueRef *out)
{
    const llvm_unit *u = c->u;
    const rf_type type = (rf_type)c->in->type;
    for (uint32_t i = 0; i < 4; i++)
        out[i] = ir_bits(type) == 64 ? llvm.ConstNull(u->types[type]) : channel(u, texel, one_channel ? 0 : i, type);
    if (ir_bits(type) == 64)
        out[0] = channel(u, llvm_cast(u, LLVMBitCast, texel, llvm.VectorType(u->types[type], 2)), 0, type);
    if (IR_ATTR(c->in, access) & RF_ACCESS_SPARSE) /* only buffers can be partly mapped */
        out[4] = llvm_constant(u, RF_BOOL, 1);
}

static LLVMValueRef pack_texel(const llvm_unit *u, const LLVMValueRef values[4], rf_type type)
{
    const bool wide = ir_bits(type) == 64;
    LLVMTypeRef element = wide ? u->types[type] : channel_type(u, type);
    LLVMValueRef texel = llvm.ConstNull(llvm.VectorType(element, wide ? 2 : 4));
    for (uint32_t i = 0; i < (wide ? 1 : 4); i++)
        if (values[i])
            texel = llvm.BuildInsertElement(u->builder, texel, llvm_cast(u, LLVMBitCast, values[i], element),
                                            llvm_i32(u, i), "");
    return llvm_cast(u, LLVMBitCast, texel, llvm.VectorType(channel_type(u, type), 4));
}

/* ---- Without a sampler ---- */

static void add_place(image_call *c)
{
    for (unsigned i = 0; i < 3; i++)
        add_operand(c, c->src[AT(coord) + i]);
    add_operand(c, c->src[AT(layer)]);
}

static void add_texel_address(image_call *c)
{
    LLVMValueRef level = c->src[AT(level)];
    add_overload(c, c->u->types[RF_I32]);
    add_place(c);
    if (rf_kind_describe(c->kind)->is_multisampled) {
        add_operand(c, level ? level : llvm_i32(c->u, 0));
    } else if (!is_zero(level)) {
        add_name(c, "mip");
        add_operand(c, level);
    }
}

static void emit_load(image_call *c, LLVMValueRef *out)
{
    add_name(c, "load");
    add_mask(c, (rf_type)c->in->type, ALL_CHANNELS);
    add_texel_address(c);
    unpack_texel(c, finish(c), false, out);
}

static void emit_store(image_call *c, rf_type type)
{
    add_name(c, "store");
    add_operand(c, pack_texel(c->u, &c->src[AT(value)], type));
    add_mask(c, type, ALL_CHANNELS);
    add_texel_address(c);
    finish(c);
}

static LLVMValueRef emit_atomic(image_call *c)
{
    const uint32_t atomic = IR_ATTR(c->in, atomic), semantics = IR_ATTR(c->in, semantics);
    add_name(c, "atomic");
    add_name(c, atomics[atomic]);
    add_overload(c, c->u->types[c->in->type]);
    add_operand(c, c->src[AT(value)]);
    if (atomic == RF_ATOMIC_COMPARE_EXCHANGE)
        add_operand(c, c->src[AT(value) + 1]);
    add_texel_address(c);
    if (semantics & RF_RELEASE)
        amdgcn_fence(c->k, LLVMAtomicOrderingRelease, RF_SCOPE_DEVICE);
    LLVMValueRef old = finish(c);
    if (semantics & RF_ACQUIRE)
        amdgcn_fence(c->k, LLVMAtomicOrderingAcquire, RF_SCOPE_DEVICE);
    return old;
}

/* The hardware gives the extents and then the slices, which are faces of a cube, and the mips in the last channel. */
static void emit_size(image_call *c, LLVMValueRef *out)
{
    const llvm_unit *u = c->u;
    LLVMValueRef zero = llvm_i32(u, 0), level = c->src[AT(level)] ? c->src[AT(level)] : zero;
    add_name(c, "getresinfo");
    add_mask(c, RF_I32, ALL_CHANNELS);
    add_overload(c, u->types[RF_I32]);
    add_operand(c, level);
    unpack_texel(c, finish(c), false, out);
    if (c->kind == RF_KIND_CUBE_ARRAY)
        out[2] = llvm_binary(u, LLVMUDiv, out[2], llvm_i32(u, 6));
    LLVMValueRef exists = llvm_compare(u, LLVMIntULT, level, out[3]);
    const rf_kind_info *kind = rf_kind_describe(c->kind);
    for (unsigned i = 0; i < 3; i++)
        out[i] = i < kind->dimensions + kind->is_array ? llvm_select(u, exists, out[i], zero) : zero;
}

/* ---- With a sampler ---- */

/* Six bits in each byte. NULL if they are all zero. */
static LLVMValueRef pack_offsets(const image_call *c)
{
    const llvm_unit *u = c->u;
    LLVMValueRef packed = llvm_i32(u, 0);
    for (uint32_t i = 0; i < 3; i++)
        if (c->src[AT(offset) + i]) {
            LLVMValueRef field = llvm_binary(u, LLVMAnd, c->src[AT(offset) + i], llvm_i32(u, 63));
            packed = llvm_binary(u, LLVMOr, packed, llvm_binary(u, LLVMShl, field, llvm_i32(u, 8 * i)));
        }
    return is_zero(packed) ? NULL : packed;
}

static LLVMValueRef multiply_add(const llvm_unit *u, LLVMValueRef x, LLVMValueRef y, LLVMValueRef z)
{
    return llvm_alu(u, RF_OP_ffma, RF_F32, RF_F32, true, (LLVMValueRef[]){x, y, z});
}

/* A face reaches from 1 to 2, and each cube of an array takes eight face numbers. cubema is twice the major axis. */
static void add_cube_place(image_call *c)
{
    const llvm_unit *u = c->u;
    LLVMTypeRef real = u->types[RF_F32];
    LLVMValueRef direction[3], layer = c->src[AT(layer)];
    memcpy(direction, &c->src[AT(coord)], sizeof direction);
    LLVMValueRef major = amdgcn_intrinsic(c->k, "cubema", NULL, direction, 3);
    major = llvm_alu(u, RF_OP_fabs, RF_F32, RF_F32, true, &major);
    LLVMValueRef scale = amdgcn_intrinsic(c->k, "rcp", real, &major, 1);
    for (unsigned i = 0; i < 2; i++) {
        LLVMValueRef along = amdgcn_intrinsic(c->k, i ? "cubetc" : "cubesc", NULL, direction, 3);
        add_operand(c, multiply_add(u, along, scale, llvm_real(u, real, 1.5)));
    }
    LLVMValueRef face = amdgcn_intrinsic(c->k, "cubeid", NULL, direction, 3);
    if (layer) { /* past this, which no array reaches, the sum would lose the face */
        layer = llvm_alu(u, RF_OP_fmin, RF_F32, RF_F32, true, (LLVMValueRef[]){layer, llvm_real(u, real, 1 << 16)});
        face = multiply_add(u, layer, llvm_real(u, real, 8), face);
    }
    add_operand(c, face);
}

static void emit_filter(image_call *c, LLVMValueRef *out)
{
    const LLVMValueRef *src = c->src;
    const bool gathers = c->in->op == RF_OP_tex_gather;
    LLVMValueRef offsets = pack_offsets(c), reference = src[AT(reference)];
    LLVMValueRef level = is_zero(src[AT(level)]) ? NULL : src[AT(level)];
    add_name(c, gathers ? "gather4" : "sample");
    if (reference)
        add_name(c, "c");
    add_name(c, src[AT(ddx)] ? "d" : level ? "l" : "lz");
    if (src[AT(min_lod)])
        add_name(c, "cl");
    if (offsets)
        add_name(c, "o");

    /* A gather's mask is the channel to fetch. A comparison has only the first. */
    add_mask(c, (rf_type)c->in->type, gathers ? 1u << (reference ? 0 : IR_ATTR(c->in, component)) : ALL_CHANNELS);
    add_operand(c, offsets);
    add_operand(c, reference);
    if (src[AT(ddx)]) {
        add_overload(c, c->u->types[RF_F32]);
        for (unsigned axis = 0; axis < 2; axis++)
            for (unsigned i = 0; i < rf_kind_describe(c->kind)->dimensions; i++)
                add_operand(c, src[(axis ? AT(ddy) : AT(ddx)) + i]);
    }
    add_overload(c, c->u->types[RF_F32]);
    if (rf_kind_describe(c->kind)->is_cube)
        add_cube_place(c);
    else
        add_place(c);
    add_operand(c, level);
    add_operand(c, src[AT(min_lod)]);
    unpack_texel(c, finish(c), reference && !gathers, out);
}

void amdgcn_emit_image_op(const gpu_kernel *k, const ir_function *fn, const ir_inst *in, const LLVMValueRef *src,
                          LLVMValueRef *out)
{
    image_call c = {k, k->u, in, src, ir_binding_of(k->module, fn, in->src[AT(texture)])->kind};
    rf_appendf(k->u->job, &c.name, "llvm.amdgcn.image");
    switch (in->op) {
    case RF_OP_tex_load: emit_load(&c, out); break;
    case RF_OP_tex_store: emit_store(&c, (rf_type)fn->insts[in->src[AT(value)]].type); break;
    case RF_OP_tex_atomic: *out = emit_atomic(&c); break;
    case RF_OP_tex_size: emit_size(&c, out); break;
    default: emit_filter(&c, out);
    }
}
