/* Every form of AMD's image instructions: each is in the disassembly of a code object, and gives the same results on
 * ref, cpu and hip-model. One kernel holds all the forms of one kind of texture. */
#include "support/compute.h"
#include "support/objects.h"

#include "ir/ir.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* ---- The forms ---- */

#define KIND(name) (1u << RF_KIND_##name)
enum {
    PLANES = KIND(2D) | KIND(2D_ARRAY),
    FLAT = PLANES | KIND(1D) | KIND(1D_ARRAY) | KIND(3D),
    BASIC = FLAT | KIND(CUBE),
    CUBES = KIND(CUBE) | KIND(CUBE_ARRAY),
    MULTI = KIND(2D_MS) | KIND(2D_MS_ARRAY),
};

enum { LEVEL = 1, GRADIENTS = 2, COMPARE = 4, CLAMP = 8, OFFSETS = 16, IMPLICIT = 32, BIAS = 64, SPREAD = 128 };
enum { FLOAT4, HALF4, FLOAT1, TYPES };

typedef struct form {
    const char *mnemonic; /* gfx12's follows a slash, where it differs */
    rf_op op;
    uint32_t operands;
    uint32_t kinds[TYPES];
    uint32_t detail; /* a gather's channel, or the atomic */
} form;

/* The first rows are the 100 forms of plain loads, stores, samples and gathers. Direct3D needs the rest too. */
enum { PLAIN_ROWS = 11 };
static const form forms[] = {
    {"load", RF_OP_tex_load, 0, {BASIC, BASIC, PLANES}},
    {"load_mip", RF_OP_tex_load, LEVEL, {BASIC, BASIC, PLANES}},
    {"store", RF_OP_tex_store, 0, {BASIC, BASIC, PLANES}},
    {"store_mip", RF_OP_tex_store, LEVEL, {BASIC, BASIC, PLANES}},
    {"sample_lz", RF_OP_tex_sample, 0, {BASIC, BASIC, PLANES}},
    {"sample_l", RF_OP_tex_sample, LEVEL, {BASIC, BASIC, PLANES}},
    {"sample_d", RF_OP_tex_sample, GRADIENTS, {FLAT, FLAT, PLANES}},
    {"gather4_lz", RF_OP_tex_gather, 0, {KIND(2D)}, 0},
    {"gather4_lz", RF_OP_tex_gather, 0, {KIND(2D)}, 1},
    {"gather4_lz", RF_OP_tex_gather, 0, {KIND(2D)}, 2},
    {"gather4_lz", RF_OP_tex_gather, 0, {KIND(2D)}, 3},

    {"load", RF_OP_tex_load, LEVEL, {MULTI, MULTI}},
    {"load_mip", RF_OP_tex_load, LEVEL | OFFSETS, {FLAT}},
    {"load_mip", RF_OP_tex_load, LEVEL, {KIND(CUBE_ARRAY)}},
    {"store", RF_OP_tex_store, LEVEL, {MULTI}},
    {"store", RF_OP_tex_store, SPREAD, {[FLOAT1] = PLANES}},
    {"sample_l", RF_OP_tex_sample, LEVEL, {KIND(CUBE_ARRAY)}},
    {"sample_d", RF_OP_tex_sample, GRADIENTS, {CUBES, CUBES}},
    {"sample_d", RF_OP_tex_sample, IMPLICIT, {FLAT | CUBES}},
    {"sample_d_cl", RF_OP_tex_sample, IMPLICIT | BIAS | CLAMP, {FLAT | CUBES}},
    {"sample_l_o", RF_OP_tex_sample, LEVEL | OFFSETS, {FLAT}},
    {"sample_c_lz", RF_OP_tex_sample, COMPARE, {[FLOAT1] = PLANES | CUBES}},
    {"sample_c_l_o", RF_OP_tex_sample, COMPARE | LEVEL | OFFSETS, {[FLOAT1] = PLANES}},
    {"sample_c_d_cl_o", RF_OP_tex_sample, COMPARE | GRADIENTS | CLAMP | OFFSETS, {[FLOAT1] = PLANES | KIND(1D)}},
    {"gather4_lz", RF_OP_tex_gather, 0, {CUBES, PLANES}, 2},
    {"gather4_l", RF_OP_tex_gather, LEVEL, {PLANES | CUBES}, 1},
    {"gather4_lz_o", RF_OP_tex_gather, OFFSETS, {PLANES}, 3},
    {"gather4_c_lz", RF_OP_tex_gather, COMPARE, {PLANES | CUBES}},
    {"gather4_c_lz_o", RF_OP_tex_gather, COMPARE | OFFSETS, {PLANES}},
    {"get_resinfo", RF_OP_tex_size, LEVEL, {FLAT | CUBES}},
    {"atomic_add/atomic_add_uint", RF_OP_tex_atomic, 0, {[FLOAT1] = FLAT}, RF_ATOMIC_ADD},
    {"atomic_and", RF_OP_tex_atomic, 0, {[FLOAT1] = KIND(2D)}, RF_ATOMIC_AND},
    {"atomic_or", RF_OP_tex_atomic, 0, {[FLOAT1] = KIND(2D)}, RF_ATOMIC_OR},
    {"atomic_xor", RF_OP_tex_atomic, 0, {[FLOAT1] = KIND(2D)}, RF_ATOMIC_XOR},
    {"atomic_smin/atomic_min_int", RF_OP_tex_atomic, 0, {[FLOAT1] = KIND(2D)}, RF_ATOMIC_IMIN},
    {"atomic_smax/atomic_max_int", RF_OP_tex_atomic, 0, {[FLOAT1] = KIND(2D)}, RF_ATOMIC_IMAX},
    {"atomic_umin/atomic_min_uint", RF_OP_tex_atomic, 0, {[FLOAT1] = KIND(2D)}, RF_ATOMIC_UMIN},
    {"atomic_umax/atomic_max_uint", RF_OP_tex_atomic, 0, {[FLOAT1] = KIND(2D)}, RF_ATOMIC_UMAX},
    {"atomic_swap", RF_OP_tex_atomic, 0, {[FLOAT1] = KIND(2D)}, RF_ATOMIC_EXCHANGE},
    {"atomic_cmpswap", RF_OP_tex_atomic, 0, {[FLOAT1] = KIND(2D)}, RF_ATOMIC_COMPARE_EXCHANGE},
};

static const char *const dimensions[] = {
    [RF_KIND_1D] = "1D",         [RF_KIND_1D_ARRAY] = "1D_ARRAY",         [RF_KIND_3D] = "3D",
    [RF_KIND_2D] = "2D",         [RF_KIND_2D_ARRAY] = "2D_ARRAY",         [RF_KIND_CUBE] = "CUBE",
    [RF_KIND_2D_MS] = "2D_MSAA", [RF_KIND_2D_MS_ARRAY] = "2D_MSAA_ARRAY", [RF_KIND_CUBE_ARRAY] = "CUBE",
};

TEST(the_table_has_the_hundred_plain_forms)
{
    int count = 0;
    for (int row = 0; row < PLAIN_ROWS; row++)
        for (int type = 0; type < TYPES; type++)
            count += __builtin_popcount(forms[row].kinds[type]);
    assert_int_equal(count, 100);
}

/* ---- Kernels ---- */

enum { THREADS = 16, SIZE = 16, MIPS = 3, MOST_USES = 64, RANDOM_WORDS = 8192 };

/* Use i writes its results to item i of u0, and its texels to the texture at u(2 + i). u1 holds random words. */
typedef struct kernel {
    rf_kind kind;
    rf_builder *b;
    rf_val thread, random;
    uint32_t drawn, count;
    struct use {
        const form *form;
        int type;
    } uses[MOST_USES];
    rf_shader *shader;
} kernel;

static bool writes(const form *f)
{
    return f->op == RF_OP_tex_store || f->op == RF_OP_tex_atomic;
}

static rf_val draw(kernel *k, int least, int most)
{
    rf_builder *b = k->b;
    rf_val word = test_load(b, k->random, rf_iadd(b, k->thread, rf_u32(b, THREADS * k->drawn++)), RF_I32);
    rf_val step = rf_urem(b, word, rf_u32(b, (uint32_t)(most - least + 1)));
    return rf_iadd(b, step, rf_u32(b, (uint32_t)least));
}

/* Sixteenths, so that no device has to round. */
static rf_val draw_real(kernel *k, double least, double most)
{
    rf_val steps = rf_i2f(k->b, RF_F32, draw(k, (int)(16 * least), (int)(16 * most)));
    return rf_fmul(k->b, steps, rf_f32(k->b, 1.0 / 16));
}

static rf_val new_handle(kernel *k, rf_class reg_class, rf_kind kind, uint32_t reg, rf_type type)
{
    uint32_t index = rf_add_binding(k->b, RF_DESC(rf_binding_info, .reg_class = reg_class, .kind = kind, .reg = reg,
                                                  .count = 1, .type = type, .channels = type ? 4 : 0));
    return rf_handle(k->b, rf_u32(k->b, 0), RF_WITH(.index = index));
}

/* Some places are outside the texture. Each thread writes a column of its own. */
static void draw_texel(kernel *k, const form *f, rf_tex_args *args)
{
    for (unsigned i = 0; i < rf_kind_describe(k->kind)->dimensions && f->op != RF_OP_tex_size; i++)
        args->coord[i] = writes(f) && !i ? k->thread : draw(k, i ? 0 : -1, 4);
    if (f->op != RF_OP_tex_size && (rf_kind_describe(k->kind)->is_array || rf_kind_describe(k->kind)->is_cube))
        args->layer = draw(k, 0, rf_kind_describe(k->kind)->is_cube ? 7 : 3);
    args->level = f->operands & LEVEL ? draw(k, 0, MIPS) : RF_NONE;
}

static void draw_lookup(kernel *k, const form *f, rf_tex_args *args)
{
    rf_builder *b = k->b;
    const bool cube = rf_kind_describe(k->kind)->is_cube;
    rf_val major = cube ? draw(k, 0, 5) : RF_NONE;
    for (uint32_t i = 0; i < (cube ? 3 : rf_kind_describe(k->kind)->dimensions); i++) {
        args->coord[i] = draw_real(k, -1, 1);
        for (uint32_t sign = 0; cube && sign < 2; sign++) {
            rf_val is_face = rf_ieq(b, major, rf_u32(b, 2 * i + sign));
            args->coord[i] = rf_select(b, is_face, rf_f32(b, sign ? -1 : 1), args->coord[i]);
        }
        args->ddx[i] = f->operands & GRADIENTS ? draw_real(k, -0.5, 0.5) : RF_NONE;
        args->ddy[i] = f->operands & GRADIENTS ? draw_real(k, -0.25, 0.25) : RF_NONE;
    }
    args->layer = rf_kind_describe(k->kind)->is_array ? draw_real(k, -1, 3) : RF_NONE;
    if (f->op == RF_OP_tex_sample && !(f->operands & (GRADIENTS | IMPLICIT)))
        args->level = rf_f32(b, 0);
    args->level = f->operands & LEVEL ? draw_real(k, -0.5, MIPS) : args->level;
    args->bias = f->operands & BIAS ? draw_real(k, -3, 0) : RF_NONE;
    args->min_lod = f->operands & CLAMP ? draw_real(k, 0, 1) : RF_NONE;
    args->reference = f->operands & COMPARE ? draw_real(k, 0, 1) : RF_NONE;
}

/* Gives the first result, and how many of them to keep. */
static rf_val build_op(kernel *k, const struct use *use, rf_tex_args *args, uint32_t *count)
{
    rf_builder *b = k->b;
    const form *f = use->form;
    const rf_type type = use->type == HALF4 ? RF_F16 : RF_F32;
    *count = use->type == FLOAT1 ? 1 : 4;
    switch (f->op) {
    case RF_OP_tex_load: return rf_tex_load(b, args, RF_WITH(.type = type));
    case RF_OP_tex_sample: return rf_tex_sample(b, args, RF_WITH(.type = type));
    case RF_OP_tex_gather: return rf_tex_gather(b, args, RF_WITH(.type = type, .component = f->detail));
    case RF_OP_tex_size: return rf_tex_size(b, args, NULL);
    case RF_OP_tex_atomic:
        args->value[0] = draw(k, -3, 3);
        args->value[1] = f->detail == RF_ATOMIC_COMPARE_EXCHANGE ? draw(k, -1, 1) : RF_NONE;
        return rf_tex_atomic(b, args, RF_WITH(.atomic = f->detail));
    default:
        for (uint32_t i = 0; i < 4; i++)
            args->value[i] = i < *count             ? rf_f2f(b, type, draw_real(k, -4, 4))
                             : f->operands & SPREAD ? args->value[0]
                                                    : RF_NONE;
        *count = 0;
        return rf_tex_store(b, args, NULL);
    }
}

static void add_use(kernel *k, const form *f, int type, const rf_val handles[4])
{
    rf_builder *b = k->b;
    uint32_t index = k->count++, count;
    k->uses[index] = (struct use){f, type};
    rf_tex_args args = {handles[1]};
    if (writes(f))
        args.texture = new_handle(k, RF_CLASS_UAV, k->kind, 2 + index, f->op == RF_OP_tex_atomic ? RF_I32 : RF_F32);
    if (f->op == RF_OP_tex_sample || f->op == RF_OP_tex_gather)
        args.sampler = handles[f->operands & COMPARE ? 3 : 2];
    (args.sampler ? draw_lookup : draw_texel)(k, f, &args);
    for (unsigned i = 0; i < rf_kind_describe(k->kind)->dimensions && f->operands & OFFSETS; i++)
        args.offset[i] = args.sampler ? draw(k, -32, 31) : draw(k, 14, 18);
    const rf_val first = build_op(k, &k->uses[index], &args, &count);
    for (uint32_t i = 0; i < count; i++) {
        rf_val x = rf_type_of(b, first) == RF_I32 ? rf_i2f(b, RF_F32, first + i) : rf_f2f(b, RF_F32, first + i);
        test_store(b, handles[0], rf_iadd(b, k->thread, rf_u32(b, (4 * index + i) * THREADS)), x);
    }
}

static kernel *build_kernel(rf_job *job, rf_kind kind)
{
    kernel *k = RF_NEW(job, kernel, 1);
    *k = (kernel){kind, test_begin_kernel(THREADS, 1, 1)};
    k->thread = test_thread_id(k->b);
    k->random = test_buffer_handle(k->b, 1);
    rf_val handles[4] = {test_buffer_handle(k->b, 0)};
    handles[1] = new_handle(k, RF_CLASS_SRV, kind, 0, RF_F32);
    handles[2] = new_handle(k, RF_CLASS_SAMPLER, RF_KIND_SAMPLER, 0, RF_VOID);
    handles[3] = new_handle(k, RF_CLASS_SAMPLER, RF_KIND_SAMPLER, 1, RF_VOID);
    for (const form *f = forms; f < forms + RF_COUNT(forms); f++)
        for (int type = 0; type < TYPES; type++)
            if (f->kinds[type] >> kind & 1)
                add_use(k, f, type, handles);
    assert_in_range(k->drawn * THREADS, 1, RANDOM_WORDS);
    k->shader = test_own_shader(job, test_end_kernel(k->b));
    return k;
}

/* ---- The disassembly ---- */

static const char *expected_line(rf_job *job, const kernel *k, const struct use *use, int generation)
{
    const form *f = use->form;
    const char *slash = strchr(f->mnemonic, '/'), *name = slash && generation >= 12 ? slash + 1 : f->mnemonic;
    uint32_t mask = use->type == FLOAT1 ? 1 : 15;
    if (f->op == RF_OP_tex_gather)
        mask = 1u << f->detail;
    /* The channels outside a store's mask become zeros, but on gfx12 copies of the first. */
    if (f->op == RF_OP_tex_store && !(f->operands & SPREAD) == (generation >= 12))
        mask = 15;
    if (f->op == RF_OP_tex_atomic && f->detail == RF_ATOMIC_COMPARE_EXCHANGE)
        mask = 3;
    if (f->op == RF_OP_tex_size)
        mask = 8 | ((1u << (rf_kind_describe(k->kind)->dimensions + rf_kind_describe(k->kind)->is_array)) - 1);
    /* gfx9 has only a flag for arrays and cubes. */
    const char *dimension = generation > 9 ? dimensions[k->kind]
                            : rf_kind_describe(k->kind)->is_array || rf_kind_describe(k->kind)->is_cube ? "da"
                                                                                                        : "";
    return rf_sprintf(job, "%.*s %x %s%s", (int)strcspn(name, "/"), name, mask, dimension,
                      use->type == HALF4 ? " d16" : "");
}

static const char *field(rf_job *job, const char *line, const char *before)
{
    const char *start = strstr(line, before);
    start = start ? start + strlen(before) : "";
    return rf_strndup(job, start, strcspn(start, " /\n"));
}

static const char *summarise_line(rf_job *job, const char *line)
{
    return rf_sprintf(job, "%s %s %s%s", field(job, line, "\timage_"), field(job, line, "dmask:0x"),
                      strstr(line, " da") ? "da" : field(job, line, "dim:SQ_RSRC_IMG_"),
                      strstr(line, " d16") ? " d16" : "");
}

static int compare_lines(const void *x, const void *y)
{
    return strcmp(*(const char *const *)x, *(const char *const *)y);
}

static void check_disassembly(rf_job *job, const kernel *k, const char *chip, int generation)
{
    rf_blob *code;
    rf_error error;
    CHECK_OK(rf_compile(k->shader, RF_DESC(rf_compile_desc, .target = RF_TARGET_AMDGCN, .arch = chip), &code, &error),
             error);
    const int file = memfd_create("code", 0);
    assert_int_equal(write(file, code->data, code->size), code->size);
    rf_blob_destroy(code);
    FILE *listing = popen(rf_sprintf(job, "llvm-objdump-22 -d /dev/fd/%d", file), "r"); /* NOLINT(cert-env33-c) */
    const char *got[MOST_USES], *want[MOST_USES];
    uint32_t count = 0;
    for (char line[400]; fgets(line, sizeof line, listing);)
        if (strstr(line, "\timage_") && count < MOST_USES)
            got[count++] = summarise_line(job, line);
    assert_int_equal(pclose(listing), 0);
    close(file);
    assert_int_equal(count, k->count);
    for (uint32_t i = 0; i < count; i++)
        want[i] = expected_line(job, k, &k->uses[i], generation);
    qsort((void *)got, count, sizeof *got, compare_lines);
    qsort((void *)want, count, sizeof *want, compare_lines);
    for (uint32_t i = 0; i < count; i++)
        if (strcmp(got[i], want[i]) != 0)
            fail_msg("%s, %s: found %s in place of %s", chip, rf_kind_name(k->kind), got[i], want[i]);
}

JOB_TEST(each_form_is_its_instruction)
{
    for (rf_kind kind = RF_KIND_1D; kind <= RF_KIND_CUBE_ARRAY; kind++) {
        const kernel *k = build_kernel(job, kind);
        check_disassembly(job, k, "gfx900", 9);
        check_disassembly(job, k, "gfx1030", 10);
        check_disassembly(job, k, "gfx1100", 11);
        check_disassembly(job, k, "gfx1201", 12);
    }
}

/* The load would otherwise miss what the atomic wrote to the linear copy. */
JOB_TEST(one_op_without_an_instruction_keeps_the_whole_kernel_linear)
{
    for (uint32_t on_a_mip = 0; on_a_mip < 2; on_a_mip++) {
        kernel k = {RF_KIND_1D, test_begin_kernel(THREADS, 1, 1)};
        rf_val id = test_thread_id(k.b), texture = new_handle(&k, RF_CLASS_UAV, k.kind, 1, RF_I32);
        rf_tex_atomic(k.b, &(rf_tex_args){texture, .coord = {id}, .level = on_a_mip ? id : RF_NONE, .value = {id}},
                      NULL);
        rf_val texel = rf_tex_load(k.b, &(rf_tex_args){texture, .coord = {id}}, RF_WITH(.type = RF_I32));
        test_store(k.b, test_buffer_handle(k.b, 0), id, texel);
        uint32_t stats[RF_AMDGCN_STAT_COUNT];
        rf_error error;
        CHECK_OK(rf_amdgcn_measure(test_own_shader(job, test_end_kernel(k.b)), NULL, stats, RF_COUNT(stats), &error),
                 error);
        assert_int_equal(stats[RF_AMDGCN_image], on_a_mip ? 0 : 2);
    }
}

/* The program supplies linear memory for the raw gather anyway, so an image is an offer. */
JOB_TEST(beside_such_an_op_a_sample_takes_an_image_where_there_is_one)
{
    kernel k = {RF_KIND_2D, test_begin_kernel(THREADS, 1, 1)};
    rf_val id = test_thread_id(k.b), x = rf_u2f(k.b, RF_F32, id), out = test_buffer_handle(k.b, 0);
    rf_tex_args args = {new_handle(&k, RF_CLASS_SRV, k.kind, 0, RF_F32), .coord = {x, x}};
    args.sampler = new_handle(&k, RF_CLASS_SAMPLER, RF_KIND_SAMPLER, 0, RF_VOID);
    rf_val place = rf_tex_gather_raw(k.b, &args, RF_WITH(.type = RF_I32));
    args.level = x;
    test_store(k.b, out, place, rf_tex_sample(k.b, &args, RF_WITH(.type = RF_F32)));
    rf_blob *text;
    rf_error error;
    const rf_compile_desc *desc = RF_DESC(rf_compile_desc, .target = RF_TARGET_AMDGCN, .assembly = true);
    CHECK_OK(rf_compile(test_own_shader(job, test_end_kernel(k.b)), desc, &text, &error), error);
    const char *code = rf_strndup(job, text->data, text->size);
    rf_blob_destroy(text);
    assert_non_null(strstr(code, "linear memory, or an SRV's image descriptor where it has one"));
    assert_non_null(strstr(code, "image_sample_l"));
    assert_null(strstr(code, "image_gather"));
}

/* ---- The results ---- */

static rf_resource *new_texture(rf_job *job, rf_device *device, rf_kind kind, bool integers)
{
    const unsigned axes = rf_kind_describe(kind)->dimensions;
    const bool multisampled = rf_kind_describe(kind)->is_multisampled, cube = rf_kind_describe(kind)->is_cube;
    rf_resource_desc desc = {sizeof desc, .kind = kind, .width = SIZE, .height = axes < 2 ? 1 : cube ? SIZE : SIZE / 2};
    desc.format = integers ? RF_FORMAT_R32_SINT : RF_FORMAT_R32G32B32A32_FLOAT;
    desc.depth = axes > 2 ? SIZE : 1;
    desc.layers = (cube ? 6 : 1) * (rf_kind_describe(kind)->is_array ? 3 : 1);
    desc.mips = multisampled ? 1 : MIPS;
    desc.samples = multisampled ? 2 : 1;
    uint64_t size, seed = kind;
    rf_error error;
    CHECK_OK(rf_resource_measure(&desc, &size, &error), error);
    union {
        float real;
        int32_t integer;
    } *texels = rf_alloc(job, size);
    for (size_t i = 0; i < size / sizeof *texels; i++)
        if (integers)
            texels[i].integer = (int32_t)(test_random(&seed) % 3) - 1;
        else
            texels[i].real = (float)(test_random(&seed) % 4096) / 4096;
    desc.data = texels;
    return test_new_resource(job, device, &desc);
}

typedef struct outcome {
    const float *results;
    rf_resource *written[MOST_USES];
} outcome;

static outcome run_kernel(rf_job *job, const kernel *k, rf_device *device)
{
    rf_sampler *sampler = RF_DESC(rf_sampler, .min_filter = RF_FILTER_LINEAR, .mag_filter = RF_FILTER_LINEAR,
                                  .mip_filter = RF_FILTER_LINEAR,
                                  .address = {RF_ADDRESS_WRAP, RF_ADDRESS_MIRROR, RF_ADDRESS_CLAMP}, .max_lod = MIPS);
    uint32_t random[RANDOM_WORDS];
    uint64_t seed = k->kind;
    for (size_t i = 0; i < RANDOM_WORDS; i++)
        random[i] = (uint32_t)test_random(&seed);
    rf_error error;
    rf_bindings *bindings = test_new_bindings(job, device);
    rf_resource *results = test_new_buffer(job, device, NULL, sizeof(float) * 4 * THREADS * k->count);
    test_bind(bindings, RF_CLASS_UAV, 0, 0, RF_DESC(rf_view, .resource = results));
    test_bind(bindings, RF_CLASS_UAV, 0, 1,
              RF_DESC(rf_view, .resource = test_new_buffer(job, device, random, sizeof random)));
    test_bind(bindings, RF_CLASS_SRV, 0, 0, RF_DESC(rf_view, .resource = new_texture(job, device, k->kind, false)));
    CHECK_OK(rf_bind_sampler(bindings, 0, 0, sampler, &error), error);
    sampler->compare = RF_COMPARE_LESS;
    CHECK_OK(rf_bind_sampler(bindings, 0, 1, sampler, &error), error);
    outcome out = {0};
    for (uint32_t i = 0; i < k->count; i++)
        if (writes(k->uses[i].form)) {
            out.written[i] = new_texture(job, device, k->kind, k->uses[i].form->op == RF_OP_tex_atomic);
            test_bind(bindings, RF_CLASS_UAV, 0, 2 + i, RF_DESC(rf_view, .resource = out.written[i]));
        }
    test_run_pipeline(test_new_pipeline(job, device, k->shader), bindings, 1);
    out.results = test_contents(job, results);
    return out;
}

/* Only filtering may differ: by the rounding of sums and logarithms, which may then round to the next half. */
static void compare_outcomes(rf_job *job, const kernel *k, const char *device, const outcome *got, const outcome *want)
{
    for (uint32_t i = 0; i < k->count; i++) {
        const struct use *use = &k->uses[i];
        const char *where =
            rf_sprintf(job, "%s, %s, use %u (%s)", device, rf_kind_name(k->kind), i, use->form->mnemonic);
        const float tolerance = use->form->op != RF_OP_tex_sample ? 0 : use->type == HALF4 ? 0x1p-11f : 1e-5f;
        bool any = false;
        for (uint32_t at = 4 * THREADS * i; at < 4 * THREADS * (i + 1); at++) {
            if (!(fabsf(got->results[at] - want->results[at]) <= tolerance))
                fail_msg("%s: %g is not %g", where, got->results[at], want->results[at]);
            any |= want->results[at] != 0;
        }
        if (want->written[i]) {
            const void *texels = test_contents(job, want->written[i]);
            const rf_resource_desc *desc = rf_resource_describe(want->written[i]);
            if (memcmp(test_contents(job, got->written[i]), texels, desc->size) != 0)
                fail_msg("%s: the texels differ", where);
            rf_resource *fresh =
                new_texture(job, test_reference(32)->device, k->kind, use->form->op == RF_OP_tex_atomic);
            any |= memcmp(test_contents(job, fresh), texels, desc->size) != 0;
        }
        if (!any)
            fail_msg("%s: every place was outside the texture", where);
    }
}

static void close_device(void *device)
{
    rf_device_close(device);
}

JOB_TEST(each_form_agrees_with_the_interpreter)
{
    static const char *const devices[][2] = {{"cpu"}, {"hip-model", "gfx900"}, {"hip-model", "gfx1201"}};
    rf_device *reference = test_open_device(job, "ref");
    for (size_t i = 0; i < RF_COUNT(devices); i++) {
        rf_device *device;
        rf_error error;
        const rf_device_desc *desc =
            RF_DESC(rf_device_desc, .name = devices[i][0], .arch = devices[i][1], .no_cache = true);
        CHECK_OK(rf_device_open(desc, &device, &error), error);
        rf_defer(job, close_device, device);
        for (rf_kind kind = RF_KIND_1D; kind <= RF_KIND_CUBE_ARRAY; kind++) {
            const kernel *k = build_kernel(job, kind);
            const outcome want = run_kernel(job, k, reference), got = run_kernel(job, k, device);
            compare_outcomes(job, k, rf_device_describe(device)->description, &got, &want);
        }
    }
}
