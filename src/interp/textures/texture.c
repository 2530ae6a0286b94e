/* The interpreter's texture and typed buffer ops: operands in, texels out. sampler.c does the filtering. */
#include "interp/observer.h"

#include "base/number.h"
#include "interp/ahead/journal.h"
#include "interp/textures/sampler.h"
#include "ir/evaluate.h"

#include <math.h>
#include <string.h>

enum { OFFSET_BITS = 4, GATHER_OFFSET_BITS = 6 };

static uint32_t word(const machine *m, rf_val value, unsigned lane)
{
    return (uint32_t)interp_row(m, value)[lane];
}

static float as_real(const machine *m, uint64_t bits)
{
    bool denormal = !(bits & 0x7f800000);
    return rf_bits_float((uint32_t)bits & (m->flush && denormal ? 0x80000000 : UINT32_MAX));
}

static const texel_layout *layout_of(machine *m, const rf_view_descriptor *view)
{
    if (!m->layouts)
        m->layouts = RF_NEW(m->job, const texel_layout *, RF_FORMAT_LIMIT);
    if (!m->layouts[view->format])
        m->layouts[view->format] = texel_layout_create(m->job, rf_format_describe((rf_format)view->format));
    return m->layouts[view->format];
}

/* The running op's texture in one lane. Most often all lanes have the same. */
typedef struct image {
    const uint64_t *handles;
    rf_kind kind; /* that the op needs */
    bool is_multisampled;
    uint64_t handle;
    const rf_view_descriptor *view; /* NULL if it is null or of another kind */
    const texel_layout *layout;
} image;

static image open_image(const machine *m, rf_val handle)
{
    const rf_kind kind = descriptor_kind(interp_binding(m, handle)->kind);
    return (image){interp_row(m, handle), kind, rf_kind_describe(kind)->is_multisampled};
}

static inline void turn_to_lane(machine *m, image *im, unsigned lane)
{
    if (im->handles[lane] == im->handle)
        return;
    im->handle = im->handles[lane];
    im->view = interp_view_of_kind(im->handle, im->kind);
    im->layout = im->view ? layout_of(m, im->view) : NULL;
}

static void give_halves(machine *m, uint32_t (*words)[4], uint32_t channel)
{
    uint64_t floats[RF_MAX_WAVE_SIZE], halves[RF_MAX_WAVE_SIZE], *out = interp_result(m, channel);
    for (unsigned i = 0; i < m->active_count; i++)
        floats[i] = words[i][channel];
    ir_evaluate_rows(RF_OP_f2f, RF_F16, RF_F32, (const uint64_t *const[]){floats, floats, floats}, m->flush, halves,
                     m->active_count);
    FOR_EACH_LANE (m, i, lane)
        out[lane] = halves[i];
}

/* Texels by position in active_lanes. */
static void give_texels(machine *m, rf_type type, uint32_t (*words)[4])
{
    uint64_t *red = interp_result(m, 0), *green = interp_result(m, 1);
    uint64_t *blue = interp_result(m, 2), *alpha = interp_result(m, 3);
    const uint32_t mask = (uint32_t)rf_low_bits(ir_bits(type));
    if (type == RF_F16) {
        for (uint32_t k = 0; k < 4; k++)
            give_halves(m, words, k);
    } else if (ir_bits(type) == 64) {
        FOR_EACH_LANE (m, i, lane) {
            red[lane] = (uint64_t)words[i][1] << 32 | words[i][0];
            green[lane] = blue[lane] = alpha[lane] = 0;
        }
    } else {
        FOR_EACH_LANE (m, i, lane) {
            red[lane] = words[i][0] & mask;
            green[lane] = words[i][1] & mask;
            blue[lane] = words[i][2] & mask;
            alpha[lane] = words[i][3] & mask;
        }
    }
}

static void give_status(machine *m, lane_mask unmapped)
{
    if (m->frame->code->steps[m->frame->pc].results > 4)
        FOR_LANES (m, lane)
            interp_result(m, 4)[lane] = !has_lane(unmapped, lane);
}

/* ---- Without a sampler ---- */

/* The rows that say which texel it is. */
typedef struct texel_rows {
    const uint64_t *coord[3], *offset[3], *layer, *level;
    bool has_offset;
} texel_rows;

static void find_texel_rows(const machine *m, const rf_tex_args *args, texel_rows *rows)
{
    rows->layer = interp_row(m, args->layer);
    rows->level = interp_row(m, args->level);
    rows->has_offset = args->offset[0] || args->offset[1] || args->offset[2];
    for (int i = 0; i < 3; i++) {
        rows->coord[i] = interp_row(m, args->coord[i]);
        rows->offset[i] = interp_row(m, args->offset[i]);
    }
}

/* One mip, or one sample, of one layer. */
typedef struct plane {
    uint8_t *start;
    uint32_t extents[3]; /* zeros if the view has no such plane */
    uint32_t texel_pitch;
} plane;

static inline plane find_plane(const image *im, uint64_t layer, uint64_t level)
{
    const rf_view_descriptor *view = im->view;
    if (layer >= view->layers || level >= (im->is_multisampled ? view->samples : view->mips) || !view->width)
        return (plane){0};
    const uint32_t mip = im->is_multisampled ? 0 : (uint32_t)level, sample = im->is_multisampled ? (uint32_t)level : 0;
    const rf_format_info *format = im->layout->format;
    plane p = {.start = texel_address(view, format, (uint32_t)layer, mip, (uint32_t[3]){0}, sample),
               .texel_pitch = view->samples * format->bytes};
    mip_extents(view, mip, p.extents);
    return p;
}

static inline uint32_t position_of(const texel_rows *rows, unsigned axis, unsigned lane)
{
    const uint32_t offset = rows->has_offset ? (uint32_t)rf_sign_extend(rows->offset[axis][lane], OFFSET_BITS) : 0;
    return (uint32_t)rows->coord[axis][lane] + offset;
}

/* NULL outside the plane. */
static inline uint8_t *texel_in_plane(const plane *p, uint32_t x, uint32_t y, uint32_t z)
{
    if (x >= p->extents[0] || y >= p->extents[1] || z >= p->extents[2])
        return NULL;
    return p->start + (((uint64_t)z * p->extents[1] + y) * p->extents[0] + x) * p->texel_pitch;
}

static bool is_unmapped(const image *im, const uint8_t *texel)
{
    const uint64_t end = (uintptr_t)texel - im->view->address + im->layout->format->bytes;
    return im->kind == RF_KIND_TYPED_BUFFER && end > im->view->mapped;
}

static inline __attribute__((always_inline)) interp_access locate(const image *im, const texel_rows *rows,
                                                                  unsigned lane)
{
    if (!im->view)
        return (interp_access){.lane = lane, .miss = MISS_DESCRIPTOR};
    const plane p = find_plane(im, rows->layer[lane], rows->level[lane]);
    uint8_t *texel =
        texel_in_plane(&p, position_of(rows, 0, lane), position_of(rows, 1, lane), position_of(rows, 2, lane));
    const interp_miss miss = !texel ? MISS_BOUNDS : is_unmapped(im, texel) ? MISS_UNMAPPED : MISS_NONE;
    return (interp_access){.lane = lane,
                           .view = im->view,
                           .miss = miss,
                           .address = miss ? NULL : texel,
                           .size = im->layout->format->bytes};
}

/* The usual case: all lanes have one view, and none misses. Otherwise it returns false. */
static bool locate_together(machine *m, const rf_tex_args *args, image im, const texel_rows *rows,
                            interp_accesses *restrict all)
{
    const unsigned first = m->active_lanes[0];
    turn_to_lane(m, &im, first);
    if (!im.view || !interp_is_uniform(m, args->texture))
        return false;
    if (im.kind == RF_KIND_TYPED_BUFFER && im.view->mapped < im.view->size)
        return false;
    const plane p = find_plane(&im, rows->layer[first], rows->level[first]);
    if (!rows->has_offset && interp_is_uniform(m, args->layer) && interp_is_uniform(m, args->level)) {
        const uint64_t *xs = rows->coord[0], *ys = rows->coord[1], *zs = rows->coord[2];
        FOR_EACH_LANE (m, i, lane)
            if (!(all->addresses[i] = texel_in_plane(&p, (uint32_t)xs[lane], (uint32_t)ys[lane], (uint32_t)zs[lane])))
                return false;
    } else {
        FOR_EACH_LANE (m, i, lane)
            if (!(all->addresses[i] = locate(&im, rows, lane).address))
                return false;
    }
    all->object = NULL;
    all->view = im.view;
    all->size = im.layout->format->bytes;
    all->count = 1;
    all->end = 0;
    all->is_uniform = false;
    return true;
}

/* Gives the lanes that meet memory which is not mapped. */
static lane_mask load_apart(machine *m, const ir_inst *in, image im, const texel_rows *rows, uint32_t (*words)[4])
{
    lane_mask unmapped = 0;
    FOR_EACH_LANE (m, i, lane) {
        turn_to_lane(m, &im, lane);
        const interp_access access = locate(&im, rows, lane);
        memset(words[i], 0, sizeof *words);
        if (access.view)
            texel_read_many(im.layout, (const uint8_t *const[]){access.address}, 1, &words[i]);
        if (access.miss == MISS_UNMAPPED)
            unmapped |= lane_bit(lane);
        if (access.address && journal_may_change(m, access.view))
            journal_load(m, access.address, access.size);
        INTERP_TELL(m, access, in, &access);
    }
    return unmapped;
}

_Static_assert((int)TEXEL_MOST_AT_ONCE >= (int)RF_MAX_WAVE_SIZE, "a wave's texels are read at once");

void interp_tex_load(machine *m, const ir_inst *in)
{
    const rf_tex_args args = ir_get_tex_args(in->src);
    texel_rows rows;
    find_texel_rows(m, &args, &rows);
    const image im = open_image(m, args.texture);
    m->wave->listens |= !(IR_ATTR(in, access) & RF_ACCESS_CAN_REORDER);
    uint32_t words[RF_MAX_WAVE_SIZE][4];
    lane_mask unmapped = 0;
    interp_accesses all;
    if (locate_together(m, &args, im, &rows, &all)) {
        texel_read_many(layout_of(m, all.view), all.addresses, m->active_count, words);
        interp_tell_loads(m, in, &all);
    } else {
        unmapped = load_apart(m, in, im, &rows, words);
    }
    give_texels(m, (rf_type)in->type, words);
    give_status(m, unmapped);
}

static void take_texel(const uint64_t *const values[4], rf_type type, const rf_format_info *format, unsigned lane,
                       uint32_t words[4])
{
    for (int k = 0; k < 4; k++) {
        uint64_t value = values[k][lane];
        if (type == RF_F16)
            value = rf_float_bits(rf_half_to_float((uint16_t)value));
        else if (ir_bits(type) == 64)
            value = k < 2 ? values[0][lane] >> 32 * k : 0;
        else if (format->encoding == RF_ENCODING_SINT)
            value = (uint64_t)rf_sign_extend(value, ir_bits(type));
        words[k] = (uint32_t)value;
    }
}

void interp_tex_store(machine *m, const ir_inst *in)
{
    const rf_tex_args args = ir_get_tex_args(in->src);
    texel_rows rows;
    find_texel_rows(m, &args, &rows);
    const rf_type type = interp_type(m, args.value[0]);
    const uint64_t *values[4];
    for (int k = 0; k < 4; k++)
        values[k] = interp_row(m, args.value[k]);
    image im = open_image(m, args.texture);
    FOR_LANES (m, lane) {
        turn_to_lane(m, &im, lane);
        interp_access access = locate(&im, &rows, lane);
        uint32_t words[4], texel[4] = {0};
        if (access.address) {
            take_texel(values, type, im.layout->format, lane, words);
            texel_write(im.layout, words, texel);
        }
        access.written = texel;
        interp_write(m, in, &access);
    }
}

void interp_tex_atomic(machine *m, const ir_inst *in)
{
    const rf_tex_args args = ir_get_tex_args(in->src);
    texel_rows rows;
    find_texel_rows(m, &args, &rows);
    image im = open_image(m, args.texture);
    m->wave->listens = true;
    FOR_LANES (m, lane) {
        turn_to_lane(m, &im, lane);
        interp_access access = locate(&im, &rows, lane);
        if (access.size != ir_bytes((rf_type)in->type))
            access = (interp_access){.lane = lane, .miss = MISS_DESCRIPTOR};
        interp_result(m, 0)[lane] =
            interp_atomic(m, in, &access, interp_row(m, args.value[0])[lane], interp_row(m, args.value[1])[lane]);
    }
}

static void measure(const rf_view_descriptor *view, uint32_t mip, uint32_t sizes[4])
{
    const rf_kind_info *kind = rf_kind_describe((rf_kind)view->kind);
    unsigned dimensions = kind->dimensions;
    uint32_t extents[3];
    sizes[3] = kind->is_multisampled ? view->samples : view->mips;
    if (mip >= view->mips || !view->width)
        return;
    mip_extents(view, mip, extents);
    memcpy(sizes, extents, dimensions * sizeof *sizes);
    if (kind->is_array)
        sizes[dimensions] = view->layers / (kind->is_cube ? 6 : 1);
}

void interp_tex_size(machine *m, const ir_inst *in)
{
    const rf_tex_args args = ir_get_tex_args(in->src);
    uint32_t sizes[RF_MAX_WAVE_SIZE][4];
    image im = open_image(m, args.texture);
    FOR_EACH_LANE (m, i, lane) {
        turn_to_lane(m, &im, lane);
        memset(sizes[i], 0, sizeof *sizes);
        if (im.view)
            measure(im.view, im.is_multisampled ? 0 : word(m, args.level, lane), sizes[i]);
    }
    give_texels(m, RF_I32, sizes);
}

void interp_tex_sample_position(machine *m, const ir_inst *in)
{
    const rf_tex_args args = ir_get_tex_args(in->src);
    FOR_LANES (m, lane) {
        const rf_view_descriptor *view = interp_view(m, args.texture, lane);
        int32_t position[2];
        rf_sample_position(view ? view->samples : 0, word(m, args.level, lane), position);
        for (uint32_t k = 0; k < 2; k++)
            interp_result(m, k)[lane] = rf_float_bits((float)position[k] / 16);
    }
}

/* ---- With a sampler ---- */

static float implicit_gradient(const machine *m, rf_val coord, rf_axis axis, unsigned lane)
{
    uint64_t pair[2];
    interp_derivative_operands(m, coord, lane, axis, true, pair);
    return as_real(m, pair[1]) - as_real(m, pair[0]);
}

/* The rows of a lookup, and what is the same in all its lanes. */
typedef struct lookup_rows {
    const rf_tex_args *args;
    image image;
    texel_rows texel;
    const uint64_t *sampler, *bias, *min_lod, *reference, *gradients[2][3];
    unsigned axes, offset_bits;
    bool implicit; /* the gradients come from the quad */
} lookup_rows;

/* Also starts the lookup that read_lookup completes for each lane. */
static lookup_rows find_lookup_rows(const machine *m, const ir_inst *in, const rf_tex_args *args, lookup *l)
{
    const bool gathers = in->op == RF_OP_tex_gather || in->op == RF_OP_tex_gather_raw;
    lookup_rows rows = {
        .args = args,
        .image = open_image(m, args->texture),
        .sampler = interp_row(m, args->sampler),
        .bias = interp_row(m, args->bias),
        .min_lod = args->min_lod ? interp_row(m, args->min_lod) : NULL,
        .reference = interp_row(m, args->reference),
        .offset_bits = gathers ? GATHER_OFFSET_BITS : OFFSET_BITS,
        .implicit = ir_needs_quad(in),
    };
    find_texel_rows(m, args, &rows.texel);
    for (; rows.axes < 3 && args->coord[rows.axes]; rows.axes++) {
        rows.gradients[0][rows.axes] = interp_row(m, args->ddx[rows.axes]);
        rows.gradients[1][rows.axes] = interp_row(m, args->ddy[rows.axes]);
    }
    *l = (lookup){
        .has_gradients = rows.implicit || args->ddx[0],
        .min_lod = -INFINITY,
        .compares = args->reference != RF_NONE,
        .integer = ir_is_int((rf_type)in->type),
    };
    return rows;
}

/* Returns false if the texture or the sampler is null. */
static inline bool read_lookup(machine *m, lookup_rows *rows, unsigned lane, lookup *restrict l)
{
    turn_to_lane(m, &rows->image, lane);
    l->view = rows->image.view;
    l->sampler = (const rf_sampler_descriptor *)(uintptr_t)rows->sampler[lane];
    if (!l->view || !l->sampler || !l->sampler->present || !l->view->width)
        return false;
    l->layout = rows->image.layout;
    l->format = l->layout->format;
    l->layer = as_real(m, rows->texel.layer[lane]);
    l->level = as_real(m, rows->texel.level[lane]);
    l->bias = as_real(m, rows->bias[lane]);
    if (rows->min_lod)
        l->min_lod = as_real(m, rows->min_lod[lane]);
    if (l->compares)
        l->reference = as_real(m, rows->reference[lane]);
    for (unsigned i = 0; i < rows->axes; i++) {
        l->coord[i] = as_real(m, rows->texel.coord[i][lane]);
        l->offset[i] = (int32_t)rf_sign_extend(rows->texel.offset[i][lane], rows->offset_bits);
        for (rf_axis axis = RF_AXIS_X; l->has_gradients && axis <= RF_AXIS_Y; axis++)
            l->gradients[axis][i] = rows->implicit ? implicit_gradient(m, rows->args->coord[i], axis, lane)
                                                   : as_real(m, rows->gradients[axis][i][lane]);
    }
    return true;
}

typedef struct sampling {
    const machine *m;
    const ir_inst *in;
    const lookup *lookup;
    unsigned lane;
    const rf_view_descriptor *ignored; /* by all observers */
} sampling;

static void tell_texel(const void *listener, const uint8_t *texel, unsigned result)
{
    sampling *s = (sampling *)listener;
    const interp_access access = {
        .lane = s->lane,
        .component = result,
        .view = s->lookup->view,
        .address = (uint8_t *)texel,
        .size = s->lookup->format->bytes,
    };
    bool is_heeded = false;
    for (const interp_observer *watcher = s->m->observers; watcher; watcher = watcher->next)
        is_heeded |= watcher->texel && watcher->texel(watcher->context, s->m, s->in, &access);
    if (!is_heeded)
        s->ignored = access.view;
}

void interp_tex_filter(machine *m, const ir_inst *in)
{
    const rf_tex_args args = ir_get_tex_args(in->src);
    lookup l;
    lookup_rows rows = find_lookup_rows(m, in, &args, &l);
    sampling listener = {m, in, &l};
    l.listener = &listener;
    uint32_t words[RF_MAX_WAVE_SIZE][4];
    memset(words, 0, m->active_count * sizeof *words);
    FOR_EACH_LANE (m, i, lane) {
        const bool present = read_lookup(m, &rows, lane, &l);
        listener.lane = lane;
        l.tell = m->observers && l.view != listener.ignored ? tell_texel : NULL;
        if (present && journal_may_change(m, l.view))
            journal_need_turn(m);
        if (in->op == RF_OP_tex_lod) {
            interp_result(m, 0)[lane] = present ? rf_float_bits(lookup_lod(&l, IR_ATTR(in, clamped))) : 0;
        } else if (in->op == RF_OP_tex_gather_raw) {
            uint64_t bits[4] = {0};
            if (present)
                lookup_gather_raw(&l, bits);
            for (uint32_t k = 0; k < 4; k++)
                interp_result(m, k)[lane] = bits[k] & rf_low_bits(ir_bits((rf_type)in->type));
        } else if (present && in->op == RF_OP_tex_gather) {
            lookup_gather(&l, IR_ATTR(in, component), words[i]);
        } else if (present) {
            lookup_sample(&l, words[i]);
        }
    }
    if (in->op == RF_OP_tex_sample || in->op == RF_OP_tex_gather)
        give_texels(m, (rf_type)in->type, words);
    give_status(m, 0);
}

/* ---- Sampler feedback: a sample whose texels are marked, and whose result is dropped ---- */

typedef struct marking {
    machine *m;
    const ir_inst *in;
    const lookup *lookup;
    const rf_view_descriptor *map;
    unsigned lane;
} marking;

static void mark_region(const void *listener, const uint8_t *texel, unsigned result)
{
    (void)result;
    const marking *k = listener;
    const rf_view_descriptor *map = k->map;
    const texel_position at = texel_at_address(k->lookup->view, k->lookup->format->bytes, texel);
    const uint32_t region[3] = {at.position[0] >> (map->width & RF_FEEDBACK_SHIFT_MASK),
                                at.position[1] >> (map->height & RF_FEEDBACK_SHIFT_MASK)};
    uint64_t bits = 0;
    interp_access access = {.lane = k->lane, .view = map, .miss = MISS_BOUNDS, .size = sizeof bits, .written = &bits};
    if (region[0] < map->width && region[1] < map->height && at.layer < map->layers) {
        access.miss = MISS_NONE;
        access.address = texel_address(map, rf_format_describe((rf_format)map->format), at.layer, 0, region, 0);
        memcpy(&bits, access.address, sizeof bits);
    }
    bits |= (uint64_t)1 << at.mip * RF_FEEDBACK_BITS_PER_MIP;
    interp_write(k->m, k->in, &access);
}

void interp_write_feedback(machine *m, const ir_inst *in)
{
    const ir_feedback op = ir_get_feedback(in->src, in->n_src);
    const rf_tex_args args = {
        .texture = op.texture,
        .sampler = op.sampler,
        .coord = {op.coord[0], op.coord[1]},
        .layer = op.layer,
        .level = op.ddx[0] ? RF_NONE : op.lod,
        .bias = op.ddx[0] ? op.lod : RF_NONE,
        .min_lod = op.min_lod,
        .ddx = {op.ddx[0], op.ddx[1]},
        .ddy = {op.ddy[0], op.ddy[1]},
    };
    journal_need_turn(m);
    lookup l;
    lookup_rows rows = find_lookup_rows(m, in, &args, &l);
    FOR_LANES (m, lane) {
        const marking listener = {m, in, &l, interp_view(m, op.map, lane), lane};
        if (!listener.map || rf_format_describe((rf_format)listener.map->format)->bytes != sizeof(uint64_t))
            continue;
        if (!read_lookup(m, &rows, lane, &l))
            continue;
        l.tell = mark_region;
        l.listener = &listener;
        lookup_sample(&l, (uint32_t[4]){0});
    }
}
