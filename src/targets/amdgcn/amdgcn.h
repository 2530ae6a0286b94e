/* The AMDGCN target: the GPU emitter with AMD's entry ABI and intrinsics. docs/targets/amdgcn.md is the guide. */
#ifndef RF_TARGETS_AMDGCN_AMDGCN_H
#define RF_TARGETS_AMDGCN_AMDGCN_H

#include "targets/gpu/gpu.h"

enum { AMDGCN_GLOBAL_SPACE = 1, AMDGCN_SHARED_SPACE = 3, AMDGCN_CONSTANT_SPACE = 4, AMDGCN_LOCAL_SPACE = 5 };

typedef struct amdgcn_chip {
    const char *name;
    uint32_t generation; /* 9 is GCN and CDNA; RDNA starts at 10 */
    bool images;         /* it has all the image instructions that we use */
} amdgcn_chip;

/* From index 0 until NULL. */
const amdgcn_chip *amdgcn_chip_at(uint32_t index);

/* NULL is the default. An unknown name is an error of that status, which lists the known ones. */
const amdgcn_chip *amdgcn_find_chip(rf_job *job, const char *name, rf_status status);

static inline wave_sizes amdgcn_wave_sizes(const amdgcn_chip *chip)
{
    const uint32_t native = chip->generation >= 10 ? 32 : 64;
    return (wave_sizes){.least = native, .most = 64, .usual = native};
}

/* The item of a view's `hardware` that is the address of its image descriptor, or 0. */
enum { AMDGCN_VIEW_IMAGE = 0 };

/* What the kernel's launcher gives it of a texture. */
typedef enum amdgcn_textures {
    AMDGCN_DEVICE_IMAGES,   /* as the hip device does: one copy, which may be an image with VIEW_PADDING */
    AMDGCN_LINEAR,          /* linear memory */
    AMDGCN_IMAGES,          /* an image descriptor, and nothing else */
    AMDGCN_OPTIONAL_IMAGES, /* linear memory; and for an SRV, perhaps an image with the same texels */
} amdgcn_textures;

typedef struct amdgcn_options {
    const amdgcn_chip *chip;
    uint32_t wave_size;
    const binding_facts *facts; /* may be NULL */
    amdgcn_textures textures;   /* a wish; see amdgcn_choose_textures */
    bool for_model;             /* see gpu_options */
} amdgcn_options;

/* See gpu_compile. */
gpu_kernel *amdgcn_compile(ir_module *module, const amdgcn_options *options);

/* What the kernel was compiled with in the end. */
static inline const amdgcn_options *amdgcn_options_of(const gpu_kernel *k)
{
    return k->target->chip;
}

/* The kernel as assembly, under a comment that says how to launch it. A kernel can be emitted once. */
rf_text amdgcn_assembly(const gpu_kernel *kernel);

/* Compiles it to a code object for a device. */
kernel_image amdgcn_make_image(ir_module *module, const amdgcn_options *options);

/* ---- buffers.c ---- */

/* The last word of a descriptor of plain bytes. */
uint32_t amdgcn_raw_buffer_word(const amdgcn_chip *chip);

LLVMValueRef amdgcn_load(const gpu_kernel *k, const gpu_range *range, LLVMTypeRef type);
void amdgcn_store(const gpu_kernel *k, const gpu_range *range, LLVMValueRef value);

/* Before the kernel is built, and after it is optimised. They keep LLVM from misusing the instructions. */
void amdgcn_begin_buffers(const gpu_kernel *k);
void amdgcn_finish_buffers(const gpu_kernel *k);

/* ---- link.c ---- */

/* The kernel as a code object that HIP can load. */
rf_text amdgcn_code_object(const gpu_kernel *kernel);

/* ---- stats.c ---- */

/* Fills in RF_AMDGCN_STAT_COUNT values. It emits the kernel. */
void amdgcn_measure(const gpu_kernel *kernel, uint32_t *values);

/* ---- stack.c ---- */

/* The bytes of stack that a thread needs for its deepest chain of calls, from the kernel's assembly. */
uint32_t amdgcn_stack_size(const gpu_kernel *kernel, const char *assembly);

/* ---- For the target's own files ---- */

/* Calls llvm.amdgcn.NAME, whose full name lists `overload` unless that is NULL. */
LLVMValueRef amdgcn_intrinsic(const gpu_kernel *k, const char *name, LLVMTypeRef overload, LLVMValueRef *args,
                              unsigned count);

void amdgcn_fence(const gpu_kernel *k, LLVMAtomicOrdering ordering, rf_scope scope);

/* What the options ask for, or the next best if the chip has no images, or one of the module's ops no instruction. */
amdgcn_textures amdgcn_choose_textures(const ir_module *module, const amdgcn_options *options);

/* For gpu_options. NULL for AMDGCN_LINEAR. */
const pass_texture_hardware *amdgcn_texture_hardware(amdgcn_textures textures);

void amdgcn_emit_image_op(const gpu_kernel *k, const ir_function *fn, const ir_inst *in, const LLVMValueRef *src,
                          LLVMValueRef *out);

#endif
