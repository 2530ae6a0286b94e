/* The generated resource code against the interpreter, on random dimensions, formats, operations and samplers.
 * REFRACT_TEST_TRIALS asks for more trials than CI runs. */
#include "support/table.h"

#include "base/number.h"
#include "ir/emit.h"
#include "passes/linear/resources.h"
#include "texel/format.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ROWS = 64, MOST_VIEWS = 3 };

typedef struct trial {
    uint64_t seed;
    uint32_t number;
    table *t;
    rf_kind kind;
    rf_op op;
    rf_type type;
    uint32_t sizes[3]; /* of the first view */
    double tolerance;
    bool plain;   /* one format and one linear sampler, mostly: what engines have, and cpu has short ways for */
    bool nearest; /* plain, but the sampler is a point filter */
    bool in_rows; /* plain, and lanes walk along the rows of one 2D texture */
} trial;

static uint32_t below(trial *r, uint32_t limit)
{
    return (uint32_t)(test_random(&r->seed) % limit);
}

static bool one_in(trial *r, uint32_t n)
{
    return below(r, n) == 0;
}

static float between(trial *r, float low, float high)
{
    return low + (high - low) * (float)below(r, 1 << 24) * 0x1p-24f;
}

static uint8_t *random_bytes(trial *r, size_t size)
{
    uint8_t *bytes = rf_alloc(r->t->job, size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)below(r, 256);
    return bytes;
}

/* Mostly near the range, and now and then anything. */
static rf_val random_ints(trial *r, int low, int high)
{
    uint64_t *cells;
    rf_val value = table_input(r->t, RF_I32, &cells);
    for (uint32_t i = 0; i < ROWS; i++)
        cells[i] = one_in(r, 24) ? (1u << below(r, 32)) - below(r, 5) : low + below(r, high - low + 1);
    return value;
}

/* Some are multiples of `step`, where ties and weights of zero are. */
static rf_val random_floats(trial *r, float low, float high, float step)
{
    static const float wild[] = {NAN, INFINITY, -INFINITY, 1e30f, -1e9f, 1000.25f};
    float values[ROWS];
    for (uint32_t i = 0; i < ROWS; i++) {
        values[i] = between(r, low, high);
        if (step != 0 && one_in(r, 4))
            values[i] = one_in(r, 8) ? wild[below(r, RF_COUNT(wild))] : roundf(values[i] / step) * step;
    }
    return table_floats(r->t, values, ROWS, 1);
}

/* ---- Resources ---- */

static const rf_format_info *random_format(trial *r, bool may_compress)
{
    bool any_class = r->op == RF_OP_tex_gather_raw || r->op == RF_OP_tex_size;
    for (;;) {
        const rf_format_info *info = rf_format_describe((rf_format)below(r, RF_FORMAT_LIMIT));
        if (info && r->op == RF_OP_tex_atomic && info->bytes != ir_bytes(r->type))
            continue;
        if (info && (may_compress || !info->is_compressed) && (any_class || info->is_integer == ir_is_int(r->type)))
            return info;
    }
}

static void *random_texels(trial *r, const rf_format_info *format, size_t size)
{
    uint8_t *texels = random_bytes(r, size);
    bool unbounded = format->encoding >= RF_ENCODING_FLOAT && format->encoding != RF_ENCODING_SRGB;
    bool blends = r->op == RF_OP_tex_sample || r->op == RF_OP_tex_gather;
    for (size_t at = 0; unbounded && blends && !format->is_compressed && at < size; at += format->bytes) {
        uint32_t words[4];
        for (unsigned c = 0; c < 4; c++)
            words[c] = rf_float_bits(one_in(r, 200) ? INFINITY : between(r, -2, 2));
        rf_texel_write(format, words, texels + at);
    }
    return texels;
}

typedef struct mapping {
    char *start;
    size_t size;
} mapping;

static void unmap(void *mapped)
{
    munmap(((mapping *)mapped)->start, ((mapping *)mapped)->size);
}

/* A copy whose start or end touches a page that cannot be read. */
static void *between_guards(trial *r, const void *data, size_t size)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), inner = rf_align_up(size, page);
    mapping *m = RF_NEW(r->t->job, mapping, 1);
    *m = (mapping){mmap(NULL, inner + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), inner + 2 * page};
    assert_int_equal(mprotect(m->start + page, inner, PROT_READ | PROT_WRITE), 0);
    rf_defer(r->t->job, unmap, m);
    return memcpy(m->start + page + (one_in(r, 3) ? 0 : (inner - size) / 4 * 4), data, size);
}

/* Each size of texel is as likely as another. */
static const rf_format_info *plain_format(trial *r, bool may_compress)
{
    static const uint32_t sizes[] = {1, 2, 4, 8, 12, 16};
    const rf_format_info *format;
    do
        format = random_format(r, may_compress);
    while (rf_format_decompressed(format)->bytes != (r->in_rows ? 4 : sizes[r->number % RF_COUNT(sizes)]));
    return format;
}

static void add_view(trial *r, rf_class reg_class, uint32_t reg, rf_kind kind)
{
    static const uint32_t extents[] = {1, 2, 3, 4, 5, 8, 13, 16};
    unsigned dimensions = rf_kind_describe(kind)->dimensions, faces = rf_kind_describe(kind)->is_cube ? 6 : 1;
    bool buffer = kind == RF_KIND_TYPED_BUFFER, multisampled = rf_kind_describe(kind)->is_multisampled;
    const bool may_compress = dimensions == 2 && !multisampled && reg_class == RF_CLASS_SRV;
    const rf_format_info *format = r->plain ? plain_format(r, may_compress) : random_format(r, may_compress);
    if (r->plain && reg)
        format = rf_format_describe(r->t->resources[0].view.format);
    if (rf_format_decompressed(format) != format && format->encoding >= RF_ENCODING_FLOAT && r->op != RF_OP_tex_load)
        format = rf_format_describe(RF_FORMAT_BC7_UNORM_SRGB); /* random BC6H is too large to blend within a bound */
    uint32_t size[3] = {1, 1, 1}, largest = 1;
    for (unsigned i = 0; i < dimensions; i++) {
        size[i] = i && faces == 6 ? size[0] : extents[below(r, RF_COUNT(extents))];
        if (r->plain && dimensions == 1 && one_in(r, 8))
            size[i] = RF_MAX_EXTENT;
        if (r->in_rows && i == 0)
            size[i] = 1 + below(r, 200);
        size[i] = format->is_compressed ? (uint32_t)rf_align_up(size[i], 4) : size[i];
        largest = RF_MAX(largest, size[i]);
    }
    if (reg == 0)
        memcpy(r->sizes, size, sizeof size);
    rf_resource_desc desc = {sizeof desc, .size = (uint64_t)size[0] * format->bytes};
    rf_view view = {sizeof view, .format = format->format};
    if (!buffer) {
        desc = (rf_resource_desc){sizeof desc,      .kind = kind,      .format = format->format,
                                  .width = size[0], .height = size[1], .depth = size[2]};
        desc.layers = faces * (rf_kind_describe(kind)->is_array ? 1 + below(r, 3) : 1);
        desc.samples = multisampled ? 1u << below(r, 5) : 1;
        desc.mips = multisampled || one_in(r, 4) ? 1 : 32 - (uint32_t)__builtin_clz(largest);
        view.first_mip = desc.mips > 1 && one_in(r, 4);
        view.first_layer = desc.layers > faces && one_in(r, 4) ? faces : 0;
    }
    uint64_t bytes;
    rf_error error;
    CHECK_OK(rf_resource_measure(&desc, &bytes, &error), error);
    void *texels = random_texels(r, format, bytes);
    if (r->plain && !format->is_compressed)
        desc.memory = between_guards(r, texels, bytes);
    else
        desc.data = texels;
    table_bind(r->t, reg_class, TABLE_SPACE, reg, &desc, &view);
}

/* One view; or an array indexed by lane, which reaches a null descriptor. */
static rf_val add_texture(trial *r, rf_class reg_class, bool may_be_array)
{
    uint32_t count = may_be_array && one_in(r, 3) ? 1 + below(r, MOST_VIEWS) : 0;
    for (uint32_t i = 0; i < RF_MAX(count, 1u); i++)
        add_view(r, reg_class, i, r->kind);
    rf_binding_info binding = {.reg_class = reg_class, .kind = r->kind, .type = r->type, .channels = 4};
    return table_handle(r->t, binding, count + 1, count ? random_ints(r, 0, (int)count) : RF_NONE);
}

static rf_val add_sampler(trial *r, bool compares, bool anisotropic)
{
    uint32_t count = !r->plain && one_in(r, 4) ? 2 : 0;
    for (uint32_t i = 0; i < RF_MAX(count, 1u); i++) {
        rf_sampler s = {sizeof s};
        s.min_filter = (rf_filter)!one_in(r, 4);
        s.mag_filter = one_in(r, 4) ? (rf_filter)!s.min_filter : s.min_filter;
        s.mip_filter = (rf_filter)below(r, 2);
        s.reduction = compares || !one_in(r, 4) ? RF_REDUCE_AVERAGE : (rf_reduction)(1 + below(r, 2));
        s.compare = compares ? (rf_compare)(RF_COMPARE_NEVER + below(r, 8)) : RF_COMPARE_NONE;
        s.max_anisotropy = anisotropic ? 2 + below(r, 15) : 0;
        s.lod_bias = one_in(r, 3) ? between(r, -1, 1) : 0;
        s.min_lod = one_in(r, 4) ? between(r, -1, 1) : 0;
        s.max_lod = one_in(r, 3) ? s.min_lod + (float)below(r, 3) : 1000;
        for (unsigned k = 0; k < 3; k++)
            s.address[k] = (rf_address_mode)below(r, 5);
        for (unsigned c = 0; c < 4; c++)
            s.border[c] = between(r, -2, 2);
        if (r->plain)
            s.min_filter = s.mag_filter = r->nearest ? RF_FILTER_POINT : RF_FILTER_LINEAR;
        if (r->plain && !one_in(r, 3))
            s.address[0] = s.address[1] = s.address[2] = one_in(r, 3) ? RF_ADDRESS_WRAP : RF_ADDRESS_CLAMP;
        table_bind_sampler(r->t, TABLE_SPACE, i, &s);
    }
    rf_binding_info binding = {.reg_class = RF_CLASS_SAMPLER, .kind = RF_KIND_SAMPLER, .comparison = compares};
    return table_handle(r->t, binding, count + 1, count ? random_ints(r, 0, (int)count) : RF_NONE);
}

/* ---- Kernels ---- */

typedef enum lod_form { LEVEL, GRADIENTS, BIASED, IMPLICIT, LOD_FORMS } lod_form;

static void add_level_of_detail(trial *r, rf_tex_args *args, lod_form form)
{
    if (form == LEVEL)
        args->level = one_in(r, r->plain ? 2 : 4) ? rf_f32(r->t->b, 0) : random_floats(r, -1, 5, 0.5f);
    for (unsigned i = 0; form == GRADIENTS && i < 3 && args->coord[i]; i++) {
        args->ddx[i] = random_floats(r, -0.6f, 0.6f, 0);
        args->ddy[i] = random_floats(r, -0.2f, 0.2f, 0);
    }
    if (form == BIASED)
        args->bias = random_floats(r, -4, 1, 0);
    if (form != LEVEL && one_in(r, 3))
        args->min_lod = random_floats(r, -1, 3, 0);
}

static rf_val a_third_of_lanes(trial *r)
{
    return INT_OP(r->t->b, ieq, random_ints(r, 0, 2), 0);
}

/* Only some lanes run the op; the others have coordinates of their own, and give zeros. */
static rf_val in_some_lanes(trial *r, rf_val chosen, const rf_tex_args *args, const rf_attrs *attrs)
{
    rf_builder *b = r->t->b;
    rf_val values[4];
    rf_label done = rf_block(b);
    rf_if(b, chosen);
    rf_val first = rf_build(b, r->op, (const rf_val *)args, IR_TEX_OPERANDS, NULL, 0, attrs);
    rf_break(b, done, (rf_val[]){first, first + 1, first + 2, first + 3}, 4);
    rf_end(b, NULL);
    values[0] = values[1] = values[2] = values[3] = rf_imm(b, r->type, 0);
    rf_break(b, done, values, 4);
    rf_end(b, values);
    return values[0];
}

static void build_sampling(trial *r)
{
    static const rf_kind kinds[] = {RF_KIND_2D, RF_KIND_2D_ARRAY, RF_KIND_CUBE,    RF_KIND_CUBE_ARRAY,
                                    RF_KIND_3D, RF_KIND_1D,       RF_KIND_1D_ARRAY};
    static const rf_op ops[] = {RF_OP_tex_sample, RF_OP_tex_sample, RF_OP_tex_sample,     RF_OP_tex_sample,
                                RF_OP_tex_gather, RF_OP_tex_gather, RF_OP_tex_gather_raw, RF_OP_tex_lod};
    static const rf_type types[] = {RF_F32, RF_F32, RF_F32, RF_F32, RF_F32, RF_F16, RF_I32, RF_I16};
    r->op = ops[below(r, RF_COUNT(ops) - r->plain)];
    bool raw = r->op == RF_OP_tex_gather_raw, gathers = raw || r->op == RF_OP_tex_gather, lod = r->op == RF_OP_tex_lod;
    r->kind = kinds[below(r, raw ? 2 : gathers ? 4 : RF_COUNT(kinds))];
    r->type = raw ? (rf_type)(RF_I16 + below(r, 3)) : lod ? RF_F32 : types[below(r, RF_COUNT(types))];
    if (r->plain && one_in(r, 2))
        r->kind = RF_KIND_2D;
    bool cube = rf_kind_describe(r->kind)->is_cube, compares = ir_is_float(r->type) && !lod && one_in(r, 5);
    bool anisotropic = !gathers && one_in(r, 6), offsets = !cube && !lod && one_in(r, 3);
    rf_tex_args args = {add_texture(r, RF_CLASS_SRV, true)};
    args.sampler = add_sampler(r, compares, anisotropic);
    if (r->op == RF_OP_tex_sample || lod)
        r->tolerance = anisotropic ? 0.02 : r->type == RF_F16 ? 2e-3 : 2e-5; /* a probe may move by one weight step */
    else if (cube)
        r->tolerance = r->type == RF_F16 ? 2e-3 : 1e-6;
    lod_form form = gathers ? LEVEL : anisotropic ? GRADIENTS : (lod_form)below(r, LOD_FORMS);
    bool tame = anisotropic || lod || (cube && form != LEVEL); /* an infinite direction has no gradients */
    for (unsigned i = 0; i < (cube ? 3 : rf_kind_describe(r->kind)->dimensions); i++) {
        float step = tame ? 0 : cube ? 0.5f : 0.5f / (float)r->sizes[i];
        args.coord[i] = random_floats(r, cube ? -1 : -1.5f, cube ? 1 : 2.5f, step);
        if (r->plain && !cube && r->number / 6 % 8 == 0) /* the same in every lane */
            args.coord[i] = rf_f32(r->t->b, between(r, -0.2f, 1.2f));
        args.offset[i] = offsets ? random_ints(r, -40, 40) : RF_NONE;
    }
    args.layer = rf_kind_describe(r->kind)->is_array ? random_floats(r, -1, 4, 0.5f) : RF_NONE;
    args.reference = compares ? random_floats(r, -0.2f, 1.2f, 0.5f) : RF_NONE;
    if (r->op == RF_OP_tex_sample)
        add_level_of_detail(r, &args, form);
    if (r->op == RF_OP_tex_gather && one_in(r, 6))
        args.level = random_floats(r, -1, 5, 0.5f);
    rf_attrs attrs = {sizeof attrs, .type = lod ? 0 : r->type, .clamped = lod && one_in(r, 2)};
    attrs.component = r->op == RF_OP_tex_gather ? below(r, 4) : 0;
    if (r->plain && form <= GRADIENTS && one_in(r, 2))
        table_output(r->t, in_some_lanes(r, a_third_of_lanes(r), &args, &attrs), 4);
    else
        table_output(r->t, rf_build(r->t->b, r->op, (const rf_val *)&args, IR_TEX_OPERANDS, NULL, 0, &attrs),
                     lod ? 1 : 4);
}

static void build_plain_sampling(trial *r)
{
    r->plain = true;
    build_sampling(r);
}

static void build_nearest_sampling(trial *r)
{
    r->nearest = true;
    build_plain_sampling(r);
}

static rf_val random_value(trial *r)
{
    if (ir_is_float(r->type))
        return rf_f2f(r->t->b, r->type, random_floats(r, -1.5f, 1.5f, 0.125f));
    uint64_t *cells;
    rf_val value = table_input(r->t, r->type, &cells);
    for (uint32_t i = 0; i < ROWS; i++)
        cells[i] = (uint64_t)((int64_t)test_random(&r->seed) >> below(r, 64));
    return value;
}

/* All but the coordinates. */
static rf_tex_args begin_plain_sample(trial *r, rf_kind kind)
{
    r->plain = true;
    r->op = RF_OP_tex_sample;
    r->kind = kind;
    r->type = RF_F32;
    r->tolerance = 2e-5;
    rf_tex_args args = {add_texture(r, RF_CLASS_SRV, false)};
    args.sampler = add_sampler(r, false, false);
    args.level = rf_f32(r->t->b, -1);
    return args;
}

/* Forwards and backwards, from magnifying to well past half the size, and over the edges. */
static void build_sampling_in_rows(trial *r)
{
    static const float scales[] = {1, 2, -1, -2, 0.5f, 0.37f, 1.9f, 2.1f};
    rf_builder *b = r->t->b;
    r->in_rows = true;
    rf_tex_args args = begin_plain_sample(r, RF_KIND_2D);
    if (one_in(r, 4)) {
        r->op = RF_OP_tex_gather;
        args.level = RF_NONE;
    }
    const uint32_t run = 8u << below(r, 3);
    const float scale = scales[below(r, RF_COUNT(scales))], width = (float)r->sizes[0];
    const int first = (int)(between(r, -4, width + 4) / scale) - (int)run / 2;
    rf_val column = INT_OP(b, iadd, INT_OP(b, urem, r->t->id, run), (uint32_t)first);
    args.coord[0] = FLOAT_OP(b, fmul, rf_i2f(b, RF_F32, column), scale / width);
    args.coord[1] = FLOAT_OP(b, fmul, rf_i2f(b, RF_F32, INT_OP(b, udiv, r->t->id, run)), between(r, 0.1f, 1));
    table_output(r->t, in_some_lanes(r, a_third_of_lanes(r), &args, RF_WITH(.type = RF_F32)), 4);
}

/* Samples one after another, of which the third needs the second's result. */
static void build_several_samples(trial *r)
{
    static const rf_kind kinds[] = {RF_KIND_2D, RF_KIND_3D, RF_KIND_CUBE};
    rf_builder *b = r->t->b;
    rf_tex_args args = begin_plain_sample(r, kinds[r->number % RF_COUNT(kinds)]);
    rf_val results[4], start[3];
    for (unsigned k = 0; k < 3; k++)
        start[k] = random_floats(r, -1, 1, 0.25f);
    for (unsigned i = 0; i < RF_COUNT(results); i++) {
        for (unsigned k = 0; k < (r->kind == RF_KIND_2D ? 2u : 3u); k++)
            args.coord[k] = FLOAT_OP(b, fadd, start[k], 0.125 * i);
        if (i == 2)
            args.coord[0] = rf_select(b, FLOAT_OP(b, flt, results[1], 0.4321), args.coord[0], start[0]);
        results[i] = rf_tex_sample(b, &args, RF_WITH(.type = RF_F32));
    }
    for (unsigned i = 0; i < RF_COUNT(results); i++)
        table_output(r->t, results[i], 2);
}

/* The lanes that sample look at the middle of a face. The others look at one corner, and must not read past it. */
static void build_idle_lanes_at_a_corner(trial *r)
{
    rf_builder *b = r->t->b;
    rf_tex_args args = begin_plain_sample(r, RF_KIND_CUBE);
    rf_val chosen = a_third_of_lanes(r), corner = rf_f32(b, 0.9999);
    args.coord[0] = rf_f32(b, 1);
    args.coord[1] = args.coord[2] = rf_select(b, chosen, rf_f32(b, 0.01), corner);
    table_output(r->t, in_some_lanes(r, chosen, &args, RF_WITH(.type = RF_F32)), 4);
}

/* The wave loads once, at an edge, whichever of its lanes are active. */
static void build_one_sample_for_all(trial *r)
{
    rf_tex_args args = begin_plain_sample(r, RF_KIND_2D);
    args.coord[0] = rf_f32(r->t->b, 0);
    args.coord[1] = rf_f32(r->t->b, between(r, 0, 1));
    table_output(r->t, in_some_lanes(r, INT_OP(r->t->b, ine, r->t->id, 0), &args, RF_WITH(.type = RF_F32)), 4);
}

static void build_texel_access(trial *r)
{
    static const rf_op ops[] = {RF_OP_tex_load,  RF_OP_tex_load,   RF_OP_tex_store,
                                RF_OP_tex_store, RF_OP_tex_atomic, RF_OP_tex_size};
    static const rf_type types[] = {RF_I32, RF_I64, RF_I16, RF_F16, RF_F32, RF_F32, RF_F32};
    rf_builder *b = r->t->b;
    r->op = ops[below(r, RF_COUNT(ops))];
    r->kind = (rf_kind)(RF_KIND_1D + below(r, RF_KIND_TYPED_BUFFER));
    r->type = types[below(r, r->op == RF_OP_tex_atomic ? 2 : RF_COUNT(types))];
    bool writes = ir_ops[r->op].flags & IR_WRITES;
    rf_tex_args args = {add_texture(r, writes ? RF_CLASS_UAV : RF_CLASS_SRV, true)};
    args.level = !writes || rf_kind_describe(r->kind)->is_multisampled ? random_ints(r, 0, 2) : RF_NONE;
    if (r->op == RF_OP_tex_size) {
        table_output(r->t, rf_tex_size(b, &args, NULL), 4);
        table_output(r->t, rf_tex_sample_position(b, &args, NULL), 2);
        return;
    }
    rf_val row = r->t->id; /* no two lanes write one texel */
    for (unsigned i = 0; i < rf_kind_describe(r->kind)->dimensions; i++) {
        rf_val span = rf_u32(b, i + 1 < rf_kind_describe(r->kind)->dimensions ? 4 : ROWS);
        args.coord[i] = writes ? rf_urem(b, row, span) : random_ints(r, -1, (int)r->sizes[i]);
        args.offset[i] = !writes && one_in(r, 4) ? random_ints(r, -2, 2) : RF_NONE;
        row = rf_udiv(b, row, span);
    }
    args.layer =
        rf_kind_describe(r->kind)->is_array || rf_kind_describe(r->kind)->is_cube ? random_ints(r, 0, 3) : RF_NONE;
    for (unsigned c = 0; writes && c < (r->op == RF_OP_tex_store ? 4 : 1); c++)
        args.value[c] = random_value(r);
    if (r->op == RF_OP_tex_load)
        table_output(r->t, rf_tex_load(b, &args, RF_WITH(.type = r->type, .access = RF_ACCESS_SPARSE)), 5);
    else if (r->op == RF_OP_tex_atomic)
        table_output(r->t, rf_tex_atomic(b, &args, RF_WITH(.atomic = below(r, RF_ATOMIC_COMPARE_EXCHANGE))), 1);
    else
        rf_tex_store(b, &args, NULL);
}

/* Accesses around the end of a view, or of the mapped part of a reserved buffer. */
static void build_buffer_access(trial *r)
{
    enum { TILE = 65536, SPAN = 32 };
    static const rf_kind kinds[] = {RF_KIND_RAW_BUFFER, RF_KIND_STRUCTURED_BUFFER, RF_KIND_CONSTANT_BUFFER};
    rf_builder *b = r->t->b;
    r->kind = kinds[below(r, RF_COUNT(kinds))];
    r->type = (rf_type)(RF_I16 + below(r, 3));
    bool constant = r->kind == RF_KIND_CONSTANT_BUFFER, structured = r->kind == RF_KIND_STRUCTURED_BUFFER;
    r->op = constant || one_in(r, 2) ? RF_OP_buf_load : RF_OP_buf_store;
    bool writes = r->op == RF_OP_buf_store;
    uint32_t size = 4 * (1 + below(r, 200)), count = 1 + below(r, 4), stride = 4 * (1 + below(r, 10));
    rf_resource_desc desc = {sizeof desc, .size = size + 16};
    rf_view view = {sizeof view, .offset = 4 * (uint64_t)below(r, 5), .size = size};
    if (!constant && one_in(r, 3)) {
        desc = (rf_resource_desc){sizeof desc, .size = TILE + size, .reserved = true, .mapped_tiles = 1};
        view.offset = TILE - 4 * below(r, size / 4);
    }
    desc.data = random_bytes(r, desc.size);
    rf_class reg_class = constant ? RF_CLASS_CBV : RF_CLASS_UAV;
    table_bind(r->t, reg_class, TABLE_SPACE, 0, &desc, &view);
    rf_binding_info binding = {.reg_class = reg_class, .kind = r->kind, .stride = constant ? 16 * stride : stride};
    rf_val index = one_in(r, 4) ? random_ints(r, 0, 1) : RF_NONE,
           handle = table_handle(r->t, binding, index ? 2 : 1, index);
    rf_val element = !structured ? RF_NONE : writes ? r->t->id : random_ints(r, 0, (int)(size / stride) + 1);
    rf_val offset = rf_u32(b, structured ? below(r, stride) : size - below(r, 24));
    if (writes && !structured)
        offset = rf_isub(b, offset, rf_imul(b, r->t->id, rf_u32(b, SPAN)));
    else if (!one_in(r, 3))
        offset = random_ints(r, 0, (int)(structured ? stride : size));
    rf_val values[4];
    for (uint32_t i = 0; writes && i < count; i++)
        values[i] = random_value(r);
    if (writes)
        rf_buf_store(b, handle, element, offset, values, count, RF_WITH(.skip_mask = below(r, 1u << (count - 1))));
    else
        table_output(r->t,
                     rf_buf_load(b, handle, element, offset,
                                 RF_WITH(.type = r->type, .count = count, .access = RF_ACCESS_SPARSE)),
                     count + 1);
    table_output(r->t, rf_buf_size(b, handle, NULL), 1);
}

/* ---- Comparing ---- */

static void compare_outputs(const trial *r, const char *title, const table_result *got, const table_result *want)
{
    const table *t = r->t;
    for (uint32_t cell = 0; cell < t->outputs * ROWS; cell++) {
        double x = table_value(t, got, cell / ROWS, cell % ROWS), y = table_value(t, want, cell / ROWS, cell % ROWS);
        bool close = (isnan(x) && isnan(y)) || (isfinite(y) && fabs(x - y) <= r->tolerance * fmax(1, fabs(y)));
        if (got->output[cell] == want->output[cell] || (ir_is_float(t->types[cell / ROWS]) && close))
            continue;
        for (uint32_t i = 0; i < t->inputs; i++)
            print_error("input %u: 0x%llx\n", i, (unsigned long long)t->input[i * ROWS + cell % ROWS]);
        fail_msg("%s: result %u of lane %u is %.9g, not %.9g", title, cell / ROWS, cell % ROWS, x, y);
    }
}

static void compare_contents(const trial *r, const char *title, const table_result *got, const table_result *want)
{
    for (uint32_t i = 0; i < r->t->resource_count; i++) {
        const table_resource *resource = &r->t->resources[i];
        uint64_t size = 0;
        if (resource->reg_class == RF_CLASS_UAV)
            rf_resource_measure(&resource->desc, &size, NULL);
        const uint8_t *x = got->contents[i], *y = want->contents[i];
        for (size_t at = 0; at < size; at++)
            if (x[at] != y[at])
                fail_msg("%s: byte %zu of resource %u is 0x%02x, not 0x%02x", title, at, i, x[at], y[at]);
    }
}

typedef struct trial_plan {
    void (*build)(trial *r);
    uint32_t number, compile_every;
} trial_plan;

/* With AVX2, where that is a device of its own. */
static const test_target *last_cpu(void)
{
    const test_target *last = NULL;
    for (const test_target *t = test_devices(); t->device; t++)
        if (!strcmp(rf_device_describe(t->device)->name, "cpu"))
            last = t;
    return last;
}

static void run_trial(rf_job *job, void *arg)
{
    const trial_plan *plan = arg;
    trial r = {plan->number, plan->number, table_begin(job, ROWS, RF_DENORMALS_ANY)};
    plan->build(&r);
    table_result want = table_run(r.t, test_devices());
    for (const test_target *listed = test_lowering_devices(); listed->device; listed++) {
        if (test_compiles(listed) && r.number % plan->compile_every)
            continue;
        const test_target *target = test_compiles(listed) && one_in(&r, 3) ? last_cpu() : listed;
        const rf_format_info *format = rf_format_describe(r.t->resources[0].view.format);
        const char *title =
            rf_sprintf(job, "%s: trial %u, %s.%s on a %s of %s", target->name, r.number, ir_ops[r.op].name,
                       rf_type_name(r.type), rf_kind_name(r.kind), format ? format->name : "bytes");
        table_result got = table_run(r.t, target);
        compare_outputs(&r, title, &got, &want);
        compare_contents(&r, title, &got, &want);
    }
}

static void run_trials(void (*build)(trial *r), uint32_t count, uint32_t compile_every)
{
    const char *more = getenv("REFRACT_TEST_TRIALS");
    count = more ? (uint32_t)strtoul(more, NULL, 10) : count;
    for (uint32_t i = 0; i < count; i++) {
        rf_error error;
        CHECK_OK(rf_run_job(NULL, &error, run_trial, &(trial_plan){build, i, compile_every}), error);
    }
}

TEST(sampling_agrees_with_the_interpreter)
{
    run_trials(build_sampling, 1200, 40);
}

TEST(whole_footprints_agree_with_the_interpreter_and_stay_in_their_memory)
{
    test_lowered_quads = true;
    run_trials(build_plain_sampling, 900, 13);
    test_lowered_quads = false;
}

TEST(samples_along_rows_agree_with_the_interpreter_and_stay_in_their_memory)
{
    run_trials(build_sampling_in_rows, 45, 1);
}

TEST(nearest_texels_agree_with_the_interpreter_and_stay_in_their_memory)
{
    test_lowered_quads = true;
    run_trials(build_nearest_sampling, 300, 13);
    test_lowered_quads = false;
}

TEST(samples_in_a_series_agree_with_the_interpreter)
{
    run_trials(build_several_samples, 9, 1);
}

TEST(idle_lanes_read_nothing_outside_a_cube)
{
    run_trials(build_idle_lanes_at_a_corner, 6, 1);
}

TEST(a_sample_that_all_lanes_share_needs_no_first_lane)
{
    run_trials(build_one_sample_for_all, 18, 1);
}

TEST(texel_access_agrees_with_the_interpreter)
{
    run_trials(build_texel_access, 1200, 40);
}

TEST(buffer_access_agrees_with_the_interpreter)
{
    run_trials(build_buffer_access, 600, 20);
}

/* Known only at run time, so that both ways are generated. */
static rf_val serves_odd_widths(texture_op *op)
{
    rf_builder *b = op->texture.b;
    if (op->op == RF_OP_tex_lod || op->args.bias) /* these have been given gradients, which they cannot keep */
        return imm_bool(b, false);
    return INT_OP(b, ine, INT_OP(b, iand, VIEW_FIELD(&op->texture, width), 1), 0);
}

static void leave_operands(texture_op *op)
{
    (void)op;
}

TEST(ops_that_a_target_keeps_find_their_descriptors)
{
    test_lowered_hardware = &(pass_texture_hardware){serves_odd_widths, leave_operands};
    run_trials(build_sampling, 50, 50);
    test_lowered_hardware = NULL;
}
