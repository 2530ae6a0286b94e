/* The interpreter's texture and typed buffer ops: operands in, texels out. sampler.c does the filtering. */
#include "interp/observer.h"

#include "base/number.h"
#include "interp/textures/sampler.h"

#include <math.h>
#include <string.h>

static uint32_t word(const machine *m, rf_val value, unsigned lane)
{
    return (uint32_t)interp_row(m, value)[lane];
}

static float as_real(const machine *m, uint64_t bits)
{
    bool denormal = !(bits & 0x7f800000);
    return rf_bits_float((uint32_t)bits & (m->flush && denormal ? 0x80000000 : UINT32_MAX));
}

static float real(const machine *m, rf_val value, unsigned lane)
{
    return as_real(m, interp_row(m, value)[lane]);
}

static int32_t texel_offset(const machine *m, const ir_inst *in, rf_val offset, unsigned lane)
{
    bool gather = in->op == RF_OP_tex_gather || in->op == RF_OP_tex_gather_raw;
    return (int32_t)rf_sign_extend(word(m, offset, lane), gather ? 6 : 4);
}

static void give_status(machine *m, unsigned lane, bool mapped)
{
    if (m->frame->code->steps[m->frame->pc].results > 4)
        interp_result(m, 4)[lane] = mapped;
}

static void give_texel(machine *m, rf_type type, unsigned lane, const uint32_t words[4])
{
    for (uint32_t k = 0; k < 4; k++) {
        uint64_t value = words[k] & rf_low_bits(ir_bits(type));
        if (type == RF_F16)
            value = ir_evaluate(RF_OP_f2f, RF_F16, RF_F32, (uint64_t[3]){words[k]}, m->flush);
        else if (ir_bits(type) == 64)
            value = k ? 0 : (uint64_t)words[1] << 32 | words[0];
        interp_result(m, k)[lane] = value;
    }
}

/* ---- Without a sampler ---- */

static interp_access locate(const machine *m, const ir_inst *in, const rf_tex_args *args, unsigned lane)
{
    const rf_view_descriptor *view = interp_view(m, args->texture, lane);
    interp_access access = {.lane = lane, .view = view, .miss = view ? MISS_BOUNDS : MISS_DESCRIPTOR};
    if (!view)
        return access;
    const rf_format_info *format = rf_format_describe((rf_format)view->format);
    bool multisampled = rf_kind_describe((rf_kind)view->kind)->is_multisampled;
    uint32_t level = word(m, args->level, lane), layer = word(m, args->layer, lane);
    uint32_t mip = multisampled ? 0 : level, position[3], extents[3];
    access.size = format->bytes;
    if (layer >= view->layers || level >= (multisampled ? view->samples : view->mips))
        return access;
    mip_extents(view, mip, extents);
    for (int i = 0; i < 3; i++) {
        position[i] = word(m, args->coord[i], lane) + (uint32_t)texel_offset(m, in, args->offset[i], lane);
        if (position[i] >= extents[i] || !view->width)
            return access;
    }
    bool unmapped = view->kind == RF_KIND_TYPED_BUFFER && (position[0] + (uint64_t)1) * format->bytes > view->mapped;
    access.miss = unmapped ? MISS_UNMAPPED : MISS_NONE;
    if (!unmapped)
        access.address = texel_address(view, format, layer, mip, position, multisampled ? level : 0);
    return access;
}

void interp_tex_load(machine *m, const ir_inst *in)
{
    const rf_tex_args args = ir_get_tex_args(in->src);
    m->wave->listens |= !(IR_ATTR(in, access) & RF_ACCESS_CAN_REORDER);
    FOR_LANES (m, lane) {
        interp_access access = locate(m, in, &args, lane);
        uint32_t words[4] = {0};
        if (access.view)
            rf_texel_read(rf_format_describe((rf_format)access.view->format), access.address, words);
        give_texel(m, (rf_type)in->type, lane, words);
        give_status(m, lane, access.miss != MISS_UNMAPPED);
        INTERP_TELL(m, access, in, &access);
    }
}

static void take_texel(const machine *m, const rf_tex_args *args, const rf_format_info *format, unsigned lane,
                       uint32_t words[4])
{
    rf_type type = interp_type(m, args->value[0]);
    for (int k = 0; k < 4; k++) {
        uint64_t value = interp_row(m, args->value[k])[lane];
        if (type == RF_F16)
            value = rf_float_bits(rf_half_to_float((uint16_t)value));
        else if (ir_bits(type) == 64)
            value = k < 2 ? interp_row(m, args->value[0])[lane] >> 32 * k : 0;
        else if (format->encoding == RF_ENCODING_SINT)
            value = (uint64_t)rf_sign_extend(value, ir_bits(type));
        words[k] = (uint32_t)value;
    }
}

void interp_tex_store(machine *m, const ir_inst *in)
{
    const rf_tex_args args = ir_get_tex_args(in->src);
    FOR_LANES (m, lane) {
        interp_access access = locate(m, in, &args, lane);
        uint32_t words[4], texel[4] = {0};
        if (access.address) {
            const rf_format_info *format = rf_format_describe((rf_format)access.view->format);
            take_texel(m, &args, format, lane, words);
            rf_texel_write(format, words, texel);
        }
        access.written = texel;
        INTERP_TELL(m, access, in, &access);
        if (access.address)
            memcpy(access.address, texel, access.size);
    }
}

void interp_tex_atomic(machine *m, const ir_inst *in)
{
    const rf_tex_args args = ir_get_tex_args(in->src);
    m->wave->listens = true;
    FOR_LANES (m, lane) {
        interp_access access = locate(m, in, &args, lane);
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
    FOR_LANES (m, lane) {
        const rf_view_descriptor *view = interp_view(m, args.texture, lane);
        uint32_t sizes[4] = {0};
        if (view)
            measure(view, rf_kind_describe((rf_kind)view->kind)->is_multisampled ? 0 : word(m, args.level, lane),
                    sizes);
        give_texel(m, RF_I32, lane, sizes);
    }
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

/* Returns false if the texture or the sampler is null. */
static bool read_lookup(const machine *m, const ir_inst *in, const rf_tex_args *args, unsigned lane, lookup *l)
{
    bool implicit = ir_needs_quad(in);
    *l = (lookup){
        .view = interp_view(m, args->texture, lane),
        .sampler = (const rf_sampler_descriptor *)(uintptr_t)interp_row(m, args->sampler)[lane],
        .layer = real(m, args->layer, lane),
        .has_gradients = implicit || args->ddx[0],
        .level = real(m, args->level, lane),
        .bias = real(m, args->bias, lane),
        .min_lod = args->min_lod ? real(m, args->min_lod, lane) : -INFINITY,
        .compares = args->reference != RF_NONE,
        .reference = real(m, args->reference, lane),
        .integer = ir_is_int((rf_type)in->type),
    };
    if (!l->view || !l->sampler || !l->sampler->present || !l->view->width)
        return false;
    l->format = rf_format_describe((rf_format)l->view->format);
    for (int i = 0; i < 3 && args->coord[i]; i++) {
        l->coord[i] = real(m, args->coord[i], lane);
        l->offset[i] = texel_offset(m, in, args->offset[i], lane);
        l->gradients[0][i] =
            implicit ? implicit_gradient(m, args->coord[i], RF_AXIS_X, lane) : real(m, args->ddx[i], lane);
        l->gradients[1][i] =
            implicit ? implicit_gradient(m, args->coord[i], RF_AXIS_Y, lane) : real(m, args->ddy[i], lane);
    }
    return true;
}

typedef struct sampling {
    const machine *m;
    const ir_inst *in;
    const lookup *lookup;
    unsigned lane;
} sampling;

static void tell_texel(const void *listener, const uint8_t *texel, unsigned result)
{
    const sampling *s = listener;
    const interp_access access = {
        .lane = s->lane,
        .component = result,
        .view = s->lookup->view,
        .address = (uint8_t *)texel,
        .size = s->lookup->format->bytes,
    };
    INTERP_TELL(s->m, texel, s->in, &access);
}

static bool texels_are_watched(const machine *m)
{
    const interp_observer *watcher = m->observers;
    while (watcher && !watcher->texel)
        watcher = watcher->next;
    return watcher;
}

void interp_tex_filter(machine *m, const ir_inst *in)
{
    const rf_tex_args args = ir_get_tex_args(in->src);
    FOR_LANES (m, lane) {
        lookup l;
        bool present = read_lookup(m, in, &args, lane, &l);
        const sampling listener = {m, in, &l, lane};
        l.tell = texels_are_watched(m) ? tell_texel : NULL;
        l.listener = &listener;
        uint32_t words[4] = {0};
        if (in->op == RF_OP_tex_lod) {
            interp_result(m, 0)[lane] = present ? rf_float_bits(lookup_lod(&l, IR_ATTR(in, clamped))) : 0;
        } else if (in->op == RF_OP_tex_gather_raw) {
            uint64_t bits[4] = {0};
            if (present)
                lookup_gather_raw(&l, bits);
            for (uint32_t k = 0; k < 4; k++)
                interp_result(m, k)[lane] = bits[k] & rf_low_bits(ir_bits((rf_type)in->type));
        } else {
            if (present && in->op == RF_OP_tex_gather)
                lookup_gather(&l, IR_ATTR(in, component), words);
            else if (present)
                lookup_sample(&l, words);
            give_texel(m, (rf_type)in->type, lane, words);
        }
        give_status(m, lane, true);
    }
}

/* ---- Sampler feedback: a sample whose texels are marked, and whose result is dropped ---- */

typedef struct marking {
    const machine *m;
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
    INTERP_TELL(k->m, access, k->in, &access);
    if (access.address)
        memcpy(access.address, &bits, sizeof bits);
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
    FOR_LANES (m, lane) {
        lookup l;
        const marking listener = {m, in, &l, interp_view(m, op.map, lane), lane};
        if (!listener.map || rf_format_describe((rf_format)listener.map->format)->bytes != sizeof(uint64_t))
            continue;
        if (!read_lookup(m, in, &args, lane, &l))
            continue;
        l.tell = mark_region;
        l.listener = &listener;
        lookup_sample(&l, (uint32_t[4]){0});
    }
}
