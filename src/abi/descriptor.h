/* What a shader finds in memory on the devices with linear memory: cpu, ref, cuda and hip. Generated code reads these
 * structs by offset, and docs/targets/abi.md promises them to programs that launch kernels themselves. Addresses are
 * the device's. A handle's 64 bits are the address of its descriptor. */
#ifndef RF_ABI_DESCRIPTOR_H
#define RF_ABI_DESCRIPTOR_H

#include "spec/kinds.h"

#include <refract/shader.h>

enum { RF_MAX_MIPS = 15 };

/* Every offset into a view fits an int32_t with room to spare. */
#define RF_MAX_VIEW_BYTES 0x7ff00000u

/* A buffer, a texture or an acceleration structure. All zeros is the null descriptor. */
typedef struct rf_view_descriptor {
    uint64_t address; /* of the view's first byte: its first layer's first mip */
    uint64_t counter; /* the address of a uint32_t, or 0 */
    uint32_t kind;    /* rf_kind; an untyped buffer is RF_KIND_RAW_BUFFER. An op that needs another reads zeros. */
    uint32_t format;  /* rf_format of the memory at `address`, which is never block-compressed */
    uint32_t size;    /* of a buffer, in bytes */
    uint32_t mapped;  /* how many of those bytes have memory: the rest read zero and are not written */
    uint32_t width, height, depth; /* of the first mip; a typed buffer's width is its elements */
    uint32_t layers;               /* 6 for each cube */
    uint32_t mips, samples;
    uint32_t layer_bytes;
    uint32_t mip_offset[RF_MAX_MIPS]; /* within a layer; rows and slices are packed tightly */
    uint64_t hardware[2];             /* for the device's own texture objects */
} rf_view_descriptor;

/* On hip, where `hardware[VIEW_PADDING]` is not 0, the texture is in the layout of AMD's images. Then mip_offset[0] may
 * not be 0, each depth of a 3D texture takes layer_bytes, and rows are padded: a mip's row is half as long as the one
 * before, rounded up to a multiple of 256 bytes, or of `least_row` if that is less, and is no shorter than that. */
enum { VIEW_PADDING = 1 };

static inline uint64_t view_padding(uint32_t first_row, uint32_t least_row)
{
    return (uint64_t)(least_row - 1) << 32 | (first_row - 1);
}

/* The kind in the descriptor of a view, which is also the kind that the ops on a binding need. */
static inline rf_kind descriptor_kind(rf_kind kind)
{
    return rf_kind_describe(kind)->is_untyped ? RF_KIND_RAW_BUFFER : view_kind_for(kind);
}

/* The fields are rf_sampler's. All zeros is the null sampler, with which a sample gives zeros. */
typedef struct rf_sampler_descriptor {
    uint32_t present;
    uint32_t min_filter, mag_filter, mip_filter, reduction, address[3], compare, max_anisotropy;
    float lod_bias, min_lod, max_lod, border[4];
    uint32_t reserved;
    uint64_t hardware[2];
} rf_sampler_descriptor;

/* NULL gives the null sampler. */
rf_sampler_descriptor descriptor_of_sampler(const rf_sampler *s);

/* Texture hardware has the first three colours built in. A sampler that has no border counts as transparent. */
typedef enum sampler_border {
    SAMPLER_BORDER_TRANSPARENT,
    SAMPLER_BORDER_BLACK,
    SAMPLER_BORDER_WHITE,
    SAMPLER_BORDER_OTHER,
} sampler_border;

sampler_border sampler_border_of(const rf_sampler_descriptor *s);

/* The descriptors of one binding: `count` of them, then a null one, which serves every element past the end. */
typedef struct rf_descriptor_range {
    uint64_t address;
    uint32_t count, reserved;
} rf_descriptor_range;

/* A dispatch's arguments: one range for each binding of the module follows. */
typedef struct rf_arguments {
    uint32_t groups[3];
    uint32_t fault; /* generated code stores a non-zero code here for an RF_ERR_SHADER */
    uint64_t reserved[2];
    rf_descriptor_range ranges[];
} rf_arguments;

#endif
