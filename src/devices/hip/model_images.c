/* The image instructions of the hip-model device. All that is known of a call comes from its name and from LLVM's order
 * of operands, so this shares no table with the code that composes them:
 *
 *     [data] [dmask] [offsets] [reference] [gradients] coordinates [slice] [level or clamp]
 *     image [sampler unorm] texfailctrl policy
 *
 * All that is known of an image or a sampler comes from the hardware's descriptor words. Filtering is the
 * interpreter's. */
#include "base/number.h"
#include "devices/hip/model.h"
#include "interp/textures/sampler.h"

#include <math.h>
#include <string.h>

/* ---- Images ---- */

typedef struct model_image {
    rf_view_descriptor view; /* its shape, for the interpreter, which hands it back; it has no addresses */
    hip_image words;
    hip_layout layout;
    char channels[5];
} model_image;

static bool open_image(model_image *image, uint32_t generation, const uint32_t words[HIP_IMAGE_WORDS])
{
    const hip_image *said = &image->words;
    if (!hip_read_image(generation, words, &image->words, image->channels))
        return false;
    image->layout = hip_lay_out(generation, said);
    const bool deep = said->kind == RF_KIND_3D;
    image->view = (rf_view_descriptor){
        .kind = said->kind,
        .width = texel_mip_extent(said->width, said->first_mip),
        .height = texel_mip_extent(said->height, said->first_mip),
        .depth = deep ? texel_mip_extent(said->slices, said->first_mip) : 1,
        .layers = deep ? 1 : said->slices,
        .mips = said->last_mip - said->first_mip + 1,
    };
    return true;
}

static uint8_t *texel_in(const model_image *image, uint32_t layer, uint32_t mip, const uint32_t position[3])
{
    const hip_layout *layout = &image->layout;
    const uint32_t level = image->words.first_mip + mip;
    const uint64_t plane =
        image->words.address + (layer + position[2]) * layout->slice_bytes + layout->mip_offset[level];
    const uint64_t row = plane + (uint64_t)position[1] * layout->row_bytes[level];
    return (uint8_t *)(uintptr_t)(row + (uint64_t)position[0] * image->words.format.bytes);
}

static uint8_t *locate(const lookup *l, uint32_t layer, uint32_t mip, const uint32_t position[3])
{
    return texel_in((const model_image *)l->view, layer, mip, position);
}

/* ---- Names ---- */

/* The words of a name, as bits. From SWAP on they are atomics. */
/* clang-format off */
enum { LOAD, STORE, ATOMIC, SAMPLE, GATHER, RESINFO, MIP, COMPARE, GRADIENTS, LEVEL, LEVEL_ZERO, CLAMP, OFFSETS,
       SWAP, CMPSWAP, ADD, SMIN, UMIN, SMAX, UMAX, AND, OR, XOR, WORDS };
static const char *const words[WORDS] = {
    "load", "store", "atomic", "sample", "gather4", "getresinfo", "mip", "c", "d", "l", "lz", "cl", "o",
    "swap", "cmpswap", "add", "smin", "umin", "smax", "umax", "and", "or", "xor",
};
static const rf_op atomic_ops[WORDS] = {
    [ADD] = RF_OP_iadd, RF_OP_imin, RF_OP_umin, RF_OP_imax, RF_OP_umax, RF_OP_iand, RF_OP_ior, RF_OP_ixor,
};
/* clang-format on */

static const struct dimension {
    const char *name;
    rf_kind kind;
    unsigned axes;
    bool slice;
} dimensions[] = {
    {"1d", RF_KIND_1D, 1},
    {"2d", RF_KIND_2D, 2},
    {"3d", RF_KIND_3D, 3},
    {"cube", RF_KIND_CUBE_ARRAY, 2, true},
    {"1darray", RF_KIND_1D_ARRAY, 1, true},
    {"2darray", RF_KIND_2D_ARRAY, 2, true},
};

typedef struct instruction {
    model_run *m;
    model_call *call;
    uint32_t words;
    const struct dimension *dimension;
    unsigned channels, data_bits, gradient_bits, address_bits; /* LLVM narrows each where it can */
    const uint64_t *next;                                      /* operand */
    const rf_view_descriptor *view;                            /* NULL for the null image */
    const rf_format_info *format;
    uint32_t generation;
    model_image image;
    rf_sampler_descriptor sampler;
} instruction;

static bool has(const instruction *in, unsigned word)
{
    return in->words >> word & 1;
}

static void require(const instruction *in, bool holds, const char *problem)
{
    if (!holds)
        model_fail(in->m, "%s: %s", in->call->name, problem);
}

static bool take_word(const char **name, const char *word)
{
    const size_t length = strlen(word);
    const bool found = **name == *word && !strncmp(*name, word, length) && (*name)[length] == '.';
    *name += found ? length + 1 : 0;
    return found;
}

/* The width of the scalars of a type such as f32 or v4f16. */
static unsigned take_type(const char **name)
{
    const char *bits = *name + (**name == 'v' ? 3 : 1);
    *name = bits + 3;
    return *bits == '1' ? 16 : *bits == '3' ? 32 : 64;
}

static void read_name(instruction *in)
{
    const char *name = in->call->name + strlen("llvm.amdgcn.image.");
    for (unsigned i = 0; i < WORDS; i++)
        in->words |= (uint32_t)take_word(&name, words[i]) << i;
    for (size_t i = 0; i < RF_COUNT(dimensions) && !in->dimension; i++)
        in->dimension = take_word(&name, dimensions[i].name) ? &dimensions[i] : NULL;
    require(in, in->dimension, "the model does not have this form");
    in->channels = *name == 'v' ? (unsigned)(name[1] - '0') : 1;
    in->data_bits = take_type(&name);
    in->gradient_bits = has(in, GRADIENTS) ? take_type(&name) : 0;
    in->address_bits = take_type(&name);
}

/* ---- Operands and results ---- */

static uint32_t take(instruction *in)
{
    return (uint32_t)*in->next++;
}

static float take_real(instruction *in, unsigned bits)
{
    const uint32_t word = take(in);
    return bits == 16 ? rf_half_to_float((uint16_t)word) : rf_bits_float(word);
}

/* Returns false for all zeros. */
static bool take_descriptor(instruction *in, uint32_t *descriptor, unsigned count)
{
    uint32_t any = 0;
    for (unsigned i = 0; i < count; i++)
        any |= descriptor[i] = take(in);
    return any;
}

/* Takes the rest of the operands. */
static void take_resources(instruction *in)
{
    uint32_t image[HIP_IMAGE_WORDS], sampler[HIP_SAMPLER_WORDS];
    if (take_descriptor(in, image, HIP_IMAGE_WORDS)) {
        require(in, open_image(&in->image, in->generation, image), "the model does not know this image descriptor");
        require(in, in->image.words.kind == in->dimension->kind, "the image has another dimension");
        in->view = &in->image.view;
        in->format = &in->image.words.format;
    }
    if (has(in, SAMPLE) || has(in, GATHER)) {
        take_descriptor(in, sampler, HIP_SAMPLER_WORDS);
        require(in, !in->view || hip_read_sampler(in->generation, sampler, &in->sampler),
                "the model does not know this sampler descriptor");
        require(in, !take(in), "the coordinates are not normalised");
    }
    require(in, !take(in), "the model gives no residency status");
}

/* The channels of the mask come back packed. With d16, the format decides between integers and halves. */
static void give(const instruction *in, uint32_t mask, const uint32_t texel[4])
{
    const bool real = in->format && !in->format->is_integer;
    uint64_t *out = in->call->out;
    memset(out, 0, 4 * sizeof *out);
    for (unsigned c = 0; c < 4; c++)
        if (mask >> c & 1)
            *out++ = in->data_bits == 16 && real ? rf_double_to_half(rf_bits_float(texel[c]), false) : texel[c];
}

/* ---- Without a sampler ---- */

/* NULL outside the image. */
static uint8_t *take_texel_address(instruction *in)
{
    uint32_t position[3] = {0}, extents[3];
    for (unsigned i = 0; i < in->dimension->axes; i++)
        position[i] = take(in);
    const uint32_t slice = in->dimension->slice ? take(in) : 0;
    const uint32_t mip = has(in, MIP) ? take(in) : 0;
    take_resources(in);
    if (!in->view || slice >= in->view->layers || mip >= in->view->mips)
        return NULL;
    mip_extents(in->view, mip, extents);
    for (unsigned i = 0; i < 3; i++)
        if (position[i] >= extents[i])
            return NULL;
    return texel_in(&in->image, slice, mip, position);
}

static void load(instruction *in)
{
    uint32_t mask = take(in), texel[4] = {0};
    const uint8_t *address = take_texel_address(in);
    if (in->view)
        rf_texel_read(in->format, address, texel);
    give(in, mask, texel);
}

static uint32_t widen(const instruction *in, uint64_t datum)
{
    if (in->data_bits != 16 || in->format->encoding == RF_ENCODING_UINT)
        return (uint32_t)datum;
    return in->format->encoding == RF_ENCODING_SINT ? (uint32_t)rf_sign_extend(datum, 16)
                                                    : rf_float_bits(rf_half_to_float((uint16_t)datum));
}

static void store(instruction *in)
{
    const uint64_t *first = in->next, *data = first;
    in->next += in->channels;
    uint32_t mask = take(in), texel[4];
    require(in, (unsigned)__builtin_popcount(mask) <= in->channels, "the mask has more channels than the data");
    uint8_t *address = take_texel_address(in);
    if (!address)
        return;
    require(in, in->format->encoding != RF_ENCODING_SRGB && !strchr(in->format->channels, 'X'),
            "the format cannot be stored");
    const uint64_t filler = in->generation >= 12 ? *first : 0; /* for the channels outside the mask */
    for (unsigned c = 0; c < 4; c++)
        texel[c] = widen(in, mask >> c & 1 ? *data++ : filler);
    rf_texel_write(in->format, texel, address);
}

/* Threads run one at a time. */
static void atomic(instruction *in)
{
    const rf_type type = in->data_bits == 64 ? RF_I64 : RF_I32;
    uint64_t old = 0, value = *in->next++, expected = has(in, CMPSWAP) ? *in->next++ : 0;
    const rf_op op = atomic_ops[31 - __builtin_clz(in->words)];
    uint8_t *address = take_texel_address(in);
    if (address) {
        require(in, in->format->bytes == ir_bytes(type), "the texel has another size");
        memcpy(&old, address, ir_bytes(type));
        if (op != RF_OP_nop)
            value = ir_evaluate(op, type, type, (uint64_t[3]){old, value}, false);
        if (!has(in, CMPSWAP) || old == expected)
            memcpy(address, &value, ir_bytes(type));
    }
    in->call->out[0] = old;
}

/* It promises nothing about the channels that the dimension lacks, or about a mip that does not exist. */
static void resinfo(instruction *in)
{
    enum { JUNK = 0xbad };
    const uint32_t mask = take(in), mip = take(in);
    uint32_t sizes[4] = {0};
    take_resources(in);
    if (in->view) {
        mip_extents(in->view, RF_MIN(mip, in->view->mips - 1), sizes);
        for (unsigned i = in->dimension->axes; i < 3; i++)
            sizes[i] = i == in->dimension->axes && in->dimension->slice ? in->view->layers : JUNK;
        sizes[3] = in->view->mips;
    }
    give(in, mask, sizes);
}

/* ---- Cubes ---- */

/* For each face, the directions of s, of t and of the face itself. */
static const float frames[6][3][3] = {
    {{0, 0, -1}, {0, -1, 0}, {1, 0, 0}}, {{0, 0, 1}, {0, -1, 0}, {-1, 0, 0}}, {{1, 0, 0}, {0, 0, 1}, {0, 1, 0}},
    {{1, 0, 0}, {0, 0, -1}, {0, -1, 0}}, {{1, 0, 0}, {0, -1, 0}, {0, 0, 1}},  {{-1, 0, 0}, {0, -1, 0}, {0, 0, -1}},
};

void hip_model_cube(model_run *m, model_call *call)
{
    (void)m;
    float v[3], result = 0;
    for (int i = 0; i < 3; i++)
        v[i] = rf_bits_float((uint32_t)call->in[i]);
    const float x = fabsf(v[0]), y = fabsf(v[1]), z = fabsf(v[2]);
    const unsigned axis = z >= x && z >= y ? 2 : y >= x ? 1 : 0, face = 2 * axis + (v[axis] < 0);
    const uint32_t part = call->intrinsic->detail;
    for (int i = 0; i < 3 && part <= HIP_CUBE_T; i++)
        result = frames[face][part][i] != 0 ? frames[face][part][i] * v[i] : result;
    call->out[0] = rf_float_bits(part == HIP_CUBE_FACE ? (float)face : part == HIP_CUBE_MAJOR ? 2 * v[axis] : result);
}

static void leave_face(unsigned face, float vector[3], float outward)
{
    const float s = vector[0], t = vector[1];
    for (int i = 0; i < 3; i++)
        vector[i] = 2 * (s * frames[face][0][i] + t * frames[face][1][i]) + outward * frames[face][2][i];
}

/* The interpreter's sampler wants the direction back. It stays just inside the face, so that an edge does too. */
static void find_direction(const instruction *in, lookup *l)
{
    const float inside = 0.5f - 0x1p-25f;
    const uint32_t slice = (uint32_t)fmaxf(l->layer, 0), face = slice % 8, cube = slice / 8;
    require(in, face < 6, "a cube has six faces");
    for (int i = 0; i < 2; i++) {
        require(in, !(fabsf(l->coord[i] - 1.5f) > 0.51f) || isinf(l->coord[i]), "a face reaches from 1 to 2");
        l->coord[i] = fminf(fmaxf(l->coord[i] - 1.5f, -inside), inside);
        leave_face(face, l->gradients[i], 0);
    }
    leave_face(face, l->coord, 1);
    l->layer = (float)cube;
}

/* ---- With a sampler ---- */

static void filter(instruction *in)
{
    const unsigned axes = in->dimension->axes;
    const uint32_t mask = take(in), offsets = has(in, OFFSETS) ? take(in) : 0;
    lookup l = {.has_gradients = has(in, GRADIENTS), .compares = has(in, COMPARE)};
    require(in, has(in, GRADIENTS) || has(in, LEVEL) || has(in, LEVEL_ZERO), "a kernel has no whole-quad mode");
    require(in, !(offsets & ~0x3f3f3fu), "an offset has six bits");
    require(in, !has(in, GATHER) || __builtin_popcount(mask) == 1, "a gather fetches one channel");
    l.reference = l.compares ? take_real(in, 32) : 0;
    for (unsigned i = 0; i < 2 * axes && l.has_gradients; i++)
        l.gradients[i / axes][i % axes] = take_real(in, in->gradient_bits);
    for (unsigned i = 0; i < axes; i++) {
        l.coord[i] = take_real(in, in->address_bits);
        l.offset[i] = (int32_t)rf_sign_extend(offsets >> 8 * i, 6);
    }
    l.layer = in->dimension->slice ? truncf(take_real(in, in->address_bits)) : 0;
    l.level = has(in, LEVEL) ? take_real(in, in->address_bits) : 0;
    l.min_lod = has(in, CLAMP) ? take_real(in, in->address_bits) : -INFINITY;
    take_resources(in);
    uint32_t texel[4] = {0};
    if (in->view) {
        l.view = in->view;
        l.sampler = &in->sampler;
        l.locate = locate;
        l.format = in->format;
        l.integer = in->format->is_integer;
        if (in->dimension->kind == RF_KIND_CUBE_ARRAY)
            find_direction(in, &l);
        if (has(in, GATHER) && has(in, LEVEL_ZERO)) /* the worse reading of the manuals */
            l.level = lookup_lod(&l, true);
        if (has(in, GATHER))
            lookup_gather(&l, (unsigned)__builtin_ctz(mask), texel);
        else
            lookup_sample(&l, texel);
    }
    give(in, has(in, GATHER) ? 15 : mask, texel);
}

void hip_model_image(model_run *m, model_call *call)
{
    static void (*const run[])(instruction *) = {load, store, atomic, filter, filter, resinfo};
    instruction in = {m, call, .next = call->in, .generation = hip_common_of(model_device(m))->chip->generation};
    const rf_float_mode mode = rf_float_mode_enter(false);
    read_name(&in);
    run[__builtin_ctz(in.words)](&in);
    rf_float_mode_leave(mode);
}
